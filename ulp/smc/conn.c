// SPDX-License-Identifier: GPL-2.0

#include <net/sock.h>

#include "cdc.h"
#include "conn.h"

/* How long a closed connection waits: for the peer to take more data, and for it to close. */
#define FLUSH_TIME	(300 * HZ)
#define CLOSE_TIME	(60 * HZ)

static u32 tx_space(const struct smc_conn *conn)
{
	return conn->sndbuf->size - (conn->count.tx_queued - conn->count.tx_delivered);
}

static bool is_writable(const struct smc_conn *conn)
{
	return tx_space(conn) >= conn->sndbuf->size / 4;
}

enum smc_state smc_conn_state(const struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	return smc_channel_is_open(conn) ? smc_end_state(conn->told, conn->peer_end) : SMC_CLOSED;
}

/* As sk_shutdown would be for TCP. */
int smc_conn_shutdown_mask(const struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->error)
		return SHUTDOWN_MASK;
	return (conn->eof || conn->read_shut ? RCV_SHUTDOWN : 0) |
	       (conn->wanted != SMC_END_OPEN ? SEND_SHUTDOWN : 0);
}

static bool is_finished(const struct smc_conn *conn)
{
	return !smc_channel_is_open(conn) ||
	       (smc_conn_state(conn) == SMC_CLOSED && smc_channel_is_idle(conn));
}

/* Ends every event that might finish an orphan. */
static void check_finished(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->orphan && is_finished(conn))
		mod_delayed_work(smc_wq, &conn->reaper, 0);
}

static void report_error(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (!conn->sk || !conn->error)
		return;
	WRITE_ONCE(conn->sk->sk_err, conn->error);
	conn->sk->sk_state_change(conn->sk);
	sk_error_report(conn->sk);
}

/* What a RST is to TCP. The caller pushes, so that the peer hears of it. */
static void reset(struct smc_conn *conn, int error)
{
	lockdep_assert_held(&conn->lock);

	if (conn->error)
		return;
	conn->error = error;
	if (smc_conn_state(conn) != SMC_CLOSED)
		conn->wanted = SMC_END_ABORTED;
	report_error(conn);
}

/*
 * The peer needs to hear of free space when it sees less than half of the
 * buffer free, and a quarter is worth a message of its own.
 */
static bool update_is_due(const struct smc_conn *conn)
{
	const struct smc_counts *count = &conn->count;
	u64 news = count->rx_read - count->rx_announced;

	if (conn->error || conn->told >= SMC_END_CLOSED || conn->peer_end >= SMC_END_CLOSED)
		return false;
	return conn->owes_update ||
	       (conn->owes_drained && count->rx_read == count->rx_arrived) ||
	       (news >= conn->rmb->size / 4 &&
		count->rx_arrived - count->rx_announced >= conn->rmb->size / 2);
}

/*
 * The only sender of CDC messages. One message carries all that the peer lacks
 * and can take, so whatever piles up while we wait for a slot goes out as one.
 */
static void push(struct smc_conn *conn)
{
	struct smc_counts *count = &conn->count;
	u32 unsent, window, len;
	struct smc_update update;
	enum smc_end end;

	lockdep_assert_held(&conn->lock);

	if (!smc_channel_is_open(conn) || !conn->peer.index)
		return;
	unsent = conn->error ? 0 : count->tx_queued - count->tx_posted;
	window = smc_channel_window(conn);
	len = min(unsent, window);
	end = len == unsent ? conn->wanted : conn->told;
	if (!len && end == conn->told && !update_is_due(conn))
		return;

	update = (struct smc_update) {
		.len = len,
		/* A Linux peer that has closed would take more room as a cue to write again. */
		.consumed = conn->peer_end >= SMC_END_CLOSED ? count->rx_announced : count->rx_read,
		.flags = len == window ? SMC_CDC_BLOCKED : 0,
		.end_flags = smc_end_to_flags(end),
		.signaled = len || end != conn->told,
	};
	if (smc_channel_send(conn, &update))
		return;

	conn->owes_update = false;
	if (update.consumed == count->rx_arrived)
		conn->owes_drained = false;
	if (conn->orphan && update.signaled) {
		conn->give_up_at = jiffies + (end >= SMC_END_CLOSED ? CLOSE_TIME : FLUSH_TIME);
		mod_delayed_work(smc_wq, &conn->reaper, conn->give_up_at - jiffies);
	}
	conn->told = end;
}

/* As with TCP, data for a program that has closed draws a reset. */
static void check_reader(struct smc_conn *conn)
{
	if (conn->peer_end == SMC_END_CLOSED && conn->count.tx_queued != conn->count.tx_posted)
		reset(conn, EPIPE);
}

