/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What Verbena adds to <linux/smc.h> and <linux/smc_diag.h>. All of it must be
 * asked for, so the reply to one of Linux's requests is just Linux's.
 */
#ifndef _VERBENA_SMC_ABI_H
#define _VERBENA_SMC_ABI_H

/* Dumps of the family SMC_GEN_NETLINK. */
enum {
	SMC_NETLINK_GET_HISTORY = 128,	/* a message of SMC_NLA_WHY_* for each outcome */
	SMC_NETLINK_GET_TROUBLE,	/* one message of SMC_NLA_TROUBLE_* */
};

/* In smc_diag_req.diag_ext, asks for SMC_DIAG_WHY: a nest of SMC_NLA_WHY_*. */
#define SMC_DIAG_EXT_WHY	0x80
#define SMC_DIAG_WHY		128

/* Why a connection is on TCP, or why its handshake failed. */
enum {
	SMC_NLA_WHY_UNSPEC,
	SMC_NLA_WHY_REASON,		/* u32: Linux's code; absent if the handshake failed */
	SMC_NLA_WHY_CHECK,		/* string: the check that failed */
	SMC_NLA_WHY_ADVICE,		/* string: what to do about it */
	SMC_NLA_WHY_PEER_REASON,	/* u32: the code in the peer's Decline */
	SMC_NLA_WHY_PEER_CHECK,		/* string, if the peer runs Verbena */
	SMC_NLA_WHY_PEER_ADVICE,	/* string, likewise */

	/* In the history only: */
	SMC_NLA_WHY_IS_SERVER,		/* u8 */
	SMC_NLA_WHY_COUNT,		/* uint */
	SMC_NLA_WHY_LAST_PEER,		/* an IPv6 address, or an IPv4-mapped one */
};

/* Each is a u64. */
enum {
	SMC_NLA_TROUBLE_UNSPEC,
	SMC_NLA_TROUBLE_BAD_CLC,
	SMC_NLA_TROUBLE_BAD_LLC,
	SMC_NLA_TROUBLE_BAD_CDC,
	SMC_NLA_TROUBLE_LINKS_LOST,
	SMC_NLA_TROUBLE_FAILOVERS,
};

#endif
