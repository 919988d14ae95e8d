// SPDX-License-Identifier: GPL-2.0
/* Devices as they come and go. */
#include "core/frontend.h"
#include "id.h"

/* By ib->index. Its lock makes finding a device and holding it one step. */
static DEFINE_XARRAY(devices);

struct rcm_device *rcm_device_get(const struct ib_device *ib)
{
	struct rcm_device *device;

	guard(spinlock)(&devices.xa_lock);
	device = xa_load(&devices, ib->index);
	return device ? rcm_device_hold(device) : NULL;
}

static struct rcm_device *device_from(unsigned long index)
{
	struct rcm_device *device;

	guard(spinlock)(&devices.xa_lock);
	device = xa_find(&devices, &index, ULONG_MAX, XA_PRESENT);
	return device ? rcm_device_hold(device) : NULL;
}

/*
 * Steps through the devices that @net may use, or with NULL through all, starting
 * from a NULL @previous. The hold moves from that device to the one returned.
 */
struct rcm_device *rcm_next_device(const struct net *net, struct rcm_device *previous)
{
	struct rcm_device *device = previous;

	do {
		unsigned long index = device ? device->ib->index + 1UL : 0;

		rcm_device_put(device);
		device = device_from(index);
	} while (device && net && !rdma_dev_access_netns(device->ib, net));
	return device;
}

/* The same for the ports that have a transport. The port's device is held. */
struct rcm_port *rcm_next_port(const struct net *net, struct rcm_port *previous)
{
	struct rcm_device *device = previous ? previous->device : rcm_next_device(net, NULL);
	u32 num = previous ? previous->num + 1 : 0;

	for (; device; device = rcm_next_device(net, device), num = 0)
		for (; num <= rdma_end_port(device->ib); num++)
			if (device->ports[num].transport)
				return &device->ports[num];
	return NULL;
}

void rcm_device_put(struct rcm_device *device)
{
	if (device && refcount_dec_and_test(&device->users))
		complete(&device->unused);
}

static bool enlist(struct rcm_attachment *attachment)
{
	struct rcm_device *device = attachment->device;

	guard(mutex)(&device->lock);
	if (device->leaving)
		return false;
	rcm_device_hold(device);
	list_add_tail(&attachment->in_device, &device->attachments);
	return true;
}

/* Returns the attachment, or an ERR_PTR(): -ENODEV if the device is being removed. */
struct rcm_attachment *rcm_attach(struct rcm_id *id, struct rcm_device *device)
{
	struct rcm_attachment *attachment __free(kfree) = kzalloc(sizeof(*attachment),
								  GFP_KERNEL_ACCOUNT);
	int err;

	lockdep_assert_held(&id->lock);
	if (!attachment)
		return ERR_PTR(-ENOMEM);
	attachment->id = id;
	attachment->device = device;

	err = ib_resource_reserve(device->ib, &attachment->res, IB_RES_CM_ID, id->owner.module);
	if (err)
		return ERR_PTR(err);
	/* The caller is often a worker. */
	put_pid(attachment->res.pid);
	attachment->res.pid = get_pid(id->owner.pid);

	if (!enlist(attachment)) {
		ib_resource_release(device->ib, &attachment->res);
		return ERR_PTR(-ENODEV);
	}
	list_add_tail(&attachment->in_id, &id->attachments);
	ib_resource_publish(device->ib, &attachment->res);
	return no_free_ptr(attachment);
}

struct rcm_attachment *rcm_attachment_on(struct rcm_id *id, const struct rcm_device *device)
{
	struct rcm_attachment *attachment;

	lockdep_assert_held(&id->lock);
	list_for_each_entry(attachment, &id->attachments, in_id)
		if (attachment->device == device)
			return attachment;
	return NULL;
}

/* Frees attachments that were taken off their id. The caller holds its memory, and no lock. */
void rcm_detach_all(struct list_head *attachments)
{
	struct rcm_attachment *attachment, *next;

	list_for_each_entry_safe(attachment, next, attachments, in_id) {
		struct rcm_device *device = attachment->device;

		scoped_guard(mutex, &device->lock) {
			list_del(&attachment->in_device);
			hash_del(&attachment->in_listeners);
		}
		if (attachment->listen)
			device->manager->unlisten(attachment);
		ib_resource_unpublish(device->ib, &attachment->res);
		ib_resource_release(device->ib, &attachment->res);
		kfree(attachment);
		rcm_device_put(device);
	}
}