static void take_cursors(struct smc_conn *conn, const struct smc_news *news)
{
	struct smc_counts *count = &conn->count;

	count->tx_consumed = news->consumed;
	conn->owes_update |= !!(news->flags & SMC_CDC_WANTS_UPDATE);
	conn->owes_drained |= !!(news->flags & (SMC_CDC_URGENT_PENDING | SMC_CDC_URGENT_PRESENT));
	if (news->arrived == count->rx_arrived)
		return;
	/*
	 * Linux sends what an exiting program left queued after its close. That
	 * is of use until our program has been told that the stream is over.
	 */
	if (conn->eof)
		conn->distrusted = true;
	if (conn->wanted >= SMC_END_CLOSED || conn->eof_reported) {
		conn->eof = false;
		reset(conn, ECONNABORTED);
		return;
	}
	count->rx_arrived = news->arrived;
	if (conn->sk)
		conn->sk->sk_data_ready(conn->sk);
}

static void take_end(struct smc_conn *conn, enum smc_end end)
{
	if (end <= conn->peer_end)
		return;
	conn->peer_end = end;
	if (end == SMC_END_ABORTED) {
		/* If the group has failed, this is only the echo of our goodbye. */
		if (smc_group_has_failed(conn->group))
			reset(conn, ECONNABORTED);
		else
			reset(conn, conn->eof ? EPIPE : ECONNRESET);
		return;
	}
	if (conn->error)
		return;

	conn->eof = true;
	check_reader(conn);
	if (conn->sk) {
		conn->sk->sk_state_change(conn->sk);
		sk_wake_async(conn->sk, SOCK_WAKE_WAITD, POLL_IN);
	}
}

void smc_conn_take_news(struct smc_conn *conn, const struct smc_news *news)
{
	lockdep_assert_held(&conn->lock);

	conn->heard = true;
	if (!conn->error)
		take_cursors(conn, news);
	take_end(conn, smc_end_from_flags(news->end_flags));
	push(conn);
	check_finished(conn);
}

/* The peer has lied, or some of its data is missing. The channel can still tell it so. */
void smc_conn_broken(struct smc_conn *conn)
{
	conn->distrusted = true;
	reset(conn, ECONNABORTED);
	push(conn);
	check_finished(conn);
}

/* A signaled update has arrived, and count.tx_delivered shows it. */
void smc_conn_delivered(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->sk && conn->wants_space && is_writable(conn)) {
		conn->wants_space = false;
		conn->sk->sk_write_space(conn->sk);
	}
	/* A lingering close() waits for this. */
	if (conn->sk && conn->told >= SMC_END_CLOSED)
		conn->sk->sk_state_change(conn->sk);
	check_finished(conn);
}

/* The channel may take what it refused, or its window has grown. */
void smc_conn_resume(struct smc_conn *conn)
{
	push(conn);
}

/* The channel has closed for good. What has arrived can still be read. */
void smc_conn_lost(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->peer_end < SMC_END_CLOSED || conn->count.tx_delivered != conn->count.tx_queued)
		reset(conn, ECONNABORTED);
	if (conn->sk)
		conn->sk->sk_state_change(conn->sk);
	check_finished(conn);
}

struct smc_window smc_conn_tx_window(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return (struct smc_window) {
		.pos = conn->count.tx_queued,
		.len = tx_space(conn),
		.ended = smc_conn_shutdown_mask(conn) & SEND_SHUTDOWN,
	};
}

void smc_conn_queued(struct smc_conn *conn, u32 len)
{
	guard(spinlock_bh)(&conn->lock);
	conn->count.tx_queued += len;
	check_reader(conn);
	push(conn);
}

struct smc_window smc_conn_rx_window(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	if (conn->eof && conn->count.rx_read == conn->count.rx_arrived)
		conn->eof_reported = true;
	return (struct smc_window) {
		.pos = conn->count.rx_read,
		.len = conn->count.rx_arrived - conn->count.rx_read,
		.ended = smc_conn_shutdown_mask(conn) & RCV_SHUTDOWN,
		.whole = conn->eof,
	};
}

void smc_conn_read(struct smc_conn *conn, u32 len)
{
	guard(spinlock_bh)(&conn->lock);
	conn->count.rx_read += len;
	push(conn);
}

struct smc_counts smc_conn_counts(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return conn->count;
}

