// SPDX-License-Identifier: GPL-2.0
/* The attributes of the subnet management agent. PortInfo has a file of its own. */
#include "eq.h"
#include "ib_port.h"

#define NODE_TYPE_CA		1
#define HARDWARE_REVISION	0
#define GUIDS_PER_BLOCK		(SMP_DATA_SIZE / sizeof(u64))
#define PKEYS_PER_BLOCK		(SMP_DATA_SIZE / sizeof(u16))
#define SLS			16
#define LOW_WEIGHTS_BLOCK	1
#define HIGH_WEIGHTS_BLOCK	3
/* In PortInfo's modifier: the subnet manager knows the fields for extended speeds. */
#define KNOWS_EXTENDED_SPEEDS	BIT(31)

enum {
	NODE_BASE_VERSION	= BYTES(0, 1),
	NODE_CLASS_VERSION	= BYTES(1, 1),
	NODE_TYPE		= BYTES(2, 1),
	NODE_PORTS		= BYTES(3, 1),
	NODE_SYSTEM_GUID	= BYTES(4, 8),
	NODE_GUID		= BYTES(12, 8),
	NODE_PORT_GUID		= BYTES(20, 8),
	NODE_PKEYS		= BYTES(28, 2),
	NODE_DEVICE		= BYTES(30, 2),
	NODE_REVISION		= BYTES(32, 4),
	NODE_LOCAL_PORT		= BYTES(36, 1),
	NODE_VENDOR		= BYTES(37, 3),

	MELLANOX_FDR10		= BITS8(7, 0, 0),
	MELLANOX_FDR10_ENABLED	= BITS8(11, 0, 0),
	MELLANOX_FDR10_ACTIVE	= BITS8(15, 0, 0),

	/* The event of a table's change. */
	CHANGED_BLOCK		= BYTES(4, 4),
	CHANGED_ENTRIES		= BYTES(8, 4),
	CHANGED_SL_TO_VL	= BYTES(4, 8),
};

static enum mad_status node_description(const struct mad_request *request)
{
	memcpy(request->reply, request->port->dev->node_description, NODE_DESCRIPTION_SIZE);
	return MAD_OK;
}

static enum mad_status node_info(const struct mad_request *request)
{
	const struct port *port = request->port;
	u8 *reply = request->reply;

	field_set(reply, NODE_BASE_VERSION, MAD_VERSION);
	field_set(reply, NODE_CLASS_VERSION, MAD_VERSION);
	field_set(reply, NODE_TYPE, NODE_TYPE_CA);
	field_set(reply, NODE_PORTS, CAP_PORTS);
	field_set(reply, NODE_SYSTEM_GUID, device_guid(port->dev, CAP_PORTS + 1));
	field_set(reply, NODE_GUID, device_guid(port->dev, 0));
	field_set(reply, NODE_PORT_GUID, device_guid(port->dev, port->number));
	field_set(reply, NODE_PKEYS, CAP_PKEYS);
	field_set(reply, NODE_DEVICE, device_pci_id(port->dev));
	field_set(reply, NODE_REVISION, HARDWARE_REVISION);
	field_set(reply, NODE_LOCAL_PORT, port->number);
	field_set(reply, NODE_VENDOR, MELLANOX_OUI);
	return MAD_OK;
}

static void report_block(struct port *port, enum management_change change, u32 block, u32 entries)
{
	u8 data[EVENT_DATA_SIZE] = {};

	if (!entries)
		return;
	field_set(data, CHANGED_BLOCK, block);
	field_set(data, CHANGED_ENTRIES, entries);
	management_event(port, change, data);
}

static enum mad_status guid_info(const struct mad_request *request)
{
	u32 block = request->modifier, changed = 0;
	u64 *guids;

	if (block >= CAP_GIDS / GUIDS_PER_BLOCK)
		return MAD_BAD_VALUE;
	guids = request->port->agents->guids + block * GUIDS_PER_BLOCK;
	for (size_t i = 0; i < GUIDS_PER_BLOCK; i++) {
		size_t at = i * sizeof(u64);

		/* The first GUID is the manufacturer's. */
		if (request->set && (block || i) && guids[i] != get_be64(request->data + at)) {
			guids[i] = get_be64(request->data + at);
			changed |= BIT(i);
		}
		put_be64(request->reply + at, guids[i]);
	}
	report_block(request->port, CHANGE_GUIDS, block, changed);
	return MAD_OK;
}

