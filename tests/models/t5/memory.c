// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "describe.h"
#include "memory.h"

#define WRITE_UNIT	32
#define MAX_WRITE	1024
#define TPT_ENTRIES	((TPT_END - TPT_START) / sizeof(struct fw_ri_tpte))
#define WRITE_RIGHTS	(FW_RI_MEM_ACCESS_LOCAL_WRITE | FW_RI_MEM_ACCESS_REM_WRITE)
#define MIN_PAGE_SHIFT	12
#define EVERYTHING	(~0ULL)		/* as a length: addresses are not translated */

u8 adapter_memory[MEMORY_SIZE] __attribute__((__aligned__(4096)));

static struct fw_ri_tpte *const tpt = (void *)(adapter_memory + TPT_START);

void memory_reset(void)
{
	for (u32 index = 0; index < TPT_ENTRIES; index++)
		if (tpt[index].valid_to_pdid)
			resource_release("stag", index);
	/* This zeroes it without making it all resident. */
	if (madvise(adapter_memory, MEMORY_SIZE, MADV_DONTNEED))
		die("cannot clear adapter memory: %m");
}

static ssize_t read_data(const struct request *request, u8 *to)
{
	const struct ulp_mem_io *wr = (const void *)request->bytes;
	const struct ulptx_idata *immediate = (const void *)(wr + 1);
	size_t left = request->size - sizeof(*wr), size = be32toh(immediate->len);

	if (!(be32toh(wr->cmd) & T5_ULP_MEMIO_IMM_F))
		return old_firmware ? -1 : sge_gather(wr + 1, left, to, MAX_WRITE);
	if (be32toh(immediate->cmd_more) != ULPTX_CMD_V((u32)ULP_TX_SC_IMM) ||
	    size > left - sizeof(*immediate))
		return -1;
	memcpy(to, immediate + 1, size);
	return size;
}

static bool within(u64 address, u64 size, u64 start, u64 end)
{
	return address >= start && address + size <= end;
}

u8 wr_write_memory(const struct request *request)
{
	const struct ulp_mem_io *wr = (const void *)request->bytes;
	u64 address = (u64)be32toh(wr->lock_addr) * WRITE_UNIT;
	u64 size = (u64)be32toh(wr->dlen) * WRITE_UNIT;
	u8 data[MAX_WRITE];

	if (GET(be32toh(wr->cmd), ULPTX_CMD, 8) != ULP_TX_MEM_WRITE ||
	    be32toh(wr->len16) != request->size / 16 - 1 || read_data(request, data) != (s64)size) {
		violation("memory-write", "command %#x, %llu bytes in a request of %zu",
			  be32toh(wr->cmd), size, request->size);
		return FW_EINVAL;
	}
	if (!within(address, size, TPT_START + sizeof(*tpt), TPT_END) &&
	    !within(address, size, PBL_START, PBL_END)) {
		violation("memory-range", "%llu bytes at %#llx are neither STags nor page lists",
			  size, address);
		return FW_EINVAL;
	}
	memcpy(adapter_memory + address, data, size);

	for (u64 at = address; at < address + size && at < TPT_END; at += sizeof(*tpt)) {
		u32 index = (at - TPT_START) / sizeof(*tpt);

		describe_stag(index, &tpt[index]);
		if (be32toh(tpt[index].valid_to_pdid) & FW_RI_TPTE_VALID_F)
			resource_hold("stag", index);
		else
			resource_release("stag", index);
	}
	return FW_SUCCESS;
}

const struct fw_ri_tpte *tpt_entry(u32 stag)
{
	return stag >> 8 < TPT_ENTRIES ? &tpt[stag >> 8] : NULL;
}

static bool is_usable(const struct fw_ri_tpte *entry)
{
	return be32toh(entry->valid_to_pdid) & FW_RI_TPTE_STAGSTATE_F;
}

/* A free STag has no key yet, so any will do. */
static enum status look_up(const struct domain *domain, u32 stag, struct fw_ri_tpte **entry)
{
	u32 word;

	if (!tpt_entry(stag))
		return STATUS_STAG;
	*entry = &tpt[stag >> 8];
	word = be32toh((*entry)->valid_to_pdid);
	if (!(word & FW_RI_TPTE_VALID_F) ||
	    (is_usable(*entry) && FW_RI_TPTE_STAGKEY_G(word) != (u8)stag))
		return STATUS_STAG;
	return FW_RI_TPTE_PDID_G(word) == domain->pd ? STATUS_OK : STATUS_PD;
}

static u64 page_list_of(const struct fw_ri_tpte *entry)
{
	return PBL_START + FW_RI_TPTE_PBLADDR_G(be32toh(entry->nosnoop_pbladdr)) * 8ULL;
}

