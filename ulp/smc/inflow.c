// SPDX-License-Identifier: GPL-2.0
/* What a connection has received, its urgent byte, and when the peer must hear of free space. */

#include <net/sock.h>

#include "conn.h"

static bool has_mark(const struct smc_conn *conn)
{
	return conn->in.urgency >= SMC_URGENT_PRESENT;
}

static bool is_at_mark(const struct smc_conn *conn)
{
	return has_mark(conn) && conn->in.mark == conn->count.rx_read;
}

static bool urgent_is_inline(const struct smc_conn *conn)
{
	return conn->sk && sock_flag(conn->sk, SOCK_URGINLINE);
}

static u64 next_to_read(const struct smc_conn *conn)
{
	return conn->count.rx_read + (is_at_mark(conn) && !urgent_is_inline(conn));
}

/* How far we have read. A byte that a reader will only skip counts: the peer waits for it. */
static u64 read_or_skipped(const struct smc_conn *conn)
{
	return max(next_to_read(conn), conn->count.rx_announced);
}

/* So much is as good as full. A peer need not use the last few bytes. */
static u32 brim(const struct smc_conn *conn)
{
	return conn->rmb->size - conn->rmb->size / 16;
}

static bool is_readable(const struct smc_conn *conn)
{
	u32 low_water = conn->sk ? sock_rcvlowat(conn->sk, 0, INT_MAX) : 1;

	return conn->count.rx_arrived - next_to_read(conn) >= min(low_water, brim(conn));
}

__poll_t smc_inflow_poll(const struct smc_conn *conn)
{
	return (is_readable(conn) ? EPOLLIN | EPOLLRDNORM : 0) |
	       (conn->in.urgency == SMC_URGENT_PRESENT ? EPOLLPRI : 0);
}

/* The consumer cursor for the next update. */
u64 smc_inflow_consumed(const struct smc_conn *conn)
{
	/* A Linux peer that has closed would take more room as a cue to write again. */
	return conn->peer_end >= SMC_END_CLOSED ? conn->count.rx_announced : read_or_skipped(conn);
}

bool smc_inflow_owes_update(const struct smc_conn *conn)
{
	const struct smc_counts *count = &conn->count;
	u64 taken = count->rx_arrived - count->rx_announced;	/* as the peer sees it */
	u64 freed = read_or_skipped(conn) - count->rx_announced;

	if (conn->error || conn->told >= SMC_END_CLOSED || conn->peer_end >= SMC_END_CLOSED)
		return false;
	if (conn->in.owes_update || (conn->in.owes_drained && freed == taken))
		return true;
	/* With half of the buffer taken, a quarter is worth a message of its own. */
	if (taken >= conn->rmb->size / 2 && freed >= conn->rmb->size / 4)
		return true;
	/* So is any amount, if the program reads no further until more has come. */
	return taken >= brim(conn) && freed && (conn->in.reader_waits || !is_readable(conn));
}

void smc_inflow_updated(struct smc_conn *conn)
{
	conn->in.owes_update = false;
	if (conn->count.rx_announced == conn->count.rx_arrived)
		conn->in.owes_drained = false;
}

/* As with TCP, an earlier urgent byte becomes plain data unless the reader is about to skip it. */
static void expect_urgent(struct smc_conn *conn)
{
	struct sock *sk = conn->sk;

	conn->in.owes_drained = true;
	if (conn->in.urgency == SMC_URGENT_COMING)
		return;
	/* With SO_OOBINLINE set this late, the peer has been given that byte's place already. */
	if (is_at_mark(conn))
		conn->in.former_urgent_byte = conn->in.urgent_byte;
	conn->count.rx_read = next_to_read(conn);
	conn->in.urgency = SMC_URGENT_COMING;
	if (sk) {
		/* It keeps the socket's file from going. */
		guard(read_lock)(&sk->sk_callback_lock);
		sk_send_sigurg(sk);
	}
}

static void take_urgent_byte(struct smc_conn *conn)
{
	struct kvec vec = { .iov_base = &conn->in.urgent_byte, .iov_len = 1 };
	struct iov_iter to;

	conn->in.urgency = SMC_URGENT_PRESENT;
	conn->in.mark = conn->count.rx_arrived - 1;
	iov_iter_kvec(&to, ITER_DEST, &vec, 1, 1);
	smc_buf_read(conn->rmb, conn->in.mark, 1, &to);
}

/* Resets the connection if nobody will read more. */
static bool welcomes_data(struct smc_conn *conn)
{
	/*
	 * Linux sends what an exiting program left queued after its close. That
	 * is of use until our program has been told that the stream is over.
	 */
	if (conn->eof)
		conn->distrusted = true;
	if (conn->wanted >= SMC_END_CLOSED || conn->eof_reported) {
		conn->eof = false;
		smc_conn_reset(conn, ECONNABORTED);
	} else if (conn->read_shut && conn->wanted != SMC_END_OPEN) {
		smc_conn_reset(conn, ECONNRESET);
	}
	return !conn->error;
}

