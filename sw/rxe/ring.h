/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring in the layout that rdma-core's library maps. The transport is at one
 * end, and keeps its index to itself: what user space writes to the shared
 * copy, or to the sizes, has no effect. The other end's index is masked
 * whenever it is read. One slot always stays empty.
 */
#ifndef _RXE_RING_H
#define _RXE_RING_H

#include "device.h"

/**
 * struct rxe_ring - a ring; its owner's lock guards it
 * @shared: the indexes and the slots
 * @mask: the number of slots, a power of two, less one; also its capacity
 * @stride: the size of a slot
 * @index: the next slot at our end; it runs on, and is masked on use
 * @context: who may map it, or NULL
 * @mapping: where
 */
struct rxe_ring {
	struct rxe_queue_buf *shared;
	u32 mask;
	u32 stride;
	u32 index;
	struct ib_ucontext *context;
	struct mminfo mapping;
};

int rxe_ring_init(struct rxe_ring *ring, u32 capacity, u32 slot_size, struct ib_ucontext *context);
void rxe_ring_destroy(struct rxe_ring *ring);
void rxe_ring_copy(struct rxe_ring *to, const struct rxe_ring *from, u32 first, u32 count);

static inline void *rxe_ring_slot(const struct rxe_ring *ring, u32 index)
{
	return ring->shared->data + (size_t)(index & ring->mask) * ring->stride;
}

/* Where we consume: how many entries wait from @index on. */
static inline u32 rxe_ring_waiting(const struct rxe_ring *ring, u32 index)
{
	/* The producer fills a slot before it moves its index. */
	return (smp_load_acquire(&ring->shared->producer_index) - index) & ring->mask;
}

static inline void rxe_ring_consume(struct rxe_ring *ring, u32 count)
{
	ring->index += count;
	/* We are done with the slots before the producer sees them free. */
	smp_store_release(&ring->shared->consumer_index, ring->index & ring->mask);
}

/* Where we produce: how many entries the consumer has yet to take. */
static inline u32 rxe_ring_unread(const struct rxe_ring *ring)
{
	/* The consumer is done with a slot before it moves its index. */
	return (ring->index - smp_load_acquire(&ring->shared->consumer_index)) & ring->mask;
}

static inline void rxe_ring_produce(struct rxe_ring *ring, u32 count)
{
	ring->index += count;
	/* The slots are filled before the consumer sees them. */
	smp_store_release(&ring->shared->producer_index, ring->index & ring->mask);
}

/* The compiler must not go back to the slot for what has been checked in the copy. */
static inline void rxe_copy_once(void *to, const void *slot, size_t size)
{
	memcpy(to, slot, size);
	barrier();
}

#endif
