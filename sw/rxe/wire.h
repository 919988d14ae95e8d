/* SPDX-License-Identifier: GPL-2.0 */
/* The InfiniBand transport headers, as RoCE v2 carries them in UDP. */
#ifndef _RXE_WIRE_H
#define _RXE_WIRE_H

#include <linux/bitops.h>
#include <linux/types.h>

#define RXE_BTH_LEN		12
#define RXE_ICRC_LEN		4
#define RXE_MAX_HEADER_LEN	40	/* of an atomic request */
#define RXE_MAX_DATA_HEADER_LEN	32	/* of a packet with a payload */
#define RXE_ATOMIC_LEN		8

/* An opcode is a service and a code. */
#define RXE_SERVICE_MASK	0xe0

enum rxe_service {
	RXE_RC = 0x00,
	RXE_UC = 0x20,
	RXE_UD = 0x60,
};

enum rxe_code {
	RXE_SEND_FIRST = 0x00,
	RXE_SEND_MIDDLE = 0x01,
	RXE_SEND_LAST = 0x02,
	RXE_SEND_LAST_IMM = 0x03,
	RXE_SEND_ONLY = 0x04,
	RXE_SEND_ONLY_IMM = 0x05,
	RXE_WRITE_FIRST = 0x06,
	RXE_WRITE_MIDDLE = 0x07,
	RXE_WRITE_LAST = 0x08,
	RXE_WRITE_LAST_IMM = 0x09,
	RXE_WRITE_ONLY = 0x0a,
	RXE_WRITE_ONLY_IMM = 0x0b,
	RXE_READ_REQUEST = 0x0c,
	RXE_READ_FIRST = 0x0d,
	RXE_READ_MIDDLE = 0x0e,
	RXE_READ_LAST = 0x0f,
	RXE_READ_ONLY = 0x10,
	RXE_ACKNOWLEDGE = 0x11,
	RXE_ATOMIC_ACKNOWLEDGE = 0x12,
	RXE_COMPARE_SWAP = 0x13,
	RXE_FETCH_ADD = 0x14,
	RXE_SEND_LAST_INV = 0x16,
	RXE_SEND_ONLY_INV = 0x17,
	RXE_FLUSH = 0x1c,
	RXE_ATOMIC_WRITE = 0x1d,
};

/* What a packet is part of. */
enum rxe_operation {
	RXE_OP_NONE,
	RXE_OP_SEND,
	RXE_OP_WRITE,
	RXE_OP_READ,
	RXE_OP_ATOMIC,
	RXE_OP_ATOMIC_WRITE,
	RXE_OP_FLUSH,

	/* Responses. */
	RXE_OP_READ_DATA,
	RXE_OP_ATOMIC_RESULT,
	RXE_OP_ACK,
};

enum rxe_layout {
	/* The headers that follow the BTH, in their order. */
	RXE_DETH = BIT(0),
	RXE_FETH = BIT(1),
	RXE_RETH = BIT(2),
	RXE_ATOMIC_ETH = BIT(3),
	RXE_AETH = BIT(4),
	RXE_ATOMIC_ACK_ETH = BIT(5),
	RXE_IMMDT = BIT(6),
	RXE_IETH = BIT(7),
	RXE_PAYLOAD = BIT(8),

	/* The packet's place in its message. */
	RXE_FIRST = BIT(9),
	RXE_LAST = BIT(10),
	RXE_ONLY = RXE_FIRST | RXE_LAST,
};

struct rxe_opcode {
	u8 operation;		/* RXE_OP_NONE if we know no such opcode */
	u8 header_len;
	u16 layout;
};

extern const struct rxe_opcode rxe_opcodes[256];

/* The AETH's syndrome: a kind, and a credit count, RNR timer or NAK code. */
#define RXE_SYNDROME_KIND	0x60
#define RXE_SYNDROME_VALUE	0x1f

enum rxe_syndrome {
	RXE_KIND_ACK = 0x00,
	RXE_KIND_RNR = 0x20,
	RXE_KIND_NAK = 0x60,

	RXE_ACK_NO_CREDITS = 0x1f,	/* the responder does not count credits */
	RXE_NAK_SEQUENCE = 0x60,
	RXE_NAK_INVALID = 0x61,
	RXE_NAK_ACCESS = 0x62,
	RXE_NAK_OPERATION = 0x63,
};

#define RXE_FLUSH_GLOBAL	BIT(0)
#define RXE_FLUSH_PERSISTENT	BIT(1)
#define RXE_FLUSH_WHOLE_REGION	1

/* A packet's headers in host order. Only those in its opcode's layout count. */
struct rxe_header {
	u8 opcode;
	bool solicited;
	bool migrated;
	bool ack_request;
	u16 pkey;
	u32 dest_qpn;
	u32 psn;
	u32 payload_len;	/* without padding */

	u32 qkey;		/* DETH */
	u32 src_qpn;
	u8 flush_type;		/* FETH */
	u8 flush_level;
	u8 syndrome;		/* AETH */
	u32 msn;
	u64 va;			/* RETH and AtomicETH */
	u32 rkey;
	u32 length;		/* RETH */
	u64 swap_add;		/* AtomicETH */
	u64 compare;
	u64 original;		/* AtomicAckETH */
	__be32 imm;		/* ImmDt */
	u32 invalidate_rkey;	/* IETH */
};

static inline unsigned int rxe_pad_len(u32 payload_len)
{
	return -payload_len & 3;
}

/* From the BTH to the ICRC, with both. */
static inline unsigned int rxe_wire_len(const struct rxe_header *h)
{
	return rxe_opcodes[h->opcode].header_len + h->payload_len + rxe_pad_len(h->payload_len) +
	       RXE_ICRC_LEN;
}

u8 *rxe_build_header(u8 *bth, const struct rxe_header *h);
int rxe_parse_header(const u8 *bth, unsigned int wire_len, struct rxe_header *h);

u32 rxe_icrc_start(const u8 *ip, const u8 *udp);
u32 rxe_icrc_add(u32 crc, const u8 *data, unsigned int len);

static inline __le32 rxe_icrc_finish(u32 crc)
{
	return cpu_to_le32(~crc);
}

u32 rxe_rnr_delay_us(u8 timer);

/* Packet sequence numbers have 24 bits and wrap. */
static inline u32 rxe_psn_add(u32 psn, int n)
{
	return (psn + n) & GENMASK(23, 0);
}

/* How many steps forward lead from @from to @to. */
static inline u32 rxe_psn_distance(u32 from, u32 to)
{
	return (to - from) & GENMASK(23, 0);
}

/* Is @a in the half of the number space that lies behind @b? */
static inline bool rxe_psn_before(u32 a, u32 b)
{
	return (a - b) & BIT(23);
}

/* An empty message takes a packet too. */
static inline u32 rxe_packet_count(u32 length, u32 mtu)
{
	return length ? (length - 1) / mtu + 1 : 1;
}

#endif
