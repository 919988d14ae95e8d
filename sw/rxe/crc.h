/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_CRC_H
#define _RXE_CRC_H

#include <linux/types.h>

void rxe_crc_init(void);
void rxe_crc_exit(void);
u32 rxe_crc32(u32 crc, const u8 *data, unsigned int len);

#endif
