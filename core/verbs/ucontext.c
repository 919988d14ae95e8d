// SPDX-License-Identifier: GPL-2.0
/* User contexts. */
#include <linux/nsproxy.h>

#include "core/verbs/verbs.h"

static void free_ucontext(struct ib_ucontext *context)
{
	put_net(context->net);
	ib_object_free(context->device, &context->res);
}

struct ib_ucontext *ib_alloc_ucontext(struct ib_device *device, struct ib_uverbs_file *file,
				      struct ib_udata *udata)
{
	struct net *net = current->nsproxy->net_ns;
	struct ib_ucontext *context;
	int err;

	if (!device->ops.alloc_ucontext)
		return ERR_PTR(ib_refuse_absent(device, "get_context"));
	if (!rdma_dev_access_netns(device, net))
		return ERR_PTR(ib_refuse(device, "get_context", -EPERM,
					 "the device belongs to another network namespace"));

	context = ib_object_reserve(device, IB_RES_CONTEXT, NULL, NULL, GFP_KERNEL);
	if (IS_ERR(context))
		return context;
	context->device = device;
	context->file = file;
	context->net = get_net(net);

	udata->context = context;
	err = device->ops.alloc_ucontext(context, udata);
	if (err) {
		udata->context = NULL;
		free_ucontext(context);
		return ERR_PTR(err);
	}
	ib_resource_publish(device, &context->res);
	return context;
}
EXPORT_SYMBOL_NS_GPL(ib_alloc_ucontext, IB_CORE_PRIVATE);

void ib_dealloc_ucontext(struct ib_ucontext *context)
{
	ib_resource_unpublish(context->device, &context->res);
	context->device->ops.dealloc_ucontext(context);
	free_ucontext(context);
}
EXPORT_SYMBOL_NS_GPL(ib_dealloc_ucontext, IB_CORE_PRIVATE);
