/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_INPUT_H
#define _RXE_INPUT_H

#include "net.h"
#include "wire.h"

/**
 * struct rxe_packet - a received packet; lives within one RCU read section
 * @header: its transport headers
 * @skb: the packet, with its data starting at the UDP header; may have fragments
 * @ndev: the interface that it came in on
 * @source: who sent it
 * @destination: to what address
 * @local: the GID that takes it
 * @verdict: the counter that it belongs in; %RXE_RECEIVED_PACKETS if it is sound
 */
struct rxe_packet {
	struct rxe_header header;
	struct sk_buff *skb;
	const struct net_device *ndev;
	struct in6_addr source;
	struct in6_addr destination;
	const struct rxe_address *local;
	enum rxe_counter verdict;
};

static inline const struct rxe_opcode *rxe_opcode_of(const struct rxe_packet *packet)
{
	return &rxe_opcodes[packet->header.opcode];
}

static inline unsigned int rxe_payload_offset(const struct rxe_packet *packet)
{
	return sizeof(struct udphdr) + rxe_opcode_of(packet)->header_len;
}

int rxe_input_udp(struct sock *sk, struct sk_buff *skb);
void rxe_input_looped(const struct rxe_address *source, struct sk_buff *skb);
bool rxe_input_accept(const struct rxe_packet *packet);
void rxe_input_deliver(struct rxe_qp *qp, const struct rxe_packet *packet);

#endif
