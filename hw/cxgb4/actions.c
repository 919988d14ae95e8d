// SPDX-License-Identifier: GPL-2.0
/* The actions of the connection table. Most are one message to the adapter. */
#include <linux/if_vlan.h>
#include <linux/unaligned.h>

#include "command.h"
#include "conn.h"
#include "cq.h"
#include "qp.h"
#include "settings.h"
#include "srq.h"

#include <libcxgb_cm.h>

#define TERMINATE_LEN		4

static void *start_message(struct sk_buff **skb, size_t len)
{
	*skb = rnic_message(len);
	return skb_put_zero(*skb, round_up(len, 16));
}

/* In order with the connection's data. */
static int send_in_flow(struct rnic_conn *conn, struct sk_buff *skb)
{
	set_wr_txq(skb, CPL_PRIORITY_DATA, conn->route.send_queue);
	rnic_send_locked(conn->rnic, skb);
	return 0;
}

static __be32 flow_and_length(const struct rnic_conn *conn, const struct sk_buff *skb)
{
	return cpu_to_be32(FW_WR_LEN16_V(skb->len / 16) | FW_WR_FLOWID_V(conn->tid));
}

static void complete_way(struct rnic_conn *conn)
{
	unsigned int index;

	cxgb_best_mtu(conn->rnic->lld.mtus, conn->route.mtu, &index, conn->tcp.timestamps,
		      rnic_family_of(&conn->tuple) == AF_INET6);
	conn->route.way.mtu_index = index;
	conn->credits_owed = cpl_window_left_over(&conn->tcp);
}

/* cxgb4 holds it back until the next hop is known, or has failed to answer. */
static int send_first(struct rnic_conn *conn, struct sk_buff *skb, size_t len)
{
	skb_trim(skb, len);
	set_wr_txq(skb, CPL_PRIORITY_SETUP, conn->route.port);
	cxgb4_l2t_send(rnic_netdev(conn->rnic), skb, conn->route.l2t);
	return 0;
}

static int open(struct rnic_conn *conn)
{
	struct rnic *rnic = conn->rnic;
	struct sk_buff *skb;
	void *message;
	int id;

	rnic_conn_drop_ids(conn);
	conn->heard_len = 0;
	id = cxgb4_alloc_atid(rnic->lld.tids, conn);
	if (id < 0) {
		rnic_conn_blame(conn, -ENOMEM, "the adapter has too many being opened");
		return -ENOMEM;
	}
	conn->opening_id = id;
	xa_store(&rnic->openings, id, conn, GFP_KERNEL | __GFP_NOFAIL);

	complete_way(conn);
	message = start_message(&skb, CPL_MAX_LEN);
	return send_first(conn, skb, cpl_build_open(message, rnic_chip(rnic), id, &conn->tuple,
						    &conn->tcp, &conn->route.way));
}

static int answer_syn(struct rnic_conn *conn)
{
	struct sk_buff *skb;
	void *message = start_message(&skb, CPL_MAX_LEN);

	complete_way(conn);
	return send_first(conn, skb, cpl_build_syn_answer(message, rnic_chip(conn->rnic), conn->tid,
							  &conn->tcp, &conn->route.way));
}

static int describe_flow(struct rnic_conn *conn)
{
	const struct cpl_way *way = &conn->route.way;
	u16 vlan = conn->route.l2t->vlan;
	const u32 facts[][2] = {
		{ FW_FLOWC_MNEM_PFNVFN, FW_PFVF_CMD_PFN_V(conn->rnic->lld.pf) },
		{ FW_FLOWC_MNEM_CH, way->channel },
		{ FW_FLOWC_MNEM_PORT, way->channel },
		{ FW_FLOWC_MNEM_IQID, way->receive_queue },
		{ FW_FLOWC_MNEM_SNDNXT, conn->next_to_send },
		{ FW_FLOWC_MNEM_RCVNXT, conn->next_to_receive },
		{ FW_FLOWC_MNEM_SNDBUF, rnic_send_window() },
		{ FW_FLOWC_MNEM_MSS, conn->mss },
		{ FW_FLOWC_MNEM_RCV_SCALE, conn->peers_scale },
		{ FW_FLOWC_MNEM_SCHEDCLASS, vlan >> VLAN_PRIO_SHIFT },
	};
	/* Only a VLAN has a priority. */
	unsigned int count = ARRAY_SIZE(facts) - (vlan == CPL_L2T_VLAN_NONE);
	struct fw_flowc_wr *flow;
	struct sk_buff *skb;

	flow = start_message(&skb, struct_size(flow, mnemval, count));
	flow->flowid_len16 = flow_and_length(conn, skb);
	flow->op_to_nparams = cpu_to_be32(FW_FLOWC_WR_NPARAMS_V(count) | FW_WR_OP_V(FW_FLOWC_WR));
	for (unsigned int i = 0; i < count; i++) {
		flow->mnemval[i].mnemonic = facts[i][0];
		flow->mnemval[i].val = cpu_to_be32(facts[i][1]);
	}
	return send_in_flow(conn, skb);
}

