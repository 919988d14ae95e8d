// SPDX-License-Identifier: GPL-2.0
/*
 * The TCP socket judges an option and keeps it, so it is ready for a fallback.
 * Our sock gets a copy of those at SOL_SOCKET, for us and for getsockopt().
 *
 * TCP may fault on the value while it is locked. Our socket is locked around
 * that, which keeps the workers from waiting: see smc_sock_lock_for_work().
 */

#include <linux/security.h>
#include <net/tcp.h>

#include "conn.h"
#include "socket.h"
#include "stats.h"
#include "sysctl.h"

#define INHERITED_FLAGS	(BIT(SOCK_KEEPOPEN) | BIT(SOCK_LINGER) | BIT(SOCK_URGINLINE) | \
			 BIT(SOCK_BROADCAST) | BIT(SOCK_LOCALROUTE) | BIT(SOCK_DBG) | \
			 BIT(SOCK_ZEROCOPY))

/* TCP has passed the listener's options on to the child's TCP socket, but for the last four. */
void smc_sock_inherit(struct smc_sock *child, const struct smc_sock *listener)
{
	const struct sock *tcp = child->tcp->sk, *parent = &listener->sk;
	struct sock *sk = &child->sk;

	security_sk_clone(parent, sk);
	sk->sk_uid = parent->sk_uid;
	sk->sk_flags |= tcp->sk_flags & INHERITED_FLAGS;
	sk->sk_lingertime = tcp->sk_lingertime;
	sk->sk_sndtimeo = tcp->sk_sndtimeo;
	sk->sk_rcvtimeo = tcp->sk_rcvtimeo;
	sk->sk_userlocks = tcp->sk_userlocks & SOCK_BUF_LOCK_MASK;
	sk->sk_reuse = tcp->sk_reuse;
	sk->sk_reuseport = tcp->sk_reuseport;
	sk->sk_bound_dev_if = tcp->sk_bound_dev_if;
	sk->sk_priority = tcp->sk_priority;
	sk->sk_mark = tcp->sk_mark;
	sk->sk_max_pacing_rate = tcp->sk_max_pacing_rate;

	sk->sk_sndbuf = parent->sk_sndbuf;
	sk->sk_rcvbuf = parent->sk_rcvbuf;
	sk->sk_rcvlowat = parent->sk_rcvlowat;
	sk->sk_peek_off = parent->sk_peek_off;
}

/* Gives the connection TCP's options. With @flush, it sends what it holds back. */
void smc_sock_tune(struct smc_sock *smc, bool flush)
{
	const struct tcp_sock *tp = tcp_sk(smc->tcp->sk);
	struct smc_tuning tuning = {
		.cork = tp->nonagle & TCP_NAGLE_CORK,
		.unsent_max = tcp_notsent_lowat(tp) ?: 1,
	};

	sock_owned_by_me(&smc->sk);

	if (!(tp->nonagle & TCP_NAGLE_OFF))
		tuning.autocork = smc_sysctl_autocorking_size(sock_net(&smc->sk));
	smc_conn_tune(smc->conn, &tuning, flush);
}

/* With the socket lock. The limit is TCP's, and like TCP we make room for the amount. */
int smc_set_rcvlowat(struct sock *sk, int value)
{
	struct smc_sock *smc = smc_sk(sk);
	struct sock *tcp = smc->tcp->sk;
	bool fixed = sk->sk_userlocks & SOCK_RCVBUF_LOCK;
	int room = fixed ? sk->sk_rcvbuf : READ_ONCE(sock_net(sk)->ipv4.sysctl_tcp_rmem[2]);

	value = min(value, room / 2) ?: 1;
	WRITE_ONCE(sk->sk_rcvlowat, value);

	if (smc->phase == SMC_PHASE_TCP) {
		lock_sock(tcp);
		smc_tcp_ops(smc)->set_rcvlowat(tcp, value);
		release_sock(tcp);
	} else if (smc->phase == SMC_PHASE_RDMA) {
		smc_conn_review_input(smc->conn);
	} else if (!fixed) {
		value = min_t(int, value + value / 8, smc_buf_size(SMC_BUF_MAX_CODE));
		WRITE_ONCE(sk->sk_rcvbuf, max(sk->sk_rcvbuf, 2 * value));
	}
	return 0;
}

int smc_set_peek_off(struct sock *sk, int value)
{
	struct smc_sock *smc = smc_sk(sk);

	lock_sock(sk);
	if (smc->phase == SMC_PHASE_TCP)
		sk_set_peek_off(smc->tcp->sk, value);
	sk_set_peek_off(sk, value);
	release_sock(sk);
	return 0;
}

