// SPDX-License-Identifier: GPL-2.0
#include "conn.h"
#include "qp.h"
#include "regs.h"
#include "route.h"

#define DEFAULT_MSS	536
#define MAX_RX_DATA	4096

static struct conn conns[TIDS];
static u32 tids_ever_used;

static void tcb_changed(struct tcb *tcb);

static void tcb_transmit(struct tcb *tcb, u8 *ip, size_t size)
{
	route_send(container_of(tcb, struct conn, tcb)->l2t_index, ip, size);
}

struct conn *conn_create(const struct tcp_ends *ends, struct port *port)
{
	for (u32 tid = 0; tid < TIDS; tid++) {
		struct conn *conn = &conns[tid];

		if (conn->state != CONN_FREE)
			continue;
		conn->port = port;
		conn->tcb.slot = tid;
		memcpy(&conn->tcb.ends, ends, sizeof(*ends));
		conn->tcb.transmit = tcb_transmit;
		conn->tcb.changed = tcb_changed;
		tids_ever_used = max(tids_ever_used, tid + 1);
		resource_hold("tid", tid);
		return conn;
	}
	return NULL;
}

static void end(struct conn *conn, enum conn_state state, bool send_reset)
{
	if (conn->qp)
		qp_destroy(conn->qp);
	conn->qp = NULL;
	tcb_end(&conn->tcb, send_reset);
	free(conn->syn.data);
	conn->syn.data = NULL;
	conn->state = state;
}

static void release(struct conn *conn)
{
	end(conn, CONN_FREE, false);
	resource_release("tid", conn - conns);
	memset(conn, 0, sizeof(*conn));
}

void conns_reset(void)
{
	for (u32 tid = 0; tid < tids_ever_used; tid++)
		release(&conns[tid]);
	for (u32 stid = STID_FIRST; stid < STID_FIRST + STIDS; stid++)
		resource_release("stid", stid);
	listeners_reset();
	routes_reset();
}

static struct conn *find_by_ends(const struct tcp_ends *ends)
{
	for (struct conn *conn = conns; conn < conns + tids_ever_used; conn++)
		if (conn->state != CONN_FREE && !memcmp(&conn->tcb.ends, ends, sizeof(*ends)))
			return conn;
	return NULL;
}

bool conn_claim_frame(struct port *port, u8 *frame, size_t size)
{
	struct tcp_ends ends;
	struct packet packet;
	struct conn *conn;

	if (!packet_parse(&packet, frame, size) || packet.protocol != PROTOCOL_TCP)
		return false;
	tcp_read_ends(&packet, &ends);
	conn = find_by_ends(&ends);
	if (conn) {
		tcb_input(&conn->tcb, &packet);
		return true;
	}
	return (packet.transport[SEGMENT_FLAGS] & (FLAG_SYN | FLAG_ACK | FLAG_RST | FLAG_FIN)) ==
	       FLAG_SYN && listener_claim_syn(port, &ends, frame, &packet);
}

/* What the adapter tells the driver. */

static void tell(const struct conn *conn, const void *cpl, size_t size)
{
	ingress_send(conn->iq, cpl, size, NULL, 0);
}

static unsigned int header_size(const struct conn *conn)
{
	return (conn->tcb.ends.ipv6 ? IPV6_SIZE : IPV4_SIZE) + SEGMENT_SIZE;
}

static void tell_established(struct conn *conn)
{
	struct tcb *tcb = &conn->tcb;
	unsigned int mtu = min(tcb->mss, tcb->peer.mss ?: DEFAULT_MSS) + header_size(conn);
	u8 opcode = conn->state == CONN_CONNECTING ? CPL_ACT_ESTABLISH : CPL_PASS_ESTABLISH;
	struct cpl_act_establish cpl = {
		.ot.opcode_tid = opcode_tid(opcode, conn_tid(conn)),
		.tos_atid = htobe32(PASS_OPEN_TOS_V((u32)tcb->tos) | conn->origin),
		.snd_isn = htobe32(tcb->first_sent + 1),
		.rcv_isn = htobe32(tcb->first_received + 1),
	};
	unsigned int index = NMTUS - 1;

	while (index && mtu_table[index] > mtu)
		index--;
	tcb->mss = mtu_table[index] - header_size(conn);
	cpl.tcp_opt = htobe16(index << TCPOPT_MSS_S | tcb->peer.scales << TCPOPT_WSCALE_OK_S |
			      min(tcb->peer.scale, 14) << TCPOPT_SND_WSCALE_S);
	conn->state = CONN_OPEN;
	tell(conn, &cpl, sizeof(cpl));
}

