/* SPDX-License-Identifier: GPL-2.0 */
/* A provider's dealings with its library in user space. */
#ifndef _RDMA_IB_UCONTEXT_H
#define _RDMA_IB_UCONTEXT_H

#include <linux/uaccess.h>
#include <rdma/verbs/device.h>
#include <rdma/verbs/resource.h>

/**
 * struct ib_ucontext - a process's use of a device
 * @device: the device
 * @net: the namespace whose GIDs it may use; held
 * @file: the state of ib_uverbs
 * @res: its owner
 */
struct ib_ucontext {
	struct ib_device *device;
	struct net *net;
	struct ib_uverbs_file *file;
	struct ib_resource res;
};

/* The provider's own part of a command, and the room for its part of the response. */
struct ib_udata {
	struct ib_ucontext *context;
	const void __user *inbuf;
	void __user *outbuf;
	size_t inlen;
	size_t outlen;
};

/* Both fail with -EINVAL if the library brought fewer than @len bytes. */
static inline int ib_copy_from_udata(void *dest, struct ib_udata *udata, size_t len)
{
	if (len > udata->inlen)
		return -EINVAL;
	return copy_from_user(dest, udata->inbuf, len) ? -EFAULT : 0;
}

static inline int ib_copy_to_udata(struct ib_udata *udata, const void *src, size_t len)
{
	if (len > udata->outlen)
		return -EINVAL;
	return copy_to_user(udata->outbuf, src, len) ? -EFAULT : 0;
}

#if IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)
/*
 * Lets the context mmap() @size bytes at @ring, zeroed vmalloc memory aligned to SHMLBA, at the
 * offset returned in @offset. After ib_mmap_withdraw() the ring may be freed: a mapping that is
 * left keeps its pages, so charge them to the memory cgroup. Both sleep.
 */
int ib_mmap_offer(struct ib_ucontext *context, void *ring, size_t size, u64 *offset);
void ib_mmap_withdraw(struct ib_ucontext *context, u64 offset);
#else
static inline int ib_mmap_offer(struct ib_ucontext *context, void *ring, size_t size, u64 *offset)
{
	return -EOPNOTSUPP;
}

static inline void ib_mmap_withdraw(struct ib_ucontext *context, u64 offset)
{
}
#endif

#endif
