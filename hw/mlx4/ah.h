/* SPDX-License-Identifier: GPL-2.0 */
/* Address handles. */
#ifndef _MLX4_IB_AH_H
#define _MLX4_IB_AH_H

#include <linux/mlx4/device.h>
#include <rdma/ib_provider.h>

/**
 * struct mlx4_ib_ah - an address; constant
 * @ib: the core's part
 * @av: as a UD request carries it. On Ethernet it also has our own MAC, for QP1.
 */
struct mlx4_ib_ah {
	struct ib_ah ib;
	union mlx4_ext_av av;
};

static inline const struct mlx4_ib_ah *to_mlx4_ah(const struct ib_ah *ah)
{
	return container_of_const(ah, struct mlx4_ib_ah, ib);
}

/* The low 28 bits of a GRH's first word, which AVs and paths have too. */
static inline u32 mlx4_ib_class_and_label(const struct ib_global_route *grh)
{
	return grh->traffic_class << 20 | grh->flow_label;
}

/* Ethernet has eight priorities for the sixteen service levels. */
static inline u8 mlx4_ib_priority(const struct rdma_ah_attr *address)
{
	return address->sl & 7;
}

/* The adapter's code for a static rate: the next that it has, counting down. */
static inline u8 mlx4_ib_rate_code(const struct mlx4_caps *caps, u8 rate)
{
	const unsigned int slowest = IB_RATE_2_5_GBPS + MLX4_STAT_RATE_OFFSET;
	unsigned int code = min_t(unsigned int, rate + MLX4_STAT_RATE_OFFSET,
				  BITS_PER_TYPE(caps->stat_rate_support) - 1);

	if (rate == IB_RATE_PORT_CURRENT)
		return 0;
	return __fls((caps->stat_rate_support & GENMASK(code, 0)) | BIT(slowest));
}

int mlx4_ib_create_ah(struct ib_ah *ibah, struct ib_udata *udata);
void mlx4_ib_destroy_ah(struct ib_ah *ibah);

#endif
