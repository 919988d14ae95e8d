// SPDX-License-Identifier: GPL-2.0
/* The read/write helpers, and the pools of MRs and CQs. */
#include <rdma/rw.h>

#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

#define PORT		1
#define PAGES		32
#define REMOTE		0x10000000ULL
#define RKEY		0x4711
#define OWN_SEND_WRS	5

struct rig {
	struct kunit *test;
	struct mock_device *mock;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct ib_qp_init_attr init;
	u8 *memory;
	struct scatterlist sg[PAGES];
	unsigned int sg_cnt;
	struct rdma_rw_ctx ctx;
	struct ib_cqe cqe;
};

static void rig_free(void *context)
{
	struct rig *rig = context;

	if (!IS_ERR_OR_NULL(rig->qp))
		ib_destroy_qp(rig->qp);
	ib_free_cq(rig->cq);
	ib_dealloc_pd(rig->pd);
}

/* Without a QP yet. */
static struct rig *rig_on(struct kunit *test, struct mock_device *mock)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rig);
	rig->test = test;
	rig->mock = mock;
	rig->memory = kunit_kmalloc(test, PAGES * PAGE_SIZE, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, rig->memory);
	mock_register(test, mock);
	rig->pd = ib_alloc_pd(&mock->ib, 0);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->pd);
	rig->cq = ib_alloc_cq(&mock->ib, NULL, 16, 0, IB_POLL_DIRECT);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, rig->cq);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, rig_free, rig), 0);
	return rig;
}

static struct mock_device *adapter(struct kunit *test)
{
	return mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
}

static struct mock_device *rnic(struct kunit *test)
{
	return mock_alloc(test, RDMA_NODE_RNIC, IB_PROTOCOL_IWARP);
}

static int make_sized_qp(struct rig *rig, u32 port, u32 send_wrs, u32 contexts)
{
	rig->init = (struct ib_qp_init_attr) {
		.qp_type = IB_QPT_RC, .send_cq = rig->cq, .recv_cq = rig->cq, .port_num = port,
		.cap.max_send_wr = send_wrs, .cap.max_send_sge = 3,
		.cap.max_rdma_ctxs = contexts,
	};
	rig->qp = ib_create_qp(rig->pd, &rig->init);
	return PTR_ERR_OR_ZERO(rig->qp);
}

static int make_qp(struct rig *rig, u32 port, u32 contexts)
{
	return make_sized_qp(rig, port, OWN_SEND_WRS, contexts);
}

static struct rig *rig_with_qp(struct kunit *test, struct mock_device *mock, u32 contexts)
{
	struct rig *rig = rig_on(test, mock);

	KUNIT_ASSERT_EQ(test, make_qp(rig, PORT, contexts), 0);
	return rig;
}

/* @count segments of @length bytes, each at the start of a page of its own. */
static void scatter(struct rig *rig, unsigned int count, unsigned int length)
{
	sg_init_table(rig->sg, count);
	for (int i = 0; i < count; i++)
		sg_set_buf(&rig->sg[i], rig->memory + i * PAGE_SIZE, length);
	rig->sg_cnt = count;
}

static int start(struct rig *rig, u32 offset, enum dma_data_direction dir)
{
	return rdma_rw_ctx_init(&rig->ctx, rig->qp, PORT, rig->sg, rig->sg_cnt, offset, REMOTE,
				RKEY, dir);
}

static void finish(struct rig *rig, enum dma_data_direction dir)
{
	rdma_rw_ctx_destroy(&rig->ctx, rig->qp, PORT, rig->sg, rig->sg_cnt, dir);
}

static struct ib_send_wr *chain(struct rig *rig)
{
	return rdma_rw_ctx_wrs(&rig->ctx, rig->qp, PORT, &rig->cqe, NULL);
}

/*
 * The chain is @opcodes (Write, Read, read and invalidate (X), reGister, Invalidate).
 * It moves @bytes to or from consecutive remote addresses, and signals only its end.
 */
