// SPDX-License-Identifier: GPL-2.0
/* The life of a QP. Its state follows its connection, which a change of state can only end. */
#include <uapi/rdma/cxgb4-abi.h>

#include "command.h"
#include "conn.h"
#include "cq.h"
#include "fault.h"
#include "qp.h"

#define MIN_QUEUE_SIZE	8

static int make_queues(struct rnic *rnic, struct rnic_qp *qp, const struct ib_qp_cap *cap)
{
	struct ib_ucontext *context = qp->ib.res.context;
	int err;

	err = rnic_send_queue_create(&qp->sq, rnic, context,
				     max(cap->max_send_wr + 1, MIN_QUEUE_SIZE));
	if (!err && !qp->ib.srq)
		err = rnic_receive_queue_create(&qp->rq, rnic, context, "create_qp",
						max(cap->max_recv_wr + 1, MIN_QUEUE_SIZE));
	if (err || context)
		return err;

	qp->sends = kvcalloc(qp->sq.size, sizeof(*qp->sends), GFP_KERNEL);
	qp->receives = kvcalloc(qp->rq.size, sizeof(*qp->receives), GFP_KERNEL);
	return qp->sends && qp->receives ? 0 : -ENOMEM;
}

static void free_queues(struct rnic_qp *qp)
{
	kvfree(qp->receives);
	kvfree(qp->sends);
	rnic_work_queue_destroy(&qp->rq);
	rnic_work_queue_destroy(&qp->sq);
}

static int tell_library(struct rnic *rnic, const struct rnic_qp *qp, struct ib_udata *udata)
{
	const struct c4iw_create_qp_resp response = {
		.flags = rnic->lld.write_w_imm_support ? C4IW_QPF_WRITE_W_IMM : 0,
		.qid_mask = rnic->pools.queues_a_page - 1,
		.sqid = qp->sq.ring.id,
		.sq_size = qp->sq.size,
		.sq_memsize = qp->sq.ring.bytes,
		.sq_key = qp->sq.ring.memory_offset,
		.sq_db_gts_key = qp->sq.ring.doorbell_offset,
		.rqid = qp->rq.ring.id,
		.rq_size = qp->rq.size,
		.rq_memsize = qp->rq.ring.bytes,
		.rq_key = qp->rq.ring.memory_offset,
		.rq_db_gts_key = qp->rq.ring.doorbell_offset,
	};

	return udata ? ib_copy_to_udata(udata, &response, sizeof(response)) : 0;
}

/* The firmware has no command to undo this: a queue that has no connection is at rest. */
static int tell_firmware(struct rnic *rnic, const struct rnic_qp *qp)
{
	struct fw_ri_res queues[2];
	unsigned int count = 0;

	queues[count++] = rnic_describe_work_queue(&qp->sq, FW_RI_RES_TYPE_SQ,
						   to_rnic_cq(qp->ib.send_cq)->ring.id);
	if (!qp->ib.srq)
		queues[count++] = rnic_describe_work_queue(&qp->rq, FW_RI_RES_TYPE_RQ,
							   to_rnic_cq(qp->ib.recv_cq)->ring.id);
	return rnic_configure_queues(rnic, "create_qp", queues, count);
}

static int publish(struct rnic *rnic, struct rnic_qp *qp)
{
	guard(mutex)(&rnic->lock);
	return xa_insert_irq(&rnic->qps, qp->ib.qp_num, qp, GFP_KERNEL);
}

static void init_flush_link(struct rnic_flush_link *link, struct rnic_qp *qp)
{
	INIT_LIST_HEAD(&link->node);
	link->qp = qp;
}

static void raise_events(struct work_struct *work)
{
	struct rnic_qp *qp = container_of(work, struct rnic_qp, events_work);
	unsigned long due = xchg(&qp->events, 0);
	unsigned int type;

	for_each_set_bit(type, &due, BITS_PER_LONG)
		ib_qp_event(&qp->ib, type);
}

static void raise_soon(struct rnic_qp *qp, enum ib_event_type type)
{
	set_bit(type, &qp->events);
	queue_work(rnic_workqueue, &qp->events_work);
}

