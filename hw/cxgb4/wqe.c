// SPDX-License-Identifier: GPL-2.0
/* From the consumer's work requests to the firmware's. */
#include "wqe.h"

#define SMALLEST_PAGE_SHIFT	12
#define PAGE_LIST_UNIT		32

/* An empty READ needs STags too, and must not be taken for the one that says "ready". */
#define EMPTY_READ_STAG		(RNIC_RTR_STAG + 1)

/* Every request starts as a SEND does. */
static int finish(void *wqe, u8 opcode, u8 flags, size_t len)
{
	struct fw_ri_send_wr *start = wqe;

	memset(wqe + len, 0, round_up(len, 16) - len);
	start->opcode = opcode;
	start->flags = flags;
	start->len16 = DIV_ROUND_UP(len, 16);
	return round_up(len, 16);
}

static u8 flags_of(const struct ib_send_wr *wr, bool signaled, u8 fence)
{
	return (signaled ? FW_RI_COMPLETION_FLAG : 0) |
	       (wr->send_flags & IB_SEND_SOLICITED ? FW_RI_SOLICITED_EVENT_FLAG : 0) |
	       (wr->send_flags & IB_SEND_FENCE ? fence : 0);
}

static u64 total_length(const struct ib_sge *sges, int count)
{
	u64 total = 0;

	while (count--)
		total += sges[count].length;
	return total;
}

static size_t put_list(struct fw_ri_isgl *list, const struct ib_sge *sges, int count)
{
	*list = (struct fw_ri_isgl) { .op = FW_RI_DATA_ISGL, .nsge = cpu_to_be16(count) };
	for (int i = 0; i < count; i++)
		list->sge[i] = (struct fw_ri_sge) {
			.stag = cpu_to_be32(sges[i].lkey),
			.len = cpu_to_be32(sges[i].length),
			.to = cpu_to_be64(sges[i].addr),
		};
	return struct_size(list, sge, count);
}

static void *start_inline(struct fw_ri_immd *header, u32 length)
{
	*header = (struct fw_ri_immd) { .op = FW_RI_DATA_IMMD, .immdlen = cpu_to_be32(length) };
	return header->data;
}

/* Returns how much it put at @place, or -EMSGSIZE. */
static int put_payload(void *place, const struct ib_send_wr *wr, __be32 *length)
{
	u64 total = total_length(wr->sg_list, wr->num_sge);
	bool copied = wr->send_flags & IB_SEND_INLINE || !wr->num_sge;
	void *at;

	if (total > (copied ? RNIC_MAX_INLINE : U32_MAX))
		return -EMSGSIZE;
	*length = cpu_to_be32(total);
	if (!copied)
		return put_list(place, wr->sg_list, wr->num_sge);

	at = start_inline(place, total);
	for (int i = 0; i < wr->num_sge; i++) {
		memcpy(at, (const void *)(unsigned long)wr->sg_list[i].addr, wr->sg_list[i].length);
		at += wr->sg_list[i].length;
	}
	return at - place;
}

int wqe_build_send(union rnic_wqe *wqe, const struct ib_send_wr *wr, bool signaled)
{
	static const u8 operations[2][2] = {
		{ FW_RI_SEND, FW_RI_SEND_WITH_SE },
		{ FW_RI_SEND_WITH_INV, FW_RI_SEND_WITH_SE_INV },
	};
	bool invalidates = wr->opcode == IB_WR_SEND_WITH_INV;
	u8 operation = operations[invalidates][!!(wr->send_flags & IB_SEND_SOLICITED)];
	int len;

	wqe->send = (struct fw_ri_send_wr) {
		.sendop_pkd = cpu_to_be32(FW_RI_SEND_WR_SENDOP_V(operation)),
		.stag_inv = cpu_to_be32(invalidates ? wr->ex.invalidate_rkey : 0),
	};
	len = put_payload(wqe->bytes + sizeof(wqe->send), wr, &wqe->send.plen);
	if (len < 0)
		return len;
	return finish(wqe, FW_RI_SEND_WR, flags_of(wr, signaled, FW_RI_READ_FENCE_FLAG),
		      sizeof(wqe->send) + len);
}

int wqe_build_write(union rnic_wqe *wqe, const struct ib_send_wr *wr, bool signaled)
{
	u8 flags = flags_of(wr, signaled, 0);
	int len;

	wqe->write = (struct fw_ri_rdma_write_wr) {
		.stag_sink = cpu_to_be32(rdma_wr(wr)->rkey),
		.to_sink = cpu_to_be64(rdma_wr(wr)->remote_addr),
	};
	if (wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM) {
		wqe->write.iw_imm_data.ib_imm_data.imm_data32 = wr->ex.imm_data;
		flags |= FW_RI_RDMA_WRITE_WITH_IMMEDIATE;
	}
	len = put_payload(wqe->bytes + sizeof(wqe->write), wr, &wqe->write.plen);
	if (len < 0)
		return len;
	return finish(wqe, FW_RI_RDMA_WRITE_WR, flags, sizeof(wqe->write) + len);
}

static void put_halves(__be32 *high, __be32 *low, u64 value)
{
	*high = cpu_to_be32(upper_32_bits(value));
	*low = cpu_to_be32(lower_32_bits(value));
}

