// SPDX-License-Identifier: GPL-2.0
/*
 * A listener takes connections from TCP as they come and gives each a handshake
 * of its own. Only those that have finished count against the backlog, so a
 * silent client keeps nobody waiting.
 */

#include <linux/security.h>
#include <net/tcp.h>

#include "socket.h"

/* Past this, or past the backlog, connections wait in TCP's own queue. */
#define HANDSHAKES_MAX	1024

/* After so many, accept() gets its turn at the socket lock, and the failed are freed. */
#define BATCH		64

#define INHERITED_FLAGS	(BIT(SOCK_KEEPOPEN) | BIT(SOCK_LINGER) | BIT(SOCK_URGINLINE))

static void inherit_options(struct sock *child, const struct sock *listener)
{
	child->sk_flags |= listener->sk_flags & INHERITED_FLAGS;
	child->sk_lingertime = listener->sk_lingertime;
	child->sk_sndtimeo = listener->sk_sndtimeo;
	child->sk_rcvtimeo = listener->sk_rcvtimeo;
	child->sk_rcvlowat = listener->sk_rcvlowat;
	child->sk_sndbuf = listener->sk_sndbuf;
	child->sk_rcvbuf = listener->sk_rcvbuf;
	child->sk_userlocks = listener->sk_userlocks;
	child->sk_reuse = listener->sk_reuse;
	child->sk_reuseport = listener->sk_reuseport;
	child->sk_bound_dev_if = listener->sk_bound_dev_if;
	child->sk_priority = listener->sk_priority;
	child->sk_mark = listener->sk_mark;
	child->sk_uid = listener->sk_uid;
	security_sk_clone(listener, child);
}

/* The child's handshake has ended. From here on its listener may give it away or destroy it. */
void smc_backlog_settle(struct smc_sock *child, bool connected)
{
	struct smc_sock *listener = child->listener;
	struct smc_backlog *backlog = &listener->backlog;

	child->listener = NULL;

	guard(spinlock)(&backlog->lock);
	if (child->evicted)
		return;
	list_move_tail(&child->backlog_node, connected ? &backlog->ready : &backlog->failed);
	if (connected) {
		WRITE_ONCE(backlog->nr_ready, backlog->nr_ready + 1);
		listener->sk.sk_data_ready(&listener->sk);
	}
	if (backlog->nr_shaking-- == HANDSHAKES_MAX || !connected)
		queue_work(smc_wq, &backlog->work);
}

static struct smc_sock *adopt(struct smc_sock *listener, struct socket *tcp)
{
	struct smc_backlog *backlog = &listener->backlog;
	struct sock *sk = &listener->sk;
	struct smc_sock *child;

	/* TCP has given it to the worker that we run in, and routing rules look at the owner. */
	tcp->sk->sk_uid = sk->sk_uid;
	child = smc_sock_alloc(sock_net(sk), NULL, tcp, sk->sk_protocol, sk->sk_kern_sock);
	if (!child)
		return NULL;
	inherit_options(&child->sk, sk);
	child->listener = listener;
	scoped_guard(spinlock, &backlog->lock) {
		list_add_tail(&child->backlog_node, &backlog->shaking);
		backlog->nr_shaking++;
	}
	return child;
}

static void start_child(struct smc_sock *listener, struct smc_sock *child)
{
	if (!tcp_sk(child->tcp->sk)->syn_smc) {
		smc_sock_use_tcp(child, smc_fallback_for(listener->plain_tcp ? SMC_CAUSE_FAST_OPEN :
							 SMC_CAUSE_PEER_NO_SMC));
		smc_backlog_settle(child, true);
		return;
	}

	child->handshake = smc_handshake_alloc(SMC_SERVER, &child->sk, child->tcp, &child->work);
	if (!child->handshake) {
		smc_backlog_settle(child, false);
		return;
	}
	smc_set_phase(child, SMC_PHASE_HANDSHAKE);
	mod_delayed_work(smc_wq, &child->work, 0);
}

