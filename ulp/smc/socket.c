// SPDX-License-Identifier: GPL-2.0
/*
 * An SMC socket owns a TCP socket, and follows it through an entry in its wait
 * queue. After a fallback it passes calls down to it and wake-ups back up.
 */

#include <linux/module.h>
#include <net/tcp.h>

#include "conn.h"
#include "history.h"
#include "socket.h"

static struct proto smc_proto = {
	.name		= "SMC",
	.owner		= THIS_MODULE,
	.obj_size	= sizeof(struct smc_sock),
};

static void write_space(struct sock *sk)
{
	struct socket_wq *wq;

	guard(rcu)();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND);
	sk_wake_async(sk, SOCK_WAKE_SPACE, POLL_OUT);
}

/* SO_ERROR reads our sock without asking us, so TCP's error has to be there too. */
static void mirror_error(struct smc_sock *smc)
{
	int error = READ_ONCE(smc->tcp->sk->sk_err);

	lockdep_assert_held(&smc->tcp->wq.wait.lock);

	if (error && !smc->error_mirrored) {
		WRITE_ONCE(smc->sk.sk_err, error);
		WRITE_ONCE(smc->error_mirrored, true);
	}
}

/* Around each call to TCP: an error that was collected from one sock goes from the other. */
void smc_sock_sync_error(struct smc_sock *smc)
{
	struct sock *tcp = smc->tcp->sk;

	if (likely(!READ_ONCE(smc->error_mirrored)))
		return;

	guard(spinlock_irqsave)(&smc->tcp->wq.wait.lock);
	if (READ_ONCE(tcp->sk_err) && READ_ONCE(smc->sk.sk_err))
		return;
	WRITE_ONCE(tcp->sk_err, 0);
	WRITE_ONCE(smc->sk.sk_err, 0);
	WRITE_ONCE(smc->error_mirrored, false);
}

static void relay_wake_up(struct smc_sock *smc, __poll_t events)
{
	struct sock *sk = &smc->sk;

	mirror_error(smc);
	if (events & EPOLLERR)
		sk->sk_error_report(sk);
	else if (events & EPOLLOUT)
		sk->sk_write_space(sk);
	else if (events & EPOLLIN)
		sk->sk_data_ready(sk);
	else
		sk->sk_state_change(sk);
}

static int on_tcp_event(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
	struct smc_sock *smc = container_of(entry, struct smc_sock, tcp_events);

	switch (smc_phase(smc)) {
	case SMC_PHASE_TCP:
		relay_wake_up(smc, key_to_poll(key));
		break;
	case SMC_PHASE_LISTEN:
		queue_work(smc_wq, &smc->backlog.work);
		break;
	case SMC_PHASE_HANDSHAKE:
	case SMC_PHASE_RDMA:
		mod_delayed_work(smc_wq, &smc->work, 0);
		break;
	case SMC_PHASE_IDLE:
		break;
	}
	return 0;
}

/* Sets whether the SYN or SYN-ACK carries the option that announces SMC. */
void smc_sock_offer(struct smc_sock *smc)
{
	struct sock *tcp = smc->tcp->sk;

	lock_sock(tcp);
	tcp_sk(tcp)->syn_smc = !smc->plain_tcp;
	release_sock(tcp);
}

/* The caller holds the socket lock, or is the only one to know the socket. */
void smc_sock_use_tcp(struct smc_sock *smc, struct smc_fallback why)
{
	struct sock *tcp = smc->tcp->sk;

	lock_sock(tcp);
	/* TCP may connect again, and its peer must not take the program's data for ours. */
	tcp_sk(tcp)->syn_smc = 0;
	/* Any earlier, this would have kept short CLC messages from waking us. */
	if (smc->sk.sk_rcvlowat != 1)
		smc->tcp->ops->set_rcvlowat(tcp, smc->sk.sk_rcvlowat);
	release_sock(tcp);
	smc->why = why;
	smc_history_add(tcp, smc->listener ? SMC_SERVER : SMC_CLIENT, &why);

	guard(spinlock_irqsave)(&smc->tcp->wq.wait.lock);
	smc_set_phase(smc, SMC_PHASE_TCP);
	mirror_error(smc);
}

