// SPDX-License-Identifier: GPL-2.0
/* Ingress queues, their free lists and their interrupts. */
#include "describe.h"
#include "ingress.h"
#include "regs.h"

#define MAX_ENTRY_SIZE		128
#define MESSAGE_ENTRY_SIZE	64
#define BUFFERS_PER_DESCRIPTOR	(DESCRIPTOR_SIZE / sizeof(__be64))
#define BUFFER_SIZE_INDEX	0xf	/* in the address of a free buffer */
#define BUFFER_FLAGS		0x1f
#define MAX_PAYLOAD_BUFFERS	16

struct entry {
	struct rss_header rss;
	u8 cpl[MESSAGE_ENTRY_SIZE - sizeof(struct rss_header) - sizeof(struct rsp_ctrl)];
	struct rsp_ctrl control;
};

struct ingress_message {
	STAILQ_ENTRY(ingress_message) link;
	struct entry entry;
	u8 type;	/* RSPD_TYPE_* */
	size_t payload_size;
	u8 payload[];
};

static struct ingress queues[QIDS];
static bool halted;

static void drain_backlog(struct ingress *queue);

struct ingress *ingress_find(u32 qid)
{
	return qid < QIDS && queues[qid].live ? &queues[qid] : NULL;
}

u32 ingress_id(const struct ingress *queue)
{
	return queue - queues;
}

u32 ingress_unused_id(void)
{
	for (u32 qid = 1; qid < NIC_QIDS; qid++)
		if (!ingress_find(qid))
			return qid;
	return 0;
}

static const char *ledger_kind(u32 qid)
{
	return qid < NIC_QIDS ? "iq" : "cq";
}

struct ingress *ingress_create(u32 qid, u64 address, u32 entries, u32 interrupt_word,
			       u16 entry_word)
{
	struct ingress *queue = &queues[qid];
	u32 entry_size = 16 << FW_RI_RES_WR_IQESIZE_G(entry_word);
	u32 target = FW_RI_RES_WR_IQANDSTINDEX_G(interrupt_word);
	bool forwards = interrupt_word & FW_RI_RES_WR_IQANDST_F;

	if (!entries || entries % 16 || address % 512 || entry_size < 32 ||
	    (qid < NIC_QIDS && entry_size != MESSAGE_ENTRY_SIZE) ||
	    !dma_valid(address, entries * entry_size)) {
		violation("queue-ring", "ingress queue %u has %u entries of %u bytes at %#llx", qid,
			  entries, entry_size, address);
		return NULL;
	}
	if (forwards ? target >= NIC_QIDS || !ingress_find(target) : target >= T5_VECTORS) {
		violation("queue-interrupt", "ingress queue %u names %s %u", qid,
			  forwards ? "queue" : "vector", target);
		return NULL;
	}
	*queue = (struct ingress){
		.live = true,
		.address = address,
		.size = entries - 1,
		.entry_size = entry_size,
		.generation = true,
		.level_triggered = entry_word & FW_RI_RES_WR_IQGTSMODE_F,
		.forwards = forwards,
		.target = target,
	};
	STAILQ_INIT(&queue->backlog);
	resource_hold(ledger_kind(qid), qid);
	return queue;
}

static struct ingress_message *take_message(struct ingress *queue)
{
	struct ingress_message *message = STAILQ_FIRST(&queue->backlog);

	STAILQ_REMOVE_HEAD(&queue->backlog, link);
	queue->backlog_size--;
	return message;
}

void ingress_destroy(struct ingress *queue)
{
	u32 qid = ingress_id(queue);

	while (queue->backlog_size)
		free(take_message(queue));
	if (queue->free_list)
		egress_destroy(queue->free_list);
	resource_release(ledger_kind(qid), qid);
	memset(queue, 0, sizeof(*queue));
}

void ingress_reset(void)
{
	for (u32 qid = 0; qid < QIDS; qid++)
		if (queues[qid].live)
			ingress_destroy(&queues[qid]);
	halted = false;
}

void ingress_halt(void)
{
	halted = true;
	for (u32 qid = RDMA_QID_FIRST; qid < QIDS; qid++)
		if (queues[qid].live)
			ingress_destroy(&queues[qid]);
}

static void enqueue(struct ingress *queue, struct ingress_message *message)
{
	STAILQ_INSERT_TAIL(&queue->backlog, message, link);
	queue->backlog_size++;
	drain_backlog(queue);
}

static void notify(struct ingress *queue)
{
	struct ingress_message *message;
	struct ingress *target;

	queue->armed = false;
	if (!queue->forwards) {
		pci_interrupt(queue->target);
		return;
	}
	target = ingress_find(queue->target);
	if (!target)
		return;
	message = zalloc(sizeof(*message));
	message->type = RSPD_TYPE_INTR_X;
	message->entry.control.pldbuflen_qid = htobe32(ingress_id(queue));
	enqueue(target, message);
}

static u32 unread(const struct ingress *queue)
{
	return (queue->produced + queue->size - queue->consumed) % queue->size;
}

static bool is_full(const struct ingress *queue)
{
	return unread(queue) == queue->size - 1;
}

