// SPDX-License-Identifier: GPL-2.0
/* A kernel consumer that connects to itself, over rxe on a dummy interface in a namespace. */
#include <linux/delay.h>
#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/arp.h>
#include <rdma/ib_cm.h>
#include <rdma/ib_provider.h>
#include <rdma/ib_sa.h>

#include "core/cm/rdma/header.h"
#include "core/cm/rdma/id.h"
#include "sw/rxe/device.h"
#include "tests/kunit/mad/fabric.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"
#include "tests/kunit/rdmacm/consumer.h"

#define IPV4		"192.0.2.1"
#define IPV6		"2001:db8::1"
#define LINK_LOCAL	"fe80::1"
#define NEIGHBOUR	"192.0.2.9"
#define PORT		4711
#define LONG_MS		60000

#define AT(test, address)	test_sockaddr(test, address, PORT)
#define OK(test, call)		KUNIT_ASSERT_EQ(test, call, 0)

struct host {
	struct net *net;
	struct net_device *ndev;
	struct ib_device *device;
	struct work_struct removal;
};

static void remove_now(struct work_struct *work)
{
	ib_unregister_device(container_of(work, struct host, removal)->device);
}

static void remove_device(void *data)
{
	struct host *host = data;

	flush_work(&host->removal);
	ib_unregister_device(host->device);
	put_device(&host->device->dev);
}

static void add_device(struct kunit *test, struct host *host)
{
	OK(test, rxe_newlink("rdmacm%d", host->ndev, NULL));
	host->device = ib_device_get_by_netdev(host->ndev, RDMA_DRIVER_RXE);
	KUNIT_ASSERT_NOT_NULL(test, host->device);
	get_device(&host->device->dev);
	ib_device_put(host->device);
}

static struct host *add_host(struct kunit *test)
{
	struct host *host = kunit_kzalloc(test, sizeof(*host), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, host);
	host->net = test_net_namespace(test);
	rtnl_lock();
	dev_open(host->net->loopback_dev, NULL);
	rtnl_unlock();
	host->ndev = test_net_dummy(test, host->net, "eth0");
	test_net_add_address(test, host->ndev, IPV4);
	test_net_add_address(test, host->ndev, IPV6);
	test_net_add_address(test, host->ndev, LINK_LOCAL);
	INIT_WORK(&host->removal, remove_now);
	add_device(test, host);
	OK(test, kunit_add_action_or_reset(test, remove_device, host));
	return host;
}

static int init(struct kunit *test)
{
	test->priv = add_host(test);
	return reasons_capture(test);
}

static struct net *home(struct kunit *test)
{
	return ((struct host *)test->priv)->net;
}

static struct consumer *listen_at(struct kunit *test, struct sockaddr *addr)
{
	return consumer_listen(test, home(test), RDMA_PS_TCP, addr);
}

static struct consumer *route(struct kunit *test, struct consumer *client, struct sockaddr *addr)
{
	OK(test, rdma_resolve_addr(client->id, NULL, addr, LONG_MS));
	NEXT(test, client, ADDR_RESOLVED);
	OK(test, rdma_resolve_route(client->id, LONG_MS));
	NEXT(test, client, ROUTE_RESOLVED);
	return client;
}

static struct consumer *call_as(struct kunit *test, struct consumer *client, struct sockaddr *addr)
{
	OK(test, consumer_add_qp(route(test, client, addr)));
	OK(test, rdma_connect(client->id, consumer_param(test, "hello")));
	return client;
}

static struct consumer *call(struct kunit *test, struct sockaddr *addr)
{
	return call_as(test, consumer_create(test, home(test), RDMA_PS_TCP), addr);
}

static struct consumer *take_request(struct kunit *test, struct consumer *listener)
{
	struct seen *seen = NEXT(test, listener, CONNECT_REQUEST);

	KUNIT_EXPECT_STREQ(test, seen->text, "hello");
	return seen->request;
}

static struct consumer *answer(struct kunit *test, struct consumer *listener,
			       struct consumer *client)
{
	struct consumer *server = take_request(test, listener);

