// SPDX-License-Identifier: GPL-2.0
/* What ports of both kinds have in common. */
#include "port.h"

#include "eq.h"
#include "eth_port.h"
#include "ib_port.h"
#include "transport.h"

#define DEFAULT_PKEY	0xffff
#define ETH_SPEED_40G	0x40

enum {
	CHANGE_DOWN	= 1,
	CHANGE_ACTIVE	= 4,
	CHANGE_PORT	= BITS32(0x08, 31, 28),
};

enum {
	SET_PORT_INFINIBAND,
	SET_PORT_ETHERNET,
};

enum {
	QUERY_LINK_UP		= BITS8(0x00, 7, 7),
	QUERY_SUGGEST_ETHERNET	= BITS8(0x00, 3, 3),
	QUERY_LINK_LAYERS	= BITS8(0x00, 1, 0),
	QUERY_IB_MTU		= BITS8(0x01, 3, 0),
	QUERY_ETH_MTU		= BYTES(0x02, 2),
	QUERY_ETH_SPEED		= BYTES(0x05, 1),
	QUERY_IB_WIDTHS		= BITS8(0x06, 3, 0),
	QUERY_LOG_GIDS		= BITS8(0x07, 7, 4),
	QUERY_LOG_PKEYS		= BITS8(0x07, 3, 0),
	QUERY_LOG_VLANS		= BITS8(0x0a, 7, 4),
	QUERY_LOG_MACS		= BITS8(0x0a, 3, 0),
	QUERY_VLS		= BITS8(0x0b, 3, 0),
	QUERY_MAC		= BYTES(0x12, 6),
};

struct port *port_find(struct device *dev, u32 number)
{
	return number >= 1 && number <= CAP_PORTS ? dev->ports[number - 1] : NULL;
}

bool port_gid(const struct port *port, u32 index, struct gid *gid)
{
	static const u8 zero[sizeof(gid->raw)];

	if (index >= CAP_GIDS)
		return false;
	if (port->eth) {
		*gid = port->eth->gids[index];
		return memcmp(gid->raw, zero, sizeof(zero));
	}
	gid->type = GID_PLAIN;
	put_be64(gid->raw, field_get(port->agents->info, PORT_GID_PREFIX));
	put_be64(gid->raw + sizeof(u64), port->agents->guids[index]);
	return port->agents->guids[index];
}

int port_find_gid(const struct port *port, const struct gid *gid)
{
	struct gid entry;

	for (int i = 0; i < CAP_GIDS; i++)
		if (port_gid(port, i, &entry) && entry.type == gid->type &&
		    !memcmp(entry.raw, gid->raw, sizeof(entry.raw)))
			return i;
	return -1;
}

u16 port_pkey(const struct port *port, u32 index)
{
	return index < CAP_PKEYS ? port->ib.pkeys[index] : 0;
}

void port_transmit(struct port *port, const u8 *packet, size_t len)
{
	if (port->eth)
		eth_send(port, packet, len);
	else
		ib_send(port, packet, len);
}

bool port_congested(struct port *port)
{
	return !wire_has_room(port->wire);
}

void port_receive_error(struct port *port)
{
	if (port->eth)
		eth_count_error(port->eth, ETH_BAD_CRC);
	else
		pma_count(port, PMA_RECEIVE_ERRORS);
}

void port_raise_change(struct port *port, bool active)
{
	u8 data[EVENT_DATA_SIZE] = {};

	field_set(data, CHANGE_PORT, port->number);
	event_post(port->dev, EVENT_PORT_CHANGE, active ? CHANGE_ACTIVE : CHANGE_DOWN, data);
}

static void receive(void *context, u8 *frame, size_t size)
{
	struct port *port = context;

	if (port->eth)
		eth_receive(port, frame, size);
	else
		ib_receive(port, frame, size);
}

static void room(void *context)
{
	struct port *port = context;

	if (port->dev->stage == STAGE_OPEN)
		transport_resume(port);
}

static void carrier(void *context, bool up)
{
	struct port *port = context;

	if (port->eth)
		port_raise_change(port, up);
	else
		ib_link_update(port);
}

