/* SPDX-License-Identifier: GPL-2.0 */
/* The states of an id, and what moves it between them. */
#ifndef _RDMA_CM_STATE_H
#define _RDMA_CM_STATE_H

#include <rdma/rdma_cm.h>

enum rcm_state {
	RCM_IDLE,
	RCM_BOUND,
	RCM_LISTENING,
	RCM_RESOLVING_ADDR,
	RCM_ADDR_RESOLVED,
	RCM_RESOLVING_ROUTE,
	RCM_ROUTE_RESOLVED,
	RCM_CONNECTING,		/* our request is out */
	RCM_RESPONDED,		/* the peer accepted; the consumer has yet to ready its QP */
	RCM_REQUESTED,		/* the peer's request awaits our answer */
	RCM_ACCEPTED,		/* our answer is out */
	RCM_CONNECTED,
	RCM_DISCONNECTING,
	RCM_DISCONNECTED,
	RCM_FAILED,		/* rejected by either side, or never answered */
	RCM_REMOVED,		/* its device has gone */
	RCM_DESTROYED,
	RCM_STATES,
	RCM_REFUSED = RCM_STATES,
};

enum rcm_command {
	RCM_BIND,
	RCM_SET_AFONLY,
	RCM_SET_REUSE,
	RCM_CLEAR_REUSE,
	RCM_LISTEN,
	RCM_RESOLVE_ADDR,
	RCM_RESOLVE_ROUTE,
	RCM_SET_PATH,
	RCM_PREPARE_QP,
	RCM_CONNECT,
	RCM_ESTABLISH,
	RCM_ACCEPT,
	RCM_REJECT,
	RCM_DISCONNECT,
	RCM_JOIN,
	RCM_COMMANDS
};

/* Both return %RCM_REFUSED for what cannot happen in @state. */
enum rcm_state rcm_after_command(enum rcm_state state, enum rcm_command command);
enum rcm_state rcm_after_event(enum rcm_state state, enum rdma_cm_event_type event);

const char *rcm_state_name(enum rcm_state state);
const char *rcm_command_name(enum rcm_command command);
u8 rcm_state_for_netlink(enum rcm_state state);

#endif