	OK(test, consumer_add_qp(server));
	OK(test, rdma_accept(server->id, consumer_param(test, "welcome")));
	KUNIT_EXPECT_STREQ(test, NEXT(test, client, ESTABLISHED)->text, "welcome");
	NEXT(test, server, ESTABLISHED);
	return server;
}

static struct ib_qp_attr qp_of(struct kunit *test, struct consumer *consumer)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	OK(test, ib_query_qp(consumer->id->qp, &attr, IB_QP_ATTR_STANDARD_BITS, &init));
	return attr;
}

static void expect_completion(struct kunit *test, struct consumer *consumer)
{
	unsigned long deadline = jiffies + CONSUMER_PATIENCE;
	struct ib_wc wc;

	while (ib_poll_cq(consumer->cq, 1, &wc) != 1) {
		KUNIT_ASSERT_TRUE(test, time_before(jiffies, deadline));
		msleep(20);
	}
	KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
}

static void send_message(struct kunit *test, struct consumer *from, struct consumer *to)
{
	struct ib_send_wr send = { .opcode = IB_WR_SEND, .send_flags = IB_SEND_SIGNALED };

	OK(test, ib_post_recv(to->id->qp, &(struct ib_recv_wr) {}, NULL));
	OK(test, ib_post_send(from->id->qp, &send, NULL));
	expect_completion(test, to);
	expect_completion(test, from);
}

static const struct meeting {
	const char *name;
	const char *listen;
	const char *call;
} meetings[] = {
	{ "IPv4", IPV4, IPV4 },
	{ "IPv6", IPV6, IPV6 },
	{ "link-local", LINK_LOCAL, LINK_LOCAL },
	{ "wildcard", "0.0.0.0", IPV4 },
	{ "dual stack", "::", IPV4 },
	{ "loopback", "127.0.0.1", "127.0.0.1" },
	{ "IPv6 loopback", "::", "::1" },
};

KUNIT_ARRAY_PARAM_DESC(meeting, meetings, name);

static struct sockaddr *scoped(struct kunit *test, const char *address)
{
	struct sockaddr *addr = AT(test, address);
	struct host *host = test->priv;

	if (!strcmp(address, LINK_LOCAL))
		((struct sockaddr_in6 *)addr)->sin6_scope_id = host->ndev->ifindex;
	return addr;
}

static void connects_carries_data_and_ends(struct kunit *test)
{
	const struct meeting *meeting = test->param_value;
	struct consumer *listener = listen_at(test, scoped(test, meeting->listen));
	struct consumer *client = call(test, scoped(test, meeting->call));
	struct consumer *server = answer(test, listener, client);
	struct rdma_addr *calling = &client->id->route.addr, *called = &server->id->route.addr;

	KUNIT_EXPECT_MEMEQ(test, &calling->src_addr, &called->dst_addr, sizeof(called->dst_addr));
	KUNIT_EXPECT_MEMEQ(test, &calling->dst_addr, &called->src_addr, sizeof(called->src_addr));
	send_message(test, client, server);
	send_message(test, server, client);

	OK(test, rdma_disconnect(client->id));
	KUNIT_EXPECT_EQ(test, qp_of(test, client).qp_state, IB_QPS_ERR);
	NEXT(test, server, DISCONNECTED);
	OK(test, rdma_disconnect(server->id));
	KUNIT_EXPECT_EQ(test, NEXT(test, client, DISCONNECTED)->event.status, 0);
	OK(test, rdma_disconnect(client->id));
}

static void a_gid_is_an_address_too(struct kunit *test)
{
	struct in6_addr gid = test_net_parse(test, IPV6);
	struct sockaddr *any = test_sockaddr_ib(test, NULL, RDMA_PS_TCP, PORT);
	struct consumer *listener = listen_at(test, any);
	struct consumer *client = call(test, test_sockaddr_ib(test, &gid, RDMA_PS_TCP, PORT));
	struct consumer *server = answer(test, listener, client);
	struct sockaddr_ib *peer = (struct sockaddr_ib *)&server->id->route.addr.dst_addr;

	KUNIT_EXPECT_EQ(test, peer->sib_family, AF_IB);
	KUNIT_EXPECT_MEMEQ(test, &peer->sib_addr, &gid, sizeof(gid));
	send_message(test, client, server);
}

