// SPDX-License-Identifier: GPL-2.0
/* The IP header of a request, against its layout in annex A11, and socket addresses. */
#include <linux/prandom.h>

#include "core/cm/rdma/header.h"
#include "tests/kunit/rdmacm/consumer.h"

static const u8 ipv4_bytes[36] = {
	0x00, 0x40, 0x12, 0x34, [16] = 192, 0, 2, 1, [32] = 192, 0, 2, 9,
};

static const u8 ipv6_bytes[36] = {
	0x00, 0x60, 0x12, 0x34, 0x20, 0x01, 0x0d, 0xb8, [19] = 1, 0x20, 0x01, 0x0d, 0xb8, [35] = 9,
};

static void round_trip(struct kunit *test, const char *from, const char *to, const u8 *bytes)
{
	struct rcm_endpoint src = rcm_endpoint_of(test_sockaddr(test, from, 0x1234));
	struct rcm_endpoint dst = rcm_endpoint_of(test_sockaddr(test, to, 80));
	struct rcm_endpoint parsed_src, parsed_dst;
	struct rcm_header header;

	memset(&header, 0xa5, sizeof(header));
	rcm_header_build(&header, &src, &dst);
	KUNIT_ASSERT_EQ(test, sizeof(header), 36);
	KUNIT_EXPECT_MEMEQ(test, &header, bytes, sizeof(header));

	KUNIT_ASSERT_TRUE(test, rcm_header_parse((void *)bytes, 80, &parsed_src, &parsed_dst));
	KUNIT_EXPECT_TRUE(test, rcm_same_endpoint(&parsed_src, &src));
	KUNIT_EXPECT_TRUE(test, rcm_same_endpoint(&parsed_dst, &dst));
}

static void headers_have_the_specified_bytes(struct kunit *test)
{
	round_trip(test, "192.0.2.1", "192.0.2.9", ipv4_bytes);
	round_trip(test, "2001:db8::1", "2001:db8::9", ipv6_bytes);
	round_trip(test, "::ffff:192.0.2.1", "::ffff:192.0.2.9", ipv4_bytes);
}

static bool parses_with(const u8 *bytes, int offset, u8 value)
{
	struct rcm_endpoint src, dst;
	struct rcm_header header;

	memcpy(&header, bytes, sizeof(header));
	((u8 *)&header)[offset] = value;
	return rcm_header_parse(&header, 80, &src, &dst);
}

static void impossible_headers_are_refused(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, parses_with(ipv4_bytes, 0, 0x10));	/* version */
	KUNIT_EXPECT_FALSE(test, parses_with(ipv4_bytes, 1, 0x50));	/* IP version */
	KUNIT_EXPECT_FALSE(test, parses_with(ipv4_bytes, 16, 224));	/* from a group */
	KUNIT_EXPECT_FALSE(test, parses_with(ipv4_bytes, 16, 127));	/* from loopback */
	KUNIT_EXPECT_FALSE(test, parses_with(ipv4_bytes, 32, 239));	/* to a group */
	KUNIT_EXPECT_FALSE(test, parses_with(ipv6_bytes, 4, 0xff));
	KUNIT_EXPECT_FALSE(test, parses_with((const u8[36]) {}, 1, 0x60));

	/* Reserved bits are ignored. */
	KUNIT_EXPECT_TRUE(test, parses_with(ipv4_bytes, 1, 0x4f));
	KUNIT_EXPECT_TRUE(test, parses_with(ipv4_bytes, 4, 0xff));
}

static void what_parses_builds_the_same(struct kunit *test)
{
	unsigned int parsed = 0;
	struct rnd_state seed;

	prandom_seed_state(&seed, 11);
	for (int round = 0; round < 2000; round++) {
		struct rcm_endpoint src, dst, src_again, dst_again;
		struct rcm_header header;

		memcpy(&header, round & 1 ? ipv4_bytes : ipv6_bytes, sizeof(header));
		for (int i = 0; i < 3; i++)
			((u8 *)&header)[prandom_u32_state(&seed) % sizeof(header)] =
				prandom_u32_state(&seed);
		if (!rcm_header_parse(&header, 80, &src, &dst))
			continue;
		parsed++;
		KUNIT_ASSERT_FALSE(test, rcm_is_wildcard(&src) || rcm_is_wildcard(&dst));
		rcm_header_build(&header, &src, &dst);
		KUNIT_ASSERT_TRUE(test, rcm_header_parse(&header, 80, &src_again, &dst_again));
		KUNIT_ASSERT_TRUE(test, rcm_same_endpoint(&src, &src_again));
		KUNIT_ASSERT_TRUE(test, rcm_same_endpoint(&dst, &dst_again));
	}
	KUNIT_EXPECT_GT(test, parsed, 1000);
}

static void a_copied_address_has_no_stale_bytes(struct kunit *test)
{
	struct sockaddr_storage from, to;
	const size_t used = offsetofend(struct sockaddr_in, sin_addr);

	memset(&from, 0xa5, sizeof(from));
	memset(&to, 0x5a, sizeof(to));
	from.ss_family = AF_INET;
	rcm_sockaddr_copy(&to, &from);
	KUNIT_EXPECT_MEMEQ(test, &to, &from, used);
	KUNIT_EXPECT_NULL(test, memchr_inv((u8 *)&to + used, 0, sizeof(to) - used));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(headers_have_the_specified_bytes),
	KUNIT_CASE(impossible_headers_are_refused),
	KUNIT_CASE(what_parses_builds_the_same),
	KUNIT_CASE(a_copied_address_has_no_stale_bytes),
	{}
};

static struct kunit_suite suite = { .name = "rdmacm_header", .test_cases = cases };
kunit_test_suite(suite);
