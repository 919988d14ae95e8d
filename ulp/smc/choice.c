// SPDX-License-Identifier: GPL-2.0
/*
 * Where both versions fail, the code is the one that Linux would give, and the
 * cause is the one that a user would want to mend: that of version 2, unless
 * the port or the connection rules version 2 out.
 */

#include "choice.h"
#include "eid.h"

static struct smc_fallback verdict(enum smc_cause cause, enum smc_reason reason)
{
	return (struct smc_fallback) { .cause = cause, .reason = reason };
}

/* Fills in the versions, the EIDs and the terms. */
struct smc_fallback smc_choose_proposal(const struct smc_means *means,
					struct smc_clc_proposal *proposal)
{
	enum smc_cause no_v1 = means->no_v1 ?: means->has_subnet ? 0 : SMC_CAUSE_NO_PREFIX;
	enum smc_cause no_v2 = means->no_v2 ?: means->eids.count ? 0 : SMC_CAUSE_NO_EID;
	enum smc_cause cause = no_v2 == SMC_CAUSE_NO_GID ? no_v1 : no_v2;

	proposal->smcr_v1 = !no_v1;
	proposal->smcr_v2 = !no_v2 && !means->ipv6;
	proposal->eids = means->eids;
	proposal->terms = means->terms;
	if (proposal->smcr_v1 || proposal->smcr_v2)
		return smc_fallback_for(SMC_CAUSE_NONE);

	if (means->ipv6)
		cause = no_v1 == SMC_CAUSE_NO_GID ? SMC_CAUSE_IPV6_NEEDS_V1 : no_v1;
	return verdict(cause, means->no_v1 ? SMC_REASON_NO_DEVICE : SMC_REASON_CONFIGURATION);
}

static enum smc_cause judge_terms(const struct smc_terms *terms, const struct smc_terms *most)
{
	if (terms->release > most->release)
		return SMC_CAUSE_RELEASE;
	if (!terms->release)
		return SMC_CAUSE_NONE;
	if (terms->max_conns < SMC_GROUP_MIN_CONNS || terms->max_conns > most->max_conns)
		return SMC_CAUSE_MAX_CONNS;
	if (!terms->max_links || terms->max_links > most->max_links)
		return SMC_CAUSE_MAX_LINKS;
	return SMC_CAUSE_NONE;
}

static struct smc_terms common_terms(const struct smc_terms *ours, const struct smc_terms *theirs)
{
	return theirs->release ? (struct smc_terms) {
		.release = min(ours->release, theirs->release),
		.max_conns = min(ours->max_conns, theirs->max_conns),
		.max_links = min(ours->max_links, theirs->max_links),
	} : smc_default_terms();
}

/* The client's order counts. */
static const struct smc_eid *common_eid(const struct smc_eids *ours, const struct smc_eids *theirs)
{
	for (unsigned int i = 0; i < theirs->count; i++)
		if (smc_eids_find(ours, &theirs->eid[i]))
			return &theirs->eid[i];
	return NULL;
}

static struct smc_fallback try_v2(const struct smc_means *means,
				  const struct smc_clc_proposal *proposal,
				  struct smc_choice *choice)
{
	const struct smc_eid *eid = common_eid(&means->eids, &proposal->eids);

	if (!proposal->eids.count)
		return verdict(SMC_CAUSE_CLIENT_HAS_NO_EID,
			       proposal->smcr_v1 ? SMC_REASON_NO_DEVICE : SMC_REASON_NO_EID);
	if (means->no_v2)
		return verdict(means->no_v2,
			       eid ? SMC_REASON_NO_ROCE_DEVICE : SMC_REASON_NO_DEVICE);
	if (!eid)
		return smc_fallback_for(means->eids.count ? SMC_CAUSE_NO_COMMON_EID :
							    SMC_CAUSE_NO_EID);
	choice->version = SMC_V2;
	choice->eid = *eid;
	return smc_fallback_for(SMC_CAUSE_NONE);
}

static enum smc_cause try_v1(const struct smc_means *means, const struct smc_clc_proposal *proposal)
{
	if (means->no_v1 == SMC_CAUSE_NO_GID && !proposal->smcr_v2)
		return means->ipv6 ? SMC_CAUSE_IPV6_NEEDS_V1 : SMC_CAUSE_CLIENT_NEEDS_V1;
	return means->no_v1 ?: means->has_subnet ? SMC_CAUSE_NONE : SMC_CAUSE_OTHER_SUBNET;
}

