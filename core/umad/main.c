// SPDX-License-Identifier: GPL-2.0
/* ib_umad: the device nodes through which programs send and receive MADs. */
#include <linux/idr.h>
#include <linux/module.h>

#include "core/umad/umad.h"

/* The first ports have the numbers that Linux has registered; further ones, dynamic numbers. */
#define UMAD_MAJOR		231
#define UMAD_FIXED_PORTS	64
#define UMAD_DYNAMIC_PORTS	(UMAD_MAX_PORTS - UMAD_FIXED_PORTS)

#define UMAD_CLASS		"infiniband_mad"

/* Each range of device numbers has all umad nodes, and then all issm nodes. */
enum umad_kind {
	UMAD_KIND_UMAD,
	UMAD_KIND_ISSM,
	UMAD_KINDS
};

static const struct {
	const char *name;
	const struct file_operations *fops;
} umad_kinds[UMAD_KINDS] = {
	[UMAD_KIND_UMAD] = { "umad", &umad_fops },
	[UMAD_KIND_ISSM] = { "issm", &umad_issm_fops },
};

static dev_t umad_dynamic_devt;
static DEFINE_IDA(umad_indexes);
static struct ib_client umad_client;

static struct umad_node *to_umad_node(struct device *dev)
{
	return container_of(dev, struct umad_node, dev);
}

/* A node leaves sysfs before its port loses the device. */
static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_umad_node(dev)->port->device->name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t port_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", to_umad_node(dev)->port->num);
}
static DEVICE_ATTR_RO(port);

static struct attribute *umad_node_attrs[] = { &dev_attr_ibdev.attr, &dev_attr_port.attr, NULL };
ATTRIBUTE_GROUPS(umad_node);

static CLASS_ATTR_STRING(abi_version, 0444, __stringify(IB_USER_MAD_ABI_VERSION));

static struct attribute *umad_class_attrs[] = { &class_attr_abi_version.attr.attr, NULL };
ATTRIBUTE_GROUPS(umad_class);

static char *umad_devnode(const struct device *dev, umode_t *mode)
{
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(dev));
}

static const struct class umad_class = {
	.name = UMAD_CLASS,
	.class_groups = umad_class_groups,
	.dev_groups = umad_node_groups,
	.devnode = umad_devnode,
};

static void umad_port_release(struct kref *kref)
{
	struct umad_port *port = container_of(kref, struct umad_port, kref);

	mutex_destroy(&port->mutex);
	kfree(port);
}

static void umad_node_release(struct device *dev)
{
	struct umad_node *node = to_umad_node(dev);

	kref_put(&node->port->kref, umad_port_release);
	kfree(node);
}

static dev_t umad_devt(enum umad_kind kind, unsigned int index)
{
	if (index < UMAD_FIXED_PORTS)
		return MKDEV(UMAD_MAJOR, kind * UMAD_FIXED_PORTS + index);
	return umad_dynamic_devt + kind * UMAD_DYNAMIC_PORTS + index - UMAD_FIXED_PORTS;
}

static int umad_node_add(struct umad_port *port, enum umad_kind kind, struct umad_node **result)
{
	struct umad_node *node = kzalloc(sizeof(*node), GFP_KERNEL);
	int err;

	if (!node)
		return -ENOMEM;

	kref_get(&port->kref);
	node->port = port;
	device_initialize(&node->dev);
	node->dev.class = &umad_class;
	node->dev.parent = port->device->dev.parent;
	node->dev.devt = umad_devt(kind, port->index);
	node->dev.release = umad_node_release;
	cdev_init(&node->cdev, umad_kinds[kind].fops);
	node->cdev.owner = THIS_MODULE;

	err = dev_set_name(&node->dev, "%s%u", umad_kinds[kind].name, port->index);
	if (!err)
		err = cdev_device_add(&node->cdev, &node->dev);
	if (err) {
		put_device(&node->dev);
		return err;
	}
	*result = node;
	return 0;
}

static void umad_node_remove(struct umad_node *node)
{
	if (!node)
		return;
	cdev_device_del(&node->cdev, &node->dev);
	put_device(&node->dev);
}

static void umad_port_remove(struct umad_port *port)
{
	struct umad_file *file;

	if (!port)
		return;
	umad_node_remove(port->issm);
	umad_node_remove(port->umad);

	scoped_guard(mutex, &port->mutex) {
		list_for_each_entry(file, &port->files, node)
			umad_file_revoke(file);
		umad_issm_revoke(port);
		port->device = NULL;
	}
	wake_up_all(&port->issm_wait);

	ida_free(&umad_indexes, port->index);
	kref_put(&port->kref, umad_port_release);
}

