// SPDX-License-Identifier: GPL-2.0
/* RoCE GIDs follow the addresses of real interfaces, and addresses are built on them. */
#include <linux/delay.h>
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>

#include "core/verbs/verbs.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

#define DEFAULT_GID	"fe80::ff:fe00:1"

struct rig {
	struct kunit *test;
	struct mock_device *mock;
	struct net_device *ndev;
};

static void set_mac(struct rig *rig, u8 last)
{
	struct sockaddr mac = { .sa_family = ARPHRD_ETHER };

	u64_to_ether_addr(0x020000000000 + last, (u8 *)mac.sa_data);
	rtnl_lock();
	KUNIT_EXPECT_EQ(rig->test, dev_set_mac_address(rig->ndev, &mac, NULL), 0);
	rtnl_unlock();
}

static void give_interface(struct rig *rig, struct net_device *ndev)
{
	rig->ndev = ndev;
	set_mac(rig, 1);
	rtnl_lock();
	KUNIT_EXPECT_EQ(rig->test, ib_device_set_netdev(&rig->mock->ib, rig->ndev, 1), 0);
	rtnl_unlock();
}

static struct rig make_rig(struct kunit *test, u32 protocols)
{
	/* The device holds its interface, so that must be made first to be removed last. */
	struct net_device *ndev = test_net_dummy(test, &init_net, "gid0");
	struct rig rig = { test, mock_alloc(test, RDMA_NODE_IB_CA, protocols) };

	give_interface(&rig, ndev);
	return rig;
}

static struct rig running_rig(struct kunit *test)
{
	struct rig rig = make_rig(test, IB_PROTOCOL_ROCE_V2);

	mock_register(test, rig.mock);
	return rig;
}

static int resolve(struct ib_device *device, const struct ib_ucontext *context,
		   struct rdma_ah_attr *attr)
{
	return ib_resolve_ah_attr(device, "test", context, attr, true);
}

static void add(struct rig *rig, const char *address)
{
	test_net_add_address(rig->test, rig->ndev, address);
}

static void del(struct rig *rig, const char *address)
{
	test_net_del_address(rig->test, rig->ndev, address);
}

static union ib_gid gid_of(struct rig *rig, const char *address)
{
	struct in6_addr parsed = test_net_parse(rig->test, address);
	union ib_gid gid;

	memcpy(&gid, &parsed, sizeof(gid));
	return gid;
}

static int typed_index(struct rig *rig, const char *address, enum ib_gid_type type)
{
	union ib_gid gid = gid_of(rig, address);
	const struct ib_gid_attr *attr = rdma_find_gid(&rig->mock->ib, &gid, type, NULL);
	int index = PTR_ERR_OR_ZERO(attr) ?: attr->index;

	if (index >= 0)
		rdma_put_gid_attr(attr);
	return index;
}

static int index_of(struct rig *rig, const char *address)
{
	return typed_index(rig, address, IB_GID_TYPE_ROCE_UDP_ENCAP);
}

static void put_gid(void *attr)
{
	rdma_put_gid_attr(attr);
}

static const struct ib_gid_attr *hold(struct rig *rig, int index)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(&rig->mock->ib, 1, index);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(rig->test, attr);
	KUNIT_ASSERT_EQ(rig->test, kunit_add_action_or_reset(rig->test, put_gid, (void *)attr), 0);
	return attr;
}

static void the_layout_is_that_of_linux(struct kunit *test)
{
	struct rig rig = make_rig(test, IB_PROTOCOL_ROCE_V2);

	add(&rig, "fd00::1");
	add(&rig, DEFAULT_GID);
	add(&rig, "10.0.0.1");
	mock_register(test, rig.mock);

	KUNIT_EXPECT_EQ(test, index_of(&rig, DEFAULT_GID), 0);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.1"), 1);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "fd00::1"), 2);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.mock->hardware_gids), 3);
	KUNIT_EXPECT_EQ(test, typed_index(&rig, "10.0.0.1", IB_GID_TYPE_ROCE), -ENOENT);
}

