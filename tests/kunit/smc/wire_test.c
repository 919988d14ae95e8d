// SPDX-License-Identifier: GPL-2.0
/* SMC's pure functions. The bytes are laid out as Linux 6.12 on x86 sends them. */

#include <kunit/test.h>
#include <linux/hex.h>
#include <linux/prandom.h>
#include <linux/unaligned.h>

#include "ulp/smc/buffer.h"
#include "ulp/smc/cdc.h"
#include "ulp/smc/clc.h"
#include "ulp/smc/eid.h"
#include "ulp/smc/ending.h"

#define EYE	"e2d4c3d9"
#define ID	"1234525400000102"
#define GID	"00000000000000000000ffffc0a80102"
#define MAC	"525400000102"
#define ZERO4	"00000000"
#define ZERO8	"0000000000000000"
#define ZERO16	"00000000000000000000000000000000"
#define BLANK8	"2020202020202020"
#define EID	"4c41422d31202020" BLANK8 BLANK8 BLANK8		/* LAB-1 */
#define HOST	"6220202020202020" BLANK8 BLANK8 BLANK8		/* b */

/* SMC-R of both versions: a prefix area for 192.168.1.0/24 comes before the extension. */
static const char stock_proposal[] =
	EYE "01 00a4 20" ID GID MAC "0028"
	ZERO8 "0000 0024" ZERO16 ZERO8 ZERO4 "c0a80100 18 0000 00" /* prefix */
	"01 00 00 10 0000 0000" GID "ff 02 0001" ZERO8 ZERO4 EID EYE;

static const char our_proposal[] =
	EYE "01 009c 22" ID ZERO16 MAC "0000"
	ZERO8 "0000 001c" ZERO16 ZERO8 ZERO4
	"01 00 00 10 0000 0000" GID "ff 02 0000" ZERO8 ZERO4 EID EYE;

#define OFFER	ID GID MAC "000011 00000a0b 01 00000007 23 00 ffff888001230000 00 abcdef" EID ZERO8

static const char later_accept[] = EYE "02 006c 20" OFFER EYE;
static const char first_accept[] =
	EYE "02 00a0 28" OFFER "80 21 0000" HOST "ff 01 0000" ZERO8 ZERO4 EYE;
static const char first_confirm[] =
	EYE "03 00b4 28" OFFER "80 21 0000" HOST "ff 01 0000" ZERO8 ZERO4 "01 000000" GID EYE;
static const char routed_accept_of_release_0[] = EYE "02 0090 28" OFFER "00 20 0000" HOST EYE;
static const char decline_v1[] = EYE "04 001c 10" ID "03030000 00 000000" EYE;
static const char decline_v2[] = EYE "04 002c 28" ID "04000000 20 000000" ZERO16 EYE;

static const char * const clc_samples[] = {
	our_proposal, later_accept, first_accept, first_confirm, routed_accept_of_release_0,
	decline_v1, decline_v2,
};

struct bytes {
	u8 *data;
	size_t len;
};

/* In an allocation of the exact size, so that KASAN sees a read past the end. */
static struct bytes unhex(struct kunit *test, const char *hex)
{
	struct bytes out = {};

	for (const char *c = hex; *c; c++)
		out.len += *c != ' ';
	out.len /= 2;
	out.data = kunit_kmalloc(test, out.len, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, out.data);
	for (size_t i = 0; i < out.len; i++, hex += 2) {
		hex = skip_spaces(hex);
		KUNIT_ASSERT_EQ(test, hex2bin(&out.data[i], hex, 1), 0);
	}
	return out;
}