static int connect_as(struct kunit *test, struct consumer *client, const char *address, u16 port)
{
	struct rcm_endpoint src = rcm_endpoint_of(test_sockaddr(test, address, port));
	struct rcm_endpoint dst = rcm_endpoint_of(AT(test, IPV4));
	struct rcm_header header;
	struct rdma_conn_param param = { &header, sizeof(header), .qp_num = 0x1234 };

	rcm_header_build(&header, &src, &dst);
	return rdma_connect(client->id, &param);
}

static void a_gid_cannot_pose_as_another_address(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP);
	struct in6_addr gid = test_net_parse(test, IPV4);

	route(test, client, test_sockaddr_ib(test, &gid, RDMA_PS_TCP, PORT));
	EXPECT_REFUSED(test, connect_as(test, client, NEIGHBOUR, 5000), -EACCES, NEIGHBOUR);
	EXPECT_REFUSED(test, connect_as(test, client, IPV4, 665), -EACCES, ":665");
	OK(test, connect_as(test, client, IPV4, 5000));
	NEXT(test, listener, CONNECT_REQUEST);
}

static void only_a_connecting_id_vouches_for_a_loopback_request(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, "127.0.0.1"));
	struct consumer *client = call(test, AT(test, "127.0.0.1"));
	struct rcm_binding *binding = &to_rcm(client->id)->binding;
	u16 port = binding->local.port;

	KUNIT_EXPECT_TRUE(test,
			  rcm_port_connects_to(home(test), RDMA_PS_TCP, port, &binding->peer));
	answer(test, listener, client);
	KUNIT_EXPECT_FALSE(test,
			   rcm_port_connects_to(home(test), RDMA_PS_TCP, port, &binding->peer));
}

static enum sa_path_rec_type path_type(struct kunit *test, struct net *net)
{
	struct consumer *client = consumer_create(test, net, RDMA_PS_TCP);

	return route(test, client, AT(test, IPV4))->id->route.path_rec->rec_type;
}

/* rxe has version 2 only, so this takes a mock with both. */
static void the_default_mode_picks_the_gid(struct kunit *test)
{
	struct net *net = test_net_namespace(test);
	struct net_device *ndev = test_net_dummy(test, net, "eth0");
	struct fabric_node *node = fabric_alloc(fabric_create(test), RDMA_NODE_IB_CA,
						IB_PROTOCOL_ROCE);
	struct rcm_device *device;

	rtnl_lock();
	ib_device_set_netdev(node->device, ndev, 1);
	rtnl_unlock();
	mock_register(test, node->mock);
	test_net_add_address(test, ndev, IPV4);
	KUNIT_EXPECT_EQ(test, path_type(test, net), SA_PATH_REC_TYPE_ROCE_V2);

	device = rcm_device_get(node->device);
	KUNIT_ASSERT_NOT_NULL(test, device);
	device->ports[1].gid_type = IB_GID_TYPE_ROCE;
	rcm_device_put(device);
	KUNIT_EXPECT_EQ(test, path_type(test, net), SA_PATH_REC_TYPE_ROCE_V1);
}

static void a_call_begun_without_its_address_gets_through(struct kunit *test)
{
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP);
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct host *host = test->priv;

	OK(test, consumer_add_qp(route(test, client, AT(test, IPV4))));
	test_net_del_address(test, host->ndev, IPV4);
	OK(test, rdma_connect(client->id, consumer_param(test, "hello")));
	test_net_add_address(test, host->ndev, IPV4);
	answer(test, listener, client);
}

