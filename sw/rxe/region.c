// SPDX-License-Identifier: GPL-2.0
/* Keys, the checks on them, and every access to the memory behind them. */

#include <linux/highmem.h>
#include <linux/random.h>

#include "qp.h"

#define KEY_INDEX_SHIFT	8
#define KEY_INDEXES	XA_LIMIT(1, U32_MAX >> KEY_INDEX_SHIFT)

#define NO_SUCH_KEY	"no region or window has it"

/* Gives @region its key. Indexes go round, so that a stale key stays dead for long. */
int rxe_region_add(struct rxe_device *rxe, struct rxe_region *region)
{
	u32 index;
	int err;

	rwlock_init(&region->lock);
	err = xa_alloc_cyclic(&rxe->regions, &index, NULL, KEY_INDEXES, &rxe->next_region,
			      GFP_KERNEL);
	if (err < 0)
		return err;
	region->key = index << KEY_INDEX_SHIFT | get_random_u8();
	err = xa_err(xa_store(&rxe->regions, index, region, GFP_KERNEL));
	if (err)
		xa_erase(&rxe->regions, index);
	return err;
}

void rxe_region_unbind(struct rxe_region *region)
{
	lockdep_assert_held_write(&region->lock);
	region->valid = false;
	/* Release: every access through the window comes before the pages can go. */
	if (region->parent)
		atomic_dec_return_release(&region->parent->windows);
	region->parent = NULL;
}

/* Unless a window is bound to it, its memory is not touched again once this returns. */
int rxe_region_remove(struct rxe_device *rxe, struct rxe_region *region)
{
	bool busy;

	write_lock_bh(&region->lock);
	/* Acquire: the last access through a window came before that was unbound. */
	busy = atomic_read_acquire(&region->windows);
	if (!busy) {
		rxe_region_unbind(region);
		/* Whoever has found it already cannot make it valid again. */
		region->pd = NULL;
	}
	write_unlock_bh(&region->lock);

	if (busy)
		return -EBUSY;
	xa_erase(&rxe->regions, region->key >> KEY_INDEX_SHIFT);
	return 0;
}

int rxe_fault(struct rxe_qp *qp, u32 key, u64 va, u64 length, const char *why)
{
	lockdep_assert_held(&qp->lock);
	qp->fault = (struct rxe_fault) { .why = why, .key = key, .va = va, .length = length };
	return -EACCES;
}

/* The result lasts as long as the QP is locked, which is an RCU read section. */
struct rxe_region *rxe_region_find(struct rxe_qp *qp, u32 key)
{
	struct rxe_region *region = xa_load(&rxe_of(qp)->regions, key >> KEY_INDEX_SHIFT);

	if (!region)
		rxe_fault(qp, key, 0, 0, NO_SUCH_KEY);
	return region;
}

const char *rxe_region_identify(const struct rxe_region *region, const struct ib_pd *pd, u32 key)
{
	lockdep_assert_held(&region->lock);
	if (region->key != key)
		return NO_SUCH_KEY;
	if (region->pd != pd)
		return "it belongs to another protection domain";
	return NULL;
}

const char *rxe_region_covers(const struct rxe_region *region, u64 va, u64 length)
{
	const struct rxe_mapping *map = &region->map;

	lockdep_assert_held(&region->lock);
	if (va < map->iova || length > map->length || va - map->iova > map->length - length)
		return "the range is out of its bounds";
	return NULL;
}

static const char *lacks(int missing)
{
	if (missing & IB_ACCESS_REMOTE_WRITE)
		return "it does not allow remote writes";
	if (missing & IB_ACCESS_REMOTE_READ)
		return "it does not allow remote reads";
	if (missing & IB_ACCESS_REMOTE_ATOMIC)
		return "it does not allow atomics";
	if (missing & IB_ACCESS_LOCAL_WRITE)
		return "it does not allow local writes";
	return "it does not allow this flush";
}

static const char *permits(const struct rxe_region *region, const struct rxe_qp *qp, u32 key,
			   int access)
{
	const struct ib_qp *ibqp = &qp->ibqp;
	const struct ib_pd *pd = access & RXE_ACCESS_SHARED_RECEIVE ? ibqp->srq->pd : ibqp->pd;
	const char *why = rxe_region_identify(region, pd, key);

	access &= ~RXE_ACCESS_SHARED_RECEIVE;
	if (why)
		return why;
	if (!region->valid)
		return "it is not registered or bound, or has been invalidated";
	if (region->kind >= RXE_REGION_WINDOW_1 && !(access & RXE_ACCESS_REMOTE))
		return "a window's key is no lkey";
	if (region->kind == RXE_REGION_WINDOW_2 && region->qp_id != qp->id)
		return "the window is bound through another QP";
	if (access & ~region->access)
		return lacks(access & ~region->access);
	return NULL;
}

/* The kernel's own addresses are trusted. A peer's, under an unsafe global rkey, are not. */
static const char *is_kernel_memory(u64 va, u64 length)
{
	u64 last = va + length - 1;

	if (last < va || last > ULONG_MAX || !virt_addr_valid(ib_virt_dma_to_ptr(va)) ||
	    !virt_addr_valid(ib_virt_dma_to_ptr(last)))
		return "the range is not memory";
	return NULL;
}

/* Returns the region locked for reading, or NULL with qp->fault set. */
static struct rxe_region *open_region(struct rxe_qp *qp, u32 key, u64 va, u64 length, int access)
{
	struct rxe_region *region = rxe_region_find(qp, key);
	const char *why = NO_SUCH_KEY;

