/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues, which T6 has. */
#ifndef _CXGB4_SRQ_H
#define _CXGB4_SRQ_H

#include "ring.h"

/**
 * struct rnic_srq - a shared receive queue
 * @ib: the core's part
 * @queue: the requests on their way to the adapter's table
 * @index: its number among the adapter's SRQs; constant
 * @max_sge: constant
 * @lock: guards the rest, and what changes in @queue
 * @limit: an event is due below so many requests, or never if 0
 * @posted: the kernel's requests that have not completed; all below is the kernel's too
 * @places: the adapter's table, which it fills in turn and its QPs empty in any order
 * @oldest: the first place that is taken
 * @span: how many from that on have been filled
 * @waiting: the requests that wait for the next place to come free
 * @first_waiting: the oldest of those
 * @waiting_count: how many there are
 * @limit_work: reports the limit, which is reached under the lock of a CQ
 */
struct rnic_srq {
	struct ib_srq ib;
	struct rnic_work_queue queue;
	u32 index;
	u32 max_sge;

	spinlock_t lock;	/* see above */
	u32 limit;
	u16 posted;
	struct rnic_srq_place *places;
	u16 oldest;
	u16 span;
	struct rnic_srq_request *waiting;
	u16 first_waiting;
	u16 waiting_count;
	struct work_struct limit_work;
};

static inline struct rnic_srq *to_rnic_srq(const struct ib_srq *srq)
{
	return container_of(srq, struct rnic_srq, ib);
}

int rnic_create_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, struct ib_udata *udata);
int rnic_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, int mask,
		    struct ib_udata *udata);
int rnic_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
void rnic_destroy_srq(struct ib_srq *ibsrq);
int rnic_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr);

/* Any context. @buffer is the adapter's number for it. Returns false if none such is posted. */
bool rnic_srq_complete(struct rnic_srq *srq, u32 buffer, u64 *wr_id);

#endif
