// SPDX-License-Identifier: GPL-2.0
/* Mapped user memory as a device's list of blocks. */
#include <kunit/test.h>
#include <rdma/ib_umem.h>

#define P(n)	((u64)(n) * PAGE_SIZE)

/* All in pages. A segment is where it starts in DMA space, and its length. */
static const struct block_case {
	const char *name;
	u32 iova;
	u32 segments[2][2];
	u32 sizes;
	u32 size;
	u32 blocks[4];
} block_cases[] = {
	{ "one block holds it", 8, { { 24, 4 } }, ~0, 4, { 24 } },
	{ "it starts within a block", 9, { { 25, 2 } }, ~0, 4, { 24 } },
	{ "the addresses differ in their alignment", 8, { { 26, 4 } }, ~0, 2, { 26, 28 } },
	{ "a jump", 0, { { 16, 4 }, { 36, 4 } }, ~0, 4, { 16, 36 } },
	{ "a jump within a block", 0, { { 16, 1 }, { 33, 2 } }, ~0, 1, { 16, 33, 34 } },
	{ "a seam that is no jump", 0, { { 16, 1 }, { 17, 3 } }, ~0, 4, { 16 } },
	{ "the device lacks the best size", 0, { { 16, 4 } }, 1 | 2, 2, { 16, 18 } },
};

KUNIT_ARRAY_PARAM_DESC(block, block_cases, name);

static void memory_becomes_the_fewest_blocks(struct kunit *test)
{
	const struct block_case *wanted = test->param_value;
	struct scatterlist segments[2];
	struct ib_umem umem = { .dma = { segments, wanted->segments[1][1] ? 2 : 1 } };
	struct ib_block_iter blocks;
	unsigned int shift, count;

	sg_init_table(segments, umem.dma.nents);
	for (int i = 0; i < umem.dma.nents; i++) {
		sg_dma_address(&segments[i]) = P(wanted->segments[i][0]);
		sg_dma_len(&segments[i]) = P(wanted->segments[i][1]);
		umem.length += P(wanted->segments[i][1]);
	}

	shift = ib_umem_block_shift(&umem, P(wanted->iova), P(wanted->sizes));
	KUNIT_ASSERT_EQ(test, BIT_ULL(shift), P(wanted->size));
	blocks = ib_umem_blocks(&umem, shift);
	for (count = 0; wanted->blocks[count]; count++) {
		KUNIT_ASSERT_TRUE(test, ib_umem_next_block(&blocks));
		KUNIT_EXPECT_EQ(test, blocks.address, P(wanted->blocks[count]));
	}
	KUNIT_EXPECT_FALSE(test, ib_umem_next_block(&blocks));
	KUNIT_EXPECT_EQ(test, ib_umem_block_count(&umem, P(wanted->iova), shift), count);
}

static struct kunit_case blocks_cases[] = {
	KUNIT_CASE_PARAM(memory_becomes_the_fewest_blocks, block_gen_params),
	{}
};

static struct kunit_suite blocks_suite = { .name = "ib_blocks", .test_cases = blocks_cases };

kunit_test_suite(blocks_suite);
