// SPDX-License-Identifier: GPL-2.0
/* Builds and parses packets, after volume 1 of the InfiniBand specification and its annexes. */
#include <linux/if_ether.h>
#include <netinet/in.h>

#include "context.h"
#include "packet.h"

enum {
	LRH_SIZE		= 8,
	LRH_VL			= BITS8(0, 7, 4),
	LRH_SL			= BITS8(1, 7, 4),
	LRH_NEXT		= BITS8(1, 1, 0),
	LRH_DLID		= BYTES(2, 2),
	LRH_WORDS		= BITS16(4, 10, 0),
	LRH_SLID		= BYTES(6, 2),
	LRH_NEXT_BTH		= 2,
	LRH_NEXT_GRH		= 3,

	/* Also IPv6's header. */
	GRH_VERSION		= BITS32(0, 31, 28),
	GRH_TRAFFIC_CLASS	= BITS32(0, 27, 20),
	GRH_FLOW_LABEL		= BITS32(0, 19, 0),
	GRH_LENGTH		= BYTES(4, 2),
	GRH_NEXT		= BYTES(6, 1),
	GRH_HOP_LIMIT		= BYTES(7, 1),
	GRH_SGID		= BYTES(8, 16),
	GRH_DGID		= BYTES(24, 16),
	GRH_NEXT_BTH		= 0x1b,

	IPV4_VERSION_AND_WORDS	= BYTES(0, 1),
	IPV4_TOS		= BYTES(1, 1),
	IPV4_LENGTH		= BYTES(2, 2),
	IPV4_DONT_FRAGMENT	= BITS16(6, 14, 14),
	IPV4_FRAGMENT		= BITS16(6, 13, 0),
	IPV4_TTL		= BYTES(8, 1),
	IPV4_PROTOCOL		= BYTES(9, 1),
	IPV4_CHECKSUM		= BYTES(10, 2),
	IPV4_SOURCE		= BYTES(12, 4),
	IPV4_DESTINATION	= BYTES(16, 4),
	IPV4_WITHOUT_OPTIONS	= 0x45,

	UDP_SIZE		= 8,
	UDP_SOURCE		= BYTES(0, 2),
	UDP_DESTINATION		= BYTES(2, 2),
	UDP_LENGTH		= BYTES(4, 2),
	UDP_CHECKSUM		= BYTES(6, 2),

	BTH_SIZE		= 12,
	BTH_SERVICE		= BITS8(0, 7, 5),
	BTH_OPERATION		= BITS8(0, 4, 0),
	BTH_SOLICITED		= BITS8(1, 7, 7),
	BTH_MIGRATED		= BITS8(1, 6, 6),
	BTH_PAD			= BITS8(1, 5, 4),
	BTH_VERSION		= BITS8(1, 3, 0),
	BTH_PKEY		= BYTES(2, 2),
	BTH_CONGESTION		= BYTES(4, 1),
	BTH_QPN			= BYTES(5, 3),
	BTH_ACK_REQUEST		= BITS8(8, 7, 7),
	BTH_PSN			= BYTES(9, 3),
};

/*
 * How a card sends masked atomics is not public. The model takes opcodes from the
 * range for manufacturers, and puts the two masks after the AtomicETH.
 */
#define SERVICE_MASKED	6

#define IS_ONLY		(IS_FIRST | IS_LAST)

