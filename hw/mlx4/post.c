// SPDX-License-Identifier: GPL-2.0
/* Posting to the kernel's QPs: checking requests, and keeping the rings. */
#include "cq.h"
#include "qp.h"

#define SMP_LANE		15
#define MAX_SPECIAL_PAYLOAD	SZ_2K
#define DOORBELL_QPN_SHIFT	8

#define refuse_send(qp, ...)	ib_refuse((qp)->ib.device, "post_send", -EINVAL, __VA_ARGS__)

static void empty_queue(struct mlx4_ib_wq *wq)
{
	guard(spinlock_irqsave)(&wq->cq->lock);
	guard(spinlock)(&wq->lock);

	wq->head = 0;
	wq->tail = 0;
}

/* Readies the rings of a QP that is in RESET. */
void mlx4_ib_empty_queues(struct mlx4_ib_hwqp *hwqp)
{
	empty_queue(&hwqp->sq);
	for (u32 i = 0; i < hwqp->facts.sq.count; i++)
		mlx4_ib_wqe_reset(mlx4_ib_wqe(hwqp, &hwqp->sq, i), hwqp->facts.sq.shift);

	if (hwqp->rq.cq) {
		empty_queue(&hwqp->rq);
		*hwqp->record.db.db = 0;
	}
}

static bool is_full(const struct mlx4_ib_wq *wq)
{
	lockdep_assert_held(&wq->lock);

	/* Pairs with the release in retire(): the id in a slot has been read. */
	return wq->head - smp_load_acquire(&wq->tail) >= wq->shape->depth;
}

static int refuse_full(const struct mlx4_ib_qp *qp, const char *verb, const struct mlx4_ib_wq *wq)
{
	return ib_refuse(qp->ib.device, verb, -ENOMEM, "QP %u is full at %u requests",
			 qp->ib.qp_num, wq->shape->depth);
}

/* Returns the request's index. This comes first, as its completion may follow its WQE at once. */
static u32 enqueue(struct mlx4_ib_wq *wq, u64 id)
{
	u32 index = wq->head;

	wq->ids[mlx4_ib_slot(wq, index)] = id;
	/* Pairs with the acquire in retire(). */
	smp_store_release(&wq->head, index + 1);
	return index;
}

static int check_data(const struct mlx4_ib_qp *qp, const struct ib_send_wr *wr)
{
	u32 max_sge = qp->cap.max_send_sge;

	if (wr->opcode == IB_WR_RDMA_READ)
		max_sge = min_t(u32, max_sge, MLX4_MAX_SGE_RD);
	if (wr->num_sge < 0 || wr->num_sge > max_sge)
		return refuse_send(qp, "num_sge %d is above the limit of %u", wr->num_sge, max_sge);

	if (!(wr->send_flags & IB_SEND_INLINE))
		return 0;
	if (!mlx4_ib_opcode_can_inline(wr->opcode))
		return refuse_send(qp, "opcode %u cannot have inline data", wr->opcode);
	return ib_check_range(qp->ib.device, "post_send", "the inline length", mlx4_ib_payload(wr),
			      0, qp->cap.max_inline_data);
}

static int check_segmentation(const struct mlx4_ib_qp *qp, const struct ib_ud_wr *wr)
{
	struct ib_device *ibdev = qp->ib.device;
	u32 room = min_t(u32, BIT(qp->main.facts.sq.shift), mlx4_hw(ibdev)->caps.max_sq_desc_sz);

	if (!qp->main.facts.lso)
		return refuse_send(qp, "QP %u was made without IB_QP_CREATE_IPOIB_UD_LSO",
				   qp->ib.qp_num);
	return ib_check_range(ibdev, "post_send", "mss", wr->mss, 1, U16_MAX) ?:
	       ib_check_range(ibdev, "post_send", "hlen", wr->hlen, 0, room) ?:
	       ib_check_range(ibdev, "post_send", "WQE size", mlx4_ib_lso_wqe_size(wr), 0, room);
}

