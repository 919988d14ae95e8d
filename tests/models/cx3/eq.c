// SPDX-License-Identifier: GPL-2.0
/* Event queues. One that is armed interrupts at its next event, and is then armed no more. */
#include "eq.h"

#include "ring.h"

#define EVENT_TYPES	64
#define STATE_ARMED	0x9
#define STATE_FIRED	0xa
#define DOORBELL_ARM	BIT(31)
#define MAP_EQ_UNMAP	BIT(31)

enum {
	EQC_VECTOR	= BITS32(0x14, 9, 0),
	EQC_SIZE	= 0x40,
};

static const struct layout eqc_layout = { "eqc", EQC_SIZE, (const struct field[]) {
	{ "state", RING_STATE }, { "page_offset", RING_PAGE_OFFSET },
	{ "log_size", RING_LOG_SIZE }, { "vector", EQC_VECTOR },
	{ "log_page_size", RING_LOG_PAGE_SIZE }, { "mtt_addr", RING_MTT_ADDR }, {}
} };

enum {
	EQE_TYPE	= BYTES(0x01, 1),
	EQE_SUBTYPE	= BYTES(0x03, 1),
	EQE_DATA	= BYTES(0x04, EVENT_DATA_SIZE),
};

struct eq {
	bool exists;
	bool armed;
	u32 consumer;
	struct ring ring;
	u8 context[EQC_SIZE];
};

struct eq_table {
	struct eq eqs[1 << CAP_LOG_EQS];
	struct eq *of_type[EVENT_TYPES];
};

void eqs_open(struct device *dev)
{
	dev->eqs = zalloc(sizeof(*dev->eqs));
}

void eqs_close(struct device *dev)
{
	free(dev->eqs);
	dev->eqs = NULL;
}

static struct eq *eq_find(struct device *dev, u32 eqn)
{
	if (eqn >= ARRAY_SIZE(dev->eqs->eqs) || !dev->eqs->eqs[eqn].exists)
		return NULL;
	return &dev->eqs->eqs[eqn];
}

bool eq_exists(struct device *dev, u32 eqn)
{
	return eq_find(dev, eqn);
}

static void interrupt_if_due(struct eq *eq)
{
	if (!eq->armed || !ring_backlog(&eq->ring, eq->consumer))
		return;
	eq->armed = false;
	pci_interrupt(field_get(eq->context, EQC_VECTOR));
}

static void eq_post(struct device *dev, struct eq *eq, u8 type, u8 subtype, const u8 *data)
{
	size_t eqn = eq - dev->eqs->eqs;
	u8 eqe[RING_ENTRY_SIZE] = {};

	field_set(eqe, EQE_TYPE, type);
	field_set(eqe, EQE_SUBTYPE, subtype);
	memcpy(field_bytes(eqe, EQE_DATA), data, EVENT_DATA_SIZE);
	if (ring_backlog(&eq->ring, eq->consumer) >= eq->ring.entries)
		violation("eq-overrun", "EQ %zu has no room for an event of type %#x", eqn, type);
	else if (!ring_push(dev, &eq->ring, eqe))
		violation("queue-buffer", "the buffer of EQ %zu is gone", eqn);
	interrupt_if_due(eq);
}

bool event_post(struct device *dev, enum event_type type, u8 subtype, const u8 *data)
{
	if (!dev->eqs || !dev->eqs->of_type[type])
		return false;
	if (type != EVENT_COMMAND) {
		trace_begin("event");
		trace_add("type=%#x subtype=%#x", type, subtype);
		trace_bytes("data", data, EVENT_DATA_SIZE);
		trace_end();
	}
	eq_post(dev, dev->eqs->of_type[type], type, subtype, data);
	return true;
}

void event_raise(struct device *dev, enum event_type type, u32 number)
{
	u8 data[EVENT_DATA_SIZE] = {};

	put_be32(data, number);
	event_post(dev, type, 0, data);
}

void event_completion(struct device *dev, u32 eqn, u32 cqn)
{
	struct eq *eq = eq_find(dev, eqn);
	u8 data[EVENT_DATA_SIZE] = {};

	if (!eq) {
		violation("eq-unknown", "CQ %#x has outlived EQ %u", cqn, eqn);
		return;
	}
	trace("event", "type=%#x cqn=%#x eqn=%u", EVENT_COMPLETION, cqn, eqn);
	put_be32(data, cqn);
	eq_post(dev, eq, EVENT_COMPLETION, 0, data);
}

