// SPDX-License-Identifier: GPL-2.0
/*
 * Reading the ring of a CQ of the kernel's. Indexes count entries since the
 * start, and an entry is ours if its ownership bit is that of its index's pass
 * through the ring.
 */
#include "cq.h"
#include "qp.h"
#include "srq.h"

/* Of an entry of this size, the second half is the CQE. Of any other, the start is. */
#define PADDED_CQE_SIZE	64

static u32 entry_size(const struct mlx4_ib_cq *cq)
{
	return mlx4_hw(cq->ib.device)->caps.cqe_size;
}

/* Since its size is a power of two, so is the number of bytes before an index. */
static u8 owner_at(const struct mlx4_ib_cq *cq, const struct mlx4_ib_ring *ring, u32 index)
{
	return index * entry_size(cq) & ring->size ? MLX4_CQE_OWNER_MASK : 0;
}

static struct mlx4_cqe *cqe_at(const struct mlx4_ib_cq *cq, struct mlx4_ib_ring *ring, u32 index)
{
	u32 size = entry_size(cq);
	struct mlx4_cqe *entry = mlx4_ib_ring_at(ring, index * size & (ring->size - 1));

	return size == PADDED_CQE_SIZE ? entry + 1 : entry;
}

/* Returns NULL if the adapter has yet to write it. */
static struct mlx4_cqe *written_cqe(struct mlx4_ib_cq *cq, u32 index)
{
	struct mlx4_cqe *cqe = cqe_at(cq, &cq->ring, index);
	u8 owner = READ_ONCE(cqe->owner_sr_opcode) & MLX4_CQE_OWNER_MASK;

	lockdep_assert_held(&cq->lock);

	if (owner != owner_at(cq, &cq->ring, index))
		return NULL;
	dma_rmb();	/* the ownership bit, before what it vouches for */
	return cqe;
}

static void put_cqe(struct mlx4_ib_cq *cq, struct mlx4_ib_ring *ring, u32 index,
		    struct mlx4_cqe cqe)
{
	cqe.owner_sr_opcode &= ~MLX4_CQE_OWNER_MASK;
	cqe.owner_sr_opcode |= owner_at(cq, ring, index);
	*cqe_at(cq, ring, index) = cqe;
}

static bool is_marker(const struct mlx4_cqe *cqe)
{
	return (cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK) == MLX4_CQE_OPCODE_RESIZE;
}

static bool is_send(const struct mlx4_cqe *cqe)
{
	return cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK;
}

static u32 qpn_of(const struct mlx4_cqe *cqe)
{
	return be32_to_cpu(cqe->vlan_my_qpn) & MLX4_CQE_QPN_MASK;
}

/* Counts up to the marker of a resize, if there is one. */
u32 mlx4_ib_cq_unread(struct mlx4_ib_cq *cq)
{
	const struct mlx4_cqe *cqe;
	u32 count = 0;

	while (count <= cq->ib.cqe && (cqe = written_cqe(cq, cq->hw.cons_index + count)) &&
	       !is_marker(cqe))
		count++;
	return count;
}

static void change_rings(struct mlx4_ib_cq *cq)
{
	swap(cq->ring, cq->spare);
	WRITE_ONCE(cq->ib.cqe, cq->ring.size / entry_size(cq) - 1);
	cq->awaits_marker = false;
}

/* The adapter goes on in the new ring after the marker's index, so all moves up by one. */
void mlx4_ib_cq_move(struct mlx4_ib_cq *cq)
{
	u32 first = cq->hw.cons_index, unread = mlx4_ib_cq_unread(cq);

	for (u32 index = first; index != first + unread; index++)
		put_cqe(cq, &cq->spare, index + 1, *cqe_at(cq, &cq->ring, index));
	cq->hw.cons_index++;
	change_rings(cq);
	dma_mb();	/* the moved entries, before the record that frees the marker's slot */
	mlx4_cq_set_ci(&cq->hw);
}

