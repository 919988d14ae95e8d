/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's settings: /proc/sys/net/smc. They can be read in any context. */
#ifndef _VERBENA_SMC_SYSCTL_H
#define _VERBENA_SMC_SYSCTL_H

#include <net/net_namespace.h>

#define SMC_DEFAULT_BUFFER	SZ_64K

/* The sizes of a connection's buffers, unless its program sets them. getsockopt() doubles them. */
static inline int smc_sysctl_wmem(const struct net *net)
{
	return READ_ONCE(net->smc.sysctl_wmem);
}

static inline int smc_sysctl_rmem(const struct net *net)
{
	return READ_ONCE(net->smc.sysctl_rmem);
}

/* How many bytes of small writes may wait for a send that is in flight. 0 holds none back. */
static inline unsigned int smc_sysctl_autocorking_size(const struct net *net)
{
	return READ_ONCE(net->smc.sysctl_autocorking_size);
}

/* Jiffies of silence after which a link is tested. 0 means never. */
static inline unsigned long smc_sysctl_testlink_time(const struct net *net)
{
	return max(READ_ONCE(net->smc.sysctl_smcr_testlink_time), 0);
}

/* What a new socket's SMC_LIMIT_HS option starts as. */
static inline bool smc_sysctl_limit_hs(const struct net *net)
{
	return READ_ONCE(net->smc.limit_smc_hs);
}

/* What we ask for in release 1. A group goes by its own struct smc_terms. */
static inline u8 smc_sysctl_max_links(const struct net *net)
{
	return READ_ONCE(net->smc.sysctl_max_links_per_lgr);
}

static inline u8 smc_sysctl_max_conns(const struct net *net)
{
	return READ_ONCE(net->smc.sysctl_max_conns_per_lgr);
}

int smc_sysctl_net_init(struct net *net);
void smc_sysctl_net_exit(struct net *net);

#endif
