// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include "core/verbs/verbs.h"

static int check_srq(struct ib_device *device, const struct ib_srq_init_attr *init)
{
	if (!device->ops.create_srq)
		return ib_refuse_absent(device, "create_srq");
	if (init->srq_type != IB_SRQT_BASIC)
		return ib_refuse(device, "create_srq", -EOPNOTSUPP, "srq_type %u is not supported",
				 init->srq_type);
	return ib_check_range(device, "create_srq", "max_wr", init->attr.max_wr, 1,
			      device->attrs.max_srq_wr) ?:
	       ib_check_max(device, "create_srq", &init->attr, max_sge, device->attrs.max_srq_sge);
}

static struct ib_srq *make_srq(struct ib_pd *pd, struct ib_srq_init_attr *init, const char *module,
			       struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	int err = check_srq(device, init);
	struct ib_srq *srq;

	if (err)
		return ERR_PTR(err);

	srq = ib_object_reserve(device, IB_RES_SRQ, ib_udata_context(udata), module, GFP_KERNEL);
	if (IS_ERR(srq))
		return srq;
	srq->device = device;
	srq->pd = pd;
	srq->event_handler = init->event_handler;
	srq->srq_context = init->srq_context;
	srq->srq_type = init->srq_type;
	mutex_init(&srq->lock);

	err = device->ops.create_srq(srq, &init->attr, udata);
	if (err) {
		ib_object_free(device, &srq->res);
		return ERR_PTR(err);
	}
	srq->max_wr = init->attr.max_wr;
	atomic_inc(&pd->usecnt);
	ib_resource_publish(device, &srq->res);
	return srq;
}

struct ib_srq *__ib_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr, const char *module)
{
	return make_srq(pd, attr, module, NULL);
}
EXPORT_SYMBOL_GPL(__ib_create_srq);

struct ib_srq *ib_create_srq_user(struct ib_pd *pd, struct ib_srq_init_attr *attr,
				  struct ib_udata *udata)
{
	return make_srq(pd, attr, NULL, udata);
}
EXPORT_SYMBOL_NS_GPL(ib_create_srq_user, IB_CORE_PRIVATE);

static int check_change(struct ib_srq *srq, const struct ib_srq_attr *attr, int mask)
{
	struct ib_device *device = srq->device;
	u32 max_wr = mask & IB_SRQ_MAX_WR ? attr->max_wr : srq->max_wr;

	lockdep_assert_held(&srq->lock);

	if (mask & ~(IB_SRQ_MAX_WR | IB_SRQ_LIMIT))
		return ib_refuse(device, "modify_srq", -EINVAL, "attr_mask %#x is unknown", mask);

	if (mask & IB_SRQ_MAX_WR) {
		if (!(device->attrs.device_cap_flags & IB_DEVICE_SRQ_RESIZE))
			return ib_refuse(device, "modify_srq", -EINVAL,
					 "the device cannot resize an SRQ");
		if (ib_check_range(device, "modify_srq", "max_wr", max_wr, 1,
				   device->attrs.max_srq_wr))
			return -EINVAL;
	}
	if (mask & IB_SRQ_LIMIT)
		return ib_check_max(device, "modify_srq", attr, srq_limit, max_wr);
	return 0;
}

int ib_modify_srq_user(struct ib_srq *srq, struct ib_srq_attr *attr, int mask,
		       struct ib_udata *udata)
{
	int err;

	guard(mutex)(&srq->lock);

	err = check_change(srq, attr, mask) ?: srq->device->ops.modify_srq(srq, attr, mask, udata);
	if (!err && (mask & IB_SRQ_MAX_WR))
		srq->max_wr = attr->max_wr;
	return err;
}
EXPORT_SYMBOL_NS_GPL(ib_modify_srq_user, IB_CORE_PRIVATE);

int ib_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask)
{
	return ib_modify_srq_user(srq, attr, mask, NULL);
}
EXPORT_SYMBOL_GPL(ib_modify_srq);

int ib_query_srq(struct ib_srq *srq, struct ib_srq_attr *attr)
{
	guard(mutex)(&srq->lock);

	memset(attr, 0, sizeof(*attr));
	return srq->device->ops.query_srq(srq, attr);
}
EXPORT_SYMBOL_GPL(ib_query_srq);

/* Returns -EBUSY, and leaves the SRQ as it is, while a QP uses it. */
int ib_destroy_srq(struct ib_srq *srq)
{
	struct ib_device *device = srq->device;
	int err = ib_check_unused(device, "destroy_srq", &srq->usecnt, "QPs");

	if (err)
		return err;
	ib_resource_unpublish(device, &srq->res);
	device->ops.destroy_srq(srq);
	atomic_dec(&srq->pd->usecnt);
	ib_object_free(device, &srq->res);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_destroy_srq);