static void expect_chain(struct rig *rig, const char *opcodes, u64 bytes)
{
	static const char letters[] = {
		[IB_WR_RDMA_WRITE] = 'W', [IB_WR_RDMA_READ] = 'R', [IB_WR_RDMA_READ_WITH_INV] = 'X',
		[IB_WR_REG_MR] = 'G', [IB_WR_LOCAL_INV] = 'I',
	};
	struct kunit *test = rig->test;
	u32 lkey = rig->pd->local_dma_lkey;
	u64 remote = REMOTE;
	char seen[16] = "";
	int count = 0;

	for (struct ib_send_wr *wr = chain(rig); wr && count < sizeof(seen) - 1; wr = wr->next) {
		seen[count++] = letters[wr->opcode];
		KUNIT_EXPECT_EQ(test, wr->send_flags, wr->next ? 0 : IB_SEND_SIGNALED);
		KUNIT_EXPECT_PTR_EQ(test, wr->wr_cqe, wr->next ? NULL : &rig->cqe);
		if (wr->opcode == IB_WR_REG_MR) {
			lkey = reg_wr(wr)->key;
			KUNIT_EXPECT_EQ(test, reg_wr(wr)->mr->lkey, lkey);
		}
		if (!wr->num_sge)
			continue;
		KUNIT_EXPECT_EQ(test, rdma_wr(wr)->remote_addr, remote);
		KUNIT_EXPECT_EQ(test, rdma_wr(wr)->rkey, RKEY);
		for (int i = 0; i < wr->num_sge; i++) {
			KUNIT_EXPECT_EQ(test, wr->sg_list[i].lkey, lkey);
			remote += wr->sg_list[i].length;
		}
	}
	KUNIT_EXPECT_STREQ(test, seen, opcodes);
	KUNIT_EXPECT_EQ(test, remote - REMOTE, bytes);
}

static void one_segment_is_one_request(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, adapter(test), 1);

	scatter(rig, 1, 1000);
	KUNIT_ASSERT_EQ(test, start(rig, 100, DMA_TO_DEVICE), 1);
	expect_chain(rig, "W", 900);
	KUNIT_EXPECT_EQ(test, chain(rig)->sg_list->addr, (unsigned long)rig->memory + 100);
	KUNIT_EXPECT_NULL(test, rig->ctx.wrs);
	finish(rig, DMA_TO_DEVICE);
}

static void segments_are_packed_as_the_qp_allows(struct kunit *test)
{
	struct mock_device *mock = adapter(test);
	struct rig *rig;

	mock->attrs.max_sge_rd = 2;
	rig = rig_with_qp(test, mock, 4);
	scatter(rig, 7, 512);

	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_TO_DEVICE), 3);
	expect_chain(rig, "WWW", 7 * 512);
	KUNIT_EXPECT_EQ(test, chain(rig)->next->sg_list[1].addr,
			(unsigned long)rig->memory + 4 * PAGE_SIZE);
	finish(rig, DMA_TO_DEVICE);

	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), 4);
	expect_chain(rig, "RRRR", 7 * 512);
	finish(rig, DMA_FROM_DEVICE);

	KUNIT_ASSERT_EQ(test, start(rig, 3 * 512 + 12, DMA_FROM_DEVICE), 2);
	expect_chain(rig, "RR", 4 * 512 - 12);
	finish(rig, DMA_FROM_DEVICE);
}

static void a_chained_request_takes_over_the_signal(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, adapter(test), 1);
	struct ib_send_wr send = { .opcode = IB_WR_SEND };
	struct ib_send_wr *first;

	scatter(rig, 1, 64);
	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_TO_DEVICE), 1);
	first = rdma_rw_ctx_wrs(&rig->ctx, rig->qp, PORT, &rig->cqe, &send);
	KUNIT_EXPECT_PTR_EQ(test, first->next, &send);
	KUNIT_EXPECT_EQ(test, first->send_flags, 0);

	KUNIT_EXPECT_EQ(test, rdma_rw_ctx_post(&rig->ctx, rig->qp, PORT, NULL, &send), 0);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&to_mock_qp(rig->qp)->posted), 2);
	finish(rig, DMA_TO_DEVICE);
}

static void iwarp_reads_into_mrs_that_it_invalidates(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, rnic(test), 3);

	scatter(rig, MOCK_MR_PAGES + 2, PAGE_SIZE);
	for (int round = 0; round < 2; round++) {
		KUNIT_ASSERT_EQ(test, start(rig, 8, DMA_FROM_DEVICE), 4);
		expect_chain(rig, "GXGX", rig->sg_cnt * PAGE_SIZE - 8);
		KUNIT_EXPECT_EQ(test, reg_wr(chain(rig))->access,
				IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE);
		finish(rig, DMA_FROM_DEVICE);
	}

	/* No MR spans a gap. */
	scatter(rig, 3, 100);
	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), 6);
	expect_chain(rig, "GXGXGX", 300);
	finish(rig, DMA_FROM_DEVICE);

	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_TO_DEVICE), 1);
	expect_chain(rig, "W", 300);
	finish(rig, DMA_TO_DEVICE);
}

static void one_segment_may_need_several_mrs(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, rnic(test), 3);

	scatter(rig, 1, 2 * MOCK_MR_PAGES * PAGE_SIZE + 1);
	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), 6);
	expect_chain(rig, "GXGXGX", rig->sg[0].length);
	finish(rig, DMA_FROM_DEVICE);
}

