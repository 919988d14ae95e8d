// SPDX-License-Identifier: GPL-2.0
/* A connection's addresses and its way. libcxgb's look-ups know only the first namespace. */
#include <linux/if_vlan.h>
#include <net/ipv6_stubs.h>
#include <net/route.h>

#include "conn.h"

#include <clip_tbl.h>
#include <l2t.h>

static void read_end(const struct sockaddr_storage *address, struct in6_addr *ip, __be16 *port)
{
	const struct sockaddr_in6 *ipv6 = (const struct sockaddr_in6 *)address;
	const struct sockaddr_in *ipv4 = (const struct sockaddr_in *)address;

	if (address->ss_family == AF_INET) {
		ipv6_addr_set_v4mapped(ipv4->sin_addr.s_addr, ip);
		*port = ipv4->sin_port;
	} else {
		*ip = ipv6->sin6_addr;
		*port = ipv6->sin6_port;
	}
}

struct cpl_tuple rnic_tuple_of(const struct iw_cm_id *id)
{
	struct cpl_tuple tuple;

	read_end(&id->local, &tuple.local, &tuple.local_port);
	read_end(&id->remote, &tuple.remote, &tuple.remote_port);
	return tuple;
}

static void write_end(struct sockaddr_storage *address, const struct in6_addr *ip, __be16 port,
		      int ifindex)
{
	if (ipv6_addr_v4mapped(ip))
		*(struct sockaddr_in *)address = (struct sockaddr_in) {
			.sin_family = AF_INET,
			.sin_addr.s_addr = ip->s6_addr32[3],
			.sin_port = port,
		};
	else
		*(struct sockaddr_in6 *)address = (struct sockaddr_in6) {
			.sin6_family = AF_INET6,
			.sin6_addr = *ip,
			.sin6_port = port,
			.sin6_scope_id = ipv6_iface_scope_id(ip, ifindex),
		};
}

void rnic_tuple_to_id(struct iw_cm_id *id, const struct cpl_tuple *tuple, int ifindex)
{
	write_end(&id->local, &tuple->local, tuple->local_port, ifindex);
	write_end(&id->remote, &tuple->remote, tuple->remote_port, ifindex);
	id->ifindex = ifindex;
}

static struct dst_entry *look_up(struct net *net, int ifindex, const struct cpl_tuple *tuple,
				 u8 tos)
{
	struct flowi6 flow6 = {
		.flowi6_oif = ipv6_iface_scope_id(&tuple->remote, ifindex),
		.flowi6_proto = IPPROTO_TCP,
		.saddr = tuple->local,
		.daddr = tuple->remote,
	};
	struct rtable *route;
	struct flowi4 flow4;

	if (rnic_family_of(tuple) == AF_INET6)
		return IS_ENABLED(CONFIG_IPV6) ?
		       ipv6_stub->ipv6_dst_lookup_flow(net, NULL, &flow6, NULL) :
		       ERR_PTR(-EAFNOSUPPORT);

	route = ip_route_output_ports(net, &flow4, NULL, tuple->remote.s6_addr32[3],
				      tuple->local.s6_addr32[3], tuple->remote_port,
				      tuple->local_port, IPPROTO_TCP, tos & INET_DSCP_MASK, 0);
	return IS_ERR(route) ? ERR_CAST(route) : &route->dst;
}

/* Under RCU. The adapter answers for every address of its ports, whichever namespace has it. */
static struct net_device *owner_of(struct net *net, int ifindex, const struct in6_addr *ip)
{
	struct net_device *scope = dev_get_by_index_rcu(net, ipv6_iface_scope_id(ip, ifindex));
	struct net_device *ndev = NULL;

	if (ipv6_addr_v4mapped(ip))
		return __ip_dev_find(net, ip->s6_addr32[3], false);
	if (IS_ENABLED(CONFIG_IPV6))
		ndev = ipv6_stub->ipv6_dev_find(net, ip, scope);
	return IS_ERR(ndev) ? NULL : ndev;
}

