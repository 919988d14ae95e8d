// SPDX-License-Identifier: GPL-2.0

#include <linux/etherdevice.h>
#include <net/inet_sock.h>
#include <net/ipv6.h>
#include <net/route.h>
#include <rdma/ib_cache.h>

#include "device.h"
#include "group.h"

static DECLARE_RWSEM(smc_devices_sem);
static LIST_HEAD(smc_devices);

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

static void device_put(struct smc_device *dev)
{
	if (refcount_dec_and_test(&dev->users))
		complete(&dev->unused);
}

static bool carries_ipv4(const struct sock *tcp)
{
#if IS_ENABLED(CONFIG_IPV6)
	if (tcp->sk_family == AF_INET6)
		return ipv6_addr_v4mapped(&tcp->sk_v6_daddr);
#endif
	return true;
}

/* Returns, with a reference, the interface through which @tcp sends. */
static struct net_device *egress_netdev(struct sock *tcp)
{
	struct net_device *ndev;
	struct dst_entry *dst;

	guard(rcu)();
	dst = __sk_dst_get(tcp);
	ndev = dst ? READ_ONCE(dst->dev) : NULL;
	dev_hold(ndev);
	return ndev;
}

static bool path_on_device(struct smc_device *dev, const union ib_gid *gid,
			   struct net_device *ndev, struct smc_path *path)
{
	lockdep_assert_held(&smc_devices_sem);

	for (u32 port = 1; port <= dev->ib->phys_port_cnt; port++) {
		const struct ib_gid_attr *attr;

		if (!READ_ONCE(dev->port_active[port - 1]))
			continue;
		attr = rdma_find_gid_by_port(dev->ib, gid, IB_GID_TYPE_ROCE_UDP_ENCAP, port, ndev);
		if (IS_ERR(attr))
			continue;
		if (rdma_read_gid_l2_fields(attr, NULL, path->mac)) {
			rdma_put_gid_attr(attr);
			continue;
		}
		refcount_inc(&dev->users);
		path->dev = dev;
		path->gid = attr;
		return true;
	}
	return false;
}

/*
 * RoCE takes the way that TCP takes: we want the GID that has the connection's
 * source address and sits on its interface. That settles the VLAN and the
 * namespace too. Returns 0 or an enum smc_reason.
 */
int smc_path_get(struct sock *tcp, struct smc_path *path)
{
	struct net_device *ndev = carries_ipv4(tcp) ? egress_netdev(tcp) : NULL;
	int reason = SMC_REASON_NO_DEVICE;
	struct smc_device *dev;
	union ib_gid gid;

	if (!ndev)
		return reason;
	ipv6_addr_set_v4mapped(inet_sk(tcp)->inet_saddr, (struct in6_addr *)&gid);

	down_read(&smc_devices_sem);
	list_for_each_entry(dev, &smc_devices, node) {
		if (!READ_ONCE(dev->lost) && rdma_dev_access_netns(dev->ib, sock_net(tcp)) &&
		    path_on_device(dev, &gid, ndev, path)) {
			system_id_derive(path->mac);
			reason = 0;
			break;
		}
	}
	up_read(&smc_devices_sem);
	dev_put(ndev);
	return reason;
}

/* Does nothing for a path that was put already, or that a link has taken over. */
void smc_path_put(struct smc_path *path)
{
	if (!path->dev)
		return;
	rdma_put_gid_attr(path->gid);
	device_put(path->dev);
	WRITE_ONCE(path->dev, NULL);
}

static bool gateway_mac(struct rtable *rt, __be32 daddr, u8 mac[ETH_ALEN])
{
	struct neighbour *neigh = dst_neigh_lookup(&rt->dst, &daddr);
	bool known;

	if (!neigh)
		return false;
	/* TCP has just been through this gateway, so there is no need to wait for ARP. */
	known = READ_ONCE(neigh->nud_state) & NUD_VALID && neigh->dev->addr_len == ETH_ALEN;
	if (known)
		neigh_ha_snapshot(mac, neigh, neigh->dev);
	neigh_release(neigh);
	return known;
}

