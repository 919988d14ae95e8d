// SPDX-License-Identifier: GPL-2.0
/* Two ends of ours, over a link that loses and repeats messages. */
#include <linux/prandom.h>

#include "tests/kunit/mock/reasons.h"
#include "lab.h"

#define SERVER_LID	0x21
#define SERVER_QPN	0x444

struct pair {
	struct lab *lab;
	struct lab_end *listener;
	struct lab_end *client;
};

static struct pair make_pair(struct kunit *test)
{
	struct pair pair = { .lab = lab_create(test) };
	struct lab_node *near = lab_add_adapter(pair.lab, 0), *far = lab_add_adapter(pair.lab, 1);

	pair.client = lab_end(near);
	pair.listener = lab_listen(far, LAB_SERVICE);
	return pair;
}

/* Says yes to everything, as rdma_cm does for a willing program. */
static int agree(struct lab_end *end, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REQ_RECEIVED)
		lab_send_rep(end, event->param.req_rcvd.remote_qpn + SERVER_QPN);
	else if (event->event == IB_CM_REP_RECEIVED)
		ib_send_cm_rtu(end->id, "ready", 5);
	else if (event->event == IB_CM_DREQ_RECEIVED)
		ib_send_cm_drep(end->id, "bye", 3);
	return 0;
}

static void request(struct pair *pair)
{
	KUNIT_ASSERT_EQ(pair->lab->test, lab_send_req(pair->client, SERVER_LID, LAB_QPN), 0);
	lab_carry(pair->lab);
}

static void retry(struct lab *lab, struct ibcm_conn *conn)
{
	lab_expire(conn);
	lab_carry(lab);
}

static struct lab_end *expect_connected(struct pair *pair)
{
	struct lab_end *server = pair->listener->request;
	struct kunit *test = pair->lab->test;

	KUNIT_ASSERT_NOT_NULL(test, server);
	EVENT(server, REQ_RECEIVED, REQ_RCVD);
	EVENT(pair->client, REP_RECEIVED, REP_RCVD);
	KUNIT_EXPECT_STREQ(test, EVENT(server, RTU_RECEIVED, ESTABLISHED)->text, "ready");
	EXPECT_NO_EVENT(test, server);
	EXPECT_NO_EVENT(test, pair->client);
	return server;
}

static struct pair make_willing_pair(struct kunit *test)
{
	struct pair pair = make_pair(test);

	pair.client->react = agree;
	pair.listener->react = agree;
	return pair;
}

static struct ib_qp_attr attr_for(struct lab_end *end, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = { .qp_state = state };
	struct kunit *test = end->node->lab->test;
	int got;

	KUNIT_ASSERT_EQ(test, ib_cm_init_qp_attr(end->id, &attr, &got), 0);
	KUNIT_EXPECT_EQ(test, got, IB_QP_STATE | mask);
	return attr;
}

#define INIT_MASK	(IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS)
#define UC_RTR_MASK	(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)
#define RTR_MASK	(UC_RTR_MASK | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)
#define RTS_MASK	(IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | \
			 IB_QP_MAX_QP_RD_ATOMIC)

