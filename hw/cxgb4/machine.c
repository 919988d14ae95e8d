// SPDX-License-Identifier: GPL-2.0
/*
 * The connection table: setting up, orderly close, abort, terminate and time-outs.
 * Nothing waits; each answer of the adapter's is an event. Whatever the way there,
 * entering CONN_GONE flushes the QP, tells the consumer and frees the adapter's
 * resources. A time-out is an abort.
 */
#include <linux/array_size.h>

#include "machine.h"

#define IN(state)	BIT(CONN_##state)
#define DO(action)	BIT(DO_##action)

#define TCP_HANDSHAKE	(IN(OPENING) | IN(ANSWERING))
#define MPA_HANDSHAKE	(IN(AWAITING_REQUEST) | IN(AWAITING_REPLY) | IN(REQUESTED))
#define BEING_STARTED	(IN(STARTING) | IN(STARTING_HEARD))
#define WITH_QP		(BEING_STARTED | IN(ESTABLISHED) | IN(STOPPING) | IN(STOPPING_HEARD))
#define HALF_CLOSED	(IN(CLOSING_HEARD) | IN(CLOSING_ACKED))
#define CONNECTED	(MPA_HANDSHAKE | WITH_QP | IN(CLOSING) | HALF_CLOSED)
#define ENDING		(IN(SALVAGING) | IN(SALVAGING_RESET) | IN(ABORTING))
#define ALIVE		(IN(GONE) - 1)

static const struct {
	u8 event;
	u32 from;
	u8 to;
	u16 actions;
} table[] = {
	/* The initiator. */
	{ CONN_CONNECT, IN(NEW), CONN_OPENING, DO(OPEN) },
	{ CONN_OPEN_BUSY, IN(OPENING), CONN_OPENING, DO(OPEN) },
	{ CONN_OPEN_BUSY, IN(ABANDONED), CONN_GONE },
	{ CONN_OPEN_FAILED, TCP_HANDSHAKE | IN(ABANDONED), CONN_GONE },
	{ CONN_OPENED, IN(OPENING), CONN_AWAITING_REPLY, DO(DESCRIBE_FLOW) | DO(SEND_REQUEST) },
	{ CONN_RESET_BY_OLD_PEER, IN(AWAITING_REPLY), CONN_OPENING, DO(ANSWER_RESET) | DO(OPEN) },
	{ CONN_GOT_REPLY, IN(AWAITING_REPLY), CONN_STARTING, DO(START_QP) },

	/* The responder. */
	{ CONN_SYN, IN(NEW), CONN_ANSWERING, DO(ANSWER_SYN) },
	{ CONN_OPENED, IN(ANSWERING), CONN_AWAITING_REQUEST, DO(DESCRIBE_FLOW) },
	{ CONN_GOT_REQUEST, IN(AWAITING_REQUEST), CONN_REQUESTED, DO(OFFER) },
	{ CONN_ACCEPT, IN(REQUESTED), CONN_STARTING, DO(START_QP) },
	{ CONN_REJECT, IN(REQUESTED), CONN_CLOSING, DO(SEND_REJECTION) | DO(SEND_FIN) },

	/* Both. */
	{ CONN_FIRMWARE_DONE, IN(STARTING), CONN_ESTABLISHED, DO(COMPLETE) },
	{ CONN_FIRMWARE_DONE_OBJECTING, IN(STARTING), CONN_CLOSING,
	  DO(HALT_QP) | DO(SEND_TERMINATE) | DO(SEND_FIN) },

	/* Orderly close. */
	{ CONN_FIN, IN(STARTING), CONN_STARTING_HEARD },
	{ CONN_FIRMWARE_DONE, IN(STARTING_HEARD), CONN_STOPPING_HEARD,
	  DO(COMPLETE) | DO(HALT_QP) | DO(STOP_QP) },
	{ CONN_FIRMWARE_DONE_OBJECTING, IN(STARTING_HEARD), CONN_CLOSING_HEARD,
	  DO(HALT_QP) | DO(SEND_TERMINATE) | DO(SEND_FIN) },
	{ CONN_DISCONNECT, IN(ESTABLISHED), CONN_STOPPING, DO(HALT_QP) | DO(STOP_QP) },
	{ CONN_FIN, IN(ESTABLISHED), CONN_STOPPING_HEARD, DO(HALT_QP) | DO(STOP_QP) },
	{ CONN_FIN, IN(STOPPING), CONN_STOPPING_HEARD },
	{ CONN_FIN, MPA_HANDSHAKE, CONN_CLOSING_HEARD, DO(SEND_FIN) },
	{ CONN_FIRMWARE_DONE, IN(STOPPING), CONN_CLOSING, DO(SEND_FIN) },
	{ CONN_FIRMWARE_DONE, IN(STOPPING_HEARD), CONN_CLOSING_HEARD, DO(SEND_FIN) },
	{ CONN_FIN, IN(CLOSING), CONN_CLOSING_HEARD },
	{ CONN_FIN_ACKED, IN(CLOSING), CONN_CLOSING_ACKED },
	{ CONN_FIN, IN(CLOSING_ACKED), CONN_GONE },
	{ CONN_FIN_ACKED, IN(CLOSING_HEARD), CONN_GONE },

	/* An error that the adapter found has taken the connection from the QP already. */
	{ CONN_TERMINATE, IN(ESTABLISHED), CONN_CLOSING,
	  DO(HALT_QP) | DO(SEND_TERMINATE) | DO(SEND_FIN) },

	/* Our abort. The adapter cannot be stopped in the TCP handshake. */
	{ CONN_ABORT, TCP_HANDSHAKE, CONN_ABANDONED },
	{ CONN_OPENED, IN(ABANDONED), CONN_ABORTING, DO(DESCRIBE_FLOW) | DO(ABORT) },
	{ CONN_ABORT, CONNECTED, CONN_ABORTING, DO(HALT_QP) | DO(ABORT) },
	{ CONN_DISCONNECT, BEING_STARTED, CONN_ABORTING, DO(HALT_QP) | DO(ABORT) },
	{ CONN_TERMINATE, BEING_STARTED, CONN_ABORTING, DO(HALT_QP) | DO(ABORT) },
	{ CONN_ABORT_WITH_SRQ, CONNECTED, CONN_SALVAGING, DO(HALT_QP) | DO(SALVAGE) },
	{ CONN_SALVAGED, IN(SALVAGING), CONN_ABORTING, DO(ABORT) },
	{ CONN_ABORTED, IN(ABORTING), CONN_GONE },

	/* The peer's. If it crosses ours, both are answered. */
	{ CONN_RESET, IN(ANSWERING) | IN(ABANDONED) | CONNECTED, CONN_GONE, DO(ANSWER_RESET) },
	{ CONN_RESET_WITH_SRQ, CONNECTED, CONN_SALVAGING_RESET,
	  DO(ANSWER_RESET) | DO(HALT_QP) | DO(SALVAGE) },
	{ CONN_RESET, IN(SALVAGING), CONN_SALVAGING_RESET, DO(ANSWER_RESET) },
	{ CONN_RESET, IN(ABORTING), CONN_ABORTING, DO(ANSWER_RESET) },
	{ CONN_SALVAGED, IN(SALVAGING_RESET), CONN_GONE },

	{ CONN_ADAPTER_LOST, ALIVE, CONN_GONE },
};

