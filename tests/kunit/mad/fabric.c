// SPDX-License-Identifier: GPL-2.0
#include "core/mad/sa.h"
#include "tests/kunit/mad/fabric.h"

static struct fabric_node *node_of(const struct ib_qp *qp)
{
	return to_mock(qp->device)->priv;
}

static struct fabric_qp *special(const struct ib_qp *qp)
{
	struct fabric_port *ports = node_of(qp)->ports;

	for (int port = 0; qp->qp_type <= IB_QPT_GSI && port <= MOCK_PORTS; port++)
		if (ports[port].qps[qp->qp_type].qp == qp)
			return &ports[port].qps[qp->qp_type];
	return NULL;
}

static bool fails(const struct ib_qp *qp, const char *verb)
{
	const char *failing = to_mock(qp->device)->failing_verb;

	return failing && !strcmp(failing, verb);
}

static void empty(struct fabric_qp *state)
{
	state->consumed = state->posted;
	state->num_held = 0;
}

static int fabric_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	struct fabric_node *node = node_of(qp);
	int err = mock_ops.create_qp(qp, attr, udata);

	guard(spinlock_irqsave)(&node->fabric->lock);
	if (!err && qp->qp_type <= IB_QPT_GSI)
		node->ports[attr->port_num].qps[qp->qp_type].qp = qp;
	return err;
}

static void fabric_destroy_qp(struct ib_qp *qp)
{
	scoped_guard(spinlock_irqsave, &node_of(qp)->fabric->lock) {
		struct fabric_qp *state = special(qp);

		if (state) {
			empty(state);
			state->qp = NULL;
		}
	}
	mock_ops.destroy_qp(qp);
}

static int fabric_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	int err = mock_ops.modify_qp(qp, attr, mask);

	guard(spinlock_irqsave)(&node_of(qp)->fabric->lock);
	if (!err && special(qp) && attr->qp_state == IB_QPS_RESET)
		empty(special(qp));
	return err;
}

static int fabric_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			    const struct ib_recv_wr **bad_wr)
{
	struct fabric_qp *state = special(qp);
	u32 index;

	if (!state)
		return mock_ops.post_recv(qp, wr, bad_wr);

	guard(spinlock_irqsave)(&node_of(qp)->fabric->lock);
	if (fails(qp, "post_recv") || WARN_ON(state->posted - state->consumed == MAD_RECV_DEPTH))
		return -EIO;
	index = state->posted++ % MAD_RECV_DEPTH;
	state->receives[index] = wr->sg_list[0];
	state->receive_ids[index] = wr->wr_id;
	return 0;
}

static void arrive(struct fabric_node *node, u32 port, const struct fabric_packet *packet)
{
	u32 owner = node->is_switch ? 0 : port;
	struct fabric_qp *state = &node->ports[owner].qps[!!packet->qpn];
	struct ib_wc wc = packet->wc;
	void *buffer;
	u32 index;

	lockdep_assert_held(&node->fabric->lock);

	if (!state->qp || state->posted == state->consumed)
		return;
	index = state->consumed++ % MAD_RECV_DEPTH;
	buffer = ib_virt_dma_to_ptr(state->receives[index].addr);
	memcpy(buffer, &packet->grh, sizeof(packet->grh));
	memcpy(buffer + sizeof(packet->grh), &packet->mad, sizeof(packet->mad));

	wc.wr_id = state->receive_ids[index];
	wc.qp = state->qp;
	wc.opcode = IB_WC_RECV;
	wc.port_num = port;
	wc.byte_len = wc.byte_len ?: sizeof(packet->grh) + sizeof(packet->mad);
	mock_complete(state->qp->recv_cq, &wc);
}

static void carry(struct fabric_node *from, const struct fabric_packet *packet)
{
	struct fabric_port *link = &from->ports[packet->out_port];
	u32 dlid = rdma_ah_get_dlid(&packet->to);
	struct fabric *fabric = from->fabric;

	if (dlid == be16_to_cpu(IB_LID_PERMISSIVE)) {
		if (link->peer)
			arrive(link->peer, link->peer_port, packet);
		return;
	}
	for (int i = 0; i < fabric->num_nodes; i++)
		if (dlid / 0x10 == i + 1 && dlid % 0x10 <= MOCK_PORTS)
			arrive(&fabric->nodes[i], dlid % 0x10, packet);
}

