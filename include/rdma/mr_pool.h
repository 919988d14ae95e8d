/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of idle fast-registration MRs that belong to a QP: its rdma_mrs or sig_mrs. */
#ifndef _RDMA_MR_POOL_H
#define _RDMA_MR_POOL_H

#include <rdma/ib_verbs.h>

int ib_mr_pool_init(struct ib_qp *qp, struct list_head *pool, int count, enum ib_mr_type type,
		    u32 max_num_sg, u32 max_num_meta_sg);
void ib_mr_pool_destroy(struct ib_qp *qp, struct list_head *pool);

/* Any context. An empty pool gives NULL. */
struct ib_mr *ib_mr_pool_get(struct ib_qp *qp, struct list_head *pool);
void ib_mr_pool_put(struct ib_qp *qp, struct list_head *pool, struct ib_mr *mr);

#endif
