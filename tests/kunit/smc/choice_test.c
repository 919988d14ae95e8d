// SPDX-License-Identifier: GPL-2.0
/* The negotiation, and its words. The codes are those that Linux 6.12 gives. */

#include <kunit/test.h>

#include "ulp/smc/choice.h"
#include "ulp/smc/eid.h"

static const struct smc_terms usual = { .release = 1, .max_conns = 255, .max_links = 2 };

static struct smc_eids eids_of(struct kunit *test, const char *list)
{
	struct smc_eids eids = {};

	KUNIT_ASSERT_EQ(test, smc_eids_parse(list, &eids), 0);
	return eids;
}

struct host {
	const char *eids;
	enum smc_cause no_v1, no_v2;
	bool no_subnet;
};

#define RXE	.no_v1 = SMC_CAUSE_NO_GID
#define V1_ONLY	.no_v2 = SMC_CAUSE_NO_GID
#define DOWN	.no_v1 = SMC_CAUSE_PORT_DOWN, .no_v2 = SMC_CAUSE_PORT_DOWN

static const struct meeting {
	struct host client, server;
	u8 version;
	enum smc_cause cause;
	u32 reason;
	bool ipv6;
} meetings[] = {
	{ { "A" }, { "A" }, 2 },
	{ { "A", RXE }, { "A", RXE, .no_subnet = true }, 2 },
	{ { "A" }, { "A", .no_subnet = true }, 2 },
	{ { "A" }, { "B" }, 1 },
	{ { "" }, { "A" }, 1 },
	{ { "A", V1_ONLY }, { "A" }, 1 },
	{ { "A" }, { "A", V1_ONLY }, 1 },
	{ { "A" }, { "A", .no_v2 = SMC_CAUSE_NO_ROUTE }, 1 },
	{ { "A" }, { "A" }, 1, .ipv6 = true },

	/* The client declines. */
	{ { "", RXE }, { "A" }, 0, SMC_CAUSE_NO_EID, 0x03030000 },
	{ { "", DOWN }, { "A" }, 0, SMC_CAUSE_PORT_DOWN, 0x03030000 },
	{ { "A", RXE }, { "A" }, 0, SMC_CAUSE_IPV6_NEEDS_V1, 0x03030000, true },
	{ { "", .no_subnet = true }, { "A" }, 0, SMC_CAUSE_NO_EID, 0x03000000 },
	{ { "A", .no_subnet = true }, { "A" }, 0, SMC_CAUSE_NO_PREFIX, 0x03000000, true },

	/* The server does. */
	{ { "A", RXE }, { "B" }, 0, SMC_CAUSE_NO_COMMON_EID, 0x03030000 },
	{ { "A" }, { "", RXE }, 0, SMC_CAUSE_NO_EID, 0x03030000 },
	{ { "A" }, { "A", DOWN }, 0, SMC_CAUSE_PORT_DOWN, 0x03030002 },
	{ { "A" }, { "B", DOWN }, 0, SMC_CAUSE_PORT_DOWN, 0x03030000 },
	{ { "" }, { "A", RXE }, 0, SMC_CAUSE_CLIENT_NEEDS_V1, 0x03030000 },
	{ { "" }, { "A", .no_subnet = true }, 0, SMC_CAUSE_OTHER_SUBNET, 0x03070000 },
	{ { "A" }, { "B", .no_subnet = true }, 0, SMC_CAUSE_NO_COMMON_EID, 0x03070000 },
	{ { "A" }, { "A", V1_ONLY, .no_subnet = true }, 0, SMC_CAUSE_OTHER_SUBNET, 0x03070000 },
	{ { "A" }, { "A", RXE }, 0, SMC_CAUSE_IPV6_NEEDS_V1, 0x03030000, true },
};

static struct smc_means *means_of(struct kunit *test, const struct host *host, bool ipv6)
{
	struct smc_means *means = kunit_kzalloc(test, sizeof(*means), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, means);
	means->no_v1 = host->no_v1;
	means->no_v2 = host->no_v2;
	means->ipv6 = ipv6;
	means->has_subnet = !host->no_subnet;
	means->eids = eids_of(test, host->eids);
	means->terms = usual;
	return means;
}

static void hosts_agree_on_the_best_version(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(meetings); i++) {
		const struct meeting *m = &meetings[i];
		struct smc_clc_proposal proposal = {};
		struct smc_choice choice = {};
		struct smc_fallback why;

		why = smc_choose_proposal(means_of(test, &m->client, m->ipv6), &proposal);
		if (!why.cause)
			why = smc_choose_version(means_of(test, &m->server, m->ipv6), &proposal,
						 &choice);
		KUNIT_EXPECT_EQ_MSG(test, choice.version, m->version, "case %d", i);
		KUNIT_EXPECT_EQ_MSG(test, why.cause, m->cause, "case %d", i);
		KUNIT_EXPECT_EQ_MSG(test, why.reason, m->reason, "case %d", i);
	}
}

static void terms_are_the_lesser_of_both(struct kunit *test)
{
	struct smc_means *server = means_of(test, &(struct host) { "A,B,C" }, false);
	struct smc_clc_proposal proposal = {
		.smcr_v2 = true,
		.terms = { .release = 5, .max_conns = 100, .max_links = 8 },
		.eids = eids_of(test, "X,C,A"),
	};
	struct smc_choice choice;

	server->terms.max_links = 1;
	KUNIT_ASSERT_EQ(test, smc_choose_version(server, &proposal, &choice).cause, 0);
	KUNIT_EXPECT_TRUE(test, choice.terms.release == 1 && choice.terms.max_conns == 100 &&
			  choice.terms.max_links == 1);
	KUNIT_EXPECT_EQ(test, choice.eid.text[0], 'C');

	/* Release 0 cannot be told of our limits. */
	proposal.terms = smc_default_terms();
	KUNIT_ASSERT_EQ(test, smc_choose_version(server, &proposal, &choice).cause, 0);
	KUNIT_EXPECT_TRUE(test, choice.terms.release == 0 && choice.terms.max_links == 2);
}