void port_create(struct device *dev, unsigned int number, enum wire_medium medium)
{
	static const struct wire_ops ops = { receive, room, carrier };
	struct port *port = zalloc(sizeof(*port));

	port->dev = dev;
	port->number = number;
	port->link_layer = medium == WIRE_ETHERNET ? LINK_ETHERNET : LINK_INFINIBAND;
	port->wire = wire_open(number, &ops, port);
	port->agents = zalloc(sizeof(*port->agents));
	if (port->link_layer == LINK_ETHERNET)
		port->eth = zalloc(sizeof(*port->eth));
	dev->ports[number - 1] = port;
}

void port_reset(struct port *port)
{
	port->open = false;
	wire_enable(port->wire, false);
	port->ib = (struct ib_settings) { .state = IB_PORT_DOWN, .pkeys = { DEFAULT_PKEY } };
	ib_port_reset(port);
	if (port->eth)
		eth_port_reset(port);
}

struct port *port_of_command(struct device *dev, const struct command *cmd)
{
	struct port *port = port_find(dev, cmd->index & 0xff);

	if (!port)
		cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-number", "there is no such port");
	return port;
}

/* mlx4_core and mlx4_ib both close every port as they go, so neither way is exclusive. */
static enum cmd_status switch_port(struct device *dev, const struct command *cmd, bool open)
{
	struct port *port = port_of_command(dev, cmd);

	if (!port)
		return CMD_BAD_PARAMETER;
	port->open = open;
	if (port->eth)
		wire_enable(port->wire, open);
	else
		ib_link_switch(port);
	return CMD_OK;
}

static enum cmd_status init_port(struct device *dev, struct command *cmd)
{
	return switch_port(dev, cmd, true);
}

static enum cmd_status close_port(struct device *dev, struct command *cmd)
{
	return switch_port(dev, cmd, false);
}

static enum cmd_status query_port(struct device *dev, struct command *cmd)
{
	struct port *port = port_of_command(dev, cmd);
	u8 *out = cmd->out;

	if (!port)
		return CMD_BAD_PARAMETER;
	field_set(out, QUERY_LINK_UP, wire_carrier(port->wire));
	field_set(out, QUERY_SUGGEST_ETHERNET, port->link_layer == LINK_ETHERNET);
	field_set(out, QUERY_LINK_LAYERS, port->link_layer);
	field_set(out, QUERY_IB_MTU, CAP_IB_MTU);
	field_set(out, QUERY_ETH_MTU, CAP_ETH_MTU);
	field_set(out, QUERY_ETH_SPEED, ETH_SPEED_40G);
	field_set(out, QUERY_IB_WIDTHS, WIDTH_1X | WIDTH_4X);
	field_set(out, QUERY_LOG_GIDS, LOG2(CAP_GIDS));
	field_set(out, QUERY_LOG_PKEYS, LOG2(CAP_PKEYS));
	field_set(out, QUERY_LOG_VLANS, LOG2(CAP_VLANS));
	field_set(out, QUERY_LOG_MACS, LOG2(CAP_MACS));
	field_set(out, QUERY_VLS, CAP_VLS);
	field_set(out, QUERY_MAC, device_mac(dev, port->number));
	return CMD_OK;
}

static enum cmd_status set_port(struct device *dev, struct command *cmd)
{
	struct port *port = port_of_command(dev, cmd);

	if (!port)
		return CMD_BAD_PARAMETER;
	if (cmd->modifier != (port->eth ? SET_PORT_ETHERNET : SET_PORT_INFINIBAND))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-type", "modifier %u on %s",
				  cmd->modifier, port->eth ? "Ethernet" : "InfiniBand");
	return port->eth ? eth_set_port(port, cmd) : ib_set_port(port, cmd);
}

const struct command_spec port_commands[] = {
	{ 0x009, "INIT_PORT", init_port, 0, 0 },
	{ 0x00a, "CLOSE_PORT", close_port, 0, 0 },
	{ 0x043, "QUERY_PORT", query_port, CMD_OUT, BIT(STAGE_RUNNING) | BIT(STAGE_OPEN) },
	{ 0x00c, "SET_PORT", set_port, CMD_IN, 0 },
	{}
};
