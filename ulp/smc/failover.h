/* SPDX-License-Identifier: GPL-2.0 */
/* Losing a link, and carrying on without it. All of it is under group->mutex. */
#ifndef _VERBENA_SMC_FAILOVER_H
#define _VERBENA_SMC_FAILOVER_H

#include <linux/types.h>

struct smc_group;

struct smc_failover {
	unsigned long watch_at;
	unsigned long probe_at;
	unsigned int probes_left;
};

void smc_failover_review_ports(struct smc_group *group);
void smc_failover_run(struct smc_group *group);
bool smc_failover_watch(struct smc_group *group);

#endif
