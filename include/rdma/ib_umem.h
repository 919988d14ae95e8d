/* SPDX-License-Identifier: GPL-2.0 */
/* User memory, pinned for a device. */
#ifndef _RDMA_IB_UMEM_H
#define _RDMA_IB_UMEM_H

#include <linux/mm.h>
#include <linux/scatterlist.h>

struct ib_ucontext;

/**
 * struct ib_umem - a pinned range of a process's memory; constant once made
 * @device: whom it is pinned for
 * @mm: whose locked-memory limit it counts against
 * @address: where it starts in that process
 * @length: in bytes
 * @writable: the device may write to it
 * @npages: how many pages it touches
 * @pages: those pages; it starts offset_in_page(@address) into the first
 * @dma: the same whole pages, mapped for the device; empty for a software device
 */
struct ib_umem {
	struct ib_device *device;
	struct mm_struct *mm;
	unsigned long address;
	size_t length;
	bool writable;
	unsigned long npages;
	struct page **pages;
	struct sg_table dma;
};

#if IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)
/*
 * Pins and maps a ring that the calling process has made for the device. Returns
 * an ERR_PTR(), after giving the reason under @verb. The core does this for MRs.
 */
struct ib_umem *ib_umem_get(struct ib_ucontext *context, const char *verb, u64 address, u64 length,
			    bool writable);

/* Takes NULL and errors too. */
void ib_umem_release(struct ib_umem *umem);
#else
static inline struct ib_umem *ib_umem_get(struct ib_ucontext *context, const char *verb,
					  u64 address, u64 length, bool writable)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static inline void ib_umem_release(struct ib_umem *umem)
{
}
#endif

/*
 * A device sees a umem at @iova as a list of blocks: aligned, of one size, and
 * contiguous in DMA space. @iova is as far into its page as the umem's address.
 *
 * Returns the order of the block size in the mask @sizes that gives the shortest
 * list, and of those the smallest. PAGE_SIZE always fits, so @sizes must have it.
 */
unsigned int ib_umem_block_shift(const struct ib_umem *umem, u64 iova, u64 sizes);

static inline unsigned long ib_umem_block_count(const struct ib_umem *umem, u64 iova,
						unsigned int shift)
{
	return umem->length ? ((iova + umem->length - 1) >> shift) - (iova >> shift) + 1 : 0;
}

/**
 * struct ib_block_iter - a walk over the blocks of a umem
 * @address: the DMA address of the current block
 * @size: of a block
 * @sg: the DMA segment in which the walk is
 * @segments: how many are left, with that one
 * @ahead: where the next block's first byte of the umem is, from the start of @sg
 */
struct ib_block_iter {
	u64 address;
	u64 size;
	struct scatterlist *sg;
	unsigned int segments;
	u64 ahead;
};

/* @shift is PAGE_SHIFT, or comes from ib_umem_block_shift(). */
static inline struct ib_block_iter ib_umem_blocks(const struct ib_umem *umem, unsigned int shift)
{
	return (struct ib_block_iter) {
		.size = BIT_ULL(shift),
		.sg = umem->dma.sgl,
		.segments = umem->dma.nents,
	};
}

/* Moves to the first block, and then to each further one. Returns false after the last. */
bool ib_umem_next_block(struct ib_block_iter *iter);

#endif