static void use_rdma(struct smc_sock *smc, struct smc_conn *conn)
{
	smc->conn = conn;
	smc_conn_attach(conn, &smc->sk);
	smc_set_phase(smc, SMC_PHASE_RDMA);
}

/* Resets the TCP connection, and leaves the socket fit for another connect(). */
static void abandon_handshake(struct smc_sock *smc, int error)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct sock *sk = &smc->sk;

	smc_handshake_free(smc->handshake);
	smc->handshake = NULL;
	kernel_connect(smc->tcp, &nowhere, sizeof(nowhere), 0);
	sock_error(smc->tcp->sk);

	WRITE_ONCE(sk->sk_err, error);
	WRITE_ONCE(sk->sk_shutdown, SHUTDOWN_MASK);
	smc_set_phase(smc, SMC_PHASE_IDLE);
	sk->sk_state_change(sk);
	sk_error_report(sk);
}

static void run_handshake(struct smc_sock *smc)
{
	struct smc_outcome outcome = {};
	struct sock *sk = &smc->sk;
	int ret;

	ret = smc_handshake_run(smc->handshake, &outcome);
	if (ret == -EAGAIN)
		return;

	if (ret) {
		smc->why = outcome.why;
		abandon_handshake(smc, -ret);
	} else {
		smc_handshake_free(smc->handshake);
		smc->handshake = NULL;
		smc->tcp->state = SS_CONNECTED;
		if (outcome.conn)
			use_rdma(smc, outcome.conn);
		else
			smc_sock_use_tcp(smc, outcome.why);
		sk->sk_state_change(sk);
		sk_wake_async(sk, SOCK_WAKE_IO, POLL_OUT);
	}
	if (smc->listener)
		smc_backlog_settle(smc, !ret);
}

/* A peer can still drop out of the handshake after our part of it has ended. */
static void watch_tcp(struct smc_sock *smc)
{
	struct sock *tcp = smc->tcp->sk;
	bool trouble;

	lock_sock(tcp);
	trouble = tcp->sk_err || tcp_inq(tcp);
	release_sock(tcp);
	if (trouble)
		smc_conn_tcp_trouble(smc->conn);
}

static void sock_work(struct work_struct *work)
{
	struct smc_sock *smc = container_of(work, struct smc_sock, work.work);

	lock_sock(&smc->sk);
	if (smc->phase == SMC_PHASE_HANDSHAKE)
		run_handshake(smc);
	if (smc->phase == SMC_PHASE_RDMA)
		watch_tcp(smc);
	release_sock(&smc->sk);
}

/* Takes over @tcp, even when it fails. @sock is NULL for a listener's child. */
struct smc_sock *smc_sock_alloc(struct net *net, struct socket *sock, struct socket *tcp,
				int protocol, bool kern)
{
	/* Our own wait queue is woken from inside TCP's. */
	static struct lock_class_key tcp_wait_key;
	struct sock *sk = sk_alloc(net, PF_SMC, GFP_KERNEL, &smc_proto, kern);
	struct smc_sock *smc;

	if (!sk) {
		sock_release(tcp);
		return NULL;
	}
	sock_init_data(sock, sk);
	sk->sk_type = SOCK_STREAM;
	sk->sk_protocol = protocol;
	sk->sk_write_space = write_space;

	smc = smc_sk(sk);
	smc->tcp = tcp;
	INIT_DELAYED_WORK(&smc->work, sock_work);
	smc_backlog_init(&smc->backlog);
	lockdep_set_class(&tcp->wq.wait.lock, &tcp_wait_key);
	init_waitqueue_func_entry(&smc->tcp_events, on_tcp_event);
	add_wait_queue(&tcp->wq.wait, &smc->tcp_events);

	if (xa_alloc(&smc_net(net)->sockets, &smc->id, smc, xa_limit_31b, GFP_KERNEL)) {
		smc_sock_destroy(smc, false);
		return NULL;
	}
	return smc;
}

