// SPDX-License-Identifier: GPL-2.0
/* Subnet management packets. The subnet is: a, port 1 - 1 switch 2 - port 2, b. */
#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/reasons.h"

#define DIRECTED	IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE
#define PERMISSIVE	0xffff

static const struct smi_node adapter = { .first_port = 1, .last_port = 1 };
static const struct smi_node two_ports = { .is_switch = true, .first_port = 1, .last_port = 2 };

enum { OUT, BACK };
enum { SENT, RECEIVED };

/* Every entry of the initial path is port 1, and of the return path, port 2 or on an adapter 1. */
static const struct {
	const char *rule;
	const struct smi_node *node;
	bool event, direction;
	u8 ptr, cnt;
	u16 dr_slid, dr_dlid;
	enum smi_way way;
	u8 new_ptr;
} rules[] = {
	{ "C14-6", &adapter, SENT, OUT, 0, 64, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
	{ "C14-6", &two_ports, RECEIVED, BACK, 64, 64, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
	{ "C14-9:1", &adapter, SENT, OUT, 0, 63, PERMISSIVE, PERMISSIVE, SMI_BY_PORT, 1 },
	{ "C14-9:1", &adapter, SENT, OUT, 0, 2, 5, PERMISSIVE, SMI_BY_LID, 0 },
	{ "C14-9:1", &two_ports, RECEIVED, OUT, 0, 2, 5, PERMISSIVE, SMI_BY_PORT, 1 },
	{ "C14-9:1", &two_ports, RECEIVED, OUT, 0, 2, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
	{ "C14-9:1", &adapter, RECEIVED, OUT, 0, 2, 5, PERMISSIVE, SMI_DISCARD },
	{ "C14-9:2", &two_ports, RECEIVED, OUT, 62, 63, PERMISSIVE, PERMISSIVE, SMI_BY_PORT, 63 },
	{ "C14-9:2", &adapter, RECEIVED, OUT, 1, 2, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
	{ "C14-9:3", &adapter, SENT, OUT, 0, 0, PERMISSIVE, PERMISSIVE, SMI_LOCAL, 1 },
	{ "C14-9:3", &adapter, RECEIVED, OUT, 63, 63, PERMISSIVE, PERMISSIVE, SMI_LOCAL, 64 },
	{ "C14-9:3", &adapter, RECEIVED, OUT, 2, 2, PERMISSIVE, 5, SMI_DISCARD },
	{ "C14-9:3", &two_ports, RECEIVED, OUT, 2, 2, PERMISSIVE, 5, SMI_BY_LID, 3 },
	{ "C14-9:4", &adapter, RECEIVED, OUT, 64, 63, PERMISSIVE, 5, SMI_LOCAL, 64 },
	{ "C14-9:5", &two_ports, RECEIVED, OUT, 4, 2, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
	{ "C14-13:1", &adapter, SENT, BACK, 64, 63, PERMISSIVE, PERMISSIVE, SMI_BY_PORT, 63 },
	{ "C14-13:1", &adapter, SENT, BACK, 3, 2, PERMISSIVE, 5, SMI_BY_LID, 3 },
	{ "C14-13:1", &two_ports, RECEIVED, BACK, 3, 2, PERMISSIVE, 5, SMI_BY_PORT, 2 },
	{ "C14-13:2", &two_ports, RECEIVED, BACK, 2, 2, PERMISSIVE, PERMISSIVE, SMI_BY_PORT, 1 },
	{ "C14-13:2", &adapter, RECEIVED, BACK, 2, 2, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
	{ "C14-13:3", &adapter, SENT, BACK, 1, 0, PERMISSIVE, PERMISSIVE, SMI_LOCAL, 0 },
	{ "C14-13:3", &adapter, RECEIVED, BACK, 1, 2, PERMISSIVE, PERMISSIVE, SMI_LOCAL, 0 },
	{ "C14-13:3", &adapter, RECEIVED, BACK, 1, 2, 5, PERMISSIVE, SMI_DISCARD },
	{ "C14-13:3", &two_ports, RECEIVED, BACK, 1, 2, 5, PERMISSIVE, SMI_BY_LID, 0 },
	{ "C14-13:4", &adapter, RECEIVED, BACK, 0, 2, 5, PERMISSIVE, SMI_LOCAL, 0 },
	{ "C14-13:5", &two_ports, RECEIVED, BACK, 4, 2, PERMISSIVE, PERMISSIVE, SMI_DISCARD },
};

static void each_rule_holds(struct kunit *test)
{
	for (int i = 0; i < ARRAY_SIZE(rules); i++) {
		const struct smi_node *node = rules[i].node;
		struct ib_smp smp = {
			.status = rules[i].direction == BACK ? IB_SMP_DIRECTION : 0,
			.hop_ptr = rules[i].ptr,
			.hop_cnt = rules[i].cnt,
			.dr_slid = cpu_to_be16(rules[i].dr_slid),
			.dr_dlid = cpu_to_be16(rules[i].dr_dlid),
		};
		struct smi_hop hop;

		memset(smp.initial_path, 1, sizeof(smp.initial_path));
		memset(smp.return_path, node->last_port, sizeof(smp.return_path));
		hop = rules[i].event == SENT ? smi_route_send(&smp, node) :
					       smi_route_receive(&smp, node, 1);

		KUNIT_EXPECT_EQ_MSG(test, hop.way, rules[i].way, "row %d, %s", i, rules[i].rule);
		if (hop.way != SMI_DISCARD)
			KUNIT_EXPECT_EQ_MSG(test, hop.hop_ptr, rules[i].new_ptr, "row %d", i);
		if (hop.way == SMI_BY_PORT)
			KUNIT_EXPECT_EQ(test, hop.port, rules[i].direction ? node->last_port : 1);
	}
}

static void no_hop_fields_lead_outside_the_paths(struct kunit *test)
{
	struct ib_smp *smp = kunit_kmalloc(test, sizeof(*smp), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, smp);
	for (u32 bits = 0; bits < BIT(17); bits++) {
		*smp = (struct ib_smp) { .hop_ptr = bits, .hop_cnt = bits >> 8 };
		smp->status = bits >> 16 ? IB_SMP_DIRECTION : 0;

		/* The paths are all port 0, and KASAN watches what follows them. */
		if (smi_route_receive(smp, &two_ports, 9).way == SMI_BY_PORT)
			KUNIT_FAIL(test, "hop fields %#x found a port", bits);
	}
}

struct subnet {
	struct fabric *fabric;
	struct fabric_node *a, *middle, *b;
	struct mad_user *manager;
};

/* Answers NodeInfo with the LID of the port that it came in on. */
static int node_agent(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		      const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out)
{
	struct ib_smp *reply = (struct ib_smp *)out;

	if (in->mad_hdr.attr_id != IB_SMP_ATTR_NODE_INFO || ib_response_mad(&in->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;
	*out = *in;
	reply->method = IB_MGMT_METHOD_GET_RESP;
	if (reply->mgmt_class == DIRECTED)
		reply->status = IB_SMP_DIRECTION;
	reply->data[0] = fabric_lid(to_mock(device)->priv, wc->port_num);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static struct fabric_node *add_node(struct fabric *fabric, u8 node_type)
{
	struct fabric_node *node = fabric_alloc(fabric, node_type, IB_PROTOCOL_IB);

	node->device->ops.process_mad = node_agent;
	mock_register(fabric->test, node->mock);
	return node;
}

static struct subnet make_subnet(struct kunit *test)
{
	struct subnet net = { .fabric = fabric_create(test) };

	net.a = add_node(net.fabric, RDMA_NODE_IB_CA);
	net.middle = add_node(net.fabric, RDMA_NODE_IB_SWITCH);
	net.b = add_node(net.fabric, RDMA_NODE_IB_CA);
	fabric_link(net.a, 1, net.middle, 1);
	fabric_link(net.middle, 2, net.b, 2);
	net.manager = user_client(net.a, DIRECTED);
	reasons_capture(test);
	return net;
}

/* @path is a string of port numbers. */
static struct ib_mad_send_buf *directed(struct mad_user *user, u16 dlid, __be16 attr,
					const char *path)
{
	struct ib_mad_send_buf *buf = user_request(user, dlid, DIRECTED, -1);
	struct ib_smp *smp = buf->mad;

	smp->attr_id = attr;
	smp->dr_slid = IB_LID_PERMISSIVE;
	smp->dr_dlid = IB_LID_PERMISSIVE;
	while (*path)
		smp->initial_path[++smp->hop_cnt] = *path++ - '0';
	return buf;
}

static struct ib_smp *answer_to(struct mad_user *user, struct ib_mad_send_buf *buf)
{
	int before = user->received;

	user_post(user, buf, LONG_MS, 0);
	KUNIT_ASSERT_EQ(user->test, user->received, before + 1);
	KUNIT_EXPECT_EQ(user->test, user->status, IB_WC_SUCCESS);
	return (struct ib_smp *)user->recv->recv_buf.mad;
}

static struct ib_smp *node_info(struct mad_user *user, const char *path)
{
	return answer_to(user, directed(user, PERMISSIVE, IB_SMP_ATTR_NODE_INFO, path));
}

static void a_route_crosses_a_switch_and_returns(struct kunit *test)
{
	struct subnet net = make_subnet(test);
	struct ib_smp *smp = node_info(net.manager, "12");

	KUNIT_EXPECT_EQ(test, smp->data[0], fabric_lid(net.b, 2));
	KUNIT_EXPECT_EQ(test, smp->hop_ptr, 0);
	KUNIT_EXPECT_MEMEQ(test, smp->return_path, "\0\1\2", 4);

	KUNIT_ASSERT_EQ(test, net.fabric->sent, 4);
	for (int i = 0; i < 4; i++)
		KUNIT_EXPECT_EQ(test, ((struct ib_smp *)&fabric_sent(net.fabric, i)->mad)->hop_ptr,
				"\1\2\2\1"[i]);
}

static void a_switch_answers_and_asks(struct kunit *test)
{
	struct subnet net = make_subnet(test);
	struct mad_user *embedded = user_client(net.middle, DIRECTED);

	KUNIT_EXPECT_EQ(test, node_info(net.manager, "1")->data[0], fabric_lid(net.middle, 1));
	KUNIT_EXPECT_EQ(test, node_info(embedded, "2")->data[0], fabric_lid(net.b, 2));
	KUNIT_EXPECT_EQ(test, node_info(embedded, "")->data[0], fabric_lid(net.middle, 0));
}

static void an_empty_route_stays_on_the_node(struct kunit *test)
{
	struct subnet net = make_subnet(test);
	struct ib_smp *smp;

	KUNIT_EXPECT_EQ(test, node_info(net.manager, "")->data[0], fabric_lid(net.a, 1));
	smp = answer_to(net.manager, directed(net.manager, PERMISSIVE, IB_SMP_ATTR_SM_INFO, ""));
	KUNIT_EXPECT_EQ(test, be16_to_cpu(smp->status), 0x800c);
	KUNIT_EXPECT_EQ(test, net.fabric->sent, 0);
}

static void ask_manager(struct subnet *net, struct fabric_node *node, const char *path)
{
	struct mad_user *other = user_server(node, DIRECTED);
	struct ib_mad_send_buf *buf;

	buf = directed(net->manager, PERMISSIVE, IB_SMP_ATTR_SM_INFO, path);
	user_post(net->manager, buf, LONG_MS, 0);
	buf = user_response(other, -1);
	((struct ib_smp *)buf->mad)->status = IB_SMP_DIRECTION;
	user_post(other, buf, 0, 0);
}

static void what_the_device_leaves_goes_to_a_manager(struct kunit *test)
{
	struct subnet net = make_subnet(test);

	ask_manager(&net, net.a, "");
	KUNIT_EXPECT_EQ(test, net.manager->received, 1);
	ask_manager(&net, net.middle, "1");
	KUNIT_EXPECT_EQ(test, net.manager->received, 2);
}

static void lid_routed_stretches_join_a_directed_one(struct kunit *test)
{
	struct subnet net = make_subnet(test);
	struct ib_mad_send_buf *buf;

	buf = user_request(net.manager, fabric_lid(net.b, 1), IB_MGMT_CLASS_SUBN_LID_ROUTED, -1);
	((struct ib_smp *)buf->mad)->attr_id = IB_SMP_ATTR_NODE_INFO;
	KUNIT_EXPECT_EQ(test, answer_to(net.manager, buf)->data[0], fabric_lid(net.b, 1));

	buf = directed(net.manager, fabric_lid(net.middle, 0), IB_SMP_ATTR_NODE_INFO, "2");
	((struct ib_smp *)buf->mad)->dr_slid = cpu_to_be16(fabric_lid(net.a, 1));
	KUNIT_EXPECT_EQ(test, answer_to(net.manager, buf)->data[0], fabric_lid(net.b, 2));

	buf = directed(net.manager, PERMISSIVE, IB_SMP_ATTR_NODE_INFO, "1");
	((struct ib_smp *)buf->mad)->dr_dlid = cpu_to_be16(fabric_lid(net.b, 1));
	KUNIT_EXPECT_EQ(test, answer_to(net.manager, buf)->data[0], fabric_lid(net.b, 1));
}

static void a_retry_takes_the_same_route(struct kunit *test)
{
	struct subnet net = make_subnet(test);

	net.a->ports[1].peer = NULL;
	user_post(net.manager, directed(net.manager, PERMISSIVE, IB_SMP_ATTR_NODE_INFO, "12"),
		  LONG_MS, 1);
	net.a->ports[1].peer = net.middle;
	fabric_advance(net.fabric, LONG_MS);
	KUNIT_EXPECT_EQ(test, net.manager->received, 1);
}

static void bad_routes_are_refused_or_counted(struct kunit *test)
{
	static const char *const lost[] = { "13", "10", "121" };
	struct subnet net = make_subnet(test);
	struct ib_mad_send_buf *buf;

	buf = directed(net.manager, PERMISSIVE, IB_SMP_ATTR_NODE_INFO, "2");
	EXPECT_REFUSED(test, ib_post_send_mad(buf, NULL), -EINVAL, "does not lead out of port 1");
	user_discard(buf);

	for (int i = 0; i < ARRAY_SIZE(lost); i++)
		user_post(net.manager,
			  directed(net.manager, PERMISSIVE, IB_SMP_ATTR_NODE_INFO, lost[i]),
			  LONG_MS, 0);
	KUNIT_EXPECT_EQ(test, net.manager->received, 0);
	KUNIT_EXPECT_EQ(test, fabric_counter(net.middle, MAD_BAD_ROUTE), 2);
	KUNIT_EXPECT_EQ(test,
			atomic_long_read(&mad_port_find(net.b->device, 2)->counters[MAD_BAD_ROUTE]),
			1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(each_rule_holds),
	KUNIT_CASE(no_hop_fields_lead_outside_the_paths),
	KUNIT_CASE(a_route_crosses_a_switch_and_returns),
	KUNIT_CASE(a_switch_answers_and_asks),
	KUNIT_CASE(an_empty_route_stays_on_the_node),
	KUNIT_CASE(what_the_device_leaves_goes_to_a_manager),
	KUNIT_CASE(lid_routed_stretches_join_a_directed_one),
	KUNIT_CASE(a_retry_takes_the_same_route),
	KUNIT_CASE(bad_routes_are_refused_or_counted),
	{}
};

static struct kunit_suite suite = { .name = "mad_smi", .test_cases = cases };
kunit_test_suite(suite);
