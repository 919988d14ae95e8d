// SPDX-License-Identifier: GPL-2.0
/* A port: its response agent, its counters, its opening and closing, and its QPs' errors. */
#include <linux/unaligned.h>
#include <rdma/ib_pma.h>

#include "core/device.h"
#include "tests/kunit/mad/user.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"

#define ATTR_CONSUMED	cpu_to_be16(0x70)
#define ATTR_FAILING	cpu_to_be16(0x71)

static __be16 pma_abilities;

/* Each byte of a set of counters is its own offset, plus 0x80 in the extended ones. */
static int device_agents(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
			 const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out)
{
	struct ib_pma_mad *pma = (struct ib_pma_mad *)out;
	__be16 attr = in->mad_hdr.attr_id;

	if (attr == ATTR_CONSUMED)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	if (attr == ATTR_FAILING)
		return IB_MAD_RESULT_FAILURE;
	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT &&
	    in->mad_hdr.mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED)
		return IB_MAD_RESULT_SUCCESS;

	out->mad_hdr = in->mad_hdr;
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	for (int i = 0; i < 128; i++)
		pma->data[i] = i | (attr == IB_PMA_PORT_COUNTERS_EXT ? 0x80 : 0);
	if (attr == IB_PMA_CLASS_PORT_INFO)
		((struct ib_class_port_info *)pma->data)->capability_mask = pma_abilities;
	else if (!wc && ((struct ib_pma_mad *)in)->data[1] != port)
		out->mad_hdr.status = cpu_to_be16(IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

static int make_adapter(struct kunit *test)
{
	struct fabric_node *node = fabric_alloc(fabric_create(test), RDMA_NODE_IB_CA,
						IB_PROTOCOL_IB);

	pma_abilities = 0;
	node->device->ops.process_mad = device_agents;
	mock_register(test, node->mock);
	test->priv = node;
	return reasons_capture(test);
}

static struct fabric_packet *ask(struct kunit *test, const struct fabric_packet *request)
{
	struct fabric_node *node = test->priv;
	int before = node->fabric->sent;

	fabric_inject(node, 1, request);
	KUNIT_ASSERT_EQ(test, node->fabric->sent, before + 1);
	return fabric_sent(node->fabric, 0);
}

static void replies_go_back_to_the_sender(struct kunit *test)
{
	static const u8 classes[] = { IB_MGMT_CLASS_SUBN_LID_ROUTED, IB_MGMT_CLASS_PERF_MGMT };

	for (u32 qpn = 0; qpn <= 1; qpn++) {
		struct fabric_packet *request = absent_request(classes[qpn], IB_MGMT_METHOD_GET);
		struct fabric_packet *reply;

		request->wc.src_qp = qpn * 0x4321;
		request->wc.sl = 5;
		request->wc.pkey_index = 2;
		request->wc.dlid_path_bits = 3;
		reply = ask(test, request);

		KUNIT_EXPECT_EQ(test, reply->mad.mad_hdr.method, IB_MGMT_METHOD_GET_RESP);
		KUNIT_EXPECT_EQ(test, be16_to_cpu(reply->mad.mad_hdr.status), 0);
		KUNIT_EXPECT_EQ(test, reply->wc.src_qp, qpn);
		KUNIT_EXPECT_EQ(test, reply->qpn, request->wc.src_qp);
		KUNIT_EXPECT_EQ(test, reply->to.ib.dlid, ABSENT_LID);
		KUNIT_EXPECT_EQ(test, reply->to.ib.src_path_bits, 3);
		KUNIT_EXPECT_EQ(test, reply->to.sl, 5);
		KUNIT_EXPECT_EQ(test, reply->wc.pkey_index, 2);
		KUNIT_EXPECT_EQ(test, reply->to.ah_flags, 0);
	}
}

static void a_grh_is_reversed(struct kunit *test)
{
	struct fabric_packet *request = absent_request(IB_MGMT_CLASS_PERF_MGMT, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;
	union ib_gid *ours = &node->mock->ports[1].gids[3];
	struct ib_grh *grh = &request->grh.ibgrh;
	struct fabric_packet *reply;

	memset(ours, 0x33, sizeof(*ours));
	mock_event(node->mock, 1, IB_EVENT_GID_CHANGE);
	request->wc.wc_flags = IB_WC_GRH;
	grh->version_tclass_flow = cpu_to_be32(0x6ab12345);
	grh->dgid = *ours;
	memset(&grh->sgid, 0x44, sizeof(grh->sgid));

	reply = ask(test, request);
	KUNIT_EXPECT_EQ(test, reply->to.ah_flags, IB_AH_GRH);
	KUNIT_EXPECT_EQ(test, reply->to.grh.sgid_index, 3);
	KUNIT_EXPECT_MEMEQ(test, &reply->to.grh.dgid, &grh->sgid, sizeof(grh->sgid));
	KUNIT_EXPECT_EQ(test, reply->to.grh.traffic_class, 0xab);
	KUNIT_EXPECT_EQ(test, reply->to.grh.flow_label, 0x12345);

	grh->dgid.raw[15]++;
	fabric_inject(node, 1, request);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, 1);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_SEND_ERRORS), 1);
}

