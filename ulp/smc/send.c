// SPDX-License-Identifier: GPL-2.0
/* Sending. sendfile() and splice() come this way too, with pages to copy. */

#include "conn.h"
#include "socket.h"
#include "stats.h"

static bool has_room(struct smc_sock *smc, u64 unused)
{
	return smc_conn_await_room(smc->conn);
}

/* Stops early, without an error, if the socket falls back meanwhile. */
static int fill_ring(struct smc_sock *smc, struct msghdr *msg, long timeo)
{
	struct smc_conn *conn = smc->conn;
	int sent = 0, ret = 0;

	while (!ret && smc->phase == SMC_PHASE_RDMA) {
		struct smc_room room = smc_conn_room(conn);
		size_t len = min_t(size_t, room.len, msg_data_left(msg));
		int flags = msg->msg_flags;
		size_t copied;

		if (room.ended)
			return sent ?: -EPIPE;
		smc_late_keep(smc, room.pos + len);
		copied = smc_buf_write(conn->sndbuf, room.pos, len, &msg->msg_iter);
		sent += copied;
		/* The urgent byte is the last that the call takes. */
		if (msg_data_left(msg) && timeo)
			flags &= ~MSG_OOB;
		if (copied)
			smc_conn_queued(conn, copied, flags);

		if (!msg_data_left(msg))
			break;
		if (copied < len)
			return sent ?: -EFAULT;
		smc_stat_inc(sock_net(&smc->sk), SMC_STAT_TX_FULL);
		ret = smc_sock_wait(smc, &timeo, has_room, 0);
	}
	return sent ?: ret;
}

static void count_send(struct smc_sock *smc, size_t len, int flags)
{
	const struct net *net = sock_net(&smc->sk);

	if (len > smc->conn->sndbuf->size)
		smc_stat_inc(net, SMC_STAT_TX_TOO_SMALL);
	if (len > smc_buf_size(smc->conn->peer.size_code))
		smc_stat_inc(net, SMC_STAT_TX_PEER_TOO_SMALL);
	if (flags & MSG_OOB)
		smc_stat_inc(net, SMC_STAT_URGENT);
}

/* io_uring brings a notice of its own, and gives it when the call returns. */
static bool wants_notice(const struct smc_sock *smc, const struct msghdr *msg)
{
	return msg->msg_flags & MSG_ZEROCOPY && !msg->msg_ubuf &&
	       sock_flag(&smc->sk, SOCK_ZEROCOPY);
}

static int send_rdma(struct smc_sock *smc, struct msghdr *msg, size_t len, long timeo)
{
	struct ubuf_info *notice = NULL;
	struct sockcm_cookie unused = {};
	int ret;

	if (msg->msg_flags & MSG_FASTOPEN && smc->state == SS_CONNECTED)
		return -EISCONN;
	if (msg->msg_controllen && sock_cmsg_send(&smc->sk, msg, &unused))
		return -EINVAL;
	/* We copy, as TCP does on some routes, and say so in the notice that the program awaits. */
	if (wants_notice(smc, msg) && len) {
		notice = msg_zerocopy_realloc(smc->tcp->sk, 0, NULL);
		if (!notice)
			return -ENOBUFS;
		uarg_to_msgzc(notice)->zerocopy = 0;
	}

	count_send(smc, len, msg->msg_flags);
	ret = fill_ring(smc, msg, timeo);
	smc_stat_call(sock_net(&smc->sk), SMC_TX, len, ret);

	if (ret > 0)
		net_zcopy_put(notice);
	else
		net_zcopy_put_abort(notice, true);
	return ret;
}

static int send_tcp(struct smc_sock *smc, struct msghdr *msg)
{
	int ret;

	/* TCP sets this on its own sock only. First, since the room may come at once. */
	sk_set_bit(SOCKWQ_ASYNC_NOSPACE, &smc->sk);
	smc_relay_sync(smc);
	ret = smc_tcp_ops(smc)->sendmsg(smc->tcp, msg, msg_data_left(msg));
	smc_relay_sync(smc);
	if (ret >= 0 && !msg_data_left(msg))
		sk_clear_bit(SOCKWQ_ASYNC_NOSPACE, &smc->sk);
	return ret;
}

int smc_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	long timeo = sock_sndtimeo(sk, msg->msg_flags & MSG_DONTWAIT);
	enum smc_phase phase = smc_phase(smc);
	int ret, rest;

	if (phase == SMC_PHASE_TCP)
		return send_tcp(smc, msg);
	/* The handshake may hold the lock for a while. */
	if (phase == SMC_PHASE_HANDSHAKE && !timeo)
		return -EAGAIN;

	lock_sock(sk);
	if (msg->msg_flags & MSG_FASTOPEN && smc->phase == SMC_PHASE_IDLE &&
	    smc->state == SS_UNCONNECTED) {
		smc_relay_lend_file(smc, sock->file);
		smc_sock_use_tcp(smc, smc_fallback_for(SMC_CAUSE_FAST_OPEN));
	}
	ret = smc_sock_await_handshake(smc, &timeo);
	if (!ret && smc->phase != SMC_PHASE_TCP)
		ret = smc->phase == SMC_PHASE_RDMA ? send_rdma(smc, msg, len, timeo) : -EPIPE;
	ret = sk_stream_error(sk, msg->msg_flags, ret);
	phase = smc->phase;
	release_sock(sk);
	if (ret < 0 || phase != SMC_PHASE_TCP)
		return ret;

	rest = send_tcp(smc, msg);
	return rest < 0 ? ret ?: rest : ret + rest;
}

/* A file has ended sooner than sendfile() had let us believe. */
void smc_splice_eof(struct socket *sock)
{
	struct smc_sock *smc = smc_sk(sock->sk);

	lock_sock(sock->sk);
	if (smc->phase == SMC_PHASE_RDMA)
		smc_conn_no_more(smc->conn);
	release_sock(sock->sk);
	if (smc_phase(smc) == SMC_PHASE_TCP && smc_tcp_ops(smc)->splice_eof)
		smc_tcp_ops(smc)->splice_eof(smc->tcp);
}