static int check_send(const struct mlx4_ib_qp *qp, const struct ib_send_wr *wr)
{
	enum ib_qp_type type = qp->ib.qp_type;
	int err;

	if (!mlx4_ib_opcode_fits(type, wr->opcode))
		return refuse_send(qp, "opcode %u is not one for QP type %u", wr->opcode, type);
	if (wr->opcode == IB_WR_REG_MR && reg_wr(wr)->mr->type != IB_MR_TYPE_MEM_REG)
		return refuse_send(qp, "the MR is not from ib_alloc_mr()");

	err = check_data(qp, wr);
	if (err || mlx4_ib_is_connected(type))
		return err;

	if (!ud_wr(wr)->ah || ud_wr(wr)->ah->device != qp->ib.device)
		return refuse_send(qp, "a datagram needs an AH of this device");
	return wr->opcode == IB_WR_LSO ? check_segmentation(qp, ud_wr(wr)) : 0;
}

static int address_envelope(struct mlx4_ib_hwqp *hwqp, const struct ib_ud_wr *wr,
			    struct mlx4_ib_envelope *envelope)
{
	const struct mlx4_ib_qp *qp = hwqp->owner;
	const struct mlx4_ib_port *port = to_mlx4_port(qp->ib.device, qp->ib.port);
	const struct rdma_ah_attr *to = &wr->ah->attr;
	bool is_smp = qp->ib.qp_type == IB_QPT_SMI;
	u16 pkey_index = is_smp ? READ_ONCE(qp->pkey_index) : wr->pkey_index;

	if (to->port_num != port->num)
		return refuse_send(qp, "the AH is of port %u, and the QP of port %u", to->port_num,
				   port->num);
	if (mlx4_ib_payload(&wr->wr) > MAX_SPECIAL_PAYLOAD)
		return refuse_send(qp, "QP%u sends at most %u bytes", qp->ib.qp_num,
				   MAX_SPECIAL_PAYLOAD);
	if (ib_get_cached_pkey(qp->ib.device, port->num, pkey_index, &envelope->pkey))
		return refuse_send(qp, "pkey_index %u is outside the table", pkey_index);

	envelope->lane = is_smp ? SMP_LANE : mlx4_ib_lane_of(&port->subnet, to->sl);
	if (!is_smp && envelope->lane == SMP_LANE)
		return refuse_send(qp, "the subnet manager has closed SL %u", to->sl);

	envelope->source_qpn = qp->ib.qp_num;
	envelope->qkey = wr->remote_qkey & IB_QP_SET_QKEY ? READ_ONCE(qp->qkey) : wr->remote_qkey;
	envelope->psn = hwqp->psn++;
	return 0;
}

/* Returns the size of the WQE in the QP's draft, or a negative errno. */
static int draft_send(struct mlx4_ib_hwqp *hwqp, const struct ib_send_wr *wr)
{
	const struct mlx4_ib_qp *qp = hwqp->owner;
	bool signal = qp->ib.sq_sig_type == IB_SIGNAL_ALL_WR || (wr->send_flags & IB_SEND_SIGNALED);
	enum ib_qp_state state = READ_ONCE(qp->ib.state);
	enum ib_qp_type type = qp->ib.qp_type;
	struct mlx4_ib_envelope envelope;
	int err;

	if (state < IB_QPS_RTS)
		return refuse_send(qp, "QP %u has not reached RTS", qp->ib.qp_num);
	if (state == IB_QPS_ERR && !mlx4_ib_is_connected(type) && !ud_wr(wr)->ah)
		return mlx4_ib_build_nop(hwqp->draft, signal);

	err = check_send(qp, wr);
	if (!err && mlx4_ib_is_special(type))
		err = address_envelope(hwqp, ud_wr(wr), &envelope);
	return err ?: mlx4_ib_build_send(hwqp->draft, type, signal, wr, &envelope);
}

