/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the subnet administrator's client share. */
#ifndef _CORE_MAD_SA_H
#define _CORE_MAD_SA_H

#include <linux/hashtable.h>
#include <rdma/ib_sa.h>

#include "core/frontend.h"
#include "core/mad/frontend.h"

#define SA_TRIES		10	/* over which a query's time is spread */
#define SA_GROUP_TIMEOUT_MS	3000	/* for a join or a leave */
#define SA_MAX_MEMBERS		16384	/* of all the groups on a port */

/* A port's multicast groups. */
struct sa_groups {
	struct work_struct work;
	wait_queue_head_t wait;		/* a callback has returned, or a group has gone */

	spinlock_t lock;		/* any context; guards the rest, groups and members */
	DECLARE_HASHTABLE(by_mgid, 8);
	struct list_head changed;	/* groups that the work has to look at */
	unsigned int num_groups;
	unsigned int num_members;
	bool closing;
};

struct sa_port {
	struct ib_mad_agent *agent;	/* constant; NULL if the port has no SA */
	struct ib_device *device;	/* constant */
	u32 num;			/* constant */
	struct ib_event_handler events;
	struct mutex refresh_lock;	/* one look at the port's state at a time */
	atomic_t last_tid;

	spinlock_t lock;		/* any context; guards the three below */
	u16 sm_lid;			/* 0 while no subnet manager has told us */
	u16 pkey_index;
	u8 sm_sl;

	struct sa_groups groups;
};

/*
 * Embedded in its owner's structure. @done runs once, as a MAD handler, and may
 * free it; @answer is NULL if none came.
 */
struct ib_sa_query {
	void (*done)(struct ib_sa_query *query, int status, const struct ib_sa_mad *answer);
	struct ib_mad_send_buf *buf;
	u32 id;
};

struct sa_request {
	u8 method;
	u16 attribute;
	ib_sa_comp_mask comp_mask;
	unsigned long timeout_ms;
	u8 record[IB_MGMT_SA_DATA];
};

/* sa_query.c */
struct sa_port *sa_port_find(struct ib_device *device, u32 num, const char *verb);
int sa_query_send(struct sa_port *port, struct ib_sa_query *query, const struct sa_request *request,
		  gfp_t gfp);
void sa_client_get(struct ib_sa_client *client);
void sa_client_put(struct ib_sa_client *client);

/* sa_record.c */
void sa_pack_mcmember(const struct ib_sa_mcmember_rec *rec, void *attribute);
void sa_unpack_mcmember(const void *attribute, struct ib_sa_mcmember_rec *rec);
bool sa_mcmember_satisfies(const struct ib_sa_mcmember_rec *group,
			   const struct ib_sa_mcmember_rec *wish, ib_sa_comp_mask mask);

/* sa_multicast.c */
void sa_groups_init(struct sa_groups *groups);
void sa_groups_event(struct sa_port *port, enum ib_event_type event);
void sa_groups_stop(struct sa_groups *groups);
void sa_groups_drain(struct sa_groups *groups);

#endif
