/* SPDX-License-Identifier: GPL-2.0 */
/* A namespace's user enterprise IDs. Two hosts may use version 2 if they have one in common. */
#ifndef _VERBENA_SMC_EID_H
#define _VERBENA_SMC_EID_H

#include <net/genetlink.h>

#include "smc.h"

bool smc_eid_is_valid(const struct smc_eid *eid);
const struct smc_eid *smc_eids_find(const struct smc_eids *eids, const struct smc_eid *eid);
int smc_eids_parse(const char *typed, struct smc_eids *eids);
void smc_eids_get(const struct net *net, struct smc_eids *eids);

/* Generic netlink */
int smc_eid_add(struct sk_buff *skb, struct genl_info *info);
int smc_eid_remove(struct sk_buff *skb, struct genl_info *info);
int smc_eid_flush(struct sk_buff *skb, struct genl_info *info);

void smc_eid_net_init(struct net *net);
void smc_eid_net_exit(struct net *net);

#endif
