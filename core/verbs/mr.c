// SPDX-License-Identifier: GPL-2.0
/* Memory regions and windows. */
#include <rdma/ib_umem.h>

#include "core/verbs/verbs.h"

#define BASIC_ACCESS	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | \
			 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_MW_BIND | IB_ZERO_BASED |		  \
			 IB_ACCESS_HUGETLB | IB_ACCESS_OPTIONAL)
#define KNOWN_ACCESS	(BASIC_ACCESS | IB_ACCESS_ON_DEMAND | IB_ACCESS_FLUSH_GLOBAL | \
			 IB_ACCESS_FLUSH_PERSISTENT)
#define REREG_FLAGS	(IB_MR_REREG_TRANS | IB_MR_REREG_PD | IB_MR_REREG_ACCESS)

/* For MRs and QPs alike. */
int ib_check_access(struct ib_device *device, const char *verb, unsigned int access)
{
	unsigned int supported = BASIC_ACCESS;

	if (device->attrs.device_cap_flags & IB_DEVICE_FLUSH_GLOBAL)
		supported |= IB_ACCESS_FLUSH_GLOBAL;
	if (device->attrs.device_cap_flags & IB_DEVICE_FLUSH_PERSISTENT)
		supported |= IB_ACCESS_FLUSH_PERSISTENT;

	if (access & ~KNOWN_ACCESS)
		return ib_refuse(device, verb, -EINVAL, "access flags %#x are unknown",
				 access & ~KNOWN_ACCESS);
	if (access & ~supported)
		return ib_refuse(device, verb, -EOPNOTSUPP, "access flags %#x are not supported",
				 access & ~supported);
	return 0;
}

int ib_check_user_mr(struct ib_device *device, const char *verb, u64 start, u64 length, u64 iova,
		     unsigned int access)
{
	int err = ib_check_access(device, verb, access) ?:
		  ib_check_range(device, verb, "length", length, 0, device->attrs.max_mr_size);

	if (err)
		return err;
	if (access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC) &&
	    !(access & IB_ACCESS_LOCAL_WRITE))
		return ib_refuse(device, verb, -EINVAL,
				 "access %#x lets a peer write, which needs LOCAL_WRITE too",
				 access);
	if (offset_in_page(start) != offset_in_page(iova))
		return ib_refuse(device, verb, -EINVAL,
				 "iova %#llx is not as far into its page as the address is", iova);
	if (length && iova + (length - 1) < iova)
		return ib_refuse(device, verb, -EINVAL, "iova %#llx with length %llu wraps around",
				 iova, length);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(ib_check_user_mr, IB_CORE_PRIVATE);

static struct ib_mr *reserve_mr(struct ib_pd *pd, enum ib_mr_type type, struct ib_udata *udata)
{
	struct ib_mr *mr = ib_object_reserve(pd->device, IB_RES_MR, ib_udata_context(udata),
					     pd->res.module, GFP_KERNEL);

	if (!IS_ERR(mr)) {
		mr->device = pd->device;
		mr->pd = pd;
		mr->type = type;
	}
	return mr;
}

/* @err is the provider's answer. A PD's own MR neither keeps the PD busy nor shows in netlink. */
static struct ib_mr *finish_mr(struct ib_mr *mr, int err)
{
	if (err) {
		ib_object_free(mr->device, &mr->res);
		return ERR_PTR(err);
	}
	if (mr->type != IB_MR_TYPE_DMA) {
		atomic_inc(&mr->pd->usecnt);
		ib_resource_publish(mr->device, &mr->res);
	}
	return mr;
}

struct ib_mr *ib_get_dma_mr(struct ib_pd *pd, int access)
{
	struct ib_mr *mr = reserve_mr(pd, IB_MR_TYPE_DMA, NULL);

	if (IS_ERR(mr))
		return mr;
	mr->access = access;
	return finish_mr(mr, pd->device->ops.get_dma_mr(mr));
}

void ib_put_dma_mr(struct ib_mr *mr)
{
	mr->device->ops.dereg_mr(mr);
	ib_object_free(mr->device, &mr->res);
}

/**
 * ib_alloc_mr() - make an MR for fast registration
 * @pd: its PD
 * @type: %IB_MR_TYPE_MEM_REG
 * @max_num_sg: the most pages that it will map
 *
 * Give it memory with ib_map_mr_sg(), then post %IB_WR_REG_MR.
 *
 * Return: the MR or an ERR_PTR().
 */
