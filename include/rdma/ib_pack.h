/* SPDX-License-Identifier: GPL-2.0 */
/* The lengths of the headers of a datagram, for those who size buffers. */
#ifndef _RDMA_IB_PACK_H
#define _RDMA_IB_PACK_H

#include <rdma/ib_verbs.h>

enum {
	IB_LRH_BYTES = 8,
	IB_GRH_BYTES = sizeof(struct ib_grh),
	IB_BTH_BYTES = 12,
	IB_DETH_BYTES = 8,
	IB_ICRC_BYTES = 4,
};

#endif
