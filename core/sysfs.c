// SPDX-License-Identifier: GPL-2.0
/* /sys/class/infiniband/DEVICE, once for each namespace that sees the device. */
#include "core/device.h"

struct ib_device *rdma_device_to_ibdev(struct device *dev)
{
	struct ib_view *view = dev_get_drvdata(dev);

	return view->device;
}
EXPORT_SYMBOL_GPL(rdma_device_to_ibdev);

static ssize_t node_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	static const char *const names[] = {
		[RDMA_NODE_IB_CA] = "CA",
		[RDMA_NODE_IB_SWITCH] = "switch",
		[RDMA_NODE_RNIC] = "RNIC",
	};
	u8 type = rdma_device_to_ibdev(dev)->node_type;

	return sysfs_emit(buf, "%u: %s\n", type, ib_name_in(names, ARRAY_SIZE(names), type));
}
static DEVICE_ATTR_RO(node_type);

static ssize_t emit_guid(char *buf, const __be64 *guid)
{
	const u8 *bytes = (const u8 *)guid;

	return sysfs_emit(buf, "%2phN:%2phN:%2phN:%2phN\n", bytes, bytes + 2, bytes + 4, bytes + 6);
}

static ssize_t node_guid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return emit_guid(buf, &rdma_device_to_ibdev(dev)->node_guid);
}
static DEVICE_ATTR_RO(node_guid);

static ssize_t sys_image_guid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct ib_device *device = rdma_device_to_ibdev(dev);

	guard(mutex)(&device->core->modify_lock);
	return emit_guid(buf, &device->attrs.sys_image_guid);
}
static DEVICE_ATTR_RO(sys_image_guid);

static ssize_t fw_ver_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	char version[IB_FW_VERSION_NAME_MAX];

	ib_get_device_fw_str(rdma_device_to_ibdev(dev), version);
	return sysfs_emit(buf, "%s\n", version);
}
static DEVICE_ATTR_RO(fw_ver);

static ssize_t node_desc_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	struct ib_device *device = rdma_device_to_ibdev(dev);

	guard(mutex)(&device->core->modify_lock);
	return sysfs_emit(buf, "%.*s\n", IB_DEVICE_NODE_DESC_MAX, device->node_desc);
}

static ssize_t node_desc_store(struct device *dev, struct device_attribute *attr, const char *buf,
			       size_t count)
{
	struct ib_device *device = rdma_device_to_ibdev(dev);
	struct ib_device_modify modify = {};
	size_t len = strnlen(buf, count);
	int err;

	if (len && buf[len - 1] == '\n')
		len--;
	err = ib_check_range(device, "modify_device", "node_desc length", len, 0,
			     sizeof(modify.node_desc));
	if (err)
		return err;
	memcpy(modify.node_desc, buf, len);
	err = ib_modify_device(device, IB_DEVICE_MODIFY_NODE_DESC, &modify);
	return err ?: count;
}
static DEVICE_ATTR_RW(node_desc);

static struct attribute *device_attrs[] = {
	&dev_attr_node_type.attr,
	&dev_attr_node_guid.attr,
	&dev_attr_sys_image_guid.attr,
	&dev_attr_fw_ver.attr,
	&dev_attr_node_desc.attr,
	NULL
};
ATTRIBUTE_GROUPS(device);

static int view_uevent(const struct device *dev, struct kobj_uevent_env *env)
{
	return add_uevent_var(env, "NAME=%s", dev_name(dev));
}

static const void *view_namespace(const struct device *dev)
{
	const struct ib_view *view = dev_get_drvdata(dev);

	return read_pnet(&view->net);
}

const struct class ib_class = {
	.name = "infiniband",
	.dev_groups = device_groups,
	.dev_uevent = view_uevent,
	.ns_type = &net_ns_type_operations,
	.namespace = view_namespace,
};

/* From here on, put_device() frees @dev. */
void ib_view_init(struct ib_view *view, struct ib_device *device, struct device *dev,
		  struct net *net)
{
	view->device = device;
	view->dev = dev;
	write_pnet(&view->net, net);
	INIT_LIST_HEAD(&view->port_dirs);

	device_initialize(dev);
	dev->class = &ib_class;
	dev_set_drvdata(dev, view);
}

int ib_view_add(struct ib_view *view)
{
	int err;

	lockdep_assert_held(&ib_registry_lock);

	view->dev->groups = view->device->ops.device_groups;
	err = device_add(view->dev);
	if (err)
		return err;
	err = ib_view_add_ports(view);
	if (err)
		ib_view_del(view);
	return err;
}

/* Waits for those who are reading its files. */
void ib_view_del(struct ib_view *view)
{
	lockdep_assert_held(&ib_registry_lock);

	ib_view_del_ports(view);
	device_del(view->dev);
}
