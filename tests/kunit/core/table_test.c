// SPDX-License-Identifier: GPL-2.0
/* An InfiniBand port's attributes, tables and counters. */
#include "core/device.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

static int find_pkey(struct mock_device *mock, u16 pkey)
{
	u16 index;

	return ib_find_cached_pkey(&mock->ib, 1, pkey, &index) ?: index;
}

static void a_full_member_wins_over_a_limited_one(struct kunit *test)
{
	static const u16 pkeys[MOCK_PKEYS] = { 0x0005, 0x0006, 0x8005, 0x0006 };
	struct mock_device *mock = mock_adapter(test);

	memcpy(mock->ports[1].pkeys, pkeys, sizeof(pkeys));
	KUNIT_EXPECT_EQ(test, find_pkey(mock, 0x8005), -ENOENT);
	mock_event(mock, 1, IB_EVENT_PKEY_CHANGE);

	KUNIT_EXPECT_EQ(test, find_pkey(mock, 0x8005), 2);
	KUNIT_EXPECT_EQ(test, find_pkey(mock, 0x0005), 2);
	KUNIT_EXPECT_EQ(test, find_pkey(mock, 0x8006), 1);
	KUNIT_EXPECT_EQ(test, find_pkey(mock, 0xffff), -ENOENT);
}

static void unused_pkeys_match_nothing(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	u16 value;

	KUNIT_EXPECT_EQ(test, find_pkey(mock, 0x8000), -ENOENT);
	KUNIT_EXPECT_EQ(test, ib_get_cached_pkey(&mock->ib, 1, MOCK_PKEYS, &value), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_get_cached_pkey(&mock->ib, 1, -1, &value), -EINVAL);
	EXPECT_REFUSED(test, ib_query_pkey(&mock->ib, 1, MOCK_PKEYS, &value), -EINVAL,
		       "index 4 is above the limit of 3");

	/* This one asks the provider, and needs no event. */
	mock->ports[2].pkeys[3] = 0x8123;
	KUNIT_EXPECT_EQ(test, ib_find_pkey(&mock->ib, 2, 0x0123, &value), 0);
	KUNIT_EXPECT_EQ(test, value, 3);
}

static void gids_follow_the_subnet_manager(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	const struct ib_gid_attr *held = rdma_get_gid_attr(&mock->ib, 2, 0);
	union ib_gid *gids = mock->ports[2].gids;
	union ib_gid old = gids[0], gid;
	struct ib_port_attr attr;
	u16 index;
	u32 port;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, held);
	for (int i = 0; i < MOCK_GIDS; i++)
		gids[i].global.subnet_prefix = cpu_to_be64(0xfec0ULL << 48);
	gids[5].global.interface_id = cpu_to_be64(55);
	mock_event(mock, 2, IB_EVENT_GID_CHANGE);

	KUNIT_EXPECT_EQ(test, ib_find_gid(&mock->ib, &gids[5], &port, &index), 0);
	KUNIT_EXPECT_EQ(test, port, 2);
	KUNIT_EXPECT_EQ(test, index, 5);
	KUNIT_EXPECT_EQ(test, ib_find_gid(&mock->ib, &old, &port, NULL), -ENOENT);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(&mock->ib, 2, 1, &gid), -ENOENT);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(&mock->ib, 2, MOCK_GIDS, &gid), -EINVAL);
	KUNIT_EXPECT_EQ(test, ib_query_port(&mock->ib, 2, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.subnet_prefix, 0xfec0ULL << 48);

	KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&held->gid, &old));
	rdma_put_gid_attr(held);
}

