/* SPDX-License-Identifier: GPL-2.0 */
/* The TCP of offloaded connections. */
#ifndef T5_TCP_H
#define T5_TCP_H

#include "packet.h"

/* An IPv4 address fills the first four bytes; the rest are zero. */
struct tcp_ends {
	u8 local[16], remote[16];
	u16 local_port, remote_port;
	bool ipv6;
};

struct tcp_options_seen {
	u16 mss;	/* 0 if there was none */
	bool scales;
	u8 scale;
};

struct bytes {
	u8 *data;
	size_t size, room;
};

struct tcb {
	/* Set by the owner before opening. */
	unsigned int slot;	/* below TIDS, and no other's */
	struct tcp_ends ends;
	u32 first_sent;		/* the sequence number of our SYN */
	u8 tos;
	bool scales;
	u16 mss;		/* it may be lowered once the peer's is known */
	/* @ip has ETH_HLEN bytes of room before it. */
	void (*transmit)(struct tcb *tcb, u8 *ip, size_t size);
	/* Something below has changed. Never called from within a function but tcb_input(). */
	void (*changed)(struct tcb *tcb);

	/* For the owner to read. */
	struct tcp_options_seen peer;
	u32 first_received;
	bool established, peer_closed, close_acknowledged;
	enum { TCB_ALIVE, TCB_RESET, TCB_TIMED_OUT } failure;
	struct bytes received;
	u64 bytes_written, bytes_acknowledged;

	/* private */
	struct tcp_pcb *pcb;
	u16 inner_port;
	u32 sequence_shift, sent_until;
	bool syn_sent, closing, fin_queued;
	struct bytes unsent;
	struct timer failure_timer;
};

struct tcp_counters {
	u64 received, sent, retransmitted, resets;
};

/* For IPv4, then IPv6. */
extern struct tcp_counters tcp_counters[2];

void tcp_engine_start(void);

void tcp_read_ends(const struct packet *received, struct tcp_ends *ends);
struct tcp_options_seen tcp_read_options(const u8 *segment);

void tcb_connect(struct tcb *tcb);
void tcb_accept(struct tcb *tcb, const struct packet *syn);
void tcb_input(struct tcb *tcb, const struct packet *packet);

/* Writing never fails, but bulk data waits for room. */
bool tcb_has_room(const struct tcb *tcb);
void tcb_write(struct tcb *tcb, const void *data, size_t size);

/* Takes bytes off the front of @received. The window stays shut until tcb_open_window(). */
void tcb_consume(struct tcb *tcb, size_t size);
void tcb_open_window(struct tcb *tcb, size_t size);

/* Sends a FIN after what has been written. */
void tcb_close(struct tcb *tcb);

/* Frees all. It does no harm to a TCB that is zeroed or has been ended. */
void tcb_end(struct tcb *tcb, bool send_reset);

#endif
