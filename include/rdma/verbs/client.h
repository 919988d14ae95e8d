/* SPDX-License-Identifier: GPL-2.0 */
/* Clients: code that wants to hear of every device. */
#ifndef _RDMA_VERBS_CLIENT_H
#define _RDMA_VERBS_CLIENT_H

#include <rdma/verbs/gid.h>

#define IB_MAX_CLIENTS	64

struct ib_client_nl_info;

/**
 * struct ib_client - a user of RDMA devices
 * @name: for messages, and for netlink to find its character device by
 * @add: optional. A device has appeared; clients hear of it in the order in
 *	which they registered. One that returns an error hears no more of that
 *	device. -EOPNOTSUPP means "not for me" and is not logged.
 * @remove: optional. The device is going; clients hear of it in reverse order.
 *	Everything made on the device must be destroyed before this returns.
 * @rename: optional. The device has a new name.
 * @get_nl_info: optional. Describes the client's character device for a device.
 * @get_global_nl_info: optional. The same, for one that serves all devices.
 * @get_net_dev_by_params: optional. Returns, held, the client's own network
 *	interface on that port, partition and address.
 * @list: the core's
 * @slot: the core's
 *
 * The callbacks may sleep. They must not register or unregister a client or a
 * device.
 */
struct ib_client {
	const char *name;
	int (*add)(struct ib_device *device);
	void (*remove)(struct ib_device *device, void *client_data);
	void (*rename)(struct ib_device *device, void *client_data);
	int (*get_nl_info)(struct ib_device *device, void *client_data,
			   struct ib_client_nl_info *info);
	int (*get_global_nl_info)(struct ib_client_nl_info *info);
	struct net_device *(*get_net_dev_by_params)(struct ib_device *device, u32 port, u16 pkey,
						    const union ib_gid *gid,
						    const struct sockaddr *addr,
						    void *client_data);
	struct list_head list;
	unsigned int slot;
};

int ib_register_client(struct ib_client *client);
void ib_unregister_client(struct ib_client *client);
void ib_set_client_data(struct ib_device *device, struct ib_client *client, void *data);
void *ib_get_client_data(struct ib_device *device, struct ib_client *client);

#endif
