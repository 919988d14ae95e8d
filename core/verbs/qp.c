// SPDX-License-Identifier: GPL-2.0
/* Making, querying and destroying queue pairs. */
#include "core/verbs/rw.h"
#include "core/verbs/verbs.h"

static bool is_management_qp(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static int check_type(struct ib_device *device, const struct ib_qp_init_attr *init, bool for_user)
{
	u32 port = init->port_num;
	int err;

	if ((unsigned int)init->qp_type >= IB_QPT_MAX ||
	    (device->node_type == RDMA_NODE_RNIC && init->qp_type != IB_QPT_RC))
		return ib_refuse(device, "create_qp", -EOPNOTSUPP, "qp_type %u is not supported",
				 init->qp_type);
	if (!is_management_qp(init->qp_type))
		return 0;

	if (for_user)
		return ib_refuse(device, "create_qp", -EINVAL, "QP%u is the kernel's",
				 init->qp_type);
	err = ib_check_port(device, "create_qp", port);
	if (err)
		return err;
	if (init->qp_type == IB_QPT_SMI ? rdma_cap_ib_smi(device, port) :
					  rdma_cap_ib_mad(device, port))
		return 0;
	return ib_refuse(device, "create_qp", -EOPNOTSUPP, "port %u has no QP%u", port,
			 init->qp_type);
}

static int check_flags(struct ib_device *device, const struct ib_qp_init_attr *init, bool for_user)
{
	u64 capabilities = device->attrs.kernel_cap_flags;
	u32 supported = 0;

	if (capabilities & IBK_BLOCK_MULTICAST_LOOPBACK)
		supported |= IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	if (capabilities & IBK_UD_TSO && init->qp_type == IB_QPT_UD && !for_user)
		supported |= IB_QP_CREATE_IPOIB_UD_LSO;

	if (init->create_flags & ~supported)
		return ib_refuse(device, "create_qp", -EOPNOTSUPP,
				 "create_flags %#x has more than the supported %#x",
				 init->create_flags, supported);
	return ib_check_max(device, "create_qp", init, sq_sig_type, IB_SIGNAL_REQ_WR);
}

static int check_queues(struct ib_device *device, const struct ib_qp_init_attr *init)
{
	const struct ib_device_attr *limits = &device->attrs;
	const struct ib_qp_cap *cap = &init->cap;

	if (!init->send_cq || !init->recv_cq)
		return ib_refuse(device, "create_qp", -EINVAL, "%s is missing",
				 init->send_cq ? "recv_cq" : "send_cq");
	if (init->send_cq->device != device || init->recv_cq->device != device ||
	    (init->srq && init->srq->device != device))
		return ib_refuse(device, "create_qp", -EINVAL,
				 "a CQ or the SRQ belongs to another device");

	return ib_check_max(device, "create_qp", cap, max_send_wr, limits->max_qp_wr) ?:
	       ib_check_max(device, "create_qp", cap, max_recv_wr, limits->max_qp_wr) ?:
	       ib_check_max(device, "create_qp", cap, max_send_sge, limits->max_send_sge) ?:
	       ib_check_max(device, "create_qp", cap, max_recv_sge, limits->max_recv_sge) ?:
	       ib_check_max(device, "create_qp", cap, max_inline_data, limits->max_inline_data);
}

static void count_users(struct ib_qp *qp, int change)
{
	atomic_add(change, &qp->pd->usecnt);
	atomic_add(change, &qp->send_cq->usecnt);
	atomic_add(change, &qp->recv_cq->usecnt);
	if (qp->srq)
		atomic_add(change, &qp->srq->usecnt);
}

static void init_qp(struct ib_qp *qp, struct ib_pd *pd, const struct ib_qp_init_attr *init)
{
	static struct lock_class_key inside_rtnl;

	qp->device = pd->device;
	qp->pd = pd;
	qp->send_cq = init->send_cq;
	qp->recv_cq = init->recv_cq;
	qp->srq = init->srq;
	qp->event_handler = init->event_handler;
	qp->qp_context = init->qp_context;
	qp->qp_type = init->qp_type;
	qp->sq_sig_type = init->sq_sig_type;
	qp->create_flags = init->create_flags;
	qp->state = IB_QPS_RESET;
	if (is_management_qp(qp->qp_type))
		qp->port = init->port_num;
	mutex_init(&qp->lock);
	if (!ib_uses_virt_dma(qp->device))
		lockdep_set_class(&qp->lock, &inside_rtnl);
	INIT_LIST_HEAD(&qp->groups);
	init_completion(&qp->last_wqe);
	spin_lock_init(&qp->mr_pool_lock);
	INIT_LIST_HEAD(&qp->rdma_mrs);
	INIT_LIST_HEAD(&qp->sig_mrs);
}

static struct ib_qp *make_qp(struct ib_pd *pd, struct ib_qp_init_attr *init, const char *module,
			     struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	struct ib_qp *qp;
	int err;

	/* Such a QP has no receive queue, whatever was asked for. */
	if (init->srq) {
		init->cap.max_recv_wr = 0;
		init->cap.max_recv_sge = 0;
	}
	err = check_type(device, init, udata) ?: check_flags(device, init, udata) ?:
	      rdma_rw_size_qp(device, init) ?: check_queues(device, init);
	if (err)
		return ERR_PTR(err);

	qp = ib_object_reserve(device, IB_RES_QP, ib_udata_context(udata), module, GFP_KERNEL);
	if (IS_ERR(qp))
		return qp;
	init_qp(qp, pd, init);

	err = device->ops.create_qp(qp, init, udata);
	if (err)
		goto free;
	err = rdma_rw_equip_qp(qp, init);
	if (err)
		goto destroy;
	count_users(qp, 1);
	ib_resource_publish(device, &qp->res);
	return qp;

destroy:
	device->ops.destroy_qp(qp);
free:
	ib_object_free(device, &qp->res);
	return ERR_PTR(err);
}

/* On success attr->cap has the sizes that the QP got. */
struct ib_qp *ib_create_qp_kernel(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				  const char *module)
{
	return make_qp(pd, attr, module, NULL);
}
EXPORT_SYMBOL_GPL(ib_create_qp_kernel);

struct ib_qp *ib_create_qp_user(struct ib_pd *pd, struct ib_qp_init_attr *attr,
				struct ib_udata *udata)
{
	return make_qp(pd, attr, NULL, udata);
}
EXPORT_SYMBOL_NS_GPL(ib_create_qp_user, IB_CORE_PRIVATE);

/* Fills in everything, whatever @mask asks for. The addresses hold no reference. */
int ib_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
		struct ib_qp_init_attr *init_attr)
{
	int err;

