// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's completions. The adapter's entries are not yet those: it completes
 * a READ by its response, which names no request and may come after later sends
 * have completed; and it flushes nothing. So an entry only marks the send that it
 * is about, and sends are handed out from the head of their queue. What is left
 * on a failed QP is flushed once the adapter's entries have run out.
 */
#include "cq.h"
#include "fault.h"
#include "mr.h"
#include "qp.h"
#include "srq.h"

static void begin(struct ib_wc *wc, struct rnic_qp *qp, u64 wr_id, enum ib_wc_opcode opcode,
		  u8 fault)
{
	wc->wr_id = wr_id;
	wc->qp = &qp->ib;
	wc->opcode = opcode;
	wc->status = fault ? rnic_fault(fault)->status : IB_WC_SUCCESS;
	wc->vendor_err = fault;
	wc->byte_len = 0;
	wc->wc_flags = 0;
}

static struct rnic_send *nth_send(struct rnic_qp *qp, unsigned int n)
{
	return &qp->sends[rnic_advance(qp->first_send, n, qp->sq.size)];
}

static void retire_send(struct rnic_qp *qp)
{
	qp->first_send = rnic_advance(qp->first_send, 1, qp->sq.size);
	qp->send_count--;
	if (qp->sends_passed)
		qp->sends_passed--;
}

/* An unsignaled request gets no entry, so it has succeeded if a later one has been reached. */
static bool is_over(const struct rnic_qp *qp, const struct rnic_send *send)
{
	return send->done ||
	       (qp->sends_passed && !send->signaled && send->opcode != IB_WC_RDMA_READ);
}

static bool hand_out_send(struct rnic_qp *qp, bool flush, struct ib_wc *wc)
{
	guard(spinlock)(&qp->lock);
	while (qp->send_count) {
		struct rnic_send *send = nth_send(qp, 0);
		bool over = is_over(qp, send);
		u8 fault = over ? send->fault : RNIC_FAULT_FLUSHED;

		if (!over && !flush)
			break;
		retire_send(qp);
		if (!fault && !send->signaled)
			continue;

		begin(wc, qp, send->wr_id, send->opcode, fault);
		if (send->opcode == IB_WC_RDMA_READ)
			wc->byte_len = send->length;
		if (send->opcode == IB_WC_REG_MR && fault)
			rnic_mr_invalidated(to_rnic(qp->ib.device), send->stag);
		return true;
	}
	return false;
}

static void mark_send(struct rnic_qp *qp, unsigned int n, u8 fault)
{
	lockdep_assert_held(&qp->lock);
	if (n >= qp->send_count)
		return;
	nth_send(qp, n)->done = true;
	nth_send(qp, n)->fault = fault;
	qp->sends_passed = max_t(u16, qp->sends_passed, n + 1);
}

static unsigned int oldest_open_read(struct rnic_qp *qp)
{
	unsigned int n = 0;

	while (n < qp->send_count &&
	       (nth_send(qp, n)->opcode != IB_WC_RDMA_READ || nth_send(qp, n)->done))
		n++;
	return n;
}

static bool take_receive(struct rnic_qp *qp, u32 srq_buffer, u64 *wr_id)
{
	lockdep_assert_held(&qp->lock);
	if (qp->ib.srq)
		return rnic_srq_complete(to_rnic_srq(qp->ib.srq), srq_buffer, wr_id);
	if (!qp->receive_count)
		return false;
	*wr_id = qp->receives[qp->first_receive];
	qp->first_receive = rnic_advance(qp->first_receive, 1, qp->rq.size);
	qp->receive_count--;
	return true;
}

static bool completes_receive(u32 header)
{
	const u16 operations = BIT(FW_RI_SEND) | BIT(FW_RI_SEND_WITH_SE) |
			       BIT(FW_RI_SEND_WITH_INV) | BIT(FW_RI_SEND_WITH_SE_INV) |
			       BIT(FW_RI_WRITE_IMMEDIATE);

	return !(header & CQE_OF_SEND_QUEUE) && operations & BIT(FIELD_GET(CQE_OPERATION, header));
}

static bool hand_out_receive(struct rnic_qp *qp, const struct rnic_cqe *entry, u32 header,
			     struct ib_wc *wc)
{
	u8 operation = FIELD_GET(CQE_OPERATION, header), fault = FIELD_GET(CQE_ERROR, header);
	u64 wr_id;

	if (!take_receive(qp, be32_to_cpu(entry->srq_buffer), &wr_id))
		return false;
	if (be32_to_cpu(entry->msn) != ++qp->messages && !fault)
		fault = RNIC_FAULT_SEQUENCE;
	begin(wc, qp, wr_id, IB_WC_RECV, fault);
	if (fault)
		return true;

	wc->byte_len = be32_to_cpu(entry->length);
	if (operation == FW_RI_WRITE_IMMEDIATE) {
		wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
		wc->wc_flags = IB_WC_WITH_IMM;
		wc->ex.imm_data = entry->immediate;
	} else if (operation == FW_RI_SEND_WITH_INV || operation == FW_RI_SEND_WITH_SE_INV) {
		wc->wc_flags = IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(entry->stag);
		rnic_mr_invalidated(to_rnic(qp->ib.device), wc->ex.invalidate_rkey);
	}
	return true;
}

/* Entries about the peer's own READs, WRITEs and TERMINATEs complete nothing of ours. */
static void note_send(struct rnic_qp *qp, const struct rnic_cqe *entry, u32 header)
{
	u8 operation = FIELD_GET(CQE_OPERATION, header), fault = FIELD_GET(CQE_ERROR, header);
	u16 index = entry->index;

	if (!(header & CQE_OF_SEND_QUEUE)) {
		if (operation == FW_RI_READ_RESP && be32_to_cpu(entry->stag) != RNIC_RTR_STAG)
			mark_send(qp, oldest_open_read(qp), fault);
	} else if (operation != FW_RI_READ_RESP && operation != FW_RI_TERMINATE &&
		   index < qp->sq.size) {
		mark_send(qp, rnic_advance(index, qp->sq.size - qp->first_send, qp->sq.size),
			  fault);
	}
}