static int add_send(struct mlx4_ib_hwqp *hwqp, const struct ib_send_wr *wr)
{
	const struct mlx4_ib_shape *shape = &hwqp->facts.sq;
	struct mlx4_ib_wq *sq = &hwqp->sq;
	int size = is_full(sq) ? refuse_full(hwqp->owner, "post_send", sq) : draft_send(hwqp, wr);
	u32 index;

	if (size < 0)
		return size;

	index = enqueue(sq, wr->wr_id);
	/* This WQE brings one more within reach of the adapter's prefetching. */
	mlx4_ib_wqe_stamp(mlx4_ib_wqe(hwqp, sq, index + mlx4_ib_spare_wqes(shape->shift)),
			  shape->shift);
	mlx4_ib_wqe_publish(mlx4_ib_wqe(hwqp, sq, index), hwqp->draft, size, index & shape->count);
	return 0;
}

static struct mlx4_ib_hwqp *sender_of(struct mlx4_ib_qp *qp, const struct ib_send_wr *wr)
{
	const struct ib_ah *ah = qp->helper ? ud_wr(wr)->ah : NULL;
	const struct ib_gid_attr *sgid = ah ? ah->attr.grh.sgid_attr : NULL;

	return sgid && sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP ? qp->helper : &qp->main;
}

/* Posts from *@wr on, for as long as the requests are for @hwqp, with one doorbell. */
static int post_sends(struct mlx4_ib_hwqp *hwqp, const struct ib_send_wr **wr)
{
	struct mlx4_ib_device *dev = to_mlx4_device(hwqp->owner->ib.device);
	const struct ib_send_wr *first = *wr;
	int err;

	guard(spinlock_irqsave)(&hwqp->sq.lock);

	do {
		err = add_send(hwqp, *wr);
		if (!err)
			*wr = (*wr)->next;
	} while (!err && *wr && sender_of(hwqp->owner, *wr) == hwqp);

	if (*wr == first)
		return err;
	if (mlx4_ib_is_dead(dev))
		mlx4_ib_cq_wake(hwqp->sq.cq);
	else
		iowrite32be(hwqp->hw.qpn << DOORBELL_QPN_SHIFT,
			    dev->doorbells + MLX4_SEND_DOORBELL);
	return err;
}

int mlx4_ib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr)
{
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);
	int err = 0;

	if (unlikely(!qp->main.facts.kernel))
		err = refuse_send(qp, "QP %u is a user's", ibqp->qp_num);
	while (wr && !err)
		err = post_sends(sender_of(qp, wr), &wr);
	if (err)
		*bad_wr = wr;
	return err;
}

static int add_recv(struct mlx4_ib_hwqp *hwqp, const struct ib_recv_wr *wr)
{
	const struct mlx4_ib_qp *qp = hwqp->owner;
	struct mlx4_ib_wq *rq = &hwqp->rq;

	if (ib_check_max(qp->ib.device, "post_recv", wr, num_sge, qp->cap.max_recv_sge))
		return -EINVAL;
	if (is_full(rq))
		return refuse_full(qp, "post_recv", rq);

	mlx4_ib_build_recv(mlx4_ib_wqe(hwqp, rq, enqueue(rq, wr->wr_id)), rq->shape->max_sge, wr);
	return 0;
}

static int post_recvs(struct mlx4_ib_hwqp *hwqp, const struct ib_recv_wr **wr)
{
	struct ib_qp *ibqp = &hwqp->owner->ib;
	int err = 0;

	if (!hwqp->rq.cq || READ_ONCE(ibqp->state) == IB_QPS_RESET)
		return ib_refuse(ibqp->device, "post_recv", -EINVAL, "QP %u %s", ibqp->qp_num,
				 hwqp->rq.cq ? "is in RESET" : "has an SRQ, or is a user's");

	guard(spinlock_irqsave)(&hwqp->rq.lock);

	while (*wr && !(err = add_recv(hwqp, *wr)))
		*wr = (*wr)->next;

	dma_wmb();	/* the WQEs, before the record that hands them over */
	WRITE_ONCE(*hwqp->record.db.db, cpu_to_be32(lower_16_bits(hwqp->rq.head)));
	if (mlx4_ib_is_dead(to_mlx4_device(ibqp->device)))
		mlx4_ib_cq_wake(hwqp->rq.cq);
	return err;
}

int mlx4_ib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr)
{
	int err = post_recvs(&to_mlx4_qp(ibqp)->main, &wr);

	if (err)
		*bad_wr = wr;
	return err;
}
