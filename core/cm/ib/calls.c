// SPDX-License-Identifier: GPL-2.0
/* The calls by which a consumer sends a message. table.c says when each is allowed. */
#include "cm.h"

static const struct {
	const char *verb;
	enum ibcm_input input;
} ibcm_calls[] = {
	[IBCM_REQ] = { "send_cm_req", IBCM_DO_REQ },
	[IBCM_MRA] = { "send_cm_mra", IBCM_DO_MRA },
	[IBCM_REJ] = { "send_cm_rej", IBCM_DO_REJ },
	[IBCM_REP] = { "send_cm_rep", IBCM_DO_REP },
	[IBCM_RTU] = { "send_cm_rtu", IBCM_DO_RTU },
	[IBCM_DREQ] = { "send_cm_dreq", IBCM_DO_DREQ },
	[IBCM_DREP] = { "send_cm_drep", IBCM_DO_DREP },
	[IBCM_SIDR_REQ] = { "send_cm_sidr_req", IBCM_DO_SIDR_REQ },
	[IBCM_SIDR_REP] = { "send_cm_sidr_rep", IBCM_DO_SIDR_REP },
};

/* Whether the consumer may send @msg now. Nothing is changed before this has said so. */
static int ibcm_check_locked(struct ibcm_conn *conn, struct ibcm_msg *msg)
{
	const struct ibcm_state *state = ibcm_state(conn);
	const char *verb = ibcm_calls[msg->type].verb;
	struct ib_device *ib = conn->dev->ib;
	int err;

	if (!msg->private_data)
		msg->private_data_len = 0;
	if (!msg->info)
		msg->info_len = 0;
	err = ib_check_max(ib, verb, msg, private_data_len, ibcm_private_data_size(msg->type)) ?:
	      ib_check_max(ib, verb, msg, info_len, IB_CM_REJ_ARI_LENGTH) ?:
	      ib_check_range(ib, verb, "qp_num", msg->qp.qpn, 0, IB_QPN_MASK);
	if (err)
		return err;

	if (READ_ONCE(conn->dev->gone))
		return ib_refuse(ib, verb, -ENODEV, "the device is being removed");
	if (state->on[ibcm_calls[msg->type].input].valid)
		return 0;
	/* Consumers disconnect by trying both of these, so that is no fault to report. */
	if (msg->type == IBCM_DREQ || msg->type == IBCM_DREP)
		return -EINVAL;
	return ib_refuse(ib, verb, -EINVAL, "the id is in state %s", state->name);
}

static int ibcm_call(struct ib_cm_id *cm_id, struct ibcm_msg *msg, const void *private_data,
		     u8 private_data_len)
{
	struct ibcm_conn *conn = to_ibcm_conn(cm_id);

	msg->private_data = private_data;
	msg->private_data_len = private_data_len;

	guard(mutex)(&conn->lock);
	return ibcm_check_locked(conn, msg) ?:
	       ibcm_step_locked(conn, ibcm_calls[msg->type].input, msg);
}

/* Readies an idle id, which may have been used before, to send a request along @rec. */
static int ibcm_open_locked(struct ibcm_conn *conn, struct ibcm_msg *msg,
			    const struct sa_path_rec *rec, const struct ib_gid_attr *sgid)
{
	int err = ibcm_check_locked(conn, msg);

	if (err)
		return err;
	err = ibcm_path_from_rec(&conn->path, conn->dev, rec, sgid);
	if (err)
		return ib_refuse(conn->dev->ib, ibcm_calls[msg->type].verb, err,
				 "no port has the path's GID %pI6c and P_Key %#x", rec->sgid.raw,
				 be16_to_cpu(rec->pkey));

	ibcm_path_clear(&conn->alt_path);
	conn->passive = false;
	conn->id.remote_id = 0;
	conn->id.service_id = msg->service_id;
	msg->pkey = be16_to_cpu(rec->pkey);
	return 0;
}