static struct fabric_node *make_roce(struct kunit *test, int indexes[2])
{
	struct fabric *fabric = ((struct fabric_node *)test->priv)->fabric;
	struct net_device *ndev = test_net_dummy(test, test_net_namespace(test), "mad0");
	struct fabric_node *node = fabric_alloc(fabric, RDMA_NODE_IB_CA, IB_PROTOCOL_ROCE_V2);
	static const char *const addresses[] = { "10.0.0.1", "10.0.1.1" };

	rtnl_lock();
	KUNIT_EXPECT_EQ(test, ib_device_set_netdev(node->device, ndev, 1), 0);
	rtnl_unlock();
	mock_register(test, node->mock);

	for (int i = 0; i < 2; i++) {
		struct in6_addr gid = test_net_parse(test, addresses[i]);
		const struct ib_gid_attr *attr;

		test_net_add_address(test, ndev, addresses[i]);
		attr = rdma_find_gid(node->device, (union ib_gid *)&gid, IB_GID_TYPE_ROCE_UDP_ENCAP,
				     NULL);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, attr);
		indexes[i] = attr->index;
		rdma_put_gid_attr(attr);
	}
	return node;
}

static void arrive_by_ipv4(struct fabric_packet *packet, u32 from, int sgid_index)
{
	packet->wc.wc_flags = IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE | IB_WC_WITH_SGID_INDEX;
	packet->wc.network_hdr_type = RDMA_NETWORK_IPV4;
	packet->wc.sgid_index = sgid_index;
	packet->grh.roce4grh.saddr = cpu_to_be32(from);
}

static void on_roce_an_exchange_keeps_to_its_addresses(struct kunit *test)
{
	struct fabric_packet *packet = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct rdma_ah_attr attr;
	struct ib_mad_send_buf *buf;
	struct fabric_node *node;
	struct mad_user *client;
	int gids[2];

	node = make_roce(test, gids);
	EXPECT_REFUSED(test, user_try(node, IB_QPT_SMI, NULL, 0, 0), -EPROTONOSUPPORT, "no QP0");

	arrive_by_ipv4(packet, 0x0a000109, gids[1]);
	fabric_inject(node, 1, packet);
	KUNIT_ASSERT_EQ(test, node->fabric->sent, 1);
	attr = fabric_sent(node->fabric, 0)->to;
	KUNIT_EXPECT_EQ(test, attr.grh.sgid_index, gids[1]);
	KUNIT_EXPECT_EQ(test, get_unaligned_be32(&attr.grh.dgid.raw[12]), 0x0a000109);

	client = user_client(node, USER_CLASS);
	buf = ib_create_send_mad(client->agent, 1, 0, 0, IB_MGMT_MAD_HDR, 0, GFP_KERNEL, 1);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, buf);
	attr.grh.sgid_attr = NULL;
	buf->ah = rdma_create_ah(client->agent->qp->pd, &attr, 0);
	packet->mad.mad_hdr.tid = cpu_to_be64((u64)client->agent->hi_tid << 32);
	memcpy(buf->mad, &packet->mad, sizeof(packet->mad));
	user_post(client, buf, LONG_MS, 0);

	packet = absent_response(packet);
	arrive_by_ipv4(packet, 0x0a000108, gids[1]);
	fabric_inject(node, 1, packet);
	arrive_by_ipv4(packet, 0x0a000109, gids[0]);
	fabric_inject(node, 1, packet);
	KUNIT_EXPECT_EQ(test, client->received, 0);
	arrive_by_ipv4(packet, 0x0a000109, gids[1]);
	fabric_inject(node, 1, packet);
	KUNIT_EXPECT_EQ(test, client->received, 1);
}

