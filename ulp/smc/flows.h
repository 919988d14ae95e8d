/* SPDX-License-Identifier: GPL-2.0 */
/* Where LLC messages go, and the exchanges that confirm, test and delete a link. */
#ifndef _VERBENA_SMC_FLOWS_H
#define _VERBENA_SMC_FLOWS_H

#include "link.h"
#include "llc.h"

#define SMC_INBOX_MAX	16

/* A message about links, which the group's work item must see to. */
struct smc_letter {
	struct list_head node;
	struct smc_link *link;
	struct smc_llc llc;
	u8 wire[];
};

struct smc_inbox {
	struct list_head letters;
	unsigned int count;
};

/* These do not sleep. */
void smc_flows_receive(struct smc_link *link, const u8 *wire, size_t len);
void smc_flows_registered(struct smc_link *link);
void smc_flows_violation(struct smc_link *link);
void smc_flows_send(struct smc_link *link, const struct smc_llc *llc);
void smc_flows_test_link(struct smc_link *link);
void smc_flows_delete_group(struct smc_link *link, u32 reason);
void smc_flows_drop_letters(struct smc_link *link);

/* Under group->mutex. */
void smc_flows_confirm_link(struct smc_link *link);
bool smc_flows_confirms(const struct smc_link *link, const struct smc_llc *llc);
void smc_flows_activate(struct smc_link *link, const struct smc_llc *confirmation);
struct smc_letter *smc_flows_next_letter(struct smc_group *group);
void smc_flows_read_letters(struct smc_group *group);
void smc_flows_delete_link(struct smc_link *link, unsigned long delay);
bool smc_flows_watch(struct smc_group *group);

#endif