static void tell_not_connected(u32 iq, u32 tid, u32 atid, u8 status)
{
	struct cpl_act_open_rpl cpl = {
		.ot.opcode_tid = opcode_tid(CPL_ACT_OPEN_RPL, tid),
		.atid_status = htobe32(atid << AOPEN_ATID_S | status),
	};

	ingress_send(iq, &cpl, sizeof(cpl), NULL, 0);
}

static void tell_failure(struct conn *conn)
{
	bool reset = conn->tcb.failure == TCB_RESET;
	struct cpl_abort_req_rss cpl = {
		.ot.opcode_tid = opcode_tid(CPL_ABORT_REQ_RSS, conn_tid(conn)),
		.status = reset ? CPL_ERR_CONN_RESET : CPL_ERR_XMIT_TIMEDOUT,
	};

	if (conn->state == CONN_CONNECTING) {
		end(conn, CONN_CLOSED, false);
		tell_not_connected(conn->iq, conn_tid(conn), conn->origin,
				   reset ? CPL_ERR_CONN_RESET : CPL_ERR_CONN_TIMEDOUT);
	} else {
		end(conn, CONN_ABORTED, false);
		tell(conn, &cpl, sizeof(cpl));
	}
}

static void deliver_bytes(struct conn *conn)
{
	struct tcb *tcb = &conn->tcb;
	struct {
		struct cpl_rx_data cpl;
		u8 data[MAX_RX_DATA];
	} message;

	while (tcb->received.size) {
		size_t size = min(tcb->received.size, sizeof(message.data));
		u64 done = conn->bytes_delivered;

		message.cpl = (struct cpl_rx_data){
			.ot.opcode_tid = opcode_tid(CPL_RX_DATA, conn_tid(conn)),
			.len = htobe16(size),
			.seq = htobe32(tcb->first_received + 1 + done),
		};
		memcpy(message.data, tcb->received.data, size);
		if (done < MPA_HEADER_SIZE)
			memcpy(conn->peer_mpa_header + done, message.data,
			       min(size, MPA_HEADER_SIZE - done));
		conn->bytes_delivered += size;
		tcb_consume(tcb, size);
		ingress_send(conn->iq, &message, sizeof(message.cpl), &message,
			     sizeof(message.cpl) + size);
	}
}

static void return_send_credits(struct conn *conn)
{
	const struct tcb *tcb = &conn->tcb;
	struct cpl_fw4_ack cpl = {
		.ot.opcode_tid = opcode_tid(CPL_FW4_ACK, conn_tid(conn)),
		.credits = conn->credits_owed,
		.seq_vld = CPL_FW4_ACK_FLAGS_SEQVAL,
		.snd_nxt = htobe32(tcb->first_sent + 1 + tcb->bytes_written),
		.snd_una = htobe32(tcb->first_sent + 1 + tcb->bytes_acknowledged),
	};

	conn->credits_due_at = 0;
	conn->credits_owed = 0;
	ingress_send(conn->flow_iq, &cpl, sizeof(cpl), NULL, 0);
}

