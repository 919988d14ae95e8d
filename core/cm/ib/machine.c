// SPDX-License-Identifier: GPL-2.0
/* Carrying out the table's rules: the message, the new state and its timer. */
#include "cm.h"

static void ibcm_arm_locked(struct ibcm_conn *conn, unsigned long wait)
{
	lockdep_assert_held(&conn->lock);
	conn->deadline = jiffies + wait;
	mod_timer(&conn->timer, conn->deadline);
}

/* Changes the state, with what follows from being in it. */
void ibcm_enter_locked(struct ibcm_conn *conn, enum ib_cm_state state)
{
	const struct ibcm_state *next = &ibcm_table[state];

	lockdep_assert_held(&conn->lock);
	WRITE_ONCE(conn->id.state, state);

	switch (next->timer) {
	case IBCM_TIMER_RETRANSMIT:
		ibcm_arm_locked(conn, conn->wait);
		break;
	case IBCM_TIMER_TIMEWAIT:
		ibcm_arm_locked(conn, ibcm_to_jiffies(conn->path.ack_timeout));
		break;
	default:
		timer_delete(&conn->timer);
	}

	/* The peer may use its QP again at once. Its id stays ours, to spot duplicates by. */
	if (!next->has_qp) {
		guard(mutex)(&conn->dev->lock);
		ibcm_unclaim_locked(conn->dev, &conn->peer_qp);
		if (state == IB_CM_IDLE)
			ibcm_unclaim_locked(conn->dev, &conn->name);
	}
}

/* Fills in what the conn, rather than the consumer, has to say. */
static void ibcm_complete_locked(struct ibcm_conn *conn, struct ibcm_msg *msg)
{
	const struct ibcm_state *state = ibcm_state(conn);

	if (msg->type == IBCM_REQ || msg->type == IBCM_DREQ || msg->type == IBCM_SIDR_REQ)
		conn->tid = ibcm_new_tid(conn);
	msg->tid = conn->tid;
	msg->sender_id = be32_to_cpu(conn->id.local_id);
	msg->receiver_id = state->has_peer ? be32_to_cpu(conn->id.remote_id) : 0;
	msg->about = state->about;
	msg->service_id = conn->id.service_id;
	msg->qp.ca_guid = conn->dev->ib->node_guid;

	if (msg->type == IBCM_DREQ)
		msg->dreq.receiver_qpn = conn->qp.peer_qpn;
	if (msg->type != IBCM_REJ)
		return;

	/* The peer has not heard of our id, and will not. */
	if (conn->id.state == IB_CM_REQ_RCVD)
		msg->sender_id = 0;
	/* We may not know the peer's id, so it finds the connection by ours and our GUID. */
	if (msg->rej.reason == IB_CM_REJ_TIMEOUT && !msg->info) {
		msg->info = &conn->dev->ib->node_guid;
		msg->info_len = sizeof(conn->dev->ib->node_guid);
	}
}

static int ibcm_resend_locked(struct ibcm_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	ibcm_count(&conn->dev->ports[conn->path.ah.port_num], IBCM_TX_RETRIES,
		   ibcm_type_of(&conn->last_sent));
	return ibcm_post(conn->dev, &conn->path, &conn->last_sent);
}

static int ibcm_send_locked(struct ibcm_conn *conn, const struct ibcm_rule *rule,
			    struct ibcm_msg *msg)
{
	struct ibcm_msg own = { .type = rule->send };
	struct ib_mad mad;

	if (rule->duplicate && ibcm_type_of(&conn->last_sent) == rule->send)
		return ibcm_resend_locked(conn);

	if (!msg) {
		msg = &own;
		if (own.type == IBCM_REJ)
			own.rej.reason = rule->reason;
		else if (own.type == IBCM_SIDR_REP)
			own.sidr_rep.status = rule->reason;
		else if (own.type == IBCM_APR)
			own.apr.status = rule->reason;
	}
	ibcm_complete_locked(conn, msg);
	ibcm_build(&mad, msg);

	if (rule->next != conn->id.state) {
		conn->last_sent = mad;
		conn->wait = conn->response_time;
		conn->retries_left = conn->max_retries;
	}
	if (msg->type == IBCM_MRA && msg->mra.service_timeout & IB_CM_MRA_FLAG_DELAY)
		return 0;
	return ibcm_post(conn->dev, &conn->path, &mad);
}

/*
 * Applies the rule for @input, but for its event. @msg is the consumer's part of
 * the message that the rule sends, or NULL.
 *
 * Only a message that opens an exchange can fail. Any other that cannot be posted
 * counts as lost, and the protocol recovers as it would from that.
 */
int ibcm_step_locked(struct ibcm_conn *conn, enum ibcm_input input, struct ibcm_msg *msg)
{
	const struct ibcm_rule *rule = &ibcm_state(conn)->on[input];
	int err;

	if (!rule->valid)
		return -EINVAL;

	ibdev_dbg(conn->dev->ib, "cm: id %08x: input %d leads from %s to %s\n",
		  be32_to_cpu(conn->id.local_id), input, ibcm_state(conn)->name,
		  ibcm_table[rule->next].name);

	if (rule->send != IBCM_NO_TYPE) {
		err = ibcm_send_locked(conn, rule, msg);
		if (err && conn->id.state == IB_CM_IDLE)
			return err;
	}
	if (rule->next != conn->id.state)
		ibcm_enter_locked(conn, rule->next);
	return 0;
}

/* Retransmits if that is due. Returns true if it is time for %IBCM_TIMEOUT instead. */
bool ibcm_timed_out_locked(struct ibcm_conn *conn)
{
	enum ibcm_timer timer = ibcm_state(conn)->timer;

	if (timer == IBCM_TIMER_OFF || time_before(jiffies, conn->deadline))
		return false;
	if (timer == IBCM_TIMER_TIMEWAIT || !conn->retries_left)
		return true;

	conn->retries_left--;
	/* An orphan does not wait for a lost address to come back. */
	if (ibcm_resend_locked(conn) && conn->orphan)
		return true;
	ibcm_arm_locked(conn, conn->wait);
	return false;
}
