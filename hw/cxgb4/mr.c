// SPDX-License-Identifier: GPL-2.0
/* An MR is an entry in the adapter's table of STags, and a list of pages in its memory. */
#include <linux/random.h>
#include <rdma/ib_umem.h>

#include "command.h"
#include "mr.h"

#define STAG_INDEX	GENMASK(31, 8)

static struct rnic_mr *to_rnic_mr(const struct ib_mr *mr)
{
	return container_of(mr, struct rnic_mr, ib);
}

static struct rnic_region region_of(const struct rnic_mr *mr)
{
	const struct rnic *rnic = to_rnic(mr->ib.device);

	return (struct rnic_region) {
		.stag = mr->ib.rkey,
		.pd = rnic_pd_id(mr->ib.pd),
		.page_list = mr->page_list ? mr->page_list - rnic->lld.vr->pbl.start : 0,
	};
}

/* With no @region, the entry is cleared. So short a write is never fetched by DMA. */
static int write_entry(struct rnic_mr *mr, const char *verb, const struct rnic_region *region)
{
	struct rnic *rnic = to_rnic(mr->ib.device);
	struct fw_ri_tpte entry = {};

	if (region)
		wqe_build_region(&entry, region);
	return rnic_write_memory(rnic, verb, rnic->lld.vr->stag.start + mr->index * sizeof(entry),
				 &entry, sizeof(entry));
}

static size_t list_bytes(const struct rnic_mr *mr)
{
	return round_up(mr->capacity, 4) * sizeof(__be64);
}

static void unreserve(struct rnic_mr *mr)
{
	struct rnic *rnic = to_rnic(mr->ib.device);

	if (mr->pages.list) {
		xa_erase(&rnic->fast_mrs, mr->index);
		dma_free_coherent(rnic->ib.dma_device, list_bytes(mr), mr->pages.list,
				  mr->pages.dma);
	}
	if (mr->page_list)
		rnic_pool_give(rnic, RNIC_PAGE_LISTS, list_bytes(mr), mr->page_list);
	rnic_pool_give(rnic, RNIC_STAGS, 1, mr->index);
}

/* Returns @err, having undone reserve() if it is not 0. */
static int conclude(struct rnic_mr *mr, int err)
{
	if (err)
		unreserve(mr);
	return err;
}

static int reserve(struct rnic_mr *mr, const char *verb, u32 pages)
{
	struct rnic *rnic = to_rnic(mr->ib.device);
	int err = rnic_pool_take(rnic, RNIC_STAGS, verb, 1, &mr->index);

	if (err)
		return err;
	mr->ib.rkey = FIELD_PREP(STAG_INDEX, mr->index) | get_random_u8();
	mr->ib.lkey = mr->ib.rkey;
	mr->capacity = pages;
	if (!pages)
		return 0;
	return conclude(mr, rnic_pool_take(rnic, RNIC_PAGE_LISTS, verb, list_bytes(mr),
					   &mr->page_list));
}

int rnic_get_dma_mr(struct ib_mr *ibmr)
{
	struct rnic_mr *mr = to_rnic_mr(ibmr);
	struct rnic_region region;
	int err = reserve(mr, "get_dma_mr", 0);

	if (err)
		return err;
	region = region_of(mr);
	region.usable = true;
	region.rights = wqe_rights(ibmr->access);
	region.length = U64_MAX;
	return conclude(mr, write_entry(mr, "get_dma_mr", &region));
}

static int write_page_list(struct rnic_mr *mr)
{
	struct ib_block_iter pages = ib_umem_blocks(mr->ib.umem, PAGE_SHIFT);
	__be64 *batch = kmalloc(PAGE_SIZE, GFP_KERNEL);
	u32 address = mr->page_list;
	size_t count;
	int err = 0;

	if (!batch)
		return -ENOMEM;
	do {
		for (count = 0; count < PAGE_SIZE / sizeof(*batch) && ib_umem_next_block(&pages);)
			batch[count++] = cpu_to_be64(pages.address);
		if (count)
			err = rnic_write_memory(to_rnic(mr->ib.device), "reg_mr", address, batch,
						count * sizeof(*batch));
		address += PAGE_SIZE;
	} while (count && !err);
	kfree(batch);
	return err;
}

