// SPDX-License-Identifier: GPL-2.0
/*
 * The receiving end of RMPP. A transfer gathers a message in one buffer, which
 * grows with what has arrived and not with what the sender announces. Once the
 * message is delivered the transfer lingers, to repeat a lost last ACK.
 */
#include "core/mad/mad.h"

struct mad_transfer {
	struct list_head node;
	struct mad_agent *agent;
	struct mad_timer timer;
	struct rmpp_receiver rmpp;

	/* What tells it from other transfers. */
	struct ib_mad_hdr hdr;
	struct mad_peer peer;
	u32 remote_qpn;

	u32 reply_window;		/* what the sender has invited of our response */

	/* Until delivery. */
	struct mad_recv *first;
	void *message;
	size_t len;
	size_t room;
};

static struct mad_port *mad_transfer_port(const struct mad_transfer *transfer)
{
	return transfer->agent->qp->port;
}

static void mad_transfer_free(struct mad_transfer *transfer)
{
	struct mad_agent *agent = transfer->agent;

	mad_timer_stop(mad_transfer_port(transfer), &transfer->timer);
	list_del(&transfer->node);
	agent->num_transfers--;
	agent->transfer_bytes -= transfer->room;
	if (transfer->first)
		ib_free_recv_mad(&transfer->first->pub);
	kvfree(transfer->message);
	kfree(transfer);
}

void mad_reassembly_flush(struct mad_agent *agent)
{
	struct mad_transfer *transfer, *next;

	list_for_each_entry_safe(transfer, next, &agent->transfers, node)
		mad_transfer_free(transfer);
}

static void mad_transfer_expired(struct mad_timer *timer)
{
	struct mad_transfer *transfer = container_of(timer, struct mad_transfer, timer);

	if (!transfer->rmpp.complete) {
		mad_count(mad_transfer_port(transfer), MAD_TIMEOUTS);
		mad_reply_abort(transfer->first, IB_MGMT_RMPP_STATUS_T2L);
	}
	mad_transfer_free(transfer);
}

static bool mad_transfer_is_of(const struct mad_transfer *transfer, const struct ib_mad_hdr *hdr,
			       const struct mad_peer *peer, u32 remote_qpn)
{
	return transfer->hdr.tid == hdr->tid && transfer->hdr.mgmt_class == hdr->mgmt_class &&
	       transfer->remote_qpn == remote_qpn && mad_peer_equal(&transfer->peer, peer);
}

static struct mad_transfer *mad_transfer_find(struct mad_agent *agent, const struct mad_recv *recv)
{
	const struct ib_mad_hdr *hdr = &recv->mad.mad_hdr;
	struct mad_peer peer = mad_peer_of_recv(recv);
	struct mad_transfer *transfer;

	list_for_each_entry_reverse(transfer, &agent->transfers, node)
		if (mad_transfer_is_of(transfer, hdr, &peer, recv->wc.src_qp) &&
		    ib_response_mad(&transfer->hdr) == ib_response_mad(hdr))
			return transfer;
	return NULL;
}

/* How many segments of @send may go before the first ACK. */
u32 mad_reassembly_reply_window(const struct mad_send *send)
{
	struct mad_agent *agent = mad_send_agent(send);
	struct mad_peer peer = mad_peer_of_send(send);
	struct mad_transfer *transfer;

	lockdep_assert_held(&agent->qp->port->mutex);

	list_for_each_entry_reverse(transfer, &agent->transfers, node)
		if (mad_transfer_is_of(transfer, mad_send_hdr(send), &peer, send->remote_qpn) &&
		    !ib_response_mad(&transfer->hdr))
			return transfer->reply_window ?: 1;
	return 1;
}

