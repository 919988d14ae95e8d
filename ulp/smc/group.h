/* SPDX-License-Identifier: GPL-2.0 */
/* A link group: what the connections between two hosts, in one direction of roles, share. */
#ifndef _VERBENA_SMC_GROUP_H
#define _VERBENA_SMC_GROUP_H

#include <linux/kref.h>
#include <linux/wait.h>

#include "adding.h"
#include "failover.h"
#include "flows.h"
#include "link.h"
#include "pool.h"
#include "rkeys.h"

#define SMC_GROUPS_MAX		1024	/* in a namespace */
#define SMC_GROUPS_PER_CLIENT	128	/* of those, for one TCP address */

/* Connections with equal keys can share a group, if it has a link between their ports. */
struct smc_group_key {
	u8 peer_id[SMC_PEER_ID_LEN];
	/* A server trusts a client's word only among clients at the same TCP address. */
	struct in6_addr client_addr;	/* IPv4 is mapped; zero at the client */
};

/* What the first contact learnt, for netlink. */
struct smc_group_peer {
	struct smc_eid eid;
	u8 hostname[SMC_MAX_HOSTNAME_LEN];
	u8 os;
	bool routed;
};

/* The values are those of netlink. */
enum smc_group_type {
	SMC_GROUP_NONE,
	SMC_GROUP_SINGLE,
	SMC_GROUP_SYMMETRIC,
	SMC_GROUP_ASYMMETRIC_PEER,	/* two ports here, one there */
	SMC_GROUP_ASYMMETRIC_LOCAL,
};

struct smc_group {
	struct kref ref;
	u32 id;
	struct net *net;		/* not held: the namespace ends its groups as it goes */
	enum smc_role role;
	struct smc_group_key key;
	struct smc_fabric fabric;
	struct smc_terms terms;

	bool confirmed;			/* set once, when the first contact succeeds */
	atomic_t fault;			/* enum smc_fault; set once */
	wait_queue_head_t events;	/* those two, and LLC replies */
	bool redundant;			/* set once, when a second link is confirmed */
	bool peer_left;			/* set once, when it deletes the group */
	bool peer_little_endian;	/* set with confirmed; see smc_llc.little_endian */
	struct delayed_work work;
	unsigned long ended_at;		/* the work item's: when it saw the fault, or 0 */
	unsigned long ports_changed;	/* bit 0 */

	/* smc_groups_mutex */
	unsigned int members;
	unsigned long idle_since;

	struct mutex mutex;		/* protects these, and the set-up of links */
	bool closed;			/* the links and their devices are gone */
	struct smc_group_peer peer;
	struct xarray conns;		/* by token; read under RCU */
	struct smc_pool pool;
	struct smc_adding adding;
	struct smc_failover failover;
	u32 next_token;			/* the lock of conns */
	u32 top_token;			/* the highest so far; read without the mutex too */

	spinlock_t lock;		/* protects these, and the states and names of links */
	struct smc_link *primary;	/* carries our requests; changed under the mutex too */
	struct smc_rkeys rkeys;
	struct smc_inbox inbox;

	struct smc_link links[SMC_LINK_PLACES];
};

static inline struct smc_link *smc_nth_link(const struct smc_group *group, unsigned int place)
{
	return place < SMC_LINK_PLACES ? (struct smc_link *)&group->links[place] : NULL;
}

/* Every place, used or not. */
#define smc_for_each_link(link, group) \
	for (unsigned int __place = 0; ((link) = smc_nth_link(group, __place)); __place++)

static inline bool smc_group_has_failed(const struct smc_group *group)
{
	return atomic_read(&group->fault) != SMC_FAULT_NONE;
}

static inline bool smc_group_is_active(const struct smc_group *group)
{
	/* Pairs with smc_group_confirm(), to see the connected link. */
	return smp_load_acquire(&group->confirmed) && !smc_group_has_failed(group);
}

/* What a handshake looks for. */
struct smc_group_request {
	struct net *net;
	enum smc_role role;
	struct smc_group_key key;
	struct smc_terms terms;		/* for version 1: release 0, 255 connections, 2 links */
	struct smc_path *path;		/* a new group takes it over */
	struct smc_endpoint peer;	/* from the Accept; or the Proposal's GID and MAC */
	bool may_create;
	bool may_share;
	bool may_await;			/* a group whose first contact is under way */
};

/* For the handshake. */
struct smc_group *smc_group_join(const struct smc_group_request *request, bool *created);
void smc_group_leave(struct smc_group *group);

/*
 * For the handshake of the first contact, in this order. A client connects
 * before its Confirm, and a server after it; both then call smc_channel_set_peer().
 */
int smc_group_connect(struct smc_group *group, const struct smc_endpoint *peer,
		      const struct smc_hop *hop, const struct smc_group_peer *about);
unsigned int smc_group_local_gids(struct smc_group *group, union ib_gid gids[SMC_GROUP_MAX_LINKS]);
void smc_group_request_confirmation(struct smc_group *group);	/* the server alone */
int smc_group_confirm(struct smc_group *group);

/* These work in any context. */
void smc_group_fail(struct smc_group *group, enum smc_fault fault);
unsigned long smc_group_heard_at(const struct smc_group *group);
void smc_group_tend(struct smc_group *group);
void smc_group_notify(struct smc_group *group, struct smc_buf *about);

/* Under group->mutex or group->lock. */
enum smc_group_type smc_group_type(const struct smc_group *group);
struct smc_link *smc_group_link(struct smc_group *group, u8 id);
struct smc_link *smc_group_link_to(struct smc_group *group, const struct smc_endpoint *peer);

void smc_groups_review_ports(const struct net *net);
void smc_groups_close_net(const struct net *net);

/* For netlink. */
struct smc_group_info {
	u32 id;
	enum smc_role role;
	enum smc_group_type type;
	struct smc_fabric fabric;
	struct smc_terms terms;
	struct smc_group_peer peer;
	u32 nr_conns;
	u64 buffer_bytes[SMC_BUF_KINDS];
	unsigned int nr_links;
	struct smc_link_info links[SMC_LINK_PLACES];
};

bool smc_group_next(const struct net *net, u32 *id, struct smc_group_info *info);

#endif