/* It is the response that completes a READ, signaled or not. */
int wqe_build_read(union rnic_wqe *wqe, const struct ib_send_wr *wr)
{
	bool empty = !total_length(wr->sg_list, wr->num_sge);
	struct fw_ri_rdma_read_wr *read = &wqe->read;

	*read = (struct fw_ri_rdma_read_wr) {
		.stag_sink = cpu_to_be32(empty ? EMPTY_READ_STAG : wr->sg_list->lkey),
		.stag_src = cpu_to_be32(empty ? EMPTY_READ_STAG : rdma_wr(wr)->rkey),
	};
	if (!empty) {
		read->plen = cpu_to_be32(wr->sg_list->length);
		put_halves(&read->to_sink_hi, &read->to_sink_lo, wr->sg_list->addr);
		put_halves(&read->to_src_hi, &read->to_src_lo, rdma_wr(wr)->remote_addr);
	}
	return finish(wqe, FW_RI_RDMA_READ_WR,
		      wr->opcode == IB_WR_RDMA_READ_WITH_INV ? FW_RI_RDMA_READ_INVALIDATE : 0,
		      sizeof(*read));
}

int wqe_build_invalidation(union rnic_wqe *wqe, const struct ib_send_wr *wr, bool signaled)
{
	wqe->invalidation = (struct fw_ri_inv_lstag_wr) {
		.stag_inv = cpu_to_be32(wr->ex.invalidate_rkey),
	};
	return finish(wqe, FW_RI_INV_LSTAG_WR, flags_of(wr, signaled, FW_RI_LOCAL_FENCE_FLAG),
		      sizeof(wqe->invalidation));
}

int wqe_build_receive(struct fw_ri_recv_wr *wqe, const struct ib_recv_wr *wr)
{
	const size_t list_at = offsetof(struct fw_ri_recv_wr, isgl);

	if (total_length(wr->sg_list, wr->num_sge) > U32_MAX)
		return -EMSGSIZE;
	memset(wqe, 0, list_at);
	return finish(wqe, FW_RI_RECV_WR, 0,
		      list_at + put_list((void *)wqe + list_at, wr->sg_list, wr->num_sge));
}

u8 wqe_rights(int access)
{
	u8 rights = FW_RI_MEM_ACCESS_LOCAL_READ;

	if (access & IB_ACCESS_LOCAL_WRITE)
		rights |= FW_RI_MEM_ACCESS_LOCAL_WRITE;
	if (access & IB_ACCESS_REMOTE_READ)
		rights |= FW_RI_MEM_ACCESS_REM_READ;
	if (access & IB_ACCESS_REMOTE_WRITE)
		rights |= FW_RI_MEM_ACCESS_REM_WRITE;
	return rights;
}

void wqe_build_region(struct fw_ri_tpte *entry, const struct rnic_region *region)
{
	u32 identity = FW_RI_TPTE_VALID_F | FW_RI_TPTE_STAGTYPE_V(FW_RI_STAG_NSMR);
	u32 list = FW_RI_TPTE_PBLADDR_V(region->page_list / sizeof(u64));
	u32 kind = FW_RI_TPTE_ADDRTYPE_V(FW_RI_VA_BASED_TO);

	identity |= FW_RI_TPTE_PDID_V(region->pd) | FW_RI_TPTE_STAGSTATE_V(region->usable);
	identity |= FW_RI_TPTE_STAGKEY_V(region->stag & IB_KEY_VARIANT_MASK);
	kind |= FW_RI_TPTE_PERM_V(region->rights);
	if (region->page_shift)
		kind |= FW_RI_TPTE_PS_V(region->page_shift - SMALLEST_PAGE_SHIFT);

	*entry = (struct fw_ri_tpte) {
		.valid_to_pdid = cpu_to_be32(identity),
		.locread_to_qpid = cpu_to_be32(kind),
		.nosnoop_pbladdr = cpu_to_be32(list),
	};
	put_halves(&entry->len_hi, &entry->len_lo, region->length);
	put_halves(&entry->va_hi, &entry->va_lo_fbo, region->iova);
}

static size_t put_pages(void *place, const struct rnic_pages *pages)
{
	u32 size = round_up(pages->count * sizeof(*pages->list), PAGE_LIST_UNIT);

	if (pages->count <= RNIC_MAX_INLINE_PAGES) {
		memcpy(start_inline(place, size), pages->list, size);
		return sizeof(struct fw_ri_immd) + size;
	}
	*(struct fw_ri_dsgl *)place = (struct fw_ri_dsgl) {
		.op = FW_RI_DATA_DSGL,
		.nsge = cpu_to_be16(1),
		.addr0 = cpu_to_be64(pages->dma),
		.len0 = cpu_to_be32(size),
	};
	return sizeof(struct fw_ri_dsgl);
}

int wqe_build_registration(union rnic_wqe *wqe, const struct rnic_region *region,
			   const struct rnic_pages *pages, bool direct, bool signaled)
{
	struct fw_ri_fr_nsmr_wr *request = &wqe->registration;
	u8 flags = signaled ? FW_RI_COMPLETION_FLAG : 0;

	if (direct) {
		wqe->entry = (struct fw_ri_fr_nsmr_tpte_wr) { .stag = cpu_to_be32(region->stag) };
		wqe_build_region(&wqe->entry.tpte, region);
		memcpy(wqe->entry.pbl, pages->list, sizeof(wqe->entry.pbl));
		return finish(wqe, FW_RI_FR_NSMR_TPTE_WR, flags, sizeof(wqe->entry));
	}

	*request = (struct fw_ri_fr_nsmr_wr) {
		.stag = cpu_to_be32(region->stag),
		.mem_perms = region->rights,
		.addr_type = FW_RI_VA_BASED_TO,
		.pgsz_shift = region->page_shift - SMALLEST_PAGE_SHIFT,
	};
	put_halves(&request->len_hi, &request->len_lo, region->length);
	put_halves(&request->va_hi, &request->va_lo_fbo, region->iova);
	return finish(wqe, FW_RI_FR_NSMR_WR, flags,
		      sizeof(*request) + put_pages(wqe->bytes + sizeof(*request), pages));
}
