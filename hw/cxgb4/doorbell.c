// SPDX-License-Identifier: GPL-2.0
/*
 * A T4's doorbells go through a FIFO that can overflow. When it fills up, cxgb4
 * has us stop, and each queue then only counts what it would ring. If doorbells
 * were lost, each queue's position in the adapter is set right before we resume.
 * From T5 on, cxgb4 repeats a lost doorbell itself.
 */
#include <linux/delay.h>

#include "qp.h"

#define MAX_FIFO_WAIT_MS	100

static void tell_libraries(struct rnic *rnic, bool off)
{
	unsigned long number;
	struct rnic_qp *qp;

	guard(spinlock_irqsave)(&rnic->qps.xa_lock);
	WRITE_ONCE(rnic->status->doorbell_off, off);
	xa_for_each(&rnic->qps, number, qp) {
		struct ib_ucontext *context = qp->ib.res.context;

		if (context && !to_rnic_context(context)->status_offset)
			WRITE_ONCE(rnic_qp_status(qp)->doorbell_off, off);
	}
}

/* Any context. */
void rnic_doorbells_stop(struct rnic *rnic)
{
	atomic_inc(&rnic->pools.doorbell_stops);
	tell_libraries(rnic, true);
}

static void let_fifo_drain(struct rnic *rnic, unsigned int down_to)
{
	unsigned long give_up = jiffies + msecs_to_jiffies(MAX_FIFO_WAIT_MS);

	while (cxgb4_dbfifo_count(rnic_netdev(rnic), 1) > down_to && time_before(jiffies, give_up))
		fsleep(10);
}

static int set_right(struct rnic_qp *qp, struct rnic_work_queue *queue)
{
	u16 producer;

	if (!queue->slots)
		return 0;
	guard(spinlock_irqsave)(&qp->lock);
	producer = qp->ib.res.context ? READ_ONCE(rnic_status_of(queue)->producer) % queue->slots :
					queue->producer;
	queue->held = 0;
	return cxgb4_sync_txq_pidx(rnic_netdev(queue->ring.rnic), queue->ring.id, producer,
				   queue->slots);
}

void rnic_doorbells_recover(struct rnic *rnic)
{
	unsigned long number;
	struct rnic_qp *qp;
	int err;

	atomic_inc(&rnic->pools.doorbell_drops);
	guard(mutex)(&rnic->lock);
	if (rnic->dead)
		return;

	/* cxgb4 may have had us resume since the loss, and will again afterwards. */
	tell_libraries(rnic, true);
	/* For those who had looked at the status just before. */
	fsleep(USEC_PER_MSEC);
	let_fifo_drain(rnic, 0);
	err = cxgb4_flush_eq_cache(rnic_netdev(rnic));
	xa_for_each(&rnic->qps, number, qp) {
		if (err)
			break;
		err = set_right(qp, &qp->sq) ?: set_right(qp, &qp->rq);
		let_fifo_drain(rnic, 0);
	}
	if (err)
		rnic_give_up_locked(rnic, "it has lost doorbells, and cannot tell which");
}

static bool ring_held(struct rnic_qp *qp, struct rnic_work_queue *queue)
{
	u16 slots = 0;

	guard(spinlock_irqsave)(&qp->lock);
	swap(slots, queue->held);
	if (slots)
		rnic_work_queue_ring(queue, slots, false);
	return slots;
}

/* Doorbells add up in any order, so new ones need not wait for those that were held. */
void rnic_doorbells_resume(struct rnic *rnic)
{
	unsigned long number;
	struct rnic_qp *qp;

	guard(mutex)(&rnic->lock);
	if (rnic->dead)
		return;
	tell_libraries(rnic, false);
	xa_for_each(&rnic->qps, number, qp) {
		bool rang = ring_held(qp, &qp->sq);

		if (ring_held(qp, &qp->rq) || rang)
			let_fifo_drain(rnic, rnic->lld.dbfifo_int_thresh);
	}
}
