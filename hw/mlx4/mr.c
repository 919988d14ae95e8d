// SPDX-License-Identifier: GPL-2.0
/* Memory regions and windows. mlx4_core writes their entries in the protection table. */
#include "context.h"
#include "mr.h"
#include "ring.h"

#define PAGE_LIST_ALIGN	64

static u32 to_permissions(int access)
{
	static const struct {
		int access;
		u32 permission;
	} rights[] = {
		{ IB_ACCESS_LOCAL_WRITE, MLX4_PERM_LOCAL_WRITE },
		{ IB_ACCESS_REMOTE_READ, MLX4_PERM_REMOTE_READ },
		{ IB_ACCESS_REMOTE_WRITE, MLX4_PERM_REMOTE_WRITE },
		{ IB_ACCESS_REMOTE_ATOMIC, MLX4_PERM_ATOMIC },
		{ IB_ACCESS_MW_BIND, MLX4_PERM_BIND_MW },
	};
	u32 permissions = MLX4_PERM_LOCAL_READ;

	for (int i = 0; i < ARRAY_SIZE(rights); i++) {
		if (access & rights[i].access)
			permissions |= rights[i].permission;
	}
	return permissions;
}

/* Without @blocks the MR takes DMA addresses, and without @shift it is for fast registration. */
static int make_mr(struct mlx4_ib_mr *mr, const char *verb, u64 length, u32 permissions,
		   int blocks, int shift)
{
	struct ib_device *ibdev = mr->ib.device;
	struct mlx4_dev *hw = mlx4_hw(ibdev);
	int err;

	err = mlx4_mr_alloc(hw, mlx4_ib_pdn(mr->ib.pd), mr->ib.iova, length, permissions, blocks,
			    shift, &mr->hw);
	if (err)
		return ib_refuse(ibdev, verb, err,
				 "the adapter has no key left, or not %d translation entries",
				 blocks);

	if (mr->ib.umem)
		err = mlx4_ib_write_mtt(hw, &mr->hw.mtt, mr->ib.umem);
	if (!err)
		err = mlx4_mr_enable(hw, &mr->hw);
	if (err)
		mlx4_mr_free(hw, &mr->hw);

	mr->ib.lkey = mr->hw.key;
	mr->ib.rkey = mr->hw.key;
	return mlx4_ib_check(ibdev, verb, err, "take the region");
}

int mlx4_ib_get_dma_mr(struct ib_mr *ibmr)
{
	return make_mr(to_mlx4_mr(ibmr), "get_dma_mr", U64_MAX, to_permissions(ibmr->access), 0, 0);
}

/* A region without blocks would be one of DMA addresses. */
static int check_not_empty(const struct ib_umem *umem, const char *verb)
{
	return ib_check_range(umem->device, verb, "length", umem->length, 1, U64_MAX);
}

int mlx4_ib_reg_user_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	unsigned int shift;
	int err = check_not_empty(ibmr->umem, "reg_mr");

	if (err)
		return err;

	shift = ib_umem_block_shift(ibmr->umem, ibmr->iova, MLX4_IB_BLOCK_SIZES);
	ibmr->page_size = BIT(shift);
	return make_mr(to_mlx4_mr(ibmr), "reg_mr", ibmr->length, to_permissions(ibmr->access),
		       ib_umem_block_count(ibmr->umem, ibmr->iova, shift), shift);
}

/* The old translation is kept until the new one has its entries. */
static int retranslate(struct mlx4_ib_mr *mr, struct mlx4_mpt_entry *entry,
		       const struct ib_mr_change *change)
{
	unsigned int shift = ib_umem_block_shift(change->umem, change->iova, MLX4_IB_BLOCK_SIZES);
	struct mlx4_dev *hw = mlx4_hw(mr->ib.device);
	struct mlx4_mtt old = mr->hw.mtt;
	int err;

	err = mlx4_mr_rereg_mem_write(hw, &mr->hw, change->iova, change->umem->length,
				      ib_umem_block_count(change->umem, change->iova, shift), shift,
				      entry);
	if (err) {
		mr->hw.mtt = old;
		return err;
	}

	/* On a single-function adapter this only stores into entries that are ours now. */
	mlx4_ib_write_mtt(hw, &mr->hw.mtt, change->umem);
	mlx4_mtt_cleanup(hw, &old);
	mr->ib.page_size = BIT(shift);
	return 0;
}

static int check_taken_back(struct ib_mr *ibmr, const char *verb, int err)
{
	if (err == -EBUSY)
		return ib_refuse(ibmr->device, verb, err, "a window is bound to the MR of lkey %#x",
				 ibmr->lkey);
	return mlx4_ib_check(ibmr->device, verb, err, "give up the region");
}

