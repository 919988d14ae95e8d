// SPDX-License-Identifier: GPL-2.0
/* The devices' names and indexes, and finding a device by them. */
#include <linux/ctype.h>

#include "core/device.h"

DEFINE_MUTEX(ib_registry_lock);	/* see device.h */
DEFINE_XARRAY_ALLOC(ib_devices);

/* Indexes are not reused soon, so that a stale request does not hit a new device. */
static u32 next_index;

/* Returns why @name cannot be a device's, or NULL. It becomes a file's name, and goes in logs. */
const char *ib_device_name_fault(const char *name)
{
	if (!*name)
		return "a device's name cannot be empty";
	if (strlen(name) >= IB_DEVICE_NAME_MAX)
		return "a device's name has 63 bytes at most";
	if (!strcmp(name, ".") || !strcmp(name, ".."))
		return "a device cannot be called . or ..";

	for (; *name; name++) {
		if (*name == '/' || *name == '%' || (isascii(*name) && !isgraph(*name)))
			return "a device's name cannot have /, %, blanks or control characters";
	}
	return NULL;
}

static bool name_is_taken(const char *name)
{
	struct ib_device *device;
	unsigned long index;

	lockdep_assert_held(&ib_registry_lock);

	xa_for_each(&ib_devices, index, device) {
		if (!strcmp(device->name, name))
			return true;
	}
	return false;
}

/* A name too long for @size comes out truncated, and still too long to pass. */
static void expand_name(const char *pattern, char *name, size_t size)
{
	const char *mark = strstr(pattern, "%d");
	unsigned int number = 0;

	if (!mark) {
		strscpy(name, pattern, size);
		return;
	}
	do {
		scnprintf(name, size, "%.*s%u%s", (int)(mark - pattern), pattern, number++,
			  mark + 2);
	} while (name_is_taken(name));
}

static int check_name(const struct ib_device *device, const char *verb, const char *name)
{
	const char *fault = ib_device_name_fault(name);

	if (fault)
		return ib_refuse(device, verb, -EINVAL, "\"%*pE\": %s",
				 (int)strnlen(name, IB_DEVICE_NAME_MAX), name, fault);
	if (name_is_taken(name))
		return ib_refuse(device, verb, -EEXIST, "the name %s is taken", name);
	return 0;
}

int ib_registry_add(struct ib_device *device, const char *pattern)
{
	char name[IB_DEVICE_NAME_MAX + 1];
	int err;

	guard(mutex)(&ib_registry_lock);

	expand_name(pattern, name, sizeof(name));
	err = check_name(NULL, "register_device", name);
	/* Linux answers so when a device registers under a name in use. */
	if (err)
		return err == -EEXIST ? -ENFILE : err;

	strscpy(device->name, name);
	err = dev_set_name(&device->dev, "%s", name);
	if (err)
		return err;
	err = xa_alloc_cyclic(&ib_devices, &device->index, device, xa_limit_31b, &next_index,
			      GFP_KERNEL);
	return min(err, 0);
}

void ib_registry_remove(struct ib_device *device)
{
	guard(mutex)(&ib_registry_lock);

	xa_erase(&ib_devices, device->index);
}

static int rename_views(struct ib_device *device, const char *name)
{
	struct ib_view *view;
	int err;

	lockdep_assert_held(&ib_registry_lock);

	err = device_rename(&device->dev, name);
	if (err)
		return err;
	list_for_each_entry(view, &device->core->guest_views, list) {
		if (device_rename(view->dev, name))
			ibdev_warn(device, "keeps this name in another namespace's sysfs\n");
	}
	return 0;
}

/* The caller holds the device in service. */
int ib_device_rename(struct ib_device *device, const char *name)
{
	scoped_guard(mutex, &ib_registry_lock) {
		int err;

		if (!strcmp(device->name, name))
			return 0;
		err = check_name(device, "rename", name) ?: rename_views(device, name);
		if (err)
			return err;
		strscpy(device->name, name);
		WRITE_ONCE(device->core->named_by_user, true);
	}
	ib_clients_rename_device(device);
	return 0;
}

/*
 * Returns the first device at or after *@index, in service or not, with a
 * reference on its struct device; or NULL.
 */
struct ib_device *ib_registry_next(unsigned long *index)
{
	struct ib_device *device;

	guard(mutex)(&ib_registry_lock);

	device = xa_find(&ib_devices, index, ULONG_MAX, XA_PRESENT);
	if (device)
		get_device(&device->dev);
	return device;
}

/* The namespace is stable only while the device is held. */
static bool get_for_net(struct ib_device *device, const struct net *net)
{
	if (!ib_device_try_get(device))
		return false;
	if (rdma_dev_access_netns(device, net))
		return true;
	ib_device_put(device);
	return false;
}

/* Returns the first device at or after *@index that @net can use, to ib_device_put(); or NULL. */
struct ib_device *ib_device_get_next(const struct net *net, unsigned long *index)
{
	struct ib_device *device;

	guard(rcu)();

	xa_for_each_start(&ib_devices, *index, device, *index) {
		if (get_for_net(device, net))
			return device;
	}
	return NULL;
}

struct ib_device *ib_device_get_by_index(const struct net *net, u32 index)
{
	struct ib_device *device;

	guard(rcu)();

	device = xa_load(&ib_devices, index);
	return device && get_for_net(device, net) ? device : NULL;
}

static bool has_netdev(struct ib_device *device, const struct net_device *ndev)
{
	struct ib_port *port;

	ib_for_each_port(device, port) {
		if (rcu_access_pointer(port->netdev) == ndev)
			return true;
	}
	return false;
}

struct ib_device *ib_device_get_by_netdev(struct net_device *ndev, enum rdma_driver_id driver_id)
{
	struct ib_device *device;
	unsigned long index;

	guard(rcu)();

	xa_for_each(&ib_devices, index, device) {
		if (driver_id != RDMA_DRIVER_UNKNOWN && device->ops.driver_id != driver_id)
			continue;
		if (has_netdev(device, ndev) && ib_device_try_get(device))
			return device;
	}
	return NULL;
}
EXPORT_SYMBOL_GPL(ib_device_get_by_netdev);
