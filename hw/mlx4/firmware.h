/* SPDX-License-Identifier: GPL-2.0 */
/* The firmware commands that mlx4_core has no function for, and what they carry. */
#ifndef _MLX4_IB_FIRMWARE_H
#define _MLX4_IB_FIRMWARE_H

#include <rdma/ib_smi.h>

struct mlx4_dev;
struct mlx4_ib_port;

/* The start of NodeInfo (IBA volume 1, 14.2.5.3). */
struct mlx4_ib_node_info {
	u8 versions_type_ports[4];
	__be64 sys_image_guid;
	__be64 node_guid;
	__be64 port_guid;
	__be16 partition_cap;
	__be16 device_id;
	__be32 revision;
	u8 local_port;
	u8 vendor_id[3];
} __packed;

/* PortInfo (14.2.5.6). Where a name has two parts, the first is in the high bits. */
struct mlx4_ib_port_info {
	__be64 m_key;
	__be64 gid_prefix;
	__be16 lid;
	__be16 sm_lid;
	__be32 capabilities;
	u8 unused_24[7];
	u8 active_width;
	u8 speeds_state;
	u8 physical_default;
	u8 protect_lmc;
	u8 speed_enabled;
	u8 mtu_sm_sl;
	u8 vls_init_type;
	u8 unused_38[3];
	u8 init_reply_max_mtu;
	u8 unused_42[4];
	__be16 pkey_violations;
	__be16 qkey_violations;
	u8 guid_cap;
	u8 reregister_timeout;
	u8 unused_52[10];
	u8 ext_speed_supported;
	u8 unused_63;
} __packed;
static_assert(sizeof(struct mlx4_ib_port_info) == IB_SMP_DATA_SIZE);

#define PORT_INFO_LMC		GENMASK(2, 0)
#define PORT_INFO_TIMEOUT	GENMASK(4, 0)
#define PORT_INFO_REREGISTER	BIT(7)

static inline u8 high_nibble(u8 byte)
{
	return byte >> 4;
}

static inline u8 low_nibble(u8 byte)
{
	return byte & 0xf;
}

int mlx4_ib_fw_mad(const struct mlx4_ib_port *port, int flags, const struct ib_wc *wc,
		   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out);
int mlx4_ib_fw_get(const struct mlx4_ib_port *port, __be16 attribute, u32 modifier, void *data,
		   size_t size);
int mlx4_ib_fw_set_node_desc(struct mlx4_dev *hw, const char *desc);
int mlx4_ib_fw_set_capabilities(const struct mlx4_ib_port *port, u32 capabilities,
				bool reset_qkey_violations);
int mlx4_ib_fw_set_gids(const struct mlx4_ib_port *port, const struct ib_gid_attr *const *gids);
int mlx4_ib_fw_link_speed(const struct mlx4_ib_port *port);

#endif
