/* SPDX-License-Identifier: GPL-2.0 */
/* Connection data control messages (RFC 7609, A.4) and their cursors. */
#ifndef _VERBENA_SMC_CDC_H
#define _VERBENA_SMC_CDC_H

#include "smc.h"

#define SMC_CDC_TYPE		0xfe

/* smc_cdc.flags */
#define SMC_CDC_BLOCKED		0x80
#define SMC_CDC_URGENT_PENDING	0x40
#define SMC_CDC_URGENT_PRESENT	0x20
#define SMC_CDC_WANTS_UPDATE	0x10
#define SMC_CDC_FAILOVER	0x08

/* smc_cdc.end_flags */
#define SMC_CDC_DONE		0x80
#define SMC_CDC_CLOSED		0x40
#define SMC_CDC_ABORTED		0x20

/*
 * A place in a ring, as the wire has it. Everywhere else a place is a 64-bit
 * count of bytes since the connection began.
 */
struct smc_cursor {
	u16 wrap;
	u32 offset;
};

struct smc_cdc {
	u16 seq;
	u32 token;
	struct smc_cursor produced;	/* in the receiver's buffer */
	struct smc_cursor consumed;	/* in the sender's buffer */
	u8 flags;
	u8 end_flags;
};

void smc_cdc_build(const struct smc_cdc *cdc, u8 wire[SMC_MSG_LEN]);
int smc_cdc_parse(const u8 *wire, size_t len, struct smc_cdc *cdc);

struct smc_cursor smc_cursor_at(u64 pos, u32 ring_size);
bool smc_cursor_resolve(struct smc_cursor cursor, u32 ring_size, u64 first, u64 last, u64 *pos);

#endif
