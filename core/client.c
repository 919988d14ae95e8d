// SPDX-License-Identifier: GPL-2.0
/* Binding each client to each device, whichever comes first. */
#include "core/device.h"

/*
 * A client comes or goes with both written, in this order. A device does with its
 * own kind's read. RNICs have their own because a client may wait for the RTNL on
 * any other device, and the removal of an RNIC must not; see ib_port_stop().
 */
static DECLARE_RWSEM(clients_lock);
static DECLARE_RWSEM(rnic_clients_lock);
static LIST_HEAD(clients);
static DECLARE_BITMAP(slots_in_use, IB_MAX_CLIENTS);

static struct rw_semaphore *lock_for(const struct ib_device *device)
{
	return device->node_type == RDMA_NODE_RNIC ? &rnic_clients_lock : &clients_lock;
}

static void bind_client(struct ib_device *device, struct ib_client *client)
{
	struct ib_device_core *core = device->core;
	int err;

	lockdep_assert_held(lock_for(device));

	err = client->add ? client->add(device) : 0;
	if (err) {
		if (err != -EOPNOTSUPP)
			ibdev_warn(device, "%s cannot use it: %pe\n", client->name, ERR_PTR(err));
		ib_set_client_data(device, client, NULL);
		return;
	}

	guard(rwsem_write)(&core->bindings_lock);
	core->bound[client->slot] = client;
}

static void unbind_client(struct ib_device *device, struct ib_client *client)
{
	struct ib_device_core *core = device->core;

	lockdep_assert_held(lock_for(device));

	scoped_guard(rwsem_write, &core->bindings_lock) {
		if (!core->bound[client->slot])
			return;
		core->bound[client->slot] = NULL;
	}
	if (client->remove)
		client->remove(device, ib_get_client_data(device, client));
	ib_set_client_data(device, client, NULL);
}

void ib_clients_add_device(struct ib_device *device)
{
	struct ib_client *client;

	guard(rwsem_read)(lock_for(device));

	device->core->has_clients = true;
	list_for_each_entry(client, &clients, list)
		bind_client(device, client);
}

void ib_clients_remove_device(struct ib_device *device)
{
	struct ib_client *client;

	guard(rwsem_read)(lock_for(device));

	device->core->has_clients = false;
	list_for_each_entry_reverse(client, &clients, list)
		unbind_client(device, client);
}

static void for_devices_in_service(struct rw_semaphore *lock, struct ib_client *client,
				   void (*action)(struct ib_device *, struct ib_client *))
{
	struct ib_device *device;

	lockdep_assert_held_write(lock);

	for (unsigned long index = 0; (device = ib_registry_next(&index)); index++) {
		if (lock_for(device) == lock && device->core->has_clients)
			action(device, client);
		put_device(&device->dev);
	}
}

/**
 * ib_register_client() - start hearing of devices
 * @client: the client. Its add runs for the present devices before this returns.
 *
 * Return: 0, even if add fails for a device; -ENOSPC past %IB_MAX_CLIENTS.
 */
int ib_register_client(struct ib_client *client)
{
	guard(rwsem_write)(&clients_lock);

	client->slot = find_first_zero_bit(slots_in_use, IB_MAX_CLIENTS);
	if (client->slot >= IB_MAX_CLIENTS)
		return ib_refuse(NULL, "register_client", -ENOSPC,
				 "%s would exceed the limit of %d clients", client->name,
				 IB_MAX_CLIENTS);

	__set_bit(client->slot, slots_in_use);
	scoped_guard(rwsem_write, &rnic_clients_lock) {
		list_add_tail(&client->list, &clients);
		for_devices_in_service(&rnic_clients_lock, client, bind_client);
	}
	for_devices_in_service(&clients_lock, client, bind_client);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_register_client);

/**
 * ib_unregister_client() - stop hearing of devices
 * @client: the client. Its remove runs for each device that it is bound to, and
 *	none of its callbacks runs after this returns.
 */
