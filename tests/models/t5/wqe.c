// SPDX-License-Identifier: GPL-2.0
/*
 * The requests of send and receive queues. One that is malformed is the driver's fault,
 * and a violation. One that names the wrong memory is its user's, and fails the QP.
 */
#include "qp.h"

#define MAX_PAGE_LIST		1024
#define PAGE_LIST_UNIT		32
#define WRITE_CMPL_SEND_SIZE	16

static bool refuse(const struct request *request, const char *what)
{
	violation("wr-format", "opcode %#x of %zu bytes: %s", request->bytes[0], request->size,
		  what);
	return false;
}

/* Returns the number of spans, or -1. */
static int read_list(const struct request *request, const void *at, struct span *spans, int room)
{
	const struct fw_ri_isgl *list = at;
	int count = be16toh(list->nsge);

	if (list->op != FW_RI_DATA_ISGL || count > room ||
	    (const u8 *)&list->sge[count] > request->bytes + request->size)
		return -1;
	for (int i = 0; i < count; i++) {
		spans[i].stag = be32toh(list->sge[i].stag);
		spans[i].size = be32toh(list->sge[i].len);
		spans[i].address = be64toh(list->sge[i].to);
	}
	return count;
}

bool wqe_read_receive(const struct request *request, struct receive *receive)
{
	const struct fw_ri_recv_wr *wr = (const void *)request->bytes;
	int count = read_list(request, &wr->isgl, receive->spans, MAX_RECEIVE_SPANS);

	if (wr->opcode != FW_RI_RECV_WR || count < 0)
		return refuse(request, "not a receive with a sound list");
	receive->span_count = count;
	return true;
}

static bool read_payload(const struct request *request, const void *at, struct message *message)
{
	const struct fw_ri_immd *immediate = at;
	u32 size = message->completion.size;
	u64 total = 0;
	int count;

	if (immediate->op == FW_RI_DATA_IMMD) {
		if (be32toh(immediate->immdlen) != size ||
		    size > request->bytes + request->size - immediate->data)
			return refuse(request, "the immediate data is not of its length");
		memcpy(message->immediate, immediate->data, size);
		return true;
	}
	count = read_list(request, at, message->spans, MAX_SEND_SPANS);
	for (int i = 0; i < count; i++)
		total += message->spans[i].size;
	if (count < 0 || total != size)
		return refuse(request, "the list is unsound, or not of its length");
	message->span_count = count;
	return true;
}

static struct completion completion_of(const struct request *request, u8 opcode)
{
	const struct fw_ri_send_wr *wr = (const void *)request->bytes;

	return (struct completion){ .opcode = opcode, .of_send_queue = true, .wrid = wr->wrid };
}

static bool is_signalled(const struct request *request)
{
	return request->bytes[1] & FW_RI_COMPLETION_FLAG;
}

static struct message *add_message(struct qp *qp, const struct request *request, u8 opcode,
				   u32 size)
{
	struct message *message = &qp->outgoing[qp->outgoing_count++];

	memset(message, 0, offsetof(struct message, immediate));
	message->completion = completion_of(request, opcode);
	message->completion.size = size;
	message->signalled = is_signalled(request);
	return message;
}

static bool start_send(struct qp *qp, const struct request *request)
{
	const struct fw_ri_send_wr *wr = (const void *)request->bytes;
	u8 opcode = FW_RI_SEND_WR_SENDOP_G(be32toh(wr->sendop_pkd));
	struct message *message = add_message(qp, request, opcode, be32toh(wr->plen));

	if (opcode < FW_RI_SEND || opcode > FW_RI_SEND_WITH_SE_INV)
		return refuse(request, "sendop is no kind of send");
	if (invalidates(opcode))
		message->stag = be32toh(wr->stag_inv);
	return read_payload(request, &wr->u, message);
}

/* RDMA_WRITE_CMPL has the sink and the length where a plain write has them. */
static bool start_write(struct qp *qp, const struct request *request, const void *payload)
{
	const struct fw_ri_rdma_write_wr *wr = (const void *)request->bytes;
	struct message *message = add_message(qp, request, FW_RI_RDMA_WRITE, be32toh(wr->plen));

	if (wr->flags & FW_RI_RDMA_WRITE_WITH_IMMEDIATE)
		return refuse(request, "a T5 has no write with immediate data");
	message->stag = be32toh(wr->stag_sink);
	message->sink_address = be64toh(wr->to_sink);
	return read_payload(request, payload, message);
}

