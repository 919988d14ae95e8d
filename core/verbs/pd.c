// SPDX-License-Identifier: GPL-2.0
/* Protection domains. */
#include "core/verbs/verbs.h"

/* Gives a kernel PD its keys to all memory. */
static int open_memory(struct ib_pd *pd)
{
	bool has_lkey = pd->device->attrs.kernel_cap_flags & IBK_LOCAL_DMA_LKEY;
	bool global = pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY;
	int access = IB_ACCESS_LOCAL_WRITE;
	struct ib_mr *mr;

	pd->local_dma_lkey = pd->device->local_dma_lkey;
	if (has_lkey && !global)
		return 0;

	if (global) {
		ibdev_warn_ratelimited(pd->device, "%s lets its peers read and write all memory\n",
				       pd->res.module);
		access |= IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE;
	}
	mr = ib_get_dma_mr(pd, access);
	if (IS_ERR(mr))
		return PTR_ERR(mr);

	pd->dma_mr = mr;
	if (!has_lkey)
		pd->local_dma_lkey = mr->lkey;
	if (global)
		pd->unsafe_global_rkey = mr->rkey;
	return 0;
}

static struct ib_pd *make_pd(struct ib_device *device, unsigned int flags, const char *module,
			     struct ib_udata *udata)
{
	struct ib_pd *pd;
	int err;

	pd = ib_object_reserve(device, IB_RES_PD, ib_udata_context(udata), module, GFP_KERNEL);
	if (IS_ERR(pd))
		return pd;
	pd->device = device;
	pd->flags = flags;

	err = device->ops.alloc_pd(pd, udata);
	if (err)
		goto free;
	err = udata ? 0 : open_memory(pd);
	if (err)
		goto dealloc;
	ib_resource_publish(device, &pd->res);
	return pd;

dealloc:
	device->ops.dealloc_pd(pd);
free:
	ib_object_free(device, &pd->res);
	return ERR_PTR(err);
}

struct ib_pd *__ib_alloc_pd(struct ib_device *device, unsigned int flags, const char *module)
{
	if (flags & ~IB_PD_UNSAFE_GLOBAL_RKEY)
		return ERR_PTR(ib_refuse(device, "alloc_pd", -EINVAL, "flags %#x are unknown",
					 flags));
	return make_pd(device, flags, module, NULL);
}
EXPORT_SYMBOL_GPL(__ib_alloc_pd);

struct ib_pd *ib_alloc_pd_user(struct ib_udata *udata)
{
	return make_pd(udata->context->device, 0, NULL, udata);
}
EXPORT_SYMBOL_NS_GPL(ib_alloc_pd_user, IB_CORE_PRIVATE);

/* Returns -EBUSY, and leaves the PD as it is, while objects are in it. */
int ib_dealloc_pd(struct ib_pd *pd)
{
	struct ib_device *device = pd->device;
	int err = ib_check_unused(device, "dealloc_pd", &pd->usecnt, "objects");

	if (err)
		return err;
	ib_resource_unpublish(device, &pd->res);
	if (pd->dma_mr)
		ib_put_dma_mr(pd->dma_mr);
	device->ops.dealloc_pd(pd);
	ib_object_free(device, &pd->res);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_dealloc_pd);
