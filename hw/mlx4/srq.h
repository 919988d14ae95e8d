/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues. */
#ifndef _MLX4_IB_SRQ_H
#define _MLX4_IB_SRQ_H

#include "ring.h"

/**
 * struct mlx4_ib_srq - a shared receive queue
 * @ib: the core's part
 * @hw: mlx4_core's part
 * @ring: the WQEs. They complete in any order, so each names the one to use after it.
 * @record: counts the requests posted
 * @ids: the wr_id of each WQE; NULL for a user's SRQ, which has none of what follows
 * @in_use: a bit for each WQE that is posted
 * @lock: guards the three below, the two above and the links
 * @first_free: the WQE for the next request
 * @last_free: the end of the chain, which stays unused so that it can be linked from
 * @posted: what @record says
 */
struct mlx4_ib_srq {
	struct ib_srq ib;
	struct mlx4_srq hw;
	struct mlx4_ib_ring ring;
	struct mlx4_ib_record record;
	u64 *ids;
	unsigned long *in_use;
	spinlock_t lock;	/* see above */
	u16 first_free;
	u16 last_free;
	u16 posted;
};

static inline struct mlx4_ib_srq *to_mlx4_srq(struct ib_srq *srq)
{
	return container_of(srq, struct mlx4_ib_srq, ib);
}

int mlx4_ib_create_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, struct ib_udata *udata);
int mlx4_ib_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, int mask,
		       struct ib_udata *udata);
int mlx4_ib_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
void mlx4_ib_destroy_srq(struct ib_srq *ibsrq);
int mlx4_ib_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr);
bool mlx4_ib_srq_retire(struct mlx4_ib_srq *srq, u16 index, u64 *id);

#endif
