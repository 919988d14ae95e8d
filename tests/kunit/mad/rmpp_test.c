// SPDX-License-Identifier: GPL-2.0
/* RMPP, in the SA's class: 56 bytes of headers and 200 of data in each segment. */
#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/mutation.h"
#include "tests/kunit/mock/reasons.h"

#define ROOM	IB_MGMT_SA_DATA
#define DATA	IB_MGMT_RMPP_TYPE_DATA
#define ACK	IB_MGMT_RMPP_TYPE_ACK
#define STOP	IB_MGMT_RMPP_TYPE_STOP
#define ABORT	IB_MGMT_RMPP_TYPE_ABORT
#define FIRST	IB_MGMT_RMPP_FLAG_FIRST
#define LAST	IB_MGMT_RMPP_FLAG_LAST

/* Enough for a test that is held up for longer than an ACK may take. */
#define RETRIES	20

struct ends {
	struct fabric *fabric;
	struct fabric_node *a, *b;
	struct mad_user *client, *server;
	struct rnd_state seed;
};

static int make_ends(struct kunit *test)
{
	struct ends *ends = kunit_kzalloc(test, sizeof(*ends), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, ends);
	ends->fabric = fabric_create(test);
	ends->fabric->priv = ends;
	ends->a = fabric_adapter(ends->fabric);
	ends->b = fabric_adapter(ends->fabric);
	ends->client = user_client(ends->a, USER_RMPP_CLASS);
	ends->server = user_server(ends->b, USER_RMPP_CLASS);
	test->priv = ends;
	return reasons_capture(test);
}

static struct ib_mad_send_buf *fill(struct ib_mad_send_buf *buf)
{
	u8 *bytes = buf->mad;

	for (int i = IB_MGMT_RMPP_HDR; i < buf->hdr_len + buf->data_len; i++)
		bytes[i] = i % 251;
	return buf;
}

static void expect_filled(struct mad_user *user, int data_len)
{
	const u8 *bytes;

	KUNIT_ASSERT_NOT_NULL(user->test, user->recv);
	KUNIT_ASSERT_EQ(user->test, user->recv->mad_len, IB_MGMT_SA_HDR + data_len);
	bytes = (u8 *)user->recv->recv_buf.mad;
	for (int i = IB_MGMT_RMPP_HDR; i < user->recv->mad_len; i++)
		if (bytes[i] != i % 251)
			KUNIT_ASSERT_EQ_MSG(user->test, bytes[i], i % 251, "byte %d", i);
}

static void send_request(struct ends *ends, u16 dlid, int len, int timeout_ms)
{
	user_post(ends->client, fill(user_request(ends->client, dlid, USER_RMPP_CLASS, len)),
		  timeout_ms, RETRIES);
}

static struct fabric_packet *with_rmpp(struct fabric_packet *packet, u8 type, u8 flags, u8 status,
				       u32 first_word, u32 second_word)
{
	((struct ib_rmpp_mad *)&packet->mad)->rmpp_hdr = (struct ib_rmpp_hdr) {
		1, type, flags | IB_MGMT_RMPP_FLAG_ACTIVE, status,
		cpu_to_be32(first_word), cpu_to_be32(second_word)
	};
	return packet;
}

static struct fabric_packet *segment(u8 flags, u32 number, u32 payload)
{
	return with_rmpp(absent_request(USER_RMPP_CLASS, IB_MGMT_METHOD_GET), DATA, flags, 0,
			 number, payload);
}

static void inject(struct fabric_node *node, struct fabric_packet *packet)
{
	fabric_inject(node, 1, packet);
}

/* The absent receiver answers the latest packet. */
static void control(struct ends *ends, u8 type, u8 status, u32 number, u32 window)
{
	inject(ends->a, with_rmpp(absent_response(fabric_sent(ends->fabric, 0)), type, 0, status,
				  number, window));
}

