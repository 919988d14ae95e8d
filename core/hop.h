/* SPDX-License-Identifier: GPL-2.0 */
/* What the IP stack knows of the way to an address. */
#ifndef _CORE_HOP_H
#define _CORE_HOP_H

#include <rdma/ib_addr.h>

/**
 * struct ib_hop - the first step towards a destination
 * @ndev: the interface to leave by, held; for our own address, the one that has it
 * @src: the source address
 * @dst: the destination
 * @hw_addr: the hardware address of the destination or its gateway
 * @hoplimit: the route's time to live
 * @routed: there is a gateway
 */
struct ib_hop {
	struct net_device *ndev;
	struct in6_addr src;
	struct in6_addr dst;
	u8 hw_addr[MAX_ADDR_LEN];
	int hoplimit;
	bool routed;
};

/**
 * struct ib_hop_waiter - somebody who waits for a neighbour to answer
 * @node: in the table of waiters, under its lock
 * @neighbour: only compared, never followed: holding it would hold its interface
 * @wake: called in any context, until ib_hop_stop_waiting() has returned
 */
struct ib_hop_waiter {
	struct hlist_node node;
	const void *neighbour;
	void (*wake)(struct ib_hop_waiter *waiter);
};

struct net_device *ib_interface_with(struct net *net, const struct in6_addr *ip, int ifindex);
int ib_hop_find(struct net *net, const struct in6_addr *src, const struct in6_addr *dst,
		int ifindex, struct ib_hop_waiter *waiter, struct ib_hop *hop);
bool ib_leads_to(struct net_device *ndev, const struct in6_addr *src, const struct in6_addr *dst);
void ib_hop_stop_waiting(struct ib_hop_waiter *waiter);

/* For ib_core alone. */
int ib_hop_await(struct net_device *ndev, const struct in6_addr *src, const struct in6_addr *dst,
		 unsigned long timeout, struct ib_hop *hop);
int ib_hop_init(void);
void ib_hop_exit(void);

#endif
