// SPDX-License-Identifier: GPL-2.0
/*
 * MAD_IFC. The adapter gives every MAD from the cable to the driver, which hands
 * those for the subnet and performance agents back, and sends their replies.
 */
#include "ib_port.h"

#define ATTRIBUTE_PORT_INFO	0x0015
#define SET_NODE_DESCRIPTION	1

/* The opcode modifier. */
enum {
	IGNORE_MKEY	= 1 << 0,
	IGNORE_BKEY	= 1 << 1,
	HAS_SOURCE	= 1 << 2,
};

enum protection {
	PROTECT_WRITES,
	PROTECT_KEY,		/* a wrong key reads all but the key */
	PROTECT_READS,
};

static void end_lease(struct timer *lease)
{
	field_set(container_of(lease, struct ib_port, lease)->info, PORT_MKEY_PROTECTION,
		  PROTECT_WRITES);
}

static bool has_mkey(const struct ib_port *agents, const u8 *smp)
{
	u64 mkey = field_get(agents->info, PORT_MKEY);

	return !mkey || mkey == field_get(smp, SMP_MKEY);
}

static bool mkey_allows(struct port *port, const u8 *smp, u16 slid)
{
	struct ib_port *agents = port->agents;
	u64 lease = field_get(agents->info, PORT_MKEY_LEASE);

	if (has_mkey(agents, smp)) {
		timer_stop(&agents->lease);
		return true;
	}
	if (field_get(smp, MAD_METHOD) == METHOD_GET &&
	    field_get(agents->info, PORT_MKEY_PROTECTION) < PROTECT_READS)
		return true;

	trap_bad_mkey(port, smp, slid);
	if (lease && !timer_pending(&agents->lease)) {
		agents->lease.fire = end_lease;
		timer_start(&agents->lease, lease * NSEC_PER_SEC);
	}
	return false;
}

static enum mad_status answer(struct port *port, const struct mad_attribute *attribute,
			      const u8 *mad, u8 *data)
{
	u8 method = field_get(mad, MAD_METHOD);
	struct mad_request request = {
		.port = port,
		.modifier = field_get(mad, MAD_MODIFIER),
		.set = method == METHOD_SET,
		.data = mad + MAD_DATA,
		.reply = data,
	};

	if (field_get(mad, MAD_BASE_VERSION) != MAD_VERSION ||
	    field_get(mad, MAD_CLASS_VERSION) != MAD_VERSION)
		return MAD_BAD_VERSION;
	if (method != METHOD_GET && method != METHOD_SET)
		return MAD_BAD_METHOD;
	while (attribute->handle && attribute->id != field_get(mad, MAD_ATTRIBUTE))
		attribute++;
	if (!attribute->handle || (request.set && !attribute->writable))
		return MAD_BAD_ATTRIBUTE;
	return attribute->handle(&request);
}

static enum cmd_status serve_smp(struct port *port, struct command *cmd)
{
	bool check_mkey = !(cmd->modifier & IGNORE_MKEY);
	bool hide_mkey = check_mkey && !has_mkey(port->agents, cmd->in) &&
			 field_get(port->agents->info, PORT_MKEY_PROTECTION) == PROTECT_KEY;
	u8 *data = cmd->out + MAD_DATA;

	if (check_mkey && !mkey_allows(port, cmd->in, cmd->index >> 16))
		return CMD_BAD_PACKET;
	if (field_get(cmd->in, MAD_METHOD) == METHOD_TRAP_REPRESS) {
		trap_repress(port, cmd->in);
		return CMD_OK;
	}
	/* The paths of a directed route follow the data, and go back as they came. */
	memset(data, 0, SMP_DATA_SIZE);
	field_set(cmd->out, MAD_STATUS, answer(port, sma_attributes, cmd->in, data));
	if (hide_mkey && field_get(cmd->in, MAD_ATTRIBUTE) == ATTRIBUTE_PORT_INFO)
		field_set(data, PORT_MKEY, 0);
	return CMD_OK;
}

static enum cmd_status mad_ifc(struct device *dev, struct command *cmd)
{
	struct port *port = port_of_command(dev, cmd);
	u8 class = field_get(cmd->in, MAD_CLASS);
	enum cmd_status status = CMD_OK;

	if (!port)
		return CMD_BAD_PARAMETER;
	if (cmd->modifier & ~(IGNORE_MKEY | IGNORE_BKEY | HAS_SOURCE))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-modifier", "modifier %u",
				  cmd->modifier);
	if (!(cmd->modifier & (IGNORE_MKEY | HAS_SOURCE)))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "mad-source",
				  "a check of the M_Key without a source for its trap");

	memcpy(cmd->out, cmd->in, MAD_SIZE);
	field_set(cmd->out, MAD_METHOD, METHOD_GET_RESPONSE);
	if (class == CLASS_SUBNET || class == CLASS_SUBNET_DIRECTED) {
		status = serve_smp(port, cmd);
	} else if (class == CLASS_PERFORMANCE) {
		memset(cmd->out + MAD_DATA, 0, MAD_SIZE - MAD_DATA);
		field_set(cmd->out, MAD_STATUS,
			  answer(port, pma_attributes, cmd->in, cmd->out + MAD_DATA));
	} else {
		field_set(cmd->out, MAD_STATUS, MAD_BAD_ATTRIBUTE);
	}
	trace("mad", "port=%u class=%#x method=%#llx attribute=%#llx modifier=%#llx status=%#llx",
	      port->number, class, field_get(cmd->in, MAD_METHOD),
	      field_get(cmd->in, MAD_ATTRIBUTE), field_get(cmd->in, MAD_MODIFIER),
	      field_get(cmd->out, MAD_STATUS));
	return status;
}

static enum cmd_status set_node(struct device *dev, struct command *cmd)
{
	if (cmd->index != SET_NODE_DESCRIPTION)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-modifier", "no such setting");
	memcpy(dev->node_description, cmd->in, sizeof(dev->node_description));
	for (unsigned int i = 0; i < CAP_PORTS; i++)
		trap_local_change(dev->ports[i], true);
	return CMD_OK;
}

const struct command_spec mad_commands[] = {
	{ 0x024, "MAD_IFC", mad_ifc, CMD_IN | CMD_OUT, 0 },
	{ 0x05a, "SET_NODE", set_node, CMD_IN, 0 },
	{}
};
