// SPDX-License-Identifier: GPL-2.0
/* The handshake's messages. The bytes are laid out as Linux 6.12 sends them. */

#include <linux/prandom.h>
#include <linux/unaligned.h>

#include "bytes.h"
#include "ulp/smc/clc.h"

#define EYE	"e2d4c3d9"
#define ID	"1234525400000102"
#define GID	"00000000000000000000ffffc0a80102"
#define LOCAL_GID "fe80000000000000505400fffe000102"
#define MAC	"525400000102"
#define BLANK8	"2020202020202020"
#define EID	"4c41422d31202020" BLANK8 BLANK8 BLANK8		/* LAB-1 */
#define HOST	"6220202020202020" BLANK8 BLANK8 BLANK8		/* b */

/* SMC-R of both versions: a prefix area for 192.168.1.0/24 comes before the extension. */
static const char stock_proposal[] =
	EYE "01 00a4 20" ID GID MAC "0028"
	ZERO8 "0000 0024" ZERO16 ZERO8 ZERO4 "c0a80100 18 0000 00" /* prefix */
	"01 00 00 10 0000 0000" GID "ff 02 0001" ZERO8 ZERO4 EID EYE;

static const char v2_proposal[] =
	EYE "01 009c 22" ID ZERO16 MAC "0000"
	ZERO8 "0000 001c" ZERO16 ZERO8 ZERO4
	"01 00 00 10 0000 0000" GID "ff 02 0000" ZERO8 ZERO4 EID EYE;

/* Ours, which claims no feature of SMC-D. */
static const char both_proposal[] =
	EYE "01 00a4 20" ID LOCAL_GID MAC "0028"
	ZERO8 "0000 0024" ZERO16 ZERO8 ZERO4 "c0a80100 18 0000 00" /* prefix */
	"01 00 00 10 0000 0000" GID "ff 02 0000" ZERO8 ZERO4 EID EYE;

#define PREFIXES "00000000 00 0000 02 fd00000100000000" ZERO8 "40 20010db8" ZERO4 ZERO8 "20"

static const char ipv6_proposal[] =
	EYE "01 007e 28" ID LOCAL_GID MAC "0028" ZERO16 ZERO16 ZERO8 PREFIXES EYE;

/* RFC 7609's own, which has nothing before the prefixes. */
static const char rfc_proposal[] = EYE "01 0056 10" ID LOCAL_GID MAC "0000" PREFIXES EYE;

#define V1_OFFER ID GID MAC "000011 00000a0b 01 00000007 23 00 ffff888001230000 00 abcdef"
#define OFFER	V1_OFFER EID "0000000000000000"

static const char v1_accept[] = EYE "02 0044 18" V1_OFFER EYE;
static const char v1_confirm[] = EYE "03 0044 10" V1_OFFER EYE;
static const char later_accept[] = EYE "02 006c 20" OFFER EYE;
static const char first_accept[] =
	EYE "02 00a0 28" OFFER "80 21 0000" HOST "ff 01 0000" ZERO8 ZERO4 EYE;
static const char first_confirm[] =
	EYE "03 00b4 28" OFFER "80 21 0000" HOST "ff 01 0000" ZERO8 ZERO4 "01 000000" GID EYE;
static const char routed_accept_of_release_0[] = EYE "02 0090 28" OFFER "00 20 0000" HOST EYE;
static const char decline_v1[] = EYE "04 001c 10" ID "03030000 00 000000" EYE;
static const char decline_v2[] = EYE "04 002c 28" ID "04000000 20 000000" ZERO16 EYE;
static const char explained_decline[] =
	EYE "04 002c 20" ID "03030000 20 000000" ZERO8 ZERO4 "5642 0010" EYE;

static const char * const clc_samples[] = {
	v2_proposal, both_proposal, ipv6_proposal, v1_accept, v1_confirm, explained_decline,
	later_accept, first_accept, routed_accept_of_release_0, decline_v1, decline_v2,
};

static struct smc_clc *parse_clc(struct kunit *test, const char *hex)
{
	struct smc_clc *clc = kunit_kmalloc(test, sizeof(*clc), GFP_KERNEL);
	struct bytes wire = unhex(test, hex);

