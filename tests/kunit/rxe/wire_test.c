// SPDX-License-Identifier: GPL-2.0
/* The packet format, the ICRC and PSN arithmetic. */

#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/unaligned.h>

#include "sw/rxe/wire.h"

#define UDP_LEN		8
#define MAX_PACKET	128

/* Sent by the rxe of Linux 6.12, from the IP header on. The fields are as tshark reads them. */
static const struct capture {
	const char *name;
	const char *hex[3];
	struct rxe_header h;
} captures[] = {
	{ "send with immediate data",
	  { "450000380bda40004011ab87c0a80102c0a80101c12112b7002400000530ffff0000001180ffff80",
	    "000000013bd97715b3000000db46f9f0" },
	  { .opcode = 0x5, .dest_qpn = 0x11, .psn = 0xffff80, .ack_request = true,
	    .imm = cpu_to_be32(1), .payload_len = 5 } },
	{ "ACK",
	  { "450000305db54000401159b4c0a80101c0a80102c12112b7001c00001100ffff0000001100ffff80",
	    "1f000001f0b28c6e" },
	  { .opcode = 0x11, .dest_qpn = 0x11, .psn = 0xffff80, .syndrome = 0x1f, .msn = 1 } },
	{ "write with immediate data",
	  { "450000480be040004011ab71c0a80102c0a80101c12112b7003400000b30ffff0000001180ffff81",
	    "000055f46cd56d710000021000000005000000027614b250ee000000bf6f26cf" },
	  { .opcode = 0xb, .dest_qpn = 0x11, .psn = 0xffff81, .ack_request = true,
	    .va = 0x55f46cd56d71, .rkey = 0x210, .length = 5, .imm = cpu_to_be32(2),
	    .payload_len = 5 } },
	{ "read request",
	  { "4500003c0be540004011ab78c0a80102c0a80101c12112b7002800000c00ffff0000001180ffff82",
	    "000055f46cd56d7100000210000000054f0f609a" },
	  { .opcode = 0xc, .dest_qpn = 0x11, .psn = 0xffff82, .ack_request = true,
	    .va = 0x55f46cd56d71, .rkey = 0x210, .length = 5 } },
	{ "read response",
	  { "450000385dc340004011599ec0a80101c0a80102c12112b7002400001030ffff0000001100ffff82",
	    "1f000003b14fed8b29000000c664657d" },
	  { .opcode = 0x10, .dest_qpn = 0x11, .psn = 0xffff82, .syndrome = 0x1f, .msn = 3,
	    .payload_len = 5 } },
	{ "compare and swap over IPv6",
	  { "6000000000341140fd000001000000000000000000000002fd000001000000000000000000000001",
	    "c14412b7003400001300ffff0000001280ffff8100005604ab741d700000036b1112131415161719",
	    "0102030405060709aaa36a17" },
	  { .opcode = 0x13, .dest_qpn = 0x12, .psn = 0xffff81, .ack_request = true,
	    .va = 0x5604ab741d70, .rkey = 0x36b, .swap_add = 0x1112131415161719,
	    .compare = 0x102030405060709 } },
	{ "atomic response over IPv6",
	  { "6000000000241140fd000001000000000000000000000001fd000001000000000000000000000002",
	    "c14412b7002400001200ffff0000001200ffff811f000002010203040506070855b3990d" },
	  { .opcode = 0x12, .dest_qpn = 0x12, .psn = 0xffff81, .syndrome = 0x1f, .msn = 2,
	    .original = 0x102030405060708 } },
	{ "send with invalidate",
	  { "450000300ce140004011aa88c0a80102c0a80101c16912b7001c00001700ffff0000001380ffff83",
	    "0800013e8351b1d2" },
	  { .opcode = 0x17, .dest_qpn = 0x13, .psn = 0xffff83, .ack_request = true,
	    .invalidate_rkey = 0x800013e } },
	{ "NAK",
	  { "4500003060a14000401156c8c0a80101c0a80102c16912b7001c00001100ffff0000001300ffff84",
	    "620000028c9ad8a1" },
	  { .opcode = 0x11, .dest_qpn = 0x13, .psn = 0xffff84, .syndrome = 0x62, .msn = 2 } },
	{ "datagram over IPv6",
	  { "6000000000281140fd000001000000000000000000000002fd000001000000000000000000000001",
	    "e8ea12b7002800006420ffff000000140084800411111111000000147b7b7b7b7b7b0000084dac8a" },
	  { .opcode = 0x64, .dest_qpn = 0x14, .psn = 0x848004, .qkey = 0x11111111,
	    .src_qpn = 0x14, .payload_len = 6 } },
};