static void send_bytes(struct rnic_conn *conn, const u8 *bytes, size_t len)
{
	struct fw_ofld_tx_data_wr *request;
	struct sk_buff *skb;

	request = start_message(&skb, sizeof(*request) + len);
	*request = (struct fw_ofld_tx_data_wr) {
		.op_to_immdlen = cpu_to_be32(FW_WR_IMMDLEN_V(len) | FW_WR_COMPL_F |
					     FW_WR_OP_V(FW_OFLD_TX_DATA_WR)),
		.flowid_len16 = flow_and_length(conn, skb),
		.plen = cpu_to_be32(len),
		.tunnel_to_proxy = cpu_to_be32(FW_OFLD_TX_DATA_WR_SHOVE_F |
					       FW_OFLD_TX_DATA_WR_FLUSH_F),
	};
	memcpy(skb->data + sizeof(*request), bytes, len);
	conn->next_to_send += len;
	send_in_flow(conn, skb);
}

/* With the consumer's private data. */
static int send_frame(struct rnic_conn *conn, struct mpa_frame frame)
{
	u8 bytes[MPA_MAX_FRAME];
	size_t len;

	frame.data = conn->our_data;
	frame.data_len = conn->our_data_len;
	len = mpa_build(bytes, &frame);
	for (size_t at = 0; at < len; at += RNIC_MAX_TCP_DATA)
		send_bytes(conn, bytes + at, min(len - at, RNIC_MAX_TCP_DATA));
	return 0;
}

static int send_request(struct rnic_conn *conn)
{
	conn->request = mpa_request(&conn->policy, conn->request.ird, conn->request.ord);
	return send_frame(conn, conn->request);
}

static int send_rejection(struct rnic_conn *conn)
{
	return send_frame(conn, mpa_rejection(&conn->policy, &conn->request));
}

/* A peer that does not say how many READs it wants is offered all that we can take. */
static int offer(struct rnic_conn *conn)
{
	const struct mpa_frame *request = &conn->request;
	u16 most = conn->policy.max_depth;
	const struct iw_cm_terms terms = {
		.private_data = request->data,
		.private_data_len = request->data_len,
		.ird = request->enhanced ? min(request->ord, most) : most,
		.ord = request->enhanced ? min(request->ird, most) : most,
	};
	struct iw_cm_id connection = { .provider = conn }, *id;

	rnic_tuple_to_id(&connection, &conn->tuple, conn->route.ifindex);
	id = iw_cm_request(conn->listener->id, &connection, &terms);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;
	rnic_conn_leave_listener(conn);
	return 0;
}

/* With @answered, the firmware's answer comes as an event. */
static struct fw_ri_wr *start_firmware_request(struct rnic_conn *conn, struct sk_buff **skb,
					       bool answered)
{
	struct fw_ri_wr *request = start_message(skb, sizeof(*request));

	request->flowid_len16 = flow_and_length(conn, *skb);
	request->op_compl = cpu_to_be32(FW_WR_OP_V(FW_RI_INIT_WR) | (answered ? FW_WR_COMPL_F : 0));
	if (answered) {
		conn->cookie = rnic_cookie_for_connection(conn->tid);
		request->cookie = conn->cookie;
	}
	return request;
}

/* The firmware sends this by itself, ahead of the QP's first request. */
static void describe_rtr(struct fw_ri_init *init, enum mpa_rtr rtr)
{
	const size_t write_len = sizeof(init->u.write) + sizeof(struct fw_ri_immd);
	const __be32 stag = cpu_to_be32(RNIC_RTR_STAG);

	if (rtr == MPA_RTR_READ) {
		init->u.read = (struct fw_ri_rdma_read_wr) {
			.opcode = FW_RI_RDMA_READ_WR,
			.len16 = sizeof(init->u.read) / 16,
			.stag_sink = stag,
			.stag_src = stag,
			.to_sink_lo = cpu_to_be32(1),
			.to_src_lo = cpu_to_be32(1),
		};
	} else if (rtr == MPA_RTR_WRITE) {
		init->u.write = (struct fw_ri_rdma_write_wr) {
			.opcode = FW_RI_RDMA_WRITE_WR,
			.len16 = DIV_ROUND_UP(write_len, 16),
			.stag_sink = stag,
			.to_sink = cpu_to_be64(1),
		};
		init->u.write.u.immd_src->op = FW_RI_DATA_IMMD;
	}
}

