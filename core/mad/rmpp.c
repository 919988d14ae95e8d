// SPDX-License-Identifier: GPL-2.0
/*
 * The reliable multi-packet protocol (IBA volume 1, 13.6), as pure functions.
 *
 * Every packet repeats the headers of its message. The two words after the
 * status depend on the type:
 *
 *   type          status       first word            second word
 *   DATA, first   0            1                     payload of the whole message
 *   DATA, middle  0            its number            0
 *   DATA, last    0            its number            payload of this packet
 *   ACK           0            last segment in hand  last segment invited
 *   STOP          1            0                     0
 *   ABORT         118 to 127   0                     0
 *
 * "Payload" is all that follows the RMPP header, so it counts the class's own
 * header once for each segment.
 */
#include "core/mad/rmpp.h"

/* Response time 31 means "none given". */
#define RMPP_ACTIVE	(31 << 3 | IB_MGMT_RMPP_FLAG_ACTIVE)

static const struct {
	u8 min;
	u8 max;
} rmpp_statuses[] = {
	[IB_MGMT_RMPP_TYPE_DATA] = { IB_MGMT_RMPP_STATUS_SUCCESS, IB_MGMT_RMPP_STATUS_SUCCESS },
	[IB_MGMT_RMPP_TYPE_ACK] = { IB_MGMT_RMPP_STATUS_SUCCESS, IB_MGMT_RMPP_STATUS_SUCCESS },
	[IB_MGMT_RMPP_TYPE_STOP] = { IB_MGMT_RMPP_STATUS_RESX, IB_MGMT_RMPP_STATUS_RESX },
	[IB_MGMT_RMPP_TYPE_ABORT] = { IB_MGMT_RMPP_STATUS_T2L, IB_MGMT_RMPP_STATUS_UNSPEC },
};

static u32 rmpp_headers(const struct ib_mad *mad)
{
	return ib_get_mad_data_offset(mad->mad_hdr.mgmt_class);
}

static u32 rmpp_segments(u32 headers, u32 data_len)
{
	return DIV_ROUND_UP(data_len, IB_MGMT_MAD_SIZE - headers) ?: 1;
}

/* Returns 0 for a well-formed packet, or else the status to abort with. */
u8 rmpp_check(const struct ib_mad *mad)
{
	const struct ib_rmpp_hdr *hdr = rmpp_hdr(mad);
	u32 second = be32_to_cpu(hdr->paylen_newwin);
	u32 segment = be32_to_cpu(hdr->seg_num);
	u8 flags = ib_get_rmpp_flags(hdr);
	u8 type = hdr->rmpp_type;

	if (hdr->rmpp_version != IB_MGMT_RMPP_VERSION)
		return IB_MGMT_RMPP_STATUS_UNV;
	if (type < IB_MGMT_RMPP_TYPE_DATA || type > IB_MGMT_RMPP_TYPE_ABORT)
		return IB_MGMT_RMPP_STATUS_BADT;
	if (hdr->rmpp_status < rmpp_statuses[type].min ||
	    hdr->rmpp_status > rmpp_statuses[type].max)
		return IB_MGMT_RMPP_STATUS_BAD_STATUS;
	if (type == IB_MGMT_RMPP_TYPE_ACK && second < segment)
		return IB_MGMT_RMPP_STATUS_W2S;
	if (type != IB_MGMT_RMPP_TYPE_DATA)
		return 0;

	if (flags & IB_MGMT_RMPP_FLAG_FIRST ? segment != 1 : segment < 2)
		return IB_MGMT_RMPP_STATUS_BAD_SEG;
	if (flags & IB_MGMT_RMPP_FLAG_LAST &&
	    (second > IB_MGMT_RMPP_DATA || second + IB_MGMT_RMPP_HDR < rmpp_headers(mad)))
		return IB_MGMT_RMPP_STATUS_BAD_LEN;
	return 0;
}

static struct ib_rmpp_hdr *rmpp_build(struct ib_mad *out, const struct ib_mad *like, u8 type)
{
	struct ib_rmpp_hdr *hdr = &((struct ib_rmpp_mad *)out)->rmpp_hdr;

	memcpy_and_pad(out, sizeof(*out), like, rmpp_headers(like), 0);
	*hdr = (struct ib_rmpp_hdr) {
		.rmpp_version = IB_MGMT_RMPP_VERSION,
		.rmpp_type = type,
		.rmpp_rtime_flags = RMPP_ACTIVE,
	};
	return hdr;
}