static void unsupported_gets_and_sets_are_answered(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_SET);
	struct fabric_node *node = test->priv;
	struct ib_mad_hdr *reply = &ask(test, request)->mad.mad_hdr;

	KUNIT_EXPECT_EQ(test, reply->method, 0x81);
	KUNIT_EXPECT_EQ(test, be16_to_cpu(reply->status), 0x000c);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(reply->tid), 0x1122334455667788);

	user_server(node, USER_CLASS);
	request->mad.mad_hdr.class_version = 9;
	KUNIT_EXPECT_EQ(test, be16_to_cpu(ask(test, request)->mad.mad_hdr.status), 0x0004);

	request = absent_request(USER_CLASS, IB_MGMT_METHOD_TRAP);
	fabric_inject(node, 1, request);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, 2);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_UNSUPPORTED), 3);
}

static void the_device_has_the_first_word(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;
	struct mad_user *server;

	request->mad.mad_hdr.attr_id = ATTR_FAILING;
	fabric_inject(node, 1, request);
	server = user_server(node, USER_CLASS);
	fabric_inject(node, 1, request);
	request->mad.mad_hdr.attr_id = ATTR_CONSUMED;
	fabric_inject(node, 1, request);
	KUNIT_EXPECT_EQ(test, server->received, 1);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, 0);
}

static void hide_port(void *device)
{
	((struct ib_device *)device)->port_immutable[1].has_gsi = false;
}

/* The test goes on with a node whose port 1 is closed, and which no client has an agent on. */
static struct fabric_node *use_closed_port(struct kunit *test)
{
	struct fabric *fabric = ((struct fabric_node *)test->priv)->fabric;
	struct fabric_node *node = fabric_alloc(fabric, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);

	node->device->ops.process_mad = device_agents;
	node->mock->ports[1].immutable.has_gsi = false;
	mock_register(test, node->mock);
	node->device->port_immutable[1].has_gsi = true;
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, hide_port, node->device), 0);
	test->priv = node;
	return node;
}

static void reopen(struct kunit *test, struct fabric_node *node)
{
	mad_port_close(node->device, 1);
	KUNIT_ASSERT_EQ(test, mad_port_open(node->device, 1), 0);
}

/* Returns the file's number, or -1 if there is no such file. */
static u64 read_file(struct kunit *test, const char *directory, const char *name)
{
	struct fabric_node *node = test->priv;
	struct kobject *kobj = ib_port_of(node->device, 1)->kobj;
	struct kernfs_node *dir = sysfs_get_dirent(kobj->sd, directory), *file;
	char *text = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);
	u64 value = -1;

	KUNIT_ASSERT_NOT_NULL(test, dir);
	file = sysfs_get_dirent(dir, name);
	if (file) {
		KUNIT_EXPECT_GT(test, kobj->ktype->sysfs_ops->show(kobj, file->priv, text), 0);
		KUNIT_EXPECT_EQ(test, kstrtou64(text, 10, &value), 0);
		sysfs_put(file);
	}
	sysfs_put(dir);
	return value;
}

static void counters_show_in_sysfs(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = use_closed_port(test);

	reopen(test, node);
	ask(test, request);
	KUNIT_EXPECT_EQ(test, read_file(test, "mad", "unsupported"), 1);
	KUNIT_EXPECT_EQ(test, read_file(test, "mad", "unsolicited"), 0);

	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "symbol_error"), 0x0405);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "link_downed"), 0x07);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "local_link_integrity_errors"), 1);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "excessive_buffer_overrun_errors"), 3);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "VL15_dropped"), 0x1617);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "port_rcv_data"), 0x1c1d1e1f);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "unicast_rcv_packets"), -1);

	pma_abilities = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
	reopen(test, node);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "port_rcv_data"), 0x9091929394959697);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "port_xmit_wait"), 0x28292a2b);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "unicast_rcv_packets"), -1);

	pma_abilities = IB_PMA_CLASS_CAP_EXT_WIDTH;
	reopen(test, node);
	KUNIT_EXPECT_EQ(test, read_file(test, "counters", "unicast_rcv_packets"),
			0xb0b1b2b3b4b5b6b7);
}

