/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The InfiniBand communication manager, on InfiniBand and RoCE ports. Names and
 * signatures are those of Linux 6.12.
 *
 * Every function here may sleep, but for ib_cm_notify() and ibcm_reject_msg().
 * One that the id's state does not allow returns -EINVAL, and one that would
 * send through a device that has gone returns -ENODEV. Parameters are copied.
 */
#ifndef _RDMA_IB_CM_H
#define _RDMA_IB_CM_H

#include <rdma/ib_verbs.h>
#include <uapi/rdma/rdma_user_cm.h>

struct ib_cm_id;
struct sa_path_rec;

enum ib_cm_state {
	IB_CM_IDLE,
	IB_CM_LISTEN,
	IB_CM_REQ_SENT,
	IB_CM_REQ_RCVD,
	IB_CM_MRA_REQ_SENT,
	IB_CM_MRA_REQ_RCVD,
	IB_CM_REP_SENT,
	IB_CM_REP_RCVD,
	IB_CM_MRA_REP_SENT,
	IB_CM_MRA_REP_RCVD,
	IB_CM_ESTABLISHED,
	IB_CM_DREQ_SENT,
	IB_CM_DREQ_RCVD,
	IB_CM_TIMEWAIT,
	IB_CM_SIDR_REQ_SENT,
	IB_CM_SIDR_REQ_RCVD,
};

/* An _ERROR event says that the message got no answer, and has param.send_status. */
enum ib_cm_event_type {
	IB_CM_REQ_ERROR,
	IB_CM_REQ_RECEIVED,
	IB_CM_REP_ERROR,
	IB_CM_REP_RECEIVED,
	IB_CM_RTU_RECEIVED,
	IB_CM_USER_ESTABLISHED,
	IB_CM_DREQ_ERROR,
	IB_CM_DREQ_RECEIVED,
	IB_CM_DREP_RECEIVED,
	IB_CM_TIMEWAIT_EXIT,
	IB_CM_MRA_RECEIVED,
	IB_CM_REJ_RECEIVED,
	/* These three never happen: the CM itself declines a new alternate path. */
	IB_CM_LAP_ERROR,
	IB_CM_LAP_RECEIVED,
	IB_CM_APR_RECEIVED,
	IB_CM_SIDR_REQ_ERROR,
	IB_CM_SIDR_REQ_RECEIVED,
	IB_CM_SIDR_REP_RECEIVED,
};

/* Bytes that each message leaves to the consumer. */
enum ib_cm_data_size {
	IB_CM_REQ_PRIVATE_DATA_SIZE = 92,
	IB_CM_REP_PRIVATE_DATA_SIZE = 196,
	IB_CM_RTU_PRIVATE_DATA_SIZE = 224,
	IB_CM_MRA_PRIVATE_DATA_SIZE = 222,
	IB_CM_REJ_PRIVATE_DATA_SIZE = 148,
	IB_CM_REJ_ARI_LENGTH = 72,
	IB_CM_DREQ_PRIVATE_DATA_SIZE = 220,
	IB_CM_DREP_PRIVATE_DATA_SIZE = 224,
	IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE = 216,
	IB_CM_SIDR_REP_PRIVATE_DATA_SIZE = 136,
	IB_CM_SIDR_REP_INFO_LENGTH = 72,
};