static void check_sent(struct kunit *test, int line, int age, u8 type, u8 status, u32 first_word,
		       u32 second_word)
{
	struct ends *ends = test->priv;
	const struct ib_rmpp_hdr *hdr = rmpp_hdr(&fabric_sent(ends->fabric, age)->mad);

	KUNIT_EXPECT_TRUE_MSG(test, hdr->rmpp_type == type && hdr->rmpp_status == status &&
			      be32_to_cpu(hdr->seg_num) == first_word &&
			      be32_to_cpu(hdr->paylen_newwin) == second_word,
			      "line %d: the header is %12ph", line, hdr);
}

#define EXPECT_SENT(test, ...) check_sent(test, __LINE__, __VA_ARGS__)

static void every_length_arrives_whole(struct kunit *test)
{
	static const int lengths[] = { 0, 1, 199, 200, 201, 65 * ROOM, 65 * ROOM + 1, 100000 };
	struct ends *ends = test->priv;

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		send_request(ends, fabric_lid(ends->b, 1), lengths[i], LONG_MS);
		expect_filled(ends->server, lengths[i]);
		user_post(ends->server, fill(user_response(ends->server, lengths[i])), 0, RETRIES);
		expect_filled(ends->client, lengths[i]);
		KUNIT_EXPECT_EQ(test, ends->client->ended, i + 1);
		KUNIT_EXPECT_EQ(test, ends->server->ended, i + 1);
	}
	KUNIT_EXPECT_EQ(test, ends->client->failed + ends->server->failed, 0);
	KUNIT_EXPECT_EQ(test, fabric_counter(ends->b, MAD_UNSOLICITED), 0);
}

static void the_sender_keeps_to_the_window(struct kunit *test)
{
	struct ends *ends = test->priv;
	struct fabric_packet *last_ack;

	send_request(ends, ABSENT_LID, 3 * ROOM + 7, LONG_MS);
	EXPECT_SENT(test, 0, DATA, 0, 1, 4 * 20 + 3 * ROOM + 7);
	KUNIT_EXPECT_EQ(test, ib_get_rmpp_flags(rmpp_hdr(&fabric_sent(ends->fabric, 0)->mad)), 3);

	control(ends, ACK, 0, 1, 3);
	EXPECT_SENT(test, 1, DATA, 0, 2, 0);
	EXPECT_SENT(test, 0, DATA, 0, 3, 0);
	control(ends, ACK, 0, 2, 3);
	fabric_advance(ends->fabric, MAD_RMPP_ACK_MS);
	EXPECT_SENT(test, 1, DATA, 0, 3, 0);
	EXPECT_SENT(test, 0, DATA, 0, 3, 0);

	control(ends, ACK, 0, 3, 100);
	EXPECT_SENT(test, 0, DATA, 0, 4, 20 + 7);
	KUNIT_EXPECT_EQ(test, ib_get_rmpp_flags(rmpp_hdr(&fabric_sent(ends->fabric, 0)->mad)), 5);

	/* The direction turns round, again if the last ACK is repeated, and nothing is resent. */
	last_ack = with_rmpp(absent_response(fabric_sent(ends->fabric, 0)), ACK, 0, 0, 4, 100);
	inject(ends->a, last_ack);
	inject(ends->a, last_ack);
	KUNIT_EXPECT_EQ(test, ends->client->ended, 0);
	fabric_advance(ends->fabric, LONG_MS);
	EXPECT_SENT(test, 1, ACK, 0, 0, 1);
	EXPECT_SENT(test, 0, ACK, 0, 0, 1);
	KUNIT_EXPECT_EQ(test, fabric_sent(ends->fabric, 0)->mad.mad_hdr.method, IB_MGMT_METHOD_GET);
	KUNIT_EXPECT_EQ(test, ends->client->status, IB_WC_RESP_TIMEOUT_ERR);
}

static void a_response_starts_with_the_window_that_was_offered(struct kunit *test)
{
	struct ends *ends = test->priv;

	inject(ends->b, segment(FIRST | LAST, 1, 20));
	inject(ends->b, with_rmpp(segment(0, 0, 0), ACK, 0, 0, 0, 2));
	user_post(ends->server, user_response(ends->server, 5 * ROOM), 0, RETRIES);
	EXPECT_SENT(test, 0, DATA, 0, 2, 0);
}

