// SPDX-License-Identifier: GPL-2.0
/* The CM with a peer that the test plays: bad input, floods, slow handlers and namespaces. */
#include <linux/rtnetlink.h>

#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"
#include "lab.h"

#define PEER_ID	0x100

static struct lab_end *make_listener(struct kunit *test)
{
	return lab_listen(lab_add_adapter(lab_create(test), 0), LAB_SERVICE);
}

static void inject(struct lab_node *node, enum ibcm_type type, u32 peer_id, struct lab_end *end)
{
	struct ibcm_msg msg = peer_msg(node, type, peer_id, end);

	lab_inject(node, &msg);
}

static void receive(struct lab_node *node, enum ibcm_type type, u32 peer_id, struct lab_end *end)
{
	inject(node, type, peer_id, end);
	lab_settle(node->lab);
}

static struct lab_end *accept(struct lab_end *listener, u32 peer_id)
{
	struct lab_node *node = listener->node;
	struct lab_end *end;

	receive(node, IBCM_REQ, peer_id, NULL);
	end = listener->request;
	KUNIT_ASSERT_NOT_NULL(node->lab->test, end);
	EVENT(end, REQ_RECEIVED, REQ_RCVD);
	KUNIT_ASSERT_EQ(node->lab->test, lab_send_rep(end, LAB_QPN), 0);
	KUNIT_EXPECT_EQ(node->lab->test, SENT(node->lab, REP)->tid, PEER_TID);
	receive(node, IBCM_RTU, peer_id, end);
	EVENT(end, RTU_RECEIVED, ESTABLISHED);
	return end;
}

static void expect_reject(struct lab_node *node, const struct ibcm_msg *msg, int reason)
{
	struct kunit *test = node->lab->test;
	struct ibcm_msg *rej;

	lab_receive(node, msg);
	rej = SENT(node->lab, REJ);
	KUNIT_EXPECT_EQ(test, rej->rej.reason, reason);
	KUNIT_EXPECT_EQ(test, rej->receiver_id, msg->sender_id);
	KUNIT_EXPECT_EQ(test, rej->tid, msg->tid);
	KUNIT_EXPECT_EQ(test, rej->about, msg->type == IBCM_REQ ? IBCM_ABOUT_REQ : IBCM_ABOUT_REP);
}

static void bad_requests_are_rejected(struct kunit *test)
{
	struct lab_end *listener = make_listener(test);
	struct lab_node *node = listener->node;
	struct ibcm_msg good = peer_msg(node, IBCM_REQ, PEER_ID, NULL), bad = good;

	bad.req.transport = 3;
	expect_reject(node, &bad, IB_CM_REJ_INVALID_TRANSPORT_TYPE);
	bad = good;
	bad.req.mtu = 6;
	expect_reject(node, &bad, IB_CM_REJ_INVALID_MTU);
	bad = good;
	bad.req.primary.receiver_gid.raw[15] = 0x77;
	expect_reject(node, &bad, IB_CM_REJ_INVALID_GID);
	bad = good;
	bad.pkey = 0x8123;
	expect_reject(node, &bad, IB_CM_REJ_INVALID_GID);
	bad = good;
	bad.req.alternate.sender_lid = 5;
	expect_reject(node, &bad, IB_CM_REJ_INVALID_ALT_GID);
	bad = good;
	bad.service_id = 0;
	expect_reject(node, &bad, IB_CM_REJ_INVALID_SERVICE_ID);

	KUNIT_EXPECT_NULL(test, listener->request);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&node->dev->conns), 1);
	accept(listener, PEER_ID);
}

