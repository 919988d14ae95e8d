// SPDX-License-Identifier: GPL-2.0

#include <net/sock.h>

#include "conn.h"

/* How long a closed connection waits: for the peer to take more data, and for it to close. */
#define FLUSH_TIME	(300 * HZ)
#define CLOSE_TIME	(60 * HZ)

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

/* Both streams have ended in order. TCP forgets such a connection, so nothing can reset it. */
static bool is_over(const struct smc_conn *conn)
{
	return conn->eof && conn->told != SMC_END_OPEN &&
	       conn->count.tx_delivered == conn->count.tx_queued;
}

static bool is_finished(const struct smc_conn *conn)
{
	return !smc_channel_is_open(conn) ||
	       (smc_conn_state(conn) == SMC_CLOSED && smc_channel_is_idle(conn));
}

static bool is_flushed(const struct smc_conn *conn)
{
	return !smc_channel_is_open(conn) || conn->error ||
	       (conn->told >= SMC_END_CLOSED && smc_channel_is_idle(conn));
}

static void drop_namespace(struct smc_conn *conn)
{
	if (conn->net)
		put_net(conn->net);
	conn->net = NULL;
}

/* Ends every event that might finish an orphan. */
static void check_finished(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	if (conn->net && is_flushed(conn))
		drop_namespace(conn);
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
void smc_conn_reset(struct smc_conn *conn, int error)
{
	lockdep_assert_held(&conn->lock);

	if (conn->error)
		return;
	conn->error = error;
	if (smc_conn_state(conn) != SMC_CLOSED)
		conn->wanted = SMC_END_ABORTED;
	report_error(conn);
}

/* TCP has an errno of its own for a writer whose peer had finished, and has now gone. */
void smc_conn_reset_by_peer(struct smc_conn *conn)
{
	smc_conn_reset(conn, conn->eof && conn->wanted == SMC_END_OPEN ? EPIPE : ECONNRESET);
}

/* An orphan that gets somewhere has its time afresh. */
void smc_conn_renew_orphan(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->give_up_at = jiffies + (conn->told >= SMC_END_CLOSED || conn->error ? CLOSE_TIME :
										    FLUSH_TIME);
	mod_delayed_work(smc_wq, &conn->reaper, conn->give_up_at - jiffies);
}

static void take_end(struct smc_conn *conn, enum smc_end end)
{
	if (end <= conn->peer_end)
		return;
	conn->peer_end = end;
	if (conn->error || is_over(conn))
		return;

	if (end == SMC_END_ABORTED) {
		/* If the group has failed, this is only the echo of our goodbye. */
		if (smc_group_has_failed(conn->group))
			smc_conn_reset(conn, ECONNABORTED);
		else
			smc_conn_reset_by_peer(conn);
	} else if (!conn->eof) {
		conn->eof = true;
		if (conn->sk) {
			conn->sk->sk_state_change(conn->sk);
			conn->sk->sk_data_ready(conn->sk);
		}
	}
}

void smc_conn_take_news(struct smc_conn *conn, const struct smc_news *news)
{
	lockdep_assert_held(&conn->lock);

	conn->heard = true;
	if (!conn->error) {
		conn->count.tx_consumed = news->consumed;
		smc_inflow_take(conn, news);
	}
	take_end(conn, smc_end_from_flags(news->end_flags));
	smc_outflow_push(conn);
	check_finished(conn);
}

/* The peer has lied, or some of its data is missing. The channel can still tell it so. */
void smc_conn_broken(struct smc_conn *conn)
{
	conn->distrusted = true;
	smc_conn_reset(conn, ECONNABORTED);
	smc_outflow_push(conn);
	check_finished(conn);
}

/* A signaled update has arrived, and count.tx_delivered shows it. */
void smc_conn_delivered(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	conn->suspicion = 0;
	smc_outflow_delivered(conn);
	/* A lingering close() waits for this. */
	if (conn->sk && conn->told >= SMC_END_CLOSED)
		conn->sk->sk_state_change(conn->sk);
	check_finished(conn);
}

/* The channel may take what it refused, or its window has grown. */
void smc_conn_resume(struct smc_conn *conn)
{
	smc_outflow_push(conn);
}

/* The channel has closed for good. What has arrived can still be read. */
void smc_conn_lost(struct smc_conn *conn)
{
	lockdep_assert_held(&conn->lock);

	/*
	 * RoCE may be blocked towards the server. It is then silent, or deletes
	 * the group, and its Decline is on the way.
	 */
	if (conn->on_trial && !conn->heard &&
	    (READ_ONCE(conn->group->peer_left) ||
	     !time_after(smc_channel_heard_at(conn), conn->trial_began)))
		return;

	if (conn->count.tx_delivered != conn->count.tx_queued ||
	    (conn->peer_end < SMC_END_CLOSED && !is_over(conn)))
		smc_conn_reset(conn, conn->suspicion ?: ECONNABORTED);
	if (conn->sk)
		conn->sk->sk_state_change(conn->sk);
	check_finished(conn);
}

/* TCP's mask, but for EPOLLERR. RCU is enough to hold @conn, which may have lost its socket. */
__poll_t smc_conn_poll(struct smc_conn *conn)
{
	__poll_t mask = 0;
	int shut;

	guard(spinlock_bh)(&conn->lock);
	if (!conn->sk)
		return 0;
	shut = smc_conn_shutdown_mask(conn);
	if (shut == SHUTDOWN_MASK)
		mask |= EPOLLHUP;
	if (shut & RCV_SHUTDOWN)
		mask |= EPOLLIN | EPOLLRDNORM | EPOLLRDHUP;
	return mask | smc_inflow_poll(conn) | smc_outflow_poll(conn);
}

/* Whether TCP would be in its state CLOSE. */
bool smc_conn_has_ended(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return conn->error || is_over(conn);
}

bool smc_conn_was_heard(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return conn->heard;
}

int smc_conn_shutdown(struct smc_conn *conn, int mask)
{
	guard(spinlock_bh)(&conn->lock);
	if (conn->error || is_over(conn))
		return -ENOTCONN;
	if (mask & RCV_SHUTDOWN)
		conn->read_shut = true;
	if (mask & SEND_SHUTDOWN && conn->wanted == SMC_END_OPEN) {
		conn->wanted = SMC_END_DONE;
		smc_outflow_flush(conn);
	}
	return 0;
}

/* Sends the peer something to acknowledge. If it does not, the connection ends with @error. */
void smc_conn_probe(struct smc_conn *conn, int error)
{
	guard(spinlock_bh)(&conn->lock);
	/* If the group has failed, what happened to TCP is only an effect of that. */
	if (conn->error || conn->peer_end >= SMC_END_CLOSED || smc_group_has_failed(conn->group))
		return;
	conn->suspicion = error;
	conn->out.owes_probe = true;
	smc_outflow_push(conn);
}

void smc_conn_abort(struct smc_conn *conn, int error)
{
	guard(spinlock_bh)(&conn->lock);
	if (is_over(conn))
		return;
	smc_conn_reset(conn, error);
	smc_outflow_push(conn);
}

/* For a client. Until the end, losing a link that the server has been silent on is no error. */
void smc_conn_begin_trial(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	conn->on_trial = true;
	conn->trial_began = jiffies;
}

void smc_conn_end_trial(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	if (!conn->on_trial)
		return;
	conn->on_trial = false;
	if (!smc_channel_is_open(conn))
		smc_conn_lost(conn);
}

/**
 * smc_conn_withdraw() - Stop a connection that the peer has declined after all
 * @conn: the connection, which the caller then discards
 * @kept: how much of the stream's start the caller has a copy of
 * @deeds: set to what must be done again
 *
 * Return: 0 if the send buffer still holds the rest of the stream, or -EBUSY if
 * it is too late to send that another way.
 */
int smc_conn_withdraw(struct smc_conn *conn, u32 kept, struct smc_deeds *deeds)
{
	guard(spinlock_bh)(&conn->lock);
	if (conn->heard || conn->error || conn->count.tx_queued > kept + conn->sndbuf->size)
		return -EBUSY;
	*deeds = (struct smc_deeds) {
		.sent = conn->count.tx_queued,
		.urgent = conn->out.urgent_queued,
		.shutdown = smc_conn_shutdown_mask(conn),
	};
	conn->sk = NULL;
	conn->error = ECONNABORTED;
	conn->told = SMC_END_CLOSED;
	conn->wanted = SMC_END_CLOSED;
	return 0;
}

/* Closing with unread data aborts too, as it does with TCP. */
void smc_conn_close(struct smc_conn *conn, bool abort)
{
	guard(spinlock_bh)(&conn->lock);
	if ((abort || conn->count.rx_read != conn->count.rx_arrived) && !is_over(conn))
		smc_conn_reset(conn, ECONNABORTED);
	if (conn->wanted < SMC_END_CLOSED)
		conn->wanted = SMC_END_CLOSED;
	smc_outflow_flush(conn);
}

bool smc_conn_is_flushed(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	return is_flushed(conn);
}

/*
 * Whether the connection is reset, and TCP may be too. That must overtake neither
 * our data nor the end of a server's handshake, which it would fail.
 */
bool smc_conn_allows_tcp_reset(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	if (conn->peer_end == SMC_END_ABORTED || !smc_channel_is_open(conn))
		return conn->error;
	return conn->error && conn->count.tx_delivered == conn->count.tx_posted &&
	       (conn->heard || conn->group->role == SMC_SERVER);
}

/* After smc_conn_close(). The caller gives up @conn, which frees itself in time. */
void smc_conn_orphan(struct smc_conn *conn)
{
	timer_shutdown_sync(&conn->out.cork_timer);

	guard(spinlock_bh)(&conn->lock);
	conn->sk = NULL;
	conn->orphan = true;
	/* No Decline can reach it now, and it must notice when its link goes. */
	conn->on_trial = false;
	/* As with TCP, the last words of a container still get out. */
	if (!is_flushed(conn))
		conn->net = maybe_get_net(conn->group->net);
	smc_conn_renew_orphan(conn);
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
		drop_namespace(conn);
		/* The link delivers, or fails, in bounded time; until then its slots point here. */
		if (!smc_channel_is_idle(conn) || (conn->told < SMC_END_CLOSED && !conn->error)) {
			smc_conn_reset(conn, ETIMEDOUT);
			smc_outflow_push(conn);
			conn->give_up_at = jiffies + CLOSE_TIME;
			goto wait;
		}
	}
	smc_channel_close(conn);
	drop_namespace(conn);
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
	smc_outflow_init(&conn->out);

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
	smc_outflow_push(conn);
}