/* Returns whether the entry made a completion at once. */
static bool digest(struct rnic_cq *cq, const struct rnic_cqe *entry, struct ib_wc *wc)
{
	u32 header = be32_to_cpu(READ_ONCE(entry->header));
	bool receive = completes_receive(header);
	struct rnic_qp *qp;

	guard(rcu)();
	qp = xa_load(&cq->ring.rnic->qps, FIELD_GET(CQE_QP, header));
	if (!qp || (receive ? qp->ib.recv_cq : qp->ib.send_cq) != &cq->ib)
		return false;

	/* The QP stays until its destroyer has had this CQ's lock. */
	guard(spinlock)(&qp->lock);
	if (receive)
		return hand_out_receive(qp, entry, header, wc);
	note_send(qp, entry, header);
	cq->emitting = qp;
	return false;
}

static bool flush_receive(struct rnic_qp *qp, struct ib_wc *wc)
{
	u64 wr_id;

	guard(spinlock)(&qp->lock);
	if (!take_receive(qp, qp->srq_buffer, &wr_id))
		return false;
	qp->srq_buffer = 0;
	begin(wc, qp, wr_id, IB_WC_RECV, RNIC_FAULT_FLUSHED);
	return true;
}

static bool flush_one(struct rnic_cq *cq, struct ib_wc *wc)
{
	struct rnic_flush_link *link, *next;

	list_for_each_entry_safe(link, next, &cq->flushing, node) {
		if (link == &link->qp->flush_sends ? hand_out_send(link->qp, true, wc) :
						     flush_receive(link->qp, wc))
			return true;
		list_del_init(&link->node);
	}
	return false;
}

static bool poll_one(struct rnic_cq *cq, struct ib_wc *wc)
{
	for (;;) {
		struct rnic_cqe *entry;
		bool made;

		if (cq->emitting && hand_out_send(cq->emitting, false, wc))
			return true;
		cq->emitting = NULL;

		entry = cq->overflowed ? NULL : rnic_cq_peek(cq, 0);
		if (!entry)
			return flush_one(cq, wc);
		made = digest(cq, entry, wc);
		rnic_cq_consume(cq);
		if (made)
			return true;
	}
}

static bool has_just_overflowed(struct rnic_cq *cq)
{
	const struct rnic_cqe *entries = cq->ring.memory;

	if (cq->overflowed ||
	    READ_ONCE(entries[(cq->consumer ?: cq->size) - 1].stamp) == cq->last_stamp)
		return false;
	cq->overflowed = true;
	return true;
}

int rnic_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc)
{
	struct rnic_cq *cq = to_rnic_cq(ibcq);
	bool overflowed;
	int count = 0;

	scoped_guard(spinlock_irqsave, &cq->lock) {
		overflowed = has_just_overflowed(cq);
		while (count < num_entries && poll_one(cq, &wc[count]))
			count++;
	}
	if (unlikely(overflowed)) {
		ib_report_refusal(ibcq->device, "poll_cq", -EOVERFLOW,
				  "CQ %u got more than its %d completions", cq->ring.id, ibcq->cqe);
		ib_cq_event(ibcq, IB_EVENT_CQ_ERR);
	}
	return count;
}

static bool has_left_overs(struct rnic_qp *qp, bool sends)
{
	guard(spinlock)(&qp->lock);
	return sends ? qp->send_count : qp->receive_count || qp->srq_buffer;
}

/* Has a failed QP's CQ flush its @sends, or its receives. Any context; hold neither's lock. */
void rnic_cq_flush(struct rnic_qp *qp, bool sends)
{
	struct rnic_flush_link *link = sends ? &qp->flush_sends : &qp->flush_receives;
	struct rnic_cq *cq = to_rnic_cq(sends ? qp->ib.send_cq : qp->ib.recv_cq);
	bool armed;

	scoped_guard(spinlock_irqsave, &cq->lock) {
		if (!has_left_overs(qp, sends))
			return;
		list_move_tail(&link->node, &cq->flushing);
		armed = cq->armed;
		cq->armed = false;
	}
	if (armed)
		rnic_cq_notify(cq);
}

/* @qp can no longer be found by its number, which its entries must not pass on to the next. */
void rnic_cq_forget(struct rnic_cq *cq, struct rnic_qp *qp)
{
	struct rnic_srq *srq = qp->ib.srq ? to_rnic_srq(qp->ib.srq) : NULL;
	struct rnic_cqe *entry;
	u64 lost;

	guard(spinlock_irqsave)(&cq->lock);
	if (cq->emitting == qp)
		cq->emitting = NULL;
	if (qp->ib.send_cq == &cq->ib)
		list_del_init(&qp->flush_sends.node);
	if (qp->ib.recv_cq == &cq->ib) {
		list_del_init(&qp->flush_receives.node);
		if (srq)
			rnic_srq_complete(srq, qp->srq_buffer, &lost);
		qp->srq_buffer = 0;
	}

	for (unsigned int ahead = 0; (entry = rnic_cq_peek(cq, ahead)); ahead++) {
		u32 header = be32_to_cpu(entry->header);

		if (FIELD_GET(CQE_QP, header) != qp->ib.qp_num)
			continue;
		if (srq && completes_receive(header))
			rnic_srq_complete(srq, be32_to_cpu(entry->srq_buffer), &lost);
		entry->header = 0;
	}
}