static void options_reach_the_qps(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP), *server;

	EXPECT_REFUSED(test, rdma_set_ack_timeout(client->id, 32), -EINVAL, "limit of 31");
	rdma_set_service_type(client->id, 0x68);
	OK(test, rdma_set_ack_timeout(client->id, 9));
	OK(test, rdma_set_min_rnr_timer(client->id, IB_RNR_TIMER_000_64));
	server = answer(test, listener, call_as(test, client, AT(test, IPV4)));

	KUNIT_EXPECT_EQ(test, qp_of(test, client).timeout, 9);
	KUNIT_EXPECT_EQ(test, qp_of(test, client).min_rnr_timer, IB_RNR_TIMER_000_64);
	KUNIT_EXPECT_EQ(test, qp_of(test, client).ah_attr.grh.traffic_class, 0x68);
	KUNIT_EXPECT_EQ(test, qp_of(test, server).ah_attr.grh.traffic_class, 0x68);
	KUNIT_EXPECT_EQ(test, qp_of(test, server).max_dest_rd_atomic, 2);
	KUNIT_EXPECT_EQ(test, qp_of(test, server).path_mtu, IB_MTU_1024);
}

static void expect_reject(struct kunit *test, struct consumer *client, int reason)
{
	KUNIT_EXPECT_EQ(test, NEXT(test, client, REJECTED)->event.status, reason);
	KUNIT_EXPECT_EQ(test, qp_of(test, client).qp_state, IB_QPS_ERR);
}

static void a_reject_carries_its_reason(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct consumer *client = call(test, AT(test, IPV4));
	struct consumer *server = take_request(test, listener);
	struct seen *seen;
	u8 len;

	OK(test, rdma_reject(server->id, "go away", 7, IB_CM_REJ_CONSUMER_DEFINED));
	seen = NEXT(test, client, REJECTED);
	KUNIT_EXPECT_STREQ(test, seen->text, "go away");
	KUNIT_EXPECT_NOT_NULL(test, rdma_consumer_reject_data(client->id, &seen->event, &len));
	KUNIT_EXPECT_EQ(test, len, IB_CM_REJ_PRIVATE_DATA_SIZE);
	EXPECT_REFUSED(test, rdma_accept(server->id, consumer_param(test, "")), -EINVAL,
		       "rejected");
	EXPECT_REFUSED(test, rdma_connect(client->id, consumer_param(test, "")), -EINVAL,
		       "rejected");
}

static void requests_for_others_are_turned_away(struct kunit *test)
{
	struct net *elsewhere = test_net_namespace(test);
	struct consumer *foreign = consumer_listen(test, elsewhere, RDMA_PS_TCP, AT(test, "::"));
	struct consumer *ipv6 = listen_at(test, AT(test, IPV6));
	struct consumer *loopback = listen_at(test, AT(test, "127.0.0.1"));
	struct consumer *stranger = consumer_create(test, elsewhere, RDMA_PS_TCP);

	expect_reject(test, call(test, test_sockaddr(test, IPV4, PORT + 1)),
		      IB_CM_REJ_INVALID_SERVICE_ID);
	expect_reject(test, call(test, AT(test, IPV4)), IB_CM_REJ_INVALID_SERVICE_ID);
	expect_reject(test, call(test, AT(test, "::1")), IB_CM_REJ_INVALID_SERVICE_ID);
	EXPECT_QUIET(test, foreign);
	EXPECT_QUIET(test, ipv6);
	EXPECT_QUIET(test, loopback);

	EXPECT_REFUSED(test, rdma_bind_addr(stranger->id, test_sockaddr(test, IPV4, 0)),
		       -EADDRNOTAVAIL, "not an address of this namespace");
	EXPECT_REFUSED(test, rdma_resolve_addr(stranger->id, NULL, AT(test, "127.0.0.1"), 1),
		       -ENODEV, "no GID");
	EXPECT_REFUSED(test, rdma_resolve_addr(stranger->id, NULL, AT(test, IPV4), 1), -ENETUNREACH,
		       "no route");
}

