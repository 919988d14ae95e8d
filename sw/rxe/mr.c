// SPDX-License-Identifier: GPL-2.0
/* Memory regions: a user's, the kernel's DMA region, and fast registration. */

#include <rdma/ib_umem.h>

#include "qp.h"

static struct rxe_mr *to_rxe_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct rxe_mr, ibmr);
}

static int add_mr(struct rxe_mr *mr, enum rxe_region_kind kind)
{
	int err;

	mr->region.kind = kind;
	mr->region.valid = kind != RXE_REGION_FAST;
	mr->region.pd = mr->ibmr.pd;
	mr->region.access = mr->ibmr.access;
	err = rxe_region_add(to_rxe(mr->ibmr.device), &mr->region);
	mr->ibmr.lkey = mr->region.key;
	mr->ibmr.rkey = mr->region.key;
	return err;
}

int rxe_get_dma_mr(struct ib_mr *ibmr)
{
	struct rxe_mr *mr = to_rxe_mr(ibmr);

	mr->region.map.length = U64_MAX;
	return add_mr(mr, RXE_REGION_DMA);
}

static struct rxe_mapping user_mapping(const struct ib_umem *umem, u64 iova, int access)
{
	return (struct rxe_mapping) {
		.iova = access & IB_ZERO_BASED ? 0 : iova,
		.length = umem->length,
		.skew = offset_in_page(umem->address),
		.shift = PAGE_SHIFT,
		.pages = umem->pages,
	};
}

int rxe_reg_user_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct rxe_mr *mr = to_rxe_mr(ibmr);

	mr->region.map = user_mapping(ibmr->umem, ibmr->iova, ibmr->access);
	return add_mr(mr, RXE_REGION_USER);
}

static int refuse_for_windows(struct ib_mr *ibmr, const char *verb)
{
	return ib_refuse(ibmr->device, verb, -EBUSY, "a window is still bound to lkey %#x",
			 ibmr->lkey);
}

int rxe_rereg_user_mr(struct ib_mr *ibmr, const struct ib_mr_change *change)
{
	struct rxe_region *region = &to_rxe_mr(ibmr)->region;
	bool busy;

	write_lock_bh(&region->lock);
	/* Acquire: as in rxe_region_remove(). */
	busy = atomic_read_acquire(&region->windows);
	if (!busy) {
		region->pd = change->pd;
		region->access = change->access;
		region->map = user_mapping(change->umem, change->iova, change->access);
	}
	write_unlock_bh(&region->lock);
	return busy ? refuse_for_windows(ibmr, "rereg_mr") : 0;
}

int rxe_alloc_mr(struct ib_mr *ibmr, u32 max_pages)
{
	struct rxe_mr *mr = to_rxe_mr(ibmr);
	int err;

	mr->blocks = kcalloc(2 * max_pages, sizeof(*mr->blocks), GFP_KERNEL);
	if (!mr->blocks)
		return -ENOMEM;
	mr->max_blocks = max_pages;
	err = add_mr(mr, RXE_REGION_FAST);
	if (err)
		kfree(mr->blocks);
	return err;
}

static int prepare_block(struct ib_mr *ibmr, u64 addr)
{
	struct rxe_mr *mr = to_rxe_mr(ibmr);

	if (mr->prepared == mr->max_blocks)
		return -ENOMEM;
	mr->blocks[mr->max_blocks + mr->prepared++] = addr;
	return 0;
}

int rxe_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset)
{
	to_rxe_mr(ibmr)->prepared = 0;
	return ib_sg_to_pages(ibmr, sg, sg_nents, sg_offset, prepare_block);
}

static const char *activate(struct rxe_mr *mr, const struct ib_pd *pd, u32 key, int access)
{
	struct rxe_region *region = &mr->region;
	const struct ib_mr *ibmr = &mr->ibmr;
	u64 skew = ibmr->iova & (ibmr->page_size - 1);

	guard(write_lock)(&region->lock);
	if (region->pd != pd)
		return "it belongs to another protection domain";
	if (region->valid)
		return "it has not been invalidated since it was last registered";
	if (!mr->prepared || skew + ibmr->length > (u64)mr->prepared * ibmr->page_size)
		return "its pages have not been mapped";

	memcpy(mr->blocks, mr->blocks + mr->max_blocks, mr->prepared * sizeof(*mr->blocks));
	region->map = (struct rxe_mapping) {
		.iova = ibmr->iova,
		.length = ibmr->length,
		.skew = skew,
		.shift = ilog2(ibmr->page_size),
		.blocks = mr->blocks,
	};
	region->key = key;
	region->access = access;
	region->valid = true;
	return NULL;
}

/* Carries out IB_WR_REG_MR. */
int rxe_fast_register(struct rxe_qp *qp, u32 key, int access)
{
	struct rxe_region *region = rxe_region_find(qp, key);
	const char *why = "it is not for fast registration";

	if (!region)
		return -EACCES;
	if (region->kind == RXE_REGION_FAST)
		why = activate(container_of(region, struct rxe_mr, region), qp->ibqp.pd, key,
			       access);
	return why ? rxe_fault(qp, key, 0, 0, why) : 0;
}

int rxe_dereg_mr(struct ib_mr *ibmr)
{
	struct rxe_mr *mr = to_rxe_mr(ibmr);

	if (rxe_region_remove(to_rxe(ibmr->device), &mr->region))
		return refuse_for_windows(ibmr, "dereg_mr");
	kfree(mr->blocks);
	return 0;
}