/* The last eight bytes of any entry hold the generation bit, the type and a time stamp. */
static void produce(struct ingress *queue, u8 *entry, u8 type)
{
	size_t last = queue->entry_size - sizeof(__be64);

	put_be64(entry + last, SGE_TIMESTAMP_G(now() / (NSEC_PER_MSEC / T5_CLOCK_KHZ)));
	entry[last] |= queue->generation << RSPD_GEN_S | type << RSPD_TYPE_S;
	dma_publish(queue->address + queue->produced * queue->entry_size, entry, queue->entry_size,
		    last);
	if (++queue->produced == queue->size) {
		queue->produced = 0;
		queue->generation = !queue->generation;
	}
}

/* Every payload starts a buffer of its own, which a driver that packs them must allow. */
static bool place_payload(struct egress *list, const u8 *payload, size_t size)
{
	u32 available = list->waiting * BUFFERS_PER_DESCRIPTOR - list->buffers_taken;

	if (available < MAX_PAYLOAD_BUFFERS)
		return false;

	for (size_t done = 0, piece; done < size; done += piece) {
		u64 slot = list->next * BUFFERS_PER_DESCRIPTOR + list->buffers_taken;
		__be64 pointer;
		u64 address;

		dma_read(list->address + slot * sizeof(pointer), &pointer, sizeof(pointer));
		address = be64toh(pointer);
		piece = reg(SGE_FL_BUFFER_SIZE0_A + 4 * (address & BUFFER_SIZE_INDEX));
		if (piece < WIRE_MAX_FRAME / MAX_PAYLOAD_BUFFERS) {
			violation("free-list-buffer", "%#llx has the size %zu", address, piece);
			break;
		}
		piece = min(piece, size - done);
		dma_write(address & ~(u64)BUFFER_FLAGS, payload + done, piece);
		if (++list->buffers_taken == BUFFERS_PER_DESCRIPTOR) {
			list->buffers_taken = 0;
			list->next = (list->next + 1) % list->size;
			list->waiting--;
		}
	}
	return true;
}

static void drain_backlog(struct ingress *queue)
{
	bool any = false;

	while (queue->backlog_size && !halted && !queue->stopped && !is_full(queue)) {
		struct ingress_message *message = STAILQ_FIRST(&queue->backlog);

		if (message->payload_size &&
		    !place_payload(queue->free_list, message->payload, message->payload_size))
			break;
		produce(queue, (u8 *)&message->entry, message->type);
		free(take_message(queue));
		any = true;
	}
	if (any && queue->armed)
		notify(queue);
}

static void free_list_rung(struct egress *list)
{
	drain_backlog(list->owner);
}

void ingress_attach_free_list(struct ingress *queue, struct egress *list)
{
	queue->free_list = list;
	list->owner = queue;
	list->rung = free_list_rung;
}

void ingress_send(u32 qid, const void *cpl, size_t size, const void *payload, size_t payload_size)
{
	struct ingress *queue = qid < NIC_QIDS ? ingress_find(qid) : NULL;
	struct ingress_message *message;
	u8 opcode = *(const u8 *)cpl;

	if (!queue || (payload_size && !queue->free_list)) {
		violation("reply-queue", "ingress queue %u cannot take CPL %#x", qid, opcode);
		return;
	}
	describe_message(qid, cpl);

	message = zalloc(sizeof(*message) + payload_size);
	message->entry.rss.opcode = opcode;
	message->entry.rss.qid = htobe16(qid);
	memcpy(message->entry.cpl, cpl, size);
	message->type = RSPD_TYPE_CPL_X;
	if (payload_size) {
		message->type = RSPD_TYPE_FLBUF_X;
		message->entry.control.pldbuflen_qid = htobe32(RSPD_NEWBUF_F | payload_size);
		message->payload_size = payload_size;
		memcpy(message->payload, payload, payload_size);
	}
	enqueue(queue, message);
}

void ingress_complete(struct ingress *cq, const void *cqe, size_t size, bool urgent)
{
	u8 entry[MAX_ENTRY_SIZE] = {};

	if (is_full(cq)) {
		violation("cq-overflow", "CQ %u has %u entries", ingress_id(cq), cq->size);
		return;
	}
	memcpy(entry, cqe, size);
	produce(cq, entry, RSPD_TYPE_CPL_X);
	if (cq->armed && (urgent || !cq->solicited_only))
		notify(cq);
}

void sge_go_to_sleep(u32 first_qid, u32 value)
{
	u32 qid = first_qid + (value >> INGRESSQID_S);
	u32 consumed = GET(value, CIDXINC, 12);
	struct ingress *queue = ingress_find(qid);

	if (halted)
		return;
	if (!queue) {
		violation("doorbell-queue", "there is no ingress queue %u", qid);
		return;
	}
	if (consumed > unread(queue)) {
		violation("doorbell-overrun", "ingress queue %u: %u entries consumed of %u", qid,
			  consumed, unread(queue));
		return;
	}
	queue->consumed = (queue->consumed + consumed) % queue->size;

	if (GET(value, TIMERREG, 3) != SGE_TIMER_UPD_CIDX) {
		/* On a level-triggered queue, the same bit asks for a packet count instead. */
		queue->solicited_only = !queue->level_triggered && GET(value, SEINTARM, 1);
		queue->armed = true;
		if (queue->level_triggered && unread(queue))
			notify(queue);
	}
	drain_backlog(queue);
}
