/* SPDX-License-Identifier: GPL-2.0 */
/* Handing out the adapter's ids and memory. */
#ifndef _CXGB4_POOL_H
#define _CXGB4_POOL_H

#include <linux/genalloc.h>
#include <linux/idr.h>
#include <linux/mutex.h>

struct rnic;
struct seq_file;

enum rnic_pool_kind {
	RNIC_DOORBELL_PAGES,
	RNIC_PDS,
	RNIC_STAGS,
	RNIC_SRQS,
	RNIC_PAGE_LISTS,	/* bytes */
	RNIC_RECEIVE_TABLES,	/* bytes */
	RNIC_READ_SLOTS,	/* only counted */
	RNIC_POOLS
};

/* @first and @size are constant. A pool of ids has @ids, and one of memory @memory. */
struct rnic_pool {
	u32 first;
	u32 size;
	struct ida ids;
	struct gen_pool *memory;
	u32 used;
	u32 peak;
	u64 refusals;
};

struct rnic_pools {
	struct mutex lock;	/* guards the counts in @of */
	struct rnic_pool of[RNIC_POOLS];
	u32 queues_a_page;
	/* How often the doorbells' FIFO filled up, and lost one. */
	atomic_t doorbell_stops;
	atomic_t doorbell_drops;
};

int rnic_pools_init(struct rnic *rnic);
void rnic_pools_exit(struct rnic *rnic);
void rnic_pools_show(struct rnic *rnic, struct seq_file *file);

/* @amount is 1 for an id. Gives -ENOMEM, with a reason under @verb, if there is not enough. */
int rnic_pool_take(struct rnic *rnic, enum rnic_pool_kind kind, const char *verb, u32 amount,
		   u32 *start);
void rnic_pool_give(struct rnic *rnic, enum rnic_pool_kind kind, u32 amount, u32 start);

/*
 * A page of doorbells serves several queue ids, so whoever needs one gets them all, until
 * rnic_queue_ids_exit(). Each names both a work queue and a CQ.
 */
struct rnic_queue_ids {
	struct mutex lock;	/* guards the rest */
	struct xarray owned;	/* marked where free as the one or the other */
	unsigned long next[2];
};

enum rnic_queue_kind {
	RNIC_WORK_QUEUE,
	RNIC_COMPLETION_QUEUE,
};

void rnic_queue_ids_init(struct rnic_queue_ids *ids);
void rnic_queue_ids_exit(struct rnic *rnic, struct rnic_queue_ids *ids);
int rnic_queue_id_take(struct rnic *rnic, struct rnic_queue_ids *ids, enum rnic_queue_kind kind,
		       const char *verb, u32 *id);
void rnic_queue_id_give(struct rnic_queue_ids *ids, enum rnic_queue_kind kind, u32 id);

#endif
