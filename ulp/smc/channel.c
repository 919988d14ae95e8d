// SPDX-License-Identifier: GPL-2.0
/**
 * DOC: A connection's failover (RFC 7609, 4.6.1)
 *
 * Each side picks the link for its own direction. When that link has stopped,
 * the sender names on the next one the last message that it knows to have
 * arrived: the validation. It then writes again all that came after, and repeats
 * its last message under a new number. The same bytes land in the same places,
 * so it does not matter how many of them had arrived.
 *
 * The receiver ends the connection if it lacks messages that the sender takes to
 * have arrived. They may yet be in the old link's completion queue, so it waits
 * a moment first, and holds back what comes after.
 *
 * Linux's sender differs in three ways. Its producer cursor goes back. On a
 * half-closed connection it neither validates nor repeats, which shows as a gap
 * in the numbers. And it does not repeat its consumer cursor, and sends a new one
 * only after its program has read more: so we keep a few bytes of the window in
 * reserve, to have something for it to read.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "conn.h"
#include "stats.h"

#define RESERVE		32
#define DOUBT_TIME	HZ
/* A validation names a signaled message, whose number must be less than half a wrap old. */
#define SIGNAL_SEQS	1024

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
	return !conn->chan.in_flight && !conn->chan.arrears;
}

/* When the peer's host last sent anything, on any link. In jiffies. */
unsigned long smc_channel_heard_at(const struct smc_conn *conn)
{
	return smc_group_heard_at(conn->group);
}

/* The peer gives a buffer whose key it has deleted to another connection. */
static bool may_write(const struct smc_channel *chan)
{
	return chan->remote.known && !READ_ONCE(chan->target->deleted);
}

/* How many bytes the next update may write. */
u32 smc_channel_window(const struct smc_conn *conn)
{
	u32 room = peer_size(conn) - (conn->count.tx_posted - conn->count.tx_consumed);
	u32 reserve = READ_ONCE(conn->group->redundant) ? RESERVE - conn->chan.probes : 0;

	lockdep_assert_held(&conn->lock);
	return may_write(&conn->chan) && room > reserve ? room - reserve : 0;
}

/*
 * Both rings are powers of two and wrap on the same count, so @len bytes, which
 * fit in either, cross the end of the smaller one once at most.
 */
static void plan_writes(struct smc_conn *conn, u64 pos, u32 len, struct smc_send *send)
{
	u64 base = conn->chan.remote.addr + (u64)(conn->peer.index - 1) * peer_size(conn);
	u32 smaller = min(conn->sndbuf->size, peer_size(conn));

	smc_buf_sync(conn->sndbuf, conn->chan.link->place, pos, len);
	send->rkey = conn->chan.remote.rkey;
	for (int i = 0; i < ARRAY_SIZE(send->writes); i++) {
		struct smc_write *write = &send->writes[i];

		write->offset = pos & (conn->sndbuf->size - 1);
		write->remote_addr = base + (pos & (peer_size(conn) - 1));
		write->len = min(len, smaller - (u32)(pos & (smaller - 1)));
		pos += write->len;
		len -= write->len;
	}
}

/* Gives @cdc the next number. */
static int post(struct smc_conn *conn, struct smc_cdc *cdc, struct smc_send *send)
{
	struct smc_channel *chan = &conn->chan;
	int ret;

	cdc->seq = chan->sent.seq + 1;
	send->conn = conn;
	send->seq = cdc->seq;
	send->signaled |= cdc->seq % SIGNAL_SEQS == 0;
	smc_cdc_build(cdc, send->msg);
	ret = smc_link_send_cdc(chan->link, send);
	if (ret)
		return ret;
	chan->sent = *cdc;
	chan->in_flight += send->signaled;
	return 0;
}

static int send_validation(struct smc_conn *conn)
{
	struct smc_send send = { .conn = conn };
	struct smc_cdc cdc = {
		.seq = conn->chan.delivered_seq,
		.token = conn->peer.token,
		.flags = SMC_CDC_FAILOVER,
	};

	smc_cdc_build(&cdc, send.msg);
	return smc_link_send_cdc(conn->chan.link, &send);
}