/* Stops the request that has been silent longest, so that a stalled sender shuts nobody out. */
static bool mad_transfer_evict(struct mad_agent *agent, const struct mad_transfer *spared)
{
	struct mad_transfer *transfer;

	list_for_each_entry(transfer, &agent->transfers, node) {
		if (transfer == spared || transfer->rmpp.complete ||
		    ib_response_mad(&transfer->hdr))
			continue;
		mad_count(agent->qp->port, MAD_NO_RESOURCES);
		mad_reply_abort(transfer->first, IB_MGMT_RMPP_STATUS_RESX);
		mad_transfer_free(transfer);
		return true;
	}
	return false;
}

/* At the limit, a transfer that merely lingers is the first to give way. */
static bool mad_transfer_make_room(struct mad_agent *agent)
{
	struct mad_transfer *transfer;

	if (agent->num_transfers < MAD_MAX_TRANSFERS)
		return true;
	list_for_each_entry(transfer, &agent->transfers, node) {
		if (transfer->rmpp.complete) {
			mad_transfer_free(transfer);
			return true;
		}
	}
	return mad_transfer_evict(agent, NULL);
}

static struct mad_transfer *mad_transfer_start(struct mad_agent *agent, const struct mad_recv *recv)
{
	struct mad_transfer *transfer;

	if (!mad_transfer_make_room(agent))
		return NULL;
	transfer = kzalloc(sizeof(*transfer), GFP_KERNEL);
	if (!transfer)
		return NULL;

	transfer->agent = agent;
	transfer->rmpp = RMPP_RECEIVER_INIT;
	transfer->hdr = recv->mad.mad_hdr;
	transfer->peer = mad_peer_of_recv(recv);
	transfer->remote_qpn = recv->wc.src_qp;
	mad_timer_init(&transfer->timer, mad_transfer_expired);
	mad_timer_start(agent->qp->port, &transfer->timer, MAD_RMPP_TOTAL_MS);
	list_add_tail(&transfer->node, &agent->transfers);
	agent->num_transfers++;
	return transfer;
}

static int mad_transfer_grow(struct mad_transfer *transfer)
{
	size_t room = max_t(size_t, 2 * transfer->room, IB_MGMT_MAD_SIZE);
	struct mad_agent *agent = transfer->agent;
	size_t more = room - transfer->room;
	void *message;

	if (room > MAD_MAX_MESSAGE)
		return -EMSGSIZE;
	while (agent->transfer_bytes + more > MAD_MAX_TRANSFER_BYTES)
		if (!mad_transfer_evict(agent, transfer))
			return -ENOBUFS;

	/* Zeroed, since a handler may take a short message for a whole MAD. */
	message = kvzalloc(room, GFP_KERNEL | __GFP_NOWARN);
	if (!message)
		return -ENOMEM;

	if (transfer->len)
		memcpy(message, transfer->message, transfer->len);
	kvfree(transfer->message);
	transfer->message = message;
	transfer->room = room;
	agent->transfer_bytes += more;
	return 0;
}

static int mad_transfer_append(struct mad_transfer *transfer, const struct ib_mad *mad)
{
	size_t headers = ib_get_mad_data_offset(mad->mad_hdr.mgmt_class);
	size_t skip = transfer->len ? headers : 0;
	size_t len = headers + rmpp_data_len(mad) - skip;
	int err;

	if (transfer->len + len > transfer->room) {
		err = mad_transfer_grow(transfer);
		if (err)
			return err;
	}
	memcpy(transfer->message + transfer->len, (const void *)mad + skip, len);
	transfer->len += len;
	list_move_tail(&transfer->node, &transfer->agent->transfers);
	return 0;
}

static void mad_transfer_deliver(struct mad_transfer *transfer, struct mad_send *request)
{
	struct mad_recv *recv = transfer->first;

	recv->pub.recv_buf.mad = transfer->message;
	recv->pub.mad_len = transfer->len;

	transfer->agent->transfer_bytes -= transfer->room;
	transfer->room = 0;
	transfer->message = NULL;
	transfer->first = NULL;
	mad_timer_start(mad_transfer_port(transfer), &transfer->timer, MAD_RMPP_LINGER_MS);
	mad_deliver(transfer->agent, request, recv);
}

