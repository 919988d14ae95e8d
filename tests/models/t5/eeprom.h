/* SPDX-License-Identifier: GPL-2.0 */
/* What the card has stored: its vital product data and its serial flash. Both are read-only. */
#ifndef T5_EEPROM_H
#define T5_EEPROM_H

#include "t5.h"

void eeprom_start(u32 serial, const u8 mac[ETH_ALEN]);
void vpd_read(u16 address, u8 data[4]);

/* Carries out what was written to SF_OP, with @data as SF_DATA. */
void flash_operate(u32 operation, u32 *data);

#endif