static int spoil(struct fabric *fabric, struct fabric_packet *packet)
{
	u32 dice = prandom_u32_state(&((struct ends *)fabric->priv)->seed) % 10;

	return dice == 0 ? 0 : dice == 1 ? 2 : 1;
}

static void run_until(struct ends *ends, const int *count, int value)
{
	for (int i = 0; *count < value && i < 100; i++)
		fabric_advance(ends->fabric, MAD_RMPP_ACK_MS);
}

static void loss_and_duplication_change_nothing(struct kunit *test)
{
	struct ends *ends = test->priv;
	int len = 30 * ROOM + 11;

	prandom_seed_state(&ends->seed, 7);
	ends->fabric->filter = spoil;
	for (int round = 1; round <= 10; round++) {
		send_request(ends, fabric_lid(ends->b, 1), len, LONG_MS);
		run_until(ends, &ends->server->received, round);
		expect_filled(ends->server, len);
		user_post(ends->server, fill(user_response(ends->server, len)), 0, RETRIES);
		run_until(ends, &ends->server->ended, round);
		expect_filled(ends->client, len);
		KUNIT_EXPECT_EQ(test, ends->server->received, round);
		KUNIT_EXPECT_EQ(test, ends->client->received, round);
	}
	KUNIT_EXPECT_EQ(test, ends->client->failed + ends->server->failed, 0);
	KUNIT_EXPECT_GT(test, fabric_counter(ends->a, MAD_RETRIES), 0);
	KUNIT_EXPECT_GT(test, fabric_counter(ends->b, MAD_RETRIES), 0);
}

static int garble(struct fabric *fabric, struct fabric_packet *packet)
{
	struct rnd_state *random = &((struct ends *)fabric->priv)->seed;

	if (!random_below(random, 5))
		mutate(random, &((struct ib_rmpp_mad *)&packet->mad)->rmpp_hdr,
		       sizeof(struct ib_rmpp_hdr));
	return 1;
}

static void mutant_headers_end_every_transfer_and_leave_nothing(struct kunit *test)
{
	struct ends *ends = test->priv;
	struct mad_agent *server = to_mad_agent(ends->server->agent);
	int rounds = 100, len = 4 * ROOM + 11;

	prandom_seed_state(&ends->seed, 13);
	ends->fabric->filter = garble;
	for (int round = 1; round <= rounds; round++) {
		send_request(ends, fabric_lid(ends->b, 1), len, 0);
		run_until(ends, &ends->client->ended, round);
		KUNIT_ASSERT_EQ(test, ends->client->ended, round);
	}
	KUNIT_EXPECT_TRUE(test, ends->client->failed && ends->client->failed < rounds);

	ends->fabric->filter = NULL;
	fabric_advance(ends->fabric, MAD_RMPP_TOTAL_MS);
	fabric_advance(ends->fabric, MAD_RMPP_LINGER_MS);
	KUNIT_EXPECT_EQ(test, server->num_transfers, 0);
	KUNIT_EXPECT_EQ(test, server->transfer_bytes, 0);
	send_request(ends, fabric_lid(ends->b, 1), len, 0);
	expect_filled(ends->server, len);
}

static void the_receiver_asks_again_for_what_it_lacks(struct kunit *test)
{
	struct ends *ends = test->priv;

	inject(ends->b, segment(0, 2, 0));
	KUNIT_EXPECT_EQ(test, fabric_counter(ends->b, MAD_UNSOLICITED), 1);
	inject(ends->b, segment(FIRST, 1, 0));
	inject(ends->b, segment(LAST, 3, 21));
	EXPECT_SENT(test, 1, ACK, 0, 1, 65);
	EXPECT_SENT(test, 0, ACK, 0, 1, 65);

	inject(ends->b, segment(0, 2, 0));
	inject(ends->b, segment(LAST, 3, 21));
	inject(ends->b, segment(FIRST, 1, 0));
	EXPECT_SENT(test, 1, ACK, 0, 3, 65);
	EXPECT_SENT(test, 0, ACK, 0, 3, 65);
	KUNIT_ASSERT_EQ(test, ends->server->received, 1);
	KUNIT_EXPECT_EQ(test, ends->server->recv->mad_len, 56 + 2 * ROOM + 1);

	fabric_advance(ends->fabric, MAD_RMPP_LINGER_MS);
	KUNIT_EXPECT_EQ(test, to_mad_agent(ends->server->agent)->num_transfers, 0);
}

