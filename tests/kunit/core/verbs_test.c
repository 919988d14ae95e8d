// SPDX-License-Identifier: GPL-2.0
/* The life cycle that all objects share, and PDs, AHs and SRQs. */
#include "tests/kunit/core/objects.h"

static void a_pd_gets_a_key_to_all_memory(struct kunit *test)
{
	struct mock_device *with_key = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));

	KUNIT_ASSERT_NOT_NULL(test, pd->dma_mr);
	KUNIT_EXPECT_EQ(test, pd->local_dma_lkey, pd->dma_mr->lkey);
	KUNIT_EXPECT_EQ(test, pd->dma_mr->access, IB_ACCESS_LOCAL_WRITE);
	KUNIT_EXPECT_EQ(test, pd->unsafe_global_rkey, 0);

	with_key->attrs.kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	with_key->ib.local_dma_lkey = 0x77;
	mock_register(test, with_key);
	KUNIT_EXPECT_NULL(test, keep_pd(test, with_key)->dma_mr);

	pd = kept(test, drop_pd, ib_alloc_pd(&with_key->ib, IB_PD_UNSAFE_GLOBAL_RKEY));
	KUNIT_EXPECT_EQ(test, pd->local_dma_lkey, 0x77);
	KUNIT_EXPECT_EQ(test, pd->unsafe_global_rkey, pd->dma_mr->rkey);
}

static void the_reported_limit_is_the_enforced_one(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	struct ib_pd *last = NULL;

	for (int i = 0; i < mock->ib.attrs.max_pd; i++)
		last = keep_pd(test, mock);
	EXPECT_REFUSED(test, ib_alloc_pd(&mock->ib, 0), -ENOMEM, "max_pd of 64");
	kunit_release_action(test, drop_pd, last);
	keep_pd(test, mock);
}

static void each_kind_has_its_own_limit(struct kunit *test)
{
	static const struct {
		enum ib_resource_type type;
		int limit;
		const char *words;
	} kinds[] = {
		{ IB_RES_CQ, 1, "max_cq of 1" }, { IB_RES_QP, 2, "max_qp of 2" },
		{ IB_RES_MR, 3, "max_mr of 3" }, { IB_RES_MW, 4, "max_mw of 4" },
		{ IB_RES_AH, 5, "max_ah of 5" }, { IB_RES_SRQ, 6, "max_srq of 6" },
	};
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
	struct ib_resource taken[7] = {};

	mock->attrs = (struct ib_device_attr) {
		.max_cq = 1, .max_qp = 2, .max_mr = 3, .max_mw = 4, .max_ah = 5, .max_srq = 6,
	};
	mock_register(test, mock);

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		int count = 0, err;

		do {
			err = ib_resource_reserve(&mock->ib, &taken[count], kinds[i].type, "test");
		} while (!err && ++count < ARRAY_SIZE(taken));
		EXPECT_REFUSED(test, err, -ENOMEM, kinds[i].words);
		KUNIT_EXPECT_EQ(test, count, kinds[i].limit);
		while (count--)
			ib_resource_release(&mock->ib, &taken[count]);
	}
}

static void an_object_in_use_stays(struct kunit *test)
{
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct ib_qp_init_attr init = qp_request(test, pd, IB_QPT_RC, IB_POLL_DIRECT);
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 1 };

	init.srq = kept(test, drop_srq, ib_create_srq(pd, &srq_init));
	kept(test, drop_qp, ib_create_qp(pd, &init));

	EXPECT_REFUSED(test, ib_dealloc_pd(pd), -EBUSY, "2 objects");
	EXPECT_REFUSED(test, ib_destroy_cq(init.send_cq), -EBUSY, "2 work queues");
	EXPECT_REFUSED(test, ib_destroy_srq(init.srq), -EBUSY, "1 QPs");
}

/* The mock's clean-up checks that nothing is left, in the provider or in the core. */
static void a_failing_provider_leaks_nothing(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	struct ib_pd *pd = keep_pd(test, mock);
	struct ib_qp_init_attr init = qp_request(test, pd, IB_QPT_RC, IB_POLL_DIRECT);
	struct rdma_ah_attr address = { .port_num = 1, .ah_flags = IB_AH_GRH };
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 1 };
	struct ib_udata udata = {};

#define EXPECT_FAILURE_OF(verb, call) do {		\
	mock->failing_verb = verb;			\
	KUNIT_EXPECT_EQ(test, PTR_ERR(call), -EIO);	\
} while (0)
	EXPECT_FAILURE_OF("alloc_ucontext", ib_alloc_ucontext(&mock->ib, NULL, &udata));
	EXPECT_FAILURE_OF("alloc_pd", ib_alloc_pd(&mock->ib, 0));
	EXPECT_FAILURE_OF("get_dma_mr", ib_alloc_pd(&mock->ib, 0));
	EXPECT_FAILURE_OF("create_cq", ib_alloc_cq_any(&mock->ib, NULL, 1, IB_POLL_SOFTIRQ));
	EXPECT_FAILURE_OF("create_qp", ib_create_qp(pd, &init));
	EXPECT_FAILURE_OF("create_srq", ib_create_srq(pd, &srq_init));
	EXPECT_FAILURE_OF("create_ah", rdma_create_ah(pd, &address, 0));
	EXPECT_FAILURE_OF("alloc_mr", ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 1));
	KUNIT_EXPECT_EQ(test, atomic_read(&pd->usecnt), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&init.send_cq->usecnt), 0);
}

