// SPDX-License-Identifier: GPL-2.0
/* "rdma resource": how many objects a device has, what they are, and whose. */
#include <linux/pid_namespace.h>

#include "core/netlink/netlink.h"
#include "core/verbs/verbs.h"

static ib_resource_fill_t *cm_id_filler;

void ib_set_cm_id_filler(ib_resource_fill_t *fill)
{
	WRITE_ONCE(cm_id_filler, fill);
}
EXPORT_SYMBOL_NS_GPL(ib_set_cm_id_filler, IB_CORE_PRIVATE);

static int fill_cm_id(struct sk_buff *msg, struct ib_resource *res,
		      const struct ib_resource_query *query)
{
	return READ_ONCE(cm_id_filler)(msg, res, query);
}

/* Only a user's objects name the PD or context that they are in. */
static int put_parent(struct sk_buff *msg, int attr, const struct ib_resource *parent)
{
	return parent && parent->context ? nla_put_u32(msg, attr, parent->id) : 0;
}

static int put_context(struct sk_buff *msg, const struct ib_resource *res)
{
	return put_parent(msg, RDMA_NLDEV_ATTR_RES_CTXN, res->context ? &res->context->res : NULL);
}

static int fill_pd(struct sk_buff *msg, struct ib_resource *res,
		   const struct ib_resource_query *query)
{
	struct ib_pd *pd = container_of(res, struct ib_pd, res);
	int err;

	err = ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_RES_USECNT, atomic_read(&pd->usecnt)) ?:
	      put_context(msg, res);
	if (err || !query->privileged)
		return err;

	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LOCAL_DMA_LKEY, pd->local_dma_lkey);
	if (err || !(pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY))
		return err;
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_UNSAFE_GLOBAL_RKEY, pd->unsafe_global_rkey);
}

static int fill_cq(struct sk_buff *msg, struct ib_resource *res,
		   const struct ib_resource_query *query)
{
	/* rdma(8) has its own numbers for these. */
	static const u8 contexts[] = {
		[IB_POLL_DIRECT] = 0,
		[IB_POLL_SOFTIRQ] = 1,
		[IB_POLL_WORKQUEUE] = 2,
		[IB_POLL_UNBOUND_WORKQUEUE] = 3,
	};
	struct ib_cq *cq = container_of(res, struct ib_cq, res);
	int err;

	err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_CQE, READ_ONCE(cq->cqe)) ?:
	      ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_RES_USECNT, atomic_read(&cq->usecnt)) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_DEV_DIM, 0) ?: put_context(msg, res);
	if (err || !cq->poller)
		return err;
	return nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_POLL_CTX, contexts[ib_cq_poll_context(cq)]);
}

static int put_connection(struct sk_buff *msg, const struct ib_qp_attr *attr)
{
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_RQPN, attr->dest_qp_num) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_RQ_PSN, attr->rq_psn) ?:
	       nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_PATH_MIG_STATE, attr->path_mig_state);
}

static int fill_qp(struct sk_buff *msg, struct ib_resource *res,
		   const struct ib_resource_query *query)
{
	struct ib_qp *qp = container_of(res, struct ib_qp, res);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err;

	/* One QP that the hardware cannot describe must not hide the others. */
	if (ib_query_qp(qp, &attr, IB_QP_ATTR_STANDARD_BITS, &init))
		return -ENOENT;
	if (query->port != IB_NO_PORT && query->port != init.port_num)
		return -ENOENT;

	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_TYPE, qp->qp_type) ?:
	      nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_STATE, attr.qp_state) ?:
	      nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_SQ_PSN, attr.sq_psn) ?:
	      put_parent(msg, RDMA_NLDEV_ATTR_RES_PDN, &qp->pd->res);
	if (!err && init.port_num)
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, init.port_num);
	if (!err && (qp->qp_type == IB_QPT_RC || qp->qp_type == IB_QPT_UC))
		err = put_connection(msg, &attr);
	return err;
}