static const u16 traits[OP_COUNT] = {
	[OP_SEND_FIRST]		  = IS_SEND | IS_FIRST,
	[OP_SEND_MIDDLE]	  = IS_SEND,
	[OP_SEND_LAST]		  = IS_SEND | IS_LAST,
	[OP_SEND_LAST_IMMEDIATE]  = IS_SEND | IS_LAST | HAS_IMMEDIATE,
	[OP_SEND_LAST_INVALIDATE] = IS_SEND | IS_LAST | HAS_INVALIDATE,
	[OP_SEND_ONLY]		  = IS_SEND | IS_ONLY,
	[OP_SEND_ONLY_IMMEDIATE]  = IS_SEND | IS_ONLY | HAS_IMMEDIATE,
	[OP_SEND_ONLY_INVALIDATE] = IS_SEND | IS_ONLY | HAS_INVALIDATE,
	[OP_WRITE_FIRST]	  = IS_WRITE | IS_FIRST | HAS_RETH,
	[OP_WRITE_MIDDLE]	  = IS_WRITE,
	[OP_WRITE_LAST]		  = IS_WRITE | IS_LAST,
	[OP_WRITE_LAST_IMMEDIATE] = IS_WRITE | IS_LAST | HAS_IMMEDIATE,
	[OP_WRITE_ONLY]		  = IS_WRITE | IS_ONLY | HAS_RETH,
	[OP_WRITE_ONLY_IMMEDIATE] = IS_WRITE | IS_ONLY | HAS_RETH | HAS_IMMEDIATE,
	[OP_READ]		  = IS_READ | IS_ONLY | HAS_RETH,
	[OP_COMPARE_SWAP]	  = IS_ATOMIC | IS_ONLY,
	[OP_FETCH_ADD]		  = IS_ATOMIC | IS_ONLY,
	[OP_RESPONSE_FIRST]	  = IS_RESPONSE | IS_FIRST | HAS_AETH,
	[OP_RESPONSE_MIDDLE]	  = IS_RESPONSE,
	[OP_RESPONSE_LAST]	  = IS_RESPONSE | IS_LAST | HAS_AETH,
	[OP_RESPONSE_ONLY]	  = IS_RESPONSE | IS_ONLY | HAS_AETH,
	[OP_ACKNOWLEDGE]	  = IS_RESPONSE | IS_ONLY | HAS_AETH,
	[OP_ATOMIC_ACKNOWLEDGE]	  = IS_RESPONSE | IS_ONLY | HAS_AETH | HAS_ORIGINAL,
};

unsigned int packet_traits(const struct packet *packet)
{
	return traits[packet->operation];
}

/* Goes through the extension headers in one direction or the other. */
struct codec {
	u8 *to;
	const u8 *from;
	size_t at, limit;
};

static u64 code(struct codec *codec, size_t bytes, u64 value)
{
	if (codec->to)
		put_be(codec->to + codec->at, bytes, value);
	else if (codec->at + bytes <= codec->limit)
		value = get_be(codec->from + codec->at, bytes);
	codec->at += bytes;
	return value;
}

static void code_extensions(struct codec *codec, struct packet *packet)
{
	unsigned int has = packet_traits(packet);

	if (packet->service == SERVICE_UD) {
		packet->qkey = code(codec, 4, packet->qkey);
		code(codec, 1, 0);
		packet->source_qpn = code(codec, 3, packet->source_qpn);
	}
	if (has & (HAS_RETH | IS_ATOMIC)) {
		packet->address = code(codec, 8, packet->address);
		packet->rkey = code(codec, 4, packet->rkey);
	}
	if (has & HAS_RETH)
		packet->length = code(codec, 4, packet->length);
	if (has & IS_ATOMIC) {
		packet->swap_add = code(codec, 8, packet->swap_add);
		packet->compare = code(codec, 8, packet->compare);
	}
	if (packet->masked) {
		packet->swap_mask = code(codec, 8, packet->swap_mask);
		packet->compare_mask = code(codec, 8, packet->compare_mask);
	}
	if (has & HAS_AETH) {
		packet->syndrome = code(codec, 1, packet->syndrome);
		packet->msn = code(codec, 3, packet->msn);
	}
	if (has & HAS_ORIGINAL)
		packet->original = code(codec, 8, packet->original);
	if (has & (HAS_IMMEDIATE | HAS_INVALIDATE))
		packet->immediate = code(codec, 4, packet->immediate);
}

static size_t link_size(const struct route *route)
{
	if (route->port->link_layer == LINK_INFINIBAND)
		return LRH_SIZE;
	return ETH_HLEN + (route->tagged ? 4 : 0);
}

