/* SPDX-License-Identifier: GPL-2.0 */
/* The checksums and CRCs of packets. */
#ifndef MODEL_CHECKSUM_H
#define MODEL_CHECKSUM_H

#include "base.h"

/*
 * The Internet checksum. Start @sum at 0; only the last piece may have an odd
 * size. csum_fold() gives the 16-bit sum, and csum_finish() its complement, which
 * is the number to store big-endian, and is 0 over data with a right checksum.
 */
u32 csum_add(u32 sum, const void *data, size_t size);
u16 csum_fold(u32 sum);
u16 csum_finish(u32 sum);

/* The sum of the pseudo-header for @size bytes of @protocol in an IPv4 or IPv6 packet. */
u32 csum_pseudo_header(const void *ip_header, u8 protocol, u32 size);

/*
 * Start @crc at 0, and hand a result back in to go on. Each result is final, and
 * is sent least significant byte first.
 */
u32 crc32_ieee(u32 crc, const void *data, size_t size);		/* Ethernet's, and the ICRC */
u32 crc32c(u32 crc, const void *data, size_t size);		/* MPA's */
u16 crc16_infiniband(u16 crc, const void *data, size_t size);	/* the VCRC */

#endif