/* TCP's mask, but for EPOLLERR. If EPOLLOUT is missing, the socket is woken when it comes. */
__poll_t smc_conn_poll(struct smc_conn *conn, u32 low_water)
{
	__poll_t mask = 0;
	int shut;

	guard(spinlock_bh)(&conn->lock);
	shut = smc_conn_shutdown_mask(conn);
	if (shut == SHUTDOWN_MASK)
		mask |= EPOLLHUP;
	if (shut & RCV_SHUTDOWN)
		mask |= EPOLLIN | EPOLLRDNORM | EPOLLRDHUP;
	/* The peer is not told of all free space, so more than half might never come. */
	if (conn->count.rx_arrived - conn->count.rx_read >= min(low_water, conn->rmb->size / 2))
		mask |= EPOLLIN | EPOLLRDNORM;
	if (shut & SEND_SHUTDOWN || is_writable(conn))
		mask |= EPOLLOUT | EPOLLWRNORM;
	else
		conn->wants_space = true;
	return mask;
}

void smc_conn_shutdown(struct smc_conn *conn, int mask)
{
	guard(spinlock_bh)(&conn->lock);
	if (mask & RCV_SHUTDOWN)
		conn->read_shut = true;
	if (mask & SEND_SHUTDOWN && conn->wanted == SMC_END_OPEN)
		conn->wanted = SMC_END_DONE;
	push(conn);
}

/* Closing with unread data aborts too, as it does with TCP. */
void smc_conn_close(struct smc_conn *conn, bool abort)
{
	guard(spinlock_bh)(&conn->lock);
	if (abort || conn->count.rx_read != conn->count.rx_arrived)
		reset(conn, ECONNABORTED);
	else if (conn->wanted < SMC_END_CLOSED)
		conn->wanted = SMC_END_CLOSED;
	push(conn);
}

bool smc_conn_is_flushed(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return !smc_channel_is_open(conn) || conn->error ||
	       (conn->told >= SMC_END_CLOSED && smc_channel_is_idle(conn));
}

/* TCP has data or an error. From a peer that has never used RDMA, it means that it will not. */
void smc_conn_tcp_trouble(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	if (conn->heard)
		return;
	reset(conn, ECONNRESET);
	push(conn);
}

/* After smc_conn_close(). The caller gives up @conn, which frees itself in time. */
void smc_conn_orphan(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	conn->sk = NULL;
	conn->orphan = true;
	conn->give_up_at = jiffies + (conn->told >= SMC_END_CLOSED || conn->error ? CLOSE_TIME :
										    FLUSH_TIME);
	queue_delayed_work(smc_wq, &conn->reaper, conn->give_up_at - jiffies);
	check_finished(conn);
}

/* Returns whether the orphan has let go of its link, and can be freed. */
static bool detach(struct smc_conn *conn, bool *reusable)
{
	guard(spinlock_bh)(&conn->lock);
	*reusable = is_finished(conn) && !conn->distrusted;

	if (!is_finished(conn)) {
		if (time_is_after_jiffies(conn->give_up_at))
			goto wait;
		/* The link delivers, or fails, in bounded time; until then its slots point here. */
		if (!smc_channel_is_idle(conn) || (conn->told < SMC_END_CLOSED && !conn->error)) {
			reset(conn, ETIMEDOUT);
			push(conn);
			conn->give_up_at = jiffies + CLOSE_TIME;
			goto wait;
		}
	}
	smc_channel_close(conn);
	disable_delayed_work(&conn->reaper);
	return true;

wait:
	queue_delayed_work(smc_wq, &conn->reaper, conn->give_up_at - jiffies);
	return false;
}

static void reap(struct work_struct *work)
{
	struct smc_conn *conn = container_of(work, struct smc_conn, reaper.work);
	bool reusable;

	if (!detach(conn, &reusable))
		return;
	smc_channel_release(conn, reusable);
	kfree_rcu(conn, rcu);
}

/* In place of smc_conn_close() and smc_conn_orphan(), if the peer will never use @conn. */
void smc_conn_discard(struct smc_conn *conn)
{
	scoped_guard(spinlock_bh, &conn->lock) {
		conn->wanted = SMC_END_CLOSED;
		conn->told = SMC_END_CLOSED;
		conn->peer_end = SMC_END_CLOSED;
	}
	smc_conn_orphan(conn);
}

/* On success, the connection takes over the caller's place in @group. */
struct smc_conn *smc_conn_create(struct smc_group *group, u32 sndbuf_size, u32 rmb_size)
{
	struct smc_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	int ret;

	if (!conn)
		return ERR_PTR(-ENOMEM);
	spin_lock_init(&conn->lock);
	INIT_DELAYED_WORK(&conn->reaper, reap);

	ret = smc_channel_open(conn, group, sndbuf_size, rmb_size);
	if (ret) {
		kfree(conn);
		return ERR_PTR(ret);
	}
	return conn;
}

void smc_conn_attach(struct smc_conn *conn, struct sock *sk)
{
	guard(spinlock_bh)(&conn->lock);
	conn->sk = sk;
	report_error(conn);
	push(conn);
}