static void each_address_has_both_versions(struct kunit *test)
{
	struct rig rig = make_rig(test, IB_PROTOCOL_ROCE);

	mock_register(test, rig.mock);
	add(&rig, "10.0.0.1");
	KUNIT_EXPECT_EQ(test, typed_index(&rig, DEFAULT_GID, IB_GID_TYPE_ROCE), 0);
	KUNIT_EXPECT_EQ(test, index_of(&rig, DEFAULT_GID), 1);
	KUNIT_EXPECT_EQ(test, typed_index(&rig, "10.0.0.1", IB_GID_TYPE_ROCE), 2);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.1"), 3);
}

static void an_address_that_returns_gets_its_index_back(struct kunit *test)
{
	struct rig rig = running_rig(test);

	add(&rig, "10.0.0.1");
	add(&rig, "10.0.1.1");
	add(&rig, "fd00::1");
	del(&rig, "10.0.0.1");
	del(&rig, "10.0.1.1");
	del(&rig, "fd00::1");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.1"), -ENOENT);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "fd00::1"), -ENOENT);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.mock->hardware_gids), 1);

	add(&rig, "fd00::1");
	add(&rig, "10.0.1.1");
	add(&rig, "10.0.0.1");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.1"), 1);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.1.1"), 2);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "fd00::1"), 3);
}

static void a_held_entry_keeps_its_slot_and_works_again(struct kunit *test)
{
	struct rig rig = running_rig(test);
	const struct ib_gid_attr *held;

	add(&rig, "10.0.0.1");
	held = hold(&rig, 1);
	del(&rig, "10.0.0.1");
	KUNIT_EXPECT_EQ(test, rdma_read_gid_l2_fields(held, NULL, NULL), -ENODEV);
	add(&rig, "10.0.1.1");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.1.1"), 2);

	/* It may come back on another interface, as when a VLAN is set up. */
	test_net_add_address(test, test_net_vlan(test, rig.ndev, "gid0.5", 5), "10.0.0.1");
	KUNIT_EXPECT_PTR_EQ(test, hold(&rig, 1), held);
	KUNIT_EXPECT_EQ(test, rdma_read_gid_l2_fields(held, NULL, NULL), 0);
}

static void renumbering_reuses_the_index(struct kunit *test)
{
	struct rig rig = running_rig(test);

	add(&rig, "10.0.0.1");
	del(&rig, "10.0.0.1");
	add(&rig, "fd00::1");
	add(&rig, "10.0.0.2");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.2"), 1);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "fd00::1"), 2);
}

static void the_default_gid_stays_first(struct kunit *test)
{
	struct net_device *next = test_net_dummy(test, &init_net, "gid1");
	struct rig rig = running_rig(test);

	/* IPv6 keeps the link-local address that it made from the old MAC address. */
	add(&rig, DEFAULT_GID);
	set_mac(&rig, 2);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "fe80::ff:fe00:2"), 0);
	KUNIT_EXPECT_EQ(test, index_of(&rig, DEFAULT_GID), 1);
	set_mac(&rig, 1);
	KUNIT_EXPECT_EQ(test, index_of(&rig, DEFAULT_GID), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&rig.mock->hardware_gids), 1);

	hold(&rig, 0);
	give_interface(&rig, next);
	KUNIT_EXPECT_EQ(test, index_of(&rig, DEFAULT_GID), 0);

	/* What is in use is not taken from its user. */
	add(&rig, DEFAULT_GID);
	set_mac(&rig, 2);
	KUNIT_EXPECT_EQ(test, index_of(&rig, DEFAULT_GID), 0);
	KUNIT_EXPECT_GT(test, index_of(&rig, "fe80::ff:fe00:2"), 0);
}