/* @message is the headers, followed by @data_len bytes. */
void rmpp_build_data(struct ib_mad *out, const void *message, u32 data_len, u32 segment)
{
	struct ib_rmpp_hdr *hdr = rmpp_build(out, message, IB_MGMT_RMPP_TYPE_DATA);
	u32 headers = rmpp_headers(message);
	u32 class_header = headers - IB_MGMT_RMPP_HDR;
	u32 segments = rmpp_segments(headers, data_len);
	u32 room = IB_MGMT_MAD_SIZE - headers;
	u32 offset = (segment - 1) * room;
	u32 len = min(room, data_len - offset);

	memcpy((void *)out + headers, message + headers + offset, len);
	hdr->seg_num = cpu_to_be32(segment);
	if (segment == 1) {
		hdr->rmpp_rtime_flags |= IB_MGMT_RMPP_FLAG_FIRST;
		hdr->paylen_newwin = cpu_to_be32(segments * class_header + data_len);
	}
	if (segment == segments) {
		hdr->rmpp_rtime_flags |= IB_MGMT_RMPP_FLAG_LAST;
		hdr->paylen_newwin = cpu_to_be32(class_header + len);
	}
}

/* This and rmpp_build_abort() answer @in, so they travel the other way. */
void rmpp_build_ack(struct ib_mad *out, const struct ib_mad *in, u32 segment, u32 window)
{
	struct ib_rmpp_hdr *hdr = rmpp_build(out, in, IB_MGMT_RMPP_TYPE_ACK);

	out->mad_hdr.method ^= IB_MGMT_METHOD_RESP;
	hdr->seg_num = cpu_to_be32(segment);
	hdr->paylen_newwin = cpu_to_be32(window);
}

/* Makes a STOP for the status that belongs to one. */
void rmpp_build_abort(struct ib_mad *out, const struct ib_mad *in, u8 status)
{
	bool stop = status == IB_MGMT_RMPP_STATUS_RESX;
	struct ib_rmpp_hdr *hdr;

	hdr = rmpp_build(out, in, stop ? IB_MGMT_RMPP_TYPE_STOP : IB_MGMT_RMPP_TYPE_ABORT);
	out->mad_hdr.method ^= IB_MGMT_METHOD_RESP;
	hdr->rmpp_status = status;
}

void rmpp_sender_init(struct rmpp_sender *sender, u8 mgmt_class, u32 data_len, u32 window)
{
	*sender = (struct rmpp_sender) {
		.segments = rmpp_segments(ib_get_mad_data_offset(mgmt_class), data_len),
		.window = window,
		.next = 1,
	};
}

/* The rest take packets that have passed rmpp_check(). */

enum rmpp_ack_verdict rmpp_sender_ack(struct rmpp_sender *sender, const struct ib_mad *ack)
{
	u32 window = be32_to_cpu(rmpp_hdr(ack)->paylen_newwin);
	u32 acked = be32_to_cpu(rmpp_hdr(ack)->seg_num);

	if (acked > min(sender->window, sender->segments))
		return RMPP_ACK_TOO_BIG;
	if (acked == sender->segments) {
		sender->acked = acked;
		rmpp_sender_rewind(sender);
		return RMPP_ACK_COMPLETE;
	}

	/* Inviting segments that do not exist is no progress: it could go on for ever. */
	window = min(window, sender->segments);
	if (acked <= sender->acked && window <= sender->window)
		return RMPP_ACK_STALE;

	sender->acked = max(sender->acked, acked);
	sender->window = max(sender->window, window);
	sender->next = max(sender->next, acked + 1);
	return RMPP_ACK_PROGRESS;
}

/* Segments are taken in order only. Any other tells the sender where to go on. */
struct rmpp_data_verdict rmpp_receiver_data(struct rmpp_receiver *receiver,
					    const struct ib_mad *mad)
{
	const struct ib_rmpp_hdr *hdr = rmpp_hdr(mad);
	struct rmpp_data_verdict verdict = { .ack = true };

	if (receiver->complete || be32_to_cpu(hdr->seg_num) != receiver->received + 1)
		return verdict;

	verdict.keep = true;
	receiver->received++;
	if (ib_get_rmpp_flags(hdr) & IB_MGMT_RMPP_FLAG_LAST)
		receiver->complete = true;
	else if (receiver->received == receiver->window)
		receiver->window += RMPP_WINDOW;
	else
		verdict.ack = false;
	return verdict;
}

/* How many bytes of data follow the headers of a segment. */
u32 rmpp_data_len(const struct ib_mad *mad)
{
	const struct ib_rmpp_hdr *hdr = rmpp_hdr(mad);
	u32 payload = IB_MGMT_RMPP_DATA;

	if (ib_get_rmpp_flags(hdr) & IB_MGMT_RMPP_FLAG_LAST)
		payload = be32_to_cpu(hdr->paylen_newwin);
	return IB_MGMT_RMPP_HDR + payload - rmpp_headers(mad);
}
