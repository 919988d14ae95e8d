// SPDX-License-Identifier: GPL-2.0
/*
 * Pinning a process's memory, within its RLIMIT_MEMLOCK. Each registration
 * counts, also of pages that another has pinned already. fork() gives the child
 * copies of pinned private pages, so the parent keeps those that the device has.
 */
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <rdma/ib_umem.h>

#include "uverbs.h"

/* So many pages are pinned or released between chances to reschedule or be killed. */
#define BATCH_PAGES	4096UL

/* The most that kvmalloc() can list: 1 TiB of 4 KiB pages. */
#define MAX_PAGES	(INT_MAX / sizeof(struct page *))

static int charge(struct uverbs_call *call, const struct ib_umem *umem)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK);
	u64 pinned = atomic64_add_return(umem->npages, &umem->mm->pinned_vm);

	if (pinned <= limit >> PAGE_SHIFT || capable(CAP_IPC_LOCK))
		return 0;

	atomic64_sub(umem->npages, &umem->mm->pinned_vm);
	return uverbs_refuse(call, limit ? -ENOMEM : -EPERM,
			     "length %zu would bring pinned memory to %llu KiB, above the RLIMIT_MEMLOCK (ulimit -l) of %lu KiB",
			     umem->length, pinned << (PAGE_SHIFT - 10), limit >> 10);
}

static void release_pages_of(struct ib_umem *umem, unsigned long count, bool dirty)
{
	for (unsigned long done = 0; done < count; done += BATCH_PAGES) {
		unpin_user_pages_dirty_lock(umem->pages + done, min(count - done, BATCH_PAGES),
					    dirty);
		cond_resched();
	}
}

static int pin_pages_of(struct uverbs_call *call, struct ib_umem *umem)
{
	unsigned int flags = FOLL_LONGTERM | (umem->writable ? FOLL_WRITE : 0);
	unsigned long address = umem->address & PAGE_MASK;
	unsigned long done = 0;
	int got;

	for (; done < umem->npages; done += got, address += got * PAGE_SIZE) {
		cond_resched();
		got = pin_user_pages_fast(address, min(umem->npages - done, BATCH_PAGES), flags,
					  umem->pages + done);
		if (got <= 0 || fatal_signal_pending(current))
			goto undo;
	}
	return 0;

undo:
	release_pages_of(umem, done + max(got, 0), false);
	if (fatal_signal_pending(current))
		return -EINTR;
	return uverbs_refuse(call, got ?: -EFAULT,
			     "the page at %#lx of the %zu bytes at %#lx cannot be pinned for %s",
			     address, umem->length, umem->address,
			     umem->writable ? "writing" : "reading");
}

static void free_umem(struct ib_umem *umem)
{
	atomic64_sub(umem->npages, &umem->mm->pinned_vm);
	mmdrop(umem->mm);
	kvfree(umem->pages);
	kfree(umem);
}

/* Faults may take as long as the program likes, so call this outside the gate if possible. */
struct ib_umem *uverbs_pin(struct uverbs_call *call, u64 start, u64 length, bool writable)
{
	struct ib_umem *umem;
	unsigned long end;
	int err;

	if (check_add_overflow(start, length, &end) || end > PAGE_MASK)
		return ERR_PTR(uverbs_refuse(call, -EINVAL,
					     "length %llu at %#llx is beyond the address space",
					     length, start));

	umem = kzalloc(sizeof(*umem), GFP_KERNEL_ACCOUNT);
	if (!umem)
		return ERR_PTR(-ENOMEM);
	umem->device = call->device;
	umem->mm = current->mm;
	umem->address = start;
	umem->length = length;
	umem->writable = writable;
	umem->npages = length ? PFN_UP(end) - PFN_DOWN(umem->address) : 0;

	err = charge(call, umem);
	if (err) {
		kfree(umem);
		return ERR_PTR(err);
	}
	mmgrab(umem->mm);

	if (umem->npages > MAX_PAGES) {
		err = uverbs_refuse(call, -ENOMEM, "%lu pages are above the limit of %zu",
				    umem->npages, MAX_PAGES);
	} else {
		umem->pages = kvmalloc_array(umem->npages, sizeof(*umem->pages),
					     GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
		err = umem->pages ? pin_pages_of(call, umem) : -ENOMEM;
	}
	if (err) {
		free_umem(umem);
		return ERR_PTR(err);
	}
	return umem;
}

/* A bounce buffer must never be copied back to pages that are pinned for reading. */
static enum dma_data_direction direction_of(const struct ib_umem *umem)
{
	return umem->writable ? DMA_BIDIRECTIONAL : DMA_TO_DEVICE;
}

/* From here on, @umem must be released inside the gate, or by removal. */
int uverbs_map_for_dma(struct uverbs_call *call, struct ib_umem *umem)
{
	struct ib_device *device = umem->device;
	struct sg_table table;
	int err;

	uverbs_assert_inside(call->file);
	if (ib_uses_virt_dma(device) || !umem->npages)
		return 0;

	err = sg_alloc_table_from_pages_segment(&table, umem->pages, umem->npages, 0,
						umem->npages << PAGE_SHIFT,
						ib_dma_max_seg_size(device), GFP_KERNEL_ACCOUNT);
	if (err)
		return err;
	/* Regions may overlap, which the DMA API allows only to those who sync by themselves. */
	err = dma_map_sgtable(device->dma_device, &table, direction_of(umem),
			      DMA_ATTR_SKIP_CPU_SYNC);
	if (err) {
		sg_free_table(&table);
		return uverbs_refuse(call, err, "%zu bytes cannot be mapped for DMA", umem->length);
	}
	dma_sync_sgtable_for_device(device->dma_device, &table, direction_of(umem));
	umem->dma = table;
	return 0;
}

struct ib_umem *ib_umem_get(struct ib_ucontext *context, const char *verb, u64 address, u64 length,
			    bool writable)
{
	struct uverbs_call call = uverbs_call_on(context->file, verb);
	struct ib_umem *umem = uverbs_pin(&call, address, length, writable);
	int err = PTR_ERR_OR_ZERO(umem) ?: uverbs_map_for_dma(&call, umem);

	if (!err)
		return umem;
	ib_umem_release(umem);
	return ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(ib_umem_get);

void ib_umem_release(struct ib_umem *umem)
{
	if (IS_ERR_OR_NULL(umem))
		return;
	if (umem->dma.sgl) {
		/* A bounce buffer would come back in whole pages, over what the CPU has written. */
		dma_unmap_sgtable(umem->device->dma_device, &umem->dma, direction_of(umem),
				  DMA_ATTR_SKIP_CPU_SYNC);
		sg_free_table(&umem->dma);
	}
	release_pages_of(umem, umem->npages, umem->writable);
	free_umem(umem);
}
EXPORT_SYMBOL_GPL(ib_umem_release);
