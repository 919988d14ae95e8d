// SPDX-License-Identifier: GPL-2.0
/* Mapping memory for fast registration, users' MRs, and the DMA helpers. */
#include <rdma/ib_umem.h>

#include "tests/kunit/core/objects.h"

static const struct map_case {
	const char *name;
	struct {
		u64 addr;
		u32 len;
	} entries[3];
	u32 offset, max_pages;
	int mapped;
	u32 length, offset_after;
	u64 pages[4];
} map_cases[] = {
	{
		"one entry over three pages", { { 0x10800, 0x2000 } }, 0, 8,
		1, 0x2000, 0, { 0x10000, 0x11000, 0x12000 },
	}, {
		"an offset into the first entry", { { 0x10800, 0x2000 } }, 0x900, 8,
		1, 0x1700, 0, { 0x11000, 0x12000 },
	}, {
		"entries that meet at page boundaries",
		{ { 0x10800, 0x800 }, { 0x50000, 0x10 } }, 0, 8,
		2, 0x810, 0, { 0x10000, 0x50000 },
	}, {
		"entries that adjoin within a page",
		{ { 0x10000, 0x100 }, { 0x10100, 0x100 }, { 0x10200, 0x1000 } }, 0, 8,
		3, 0x1200, 0, { 0x10000, 0x11000 },
	}, {
		"a gap after an entry", { { 0x10000, 0x100 }, { 0x50000, 0x100 } }, 0, 8,
		1, 0x100, 0, { 0x10000 },
	}, {
		"a gap before an entry", { { 0x10000, 0x1000 }, { 0x50010, 0x100 } }, 0, 8,
		1, 0x1000, 0, { 0x10000 },
	}, {
		"full within the second entry", { { 0x10000, 0x1000 }, { 0x50000, 0x3000 } }, 0, 2,
		1, 0x2000, 0x1000, { 0x10000, 0x50000 },
	}, {
		"full within the first entry", { { 0x10800, 0x3000 } }, 0x100, 1,
		0, 0x700, 0x800, { 0x10000 },
	},
};

KUNIT_ARRAY_PARAM_DESC(map, map_cases, name);

static void a_list_becomes_pages(struct kunit *test)
{
	const struct map_case *want = test->param_value;
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct ib_mr *mr = kept(test, drop_mr,
				ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, want->max_pages));
	unsigned int offset = want->offset;
	struct scatterlist list[3];
	int count;

	sg_init_table(list, ARRAY_SIZE(list));
	for (count = 0; count < 3 && want->entries[count].len; count++) {
		sg_dma_address(&list[count]) = want->entries[count].addr;
		sg_dma_len(&list[count]) = want->entries[count].len;
	}

	KUNIT_EXPECT_EQ(test, ib_map_mr_sg(mr, list, count, &offset, SZ_4K), want->mapped);
	KUNIT_EXPECT_EQ(test, mr->iova, want->entries[0].addr + want->offset);
	KUNIT_EXPECT_EQ(test, mr->length, want->length);
	KUNIT_EXPECT_EQ(test, offset, want->offset_after);
	KUNIT_EXPECT_MEMEQ(test, to_mock_mr(mr)->pages, want->pages, sizeof(want->pages));
}

static void bad_mappings_are_refused(struct kunit *test)
{
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct ib_mr *mr = kept(test, drop_mr, ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 1));
	void *buffer = kunit_kzalloc(test, 64, GFP_KERNEL);
	unsigned int offset = 65;
	struct scatterlist sg;

	sg_init_one(&sg, buffer, 64);
	KUNIT_ASSERT_EQ(test, ib_dma_map_sg(pd->device, &sg, 1, DMA_TO_DEVICE), 1);
	KUNIT_EXPECT_PTR_EQ(test, ib_virt_dma_to_ptr(sg_dma_address(&sg)), buffer);
	KUNIT_EXPECT_EQ(test, ib_dma_map_page(pd->device, virt_to_page(buffer),
					      offset_in_page(buffer), 64, DMA_TO_DEVICE),
			ib_dma_map_single(pd->device, buffer, 64, DMA_TO_DEVICE));

	EXPECT_REFUSED(test, ib_map_mr_sg(mr, &sg, 1, &offset, SZ_4K), -EINVAL, "offset 65");
	EXPECT_REFUSED(test, ib_map_mr_sg(mr, &sg, 0, NULL, SZ_4K), -EINVAL, "0 entries");
	EXPECT_REFUSED(test, ib_map_mr_sg(mr, &sg, 1, NULL, SZ_2K), -EINVAL, "page_size 2048");
	EXPECT_REFUSED(test, ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, MOCK_MR_PAGES + 1), -EINVAL,
		       "max_num_sg 9");
}

