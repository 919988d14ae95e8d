// SPDX-License-Identifier: GPL-2.0
/* An open device: how it begins, and how it ends, by close() or by removal. */
#include <linux/nsproxy.h>

#include "object.h"

static void free_file(struct kref *ref)
{
	struct ib_uverbs_file *file = container_of(ref, struct ib_uverbs_file, ref);

	xa_destroy(&file->objects);
	xa_destroy(&file->offers);
	mutex_destroy(&file->offers_lock);
	mutex_destroy(&file->context_lock);
	put_device(&file->udev->dev);
	kfree(file);
}

void uverbs_file_put(struct ib_uverbs_file *file)
{
	kref_put(&file->ref, free_file);
}

static struct ib_uverbs_file *alloc_file(struct uverbs_device *udev)
{
	struct ib_uverbs_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return NULL;

	kref_init(&file->ref);
	mutex_init(&file->context_lock);
	xa_init_flags(&file->objects, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	mutex_init(&file->offers_lock);
	xa_init_flags(&file->offers, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);
	spin_lock_init(&file->queues_lock);
	INIT_LIST_HEAD(&file->queues);
	file->udev = udev;
	get_device(&udev->dev);
	return file;
}

static int admit(struct uverbs_call *call)
{
	struct ib_uverbs_file *file = call->file;

	uverbs_assert_inside(file);
	if (!rdma_dev_access_netns(call->device, current->nsproxy->net_ns))
		return uverbs_refuse(call, -EPERM, "the device is in another network namespace");

	kref_get(&file->ref);
	guard(mutex)(&file->udev->files_lock);
	list_add_tail(&file->node, &file->udev->files);
	return 0;
}

static int uverbs_open(struct inode *inode, struct file *filp)
{
	struct ib_uverbs_file *file;
	struct uverbs_call call;
	int err;

	file = alloc_file(container_of(inode->i_cdev, struct uverbs_device, cdev));
	if (!file)
		return -ENOMEM;

	call = uverbs_call_on(file, "open");
	err = uverbs_enter(&call) ?: admit(&call);
	uverbs_leave(&call);
	if (err) {
		uverbs_file_put(file);
		return err;
	}

	filp->private_data = file;
	return stream_open(inode, filp);
}

/* No command is running on @file, and none will. */
static void take_apart(struct ib_uverbs_file *file)
{
	if (file->context) {
		uverbs_destroy_objects(file);
		uverbs_context_destroy(file);
	}
	uverbs_hang_up_queues(file);

	scoped_guard(mutex, &file->udev->files_lock)
		list_del(&file->node);
	uverbs_file_put(file);
}

static int uverbs_release(struct inode *inode, struct file *filp)
{
	struct ib_uverbs_file *file = filp->private_data;
	struct uverbs_device *udev = file->udev;

	/* Once removal has begun, every file that is still listed is left to it. */
	scoped_guard(srcu, &udev->gate)
		if (!READ_ONCE(udev->gone))
			take_apart(file);
	uverbs_file_put(file);
	return 0;
}

void uverbs_revoke_files(struct uverbs_device *udev)
{
	struct ib_uverbs_file *file, *next;

	WRITE_ONCE(udev->gone, true);
	synchronize_srcu(&udev->gate);

	/* The list changes only inside the gate, so it is ours now. */
	list_for_each_entry_safe(file, next, &udev->files, node) {
		if (file->context) {
			uverbs_context_fatal(file);
			uverbs_flush_qps(file);
		}
		take_apart(file);
	}
}

const struct file_operations uverbs_file_ops = {
	.owner = THIS_MODULE,
	.open = uverbs_open,
	.release = uverbs_release,
	.write = uverbs_write,
	.mmap = uverbs_mmap,
	.unlocked_ioctl = uverbs_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};
