// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a posted send: its packets, its waits and retries, and its end.
 *
 * A send is in its QP's backlog while it has a packet to go, and its timer runs
 * while it waits for an ACK or a response. It ends once, with the
 * status that its owner will see. It is finished when it has ended, is out of
 * the backlog, and the device has none of its packets.
 */
#include "core/mad/mad.h"

static struct mad_port *mad_send_port(const struct mad_send *send)
{
	struct mad_port *port = mad_send_agent(send)->qp->port;

	lockdep_assert_held(&port->mutex);
	return port;
}

static bool mad_send_awaits_ack(const struct mad_send *send)
{
	return send->is_rmpp && !rmpp_sender_done(&send->rmpp);
}

static void mad_send_queue(struct mad_send *send)
{
	mad_timer_stop(mad_send_port(send), &send->timer);
	if (list_empty(&send->queue_node))
		list_add_tail(&send->queue_node, &mad_send_agent(send)->qp->backlog);
}

static void mad_send_wait(struct mad_send *send)
{
	u32 ms = send->timeout_ms;

	if (mad_send_awaits_ack(send))
		ms = min_not_zero(ms, (u32)MAD_RMPP_ACK_MS);
	mad_timer_start(mad_send_port(send), &send->timer, ms);
}

static void mad_send_settle(struct mad_send *send)
{
	if (send->ended && !send->in_flight && list_empty(&send->queue_node))
		list_add_tail(&send->queue_node, &mad_send_port(send)->finished);
}

/* A send that stays in the backlog gets to send one packet more. */
static void mad_send_mark_ended(struct mad_send *send, enum ib_wc_status status)
{
	send->ended = true;
	send->status = status;
	hash_del(&send->transaction);
	mad_timer_stop(mad_send_port(send), &send->timer);
}

static void mad_send_end(struct mad_send *send, enum ib_wc_status status)
{
	mad_send_mark_ended(send, status);
	list_del_init(&send->queue_node);
	mad_send_settle(send);
}

/* A send that expects no answer ends as it leaves, and may yet fail after that. */
void mad_send_fail(struct mad_send *send, enum ib_wc_status status)
{
	mad_count(mad_send_port(send), MAD_SEND_ERRORS);
	if (send->answered || send->status != IB_WC_SUCCESS)
		status = send->status;
	mad_send_end(send, status);
}

void mad_send_cancel(struct mad_send *send)
{
	if (send->ended)
		return;
	/* A farewell such as the CM's DREQ may be cancelled the moment that it is posted. */
	if (!send->sent && !send->is_rmpp)
		mad_send_mark_ended(send, IB_WC_WR_FLUSH_ERR);
	else
		mad_send_end(send, IB_WC_WR_FLUSH_ERR);
}

/* RMPP has broken off, for the send or for its response. */
void mad_send_abort(struct mad_send *send)
{
	mad_send_end(send, IB_WC_REM_ABORT_ERR);
}

void mad_send_answered(struct mad_send *send)
{
	send->answered = true;
	mad_send_end(send, IB_WC_SUCCESS);
}

static void mad_send_expired(struct mad_timer *timer)
{
	struct mad_send *send = container_of(timer, struct mad_send, timer);
	struct mad_port *port = mad_send_port(send);

	/* An RMPP message that was acknowledged has arrived; a second copy would be ignored. */
	if (send->retries_left && (!send->is_rmpp || mad_send_awaits_ack(send))) {
		mad_count(port, MAD_RETRIES);
		send->retries_left--;
		send->buf.retries++;
		rmpp_sender_rewind(&send->rmpp);
		mad_send_queue(send);
		return;
	}

	mad_count(port, MAD_TIMEOUTS);
	if (mad_send_awaits_ack(send)) {
		/* Its last packet is an ABORT. */
		mad_send_mark_ended(send, IB_WC_RESP_TIMEOUT_ERR);
		mad_send_queue(send);
	} else {
		mad_send_end(send, IB_WC_RESP_TIMEOUT_ERR);
	}
}

void mad_send_start(struct mad_send *send)
{
	const struct ib_mad_hdr *hdr = mad_send_hdr(send);

	send->timeout_ms = send->buf.timeout_ms;
	send->retries = send->buf.retries;
	send->retries_left = send->retries;
	send->buf.retries = 0;
	send->status = IB_WC_SUCCESS;
	send->ended = false;
	send->sent = false;
	send->flushes = 0;
	send->answered = false;
	INIT_LIST_HEAD(&send->queue_node);
	mad_timer_init(&send->timer, mad_send_expired);

	if (send->is_rmpp)
		rmpp_sender_init(&send->rmpp, hdr->mgmt_class, send->buf.data_len,
				 mad_reassembly_reply_window(send));
	if (send->is_rmpp || send->timeout_ms)
		hash_add(mad_send_port(send)->transactions, &send->transaction,
			 be64_to_cpu(hdr->tid));
	mad_send_queue(send);
}

/* Starts the wait afresh, if the send is waiting. */
void mad_send_keep_waiting(struct mad_send *send)
{
	if (!send->ended && list_empty(&send->queue_node))
		mad_send_wait(send);
}

