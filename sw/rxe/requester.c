// SPDX-License-Identifier: GPL-2.0
/*
 * Turning send requests into packets.
 *
 * A request starts once: it gets its PSNs, or if it is local, takes effect.
 * From then on a PSN says all about a packet, so that sending it again is no
 * different from sending it the first time.
 */

#include "engine.h"

/* Packets in flight that make a burst, and the posts that may then wait. */
#define RXE_BURST		8
#define RXE_MAX_LINGERING	32
/* Of req->usual_wait: the peer is too far away for that if it answers later. */
#define RXE_NEAR_WAIT		(8 * msecs_to_jiffies(4))

/* Completes the requests that have nothing left to wait for. */
void rxe_retire_requests(struct rxe_qp *qp)
{
	struct rxe_sq *sq = &qp->sq;

	while (sq->head != sq->started && rxe_qp_sends(qp)) {
		const struct rxe_wqe *wqe = rxe_sq_at(sq, sq->head);

		if (rxe_psn_distance(wqe->first_psn, qp->req.unacked) < wqe->packets)
			return;
		rxe_sq_complete(qp, IB_WC_SUCCESS);
	}
}

/*
 * The requests ahead of the one at the cursor get to finish first. Until then
 * it stays where it is, and is tried again with each acknowledgment.
 */
static bool may_fail_now(const struct rxe_qp *qp)
{
	return qp->sq.cursor == qp->sq.head;
}

static enum ib_qp_state failed_state(const struct rxe_qp *qp)
{
	return qp->service == RXE_RC ? IB_QPS_ERR : IB_QPS_SQE;
}

static void fail_on_key(struct rxe_qp *qp, struct rxe_wqe *wqe, enum ib_wc_status status)
{
	if (!may_fail_now(qp))
		return;
	wqe->status = status;
	rxe_qp_fail_on_key(qp, failed_state(qp), rxe_work_of(wqe)->name);
}

static void fail_on_defect(struct rxe_qp *qp, struct rxe_wqe *wqe, const char *defect)
{
	if (!may_fail_now(qp))
		return;
	wqe->status = IB_WC_LOC_QP_OP_ERR;
	rxe_qp_fail(qp, failed_state(qp), "a send request is invalid: %s", defect);
}

/* Might a request in flight still need @key, for its response or to be sent again? */
static bool key_in_use(const struct rxe_sq *sq, u32 key)
{
	for (u32 index = sq->head; index != sq->started; index++) {
		const struct rxe_wqe *wqe = rxe_sq_at(sq, index);

		for (u32 i = 0; i < wqe->num_sge; i++)
			if (wqe->sge[i].lkey == key)
				return true;
	}
	return false;
}

static bool must_wait(const struct rxe_qp *qp, const struct rxe_wqe *wqe)
{
	bool fenced = wqe->flags & IB_SEND_FENCE;

	if (wqe->opcode != IB_WR_LOCAL_INV)
		return fenced && qp->req.questions;
	return fenced ? qp->sq.head != qp->sq.started : key_in_use(&qp->sq, wqe->invalidate_key);
}

static int do_local(struct rxe_qp *qp, const struct rxe_wqe *wqe)
{
	switch (wqe->opcode) {
	case IB_WR_LOCAL_INV:
		return rxe_invalidate(qp, wqe->invalidate_key);
	case IB_WR_REG_MR:
		return rxe_fast_register(qp, wqe->reg.key, wqe->reg.access);
	default:
		return rxe_bind_window(qp, &wqe->bind);
	}
}

/* An atomic must not take effect if there is nowhere to put its result. */
static int check_destination(struct rxe_qp *qp, const struct rxe_wqe *wqe)
{
	for (const struct ib_sge *sge = wqe->sge; sge < wqe->sge + wqe->num_sge; sge++)
		if (sge->length &&
		    rxe_check_access(qp, sge->lkey, sge->addr, sge->length, IB_ACCESS_LOCAL_WRITE))
			return -EACCES;
	return 0;
}

static u32 count_packets(const struct rxe_qp *qp, const struct rxe_wqe *wqe)
{
	if (rxe_work_of(wqe)->flags & RXE_WORK_LOCAL)
		return 0;
	if (qp->service == RXE_UD || wqe->opcode == IB_WR_FLUSH)
		return 1;
	return rxe_packet_count(wqe->length, qp->attr.mtu);
}

