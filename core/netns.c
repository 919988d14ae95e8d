// SPDX-License-Identifier: GPL-2.0
/*
 * Which network namespaces see which devices.
 *
 * In shared mode every device is at home in the initial namespace, and each
 * other namespace has a guest view of it in sysfs. In exclusive mode a device
 * is seen in its home alone, and can be moved.
 */
#include <linux/module.h>
#include <net/netns/generic.h>

#include "core/device.h"

/* Changes under ib_registry_lock, and only while the initial namespace is the only one. */
static bool shared_mode = true;
module_param_named(netns_mode, shared_mode, bool, 0444);
MODULE_PARM_DESC(netns_mode, "Every network namespace can use every device (default: 1)");

/* The namespaces other than the initial one. Under ib_registry_lock. */
static LIST_HEAD(other_nets);
static unsigned int ib_net_id;

struct ib_net {
	struct list_head list;
	struct net *net;
};

struct guest_view {
	struct ib_view view;
	struct device dev;
};

bool ib_netns_is_shared(void)
{
	return READ_ONCE(shared_mode);
}

/* Returns -EBUSY while there are other namespaces, whose use of devices could not be ended. */
int ib_netns_set_shared(bool shared)
{
	guard(mutex)(&ib_registry_lock);

	if (shared != shared_mode && !list_empty(&other_nets))
		return -EBUSY;
	WRITE_ONCE(shared_mode, shared);
	return 0;
}

bool rdma_dev_access_netns(const struct ib_device *device, const struct net *net)
{
	return ib_netns_is_shared() || net_eq(read_pnet(&device->core->home.net), net);
}
EXPORT_SYMBOL_GPL(rdma_dev_access_netns);

void ib_device_set_net(struct ib_device *device, struct net *net)
{
	/* While the caller holds another namespace, the mode cannot change. */
	if (!ib_netns_is_shared())
		write_pnet(&device->core->home.net, net);
}
EXPORT_SYMBOL_GPL(ib_device_set_net);

static void release_guest_view(struct device *dev)
{
	kfree(container_of(dev, struct guest_view, dev));
}

static int add_guest_view(struct ib_device *device, struct net *net)
{
	struct guest_view *guest;
	int err;

	lockdep_assert_held(&ib_registry_lock);

	guest = kzalloc(sizeof(*guest), GFP_KERNEL);
	if (!guest)
		return -ENOMEM;
	ib_view_init(&guest->view, device, &guest->dev, net);
	guest->dev.release = release_guest_view;
	guest->dev.parent = device->dev.parent;

	err = dev_set_name(&guest->dev, "%s", device->name) ?: ib_view_add(&guest->view);
	if (err) {
		put_device(&guest->dev);
		return err;
	}
	list_add(&guest->view.list, &device->core->guest_views);
	return 0;
}

/* A NULL @net means every namespace. */
static void del_guest_views(struct ib_device *device, const struct net *net)
{
	struct ib_view *view, *next;

	lockdep_assert_held(&ib_registry_lock);

	list_for_each_entry_safe(view, next, &device->core->guest_views, list) {
		if (net && !net_eq(read_pnet(&view->net), net))
			continue;
		list_del(&view->list);
		ib_view_del(view);
		put_device(view->dev);
	}
}

static void hide_locked(struct ib_device *device)
{
	device->core->shown = false;
	del_guest_views(device, NULL);
	ib_view_del(&device->core->home);
}

int ib_netns_show_device(struct ib_device *device)
{
	struct ib_net *other;
	int err;

	guard(mutex)(&ib_registry_lock);

	err = ib_view_add(&device->core->home);
	if (err)
		return err;
	device->core->shown = true;
	if (!shared_mode)
		return 0;

	list_for_each_entry(other, &other_nets, list) {
		err = add_guest_view(device, other->net);
		if (err) {
			hide_locked(device);
			return err;
		}
	}
	return 0;
}

void ib_netns_hide_device(struct ib_device *device)
{
	guard(mutex)(&ib_registry_lock);

	hide_locked(device);
}

/* For a device that is out of service. */
int ib_netns_rehome(struct ib_device *device, struct net *net)
{
	struct ib_view *home = &device->core->home;
	struct net *old = read_pnet(&home->net);
	int err;

	guard(mutex)(&ib_registry_lock);

	/* A rename is how sysfs is made to look at the namespace again. */
	write_pnet(&home->net, net);
	err = device_rename(&device->dev, device->name);
	/* There is no way back to a namespace that is going. */
	if (err && check_net(old))
		write_pnet(&home->net, old);
	return err;
}

static void forget_net(struct net *net)
{
	struct ib_net *other = net_generic(net, ib_net_id);
	struct ib_device *device;
	unsigned long index;

	lockdep_assert_held(&ib_registry_lock);

	xa_for_each(&ib_devices, index, device)
		del_guest_views(device, net);
	list_del(&other->list);
}

static int __net_init ib_net_init(struct net *net)
{
	struct ib_net *other = net_generic(net, ib_net_id);
	struct ib_device *device;
	unsigned long index;

	if (net_eq(net, &init_net))
		return 0;

	guard(mutex)(&ib_registry_lock);

	other->net = net;
	list_add(&other->list, &other_nets);
	if (!shared_mode)
		return 0;

	xa_for_each(&ib_devices, index, device) {
		int err = device->core->shown ? add_guest_view(device, net) : 0;

		if (err) {
			forget_net(net);
			return err;
		}
	}
	return 0;
}

static void __net_exit ib_net_exit(struct net *net)
{
	struct ib_device *device;

	if (net_eq(net, &init_net))
		return;

	for (unsigned long index = 0; (device = ib_registry_next(&index)); index++) {
		if (net_eq(read_pnet(&device->core->home.net), net))
			ib_device_move(device, net, &init_net);
		put_device(&device->dev);
	}

	guard(mutex)(&ib_registry_lock);
	forget_net(net);
}

static struct pernet_operations ib_net_ops = {
	.init = ib_net_init,
	.exit = ib_net_exit,
	.id = &ib_net_id,
	.size = sizeof(struct ib_net),
};

int ib_netns_init(void)
{
	/* A subsystem exits after the interfaces have gone, and software devices with them. */
	return register_pernet_subsys(&ib_net_ops);
}

void ib_netns_exit(void)
{
	unregister_pernet_subsys(&ib_net_ops);
}