static struct smc_clc_offer good_offer(struct kunit *test)
{
	return (struct smc_clc_offer) {
		.version = 2,
		.first_contact = true,
		.end = { .qpn = 17, .mtu = IB_MTU_1024 },
		.rmbe = { .index = 1, .size_code = 2 },
		.terms = usual,
		.eid = eids_of(test, "A").eid[0],
	};
}

static enum smc_cause judge_accept(struct kunit *test, const struct smc_clc_offer *accept)
{
	struct smc_clc_proposal proposal = { .smcr_v2 = true, .terms = usual };

	proposal.eids = eids_of(test, "A");
	return smc_judge_accept(&proposal, accept);
}

static void lying_accept_is_declined(struct kunit *test)
{
	struct smc_clc_offer accept = good_offer(test);

	/* Each lie is one that is looked for before the last. */
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_NONE);
	accept.terms.max_links = 3;
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_MAX_LINKS);
	accept.terms.max_conns = 15;
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_MAX_CONNS);
	accept.terms.release = 2;
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_RELEASE);
	accept.end.qpn = 1;
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_PEER_QUEUE_PAIR);
	accept.rmbe.addr = U64_MAX - SZ_32K;
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_PEER_BUFFER);
	accept.eid.text[0] = 'B';
	KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_NOT_PROPOSED);

	/* SMC-D, and version 1. */
	accept = good_offer(test);
	for (accept.version = 0; accept.version < 2; accept.version++)
		KUNIT_EXPECT_EQ(test, judge_accept(test, &accept), SMC_CAUSE_NOT_PROPOSED);
}

static void lying_confirm_is_refused(struct kunit *test)
{
	struct smc_clc_offer accept = good_offer(test), confirm = accept;

	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_NONE);
	confirm.rmbe.index = 0;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_PEER_BUFFER);
	confirm.terms.max_conns = 16;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_MAX_CONNS);
	confirm.terms.release = 0;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_RELEASE);
	confirm.first_contact = false;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_CONTRADICTION);
	confirm = accept;
	confirm.version = 1;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_CONTRADICTION);

	/* In version 1 a first Confirm need not say that it is one, and is checked all the same. */
	accept.version = 1;
	confirm.first_contact = false;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_NONE);
	confirm.end.qpn = 1;
	KUNIT_EXPECT_EQ(test, smc_judge_confirm(&accept, &confirm), SMC_CAUSE_PEER_QUEUE_PAIR);
}

static void every_cause_has_words(struct kunit *test)
{
	for (enum smc_cause cause = SMC_CAUSE_NONE + 1; cause < SMC_CAUSES; cause++) {
		struct smc_words words = smc_cause_words(cause);

		KUNIT_ASSERT_TRUE_MSG(test, words.check && words.advice, "cause %d", cause);
		/* That is what smcctl has room for. */
		KUNIT_EXPECT_LT(test, max(strlen(words.check), strlen(words.advice)), 256);
		KUNIT_EXPECT_EQ(test, !smc_fallback_for(cause).reason,
				cause >= SMC_CAUSE_MALFORMED);
	}
	KUNIT_EXPECT_NULL(test, smc_cause_words(U16_MAX).check);
}

static bool eid_is_valid(const char *text)
{
	struct smc_eid eid;

	memcpy_and_pad(eid.text, sizeof(eid.text), text, strlen(text), ' ');
	return smc_eid_is_valid(&eid);
}

static void eids_are_checked(struct kunit *test)
{
	static const char * const bad[] = { "", " A", "A B", "lab", "-A", "A_", "A\n", "\xc4" };

	KUNIT_EXPECT_TRUE(test, eid_is_valid("0LAB-1.A"));
	KUNIT_EXPECT_TRUE(test, eid_is_valid("ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"));
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_FALSE_MSG(test, eid_is_valid(bad[i]), "case %d", i);
}

static void eids_are_read_as_people_type_them(struct kunit *test)
{
	static const char * const bad[] = {
		"a b", "-a", "a;b", "\xe4", "abcdefghijklmnopqrstuvwxyz0123456",
	};
	struct smc_eids eids = eids_of(test, "\xef\xbb\xbf lab-1\xc2\xa0,, Lab-1,\tb.2 ,\r\n");

	KUNIT_ASSERT_EQ(test, eids.count, 2);
	KUNIT_EXPECT_MEMEQ(test, eids.eid[0].text, "LAB-1 ", 6);
	KUNIT_EXPECT_MEMEQ(test, eids.eid[1].text, "B.2 ", 4);
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_EQ_MSG(test, smc_eids_parse(bad[i], &eids), -EINVAL, "case %d", i);
	KUNIT_EXPECT_EQ(test, smc_eids_parse("c,d,e", &eids), -ERANGE);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(hosts_agree_on_the_best_version),
	KUNIT_CASE(terms_are_the_lesser_of_both),
	KUNIT_CASE(lying_accept_is_declined),
	KUNIT_CASE(lying_confirm_is_refused),
	KUNIT_CASE(every_cause_has_words),
	KUNIT_CASE(eids_are_checked),
	KUNIT_CASE(eids_are_read_as_people_type_them),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_choice",
	.test_cases = cases,
};

kunit_test_suite(suite);
