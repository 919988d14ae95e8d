/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An SMC-R connection: two rings that behave as a TCP connection does. conn.c
 * has its life and its end, outflow.c decides what the peer is sent and told,
 * and inflow.c keeps what has arrived.
 */
#ifndef _VERBENA_SMC_CONN_H
#define _VERBENA_SMC_CONN_H

#include <linux/poll.h>
#include <linux/timer.h>

#include "channel.h"
#include "ending.h"
#include "group.h"

/* Byte counts since the connection began. Within a direction, none passes the one above it. */
struct smc_counts {
	u64 tx_queued;		/* copied into the send buffer */
	u64 tx_posted;		/* given to the link */
	u64 tx_delivered;	/* known to be in the peer's buffer */
	u64 tx_consumed;	/* read by the peer's program; follows tx_posted */

	u64 rx_arrived;
	u64 rx_read;
	u64 rx_announced;	/* what the peer knows of rx_read */
};

/* The options of the TCP socket that have a meaning over RDMA. */
struct smc_tuning {
	bool cork;
	u32 autocork;			/* fewer bytes than this wait for those in flight */
	u32 unsent_max;
};

struct smc_outflow {
	struct smc_tuning tuning;
	struct timer_list cork_timer;
	u64 due;			/* what was queued up to here is not held back */
	u64 urgent_queued;		/* these three are just past an urgent byte, or 0 */
	u64 urgent_heralded;
	u64 urgent_posted;
	bool more;			/* the last send had MSG_MORE */
	bool writer_waits;
	bool owes_probe;
};

enum smc_urgency {
	SMC_URGENT_NONE,
	SMC_URGENT_COMING,
	SMC_URGENT_PRESENT,
	SMC_URGENT_TAKEN,		/* with MSG_OOB; it still has its place in the stream */
};

struct smc_inflow {
	enum smc_urgency urgency;
	u64 mark;			/* the place of the urgent byte, once it is present */
	u8 urgent_byte;
	u8 former_urgent_byte;		/* the one at rx_read, if that is behind rx_announced */
	bool reader_waits;
	bool owes_update;		/* the peer asked for our consumer cursor */
	bool owes_drained;		/* it wants to know when we have read everything */
};

struct smc_conn {
	struct smc_group *group;
	struct smc_buf *sndbuf;
	struct smc_buf *rmb;
	u32 token;
	struct smc_channel chan;
	struct delayed_work reaper;
	struct rcu_head rcu;

	spinlock_t lock;		/* protects the rest */
	struct sock *sk;		/* to wake; NULL before and after the socket owns us */
	struct smc_rmbe peer;		/* index is 0 until the handshake has told us */
	struct smc_counts count;
	struct smc_outflow out;
	struct smc_inflow in;

	enum smc_end wanted;		/* our end, once the queued data is out */
	enum smc_end told;		/* our end, as the peer knows it */
	enum smc_end peer_end;
	int error;			/* once set, no more data moves */
	int suspicion;			/* the error, if the probe does not arrive */
	unsigned long give_up_at;	/* for an orphan */
	struct net *net;		/* which an orphan holds until it is flushed; or NULL */
	unsigned long trial_began;

	bool heard:1;			/* the peer has sent a CDC message */
	bool eof:1;			/* the peer's stream is whole */
	bool eof_reported:1;		/* and a reader has reached its end */
	bool read_shut:1;
	bool distrusted:1;		/* it lied about its cursors, or wrote after its end */
	bool on_trial:1;		/* the server may yet decline */
	bool orphan:1;
};

/* For the handshake. */
struct smc_conn *smc_conn_create(struct smc_group *group, u32 sndbuf_size, u32 rmb_size);
void smc_conn_attach(struct smc_conn *conn, struct sock *sk);
void smc_conn_discard(struct smc_conn *conn);

/* For the socket. Its lock keeps readers, and writers, to one at a time. */
struct smc_room {
	u64 pos;
	u32 len;
	bool ended;			/* nothing more can be sent */
};

