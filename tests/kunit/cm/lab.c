// SPDX-License-Identifier: GPL-2.0
#include "lab.h"

#define PATIENCE	(20 * HZ)

/* Gives way to the workers until @condition holds. */
#define WAIT_FOR(test, condition) do {						\
	unsigned long deadline = jiffies + PATIENCE;				\
										\
	while (!(condition)) {							\
		KUNIT_ASSERT_TRUE_MSG(test, time_before(jiffies, deadline),	\
				      #condition);				\
		schedule();							\
	}									\
} while (0)

struct lab_buffer {
	struct list_head list;
	u64 wr_id;
	void *memory;
};

static struct lab_node *node_of(struct ib_qp *qp)
{
	return to_mock(qp->device)->priv;
}

static bool is_live_qp1(struct ib_qp *qp)
{
	return qp->qp_type == IB_QPT_GSI && to_mock_qp(qp)->attr.qp_state != IB_QPS_ERR;
}

static int lab_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr)
{
	struct lab_node *node = node_of(qp);
	struct lab_buffer *buffer;

	if (!is_live_qp1(qp) || qp->port != LAB_PORT)
		return mock_ops.post_recv(qp, wr, bad_wr);

	buffer = kmalloc(sizeof(*buffer), GFP_ATOMIC);
	if (!buffer)
		return -ENOMEM;
	buffer->wr_id = wr->wr_id;
	buffer->memory = ib_virt_dma_to_ptr(wr->sg_list->addr);

	guard(spinlock_irqsave)(&node->lab->lock);
	node->qp1 = qp;
	list_add_tail(&buffer->list, &node->buffers);
	return 0;
}

static struct lab_buffer *take_buffer(struct lab_node *node)
{
	struct lab_buffer *buffer;

	guard(spinlock_irqsave)(&node->lab->lock);
	buffer = list_first_entry_or_null(&node->buffers, struct lab_buffer, list);
	if (buffer)
		list_del(&buffer->list);
	return buffer;
}

static int lab_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr)
{
	struct ib_wc wc = { .wr_id = wr->wr_id, .qp = qp, .opcode = IB_WC_SEND };
	struct lab_node *node = node_of(qp);
	struct lab_packet *packet;
	size_t length = 0;

	if (!is_live_qp1(qp))
		return mock_ops.post_send(qp, wr, bad_wr);

	packet = kzalloc(sizeof(*packet), GFP_ATOMIC);
	if (!packet)
		return -ENOMEM;
	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		memcpy((void *)&packet->mad + length, ib_virt_dma_to_ptr(sge->addr), sge->length);
		length += sge->length;
	}
	KUNIT_EXPECT_EQ(node->lab->test, ibcm_parse(&packet->msg, &packet->mad), 0);
	KUNIT_EXPECT_EQ(node->lab->test, ud_wr(wr)->remote_qpn, 1);
	packet->from = node;
	rdma_query_ah(ud_wr(wr)->ah, &packet->to);

	scoped_guard(spinlock_irqsave, &node->lab->lock) {
		list_add_tail(&packet->list, &node->lab->air);
		node->posted++;
	}
	mock_complete(qp->send_cq, &wc);
	return 0;
}

static struct lab_packet *take_packet(struct lab *lab)
{
	struct lab_packet *packet;

	guard(spinlock_irqsave)(&lab->lock);
	packet = list_first_entry_or_null(&lab->air, struct lab_packet, list);
	if (packet)
		list_del(&packet->list);
	return packet;
}

void lab_clear_air(struct lab *lab)
{
	struct lab_packet *packet;

	while ((packet = take_packet(lab)))
		kfree(packet);
}

static void lab_free(void *context)
{
	struct lab *lab = context;

	lab_clear_air(lab);
	for (struct lab_node *node = lab->nodes; node < lab->nodes + 2; node++) {
		while (!list_empty(&node->buffers))
			kfree(take_buffer(node));
		if (!node->dev)
			continue;
		/* Every conn holds the device, so this finds one that has leaked. */
		for (int i = 0; i < 100 && kref_read(&node->dev->ref) > 1; i++)
			msleep(20);
		KUNIT_EXPECT_EQ(lab->test, kref_read(&node->dev->ref), 1);
		ibcm_device_put(node->dev);
	}
}

