// SPDX-License-Identifier: GPL-2.0
/* Checksum and segmentation offload, for Ethernet and for IP over InfiniBand. */
#include "eth.h"
#include "ip.h"

enum {
	IP_VERSION		= BITS8(0, 7, 4),
	IPV4_HEADER_WORDS	= BITS8(0, 3, 0),
	IPV4_LENGTH		= BYTES(2, 2),
	IPV4_ID			= BYTES(4, 2),
	IPV4_FRAGMENT		= BITS16(6, 13, 0),	/* more follow, and the offset */
	IPV4_PROTOCOL		= BYTES(9, 1),
	IPV4_CHECKSUM		= BYTES(10, 2),
	IPV4_ADDRESSES		= BYTES(12, 8),
	IPV6_LENGTH		= BYTES(4, 2),
	IPV6_PROTOCOL		= BYTES(6, 1),
	IPV6_ADDRESSES		= BYTES(8, 32),
	TCP_SEQUENCE		= BYTES(4, 4),
	TCP_CWR			= BITS8(13, 7, 7),
	TCP_PSH			= BITS8(13, 3, 3),
	TCP_FIN			= BITS8(13, 0, 0),
	TCP_CHECKSUM		= BYTES(16, 2),
	UDP_CHECKSUM		= BYTES(6, 2),
};

bool ip_parse(const u8 *ip, size_t len, struct ip_packet *packet)
{
	u32 addresses;
	u8 protocol;

	*packet = (struct ip_packet) { .version = len ? field_get(ip, IP_VERSION) : 0 };
	if (packet->version == 4 && len >= IPV4_HEADER_SIZE) {
		packet->header_len = field_get(ip, IPV4_HEADER_WORDS) * sizeof(u32);
		packet->total_len = field_get(ip, IPV4_LENGTH);
		packet->fragment = field_get(ip, IPV4_FRAGMENT);
		protocol = field_get(ip, IPV4_PROTOCOL);
		addresses = IPV4_ADDRESSES;
	} else if (packet->version == 6 && len >= IPV6_HEADER_SIZE) {
		packet->header_len = IPV6_HEADER_SIZE;
		packet->total_len = IPV6_HEADER_SIZE + field_get(ip, IPV6_LENGTH);
		protocol = field_get(ip, IPV6_PROTOCOL);
		addresses = IPV6_ADDRESSES;
	} else {
		return false;
	}
	if (packet->header_len < IPV4_HEADER_SIZE || packet->header_len > len)
		return false;

	packet->addresses = field_bytes(ip, addresses);
	packet->addresses_len = field_width(addresses) / 8;
	len -= packet->header_len;
	if (!packet->fragment && ((protocol == IPPROTO_TCP && len >= TCP_HEADER_SIZE) ||
				  (protocol == IPPROTO_UDP && len >= UDP_HEADER_SIZE)))
		packet->transport = protocol;
	return true;
}

static bool has_whole_payload(const struct ip_packet *packet, size_t len)
{
	return packet->total_len >= packet->header_len && packet->total_len <= len;
}

static u16 transport_checksum(const u8 *ip, const struct ip_packet *packet)
{
	size_t len = packet->total_len - packet->header_len;

	return csum_finish(csum_add(csum_pseudo_header(ip, packet->transport, len),
				    ip + packet->header_len, len));
}

static void fill_checksums(u8 *ip, size_t len, const struct send_offloads *offloads)
{
	struct ip_packet packet;

	if (!ip_parse(ip, len, &packet))
		return;
	if (offloads->ip_checksum && packet.version == 4) {
		field_set(ip, IPV4_CHECKSUM, 0);
		field_set(ip, IPV4_CHECKSUM, csum_finish(csum_add(0, ip, packet.header_len)));
	}
	if (offloads->l4_checksum && packet.transport && has_whole_payload(&packet, len)) {
		bool udp = packet.transport == IPPROTO_UDP;
		u32 field = udp ? UDP_CHECKSUM : TCP_CHECKSUM;
		u16 checksum;

		field_set(ip + packet.header_len, field, 0);
		checksum = transport_checksum(ip, &packet);
		/* To UDP, zero means that there is none. */
		field_set(ip + packet.header_len, field, udp && !checksum ? 0xffff : checksum);
	}
}

static void field_add(u8 *base, u32 field, u64 amount)
{
	field_set(base, field, field_get(base, field) + amount);
}

static bool segment(const u8 *whole, size_t len, size_t ip_offset,
		    const struct send_offloads *offloads, offload_emit_fn *emit, void *context)
{
	size_t header_len = offloads->header_len, done = 0, payload;
	u8 piece[WIRE_MAX_FRAME], *ip = piece + ip_offset, *tcp;
	struct ip_packet packet;

	if (header_len < ip_offset || header_len > len ||
	    header_len + offloads->mss > sizeof(piece) ||
	    !ip_parse(whole + ip_offset, header_len - ip_offset, &packet) ||
	    packet.transport != IPPROTO_TCP)
		return false;

	tcp = ip + packet.header_len;
	payload = len - header_len;
	do {
		size_t size = min(payload - done, offloads->mss);
		size_t ip_len = header_len - ip_offset + size;

		memcpy(piece, whole, header_len);
		memcpy(piece + header_len, whole + header_len + done, size);
		if (packet.version == 4) {
			field_set(ip, IPV4_LENGTH, ip_len);
			field_add(ip, IPV4_ID, done / offloads->mss);
		} else {
			field_set(ip, IPV6_LENGTH, ip_len - IPV6_HEADER_SIZE);
		}
		field_add(tcp, TCP_SEQUENCE, done);
		if (done)
			field_set(tcp, TCP_CWR, 0);
		done += size;
		if (done < payload) {
			field_set(tcp, TCP_PSH, 0);
			field_set(tcp, TCP_FIN, 0);
		}
		fill_checksums(ip, ip_len, offloads);
		emit(context, piece, header_len + size);
	} while (done < payload);
	return true;
}

bool offload_send(u8 *packet, size_t len, size_t ip_offset, const struct send_offloads *offloads,
		  offload_emit_fn *emit, void *context)
{
	if (offloads->mss)
		return segment(packet, len, ip_offset, offloads, emit, context);
	if (len > ip_offset)
		fill_checksums(packet + ip_offset, len - ip_offset, offloads);
	emit(context, packet, len);
	return true;
}

void offload_receive(const u8 *ip, size_t len, struct completion *completion)
{
	struct ip_packet packet;

	if (!ip_parse(ip, len, &packet))
		return;
	completion->status = packet.version == 4 ? CQE_STATUS_IPV4 : CQE_STATUS_IPV6;
	if (packet.fragment)
		completion->status |= CQE_STATUS_IPV4_FRAGMENT;
	if (packet.version == 4 && packet.header_len > IPV4_HEADER_SIZE)
		completion->status |= CQE_STATUS_IPV4_OPTIONS;
	if (!has_whole_payload(&packet, len) ||
	    (packet.version == 4 && csum_finish(csum_add(0, ip, packet.header_len))))
		return;

	completion->status |= CQE_STATUS_IP_OK;
	if (!packet.transport)
		return;
	completion->status |= packet.transport == IPPROTO_TCP ? CQE_STATUS_TCP : CQE_STATUS_UDP;
	completion->checksum = ~transport_checksum(ip, &packet);
}