int rnic_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct rnic *rnic = to_rnic(ibqp->device);
	struct rnic_qp *qp = to_rnic_qp(ibqp);
	int err;

	spin_lock_init(&qp->lock);
	INIT_WORK(&qp->events_work, raise_events);
	init_flush_link(&qp->flush_sends, qp);
	init_flush_link(&qp->flush_receives, qp);

	err = make_queues(rnic, qp, &attr->cap);
	ibqp->qp_num = qp->sq.ring.id;
	if (!err)
		err = tell_library(rnic, qp, udata) ?: tell_firmware(rnic, qp) ?: publish(rnic, qp);
	if (err) {
		free_queues(qp);
		return err;
	}

	attr->cap.max_send_wr = qp->sq.size - 1;
	attr->cap.max_recv_wr = ibqp->srq ? 0 : qp->rq.size - 1;
	attr->cap.max_inline_data = RNIC_MAX_INLINE;
	qp->cap = attr->cap;
	return 0;
}

void rnic_destroy_qp(struct ib_qp *ibqp)
{
	struct rnic *rnic = to_rnic(ibqp->device);
	struct rnic_qp *qp = to_rnic_qp(ibqp);

	mutex_lock(&rnic->lock);
	while (qp->conn) {
		rnic_conn_end_soon(qp->conn);
		mutex_unlock(&rnic->lock);
		wait_event(rnic->progress, !READ_ONCE(qp->conn));
		mutex_lock(&rnic->lock);
	}
	xa_erase_irq(&rnic->qps, ibqp->qp_num);
	mutex_unlock(&rnic->lock);
	disable_work_sync(&qp->events_work);

	if (!ibqp->res.context) {
		rnic_cq_forget(to_rnic_cq(ibqp->send_cq), qp);
		rnic_cq_forget(to_rnic_cq(ibqp->recv_cq), qp);
	}
	free_queues(qp);
}

/* For a change that its connection makes, of which the core would not know. */
void rnic_qp_set_state(struct rnic_qp *qp, enum ib_qp_state state)
{
	lockdep_assert_held(&to_rnic(qp->ib.device)->lock);
	qp->state = state;
	WRITE_ONCE(qp->ib.state, state);
}

/* The QP is leaving RTS for @state. Its requests stay the adapter's until it is flushed. */
void rnic_qp_halt(struct rnic_qp *qp, enum ib_qp_state state)
{
	if (qp->state != IB_QPS_ERR)
		rnic_qp_set_state(qp, state);
	scoped_guard(spinlock_irqsave, &qp->lock)
		qp->halted = true;

	/* A library that sees this mark looks only once for the SRQ buffer, which comes later. */
	if (!qp->conn || !rnic_conn_may_hold_srq_buffer(qp->conn))
		WRITE_ONCE(rnic_qp_status(qp)->failed, 1);
}

/* A library flushes its own queues, when it polls a CQ with this mark. */
static void have_library_flush(struct ib_cq *ibcq)
{
	WRITE_ONCE(to_rnic_cq(ibcq)->status->failed, 1);
	rnic_cq_notify(to_rnic_cq(ibcq));
}

