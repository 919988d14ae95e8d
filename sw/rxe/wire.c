// SPDX-License-Identifier: GPL-2.0
/* Building and parsing packets. These functions depend on their arguments alone. */

#include <linux/bitfield.h>
#include <linux/errno.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>
#include <linux/unaligned.h>

#include "crc.h"
#include "wire.h"

/* The BTH is three words. Each of the last two ends in a 24-bit number, as DETH and AETH do. */
#define BTH_OPCODE	GENMASK(31, 24)
#define BTH_SOLICITED	BIT(23)
#define BTH_MIGRATED	BIT(22)
#define BTH_PAD		GENMASK(21, 20)
#define BTH_VERSION	GENMASK(19, 16)
#define BTH_PKEY	GENMASK(15, 0)
#define BTH_ECN_BYTE	4
#define BTH_ACK_REQUEST	BIT(31)
#define NUMBER		GENMASK(23, 0)
#define AETH_SYNDROME	GENMASK(31, 24)
#define FETH_LEVEL	GENMASK(5, 4)
#define FETH_TYPE	GENMASK(3, 0)

/* The operation, the length of all headers, and the layout. */
const struct rxe_opcode rxe_opcodes[256] = {
	[RXE_RC | RXE_SEND_FIRST] = { RXE_OP_SEND, 12, RXE_FIRST | RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_MIDDLE] = { RXE_OP_SEND, 12, RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_LAST] = { RXE_OP_SEND, 12, RXE_LAST | RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_LAST_IMM] = { RXE_OP_SEND, 16, RXE_LAST | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_LAST_INV] = { RXE_OP_SEND, 16, RXE_LAST | RXE_IETH | RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_ONLY] = { RXE_OP_SEND, 12, RXE_ONLY | RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_ONLY_IMM] = { RXE_OP_SEND, 16, RXE_ONLY | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_RC | RXE_SEND_ONLY_INV] = { RXE_OP_SEND, 16, RXE_ONLY | RXE_IETH | RXE_PAYLOAD },
	[RXE_RC | RXE_WRITE_FIRST] = { RXE_OP_WRITE, 28, RXE_FIRST | RXE_RETH | RXE_PAYLOAD },
	[RXE_RC | RXE_WRITE_MIDDLE] = { RXE_OP_WRITE, 12, RXE_PAYLOAD },
	[RXE_RC | RXE_WRITE_LAST] = { RXE_OP_WRITE, 12, RXE_LAST | RXE_PAYLOAD },
	[RXE_RC | RXE_WRITE_LAST_IMM] = { RXE_OP_WRITE, 16, RXE_LAST | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_RC | RXE_WRITE_ONLY] = { RXE_OP_WRITE, 28, RXE_ONLY | RXE_RETH | RXE_PAYLOAD },
	[RXE_RC | RXE_WRITE_ONLY_IMM] = {
		RXE_OP_WRITE, 32, RXE_ONLY | RXE_RETH | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_RC | RXE_READ_REQUEST] = { RXE_OP_READ, 28, RXE_ONLY | RXE_RETH },
	[RXE_RC | RXE_COMPARE_SWAP] = { RXE_OP_ATOMIC, 40, RXE_ONLY | RXE_ATOMIC_ETH },
	[RXE_RC | RXE_FETCH_ADD] = { RXE_OP_ATOMIC, 40, RXE_ONLY | RXE_ATOMIC_ETH },
	[RXE_RC | RXE_ATOMIC_WRITE] = {
		RXE_OP_ATOMIC_WRITE, 28, RXE_ONLY | RXE_RETH | RXE_PAYLOAD },
	[RXE_RC | RXE_FLUSH] = { RXE_OP_FLUSH, 32, RXE_ONLY | RXE_FETH | RXE_RETH },

	[RXE_RC | RXE_READ_FIRST] = { RXE_OP_READ_DATA, 16, RXE_FIRST | RXE_AETH | RXE_PAYLOAD },
	[RXE_RC | RXE_READ_MIDDLE] = { RXE_OP_READ_DATA, 12, RXE_PAYLOAD },
	[RXE_RC | RXE_READ_LAST] = { RXE_OP_READ_DATA, 16, RXE_LAST | RXE_AETH | RXE_PAYLOAD },
	[RXE_RC | RXE_READ_ONLY] = { RXE_OP_READ_DATA, 16, RXE_ONLY | RXE_AETH | RXE_PAYLOAD },
	[RXE_RC | RXE_ACKNOWLEDGE] = { RXE_OP_ACK, 16, RXE_ONLY | RXE_AETH },
	[RXE_RC | RXE_ATOMIC_ACKNOWLEDGE] = {
		RXE_OP_ATOMIC_RESULT, 24, RXE_ONLY | RXE_AETH | RXE_ATOMIC_ACK_ETH },

	[RXE_UC | RXE_SEND_FIRST] = { RXE_OP_SEND, 12, RXE_FIRST | RXE_PAYLOAD },
	[RXE_UC | RXE_SEND_MIDDLE] = { RXE_OP_SEND, 12, RXE_PAYLOAD },
	[RXE_UC | RXE_SEND_LAST] = { RXE_OP_SEND, 12, RXE_LAST | RXE_PAYLOAD },
	[RXE_UC | RXE_SEND_LAST_IMM] = { RXE_OP_SEND, 16, RXE_LAST | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_UC | RXE_SEND_ONLY] = { RXE_OP_SEND, 12, RXE_ONLY | RXE_PAYLOAD },
	[RXE_UC | RXE_SEND_ONLY_IMM] = { RXE_OP_SEND, 16, RXE_ONLY | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_UC | RXE_WRITE_FIRST] = { RXE_OP_WRITE, 28, RXE_FIRST | RXE_RETH | RXE_PAYLOAD },
	[RXE_UC | RXE_WRITE_MIDDLE] = { RXE_OP_WRITE, 12, RXE_PAYLOAD },
	[RXE_UC | RXE_WRITE_LAST] = { RXE_OP_WRITE, 12, RXE_LAST | RXE_PAYLOAD },
	[RXE_UC | RXE_WRITE_LAST_IMM] = { RXE_OP_WRITE, 16, RXE_LAST | RXE_IMMDT | RXE_PAYLOAD },
	[RXE_UC | RXE_WRITE_ONLY] = { RXE_OP_WRITE, 28, RXE_ONLY | RXE_RETH | RXE_PAYLOAD },
	[RXE_UC | RXE_WRITE_ONLY_IMM] = {
		RXE_OP_WRITE, 32, RXE_ONLY | RXE_RETH | RXE_IMMDT | RXE_PAYLOAD },

	[RXE_UD | RXE_SEND_ONLY] = { RXE_OP_SEND, 20, RXE_ONLY | RXE_DETH | RXE_PAYLOAD },
	[RXE_UD | RXE_SEND_ONLY_IMM] = {
		RXE_OP_SEND, 24, RXE_ONLY | RXE_DETH | RXE_IMMDT | RXE_PAYLOAD },
};

