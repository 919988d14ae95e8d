// SPDX-License-Identifier: GPL-2.0
/* QP contexts and completions, for adapters and inputs that the model does not have. */
#include <kunit/test.h>

#include "hw/mlx4/ah.h"
#include "hw/mlx4/cq.h"
#include "hw/mlx4/qpc.h"

/* 2.5, 10 and 20 Gb/s. */
static const struct mlx4_caps caps = {
	.stat_rate_support = BIT(7) | BIT(8) | BIT(11),
	.max_msg_sz = SZ_1G,
	.max_counters = 128,
};

static const struct mlx4_ib_qp_facts rc = {
	.type = IB_QPT_RC,
	.sq = { .count = 64, .shift = 6 },
	.rq = { .count = 8, .shift = 4 },
};

static void a_rate_that_the_adapter_lacks_becomes_one_that_it_has(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlx4_ib_rate_code(&caps, IB_RATE_PORT_CURRENT), 0);
	KUNIT_EXPECT_EQ(test, mlx4_ib_rate_code(&caps, IB_RATE_20_GBPS), 11);
	KUNIT_EXPECT_EQ(test, mlx4_ib_rate_code(&caps, IB_RATE_30_GBPS), 8);
	KUNIT_EXPECT_EQ(test, mlx4_ib_rate_code(&caps, 1), 7);
	KUNIT_EXPECT_EQ(test, mlx4_ib_rate_code(&caps, U8_MAX), 11);
}

static void an_adapter_without_counters_gets_the_sink(struct kunit *test)
{
	struct ib_qp_attr attr = { .cur_qp_state = IB_QPS_INIT, .qp_state = IB_QPS_RTR };
	struct mlx4_ib_qp_change change = { &attr, .port = 1, .counter = MLX4_IB_NO_COUNTER };
	struct mlx4_qp_context qpc;

	KUNIT_EXPECT_EQ(test, mlx4_ib_qpc_build(&qpc, &caps, &rc, &change), 0);
	KUNIT_EXPECT_EQ(test, qpc.pri_path.counter_index, 127);
}

static void a_responder_without_depth_allows_only_writes(struct kunit *test)
{
	struct ib_qp_attr attr = { .cur_qp_state = IB_QPS_RTS, .qp_state = IB_QPS_RTS };
	struct mlx4_ib_qp_change change = {
		.attr = &attr,
		.mask = IB_QP_ACCESS_FLAGS,
		.access = IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC,
	};
	struct mlx4_qp_context qpc;

	mlx4_ib_qpc_build(&qpc, &caps, &rc, &change);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(qpc.params2), MLX4_QP_BIT_RWE);
}

static void a_context_reads_back_as_it_was_asked_for(struct kunit *test)
{
	struct ib_qp_attr got = {}, attr = {
		.cur_qp_state = IB_QPS_SQD, .qp_state = IB_QPS_SQD, .path_mig_state = IB_MIG_ARMED,
		.qp_access_flags = IB_ACCESS_REMOTE_READ, .path_mtu = IB_MTU_2048,
		.qkey = 0x1234, .dest_qp_num = 0xabcdef, .rq_psn = 0xfedcba, .sq_psn = 0x987654,
		.max_rd_atomic = 16, .max_dest_rd_atomic = 4, .min_rnr_timer = 31,
		.retry_cnt = 5, .rnr_retry = 6, .port_num = 2, .pkey_index = 127, .timeout = 17,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 2, .sl = 15,
			     .ib = { .dlid = 9, .src_path_bits = 3 } },
		.alt_ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .static_rate = 3 },
		.alt_port_num = 1, .alt_pkey_index = 2, .alt_timeout = 30,
	};
	const struct mlx4_ib_qp_change change = {
		&attr, IB_QP_ATTR_STANDARD_BITS, .port = 2, .access = IB_ACCESS_REMOTE_READ,
		.responder_depth = 4,
	};
	const union ib_gid dgid = { .raw = { 0xfe, 0x80, [15] = 7 } };
	struct mlx4_qp_context qpc;

	rdma_ah_set_grh(&attr.alt_ah_attr, &dgid, 0xfffff, 100, 64, 0xa5);
	mlx4_ib_qpc_build(&qpc, &caps, &rc, &change);
	mlx4_ib_qpc_parse(&qpc, IB_QPT_RC, false, &got);
	got.cur_qp_state = got.qp_state;
	KUNIT_EXPECT_MEMEQ(test, &got, &attr, sizeof(attr));
}

static struct ib_wc parse(const struct mlx4_cqe *cqe, bool ethernet)
{
	struct ib_wc wc = {};

	mlx4_ib_parse_cqe(cqe, true, ethernet, &wc);
	return wc;
}

static void no_unknown_code_passes_for_success(struct kunit *test)
{
	struct mlx4_err_cqe error = { .owner_sr_opcode = MLX4_CQE_OPCODE_ERROR };
	struct mlx4_cqe receive = { .owner_sr_opcode = 4 };

	for (int syndrome = 0; syndrome <= U8_MAX; syndrome++) {
		error.syndrome = syndrome;
		KUNIT_ASSERT_NE(test, parse((void *)&error, false).status, IB_WC_SUCCESS);
	}
	KUNIT_EXPECT_EQ(test, parse(&receive, false).status, IB_WC_GENERAL_ERR);
}

static void checksums_are_believed_in_both_forms_but_not_from_a_mac(struct kunit *test)
{
	struct mlx4_cqe cqe = { .owner_sr_opcode = MLX4_RECV_OPCODE_SEND };

	cqe.status = cpu_to_be16(MLX4_CQE_STATUS_IPOK | MLX4_CQE_STATUS_UDP);
	KUNIT_EXPECT_FALSE(test, parse(&cqe, false).wc_flags & IB_WC_IP_CSUM_OK);
	cqe.checksum = cpu_to_be16(0xffff);
	KUNIT_EXPECT_TRUE(test, parse(&cqe, false).wc_flags & IB_WC_IP_CSUM_OK);

	cqe.status = 0;
	KUNIT_EXPECT_FALSE(test, parse(&cqe, false).wc_flags & IB_WC_IP_CSUM_OK);
	cqe.badfcs_enc = MLX4_CQE_STATUS_L4_CSUM;
	KUNIT_EXPECT_TRUE(test, parse(&cqe, false).wc_flags & IB_WC_IP_CSUM_OK);
	KUNIT_EXPECT_FALSE(test, parse(&cqe, true).wc_flags & IB_WC_IP_CSUM_OK);
}

static struct kunit_case context_cases[] = {
	KUNIT_CASE(a_rate_that_the_adapter_lacks_becomes_one_that_it_has),
	KUNIT_CASE(an_adapter_without_counters_gets_the_sink),
	KUNIT_CASE(a_responder_without_depth_allows_only_writes),
	KUNIT_CASE(a_context_reads_back_as_it_was_asked_for),
	KUNIT_CASE(no_unknown_code_passes_for_success),
	KUNIT_CASE(checksums_are_believed_in_both_forms_but_not_from_a_mac),
	{}
};

static struct kunit_suite context_suite = { .name = "mlx4_context", .test_cases = context_cases };

kunit_test_suite(context_suite);
