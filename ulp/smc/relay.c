// SPDX-License-Identifier: GPL-2.0
/*
 * After a fallback the socket passes calls down to its TCP socket, and wake-ups
 * back up. The socket layer also reads our sock directly, for getsockopt(), so
 * whatever TCP changes of that is copied.
 */

#include <net/tcp.h>

#include "conn.h"
#include "history.h"
#include "socket.h"

static void mirror_error(struct smc_sock *smc)
{
	int error = READ_ONCE(smc->tcp->sk->sk_err);

	lockdep_assert_held(&smc->tcp->wq.wait.lock);

	if (error && !smc->error_mirrored) {
		WRITE_ONCE(smc->sk.sk_err, error);
		WRITE_ONCE(smc->error_mirrored, true);
	}
}

/* Around each call to TCP. An error that was collected from one sock goes from the other. */
void smc_relay_sync(struct smc_sock *smc)
{
	struct sock *tcp = smc->tcp->sk, *sk = &smc->sk;

	WRITE_ONCE(sk->sk_sndbuf, READ_ONCE(tcp->sk_sndbuf));
	WRITE_ONCE(sk->sk_rcvbuf, READ_ONCE(tcp->sk_rcvbuf));
	WRITE_ONCE(sk->sk_peek_off, READ_ONCE(tcp->sk_peek_off));
	if (likely(!READ_ONCE(smc->error_mirrored)))
		return;

	guard(spinlock_irqsave)(&smc->tcp->wq.wait.lock);
	if (READ_ONCE(tcp->sk_err) && READ_ONCE(sk->sk_err))
		return;
	WRITE_ONCE(tcp->sk_err, 0);
	WRITE_ONCE(sk->sk_err, 0);
	WRITE_ONCE(smc->error_mirrored, false);
}

void smc_relay_wake_up(struct smc_sock *smc, __poll_t events)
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

/* TCP looks to the file for whom to send SIGURG, whether splice() blocks, and who owns packets. */
void smc_relay_lend_file(struct smc_sock *smc, struct file *file)
{
	struct sock *tcp = smc->tcp->sk;

	if (READ_ONCE(smc->tcp->file) == file)
		return;
	lock_sock(tcp);
	write_lock_bh(&tcp->sk_callback_lock);
	WRITE_ONCE(smc->tcp->file, file);
	write_unlock_bh(&tcp->sk_callback_lock);
	release_sock(tcp);
}

/* The caller holds the socket lock, or is the only one to know the socket. */
void smc_sock_use_tcp(struct smc_sock *smc, struct smc_fallback why)
{
	struct sock *tcp = smc->tcp->sk, *sk = &smc->sk;
	enum smc_role role = smc->listener ? SMC_SERVER : SMC_CLIENT;

	/* After a late Decline, the socket may have left its listener. */
	if (smc->conn)
		role = smc->conn->group->role;

	lock_sock(tcp);
	smc->tcp->state = smc->state;
	/* TCP may connect again, and its peer must not take the program's data for ours. */
	tcp_sk(tcp)->syn_smc = 0;
	smc->plain_tcp = true;
	/* Any earlier, these would have applied to CLC messages. */
	if (sk->sk_rcvlowat != tcp->sk_rcvlowat)
		smc_tcp_ops(smc)->set_rcvlowat(tcp, sk->sk_rcvlowat);
	sk_set_peek_off(tcp, sk->sk_peek_off);
	release_sock(tcp);
	smc_relay_sync(smc);
	smc->why = why;
	smc_history_add(tcp, role, &why);

	guard(spinlock_irqsave)(&smc->tcp->wq.wait.lock);
	smc_set_phase(smc, SMC_PHASE_TCP);
	mirror_error(smc);
}
