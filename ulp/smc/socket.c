// SPDX-License-Identifier: GPL-2.0
/*
 * An SMC socket's life. It owns a TCP socket, and follows it through an entry
 * in its wait queue.
 */

#include <net/tcp.h>

#include "conn.h"
#include "socket.h"
#include "sysctl.h"

static void data_ready(struct sock *sk)
{
	struct socket_wq *wq;

	/* A child may be waiting for its first data: see smc_backlog_review(). */
	if (unlikely(READ_ONCE(smc_sk(sk)->listener)))
		mod_delayed_work(smc_wq, &smc_sk(sk)->work, 0);

	guard(rcu)();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_sync_poll(&wq->wait,
						EPOLLIN | EPOLLPRI | EPOLLRDNORM | EPOLLRDBAND);
	sk_wake_async(sk, SOCK_WAKE_WAITD, POLL_IN);
}

static void write_space(struct sock *sk)
{
	struct socket_wq *wq;

	guard(rcu)();
	wq = rcu_dereference(sk->sk_wq);
	if (skwq_has_sleeper(wq))
		wake_up_interruptible_poll(&wq->wait, EPOLLOUT | EPOLLWRNORM | EPOLLWRBAND);
	sk_wake_async(sk, SOCK_WAKE_SPACE, POLL_OUT);
}

/* Under a connection that uses RDMA, TCP's FIN is no news. Its error, or data, would be. */
static bool tcp_has_news(const struct sock *tcp)
{
	const struct tcp_sock *tp = tcp_sk(tcp);

	return READ_ONCE(tcp->sk_err) ||
	       READ_ONCE(tp->rcv_nxt) - READ_ONCE(tp->copied_seq) > sock_flag(tcp, SOCK_DONE);
}