static void expect_bytes(struct kunit *test, const void *data, size_t len, const char *hex)
{
	struct bytes expected = unhex(test, hex);

	KUNIT_ASSERT_EQ(test, len, expected.len);
	KUNIT_EXPECT_MEMEQ(test, data, expected.data, len);
}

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
	struct smc_clc *clc = parse_clc(test, stock_proposal);
	struct smc_clc_proposal *proposal = &clc->proposal;
	struct smc_terms agreed;

	KUNIT_EXPECT_EQ(test, clc->type, SMC_CLC_PROPOSAL);
	KUNIT_EXPECT_TRUE(test, proposal->smcr_v1 && proposal->smcr_v2);
	expect_bytes(test, proposal->peer_id, sizeof(proposal->peer_id), ID);
	expect_bytes(test, &proposal->gid, sizeof(proposal->gid), GID);
	expect_bytes(test, proposal->eids.eid, proposal->eids.count * SMC_MAX_EID_LEN, EID);
	expect_clc(test, clc, our_proposal);

	KUNIT_EXPECT_EQ(test, smc_clc_check_proposal(proposal, &agreed), 0);
	KUNIT_EXPECT_EQ(test, agreed.release, 1);
	KUNIT_EXPECT_EQ(test, agreed.max_conns, 255);
	KUNIT_EXPECT_EQ(test, agreed.max_links, 1);

	proposal->terms.release = 5;
	KUNIT_EXPECT_EQ(test, smc_clc_check_proposal(proposal, &agreed), 0);
	KUNIT_EXPECT_EQ(test, agreed.release, 1);
	proposal->terms.max_links = 0;
	KUNIT_EXPECT_EQ(test, smc_clc_check_proposal(proposal, &agreed), 0x0303000b);
}

static void clc_offer_is_read(struct kunit *test)
{
	struct smc_clc_offer *offer = &parse_clc(test, first_accept)->offer;

	KUNIT_EXPECT_TRUE(test, offer->first_contact && !offer->routed);
	expect_bytes(test, offer->end.mac, ETH_ALEN, MAC);
	KUNIT_EXPECT_EQ(test, offer->end.qpn, 0x11);
	KUNIT_EXPECT_EQ(test, offer->end.psn, 0xabcdef);
	KUNIT_EXPECT_EQ(test, offer->end.mtu, IB_MTU_1024);
	KUNIT_EXPECT_EQ(test, offer->rmbe.rkey, 0xa0b);
	KUNIT_EXPECT_EQ(test, offer->rmbe.token, 7);
	KUNIT_EXPECT_EQ(test, offer->rmbe.addr, 0xffff888001230000ULL);
	KUNIT_EXPECT_EQ(test, smc_buf_size(offer->rmbe.size_code), SZ_64K);
	KUNIT_EXPECT_EQ(test, smc_clc_check_offer(offer), 0);

	offer->terms.max_links = 2;
	KUNIT_EXPECT_EQ(test, smc_clc_check_offer(offer), 0x0303000b);
	offer->terms.release = 2;
	KUNIT_EXPECT_EQ(test, smc_clc_check_offer(offer), 0x03030009);
	offer->rmbe.addr = U64_MAX - SZ_32K;
	KUNIT_EXPECT_EQ(test, smc_clc_check_offer(offer), 0x09990001);

	offer = &parse_clc(test, routed_accept_of_release_0)->offer;
	KUNIT_EXPECT_TRUE(test, offer->routed);
	KUNIT_EXPECT_EQ(test, smc_clc_check_offer(offer), 0);
	KUNIT_EXPECT_FALSE(test, parse_clc(test, later_accept)->offer.first_contact);

	/* For SMC-D. */
	offer = &parse_clc(test, "e2d4c3c4 02 0030 11" ZERO16 ZERO16 ZERO4 "e2d4c3c4")->offer;
	KUNIT_EXPECT_EQ(test, smc_clc_check_offer(offer), 0x03040000);
}

static void clc_decline_is_read(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, parse_clc(test, decline_v1)->decline.reason, 0x03030000);
	KUNIT_EXPECT_FALSE(test, parse_clc(test, decline_v1)->decline.out_of_sync);
	KUNIT_EXPECT_TRUE(test, parse_clc(test, decline_v2)->decline.out_of_sync);
}

