// SPDX-License-Identifier: GPL-2.0
/* The way of a frame through an Ethernet port. */
#include "eth.h"

#include "eth_port.h"
#include "ip.h"
#include "transport.h"

#define ADDRESSES_SIZE	(2 * ETHER_ADDR_LEN)
#define MIN_FRAME	(ETHER_MIN_LEN - ETHER_CRC_LEN)
#define UDP_DESTINATION	BYTES(2, 2)

/* What this file needs of a raw QP's context. */
enum {
	RAW_QP_RSS		= BITS32(0x00, 13, 13),
	RAW_QP_KEEP_VLAN	= BITS32(0xc0, 30, 30),
};

/* A frame's EtherType, and where its payload starts. */
static u16 parse_frame(const u8 *frame, size_t len, size_t *payload)
{
	*payload = ETHER_HDR_LEN + (frame_has_vlan(frame, len) ? VLAN_TAG_SIZE : 0);
	return get_be16(frame + *payload - ETHER_TYPE_LEN);
}

static bool is_ip(u16 type)
{
	return type == ETHERTYPE_IP || type == ETHERTYPE_IPV6;
}

void eth_send(struct port *port, const u8 *frame, size_t len)
{
	u8 padded[MIN_FRAME] = {};

	if (len < MIN_FRAME) {
		frame = memcpy(padded, frame, len);
		len = MIN_FRAME;
	}
	if (len + ETHER_CRC_LEN <= port->eth->max_frame && wire_send(port->wire, frame, len))
		eth_count_sent(port->eth, frame, len);
	else
		eth_count_error(port->eth, ETH_NOT_SENT);
}

struct transmission {
	struct port *port;
	const struct send_offloads *offloads;
};

static void emit(void *context, u8 *frame, size_t len)
{
	const struct transmission *transmission = context;
	const struct send_offloads *offloads = transmission->offloads;
	u8 tagged[WIRE_MAX_FRAME + VLAN_TAG_SIZE];

	if (offloads->insert_vlan) {
		memcpy(tagged, frame, ADDRESSES_SIZE);
		put_be16(tagged + ADDRESSES_SIZE, ETHERTYPE_VLAN);
		put_be16(tagged + ADDRESSES_SIZE + ETHER_TYPE_LEN, offloads->vlan_tag);
		memcpy(tagged + ADDRESSES_SIZE + VLAN_TAG_SIZE, frame + ADDRESSES_SIZE,
		       len - ADDRESSES_SIZE);
		frame = tagged;
		len += VLAN_TAG_SIZE;
	}
	if (offloads->force_loopback)
		eth_receive(transmission->port, frame, len);
	else
		eth_send(transmission->port, frame, len);
}

bool eth_transmit(struct port *port, u8 *frame, size_t len, const struct send_offloads *offloads)
{
	struct transmission transmission = { port, offloads };
	size_t payload;

	if (!port->eth || len < ETHER_HDR_LEN || (!offloads->mss && len > WIRE_MAX_FRAME))
		return false;
	if (is_ip(parse_frame(frame, len, &payload)))
		return offload_send(frame, len, payload, offloads, emit, &transmission);
	if (offloads->mss)
		return false;
	emit(&transmission, frame, len);
	return true;
}

static bool is_roce(const struct port *port, u16 type, const u8 *payload, size_t len)
{
	struct ip_packet packet;

	if (type == ETHERTYPE_ROCE)
		return true;
	return port->eth->roce_v2 && port->dev->roce_v2_port && is_ip(type) &&
	       ip_parse(payload, len, &packet) && packet.transport == IPPROTO_UDP &&
	       field_get(payload + packet.header_len, UDP_DESTINATION) == port->dev->roce_v2_port;
}

static void deliver(struct port *port, u32 qpn, const u8 *frame, size_t len)
{
	const u8 *context = raw_qp_context(port->dev, qpn), *ip = NULL;
	struct completion completion = {};
	u8 untagged[ETH_LONGEST_FRAME];
	size_t payload;

	if (is_ip(parse_frame(frame, len, &payload))) {
		ip = frame + payload;
		offload_receive(ip, len - payload, &completion);
	}
	if (context && field_get(context, RAW_QP_RSS)) {
		qpn = rss_choose(context, ip, len - payload, &completion.immediate);
		context = raw_qp_context(port->dev, qpn);
	}
	if (!context) {
		eth_count_error(port->eth, ETH_UNWANTED);
		return;
	}

	if (frame_has_vlan(frame, len)) {
		completion.has_vlan = true;
		completion.sl_vid = get_be16(frame + ETHER_HDR_LEN);
	}
	if (completion.has_vlan && !field_get(context, RAW_QP_KEEP_VLAN)) {
		len -= VLAN_TAG_SIZE;
		memcpy(untagged, frame, ADDRESSES_SIZE);
		memcpy(untagged + ADDRESSES_SIZE, frame + ADDRESSES_SIZE + VLAN_TAG_SIZE,
		       len - ADDRESSES_SIZE);
		frame = untagged;
	}
	if (!raw_qp_receive(port->dev, qpn, frame, len, &completion))
		eth_count_error(port->eth, ETH_NO_BUFFER);
}

void eth_receive(struct port *port, const u8 *frame, size_t len)
{
	u32 qpns[1 << CAP_LOG_QPS_PER_MCG];
	unsigned int count;
	size_t payload;
	u16 type;

	/* A virtual peer does not pad its frames, so only the header has to be there. */
	if (len < ETHER_HDR_LEN) {
		eth_count_error(port->eth, ETH_RUNT);
		return;
	}
	if (len + ETHER_CRC_LEN > port->eth->max_frame) {
		eth_count_error(port->eth, ETH_TOO_LONG);
		return;
	}
	eth_count_received(port->eth, frame, len);

	type = parse_frame(frame, len, &payload);
	if (is_roce(port, type, frame + payload, len - payload) &&
	    (mac_is_group(frame) || port_has_mac(port, frame))) {
		transport_receive(port, frame, len);
		return;
	}
	count = mcg_steer(port, frame, qpns, ARRAY_SIZE(qpns));
	for (unsigned int i = 0; i < count; i++)
		deliver(port, qpns[i], frame, len);
}
