// SPDX-License-Identifier: GPL-2.0
/*
 * What a connection sends, and when. Data goes out in the writer's system call
 * unless it is corked, or the peer or the link has no room. Whatever has piled
 * up then goes out as one message, from the event that ends the wait.
 */

#include <net/sock.h>

#include "conn.h"
#include "stats.h"

/* A cork holds less than TCP's "full segment" for no longer than TCP's does. */
#define CORK_SIZE	SZ_8K
#define CORK_TIME	(HZ / 5)

/*
 * Only the producer cursor shows where an urgent byte is. So a message ends
 * with that byte, and nothing follows until the peer has read so far.
 */
static bool awaits_urgent_reader(const struct smc_conn *conn)
{
	return conn->count.tx_consumed < conn->out.urgent_posted;
}

static u32 sendable(const struct smc_conn *conn)
{
	const struct smc_outflow *out = &conn->out;
	u64 posted = conn->count.tx_posted;

	if (conn->error || out->due <= posted || awaits_urgent_reader(conn))
		return 0;
	return (out->urgent_queued > posted ? out->urgent_queued : conn->count.tx_queued) - posted;
}

/* For a message whose producer cursor is @produced. */
static u8 urgent_flags(const struct smc_conn *conn, u64 produced)
{
	const struct smc_outflow *out = &conn->out;

	if (conn->error || !out->urgent_queued)
		return 0;
	/* Until it has arrived, any message may be the one that a failover repeats. */
	if (produced > conn->count.tx_delivered &&
	    (produced == out->urgent_queued || produced == out->urgent_posted))
		return SMC_CDC_URGENT_PRESENT;
	if (produced < out->urgent_queued && !awaits_urgent_reader(conn))
		return SMC_CDC_URGENT_PENDING;
	return 0;
}

/* The only sender of updates. One carries all that the peer lacks and can take. */
void smc_outflow_push(struct smc_conn *conn)
{
	struct smc_counts *count = &conn->count;
	struct smc_outflow *out = &conn->out;
	struct smc_update update;
	u32 ready, window, len;
	enum smc_end end;
	u8 urgent;

	lockdep_assert_held(&conn->lock);

	/* As with TCP, data for a program that has closed draws a reset. */
	if (conn->peer_end >= SMC_END_CLOSED && out->due > count->tx_posted)
		smc_conn_reset_by_peer(conn);
	if (!smc_channel_is_open(conn) || !conn->peer.index)
		return;

	ready = sendable(conn);
	window = smc_channel_window(conn);
	len = min(ready, window);
	end = conn->error || count->tx_posted + len == count->tx_queued ? conn->wanted : conn->told;
	urgent = urgent_flags(conn, count->tx_posted + len);
	if (ready && !window && conn->sk)
		smc_stat_inc(sock_net(conn->sk), SMC_STAT_TX_PEER_FULL);
	if (!len && end == conn->told && !out->owes_probe && !smc_inflow_owes_update(conn) &&
	    (urgent != SMC_CDC_URGENT_PENDING || out->urgent_heralded == out->urgent_queued))
		return;

	update = (struct smc_update) {
		.len = len,
		.consumed = smc_inflow_consumed(conn),
		.flags = urgent | (len == window ? SMC_CDC_BLOCKED : 0),
		.end_flags = smc_end_to_flags(end),
		.signaled = len || end != conn->told || out->owes_probe,
	};
	if (smc_channel_send(conn, &update))
		return;

	conn->told = end;
	out->owes_probe = false;
	smc_inflow_updated(conn);
	if (urgent == SMC_CDC_URGENT_PENDING)
		out->urgent_heralded = out->urgent_queued;
	if (urgent == SMC_CDC_URGENT_PRESENT)
		out->urgent_posted = count->tx_posted;
	if (conn->orphan && update.signaled)
		smc_conn_renew_orphan(conn);
}

void smc_outflow_flush(struct smc_conn *conn)
{
	conn->out.due = conn->count.tx_queued;
	smc_outflow_push(conn);
}