static struct net_device *port_under(struct rnic *rnic, struct net_device *ndev)
{
	if (is_vlan_dev(ndev))
		ndev = vlan_dev_real_dev(ndev);
	for (int i = 0; i < rnic->lld.nports; i++) {
		if (rnic->lld.ports[i] == ndev)
			return ndev;
	}
	return NULL;
}

/* Each port has its share of cxgb4's queues, of which we use the first. */
static void use_port(struct rnic_route *route, struct rnic *rnic, struct net_device *port)
{
	const struct cxgb4_lld_info *lld = &rnic->lld;

	route->port = cxgb4_port_idx(port);
	route->send_queue = route->port * (lld->ntxq / lld->nchan);
	route->way.receive_queue = lld->rxq_ids[route->port * (lld->nrxq / lld->nchan)];
	route->way.channel = cxgb4_port_chan(port);
	route->way.source_mac_index = netdev2pinfo(port)->smt_idx;
	route->way.l2t_index = route->l2t->idx;
	route->way.filter_tuple = cxgb4_select_ntuple(port, route->l2t);
}

static int follow(struct rnic_route *route, struct rnic *rnic, struct net *net, int ifindex,
		  struct dst_entry *dst, const struct cpl_tuple *tuple, u8 tos)
{
	const void *next = rnic_family_of(tuple) == AF_INET ? &tuple->remote.s6_addr32[3] :
							      tuple->remote.s6_addr32;
	struct net_device *ndev, *owner, *port;
	struct neighbour *neighbour;

	guard(rcu)();
	owner = owner_of(net, ifindex, &tuple->local);
	if (!owner)
		return -EADDRNOTAVAIL;

	/* To an address of our own, the adapter turns the packets round by itself. */
	ndev = READ_ONCE(dst->dev);
	route->mtu = dst_mtu(dst);
	if (ndev->flags & IFF_LOOPBACK) {
		ndev = owner;
		route->mtu = READ_ONCE(owner->mtu);
	}
	port = port_under(rnic, ndev);
	if (!port)
		return -EHOSTUNREACH;
	route->ifindex = ndev->ifindex;

	neighbour = dst_neigh_lookup(dst, next);
	if (!neighbour)
		return -EHOSTUNREACH;
	route->l2t = cxgb4_l2t_get(rnic->lld.l2t, neighbour, port, rt_tos2priority(tos));
	neigh_release(neighbour);
	if (!route->l2t)
		return -ENOMEM;
	use_port(route, rnic, port);
	return 0;
}

/* @ifindex is the scope of link-local addresses. */
int rnic_route_find(struct rnic_route *route, struct rnic *rnic, struct net *net, int ifindex,
		    const struct cpl_tuple *tuple, u8 tos)
{
	struct dst_entry *dst = look_up(net, ifindex, tuple, tos);
	int err = PTR_ERR_OR_ZERO(dst);

	if (!err) {
		err = follow(route, rnic, net, ifindex, dst, tuple, tos);
		dst_release(dst);
	}
	if (err)
		return ib_refuse(&rnic->ib, "connection", err, "%pI6c has no way to %pI6c here",
				 &tuple->local, &tuple->remote);

	if (rnic_family_of(tuple) == AF_INET)
		return 0;
	err = cxgb4_clip_get(rnic_netdev(rnic), (const u32 *)tuple->local.s6_addr, 1);
	route->holds_address = !err;
	if (!err)
		return 0;
	rnic_route_release(route, rnic, tuple);
	return ib_refuse(&rnic->ib, "connection", err, "the adapter has no room for %pI6c",
			 &tuple->local);
}

void rnic_route_release(struct rnic_route *route, struct rnic *rnic, const struct cpl_tuple *tuple)
{
	if (route->holds_address)
		cxgb4_clip_release(rnic_netdev(rnic), (const u32 *)tuple->local.s6_addr, 1);
	cxgb4_l2t_release(route->l2t);
}
