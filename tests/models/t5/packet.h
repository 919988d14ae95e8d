/* SPDX-License-Identifier: GPL-2.0 */
/* The headers of a frame that carries TCP or UDP. */
#ifndef T5_PACKET_H
#define T5_PACKET_H

#include "t5.h"

enum {
	IPV4_SIZE = 20, IPV4_TOS = 1, IPV4_LENGTH = 2, IPV4_ID = 4, IPV4_FRAGMENT = 6,
	IPV4_TTL = 8, IPV4_PROTOCOL = 9, IPV4_CHECKSUM = 10, IPV4_SOURCE = 12,

	IPV6_SIZE = 40, IPV6_LENGTH = 4, IPV6_PROTOCOL = 6, IPV6_HOPS = 7, IPV6_SOURCE = 8,

	SEGMENT_SIZE = 20, SEGMENT_SOURCE = 0, SEGMENT_DESTINATION = 2, SEGMENT_SEQUENCE = 4,
	SEGMENT_ACKNOWLEDGED = 8, SEGMENT_OFFSET = 12, SEGMENT_FLAGS = 13, SEGMENT_CHECKSUM = 16,

	DATAGRAM_SIZE = 8, DATAGRAM_CHECKSUM = 6,

	PROTOCOL_TCP = 6, PROTOCOL_UDP = 17,
};

enum { FLAG_FIN = 1, FLAG_SYN = 2, FLAG_RST = 4, FLAG_PSH = 8, FLAG_ACK = 16, FLAG_CWR = 128 };

struct packet {
	u8 *ip, *transport;
	size_t transport_size;
	bool ipv6;
	u8 protocol;
};

/* False unless @frame holds a whole TCP segment or UDP datagram with right checksums. */
bool packet_parse(struct packet *packet, u8 *frame, size_t size);

/* Writes the length, and for IPv4 the checksum, into the IP header. */
void packet_finish_ip(const struct packet *packet);
void packet_finish_transport(const struct packet *packet);

static inline size_t segment_header_size(const u8 *segment)
{
	return segment[SEGMENT_OFFSET] >> 4 << 2;
}

#endif