void mad_send_set_timeout(struct mad_send *send, u32 timeout_ms)
{
	if (!send->timeout_ms)
		return;
	send->timeout_ms = timeout_ms;
	mad_send_keep_waiting(send);
}

static void mad_send_build(struct mad_send *send, struct ib_mad *packet)
{
	const struct ib_mad *message = send->buf.mad;

	if (!send->is_rmpp) {
		*packet = *message;
		if (message->mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
			((struct ib_smp *)packet)->hop_ptr = send->hop.hop_ptr;
	} else if (send->ended) {
		rmpp_build_abort(packet, message, IB_MGMT_RMPP_STATUS_TMR);
		packet->mad_hdr.method = message->mad_hdr.method;
	} else {
		rmpp_build_data(packet, message, send->buf.data_len, send->rmpp.next++);
	}
}

/* For the first send of a backlog. mad_send_packet_done() has to follow. */
void mad_send_next_packet(struct mad_send *send, struct ib_mad *packet)
{
	mad_send_build(send, packet);
	send->in_flight++;
	send->sent = true;
	list_del_init(&send->queue_node);

	if (send->ended)
		return;
	/* To the back of the queue, so that a long message holds up nobody. */
	if (send->is_rmpp && rmpp_sender_may_send(&send->rmpp))
		mad_send_queue(send);
	else if (send->is_rmpp || send->timeout_ms)
		mad_send_wait(send);
	else
		mad_send_mark_ended(send, IB_WC_SUCCESS);
}

void mad_send_packet_done(struct mad_send *send, enum ib_wc_status status)
{
	send->in_flight--;

	if (status == IB_WC_SUCCESS) {
		mad_send_settle(send);
	} else if (status != IB_WC_WR_FLUSH_ERR) {
		mad_send_fail(send, status);
	} else if (send->is_rmpp) {
		/* As good as lost on the wire. */
		mad_send_settle(send);
	} else if (send->flushes++ < MAD_SEND_DEPTH) {
		/* It merely stood behind a packet that failed, as each in the ring may. */
		mad_send_queue(send);
	} else {
		mad_send_fail(send, IB_WC_GENERAL_ERR);
	}
}

static bool mad_send_matches(const struct mad_send *send, const struct mad_recv *recv)
{
	const struct ib_mad_hdr *theirs = &recv->mad.mad_hdr;
	const struct ib_mad_hdr *ours = mad_send_hdr(send);
	struct mad_port *port = recv->qp->port;
	struct mad_peer from, to;

	if (ours->tid != theirs->tid || ours->mgmt_class != theirs->mgmt_class ||
	    ib_response_mad(ours) == ib_response_mad(theirs) || READ_ONCE(send->cancelled))
		return false;

	/*
	 * Our own ids are unique, and on InfiniBand a response may well come
	 * from another LID: a permissive one, or the base of a range.
	 */
	if (ib_response_mad(theirs) && rdma_protocol_ib(port->device, port->num))
		return true;

	from = mad_peer_of_recv(recv);
	to = mad_peer_of_send(send);
	return mad_peer_equal(&from, &to);
}

/* The send, not yet ended, that @recv is a response to or acknowledges. */
struct mad_send *mad_send_find(const struct mad_recv *recv)
{
	struct mad_port *port = recv->qp->port;
	u64 tid = be64_to_cpu(recv->mad.mad_hdr.tid);
	struct mad_send *send;

	lockdep_assert_held(&port->mutex);

	hash_for_each_possible(port->transactions, send, transaction, tid)
		if (mad_send_matches(send, recv))
			return send;
	return NULL;
}

static void mad_send_all_acked(struct mad_send *send, const struct mad_recv *ack, bool news)
{
	struct ib_mad turn;

	if (!send->timeout_ms) {
		mad_send_end(send, IB_WC_SUCCESS);
		return;
	}

	/* The direction turns round: we invite the first segment of the response. */
	rmpp_build_ack(&turn, &ack->mad, 0, 1);
	mad_reply(ack, &turn);
	if (news) {
		list_del_init(&send->queue_node);
		mad_send_wait(send);
	}
}

/* Takes an ACK that has passed rmpp_check(). */
void mad_send_acked(struct mad_send *send, const struct mad_recv *ack)
{
	bool awaited = mad_send_awaits_ack(send);

	switch (rmpp_sender_ack(&send->rmpp, &ack->mad)) {
	case RMPP_ACK_STALE:
		break;
	case RMPP_ACK_PROGRESS:
		send->retries_left = send->retries;
		if (rmpp_sender_may_send(&send->rmpp)) {
			mad_send_queue(send);
		} else {
			list_del_init(&send->queue_node);
			mad_send_wait(send);
		}
		break;
	case RMPP_ACK_COMPLETE:
		mad_send_all_acked(send, ack, awaited);
		break;
	case RMPP_ACK_TOO_BIG:
		mad_count(ack->qp->port, MAD_BAD_RMPP);
		mad_reply_abort(ack, IB_MGMT_RMPP_STATUS_S2B);
		mad_send_abort(send);
		break;
	}
}