static void strays_are_counted_and_answered_or_dropped(struct kunit *test)
{
	struct lab_end *end = accept(make_listener(test), PEER_ID);
	struct lab_node *node = end->node;
	struct ibcm_msg msg = peer_msg(node, IBCM_REP, PEER_ID + 1, end);
	struct lab *lab = node->lab;

	/* For our id, but from another of the peer's. */
	expect_reject(node, &msg, IB_CM_REJ_INVALID_COMM_ID);
	receive(node, IBCM_DREQ, PEER_ID + 1, end);
	KUNIT_EXPECT_EQ(test, SENT(lab, DREP)->receiver_id, PEER_ID + 1);
	receive(node, IBCM_REJ, PEER_ID + 1, end);

	/* For no id of ours. */
	receive(node, IBCM_LAP, PEER_ID, NULL);
	KUNIT_EXPECT_EQ(test, SENT(lab, APR)->apr.status, IBCM_APR_INVALID_COMM_ID);
	receive(node, IBCM_RTU, PEER_ID, NULL);
	receive(node, IBCM_SIDR_REP, PEER_ID, NULL);

	/* From the peer, but wrong: to the passive end, for another QP, too long. */
	receive(node, IBCM_REP, PEER_ID, end);
	receive(node, IBCM_APR, PEER_ID, end);
	msg = peer_msg(node, IBCM_DREQ, PEER_ID, end);
	msg.dreq.receiver_qpn++;
	lab_receive(node, &msg);
	msg = peer_msg(node, IBCM_REJ, PEER_ID, end);
	msg.info_len = IB_CM_REJ_ARI_LENGTH + 1;
	lab_receive(node, &msg);

	EXPECT_SILENCE(lab);
	EXPECT_NO_EVENT(test, end);
	KUNIT_EXPECT_EQ(test, end->id->state, IB_CM_ESTABLISHED);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, REP), 2);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, REJ), 2);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, DREQ), 1);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, RTU), 1);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, APR), 1);
}

static void a_rep_can_name_a_stale_qp_too(struct kunit *test)
{
	struct lab_end *stale = accept(make_listener(test), PEER_ID);
	struct lab_node *node = stale->node;
	struct lab_end *client = lab_end(node);
	struct ibcm_msg rep = peer_msg(node, IBCM_REP, PEER_ID + 1, client);
	struct lab_packet *one, *other;

	KUNIT_ASSERT_EQ(test, lab_send_req(client, PEER_LID, LAB_QPN + 1), 0);
	KUNIT_EXPECT_EQ(test, SENT(node->lab, REQ)->qp.qpn, LAB_QPN + 1);
	rep.qp.qpn = PEER_ID;
	lab_receive(node, &rep);
	lab_settle(node->lab);

	one = lab_take(node->lab);
	other = lab_take(node->lab);
	KUNIT_ASSERT_TRUE(test, one && other);
	if (one->msg.type != IBCM_REJ)
		swap(one, other);
	KUNIT_EXPECT_EQ(test, one->msg.rej.reason, IB_CM_REJ_STALE_CONN);
	KUNIT_EXPECT_EQ(test, other->msg.dreq.receiver_qpn, PEER_ID);
	KUNIT_EXPECT_EQ(test, client->id->state, IB_CM_REQ_SENT);

	lab_receive(node, &rep);
	EVENT(client, REP_RECEIVED, REP_RCVD);
}

static void bad_calls_say_why(struct kunit *test)
{
	struct lab_end *listener = make_listener(test), *end = lab_end(listener->node);
	struct sa_path_rec path = lab_path(end->node, LAB_PORT, PEER_LID), alternate = path;
	struct ib_cm_req_param good = lab_req_param(&path, LAB_QPN), bad = good;
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RTR };
	int mask;

	bad.qp_type = IB_QPT_UD;
	EXPECT_REFUSED(test, ib_send_cm_req(end->id, &bad), -EINVAL, "qp_type 4");
	bad = good;
	bad.private_data = &bad;
	bad.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE + 1;
	EXPECT_REFUSED(test, ib_send_cm_req(end->id, &bad), -EINVAL, "93 is above the limit of 92");
	bad = good;
	bad.alternate_path = &alternate;
	alternate.mtu--;
	EXPECT_REFUSED(test, ib_send_cm_req(end->id, &bad), -EINVAL, "differ in MTU");
	bad = good;
	bad.primary_path = &alternate;
	alternate.sgid.raw[15] = 0x77;
	EXPECT_REFUSED(test, ib_send_cm_req(end->id, &bad), -EINVAL, "no port has the path's GID");
	EXPECT_REFUSED(test, lab_send_rep(end, LAB_QPN), -EINVAL, "in state IDLE");
	EXPECT_REFUSED(test, ib_cm_listen(end->id, LAB_SERVICE), -EBUSY, "another listener");
	EXPECT_REFUSED(test, ib_cm_listen(end->id, IB_CM_ASSIGN_SERVICE_ID | cpu_to_be64(1)),
		       -EINVAL, "to assign");

	end->node->mock->failing_verb = "create_ah";
	KUNIT_EXPECT_EQ(test, ib_send_cm_req(end->id, &good), -EIO);
	end->node->mock->failing_verb = NULL;
	EXPECT_SILENCE(end->node->lab);

	KUNIT_EXPECT_EQ(test, ib_send_cm_req(end->id, &good), 0);
	EXPECT_REFUSED(test, ib_cm_init_qp_attr(end->id, &attr, &mask), -EINVAL, "REQ_SENT");
}

