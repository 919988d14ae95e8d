// SPDX-License-Identifier: GPL-2.0
#include "packet.h"
#include "port.h"

#define IPV4_FRAGMENTED 0x3fff

static u16 transport_checksum(const struct packet *packet)
{
	u32 sum = csum_pseudo_header(packet->ip, packet->protocol, packet->transport_size);

	return csum_finish(csum_add(sum, packet->transport, packet->transport_size));
}

static bool parse_ip(struct packet *packet, u16 type, size_t size)
{
	u8 *ip = packet->ip;
	size_t header, total;

	if (type == ETH_P_IPV6 && size >= IPV6_SIZE && ip[0] >> 4 == 6) {
		header = IPV6_SIZE;
		total = header + get_be16(ip + IPV6_LENGTH);
		packet->protocol = ip[IPV6_PROTOCOL];
	} else if (type == ETH_P_IP && size >= IPV4_SIZE && ip[0] >> 4 == 4) {
		header = (ip[0] & 0xf) * 4;
		total = get_be16(ip + IPV4_LENGTH);
		packet->protocol = ip[IPV4_PROTOCOL];
		if (header < IPV4_SIZE || header > size || csum_finish(csum_add(0, ip, header)) ||
		    get_be16(ip + IPV4_FRAGMENT) & IPV4_FRAGMENTED)
			return false;
	} else {
		return false;
	}
	packet->ipv6 = type == ETH_P_IPV6;
	packet->transport = ip + header;
	packet->transport_size = total - header;
	return total >= header && total <= size;
}

bool packet_parse(struct packet *packet, u8 *frame, size_t size)
{
	size_t link = ETH_HLEN + (get_be16(frame + 12) == ETH_P_8021Q ? VLAN_TAG_SIZE : 0);

	packet->ip = frame + link;
	if (!parse_ip(packet, get_be16(packet->ip - 2), size - link))
		return false;

	if (packet->protocol == PROTOCOL_TCP) {
		if (packet->transport_size < SEGMENT_SIZE ||
		    segment_header_size(packet->transport) < SEGMENT_SIZE ||
		    segment_header_size(packet->transport) > packet->transport_size)
			return false;
	} else if (packet->protocol != PROTOCOL_UDP || packet->transport_size < DATAGRAM_SIZE) {
		return false;
	}
	return !transport_checksum(packet);
}

void packet_finish_ip(const struct packet *packet)
{
	size_t header = packet->transport - packet->ip;

	if (packet->ipv6) {
		put_be16(packet->ip + IPV6_LENGTH, header - IPV6_SIZE + packet->transport_size);
		return;
	}
	put_be16(packet->ip + IPV4_LENGTH, header + packet->transport_size);
	put_be16(packet->ip + IPV4_CHECKSUM, 0);
	put_be16(packet->ip + IPV4_CHECKSUM, csum_finish(csum_add(0, packet->ip, header)));
}

void packet_finish_transport(const struct packet *packet)
{
	bool tcp = packet->protocol == PROTOCOL_TCP;
	u8 *field = packet->transport + (tcp ? SEGMENT_CHECKSUM : DATAGRAM_CHECKSUM);
	u16 sum;

	put_be16(field, 0);
	sum = transport_checksum(packet);
	put_be16(field, sum || tcp ? sum : 0xffff);
}