static void an_mr_is_invalidated_only_after_use(struct kunit *test)
{
	struct mock_device *mock = adapter(test);
	struct rig *rig;
	u32 key;

	mock->attrs.max_sgl_rd = 2;
	rig = rig_with_qp(test, mock, 1);
	scatter(rig, 3, PAGE_SIZE);

	/* Never posted. */
	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), 2);
	finish(rig, DMA_FROM_DEVICE);

	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), 2);
	expect_chain(rig, "GR", 3 * PAGE_SIZE);
	key = reg_wr(chain(rig))->key;
	KUNIT_EXPECT_EQ(test, reg_wr(chain(rig))->access, IB_ACCESS_LOCAL_WRITE);
	finish(rig, DMA_FROM_DEVICE);

	KUNIT_ASSERT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), 3);
	expect_chain(rig, "IGR", 3 * PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, chain(rig)->ex.invalidate_rkey, key);
	KUNIT_EXPECT_NE(test, reg_wr(chain(rig)->next)->key, key);
	finish(rig, DMA_FROM_DEVICE);

	KUNIT_ASSERT_EQ(test, start(rig, PAGE_SIZE, DMA_FROM_DEVICE), 1);
	expect_chain(rig, "R", 2 * PAGE_SIZE);
	finish(rig, DMA_FROM_DEVICE);
}

static void bad_transfers_are_refused_and_keep_no_mr(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, rnic(test), 2);

	scatter(rig, 3, 100);
	KUNIT_EXPECT_EQ(test, start(rig, 0, DMA_FROM_DEVICE), -EAGAIN);
	EXPECT_REFUSED(test, start(rig, 300, DMA_FROM_DEVICE), -EINVAL, "sg_offset 300");
	EXPECT_REFUSED(test, start(rig, 0, DMA_BIDIRECTIONAL), -EINVAL, "dir 0");
	rig->sg_cnt = 0;
	EXPECT_REFUSED(test, start(rig, 0, DMA_TO_DEVICE), -EINVAL, "sg_cnt 0");
	KUNIT_EXPECT_EQ(test, list_count_nodes(&rig->qp->rdma_mrs), 2);
}

static void contexts_size_the_qp(struct kunit *test)
{
	struct rig *plain = rig_with_qp(test, adapter(test), 10);
	struct rig *iwarp = rig_with_qp(test, rnic(test), 10);
	struct rig *huge = rig_with_qp(test, adapter(test), UINT_MAX);

	KUNIT_EXPECT_EQ(test, plain->init.cap.max_send_wr, OWN_SEND_WRS + 10);
	KUNIT_EXPECT_TRUE(test, list_empty(&plain->qp->rdma_mrs));
	KUNIT_EXPECT_EQ(test, rdma_rw_mr_factor(&plain->mock->ib, PORT, 17), 5);

	KUNIT_EXPECT_EQ(test, iwarp->init.cap.max_send_wr, OWN_SEND_WRS + 30);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&iwarp->qp->rdma_mrs), 10);
	KUNIT_EXPECT_EQ(test, rdma_rw_mr_factor(&iwarp->mock->ib, PORT, 17), 3);
	KUNIT_EXPECT_EQ(test, rdma_rw_max_send_wr(&iwarp->mock->ib, PORT, UINT_MAX, 0), UINT_MAX);

	KUNIT_EXPECT_EQ(test, huge->init.cap.max_send_wr, huge->mock->attrs.max_qp_wr);
}

/* The NFS server asks for its whole send queue, cut to the limit, less its contexts. */
static void contexts_may_outnumber_the_send_queue(struct kunit *test)
{
	struct rig *rig = rig_on(test, adapter(test));
	u32 limit = rig->mock->attrs.max_qp_wr, contexts = limit + 100;

	EXPECT_REFUSED(test, make_sized_qp(rig, PORT, limit + 1, 1), -EINVAL, "max_send_wr");
	EXPECT_REFUSED(test, make_sized_qp(rig, PORT, limit - contexts, 99), -EINVAL,
		       "max_send_wr");
	KUNIT_ASSERT_EQ(test, make_sized_qp(rig, PORT, limit - contexts, contexts), 0);
	KUNIT_EXPECT_EQ(test, rig->init.cap.max_send_wr, limit);
}

/* The mock fails the test if the QP or an MR is left. */
static void a_qp_without_its_mrs_is_not_made(struct kunit *test)
{
	struct mock_device *mock = rnic(test);
	struct rig *rig;

	mock->attrs.max_mr = 4;
	rig = rig_on(test, mock);
	EXPECT_REFUSED(test, make_qp(rig, 0, 1), -EINVAL, "port");
	KUNIT_EXPECT_LT(test, make_qp(rig, PORT, 5), 0);
	KUNIT_EXPECT_EQ(test, make_qp(rig, PORT, 3), 0);
}