static void mistakes_are_explained_and_lose_nothing(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP);
	struct rdma_conn_param param = { .private_data = page_address(ZERO_PAGE(0)) };
	struct sockaddr unix_addr = { .sa_family = AF_UNIX };
	struct rdma_cm_id *id = client->id;

	EXPECT_REFUSED(test, rdma_bind_addr(id, &unix_addr), -EAFNOSUPPORT, "family 1");
	EXPECT_REFUSED(test, rdma_bind_addr(id, AT(test, LINK_LOCAL)), -EINVAL, "no scope id");
	EXPECT_REFUSED(test, rdma_bind_addr(id, AT(test, IPV4)), -EADDRINUSE, IPV4 ":4711");
	KUNIT_EXPECT_NULL(test, id->device);
	EXPECT_REFUSED(test, rdma_resolve_route(id, 1), -EINVAL, "not bound");
	OK(test, rdma_bind_addr(id, test_sockaddr(test, IPV4, 0)));
	EXPECT_REFUSED(test, rdma_resolve_addr(id, NULL, AT(test, IPV6), 1), -EINVAL, "family");
	OK(test, consumer_add_qp(route(test, client, AT(test, IPV4))));
	EXPECT_REFUSED(test, rdma_listen(id, 1), -EINVAL, "ready to connect");

	param.private_data_len = 57;
	EXPECT_REFUSED(test, rdma_connect(id, &param), -EINVAL, "limit of 56");
	OK(test, rdma_connect(id, consumer_param(test, "hello")));
	answer(test, listener, client);
}

static void a_consumer_can_drive_its_own_qp(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP), *server;
	struct rdma_conn_param *param = consumer_param(test, "hello");
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	param->qp_num = 0x1234;
	OK(test, rdma_connect(route(test, client, AT(test, IPV4))->id, param));
	server = take_request(test, listener);
	KUNIT_EXPECT_EQ(test, listener->seen[0].event.param.conn.qp_num, 0x1234);
	param->qp_num = 0x5678;
	OK(test, rdma_accept(server->id, param));
	NEXT(test, client, CONNECT_RESPONSE);
	OK(test, rdma_init_qp_attr(client->id, &attr, &mask));
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, 0x5678);

	/* As if data had overtaken the handshake. */
	EXPECT_QUIET(test, server);
	OK(test, rdma_notify(server->id, IB_EVENT_COMM_EST));
	NEXT(test, server, ESTABLISHED);
	OK(test, rdma_accept(client->id, NULL));
	consumer_destroy(client);
	NEXT(test, server, DISCONNECTED);
}

static void datagram_services_are_looked_up(struct kunit *test)
{
	struct consumer *listener = consumer_listen(test, home(test), RDMA_PS_UDP, AT(test, IPV4));
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_UDP), *server;
	struct rdma_ud_param *ud;

	call_as(test, client, AT(test, IPV4));
	server = take_request(test, listener);
	OK(test, consumer_add_qp(server));
	OK(test, rdma_accept(server->id, NULL));
	ud = &NEXT(test, client, ESTABLISHED)->event.param.ud;
	KUNIT_EXPECT_EQ(test, ud->qp_num, server->id->qp->qp_num);
	KUNIT_EXPECT_EQ(test, ud->qkey, RDMA_UDP_QKEY);
	KUNIT_EXPECT_EQ(test, qp_of(test, server).qp_state, IB_QPS_RTS);

	client = call_as(test, consumer_create(test, home(test), RDMA_PS_UDP), AT(test, IPV4));
	OK(test, rdma_reject(take_request(test, listener)->id, NULL, 0, 0));
	KUNIT_EXPECT_EQ(test, NEXT(test, client, UNREACHABLE)->event.status, IB_SIDR_REJECT);
}

static bool stack_is_member(struct net_device *ndev, const struct in6_addr *group)
{
	if (!ipv6_addr_v4mapped(group))
		return ipv6_chk_mcast_addr(ndev, group, NULL);
	guard(rcu)();
	return ip_check_mc_rcu(__in_dev_get_rcu(ndev), group->s6_addr32[3], 0, IPPROTO_UDP);
}