static size_t network_size(const struct route *route)
{
	if (!route->global)
		return 0;
	if (route->type == GID_PLAIN)
		return GRH_SIZE;
	return (route->type == GID_ROCE_V2_IPV4 ? IPV4_SIZE : GRH_SIZE) + UDP_SIZE;
}

static const u16 ethertypes[] = {
	[GID_PLAIN]		= ETHERTYPE_ROCE,
	[GID_ROCE_V2_IPV4]	= ETH_P_IP,
	[GID_ROCE_V2_IPV6]	= ETH_P_IPV6,
};

static void build_link(const struct route *route, u8 *to, size_t len)
{
	if (route->port->link_layer == LINK_INFINIBAND) {
		field_set(to, LRH_VL, route->vl);
		field_set(to, LRH_SL, route->sl);
		field_set(to, LRH_NEXT, route->global ? LRH_NEXT_GRH : LRH_NEXT_BTH);
		field_set(to, LRH_DLID, route->dlid);
		field_set(to, LRH_WORDS, len / 4);
		field_set(to, LRH_SLID, route->slid);
		return;
	}
	memcpy(to, route->dmac, ETH_ALEN);
	memcpy(to + ETH_ALEN, route->smac, ETH_ALEN);
	if (route->tagged)
		put_be32(to + 2 * ETH_ALEN, (u32)ETH_P_8021Q << 16 | route->vlan_tag);
	put_be16(to + link_size(route) - 2, ethertypes[route->type]);
}

static void build_network(const struct route *route, u8 *to, size_t len)
{
	size_t header = route->type == GID_ROCE_V2_IPV4 ? IPV4_SIZE : GRH_SIZE;

	if (route->type == GID_ROCE_V2_IPV4) {
		field_set(to, IPV4_VERSION_AND_WORDS, IPV4_WITHOUT_OPTIONS);
		field_set(to, IPV4_TOS, route->traffic_class);
		field_set(to, IPV4_LENGTH, len);
		field_set(to, IPV4_DONT_FRAGMENT, 1);
		field_set(to, IPV4_TTL, route->hop_limit);
		field_set(to, IPV4_PROTOCOL, IPPROTO_UDP);
		field_set(to, IPV4_SOURCE, get_be32(route->sgid + 12));
		field_set(to, IPV4_DESTINATION, get_be32(route->dgid + 12));
		field_set(to, IPV4_CHECKSUM, csum_finish(csum_add(0, to, IPV4_SIZE)));
	} else {
		field_set(to, GRH_VERSION, 6);
		field_set(to, GRH_TRAFFIC_CLASS, route->traffic_class);
		field_set(to, GRH_FLOW_LABEL, route->flow_label);
		field_set(to, GRH_LENGTH, len - GRH_SIZE);
		field_set(to, GRH_NEXT, route->type == GID_PLAIN ? GRH_NEXT_BTH : IPPROTO_UDP);
		field_set(to, GRH_HOP_LIMIT, route->hop_limit);
		memcpy(field_bytes(to, GRH_SGID), route->sgid, 16);
		memcpy(field_bytes(to, GRH_DGID), route->dgid, 16);
	}
	if (route->type != GID_PLAIN) {
		if (!route->port->dev->roce_v2_port)
			violation("roce-port", "a RoCE v2 packet before CONFIG_DEV set its port");
		field_set(to + header, UDP_SOURCE, route->source_port);
		field_set(to + header, UDP_DESTINATION, route->port->dev->roce_v2_port);
		field_set(to + header, UDP_LENGTH, len - header);
	}
}

