/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rings of CQEs and EQEs. An entry fills the end of its @slot bytes, and is
 * the driver's when its owner bit equals the lowest bit of the lap that it is on.
 */
#ifndef CX3_RING_H
#define CX3_RING_H

#include "icm.h"

#define RING_ENTRY_SIZE	32
#define RING_INDEX_MASK	0xffffff

/* The fields that the contexts of CQs and EQs share. */
enum {
	RING_STATUS		= BITS32(0x00, 31, 28),
	RING_STATE		= BITS32(0x00, 11, 8),
	RING_PAGE_OFFSET	= BITS32(0x08, 11, 5),	/* in entries of 32 bytes */
	RING_LOG_SIZE		= BITS32(0x0c, 28, 24),
	RING_LOG_PAGE_SIZE	= BITS32(0x18, 29, 24),
	RING_MTT_ADDR		= BYTES(0x1b, 5),
	RING_CONSUMER		= BITS32(0x28, 23, 0),
	RING_PRODUCER		= BITS32(0x2c, 23, 0),
};

struct ring {
	struct queue_buffer buffer;
	u32 entries;
	u32 slot;
	u32 producer;
};

/* Read the size and place of a ring from a CQ's or EQ's context in @cmd's mailbox. */
enum cmd_status ring_parse(struct device *dev, const struct command *cmd, u32 slot,
			   unsigned int max_log_entries, struct ring *ring);
/* Mark the lap that starts at the producer index as not yet written. */
void ring_clear(struct device *dev, const struct ring *ring);
/* Set the owner bit of @entry and add it. False if the buffer cannot be reached. */
bool ring_push(struct device *dev, struct ring *ring, u8 *entry);

/* How far the producer is ahead of the 24-bit index @consumer. */
static inline u32 ring_backlog(const struct ring *ring, u32 consumer)
{
	return (ring->producer - consumer) & RING_INDEX_MASK;
}

#endif