static void describe_deal(struct fw_ri_init *init, const struct mpa_agreement *deal)
{
	static const u8 rtr_codes[] = {
		[MPA_RTR_NONE] = FW_RI_INIT_P2PTYPE_DISABLED,
		[MPA_RTR_WRITE] = FW_RI_INIT_P2PTYPE_RDMA_WRITE,
		[MPA_RTR_READ] = FW_RI_INIT_P2PTYPE_READ_REQ,
	};

	init->mpareqbit_p2ptype = FW_RI_WR_P2PTYPE_V(rtr_codes[deal->rtr]) |
				  FW_RI_WR_MPAREQBIT_V(deal->initiator);
	init->mpa_attrs = FW_RI_MPA_IETF_ENABLE | (deal->crc ? FW_RI_MPA_CRC_ENABLE : 0) |
			  (deal->send_markers ? FW_RI_MPA_TX_MARKER_ENABLE : 0) |
			  (deal->receive_markers ? FW_RI_MPA_RX_MARKER_ENABLE : 0);
	init->ird_max = cpu_to_be32(deal->ird);
	init->ord_max = cpu_to_be32(deal->ord);
	if (deal->initiator)
		describe_rtr(init, deal->rtr);
}

static void describe_qp(struct fw_ri_init *init, struct rnic_qp *qp)
{
	init->qp_caps = FW_RI_QP_RDMA_WRITE_ENABLE | FW_RI_QP_RDMA_READ_ENABLE |
			FW_RI_QP_BIND_ENABLE;
	/* These two reach all of the host's memory. */
	if (!qp->ib.res.context)
		init->qp_caps |= FW_RI_QP_STAG0_ENABLE | FW_RI_QP_FAST_REGISTER_ENABLE;

	init->qpid = cpu_to_be32(qp->ib.qp_num);
	init->pdid = cpu_to_be32(rnic_pd_id(qp->ib.pd));
	init->sq_eqid = cpu_to_be32(qp->sq.ring.id);
	init->scqid = cpu_to_be32(to_rnic_cq(qp->ib.send_cq)->ring.id);
	init->rcqid = cpu_to_be32(to_rnic_cq(qp->ib.recv_cq)->ring.id);
	if (qp->ib.srq) {
		init->rq_eqid = cpu_to_be32(to_rnic_srq(qp->ib.srq)->index | FW_RI_INIT_RQEQID_SRQ);
		return;
	}
	init->rq_eqid = cpu_to_be32(qp->rq.ring.id);
	init->hwrqaddr = cpu_to_be32(rnic_table_offset(&qp->rq));
	init->hwrqsize = cpu_to_be32(qp->rq.table_size);
	guard(spinlock_irqsave)(&qp->lock);
	init->nrqe = cpu_to_be16(qp->receive_count);
}

static int start_qp(struct rnic_conn *conn)
{
	struct rnic_qp *qp = conn->qp;
	struct fw_ri_init *init;
	struct sk_buff *skb;
	int err;

	err = rnic_pool_take(conn->rnic, RNIC_READ_SLOTS, "connection", conn->deal.ird, NULL);
	if (err)
		return err;
	conn->started = true;
	conn->retries = 0;
	rnic_qp_set_state(qp, IB_QPS_RTS);
	qp->ird = conn->deal.ird;
	qp->ord = conn->deal.ord;

	init = &start_firmware_request(conn, &skb, true)->u.init;
	init->type = FW_RI_TYPE_INIT;
	init->iss = cpu_to_be32(conn->next_to_send);
	init->irs = cpu_to_be32(conn->next_to_receive);
	describe_deal(init, &conn->deal);
	describe_qp(init, qp);
	return send_in_flow(conn, skb);
}

/* The responder replies only now, since the initiator's first frame may follow at once. */
static int complete_handshake(struct rnic_conn *conn)
{
	const struct iw_cm_terms terms = {
		.private_data = conn->reply.data,
		.private_data_len = conn->reply.data_len,
		.ird = conn->deal.ird,
		.ord = conn->deal.ord,
	};

	if (!conn->deal.initiator)
		send_frame(conn, mpa_acceptance(&conn->request, &conn->deal));
	conn->owes_outcome = false;
	conn->owes_end = true;
	iw_cm_outcome(conn->id, 0, &terms);
	return 0;
}

