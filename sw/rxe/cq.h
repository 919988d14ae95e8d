/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_CQ_H
#define _RXE_CQ_H

#include "ring.h"

/**
 * struct rxe_cq - a completion queue
 * @ibcq: the core's part
 * @lock: guards the three below
 * @ring: of &struct ib_wc for the kernel, and &struct ib_uverbs_wc for a user
 * @armed: which completions make a notification; in %IB_CQ_SOLICITED_MASK
 * @overrun: the last completion did not fit
 * @pending: bits for what @work has to tell the consumer
 * @work: calls the consumer's handlers, outside all of our locks
 */
struct rxe_cq {
	struct ib_cq ibcq;
	spinlock_t lock;	/* see above */
	struct rxe_ring ring;
	u8 armed;
	bool overrun;
	unsigned long pending;
	struct work_struct work;
};

int rxe_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata);
int rxe_resize_cq(struct ib_cq *ibcq, int cqe, struct ib_udata *udata);
void rxe_destroy_cq(struct ib_cq *ibcq);
int rxe_poll_cq(struct ib_cq *ibcq, int num_entries, struct ib_wc *wc);
int rxe_req_notify_cq(struct ib_cq *ibcq, unsigned int flags);

bool rxe_cq_add(struct ib_cq *ibcq, const struct ib_wc *wc, bool solicited);
void rxe_cq_forget(struct ib_cq *ibcq, const struct ib_qp *qp);

#endif
