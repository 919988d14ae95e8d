// SPDX-License-Identifier: GPL-2.0
/* From a MAD to the conn that it is for, to an input of the table, and to an event. */
#include "cm.h"

void ibcm_rx_free(struct ibcm_rx *rx)
{
	ibcm_path_clear(&rx->source);
	kfree(rx);
}

/* Answers @rx on behalf of no conn. @reason is a REJ's, or the status of a SIDR_REP or APR. */
void ibcm_answer(struct ibcm_rx *rx, enum ibcm_type type, int reason)
{
	struct ibcm_msg msg = {
		.type = type,
		.tid = rx->msg.tid,
		.sender_id = rx->msg.receiver_id,
		.receiver_id = rx->msg.sender_id,
		.about = rx->msg.type == IBCM_REQ ? IBCM_ABOUT_REQ : IBCM_ABOUT_REP,
		.service_id = rx->msg.service_id,
	};
	struct ib_mad mad;

	if (type == IBCM_REJ)
		msg.rej.reason = reason;
	else if (type == IBCM_SIDR_REP)
		msg.sidr_rep.status = reason;
	else if (type == IBCM_APR)
		msg.apr.status = reason;
	ibcm_build(&mad, &msg);
	ibcm_post(rx->port->dev, &rx->source, &mad);
}

/* @rx is for a connection that we do not have. Spare its sender the retries. */
static void ibcm_stray(struct ibcm_rx *rx)
{
	/* Most likely our DREP was lost, and we have since forgotten the connection. */
	if (rx->msg.type == IBCM_DREQ) {
		ibcm_count(rx->port, IBCM_RX_DUPLICATES, IBCM_DREQ);
		ibcm_answer(rx, IBCM_DREP, 0);
		return;
	}

	ibcm_count(rx->port, IBCM_RX_DROPS, rx->msg.type);
	if (rx->msg.type == IBCM_REP)
		ibcm_answer(rx, IBCM_REJ, IB_CM_REJ_INVALID_COMM_ID);
	else if (rx->msg.type == IBCM_LAP)
		ibcm_answer(rx, IBCM_APR, IBCM_APR_INVALID_COMM_ID);
}

static bool ibcm_is_from_peer_locked(struct ibcm_conn *conn, const struct ibcm_rx *rx)
{
	const struct ibcm_state *state = ibcm_state(conn);

	if (conn->id.state == IB_CM_IDLE || conn->id.state == IB_CM_LISTEN)
		return rx->first;
	if (rx->source.zone != conn->path.zone)
		return false;
	return !state->has_peer || rx->msg.sender_id == be32_to_cpu(conn->id.remote_id);
}

/* Returns %IBCM_INPUTS for a message that this end of the connection cannot be sent. */
static enum ibcm_input ibcm_input_of(const struct ibcm_conn *conn, const struct ibcm_rx *rx)
{
	const struct ibcm_msg *msg = &rx->msg;

	switch (msg->type) {
	case IBCM_REQ:
		if (!conn->passive)
			return IBCM_INPUTS;
		return rx->first ? IBCM_RX_REQ : IBCM_RX_REQ_AGAIN;
	case IBCM_REP:
		return conn->passive ? IBCM_INPUTS : IBCM_RX_REP;
	case IBCM_RTU:
		return conn->passive ? IBCM_RX_RTU : IBCM_INPUTS;
	case IBCM_MRA:
		if (msg->about == IBCM_ABOUT_OTHER)
			return IBCM_INPUTS;
		return msg->about == IBCM_ABOUT_REQ ? IBCM_RX_MRA_REQ : IBCM_RX_MRA_REP;
	case IBCM_REJ:
		return msg->rej.reason == IB_CM_REJ_STALE_CONN ? IBCM_RX_REJ_STALE : IBCM_RX_REJ;
	case IBCM_DREQ:
		return msg->dreq.receiver_qpn == conn->qp.qpn ? IBCM_RX_DREQ : IBCM_INPUTS;
	case IBCM_DREP:
		return IBCM_RX_DREP;
	case IBCM_SIDR_REQ:
		return rx->first ? IBCM_RX_SIDR_REQ : IBCM_RX_SIDR_REQ_AGAIN;
	case IBCM_SIDR_REP:
		return IBCM_RX_SIDR_REP;
	case IBCM_LAP:
		return IBCM_RX_LAP;
	default:
		return IBCM_INPUTS;
	}
}

