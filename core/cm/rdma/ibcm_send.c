// SPDX-License-Identifier: GPL-2.0
/*
 * Connections over ib_cm, on InfiniBand and RoCE: what we ask of it. A datagram
 * id makes no connection, but looks up the peer's QP by SIDR.
 */
#include "ibcm.h"

/* Timeouts are 4.096 us * 2^n. A silent peer is given up after 16 tries of 4.3 s. */
#define RESPONSE_TIMEOUT	20
#define RESPONSE_TIMEOUT_MS	4096
#define MAX_RETRIES		15
#define CONSUMER_TIMEOUT	24	/* 69 s */
#define MAX_QP_RETRIES		7

static int ibcm_listen(struct rcm_attachment *attachment)
{
	struct ib_cm_id *listen = ib_cm_insert_listen(attachment->device->ib, rcm_ibcm_request,
						      rcm_listener_service_id(attachment->id));

	if (IS_ERR(listen))
		return PTR_ERR(listen);
	attachment->listen = listen;
	return 0;
}

static void ibcm_unlisten(struct rcm_attachment *attachment)
{
	ib_destroy_cm_id(attachment->listen);
}

/* The next step is the consumer's. This costs a packet only if the peer repeats itself. */
void rcm_ibcm_ask_for_patience(struct rcm_id *id)
{
	ib_send_cm_mra(id->conn, IB_CM_MRA_FLAG_DELAY | CONSUMER_TIMEOUT, NULL, 0);
}

static void ibcm_adopt(struct rcm_id *id)
{
	struct ib_cm_id *conn = id->conn;

	conn->cm_handler = rcm_ibcm_event;
	conn->context = id;
	if (!rcm_is_datagram(id))
		rcm_ibcm_ask_for_patience(id);
}

static int send_request(struct rcm_id *id, const struct rdma_conn_param *param, __be64 service_id,
			const void *data, u8 len)
{
	struct ib_cm_req_param request = {
		.service_id = service_id,
		.primary_path = &id->path,
		.ppath_sgid_attr = rcm_link(id)->sgid_attr,
		.qp_type = id->pub.qp_type,
		.qp_num = id->qp_num,
		.starting_psn = id->psn,
		.srq = id->srq,
		.ece = id->ece,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = !!param->flow_control,
		.retry_count = min_t(u8, param->retry_count, MAX_QP_RETRIES),
		.rnr_retry_count = min_t(u8, param->rnr_retry_count, MAX_QP_RETRIES),
		.local_cm_response_timeout = RESPONSE_TIMEOUT,
		.remote_cm_response_timeout = RESPONSE_TIMEOUT,
		.max_cm_retries = MAX_RETRIES,
		.private_data = data,
		.private_data_len = len,
	};

	return ib_send_cm_req(id->conn, &request);
}

static int send_lookup(struct rcm_id *id, __be64 service_id, const void *data, u8 len)
{
	struct ib_cm_sidr_req_param lookup = {
		.service_id = service_id,
		.path = &id->path,
		.sgid_attr = rcm_link(id)->sgid_attr,
		.timeout_ms = RESPONSE_TIMEOUT_MS,
		.max_cm_retries = MAX_RETRIES,
		.private_data = data,
		.private_data_len = len,
	};

	return ib_send_cm_sidr_req(id->conn, &lookup);
}

/*
 * The private data of an AF_IB id is all its own, but the peer takes what looks
 * like a header for one. On RoCE we know whose address and port that may name.
 */
static int check_own_header(struct rcm_id *id, const struct rcm_header *header)
{
	const union ib_gid *gid = &rcm_link(id)->sgid_attr->gid;
	struct rcm_endpoint src, dst;

	if (!rdma_protocol_roce(id->pub.device, id->port->num) ||
	    !rcm_header_parse(header, 0, &src, &dst))
		return 0;
	if (ipv6_addr_equal(&src.ip, rdma_gid_in6(gid)) &&
	    (src.port == id->binding.local.port ||
	     !inet_port_requires_bind_service(rcm_net(id), src.port)))
		return 0;
	return rcm_refuse(id, RCM_CONNECT, -EACCES, "the private data claims to be from %s",
			  rcm_name(&src));
}

static int ibcm_connect(struct rcm_id *id, const struct rdma_conn_param *param)
{
	__be64 service_id = rdma_get_service_id(&id->pub, (struct sockaddr *)rcm_dst(id));
	size_t room = rcm_is_datagram(id) ? IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE :
					    IB_CM_REQ_PRIVATE_DATA_SIZE;
	u8 data[IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE] = {};
	size_t len = rcm_ibcm_header_size(id);
	int err;

	err = ib_check_max(id->pub.device, "rdma_connect", param, private_data_len, room - len);
	if (err)
		return err;
	if (param->private_data)
		memcpy(data + len, param->private_data, param->private_data_len);
	if (len)
		rcm_header_build((struct rcm_header *)data, &id->binding.local, &id->binding.peer);
	else
		err = check_own_header(id, (struct rcm_header *)data);
	if (err)
		return err;
	len += param->private_data_len;

	/* One whose request could not be sent is idle, and serves the next try. */
	if (!id->conn) {
		struct ib_cm_id *conn = ib_create_cm_id(id->pub.device, rcm_ibcm_event, id);

		if (IS_ERR(conn))
			return PTR_ERR(conn);
		rcm_set_conn(id, conn);
	}
	if (rcm_is_datagram(id))
		return send_lookup(id, service_id, data, len);
	return send_request(id, param, service_id, data, len);
}

