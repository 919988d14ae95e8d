/* SPDX-License-Identifier: GPL-2.0 */
/* Work requests and memory region entries in the firmware's form, as pure functions. */
#ifndef _CXGB4_WQE_H
#define _CXGB4_WQE_H

#include <rdma/ib_verbs.h>

#include "queues.h"

union rnic_wqe {
	struct fw_ri_send_wr send;
	struct fw_ri_rdma_write_wr write;
	struct fw_ri_rdma_read_wr read;
	struct fw_ri_fr_nsmr_wr registration;
	struct fw_ri_fr_nsmr_tpte_wr entry;
	struct fw_ri_inv_lstag_wr invalidation;
	struct fw_ri_recv_wr receive;
	u8 bytes[RNIC_MAX_SEND_WQE];
};

/* An entry of the adapter's table of STags. */
struct rnic_region {
	u32 stag;
	u32 pd;
	u8 rights;
	bool usable;
	u8 page_shift;
	u32 page_list;		/* offset into the adapter's memory for such lists */
	u64 iova;
	u64 length;
};

/* The pages of a fast registration. @list is padded with zeros to a multiple of four. */
struct rnic_pages {
	__be64 *list;
	dma_addr_t dma;
	unsigned int count;
};

u8 wqe_rights(int access);
void wqe_build_region(struct fw_ri_tpte *entry, const struct rnic_region *region);

/*
 * These fill all of a request but its wrid, in whole multiples of 16 bytes. They return the
 * length, or -EMSGSIZE. The caller has checked the number of SGEs.
 */
int wqe_build_send(union rnic_wqe *wqe, const struct ib_send_wr *wr, bool signaled);
int wqe_build_write(union rnic_wqe *wqe, const struct ib_send_wr *wr, bool signaled);
int wqe_build_read(union rnic_wqe *wqe, const struct ib_send_wr *wr);
int wqe_build_invalidation(union rnic_wqe *wqe, const struct ib_send_wr *wr, bool signaled);
int wqe_build_receive(struct fw_ri_recv_wr *wqe, const struct ib_recv_wr *wr);

/* With @direct, the request is the whole entry, and the adapter checks nothing. */
#define RNIC_MAX_DIRECT_PAGES	2
int wqe_build_registration(union rnic_wqe *wqe, const struct rnic_region *region,
			   const struct rnic_pages *pages, bool direct, bool signaled);

#endif
