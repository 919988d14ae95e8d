// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that a provider shares with its library. An offset is only a name for
 * an offer, valid on one file.
 *
 * A mapping of a ring holds its pages and nothing of the provider's, so it needs
 * no revoking: after removal it is plain memory. Registers and coherent memory
 * are only lent. Such an offer serves one mmap(), and keeps track of the copies
 * that fork() and mremap() make, to take it back from each.
 */
#include <linux/compat.h>
#include <linux/sched/mm.h>
#include <linux/vmalloc.h>
#include <asm/shmparam.h>

#include "uverbs.h"

/* Where caches alias, a mapping gets the colour of its offset, which must be the ring's. */
#define OFFSET_STEP	SHMLBA
#define MAX_OFFERS	BIT(24)

/**
 * struct offer - something that a context may map
 * @offset: its name
 * @ring: vmalloc memory, or NULL if it is lent
 * @io: what is lent; of a ring, only the size
 * @used: it has been lent; under the file's offers_lock
 * @loans_lock: guards @loans
 * @loans: its mappings
 */
struct offer {
	u64 offset;
	void *ring;
	struct ib_mmap_io io;
	bool used;
	spinlock_t loans_lock;	/* see above */
	struct list_head loans;
};

/* A mapping of what is lent. It comes and goes under the mmap_lock of @vma. */
struct loan {
	struct list_head node;
	struct offer *offer;
	struct vm_area_struct *vma;
};

/* A 32-bit program may have an off_t of 32 bits. */
static u32 max_offers(void)
{
	if (BITS_PER_LONG == 32 || in_compat_syscall())
		return S32_MAX / OFFSET_STEP;
	return MAX_OFFERS;
}

static unsigned long index_of(u64 offset)
{
	if (offset < IB_MMAP_FIXED_PAGES * PAGE_SIZE)
		return offset >> PAGE_SHIFT;
	return div_u64(offset, OFFSET_STEP);
}

static struct offer *new_offer(void *ring, const struct ib_mmap_io *io)
{
	struct offer *offer = kzalloc(sizeof(*offer), GFP_KERNEL_ACCOUNT);

	if (offer) {
		offer->ring = ring;
		offer->io = *io;
		spin_lock_init(&offer->loans_lock);
		INIT_LIST_HEAD(&offer->loans);
	}
	return offer;
}

static int offer_anywhere(struct ib_ucontext *context, struct offer *offer, u64 *offset)
{
	struct ib_uverbs_file *file = context->file;
	u32 index;
	int err;

	if (!offer)
		return -ENOMEM;

	guard(mutex)(&file->offers_lock);
	err = xa_alloc_cyclic(&file->offers, &index, offer,
			      XA_LIMIT(IB_MMAP_FIXED_PAGES, max_offers()), &file->next_offer,
			      GFP_KERNEL);
	if (err == -EBUSY)
		err = ib_refuse(context->device, "mmap", -ENOMEM,
				"the context is at its limit of %u rings", max_offers());
	if (err < 0) {
		kfree(offer);
		return err;
	}

	offer->offset = (u64)index * OFFSET_STEP;
	*offset = offer->offset;
	return 0;
}

int ib_mmap_offer(struct ib_ucontext *context, void *ring, size_t size, u64 *offset)
{
	const struct ib_mmap_io io = { .size = size };

	return offer_anywhere(context, new_offer(ring, &io), offset);
}
EXPORT_SYMBOL_GPL(ib_mmap_offer);

int ib_mmap_offer_io(struct ib_ucontext *context, const struct ib_mmap_io *io, u64 *offset)
{
	return offer_anywhere(context, new_offer(NULL, io), offset);
}
EXPORT_SYMBOL_GPL(ib_mmap_offer_io);

int ib_mmap_offer_io_at(struct ib_ucontext *context, const struct ib_mmap_io *io, u64 offset)
{
	struct ib_uverbs_file *file = context->file;
	struct offer *offer;
	int err;

	err = ib_check_range(context->device, "mmap", "fixed offset", offset, 0,
			     (IB_MMAP_FIXED_PAGES - 1) * PAGE_SIZE);
	if (err)
		return err;
	offer = new_offer(NULL, io);
	if (!offer)
		return -ENOMEM;
	offer->offset = offset;

	guard(mutex)(&file->offers_lock);
	err = xa_insert(&file->offers, index_of(offset), offer, GFP_KERNEL);
	if (err)
		kfree(offer);
	return err;
}
EXPORT_SYMBOL_GPL(ib_mmap_offer_io_at);

/* Returns a process that has the offer mapped, to mmdrop(); or NULL. */
static struct mm_struct *some_borrower(struct offer *offer)
{
	struct loan *loan;

	guard(spinlock)(&offer->loans_lock);
	loan = list_first_entry_or_null(&offer->loans, struct loan, node);
	if (!loan)
		return NULL;
	mmgrab(loan->vma->vm_mm);
	return loan->vma->vm_mm;
}

static struct vm_area_struct *some_mapping_in(struct offer *offer, struct mm_struct *mm)
{
	struct loan *loan;

	mmap_assert_write_locked(mm);
	guard(spinlock)(&offer->loans_lock);
	list_for_each_entry(loan, &offer->loans, node) {
		if (loan->vma->vm_mm == mm)
			return loan->vma;
	}
	return NULL;
}

