// SPDX-License-Identifier: GPL-2.0
/* Routes and neighbours. IPv6 is reached through its stubs, so it need not be loaded. */
#include <linux/hashtable.h>
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <net/ipv6_stubs.h>
#include <net/netevent.h>
#include <net/route.h>

#include "core/hop.h"

static DEFINE_SPINLOCK(waiters_lock);
static DEFINE_HASHTABLE(waiters, 6);	/* by neighbour; under waiters_lock */

/* Returns, held, the interface that has @ip, or NULL. A non-zero @ifindex says which. */
struct net_device *ib_interface_with(struct net *net, const struct in6_addr *ip, int ifindex)
{
	struct net_device *ndev = NULL;

	guard(rcu)();
	if (ipv6_addr_v4mapped(ip)) {
		ndev = __ip_dev_find(net, ip->s6_addr32[3], false);
	} else {
#if IS_ENABLED(CONFIG_IPV6)
		if (ifindex) {
			ndev = dev_get_by_index_rcu(net, ifindex);
			if (!ndev)
				return NULL;
		}
		ndev = ipv6_stub->ipv6_dev_find(net, ip, ndev);
#endif
	}
	if (IS_ERR_OR_NULL(ndev))
		return NULL;
	dev_hold(ndev);
	return ndev;
}
EXPORT_SYMBOL_NS_GPL(ib_interface_with, IB_CORE_PRIVATE);

static struct dst_entry *route_ipv4(struct net *net, int ifindex, struct ib_hop *hop, bool *local)
{
	struct flowi4 flow = {
		.flowi4_oif = ifindex,
		.saddr = hop->src.s6_addr32[3],
		.daddr = hop->dst.s6_addr32[3],
	};
	struct rtable *route = ip_route_output_key(net, &flow);

	if (IS_ERR(route))
		return ERR_CAST(route);
	ipv6_addr_set_v4mapped(flow.saddr, &hop->src);
	hop->hoplimit = ip4_dst_hoplimit(&route->dst);
	hop->routed = route->rt_uses_gateway;
	*local = route->rt_type == RTN_LOCAL;
	return &route->dst;
}

static struct dst_entry *route_ipv6(struct net *net, int ifindex, struct ib_hop *hop, bool *local)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct flowi6 flow = { .flowi6_oif = ifindex, .saddr = hop->src, .daddr = hop->dst };
	struct dst_entry *route = ipv6_stub->ipv6_dst_lookup_flow(net, NULL, &flow, NULL);

	if (IS_ERR(route))
		return route;
	hop->src = flow.saddr;
	hop->hoplimit = ip6_dst_hoplimit(route);
	hop->routed = dst_rt6_info(route)->rt6i_flags & RTF_GATEWAY;
	*local = dst_rt6_info(route)->rt6i_flags & RTF_LOCAL;
	return route;
#else
	return ERR_PTR(-EAFNOSUPPORT);
#endif
}

static int ask_neighbour(struct dst_entry *route, struct ib_hop_waiter *waiter,
			 struct ib_hop *hop)
{
	const void *key = &hop->dst;
	struct neighbour *neighbour;
	int err = -EINPROGRESS;

	if (ipv6_addr_v4mapped(&hop->dst))
		key = &hop->dst.s6_addr32[3];
	neighbour = dst_neigh_lookup(route, key);
	if (!neighbour)
		return -ENOBUFS;

	/* Wait before looking, or the answer could come in between. */
	scoped_guard(spinlock_bh, &waiters_lock) {
		hash_del(&waiter->node);
		waiter->neighbour = neighbour;
		hash_add(waiters, &waiter->node, (unsigned long)neighbour);
	}
	neigh_event_send(neighbour, NULL);
	if (READ_ONCE(neighbour->nud_state) & NUD_VALID) {
		neigh_ha_snapshot(hop->hw_addr, neighbour, neighbour->dev);
		err = 0;
	}
	neigh_release(neighbour);
	return err;
}

static struct net_device *interface_of(struct dst_entry *route)
{
	struct net_device *ndev;

	guard(rcu)();
	ndev = READ_ONCE(route->dev);
	dev_hold(ndev);
	return ndev;
}

/**
 * ib_hop_find() - look up the route and the neighbour for a destination
 * @net: the namespace
 * @src: the source address, or all zeros to have one picked
 * @dst: the destination
 * @ifindex: the interface that must be used, or 0
 * @waiter: left waiting, whatever the outcome
 * @hop: the answer
 *
 * Return: 0, -EINPROGRESS if the neighbour has been asked, or the stack's error.
 */
