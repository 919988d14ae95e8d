// SPDX-License-Identifier: GPL-2.0
/* The commands on memory regions and windows. */
#include <rdma/ib_umem.h>

#include "command.h"
#include "object.h"

DEFINE_FREE(unpin, struct ib_umem *, ib_umem_release(_T))

/* Memory as the program names it, and as the device is to. */
struct region {
	u64 start;
	u64 length;
	u64 iova;
	u32 access;
};

/* Steps out of the gate meanwhile, so the caller must have no object claimed. */
static struct ib_umem *pin_region(struct uverbs_call *call, const struct region *region)
{
	struct ib_umem *umem;
	int err;

	err = ib_check_user_mr(call->device, call->verb, region->start, region->length,
			       region->iova, region->access);
	if (err)
		return ERR_PTR(err);

	uverbs_leave(call);
	umem = uverbs_pin(call, region->start, region->length, ib_access_writable(region->access));
	err = uverbs_enter(call) ?: PTR_ERR_OR_ZERO(umem) ?: uverbs_map_for_dma(call, umem);
	if (!err)
		return umem;

	ib_umem_release(umem);
	return ERR_PTR(err);
}

int uverbs_reg_mr(struct uverbs_call *call)
{
	const struct ib_uverbs_reg_mr *request = &call->request->reg_mr;
	const struct region region = {
		.start = request->start,
		.length = request->length,
		.iova = request->hca_va,
		.access = request->access_flags,
	};
	struct ib_umem *umem __free(unpin) = pin_region(call, &region);
	struct uverbs_object *pd __free(uverbs_used) = NULL;
	struct ib_uverbs_reg_mr_resp response = {};
	struct uverbs_object *object;

	if (IS_ERR(umem))
		return PTR_ERR(umem);
	pd = uverbs_use(call, UVERBS_PD, request->pd_handle);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	object = uverbs_reserve(call, UVERBS_MR);
	if (IS_ERR(object))
		return PTR_ERR(object);

	object->mr = ib_reg_mr_user(pd->pd, umem, region.iova, region.access, &call->udata);
	if (IS_ERR(object->mr))
		return uverbs_abandon(call, object, PTR_ERR(object->mr));
	umem = NULL;

	response.mr_handle = object->handle;
	response.lkey = object->mr->lkey;
	response.rkey = object->mr->rkey;
	return uverbs_publish(call, object, &response, sizeof(response));
}

/*
 * Works out what the MR is to become. Returns 1 if that needs pinning: new
 * memory, or write access to memory that was pinned for reading.
 */
static int plan_rereg(struct uverbs_call *call, struct region *region)
{
	const struct ib_uverbs_rereg_mr *request = &call->request->rereg_mr;
	struct uverbs_object *object __free(uverbs_owned) =
		uverbs_own(call, UVERBS_MR, request->mr_handle);
	const struct ib_umem *umem;

	if (IS_ERR(object))
		return PTR_ERR(object);

	region->access = request->flags & IB_MR_REREG_ACCESS ? request->access_flags :
							       object->mr->access;
	if (request->flags & IB_MR_REREG_TRANS) {
		region->start = request->start;
		region->length = request->length;
		region->iova = request->hca_va;
		return 1;
	}

	umem = object->mr->umem;
	region->start = umem->address;
	region->length = umem->length;
	region->iova = object->mr->iova;
	if (umem->writable || !ib_access_writable(region->access))
		return 0;
	if (umem->mm != current->mm)
		return uverbs_refuse(call, -EINVAL,
				     "access %#x needs write access to another process's memory",
				     region->access);
	return 1;
}

int uverbs_rereg_mr(struct uverbs_call *call)
{
	const struct ib_uverbs_rereg_mr *request = &call->request->rereg_mr;
	struct ib_mr_change change = { .flags = request->flags };
	struct ib_umem *spare __free(unpin) = NULL;
	struct uverbs_object *object __free(uverbs_owned) = NULL;
	struct uverbs_object *pd __free(uverbs_used) = NULL;
	struct ib_uverbs_rereg_mr_resp response = {};
	struct region region;
	struct ib_umem *old;
	int ret;

	ret = plan_rereg(call, &region);
	if (ret < 0)
		return ret;
	if (ret) {
		spare = pin_region(call, &region);
		if (IS_ERR(spare))
			return PTR_ERR(spare);
		change.flags |= IB_MR_REREG_TRANS;
		change.umem = spare;
		change.iova = region.iova;
	}
	change.access = region.access;

	if (request->flags & IB_MR_REREG_PD) {
		pd = uverbs_use(call, UVERBS_PD, request->pd_handle);
		if (IS_ERR(pd))
			return PTR_ERR(pd);
		change.pd = pd->pd;
	}

	/* Another thread may have changed the MR since the plan; the core checks the outcome. */
	object = uverbs_own(call, UVERBS_MR, request->mr_handle);
	if (IS_ERR(object))
		return PTR_ERR(object);
	old = object->mr->umem;
	ret = ib_rereg_mr_user(object->mr, &change);
	if (ret)
		return ret;
	if (spare)
		spare = old;

	response.lkey = object->mr->lkey;
	response.rkey = object->mr->rkey;
	return uverbs_respond(call, &response, sizeof(response));
}

int uverbs_dereg_mr(struct uverbs_call *call)
{
	return uverbs_destroy(call, UVERBS_MR, call->request->dereg_mr.mr_handle, NULL);
}

int uverbs_alloc_mw(struct uverbs_call *call)
{
	const struct ib_uverbs_alloc_mw *request = &call->request->alloc_mw;
	struct uverbs_object *pd __free(uverbs_used) =
		uverbs_use(call, UVERBS_PD, request->pd_handle);
	struct ib_uverbs_alloc_mw_resp response = {};
	struct uverbs_object *object;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	object = uverbs_reserve(call, UVERBS_MW);
	if (IS_ERR(object))
		return PTR_ERR(object);

	object->mw = ib_alloc_mw_user(pd->pd, request->mw_type, &call->udata);
	if (IS_ERR(object->mw))
		return uverbs_abandon(call, object, PTR_ERR(object->mw));

	response.mw_handle = object->handle;
	response.rkey = object->mw->rkey;
	return uverbs_publish(call, object, &response, sizeof(response));
}

int uverbs_dealloc_mw(struct uverbs_call *call)
{
	return uverbs_destroy(call, UVERBS_MW, call->request->dealloc_mw.mw_handle, NULL);
}