static void two_senders_with_one_id_do_not_mix(struct kunit *test)
{
	struct fabric_packet *other = segment(LAST, 2, 21);
	struct ends *ends = test->priv;

	inject(ends->b, segment(FIRST, 1, 0));
	other->wc.slid++;
	inject(ends->b, other);
	KUNIT_EXPECT_EQ(test, ends->server->received, 0);

	inject(ends->b, segment(LAST, 2, 21));
	user_post(ends->server, user_response(ends->server, 1), 0, RETRIES);
	inject(ends->b, with_rmpp(other, ACK, 0, 0, 1, 1));
	KUNIT_EXPECT_EQ(test, ends->server->ended, 0);
	inject(ends->b, with_rmpp(segment(0, 0, 0), ACK, 0, 0, 1, 1));
	KUNIT_EXPECT_EQ(test, ends->server->ended, 1);
}

static void a_silent_receiver_gets_an_abort(struct kunit *test)
{
	struct ends *ends = test->priv;

	send_request(ends, ABSENT_LID, 2 * ROOM, 0);
	run_until(ends, &ends->client->ended, 1);
	KUNIT_EXPECT_EQ(test, ends->client->status, IB_WC_RESP_TIMEOUT_ERR);
	KUNIT_EXPECT_EQ(test, ends->fabric->sent, 1 + RETRIES + 1);
	EXPECT_SENT(test, 0, ABORT, 126, 0, 0);
	KUNIT_EXPECT_EQ(test, fabric_sent(ends->fabric, 0)->mad.mad_hdr.method, IB_MGMT_METHOD_GET);
}

static void a_silent_sender_gets_an_abort(struct kunit *test)
{
	struct ends *ends = test->priv;

	inject(ends->b, segment(FIRST, 1, 0));
	fabric_advance(ends->fabric, MAD_RMPP_TOTAL_MS);
	EXPECT_SENT(test, 0, ABORT, 118, 0, 0);
	inject(ends->b, segment(LAST, 2, 21));
	KUNIT_EXPECT_EQ(test, ends->server->received, 0);
	KUNIT_EXPECT_EQ(test, to_mad_agent(ends->server->agent)->transfer_bytes, 0);
}

static void a_sender_stops_when_told_or_misled(struct kunit *test)
{
	static const struct {
		u8 type, status;
		u32 number, window;
		u8 our_abort;
	} cases[] = {
		{ STOP, 1 }, { ABORT, 118 }, { ABORT, 127 },
		{ 5, 0, 0, 0, 121 }, { ACK, 0, 1, 0, 122 }, { ACK, 0, 2, 9, 123 },
		{ ACK, 1, 1, 9, 124 }, { STOP, 0, 0, 0, 124 }, { ABORT, 117, 0, 0, 124 },
	};
	struct ends *ends = test->priv;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		send_request(ends, ABSENT_LID, 3 * ROOM, LONG_MS);
		control(ends, cases[i].type, cases[i].status, cases[i].number, cases[i].window);
		KUNIT_EXPECT_EQ(test, ends->client->failed, i + 1);
		KUNIT_EXPECT_EQ(test, ends->client->status, IB_WC_REM_ABORT_ERR);
		if (cases[i].our_abort)
			EXPECT_SENT(test, 0, ABORT, cases[i].our_abort, 0, 0);
		else
			EXPECT_SENT(test, 0, DATA, 0, 1, 3 * 220);
	}
	KUNIT_EXPECT_EQ(test, ends->client->received, 0);
	KUNIT_EXPECT_EQ(test, fabric_counter(ends->a, MAD_BAD_RMPP), 6);
}

