// SPDX-License-Identifier: GPL-2.0
/* Agents and their transactions. */
#include <linux/prandom.h>

#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/reasons.h"

#define VENDOR_CLASS	0x32

static int make_adapter(struct kunit *test)
{
	test->priv = fabric_adapter(fabric_create(test));
	return reasons_capture(test);
}

static void inject(struct fabric_node *node, struct fabric_packet *packet)
{
	fabric_inject(node, 1, packet);
}

static void requests_go_by_class_version_and_method(struct kunit *test)
{
	struct ib_mad_reg_req req = user_service(USER_CLASS);
	struct mad_user *first, *by_class, *by_version, *by_method;
	struct fabric_node *node = test->priv;
	struct fabric_packet *packet;

	first = user_server(node, USER_CLASS);
	by_class = user_server(node, USER_CLASS + 1);
	req.mgmt_class_version = 2;
	by_version = user_try(node, IB_QPT_GSI, &req, 0, 0);
	req = (struct ib_mad_reg_req) { .mgmt_class = USER_CLASS, .mgmt_class_version = 1 };
	__set_bit(0x7f, req.method_mask);
	by_method = user_try(node, IB_QPT_GSI, &req, 0, 0);
	KUNIT_ASSERT_FALSE(test, IS_ERR(by_version) || IS_ERR(by_method));

	packet = absent_request(USER_CLASS, IB_MGMT_METHOD_SET);
	inject(node, packet);
	KUNIT_ASSERT_EQ(test, first->received, 1);
	KUNIT_EXPECT_NULL(test, first->request);
	KUNIT_EXPECT_EQ(test, first->recv->mad_len, 256);
	KUNIT_EXPECT_EQ(test, first->recv->wc->slid, ABSENT_LID);
	KUNIT_EXPECT_MEMEQ(test, first->recv->recv_buf.mad, &packet->mad, sizeof(packet->mad));

	packet->mad.mad_hdr.class_version = 2;
	inject(node, packet);
	inject(node, absent_request(USER_CLASS + 1, IB_MGMT_METHOD_GET));
	inject(node, absent_request(USER_CLASS, 0x7f));
	fabric_inject(node, 2, packet);
	KUNIT_EXPECT_EQ(test, first->received, 1);
	KUNIT_EXPECT_EQ(test, by_version->received, 1);
	KUNIT_EXPECT_EQ(test, by_class->received, 1);
	KUNIT_EXPECT_EQ(test, by_method->received, 1);
}

static void vendor_requests_go_by_oui(struct kunit *test)
{
	struct fabric_packet *packet = absent_request(VENDOR_CLASS, IB_MGMT_METHOD_GET);
	struct ib_vendor_mad *mad = (struct ib_vendor_mad *)&packet->mad;
	struct ib_mad_reg_req req = user_service(VENDOR_CLASS);
	struct fabric_node *node = test->priv;
	struct mad_user *users[2];

	for (int i = 0; i < 2; i++) {
		req.oui[2] = i + 1;
		users[i] = user_try(node, IB_QPT_GSI, &req, 0, 0);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, users[i]);
	}
	EXPECT_REFUSED(test, user_try(node, IB_QPT_GSI, &req, 0, 0), -EINVAL, "an agent already");

	for (mad->oui[2] = 2; mad->oui[2] <= 3; mad->oui[2]++)
		inject(node, packet);
	KUNIT_EXPECT_EQ(test, users[0]->received, 0);
	KUNIT_EXPECT_EQ(test, users[1]->received, 1);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_UNSUPPORTED), 1);
}

static void a_method_has_one_agent_at_a_time(struct kunit *test)
{
	struct ib_mad_reg_req req = user_service(USER_CLASS);
	struct fabric_node *node = test->priv;
	struct mad_user *first = user_server(node, USER_CLASS);

	req.method_mask[0] = BIT(IB_MGMT_METHOD_SET) | BIT(IB_MGMT_METHOD_TRAP);
	EXPECT_REFUSED(test, user_try(node, IB_QPT_GSI, &req, 0, 0), -EINVAL,
		       "method 0x2 of class 0x9");
	user_leave(first);
	KUNIT_EXPECT_NOT_ERR_OR_NULL(test, user_try(node, IB_QPT_GSI, &req, 0, 0));
}