static void join_and_leave(struct kunit *test, const char *source, const char *address)
{
	struct consumer *member = consumer_create(test, home(test), RDMA_PS_UDP);
	struct net_device *ndev = ((struct host *)test->priv)->ndev;
	struct in6_addr group = test_net_parse(test, address);
	struct sockaddr *addr = AT(test, address);
	struct rdma_ud_param *ud;

	OK(test, rdma_bind_addr(member->id, AT(test, source)));
	EXPECT_REFUSED(test, rdma_join_multicast(member->id, AT(test, source), 1, NULL), -EINVAL,
		       "not a multicast address");

	OK(test, rdma_join_multicast(member->id, addr, BIT(SENDONLY_FULLMEMBER_JOIN), &group));
	ud = &NEXT(test, member, MULTICAST_JOIN)->event.param.ud;
	KUNIT_EXPECT_PTR_EQ(test, ud->private_data, &group);
	KUNIT_EXPECT_MEMEQ(test, &ud->ah_attr.grh.dgid, &group, sizeof(group));
	KUNIT_EXPECT_EQ(test, ud->qp_num, IB_MULTICAST_QPN);
	KUNIT_EXPECT_FALSE(test, stack_is_member(ndev, &group));
	rdma_leave_multicast(member->id, addr);

	OK(test, rdma_join_multicast(member->id, addr, BIT(FULLMEMBER_JOIN), NULL));
	KUNIT_EXPECT_TRUE(test, stack_is_member(ndev, &group));
	rdma_leave_multicast(member->id, addr);
	KUNIT_EXPECT_FALSE(test, stack_is_member(ndev, &group));

	OK(test, rdma_join_multicast(member->id, addr, BIT(FULLMEMBER_JOIN), NULL));
	consumer_destroy(member);
	KUNIT_EXPECT_FALSE(test, stack_is_member(ndev, &group));
}

static void the_ip_stack_joins_groups_for_us(struct kunit *test)
{
	join_and_leave(test, IPV4, "239.1.2.3");
	join_and_leave(test, IPV6, "ff0e::123");
}

/* A dummy interface has no use for ARP until it is told so. */
static struct consumer *ask_for_neighbour(struct kunit *test, unsigned long timeout_ms)
{
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP);
	struct net_device *ndev = ((struct host *)test->priv)->ndev;

	rtnl_lock();
	dev_change_flags(ndev, ndev->flags & ~IFF_NOARP, NULL);
	rtnl_unlock();
	OK(test, rdma_resolve_addr(client->id, NULL, AT(test, NEIGHBOUR), timeout_ms));
	return client;
}

static void neighbours_answer_time_out_or_are_given_up(struct kunit *test)
{
	static const u8 mac[ETH_ALEN] = { 2, 0, 0, 0, 0, 9 };
	struct consumer *patient = ask_for_neighbour(test, LONG_MS);
	struct consumer *cancelled = ask_for_neighbour(test, LONG_MS);
	struct consumer *hasty = ask_for_neighbour(test, 50);
	__be32 ip = test_net_parse(test, NEIGHBOUR).s6_addr32[3];
	struct host *host = test->priv;
	struct neighbour *neighbour;

	KUNIT_EXPECT_EQ(test, NEXT(test, hasty, ADDR_ERROR)->event.status, -ETIMEDOUT);
	KUNIT_EXPECT_NULL(test, hasty->id->device);
	EXPECT_QUIET(test, patient);
	consumer_destroy(cancelled);

	neighbour = neigh_lookup(&arp_tbl, &ip, host->ndev);
	KUNIT_ASSERT_NOT_NULL(test, neighbour);
	neigh_update(neighbour, mac, NUD_REACHABLE, NEIGH_UPDATE_F_OVERRIDE, 0);
	neigh_release(neighbour);
	NEXT(test, patient, ADDR_RESOLVED);
	KUNIT_EXPECT_MEMEQ(test, patient->id->route.addr.dev_addr.dst_dev_addr, mac, ETH_ALEN);
	EXPECT_QUIET(test, cancelled);
	route(test, hasty, AT(test, NEIGHBOUR));
}

