// SPDX-License-Identifier: GPL-2.0
/* PortInfo: its first values, and what the driver and the subnet manager may make of it. */
#include "eq.h"
#include "ib_port.h"

#define DEFAULT_GID_PREFIX	0xfe80000000000000ULL
#define DEFAULT_SUBNET_TIMEOUT	18
#define RESPONSE_TIME		16
#define EXT_SPEED_FDR		1
#define EXT_SPEEDS_NONE		30

/* The driver owns the other bits of the capability mask. */
enum {
	CAN_TRAP		= 1 << 3,
	CAN_MIGRATE		= 1 << 5,
	CAN_MAP_SLS		= 1 << 6,
	HAS_SYSTEM_GUID		= 1 << 11,
	HAS_EXTENDED_SPEEDS	= 1 << 14,
	NOTICES_CAPABILITIES	= 1 << 22,
	CAN_REREGISTER		= 1 << 25,
	NOTICES_OTHER_CHANGES	= 1 << 26,
	FIRMWARE_CAPABILITIES	= CAN_TRAP | CAN_MIGRATE | CAN_MAP_SLS | HAS_SYSTEM_GUID |
				  HAS_EXTENDED_SPEEDS | NOTICES_CAPABILITIES | CAN_REREGISTER |
				  NOTICES_OTHER_CHANGES,
};

/* SET_PORT's mailbox. */
enum {
	SET_CHANGE_MTU		= BITS32(0, 22, 22),
	SET_CHANGE_VLS		= BITS32(0, 21, 21),
	SET_MTU			= BITS32(0, 15, 12),
	SET_VLS			= BITS32(0, 7, 4),
	SET_CLEAR_QKEY_COUNT	= BITS32(0, 0, 0),
	SET_CAPABILITIES	= BYTES(4, 4),
};

static const struct layout set_layout = { "set", 0x40, (const struct field[]) {
	FIELD(SET_CHANGE_MTU), FIELD(SET_CHANGE_VLS), FIELD(SET_MTU), FIELD(SET_VLS),
	FIELD(SET_CLEAR_QKEY_COUNT), FIELD(SET_CAPABILITIES), {}
} };

/* The event of a change. */
enum {
	CHANGED_PORT		= BYTES(3, 1),
	CHANGED_HAS_SM_SL	= BITS32(8, 4, 4),
	CHANGED_REREGISTER	= BITS32(8, 3, 3),
	CHANGED_HAS_LID		= BITS32(8, 2, 2),
	CHANGED_HAS_PREFIX	= BITS32(8, 1, 1),
	CHANGED_HAS_SM_LID	= BITS32(8, 0, 0),
	CHANGED_ANY		= BYTES(8, 4),
	CHANGED_SM_LID		= BYTES(4, 2),
	CHANGED_LID		= BYTES(6, 2),
	CHANGED_SM_SL		= BYTES(15, 1),
	CHANGED_PREFIX		= BYTES(16, 8),
};

/* PortInfo counts lanes as 1, 2, 3, 4 for one, two, four, eight. */
static unsigned int encode_vls(unsigned int vls)
{
	return LOG2(vls) + 1;
}

static u32 firmware_capabilities(const struct device *dev)
{
	return FIRMWARE_CAPABILITIES & ~(dev->top_speed == SPEED_FDR ? 0 : HAS_EXTENDED_SPEEDS);
}

void ib_port_reset(struct port *port)
{
	struct ib_port *agents = port->agents;
	enum ib_speed top = port->dev->top_speed;
	u8 speeds = BIT(min(top, SPEED_QDR) + 1U) - 1;
	u8 ext_speeds = top == SPEED_FDR ? EXT_SPEED_FDR : 0;
	u8 *info = agents->info;

	timer_stop(&agents->retrain);
	timer_stop(&agents->lease);
	for (unsigned int i = 0; i < TRAP_KINDS; i++)
		timer_stop(&agents->traps[i].repeat);
	*agents = (struct ib_port) {
		.port = port,
		.guids = { device_guid(port->dev, port->number) },
		.fdr10_enabled = top >= SPEED_FDR10,
	};

	port->ib.neighbor_mtu = CAP_IB_MTU;
	field_set(info, PORT_GID_PREFIX, DEFAULT_GID_PREFIX);
	field_set(info, PORT_CAPABILITIES, firmware_capabilities(port->dev));
	field_set(info, PORT_WIDTHS, WIDTH_1X | WIDTH_4X);
	field_set(info, PORT_WIDTHS_ENABLED, WIDTH_1X | WIDTH_4X);
	field_set(info, PORT_WIDTH, WIDTH_4X);
	field_set(info, PORT_SPEEDS, speeds);
	field_set(info, PORT_SPEEDS_ENABLED, speeds);
	field_set(info, PORT_SPEED, BIT(SPEED_SDR));
	field_set(info, PORT_EXT_SPEEDS, ext_speeds);
	field_set(info, PORT_EXT_SPEEDS_ENABLED, ext_speeds);
	field_set(info, PORT_DOWN_DEFAULT, PHYSICAL_POLLING);
	field_set(info, PORT_MTU_CAP, CAP_IB_MTU);
	field_set(info, PORT_VL_CAP, encode_vls(CAP_VLS));
	field_set(info, PORT_OPERATIONAL_VLS, encode_vls(CAP_VLS));
	field_set(info, PORT_HIGH_WEIGHTS, CAP_VLS);
	field_set(info, PORT_LOW_WEIGHTS, CAP_VLS);
	field_set(info, PORT_GUID_CAP, CAP_GIDS);
	field_set(info, PORT_SUBNET_TIMEOUT, DEFAULT_SUBNET_TIMEOUT);
	field_set(info, PORT_RESPONSE_TIME, RESPONSE_TIME);
}

