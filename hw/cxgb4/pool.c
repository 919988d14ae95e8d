// SPDX-License-Identifier: GPL-2.0
/* The adapter's resources, and the statistics of their use. */
#include <linux/random.h>
#include <linux/seq_file.h>

#include "rnic.h"

#define MAX_PDS		65536

static const struct {
	const char *name;
	u8 unit_order;		/* of memory; 0 for the others */
} kinds[RNIC_POOLS] = {
	[RNIC_DOORBELL_PAGES] = { "doorbell pages" },
	[RNIC_PDS] = { "PDs" },
	[RNIC_STAGS] = { "STags" },
	[RNIC_SRQS] = { "SRQs" },
	[RNIC_PAGE_LISTS] = { "page list bytes", 8 },
	[RNIC_RECEIVE_TABLES] = { "receive table bytes", 10 },
	[RNIC_READ_SLOTS] = { "IRD slots" },
};

static void set_range(struct rnic_pool *pool, u32 first, u32 end)
{
	pool->first = first;
	pool->size = max(first, end) - first;
}

static void measure(struct rnic *rnic)
{
	const struct cxgb4_virt_res *has = rnic->lld.vr;
	u32 step = rnic->pools.queues_a_page;
	struct rnic_pool *of = rnic->pools.of;

	set_range(&of[RNIC_DOORBELL_PAGES], DIV_ROUND_UP(has->qp.start, step),
		  (has->qp.start + has->qp.size) / step);
	/* STag 0 is all of memory, and SRQ buffer 0 is none. */
	set_range(&of[RNIC_PDS], 1, MAX_PDS);
	set_range(&of[RNIC_STAGS], 1, has->stag.size / sizeof(struct fw_ri_tpte));
	set_range(&of[RNIC_SRQS], 0, has->srq.size);
	set_range(&of[RNIC_PAGE_LISTS], has->pbl.start, has->pbl.start + has->pbl.size);
	set_range(&of[RNIC_RECEIVE_TABLES],
		  has->rq.start + (has->srq.size ? RNIC_RQ_TABLE_ENTRY : 0),
		  has->rq.start + has->rq.size);
	set_range(&of[RNIC_READ_SLOTS], 0, rnic->lld.max_ird_adapter);
}

int rnic_pools_init(struct rnic *rnic)
{
	struct rnic_pools *pools = &rnic->pools;

	mutex_init(&pools->lock);
	pools->queues_a_page = rnic->lld.udb_density * (PAGE_SIZE / rnic->lld.sge_host_page_size);
	measure(rnic);

	for (int kind = 0; kind < RNIC_POOLS; kind++)
		ida_init(&pools->of[kind].ids);
	for (int kind = 0; kind < RNIC_POOLS; kind++) {
		struct rnic_pool *pool = &pools->of[kind];

		if (!kinds[kind].unit_order)
			continue;
		pool->memory = gen_pool_create(kinds[kind].unit_order, NUMA_NO_NODE);
		if (!pool->memory ||
		    gen_pool_add(pool->memory, pool->first, pool->size, NUMA_NO_NODE)) {
			rnic_pools_exit(rnic);
			return -ENOMEM;
		}
	}
	return 0;
}

void rnic_pools_exit(struct rnic *rnic)
{
	for (int kind = 0; kind < RNIC_POOLS; kind++) {
		ida_destroy(&rnic->pools.of[kind].ids);
		if (rnic->pools.of[kind].memory)
			gen_pool_destroy(rnic->pools.of[kind].memory);
	}
}

void rnic_pools_show(struct rnic *rnic, struct seq_file *file)
{
	struct rnic_pools *pools = &rnic->pools;

	seq_printf(file, "%-20s %10s %10s %10s %10s\n", "", "total", "used", "peak", "refused");
	guard(mutex)(&pools->lock);
	for (int kind = 0; kind < RNIC_POOLS; kind++)
		seq_printf(file, "%-20s %10u %10u %10u %10llu\n", kinds[kind].name,
			   pools->of[kind].size, pools->of[kind].used, pools->of[kind].peak,
			   pools->of[kind].refusals);
	seq_printf(file, "doorbell stops: %u\ndoorbell drops: %u\n",
		   atomic_read(&pools->doorbell_stops), atomic_read(&pools->doorbell_drops));
}

static bool take_id(struct rnic_pool *pool, bool unguessable, u32 *start)
{
	u32 from = pool->first + (unguessable ? get_random_u32_below(pool->size) : 0);
	u32 last = pool->first + pool->size - 1;
	int id = ida_alloc_range(&pool->ids, from, last, GFP_KERNEL);

	if (id == -ENOSPC)
		id = ida_alloc_range(&pool->ids, pool->first, last, GFP_KERNEL);
	*start = id;
	return id >= 0;
}

