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
#include "rkeys.h"

struct smc_conn;
struct smc_group;
struct smc_link;

/* What must be sent on a new link before anything else. */
enum smc_arrears {
	SMC_OWES_NOTHING,
	SMC_OWES_REPLAY,		/* of all that is not known to have arrived */
	SMC_OWES_VALIDATION,		/* and then that */
};

struct smc_channel {
	struct list_head waiting;	/* link->lock */

	/* The rest is under conn->lock. */
	struct smc_link *link;		/* to send on; NULL once it is lost, or we are done */
	struct smc_peer_rmb *target;	/* from the handshake on */
	struct smc_remote remote;	/* the target, as that link knows it */
	bool moved;			/* off the link that the server named */

	unsigned int in_flight;		/* send slots that point here */
	struct smc_cdc sent;		/* the last one */
	u16 delivered_seq;
	enum smc_arrears arrears;
	bool wants_update;		/* the peer's last may be lost */
	u8 probes;			/* bytes of the reserve that are spent on that */

	u16 rx_seq;
	bool peer_has_moved;		/* so its producer cursor may go back */
	struct smc_link *validated_on;	/* its next message there may skip some */

	/* Messages are missing that may still come on another link. */
	bool doubting;
	u16 missing_seq;		/* the last of them */
	unsigned long doubt_ends;
	struct smc_link *held_from;	/* NULL unless a later one waits for them */
	struct smc_cdc held;
	u64 held_synced;		/* how far its data was fetched from a link that went */
	unsigned long target_gone_at;	/* when we first saw that we may not write; or 0 */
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

/*
 * For the handshake, after smc_conn_create(). They return 0 or an enum
 * smc_reason, and smc_channel_announce() also -EAGAIN until the group has an
 * event about conn->rmb. A client sets its peer first, a server last.
 */
int smc_channel_announce(struct smc_conn *conn);
int smc_channel_describe(struct smc_conn *conn, struct smc_endpoint *end, struct smc_rmbe *rmbe);
int smc_channel_set_peer(struct smc_conn *conn, const struct smc_endpoint *end,
			 const struct smc_rmbe *rmbe);

/* For the connection, under conn->lock. */
bool smc_channel_is_open(const struct smc_conn *conn);
bool smc_channel_is_idle(const struct smc_conn *conn);
u32 smc_channel_window(const struct smc_conn *conn);
int smc_channel_send(struct smc_conn *conn, const struct smc_update *update);
unsigned long smc_channel_heard_at(const struct smc_conn *conn);
void smc_channel_close(struct smc_conn *conn);

/* For the link and the group. */
void smc_channel_receive(struct smc_link *link, const u8 *wire, size_t len);
void smc_channel_delivered(struct smc_conn *conn, u32 data_len, u16 seq);
void smc_channel_resume(struct smc_conn *conn);
bool smc_channel_evacuate(struct smc_conn *conn, struct smc_link *from, struct smc_link *to);
bool smc_channel_watch(struct smc_conn *conn, bool probe);
void smc_channel_lose_link(struct smc_conn *conn);

#endif