static atomic_t shared_requests;

static int count_request(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	atomic_inc(&shared_requests);
	return -ENOMEM;
}

static int another_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	return -EINVAL;
}

static void a_shared_listener_lasts_until_its_last_share(struct kunit *test)
{
	struct lab_node *node = lab_add_adapter(lab_create(test), 0);
	struct ibcm_msg req = peer_msg(node, IBCM_REQ, PEER_ID, NULL);
	struct ib_device *ib = &node->mock->ib;
	struct ib_cm_id *id = ib_cm_insert_listen(ib, count_request, LAB_SERVICE);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	KUNIT_ASSERT_PTR_EQ(test, ib_cm_insert_listen(ib, count_request, LAB_SERVICE), id);
	EXPECT_REFUSED(test, ib_cm_insert_listen(ib, another_handler, LAB_SERVICE), -EINVAL,
		       "another listener");
	ib_destroy_cm_id(id);

	/* Without room, a request is forgotten in silence, and so is new the next time. */
	atomic_set(&shared_requests, 0);
	lab_receive(node, &req);
	lab_receive(node, &req);
	KUNIT_EXPECT_EQ(test, atomic_read(&shared_requests), 2);
	EXPECT_SILENCE(node->lab);

	ib_destroy_cm_id(id);
	expect_reject(node, &req, IB_CM_REJ_INVALID_SERVICE_ID);
}

/* Holds a handler up until the test opens it. */
struct gate {
	struct completion entered;
	struct completion open;
	struct work_struct destroyer;
	struct lab_end *doomed;
	u32 last_peer_id;
	unsigned int passed;
	bool out_of_order;
};

static int wait_at_gate(struct lab_end *end, const struct ib_cm_event *event)
{
	struct gate *gate = end->priv;

	if (event->event == IB_CM_REQ_RECEIVED)
		ib_send_cm_mra(end->id, IB_CM_MRA_FLAG_DELAY | LAB_NEVER, NULL, 0);
	complete(&gate->entered);
	wait_for_completion_timeout(&gate->open, 60 * HZ);
	return 0;
}

static void destroy_doomed(struct work_struct *work)
{
	lab_destroy(container_of(work, struct gate, destroyer)->doomed);
}

static struct gate *add_gate(struct lab_end *end)
{
	struct kunit *test = end->node->lab->test;
	struct gate *gate = kunit_kzalloc(test, sizeof(*gate), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, gate);
	init_completion(&gate->entered);
	init_completion(&gate->open);
	INIT_WORK(&gate->destroyer, destroy_doomed);
	gate->doomed = end;
	end->priv = gate;
	end->react = wait_at_gate;
	return gate;
}

static void a_slow_handler_holds_up_events_but_not_answers(struct kunit *test)
{
	struct lab_end *listener = make_listener(test), *end;
	struct gate *gate = add_gate(listener);
	struct lab_node *node = listener->node;

	inject(node, IBCM_REQ, PEER_ID, NULL);
	wait_for_completion(&gate->entered);
	end = listener->request;
	for (int i = 0; i < IBCM_MAX_INBOX + 3; i++) {
		struct ibcm_msg rej = peer_msg(node, IBCM_REJ, PEER_ID, end);

		rej.tid = cpu_to_be64(i);
		lab_inject(node, &rej);
	}
	inject(node, IBCM_REQ, PEER_ID, NULL);
	lab_wait_for_arrivals(node);

	KUNIT_EXPECT_EQ(test, COUNTED(node, TX_MSGS, MRA), 1);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, REJ), 3);
	KUNIT_EXPECT_EQ(test, end->id->state, IB_CM_MRA_REQ_SENT);

	complete_all(&gate->open);
	lab_settle(node->lab);
	EVENT(end, REQ_RECEIVED, REQ_RCVD);
	EVENT(end, REJ_RECEIVED, IDLE);
	EXPECT_NO_EVENT(test, end);
}