enum cmd_status ib_set_port(struct port *port, const struct command *cmd)
{
	u32 capabilities = field_get(cmd->in, SET_CAPABILITIES);
	u8 mtu = field_get(cmd->in, SET_MTU), vls = field_get(cmd->in, SET_VLS);
	u8 *info = port->agents->info;

	if (!layout_check(&set_layout, cmd->in))
		return CMD_BAD_PARAMETER;
	if (field_get(cmd->in, SET_CHANGE_MTU) && (!mtu || mtu > CAP_IB_MTU))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-mtu", "the MTU %u", mtu);
	if (field_get(cmd->in, SET_CHANGE_VLS) && __builtin_popcount(vls) != 1)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "port-vls", "%u lanes", vls);

	if (field_get(cmd->in, SET_CHANGE_MTU)) {
		field_set(info, PORT_MTU_CAP, mtu);
		port->ib.neighbor_mtu = mtu;
	}
	if (field_get(cmd->in, SET_CHANGE_VLS)) {
		field_set(info, PORT_VL_CAP, encode_vls(vls));
		field_set(info, PORT_OPERATIONAL_VLS, encode_vls(vls));
	}
	if (field_get(cmd->in, SET_CLEAR_QKEY_COUNT))
		field_set(info, PORT_QKEY_VIOLATIONS, 0);

	capabilities = (capabilities & ~FIRMWARE_CAPABILITIES) | firmware_capabilities(port->dev);
	if (capabilities != field_get(info, PORT_CAPABILITIES)) {
		field_set(info, PORT_CAPABILITIES, capabilities);
		trap_local_change(port, false);
	}
	return CMD_OK;
}

void port_info_get(const struct port *port, u8 *data)
{
	enum physical_state physical = PHYSICAL_LINK_UP;

	if (port->ib.state == IB_PORT_DOWN)
		physical = port->open && !port->agents->disabled ? PHYSICAL_POLLING :
								   PHYSICAL_DISABLED;
	memcpy(data, port->agents->info, SMP_DATA_SIZE);
	field_set(data, PORT_LID, port->ib.lid);
	field_set(data, PORT_LMC, port->ib.lmc);
	field_set(data, PORT_NEIGHBOR_MTU, port->ib.neighbor_mtu);
	field_set(data, PORT_STATE, port->ib.state);
	field_set(data, PORT_PHYSICAL_STATE, physical);
}

void management_event(struct port *port, enum management_change change, u8 *data)
{
	field_set(data, CHANGED_PORT, port->number);
	if (port->dev->management_events)
		event_post(port->dev, EVENT_PORT_MANAGEMENT, change, data);
}

static void report_changes(struct port *port, const u8 *old, const u8 *new)
{
	static const struct {
		u32 field, flag, value;
	} watched[] = {
		{ PORT_SM_LID, CHANGED_HAS_SM_LID, CHANGED_SM_LID },
		{ PORT_SM_SL, CHANGED_HAS_SM_SL, CHANGED_SM_SL },
		{ PORT_LID, CHANGED_HAS_LID, CHANGED_LID },
		{ PORT_GID_PREFIX, CHANGED_HAS_PREFIX, CHANGED_PREFIX },
	};
	u8 data[EVENT_DATA_SIZE] = {};

	for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
		u64 value = field_get(new, watched[i].field);

		field_set(data, watched[i].flag, value != field_get(old, watched[i].field));
		field_set(data, watched[i].value, value);
	}
	field_set(data, CHANGED_REREGISTER, field_get(new, PORT_REREGISTER));
	if (field_get(data, CHANGED_ANY))
		management_event(port, CHANGE_PORT_INFO, data);
}

/* Each is a choice among what is supported: 0 changes nothing, and all ones means all. */
static const struct link_choice {
	u32 enabled, supported;
} link_choices[] = {
	{ PORT_WIDTHS_ENABLED, PORT_WIDTHS },
	{ PORT_SPEEDS_ENABLED, PORT_SPEEDS },
	{ PORT_EXT_SPEEDS_ENABLED, PORT_EXT_SPEEDS },
};