static void end_loan(struct vm_area_struct *vma)
{
	struct loan *loan = vma->vm_private_data;

	if (!loan)
		return;
	scoped_guard(spinlock, &loan->offer->loans_lock)
		list_del(&loan->node);
	vma->vm_private_data = NULL;
	kfree(loan);
}

/* The write lock also waits for an mmap(), munmap() or fork() that is half done. */
static void take_back(struct offer *offer)
{
	struct vm_area_struct *vma;
	struct mm_struct *mm;

	while ((mm = some_borrower(offer))) {
		mmap_write_lock(mm);
		while ((vma = some_mapping_in(offer, mm))) {
			end_loan(vma);
			/* This spares counted pages, which the mapping keeps from other uses. */
			zap_vma_ptes(vma, vma->vm_start, vma->vm_end - vma->vm_start);
		}
		mmap_write_unlock(mm);
		mmdrop(mm);
	}
}

void ib_mmap_withdraw(struct ib_ucontext *context, u64 offset)
{
	struct ib_uverbs_file *file = context->file;
	struct offer *offer;

	scoped_guard(mutex, &file->offers_lock)
		offer = xa_erase(&file->offers, index_of(offset));
	if (offer)
		take_back(offer);
	kfree(offer);
}
EXPORT_SYMBOL_GPL(ib_mmap_withdraw);

/* The kernel copies a mapping without asking, so this cannot fail. */
static void start_loan(struct offer *offer, struct vm_area_struct *vma)
{
	struct loan *loan = kmalloc(sizeof(*loan), GFP_KERNEL_ACCOUNT | __GFP_NOFAIL);

	loan->offer = offer;
	loan->vma = vma;
	vma->vm_private_data = loan;
	guard(spinlock)(&offer->loans_lock);
	list_add_tail(&loan->node, &offer->loans);
}

static void copy_loan(struct vm_area_struct *copy)
{
	const struct loan *original = copy->vm_private_data;

	if (original)
		start_loan(original->offer, copy);
}

static int loan_may_split(struct vm_area_struct *vma, unsigned long address)
{
	return ib_refuse(NULL, "mmap", -EINVAL, "an adapter's mapping cannot be split");
}

/* A library goes on ringing doorbells until it hears of a removal, and must not die of that. */
static vm_fault_t loan_fault(struct vm_fault *vmf)
{
	vmf->page = alloc_page(GFP_USER | __GFP_ACCOUNT | __GFP_ZERO);
	return vmf->page ? 0 : VM_FAULT_OOM;
}

static const struct vm_operations_struct loan_ops = {
	.open = copy_loan,
	.close = end_loan,
	.may_split = loan_may_split,
	.fault = loan_fault,
};

static int map_io(struct ib_device *device, const struct ib_mmap_io *io,
		  struct vm_area_struct *vma)
{
	if (io->kind == IB_MMAP_COHERENT) {
		/* The DMA API takes it for an offset into the buffer. */
		vma->vm_pgoff = 0;
		return dma_mmap_coherent(device->dma_device, vma, io->cpu, io->dma, io->size);
	}

	if (io->kind == IB_MMAP_WRITE_COMBINED)
		vma->vm_page_prot = pgprot_writecombine(vma->vm_page_prot);
	else
		vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	return io_remap_pfn_range(vma, vma->vm_start, PHYS_PFN(io->phys),
				  vma->vm_end - vma->vm_start, vma->vm_page_prot);
}

static int lend(struct uverbs_call *call, struct offer *offer, struct vm_area_struct *vma)
{
	int err;

	lockdep_assert_held(&call->file->offers_lock);
	if (offer->used)
		return uverbs_refuse(call, -EINVAL, "offset %#llx has been mapped once already",
				     offer->offset);
	if (offer->io.read_only) {
		if (vma->vm_flags & (VM_WRITE | VM_EXEC))
			return uverbs_refuse(call, -EPERM, "offset %#llx is only for reading",
					     offer->offset);
		vm_flags_clear(vma, VM_MAYWRITE);
	}

	err = map_io(call->device, &offer->io, vma);
	if (err)
		return err;

	vma->vm_ops = &loan_ops;
	offer->used = true;
	start_loan(offer, vma);
	return 0;
}

/* remap_vmalloc_range() takes only vmalloc_user() memory, which is charged to nobody. */
static int map_ring(void *ring, struct vm_area_struct *vma)
{
	int err = 0;

	for (size_t at = 0; at < vma->vm_end - vma->vm_start && !err; at += PAGE_SIZE)
		err = vm_insert_page(vma, vma->vm_start + at, vmalloc_to_page(ring + at));
	return err;
}

static int map_offer(struct uverbs_call *call, struct vm_area_struct *vma)
{
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct ib_uverbs_file *file = call->file;
	struct offer *offer;
	int err;

	if (!(vma->vm_flags & VM_SHARED))
		return uverbs_refuse(call, -EINVAL, "a ring needs MAP_SHARED and a writable file");

	guard(mutex)(&file->offers_lock);
	offer = xa_load(&file->offers, index_of(offset));
	if (!offer || offer->offset != offset)
		return uverbs_refuse(call, -EINVAL, "offset %#llx names no ring of this context",
				     offset);

	err = ib_check_range(call->device, call->verb, "length", vma->vm_end - vma->vm_start, 0,
			     PAGE_ALIGN(offer->io.size));
	if (err)
		return err;

	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	return offer->ring ? map_ring(offer->ring, vma) : lend(call, offer, vma);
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