/* Ends the transfer, and the request that it would have answered. Either may be NULL. */
static void mad_transfer_break_off(struct mad_transfer *transfer, struct mad_send *request)
{
	if (transfer)
		mad_transfer_free(transfer);
	if (request)
		mad_send_abort(request);
}

static void mad_transfer_refuse(struct mad_transfer *transfer, struct mad_send *request,
				struct mad_recv *recv, u8 status)
{
	mad_reply_abort(recv, status);
	mad_transfer_break_off(transfer, request);
	mad_drop(recv, status == IB_MGMT_RMPP_STATUS_RESX ? MAD_NO_RESOURCES : MAD_BAD_RMPP);
}

static void mad_transfer_take(struct mad_transfer *transfer, struct mad_send *request,
			      struct mad_recv *recv)
{
	struct rmpp_data_verdict verdict = rmpp_receiver_data(&transfer->rmpp, &recv->mad);
	struct ib_mad ack;

	if (verdict.keep && mad_transfer_append(transfer, &recv->mad)) {
		mad_transfer_refuse(transfer, request, recv, IB_MGMT_RMPP_STATUS_RESX);
		return;
	}
	if (verdict.ack) {
		rmpp_build_ack(&ack, &recv->mad, transfer->rmpp.received, transfer->rmpp.window);
		mad_reply(recv, &ack);
	}

	if (verdict.keep && !transfer->first)
		transfer->first = recv;
	else
		ib_free_recv_mad(&recv->pub);

	if (verdict.keep && transfer->rmpp.complete)
		mad_transfer_deliver(transfer, request);
	else if (verdict.keep && request)
		mad_send_keep_waiting(request);
}

static void mad_reassemble_data(struct mad_agent *agent, struct mad_transfer *transfer,
				struct mad_send *request, struct mad_recv *recv)
{
	bool first = ib_get_rmpp_flags(rmpp_hdr(&recv->mad)) & IB_MGMT_RMPP_FLAG_FIRST;
	bool wanted = request || !ib_response_mad(&recv->mad.mad_hdr);

	/* A request that has been given up, or a new one with the id of an old. */
	if (transfer && (transfer->rmpp.complete ? request && first : !wanted)) {
		mad_transfer_free(transfer);
		transfer = NULL;
	}

	if (!transfer && !(first && wanted)) {
		mad_drop(recv, MAD_UNSOLICITED);
		return;
	}

	transfer = transfer ?: mad_transfer_start(agent, recv);
	if (transfer)
		mad_transfer_take(transfer, request, recv);
	else
		mad_transfer_refuse(NULL, request, recv, IB_MGMT_RMPP_STATUS_RESX);
}

/* Consumes an RMPP packet that is for no sender. If it is a response, @request may await it. */
void mad_reassemble(struct mad_agent *agent, struct mad_send *request, struct mad_recv *recv)
{
	struct mad_transfer *transfer = mad_transfer_find(agent, recv);
	const struct ib_rmpp_hdr *hdr = rmpp_hdr(&recv->mad);
	u8 fault = rmpp_check(&recv->mad);

	lockdep_assert_held(&agent->qp->port->mutex);

	if (fault) {
		mad_transfer_refuse(transfer, request, recv, fault);
	} else if (hdr->rmpp_type == IB_MGMT_RMPP_TYPE_DATA) {
		mad_reassemble_data(agent, transfer, request, recv);
	} else if (!transfer) {
		mad_drop(recv, MAD_UNSOLICITED);
	} else {
		if (hdr->rmpp_type != IB_MGMT_RMPP_TYPE_ACK)
			mad_transfer_break_off(transfer, request);
		else if (!hdr->seg_num)
			transfer->reply_window = be32_to_cpu(hdr->paylen_newwin);
		ib_free_recv_mad(&recv->pub);
	}
}