static int halt_qp(struct rnic_conn *conn)
{
	enum ib_qp_state state = IB_QPS_ERR;

	if (conn->state == CONN_STOPPING || conn->state == CONN_STOPPING_HEARD)
		state = IB_QPS_SQD;
	else if (conn->state == CONN_CLOSING)
		state = IB_QPS_SQE;
	if (conn->started)
		rnic_qp_halt(conn->qp, state);
	return 0;
}

static int stop_qp(struct rnic_conn *conn)
{
	struct sk_buff *skb;

	start_firmware_request(conn, &skb, true)->u.fini.type = FW_RI_TYPE_FINI;
	return send_in_flow(conn, skb);
}

static int send_terminate(struct rnic_conn *conn)
{
	struct sk_buff *skb;
	struct fw_ri_terminate *terminate = &start_firmware_request(conn, &skb, false)->u.terminate;

	terminate->type = FW_RI_TYPE_TERMINATE;
	terminate->immdlen = cpu_to_be32(TERMINATE_LEN);
	put_unaligned_be16(conn->terminate, terminate->termmsg);
	return send_in_flow(conn, skb);
}

static int send_fin(struct rnic_conn *conn)
{
	size_t len = round_up(sizeof(struct cpl_close_con_req), 16);
	struct sk_buff *skb = rnic_message(len);

	cxgb_mk_close_con_req(skb, len, conn->tid, 0, NULL, NULL);
	return send_in_flow(conn, skb);
}

static int send_abort(struct rnic_conn *conn)
{
	size_t len = round_up(sizeof(struct cpl_abort_req), 16);
	struct sk_buff *skb = rnic_message(len);

	cxgb_mk_abort_req(skb, len, conn->tid, 0, NULL, NULL);
	return send_in_flow(conn, skb);
}

static int answer_reset(struct rnic_conn *conn)
{
	size_t len = round_up(sizeof(struct cpl_abort_rpl), 16);
	struct sk_buff *skb = rnic_message(len);

	cxgb_mk_abort_rpl(skb, len, conn->tid, 0);
	return send_in_flow(conn, skb);
}

static int ask_for_tcb(struct rnic_conn *conn)
{
	struct sk_buff *skb;
	struct cpl_get_tcb *question = start_message(&skb, sizeof(*question));

	INIT_TP_WR_CPL(question, CPL_GET_TCB, conn->tid);
	question->reply_ctrl = cpu_to_be16(QUEUENO_V(conn->route.way.receive_queue));
	set_wr_txq(skb, CPL_PRIORITY_CONTROL, conn->route.port);
	rnic_send_locked(conn->rnic, skb);
	return 0;
}

/* Only opening, offering and starting can fail. */
int rnic_conn_act(struct rnic_conn *conn, enum conn_action action)
{
	static int (*const actions[CONN_ACTIONS])(struct rnic_conn *conn) = {
		[DO_ANSWER_RESET] = answer_reset,
		[DO_OPEN] = open,
		[DO_ANSWER_SYN] = answer_syn,
		[DO_DESCRIBE_FLOW] = describe_flow,
		[DO_SEND_REQUEST] = send_request,
		[DO_OFFER] = offer,
		[DO_SEND_REJECTION] = send_rejection,
		[DO_START_QP] = start_qp,
		[DO_COMPLETE] = complete_handshake,
		[DO_HALT_QP] = halt_qp,
		[DO_STOP_QP] = stop_qp,
		[DO_SEND_TERMINATE] = send_terminate,
		[DO_SEND_FIN] = send_fin,
		[DO_SALVAGE] = ask_for_tcb,
		[DO_ABORT] = send_abort,
	};

	lockdep_assert_held(&conn->rnic->lock);
	return actions[action](conn);
}

/* Reopens the receive window for @bytes that came to us, and not to the QP. */
void rnic_conn_return_credits(struct rnic_conn *conn, u32 bytes)
{
	u32 manner = RX_DACK_MODE_V(conn->tcp.delayed_ack_mode) | RX_DACK_CHANGE_F | RX_FORCE_ACK_F;
	size_t len = round_up(sizeof(struct cpl_rx_data_ack), 16);
	struct sk_buff *skb = rnic_message(len);

	cxgb_mk_rx_data_ack(skb, len, conn->tid, conn->route.port,
			    RX_CREDITS_V(bytes + conn->credits_owed) | manner);
	conn->credits_owed = 0;
	rnic_send_locked(conn->rnic, skb);
}
