// SPDX-License-Identifier: GPL-2.0

#include <linux/log2.h>

#include "cdc.h"

struct cursor_wire {
	__be16 reserved;
	__be16 wrap;
	__be32 offset;
} __packed;

struct cdc_wire {
	u8 type;
	u8 len;
	__be16 seq;
	__be32 token;
	struct cursor_wire produced;
	struct cursor_wire consumed;
	u8 flags;
	u8 end_flags;
	u8 reserved[18];
} __packed;

static_assert(sizeof(struct cdc_wire) == SMC_MSG_LEN);

void smc_cdc_build(const struct smc_cdc *cdc, u8 wire[SMC_MSG_LEN])
{
	*(struct cdc_wire *)wire = (struct cdc_wire) {
		.type = SMC_CDC_TYPE,
		.len = SMC_MSG_LEN,
		.seq = cpu_to_be16(cdc->seq),
		.token = cpu_to_be32(cdc->token),
		.produced.wrap = cpu_to_be16(cdc->produced.wrap),
		.produced.offset = cpu_to_be32(cdc->produced.offset),
		.consumed.wrap = cpu_to_be16(cdc->consumed.wrap),
		.consumed.offset = cpu_to_be32(cdc->consumed.offset),
		.flags = cdc->flags,
		.end_flags = cdc->end_flags,
	};
}

int smc_cdc_parse(const u8 *wire, size_t len, struct smc_cdc *cdc)
{
	const struct cdc_wire *msg = (const void *)wire;

	if (len < SMC_MSG_LEN || msg->type != SMC_CDC_TYPE || msg->len != SMC_MSG_LEN)
		return -EPROTO;

	*cdc = (struct smc_cdc) {
		.seq = be16_to_cpu(msg->seq),
		.token = be32_to_cpu(msg->token),
		.produced.wrap = be16_to_cpu(msg->produced.wrap),
		.produced.offset = be32_to_cpu(msg->produced.offset),
		.consumed.wrap = be16_to_cpu(msg->consumed.wrap),
		.consumed.offset = be32_to_cpu(msg->consumed.offset),
		.flags = msg->flags,
		.end_flags = msg->end_flags,
	};
	return 0;
}

/* @ring_size is a power of two, here and below. */
struct smc_cursor smc_cursor_at(u64 pos, u32 ring_size)
{
	return (struct smc_cursor) {
		.wrap = pos >> ilog2(ring_size),
		.offset = pos & (ring_size - 1),
	};
}

/* Finds the byte count in [@first, @last] that @cursor stands for. False if there is none. */
bool smc_cursor_resolve(struct smc_cursor cursor, u32 ring_size, u64 first, u64 last, u64 *pos)
{
	u64 period = (u64)ring_size << BITS_PER_TYPE(cursor.wrap);
	u64 ahead = ((u64)cursor.wrap * ring_size + cursor.offset - first) & (period - 1);

	if (cursor.offset >= ring_size || ahead > last - first)
		return false;
	*pos = first + ahead;
	return true;
}
