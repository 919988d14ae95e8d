/* SPDX-License-Identifier: GPL-2.0 */
/* The states of a connection, what can happen to it, and what is to be done about that. */
#ifndef _CXGB4_MACHINE_H
#define _CXGB4_MACHINE_H

#include <linux/bits.h>
#include <linux/types.h>

enum conn_state {
	CONN_NEW,
	CONN_OPENING,		/* our SYN is out */
	CONN_ANSWERING,		/* our answer to the peer's SYN is out */
	CONN_ABANDONED,		/* one of those two, and nobody wants it any more */
	CONN_AWAITING_REQUEST,
	CONN_AWAITING_REPLY,
	CONN_REQUESTED,		/* the consumer has the peer's request */
	CONN_STARTING,		/* the firmware is giving the connection to the QP */
	CONN_STARTING_HEARD,	/* and the peer's FIN has come */
	CONN_ESTABLISHED,
	CONN_STOPPING,		/* the firmware is taking it back */
	CONN_STOPPING_HEARD,
	CONN_CLOSING,		/* our FIN is out */
	CONN_CLOSING_HEARD,	/* and the peer's has come */
	CONN_CLOSING_ACKED,	/* or ours is acknowledged */
	CONN_SALVAGING,		/* before an abort, the adapter is asked for its SRQ buffer */
	CONN_SALVAGING_RESET,	/* the same after the peer's */
	CONN_ABORTING,
	CONN_GONE,
	CONN_STATES
};

enum conn_event {
	/* From the consumer. */
	CONN_CONNECT,
	CONN_ACCEPT,
	CONN_REJECT,
	CONN_DISCONNECT,
	/* From the consumer, a timer, or a fault of the peer's. */
	CONN_ABORT,
	CONN_ABORT_WITH_SRQ,
	CONN_TERMINATE,
	/* From the adapter. */
	CONN_SYN,
	CONN_OPENED,
	CONN_OPEN_FAILED,
	CONN_OPEN_BUSY,		/* its ports are in use; that may pass */
	CONN_GOT_REQUEST,
	CONN_GOT_REPLY,
	CONN_FIRMWARE_DONE,
	CONN_FIRMWARE_DONE_OBJECTING,	/* started, but only to tell the peer what is wrong */
	CONN_FIN,
	CONN_FIN_ACKED,
	CONN_RESET,
	CONN_RESET_BY_OLD_PEER,	/* perhaps over MPA revision 2 */
	CONN_RESET_WITH_SRQ,
	CONN_SALVAGED,
	CONN_ABORTED,
	CONN_ADAPTER_LOST,
	CONN_EVENTS
};

/* They are carried out in this order. */
enum conn_action {
	DO_ANSWER_RESET,
	DO_OPEN,
	DO_ANSWER_SYN,
	DO_DESCRIBE_FLOW,
	DO_SEND_REQUEST,
	DO_OFFER,
	DO_SEND_REJECTION,
	DO_START_QP,
	DO_COMPLETE,
	DO_HALT_QP,
	DO_STOP_QP,
	DO_SEND_TERMINATE,
	DO_SEND_FIN,
	DO_SALVAGE,
	DO_ABORT,
	CONN_ACTIONS
};

/* @actions has a bit for each &enum conn_action. */
struct conn_step {
	enum conn_state next;
	unsigned long actions;
};

/* An event that means nothing in @state leaves it as it is, with no action. */
struct conn_step conn_step(enum conn_state state, enum conn_event event);

/* Whether somebody has only so long to get a connection out of @state. */
bool conn_state_is_timed(enum conn_state state);
const char *conn_state_name(enum conn_state state);

#endif
