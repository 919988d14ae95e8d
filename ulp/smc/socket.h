/* SPDX-License-Identifier: GPL-2.0 */
/* AF_SMC sockets: their life (socket.c), listening (listen.c) and data (stream.c). */
#ifndef _VERBENA_SMC_SOCKET_H
#define _VERBENA_SMC_SOCKET_H

#include <net/sock.h>

#include "handshake.h"

/*
 * IDLE -> LISTEN -> IDLE
 * IDLE -> HANDSHAKE -> RDMA, TCP or, if it fails, IDLE
 *
 * RDMA and TCP are final, so whoever has seen them needs no lock to rely on them.
 */
enum smc_phase {
	SMC_PHASE_IDLE,
	SMC_PHASE_LISTEN,
	SMC_PHASE_HANDSHAKE,
	SMC_PHASE_RDMA,
	SMC_PHASE_TCP,
};

/* A listener's children, until accept() takes them. They do not outlive it. */
struct smc_backlog {
	struct work_struct work;	/* takes connections from TCP, and frees the failed */
	spinlock_t lock;		/* protects the rest, and the children's backlog_node */
	struct list_head shaking;
	struct list_head ready;
	struct list_head failed;
	unsigned int nr_shaking;
	unsigned int nr_ready;
};

struct smc_sock {
	struct sock sk;
	struct socket *tcp;
	u32 id;				/* in smc_net.sockets */
	wait_queue_entry_t tcp_events;
	bool error_mirrored;		/* the lock of TCP's wait queue */
	struct delayed_work work;	/* runs the handshake */

	/* The socket lock. conn and the reasons are set before the phase that shows them. */
	enum smc_phase phase;
	bool plain_tcp;			/* the program uses a feature that SMC lacks */
	struct smc_handshake *handshake;
	struct smc_conn *conn;
	struct smc_fallback why;	/* also after a handshake that failed */

	struct smc_backlog backlog;
	struct smc_sock *listener;	/* of a child, until its handshake ends */
	struct list_head backlog_node;
	bool evicted;			/* listener->backlog.lock */
};

#define smc_sk(ptr) container_of_const(ptr, struct smc_sock, sk)

static inline enum smc_phase smc_phase(const struct smc_sock *smc)
{
	/* Pairs with smc_set_phase(). */
	return smp_load_acquire(&smc->phase);
}

static inline void smc_set_phase(struct smc_sock *smc, enum smc_phase phase)
{
	/* Pairs with smc_phase(). */
	smp_store_release(&smc->phase, phase);
}

/* socket.c */
struct smc_sock *smc_sock_alloc(struct net *net, struct socket *sock, struct socket *tcp,
				int protocol, bool kern);
void smc_sock_destroy(struct smc_sock *smc, bool abort);
void smc_sock_offer(struct smc_sock *smc);
void smc_sock_use_tcp(struct smc_sock *smc, struct smc_fallback why);
void smc_sock_sync_error(struct smc_sock *smc);
int smc_sock_await_handshake(struct smc_sock *smc, long *timeo);
int smc_socket_init(void);
void smc_socket_exit(void);

/* listen.c */
void smc_backlog_init(struct smc_backlog *backlog);
void smc_backlog_settle(struct smc_sock *child, bool connected);
void smc_backlog_evict(struct smc_backlog *backlog, struct list_head *children);
void smc_backlog_destroy(struct list_head *children);
int smc_listen(struct socket *sock, int backlog);
int smc_accept(struct socket *sock, struct socket *new_sock, struct proto_accept_arg *arg);

/* stream.c */
int smc_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);
int smc_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags);
__poll_t smc_poll(struct file *file, struct socket *sock, poll_table *wait);
int smc_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);

#endif
