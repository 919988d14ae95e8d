/* SPDX-License-Identifier: GPL-2.0 */
/* An Ethernet port, which we share with an interface of mlx4_en. */
#ifndef _MLX4_IB_ROCE_H
#define _MLX4_IB_ROCE_H

#include <linux/mlx4/device.h>
#include <rdma/ib_verbs.h>

struct mlx4_ib_port;

/**
 * struct mlx4_ib_roce - the state of an Ethernet port
 * @gids: what the adapter's table holds, at the core's indexes; under the RTNL
 * @lock: guards the two below
 * @netdev_up: the interface was running and had a carrier when we last heard of it
 * @active: what we tell consumers
 */
struct mlx4_ib_roce {
	const struct ib_gid_attr *gids[MLX4_MAX_PORT_GIDS];
	spinlock_t lock;	/* see above */
	bool netdev_up;
	bool active;
};

/**
 * struct mlx4_ib_source - a QP's hold on entries of a port's MAC and VLAN tables
 * @port: that port, or NULL if it holds nothing
 * @mac: its source address
 * @vlan: its VLAN, or %IB_NO_VLAN
 * @mac_index: where @mac is
 * @vlan_index: where @vlan is
 */
struct mlx4_ib_source {
	const struct mlx4_ib_port *port;
	u64 mac;
	u16 vlan;
	int mac_index;
	int vlan_index;
};

int mlx4_ib_roce_query(struct mlx4_ib_port *port, struct ib_port_attr *attr);
void mlx4_ib_roce_link_changed(struct mlx4_ib_port *port, bool up);
int mlx4_ib_netdev_event(struct notifier_block *block, unsigned long event, void *info);
int mlx4_ib_add_gid(const struct ib_gid_attr *attr);
void mlx4_ib_del_gid(const struct ib_gid_attr *attr);
int mlx4_ib_source_get(struct mlx4_ib_source *source, const struct mlx4_ib_port *port,
		       const struct ib_gid_attr *sgid);
void mlx4_ib_source_put(struct mlx4_ib_source *source);

#endif
