/* SPDX-License-Identifier: GPL-2.0 */
/* Messages written as hex digits, with spaces between their fields. */
#ifndef _VERBENA_TEST_SMC_BYTES_H
#define _VERBENA_TEST_SMC_BYTES_H

#include <kunit/test.h>
#include <linux/hex.h>

#define ZERO4	"00000000"
#define ZERO8	"0000000000000000"
#define ZERO16	"00000000000000000000000000000000"

struct bytes {
	u8 *data;
	size_t len;
};

/* In an allocation of the exact size, so that KASAN sees a read past the end. */
static inline struct bytes unhex(struct kunit *test, const char *hex)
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

static inline void expect_bytes(struct kunit *test, const void *data, size_t len, const char *hex)
{
	struct bytes expected = unhex(test, hex);

	KUNIT_ASSERT_EQ(test, len, expected.len);
	KUNIT_EXPECT_MEMEQ(test, data, expected.data, len);
}

#endif
