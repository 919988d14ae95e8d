// SPDX-License-Identifier: GPL-2.0
/* The state table, by the stories that it has to allow and the properties that it has to keep. */
#include <kunit/test.h>

#include "core/cm/rdma/state.h"

#define EVENTS		(RDMA_CM_EVENT_TIMEWAIT_EXIT + 1)
#define INPUTS		(RCM_COMMANDS + EVENTS)
#define DO(command)	RCM_##command
#define SEE(event)	(RCM_COMMANDS + RDMA_CM_EVENT_##event)
#define END		INPUTS

static enum rcm_state after(enum rcm_state state, int input)
{
	return input < RCM_COMMANDS ? rcm_after_command(state, input) :
				      rcm_after_event(state, input - RCM_COMMANDS);
}

/* Each step but the last has to be allowed. */
static const struct story {
	const char *name;
	enum rcm_state start;
	int steps[8];
	enum rcm_state end;
} stories[] = {
	{ "second try", RCM_IDLE,
	  { DO(BIND), DO(RESOLVE_ADDR), SEE(ADDR_ERROR), DO(RESOLVE_ADDR), SEE(ADDR_RESOLVED),
	    DO(RESOLVE_ROUTE), SEE(ROUTE_RESOLVED), END }, RCM_ROUTE_RESOLVED },
	{ "own path", RCM_ADDR_RESOLVED,
	  { DO(RESOLVE_ROUTE), SEE(ROUTE_ERROR), DO(SET_PATH), END }, RCM_RESOLVING_ROUTE },
	{ "own QP", RCM_ROUTE_RESOLVED,
	  { DO(CONNECT), SEE(CONNECT_RESPONSE), DO(ESTABLISH), END }, RCM_CONNECTED },
	{ "we disconnect", RCM_ROUTE_RESOLVED,
	  { DO(CONNECT), SEE(ESTABLISHED), DO(DISCONNECT), SEE(DISCONNECTED), SEE(TIMEWAIT_EXIT),
	    END }, RCM_DISCONNECTED },
	{ "they disconnect", RCM_IDLE,
	  { SEE(CONNECT_REQUEST), DO(ACCEPT), SEE(ESTABLISHED), SEE(DISCONNECTED), DO(DISCONNECT),
	    END }, RCM_DISCONNECTED },
	{ "lost RTU", RCM_ACCEPTED, { SEE(DISCONNECTED), END }, RCM_DISCONNECTED },
	{ "disconnect after removal", RCM_CONNECTED,
	  { SEE(DEVICE_REMOVAL), DO(DISCONNECT), END }, RCM_REMOVED },
	{ "no time-out once connected", RCM_CONNECTED, { SEE(UNREACHABLE), END }, RCM_REFUSED },
	{ "not established after disconnect", RCM_ACCEPTED,
	  { DO(DISCONNECT), SEE(ESTABLISHED), END }, RCM_REFUSED },
	{ "no accept after their reject", RCM_REQUESTED,
	  { SEE(REJECTED), DO(ACCEPT), END }, RCM_REFUSED },
	{ "no second accept", RCM_REQUESTED, { DO(ACCEPT), DO(ACCEPT), END }, RCM_REFUSED },
	{ "a listener does not resolve", RCM_BOUND,
	  { DO(LISTEN), DO(RESOLVE_ADDR), END }, RCM_REFUSED },
	{ "no listen while resolving", RCM_BOUND,
	  { DO(RESOLVE_ADDR), DO(LISTEN), END }, RCM_REFUSED },
};

KUNIT_ARRAY_PARAM_DESC(story, stories, name);

static void story_ends_as_told(struct kunit *test)
{
	const struct story *story = test->param_value;
	enum rcm_state state = story->start;

	for (const int *step = story->steps; *step != END; step++) {
		KUNIT_ASSERT_NE(test, state, RCM_REFUSED);
		state = after(state, *step);
	}
	KUNIT_EXPECT_EQ(test, state, story->end);
}

static unsigned long reachable_from(enum rcm_state start)
{
	unsigned long reached = BIT(start), before;

	do {
		before = reached;
		for (int state = 0; state < RCM_STATES; state++)
			for (int input = 0; input < INPUTS && (reached & BIT(state)); input++)
				reached |= BIT(after(state, input));
	} while (reached != before);
	return reached & ~BIT(RCM_REFUSED);
}

static void every_state_is_reached_and_named(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, reachable_from(RCM_IDLE), BIT(RCM_DESTROYED) - 1);
	for (int state = 0; state < RCM_STATES; state++)
		KUNIT_EXPECT_NOT_NULL(test, rcm_state_name(state));
	for (int command = 0; command < RCM_COMMANDS; command++)
		KUNIT_EXPECT_NOT_NULL(test, rcm_command_name(command));
	for (int event = 0; event < EVENTS; event++)
		KUNIT_EXPECT_STRNEQ(test, rdma_event_msg(event), rdma_event_msg(EVENTS));
}

static void nothing_follows_removal_or_destruction(struct kunit *test)
{
	for (int input = 0; input < INPUTS; input++) {
		KUNIT_EXPECT_EQ(test, after(RCM_DESTROYED, input), RCM_REFUSED);
		if (input != DO(DISCONNECT))
			KUNIT_EXPECT_EQ(test, after(RCM_REMOVED, input), RCM_REFUSED);
	}
}

/* Consumers free things on these events, so a second one would be a double free. */
static void a_connection_ends_once(struct kunit *test)
{
	static const int endings[] = {
		SEE(DISCONNECTED), SEE(REJECTED), SEE(UNREACHABLE), SEE(CONNECT_ERROR),
	};
	unsigned long later = 0;
	int state;

	for (state = 0; state < RCM_STATES; state++)
		for (int i = 0; i < ARRAY_SIZE(endings); i++)
			if (after(state, endings[i]) != RCM_REFUSED)
				later |= reachable_from(after(state, endings[i]));

	KUNIT_EXPECT_NE(test, later, 0);
	for_each_set_bit(state, &later, RCM_STATES) {
		KUNIT_EXPECT_EQ(test, after(state, SEE(ESTABLISHED)), RCM_REFUSED);
		for (int i = 0; i < ARRAY_SIZE(endings); i++)
			KUNIT_EXPECT_EQ(test, after(state, endings[i]), RCM_REFUSED);
	}
}

/* Or the removal would wait for an id that was never told. */
static void every_state_with_a_device_hears_of_removal(struct kunit *test)
{
	for (int state = RCM_BOUND; state < RCM_REMOVED; state++)
		KUNIT_EXPECT_EQ(test, after(state, SEE(DEVICE_REMOVAL)), RCM_REMOVED);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(story_ends_as_told, story_gen_params),
	KUNIT_CASE(every_state_is_reached_and_named),
	KUNIT_CASE(nothing_follows_removal_or_destruction),
	KUNIT_CASE(a_connection_ends_once),
	KUNIT_CASE(every_state_with_a_device_hears_of_removal),
	{}
};

static struct kunit_suite suite = { .name = "rdmacm_state", .test_cases = cases };
kunit_test_suite(suite);
