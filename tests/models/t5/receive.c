// SPDX-License-Identifier: GPL-2.0
/* From FPDUs to the guest's memory. Whatever a peer gets wrong fails the QP, and no more. */
#include "describe.h"
#include "qp.h"

struct segment {
	const u8 *header;
	u8 *payload;
	u32 size;	/* of the payload */
	u8 opcode;
	bool last;
};

void qp_fetch_receives(struct qp *qp)
{
	struct request request;

	while (egress_peek(qp->rq, &request)) {
		u32 slot = (qp->first_receive + qp->receive_count) % qp->rqt_size;

		egress_pop(qp->rq, &request);
		describe_wqe(qp->id, &request);
		if (qp->receive_count == qp->rqt_size)
			violation("rqt-overflow", "QP %u has room for %u receives", qp->id,
				  qp->rqt_size);
		else if (wqe_read_receive(&request, &qp->receives[slot]))
			qp->receive_count++;
	}
}

static struct span sink_of(const struct segment *segment)
{
	return (struct span){
		.stag = field_get(segment->header, DDP_STAG),
		.size = segment->size,
		.address = field_get(segment->header, DDP_TAGGED_OFFSET),
	};
}

static enum status take_write(struct qp *qp, const struct segment *segment)
{
	if (!(qp->abilities & FW_RI_QP_RDMA_WRITE_ENABLE))
		return STATUS_ACCESS;
	return memory_access(&qp->domain, sink_of(segment), FW_RI_MEM_ACCESS_REM_WRITE,
			     segment->payload);
}

static enum status take_read_response(struct qp *qp, const struct segment *segment,
				      struct completion *completion)
{
	const struct read *read = read_fifo_oldest(&qp->our_reads);
	struct span sink = sink_of(segment);
	enum status status;
	u32 left;

	if (!read)
		return STATUS_OPCODE;
	left = read->sink.size - qp->bytes_read;
	if (sink.size && sink.stag != read->sink.stag)
		return STATUS_STAG;
	if (sink.size > left || (segment->last && sink.size < left) ||
	    (sink.size && sink.address != read->sink.address + qp->bytes_read))
		return STATUS_BOUNDS;

	status = memory_access(&qp->domain, sink, FW_RI_MEM_ACCESS_REM_WRITE, segment->payload);
	qp->bytes_read += sink.size;
	if (!status && segment->last && read->invalidates_sink)
		status = memory_invalidate(&qp->domain, read->sink.stag, false);
	if (status || !segment->last)
		return status;

	completion->stag = read->sink.stag;
	completion->size = read->sink.size;
	qp_complete(qp, completion);
	read_fifo_remove(&qp->our_reads);
	qp->bytes_read = 0;
	return STATUS_OK;
}

/* The source is checked when the response is made, and fails as part of that. */
static enum status take_read_request(struct qp *qp, const struct segment *segment)
{
	const u8 *request = segment->payload;
	struct read *read;

	if (segment->size != READ_REQUEST_SIZE || !segment->last)
		return STATUS_PDU_LENGTH;
	if (!(qp->abilities & FW_RI_QP_RDMA_READ_ENABLE))
		return STATUS_ACCESS;
	if (qp->peer_reads.count >= qp->peer_reads.limit)
		return STATUS_TOO_MANY_READS;

	read = read_fifo_add(&qp->peer_reads);
	read->source.stag = field_get(request, READ_SOURCE_STAG);
	read->source.size = field_get(request, READ_SIZE);
	read->source.address = field_get(request, READ_SOURCE_OFFSET);
	read->sink.stag = field_get(request, READ_SINK_STAG);
	read->sink.address = field_get(request, READ_SINK_OFFSET);
	return STATUS_OK;
}

static enum status place_send(struct qp *qp, const struct segment *segment)
{
	const struct receive *receive = &qp->receives[qp->first_receive];
	enum status status;
	u64 room = 0;

	for (unsigned int i = 0; i < receive->span_count; i++)
		room += receive->spans[i].size;
	if ((u64)qp->bytes_placed + segment->size > room)
		return STATUS_BOUNDS;
	status = qp_access_list(qp, receive->spans, qp->bytes_placed, segment->size,
				FW_RI_MEM_ACCESS_LOCAL_WRITE, segment->payload);
	qp->bytes_placed += segment->size;
	if (!status && segment->last && invalidates(segment->opcode))
		status = memory_invalidate(&qp->domain, field_get(segment->header, DDP_STAG), true);
	return status;
}

static enum status take_send(struct qp *qp, const struct segment *segment,
			     struct completion *completion)
{
	if (!qp->receive_count)
		return STATUS_NO_RECEIVE;
	completion->status = place_send(qp, segment);
	if (!completion->status && !segment->last)
		return STATUS_OK;

