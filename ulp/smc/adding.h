/* SPDX-License-Identifier: GPL-2.0 */
/* Adding a link to a group. All of it is under group->mutex. */
#ifndef _VERBENA_SMC_ADDING_H
#define _VERBENA_SMC_ADDING_H

#include "flows.h"

enum smc_adding_step {
	SMC_ADDING_IDLE,
	SMC_ADDING_QUIET,		/* until our rkey request has its reply */
	SMC_ADDING_REPLY,
	SMC_ADDING_KEYS,
	SMC_ADDING_REGISTER,
	SMC_ADDING_CONFIRM,
};

struct smc_adding {
	enum smc_adding_step step;
	unsigned long deadline;
	struct smc_link *base;		/* carries the exchange */
	struct smc_link *link;		/* the new one */
	struct smc_letter *letter;	/* a client's: the offer, and then the confirmation */
	struct smc_llc_pair *pairs;
	unsigned int nr_pairs;
	unsigned int pairs_sent;

	unsigned long retry_at;
	unsigned long backoff;
	bool invited;			/* a server's: the client may have a port to spare */
	bool owes_answer;		/* it has asked, and in version 2 waits */
	u8 last_id;
};

void smc_adding_prompt(struct smc_group *group, unsigned long delay, bool invited);
void smc_adding_take(struct smc_letter *letter);
bool smc_adding_run(struct smc_group *group, bool deleting);
void smc_adding_lose_link(struct smc_link *link);
void smc_adding_close(struct smc_group *group);

#endif
