/* SPDX-License-Identifier: GPL-2.0 */
/* ib_core's own view of a device, and what its files offer each other. */
#ifndef _CORE_DEVICE_H
#define _CORE_DEVICE_H

#include <linux/cgroup_rdma.h>
#include <linux/ratelimit_types.h>
#include <linux/xarray.h>

#include "core/frontend.h"

/**
 * DOC: Locks and lifetimes
 *
 * A device has two counts. References on its struct device keep the memory.
 * References from ib_device_try_get() keep it registered: removal tells the
 * clients, then waits for those to drain. So the holder of one must not wait
 * for the device's life_lock.
 *
 * Locks, outermost first:
 *
 * 1. link_lock: the providers behind "rdma link add".
 * 2. life_lock, per device: registration, removal, a move between namespaces.
 * 3. clients_lock, then rnic_clients_lock: the list of clients. Held for their add and remove.
 * 4. bindings_lock, per device: the clients that are bound to it. Held for
 *    their other callbacks.
 * 5. ib_registry_lock: names, indexes, namespaces and sysfs views.
 * 6. The locks of resource tables, then of QPs, SRQs and CQs.
 * 7. The RTNL: the ports' interfaces, and which ports follow addresses.
 * 8. cache_lock, per port.
 * 9. The lock of a GID table.
 *
 * IPoIB calls the verbs under the RTNL, so for hardware 6 comes after 7. Those
 * locks have lockdep classes of their own.
 *
 * GID and P_Key tables and the list of devices are read without a lock.
 */

/* The events that are not about a QP, CQ or SRQ. */
#define IB_PORT_EVENT_TYPES	8

struct ib_pending_event {
	struct list_head list;	/* empty unless waiting; events.lock */
	u32 port;
	enum ib_event_type type;
};

struct ib_events {
	spinlock_t lock;		/* guards @pending and @enabled */
	struct list_head pending;
	bool enabled;
	struct work_struct work;
	struct mutex handlers_lock;	/* guards @handlers; held while they run */
	struct list_head handlers;
};

struct ib_gid_table {
	struct mutex lock;		/* for writers; readers use RCU */
	struct ib_gid_entry __rcu **slots;
	int len;
	int used;			/* slots from here on are empty */
};

struct ib_counters {
	struct mutex lock;		/* guards the rest */
	unsigned int lifespan_ms;
	ktime_t read_at;
	u64 *values;
};

struct ib_port {
	struct ib_device *device;
	u32 num;

	struct net_device __rcu *netdev;	/* RTNL, while registered */
	netdevice_tracker netdev_tracker;
	struct list_head roce_list;		/* RTNL */
	int mbps;				/* of netdev, or an errno; written under the RTNL */

	struct mutex cache_lock;		/* for writers of the three below */
	enum ib_port_state state;
	u8 lmc;
	u16 *pkeys;

	struct ib_gid_table gids;
	struct ib_counters counters;
	struct ib_pending_event events[IB_PORT_EVENT_TYPES];
	struct ib_port_files *files;		/* constant while a view exists */
	struct kobject *kobj;			/* ports/N in the home view */
};

struct ib_resource_table {
	struct mutex lock;	/* held to publish, to unpublish and to look at what is published */
	struct xarray ids;
	u32 next_id;		/* the xarray's lock */
	atomic_t count;		/* reserved, whether published or not */
	atomic_t published;
};

/* A device's sysfs directory in one network namespace. Under ib_registry_lock. */
struct ib_view {
	struct ib_device *device;
	struct device *dev;
	possible_net_t net;
	struct kobject *ports;
	struct list_head port_dirs;
	struct list_head list;
};

struct ib_device_core {
	struct ib_device *device;

	struct mutex life_lock;		/* guards @registered */
	bool registered;
	refcount_t users;		/* 0 while it is not in service */
	struct completion unused;
	struct work_struct unregister_work;

	bool has_clients;		/* its clients' lock, and life_lock to change it */
	struct rw_semaphore bindings_lock;	/* guards @bound */
	struct ib_client *bound[IB_MAX_CLIENTS];
	void *client_data[IB_MAX_CLIENTS];

	struct ib_view home;
	struct list_head guest_views;	/* ib_registry_lock */
	bool shown;			/* ib_registry_lock */
	bool named_by_user;		/* ib_registry_lock */

	struct mutex modify_lock;	/* guards node_desc and the system image GUID */
	struct ib_events events;
	struct ib_resource_table resources[IB_RES_TYPES];
	struct rdmacg_device *cgroup;
	struct ratelimit_state refusals;
	atomic_t next_vector;
	struct rcu_head rcu;
	struct ib_port ports[];		/* by number */
};

