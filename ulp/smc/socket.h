/* SPDX-License-Identifier: GPL-2.0 */
/* SMC sockets. Each call gives what it would give on TCP. */
#ifndef _VERBENA_SMC_SOCKET_H
#define _VERBENA_SMC_SOCKET_H

#include <linux/ipv6.h>
#include <net/inet_sock.h>

#include "handshake.h"
#include "late.h"

/*
 * IDLE      -> LISTEN, HANDSHAKE or, with TCP Fast Open, TCP
 * LISTEN    -> IDLE
 * HANDSHAKE -> RDMA, TCP or, if it fails, IDLE
 * RDMA      -> IDLE by a disconnect, or TCP by a late Decline
 * TCP       -> LISTEN
 *
 * A socket that has been on TCP never has a handshake again, so whoever has
 * seen that phase can use the TCP socket without a lock.
 */
enum smc_phase {
	SMC_PHASE_IDLE,
	SMC_PHASE_LISTEN,
	SMC_PHASE_HANDSHAKE,
	SMC_PHASE_RDMA,
	SMC_PHASE_TCP,
};

/* Past so many on a listener, the oldest makes way for a new one once it has had its time. */
#define SMC_HANDSHAKES_MAX	4096
#define SMC_HANDSHAKE_FAIR_TIME	(5 * HZ)

/* A listener's children, until accept() takes them. */
struct smc_backlog {
	struct work_struct work;	/* takes connections from TCP, and frees the failed */
	spinlock_t lock;		/* protects the rest, and the children's backlog_node */
	struct list_head shaking;	/* the oldest first */
	struct list_head ready;
	struct list_head failed;
	unsigned int nr_shaking;
	unsigned int nr_ready;
	bool stalled;			/* see listen.c */
};

struct smc_sock {
	/* With IPPROTO_SMC, the IP layer takes us for one of its own. We use none of it. */
	union {
		struct sock sk;
		struct inet_sock inet;
	};
	struct ipv6_pinfo inet6;

	struct socket *tcp;
	u32 id;				/* in smc_net.sockets */
	wait_queue_entry_t tcp_events;
	bool error_mirrored;		/* the lock of TCP's wait queue */
	struct delayed_work work;	/* runs the handshake, and then watches TCP */
	struct work_struct burial;	/* finishes a close() that came during it, or just after */
	bool work_put_off;		/* until the socket is released; sk_lock.slock */
	bool outlives_close;		/* for a late Decline; set once, by close() */

	/* The socket lock. conn and why are set before the phase that shows them. */
	enum smc_phase phase;
	socket_state state;		/* what connect() has reported; TCP's own in its phase */
	bool plain_tcp;			/* it has used TCP in a way that rules SMC out */
	bool limit_handshakes;		/* SMC_LIMIT_HS */
	struct smc_handshake *handshake;
	struct smc_conn *conn;		/* also read under RCU, or the lock of smc_net.sockets */
	struct smc_fallback why;	/* also after a handshake that failed */
	struct smc_late late;

	struct smc_backlog backlog;

	/* Of a child. */
	struct smc_sock *listener;	/* held, until the child is ready or has failed */
	unsigned long born;
	unsigned long defer;		/* TCP_DEFER_ACCEPT, in jiffies */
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

/* An upper layer protocol such as kernel TLS replaces them. */
static inline const struct proto_ops *smc_tcp_ops(const struct smc_sock *smc)
{
	return READ_ONCE(smc->tcp->ops);
}

/* family.c: the ways to make one */
struct smc_sock *smc_sock_clone(struct smc_sock *listener, struct socket *tcp);
int smc_socket_init(void);
void smc_socket_exit(void);

/* socket.c: its life */
int smc_sock_init(struct smc_sock *smc, struct socket *tcp);
void smc_sock_dismantle(struct smc_sock *smc, bool abort);
void smc_sock_destroy(struct smc_sock *smc, bool abort);
void smc_sock_offer(struct smc_sock *smc);
bool smc_sock_lock_for_work(struct smc_sock *smc);
void smc_sock_resume_work(struct sock *sk);
void smc_sock_run_handshake(struct smc_sock *smc);
struct smc_conn *smc_sock_take_conn(struct smc_sock *smc);
void smc_sock_disconnect(struct smc_sock *smc, int error);

typedef bool smc_condition(struct smc_sock *smc, u64 arg);

int smc_sock_wait(struct smc_sock *smc, long *timeo, smc_condition *is_met, u64 arg);
int smc_sock_await_handshake(struct smc_sock *smc, long *timeo);

/* relay.c: standing in for the TCP socket */
void smc_sock_use_tcp(struct smc_sock *smc, struct smc_fallback why);
void smc_relay_wake_up(struct smc_sock *smc, __poll_t events);
void smc_relay_sync(struct smc_sock *smc);
void smc_relay_lend_file(struct smc_sock *smc, struct file *file);

/* connect.c */
int smc_bind(struct socket *sock, struct sockaddr *addr, int len);
int smc_connect(struct socket *sock, struct sockaddr *addr, int len, int flags);
int smc_getname(struct socket *sock, struct sockaddr *addr, int peer);
int smc_shutdown(struct socket *sock, int how);

/* listen.c */
void smc_backlog_init(struct smc_backlog *backlog);
void smc_backlog_review(struct smc_sock *child);
void smc_backlog_update_limit(struct smc_sock *listener);
void smc_backlog_evict(struct smc_backlog *backlog, struct list_head *children);
void smc_backlog_destroy(struct list_head *children);
int smc_listen(struct socket *sock, int backlog);
int smc_accept(struct socket *sock, struct socket *new_sock, struct proto_accept_arg *arg);

/* options.c */
void smc_sock_inherit(struct smc_sock *child, const struct smc_sock *listener);
void smc_sock_tune(struct smc_sock *smc, bool flush);
int smc_set_rcvlowat(struct sock *sk, int value);
int smc_set_peek_off(struct sock *sk, int value);
int smc_setsockopt(struct socket *sock, int level, int name, sockptr_t value, unsigned int len);
int smc_getsockopt(struct socket *sock, int level, int name, char __user *value, int __user *len);

/* send.c */
int smc_sendmsg(struct socket *sock, struct msghdr *msg, size_t len);
void smc_splice_eof(struct socket *sock);

/* receive.c */
int smc_recvmsg(struct socket *sock, struct msghdr *msg, size_t len, int flags);
ssize_t smc_splice_read(struct socket *sock, loff_t *pos, struct pipe_inode_info *pipe, size_t len,
			unsigned int flags);
int smc_mmap(struct file *file, struct socket *sock, struct vm_area_struct *vma);

/* status.c */
__poll_t smc_sock_events(struct smc_sock *smc);
__poll_t smc_poll(struct file *file, struct socket *sock, poll_table *wait);
int smc_ioctl(struct socket *sock, unsigned int cmd, unsigned long arg);

#endif