KUNIT_ARRAY_PARAM_DESC(capture, captures, name);

struct packet {
	u8 ip[MAX_PACKET];
	unsigned int len;
	u8 *udp;
	u8 *bth;
	unsigned int wire_len;
};

static void load(struct kunit *test, struct packet *packet)
{
	const struct capture *capture = test->param_value;

	packet->len = 0;
	for (int i = 0; i < ARRAY_SIZE(capture->hex) && capture->hex[i]; i++) {
		size_t len = strlen(capture->hex[i]) / 2;

		KUNIT_ASSERT_LE(test, packet->len + len, MAX_PACKET);
		KUNIT_ASSERT_EQ(test, hex2bin(packet->ip + packet->len, capture->hex[i], len), 0);
		packet->len += len;
	}
	packet->udp = packet->ip + (packet->ip[0] >> 4 == 4 ? 20 : 40);
	packet->bth = packet->udp + UDP_LEN;
	packet->wire_len = packet->ip + packet->len - packet->bth;
}

/* That building is right on its own makes it a judge of parsing. */
static void builds_and_parses_as_captured(struct kunit *test)
{
	struct rxe_header h = ((const struct capture *)test->param_value)->h, parsed;
	u8 built[RXE_MAX_HEADER_LEN];
	struct packet packet;
	size_t len;

	load(test, &packet);
	h.pkey = 0xffff;
	KUNIT_EXPECT_EQ(test, rxe_wire_len(&h), packet.wire_len);
	len = rxe_build_header(built, &h) - built;
	KUNIT_EXPECT_MEMEQ(test, built, packet.bth, len);

	KUNIT_ASSERT_EQ(test, rxe_parse_header(packet.bth, packet.wire_len, &parsed), 0);
	KUNIT_EXPECT_EQ(test, parsed.payload_len, h.payload_len);
	memset(built, 0xaa, sizeof(built));
	rxe_build_header(built, &parsed);
	KUNIT_EXPECT_MEMEQ(test, built, packet.bth, len);
}

static bool icrc_holds(const struct packet *packet)
{
	const u8 *rest = packet->bth + RXE_BTH_LEN, *end = packet->ip + packet->len - RXE_ICRC_LEN;
	u32 crc = rxe_icrc_add(rxe_icrc_start(packet->ip, packet->udp), rest, end - rest);

	return rxe_icrc_finish(crc) == get_unaligned((const __le32 *)end);
}

static bool may_change_on_the_way(const struct packet *packet, const u8 *byte)
{
	size_t at = byte - packet->ip;

	if (byte == packet->udp + 6 || byte == packet->udp + 7 || byte == packet->bth + 4)
		return true;
	if (packet->ip[0] >> 4 == 4)
		return at == 1 || at == 8 || at == 10 || at == 11;
	return at <= 3 || at == 7;
}

static void icrc_covers_all_that_is_invariant(struct kunit *test)
{
	struct packet packet;

	load(test, &packet);
	KUNIT_ASSERT_TRUE(test, icrc_holds(&packet));
	for (u8 *byte = packet.ip; byte < packet.ip + packet.len; byte++) {
		*byte ^= 1;
		KUNIT_EXPECT_EQ_MSG(test, icrc_holds(&packet), may_change_on_the_way(&packet, byte),
				    "byte %td", byte - packet.ip);
		*byte ^= 1;
	}
}

static void table_has_the_lengths_that_are_built(struct kunit *test)
{
	for (int opcode = 0; opcode < ARRAY_SIZE(rxe_opcodes); opcode++) {
		const struct rxe_opcode *entry = &rxe_opcodes[opcode];
		struct rxe_header h = { .opcode = opcode };
		u8 built[RXE_MAX_HEADER_LEN];

		if (entry->operation == RXE_OP_NONE)
			continue;
		KUNIT_EXPECT_EQ_MSG(test, rxe_build_header(built, &h) - built, entry->header_len,
				    "opcode %#x", opcode);
		if (entry->layout & RXE_PAYLOAD)
			KUNIT_EXPECT_LE(test, entry->header_len, RXE_MAX_DATA_HEADER_LEN);
	}
}

