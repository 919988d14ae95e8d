// SPDX-License-Identifier: GPL-2.0
/* Addresses, connect() and shutdown(). To the program the handshake is part of TCP's. */

#include <net/tcp.h>

#include "conn.h"
#include "socket.h"

int smc_bind(struct socket *sock, struct sockaddr *addr, int len)
{
	return kernel_bind(smc_sk(sock->sk)->tcp, addr, len);
}

/* What connect() to AF_UNSPEC does. The caller destroys @children once it has unlocked. */
static void disconnect(struct smc_sock *smc, struct list_head *children)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct sock *sk = &smc->sk;

	smc->state = SS_UNCONNECTED;
	WRITE_ONCE(sk->sk_shutdown, 0);
	sk_set_peek_off(sk, -1);
	if (smc->phase == SMC_PHASE_HANDSHAKE || smc->phase == SMC_PHASE_RDMA) {
		smc_sock_disconnect(smc, ECONNRESET);
		return;
	}

	kernel_connect(smc->tcp, &nowhere, sizeof(nowhere), 0);
	smc_backlog_evict(&smc->backlog, children);
	WRITE_ONCE(sk->sk_state, TCP_CLOSE);
	smc_set_phase(smc, SMC_PHASE_IDLE);
	sk->sk_state_change(sk);
}

static int start_connect(struct smc_sock *smc, struct sockaddr *addr, int len)
{
	struct smc_handshake *hs = smc_handshake_alloc(SMC_CLIENT, &smc->sk, smc->tcp, &smc->work);
	int ret;

	if (!hs)
		return -ENOMEM;
	smc_sock_offer(smc);
	ret = kernel_connect(smc->tcp, addr, len, O_NONBLOCK);
	if (ret && ret != -EINPROGRESS) {
		smc_handshake_free(hs);
		return ret;
	}

	WRITE_ONCE(smc->sk.sk_err, 0);
	WRITE_ONCE(smc->sk.sk_shutdown, 0);
	smc->state = SS_CONNECTING;
	smc->handshake = hs;
	smc_set_phase(smc, SMC_PHASE_HANDSHAKE);
	smc_sock_run_handshake(smc);
	return 0;
}

/* Returns 0 for a socket that is on TCP by then, which has the last word. */
static int connect_locked(struct smc_sock *smc, struct sockaddr *addr, int len, long timeo,
			  struct list_head *children)
{
	int pending = -EALREADY;
	int ret;

	if (smc->phase == SMC_PHASE_TCP)
		return 0;
	if (addr->sa_family == AF_UNSPEC) {
		smc->sk.sk_disconnects++;
		disconnect(smc, children);
		return 0;
	}
	if (smc->state == SS_DISCONNECTING)
		return -EINVAL;

	if (smc->state != SS_CONNECTING) {
		if (smc->phase != SMC_PHASE_IDLE)
			return -EISCONN;
		if (smc->plain_tcp) {
			smc_sock_use_tcp(smc, smc_fallback_for(SMC_CAUSE_FAST_OPEN));
			return 0;
		}
		ret = start_connect(smc, addr, len);
		if (ret)
			return ret;
		pending = -EINPROGRESS;
		if (!timeo)
			return pending;
	}

	ret = smc_sock_await_handshake(smc, &timeo);
	if (ret)
		return ret == -EAGAIN ? pending : ret;
	if (smc->phase == SMC_PHASE_TCP)
		return 0;
	/* One that has just succeeded does not fail for a reset that came right after. */
	if (smc->phase == SMC_PHASE_RDMA &&
	    (pending == -EINPROGRESS || !smc_conn_has_ended(smc->conn))) {
		smc->state = SS_CONNECTED;
		return 0;
	}
	ret = sock_error(&smc->sk) ?: -ECONNABORTED;
	smc->sk.sk_disconnects++;
	disconnect(smc, children);
	return ret;
}

int smc_connect(struct socket *sock, struct sockaddr *addr, int len, int flags)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	LIST_HEAD(children);
	bool on_tcp;
	int ret;

	if (len < (int)sizeof(addr->sa_family))
		return -EINVAL;
	smc_relay_lend_file(smc, sock->file);

	lock_sock(sk);
	ret = connect_locked(smc, addr, len, sock_sndtimeo(sk, flags & O_NONBLOCK), &children);
	on_tcp = smc->phase == SMC_PHASE_TCP;
	release_sock(sk);
	smc_backlog_destroy(&children);
	if (ret || !on_tcp)
		return ret;

	smc_relay_sync(smc);
	ret = kernel_connect(smc->tcp, addr, len, flags);
	smc_relay_sync(smc);
	return ret;
}

static bool has_ended(struct smc_sock *smc)
{
	struct smc_conn *conn;

	guard(rcu)();
	conn = READ_ONCE(smc->conn);
	return conn && smc_conn_has_ended(conn);
}

/* @peer is 1 for getpeername(), and 2 for those who want it after the connection's end too. */
int smc_getname(struct socket *sock, struct sockaddr *addr, int peer)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	enum smc_phase phase = smc_phase(smc);

	if (peer == 1 && (phase == SMC_PHASE_HANDSHAKE || has_ended(smc)))
		return -ENOTCONN;
	/* What has become of the TCP connection does not count. */
	if (peer && phase == SMC_PHASE_RDMA)
		peer = 2;
	return smc_tcp_ops(smc)->getname(smc->tcp, addr, peer);
}

int smc_shutdown(struct socket *sock, int how)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	LIST_HEAD(children);
	int ret = 0, mask;

	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;
	mask = how + 1;

	lock_sock(sk);
	switch (smc->phase) {
	case SMC_PHASE_IDLE:
		WRITE_ONCE(sk->sk_shutdown, sk->sk_shutdown | mask);
		ret = -ENOTCONN;
		break;
	case SMC_PHASE_LISTEN:
		if (mask & RCV_SHUTDOWN)
			disconnect(smc, &children);
		break;
	case SMC_PHASE_HANDSHAKE:
		disconnect(smc, &children);
		break;
	case SMC_PHASE_RDMA:
		ret = smc_conn_shutdown(smc->conn, mask);
		break;
	case SMC_PHASE_TCP:
		ret = kernel_sock_shutdown(smc->tcp, how);
		break;
	}
	/* This settles a connect() that has yet to report. */
	if (smc->state == SS_CONNECTING)
		smc->state = ret ? SS_DISCONNECTING : SS_CONNECTED;
	sk->sk_state_change(sk);
	release_sock(sk);

	smc_backlog_destroy(&children);
	return ret;
}