static void a_receiver_stops_when_told_or_misled(struct kunit *test)
{
	static const struct {
		u8 version, type, flags, status;
		u32 number, payload;
		u8 our_abort;
	} cases[] = {
		{ 1, ABORT, 0, 126 },
		{ 1, DATA, LAST, 0, 2, 221, 119 }, { 1, DATA, LAST, 0, 2, 19, 119 },
		{ 1, DATA, FIRST, 0, 2, 0, 120 }, { 1, DATA, 0, 0, 1, 0, 120 },
		{ 1, DATA, 0, 0, 0, 0, 120 }, { 1, 0, 0, 0, 2, 0, 121 },
		{ 1, DATA, 0, 1, 2, 0, 124 }, { 2, DATA, 0, 0, 2, 0, 125 },
	};
	struct ends *ends = test->priv;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fabric_packet *bad = with_rmpp(segment(0, 0, 0), cases[i].type,
						      cases[i].flags, cases[i].status,
						      cases[i].number, cases[i].payload);

		bad->mad.data[0] = cases[i].version;
		inject(ends->b, segment(FIRST, 1, 0));
		inject(ends->b, bad);
		if (cases[i].our_abort)
			EXPECT_SENT(test, 0, ABORT, cases[i].our_abort, 0, 0);
		inject(ends->b, segment(LAST, 2, 21));
	}
	KUNIT_EXPECT_EQ(test, ends->server->received, 0);
	KUNIT_EXPECT_EQ(test, fabric_counter(ends->b, MAD_BAD_RMPP), ARRAY_SIZE(cases) - 1);
}

static void a_response_is_gathered_only_for_a_request(struct kunit *test)
{
	struct ends *ends = test->priv;
	struct ib_mad_send_buf *buf = user_request(ends->client, ABSENT_LID, USER_RMPP_CLASS, -1);
	struct mad_agent *agent = to_mad_agent(ends->client->agent);
	struct fabric_packet *response;

	user_post(ends->client, buf, LONG_MS, 0);
	response = absent_response(fabric_sent(ends->fabric, 0));

	/* Progress keeps the request waiting. */
	fabric_advance(ends->fabric, LONG_MS - MAD_RMPP_TOTAL_MS / 2);
	inject(ends->a, with_rmpp(response, DATA, FIRST, 0, 1, 0));
	fabric_advance(ends->fabric, MAD_RMPP_TOTAL_MS / 2);
	KUNIT_ASSERT_EQ(test, ends->client->ended, 0);
	KUNIT_EXPECT_EQ(test, agent->num_transfers, 1);

	ib_cancel_mad(buf);
	inject(ends->a, with_rmpp(response, DATA, LAST, 0, 2, 21));
	inject(ends->a, with_rmpp(response, DATA, FIRST, 0, 1, 0));
	KUNIT_EXPECT_EQ(test, ends->client->received + agent->num_transfers, 0);
	KUNIT_EXPECT_EQ(test, fabric_counter(ends->a, MAD_UNSOLICITED), 2);
}

