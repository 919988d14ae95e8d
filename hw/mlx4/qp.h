/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs. */
#ifndef _MLX4_IB_QP_H
#define _MLX4_IB_QP_H

#include "qpc.h"
#include "ring.h"

/**
 * struct mlx4_ib_wq - the state of a send or receive queue of the kernel's
 * @owner: its QP
 * @shape: its dimensions
 * @cq: where its requests complete; NULL for a user's queue, or one that is not there
 * @cq_entry: in that CQ's list, under its lock
 * @ids: the wr_id of each WQE
 * @lock: serialises posting
 * @head: counts the requests posted; written under @lock
 * @tail: counts the requests done; written under the CQ's lock
 */
struct mlx4_ib_wq {
	struct mlx4_ib_qp *owner;
	const struct mlx4_ib_shape *shape;
	struct mlx4_ib_cq *cq;
	struct list_head cq_entry;
	u64 *ids;
	spinlock_t lock;	/* see above */
	u32 head;
	u32 tail;
};

/**
 * struct mlx4_ib_hwqp - a QP as the adapter knows it
 * @hw: mlx4_core's part
 * @owner: the consumer's QP
 * @facts: what it was made with
 * @ring: both queues
 * @record: that of the receive queue
 * @is_live: it is not in RESET; under the QP's lock
 * @sq: the send queue
 * @rq: the receive queue
 * @draft: where a send WQE is built; under @sq's lock
 * @psn: the next for a packet of QP0 or QP1; under @sq's lock
 */
struct mlx4_ib_hwqp {
	struct mlx4_qp hw;
	struct mlx4_ib_qp *owner;
	struct mlx4_ib_qp_facts facts;
	struct mlx4_ib_ring ring;
	struct mlx4_ib_record record;
	bool is_live;
	struct mlx4_ib_wq sq;
	struct mlx4_ib_wq rq;
	__be32 *draft;
	u32 psn;
};

/**
 * struct mlx4_ib_qp - a queue pair
 * @ib: the core's part. Its lock guards the members from @access on.
 * @main: the adapter's QP
 * @helper: a QP sends one version of RoCE only, so QP1 has a second for v2; or NULL
 * @cap: the sizes that the consumer was promised
 * @access: the remote access asked for
 * @responder_depth: max_dest_rd_atomic
 * @source: its source address, on Ethernet
 * @counter_port: the port of a counter that it has to itself, or NULL
 * @counter: that counter
 * @groups: the multicast groups that it is in
 * @qkey: for the headers of QP0 and QP1; also read when posting
 * @pkey_index: likewise, for QP0
 * @peer: words for the log that say whom it is connected to, if anyone; also read on a failure
 */
struct mlx4_ib_qp {
	struct ib_qp ib;
	struct mlx4_ib_hwqp main;
	struct mlx4_ib_hwqp *helper;
	struct ib_qp_cap cap;
	int access;
	u8 responder_depth;
	struct mlx4_ib_source source;
	struct mlx4_ib_port *counter_port;
	int counter;
	struct list_head groups;
	u32 qkey;
	u16 pkey_index;
	char peer[48];
};

static inline struct mlx4_ib_qp *to_mlx4_qp(struct ib_qp *qp)
{
	return container_of(qp, struct mlx4_ib_qp, ib);
}

/* @index is a count of requests, such as the head or the tail. */
static inline u32 mlx4_ib_slot(const struct mlx4_ib_wq *wq, u32 index)
{
	return index & (wq->shape->count - 1);
}

static inline void *mlx4_ib_wqe(struct mlx4_ib_hwqp *hwqp, const struct mlx4_ib_wq *wq, u32 index)
{
	return mlx4_ib_ring_at(&hwqp->ring,
			       wq->shape->offset + (mlx4_ib_slot(wq, index) << wq->shape->shift));
}

/* qp.c */
int mlx4_ib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
void mlx4_ib_destroy_qp(struct ib_qp *ibqp);
struct mlx4_ib_hwqp *mlx4_ib_find_hwqp(struct mlx4_dev *hw, u32 qpn);

/* transition.c */
int mlx4_ib_reset_qp(struct mlx4_ib_qp *qp);
int mlx4_ib_modify_qp(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask);
int mlx4_ib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr);

/* post.c */
void mlx4_ib_empty_queues(struct mlx4_ib_hwqp *hwqp);
int mlx4_ib_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr);
int mlx4_ib_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);

/* mcast.c */
int mlx4_ib_attach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid);
void mlx4_ib_detach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid);

#endif
