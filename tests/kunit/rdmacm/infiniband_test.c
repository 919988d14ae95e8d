// SPDX-License-Identifier: GPL-2.0
/* InfiniBand addressing, between two mock adapters. The test plays the SA and IPoIB. */
#include <linux/if_infiniband.h>
#include <linux/rtnetlink.h>
#include <net/arp.h>

#include "core/cm/rdma/header.h"
#include "core/mad/sa.h"
#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"
#include "tests/kunit/rdmacm/consumer.h"

#define PORT		4711
#define GROUP_QKEY	0x0b1b
#define OK(test, call)	KUNIT_ASSERT_EQ(test, call, 0)

static const u8 broadcast[INFINIBAND_ALEN] = {
	0x00, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, [16] = 0xff, 0xff, 0xff, 0xff
};

/* Each has a namespace of its own, with an IPoIB interface. */
struct host {
	struct fabric_node *node;
	union ib_gid *gid;
	struct net *net;
	struct net_device *ndev;
};

static struct {
	struct fabric *fabric;
	struct host a, b;
} subnet;

static struct net_device *find_interface(struct ib_device *device, u32 port, u16 pkey,
					 const union ib_gid *gid, const struct sockaddr *addr,
					 void *data)
{
	struct host *host = device == subnet.a.node->device ? &subnet.a : &subnet.b;

	dev_hold(host->ndev);
	return host->ndev;
}

static struct ib_client ipoib = { .name = "ipoib", .get_net_dev_by_params = find_interface };

KUNIT_DEFINE_ACTION_WRAPPER(unregister_client, ib_unregister_client, struct ib_client *);
KUNIT_DEFINE_ACTION_WRAPPER(remove_interface, unregister_netdev, struct net_device *);

static netdev_tx_t drop(struct sk_buff *skb, struct net_device *ndev)
{
	dev_kfree_skb(skb);
	return NETDEV_TX_OK;
}

static void set_up_interface(struct net_device *ndev)
{
	static const struct net_device_ops ops = { .ndo_start_xmit = drop };

	ndev->netdev_ops = &ops;
	ndev->needs_free_netdev = true;
	ndev->type = ARPHRD_INFINIBAND;
	ndev->addr_len = INFINIBAND_ALEN;
	ndev->flags = IFF_BROADCAST;
	/* Too small for IPv6, which then leaves it alone. */
	ndev->mtu = 1000;
	memcpy(ndev->broadcast, broadcast, sizeof(broadcast));
}

static void add_host(struct kunit *test, struct host *host, const char *address)
{
	host->node = fabric_alloc(subnet.fabric, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
	host->node->mock->ports[1].attr.sm_lid = ABSENT_LID;
	host->node->device->node_guid += cpu_to_be64(subnet.fabric->num_nodes);
	host->gid = &host->node->mock->ports[1].gids[0];
	mock_register(test, host->node->mock);

	host->net = test_net_namespace(test);
	host->ndev = alloc_netdev(0, "ib0", NET_NAME_USER, set_up_interface);
	KUNIT_ASSERT_NOT_NULL(test, host->ndev);
	dev_net_set(host->ndev, host->net);
	dev_addr_mod(host->ndev, 4, host->gid, sizeof(*host->gid));
	OK(test, register_netdev(host->ndev));
	OK(test, kunit_add_action_or_reset(test, remove_interface, host->ndev));
	rtnl_lock();
	dev_open(host->ndev, NULL);
	rtnl_unlock();
	test_net_add_address(test, host->ndev, address);
}

static int init(struct kunit *test)
{
	subnet.fabric = fabric_create(test);
	add_host(test, &subnet.a, "192.0.2.1");
	add_host(test, &subnet.b, "192.0.2.2");
	OK(test, ib_register_client(&ipoib));
	OK(test, kunit_add_action_or_reset(test, unregister_client, &ipoib));
	return reasons_capture(test);
}

static struct ib_sa_mad *question(void)
{
	fabric_settle(subnet.fabric);
	return (struct ib_sa_mad *)&fabric_sent(subnet.fabric, 0)->mad;
}

/* Answers the latest question, which is host A's, with the record as the test has left it. */
static void reply(u16 status)
{
	struct fabric_packet *packet = absent_response(fabric_sent(subnet.fabric, 0));

	packet->mad.mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	packet->mad.mad_hdr.status = cpu_to_be16(status);
	fabric_inject(subnet.a.node, 1, packet);
}

static void give_path(struct kunit *test, struct consumer *client)
{
	struct sa_path_rec path;

	OK(test, rdma_resolve_route(client->id, LONG_MS));
	ib_sa_unpack_path(question()->data, &path);
	KUNIT_EXPECT_MEMEQ(test, &path.sgid, subnet.a.gid, sizeof(path.sgid));
	KUNIT_EXPECT_MEMEQ(test, &path.dgid, subnet.b.gid, sizeof(path.dgid));
	KUNIT_EXPECT_EQ(test, be64_to_cpu(path.service_id), (u64)client->id->ps << 16 | PORT);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(path.pkey), IB_DEFAULT_PKEY_FULL);

	sa_path_set_slid(&path, fabric_lid(subnet.a.node, 1));
	sa_path_set_dlid(&path, fabric_lid(subnet.b.node, 1));
	path.mtu = IB_MTU_2048;
	path.packet_life_time = 16;
	ib_sa_pack_path(&path, question()->data);
	reply(0);
	NEXT(test, client, ROUTE_RESOLVED);
}

