/* SPDX-License-Identifier: GPL-2.0 */
/* Verbs objects that last until the test ends. A failure aborts the test. */
#ifndef _TESTS_CORE_OBJECTS_H
#define _TESTS_CORE_OBJECTS_H

#include "core/verbs/verbs.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

kunit_action_t drop_pd, drop_cq, drop_qp, drop_srq, drop_mr, drop_context;

void *kept(struct kunit *test, kunit_action_t *drop, void *object);
struct ib_pd *keep_pd(struct kunit *test, struct mock_device *mock);
struct ib_qp *keep_qp(struct kunit *test, struct ib_pd *pd, enum ib_qp_type type);

/* A valid request for a small QP, with a new CQ. */
struct ib_qp_init_attr qp_request(struct kunit *test, struct ib_pd *pd, enum ib_qp_type type,
				  enum ib_poll_context context);
void move_to_init(struct kunit *test, struct ib_qp *qp);

#endif
