// SPDX-License-Identifier: GPL-2.0
/*
 * An idle buffer stays registered, and the peer keeps its key, so a connection
 * that reuses one needs neither a registration nor an LLC round trip.
 */

#include "group.h"
#include "stats.h"

#define IDLE_MAX	32		/* of each kind */
#define IDLE_TIME	(30 * HZ)
#define PEER_RKEYS_MAX	255		/* RFC 7609, 2.1 */
#define STRAY_TIME	HZ

void smc_pool_init(struct smc_pool *pool)
{
	INIT_LIST_HEAD(&pool->all);
	INIT_LIST_HEAD(&pool->retiring);
	for (int kind = 0; kind < SMC_BUF_KINDS; kind++)
		INIT_LIST_HEAD(&pool->idle[kind]);
}

static void destroy(struct smc_pool *pool, struct smc_buf *buf)
{
	pool->bytes[buf->kind] -= buf->size;
	list_del(&buf->group_node);
	list_del(&buf->pool_node);
	smc_buf_free(buf);
}

/* A write to a key that is gone would take down the link, so the peer must let go first. */
static void retire(struct smc_group *group, struct smc_buf *buf)
{
	if (buf->kind == SMC_BUF_RECV)
		group->pool.nr_rmbs--;
	if (buf->kind == SMC_BUF_RECV && smc_rkeys_withdraw(group, buf))
		list_move_tail(&buf->pool_node, &group->pool.retiring);
	else
		destroy(&group->pool, buf);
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
	struct smc_link *link;

	if (!buf)
		return NULL;
	smc_for_each_link(link, group) {
		if (link->pd && !smc_link_has_failed(link) &&
		    smc_buf_map(buf, link->place, link->pd)) {
			smc_buf_free(buf);
			return NULL;
		}
	}
	list_add(&buf->group_node, &pool->all);
	pool->bytes[kind] += buf->size;

	if (kind == SMC_BUF_RECV && ++pool->nr_rmbs > PEER_RKEYS_MAX && pool->nr_idle[kind])
		retire_idle(group, list_first_entry(&pool->idle[kind], struct smc_buf, pool_node));
	return buf;
}

static struct smc_buf *reuse(struct smc_pool *pool, enum smc_buf_kind kind, u8 size_code)
{
	struct smc_buf *buf;

	list_for_each_entry_reverse(buf, &pool->idle[kind], pool_node) {
		if (buf->size_code == size_code) {
			pool->nr_idle[kind]--;
			list_del_init(&buf->pool_node);
			return buf;
		}
	}
	return NULL;
}

/* Returns a buffer full of zeroes, of @size bytes or more if memory and the devices allow. */
struct smc_buf *smc_pool_take(struct smc_group *group, enum smc_buf_kind kind, u32 size)
{
	static const struct {
		enum smc_stat made, reused, shrunk;
	} stats[] = {
		[SMC_BUF_SEND] = { SMC_STAT_TX_BUF_NEW, SMC_STAT_TX_BUF_REUSED,
				   SMC_STAT_TX_BUF_SHRUNK },
		[SMC_BUF_RECV] = { SMC_STAT_RX_BUF_NEW, SMC_STAT_RX_BUF_REUSED,
				   SMC_STAT_RX_BUF_SHRUNK },
	};
	const int wanted = smc_buf_size_code(size);

	lockdep_assert_held(&group->mutex);

	for (int code = wanted; code >= 0; code--) {
		struct smc_buf *old = reuse(&group->pool, kind, code);
		struct smc_buf *buf = old ?: create(group, kind, code);

		if (!buf)
			continue;
		smc_stat_inc(group->net, old ? stats[kind].reused : stats[kind].made);
		if (code < wanted)
			smc_stat_inc(group->net, stats[kind].shrunk);
		return buf;
	}
	return NULL;
}

/* A buffer is not @reusable if the peer might still write to it. @used bytes have gone through. */
void smc_pool_return(struct smc_group *group, struct smc_buf *buf, bool reusable, u64 used)
{
	struct smc_pool *pool = &group->pool;

	lockdep_assert_held(&group->mutex);

	buf->distrusted = !reusable;
	if (group->closed) {
		destroy(pool, buf);
	} else if (!reusable || pool->nr_idle[buf->kind] == IDLE_MAX) {
		retire(group, buf);
	} else {
		smc_buf_clear(buf, used);
		buf->idle_since = jiffies;
		pool->nr_idle[buf->kind]++;
		list_add_tail(&buf->pool_node, &pool->idle[buf->kind]);
	}
}

/* The peer's reply to our deletion comes after its last write, unless that is on another link. */
static bool is_released(struct smc_group *group, const struct smc_buf *buf)
{
	guard(spinlock_bh)(&group->lock);
	return buf->rkey_state == SMC_RKEY_DELETED &&
	       (!buf->distrusted || time_is_before_jiffies(buf->deleted_at + STRAY_TIME));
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
		if (is_released(group, buf))
			destroy(pool, buf);
}

/* For a link that has just been opened. After a failure it must be closed. */
int smc_pool_map(struct smc_link *link)
{
	struct smc_buf *buf;

	lockdep_assert_held(&link->group->mutex);

	list_for_each_entry(buf, &link->group->pool.all, group_node) {
		int ret = smc_buf_map(buf, link->place, link->pd);

		if (ret)
			return ret;
	}
	return 0;
}

void smc_pool_unmap(struct smc_link *link)
{
	struct smc_buf *buf;

	lockdep_assert_held(&link->group->mutex);

	list_for_each_entry(buf, &link->group->pool.all, group_node)
		smc_buf_unmap(buf, link->place);
}

/* The links have stopped. Buffers in use live on until they are returned. */
void smc_pool_close(struct smc_group *group)
{
	struct smc_pool *pool = &group->pool;
	struct smc_buf *buf, *next;

	lockdep_assert_held(&group->mutex);

	list_for_each_entry_safe(buf, next, &pool->all, group_node)
		if (!list_empty(&buf->pool_node))
			destroy(pool, buf);
}
