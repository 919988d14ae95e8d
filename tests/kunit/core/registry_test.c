// SPDX-License-Identifier: GPL-2.0
/* Devices and clients coming and going. */
#include <linux/delay.h>

#include "core/device.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

static struct mock_device *alloc_adapter(struct kunit *test)
{
	return mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
}

static void names_take_the_lowest_free_number(struct kunit *test)
{
	struct mock_device *first = mock_adapter(test);
	struct mock_device *second = mock_adapter(test);
	struct mock_device *third = mock_adapter(test);
	struct mock_device *odd = alloc_adapter(test);

	KUNIT_EXPECT_STREQ(test, first->ib.name, "mock0");
	KUNIT_EXPECT_STREQ(test, second->ib.name, "mock1");
	KUNIT_EXPECT_STREQ(test, dev_name(&third->ib.dev), "mock2");

	ib_unregister_device(&second->ib);
	KUNIT_EXPECT_STREQ(test, mock_adapter(test)->ib.name, "mock1");
	KUNIT_EXPECT_STREQ(test, mock_adapter(test)->ib.name, "mock3");

	KUNIT_ASSERT_EQ(test, ib_register_device(&odd->ib, "a%db", NULL), 0);
	KUNIT_EXPECT_STREQ(test, odd->ib.name, "a0b");
}

static void bad_names_are_refused(struct kunit *test)
{
	struct ib_device *device = &alloc_adapter(test)->ib;
	char name[IB_DEVICE_NAME_MAX + 8] = {};

	mock_adapter(test);
	EXPECT_REFUSED(test, ib_register_device(device, "mock0", NULL), -ENFILE, "is taken");
	EXPECT_REFUSED(test, ib_register_device(device, "", NULL), -EINVAL, "empty");
	EXPECT_REFUSED(test, ib_register_device(device, "..", NULL), -EINVAL, "..");
	EXPECT_REFUSED(test, ib_register_device(device, "a/b", NULL), -EINVAL, "a/b");
	EXPECT_REFUSED(test, ib_register_device(device, "a%s", NULL), -EINVAL, "a%s");
	EXPECT_REFUSED(test, ib_register_device(device, "a%d%d", NULL), -EINVAL, "a0%d");
	EXPECT_REFUSED(test, ib_register_device(device, "a\nb", NULL), -EINVAL, "a\\nb");

	memset(name, 'x', IB_DEVICE_NAME_MAX + 7);
	EXPECT_REFUSED(test, ib_register_device(device, name, NULL), -EINVAL, "63 bytes");
	name[IB_DEVICE_NAME_MAX - 1] = '\0';
	KUNIT_EXPECT_EQ(test, ib_register_device(device, name, NULL), 0);
}

static void a_missing_verb_is_named(struct kunit *test)
{
	struct ib_device *device = &alloc_adapter(test)->ib;

#define TRY_WITHOUT(verb) do {								\
	device->ops = mock_ops;								\
	device->ops.verb = NULL;							\
	EXPECT_REFUSED(test, ib_register_device(device, "mock%d", NULL), -EINVAL,	\
		       "lacks " #verb);							\
} while (0)
	TRY_WITHOUT(query_device);
	TRY_WITHOUT(get_port_immutable);
	TRY_WITHOUT(query_port);
	TRY_WITHOUT(query_gid);
	TRY_WITHOUT(query_pkey);
	TRY_WITHOUT(alloc_pd);
	TRY_WITHOUT(dealloc_pd);
	TRY_WITHOUT(create_cq);
	TRY_WITHOUT(destroy_cq);
	TRY_WITHOUT(poll_cq);
	TRY_WITHOUT(req_notify_cq);
	TRY_WITHOUT(create_qp);
	TRY_WITHOUT(modify_qp);
	TRY_WITHOUT(query_qp);
	TRY_WITHOUT(destroy_qp);
	TRY_WITHOUT(post_send);
	TRY_WITHOUT(post_recv);
	TRY_WITHOUT(get_dma_mr);
	TRY_WITHOUT(dereg_mr);
	TRY_WITHOUT(destroy_ah);
	TRY_WITHOUT(post_srq_recv);
	TRY_WITHOUT(map_mr_sg);

	device->ops = mock_ops;
	mock_register(test, to_mock(device));
	KUNIT_EXPECT_STREQ(test, device->name, "mock0");
}

