// SPDX-License-Identifier: GPL-2.0
/*
 * An InfiniBand port. The firmware's agent keeps its attributes. Newer firmware
 * reports what the subnet manager changes in an event; with older firmware we
 * look at each Set on its way to the agent.
 */
#include <linux/bitfield.h>
#include <linux/unaligned.h>

#include "device.h"

#define PKEY_BLOCKS	GENMASK(BLOCK_GUIDS - 1, BLOCK_PKEYS)
#define GUID_BLOCKS	GENMASK(BLOCKS - 1, BLOCK_GUIDS)

/* In Mellanox's own extension of PortInfo. */
#define FDR10_ACTIVE_AT	15
#define FDR10_ACTIVE	BIT(0)

static void note_manager(struct mlx4_ib_port *port, __be16 lid, u8 sl)
{
	WRITE_ONCE(port->subnet.manager, FIELD_PREP(MANAGER_LID, be16_to_cpu(lid)) |
					 FIELD_PREP(MANAGER_SL, low_nibble(sl)));
}

static void note_lanes(struct mlx4_ib_port *port, const u8 *table)
{
	atomic64_set(&port->subnet.lanes, get_unaligned_be64(table));
}

static int read_port_info(struct mlx4_ib_port *port, struct mlx4_ib_port_info *info)
{
	int err = mlx4_ib_fw_get(port, IB_SMP_ATTR_PORT_INFO, port->num, info, sizeof(*info));

	if (!err)
		note_manager(port, info->sm_lid, info->mtu_sm_sl);
	return mlx4_ib_check(&port->dev->ib, "query_port", err, "read PortInfo");
}

static void read_lanes(struct work_struct *work)
{
	struct mlx4_ib_port *port = container_of(work, struct mlx4_ib_port, subnet.lanes_work);
	u8 table[sizeof(u64)];
	int err = mlx4_ib_fw_get(port, IB_SMP_ATTR_SL_TO_VL_TABLE, 0, table, sizeof(table));

	if (err)
		dev_warn(port->dev->ib.dev.parent, "port %u: cannot read the SL to VL table: %pe\n",
			 port->num, ERR_PTR(err));
	else
		note_lanes(port, table);
}

void mlx4_ib_subnet_init(struct mlx4_ib_port *port)
{
	mutex_init(&port->subnet.lock);
	mutex_init(&port->subnet.agents_lock);
	INIT_WORK(&port->subnet.lanes_work, read_lanes);
}

void mlx4_ib_subnet_start(struct mlx4_ib_port *port)
{
	read_lanes(&port->subnet.lanes_work);
}

void mlx4_ib_subnet_stop(struct mlx4_ib_port *port)
{
	cancel_work_sync(&port->subnet.lanes_work);
}

/* The link may be up only while QP0 can receive. */
int mlx4_ib_subnet_open(struct mlx4_ib_port *port)
{
	int err = mlx4_INIT_PORT(port->dev->hw, port->num);

	port->subnet.is_open = !err;
	return mlx4_ib_check(&port->dev->ib, "modify_qp", err, "start the port");
}

void mlx4_ib_subnet_close(struct mlx4_ib_port *port)
{
	if (port->subnet.is_open)
		mlx4_CLOSE_PORT(port->dev->hw, port->num);
	port->subnet.is_open = false;
}

static u16 active_speed(struct mlx4_ib_port *port, const struct mlx4_ib_port_info *info)
{
	static const u16 extended[16] = { [1] = IB_SPEED_FDR, [2] = IB_SPEED_EDR };
	u16 speed = extended[high_nibble(info->ext_speed_supported)];
	u8 vendor[FDR10_ACTIVE_AT + 1];

	/* Without a link the firmware's figure is left over from earlier. */
	if (low_nibble(info->speeds_state) == IB_PORT_DOWN)
		return IB_SPEED_SDR;
	if (speed && (be32_to_cpu(info->capabilities) & IB_PORT_EXTENDED_SPEEDS_SUP))
		return speed;

	/* FDR10 is not in the standard, and passes for QDR there. */
	speed = high_nibble(info->speed_enabled);
	if (speed == IB_SPEED_QDR &&
	    !mlx4_ib_fw_get(port, MLX4_ATTR_EXTENDED_PORT_INFO, port->num, vendor,
			    sizeof(vendor)) &&
	    (vendor[FDR10_ACTIVE_AT] & FDR10_ACTIVE))
		return IB_SPEED_FDR10;
	return speed;
}