	guard(mutex)(&qp->lock);

	memset(attr, 0, sizeof(*attr));
	err = qp->device->ops.query_qp(qp, attr);
	if (err)
		return err;
	attr->cur_qp_state = attr->qp_state;
	attr->ah_attr.grh.sgid_attr = NULL;
	attr->alt_ah_attr.grh.sgid_attr = NULL;

	/* Hardware can fail a QP without telling its driver. */
	if (attr->qp_state == IB_QPS_ERR)
		WRITE_ONCE(qp->state, IB_QPS_ERR);
	else if (attr->qp_state == IB_QPS_SQE)
		cmpxchg(&qp->state, IB_QPS_RTS, IB_QPS_SQE);

	*init_attr = (struct ib_qp_init_attr) {
		.event_handler = qp->event_handler,
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->sq_sig_type,
		.qp_type = qp->qp_type,
		.create_flags = qp->create_flags,
		.port_num = qp->port,
	};
	return 0;
}
EXPORT_SYMBOL_GPL(ib_query_qp);

/*
 * A user's QP that is attached to a multicast group is refused with -EBUSY; one
 * of the kernel's is detached.
 */
int ib_destroy_qp(struct ib_qp *qp)
{
	struct ib_device *device = qp->device;

	if (qp->res.context && !list_empty(&qp->groups))
		return ib_refuse(device, "destroy_qp", -EBUSY,
				 "QP %u is still attached to a multicast group", qp->qp_num);

	ib_resource_unpublish(device, &qp->res);
	ib_detach_all_mcast(qp);
	device->ops.destroy_qp(qp);
	rdma_rw_strip_qp(qp);
	if (qp->sgid)
		rdma_put_gid_attr(qp->sgid);
	if (qp->alt_sgid)
		rdma_put_gid_attr(qp->alt_sgid);
	count_users(qp, -1);
	ib_object_free(device, &qp->res);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_destroy_qp);
