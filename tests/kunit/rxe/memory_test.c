// SPDX-License-Identifier: GPL-2.0
/* Remote access, and every check on a key. */

#include "bench.h"
#include "sw/rxe/qp.h"

#define LENGTH	1000

static void writes_and_reads(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *a = &bench->a, *b = &bench->b;
	struct ib_mr *mr = bench_register(b, BENCH_MEMORY, BENCH_ACCESS);

	/* Several windows and read chunks long, and out of step with the pages. */
	bench_rdma(a, IB_WR_RDMA_READ, BENCH_MEMORY - 3, mr->rkey, 3);
	EXPECT_WC(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, memcmp(a->memory, b->memory + 3, BENCH_MEMORY - 3), 0);

	bench_receive(b, 0);
	bench_rdma(a, IB_WR_RDMA_WRITE_WITH_IMM, BENCH_MEMORY - 7, mr->rkey, 7);
	EXPECT_WC(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, bench_poll(b).byte_len, BENCH_MEMORY - 7);
	KUNIT_EXPECT_EQ(test, memcmp(a->memory, b->memory + 7, BENCH_MEMORY - 7), 0);

	/* An empty request needs no key. */
	bench_rdma(a, IB_WR_RDMA_WRITE, 0, 0, 0);
	bench_rdma(a, IB_WR_RDMA_READ, 0, 0, 0);
	EXPECT_WC(a, IB_WC_SUCCESS);
	EXPECT_WC(a, IB_WC_SUCCESS);
}

static void fence_waits_for_a_read(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *a = &bench->a, *b = &bench->b;
	struct ib_mr *mr = bench_register(b, BENCH_MEMORY, BENCH_ACCESS);
	struct ib_rdma_wr write = {
		.wr = { .opcode = IB_WR_RDMA_WRITE, .send_flags = IB_SEND_FENCE },
		.rkey = mr->rkey,
		.remote_addr = LENGTH,
	};

	local_bh_disable();
	bench_rdma(a, IB_WR_RDMA_READ, LENGTH, mr->rkey, 0);
	bench_post(a, &write.wr, bench_sge(a, 0, LENGTH));
	local_bh_enable();
	EXPECT_WC(a, IB_WC_SUCCESS);
	EXPECT_WC(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, b->memory + LENGTH, b->memory, LENGTH);
}

static void atomics(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_mr *mr = bench_register(&bench->b, LENGTH, BENCH_ACCESS);
	u64 *word = (u64 *)bench->b.memory, before = *word;

	/* More than max_rd_atomic at once. */
	local_bh_disable();
	for (int i = 0; i < 5; i++)
		bench_rdma(&bench->a, IB_WR_ATOMIC_FETCH_AND_ADD, 8, mr->rkey, 0);
	bench_rdma(&bench->a, IB_WR_ATOMIC_FETCH_AND_ADD, 8, mr->rkey, 4);
	local_bh_enable();

	for (int i = 0; i < 5; i++)
		EXPECT_WC(&bench->a, IB_WC_SUCCESS);
	EXPECT_WC(&bench->a, IB_WC_REM_INV_REQ_ERR);
	KUNIT_EXPECT_EQ(test, *word, before + 5);
	KUNIT_EXPECT_EQ(test, *(u64 *)bench->a.memory, before + 4);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_EXCESS_READ), 0);
	AWAIT(test, test_bit(IB_EVENT_QP_REQ_ERR, &bench->b.events));
}

static void expect_fault(struct kunit *test, struct end *end, const char *words)
{
	const char *why = to_rxe_qp(end->qp)->fault.why ?: "";

	KUNIT_EXPECT_EQ(test, bench_state(end), IB_QPS_ERR);
	KUNIT_EXPECT_NOT_NULL_MSG(test, strstr(why, words), "the reason is \"%s\"", why);
}

struct denial {
	const char *name;
	enum ib_wr_opcode opcode;
	int without;
	u32 key_change;
	u64 va;
	u32 length;
	const char *reason;
};

static const struct denial denials[] = {
	{ "stale key", IB_WR_RDMA_WRITE, 0, 1, 0, 8, "no region" },
	{ "unknown key", IB_WR_RDMA_READ, 0, 0x100000, 0, 8, "no region" },
	{ "no write", IB_WR_RDMA_WRITE, IB_ACCESS_REMOTE_WRITE, 0, 0, 8, "remote writes" },
	{ "no read", IB_WR_RDMA_READ, IB_ACCESS_REMOTE_READ, 0, 0, 8, "remote reads" },
	{ "no atomic", IB_WR_ATOMIC_FETCH_AND_ADD, IB_ACCESS_REMOTE_ATOMIC, 0, 0, 8, "atomics" },
	{ "write past the end", IB_WR_RDMA_WRITE, 0, 0, 1, LENGTH, "bounds" },
	{ "read past the end", IB_WR_RDMA_READ, 0, 0, 0, LENGTH + 1, "bounds" },
	{ "atomic past the end", IB_WR_ATOMIC_FETCH_AND_ADD, 0, 0, LENGTH, 8, "bounds" },
	{ "range that wraps", IB_WR_RDMA_WRITE, 0, 0, U64_MAX - 3, 8, "bounds" },
};