static void a_waiting_request_can_be_withdrawn(struct kunit *test)
{
	struct lab_end *listener = make_listener(test), *withdrawn;
	struct gate *gate = add_gate(listener);
	struct lab_node *node = listener->node;
	struct ibcm_msg msg = peer_msg(node, IBCM_REJ, PEER_ID + 1, NULL);

	inject(node, IBCM_REQ, PEER_ID, NULL);
	for (int i = 0; i <= IBCM_MAX_RETRIES; i++)
		inject(node, IBCM_REQ, PEER_ID + 1, NULL);
	msg.rej.reason = IB_CM_REJ_TIMEOUT;
	msg.info = &msg.qp.ca_guid;
	msg.info_len = sizeof(msg.qp.ca_guid);
	lab_inject(node, &msg);

	/* The peer tries again, with the same QP. */
	msg = peer_msg(node, IBCM_REQ, PEER_ID + 2, NULL);
	msg.qp.qpn = PEER_ID + 1;
	lab_inject(node, &msg);
	lab_wait_for_arrivals(node);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DUPLICATES, REQ), IBCM_MAX_RETRIES);

	complete_all(&gate->open);
	EXPECT_SILENCE(node->lab);
	KUNIT_ASSERT_EQ(test, be32_to_cpu(listener->request->id->remote_id), PEER_ID + 2);
	withdrawn = listener->request->earlier;
	EVENT(withdrawn, REQ_RECEIVED, REQ_RCVD);
	EVENT(withdrawn, REJ_RECEIVED, IDLE);
}

static void removal_frees_a_waiting_request_that_is_stale(struct kunit *test)
{
	struct lab_end *listener = make_listener(test);
	struct gate *gate = add_gate(listener);
	struct lab_node *node = listener->node;
	struct ibcm_msg rival = peer_msg(node, IBCM_REQ, PEER_ID + 2, NULL);

	inject(node, IBCM_REQ, PEER_ID, NULL);
	inject(node, IBCM_REQ, PEER_ID + 1, NULL);
	rival.qp.qpn = PEER_ID + 1;
	lab_inject(node, &rival);
	lab_wait_for_arrivals(node);

	/* The part of a removal that concerns it, before its turn can come. */
	ibcm_conn_cut_off(list_last_entry(&lab_conn(listener)->requests, struct ibcm_conn,
					  requests));
	complete_all(&gate->open);
	lab_settle(node->lab);
	KUNIT_EXPECT_NULL(test, listener->request->earlier);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&node->dev->conns), 2);
}

static void expect_destroy_to_wait(struct kunit *test, struct gate *gate)
{
	struct ibcm_conn *conn = lab_conn(gate->doomed);

	wait_for_completion(&gate->entered);
	lab_wait_for_arrivals(gate->doomed->node);
	queue_work(system_unbound_wq, &gate->destroyer);
	/* The running handler keeps the conn allocated. */
	while (!READ_ONCE(conn->orphan))
		msleep(20);
	msleep(20);
	KUNIT_EXPECT_NOT_NULL(test, READ_ONCE(gate->doomed->id));
	complete_all(&gate->open);
	flush_work(&gate->destroyer);
	lab_settle(gate->doomed->node->lab);
}

static void destroying_waits_for_the_handler_and_ends_the_events(struct kunit *test)
{
	struct lab_end *end = accept(make_listener(test), PEER_ID);
	struct gate *gate = add_gate(end);

	inject(end->node, IBCM_DREQ, PEER_ID, end);
	inject(end->node, IBCM_DREP, PEER_ID, end);
	expect_destroy_to_wait(test, gate);
	EVENT(end, DREQ_RECEIVED, DREQ_RCVD);
	EXPECT_NO_EVENT(test, end);
}

static void destroying_a_listener_turns_its_queue_away(struct kunit *test)
{
	struct lab_end *listener = make_listener(test);
	struct gate *gate = add_gate(listener);

	inject(listener->node, IBCM_REQ, PEER_ID, NULL);
	inject(listener->node, IBCM_REQ, PEER_ID + 1, NULL);
	expect_destroy_to_wait(test, gate);
	KUNIT_EXPECT_NULL(test, listener->request->earlier);
	KUNIT_EXPECT_EQ(test, SENT(listener->node->lab, REJ)->receiver_id, PEER_ID + 1);
}