static void put32(u8 **at, u32 value)
{
	put_unaligned_be32(value, *at);
	*at += sizeof(value);
}

static void put64(u8 **at, u64 value)
{
	put_unaligned_be64(value, *at);
	*at += sizeof(value);
}

static u32 get32(const u8 **at)
{
	*at += sizeof(u32);
	return get_unaligned_be32(*at - sizeof(u32));
}

static u64 get64(const u8 **at)
{
	*at += sizeof(u64);
	return get_unaligned_be64(*at - sizeof(u64));
}

/* Writes every byte of the headers, and returns where the payload goes. */
u8 *rxe_build_header(u8 *bth, const struct rxe_header *h)
{
	unsigned int layout = rxe_opcodes[h->opcode].layout;
	u8 *at = bth;

	put32(&at, FIELD_PREP(BTH_OPCODE, h->opcode) | FIELD_PREP(BTH_SOLICITED, h->solicited) |
		   FIELD_PREP(BTH_MIGRATED, h->migrated) |
		   FIELD_PREP(BTH_PAD, rxe_pad_len(h->payload_len)) | h->pkey);
	put32(&at, h->dest_qpn & NUMBER);
	put32(&at, FIELD_PREP(BTH_ACK_REQUEST, h->ack_request) | (h->psn & NUMBER));

	if (layout & RXE_DETH) {
		put32(&at, h->qkey);
		put32(&at, h->src_qpn & NUMBER);
	}
	if (layout & RXE_FETH)
		put32(&at, FIELD_PREP(FETH_LEVEL, h->flush_level) |
			   FIELD_PREP(FETH_TYPE, h->flush_type));
	if (layout & (RXE_RETH | RXE_ATOMIC_ETH)) {
		put64(&at, h->va);
		put32(&at, h->rkey);
	}
	if (layout & RXE_RETH)
		put32(&at, h->length);
	if (layout & RXE_ATOMIC_ETH) {
		put64(&at, h->swap_add);
		put64(&at, h->compare);
	}
	if (layout & RXE_AETH)
		put32(&at, FIELD_PREP(AETH_SYNDROME, h->syndrome) | (h->msn & NUMBER));
	if (layout & RXE_ATOMIC_ACK_ETH)
		put64(&at, h->original);
	if (layout & RXE_IMMDT)
		put32(&at, be32_to_cpu(h->imm));
	if (layout & RXE_IETH)
		put32(&at, h->invalidate_rkey);
	return at;
}

/*
 * @wire_len counts from the BTH to the end of the ICRC; no more than
 * RXE_MAX_HEADER_LEN of that is read. Returns 0, -EPROTONOSUPPORT for an unknown
 * opcode or version, or -EMSGSIZE for a length that the opcode cannot have.
 */