/* The entry is taken from the adapter, changed in place and handed back, so the keys stay. */
int mlx4_ib_rereg_user_mr(struct ib_mr *ibmr, const struct ib_mr_change *change)
{
	struct mlx4_dev *hw = mlx4_hw(ibmr->device);
	struct mlx4_ib_mr *mr = to_mlx4_mr(ibmr);
	struct mlx4_mpt_entry *entry, **handle = &entry;
	int err, fatal;

	err = check_not_empty(change->umem, "rereg_mr") ?:
	      check_taken_back(ibmr, "rereg_mr", mlx4_mr_hw_get_mpt(hw, &mr->hw, &handle));
	if (err)
		return err;

	if (change->flags & IB_MR_REREG_TRANS)
		err = retranslate(mr, *handle, change);
	if (!err && (change->flags & IB_MR_REREG_PD))
		mlx4_mr_hw_change_pd(hw, *handle, mlx4_ib_pdn(change->pd));
	if (!err && (change->flags & IB_MR_REREG_ACCESS))
		mlx4_mr_hw_change_access(hw, *handle, to_permissions(change->access));

	/* mlx4_core resets an adapter that fails here, so no half of a change is ever used. */
	fatal = mlx4_mr_hw_write_mpt(hw, &mr->hw, handle);
	mlx4_mr_hw_put_mpt(hw, handle);
	return mlx4_ib_check(ibmr->device, "rereg_mr", err ?: fatal, "change the region");
}

static size_t page_list_size(const struct mlx4_ib_mr *mr)
{
	return ALIGN(mr->max_pages * sizeof(*mr->pages), PAGE_LIST_ALIGN);
}

static void free_page_list(struct mlx4_ib_mr *mr)
{
	ib_dma_unmap_single(mr->ib.device, mr->pages_dma, page_list_size(mr), DMA_TO_DEVICE);
	free_page((unsigned long)mr->pages);
}

int mlx4_ib_alloc_mr(struct ib_mr *ibmr, u32 max_pages)
{
	struct mlx4_ib_mr *mr = to_mlx4_mr(ibmr);
	int err;

	/* The adapter reads ahead, so a list must not end with its page. It gets one to itself. */
	mr->pages = (__be64 *)get_zeroed_page(GFP_KERNEL);
	if (!mr->pages)
		return -ENOMEM;

	mr->max_pages = max_pages;
	mr->pages_dma = ib_dma_map_single(ibmr->device, mr->pages, page_list_size(mr),
					  DMA_TO_DEVICE);
	if (ib_dma_mapping_error(ibmr->device, mr->pages_dma)) {
		free_page((unsigned long)mr->pages);
		return -ENOMEM;
	}

	err = make_mr(mr, "alloc_mr", 0, 0, max_pages, 0);
	if (err)
		free_page_list(mr);
	return err;
}

static int list_page(struct ib_mr *ibmr, u64 address)
{
	struct mlx4_ib_mr *mr = to_mlx4_mr(ibmr);

	if (mr->num_pages >= mr->max_pages)
		return -ENOMEM;
	mr->pages[mr->num_pages++] = cpu_to_be64(address | MLX4_MTT_FLAG_PRESENT);
	return 0;
}

int mlx4_ib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		      unsigned int *sg_offset)
{
	struct mlx4_ib_mr *mr = to_mlx4_mr(ibmr);
	size_t size = page_list_size(mr);
	int mapped;

	ib_dma_sync_single_for_cpu(ibmr->device, mr->pages_dma, size, DMA_TO_DEVICE);
	mr->num_pages = 0;
	mapped = ib_sg_to_pages(ibmr, sg, sg_nents, sg_offset, list_page);
	ib_dma_sync_single_for_device(ibmr->device, mr->pages_dma, size, DMA_TO_DEVICE);
	return mapped;
}

int mlx4_ib_dereg_mr(struct ib_mr *ibmr)
{
	struct mlx4_ib_mr *mr = to_mlx4_mr(ibmr);
	int err = mlx4_mr_free(mlx4_hw(ibmr->device), &mr->hw);

	if (!err && mr->pages)
		free_page_list(mr);
	return check_taken_back(ibmr, "dereg_mr", err);
}

int mlx4_ib_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	enum mlx4_mw_type type = ibmw->type == IB_MW_TYPE_1 ? MLX4_MW_TYPE_1 : MLX4_MW_TYPE_2;
	struct mlx4_mw *mw = &container_of(ibmw, struct mlx4_ib_mw, ib)->hw;
	struct mlx4_dev *hw = mlx4_hw(ibmw->device);
	int err;

	err = mlx4_mw_alloc(hw, mlx4_ib_pdn(ibmw->pd), type, mw);
	if (err)
		return mlx4_ib_check(ibmw->device, "alloc_mw", err, "provide such a window");

	ibmw->rkey = mw->key;
	err = mlx4_mw_enable(hw, mw);
	if (err)
		mlx4_mw_free(hw, mw);
	return mlx4_ib_check(ibmw->device, "alloc_mw", err, "take the window");
}

void mlx4_ib_dealloc_mw(struct ib_mw *ibmw)
{
	mlx4_mw_free(mlx4_hw(ibmw->device), &container_of(ibmw, struct mlx4_ib_mw, ib)->hw);
}
