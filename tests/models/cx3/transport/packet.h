/* SPDX-License-Identifier: GPL-2.0 */
/* InfiniBand, RoCE v1 and RoCE v2 packets. */
#ifndef CX3_PACKET_H
#define CX3_PACKET_H

#include "state.h"

#define MAX_PAYLOAD	4096
#define MAX_PACKET	(MAX_PAYLOAD + 160)
#define GRH_SIZE	40
#define IPV4_SIZE	20
#define ICRC_SIZE	4
#define MULTICAST_QPN	0xffffff
#define PERMISSIVE_LID	0xffff
#define MANAGEMENT_VL	15

/* The low five bits of the BTH's opcode. The high three are the service. */
enum packet_operation {
	OP_SEND_FIRST,
	OP_SEND_MIDDLE,
	OP_SEND_LAST,
	OP_SEND_LAST_IMMEDIATE,
	OP_SEND_ONLY,
	OP_SEND_ONLY_IMMEDIATE,
	OP_WRITE_FIRST,
	OP_WRITE_MIDDLE,
	OP_WRITE_LAST,
	OP_WRITE_LAST_IMMEDIATE,
	OP_WRITE_ONLY,
	OP_WRITE_ONLY_IMMEDIATE,
	OP_READ,
	OP_RESPONSE_FIRST,
	OP_RESPONSE_MIDDLE,
	OP_RESPONSE_LAST,
	OP_RESPONSE_ONLY,
	OP_ACKNOWLEDGE,
	OP_ATOMIC_ACKNOWLEDGE,
	OP_COMPARE_SWAP,
	OP_FETCH_ADD,
	OP_SEND_LAST_INVALIDATE = 0x16,
	OP_SEND_ONLY_INVALIDATE,
	OP_COUNT = 0x20,
};

/* What an operation is, and which headers it has. */
enum packet_traits {
	IS_FIRST	= 1 << 0,
	IS_LAST		= 1 << 1,
	IS_SEND		= 1 << 2,
	IS_WRITE	= 1 << 3,
	IS_READ		= 1 << 4,
	IS_ATOMIC	= 1 << 5,
	IS_RESPONSE	= 1 << 6,
	HAS_RETH	= 1 << 7,
	HAS_AETH	= 1 << 8,
	HAS_ORIGINAL	= 1 << 9,
	HAS_IMMEDIATE	= 1 << 10,
	HAS_INVALIDATE	= 1 << 11,
};

/* The AETH's syndrome. */
enum {
	AETH_KIND		= 0x60,
	AETH_DETAIL		= 0x1f,
	AETH_ACK		= 0x00,
	AETH_NO_CREDITS		= 0x1f,
	AETH_RNR		= 0x20,
	AETH_NAK		= 0x60,
	NAK_SEQUENCE		= 0x60,
	NAK_INVALID_REQUEST	= 0x61,
	NAK_ACCESS		= 0x62,
	NAK_OPERATION		= 0x63,
};

/* All that comes before the BTH. */
struct route {
	struct port *port;
	bool loopback;		/* wherever the addresses point */
	u8 sl;			/* InfiniBand's, as are the next three */
	u8 vl;
	u16 slid, dlid;
	u8 smac[6], dmac[6];	/* Ethernet's, as are the next three */
	bool tagged;
	u16 vlan_tag;
	u16 source_port;
	bool global;		/* the rest counts */
	enum gid_type type;
	u8 sgid[16], dgid[16];
	u8 traffic_class, hop_limit;
	u32 flow_label;
};

struct packet {
	struct route route;
	const u8 *network_header;	/* the GRH or IP header of one that came in */
	size_t whole;			/* its length, up to and with the ICRC */

	u8 service;
	u8 operation;
	bool masked;			/* of an atomic operation */
	bool solicited, migrated, ack_request;
	u16 pkey;
	u32 qpn, psn;

	u32 qkey, source_qpn;
	u64 address;
	u32 rkey, length;
	u64 swap_add, compare, swap_mask, compare_mask;
	u8 syndrome;
	u32 msn;
	u64 original;
	u32 immediate;			/* or the key to invalidate */

	const u8 *payload;
	u32 size;
};

/* Zero for an operation that does not exist. */
unsigned int packet_traits(const struct packet *packet);

/* Gives the length, up to and with the ICRC. @to has room for MAX_PACKET bytes. */
size_t packet_build(struct packet *packet, u8 *to);

/* False if it is malformed. @packet points into @bytes. The ICRC is not looked at. */
bool packet_parse(struct port *port, const u8 *bytes, size_t len, struct packet *packet);

/* Whether the @bytes that were parsed into @packet end with the right ICRC. */
bool packet_is_intact(const struct packet *packet, const u8 *bytes);

/* For a packet that the driver has built: complete its LRH, and fill in its ICRC. */
void packet_set_slid(u8 *bytes, u16 slid);
void packet_seal(const struct route *route, u8 *bytes, size_t len);

static inline bool route_is_multicast(const struct route *route)
{
	if (route->type == GID_ROCE_V2_IPV4)
		return route->dgid[12] >> 4 == 0xe;
	return route->global && route->dgid[0] == 0xff;
}

/* PSNs and MSNs have 24 bits, and wrap. */
static inline u32 psn_add(u32 psn, u32 count)
{
	return (psn + count) & 0xffffff;
}

static inline s32 psn_diff(u32 later, u32 earlier)
{
	return (s32)((later - earlier) << 8) >> 8;
}

#endif
