// SPDX-License-Identifier: GPL-2.0
/* The verbs on queue pairs. */

#include "cq.h"
#include "engine.h"
#include "srq.h"

#define RXE_GSI_QPN	1
#define RXE_QPNS	XA_LIMIT(16, IB_MULTICAST_QPN - 1)

/* Devices on stacked interfaces share addresses, so numbers are unique across all of them. */
static DEFINE_XARRAY_ALLOC(qps);
static u32 next_qpn;	/* under the lock of @qps */
static atomic64_t last_id;

/* Under RCU. What it finds may be destroyed at any time until it is locked. */
struct rxe_qp *rxe_qp_find(struct rxe_device *rxe, u32 qpn)
{
	struct rxe_qp *qp;

	if (qpn == RXE_GSI_QPN)
		return rcu_dereference(rxe->gsi);
	qp = xa_load(&qps, qpn);
	return qp && rxe_of(qp) == rxe ? qp : NULL;
}

static void forget_route(struct rxe_qp *qp, const struct rxe_address *source)
{
	if (!qp || rxe_of(qp) != source->rxe)
		return;
	guard(rxe_qp)(qp);
	if (qp->output.route_path.gid_index == source->index)
		rxe_output_drop_route(qp);
}

/*
 * A route must not outlive its namespace, which the kernel's QPs do not hold.
 * Nothing can be sent from @source any more.
 */
void rxe_forget_routes(const struct rxe_address *source)
{
	unsigned long qpn = 0;
	struct rxe_qp *qp;

	scoped_guard(rcu)
		forget_route(rcu_dereference(source->rxe->gsi), source);
	do {
		rcu_read_lock();
		qp = xa_find_after(&qps, &qpn, ULONG_MAX, XA_PRESENT);
		forget_route(qp, source);
		rcu_read_unlock();
		cond_resched();
	} while (qp);
}

static int publish(struct rxe_qp *qp)
{
	struct ib_qp *ibqp = &qp->ibqp;

	if (ibqp->qp_type != IB_QPT_GSI)
		return min(xa_alloc_cyclic(&qps, &ibqp->qp_num, qp, RXE_QPNS, &next_qpn,
					   GFP_KERNEL), 0);

	ibqp->qp_num = RXE_GSI_QPN;
	if (unrcu_pointer(cmpxchg(&rxe_of(qp)->gsi, NULL, RCU_INITIALIZER(qp))))
		return ib_refuse(ibqp->device, "create_qp", -EINVAL, "QP1 exists already");
	return 0;
}

static void unpublish(struct rxe_qp *qp)
{
	if (qp->ibqp.qp_type == IB_QPT_GSI)
		RCU_INIT_POINTER(rxe_of(qp)->gsi, NULL);
	else
		xa_erase(&qps, qp->ibqp.qp_num);
}

static int choose_service(struct rxe_qp *qp, const struct ib_qp_init_attr *attr)
{
	if (attr->create_flags)
		return ib_refuse(qp->ibqp.device, "create_qp", -EOPNOTSUPP,
				 "create_flags %#x are not supported", attr->create_flags);

	switch (attr->qp_type) {
	case IB_QPT_RC:
		qp->service = RXE_RC;
		return 0;
	case IB_QPT_UC:
		qp->service = RXE_UC;
		return 0;
	case IB_QPT_UD:
	case IB_QPT_GSI:
		qp->service = RXE_UD;
		return 0;
	default:
		return ib_refuse(qp->ibqp.device, "create_qp", -EOPNOTSUPP,
				 "qp_type %u is not supported", attr->qp_type);
	}
}

static int init_receiving(struct rxe_qp *qp, struct ib_qp_cap *cap, struct ib_udata *udata)
{
	u32 max_sge;
	int err;

	if (qp->ibqp.srq) {
		cap->max_recv_wr = 0;
		cap->max_recv_sge = 0;
		max_sge = to_rxe_srq(qp->ibqp.srq)->rq.max_sge;
	} else {
		max_sge = cap->max_recv_sge ?: 1;
		err = rxe_rq_init(&qp->rq, cap->max_recv_wr, max_sge, udata);
		if (err)
			return err;
		cap->max_recv_wr = qp->rq.ring.mask;
		cap->max_recv_sge = max_sge;
	}
	qp->receive = kzalloc(struct_size(qp->receive, sge, max_sge), GFP_KERNEL_ACCOUNT);
	return qp->receive ? 0 : -ENOMEM;
}

