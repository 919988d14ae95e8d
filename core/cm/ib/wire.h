/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The CM's messages (IBA volume 1, sections 12.6 to 12.11) in host form, and the
 * pure functions that turn them into MADs and back. Members are named from the
 * sender's side, and those that a consumer never sees are left out.
 */
#ifndef _IBCM_WIRE_H
#define _IBCM_WIRE_H

#include <rdma/ib_cm.h>
#include <rdma/ib_mad.h>

#define IBCM_CLASS_VERSION	2
#define IBCM_FIRST_ATTR_ID	0x10

/* In the order of their attribute ids. */
enum ibcm_type {
	IBCM_REQ,
	IBCM_MRA,
	IBCM_REJ,
	IBCM_REP,
	IBCM_RTU,
	IBCM_DREQ,
	IBCM_DREP,
	IBCM_SIDR_REQ,
	IBCM_SIDR_REP,
	IBCM_LAP,
	IBCM_APR,
	IBCM_NO_TYPE
};

/* Which message an MRA or a REJ answers. */
enum ibcm_about {
	IBCM_ABOUT_REQ,
	IBCM_ABOUT_REP,
	IBCM_ABOUT_OTHER,
};

enum ibcm_transport {
	IBCM_TRANSPORT_RC,
	IBCM_TRANSPORT_UC,
};

enum ibcm_apr_status {
	IBCM_APR_INVALID_COMM_ID = 1,
	IBCM_APR_UNSUPPORTED,
};

struct ibcm_wire_path {
	union ib_gid sender_gid;
	union ib_gid receiver_gid;
	u16 sender_lid;
	u16 receiver_lid;
	u32 flow_label;
	u8 rate;
	u8 traffic_class;
	u8 hop_limit;
	u8 sl;
	u8 subnet_local;
	u8 ack_timeout;
};

/* What a REQ or a REP says of the sender's QP. */
struct ibcm_wire_qp {
	__be64 ca_guid;
	u32 qpn;
	u32 qkey;
	u32 starting_psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 rnr_retry_count;
	u8 flow_control;
	u8 srq;
};

/**
 * struct ibcm_msg - any CM message
 * @type: which, and so which member of the union counts
 * @tid: the transaction id
 * @sender_id: the sender's communication id; a SIDR_REQ's request id
 * @receiver_id: the receiver's; a SIDR_REP's request id
 * @ece: enhanced connection establishment, in a REQ, REP or SIDR_REP
 * @private_data: the consumer's bytes, or NULL
 * @private_data_len: at most ibcm_private_data_size(); the rest is sent as zeros
 * @info: the additional information of a REJ, SIDR_REP or APR, or NULL
 * @info_len: at most %IB_CM_REJ_ARI_LENGTH
 * @about: of an MRA or a REJ: an &enum ibcm_about
 * @service_id: of a REQ, SIDR_REQ or SIDR_REP
 * @pkey: of a REQ or SIDR_REQ
 * @qp: of a REQ or REP
 * @req: the rest of a REQ
 * @rep: the rest of a REP
 * @mra: the rest of an MRA
 * @rej: the rest of a REJ
 * @dreq: the rest of a DREQ
 * @sidr_rep: the rest of a SIDR_REP
 * @apr: the rest of an APR
 */
struct ibcm_msg {
	enum ibcm_type type;
	__be64 tid;
	u32 sender_id;
	u32 receiver_id;
	struct rdma_ucm_ece ece;
	const void *private_data;
	u8 private_data_len;
	const void *info;
	u8 info_len;
	u8 about;
	__be64 service_id;
	u16 pkey;
	struct ibcm_wire_qp qp;
	union {
		struct {
			struct ibcm_wire_path primary;
			struct ibcm_wire_path alternate;
			u8 transport;
			u8 mtu;
			u8 retry_count;
			u8 max_cm_retries;
			u8 sender_response_timeout;
			u8 receiver_response_timeout;
		} req;
		struct {
			u8 target_ack_delay;
			u8 failover_accepted;
		} rep;
		struct {
			u8 service_timeout;
		} mra;
		struct {
			u16 reason;
		} rej;
		struct {
			u32 receiver_qpn;
		} dreq;
		struct {
			u32 qpn;
			u32 qkey;
			u8 status;
		} sidr_rep;
		struct {
			u8 status;
		} apr;
	};
};

/* %IBCM_NO_TYPE if the attribute is none of the CM's. */
enum ibcm_type ibcm_type_of(const struct ib_mad *mad);
unsigned int ibcm_private_data_size(enum ibcm_type type);

/* Writes every byte of @mad. A number is cut to the width of its field. */
void ibcm_build(struct ib_mad *mad, const struct ibcm_msg *msg);

/* Returns 0 or -EBADMSG. The pointers in @msg lead into @mad. */
int ibcm_parse(struct ibcm_msg *msg, const struct ib_mad *mad);

#endif
