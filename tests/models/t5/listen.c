// SPDX-License-Identifier: GPL-2.0
/* Listeners. The driver numbers them (STID), and is asked about each SYN. */
#include "conn.h"
#include "route.h"

static struct listener {
	bool live;
	struct tcp_ends ends;
	u32 iq;
} listeners[STIDS];

void listeners_reset(void)
{
	memset(listeners, 0, sizeof(listeners));
}

static struct listener *find_listener(const struct tcp_ends *ends, const u8 *address)
{
	for (struct listener *at = listeners; at < listeners + STIDS; at++)
		if (at->live && at->ends.ipv6 == ends->ipv6 &&
		    at->ends.local_port == ends->local_port && !memcmp(at->ends.local, address, 16))
			return at;
	return NULL;
}

/* An IPv6 listener takes an even number and the one after it. */
static bool stid_is_free(u32 index, bool ipv6)
{
	if (index >= STIDS || listeners[index].live)
		return false;
	if (ipv6)
		return index % 2 == 0 && !listeners[index + 1].live;
	return !(listeners[index & ~1].live && listeners[index & ~1].ends.ipv6);
}

void cpl_listen(const struct request *request)
{
	struct listener new = { .live = true };
	u64 opt1 = get_be64(cpl_read_ends(request, &new.ends) + sizeof(__be64));
	u32 stid = cpl_tid(request);
	struct cpl_pass_open_rpl reply = { .ot.opcode_tid = opcode_tid(CPL_PASS_OPEN_RPL, stid) };
	unsigned int status = CPL_ERR_TCAM_FULL;

	new.iq = GET(opt1, SYN_RSS_QUEUE, 10);
	if (!stid_is_free(stid - STID_FIRST, new.ends.ipv6)) {
		violation("stid-taken", "STID %u is out of range, in use or misaligned", stid);
	} else if (GET(opt1, CONN_POLICY, 2) != CPL_CONN_POLICY_ASK || !(opt1 & SYN_RSS_ENABLE_F)) {
		violation("listen-options", "STID %u has opt1 %#llx", stid, opt1);
	} else if (find_listener(&new.ends, new.ends.local)) {
		status = CPL_ERR_CONN_EXIST;
	} else if ((!new.ends.ipv6 || clip_check(new.ends.local)) &&
		   !fault_due("PASS_OPEN_REQ", &status)) {
		status = CPL_ERR_NONE;
		listeners[stid - STID_FIRST] = new;
		resource_hold("stid", stid);
	}
	reply.status = status;
	ingress_send(new.iq, &reply, sizeof(reply), NULL, 0);
}

void cpl_stop_listening(const struct request *request)
{
	const struct cpl_close_listsvr_req *cpl = (const void *)request->bytes;
	u32 stid = cpl_tid(request), index = stid - STID_FIRST, control = be16toh(cpl->reply_ctrl);
	struct cpl_close_listsvr_rpl reply = {
		.ot.opcode_tid = opcode_tid(CPL_CLOSE_LISTSRV_RPL, stid),
	};

	if (index < STIDS && listeners[index].live &&
	    listeners[index].ends.ipv6 == !!(control & LISTSVR_IPV6_F)) {
		listeners[index].live = false;
		resource_release("stid", stid);
	} else {
		violation("stid-unknown", "STID %u is no listener of that family", stid);
		reply.status = CPL_ERR_TCAM_MISS;
	}
	if (!(control & NO_REPLY_F))
		ingress_send(GET(control, QUEUENO, 10), &reply, sizeof(reply), NULL, 0);
}

static void offer(const struct conn *conn, const u8 *frame, const struct packet *syn)
{
	struct tcp_options_seen options = tcp_read_options(syn->transport);
	size_t link = syn->ip - frame, network = syn->transport - syn->ip;
	size_t transport = segment_header_size(syn->transport);
	size_t headers = link + network + transport;
	u8 tos = syn->ipv6 ? get_be16(syn->ip) >> 4 : syn->ip[IPV4_TOS];
	struct {
		struct cpl_pass_accept_req cpl;
		u8 headers[ETH_HLEN + VLAN_TAG_SIZE + 60 + 60];
	} message = { .cpl = {
		.ot.opcode_tid = opcode_tid(CPL_PASS_ACCEPT_REQ, conn_tid(conn)),
		.len = htobe16(headers),
		.hdr_len = htobe32(ETH_HDR_LEN_V(link) | IP_HDR_LEN_V(network) |
				   TCP_HDR_LEN_V(transport)),
		.vlan = htobe16(link > ETH_HLEN ? get_be16(frame + ETH_HLEN) : CPL_L2T_VLAN_NONE),
		.l2info = htobe16(SYN_INTF_V(port_index(conn->port)) | SYN_XACT_MATCH_F),
		.tos_stid = htobe32(PASS_OPEN_TOS_V((u32)tos) | PASS_OPEN_TID_V(conn->origin)),
		.tcpopt = { .mss = htobe16(options.mss), .wsf = options.scale },
	} };

	memcpy(message.headers, frame, headers);
	ingress_send(conn->iq, &message, sizeof(message.cpl), &message,
		     sizeof(message.cpl) + headers);
}

bool listener_claim_syn(struct port *port, const struct tcp_ends *ends, const u8 *frame,
			const struct packet *syn)
{
	static const u8 any[16];
	struct listener *listener = find_listener(ends, ends->local) ?: find_listener(ends, any);
	struct conn *conn;

	if (!listener)
		return false;
	/* With no TID to spare, the peer will try again. */
	conn = conn_create(ends, port);
	if (!conn)
		return true;

	conn->state = CONN_OFFERED;
	conn->iq = listener->iq;
	conn->origin = STID_FIRST + (listener - listeners);
	conn->syn.size = syn->transport + syn->transport_size - frame;
	conn->syn.data = memcpy(zalloc(conn->syn.size), frame, conn->syn.size);
	offer(conn, frame, syn);
	return true;
}
