// SPDX-License-Identifier: GPL-2.0
/* Where each field of each CM message lies. One table serves building and parsing. */
#include <linux/unaligned.h>

#include "wire.h"

/**
 * struct ibcm_field - a member of &struct ibcm_msg and its place on the wire
 * @start: its first bit, counted as the specification does: from the top bit of
 *	the first byte after the MAD header
 * @width: bits of a number, which never straddles two 32-bit words; 0 for bytes
 *	that are copied as they are
 * @member: the member's offset
 * @size: the member's size; 0 ends a list
 * @shift: for a number that travels in pieces, where this piece belongs in it
 */
struct ibcm_field {
	u16 start;
	u8 width;
	u16 member;
	u8 size;
	u8 shift;
};

#define MEMBER(...) \
	.member = offsetof(struct ibcm_msg, __VA_ARGS__), \
	.size = sizeof_field(struct ibcm_msg, __VA_ARGS__)
#define PIECE(byte, bit, bits, name, from) \
	{ .start = (byte) * BITS_PER_BYTE + (bit), .width = (bits), MEMBER(name), .shift = (from) }

#define NUMBER(byte, bit, bits, name)	PIECE(byte, bit, bits, name, 0)
#define BYTES(byte, name)		PIECE(byte, 0, 0, name, 0)

static const struct ibcm_field ibcm_req_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(5, 0, 24, ece.vendor_id),
	BYTES(8, service_id),
	BYTES(16, qp.ca_guid),
	NUMBER(28, 0, 32, qp.qkey),
	NUMBER(32, 0, 24, qp.qpn),
	NUMBER(35, 0, 8, qp.responder_resources),
	NUMBER(39, 0, 8, qp.initiator_depth),
	NUMBER(43, 0, 5, req.receiver_response_timeout),
	NUMBER(43, 5, 2, req.transport),
	NUMBER(43, 7, 1, qp.flow_control),
	NUMBER(44, 0, 24, qp.starting_psn),
	NUMBER(47, 0, 5, req.sender_response_timeout),
	NUMBER(47, 5, 3, req.retry_count),
	NUMBER(48, 0, 16, pkey),
	NUMBER(50, 0, 4, req.mtu),
	NUMBER(50, 5, 3, qp.rnr_retry_count),
	NUMBER(51, 0, 4, req.max_cm_retries),
	NUMBER(51, 4, 1, qp.srq),

	NUMBER(52, 0, 16, req.primary.sender_lid),
	NUMBER(54, 0, 16, req.primary.receiver_lid),
	BYTES(56, req.primary.sender_gid),
	BYTES(72, req.primary.receiver_gid),
	NUMBER(88, 0, 20, req.primary.flow_label),
	NUMBER(91, 2, 6, req.primary.rate),
	NUMBER(92, 0, 8, req.primary.traffic_class),
	NUMBER(93, 0, 8, req.primary.hop_limit),
	NUMBER(94, 0, 4, req.primary.sl),
	NUMBER(94, 4, 1, req.primary.subnet_local),
	NUMBER(95, 0, 5, req.primary.ack_timeout),

	NUMBER(96, 0, 16, req.alternate.sender_lid),
	NUMBER(98, 0, 16, req.alternate.receiver_lid),
	BYTES(100, req.alternate.sender_gid),
	BYTES(116, req.alternate.receiver_gid),
	NUMBER(132, 0, 20, req.alternate.flow_label),
	NUMBER(135, 2, 6, req.alternate.rate),
	NUMBER(136, 0, 8, req.alternate.traffic_class),
	NUMBER(137, 0, 8, req.alternate.hop_limit),
	NUMBER(138, 0, 4, req.alternate.sl),
	NUMBER(138, 4, 1, req.alternate.subnet_local),
	NUMBER(139, 0, 5, req.alternate.ack_timeout),
	{}
};