static int ibcm_check_req_param(struct ib_device *ib, const struct ib_cm_req_param *param)
{
	const struct sa_path_rec *primary = param->primary_path, *alternate = param->alternate_path;
	const char *verb = ibcm_calls[IBCM_REQ].verb;

	if (!primary)
		return ib_refuse(ib, verb, -EINVAL, "there is no primary path");
	if (param->qp_type != IB_QPT_RC && param->qp_type != IB_QPT_UC)
		return ib_refuse(ib, verb, -EINVAL, "qp_type %d is neither RC nor UC",
				 param->qp_type);
	if (alternate && (alternate->mtu != primary->mtu || alternate->pkey != primary->pkey))
		return ib_refuse(ib, verb, -EINVAL, "the two paths differ in MTU or P_Key");
	return ib_check_max(ib, verb, param, max_cm_retries, IBCM_MAX_RETRIES);
}

static int ibcm_add_paths_locked(struct ibcm_conn *conn, struct ibcm_msg *msg,
				 const struct ib_cm_req_param *param)
{
	u8 ack_delay = conn->dev->ib->attrs.local_ca_ack_delay;
	const struct sa_path_rec *alternate = param->alternate_path;
	struct ibcm_wire_path *primary = &msg->req.primary;
	int err;

	ibcm_describe_path(primary, param->primary_path, ack_delay);
	if (param->primary_path_inbound && !primary->subnet_local)
		primary->sender_lid = be32_to_cpu(sa_path_get_dlid(param->primary_path_inbound));
	if (param->primary_path_outbound)
		conn->path.data_dlid = be32_to_cpu(sa_path_get_dlid(param->primary_path_outbound));
	if (!alternate)
		return 0;

	ibcm_describe_path(&msg->req.alternate, alternate, ack_delay);
	err = ibcm_path_from_rec(&conn->alt_path, conn->dev, alternate, NULL);
	if (err)
		return ib_refuse(conn->dev->ib, ibcm_calls[IBCM_REQ].verb, err,
				 "no InfiniBand port has the alternate path's GID %pI6c",
				 alternate->sgid.raw);
	return 0;
}

/**
 * ib_send_cm_req() - ask for a connection
 * @cm_id: an idle id
 * @param: the service, the paths and our QP
 *
 * Return: 0, after which a REP, a REJ or %IB_CM_REQ_ERROR follows; or an error.
 */
int ib_send_cm_req(struct ib_cm_id *cm_id, struct ib_cm_req_param *param)
{
	struct ibcm_conn *conn = to_ibcm_conn(cm_id);
	const struct sa_path_rec *path = param->primary_path;
	struct ibcm_msg msg = {
		.type = IBCM_REQ,
		.service_id = param->service_id,
		.ece = param->ece,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
		.qp = {
			.qpn = param->qp_num,
			.starting_psn = param->starting_psn,
			.responder_resources = param->responder_resources,
			.initiator_depth = param->initiator_depth,
			.rnr_retry_count = param->rnr_retry_count,
			.flow_control = param->flow_control,
			.srq = param->srq,
		},
		.req = {
			.transport = param->qp_type == IB_QPT_RC ? IBCM_TRANSPORT_RC
								 : IBCM_TRANSPORT_UC,
			.retry_count = param->retry_count,
			.max_cm_retries = param->max_cm_retries,
			.sender_response_timeout = param->local_cm_response_timeout,
			.receiver_response_timeout = param->remote_cm_response_timeout,
		},
	};
	int err;

	guard(mutex)(&conn->lock);
	err = ibcm_check_req_param(cm_id->device, param) ?:
	      ibcm_open_locked(conn, &msg, path, param->ppath_sgid_attr) ?:
	      ibcm_add_paths_locked(conn, &msg, param);
	if (err)
		return err;

	msg.req.mtu = path->mtu;
	conn->max_retries = param->max_cm_retries;
	conn->response_time = ibcm_to_jiffies(param->remote_cm_response_timeout) +
			      ibcm_to_jiffies(conn->path.ack_timeout);
	conn->qp = (struct ibcm_qp) {
		.type = param->qp_type,
		.qpn = param->qp_num,
		.rq_psn = param->starting_psn & IB_PSN_MASK,
		.mtu = path->mtu,
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.retry_count = param->retry_count,
	};
	return ibcm_step_locked(conn, IBCM_DO_REQ, &msg);
}
EXPORT_SYMBOL_GPL(ib_send_cm_req);

