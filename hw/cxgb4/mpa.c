// SPDX-License-Identifier: GPL-2.0
/* MPA frames and their negotiation, as pure functions. */
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/unaligned.h>

#include "mpa.h"

#define KEY_LEN		16
#define FLAGS_AT	16
#define REVISION_AT	17
#define LENGTH_AT	18

#define FLAG_MARKERS	BIT(7)
#define FLAG_CRC	BIT(6)
#define FLAG_REJECT	BIT(5)
#define FLAG_ENHANCED	BIT(4)

#define DEPTH		GENMASK(13, 0)
#define IRD_PEER_TO_PEER BIT(15)
#define ORD_RTR_WRITE	BIT(15)
#define ORD_RTR_READ	BIT(14)

static const char *key_of(bool reply)
{
	return reply ? "MPA ID Rep Frame" : "MPA ID Req Frame";
}

size_t mpa_build(u8 *buffer, const struct mpa_frame *frame)
{
	u8 *at = buffer + MPA_HEADER_LEN;

	memcpy(buffer, key_of(frame->reply), KEY_LEN);
	buffer[FLAGS_AT] = (frame->markers ? FLAG_MARKERS : 0) | (frame->crc ? FLAG_CRC : 0) |
			   (frame->reject ? FLAG_REJECT : 0) |
			   (frame->enhanced ? FLAG_ENHANCED : 0);
	buffer[REVISION_AT] = frame->revision;

	if (frame->enhanced) {
		put_unaligned_be16(frame->ird | (frame->rtr ? IRD_PEER_TO_PEER : 0), at);
		put_unaligned_be16(frame->ord | (frame->rtr & MPA_RTR_WRITE ? ORD_RTR_WRITE : 0) |
				   (frame->rtr & MPA_RTR_READ ? ORD_RTR_READ : 0), at + 2);
		at += MPA_DEPTHS_LEN;
	}
	if (frame->data_len)
		memcpy(at, frame->data, frame->data_len);
	at += frame->data_len;

	put_unaligned_be16(at - buffer - MPA_HEADER_LEN, buffer + LENGTH_AT);
	return at - buffer;
}

static void parse_depths(const u8 *at, struct mpa_frame *frame)
{
	u16 ird = get_unaligned_be16(at), ord = get_unaligned_be16(at + 2);

	frame->ird = ird & DEPTH;
	frame->ord = ord & DEPTH;
	if (ird & IRD_PEER_TO_PEER)
		frame->rtr = (ord & ORD_RTR_WRITE ? MPA_RTR_WRITE : 0) |
			     (ord & ORD_RTR_READ ? MPA_RTR_READ : 0);
}

static int object(const char **fault, const char *words)
{
	*fault = words;
	return -EPROTO;
}

int mpa_parse(const u8 *buffer, size_t len, bool reply, u8 max_revision, struct mpa_frame *frame,
	      const char **fault)
{
	size_t ahead, whole;

	if (memcmp(buffer, key_of(reply), min_t(size_t, len, KEY_LEN)))
		return object(fault, "a wrong MPA key");
	if (len < MPA_HEADER_LEN)
		return -EAGAIN;

	*frame = (struct mpa_frame) {
		.revision = buffer[REVISION_AT],
		.reply = reply,
		.reject = reply && buffer[FLAGS_AT] & FLAG_REJECT,
		.crc = buffer[FLAGS_AT] & FLAG_CRC,
		.markers = buffer[FLAGS_AT] & FLAG_MARKERS,
		.enhanced = buffer[REVISION_AT] >= 2 && buffer[FLAGS_AT] & FLAG_ENHANCED,
	};
	if (!frame->revision || frame->revision > max_revision)
		return object(fault, "an MPA revision that we do not speak");

	ahead = MPA_HEADER_LEN + (frame->enhanced ? MPA_DEPTHS_LEN : 0);
	whole = MPA_HEADER_LEN + get_unaligned_be16(buffer + LENGTH_AT);
	if (whole < ahead)
		return object(fault, "an enhanced MPA frame without IRD and ORD");
	if (whole - ahead > U8_MAX)
		return object(fault, "more than 255 bytes of private data");
	if (len > whole)
		return object(fault, "data behind its MPA frame");
	if (len < whole)
		return -EAGAIN;

	if (frame->enhanced)
		parse_depths(buffer + MPA_HEADER_LEN, frame);
	frame->data = buffer + ahead;
	frame->data_len = whole - ahead;
	return 0;
}

struct mpa_frame mpa_request(const struct mpa_policy *policy, u16 ird, u16 ord)
{
	return (struct mpa_frame) {
		.revision = policy->revision,
		.crc = policy->crc,
		.markers = policy->markers,
		.enhanced = policy->revision >= 2,
		.ird = ird,
		/* The message that says "ready" may be a READ. */
		.ord = policy->rtr && !ord ? 1 : ord,
		.rtr = policy->rtr,
	};
}

struct mpa_frame mpa_rejection(const struct mpa_policy *policy, const struct mpa_frame *request)
{
	return (struct mpa_frame) {
		.revision = request->revision,
		.reply = true,
		.reject = true,
		.enhanced = request->enhanced,
		.ird = min(request->ird, policy->max_depth),
		.ord = min(request->ord, policy->max_depth),
		.rtr = policy->rtr,
	};
}

struct mpa_frame mpa_acceptance(const struct mpa_frame *request, const struct mpa_agreement *deal)
{
	return (struct mpa_frame) {
		.revision = request->revision,
		.reply = true,
		.crc = deal->crc,
		.markers = deal->receive_markers,
		.enhanced = request->enhanced,
		.ird = deal->ird,
		.ord = deal->ord,
		.rtr = deal->rtr,
	};
}

/* Without the enhanced frames nobody can ask, so both sides must have been set up alike. */
static struct mpa_agreement common_terms(const struct mpa_policy *policy,
					 const struct mpa_frame *peer, u16 ird, u16 ord)
{
	return (struct mpa_agreement) {
		.initiator = peer->reply,
		.crc = policy->crc || peer->crc,
		.send_markers = peer->markers,
		.receive_markers = policy->markers,
		.rtr = policy->rtr,
		.ird = ird,
		.ord = peer->enhanced ? min(ord, peer->ird) : ord,
	};
}

struct mpa_agreement mpa_accept(const struct mpa_policy *policy, const struct mpa_frame *request,
				u16 ird, u16 ord)
{
	struct mpa_agreement deal = common_terms(policy, request, ird, ord);

	if (request->enhanced) {
		deal.ird = max(ird, min(request->ord, policy->max_depth));
		/* If our kind of "ready" is not on offer, then at most the other is. */
		if (policy->rtr && !(policy->rtr & request->rtr))
			deal.rtr = request->rtr;
	}
	if (deal.rtr == MPA_RTR_READ && !deal.ird)
		deal.ird = 1;
	return deal;
}

struct mpa_agreement mpa_conclude(const struct mpa_policy *policy, const struct mpa_frame *request,
				  const struct mpa_frame *reply)
{
	struct mpa_agreement deal = common_terms(policy, reply, request->ird, request->ord);

	if (!reply->enhanced)
		return deal;

	deal.ird = min(reply->ord, policy->max_depth);
	if (reply->ord > policy->max_depth)
		deal.objection = MPA_OBJECT_TO_IRD;
	if (policy->rtr && !(policy->rtr & reply->rtr)) {
		deal.rtr = MPA_RTR_NONE;
		deal.objection = MPA_OBJECT_TO_RTR;
	}
	return deal;
}