static const struct ibcm_rule *ibcm_rule_locked(struct ibcm_conn *conn, enum ibcm_input input)
{
	const struct ibcm_state *state = ibcm_state(conn);

	return input != IBCM_INPUTS && state->on[input].valid ? &state->on[input] : NULL;
}

static int ibcm_learn_rep(struct ibcm_conn *conn, struct ibcm_rx *rx)
{
	const struct ibcm_msg *msg = &rx->msg;
	u8 delay = msg->rep.target_ack_delay;
	int err;

	err = ibcm_claim_sender(conn, rx);
	/* Our next try of the REQ finds the stale connection gone. */
	if (err == -ESTALE)
		ibcm_answer(rx, IBCM_REJ, IB_CM_REJ_STALE_CONN);
	if (err)
		return err;

	conn->qp.peer_qpn = msg->qp.qpn;
	conn->qp.sq_psn = msg->qp.starting_psn;
	conn->qp.responder_resources = msg->qp.initiator_depth;
	conn->qp.initiator_depth = msg->qp.responder_resources;
	conn->qp.rnr_retry_count = msg->qp.rnr_retry_count;
	conn->path.ack_timeout = ibcm_ack_timeout(conn->path.ack_timeout, delay);
	conn->alt_path.ack_timeout = ibcm_ack_timeout(conn->alt_path.ack_timeout, delay);
	return 0;
}

/* Keeps what @rx says for later. An error means that it is not to be believed. */
static int ibcm_learn(struct ibcm_conn *conn, struct ibcm_rx *rx, const struct ibcm_rule *rule)
{
	switch (rx->msg.type) {
	case IBCM_REP:
		return rule->event == IB_CM_REP_RECEIVED ? ibcm_learn_rep(conn, rx) : 0;
	case IBCM_MRA:
		conn->wait = min(ibcm_to_jiffies(rx->msg.mra.service_timeout) +
				 ibcm_to_jiffies(conn->path.ack_timeout),
				 ibcm_to_jiffies(IBCM_MAX_TIMEOUT));
		return 0;
	case IBCM_DREQ:
	case IBCM_LAP:
		conn->tid = rx->msg.tid;
		return 0;
	default:
		return 0;
	}
}

/* Steps the machine with @rx. Returns the rule that applied, or NULL. */
const struct ibcm_rule *ibcm_accept_locked(struct ibcm_conn *conn, struct ibcm_rx *rx)
{
	enum ibcm_input input = ibcm_input_of(conn, rx);
	const struct ibcm_rule *rule = ibcm_rule_locked(conn, input);

	if (!ibcm_is_from_peer_locked(conn, rx)) {
		ibcm_stray(rx);
		return NULL;
	}
	if (!rule || ibcm_learn(conn, rx, rule)) {
		ibcm_count(rx->port, IBCM_RX_DROPS, rx->msg.type);
		return NULL;
	}
	if (rule->duplicate)
		ibcm_count(rx->port, IBCM_RX_DUPLICATES, rx->msg.type);
	ibcm_step_locked(conn, input, NULL);
	return rule;
}

static bool ibcm_has_copy_locked(struct ibcm_conn *conn, const struct ibcm_rx *rx)
{
	struct ibcm_rx *queued;

	lockdep_assert_held(&conn->lock);
	list_for_each_entry(queued, &conn->inbox, inbox) {
		if (queued->source.zone == rx->source.zone &&
		    !memcmp(&queued->mad, &rx->mad, sizeof(rx->mad)))
			return true;
	}
	return false;
}

/* Whether @rx rejects a request that is still waiting for its listener. */
static bool ibcm_withdraws_locked(struct ibcm_conn *conn, const struct ibcm_rx *rx)
{
	struct ibcm_rx *request = list_first_entry_or_null(&conn->inbox, struct ibcm_rx, inbox);

	lockdep_assert_held(&conn->lock);
	return rx->msg.type == IBCM_REJ && request && request->first &&
	       rx->source.zone == request->source.zone &&
	       rx->msg.sender_id == request->msg.sender_id;
}