void smc_inflow_take(struct smc_conn *conn, const struct smc_news *news)
{
	bool has_data = news->arrived != conn->count.rx_arrived;
	bool urgent = news->flags & SMC_CDC_URGENT_PRESENT;
	struct smc_inflow *in = &conn->in;

	lockdep_assert_held(&conn->lock);

	in->owes_update |= !!(news->flags & SMC_CDC_WANTS_UPDATE);
	if (urgent ? has_data : news->flags & SMC_CDC_URGENT_PENDING)
		expect_urgent(conn);
	if (!has_data || !welcomes_data(conn))
		return;

	conn->count.rx_arrived = news->arrived;
	if (urgent)
		take_urgent_byte(conn);
	if (conn->sk && (urgent || in->reader_waits || is_readable(conn))) {
		in->reader_waits = false;
		conn->sk->sk_data_ready(conn->sk);
	}
}

/* The span at @from, or at the first unread byte if that is further on. */
struct smc_span smc_conn_span(struct smc_conn *conn, u64 from)
{
	const struct smc_counts *count = &conn->count;
	struct smc_span span;
	u64 end;

	guard(spinlock_bh)(&conn->lock);
	span = (struct smc_span) {
		.pos = max(from, count->rx_read),
		.full = count->rx_arrived - count->rx_read >= brim(conn),
		.ended = smc_conn_shutdown_mask(conn) & RCV_SHUTDOWN,
		.whole = conn->eof,
	};
	end = max(count->rx_arrived, span.pos);
	if (has_mark(conn) && conn->in.mark >= span.pos) {
		span.urgent = conn->in.mark == span.pos;
		end = conn->in.mark + span.urgent;
	}
	span.first_is_apart = span.urgent || span.pos < count->rx_announced;
	span.first_byte = span.urgent ? conn->in.urgent_byte : conn->in.former_urgent_byte;
	span.len = end - span.pos;
	if (conn->eof && count->rx_read == count->rx_arrived)
		conn->eof_reported = true;
	return span;
}

void smc_conn_read_to(struct smc_conn *conn, u64 pos)
{
	guard(spinlock_bh)(&conn->lock);
	/* A new urgent byte may have moved us past the old one meanwhile. */
	conn->count.rx_read = max(conn->count.rx_read, pos);
	if (has_mark(conn) && conn->in.mark < pos)
		conn->in.urgency = SMC_URGENT_NONE;
	smc_outflow_push(conn);
}

/* Returns whether there is news for a reader at @from. If not, its socket is woken by any. */
bool smc_conn_await_data(struct smc_conn *conn, u64 from)
{
	guard(spinlock_bh)(&conn->lock);
	if (conn->count.rx_arrived > max(from, conn->count.rx_read) ||
	    smc_conn_shutdown_mask(conn) & RCV_SHUTDOWN)
		return true;
	conn->in.reader_waits = true;
	smc_outflow_push(conn);
	return false;
}

/* Returns 1 with the urgent byte, or what TCP's MSG_OOB gives without one. */
int smc_conn_take_urgent(struct smc_conn *conn, bool peek, u8 *byte)
{
	struct smc_inflow *in = &conn->in;

	guard(spinlock_bh)(&conn->lock);
	if (urgent_is_inline(conn) || in->urgency == SMC_URGENT_NONE ||
	    in->urgency == SMC_URGENT_TAKEN)
		return -EINVAL;
	if (conn->error && !conn->eof)
		return -ENOTCONN;
	if (in->urgency == SMC_URGENT_COMING)
		return smc_conn_shutdown_mask(conn) & RCV_SHUTDOWN ? 0 : -EAGAIN;

	*byte = in->urgent_byte;
	if (!peek)
		in->urgency = SMC_URGENT_TAKEN;
	return 1;
}

/* After a change of SO_RCVLOWAT or SO_OOBINLINE. */
void smc_conn_review_input(struct smc_conn *conn)
{
	guard(spinlock_bh)(&conn->lock);
	if (is_readable(conn))
		conn->sk->sk_data_ready(conn->sk);
	smc_outflow_push(conn);
}

struct smc_queues smc_conn_queues(struct smc_conn *conn)
{
	const struct smc_counts *count = &conn->count;
	u64 stop;

	guard(spinlock_bh)(&conn->lock);
	stop = has_mark(conn) && !urgent_is_inline(conn) ? conn->in.mark : count->rx_arrived;
	return (struct smc_queues) {
		.unread = count->rx_arrived - count->rx_read,
		.before_mark = stop - count->rx_read,
		.undelivered = count->tx_queued - count->tx_delivered,
		.unsent = count->tx_queued - count->tx_posted,
		.at_mark = is_at_mark(conn),
		.whole = conn->eof,
	};
}