static void an_mr_pool_lends_each_mr_once(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, adapter(test), 0);
	struct list_head *pool = &rig->qp->rdma_mrs;
	int objects = atomic_read(&rig->mock->objects);
	struct ib_mr *first, *second;

	KUNIT_ASSERT_EQ(test, ib_mr_pool_init(rig->qp, pool, 2, IB_MR_TYPE_MEM_REG, 4, 0), 0);
	first = ib_mr_pool_get(rig->qp, pool);
	second = ib_mr_pool_get(rig->qp, pool);
	KUNIT_ASSERT_TRUE(test, first && second && first != second);
	KUNIT_EXPECT_NULL(test, ib_mr_pool_get(rig->qp, pool));

	ib_mr_pool_put(rig->qp, pool, second);
	ib_mr_pool_put(rig->qp, pool, first);
	ib_mr_pool_destroy(rig->qp, pool);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig->mock->objects), objects);
}

static void integrity_offload_is_not_supported(struct kunit *test)
{
	struct rig *rig = rig_with_qp(test, adapter(test), 0);

	EXPECT_REFUSED(test, ib_mr_pool_init(rig->qp, &rig->qp->sig_mrs, 1, IB_MR_TYPE_INTEGRITY,
					     1, 1), -EOPNOTSUPP, "integrity");
	rig->init.create_flags = IB_QP_CREATE_INTEGRITY_EN;
	EXPECT_REFUSED(test, ib_create_qp(rig->pd, &rig->init), -EOPNOTSUPP, "create_flags");
}

static void cqs_are_shared_while_they_have_room(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test), *other = mock_adapter(test);
	const struct {
		struct mock_device *mock;
		unsigned int entries;
		enum ib_poll_context poll_ctx;
		bool shares_first;
	} users[] = {
		{ mock, 3000, IB_POLL_SOFTIRQ, true },
		{ mock, 1096, IB_POLL_SOFTIRQ, true },
		{ mock, 1, IB_POLL_SOFTIRQ },
		{ mock, 10000, IB_POLL_SOFTIRQ },
		{ mock, 0, IB_POLL_WORKQUEUE },
		{ other, 0, IB_POLL_SOFTIRQ },
	};
	int objects = atomic_read(&mock->objects);
	struct ib_cq *cqs[ARRAY_SIZE(users)];

	for (int i = 0; i < ARRAY_SIZE(users); i++) {
		cqs[i] = ib_cq_pool_get(&users[i].mock->ib, users[i].entries, i, users[i].poll_ctx);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cqs[i]);
		KUNIT_EXPECT_EQ(test, cqs[i] == cqs[0], users[i].shares_first);
		KUNIT_EXPECT_GE(test, cqs[i]->cqe, users[i].entries);
	}

	ib_cq_pool_put(cqs[0], users[0].entries);
	KUNIT_EXPECT_PTR_EQ(test, ib_cq_pool_get(&mock->ib, users[0].entries, IB_CQ_ANY_VECTOR,
						 IB_POLL_SOFTIRQ), cqs[0]);

	for (int i = 0; i < ARRAY_SIZE(users); i++)
		ib_cq_pool_put(cqs[i], users[i].entries);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->objects), objects);

	EXPECT_REFUSED(test, ib_cq_pool_get(&mock->ib, 1, 0, IB_POLL_DIRECT), -EINVAL, "shared");
	EXPECT_REFUSED(test, ib_cq_pool_get(&mock->ib, mock->attrs.max_cqe + 1, 0, IB_POLL_SOFTIRQ),
		       -EINVAL, "cqe");
}

static struct kunit_case cases[] = {
	KUNIT_CASE(one_segment_is_one_request),
	KUNIT_CASE(segments_are_packed_as_the_qp_allows),
	KUNIT_CASE(a_chained_request_takes_over_the_signal),
	KUNIT_CASE(iwarp_reads_into_mrs_that_it_invalidates),
	KUNIT_CASE(one_segment_may_need_several_mrs),
	KUNIT_CASE(an_mr_is_invalidated_only_after_use),
	KUNIT_CASE(bad_transfers_are_refused_and_keep_no_mr),
	KUNIT_CASE(contexts_size_the_qp),
	KUNIT_CASE(contexts_may_outnumber_the_send_queue),
	KUNIT_CASE(a_qp_without_its_mrs_is_not_made),
	KUNIT_CASE(an_mr_pool_lends_each_mr_once),
	KUNIT_CASE(integrity_offload_is_not_supported),
	KUNIT_CASE(cqs_are_shared_while_they_have_room),
	{}
};

static struct kunit_suite suite = {
	.name = "core_rw",
	.init = reasons_capture,
	.test_cases = cases,
};

kunit_test_suite(suite);