	completion->size = qp->bytes_placed;
	completion->solicited = segment->opcode >= FW_RI_SEND_WITH_SE;
	qp_complete(qp, completion);
	qp->first_receive = (qp->first_receive + 1) % qp->rqt_size;
	qp->receive_count--;
	qp->bytes_placed = 0;
	return completion->status;
}

static enum status take_terminate(struct qp *qp, const struct segment *segment,
				  const struct completion *completion)
{
	struct {
		struct cpl_rdma_terminate cpl;
		u8 payload[64];
	} message;
	size_t size = min(segment->size, sizeof(message.payload));

	message.cpl = (struct cpl_rdma_terminate){
		.ot.opcode_tid = opcode_tid(CPL_RDMA_TERMINATE, conn_tid(qp->conn)),
		.len = htobe16(size),
	};
	memcpy(message.payload, segment->payload, size);
	qp->halted = true;
	qp_complete(qp, completion);
	ingress_send(qp->conn->iq, &message, sizeof(message.cpl), &message,
		     sizeof(message.cpl) + size);
	return STATUS_OK;
}

static enum status check_untagged(struct qp *qp, const struct segment *segment)
{
	enum ddp_queue queue = queue_of(segment->opcode);

	if (field_get(segment->header, DDP_QUEUE) != queue)
		return STATUS_DDP_QUEUE;
	if (field_get(segment->header, DDP_MSN) != qp->next_msn_in[queue])
		return STATUS_MSN;
	if (field_get(segment->header, DDP_MESSAGE_OFFSET) !=
	    (queue == QUEUE_SEND ? qp->bytes_placed : 0))
		return STATUS_OFFSET;
	qp->next_msn_in[queue] += segment->last;
	return STATUS_OK;
}

static enum status take_segment(struct qp *qp, u8 *header, size_t size,
				struct completion *completion)
{
	struct segment segment = { .header = header };
	size_t header_size;
	enum status status;
	bool tagged;

	if (size < TAGGED_HEADER_SIZE)
		return STATUS_PDU_LENGTH;
	tagged = field_get(header, DDP_TAGGED);
	header_size = tagged ? TAGGED_HEADER_SIZE : UNTAGGED_HEADER_SIZE;
	if (size < header_size)
		return STATUS_PDU_LENGTH;
	segment.payload = header + header_size;
	segment.size = size - header_size;
	segment.opcode = field_get(header, RDMAP_OPCODE);
	segment.last = field_get(header, DDP_LAST);

	if (field_get(header, DDP_VERSION) != IWARP_VERSION)
		return STATUS_DDP_VERSION;
	if (field_get(header, RDMAP_VERSION) != IWARP_VERSION)
		return STATUS_RDMAP_VERSION;
	if (segment.opcode > FW_RI_TERMINATE)
		return STATUS_OPCODE;
	completion->opcode = segment.opcode;
	completion->stag = field_get(header, DDP_STAG);
	if (tagged != is_tagged(segment.opcode))
		return STATUS_TAGGED_BIT;

	if (segment.opcode == FW_RI_RDMA_WRITE)
		return take_write(qp, &segment);
	if (segment.opcode == FW_RI_READ_RESP)
		return take_read_response(qp, &segment, completion);

	completion->msn = field_get(header, DDP_MSN);
	status = check_untagged(qp, &segment);
	if (status)
		return status;
	if (segment.opcode == FW_RI_READ_REQ)
		return take_read_request(qp, &segment);
	if (segment.opcode == FW_RI_TERMINATE)
		return take_terminate(qp, &segment, completion);
	return take_send(qp, &segment, completion);
}

static void take_fpdu(struct qp *qp, u8 *fpdu, size_t size)
{
	struct completion completion = { .opcode = FW_RI_SEND };
	size_t crc_at = size - FPDU_CRC_SIZE;
	__le32 crc;

	memcpy(&crc, fpdu + crc_at, sizeof(crc));
	qp->awaits_first_fpdu = false;
	if (qp->checks_crc && le32toh(crc) != crc32c(0, fpdu, crc_at))
		completion.status = STATUS_CRC;
	else
		completion.status = take_segment(qp, fpdu + FPDU_LENGTH_SIZE, get_be16(fpdu),
						 &completion);
	if (completion.status)
		qp_fail(qp, &completion);
}

void qp_receive(struct qp *qp)
{
	struct tcb *tcb = &qp->conn->tcb;
	struct bytes *stream = &tcb->received;
	size_t taken = 0;

	/* An FPDU may be larger than the window, so that opens as bytes come. */
	tcb_open_window(tcb, stream->size - qp->bytes_waiting);

	while (!qp->halted && stream->size - taken >= FPDU_LENGTH_SIZE) {
		size_t size = fpdu_size(get_be16(stream->data + taken));

		if (size > stream->size - taken)
			break;
		take_fpdu(qp, stream->data + taken, size);
		taken += size;
	}
	tcb_consume(tcb, qp->halted ? stream->size : taken);
	qp->bytes_waiting = stream->size;
}
