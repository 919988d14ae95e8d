// SPDX-License-Identifier: GPL-2.0

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "conn.h"

static u32 peer_size(const struct smc_conn *conn)
{
	return smc_buf_size(conn->peer.size_code);
}

bool smc_channel_is_open(const struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	return conn->chan.link;
}

/* Whether every signaled update has arrived. */
bool smc_channel_is_idle(const struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	return !conn->chan.in_flight;
}

/* How many bytes the next update may write. */
u32 smc_channel_window(const struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	return peer_size(conn) - (conn->count.tx_posted - conn->count.tx_consumed);
}

/*
 * Both rings are powers of two and wrap on the same count, so @len bytes, which
 * fit in either, cross the end of the smaller one once at most.
 */
static void plan_writes(struct smc_conn *conn, u32 len, struct smc_send *send)
{
	u64 base = conn->peer.addr + (u64)(conn->peer.index - 1) * peer_size(conn);
	u32 smaller = min(conn->sndbuf->size, peer_size(conn));
	u64 pos = conn->count.tx_posted;

	smc_buf_sync(conn->sndbuf, pos, len);
	send->buf = conn->sndbuf;
	send->rkey = conn->peer.rkey;
	for (int i = 0; i < ARRAY_SIZE(send->writes); i++) {
		struct smc_write *write = &send->writes[i];

		write->offset = pos & (conn->sndbuf->size - 1);
		write->remote_addr = base + (pos & (peer_size(conn) - 1));
		write->len = min(len, smaller - (u32)(pos & (smaller - 1)));
		pos += write->len;
		len -= write->len;
	}
}

/**
 * smc_channel_send() - Write data, and tell the peer where we stand
 * @conn: the connection, whose channel is open and knows the peer's buffer
 * @update: what to send
 *
 * Return: 0, with count.tx_posted and count.rx_announced moved on. After an
 * error nothing has changed, and smc_conn_resume() or smc_conn_lost() follows.
 */
int smc_channel_send(struct smc_conn *conn, const struct smc_update *update)
{
	struct smc_send send = { .conn = conn, .signaled = update->signaled };
	struct smc_channel *chan = &conn->chan;
	struct smc_cdc cdc = {
		.seq = chan->tx_seq + 1,
		.token = conn->peer.token,
		.produced = smc_cursor_at(conn->count.tx_posted + update->len, peer_size(conn)),
		.consumed = smc_cursor_at(update->consumed, conn->rmb->size),
		.flags = update->flags,
		.end_flags = update->end_flags,
	};
	int ret;

	lockdep_assert_held(&conn->lock);

	smc_cdc_build(&cdc, send.msg);
	if (update->len)
		plan_writes(conn, update->len, &send);
	ret = smc_link_send(chan->link, &send);
	if (ret)
		return ret;

	chan->tx_seq++;
	chan->in_flight += send.signaled;
	conn->count.tx_posted += update->len;
	conn->count.rx_announced = update->consumed;
	return 0;
}

static void take_cdc(struct smc_conn *conn, const struct smc_cdc *cdc)
{
	struct smc_news news = { .flags = cdc->flags, .end_flags = cdc->end_flags };
	const struct smc_counts *count = &conn->count;
	s16 ahead = cdc->seq - conn->chan.rx_seq;

	if (cdc->flags & SMC_CDC_FAILOVER) {
		/* It names the last message that the peer takes to have arrived. */
		if (ahead > 0)
			smc_conn_broken(conn);
		return;
	}
	if (ahead < 0)
		return;

	conn->chan.rx_seq = cdc->seq;
	if (conn->error ||
	    !smc_cursor_resolve(cdc->produced, conn->rmb->size, count->rx_arrived,
				count->rx_announced + conn->rmb->size, &news.arrived) ||
	    !smc_cursor_resolve(cdc->consumed, peer_size(conn), count->tx_consumed,
				count->tx_posted, &news.consumed)) {
		if (!conn->error) {
			pr_info_ratelimited("connection with %pI6c ends: its cursors are out of range\n",
					    &conn->group->key.peer_gid);
			smc_conn_broken(conn);
		}
		news.arrived = count->rx_arrived;
		news.consumed = count->tx_consumed;
	}
	smc_buf_sync(conn->rmb, count->rx_arrived, news.arrived - count->rx_arrived);
	smc_conn_take_news(conn, &news);
}

