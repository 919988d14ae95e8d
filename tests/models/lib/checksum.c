// SPDX-License-Identifier: GPL-2.0
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <zlib.h>

#include "checksum.h"

/* Both are bit-reversed, since each byte is sent from its lowest bit. */
#define CASTAGNOLI_POLYNOMIAL 0x82f63b78
#define VCRC_POLYNOMIAL 0xd008

u32 csum_add(u32 sum, const void *data, size_t size)
{
	const u8 *bytes = data;
	u64 total = sum;

	for (; size >= 2; size -= 2, bytes += 2)
		total += get_be16(bytes);
	if (size)
		total += *bytes << 8;
	while (total >> 16)
		total = (total & 0xffff) + (total >> 16);
	return total;
}

u16 csum_fold(u32 sum)
{
	return csum_add(sum, NULL, 0);
}

u16 csum_finish(u32 sum)
{
	return ~csum_fold(sum);
}

u32 csum_pseudo_header(const void *ip_header, u8 protocol, u32 size)
{
	const u8 *header = ip_header;

	if (header[0] >> 4 == IPVERSION)
		return csum_add(protocol + size, header + offsetof(struct ip, ip_src),
				2 * sizeof(struct in_addr));
	return csum_add(protocol + size, header + offsetof(struct ip6_hdr, ip6_src),
			2 * sizeof(struct in6_addr));
}

u32 crc32_ieee(u32 crc, const void *data, size_t size)
{
	return size ? crc32_z(crc, data, size) : crc;
}

/* Fills @table on first use. */
static u32 reflected_crc(u32 table[256], u32 polynomial, u32 state, const u8 *data, size_t size)
{
	if (!table[1]) {
		for (u32 byte = 0; byte < 256; byte++) {
			table[byte] = byte;
			for (int bit = 0; bit < 8; bit++)
				table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? polynomial : 0);
		}
	}
	while (size--)
		state = state >> 8 ^ table[(state ^ *data++) & 0xff];
	return state;
}

u32 crc32c(u32 crc, const void *data, size_t size)
{
	static u32 table[256];

	return ~reflected_crc(table, CASTAGNOLI_POLYNOMIAL, ~crc, data, size);
}

u16 crc16_infiniband(u16 crc, const void *data, size_t size)
{
	static u32 table[256];

	return ~reflected_crc(table, VCRC_POLYNOMIAL, crc ^ 0xffff, data, size);
}