static void the_ends_agree_on_their_qps(struct kunit *test)
{
	struct pair pair = make_pair(test);
	struct sa_path_rec path = lab_path(pair.client->node, LAB_PORT, SERVER_LID);
	struct ib_cm_req_param req = lab_req_param(&path, LAB_QPN);
	struct ib_cm_rep_param rep = {
		.qp_num = SERVER_QPN, .starting_psn = 77, .responder_resources = 2,
		.rnr_retry_count = 3, .ece = { 0xabcdef, 9 },
		.private_data = "yes", .private_data_len = 3,
	};
	struct lab_end *client = pair.client, *server;
	struct lab_event *event;
	struct ib_qp_attr attr;

	path.packet_life_time = 2;
	path.sl = 5;
	req.responder_resources = 1;
	req.initiator_depth = 4;
	req.retry_count = 6;
	req.rnr_retry_count = 7;
	req.ece = (struct rdma_ucm_ece) { 0x123456, 8 };
	req.private_data = "hello";
	req.private_data_len = 5;
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(client->id, &req), 0);
	lab_carry(pair.lab);

	server = pair.listener->request;
	KUNIT_ASSERT_NOT_NULL(test, server);
	event = EVENT(server, REQ_RECEIVED, REQ_RCVD);
	KUNIT_EXPECT_STREQ(test, event->text, "hello");
	KUNIT_EXPECT_PTR_EQ(test, event->event.param.req_rcvd.listen_id, pair.listener->id);
	KUNIT_EXPECT_EQ(test, event->event.param.req_rcvd.bth_pkey, IB_DEFAULT_PKEY_FULL);
	KUNIT_EXPECT_EQ(test, event->event.param.req_rcvd.responder_resources, 4);
	KUNIT_EXPECT_EQ(test, event->event.param.req_rcvd.initiator_depth, 1);
	KUNIT_EXPECT_MEMEQ(test, &event->event.param.req_rcvd.ece, &req.ece, sizeof(req.ece));
	KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&event->path.dgid, &path.sgid));
	KUNIT_EXPECT_EQ(test, event->path.ib.slid, path.ib.dlid);

	KUNIT_ASSERT_EQ(test, ib_send_cm_rep(server->id, &rep), 0);
	lab_carry(pair.lab);
	event = EVENT(client, REP_RECEIVED, REP_RCVD);
	KUNIT_EXPECT_STREQ(test, event->text, "yes");
	KUNIT_EXPECT_EQ(test, event->event.param.rep_rcvd.initiator_depth, 2);
	KUNIT_EXPECT_MEMEQ(test, &event->event.param.rep_rcvd.ece, &rep.ece, sizeof(rep.ece));

	KUNIT_EXPECT_EQ(test, attr_for(client, IB_QPS_INIT, INIT_MASK).qp_access_flags,
			IB_ACCESS_REMOTE_WRITE);
	KUNIT_EXPECT_TRUE(test, attr_for(server, IB_QPS_INIT, INIT_MASK).qp_access_flags &
			  IB_ACCESS_REMOTE_READ);

	attr = attr_for(client, IB_QPS_RTR, RTR_MASK);
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, SERVER_QPN);
	KUNIT_EXPECT_EQ(test, attr.rq_psn, LAB_PSN);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.ib.dlid, SERVER_LID);
	attr = attr_for(server, IB_QPS_RTR, RTR_MASK);
	KUNIT_EXPECT_EQ(test, attr.dest_qp_num, LAB_QPN);
	KUNIT_EXPECT_EQ(test, attr.rq_psn, 77);
	KUNIT_EXPECT_EQ(test, attr.max_dest_rd_atomic, 2);
	KUNIT_EXPECT_EQ(test, attr.path_mtu, IB_MTU_2048);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.ib.dlid, 0x11);
	KUNIT_EXPECT_EQ(test, attr.ah_attr.sl, 5);

	/* A round trip of 2^3 and an ACK delay of 2^3 make 2^4. */
	attr = attr_for(client, IB_QPS_RTS, RTS_MASK);
	KUNIT_EXPECT_EQ(test, attr.sq_psn, 77);
	KUNIT_EXPECT_EQ(test, attr.max_rd_atomic, 2);
	KUNIT_EXPECT_EQ(test, attr.rnr_retry, 3);
	KUNIT_EXPECT_EQ(test, attr.timeout, 4);
	attr = attr_for(server, IB_QPS_RTS, RTS_MASK);
	KUNIT_EXPECT_EQ(test, attr.sq_psn, LAB_PSN);
	KUNIT_EXPECT_EQ(test, attr.retry_cnt, 6);
	KUNIT_EXPECT_EQ(test, attr.rnr_retry, 7);
	KUNIT_EXPECT_EQ(test, attr.timeout, 4);
}

static void uc_migrates_to_its_alternate_path(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct sa_path_rec path = lab_path(pair.client->node, LAB_PORT, SERVER_LID);
	struct sa_path_rec alternate = lab_path(pair.client->node, 2, SERVER_LID + 1);
	struct ib_cm_req_param req = lab_req_param(&path, LAB_QPN);
	struct lab_packet *dreq;
	struct lab_end *server;
	struct ib_qp_attr attr;

	req.qp_type = IB_QPT_UC;
	req.alternate_path = &alternate;
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(pair.client->id, &req), 0);
	lab_carry(pair.lab);
	server = expect_connected(&pair);

	attr = attr_for(server, IB_QPS_RTR, UC_RTR_MASK | IB_QP_ALT_PATH);
	KUNIT_EXPECT_EQ(test, attr.alt_port_num, 2);
	KUNIT_EXPECT_EQ(test, attr.alt_ah_attr.ib.dlid, 0x12);
	attr_for(server, IB_QPS_RTS, IB_QP_SQ_PSN | IB_QP_PATH_MIG_STATE);

	KUNIT_ASSERT_EQ(test, ib_cm_notify(server->id, IB_EVENT_PATH_MIG), 0);
	lab_settle(pair.lab);
	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(server->id, NULL, 0), 0);
	dreq = lab_expect_packet(pair.lab, IBCM_DREQ, __LINE__);
	KUNIT_EXPECT_EQ(test, dreq->to.port_num, 2);
	KUNIT_EXPECT_EQ(test, dreq->to.ib.dlid, 0x12);
}