static enum mad_status pkey_table(const struct mad_request *request)
{
	u32 block = request->modifier & 0xffff, changed = 0;
	u16 *pkeys;

	if (block >= CAP_PKEYS / PKEYS_PER_BLOCK)
		return MAD_BAD_VALUE;
	pkeys = request->port->ib.pkeys + block * PKEYS_PER_BLOCK;
	for (size_t i = 0; i < PKEYS_PER_BLOCK; i++) {
		size_t at = i * sizeof(u16);

		if (request->set && pkeys[i] != get_be16(request->data + at)) {
			pkeys[i] = get_be16(request->data + at);
			changed |= BIT(i);
		}
		put_be16(request->reply + at, pkeys[i]);
	}
	report_block(request->port, CHANGE_PKEYS, block, changed);
	return MAD_OK;
}

static enum mad_status sl_to_vl_table(const struct mad_request *request)
{
	u8 *vls = request->port->ib.sl_to_vl, event[EVENT_DATA_SIZE] = {};
	bool changed = false;

	for (unsigned int sl = 0; sl < SLS; sl++) {
		u32 field = BITS_AT(4 * sl, 4);

		if (request->set && vls[sl] != field_get(request->data, field)) {
			vls[sl] = field_get(request->data, field);
			changed = true;
		}
		field_set(request->reply, field, vls[sl]);
	}
	if (changed) {
		field_set(event, CHANGED_SL_TO_VL, get_be64(request->reply));
		management_event(request->port, CHANGE_SL_TO_VL, event);
	}
	return MAD_OK;
}

/* The tables are kept, though the cable has one queue for all lanes. */
static enum mad_status vl_arbitration(const struct mad_request *request)
{
	struct ib_port *agents = request->port->agents;
	u32 block = request->modifier >> 16;
	u8 *weights = agents->weights[block == HIGH_WEIGHTS_BLOCK];

	if (block != LOW_WEIGHTS_BLOCK && block != HIGH_WEIGHTS_BLOCK)
		return MAD_BAD_VALUE;
	if (request->set)
		memcpy(weights, request->data, sizeof(*agents->weights));
	memcpy(request->reply, weights, sizeof(*agents->weights));
	return MAD_OK;
}

/* The port that the modifier names; 0 is the one that the request came to. */
static struct port *named_port(const struct mad_request *request)
{
	u32 number = request->modifier & 0xff;

	return number ? port_find(request->port->dev, number) : request->port;
}

static enum mad_status port_info(const struct mad_request *request)
{
	struct port *port = named_port(request);
	enum mad_status status = MAD_OK;

	if (!port)
		return MAD_BAD_VALUE;
	/* The other port may be on another subnet, whose manager this is not. */
	if (request->set && (port != request->port || port->eth))
		status = MAD_BAD_VALUE;
	else if (request->set)
		status = port_info_set(port, request->data,
				       request->modifier & KNOWS_EXTENDED_SPEEDS);
	port_info_get(port, request->reply);
	field_set(request->reply, PORT_LOCAL_NUMBER, request->port->number);
	if (request->set && !status)
		field_set(request->reply, PORT_REREGISTER,
			  field_get(request->data, PORT_REREGISTER));
	return status;
}

static enum mad_status mellanox_port_info(const struct mad_request *request)
{
	struct port *port = named_port(request);
	bool supported = request->port->dev->top_speed >= SPEED_FDR10;

	if (!port || (request->set && port != request->port))
		return MAD_BAD_VALUE;
	if (request->set)
		port->agents->fdr10_enabled = supported &&
					      field_get(request->data, MELLANOX_FDR10_ENABLED);
	field_set(request->reply, MELLANOX_FDR10, supported);
	field_set(request->reply, MELLANOX_FDR10_ENABLED, port->agents->fdr10_enabled);
	field_set(request->reply, MELLANOX_FDR10_ACTIVE, port->agents->fdr10_active);
	return MAD_OK;
}

const struct mad_attribute sma_attributes[] = {
	{ 0x0010, false, node_description },
	{ 0x0011, false, node_info },
	{ 0x0014, true, guid_info },
	{ 0x0015, true, port_info },
	{ 0x0016, true, pkey_table },
	{ 0x0017, true, sl_to_vl_table },
	{ 0x0018, true, vl_arbitration },
	{ 0xff90, true, mellanox_port_info },
	{}
};