/* Returns 0 or an enum smc_reason. */
int smc_path_first_hop(struct sock *tcp, const union ib_gid *peer, struct smc_hop *hop)
{
	const struct in6_addr *addr = (const struct in6_addr *)peer;
	struct flowi4 flow = {
		.saddr = inet_sk(tcp)->inet_saddr,
		.daddr = addr->s6_addr32[3],
		.flowi4_oif = READ_ONCE(tcp->sk_bound_dev_if),
		.flowi4_mark = READ_ONCE(tcp->sk_mark),
	};
	struct rtable *rt;
	bool usable;

	if (!ipv6_addr_v4mapped(addr))
		return SMC_REASON_NO_ROUTE;
	rt = ip_route_output_key(sock_net(tcp), &flow);
	if (IS_ERR(rt))
		return SMC_REASON_NO_ROUTE;

	hop->routed = rt->rt_uses_gateway;
	usable = rt->rt_type == RTN_UNICAST &&
		 (!hop->routed || gateway_mac(rt, flow.daddr, hop->gateway_mac));
	ip_rt_put(rt);
	return usable ? 0 : SMC_REASON_NO_ROUTE;
}

static void read_ports(struct smc_device *dev)
{
	for (u32 port = 1; port <= dev->ib->phys_port_cnt; port++) {
		struct ib_port_attr attr;

		WRITE_ONCE(dev->port_active[port - 1],
			   rdma_protocol_roce_udp_encap(dev->ib, port) &&
			   !ib_query_port(dev->ib, port, &attr) && attr.state == IB_PORT_ACTIVE);
	}
}

/*
 * A port that goes down or loses an address may be back before anything is
 * sent. So its links are not given up, but tested once it is active.
 */
static void event_work(struct work_struct *work)
{
	struct smc_device *dev = container_of(work, struct smc_device, event_work);

	if (READ_ONCE(dev->lost)) {
		smc_groups_lose_device(dev);
		return;
	}
	read_ports(dev);
	for (u32 port = 1; port <= dev->ib->phys_port_cnt; port++)
		if (dev->port_active[port - 1])
			smc_groups_test_port(dev, port);
}

static void on_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct smc_device *dev = container_of(handler, struct smc_device, events);

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		WRITE_ONCE(dev->lost, true);
		fallthrough;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
	case IB_EVENT_GID_CHANGE:
		queue_work(smc_wq, &dev->event_work);
		break;
	default:
		break;
	}
}

static bool is_suitable(struct ib_device *ib)
{
	if (ib->node_type != RDMA_NODE_IB_CA ||
	    !(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return false;
	for (u32 port = 1; port <= ib->phys_port_cnt; port++)
		if (rdma_protocol_roce_udp_encap(ib, port))
			return true;
	return false;
}

static struct ib_client smc_client;

static int add_device(struct ib_device *ib)
{
	struct smc_device *dev;

	if (!is_suitable(ib))
		return -EOPNOTSUPP;
	dev = kzalloc(struct_size(dev, port_active, ib->phys_port_cnt), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;

	dev->ib = ib;
	refcount_set(&dev->users, 1);
	init_completion(&dev->unused);
	INIT_WORK(&dev->event_work, event_work);
	INIT_IB_EVENT_HANDLER(&dev->events, ib, on_event);
	ib_set_client_data(ib, &smc_client, dev);

	/* An event that comes during the first reading must lead to a second. */
	ib_register_event_handler(&dev->events);
	queue_work(smc_wq, &dev->event_work);
	flush_work(&dev->event_work);

	guard(rwsem_write)(&smc_devices_sem);
	list_add_tail(&dev->node, &smc_devices);
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct smc_device *dev = data;

	scoped_guard(rwsem_write, &smc_devices_sem)
		list_del(&dev->node);
	ib_unregister_event_handler(&dev->events);
	cancel_work_sync(&dev->event_work);

	WRITE_ONCE(dev->lost, true);
	smc_groups_lose_device(dev);
	device_put(dev);
	wait_for_completion(&dev->unused);
	kfree(dev);
}

static struct ib_client smc_client = {
	.name	= "smc",
	.add	= add_device,
	.remove	= remove_device,
};

int __init smc_devices_init(void)
{
	return ib_register_client(&smc_client);
}

void smc_devices_exit(void)
{
	ib_unregister_client(&smc_client);
}
