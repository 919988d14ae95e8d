// SPDX-License-Identifier: GPL-2.0
/* The rings of CQEs and EQEs. */
#include "ring.h"

#define OWNER_BYTE	(RING_ENTRY_SIZE - 1)
#define OWNER_BIT	0x80

enum cmd_status ring_parse(struct device *dev, const struct command *cmd, u32 slot,
			   unsigned int max_log_entries, struct ring *ring)
{
	unsigned int log_entries = field_get(cmd->in, RING_LOG_SIZE);

	if (log_entries > max_log_entries)
		return cmd_refuse(cmd, CMD_EXCEEDS_LIMIT, "queue-size", "2^%u entries",
				  log_entries);
	*ring = (struct ring) {
		.buffer = {
			.mtt_addr = field_get(cmd->in, RING_MTT_ADDR),
			.page_shift = field_get(cmd->in, RING_LOG_PAGE_SIZE) + CAP_PAGE_SHIFT,
			.page_offset = field_get(cmd->in, RING_PAGE_OFFSET) * RING_ENTRY_SIZE,
			.size = (u64)slot << log_entries,
		},
		.entries = BIT(log_entries),
		.slot = slot,
	};
	return queue_buffer_check(dev, cmd, &ring->buffer);
}

static u8 *entry_at(struct device *dev, const struct ring *ring, u32 index)
{
	u64 end = (u64)(index % ring->entries + 1) * ring->slot;

	return queue_buffer_at(dev, &ring->buffer, end - RING_ENTRY_SIZE, RING_ENTRY_SIZE);
}

static u8 owner_bit(const struct ring *ring, u32 index)
{
	return index & ring->entries ? OWNER_BIT : 0;
}

void ring_clear(struct device *dev, const struct ring *ring)
{
	for (u32 i = 0; i < ring->entries; i++) {
		u8 *entry = entry_at(dev, ring, ring->producer + i);

		if (!entry)
			return;
		entry[OWNER_BYTE] = owner_bit(ring, ring->producer + i) ^ OWNER_BIT;
	}
}

bool ring_push(struct device *dev, struct ring *ring, u8 *entry)
{
	u8 *to = entry_at(dev, ring, ring->producer);

	if (!to)
		return false;
	entry[OWNER_BYTE] |= owner_bit(ring, ring->producer++);
	memcpy(to, entry, OWNER_BYTE);
	__atomic_store_n(&to[OWNER_BYTE], entry[OWNER_BYTE], __ATOMIC_RELEASE);
	return true;
}
