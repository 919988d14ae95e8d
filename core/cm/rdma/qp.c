// SPDX-License-Identifier: GPL-2.0
/* The attributes of an id's QP, and the QP itself if a kernel consumer leaves it to us. */
#include "id.h"

/* Fixes a datagram id's Q_Key: to @qkey, or with 0 to that of its port space. */
int rcm_settle_qkey(struct rcm_id *id, u32 qkey)
{
	lockdep_assert_held(&id->lock);
	if (qkey && id->qkey && qkey != id->qkey)
		return ib_refuse(id->pub.device, "rdma_cm", -EINVAL,
				 "qkey %#x is not the one that the id's QP has, %#x", qkey,
				 id->qkey);
	if (qkey)
		id->qkey = qkey;
	if (id->qkey)
		return 0;
	if (id->pub.ps == RDMA_PS_IPOIB)
		return id->port->transport->default_qkey(id, &id->qkey);
	id->qkey = RDMA_UDP_QKEY;
	return 0;
}

int rcm_qp_attr(struct rcm_id *id, struct ib_qp_attr *attr, int *mask)
{
	int err = id->manager->init_qp_attr(id, attr, mask);

	lockdep_assert_held(&id->lock);
	if (err)
		return err;
	if ((*mask & IB_QP_TIMEOUT) && id->options.ack_timeout >= 0)
		attr->timeout = id->options.ack_timeout;
	if ((*mask & IB_QP_MIN_RNR_TIMER) && id->options.min_rnr_timer >= 0)
		attr->min_rnr_timer = id->options.min_rnr_timer;
	return 0;
}

int rdma_init_qp_attr(struct rdma_cm_id *pub, struct ib_qp_attr *attr, int *mask)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check_on_device(id, RCM_PREPARE_QP) ?: rcm_qp_attr(id, attr, mask);
	/* The GID is only lent, and a process's id may let go of it at any moment. */
	if (rcm_is_user(id)) {
		attr->ah_attr.grh.sgid_attr = NULL;
		attr->alt_ah_attr.grh.sgid_attr = NULL;
	}
	return err;
}
EXPORT_SYMBOL(rdma_init_qp_attr);

/* The consumer's depths in @param, if it has any, replace those that the peer asked for. */
static int move_qp(struct rcm_id *id, struct ib_qp *qp, enum ib_qp_state state,
		   const struct rdma_conn_param *param)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask, err;

	err = rcm_qp_attr(id, &attr, &mask);
	if (err)
		return err;
	if (param) {
		attr.max_dest_rd_atomic = param->responder_resources;
		attr.max_rd_atomic = param->initiator_depth;
	}
	return ib_modify_qp(qp, &attr, mask);
}

/* INIT comes again because the access rights depend on what the two sides agreed. */
int rcm_qp_connect(struct rcm_id *id, const struct rdma_conn_param *param)
{
	struct ib_qp *qp = id->pub.qp;

	if (!qp)
		return 0;
	return move_qp(id, qp, IB_QPS_INIT, NULL) ?: move_qp(id, qp, IB_QPS_RTR, param) ?:
	       move_qp(id, qp, IB_QPS_RTS, param);
}

int rcm_qp_flush(struct rcm_id *id)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	lockdep_assert_held(&id->lock);
	return id->pub.qp ? ib_modify_qp(id->pub.qp, &attr, IB_QP_STATE) : 0;
}

/* A datagram QP needs nothing from a peer. */
static int start_datagrams(struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int err = ib_modify_qp(qp, &attr, IB_QP_STATE);

	attr.qp_state = IB_QPS_RTS;
	return err ?: ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN);
}

static int take_qp(struct rcm_id *id, struct ib_qp *qp)
{
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, RCM_PREPARE_QP);
	if (err)
		return err;
	if (id->pub.qp)
		return ib_refuse(qp->device, "rdma_create_qp", -EINVAL, "the id has QP %u already",
				 id->pub.qp->qp_num);

	err = move_qp(id, qp, IB_QPS_INIT, NULL);
	if (!err && rcm_is_datagram(id))
		err = start_datagrams(qp);
	if (err)
		return err;
	id->pub.qp = qp;
	id->qp_num = qp->qp_num;
	id->srq = qp->srq;
	return 0;
}

int rdma_create_qp(struct rdma_cm_id *pub, struct ib_pd *pd, struct ib_qp_init_attr *attr)
{
	struct rcm_id *id = to_rcm(pub);
	struct ib_qp *qp;
	int err;

	if (pd->device != pub->device)
		return ib_refuse(pd->device, __func__, -EINVAL, "the id is not on the PD's device");

	attr->port_num = pub->port_num;
	qp = ib_create_qp_kernel(pd, attr, id->owner.module);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	err = take_qp(id, qp);
	if (err)
		ib_destroy_qp(qp);
	return err;
}
EXPORT_SYMBOL(rdma_create_qp);

void rdma_destroy_qp(struct rdma_cm_id *pub)
{
	struct ib_qp *qp = NULL;

	/* Destroying waits for the QP's handlers, which may be in rdma_disconnect(). */
	scoped_guard(mutex, &to_rcm(pub)->lock)
		swap(qp, pub->qp);
	if (qp)
		ib_destroy_qp(qp);
}
EXPORT_SYMBOL(rdma_destroy_qp);
