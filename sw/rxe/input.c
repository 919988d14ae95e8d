// SPDX-License-Identifier: GPL-2.0
/* From a UDP datagram to the QP that it is meant for. */

#include <net/udp.h>

#include "engine.h"
#include "mcast.h"

static bool icrc_matches(struct sk_buff *skb)
{
	unsigned int start = sizeof(struct udphdr) + RXE_BTH_LEN, end = skb->len - RXE_ICRC_LEN;
	u32 crc = rxe_icrc_start(skb_network_header(skb), skb->data);
	__le32 icrc;

	if (skb_is_nonlinear(skb)) {
		unsigned int done = 0, len;
		struct skb_seq_state state;
		const u8 *data;

		skb_prepare_seq_read(skb, start, end, &state);
		while ((len = skb_seq_read(done, &data, &state))) {
			len = min(len, end - start - done);
			crc = rxe_icrc_add(crc, data, len);
			done += len;
		}
	} else {
		crc = rxe_icrc_add(crc, skb->data + start, end - start);
	}
	return !skb_copy_bits(skb, end, &icrc, sizeof(icrc)) && icrc == rxe_icrc_finish(crc);
}

static enum rxe_counter judge(struct rxe_packet *packet, bool check_icrc)
{
	struct sk_buff *skb = packet->skb;
	unsigned int len = skb->len - sizeof(struct udphdr);
	bool ipv4 = skb->protocol == htons(ETH_P_IP);

	/* RoCE has neither IPv4 options nor IPv6 extension headers. */
	if (skb_network_header_len(skb) != (ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr)) ||
	    !pskb_may_pull(skb, sizeof(struct udphdr) + umin(len, RXE_MAX_HEADER_LEN)) ||
	    rxe_parse_header(skb->data + sizeof(struct udphdr), len, &packet->header))
		return RXE_DROP_MALFORMED;
	if (check_icrc && !icrc_matches(skb))
		return RXE_DROP_ICRC;
	/* We are a full member of the default partition, and of no other. */
	if ((packet->header.pkey | IB_PKEY_FULL_MEMBER) != IB_DEFAULT_PKEY_FULL)
		return RXE_DROP_PKEY;
	return RXE_RECEIVED_PACKETS;
}

static void read_packet(struct rxe_packet *packet, struct sk_buff *skb, bool check_icrc)
{
	packet->skb = skb;
	if (skb->protocol == htons(ETH_P_IP)) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &packet->source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &packet->destination);
	} else {
		packet->source = ipv6_hdr(skb)->saddr;
		packet->destination = ipv6_hdr(skb)->daddr;
	}
	packet->verdict = judge(packet, check_icrc);
}

/* Counts the packet on the device of packet->local, and tells whether it is sound. */
bool rxe_input_accept(const struct rxe_packet *packet)
{
	struct rxe_device *rxe = packet->local->rxe;

	rxe_count(rxe, packet->verdict);
	if (packet->verdict != RXE_RECEIVED_PACKETS)
		return false;
	rxe_count_bytes(rxe, RXE_RECEIVED_BYTES, packet->skb->len - sizeof(struct udphdr));
	return true;
}

static bool is_for(const struct rxe_qp *qp, const struct rxe_packet *packet)
{
	const struct ib_ucontext *context = qp->ibqp.res.context;

	if ((packet->header.opcode & RXE_SERVICE_MASK) != qp->service)
		return false;
	if (qp->service == RXE_UD)
		return !context || net_eq(context->net, READ_ONCE(packet->local->net->net));
	return packet->local->index == qp->path.gid_index &&
	       ipv6_addr_equal(&packet->source, &qp->path.destination);
}

void rxe_input_deliver(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	guard(rxe_qp)(qp);

	/* A destroyed QP is in RESET: nothing else of it may be used. */
	if (qp->state < IB_QPS_RTR || qp->state == IB_QPS_ERR)
		rxe_count(packet->local->rxe, RXE_DROP_QP_STATE);
	else if (!is_for(qp, packet))
		rxe_count(packet->local->rxe, RXE_DROP_WRONG_PEER);
	else if (qp->service == RXE_UD)
		rxe_receive_datagram(qp, packet);
	else if (rxe_opcode_of(packet)->operation >= RXE_OP_READ_DATA)
		rxe_receive_response(qp, packet);
	else
		rxe_receive_request(qp, packet);
}

static void unicast_input(struct rxe_net *rnet, struct rxe_packet *packet)
{
	const struct rxe_address *address;
	struct rxe_qp *qp = NULL;

	packet->local = NULL;
	rxe_for_each_address(rnet, address, &packet->destination) {
		if (address->ndev != packet->ndev ||
		    !ipv6_addr_equal(&address->ip, &packet->destination))
			continue;
		if (packet->verdict == RXE_RECEIVED_PACKETS)
			qp = rxe_qp_find(address->rxe, packet->header.dest_qpn);
		if (qp || !packet->local)
			packet->local = address;
		if (qp)
			break;
	}

	if (!packet->local || !rxe_input_accept(packet))
		return;
	if (qp)
		rxe_input_deliver(qp, packet);
	else
		rxe_count(packet->local->rxe, RXE_DROP_NO_QP);
}

/* Takes every datagram that reaches one of our sockets. */
int rxe_input_udp(struct sock *sk, struct sk_buff *skb)
{
	struct rxe_net *rnet = rcu_dereference_sk_user_data(sk);
	struct rxe_packet packet;

	if (rnet) {
		read_packet(&packet, skb, true);
		packet.ndev = skb->dev;
		if (rdma_gid_is_multicast((const union ib_gid *)&packet.destination))
			rxe_mcast_input(rnet, &packet);
		else
			unicast_input(rnet, &packet);
	}
	consume_skb(skb);
	return 0;
}

/* A packet from @source to an address of ours. It has never left memory, and has no ICRC. */
void rxe_input_looped(const struct rxe_address *source, struct sk_buff *skb)
{
	const struct rxe_address *peer;
	struct rxe_packet packet;

	read_packet(&packet, skb, false);
	peer = rxe_local_peer(source, &packet.destination);
	if (!peer || !ipv6_addr_equal(&source->ip, &packet.source))
		return;
	packet.ndev = peer->ndev;
	unicast_input(peer->net, &packet);
}
