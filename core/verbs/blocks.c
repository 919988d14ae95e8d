// SPDX-License-Identifier: GPL-2.0
/* Mapped user memory as the list of equal blocks that a device's page table wants. */
#include <rdma/ib_umem.h>

unsigned int ib_umem_block_shift(const struct ib_umem *umem, u64 iova, u64 sizes)
{
	u64 at = iova & ~(u64)(PAGE_SIZE - 1), previous_end = 0, misfit = 0, single;
	struct scatterlist *sg;
	unsigned int i;

	if (!umem->length)
		return PAGE_SHIFT;

	for_each_sgtable_dma_sg(&umem->dma, sg, i) {
		/* Both addresses lie equally far into a block, and jump only between blocks. */
		misfit |= at ^ sg_dma_address(sg);
		if (i && sg_dma_address(sg) != previous_end)
			misfit |= at;
		at += sg_dma_len(sg);
		previous_end = (u64)sg_dma_address(sg) + sg_dma_len(sg);
	}

	sizes &= ~(u64)(PAGE_SIZE - 1);
	if (misfit)
		sizes &= GENMASK_ULL(__ffs64(misfit), 0);

	/* The sizes with which one block holds it all. */
	for (single = sizes; single; single &= single - 1) {
		if (ib_umem_block_count(umem, iova, __ffs64(single)) == 1)
			return __ffs64(single);
	}
	return sizes ? fls64(sizes) - 1 : PAGE_SHIFT;
}
EXPORT_SYMBOL_GPL(ib_umem_block_shift);

bool ib_umem_next_block(struct ib_block_iter *iter)
{
	u64 first_byte;

	for (; iter->segments && iter->ahead >= sg_dma_len(iter->sg); iter->segments--) {
		iter->ahead -= sg_dma_len(iter->sg);
		iter->sg = sg_next(iter->sg);
	}
	if (!iter->segments)
		return false;

	first_byte = sg_dma_address(iter->sg) + iter->ahead;
	iter->address = round_down(first_byte, iter->size);
	iter->ahead += iter->address + iter->size - first_byte;
	return true;
}
EXPORT_SYMBOL_GPL(ib_umem_next_block);
