// SPDX-License-Identifier: GPL-2.0
/*
 * The table of groups: hash chains that the driver links, and that the device walks.
 * It steers Ethernet frames too, under a made-up GID with their port and address.
 */
#include "qp.h"

enum {
	MCG_NEXT		= BITS32(0x00, 31, 6),
	MCG_PROTOCOL		= BITS32(0x04, 31, 30),
	MCG_MEMBERS		= BITS32(0x04, 23, 0),
	MCG_GID			= BYTES(0x10, 16),
	MCG_HEADER_SIZE		= 0x20,

	MEMBER_NOT_OWN		= BITS32(0, 30, 30),
	MEMBER_QPN		= BITS32(0, 23, 0),
	MEMBER_SIZE		= 4,

	/* In the input modifier that names a port's default entry. */
	DEFAULT_PORT_SHIFT	= 16,
	DEFAULT_UNICAST		= 1 << 1,

	STEERING_PORT		= BYTES(5, 1),
	STEERING_UNICAST	= BITS8(7, 1, 1),
	STEERING_MAC		= BYTES(10, 6),
};

enum protocol {
	PROTOCOL_INFINIBAND,
	PROTOCOL_ETHERNET,
};

static const struct field mcg_fields[] = {
	FIELD(MCG_NEXT), FIELD(MCG_PROTOCOL), FIELD(MCG_MEMBERS), FIELD(MCG_GID), {}
};

static const struct layout mcg_layout = { "mcg", MCG_HEADER_SIZE, mcg_fields };

struct group {
	LIST_ENTRY(group) link;
	u32 index;
	u8 entry[MAILBOX_SIZE];
};

struct groups {
	struct group **table;
	LIST_HEAD(, group) written;
	u32 count;
	u8 defaults[CAP_PORTS][2][MAILBOX_SIZE];	/* for groups, and for single addresses */
};

static u32 hash(const struct device *dev, const u8 *gid)
{
	return crc32_ieee(0, gid, 16) % dev->profile.mcg_hash_entries;
}

static const u8 *member(const u8 *entry, u32 nth)
{
	return entry + MCG_HEADER_SIZE + nth * MEMBER_SIZE;
}

static const u8 *look_up(const struct device *dev, const u8 *gid, enum protocol protocol)
{
	const struct groups *groups = dev->transport->groups;
	const struct group *group = groups->table[hash(dev, gid)];

	/* The bound ends a chain that runs in a circle. */
	for (u32 left = groups->count; group && left; left--) {
		u32 next = field_get(group->entry, MCG_NEXT);

		if (field_get(group->entry, MCG_MEMBERS) &&
		    field_get(group->entry, MCG_PROTOCOL) == protocol &&
		    !memcmp(field_bytes(group->entry, MCG_GID), gid, 16))
			return group->entry;
		group = next ? groups->table[next] : NULL;
	}
	return NULL;
}

/* The driver frees an entry by unlinking it, and leaves its members in it. */
static void update_ledger(struct device *dev)
{
	const struct group *group;

	LIST_FOREACH(group, &dev->transport->groups->written, link) {
		if (look_up(dev, field_bytes(group->entry, MCG_GID),
			    field_get(group->entry, MCG_PROTOCOL)) == group->entry)
			resource_hold("mcg", group->index);
		else
			resource_release("mcg", group->index);
	}
}

static u32 entry_size(const struct device *dev)
{
	return min(dev->profile.tables[ICM_MCG].entry_size, MAILBOX_SIZE);
}

static enum cmd_status check_index(struct device *dev, const struct command *cmd, u64 index)
{
	if (icm_entry(dev, ICM_MCG, index))
		return CMD_OK;
	return cmd_refuse(cmd, CMD_BAD_INDEX, "mcg-entry", "entry %#llx has no ICM", index);
}

static enum cmd_status mgid_hash(struct device *dev, struct command *cmd)
{
	cmd->out_param = hash(dev, cmd->in);
	return CMD_OK;
}

static enum cmd_status read_mcg(struct device *dev, struct command *cmd)
{
	enum cmd_status status = check_index(dev, cmd, cmd->index);
	const struct group *group = status ? NULL : dev->transport->groups->table[cmd->index];

	if (group)
		memcpy(cmd->out, group->entry, entry_size(dev));
	return status;
}

static enum cmd_status write_default(struct device *dev, const struct command *cmd)
{
	const struct port *port = port_find(dev, cmd->index >> DEFAULT_PORT_SHIFT);

	if (!port)
		return cmd_refuse(cmd, CMD_BAD_INDEX, "mcg-entry", "there is no such port");
	memcpy(dev->transport->groups->defaults[port->number - 1][!!(cmd->index & DEFAULT_UNICAST)],
	       cmd->in, entry_size(dev));
	return CMD_OK;
}

