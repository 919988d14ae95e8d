// SPDX-License-Identifier: GPL-2.0

#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <net/inet_sock.h>
#include <net/ipv6.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "path.h"
#include "prefix.h"

/* The first MAC address that we use, behind two bytes that tell this load from the last. */
static DEFINE_SPINLOCK(system_id_lock);
static u8 system_id[SMC_PEER_ID_LEN];

static void system_id_derive(const u8 mac[ETH_ALEN])
{
	u8 *tail = system_id + SMC_PEER_ID_LEN - ETH_ALEN;

	guard(spinlock)(&system_id_lock);
	if (memchr_inv(tail, 0, ETH_ALEN))
		return;
	get_random_bytes(system_id, SMC_PEER_ID_LEN - ETH_ALEN);
	memcpy(tail, mac, ETH_ALEN);
}

/* Zero until smc_path_get() has first succeeded. */
void smc_system_id(u8 id[SMC_PEER_ID_LEN])
{
	guard(spinlock)(&system_id_lock);
	memcpy(id, system_id, SMC_PEER_ID_LEN);
}

/* Or 0. */
static __be32 ipv4_of(const union ib_gid *gid)
{
	const struct in6_addr *addr = (const struct in6_addr *)gid;

	return ipv6_addr_v4mapped(addr) ? addr->s6_addr32[3] : 0;
}

/* Under RCU, as is the next but one. */
static bool is_on_subnet_of(struct net_device *ndev, __be32 addr)
{
	struct in_device *in_dev = __in_dev_get_rcu(ndev);
	const struct in_ifaddr *ifa;

	if (!in_dev || !addr)
		return false;
	in_dev_for_each_ifa_rcu(ifa, in_dev)
		if (inet_ifa_match(addr, ifa))
			return true;
	return false;
}

static int note_vlan(struct net_device *ndev, struct netdev_nested_priv *priv)
{
	if (!is_vlan_dev(ndev))
		return 0;
	*(u16 *)priv->data = vlan_dev_vlan_id(ndev);
	return 1;
}

static u16 vlan_of(struct net_device *ndev)
{
	u16 vlan = 0;
	struct netdev_nested_priv priv = { .data = &vlan };

	if (!note_vlan(ndev, &priv))
		netdev_walk_all_lower_dev_rcu(ndev, note_vlan, &priv);
	return vlan;
}

/* How well a GID suits. */
enum fit {
	FIT_NONE,
	FIT_VLAN,
	FIT_SUBNET,		/* its interface is on TCP's subnet, too */
	FIT_BEST,		/* it is TCP's own; or for a further link, on the peer's subnet */
};

struct search {
	const struct net *net;
	struct smc_fabric fabric;
	enum fit least;

	struct net_device *ndev;	/* for a first link: TCP's */
	const struct smc_path *used;	/* for a further link */
	__be32 peer;			/* its other end, if known */

	enum smc_path_result progress;
	enum fit fit;
	struct smc_path *path;		/* the best so far */
};

static enum fit rate_gid(const struct search *search, const struct ib_gid_attr *attr)
{
	const struct smc_fabric *fabric = &search->fabric;
	bool v1 = fabric->version == SMC_V1;
	struct net_device *ndev;
	enum fit fit;

	if (attr->gid_type != (v1 ? IB_GID_TYPE_ROCE : IB_GID_TYPE_ROCE_UDP_ENCAP) ||
	    (!v1 && !ipv4_of(&attr->gid)))
		return FIT_NONE;

	guard(rcu)();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	if (IS_ERR(ndev) || !net_eq(dev_net(ndev), search->net) || vlan_of(ndev) != fabric->vlan)
		return FIT_NONE;
	if (ndev == search->ndev && (v1 || ipv4_of(&attr->gid) == fabric->addr))
		return FIT_BEST;
	fit = is_on_subnet_of(ndev, fabric->addr) ? FIT_SUBNET : FIT_VLAN;
	if (fit < search->least)
		return FIT_NONE;
	return is_on_subnet_of(ndev, search->peer) ? FIT_BEST : fit;
}