void ib_unregister_client(struct ib_client *client)
{
	guard(rwsem_write)(&clients_lock);

	for_devices_in_service(&clients_lock, client, unbind_client);
	scoped_guard(rwsem_write, &rnic_clients_lock) {
		for_devices_in_service(&rnic_clients_lock, client, unbind_client);
		list_del(&client->list);
	}
	__clear_bit(client->slot, slots_in_use);
}
EXPORT_SYMBOL_GPL(ib_unregister_client);

/* From the start of the client's add to the end of its remove, in any context. */
void ib_set_client_data(struct ib_device *device, struct ib_client *client, void *data)
{
	/* Pairs with the load below, so that a reader sees what @data points to. */
	smp_store_release(&device->core->client_data[client->slot], data);
}
EXPORT_SYMBOL_GPL(ib_set_client_data);

void *ib_get_client_data(struct ib_device *device, struct ib_client *client)
{
	/* Pairs with the store above. */
	return smp_load_acquire(&device->core->client_data[client->slot]);
}
EXPORT_SYMBOL_GPL(ib_get_client_data);

static struct ib_client *next_bound(struct ib_device *device, unsigned int *slot)
{
	lockdep_assert_held(&device->core->bindings_lock);

	while (*slot < IB_MAX_CLIENTS) {
		struct ib_client *client = device->core->bound[(*slot)++];

		if (client)
			return client;
	}
	return NULL;
}

void ib_clients_rename_device(struct ib_device *device)
{
	struct ib_client *client;
	unsigned int slot = 0;

	guard(rwsem_read)(&device->core->bindings_lock);

	while ((client = next_bound(device, &slot))) {
		if (client->rename)
			client->rename(device, ib_get_client_data(device, client));
	}
}

struct net_device *ib_get_net_dev_by_params(struct ib_device *device, u32 port, u16 pkey,
					    const union ib_gid *gid, const struct sockaddr *addr)
{
	struct net_device *ndev = NULL;
	struct ib_client *client;
	unsigned int slot = 0;

	guard(rwsem_read)(&device->core->bindings_lock);

	while (!ndev && (client = next_bound(device, &slot))) {
		if (client->get_net_dev_by_params)
			ndev = client->get_net_dev_by_params(device, port, pkey, gid, addr,
							     ib_get_client_data(device, client));
	}
	return ndev;
}
EXPORT_SYMBOL_NS_GPL(ib_get_net_dev_by_params, IB_CORE_PRIVATE);

static int hold_cdev(struct ib_client_nl_info *info, int err)
{
	if (!err)
		get_device(info->cdev);
	return err;
}

static int get_global_info(const char *name, struct ib_client_nl_info *info)
{
	struct ib_client *client;

	guard(rwsem_read)(&clients_lock);

	list_for_each_entry(client, &clients, list) {
		if (strcmp(client->name, name))
			continue;
		if (!client->get_global_nl_info)
			return -EOPNOTSUPP;
		return hold_cdev(info, client->get_global_nl_info(info));
	}
	return -ENOENT;
}

static int get_device_info(struct ib_device *device, const char *name,
			   struct ib_client_nl_info *info)
{
	struct ib_client *client;
	unsigned int slot = 0;

	guard(rwsem_read)(&device->core->bindings_lock);

	while ((client = next_bound(device, &slot))) {
		if (strcmp(client->name, name))
			continue;
		if (!client->get_nl_info)
			return -EOPNOTSUPP;
		return hold_cdev(info, client->get_nl_info(device,
							   ib_get_client_data(device, client),
							   info));
	}
	return -ENOENT;
}

/* Returns -ENOENT if there is no such client. On success the caller must put info->cdev. */
int ib_client_get_nl_info(struct ib_device *device, const char *name,
			  struct ib_client_nl_info *info)
{
	return device ? get_device_info(device, name, info) : get_global_info(name, info);
}
