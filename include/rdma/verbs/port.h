/* SPDX-License-Identifier: GPL-2.0 */
/* What a port is and what state it is in. The numbers are those of PortInfo. */
#ifndef _RDMA_VERBS_PORT_H
#define _RDMA_VERBS_PORT_H

#include <linux/bits.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <uapi/rdma/ib_user_ioctl_verbs.h>

enum rdma_link_layer {
	IB_LINK_LAYER_UNSPECIFIED,
	IB_LINK_LAYER_INFINIBAND,
	IB_LINK_LAYER_ETHERNET,
};

enum ib_mtu {
	IB_MTU_256 = 1,
	IB_MTU_512,
	IB_MTU_1024,
	IB_MTU_2048,
	IB_MTU_4096,
};

/* Returns bytes, or -1 if @mtu is no MTU. */
static inline int ib_mtu_enum_to_int(enum ib_mtu mtu)
{
	return mtu >= IB_MTU_256 && mtu <= IB_MTU_4096 ? 128 << mtu : -1;
}

/* Rounds down, but not below the smallest MTU. */
static inline enum ib_mtu ib_mtu_int_to_enum(int bytes)
{
	return ilog2(clamp(bytes, 256, 4096) / 128);
}

enum ib_port_state {
	IB_PORT_NOP,
	IB_PORT_DOWN,
	IB_PORT_INIT,
	IB_PORT_ARMED,
	IB_PORT_ACTIVE,
	IB_PORT_ACTIVE_DEFER,
};

enum ib_port_phys_state {
	IB_PORT_PHYS_STATE_SLEEP = 1,
	IB_PORT_PHYS_STATE_POLLING,
	IB_PORT_PHYS_STATE_DISABLED,
	IB_PORT_PHYS_STATE_PORT_CONFIGURATION_TRAINING,
	IB_PORT_PHYS_STATE_LINK_UP,
	IB_PORT_PHYS_STATE_LINK_ERROR_RECOVERY,
	IB_PORT_PHYS_STATE_PHY_TEST,
};

enum ib_port_width {
	IB_WIDTH_1X = BIT(0),
	IB_WIDTH_4X = BIT(1),
	IB_WIDTH_8X = BIT(2),
	IB_WIDTH_12X = BIT(3),
	IB_WIDTH_2X = BIT(4),
};

/* Returns lanes, or -1 if @width is no width. */
int ib_width_enum_to_int(enum ib_port_width width);

enum ib_port_speed {
	IB_SPEED_SDR = BIT(0),
	IB_SPEED_DDR = BIT(1),
	IB_SPEED_QDR = BIT(2),
	IB_SPEED_FDR10 = BIT(3),
	IB_SPEED_FDR = BIT(4),
	IB_SPEED_EDR = BIT(5),
	IB_SPEED_HDR = BIT(6),
	IB_SPEED_NDR = BIT(7),
	IB_SPEED_XDR = BIT(8),
};

enum ib_port_capability_mask_bits {
	IB_PORT_SM = IB_UVERBS_PCF_SM,
	IB_PORT_NOTICE_SUP = IB_UVERBS_PCF_NOTICE_SUP,
	IB_PORT_TRAP_SUP = IB_UVERBS_PCF_TRAP_SUP,
	IB_PORT_AUTO_MIGR_SUP = IB_UVERBS_PCF_AUTO_MIGR_SUP,
	IB_PORT_SL_MAP_SUP = IB_UVERBS_PCF_SL_MAP_SUP,
	IB_PORT_SM_DISABLED = IB_UVERBS_PCF_SM_DISABLED,
	IB_PORT_SYS_IMAGE_GUID_SUP = IB_UVERBS_PCF_SYS_IMAGE_GUID_SUP,
	IB_PORT_EXTENDED_SPEEDS_SUP = IB_UVERBS_PCF_EXTENDED_SPEEDS_SUP,
	IB_PORT_CM_SUP = IB_UVERBS_PCF_CM_SUP,
	IB_PORT_DEVICE_MGMT_SUP = IB_UVERBS_PCF_DEVICE_MGMT_SUP,
	IB_PORT_VENDOR_CLASS_SUP = IB_UVERBS_PCF_VENDOR_CLASS_SUP,
	IB_PORT_CLIENT_REG_SUP = IB_UVERBS_PCF_CLIENT_REG_SUP,
};

struct ib_port_attr {
	enum ib_port_state state;
	u8 phys_state;
	u8 active_width;
	u16 active_speed;
	enum ib_mtu max_mtu;
	enum ib_mtu active_mtu;
	u32 phys_mtu;
	u32 max_msg_sz;
	u32 port_cap_flags;
	u16 port_cap_flags2;

	/* Filled in by the core. */
	u16 pkey_tbl_len;
	int gid_tbl_len;
	bool ip_gids;
	u64 subnet_prefix;

	u32 lid;
	u32 sm_lid;
	u8 lmc;
	u8 sm_sl;
	u8 max_vl_num;
	u8 subnet_timeout;
	u8 init_type_reply;
	u32 bad_pkey_cntr;
	u32 qkey_viol_cntr;
};

enum ib_port_modify_flags {
	IB_PORT_SHUTDOWN = BIT(0),
	IB_PORT_INIT_TYPE = BIT(2),
	IB_PORT_RESET_QKEY_CNTR = BIT(3),
};

struct ib_port_modify {
	u32 set_port_cap_mask;
	u32 clr_port_cap_mask;
	u8 init_type;
};

/* A RoCE port may speak both versions; the other protocols stand alone. */
enum ib_port_protocol {
	IB_PROTOCOL_IB = BIT(0),
	IB_PROTOCOL_ROCE_V1 = BIT(1),
	IB_PROTOCOL_ROCE_V2 = BIT(2),
	IB_PROTOCOL_IWARP = BIT(3),
	IB_PROTOCOL_ROCE = IB_PROTOCOL_ROCE_V1 | IB_PROTOCOL_ROCE_V2,
};

/**
 * struct ib_port_immutable - what holds for a port as long as it is registered
 * @protocols: mask of &enum ib_port_protocol
 * @gid_tbl_len: 1 to %IB_MAX_GID_TABLE_LEN
 * @pkey_tbl_len: up to %IB_MAX_PKEY_TABLE_LEN; 0 on iWARP only
 * @has_gsi: the provider can create QP1 here, and on InfiniBand QP0 too
 */
struct ib_port_immutable {
	u32 protocols;
	int gid_tbl_len;
	int pkey_tbl_len;
	bool has_gsi;
};

#define IB_MAX_GID_TABLE_LEN	1024
#define IB_MAX_PKEY_TABLE_LEN	1024

#define IB_PKEY_FULL_MEMBER	0x8000
#define IB_DEFAULT_PKEY_FULL	0xffff
#define IB_DEFAULT_PKEY_PARTIAL	0x7fff

#endif