/* What switches and routers may change counts as ones. */
static u32 icrc(const struct route *route, const u8 *bytes, size_t len)
{
	size_t link = link_size(route), network = network_size(route);
	u8 masked[LRH_SIZE + GRH_SIZE + UDP_SIZE + BTH_SIZE], *header = masked + LRH_SIZE;
	size_t covered = network + BTH_SIZE;

	memset(masked, 0xff, LRH_SIZE);
	memcpy(header, bytes + link, covered);
	if (!route->global) {
		memcpy(masked, bytes, LRH_SIZE);
		field_set(masked, LRH_VL, ~0);
	} else if (route->type == GID_ROCE_V2_IPV4) {
		field_set(header, IPV4_TOS, ~0);
		field_set(header, IPV4_TTL, ~0);
		field_set(header, IPV4_CHECKSUM, ~0);
	} else {
		field_set(header, GRH_TRAFFIC_CLASS, ~0);
		field_set(header, GRH_FLOW_LABEL, ~0);
		field_set(header, GRH_HOP_LIMIT, ~0);
	}
	if (route->type != GID_PLAIN)
		field_set(header + network - UDP_SIZE, UDP_CHECKSUM, ~0);
	field_set(header + network, BTH_CONGESTION, ~0);
	return crc32_ieee(crc32_ieee(0, masked, LRH_SIZE + covered), bytes + link + covered,
			  len - link - covered - ICRC_SIZE);
}

void packet_seal(const struct route *route, u8 *bytes, size_t len)
{
	__le32 value = htole32(icrc(route, bytes, len));

	memcpy(bytes + len - ICRC_SIZE, &value, ICRC_SIZE);
}

bool packet_is_intact(const struct packet *packet, const u8 *bytes)
{
	__le32 value = htole32(icrc(&packet->route, bytes, packet->whole));

	return !memcmp(bytes + packet->whole - ICRC_SIZE, &value, ICRC_SIZE);
}

size_t packet_build(struct packet *packet, u8 *to)
{
	const struct route *route = &packet->route;
	size_t link = link_size(route), pad = -packet->size % 4, len;
	u8 *bth = to + link + network_size(route);
	struct codec codec = { .to = to, .at = bth + BTH_SIZE - to };

	memset(to, 0, codec.at);
	field_set(bth, BTH_SERVICE, packet->masked ? SERVICE_MASKED : packet->service);
	field_set(bth, BTH_OPERATION, packet->operation);
	field_set(bth, BTH_SOLICITED, packet->solicited);
	field_set(bth, BTH_MIGRATED, packet->migrated);
	field_set(bth, BTH_PAD, pad);
	field_set(bth, BTH_PKEY, packet->pkey);
	field_set(bth, BTH_QPN, packet->qpn);
	field_set(bth, BTH_ACK_REQUEST, packet->ack_request);
	field_set(bth, BTH_PSN, packet->psn);
	code_extensions(&codec, packet);
	if (packet->size)
		memcpy(to + codec.at, packet->payload, packet->size);
	memset(to + codec.at + packet->size, 0, pad);
	len = codec.at + packet->size + pad + ICRC_SIZE;

	build_link(route, to, len);
	if (route->global)
		build_network(route, to + link, len - link);
	packet_seal(route, to, len);
	return len;
}

static bool parse_link(struct route *route, const u8 *bytes, size_t len)
{
	if (route->port->link_layer == LINK_INFINIBAND) {
		route->vl = field_get(bytes, LRH_VL);
		route->sl = field_get(bytes, LRH_SL);
		route->dlid = field_get(bytes, LRH_DLID);
		route->slid = field_get(bytes, LRH_SLID);
		route->global = field_get(bytes, LRH_NEXT) == LRH_NEXT_GRH;
		return field_get(bytes, LRH_NEXT) >= LRH_NEXT_BTH &&
		       field_get(bytes, LRH_WORDS) * 4 == len;
	}
	memcpy(route->dmac, bytes, ETH_ALEN);
	memcpy(route->smac, bytes + ETH_ALEN, ETH_ALEN);
	route->tagged = get_be16(bytes + 2 * ETH_ALEN) == ETH_P_8021Q;
	if (route->tagged)
		route->vlan_tag = get_be16(bytes + ETH_HLEN);
	route->global = true;
	for (route->type = 0; route->type < ARRAY_SIZE(ethertypes); route->type++)
		if (get_be16(bytes + link_size(route) - 2) == ethertypes[route->type])
			return true;
	return false;
}

