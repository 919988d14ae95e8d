/* SPDX-License-Identifier: GPL-2.0 */
/* An entry of the memory protection table: a region or a window. */
#ifndef CX3_MPT_H
#define CX3_MPT_H

#include "state.h"

#define MPT_SIZE	0x40
#define MTT_SIZE	8

enum mpt_status {
	MPT_VALID	= 0x0,
	MPT_FREE	= 0x3,	/* until a work request registers or binds it */
	MPT_SOFTWARE	= 0xf,
};

enum {
	MPT_STATUS		= BITS32(0x00, 31, 28),
	MPT_MEMORY_IO		= BITS32(0x00, 17, 17),
	MPT_ACCESS		= BITS32(0x00, 15, 10),
	MPT_PHYSICAL		= BITS32(0x00, 9, 9),
	MPT_REGION		= BITS32(0x00, 8, 8),
	MPT_QPN			= BITS32(0x04, 31, 8),
	MPT_TYPE_2		= BITS32(0x04, 7, 7),
	MPT_KEY_TAG		= BITS32(0x08, 31, 24),	/* a key's lowest byte */
	MPT_KEY_INDEX		= BITS32(0x08, 23, 0),
	MPT_MAY_BE_REMOTE	= BITS32(0x0c, 28, 28),
	MPT_FAST_REGISTRATION	= BITS32(0x0c, 27, 27),
	MPT_REMOTE_INVALIDATION	= BITS32(0x0c, 25, 25),
	MPT_LOCAL_INVALIDATION	= BITS32(0x0c, 24, 24),
	MPT_PD			= BITS32(0x0c, 23, 0),
	MPT_START		= BYTES(0x10, 8),
	MPT_LENGTH		= BYTES(0x18, 8),
	MPT_MTT			= BITS64(0x2c, 39, 0),
	MPT_MTT_ENTRIES		= BYTES(0x34, 4),
	MPT_PAGE_SHIFT		= BITS32(0x38, 4, 0),
};

/**
 * struct mpt - what the device knows of one index
 * @entry: the entry as it stands
 * @index: its place in the table
 * @owned: the device has it; else the driver may be editing it in ICM
 * @windows: how many windows are bound to this region
 * @region: what this window is bound to
 * @zero_based: this window's first byte has the address zero
 * @link: in the transport's list
 */
struct mpt {
	u8 entry[MPT_SIZE];
	u32 index;
	bool owned;
	u32 windows;
	struct mpt *region;
	bool zero_based;

	LIST_ENTRY(mpt) link;
};

static inline u64 mpt_get(const struct mpt *mpt, u32 field)
{
	return field_get(mpt->entry, field);
}

static inline void window_unbind(struct mpt *window)
{
	if (window->region)
		window->region->windows--;
	window->region = NULL;
}

#endif
