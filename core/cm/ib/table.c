// SPDX-License-Identifier: GPL-2.0
/*
 * The CM's state machine (IBA volume 1, section 12.9), for the client/server
 * model. An input that a state does not list changes nothing: a call fails with
 * -EINVAL, and a message is counted and dropped.
 *
 * The specification's "Timeout" and "RTU Timeout" are folded into the rows that
 * lead to them, which go straight to IDLE. DREQ_SENT and TIMEWAIT have no row
 * for DESTROY, since a destroyed id sees those states through on its own.
 */
#include "table.h"

#define SEND(type)	.send = IBCM_##type
#define REJECT(why)	SEND(REJ), .reason = IB_CM_REJ_##why
#define SIDR_REJECT	SEND(SIDR_REP), .reason = IB_SIDR_REJECT
#define DECLINE_LAP	SEND(APR), .reason = IBCM_APR_UNSUPPORTED
#define SILENT		SEND(NO_TYPE)

#define TELL(what)	.event = IB_CM_##what
#define QUIET		.event = IBCM_NO_EVENT

/* An input, the next state, what goes to the peer, and what to the consumer. */
#define ON(input, state, ...) \
	.on[IBCM_##input] = { .valid = true, .next = IB_CM_##state, __VA_ARGS__ }
#define DUPLICATE(input, state, answer) ON(input, state, answer, QUIET, .duplicate = true)

const struct ibcm_state ibcm_table[IBCM_STATES] = {
	[IB_CM_IDLE] = {
		.name = "IDLE",
		ON(DO_LISTEN,    LISTEN,        SILENT,           QUIET),
		ON(DO_REQ,       REQ_SENT,      SEND(REQ),        QUIET),
		ON(DO_SIDR_REQ,  SIDR_REQ_SENT, SEND(SIDR_REQ),   QUIET),
		ON(RX_REQ,       REQ_RCVD,      SILENT,           TELL(REQ_RECEIVED)),
		ON(RX_SIDR_REQ,  SIDR_REQ_RCVD, SILENT,           TELL(SIDR_REQ_RECEIVED)),
	},
	[IB_CM_LISTEN] = {
		.name = "LISTEN",
		ON(DESTROY,      IDLE,          SILENT,           QUIET),
	},

	/* Connecting, on the active side. */
	[IB_CM_REQ_SENT] = {
		.name = "REQ_SENT",
		.timer = IBCM_TIMER_RETRANSMIT, .about = IBCM_ABOUT_OTHER, .has_qp = true,
		ON(RX_REP,       REP_RCVD,      SILENT,           TELL(REP_RECEIVED)),
		ON(RX_MRA_REQ,   MRA_REQ_RCVD,  SILENT,           TELL(MRA_RECEIVED)),
		ON(RX_REJ,       IDLE,          SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       IDLE,          SEND(REJ),        QUIET),
		ON(DESTROY,      IDLE,          REJECT(TIMEOUT),  QUIET),
		ON(TIMEOUT,      IDLE,          REJECT(TIMEOUT),  TELL(REQ_ERROR)),
	},
	[IB_CM_MRA_REQ_RCVD] = {
		.name = "MRA_REQ_RCVD",
		.timer = IBCM_TIMER_RETRANSMIT, .about = IBCM_ABOUT_OTHER, .has_qp = true,
		ON(RX_REP,       REP_RCVD,      SILENT,           TELL(REP_RECEIVED)),
		ON(RX_REJ,       IDLE,          SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       IDLE,          SEND(REJ),        QUIET),
		ON(DESTROY,      IDLE,          REJECT(TIMEOUT),  QUIET),
		ON(TIMEOUT,      IDLE,          REJECT(TIMEOUT),  TELL(REQ_ERROR)),
		DUPLICATE(RX_MRA_REQ, MRA_REQ_RCVD, SILENT),
	},
	[IB_CM_REP_RCVD] = {
		.name = "REP_RCVD",
		.about = IBCM_ABOUT_REP, .has_qp = true, .has_peer = true,
		ON(DO_RTU,       ESTABLISHED,   SEND(RTU),        QUIET),
		ON(DO_MRA,       MRA_REP_SENT,  SEND(MRA),        QUIET),
		ON(RX_REJ,       TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       IDLE,          SEND(REJ),        QUIET),
		ON(DESTROY,      IDLE,          REJECT(CONSUMER_DEFINED), QUIET),
		DUPLICATE(RX_REP, REP_RCVD, SILENT),
	},
	[IB_CM_MRA_REP_SENT] = {
		.name = "MRA_REP_SENT",
		.about = IBCM_ABOUT_REP, .has_qp = true, .has_peer = true,
		ON(DO_RTU,       ESTABLISHED,   SEND(RTU),        QUIET),
		ON(RX_REJ,       TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       IDLE,          SEND(REJ),        QUIET),
		ON(DESTROY,      IDLE,          REJECT(CONSUMER_DEFINED), QUIET),
		DUPLICATE(RX_REP, MRA_REP_SENT, SEND(MRA)),
	},

	/* Connecting, on the passive side. */
	[IB_CM_REQ_RCVD] = {
		.name = "REQ_RCVD",
		.about = IBCM_ABOUT_REQ, .has_qp = true, .has_peer = true,
		ON(DO_REP,       REP_SENT,      SEND(REP),        QUIET),
		ON(DO_MRA,       MRA_REQ_SENT,  SEND(MRA),        QUIET),
		ON(RX_REJ,       IDLE,          SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       IDLE,          SEND(REJ),        QUIET),
		ON(DESTROY,      IDLE,          REJECT(CONSUMER_DEFINED), QUIET),
		ON(NO_ROOM,      IDLE,          SILENT,           QUIET),
		DUPLICATE(RX_REQ_AGAIN, REQ_RCVD, SILENT),
	},
	[IB_CM_MRA_REQ_SENT] = {
		.name = "MRA_REQ_SENT",
		.about = IBCM_ABOUT_REQ, .has_qp = true, .has_peer = true,
		ON(DO_REP,       REP_SENT,      SEND(REP),        QUIET),
		ON(RX_REJ,       IDLE,          SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       IDLE,          SEND(REJ),        QUIET),
		ON(DESTROY,      IDLE,          REJECT(CONSUMER_DEFINED), QUIET),
		ON(NO_ROOM,      IDLE,          SILENT,           QUIET),
		DUPLICATE(RX_REQ_AGAIN, MRA_REQ_SENT, SEND(MRA)),
	},
	[IB_CM_REP_SENT] = {
		.name = "REP_SENT",
		.timer = IBCM_TIMER_RETRANSMIT, .about = IBCM_ABOUT_OTHER,
		.has_qp = true, .has_peer = true,
		ON(RX_RTU,       ESTABLISHED,   SILENT,           TELL(RTU_RECEIVED)),
		ON(COMM_EST,     ESTABLISHED,   SILENT,           TELL(USER_ESTABLISHED)),
		ON(RX_MRA_REP,   MRA_REP_RCVD,  SILENT,           TELL(MRA_RECEIVED)),
		ON(RX_DREQ,      DREQ_RCVD,     SILENT,           TELL(DREQ_RECEIVED)),
		ON(DO_DREQ,      DREQ_SENT,     SEND(DREQ),       QUIET),
		ON(RX_REJ,       IDLE,          SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       TIMEWAIT,      SEND(REJ),        QUIET),
		ON(DESTROY,      TIMEWAIT,      REJECT(CONSUMER_DEFINED), QUIET),
		ON(TIMEOUT,      IDLE,          REJECT(TIMEOUT),  TELL(REP_ERROR)),
		DUPLICATE(RX_REQ_AGAIN, REP_SENT, SEND(REP)),
	},
	[IB_CM_MRA_REP_RCVD] = {
		.name = "MRA_REP_RCVD",
		.timer = IBCM_TIMER_RETRANSMIT, .about = IBCM_ABOUT_OTHER,
		.has_qp = true, .has_peer = true,
		ON(RX_RTU,       ESTABLISHED,   SILENT,           TELL(RTU_RECEIVED)),
		ON(COMM_EST,     ESTABLISHED,   SILENT,           TELL(USER_ESTABLISHED)),
		ON(RX_DREQ,      DREQ_RCVD,     SILENT,           TELL(DREQ_RECEIVED)),
		ON(DO_DREQ,      DREQ_SENT,     SEND(DREQ),       QUIET),
		ON(RX_REJ,       IDLE,          SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(DO_REJ,       TIMEWAIT,      SEND(REJ),        QUIET),
		ON(DESTROY,      TIMEWAIT,      REJECT(CONSUMER_DEFINED), QUIET),
		ON(TIMEOUT,      IDLE,          REJECT(TIMEOUT),  TELL(REP_ERROR)),
		DUPLICATE(RX_MRA_REP, MRA_REP_RCVD, SILENT),
		DUPLICATE(RX_REQ_AGAIN, MRA_REP_RCVD, SILENT),
	},

	/* Connected, and disconnecting. */
	[IB_CM_ESTABLISHED] = {
		.name = "ESTABLISHED",
		.has_qp = true, .has_peer = true,
		ON(DO_DREQ,      DREQ_SENT,     SEND(DREQ),       QUIET),
		ON(DESTROY,      DREQ_SENT,     SEND(DREQ),       QUIET),
		ON(STALE,        DREQ_SENT,     SEND(DREQ),       QUIET),
		ON(RX_DREQ,      DREQ_RCVD,     SILENT,           TELL(DREQ_RECEIVED)),
		ON(RX_REJ,       TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_LAP,       ESTABLISHED,   DECLINE_LAP,      QUIET),
		DUPLICATE(RX_REQ_AGAIN, ESTABLISHED, SILENT),
		DUPLICATE(RX_REP, ESTABLISHED, SEND(RTU)),
		DUPLICATE(RX_RTU, ESTABLISHED, SILENT),
	},
	[IB_CM_DREQ_SENT] = {
		.name = "DREQ_SENT",
		.timer = IBCM_TIMER_RETRANSMIT, .has_peer = true,
		ON(RX_DREP,      TIMEWAIT,      SILENT,           TELL(DREP_RECEIVED)),
		ON(RX_DREQ,      DREQ_RCVD,     SILENT,           TELL(DREQ_RECEIVED)),
		ON(RX_REJ,       TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(RX_REJ_STALE, TIMEWAIT,      SILENT,           TELL(REJ_RECEIVED)),
		ON(TIMEOUT,      TIMEWAIT,      SILENT,           TELL(DREQ_ERROR)),
	},
	[IB_CM_DREQ_RCVD] = {
		.name = "DREQ_RCVD",
		.has_peer = true,
		ON(DO_DREP,      TIMEWAIT,      SEND(DREP),       QUIET),
		ON(DESTROY,      TIMEWAIT,      SEND(DREP),       QUIET),
		ON(RX_DREP,      TIMEWAIT,      SILENT,           TELL(DREP_RECEIVED)),
		DUPLICATE(RX_DREQ, DREQ_RCVD, SILENT),
	},
	[IB_CM_TIMEWAIT] = {
		.name = "TIMEWAIT",
		.timer = IBCM_TIMER_TIMEWAIT, .about = IBCM_ABOUT_OTHER, .has_peer = true,
		ON(TIMEOUT,      IDLE,          SILENT,           TELL(TIMEWAIT_EXIT)),
		ON(RX_REQ_AGAIN, TIMEWAIT,      REJECT(STALE_CONN), QUIET),
		ON(RX_REP,       TIMEWAIT,      REJECT(STALE_CONN), QUIET),
		DUPLICATE(RX_DREQ, TIMEWAIT, SEND(DREP)),
		DUPLICATE(RX_DREP, TIMEWAIT, SILENT),
	},

	/* Service id resolution. */
	[IB_CM_SIDR_REQ_SENT] = {
		.name = "SIDR_REQ_SENT",
		.timer = IBCM_TIMER_RETRANSMIT,
		ON(RX_SIDR_REP,  IDLE,          SILENT,           TELL(SIDR_REP_RECEIVED)),
		ON(DESTROY,      IDLE,          SILENT,           QUIET),
		ON(TIMEOUT,      IDLE,          SILENT,           TELL(SIDR_REQ_ERROR)),
	},
	[IB_CM_SIDR_REQ_RCVD] = {
		.name = "SIDR_REQ_RCVD",
		.has_peer = true,
		ON(DO_SIDR_REP,  IDLE,          SEND(SIDR_REP),   QUIET),
		ON(DESTROY,      IDLE,          SIDR_REJECT,      QUIET),
		ON(NO_ROOM,      IDLE,          SILENT,           QUIET),
		DUPLICATE(RX_SIDR_REQ_AGAIN, SIDR_REQ_RCVD, SILENT),
	},
};