struct lab *lab_create(struct kunit *test)
{
	struct lab *lab = kunit_kzalloc(test, sizeof(*lab), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, lab);
	lab->test = test;
	spin_lock_init(&lab->lock);
	INIT_LIST_HEAD(&lab->air);
	INIT_LIST_HEAD(&lab->nodes[0].buffers);
	INIT_LIST_HEAD(&lab->nodes[1].buffers);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, lab_free, lab), 0);
	return lab;
}

struct lab_node *lab_prepare_node(struct lab *lab, int number, u32 protocols)
{
	struct mock_device *mock = mock_alloc(lab->test, RDMA_NODE_IB_CA, protocols);
	struct lab_node *node = &lab->nodes[number];

	node->lab = lab;
	node->mock = mock;
	mock->priv = node;
	mock->ib.node_guid = cpu_to_be64(MOCK_GUID + 0x10 * number);
	mock->attrs.local_ca_ack_delay = 3;
	mock->ib.ops.post_recv = lab_post_recv;
	mock->ib.ops.post_send = lab_post_send;
	for (u32 port = 1; port <= MOCK_PORTS; port++) {
		mock->ports[port].immutable.has_gsi = true;
		mock->ports[port].attr.lid += 0x10 * number;
		be64_add_cpu(&mock->ports[port].gids[0].global.interface_id, 0x10 * number);
	}
	return node;
}

void lab_start_node(struct lab_node *node)
{
	mock_register(node->lab->test, node->mock);
	node->dev = ibcm_device_get(&node->mock->ib);
	KUNIT_ASSERT_NOT_NULL(node->lab->test, node->dev);
}

struct lab_node *lab_add_adapter(struct lab *lab, int number)
{
	struct lab_node *node = lab_prepare_node(lab, number, IB_PROTOCOL_IB);

	lab_start_node(node);
	return node;
}

static int lab_handler(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	struct lab_end *end = id->context;
	struct kunit *test = end->node->lab->test;
	struct lab_event *record;
	int result;

	if (event->event == IB_CM_REQ_RECEIVED || event->event == IB_CM_SIDR_REQ_RECEIVED) {
		struct lab_end *listener = end;

		end = kzalloc(sizeof(*end), GFP_KERNEL | __GFP_NOFAIL);
		end->node = listener->node;
		end->id = id;
		end->react = listener->react;
		end->priv = listener->priv;
		end->earlier = listener->request;
		listener->request = end;
		id->context = end;
	}

	KUNIT_EXPECT_PTR_EQ_MSG(test, end->id, id, "event %d on a destroyed id", event->event);
	record = &end->events[end->count++ % ARRAY_SIZE(end->events)];
	*record = (struct lab_event) { .event = *event, .state = id->state };
	if (event->private_data)
		memcpy(record->text, event->private_data, sizeof(record->text) - 1);
	if (event->event == IB_CM_REQ_RECEIVED)
		record->path = *event->param.req_rcvd.primary_path;

	result = end->react ? end->react(end, event) : 0;
	if (result)
		end->id = NULL;
	return result;
}

void lab_destroy(struct lab_end *end)
{
	if (end->id)
		ib_destroy_cm_id(end->id);
	end->id = NULL;
}

static void free_end(void *context)
{
	struct lab_end *end = context;

	lab_destroy(end);
	while (end->request) {
		struct lab_end *request = end->request;

		end->request = request->earlier;
		lab_destroy(request);
		kfree(request);
	}
}

struct lab_end *lab_end(struct lab_node *node)
{
	struct kunit *test = node->lab->test;
	struct lab_end *end = kunit_kzalloc(test, sizeof(*end), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, end);
	end->node = node;
	end->id = ib_create_cm_id(&node->mock->ib, lab_handler, end);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end->id);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_end, end), 0);
	return end;
}

struct lab_end *lab_listen(struct lab_node *node, __be64 service_id)
{
	struct lab_end *end = lab_end(node);

	KUNIT_ASSERT_EQ(node->lab->test, ib_cm_listen(end->id, service_id), 0);
	return end;
}

void lab_inject_mad(struct lab_node *node, const struct ib_mad *mad, u16 slid)
{
	struct ib_grh grh = {};
	struct lab_buffer *buffer;
	struct ib_wc wc = {
		.qp = node->qp1,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(grh) + sizeof(*mad),
		.src_qp = 1,
		.slid = slid,
		.port_num = LAB_PORT,
	};

	if (node->arrival_gid) {
		grh.sgid = node->peer_gid;
		grh.dgid = node->arrival_gid->gid;
		wc.wc_flags = IB_WC_GRH | IB_WC_WITH_SGID_INDEX | IB_WC_WITH_NETWORK_HDR_TYPE;
		wc.sgid_index = node->arrival_gid->index;
		wc.network_hdr_type = RDMA_NETWORK_IPV6;
	}

	WAIT_FOR(node->lab->test, (buffer = take_buffer(node)));
	memcpy(buffer->memory, &grh, sizeof(grh));
	memcpy(buffer->memory + sizeof(grh), mad, sizeof(*mad));
	wc.wr_id = buffer->wr_id;
	kfree(buffer);
	mock_complete(node->qp1->recv_cq, &wc);
}

