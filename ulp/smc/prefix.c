// SPDX-License-Identifier: GPL-2.0

#include <linux/inetdevice.h>
#include <net/addrconf.h>

#include "prefix.h"

/* An IPv4 address comes mapped. */
struct in6_addr smc_peer_address(const struct sock *tcp)
{
	struct in6_addr addr;

#if IS_ENABLED(CONFIG_IPV6)
	if (tcp->sk_family == AF_INET6)
		return tcp->sk_v6_daddr;
#endif
	ipv6_addr_set_v4mapped(tcp->sk_daddr, &addr);
	return addr;
}

bool smc_peer_is_ipv6(const struct sock *tcp)
{
	struct in6_addr addr = smc_peer_address(tcp);

	return !ipv6_addr_v4mapped(&addr);
}

static struct net_device *netdev_of(struct sock *tcp)
{
	struct dst_entry *dst = __sk_dst_get(tcp);

	return dst ? READ_ONCE(dst->dev) : NULL;
}

/* The first of the interface's subnets that holds @addr and, unless it is negative, has @len. */
static const struct in_ifaddr *find_subnet(struct net_device *ndev, __be32 addr, int len)
{
	struct in_device *in_dev = __in_dev_get_rcu(ndev);
	const struct in_ifaddr *ifa;

	if (!in_dev)
		return NULL;
	in_dev_for_each_ifa_rcu(ifa, in_dev)
		if ((len < 0 || len == ifa->ifa_prefixlen) && inet_ifa_match(addr, ifa))
			return ifa;
	return NULL;
}

static bool lists(const struct smc_prefixes *prefixes, const struct smc_ipv6_prefix *wanted)
{
	for (int i = 0; i < prefixes->nr_ipv6; i++) {
		struct in6_addr a = prefixes->ipv6[i].addr, b = wanted->addr;

		if (prefixes->ipv6[i].len == wanted->len && ipv6_prefix_equal(&a, &b, wanted->len))
			return true;
	}
	return false;
}

/* Collects the interface's prefixes. With @among, only those that it lists too. */
static bool collect_ipv6(struct net_device *ndev, const struct smc_prefixes *among,
			 struct smc_prefixes *found)
{
#if IS_ENABLED(CONFIG_IPV6)
	struct inet6_dev *in_dev = __in6_dev_get(ndev);
	struct inet6_ifaddr *ifa;

	if (!in_dev)
		return false;
	list_for_each_entry_rcu(ifa, &in_dev->addr_list, if_list) {
		struct smc_ipv6_prefix prefix = { .len = ifa->prefix_len };
		struct in6_addr addr;

		ipv6_addr_prefix(&addr, &ifa->addr, prefix.len);
		prefix.addr = addr;
		/* Every interface has the link-local one, so it proves nothing. */
		if (ipv6_addr_type(&ifa->addr) & IPV6_ADDR_LINKLOCAL || lists(found, &prefix) ||
		    (among && !lists(among, &prefix)))
			continue;
		found->ipv6[found->nr_ipv6++] = prefix;
		if (found->nr_ipv6 == SMC_IPV6_PREFIXES_MAX)
			break;
	}
#endif
	return found->nr_ipv6;
}

/* What a client proposes. Returns false if the connection's interface has nothing suitable. */
bool smc_prefixes_get(struct sock *tcp, struct smc_prefixes *prefixes)
{
	const struct in_ifaddr *ifa;
	struct net_device *ndev;

	memset(prefixes, 0, sizeof(*prefixes));
	guard(rcu)();
	ndev = netdev_of(tcp);
	if (!ndev)
		return false;
	if (smc_peer_is_ipv6(tcp))
		return collect_ipv6(ndev, NULL, prefixes);

	ifa = find_subnet(ndev, inet_sk(tcp)->inet_saddr, -1);
	if (ifa) {
		prefixes->subnet = ifa->ifa_address & ifa->ifa_mask;
		prefixes->subnet_len = ifa->ifa_prefixlen;
	}
	return ifa;
}

bool smc_prefixes_match(struct sock *tcp, const struct smc_prefixes *proposed)
{
	struct smc_prefixes common = {};
	struct net_device *ndev;

	guard(rcu)();
	ndev = netdev_of(tcp);
	if (!ndev)
		return false;
	if (proposed->nr_ipv6)
		return collect_ipv6(ndev, proposed, &common);
	return find_subnet(ndev, proposed->subnet, proposed->subnet_len);
}