/* Once *@result is set, umad_port_remove() undoes this, even after an error. */
static int umad_port_add(struct ib_device *device, u32 num, struct umad_port **result)
{
	int index = ida_alloc_max(&umad_indexes, UMAD_MAX_PORTS - 1, GFP_KERNEL);
	struct umad_port *port;
	int err;

	if (index < 0)
		return index;
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port) {
		ida_free(&umad_indexes, index);
		return -ENOMEM;
	}

	kref_init(&port->kref);
	port->num = num;
	port->index = index;
	port->device = device;
	mutex_init(&port->mutex);
	INIT_LIST_HEAD(&port->files);
	init_waitqueue_head(&port->issm_wait);
	*result = port;

	err = umad_node_add(port, UMAD_KIND_UMAD, &port->umad);
	if (!err && rdma_cap_ib_smi(device, num))
		err = umad_node_add(port, UMAD_KIND_ISSM, &port->issm);
	return err;
}

static void umad_remove_device(struct ib_device *device, void *client_data)
{
	struct umad_port **ports = client_data;
	u32 num;

	rdma_for_each_port(device, num)
		umad_port_remove(ports[num]);
	kfree(ports);
}

/* The client's data is an array of ports, by number. */
static int umad_add_device(struct ib_device *device)
{
	struct umad_port **ports;
	int err = -EOPNOTSUPP;
	u32 num;

	ports = kcalloc(rdma_end_port(device) + 1, sizeof(*ports), GFP_KERNEL);
	if (!ports)
		return -ENOMEM;

	rdma_for_each_port(device, num) {
		if (!rdma_cap_ib_mad(device, num))
			continue;
		err = umad_port_add(device, num, &ports[num]);
		if (err)
			break;
	}

	if (err)
		umad_remove_device(device, ports);
	else
		ib_set_client_data(device, &umad_client, ports);
	return err;
}

static int umad_describe(struct ib_device *device, struct ib_client_nl_info *info,
			 enum umad_kind kind)
{
	struct umad_port **ports = ib_get_client_data(device, &umad_client);
	struct umad_node *node;

	if (info->port == IB_NO_PORT)
		return -EINVAL;
	if (!ports || !ports[info->port])
		return -EOPNOTSUPP;
	node = kind == UMAD_KIND_ISSM ? ports[info->port]->issm : ports[info->port]->umad;
	if (!node)
		return -EOPNOTSUPP;

	info->cdev = &node->dev;
	info->abi = IB_USER_MAD_ABI_VERSION;
	return 0;
}

static int umad_nl_info(struct ib_device *device, void *unused, struct ib_client_nl_info *info)
{
	return umad_describe(device, info, UMAD_KIND_UMAD);
}

static int issm_nl_info(struct ib_device *device, void *unused, struct ib_client_nl_info *info)
{
	return umad_describe(device, info, UMAD_KIND_ISSM);
}

static struct ib_client umad_client = {
	.name = "umad",
	.add = umad_add_device,
	.remove = umad_remove_device,
	.get_nl_info = umad_nl_info,
};

/* Netlink finds a node by the name of a client. This one comes second, and so goes first. */
static struct ib_client issm_client = {
	.name = "issm",
	.get_nl_info = issm_nl_info,
};

static int __init umad_init(void)
{
	int err;

	err = register_chrdev_region(MKDEV(UMAD_MAJOR, 0), UMAD_KINDS * UMAD_FIXED_PORTS,
				     UMAD_CLASS);
	if (err)
		return err;
	err = alloc_chrdev_region(&umad_dynamic_devt, 0, UMAD_KINDS * UMAD_DYNAMIC_PORTS,
				  UMAD_CLASS);
	if (err)
		goto free_fixed;
	err = class_register(&umad_class);
	if (err)
		goto free_dynamic;
	err = ib_register_client(&umad_client);
	if (err)
		goto remove_class;
	err = ib_register_client(&issm_client);
	if (err)
		goto remove_umad;
	return 0;

remove_umad:
	ib_unregister_client(&umad_client);
remove_class:
	class_unregister(&umad_class);
free_dynamic:
	unregister_chrdev_region(umad_dynamic_devt, UMAD_KINDS * UMAD_DYNAMIC_PORTS);
free_fixed:
	unregister_chrdev_region(MKDEV(UMAD_MAJOR, 0), UMAD_KINDS * UMAD_FIXED_PORTS);
	return err;
}
module_init(umad_init);

static void __exit umad_exit(void)
{
	ib_unregister_client(&issm_client);
	ib_unregister_client(&umad_client);
	class_unregister(&umad_class);
	unregister_chrdev_region(umad_dynamic_devt, UMAD_KINDS * UMAD_DYNAMIC_PORTS);
	unregister_chrdev_region(MKDEV(UMAD_MAJOR, 0), UMAD_KINDS * UMAD_FIXED_PORTS);
}
module_exit(umad_exit);

MODULE_DESCRIPTION("Verbena: management datagrams for user space");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS(IB_CORE_PRIVATE);
MODULE_ALIAS_RDMA_CLIENT("umad");
MODULE_ALIAS_RDMA_CLIENT("issm");