	KUNIT_ASSERT_NOT_NULL(test, clc);
	KUNIT_ASSERT_EQ(test, smc_clc_parse(wire.data, wire.len, clc), 0);
	return clc;
}

static void expect_clc(struct kunit *test, const struct smc_clc *clc, const char *hex)
{
	u8 *wire = kunit_kmalloc(test, SMC_CLC_MAX_LEN, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, wire);
	memset(wire, 0x5a, SMC_CLC_MAX_LEN);
	expect_bytes(test, wire, smc_clc_build(clc, wire), hex);
}

static void clc_proposal_is_read(struct kunit *test)
{
	struct smc_clc_proposal *proposal = &parse_clc(test, stock_proposal)->proposal;

	KUNIT_EXPECT_TRUE(test, proposal->smcr_v1 && proposal->smcr_v2);
	KUNIT_EXPECT_FALSE(test, proposal->smcd_v1 || proposal->smcd_v2);
	expect_bytes(test, proposal->peer_id, sizeof(proposal->peer_id), ID);
	expect_bytes(test, &proposal->v2_gid, sizeof(proposal->v2_gid), GID);
	expect_bytes(test, proposal->eids.eid, proposal->eids.count * SMC_MAX_EID_LEN, EID);
	expect_bytes(test, &proposal->prefixes.subnet, sizeof(__be32), "c0a80100");
	KUNIT_EXPECT_EQ(test, proposal->prefixes.subnet_len, 24);
	KUNIT_EXPECT_EQ(test, proposal->terms.release, 1);
	KUNIT_EXPECT_EQ(test, proposal->terms.max_conns, 255);
	KUNIT_EXPECT_EQ(test, proposal->terms.max_links, 2);

	proposal = &parse_clc(test, rfc_proposal)->proposal;
	KUNIT_EXPECT_TRUE(test, proposal->smcr_v1 && !proposal->smcr_v2);
	expect_bytes(test, &proposal->v1_gid, sizeof(proposal->v1_gid), LOCAL_GID);
	KUNIT_EXPECT_EQ(test, proposal->prefixes.nr_ipv6, 2);
	expect_bytes(test, &proposal->prefixes.ipv6[1], 17, "20010db8" ZERO4 ZERO8 "20");
}

static void clc_offer_is_read(struct kunit *test)
{
	struct smc_clc_offer *offer = &parse_clc(test, first_accept)->offer;

	KUNIT_EXPECT_TRUE(test, offer->version == 2 && offer->first_contact && !offer->routed);
	expect_bytes(test, offer->end.mac, ETH_ALEN, MAC);
	KUNIT_EXPECT_EQ(test, offer->end.qpn, 0x11);
	KUNIT_EXPECT_EQ(test, offer->end.psn, 0xabcdef);
	KUNIT_EXPECT_EQ(test, offer->end.mtu, IB_MTU_1024);
	KUNIT_EXPECT_EQ(test, offer->rmbe.rkey, 0xa0b);
	KUNIT_EXPECT_EQ(test, offer->rmbe.token, 7);
	KUNIT_EXPECT_EQ(test, offer->rmbe.addr, 0xffff888001230000ULL);
	KUNIT_EXPECT_EQ(test, smc_buf_size(offer->rmbe.size_code), SZ_64K);
	KUNIT_EXPECT_TRUE(test, offer->os == 2 && offer->terms.max_links == 1);

	offer = &parse_clc(test, routed_accept_of_release_0)->offer;
	KUNIT_EXPECT_TRUE(test, offer->routed && offer->terms.max_links == 2);
	KUNIT_EXPECT_FALSE(test, parse_clc(test, later_accept)->offer.first_contact);

	offer = &parse_clc(test, v1_accept)->offer;
	KUNIT_EXPECT_TRUE(test, offer->version == 1 && offer->first_contact);
	KUNIT_EXPECT_TRUE(test, offer->terms.max_conns == 255 && offer->terms.max_links == 2);

	/* For SMC-D. */
	offer = &parse_clc(test, "e2d4c3c4 02 0030 11" ZERO16 ZERO16 ZERO4 "e2d4c3c4")->offer;
	KUNIT_EXPECT_EQ(test, offer->version, 0);
}

