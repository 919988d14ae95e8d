/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The pnet table. A pnetid names a physical network: a connection over an
 * interface that has one may use any RoCE port that has the same.
 */
#ifndef _VERBENA_SMC_PNET_H
#define _VERBENA_SMC_PNET_H

#include "smc.h"

#define SMC_PNETID_LEN	16

/* Capitals and digits, padded with zeros. Empty for none. */
struct smc_pnetid {
	char text[SMC_PNETID_LEN + 1];
};

static inline bool smc_pnetid_is_set(const struct smc_pnetid *id)
{
	return id->text[0];
}

/* Two that are not set do not match. */
static inline bool smc_pnetid_match(const struct smc_pnetid *a, const struct smc_pnetid *b)
{
	return smc_pnetid_is_set(a) && !strcmp(a->text, b->text);
}

/* These two do not sleep, and nest inside any lock. They return whether @id is set. */
bool smc_pnet_of_netdev(struct net_device *ndev, struct smc_pnetid *id);
bool smc_pnet_of_port(const struct net *net, struct ib_device *ib, u32 port,
		      struct smc_pnetid *id);

void smc_pnet_net_init(struct net *net);
void smc_pnet_net_exit(struct net *net);
int smc_pnet_init(void);
void smc_pnet_exit(void);

#endif
