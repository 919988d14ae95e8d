/* SPDX-License-Identifier: GPL-2.0 */
/* User contexts and protection domains. */
#ifndef _MLX4_IB_CONTEXT_H
#define _MLX4_IB_CONTEXT_H

#include "device.h"

/**
 * struct mlx4_ib_context - a process's use of an adapter
 * @ib: the core's part
 * @uar: its doorbell page. A queue obeys only the page that it was made with.
 * @offered: a bit for each page that it may map, by offset
 * @records_lock: guards @record_pages and their counts
 * @record_pages: the pinned pages with its doorbell records, by page number
 */
struct mlx4_ib_context {
	struct ib_ucontext ib;
	struct mlx4_uar uar;
	unsigned long offered;
	struct mutex records_lock;	/* see above */
	struct xarray record_pages;
};

struct mlx4_ib_pd {
	struct ib_pd ib;
	u32 number;
};

static inline struct mlx4_ib_context *to_mlx4_context(struct ib_ucontext *context)
{
	return container_of(context, struct mlx4_ib_context, ib);
}

static inline u32 mlx4_ib_pdn(const struct ib_pd *pd)
{
	return container_of(pd, struct mlx4_ib_pd, ib)->number;
}

static inline struct mlx4_uar *mlx4_ib_uar(struct mlx4_ib_device *dev, struct ib_udata *udata)
{
	return udata ? &to_mlx4_context(udata->context)->uar : &dev->uar;
}

int mlx4_ib_take_request(struct ib_udata *udata, const char *verb, void *request, size_t size);
int mlx4_ib_give_number(struct ib_udata *udata, const char *verb, u32 number);

int mlx4_ib_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata);
void mlx4_ib_dealloc_ucontext(struct ib_ucontext *ibcontext);
int mlx4_ib_query_device_user(struct ib_device *ibdev, struct ib_udata *udata);
int mlx4_ib_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
void mlx4_ib_dealloc_pd(struct ib_pd *ibpd);

#endif