static int on_tcp_event(wait_queue_entry_t *entry, unsigned int mode, int flags, void *key)
{
	struct smc_sock *smc = container_of(entry, struct smc_sock, tcp_events);
	struct sock *tcp = smc->tcp->sk;

	switch (smc_phase(smc)) {
	case SMC_PHASE_TCP:
		smc_relay_wake_up(smc, key_to_poll(key));
		break;
	case SMC_PHASE_LISTEN:
		queue_work(smc_wq, &smc->backlog.work);
		break;
	case SMC_PHASE_HANDSHAKE:
		mod_delayed_work(smc_wq, &smc->work, 0);
		break;
	case SMC_PHASE_RDMA:
		if (tcp_has_news(tcp) || READ_ONCE(smc->outlives_close))
			mod_delayed_work(smc_wq, &smc->work, 0);
		/* TCP's error queue serves as ours. */
		if (key_to_poll(key) & EPOLLERR && !skb_queue_empty_lockless(&tcp->sk_error_queue))
			smc->sk.sk_error_report(&smc->sk);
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

/* The phase is no longer RDMA. Afterwards only RCU readers can still have the connection. */
struct smc_conn *smc_sock_take_conn(struct smc_sock *smc)
{
	struct xarray *sockets = &smc_net(sock_net(&smc->sk))->sockets;
	struct smc_conn *conn = smc->conn;

	xa_lock(sockets);
	WRITE_ONCE(smc->conn, NULL);
	xa_unlock(sockets);
	return conn;
}

/* Resets the handshake or the connection, and leaves the socket fit for another connect(). */
void smc_sock_disconnect(struct smc_sock *smc, int error)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	struct smc_conn *conn = smc->conn;

	sock_owned_by_me(&smc->sk);

	if (conn) {
		smc_conn_abort(conn, error);
		smc_conn_close(conn, true);
		smc_late_end(smc);
	} else {
		WRITE_ONCE(smc->sk.sk_err, error);
	}
	smc_set_phase(smc, SMC_PHASE_IDLE);
	if (conn)
		smc_conn_orphan(smc_sock_take_conn(smc));
	smc_handshake_free(smc->handshake);
	smc->handshake = NULL;

	kernel_connect(smc->tcp, &nowhere, sizeof(nowhere), 0);
	sock_error(smc->tcp->sk);
	smc->sk.sk_state_change(&smc->sk);
	sk_error_report(&smc->sk);
}

void smc_sock_run_handshake(struct smc_sock *smc)
{
	struct smc_outcome outcome = {};
	struct sock *sk = &smc->sk;
	int ret;

	ret = smc_handshake_run(smc->handshake, &outcome);
	if (ret == -EAGAIN)
		return;
	if (ret) {
		smc->why = outcome.why;
		WRITE_ONCE(sk->sk_shutdown, SHUTDOWN_MASK);
		smc_sock_disconnect(smc, -ret);
		return;
	}

	smc_handshake_free(smc->handshake);
	smc->handshake = NULL;
	if (outcome.conn) {
		WRITE_ONCE(smc->conn, outcome.conn);
		smc_conn_attach(smc->conn, sk);
		smc_sock_tune(smc, false);
		if (!smc->listener)
			smc_late_begin(smc);
		smc_set_phase(smc, SMC_PHASE_RDMA);
	} else {
		smc_sock_use_tcp(smc, outcome.why);
	}
	sk->sk_state_change(sk);
	sk_wake_async(sk, SOCK_WAKE_IO, POLL_OUT);
}

/*
 * A program can hold its socket through a page fault for as long as it likes, and
 * all sockets share the workers. If this fails, the work is queued on release.
 */
bool smc_sock_lock_for_work(struct smc_sock *smc)
{
	socket_lock_t *lock = &smc->sk.sk_lock;

	scoped_guard(spinlock_bh, &lock->slock) {
		if (lock->owned) {
			smc->work_put_off = true;
			return false;
		}
		lock->owned = 1;
	}
	mutex_acquire(&lock->dep_map, 0, 1, _RET_IP_);
	return true;
}

void smc_sock_resume_work(struct sock *sk)
{
	struct smc_sock *smc = smc_sk(sk);

	lockdep_assert_held(&sk->sk_lock.slock);
	if (!smc->work_put_off)
		return;
	smc->work_put_off = false;
	if (smc->phase == SMC_PHASE_LISTEN)
		queue_work(smc_wq, &smc->backlog.work);
	else
		mod_delayed_work(smc_wq, &smc->work, 0);
}

static void sock_work(struct work_struct *work)
{
	struct smc_sock *smc = container_of(work, struct smc_sock, work.work);

	if (!smc_sock_lock_for_work(smc))
		return;
	if (smc->phase == SMC_PHASE_LISTEN)
		queue_work(smc_wq, &smc->backlog.work);
	if (smc->phase == SMC_PHASE_HANDSHAKE)
		smc_sock_run_handshake(smc);
	if (smc->phase == SMC_PHASE_RDMA)
		smc_late_watch_tcp(smc);
	if (smc->listener && smc->phase != SMC_PHASE_HANDSHAKE)
		smc_backlog_review(smc);
	if (READ_ONCE(smc->outlives_close) && !smc->late.until) {
		disable_delayed_work(&smc->work);
		queue_work(smc_wq, &smc->burial);
	}
	release_sock(&smc->sk);
}

/**
 * smc_sock_wait() - Sleep, without the socket lock, until the next wake-up
 * @smc: the socket, which is locked
 * @timeo: the time that is left
 * @is_met: says whether there is no need to, and otherwise arranges for the wake-up
 * @arg: for @is_met
 *
 * Return: 0 to have the caller look again, at the phase too; -EAGAIN; a signal's
 * errno; or -EPIPE if another thread has disconnected the socket.
 */
int smc_sock_wait(struct smc_sock *smc, long *timeo, smc_condition *is_met, u64 arg)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &smc->sk;
	int disconnects = sk->sk_disconnects;

	sock_owned_by_me(sk);

	if (!*timeo)
		return is_met(smc, arg) ? 0 : -EAGAIN;
	if (signal_pending(current))
		return sock_intr_errno(*timeo);

	add_wait_queue(sk_sleep(sk), &wait);
	if (!is_met(smc, arg)) {
		release_sock(sk);
		*timeo = wait_woken(&wait, TASK_INTERRUPTIBLE, *timeo);
		lock_sock(sk);
	}
	remove_wait_queue(sk_sleep(sk), &wait);
	return sk->sk_disconnects == disconnects ? 0 : -EPIPE;
}

static bool is_past_handshake(struct smc_sock *smc, u64 unused)
{
	return smc->phase != SMC_PHASE_HANDSHAKE;
}

/* Returns 0 once the phase is another, or the error of smc_sock_wait(). */
int smc_sock_await_handshake(struct smc_sock *smc, long *timeo)
{
	int ret = 0;

	while (!ret && smc->phase == SMC_PHASE_HANDSHAKE)
		ret = smc_sock_wait(smc, timeo, is_past_handshake, 0);
	return ret;
}

static bool is_flushed(struct smc_sock *smc, u64 unused)
{
	return smc->phase != SMC_PHASE_RDMA || smc_conn_is_flushed(smc->conn);
}

/* Waits if SO_LINGER says so. Returns whether a Decline may yet want the data sent again. */
static bool close_conn(struct smc_sock *smc)
{
	struct sock *sk = &smc->sk;
	bool lingers = sock_flag(sk, SOCK_LINGER), in_doubt;
	long timeo = lingers && !(current->flags & PF_EXITING) ? sk->sk_lingertime : 0;

	lock_sock(sk);
	if (smc->phase == SMC_PHASE_RDMA)
		smc_conn_close(smc->conn, lingers && !sk->sk_lingertime);
	while (!is_flushed(smc, 0) && !smc_sock_wait(smc, &timeo, is_flushed, 0))
		;
	in_doubt = smc->phase == SMC_PHASE_RDMA && smc_late_time_left(smc) &&
		   smc_conn_room(smc->conn).pos;
	release_sock(sk);
	return in_doubt;
}

