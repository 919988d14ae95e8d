/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_RQ_H
#define _RXE_RQ_H

#include "ring.h"

/* The receive queue of a QP, or a shared one. */
struct rxe_rq {
	spinlock_t lock;	/* guards @ring, at both ends */
	struct rxe_ring ring;
	u32 max_sge;
};

/* Our copy of a receive request, from when it leaves its queue until it completes. */
struct rxe_receive {
	u64 wr_id;
	u32 length;		/* of all its buffers, but no more than a message can have */
	bool malformed;
	u32 num_sge;
	struct ib_sge sge[];
};

int rxe_rq_make_ring(struct rxe_ring *ring, u32 max_wr, u32 max_sge, struct ib_udata *udata);
int rxe_rq_init(struct rxe_rq *rq, u32 max_wr, u32 max_sge, struct ib_udata *udata);
int rxe_rq_post(struct rxe_rq *rq, struct ib_device *ibdev, const struct ib_recv_wr *wr,
		const struct ib_recv_wr **bad_wr);
bool rxe_rq_take(struct rxe_rq *rq, struct rxe_receive *receive);
void rxe_rq_discard(struct rxe_rq *rq);

#endif