static struct consumer *connect_to(struct kunit *test, struct consumer *listener,
				   struct consumer *client)
{
	struct seen *request;

	give_path(test, client);
	OK(test, consumer_add_qp(client));
	OK(test, rdma_connect(client->id, consumer_param(test, "hello")));
	request = NEXT(test, listener, CONNECT_REQUEST);
	KUNIT_EXPECT_STREQ(test, request->text, "hello");
	KUNIT_EXPECT_PTR_EQ(test, request->request->id->device, subnet.b.node->device);
	OK(test, consumer_add_qp(request->request));
	OK(test, rdma_accept(request->request->id, consumer_param(test, "welcome")));
	KUNIT_EXPECT_STREQ(test, NEXT(test, client, ESTABLISHED)->text, "welcome");
	return request->request;
}

static struct consumer *resolve_by_ip(struct kunit *test, enum rdma_ucm_port_space ps)
{
	struct consumer *client = consumer_create(test, subnet.a.net, ps);
	__be32 ip = test_net_parse(test, "192.0.2.2").s6_addr32[3];
	struct neighbour *neighbour = __neigh_lookup(&arp_tbl, &ip, subnet.a.ndev, true);

	KUNIT_ASSERT_NOT_NULL(test, neighbour);
	neigh_update(neighbour, subnet.b.ndev->dev_addr, NUD_PERMANENT,
		     NEIGH_UPDATE_F_OVERRIDE | NEIGH_UPDATE_F_ADMIN, 0);
	neigh_release(neighbour);
	OK(test, rdma_resolve_addr(client->id, NULL, test_sockaddr(test, "192.0.2.2", PORT),
				   LONG_MS));
	NEXT(test, client, ADDR_RESOLVED);
	KUNIT_EXPECT_PTR_EQ(test, client->id->device, subnet.a.node->device);
	return client;
}

static void ipoib_addresses_connect(struct kunit *test)
{
	struct sockaddr *any = test_sockaddr(test, "0.0.0.0", PORT);
	struct consumer *bystander = consumer_listen(test, subnet.a.net, RDMA_PS_TCP, any);
	struct consumer *listener = consumer_listen(test, subnet.b.net, RDMA_PS_TCP, any);

	NEXT(test, connect_to(test, listener, resolve_by_ip(test, RDMA_PS_TCP)), ESTABLISHED);
	EXPECT_QUIET(test, bystander);

	listener = consumer_listen(test, subnet.b.net, RDMA_PS_UDP,
				   test_sockaddr(test, "192.0.2.2", PORT));
	connect_to(test, listener, resolve_by_ip(test, RDMA_PS_UDP));
}