static void opening_a_port_twice_changes_nothing(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;
	int objects = atomic_read(&node->mock->objects);

	EXPECT_REFUSED(test, mad_port_open(node->device, 1), -EBUSY, "open already");
	KUNIT_EXPECT_EQ(test, atomic_read(&node->mock->objects), objects);
	ask(test, request);
}

/* The mock fails the test if an address handle is left. */
static void closing_does_not_wait_for_replies_in_flight(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;

	node->holds_sends = true;
	for (int i = 0; i < MAD_SEND_DEPTH + 10; i++)
		fabric_inject(node, 1, request);
	KUNIT_EXPECT_GT(test, atomic_read(&node->mock->objects), MAD_SEND_DEPTH);
	ib_unregister_device(node->device);
	KUNIT_EXPECT_EQ(test, atomic_read(&node->mock->objects), 0);
}

static void replies_have_a_limit(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;
	struct mad_agent *responder = &mad_port_find(node->device, 1)->qps[1].responder;

	KUNIT_EXPECT_EQ(test, responder->max_sends, MAD_MAX_REPLIES);
	responder->max_sends = 2;
	node->holds_sends = true;
	for (int i = 0; i < 5; i++)
		fabric_inject(node, 1, request);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_NO_RESOURCES), 3);
	node->holds_sends = false;
	fabric_release(node, IB_WC_SUCCESS);
	ask(test, request);
}

static const struct ib_provider_ops *working_ops;
static int calls_until_failure;

static int its_turn(void)
{
	return --calls_until_failure ? 0 : -EIO;
}

static int flaky_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return its_turn() ?: working_ops->alloc_pd(pd, udata);
}

static int flaky_get_dma_mr(struct ib_mr *mr)
{
	return its_turn() ?: working_ops->get_dma_mr(mr);
}

static int flaky_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			   struct ib_udata *udata)
{
	return its_turn() ?: working_ops->create_cq(cq, attr, udata);
}

static int flaky_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	return its_turn() ?: working_ops->create_qp(qp, attr, udata);
}

static int flaky_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	return its_turn() ?: working_ops->modify_qp(qp, attr, mask);
}

static int flaky_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			   const struct ib_recv_wr **bad_wr)
{
	return its_turn() ?: working_ops->post_recv(qp, wr, bad_wr);
}

static void each_failure_to_open_leaks_nothing(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = use_closed_port(test);
	struct ib_device *device = node->device;
	const struct ib_provider_ops original = device->ops;
	int objects = atomic_read(&node->mock->objects);
	int failures = 0;

	device->attrs.max_qp_wr = 2;
	working_ops = &original;
	device->ops.alloc_pd = flaky_alloc_pd;
	device->ops.get_dma_mr = flaky_get_dma_mr;
	device->ops.create_cq = flaky_create_cq;
	device->ops.create_qp = flaky_create_qp;
	device->ops.modify_qp = flaky_modify_qp;
	device->ops.post_recv = flaky_post_recv;

	for (calls_until_failure = 1; failures < 100 && mad_port_open(device, 1);
	     calls_until_failure = ++failures + 1) {
		KUNIT_EXPECT_EQ(test, atomic_read(&node->mock->objects), objects);
		EXPECT_REFUSED(test, user_try(node, IB_QPT_GSI, NULL, 0, 0), -ENODEV, "not open");
	}
	device->ops = original;

	/* The PD and its MR; for each QP, a CQ, itself, three steps and two receives. */
	KUNIT_EXPECT_EQ(test, failures, 2 + 2 * 7);
	ask(test, request);
}

static void a_failed_send_takes_no_others_with_it(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct mad_user *user = user_client(node, USER_CLASS);

	node->holds_sends = true;
	for (int i = 0; i < 4; i++)
		user_post(user, user_request(user, ABSENT_LID, USER_CLASS, -1), 0, 0);
	fabric_release(node, IB_WC_LOC_PROT_ERR);
	node->holds_sends = false;
	fabric_release(node, IB_WC_LOC_PROT_ERR);
	KUNIT_EXPECT_EQ(test, user->ended, 4);
	KUNIT_EXPECT_EQ(test, user->failed, 2);
	KUNIT_EXPECT_EQ(test, node->fabric->sent, 2);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_QP_RESETS), 0);

	node->mock->failing_verb = "post_send";
	user_post(user, user_request(user, ABSENT_LID, USER_CLASS, -1), LONG_MS, 3);
	KUNIT_EXPECT_EQ(test, user->failed, 3);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_SEND_ERRORS), 3);
}

