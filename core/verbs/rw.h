/* SPDX-License-Identifier: GPL-2.0 */
/* The read/write helpers' part in the life of a QP. */
#ifndef _CORE_VERBS_RW_H
#define _CORE_VERBS_RW_H

#include <rdma/rw.h>

/* Before the QP is made: adds what cap.max_rdma_ctxs needs to cap.max_send_wr. */
int rdma_rw_size_qp(struct ib_device *device, struct ib_qp_init_attr *attr);

/* After it. */
int rdma_rw_equip_qp(struct ib_qp *qp, const struct ib_qp_init_attr *attr);
void rdma_rw_strip_qp(struct ib_qp *qp);

#endif
