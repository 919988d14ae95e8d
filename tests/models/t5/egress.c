// SPDX-License-Identifier: GPL-2.0
/* Egress queues, and BAR 2, where each queue has its doorbells. */
#include "regs.h"
#include "ingress.h"

#define DOORBELL_PAGE 4096

static struct egress queues[QIDS];
static bool halted;
static enum { DROP_NONE, DROP_NEXT, DROP_DONE } drop;
static u64 doorbells, doorbells_dropped, requests;

void sge_start(void)
{
	counter_register(&doorbells, "doorbells");
	counter_register(&doorbells_dropped, "doorbells_dropped");
	counter_register(&requests, "work_requests");
}

void sge_reset(void)
{
	memset(queues, 0, sizeof(queues));
	ingress_reset();
	halted = false;
	drop = DROP_NONE;
}

void sge_halt(void)
{
	halted = true;
	ingress_halt();
}

void sge_drop_doorbell(void)
{
	drop = DROP_NEXT;
}

struct egress *egress_find(u32 qid)
{
	return qid < QIDS && queues[qid].kind != EGRESS_NONE ? &queues[qid] : NULL;
}

u32 egress_id(const struct egress *queue)
{
	return queue - queues;
}

u32 egress_unused_id(void)
{
	for (u32 qid = 1; qid < NIC_QIDS; qid++)
		if (!egress_find(qid))
			return qid;
	return 0;
}

struct egress *egress_create(u32 qid, enum egress_kind kind, u64 address, u32 entries)
{
	if (entries < 2 || address % 512 || !dma_valid(address, entries * DESCRIPTOR_SIZE)) {
		violation("queue-ring", "egress queue %u has %u entries at %#llx", qid, entries,
			  address);
		return NULL;
	}
	queues[qid] = (struct egress){ .kind = kind, .address = address, .size = entries - 1 };

	/* No request frees a send or receive queue: its number is just used again. */
	if (qid < NIC_QIDS)
		resource_hold("eq", qid);
	return &queues[qid];
}

void egress_destroy(struct egress *queue)
{
	resource_release("eq", egress_id(queue));
	memset(queue, 0, sizeof(*queue));
}

static bool read_descriptor(const struct egress *queue, u32 ahead, void *to)
{
	u32 index = (queue->next + ahead) % queue->size;

	return dma_read(queue->address + index * DESCRIPTOR_SIZE, to, DESCRIPTOR_SIZE);
}

bool egress_peek(struct egress *queue, struct request *request)
{
	if (!queue->waiting || !read_descriptor(queue, 0, request->bytes))
		return false;

	request->size = request->bytes[7] * 16;
	if (!request->size || request->size > sizeof(request->bytes)) {
		violation("wr-size", "egress queue %u: opcode %#x with %zu bytes",
			  egress_id(queue), request->bytes[0], request->size);
		queue->waiting = 0;
		return false;
	}
	if (request->size > queue->waiting * DESCRIPTOR_SIZE)
		return false;

	for (size_t done = DESCRIPTOR_SIZE; done < request->size; done += DESCRIPTOR_SIZE)
		read_descriptor(queue, done / DESCRIPTOR_SIZE, request->bytes + done);
	memset(request->bytes + request->size, 0, sizeof(request->bytes) - request->size);
	return true;
}

void egress_pop(struct egress *queue, const struct request *request)
{
	u32 descriptors = DIV_ROUND_UP(request->size, DESCRIPTOR_SIZE);

	queue->next = (queue->next + descriptors) % queue->size;
	queue->waiting -= descriptors;
	requests++;
}

void egress_report_progress(struct egress *queue)
{
	struct cpl_sge_egr_update update = {
		.opcode_qid = htobe32(MK_OPCODE_TID((u32)CPL_SGE_EGR_UPDATE, egress_id(queue))),
		.cidx = htobe16(queue->next),
		.pidx = htobe16((queue->next + queue->waiting) % queue->size),
	};

	if (queue->progress_mode & SGE_HOSTFCMODE_STPG) {
		u64 status = queue->address + queue->size * DESCRIPTOR_SIZE;
		__be16 *index = dma_map(status + offsetof(struct sge_qstat, cidx), sizeof(*index));

		if (index)
			__atomic_store_n(index, update.cidx, __ATOMIC_RELEASE);
	}
	if (queue->progress_mode & SGE_HOSTFCMODE_IQ)
		ingress_send(queue->iq, &update, sizeof(update), NULL, 0);
}

