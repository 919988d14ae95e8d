/* SPDX-License-Identifier: GPL-2.0 */
/* Types and small helpers for the device models. */
#ifndef MODEL_BASE_H
#define MODEL_BASE_H

#include <endian.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;	/* prints with %llx */
typedef __s32 s32;
typedef __s64 s64;

#define __printf(format_at, first) __attribute__((__format__(printf, format_at, first)))
#define __noreturn __attribute__((__noreturn__))
#define __packed __attribute__((__packed__))
#define fallthrough __attribute__((__fallthrough__))

#define BIT(n) (1ULL << (n))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define DIV_ROUND_UP(n, d) ({ typeof(d) _d = (d); ((n) + _d - 1) / _d; })
#define ALIGN(n, to) ({ typeof(to) _to = (to); DIV_ROUND_UP(n, _to) * _to; })
#define min(a, b) ({ __auto_type _a = (a); __auto_type _b = (b); \
	typeof(_a + _b) _p = _a, _q = _b; _p < _q ? _p : _q; })
#define max(a, b) ({ __auto_type _x = (a); __auto_type _y = (b); \
	typeof(_x + _y) _r = _x, _s = _y; _r > _s ? _r : _s; })
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

/* Ends the program: for the model's own failures, never for the driver's. */
__noreturn __printf(1, 2) void die(const char *format, ...);

/* Zeroed memory, and realloc(). Neither returns on failure. */
void *zalloc(size_t size);
void *resize(void *old, size_t size);

/* Reads a whole decimal or 0x number of at most @limit. */
bool parse_number(const char *text, u64 limit, u64 *value);

/* Big-endian numbers of 1 to 8 bytes, at any alignment. */
static inline u64 get_be(const void *from, size_t bytes)
{
	__be64 value = 0;

	memcpy((u8 *)&value + sizeof(value) - bytes, from, bytes);
	return be64toh(value);
}

static inline void put_be(void *to, size_t bytes, u64 number)
{
	__be64 value = htobe64(number);

	memcpy(to, (u8 *)&value + sizeof(value) - bytes, bytes);
}

#define get_be16(from) ((u16)get_be(from, 2))
#define get_be32(from) ((u32)get_be(from, 4))
#define get_be64(from) get_be(from, 8)
#define put_be16(to, number) put_be(to, 2, number)
#define put_be32(to, number) put_be(to, 4, number)
#define put_be64(to, number) put_be(to, 8, number)

#endif
