// SPDX-License-Identifier: GPL-2.0

#include <net/netlink.h>

#include "abi.h"
#include "fallback.h"

#define PEERS_FAULT	"Report it to the maker of the peer's SMC."

/* The words hold for either host, since a Verbena peer shows them too. */
static const struct {
	enum smc_reason reason;
	const char *check;
	const char *advice;
} causes[SMC_CAUSES] = {
	[SMC_CAUSE_PEER_NO_SMC] = {
		SMC_REASON_PEER_NO_SMC, "the peer does not offer SMC",
		"Start the peer's program with 'smcctl run'. If it has SMC sockets, look for a firewall that removes TCP option 254. A server also stops offering SMC while its backlog is full or, with net.smc.limit_smc_hs, while it is busy.",
	},
	[SMC_CAUSE_PEER_DECLINED] = {
		SMC_REASON_PEER_DECLINED, "the peer declined",
		"See 'smcctl stats' on the peer.",
	},
	[SMC_CAUSE_ECHO_SILENT] = {
		SMC_REASON_PEER_NO_SMC,
		"the server echoed the SMC option but did not answer, so the connection was made again without it",
		"Unless the server was just too busy, it or a proxy echoes TCP options that it does not know: use plain TCP sockets for it.",
	},
	[SMC_CAUSE_ECHO_FOREIGN] = {
		SMC_REASON_PEER_NO_SMC,
		"the server echoed the SMC option but does not speak SMC, so the connection was made again without it",
		"The server or a proxy echoes TCP options that it does not know: use plain TCP sockets for it.",
	},
	[SMC_CAUSE_FAST_OPEN] = {
		SMC_REASON_OPTION, "the program uses TCP Fast Open",
		"Turn Fast Open off in the program.",
	},
	[SMC_CAUSE_IPSEC] = {
		SMC_REASON_IPSEC, "the connection uses IPsec, which RoCE would bypass",
		"If its data may go unencrypted, exempt it in 'ip xfrm policy'.",
	},
	[SMC_CAUSE_LOOPBACK] = {
		SMC_REASON_NO_DEVICE, "the connection does not leave the host",
		"Nothing is wrong: SMC-R is for connections between hosts.",
	},
	[SMC_CAUSE_NO_DEVICE] = {
		SMC_REASON_NO_DEVICE, "there is no RoCE device",
		"Load the adapter's RDMA driver, or run 'rdma link add rxe0 type rxe netdev INTERFACE'.",
	},
	[SMC_CAUSE_NO_DEVICE_ON_NETDEV] = {
		SMC_REASON_NO_DEVICE, "no RoCE device is on the connection's interface",
		"Connect over an interface that 'rdma link' shows, or give this one and a RoCE port the same pnetid with 'smcctl pnet add'.",
	},
	[SMC_CAUSE_NO_DEVICE_WITH_PNETID] = {
		SMC_REASON_NO_DEVICE, "no RoCE port has the pnetid of the connection's interface",
		"See 'smcctl pnet list'. Give a port that pnetid, or delete it.",
	},
	[SMC_CAUSE_PORT_DOWN] = {
		SMC_REASON_NO_DEVICE, "the RoCE port is down",
		"See 'rdma link', and check the cable.",
	},
	[SMC_CAUSE_NO_GID] = {
		SMC_REASON_NO_DEVICE,
		"the RoCE port has no GID for the connection's VLAN and subnet",
		"Give the port's interface that VLAN, and an address in that subnet.",
	},
	[SMC_CAUSE_IPV6_NEEDS_V1] = {
		SMC_REASON_NO_DEVICE, "IPv6 needs SMC-R version 1, and the port has no RoCE v1 GID",
		"Connect over IPv4, or use an adapter that has RoCE v1.",
	},
	[SMC_CAUSE_CLIENT_NEEDS_V1] = {
		SMC_REASON_NO_DEVICE,
		"the client offers only SMC-R version 1, and the port has no RoCE v1 GID",
		"For version 2, the client needs an EID, RoCE v2 and an IPv4 socket.",
	},
	[SMC_CAUSE_NO_EID] = {
		SMC_REASON_NO_DEVICE, "no EID is set",
		"Run 'smcctl eid add NAME' with the same name on both hosts.",
	},
	[SMC_CAUSE_NO_COMMON_EID] = {
		SMC_REASON_NO_DEVICE, "no EID in common",
		"Compare 'smcctl eid list' on both hosts, and add one of the other's with 'smcctl eid add'.",
	},
	[SMC_CAUSE_CLIENT_HAS_NO_EID] = {
		SMC_REASON_NO_EID, "the client proposes version 2 without an EID",
		"Give the client one of the server's EIDs.",
	},
	[SMC_CAUSE_NO_PREFIX] = {
		SMC_REASON_CONFIGURATION,
		"version 1 needs a subnet, and the connection's interface has none for its source address",
		"Use an address of that interface that is not link-local, or version 2: IPv4 and an EID.",
	},
	[SMC_CAUSE_OTHER_SUBNET] = {
		SMC_REASON_OTHER_SUBNET,
		"version 2 is not possible, and for version 1 the hosts' subnets differ",
		"Give both the same subnet and prefix length, or use version 2: IPv4, RoCE v2 and an EID in common.",
	},
	[SMC_CAUSE_SMCD_ONLY] = {
		SMC_REASON_NO_ISM_DEVICE, "the client offers only SMC-D",
		"For SMC-R, the client needs a RoCE device and, for version 2, an EID.",
	},
	[SMC_CAUSE_EMPTY_PROPOSAL] = {
		SMC_REASON_PEER_NO_SMC, "the client proposes neither SMC-R nor SMC-D",
		"Give the client a RoCE device.",
	},
	[SMC_CAUSE_NOT_PROPOSED] = {
		SMC_REASON_MODE,
		"the server chose SMC-D, a version or an EID that was not proposed",
		PEERS_FAULT,
	},
	[SMC_CAUSE_RELEASE] = {
		SMC_REASON_RELEASE, "the peer insists on another release of version 2", PEERS_FAULT,
	},
	[SMC_CAUSE_MAX_CONNS] = {
		SMC_REASON_MAX_CONNS, "no agreement on the connections in a link group",
		"Set net.smc.smcr_max_conns_per_lgr to 16 or more on both hosts.",
	},
	[SMC_CAUSE_MAX_LINKS] = {
		SMC_REASON_MAX_LINKS, "no agreement on the links in a link group",
		"Set net.smc.smcr_max_links_per_lgr to 1 or 2 on both hosts.",
	},
	[SMC_CAUSE_NO_ROUTE] = {
		SMC_REASON_NO_ROUTE, "there is no route to the address of the peer's RoCE port",
		"Add one. The address is that of the interface which 'rdma link' shows on the peer.",
	},
	[SMC_CAUSE_NOT_ROUTED] = {
		SMC_REASON_NOT_ROUTED, "only the server reaches the other host through a gateway",
		"Compare the routes and prefix lengths of both hosts.",
	},
	[SMC_CAUSE_MEMORY] = {
		SMC_REASON_MEMORY, "there is no memory for the buffers",
		"Lower net.smc.rmem and net.smc.wmem, or the program's SO_RCVBUF and SO_SNDBUF.",
	},
	[SMC_CAUSE_QUEUE_PAIR] = {
		SMC_REASON_LINK_SETUP, "the RoCE device cannot set up a queue pair to the peer",
		"See the kernel log, and 'rdma resource' for a device that is full.",
	},
	[SMC_CAUSE_PEER_QUEUE_PAIR] = {
		SMC_REASON_LINK_SETUP, "the peer names an impossible queue pair or MTU",
		PEERS_FAULT,
	},
	[SMC_CAUSE_PEER_BUFFER] = {
		SMC_REASON_PEER_BUFFER, "the peer names an impossible buffer", PEERS_FAULT,
	},
	[SMC_CAUSE_EYE_CATCHER] = {
		SMC_REASON_EYE_CATCHER, "the peer wants eye catchers in its buffers",
		"Linux has none. Update the peer.",
	},
	[SMC_CAUSE_RKEY] = {
		SMC_REASON_REGISTER, "the peer did not confirm the receive buffer's key",
		"It may be overloaded, or the link may be failing: see 'smcctl links'.",
	},
	[SMC_CAUSE_GROUP_ENDED] = {
		SMC_REASON_NO_ACTIVE_LINK, "the link group ended during the handshake",
		"The kernel log says why. The next connection starts a new one.",
	},
	[SMC_CAUSE_UNKNOWN_GROUP] = {
		SMC_REASON_OUT_OF_SYNC,
		"the server named a link group that the client does not have",
		"That can follow a restart. The next connection starts a new one.",
	},
	[SMC_CAUSE_UNKNOWN_LINK] = {
		SMC_REASON_UNKNOWN_LINK, "the server named a link that the client has just lost",
		"The kernel log says why. The next connection takes another link.",
	},
	[SMC_CAUSE_TOO_MANY_GROUPS] = {
		SMC_REASON_MEMORY, "there are too many link groups, in all or with this client",
		"See 'smcctl links'. Raise net.smc.smcr_max_conns_per_lgr if it has been lowered.",
	},
	[SMC_CAUSE_ROCE_V1_SILENT] = {
		SMC_REASON_LINK_TIMEOUT, "no answer over RoCE v1",
		"Check that both ports are in one Ethernet segment and VLAN, and that EtherType 0x8915 gets through.",
	},
	[SMC_CAUSE_ROCE_V2_SILENT] = {
		SMC_REASON_LINK_TIMEOUT, "no answer over RoCE v2",
		"Check that UDP port 4791 gets through, both ways.",
	},

	[SMC_CAUSE_MALFORMED] = {
		0, "the peer's handshake message is malformed",
		"Look for a proxy that passes the SMC option on, and then sends data of its own.",
	},
	[SMC_CAUSE_MISPLACED] = {
		0, "the peer's handshake message is not the one that is due", PEERS_FAULT,
	},
	[SMC_CAUSE_CONTRADICTION] = {
		0, "the peer's handshake messages contradict each other", PEERS_FAULT,
	},
	[SMC_CAUSE_PEER_SILENT] = {
		0, "the peer announced SMC, but its next handshake message did not come",
		"It may be overloaded, or its program may have stopped accepting connections.",
	},
	[SMC_CAUSE_PEER_GONE] = {
		0, "the peer ended the connection during the handshake",
		"Its program may have closed the socket. If not, see the peer's kernel log.",
	},
};

