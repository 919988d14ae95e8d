// SPDX-License-Identifier: GPL-2.0
/* Spreading received frames over a range of QPs by the Toeplitz hash of their flow. */
#include "eth_port.h"
#include "ip.h"

#define PORTS_SIZE	4

/* These lie where the context of another QP has its paths. */
enum {
	RSS_LOG_QPS	= BITS32(0x3c, 27, 24),
	RSS_BASE_QPN	= BITS32(0x3c, 23, 0),
	RSS_DEFAULT_QPN	= BITS32(0x40, 23, 0),
	RSS_IPV4	= BITS8(0x47, 5, 5),
	RSS_TCP_IPV4	= BITS8(0x47, 4, 4),
	RSS_IPV6	= BITS8(0x47, 3, 3),
	RSS_TCP_IPV6	= BITS8(0x47, 2, 2),
	RSS_UDP_IPV4	= BITS8(0x47, 1, 1),
	RSS_UDP_IPV6	= BITS8(0x47, 0, 0),
	RSS_KEY		= BYTES(0x48, 40),
	RSS_UDP_BASE_QPN = BITS32(0x70, 23, 0),
};

/* Each set bit of the input adds the 32 bits of the key that start at its position. */
static u32 toeplitz(const u8 *key, const u8 *input, size_t len)
{
	u32 hash = 0;

	for (size_t byte = 0; byte < len; byte++) {
		u64 window = get_be(key + byte, sizeof(u32) + 1);

		for (unsigned int bit = 0; bit < 8; bit++)
			if (input[byte] & 0x80 >> bit)
				hash ^= window >> (8 - bit);
	}
	return hash;
}

static bool hashes_ports(const u8 *context, const struct ip_packet *packet)
{
	bool ipv4 = packet->version == 4;

	if (packet->transport == IPPROTO_TCP)
		return field_get(context, ipv4 ? RSS_TCP_IPV4 : RSS_TCP_IPV6);
	return packet->transport && field_get(context, ipv4 ? RSS_UDP_IPV4 : RSS_UDP_IPV6);
}

u32 rss_choose(const u8 *context, const u8 *ip, size_t len, u32 *hash)
{
	u8 flow[2 * sizeof(struct in6_addr) + PORTS_SIZE];
	u32 base = RSS_BASE_QPN;
	struct ip_packet packet;
	size_t flow_len;

	if (!ip || !ip_parse(ip, len, &packet))
		return field_get(context, RSS_DEFAULT_QPN);

	flow_len = packet.addresses_len;
	memcpy(flow, packet.addresses, flow_len);
	if (hashes_ports(context, &packet)) {
		memcpy(flow + flow_len, ip + packet.header_len, PORTS_SIZE);
		flow_len += PORTS_SIZE;
		if (packet.transport == IPPROTO_UDP)
			base = RSS_UDP_BASE_QPN;
	} else if (!field_get(context, packet.version == 4 ? RSS_IPV4 : RSS_IPV6)) {
		return field_get(context, RSS_DEFAULT_QPN);
	}
	*hash = toeplitz(field_bytes(context, RSS_KEY), flow, flow_len);
	return field_get(context, base) + *hash % BIT(field_get(context, RSS_LOG_QPS));
}
