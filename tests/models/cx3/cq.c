// SPDX-License-Identifier: GPL-2.0
/*
 * Completion queues.
 *
 * The doorbell that arms a CQ carries the driver's consumer index, so that what
 * completed meanwhile raises the event at once, and a sequence number that counts
 * the events which the driver has seen. With an event still on its way, the
 * number is one behind and the doorbell does nothing.
 */
#include "cq.h"

#include "counters.h"
#include "eq.h"
#include "ring.h"

enum {
	CQC_TIME_STAMPS	= BITS32(0x00, 19, 19),	/* ignored; stock sets it without the capability */
	CQC_UAR		= BITS32(0x0c, 23, 0),
	CQC_PERIOD	= BYTES(0x10, 2),	/* in microseconds */
	CQC_MAX_COUNT	= BYTES(0x12, 2),
	CQC_EQN		= BYTES(0x17, 1),
	CQC_RECORD	= BYTES(0x38, 8),
	CQC_SIZE	= 0x40,
};

static const struct layout cqc_layout = { "cqc", CQC_SIZE, (const struct field[]) {
	{ "page_offset", RING_PAGE_OFFSET }, { "log_size", RING_LOG_SIZE }, FIELD(CQC_UAR),
	FIELD(CQC_PERIOD), FIELD(CQC_MAX_COUNT), FIELD(CQC_EQN),
	{ "log_page_size", RING_LOG_PAGE_SIZE }, { "mtt_addr", RING_MTT_ADDR },
	FIELD(CQC_RECORD), FIELD(CQC_TIME_STAMPS), {}
} };

enum {
	CQE_HAS_VLAN	= BITS32(0x00, 29, 29),
	CQE_QPN		= BITS32(0x00, 23, 0),
	CQE_IMMEDIATE	= BYTES(0x04, 4),
	CQE_HAS_GRH	= BITS32(0x08, 31, 31),
	CQE_PATH_BITS	= BITS32(0x08, 30, 24),
	CQE_REMOTE_QPN	= BITS32(0x08, 23, 0),
	CQE_SL_VID	= BYTES(0x0c, 2),
	CQE_SMAC	= BYTES(0x0e, 6),
	CQE_REMOTE_LID	= BYTES(0x0e, 2),
	CQE_STATUS	= BYTES(0x10, 2),
	CQE_BYTE_COUNT	= BYTES(0x14, 4),
	CQE_WQE_INDEX	= BYTES(0x18, 2),
	CQE_CHECKSUM	= BYTES(0x1a, 2),
	CQE_SYNDROME	= BYTES(0x1b, 1),
	CQE_IS_SEND	= BITS8(0x1f, 6, 6),
	CQE_OPCODE	= BITS8(0x1f, 4, 0),
};

#define RECORD_SIZE	8
#define SEQUENCE_MASK	3

enum arming {
	UNARMED,
	ARMED_SOLICITED,
	ARMED,
};

/* Each is the syndrome of its event, and eight less than the status in the context. */
enum failure {
	HEALTHY,
	OVERRUN,
	UNREACHABLE,
};

#define FAILURE_STATUS_BASE	8
#define EVENT_SYNDROME		BYTES(0x0b, 1)

enum {
	MODIFY_SIZE,
	MODIFY_MODERATION,
};

/**
 * struct cq - a completion queue
 * @dev: its adapter
 * @cqn: its number
 * @holders: the QPs and SRQs that name it
 * @ring: its entries
 * @failure: why it takes no more
 * @arming: which completion raises an event
 * @sequence: the number that the next doorbell must have
 * @armed_at: the consumer index in the last doorbell
 * @solicited_end: the producer index after the last solicited completion
 * @moderation: runs while an event is held back
 * @context: as the driver gave and modified it
 */
struct cq {
	struct device *dev;
	u32 cqn;
	unsigned int holders;
	struct ring ring;
	enum failure failure;
	enum arming arming;
	u8 sequence;
	u32 armed_at;
	u32 solicited_end;
	struct timer moderation;
	u8 context[CQC_SIZE];
};

static struct cq *cq_find(struct device *dev, u32 cqn)
{
	return cqn < dev->profile.tables[ICM_CQ].entries ? dev->cqs[cqn] : NULL;
}

static void cq_free(struct cq *cq)
{
	cq->dev->cqs[cq->cqn] = NULL;
	timer_stop(&cq->moderation);
	free(cq);
}