static int send_replay(struct smc_conn *conn)
{
	const struct smc_counts *count = &conn->count;
	u64 from = max(count->tx_delivered, count->tx_consumed);
	struct smc_cdc cdc = conn->chan.sent;
	struct smc_send send = {
		.signaled = true,
		.data_len = count->tx_posted - count->tx_delivered,
	};

	/* A peer that has closed may have had our close too, and have reused its buffer. */
	if (conn->peer_end < SMC_END_CLOSED && may_write(&conn->chan))
		plan_writes(conn, from, count->tx_posted - from, &send);
	else if (from != count->tx_posted && conn->peer_end < SMC_END_CLOSED)
		cdc = (struct smc_cdc) {
			.token = cdc.token,
			.produced = smc_cursor_at(from, peer_size(conn)),
			.consumed = cdc.consumed,
			.end_flags = SMC_CDC_ABORTED,
		};
	return post(conn, &cdc, &send);
}

static int pay_arrears(struct smc_conn *conn)
{
	struct smc_channel *chan = &conn->chan;

	while (chan->arrears) {
		int ret = chan->arrears == SMC_OWES_VALIDATION ? send_validation(conn) :
								 send_replay(conn);

		if (ret)
			return ret;
		chan->arrears--;
	}
	return 0;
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
	struct smc_send send = { .signaled = update->signaled, .data_len = update->len };
	struct smc_counts *count = &conn->count;
	struct smc_cdc cdc = {
		.token = conn->peer.token,
		.produced = smc_cursor_at(count->tx_posted + update->len, peer_size(conn)),
		.consumed = smc_cursor_at(update->consumed, conn->rmb->size),
		.flags = update->flags,
		.end_flags = update->end_flags,
	};
	int ret;

	lockdep_assert_held(&conn->lock);

	ret = pay_arrears(conn);
	if (ret)
		return ret;
	if (update->len) {
		plan_writes(conn, count->tx_posted, update->len, &send);
		if (conn->chan.wants_update)
			cdc.flags |= SMC_CDC_WANTS_UPDATE;
	}
	ret = post(conn, &cdc, &send);
	if (ret)
		return ret;

	count->tx_posted += update->len;
	count->rx_announced = update->consumed;
	return 0;
}

void smc_channel_delivered(struct smc_conn *conn, u32 data_len, u16 seq)
{
	guard(spinlock_bh)(&conn->lock);
	conn->chan.in_flight--;
	conn->chan.delivered_seq = seq;
	conn->count.tx_delivered += data_len;
	smc_conn_delivered(conn);
}

static void resume(struct smc_conn *conn)
{
	if (conn->chan.link && !pay_arrears(conn))
		smc_conn_resume(conn);
}

void smc_channel_resume(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	resume(conn);
}

static void probe(struct smc_conn *conn)
{
	struct smc_channel *chan = &conn->chan;

	if (conn->count.tx_consumed == conn->count.tx_posted)
		return;
	chan->wants_update = true;
	if (!smc_channel_window(conn) && chan->probes < RESERVE)
		chan->probes++;
	resume(conn);
}

static void break_off(struct smc_conn *conn, enum smc_stat blame, const char *why)
{
	if (conn->error)
		return;
	smc_stat_inc(conn->group->net, blame);
	pr_info_ratelimited("connection with %pI6c ends: %s\n", &conn->chan.link->peer.gid, why);
	smc_conn_broken(conn);
}

static bool resolve_cursors(const struct smc_conn *conn, const struct smc_cdc *cdc,
			    struct smc_news *news)
{
	const struct smc_counts *count = &conn->count;
	u32 size = conn->rmb->size;
	u64 back = conn->chan.peer_has_moved ? min_t(u64, count->rx_arrived, size) : 0;

	if (!smc_cursor_resolve(cdc->produced, size, count->rx_arrived - back,
				count->rx_announced + size, &news->arrived) ||
	    !smc_cursor_resolve(cdc->consumed, peer_size(conn), count->tx_consumed,
				count->tx_posted, &news->consumed))
		return false;
	news->arrived = max(news->arrived, count->rx_arrived);
	return true;
}