static int tell_mappings(const struct rxe_qp *qp, struct ib_udata *udata)
{
	struct rxe_create_qp_resp resp = {
		.rq_mi = qp->rq.ring.mapping,
		.sq_mi = qp->sq.ring.mapping,
	};

	return udata ? ib_copy_to_udata(udata, &resp, sizeof(resp)) : 0;
}

static void free_queues(struct rxe_qp *qp)
{
	rxe_output_destroy(qp);
	rxe_sq_destroy(&qp->sq);
	rxe_ring_destroy(&qp->rq.ring);
	kfree(qp->receive);
}

int rxe_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	int err;

	err = choose_service(qp, attr) ?: rxe_output_init(qp);
	if (err)
		return err;
	qp->id = atomic64_inc_return(&last_id);
	rxe_engine_init(qp);

	err = init_receiving(qp, &attr->cap, udata) ?: rxe_sq_init(qp, &attr->cap, udata) ?:
	      tell_mappings(qp, udata) ?: publish(qp);
	if (err)
		free_queues(qp);
	return err;
}

static void reset(struct rxe_qp *qp)
{
	rxe_qp_enter(qp, IB_QPS_RESET);
	rxe_output_drop_route(qp);
	kfree(qp->resp.replies);
	rxe_sq_discard(qp);
	if (!qp->ibqp.srq)
		rxe_rq_discard(&qp->rq);
	qp->attr = (struct rxe_qp_attr) {};
	qp->req = (struct rxe_requester) {};
	qp->resp = (struct rxe_responder) {};
}

void rxe_destroy_qp(struct ib_qp *ibqp)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);

	scoped_guard(rxe_qp, qp) {
		rxe_send_last_replies(qp);
		reset(qp);
	}
	unpublish(qp);
	rxe_engine_stop(qp);
	free_queues(qp);

	rxe_cq_forget(ibqp->send_cq, ibqp);
	if (ibqp->recv_cq != ibqp->send_cq)
		rxe_cq_forget(ibqp->recv_cq, ibqp);
}

static void set_attributes(struct rxe_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct rxe_qp_attr *own = &qp->attr;

	if (mask & IB_QP_AV) {
		own->ah_attr = attr->ah_attr;
		own->ah_attr.grh.sgid_attr = NULL;
	}
	if (mask & IB_QP_DEST_QPN)
		own->dest_qpn = attr->dest_qp_num & IB_QPN_MASK;
	if (mask & IB_QP_QKEY)
		own->qkey = attr->qkey;
	if (mask & IB_QP_PATH_MTU)
		own->mtu = ib_mtu_enum_to_int(attr->path_mtu);
	if (mask & IB_QP_ACCESS_FLAGS)
		own->access = attr->qp_access_flags;
	if (mask & IB_QP_PORT)
		own->port = attr->port_num;
	if (mask & IB_QP_TIMEOUT)
		own->timeout = attr->timeout;
	if (mask & IB_QP_RETRY_CNT)
		own->retry_cnt = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		own->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		own->min_rnr_timer = attr->min_rnr_timer & RXE_SYNDROME_VALUE;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		own->max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		own->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_SQ_PSN)
		rxe_requester_start(qp, attr->sq_psn & IB_PSN_MASK);
	if (mask & IB_QP_RQ_PSN)
		rxe_responder_start(qp, attr->rq_psn & IB_PSN_MASK);
}

static void flush_all(struct rxe_qp *qp)
{
	int both_queues = 2 * (RXE_MAX_WR + 1);

	rxe_qp_flush(qp, &both_queues);
}

static void change_state(struct rxe_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state state = attr->qp_state;

	if (state == qp->state)
		return;
	if (state == IB_QPS_RESET || state == IB_QPS_ERR)
		rxe_send_last_replies(qp);
	if (state == IB_QPS_RESET)
		reset(qp);
	if (state == IB_QPS_SQD)
		qp->attr.report_drained = mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
					  attr->en_sqd_async_notify;

	/* What was posted before the QP recovers is flushed. */
	if (qp->state == IB_QPS_SQE && state == IB_QPS_RTS)
		flush_all(qp);
	rxe_qp_enter(qp, state);
}