void cqs_open(struct device *dev)
{
	dev->cqs = zalloc(dev->profile.tables[ICM_CQ].entries * sizeof(*dev->cqs));
}

void cqs_close(struct device *dev)
{
	for (u32 cqn = 0; cqn < dev->profile.tables[ICM_CQ].entries; cqn++)
		if (dev->cqs[cqn])
			cq_free(dev->cqs[cqn]);
	free(dev->cqs);
	dev->cqs = NULL;
}

struct cq *cq_get(struct device *dev, u32 cqn)
{
	struct cq *cq = cq_find(dev, cqn);

	if (cq)
		cq->holders++;
	return cq;
}

void cq_put(struct cq *cq)
{
	cq->holders--;
}

static void notify(struct timer *moderation)
{
	struct cq *cq = container_of(moderation, struct cq, moderation);

	timer_stop(moderation);
	cq->arming = UNARMED;
	cq->sequence = (cq->sequence + 1) & SEQUENCE_MASK;
	event_completion(cq->dev, field_get(cq->context, CQC_EQN), cq->cqn);
}

static void notify_if_due(struct cq *cq)
{
	u32 waiting = ring_backlog(&cq->ring, cq->armed_at);
	u64 period = field_get(cq->context, CQC_PERIOD);

	if (cq->arming == UNARMED || !waiting)
		return;
	if (cq->arming == ARMED_SOLICITED && cq->ring.producer - cq->solicited_end >= waiting)
		return;
	if (!period || waiting >= field_get(cq->context, CQC_MAX_COUNT))
		notify(&cq->moderation);
	else if (!timer_pending(&cq->moderation))
		timer_start(&cq->moderation, period * NSEC_PER_USEC);
}

void cq_doorbell(struct device *dev, u32 uar, u32 request, u32 consumer)
{
	u32 cqn = request & 0xffffff, arming = request >> 24 & 0xf, sequence = request >> 28;
	struct cq *cq = cq_find(dev, cqn);

	trace("doorbell", "type=cq uar=%u cqn=%#x request=%u sequence=%u consumer=%#x", uar, cqn,
	      arming, sequence, consumer);
	if (!cq) {
		violation("cq-unknown", "a doorbell for CQ %#x", cqn);
	} else if (uar != field_get(cq->context, CQC_UAR)) {
		violation("doorbell-uar", "UAR %u is not that of CQ %#x", uar, cqn);
	} else if ((arming != ARMED && arming != ARMED_SOLICITED) || consumer > RING_INDEX_MASK) {
		violation("reserved-bits", "the CQ doorbell %#x %#x", request, consumer);
	} else if (sequence == cq->sequence) {
		cq->arming = max(cq->arming, arming);
		cq->armed_at = consumer;
		notify_if_due(cq);
	} else if (sequence != ((cq->sequence - 1U) & SEQUENCE_MASK)) {
		violation("cq-arm-sequence", "CQ %#x is armed with %u, not %u", cqn, sequence,
			  cq->sequence);
	}
}

static u32 consumer_index(const struct cq *cq)
{
	const __be32 *record = dma_map(field_get(cq->context, CQC_RECORD), RECORD_SIZE);

	return record ? be32toh(__atomic_load_n(record, __ATOMIC_ACQUIRE)) : 0;
}

static bool fail(struct cq *cq, enum failure failure)
{
	u8 data[EVENT_DATA_SIZE] = {};

	cq->failure = failure;
	put_be32(data, cq->cqn);
	field_set(data, EVENT_SYNDROME, failure);
	event_post(cq->dev, EVENT_CQ_ERROR, 0, data);
	return false;
}

static bool push(struct cq *cq, u8 *cqe)
{
	u32 consumer = consumer_index(cq);
	u32 backlog = ring_backlog(&cq->ring, consumer);

	if (backlog > cq->ring.entries) {
		violation("cq-consumer-index", "CQ %#x: %#x, with the producer at %#x", cq->cqn,
			  consumer, cq->ring.producer & RING_INDEX_MASK);
		return fail(cq, OVERRUN);
	}
	/* An application can do this through any driver, so it is no violation. */
	if (backlog == cq->ring.entries) {
		note("CQ %#x has overrun", cq->cqn);
		diag_count(cq->dev, NULL, DIAG_CQ_OVERRUN);
		return fail(cq, OVERRUN);
	}
	if (!ring_push(cq->dev, &cq->ring, cqe)) {
		violation("queue-buffer", "the buffer of CQ %#x is gone", cq->cqn);
		return fail(cq, UNREACHABLE);
	}
	return true;
}

