// SPDX-License-Identifier: GPL-2.0
/*
 * Nothing acknowledges a Confirm. A server can still decline it, while our
 * program is sending over RDMA or has even closed. All that it has done is then
 * done again over TCP. The server's first CDC message rules that out.
 */

#include <net/tcp.h>

#include "conn.h"
#include "socket.h"

/* For a client whose handshake has just ended. */
void smc_late_begin(struct smc_sock *smc)
{
	smc->late.until = get_jiffies_64() + SMC_LATE_TIME;
	smc_conn_begin_trial(smc->conn);
	queue_delayed_work(smc_wq, &smc->work, SMC_LATE_TIME);
}

void smc_late_end(struct smc_sock *smc)
{
	if (smc->conn)
		smc_conn_end_trial(smc->conn);
	kvfree(smc->late.kept);
	smc->late = (struct smc_late) {};
}

/* For how many more jiffies a Decline must be reckoned with. */
long smc_late_time_left(struct smc_sock *smc)
{
	s64 left = smc->late.until - get_jiffies_64();

	sock_owned_by_me(&smc->sk);

	if (left <= 0 || smc_conn_was_heard(smc->conn) || smc_conn_has_ended(smc->conn))
		return 0;
	return left;
}

static void read_ring(struct smc_conn *conn, u32 from, u32 to, u8 *stream)
{
	struct kvec vec = { .iov_base = stream + from, .iov_len = to - from };
	struct iov_iter iter;

	iov_iter_kvec(&iter, ITER_DEST, &vec, 1, vec.iov_len);
	smc_buf_read(conn->sndbuf, from, vec.iov_len, &iter);
}

/* Saves what is lost when the send buffer is filled up to @end. */
void smc_late_keep(struct smc_sock *smc, u64 end)
{
	struct smc_late *late = &smc->late;
	struct smc_conn *conn = smc->conn;
	u32 most;

	if (!late->until || end <= late->nr_kept + conn->sndbuf->size)
		return;
	/* Only what is delivered is overwritten, and a silent peer takes one buffer's worth. */
	most = smc_buf_size(min_t(u8, conn->peer.size_code, SMC_BUF_MAX_CODE));
	if (end > most + conn->sndbuf->size || !smc_late_time_left(smc))
		goto give_up;
	if (!late->kept)
		late->kept = kvmalloc(most, GFP_KERNEL_ACCOUNT);
	if (!late->kept)
		goto give_up;

	read_ring(conn, late->nr_kept, end - conn->sndbuf->size, late->kept);
	late->nr_kept = end - conn->sndbuf->size;
	return;

give_up:
	smc_late_end(smc);
}

/* The program was told that these bytes are sent, so TCP has to take them whatever its limits. */
static bool force_into_tcp(struct sock *tcp, u8 *data, size_t len, int flags)
{
	struct msghdr msg = { .msg_flags = flags | MSG_DONTWAIT | MSG_NOSIGNAL };
	struct kvec vec = { .iov_base = data, .iov_len = len };
	u32 unsent_max;
	int sndbuf, sent;

	if (!len)
		return true;
	iov_iter_kvec(&msg.msg_iter, ITER_SOURCE, &vec, 1, len);
	lock_sock(tcp);
	sndbuf = xchg(&tcp->sk_sndbuf, INT_MAX);
	unsent_max = xchg(&tcp_sk(tcp)->notsent_lowat, U32_MAX);
	sent = tcp_sendmsg_locked(tcp, &msg, len);
	WRITE_ONCE(tcp_sk(tcp)->notsent_lowat, unsent_max);
	WRITE_ONCE(tcp->sk_sndbuf, sndbuf);
	release_sock(tcp);
	return sent == len;
}

static bool send_again(struct smc_sock *smc, const struct smc_deeds *deeds)
{
	u8 *stream __free(kvfree) = kvmalloc(deeds->sent, GFP_KERNEL);
	struct sock *tcp = smc->tcp->sk;

	if (!stream)
		return false;
	if (smc->late.kept)
		memcpy(stream, smc->late.kept, smc->late.nr_kept);
	read_ring(smc->conn, smc->late.nr_kept, deeds->sent, stream);
	return force_into_tcp(tcp, stream, deeds->urgent, MSG_OOB) &&
	       force_into_tcp(tcp, stream + deeds->urgent, deeds->sent - deeds->urgent, 0);
}

/* Returns 0 once the socket is on TCP, or -EAGAIN if the Decline is not all there yet. */
static int fall_back(struct smc_sock *smc)
{
	struct smc_fallback why;
	struct smc_deeds deeds;
	int ret;

	ret = smc_handshake_late_decline(smc->tcp, &why) ?:
	      smc_conn_withdraw(smc->conn, smc->late.nr_kept, &deeds);
	if (ret)
		return ret;

	if (!send_again(smc, &deeds))
		tcp_abort(smc->tcp->sk, ECONNABORTED);
	else if (deeds.shutdown)
		kernel_sock_shutdown(smc->tcp, deeds.shutdown - 1);
	smc_sock_use_tcp(smc, why);
	smc_conn_discard(smc_sock_take_conn(smc));
	smc->sk.sk_state_change(&smc->sk);
	return 0;
}

/*
 * For the work item of a socket that uses RDMA. The peer's part of the handshake
 * may end with a Decline or a reset. Any other failure of TCP, such as that of
 * its keepalive, need not be the connection's: RDMA may have a way of its own.
 */
void smc_late_watch_tcp(struct smc_sock *smc)
{
	struct sock *tcp = smc->tcp->sk;
	bool has_data, closed;
	int error, ret;
	long left;

	lock_sock(tcp);
	error = tcp->sk_err;
	closed = sock_flag(tcp, SOCK_DONE);
	has_data = tcp_inq(tcp);
	release_sock(tcp);

	if (smc_conn_was_heard(smc->conn) || (error && error != ECONNRESET && error != EPIPE)) {
		if (error)
			smc_conn_probe(smc->conn, error);
	} else if (has_data || error) {
		ret = error ? -error : fall_back(smc);
		if (ret && (ret != -EAGAIN || closed))
			smc_conn_abort(smc->conn, ECONNRESET);
	}

	left = smc->conn && !closed && !error ? smc_late_time_left(smc) : 0;
	if (left)
		queue_delayed_work(smc_wq, &smc->work, left);
	else
		smc_late_end(smc);
}
