/* SPDX-License-Identifier: GPL-2.0 */
/* The adapter's sizes, and Linux's headers for its registers and messages. */
#ifndef T5_H
#define T5_H

#include <asm/byteorder.h>
#include <linux/if_ether.h>
#include <linux/stddef.h>

#include "lib/model.h"

/* What those headers expect of the kernel's. */
#define DECLARE_FLEX_ARRAY(type, name) __DECLARE_FLEX_ARRAY(type, name)
#define struct_group(name, ...) struct { __VA_ARGS__ } name

#include <t4_hw.h>
#include <t4_msg.h>
#include <t4_regs.h>
#include <t4_values.h>
#include <t4fw_ri_api.h>
#include <t4fw_version.h>

/* For the many fields of which the headers give the shift alone. */
#define GET(word, name, width) ((word) >> name##_S & (BIT(width) - 1))

enum {
	T5_PF			= 4,
	T5_PORTS		= 2,
	T5_VECTORS		= 64,
	T5_CLOCK_KHZ		= 250000,

	/* The firmware numbers the queues of cxgb4 from 1; the provider numbers its own. */
	NIC_QIDS		= 256,
	RDMA_QID_FIRST		= 1024,
	QIDS			= 3072,
	QUEUES_PER_PAGE_LOG	= 3,

	TIDS			= 1024,
	STID_FIRST		= TIDS,
	STIDS			= 128,
	FILTER_FIRST		= STID_FIRST + STIDS,
	FILTERS			= 16,
	L2T_ENTRIES		= 1024,
	CLIP_ENTRIES		= 64,
	MAX_READS		= 32,	/* of a QP, in each direction */

	/* Adapter memory. */
	DDP_START		= 0x080000,
	TPT_START		= 0x100000,
	TPT_END			= 0x140000,
	PBL_START		= 0x200000,
	PBL_END			= 0x600000,
	RQT_START		= PBL_END,
	MEMORY_SIZE		= 0x1000000,
};

/* Whether the firmware lacks DSGL memory writes, FR_NSMR_TPTE and RDMA_WRITE_CMPL. */
extern bool old_firmware;

/* Forgets all that the driver has set up. */
void adapter_reset(void);

#endif