static bool start_request(struct rxe_qp *qp, struct rxe_wqe *wqe)
{
	unsigned int flags = rxe_work_of(wqe)->flags;

	if (qp->state != IB_QPS_RTS || must_wait(qp, wqe))
		return false;
	if (wqe->defect) {
		fail_on_defect(qp, wqe, wqe->defect);
		return false;
	}
	if (flags & RXE_WORK_LOCAL && do_local(qp, wqe)) {
		fail_on_key(qp, wqe, IB_WC_MW_BIND_ERR);
		return false;
	}
	if (!(flags & RXE_WORK_GATHERS) && check_destination(qp, wqe)) {
		fail_on_key(qp, wqe, IB_WC_LOC_PROT_ERR);
		return false;
	}

	wqe->first_psn = qp->req.unassigned;
	wqe->packets = count_packets(qp, wqe);
	qp->req.unassigned = rxe_psn_add(wqe->first_psn, wqe->packets);
	qp->sq.started++;
	return true;
}

static u32 window_left(const struct rxe_requester *req)
{
	u32 window = req->probing ? 1 : req->window;

	return window - min(window, rxe_psn_distance(req->unacked, req->psn));
}

static bool window_is_open(const struct rxe_qp *qp, const struct rxe_wqe *wqe)
{
	const struct rxe_requester *req = &qp->req;

	if (qp->service != RXE_RC)
		return true;
	if (rxe_work_of(wqe)->flags & RXE_WORK_ASKS && req->psn == req->unsent &&
	    req->questions >= (qp->attr.max_rd_atomic ?: 1))
		return false;
	return window_left(req);
}

/* Will the next request follow at once, so that its acknowledgment can serve for both? */
static bool more_follows(struct rxe_qp *qp)
{
	const struct rxe_wqe *next = rxe_sq_peek(qp, qp->sq.cursor + 1);

	return next && !next->defect && !(next->flags & IB_SEND_FENCE) && qp->state == IB_QPS_RTS &&
	       !(rxe_work_of(next)->flags & (RXE_WORK_ASKS | RXE_WORK_LOCAL));
}

static bool wants_ack(struct rxe_qp *qp, const struct rxe_wqe *wqe, bool last)
{
	const struct rxe_requester *req = &qp->req;

	if (qp->service != RXE_RC)
		return false;
	if (window_left(req) == 1 || req->since_ack_request + 1 >= req->window / 4)
		return true;
	return last && (rxe_is_signaled(qp, wqe) || !more_follows(qp));
}

/*
 * Describes packet @index of a request that has a response of its own, and
 * returns how many PSNs it takes. A long read is asked for in chunks: they pace
 * the responder, and bound what it repeats after a loss.
 */
static u32 describe_question(const struct rxe_qp *qp, const struct rxe_wqe *wqe, u32 index,
			     struct rxe_header *h)
{
	u32 count = min(wqe->packets - index, RXE_READ_CHUNK - index % RXE_READ_CHUNK);
	u32 offset = index * qp->attr.mtu;

	h->opcode = RXE_RC | rxe_work_of(wqe)->only;
	h->ack_request = true;
	h->va = wqe->remote.va + offset;
	h->rkey = wqe->remote.rkey;
	h->length = wqe->length;
	h->swap_add = wqe->remote.swap_add;
	h->compare = wqe->remote.compare;
	h->flush_type = wqe->remote.flush_type;
	h->flush_level = wqe->remote.flush_level;

	if (wqe->opcode == IB_WR_RDMA_READ)
		h->length = min(wqe->length - offset, count * qp->attr.mtu);
	else if (wqe->opcode == IB_WR_ATOMIC_WRITE)
		h->payload_len = RXE_ATOMIC_LEN;
	return count;
}

/* Describes packet @index of a send or write. Its opcode picks the fields that count. */
static void describe_data(struct rxe_qp *qp, const struct rxe_wqe *wqe, u32 index,
			  struct rxe_header *h)
{
	const struct rxe_work *work = rxe_work_of(wqe);
	bool last = index == wqe->packets - 1;

	if (index)
		h->opcode = qp->service | (last ? work->last : work->middle);
	else
		h->opcode = qp->service | (last ? work->only : work->first);
	h->payload_len = last ? wqe->length - index * qp->attr.mtu : qp->attr.mtu;
	h->solicited = last && wqe->flags & IB_SEND_SOLICITED && wqe->opcode != IB_WR_RDMA_WRITE;
	h->ack_request = wants_ack(qp, wqe, last);
	h->va = wqe->remote.va;
	h->rkey = wqe->remote.rkey;
	h->length = wqe->length;
	h->imm = wqe->imm;
	h->invalidate_rkey = wqe->invalidate_key;
}

