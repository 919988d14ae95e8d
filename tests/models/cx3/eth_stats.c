// SPDX-License-Identifier: GPL-2.0
/*
 * An Ethernet port's statistics. Each is a row of columns: one for each priority,
 * then one for frames without a tag.
 */
#include "eth_port.h"

#define UNTAGGED_COLUMN	8
#define WIDE_COLUMN	(3 * sizeof(u64))

/* The offsets of one direction's rows. */
struct rows {
	u16 by_size, size_stride;
	u16 broadcast, multicast, unicast;
	u16 octets, frames;	/* these two have wide columns */
};

static const struct rows received = { 0x000, 0x48, 0x2d0, 0x318, 0x360, 0x3b8, 0x480 };
static const struct rows sent = { 0x598, 0x50, 0x8b8, 0x908, 0x958, 0x9b8, 0xa98 };

static void add(u8 *counter, u64 amount)
{
	put_be64(counter, get_be64(counter) + amount);
}

static void count(u8 *stats, const struct rows *rows, const u8 *frame, size_t len)
{
	static const u16 size_limits[] = { 64, 127, 255, 511, 1023, 1518, 1522, 1548 };
	size_t column = frame_has_vlan(frame, len) ? frame[ETHER_HDR_LEN] >> 5 : UNTAGGED_COLUMN;
	size_t size_row = 0, kind = rows->unicast;

	len += ETHER_CRC_LEN;
	while (size_row < ARRAY_SIZE(size_limits) && len > size_limits[size_row])
		size_row++;
	if (get_be(frame, ETHER_ADDR_LEN) == BIT(8 * ETHER_ADDR_LEN) - 1)
		kind = rows->broadcast;
	else if (mac_is_group(frame))
		kind = rows->multicast;

	add(stats + rows->by_size + size_row * rows->size_stride + column * sizeof(u64), 1);
	add(stats + kind + column * sizeof(u64), 1);
	add(stats + rows->octets + column * WIDE_COLUMN, len);
	add(stats + rows->frames + column * WIDE_COLUMN, 1);
}

void eth_count_sent(struct eth_port *eth, const u8 *frame, size_t len)
{
	count(eth->stats, &sent, frame, len);
}

void eth_count_received(struct eth_port *eth, const u8 *frame, size_t len)
{
	count(eth->stats, &received, frame, len);
}

void eth_count_error(struct eth_port *eth, enum eth_error error)
{
	put_be32(eth->stats + error, get_be32(eth->stats + error) + 1);
}
