/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions. */
#ifndef _CXGB4_MR_H
#define _CXGB4_MR_H

#include "rnic.h"
#include "wqe.h"

/**
 * struct rnic_mr - a memory region, whose owner serialises all but @registered
 * @ib: the core's part
 * @index: of its STag
 * @page_list: where in the adapter's memory its pages are listed, or 0
 * @capacity: how many fit there
 * @pages: of a fast registration
 * @registered: false only if the last such registration is known to be over
 */
struct rnic_mr {
	struct ib_mr ib;
	u32 index;
	u32 page_list;
	u32 capacity;
	struct rnic_pages pages;
	bool registered;
};

int rnic_get_dma_mr(struct ib_mr *ibmr);
int rnic_reg_user_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int rnic_alloc_mr(struct ib_mr *ibmr, u32 max_pages);
int rnic_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		   unsigned int *sg_offset);
int rnic_dereg_mr(struct ib_mr *ibmr);

/* Any context. */
int rnic_mr_build_registration(union rnic_wqe *wqe, const struct ib_reg_wr *wr, bool signaled);
void rnic_mr_invalidated(struct rnic *rnic, u32 stag);

#endif
