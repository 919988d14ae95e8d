// SPDX-License-Identifier: GPL-2.0
/* Making QPs, their state machine, and multicast. */
#include "core/gid.h"
#include "tests/kunit/core/objects.h"

#define RTR_MASK	(IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN | \
			 IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)
#define RTS_MASK	(IB_QP_STATE | IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | \
			 IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)

static const struct ib_qp_attr to_rtr = {
	.qp_state = IB_QPS_RTR,
	.path_mtu = IB_MTU_1024,
	.rq_psn = 0xab123456,
	.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB, .port_num = 1, .ah_flags = IB_AH_GRH },
};

static int move(struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = to_rtr;

	attr.qp_state = state;
	return ib_modify_qp(qp, &attr, IB_QP_STATE | mask);
}

static struct ib_qp *qp_in_init(struct kunit *test, enum ib_qp_type type)
{
	struct ib_qp *qp = keep_qp(test, keep_pd(test, mock_adapter(test)), type);

	move_to_init(test, qp);
	return qp;
}

static void creation_names_the_field_at_fault(struct kunit *test)
{
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	const struct ib_qp_init_attr good = qp_request(test, pd, IB_QPT_RC, IB_POLL_DIRECT);
	struct ib_pd *other = keep_pd(test, mock_adapter(test));
	struct ib_qp_init_attr init;

#define TRY_CREATE(member, value, err, words) do {			\
	init = good;							\
	init.member = value;						\
	EXPECT_REFUSED(test, ib_create_qp(pd, &init), err, words);	\
} while (0)
	TRY_CREATE(cap.max_inline_data, 100000, -EINVAL,
		   "max_inline_data 100000 is above the limit of 64");
	TRY_CREATE(cap.max_send_wr, 16385, -EINVAL, "max_send_wr 16385");
	TRY_CREATE(cap.max_recv_wr, U32_MAX, -EINVAL, "max_recv_wr 4294967295");
	TRY_CREATE(cap.max_send_sge, 5, -EINVAL, "max_send_sge 5");
	TRY_CREATE(cap.max_recv_sge, 5, -EINVAL, "max_recv_sge 5");
	TRY_CREATE(recv_cq, NULL, -EINVAL, "recv_cq is missing");
	TRY_CREATE(qp_type, (int)IB_UVERBS_QPT_XRC_INI, -EOPNOTSUPP, "qp_type 9");
	TRY_CREATE(qp_type, IB_QPT_GSI, -EINVAL, "port_num 0");
	TRY_CREATE(create_flags, IB_QP_CREATE_IPOIB_UD_LSO, -EOPNOTSUPP, "create_flags 0x1");

	init = good;
	EXPECT_REFUSED(test, ib_create_qp(other, &init), -EINVAL, "another device");
}

static void only_the_specified_transitions_exist(struct kunit *test)
{
	/* Rows are "from"; columns are RESET, INIT, RTR, RTS, SQD, SQE and ERR. */
	static const char *const exists[] = {
		"xx.....", "xxx...x", "x..x..x", "x..xx.x", "x..xx.x", "x..x..x", "x.....x",
	};

	for (int from = IB_QPS_RESET; from <= IB_QPS_ERR; from++) {
		for (int to = IB_QPS_RESET; to <= IB_QPS_ERR + 1; to++) {
			int mask = IB_QP_STATE, err;

			if (from == IB_QPS_RESET && to == IB_QPS_INIT)
				mask |= IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY;
			if (from == IB_QPS_RTR && to == IB_QPS_RTS)
				mask |= IB_QP_SQ_PSN;
			err = ib_check_qp_transition(NULL, IB_QPT_UD, from, to, mask);
			KUNIT_EXPECT_EQ_MSG(test, err, exists[from][to] == 'x' ? 0 : -EINVAL,
					    "from %d to %d", from, to);
		}
	}
}