struct ib_mr *ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg)
{
	struct ib_device *device = pd->device;
	struct ib_mr *mr;
	int err;

	if (!device->ops.alloc_mr)
		return ERR_PTR(ib_refuse_absent(device, "alloc_mr"));
	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(ib_refuse(device, "alloc_mr", -EINVAL, "type %u is not supported",
					 type));
	err = ib_check_range(device, "alloc_mr", "max_num_sg", max_num_sg, 1,
			     device->attrs.max_fast_reg_page_list_len);
	if (err)
		return ERR_PTR(err);

	mr = reserve_mr(pd, type, NULL);
	return IS_ERR(mr) ? mr : finish_mr(mr, device->ops.alloc_mr(mr, max_num_sg));
}
EXPORT_SYMBOL_GPL(ib_alloc_mr);

struct ib_mr *ib_reg_mr_user(struct ib_pd *pd, struct ib_umem *umem, u64 iova, int access,
			     struct ib_udata *udata)
{
	struct ib_mr *mr;

	if (!pd->device->ops.reg_user_mr)
		return ERR_PTR(ib_refuse_absent(pd->device, "reg_mr"));

	mr = reserve_mr(pd, IB_MR_TYPE_USER, udata);
	if (IS_ERR(mr))
		return mr;
	mr->umem = umem;
	mr->iova = iova;
	mr->length = umem->length;
	mr->page_size = PAGE_SIZE;
	mr->access = access;
	return finish_mr(mr, pd->device->ops.reg_user_mr(mr, udata));
}
EXPORT_SYMBOL_NS_GPL(ib_reg_mr_user, IB_CORE_PRIVATE);

static int complete_change(const struct ib_mr *mr, struct ib_mr_change *change)
{
	struct ib_device *device = mr->device;
	int err;

	if (!change->flags || (change->flags & ~REREG_FLAGS))
		return ib_refuse(device, "rereg_mr", change->flags ? -EOPNOTSUPP : -EINVAL,
				 "flags %#x name no change that can be made", change->flags);

	if (!(change->flags & IB_MR_REREG_PD))
		change->pd = mr->pd;
	if (!(change->flags & IB_MR_REREG_ACCESS))
		change->access = mr->access;
	if (!(change->flags & IB_MR_REREG_TRANS)) {
		change->umem = mr->umem;
		change->iova = mr->iova;
	}

	err = ib_check_user_mr(device, "rereg_mr", change->umem->address, change->umem->length,
			       change->iova, change->access);
	if (!err && ib_access_writable(change->access) && !change->umem->writable)
		return ib_refuse(device, "rereg_mr", -EPERM,
				 "access %#x allows writing, but the pages are pinned for reading",
				 change->access);
	return err;
}

int ib_rereg_mr_user(struct ib_mr *mr, struct ib_mr_change *change)
{
	struct ib_device *device = mr->device;
	int err;

	if (!device->ops.rereg_user_mr)
		return ib_refuse_absent(device, "rereg_mr");
	err = complete_change(mr, change);
	if (err)
		return err;

	ib_resource_unpublish(device, &mr->res);
	err = device->ops.rereg_user_mr(mr, change);
	if (!err) {
		atomic_inc(&change->pd->usecnt);
		atomic_dec(&mr->pd->usecnt);
		mr->pd = change->pd;
		mr->umem = change->umem;
		mr->iova = change->iova;
		mr->length = change->umem->length;
		mr->access = change->access;
	}
	ib_resource_publish(device, &mr->res);
	return err;
}
EXPORT_SYMBOL_NS_GPL(ib_rereg_mr_user, IB_CORE_PRIVATE);

/* Fails, and leaves the MR as it is, while a window is bound to it. */
int ib_dereg_mr(struct ib_mr *mr)
{
	struct ib_device *device = mr->device;
	int err;

	ib_resource_unpublish(device, &mr->res);
	err = device->ops.dereg_mr(mr);
	if (err) {
		ib_resource_publish(device, &mr->res);
		return err;
	}
	atomic_dec(&mr->pd->usecnt);
	ib_object_free(device, &mr->res);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_dereg_mr);