static void each_message_is_lost_once(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct lab *lab = pair.lab;
	struct lab_end *server;

	for (int type = 0; type < IBCM_NO_TYPE; type++)
		lab->lose[type] = 1;
	request(&pair);
	retry(lab, lab_conn(pair.client));		/* the REQ arrives; the REP is lost */
	retry(lab, lab_conn(pair.client));		/* the REP arrives; the RTU is lost */
	KUNIT_ASSERT_NOT_NULL(test, pair.listener->request);
	retry(lab, lab_conn(pair.listener->request));
	server = expect_connected(&pair);

	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(pair.client->id, "done", 4), 0);
	lab_carry(lab);
	retry(lab, lab_conn(pair.client));
	KUNIT_EXPECT_STREQ(test, EVENT(server, DREQ_RECEIVED, DREQ_RCVD)->text, "done");
	retry(lab, lab_conn(pair.client));
	KUNIT_EXPECT_STREQ(test, EVENT(pair.client, DREP_RECEIVED, TIMEWAIT)->text, "bye");
	EXPECT_NO_EVENT(test, server);

	KUNIT_EXPECT_EQ(test, COUNTED(pair.client->node, TX_MSGS, REQ), 3);
	KUNIT_EXPECT_EQ(test, COUNTED(pair.client->node, TX_RETRIES, REQ), 2);
	KUNIT_EXPECT_EQ(test, COUNTED(server->node, RX_MSGS, REQ), 2);
	KUNIT_EXPECT_EQ(test, COUNTED(server->node, RX_DUPLICATES, REQ), 1);
}

static void repeated_messages_make_no_second_event(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct lab_end *server;

	for (int type = 0; type < IBCM_NO_TYPE; type++)
		pair.lab->repeat[type] = 2;
	request(&pair);
	server = expect_connected(&pair);
	KUNIT_EXPECT_NULL(test, server->earlier);

	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(server->id, NULL, 0), 0);
	lab_carry(pair.lab);
	EVENT(pair.client, DREQ_RECEIVED, DREQ_RCVD);
	EVENT(server, DREP_RECEIVED, TIMEWAIT);
	EXPECT_NO_EVENT(test, pair.client);
	EXPECT_NO_EVENT(test, server);
}

static void wait_for_event(struct lab_end *end)
{
	for (int i = 0; i < 500 && READ_ONCE(end->count) == end->taken; i++)
		msleep(20);
}

/* With the real timer: 2^12 is 17 ms. */
static void an_unanswered_request_times_out(struct kunit *test)
{
	struct pair pair = make_pair(test);
	struct sa_path_rec path = lab_path(pair.client->node, LAB_PORT, SERVER_LID);
	struct ib_cm_req_param req = lab_req_param(&path, LAB_QPN);
	unsigned long start = jiffies;

	path.packet_life_time = 0;
	req.remote_cm_response_timeout = 12;
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(pair.client->id, &req), 0);
	wait_for_event(pair.client);
	KUNIT_EXPECT_EQ(test, EVENT(pair.client, REQ_ERROR, IDLE)->event.param.send_status,
			IB_WC_RESP_TIMEOUT_ERR);
	KUNIT_EXPECT_GE(test, jiffies_to_msecs(jiffies - start), 3 * 16);
	KUNIT_EXPECT_EQ(test, COUNTED(pair.client->node, TX_MSGS, REQ), 1 + req.max_cm_retries);

	/* The server hears of it all late, and finds its id by the GUID in the REJ. */
	lab_carry(pair.lab);
	KUNIT_ASSERT_NOT_NULL(test, pair.listener->request);
	EVENT(pair.listener->request, REQ_RECEIVED, REQ_RCVD);
	EVENT(pair.listener->request, REJ_RECEIVED, IDLE);
}