/* Takes over @rx. Duplicates never enter the inbox, where they would crowd out the news. */
static void ibcm_deliver(struct ibcm_conn *conn, struct ibcm_rx *rx)
{
	const struct ibcm_rule *rule = NULL;

	guard(mutex)(&conn->lock);
	if (ibcm_has_copy_locked(conn, rx)) {
		ibcm_count(rx->port, IBCM_RX_DUPLICATES, rx->msg.type);
		ibcm_rx_free(rx);
		return;
	}

	if (ibcm_is_from_peer_locked(conn, rx))
		rule = ibcm_rule_locked(conn, ibcm_input_of(conn, rx));
	/* One that means nothing now may do so after those that are ahead of it. */
	if (rule ? rule->event == IBCM_NO_EVENT : !conn->inbox_len) {
		ibcm_accept_locked(conn, rx);
		ibcm_rx_free(rx);
		return;
	}

	/* The peer's next REQ may name the same QP, and arrive before @rx has had its turn. */
	if (rule ? !ibcm_table[rule->next].has_qp : ibcm_withdraws_locked(conn, rx)) {
		scoped_guard(mutex, &conn->dev->lock)
			ibcm_unclaim_locked(conn->dev, &conn->peer_qp);
	}
	ibcm_conn_enqueue_locked(conn, rx);
}

static struct ibcm_key ibcm_receiver_key(const struct ibcm_rx *rx)
{
	struct ibcm_key key = { .kind = IBCM_KEY_OWN_ID, .number = rx->msg.receiver_id };
	const struct ibcm_msg *msg = &rx->msg;

	if (msg->type == IBCM_REQ || msg->type == IBCM_SIDR_REQ)
		return ibcm_sender_key(rx);

	/* A peer that gives up before it has learnt our id names itself instead. */
	if (msg->type == IBCM_REJ && msg->rej.reason == IB_CM_REJ_TIMEOUT && !msg->receiver_id) {
		key = ibcm_sender_key(rx);
		memcpy(&key.node, msg->info, sizeof(key.node));
	}
	return key;
}

static struct ibcm_rx *ibcm_rx_create(struct ibcm_port *port, const struct ib_mad_recv_wc *recv_wc)
{
	struct ibcm_rx *rx = kzalloc(sizeof(*rx), GFP_KERNEL);

	if (!rx)
		return NULL;
	rx->port = port;
	rx->mad = *recv_wc->recv_buf.mad;
	if (ibcm_parse(&rx->msg, &rx->mad) || ibcm_path_from_wc(&rx->source, port, recv_wc)) {
		kfree(rx);
		return NULL;
	}
	return rx;
}

/* Runs in the MAD layer's handler, so it waits for no consumer. */
void ibcm_receive(struct ibcm_port *port, const struct ib_mad_recv_wc *recv_wc)
{
	enum ibcm_type type = ibcm_type_of(recv_wc->recv_buf.mad);
	struct ibcm_rx *rx = ibcm_rx_create(port, recv_wc);
	struct ibcm_conn *conn;
	struct ibcm_key key;

	ibcm_count(port, IBCM_RX_MSGS, type);
	if (!rx) {
		ibcm_count(port, IBCM_RX_DROPS, type);
		return;
	}

	key = ibcm_receiver_key(rx);
	conn = ibcm_find(port->dev, &key);
	if (conn) {
		ibcm_deliver(conn, rx);
		ibcm_conn_put(conn);
	} else if (type == IBCM_REQ || type == IBCM_SIDR_REQ) {
		ibcm_admit_request(rx, recv_wc->wc);
	} else {
		ibcm_stray(rx);
		ibcm_rx_free(rx);
	}
}

static u16 ibcm_bth_pkey(const struct ibcm_rx *rx)
{
	u16 pkey;

	if (ib_get_cached_pkey(rx->port->dev->ib, rx->port->num, rx->source.pkey_index, &pkey))
		return 0;
	return pkey;
}