static void a_wrong_mask_is_spelled_out(struct kunit *test)
{
	struct ib_qp *qp = qp_in_init(test, IB_QPT_RC);

	EXPECT_REFUSED(test, move(qp, IB_QPS_RTS, RTS_MASK), -EINVAL, "cannot go from INIT to RTS");
	EXPECT_REFUSED(test, move(qp, IB_QPS_RTR, RTR_MASK & ~(IB_QP_AV | IB_QP_RQ_PSN)), -EINVAL,
		       "INIT to RTR also needs attr_mask AV RQ_PSN");
	EXPECT_REFUSED(test, move(qp, IB_QPS_RTR, RTR_MASK | IB_QP_QKEY), -EINVAL,
		       "does not allow attr_mask QKEY");
	EXPECT_REFUSED(test, move(qp, IB_QPS_RTR, RTR_MASK | BIT(25)), -EOPNOTSUPP, "0x2000000");
	EXPECT_REFUSED(test, ib_check_qp_transition(NULL, IB_QPT_GSI, IB_QPS_INIT, IB_QPS_INIT,
						    IB_QP_PORT), -EINVAL, "PORT");
	EXPECT_REFUSED(test, ib_check_qp_transition(NULL, IB_QPT_UC, IB_QPS_RTR, IB_QPS_RTS,
						    RTS_MASK), -EINVAL, "TIMEOUT RETRY_CNT");
	KUNIT_EXPECT_EQ(test, qp->state, IB_QPS_INIT);
}

static void a_wrong_value_is_named(struct kunit *test)
{
	struct ib_qp *qp = qp_in_init(test, IB_QPT_RC);
	struct ib_qp_attr attr;

#define TRY_MODIFY(member, value, mask, words) do {					\
	attr = to_rtr;									\
	attr.member = value;								\
	EXPECT_REFUSED(test, ib_modify_qp(qp, &attr, RTR_MASK | (mask)), -EINVAL, words); \
} while (0)
	TRY_MODIFY(path_mtu, 0, 0, "path_mtu 0 is below the minimum of 1");
	TRY_MODIFY(dest_qp_num, 1 << 24, 0, "dest_qp_num 16777216");
	TRY_MODIFY(min_rnr_timer, 32, 0, "min_rnr_timer 32");
	TRY_MODIFY(max_dest_rd_atomic, 17, 0, "max_dest_rd_atomic 17 is above the limit of 16");
	TRY_MODIFY(pkey_index, MOCK_PKEYS, IB_QP_PKEY_INDEX, "pkey_index 4");
	TRY_MODIFY(qp_access_flags, BIT(12), IB_QP_ACCESS_FLAGS, "0x1000 are unknown");
	TRY_MODIFY(ah_attr.port_num, 2, 0, "ah_attr.port_num is 2");
	TRY_MODIFY(alt_port_num, 3, IB_QP_ALT_PATH, "port_num 3");
}

static void a_path_holds_its_gid_until_reset(struct kunit *test)
{
	struct ib_qp *qp = qp_in_init(test, IB_QPT_RC);
	const struct ib_gid_attr *gid = rdma_get_gid_attr(qp->device, 1, 0);
	refcount_t *refs = &ib_gid_entry_of(gid)->refs;
	unsigned int before = refcount_read(refs);

	to_mock(qp->device)->failing_verb = "modify_qp";
	KUNIT_EXPECT_EQ(test, move(qp, IB_QPS_RTR, RTR_MASK), -EIO);
	KUNIT_EXPECT_EQ(test, qp->state, IB_QPS_INIT);
	KUNIT_EXPECT_EQ(test, refcount_read(refs), before);

	to_mock(qp->device)->failing_verb = NULL;
	KUNIT_EXPECT_EQ(test, move(qp, IB_QPS_RTR, RTR_MASK), 0);
	KUNIT_EXPECT_EQ(test, to_mock_qp(qp)->attr.rq_psn, 0x123456);
	KUNIT_EXPECT_EQ(test, move(qp, IB_QPS_RTS, RTS_MASK), 0);
	KUNIT_EXPECT_EQ(test, refcount_read(refs), before + 1);

	KUNIT_EXPECT_EQ(test, move(qp, IB_QPS_RESET, 0), 0);
	KUNIT_EXPECT_EQ(test, refcount_read(refs), before);
	rdma_put_gid_attr(gid);
}