void eq_doorbell(struct device *dev, u32 eqn, u32 value)
{
	struct eq *eq = eq_find(dev, eqn);
	u32 consumer = value & RING_INDEX_MASK;

	if (!eq) {
		violation("eq-unknown", "a doorbell for EQ %u", eqn);
		return;
	}
	if (ring_backlog(&eq->ring, consumer) > ring_backlog(&eq->ring, eq->consumer)) {
		violation("eq-consumer-index", "EQ %u: %#x is not between %#x and %#x", eqn,
			  consumer, eq->consumer, eq->ring.producer & RING_INDEX_MASK);
		return;
	}
	eq->consumer = consumer;
	if (value & DOORBELL_ARM)
		eq->armed = true;
	interrupt_if_due(eq);
}

static enum cmd_status sw2hw_eq(struct device *dev, struct command *cmd)
{
	enum cmd_status status;
	struct ring ring;
	struct eq *eq;

	if (eq_find(dev, cmd->index))
		return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "eq-exists", "it is in use");
	if (!layout_check(&eqc_layout, cmd->in))
		return CMD_BAD_PARAMETER;
	if (field_get(cmd->in, EQC_VECTOR) >= CAP_VECTORS)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "eq-vector", "there are only %u vectors",
				  CAP_VECTORS);
	status = ring_parse(dev, cmd, dev->profile.eqe_size, CAP_LOG_EQES, &ring) ?:
		 icm_claim(dev, cmd, ICM_EQ, cmd->index);
	if (status)
		return status;

	eq = &dev->eqs->eqs[cmd->index];
	*eq = (struct eq) {
		.exists = true,
		.armed = field_get(cmd->in, RING_STATE) == STATE_ARMED,
		.ring = ring,
	};
	memcpy(eq->context, cmd->in, EQC_SIZE);
	ring_clear(dev, &ring);
	return CMD_OK;
}

static enum cmd_status query_eq(struct device *dev, struct command *cmd)
{
	struct eq *eq = eq_find(dev, cmd->index);

	if (!eq)
		return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "eq-unknown", "there is no such EQ");
	memcpy(cmd->out, eq->context, EQC_SIZE);
	field_set(cmd->out, RING_STATE, eq->armed ? STATE_ARMED : STATE_FIRED);
	field_set(cmd->out, RING_CONSUMER, eq->consumer);
	field_set(cmd->out, RING_PRODUCER, eq->ring.producer);
	return CMD_OK;
}

static enum cmd_status hw2sw_eq(struct device *dev, struct command *cmd)
{
	struct eq *eq = eq_find(dev, cmd->index);
	enum cmd_status status = query_eq(dev, cmd);

	if (status)
		return status;
	for (unsigned int type = 0; type < EVENT_TYPES; type++)
		if (dev->eqs->of_type[type] == eq)
			dev->eqs->of_type[type] = NULL;
	eq->exists = false;
	icm_release(dev, ICM_EQ, cmd->index);
	return CMD_OK;
}

static enum cmd_status map_eq(struct device *dev, struct command *cmd)
{
	struct eq *eq = eq_find(dev, cmd->index & ~MAP_EQ_UNMAP);

	if (!eq)
		return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "eq-unknown", "there is no such EQ");
	for (unsigned int type = 0; type < EVENT_TYPES; type++)
		if (cmd->in_param & BIT(type))
			dev->eqs->of_type[type] = cmd->index & MAP_EQ_UNMAP ? NULL : eq;
	return CMD_OK;
}

const struct command_spec eq_commands[] = {
	{ 0x012, "MAP_EQ", map_eq, 0, 0 },
	{ 0x013, "SW2HW_EQ", sw2hw_eq, CMD_IN, 0 },
	{ 0x014, "HW2SW_EQ", hw2sw_eq, CMD_MAY_OUT, 0 },
	{ 0x015, "QUERY_EQ", query_eq, CMD_OUT, 0 },
	{}
};
