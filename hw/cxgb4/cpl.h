/* SPDX-License-Identifier: GPL-2.0 */
/* The messages about TCP connections whose form depends on the chip, as pure functions. */
#ifndef _CXGB4_CPL_H
#define _CXGB4_CPL_H

#include <linux/in6.h>
#include <linux/types.h>
#include <t4_chip_type.h>

/* Room for any message that is built here. */
#define CPL_MAX_LEN	96

/* The two ends of a connection. An IPv4 address is mapped into an IPv6 one. */
struct cpl_tuple {
	struct in6_addr local;
	struct in6_addr remote;
	__be16 local_port;
	__be16 remote_port;
};

/* How the adapter is to run TCP. */
struct cpl_tcp {
	u32 receive_window;
	u8 window_scale;
	u8 delayed_ack_mode;
	bool scaling;
	bool timestamps;
	bool sack;
	bool ecn;
	bool no_congestion_control;
	u8 tos;
	u32 first_seq;
};

/* Where a connection's packets leave, and where its messages come in. */
struct cpl_way {
	u16 l2t_index;
	u16 mtu_index;
	u16 source_mac_index;
	u16 receive_queue;
	u8 channel;
	u64 filter_tuple;
};

/* A SYN that the adapter asks about. */
struct cpl_syn {
	struct cpl_tuple tuple;
	u32 tid;
	u32 listener;
	u16 mss;
	u8 tos;
	u8 port;
	bool timestamps;
	bool sack;
	bool ecn;
};

/* These fill a zeroed @buffer, and return the message's length. */
size_t cpl_build_open(void *buffer, enum chip_type chip, u32 atid, const struct cpl_tuple *tuple,
		      const struct cpl_tcp *tcp, const struct cpl_way *way);
size_t cpl_build_syn_answer(void *buffer, enum chip_type chip, u32 tid, const struct cpl_tcp *tcp,
			    const struct cpl_way *way);

/* The part of the receive window that those two have no room for. */
u32 cpl_window_left_over(const struct cpl_tcp *tcp);

/* @message is a whole cpl_pass_accept_req. Sets syn->tid even if it returns false. */
bool cpl_parse_syn(const void *message, size_t len, enum chip_type chip, struct cpl_syn *syn);

/*
 * @tcb is the adapter's record of a connection. Returns the SRQ buffer that it has taken and not
 * completed, or 0. With @busy it is just placing data, and the answer may be about to change.
 */
#define CPL_TCB_LEN	128
u32 cpl_srq_buffer_in(const __be64 *tcb, bool *busy);

#endif
