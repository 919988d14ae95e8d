/* SPDX-License-Identifier: GPL-2.0 */
/* An SMC-R connection: two rings, and the CDC messages that keep them in step with the peer's. */
#ifndef _VERBENA_SMC_CONN_H
#define _VERBENA_SMC_CONN_H

#include <linux/poll.h>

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

	enum smc_end wanted;		/* our end, once the queued data is out */
	enum smc_end told;		/* our end, as the peer knows it */
	enum smc_end peer_end;
	int error;			/* once set, no more data moves */
	unsigned long give_up_at;	/* for an orphan */

	bool heard:1;			/* the peer has sent a CDC message */
	bool eof:1;			/* the peer's stream is whole */
	bool eof_reported:1;		/* and a reader has reached its end */
	bool read_shut:1;
	bool owes_update:1;		/* the peer asked for our consumer cursor */
	bool owes_drained:1;		/* it wants to know when we have read everything */
	bool wants_space:1;		/* a writer waits */
	bool distrusted:1;		/* it lied about its cursors, or wrote after its end */
	bool orphan:1;
};

/* For the handshake. */
struct smc_conn *smc_conn_create(struct smc_group *group, u32 sndbuf_size, u32 rmb_size);
void smc_conn_attach(struct smc_conn *conn, struct sock *sk);
void smc_conn_discard(struct smc_conn *conn);

/* For the socket. Its lock keeps readers, and writers, to one at a time. */
struct smc_window {
	u64 pos;
	u32 len;
	bool ended;			/* no more will ever be added */
	bool whole;			/* for a reader: and nothing is missing */
};

struct smc_window smc_conn_tx_window(struct smc_conn *conn);
void smc_conn_queued(struct smc_conn *conn, u32 len);
struct smc_window smc_conn_rx_window(struct smc_conn *conn);
void smc_conn_read(struct smc_conn *conn, u32 len);
struct smc_counts smc_conn_counts(struct smc_conn *conn);
__poll_t smc_conn_poll(struct smc_conn *conn, u32 low_water);
void smc_conn_shutdown(struct smc_conn *conn, int mask);
void smc_conn_close(struct smc_conn *conn, bool abort);
bool smc_conn_is_flushed(struct smc_conn *conn);
void smc_conn_tcp_trouble(struct smc_conn *conn);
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

#endif
