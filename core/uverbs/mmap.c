// SPDX-License-Identifier: GPL-2.0
/*
 * Rings that a provider shares with its library. An offset is only a name for
 * an offer, valid on one file. A mapping holds the ring's pages and nothing of
 * the provider's, so it needs no revoking: after removal it is plain memory.
 */
#include <linux/compat.h>
#include <linux/vmalloc.h>
#include <asm/shmparam.h>

#include "uverbs.h"

/* Where caches alias, a mapping gets the colour of its offset, which must be the ring's. */
#define OFFSET_STEP	SHMLBA
#define MAX_OFFERS	BIT(24)

struct offer {
	void *ring;
	size_t size;
};

/* A 32-bit program may have an off_t of 32 bits. */
static u32 max_offers(void)
{
	if (BITS_PER_LONG == 32 || in_compat_syscall())
		return S32_MAX / OFFSET_STEP;
	return MAX_OFFERS;
}

int ib_mmap_offer(struct ib_ucontext *context, void *ring, size_t size, u64 *offset)
{
	struct offer *offer = kmalloc(sizeof(*offer), GFP_KERNEL_ACCOUNT);
	struct ib_uverbs_file *file = context->file;
	u32 index;
	int err;

	if (!offer)
		return -ENOMEM;
	offer->ring = ring;
	offer->size = PAGE_ALIGN(size);

	guard(mutex)(&file->offers_lock);
	err = xa_alloc_cyclic(&file->offers, &index, offer, XA_LIMIT(1, max_offers()),
			      &file->next_offer, GFP_KERNEL);
	if (err == -EBUSY)
		err = ib_refuse(context->device, "mmap", -ENOMEM,
				"the context is at its limit of %u rings", max_offers());
	if (err < 0) {
		kfree(offer);
		return err;
	}

	*offset = (u64)index * OFFSET_STEP;
	return 0;
}
EXPORT_SYMBOL_GPL(ib_mmap_offer);

void ib_mmap_withdraw(struct ib_ucontext *context, u64 offset)
{
	struct ib_uverbs_file *file = context->file;

	guard(mutex)(&file->offers_lock);
	kfree(xa_erase(&file->offers, div_u64(offset, OFFSET_STEP)));
}
EXPORT_SYMBOL_GPL(ib_mmap_withdraw);

static int map_offer(struct uverbs_call *call, struct vm_area_struct *vma)
{
	const unsigned long step = OFFSET_STEP >> PAGE_SHIFT;
	size_t length = vma->vm_end - vma->vm_start;
	struct ib_uverbs_file *file = call->file;
	struct offer *offer;
	int err;

	if (!(vma->vm_flags & VM_SHARED))
		return uverbs_refuse(call, -EINVAL, "a ring needs MAP_SHARED and a writable file");

	guard(mutex)(&file->offers_lock);
	offer = vma->vm_pgoff % step ? NULL : xa_load(&file->offers, vma->vm_pgoff / step);
	if (!offer)
		return uverbs_refuse(call, -EINVAL, "offset %#llx names no ring of this context",
				     (u64)vma->vm_pgoff << PAGE_SHIFT);

	err = ib_check_range(call->device, call->verb, "length", length, 0, offer->size);

	/* remap_vmalloc_range() takes only vmalloc_user() memory, which is charged to nobody. */
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (size_t at = 0; at < length && !err; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(offer->ring + at));
	return err;
}

int uverbs_mmap(struct file *filp, struct vm_area_struct *vma)
{
	struct ib_uverbs_file *file = filp->private_data;
	struct uverbs_call call = uverbs_call_on(file, "mmap");
	int err;

	err = uverbs_enter(&call) ?: map_offer(&call, vma);
	uverbs_leave(&call);
	return err;
}