static void trace_entry(const struct command *cmd, u32 members)
{
	trace_begin("mcg");
	trace_add("command=%s index=%#x", cmd->spec->name, cmd->index);
	layout_trace(&mcg_layout, cmd->in);
	for (u32 i = 0; i < members; i++)
		trace_add("member%u.qpn=%#llx member%u.not_own=%#llx",
			  i, field_get(member(cmd->in, i), MEMBER_QPN),
			  i, field_get(member(cmd->in, i), MEMBER_NOT_OWN));
	trace_end();
}

static enum cmd_status write_mcg(struct device *dev, struct command *cmd)
{
	u32 members = field_get(cmd->in, MCG_MEMBERS);
	struct groups *groups = dev->transport->groups;
	enum cmd_status status;
	struct group *group;

	if (MCG_HEADER_SIZE + members * MEMBER_SIZE > entry_size(dev))
		return cmd_refuse(cmd, CMD_EXCEEDS_LIMIT, "mcg-entry", "%u members do not fit",
				  members);
	trace_entry(cmd, members);
	layout_check(&mcg_layout, cmd->in);
	if (cmd->modifier)
		return write_default(dev, cmd);
	status = check_index(dev, cmd, cmd->index) ?:
		 check_index(dev, cmd, field_get(cmd->in, MCG_NEXT));
	if (status)
		return status;

	group = groups->table[cmd->index];
	if (!group) {
		group = zalloc(sizeof(*group));
		group->index = cmd->index;
		groups->table[cmd->index] = group;
		groups->count++;
		LIST_INSERT_HEAD(&groups->written, group, link);
	}
	memcpy(group->entry, cmd->in, entry_size(dev));
	update_ledger(dev);
	return CMD_OK;
}

unsigned int mcg_steer(struct port *port, const u8 *mac, u32 *qpns, unsigned int max)
{
	bool unicast = !(mac[0] & 1);
	unsigned int count;
	u8 gid[16] = {};
	const u8 *entry;

	field_set(gid, STEERING_PORT, port->number);
	field_set(gid, STEERING_UNICAST, unicast);
	field_set(gid, STEERING_MAC, get_be(mac, 6));
	entry = look_up(port->dev, gid, PROTOCOL_ETHERNET) ?:
		port->dev->transport->groups->defaults[port->number - 1][unicast];
	count = min(field_get(entry, MCG_MEMBERS), max);
	for (unsigned int i = 0; i < count; i++)
		qpns[i] = field_get(member(entry, i), MEMBER_QPN);
	return count;
}

/* On Ethernet a QP may know its own packets by the counter that their sender names. */
static bool fails_source_check(const struct qp *qp, const struct qp *sender)
{
	return sender && qp_port(qp)->link_layer == LINK_ETHERNET &&
	       qp_get(qp, PRIMARY(PATH_NO_OWN_MULTICAST)) &&
	       qp_get(qp, PRIMARY(PATH_OWN_BY_COUNTER)) &&
	       qp_get(qp, PRIMARY(PATH_COUNTER)) == qp_get(sender, PRIMARY(PATH_COUNTER));
}

void mcg_deliver(const struct packet *packet, bool looped)
{
	struct device *dev = packet->route.port->dev;
	const u8 *entry = look_up(dev, packet->route.dgid, PROTOCOL_INFINIBAND);

	for (u32 i = 0; entry && i < field_get(entry, MCG_MEMBERS); i++) {
		struct qp *qp = qp_find(dev, field_get(member(entry, i), MEMBER_QPN));

		if (!qp || qp->service != SERVICE_UD)
			continue;
		if (looped && packet->source_qpn == qp->qpn &&
		    field_get(member(entry, i), MEMBER_NOT_OWN))
			continue;
		if (looped && fails_source_check(qp, qp_find(dev, packet->source_qpn)))
			continue;
		datagram_receive(qp, packet);
	}
}

void mcg_open(struct device *dev)
{
	struct groups *groups = zalloc(sizeof(*groups));

	groups->table = zalloc(table_entries(dev, ICM_MCG) * sizeof(*groups->table));
	dev->transport->groups = groups;
}

void mcg_close(struct device *dev)
{
	struct groups *groups = dev->transport->groups;
	struct group *group;

	while ((group = LIST_FIRST(&groups->written))) {
		LIST_REMOVE(group, link);
		free(group);
	}
	free(groups->table);
	free(groups);
}

const struct command_spec mcg_commands[] = {
	{ 0x25, "READ_MCG", read_mcg, CMD_OUT, 0 },
	{ 0x26, "WRITE_MCG", write_mcg, CMD_IN, 0 },
	{ 0x27, "MGID_HASH", mgid_hash, CMD_IN, 0 },
	{}
};