static bool take(struct rnic_pool *pool, enum rnic_pool_kind kind, u32 amount, u32 *start)
{
	if (amount > pool->size - pool->used)
		return false;
	if (kind == RNIC_READ_SLOTS)
		return true;
	if (!pool->memory)
		return take_id(pool, kind == RNIC_STAGS, start);
	*start = gen_pool_alloc(pool->memory, amount);
	return *start;
}

int rnic_pool_take(struct rnic *rnic, enum rnic_pool_kind kind, const char *verb, u32 amount,
		   u32 *start)
{
	struct rnic_pool *pool = &rnic->pools.of[kind];

	amount = round_up(amount, BIT(kinds[kind].unit_order));
	guard(mutex)(&rnic->pools.lock);
	if (!take(pool, kind, amount, start)) {
		pool->refusals++;
		return ib_refuse(&rnic->ib, verb, -ENOMEM,
				 "%u of the adapter's %u %s are in use, and %u more do not fit",
				 pool->used, pool->size, kinds[kind].name, amount);
	}
	pool->used += amount;
	pool->peak = max(pool->peak, pool->used);
	return 0;
}

void rnic_pool_give(struct rnic *rnic, enum rnic_pool_kind kind, u32 amount, u32 start)
{
	struct rnic_pool *pool = &rnic->pools.of[kind];

	amount = round_up(amount, BIT(kinds[kind].unit_order));
	guard(mutex)(&rnic->pools.lock);
	if (pool->memory)
		gen_pool_free(pool->memory, start, amount);
	else if (kind != RNIC_READ_SLOTS)
		ida_free(&pool->ids, start);
	pool->used -= amount;
}

static xa_mark_t free_as(enum rnic_queue_kind kind)
{
	return kind == RNIC_WORK_QUEUE ? XA_MARK_0 : XA_MARK_1;
}

void rnic_queue_ids_init(struct rnic_queue_ids *ids)
{
	mutex_init(&ids->lock);
	xa_init(&ids->owned);
}

void rnic_queue_ids_exit(struct rnic *rnic, struct rnic_queue_ids *ids)
{
	u32 step = rnic->pools.queues_a_page;
	unsigned long id;
	void *entry;

	xa_for_each(&ids->owned, id, entry) {
		if (id % step == 0)
			rnic_pool_give(rnic, RNIC_DOORBELL_PAGES, 1, id / step);
	}
	xa_destroy(&ids->owned);
}

static int add_page(struct rnic *rnic, struct rnic_queue_ids *ids, const char *verb,
		    unsigned long *first)
{
	u32 step = rnic->pools.queues_a_page, page;
	int err = rnic_pool_take(rnic, RNIC_DOORBELL_PAGES, verb, 1, &page);

	lockdep_assert_held(&ids->lock);
	if (err)
		return err;
	*first = page * step;

	for (u32 i = 0; i < step; i++) {
		err = xa_insert(&ids->owned, *first + i, xa_mk_value(0), GFP_KERNEL);
		if (err) {
			while (i--)
				xa_erase(&ids->owned, *first + i);
			rnic_pool_give(rnic, RNIC_DOORBELL_PAGES, 1, page);
			return err;
		}
		xa_set_mark(&ids->owned, *first + i, free_as(RNIC_WORK_QUEUE));
		xa_set_mark(&ids->owned, *first + i, free_as(RNIC_COMPLETION_QUEUE));
	}
	return 0;
}

/* Ids go round, since a library's CQ may still hold entries of a QP that was destroyed. */
int rnic_queue_id_take(struct rnic *rnic, struct rnic_queue_ids *ids, enum rnic_queue_kind kind,
		       const char *verb, u32 *id)
{
	unsigned long found;

	guard(mutex)(&ids->lock);
	found = ids->next[kind];
	if (!xa_find(&ids->owned, &found, ULONG_MAX, free_as(kind))) {
		found = 0;
		if (!xa_find(&ids->owned, &found, ULONG_MAX, free_as(kind))) {
			int err = add_page(rnic, ids, verb, &found);

			if (err)
				return err;
		}
	}
	xa_clear_mark(&ids->owned, found, free_as(kind));
	ids->next[kind] = found + 1;
	*id = found;
	return 0;
}

void rnic_queue_id_give(struct rnic_queue_ids *ids, enum rnic_queue_kind kind, u32 id)
{
	guard(mutex)(&ids->lock);
	xa_set_mark(&ids->owned, id, free_as(kind));
}
