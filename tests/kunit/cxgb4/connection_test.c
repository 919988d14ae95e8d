// SPDX-License-Identifier: GPL-2.0
/* Connections from rdma_cm through iw_cm to the adapter's messages, under lockdep. */
#include <linux/net.h>
#include <linux/rtnetlink.h>

#include "hw/cxgb4/command.h"
#include "hw/cxgb4/queues.h"
#include "tests/kunit/cxgb4/peer.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"

#define OK(test, call)	KUNIT_ASSERT_EQ(test, call, 0)

static int init(struct kunit *test)
{
	const enum chip_type *chip = test->param_value;

	test->priv = card_plug(test, chip ? *chip : T5_A1);
	return reasons_capture(test);
}

static struct consumer *start_client(struct kunit *test, const char *address)
{
	struct consumer *client = peer_find(test->priv, address);

	OK(test, consumer_add_qp(client));
	OK(test, rdma_connect(client->id, consumer_param(test, "hello")));
	return client;
}

/* Returns once it awaits the MPA reply. */
static struct consumer *request(struct kunit *test)
{
	struct consumer *client = start_client(test, PEER_IPV4);

	peer_hear_open(test->priv, SENT(test->priv, CPL(ACT_OPEN_REQ)));
	SENT(test->priv, FW_OFLD_TX_DATA_WR);
	return client;
}

static struct consumer *connect(struct kunit *test)
{
	struct consumer *client = peer_find(test->priv, PEER_IPV4);

	OK(test, consumer_add_qp(client));
	peer_connect(test->priv, client);
	return client;
}

/* Returns the listener, once the peer's connection awaits its MPA request. */
static struct consumer *be_called(struct kunit *test)
{
	struct card *card = test->priv;
	struct consumer *listener = consumer_listen(test, card->net, RDMA_PS_TCP,
						    test_sockaddr(test, "0.0.0.0", SERVICE_PORT));

	peer_syn(card, SERVICE_PORT);
	SENT(card, CPL(PASS_ACCEPT_RPL));
	peer_ack(card);
	SENT(card, FW_FLOWC_WR);
	return listener;
}

static const u8 *sent_frame(struct card *card)
{
	return SENT(card, FW_OFLD_TX_DATA_WR) + sizeof(struct fw_ofld_tx_data_wr);
}

static struct fw_ri_wr *sent_to_firmware(struct card *card, u8 type)
{
	struct fw_ri_wr *request = SENT(card, FW_RI_INIT_WR);

	KUNIT_EXPECT_EQ(card->test, request->u.init.type, type);
	return request;
}

static void expect_no_connection(struct kunit *test)
{
	struct card *card = test->priv;

	EXPECT_SILENCE(test, card);
	KUNIT_EXPECT_TRUE(test, xa_empty(&card->rnic->conns));
	KUNIT_EXPECT_TRUE(test, xa_empty(&card->rnic->openings));
}

static void connects_and_closes(struct kunit *test)
{
	struct consumer *client = start_client(test, PEER_IPV6);
	struct card *card = test->priv;
	struct fw_ri_init *init;

	peer_hear_open(card, SENT(card, CPL(ACT_OPEN_REQ6)));
	KUNIT_EXPECT_MEMEQ(test, sent_frame(card),
			   "MPA ID Req Frame\x50\x02\x00\x09\x80\x02\x40\x01hello", 29);
	PEER_SENDS(card, PEER_REPLY);
	init = &sent_to_firmware(card, FW_RI_TYPE_INIT)->u.init;
	KUNIT_EXPECT_EQ(test, be32_to_cpu(init->iss), 1000 + 29);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(init->irs), 2000 + sizeof(PEER_REPLY) - 1);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(init->ird_max), 2);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(init->ord_max), 1);
	KUNIT_EXPECT_EQ(test, init->u.read.opcode, FW_RI_RDMA_READ_WR);
	KUNIT_EXPECT_STREQ(test, NEXT(test, client, ESTABLISHED)->text, "welcome");

	OK(test, rdma_disconnect(client->id));
	sent_to_firmware(card, FW_RI_TYPE_FINI);
	SENT(card, CPL(CLOSE_CON_REQ));
	peer_signal(card, CPL_CLOSE_CON_RPL, 0);
	peer_signal(card, CPL_PEER_CLOSE, 0);
	KUNIT_EXPECT_EQ(test, NEXT(test, client, DISCONNECTED)->event.status, 0);
	expect_no_connection(test);
}