static void a_vlan_brings_and_takes_its_gids(struct kunit *test)
{
	struct rig rig = running_rig(test);
	struct net_device *vlan = test_net_vlan(test, rig.ndev, "gid0.100", 100);
	u8 mac[ETH_ALEN];
	u16 vlan_id;

	test_net_add_address(test, vlan, "10.100.0.1");
	test_net_add_address(test, test_net_dummy(test, &init_net, "other0"), "10.9.0.1");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.9.0.1"), -ENOENT);

	KUNIT_ASSERT_EQ(test, index_of(&rig, "10.100.0.1"), 1);
	KUNIT_EXPECT_EQ(test, rdma_read_gid_l2_fields(hold(&rig, 1), &vlan_id, mac), 0);
	KUNIT_EXPECT_EQ(test, vlan_id, 100);
	KUNIT_EXPECT_MEMEQ(test, mac, vlan->dev_addr, ETH_ALEN);
	KUNIT_EXPECT_EQ(test, rdma_read_gid_l2_fields(hold(&rig, 0), &vlan_id, NULL), 0);
	KUNIT_EXPECT_EQ(test, vlan_id, IB_NO_VLAN);

	/* This would hang if the entry that we hold kept the interface. */
	test_net_delete(test, vlan);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.100.0.1"), -ENOENT);
}

static void a_full_table_says_so_and_catches_up(struct kunit *test)
{
	struct rig rig = running_rig(test);
	char address[24];

	for (int i = 1; i <= MOCK_GIDS; i++) {
		scnprintf(address, sizeof(address), "10.0.%d.1", i);
		add(&rig, address);
	}
	EXPECT_REFUSED(test, index_of(&rig, "10.0.8.1"), -ENOENT, "does not fit in the 8 entries");
	del(&rig, "10.0.3.1");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.8.1"), 3);
}

static void churn_keeps_indexes_within_a_byte(struct kunit *test)
{
	struct rig rig = make_rig(test, IB_PROTOCOL_ROCE_V2);
	struct ib_gid_address address = { .type = IB_GID_TYPE_ROCE_UDP_ENCAP, .ndev = rig.ndev };
	int ifindex = rig.ndev->ifindex;

	rig.mock->ports[1].immutable.gid_tbl_len = IB_MAX_GID_TABLE_LEN;
	mock_register(test, rig.mock);

	/* As if each were on a new interface: a container's, say. */
	address.gid = gid_of(&rig, "fd00::");
	rtnl_lock();
	for (int i = 1; i <= 300; i++) {
		address.gid.global.interface_id = cpu_to_be64(i);
		rig.ndev->ifindex = ifindex + i;
		KUNIT_EXPECT_EQ(test, ib_gids_sync(ib_port_of(&rig.mock->ib, 1), &address, 1), 0);
	}
	rig.ndev->ifindex = ifindex;
	KUNIT_EXPECT_LE(test, (unsigned int)index_of(&rig, "fd00::12c"), U8_MAX);
	rtnl_unlock();
}

static void a_gid_that_the_provider_refuses_is_tried_again(struct kunit *test)
{
	struct rig rig = running_rig(test);

	rig.mock->failing_verb = "add_gid";
	add(&rig, "10.0.0.1");
	EXPECT_REFUSED(test, index_of(&rig, "10.0.0.1"), -ENOENT, "did not take");
	rig.mock->failing_verb = NULL;
	add(&rig, "10.0.1.1");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.1"), 1);
}

static void a_gid_returns_by_itself_when_memory_does(struct kunit *test)
{
	struct rig rig = running_rig(test);

	add(&rig, "10.0.0.1");
	del(&rig, "10.0.0.1");
	rig.mock->failure = -ENOMEM;
	WRITE_ONCE(rig.mock->failing_verb, "add_gid");
	add(&rig, "10.0.0.1");
	EXPECT_REFUSED(test, index_of(&rig, "10.0.0.1"), -ENOENT, "did not take");
	WRITE_ONCE(rig.mock->failing_verb, NULL);
	for (int tries = 0; tries < 100 && index_of(&rig, "10.0.0.1") < 0; tries++)
		msleep(100);
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.1"), 1);
}