static bool has_room(struct smc_sock *listener)
{
	struct smc_backlog *backlog = &listener->backlog;

	guard(spinlock)(&backlog->lock);
	return backlog->nr_ready <= listener->sk.sk_max_ack_backlog &&
	       backlog->nr_shaking < HANDSHAKES_MAX;
}

/* Resets them. It waits for their work, so the caller holds no socket lock. */
void smc_backlog_destroy(struct list_head *children)
{
	struct smc_sock *child, *next;

	list_for_each_entry_safe(child, next, children, backlog_node)
		smc_sock_destroy(child, true);
}

static void backlog_work(struct work_struct *work)
{
	struct smc_sock *listener = container_of(work, struct smc_sock, backlog.work);
	struct socket *tcp;
	LIST_HEAD(failed);
	int taken = 0;

	lock_sock(&listener->sk);
	while (listener->phase == SMC_PHASE_LISTEN && has_room(listener) &&
	       !kernel_accept(listener->tcp, &tcp, O_NONBLOCK)) {
		struct smc_sock *child = adopt(listener, tcp);

		if (child)
			start_child(listener, child);
		if (++taken == BATCH) {
			queue_work(smc_wq, work);
			break;
		}
	}
	release_sock(&listener->sk);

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

int smc_listen(struct socket *sock, int backlog)
{
	struct sock *sk = sock->sk;
	struct smc_sock *smc = smc_sk(sk);
	int ret = -EINVAL;

	lock_sock(sk);
	if (sock->state == SS_UNCONNECTED &&
	    (smc->phase == SMC_PHASE_IDLE || smc->phase == SMC_PHASE_LISTEN)) {
		smc_sock_offer(smc);
		ret = kernel_listen(smc->tcp, backlog);
	}
	if (!ret) {
		WRITE_ONCE(sk->sk_max_ack_backlog, backlog);
		WRITE_ONCE(sk->sk_state, TCP_LISTEN);
		smc_set_phase(smc, SMC_PHASE_LISTEN);
		queue_work(smc_wq, &smc->backlog.work);
	}
	release_sock(sk);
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
	if (backlog->nr_ready > listener->sk.sk_max_ack_backlog)
		queue_work(smc_wq, &backlog->work);
	WRITE_ONCE(backlog->nr_ready, backlog->nr_ready - 1);
	return child;
}

static bool has_news(struct smc_sock *listener)
{
	return READ_ONCE(listener->backlog.nr_ready) || smc_phase(listener) != SMC_PHASE_LISTEN;
}

static struct smc_sock *await_child(struct smc_sock *listener, long timeo)
{
	DEFINE_WAIT_FUNC(wait, woken_wake_function);
	struct sock *sk = &listener->sk;

	while (listener->phase == SMC_PHASE_LISTEN) {
		struct smc_sock *child = take_ready(listener);

		if (child)
			return child;
		if (!timeo)
			return ERR_PTR(-EAGAIN);
		if (signal_pending(current))
			return ERR_PTR(sock_intr_errno(timeo));
		add_wait_queue(sk_sleep(sk), &wait);
		sk_wait_event(sk, &timeo, has_news(listener), &wait);
		remove_wait_queue(sk_sleep(sk), &wait);
	}
	return ERR_PTR(-EINVAL);
}

int smc_accept(struct socket *sock, struct socket *new_sock, struct proto_accept_arg *arg)
{
	struct sock *sk = sock->sk;
	struct smc_sock *child;

	lock_sock(sk);
	child = await_child(smc_sk(sk), sock_rcvtimeo(sk, arg->flags & O_NONBLOCK));
	release_sock(sk);
	if (IS_ERR(child))
		return PTR_ERR(child);

	sock_graft(&child->sk, new_sock);
	new_sock->state = SS_CONNECTED;
	set_bit(SOCK_CUSTOM_SOCKOPT, &new_sock->flags);
	return 0;
}