/* Takes out the completions of a QP that is in RESET, by moving the older ones up. */
void mlx4_ib_cq_forget(struct mlx4_ib_cq *cq, struct mlx4_ib_hwqp *hwqp)
{
	struct ib_srq *srq = hwqp->owner->ib.srq;
	u32 dropped = 0;

	/* During a resize some might be in the other ring. */
	guard(mutex)(&cq->ib.resize_lock);
	guard(spinlock_irq)(&cq->lock);

	for (u32 left = mlx4_ib_cq_unread(cq); left; left--) {
		u32 index = cq->hw.cons_index + left - 1;
		const struct mlx4_cqe *cqe = cqe_at(cq, &cq->ring, index);
		u64 id;

		if (qpn_of(cqe) != hwqp->hw.qpn) {
			if (dropped)
				put_cqe(cq, &cq->ring, index + dropped, *cqe);
			continue;
		}
		if (srq && !is_send(cqe))
			mlx4_ib_srq_retire(to_mlx4_srq(srq), be16_to_cpu(cqe->wqe_index), &id);
		dropped++;
	}

	cq->hw.cons_index += dropped;
	dma_mb();	/* we are done with the entries before the adapter may reuse them */
	mlx4_cq_set_ci(&cq->hw);
}

/* Ends the request that is @skipped beyond the tail, and those before it, if there is one. */
static bool retire(struct mlx4_ib_wq *wq, u32 skipped, u64 *id)
{
	u32 index = wq->tail + skipped;

	/* Pairs with the release in enqueue(). */
	if (skipped >= smp_load_acquire(&wq->head) - wq->tail)
		return false;

	*id = wq->ids[mlx4_ib_slot(wq, index)];
	/* Pairs with the acquire in is_full(). */
	smp_store_release(&wq->tail, index + 1);
	return true;
}

static bool retire_request(struct mlx4_ib_cq *cq, struct mlx4_ib_hwqp *hwqp,
			   const struct mlx4_cqe *cqe, u64 *id)
{
	const struct ib_qp *ibqp = &hwqp->owner->ib;
	u16 index = be16_to_cpu(cqe->wqe_index);

	/* A send's completion also stands for the unsignalled ones before it. */
	if (is_send(cqe))
		return hwqp->sq.cq == cq && retire(&hwqp->sq, (u16)(index - hwqp->sq.tail), id);
	if (ibqp->recv_cq != &cq->ib)
		return false;
	return ibqp->srq ? mlx4_ib_srq_retire(to_mlx4_srq(ibqp->srq), index, id) :
			   retire(&hwqp->rq, 0, id);
}

/* The adapter raises no event for an error that has a completion. */
static void note_failure(struct ib_qp *ibqp, bool send, const struct ib_wc *wc)
{
	const char *status = ib_wc_status_msg(wc->status);

	/* Other QPs than RC stop only sending, or drop the message, and may be going again. */
	if (ibqp->qp_type == IB_QPT_RC && READ_ONCE(ibqp->state) != IB_QPS_ERR)
		ib_qp_failed(ibqp, IB_QPS_ERR, "a %s ended in %s, syndrome %#x%s",
			     send ? "send" : "receive", status, wc->vendor_err,
			     to_mlx4_qp(ibqp)->peer);
	else if (ibqp->qp_type != IB_QPT_RC && send)
		ib_report_refusal(ibqp->device, "send", -EIO, "%s on QP %u, syndrome %#x", status,
				  ibqp->qp_num, wc->vendor_err);
}