static void accept_cdc(struct smc_conn *conn, struct smc_link *link, const struct smc_cdc *cdc,
		       u64 synced)
{
	struct smc_news news = { .flags = cdc->flags, .end_flags = cdc->end_flags };
	const struct smc_counts *count = &conn->count;
	struct smc_channel *chan = &conn->chan;

	chan->rx_seq = cdc->seq;
	if (link == chan->validated_on)
		chan->validated_on = NULL;

	if (!conn->error && !resolve_cursors(conn, cdc, &news))
		break_off(conn, SMC_STAT_BAD_CDC, "its cursors are out of range");
	if (conn->error) {
		news.arrived = count->rx_arrived;
		news.consumed = count->tx_consumed;
	}
	if (news.consumed != count->tx_consumed) {
		chan->wants_update = false;
		chan->probes = 0;
	}
	synced = clamp(synced, count->rx_arrived, news.arrived);
	smc_buf_sync(conn->rmb, link->place, synced, news.arrived - synced);
	smc_conn_take_news(conn, &news);
}

static bool seq_after(u16 a, u16 b)
{
	return (s16)(a - b) > 0;
}

static void begin_doubt(struct smc_conn *conn, u16 missing_seq)
{
	struct smc_channel *chan = &conn->chan;

	if (chan->doubting || conn->error)
		return;
	chan->doubting = true;
	chan->missing_seq = missing_seq;
	chan->doubt_ends = jiffies + DOUBT_TIME;
	smc_group_tend(conn->group);
}

static void end_doubt(struct smc_conn *conn)
{
	struct smc_channel *chan = &conn->chan;
	struct smc_link *link = chan->held_from;

	chan->doubting = false;
	chan->held_from = NULL;
	if (link)
		accept_cdc(conn, link, &chan->held, chan->held_synced);
}

static void take_validation(struct smc_conn *conn, struct smc_link *link, u16 seq)
{
	struct smc_channel *chan = &conn->chan;

	/* Once its validation has arrived, Linux takes all that it ever sent to have arrived. */
	if (seq_after(seq, chan->rx_seq) && !chan->validated_on)
		begin_doubt(conn, seq);
	chan->validated_on = link;
	chan->peer_has_moved = true;
	probe(conn);
}

static bool skips_data(const struct smc_conn *conn, struct smc_link *link,
		       const struct smc_cdc *cdc)
{
	struct smc_news news;

	return seq_after(cdc->seq, conn->chan.rx_seq + 1) && link != conn->chan.validated_on &&
	       resolve_cursors(conn, cdc, &news) && news.arrived != conn->count.rx_arrived;
}

static void take_cdc(struct smc_conn *conn, struct smc_link *link, const struct smc_cdc *cdc)
{
	struct smc_channel *chan = &conn->chan;

	if (cdc->flags & SMC_CDC_FAILOVER) {
		take_validation(conn, link, cdc->seq);
		return;
	}
	if (seq_after(chan->rx_seq, cdc->seq))
		return;

	if (skips_data(conn, link, cdc))
		begin_doubt(conn, cdc->seq - 1);
	if (chan->doubting && seq_after(cdc->seq, chan->missing_seq)) {
		/* Each message says all that the earlier ones did. */
		chan->held = *cdc;
		chan->held_from = link;
		return;
	}
	accept_cdc(conn, link, cdc, 0);
	if (chan->doubting && chan->rx_seq == chan->missing_seq)
		end_doubt(conn);
}

void smc_channel_receive(struct smc_link *link, const u8 *wire, size_t len)
{
	struct smc_conn *conn;
	struct smc_cdc cdc;

	if (smc_cdc_parse(wire, len, &cdc) || cdc.token > READ_ONCE(link->group->top_token)) {
		smc_stat_inc(link->group->net, SMC_STAT_BAD_CDC);
		smc_link_fail(link, SMC_FAULT_VIOLATION);
		return;
	}

	guard(rcu)();
	/* An old token is no offence: we may have given up on that connection. */
	conn = xa_load(&link->group->conns, cdc.token);
	if (!conn)
		return;

	guard(spinlock_bh)(&conn->lock);
	if (conn->chan.link)
		take_cdc(conn, link, &cdc);
}