static void tell_closing(struct conn *conn)
{
	const struct tcb *tcb = &conn->tcb;
	struct cpl_close_con_rpl ours = {
		.ot.opcode_tid = opcode_tid(CPL_CLOSE_CON_RPL, conn_tid(conn)),
		.snd_nxt = htobe32(tcb->first_sent + 2 + tcb->bytes_written),
	};
	struct cpl_peer_close theirs = {
		.ot.opcode_tid = opcode_tid(CPL_PEER_CLOSE, conn_tid(conn)),
	};

	if (tcb->close_acknowledged && !conn->told_closed)
		tell(conn, &ours, sizeof(ours));
	if (tcb->peer_closed && !conn->told_peer_closed)
		tell(conn, &theirs, sizeof(theirs));
	conn->told_closed = tcb->close_acknowledged;
	conn->told_peer_closed = tcb->peer_closed;
	if (conn->told_closed && conn->told_peer_closed)
		end(conn, CONN_CLOSED, false);
}

static void tcb_changed(struct tcb *tcb)
{
	struct conn *conn = container_of(tcb, struct conn, tcb);

	if (tcb->failure) {
		tell_failure(conn);
		return;
	}
	if (!tcb->established)
		return;
	if (conn->state != CONN_OPEN)
		tell_established(conn);
	if (conn->credits_due_at && tcb->bytes_acknowledged >= conn->credits_due_at)
		return_send_credits(conn);
	if (conn->qp) {
		qp_receive(conn->qp);
		qp_transmit(conn->qp);
	} else {
		deliver_bytes(conn);
	}
	tell_closing(conn);
}

/* What the driver asks. */

u32 cpl_tid(const struct request *request)
{
	return TID_G(get_be32(request->bytes + sizeof(request->header)));
}

const u8 *cpl_read_ends(const struct request *request, struct tcp_ends *ends)
{
	const struct cpl_pass_open_req *cpl = (const void *)request->bytes;
	const u8 *addresses = request->bytes + offsetof(struct cpl_pass_open_req, local_ip);
	bool ipv6 = cpl->ot.opcode == CPL_PASS_OPEN_REQ6 || cpl->ot.opcode == CPL_ACT_OPEN_REQ6;
	size_t size = ipv6 ? 16 : 4;

	memset(ends, 0, sizeof(*ends));
	ends->ipv6 = ipv6;
	ends->local_port = be16toh(cpl->local_port);
	ends->remote_port = be16toh(cpl->peer_port);
	memcpy(ends->local, addresses, size);
	memcpy(ends->remote, addresses + size, size);
	return addresses + 2 * size;
}

#define IN(state) BIT(CONN_##state)

/*
 * The driver cannot know of an end that is still on its way to it, so every request
 * but the last ones must be allowed on a connection that has ended.
 */
#define ENDED (IN(ABORTED) | IN(CLOSED))

static struct conn *conn_in(u32 tid, u32 states, const char *what)
{
	static const char *const names[] = {
		"free", "offered", "accepting", "connecting", "open", "aborted", "closed"
	};
	enum conn_state state = tid < TIDS ? conns[tid].state : CONN_FREE;

	if (states & BIT(state))
		return &conns[tid];
	violation("tid-state", "%s for TID %u, which is %s", what, tid, names[state]);
	return NULL;
}

static struct conn *conn_of_header(const struct request *request, const char *what)
{
	return conn_in(GET(be32toh(request->header.wr_mid), FW_WR_FLOWID, 20), IN(OPEN) | ENDED,
		       what);
}

struct conn *conn_of_flow(const struct request *request)
{
	struct conn *conn = conn_of_header(request, "a work request");

	if (!conn || conn->has_flow)
		return conn;
	violation("flow-missing", "a work request for TID %u before FLOWC", conn_tid(conn));
	return NULL;
}