static void a_failed_registration_can_be_tried_again(struct kunit *test)
{
	static const char *const verbs[] = {
		"query_device", "get_port_immutable", "query_port", "query_pkey", "query_gid",
	};
	struct mock_device *mock = alloc_adapter(test);
	union ib_gid gid;

	for (int i = 0; i < ARRAY_SIZE(verbs); i++) {
		mock->failing_verb = verbs[i];
		EXPECT_REFUSED(test, ib_register_device(&mock->ib, "mock%d", NULL), -EIO,
			       "cannot be queried");
		KUNIT_EXPECT_FALSE(test, ib_device_try_get(&mock->ib));
	}
	mock->failing_verb = NULL;
	mock_register(test, mock);
	KUNIT_EXPECT_EQ(test, rdma_query_gid(&mock->ib, 2, 0, &gid), 0);
	EXPECT_REFUSED(test, ib_register_device(&mock->ib, "again", NULL), -EEXIST, "already");
}

static void ports_must_fit_the_node(struct kunit *test)
{
	struct mock_device *rnic = mock_alloc(test, RDMA_NODE_RNIC, IB_PROTOCOL_IB);
	struct mock_device *adapter = alloc_adapter(test);

	EXPECT_REFUSED(test, ib_register_device(&rnic->ib, "x", NULL), -EINVAL, "node type");
	adapter->ports[2].immutable.gid_tbl_len = IB_MAX_GID_TABLE_LEN + 1;
	EXPECT_REFUSED(test, ib_register_device(&adapter->ib, "x", NULL), -EINVAL,
		       "gid_tbl_len 1025");
	KUNIT_EXPECT_NULL(test, ib_alloc_device(mock_device, ib, &mock_ops, RDMA_NODE_IB_CA, 0));
	KUNIT_EXPECT_NULL(test, ib_alloc_device(mock_device, ib, &mock_ops, RDMA_NODE_USNIC, 1));
}

static void a_switch_has_port_0_alone(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_SWITCH, IB_PROTOCOL_IB);
	struct ib_port_attr attr;

	mock_register(test, mock);
	KUNIT_ASSERT_EQ(test, ib_query_port(&mock->ib, 0, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.lid, 0x10);
	KUNIT_EXPECT_EQ(test, attr.subnet_prefix, MOCK_SUBNET_PREFIX);
	EXPECT_REFUSED(test, ib_query_port(&mock->ib, 1, &attr), -EINVAL, "port_num 1");
	EXPECT_REFUSED(test, ib_query_port(&mock_adapter(test)->ib, 0, &attr), -EINVAL, "1 to 2");
}

static void an_rnic_needs_no_pkeys(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_RNIC, IB_PROTOCOL_IWARP);
	union ib_gid gid;
	u16 pkey;

	mock->ib.ops.query_pkey = NULL;
	mock_register(test, mock);
	KUNIT_EXPECT_EQ(test, rdma_node_get_transport(mock->ib.node_type), RDMA_TRANSPORT_IWARP);
	KUNIT_EXPECT_EQ(test, rdma_port_get_link_layer(&mock->ib, 1), IB_LINK_LAYER_ETHERNET);
	KUNIT_ASSERT_EQ(test, rdma_query_gid(&mock->ib, 1, 0, &gid), 0);
	KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&gid, &mock->ports[1].gids[0]));
	EXPECT_REFUSED(test, ib_query_pkey(&mock->ib, 1, 0, &pkey), -EOPNOTSUPP, "no P_Keys");
}

/* "+a0" is client a's add for mock0, "-a0" its remove, and "~a" a rename. */
static char calls[128];
static int add_result[3];
static struct ib_client clients[3];

static void record(char call, int client, struct ib_device *device)
{
	size_t len = strlen(calls);

	scnprintf(calls + len, sizeof(calls) - len, "%c%c%c", call, 'a' + client,
		  device->name[strlen(device->name) - 1]);
}