static bool start_write_and_send(struct qp *qp, const struct request *request)
{
	const struct fw_ri_rdma_write_cmpl_wr *wr = (const void *)request->bytes;
	const struct fw_ri_immd_cmpl *immediate = &wr->u_cmpl.immd_src;
	struct message *send;

	if (!start_write(qp, request, &wr->u))
		return false;
	send = add_message(qp, request, wr->stag_inv ? FW_RI_SEND_WITH_INV : FW_RI_SEND,
			   WRITE_CMPL_SEND_SIZE);
	send->completion.wrid = wr->wrid_send;
	send->signalled = wr->flags_send & FW_RI_COMPLETION_FLAG;
	send->stag = be32toh(wr->stag_inv);
	if (immediate->op != FW_RI_DATA_IMMD)
		return read_payload(request, &wr->u_cmpl, send);
	memcpy(send->immediate, immediate->data, WRITE_CMPL_SEND_SIZE);
	return immediate->immdlen == WRITE_CMPL_SEND_SIZE || refuse(request, "immdlen is not 16");
}

/* Ends a request that puts nothing on the cable. */
static bool finish_local(struct qp *qp, const struct request *request, u8 opcode, u32 stag,
			 enum status status)
{
	struct completion completion = completion_of(request, opcode);

	completion.stag = stag;
	completion.status = status;
	if (status || is_signalled(request))
		qp_complete(qp, &completion);
	if (status)
		qp_fail(qp, &completion);
	return true;
}

static bool start_read(struct qp *qp, const struct request *request)
{
	const struct fw_ri_rdma_read_wr *wr = (const void *)request->bytes;
	u32 size = be32toh(wr->plen);
	struct message *message;
	struct read *read;

	if (request->size < sizeof(*wr))
		return refuse(request, "cut short");
	if (!qp->our_reads.limit)
		return finish_local(qp, request, FW_RI_READ_REQ, 0, STATUS_TOO_MANY_READS);

	read = read_fifo_add(&qp->our_reads);
	read->sink = (struct span){ be32toh(wr->stag_sink), size, get_be64(&wr->to_sink_hi) };
	read->source = (struct span){ be32toh(wr->stag_src), size, get_be64(&wr->to_src_hi) };
	read->invalidates_sink = wr->flags & FW_RI_RDMA_READ_INVALIDATE;

	/* Whatever the flags say, it is the response that completes a read, and always. */
	message = add_message(qp, request, FW_RI_READ_REQ, READ_REQUEST_SIZE);
	message->signalled = false;
	field_set(message->immediate, READ_SINK_STAG, read->sink.stag);
	field_set(message->immediate, READ_SINK_OFFSET, read->sink.address);
	field_set(message->immediate, READ_SIZE, size);
	field_set(message->immediate, READ_SOURCE_STAG, read->source.stag);
	field_set(message->immediate, READ_SOURCE_OFFSET, read->source.address);
	return true;
}

static bool register_pages(struct qp *qp, const struct request *request, u32 stag,
			   const struct fw_ri_tpte *entry, const void *pages, size_t size)
{
	u64 page_size = 4096ULL << FW_RI_TPTE_PS_G(be32toh(entry->locread_to_qpid));
	u64 length = (u64)be32toh(entry->len_hi) << 32 | be32toh(entry->len_lo);
	enum status status = STATUS_ACCESS;

	if (be32toh(entry->va_lo_fbo) % page_size + length > size / sizeof(__be64) * page_size)
		return refuse(request, "the pages do not cover the length");
	if (qp->abilities & FW_RI_QP_FAST_REGISTER_ENABLE)
		status = memory_register(&qp->domain, stag, entry, pages, size);
	return finish_local(qp, request, FW_RI_FAST_REGISTER, stag, status);
}

