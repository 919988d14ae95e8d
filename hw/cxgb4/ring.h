/* SPDX-License-Identifier: GPL-2.0 */
/* What all queues have: an id, memory that the adapter reaches, and a doorbell. */
#ifndef _CXGB4_RING_H
#define _CXGB4_RING_H

#include "rnic.h"

/**
 * struct rnic_ring - constant once made
 * @rnic: its adapter
 * @context: the process that has it mapped, or NULL
 * @kind: which of the two sorts of id it has
 * @id: that id
 * @memory: its entries and its status
 * @dma: their DMA address
 * @bytes: their size
 * @doorbell: its registers in BAR 2, or NULL
 * @doorbell_id: its id there; 0 if it has the registers to itself
 * @memory_offset: where @context maps @memory, or 0
 * @doorbell_offset: the same for the page of its doorbell
 */
struct rnic_ring {
	struct rnic *rnic;
	struct ib_ucontext *context;
	enum rnic_queue_kind kind;
	u32 id;
	void *memory;
	dma_addr_t dma;
	size_t bytes;
	void __iomem *doorbell;
	unsigned int doorbell_id;
	u64 memory_offset;
	u64 doorbell_offset;
};

/* @ring comes zeroed. Destroying one that is still so is harmless. */
int rnic_ring_create(struct rnic_ring *ring, struct rnic *rnic, struct ib_ucontext *context,
		     enum rnic_queue_kind kind, const char *verb, size_t bytes);
void rnic_ring_destroy(struct rnic_ring *ring);

/**
 * struct rnic_work_queue - a ring of work requests
 * @ring: that ring
 * @size: how many requests it has room for, of which one stays free; constant
 * @slots: its size in slots; constant
 * @table: where the adapter keeps a receive queue's requests, or 0; constant
 * @table_size: how many it has room for there; constant
 * @producer: the slot that the kernel fills next; under its owner's lock
 * @held: slots whose doorbell waits for the adapter to have room; likewise
 */
struct rnic_work_queue {
	struct rnic_ring ring;
	u16 size;
	u16 slots;
	u32 table;
	u32 table_size;
	u16 producer;
	u16 held;
};

int rnic_send_queue_create(struct rnic_work_queue *queue, struct rnic *rnic,
			   struct ib_ucontext *context, u32 size);
int rnic_receive_queue_create(struct rnic_work_queue *queue, struct rnic *rnic,
			      struct ib_ucontext *context, const char *verb, u32 size);
void rnic_work_queue_destroy(struct rnic_work_queue *queue);

/* For rnic_configure_queues(). */
struct fw_ri_res rnic_describe_work_queue(const struct rnic_work_queue *queue,
					  enum fw_ri_res_type type, u32 cq);

static inline struct rnic_queue_status *rnic_status_of(const struct rnic_work_queue *queue)
{
	return queue->ring.memory + queue->slots * RNIC_SLOT;
}

/* The offset of a receive queue's table, as the firmware wants it. */
static inline u32 rnic_table_offset(const struct rnic_work_queue *queue)
{
	return queue->table - queue->ring.rnic->lld.vr->rq.start;
}

/* Adds a request, for which the caller knows there to be room. Returns how many slots it took. */
unsigned int rnic_work_queue_add(struct rnic_work_queue *queue, const void *wqe, size_t len);

/* Tells the adapter of @slots more. With @fresh, the kernel has just added them. */
void rnic_work_queue_ring(struct rnic_work_queue *queue, unsigned int slots, bool fresh);

/* The @index after @steps more, in a ring of @size. */
static inline unsigned int rnic_advance(unsigned int index, unsigned int steps, unsigned int size)
{
	return index + steps < size ? index + steps : index + steps - size;
}

#endif
