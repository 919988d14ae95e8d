// SPDX-License-Identifier: GPL-2.0
/* The counters that QPs name, and the transport's diagnostic counters. */
#include "counters.h"

#define SINK_COUNTER	(CAP_COUNTERS - 1)
#define IF_STAT_CLEAR	BIT(31)
#define DIAG_TRANSPORT	2

enum {
	IF_STAT_RX_FRAMES	= BYTES(0x10, 8),
	IF_STAT_RX_BYTES	= BYTES(0x18, 8),
	IF_STAT_TX_FRAMES	= BYTES(0x20, 8),
	IF_STAT_TX_BYTES	= BYTES(0x28, 8),
};

struct traffic {
	u64 frames, bytes;
};

struct counters {
	struct traffic sent[CAP_COUNTERS], received[CAP_COUNTERS];
	/* The device's, then each port's. */
	u32 diag[1 + CAP_PORTS][DIAG_END / sizeof(u32)];
};

void counters_open(struct device *dev)
{
	dev->counters = zalloc(sizeof(*dev->counters));
}

void counters_close(struct device *dev)
{
	free(dev->counters);
	dev->counters = NULL;
}

void diag_count(struct device *dev, const struct port *port, enum diag_counter counter)
{
	dev->counters->diag[0][counter / sizeof(u32)]++;
	if (port)
		dev->counters->diag[port->number][counter / sizeof(u32)]++;
}

static void count(struct device *dev, struct traffic *table, u32 index, size_t bytes)
{
	if (!dev->profile.counters || index >= SINK_COUNTER)
		return;
	table[index].frames++;
	table[index].bytes += bytes;
}

void counter_sent(struct device *dev, u32 index, size_t bytes)
{
	count(dev, dev->counters->sent, index, bytes);
}

void counter_received(struct device *dev, u32 index, size_t bytes)
{
	count(dev, dev->counters->received, index, bytes);
}

static enum cmd_status query_if_stat(struct device *dev, struct command *cmd)
{
	u32 index = cmd->index & ~IF_STAT_CLEAR;
	struct traffic *sent, *received;

	if (index >= CAP_COUNTERS)
		return cmd_refuse(cmd, CMD_BAD_INDEX, "number-range", "there are only %u counters",
				  CAP_COUNTERS);
	sent = &dev->counters->sent[index];
	received = &dev->counters->received[index];
	field_set(cmd->out, IF_STAT_RX_FRAMES, received->frames);
	field_set(cmd->out, IF_STAT_RX_BYTES, received->bytes);
	field_set(cmd->out, IF_STAT_TX_FRAMES, sent->frames);
	field_set(cmd->out, IF_STAT_TX_BYTES, sent->bytes);
	if (cmd->index & IF_STAT_CLEAR) {
		*sent = (struct traffic) {};
		*received = (struct traffic) {};
	}
	return CMD_OK;
}

static enum cmd_status diag_rprt(struct device *dev, struct command *cmd)
{
	if (cmd->modifier != DIAG_TRANSPORT)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-modifier", "modifier %u",
				  cmd->modifier);
	if (cmd->index > CAP_PORTS)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-number", "there is no such port");
	for (size_t i = 0; i < DIAG_END / sizeof(u32); i++)
		put_be32(cmd->out + i * sizeof(u32), dev->counters->diag[cmd->index][i]);
	return CMD_OK;
}

const struct command_spec counter_commands[] = {
	{ 0x054, "QUERY_IF_STAT", query_if_stat, CMD_OUT, 0 },
	{ 0x030, "DIAG_RPRT", diag_rprt, CMD_OUT, 0 },
	{}
};