ssize_t sge_gather(const void *list, size_t list_size, u8 *to, size_t room)
{
	const struct ulptx_sgl *sgl = list;
	u32 command = list_size < sizeof(*sgl) ? 0 : be32toh(sgl->cmd_nsge);
	u32 count = ULPTX_NSGE_G(command);
	size_t total = 0;

	if (GET(command, ULPTX_CMD, 8) != ULP_TX_SC_DSGL || !count ||
	    list_size < sizeof(*sgl) + (count - 1) / 2 * sizeof(*sgl->sge) + (count % 2 ? 0 : 16)) {
		violation("wr-list", "a gather list of %zu bytes begins %#x", list_size, command);
		return -1;
	}
	for (u32 i = 0; i < count; i++) {
		u32 size = be32toh(i ? sgl->sge[(i - 1) / 2].len[(i - 1) % 2] : sgl->len0);
		u64 address = be64toh(i ? sgl->sge[(i - 1) / 2].addr[(i - 1) % 2] : sgl->addr0);

		if (size > room - total) {
			violation("wr-list", "a gather list names more than %zu bytes", room);
			return -1;
		}
		if (!dma_read(address, to + total, size))
			return -1;
		total += size;
	}
	return total;
}

static struct egress *doorbell_queue(u32 qid)
{
	struct egress *queue = egress_find(qid);

	if (halted)
		return NULL;
	if (!queue)
		violation("doorbell-queue", "there is no egress queue %u", qid);
	return queue;
}

static void ring(struct egress *queue, u32 descriptors)
{
	doorbells++;
	if (drop == DROP_NEXT && queue->kind == EGRESS_SEND) {
		drop = DROP_DONE;
		doorbells_dropped++;
		regs_report_dropped(QID_V(egress_id(queue)) | PIDX_T5_V(descriptors));
		return;
	}
	if (queue->waiting + descriptors > queue->size) {
		violation("doorbell-overrun", "egress queue %u: %u descriptors on top of %u, of %u",
			  egress_id(queue), descriptors, queue->waiting, queue->size);
		return;
	}
	queue->waiting += descriptors;
	if (queue->rung)
		queue->rung(queue);
}

void sge_doorbell(u32 first_qid, u32 value)
{
	struct egress *queue = doorbell_queue(first_qid + (value >> QID_S));

	if (queue)
		ring(queue, PIDX_T5_G(value));
}

/* A descriptor written to the doorbell itself counts once it is whole. */
static void push(u32 qid, u32 offset, unsigned int size, u64 value)
{
	struct egress *queue = doorbell_queue(qid);
	u8 in_ring[DESCRIPTOR_SIZE];

	if (!queue)
		return;
	memcpy(queue->pushed + offset, &value, size);
	queue->pushed_bytes |= (BIT(size) - 1) << offset;
	if (~queue->pushed_bytes)
		return;
	queue->pushed_bytes = 0;

	/* The adapter may use either copy. After a lost doorbell, the place is not known. */
	if (drop != DROP_DONE && read_descriptor(queue, queue->waiting, in_ring) &&
	    memcmp(in_ring, queue->pushed, min(in_ring[7] * 16, DESCRIPTOR_SIZE)))
		violation("doorbell-copy", "egress queue %u: the ring has another request", qid);
	ring(queue, 1);
}

u64 sge_bar_read(u32 offset, unsigned int size)
{
	violation("doorbell-access", "a read at %#x", offset);
	return ~0ULL;
}

void sge_bar_write(u32 offset, unsigned int size, u64 value)
{
	u32 segment = offset % DOORBELL_PAGE / SGE_UDB_SIZE;
	u32 qid = (offset / DOORBELL_PAGE << QUEUES_PER_PAGE_LOG) + segment;
	u32 within = offset % SGE_UDB_SIZE;
	u32 left_in_page = BIT(QUEUES_PER_PAGE_LOG) - segment;
	bool sound = segment < BIT(QUEUES_PER_PAGE_LOG) && offset % size == 0;

	/* A page is all that a process is given, so it must not reach the queues of another. */
	if (sound && within >= SGE_UDB_WCDOORBELL)
		push(qid, within - SGE_UDB_WCDOORBELL, size, value);
	else if (sound && size == 4 && within == SGE_UDB_KDOORBELL && value >> QID_S < left_in_page)
		sge_doorbell(qid, value);
	else if (sound && size == 4 && within == SGE_UDB_GTS &&
		 value >> INGRESSQID_S < left_in_page)
		sge_go_to_sleep(qid, value);
	else
		violation("doorbell-access", "%u bytes of %#llx at %#x", size, value, offset);
}
