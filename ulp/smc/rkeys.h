/* SPDX-License-Identifier: GPL-2.0 */
/* What each side knows of the other's receive buffers, and the exchanges that tell it. */
#ifndef _VERBENA_SMC_RKEYS_H
#define _VERBENA_SMC_RKEYS_H

#include "buffer.h"
#include "llc.h"

struct smc_group;
struct smc_link;

/* The RFC's 255, and as many again for a peer whose deletions lag. */
#define SMC_PEER_RMBS_MAX	512

struct smc_remote {
	bool known;
	u32 rkey;
	u64 addr;
};

/* One of the peer's receive buffers. All of it is under group->lock. */
struct smc_peer_rmb {
	struct list_head node;
	unsigned int users;		/* channels */
	bool deleted;			/* and off the list; read without the lock too */
	struct smc_remote on[SMC_LINK_PLACES];
};

/* group->lock */
struct smc_rkeys {
	struct list_head peers;
	unsigned int nr_peers;

	/* Our buffers to confirm or delete, one at a time as the RFC demands. */
	struct list_head queue;
	enum smc_llc_type request;	/* for the first of them, or 0 if not yet sent */
	struct smc_link *sent_on;
	unsigned long sent_at;
	bool paused;			/* while a link is added */
};

void smc_rkeys_init(struct smc_rkeys *rkeys);
void smc_rkeys_close(struct smc_group *group);

/* The peer's buffers. */
struct smc_peer_rmb *smc_rkeys_get(struct smc_link *link, const struct smc_rmbe *rmbe,
				   bool may_be_new);
void smc_rkeys_put(struct smc_group *group, struct smc_peer_rmb *rmb);
struct smc_remote smc_rkeys_remote(struct smc_link *link, const struct smc_peer_rmb *rmb);
void smc_rkeys_take_pairs(struct smc_link *base, struct smc_link *link, const struct smc_llc *llc);
void smc_rkeys_take_request(struct smc_link *link, const struct smc_llc *llc);
void smc_rkeys_forget_place(struct smc_link *link);

/* Ours. */
enum smc_rkey_state smc_rkeys_announce(struct smc_group *group, struct smc_buf *rmb);
bool smc_rkeys_withdraw(struct smc_group *group, struct smc_buf *rmb);
void smc_rkeys_take_reply(struct smc_link *link, const struct smc_llc *llc);
void smc_rkeys_continue(struct smc_group *group);
void smc_rkeys_lose_link(struct smc_link *link);
bool smc_rkeys_are_overdue(struct smc_link *link, unsigned long time);

/* For a new link. */
bool smc_rkeys_pause(struct smc_group *group);
void smc_rkeys_resume(struct smc_group *group);
unsigned int smc_rkeys_list_pairs(struct smc_link *base, struct smc_link *link,
				  struct smc_llc_pair pairs[SMC_LLC_MAX_PAIRS]);
int smc_rkeys_register(struct smc_link *link);

#endif