static void bad_registrations_are_explained(struct kunit *test)
{
	static const struct {
		enum ib_qp_type type;
		u8 class, version, rmpp;
		u32 flags;
		const char *words;
	} cases[] = {
		{ IB_QPT_UD, USER_CLASS, 1, 0, 0, "has no MADs" },
		{ IB_QPT_GSI, 0, 1, 0, 0, "reserved" },
		{ IB_QPT_GSI, 0x50, 1, 0, 0, "reserved" },
		{ IB_QPT_GSI, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, 0, "not travel on QP1" },
		{ IB_QPT_SMI, USER_CLASS, 1, 0, 0, "not travel on QP0" },
		{ IB_QPT_GSI, VENDOR_CLASS, 1, 0, 0, "needs an OUI" },
		{ IB_QPT_GSI, USER_CLASS, 1, 1, 0, "has no RMPP" },
		{ IB_QPT_GSI, USER_RMPP_CLASS, 1, 2, 0, "rmpp_version 2" },
		{ IB_QPT_GSI, USER_CLASS, 0x83, 0, 0, "mgmt_class_version 131" },
		{ IB_QPT_GSI, USER_CLASS, 1, 0, 2, "flags 0x2" },
	};
	struct fabric_node *node = test->priv;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ib_mad_reg_req req = user_service(cases[i].class);

		req.mgmt_class_version = cases[i].version;
		EXPECT_REFUSED(test, user_try(node, cases[i].type, &req, cases[i].rmpp,
					      cases[i].flags), -EINVAL, cases[i].words);
	}
	EXPECT_REFUSED(test, ib_register_mad_agent(node->device, 3, IB_QPT_GSI, NULL, 0, NULL, NULL,
						   NULL, 0), -EINVAL, "port");
	EXPECT_REFUSED(test, ib_register_mad_agent(node->device, 1, IB_QPT_GSI, NULL, 0, NULL, NULL,
						   NULL, 0), -EINVAL, "send handler");
}

static void a_port_has_a_limit_of_agents(struct kunit *test)
{
	struct fabric_node *node = test->priv;

	for (int i = mad_port_find(node->device, 1)->num_agents; i < MAD_MAX_AGENTS; i++)
		user_client(node, USER_CLASS);
	EXPECT_REFUSED(test, user_try(node, IB_QPT_GSI, NULL, 0, 0), -ENOMEM, "1024 agents");
}

static void a_response_comes_before_the_end_of_its_request(struct kunit *test)
{
	struct fabric_node *a = test->priv, *b = fabric_adapter(a->fabric);
	struct mad_user *client = user_client(a, USER_CLASS), *other = user_client(a, USER_CLASS);
	struct mad_user *server = user_server(b, USER_CLASS);
	struct ib_mad_send_buf *request = user_request(client, fabric_lid(b, 1), USER_CLASS, -1);

	KUNIT_EXPECT_NE(test, client->agent->hi_tid, other->agent->hi_tid);
	user_post(other, user_request(other, ABSENT_LID, USER_CLASS, -1), LONG_MS, 0);
	user_post(client, request, LONG_MS, 0);
	KUNIT_EXPECT_EQ(test, client->ended, 0);

	user_post(server, user_response(server, -1), 0, 0);
	KUNIT_EXPECT_EQ(test, server->ended, 1);
	KUNIT_EXPECT_EQ(test, client->ended, 1);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, client->received_by_then, 1);
	KUNIT_EXPECT_PTR_EQ(test, client->request, request);
	KUNIT_EXPECT_EQ(test, other->received + other->ended, 0);
}

