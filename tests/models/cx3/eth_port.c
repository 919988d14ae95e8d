// SPDX-License-Identifier: GPL-2.0
/* The commands that configure an Ethernet port. */
#include "eth_port.h"

#include <netinet/in.h>

#define DEFAULT_MAX_FRAME	(ETHER_MAX_LEN + VLAN_TAG_SIZE)
#define ROCE_MODE_V1_V2		2
#define STATS_CLEAR		BIT(8)
/* Entry 0 stands for frames without a tag, and entry 1 for those with an unknown one. */
#define FIRST_VLAN_ENTRY	2

/* The second byte of SET_PORT's input modifier. */
enum setting {
	SET_GENERAL		= 0x0,
	SET_MAC_TABLE		= 0x2,
	SET_VLAN_TABLE		= 0x3,
	SET_GID_TABLE		= 0x5,
	SET_ROCE_ADDRESSES	= 0xd,
};

enum {
	GENERAL_SET_USER_MAC	= BITS8(0x02, 6, 6),
	GENERAL_SET_USER_MTU	= BITS8(0x02, 5, 5),
	GENERAL_SET_ROCE_MODE	= BITS8(0x03, 4, 4),
	GENERAL_SET_PAUSE	= BITS8(0x03, 2, 1),
	GENERAL_SET_MTU		= BITS8(0x03, 0, 0),
	GENERAL_ROCE_MODE	= BITS8(0x04, 6, 4),
	GENERAL_MTU		= BYTES(0x06, 2),
	GENERAL_TX_PAUSE	= BYTES(0x08, 2),
	GENERAL_RX_PAUSE	= BYTES(0x0c, 2),
	GENERAL_USER_MTU	= BYTES(0x1a, 2),
	GENERAL_USER_MAC	= BYTES(0x1e, 6),

	MAC_VALID		= BITS64(0, 63, 63),
	MAC_ADDRESS		= BYTES(2, ETHER_ADDR_LEN),
	VLAN_VALID		= BITS32(0, 31, 31),
	VLAN_ID			= BITS32(0, 11, 0),

	ROCE_GID		= BYTES(0x00, 16),
	ROCE_IPV6		= BITS8(0x1a, 0, 0),
	ROCE_VERSION		= BITS8(0x1b, 1, 0),
	ROCE_ENTRY_SIZE		= 0x20,
};

static const struct layout general_layout = { "general", 0x40, (const struct field[]) {
	FIELD(GENERAL_SET_USER_MAC), FIELD(GENERAL_SET_USER_MTU), FIELD(GENERAL_SET_ROCE_MODE),
	FIELD(GENERAL_SET_PAUSE), FIELD(GENERAL_SET_MTU), FIELD(GENERAL_ROCE_MODE),
	FIELD(GENERAL_MTU), FIELD(GENERAL_TX_PAUSE), FIELD(GENERAL_RX_PAUSE),
	FIELD(GENERAL_USER_MTU), FIELD(GENERAL_USER_MAC), {}
} };

static const struct layout roce_layout = { "roce", ROCE_ENTRY_SIZE, (const struct field[]) {
	FIELD(ROCE_GID), FIELD(ROCE_IPV6), FIELD(ROCE_VERSION), {}
} };

void eth_port_reset(struct port *port)
{
	*port->eth = (struct eth_port) { .max_frame = DEFAULT_MAX_FRAME };
}

const u8 *port_mac(const struct port *port, u32 index)
{
	if (!port->eth || index >= CAP_MACS || !field_get(port->eth->macs[index], MAC_VALID))
		return NULL;
	return field_bytes(port->eth->macs[index], MAC_ADDRESS);
}

bool port_has_mac(const struct port *port, const u8 *mac)
{
	for (u32 i = 0; i < CAP_MACS; i++) {
		const u8 *entry = port_mac(port, i);

		if (entry && !memcmp(entry, mac, ETHER_ADDR_LEN))
			return true;
	}
	return false;
}

int port_vlan(const struct port *port, u32 index)
{
	if (!index)
		return NO_VLAN;
	if (!port->eth || index >= CAP_VLANS || !field_get(port->eth->vlans[index], VLAN_VALID))
		return -1;
	return field_get(port->eth->vlans[index], VLAN_ID);
}

static enum cmd_status set_general(struct port *port, const struct command *cmd)
{
	bool set_mtu = field_get(cmd->in, GENERAL_SET_MTU);
	bool set_mode = field_get(cmd->in, GENERAL_SET_ROCE_MODE);
	bool roce_v2 = field_get(cmd->in, GENERAL_ROCE_MODE) == ROCE_MODE_V1_V2;
	u16 max_frame = field_get(cmd->in, GENERAL_MTU);

	if (!layout_check(&general_layout, cmd->in))
		return CMD_BAD_PARAMETER;
	if (set_mtu && max_frame > ETH_LONGEST_FRAME)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-mtu", "frames of %u bytes",
				  max_frame);
	if (set_mode && roce_v2 && !port->dev->pro)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "not-advertised", "RoCE v2");
	if (set_mtu)
		port->eth->max_frame = max_frame;
	if (set_mode)
		port->eth->roce_v2 = roce_v2;
	return CMD_OK;
}