static void timewait_ends_and_the_id_connects_again(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct sa_path_rec path = lab_path(pair.client->node, LAB_PORT, SERVER_LID);
	struct ib_cm_req_param req = lab_req_param(&path, LAB_QPN);
	struct lab_end *server;

	path.packet_life_time = 11;
	KUNIT_ASSERT_EQ(test, ib_send_cm_req(pair.client->id, &req), 0);
	lab_carry(pair.lab);
	server = expect_connected(&pair);
	KUNIT_ASSERT_EQ(test, ib_send_cm_dreq(pair.client->id, NULL, 0), 0);
	lab_carry(pair.lab);
	EVENT(server, DREQ_RECEIVED, DREQ_RCVD);
	EVENT(pair.client, DREP_RECEIVED, TIMEWAIT);

	wait_for_event(server);
	wait_for_event(pair.client);
	EVENT(server, TIMEWAIT_EXIT, IDLE);
	EVENT(pair.client, TIMEWAIT_EXIT, IDLE);
	request(&pair);
	KUNIT_EXPECT_PTR_NE(test, expect_connected(&pair), server);
}

static void a_delayed_mra_answers_the_first_retry(struct kunit *test)
{
	struct pair pair = make_pair(test);
	struct ibcm_conn *client = lab_conn(pair.client);
	struct lab_end *server;

	request(&pair);
	server = pair.listener->request;
	KUNIT_ASSERT_NOT_NULL(test, server);
	KUNIT_ASSERT_EQ(test, ib_send_cm_mra(server->id, IB_CM_MRA_FLAG_DELAY | 23, "wait", 4), 0);
	EXPECT_SILENCE(pair.lab);

	/* So that the MRA's time is all that there is to the wait. */
	scoped_guard(mutex, &client->lock)
		client->path.ack_timeout = 0;
	retry(pair.lab, client);
	KUNIT_EXPECT_EQ(test, EVENT(pair.client, MRA_RECEIVED, MRA_REQ_RCVD)
			->event.param.mra_rcvd.service_timeout, 23);
	KUNIT_EXPECT_EQ(test, (client->deadline - jiffies + HZ) / (10 * HZ), 3);

	KUNIT_ASSERT_EQ(test, lab_send_rep(server, SERVER_QPN), 0);
	lab_carry(pair.lab);
	EVENT(pair.client, REP_RECEIVED, REP_RCVD);
}

static void a_reject_carries_its_reason(struct kunit *test)
{
	struct pair pair = make_pair(test);
	struct lab_event *event;

	request(&pair);
	KUNIT_ASSERT_NOT_NULL(test, pair.listener->request);
	KUNIT_ASSERT_EQ(test, ib_send_cm_rej(pair.listener->request->id, IB_CM_REJ_INVALID_MTU,
					     "x", 1, "no", 2), 0);
	lab_carry(pair.lab);
	event = EVENT(pair.client, REJ_RECEIVED, IDLE);
	KUNIT_EXPECT_EQ(test, event->event.param.rej_rcvd.reason, IB_CM_REJ_INVALID_MTU);
	KUNIT_EXPECT_EQ(test, event->event.param.rej_rcvd.ari_length, 1);
	KUNIT_EXPECT_STREQ(test, event->text, "no");

	lab_destroy(pair.listener);
	request(&pair);
	KUNIT_EXPECT_EQ(test, EVENT(pair.client, REJ_RECEIVED, IDLE)->event.param.rej_rcvd.reason,
			IB_CM_REJ_INVALID_SERVICE_ID);
}

static void a_destroyed_id_repeats_its_dreq(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct ibcm_conn *orphan = lab_conn(pair.client);
	struct ibcm_device *dev = orphan->dev;
	struct lab_end *server;

	request(&pair);
	server = expect_connected(&pair);
	pair.lab->lose[IBCM_DREQ] = 1;
	lab_destroy(pair.client);
	lab_carry(pair.lab);
	EXPECT_NO_EVENT(test, server);

	KUNIT_ASSERT_EQ(test, atomic_read(&dev->orphans), 1);
	retry(pair.lab, orphan);
	EVENT(server, DREQ_RECEIVED, DREQ_RCVD);
	KUNIT_ASSERT_EQ(test, orphan->id.state, IB_CM_TIMEWAIT);
	retry(pair.lab, orphan);
	KUNIT_EXPECT_TRUE(test, list_empty(&dev->conns));
	EXPECT_NO_EVENT(test, pair.client);
}

