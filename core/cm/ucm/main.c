// SPDX-License-Identifier: GPL-2.0
/* The character device, and how librdmacm finds it. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sysctl.h>

#include "core/frontend.h"
#include "ucm.h"

int ucm_max_backlog = 1024;

static int ucm_open(struct inode *inode, struct file *filp)
{
	struct ucm_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->ids);
	INIT_LIST_HEAD(&file->events);
	init_waitqueue_head(&file->readers);
	filp->private_data = file;
	return stream_open(inode, filp);
}

static int ucm_release(struct inode *inode, struct file *filp)
{
	ucm_destroy_all(filp->private_data);
	kfree(filp->private_data);
	return 0;
}

static __poll_t ucm_poll(struct file *filp, poll_table *table)
{
	struct ucm_file *file = filp->private_data;

	poll_wait(filp, &file->readers, table);
	guard(spinlock)(&file->lock);
	return list_empty(&file->events) ? 0 : EPOLLIN | EPOLLRDNORM;
}

const struct file_operations ucm_file_operations = {
	.owner = THIS_MODULE,
	.open = ucm_open,
	.release = ucm_release,
	.write = ucm_write,
	.poll = ucm_poll,
};

static DEVICE_STRING_ATTR_RO(abi_version, 0444, __stringify(RDMA_USER_CM_ABI_VERSION));

static struct attribute *ucm_attrs[] = {
	&dev_attr_abi_version.attr.attr,
	NULL
};
ATTRIBUTE_GROUPS(ucm);

static struct miscdevice ucm_device = {
	.name = "rdma_cm",
	.nodename = "infiniband/rdma_cm",
	.minor = MISC_DYNAMIC_MINOR,
	.mode = 0666,
	.fops = &ucm_file_operations,
	.groups = ucm_groups,
};

static int describe_device(struct ib_client_nl_info *info)
{
	info->cdev = ucm_device.this_device;
	info->abi = RDMA_USER_CM_ABI_VERSION;
	return 0;
}

static struct ib_client client = {
	.name = "rdma_cm",
	.get_global_nl_info = describe_device,
};

static struct ctl_table sysctls[] = {
	{
		.procname = "max_backlog",
		.data = &ucm_max_backlog,
		.maxlen = sizeof(ucm_max_backlog),
		.mode = 0644,
		.proc_handler = proc_dointvec_minmax,
		.extra1 = SYSCTL_ONE,
		.extra2 = SYSCTL_INT_MAX,
	},
};

static struct ctl_table_header *sysctl_header;

static int __init rdma_ucm_init(void)
{
	int err;

	/* It caps the memory that peers can claim in any namespace, so only the host sets it. */
	sysctl_header = register_net_sysctl(&init_net, "net/rdma_ucm", sysctls);
	if (IS_ENABLED(CONFIG_SYSCTL) && !sysctl_header)
		return -ENOMEM;
	err = misc_register(&ucm_device);
	if (err)
		goto remove_sysctl;
	err = ib_register_client(&client);
	if (err)
		goto remove_device;
	return 0;

remove_device:
	misc_deregister(&ucm_device);
remove_sysctl:
	unregister_net_sysctl_table(sysctl_header);
	return err;
}
module_init(rdma_ucm_init);

static void __exit rdma_ucm_exit(void)
{
	ib_unregister_client(&client);
	misc_deregister(&ucm_device);
	unregister_net_sysctl_table(sysctl_header);
}
module_exit(rdma_ucm_exit);

MODULE_DESCRIPTION("RDMA connection manager for user space");
MODULE_LICENSE("GPL");
MODULE_ALIAS_RDMA_CLIENT("rdma_cm");
MODULE_IMPORT_NS(RDMA_CM_PRIVATE);
