/* SPDX-License-Identifier: GPL-2.0 */
/* What all of ib_uverbs shares: devices, open files, and the call in progress. */
#ifndef _UVERBS_UVERBS_H
#define _UVERBS_UVERBS_H

#include <linux/cdev.h>
#include <linux/srcu.h>
#include <linux/xarray.h>
#include <uapi/rdma/ib_user_ioctl_cmds.h>

#include "core/frontend.h"

/**
 * DOC: Locks and lifetimes
 *
 * A &struct uverbs_device lives until it is removed and its last file is
 * freed. It keeps the memory of its &struct ib_device, for the name in
 * refusals, but neither the device nor the provider's module.
 *
 * Whatever reaches the provider for a process does so inside the device's
 * gate, an SRCU read section that it enters only while the device is not gone:
 * open, each command, mmap and close. Removal sets @gone and waits for the
 * gate to empty. From then on it has every file to itself, and takes each
 * apart just as close would. Inside the gate, only a page fault can wait for
 * the program, so faults are taken outside where possible: there a request is
 * copied, its response buffers are cleared and an MR is pinned. Reading events
 * needs no gate.
 *
 * A &struct ib_uverbs_file is held by its descriptor, by the device's list until
 * it has been taken apart, and by each of its event queues, whose descriptors
 * may outlive it. Objects are described in object.h, and queues in event.h.
 *
 * Locks nest in this order:
 *
 *	gate
 *	  uverbs_object.claim		only ever tried
 *	  ib_uverbs_file.context_lock
 *	    mmap_lock			by a fault on a response, and to revoke
 *	      ib_uverbs_file.offers_lock
 *	    ib_uverbs_file.queues_lock
 *	      uverbs_queue.lock		interrupts off
 *	  uverbs_device.files_lock
 *
 * mmap() enters the gate under mmap_lock, which is safe since entering never
 * blocks. A doorbell or an arming takes the gate, which is per CPU, and the
 * claim on its own object, and allocates nothing.
 */

/**
 * struct uverbs_device - /dev/infiniband/uverbsN
 * @ibdev: the RDMA device; only its attributes and name outside the gate
 * @gate: see above
 * @gone: removal has begun
 * @files_lock: guards @files
 * @files: those that have not been taken apart
 * @number: the N
 * @cdev: the character device
 * @dev: its sysfs directory, whose references keep this structure
 */
struct uverbs_device {
	struct ib_device *ibdev;
	struct srcu_struct gate;
	bool gone;
	struct mutex files_lock;	/* see above */
	struct list_head files;
	unsigned int number;
	struct cdev cdev;
	struct device dev;
};

/**
 * struct ib_uverbs_file - one open() of a device
 * @udev: the device; held
 * @ref: see above
 * @node: in the device's list
 * @context_lock: serialises the making of @context and of @async's descriptor
 * @context: NULL until the program asks for it; published with release order
 * @async: its asynchronous events; set before @context
 * @objects: by handle
 * @next_handle: under the lock of @objects
 * @offers_lock: guards @offers and @next_offer, and keeps an offered ring allocated
 * @offers: what it may mmap()
 * @next_offer: where the search for a free offset starts
 * @queues_lock: guards @queues
 * @queues: its completion channels, and the queue of @async
 */
struct ib_uverbs_file {
	struct uverbs_device *udev;
	struct kref ref;
	struct list_head node;
	struct mutex context_lock;	/* see above */
	struct ib_ucontext *context;
	struct uverbs_async *async;
	struct xarray objects;
	u32 next_handle;
	struct mutex offers_lock;	/* see above */
	struct xarray offers;
	u32 next_offer;
	spinlock_t queues_lock;		/* see above */
	struct list_head queues;
};

/* The ids of an ioctl method's own attributes are below this. */
#define UVERBS_MAX_ARGS	4

/* An attribute of an ioctl: a number in @value, or a buffer of @len bytes. */
struct uverbs_arg {
	void __user *buffer;
	u64 value;
	u16 len;
};

/**
 * struct uverbs_call - a system call on a file
 * @file: the file
 * @device: its device
 * @verb: what is being asked, for refusals
 * @gate: SRCU's cookie, while inside
 * @request: of a command: copied, and zero-extended to its full size
 * @response: of a command: zeroed, and long enough for the shortest version
 * @response_len: how long it is
 * @args: of an ioctl method, by attribute id; output buffers are zeroed
 * @udata: the provider's part, and the context
 */
struct uverbs_call {
	struct ib_uverbs_file *file;
	struct ib_device *device;
	const char *verb;
	int gate;
	const union uverbs_request *request;
	void __user *response;
	size_t response_len;
	const struct uverbs_arg *args;
	struct ib_udata udata;
};

static inline struct uverbs_call uverbs_call_on(struct ib_uverbs_file *file, const char *verb)
{
	return (struct uverbs_call) { .file = file, .device = file->udev->ibdev, .verb = verb };
}

#define uverbs_refuse(call, err, ...) ({				\
	const struct uverbs_call *__call = (call);			\
									\
	ib_refuse(__call->device, __call->verb, err, __VA_ARGS__);	\
})

static inline void uverbs_assert_inside(const struct ib_uverbs_file *file)
{
	lockdep_assert_once(srcu_read_lock_held(&file->udev->gate));
}

/* Returns 0, or -EIO if the device is gone. Either way, call uverbs_leave(). */
static inline int uverbs_enter(struct uverbs_call *call)
{
	struct uverbs_device *udev = call->file->udev;

	call->gate = srcu_read_lock(&udev->gate);
	if (unlikely(READ_ONCE(udev->gone)))
		return uverbs_refuse(call, -EIO, "the device has been removed");
	return 0;
}

static inline void uverbs_leave(struct uverbs_call *call)
{
	srcu_read_unlock(&call->file->udev->gate, call->gate);
}

/* file.c */
extern const struct file_operations uverbs_file_ops;
void uverbs_file_put(struct ib_uverbs_file *file);
void uverbs_revoke_files(struct uverbs_device *udev);

/* context.c */
void uverbs_context_fatal(struct ib_uverbs_file *file);
void uverbs_context_destroy(struct ib_uverbs_file *file);
struct uverbs_queue *uverbs_async_queue(struct ib_uverbs_file *file);

/* command.c */
ssize_t uverbs_write(struct file *filp, const char __user *buffer, size_t count, loff_t *pos);

/* ioctl.c */
long uverbs_ioctl(struct file *filp, unsigned int cmd, unsigned long arg);

/* mmap.c */
int uverbs_mmap(struct file *filp, struct vm_area_struct *vma);

/* umem.c */
struct ib_umem *uverbs_pin(struct uverbs_call *call, u64 start, u64 length, bool writable);
int uverbs_map_for_dma(struct uverbs_call *call, struct ib_umem *umem);

#endif