void lab_inject(struct lab_node *node, const struct ibcm_msg *msg)
{
	struct ib_mad mad;

	ibcm_build(&mad, msg);
	lab_inject_mad(node, &mad, PEER_LID);
}

void lab_receive(struct lab_node *node, const struct ibcm_msg *msg)
{
	lab_inject(node, msg);
	lab_settle(node->lab);
}

/* MADs are handled in order, so one that the CM merely counts marks the end. */
void lab_wait_for_arrivals(struct lab_node *node)
{
	long markers = COUNTED(node, RX_DROPS, NO_TYPE);
	struct ib_mad mad;

	ibcm_build(&mad, &(struct ibcm_msg) { .type = IBCM_RTU });
	mad.mad_hdr.attr_id = cpu_to_be16(0x7777);
	lab_inject_mad(node, &mad, PEER_LID);
	WAIT_FOR(node->lab->test, COUNTED(node, RX_DROPS, NO_TYPE) > markers);
}

static bool is_working(struct ibcm_device *dev)
{
	struct ibcm_conn *conn;

	guard(mutex)(&dev->lock);
	list_for_each_entry(conn, &dev->conns, dev_entry) {
		if (work_busy(&conn->work) || conn->backlog)
			return true;
	}
	return false;
}

static bool is_sending(struct lab_node *node)
{
	unsigned long sent = 0;

	for (u32 port = 1; port <= MOCK_PORTS; port++) {
		atomic_long_t *counters = node->dev->ports[port].counters[IBCM_TX_MSGS];

		for (int type = 0; type < IBCM_NO_TYPE; type++)
			sent += atomic_long_read(&counters[type]);
	}
	return sent > READ_ONCE(node->posted);
}

void lab_settle(struct lab *lab)
{
	for (struct lab_node *node = lab->nodes; node < lab->nodes + 2; node++) {
		if (!node->dev || node->dev->gone)
			continue;
		lab_wait_for_arrivals(node);
		WAIT_FOR(lab->test, !is_working(node->dev) && !is_sending(node));
	}
}

KUNIT_DEFINE_ACTION_WRAPPER(free_packet, kfree, const void *);

struct lab_packet *lab_take(struct lab *lab)
{
	struct lab_packet *packet = take_packet(lab);
	struct kunit *test = lab->test;

	if (packet)
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_packet, packet), 0);
	return packet;
}

void lab_carry(struct lab *lab)
{
	struct lab_packet *packet;

	for (lab_settle(lab); !list_empty(&lab->air); lab_settle(lab)) {
		while ((packet = lab_take(lab))) {
			struct lab_node *to = &lab->nodes[packet->from == lab->nodes];
			u16 slid = packet->from->mock->ports[LAB_PORT].attr.lid;
			enum ibcm_type type = packet->msg.type;

			KUNIT_EXPECT_EQ(lab->test, rdma_ah_get_dlid(&packet->to),
					to->mock->ports[LAB_PORT].attr.lid);
			if (lab->lose[type]) {
				lab->lose[type]--;
				continue;
			}
			for (lab_inject_mad(to, &packet->mad, slid); lab->repeat[type];
			     lab->repeat[type]--)
				lab_inject_mad(to, &packet->mad, slid);
		}
	}
}

void lab_expire(struct ibcm_conn *conn)
{
	guard(mutex)(&conn->lock);
	conn->deadline = jiffies;
	ibcm_conn_kick(conn);
}

struct lab_packet *lab_expect_packet(struct lab *lab, enum ibcm_type type, int line)
{
	struct lab_packet *packet;

	lab_settle(lab);
	packet = lab_take(lab);
	KUNIT_ASSERT_EQ_MSG(lab->test, packet ? packet->msg.type : IBCM_NO_TYPE, type, "line %d",
			    line);
	return packet;
}

struct lab_event *lab_expect_event(struct lab_end *end, enum ib_cm_event_type type,
				   enum ib_cm_state state, int line)
{
	struct lab_event *record = &end->events[end->taken % ARRAY_SIZE(end->events)];
	struct kunit *test = end->node->lab->test;

