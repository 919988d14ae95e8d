/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_SRQ_H
#define _RXE_SRQ_H

#include "rq.h"

struct rxe_srq {
	struct ib_srq ibsrq;
	struct rxe_rq rq;
	u32 limit;			/* under rq.lock; 0 when not armed */
	struct work_struct limit_work;	/* reports the event, outside our locks */
};

static inline struct rxe_srq *to_rxe_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct rxe_srq, ibsrq);
}

int rxe_create_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, struct ib_udata *udata);
int rxe_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, int mask,
		   struct ib_udata *udata);
int rxe_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
void rxe_destroy_srq(struct ib_srq *ibsrq);
int rxe_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);
bool rxe_srq_take(struct rxe_srq *srq, struct rxe_receive *receive);

#endif
