/* SPDX-License-Identifier: GPL-2.0 */
/* The memory of a queue, whether the kernel's or a user's. */
#ifndef _MLX4_IB_RING_H
#define _MLX4_IB_RING_H

#include <rdma/ib_umem.h>

#include "device.h"

/* The sizes of block that a translation table can have. */
#define MLX4_IB_BLOCK_SIZES	GENMASK_ULL(31, PAGE_SHIFT)

/**
 * struct mlx4_ib_ring - the entries of a queue
 * @size: in bytes; 0 if there is no ring
 * @mtt: how the adapter finds them
 * @umem: the memory, if it is a user's
 * @buf: the memory, if it is the kernel's
 */
struct mlx4_ib_ring {
	u32 size;
	struct mlx4_mtt mtt;
	struct ib_umem *umem;
	struct mlx4_buf buf;
};

/**
 * struct mlx4_ib_record - a doorbell record: how far software has got in a queue
 * @db: its DMA address and, if it is the kernel's, all else
 * @page: where it is, if it is a user's
 */
struct mlx4_ib_record {
	struct mlx4_db db;
	struct mlx4_ib_record_page *page;
};

/**
 * struct mlx4_ib_place - where a queue's memory is to come from
 * @dev: the adapter
 * @verb: for the reason of a refusal
 * @udata: the user's call, or NULL to allocate the memory
 * @ring: the user's address of the ring
 * @record: the user's address of the doorbell record
 */
struct mlx4_ib_place {
	struct mlx4_ib_device *dev;
	const char *verb;
	struct ib_udata *udata;
	u64 ring;
	u64 record;
};

/* For the kernel's rings. An entry's size is a power of two, so none crosses a page. */
static inline void *mlx4_ib_ring_at(struct mlx4_ib_ring *ring, u32 offset)
{
	return mlx4_buf_offset(&ring->buf, offset);
}

int mlx4_ib_write_mtt(struct mlx4_dev *hw, struct mlx4_mtt *mtt, const struct ib_umem *umem);

/* What frees also takes one that is zeroed, or whose making failed. */
int mlx4_ib_ring_make(struct mlx4_ib_ring *ring, const struct mlx4_ib_place *place, u32 size,
		      u64 block_sizes);
void mlx4_ib_ring_free(struct mlx4_ib_ring *ring, struct mlx4_dev *hw);
int mlx4_ib_record_make(struct mlx4_ib_record *record, const struct mlx4_ib_place *place,
			unsigned int words);
void mlx4_ib_record_free(struct mlx4_ib_record *record, struct mlx4_dev *hw);

#endif