static void transmit(struct ib_qp *qp, const struct ib_ud_wr *wr)
{
	const struct rdma_ah_attr *to = &wr->ah->attr;
	struct fabric_node *node = node_of(qp);
	struct fabric *fabric = node->fabric;
	struct fabric_packet *packet = &fabric->log[fabric->sent++ % FABRIC_LOG];
	bool permissive = rdma_ah_get_dlid(to) == be16_to_cpu(IB_LID_PERMISSIVE);
	int copies = 1;

	*packet = (struct fabric_packet) {
		.mad = *(struct ib_mad *)ib_virt_dma_to_ptr(wr->wr.sg_list[0].addr),
		.qpn = wr->remote_qpn,
		.out_port = wr->port_num,
		.to = *to,
		.wc.src_qp = qp->qp_num,
		.wc.slid = permissive ? rdma_ah_get_dlid(to) : fabric_lid(node, to->port_num),
		.wc.sl = to->sl,
		.wc.pkey_index = wr->pkey_index,
	};
	if (to->ah_flags & IB_AH_GRH) {
		packet->wc.wc_flags = IB_WC_GRH;
		packet->grh.ibgrh.sgid = to->grh.sgid_attr->gid;
		packet->grh.ibgrh.dgid = to->grh.dgid;
	}

	if (fabric->filter)
		copies = fabric->filter(fabric, packet);
	while (copies--)
		carry(node, packet);
}

static void complete_send(struct ib_qp *qp, u64 wr_id, enum ib_wc_status status)
{
	mock_complete(qp->send_cq, &(struct ib_wc) { .wr_id = wr_id, .qp = qp, .status = status });
}

static int fabric_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr)
{
	struct fabric_qp *state = special(qp);
	struct fabric_node *node = node_of(qp);

	if (!state)
		return mock_ops.post_send(qp, wr, bad_wr);

	guard(spinlock_irqsave)(&node->fabric->lock);
	if (fails(qp, "post_send") || WARN_ON(to_mock_qp(qp)->attr.qp_state != IB_QPS_RTS) ||
	    WARN_ON(state->num_held == MAD_SEND_DEPTH))
		return -EIO;

	if (node->holds_sends) {
		state->held[state->num_held++] = wr->wr_id;
	} else {
		transmit(qp, ud_wr(wr));
		complete_send(qp, wr->wr_id, IB_WC_SUCCESS);
	}
	return 0;
}

struct fabric *fabric_create(struct kunit *test)
{
	struct fabric *fabric = kunit_kzalloc(test, sizeof(*fabric), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, fabric);
	fabric->test = test;
	spin_lock_init(&fabric->lock);
	return fabric;
}

struct fabric_node *fabric_alloc(struct fabric *fabric, u8 node_type, u32 protocols)
{
	struct mock_device *mock = mock_alloc(fabric->test, node_type, protocols);
	struct fabric_node *node;

	KUNIT_ASSERT_LT(fabric->test, fabric->num_nodes, FABRIC_NODES);
	node = &fabric->nodes[fabric->num_nodes];
	node->fabric = fabric;
	node->mock = mock;
	node->device = &mock->ib;
	node->is_switch = node_type == RDMA_NODE_IB_SWITCH;
	fabric->num_nodes++;

	mock->priv = node;
	mock->ib.ops.create_qp = fabric_create_qp;
	mock->ib.ops.modify_qp = fabric_modify_qp;
	mock->ib.ops.destroy_qp = fabric_destroy_qp;
	mock->ib.ops.post_send = fabric_post_send;
	mock->ib.ops.post_recv = fabric_post_recv;
	for (int num = 0; num <= MOCK_PORTS; num++) {
		struct mock_port *port = &mock->ports[num];

		port->immutable.has_gsi = true;
		port->attr.lid = 0x10 * fabric->num_nodes + num;
		port->gids[0].global.interface_id = cpu_to_be64(MOCK_GUID + port->attr.lid);
	}
	return node;
}

struct fabric_node *fabric_adapter(struct fabric *fabric)
{
	struct fabric_node *node = fabric_alloc(fabric, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);

	mock_register(fabric->test, node->mock);
	return node;
}