struct smc_room smc_conn_room(struct smc_conn *conn);
void smc_conn_queued(struct smc_conn *conn, u32 len, int msg_flags);
bool smc_conn_await_room(struct smc_conn *conn);
void smc_conn_tune(struct smc_conn *conn, const struct smc_tuning *tuning, bool flush);
void smc_conn_no_more(struct smc_conn *conn);

/* Data that can be read in one go. An urgent byte is a span of its own. */
struct smc_span {
	u64 pos;
	u32 len;
	bool urgent;
	bool first_is_apart;		/* the ring may no longer have the first byte */
	u8 first_byte;			/* so here it is */
	bool full;			/* no more can arrive until some is read */
	bool ended;			/* no more will ever arrive */
	bool whole;			/* and nothing is missing */
};

struct smc_span smc_conn_span(struct smc_conn *conn, u64 from);
void smc_conn_read_to(struct smc_conn *conn, u64 pos);
bool smc_conn_await_data(struct smc_conn *conn, u64 from);
int smc_conn_take_urgent(struct smc_conn *conn, bool peek, u8 *byte);
void smc_conn_review_input(struct smc_conn *conn);

/* What the ioctls report. */
struct smc_queues {
	u32 unread;
	u32 before_mark;		/* the same, but up to an urgent byte that is not in line */
	u32 undelivered;
	u32 unsent;
	bool at_mark;
	bool whole;			/* as in struct smc_span */
};

/* What a program has done with a connection that is withdrawn. */
struct smc_deeds {
	u32 sent;
	u32 urgent;			/* just past the last urgent byte, or 0 */
	int shutdown;			/* as sk_shutdown */
};

struct smc_queues smc_conn_queues(struct smc_conn *conn);
__poll_t smc_conn_poll(struct smc_conn *conn);
bool smc_conn_has_ended(struct smc_conn *conn);
bool smc_conn_was_heard(struct smc_conn *conn);
int smc_conn_shutdown(struct smc_conn *conn, int mask);
void smc_conn_probe(struct smc_conn *conn, int error);
void smc_conn_abort(struct smc_conn *conn, int error);
void smc_conn_begin_trial(struct smc_conn *conn);
void smc_conn_end_trial(struct smc_conn *conn);
int smc_conn_withdraw(struct smc_conn *conn, u32 kept, struct smc_deeds *deeds);
void smc_conn_close(struct smc_conn *conn, bool abort);
bool smc_conn_is_flushed(struct smc_conn *conn);
bool smc_conn_allows_tcp_reset(struct smc_conn *conn);
void smc_conn_orphan(struct smc_conn *conn);

/* For smc_diag, under conn->lock. */
enum smc_state smc_conn_state(const struct smc_conn *conn);
int smc_conn_shutdown_mask(const struct smc_conn *conn);

/* For the channel, under conn->lock. */
void smc_conn_take_news(struct smc_conn *conn, const struct smc_news *news);
void smc_conn_broken(struct smc_conn *conn);
void smc_conn_delivered(struct smc_conn *conn);
void smc_conn_resume(struct smc_conn *conn);
void smc_conn_lost(struct smc_conn *conn);

/* Among the three files, under conn->lock. */
void smc_conn_reset(struct smc_conn *conn, int error);
void smc_conn_reset_by_peer(struct smc_conn *conn);
void smc_conn_renew_orphan(struct smc_conn *conn);
void smc_outflow_init(struct smc_outflow *out);
void smc_outflow_push(struct smc_conn *conn);
void smc_outflow_flush(struct smc_conn *conn);
void smc_outflow_delivered(struct smc_conn *conn);
__poll_t smc_outflow_poll(struct smc_conn *conn);
void smc_inflow_take(struct smc_conn *conn, const struct smc_news *news);
u64 smc_inflow_consumed(const struct smc_conn *conn);
bool smc_inflow_owes_update(const struct smc_conn *conn);
void smc_inflow_updated(struct smc_conn *conn);
__poll_t smc_inflow_poll(const struct smc_conn *conn);

#endif