static void close_conn(struct smc_sock *smc, bool abort)
{
	struct sock *sk = &smc->sk;
	bool lingers = sock_flag(sk, SOCK_LINGER);
	long timeo = lingers && !(current->flags & PF_EXITING) ? sk->sk_lingertime : 0;
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	smc_conn_close(smc->conn, abort || (lingers && !sk->sk_lingertime));
	if (timeo && sk->sk_socket) {
		add_wait_queue(sk_sleep(sk), &wait);
		while (timeo && !signal_pending(current) && !smc_conn_is_flushed(smc->conn))
			timeo = wait_woken(&wait, TASK_INTERRUPTIBLE, timeo);
		remove_wait_queue(sk_sleep(sk), &wait);
	}
	smc_conn_orphan(smc->conn);
}

/* Nobody uses the socket any more. Waits for the peer only if SO_LINGER says so. */
void smc_sock_destroy(struct smc_sock *smc, bool abort)
{
	struct sock *tcp = smc->tcp->sk;
	struct sock *sk = &smc->sk;
	LIST_HEAD(children);

	xa_cmpxchg(&smc_net(sock_net(sk))->sockets, smc->id, smc, NULL, 0);
	remove_wait_queue(&smc->tcp->wq.wait, &smc->tcp_events);
	disable_delayed_work_sync(&smc->work);
	disable_work_sync(&smc->backlog.work);
	smc_backlog_evict(&smc->backlog, &children);
	smc_backlog_destroy(&children);
	smc_handshake_free(smc->handshake);

	if (smc->conn) {
		close_conn(smc, abort);
		lock_sock(tcp);
		sock_reset_flag(tcp, SOCK_LINGER);
		release_sock(tcp);
	} else if (abort || smc->handshake) {
		sock_no_linger(tcp);
	}
	sock_release(smc->tcp);

	if (sk->sk_socket)
		sk->sk_socket->sk = NULL;
	sock_orphan(sk);
	sock_put(sk);
}

static int smc_release(struct socket *sock)
{
	if (sock->sk)
		smc_sock_destroy(smc_sk(sock->sk), false);
	return 0;
}

static int smc_bind(struct socket *sock, struct sockaddr *addr, int len)
{
	return kernel_bind(smc_sk(sock->sk)->tcp, addr, len);
}

/* With the socket lock. Returns 0 once the phase is another, -EAGAIN, or a signal's errno. */
int smc_sock_await_handshake(struct smc_sock *smc, long *timeo)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &smc->sk;

	sock_owned_by_me(sk);

	while (smc->phase == SMC_PHASE_HANDSHAKE) {
		if (!*timeo)
			return -EAGAIN;
		if (signal_pending(current))
			return sock_intr_errno(*timeo);
		add_wait_queue(sk_sleep(sk), &wait);
		sk_wait_event(sk, timeo, smc_phase(smc) != SMC_PHASE_HANDSHAKE, &wait);
		remove_wait_queue(sk_sleep(sk), &wait);
	}
	return 0;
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
	smc->handshake = hs;
	smc_set_phase(smc, SMC_PHASE_HANDSHAKE);
	run_handshake(smc);
	return 0;
}

/* connect() to AF_UNSPEC. A connection that has moved to RDMA cannot be undone. */
static int disconnect(struct socket *sock)
{
	struct smc_sock *smc = smc_sk(sock->sk);

	if (smc->phase == SMC_PHASE_HANDSHAKE)
		abandon_handshake(smc, ECONNRESET);
	if (smc->phase != SMC_PHASE_IDLE)
		return -EOPNOTSUPP;
	sock->state = SS_UNCONNECTED;
	return 0;
}

