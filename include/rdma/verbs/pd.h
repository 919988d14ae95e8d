/* SPDX-License-Identifier: GPL-2.0 */
/* Protection domains. */
#ifndef _RDMA_VERBS_PD_H
#define _RDMA_VERBS_PD_H

#include <rdma/verbs/device.h>
#include <rdma/verbs/resource.h>

enum ib_pd_flags {
	/* Lets every peer of the PD's QPs read and write all memory. */
	IB_PD_UNSAFE_GLOBAL_RKEY = BIT(0),
};

struct ib_pd {
	struct ib_device *device;
	u32 local_dma_lkey;
	u32 unsafe_global_rkey;
	u32 flags;
	atomic_t usecnt;	/* objects in the PD, without @dma_mr */
	struct ib_mr *dma_mr;	/* behind the two keys, where one is needed */
	struct ib_resource res;
};

struct ib_pd *__ib_alloc_pd(struct ib_device *device, unsigned int flags, const char *module);
#define ib_alloc_pd(device, flags) __ib_alloc_pd(device, flags, KBUILD_MODNAME)
int ib_dealloc_pd(struct ib_pd *pd);

#endif