static void map_ipv4(u8 *gid, u32 address)
{
	put_be16(gid + 10, 0xffff);
	put_be32(gid + 12, address);
}

/* Gives the length that the header claims for itself and what follows, or zero. */
static size_t parse_network(struct route *route, const u8 *header)
{
	const u8 *udp = header + network_size(route) - UDP_SIZE;
	size_t len;

	if (route->type == GID_ROCE_V2_IPV4) {
		if (field_get(header, IPV4_VERSION_AND_WORDS) != IPV4_WITHOUT_OPTIONS ||
		    field_get(header, IPV4_FRAGMENT) ||
		    field_get(header, IPV4_PROTOCOL) != IPPROTO_UDP ||
		    csum_finish(csum_add(0, header, IPV4_SIZE)))
			return 0;
		map_ipv4(route->sgid, field_get(header, IPV4_SOURCE));
		map_ipv4(route->dgid, field_get(header, IPV4_DESTINATION));
		len = field_get(header, IPV4_LENGTH);
	} else {
		if (field_get(header, GRH_VERSION) != 6 ||
		    field_get(header, GRH_NEXT) !=
		    (route->type == GID_PLAIN ? GRH_NEXT_BTH : IPPROTO_UDP))
			return 0;
		memcpy(route->sgid, field_bytes(header, GRH_SGID), 16);
		memcpy(route->dgid, field_bytes(header, GRH_DGID), 16);
		len = GRH_SIZE + field_get(header, GRH_LENGTH);
	}
	if (route->type != GID_PLAIN &&
	    (field_get(udp, UDP_DESTINATION) != route->port->dev->roce_v2_port ||
	     field_get(udp, UDP_LENGTH) + (udp - header) != len))
		return 0;
	return len;
}

static bool parse_transport(struct packet *packet, const u8 *bth, size_t len)
{
	struct codec codec = { .from = bth, .at = BTH_SIZE, .limit = len };
	size_t pad = field_get(bth, BTH_PAD);

	packet->service = field_get(bth, BTH_SERVICE);
	packet->operation = field_get(bth, BTH_OPERATION);
	if (packet->service == SERVICE_MASKED && packet_traits(packet) & IS_ATOMIC) {
		packet->service = SERVICE_RC;
		packet->masked = true;
	}
	packet->solicited = field_get(bth, BTH_SOLICITED);
	packet->migrated = field_get(bth, BTH_MIGRATED);
	packet->pkey = field_get(bth, BTH_PKEY);
	packet->qpn = field_get(bth, BTH_QPN);
	packet->ack_request = field_get(bth, BTH_ACK_REQUEST);
	packet->psn = field_get(bth, BTH_PSN);
	code_extensions(&codec, packet);
	if (field_get(bth, BTH_VERSION) || len % 4 || codec.at + pad > len)
		return false;
	packet->payload = bth + codec.at;
	packet->size = len - codec.at - pad;
	return packet->size <= MAX_PAYLOAD;
}

bool packet_parse(struct port *port, const u8 *bytes, size_t len, struct packet *packet)
{
	struct route *route = &packet->route;
	size_t link, headers;

	*packet = (struct packet){ .route.port = port, .whole = len };
	if (len < LRH_SIZE + BTH_SIZE + ICRC_SIZE || !parse_link(route, bytes, len))
		return false;
	link = link_size(route);
	headers = link + network_size(route);
	if (len < headers + BTH_SIZE + ICRC_SIZE)
		return false;
	if (route->global) {
		/* Ethernet pads a short frame. */
		packet->network_header = bytes + link;
		packet->whole = link + parse_network(route, bytes + link);
		if (packet->whole > len || packet->whole < headers + BTH_SIZE + ICRC_SIZE)
			return false;
	}
	return parse_transport(packet, bytes + headers, packet->whole - headers - ICRC_SIZE);
}

void packet_set_slid(u8 *bytes, u16 slid)
{
	field_set(bytes, LRH_SLID, slid);
}