/* Small amounts wait for more: under a cork for its timer, otherwise for the data in flight. */
static void hold_or_push(struct smc_conn *conn)
{
	const struct smc_counts *count = &conn->count;
	struct smc_outflow *out = &conn->out;
	u32 held = count->tx_queued - max(out->due, count->tx_posted);

	if (out->tuning.cork || out->more) {
		if (held >= CORK_SIZE)
			out->due = count->tx_queued;
		else if (held && !timer_pending(&out->cork_timer))
			mod_timer(&out->cork_timer, jiffies + CORK_TIME);
	} else if (count->tx_posted == count->tx_delivered ||
		   held >= min(out->tuning.autocork, conn->sndbuf->size / 2)) {
		out->due = count->tx_queued;
	}
	smc_outflow_push(conn);
}

static void cork_expired(struct timer_list *timer)
{
	struct smc_conn *conn = from_timer(conn, timer, out.cork_timer);

	guard(spinlock_bh)(&conn->lock);
	smc_outflow_flush(conn);
}

void smc_outflow_init(struct smc_outflow *out)
{
	out->tuning.unsent_max = U32_MAX;
	timer_setup(&out->cork_timer, cork_expired, 0);
}

/* The ring keeps its size, but SO_SNDBUF can have less of it used. */
static u32 capacity(const struct smc_conn *conn)
{
	return min_t(u32, conn->sndbuf->size, READ_ONCE(conn->sk->sk_sndbuf));
}

static u32 space(const struct smc_conn *conn)
{
	u32 used = conn->count.tx_queued - conn->count.tx_delivered;

	return max(capacity(conn), used) - used;
}

static u64 unsent(const struct smc_conn *conn)
{
	return conn->count.tx_queued - conn->count.tx_posted;
}

static bool is_writable(const struct smc_conn *conn)
{
	if (smc_conn_shutdown_mask(conn) & SEND_SHUTDOWN)
		return true;
	return space(conn) >= capacity(conn) / 4 && unsent(conn) * 2 < conn->out.tuning.unsent_max;
}

/* If the connection is not writable, its socket is woken when it is. */
static bool check_writable(struct smc_conn *conn)
{
	if (is_writable(conn))
		return true;
	conn->out.writer_waits = true;
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, conn->sk);
	return false;
}

static void wake_writer(struct smc_conn *conn)
{
	if (conn->sk && conn->out.writer_waits && is_writable(conn)) {
		conn->out.writer_waits = false;
		conn->sk->sk_write_space(conn->sk);
	}
}

void smc_outflow_delivered(struct smc_conn *conn)
{
	if (unsent(conn))
		hold_or_push(conn);
	wake_writer(conn);
}

__poll_t smc_outflow_poll(struct smc_conn *conn)
{
	return check_writable(conn) ? EPOLLOUT | EPOLLWRNORM : 0;
}

struct smc_room smc_conn_room(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return (struct smc_room) {
		.pos = conn->count.tx_queued,
		.len = unsent(conn) < conn->out.tuning.unsent_max ? space(conn) : 0,
		.ended = smc_conn_shutdown_mask(conn) & SEND_SHUTDOWN,
	};
}

/* With MSG_OOB the last byte is urgent, in place of any that has yet to be posted. */
void smc_conn_queued(struct smc_conn *conn, u32 len, int msg_flags)
{
	guard(spinlock_bh)(&conn->lock);
	conn->count.tx_queued += len;
	conn->out.more = msg_flags & MSG_MORE;
	if (msg_flags & MSG_OOB) {
		conn->out.urgent_queued = conn->count.tx_queued;
		conn->out.due = conn->count.tx_queued;
	}
	hold_or_push(conn);
}

/* For a writer that has run out of room. Returns whether there is some by now. */
bool smc_conn_await_room(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	smc_outflow_flush(conn);
	return check_writable(conn);
}

void smc_conn_tune(struct smc_conn *conn, const struct smc_tuning *tuning, bool flush)
{
	guard(spinlock_bh)(&conn->lock);
	conn->out.tuning = *tuning;
	if (flush)
		conn->out.due = conn->count.tx_queued;
	hold_or_push(conn);
	wake_writer(conn);
}

/* Takes back the MSG_MORE of the last send. */
void smc_conn_no_more(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	conn->out.more = false;
	hold_or_push(conn);
}