static void unpublish(struct smc_sock *smc)
{
	xa_cmpxchg(&smc_net(sock_net(&smc->sk))->sockets, smc->id, smc, NULL, 0);
}

/* Gives up the connection, and has the TCP socket's end leave TIME-WAIT where TCP's would. */
static void release_streams(struct smc_sock *smc, bool abort)
{
	struct sock *tcp = smc->tcp->sk;

	/* Lingering, if any, is done. */
	if (smc->conn || smc->outlives_close) {
		lock_sock(tcp);
		sock_reset_flag(tcp, SOCK_LINGER);
		release_sock(tcp);
	}
	if (smc->conn) {
		smc_conn_close(smc->conn, abort);
		/* A peer whose FIN came while ours was held back was not the first to close. */
		abort = smc_conn_allows_tcp_reset(smc->conn) ||
			(smc->outlives_close && sock_flag(tcp, SOCK_DONE));
		smc_conn_orphan(smc->conn);
	}
	if (abort)
		sock_no_linger(tcp);
	sock_release(smc->tcp);
}

/* Undoes smc_sock_init(). Waits for the peer only if the socket is on TCP and lingers. */
void smc_sock_dismantle(struct smc_sock *smc, bool abort)
{
	LIST_HEAD(children);

	unpublish(smc);
	remove_wait_queue(&smc->tcp->wq.wait, &smc->tcp_events);
	disable_delayed_work_sync(&smc->work);
	disable_work_sync(&smc->backlog.work);
	smc_backlog_evict(&smc->backlog, &children);
	smc_backlog_destroy(&children);
	smc_handshake_free(smc->handshake);
	smc_late_end(smc);
	release_streams(smc, abort);

	if (smc->listener)
		sock_put(&smc->listener->sk);
	smc->sk.sk_state = TCP_CLOSE;
	sock_prot_inuse_add(sock_net(&smc->sk), smc->sk.sk_prot, -1);
}

static void bury(struct work_struct *work)
{
	struct smc_sock *smc = container_of(work, struct smc_sock, burial);

	smc_sock_dismantle(smc, !smc->outlives_close);
	sock_put(&smc->sk);
}

/* Nobody uses the socket any more. */
void smc_sock_destroy(struct smc_sock *smc, bool abort)
{
	enum smc_phase phase = smc_phase(smc);
	bool in_doubt = phase == SMC_PHASE_RDMA && !abort && close_conn(smc);
	struct sock *sk = &smc->sk;

	unpublish(smc);
	smc_relay_lend_file(smc, NULL);
	if (sk->sk_socket)
		sk->sk_socket->sk = NULL;
	sock_orphan(sk);

	/* The burial has a reference of its own. */
	if (phase == SMC_PHASE_HANDSHAKE) {
		/* A step can wait for an address that the peer chose. We do not. */
		sock_hold(sk);
		disable_delayed_work(&smc->work);
		tcp_abort(smc->tcp->sk, ECONNABORTED);
		queue_work(smc_wq, &smc->burial);
	} else if (in_doubt) {
		sock_hold(sk);
		WRITE_ONCE(smc->outlives_close, true);
		mod_delayed_work(smc_wq, &smc->work, 0);
	} else {
		smc_sock_dismantle(smc, abort);
	}
	sock_put(sk);
}

/* Takes over @tcp. The socket needs smc_sock_dismantle() even if this fails. */
int smc_sock_init(struct smc_sock *smc, struct socket *tcp)
{
	/* Our own wait queue is woken from inside TCP's. */
	static struct lock_class_key tcp_wait_key;
	/* And TCP's socket is locked inside ours, which with IPPROTO_SMC is of its family. */
	static struct lock_class_key slock_key, lock_key;
	struct sock *sk = &smc->sk;
	struct net *net = sock_net(sk);

	sock_lock_init_class_and_name(sk, "slock-SMC", &slock_key, "sk_lock-SMC", &lock_key);
	sock_prot_inuse_add(net, sk->sk_prot, 1);
	sk->sk_data_ready = data_ready;
	sk->sk_write_space = write_space;
	sk->sk_sndbuf = 2 * smc_sysctl_wmem(net);
	sk->sk_rcvbuf = 2 * smc_sysctl_rmem(net);

	smc->tcp = tcp;
	smc->state = SS_UNCONNECTED;
	smc->limit_handshakes = smc_sysctl_limit_hs(net);
	INIT_DELAYED_WORK(&smc->work, sock_work);
	INIT_WORK(&smc->burial, bury);
	smc_backlog_init(&smc->backlog);
	lockdep_set_class(&tcp->wq.wait.lock, &tcp_wait_key);
	init_waitqueue_func_entry(&smc->tcp_events, on_tcp_event);
	add_wait_queue(&tcp->wq.wait, &smc->tcp_events);

	return xa_alloc(&smc_net(net)->sockets, &smc->id, smc, xa_limit_31b, GFP_KERNEL);
}
