// SPDX-License-Identifier: GPL-2.0
/* Queues' memory and doorbells. */
#include <linux/io.h>

#include "ring.h"

#include <t4_regs.h>
#include <t4_values.h>

#define MIN_TABLE_SIZE		16
/* Linux's driver leaves this much behind a send queue, so cards may count on it. */
#define SEND_QUEUE_SLACK	128

static struct rnic_queue_ids *ids_of(const struct rnic_ring *ring)
{
	return ring->context ? &to_rnic_context(ring->context)->queue_ids : &ring->rnic->queue_ids;
}

static int lend(struct rnic_ring *ring, u64 doorbell)
{
	struct rnic *rnic = ring->rnic;
	const struct ib_mmap_io memory = {
		.kind = IB_MMAP_COHERENT,
		.cpu = ring->memory,
		.dma = ring->dma,
		.size = ring->bytes,
	};
	const struct ib_mmap_io registers = {
		.kind = is_t4(rnic_chip(rnic)) ? IB_MMAP_UNCACHED : IB_MMAP_WRITE_COMBINED,
		.phys = round_down(pci_resource_start(rnic->lld.pdev, 2) + doorbell, PAGE_SIZE),
		.size = PAGE_SIZE,
	};

	return ib_mmap_offer_io(ring->context, &memory, &ring->memory_offset) ?:
	       ib_mmap_offer_io(ring->context, &registers, &ring->doorbell_offset);
}

static int find_doorbell(struct rnic_ring *ring, const char *verb)
{
	struct rnic *rnic = ring->rnic;
	u64 offset;
	int err;

	err = cxgb4_bar2_sge_qregs(rnic_netdev(rnic), ring->id,
				   ring->kind == RNIC_WORK_QUEUE ? CXGB4_BAR2_QTYPE_EGRESS :
								   CXGB4_BAR2_QTYPE_INGRESS,
				   !!ring->context, &offset, &ring->doorbell_id);
	if (!err && offset >= pci_resource_len(rnic->lld.pdev, 2))
		err = -EINVAL;
	if (!err && rnic->doorbells)
		ring->doorbell = rnic->doorbells + offset;
	if (!ring->context)
		return 0;
	if (err)
		return ib_refuse(&rnic->ib, verb, err, "queue %u has no doorbell in BAR 2",
				 ring->id);
	return lend(ring, offset);
}

int rnic_ring_create(struct rnic_ring *ring, struct rnic *rnic, struct ib_ucontext *context,
		     enum rnic_queue_kind kind, const char *verb, size_t bytes)
{
	int err;

	ring->rnic = rnic;
	ring->context = context;
	ring->kind = kind;
	ring->bytes = context ? PAGE_ALIGN(bytes) : bytes;
	ring->memory = dma_alloc_coherent(&rnic->lld.pdev->dev, ring->bytes, &ring->dma,
					  GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!ring->memory)
		return ib_refuse(&rnic->ib, verb, -ENOMEM, "there are no %zu bytes in one piece",
				 ring->bytes);

	err = rnic_queue_id_take(rnic, ids_of(ring), kind, verb, &ring->id) ?:
	      find_doorbell(ring, verb);
	if (err)
		rnic_ring_destroy(ring);
	return err;
}

void rnic_ring_destroy(struct rnic_ring *ring)
{
	if (!ring->memory)
		return;
	if (ring->doorbell_offset)
		ib_mmap_withdraw(ring->context, ring->doorbell_offset);
	if (ring->memory_offset)
		ib_mmap_withdraw(ring->context, ring->memory_offset);
	if (ring->id)
		rnic_queue_id_give(ids_of(ring), ring->kind, ring->id);
	dma_free_coherent(&ring->rnic->lld.pdev->dev, ring->bytes, ring->memory, ring->dma);
	ring->memory = NULL;
}

static unsigned int status_slots(const struct rnic *rnic)
{
	return rnic->lld.sge_egrstatuspagesize / RNIC_SLOT;
}

int rnic_send_queue_create(struct rnic_work_queue *queue, struct rnic *rnic,
			   struct ib_ucontext *context, u32 size)
{
	queue->size = size;
	queue->slots = size * RNIC_SEND_SLOTS;
	return rnic_ring_create(&queue->ring, rnic, context, RNIC_WORK_QUEUE, "create_qp",
				(size + status_slots(rnic)) * RNIC_MAX_SEND_WQE + SEND_QUEUE_SLACK);
}