static bool apply_options(struct conn *conn, u64 opt0, u32 opt2, u32 first_sequence)
{
	u32 channel = GET(opt0, TX_CHAN, 2), mode = GET(opt0, ULP_MODE, 4);
	u32 own_sequence = T5_OPT_2_VALID_F | T5_ISS_F;
	struct tcb *tcb = &conn->tcb;

	if (channel >= T5_PORTS || GET(opt0, SMAC_SEL, 8) != port_smac_index(&ports[channel]) ||
	    mode != ULP_MODE_TCPDDP || !GET(opt0, RCV_BUFSIZ, 10) ||
	    GET(opt0, WND_SCALE, 4) > 14 || !(opt2 & RSS_QUEUE_VALID_F) ||
	    !ingress_find(RSS_QUEUE_G(opt2))) {
		violation("connection-options", "opt0 %#llx, opt2 %#x", opt0, opt2);
		return false;
	}
	conn->port = &ports[channel];
	conn->iq = RSS_QUEUE_G(opt2);
	conn->l2t_index = GET(opt0, L2T_IDX, 12);
	tcb->tos = DSCP_G(opt0) << 2;
	tcb->scales = opt2 & WND_SCALE_EN_F;
	tcb->mss = mtu_table[MSS_IDX_G(opt0)] - header_size(conn);
	tcb->first_sent = (opt2 & own_sequence) == own_sequence ? first_sequence : (u32)now();
	return route_check(conn->l2t_index, conn->port);
}

void cpl_connect(const struct request *request)
{
	u32 tid_field = cpl_tid(request);
	unsigned int status = CPL_ERR_TCAM_FULL;
	struct conn *conn = NULL;
	struct tcp_ends ends;
	/* Then come opt0, the first sequence number and opt2. */
	const u8 *rest = cpl_read_ends(request, &ends);

	if (find_by_ends(&ends))
		status = CPL_ERR_CONN_EXIST;
	else if ((!ends.ipv6 || clip_check(ends.local)) && !fault_due("ACT_OPEN_REQ", &status))
		conn = conn_create(&ends, NULL);

	if (conn && apply_options(conn, get_be64(rest), get_be32(rest + 12), get_be32(rest + 8))) {
		conn->state = CONN_CONNECTING;
		conn->origin = tid_field;
		tcb_connect(&conn->tcb);
		return;
	}
	if (conn)
		release(conn);
	tell_not_connected(TID_QID_G(tid_field), 0, tid_field, status);
}

void cpl_accept(const struct request *request)
{
	const struct cpl_t5_pass_accept_rpl *cpl = (const void *)request->bytes;
	struct conn *conn = conn_in(cpl_tid(request), IN(OFFERED), "PASS_ACCEPT_RPL");
	struct packet syn;

	if (!conn ||
	    !apply_options(conn, be64toh(cpl->opt0), be32toh(cpl->opt2), be32toh(cpl->iss)))
		return;
	conn->state = CONN_ACCEPTING;
	packet_parse(&syn, conn->syn.data, conn->syn.size);
	tcb_accept(&conn->tcb, &syn);
}

void cpl_close(const struct request *request)
{
	struct conn *conn = conn_in(cpl_tid(request), IN(OPEN) | ENDED, "CLOSE_CON_REQ");

	if (!conn)
		return;
	if (conn->tcb.closing)
		violation("tid-state", "a second CLOSE_CON_REQ for TID %u", conn_tid(conn));
	tcb_close(&conn->tcb);
}

void cpl_abort(const struct request *request)
{
	const struct cpl_abort_req *cpl = (const void *)request->bytes;
	u32 tid = cpl_tid(request);
	struct conn *conn = conn_in(tid, IN(ACCEPTING) | IN(OPEN) | ENDED, "ABORT_REQ");
	struct cpl_abort_rpl_rss reply = { .ot.opcode_tid = opcode_tid(CPL_ABORT_RPL_RSS, tid) };

	if (!conn)
		return;
	if (BIT(conn->state) & ENDED)
		reply.status = CPL_ERR_ABORT_FAILED;
	else
		end(conn, CONN_CLOSED, cpl->cmd == CPL_ABORT_SEND_RST);
	tell(conn, &reply, sizeof(reply));
}

void cpl_abort_reply(const struct request *request)
{
	struct conn *conn = conn_in(cpl_tid(request), IN(ABORTED), "ABORT_RPL");

	if (conn)
		conn->state = CONN_CLOSED;
}

