/* SPDX-License-Identifier: GPL-2.0 */
/* An InfiniBand port: what the subnet manager has made of it. */
#ifndef _MLX4_IB_SUBNET_H
#define _MLX4_IB_SUBNET_H

#include <linux/mlx4/device.h>

#include "firmware.h"

#define PKEYS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be16))
#define GUIDS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be64))

/* The attributes that we keep a copy of. */
enum {
	BLOCK_PORT_INFO,	/* for its GID prefix */
	BLOCK_PKEYS,
	BLOCK_GUIDS = BLOCK_PKEYS + MLX4_MAX_PORT_PKEYS / PKEYS_PER_BLOCK,
	BLOCKS = BLOCK_GUIDS + MLX4_MAX_PORT_GIDS / GUIDS_PER_BLOCK,
};

union mlx4_ib_block {
	struct mlx4_ib_port_info port_info;
	__be16 pkeys[PKEYS_PER_BLOCK];
	__be64 guids[GUIDS_PER_BLOCK];
};

/* One word, to be read and written whole. */
#define MANAGER_LID	GENMASK(15, 0)
#define MANAGER_SL	GENMASK(19, 16)

/**
 * struct mlx4_ib_subnet - the state of an InfiniBand port
 * @lock: guards @blocks and @snooped, and serialises changes of the capability mask
 * @fresh: a bit for each of @blocks that is up to date; cleared from any context
 * @blocks: copies of attributes, since the core asks for a table entry by entry
 * @snooped: the PortInfo after the last Set, if the firmware does not report changes
 * @manager: the subnet manager's address
 * @lanes: the SL to VL table, with SL 0 in the top four bits
 * @lanes_work: reads that table where no event brings it
 * @agents_lock: guards @agents
 * @agents: forward the firmware's traps, on QP0 and QP1
 * @is_open: the link may come up; under QP0's lock
 */
struct mlx4_ib_subnet {
	struct mutex lock;		/* see above */
	unsigned long fresh;
	union mlx4_ib_block blocks[BLOCKS];
	struct mlx4_ib_port_info snooped;
	u32 manager;
	atomic64_t lanes;
	struct work_struct lanes_work;
	struct mutex agents_lock;	/* see above */
	struct ib_mad_agent *agents[2];
	bool is_open;
};

static inline u8 mlx4_ib_lane_of(const struct mlx4_ib_subnet *subnet, u8 sl)
{
	return low_nibble((u64)atomic64_read(&subnet->lanes) >> (60 - 4 * sl));
}

/* subnet.c */
void mlx4_ib_subnet_init(struct mlx4_ib_port *port);
void mlx4_ib_subnet_start(struct mlx4_ib_port *port);
void mlx4_ib_subnet_stop(struct mlx4_ib_port *port);
int mlx4_ib_subnet_open(struct mlx4_ib_port *port);
void mlx4_ib_subnet_close(struct mlx4_ib_port *port);
int mlx4_ib_subnet_query(struct mlx4_ib_port *port, struct ib_port_attr *attr);
int mlx4_ib_subnet_modify(struct mlx4_ib_port *port, const struct ib_port_modify *modify,
			  bool reset_qkey_violations);
int mlx4_ib_subnet_pkey(struct mlx4_ib_port *port, u16 index, u16 *pkey);
int mlx4_ib_subnet_gid(struct mlx4_ib_port *port, int index, union ib_gid *gid);
void mlx4_ib_subnet_link_changed(struct mlx4_ib_port *port, bool up);
void mlx4_ib_subnet_event(struct mlx4_ib_port *port, const struct mlx4_eqe *eqe);
void mlx4_ib_subnet_snoop(struct mlx4_ib_port *port, const struct ib_smp *set,
			  const struct ib_smp *answer);

/* mad.c */
extern struct ib_client mlx4_ib_trap_client;

int mlx4_ib_process_mad(struct ib_device *ibdev, int flags, u32 num, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out);

#endif
