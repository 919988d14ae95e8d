// SPDX-License-Identifier: GPL-2.0
/* CQs, the polling helpers and draining, in each polling context. */
#include "tests/kunit/core/objects.h"

#define MANY	1000

struct tally {
	struct ib_cqe cqe;
	struct completion all_done;
	int handled;
	int out_of_order;
	int in_softirq;
};

static void count(struct ib_cq *cq, struct ib_wc *wc)
{
	struct tally *tally = container_of(wc->wr_cqe, struct tally, cqe);

	tally->out_of_order += wc->byte_len != tally->handled;
	tally->in_softirq += !!in_softirq();
	if (++tally->handled == MANY)
		complete(&tally->all_done);
}

static struct tally *new_tally(struct kunit *test)
{
	struct tally *tally = kunit_kzalloc(test, sizeof(*tally), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, tally);
	tally->cqe.done = count;
	init_completion(&tally->all_done);
	return tally;
}

static void complete_many(struct ib_cq *cq, struct tally *tally, int how_many)
{
	for (int i = 0; i < how_many; i++)
		mock_complete(cq, &(struct ib_wc) { .wr_cqe = &tally->cqe, .byte_len = i });
}

static const struct context_case {
	const char *name;
	enum ib_poll_context context;
} context_cases[] = {
	{ "softirq", IB_POLL_SOFTIRQ },
	{ "workqueue", IB_POLL_WORKQUEUE },
	{ "unbound", IB_POLL_UNBOUND_WORKQUEUE },
	{ "direct", IB_POLL_DIRECT },
};

KUNIT_ARRAY_PARAM_DESC(context, context_cases, name);

static enum ib_poll_context context_of(struct kunit *test)
{
	return ((const struct context_case *)test->param_value)->context;
}

static void completions_are_handled_in_order(struct kunit *test)
{
	struct tally *tally = new_tally(test);
	struct ib_cq *cq = kept(test, drop_cq, ib_alloc_cq_any(&mock_adapter(test)->ib, NULL, MANY,
							       context_of(test)));

	/* All at once, so that one event has to do for several budgets. */
	local_irq_disable();
	mock_complete(cq, &(struct ib_wc) {});
	complete_many(cq, tally, MANY);
	local_irq_enable();

	if (context_of(test) == IB_POLL_DIRECT) {
		KUNIT_EXPECT_EQ(test, ib_process_cq_direct(cq, 11), 11);
		KUNIT_EXPECT_EQ(test, ib_process_cq_direct(cq, -1), MANY - 10);
	}
	KUNIT_ASSERT_GT(test, wait_for_completion_timeout(&tally->all_done, 20 * HZ), 0);
	KUNIT_EXPECT_EQ(test, tally->out_of_order, 0);
	KUNIT_EXPECT_EQ(test, tally->in_softirq, context_of(test) == IB_POLL_SOFTIRQ ? MANY : 0);
}

static void draining_hands_back_every_request(struct kunit *test)
{
	struct tally *tally = new_tally(test);
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct ib_qp_init_attr init = qp_request(test, pd, IB_QPT_RC, context_of(test));
	struct ib_qp *qp = kept(test, drop_qp, ib_create_qp(pd, &init));
	struct ib_send_wr send = { .wr_cqe = &tally->cqe };
	struct ib_recv_wr recv = { .wr_cqe = &tally->cqe };

	ib_drain_qp(qp);
	KUNIT_EXPECT_EQ(test, qp->state, IB_QPS_RESET);

	move_to_init(test, qp);
	for (int i = 0; i < 5; i++) {
		KUNIT_ASSERT_EQ(test, ib_post_send(qp, &send, NULL), 0);
		KUNIT_ASSERT_EQ(test, ib_post_recv(qp, &recv, NULL), 0);
	}
	ib_drain_qp(qp);
	KUNIT_EXPECT_EQ(test, tally->handled, 10);
	KUNIT_EXPECT_EQ(test, qp->state, IB_QPS_ERR);

	to_mock(qp->device)->failing_verb = "post_send";
	ib_drain_sq(qp);
	EXPECT_REFUSED(test, 0, 0, "takes no marker");
}

static void draining_covers_a_shared_queue(struct kunit *test)
{
	struct tally *tally = new_tally(test);
	struct ib_pd *pd = keep_pd(test, mock_adapter(test));
	struct ib_qp_init_attr init = qp_request(test, pd, IB_QPT_RC, context_of(test));
	struct ib_srq_init_attr srq_init = { .attr.max_wr = 8 };
	struct ib_qp *qp;

	init.srq = kept(test, drop_srq, ib_create_srq(pd, &srq_init));
	qp = kept(test, drop_qp, ib_create_qp(pd, &init));
	move_to_init(test, qp);

	/* Unannounced, so that nothing but the drain can find them. */
	to_mock_cq(qp->recv_cq)->armed = false;
	complete_many(qp->recv_cq, tally, 300);
	ib_drain_rq(qp);
	KUNIT_EXPECT_EQ(test, tally->handled, 300);
}

static void a_cq_keeps_to_its_limits(struct kunit *test)
{
	struct ib_device *device = &mock_adapter(test)->ib;
	struct ib_cq *cq = kept(test, drop_cq, ib_alloc_cq_any(device, NULL, 1, IB_POLL_DIRECT));

	EXPECT_REFUSED(test, ib_alloc_cq(device, NULL, 0, 0, IB_POLL_DIRECT), -EINVAL, "cqe 0");
	EXPECT_REFUSED(test, ib_alloc_cq(device, NULL, 65537, 0, IB_POLL_DIRECT), -EINVAL,
		       "cqe 65537 is above the limit of 65536");
	EXPECT_REFUSED(test, ib_alloc_cq(device, NULL, 1, 1, IB_POLL_DIRECT), -EINVAL,
		       "comp_vector 1");
	EXPECT_REFUSED(test, ib_resize_cq(cq, -1), -EINVAL, "above the limit");
	EXPECT_REFUSED(test, rdma_set_cq_moderation(cq, 1, 1), -EOPNOTSUPP, "cannot do it");
	KUNIT_EXPECT_EQ(test, ib_resize_cq(cq, 65536), 0);
	KUNIT_EXPECT_EQ(test, cq->cqe, 65536);
}

static struct kunit_case cq_cases[] = {
	KUNIT_CASE_PARAM(completions_are_handled_in_order, context_gen_params),
	KUNIT_CASE_PARAM(draining_hands_back_every_request, context_gen_params),
	KUNIT_CASE_PARAM(draining_covers_a_shared_queue, context_gen_params),
	KUNIT_CASE(a_cq_keeps_to_its_limits),
	{}
};

static struct kunit_suite cq_suite = {
	.name = "core_cq",
	.init = reasons_capture,
	.test_cases = cq_cases,
};

kunit_test_suite(cq_suite);