static void gids_connect(struct kunit *test)
{
	struct sockaddr *addr = test_sockaddr_ib(test, subnet.b.gid, RDMA_PS_TCP, PORT);
	struct consumer *listener = consumer_listen(test, subnet.b.net, RDMA_PS_TCP, addr);
	struct consumer *client = consumer_create(test, subnet.a.net, RDMA_PS_TCP), *server;
	struct consumer *rival = consumer_create(test, subnet.a.net, RDMA_PS_TCP);
	struct sockaddr_ib *peer;

	OK(test, rdma_bind_addr(rival->id, addr));
	EXPECT_REFUSED(test, rdma_listen(rival->id, 1), -EADDRINUSE, "another namespace");

	OK(test, rdma_resolve_addr(client->id, test_sockaddr_ib(test, subnet.a.gid, RDMA_PS_TCP, 0),
				   addr, LONG_MS));
	NEXT(test, client, ADDR_RESOLVED);
	server = connect_to(test, listener, client);
	peer = (struct sockaddr_ib *)&server->id->route.addr.dst_addr;
	KUNIT_EXPECT_MEMEQ(test, &peer->sib_addr, subnet.a.gid, sizeof(peer->sib_addr));
}

static struct consumer *call_from(struct kunit *test, const char *address, u32 qp_num)
{
	struct rcm_endpoint src = rcm_endpoint_of(test_sockaddr(test, address, 5000));
	struct rcm_endpoint dst = rcm_endpoint_of(test_sockaddr(test, "192.0.2.2", PORT));
	struct consumer *client = consumer_create(test, subnet.a.net, RDMA_PS_TCP);
	struct rcm_header header;
	struct rdma_conn_param param = { &header, sizeof(header), .qp_num = qp_num };

	rcm_header_build(&header, &src, &dst);
	OK(test, rdma_resolve_addr(client->id, test_sockaddr_ib(test, subnet.a.gid, RDMA_PS_TCP, 0),
				   test_sockaddr_ib(test, subnet.b.gid, RDMA_PS_TCP, PORT), 1));
	NEXT(test, client, ADDR_RESOLVED);
	give_path(test, client);
	OK(test, rdma_connect(client->id, &param));
	return client;
}

static void a_request_from_another_network_is_rejected(struct kunit *test)
{
	struct consumer *listener;

	test_net_add_address(test, test_net_dummy(test, subnet.b.net, "eth0"), "198.51.100.1");
	listener = consumer_listen(test, subnet.b.net, RDMA_PS_TCP,
				   test_sockaddr(test, "0.0.0.0", PORT));
	NEXT(test, call_from(test, "198.51.100.7", 0x100), REJECTED);
	NEXT(test, call_from(test, "198.51.100.1", 0x101), REJECTED);
	EXPECT_QUIET(test, listener);
	call_from(test, "192.0.2.1", 0x102);
	NEXT(test, listener, CONNECT_REQUEST);
}

static void a_gid_needs_a_port_on_its_subnet(struct kunit *test)
{
	struct consumer *client = consumer_create(test, subnet.a.net, RDMA_PS_TCP);
	union ib_gid gid = *subnet.b.gid;
	struct sockaddr *addr;

	gid.raw[14] = 0x99;
	addr = test_sockaddr_ib(test, &gid, RDMA_PS_TCP, PORT);
	((struct sockaddr_ib *)addr)->sib_pkey = htons(0x8123);
	EXPECT_REFUSED(test, rdma_resolve_addr(client->id, NULL, addr, 1), -ENODEV, "subnet");
	((struct sockaddr_ib *)addr)->sib_pkey = htons(IB_DEFAULT_PKEY_FULL);
	OK(test, rdma_resolve_addr(client->id, NULL, addr, 1));
	NEXT(test, client, ADDR_RESOLVED);
	KUNIT_EXPECT_PTR_EQ(test, client->id->device, subnet.a.node->device);
}

static void a_route_fails_is_retried_or_given_up(struct kunit *test)
{
	struct consumer *client = resolve_by_ip(test, RDMA_PS_TCP);

	OK(test, rdma_resolve_route(client->id, LONG_MS));
	question();
	reply(3 << 8);	/* no records */
	KUNIT_EXPECT_LT(test, NEXT(test, client, ROUTE_ERROR)->event.status, 0);
	KUNIT_EXPECT_NULL(test, client->id->route.path_rec);
	give_path(test, client);

	client = resolve_by_ip(test, RDMA_PS_TCP);
	OK(test, rdma_resolve_route(client->id, LONG_MS));
	question();
	consumer_destroy(client);
	reply(0);
	EXPECT_QUIET(test, client);
}