static void another_namespace_does_not_take_the_index(struct kunit *test)
{
	struct rig rig = running_rig(test);
	struct net_device *vlan = test_net_vlan(test, rig.ndev, "gid0.7", 7);
	int ifindex = vlan->ifindex;

	test_net_add_address(test, vlan, "10.0.0.1");
	test_net_move(test, vlan, test_net_namespace(test));
	KUNIT_ASSERT_EQ(test, vlan->ifindex, ifindex);
	test_net_add_address(test, vlan, "10.0.0.2");
	KUNIT_EXPECT_EQ(test, index_of(&rig, "10.0.0.2"), 2);
}

static void a_gid_belongs_to_its_namespace(struct kunit *test)
{
	struct rig rig = running_rig(test);
	struct net_device *vlan = test_net_vlan(test, rig.ndev, "gid0.7", 7);
	struct ib_ucontext context = { .net = &init_net };
	struct rdma_ah_attr attr = { .port_num = 1 };
	union ib_gid peer = gid_of(&rig, "10.0.0.2");
	struct net *net = test_net_namespace(test);

	add(&rig, "10.0.0.1");
	test_net_move(test, vlan, net);
	test_net_add_address(test, vlan, "10.0.0.1");
	KUNIT_EXPECT_FALSE(test, rdma_gid_in_netns(hold(&rig, 1), net));
	KUNIT_EXPECT_TRUE(test, rdma_gid_in_netns(hold(&rig, 2), net));

	rdma_ah_set_grh(&attr, &peer, 0, 2, 64, 0);
	EXPECT_REFUSED(test, resolve(&rig.mock->ib, &context, &attr), -ENODATA,
		       "in this namespace");
	context.net = net;
	KUNIT_EXPECT_EQ(test, resolve(&rig.mock->ib, &context, &attr), 0);
	rdma_destroy_ah_attr(&attr);
}

static void an_address_needs_a_fitting_grh(struct kunit *test)
{
	struct rig rig = running_rig(test);
	struct ib_device *device = &rig.mock->ib;
	struct rdma_ah_attr attr = { .port_num = 1 };
	union ib_gid peer = gid_of(&rig, "10.0.0.2");

	add(&rig, "10.0.0.1");
	EXPECT_REFUSED(test, resolve(device, NULL, &attr), -EINVAL, "needs a GRH");
	rdma_ah_set_grh(&attr, &peer, 0, 0, 1, 0);
	EXPECT_REFUSED(test, resolve(device, NULL, &attr), -EINVAL, "not of one IP version");
	rdma_ah_set_grh(&attr, &peer, 0, MOCK_GIDS, 1, 0);
	EXPECT_REFUSED(test, resolve(device, NULL, &attr), -EINVAL, "sgid_index 8");

	rdma_ah_set_grh(&attr, &peer, 0, 1, 1, 0);
	KUNIT_EXPECT_EQ(test, resolve(device, NULL, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.grh.hop_limit, IPDEFTTL);
	KUNIT_EXPECT_EQ(test, attr.type, RDMA_AH_ATTR_TYPE_ROCE);
	rdma_destroy_ah_attr(&attr);
}

static u64 mac_for(struct rig *rig, const char *address)
{
	struct rdma_ah_attr attr = { .port_num = 1 };
	union ib_gid peer = gid_of(rig, address);
	int err;

	rdma_ah_set_grh(&attr, &peer, 0, index_of(rig, "10.0.0.1"), 1, 0);
	err = resolve(&rig->mock->ib, NULL, &attr);
	if (err)
		return err;
	rdma_destroy_ah_attr(&attr);
	return ether_addr_to_u64(attr.roce.dmac);
}

static void an_adapter_is_told_the_peers_mac(struct kunit *test)
{
	struct rig rig = make_rig(test, IB_PROTOCOL_ROCE_V2);

	rig.mock->attrs.kernel_cap_flags |= IBK_NEEDS_DMAC;
	mock_register(test, rig.mock);
	add(&rig, "10.0.0.1");
	KUNIT_EXPECT_EQ(test, mac_for(&rig, "239.129.2.3"), 0x01005e010203);
	/* An interface without ARP gives every neighbour its own. */
	KUNIT_EXPECT_EQ(test, mac_for(&rig, "10.0.0.2"), 0x020000000001);
}

static void a_reply_leaves_by_the_vlan_that_the_request_took(struct kunit *test)
{
	struct rig rig = running_rig(test);
	union ib_gid peer = gid_of(&rig, "10.0.0.2");
	union rdma_network_hdr header = {
		.roce4grh = { .tos = 0x68, .saddr = htonl(0x0a000002), .daddr = htonl(0x0a000001) },
	};
	struct ib_wc wc = {
		.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE | IB_WC_WITH_VLAN,
		.network_hdr_type = RDMA_NETWORK_IPV4,
		.vlan_id = 9,
	};
	struct rdma_ah_attr attr;

	add(&rig, "10.0.0.1");
	KUNIT_EXPECT_EQ(test, ib_init_ah_attr_from_wc(&rig.mock->ib, 1, &wc, &header.ibgrh, &attr),
			-ENOENT);
	test_net_add_address(test, test_net_vlan(test, rig.ndev, "gid0.9", 9), "10.0.0.1");

	KUNIT_ASSERT_EQ(test, ib_init_ah_attr_from_wc(&rig.mock->ib, 1, &wc, &header.ibgrh, &attr),
			0);
	KUNIT_EXPECT_EQ(test, attr.grh.sgid_index, 2);
	KUNIT_EXPECT_EQ(test, attr.grh.traffic_class, 0x68);
	KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&attr.grh.dgid, &peer));
	rdma_destroy_ah_attr(&attr);
}