static int set_socket_option(struct socket *sock, int name, sockptr_t value, unsigned int len)
{
	struct sock *sk = sock->sk, *tcp = smc_sk(sk)->tcp->sk;
	struct smc_sock *smc = smc_sk(sk);
	int ret;

	/* These come back to the two functions above. */
	if (name == SO_RCVLOWAT || name == SO_PEEK_OFF)
		return sock_setsockopt(sock, SOL_SOCKET, name, value, len);

	lock_sock(sk);
	ret = sock_setsockopt(smc->tcp, SOL_SOCKET, name, value, len);
	release_sock(sk);
	if (ret || name == SO_ATTACH_REUSEPORT_CBPF || name == SO_ATTACH_REUSEPORT_EBPF)
		return ret;
	/* Those that are for TCP or IP sockets alone fail here. Two are copied below. */
	sock_setsockopt(sock, SOL_SOCKET, name, value, len);

	lock_sock(sk);
	sk->sk_reuseport = tcp->sk_reuseport;
	sock_valbool_flag(sk, SOCK_ZEROCOPY, sock_flag(tcp, SOCK_ZEROCOPY));
	if (name == SO_OOBINLINE && smc->phase == SMC_PHASE_RDMA)
		smc_conn_review_input(smc->conn);
	release_sock(sk);
	return 0;
}

static void follow_tcp_option(struct smc_sock *smc, int name)
{
	struct sock *tcp = smc->tcp->sk;
	const struct tcp_sock *tp = tcp_sk(tcp);
	bool flush = false;

	switch (name) {
	case TCP_FASTOPEN:
	case TCP_FASTOPEN_CONNECT:
		/* Data in the SYN leaves no room for a handshake before it. */
		if (tp->fastopen_connect ||
		    READ_ONCE(inet_csk(tcp)->icsk_accept_queue.fastopenq.max_qlen))
			smc->plain_tcp = true;
		if (smc->phase == SMC_PHASE_LISTEN)
			smc_sock_offer(smc);
		return;
	case TCP_ULP:
		clear_bit(SOCK_SUPPORT_ZC, &smc->sk.sk_socket->flags);
		return;
	case TCP_CORK:
		flush = !(tp->nonagle & TCP_NAGLE_CORK);
		break;
	case TCP_NODELAY:
		flush = tp->nonagle & TCP_NAGLE_OFF;
		break;
	case TCP_NOTSENT_LOWAT:
		break;
	default:
		return;
	}

	if (smc->phase != SMC_PHASE_RDMA)
		return;
	smc_sock_tune(smc, flush);
	if (flush)
		smc_stat_inc(sock_net(tcp), name == TCP_CORK ? SMC_STAT_CORK : SMC_STAT_NODELAY);
}

static int set_smc_option(struct smc_sock *smc, int name, sockptr_t value, unsigned int len)
{
	int on, ret;

	if (name != SMC_LIMIT_HS)
		return -EOPNOTSUPP;
	ret = copy_safe_from_sockptr(&on, sizeof(on), value, len);
	if (ret)
		return ret;

	lock_sock(&smc->sk);
	WRITE_ONCE(smc->limit_handshakes, on);
	if (smc->phase == SMC_PHASE_LISTEN)
		smc_backlog_update_limit(smc);
	release_sock(&smc->sk);
	return 0;
}

int smc_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int len)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	int ret;

	if (level == SOL_SOCKET)
		return set_socket_option(sock, name, value, len);
	if (level == SOL_SMC)
		return set_smc_option(smc, name, value, len);
	/* Kernel TLS, for one, would believe that it protects data that never passes it. */
	if (level == SOL_TCP && name == TCP_ULP && smc_phase(smc) != SMC_PHASE_TCP)
		return -EOPNOTSUPP;

	lock_sock(sock->sk);
	ret = smc_tcp_ops(smc)->setsockopt(smc->tcp, level, name, value, len);
	if (!ret && level == SOL_TCP)
		follow_tcp_option(smc, name);
	release_sock(sock->sk);
	return ret;
}

int smc_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *len)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	int on = READ_ONCE(smc->limit_handshakes), size, ret;

	if (level != SOL_SMC) {
		lock_sock(sock->sk);
		ret = smc_tcp_ops(smc)->getsockopt(smc->tcp, level, name, value, len);
		release_sock(sock->sk);
		return ret;
	}

	if (get_user(size, len))
		return -EFAULT;
	if (size < 0)
		return -EINVAL;
	if (name != SMC_LIMIT_HS)
		return -EOPNOTSUPP;
	size = min_t(int, size, sizeof(on));
	return put_user(size, len) || copy_to_user(value, &on, size) ? -EFAULT : 0;
}
