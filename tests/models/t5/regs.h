/* SPDX-License-Identifier: GPL-2.0 */
/* BAR 0: the registers, the mailbox and the windows on adapter memory. */
#ifndef T5_REGS_H
#define T5_REGS_H

#include "t5.h"

#define REGS_SIZE 0x80000

/* The sizes of packet that an offloaded connection can choose among, in rising order. */
extern u16 mtu_table[NMTUS];

void regs_start(void);
void regs_reset(void);
u64 regs_read(u32 offset, unsigned int size);
void regs_write(u32 offset, unsigned int size, u64 value);

/* What a plain register holds. */
u32 reg(u32 address);

/* The registers behind TP_PIO_ADDR or TP_MIB_INDEX, whichever @window is. */
u32 regs_read_indirect(u32 window, u32 index);

/* Sets @bits in one of the SGE's cause registers, and interrupts. */
void regs_raise_sge_error(u32 cause_register, u32 bits);

/* Tells the driver that @doorbell, as the kernel's register would have it, was lost. */
void regs_report_dropped(u32 doorbell);

#endif