void cpl_release(const struct request *request)
{
	u32 tid = cpl_tid(request);

	/* A TID in the wrong state goes all the same, so that one mistake is one violation. */
	conn_in(tid, IN(OFFERED) | IN(CLOSED), "TID_RELEASE");
	if (tid < TIDS)
		release(&conns[tid]);
}

void cpl_return_credits(const struct request *request)
{
	const struct cpl_rx_data_ack *cpl = (const void *)request->bytes;
	struct conn *conn = conn_in(cpl_tid(request), IN(OPEN) | ENDED, "RX_DATA_ACK");

	if (conn)
		tcb_open_window(&conn->tcb, GET(be32toh(cpl->credit_dack), RX_CREDITS, 26));
}

static bool flow_parameter_is_right(const struct conn *conn, u8 mnemonic, u32 value)
{
	switch (mnemonic) {
	case FW_FLOWC_MNEM_PFNVFN:
		return value == FW_PFVF_CMD_PFN_V(T5_PF);
	case FW_FLOWC_MNEM_CH:
	case FW_FLOWC_MNEM_PORT:
		return value == port_index(conn->port);
	case FW_FLOWC_MNEM_IQID:
		return value < NIC_QIDS && ingress_find(value);
	case FW_FLOWC_MNEM_SNDNXT:
		return value == conn->tcb.first_sent + 1;
	case FW_FLOWC_MNEM_RCVNXT:
		return value == conn->tcb.first_received + 1;
	case FW_FLOWC_MNEM_SNDBUF:
		return value;
	case FW_FLOWC_MNEM_MSS:
		return value && value <= max(conn->tcb.mss, 128U);
	}
	return mnemonic < FW_FLOWC_MNEM_MAX;
}

void wr_flow(const struct request *request)
{
	const struct fw_flowc_wr *wr = (const void *)request->bytes;
	u32 count = GET(be32toh(wr->op_to_nparams), FW_FLOWC_WR_NPARAMS, 8);
	struct conn *conn = conn_of_header(request, "FLOWC");
	u32 missing = BIT(FW_FLOWC_MNEM_MSS + 1) - 1;

	if (!conn)
		return;
	for (u32 i = 0; i < count; i++) {
		u8 mnemonic = wr->mnemval[i].mnemonic;
		u32 value = be32toh(wr->mnemval[i].val);

		if (!flow_parameter_is_right(conn, mnemonic, value))
			violation("flow-parameter", "TID %u: parameter %u is %#x", conn_tid(conn),
				  mnemonic, value);
		if (mnemonic == FW_FLOWC_MNEM_IQID)
			conn->flow_iq = value;
		missing &= ~BIT(mnemonic % 32);
	}
	if (missing && !conn->has_flow)
		violation("flow-parameter", "TID %u lacks the set %#x", conn_tid(conn), missing);
	conn->has_flow = true;
}

void wr_send_bytes(const struct request *request)
{
	const struct fw_ofld_tx_data_wr *wr = (const void *)request->bytes;
	u32 word = be32toh(wr->op_to_immdlen), size = be32toh(wr->plen);
	struct conn *conn = conn_of_flow(request);

	/* The field has 8 bits, and stock iw_cxgb4 lets a longer MPA frame run over it. */
	if ((u8)size != (u8)word || size > request->size - sizeof(*wr)) {
		violation("wr-size", "OFLD_TX_DATA of %zu bytes has %u of data, %u immediate",
			  request->size, size, (u8)word);
		return;
	}
	if (!conn || conn->state != CONN_OPEN)
		return;
	if (conn->tcb.closing || (conn->qp && !conn->qp->owes_mpa_reply)) {
		violation("stream-ended", "OFLD_TX_DATA for TID %u after a close or MPA",
			  conn_tid(conn));
		return;
	}
	tcb_write(&conn->tcb, wr + 1, size);
	conn->credits_owed += request->size / 16;
	if (word & FW_WR_COMPL_F)
		conn->credits_due_at = conn->tcb.bytes_written;
	if (conn->qp) {
		conn->qp->owes_mpa_reply = false;
		qp_transmit(conn->qp);
	}
}
