// SPDX-License-Identifier: GPL-2.0
/*
 * A namespace has our sockets for as long as it has a device or one of a
 * device's addresses, which an interface stacked on the device's own can carry
 * into any namespace. They are kernel sockets, so they do not keep it alive.
 */

#include <linux/rtnetlink.h>
#include <net/netns/generic.h>
#include <net/udp_tunnel.h>

#include "input.h"
#include "mcast.h"
#include "net.h"
#include "qp.h"

static unsigned int net_id;

static struct rxe_net **net_slot(struct net *net)
{
	return net_generic(net, net_id);
}

static int open_socket(struct rxe_net *rnet, int family, struct socket **result)
{
	struct udp_port_cfg port = {
		.family = family,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = rnet,
		.encap_type = 1,
		.encap_rcv = rxe_input_udp,
	};
	struct socket *sock;
	int err;

	err = udp_sock_create(rnet->net, &port, &sock);
	if (err)
		return err;
	setup_udp_tunnel_sock(rnet->net, sock, &tunnel);
	*result = sock;
	return 0;
}

static void leave_namespace(struct rxe_net *rnet)
{
	struct rxe_address *address;
	unsigned int bucket;

	ASSERT_RTNL();
	if (!rnet->net)
		return;
	if (rnet->ipv4)
		udp_tunnel_sock_release(rnet->ipv4);
	if (rnet->ipv6)
		udp_tunnel_sock_release(rnet->ipv6);
	*net_slot(rnet->net) = NULL;
	WRITE_ONCE(rnet->net, NULL);
	hash_for_each(rnet->addresses, bucket, address, node)
		rxe_forget_routes(address);
}

struct rxe_net *rxe_net_get(struct net *net)
{
	struct rxe_net *rnet;
	int err;

	ASSERT_RTNL();
	if (!check_net(net))
		return ERR_PTR(-ENODEV);
	rnet = *net_slot(net);
	if (rnet) {
		rnet->users++;
		return rnet;
	}

	rnet = kzalloc(sizeof(*rnet), GFP_KERNEL);
	if (!rnet)
		return ERR_PTR(-ENOMEM);
	rnet->net = net;
	rnet->users = 1;
	*net_slot(net) = rnet;

	err = open_socket(rnet, AF_INET, &rnet->ipv4);
	if (!err && ipv6_mod_enabled())
		err = open_socket(rnet, AF_INET6, &rnet->ipv6);
	if (err) {
		rxe_net_put(rnet);
		return ERR_PTR(err);
	}
	return rnet;
}

void rxe_net_put(struct rxe_net *rnet)
{
	ASSERT_RTNL();
	if (--rnet->users)
		return;
	leave_namespace(rnet);
	kfree_rcu(rnet, rcu);
}

/* The removal of devices and addresses is queued, and may lag behind that of the namespace. */
static void namespaces_exit(struct list_head *nets, struct list_head *devices_to_kill)
{
	struct net *net;

	list_for_each_entry(net, nets, exit_list)
		if (*net_slot(net))
			leave_namespace(*net_slot(net));
}

static struct pernet_operations pernet_ops = {
	.exit_batch_rtnl = namespaces_exit,
	.id = &net_id,
	.size = sizeof(struct rxe_net *),
};

int rxe_net_init(void)
{
	return register_pernet_subsys(&pernet_ops);
}

void rxe_net_exit(void)
{
	unregister_pernet_subsys(&pernet_ops);
	rcu_barrier();
}

/* A packet goes to the first device that fits, so the interface's own comes first. */
static void publish_address(struct rxe_address *address)
{
	u32 bucket = hash_min(ipv6_addr_hash(&address->ip), RXE_NET_HASH_BITS);
	struct hlist_head *head = &address->net->addresses[bucket];

	if (address->ndev == address->rxe->ndev)
		hlist_add_head_rcu(&address->node, head);
	else
		hlist_add_tail_rcu(&address->node, head);
}

int rxe_add_gid(const struct ib_gid_attr *attr)
{
	struct net_device *ndev = rtnl_dereference(attr->ndev);
	struct rxe_device *rxe = to_rxe(attr->device);
	struct rxe_address *address;
	int err;

	address = kzalloc(sizeof(*address), GFP_KERNEL);
	if (!address)
		return -ENOMEM;
	address->ip = *rdma_gid_in6(&attr->gid);
	address->ndev = ndev;
	address->rxe = rxe;
	address->index = attr->index;

	address->net = rxe_net_get(dev_net(ndev));
	if (IS_ERR(address->net)) {
		err = PTR_ERR(address->net);
		if (err == -EADDRINUSE)
			ib_refuse(attr->device, "add_gid", err,
				  "UDP port %u is taken in the namespace of %pI6c",
				  ROCE_V2_UDP_DPORT, &address->ip);
		goto free;
	}
	err = xa_insert(&rxe->addresses, attr->index, address, GFP_KERNEL);
	if (err)
		goto put_net;

	netdev_hold(ndev, &address->tracker, GFP_KERNEL);
	publish_address(address);
	rxe_mcast_address_added(address);
	return 0;

put_net:
	rxe_net_put(address->net);
free:
	kfree(address);
	return err;
}

static void free_address(struct rcu_head *rcu)
{
	struct rxe_address *address = container_of(rcu, struct rxe_address, rcu);

	netdev_put(address->ndev, &address->tracker);
	kfree(address);
}

void rxe_del_gid(const struct ib_gid_attr *attr)
{
	struct rxe_address *address = xa_erase(&to_rxe(attr->device)->addresses, attr->index);

	ASSERT_RTNL();
	rxe_forget_routes(address);
	rxe_mcast_address_removed(address);
	hash_del_rcu(&address->node);
	rxe_net_put(address->net);
	call_rcu(&address->rcu, free_address);
}

/* Returns @ip as an address of one of our devices, if that is where @source reaches it. */
const struct rxe_address *rxe_local_peer(const struct rxe_address *source,
					 const struct in6_addr *ip)
{
	const struct rxe_address *address, *elsewhere = NULL;

	rxe_for_each_address(source->net, address, ip) {
		if (!ipv6_addr_equal(&address->ip, ip) || !netif_running(address->ndev))
			continue;
		if (address->ndev == source->ndev)
			return address;
		if (!(ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL))
			elsewhere = address;
	}
	return elsewhere;
}
