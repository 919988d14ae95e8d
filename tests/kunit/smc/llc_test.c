// SPDX-License-Identifier: GPL-2.0
/* LLC messages. The bytes are laid out as Linux 6.12 on x86 sends them, or as RFC 7609 has them. */

#include <linux/prandom.h>

#include "bytes.h"
#include "ulp/smc/llc.h"

#define GID		"00000000000000000000ffffc0a80102"
#define GID2		"00000000000000000000ffffc0a80202"
#define MAC		"525400000102"
#define PAIR1		"00000a0b 00000c0d ffff888001230000"
#define PAIR2		"00000a0c 00000c0e ffff888001240000"
#define PAD14		ZERO8 "000000000000"
#define PAD35		ZERO16 ZERO16 "000000"

#define LINK_BODY	MAC GID "000011 01 00000101 02 ff" ZERO8
#define ADD_BODY	MAC "0000" GID "000012 02 03 abcdef" ZERO8
#define EXTENSION	"80 00" GID ZERO8
#define RKEY_BODY	"01 00000a0b ffff888001230000 02 00000c0d ffff888004560000" PAD14
#define TEST_BODY	"0123456789abcdeffedcba9876543210" ZERO16 ZERO8
#define EMPTY_BODY	"0000000000" PAD35

/* What is parsed is built again, and comes out the same unless @built says otherwise. */
static const struct sample {
	const char *name;
	u8 version;
	const char *wire;
	const char *built;
} samples[] = {
	{ "confirm link", SMC_V1, "01 2c00 03" LINK_BODY },
	{ "add link", SMC_V1, "02 2c00 00" ADD_BODY },
	{ "add link rejected", SMC_V1, "02 2c01 c0" ADD_BODY },
	{ "continuation", SMC_V1, "03 2c00 00 02 05 0000" PAIR1 PAIR2 ZERO4 },
	{ "last continuation", SMC_V1, "03 2c00 80 02 01 0000" PAIR1 ZERO16 ZERO4 },
	{ "delete link", SMC_V1, "04 2c00 20 02 00010000" PAD35 },
	{ "confirm rkey", SMC_V1, "06 2c00 00" RKEY_BODY },
	{ "test link", SMC_V1, "07 2c00 80" TEST_BODY },
	{ "delete rkeys", SMC_V1, "09 2c00 00 02 00 0000 00000a0b 00000a0c" ZERO16 ZERO8 ZERO4 },
	{ "confirm link 2", SMC_V2, "21 2c00 83" LINK_BODY, "21 002c 83" LINK_BODY },
	{ "add link 2", SMC_V2, "22 0068 00" ADD_BODY EXTENSION "0002" PAIR1 PAIR2 },
	{ "add link 2 from x86", SMC_V2, "22 5800 80" ADD_BODY EXTENSION "0100" PAIR1,
	  "22 0058 80" ADD_BODY EXTENSION "0001" PAIR1 },
	{ "add link 2 that counts too many", SMC_V2, "22 5800 00" ADD_BODY EXTENSION "0300" PAIR1,
	  "22 0058 00" ADD_BODY EXTENSION "0001" PAIR1 },
	{ "add link 2 rejected", SMC_V2, "22 2c00 c0" ADD_BODY, "22 002c c0" ADD_BODY },
	{ "delete all 2", SMC_V2, "24 002c 60 00 00030000" PAD35 },
	{ "request link", SMC_V2, "25 003c 00" ZERO16 ZERO4 "02 000000" GID GID2 },
	{ "request refused", SMC_V2, "25 002c 80" EMPTY_BODY },
	{ "many rkeys", SMC_V2, "29 0038 00 0c 00 0000" PAIR1 PAIR2 PAIR1 },
	{ "rkeys unknown", SMC_V2, "29 002c a0 0c 03 0000" ZERO16 ZERO16 ZERO4 },
};

KUNIT_ARRAY_PARAM_DESC(sample, samples, name);

static struct smc_llc parse(struct kunit *test, u8 version, const char *hex)
{
	struct bytes wire = unhex(test, hex);
	struct smc_llc llc;

	KUNIT_ASSERT_EQ(test, smc_llc_parse(wire.data, wire.len, version, &llc), 0);
	return llc;
}

static struct bytes build(struct kunit *test, const struct smc_llc *llc, u8 version)
{
	struct bytes built = { .len = smc_llc_length(llc, version) };

	built.data = kunit_kmalloc(test, built.len, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, built.data);
	KUNIT_ASSERT_EQ(test, smc_llc_build(llc, version, built.data), built.len);
	return built;
}

static void is_built_as_it_is_read(struct kunit *test)
{
	const struct sample *sample = test->param_value;
	struct smc_llc llc = parse(test, sample->version, sample->wire);
	struct bytes built = build(test, &llc, sample->version);

	expect_bytes(test, built.data, built.len, sample->built ?: sample->wire);
}

