/* SPDX-License-Identifier: GPL-2.0 */
/* Ports, whatever their link layer. */
#ifndef _MLX4_IB_PORT_H
#define _MLX4_IB_PORT_H

#include "device.h"

u32 mlx4_ib_count_ports(struct mlx4_dev *hw);
void mlx4_ib_ports_start(struct mlx4_ib_device *dev);
void mlx4_ib_ports_stop(struct mlx4_ib_device *dev);

int mlx4_ib_get_port_immutable(struct ib_device *ibdev, u32 num,
			       struct ib_port_immutable *immutable);
int mlx4_ib_query_port(struct ib_device *ibdev, u32 num, struct ib_port_attr *attr);
int mlx4_ib_modify_port(struct ib_device *ibdev, u32 num, int mask,
			const struct ib_port_modify *modify);
int mlx4_ib_query_gid(struct ib_device *ibdev, u32 num, int index, union ib_gid *gid);
int mlx4_ib_query_pkey(struct ib_device *ibdev, u32 num, u16 index, u16 *pkey);

#endif