static void accepts_and_is_reset(struct kunit *test)
{
	struct consumer *listener = be_called(test);
	struct card *card = test->priv;
	struct seen *seen;

	peer_send(card, PEER_REQUEST, 21);
	peer_send(card, PEER_REQUEST + 21, sizeof(PEER_REQUEST) - 1 - 21);
	seen = NEXT(test, listener, CONNECT_REQUEST);
	KUNIT_EXPECT_STREQ(test, seen->text, "hello");
	KUNIT_EXPECT_EQ(test, seen->event.param.conn.responder_resources, 2);
	KUNIT_EXPECT_EQ(test, seen->event.param.conn.initiator_depth, 4);

	OK(test, consumer_add_qp(seen->request));
	OK(test, rdma_accept(seen->request->id, consumer_param(test, "welcome")));
	sent_to_firmware(card, FW_RI_TYPE_INIT);
	KUNIT_EXPECT_MEMEQ(test, sent_frame(card),
			   "MPA ID Rep Frame\x50\x02\x00\x0b\x80\x02\x40\x01welcome", 31);
	NEXT(test, seen->request, ESTABLISHED);

	peer_signal(card, CPL_ABORT_REQ_RSS, CPL_ERR_CONN_RESET);
	SENT(card, CPL(ABORT_RPL));
	KUNIT_EXPECT_EQ(test, NEXT(test, seen->request, DISCONNECTED)->event.status, -ECONNRESET);
	expect_no_connection(test);
}

static void rejects(struct kunit *test)
{
	struct consumer *listener = be_called(test);
	struct card *card = test->priv;

	PEER_SENDS(card, PEER_REQUEST);
	OK(test, rdma_reject(NEXT(test, listener, CONNECT_REQUEST)->request->id, "no", 2, 0));
	KUNIT_EXPECT_MEMEQ(test, sent_frame(card), "MPA ID Rep Frame\x30\x02\x00\x06", 20);
	SENT(card, CPL(CLOSE_CON_REQ));
	peer_signal(card, CPL_PEER_CLOSE, 0);
	peer_signal(card, CPL_CLOSE_CON_RPL, 0);
	expect_no_connection(test);
}

static void is_rejected_and_keeps_its_qp(struct kunit *test)
{
	struct consumer *client = request(test);
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr;
	struct seen *seen;

	PEER_SENDS(test->priv, "MPA ID Rep Frame\x60\x01\x00\x04late");
	SENT(test->priv, CPL(ABORT_REQ));
	seen = NEXT(test, client, REJECTED);
	KUNIT_EXPECT_EQ(test, seen->event.status, -ECONNREFUSED);
	KUNIT_EXPECT_STREQ(test, seen->text, "late");
	OK(test, ib_query_qp(client->id->qp, &attr, IB_QP_STATE, &init_attr));
	KUNIT_EXPECT_EQ(test, attr.qp_state, IB_QPS_INIT);
	expect_no_connection(test);
}

static void fail_open(struct card *card, u8 status)
{
	u32 atid = GET_TID((struct cpl_act_open_req *)SENT(card, CPL(ACT_OPEN_REQ)));

	peer_signal(card, CPL_ACT_OPEN_RPL, atid << AOPEN_ATID_S | status);
}

