// SPDX-License-Identifier: GPL-2.0
/* Sending, receiving and polling, with TCP's results. */

#include <asm/ioctls.h>

#include "conn.h"
#include "socket.h"

/* Sleeps, without the socket lock, until a poll would show @events or an error. */
static int await(struct smc_sock *smc, __poll_t events, u32 low_water, long *timeo)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &smc->sk;

	if (!*timeo)
		return -EAGAIN;
	if (signal_pending(current))
		return sock_intr_errno(*timeo);

	add_wait_queue(sk_sleep(sk), &wait);
	sk_wait_event(sk, timeo, !!(smc_conn_poll(smc->conn, low_water) & events), &wait);
	remove_wait_queue(sk_sleep(sk), &wait);
	return 0;
}

static int send_rdma(struct smc_sock *smc, struct msghdr *msg, long timeo)
{
	struct smc_conn *conn = smc->conn;
	int sent = 0, ret = 0;

	if (msg->msg_flags & MSG_OOB)
		return -EOPNOTSUPP;

	while (!ret) {
		struct smc_window room = smc_conn_tx_window(conn);
		size_t len = min_t(size_t, room.len, msg_data_left(msg));
		size_t copied;

		if (room.ended) {
			ret = -EPIPE;
			break;
		}
		copied = smc_buf_write(conn->sndbuf, room.pos, len, &msg->msg_iter);
		if (copied)
			smc_conn_queued(conn, copied);
		sent += copied;

		if (!msg_data_left(msg))
			break;
		if (copied < len)
			ret = -EFAULT;
		else if (!(smc_conn_poll(conn, 1) & EPOLLOUT))
			ret = await(smc, EPOLLOUT, 1, &timeo);
	}
	return sent ?: ret;
}

static int send_tcp(struct smc_sock *smc, struct msghdr *msg, size_t len)
{
	int ret;

	smc_sock_sync_error(smc);
	ret = READ_ONCE(smc->tcp->ops)->sendmsg(smc->tcp, msg, len);
	smc_sock_sync_error(smc);
	return ret;
}

static int send_any(struct smc_sock *smc, struct msghdr *msg, size_t len)
{
	struct sock *sk = &smc->sk;
	long timeo = sock_sndtimeo(sk, msg->msg_flags & MSG_DONTWAIT);
	int ret;

	if (smc_phase(smc) == SMC_PHASE_TCP)
		return send_tcp(smc, msg, len);

	lock_sock(sk);
	if (msg->msg_flags & MSG_FASTOPEN && smc->phase == SMC_PHASE_IDLE)
		smc_sock_use_tcp(smc, smc_fallback_for(SMC_CAUSE_FAST_OPEN));
	ret = smc_sock_await_handshake(smc, &timeo);
	if (smc->phase == SMC_PHASE_TCP) {
		release_sock(sk);
		return send_tcp(smc, msg, len);
	}
	if (!ret)
		ret = smc->phase == SMC_PHASE_RDMA ? send_rdma(smc, msg, timeo) : -EPIPE;
	ret = sk_stream_error(sk, msg->msg_flags, ret);
	release_sock(sk);
	return ret;
}

int smc_sendmsg(struct socket *sock, struct msghdr *msg, size_t len)
{
	int ret = send_any(smc_sk(sock->sk), msg, len);

	/* For SIGIO when there is room again. */
	if (ret == -EAGAIN || (ret > 0 && ret < len))
		sk_set_bit(SOCKWQ_ASYNC_NOSPACE, sock->sk);
	return ret;
}

/* What a reader gets that has found no data and will find none. */
static int end_of_stream(struct sock *sk, const struct smc_window *data)
{
	return data->whole ? 0 : sock_error(sk);
}

/* @target bytes are worth waiting for. Nothing is consumed, so each try starts afresh. */
static int peek_rdma(struct smc_sock *smc, struct msghdr *msg, size_t len, u32 target, int flags,
		     long timeo)
{
	struct smc_conn *conn = smc->conn;
	struct smc_window data;
	int ret = 0;

	while (!ret && !(smc_conn_poll(conn, target) & EPOLLIN))
		ret = await(smc, EPOLLIN, target, &timeo);

	data = smc_conn_rx_window(conn);
	if (!data.len)
		return data.ended ? end_of_stream(&smc->sk, &data) : ret;
	len = min_t(size_t, len, data.len);
	if (!len || flags & MSG_TRUNC)
		return len;
	return smc_buf_read(conn->rmb, data.pos, len, &msg->msg_iter) ?: -EFAULT;
}

