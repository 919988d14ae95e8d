/* SPDX-License-Identifier: GPL-2.0 */
/* The devices that we serve, and which ids depend on each. */
#ifndef _RDMA_CM_DEVICE_H
#define _RDMA_CM_DEVICE_H

#include <linux/hashtable.h>

#include "transport.h"

/**
 * struct rcm_port - a port of a device
 * @device: that device
 * @transport: NULL if it cannot make connections
 * @num: its number
 * @gid_type: the kind of GID that new ids take; set in configfs, so read it once
 * @tos: the TOS of ids that set none; likewise
 */
struct rcm_port {
	struct rcm_device *device;
	const struct rcm_transport *transport;
	u32 num;
	enum ib_gid_type gid_type;
	u8 tos;
};

/**
 * struct rcm_device - our state for a device
 * @ib: the device, which stays registered while @users is not zero
 * @manager: that of its ports
 * @users: one for each attachment and each look-up in progress
 * @unused: completed by the last of them
 * @lock: guards the three below
 * @leaving: it takes no more attachments
 * @attachments: those that have yet to hear of its removal
 * @listeners: the attachments that listen, by service id
 * @ports: by number
 */
struct rcm_device {
	struct ib_device *ib;
	const struct rcm_manager *manager;
	refcount_t users;
	struct completion unused;
	struct mutex lock;	/* see above */
	bool leaving;
	struct list_head attachments;
	DECLARE_HASHTABLE(listeners, 6);
	struct rcm_port ports[];
};

/**
 * struct rcm_attachment - an id's hold on a device
 * @id: the id, which has one of these, or as a wildcard listener one a device
 * @device: the device
 * @in_id: under the id's lock
 * @in_device: under the device's lock
 * @in_listeners: likewise
 * @listen: the manager's listener, or NULL
 * @res: its line in "rdma resource"
 */
struct rcm_attachment {
	struct rcm_id *id;
	struct rcm_device *device;
	struct list_head in_id;
	struct list_head in_device;
	struct hlist_node in_listeners;
	void *listen;
	struct ib_resource res;
};

struct rcm_device *rcm_device_get(const struct ib_device *ib);
struct rcm_device *rcm_next_device(const struct net *net, struct rcm_device *previous);
struct rcm_port *rcm_next_port(const struct net *net, struct rcm_port *previous);
void rcm_device_put(struct rcm_device *device);

static inline struct rcm_device *rcm_device_hold(struct rcm_device *device)
{
	refcount_inc(&device->users);
	return device;
}

DEFINE_FREE(rcm_device, struct rcm_device *, rcm_device_put(_T))

struct rcm_attachment *rcm_attach(struct rcm_id *id, struct rcm_device *device);
struct rcm_attachment *rcm_attachment_on(struct rcm_id *id, const struct rcm_device *device);
void rcm_detach_all(struct list_head *attachments);

int rcm_device_init(void);
void rcm_device_exit(void);

#if IS_ENABLED(CONFIG_INFINIBAND_ADDR_TRANS_CONFIGFS) && IS_ENABLED(CONFIG_CONFIGFS_FS)
int rcm_configfs_init(void);
void rcm_configfs_exit(void);
#else
static inline int rcm_configfs_init(void)
{
	return 0;
}

static inline void rcm_configfs_exit(void)
{
}
#endif

int rcm_netlink_init(void);
void rcm_netlink_exit(void);

#endif
