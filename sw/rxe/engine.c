// SPDX-License-Identifier: GPL-2.0
/* What makes a QP run, and what happens when it fails. */

#include "cq.h"
#include "engine.h"

/**
 * DOC: Contexts, locks and lifetimes
 *
 * A QP has no thread. Whoever has something for it locks it and does the work
 * on the spot: a process that posts, the softirq that receives a packet, or a
 * timer. One run sends or flushes at most %RXE_BUDGET packets or requests.
 *
 * The rest falls to the QP's work item, which runs as a softirq on the same
 * CPU. It takes over what a run had no budget for and what was posted with
 * interrupts off, and goes on when the host's queues have room again. It sends
 * acknowledgments, so that one covers all that a network poll brought. With the
 * QP unlocked, it reports events and delivers the packets that are addressed to
 * this host: those never nest one QP's lock in another's, and cannot recurse.
 *
 * No handler of a kernel consumer runs under our locks or from within a verb,
 * so consumers may post from handlers and hold their own locks as they post.
 *
 * Locks, outermost first:
 *
 * - The RTNL: devices, sockets, addresses and groups. Not on the data path.
 * - &rxe_qp.lock, with softirqs off: all of a QP's protocol state. Packets are
 *   handed to the IP stack under it, at the latest as it is unlocked, which keeps
 *   them in order.
 * - One of &rxe_region.lock, with softirqs off, and &rxe_sq.post_lock,
 *   &rxe_rq.lock and &rxe_cq.lock, with interrupts off. The verbs that work in
 *   any context take only those three.
 *
 * The data path takes no references. It finds addresses, QPs, regions and
 * address handles under RCU, and the core frees objects after a grace period.
 * Destroying a QP or a region locks it and leaves it in a state in which it does
 * nothing, so that what it pointed to can go at once. Only packets in the host's
 * queues outlive their QP; see &struct rxe_backlog.
 */

void rxe_qp_event(struct rxe_qp *qp, enum ib_event_type event)
{
	lockdep_assert_held(&qp->lock);
	__set_bit(event, &qp->events);
	rxe_qp_schedule(qp);
}

void rxe_qp_enter(struct rxe_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&qp->lock);
	WRITE_ONCE(qp->state, state);
	qp->req.draining = state == IB_QPS_SQD;
	qp->last_wqe_due = state == IB_QPS_ERR && qp->ibqp.srq;
}

/* Takes the QP to @state, ERR or SQE. Its next run flushes the queues. */
void rxe_qp_fail(struct rxe_qp *qp, enum ib_qp_state state, const char *fmt, ...)
{
	va_list args;
	struct va_format reason = { .fmt = fmt, .va = &args };

	if (qp->state == IB_QPS_ERR)
		return;
	rxe_qp_enter(qp, state);
	va_start(args, fmt);
	ib_qp_failed(&qp->ibqp, state, "%pV", &reason);
	va_end(args);
	rxe_qp_schedule(qp);
}

/* For the failure in qp->fault. */
void rxe_qp_fail_on_key(struct rxe_qp *qp, enum ib_qp_state state, const char *what)
{
	const struct rxe_fault *fault = &qp->fault;

	if (fault->length)
		rxe_qp_fail(qp, state, "%s of %llu bytes with key %#x: %s", what, fault->length,
			    fault->key, fault->why);
	else
		rxe_qp_fail(qp, state, "%s with key %#x: %s", what, fault->key, fault->why);
}

void rxe_qp_complete(struct rxe_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited)
{
	wc->qp = &qp->ibqp;
	wc->port_num = RXE_PORT;
	if (likely(rxe_cq_add(cq, wc, solicited)) || qp->state == IB_QPS_ERR)
		return;
	rxe_qp_fail(qp, IB_QPS_ERR, "its CQ has overrun at %d entries", READ_ONCE(cq->cqe));
	rxe_qp_event(qp, IB_EVENT_QP_FATAL);
}

static void flush_sends(struct rxe_qp *qp, int *budget)
{
	struct rxe_sq *sq = &qp->sq;
	struct rxe_wqe *wqe;

	for (; *budget > 0 && (wqe = rxe_sq_peek(qp, sq->head)); --*budget)
		rxe_sq_complete(qp, wqe->status ?: IB_WC_WR_FLUSH_ERR);

	/* From SQE, the QP may go on. */
	sq->cursor = sq->head;
	sq->started = sq->head;
	rxe_requester_start(qp, qp->req.psn);
}