int mlx4_ib_subnet_query(struct mlx4_ib_port *port, struct ib_port_attr *attr)
{
	struct mlx4_ib_port_info info;
	int err = read_port_info(port, &info);

	if (err)
		return err;

	*attr = (struct ib_port_attr) {
		.state = low_nibble(info.speeds_state),
		.phys_state = high_nibble(info.physical_default),
		.active_width = info.active_width,
		.active_speed = active_speed(port, &info),
		.max_mtu = low_nibble(info.init_reply_max_mtu),
		.active_mtu = high_nibble(info.mtu_sm_sl),
		.port_cap_flags = be32_to_cpu(info.capabilities),
		.lid = be16_to_cpu(info.lid),
		.lmc = info.protect_lmc & PORT_INFO_LMC,
		.sm_lid = be16_to_cpu(info.sm_lid),
		.sm_sl = low_nibble(info.mtu_sm_sl),
		.max_vl_num = high_nibble(info.vls_init_type),
		.subnet_timeout = info.reregister_timeout & PORT_INFO_TIMEOUT,
		.init_type_reply = high_nibble(info.init_reply_max_mtu),
		.bad_pkey_cntr = be16_to_cpu(info.pkey_violations),
		.qkey_viol_cntr = be16_to_cpu(info.qkey_violations),
	};
	return 0;
}

int mlx4_ib_subnet_modify(struct mlx4_ib_port *port, const struct ib_port_modify *modify,
			  bool reset_qkey_violations)
{
	struct mlx4_ib_port_info info;
	u32 capabilities;
	int err;

	guard(mutex)(&port->subnet.lock);

	err = read_port_info(port, &info);
	if (err)
		return err;

	capabilities = be32_to_cpu(info.capabilities) | modify->set_port_cap_mask;
	err = mlx4_ib_fw_set_capabilities(port, capabilities & ~modify->clr_port_cap_mask,
					  reset_qkey_violations);
	return mlx4_ib_check(&port->dev->ib, "modify_port", err, "set the capability mask");
}

static int refresh_block(struct mlx4_ib_port *port, int block, __be16 attribute, u32 modifier)
{
	struct mlx4_ib_subnet *subnet = &port->subnet;
	union mlx4_ib_block *copy = &subnet->blocks[block];
	int err;

	lockdep_assert_held(&subnet->lock);

	/* Marked first, so that a change during the read is not forgotten. */
	if (test_and_set_bit(block, &subnet->fresh))
		return 0;

	memset(copy, 0, sizeof(*copy));
	err = mlx4_ib_fw_get(port, attribute, modifier, copy, sizeof(*copy));
	if (!err || err == -ENODATA)
		return 0;
	clear_bit(block, &subnet->fresh);
	return mlx4_ib_check(&port->dev->ib, "query_port", err, "read a GID or P_Key table");
}

static void outdate(struct mlx4_ib_port *port, unsigned long blocks)
{
	set_mask_bits(&port->subnet.fresh, blocks, 0);
}

int mlx4_ib_subnet_pkey(struct mlx4_ib_port *port, u16 index, u16 *pkey)
{
	u32 nth = index / PKEYS_PER_BLOCK;
	const union mlx4_ib_block *block = &port->subnet.blocks[BLOCK_PKEYS + nth];
	int err;

	guard(mutex)(&port->subnet.lock);

	err = refresh_block(port, BLOCK_PKEYS + nth, IB_SMP_ATTR_PKEY_TABLE, nth);
	*pkey = be16_to_cpu(block->pkeys[index % PKEYS_PER_BLOCK]);
	return err;
}

int mlx4_ib_subnet_gid(struct mlx4_ib_port *port, int index, union ib_gid *gid)
{
	const union mlx4_ib_block *blocks = port->subnet.blocks;
	u32 nth = index / GUIDS_PER_BLOCK;
	int err;

	guard(mutex)(&port->subnet.lock);

	err = refresh_block(port, BLOCK_PORT_INFO, IB_SMP_ATTR_PORT_INFO, port->num) ?:
	      refresh_block(port, BLOCK_GUIDS + nth, IB_SMP_ATTR_GUID_INFO, nth);
	gid->global.subnet_prefix = blocks[BLOCK_PORT_INFO].port_info.gid_prefix;
	gid->global.interface_id = blocks[BLOCK_GUIDS + nth].guids[index % GUIDS_PER_BLOCK];
	return err;
}

/* A secure host sees no SMP, so without the event it can only guess when to look. */
static void lanes_may_have_changed(struct mlx4_ib_port *port)
{
	const struct mlx4_dev *hw = port->dev->hw;

	if ((hw->flags & MLX4_FLAG_SECURE_HOST) &&
	    !(hw->caps.flags2 & MLX4_DEV_CAP_FLAG2_SL_TO_VL_CHANGE_EVENT))
		schedule_work(&port->subnet.lanes_work);
}