static void tries_busy_ports_again_and_finds_nobody(struct kunit *test)
{
	struct consumer *client = start_client(test, PEER_IPV4);
	struct card *card = test->priv;

	fail_open(card, CPL_ERR_CONN_EXIST);
	atomic_inc(&card->held);
	fail_open(card, CPL_ERR_CONN_RESET);
	KUNIT_EXPECT_EQ(test, NEXT(test, client, REJECTED)->event.status, -ECONNRESET);
	expect_no_connection(test);
}

static void falls_back_to_revision_1(struct kunit *test)
{
	struct consumer *client = request(test);
	struct card *card = test->priv;

	peer_signal(card, CPL_ABORT_REQ_RSS, CPL_ERR_CONN_RESET);
	SENT(card, CPL(ABORT_RPL));
	peer_hear_open(card, SENT(card, CPL(ACT_OPEN_REQ)));
	KUNIT_EXPECT_MEMEQ(test, sent_frame(card), "MPA ID Req Frame\x40\x01\x00\x05hello", 25);
	PEER_SENDS(card, "MPA ID Rep Frame\x40\x01\x00\x00");
	NEXT(test, client, ESTABLISHED);
}

static void terminates_a_deal_that_it_cannot_keep(struct kunit *test)
{
	struct consumer *client = request(test);
	struct card *card = test->priv;

	PEER_SENDS(card, "MPA ID Rep Frame\x50\x02\x00\x04\x80\x04\x40\xff");
	sent_to_firmware(card, FW_RI_TYPE_INIT);
	KUNIT_EXPECT_MEMEQ(test, sent_to_firmware(card, FW_RI_TYPE_TERMINATE)->u.terminate.termmsg,
			   "\x20\x06", 2);
	SENT(card, CPL(CLOSE_CON_REQ));
	NEXT(test, client, CONNECT_ERROR);
	card_time_out(card);
	SENT(card, CPL(ABORT_REQ));
	expect_no_connection(test);
}

static void a_silent_server_times_out(struct kunit *test)
{
	struct consumer *client = request(test);

	card_time_out(test->priv);
	SENT(test->priv, CPL(ABORT_REQ));
	KUNIT_EXPECT_EQ(test, NEXT(test, client, UNREACHABLE)->event.status, -ETIMEDOUT);
	expect_no_connection(test);
}

static void a_bad_or_silent_client_is_never_offered(struct kunit *test)
{
	struct consumer *listener = be_called(test);
	struct card *card = test->priv;

	PEER_SENDS(card, "GET / HTTP/1.0\r\n");
	SENT(card, CPL(ABORT_REQ));

	peer_syn(card, SERVICE_PORT);
	SENT(card, CPL(PASS_ACCEPT_RPL));
	peer_ack(card);
	SENT(card, FW_FLOWC_WR);
	card_time_out(card);
	SENT(card, CPL(ABORT_REQ));

	peer_syn(card, SERVICE_PORT + 1);
	EXPECT_QUIET(test, listener);
	expect_no_connection(test);
}

static void a_listener_takes_its_handshakes_along(struct kunit *test)
{
	consumer_destroy(be_called(test));
	SENT(test->priv, CPL(ABORT_REQ));
	expect_no_connection(test);
}

static void an_open_that_nobody_wants_is_aborted(struct kunit *test)
{
	consumer_destroy(start_client(test, PEER_IPV4));
	peer_hear_open(test->priv, SENT(test->priv, CPL(ACT_OPEN_REQ)));
	SENT(test->priv, CPL(ABORT_REQ));
	expect_no_connection(test);
}

static void the_firmware_may_refuse(struct kunit *test)
{
	struct consumer *client = request(test);
	struct card *card = test->priv;

	card->firmware_status = EINVAL;
	PEER_SENDS(card, PEER_REPLY);
	sent_to_firmware(card, FW_RI_TYPE_INIT);
	SENT(card, CPL(ABORT_REQ));
	KUNIT_EXPECT_EQ(test, NEXT(test, client, CONNECT_ERROR)->event.status, -EINVAL);
	expect_no_connection(test);
}

