/* SPDX-License-Identifier: GPL-2.0 */
/* Completion queues. */
#ifndef _MLX4_IB_CQ_H
#define _MLX4_IB_CQ_H

#include <linux/mlx4/cq.h>

#include "ring.h"

struct mlx4_ib_hwqp;
struct mlx4_ib_wq;

/**
 * struct mlx4_ib_cq - a completion queue
 * @ib: the core's part
 * @hw: mlx4_core's part
 * @record: how far the ring has been read, and how it is armed
 * @lock: guards the three below and the consumer index in @hw
 * @ring: the entries (CQEs)
 * @spare: during a resize, the other ring: the new one while @awaits_marker, then the old
 * @awaits_marker: the adapter is moving to @spare, and ends @ring with a marker
 * @queues: the kernel's work queues that complete here; under @lock
 * @wake: calls the consumer in a dead adapter's place
 * @device_entry: in the adapter's list, for a CQ of the kernel's
 */
struct mlx4_ib_cq {
	struct ib_cq ib;
	struct mlx4_cq hw;
	struct mlx4_ib_record record;
	spinlock_t lock;	/* see above */
	struct mlx4_ib_ring ring;
	struct mlx4_ib_ring spare;
	bool awaits_marker;
	struct list_head queues;
	struct work_struct wake;
	struct list_head device_entry;
};

static inline struct mlx4_ib_cq *to_mlx4_cq(struct ib_cq *cq)
{
	return container_of(cq, struct mlx4_ib_cq, ib);
}

static inline void mlx4_ib_cq_wake(struct mlx4_ib_cq *cq)
{
	queue_work(system_bh_wq, &cq->wake);
}

/* cq.c */
int mlx4_ib_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct ib_udata *udata);
int mlx4_ib_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata);
int mlx4_ib_modify_cq(struct ib_cq *ibcq, u16 count, u16 period_us);
void mlx4_ib_destroy_cq(struct ib_cq *ibcq);
void mlx4_ib_cq_add(struct mlx4_ib_cq *cq, struct mlx4_ib_wq *wq);
void mlx4_ib_cq_remove(struct mlx4_ib_wq *wq);
void mlx4_ib_wake_all_cqs(struct mlx4_ib_device *dev);

/* poll.c */
int mlx4_ib_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc);
int mlx4_ib_req_notify_cq(struct ib_cq *ibcq, unsigned int flags);
u32 mlx4_ib_cq_unread(struct mlx4_ib_cq *cq);
void mlx4_ib_cq_forget(struct mlx4_ib_cq *cq, struct mlx4_ib_hwqp *hwqp);
void mlx4_ib_cq_move(struct mlx4_ib_cq *cq);

/* cqe.c */
void mlx4_ib_parse_cqe(const struct mlx4_cqe *cqe, bool datagram, bool ethernet, struct ib_wc *wc);

#endif
