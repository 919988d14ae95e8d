// SPDX-License-Identifier: GPL-2.0
#include "tests/kunit/core/objects.h"

void drop_pd(void *object)
{
	ib_dealloc_pd(object);
}

void drop_cq(void *object)
{
	ib_free_cq(object);
}

void drop_qp(void *object)
{
	ib_destroy_qp(object);
}

void drop_srq(void *object)
{
	ib_destroy_srq(object);
}

void drop_mr(void *object)
{
	ib_dereg_mr(object);
}

void drop_context(void *object)
{
	ib_dealloc_ucontext(object);
}

void *kept(struct kunit *test, kunit_action_t *drop, void *object)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, drop, object), 0);
	return object;
}

struct ib_pd *keep_pd(struct kunit *test, struct mock_device *mock)
{
	return kept(test, drop_pd, ib_alloc_pd(&mock->ib, 0));
}

struct ib_qp_init_attr qp_request(struct kunit *test, struct ib_pd *pd, enum ib_qp_type type,
				  enum ib_poll_context context)
{
	struct ib_cq *cq = kept(test, drop_cq, ib_alloc_cq_any(pd->device, NULL, 1024, context));

	return (struct ib_qp_init_attr) {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = type,
		.cap = { .max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 1, .max_recv_sge = 1 },
	};
}

struct ib_qp *keep_qp(struct kunit *test, struct ib_pd *pd, enum ib_qp_type type)
{
	struct ib_qp_init_attr init = qp_request(test, pd, type, IB_POLL_DIRECT);

	return kept(test, drop_qp, ib_create_qp(pd, &init));
}

void move_to_init(struct kunit *test, struct ib_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_INIT, .port_num = 1 };
	int mask = IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX |
		   (qp->qp_type == IB_QPT_UD ? IB_QP_QKEY : IB_QP_ACCESS_FLAGS);

	KUNIT_ASSERT_EQ(test, ib_modify_qp(qp, &attr, mask), 0);
}