/* From now on the packet may be acknowledged, and its absence counts as a timeout. */
static void note_attempt(struct rxe_qp *qp, const struct rxe_wqe *wqe, u32 count)
{
	struct rxe_requester *req = &qp->req;
	bool idle = req->unacked == req->unsent;

	if (req->psn != req->unsent)
		return;
	req->unsent = rxe_psn_add(req->psn, count);
	if (rxe_work_of(wqe)->flags & RXE_WORK_ASKS)
		req->questions++;
	if (idle)
		rxe_start_waiting(qp);
}

static int output_datagram(struct rxe_qp *qp, struct rxe_wqe *wqe, struct rxe_header *h,
			   const struct rxe_payload *payload)
{
	const struct rxe_path *path = rxe_address_datagram(qp, wqe, h);

	if (!path) {
		fail_on_defect(qp, wqe, "its protection domain has no such address handle");
		return -EINVAL;
	}
	/* The specification wants this dropped without an error. */
	if (wqe->length > READ_ONCE(rxe_of(qp)->mtu)) {
		rxe_count(rxe_of(qp), RXE_DROP_TOO_LONG);
		ib_refuse(qp->ibqp.device, "post_send", -EMSGSIZE,
			  "QP %u drops a datagram of %u bytes: the MTU is %u", qp->ibqp.qp_num,
			  wqe->length, READ_ONCE(rxe_of(qp)->mtu));
		return 0;
	}
	return rxe_output(qp, path, h, payload);
}

static bool send_packet(struct rxe_qp *qp, struct rxe_wqe *wqe)
{
	struct rxe_requester *req = &qp->req;
	u32 index = rxe_psn_distance(wqe->first_psn, req->psn), count = 1;
	struct rxe_header h = { .dest_qpn = qp->attr.dest_qpn, .psn = req->psn };
	struct rxe_payload payload = {
		.data = wqe->inline_data,
		.sge = wqe->sge,
		.num_sge = wqe->num_sge,
		.offset = index * qp->attr.mtu,
	};
	int err;

	if (!window_is_open(qp, wqe) || !rxe_output_has_room(qp))
		return false;

	if (rxe_work_of(wqe)->flags & RXE_WORK_ASKS)
		count = describe_question(qp, wqe, index, &h);
	else
		describe_data(qp, wqe, index, &h);
	if (qp->service == RXE_UD)
		err = output_datagram(qp, wqe, &h, &payload);
	else
		err = rxe_output(qp, &qp->path, &h, &payload);

	if (err == -EACCES)
		fail_on_key(qp, wqe, IB_WC_LOC_PROT_ERR);
	else if (qp->service == RXE_RC)
		note_attempt(qp, wqe, count);
	if (err)
		return false;

	if (rxe_mark_train(&qp->transmit, &req->train))
		req->train_psn = req->psn;
	req->psn = rxe_psn_add(req->psn, count);
	req->since_ack_request = h.ack_request ? 0 : req->since_ack_request + 1;
	if (index + count == wqe->packets)
		qp->sq.cursor++;
	if (qp->service != RXE_RC) {
		req->unacked = req->psn;
		req->unsent = req->psn;
		rxe_retire_requests(qp);
	}
	return true;
}

/*
 * For each post. Amid a burst, short messages wait for the acknowledgment that is
 * due, and then go as one train.
 */
bool rxe_requests_may_linger(struct rxe_qp *qp)
{
	struct rxe_requester *req = &qp->req;
	const struct rxe_wqe *wqe;

	if (qp->state != IB_QPS_RTS || rxe_psn_distance(req->unacked, req->psn) < RXE_BURST ||
	    req->questions || req->usual_wait > RXE_NEAR_WAIT)
		return false;
	wqe = rxe_sq_peek(qp, qp->sq.cursor);
	return wqe && rxe_work_of(wqe)->flags & RXE_WORK_GATHERS && wqe->length <= qp->attr.mtu &&
	       ++req->lingering < RXE_MAX_LINGERING;
}

void rxe_send_requests(struct rxe_qp *qp, int *budget)
{
	struct rxe_sq *sq = &qp->sq;

	qp->req.lingering = 0;
	for (; *budget > 0 && rxe_qp_sends(qp) && !qp->req.rnr_wait; --*budget) {
		struct rxe_wqe *wqe = rxe_sq_peek(qp, sq->cursor);

		if (!wqe || (sq->cursor == sq->started && !start_request(qp, wqe)))
			return;
		if (!wqe->packets) {
			sq->cursor++;
			rxe_retire_requests(qp);
		} else if (!send_packet(qp, wqe)) {
			return;
		}
	}
}
