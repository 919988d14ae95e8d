// SPDX-License-Identifier: GPL-2.0
/* The user access region: doorbells and BlueFlame. */
#include "bars.h"
#include "eq.h"
#include "transport.h"

#define SEND_DOORBELL	0x14
#define CQ_DOORBELL	0x20
#define EQ_DOORBELLS	0x800
#define EQS_PER_PAGE	4
#define EQ_DOORBELL_STRIDE 8

/* A work request is copied to half a register, in whole blocks. */
#define FLAME_SIZE	(1 << (CAP_LOG_BLUEFLAME - 1))
#define FLAME_BLOCK	64
#define WQE_UNIT	16
#define WQE_UNITS	BITS8(7, 5, 0)

struct flame {
	u8 wqe[FLAME_SIZE];
	u64 words_written;
};

/* What has come of the doorbells that take several writes. */
static struct page {
	u32 cq_request;
	struct flame flames[CAP_PAGE_SIZE / FLAME_SIZE];
} pages[CAP_UARS];

static struct {
	u64 send, blueflame, cq, eq;
} rung;

void uar_init(void)
{
	counter_register(&rung.send, "doorbell.send");
	counter_register(&rung.blueflame, "doorbell.blueflame");
	counter_register(&rung.cq, "doorbell.cq");
	counter_register(&rung.eq, "doorbell.eq");
}

static void write_flame(struct device *dev, u32 uar, u32 offset, u32 value)
{
	struct flame *flame = &pages[uar].flames[offset / FLAME_SIZE];
	size_t len, words;

	offset %= FLAME_SIZE;
	/* A process may have died halfway through its last request. */
	if (!offset)
		flame->words_written = 0;
	put_be32(flame->wqe + offset, value);
	flame->words_written |= BIT(offset / sizeof(u32));
	if (~flame->words_written & (BIT(FLAME_BLOCK / sizeof(u32)) - 1))
		return;

	len = field_get(flame->wqe, WQE_UNITS) * WQE_UNIT;
	if (!len || len > FLAME_SIZE) {
		violation("blueflame-size", "a request of %zu bytes on UAR %u", len, uar);
		flame->words_written = 0;
		return;
	}
	words = ALIGN(len, FLAME_BLOCK) / sizeof(u32);
	if (~flame->words_written & ~0ULL >> (64 - words))
		return;

	flame->words_written = 0;
	rung.blueflame++;
	trace("doorbell", "type=blueflame uar=%u qpn=%#x size=%zu", uar,
	      get_be32(flame->wqe + 4) >> 8, len);
	transport_blueflame(dev, uar, flame->wqe, len);
}

static void write_doorbell(struct device *dev, u32 uar, u32 offset, u32 value)
{
	u32 eq_offset = offset - EQ_DOORBELLS;

	if (offset == SEND_DOORBELL) {
		rung.send++;
		trace("doorbell", "type=send uar=%u qpn=%#x", uar, value >> 8);
		if (value & 0xff)
			violation("reserved-bits", "the send doorbell %#x", value);
		transport_doorbell(dev, uar, value >> 8);
	} else if (offset == CQ_DOORBELL) {
		pages[uar].cq_request = value;
	} else if (offset == CQ_DOORBELL + sizeof(u32)) {
		rung.cq++;
		cq_doorbell(dev, uar, pages[uar].cq_request, value);
		pages[uar].cq_request = 0;
	} else if (eq_offset < EQS_PER_PAGE * EQ_DOORBELL_STRIDE &&
		   eq_offset % EQ_DOORBELL_STRIDE == 0) {
		rung.eq++;
		eq_doorbell(dev, uar * EQS_PER_PAGE + eq_offset / EQ_DOORBELL_STRIDE, value);
	} else {
		violation("doorbell-unknown", "a write of %#x at %#x of UAR %u", value, offset,
			  uar);
	}
}

void uar_write(struct device *dev, u32 offset, u32 value)
{
	u32 page = offset / CAP_PAGE_SIZE;

	/* Users ring on until they hear of an error or a reset. */
	if (dev->stage != STAGE_OPEN)
		return;
	if (page < CAP_UARS)
		write_doorbell(dev, page, offset % CAP_PAGE_SIZE, value);
	else
		write_flame(dev, page - CAP_UARS, offset % CAP_PAGE_SIZE, value);
}