static void the_capability_mask_can_be_changed(struct kunit *test)
{
	struct mock_device *roce = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_ROCE_V2);
	struct ib_port_modify modify = { .set_port_cap_mask = IB_PORT_CM_SUP };
	struct mock_device *mock = mock_adapter(test);
	struct ib_port_attr attr;

	KUNIT_EXPECT_EQ(test, ib_modify_port(&mock->ib, 1, 0, &modify), 0);
	KUNIT_EXPECT_EQ(test, ib_query_port(&mock->ib, 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.port_cap_flags, IB_PORT_CM_SUP);
	EXPECT_REFUSED(test, ib_modify_port(&mock->ib, 3, 0, &modify), -EINVAL, "port_num 3");

	roce->ib.ops.modify_port = NULL;
	mock_register(test, roce);
	KUNIT_EXPECT_EQ(test, ib_modify_port(&roce->ib, 1, 0, &modify), 0);
	modify.set_port_cap_mask = IB_PORT_SM;
	EXPECT_REFUSED(test, ib_modify_port(&roce->ib, 1, 0, &modify), -EOPNOTSUPP, "cannot");
}

static void a_counter_reading_lasts_its_lifespan(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	struct ib_port *port = ib_port_of(&mock->ib, 1);
	u64 value;

	ib_counters_set_lifespan(port, 10000);
	mock->ports[1].counters[1] = 7;
	KUNIT_EXPECT_EQ(test, ib_counters_read(port, 1, 1, &value), 0);
	mock->ports[1].counters[1] = 8;
	KUNIT_EXPECT_EQ(test, ib_counters_read(port, 1, 1, &value), 0);
	KUNIT_EXPECT_EQ(test, value, 7);

	ib_counters_set_lifespan(port, 0);
	KUNIT_EXPECT_EQ(test, ib_counters_read(port, 1, 1, &value), 0);
	KUNIT_EXPECT_EQ(test, value, 8);
}

static void codes_convert_to_figures(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, ib_mtu_enum_to_int(IB_MTU_256), 256);
	KUNIT_EXPECT_EQ(test, ib_mtu_enum_to_int(IB_MTU_4096), 4096);
	KUNIT_EXPECT_EQ(test, ib_mtu_enum_to_int(0), -1);
	KUNIT_EXPECT_EQ(test, ib_mtu_int_to_enum(1), IB_MTU_256);
	KUNIT_EXPECT_EQ(test, ib_mtu_int_to_enum(2047), IB_MTU_1024);
	KUNIT_EXPECT_EQ(test, ib_mtu_int_to_enum(9000), IB_MTU_4096);
	KUNIT_EXPECT_EQ(test, ib_width_enum_to_int(IB_WIDTH_12X), 12);
	KUNIT_EXPECT_EQ(test, ib_width_enum_to_int(IB_WIDTH_2X), 2);
	KUNIT_EXPECT_EQ(test, ib_width_enum_to_int(3), -1);
	KUNIT_EXPECT_EQ(test, ib_rate_to_mbps(IB_RATE_5_GBPS), 5000);
	KUNIT_EXPECT_EQ(test, ib_rate_to_mbps(IB_RATE_56_GBPS), 56250);
	KUNIT_EXPECT_EQ(test, ib_rate_to_mbps(IB_RATE_800_GBPS), 850000);
	KUNIT_EXPECT_EQ(test, ib_rate_to_mbps(IB_RATE_PORT_CURRENT), -1);
	KUNIT_EXPECT_EQ(test, ib_inc_rkey(0x123456ff), 0x12345600);
}

static struct kunit_case table_cases[] = {
	KUNIT_CASE(a_full_member_wins_over_a_limited_one),
	KUNIT_CASE(unused_pkeys_match_nothing),
	KUNIT_CASE(gids_follow_the_subnet_manager),
	KUNIT_CASE(the_capability_mask_can_be_changed),
	KUNIT_CASE(a_counter_reading_lasts_its_lifespan),
	KUNIT_CASE(codes_convert_to_figures),
	{}
};

static struct kunit_suite table_suite = {
	.name = "core_table",
	.init = reasons_capture,
	.test_cases = table_cases,
};

kunit_test_suite(table_suite);