/**
 * ib_send_cm_rep() - accept a REQ
 * @cm_id: the id that the REQ came on
 * @param: our QP
 *
 * Return: 0 or an error.
 */
int ib_send_cm_rep(struct ib_cm_id *cm_id, struct ib_cm_rep_param *param)
{
	struct ibcm_conn *conn = to_ibcm_conn(cm_id);
	struct ibcm_msg msg = {
		.type = IBCM_REP,
		.ece = param->ece,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
		.qp = {
			.qpn = param->qp_num,
			.starting_psn = param->starting_psn,
			.responder_resources = param->responder_resources,
			.initiator_depth = param->initiator_depth,
			.rnr_retry_count = param->rnr_retry_count,
			.flow_control = param->flow_control,
			.srq = param->srq,
		},
		.rep = {
			.target_ack_delay = cm_id->device->attrs.local_ca_ack_delay,
			.failover_accepted = param->failover_accepted,
		},
	};
	int err;

	guard(mutex)(&conn->lock);
	err = ibcm_check_locked(conn, &msg);
	if (err)
		return err;

	conn->qp.qpn = param->qp_num;
	conn->qp.rq_psn = param->starting_psn & IB_PSN_MASK;
	conn->qp.responder_resources = param->responder_resources;
	conn->qp.initiator_depth = param->initiator_depth;
	return ibcm_step_locked(conn, IBCM_DO_REP, &msg);
}
EXPORT_SYMBOL_GPL(ib_send_cm_rep);

/**
 * ib_send_cm_rtu() - accept a REP, which establishes the connection
 * @cm_id: the id
 * @private_data: optional
 * @private_data_len: its length
 *
 * Return: 0 or an error.
 */
int ib_send_cm_rtu(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct ibcm_msg msg = { .type = IBCM_RTU };

	return ibcm_call(cm_id, &msg, private_data, private_data_len);
}
EXPORT_SYMBOL_GPL(ib_send_cm_rtu);

/**
 * ib_send_cm_mra() - ask for more time to answer a REQ or a REP
 * @cm_id: the id
 * @service_timeout: how much, perhaps with %IB_CM_MRA_FLAG_DELAY
 * @private_data: optional
 * @private_data_len: its length
 *
 * Return: 0 or an error.
 */
int ib_send_cm_mra(struct ib_cm_id *cm_id, u8 service_timeout, const void *private_data,
		   u8 private_data_len)
{
	struct ibcm_msg msg = { .type = IBCM_MRA, .mra.service_timeout = service_timeout };

	return ibcm_call(cm_id, &msg, private_data, private_data_len);
}
EXPORT_SYMBOL_GPL(ib_send_cm_mra);

/**
 * ib_send_cm_rej() - refuse or give up a connection that is not yet established
 * @cm_id: the id
 * @reason: why
 * @ari: optional detail, whose form depends on @reason
 * @ari_length: its length
 * @private_data: optional
 * @private_data_len: its length
 *
 * Return: 0 or an error.
 */
int ib_send_cm_rej(struct ib_cm_id *cm_id, enum ib_cm_rej_reason reason, void *ari, u8 ari_length,
		   const void *private_data, u8 private_data_len)
{
	struct ibcm_msg msg = {
		.type = IBCM_REJ,
		.info = ari,
		.info_len = ari_length,
		.rej.reason = reason,
	};

	return ibcm_call(cm_id, &msg, private_data, private_data_len);
}
EXPORT_SYMBOL_GPL(ib_send_cm_rej);

/**
 * ib_send_cm_dreq() - start to disconnect
 * @cm_id: the id
 * @private_data: optional
 * @private_data_len: its length
 *
 * Return: 0 or an error; -EINVAL if, among other things, the peer was first.
 */
int ib_send_cm_dreq(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct ibcm_msg msg = { .type = IBCM_DREQ };

	return ibcm_call(cm_id, &msg, private_data, private_data_len);
}
EXPORT_SYMBOL_GPL(ib_send_cm_dreq);