static void clc_first_confirm_lists_gids(struct kunit *test)
{
	struct smc_clc *clc = parse_clc(test, first_confirm);

	clc->offer.gids[clc->offer.nr_gids++] = clc->offer.end.gid;
	expect_clc(test, clc, first_confirm);
}

static void clc_foreign_data_shows_at_once(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, smc_clc_may_begin("\xe2\xd4", 2));
	KUNIT_EXPECT_TRUE(test, smc_clc_may_begin("\xe2\xd4\xc3\xc4\x01", 5));
	KUNIT_EXPECT_FALSE(test, smc_clc_may_begin("+", 1));
	KUNIT_EXPECT_FALSE(test, smc_clc_may_begin("\xe2\xd4\xc3\xc5", 4));
}

static void clc_decline_is_read(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, parse_clc(test, decline_v1)->decline.reason, 0x03030000);
	KUNIT_EXPECT_FALSE(test, parse_clc(test, decline_v1)->decline.out_of_sync);
	KUNIT_EXPECT_TRUE(test, parse_clc(test, decline_v2)->decline.out_of_sync);
	KUNIT_EXPECT_EQ(test, parse_clc(test, decline_v2)->decline.cause, SMC_CAUSE_NONE);
	KUNIT_EXPECT_EQ(test, parse_clc(test, explained_decline)->decline.cause,
			SMC_CAUSE_NO_COMMON_EID);
}

static void clc_is_built_as_it_is_read(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(clc_samples); i++)
		expect_clc(test, parse_clc(test, clc_samples[i]), clc_samples[i]);
}

/* With a length field and a trailer that fit, so that the parts themselves must be checked. */
static void clc_cut_short_is_refused(struct kunit *test)
{
	static const char * const samples[] = {
		stock_proposal, ipv6_proposal, rfc_proposal, v1_accept, later_accept, first_accept,
	};
	struct smc_clc *clc = parse_clc(test, decline_v1);

	for (int i = 0; i < ARRAY_SIZE(samples); i++) {
		struct bytes whole = unhex(test, samples[i]);

		for (size_t len = 1; len < whole.len; len++) {
			u8 *cut = kmemdup(whole.data, len, GFP_KERNEL);

			KUNIT_ASSERT_NOT_NULL(test, cut);
			if (len >= SMC_CLC_HEADER_LEN + 4) {
				put_unaligned_be16(len, cut + 5);
				memcpy(cut + len - 4, cut, 4);
			}
			KUNIT_EXPECT_EQ_MSG(test, smc_clc_parse(cut, len, clc), -EPROTO,
					    "sample %d at %zu bytes", i, len);
			kfree(cut);
		}
	}
}

static void clc_mutations_stay_in_bounds(struct kunit *test)
{
	struct bytes samples[] = { unhex(test, stock_proposal), unhex(test, ipv6_proposal) };
	struct smc_clc *clc = parse_clc(test, decline_v1);
	unsigned int refused = 0;
	struct rnd_state random;

	prandom_seed_state(&random, 7609);
	for (int round = 0; round < 10000; round++) {
		struct bytes wire = samples[round % ARRAY_SIZE(samples)];
		u8 *byte = &wire.data[prandom_u32_state(&random) % wire.len];
		u8 old = *byte;

		*byte = prandom_u32_state(&random);
		if (smc_clc_parse(wire.data, wire.len, clc)) {
			refused++;
		} else if (clc->type == SMC_CLC_PROPOSAL) {
			KUNIT_ASSERT_LE(test, clc->proposal.eids.count, 1);
			KUNIT_ASSERT_LE(test, clc->proposal.prefixes.nr_ipv6, 4);
		}
		*byte = old;
	}
	KUNIT_EXPECT_GT(test, refused, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(clc_proposal_is_read),
	KUNIT_CASE(clc_offer_is_read),
	KUNIT_CASE(clc_first_confirm_lists_gids),
	KUNIT_CASE(clc_foreign_data_shows_at_once),
	KUNIT_CASE(clc_decline_is_read),
	KUNIT_CASE(clc_is_built_as_it_is_read),
	KUNIT_CASE(clc_cut_short_is_refused),
	KUNIT_CASE(clc_mutations_stay_in_bounds),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_clc",
	.test_cases = cases,
};

kunit_test_suite(suite);
