// SPDX-License-Identifier: GPL-2.0

#include <linux/vmalloc.h>
#include <asm/shmparam.h>

#include "ring.h"

/* Charged to the memory cgroup, except where caches alias: only vmalloc_user() aligns for that. */
static void *alloc_user_ring(size_t size)
{
	if (SHMLBA > PAGE_SIZE)
		return vmalloc_user(size);
	return __vmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
}

/* Makes room for at least @capacity entries. With @context, user space may map the ring. */
int rxe_ring_init(struct rxe_ring *ring, u32 capacity, u32 slot_size, struct ib_ucontext *context)
{
	u32 slots = roundup_pow_of_two(capacity + 1);
	size_t size;
	int err;

	*ring = (struct rxe_ring) {
		.mask = slots - 1,
		.stride = context ? roundup_pow_of_two(slot_size) : slot_size,
	};
	size = struct_size(ring->shared, data, (size_t)slots * ring->stride);
	if (!context) {
		ring->shared = kvzalloc(size, GFP_KERNEL);
		return ring->shared ? 0 : -ENOMEM;
	}

	size = PAGE_ALIGN(size);
	ring->shared = alloc_user_ring(size);
	if (!ring->shared)
		return -ENOMEM;
	ring->shared->log2_elem_size = ilog2(ring->stride);
	ring->shared->index_mask = ring->mask;

	err = ib_mmap_offer(context, ring->shared, size, &ring->mapping.offset);
	if (err) {
		rxe_ring_destroy(ring);
		return err;
	}
	ring->mapping.size = size;
	ring->context = context;
	return 0;
}

/* Also takes a zeroed ring, and one that failed to initialise. */
void rxe_ring_destroy(struct rxe_ring *ring)
{
	if (ring->context)
		ib_mmap_withdraw(ring->context, ring->mapping.offset);
	kvfree(ring->shared);
	*ring = (struct rxe_ring) {};
}

/* Copies @count entries to the start of @to, whose slots are of the same size. */
void rxe_ring_copy(struct rxe_ring *to, const struct rxe_ring *from, u32 first, u32 count)
{
	for (u32 i = 0; i < count; i++)
		memcpy(rxe_ring_slot(to, i), rxe_ring_slot(from, first + i), from->stride);
}
