/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. */
#ifndef _CXGB4_CQ_H
#define _CXGB4_CQ_H

#include "ring.h"

/* With its status entry. */
#define RNIC_MAX_CQ_ENTRIES	65520

/**
 * struct rnic_cq - a completion queue
 * @ib: the core's part
 * @ring: its entries
 * @size: how many the adapter fills; constant
 * @status: behind them; constant
 * @users: held by the adapter's table, and by each notice under way
 * @notices: not zero while somebody is calling the consumer
 * @lock: guards the rest, which only the kernel's CQs use
 * @consumer: the next entry
 * @phase: what %CQE_STAMP_PHASE is in that entry once it is filled
 * @last_stamp: of the entry before it, which changes only in an overflow
 * @unreported: entries taken that the adapter has not been told of
 * @armed: the consumer wants a notice
 * @overflowed: completions have been lost
 * @emitting: the QP that may have more finished sends to hand out, or NULL
 * @flushing: the queues that have requests to flush, by &struct rnic_flush_link
 */
struct rnic_cq {
	struct ib_cq ib;
	struct rnic_ring ring;
	u16 size;
	struct rnic_queue_status *status;
	refcount_t users;
	atomic_t notices;

	spinlock_t lock;	/* see above */
	u16 consumer;
	bool phase;
	__be64 last_stamp;
	u16 unreported;
	bool armed;
	bool overflowed;
	struct rnic_qp *emitting;
	struct list_head flushing;
};

static inline struct rnic_cq *to_rnic_cq(const struct ib_cq *cq)
{
	return container_of(cq, struct rnic_cq, ib);
}

/* cq.c */
int rnic_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata);
void rnic_destroy_cq(struct ib_cq *ibcq);
int rnic_req_notify_cq(struct ib_cq *ibcq, unsigned int flags);
struct rnic_cqe *rnic_cq_peek(struct rnic_cq *cq, unsigned int ahead);
void rnic_cq_consume(struct rnic_cq *cq);
void rnic_cq_notify(struct rnic_cq *cq);
void rnic_cq_interrupt(struct rnic *rnic, u32 id);

/* poll.c */
int rnic_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc);
void rnic_cq_flush(struct rnic_qp *qp, bool sends);
void rnic_cq_forget(struct rnic_cq *cq, struct rnic_qp *qp);

#endif