KUNIT_ARRAY_PARAM_DESC(denial, denials, name);

static void denied_access_touches_nothing(struct kunit *test)
{
	const struct denial *denial = test->param_value;
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *a = &bench->a, *b = &bench->b;
	struct ib_mr *mr = bench_register(b, LENGTH, BENCH_ACCESS & ~denial->without);

	memset(a->memory, 'a', 2 * LENGTH);
	memset(b->memory, 'b', 2 * LENGTH);
	bench_rdma(a, denial->opcode, denial->length, mr->rkey ^ denial->key_change, denial->va);
	EXPECT_WC(a, IB_WC_REM_ACCESS_ERR);
	AWAIT(test, test_bit(IB_EVENT_QP_ACCESS_ERR, &b->events));
	expect_fault(test, b, denial->reason);
	KUNIT_EXPECT_NULL(test, memchr_inv(a->memory, 'a', 2 * LENGTH));
	KUNIT_EXPECT_NULL(test, memchr_inv(b->memory, 'b', 2 * LENGTH));
}

static void key_of_another_pd(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_mr *mr = bench_register(&bench->b, LENGTH, BENCH_ACCESS);

	bench->pd = NULL;
	bench_pair(test, IB_QPT_RC);
	bench_rdma(&bench->a, IB_WR_RDMA_READ, 8, mr->rkey, 0);
	EXPECT_WC(&bench->a, IB_WC_REM_ACCESS_ERR);
	expect_fault(test, &bench->b, "protection domain");
}

static void local_dma_lkey_is_no_rkey(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_sge target = bench_sge(&bench->b, 0, 8);

	bench_rdma(&bench->a, IB_WR_RDMA_WRITE, 8, target.lkey, target.addr);
	EXPECT_WC(&bench->a, IB_WC_REM_ACCESS_ERR);
}

static void qp_must_allow_access_too(struct kunit *test)
{
	struct bench *bench = bench_prepare(test, IB_QPT_RC, NULL);

	bench->b.attr.qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	bench_start(&bench->a, IB_QPS_RTS);
	bench_start(&bench->b, IB_QPS_RTS);
	bench_rdma(&bench->a, IB_WR_RDMA_READ, 8,
		   bench_register(&bench->b, LENGTH, BENCH_ACCESS)->rkey, 0);
	EXPECT_WC(&bench->a, IB_WC_REM_INV_REQ_ERR);
}

static void bad_lkey_waits_its_turn(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	struct end *a = &bench->a;
	struct ib_mr *mr = bench_register(a, LENGTH, 0);

	/* Both are tried before an RNR NAK can stop the queue. */
	local_bh_disable();
	bench_send(a, 1, 0);
	bench_post(a, &wr, (struct ib_sge) { .addr = 1, .length = LENGTH, .lkey = mr->lkey });
	local_bh_enable();
	KUNIT_EXPECT_TRUE(test, bench_idle(a));
	bench_receive(&bench->b, LENGTH);
	bench_receive(&bench->b, LENGTH);
	EXPECT_WC(a, IB_WC_SUCCESS);
	EXPECT_WC(a, IB_WC_LOC_PROT_ERR);
	expect_fault(test, a, "bounds");
}

static void receive_needs_local_write(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_sge sge = { .length = 8, .lkey = bench_register(&bench->b, LENGTH, 0)->lkey };
	struct ib_recv_wr wr = { .sg_list = &sge, .num_sge = 1 };

	KUNIT_ASSERT_EQ(test, ib_post_recv(bench->b.qp, &wr, NULL), 0);
	bench_send(&bench->a, 8, 0);
	EXPECT_WC(&bench->b, IB_WC_LOC_PROT_ERR);
	EXPECT_WC(&bench->a, IB_WC_REM_OP_ERR);
	expect_fault(test, &bench->b, "local writes");
}

static void invalidate(struct end *end, enum ib_wr_opcode opcode, u32 key)
{
	struct ib_send_wr wr = { .opcode = opcode, .ex.invalidate_rkey = key };

	bench_post(end, &wr, (struct ib_sge) {});
}