static bool take_completion(struct mlx4_ib_cq *cq, const struct mlx4_cqe *cqe, struct ib_wc *wc)
{
	struct ib_device *ibdev = cq->ib.device;
	struct mlx4_ib_hwqp *hwqp = mlx4_ib_find_hwqp(mlx4_hw(ibdev), qpn_of(cqe));
	struct ib_qp *ibqp;
	bool datagram;
	u64 id;

	if (!hwqp || !retire_request(cq, hwqp, cqe, &id)) {
		ibdev_warn_ratelimited(ibdev, "CQ %d: dropping a completion of QP %u for WQE %u, which is not posted\n",
				       cq->hw.cqn, qpn_of(cqe), be16_to_cpu(cqe->wqe_index));
		return false;
	}

	ibqp = &hwqp->owner->ib;
	datagram = !mlx4_ib_is_connected(ibqp->qp_type);
	*wc = (struct ib_wc) { .wr_id = id, .qp = ibqp, .port_num = ibqp->port };
	mlx4_ib_parse_cqe(cqe, datagram, datagram && to_mlx4_port(ibdev, ibqp->port)->ethernet, wc);
	if (unlikely(wc->status != IB_WC_SUCCESS && wc->status != IB_WC_WR_FLUSH_ERR))
		note_failure(ibqp, is_send(cqe), wc);
	return true;
}

static int read_ring(struct mlx4_ib_cq *cq, int wanted, struct ib_wc *wc)
{
	u32 first = cq->hw.cons_index;
	const struct mlx4_cqe *cqe;
	int count = 0;

	while (count < wanted && (cqe = written_cqe(cq, cq->hw.cons_index))) {
		cq->hw.cons_index++;
		if (likely(!is_marker(cqe)))
			count += take_completion(cq, cqe, &wc[count]);
		else if (cq->awaits_marker)
			change_rings(cq);
	}

	if (cq->hw.cons_index != first) {
		dma_rmb();	/* we have read the entries before the adapter may reuse them */
		mlx4_cq_set_ci(&cq->hw);
	}
	return count;
}

/* Does for a dead adapter what it would do for QPs in the error state. */
static int flush_queues(struct mlx4_ib_cq *cq, int wanted, struct ib_wc *wc)
{
	struct mlx4_ib_wq *wq;
	int count = 0;
	u64 id;

	list_for_each_entry(wq, &cq->queues, cq_entry) {
		/* Whoever posts after this sees that the adapter is dead, and wakes us. */
		guard(spinlock)(&wq->lock);

		while (count < wanted && retire(wq, 0, &id))
			wc[count++] = (struct ib_wc) {
				.wr_id = id,
				.qp = &wq->owner->ib,
				.status = IB_WC_WR_FLUSH_ERR,
			};
	}
	return count;
}

int mlx4_ib_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc)
{
	/* Asked first, so that what the adapter completed in its last moment is not flushed. */
	bool dead = mlx4_ib_is_dead(to_mlx4_device(ibcq->device));
	struct mlx4_ib_cq *cq = to_mlx4_cq(ibcq);
	int count;

	guard(spinlock_irqsave)(&cq->lock);

	count = read_ring(cq, num_entries, wc);
	if (dead)
		count += flush_queues(cq, num_entries - count, wc + count);
	return count;
}

static bool has_leftovers(struct mlx4_ib_cq *cq)
{
	struct mlx4_ib_wq *wq;

	guard(spinlock_irqsave)(&cq->lock);

	list_for_each_entry(wq, &cq->queues, cq_entry) {
		if (READ_ONCE(wq->head) != wq->tail)
			return true;
	}
	return written_cqe(cq, cq->hw.cons_index);
}

/* The adapter interrupts at once if there are unread entries, so no event is ever missed. */
int mlx4_ib_req_notify_cq(struct ib_cq *ibcq, unsigned int flags)
{
	bool solicited_only = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct mlx4_ib_device *dev = to_mlx4_device(ibcq->device);
	struct mlx4_ib_cq *cq = to_mlx4_cq(ibcq);

	if (unlikely(ibcq->res.context))
		return ib_refuse(ibcq->device, "req_notify_cq", -EOPNOTSUPP,
				 "the library arms this CQ through its doorbell page");

	if (!mlx4_ib_is_dead(dev))
		mlx4_cq_arm(&cq->hw, solicited_only ? MLX4_CQ_DB_REQ_NOT_SOL : MLX4_CQ_DB_REQ_NOT,
			    dev->doorbells, &dev->doorbell_lock);
	else if (has_leftovers(cq))
		mlx4_ib_cq_wake(cq);
	return 0;
}