static void refuses_what_cannot_be(struct kunit *test)
{
	u8 bth[RXE_MAX_HEADER_LEN] = { RXE_RC | RXE_ACKNOWLEDGE };
	struct rxe_header h;

	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 20, &h), 0);
	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 16, &h), -EMSGSIZE);
	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 24, &h), -EMSGSIZE);

	bth[0] = RXE_RC | RXE_SEND_ONLY;
	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 17, &h), -EMSGSIZE);
	bth[1] = 0x30;	/* three bytes of padding, on no payload */
	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 16, &h), -EMSGSIZE);
	bth[1] = 0x01;	/* version 1 */
	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 16, &h), -EPROTONOSUPPORT);

	bth[0] = RXE_UC | RXE_READ_REQUEST;
	bth[1] = 0;
	KUNIT_EXPECT_EQ(test, rxe_parse_header(bth, 32, &h), -EPROTONOSUPPORT);
}

/* Each packet ends with its allocation, so that KASAN sees a read beyond it. */
static void random_bytes_parse_within_bounds(struct kunit *test)
{
	enum { LONGEST = 64 };
	u8 *buffer = kunit_kmalloc(test, LONGEST, GFP_KERNEL);
	struct rnd_state state;
	int accepted = 0;

	KUNIT_ASSERT_NOT_NULL(test, buffer);
	prandom_seed_state(&state, 4791);
	for (int i = 0; i < 20000; i++) {
		unsigned int len = i % (LONGEST + 1);
		u8 *bth = buffer + LONGEST - len;
		struct rxe_header h;

		prandom_bytes_state(&state, bth, len);
		if (len > 1)
			bth[1] &= 0xf0;
		if (rxe_parse_header(bth, len, &h))
			continue;
		KUNIT_ASSERT_EQ(test, rxe_wire_len(&h), len);
		accepted++;
	}
	KUNIT_EXPECT_GT(test, accepted, 100);
}

static void psns_wrap(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rxe_psn_add(0xffffff, 2), 1);
	KUNIT_EXPECT_EQ(test, rxe_psn_add(0, -1), 0xffffff);
	KUNIT_EXPECT_EQ(test, rxe_psn_distance(0xfffffe, 3), 5);
	KUNIT_EXPECT_EQ(test, rxe_psn_distance(3, 2), 0xffffff);

	KUNIT_EXPECT_TRUE(test, rxe_psn_before(0xffffff, 0));
	KUNIT_EXPECT_FALSE(test, rxe_psn_before(0, 0xffffff));
	KUNIT_EXPECT_FALSE(test, rxe_psn_before(7, 7));
	KUNIT_EXPECT_FALSE(test, rxe_psn_before(0x7fffff, 0));
	KUNIT_EXPECT_TRUE(test, rxe_psn_before(0x800000, 0));

	KUNIT_EXPECT_EQ(test, rxe_packet_count(0, 256), 1);
	KUNIT_EXPECT_EQ(test, rxe_packet_count(256, 256), 1);
	KUNIT_EXPECT_EQ(test, rxe_packet_count(257, 256), 2);
	KUNIT_EXPECT_EQ(test, rxe_packet_count(1U << 31, 256), 1 << 23);
}

static void rnr_timer_codes(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, rxe_rnr_delay_us(0), 655360);
	KUNIT_EXPECT_EQ(test, rxe_rnr_delay_us(1), 10);
	KUNIT_EXPECT_EQ(test, rxe_rnr_delay_us(2), 20);
	KUNIT_EXPECT_EQ(test, rxe_rnr_delay_us(3), 30);
	KUNIT_EXPECT_EQ(test, rxe_rnr_delay_us(12), 640);
	KUNIT_EXPECT_EQ(test, rxe_rnr_delay_us(31), 491520);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(builds_and_parses_as_captured, capture_gen_params),
	KUNIT_CASE_PARAM(icrc_covers_all_that_is_invariant, capture_gen_params),
	KUNIT_CASE(table_has_the_lengths_that_are_built),
	KUNIT_CASE(refuses_what_cannot_be),
	KUNIT_CASE(random_bytes_parse_within_bounds),
	KUNIT_CASE(psns_wrap),
	KUNIT_CASE(rnr_timer_codes),
	{}
};

static struct kunit_suite suite = {
	.name = "rxe_wire",
	.test_cases = cases,
};

kunit_test_suite(suite);