static void a_reused_qp_ends_its_stale_connection(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct lab_end *stale;

	request(&pair);
	stale = expect_connected(&pair);

	/* The client forgets the connection without a word, as in a reboot. */
	scoped_guard(mutex, &lab_conn(pair.client)->lock)
		ibcm_enter_locked(lab_conn(pair.client), IB_CM_IDLE);
	lab_destroy(pair.client);

	for (int attempt = 0; attempt < 2; attempt++) {
		pair.client = lab_end(&pair.lab->nodes[0]);
		pair.client->react = agree;
		request(&pair);
		if (attempt)
			break;
		KUNIT_EXPECT_EQ(test, EVENT(pair.client, REJ_RECEIVED, TIMEWAIT)
				->event.param.rej_rcvd.reason, IB_CM_REJ_STALE_CONN);
		EVENT(stale, DREP_RECEIVED, TIMEWAIT);
	}
	KUNIT_EXPECT_PTR_NE(test, expect_connected(&pair), stale);
}

static void sidr_finds_a_qp_despite_loss(struct kunit *test)
{
	struct ib_cm_sidr_rep_param rep = {
		.qp_num = SERVER_QPN, .qkey = 0x1234, .info = "i", .info_length = 1,
		.private_data = "here", .private_data_len = 4,
	};
	struct pair pair = make_pair(test);
	struct lab_event *event;
	struct lab_end *server;

	pair.lab->lose[IBCM_SIDR_REQ] = 1;
	pair.lab->repeat[IBCM_SIDR_REQ] = 1;
	KUNIT_ASSERT_EQ(test, lab_send_sidr_req(pair.client, SERVER_LID), 0);
	lab_carry(pair.lab);
	retry(pair.lab, lab_conn(pair.client));
	server = pair.listener->request;
	KUNIT_ASSERT_NOT_NULL(test, server);
	KUNIT_EXPECT_NULL(test, server->earlier);
	event = EVENT(server, SIDR_REQ_RECEIVED, SIDR_REQ_RCVD);
	KUNIT_EXPECT_STREQ(test, event->text, "where");
	KUNIT_EXPECT_EQ(test, event->event.param.sidr_req_rcvd.service_id, LAB_SERVICE);

	KUNIT_ASSERT_EQ(test, ib_send_cm_sidr_rep(server->id, &rep), 0);
	lab_carry(pair.lab);
	event = EVENT(pair.client, SIDR_REP_RECEIVED, IDLE);
	KUNIT_EXPECT_STREQ(test, event->text, "here");
	KUNIT_EXPECT_EQ(test, event->event.param.sidr_rep_rcvd.qpn, SERVER_QPN);
	KUNIT_EXPECT_EQ(test, event->event.param.sidr_rep_rcvd.qkey, 0x1234);
	KUNIT_EXPECT_EQ(test, event->event.param.sidr_rep_rcvd.info_len, 1);

	lab_destroy(pair.listener);
	KUNIT_ASSERT_EQ(test, lab_send_sidr_req(pair.client, SERVER_LID), 0);
	lab_carry(pair.lab);
	KUNIT_EXPECT_EQ(test, EVENT(pair.client, SIDR_REP_RECEIVED, IDLE)
			->event.param.sidr_rep_rcvd.status, IB_SIDR_UNSUPPORTED);
}

static void ids_outlive_their_device(struct kunit *test)
{
	struct pair pair = make_willing_pair(test);
	struct lab_node *node = pair.listener->node;
	struct lab_end *server, *idle = lab_end(node);
	struct mock_port *port = &node->mock->ports[LAB_PORT];

	request(&pair);
	server = expect_connected(&pair);
	pair.client = lab_end(&pair.lab->nodes[0]);
	KUNIT_ASSERT_EQ(test, lab_send_req(pair.client, SERVER_LID, LAB_QPN + 1), 0);
	lab_carry(pair.lab);
	lab_destroy(pair.listener->request);
	KUNIT_EXPECT_EQ(test, atomic_read(&node->dev->orphans), 1);
	KUNIT_EXPECT_TRUE(test, port->attr.port_cap_flags & IB_PORT_CM_SUP);

	ib_unregister_device(&node->mock->ib);
	KUNIT_EXPECT_FALSE(test, port->attr.port_cap_flags & IB_PORT_CM_SUP);
	KUNIT_EXPECT_EQ(test, atomic_read(&node->mock->objects), 0);
	KUNIT_EXPECT_EQ(test, atomic_read(&node->dev->orphans), 0);
	KUNIT_EXPECT_EQ(test, server->id->state, IB_CM_IDLE);
	KUNIT_EXPECT_EQ(test, ib_send_cm_dreq(server->id, NULL, 0), -ENODEV);
	KUNIT_EXPECT_EQ(test, lab_send_req(idle, 0x11, LAB_QPN), -ENODEV);
	KUNIT_EXPECT_EQ(test, ib_cm_listen(idle->id, 0), -ENODEV);
	EXPECT_REFUSED(test, ib_create_cm_id(&node->mock->ib, NULL, NULL), -ENODEV, "no port");
	EXPECT_NO_EVENT(test, server);
}

