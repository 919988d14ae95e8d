// SPDX-License-Identifier: GPL-2.0
#include <linux/inet.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/sock.h>

#include "core/device.h"
#include "tests/kunit/mock/net.h"

KUNIT_DEFINE_ACTION_WRAPPER(release_net, put_net, struct net *);

struct net *test_net_namespace(struct kunit *test)
{
	struct net *net = copy_net_ns(CLONE_NEWNET, &init_user_ns, &init_net);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, net);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_net, net), 0);
	return net;
}

void test_net_release(struct kunit *test, struct net *net)
{
	kunit_release_action(test, release_net, net);
}

static struct sk_buff *start_request(struct kunit *test, int type, const void *header, size_t size)
{
	struct sk_buff *request = nlmsg_new(NLMSG_GOODSIZE, GFP_KERNEL);
	int flags = NLM_F_REQUEST | NLM_F_ACK | (type == RTM_DELADDR ? 0 : NLM_F_CREATE);

	KUNIT_ASSERT_NOT_NULL(test, request);
	memcpy(nlmsg_data(nlmsg_put(request, 0, 0, type, size, flags)), header, size);
	return request;
}

static void send_request(struct kunit *test, struct net *net, struct sk_buff *request)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	struct msghdr msg = { .msg_name = &kernel, .msg_namelen = sizeof(kernel) };
	struct kvec out = { request->data, request->len };
	struct {
		struct nlmsghdr header;
		struct nlmsgerr ack;
	} reply = { .ack.error = -ENOMSG };
	struct kvec in = { &reply, sizeof(reply) };
	struct socket *sock;

	nlmsg_end(request, (struct nlmsghdr *)request->data);
	KUNIT_ASSERT_EQ(test, sock_create_kern(net, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE, &sock), 0);
	kernel_sendmsg(sock, &msg, &out, 1, out.iov_len);
	kernel_recvmsg(sock, &(struct msghdr) {}, &in, 1, in.iov_len, MSG_DONTWAIT);
	sock_release(sock);
	nlmsg_free(request);
	KUNIT_ASSERT_EQ(test, reply.ack.error, 0);
}

static void delete_interface(void *ndev)
{
	rtnl_lock();
	rtnl_delete_link(ndev, 0, NULL);
	rtnl_unlock();
}

static struct net_device *add_interface(struct kunit *test, struct net *net, const char *name,
					const char *kind, struct net_device *parent, u16 vlan_id)
{
	struct ifinfomsg header = {};
	struct sk_buff *request = start_request(test, RTM_NEWLINK, &header, sizeof(header));
	struct net_device *ndev;
	struct nlattr *info;
	int err;

	nla_put_string(request, IFLA_IFNAME, name);
	if (parent)
		nla_put_u32(request, IFLA_LINK, parent->ifindex);
	info = nla_nest_start(request, IFLA_LINKINFO);
	nla_put_string(request, IFLA_INFO_KIND, kind);
	if (parent) {
		struct nlattr *data = nla_nest_start(request, IFLA_INFO_DATA);

		nla_put_u16(request, IFLA_VLAN_ID, vlan_id);
		nla_nest_end(request, data);
	}
	nla_nest_end(request, info);
	send_request(test, net, request);

	rtnl_lock();
	ndev = __dev_get_by_name(net, name);
	__in6_dev_get(ndev)->cnf.addr_gen_mode = IN6_ADDR_GEN_MODE_NONE;
	err = dev_open(ndev, NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, delete_interface, ndev) ?: err, 0);
	return ndev;
}

struct net_device *test_net_dummy(struct kunit *test, struct net *net, const char *name)
{
	return add_interface(test, net, name, "dummy", NULL, 0);
}

struct net_device *test_net_vlan(struct kunit *test, struct net_device *parent, const char *name,
				 u16 vlan_id)
{
	return add_interface(test, dev_net(parent), name, "vlan", parent, vlan_id);
}

void test_net_veth(struct kunit *test, struct net *nets[2], struct net_device *ends[2])
{
	int err;

	ends[0] = add_interface(test, nets[0], "cable", "veth", NULL, 0);
	rtnl_lock();
	scoped_guard(rcu)
		ends[1] = ends[0]->netdev_ops->ndo_get_peer_dev(ends[0]);
	err = dev_change_net_namespace(ends[1], nets[1], NULL) ?: dev_open(ends[1], NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, err, 0);
}

void test_net_delete(struct kunit *test, struct net_device *ndev)
{
	kunit_release_action(test, delete_interface, ndev);
}

void test_net_move(struct kunit *test, struct net_device *ndev, struct net *net)
{
	int err;

	rtnl_lock();
	err = dev_change_net_namespace(ndev, net, NULL);
	rtnl_unlock();
	KUNIT_ASSERT_EQ(test, err, 0);

	/* Actions run in reverse, and it has to go before its new namespace does. */
	kunit_remove_action(test, delete_interface, ndev);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, delete_interface, ndev), 0);
}

struct in6_addr test_net_parse(struct kunit *test, const char *address)
{
	struct in6_addr parsed;
	__be32 ipv4;

	if (in4_pton(address, -1, (u8 *)&ipv4, -1, NULL))
		ipv6_addr_set_v4mapped(ipv4, &parsed);
	else
		KUNIT_ASSERT_TRUE(test, in6_pton(address, -1, parsed.s6_addr, -1, NULL));
	return parsed;
}

static void change_address(struct kunit *test, int type, struct net_device *ndev,
			   const char *address)
{
	struct in6_addr parsed = test_net_parse(test, address);
	bool ipv4 = ipv6_addr_v4mapped(&parsed);
	struct ifaddrmsg header = {
		.ifa_family = ipv4 ? AF_INET : AF_INET6,
		.ifa_prefixlen = ipv4 ? 24 : 64,
		.ifa_flags = ipv4 ? 0 : IFA_F_NODAD,
		.ifa_index = ndev->ifindex,
	};
	struct sk_buff *request = start_request(test, type, &header, sizeof(header));

	if (ipv4)
		nla_put_in_addr(request, IFA_LOCAL, parsed.s6_addr32[3]);
	else
		nla_put_in6_addr(request, IFA_LOCAL, &parsed);
	send_request(test, dev_net(ndev), request);
	flush_workqueue(ib_core_wq);
}

void test_net_add_address(struct kunit *test, struct net_device *ndev, const char *address)
{
	change_address(test, RTM_NEWADDR, ndev, address);
}

void test_net_del_address(struct kunit *test, struct net_device *ndev, const char *address)
{
	change_address(test, RTM_DELADDR, ndev, address);
}