/* With the code that Linux mostly gives for @cause. */
struct smc_fallback smc_fallback_for(enum smc_cause cause)
{
	return (struct smc_fallback) { .cause = cause, .reason = causes[cause].reason };
}

/* Both are NULL for SMC_CAUSE_NONE, and for a cause that a later release of ours has added. */
struct smc_words smc_cause_words(enum smc_cause cause)
{
	if ((unsigned int)cause >= SMC_CAUSES)
		cause = SMC_CAUSE_NONE;
	return (struct smc_words) { causes[cause].check, causes[cause].advice };
}

static bool put_words(struct sk_buff *skb, enum smc_cause cause, int check, int advice)
{
	struct smc_words words = smc_cause_words(cause);

	return words.check &&
	       (nla_put_string(skb, check, words.check) ||
		nla_put_string(skb, advice, words.advice));
}

/* Appends SMC_NLA_WHY_* attributes. Returns 0 or -EMSGSIZE. */
int smc_fallback_put(struct sk_buff *skb, const struct smc_fallback *why)
{
	if ((why->reason && nla_put_u32(skb, SMC_NLA_WHY_REASON, why->reason)) ||
	    put_words(skb, why->cause, SMC_NLA_WHY_CHECK, SMC_NLA_WHY_ADVICE) ||
	    (why->peer_reason && nla_put_u32(skb, SMC_NLA_WHY_PEER_REASON, why->peer_reason)) ||
	    put_words(skb, why->peer_cause, SMC_NLA_WHY_PEER_CHECK, SMC_NLA_WHY_PEER_ADVICE))
		return -EMSGSIZE;
	return 0;
}
EXPORT_SYMBOL_NS_GPL(smc_fallback_put, SMC_INTERNAL);
