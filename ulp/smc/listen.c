// SPDX-License-Identifier: GPL-2.0
/*
 * A listener takes connections from TCP as they come and gives each a handshake
 * of its own. Only those that have finished count against the backlog, so a
 * silent client keeps nobody waiting.
 *
 * While the backlog is full, connections stay in TCP's queue. But a client that
 * has sent its Proposal gives up within seconds, where TCP's would wait. So once
 * one is overdue the listener has stalled: it takes those in all the same, and
 * leaves new clients on TCP until the program has caught up.
 */

#include <net/tcp.h>

#include "socket.h"

/* With SMC_LIMIT_HS, past this or past the backlog, new clients are not offered SMC. */
#define HANDSHAKES_BUSY	256

/* Our own client waits 4 s for a stranger's Accept, and Linux's 6 s for any. */
#define QUEUE_TIME	(2 * HZ)

/* After so many, accept() gets its turn at the socket lock, and the failed are freed. */
#define BATCH		64

#define RETRY_TIME	(HZ / 10)

static bool congested(const struct sock *tcp)
{
	return true;
}

static bool uncongested(const struct sock *tcp)
{
	return false;
}

static bool is_full(const struct smc_sock *listener)
{
	lockdep_assert_held(&listener->backlog.lock);
	return listener->backlog.nr_ready > READ_ONCE(listener->sk.sk_max_ack_backlog);
}

/* TCP asks on each SYN, without a lock. With the answer for a hook, it needs no way back to us. */
static void update_limit_locked(struct smc_sock *listener)
{
	u32 most = min(READ_ONCE(listener->sk.sk_max_ack_backlog), HANDSHAKES_BUSY);
	struct smc_backlog *backlog = &listener->backlog;
	bool busy = READ_ONCE(listener->limit_handshakes) && backlog->nr_shaking > most;

	if (!is_full(listener))
		backlog->stalled = false;
	WRITE_ONCE(tcp_sk(listener->tcp->sk)->smc_hs_congested,
		   busy || backlog->stalled ? congested : uncongested);
}

void smc_backlog_update_limit(struct smc_sock *listener)
{
	guard(spinlock)(&listener->backlog.lock);
	update_limit_locked(listener);
}

/* From here on the listener may give the child away or destroy it. */
static void settle(struct smc_sock *child, bool connected)
{
	struct smc_sock *listener = child->listener;
	struct smc_backlog *backlog = &listener->backlog;

	WRITE_ONCE(child->listener, NULL);

	spin_lock(&backlog->lock);
	if (!child->evicted) {
		list_move_tail(&child->backlog_node,
			       connected ? &backlog->ready : &backlog->failed);
		if (connected) {
			WRITE_ONCE(backlog->nr_ready, backlog->nr_ready + 1);
			listener->sk.sk_data_ready(&listener->sk);
		}
		if (backlog->nr_shaking-- == SMC_HANDSHAKES_MAX || !connected)
			queue_work(smc_wq, &backlog->work);
		update_limit_locked(listener);
	}
	spin_unlock(&backlog->lock);
	sock_put(&listener->sk);
}

/* For the work item of a child whose handshake has ended. */
void smc_backlog_review(struct smc_sock *child)
{
	long left = child->born + child->defer - jiffies;
	bool connected = child->phase != SMC_PHASE_IDLE;

	sock_owned_by_me(&child->sk);

	/* To TCP, the Proposal was the data that TCP_DEFER_ACCEPT waits for. */
	if (connected && left > 0) {
		/* First, or it might put off the call that data brings. */
		mod_delayed_work(smc_wq, &child->work, left);
		if (!(smc_sock_events(child) & EPOLLIN))
			return;
	}
	settle(child, connected);
}

/* TCP keeps the option as a number of SYN-ACKs, each of which waits twice as long as the last. */
static unsigned long defer_time(struct smc_sock *listener)
{
	u8 repeats = READ_ONCE(inet_csk(listener->tcp->sk)->icsk_accept_queue.rskq_defer_accept);

	return (BIT(min_t(u8, repeats, 7)) - 1) * TCP_TIMEOUT_INIT;
}

static struct smc_sock *adopt(struct smc_sock *listener, struct socket *tcp)
{
	struct smc_backlog *backlog = &listener->backlog;
	struct smc_sock *child;

