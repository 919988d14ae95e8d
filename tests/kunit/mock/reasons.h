/* SPDX-License-Identifier: GPL-2.0 */
/* Checking the reason that a refusal gives. */
#ifndef _TESTS_MOCK_REASONS_H
#define _TESTS_MOCK_REASONS_H

#include <kunit/test.h>

/* From here on, the refusals of the test's own thread are kept, and not logged. */
int reasons_capture(struct kunit *test);

void reasons_check(struct kunit *test, const char *where, long result, int err, const char *words);

/* @result, an errno or an ERR_PTR(), is @err, and was explained with @words. */
#define EXPECT_REFUSED(test, result, err, words) \
	reasons_check(test, #result, (long)(result), err, words)

#endif