static void fields_are_where_they_belong(struct kunit *test)
{
	struct smc_llc llc = parse(test, SMC_V2, "21 2c00 03" LINK_BODY);

	KUNIT_EXPECT_TRUE(test, llc.end.qpn == 0x11 && llc.link_id == 1 && llc.link_uid == 0x101);
	KUNIT_EXPECT_TRUE(test, llc.max_links == 2 && llc.max_conns == 255 && llc.little_endian);
	KUNIT_EXPECT_FALSE(test, parse(test, SMC_V2, "21 002c 03" LINK_BODY).little_endian);

	llc = parse(test, SMC_V2, "22 6800 00" ADD_BODY EXTENSION "0200" PAIR1 PAIR2);
	KUNIT_EXPECT_TRUE(test, llc.end.qpn == 0x12 && llc.end.psn == 0xabcdef && !llc.routed);
	KUNIT_EXPECT_TRUE(test, llc.link_id == 2 && llc.end.mtu == IB_MTU_1024);
	KUNIT_ASSERT_EQ(test, llc.count, 2);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(llc.pairs[1].known), 0xa0c);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(llc.pairs[1].rkey), 0xc0e);
	llc.little_endian = true;
	KUNIT_EXPECT_EQ(test, build(test, &llc, SMC_V2).data[SMC_LLC_ADD_LEN(0) - 2], 2);

	llc = parse(test, SMC_V1, "03 2c00 00 02 05 0000" PAIR1 PAIR2 ZERO4);
	KUNIT_EXPECT_TRUE(test, llc.link_id == 2 && llc.count == 2 && llc.pairs_left == 3);

	llc = parse(test, SMC_V1, "06 2c00 00" RKEY_BODY);
	KUNIT_EXPECT_TRUE(test, llc.count == 2 && llc.keys[0].rkey == 0xa0b);
	KUNIT_EXPECT_TRUE(test, llc.keys[1].link_id == 2 && llc.keys[1].addr == 0xffff888004560000);

	KUNIT_EXPECT_EQ(test, parse(test, SMC_V1, "8a 2c00 00" EMPTY_BODY).type, SMC_LLC_IGNORABLE);
}

static void malformed_is_refused(struct kunit *test)
{
	static const struct sample bad[] = {
		{ "short", SMC_V2, "27 2c00 00" GID },
		{ "of version 1", SMC_V2, "07 2c00 00" EMPTY_BODY },
		{ "of version 2", SMC_V1, "27 2c00 00" EMPTY_BODY },
		{ "length", SMC_V1, "07 2d00 00" EMPTY_BODY },
		{ "type 0", SMC_V1, "00 2c00 00" EMPTY_BODY },
		{ "type 15", SMC_V2, "2f 2c00 00" EMPTY_BODY },
		{ "continuation", SMC_V2, "23 2c00 00" EMPTY_BODY },
		{ "request", SMC_V1, "05 2c00 00" EMPTY_BODY },
		{ "half an extension", SMC_V2, "22 3c00 00" ADD_BODY GID },
		{ "257 pairs", SMC_V2, "22 5800 00" ADD_BODY EXTENSION "0101" PAIR1 },
		{ "GIDs", SMC_V2, "25 3c00 00" ZERO16 ZERO4 "03 000000" GID GID2 },
		{ "links", SMC_V2, "26 2c00 00 03 000000" ZERO16 ZERO16 ZERO4 },
		{ "rkeys", SMC_V1, "09 2c00 00 09 000000" ZERO16 ZERO16 ZERO4 },
		{ "rkeys 2", SMC_V2, "29 2c00 00 0a 000000" ZERO16 ZERO16 ZERO4 },
	};
	struct smc_llc llc;

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct bytes wire = unhex(test, bad[i].wire);

		KUNIT_EXPECT_EQ_MSG(test, smc_llc_parse(wire.data, wire.len, bad[i].version, &llc),
				    -EPROTO, "%s", bad[i].name);
	}
}

/* Building reads each list that parsing has found, so KASAN sees one that is too long. */
static void mutations_stay_in_bounds(struct kunit *test)
{
	struct rnd_state random;
	int accepted = 0;

	prandom_seed_state(&random, 7609);
	for (int i = 0; i < 100 * ARRAY_SIZE(samples); i++) {
		const struct sample *sample = &samples[i % ARRAY_SIZE(samples)];
		struct bytes wire = unhex(test, sample->wire);
		struct smc_llc llc;

		for (int change = 0; change < 4; change++) {
			u32 bits = prandom_u32_state(&random);

			wire.data[(bits >> 8) % wire.len] = bits;
		}
		if (smc_llc_parse(wire.data, wire.len, sample->version, &llc))
			continue;
		smc_llc_may_receive(&llc, SMC_CLIENT);
		KUNIT_EXPECT_LE(test, build(test, &llc, sample->version).len,
				max(wire.len, SMC_LLC_ADD_LEN(0)));
		accepted++;
	}
	KUNIT_EXPECT_GT(test, accepted, 1000);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(is_built_as_it_is_read, sample_gen_params),
	KUNIT_CASE(fields_are_where_they_belong),
	KUNIT_CASE(malformed_is_refused),
	KUNIT_CASE(mutations_stay_in_bounds),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_llc",
	.test_cases = cases,
};

kunit_test_suite(suite);
