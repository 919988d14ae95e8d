/* SPDX-License-Identifier: GPL-2.0 */
/* Why a connection does not use RoCE: Linux's code for it, and the check that failed. */
#ifndef _VERBENA_SMC_FALLBACK_H
#define _VERBENA_SMC_FALLBACK_H

#include "smc.h"

/* These travel in our Decline, so new ones go at the end. */
enum smc_cause {
	SMC_CAUSE_NONE,
	SMC_CAUSE_PEER_NO_SMC,
	SMC_CAUSE_PEER_DECLINED,
	SMC_CAUSE_ECHO_SILENT,
	SMC_CAUSE_ECHO_FOREIGN,
	SMC_CAUSE_FAST_OPEN,
	SMC_CAUSE_IPSEC,
	SMC_CAUSE_LOOPBACK,
	SMC_CAUSE_NO_DEVICE,
	SMC_CAUSE_NO_DEVICE_ON_NETDEV,
	SMC_CAUSE_NO_DEVICE_WITH_PNETID,
	SMC_CAUSE_PORT_DOWN,
	SMC_CAUSE_NO_GID,
	SMC_CAUSE_IPV6_NEEDS_V1,
	SMC_CAUSE_CLIENT_NEEDS_V1,
	SMC_CAUSE_NO_EID,
	SMC_CAUSE_NO_COMMON_EID,
	SMC_CAUSE_CLIENT_HAS_NO_EID,
	SMC_CAUSE_NO_PREFIX,
	SMC_CAUSE_OTHER_SUBNET,
	SMC_CAUSE_SMCD_ONLY,
	SMC_CAUSE_EMPTY_PROPOSAL,
	SMC_CAUSE_NOT_PROPOSED,
	SMC_CAUSE_RELEASE,
	SMC_CAUSE_MAX_CONNS,
	SMC_CAUSE_MAX_LINKS,
	SMC_CAUSE_NO_ROUTE,
	SMC_CAUSE_NOT_ROUTED,
	SMC_CAUSE_MEMORY,
	SMC_CAUSE_QUEUE_PAIR,
	SMC_CAUSE_PEER_QUEUE_PAIR,
	SMC_CAUSE_PEER_BUFFER,
	SMC_CAUSE_EYE_CATCHER,
	SMC_CAUSE_RKEY,
	SMC_CAUSE_GROUP_ENDED,
	SMC_CAUSE_UNKNOWN_GROUP,
	SMC_CAUSE_UNKNOWN_LINK,
	SMC_CAUSE_TOO_MANY_GROUPS,
	SMC_CAUSE_ROCE_V1_SILENT,
	SMC_CAUSE_ROCE_V2_SILENT,

	/* With these the handshake fails, and there is no connection at all. */
	SMC_CAUSE_MALFORMED,
	SMC_CAUSE_MISPLACED,
	SMC_CAUSE_CONTRADICTION,
	SMC_CAUSE_PEER_SILENT,
	SMC_CAUSE_PEER_GONE,

	SMC_CAUSES
};

struct smc_fallback {
	enum smc_cause cause;
	u32 reason;			/* enum smc_reason; 0 if the handshake failed */
	enum smc_cause peer_cause;	/* these two from the peer's Decline */
	u32 peer_reason;
};

struct smc_words {
	const char *check;
	const char *advice;
};

struct smc_fallback smc_fallback_for(enum smc_cause cause);
struct smc_words smc_cause_words(enum smc_cause cause);
int smc_fallback_put(struct sk_buff *skb, const struct smc_fallback *why);

#endif