static void register_again(struct end *end, struct ib_mr *mr)
{
	struct ib_reg_wr reg = { .wr.opcode = IB_WR_REG_MR, .mr = mr, .access = BENCH_ACCESS };

	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	reg.key = mr->rkey;
	bench_post(end, &reg.wr, (struct ib_sge) {});
}

static void local_invalidation_and_a_new_key(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *a = &bench->a, *b = &bench->b;
	struct ib_mr *mr = bench_register(b, LENGTH, BENCH_ACCESS);
	u32 old_key = mr->rkey;

	invalidate(b, IB_WR_LOCAL_INV, old_key);
	register_again(b, mr);
	KUNIT_EXPECT_EQ(test, bench_poll(b).opcode, IB_WC_LOCAL_INV);
	KUNIT_EXPECT_EQ(test, bench_poll(b).opcode, IB_WC_REG_MR);
	bench_rdma(a, IB_WR_RDMA_WRITE, LENGTH, mr->rkey, 0);
	bench_rdma(a, IB_WR_RDMA_WRITE, LENGTH, old_key, 0);
	EXPECT_WC(a, IB_WC_SUCCESS);
	EXPECT_WC(a, IB_WC_REM_ACCESS_ERR);
}

static void a_valid_region_cannot_be_registered(struct kunit *test)
{
	struct end *a = &bench_pair(test, IB_QPT_RC)->a;

	register_again(a, bench_register(a, LENGTH, 0));
	EXPECT_WC(a, IB_WC_MW_BIND_ERR);
	expect_fault(test, a, "not been invalidated");
}

static void send_with_invalidate(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_mr *mr = bench_register(&bench->b, LENGTH, BENCH_ACCESS);
	struct ib_wc wc;

	bench_receive(&bench->b, 0);
	invalidate(&bench->a, IB_WR_SEND_WITH_INV, mr->rkey);
	wc = bench_poll(&bench->b);
	KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_INVALIDATE);
	KUNIT_EXPECT_EQ(test, wc.ex.invalidate_rkey, mr->rkey);

	bench_rdma(&bench->a, IB_WR_RDMA_READ, 8, mr->rkey, 0);
	EXPECT_WC(&bench->a, IB_WC_SUCCESS);
	EXPECT_WC(&bench->a, IB_WC_REM_ACCESS_ERR);
	expect_fault(test, &bench->b, "invalidated");
}

static void peer_cannot_invalidate_the_dma_key(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);

	bench_receive(&bench->b, 0);
	invalidate(&bench->a, IB_WR_SEND_WITH_INV, bench->pd->local_dma_lkey);
	EXPECT_WC(&bench->a, IB_WC_REM_ACCESS_ERR);
	expect_fault(test, &bench->b, "can be invalidated");
}

static void invalidation_waits_for_a_send_that_repeats(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_send_wr wr = { .opcode = IB_WR_SEND };
	struct end *a = &bench->a;
	struct ib_mr *mr = bench_register(a, LENGTH, 0);

	/* Both are tried before an RNR NAK can stop the queue. */
	local_bh_disable();
	bench_post(a, &wr, (struct ib_sge) { .length = LENGTH, .lkey = mr->lkey });
	invalidate(a, IB_WR_LOCAL_INV, mr->lkey);
	local_bh_enable();
	AWAIT(test, bench_counter(test, RXE_RNR_NAKS_RECEIVED));
	bench_receive(&bench->b, LENGTH);
	EXPECT_WC(a, IB_WC_SUCCESS);
	EXPECT_WC(a, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, bench->b.memory, a->memory, LENGTH);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(writes_and_reads),
	KUNIT_CASE(fence_waits_for_a_read),
	KUNIT_CASE(atomics),
	KUNIT_CASE_PARAM(denied_access_touches_nothing, denial_gen_params),
	KUNIT_CASE(key_of_another_pd),
	KUNIT_CASE(local_dma_lkey_is_no_rkey),
	KUNIT_CASE(qp_must_allow_access_too),
	KUNIT_CASE(bad_lkey_waits_its_turn),
	KUNIT_CASE(receive_needs_local_write),
	KUNIT_CASE(local_invalidation_and_a_new_key),
	KUNIT_CASE(a_valid_region_cannot_be_registered),
	KUNIT_CASE(send_with_invalidate),
	KUNIT_CASE(peer_cannot_invalidate_the_dma_key),
	KUNIT_CASE(invalidation_waits_for_a_send_that_repeats),
	{}
};

static struct kunit_suite suite = {
	.name = "rxe_memory",
	.init = bench_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
