// SPDX-License-Identifier: GPL-2.0
/* Asynchronous events. */
#include <linux/delay.h>
#include <linux/hrtimer.h>

#include "core/device.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

struct listener {
	struct ib_event_handler handler;
	struct mock_device *mock;
	struct ib_event seen[8];
	enum ib_port_state cached[8];
	int count;
	unsigned int sleep_ms;
	struct completion entered;
	struct hrtimer timer;
};

static void listen(struct ib_event_handler *handler, struct ib_event *event)
{
	struct listener *listener = container_of(handler, struct listener, handler);
	int slot = min(listener->count, 7);

	complete(&listener->entered);
	msleep(listener->sleep_ms);
	listener->seen[slot] = *event;
	ib_get_cached_port_state(event->device, 1, &listener->cached[slot]);
	listener->count++;
}

KUNIT_DEFINE_ACTION_WRAPPER(unsubscribe, ib_unregister_event_handler, struct ib_event_handler *);

static int event_init(struct kunit *test)
{
	struct listener *listener = kunit_kzalloc(test, sizeof(*listener), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, listener);
	listener->mock = mock_adapter(test);
	init_completion(&listener->entered);
	INIT_IB_EVENT_HANDLER(&listener->handler, &listener->mock->ib, listen);
	ib_register_event_handler(&listener->handler);
	test->priv = listener;
	return kunit_add_action_or_reset(test, unsubscribe, &listener->handler) ?:
	       reasons_capture(test);
}

static void dispatch(struct listener *listener, u32 port, enum ib_event_type type)
{
	ib_dispatch_event(&(struct ib_event) {
		.device = &listener->mock->ib, .element.port_num = port, .event = type,
	});
}

static void settle(struct listener *listener)
{
	flush_work(&listener->mock->ib.core->events.work);
}

static enum hrtimer_restart dispatch_from_timer(struct hrtimer *timer)
{
	struct listener *listener = container_of(timer, struct listener, timer);

	dispatch(listener, in_hardirq() ? 2 : 1, IB_EVENT_LID_CHANGE);
	return HRTIMER_NORESTART;
}

static void an_interrupt_can_dispatch(struct kunit *test)
{
	struct listener *listener = test->priv;

	hrtimer_init(&listener->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	listener->timer.function = dispatch_from_timer;
	hrtimer_start(&listener->timer, 0, HRTIMER_MODE_REL_HARD);
	wait_for_completion(&listener->entered);
	hrtimer_cancel(&listener->timer);
	settle(listener);

	KUNIT_ASSERT_EQ(test, listener->count, 1);
	KUNIT_EXPECT_EQ(test, listener->seen[0].event, IB_EVENT_LID_CHANGE);
	KUNIT_EXPECT_EQ(test, listener->seen[0].element.port_num, 2);
	KUNIT_EXPECT_PTR_EQ(test, listener->seen[0].device, &listener->mock->ib);
}

static void the_cache_is_fresh_when_a_handler_runs(struct kunit *test)
{
	struct listener *listener = test->priv;

	listener->mock->ports[1].attr.state = IB_PORT_DOWN;
	mock_event(listener->mock, 1, IB_EVENT_PORT_ERR);
	KUNIT_ASSERT_EQ(test, listener->count, 1);
	KUNIT_EXPECT_EQ(test, listener->cached[0], IB_PORT_DOWN);
}

static void a_flood_merges_and_keeps_the_last_word(struct kunit *test)
{
	struct listener *listener = test->priv;

	local_irq_disable();
	for (int i = 0; i < 1000; i++) {
		dispatch(listener, 1, IB_EVENT_PORT_ERR);
		dispatch(listener, 1, IB_EVENT_PORT_ACTIVE);
	}
	dispatch(listener, 1, IB_EVENT_PORT_ERR);
	dispatch(listener, 77, IB_EVENT_DEVICE_FATAL);
	local_irq_enable();
	settle(listener);

	KUNIT_ASSERT_EQ(test, listener->count, 3);
	KUNIT_EXPECT_EQ(test, listener->seen[0].event, IB_EVENT_PORT_ACTIVE);
	KUNIT_EXPECT_EQ(test, listener->seen[1].event, IB_EVENT_PORT_ERR);
	KUNIT_EXPECT_EQ(test, listener->seen[2].event, IB_EVENT_DEVICE_FATAL);
}

static void unregistering_waits_for_a_running_handler(struct kunit *test)
{
	struct listener *listener = test->priv;

	listener->sleep_ms = 50;
	dispatch(listener, 1, IB_EVENT_SM_CHANGE);
	wait_for_completion(&listener->entered);
	ib_unregister_event_handler(&listener->handler);
	KUNIT_EXPECT_EQ(test, listener->count, 1);

	mock_event(listener->mock, 1, IB_EVENT_PKEY_CHANGE);
	KUNIT_EXPECT_EQ(test, listener->count, 1);
}

static void nonsense_and_late_events_are_dropped(struct kunit *test)
{
	struct listener *listener = test->priv;

	mock_event(listener->mock, 3, IB_EVENT_PORT_ACTIVE);
	EXPECT_REFUSED(test, listener->count, 0, "on port 3");
	mock_event(listener->mock, 1, IB_EVENT_QP_FATAL);
	EXPECT_REFUSED(test, listener->count, 0, "fatal QP error");
	mock_event(listener->mock, 1, 1000);
	EXPECT_REFUSED(test, listener->count, 0, "<unknown>");

	ib_unregister_device(&listener->mock->ib);
	mock_event(listener->mock, 1, IB_EVENT_PORT_ACTIVE);
	KUNIT_EXPECT_EQ(test, listener->count, 0);
}

static struct kunit_case event_cases[] = {
	KUNIT_CASE(an_interrupt_can_dispatch),
	KUNIT_CASE(the_cache_is_fresh_when_a_handler_runs),
	KUNIT_CASE(a_flood_merges_and_keeps_the_last_word),
	KUNIT_CASE(unregistering_waits_for_a_running_handler),
	KUNIT_CASE(nonsense_and_late_events_are_dropped),
	{}
};

static struct kunit_suite event_suite = {
	.name = "core_event",
	.init = event_init,
	.test_cases = event_cases,
};

kunit_test_suite(event_suite);