static int answer_lookup(struct rcm_id *id, const struct rdma_conn_param *param)
{
	struct ib_cm_sidr_rep_param answer = {
		.status = IB_SIDR_SUCCESS,
		.qp_num = id->qp_num,
		.ece = id->ece,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};
	/* librdmacm leaves the field undefined for the other families. */
	bool has_qkey = !rcm_is_user(id) || rcm_src(id)->ss_family == AF_IB;
	int err = rcm_settle_qkey(id, has_qkey ? param->qkey : 0);

	answer.qkey = id->qkey;
	return err ?: ib_send_cm_sidr_rep(id->conn, &answer);
}

static int ibcm_accept(struct rcm_id *id, const struct rdma_conn_param *param)
{
	struct ib_cm_rep_param reply = {
		.qp_num = id->qp_num,
		.starting_psn = id->psn,
		.srq = id->srq,
		.ece = id->ece,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = !!param->flow_control,
		.rnr_retry_count = min_t(u8, param->rnr_retry_count, MAX_QP_RETRIES),
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};

	if (rcm_is_datagram(id))
		return answer_lookup(id, param);
	return rcm_qp_connect(id, param) ?: ib_send_cm_rep(id->conn, &reply);
}

static int ibcm_establish(struct rcm_id *id)
{
	return rcm_qp_connect(id, NULL) ?: ib_send_cm_rtu(id->conn, NULL, 0);
}

static int ibcm_reject(struct rcm_id *id, const void *data, u8 len, u8 reason)
{
	struct ib_cm_sidr_rep_param answer = {
		.status = IB_SIDR_REJECT,
		.private_data = data,
		.private_data_len = len,
	};

	if (rcm_is_datagram(id))
		return ib_send_cm_sidr_rep(id->conn, &answer);
	return ib_send_cm_rej(id->conn, reason, NULL, 0, data, len);
}

/*
 * ib_cm may be a message ahead of us, so it is left to pick the one that fits.
 * If neither does, the connection is over or has not begun, and that is no error.
 */
static int ibcm_disconnect(struct rcm_id *id)
{
	int err = rcm_qp_flush(id);

	if (!err && !rcm_is_datagram(id) && ib_send_cm_dreq(id->conn, NULL, 0))
		ib_send_cm_drep(id->conn, NULL, 0);
	return err;
}

static int ibcm_notify(void *conn, enum ib_event_type event)
{
	return ib_cm_notify(conn, event);
}

/* What a QP needs to leave RESET, as long as there is no peer. */
static int unconnected_qp_attr(struct rcm_id *id, struct ib_qp_attr *attr, int *mask)
{
	int err;

	attr->port_num = id->port->num;
	err = ib_find_cached_pkey(id->pub.device, attr->port_num, id->pkey, &attr->pkey_index);
	if (err)
		return rcm_refuse(id, RCM_PREPARE_QP, err, "port %u is not in partition %#x",
				  attr->port_num, id->pkey);
	*mask = IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX;

	if (!rcm_is_datagram(id)) {
		attr->qp_access_flags = 0;
		*mask |= IB_QP_ACCESS_FLAGS;
		return 0;
	}
	err = rcm_settle_qkey(id, 0);
	attr->qkey = id->qkey;
	*mask |= IB_QP_QKEY;
	return err;
}

static int ibcm_init_qp_attr(struct rcm_id *id, struct ib_qp_attr *attr, int *mask)
{
	int err;

	if (rcm_is_datagram(id) || id->state < RCM_CONNECTING)
		return unconnected_qp_attr(id, attr, mask);

	err = ib_cm_init_qp_attr(id->conn, attr, mask);
	/* The passive side readies its QP before ib_cm has seen the reply with this number. */
	if (!err && attr->qp_state == IB_QPS_RTR)
		attr->rq_psn = id->psn;
	return err;
}

static void ibcm_release(void *conn)
{
	ib_destroy_cm_id(conn);
}

const struct rcm_manager rcm_ib_cm = {
	.listen = ibcm_listen,
	.unlisten = ibcm_unlisten,
	.adopt = ibcm_adopt,
	.connect = ibcm_connect,
	.accept = ibcm_accept,
	.establish = ibcm_establish,
	.reject = ibcm_reject,
	.disconnect = ibcm_disconnect,
	.notify = ibcm_notify,
	.init_qp_attr = ibcm_init_qp_attr,
	.release = ibcm_release,
	.reject_msg = ibcm_reject_msg,
	.consumer_reject = IB_CM_REJ_CONSUMER_DEFINED,
};
