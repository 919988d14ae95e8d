// SPDX-License-Identifier: GPL-2.0
/*
 * The state table. A command that it does not list is refused, and an event that
 * it does not list is not reported, so no event contradicts an earlier one.
 */
#include "state.h"

#define IN(state)	BIT(RCM_##state)
#define LIVE		(IN(REMOVED) - 1)
#define HANDSHAKE	(IN(CONNECTING) | IN(RESPONDED) | IN(REQUESTED) | IN(ACCEPTED))
#define UP		(IN(CONNECTED) | IN(DISCONNECTING))
#define OVER		(IN(DISCONNECTED) | IN(FAILED))
#define UNCHANGED	(RCM_REFUSED + 1)

struct transition {
	u8 input;
	u32 from;
	u8 to;
};

/* The first row that fits counts. */
static const struct transition commands[] = {
	{ RCM_BIND,		IN(IDLE),				RCM_BOUND },
	{ RCM_SET_AFONLY,	IN(IDLE) | IN(BOUND),			UNCHANGED },
	{ RCM_SET_REUSE,	LIVE & ~IN(LISTENING),			UNCHANGED },
	{ RCM_CLEAR_REUSE,	IN(IDLE),				UNCHANGED },
	{ RCM_LISTEN,		IN(BOUND),				RCM_LISTENING },
	{ RCM_RESOLVE_ADDR,	IN(BOUND),				RCM_RESOLVING_ADDR },
	{ RCM_RESOLVE_ROUTE,	IN(ADDR_RESOLVED),			RCM_RESOLVING_ROUTE },
	{ RCM_SET_PATH,		IN(ADDR_RESOLVED),			RCM_RESOLVING_ROUTE },
	{ RCM_PREPARE_QP,	LIVE & ~IN(IDLE),			UNCHANGED },
	{ RCM_CONNECT,		IN(ROUTE_RESOLVED),			RCM_CONNECTING },
	{ RCM_ESTABLISH,	IN(RESPONDED),				RCM_CONNECTED },
	{ RCM_ACCEPT,		IN(REQUESTED),				RCM_ACCEPTED },
	{ RCM_REJECT,		HANDSHAKE,				RCM_FAILED },
	{ RCM_DISCONNECT,	IN(ACCEPTED) | UP,			RCM_DISCONNECTING },
	{ RCM_DISCONNECT,	HANDSHAKE | OVER | IN(LISTENING) | IN(REMOVED), UNCHANGED },
	{ RCM_JOIN,		IN(BOUND) | IN(ADDR_RESOLVED) | IN(ROUTE_RESOLVED), UNCHANGED },
};

#define ON(event)	RDMA_CM_EVENT_##event

static const struct transition events[] = {
	{ ON(ADDR_RESOLVED),	IN(RESOLVING_ADDR),			RCM_ADDR_RESOLVED },
	{ ON(ADDR_ERROR),	IN(RESOLVING_ADDR),			RCM_BOUND },
	/* A datagram service that has another Q_Key than ours. */
	{ ON(ADDR_ERROR),	IN(CONNECTING),				RCM_FAILED },
	{ ON(ROUTE_RESOLVED),	IN(RESOLVING_ROUTE),			RCM_ROUTE_RESOLVED },
	{ ON(ROUTE_ERROR),	IN(RESOLVING_ROUTE),			RCM_ADDR_RESOLVED },
	{ ON(CONNECT_REQUEST),	IN(IDLE),				RCM_REQUESTED },
	{ ON(CONNECT_RESPONSE),	IN(CONNECTING),				RCM_RESPONDED },
	{ ON(CONNECT_ERROR),	IN(CONNECTING) | IN(ACCEPTED),		RCM_FAILED },
	{ ON(UNREACHABLE),	IN(CONNECTING) | IN(ACCEPTED) | IN(DISCONNECTING), RCM_FAILED },
	{ ON(REJECTED),		HANDSHAKE | UP,				RCM_FAILED },
	{ ON(ESTABLISHED),	IN(CONNECTING) | IN(ACCEPTED),		RCM_CONNECTED },
	{ ON(DISCONNECTED),	IN(RESPONDED) | IN(ACCEPTED) | UP,	RCM_DISCONNECTED },
	{ ON(TIMEWAIT_EXIT),	IN(DISCONNECTED),			UNCHANGED },
	{ ON(MULTICAST_JOIN),	LIVE & ~IN(IDLE),			UNCHANGED },
	{ ON(MULTICAST_ERROR),	LIVE & ~IN(IDLE),			UNCHANGED },
	{ ON(ADDR_CHANGE),	LIVE & ~IN(IDLE),			UNCHANGED },
	{ ON(DEVICE_REMOVAL),	LIVE & ~IN(IDLE),			RCM_REMOVED },
};

static enum rcm_state look_up(const struct transition *row, size_t rows, enum rcm_state state,
			      unsigned int input)
{
	for (; rows; rows--, row++)
		if (row->input == input && (row->from & BIT(state)))
			return row->to == UNCHANGED ? state : row->to;
	return RCM_REFUSED;
}

