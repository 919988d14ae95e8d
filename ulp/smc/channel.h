/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection's way to its peer. It turns updates into writes and CDC
 * messages, and checked CDC messages into news. Whatever it has accepted
 * arrives once and in order, or the connection hears that it will not: a change
 * of link does not show.
 */
#ifndef _VERBENA_SMC_CHANNEL_H
#define _VERBENA_SMC_CHANNEL_H

#include "cdc.h"

struct smc_conn;
struct smc_group;
struct smc_link;

struct smc_channel {
	struct list_head waiting;	/* link->lock */

	/* conn->lock */
	struct smc_link *link;		/* NULL once it is lost, or we are done with it */
	unsigned int in_flight;		/* send slots that point here */
	u16 tx_seq;
	u16 rx_seq;
};

/* What a connection has to tell its peer. */
struct smc_update {
	u32 len;			/* to write, from count.tx_posted on; within the window */
	u64 consumed;			/* how far we have read */
	u8 flags;
	u8 end_flags;
	bool signaled;			/* wants smc_conn_delivered(); must be, if len is not 0 */
};

/* What the peer has told us. Neither count goes back, or beyond what the rings allow. */
struct smc_news {
	u64 arrived;			/* ready to be read, once count.rx_arrived says so */
	u64 consumed;
	u8 flags;
	u8 end_flags;
};

/* These sleep. They look after conn->group, the buffers and the token. */
int smc_channel_open(struct smc_conn *conn, struct smc_group *group, u32 sndbuf_size,
		     u32 rmb_size);
void smc_channel_release(struct smc_conn *conn, bool rmb_reusable);

/* For the handshake. */
void smc_conn_describe(const struct smc_conn *conn, struct smc_rmbe *rmbe);
void smc_conn_set_peer(struct smc_conn *conn, const struct smc_rmbe *peer);

/* For the connection, under conn->lock. */
bool smc_channel_is_open(const struct smc_conn *conn);
bool smc_channel_is_idle(const struct smc_conn *conn);
u32 smc_channel_window(const struct smc_conn *conn);
int smc_channel_send(struct smc_conn *conn, const struct smc_update *update);
void smc_channel_close(struct smc_conn *conn);

/* For the link and the group. */
void smc_channel_receive(struct smc_link *link, const u8 *wire, size_t len);
void smc_channel_delivered(struct smc_conn *conn, u32 data_len);
void smc_channel_resume(struct smc_conn *conn);
void smc_channel_lose_link(struct smc_conn *conn);

#endif