static void clc_is_built_as_it_is_read(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(clc_samples); i++)
		expect_clc(test, parse_clc(test, clc_samples[i]), clc_samples[i]);
}

/* With a length field and a trailer that fit, so that the parts themselves must be checked. */
static void clc_cut_short_is_refused(struct kunit *test)
{
	static const char * const samples[] = { stock_proposal, later_accept, first_accept };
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
	struct smc_clc *clc = parse_clc(test, decline_v1);
	struct bytes wire = unhex(test, stock_proposal);
	unsigned int refused = 0;
	struct rnd_state random;

	prandom_seed_state(&random, 7609);
	for (int round = 0; round < 5000; round++) {
		u8 *byte = &wire.data[prandom_u32_state(&random) % wire.len];
		u8 old = *byte;

		*byte = prandom_u32_state(&random);
		if (smc_clc_parse(wire.data, wire.len, clc))
			refused++;
		else if (clc->type == SMC_CLC_PROPOSAL)
			KUNIT_ASSERT_LE(test, clc->proposal.eids.count, 1);
		*byte = old;
	}
	KUNIT_EXPECT_GT(test, refused, 0);
}

static void cdc_both_ways(struct kunit *test)
{
	static const char hex[] =
		"fe 2c 0102 00000007 0000 0003 00001234 0000 ffff 0000fffe 80 c0" ZERO16 "0000";
	struct bytes wire = unhex(test, hex);
	u8 built[SMC_MSG_LEN];
	struct smc_cdc cdc;

	KUNIT_ASSERT_EQ(test, smc_cdc_parse(wire.data, wire.len, &cdc), 0);
	KUNIT_EXPECT_EQ(test, cdc.seq, 0x102);
	KUNIT_EXPECT_EQ(test, cdc.token, 7);
	KUNIT_EXPECT_TRUE(test, cdc.produced.wrap == 3 && cdc.produced.offset == 0x1234);
	KUNIT_EXPECT_TRUE(test, cdc.consumed.wrap == 0xffff && cdc.consumed.offset == 0xfffe);
	KUNIT_EXPECT_EQ(test, cdc.flags, SMC_CDC_BLOCKED);
	KUNIT_EXPECT_EQ(test, smc_end_from_flags(cdc.end_flags), SMC_END_CLOSED);
	memset(built, 0x5a, sizeof(built));
	smc_cdc_build(&cdc, built);
	expect_bytes(test, built, sizeof(built), hex);

	KUNIT_EXPECT_EQ(test, smc_cdc_parse(wire.data, wire.len - 1, &cdc), -EPROTO);
	wire.data[1] = 43;
	KUNIT_EXPECT_EQ(test, smc_cdc_parse(wire.data, wire.len, &cdc), -EPROTO);
}

static void cursors_resolve_within_their_window(struct kunit *test)
{
	/* At the start, across a wrap, across the wrap counter's own, and far on. */
	static const u64 starts[] = { 0, SZ_16K - 1, (u64)SZ_16K * 65536 - 5, U64_MAX / 3 };
	static const u32 steps[] = { 0, 1, 5, SZ_16K - 1, SZ_16K };
	u64 pos;

	for (int i = 0; i < ARRAY_SIZE(starts); i++) {
		u64 first = starts[i], last = first + SZ_16K;

		for (int j = 0; j < ARRAY_SIZE(steps); j++) {
			struct smc_cursor at = smc_cursor_at(first + steps[j], SZ_16K);

			KUNIT_ASSERT_TRUE(test, smc_cursor_resolve(at, SZ_16K, first, last, &pos));
			KUNIT_EXPECT_EQ(test, pos, first + steps[j]);
		}
		KUNIT_EXPECT_FALSE(test, smc_cursor_resolve(smc_cursor_at(last + 1, SZ_16K), SZ_16K,
							    first, last, &pos));
		KUNIT_EXPECT_FALSE(test, smc_cursor_resolve(smc_cursor_at(first - 1, SZ_16K),
							    SZ_16K, first, last, &pos));
	}
	KUNIT_EXPECT_FALSE(test, smc_cursor_resolve((struct smc_cursor) { 0, SZ_16K }, SZ_16K,
						    0, SZ_16K, &pos));
	KUNIT_EXPECT_EQ(test, smc_cursor_at(3 * SZ_16K + 9, SZ_16K).wrap, 3);
	KUNIT_EXPECT_EQ(test, smc_cursor_at(3 * SZ_16K + 9, SZ_16K).offset, 9);
}

