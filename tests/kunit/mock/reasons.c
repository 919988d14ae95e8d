// SPDX-License-Identifier: GPL-2.0
#include <kunit/static_stub.h>

#include "core/refusal.h"
#include "tests/kunit/mock/reasons.h"

static char last_reason[256];
static int last_err;

static void keep(const struct ib_owner *owner, const struct ib_device *device, const char *verb,
		 int err, const char *reason)
{
	strscpy(last_reason, reason);
	last_err = err;
}

int reasons_capture(struct kunit *test)
{
	last_err = 0;
	kunit_activate_static_stub(test, ib_emit_refusal, keep);
	return 0;
}

void reasons_check(struct kunit *test, const char *where, long result, int err, const char *words)
{
	KUNIT_EXPECT_EQ_MSG(test, result, err, "%s", where);
	KUNIT_EXPECT_TRUE_MSG(test, last_err && strstr(last_reason, words),
			      "%s: the reason \"%s\" lacks \"%s\"", where,
			      last_err ? last_reason : "", words);
	last_err = 0;
}
