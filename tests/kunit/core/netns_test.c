// SPDX-License-Identifier: GPL-2.0
/* Devices in network namespaces. */
#include <linux/delay.h>

#include "core/device.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/provider.h"

/* Namespaces go away in the background, so the mode may be held up for a while. */
static int set_mode(bool shared)
{
	int err;

	for (int tries = 0; (err = ib_netns_set_shared(shared)) && tries < 2000; tries++)
		msleep(20);
	return err;
}

static void restore_mode(void *context)
{
	struct kunit *test = context;

	KUNIT_EXPECT_EQ(test, set_mode(true), 0);
}

static size_t guest_views(struct mock_device *mock)
{
	guard(mutex)(&ib_registry_lock);

	return list_count_nodes(&mock->ib.core->guest_views);
}

static bool can_find(struct mock_device *mock, const struct net *net)
{
	struct ib_device *found = ib_device_get_by_index(net, mock->ib.index);

	if (found)
		ib_device_put(found);
	return found;
}

static void a_shared_device_shows_in_every_namespace(struct kunit *test)
{
	struct mock_device *early, *late;
	struct net *net;

	KUNIT_ASSERT_EQ(test, set_mode(false) ?: set_mode(true), 0);
	early = mock_adapter(test);
	net = test_net_namespace(test);
	late = mock_adapter(test);

	KUNIT_EXPECT_EQ(test, guest_views(early), 1);
	KUNIT_EXPECT_EQ(test, guest_views(late), 1);
	KUNIT_EXPECT_TRUE(test, can_find(early, net));
	KUNIT_EXPECT_EQ(test, ib_netns_set_shared(false), -EBUSY);

	KUNIT_EXPECT_EQ(test, ib_device_rename(&late->ib, "renamed"), 0);
	KUNIT_EXPECT_STREQ(test, dev_name(list_first_entry(&late->ib.core->guest_views,
							   struct ib_view, list)->dev), "renamed");

	test_net_release(test, net);
	KUNIT_ASSERT_EQ(test, set_mode(false) ?: set_mode(true), 0);
	KUNIT_EXPECT_EQ(test, guest_views(early), 0);
}

static void an_exclusive_device_moves_and_comes_home(struct kunit *test)
{
	struct mock_device *mock;
	struct net *net;

	KUNIT_ASSERT_EQ(test, set_mode(false), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, restore_mode, test), 0);
	mock = mock_adapter(test);
	net = test_net_namespace(test);
	KUNIT_EXPECT_EQ(test, guest_views(mock), 0);
	KUNIT_EXPECT_FALSE(test, can_find(mock, net));

	KUNIT_EXPECT_EQ(test, ib_device_move(&mock->ib, net, &init_net), -ENODEV);
	KUNIT_ASSERT_EQ(test, ib_device_move(&mock->ib, &init_net, net), 0);
	KUNIT_EXPECT_TRUE(test, can_find(mock, net));
	KUNIT_EXPECT_FALSE(test, can_find(mock, &init_net));

	test_net_release(test, net);
	KUNIT_ASSERT_EQ(test, set_mode(true) ?: set_mode(false), 0);
	KUNIT_EXPECT_TRUE(test, can_find(mock, &init_net));
}

static struct kunit_case netns_cases[] = {
	KUNIT_CASE(a_shared_device_shows_in_every_namespace),
	KUNIT_CASE(an_exclusive_device_moves_and_comes_home),
	{}
};

static struct kunit_suite netns_suite = {
	.name = "core_netns",
	.test_cases = netns_cases,
};

kunit_test_suite(netns_suite);
