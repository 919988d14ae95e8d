/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Adapter memory, and the two tables in it through which RDMA reaches the guest's:
 * the TPT, with an entry for each STag, and the page lists (PBL).
 */
#ifndef T5_MEMORY_H
#define T5_MEMORY_H

#include "sge.h"

/* The status of a completion. */
enum status {
	STATUS_OK		= 0x00,
	STATUS_STAG		= 0x01,
	STATUS_PD		= 0x02,
	STATUS_ACCESS		= 0x04,
	STATUS_WRAP		= 0x05,
	STATUS_BOUNDS		= 0x06,
	STATUS_SHARED_MR	= 0x07,
	STATUS_PBL_BOUNDS	= 0x0b,
	STATUS_CRC		= 0x10,
	STATUS_PDU_LENGTH	= 0x12,
	STATUS_NO_RECEIVE	= 0x13,
	STATUS_DDP_VERSION	= 0x14,
	STATUS_RDMAP_VERSION	= 0x15,
	STATUS_OPCODE		= 0x16,
	STATUS_DDP_QUEUE	= 0x17,
	STATUS_MSN		= 0x18,
	STATUS_TAGGED_BIT	= 0x19,
	STATUS_OFFSET		= 0x1a,
	STATUS_TOO_MANY_READS	= 0x1d,
	STATUS_INTERNAL		= 0x1f,
};

/* On whose behalf memory is reached. */
struct domain {
	u32 pd;
	bool privileged;	/* STag 0 takes bus addresses */
};

struct span {
	u32 stag, size;
	u64 address;
};

extern u8 adapter_memory[MEMORY_SIZE];

void memory_reset(void);
u8 wr_write_memory(const struct request *request);

/*
 * @right is one of enum fw_ri_mem_perms, and says which way @buffer is copied. Without
 * a buffer, the access is only checked. An empty span is always allowed.
 */
enum status memory_access(const struct domain *domain, struct span span, u8 right, void *buffer);

/* Makes a free STag valid: as @wanted says, but for its PD and the place of its page list. */
enum status memory_register(const struct domain *domain, u32 stag, const struct fw_ri_tpte *wanted,
			    const void *pages, size_t size);
enum status memory_invalidate(const struct domain *domain, u32 stag, bool by_peer);

/* The whole entry of @stag, or NULL if the table has none. */
const struct fw_ri_tpte *tpt_entry(u32 stag);

#endif
