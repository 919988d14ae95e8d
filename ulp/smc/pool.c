// SPDX-License-Identifier: GPL-2.0
/*
 * An idle buffer stays registered, and the peer keeps its key, so a connection
 * that reuses one needs neither a registration nor an LLC round trip.
 */

#include "group.h"

#define IDLE_MAX	32		/* of each kind */
#define IDLE_TIME	(30 * HZ)
#define PEER_RKEYS_MAX	255		/* RFC 7609, 2.1 */

void smc_pool_init(struct smc_pool *pool)
{
	INIT_LIST_HEAD(&pool->in_use);
	INIT_LIST_HEAD(&pool->retiring);
	for (int kind = 0; kind < SMC_BUF_KINDS; kind++)
		INIT_LIST_HEAD(&pool->idle[kind]);
}

static void destroy(struct smc_buf *buf)
{
	list_del(&buf->pool_node);
	smc_buf_free(buf);
}

/*
 * A write to a key that is gone would take down the whole link. The peer's
 * reply to our deletion comes after its last write, so we wait for that.
 */
static void retire(struct smc_group *group, struct smc_buf *buf)
{
	if (buf->kind == SMC_BUF_SEND) {
		destroy(buf);
		return;
	}
	group->pool.nr_rmbs--;
	list_move_tail(&buf->pool_node, &group->pool.retiring);
	smc_flows_delete_rkey(group, buf);
}

static void retire_idle(struct smc_group *group, struct smc_buf *buf)
{
	group->pool.nr_idle[buf->kind]--;
	retire(group, buf);
}

static struct smc_buf *create(struct smc_group *group, enum smc_buf_kind kind, u8 size_code)
{
	struct smc_pool *pool = &group->pool;
	struct smc_buf *buf = smc_buf_alloc(kind, size_code);

	if (!buf)
		return NULL;
	if (smc_buf_map(buf, group->link.pd)) {
		smc_buf_free(buf);
		return NULL;
	}
	list_add(&buf->pool_node, &pool->in_use);

	if (kind == SMC_BUF_RECV && ++pool->nr_rmbs > PEER_RKEYS_MAX && pool->nr_idle[kind])
		retire_idle(group, list_first_entry(&pool->idle[kind], struct smc_buf, pool_node));
	return buf;
}

/* Returns a buffer full of zeroes, of @size bytes or more if memory and the device allow. */
struct smc_buf *smc_pool_take(struct smc_group *group, enum smc_buf_kind kind, u32 size)
{
	struct smc_pool *pool = &group->pool;
	struct smc_buf *buf;

	lockdep_assert_held(&group->mutex);

	for (int code = smc_buf_size_code(size); code >= 0; code--) {
		list_for_each_entry_reverse(buf, &pool->idle[kind], pool_node) {
			if (buf->size_code == code) {
				pool->nr_idle[kind]--;
				list_move(&buf->pool_node, &pool->in_use);
				return buf;
			}
		}
		buf = create(group, kind, code);
		if (buf)
			return buf;
	}
	return NULL;
}

/* A buffer is not @reusable if the peer might still write to it. */
void smc_pool_return(struct smc_group *group, struct smc_buf *buf, bool reusable)
{
	struct smc_pool *pool = &group->pool;

	lockdep_assert_held(&group->mutex);

	if (group->closed) {
		destroy(buf);
	} else if (!reusable || pool->nr_idle[buf->kind] == IDLE_MAX) {
		retire(group, buf);
	} else {
		smc_buf_clear(buf);
		buf->idle_since = jiffies;
		pool->nr_idle[buf->kind]++;
		list_move_tail(&buf->pool_node, &pool->idle[buf->kind]);
	}
}

/* Retires what has been idle for long, and frees what the peer has let go of. */
void smc_pool_trim(struct smc_group *group)
{
	struct smc_pool *pool = &group->pool;
	struct smc_buf *buf, *next;

	lockdep_assert_held(&group->mutex);

	for (int kind = 0; kind < SMC_BUF_KINDS; kind++)
		list_for_each_entry_safe(buf, next, &pool->idle[kind], pool_node)
			if (time_is_before_jiffies(buf->idle_since + IDLE_TIME))
				retire_idle(group, buf);

	list_for_each_entry_safe(buf, next, &pool->retiring, pool_node)
		if (smc_flows_rkey_state(group, buf) == SMC_RKEY_DELETED)
			destroy(buf);
}

/* The link has stopped. Buffers in use live on, unmapped, until they are returned. */
void smc_pool_close(struct smc_group *group)
{
	struct smc_pool *pool = &group->pool;
	struct smc_buf *buf, *next;

	lockdep_assert_held(&group->mutex);

	for (int kind = 0; kind < SMC_BUF_KINDS; kind++)
		list_splice_init(&pool->idle[kind], &pool->retiring);
	list_for_each_entry_safe(buf, next, &pool->retiring, pool_node)
		destroy(buf);
	list_for_each_entry(buf, &pool->in_use, pool_node)
		smc_buf_unmap(buf);
}
