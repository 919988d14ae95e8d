/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's user enterprise IDs, and the generic netlink family that manages them. */
#ifndef _VERBENA_SMC_EID_H
#define _VERBENA_SMC_EID_H

#include "smc.h"

bool smc_eid_is_valid(const struct smc_eid *eid);
const struct smc_eid *smc_eids_find(const struct smc_eids *eids, const struct smc_eid *eid);
void smc_eids_get(const struct net *net, struct smc_eids *eids);

int smc_eid_init(void);
void smc_eid_exit(void);

#endif
