// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */

#include "srq.h"

static void report_limit(struct work_struct *work)
{
	struct rxe_srq *srq = container_of(work, struct rxe_srq, limit_work);

	ib_srq_event(&srq->ibsrq, IB_EVENT_SRQ_LIMIT_REACHED);
}

int rxe_create_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, struct ib_udata *udata)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);
	struct rxe_create_srq_resp resp = {};
	int err;

	attr->max_sge = attr->max_sge ?: 1;
	err = rxe_rq_init(&srq->rq, attr->max_wr, attr->max_sge, udata);
	if (err)
		return err;
	attr->max_wr = srq->rq.ring.mask;
	INIT_WORK(&srq->limit_work, report_limit);
	if (!udata)
		return 0;

	resp.mi = srq->rq.ring.mapping;
	err = ib_copy_to_udata(udata, &resp, sizeof(resp));
	if (err)
		rxe_ring_destroy(&srq->rq.ring);
	return err;
}

/* The command has no response, so the library says where it wants the answer. */
static int tell_mapping(const struct rxe_ring *ring, struct ib_udata *udata)
{
	struct rxe_modify_srq_cmd cmd;
	int err = ib_copy_from_udata(&cmd, udata, sizeof(cmd));

	if (err)
		return err;
	if (copy_to_user(u64_to_user_ptr(cmd.mmap_info_addr), &ring->mapping,
			 sizeof(ring->mapping)))
		return -EFAULT;
	return 0;
}

/* On success, @ring is the old one. */
static int move_to(struct rxe_srq *srq, struct rxe_ring *ring, u32 max_wr)
{
	struct rxe_rq *rq = &srq->rq;
	u32 waiting;

	guard(spinlock_irq)(&rq->lock);
	waiting = rxe_ring_waiting(&rq->ring, rq->ring.index);
	if (waiting > max_wr)
		return ib_refuse(srq->ibsrq.device, "modify_srq", -EINVAL,
				 "max_wr %u is less than the %u requests in the queue",
				 max_wr, waiting);

	rxe_ring_copy(ring, &rq->ring, rq->ring.index, waiting);
	ring->shared->producer_index = waiting;
	swap(*ring, rq->ring);
	return 0;
}

static int resize(struct rxe_srq *srq, struct ib_srq_attr *attr, struct ib_udata *udata)
{
	struct rxe_ring ring;
	u32 capacity;
	int err;

	err = rxe_rq_make_ring(&ring, attr->max_wr, srq->rq.max_sge, udata);
	if (err)
		return err;
	capacity = ring.mask;
	if (udata)
		err = tell_mapping(&ring, udata);
	if (!err)
		err = move_to(srq, &ring, attr->max_wr);
	if (!err)
		attr->max_wr = capacity;
	rxe_ring_destroy(&ring);
	return err;
}

int rxe_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, int mask,
		   struct ib_udata *udata)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);
	int err = mask & IB_SRQ_MAX_WR ? resize(srq, attr, udata) : 0;

	if (!err && mask & IB_SRQ_LIMIT) {
		guard(spinlock_irq)(&srq->rq.lock);
		srq->limit = attr->srq_limit;
	}
	return err;
}

int rxe_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);

	guard(spinlock_irq)(&srq->rq.lock);
	attr->max_wr = srq->rq.ring.mask;
	attr->max_sge = srq->rq.max_sge;
	attr->srq_limit = srq->limit;
	return 0;
}

void rxe_destroy_srq(struct ib_srq *ibsrq)
{
	struct rxe_srq *srq = to_rxe_srq(ibsrq);

	disable_work_sync(&srq->limit_work);
	rxe_ring_destroy(&srq->rq.ring);
}

int rxe_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr)
{
	return rxe_rq_post(&to_rxe_srq(ibsrq)->rq, ibsrq->device, wr, bad_wr);
}

bool rxe_srq_take(struct rxe_srq *srq, struct rxe_receive *receive)
{
	struct rxe_ring *ring = &srq->rq.ring;

	guard(spinlock_irqsave)(&srq->rq.lock);
	if (!rxe_rq_take(&srq->rq, receive))
		return false;
	if (srq->limit && rxe_ring_waiting(ring, ring->index) < srq->limit) {
		srq->limit = 0;
		queue_work(system_bh_wq, &srq->limit_work);
	}
	return true;
}