static void a_peer_may_close_while_the_qp_starts(struct kunit *test)
{
	struct consumer *client = request(test);
	struct card *card = test->priv;
	struct fw_ri_wr *start;

	card->deaf = true;
	PEER_SENDS(card, PEER_REPLY);
	start = sent_to_firmware(card, FW_RI_TYPE_INIT);
	peer_signal(card, CPL_PEER_CLOSE, 0);
	card->deaf = false;
	card_answer(&start->cookie, 0);
	sent_to_firmware(card, FW_RI_TYPE_FINI);
	SENT(card, CPL(CLOSE_CON_REQ));
	peer_signal(card, CPL_CLOSE_CON_RPL, 0);
	KUNIT_EXPECT_STREQ(test, NEXT(test, client, ESTABLISHED)->text, "welcome");
	KUNIT_EXPECT_EQ(test, NEXT(test, client, DISCONNECTED)->event.status, 0);
}

static void the_longest_private_data_goes_in_two_pieces(struct kunit *test)
{
	struct rdma_conn_param *param = consumer_param(test, "");
	struct consumer *client = peer_find(test->priv, PEER_IPV4);
	static const u8 data[U8_MAX];
	u32 sent = 0;

	param->private_data = data;
	param->private_data_len = sizeof(data);
	OK(test, consumer_add_qp(client) ?: rdma_connect(client->id, param));
	peer_hear_open(test->priv, SENT(test->priv, CPL(ACT_OPEN_REQ)));
	for (int i = 0; i < 2; i++) {
		const struct fw_ofld_tx_data_wr *piece = SENT(test->priv, FW_OFLD_TX_DATA_WR);

		sent += be32_to_cpu(piece->plen);
	}
	KUNIT_EXPECT_EQ(test, sent, 24 + sizeof(data));
}

static void a_reply_must_fit_one_piece(struct kunit *test)
{
	struct rdma_conn_param *param = consumer_param(test, "");
	struct consumer *listener = be_called(test), *server;
	static const u8 data[217];

	param->private_data = data;
	param->private_data_len = sizeof(data);
	PEER_SENDS(test->priv, PEER_REQUEST);
	server = NEXT(test, listener, CONNECT_REQUEST)->request;
	OK(test, consumer_add_qp(server));
	EXPECT_REFUSED(test, rdma_accept(server->id, param), -EINVAL, "216");
}

static void disconnect_on_event(struct ib_event *event, void *id)
{
	rdma_disconnect(id);
}

static void a_fault_is_told_to_the_peer(struct kunit *test)
{
	struct cpl_fw6_msg news = { .opcode = CPL_FW6_MSG, .type = FW6_TYPE_CQE };
	struct consumer *client = connect(test);
	struct card *card = test->priv;
	const u32 out_of_bounds = 6;

	KUNIT_EXPECT_EQ(test, client->id->qp->state, IB_QPS_RTS);
	client->id->qp->event_handler = disconnect_on_event;
	client->id->qp->qp_context = client->id;
	*(__be32 *)news.data = cpu_to_be32(FIELD_PREP(CQE_QP, client->id->qp->qp_num) |
					   FIELD_PREP(CQE_ERROR, out_of_bounds));
	card_say(card, &news, sizeof(news));
	KUNIT_EXPECT_MEMEQ(test, sent_to_firmware(card, FW_RI_TYPE_TERMINATE)->u.terminate.termmsg,
			   "\x01\x01", 2);
	SENT(card, CPL(CLOSE_CON_REQ));
	peer_signal(card, CPL_ABORT_REQ_RSS, CPL_ERR_CONN_RESET);
	SENT(card, CPL(ABORT_RPL));
	NEXT(test, client, DISCONNECTED);
	expect_no_connection(test);
}

