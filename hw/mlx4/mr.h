/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows. */
#ifndef _MLX4_IB_MR_H
#define _MLX4_IB_MR_H

#include <linux/mlx4/device.h>
#include <rdma/ib_provider.h>

/**
 * struct mlx4_ib_mr - a memory region
 * @ib: the core's part
 * @hw: mlx4_core's part
 * @pages: for fast registration, the list that the adapter fetches
 * @pages_dma: its DMA address
 * @max_pages: how many entries it may have
 * @num_pages: how many it has
 */
struct mlx4_ib_mr {
	struct ib_mr ib;
	struct mlx4_mr hw;
	__be64 *pages;
	u64 pages_dma;
	u32 max_pages;
	u32 num_pages;
};

struct mlx4_ib_mw {
	struct ib_mw ib;
	struct mlx4_mw hw;
};

static inline struct mlx4_ib_mr *to_mlx4_mr(struct ib_mr *mr)
{
	return container_of(mr, struct mlx4_ib_mr, ib);
}

int mlx4_ib_get_dma_mr(struct ib_mr *ibmr);
int mlx4_ib_reg_user_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int mlx4_ib_rereg_user_mr(struct ib_mr *ibmr, const struct ib_mr_change *change);
int mlx4_ib_alloc_mr(struct ib_mr *ibmr, u32 max_pages);
int mlx4_ib_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		      unsigned int *sg_offset);
int mlx4_ib_dereg_mr(struct ib_mr *ibmr);
int mlx4_ib_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
void mlx4_ib_dealloc_mw(struct ib_mw *ibmw);

#endif