static void ibcm_describe_req(struct ib_cm_req_event_param *param, struct ibcm_conn *conn,
			      struct ibcm_rx *rx)
{
	const struct ibcm_msg *msg = &rx->msg;

	*param = (struct ib_cm_req_event_param) {
		.listen_id = &conn->listener->id,
		.port = conn->path.ah.port_num,
		.bth_pkey = ibcm_bth_pkey(rx),
		.primary_path = &rx->paths[0],
		.alternate_path = conn->alt_path.valid ? &rx->paths[1] : NULL,
		.ppath_sgid_attr = conn->path.ah.grh.sgid_attr,
		.remote_ca_guid = msg->qp.ca_guid,
		.qp_type = conn->qp.type,
		.remote_qpn = msg->qp.qpn,
		.remote_qkey = msg->qp.qkey,
		.starting_psn = msg->qp.starting_psn,
		.responder_resources = conn->qp.responder_resources,
		.initiator_depth = conn->qp.initiator_depth,
		.local_cm_response_timeout = msg->req.receiver_response_timeout,
		.remote_cm_response_timeout = msg->req.sender_response_timeout,
		.retry_count = msg->req.retry_count,
		.rnr_retry_count = msg->qp.rnr_retry_count,
		.flow_control = msg->qp.flow_control,
		.srq = msg->qp.srq,
		.ece = msg->ece,
	};
}

static void ibcm_describe_rep(struct ib_cm_rep_event_param *param, const struct ibcm_conn *conn,
			      const struct ibcm_msg *msg)
{
	*param = (struct ib_cm_rep_event_param) {
		.remote_ca_guid = msg->qp.ca_guid,
		.remote_qpn = msg->qp.qpn,
		.remote_qkey = msg->qp.qkey,
		.starting_psn = msg->qp.starting_psn,
		.responder_resources = conn->qp.responder_resources,
		.initiator_depth = conn->qp.initiator_depth,
		.target_ack_delay = msg->rep.target_ack_delay,
		.failover_accepted = msg->rep.failover_accepted,
		.rnr_retry_count = msg->qp.rnr_retry_count,
		.flow_control = msg->qp.flow_control,
		.srq = msg->qp.srq,
		.ece = msg->ece,
	};
}

/* Fills in the parameters of @event, which @rx has caused unless it is NULL. */
void ibcm_describe_event(struct ib_cm_event *event, struct ibcm_conn *conn, struct ibcm_rx *rx)
{
	const struct ibcm_msg *msg = rx ? &rx->msg : NULL;

	lockdep_assert_held(&conn->lock);
	if (msg)
		event->private_data = (void *)msg->private_data;

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		ibcm_describe_req(&event->param.req_rcvd, conn, rx);
		break;
	case IB_CM_REP_RECEIVED:
		ibcm_describe_rep(&event->param.rep_rcvd, conn, msg);
		break;
	case IB_CM_MRA_RECEIVED:
		event->param.mra_rcvd.service_timeout = msg->mra.service_timeout;
		break;
	case IB_CM_REJ_RECEIVED:
		event->param.rej_rcvd = (struct ib_cm_rej_event_param) {
			.reason = msg->rej.reason,
			.ari = (void *)msg->info,
			.ari_length = msg->info_len,
		};
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		event->param.sidr_req_rcvd = (struct ib_cm_sidr_req_event_param) {
			.listen_id = &conn->listener->id,
			.port = rx->port->num,
			.bth_pkey = ibcm_bth_pkey(rx),
			.pkey = msg->pkey,
			.service_id = msg->service_id,
			.sgid_attr = conn->path.ah.grh.sgid_attr,
		};
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		event->param.sidr_rep_rcvd = (struct ib_cm_sidr_rep_event_param) {
			.status = msg->sidr_rep.status,
			.qpn = msg->sidr_rep.qpn,
			.qkey = msg->sidr_rep.qkey,
			.info = (void *)msg->info,
			.info_len = msg->info_len,
			.sgid_attr = conn->path.ah.grh.sgid_attr,
		};
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		event->param.send_status = IB_WC_RESP_TIMEOUT_ERR;
		break;
	default:
		break;
	}
}