static void encode(const struct completion *completion, u8 *cqe)
{
	field_set(cqe, CQE_QPN, completion->qpn);
	field_set(cqe, CQE_IS_SEND, completion->is_send);
	field_set(cqe, CQE_WQE_INDEX, completion->wqe_index);
	if (completion->syndrome) {
		field_set(cqe, CQE_OPCODE, CQE_ERROR);
		field_set(cqe, CQE_SYNDROME, completion->syndrome);
		return;
	}
	field_set(cqe, CQE_OPCODE, completion->opcode);
	field_set(cqe, CQE_HAS_VLAN, completion->has_vlan);
	field_set(cqe, CQE_IMMEDIATE, completion->immediate);
	field_set(cqe, CQE_HAS_GRH, completion->has_grh);
	field_set(cqe, CQE_PATH_BITS, completion->path_bits);
	field_set(cqe, CQE_REMOTE_QPN, completion->remote_qpn);
	field_set(cqe, CQE_SL_VID, completion->sl_vid);
	field_set(cqe, CQE_REMOTE_LID, completion->remote_lid);
	field_set(cqe, CQE_STATUS, completion->status);
	field_set(cqe, CQE_BYTE_COUNT, completion->byte_count);
	field_set(cqe, CQE_CHECKSUM, completion->checksum);
	if (completion->has_smac)
		memcpy(field_bytes(cqe, CQE_SMAC), completion->smac, sizeof(completion->smac));
}

bool cq_complete(struct cq *cq, const struct completion *completion)
{
	u8 cqe[RING_ENTRY_SIZE] = {};

	encode(completion, cqe);
	if (cq->failure || !push(cq, cqe))
		return false;
	trace("completion", "cqn=%#x qpn=%#x send=%d opcode=%#x syndrome=%#x wqe=%#x bytes=%u",
	      cq->cqn, completion->qpn, completion->is_send, completion->opcode,
	      completion->syndrome, completion->wqe_index, completion->byte_count);
	if (completion->solicited || completion->syndrome)
		cq->solicited_end = cq->ring.producer;
	notify_if_due(cq);
	return true;
}

static bool accept_context(const struct command *cmd)
{
	trace_begin("context");
	trace_add("command=%s modifier=%#x cqn=%#x", cmd->spec->name, cmd->modifier, cmd->index);
	layout_trace(&cqc_layout, cmd->in);
	trace_end();
	return layout_check(&cqc_layout, cmd->in);
}

static enum cmd_status sw2hw_cq(struct device *dev, struct command *cmd)
{
	u64 record = field_get(cmd->in, CQC_RECORD);
	u32 uar = field_get(cmd->in, CQC_UAR), eqn = field_get(cmd->in, CQC_EQN);
	enum cmd_status status;
	struct ring ring;
	struct cq *cq;

	if (!accept_context(cmd))
		return CMD_BAD_PARAMETER;
	if (cq_find(dev, cmd->index))
		return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "cq-exists", "it is in use");
	if (cmd->modifier)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "not-advertised",
				  "a buffer that the driver initialises");
	if (uar < CAP_RESERVED_UARS || uar >= dev->profile.uars)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "cq-uar", "UAR %u", uar);
	if (!eq_exists(dev, eqn))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "eq-unknown", "there is no EQ %u", eqn);
	if (!record || record % RECORD_SIZE || !dma_valid(record, RECORD_SIZE))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "doorbell-record", "none can be at %#llx",
				  record);
	status = ring_parse(dev, cmd, dev->profile.cqe_size, CAP_LOG_CQES, &ring) ?:
		 icm_claim(dev, cmd, ICM_CQ, cmd->index);
	if (status)
		return status;

	cq = zalloc(sizeof(*cq));
	cq->dev = dev;
	cq->cqn = cmd->index;
	cq->ring = ring;
	cq->sequence = 1;
	cq->moderation.fire = notify;
	memcpy(cq->context, cmd->in, CQC_SIZE);
	dev->cqs[cq->cqn] = cq;
	ring_clear(dev, &ring);
	return CMD_OK;
}