static void transfers_have_limits(struct kunit *test)
{
	struct fabric_packet *packet = segment(FIRST | LAST, 1, 21);
	struct ends *ends = test->priv;
	struct mad_agent *agent = to_mad_agent(ends->server->agent);

	/* This one lingers, and makes way. */
	inject(ends->b, packet);
	packet = segment(FIRST, 1, 0);
	for (int i = 0; i <= MAD_MAX_TRANSFERS; i++) {
		EXPECT_SENT(test, 0, ACK, 0, 1, i ? 65 : 1);
		packet->mad.mad_hdr.tid = cpu_to_be64(i);
		inject(ends->b, packet);
	}

	/* The first that stalled gives way to the last, and the second to an honest sender. */
	EXPECT_SENT(test, 1, STOP, 1, 0, 0);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(fabric_sent(ends->fabric, 1)->mad.mad_hdr.tid), 0);
	KUNIT_EXPECT_EQ(test, agent->num_transfers, MAD_MAX_TRANSFERS);
	send_request(ends, fabric_lid(ends->b, 1), SZ_1K, 0);
	expect_filled(ends->server, SZ_1K);
	fabric_advance(ends->fabric, MAD_RMPP_TOTAL_MS);

	/* As if responses had taken all but a little, of which a stalled request has some. */
	agent->transfer_bytes += MAD_MAX_TRANSFER_BYTES - SZ_1K;
	inject(ends->b, packet);
	send_request(ends, fabric_lid(ends->b, 1), 3 * ROOM, 0);
	expect_filled(ends->server, 3 * ROOM);
	send_request(ends, fabric_lid(ends->b, 1), SZ_1K, 0);
	agent->transfer_bytes -= MAD_MAX_TRANSFER_BYTES - SZ_1K;
	KUNIT_EXPECT_EQ(test, ends->client->status, IB_WC_REM_ABORT_ERR);
	KUNIT_EXPECT_EQ(test, fabric_counter(ends->b, MAD_NO_RESOURCES), 4);
	KUNIT_EXPECT_EQ(test, agent->transfer_bytes, 0);

	EXPECT_REFUSED(test, ib_create_send_mad(ends->client->agent, 1, 0, 1, 56, SZ_32M,
						GFP_KERNEL, 1), -EINVAL, "data length");
}

static void an_agent_may_run_rmpp_itself(struct kunit *test)
{
	struct ib_mad_reg_req req = user_service(USER_RMPP_CLASS);
	struct ends *ends = test->priv;
	struct mad_user *user = user_try(ends->a, IB_QPT_GSI, &req, 1, IB_MAD_USER_RMPP);
	struct fabric_packet *response;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, user);
	inject(ends->a, segment(0, 7, 0));
	user_post(user, user_request(user, ABSENT_LID, USER_RMPP_CLASS, -1), LONG_MS, 0);
	response = absent_response(fabric_sent(ends->fabric, 0));
	inject(ends->a, with_rmpp(response, DATA, FIRST, 0, 1, 0));
	inject(ends->a, with_rmpp(response, DATA, LAST, 0, 2, 21));
	KUNIT_EXPECT_EQ(test, user->received, 3);
	KUNIT_EXPECT_EQ(test, ends->fabric->sent, 1);
}

static void an_unsupported_transfer_is_answered_once(struct kunit *test)
{
	struct ends *ends = test->priv;

	user_leave(ends->server);
	send_request(ends, fabric_lid(ends->b, 1), 3 * ROOM, LONG_MS);
	KUNIT_ASSERT_EQ(test, ends->client->received, 1);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(ends->client->recv->recv_buf.mad->mad_hdr.status), 0xc);
	inject(ends->b, with_rmpp(segment(0, 0, 0), ACK, 0, 0, 1, 1));
	KUNIT_EXPECT_EQ(test, ends->fabric->sent, 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_length_arrives_whole),
	KUNIT_CASE(the_sender_keeps_to_the_window),
	KUNIT_CASE(a_response_starts_with_the_window_that_was_offered),
	KUNIT_CASE(loss_and_duplication_change_nothing),
	KUNIT_CASE(mutant_headers_end_every_transfer_and_leave_nothing),
	KUNIT_CASE(the_receiver_asks_again_for_what_it_lacks),
	KUNIT_CASE(two_senders_with_one_id_do_not_mix),
	KUNIT_CASE(a_silent_receiver_gets_an_abort),
	KUNIT_CASE(a_silent_sender_gets_an_abort),
	KUNIT_CASE(a_sender_stops_when_told_or_misled),
	KUNIT_CASE(a_receiver_stops_when_told_or_misled),
	KUNIT_CASE(a_response_is_gathered_only_for_a_request),
	KUNIT_CASE(transfers_have_limits),
	KUNIT_CASE(an_agent_may_run_rmpp_itself),
	KUNIT_CASE(an_unsupported_transfer_is_answered_once),
	{}
};

static struct kunit_suite suite = { .name = "mad_rmpp", .init = make_ends, .test_cases = cases };
kunit_test_suite(suite);
