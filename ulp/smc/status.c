// SPDX-License-Identifier: GPL-2.0
/* poll() and the queue ioctls. Neither takes the socket lock. */

#include <asm/ioctls.h>

#include "conn.h"
#include "socket.h"

static __poll_t rdma_events(struct smc_sock *smc)
{
	struct smc_conn *conn;

	/* If it has just gone, a wake-up follows. */
	guard(rcu)();
	conn = READ_ONCE(smc->conn);
	return conn ? smc_conn_poll(conn) : 0;
}

static __poll_t tcp_events(struct smc_sock *smc)
{
	__poll_t mask;

	smc_relay_sync(smc);
	mask = smc_tcp_ops(smc)->poll(NULL, smc->tcp, NULL);
	if (!(mask & EPOLLOUT))
		sk_set_bit(SOCKWQ_ASYNC_NOSPACE, &smc->sk);
	return mask;
}

__poll_t smc_sock_events(struct smc_sock *smc)
{
	struct sock *sk = &smc->sk;
	__poll_t mask = 0;

	switch (smc_phase(smc)) {
	case SMC_PHASE_TCP:
		return tcp_events(smc);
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
		mask = rdma_events(smc);
		break;
	}
	if (READ_ONCE(sk->sk_err) || !skb_queue_empty_lockless(&smc->tcp->sk->sk_error_queue))
		mask |= EPOLLERR;
	return mask;
}

__poll_t smc_poll(struct file *file, struct socket *sock, poll_table *wait)
{
	sock_poll_wait(file, sock, wait);
	return smc_sock_events(smc_sk(sock->sk));
}

static struct smc_queues rdma_queues(struct smc_sock *smc)
{
	struct smc_conn *conn;

	guard(rcu)();
	conn = READ_ONCE(smc->conn);
	return conn ? smc_conn_queues(conn) : (struct smc_queues) {};
}

int smc_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	enum smc_phase phase = smc_phase(smc);
	int __user *result = (int __user *)arg;

	/* TCP's queues hold CLC messages, or nothing. */
	if (phase == SMC_PHASE_RDMA || phase == SMC_PHASE_HANDSHAKE) {
		struct smc_queues queues = rdma_queues(smc);

		switch (cmd) {
		case SIOCINQ:
			return put_user(queues.before_mark, result);
		case SIOCOUTQ:
			return put_user(queues.undelivered, result);
		case SIOCOUTQNSD:
			return put_user(queues.unsent, result);
		case SIOCATMARK:
			return put_user(queues.at_mark, result);
		}
	}
	return smc_tcp_ops(smc)->ioctl(smc->tcp, cmd, arg);
}