/* Called every few seconds at least. Returns whether it needs to be called again soon. */
bool smc_channel_watch(struct smc_conn *conn, bool probing)
{
	struct smc_channel *chan = &conn->chan;

	guard(spinlock_bh)(&conn->lock);
	if (!chan->link)
		return false;
	if (probing)
		probe(conn);

	if (chan->doubting && time_is_before_jiffies(chan->doubt_ends)) {
		break_off(conn, SMC_STAT_BAD_CDC, "the peer does not repeat its lost messages");
		end_doubt(conn);
	}
	/* The deletion may overtake the peer's close on another link, but not by much. */
	if (!chan->target || may_write(chan) || conn->peer_end >= SMC_END_CLOSED || conn->error)
		return chan->doubting;
	if (!chan->target_gone_at)
		chan->target_gone_at = jiffies ?: 1;
	else if (time_is_before_jiffies(chan->target_gone_at + DOUBT_TIME))
		break_off(conn, SMC_STAT_BAD_LLC, "the peer's buffer is gone");
	return true;
}

/* The old link has stopped, or carries nothing of ours. @link may be NULL. */
static void set_link(struct smc_conn *conn, struct smc_link *link)
{
	struct smc_channel *chan = &conn->chan;

	if (chan->link) {
		smc_link_forget(chan->link, conn);
		atomic_dec(&chan->link->nr_conns);
	}
	chan->link = link;
	if (!link)
		return;
	atomic_inc(&link->nr_conns);
	if (chan->target)
		chan->remote = smc_rkeys_remote(link, chan->target);
}

/* The data of a held message may lie in the bounce buffers of the link that brought it. */
static void hand_over_held(struct smc_conn *conn, struct smc_link *to)
{
	struct smc_channel *chan = &conn->chan;
	u64 synced = max(chan->held_synced, conn->count.rx_arrived);
	struct smc_news news;

	if (resolve_cursors(conn, &chan->held, &news) && news.arrived > synced) {
		smc_buf_sync(conn->rmb, chan->held_from->place, synced, news.arrived - synced);
		chan->held_synced = news.arrived;
	}
	chan->held_from = to;
}

/* @from has stopped. Returns whether @conn was on it. */
bool smc_channel_evacuate(struct smc_conn *conn, struct smc_link *from, struct smc_link *to)
{
	struct smc_channel *chan = &conn->chan;

	guard(spinlock_bh)(&conn->lock);
	if (chan->held_from == from)
		hand_over_held(conn, to);
	if (chan->link != from)
		return false;

	smc_stat_inc(conn->group->net, SMC_STAT_FAILOVER);
	set_link(conn, to);
	chan->moved = true;
	chan->in_flight = 0;
	/* The token tells whether we have sent anything. */
	if (chan->sent.token)
		chan->arrears = SMC_OWES_VALIDATION;
	resume(conn);
	return true;
}

/* The channel is idle, or its link has stopped. */
void smc_channel_close(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	set_link(conn, NULL);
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
	if (conn->chan.target)
		smc_rkeys_put(group, conn->chan.target);
	if (conn->sndbuf)
		smc_pool_return(group, conn->sndbuf, true, conn->count.tx_queued);
	/* After an error, we have not followed what the peer wrote. */
	if (conn->rmb)
		smc_pool_return(group, conn->rmb, rmb_reusable,
				conn->error ? U64_MAX : conn->count.rx_arrived);
}

/* After smc_channel_close(). Gives up the place in the group. Free @conn through RCU. */
void smc_channel_release(struct smc_conn *conn, bool rmb_reusable)
{
	scoped_guard(mutex, &conn->group->mutex)
		release(conn, rmb_reusable);
	smc_group_leave(conn->group);
}

/* Symmetric links share the load. An asymmetric one is only a spare. */
static struct smc_link *choose_link(struct smc_group *group)
{
	struct smc_link *link, *best = smc_link_has_failed(group->primary) ? NULL : group->primary;
	bool share = smc_group_type(group) == SMC_GROUP_SYMMETRIC;