static void handlers_destroy_their_ids(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4)), *client, *server;

	client = consumer_create(test, home(test), RDMA_PS_TCP);
	client->fatal = BIT(RDMA_CM_EVENT_ADDR_RESOLVED);
	OK(test, rdma_resolve_addr(client->id, NULL, AT(test, IPV4), LONG_MS));
	NEXT(test, client, ADDR_RESOLVED);

	listener->fatal = BIT(RDMA_CM_EVENT_CONNECT_REQUEST);
	expect_reject(test, call(test, AT(test, IPV4)), IB_CM_REJ_CONSUMER_DEFINED);
	take_request(test, listener);

	listener->fatal = BIT(RDMA_CM_EVENT_ESTABLISHED);
	client = call(test, AT(test, IPV4));
	server = answer(test, listener, client);
	NEXT(test, client, DISCONNECTED);
	EXPECT_QUIET(test, server);
}

/* The way of the kernel's NVMe-oF host and target. */
static void carry_on(struct consumer *consumer, struct rdma_cm_event *event)
{
	struct rdma_conn_param param = { .retry_count = 7 };

	if (event->event == RDMA_CM_EVENT_ADDR_RESOLVED && !consumer_add_qp(consumer))
		rdma_resolve_route(consumer->id, LONG_MS);
	else if (event->event == RDMA_CM_EVENT_ROUTE_RESOLVED)
		rdma_connect_locked(consumer->id, &param);
	else if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST && !consumer_add_qp(consumer))
		rdma_accept(consumer->id, &param);
	else if (event->event == RDMA_CM_EVENT_DISCONNECTED)
		rdma_disconnect(consumer->id);
}

static void handlers_issue_commands(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP);

	listener->react = carry_on;
	client->react = carry_on;
	OK(test, rdma_resolve_addr(client->id, NULL, AT(test, IPV4), LONG_MS));
	NEXT(test, client, ADDR_RESOLVED);
	NEXT(test, client, ROUTE_RESOLVED);
	NEXT(test, client, ESTABLISHED);
	OK(test, rdma_disconnect(client->id));
	NEXT(test, client, DISCONNECTED);
	NEXT(test, client, TIMEWAIT_EXIT);
}

static DECLARE_COMPLETION(handler_entered);

static void dawdle(struct consumer *consumer, struct rdma_cm_event *event)
{
	complete(&handler_entered);
	msleep(100);
	rdma_resolve_route(consumer->id, LONG_MS);
}

static void destroying_waits_for_the_handler_and_ends_events(struct kunit *test)
{
	struct consumer *client = consumer_create(test, home(test), RDMA_PS_TCP);
	int events;

	client->react = dawdle;
	reinit_completion(&handler_entered);
	OK(test, rdma_resolve_addr(client->id, NULL, AT(test, IPV4), LONG_MS));
	wait_for_completion(&handler_entered);
	rdma_destroy_id(client->id);
	client->id = NULL;
	events = atomic_read(&client->count);
	KUNIT_EXPECT_GE(test, events, 1);
	msleep(200);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->count), events);
}

static void removal_waits_for_kernel_ids(struct kunit *test)
{
	struct consumer *wildcard = listen_at(test, AT(test, "0.0.0.0"));
	struct consumer *specific = listen_at(test, test_sockaddr(test, IPV4, PORT + 1));
	struct consumer *client = call(test, AT(test, IPV4));
	struct consumer *server = answer(test, wildcard, client);
	struct host *host = test->priv;

	specific->fatal = BIT(RDMA_CM_EVENT_DEVICE_REMOVAL);
	queue_work(system_unbound_wq, &host->removal);
	NEXT(test, specific, DEVICE_REMOVAL);
	NEXT(test, client, DEVICE_REMOVAL);
	NEXT(test, server, DEVICE_REMOVAL);

	OK(test, rdma_disconnect(client->id));
	KUNIT_EXPECT_EQ(test, qp_of(test, client).qp_state, IB_QPS_ERR);
	consumer_destroy(client);
	msleep(50);
	KUNIT_EXPECT_TRUE(test, work_busy(&host->removal));
	EXPECT_QUIET(test, server);
	consumer_destroy(server);
	remove_device(host);

	/* The listener on all devices takes the next one, and the other's port is free. */
	add_device(test, host);
	EXPECT_QUIET(test, wildcard);
	answer(test, wildcard, call(test, AT(test, IPV4)));
	listen_at(test, test_sockaddr(test, IPV4, PORT + 1));
}