static void unsolicited_responses_are_counted(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *client = user_client(node, USER_CLASS);
	struct fabric_packet *right, wrong;

	user_post(client, user_request(client, ABSENT_LID, USER_CLASS, -1), LONG_MS, 0);
	right = absent_response(fabric_sent(node->fabric, 0));

	wrong = *right;
	wrong.mad.mad_hdr.tid ^= cpu_to_be64(0x100);
	inject(node, &wrong);
	wrong = *right;
	wrong.mad.mad_hdr.tid ^= cpu_to_be64(BIT_ULL(60));
	inject(node, &wrong);
	wrong = *right;
	wrong.mad.mad_hdr.mgmt_class++;
	inject(node, &wrong);
	KUNIT_EXPECT_EQ(test, client->received, 0);

	inject(node, right);
	inject(node, right);
	KUNIT_EXPECT_EQ(test, client->received, 1);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_UNSOLICITED), 4);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, 1);
}

static void a_request_is_retried_and_then_times_out(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *client = user_client(node, USER_CLASS);
	struct fabric *fabric = node->fabric;

	user_post(client, user_request(client, ABSENT_LID, USER_CLASS, -1), LONG_MS, 2);
	for (int tries = 1; tries <= 3; tries++) {
		fabric_advance(fabric, LONG_MS / 2);
		KUNIT_EXPECT_EQ(test, fabric->sent, tries);
		KUNIT_EXPECT_EQ(test, client->ended, 0);
		fabric_advance(fabric, LONG_MS / 2);
	}
	KUNIT_EXPECT_EQ(test, fabric->sent, 3);
	KUNIT_EXPECT_MEMEQ(test, &fabric_sent(fabric, 0)->mad, &fabric_sent(fabric, 2)->mad, 256);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_RESP_TIMEOUT_ERR);
	KUNIT_EXPECT_EQ(test, client->retries, 2);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_RETRIES), 2);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_TIMEOUTS), 1);
}

static void time_outs_follow_the_real_clock(struct kunit *test)
{
	struct mad_user *client = user_client(test->priv, USER_CLASS);
	ktime_t start = ktime_get();

	user_post(client, user_request(client, ABSENT_LID, USER_CLASS, -1), 30, 1);
	while (!READ_ONCE(client->ended) && ktime_ms_delta(ktime_get(), start) < 20000)
		msleep(20);
	KUNIT_EXPECT_GE(test, ktime_ms_delta(ktime_get(), start), 60);
	KUNIT_EXPECT_EQ(test, client->ended, 1);
}

static void modifying_sets_a_new_time_out(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *client = user_client(node, USER_CLASS);
	struct ib_mad_send_buf *buf = user_request(client, ABSENT_LID, USER_CLASS, -1);

	user_post(client, buf, LONG_MS, 0);
	KUNIT_EXPECT_EQ(test, ib_modify_mad(buf, 3 * LONG_MS), 0);
	fabric_advance(node->fabric, 2 * LONG_MS);
	KUNIT_EXPECT_EQ(test, client->ended, 0);
	fabric_advance(node->fabric, LONG_MS);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_RESP_TIMEOUT_ERR);
}

static void a_cancelled_request_leaves_once(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *client = user_client(node, USER_CLASS);
	struct ib_mad_send_buf *buf = user_request(client, ABSENT_LID, USER_CLASS, -1);

	KUNIT_EXPECT_EQ(test, ib_modify_mad(buf, 0), -EINVAL);
	buf->timeout_ms = LONG_MS;
	buf->retries = 5;
	scoped_guard(mutex, &mad_port_find(node->device, 1)->mutex) {
		KUNIT_EXPECT_EQ(test, ib_post_send_mad(buf, NULL), 0);
		EXPECT_REFUSED(test, ib_post_send_mad(buf, NULL), -EBUSY, "posted already");
		KUNIT_EXPECT_EQ(test, ib_modify_mad(buf, 0), 0);
		KUNIT_EXPECT_EQ(test, ib_modify_mad(buf, LONG_MS), -EINVAL);
	}
	fabric_advance(node->fabric, LONG_MS);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, 1);
	KUNIT_EXPECT_EQ(test, client->ended, 1);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_WR_FLUSH_ERR);

	inject(node, absent_response(fabric_sent(node->fabric, 0)));
	KUNIT_EXPECT_EQ(test, client->received, 0);
}