static int check_moment(const struct rxe_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_device *ibdev = qp->ibqp.device;

	if (attr->qp_state == IB_QPS_RESET || attr->qp_state == IB_QPS_ERR)
		return 0;
	if (qp->state != attr->cur_qp_state)
		return ib_refuse(ibdev, "modify_qp", -EINVAL, "QP %u has failed", qp->ibqp.qp_num);
	if (qp->req.draining && attr->qp_state == IB_QPS_SQD && mask & ~IB_QP_STATE)
		return ib_refuse(ibdev, "modify_qp", -EINVAL, "QP %u is still draining",
				 qp->ibqp.qp_num);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC && qp->resp.reply_next != qp->resp.reply_tail)
		return ib_refuse(ibdev, "modify_qp", -EBUSY, "QP %u is answering a read",
				 qp->ibqp.qp_num);
	return 0;
}

int rxe_modify_qp(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask)
{
	struct rxe_reply *replies __free(kfree) = NULL;
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	u32 max_replies = 0;
	struct rxe_path path;
	int err;

	if (mask & IB_QP_ALT_PATH)
		return ib_refuse(ibqp->device, "modify_qp", -EOPNOTSUPP,
				 "alternate paths are not supported");
	if (mask & IB_QP_AV) {
		err = rxe_path_init(&path, &attr->ah_attr, "modify_qp");
		if (err)
			return err;
	}
	/* Requesters round their own limit up in the same way. */
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC && attr->max_dest_rd_atomic) {
		max_replies = roundup_pow_of_two(attr->max_dest_rd_atomic);
		replies = kcalloc(max_replies, sizeof(*replies), GFP_KERNEL_ACCOUNT);
		if (!replies)
			return -ENOMEM;
	}

	guard(rxe_qp)(qp);
	err = check_moment(qp, attr, mask);
	if (err)
		return err;
	if (mask & IB_QP_AV)
		qp->path = path;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC && max_replies != qp->resp.max_replies) {
		swap(qp->resp.replies, replies);
		qp->resp.max_replies = max_replies;
	}
	set_attributes(qp, attr, mask);
	change_state(qp, attr, mask);
	flush_all(qp);
	rxe_qp_run(qp);
	return 0;
}

int rxe_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	const struct rxe_qp_attr *own = &qp->attr;

	guard(rxe_qp)(qp);
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->en_sqd_async_notify = own->report_drained;
	attr->sq_draining = qp->req.draining;
	attr->cap = qp->sq.cap;
	attr->qp_access_flags = own->access;
	attr->qkey = own->qkey;
	attr->dest_qp_num = own->dest_qpn;
	attr->rq_psn = qp->resp.psn;
	attr->sq_psn = qp->req.unassigned;
	attr->path_mtu = ib_mtu_int_to_enum(own->mtu ?: READ_ONCE(rxe_of(qp)->mtu));
	attr->max_rd_atomic = own->max_rd_atomic;
	attr->max_dest_rd_atomic = own->max_dest_rd_atomic;
	attr->min_rnr_timer = own->min_rnr_timer;
	attr->retry_cnt = own->retry_cnt;
	attr->rnr_retry = own->rnr_retry;
	attr->ah_attr = own->ah_attr;
	attr->port_num = ibqp->qp_type == IB_QPT_GSI ? RXE_PORT : own->port;
	attr->timeout = own->timeout;
	return 0;
}

int rxe_refuse_early_send(struct rxe_qp *qp)
{
	return ib_refuse(qp->ibqp.device, "post_send", -EINVAL, "QP %u has not reached RTS",
			 qp->ibqp.qp_num);
}

int rxe_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		  const struct ib_send_wr **bad_wr)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	int err = rxe_sq_post(qp, wr, bad_wr);

	rxe_qp_kick(qp);
	return err;
}

int rxe_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		  const struct ib_recv_wr **bad_wr)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);
	int err;

	if (ibqp->srq || READ_ONCE(qp->state) == IB_QPS_RESET) {
		*bad_wr = wr;
		return ib_refuse(ibqp->device, "post_recv", -EINVAL, "QP %u %s", ibqp->qp_num,
				 ibqp->srq ? "receives from an SRQ" : "is in RESET");
	}
	err = rxe_rq_post(&qp->rq, ibqp->device, wr, bad_wr);

	/* A flush takes the queue's lock after setting the state: it sees these, or we see it. */
	if (READ_ONCE(qp->state) == IB_QPS_ERR)
		rxe_qp_kick(qp);
	return err;
}

int rxe_ring_doorbell(struct ib_qp *ibqp)
{
	struct rxe_qp *qp = to_rxe_qp(ibqp);

	guard(rxe_qp)(qp);
	if (qp->state < IB_QPS_RTS) {
		rxe_sq_discard(qp);
		return rxe_refuse_early_send(qp);
	}
	rxe_qp_posted(qp);
	return 0;
}
