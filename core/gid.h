/* SPDX-License-Identifier: GPL-2.0 */
/* An entry of a GID table, for the files that write and read the table. */
#ifndef _CORE_GID_H
#define _CORE_GID_H

#include "core/device.h"

/**
 * struct ib_gid_entry - what is behind a &struct ib_gid_attr
 * @attr: what consumers see
 * @refs: one is the table's
 * @present: false while its address is away; look-ups then pass it by
 * @wanted: scratch space of ib_gids_sync()
 * @ifindex: of the interface that had the address last
 * @net_cookie: of the namespace that has the address; constant
 * @tracker: for the reference on attr.ndev
 * @rcu: for freeing
 *
 * What changes does so under the table's lock.
 */
struct ib_gid_entry {
	struct ib_gid_attr attr;
	refcount_t refs;
	bool present;
	bool wanted;
	int ifindex;
	u64 net_cookie;
	netdevice_tracker tracker;
	struct rcu_head rcu;
};

static inline struct ib_gid_entry *ib_gid_entry_of(const struct ib_gid_attr *attr)
{
	return container_of(attr, struct ib_gid_entry, attr);
}

#endif