static void a_send_is_kept_while_the_device_has_it(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *client = user_client(node, USER_CLASS);
	struct ib_mad_send_buf *buf = user_request(client, ABSENT_LID, USER_CLASS, -1);

	node->holds_sends = true;
	user_post(client, buf, LONG_MS, 0);
	ib_cancel_mad(buf);
	fabric_settle(node->fabric);
	KUNIT_EXPECT_EQ(test, client->ended, 0);
	fabric_release(node, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, client->status, IB_WC_WR_FLUSH_ERR);
}

static void unregistering_ends_every_send_and_all_delivery(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *user = user_server(node, USER_CLASS);
	int sends = 3 * MAD_SEND_DEPTH;

	for (int i = 0; i < sends; i++) {
		struct ib_mad_send_buf *buf = user_request(user, ABSENT_LID, USER_CLASS, -1);

		buf->timeout_ms = LONG_MS;
		KUNIT_ASSERT_EQ(test, ib_post_send_mad(buf, NULL), 0);
	}
	user_leave(user);
	KUNIT_EXPECT_EQ(test, user->failed, sends);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, sends);

	inject(node, absent_response(fabric_sent(node->fabric, 0)));
	inject(node, absent_request(USER_CLASS, IB_MGMT_METHOD_GET));
	fabric_advance(node->fabric, LONG_MS);
	KUNIT_EXPECT_EQ(test, user->received, 0);
	KUNIT_EXPECT_EQ(test, user->ended, sends);
}

static void bad_sends_are_explained(struct kunit *test)
{
	struct mad_user *user = user_client(test->priv, USER_CLASS);
	struct ib_mad_send_buf *good = user_request(user, ABSENT_LID, USER_CLASS, -1);
	struct ib_mad_send_buf *smp = user_request(user, ABSENT_LID, 1, -1), *bad = NULL;
	struct ib_mad_agent *agent = user->agent;

	EXPECT_REFUSED(test, ib_create_send_mad(agent, 1, 0, 0, 24, 233, GFP_KERNEL, 1), -EINVAL,
		       "data length 233");
	EXPECT_REFUSED(test, ib_create_send_mad(agent, 1, 0, 0, 24, -1, GFP_KERNEL, 1), -EINVAL,
		       "data length");
	EXPECT_REFUSED(test, ib_create_send_mad(agent, 1, 0, 1, 56, 0, GFP_KERNEL, 1), -EINVAL,
		       "not registered for RMPP");
	EXPECT_REFUSED(test, ib_create_send_mad(agent, 1, MOCK_PKEYS, 0, 24, 0, GFP_KERNEL, 1),
		       -EINVAL, "P_Key index 4");

	good->next = smp;
	EXPECT_REFUSED(test, ib_post_send_mad(good, &bad), -EINVAL, "does not travel on QP1");
	KUNIT_EXPECT_PTR_EQ(test, bad, smp);
	fabric_settle(user->node->fabric);
	KUNIT_EXPECT_EQ(test, user->ended, 1);
	user_discard(smp);
}

static void an_agent_has_a_limit_of_sends(struct kunit *test)
{
	struct mad_user *user = user_client(test->priv, USER_CLASS);
	struct ib_mad_send_buf *buf;

	KUNIT_EXPECT_EQ(test, to_mad_agent(user->agent)->max_sends, MAD_MAX_SENDS);
	to_mad_agent(user->agent)->max_sends = 1;
	user_post(user, user_request(user, ABSENT_LID, USER_CLASS, -1), LONG_MS, 0);
	buf = user_request(user, ABSENT_LID, USER_CLASS, -1);
	EXPECT_REFUSED(test, ib_post_send_mad(buf, NULL), -ENOBUFS, "sends posted");
	fabric_advance(user->node->fabric, LONG_MS);
	user_post(user, buf, 0, 0);
}