static void an_overlong_packet_does_not_stop_the_port(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;

	fabric_overrun(node);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_BAD_LENGTH), 1);
	KUNIT_EXPECT_EQ(test, fabric_counter(node, MAD_QP_RESETS), 1);
	ask(test, request);
}

static void a_receive_that_cannot_be_posted_is_not_lost(struct kunit *test)
{
	struct fabric_node *node = test->priv;
	struct fabric_qp *qp1 = &node->ports[1].qps[IB_QPT_GSI];

	node->mock->failing_verb = "post_recv";
	fabric_inject(node, 1, absent_request(USER_CLASS, IB_MGMT_METHOD_TRAP));
	node->mock->failing_verb = NULL;
	fabric_advance(node->fabric, MAD_STALL_MS);
	KUNIT_EXPECT_EQ(test, qp1->posted - qp1->consumed, MAD_RECV_DEPTH);
}

static void a_response_that_has_arrived_beats_its_time_out(struct kunit *test)
{
	struct fabric_packet *noise = absent_request(USER_CLASS, IB_MGMT_METHOD_TRAP), *response;
	struct fabric_node *node = test->priv;
	struct mad_user *user = user_client(node, USER_CLASS);
	struct ib_mad_send_buf *buf = user_request(user, ABSENT_LID, USER_CLASS, -1);

	user_post(user, buf, LONG_MS, 0);
	response = absent_response(fabric_sent(node->fabric, 0));

	/* The port's work is held up while its CQ fills and the time runs out. */
	scoped_guard(mutex, &mad_port_find(node->device, 1)->mutex) {
		for (int i = 1; i < MAD_RECV_DEPTH; i++)
			fabric_deliver(node, 1, noise);
		fabric_deliver(node, 1, response);
		to_mad_send(buf)->timer.node.expires = 0;
	}
	fabric_settle(node->fabric);
	KUNIT_EXPECT_EQ(test, user->received, 1);
}

static void a_stalled_device_keeps_nobody_waiting(struct kunit *test)
{
	struct fabric_packet *request = absent_request(USER_CLASS, IB_MGMT_METHOD_GET);
	struct fabric_node *node = test->priv;
	struct mad_user *user = user_client(node, USER_CLASS);

	node->holds_sends = true;
	node->mock->failing_verb = "modify_qp";
	for (int i = 0; i < MAD_SEND_DEPTH + 1; i++)
		user_post(user, user_request(user, ABSENT_LID, USER_CLASS, -1), LONG_MS, 0);
	fabric_advance(node->fabric, MAD_STALL_MS);
	KUNIT_EXPECT_EQ(test, user->failed, MAD_SEND_DEPTH + 1);

	user_post(user, user_request(user, ABSENT_LID, USER_CLASS, -1), LONG_MS, 0);
	KUNIT_EXPECT_EQ(test, user->failed, MAD_SEND_DEPTH + 2);
	KUNIT_EXPECT_EQ(test, user->status, IB_WC_FATAL_ERR);

	node->holds_sends = false;
	node->mock->failing_verb = NULL;
	fabric_advance(node->fabric, MAD_STALL_MS);
	ask(test, request);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(replies_go_back_to_the_sender),
	KUNIT_CASE(a_grh_is_reversed),
	KUNIT_CASE(on_roce_an_exchange_keeps_to_its_addresses),
	KUNIT_CASE(unsupported_gets_and_sets_are_answered),
	KUNIT_CASE(the_device_has_the_first_word),
	KUNIT_CASE(counters_show_in_sysfs),
	KUNIT_CASE(opening_a_port_twice_changes_nothing),
	KUNIT_CASE(closing_does_not_wait_for_replies_in_flight),
	KUNIT_CASE(replies_have_a_limit),
	KUNIT_CASE(each_failure_to_open_leaks_nothing),
	KUNIT_CASE(a_failed_send_takes_no_others_with_it),
	KUNIT_CASE(an_overlong_packet_does_not_stop_the_port),
	KUNIT_CASE(a_receive_that_cannot_be_posted_is_not_lost),
	KUNIT_CASE(a_response_that_has_arrived_beats_its_time_out),
	KUNIT_CASE(a_stalled_device_keeps_nobody_waiting),
	{}
};

static struct kunit_suite suite = { .name = "mad_port", .init = make_adapter, .test_cases = cases };
kunit_test_suite(suite);