static bool read_interface(const struct ib_gid_attr *attr, struct smc_path *path)
{
	struct net_device *ndev;

	guard(rcu)();
	ndev = rdma_read_gid_attr_ndev_rcu(attr);
	if (IS_ERR(ndev))
		return false;
	memcpy(path->mac, ndev->dev_addr, ETH_ALEN);
	path->ifindex = ndev->ifindex;
	return true;
}

static void search_gids(struct search *search, struct smc_device *dev, u32 port,
			const struct smc_pnetid *pnetid)
{
	int nr_gids = READ_ONCE(dev->ports[port - 1].nr_gids);

	for (int index = 0; index < nr_gids && search->fit != FIT_BEST; index++) {
		struct smc_path found = { .fabric = search->fabric, .dev = dev, .port = port };
		enum fit fit;

		found.gid = rdma_get_gid_attr(dev->ib, port, index);
		if (IS_ERR(found.gid))
			continue;
		fit = rate_gid(search, found.gid);
		if (fit > search->fit && read_interface(found.gid, &found)) {
			found.fabric.pnetid = *pnetid;
			smc_path_put(search->path);
			smc_path_copy(search->path, &found);
			search->fit = fit;
		}
		rdma_put_gid_attr(found.gid);
	}
}

static bool is_under(struct ib_device *ib, u32 port, struct net_device *ndev)
{
	struct net_device *lower = ib_device_get_netdev(ib, port);
	bool under;

	if (!lower)
		return false;
	scoped_guard(rcu)
		under = lower == ndev || netdev_has_upper_dev_all_rcu(lower, ndev);
	dev_put(lower);
	return under;
}

static bool port_qualifies(const struct search *search, struct smc_device *dev, u32 port,
			   const struct smc_pnetid *pnetid)
{
	if (!rdma_protocol_roce(dev->ib, port))
		return false;
	if (search->used && search->used->dev == dev && search->used->port == port)
		return false;
	if (search->used || smc_pnetid_is_set(&search->fabric.pnetid))
		return !strcmp(pnetid->text, search->fabric.pnetid.text);
	return is_under(dev->ib, port, search->ndev);
}

static void note_progress(struct search *search, enum smc_path_result result)
{
	search->progress = max(search->progress, result);
}

static int search_device(struct smc_device *dev, void *arg)
{
	struct search *search = arg;

	note_progress(search, smc_pnetid_is_set(&search->fabric.pnetid) ? SMC_PATH_NO_PNET_PORT :
									  SMC_PATH_NO_PORT);
	for (u32 port = 1; port <= dev->ib->phys_port_cnt; port++) {
		struct smc_pnetid pnetid = {};

		smc_pnet_of_port(search->net, dev->ib, port, &pnetid);
		if (!port_qualifies(search, dev, port, &pnetid))
			continue;
		note_progress(search, SMC_PATH_PORT_DOWN);
		if (!smc_port_is_active(dev, port))
			continue;
		note_progress(search, SMC_PATH_NO_GID);
		if (search->fabric.version == SMC_V1 ? rdma_protocol_roce_eth_encap(dev->ib, port) :
						       !!search->fabric.addr)
			search_gids(search, dev, port, &pnetid);
	}
	return search->fit == FIT_BEST;
}

static bool run_search(struct search *search)
{
	search->path->dev = NULL;
	smc_devices_walk(search->net, search_device, search);
	return search->fit != FIT_NONE;
}

/*
 * Without a pnetid, RoCE takes the way that TCP takes: we want a GID on its
 * interface, and for version 2 the one that has its source address. With one,
 * that is only the first choice among the ports that have the same.
 */
enum smc_path_result smc_path_get(struct sock *tcp, u8 version, struct smc_path *path)
{
	struct search search = {
		.net = sock_net(tcp),
		.fabric.version = version,
		.fabric.addr = smc_peer_is_ipv6(tcp) ? 0 : inet_sk(tcp)->inet_saddr,
		.fabric.mark = READ_ONCE(tcp->sk_mark),
		.progress = SMC_PATH_NO_DEVICE,
		.path = path,
	};
	bool found;

