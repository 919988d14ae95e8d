// SPDX-License-Identifier: GPL-2.0
#include "nic.h"
#include "packet.h"
#include "regs.h"

#define MAX_SEND_SIZE	0x10100	/* before segmentation */
#define MAX_FRAME_SIZE	(MAX_MTU + ETH_HLEN + VLAN_TAG_SIZE)
#define MAX_BACKLOG	256	/* frames that the adapter buffers while the driver is behind */

struct outgoing {
	struct port *port;
	u64 control;
	u8 *frame;
	size_t size;
};

/* The driver says where the headers are; the adapter does not look. */
static bool locate_headers(const struct outgoing *out, u8 *frame, size_t size,
			   struct packet *packet)
{
	u32 type = GET(out->control, TXPKT_CSUM_TYPE, 4);
	size_t link = ETH_HLEN + GET(out->control, TXPKT_ETHHDR_LEN, 6);
	size_t headers = link + GET(out->control, TXPKT_IPHDR_LEN, 14);
	bool tcp = type == TX_CSUM_TCPIP || type == TX_CSUM_TCPIP6;

	*packet = (struct packet){
		.ip = frame + link,
		.transport = frame + headers,
		.transport_size = size - headers,
		.ipv6 = type >= TX_CSUM_TCPIP6,
		.protocol = tcp ? PROTOCOL_TCP : PROTOCOL_UDP,
	};
	if (type >= TX_CSUM_TCPIP && type <= TX_CSUM_UDPIP6 &&
	    headers >= link + (packet->ipv6 ? IPV6_SIZE : IPV4_SIZE) &&
	    headers + (tcp ? SEGMENT_SIZE : DATAGRAM_SIZE) <= size)
		return true;
	violation("ethernet-offload", "control word %#llx for %zu bytes", out->control, size);
	return false;
}

static void send_frame(const struct outgoing *out, u8 *frame, size_t size)
{
	struct packet packet;

	if (size < ETH_HLEN || size > MAX_FRAME_SIZE) {
		violation("ethernet-size", "a frame of %zu bytes", size);
		return;
	}
	if (!(out->control & TXPKT_L4CSUM_DIS_F)) {
		if (!locate_headers(out, frame, size, &packet))
			return;
		if (!(out->control & TXPKT_IPCSUM_DIS_F))
			packet_finish_ip(&packet);
		packet_finish_transport(&packet);
	}
	port_send(out->port, frame, size,
		  out->control & TXPKT_VLAN_VLD_F ? (int)GET(out->control, TXPKT_VLAN, 16) : -1);
}

static void send_segments(const struct outgoing *out, size_t mss)
{
	u8 frame[MAX_FRAME_SIZE];
	struct packet whole;
	size_t headers;
	u8 *segment;

	if (!locate_headers(out, out->frame, out->size, &whole))
		return;
	segment = frame + (whole.transport - out->frame);
	headers = whole.transport - out->frame + segment_header_size(whole.transport);
	if (!mss || headers + mss > sizeof(frame)) {
		violation("ethernet-offload", "segments of %zu bytes after %zu", mss, headers);
		return;
	}
	for (size_t at = headers, piece; at < out->size; at += piece) {
		piece = min(mss, out->size - at);
		memcpy(mempcpy(frame, out->frame, headers), out->frame + at, piece);
		if (at + piece < out->size)
			segment[SEGMENT_FLAGS] &= ~(FLAG_FIN | FLAG_PSH);
		send_frame(out, frame, headers + piece);

		whole.transport[SEGMENT_FLAGS] &= ~FLAG_CWR;
		put_be32(whole.transport + SEGMENT_SEQUENCE,
			 get_be32(whole.transport + SEGMENT_SEQUENCE) + piece);
		if (!whole.ipv6)
			put_be16(whole.ip + IPV4_ID, get_be16(whole.ip + IPV4_ID) + 1);
	}
}

static void transmit(struct request *request)
{
	static u8 gathered[MAX_SEND_SIZE];
	u8 *first = request->bytes + sizeof(struct fw_eth_tx_pkt_wr);
	const struct cpl_tx_pkt_lso_core *lso = *first == CPL_TX_PKT_LSO ? (void *)first : NULL;
	struct cpl_tx_pkt_core *cpl = (void *)(first + (lso ? sizeof(*lso) : 0));
	u8 *data = (u8 *)(cpl + 1), *end = request->bytes + request->size;
	u8 *immediate_end = first + GET(be32toh(request->header.wr_hi), FW_WR_IMMDLEN, 8);
	u32 index = GET(be32toh(cpl->ctrl0), TXPKT_INTF, 4);
	struct outgoing out = { .control = be64toh(cpl->ctrl1) };
	ssize_t size = immediate_end - data;

	if (request->bytes[0] != FW_ETH_TX_PKT_WR || size < 0 || immediate_end > end ||
	    index >= T5_PORTS) {
		violation("ethernet-request", "opcode %#x, port %u, %zd bytes of data",
			  request->bytes[0], index, size);
		return;
	}
	if (!size) {
		size = sge_gather(data, end - data, gathered, sizeof(gathered));
		data = gathered;
	}
	if (size < 0)
		return;

	out.port = &ports[index];
	out.frame = data;
	out.size = size;
	if (lso)
		send_segments(&out, be16toh(lso->mss));
	else
		send_frame(&out, data, size);
}

void nic_queue_rung(struct egress *queue)
{
	struct request request;

	while (egress_peek(queue, &request)) {
		transmit(&request);
		egress_pop(queue, &request);
	}
	egress_report_progress(queue);
}

void nic_receive(struct port *port, u8 *frame, size_t size)
{
	u32 qid = FW_RSS_VI_CONFIG_CMD_DEFAULTQ_G(port->vi.rss_word);
	const struct ingress *queue = ingress_find(qid);
	struct cpl_rx_pkt cpl = { .opcode = CPL_RX_PKT, .iff = port_index(port) };
	size_t shift = PKTSHIFT_G(reg(SGE_CONTROL_A));
	u8 payload[PKTSHIFT_M + MAX_FRAME_SIZE] = {};
	struct packet packet;

	if (!queue || queue->backlog_size >= MAX_BACKLOG)
		return;
	if (packet_parse(&packet, frame, size)) {
		cpl.csum_calc = 1;
		cpl.l2info = htobe32((packet.ipv6 ? RXF_IP6_F : RXF_IP_F) |
				     (packet.protocol == PROTOCOL_TCP ? RXF_TCP_F : RXF_UDP_F));
	}
	if (port->vi.strips_vlan && get_be16(frame + 2 * ETH_ALEN) == ETH_P_8021Q) {
		cpl.vlan_ex = 1;
		cpl.vlan = htobe16(get_be16(frame + ETH_HLEN));
		frame = memmove(frame + VLAN_TAG_SIZE, frame, 2 * ETH_ALEN);
		size -= VLAN_TAG_SIZE;
	}
	cpl.len = htobe16(size);
	memcpy(payload + shift, frame, size);
	ingress_send(qid, (u8 *)&cpl + sizeof(cpl.rsshdr), sizeof(cpl) - sizeof(cpl.rsshdr),
		     payload, shift + size);
}