static void an_absent_verb_is_not_supported(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 1 };
	struct rdma_ah_attr address = { .port_num = 1 };
	struct ib_pd *pd;

	mock->ib.ops.create_srq = NULL;
	mock->ib.ops.create_ah = NULL;
	mock->ib.ops.alloc_mr = NULL;
	mock_register(test, mock);
	pd = keep_pd(test, mock);

	EXPECT_REFUSED(test, ib_create_srq(pd, &srq_init), -EOPNOTSUPP, "cannot do it");
	EXPECT_REFUSED(test, rdma_create_ah(pd, &address, 0), -EOPNOTSUPP, "cannot do it");
	EXPECT_REFUSED(test, ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 1), -EOPNOTSUPP, "cannot do it");
	EXPECT_REFUSED(test, ib_alloc_mw_user(pd, IB_MW_TYPE_1, NULL), -EOPNOTSUPP, "cannot do it");
}

static void an_ah_comes_and_goes_in_atomic_context(struct kunit *test)
{
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 2, .sl = 3 };
	struct rdma_ah_attr got = {};
	struct ib_ah *ah;

	rdma_ah_set_dlid(&attr, 0x42);
	rdma_ah_set_grh(&attr, NULL, 0, 0, 1, 0);
	local_irq_disable();
	ah = rdma_create_ah(pd, &attr, 0);
	if (!IS_ERR(ah)) {
		rdma_query_ah(ah, &got);
		rdma_destroy_ah(ah, 0);
	}
	local_irq_enable();
	KUNIT_EXPECT_EQ(test, rdma_ah_get_dlid(&got), 0x42);
	KUNIT_EXPECT_EQ(test, got.grh.hop_limit, 1);
	KUNIT_EXPECT_NULL(test, attr.grh.sgid_attr);

	attr.sl = 16;
	EXPECT_REFUSED(test, rdma_create_ah(pd, &attr, 0), -EINVAL, "sl 16");
}

static void a_reply_reverses_the_grh(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	struct ib_wc wc = { .wc_flags = IB_WC_GRH, .slid = 9, .sl = 2, .dlid_path_bits = 1 };
	struct ib_grh grh = {
		.version_tclass_flow = cpu_to_be32(0x6ab12345),
		.sgid.raw = { 0xfe, 0x80, [15] = 9 },
		.dgid = mock->ports[2].gids[0],
	};
	struct ib_pd *pd = keep_pd(test, mock);
	struct ib_ah *ah;

	KUNIT_EXPECT_EQ(test, PTR_ERR(ib_create_ah_from_wc(pd, &wc, &grh, 1)), -ENOENT);
	ah = ib_create_ah_from_wc(pd, &wc, &grh, 2);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ah);
	KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&ah->attr.grh.dgid, &grh.sgid));
	KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&ah->attr.grh.sgid_attr->gid, &grh.dgid));
	KUNIT_EXPECT_EQ(test, ah->attr.grh.flow_label, 0x12345);
	KUNIT_EXPECT_EQ(test, ah->attr.grh.traffic_class, 0xab);
	KUNIT_EXPECT_EQ(test, ah->attr.ib.dlid, 9);
	KUNIT_EXPECT_EQ(test, ah->attr.ib.src_path_bits, 1);
	KUNIT_EXPECT_EQ(test, ah->attr.sl, 2);
	rdma_destroy_ah(ah, 0);
}

static void an_srq_keeps_to_its_limits(struct kunit *test)
{
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct ib_srq_init_attr init = { .attr = { .max_wr = 129, .max_sge = 3 } };
	struct ib_srq_attr attr = { .max_wr = 32, .srq_limit = 17 };
	struct ib_srq *srq;

	EXPECT_REFUSED(test, ib_create_srq(pd, &init), -EINVAL, "max_wr 129");
	init.attr.max_wr = 16;
	EXPECT_REFUSED(test, ib_create_srq(pd, &init), -EINVAL, "max_sge 3");
	init.attr.max_sge = 2;
	srq = kept(test, drop_srq, ib_create_srq(pd, &init));

	EXPECT_REFUSED(test, ib_modify_srq(srq, &attr, IB_SRQ_LIMIT), -EINVAL,
		       "srq_limit 17 is above the limit of 16");
	KUNIT_EXPECT_EQ(test, ib_modify_srq(srq, &attr, IB_SRQ_LIMIT | IB_SRQ_MAX_WR), 0);
	KUNIT_EXPECT_EQ(test, ib_query_srq(srq, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.max_wr, 32);
}

static struct kunit_case verbs_cases[] = {
	KUNIT_CASE(a_pd_gets_a_key_to_all_memory),
	KUNIT_CASE(the_reported_limit_is_the_enforced_one),
	KUNIT_CASE(each_kind_has_its_own_limit),
	KUNIT_CASE(an_object_in_use_stays),
	KUNIT_CASE(a_failing_provider_leaks_nothing),
	KUNIT_CASE(an_absent_verb_is_not_supported),
	KUNIT_CASE(an_ah_comes_and_goes_in_atomic_context),
	KUNIT_CASE(a_reply_reverses_the_grh),
	KUNIT_CASE(an_srq_keeps_to_its_limits),
	{}
};

static struct kunit_suite verbs_suite = {
	.name = "core_verbs",
	.init = reasons_capture,
	.test_cases = verbs_cases,
};

kunit_test_suite(verbs_suite);