struct conn_step conn_step(enum conn_state state, enum conn_event event)
{
	for (int i = 0; i < ARRAY_SIZE(table); i++) {
		if (table[i].event == event && table[i].from & BIT(state))
			return (struct conn_step) { table[i].to, table[i].actions };
	}
	return (struct conn_step) { state };
}

/* The adapter times the TCP handshake too, but cxgb4 may fail to hand it the first message. */
bool conn_state_is_timed(enum conn_state state)
{
	return BIT(state) & (TCP_HANDSHAKE | (CONNECTED & ~IN(ESTABLISHED)) | ENDING);
}

const char *conn_state_name(enum conn_state state)
{
	static const char *const names[CONN_STATES] = {
		[CONN_NEW] = "new",
		[CONN_OPENING] = "opening",
		[CONN_ANSWERING] = "answering a SYN",
		[CONN_ABANDONED] = "abandoned",
		[CONN_AWAITING_REQUEST] = "awaiting the MPA request",
		[CONN_AWAITING_REPLY] = "awaiting the MPA reply",
		[CONN_REQUESTED] = "awaiting the listener's answer",
		[CONN_STARTING] = "starting its QP",
		[CONN_STARTING_HEARD] = "starting its QP after the peer's FIN",
		[CONN_ESTABLISHED] = "established",
		[CONN_STOPPING] = "stopping its QP",
		[CONN_STOPPING_HEARD] = "stopping its QP after the peer's FIN",
		[CONN_CLOSING] = "closing",
		[CONN_CLOSING_HEARD] = "awaiting the ACK of its FIN",
		[CONN_CLOSING_ACKED] = "awaiting the peer's FIN",
		[CONN_SALVAGING] = "salvaging its SRQ buffer",
		[CONN_SALVAGING_RESET] = "salvaging its SRQ buffer after a reset",
		[CONN_ABORTING] = "aborting",
		[CONN_GONE] = "gone",
	};

	return names[state];
}
