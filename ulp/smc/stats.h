/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A namespace's counters. They can be bumped in any context, for as long as the
 * namespace has a socket, or a group that is not closed, which the caller uses.
 */
#ifndef _VERBENA_SMC_STATS_H
#define _VERBENA_SMC_STATS_H

#include <linux/percpu.h>
#include <net/net_namespace.h>

enum smc_stat {
	/* The handshake */
	SMC_STAT_CLIENT_V1,
	SMC_STAT_CLIENT_V2,
	SMC_STAT_SERVER_V1,
	SMC_STAT_SERVER_V2,
	SMC_STAT_CLIENT_FAILED,
	SMC_STAT_SERVER_FAILED,

	/* Calls on a socket that has not fallen back */
	SMC_STAT_SPLICE,		/* splice() from it */
	SMC_STAT_CORK,			/* TCP_CORK cleared */
	SMC_STAT_NODELAY,		/* TCP_NODELAY set */
	SMC_STAT_URGENT,		/* MSG_OOB sent, or received */
	SMC_STAT_TX_TOO_SMALL,		/* a send was larger than the send buffer */
	SMC_STAT_TX_PEER_TOO_SMALL,	/* or than the peer's receive buffer */
	SMC_STAT_TX_FULL,		/* it found the send buffer full */
	SMC_STAT_TX_PEER_FULL,		/* data had to wait for room at the peer */
	SMC_STAT_RX_TOO_SMALL,		/* a receive asked for more than the buffer holds */
	SMC_STAT_RX_FULL,		/* it found the buffer full */

	/* Buffers that a connection was given */
	SMC_STAT_TX_BUF_NEW,
	SMC_STAT_RX_BUF_NEW,
	SMC_STAT_TX_BUF_REUSED,
	SMC_STAT_RX_BUF_REUSED,
	SMC_STAT_TX_BUF_SHRUNK,		/* smaller than it asked for, for lack of memory */
	SMC_STAT_RX_BUF_SHRUNK,

	/* Linux has no counters for these. */
	SMC_STAT_BAD_CLC,		/* malformed, misplaced or lying messages */
	SMC_STAT_BAD_LLC,
	SMC_STAT_BAD_CDC,
	SMC_STAT_LINK_LOST,		/* a link of a confirmed group failed */
	SMC_STAT_FAILOVER,		/* a connection moved off such a link */

	SMC_STATS
};

enum smc_direction {
	SMC_TX,
	SMC_RX,
	SMC_DIRECTIONS
};

/* Up to 8 KiB, up to 16 KiB, and so on to 1 MiB; and more. */
#define SMC_SIZE_CLASSES	9

struct smc_traffic {
	u64 calls;
	u64 bytes;
	u64 call_sizes[SMC_SIZE_CLASSES];
	u64 buffer_sizes[SMC_SIZE_CLASSES];
};

/* Nothing but u64. */
struct smc_stats {
	u64 count[SMC_STATS];
	struct smc_traffic traffic[SMC_DIRECTIONS];
};

static inline void smc_stat_inc(const struct net *net, enum smc_stat stat)
{
	this_cpu_inc(net->smc.smc_stats->count[stat]);
}

void smc_stat_call(const struct net *net, enum smc_direction dir, size_t size, ssize_t result);
void smc_stat_buffer(const struct net *net, enum smc_direction dir, u32 size);
void smc_stats_read(const struct net *net, struct smc_stats *sum);

int smc_stats_net_init(struct net *net);
void smc_stats_net_exit(struct net *net);

#endif