static void fail_over(struct net_device *ndev, u8 mac_change)
{
	u8 mac[ETH_ALEN];

	ether_addr_copy(mac, ndev->dev_addr);
	mac[5] ^= mac_change;
	rtnl_lock();
	eth_hw_addr_set(ndev, mac);
	call_netdevice_notifiers(NETDEV_BONDING_FAILOVER, ndev);
	rtnl_unlock();
}

static void a_failover_that_changes_the_mac_is_reported(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4));
	struct host *other = add_host(test), *host = test->priv;
	struct consumer *bystander = consumer_listen(test, other->net, RDMA_PS_TCP, AT(test, IPV4));

	fail_over(host->ndev, 0);
	msleep(50);
	EXPECT_QUIET(test, listener);
	fail_over(host->ndev, 1);
	NEXT(test, listener, ADDR_CHANGE);
	EXPECT_QUIET(test, bystander);
}

/* The smallest backlog that a kernel consumer gets. */
#define BACKLOG	128

static void the_backlog_bounds_unanswered_requests(struct kunit *test)
{
	struct consumer *listener = listen_at(test, AT(test, IPV4)), *client;
	struct rdma_conn_param *param = consumer_param(test, "hello");

	for (int i = 1; i <= BACKLOG + 1; i++) {
		client = consumer_create(test, home(test), RDMA_PS_TCP);
		param->qp_num = 0x1000 + i;
		OK(test, rdma_connect(route(test, client, AT(test, IPV4))->id, param));
		wait_event_timeout(listener->changed, consumer_unread(listener) == i,
				   i <= BACKLOG ? CONSUMER_PATIENCE : HZ / 5);
	}
	KUNIT_EXPECT_EQ(test, consumer_unread(listener), BACKLOG);
	EXPECT_QUIET(test, client);
	consumer_destroy(client);

	OK(test, rdma_reject(take_request(test, listener)->id, NULL, 0, IB_CM_REJ_NO_RESOURCES));
	call(test, AT(test, IPV4));
	KUNIT_EXPECT_TRUE(test, wait_event_timeout(listener->changed,
						   consumer_unread(listener) == BACKLOG,
						   CONSUMER_PATIENCE));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(connects_carries_data_and_ends, meeting_gen_params),
	KUNIT_CASE(a_gid_is_an_address_too),
	KUNIT_CASE(a_gid_cannot_pose_as_another_address),
	KUNIT_CASE(only_a_connecting_id_vouches_for_a_loopback_request),
	KUNIT_CASE(the_default_mode_picks_the_gid),
	KUNIT_CASE_SLOW(a_call_begun_without_its_address_gets_through),
	KUNIT_CASE(options_reach_the_qps),
	KUNIT_CASE(a_reject_carries_its_reason),
	KUNIT_CASE(requests_for_others_are_turned_away),
	KUNIT_CASE(mistakes_are_explained_and_lose_nothing),
	KUNIT_CASE(a_consumer_can_drive_its_own_qp),
	KUNIT_CASE(datagram_services_are_looked_up),
	KUNIT_CASE(the_ip_stack_joins_groups_for_us),
	KUNIT_CASE(neighbours_answer_time_out_or_are_given_up),
	KUNIT_CASE(handlers_destroy_their_ids),
	KUNIT_CASE_SLOW(handlers_issue_commands),
	KUNIT_CASE(destroying_waits_for_the_handler_and_ends_events),
	KUNIT_CASE(removal_waits_for_kernel_ids),
	KUNIT_CASE(a_failover_that_changes_the_mac_is_reported),
	KUNIT_CASE_SLOW(the_backlog_bounds_unanswered_requests),
	{}
};

static struct kunit_suite suite = { .name = "rdmacm_roce", .init = init, .test_cases = cases };
kunit_test_suite(suite);