static void release_on_removal(struct consumer *consumer)
{
	consumer->fatal = BIT(RDMA_CM_EVENT_DEVICE_REMOVAL);
}

static void a_fatal_error_ends_all_without_a_word(struct kunit *test)
{
	struct consumer *client = connect(test);
	struct card *card = test->priv;

	release_on_removal(client);
	card_report(card, CXGB4_STATE_FATAL_ERROR);
	flush_work(card->rnic->changed);
	KUNIT_EXPECT_NULL(test, client->id);
	EXPECT_SILENCE(test, card);
}

struct rtnl_hog {
	struct work_struct work;
	struct completion has_it;
	struct completion may_go;
	bool gave_up;
};

static void hog_rtnl(struct work_struct *work)
{
	struct rtnl_hog *hog = container_of(work, struct rtnl_hog, work);

	rtnl_lock();
	complete(&hog->has_it);
	hog->gave_up = !wait_for_completion_timeout(&hog->may_go, 30 * HZ);
	rtnl_unlock();
}

/* cxgb4 asks for it under a lock that it also takes inside the RTNL. */
static void removal_does_not_wait_for_the_rtnl(struct kunit *test)
{
	struct consumer *client = connect(test);
	struct card *card = test->priv;
	struct rtnl_hog hog = {};

	release_on_removal(client);
	init_completion(&hog.has_it);
	init_completion(&hog.may_go);
	INIT_WORK_ONSTACK(&hog.work, hog_rtnl);
	queue_work(system_unbound_wq, &hog.work);
	wait_for_completion(&hog.has_it);

	card_report(card, CXGB4_STATE_FATAL_ERROR);
	card_report(card, CXGB4_STATE_DOWN);
	complete(&hog.may_go);
	flush_work(&hog.work);
	destroy_work_on_stack(&hog.work);
	KUNIT_EXPECT_FALSE(test, hog.gave_up);
	KUNIT_EXPECT_NULL(test, client->id);
}

static void an_adapter_that_keeps_a_connection_is_given_up(struct kunit *test)
{
	struct consumer *client = connect(test);
	struct card *card = test->priv;

	release_on_removal(client);
	card->deaf = true;
	peer_signal(card, CPL_RDMA_TERMINATE, 0);
	SENT(card, CPL(ABORT_REQ));
	card_time_out(card);
	flush_work(card->rnic->changed);
	KUNIT_EXPECT_TRUE(test, card->dma_stopped);
	KUNIT_EXPECT_NULL(test, client->id);
}

KUNIT_DEFINE_ACTION_WRAPPER(close_socket, sock_release, struct socket *);

static int bind_tcp(struct kunit *test, u16 port)
{
	struct card *card = test->priv;
	struct socket *socket;

	OK(test, sock_create_kern(card->net, AF_INET, SOCK_STREAM, IPPROTO_TCP, &socket));
	OK(test, kunit_add_action_or_reset(test, close_socket, socket));
	return kernel_bind(socket, test_sockaddr(test, CARD_IPV4, port),
			   sizeof(struct sockaddr_in));
}

static void a_port_is_the_hosts_or_the_adapters(struct kunit *test)
{
	struct consumer *listener = be_called(test);
	struct card *card = test->priv;

	KUNIT_EXPECT_EQ(test, bind_tcp(test, SERVICE_PORT), -EADDRINUSE);
	consumer_destroy(listener);
	OK(test, bind_tcp(test, SERVICE_PORT));

	listener = consumer_create(test, card->net, RDMA_PS_TCP);
	OK(test, rdma_bind_addr(listener->id, test_sockaddr(test, CARD_IPV4, SERVICE_PORT)));
	EXPECT_REFUSED(test, rdma_listen(listener->id, 1), -EADDRINUSE, "which the host is using");
}