static int connect_locked(struct socket *sock, struct sockaddr *addr, int len, int flags)
{
	long timeo = sock_sndtimeo(sock->sk, flags & O_NONBLOCK);
	struct smc_sock *smc = smc_sk(sock->sk);
	int pending = -EALREADY;
	int ret;

	if (addr->sa_family == AF_UNSPEC)
		return disconnect(sock);

	if (sock->state != SS_CONNECTING) {
		if (smc->phase != SMC_PHASE_IDLE)
			return -EISCONN;
		ret = start_connect(smc, addr, len);
		if (ret)
			return ret;
		sock->state = SS_CONNECTING;
		pending = -EINPROGRESS;
		if (!timeo)
			return pending;
	}

	ret = smc_sock_await_handshake(smc, &timeo);
	if (ret)
		return ret == -EAGAIN ? pending : ret;
	if (smc->phase == SMC_PHASE_RDMA || smc->phase == SMC_PHASE_TCP) {
		sock->state = SS_CONNECTED;
		return 0;
	}
	sock->state = SS_UNCONNECTED;
	WRITE_ONCE(sock->sk->sk_shutdown, 0);
	return sock_error(sock->sk) ?: -ECONNABORTED;
}

static int smc_connect(struct socket *sock, struct sockaddr *addr, int len, int flags)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	int ret;

	if (len < (int)sizeof(addr->sa_family))
		return -EINVAL;

	lock_sock(sock->sk);
	if (smc->phase == SMC_PHASE_IDLE && smc->plain_tcp && sock->state != SS_CONNECTING)
		smc_sock_use_tcp(smc, smc_fallback_for(SMC_CAUSE_FAST_OPEN));
	if (smc->phase != SMC_PHASE_TCP || sock->state == SS_CONNECTING) {
		ret = connect_locked(sock, addr, len, flags);
		release_sock(sock->sk);
		return ret;
	}
	release_sock(sock->sk);

	smc_sock_sync_error(smc);
	ret = kernel_connect(smc->tcp, addr, len, flags);
	smc_sock_sync_error(smc);
	return ret;
}

static int smc_getname(struct socket *sock, struct sockaddr *addr, int peer)
{
	struct smc_sock *smc = smc_sk(sock->sk);

	if (peer && smc_phase(smc) == SMC_PHASE_HANDSHAKE)
		return -ENOTCONN;
	return READ_ONCE(smc->tcp->ops)->getname(smc->tcp, addr, peer);
}

static int smc_shutdown(struct socket *sock, int how)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	LIST_HEAD(children);
	int ret = 0;

	if (how < SHUT_RD || how > SHUT_RDWR)
		return -EINVAL;

	lock_sock(sk);
	switch (smc->phase) {
	case SMC_PHASE_IDLE:
		ret = -ENOTCONN;
		break;
	case SMC_PHASE_LISTEN:
		ret = kernel_sock_shutdown(smc->tcp, how);
		if (how != SHUT_WR) {
			smc_backlog_evict(&smc->backlog, &children);
			WRITE_ONCE(sk->sk_state, TCP_CLOSE);
			smc_set_phase(smc, SMC_PHASE_IDLE);
		}
		break;
	case SMC_PHASE_HANDSHAKE:
		abandon_handshake(smc, ECONNRESET);
		sock->state = SS_UNCONNECTED;
		break;
	case SMC_PHASE_RDMA:
		smc_conn_shutdown(smc->conn, how + 1);
		break;
	case SMC_PHASE_TCP:
		ret = kernel_sock_shutdown(smc->tcp, how);
		break;
	}
	sk->sk_state_change(sk);
	release_sock(sk);

	smc_backlog_destroy(&children);
	return ret;
}

/* TCP judges an option and keeps it. Our sock gets a copy, for us and for getsockopt(). */
static int set_socket_option(struct socket *sock, int name, sockptr_t value, unsigned int len)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	int ret;

	/* These would have no effect on data that goes over RDMA. */
	if (name == SO_ZEROCOPY || name == SO_PEEK_OFF)
		return -EOPNOTSUPP;

	if (name == SO_RCVLOWAT) {
		ret = sock_setsockopt(sock, SOL_SOCKET, name, value, len);
		sock->sk->sk_data_ready(sock->sk);
		if (ret || smc_phase(smc) != SMC_PHASE_TCP)
			return ret;
	}
	ret = sock_setsockopt(smc->tcp, SOL_SOCKET, name, value, len);
	if (ret)
		return ret;

	/* Those that are for IP sockets alone fail here, and concern TCP alone. */
	sock_setsockopt(sock, SOL_SOCKET, name, value, len);
	lock_sock(sock->sk);
	sock->sk->sk_reuseport = smc->tcp->sk->sk_reuseport;
	release_sock(sock->sk);
	return 0;
}