static const struct ibcm_field ibcm_mra_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 32, receiver_id),
	NUMBER(8, 0, 2, about),
	NUMBER(9, 0, 5, mra.service_timeout),
	{}
};

static const struct ibcm_field ibcm_rej_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 32, receiver_id),
	NUMBER(8, 0, 2, about),
	NUMBER(9, 0, 7, info_len),
	NUMBER(10, 0, 16, rej.reason),
	{}
};

static const struct ibcm_field ibcm_rep_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 32, receiver_id),
	NUMBER(8, 0, 32, qp.qkey),
	NUMBER(12, 0, 24, qp.qpn),
	PIECE(15, 0, 8, ece.vendor_id, 16),
	PIECE(19, 0, 8, ece.vendor_id, 8),
	NUMBER(20, 0, 24, qp.starting_psn),
	PIECE(23, 0, 8, ece.vendor_id, 0),
	NUMBER(24, 0, 8, qp.responder_resources),
	NUMBER(25, 0, 8, qp.initiator_depth),
	NUMBER(26, 0, 5, rep.target_ack_delay),
	NUMBER(26, 5, 2, rep.failover_accepted),
	NUMBER(26, 7, 1, qp.flow_control),
	NUMBER(27, 0, 3, qp.rnr_retry_count),
	NUMBER(27, 3, 1, qp.srq),
	BYTES(28, qp.ca_guid),
	{}
};

/* All of an RTU and a DREP, and as much of a LAP as declining it takes. */
static const struct ibcm_field ibcm_id_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 32, receiver_id),
	{}
};

static const struct ibcm_field ibcm_dreq_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 32, receiver_id),
	NUMBER(8, 0, 24, dreq.receiver_qpn),
	{}
};

static const struct ibcm_field ibcm_sidr_req_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 16, pkey),
	BYTES(8, service_id),
	{}
};

static const struct ibcm_field ibcm_sidr_rep_fields[] = {
	NUMBER(0, 0, 32, receiver_id),
	NUMBER(4, 0, 8, sidr_rep.status),
	NUMBER(5, 0, 8, info_len),
	PIECE(6, 0, 16, ece.vendor_id, 8),
	NUMBER(8, 0, 24, sidr_rep.qpn),
	PIECE(11, 0, 8, ece.vendor_id, 0),
	BYTES(12, service_id),
	NUMBER(20, 0, 32, sidr_rep.qkey),
	{}
};

static const struct ibcm_field ibcm_apr_fields[] = {
	NUMBER(0, 0, 32, sender_id),
	NUMBER(4, 0, 32, receiver_id),
	NUMBER(8, 0, 8, info_len),
	NUMBER(9, 0, 8, apr.status),
	{}
};

/* The private data runs to the end of the MAD; additional information lies just before it. */
static const struct ibcm_format {
	const struct ibcm_field *fields;
	u8 private_data;
	u8 info;
} ibcm_formats[IBCM_NO_TYPE] = {
	[IBCM_REQ]	= { ibcm_req_fields, 140 },
	[IBCM_MRA]	= { ibcm_mra_fields, 10 },
	[IBCM_REJ]	= { ibcm_rej_fields, 84, .info = 12 },
	[IBCM_REP]	= { ibcm_rep_fields, 36 },
	[IBCM_RTU]	= { ibcm_id_fields, 8 },
	[IBCM_DREQ]	= { ibcm_dreq_fields, 12 },
	[IBCM_DREP]	= { ibcm_id_fields, 8 },
	[IBCM_SIDR_REQ]	= { ibcm_sidr_req_fields, 16 },
	[IBCM_SIDR_REP]	= { ibcm_sidr_rep_fields, 96, .info = 24 },
	[IBCM_LAP]	= { ibcm_id_fields, 64 },
	[IBCM_APR]	= { ibcm_apr_fields, 84, .info = 12 },
};

static u32 ibcm_load(const void *member, unsigned int size)
{
	switch (size) {
	case sizeof(u8):
		return *(const u8 *)member;
	case sizeof(u16):
		return *(const u16 *)member;
	default:
		return *(const u32 *)member;
	}
}