static void endings_follow_the_rfc(struct kunit *test)
{
	for (enum smc_end ours = 0; ours < SMC_END_COUNT; ours++) {
		KUNIT_EXPECT_EQ(test, smc_end_from_flags(smc_end_to_flags(ours)), ours);
		for (enum smc_end peers = 0; peers < SMC_END_COUNT; peers++) {
			enum smc_state state = smc_end_state(ours, peers);

			KUNIT_EXPECT_NE(test, state, 0);
			KUNIT_EXPECT_EQ(test, state == SMC_ACTIVE, !ours && !peers);
			KUNIT_EXPECT_EQ(test, state == SMC_CLOSED,
					ours >= SMC_END_CLOSED && peers >= SMC_END_CLOSED);
		}
	}
	KUNIT_EXPECT_EQ(test, smc_end_state(SMC_END_DONE, SMC_END_OPEN), SMC_PEERCLOSEWAIT1);
	KUNIT_EXPECT_EQ(test, smc_end_state(SMC_END_OPEN, SMC_END_CLOSED), SMC_APPCLOSEWAIT1);
	KUNIT_EXPECT_EQ(test, smc_end_state(SMC_END_OPEN, SMC_END_ABORTED), SMC_PROCESSABORT);
	/* Linux closes without the done flag, and aborts on top of it. */
	KUNIT_EXPECT_EQ(test, smc_end_from_flags(0x40), SMC_END_CLOSED);
	KUNIT_EXPECT_EQ(test, smc_end_from_flags(0xa0), SMC_END_ABORTED);
}

static bool eid_is_valid(const char *text)
{
	struct smc_eid eid;

	memcpy_and_pad(eid.text, sizeof(eid.text), text, strlen(text), ' ');
	return smc_eid_is_valid(&eid);
}

static void eids_and_sizes(struct kunit *test)
{
	static const char * const bad[] = { "", " A", "A B", "lab", "-A", "A_", "A\n", "\xc4" };

	KUNIT_EXPECT_TRUE(test, eid_is_valid("0LAB-1.A"));
	KUNIT_EXPECT_TRUE(test, eid_is_valid("ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"));
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		KUNIT_EXPECT_FALSE_MSG(test, eid_is_valid(bad[i]), "case %d", i);

	KUNIT_EXPECT_EQ(test, smc_buf_size(smc_buf_size_code(0)), SZ_16K);
	KUNIT_EXPECT_EQ(test, smc_buf_size(smc_buf_size_code(SZ_16K + 1)), SZ_32K);
	KUNIT_EXPECT_EQ(test, smc_buf_size(smc_buf_size_code(INT_MAX)), SZ_1M);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(clc_proposal_is_read),
	KUNIT_CASE(clc_offer_is_read),
	KUNIT_CASE(clc_decline_is_read),
	KUNIT_CASE(clc_is_built_as_it_is_read),
	KUNIT_CASE(clc_cut_short_is_refused),
	KUNIT_CASE(clc_mutations_stay_in_bounds),
	KUNIT_CASE(cdc_both_ways),
	KUNIT_CASE(cursors_resolve_within_their_window),
	KUNIT_CASE(endings_follow_the_rfc),
	KUNIT_CASE(eids_and_sizes),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_wire",
	.test_cases = cases,
};

kunit_test_suite(suite);