static int smc_setsockopt(struct socket *sock, int level, int name, sockptr_t value,
			  unsigned int len)
{
	struct smc_sock *smc = smc_sk(sock->sk);
	struct sock *tcp = smc->tcp->sk;
	int ret;

	if (level == SOL_SOCKET)
		return set_socket_option(sock, name, value, len);
	/* Kernel TLS, for one, would believe that it protects data that never passes it. */
	if (level == SOL_TCP && name == TCP_ULP && smc_phase(smc) != SMC_PHASE_TCP)
		return -EOPNOTSUPP;

	ret = READ_ONCE(smc->tcp->ops)->setsockopt(smc->tcp, level, name, value, len);
	if (ret || level != SOL_TCP || (name != TCP_FASTOPEN && name != TCP_FASTOPEN_CONNECT))
		return ret;

	/* Data in the SYN leaves no room for a handshake before it. */
	lock_sock(sock->sk);
	smc->plain_tcp = tcp_sk(tcp)->fastopen_connect ||
			 READ_ONCE(inet_csk(tcp)->icsk_accept_queue.fastopenq.max_qlen);
	if (smc->phase == SMC_PHASE_LISTEN)
		smc_sock_offer(smc);
	release_sock(sock->sk);
	return 0;
}

static int smc_getsockopt(struct socket *sock, int level, int name, char __user *value,
			  int __user *len)
{
	struct socket *tcp = smc_sk(sock->sk)->tcp;

	return READ_ONCE(tcp->ops)->getsockopt(tcp, level, name, value, len);
}

static const struct proto_ops smc_ops = {
	.family		= PF_SMC,
	.owner		= THIS_MODULE,
	.release	= smc_release,
	.bind		= smc_bind,
	.connect	= smc_connect,
	.socketpair	= sock_no_socketpair,
	.accept		= smc_accept,
	.getname	= smc_getname,
	.poll		= smc_poll,
	.ioctl		= smc_ioctl,
	.listen		= smc_listen,
	.shutdown	= smc_shutdown,
	.setsockopt	= smc_setsockopt,
	.getsockopt	= smc_getsockopt,
	.sendmsg	= smc_sendmsg,
	.recvmsg	= smc_recvmsg,
	.mmap		= sock_no_mmap,
};

static int smc_create(struct net *net, struct socket *sock, int protocol, int kern)
{
	struct socket *tcp;
	int ret;

	if (sock->type != SOCK_STREAM)
		return -ESOCKTNOSUPPORT;
	if (protocol != SMCPROTO_SMC && protocol != SMCPROTO_SMC6)
		return -EPROTONOSUPPORT;

	/* Made as the caller would make it: it may outlive us, and must then hold the namespace. */
	ret = __sock_create(net, protocol == SMCPROTO_SMC6 ? PF_INET6 : PF_INET, SOCK_STREAM,
			    IPPROTO_TCP, &tcp, kern);
	if (ret)
		return ret;

	sock->ops = &smc_ops;
	sock->state = SS_UNCONNECTED;
	set_bit(SOCK_CUSTOM_SOCKOPT, &sock->flags);
	return smc_sock_alloc(net, sock, tcp, protocol, kern) ? 0 : -ENOMEM;
}

static const struct net_proto_family smc_family = {
	.family	= PF_SMC,
	.owner	= THIS_MODULE,
	.create	= smc_create,
};

int __init smc_socket_init(void)
{
	int ret = proto_register(&smc_proto, 1);

	if (ret)
		return ret;
	static_branch_enable(&tcp_have_smc);
	ret = sock_register(&smc_family);
	if (ret) {
		static_branch_disable(&tcp_have_smc);
		proto_unregister(&smc_proto);
	}
	return ret;
}

void smc_socket_exit(void)
{
	sock_unregister(PF_SMC);
	static_branch_disable(&tcp_have_smc);
	proto_unregister(&smc_proto);
}
