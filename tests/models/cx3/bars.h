/* SPDX-License-Identifier: GPL-2.0 */
/* The adapter's two BARs, as big-endian words. */
#ifndef CX3_BARS_H
#define CX3_BARS_H

#include "device.h"

#define REGISTERS_BAR	0
#define REGISTERS_SIZE	0x100000

/* The driver learns these four from QUERY_FW and the PCI capability. */
#define REG_ERROR_BUFFER	0x1f020
#define REG_MSIX_TABLE		0x7c000
#define REG_MSIX_PENDING	0x7d000
#define REG_CLEAR_INTERRUPT	0xf0058
#define ERROR_BUFFER_WORDS	16

u32 registers_read(struct device *dev, u32 offset);
void registers_write(struct device *dev, u32 offset, u32 value);
/* Resets the firmware too. */
void registers_reset(struct device *dev);

/* The doorbell pages, then a BlueFlame page for each. */
#define UAR_BAR		2
#define UAR_BAR_SIZE	(2 * CAP_UARS * CAP_PAGE_SIZE)

/* Registers the counts of doorbells. */
void uar_init(void);
void uar_write(struct device *dev, u32 offset, u32 value);

#endif