/**
 * ib_map_mr_sg() - give memory to an MR for its next fast registration
 * @mr: from ib_alloc_mr(), and not registered now
 * @sg: the memory, mapped for DMA
 * @sg_nents: how many entries @sg has
 * @sg_offset: optional. In: where to start in the first entry. Out: how much
 *	was mapped of the first entry that is not mapped to its end.
 * @page_size: a size in the device's page_size_cap
 *
 * Mapping stops when the MR is full, and at a gap: where two entries neither
 * adjoin nor meet at page boundaries.
 *
 * Context: any.
 * Return: how many entries were mapped to their end, or a negative errno.
 */
int ib_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int sg_nents, unsigned int *sg_offset,
		 unsigned int page_size)
{
	struct ib_device *device = mr->device;

	if (mr->type != IB_MR_TYPE_MEM_REG)
		return ib_refuse(device, "map_mr_sg", -EINVAL, "the MR is not from ib_alloc_mr()");
	if (!is_power_of_2(page_size) || !(page_size & device->attrs.page_size_cap))
		return ib_refuse(device, "map_mr_sg", -EINVAL,
				 "page_size %u is not one of page_size_cap %#llx", page_size,
				 device->attrs.page_size_cap);

	mr->page_size = page_size;
	return device->ops.map_mr_sg(mr, sg, sg_nents, sg_offset);
}
EXPORT_SYMBOL_GPL(ib_map_mr_sg);

int ib_sg_to_pages(struct ib_mr *mr, struct scatterlist *list, int nents, unsigned int *offset,
		   int (*set_page)(struct ib_mr *mr, u64 addr))
{
	unsigned int skip = offset ? *offset : 0;
	const u64 size = mr->page_size;
	struct scatterlist *sg;
	u64 previous_end = 0;
	int mapped;

	if (nents < 1 || skip > sg_dma_len(list))
		return ib_refuse(mr->device, "map_mr_sg", -EINVAL,
				 "offset %u is outside the first of %d entries", skip, nents);
	mr->iova = (u64)sg_dma_address(list) + skip;
	mr->length = 0;

	for_each_sg(list, sg, nents, mapped) {
		u64 start = (u64)sg_dma_address(sg) + skip;
		u64 end = (u64)sg_dma_address(sg) + sg_dma_len(sg);
		/* A later entry that starts within a page shares it with the one before. */
		u64 page = mapped ? round_up(start, size) : round_down(start, size);

		if (mapped && start != previous_end && !IS_ALIGNED(start | previous_end, size))
			break;

		for (; page < end; page += size) {
			int err = set_page(mr, page);

			if (err) {
				u64 part = max(page, start) - start;

				mr->length += part;
				if (offset)
					*offset = skip + part;
				return mr->length ? mapped : err;
			}
		}
		mr->length += end - start;
		previous_end = end;
		skip = 0;
	}
	if (offset)
		*offset = 0;
	return mapped;
}
EXPORT_SYMBOL_GPL(ib_sg_to_pages);

struct ib_mw *ib_alloc_mw_user(struct ib_pd *pd, enum ib_mw_type type, struct ib_udata *udata)
{
	struct ib_device *device = pd->device;
	struct ib_mw *mw;
	int err;

	if (!device->ops.alloc_mw)
		return ERR_PTR(ib_refuse_absent(device, "alloc_mw"));
	err = ib_check_range(device, "alloc_mw", "mw_type", type, IB_MW_TYPE_1, IB_MW_TYPE_2);
	if (err)
		return ERR_PTR(err);

	mw = ib_object_reserve(device, IB_RES_MW, udata->context, NULL, GFP_KERNEL);
	if (IS_ERR(mw))
		return mw;
	mw->device = device;
	mw->pd = pd;
	mw->type = type;

	err = device->ops.alloc_mw(mw, udata);
	if (err) {
		ib_object_free(device, &mw->res);
		return ERR_PTR(err);
	}
	atomic_inc(&pd->usecnt);
	return mw;
}
EXPORT_SYMBOL_NS_GPL(ib_alloc_mw_user, IB_CORE_PRIVATE);

void ib_dealloc_mw(struct ib_mw *mw)
{
	mw->device->ops.dealloc_mw(mw);
	atomic_dec(&mw->pd->usecnt);
	ib_object_free(mw->device, &mw->res);
}
EXPORT_SYMBOL_NS_GPL(ib_dealloc_mw, IB_CORE_PRIVATE);