static inline struct ib_port *ib_port_of(const struct ib_device *device, u32 port)
{
	return &device->core->ports[port];
}

static inline struct ib_port *ib_port_or_null(const struct ib_device *device, u32 port)
{
	return rdma_is_port_valid(device, port) ? ib_port_of(device, port) : NULL;
}

static inline const struct ib_port_immutable *ib_port_immutable(const struct ib_port *port)
{
	return &port->device->port_immutable[port->num];
}

static inline struct ib_port *ib_nth_port(const struct ib_device *device, u32 nth)
{
	return ib_port_or_null(device, rdma_start_port(device) + nth);
}

#define ib_for_each_port(device, port) \
	for (u32 __nth = 0; ((port) = ib_nth_port(device, __nth)); __nth++)

/* main.c */
extern struct workqueue_struct *ib_core_wq;

/* device.c */
int ib_device_move(struct ib_device *device, const struct net *from, struct net *to);

/* registry.c. Entries are added and erased under the lock, and may be read under RCU. */
extern struct mutex ib_registry_lock;
extern struct xarray ib_devices;
const char *ib_device_name_fault(const char *name);
int ib_registry_add(struct ib_device *device, const char *name);
void ib_registry_remove(struct ib_device *device);
int ib_device_rename(struct ib_device *device, const char *name);
struct ib_device *ib_registry_next(unsigned long *index);
struct ib_device *ib_device_get_next(const struct net *net, unsigned long *index);
struct ib_device *ib_device_get_by_index(const struct net *net, u32 index);

/* client.c */
void ib_clients_add_device(struct ib_device *device);
void ib_clients_remove_device(struct ib_device *device);
void ib_clients_rename_device(struct ib_device *device);
int ib_client_get_nl_info(struct ib_device *device, const char *name,
			  struct ib_client_nl_info *info);

/* netns.c */
int ib_netns_init(void);
void ib_netns_exit(void);
bool ib_netns_is_shared(void);
int ib_netns_set_shared(bool shared);
int ib_netns_show_device(struct ib_device *device);
void ib_netns_hide_device(struct ib_device *device);
int ib_netns_rehome(struct ib_device *device, struct net *net);

/* event.c */
void ib_events_init(struct ib_device *device);
void ib_events_start(struct ib_device *device);
void ib_events_stop(struct ib_device *device);

/* port.c */
void ib_port_init(struct ib_device *device, u32 num);
int ib_port_start(struct ib_port *port);
int ib_port_refresh(struct ib_port *port, bool tables_too);
void ib_port_stop(struct ib_port *port);
void ib_port_read_speed(struct ib_port *port);
void ib_port_free(struct ib_port *port);

/* pkey.c */
int ib_pkeys_refresh(struct ib_port *port);

/* gid.c */
struct ib_gid_address {
	union ib_gid gid;
	enum ib_gid_type type;
	struct net_device *ndev;
	bool is_default;	/* made from the MAC address; these come first */
};

int ib_gids_refresh(struct ib_port *port);
int ib_gids_sync(struct ib_port *port, const struct ib_gid_address *wanted, int count);
void ib_gids_clear(struct ib_port *port);

/* roce_gid.c */
int ib_roce_gids_init(void);
void ib_roce_gids_exit(void);
void ib_roce_port_follow(struct ib_port *port);
void ib_roce_port_update(struct ib_port *port);
void ib_roce_port_unfollow(struct ib_port *port);

/* counters.c */
int ib_counters_read(struct ib_port *port, unsigned int first, unsigned int count, u64 *values);
void ib_counters_set_lifespan(struct ib_port *port, unsigned int ms);

/* names.c */
const char *ib_name_in(const char *const *names, size_t count, unsigned int code);
const char *ib_qp_state_name(enum ib_qp_state state);

/* sysfs.c and sysfs_port.c */
extern const struct class ib_class;
void ib_view_init(struct ib_view *view, struct ib_device *device, struct device *dev,
		  struct net *net);
int ib_view_add(struct ib_view *view);
void ib_view_del(struct ib_view *view);
int ib_port_files_alloc(struct ib_port *port);
void ib_port_files_free(struct ib_port *port);
int ib_view_add_ports(struct ib_view *view);
void ib_view_del_ports(struct ib_view *view);

/* netlink/socket.c */
int ib_netlink_init(void);
void ib_netlink_exit(void);

/* verbs/cq_poll.c */
int ib_cq_poll_init(void);
void ib_cq_poll_exit(void);

#endif