void smc_channel_receive(struct smc_link *link, const u8 *wire, size_t len)
{
	struct smc_conn *conn;
	struct smc_cdc cdc;

	if (smc_cdc_parse(wire, len, &cdc)) {
		smc_group_fail(link->group, SMC_FAULT_VIOLATION);
		return;
	}

	guard(rcu)();
	/* An unknown token is no offence: we may have given up on that connection. */
	conn = xa_load(&link->group->conns, cdc.token);
	if (!conn)
		return;

	guard(spinlock_bh)(&conn->lock);
	if (conn->chan.link)
		take_cdc(conn, &cdc);
}

void smc_channel_delivered(struct smc_conn *conn, u32 data_len)
{
	guard(spinlock_bh)(&conn->lock);
	conn->chan.in_flight--;
	conn->count.tx_delivered += data_len;
	smc_conn_delivered(conn);
}

void smc_channel_resume(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	smc_conn_resume(conn);
}

/* The channel is idle, or its link has stopped. */
void smc_channel_close(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->chan.link)
		smc_link_forget(conn->chan.link, conn);
	conn->chan.link = NULL;
}

void smc_channel_lose_link(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	if (!conn->chan.link)
		return;
	smc_channel_close(conn);
	smc_conn_lost(conn);
}

static void release(struct smc_conn *conn, bool rmb_reusable)
{
	struct smc_group *group = conn->group;

	lockdep_assert_held(&group->mutex);

	if (conn->token)
		xa_erase(&group->conns, conn->token);
	if (conn->sndbuf)
		smc_pool_return(group, conn->sndbuf, true);
	if (conn->rmb)
		smc_pool_return(group, conn->rmb, rmb_reusable);
}

/* After smc_channel_close(). Gives up the place in the group. Free @conn through RCU. */
void smc_channel_release(struct smc_conn *conn, bool rmb_reusable)
{
	scoped_guard(mutex, &conn->group->mutex)
		release(conn, rmb_reusable);
	smc_group_leave(conn->group);
}

/* The last step in making @conn, which messages can reach from here on. */
int smc_channel_open(struct smc_conn *conn, struct smc_group *group, u32 sndbuf_size, u32 rmb_size)
{
	guard(mutex)(&group->mutex);
	if (group->closed)
		return -ENOLINK;

	conn->group = group;
	conn->chan.link = &group->link;
	INIT_LIST_HEAD(&conn->chan.waiting);
	conn->sndbuf = smc_pool_take(group, SMC_BUF_SEND, sndbuf_size);
	conn->rmb = smc_pool_take(group, SMC_BUF_RECV, rmb_size);

	/* A token is not used again for long, so a late message finds no connection. */
	if (!conn->sndbuf || !conn->rmb ||
	    xa_alloc_cyclic(&group->conns, &conn->token, conn, xa_limit_31b, &group->next_token,
			    GFP_KERNEL) < 0) {
		conn->token = 0;
		release(conn, true);
		return -ENOMEM;
	}
	return 0;
}

void smc_conn_describe(const struct smc_conn *conn, struct smc_rmbe *rmbe)
{
	*rmbe = (struct smc_rmbe) {
		.addr = SMC_BUF_ADDR,
		.rkey = conn->rmb->rkey,
		.token = conn->token,
		.index = 1,
		.size_code = conn->rmb->size_code,
	};
}

/* A client's data can overtake its Confirm, so the server may have received some by now. */
void smc_conn_set_peer(struct smc_conn *conn, const struct smc_rmbe *peer)
{
	guard(spinlock_bh)(&conn->lock);
	conn->peer = *peer;
}
