/* SPDX-License-Identifier: GPL-2.0 */
/* Ethernet frames to and from raw QPs, and the offloads that IP over InfiniBand shares. */
#ifndef CX3_ETH_H
#define CX3_ETH_H

#include "cq.h"
#include "port.h"

/**
 * struct send_offloads - what a work request asks to be done to its packet
 * @ip_checksum: fill in the IPv4 header's checksum
 * @l4_checksum: fill in TCP's or UDP's
 * @mss: if not zero, cut the TCP payload into segments of this size
 * @header_len: with @mss, how many leading bytes each segment repeats
 * @insert_vlan: insert @vlan_tag (Ethernet only)
 * @vlan_tag: priority and VLAN id
 * @force_loopback: back into the port, not onto the cable (Ethernet only)
 */
struct send_offloads {
	bool ip_checksum;
	bool l4_checksum;
	u16 mss;
	u16 header_len;
	bool insert_vlan;
	u16 vlan_tag;
	bool force_loopback;
};

/* Send what a raw QP gathered; @frame is changed. False if it is malformed. */
bool eth_transmit(struct port *port, u8 *frame, size_t len, const struct send_offloads *offloads);

typedef void offload_emit_fn(void *context, u8 *packet, size_t len);

/*
 * Apply the checksum and segmentation @offloads to @packet, whose IP header is
 * at @ip_offset (4 over InfiniBand), and @emit each result. False, with nothing
 * emitted, if a packet to be segmented is not TCP or its headers do not fit.
 */
bool offload_send(u8 *packet, size_t len, size_t ip_offset, const struct send_offloads *offloads,
		  offload_emit_fn *emit, void *context);

/* Fill in the status and checksum of @completion for a received IP packet. */
void offload_receive(const u8 *ip, size_t len, struct completion *completion);

#endif