static struct cq *cq_of_command(struct device *dev, const struct command *cmd)
{
	struct cq *cq = cq_find(dev, cmd->index);

	if (!cq)
		cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "cq-unknown", "there is no such CQ");
	return cq;
}

static void describe(const struct cq *cq, u8 *context)
{
	static const u8 states[] = { [ARMED_SOLICITED] = 0x6, [ARMED] = 0x9 };

	memcpy(context, cq->context, CQC_SIZE);
	field_set(context, RING_STATUS, cq->failure ? FAILURE_STATUS_BASE + cq->failure : 0);
	field_set(context, RING_STATE, states[cq->arming]);
	field_set(context, RING_CONSUMER, cq->armed_at);
	field_set(context, RING_PRODUCER, cq->ring.producer);
}

static enum cmd_status query_cq(struct device *dev, struct command *cmd)
{
	struct cq *cq = cq_of_command(dev, cmd);

	if (!cq)
		return CMD_BAD_RESOURCE_STATE;
	describe(cq, cmd->out);
	return CMD_OK;
}

static enum cmd_status hw2sw_cq(struct device *dev, struct command *cmd)
{
	struct cq *cq = cq_of_command(dev, cmd);

	if (!cq)
		return CMD_BAD_RESOURCE_STATE;
	if (cq->holders)
		return cmd_refuse(cmd, CMD_RESOURCE_BUSY, "cq-in-use", "%u queues complete to it",
				  cq->holders);
	describe(cq, cmd->out);
	icm_release(dev, ICM_CQ, cq->cqn);
	cq_free(cq);
	return CMD_OK;
}

static void take_fields(struct cq *cq, const u8 *from, const u32 *fields)
{
	for (; *fields; fields++)
		field_set(cq->context, *fields, field_get(from, *fields));
}

/*
 * A last entry in the old buffer says where the new one takes over. The driver
 * moves what it has not polled across, and counts that entry as consumed.
 */
static enum cmd_status resize_cq(struct cq *cq, const struct command *cmd)
{
	static const u32 fields[] = {
		RING_PAGE_OFFSET, RING_LOG_SIZE, RING_LOG_PAGE_SIZE, RING_MTT_ADDR, 0
	};
	u32 backlog = ring_backlog(&cq->ring, consumer_index(cq));
	u8 cqe[RING_ENTRY_SIZE] = {};
	enum cmd_status status;
	struct ring ring;

	status = ring_parse(cq->dev, cmd, cq->ring.slot, CAP_LOG_CQES, &ring);
	if (status)
		return status;
	/* The driver cannot rule these out, since completions race with the command. */
	if (cq->failure)
		return CMD_BAD_RESOURCE_STATE;
	if (backlog >= min(ring.entries, cq->ring.entries))
		return CMD_BAD_SIZE;

	ring.producer = cq->ring.producer + 1;
	ring_clear(cq->dev, &ring);
	field_set(cqe, CQE_OPCODE, CQE_RESIZE);
	if (!push(cq, cqe))
		return CMD_BAD_RESOURCE_STATE;
	cq->ring = ring;
	cq->armed_at++;
	cq->solicited_end++;
	take_fields(cq, cmd->in, fields);
	return CMD_OK;
}

static enum cmd_status modify_cq(struct device *dev, struct command *cmd)
{
	static const u32 moderation[] = { CQC_PERIOD, CQC_MAX_COUNT, 0 };
	struct cq *cq = cq_of_command(dev, cmd);

	if (!cq)
		return CMD_BAD_RESOURCE_STATE;
	if (!accept_context(cmd))
		return CMD_BAD_PARAMETER;
	if (cmd->modifier == MODIFY_SIZE)
		return resize_cq(cq, cmd);
	if (cmd->modifier != MODIFY_MODERATION)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-modifier", "modifier %u",
				  cmd->modifier);
	take_fields(cq, cmd->in, moderation);
	notify_if_due(cq);
	return CMD_OK;
}

const struct command_spec cq_commands[] = {
	{ 0x016, "SW2HW_CQ", sw2hw_cq, CMD_IN, 0 },
	{ 0x017, "HW2SW_CQ", hw2sw_cq, CMD_MAY_OUT, 0 },
	{ 0x018, "QUERY_CQ", query_cq, CMD_OUT, 0 },
	{ 0x02c, "MODIFY_CQ", modify_cq, CMD_IN, 0 },
	{}
};
