// SPDX-License-Identifier: GPL-2.0
/* What iw_cm passes on of a provider's reports. */
#include "core/cm/iw/frontend.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/rdmacm/consumer.h"

struct report {
	struct completion delivered;
	struct iw_cm_terms terms;
};

static int start_connecting(struct iw_cm_id *id, u32 qp_num, const struct iw_cm_terms *terms)
{
	return 0;
}

static void release_connection(struct iw_cm_id *id)
{
}

static const struct iw_cm_ops silent_ops = {
	.connect = start_connecting,
	.release = release_connection,
};

static void note_event(struct iw_cm_id *id, void *context, const struct iw_cm_event *event)
{
	struct report *report = context;

	report->terms = event->terms;
	complete(&report->delivered);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_id, iw_cm_destroy, struct iw_cm_id *);

/* The private data that the owner of a connection sees, if the provider reports @terms. */
static const void *data_seen(struct kunit *test, const struct iw_cm_terms *terms)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_RNIC, IB_PROTOCOL_IWARP);
	struct report *report = kunit_kzalloc(test, sizeof(*report), GFP_KERNEL);
	struct iw_cm_setup setup = {
		.id.device = &mock->ib,
		.id.net = test_net_namespace(test),
		.id.local.ss_family = AF_INET,
		.id.remote.ss_family = AF_INET,
		.kernel = true,
		.handler = note_event,
		.context = report,
	};
	struct iw_cm_id *id;

	KUNIT_ASSERT_NOT_NULL(test, report);
	init_completion(&report->delivered);
	mock->ib.ops.iw_cm = &silent_ops;
	id = iw_cm_connect(&setup, 1, terms);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_id, id), 0);

	iw_cm_outcome(id, 0, terms);
	KUNIT_ASSERT_TRUE(test, wait_for_completion_timeout(&report->delivered, CONSUMER_PATIENCE));
	KUNIT_EXPECT_EQ(test, report->terms.private_data_len, terms->private_data_len);
	return report->terms.private_data;
}

static void no_event_points_into_the_providers_memory(struct kunit *test)
{
	static const char reply[] = "welcome";
	struct iw_cm_terms terms = { .private_data = reply, .private_data_len = sizeof(reply) };
	const void *copy = data_seen(test, &terms);

	KUNIT_ASSERT_NOT_NULL(test, copy);
	KUNIT_EXPECT_PTR_NE(test, copy, (const void *)reply);
	KUNIT_EXPECT_MEMEQ(test, copy, reply, sizeof(reply));

	terms.private_data_len = 0;
	KUNIT_EXPECT_NULL(test, data_seen(test, &terms));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(no_event_points_into_the_providers_memory),
	{}
};

static struct kunit_suite suite = { .name = "rdmacm_iwarp", .test_cases = cases };
kunit_test_suite(suite);