static void the_headers_say_what_a_completion_does_not(struct kunit *test)
{
	struct ib_wc wc = { .wc_flags = IB_WC_GRH };
	union rdma_network_hdr header = {
		.ibgrh = { .version_tclass_flow = htonl(6 << 28), .next_hdr = 0x1b },
	};
	struct iphdr *ip = &header.roce4grh;

	KUNIT_EXPECT_EQ(test, ib_roce_network_of(&wc, &header.ibgrh), RDMA_NETWORK_ROCE_V1);

	/* The end of an IPv6 header that happens to look like IPv4, and then one left over. */
	header.ibgrh.next_hdr = IPPROTO_UDP;
	*ip = (struct iphdr) { .version = 4, .ihl = 5, .protocol = IPPROTO_UDP };
	KUNIT_EXPECT_EQ(test, ib_roce_network_of(&wc, &header.ibgrh), RDMA_NETWORK_IPV6);
	ip->check = ip_fast_csum(ip, ip->ihl);
	KUNIT_EXPECT_EQ(test, ib_roce_network_of(&wc, &header.ibgrh), RDMA_NETWORK_IPV4);
}

static struct kunit_case roce_gid_cases[] = {
	KUNIT_CASE(the_layout_is_that_of_linux),
	KUNIT_CASE(each_address_has_both_versions),
	KUNIT_CASE(an_address_that_returns_gets_its_index_back),
	KUNIT_CASE(a_held_entry_keeps_its_slot_and_works_again),
	KUNIT_CASE(renumbering_reuses_the_index),
	KUNIT_CASE(the_default_gid_stays_first),
	KUNIT_CASE(a_vlan_brings_and_takes_its_gids),
	KUNIT_CASE(a_full_table_says_so_and_catches_up),
	KUNIT_CASE(churn_keeps_indexes_within_a_byte),
	KUNIT_CASE(a_gid_that_the_provider_refuses_is_tried_again),
	KUNIT_CASE_SLOW(a_gid_returns_by_itself_when_memory_does),
	KUNIT_CASE(another_namespace_does_not_take_the_index),
	KUNIT_CASE(a_gid_belongs_to_its_namespace),
	KUNIT_CASE(an_address_needs_a_fitting_grh),
	KUNIT_CASE(an_adapter_is_told_the_peers_mac),
	KUNIT_CASE(a_reply_leaves_by_the_vlan_that_the_request_took),
	KUNIT_CASE(the_headers_say_what_a_completion_does_not),
	{}
};

static struct kunit_suite roce_gid_suite = {
	.name = "core_roce_gid",
	.init = reasons_capture,
	.test_cases = roce_gid_cases,
};

kunit_test_suite(roce_gid_suite);
