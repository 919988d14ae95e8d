/* SPDX-License-Identifier: GPL-2.0 */
/* A provider's dealings with its library in user space. */
#ifndef _RDMA_IB_UCONTEXT_H
#define _RDMA_IB_UCONTEXT_H

#include <linux/uaccess.h>
#include <rdma/ib_refusal.h>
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

/* Both fail with -EINVAL and a reason if the library brought fewer than @len bytes. */
static inline int ib_copy_from_udata(void *dest, struct ib_udata *udata, size_t len)
{
	if (len > udata->inlen)
		return ib_refuse(udata->context->device, "command", -EINVAL,
				 "the library's request of %zu bytes is below the minimum of %zu",
				 udata->inlen, len);
	return copy_from_user(dest, udata->inbuf, len) ? -EFAULT : 0;
}

static inline int ib_copy_to_udata(struct ib_udata *udata, const void *src, size_t len)
{
	if (len > udata->outlen)
		return ib_refuse(udata->context->device, "command", -EINVAL,
				 "the library's response of %zu bytes is below the minimum of %zu",
				 udata->outlen, len);
	return copy_to_user(udata->outbuf, src, len) ? -EFAULT : 0;
}

enum ib_mmap_kind {
	IB_MMAP_UNCACHED,
	IB_MMAP_WRITE_COMBINED,
	IB_MMAP_COHERENT,
};

/**
 * struct ib_mmap_io - memory that is the device's, and only lent to a process
 * @kind: registers, with one of two kinds of caching, or memory from dma_alloc_coherent()
 * @size: in bytes
 * @read_only: the process must not write to it
 * @phys: of registers; at the start of a page
 * @cpu: of coherent memory, as allocated for the device's dma_device
 * @dma: likewise
 */
struct ib_mmap_io {
	enum ib_mmap_kind kind;
	size_t size;
	bool read_only;
	phys_addr_t phys;
	void *cpu;
	dma_addr_t dma;
};

/* The offsets of the first so many pages are for ib_mmap_offer_io_at(). */
#define IB_MMAP_FIXED_PAGES	16

#if IS_ENABLED(CONFIG_INFINIBAND_USER_ACCESS)
/*
 * Lets the context mmap() @size bytes at @ring, zeroed vmalloc memory aligned to SHMLBA, at the
 * offset returned in @offset. After ib_mmap_withdraw() the ring may be freed: a mapping that is
 * left keeps its pages, so charge them to the memory cgroup. Both sleep.
 */
int ib_mmap_offer(struct ib_ucontext *context, void *ring, size_t size, u64 *offset);
void ib_mmap_withdraw(struct ib_ucontext *context, u64 offset);

/*
 * Lets the context mmap() @io once: at the offset returned, or at one that the library knows.
 * ib_mmap_withdraw() takes it from the process and its children, which find zeroed pages in its
 * place, so withdraw it before the memory gets another use. That takes their mmap_lock.
 */
int ib_mmap_offer_io(struct ib_ucontext *context, const struct ib_mmap_io *io, u64 *offset);
int ib_mmap_offer_io_at(struct ib_ucontext *context, const struct ib_mmap_io *io, u64 offset);
#else
static inline int ib_mmap_offer(struct ib_ucontext *context, void *ring, size_t size, u64 *offset)
{
	return -EOPNOTSUPP;
}

static inline void ib_mmap_withdraw(struct ib_ucontext *context, u64 offset)
{
}

static inline int ib_mmap_offer_io(struct ib_ucontext *context, const struct ib_mmap_io *io,
				   u64 *offset)
{
	return -EOPNOTSUPP;
}

static inline int ib_mmap_offer_io_at(struct ib_ucontext *context, const struct ib_mmap_io *io,
				      u64 offset)
{
	return -EOPNOTSUPP;
}
#endif

#endif