void fabric_link(struct fabric_node *a, u32 a_port, struct fabric_node *b, u32 b_port)
{
	a->ports[a_port].peer = b;
	a->ports[a_port].peer_port = b_port;
	b->ports[b_port].peer = a;
	b->ports[b_port].peer_port = a_port;
}

static bool for_open_ports(struct fabric *fabric, bool (*action)(struct mad_port *, u32), u32 arg)
{
	bool any = false;
	u32 num;

	for (int i = 0; i < fabric->num_nodes; i++) {
		rdma_for_each_port(fabric->nodes[i].device, num) {
			struct mad_port *port = mad_port_find(fabric->nodes[i].device, num);

			any |= port && action(port, arg);
		}
	}
	return any;
}

static bool flush_port(struct mad_port *port, u32 unused)
{
	bool busy = flush_work(&port->work);
	struct sa_port *sa;

	if (!rdma_cap_ib_sa(port->device, port->num))
		return busy;
	sa = sa_port_find(port->device, port->num, "settle");
	return (!IS_ERR(sa) && sa->agent && flush_work(&sa->groups.work)) || busy;
}

void fabric_settle(struct fabric *fabric)
{
	/* A port may wake one that has had its turn, and be idle again before its own. */
	for (int quiet = 0; quiet < 3; quiet++) {
		int sent = READ_ONCE(fabric->sent);

		if (for_open_ports(fabric, flush_port, 0) || sent != READ_ONCE(fabric->sent))
			quiet = 0;
	}
}

void fabric_deliver(struct fabric_node *node, u32 port, const struct fabric_packet *packet)
{
	guard(spinlock_irqsave)(&node->fabric->lock);
	arrive(node, port, packet);
}

void fabric_inject(struct fabric_node *node, u32 port, const struct fabric_packet *packet)
{
	fabric_deliver(node, port, packet);
	fabric_settle(node->fabric);
}

static bool age_timers(struct mad_port *port, u32 ms)
{
	struct timerqueue_node *node;

	guard(mutex)(&port->mutex);
	for (node = timerqueue_getnext(&port->timers); node; node = timerqueue_iterate_next(node))
		node->expires = ktime_sub_ms(node->expires, ms);
	return true;
}

static bool wake(struct mad_port *port, u32 unused)
{
	mad_port_wake(port);
	return true;
}

void fabric_advance(struct fabric *fabric, u32 ms)
{
	fabric_settle(fabric);
	for_open_ports(fabric, age_timers, ms);
	for_open_ports(fabric, wake, 0);
	fabric_settle(fabric);
}

void fabric_release(struct fabric_node *node, enum ib_wc_status status)
{
	struct fabric_qp *state = &node->ports[1].qps[IB_QPT_GSI];

	fabric_settle(node->fabric);
	scoped_guard(spinlock_irqsave, &node->fabric->lock) {
		if (status) {
			to_mock_qp(state->qp)->attr.qp_state = IB_QPS_SQE;
			ib_qp_failed(state->qp, IB_QPS_SQE, "the test says so");
		}
		for (u32 i = 0; i < state->num_held; i++)
			complete_send(state->qp, state->held[i],
				      i && status ? IB_WC_WR_FLUSH_ERR : status);
		state->num_held = 0;
	}
	fabric_settle(node->fabric);
}

void fabric_overrun(struct fabric_node *node)
{
	struct fabric_qp *state = &node->ports[1].qps[IB_QPT_GSI];
	struct fabric_packet packet = { .qpn = 1, .wc.status = IB_WC_LOC_LEN_ERR };

	scoped_guard(spinlock_irqsave, &node->fabric->lock) {
		to_mock_qp(state->qp)->attr.qp_state = IB_QPS_ERR;
		ib_qp_failed(state->qp, IB_QPS_ERR, "the test says so");
		while (state->posted != state->consumed) {
			arrive(node, 1, &packet);
			packet.wc.status = IB_WC_WR_FLUSH_ERR;
		}
	}
	fabric_settle(node->fabric);
}

long fabric_counter(struct fabric_node *node, enum mad_counter counter)
{
	struct mad_port *port = mad_port_find(node->device, rdma_start_port(node->device));

	fabric_settle(node->fabric);
	return atomic_long_read(&port->counters[counter]);
}
