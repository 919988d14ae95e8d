/* SPDX-License-Identifier: GPL-2.0 */
/* The vocabulary of the state machine in table.c. */
#ifndef _IBCM_TABLE_H
#define _IBCM_TABLE_H

#include "wire.h"

#define IBCM_STATES	(IB_CM_SIDR_REQ_RCVD + 1)
#define IBCM_NO_EVENT	(IB_CM_SIDR_REP_RECEIVED + 1)

enum ibcm_input {
	/* From the consumer. */
	IBCM_DO_LISTEN,
	IBCM_DO_REQ,
	IBCM_DO_REP,
	IBCM_DO_RTU,
	IBCM_DO_MRA,
	IBCM_DO_REJ,
	IBCM_DO_DREQ,
	IBCM_DO_DREP,
	IBCM_DO_SIDR_REQ,
	IBCM_DO_SIDR_REP,
	IBCM_DESTROY,
	IBCM_NO_ROOM,		/* the handler of a request returned -ENOMEM */
	IBCM_COMM_EST,		/* data has reached the QP */

	/* From the peer. */
	IBCM_RX_REQ,
	IBCM_RX_REQ_AGAIN,
	IBCM_RX_REP,
	IBCM_RX_RTU,
	IBCM_RX_MRA_REQ,
	IBCM_RX_MRA_REP,
	IBCM_RX_REJ,
	IBCM_RX_REJ_STALE,
	IBCM_RX_DREQ,
	IBCM_RX_DREP,
	IBCM_RX_LAP,
	IBCM_RX_SIDR_REQ,
	IBCM_RX_SIDR_REQ_AGAIN,
	IBCM_RX_SIDR_REP,

	IBCM_STALE,		/* the peer has offered its QP to another connection */
	IBCM_TIMEOUT,		/* the last retry went unanswered, or timewait is over */
	IBCM_INPUTS
};

/**
 * struct ibcm_rule - what an input does in a state
 * @valid: the input means something there
 * @duplicate: it repeats a message that was dealt with. If the last message
 *	sent is a @send, that very message is the answer.
 * @next: an &enum ib_cm_state
 * @send: an &enum ibcm_type
 * @reason: if the CM itself makes up a REJ, SIDR_REP or APR: its reason or status
 * @event: an &enum ib_cm_event_type for the consumer, or %IBCM_NO_EVENT
 */
struct ibcm_rule {
	bool valid;
	bool duplicate;
	u8 next;
	u8 send;
	u8 reason;
	u8 event;
};

enum ibcm_timer {
	IBCM_TIMER_OFF,
	IBCM_TIMER_RETRANSMIT,
	IBCM_TIMER_TIMEWAIT,
};

/**
 * struct ibcm_state - a state of the machine
 * @name: for messages
 * @timer: an &enum ibcm_timer
 * @about: which message an MRA or REJ sent from here answers; an &enum ibcm_about
 * @has_qp: a QP is, or is being, connected
 * @has_peer: the peer's communication id is known
 * @on: by input
 */
struct ibcm_state {
	const char *name;
	u8 timer;
	u8 about;
	bool has_qp;
	bool has_peer;
	struct ibcm_rule on[IBCM_INPUTS];
};

extern const struct ibcm_state ibcm_table[IBCM_STATES];

#endif
