// SPDX-License-Identifier: GPL-2.0
/* SMC's pure functions. The bytes are laid out as Linux 6.12 on x86 sends them. */

#include <kunit/test.h>

#include "bytes.h"
#include "tests/kunit/mock/mutation.h"
#include "ulp/smc/buffer.h"
#include "ulp/smc/cdc.h"
#include "ulp/smc/ending.h"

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

static void a_mutant_cursor_is_refused_or_in_its_window(struct kunit *test)
{
	const u64 first = (u64)SZ_16K * 65536 - 100, last = first + SZ_16K;
	struct smc_cdc valid = { .produced = smc_cursor_at(first + 5000, SZ_16K) }, cdc;
	int resolved = 0, refused = 0;
	struct rnd_state random;
	u8 wire[SMC_MSG_LEN];
	u64 pos;

	prandom_seed_state(&random, 7609);
	for (int i = 0; i < 20000; i++) {
		smc_cdc_build(&valid, wire);
		mutate(&random, wire, sizeof(wire));
		if (smc_cdc_parse(wire, sizeof(wire), &cdc) ||
		    !smc_cursor_resolve(cdc.produced, SZ_16K, first, last, &pos)) {
			refused++;
			continue;
		}
		resolved++;
		KUNIT_ASSERT_TRUE(test, pos >= first && pos <= last);
		KUNIT_ASSERT_EQ(test, smc_cursor_at(pos, SZ_16K).wrap, cdc.produced.wrap);
		KUNIT_ASSERT_EQ(test, smc_cursor_at(pos, SZ_16K).offset, cdc.produced.offset);
	}
	KUNIT_EXPECT_TRUE(test, resolved && refused);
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

static void sizes_are_rounded_up(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, smc_buf_size(smc_buf_size_code(0)), SZ_16K);
	KUNIT_EXPECT_EQ(test, smc_buf_size(smc_buf_size_code(SZ_16K + 1)), SZ_32K);
	KUNIT_EXPECT_EQ(test, smc_buf_size(smc_buf_size_code(INT_MAX)), SZ_1M);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(cdc_both_ways),
	KUNIT_CASE(cursors_resolve_within_their_window),
	KUNIT_CASE(a_mutant_cursor_is_refused_or_in_its_window),
	KUNIT_CASE(endings_follow_the_rfc),
	KUNIT_CASE(sizes_are_rounded_up),
	{}
};

static struct kunit_suite suite = {
	.name = "smc_wire",
	.test_cases = cases,
};

kunit_test_suite(suite);