static void a_users_mr_is_checked(struct kunit *test)
{
	struct ib_device *device = &mock_adapter(test)->ib;

#define CHECK(start, length, iova, access) \
	ib_check_user_mr(device, "reg_mr", start, length, iova, access)
	KUNIT_EXPECT_EQ(test, CHECK(0x1010, SZ_1G, 0x10, IB_ACCESS_RELAXED_ORDERING), 0);
	EXPECT_REFUSED(test, CHECK(0, SZ_1G + 1, 0, 0), -EINVAL, "length 1073741825");
	EXPECT_REFUSED(test, CHECK(0, 1, 0, IB_ACCESS_REMOTE_WRITE), -EINVAL, "LOCAL_WRITE");
	EXPECT_REFUSED(test, CHECK(0, 1, 0, IB_ACCESS_ON_DEMAND), -EOPNOTSUPP, "0x40");
	EXPECT_REFUSED(test, CHECK(0, 1, 1, 0), -EINVAL, "iova 0x1");
	EXPECT_REFUSED(test, CHECK(0, SZ_1M, -(u64)PAGE_SIZE, 0), -EINVAL, "wraps");
}

static void reregistration_is_all_or_nothing(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	struct ib_umem *umem = kunit_kzalloc(test, sizeof(*umem), GFP_KERNEL);
	struct ib_mr_change change = { .flags = IB_MR_REREG_PD };
	struct ib_udata udata = {};
	struct ib_pd *first;
	struct ib_mr *mr;

	kept(test, drop_context, ib_alloc_ucontext(&mock->ib, NULL, &udata));
	first = kept(test, drop_pd, ib_alloc_pd_user(&udata));
	change.pd = kept(test, drop_pd, ib_alloc_pd_user(&udata));
	umem->length = PAGE_SIZE;
	mr = kept(test, drop_mr, ib_reg_mr_user(first, umem, 0, IB_ACCESS_REMOTE_READ, &udata));

	mock->failing_verb = "rereg_user_mr";
	KUNIT_EXPECT_EQ(test, ib_rereg_mr_user(mr, &change), -EIO);
	KUNIT_EXPECT_PTR_EQ(test, mr->pd, first);
	mock->failing_verb = "dereg_mr";
	KUNIT_EXPECT_EQ(test, ib_dereg_mr(mr), -EIO);
	mock->failing_verb = NULL;

	KUNIT_EXPECT_EQ(test, ib_rereg_mr_user(mr, &change), 0);
	KUNIT_EXPECT_EQ(test, mr->access, IB_ACCESS_REMOTE_READ);
	KUNIT_EXPECT_EQ(test, atomic_read(&first->usecnt), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->ib.core->resources[IB_RES_MR].published), 1);

	change = (struct ib_mr_change) { IB_MR_REREG_ACCESS, .access = IB_ACCESS_LOCAL_WRITE };
	EXPECT_REFUSED(test, ib_rereg_mr_user(mr, &change), -EPERM, "pinned for reading");
}

static struct kunit_case mr_cases[] = {
	KUNIT_CASE_PARAM(a_list_becomes_pages, map_gen_params),
	KUNIT_CASE(bad_mappings_are_refused),
	KUNIT_CASE(a_users_mr_is_checked),
	KUNIT_CASE(reregistration_is_all_or_nothing),
	{}
};

static struct kunit_suite mr_suite = {
	.name = "core_mr",
	.init = reasons_capture,
	.test_cases = mr_cases,
};

kunit_test_suite(mr_suite);