static enum status move(u64 address, size_t size, u8 right, void *buffer)
{
	if (!buffer)
		return STATUS_OK;
	if (right & WRITE_RIGHTS)
		return dma_write(address, buffer, size) ? STATUS_OK : STATUS_INTERNAL;
	return dma_read(address, buffer, size) ? STATUS_OK : STATUS_INTERNAL;
}

/* @offset counts from the start of the region's first page. */
static enum status move_paged(const struct fw_ri_tpte *entry, unsigned int page_shift, u64 offset,
			      size_t size, u8 right, u8 *buffer)
{
	u64 list = page_list_of(entry), page_size = BIT(page_shift);
	enum status status = STATUS_OK;

	if (list + ((offset + size - 1) >> page_shift) * 8 >= PBL_END)
		return STATUS_PBL_BOUNDS;

	for (size_t done = 0, piece; buffer && done < size && !status; done += piece) {
		u64 at = offset + done;
		u64 page = get_be64(adapter_memory + list + (at >> page_shift) * 8);

		if (!page || page % page_size) {
			violation("page-list", "STag %#tx has a page of %#llx bytes at %#llx",
				  (entry - tpt) << 8, page_size, page);
			return STATUS_PBL_BOUNDS;
		}
		piece = min(size - done, page_size - at % page_size);
		status = move(page + at % page_size, piece, right, buffer + done);
	}
	return status;
}

enum status memory_access(const struct domain *domain, struct span span, u8 right, void *buffer)
{
	struct fw_ri_tpte *entry;
	unsigned int page_shift;
	u64 first, length, offset;
	enum status status;
	u32 word;

	if (!span.size)
		return STATUS_OK;
	if (!span.stag && domain->privileged && right & FW_RI_MEM_ACCESS_LOCAL)
		return move(span.address, span.size, right, buffer);

	status = look_up(domain, span.stag, &entry);
	if (status || !is_usable(entry))
		return status ?: STATUS_STAG;
	word = be32toh(entry->locread_to_qpid);
	if (!(FW_RI_TPTE_PERM_G(word) & right))
		return STATUS_ACCESS;
	if (span.address + span.size - 1 < span.address)
		return STATUS_WRAP;

	first = (u64)be32toh(entry->va_hi) << 32 | be32toh(entry->va_lo_fbo);
	length = (u64)be32toh(entry->len_hi) << 32 | be32toh(entry->len_lo);
	if (length == EVERYTHING)
		return move(span.address, span.size, right, buffer);

	offset = span.address - (word & FW_RI_TPTE_ADDRTYPE_F ? first : 0);
	if (offset > length || span.size > length - offset)
		return STATUS_BOUNDS;
	page_shift = MIN_PAGE_SHIFT + FW_RI_TPTE_PS_G(word);
	return move_paged(entry, page_shift, first % BIT(page_shift) + offset, span.size, right,
			  buffer);
}

enum status memory_register(const struct domain *domain, u32 stag, const struct fw_ri_tpte *wanted,
			    const void *pages, size_t size)
{
	struct fw_ri_tpte *entry, new = *wanted;
	enum status status = look_up(domain, stag, &entry);

	if (status || is_usable(entry))
		return status ?: STATUS_STAG;
	if (page_list_of(entry) + size > PBL_END)
		return STATUS_PBL_BOUNDS;

	memcpy(adapter_memory + page_list_of(entry), pages, size);
	new.valid_to_pdid = htobe32(FW_RI_TPTE_VALID_F | FW_RI_TPTE_STAGKEY_V(stag & 0xff) |
				    FW_RI_TPTE_STAGSTATE_F | FW_RI_TPTE_PDID_V(domain->pd));
	new.nosnoop_pbladdr = entry->nosnoop_pbladdr;
	*entry = new;
	return STATUS_OK;
}

enum status memory_invalidate(const struct domain *domain, u32 stag, bool by_peer)
{
	struct fw_ri_tpte *entry;
	enum status status = look_up(domain, stag, &entry);
	u32 word;

	if (status)
		return status;
	word = be32toh(entry->locread_to_qpid);
	if (FW_RI_TPTE_STAGTYPE_G(be32toh(entry->valid_to_pdid)) == FW_RI_STAG_SMR)
		return STATUS_SHARED_MR;
	if (by_peer && (word & FW_RI_TPTE_REMINVDIS_F ||
			!(FW_RI_TPTE_PERM_G(word) & FW_RI_MEM_ACCESS_REM)))
		return STATUS_ACCESS;
	entry->valid_to_pdid &= ~htobe32(FW_RI_TPTE_STAGSTATE_F);
	return STATUS_OK;
}