	smc_for_each_link(link, group) {
		if (!smc_link_is_active(link))
			continue;
		if (!best || (share && atomic_read(&link->nr_conns) < atomic_read(&best->nr_conns)))
			best = link;
	}
	return best;
}

/* The last step in making @conn, which messages can reach from here on. */
int smc_channel_open(struct smc_conn *conn, struct smc_group *group, u32 sndbuf_size, u32 rmb_size)
{
	struct smc_link *link;

	guard(mutex)(&group->mutex);
	if (group->closed)
		return -ENOLINK;

	conn->group = group;
	INIT_LIST_HEAD(&conn->chan.waiting);
	conn->sndbuf = smc_pool_take(group, SMC_BUF_SEND, sndbuf_size);
	conn->rmb = smc_pool_take(group, SMC_BUF_RECV, rmb_size);
	/* After the buffers, which are not mapped on a link that has failed. */
	link = choose_link(group);
	conn->chan.link = link;

	/* A token is not used again for long, so a late message finds no connection. */
	if (!link || !conn->sndbuf || !conn->rmb ||
	    xa_alloc_cyclic(&group->conns, &conn->token, conn, xa_limit_31b, &group->next_token,
			    GFP_KERNEL) < 0) {
		conn->token = 0;
		release(conn, true);
		return link ? -ENOMEM : -ENOLINK;
	}
	WRITE_ONCE(group->top_token, max(group->top_token, conn->token));
	atomic_inc(&link->nr_conns);
	return 0;
}

/* Makes sure that the peer has the keys of the receive buffer. */
int smc_channel_announce(struct smc_conn *conn)
{
	if (smc_group_has_failed(conn->group))
		return SMC_REASON_NO_ACTIVE_LINK;

	switch (smc_rkeys_announce(conn->group, conn->rmb)) {
	case SMC_RKEY_CONFIRMED:
		return 0;
	case SMC_RKEY_CONFIRMING:
		return -EAGAIN;
	default:
		return SMC_REASON_REGISTER;
	}
}

/* For our Accept or Confirm. A server takes the key in a Confirm to be for the link it named. */
int smc_channel_describe(struct smc_conn *conn, struct smc_endpoint *end, struct smc_rmbe *rmbe)
{
	struct smc_link *link;

	guard(spinlock_bh)(&conn->lock);
	link = conn->chan.link;
	if (!link || (conn->group->role == SMC_CLIENT && conn->chan.moved))
		return SMC_REASON_NO_ACTIVE_LINK;

	*end = link->local;
	*rmbe = (struct smc_rmbe) {
		.addr = SMC_BUF_ADDR,
		.rkey = conn->rmb->maps[link->place].rkey,
		.token = conn->token,
		.index = 1,
		.size_code = conn->rmb->size_code,
	};
	return 0;
}

/*
 * From the peer's Accept or Confirm. A client's data can overtake its Confirm, so
 * the server may have received some by now, and may have left the link it named.
 */
int smc_channel_set_peer(struct smc_conn *conn, const struct smc_endpoint *end,
			 const struct smc_rmbe *rmbe)
{
	struct smc_channel *chan = &conn->chan;
	struct smc_group *group = conn->group;
	struct smc_link *named;

	guard(mutex)(&group->mutex);
	named = smc_group_link_to(group, end);
	if (!named || (group->role == SMC_CLIENT && smc_link_has_failed(named)))
		return SMC_REASON_NO_ACTIVE_LINK;

	guard(spinlock_bh)(&conn->lock);
	/* If the group is gone the connection has heard, and its program will. */
	if (chan->link) {
		/* Any server can name a link in its Accept, but only that link's own its keys. */
		chan->target = smc_rkeys_get(named, rmbe,
					     group->role == SMC_SERVER || !group->confirmed);
		if (!chan->target)
			return SMC_REASON_PEER_BUFFER;
		set_link(conn, group->role == SMC_CLIENT ? named : chan->link);
		chan->moved = false;
		if (!chan->remote.known)
			return SMC_REASON_NO_ACTIVE_LINK;
	}
	conn->peer = *rmbe;
	return 0;
}