static void expire_all(struct ibcm_device *dev)
{
	struct ibcm_conn *conn;

	guard(mutex)(&dev->lock);
	list_for_each_entry(conn, &dev->conns, dev_entry) {
		WRITE_ONCE(conn->deadline, jiffies);
		ibcm_conn_kick(conn);
	}
}

static int agree_until_the_end(struct lab_end *end, const struct ib_cm_event *event)
{
	agree(end, event);
	return end->id->state == IB_CM_IDLE || end->id->state == IB_CM_TIMEWAIT;
}

/* Whatever happens on the way, nothing is left once the clients are gone and the link is good. */
static void random_faults_leave_nothing_behind(struct kunit *test)
{
	struct pair pair = make_pair(test);
	struct lab *lab = pair.lab;
	struct lab_end *clients[8];
	struct rnd_state random;

	pair.listener->react = agree_until_the_end;
	lab_destroy(pair.client);
	prandom_seed_state(&random, 3);
	for (int i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = pair.client;

	for (int step = 0; step < 400; step++) {
		struct lab_end **client = &clients[prandom_u32_state(&random) % 8];
		u32 dice = prandom_u32_state(&random);

		if (!(*client)->id) {
			*client = lab_end(&lab->nodes[0]);
			(*client)->react = agree_until_the_end;
			KUNIT_ASSERT_EQ(test, lab_send_req(*client, SERVER_LID, 2 + step % 16), 0);
		} else if (dice % 4 == 0) {
			ib_send_cm_dreq((*client)->id, NULL, 0);
		} else if (dice % 4 == 1) {
			lab_destroy(*client);
		} else if (dice % 16 == 2) {
			expire_all(lab->nodes[(dice >> 4) & 1].dev);
		}
		/* Each message can be sent three times, so the DREQ gets through in the end. */
		lab->lose[(dice >> 8) % IBCM_DREQ] = 1;
		lab->repeat[(dice >> 16) % IBCM_NO_TYPE] = 1;
		lab_carry(lab);
	}
	KUNIT_EXPECT_GT(test, COUNTED(&lab->nodes[1], RX_MSGS, DREQ), 20);

	memset(lab->lose, 0, sizeof(lab->lose));
	for (int i = 0; i < ARRAY_SIZE(clients); i++)
		lab_destroy(clients[i]);
	lab_destroy(pair.listener);
	for (int round = 0; round < 6; round++) {
		lab_carry(lab);
		expire_all(lab->nodes[0].dev);
		expire_all(lab->nodes[1].dev);
	}
	lab_carry(lab);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&lab->nodes[0].dev->conns), 0);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&lab->nodes[1].dev->conns), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_ends_agree_on_their_qps),
	KUNIT_CASE(uc_migrates_to_its_alternate_path),
	KUNIT_CASE(each_message_is_lost_once),
	KUNIT_CASE(repeated_messages_make_no_second_event),
	KUNIT_CASE(an_unanswered_request_times_out),
	KUNIT_CASE(timewait_ends_and_the_id_connects_again),
	KUNIT_CASE(a_delayed_mra_answers_the_first_retry),
	KUNIT_CASE(a_reject_carries_its_reason),
	KUNIT_CASE(a_destroyed_id_repeats_its_dreq),
	KUNIT_CASE(a_reused_qp_ends_its_stale_connection),
	KUNIT_CASE(sidr_finds_a_qp_despite_loss),
	KUNIT_CASE(ids_outlive_their_device),
	KUNIT_CASE_SLOW(random_faults_leave_nothing_behind),
	{}
};

static struct kunit_suite suite = {
	.name = "ib_cm_ends",
	.init = reasons_capture,
	.test_cases = cases,
};

kunit_test_suite(suite);
