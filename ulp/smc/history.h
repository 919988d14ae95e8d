/* SPDX-License-Identifier: GPL-2.0 */
/* What a namespace remembers of its handshakes after their sockets are gone. */
#ifndef _VERBENA_SMC_HISTORY_H
#define _VERBENA_SMC_HISTORY_H

#include <linux/in6.h>

#include "fallback.h"

#define SMC_HISTORY_CODES	32	/* more than enum smc_reason has */
#define SMC_HISTORY_OUTCOMES	32

/* All fallbacks of one role with one code. */
struct smc_code_tally {
	u32 reason;
	u64 count;
};

/* All handshakes that went wrong in one way. A peer can invent ways, so the oldest gives way. */
struct smc_outcome_tally {
	enum smc_role role;
	struct smc_fallback why;
	struct in6_addr last_peer;
	u64 count;
	u64 last_turn;
};

struct smc_tallies {
	u64 turn;
	/* In each array, the unused entries come last and have a count of 0. */
	struct smc_code_tally codes[2][SMC_HISTORY_CODES];	/* by enum smc_role */
	struct smc_outcome_tally outcomes[SMC_HISTORY_OUTCOMES];
};

void smc_history_add(const struct sock *tcp, enum smc_role role, const struct smc_fallback *why);
struct smc_tallies *smc_history_copy(const struct net *net);

void smc_history_note_speaker(const struct sock *tcp);
bool smc_history_knows_speaker(const struct sock *tcp);

int smc_history_net_init(struct net *net);
void smc_history_net_exit(struct net *net);

#endif
