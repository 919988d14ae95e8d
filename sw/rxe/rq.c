// SPDX-License-Identifier: GPL-2.0
/* Receive queues. The kernel's have the same layout as those that a user fills. */

#include "rq.h"

static_assert(sizeof(struct rxe_sge) == sizeof(struct ib_sge));
static_assert(offsetof(struct rxe_sge, lkey) == offsetof(struct ib_sge, lkey));

int rxe_rq_make_ring(struct rxe_ring *ring, u32 max_wr, u32 max_sge, struct ib_udata *udata)
{
	u32 slot_size = sizeof(struct rxe_recv_wqe) + max_sge * sizeof(struct rxe_sge);

	return rxe_ring_init(ring, max_wr, slot_size, udata ? udata->context : NULL);
}

int rxe_rq_init(struct rxe_rq *rq, u32 max_wr, u32 max_sge, struct ib_udata *udata)
{
	spin_lock_init(&rq->lock);
	rq->max_sge = max_sge;
	return rxe_rq_make_ring(&rq->ring, max_wr, max_sge, udata);
}

static int post_one(struct rxe_rq *rq, struct ib_device *ibdev, const struct ib_recv_wr *wr)
{
	struct rxe_ring *ring = &rq->ring;
	u32 waiting = rxe_ring_waiting(ring, ring->index);
	struct rxe_recv_wqe *slot = rxe_ring_slot(ring, ring->index + waiting);

	lockdep_assert_held(&rq->lock);
	if (ib_check_max(ibdev, "post_recv", wr, num_sge, rq->max_sge))
		return -EINVAL;
	if (waiting == ring->mask)
		return ib_refuse(ibdev, "post_recv", -ENOMEM, "the queue is full at %u requests",
				 waiting);

	slot->wr_id = wr->wr_id;
	slot->dma.num_sge = wr->num_sge;
	if (wr->num_sge)
		memcpy(slot->dma.sge, wr->sg_list, wr->num_sge * sizeof(*wr->sg_list));
	ring->shared->producer_index = (ring->index + waiting + 1) & ring->mask;
	return 0;
}

int rxe_rq_post(struct rxe_rq *rq, struct ib_device *ibdev, const struct ib_recv_wr *wr,
		const struct ib_recv_wr **bad_wr)
{
	guard(spinlock_irqsave)(&rq->lock);
	for (; wr; wr = wr->next) {
		int err = post_one(rq, ibdev, wr);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

/* Moves the oldest request, if there is one, to @receive, which has room for rq->max_sge. */
bool rxe_rq_take(struct rxe_rq *rq, struct rxe_receive *receive)
{
	const struct rxe_recv_wqe *slot = rxe_ring_slot(&rq->ring, rq->ring.index);
	u64 length = 0;
	u32 num_sge;

	lockdep_assert_held(&rq->lock);
	if (!rxe_ring_waiting(&rq->ring, rq->ring.index))
		return false;

	num_sge = READ_ONCE(slot->dma.num_sge);
	receive->wr_id = READ_ONCE(slot->wr_id);
	receive->malformed = num_sge > rq->max_sge;
	receive->num_sge = receive->malformed ? 0 : num_sge;
	rxe_copy_once(receive->sge, slot->dma.sge, receive->num_sge * sizeof(*receive->sge));
	rxe_ring_consume(&rq->ring, 1);

	for (u32 i = 0; i < receive->num_sge; i++)
		length += receive->sge[i].length;
	receive->length = min_t(u64, length, RXE_MAX_MESSAGE);
	return true;
}

void rxe_rq_discard(struct rxe_rq *rq)
{
	guard(spinlock_irqsave)(&rq->lock);
	rxe_ring_consume(&rq->ring, rxe_ring_waiting(&rq->ring, rq->ring.index));
}