static void a_qp_is_free_as_soon_as_its_dreq_has_come(struct kunit *test)
{
	struct lab_end *listener = make_listener(test), *old = accept(listener, PEER_ID);
	struct ibcm_msg req = peer_msg(old->node, IBCM_REQ, PEER_ID + 1, NULL);
	struct ibcm_conn *conn = lab_conn(old);

	/* The DREQ stays in the inbox for as long as the work item is off. */
	req.qp.qpn = PEER_ID;
	kref_get(&conn->ref);
	disable_work_sync(&conn->work);
	inject(old->node, IBCM_DREQ, PEER_ID, old);
	lab_receive(old->node, &req);
	enable_work(&conn->work);
	ibcm_conn_kick(conn);
	ibcm_conn_put(conn);

	EXPECT_SILENCE(old->node->lab);
	KUNIT_EXPECT_PTR_NE(test, listener->request, old);
}

static int reply_and_leave(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct gate *gate = id->context;

	wait_for_completion_timeout(&gate->open, 60 * HZ);
	gate->out_of_order |= be32_to_cpu(id->remote_id) <= gate->last_peer_id;
	gate->last_peer_id = be32_to_cpu(id->remote_id);
	gate->passed++;
	ib_send_cm_rep(id, &(struct ib_cm_rep_param) { .qp_num = LAB_QPN });
	return -EINVAL;
}

static void a_flood_meets_the_limits(struct kunit *test)
{
	struct lab_end *listener = make_listener(test);
	struct gate *gate = add_gate(listener);
	struct lab_node *node = listener->node;
	u32 peer_id = PEER_ID;

	listener->id->cm_handler = reply_and_leave;
	listener->id->context = gate;
	while (peer_id < PEER_ID + IBCM_MAX_BACKLOG + 10)
		inject(node, IBCM_REQ, peer_id++, NULL);
	lab_wait_for_arrivals(node);
	KUNIT_EXPECT_EQ(test, COUNTED(node, RX_DROPS, REQ), 10);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&node->dev->conns), 1 + IBCM_MAX_BACKLOG);

	/* Each of them ends as an orphan in timewait. */
	complete_all(&gate->open);
	while (READ_ONCE(lab_conn(listener)->backlog)) {
		msleep(20);
		lab_clear_air(node->lab);
	}
	KUNIT_EXPECT_EQ(test, gate->passed, IBCM_MAX_BACKLOG);
	KUNIT_EXPECT_FALSE(test, gate->out_of_order);
	KUNIT_EXPECT_EQ(test, atomic_read(&node->dev->orphans), IBCM_MAX_BACKLOG);

	/* Stand in for the rest of the way to the limit, which would only take time. */
	atomic_add(IBCM_MAX_ORPHANS - IBCM_MAX_BACKLOG - 1, &node->dev->orphans);
	for (int i = 0; i < 3; i++)
		receive(node, IBCM_REQ, peer_id++, NULL);
	KUNIT_EXPECT_EQ(test, atomic_read(&node->dev->orphans), IBCM_MAX_ORPHANS);
	KUNIT_EXPECT_EQ(test, list_count_nodes(&node->dev->conns), 2 + IBCM_MAX_BACKLOG);
	lab_destroy(listener);
}

static void a_peer_cannot_ask_for_hours(struct kunit *test)
{
	struct lab_end *listener = make_listener(test);
	struct ibcm_msg req = peer_msg(listener->node, IBCM_REQ, PEER_ID, NULL);
	struct lab_end *end;

	req.req.sender_response_timeout = 31;
	req.req.primary.ack_timeout = 31;
	lab_receive(listener->node, &req);
	end = listener->request;
	KUNIT_ASSERT_NOT_NULL(test, end);

	KUNIT_ASSERT_EQ(test, lab_send_rep(end, LAB_QPN), 0);
	KUNIT_EXPECT_TRUE(test, time_before(lab_conn(end)->deadline, jiffies + 70 * HZ));
	KUNIT_ASSERT_EQ(test, ib_send_cm_rej(end->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0), 0);
	KUNIT_EXPECT_TRUE(test, time_before(lab_conn(end)->deadline, jiffies + 70 * HZ));
}

