// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */

#include "cq.h"

enum { PENDING_COMPLETION, PENDING_OVERRUN };

static struct rxe_cq *to_rxe_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct rxe_cq, ibcq);
}

static void call_handlers(struct work_struct *work)
{
	struct rxe_cq *cq = container_of(work, struct rxe_cq, work);

	if (test_and_clear_bit(PENDING_COMPLETION, &cq->pending))
		ib_cq_notify(&cq->ibcq);
	if (test_and_clear_bit(PENDING_OVERRUN, &cq->pending))
		ib_cq_event(&cq->ibcq, IB_EVENT_CQ_ERR);
}

static void tell_later(struct rxe_cq *cq, int what)
{
	set_bit(what, &cq->pending);
	queue_work(system_bh_wq, &cq->work);
}

/* The responses to creating and to resizing are alike. */
static int make_ring(struct rxe_ring *ring, int cqe, struct ib_udata *udata)
{
	struct rxe_create_cq_resp resp;
	int err;

	if (!udata)
		return rxe_ring_init(ring, cqe, sizeof(struct ib_wc), NULL);

	err = rxe_ring_init(ring, cqe, sizeof(struct ib_uverbs_wc), udata->context);
	if (err)
		return err;
	resp.mi = ring->mapping;
	err = ib_copy_to_udata(udata, &resp, sizeof(resp));
	if (err)
		rxe_ring_destroy(ring);
	return err;
}

int rxe_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);
	int err;

	if (attr->flags)
		return ib_refuse(ibcq->device, "create_cq", -EOPNOTSUPP,
				 "flags %#x are not supported", attr->flags);
	err = make_ring(&cq->ring, attr->cqe, udata);
	if (err)
		return err;
	spin_lock_init(&cq->lock);
	INIT_WORK(&cq->work, call_handlers);
	ibcq->cqe = cq->ring.mask;
	return 0;
}

int rxe_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);
	struct rxe_ring ring;
	u32 unread;
	int err;

	err = make_ring(&ring, cqe, udata);
	if (err)
		return err;

	spin_lock_irq(&cq->lock);
	unread = rxe_ring_unread(&cq->ring);
	if (unread <= cqe) {
		rxe_ring_copy(&ring, &cq->ring, cq->ring.index - unread, unread);
		rxe_ring_produce(&ring, unread);
		swap(ring, cq->ring);
		ibcq->cqe = cq->ring.mask;
	}
	spin_unlock_irq(&cq->lock);

	rxe_ring_destroy(&ring);
	if (unread > cqe)
		return ib_refuse(ibcq->device, "resize_cq", -EINVAL,
				 "cqe %d is less than the %u completions in the queue",
				 cqe, unread);
	return 0;
}

void rxe_destroy_cq(struct ib_cq *ibcq)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);

	disable_work_sync(&cq->work);
	rxe_ring_destroy(&cq->ring);
}

int rxe_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);
	int found = 0;
	u32 index;

	guard(spinlock_irqsave)(&cq->lock);
	index = cq->ring.index - rxe_ring_unread(&cq->ring);
	while (found < num_entries && index != cq->ring.index) {
		const struct ib_wc *entry = rxe_ring_slot(&cq->ring, index++);

		if (entry->qp)
			wc[found++] = *entry;
	}
	cq->ring.shared->consumer_index = index & cq->ring.mask;
	return found;
}

int rxe_req_notify_cq(struct ib_cq *ibcq, unsigned int flags)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);

	guard(spinlock_irqsave)(&cq->lock);
	cq->armed |= flags & IB_CQ_SOLICITED_MASK;
	return flags & IB_CQ_REPORT_MISSED_EVENTS && rxe_ring_unread(&cq->ring);
}

/* The kernel's completions point to their QP, so they have to go when it does. */
void rxe_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);

	if (ibcq->res.context)
		return;

	guard(spinlock_irq)(&cq->lock);
	for (u32 age = rxe_ring_unread(&cq->ring); age; age--) {
		struct ib_wc *entry = rxe_ring_slot(&cq->ring, cq->ring.index - age);

		if (entry->qp == qp)
			entry->qp = NULL;
	}
}

/* The library hands entries on as they are, and libibverbs numbers this flag differently. */
static u32 user_flags(int flags)
{
	enum { IBV_WC_WITH_INV = BIT(3) };

	return (flags & (IB_WC_GRH | IB_WC_WITH_IMM)) |
	       (flags & IB_WC_WITH_INVALIDATE ? IBV_WC_WITH_INV : 0);
}

static void store(struct rxe_cq *cq, const struct ib_wc *wc)
{
	void *slot = rxe_ring_slot(&cq->ring, cq->ring.index);

	lockdep_assert_held(&cq->lock);
	if (cq->ring.context)
		*(struct ib_uverbs_wc *)slot = (struct ib_uverbs_wc) {
			.wr_id = wc->wr_id,
			.status = wc->status,
			.opcode = wc->opcode,
			.byte_len = wc->byte_len,
			.ex.imm_data = wc->ex.imm_data,
			.qp_num = wc->qp->qp_num,
			.src_qp = wc->src_qp,
			.wc_flags = user_flags(wc->wc_flags),
			.port_num = wc->port_num,
		};
	else
		*(struct ib_wc *)slot = *wc;
	rxe_ring_produce(&cq->ring, 1);
}

/* Returns false if the queue is full: the completion is lost, and the consumer is told. */
bool rxe_cq_add(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited)
{
	struct rxe_cq *cq = to_rxe_cq(ibcq);

	scoped_guard(spinlock_irqsave, &cq->lock) {
		if (rxe_ring_unread(&cq->ring) == cq->ring.mask) {
			if (!cq->overrun)
				tell_later(cq, PENDING_OVERRUN);
			cq->overrun = true;
			return false;
		}
		cq->overrun = false;
		store(cq, wc);

		if (!(cq->armed & IB_CQ_NEXT_COMP) &&
		    !(cq->armed && (solicited || wc->status != IB_WC_SUCCESS)))
			return true;
		cq->armed = 0;
	}

	/* The core's handlers only wake somebody. A consumer's may post, or be posting now. */
	if (ibcq->res.context || ibcq->poller)
		ib_cq_notify(ibcq);
	else
		tell_later(cq, PENDING_COMPLETION);
	return true;
}