/* Turn the request's choices into plain masks. */
static bool resolve_choices(const u8 *old, u8 *new)
{
	for (size_t i = 0; i < ARRAY_SIZE(link_choices); i++) {
		const struct link_choice *choice = &link_choices[i];
		u64 supported = field_get(old, choice->supported);
		u64 wanted = field_get(new, choice->enabled);

		if (!wanted)
			wanted = field_get(old, choice->enabled);
		else if (wanted == BIT(field_width(choice->enabled)) - 1)
			wanted = supported;
		else if (choice->enabled == PORT_EXT_SPEEDS_ENABLED && wanted == EXT_SPEEDS_NONE)
			wanted = 0;
		if (wanted & ~supported)
			return false;
		field_set(new, choice->enabled, wanted);
	}
	return true;
}

static bool states_valid(const u8 *old, const u8 *new)
{
	unsigned int state = field_get(new, PORT_STATE);

	if (field_get(new, PORT_PHYSICAL_STATE) > PHYSICAL_DISABLED ||
	    field_get(new, PORT_DOWN_DEFAULT) > PHYSICAL_POLLING)
		return false;
	if (state <= IB_PORT_DOWN)
		return true;
	return (state == IB_PORT_ARMED || state == IB_PORT_ACTIVE) &&
	       state == field_get(old, PORT_STATE) + 1 && !field_get(new, PORT_PHYSICAL_STATE);
}

static bool values_valid(const u8 *old, const u8 *new)
{
	unsigned int mtu = field_get(new, PORT_NEIGHBOR_MTU);

	return field_get(new, PORT_LID) < FIRST_MULTICAST_LID &&
	       field_get(new, PORT_SM_LID) < FIRST_MULTICAST_LID &&
	       mtu && mtu <= field_get(old, PORT_MTU_CAP) &&
	       field_get(new, PORT_OPERATIONAL_VLS) <= field_get(old, PORT_VL_CAP);
}

static void take_values(struct port *port, const u8 *new)
{
	static const u32 always[] = {
		PORT_MKEY, PORT_GID_PREFIX, PORT_SM_LID, PORT_MKEY_LEASE, PORT_WIDTHS_ENABLED,
		PORT_MKEY_PROTECTION, PORT_SPEEDS_ENABLED, PORT_SM_SL, PORT_VL_HIGH_LIMIT,
		PORT_INIT_TYPE_REPLY, PORT_SUBNET_TIMEOUT, PORT_ERROR_THRESHOLDS,
		PORT_EXT_SPEEDS_ENABLED,
	};
	static const u32 unless_zero[] = { PORT_DOWN_DEFAULT, PORT_OPERATIONAL_VLS };
	static const u32 only_zero[] = {
		PORT_MKEY_VIOLATIONS, PORT_PKEY_VIOLATIONS, PORT_QKEY_VIOLATIONS,
	};
	u8 *info = port->agents->info;

	for (size_t i = 0; i < ARRAY_SIZE(always); i++)
		field_set(info, always[i], field_get(new, always[i]));
	for (size_t i = 0; i < ARRAY_SIZE(unless_zero); i++)
		if (field_get(new, unless_zero[i]))
			field_set(info, unless_zero[i], field_get(new, unless_zero[i]));
	for (size_t i = 0; i < ARRAY_SIZE(only_zero); i++)
		if (!field_get(new, only_zero[i]))
			field_set(info, only_zero[i], 0);
	port->ib.lid = field_get(new, PORT_LID);
	port->ib.lmc = field_get(new, PORT_LMC);
	port->ib.neighbor_mtu = field_get(new, PORT_NEIGHBOR_MTU);
}

static void take_states(struct port *port, const u8 *new)
{
	unsigned int state = field_get(new, PORT_STATE);
	unsigned int physical = field_get(new, PORT_PHYSICAL_STATE);

	if (physical)
		port->agents->disabled = physical == PHYSICAL_DISABLED;
	if (physical || state == IB_PORT_DOWN) {
		ib_link_retrain(port);
	} else if (state) {
		port->ib.state = state;
		if (state == IB_PORT_ACTIVE)
			port_raise_change(port, true);
	}
}

enum mad_status port_info_set(struct port *port, const u8 *data, bool extended_speeds)
{
	u8 old[SMP_DATA_SIZE], new[SMP_DATA_SIZE];

	port_info_get(port, old);
	memcpy(new, data, sizeof(new));
	if (!extended_speeds)
		field_set(new, PORT_EXT_SPEEDS_ENABLED, 0);
	if (!resolve_choices(old, new) || !states_valid(old, new) || !values_valid(old, new))
		return MAD_BAD_VALUE;

	take_values(port, new);
	report_changes(port, old, new);
	take_states(port, new);
	return MAD_OK;
}
