// SPDX-License-Identifier: GPL-2.0
/* The module: a character device for each RDMA device that has a library in user space. */
#include <linux/idr.h>
#include <linux/module.h>

#include "uverbs.h"

#define CLASS_NAME	"infiniband_verbs"

/* The first devices have the numbers in Documentation/admin-guide/devices.txt. */
#define FIRST_FIXED	MKDEV(231, 192)
#define FIXED_DEVICES	32
#define MAX_DEVICES	8192

static dev_t first_dynamic;
static DEFINE_IDA(numbers);
static struct ib_client uverbs_client;

static struct uverbs_device *to_uverbs_device(struct device *dev)
{
	return container_of(dev, struct uverbs_device, dev);
}

static ssize_t ibdev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", to_uverbs_device(dev)->ibdev->name);
}
static DEVICE_ATTR_RO(ibdev);

static ssize_t abi_version_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", to_uverbs_device(dev)->ibdev->ops.uverbs_abi_ver);
}
static DEVICE_ATTR_RO(abi_version);

static struct attribute *uverbs_device_attrs[] = {
	&dev_attr_ibdev.attr,
	&dev_attr_abi_version.attr,
	NULL
};
ATTRIBUTE_GROUPS(uverbs_device);

static CLASS_ATTR_STRING(abi_version, 0444, __stringify(IB_USER_VERBS_ABI_VERSION));

static char *node_name(const struct device *dev, umode_t *mode)
{
	if (mode)
		*mode = 0666;
	return kasprintf(GFP_KERNEL, "infiniband/%s", dev_name(dev));
}

static void free_device(struct device *dev)
{
	struct uverbs_device *udev = to_uverbs_device(dev);

	cleanup_srcu_struct(&udev->gate);
	mutex_destroy(&udev->files_lock);
	put_device(&udev->ibdev->dev);
	kfree(udev);
}

static const struct class uverbs_class = {
	.name = CLASS_NAME,
	.devnode = node_name,
	.dev_groups = uverbs_device_groups,
	.dev_release = free_device,
};

static struct uverbs_device *alloc_device(struct ib_device *ibdev, unsigned int number)
{
	struct uverbs_device *udev __free(kfree) = kzalloc(sizeof(*udev), GFP_KERNEL);

	if (!udev || init_srcu_struct(&udev->gate))
		return NULL;

	mutex_init(&udev->files_lock);
	INIT_LIST_HEAD(&udev->files);
	udev->number = number;
	udev->ibdev = ibdev;
	get_device(&ibdev->dev);

	cdev_init(&udev->cdev, &uverbs_file_ops);
	udev->cdev.owner = THIS_MODULE;

	device_initialize(&udev->dev);
	udev->dev.class = &uverbs_class;
	udev->dev.parent = ibdev->dev.parent;
	if (number < FIXED_DEVICES)
		udev->dev.devt = FIRST_FIXED + number;
	else
		udev->dev.devt = first_dynamic + number - FIXED_DEVICES;
	return_ptr(udev);
}

/* The node may have been opened even if adding it failed. */
static void retire_device(struct uverbs_device *udev)
{
	uverbs_revoke_files(udev);
	ida_free(&numbers, udev->number);
	put_device(&udev->dev);
}

static int add_device(struct ib_device *ibdev)
{
	struct uverbs_device *udev;
	int number, err;

	if (!ibdev->ops.alloc_ucontext)
		return -EOPNOTSUPP;

	number = ida_alloc_max(&numbers, MAX_DEVICES - 1, GFP_KERNEL);
	if (number < 0)
		return number;

	udev = alloc_device(ibdev, number);
	if (!udev) {
		ida_free(&numbers, number);
		return -ENOMEM;
	}

	ib_set_client_data(ibdev, &uverbs_client, udev);
	err = dev_set_name(&udev->dev, "uverbs%d", number) ?:
	      cdev_device_add(&udev->cdev, &udev->dev);
	if (err)
		retire_device(udev);
	return err;
}

static void remove_device(struct ib_device *ibdev, void *client_data)
{
	struct uverbs_device *udev = client_data;

	cdev_device_del(&udev->cdev, &udev->dev);
	retire_device(udev);
}

static int describe_device(struct ib_device *ibdev, void *client_data,
			   struct ib_client_nl_info *info)
{
	struct uverbs_device *udev = client_data;

	if (info->port != IB_NO_PORT)
		return -EINVAL;

	info->cdev = &udev->dev;
	info->abi = ibdev->ops.uverbs_abi_ver;
	info->names_driver = true;
	return 0;
}

static struct ib_client uverbs_client = {
	.name = "uverbs",
	.add = add_device,
	.remove = remove_device,
	.get_nl_info = describe_device,
};

static int __init uverbs_init(void)
{
	int err;

	err = register_chrdev_region(FIRST_FIXED, FIXED_DEVICES, CLASS_NAME);
	if (err)
		return err;
	err = alloc_chrdev_region(&first_dynamic, 0, MAX_DEVICES - FIXED_DEVICES, CLASS_NAME);
	if (err)
		goto release_fixed;
	err = class_register(&uverbs_class);
	if (err)
		goto release_dynamic;
	err = class_create_file(&uverbs_class, &class_attr_abi_version.attr) ?:
	      ib_register_client(&uverbs_client);
	if (!err)
		return 0;

	class_unregister(&uverbs_class);
release_dynamic:
	unregister_chrdev_region(first_dynamic, MAX_DEVICES - FIXED_DEVICES);
release_fixed:
	unregister_chrdev_region(FIRST_FIXED, FIXED_DEVICES);
	return err;
}
module_init(uverbs_init);

static void __exit uverbs_exit(void)
{
	ib_unregister_client(&uverbs_client);
	class_unregister(&uverbs_class);
	unregister_chrdev_region(first_dynamic, MAX_DEVICES - FIXED_DEVICES);
	unregister_chrdev_region(FIRST_FIXED, FIXED_DEVICES);
}
module_exit(uverbs_exit);

MODULE_DESCRIPTION("RDMA verbs for user space");
MODULE_LICENSE("GPL");
MODULE_IMPORT_NS(IB_CORE_PRIVATE);
MODULE_ALIAS_RDMA_CLIENT("uverbs");