	if (region) {
		read_lock(&region->lock);
		why = permits(region, qp, key, access) ?: rxe_region_covers(region, va, length);
		if (!why && region->kind == RXE_REGION_DMA && access & RXE_ACCESS_REMOTE)
			why = is_kernel_memory(va, length);
		if (!why)
			return region;
		read_unlock(&region->lock);
	}
	rxe_fault(qp, key, va, length, why);
	return NULL;
}

int rxe_check_access(struct rxe_qp *qp, u32 key, u64 va, u64 length, int access)
{
	struct rxe_region *region = open_region(qp, key, va, length, access);

	if (!region)
		return -EACCES;
	read_unlock(&region->lock);
	return 0;
}

/* As rxe_check_access(), for the whole of the region. */
int rxe_check_key(struct rxe_qp *qp, u32 key, int access)
{
	struct rxe_region *region = rxe_region_find(qp, key);
	const char *why;

	if (!region)
		return -EACCES;
	guard(read_lock)(&region->lock);
	why = permits(region, qp, key, access);
	return why ? rxe_fault(qp, key, 0, 0, why) : 0;
}

/* Maps the memory at @va, and cuts @length down to what lies in one piece there. */
static void *map_piece(const struct rxe_region *region, u64 va, u32 *length)
{
	const struct rxe_mapping *map = &region->map;
	u64 position = va - map->iova + map->skew;
	u64 size = BIT_ULL(map->shift), offset = position & (size - 1);

	if (region->kind == RXE_REGION_DMA)
		return ib_virt_dma_to_ptr(va);

	*length = min_t(u64, *length, size - offset);
	if (region->kind == RXE_REGION_FAST)
		return ib_virt_dma_to_ptr(map->blocks[position >> map->shift] + offset);
	return kmap_local_page(map->pages[position >> map->shift]) + offset;
}

static void unmap_piece(const struct rxe_region *region, void *piece)
{
	if (region->kind >= RXE_REGION_USER)
		kunmap_local(piece);
}

static void copy_piece(struct rxe_copy *copy, void *piece, u32 length)
{
	if (copy->to) {
		memcpy(copy->to, piece, length);
		copy->to += length;
	} else if (copy->from) {
		memcpy(piece, copy->from, length);
		copy->from += length;
	} else {
		/* The parser has made sure that the packet is long enough. */
		skb_copy_bits(copy->skb, copy->offset, piece, length);
		copy->offset += length;
	}
}

static int copy_range(struct rxe_qp *qp, u32 key, u64 va, u32 length, int access,
		      struct rxe_copy *copy)
{
	struct rxe_region *region = open_region(qp, key, va, length, access);

	if (!region)
		return -EACCES;
	while (length) {
		u32 step = length;
		void *piece = map_piece(region, va, &step);

		copy_piece(copy, piece, step);
		unmap_piece(region, piece);
		va += step;
		length -= step;
	}
	read_unlock(&region->lock);
	return 0;
}

/* Copies @length bytes, from @offset on, of a scatter list that is known to have them. */
int rxe_copy_sges(struct rxe_qp *qp, const struct ib_sge *sge, unsigned int num_sge, u32 offset,
		  u32 length, int access, struct rxe_copy *copy)
{
	for (; length && num_sge; sge++, num_sge--) {
		u32 step;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}
		step = min(length, sge->length - offset);
		if (copy_range(qp, sge->lkey, sge->addr + offset, step, access, copy))
			return -EACCES;
		length -= step;
		offset = 0;
	}
	return 0;
}

static u64 apply_atomic(atomic64_t *word, enum rxe_atomic operation, u64 operand, u64 compare)
{
	switch (operation) {
	case RXE_ATOMIC_COMPARE_SWAP:
		return atomic64_cmpxchg(word, compare, operand);
	case RXE_ATOMIC_ADD:
		return atomic64_fetch_add(operand, word);
	default:
		return atomic64_xchg(word, operand);
	}
}

int rxe_atomic(struct rxe_qp *qp, u32 key, u64 va, enum rxe_atomic operation, u64 operand,
	       u64 compare, u64 *original)
{
	int access = operation == RXE_ATOMIC_STORE ? IB_ACCESS_REMOTE_WRITE :
						     IB_ACCESS_REMOTE_ATOMIC;
	u32 length = sizeof(atomic64_t);
	struct rxe_region *region = open_region(qp, key, va, length, access);
	int err = -EINVAL;
	atomic64_t *word;

	if (!region)
		return -EACCES;
	word = map_piece(region, va, &length);
	if (IS_ALIGNED((unsigned long)word, sizeof(*word))) {
		*original = apply_atomic(word, operation, operand, compare);
		err = 0;
	}
	unmap_piece(region, word);
	read_unlock(&region->lock);
	return err;
}

int rxe_invalidate(struct rxe_qp *qp, u32 key)
{
	struct rxe_region *region = rxe_region_find(qp, key);
	const char *why;

	if (!region)
		return -EACCES;

	guard(write_lock)(&region->lock);
	why = rxe_region_identify(region, qp->ibqp.pd, key);
	if (!why && region->kind != RXE_REGION_FAST && region->kind != RXE_REGION_WINDOW_2)
		why = "only a fast registration or a window of type 2 can be invalidated";
	if (why)
		return rxe_fault(qp, key, 0, 0, why);
	rxe_region_unbind(region);
	return 0;
}