	/* TCP has given it to the worker that we run in, and routing rules look at the owner. */
	tcp->sk->sk_uid = listener->sk.sk_uid;
	child = smc_sock_clone(listener, tcp);
	if (!child)
		return NULL;
	smc_sock_inherit(child, listener);
	child->state = SS_CONNECTED;
	child->born = jiffies;
	child->defer = defer_time(listener);
	child->listener = listener;
	sock_hold(&listener->sk);

	guard(spinlock)(&backlog->lock);
	list_add_tail(&child->backlog_node, &backlog->shaking);
	backlog->nr_shaking++;
	update_limit_locked(listener);
	return child;
}

static void start_child(struct smc_sock *listener, struct smc_sock *child)
{
	if (!tcp_sk(child->tcp->sk)->syn_smc) {
		/* There is no handshake, and nothing to defer: TCP has seen to that. */
		disable_delayed_work(&child->work);
		smc_sock_use_tcp(child, smc_fallback_for(listener->plain_tcp ? SMC_CAUSE_FAST_OPEN :
							 SMC_CAUSE_PEER_NO_SMC));
		settle(child, true);
		return;
	}

	child->handshake = smc_handshake_alloc(SMC_SERVER, &child->sk, child->tcp, &child->work);
	if (!child->handshake) {
		settle(child, false);
		return;
	}
	smc_set_phase(child, SMC_PHASE_HANDSHAKE);
	mod_delayed_work(smc_wq, &child->work, 0);
}

/* Whether TCP's queue has held an SMC client for too long. If it will, we are called again. */
static bool has_overdue(struct smc_sock *listener)
{
	struct request_sock_queue *queue = &inet_csk(listener->tcp->sk)->icsk_accept_queue;

	guard(spinlock_bh)(&queue->rskq_lock);
	for (struct request_sock *req = queue->rskq_accept_head; req; req = req->dl_next) {
		const struct tcp_sock *tp = tcp_sk(req->sk);
		/* It has sent no data, so this is when it was established. */
		s32 left = READ_ONCE(tp->lsndtime) + QUEUE_TIME - tcp_jiffies32;

		if (!tp->syn_smc)
			continue;
		if (left > 0)
			mod_delayed_work(smc_wq, &listener->work, left);
		return left <= 0;
	}
	return false;
}

/* Whether to take another connection from TCP. Making room may fail the oldest handshake. */
static bool find_room(struct smc_sock *listener)
{
	struct smc_backlog *backlog = &listener->backlog;
	struct smc_sock *oldest;
	long left;

	guard(spinlock)(&backlog->lock);
	if (!inet_csk_listen_poll(listener->tcp->sk))
		return false;
	if (is_full(listener)) {
		if (!has_overdue(listener))
			return false;
		backlog->stalled = true;
	}
	if (backlog->nr_shaking < SMC_HANDSHAKES_MAX)
		return true;

	oldest = list_first_entry(&backlog->shaking, struct smc_sock, backlog_node);
	left = oldest->born + SMC_HANDSHAKE_FAIR_TIME - jiffies;
	if (left > 0) {
		mod_delayed_work(smc_wq, &listener->work, left);
		return false;
	}
	oldest->evicted = true;
	list_move_tail(&oldest->backlog_node, &backlog->failed);
	backlog->nr_shaking--;
	return true;
}

/* Resets them. It may wait for their work, so the caller holds no socket lock. */
void smc_backlog_destroy(struct list_head *children)
{
	struct smc_sock *child, *next;

	list_for_each_entry_safe(child, next, children, backlog_node)
		smc_sock_destroy(child, true);
}

static void take_from_tcp(struct smc_sock *listener)
{
	for (int taken = 0; taken < BATCH; taken++) {
		struct smc_sock *child;
		struct socket *tcp;

		if (listener->phase != SMC_PHASE_LISTEN || !find_room(listener))
			return;
		if (kernel_accept(listener->tcp, &tcp, O_NONBLOCK)) {
			/* It may still be queued, and TCP tells of it only once. */
			mod_delayed_work(smc_wq, &listener->work, RETRY_TIME);
			return;
		}
		child = adopt(listener, tcp);
		if (child)
			start_child(listener, child);
	}
	queue_work(smc_wq, &listener->backlog.work);
}

static void backlog_work(struct work_struct *work)
{
	struct smc_sock *listener = container_of(work, struct smc_sock, backlog.work);
	LIST_HEAD(failed);

	if (smc_sock_lock_for_work(listener)) {
		take_from_tcp(listener);
		release_sock(&listener->sk);
	}

	scoped_guard(spinlock, &listener->backlog.lock)
		list_splice_init(&listener->backlog.failed, &failed);
	smc_backlog_destroy(&failed);
}