void mlx4_ib_subnet_link_changed(struct mlx4_ib_port *port, bool up)
{
	if (up)
		lanes_may_have_changed(port);
	mlx4_ib_port_event(port, up ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

/* @changes is a mask of MLX4_EQ_PORT_INFO_*. */
static void port_info_changed(struct mlx4_ib_port *port, u32 changes)
{
	static const struct {
		u32 changes;
		enum ib_event_type event;
	} events[] = {
		{ MSTR_SM_CHANGE_MASK, IB_EVENT_SM_CHANGE },
		{ MLX4_EQ_PORT_INFO_LID_CHANGE_MASK, IB_EVENT_LID_CHANGE },
		{ MLX4_EQ_PORT_INFO_GID_PFX_CHANGE_MASK, IB_EVENT_GID_CHANGE },
		{ MLX4_EQ_PORT_INFO_CLIENT_REREG_MASK, IB_EVENT_CLIENT_REREGISTER },
	};

	if (changes & MLX4_EQ_PORT_INFO_GID_PFX_CHANGE_MASK)
		outdate(port, BIT(BLOCK_PORT_INFO));
	if (changes & MLX4_EQ_PORT_INFO_CLIENT_REREG_MASK)
		lanes_may_have_changed(port);

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		if (changes & events[i].changes)
			mlx4_ib_port_event(port, events[i].event);
	}
}

static void pkeys_changed(struct mlx4_ib_port *port)
{
	outdate(port, PKEY_BLOCKS);
	mlx4_ib_port_event(port, IB_EVENT_PKEY_CHANGE);
}

static void guids_changed(struct mlx4_ib_port *port)
{
	outdate(port, GUID_BLOCKS);
	mlx4_ib_port_event(port, IB_EVENT_GID_CHANGE);
}

void mlx4_ib_subnet_event(struct mlx4_ib_port *port, const struct mlx4_eqe *eqe)
{
	const typeof(eqe->event.port_mgmt_change.params) *news =
		&eqe->event.port_mgmt_change.params;
	u32 changes = be32_to_cpu(news->port_info.changed_attr);

	switch (eqe->subtype) {
	case MLX4_DEV_PMC_SUBTYPE_PORT_INFO:
		if (changes & MSTR_SM_CHANGE_MASK)
			note_manager(port, news->port_info.mstr_sm_lid, news->port_info.mstr_sm_sl);
		port_info_changed(port, changes);
		break;
	case MLX4_DEV_PMC_SUBTYPE_PKEY_TABLE:
		pkeys_changed(port);
		break;
	case MLX4_DEV_PMC_SUBTYPE_GUID_INFO:
		guids_changed(port);
		break;
	case MLX4_DEV_PMC_SUBTYPE_SL_TO_VL_MAP:
		note_lanes(port, news->sl2vl_tbl_change_info.sl2vl_table);
		break;
	}
}

static void snoop_port_info(struct mlx4_ib_port *port, const struct mlx4_ib_port_info *set,
			    const struct mlx4_ib_port_info *now)
{
	struct mlx4_ib_port_info *before = &port->subnet.snooped;
	u32 changes = 0;

	guard(mutex)(&port->subnet.lock);

	if (now->sm_lid != before->sm_lid || low_nibble(now->mtu_sm_sl ^ before->mtu_sm_sl))
		changes |= MSTR_SM_CHANGE_MASK;
	if (now->lid != before->lid || ((now->protect_lmc ^ before->protect_lmc) & PORT_INFO_LMC))
		changes |= MLX4_EQ_PORT_INFO_LID_CHANGE_MASK;
	if (now->gid_prefix != port->subnet.blocks[BLOCK_PORT_INFO].port_info.gid_prefix)
		changes |= MLX4_EQ_PORT_INFO_GID_PFX_CHANGE_MASK;
	if (set->reregister_timeout & PORT_INFO_REREGISTER)
		changes |= MLX4_EQ_PORT_INFO_CLIENT_REREG_MASK;

	*before = *now;
	note_manager(port, now->sm_lid, now->mtu_sm_sl);
	port_info_changed(port, changes);
}

/* The firmware's agent has accepted @set. */
void mlx4_ib_subnet_snoop(struct mlx4_ib_port *port, const struct ib_smp *set,
			  const struct ib_smp *answer)
{
	/* Some firmware reports every change but this one. */
	if (set->attr_id == IB_SMP_ATTR_SL_TO_VL_TABLE)
		note_lanes(port, set->data);
	if (port->dev->hw->caps.flags & MLX4_DEV_CAP_FLAG_PORT_MNG_CHG_EV)
		return;

	if (set->attr_id == IB_SMP_ATTR_PORT_INFO)
		snoop_port_info(port, (const void *)set->data, (const void *)answer->data);
	else if (set->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		pkeys_changed(port);
	else if (set->attr_id == IB_SMP_ATTR_GUID_INFO)
		guids_changed(port);
}