int ib_hop_find(struct net *net, const struct in6_addr *src, const struct in6_addr *dst,
		int ifindex, struct ib_hop_waiter *waiter, struct ib_hop *hop)
{
	struct dst_entry *route;
	bool local;
	int err = 0;

	*hop = (struct ib_hop){ .src = *src, .dst = *dst };
	if (!ipv6_addr_any(src) && ipv6_addr_v4mapped(src) != ipv6_addr_v4mapped(dst))
		return -EINVAL;
	route = ipv6_addr_v4mapped(dst) ? route_ipv4(net, ifindex, hop, &local) :
					  route_ipv6(net, ifindex, hop, &local);
	if (IS_ERR(route))
		return PTR_ERR(route);

	hop->ndev = local ? ib_interface_with(net, dst, ifindex) : interface_of(route);
	if (!hop->ndev || (ifindex && hop->ndev->ifindex != ifindex))
		err = -ENETUNREACH;
	else if (local)
		memcpy(hop->hw_addr, hop->ndev->dev_addr, hop->ndev->addr_len);
	else
		err = ask_neighbour(route, waiter, hop);

	dst_release(route);
	if (err)
		dev_put(hop->ndev);
	return err;
}
EXPORT_SYMBOL_NS_GPL(ib_hop_find, IB_CORE_PRIVATE);

/* Asked for a route by a given interface, IPv4 makes one up. Its tables do not. */
static bool ipv4_leads_to(struct net_device *ndev, __be32 src, __be32 dst)
{
	struct flowi4 flow = { .flowi4_oif = ndev->ifindex, .saddr = src, .daddr = dst };
	struct fib_result found;

	guard(rcu)();
	return !fib_lookup(dev_net(ndev), &flow, &found, 0) && found.nhc->nhc_dev == ndev;
}

/* Whether there is a route from @src to @dst by @ndev, or @dst is that interface's own. */
bool ib_leads_to(struct net_device *ndev, const struct in6_addr *src, const struct in6_addr *dst)
{
	struct ib_hop hop = { .src = *src, .dst = *dst };
	struct net_device *way;
	struct dst_entry *route;
	bool local;

	if (ipv6_addr_v4mapped(dst))
		return ipv4_leads_to(ndev, src->s6_addr32[3], dst->s6_addr32[3]);

	route = route_ipv6(dev_net(ndev), ndev->ifindex, &hop, &local);
	if (IS_ERR(route))
		return false;
	way = local ? ib_interface_with(dev_net(ndev), dst, ndev->ifindex) : interface_of(route);
	dst_release(route);
	dev_put(way);
	return way == ndev;
}
EXPORT_SYMBOL_NS_GPL(ib_leads_to, IB_CORE_PRIVATE);

void ib_hop_stop_waiting(struct ib_hop_waiter *waiter)
{
	guard(spinlock_bh)(&waiters_lock);
	hash_del(&waiter->node);
}
EXPORT_SYMBOL_NS_GPL(ib_hop_stop_waiting, IB_CORE_PRIVATE);

struct sleeper {
	struct ib_hop_waiter waiter;
	struct completion answered;
};

static void wake_sleeper(struct ib_hop_waiter *waiter)
{
	complete(&container_of(waiter, struct sleeper, waiter)->answered);
}

/* As ib_hop_find() by @ndev, but sleeps for up to @timeout jiffies, then gives -ETIMEDOUT. */
int ib_hop_await(struct net_device *ndev, const struct in6_addr *src, const struct in6_addr *dst,
		 unsigned long timeout, struct ib_hop *hop)
{
	struct sleeper sleeper = { .waiter.wake = wake_sleeper };
	struct net *net;
	int err;

	scoped_guard(rcu)
		net = maybe_get_net(dev_net(ndev));
	if (!net)
		return -ENETUNREACH;

	init_completion(&sleeper.answered);
	for (;;) {
		err = ib_hop_find(net, src, dst, READ_ONCE(ndev->ifindex), &sleeper.waiter, hop);
		if (err != -EINPROGRESS || !timeout)
			break;
		timeout = wait_for_completion_timeout(&sleeper.answered, timeout);
	}
	ib_hop_stop_waiting(&sleeper.waiter);
	put_net(net);
	return err == -EINPROGRESS ? -ETIMEDOUT : err;
}

static int neighbour_changed(struct notifier_block *block, unsigned long event, void *subject)
{
	struct neighbour *neighbour = subject;
	struct ib_hop_waiter *waiter;

	if (event != NETEVENT_NEIGH_UPDATE || !(READ_ONCE(neighbour->nud_state) & NUD_VALID))
		return NOTIFY_DONE;

	guard(spinlock_bh)(&waiters_lock);
	hash_for_each_possible(waiters, waiter, node, (unsigned long)neighbour)
		if (waiter->neighbour == neighbour)
			waiter->wake(waiter);
	return NOTIFY_DONE;
}

static struct notifier_block neighbour_notifier = { .notifier_call = neighbour_changed };

int ib_hop_init(void)
{
	return register_netevent_notifier(&neighbour_notifier);
}

void ib_hop_exit(void)
{
	unregister_netevent_notifier(&neighbour_notifier);
}
