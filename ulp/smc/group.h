/* SPDX-License-Identifier: GPL-2.0 */
/* A link group: what the connections between two hosts, in one direction of roles, share. */
#ifndef _VERBENA_SMC_GROUP_H
#define _VERBENA_SMC_GROUP_H

#include <linux/kref.h>
#include <linux/wait.h>

#include "flows.h"
#include "link.h"
#include "pool.h"

/* Why a group ended. */
enum smc_fault {
	SMC_FAULT_NONE,
	SMC_FAULT_IDLE,
	SMC_FAULT_FIRST_CONTACT,
	SMC_FAULT_OUT_OF_SYNC,
	SMC_FAULT_PEER_LEFT,
	SMC_FAULT_VIOLATION,
	SMC_FAULT_SILENCE,
	SMC_FAULT_TRANSPORT,
	SMC_FAULT_DEVICE,
	SMC_FAULT_SHUTDOWN,
};

/* Connections with equal keys can share a group. Unused members are zero. */
struct smc_group_key {
	u8 peer_id[SMC_PEER_ID_LEN];
	union ib_gid peer_gid;
	union ib_gid local_gid;
	/* A server trusts a client's word only among clients at the same TCP address. */
	__be32 client_addr;
	/* A client is told which group to use. */
	u32 server_qpn;
};

struct smc_group {
	struct kref ref;
	const struct net *net;		/* not held: the namespace ends its groups as it goes */
	enum smc_role role;
	struct smc_group_key key;
	struct smc_terms terms;

	bool confirmed;			/* set once, when the first contact succeeds */
	atomic_t fault;			/* enum smc_fault; set once */
	wait_queue_head_t events;	/* those two, and LLC replies */
	struct delayed_work work;

	/* smc_groups_mutex */
	struct list_head node;
	unsigned int members;
	unsigned long idle_since;

	struct mutex mutex;		/* protects these three, and the link's set-up */
	bool closed;			/* the link and the device are gone */
	struct xarray conns;		/* by token; read under RCU */
	struct smc_pool pool;
	u32 next_token;			/* the lock of conns */

	struct smc_flows flows;
	struct smc_link link;
};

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
	const struct net *net;
	enum smc_role role;
	struct smc_group_key key;
	struct smc_terms terms;
	bool may_share;
	bool may_await;			/* a group whose first contact is under way */
	struct smc_path *path;		/* for a new group, which takes it over; or NULL */
};

struct smc_group *smc_group_join(const struct smc_group_request *request, bool *created);
void smc_group_leave(struct smc_group *group);
int smc_group_connect(struct smc_group *group, const struct smc_endpoint *peer,
		      const struct smc_hop *hop);
void smc_group_confirm(struct smc_group *group);

/* These three work in any context. */
void smc_group_fail(struct smc_group *group, enum smc_fault fault);
void smc_group_tend(struct smc_group *group);
void smc_group_notify(struct smc_group *group, struct smc_buf *about);

void smc_groups_test_port(const struct smc_device *dev, u32 port);
void smc_groups_lose_device(const struct smc_device *dev);
void smc_groups_close_net(const struct net *net);

#endif
