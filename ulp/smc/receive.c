// SPDX-License-Identifier: GPL-2.0
/* Receiving, into a program's memory or into a pipe. */

#include <linux/fs.h>
#include <linux/splice.h>
#include <net/tcp.h>

#include "conn.h"
#include "socket.h"
#include "stats.h"

static bool has_data(struct smc_sock *smc, u64 from)
{
	return smc_conn_await_data(smc->conn, from);
}

/* What a reader gets that has found no data and will find none. */
static int end_of_stream(struct sock *sk, const struct smc_span *span)
{
	return span->whole ? 0 : sock_error(sk);
}

/* The same, without a connection. */
static int unconnected(struct smc_sock *smc)
{
	struct sock *sk = &smc->sk;

	if (smc->phase == SMC_PHASE_LISTEN)
		return -ENOTCONN;
	return sock_error(sk) ?: sk->sk_shutdown & RCV_SHUTDOWN ? 0 : -ENOTCONN;
}

static size_t copy_span(struct smc_conn *conn, const struct smc_span *span, u32 offset, size_t len,
			struct iov_iter *to)
{
	size_t apart = span->first_is_apart && !offset && len;

	if (apart && !copy_to_iter(&span->first_byte, 1, to))
		return 0;
	return apart + smc_buf_read(conn->rmb, span->pos + offset + apart, len - apart, to);
}

/* Gives up, with 0, if the socket falls back meanwhile. Nothing has arrived in that case. */
static int drain_ring(struct smc_sock *smc, struct msghdr *msg, size_t len, int flags, long timeo)
{
	struct smc_conn *conn = smc->conn;
	struct sock *sk = &smc->sk;
	int target = sock_rcvlowat(sk, flags & MSG_WAITALL, len);
	struct smc_span span = smc_conn_span(conn, 0);
	int got = 0, ret = 0;

	if (span.full)
		smc_stat_inc(sock_net(sk), SMC_STAT_RX_FULL);
	if (sk_peek_offset(sk, flags) > 0)
		span = smc_conn_span(conn, span.pos + sk_peek_offset(sk, flags));

	for (;;) {
		size_t wanted = min_t(size_t, len - got, span.len), copied;
		u64 next = span.pos;

		/* A call stops at the mark, and lets the handler of SIGURG run before it passes. */
		if (span.urgent && (got || signal_pending(current)))
			return got ?: timeo ? sock_intr_errno(timeo) : -EAGAIN;

		if (!span.len) {
			if (got >= target || (got && span.full))
				return got;
			if (span.ended)
				return got ?: end_of_stream(sk, &span);
			ret = smc_sock_wait(smc, &timeo, has_data, span.pos);
		} else if (span.urgent && !sock_flag(sk, SOCK_URGINLINE)) {
			next += wanted;
		} else {
			copied = flags & MSG_TRUNC ? wanted :
				 copy_span(conn, &span, 0, wanted, &msg->msg_iter);
			next += copied;
			got += copied;
			sk_peek_offset_bwd(sk, flags & MSG_PEEK ? -(int)copied : copied);
			if (copied < wanted)
				ret = -EFAULT;
		}

		if (next != span.pos && !(flags & MSG_PEEK))
			smc_conn_read_to(conn, next);
		if (ret || got == len || smc->phase != SMC_PHASE_RDMA)
			return got ?: ret;
		span = smc_conn_span(conn, next);
	}
}

static int receive_urgent(struct smc_sock *smc, struct msghdr *msg, size_t len, int flags)
{
	u8 byte;
	int ret;

	ret = smc_conn_take_urgent(smc->conn, flags & MSG_PEEK, &byte);
	if (ret <= 0)
		return ret;
	smc_stat_inc(sock_net(&smc->sk), SMC_STAT_URGENT);
	msg->msg_flags |= len ? MSG_OOB : MSG_OOB | MSG_TRUNC;
	if (!len)
		return 0;
	return flags & MSG_TRUNC || !memcpy_to_msg(msg, &byte, 1) ? 1 : -EFAULT;
}

/* For TCP_INQ and io_uring. The end of the stream counts as a byte, so that it gets read. */
static void report_unread(struct smc_sock *smc, struct msghdr *msg)
{
	bool as_cmsg = tcp_sk(smc->tcp->sk)->recvmsg_inq;
	struct smc_queues queues;

	if (!as_cmsg && !msg->msg_get_inq)
		return;
	queues = smc_conn_queues(smc->conn);
	msg->msg_inq = queues.unread + queues.whole;
	if (as_cmsg)
		put_cmsg(msg, SOL_TCP, TCP_CM_INQ, sizeof(msg->msg_inq), &msg->msg_inq);
}

static int receive_rdma(struct smc_sock *smc, struct msghdr *msg, size_t len, int flags, long timeo)
{
	const struct net *net = sock_net(&smc->sk);
	int ret;

	if (len > smc->conn->rmb->size)
		smc_stat_inc(net, SMC_STAT_RX_TOO_SMALL);
	ret = flags & MSG_OOB ? receive_urgent(smc, msg, len, flags) :
				drain_ring(smc, msg, len, flags, timeo);
	smc_stat_call(net, SMC_RX, max(ret, 0), ret);
	if (ret >= 0 && smc->phase == SMC_PHASE_RDMA)
		report_unread(smc, msg);
	return ret;
}