enum rcm_state rcm_after_command(enum rcm_state state, enum rcm_command command)
{
	return look_up(commands, ARRAY_SIZE(commands), state, command);
}

enum rcm_state rcm_after_event(enum rcm_state state, enum rdma_cm_event_type event)
{
	return look_up(events, ARRAY_SIZE(events), state, event);
}

/* The coarser states that the "rdma" tool has names for. No header declares them. */
enum {
	NL_IDLE, NL_ADDR_QUERY, NL_ADDR_RESOLVED, NL_ROUTE_QUERY, NL_ROUTE_RESOLVED, NL_CONNECT,
	NL_DISCONNECT, NL_ADDR_BOUND, NL_LISTEN, NL_DEVICE_REMOVAL, NL_DESTROYING,
};

static const struct {
	const char *name;
	u8 netlink;
} states[RCM_STATES] = {
	[RCM_IDLE]		= { "not bound", NL_IDLE },
	[RCM_BOUND]		= { "bound", NL_ADDR_BOUND },
	[RCM_LISTENING]		= { "listening", NL_LISTEN },
	[RCM_RESOLVING_ADDR]	= { "resolving its address", NL_ADDR_QUERY },
	[RCM_ADDR_RESOLVED]	= { "resolved, without a route", NL_ADDR_RESOLVED },
	[RCM_RESOLVING_ROUTE]	= { "resolving its route", NL_ROUTE_QUERY },
	[RCM_ROUTE_RESOLVED]	= { "ready to connect", NL_ROUTE_RESOLVED },
	[RCM_CONNECTING]	= { "connecting", NL_CONNECT },
	[RCM_RESPONDED]		= { "accepted by the peer", NL_CONNECT },
	[RCM_REQUESTED]		= { "an unanswered request", NL_CONNECT },
	[RCM_ACCEPTED]		= { "an accepted request", NL_CONNECT },
	[RCM_CONNECTED]		= { "connected", NL_CONNECT },
	[RCM_DISCONNECTING]	= { "disconnecting", NL_CONNECT },
	[RCM_DISCONNECTED]	= { "disconnected", NL_DISCONNECT },
	[RCM_FAILED]		= { "rejected or timed out", NL_DISCONNECT },
	[RCM_REMOVED]		= { "on a device that was removed", NL_DEVICE_REMOVAL },
	[RCM_DESTROYED]		= { "destroyed", NL_DESTROYING },
};

const char *rcm_state_name(enum rcm_state state)
{
	return states[state].name;
}

u8 rcm_state_for_netlink(enum rcm_state state)
{
	return states[state].netlink;
}

const char *rcm_command_name(enum rcm_command command)
{
	static const char * const names[RCM_COMMANDS] = {
		[RCM_BIND] = "rdma_bind_addr",
		[RCM_SET_AFONLY] = "rdma_set_afonly",
		[RCM_SET_REUSE] = "rdma_set_reuseaddr",
		[RCM_CLEAR_REUSE] = "rdma_set_reuseaddr",
		[RCM_LISTEN] = "rdma_listen",
		[RCM_RESOLVE_ADDR] = "rdma_resolve_addr",
		[RCM_RESOLVE_ROUTE] = "rdma_resolve_route",
		[RCM_SET_PATH] = "rdma_set_ib_path",
		[RCM_PREPARE_QP] = "rdma_init_qp_attr",
		[RCM_CONNECT] = "rdma_connect",
		[RCM_ESTABLISH] = "rdma_establish",
		[RCM_ACCEPT] = "rdma_accept",
		[RCM_REJECT] = "rdma_reject",
		[RCM_DISCONNECT] = "rdma_disconnect",
		[RCM_JOIN] = "rdma_join_multicast",
	};

	return names[command];
}

const char *rdma_event_msg(enum rdma_cm_event_type event)
{
	static const char * const names[] = {
		[ON(ADDR_RESOLVED)] = "address resolved",
		[ON(ADDR_ERROR)] = "address error",
		[ON(ROUTE_RESOLVED)] = "route resolved",
		[ON(ROUTE_ERROR)] = "route error",
		[ON(CONNECT_REQUEST)] = "connect request",
		[ON(CONNECT_RESPONSE)] = "connect response",
		[ON(CONNECT_ERROR)] = "connect error",
		[ON(UNREACHABLE)] = "unreachable",
		[ON(REJECTED)] = "rejected",
		[ON(ESTABLISHED)] = "established",
		[ON(DISCONNECTED)] = "disconnected",
		[ON(DEVICE_REMOVAL)] = "device removal",
		[ON(MULTICAST_JOIN)] = "multicast join",
		[ON(MULTICAST_ERROR)] = "multicast error",
		[ON(ADDR_CHANGE)] = "address change",
		[ON(TIMEWAIT_EXIT)] = "timewait exit",
	};

	return (unsigned int)event < ARRAY_SIZE(names) ? names[event] : "unknown event";
}
EXPORT_SYMBOL(rdma_event_msg);
