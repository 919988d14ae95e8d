// SPDX-License-Identifier: GPL-2.0
/* What holds for every path through the connection table. */
#include <kunit/test.h>

#include "hw/cxgb4/machine.h"

#define DO(action)	BIT(DO_##action)

/* The states that the events in @events can lead to from @start, with that one. */
static unsigned long reach(enum conn_state start, unsigned long events)
{
	unsigned long reached = BIT(start), before;
	unsigned int state, event;

	do {
		before = reached;
		for_each_set_bit(state, &before, CONN_STATES) {
			for_each_set_bit(event, &events, CONN_EVENTS)
				reached |= BIT(conn_step(state, event).next);
		}
	} while (reached != before);
	return reached;
}

static void every_state_can_be_reached(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, reach(CONN_NEW, ULONG_MAX), BIT(CONN_STATES) - 1);
}

static void every_event_means_something(struct kunit *test)
{
	for (enum conn_event event = 0; event < CONN_EVENTS; event++) {
		bool moves = false;

		for (enum conn_state state = 0; state < CONN_STATES; state++)
			moves |= conn_step(state, event).next != state;
		KUNIT_EXPECT_TRUE_MSG(test, moves, "event %d", event);
	}
}

/* These are what the adapter says by itself, whatever the peer does. */
static void an_abort_ends_it_without_the_peer(struct kunit *test)
{
	const unsigned long events = BIT(CONN_ABORT) | BIT(CONN_ABORTED) | BIT(CONN_SALVAGED) |
				     BIT(CONN_OPEN_FAILED);

	for (enum conn_state state = CONN_OPENING; state < CONN_STATES; state++)
		KUNIT_EXPECT_TRUE_MSG(test, reach(state, events) & BIT(CONN_GONE), "%s",
				      conn_state_name(state));
}

static void only_a_working_connection_waits_for_ever(struct kunit *test)
{
	/* Nobody waits for one that is abandoned. */
	for (enum conn_state state = CONN_OPENING; state < CONN_GONE; state++)
		KUNIT_EXPECT_EQ_MSG(test, conn_state_is_timed(state),
				    state != CONN_ESTABLISHED && state != CONN_ABANDONED, "%s",
				    conn_state_name(state));
}

static void nothing_is_sent_to_a_lost_adapter_or_after_the_end(struct kunit *test)
{
	for (enum conn_state state = 0; state < CONN_STATES; state++) {
		KUNIT_EXPECT_EQ(test, conn_step(state, CONN_ADAPTER_LOST).next, CONN_GONE);
		KUNIT_EXPECT_EQ(test, conn_step(state, CONN_ADAPTER_LOST).actions, 0);
	}
	for (enum conn_event event = 0; event < CONN_EVENTS; event++) {
		KUNIT_EXPECT_EQ(test, conn_step(CONN_GONE, event).next, CONN_GONE);
		KUNIT_EXPECT_EQ(test, conn_step(CONN_GONE, event).actions, 0);
	}
}

/* The adapter keeps a connection's id until its notice of a reset is answered. */
static void a_reset_is_always_answered(struct kunit *test)
{
	for (enum conn_state state = CONN_ANSWERING; state < CONN_GONE; state++) {
		bool answered = conn_step(state, CONN_RESET).actions & DO(ANSWER_RESET);

		KUNIT_EXPECT_EQ_MSG(test, answered, state != CONN_SALVAGING_RESET, "%s",
				    conn_state_name(state));
	}
}

static bool can_do(unsigned long states, enum conn_action action)
{
	unsigned int state;

	for_each_set_bit(state, &states, CONN_STATES) {
		for (enum conn_event event = 0; event < CONN_EVENTS; event++) {
			if (conn_step(state, event).actions & BIT(action))
				return true;
		}
	}
	return false;
}

static void some_things_are_done_only_once(struct kunit *test)
{
	static const enum conn_action once[] = {
		DO_OFFER, DO_START_QP, DO_COMPLETE, DO_STOP_QP, DO_SEND_TERMINATE, DO_SEND_FIN,
		DO_ABORT,
	};

	for (int i = 0; i < ARRAY_SIZE(once) * CONN_STATES * CONN_EVENTS; i++) {
		enum conn_action action = once[i / CONN_EVENTS / CONN_STATES];
		struct conn_step step = conn_step(i / CONN_EVENTS % CONN_STATES, i % CONN_EVENTS);

		if (step.actions & BIT(action))
			KUNIT_EXPECT_FALSE_MSG(test, can_do(reach(step.next, ULONG_MAX), action),
					       "action %d after \"%s\"", action,
					       conn_state_name(step.next));
	}
}

/* The firmware's answer, the peer's FIN and the ACK of ours, which follows that answer. */
static void a_close_ends_in_any_order(struct kunit *test)
{
	static const enum conn_event orders[][4] = {
		{ CONN_DISCONNECT, CONN_FIRMWARE_DONE, CONN_FIN_ACKED, CONN_FIN },
		{ CONN_DISCONNECT, CONN_FIRMWARE_DONE, CONN_FIN, CONN_FIN_ACKED },
		{ CONN_DISCONNECT, CONN_FIN, CONN_FIRMWARE_DONE, CONN_FIN_ACKED },
		{ CONN_FIN, CONN_DISCONNECT, CONN_FIRMWARE_DONE, CONN_FIN_ACKED },
		{ CONN_FIN, CONN_FIRMWARE_DONE, CONN_DISCONNECT, CONN_FIN_ACKED },
	};

	for (int i = 0; i < ARRAY_SIZE(orders); i++) {
		struct conn_step step = { CONN_ESTABLISHED };
		unsigned long done = 0;

		for (int j = 0; j < ARRAY_SIZE(orders[i]); j++) {
			KUNIT_EXPECT_NE(test, step.next, CONN_GONE);
			step = conn_step(step.next, orders[i][j]);
			done |= step.actions;
		}
		KUNIT_EXPECT_EQ_MSG(test, step.next, CONN_GONE, "order %d", i);
		KUNIT_EXPECT_EQ(test, done, DO(HALT_QP) | DO(STOP_QP) | DO(SEND_FIN));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_state_can_be_reached),
	KUNIT_CASE(every_event_means_something),
	KUNIT_CASE(an_abort_ends_it_without_the_peer),
	KUNIT_CASE(only_a_working_connection_waits_for_ever),
	KUNIT_CASE(nothing_is_sent_to_a_lost_adapter_or_after_the_end),
	KUNIT_CASE(a_reset_is_always_answered),
	KUNIT_CASE(some_things_are_done_only_once),
	KUNIT_CASE(a_close_ends_in_any_order),
	{}
};

static struct kunit_suite suite = { .name = "cxgb4_table", .test_cases = cases };

kunit_test_suite(suite);