/**
 * ib_send_cm_drep() - answer a DREQ, and enter timewait
 * @cm_id: the id
 * @private_data: optional
 * @private_data_len: its length
 *
 * Return: 0 or an error.
 */
int ib_send_cm_drep(struct ib_cm_id *cm_id, const void *private_data, u8 private_data_len)
{
	struct ibcm_msg msg = { .type = IBCM_DREP };

	return ibcm_call(cm_id, &msg, private_data, private_data_len);
}
EXPORT_SYMBOL_GPL(ib_send_cm_drep);

/**
 * ib_send_cm_sidr_req() - ask which datagram QP offers a service
 * @cm_id: an idle id
 * @param: the service and the path
 *
 * Return: 0, after which a SIDR_REP or %IB_CM_SIDR_REQ_ERROR follows; or an error.
 */
int ib_send_cm_sidr_req(struct ib_cm_id *cm_id, struct ib_cm_sidr_req_param *param)
{
	struct ibcm_conn *conn = to_ibcm_conn(cm_id);
	struct ibcm_msg msg = {
		.type = IBCM_SIDR_REQ,
		.service_id = param->service_id,
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
	};
	int err;

	if (!param->path)
		return ib_refuse(cm_id->device, ibcm_calls[msg.type].verb, -EINVAL,
				 "there is no path");

	guard(mutex)(&conn->lock);
	err = ibcm_open_locked(conn, &msg, param->path, param->sgid_attr);
	if (err)
		return err;

	conn->max_retries = param->max_cm_retries;
	conn->response_time = msecs_to_jiffies(clamp(param->timeout_ms, 1, INT_MAX));
	return ibcm_step_locked(conn, IBCM_DO_SIDR_REQ, &msg);
}
EXPORT_SYMBOL_GPL(ib_send_cm_sidr_req);

/**
 * ib_send_cm_sidr_rep() - answer a SIDR_REQ, which leaves the id idle
 * @cm_id: the id that the request came on
 * @param: the answer
 *
 * Return: 0 or an error.
 */
int ib_send_cm_sidr_rep(struct ib_cm_id *cm_id, struct ib_cm_sidr_rep_param *param)
{
	struct ibcm_msg msg = {
		.type = IBCM_SIDR_REP,
		.ece = param->ece,
		.info = param->info,
		.info_len = param->info_length,
		.sidr_rep = { .qpn = param->qp_num, .qkey = param->qkey, .status = param->status },
	};

	return ibcm_call(cm_id, &msg, param->private_data, param->private_data_len);
}
EXPORT_SYMBOL_GPL(ib_send_cm_sidr_rep);

/**
 * ib_cm_notify() - pass on an event of the connection's QP
 * @cm_id: the id
 * @event: %IB_EVENT_COMM_EST, which stands in for a missing RTU and leads to
 *	%IB_CM_USER_ESTABLISHED; or %IB_EVENT_PATH_MIG, after which the CM's own
 *	messages take the alternate path too
 *
 * Context: any.
 * Return: 0, -EISCONN if the connection was established already, or -EINVAL.
 */
int ib_cm_notify(struct ib_cm_id *cm_id, enum ib_event_type event)
{
	enum ib_cm_state state = READ_ONCE(cm_id->state);

	if (event == IB_EVENT_COMM_EST && state == IB_CM_ESTABLISHED)
		return -EISCONN;

	if (event == IB_EVENT_COMM_EST && ibcm_table[state].on[IBCM_COMM_EST].valid)
		ibcm_conn_notify(to_ibcm_conn(cm_id), IBCM_NOTICE_COMM_EST);
	else if (event == IB_EVENT_PATH_MIG && state == IB_CM_ESTABLISHED)
		ibcm_conn_notify(to_ibcm_conn(cm_id), IBCM_NOTICE_PATH_MIG);
	else
		return ib_refuse(cm_id->device, "cm_notify", -EINVAL,
				 "event %d does not fit state %s", event, ibcm_table[state].name);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_cm_notify);