static void malformed_mads_are_counted_and_dropped(struct kunit *test)
{
	struct fabric_packet *good = absent_request(USER_CLASS, IB_MGMT_METHOD_GET), bad;
	struct fabric_node *node = test->priv;
	struct mad_user *server = user_server(node, USER_CLASS);

	bad = *good;
	for (bad.wc.byte_len = 1; bad.wc.byte_len < 296; bad.wc.byte_len += 147)
		inject(node, &bad);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_BAD_LENGTH), 3);

	bad = *good;
	bad.mad.mad_hdr.base_version = 0x80;
	inject(node, &bad);
	bad = *good;
	bad.qpn = 0;
	inject(node, &bad);
	bad = *absent_request(IB_MGMT_CLASS_SUBN_LID_ROUTED, IB_MGMT_METHOD_GET);
	bad.qpn = 1;
	inject(node, &bad);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_BAD_HEADER), 3);
	KUNIT_EXPECT_EQ(test, server->received + node->fabric->sent, 0);
}

/* More packets than the QPs have buffers, so that one that is not posted again shows. */
static void noise_does_no_harm(struct kunit *test)
{
	static const u8 classes[] = { 0x01, 0x81, 0x03, 0x03, 0x03, 0x05, 0x07, 0x32, 0xff };
	struct fabric_node *node = test->priv;
	struct mad_user *server = user_server(node, USER_CLASS);
	struct rnd_state seed;

	user_server(node, USER_RMPP_CLASS);
	user_server(node, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE);
	prandom_seed_state(&seed, 1);
	for (int i = 0; i < 4 * MAD_RECV_DEPTH; i++) {
		struct fabric_packet *packet = absent_request(classes[i % ARRAY_SIZE(classes)], 1);
		u8 *bytes = (u8 *)&packet->mad;

		/* The start of a transfer, and then small values in a few places of the headers. */
		memcpy(packet->mad.data, "\1\1\3\0\0\0\0\1", 8);
		for (int hits = 0; hits < 3; hits++) {
			u32 random = prandom_u32_state(&seed);

			bytes[2 + random % 38] = random >> 8 & (random & BIT(20) ? 0xff : 7);
		}
		inject(node, packet);
	}
	fabric_advance(node->fabric, LONG_MS);
	inject(node, absent_request(USER_CLASS, IB_MGMT_METHOD_GET));
	KUNIT_EXPECT_EQ(test, server->received, 1);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_RECEIVED), 4 * MAD_RECV_DEPTH + 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(requests_go_by_class_version_and_method),
	KUNIT_CASE(vendor_requests_go_by_oui),
	KUNIT_CASE(a_method_has_one_agent_at_a_time),
	KUNIT_CASE(bad_registrations_are_explained),
	KUNIT_CASE(a_port_has_a_limit_of_agents),
	KUNIT_CASE(a_response_comes_before_the_end_of_its_request),
	KUNIT_CASE(unsolicited_responses_are_counted),
	KUNIT_CASE(a_request_is_retried_and_then_times_out),
	KUNIT_CASE(time_outs_follow_the_real_clock),
	KUNIT_CASE(modifying_sets_a_new_time_out),
	KUNIT_CASE(a_cancelled_request_leaves_once),
	KUNIT_CASE(a_send_is_kept_while_the_device_has_it),
	KUNIT_CASE(unregistering_ends_every_send_and_all_delivery),
	KUNIT_CASE(bad_sends_are_explained),
	KUNIT_CASE(an_agent_has_a_limit_of_sends),
	KUNIT_CASE(malformed_mads_are_counted_and_dropped),
	KUNIT_CASE(noise_does_no_harm),
	{}
};

static struct kunit_suite suite = {
	.name = "mad_agent",
	.init = make_adapter,
	.test_cases = cases,
};

kunit_test_suite(suite);