static void another_namespace_gets_no_wildcard(struct kunit *test)
{
	struct card *card = test->priv;

	consumer_listen(test, test_net_namespace(test), RDMA_PS_TCP,
			test_sockaddr(test, "0.0.0.0", SERVICE_PORT));
	KUNIT_EXPECT_TRUE(test, xa_empty(&card->rnic->listeners));
}

static void depths_have_a_limit(struct kunit *test)
{
	struct rdma_conn_param *param = consumer_param(test, "");
	struct consumer *client = peer_find(test->priv, PEER_IPV4);

	OK(test, consumer_add_qp(client));
	param->initiator_depth = 33;
	EXPECT_REFUSED(test, rdma_connect(client->id, param), -EINVAL, "initiator_depth");
	expect_no_connection(test);
}

static void a_full_inbox_leaves_messages_with_the_adapter(struct kunit *test)
{
	const __be32 stray = cpu_to_be32(MK_OPCODE_TID(CPL_PEER_CLOSE, PEER_TID + 1));
	struct card *card = test->priv;
	struct rnic *rnic = card->rnic;
	struct rnic_command command;
	unsigned int taken = 0;

	connect(test);
	rnic_command_expect(rnic, &command, 0);
	/* The reader may take one message out, and then waits for the lock. */
	scoped_guard(mutex, &rnic->lock) {
		while (taken < 2 * RNIC_INBOX_MAX && !card_deliver(&stray, sizeof(stray)))
			taken++;
		card_answer(&command.cookie, 0);
		KUNIT_EXPECT_TRUE(test, completion_done(&command.answered));
	}
	rnic_command_cancel(rnic, &command);
	KUNIT_EXPECT_GE(test, taken, RNIC_INBOX_MAX);
	KUNIT_EXPECT_LE(test, taken, RNIC_INBOX_MAX + 1);

	flush_work(&rnic->inbox_work);
	peer_signal(card, CPL_PEER_CLOSE, 0);
	sent_to_firmware(card, FW_RI_TYPE_FINI);
	SENT(card, CPL(CLOSE_CON_REQ));
	peer_signal(card, CPL_CLOSE_CON_RPL, 0);
	expect_no_connection(test);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(connects_and_closes, card_chips_gen_params),
	KUNIT_CASE_PARAM(accepts_and_is_reset, card_chips_gen_params),
	KUNIT_CASE(rejects),
	KUNIT_CASE(is_rejected_and_keeps_its_qp),
	KUNIT_CASE(tries_busy_ports_again_and_finds_nobody),
	KUNIT_CASE(falls_back_to_revision_1),
	KUNIT_CASE(terminates_a_deal_that_it_cannot_keep),
	KUNIT_CASE(a_silent_server_times_out),
	KUNIT_CASE(a_bad_or_silent_client_is_never_offered),
	KUNIT_CASE(a_listener_takes_its_handshakes_along),
	KUNIT_CASE(an_open_that_nobody_wants_is_aborted),
	KUNIT_CASE(the_firmware_may_refuse),
	KUNIT_CASE(a_peer_may_close_while_the_qp_starts),
	KUNIT_CASE(the_longest_private_data_goes_in_two_pieces),
	KUNIT_CASE(a_reply_must_fit_one_piece),
	KUNIT_CASE(a_fault_is_told_to_the_peer),
	KUNIT_CASE(a_fatal_error_ends_all_without_a_word),
	KUNIT_CASE(removal_does_not_wait_for_the_rtnl),
	KUNIT_CASE(an_adapter_that_keeps_a_connection_is_given_up),
	KUNIT_CASE(a_port_is_the_hosts_or_the_adapters),
	KUNIT_CASE(another_namespace_gets_no_wildcard),
	KUNIT_CASE(depths_have_a_limit),
	KUNIT_CASE(a_full_inbox_leaves_messages_with_the_adapter),
	{}
};

static struct kunit_suite suite = { .name = "cxgb4_connection", .init = init, .test_cases = cases };

kunit_test_suite(suite);
