/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Big-endian bit fields, and tables of them.
 *
 *	enum {
 *		CQC_STATUS	= BITS32(0x00, 31, 28),
 *		CQC_DOORBELL	= BITS64(0x38, 63, 3),
 *	};
 *
 *	static const struct field cqc_fields[] = {
 *		FIELD(CQC_STATUS), FIELD(CQC_DOORBELL), { "spare", BITS32(0x04, 7, 0) }, {}
 *	};
 *	const struct layout cqc_layout = { "cqc", 0x40, cqc_fields };
 *
 * A bit that no field of the table covers is reserved.
 */
#ifndef MODEL_LAYOUT_H
#define MODEL_LAYOUT_H

#include "base.h"

#define FIELD_WIDTH_BITS 14

/* @width bits, of which the highest is @start bits into the structure. */
#define BITS_AT(start, width) (((start) << FIELD_WIDTH_BITS) + (width))

/*
 * Bits @high down to @low of the big-endian word of @size bits at @byte. Each step
 * that @high goes up starts the field a bit earlier and makes it a bit wider.
 */
#define BITS_OF(size, byte, high, low) \
	(BITS_AT((byte) * 8 + (size) - 1, 1 - (low)) + (high) * (1 - BITS_AT(1, 0)))
#define BITS8(byte, high, low) BITS_OF(8, byte, high, low)
#define BITS16(byte, high, low) BITS_OF(16, byte, high, low)
#define BITS32(byte, high, low) BITS_OF(32, byte, high, low)
#define BITS64(byte, high, low) BITS_OF(64, byte, high, low)

/* Whole bytes. Beyond 8 of them, use field_bytes() rather than field_get(). */
#define BYTES(byte, count) BITS_AT((byte) * 8, (count) * 8)

static inline unsigned int field_start(u32 field)
{
	return field >> FIELD_WIDTH_BITS;
}

static inline unsigned int field_width(u32 field)
{
	return field & (BIT(FIELD_WIDTH_BITS) - 1);
}

static inline u8 *field_bytes(const void *base, u32 field)
{
	return (u8 *)base + field_start(field) / 8;
}

/* The value is shifted down to bit 0. A field must lie within 8 bytes. */
static inline u64 field_get(const void *base, u32 field)
{
	unsigned int end = field_start(field) % 8 + field_width(field);
	u64 word = get_be(field_bytes(base, field), (end + 7) / 8);

	return word >> (-end % 8) & ~0ULL >> (64 - field_width(field));
}

/* Bits of @value that do not fit are dropped. */
static inline void field_set(void *base, u32 field, u64 value)
{
	unsigned int end = field_start(field) % 8 + field_width(field);
	u64 mask = ~0ULL >> (64 - field_width(field)) << (-end % 8);
	u8 *bytes = field_bytes(base, field);
	u64 word = get_be(bytes, (end + 7) / 8);

	put_be(bytes, (end + 7) / 8, (word & ~mask) | (value << (-end % 8) & mask));
}

struct field {
	const char *name;
	u32 bits;
};

#define FIELD(constant) { #constant, constant }

struct layout {
	const char *name;
	size_t size;			/* in bytes */
	const struct field *fields;	/* ends with an empty entry */
};

/* If a reserved bit is set, reports the violation "reserved-bits" and returns false. */
bool layout_check(const struct layout *layout, const void *base);

/*
 * Adds each field to the record that trace_begin() opened, in hexadecimal. Names
 * are put in lower case, after the layout's: CQC_STATUS becomes cqc.status.
 */
void layout_trace(const struct layout *layout, const void *base);

#endif