int rnic_receive_queue_create(struct rnic_work_queue *queue, struct rnic *rnic,
			      struct ib_ucontext *context, const char *verb, u32 size)
{
	queue->size = size;
	queue->slots = size * RNIC_RECV_SLOTS;
	queue->table_size = roundup_pow_of_two(max(size, MIN_TABLE_SIZE));
	return rnic_ring_create(&queue->ring, rnic, context, RNIC_WORK_QUEUE, verb,
				(size + status_slots(rnic)) * RNIC_MAX_RECV_WQE) ?:
	       rnic_pool_take(rnic, RNIC_RECEIVE_TABLES, verb,
			      queue->table_size * RNIC_RQ_TABLE_ENTRY, &queue->table);
}

/* Also undoes a creation that failed. */
void rnic_work_queue_destroy(struct rnic_work_queue *queue)
{
	if (queue->table)
		rnic_pool_give(queue->ring.rnic, RNIC_RECEIVE_TABLES,
			       queue->table_size * RNIC_RQ_TABLE_ENTRY, queue->table);
	rnic_ring_destroy(&queue->ring);
}

struct fw_ri_res rnic_describe_work_queue(const struct rnic_work_queue *queue,
					  enum fw_ri_res_type type, u32 cq)
{
	u32 shape = FW_RI_RES_WR_EQSIZE_V(queue->slots + status_slots(queue->ring.rnic));
	struct fw_ri_res description;

	/* It fetches from 64 to 512 bytes at a time. */
	shape |= FW_RI_RES_WR_FBMIN_V(FETCHBURSTMIN_64B_X);
	shape |= FW_RI_RES_WR_FBMAX_V(FETCHBURSTMAX_512B_X);

	memset(&description, 0, sizeof(description));
	description.u.sqrq = (struct fw_ri_res_sqrq) {
		.op = FW_RI_RES_OP_WRITE,
		.restype = type,
		.eqid = cpu_to_be32(queue->ring.id),
		.eqaddr = cpu_to_be64(queue->ring.dma),
		.dcaen_to_eqsize = cpu_to_be32(shape),
		.fetchszm_to_iqid = cpu_to_be32(FW_RI_RES_WR_IQID_V(cq)),
	};
	return description;
}

unsigned int rnic_work_queue_add(struct rnic_work_queue *queue, const void *wqe, size_t len)
{
	size_t before_end = min_t(size_t, len, (queue->slots - queue->producer) * RNIC_SLOT);
	unsigned int slots = DIV_ROUND_UP(len, RNIC_SLOT);

	memcpy(queue->ring.memory + queue->producer * RNIC_SLOT, wqe, before_end);
	memcpy(queue->ring.memory, wqe + before_end, len - before_end);
	queue->producer = rnic_advance(queue->producer, slots, queue->slots);
	return slots;
}

static void ring_doorbell(struct rnic_work_queue *queue, unsigned int slots, bool fresh)
{
	unsigned int last = (queue->producer ?: queue->slots) - 1;
	struct rnic_ring *ring = &queue->ring;

	if (!ring->doorbell) {
		writel(PIDX_V(slots) | QID_V(ring->id), ring->rnic->lld.db_reg);
		return;
	}

	/* BAR 2 combines writes: the requests must be out before, and the doorbell soon after. */
	wmb();
	/* A single slot can be its own doorbell, which saves the adapter fetching it. */
	if (fresh && slots == 1 && !ring->doorbell_id)
		__iowrite64_copy(ring->doorbell + SGE_UDB_WCDOORBELL,
				 ring->memory + last * RNIC_SLOT, RNIC_SLOT / sizeof(u64));
	else
		writel(QID_V(ring->doorbell_id) | PIDX_T5_V(slots),
		       ring->doorbell + SGE_UDB_KDOORBELL);
	/* See above. */
	wmb();
}

void rnic_work_queue_ring(struct rnic_work_queue *queue, unsigned int slots, bool fresh)
{
	if (unlikely(READ_ONCE(queue->ring.rnic->status->doorbell_off))) {
		queue->held = (queue->held + slots) % queue->slots;
		return;
	}
	for (; slots > PIDX_T5_M; slots -= PIDX_T5_M)
		ring_doorbell(queue, PIDX_T5_M, false);
	if (slots)
		ring_doorbell(queue, slots, fresh);
}
