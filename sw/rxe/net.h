/* SPDX-License-Identifier: GPL-2.0 */
/* Our presence in network namespaces: sockets and local addresses. */
#ifndef _RXE_NET_H
#define _RXE_NET_H

#include <linux/hashtable.h>

#include "device.h"

#define RXE_NET_HASH_BITS	6

/**
 * struct rxe_net - what we keep in one namespace
 * @net: the namespace, not held; NULL once it has been dismantled
 * @users: the devices, addresses and groups that need the sockets
 * @ipv4: receives RoCE v2 over IPv4
 * @ipv6: the same over IPv6, if the kernel has that
 * @addresses: its &struct rxe_address
 * @groups: its &struct rxe_group
 * @rcu: for freeing it
 *
 * All changes under the RTNL. The data path reads the tables under RCU.
 */
struct rxe_net {
	struct net *net;
	unsigned int users;
	struct socket *ipv4;
	struct socket *ipv6;
	DECLARE_HASHTABLE(addresses, RXE_NET_HASH_BITS);
	DECLARE_HASHTABLE(groups, RXE_NET_HASH_BITS);
	struct rcu_head rcu;
};

/**
 * struct rxe_address - a GID whose address is present; constant, and freed by RCU
 * @node: in @net
 * @ip: the address; one of IPv4 is mapped
 * @ndev: the interface that has it; held
 * @rxe: the device that has the GID
 * @net: the namespace of @ndev
 * @index: of the GID
 * @tracker: of the hold on @ndev
 * @rcu: for freeing it
 */
struct rxe_address {
	struct hlist_node node;
	struct in6_addr ip;
	struct net_device *ndev;
	struct rxe_device *rxe;
	struct rxe_net *net;
	u16 index;
	netdevice_tracker tracker;
	struct rcu_head rcu;
};

/* Several interfaces may have @addr, and a device on each level of a stack of interfaces. */
#define rxe_for_each_address(rnet, address, addr) \
	hash_for_each_possible_rcu((rnet)->addresses, address, node, ipv6_addr_hash(addr))

int rxe_net_init(void);
void rxe_net_exit(void);
struct rxe_net *rxe_net_get(struct net *net);
void rxe_net_put(struct rxe_net *rnet);

int rxe_add_gid(const struct ib_gid_attr *attr);
void rxe_del_gid(const struct ib_gid_attr *attr);
const struct rxe_address *rxe_local_peer(const struct rxe_address *source,
					 const struct in6_addr *ip);

#endif