int smc_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	long timeo = sock_rcvtimeo(sk, flags & MSG_DONTWAIT);
	enum smc_phase phase = smc_phase(smc);
	int ret;

	if (flags & MSG_ERRQUEUE && phase != SMC_PHASE_TCP)
		return smc_tcp_ops(smc)->recvmsg(smc->tcp, msg, len, flags);
	if (flags & MSG_OOB && (phase == SMC_PHASE_IDLE || phase == SMC_PHASE_HANDSHAKE))
		return -EINVAL;
	/* The handshake may hold the lock for a while. */
	if (phase == SMC_PHASE_HANDSHAKE && !timeo)
		return -EAGAIN;

	if (phase != SMC_PHASE_TCP) {
		lock_sock(sk);
		ret = smc_sock_await_handshake(smc, &timeo);
		if (!ret && smc->phase != SMC_PHASE_TCP)
			ret = smc->phase == SMC_PHASE_RDMA ?
			      receive_rdma(smc, msg, len, flags, timeo) : unconnected(smc);
		phase = smc->phase;
		release_sock(sk);
		if (ret || phase != SMC_PHASE_TCP)
			return ret;
	}

	smc_relay_sync(smc);
	ret = smc_tcp_ops(smc)->recvmsg(smc->tcp, msg, len, flags);
	smc_relay_sync(smc);
	return ret;
}

/* A copy: pages of the ring would keep the peer waiting for as long as the pipe holds them. */
static ssize_t copy_to_pipe(struct smc_conn *conn, const struct smc_span *span, u32 offset, u32 len,
			    struct pipe_inode_info *pipe)
{
	struct pipe_buffer buf = { .ops = &nosteal_pipe_buf_ops, .len = len };
	struct iov_iter to;
	struct bio_vec vec;

	buf.page = alloc_page(GFP_KERNEL_ACCOUNT);
	if (!buf.page)
		return -ENOMEM;
	bvec_set_page(&vec, buf.page, len, 0);
	iov_iter_bvec(&to, ITER_DEST, &vec, 1, len);
	copy_span(conn, span, offset, len, &to);
	return add_to_pipe(pipe, &buf);
}

static ssize_t splice_span(struct smc_conn *conn, const struct smc_span *span,
			   struct pipe_inode_info *pipe, size_t len)
{
	ssize_t done = 0, ret = 0;

	len = min_t(size_t, len, span->len);
	while (done < len) {
		ret = copy_to_pipe(conn, span, done, min(len - done, PAGE_SIZE), pipe);
		if (ret < 0)
			break;
		done += ret;
	}
	if (done)
		smc_conn_read_to(conn, span->pos + done);
	return done ?: ret;
}

/* As with TCP, no low-water mark applies, and only recv() gets past an urgent byte. */
static ssize_t splice_rdma(struct smc_sock *smc, struct pipe_inode_info *pipe, size_t len,
			   long timeo)
{
	ssize_t ret = 0;

	smc_stat_inc(sock_net(&smc->sk), SMC_STAT_SPLICE);
	while (!ret && smc->phase == SMC_PHASE_RDMA) {
		struct smc_span span = smc_conn_span(smc->conn, 0);

		if (span.len && !span.urgent) {
			ret = splice_span(smc->conn, &span, pipe, len);
			smc_stat_call(sock_net(&smc->sk), SMC_RX, max_t(ssize_t, ret, 0), ret);
			break;
		}
		if (span.ended)
			return end_of_stream(&smc->sk, &span);
		if (span.urgent)
			return timeo ? 0 : -EAGAIN;
		ret = smc_sock_wait(smc, &timeo, has_data, 0);
	}
	return ret;
}

ssize_t smc_splice_read(struct socket *sock, loff_t *pos, struct pipe_inode_info *pipe, size_t len,
			unsigned int flags)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	long timeo = sock_rcvtimeo(sk, sock->file->f_flags & O_NONBLOCK);
	bool on_tcp;
	ssize_t ret;

	if (*pos)
		return -ESPIPE;

	lock_sock(sk);
	ret = smc_sock_await_handshake(smc, &timeo);
	if (!ret && smc->phase != SMC_PHASE_TCP)
		ret = smc->phase == SMC_PHASE_RDMA ? splice_rdma(smc, pipe, len, timeo) :
						     unconnected(smc);
	on_tcp = smc->phase == SMC_PHASE_TCP;
	release_sock(sk);
	if (ret || !on_tcp)
		return ret;

	smc_relay_lend_file(smc, sock->file);
	smc_relay_sync(smc);
	ret = smc_tcp_ops(smc)->splice_read(smc->tcp, pos, pipe, len, flags);
	smc_relay_sync(smc);
	return ret;
}

/* For TCP_ZEROCOPY_RECEIVE. Over RDMA that would never find data. */
int smc_mmap(struct file *file, struct socket *sock, struct vm_area_struct *vma)
{
	struct smc_sock *smc = smc_sk(sock->sk);

	if (smc_phase(smc) != SMC_PHASE_TCP || !smc_tcp_ops(smc)->mmap)
		return -ENODEV;
	return smc_tcp_ops(smc)->mmap(file, smc->tcp, vma);
}
