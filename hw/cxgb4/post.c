// SPDX-License-Identifier: GPL-2.0
/* The kernel's work requests. A chain of them costs one doorbell. */
#include "cq.h"
#include "mr.h"
#include "qp.h"
#include "wqe.h"

static int check_room(struct rnic_qp *qp, const char *verb, int sges, int max_sges, u16 count,
		      u16 size)
{
	if (count == size - 1)
		return ib_refuse(qp->ib.device, verb, -ENOMEM, "QP %u has all of its %u posted",
				 qp->ib.qp_num, count);
	return ib_check_range(qp->ib.device, verb, "num_sge", sges, 0, max_sges);
}

static int build_read(struct rnic *rnic, union rnic_wqe *wqe, const struct ib_send_wr *wr,
		      struct rnic_send *send)
{
	bool invalidates = wr->opcode == IB_WR_RDMA_READ_WITH_INV;

	if (ib_check_range(&rnic->ib, "post_send", "a READ's num_sge", wr->num_sge, invalidates, 1))
		return -EINVAL;
	if (invalidates)
		rnic_mr_invalidated(rnic, wr->sg_list->lkey);
	send->opcode = IB_WC_RDMA_READ;
	send->length = wr->num_sge ? wr->sg_list->length : 0;
	return wqe_build_read(wqe, wr);
}

/* Returns the request's length, or an errno. */
static int build(struct rnic *rnic, union rnic_wqe *wqe, const struct ib_send_wr *wr,
		 struct rnic_send *send)
{
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_INV:
		send->opcode = IB_WC_SEND;
		return wqe_build_send(wqe, wr, send->signaled);
	case IB_WR_RDMA_WRITE_WITH_IMM:
		if (!rnic->lld.write_w_imm_support)
			break;
		fallthrough;
	case IB_WR_RDMA_WRITE:
		send->opcode = IB_WC_RDMA_WRITE;
		return wqe_build_write(wqe, wr, send->signaled);
	case IB_WR_RDMA_READ:
	case IB_WR_RDMA_READ_WITH_INV:
		return build_read(rnic, wqe, wr, send);
	case IB_WR_REG_MR:
		send->opcode = IB_WC_REG_MR;
		send->stag = reg_wr(wr)->key;
		return rnic_mr_build_registration(wqe, reg_wr(wr), send->signaled);
	case IB_WR_LOCAL_INV:
		send->opcode = IB_WC_LOCAL_INV;
		rnic_mr_invalidated(rnic, wr->ex.invalidate_rkey);
		return wqe_build_invalidation(wqe, wr, send->signaled);
	default:
		break;
	}
	return ib_refuse(&rnic->ib, "post_send", -EINVAL, "this adapter has no opcode %u",
			 wr->opcode);
}

static int refuse_if_long(struct rnic_qp *qp, const char *verb, int err)
{
	if (err != -EMSGSIZE)
		return err;
	return ib_refuse(qp->ib.device, verb, err, "a message is below 4 GiB, and %zu bytes inline",
			 RNIC_MAX_INLINE);
}

/* Returns the slots that it took, or an errno. */
static int add_send(struct rnic_qp *qp, const struct ib_send_wr *wr)
{
	u16 index = rnic_advance(qp->first_send, qp->send_count, qp->sq.size);
	struct rnic_send *send = &qp->sends[index];
	union rnic_wqe wqe;
	int len;

	lockdep_assert_held(&qp->lock);
	len = check_room(qp, "post_send", wr->num_sge, RNIC_MAX_SEND_SGE, qp->send_count,
			 qp->sq.size);
	if (len)
		return len;

	*send = (struct rnic_send) {
		.wr_id = wr->wr_id,
		.signaled = wr->send_flags & IB_SEND_SIGNALED ||
			    qp->ib.sq_sig_type == IB_SIGNAL_ALL_WR,
	};
	len = build(to_rnic(qp->ib.device), &wqe, wr, send);
	if (len < 0)
		return refuse_if_long(qp, "post_send", len);
	wqe.send.wrid = index;
	qp->send_count++;
	return qp->halted ? 0 : rnic_work_queue_add(&qp->sq, &wqe, len);
}

static int add_receive(struct rnic_qp *qp, const struct ib_recv_wr *wr)
{
	u16 index = rnic_advance(qp->first_receive, qp->receive_count, qp->rq.size);
	union rnic_wqe wqe;
	int len;

	lockdep_assert_held(&qp->lock);
	if (qp->ib.srq)
		return ib_refuse(qp->ib.device, "post_recv", -EINVAL, "QP %u has an SRQ",
				 qp->ib.qp_num);
	len = check_room(qp, "post_recv", wr->num_sge, RNIC_MAX_RECV_SGE, qp->receive_count,
			 qp->rq.size) ?: wqe_build_receive(&wqe.receive, wr);
	if (len < 0)
		return refuse_if_long(qp, "post_recv", len);
	wqe.receive.wrid = index;
	qp->receives[index] = wr->wr_id;
	qp->receive_count++;
	return qp->halted ? 0 : rnic_work_queue_add(&qp->rq, &wqe, len);
}

/* Releases the lock. */
static void finish_posting(struct rnic_qp *qp, struct rnic_work_queue *queue, unsigned int slots,
			   unsigned long flags)
{
	bool flushed = qp->flushed;

	if (slots)
		rnic_work_queue_ring(queue, slots, true);
	spin_unlock_irqrestore(&qp->lock, flags);
	if (unlikely(flushed))
		rnic_cq_flush(qp, queue == &qp->sq);
}

int rnic_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr)
{
	struct rnic_qp *qp = to_rnic_qp(ibqp);
	unsigned int slots = 0;
	unsigned long flags;
	int added = 0;

	spin_lock_irqsave(&qp->lock, flags);
	for (; wr && (added = add_send(qp, wr)) >= 0; wr = wr->next)
		slots += added;
	finish_posting(qp, &qp->sq, slots, flags);
	if (!wr)
		return 0;
	*bad_wr = wr;
	return added;
}

int rnic_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr)
{
	struct rnic_qp *qp = to_rnic_qp(ibqp);
	unsigned int slots = 0;
	unsigned long flags;
	int added = 0;

	spin_lock_irqsave(&qp->lock, flags);
	for (; wr && (added = add_receive(qp, wr)) >= 0; wr = wr->next)
		slots += added;
	finish_posting(qp, &qp->rq, slots, flags);
	if (!wr)
		return 0;
	*bad_wr = wr;
	return added;
}
