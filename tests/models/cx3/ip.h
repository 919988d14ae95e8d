/* SPDX-License-Identifier: GPL-2.0 */
/* As much of an IP packet as the adapter's parser sees. */
#ifndef CX3_IP_H
#define CX3_IP_H

#include <netinet/in.h>

#include "lib/model.h"

#define IPV4_HEADER_SIZE	20
#define IPV6_HEADER_SIZE	40
#define TCP_HEADER_SIZE		20
#define UDP_HEADER_SIZE		8

/**
 * struct ip_packet - a parsed IP header
 * @version: 4 or 6
 * @header_len: with IPv4's options; IPv6's extension headers count as payload
 * @total_len: what the header claims, which need not be there
 * @fragment: it is part of an IPv4 datagram
 * @transport: IPPROTO_TCP or IPPROTO_UDP if such a header follows, or else 0
 * @addresses: the source, then the destination
 * @addresses_len: the bytes of both
 */
struct ip_packet {
	u8 version;
	size_t header_len;
	size_t total_len;
	bool fragment;
	u8 transport;
	const u8 *addresses;
	size_t addresses_len;
};

/* False unless the @len bytes at @ip begin with an IP header. */
bool ip_parse(const u8 *ip, size_t len, struct ip_packet *packet);

#endif