static void ibcm_store(void *member, unsigned int size, u32 value)
{
	switch (size) {
	case sizeof(u8):
		*(u8 *)member = value;
		break;
	case sizeof(u16):
		*(u16 *)member = value;
		break;
	default:
		*(u32 *)member = value;
	}
}

/* The byte at which the field's word starts. */
static unsigned int ibcm_word(const struct ibcm_field *field)
{
	return field->start / 32 * sizeof(u32);
}

/* How many bits of that word follow the field. */
static unsigned int ibcm_bits_after(const struct ibcm_field *field)
{
	return 32 - field->start % 32 - field->width;
}

static void ibcm_build_field(u8 *data, const void *member, const struct ibcm_field *field)
{
	u8 *word = data + ibcm_word(field);
	u32 value;

	if (!field->width) {
		memcpy(word, member, field->size);
		return;
	}
	value = (ibcm_load(member, field->size) >> field->shift) & GENMASK(field->width - 1, 0);
	put_unaligned_be32(get_unaligned_be32(word) | value << ibcm_bits_after(field), word);
}

static void ibcm_parse_field(void *member, const u8 *data, const struct ibcm_field *field)
{
	const u8 *word = data + ibcm_word(field);
	u32 value;

	if (!field->width) {
		memcpy(member, word, field->size);
		return;
	}
	value = (get_unaligned_be32(word) >> ibcm_bits_after(field)) & GENMASK(field->width - 1, 0);
	ibcm_store(member, field->size, ibcm_load(member, field->size) | value << field->shift);
}

enum ibcm_type ibcm_type_of(const struct ib_mad *mad)
{
	unsigned int type = be16_to_cpu(mad->mad_hdr.attr_id) - IBCM_FIRST_ATTR_ID;

	return type < IBCM_NO_TYPE ? type : IBCM_NO_TYPE;
}

unsigned int ibcm_private_data_size(enum ibcm_type type)
{
	return IB_MGMT_MAD_DATA - ibcm_formats[type].private_data;
}

void ibcm_build(struct ib_mad *mad, const struct ibcm_msg *msg)
{
	const struct ibcm_format *format = &ibcm_formats[msg->type];
	const struct ibcm_field *field;

	mad->mad_hdr = (struct ib_mad_hdr) {
		.base_version = IB_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_CM,
		.class_version = IBCM_CLASS_VERSION,
		.method = IB_MGMT_METHOD_SEND,
		.tid = msg->tid,
		.attr_id = cpu_to_be16(IBCM_FIRST_ATTR_ID + msg->type),
		.attr_mod = cpu_to_be32(msg->ece.attr_mod),
	};
	memset(mad->data, 0, sizeof(mad->data));
	for (field = format->fields; field->size; field++)
		ibcm_build_field(mad->data, (const void *)msg + field->member, field);
	if (msg->info)
		memcpy(mad->data + format->info, msg->info, msg->info_len);
	if (msg->private_data)
		memcpy(mad->data + format->private_data, msg->private_data, msg->private_data_len);
}

int ibcm_parse(struct ibcm_msg *msg, const struct ib_mad *mad)
{
	const struct ib_mad_hdr *hdr = &mad->mad_hdr;
	const struct ibcm_format *format;
	const struct ibcm_field *field;

	memset(msg, 0, sizeof(*msg));
	msg->type = ibcm_type_of(mad);
	if (msg->type == IBCM_NO_TYPE || hdr->base_version != IB_MGMT_BASE_VERSION ||
	    hdr->mgmt_class != IB_MGMT_CLASS_CM || hdr->class_version != IBCM_CLASS_VERSION ||
	    hdr->method != IB_MGMT_METHOD_SEND)
		return -EBADMSG;

	format = &ibcm_formats[msg->type];
	msg->tid = hdr->tid;
	msg->ece.attr_mod = be32_to_cpu(hdr->attr_mod);
	for (field = format->fields; field->size; field++)
		ibcm_parse_field((void *)msg + field->member, mad->data, field);
	if (format->info)
		msg->info = mad->data + format->info;
	msg->private_data = mad->data + format->private_data;
	msg->private_data_len = ibcm_private_data_size(msg->type);

	if (msg->info_len > IB_CM_REJ_ARI_LENGTH || msg->about > IBCM_ABOUT_OTHER)
		return -EBADMSG;
	return 0;
}