KUNIT_DEFINE_ACTION_WRAPPER(put_gid, rdma_put_gid_attr, const struct ib_gid_attr *);

static const struct ib_gid_attr *add_gid(struct lab_node *node, struct net_device *ndev)
{
	struct kunit *test = node->lab->test;
	struct in6_addr address = test_net_parse(test, "fd00::1");
	const struct ib_gid_attr *gid;

	test_net_add_address(test, ndev, "fd00::1");
	gid = rdma_find_gid_by_port(&node->mock->ib, (union ib_gid *)&address,
				    IB_GID_TYPE_ROCE_UDP_ENCAP, LAB_PORT, ndev);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, gid);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_gid, (void *)gid), 0);
	return gid;
}

static void namespaces_with_one_address_stay_apart(struct kunit *test)
{
	struct net_device *ndev = test_net_dummy(test, test_net_namespace(test), "cm0");
	struct net_device *vlan = test_net_vlan(test, ndev, "cm0.5", 5);
	struct in6_addr peer = test_net_parse(test, "fd00::2");
	struct lab_end *listener, *ends[2];
	const struct ib_gid_attr *gids[2];
	struct lab_node *node;
	struct ibcm_msg req;

	test_net_move(test, vlan, test_net_namespace(test));
	node = lab_prepare_node(lab_create(test), 0, IB_PROTOCOL_ROCE_V2);
	rtnl_lock();
	KUNIT_EXPECT_EQ(test, ib_device_set_netdev(&node->mock->ib, ndev, LAB_PORT), 0);
	rtnl_unlock();
	lab_start_node(node);
	gids[0] = add_gid(node, ndev);
	gids[1] = add_gid(node, vlan);
	memcpy(&node->peer_gid, &peer, sizeof(peer));
	listener = lab_listen(node, LAB_SERVICE);

	/* The same GUID, id and QP: within one namespace, the second would be a duplicate. */
	for (int i = 0; i < 2; i++) {
		node->arrival_gid = gids[i];
		ends[i] = accept(listener, PEER_ID);
		KUNIT_EXPECT_PTR_EQ(test, ends[i]->events[0].event.param.req_rcvd.ppath_sgid_attr,
				    gids[i]);
		KUNIT_EXPECT_EQ(test, ends[i]->events[0].path.rec_type, SA_PATH_REC_TYPE_ROCE_V2);
	}

	receive(node, IBCM_DREQ, PEER_ID, ends[0]);
	KUNIT_EXPECT_EQ(test, lab_expect_packet(node->lab, IBCM_DREP, __LINE__)->to.grh.sgid_index,
			gids[1]->index);
	EXPECT_NO_EVENT(test, ends[0]);

	/* Our answers would go to somebody who never asked. */
	req = peer_msg(node, IBCM_REQ, PEER_ID + 1, NULL);
	req.req.primary.sender_gid.raw[15]++;
	expect_reject(node, &req, IB_CM_REJ_INVALID_GID);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(bad_requests_are_rejected),
	KUNIT_CASE(strays_are_counted_and_answered_or_dropped),
	KUNIT_CASE(a_rep_can_name_a_stale_qp_too),
	KUNIT_CASE(bad_calls_say_why),
	KUNIT_CASE(a_shared_listener_lasts_until_its_last_share),
	KUNIT_CASE(a_slow_handler_holds_up_events_but_not_answers),
	KUNIT_CASE(a_waiting_request_can_be_withdrawn),
	KUNIT_CASE(removal_frees_a_waiting_request_that_is_stale),
	KUNIT_CASE(destroying_waits_for_the_handler_and_ends_the_events),
	KUNIT_CASE(destroying_a_listener_turns_its_queue_away),
	KUNIT_CASE(a_qp_is_free_as_soon_as_its_dreq_has_come),
	KUNIT_CASE_SLOW(a_flood_meets_the_limits),
	KUNIT_CASE(a_peer_cannot_ask_for_hours),
	KUNIT_CASE(namespaces_with_one_address_stay_apart),
	{}
};

static struct kunit_suite suite = {
	.name = "ib_cm_peer",
	.init = reasons_capture,
	.test_cases = cases,
};

kunit_test_suite(suite);