/* Returns the size of the page list that follows a fast registration, or 0. */
static size_t read_pages(const struct request *request, u8 *pages)
{
	const void *after = request->bytes + sizeof(struct fw_ri_fr_nsmr_wr);
	const struct fw_ri_immd *immediate = after;
	const struct fw_ri_dsgl *list = after;
	size_t size = be32toh(immediate->immdlen);

	if (size % PAGE_LIST_UNIT || size > MAX_PAGE_LIST)
		return 0;
	if (immediate->op == FW_RI_DATA_IMMD &&
	    immediate->data + size <= request->bytes + request->size) {
		memcpy(pages, immediate->data, size);
		return size;
	}
	if (list->op == FW_RI_DATA_DSGL && be16toh(list->nsge) == 1 && !old_firmware &&
	    dma_read(be64toh(list->addr0), pages, size))
		return size;
	return 0;
}

static bool fast_register(struct qp *qp, const struct request *request)
{
	const struct fw_ri_fr_nsmr_wr *wr = (const void *)request->bytes;
	struct fw_ri_tpte entry = {
		.locread_to_qpid = htobe32(FW_RI_TPTE_PERM_V((u32)wr->mem_perms) |
					   FW_RI_TPTE_ADDRTYPE_V(wr->addr_type) |
					   FW_RI_TPTE_PS_V(wr->pgsz_shift)),
		.len_hi = wr->len_hi,
		.len_lo = wr->len_lo,
		.va_hi = wr->va_hi,
		.va_lo_fbo = wr->va_lo_fbo,
	};
	u8 pages[MAX_PAGE_LIST];
	size_t size = read_pages(request, pages);

	if (!size)
		return refuse(request, "the page list is unsound");
	return register_pages(qp, request, be32toh(wr->stag), &entry, pages, size);
}

/* The firmware stores this entry without reading the old one, so the driver must have it right. */
static bool fast_register_entry(struct qp *qp, const struct request *request)
{
	const struct fw_ri_fr_nsmr_tpte_wr *wr = (const void *)request->bytes;
	u32 stag = be32toh(wr->stag);
	const struct fw_ri_tpte *old = tpt_entry(stag);
	u32 word = be32toh(wr->tpte.valid_to_pdid);

	if (request->size < sizeof(*wr) || !old ||
	    old->nosnoop_pbladdr != wr->tpte.nosnoop_pbladdr ||
	    FW_RI_TPTE_STAGKEY_G(word) != (u8)stag || !(word & FW_RI_TPTE_VALID_F) ||
	    !(word & FW_RI_TPTE_STAGSTATE_F) ||
	    FW_RI_TPTE_PDID_G(word ^ be32toh(old->valid_to_pdid)))
		return refuse(request, "the entry does not fit its STag");
	return register_pages(qp, request, stag, &wr->tpte, wr->pbl, sizeof(wr->pbl));
}

static bool invalidate(struct qp *qp, const struct request *request)
{
	u32 stag = be32toh(((const struct fw_ri_inv_lstag_wr *)request->bytes)->stag_inv);

	return finish_local(qp, request, FW_RI_LOCAL_INV, stag,
			    memory_invalidate(&qp->domain, stag, false));
}

bool wqe_start_send(struct qp *qp, const struct request *request)
{
	if (request->size > MAX_SEND_REQUEST)
		return refuse(request, "too long");

	switch (request->bytes[0]) {
	case FW_RI_SEND_WR:
		return start_send(qp, request);
	case FW_RI_RDMA_WRITE_WR:
		return start_write(qp, request,
				   request->bytes + offsetof(struct fw_ri_rdma_write_wr, u));
	case FW_RI_RDMA_READ_WR:
		return start_read(qp, request);
	case FW_RI_FR_NSMR_WR:
		return fast_register(qp, request);
	case FW_RI_INV_LSTAG_WR:
		return invalidate(qp, request);
	case FW_RI_RDMA_WRITE_CMPL_WR:
		if (!old_firmware)
			return start_write_and_send(qp, request);
		break;
	case FW_RI_FR_NSMR_TPTE_WR:
		if (!old_firmware)
			return fast_register_entry(qp, request);
		break;
	}
	violation("wr-opcode", "request %#x on the send queue of QP %u", request->bytes[0], qp->id);
	return false;
}