	KUNIT_ASSERT_LT_MSG(test, end->taken, end->count, "line %d", line);
	end->taken++;
	KUNIT_ASSERT_EQ_MSG(test, record->event.event, type, "line %d", line);
	KUNIT_ASSERT_EQ_MSG(test, record->state, state, "line %d", line);
	return record;
}

/* LID 0x21 goes with the GID of node 1's first port, and so on. */
static union ib_gid gid_of_lid(u16 lid)
{
	return (union ib_gid) {
		.global = { cpu_to_be64(MOCK_SUBNET_PREFIX), cpu_to_be64(MOCK_GUID + lid - 0x10) }
	};
}

struct sa_path_rec lab_path(struct lab_node *node, u32 port, u16 dlid)
{
	u16 slid = node->mock->ports[port].attr.lid;

	return (struct sa_path_rec) {
		.sgid = gid_of_lid(slid),
		.dgid = gid_of_lid(dlid),
		.ib = { .dlid = cpu_to_be16(dlid), .slid = cpu_to_be16(slid) },
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.mtu = IB_MTU_2048,
		.packet_life_time = LAB_NEVER - 1,
	};
}

struct ib_cm_req_param lab_req_param(struct sa_path_rec *path, u32 qpn)
{
	return (struct ib_cm_req_param) {
		.service_id = LAB_SERVICE,
		.primary_path = path,
		.qp_type = IB_QPT_RC,
		.qp_num = qpn,
		.starting_psn = LAB_PSN,
		.local_cm_response_timeout = LAB_NEVER,
		.remote_cm_response_timeout = LAB_NEVER,
		.max_cm_retries = 2,
	};
}

int lab_send_req(struct lab_end *end, u16 dlid, u32 qpn)
{
	struct sa_path_rec path = lab_path(end->node, LAB_PORT, dlid);
	struct ib_cm_req_param param = lab_req_param(&path, qpn);

	return ib_send_cm_req(end->id, &param);
}

int lab_send_rep(struct lab_end *end, u32 qpn)
{
	struct ib_cm_rep_param param = { .qp_num = qpn, .starting_psn = LAB_PSN + 1 };

	return ib_send_cm_rep(end->id, &param);
}

int lab_send_sidr_req(struct lab_end *end, u16 dlid)
{
	struct sa_path_rec path = lab_path(end->node, LAB_PORT, dlid);
	struct ib_cm_sidr_req_param param = {
		.service_id = LAB_SERVICE,
		.path = &path,
		.timeout_ms = 60 * MSEC_PER_SEC,
		.max_cm_retries = 2,
		.private_data = "where",
		.private_data_len = 5,
	};

	return ib_send_cm_sidr_req(end->id, &param);
}

struct ibcm_msg peer_msg(struct lab_node *node, enum ibcm_type type, u32 peer_id,
			 struct lab_end *end)
{
	u16 lid = node->mock->ports[LAB_PORT].attr.lid;
	struct ibcm_msg msg = {
		.type = type,
		.tid = PEER_TID,
		.sender_id = peer_id,
		.receiver_id = end ? be32_to_cpu(end->id->local_id) : 0,
		.service_id = LAB_SERVICE,
		.pkey = IB_DEFAULT_PKEY_FULL,
		.qp = { .ca_guid = PEER_GUID, .qpn = peer_id, .starting_psn = PEER_PSN },
	};

	if (type == IBCM_REQ) {
		msg.req.primary = (struct ibcm_wire_path) {
			.sender_gid = node->arrival_gid ? node->peer_gid : gid_of_lid(PEER_LID),
			.receiver_gid = node->arrival_gid ? node->arrival_gid->gid
							  : gid_of_lid(lid),
			.sender_lid = PEER_LID,
			.receiver_lid = lid,
			.subnet_local = 1,
			.ack_timeout = LAB_NEVER,
		};
		msg.req.mtu = IB_MTU_1024;
		msg.req.max_cm_retries = 2;
		msg.req.sender_response_timeout = LAB_NEVER;
	} else if (type == IBCM_MRA) {
		msg.mra.service_timeout = LAB_NEVER;
	} else if (type == IBCM_REJ) {
		msg.rej.reason = IB_CM_REJ_CONSUMER_DEFINED;
	} else if (type == IBCM_DREQ) {
		msg.dreq.receiver_qpn = LAB_QPN;
	}
	return msg;
}