enum ib_cm_rej_reason {
	IB_CM_REJ_NO_QP = 1,
	IB_CM_REJ_NO_EEC,
	IB_CM_REJ_NO_RESOURCES,
	IB_CM_REJ_TIMEOUT,
	IB_CM_REJ_UNSUPPORTED,
	IB_CM_REJ_INVALID_COMM_ID,
	IB_CM_REJ_INVALID_COMM_INSTANCE,
	IB_CM_REJ_INVALID_SERVICE_ID,
	IB_CM_REJ_INVALID_TRANSPORT_TYPE,
	IB_CM_REJ_STALE_CONN = 10,
	IB_CM_REJ_RDC_NOT_EXIST,
	IB_CM_REJ_INVALID_GID,
	IB_CM_REJ_INVALID_LID,
	IB_CM_REJ_INVALID_SL,
	IB_CM_REJ_INVALID_TRAFFIC_CLASS,
	IB_CM_REJ_INVALID_HOP_LIMIT,
	IB_CM_REJ_INVALID_PACKET_RATE,
	IB_CM_REJ_INVALID_ALT_GID,
	IB_CM_REJ_INVALID_ALT_LID,
	IB_CM_REJ_INVALID_ALT_SL = 20,
	IB_CM_REJ_INVALID_ALT_TRAFFIC_CLASS,
	IB_CM_REJ_INVALID_ALT_HOP_LIMIT,
	IB_CM_REJ_INVALID_ALT_PACKET_RATE,
	IB_CM_REJ_PORT_CM_REDIRECT,
	IB_CM_REJ_PORT_REDIRECT,
	IB_CM_REJ_INVALID_MTU,
	IB_CM_REJ_INSUFFICIENT_RESP_RESOURCES,
	IB_CM_REJ_CONSUMER_DEFINED,
	IB_CM_REJ_INVALID_RNR_RETRY,
	IB_CM_REJ_DUPLICATE_LOCAL_COMM_ID = 30,
	IB_CM_REJ_INVALID_CLASS_VERSION,
	IB_CM_REJ_INVALID_FLOW_LABEL,
	IB_CM_REJ_INVALID_ALT_FLOW_LABEL,
	IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED = 35,
};

enum ib_cm_sidr_status {
	IB_SIDR_SUCCESS,
	IB_SIDR_UNSUPPORTED,
	IB_SIDR_REJECT,
	IB_SIDR_NO_QP,
	IB_SIDR_REDIRECT,
	IB_SIDR_UNSUPPORTED_VERSION,
};

/*
 * In a received REQ or REP everything is put from our side: a path's sgid is
 * ours, and responder_resources is what the peer would have us offer.
 */
struct ib_cm_req_event_param {
	struct ib_cm_id *listen_id;
	u8 port;
	u16 bth_pkey;				/* the partition that it came in on */
	struct sa_path_rec *primary_path;
	struct sa_path_rec *alternate_path;	/* or NULL */
	/* On RoCE, the GID that the request came in on. NULL if the path has no GRH. */
	const struct ib_gid_attr *ppath_sgid_attr;

	__be64 remote_ca_guid;
	enum ib_qp_type qp_type;
	u32 remote_qpn;
	u32 remote_qkey;
	u32 starting_psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 local_cm_response_timeout;
	u8 remote_cm_response_timeout;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 flow_control;
	u8 srq;
	struct rdma_ucm_ece ece;
};

struct ib_cm_rep_event_param {
	__be64 remote_ca_guid;
	u32 remote_qpn;
	u32 remote_qkey;
	u32 starting_psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 target_ack_delay;
	u8 failover_accepted;
	u8 rnr_retry_count;
	u8 flow_control;
	u8 srq;
	struct rdma_ucm_ece ece;
};

struct ib_cm_rej_event_param {
	enum ib_cm_rej_reason reason;
	void *ari;
	u8 ari_length;
};

struct ib_cm_mra_event_param {
	u8 service_timeout;
};

struct ib_cm_sidr_req_event_param {
	struct ib_cm_id *listen_id;
	u8 port;
	u16 bth_pkey;
	u16 pkey;
	__be64 service_id;
	const struct ib_gid_attr *sgid_attr;	/* NULL if it came without a GRH */
};

struct ib_cm_sidr_rep_event_param {
	enum ib_cm_sidr_status status;
	u32 qpn;
	u32 qkey;
	void *info;
	u8 info_len;
	const struct ib_gid_attr *sgid_attr;	/* NULL if the path has no GRH */
};

/* What an event points to lasts until the handler returns. */
struct ib_cm_event {
	enum ib_cm_event_type event;
	union {
		struct ib_cm_req_event_param req_rcvd;
		struct ib_cm_rep_event_param rep_rcvd;
		struct ib_cm_rej_event_param rej_rcvd;
		struct ib_cm_mra_event_param mra_rcvd;
		struct ib_cm_sidr_req_event_param sidr_req_rcvd;
		struct ib_cm_sidr_rep_event_param sidr_rep_rcvd;
		enum ib_wc_status send_status;
	} param;
	void *private_data;	/* the message's whole field, or NULL without a message */
};