static struct smc_fallback refuse_smcd(const struct smc_means *means,
				       const struct smc_clc_proposal *proposal)
{
	if (proposal->smcd_v1)
		return verdict(SMC_CAUSE_SMCD_ONLY, means->has_subnet ? SMC_REASON_NO_ISM_DEVICE :
									SMC_REASON_OTHER_SUBNET);
	if (proposal->smcd_v2)
		return verdict(SMC_CAUSE_SMCD_ONLY, SMC_REASON_NO_ISM_V2);
	return smc_fallback_for(SMC_CAUSE_EMPTY_PROPOSAL);
}

struct smc_fallback smc_choose_version(const struct smc_means *means,
				       const struct smc_clc_proposal *proposal,
				       struct smc_choice *choice)
{
	struct smc_fallback why = verdict(SMC_CAUSE_NONE, SMC_REASON_NO_DEVICE);
	enum smc_cause no_v1;

	if (!proposal->smcr_v1 && !proposal->smcr_v2)
		return refuse_smcd(means, proposal);

	if (proposal->smcr_v2) {
		enum smc_cause bad_terms;

		choice->terms = common_terms(&means->terms, &proposal->terms);
		bad_terms = judge_terms(&choice->terms, &means->terms);
		if (bad_terms && proposal->eids.count)
			return smc_fallback_for(bad_terms);
		why = try_v2(means, proposal, choice);
		if (!why.cause || !proposal->smcr_v1)
			return why;
	}

	no_v1 = try_v1(means, proposal);
	if (!no_v1) {
		*choice = (struct smc_choice) { .version = SMC_V1, .terms = smc_default_terms() };
		return smc_fallback_for(SMC_CAUSE_NONE);
	}
	if (!why.cause || why.cause == SMC_CAUSE_NO_GID)
		why.cause = no_v1;
	if (!means->has_subnet)
		why.reason = SMC_REASON_OTHER_SUBNET;
	return why;
}

static enum smc_cause judge_resources(const struct smc_clc_offer *offer, bool first_contact)
{
	const struct smc_endpoint *end = &offer->end;
	const struct smc_rmbe *rmbe = &offer->rmbe;
	u64 last;

	if (!rmbe->index ||
	    check_add_overflow(rmbe->addr, (u64)rmbe->index * smc_buf_size(rmbe->size_code), &last))
		return SMC_CAUSE_PEER_BUFFER;
	/* Queue pairs 0 and 1 are for management. */
	if (first_contact && (end->qpn < 2 || end->mtu < IB_MTU_256 || end->mtu > IB_MTU_4096))
		return SMC_CAUSE_PEER_QUEUE_PAIR;
	return SMC_CAUSE_NONE;
}

enum smc_cause smc_judge_accept(const struct smc_clc_proposal *proposal,
				const struct smc_clc_offer *accept)
{
	if (accept->version == SMC_V1 && proposal->smcr_v1)
		return judge_resources(accept, accept->first_contact);
	if (accept->version != SMC_V2 || !proposal->smcr_v2 ||
	    !smc_eids_find(&proposal->eids, &accept->eid))
		return SMC_CAUSE_NOT_PROPOSED;
	return judge_resources(accept, accept->first_contact) ?:
	       judge_terms(&accept->terms, &proposal->terms);
}

enum smc_cause smc_judge_confirm(const struct smc_clc_offer *accept,
				 const struct smc_clc_offer *confirm)
{
	/* RFC 7609's Confirm has no flag for first contact, though Linux sets one. */
	if (confirm->version != accept->version ||
	    (accept->version >= SMC_V2 && confirm->first_contact != accept->first_contact))
		return SMC_CAUSE_CONTRADICTION;
	if (accept->first_contact) {
		if (confirm->terms.release != accept->terms.release)
			return SMC_CAUSE_RELEASE;
		if (confirm->terms.max_conns != accept->terms.max_conns)
			return SMC_CAUSE_MAX_CONNS;
		if (confirm->terms.max_links != accept->terms.max_links)
			return SMC_CAUSE_MAX_LINKS;
	}
	return judge_resources(confirm, accept->first_contact);
}