static void account(const char *kind, const struct port *port, u32 index, bool held)
{
	if (held)
		resource_hold(kind, port->number << 8 | index);
	else
		resource_release(kind, port->number << 8 | index);
}

static enum cmd_status set_macs(struct port *port, const struct command *cmd)
{
	memcpy(port->eth->macs, cmd->in, sizeof(port->eth->macs));
	for (u32 i = 0; i < CAP_MACS; i++)
		account("mac", port, i, port_mac(port, i));
	return CMD_OK;
}

static enum cmd_status set_vlans(struct port *port, const struct command *cmd)
{
	memcpy(port->eth->vlans, cmd->in, sizeof(port->eth->vlans));
	for (u32 i = FIRST_VLAN_ENTRY; i < CAP_VLANS; i++)
		account("vlan", port, i, port_vlan(port, i) >= 0);
	return CMD_OK;
}

static void take_gids(struct port *port, const struct gid *gids)
{
	memcpy(port->eth->gids, gids, sizeof(port->eth->gids));
	for (u32 i = 0; i < CAP_GIDS; i++) {
		struct gid gid;

		if (!port_gid(port, i, &gid))
			continue;
		trace_begin("gid");
		trace_add("port=%u index=%u type=%u", port->number, i, gid.type);
		trace_bytes("gid", gid.raw, sizeof(gid.raw));
		trace_end();
	}
}

static enum cmd_status set_plain_gids(struct port *port, const struct command *cmd)
{
	struct gid gids[CAP_GIDS] = {};

	for (u32 i = 0; i < CAP_GIDS; i++)
		memcpy(gids[i].raw, cmd->in + i * sizeof(gids[i].raw), sizeof(gids[i].raw));
	take_gids(port, gids);
	return CMD_OK;
}

static enum cmd_status set_typed_gids(struct port *port, const struct command *cmd)
{
	struct gid gids[CAP_GIDS] = {};

	if (!port->dev->pro)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "not-advertised", "RoCE v2");
	for (u32 i = 0; i < CAP_GIDS; i++) {
		const u8 *entry = cmd->in + i * ROCE_ENTRY_SIZE;
		unsigned int version = field_get(entry, ROCE_VERSION);
		bool ipv6 = field_get(entry, ROCE_IPV6);
		struct in6_addr address;

		if (!layout_check(&roce_layout, entry))
			return CMD_BAD_PARAMETER;
		memcpy(&address, field_bytes(entry, ROCE_GID), sizeof(address));
		if (IN6_IS_ADDR_UNSPECIFIED(&address))
			continue;
		if (version ? version != 2 || ipv6 == IN6_IS_ADDR_V4MAPPED(&address) : ipv6)
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "gid-type",
					  "GID %u has the version %u and the type %u", i, version,
					  ipv6);
		memcpy(gids[i].raw, &address, sizeof(address));
		if (version)
			gids[i].type = ipv6 ? GID_ROCE_V2_IPV6 : GID_ROCE_V2_IPV4;
	}
	take_gids(port, gids);
	return CMD_OK;
}

enum cmd_status eth_set_port(struct port *port, const struct command *cmd)
{
	switch (cmd->index >> 8) {
	case SET_GENERAL:
		return set_general(port, cmd);
	case SET_MAC_TABLE:
		return set_macs(port, cmd);
	case SET_VLAN_TABLE:
		return set_vlans(port, cmd);
	case SET_GID_TABLE:
		return set_plain_gids(port, cmd);
	case SET_ROCE_ADDRESSES:
		return set_typed_gids(port, cmd);
	default:
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "not-advertised", "the setting %#x",
				  cmd->index >> 8);
	}
}

static struct eth_port *eth_of_command(struct device *dev, const struct command *cmd)
{
	struct port *port = port_of_command(dev, cmd);

	if (port && !port->eth)
		cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-type", "the port is InfiniBand");
	return port ? port->eth : NULL;
}

/* The group table decides which frames a QP gets, which leaves the filters nothing to do. */
static enum cmd_status set_filter(struct device *dev, struct command *cmd)
{
	return eth_of_command(dev, cmd) ? CMD_OK : CMD_BAD_PARAMETER;
}

static enum cmd_status dump_eth_stats(struct device *dev, struct command *cmd)
{
	struct eth_port *eth = eth_of_command(dev, cmd);

	if (!eth)
		return CMD_BAD_PARAMETER;
	memcpy(cmd->out, eth->stats, sizeof(eth->stats));
	if (cmd->index & STATS_CLEAR)
		memset(eth->stats, 0, sizeof(eth->stats));
	return CMD_OK;
}

const struct command_spec eth_commands[] = {
	{ 0x047, "SET_VLAN_FLTR", set_filter, CMD_IN, 0 },
	{ 0x048, "SET_MCAST_FLTR", set_filter, 0, 0 },
	{ 0x049, "DUMP_ETH_STATS", dump_eth_stats, CMD_OUT, 0 },
	{}
};
