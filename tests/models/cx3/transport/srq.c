// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues, whose requests form a list that the driver links. */
#include "qp.h"

enum {
	SRQC_SIZE		= 0x30,
	SRQC_STATE		= BITS32(0x00, 31, 28),
	SRQC_LOG_SIZE		= BITS32(0x00, 27, 24),
	SRQC_SRQN		= BITS32(0x00, 23, 0),
	SRQC_LOG_STRIDE		= BITS8(0x04, 2, 0),
	SRQC_XRC_DOMAIN		= BYTES(0x06, 2),
	SRQC_PAGE_OFFSET	= BITS32(0x08, 31, 26),
	SRQC_CQ			= BITS32(0x08, 23, 0),
	SRQC_LOG_PAGE_SIZE	= BITS8(0x10, 5, 0),
	SRQC_MTT		= BITS64(0x10, 39, 0),
	SRQC_PD			= BITS32(0x18, 23, 0),
	SRQC_LIMIT		= BYTES(0x1c, 2),
	SRQC_POSTED		= BYTES(0x1e, 2),
	SRQC_CONSUMED		= BYTES(0x22, 2),
	SRQC_DOORBELL		= BYTES(0x28, 8),

	/* The segment that each request starts with. */
	LINK_NEXT		= BYTES(0x02, 2),
};

static const struct field srqc_fields[] = {
	FIELD(SRQC_STATE), FIELD(SRQC_LOG_SIZE), FIELD(SRQC_SRQN), FIELD(SRQC_LOG_STRIDE),
	FIELD(SRQC_XRC_DOMAIN), FIELD(SRQC_PAGE_OFFSET), FIELD(SRQC_CQ), FIELD(SRQC_LOG_PAGE_SIZE),
	FIELD(SRQC_MTT), FIELD(SRQC_PD), FIELD(SRQC_LIMIT), FIELD(SRQC_POSTED),
	FIELD(SRQC_CONSUMED), FIELD(SRQC_DOORBELL), {}
};

static const struct layout srqc_layout = { "srqc", SRQC_SIZE, srqc_fields };

struct srq {
	struct device *dev;
	u8 context[SRQC_SIZE];
	struct queue_buffer buffer;
	u32 srqn, entries, stride;
	u16 next, consumed;
	unsigned int qps;
};

static struct srq *find(struct device *dev, u32 srqn)
{
	return srqn < table_entries(dev, ICM_SRQ) ? dev->transport->srqs[srqn] : NULL;
}

struct srq *srq_get(struct device *dev, u32 srqn)
{
	struct srq *srq = find(dev, srqn);

	if (srq)
		srq->qps++;
	return srq;
}

void srq_put(struct srq *srq)
{
	srq->qps--;
}

static u16 posted(const struct srq *srq)
{
	u8 record[4];

	if (!dma_read(field_get(srq->context, SRQC_DOORBELL), record, sizeof(record)))
		return 0;
	return get_be32(record) - srq->consumed;
}

bool srq_take(struct srq *srq, struct receive *receive)
{
	u32 count = posted(srq);
	const u8 *entry;

	if (!count)
		return false;
	/* One request always stays behind, for the last that is posted to link to. */
	if (count >= srq->entries || srq->next >= srq->entries) {
		violation("srq-list", "SRQ %#x of %u entries has %u requests, the next at %u",
			  srq->srqn, srq->entries, count, srq->next);
		return false;
	}
	entry = queue_buffer_at(srq->dev, &srq->buffer, srq->next * srq->stride, srq->stride);
	if (!entry)
		return false;
	memcpy(receive->bytes, entry, srq->stride);
	receive->index = srq->next;
	receive->data.start = receive->bytes + WQE_UNIT;
	receive->data.end = receive->bytes + srq->stride;
	receive->data.pd = field_get(srq->context, SRQC_PD);
	srq->next = field_get(receive->bytes, LINK_NEXT);
	srq->consumed++;

	if (count - 1 < field_get(srq->context, SRQC_LIMIT)) {
		field_set(srq->context, SRQC_LIMIT, 0);
		event_raise(srq->dev, EVENT_SRQ_LIMIT, srq->srqn);
	}
	return true;
}