static struct ib_sa_mcmember_rec grant_join(void)
{
	struct ib_sa_mcmember_rec rec;

	sa_unpack_mcmember(question()->data, &rec);
	rec.mlid = htons(0xc001);
	sa_pack_mcmember(&rec, question()->data);
	reply(0);
	return rec;
}

static int ignore(int status, struct ib_sa_multicast *membership)
{
	return 0;
}

KUNIT_DEFINE_ACTION_WRAPPER(unregister_sa, ib_sa_unregister_client, struct ib_sa_client *);
KUNIT_DEFINE_ACTION_WRAPPER(leave_group, ib_sa_free_multicast, struct ib_sa_multicast *);

static void join_broadcast_group(struct kunit *test)
{
	static struct ib_sa_client client;
	struct ib_sa_mcmember_rec rec = {
		.port_gid = *subnet.a.gid,
		.qkey = htonl(GROUP_QKEY),
		.pkey = htons(IB_DEFAULT_PKEY_FULL),
		.join_state = BIT(FULLMEMBER_JOIN),
	};
	struct ib_sa_multicast *membership;

	memcpy(&rec.mgid, broadcast + 4, sizeof(rec.mgid));
	ib_sa_register_client(&client);
	OK(test, kunit_add_action_or_reset(test, unregister_sa, &client));
	membership = ib_sa_join_multicast(&client, subnet.a.node->device, 1, &rec,
					  IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
					  IB_SA_MCMEMBER_REC_JOIN_STATE, GFP_KERNEL, ignore, NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, membership);
	OK(test, kunit_add_action_or_reset(test, leave_group, membership));
	grant_join();
}

static struct consumer *join(struct kunit *test, enum rdma_ucm_port_space ps, u8 signature,
			     u32 qkey)
{
	const u8 mgid[16] = { 0xff, 0x12, 0x40, signature, 0xff, 0xff, [12] = 0x0f, 1, 2, 3 };
	struct consumer *member = consumer_create(test, subnet.a.net, ps);
	struct ib_sa_mcmember_rec asked;
	struct rdma_ud_param *ud;

	OK(test, rdma_bind_addr(member->id, test_sockaddr(test, "192.0.2.1", 0)));
	OK(test, rdma_join_multicast(member->id, test_sockaddr(test, "239.1.2.3", 0),
				     BIT(FULLMEMBER_JOIN), NULL));
	asked = grant_join();
	KUNIT_EXPECT_MEMEQ(test, &asked.mgid, mgid, sizeof(mgid));
	ud = &NEXT(test, member, MULTICAST_JOIN)->event.param.ud;
	KUNIT_EXPECT_EQ(test, rdma_ah_get_dlid(&ud->ah_attr), 0xc001);
	KUNIT_EXPECT_EQ(test, ud->qkey, qkey);
	return member;
}

static void groups_are_joined_through_the_sa(struct kunit *test)
{
	struct consumer *early = consumer_create(test, subnet.a.net, RDMA_PS_UDP), *member;

	OK(test, rdma_bind_addr(early->id, test_sockaddr(test, "192.0.2.1", 0)));
	EXPECT_REFUSED(test, rdma_join_multicast(early->id, test_sockaddr(test, "239.1.2.3", 0), 1,
						 NULL), -EADDRNOTAVAIL, "broadcast group");

	join_broadcast_group(test);
	join(test, RDMA_PS_IPOIB, 0x1b, GROUP_QKEY);
	member = join(test, RDMA_PS_UDP, 0x01, RDMA_UDP_QKEY);
	mock_event(subnet.a.node->mock, 1, IB_EVENT_CLIENT_REREGISTER);
	KUNIT_EXPECT_EQ(test, NEXT(test, member, MULTICAST_ERROR)->event.status, -ENETRESET);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(ipoib_addresses_connect),
	KUNIT_CASE(gids_connect),
	KUNIT_CASE(a_request_from_another_network_is_rejected),
	KUNIT_CASE(a_gid_needs_a_port_on_its_subnet),
	KUNIT_CASE(a_route_fails_is_retried_or_given_up),
	KUNIT_CASE(groups_are_joined_through_the_sa),
	{}
};

static struct kunit_suite suite = {
	.name = "rdmacm_infiniband",
	.init = init,
	.test_cases = cases,
};

kunit_test_suite(suite);