int rxe_parse_header(const u8 *bth, unsigned int wire_len, struct rxe_header *h)
{
	const struct rxe_opcode *opcode;
	unsigned int overhead;
	const u8 *at = bth;
	u32 word;

	if (wire_len < RXE_BTH_LEN)
		return -EMSGSIZE;

	word = get32(&at);
	*h = (struct rxe_header) {
		.opcode = FIELD_GET(BTH_OPCODE, word),
		.solicited = word & BTH_SOLICITED,
		.migrated = word & BTH_MIGRATED,
		.pkey = FIELD_GET(BTH_PKEY, word),
	};
	opcode = &rxe_opcodes[h->opcode];
	if (opcode->operation == RXE_OP_NONE || word & BTH_VERSION)
		return -EPROTONOSUPPORT;

	overhead = opcode->header_len + FIELD_GET(BTH_PAD, word) + RXE_ICRC_LEN;
	if (wire_len < overhead || wire_len % 4)
		return -EMSGSIZE;
	h->payload_len = wire_len - overhead;
	if (h->payload_len && !(opcode->layout & RXE_PAYLOAD))
		return -EMSGSIZE;

	h->dest_qpn = get32(&at) & NUMBER;
	word = get32(&at);
	h->ack_request = word & BTH_ACK_REQUEST;
	h->psn = word & NUMBER;

	if (opcode->layout & RXE_DETH) {
		h->qkey = get32(&at);
		h->src_qpn = get32(&at) & NUMBER;
	}
	if (opcode->layout & RXE_FETH) {
		word = get32(&at);
		h->flush_level = FIELD_GET(FETH_LEVEL, word);
		h->flush_type = FIELD_GET(FETH_TYPE, word);
	}
	if (opcode->layout & (RXE_RETH | RXE_ATOMIC_ETH)) {
		h->va = get64(&at);
		h->rkey = get32(&at);
	}
	if (opcode->layout & RXE_RETH)
		h->length = get32(&at);
	if (opcode->layout & RXE_ATOMIC_ETH) {
		h->swap_add = get64(&at);
		h->compare = get64(&at);
	}
	if (opcode->layout & RXE_AETH) {
		word = get32(&at);
		h->syndrome = FIELD_GET(AETH_SYNDROME, word);
		h->msn = word & NUMBER;
	}
	if (opcode->layout & RXE_ATOMIC_ACK_ETH)
		h->original = get64(&at);
	if (opcode->layout & RXE_IMMDT)
		h->imm = cpu_to_be32(get32(&at));
	if (opcode->layout & RXE_IETH)
		h->invalidate_rkey = get32(&at);
	return 0;
}

u32 rxe_icrc_add(u32 crc, const u8 *data, unsigned int len)
{
	return rxe_crc32(crc, data, len);
}

/*
 * The invariant CRC up to the end of the BTH, which follows @udp. @ip has no
 * options. The sum starts with eight bytes of ones in place of InfiniBand's
 * local route header, and takes all that a router may change as ones too.
 */
u32 rxe_icrc_start(const u8 *ip, const u8 *udp)
{
	enum { LRH_LEN = 8, TRANSPORT_LEN = sizeof(struct udphdr) + RXE_BTH_LEN };
	u8 masked[LRH_LEN + sizeof(struct ipv6hdr) + TRANSPORT_LEN] __aligned(8);
	u8 *at = masked + LRH_LEN;

	memset(masked, 0xff, LRH_LEN);
	if (ip[0] >> 4 == 4) {
		memcpy(at, ip, sizeof(struct iphdr));
		at[offsetof(struct iphdr, tos)] = 0xff;
		at[offsetof(struct iphdr, ttl)] = 0xff;
		put_unaligned_be16(0xffff, at + offsetof(struct iphdr, check));
		at += sizeof(struct iphdr);
	} else {
		memcpy(at, ip, sizeof(struct ipv6hdr));
		/* All of the first word but the version: traffic class and flow label. */
		put_unaligned_be32(get_unaligned_be32(ip) | GENMASK(27, 0), at);
		at[offsetof(struct ipv6hdr, hop_limit)] = 0xff;
		at += sizeof(struct ipv6hdr);
	}
	memcpy(at, udp, TRANSPORT_LEN);
	put_unaligned_be16(0xffff, at + offsetof(struct udphdr, check));
	at[sizeof(struct udphdr) + BTH_ECN_BYTE] = 0xff;
	return rxe_icrc_add(~0U, masked, at + TRANSPORT_LEN - masked);
}

/* The codes run 10, 20, 30, 40, 60, 80, 120 us and so on, doubling every second step; 0 is 32. */
u32 rxe_rnr_delay_us(u8 timer)
{
	unsigned int step = timer ?: 32;

	if (step == 1)
		return 10;
	return (step % 2 ? 15 : 10) << (step / 2);
}