static int fill_mr(struct sk_buff *msg, struct ib_resource *res,
		   const struct ib_resource_query *query)
{
	struct ib_mr *mr = container_of(res, struct ib_mr, res);
	int err;

	err = ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_RES_MRLEN, READ_ONCE(mr->length)) ?:
	      put_parent(msg, RDMA_NLDEV_ATTR_RES_PDN, &mr->pd->res);
	if (err || !query->privileged)
		return err;
	return nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LKEY, READ_ONCE(mr->lkey)) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_RKEY, READ_ONCE(mr->rkey));
}

/* The numbers of the QPs that receive from @srq. */
static int put_srq_users(struct sk_buff *msg, struct ib_srq *srq)
{
	struct ib_resource_table *qps = &srq->device->core->resources[IB_RES_QP];
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_RES_QP);
	struct nlattr *entry = NULL;
	struct ib_resource *res;
	unsigned long id;
	u32 first, last;
	int err = 0;

	if (!table)
		return -EMSGSIZE;

	mutex_lock_nested(&qps->lock, SINGLE_DEPTH_NESTING);
	xa_for_each(&qps->ids, id, res) {
		struct ib_qp *qp = container_of(res, struct ib_qp, res);

		if (qp->srq != srq)
			continue;
		/* A run of numbers is one entry, written anew as it grows. */
		if (entry && qp->qp_num == last + 1)
			nla_nest_cancel(msg, entry);
		else
			first = qp->qp_num;
		last = qp->qp_num;

		entry = nla_nest_start(msg, RDMA_NLDEV_ATTR_RES_QP_ENTRY);
		if (!entry)
			err = -EMSGSIZE;
		else if (first == last)
			err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LQPN, first);
		else
			err = nla_put_u32(msg, RDMA_NLDEV_ATTR_MIN_RANGE, first) ?:
			      nla_put_u32(msg, RDMA_NLDEV_ATTR_MAX_RANGE, last);
		if (err)
			break;
		nla_nest_end(msg, entry);
	}
	mutex_unlock(&qps->lock);
	nla_nest_end(msg, table);
	return err;
}

static int fill_srq(struct sk_buff *msg, struct ib_resource *res,
		    const struct ib_resource_query *query)
{
	struct ib_srq *srq = container_of(res, struct ib_srq, res);

	return nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_TYPE, srq->srq_type) ?:
	       put_parent(msg, RDMA_NLDEV_ATTR_RES_PDN, &srq->pd->res) ?: put_srq_users(msg, srq);
}

struct listing {
	enum ib_resource_type type;
	unsigned int command;
	int table_attr;
	int entry_attr;
	int id_attr;
	ib_resource_fill_t *fill;
};

#define LISTING(type, name, id, fill) {							\
	type, RDMA_NLDEV_CMD_RES_##name##_GET, RDMA_NLDEV_ATTR_RES_##name,		\
	RDMA_NLDEV_ATTR_RES_##name##_ENTRY, RDMA_NLDEV_ATTR_RES_##id, fill		\
}

/* In the order of the summary. */
static const struct listing listings[] = {
	LISTING(IB_RES_PD, PD, PDN, fill_pd),
	LISTING(IB_RES_CQ, CQ, CQN, fill_cq),
	LISTING(IB_RES_QP, QP, LQPN, fill_qp),
	LISTING(IB_RES_CM_ID, CM_ID, CM_IDN, fill_cm_id),
	LISTING(IB_RES_MR, MR, MRN, fill_mr),
	LISTING(IB_RES_CONTEXT, CTX, CTXN, NULL),
	LISTING(IB_RES_SRQ, SRQ, SRQN, fill_srq),
};

/* The table of commands sends no other command here. */
static const struct listing *listing_for(const struct ib_nl_request *request)
{
	const struct listing *listing = listings;

	while (listing->command != request->command)
		listing++;
	return listing;
}

static u32 public_id(const struct ib_resource *res)
{
	return res->type == IB_RES_QP ? container_of(res, struct ib_qp, res)->qp_num : res->id;
}

/* A container sees the objects of its own processes, and the host sees all. */
static int put_owner(struct sk_buff *msg, const struct ib_resource *res)
{
	bool on_host = task_active_pid_ns(current) == &init_pid_ns;
	pid_t pid = pid_vnr(res->pid);

	if (pid)
		return nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_PID, pid);
	if (res->module && on_host)
		return nla_put_string(msg, RDMA_NLDEV_ATTR_RES_KERN_NAME, res->module);
	return -ENOENT;
}

