/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a client proposes, what a server picks from that, and what each makes of
 * the other's answer. These are pure functions. Their verdicts have a cause of
 * SMC_CAUSE_NONE if the handshake can go on.
 */
#ifndef _VERBENA_SMC_CHOICE_H
#define _VERBENA_SMC_CHOICE_H

#include "clc.h"

/* What this host has for one connection. */
struct smc_means {
	enum smc_cause no_v1;		/* why RoCE v1 cannot carry it, if so */
	enum smc_cause no_v2;
	bool ipv6;
	bool has_subnet;		/* to propose; for a server, the one proposed */
	struct smc_eids eids;
	struct smc_terms terms;
};

struct smc_choice {
	u8 version;
	struct smc_terms terms;
	struct smc_eid eid;		/* in version 2 */
};

struct smc_fallback smc_choose_proposal(const struct smc_means *means,
					struct smc_clc_proposal *proposal);
struct smc_fallback smc_choose_version(const struct smc_means *means,
				       const struct smc_clc_proposal *proposal,
				       struct smc_choice *choice);
enum smc_cause smc_judge_accept(const struct smc_clc_proposal *proposal,
				const struct smc_clc_offer *accept);
enum smc_cause smc_judge_confirm(const struct smc_clc_offer *accept,
				 const struct smc_clc_offer *confirm);

#endif