static void a_failure_changes_the_state(struct kunit *test)
{
	struct ib_qp *qp = qp_in_init(test, IB_QPT_UD);
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTS, .cur_qp_state = IB_QPS_SQD };
	struct ib_qp_init_attr init;

	KUNIT_ASSERT_EQ(test, move(qp, IB_QPS_RTR, 0) ?: move(qp, IB_QPS_RTS, IB_QP_SQ_PSN), 0);
	EXPECT_REFUSED(test, ib_modify_qp(qp, &attr, IB_QP_STATE | IB_QP_CUR_STATE), -EINVAL,
		       "cur_qp_state is SQD");

	ib_qp_failed(qp, IB_QPS_SQE, "as the test wants");
	KUNIT_EXPECT_EQ(test, move(qp, IB_QPS_RTS, 0), 0);
	KUNIT_EXPECT_EQ(test, to_mock_qp(qp)->attr.cur_qp_state, IB_QPS_SQE);

	/* Hardware tells only when it is asked. */
	to_mock_qp(qp)->attr.qp_state = IB_QPS_ERR;
	KUNIT_EXPECT_EQ(test, ib_query_qp(qp, &attr, 0, &init), 0);
	KUNIT_EXPECT_EQ(test, init.cap.max_send_wr, 8);
	EXPECT_REFUSED(test, move(qp, IB_QPS_RTS, 0), -EINVAL, "from ERR to RTS");
}

static void a_group_is_joined_once_and_left_with_the_qp(struct kunit *test)
{
	struct ib_qp *qp = qp_in_init(test, IB_QPT_UD);
	struct mock_device *mock = to_mock(qp->device);
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } }, unicast = {};

	EXPECT_REFUSED(test, ib_attach_mcast(qp, &unicast, 0xc001), -EINVAL, "not a multicast");
	EXPECT_REFUSED(test, ib_attach_mcast(qp, &group, 1), -EINVAL, "lid 1 is below");
	EXPECT_REFUSED(test, ib_attach_mcast(keep_qp(test, qp->pd, IB_QPT_RC), &group, 0xc001),
		       -EINVAL, "not a UD QP");
	EXPECT_REFUSED(test, ib_detach_mcast(qp, &group, 0xc001), -EINVAL, "not attached");

	KUNIT_EXPECT_EQ(test, ib_attach_mcast(qp, &group, 0xc001), 0);
	KUNIT_EXPECT_EQ(test, ib_attach_mcast(qp, &group, 0xc001), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->attachments), 1);
	kunit_release_action(test, drop_qp, qp);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->attachments), 0);
}

static void a_roce_group_has_no_lid(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_ROCE_V2);
	union ib_gid group = { .raw = { 0xff, 0x0e, [15] = 1 } };
	struct ib_qp *qp;

	mock_register(test, mock);
	qp = keep_qp(test, keep_pd(test, mock), IB_QPT_UD);
	KUNIT_EXPECT_EQ(test, ib_attach_mcast(qp, &group, 0), 0);
	KUNIT_EXPECT_EQ(test, ib_attach_mcast(qp, &group, 0xc001), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->attachments), 1);
	KUNIT_EXPECT_EQ(test, ib_detach_mcast(qp, &group, 7), 0);
}

static struct kunit_case qp_cases[] = {
	KUNIT_CASE(creation_names_the_field_at_fault),
	KUNIT_CASE(only_the_specified_transitions_exist),
	KUNIT_CASE(a_wrong_mask_is_spelled_out),
	KUNIT_CASE(a_wrong_value_is_named),
	KUNIT_CASE(a_path_holds_its_gid_until_reset),
	KUNIT_CASE(a_failure_changes_the_state),
	KUNIT_CASE(a_group_is_joined_once_and_left_with_the_qp),
	KUNIT_CASE(a_roce_group_has_no_lid),
	{}
};

static struct kunit_suite qp_suite = {
	.name = "core_qp",
	.init = reasons_capture,
	.test_cases = qp_cases,
};

kunit_test_suite(qp_suite);