void smc_backlog_init(struct smc_backlog *backlog)
{
	INIT_WORK(&backlog->work, backlog_work);
	spin_lock_init(&backlog->lock);
	INIT_LIST_HEAD(&backlog->shaking);
	INIT_LIST_HEAD(&backlog->ready);
	INIT_LIST_HEAD(&backlog->failed);
}

/* Moves every child to @children. The caller holds the socket lock, or has stopped our work. */
void smc_backlog_evict(struct smc_backlog *backlog, struct list_head *children)
{
	struct smc_sock *child;

	guard(spinlock)(&backlog->lock);
	list_splice_init(&backlog->shaking, children);
	list_splice_init(&backlog->ready, children);
	list_splice_init(&backlog->failed, children);
	list_for_each_entry(child, children, backlog_node)
		child->evicted = true;
	backlog->nr_shaking = 0;
	WRITE_ONCE(backlog->nr_ready, 0);
}

static int listen_locked(struct smc_sock *smc, int backlog)
{
	int ret;

	if (smc->phase != SMC_PHASE_TCP && smc->state != SS_UNCONNECTED)
		return -EINVAL;
	smc_sock_offer(smc);
	ret = kernel_listen(smc->tcp, backlog);
	if (ret)
		return ret;

	smc->state = SS_UNCONNECTED;
	WRITE_ONCE(smc->sk.sk_max_ack_backlog, backlog);
	WRITE_ONCE(smc->sk.sk_state, TCP_LISTEN);
	smc_set_phase(smc, SMC_PHASE_LISTEN);
	smc_backlog_update_limit(smc);
	queue_work(smc_wq, &smc->backlog.work);
	return 0;
}

int smc_listen(struct socket *sock, int backlog)
{
	int ret;

	lock_sock(sock->sk);
	ret = listen_locked(smc_sk(sock->sk), backlog);
	release_sock(sock->sk);
	return ret;
}

static struct smc_sock *take_ready(struct smc_sock *listener)
{
	struct smc_backlog *backlog = &listener->backlog;
	struct smc_sock *child;

	guard(spinlock)(&backlog->lock);
	child = list_first_entry_or_null(&backlog->ready, struct smc_sock, backlog_node);
	if (!child)
		return NULL;
	list_del(&child->backlog_node);
	if (is_full(listener))
		queue_work(smc_wq, &backlog->work);
	WRITE_ONCE(backlog->nr_ready, backlog->nr_ready - 1);
	update_limit_locked(listener);
	return child;
}

/* A connection wakes one of those who wait, the one who has waited longest. */
static long sleep_in_turn(struct smc_sock *listener, long timeo)
{
	struct sock *sk = &listener->sk;
	DEFINE_WAIT(wait);

	release_sock(sk);
	prepare_to_wait_exclusive(sk_sleep(sk), &wait, TASK_INTERRUPTIBLE);
	if (!READ_ONCE(listener->backlog.nr_ready) && smc_phase(listener) == SMC_PHASE_LISTEN)
		timeo = schedule_timeout(timeo);
	finish_wait(sk_sleep(sk), &wait);
	lock_sock(sk);
	return timeo;
}

static struct smc_sock *await_child(struct smc_sock *listener, long timeo)
{
	while (listener->phase == SMC_PHASE_LISTEN) {
		struct smc_sock *child = take_ready(listener);

		if (child)
			return child;
		if (!timeo)
			return ERR_PTR(-EAGAIN);
		if (signal_pending(current))
			return ERR_PTR(sock_intr_errno(timeo));
		timeo = sleep_in_turn(listener, timeo);
	}
	return ERR_PTR(-EINVAL);
}

int smc_accept(struct socket *sock, struct socket *new_sock, struct proto_accept_arg *arg)
{
	struct sock *sk = sock->sk;
	struct smc_sock *listener = smc_sk(sk), *child;

	lock_sock(sk);
	child = await_child(listener, sock_rcvtimeo(sk, arg->flags & O_NONBLOCK));
	release_sock(sk);
	if (IS_ERR(child))
		return PTR_ERR(child);

	arg->is_empty = !READ_ONCE(listener->backlog.nr_ready);
	sock_graft(&child->sk, new_sock);
	smc_relay_lend_file(child, new_sock->file);
	new_sock->state = SS_CONNECTED;
	set_bit(SOCK_CUSTOM_SOCKOPT, &new_sock->flags);
	set_bit(SOCK_SUPPORT_ZC, &new_sock->flags);
	return 0;
}