static int on_add(int client, struct ib_device *device)
{
	record('+', client, device);
	ib_set_client_data(device, &clients[client], device->name + client);
	return add_result[client];
}

static void on_remove(int client, struct ib_device *device, void *data)
{
	bool in_service = ib_device_try_get(device);

	record(in_service && data == device->name + client ? '-' : '?', client, device);
	if (in_service)
		ib_device_put(device);
}

enum { CLIENT_a, CLIENT_b, CLIENT_c };

#define CLIENT_CALLBACKS(x)						\
static int add_##x(struct ib_device *device)				\
{									\
	return on_add(CLIENT_##x, device);				\
}									\
static void remove_##x(struct ib_device *device, void *data)		\
{									\
	on_remove(CLIENT_##x, device, data);				\
}									\
static void rename_##x(struct ib_device *device, void *data)		\
{									\
	record('~', CLIENT_##x, device);				\
}

CLIENT_CALLBACKS(a)
CLIENT_CALLBACKS(b)
CLIENT_CALLBACKS(c)

static struct ib_client clients[3] = {
	{ .name = "a", .add = add_a, .remove = remove_a, .rename = rename_a },
	{ .name = "b", .add = add_b, .remove = remove_b, .rename = rename_b },
	{ .name = "c", .add = add_c, .remove = remove_c, .rename = rename_c },
};

KUNIT_DEFINE_ACTION_WRAPPER(unregister_client, ib_unregister_client, struct ib_client *);

static void register_client(struct kunit *test, struct ib_client *client)
{
	KUNIT_ASSERT_EQ(test, ib_register_client(client), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, unregister_client, client), 0);
}

static void expect_calls(struct kunit *test, const char *expected)
{
	KUNIT_EXPECT_STREQ(test, calls, expected);
	calls[0] = '\0';
}

static void clients_are_added_in_order_and_removed_in_reverse(struct kunit *test)
{
	struct mock_device *early = mock_adapter(test);
	struct mock_device *late;

	for (int i = 0; i < 3; i++)
		register_client(test, &clients[i]);
	expect_calls(test, "+a0+b0+c0");
	late = mock_adapter(test);
	expect_calls(test, "+a1+b1+c1");

	/* A client that comes back is the newest, though it gets its old slot. */
	kunit_release_action(test, unregister_client, &clients[0]);
	expect_calls(test, "-a0-a1");
	register_client(test, &clients[0]);
	expect_calls(test, "+a0+a1");

	ib_unregister_device(&early->ib);
	expect_calls(test, "-a0-c0-b0");
	ib_unregister_device(&early->ib);
	expect_calls(test, "");
	KUNIT_EXPECT_PTR_EQ(test, ib_get_client_data(&late->ib, &clients[1]), late->ib.name + 1);
	KUNIT_EXPECT_NULL(test, ib_get_client_data(&early->ib, &clients[1]));
}

static void a_failed_add_gets_no_remove(struct kunit *test)
{
	struct mock_device *mock;

	add_result[0] = -ENOMEM;
	add_result[2] = -EOPNOTSUPP;
	register_client(test, &clients[0]);
	register_client(test, &clients[1]);
	mock = mock_adapter(test);
	register_client(test, &clients[2]);
	expect_calls(test, "+a0+b0+c0");
	KUNIT_EXPECT_NULL(test, ib_get_client_data(&mock->ib, &clients[0]));

	KUNIT_EXPECT_EQ(test, ib_device_rename(&mock->ib, "new7"), 0);
	ib_unregister_device(&mock->ib);
	expect_calls(test, "~b7-b7");
}

static void clients_have_a_limit(struct kunit *test)
{
	struct ib_client *many = kunit_kcalloc(test, IB_MAX_CLIENTS + 1, sizeof(*many), GFP_KERNEL);
	int count = 0, err;

	KUNIT_ASSERT_NOT_NULL(test, many);
	do {
		many[count].name = "one of many";
		err = ib_register_client(&many[count]);
	} while (!err && ++count <= IB_MAX_CLIENTS);
	EXPECT_REFUSED(test, err, -ENOSPC, "limit of 64");
	while (count--)
		ib_unregister_client(&many[count]);
}

static void renaming_frees_the_old_name(struct kunit *test)
{
	struct mock_device *first = mock_adapter(test);
	struct mock_device *second = mock_adapter(test);

	EXPECT_REFUSED(test, ib_device_rename(&first->ib, "mock1"), -EEXIST, "mock1 is taken");
	EXPECT_REFUSED(test, ib_device_rename(&first->ib, "a b"), -EINVAL, "blanks");
	KUNIT_EXPECT_EQ(test, ib_device_rename(&second->ib, "mock1"), 0);
	KUNIT_EXPECT_EQ(test, ib_device_rename(&first->ib, "ibp0s1"), 0);
	KUNIT_EXPECT_STREQ(test, dev_name(&first->ib.dev), "ibp0s1");
	KUNIT_EXPECT_STREQ(test, mock_adapter(test)->ib.name, "mock0");
}

static int releases;

static void count_release(struct ib_device *device)
{
	WRITE_ONCE(releases, releases + 1);
}

static void removal_waits_for_holders(struct kunit *test)
{
	struct mock_device *mock = alloc_adapter(test);

	releases = 0;
	mock->ib.ops.release = count_release;
	mock->ib.ops.driver_id = RDMA_DRIVER_QIB;
	/* The core now drops the reference that the test's clean-up counts on. */
	get_device(&mock->ib.dev);
	mock_register(test, mock);

	KUNIT_ASSERT_TRUE(test, ib_device_try_get(&mock->ib));
	ib_unregister_device_queued(&mock->ib);
	ib_unregister_device_queued(&mock->ib);
	msleep(50);
	KUNIT_EXPECT_EQ(test, READ_ONCE(releases), 0);

	ib_device_put(&mock->ib);
	ib_unregister_driver(RDMA_DRIVER_QIB);
	KUNIT_EXPECT_EQ(test, releases, 1);
	KUNIT_EXPECT_FALSE(test, ib_device_try_get(&mock->ib));
	KUNIT_EXPECT_NULL(test, ib_device_get_by_index(&init_net, mock->ib.index));
}

static void the_description_is_plain_text(struct kunit *test)
{
	struct ib_device *device = &mock_adapter(test)->ib;
	struct ib_device_modify modify = { .node_desc = "rack 4 \xc3\xa9" };

	KUNIT_EXPECT_EQ(test, ib_modify_device(device, IB_DEVICE_MODIFY_NODE_DESC, &modify), 0);
	modify.node_desc[4] = '\033';
	EXPECT_REFUSED(test, ib_modify_device(device, IB_DEVICE_MODIFY_NODE_DESC, &modify), -EINVAL,
		       "byte 4");
	KUNIT_EXPECT_STREQ(test, device->node_desc, "rack 4 \xc3\xa9");
	EXPECT_REFUSED(test, ib_modify_device(device, IB_DEVICE_MODIFY_SYS_IMAGE_GUID, &modify),
		       -EOPNOTSUPP, "mask 0x1");
}

static int registry_init(struct kunit *test)
{
	calls[0] = '\0';
	memset(add_result, 0, sizeof(add_result));
	return reasons_capture(test);
}

static struct kunit_case registry_cases[] = {
	KUNIT_CASE(names_take_the_lowest_free_number),
	KUNIT_CASE(bad_names_are_refused),
	KUNIT_CASE(a_missing_verb_is_named),
	KUNIT_CASE(a_failed_registration_can_be_tried_again),
	KUNIT_CASE(ports_must_fit_the_node),
	KUNIT_CASE(a_switch_has_port_0_alone),
	KUNIT_CASE(an_rnic_needs_no_pkeys),
	KUNIT_CASE(clients_are_added_in_order_and_removed_in_reverse),
	KUNIT_CASE(a_failed_add_gets_no_remove),
	KUNIT_CASE(clients_have_a_limit),
	KUNIT_CASE(renaming_frees_the_old_name),
	KUNIT_CASE(removal_waits_for_holders),
	KUNIT_CASE(the_description_is_plain_text),
	{}
};

static struct kunit_suite registry_suite = {
	.name = "core_registry",
	.init = registry_init,
	.test_cases = registry_cases,
};

kunit_test_suite(registry_suite);