/* The adapter has let go of the QP, or never had it. */
void rnic_qp_flush(struct rnic_qp *qp, u32 srq_buffer)
{
	struct ib_qp *ibqp = &qp->ib;

	if (qp->flushed)
		return;
	if (srq_buffer)
		WRITE_ONCE(rnic_qp_status(qp)->srq_buffer, srq_buffer);
	/* See rnic_qp_halt(). */
	smp_wmb();
	WRITE_ONCE(rnic_qp_status(qp)->failed, 1);
	rnic_qp_halt(qp, IB_QPS_ERR);
	scoped_guard(spinlock_irqsave, &qp->lock) {
		qp->flushed = true;
		qp->srq_buffer = srq_buffer;
	}

	if (ibqp->res.context) {
		/* The library must find the QP's marks once it has seen the CQ's. */
		smp_wmb();
		have_library_flush(ibqp->recv_cq);
		if (ibqp->send_cq != ibqp->recv_cq)
			have_library_flush(ibqp->send_cq);
	} else {
		rnic_cq_flush(qp, false);
		rnic_cq_flush(qp, true);
	}
	if (ibqp->srq)
		raise_soon(qp, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* @report has the first half of a completion, for something that may have no request. */
void rnic_qp_fault(struct rnic *rnic, const struct rnic_cqe *report)
{
	u32 header = be32_to_cpu(report->header), code = FIELD_GET(CQE_ERROR, header);
	struct rnic_qp *qp = xa_load(&rnic->qps, FIELD_GET(CQE_QP, header));
	bool peers_write = !(header & CQE_OF_SEND_QUEUE) &&
			   FIELD_GET(CQE_OPERATION, header) == FW_RI_RDMA_WRITE;
	const struct rnic_fault *fault = rnic_fault(code);

	lockdep_assert_held(&rnic->lock);
	if (!qp || !code)
		return;

	ib_qp_failed(&qp->ib, IB_QPS_ERR, "%s (RDMAP opcode %lu, STag %#x, adapter's code %#x)",
		     fault->words, FIELD_GET(CQE_OPERATION, header), be32_to_cpu(report->stag),
		     code);
	if (qp->conn)
		rnic_conn_terminate(qp->conn, fault->terminate);
	raise_soon(qp, peers_write ? IB_EVENT_QP_REQ_ERR : fault->event);
}

static bool is_idle(const struct rnic_qp *qp)
{
	return qp->state <= IB_QPS_INIT;
}

static int change_state(struct rnic_qp *qp, enum ib_qp_state state)
{
	switch (state) {
	case IB_QPS_RESET:
	case IB_QPS_INIT:
		if (!is_idle(qp))
			break;
		qp->state = state;
		return 0;
	case IB_QPS_RTR:
		/* iWARP has no such state, but programs that serve InfiniBand too ask for it. */
		return 0;
	case IB_QPS_RTS:
		if (qp->state != IB_QPS_RTS)
			break;
		return 0;
	case IB_QPS_SQD:
	case IB_QPS_SQE:
		if (is_idle(qp))
			break;
		if (qp->conn && state == IB_QPS_SQD)
			rnic_conn_run(qp->conn, CONN_DISCONNECT);
		else if (qp->conn)
			rnic_conn_terminate(qp->conn, TERMINATE_RDMAP(0, 0));
		return 0;
	case IB_QPS_ERR:
		rnic_qp_halt(qp, IB_QPS_ERR);
		if (qp->conn)
			rnic_conn_end_soon(qp->conn);
		if (!qp->conn)
			rnic_qp_flush(qp, 0);
		return 0;
	}
	return ib_refuse(qp->ib.device, "modify_qp", -EINVAL,
			 "QP %u cannot go from state %u to %u: only its one connection starts it",
			 qp->ib.qp_num, qp->state, state);
}

/* While a T4 takes no doorbells, a library leaves them to us, in place of a PSN. */
static int ring_for_library(struct rnic_qp *qp, struct rnic_work_queue *queue, u32 slots)
{
	struct ib_device *device = qp->ib.device;

	if (!is_t4(rnic_chip(to_rnic(device))) || !qp->ib.res.context || !queue->slots)
		return ib_refuse(device, "modify_qp", -EINVAL, "iWARP has no PSNs");
	if (ib_check_range(device, "modify_qp", "doorbell count", slots, 0, queue->slots - 1))
		return -EINVAL;

	guard(spinlock_irqsave)(&qp->lock);
	rnic_work_queue_ring(queue, slots, false);
	return 0;
}

/* A peer's access depends on the MR alone, so the QP's access flags are taken and not used. */
int rnic_modify_qp(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask)
{
	struct rnic_qp *qp = to_rnic_qp(ibqp);

	if (mask & IB_QP_SQ_PSN)
		return ring_for_library(qp, &qp->sq, attr->sq_psn);
	if (mask & IB_QP_RQ_PSN)
		return ring_for_library(qp, &qp->rq, attr->rq_psn);

	guard(mutex)(&to_rnic(ibqp->device)->lock);
	return mask & IB_QP_STATE ? change_state(qp, attr->qp_state) : 0;
}

int rnic_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr)
{
	struct rnic_qp *qp = to_rnic_qp(ibqp);

	guard(mutex)(&to_rnic(ibqp->device)->lock);
	attr->qp_state = qp->state;
	attr->cap = qp->cap;
	attr->port_num = ibqp->port;
	attr->max_dest_rd_atomic = qp->ird;
	attr->max_rd_atomic = qp->ord;
	return 0;
}