static void flush_receives(struct rxe_qp *qp, int *budget)
{
	if (qp->resp.holds_receive)
		rxe_receive_abort(qp, IB_WC_WR_FLUSH_ERR);
	for (; *budget > 0 && !qp->ibqp.srq && rxe_receive_take(qp); --*budget)
		rxe_receive_abort(qp, IB_WC_WR_FLUSH_ERR);

	if (qp->last_wqe_due)
		rxe_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	qp->last_wqe_due = false;
}

void rxe_qp_flush(struct rxe_qp *qp, int *budget)
{
	if (qp->state >= IB_QPS_SQE)
		flush_sends(qp, budget);
	if (qp->state == IB_QPS_ERR)
		flush_receives(qp, budget);
}

static void check_drained(struct rxe_qp *qp)
{
	if (!qp->req.draining || qp->sq.head != qp->sq.started)
		return;
	qp->req.draining = false;
	if (qp->attr.report_drained)
		rxe_qp_event(qp, IB_EVENT_SQ_DRAINED);
}

/* Does what the QP can do now. */
void rxe_qp_run(struct rxe_qp *qp)
{
	int for_replies = RXE_BUDGET / 2, budget = RXE_BUDGET;

	lockdep_assert_held(&qp->lock);
	if (qp->state < IB_QPS_RTR)
		return;

	/* A peer that reads without pause must not starve our own requests. */
	rxe_send_replies(qp, &for_replies);
	budget -= RXE_BUDGET / 2 - for_replies;
	rxe_send_requests(qp, &budget);
	check_drained(qp);
	rxe_qp_flush(qp, &budget);

	if (budget <= 0 || for_replies <= 0)
		rxe_qp_schedule(qp);
}

void rxe_qp_posted(struct rxe_qp *qp)
{
	if (!rxe_requests_may_linger(qp))
		rxe_qp_run(qp);
}

/* From any context. */
void rxe_qp_kick(struct rxe_qp *qp)
{
	if (in_hardirq() || irqs_disabled()) {
		rxe_qp_schedule(qp);
		return;
	}
	rxe_qp_lock(qp);
	rxe_qp_posted(qp);
	rxe_qp_unlock(qp);
}

static void do_deferred(struct work_struct *work)
{
	struct rxe_qp *qp = container_of(work, struct rxe_qp, work);
	struct sk_buff_head looped;
	unsigned long events;
	unsigned int event;

	__skb_queue_head_init(&looped);
	scoped_guard(rxe_qp, qp) {
		rxe_qp_run(qp);
		/* Whatever waited for room there can go on. */
		if (!rxe_output_has_room(qp) && !skb_queue_empty(&qp->output.looped))
			rxe_qp_schedule(qp);
		skb_queue_splice_init(&qp->output.looped, &looped);
		events = qp->events;
		qp->events = 0;
	}

	rxe_output_loop(rxe_of(qp), &looped);
	for_each_set_bit(event, &events, BITS_PER_LONG)
		ib_qp_event(&qp->ibqp, event);
}

static void timer_expired(struct timer_list *timer)
{
	struct rxe_qp *qp = from_timer(qp, timer, timer);

	guard(rxe_qp)(qp);
	rxe_check_timeouts(qp);
	rxe_qp_run(qp);
}

static enum hrtimer_restart rnr_wait_over(struct hrtimer *timer)
{
	struct rxe_qp *qp = container_of(timer, struct rxe_qp, rnr_timer);

	guard(rxe_qp)(qp);
	if (qp->req.rnr_wait) {
		qp->req.rnr_wait = false;
		rxe_start_waiting(qp);
		rxe_qp_run(qp);
	}
	return HRTIMER_NORESTART;
}

void rxe_engine_init(struct rxe_qp *qp)
{
	spin_lock_init(&qp->lock);
	INIT_WORK(&qp->work, do_deferred);
	timer_setup(&qp->timer, timer_expired, 0);
	hrtimer_init(&qp->rnr_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	qp->rnr_timer.function = rnr_wait_over;
}

/* The QP is in RESET, where nothing starts the RNR timer. */
void rxe_engine_stop(struct rxe_qp *qp)
{
	hrtimer_cancel(&qp->rnr_timer);
	timer_shutdown_sync(&qp->timer);
	disable_work_sync(&qp->work);
}