int rnic_reg_user_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct rnic_mr *mr = to_rnic_mr(ibmr);
	struct rnic_region region;
	int err = reserve(mr, "reg_mr", ibmr->umem->npages);

	if (err)
		return err;
	region = region_of(mr);
	region.usable = true;
	region.page_shift = PAGE_SHIFT;
	region.iova = ibmr->iova;
	/* The table cannot say "empty", so that is "everything, and nothing allowed". */
	region.length = ibmr->length ?: U64_MAX;
	region.rights = ibmr->length ? wqe_rights(ibmr->access) : 0;
	return conclude(mr, write_page_list(mr) ?: write_entry(mr, "reg_mr", &region));
}

int rnic_alloc_mr(struct ib_mr *ibmr, u32 max_pages)
{
	struct rnic *rnic = to_rnic(ibmr->device);
	struct rnic_mr *mr = to_rnic_mr(ibmr);
	struct rnic_region region;
	int err = reserve(mr, "alloc_mr", max_pages);

	if (err)
		return err;
	mr->pages.list = dma_alloc_coherent(ibmr->device->dma_device, list_bytes(mr),
					    &mr->pages.dma, GFP_KERNEL);
	if (!mr->pages.list)
		return conclude(mr, -ENOMEM);
	region = region_of(mr);
	return conclude(mr, xa_insert(&rnic->fast_mrs, mr->index, mr, GFP_KERNEL) ?:
			    write_entry(mr, "alloc_mr", &region));
}

int rnic_dereg_mr(struct ib_mr *ibmr)
{
	struct rnic_mr *mr = to_rnic_mr(ibmr);
	struct rnic *rnic = to_rnic(ibmr->device);

	/* The memory is about to get another use, and a peer could still reach it. */
	if (write_entry(mr, "dereg_mr", NULL))
		rnic_give_up(rnic, "it does not give up an STag");
	unreserve(mr);
	return 0;
}

static int add_page(struct ib_mr *ibmr, u64 address)
{
	struct rnic_mr *mr = to_rnic_mr(ibmr);

	if (mr->pages.count == mr->capacity)
		return -ENOMEM;
	mr->pages.list[mr->pages.count++] = cpu_to_be64(address);
	return 0;
}

int rnic_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		   unsigned int *sg_offset)
{
	struct rnic_pages *pages = &to_rnic_mr(ibmr)->pages;
	int mapped;

	pages->count = 0;
	mapped = ib_sg_to_pages(ibmr, sg, sg_nents, sg_offset, add_page);
	for (unsigned int i = pages->count; i % 4; i++)
		pages->list[i] = 0;
	return mapped;
}

int rnic_mr_build_registration(union rnic_wqe *wqe, const struct ib_reg_wr *wr, bool signaled)
{
	struct rnic *rnic = to_rnic(wr->mr->device);
	struct rnic_mr *mr = to_rnic_mr(wr->mr);
	struct rnic_region region = region_of(mr);
	bool direct;

	if (!mr->pages.count || FIELD_GET(STAG_INDEX, wr->key) != mr->index)
		return ib_refuse(&rnic->ib, "post_send", -EINVAL,
				 "key %#x is not that of an MR with pages mapped", wr->key);

	region.stag = wr->key;
	region.usable = true;
	region.rights = wqe_rights(wr->access);
	region.page_shift = ilog2(wr->mr->page_size);
	region.iova = wr->mr->iova;
	region.length = wr->mr->length;

	/* The quick way skips the adapter's check that the STag is free, so we must know it. */
	direct = rnic->lld.fr_nsmr_tpte_wr_support && !READ_ONCE(mr->registered) &&
		 mr->pages.count <= RNIC_MAX_DIRECT_PAGES;
	WRITE_ONCE(mr->registered, true);
	return wqe_build_registration(wqe, &region, &mr->pages, direct, signaled);
}

void rnic_mr_invalidated(struct rnic *rnic, u32 stag)
{
	struct rnic_mr *mr;

	guard(rcu)();
	mr = xa_load(&rnic->fast_mrs, FIELD_GET(STAG_INDEX, stag));
	if (mr)
		WRITE_ONCE(mr->registered, false);
}