static const char *context_fault(const struct srq *srq)
{
	u64 doorbell = field_get(srq->context, SRQC_DOORBELL);

	if (field_get(srq->context, SRQC_SRQN) != srq->srqn)
		return "the context is another SRQ's";
	if (srq->entries > BIT(CAP_LOG_SRQ_WQES) || srq->stride < 2 * WQE_UNIT ||
	    srq->stride > CAP_RQ_WQE_BYTES)
		return "its size or stride is out of range";
	if (field_get(srq->context, SRQC_PD) < CAP_RESERVED_PDS)
		return "the PD is the firmware's";
	if (!doorbell || doorbell % 4 || !dma_valid(doorbell, 4))
		return "it has no doorbell record";
	return NULL;
}

static enum cmd_status sw2hw_srq(struct device *dev, struct command *cmd)
{
	struct srq srq = {
		.dev = dev,
		.srqn = cmd->index,
		.entries = BIT(field_get(cmd->in, SRQC_LOG_SIZE)),
		.stride = WQE_UNIT << field_get(cmd->in, SRQC_LOG_STRIDE),
		.buffer.mtt_addr = field_get(cmd->in, SRQC_MTT),
		.buffer.page_shift = CAP_PAGE_SHIFT + field_get(cmd->in, SRQC_LOG_PAGE_SIZE),
		.buffer.page_offset = field_get(cmd->in, SRQC_PAGE_OFFSET) * WQE_CHUNK,
	};
	enum cmd_status status;
	const char *fault;

	trace_begin("srq");
	trace_add("command=%s srqn=%#x", cmd->spec->name, cmd->index);
	layout_trace(&srqc_layout, cmd->in);
	trace_end();
	layout_check(&srqc_layout, cmd->in);

	if (find(dev, cmd->index))
		return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "srq-ownership",
				  "the device already has SRQ %#x", cmd->index);
	memcpy(srq.context, cmd->in, SRQC_SIZE);
	srq.buffer.size = srq.entries * srq.stride;
	fault = context_fault(&srq);
	if (fault)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "srq-context", "SRQ %#x: %s", cmd->index,
				  fault);
	status = queue_buffer_check(dev, cmd, &srq.buffer) ?:
		 icm_claim(dev, cmd, ICM_SRQ, srq.srqn);
	if (!status)
		dev->transport->srqs[srq.srqn] = memcpy(zalloc(sizeof(srq)), &srq, sizeof(srq));
	return status;
}

static enum cmd_status refuse_absent(const struct command *cmd)
{
	return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "srq-ownership",
			  "the device does not have SRQ %#x", cmd->index);
}

static enum cmd_status query_srq(struct device *dev, struct command *cmd)
{
	const struct srq *srq = find(dev, cmd->index);

	if (!srq)
		return refuse_absent(cmd);
	memcpy(cmd->out, srq->context, SRQC_SIZE);
	field_set(cmd->out, SRQC_POSTED, posted(srq));
	field_set(cmd->out, SRQC_CONSUMED, srq->consumed);
	return CMD_OK;
}

static enum cmd_status hw2sw_srq(struct device *dev, struct command *cmd)
{
	struct srq *srq = find(dev, cmd->index);

	if (!srq)
		return refuse_absent(cmd);
	if (srq->qps)
		return cmd_refuse(cmd, CMD_RESOURCE_BUSY, "srq-in-use", "%u QPs still use SRQ %#x",
				  srq->qps, cmd->index);
	memcpy(cmd->out, srq->context, SRQC_SIZE);
	dev->transport->srqs[cmd->index] = NULL;
	icm_release(dev, ICM_SRQ, cmd->index);
	free(srq);
	return CMD_OK;
}

static enum cmd_status arm_srq(struct device *dev, struct command *cmd)
{
	struct srq *srq = find(dev, cmd->index);

	trace("srq", "command=%s srqn=%#x limit=%#llx", cmd->spec->name, cmd->index, cmd->in_param);
	if (!srq)
		return refuse_absent(cmd);
	if (cmd->in_param >= srq->entries)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "srq-context",
				  "SRQ %#x can never have %llu requests", cmd->index,
				  cmd->in_param);
	field_set(srq->context, SRQC_LIMIT, cmd->in_param);
	return CMD_OK;
}

const struct command_spec srq_commands[] = {
	{ 0x35, "SW2HW_SRQ", sw2hw_srq, CMD_IN, 0 },
	{ 0x36, "HW2SW_SRQ", hw2sw_srq, CMD_MAY_OUT, 0 },
	{ 0x37, "QUERY_SRQ", query_srq, CMD_OUT, 0 },
	{ 0x40, "ARM_SRQ", arm_srq, 0, 0 },
	{}
};