/* Returns -ENOENT, perhaps after putting a part, if the asker is not to see it. */
static int put_resource(struct sk_buff *msg, const struct ib_nl_request *request,
			const struct listing *listing, struct ib_resource *res)
{
	struct ib_resource_query query = {
		.net = request->net,
		.port = request->port,
		.privileged = request->privileged,
	};
	int err;

	lockdep_assert_held(&request->device->core->resources[listing->type].lock);

	err = put_owner(msg, res) ?: nla_put_u32(msg, listing->id_attr, public_id(res));
	return err || !listing->fill ? err : listing->fill(msg, res, &query);
}

int ib_nl_resource_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	const struct listing *listing = listing_for(request);
	struct ib_resource_table *table = &request->device->core->resources[listing->type];
	struct ib_resource *res;
	unsigned long id;
	u32 wanted;
	int err;

	err = ib_nl_need(request, listing->id_attr) ?: ib_nl_put_handle(msg, request->device);
	if (err)
		return err;
	wanted = nla_get_u32(request->attrs[listing->id_attr]);

	guard(mutex)(&table->lock);

	/* Each port has a QP1, so a number may have to be tried more than once. */
	xa_for_each(&table->ids, id, res) {
		void *mark = nlmsg_get_pos(msg);

		if (public_id(res) != wanted)
			continue;
		err = put_resource(msg, request, listing, res);
		if (err != -ENOENT)
			return err;
		nlmsg_trim(msg, mark);
	}
	return ib_nl_refuse(request, -ENOENT, "there is no %s %u", ib_resource_name(listing->type),
			    wanted);
}

/* Fills one message with as many entries as fit. Returns -ENOENT if none is left. */
static int fill_table(struct sk_buff *msg, struct ib_nl_request *request)
{
	const struct listing *listing = listing_for(request);
	struct ib_resource_table *table = &request->device->core->resources[listing->type];
	struct ib_resource *res;
	int entries = 0, err = 0;
	struct nlattr *list;
	unsigned long id;

	if (ib_nl_put_handle(msg, request->device))
		return -EMSGSIZE;
	list = nla_nest_start_noflag(msg, listing->table_attr);
	if (!list)
		return -EMSGSIZE;

	guard(mutex)(&table->lock);

	xa_for_each_start(&table->ids, id, res, *request->cursor) {
		struct nlattr *entry = nla_nest_start_noflag(msg, listing->entry_attr);

		err = entry ? put_resource(msg, request, listing, res) : -EMSGSIZE;
		if (err)
			nla_nest_cancel(msg, entry);
		else
			nla_nest_end(msg, entry);
		if (err && err != -ENOENT)
			break;
		entries += !err;
		*request->cursor = id + 1;
	}
	nla_nest_end(msg, list);
	return entries ? 0 : err ?: -ENOENT;
}

int ib_nl_resource_dump(struct sk_buff *msg, struct ib_nl_request *request)
{
	int err;

	do {
		err = ib_nl_add_message(msg, request, fill_table);
	} while (!err);
	return err == -ENOENT ? 0 : err;
}

int ib_nl_summary_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	struct ib_device *device = request->device;
	struct nlattr *summary;

	if (ib_nl_put_handle(msg, device))
		return -EMSGSIZE;
	summary = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_RES_SUMMARY);
	if (!summary)
		return -EMSGSIZE;

	for (int i = 0; i < ARRAY_SIZE(listings); i++) {
		enum ib_resource_type type = listings[i].type;
		struct nlattr *entry;

		entry = nla_nest_start_noflag(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY);
		if (!entry ||
		    nla_put_string(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_NAME,
				   ib_resource_name(type)) ||
		    ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY_CURR,
				  atomic_read(&device->core->resources[type].published)))
			return -EMSGSIZE;
		nla_nest_end(msg, entry);
	}
	nla_nest_end(msg, summary);
	return 0;
}

int ib_nl_summary_dump(struct sk_buff *msg, struct ib_nl_request *request)
{
	return ib_nl_dump_devices(msg, request, ib_nl_summary_get);
}
