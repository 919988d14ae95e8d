// SPDX-License-Identifier: GPL-2.0
/* What SMC makes of a device's events. */
#include <linux/delay.h>

#include "tests/kunit/mock/provider.h"
#include "ulp/smc/device.h"

static int find_active_port(struct smc_device *dev, void *ib)
{
	return dev->ib == ib && smc_port_is_active(dev, 1);
}

static bool becomes(struct mock_device *mock, bool active)
{
	for (int i = 0; i < 150; i++) {
		if (smc_devices_walk(&init_net, find_active_port, &mock->ib) == active)
			return true;
		msleep(20);
	}
	return false;
}

static void an_event_may_come_before_the_change(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_ROCE_V2);

	mock_register(test, mock);
	KUNIT_ASSERT_TRUE(test, becomes(mock, true));

	mock_event(mock, 1, IB_EVENT_PORT_ERR);
	msleep(100);
	WRITE_ONCE(mock->ports[1].attr.state, IB_PORT_DOWN);
	KUNIT_EXPECT_TRUE(test, becomes(mock, false));

	mock_event(mock, 1, IB_EVENT_PORT_ACTIVE);
	msleep(100);
	WRITE_ONCE(mock->ports[1].attr.state, IB_PORT_ACTIVE);
	KUNIT_EXPECT_TRUE(test, becomes(mock, true));
}

static struct kunit_case device_cases[] = {
	KUNIT_CASE(an_event_may_come_before_the_change),
	{}
};

static struct kunit_suite device_suite = {
	.name = "smc_device",
	.test_cases = device_cases,
};

kunit_test_suite(device_suite);