/*
 * A handler runs in process context and may sleep. An id has one event at a
 * time, and nothing from the peer or a timer changes its state until the handler
 * has returned. The handler may call anything on the id but ib_destroy_cm_id():
 * it returns non-zero to have the id destroyed.
 *
 * A request to a listener comes on a new id, which has the listener's handler
 * and context, and is the consumer's from then on. A listener's requests come one
 * at a time. If the handler answers one with -ENOMEM, the peer is not told, and
 * tries again.
 */
typedef int (*ib_cm_handler)(struct ib_cm_id *cm_id, const struct ib_cm_event *event);

/**
 * struct ib_cm_id - one end of a connection, a listener or a service look-up
 * @cm_handler: gets the events. It may change this and @context.
 * @context: the consumer's
 * @device: the device
 * @service_id: what it listens on, connects to or was asked for
 * @state: for messages only
 * @local_id: our communication id
 * @remote_id: the peer's, once known
 */
struct ib_cm_id {
	ib_cm_handler cm_handler;
	void *context;
	struct ib_device *device;
	__be64 service_id;
	enum ib_cm_state state;
	__be32 local_id;
	__be32 remote_id;
};

struct ib_cm_id *ib_create_cm_id(struct ib_device *device, ib_cm_handler cm_handler,
				 void *context);
void ib_destroy_cm_id(struct ib_cm_id *cm_id);

/* To ib_cm_listen(): pick a free service id. All with this top byte are the CM's to pick. */
#define IB_CM_ASSIGN_SERVICE_ID	cpu_to_be64(0x02ULL << 56)
#define IB_SERVICE_ID_AGN_MASK	cpu_to_be64(0xffULL << 56)

int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id);
struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device, ib_cm_handler cm_handler,
				     __be64 service_id);

/* A timeout of n stands for 4.096 us * 2^n. */
struct ib_cm_req_param {
	__be64 service_id;
	struct sa_path_rec *primary_path;
	/* Optional, where the two directions of the data use different LIDs. */
	struct sa_path_rec *primary_path_inbound;
	struct sa_path_rec *primary_path_outbound;
	struct sa_path_rec *alternate_path;		/* optional */
	const struct ib_gid_attr *ppath_sgid_attr;	/* optional on InfiniBand */

	enum ib_qp_type qp_type;
	u32 qp_num;
	u32 starting_psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 flow_control;
	u8 srq;
	struct rdma_ucm_ece ece;

	u8 local_cm_response_timeout;
	u8 remote_cm_response_timeout;
	u8 max_cm_retries;
	const void *private_data;
	u8 private_data_len;
};

struct ib_cm_rep_param {
	u32 qp_num;
	u32 starting_psn;
	u8 responder_resources;
	u8 initiator_depth;
	u8 failover_accepted;
	u8 rnr_retry_count;
	u8 flow_control;
	u8 srq;
	struct rdma_ucm_ece ece;
	const void *private_data;
	u8 private_data_len;
};

/* In an MRA's service timeout: hold the MRA back until the peer repeats itself. */
#define IB_CM_MRA_FLAG_DELAY	0x80

int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param);
int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param);
int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len);
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len);
int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *private_data, u8 private_data_len);
int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len);
int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len);

int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event);
int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask);

struct ib_cm_sidr_req_param {
	__be64 service_id;
	struct sa_path_rec *path;
	const struct ib_gid_attr *sgid_attr;	/* optional on InfiniBand */
	unsigned long timeout_ms;
	u8 max_cm_retries;
	const void *private_data;
	u8 private_data_len;
};

struct ib_cm_sidr_rep_param {
	enum ib_cm_sidr_status status;
	u32 qp_num;
	u32 qkey;
	struct rdma_ucm_ece ece;
	const void *info;
	u8 info_length;
	const void *private_data;
	u8 private_data_len;
};

int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param);
int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param);

const char *ibcm_reject_msg(int reason);

#endif