static const struct rcm_transport *transport_of(struct ib_device *ib, u32 port)
{
	if (rdma_cap_ib_cm(ib, port))
		return rdma_protocol_roce(ib, port) ? &rcm_roce : &rcm_infiniband;
	return rdma_cap_iw_cm(ib, port) && ib->ops.iw_cm ? &rcm_iwarp : NULL;
}

static enum ib_gid_type preferred_gid_type(struct ib_device *ib, u32 port)
{
	if (rdma_protocol_roce_udp_encap(ib, port))
		return IB_GID_TYPE_ROCE_UDP_ENCAP;
	return rdma_protocol_roce(ib, port) ? IB_GID_TYPE_ROCE : IB_GID_TYPE_IB;
}

static struct ib_client client;

static int add_device(struct ib_device *ib)
{
	struct rcm_device *device __free(kfree) =
		kzalloc(struct_size(device, ports, rdma_end_port(ib) + 1), GFP_KERNEL);
	u32 num;
	int err;

	if (!device)
		return -ENOMEM;
	device->ib = ib;
	refcount_set(&device->users, 1);
	init_completion(&device->unused);
	mutex_init(&device->lock);
	INIT_LIST_HEAD(&device->attachments);

	rdma_for_each_port(ib, num) {
		struct rcm_port *port = &device->ports[num];

		port->device = device;
		port->num = num;
		port->gid_type = preferred_gid_type(ib, num);
		port->transport = transport_of(ib, num);
		if (port->transport)
			device->manager = port->transport->manager;
	}
	if (!device->manager)
		return -EOPNOTSUPP;

	err = xa_insert(&devices, ib->index, device, GFP_KERNEL);
	if (err)
		return err;
	rcm_listen_on_new_device(device);
	ib_set_client_data(ib, &client, no_free_ptr(device));
	return 0;
}

/* Returns, held, an id that has yet to hear of the removal. */
static struct rcm_id *next_to_tell(struct rcm_device *device)
{
	struct rcm_attachment *attachment;

	guard(mutex)(&device->lock);
	device->leaving = true;
	attachment = list_first_entry_or_null(&device->attachments, struct rcm_attachment,
					      in_device);
	if (!attachment)
		return NULL;
	list_del_init(&attachment->in_device);
	return rcm_id_get(attachment->id);
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct rcm_device *device = data;
	struct rcm_id *id;

	xa_erase(&devices, ib->index);
	while ((id = next_to_tell(device))) {
		rcm_device_removed(id, device);
		rcm_id_put(id);
	}
	rcm_device_put(device);
	wait_for_completion(&device->unused);
	kfree(device);
}

static struct ib_client client = {
	.name = "cma",
	.add = add_device,
	.remove = remove_device,
};

/* The RTNL keeps us from the ids' locks, so each id's work item takes the closer look. */
static void note_failover(struct rcm_device *device, const struct net_device *bond)
{
	struct rcm_attachment *attachment;

	guard(mutex)(&device->lock);
	list_for_each_entry(attachment, &device->attachments, in_device) {
		struct rcm_id *id = attachment->id;

		if (!net_eq(rcm_net(id), dev_net(bond)) ||
		    READ_ONCE(rcm_link(id)->bound_dev_if) != bond->ifindex)
			continue;
		scoped_guard(spinlock_irqsave, &id->news_lock)
			id->failover = true;
		rcm_kick(id, 0);
	}
}

static int interface_changed(struct notifier_block *block, unsigned long event, void *info)
{
	struct rcm_device *device = NULL;

	if (event != NETDEV_BONDING_FAILOVER)
		return NOTIFY_DONE;
	while ((device = rcm_next_device(NULL, device)))
		note_failover(device, netdev_notifier_info_to_dev(info));
	return NOTIFY_DONE;
}

static struct notifier_block interface_notifier = { .notifier_call = interface_changed };

int rcm_device_init(void)
{
	int err = register_netdevice_notifier(&interface_notifier);

	if (err)
		return err;
	err = ib_register_client(&client);
	if (err)
		unregister_netdevice_notifier(&interface_notifier);
	return err;
}

void rcm_device_exit(void)
{
	ib_unregister_client(&client);
	unregister_netdevice_notifier(&interface_notifier);
}
