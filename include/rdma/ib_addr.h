/* SPDX-License-Identifier: GPL-2.0 */
/* IP addresses as GIDs, and the link-level addresses behind them. */
#ifndef _RDMA_IB_ADDR_H
#define _RDMA_IB_ADDR_H

#include <linux/if_arp.h>
#include <linux/if_vlan.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/inetdevice.h>
#include <linux/socket.h>
#include <net/net_namespace.h>
#include <rdma/ib_verbs.h>

/**
 * struct rdma_dev_addr - the two ends of a route, below IP
 * @src_dev_addr: hardware address of the local interface
 * @dst_dev_addr: hardware address of the next hop
 * @broadcast: broadcast address of the local interface
 * @dev_type: the interface's ARPHRD_ type
 * @bound_dev_if: the interface's index in @net, or 0 if there is none
 * @transport: that of the RDMA device
 * @net: the namespace that the IP addresses belong to
 * @sgid_attr: the source GID
 * @hoplimit: the route's time to live
 */
struct rdma_dev_addr {
	unsigned char src_dev_addr[MAX_ADDR_LEN];
	unsigned char dst_dev_addr[MAX_ADDR_LEN];
	unsigned char broadcast[MAX_ADDR_LEN];
	unsigned short dev_type;
	int bound_dev_if;
	enum rdma_transport_type transport;
	struct net *net;
	const struct ib_gid_attr *sgid_attr;
	int hoplimit;
};

/* An IPv4 address becomes ::ffff:a.b.c.d. Returns -EINVAL for other families than IP's. */
static inline int rdma_ip2gid(const struct sockaddr *addr, union ib_gid *gid)
{
	struct in6_addr ip;

	if (addr->sa_family == AF_INET)
		ipv6_addr_set_v4mapped(((const struct sockaddr_in *)addr)->sin_addr.s_addr, &ip);
	else if (addr->sa_family == AF_INET6)
		ip = ((const struct sockaddr_in6 *)addr)->sin6_addr;
	else
		return -EINVAL;
	memcpy(gid, &ip, sizeof(*gid));
	return 0;
}

/* @addr must have room for a &struct sockaddr_in6. Its port becomes 0. */
static inline void rdma_gid2ip(struct sockaddr *addr, const union ib_gid *gid)
{
	const struct in6_addr *ip = rdma_gid_in6(gid);

	if (rdma_gid_is_ipv4(gid))
		*(struct sockaddr_in *)addr = (struct sockaddr_in) {
			.sin_family = AF_INET,
			.sin_addr.s_addr = ip->s6_addr32[3],
		};
	else
		*(struct sockaddr_in6 *)addr = (struct sockaddr_in6) {
			.sin6_family = AF_INET6,
			.sin6_addr = *ip,
		};
}

/* IPv6 or GRH, UDP, BTH, the largest extension headers (XRC and atomic), and the ICRC. */
#define IB_ROCE_MAX_OVERHEAD	(40 + 8 + 12 + 4 + 28 + 4)

/* The largest RoCE MTU that fits into an interface's, or 0 if none does. */
static inline enum ib_mtu iboe_get_mtu(int ndev_mtu)
{
	int payload = ndev_mtu - IB_ROCE_MAX_OVERHEAD;

	return payload < ib_mtu_enum_to_int(IB_MTU_256) ? 0 : ib_mtu_int_to_enum(payload);
}

#endif
