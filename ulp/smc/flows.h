/* SPDX-License-Identifier: GPL-2.0 */
/* The LLC exchanges of a link group. None of these functions sleeps. */
#ifndef _VERBENA_SMC_FLOWS_H
#define _VERBENA_SMC_FLOWS_H

#include "buffer.h"
#include "llc.h"

struct smc_group;
struct smc_link;

struct smc_flows {
	bool peer_left;			/* set once, when it deletes the group */

	spinlock_t lock;		/* protects the rest, and the buffers' rkey states */
	bool has_confirmation;
	struct smc_llc confirmation;	/* the peer's CONFIRM LINK */

	/* Buffers to confirm or delete, one at a time as the RFC demands. */
	struct list_head rkey_queue;
	enum smc_llc_type rkey_request;	/* for the first of them, or 0 if not yet sent */
	unsigned long rkey_sent_at;

	bool testing;
	unsigned long test_sent_at;
};

void smc_flows_init(struct smc_flows *flows);
void smc_flows_close(struct smc_group *group);
void smc_flows_receive(struct smc_link *link, const u8 *wire, size_t len);

void smc_flows_confirm_link(struct smc_group *group, struct smc_buf *first_rmb);
bool smc_flows_link_confirmation(struct smc_group *group, struct smc_llc *llc);
void smc_flows_offer_no_link(struct smc_group *group);
void smc_flows_delete_group(struct smc_group *group, u32 reason);

void smc_flows_confirm_rkey(struct smc_group *group, struct smc_buf *rmb);
void smc_flows_delete_rkey(struct smc_group *group, struct smc_buf *rmb);
enum smc_rkey_state smc_flows_rkey_state(struct smc_group *group, const struct smc_buf *rmb);

void smc_flows_test_link(struct smc_group *group);
void smc_flows_watch(struct smc_group *group);

#endif
