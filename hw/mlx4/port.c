// SPDX-License-Identifier: GPL-2.0
/* The verbs on ports. subnet.c serves those that are InfiniBand, and roce.c the others. */
#include <linux/mlx4/driver.h>

#include "port.h"

/* Returns a mask of &enum ib_port_protocol. */
static u32 protocols_of(const struct mlx4_caps *caps, u32 num)
{
	if (caps->port_mask[num] == MLX4_PORT_TYPE_IB)
		return IB_PROTOCOL_IB;
	if (caps->port_mask[num] != MLX4_PORT_TYPE_ETH)
		return 0;
	if (caps->flags2 & MLX4_DEV_CAP_FLAG2_ROCE_V1_V2)
		return IB_PROTOCOL_ROCE;
	return caps->flags & MLX4_DEV_CAP_FLAG_IBOE ? IB_PROTOCOL_ROCE_V1 : 0;
}

/* Our port numbers are the adapter's, so they end before the first port without RDMA. */
u32 mlx4_ib_count_ports(struct mlx4_dev *hw)
{
	u32 count = 0;

	while (count < hw->caps.num_ports && protocols_of(&hw->caps, count + 1))
		count++;
	return count;
}

void mlx4_ib_ports_start(struct mlx4_ib_device *dev)
{
	struct mlx4_ib_port *port;

	mlx4_ib_for_each_port(dev, port) {
		port->dev = dev;
		port->num = port - dev->ports + 1;
		port->ethernet = protocols_of(&dev->hw->caps, port->num) != IB_PROTOCOL_IB;
		spin_lock_init(&port->roce.lock);
		mlx4_ib_subnet_init(port);
		mlx4_ib_counters_start(port);
		if (port->ethernet)
			continue;

		mlx4_ib_subnet_start(port);
		/* devlink would look for the name where Linux's struct ib_device has it. */
		devlink_port_type_ib_set(mlx4_get_devlink_port(dev->hw, port->num), NULL);
	}
}

void mlx4_ib_ports_stop(struct mlx4_ib_device *dev)
{
	struct mlx4_ib_port *port;

	mlx4_ib_for_each_port(dev, port) {
		mlx4_ib_counters_stop(port);
		if (port->ethernet)
			continue;

		devlink_port_type_clear(mlx4_get_devlink_port(dev->hw, port->num));
		mlx4_ib_subnet_stop(port);
	}
}

int mlx4_ib_get_port_immutable(struct ib_device *ibdev, u32 num,
			       struct ib_port_immutable *immutable)
{
	const struct mlx4_caps *caps = &mlx4_hw(ibdev)->caps;
	int max_pkeys = to_mlx4_port(ibdev, num)->ethernet ? 1 : MLX4_MAX_PORT_PKEYS;

	immutable->protocols = protocols_of(caps, num);
	immutable->gid_tbl_len = min_t(int, caps->gid_table_len[num], MLX4_MAX_PORT_GIDS);
	immutable->pkey_tbl_len = clamp(caps->pkey_table_len[num], 1, max_pkeys);
	immutable->has_gsi = true;
	return 0;
}

int mlx4_ib_query_port(struct ib_device *ibdev, u32 num, struct ib_port_attr *attr)
{
	struct mlx4_ib_port *port = to_mlx4_port(ibdev, num);
	int err;

	err = port->ethernet ? mlx4_ib_roce_query(port, attr) : mlx4_ib_subnet_query(port, attr);
	attr->max_msg_sz = port->dev->hw->caps.max_msg_sz;
	return err;
}

int mlx4_ib_modify_port(struct ib_device *ibdev, u32 num, int mask,
			const struct ib_port_modify *modify)
{
	struct mlx4_ib_port *port = to_mlx4_port(ibdev, num);

	if (mask & ~IB_PORT_RESET_QKEY_CNTR)
		return ib_refuse(ibdev, "modify_port", -EOPNOTSUPP, "mask %#x is not supported",
				 mask & ~IB_PORT_RESET_QKEY_CNTR);

	/* On Ethernet nobody would read the capability mask or the counter. */
	return port->ethernet ? 0 : mlx4_ib_subnet_modify(port, modify, mask);
}

int mlx4_ib_query_gid(struct ib_device *ibdev, u32 num, int index, union ib_gid *gid)
{
	return mlx4_ib_subnet_gid(to_mlx4_port(ibdev, num), index, gid);
}

int mlx4_ib_query_pkey(struct ib_device *ibdev, u32 num, u16 index, u16 *pkey)
{
	struct mlx4_ib_port *port = to_mlx4_port(ibdev, num);

	if (!port->ethernet)
		return mlx4_ib_subnet_pkey(port, index, pkey);
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}