static int read_rdma(struct smc_sock *smc, struct msghdr *msg, size_t len, u32 target, int flags,
		     long timeo)
{
	struct smc_conn *conn = smc->conn;
	int got = 0, ret = 0;

	while (!ret) {
		struct smc_window data = smc_conn_rx_window(conn);
		size_t wanted = min_t(size_t, len - got, data.len);
		size_t copied = wanted;

		if (!data.len) {
			if (got >= target)
				break;
			if (data.ended)
				return got ?: end_of_stream(&smc->sk, &data);
			ret = await(smc, EPOLLIN, 1, &timeo);
			continue;
		}

		if (!(flags & MSG_TRUNC))
			copied = smc_buf_read(conn->rmb, data.pos, wanted, &msg->msg_iter);
		smc_conn_read(conn, copied);
		got += copied;
		if (got == len)
			break;
		if (copied < wanted)
			ret = -EFAULT;
	}
	return got ?: ret;
}

static int recv_rdma(struct smc_sock *smc, struct msghdr *msg, size_t len, int flags, long timeo)
{
	u32 target = sock_rcvlowat(&smc->sk, flags & MSG_WAITALL, len);

	if (flags & MSG_ERRQUEUE)
		return -EAGAIN;
	if (flags & MSG_OOB)
		return -EINVAL;
	if (flags & MSG_PEEK)
		return peek_rdma(smc, msg, len, target, flags, timeo);
	return read_rdma(smc, msg, len, target, flags, timeo);
}

static int recv_tcp(struct smc_sock *smc, struct msghdr *msg, size_t len, int flags)
{
	int ret;

	smc_sock_sync_error(smc);
	ret = READ_ONCE(smc->tcp->ops)->recvmsg(smc->tcp, msg, len, flags);
	smc_sock_sync_error(smc);
	return ret;
}

int smc_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	long timeo = sock_rcvtimeo(sk, flags & MSG_DONTWAIT);
	int ret;

	if (smc_phase(smc) == SMC_PHASE_TCP)
		return recv_tcp(smc, msg, len, flags);

	lock_sock(sk);
	ret = smc_sock_await_handshake(smc, &timeo);
	if (smc->phase == SMC_PHASE_TCP) {
		release_sock(sk);
		return recv_tcp(smc, msg, len, flags);
	}
	if (smc->phase == SMC_PHASE_RDMA)
		ret = recv_rdma(smc, msg, len, flags, timeo);
	else if (!ret)
		ret = sock_error(sk) ?: sk->sk_shutdown & RCV_SHUTDOWN ? 0 : -ENOTCONN;
	release_sock(sk);
	return ret;
}

__poll_t smc_poll(struct file *file, struct socket *sock, poll_table *wait)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	__poll_t mask = 0;

	sock_poll_wait(file, sock, wait);

	switch (smc_phase(smc)) {
	case SMC_PHASE_TCP:
		smc_sock_sync_error(smc);
		return READ_ONCE(smc->tcp->ops)->poll(file, smc->tcp, NULL);
	case SMC_PHASE_LISTEN:
		return READ_ONCE(smc->backlog.nr_ready) ? EPOLLIN | EPOLLRDNORM : 0;
	case SMC_PHASE_HANDSHAKE:
		return 0;
	case SMC_PHASE_IDLE:
		mask = EPOLLOUT | EPOLLWRNORM | EPOLLHUP;
		if (READ_ONCE(sk->sk_shutdown) & RCV_SHUTDOWN)
			mask |= EPOLLIN | EPOLLRDNORM | EPOLLRDHUP;
		break;
	case SMC_PHASE_RDMA:
		mask = smc_conn_poll(smc->conn, sock_rcvlowat(sk, 0, INT_MAX));
		break;
	}
	return READ_ONCE(sk->sk_err) ? mask | EPOLLERR : mask;
}

int smc_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	enum smc_phase phase = smc_phase(smc);
	struct smc_counts count = {};
	int __user *result = (int __user *)arg;

	if (phase == SMC_PHASE_RDMA)
		count = smc_conn_counts(smc->conn);

	/* TCP's queues hold CLC messages, or nothing. */
	if (phase == SMC_PHASE_RDMA || phase == SMC_PHASE_HANDSHAKE) {
		switch (cmd) {
		case SIOCINQ:
			return put_user(count.rx_arrived - count.rx_read, result);
		case SIOCOUTQ:
			return put_user(count.tx_queued - count.tx_delivered, result);
		case SIOCOUTQNSD:
			return put_user(count.tx_queued - count.tx_posted, result);
		}
	}
	return READ_ONCE(smc->tcp->ops)->ioctl(smc->tcp, cmd, arg);
}
