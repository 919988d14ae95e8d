// SPDX-License-Identifier: GPL-2.0
/* Completion queues. */
#include "core/verbs/verbs.h"

static int check_cq(struct ib_device *device, const struct ib_cq_init_attr *attr, bool for_user)
{
	u32 supported = 0;

	if (for_user && device->attrs.timestamp_mask)
		supported = IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION;
	if (attr->flags & ~supported)
		return ib_refuse(device, "create_cq", -EOPNOTSUPP, "flags %#x are not supported",
				 attr->flags & ~supported);
	return ib_check_range(device, "create_cq", "cqe", attr->cqe, 1, device->attrs.max_cqe) ?:
	       ib_check_max(device, "create_cq", attr, comp_vector, device->num_comp_vectors - 1);
}

/* The new CQ takes its handlers, context and poller from @template. */
struct ib_cq *ib_cq_make(struct ib_device *device, const struct ib_cq *template,
			 const struct ib_cq_init_attr *attr, const char *module,
			 struct ib_udata *udata)
{
	int err = check_cq(device, attr, udata);
	struct ib_cq *cq;

	if (err)
		return ERR_PTR(err);

	cq = ib_object_reserve(device, IB_RES_CQ, ib_udata_context(udata), module, GFP_KERNEL);
	if (IS_ERR(cq))
		return cq;
	cq->device = device;
	cq->comp_handler = template->comp_handler;
	cq->event_handler = template->event_handler;
	cq->cq_context = template->cq_context;
	cq->poller = template->poller;
	cq->cqe = attr->cqe;
	cq->comp_vector = attr->comp_vector;
	mutex_init(&cq->resize_lock);

	err = device->ops.create_cq(cq, attr, udata);
	if (err) {
		ib_object_free(device, &cq->res);
		return ERR_PTR(err);
	}
	ib_resource_publish(device, &cq->res);
	return cq;
}

struct ib_cq *__ib_create_cq(struct ib_device *device, ib_comp_handler comp_handler,
			     void (*event_handler)(struct ib_event *, void *), void *cq_context,
			     const struct ib_cq_init_attr *attr, const char *module)
{
	struct ib_cq template = {
		.comp_handler = comp_handler,
		.event_handler = event_handler,
		.cq_context = cq_context,
	};

	return ib_cq_make(device, &template, attr, module, NULL);
}
EXPORT_SYMBOL_GPL(__ib_create_cq);

struct ib_cq *ib_create_cq_user(ib_comp_handler comp_handler,
				void (*event_handler)(struct ib_event *, void *), void *cq_context,
				const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	struct ib_cq template = {
		.comp_handler = comp_handler,
		.event_handler = event_handler,
		.cq_context = cq_context,
	};

	return ib_cq_make(udata->context->device, &template, attr, NULL, udata);
}
EXPORT_SYMBOL_NS_GPL(ib_create_cq_user, IB_CORE_PRIVATE);

/* Returns -EBUSY, and leaves the CQ as it is, while a QP uses it. */
int ib_destroy_cq(struct ib_cq *cq)
{
	struct ib_device *device = cq->device;
	int err = ib_check_unused(device, "destroy_cq", &cq->usecnt, "work queues");

	if (err)
		return err;
	ib_resource_unpublish(device, &cq->res);
	device->ops.destroy_cq(cq);
	ib_object_free(device, &cq->res);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_destroy_cq);

int ib_resize_cq_user(struct ib_cq *cq, int cqe, struct ib_udata *udata)
{
	struct ib_device *device = cq->device;
	int err;

	if (!device->ops.resize_cq)
		return ib_refuse_absent(device, "resize_cq");
	err = ib_check_range(device, "resize_cq", "cqe", (unsigned int)cqe, 1,
			     device->attrs.max_cqe);
	if (err)
		return err;

	guard(mutex)(&cq->resize_lock);
	return device->ops.resize_cq(cq, cqe, udata);
}
EXPORT_SYMBOL_NS_GPL(ib_resize_cq_user, IB_CORE_PRIVATE);

int ib_resize_cq(struct ib_cq *cq, int cqe)
{
	return ib_resize_cq_user(cq, cqe, NULL);
}
EXPORT_SYMBOL_GPL(ib_resize_cq);

/* Holds back the CQ's event until it has @count completions, or for @period_us. */
int rdma_set_cq_moderation(struct ib_cq *cq, u16 count, u16 period_us)
{
	struct ib_device *device = cq->device;
	const struct ib_cq_caps *caps = &device->attrs.cq_caps;

	if (!device->ops.modify_cq)
		return ib_refuse_absent(device, "modify_cq");
	return ib_check_range(device, "modify_cq", "cq_count", count, 0,
			      caps->max_cq_moderation_count) ?:
	       ib_check_range(device, "modify_cq", "cq_period", period_us, 0,
			      caps->max_cq_moderation_period) ?:
	       device->ops.modify_cq(cq, count, period_us);
}
EXPORT_SYMBOL_GPL(rdma_set_cq_moderation);