	scoped_guard(rcu) {
		struct dst_entry *dst = __sk_dst_get(tcp);

		search.ndev = dst ? READ_ONCE(dst->dev) : NULL;
		if (!search.ndev)
			return SMC_PATH_NO_PORT;
		dev_hold(search.ndev);
		search.fabric.vlan = vlan_of(search.ndev);
	}
	search.least = smc_pnet_of_netdev(search.ndev, &search.fabric.pnetid) ? FIT_VLAN : FIT_BEST;
	found = run_search(&search);
	dev_put(search.ndev);
	if (!found)
		return search.progress;
	system_id_derive(path->mac);
	return SMC_PATH_FOUND;
}

/*
 * Finds another port on the network of @used: one with the same pnetid or, if
 * neither has any, one on TCP's subnet. @peer may be NULL.
 */
bool smc_path_get_other(const struct net *net, const struct smc_path *used,
			const union ib_gid *peer, struct smc_path *path)
{
	struct search search = {
		.net = net,
		.fabric = used->fabric,
		.least = smc_pnetid_is_set(&used->fabric.pnetid) ? FIT_VLAN : FIT_SUBNET,
		.used = used,
		.peer = peer ? ipv4_of(peer) : 0,
		.path = path,
	};

	return run_search(&search);
}

void smc_path_copy(struct smc_path *path, const struct smc_path *from)
{
	*path = *from;
	smc_device_hold(path->dev);
	rdma_hold_gid_attr(path->gid);
}

/* Does nothing for a path that was put already, or that a link has taken over. */
void smc_path_put(struct smc_path *path)
{
	if (!path->dev)
		return;
	rdma_put_gid_attr(path->gid);
	smc_device_put(path->dev);
	path->dev = NULL;
}

/* Whether the port is active and still has the GID. */
bool smc_path_is_up(const struct smc_path *path)
{
	guard(rcu)();
	return smc_port_is_active(path->dev, path->port) &&
	       !IS_ERR(rdma_read_gid_attr_ndev_rcu(path->gid));
}

static bool gateway_mac(struct rtable *rt, __be32 daddr, u8 mac[ETH_ALEN])
{
	struct neighbour *neigh = dst_neigh_lookup(&rt->dst, &daddr);
	bool known;

	if (!neigh)
		return false;
	/* TCP has just been through a first link's gateway, and a further link is tried again. */
	known = READ_ONCE(neigh->nud_state) & NUD_VALID && neigh->dev->addr_len == ETH_ALEN;
	if (known)
		neigh_ha_snapshot(mac, neigh, neigh->dev);
	else
		neigh_event_send(neigh, NULL);
	neigh_release(neigh);
	return known;
}

/* Returns 0 or an enum smc_reason. */
int smc_path_first_hop(struct net *net, const struct smc_path *path, const union ib_gid *peer,
		       struct smc_hop *hop)
{
	struct flowi4 flow = {
		.saddr = ipv4_of(&path->gid->gid),
		.daddr = ipv4_of(peer),
		.flowi4_oif = path->ifindex,
		.flowi4_mark = path->fabric.mark,
	};
	struct rtable *rt;
	bool usable;

	hop->routed = false;
	if (path->fabric.version == SMC_V1)
		return 0;
	if (!flow.daddr)
		return SMC_REASON_NO_ROUTE;
	rt = ip_route_output_key(net, &flow);
	if (IS_ERR(rt))
		return SMC_REASON_NO_ROUTE;

	hop->routed = rt->rt_uses_gateway;
	usable = rt->rt_type == RTN_UNICAST &&
		 (!hop->routed || gateway_mac(rt, flow.daddr, hop->gateway_mac));
	ip_rt_put(rt);
	return usable ? 0 : SMC_REASON_NO_ROUTE;
}

/*
 * For a further link, which no TCP connection vouches for. Given an interface,
 * routing takes any address that it does not know to be a neighbour.
 */
bool smc_path_reaches(struct net *net, const struct smc_path *path, const union ib_gid *peer,
		      struct smc_hop *hop)
{
	struct net_device *ndev;

	if (smc_path_first_hop(net, path, peer, hop))
		return false;
	if (path->fabric.version == SMC_V1 || hop->routed)
		return true;

	guard(rcu)();
	ndev = rdma_read_gid_attr_ndev_rcu(path->gid);
	return !IS_ERR(ndev) && is_on_subnet_of(ndev, ipv4_of(peer));
}
