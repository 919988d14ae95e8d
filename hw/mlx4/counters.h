/* SPDX-License-Identifier: GPL-2.0 */
/* Counters of traffic. */
#ifndef _MLX4_IB_COUNTERS_H
#define _MLX4_IB_COUNTERS_H

#include <rdma/ib_mad.h>

#define MLX4_IB_NO_COUNTER	(-1)
/* A QP's context names its counter in one byte. */
#define MLX4_IB_MAX_COUNTERS	256

struct mlx4_ib_port;

/**
 * struct mlx4_ib_counters - the traffic counters of a port's QPs
 * @shared: that of the QPs without one of their own, or %MLX4_IB_NO_COUNTER; constant
 * @lock: guards @allocated
 * @allocated: those that we have to free
 */
struct mlx4_ib_counters {
	int shared;
	struct mutex lock;	/* see above */
	DECLARE_BITMAP(allocated, MLX4_IB_MAX_COUNTERS);
};

void mlx4_ib_counters_start(struct mlx4_ib_port *port);
void mlx4_ib_counters_stop(struct mlx4_ib_port *port);
int mlx4_ib_counter_alloc(struct mlx4_ib_port *port);
void mlx4_ib_counter_free(struct mlx4_ib_port *port, int counter);
int mlx4_ib_counters_agent(struct mlx4_ib_port *port, const struct ib_mad *in, struct ib_mad *out);

#endif