static const char *const ibcm_reject_reasons[] = {
	[IB_CM_REJ_NO_QP] = "no QP available",
	[IB_CM_REJ_NO_EEC] = "no EE context available",
	[IB_CM_REJ_NO_RESOURCES] = "no resources available",
	[IB_CM_REJ_TIMEOUT] = "timeout",
	[IB_CM_REJ_UNSUPPORTED] = "unsupported request",
	[IB_CM_REJ_INVALID_COMM_ID] = "invalid communication ID",
	[IB_CM_REJ_INVALID_COMM_INSTANCE] = "invalid communication instance",
	[IB_CM_REJ_INVALID_SERVICE_ID] = "invalid service ID",
	[IB_CM_REJ_INVALID_TRANSPORT_TYPE] = "invalid transport service type",
	[IB_CM_REJ_STALE_CONN] = "stale connection",
	[IB_CM_REJ_RDC_NOT_EXIST] = "RDC does not exist",
	[IB_CM_REJ_INVALID_GID] = "primary GID rejected",
	[IB_CM_REJ_INVALID_LID] = "primary LID rejected",
	[IB_CM_REJ_INVALID_SL] = "invalid primary SL",
	[IB_CM_REJ_INVALID_TRAFFIC_CLASS] = "invalid primary traffic class",
	[IB_CM_REJ_INVALID_HOP_LIMIT] = "invalid primary hop limit",
	[IB_CM_REJ_INVALID_PACKET_RATE] = "invalid primary packet rate",
	[IB_CM_REJ_INVALID_ALT_GID] = "alternate GID rejected",
	[IB_CM_REJ_INVALID_ALT_LID] = "alternate LID rejected",
	[IB_CM_REJ_INVALID_ALT_SL] = "invalid alternate SL",
	[IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS] = "invalid alternate traffic class",
	[IB_CM_REJ_INVALID_ALT_HOP_LIMIT] = "invalid alternate hop limit",
	[IB_CM_REJ_INVALID_ALT_PACKET_RATE] = "invalid alternate packet rate",
	[IB_CM_REJ_PORT_CM_REDIRECT] = "port and CM redirection",
	[IB_CM_REJ_PORT_REDIRECT] = "port redirection",
	[IB_CM_REJ_INVALID_MTU] = "invalid path MTU",
	[IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES] = "insufficient responder resources",
	[IB_CM_REJ_CONSUMER_DEFINED] = "consumer defined",
	[IB_CM_REJ_INVALID_RNR_RETRY] = "RNR retry count rejected",
	[IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID] = "duplicate local communication ID",
	[IB_CM_REJ_INVALID_CLASS_VERSION] = "unsupported class version",
	[IB_CM_REJ_INVALID_FLOW_LABEL] = "invalid primary flow label",
	[IB_CM_REJ_INVALID_ALT_FLOW_LABEL] = "invalid alternate flow label",
	[IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED] = "vendor option not supported",
};

/**
 * ibcm_reject_msg() - put the reason of a REJ into words
 * @reason: any number
 *
 * Return: a constant string.
 */
const char *ibcm_reject_msg(int reason)
{
	if (reason < 0 || reason >= ARRAY_SIZE(ibcm_reject_reasons))
		reason = 0;
	return ibcm_reject_reasons[reason] ?: "unknown reason";
}
EXPORT_SYMBOL_GPL(ibcm_reject_msg);
