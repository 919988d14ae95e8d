// SPDX-License-Identifier: GPL-2.0
/* From the send queue, and the peer's reads, to FPDUs. A send completes once TCP has all of it. */
#include "describe.h"
#include "qp.h"

static size_t header_size(const struct message *message)
{
	return is_tagged(message->completion.opcode) ? TAGGED_HEADER_SIZE : UNTAGGED_HEADER_SIZE;
}

static void write_header(struct qp *qp, const struct message *message, bool last, u8 *header)
{
	u8 opcode = message->completion.opcode;
	enum ddp_queue queue = queue_of(opcode);

	memset(header, 0, header_size(message));
	field_set(header, DDP_TAGGED, is_tagged(opcode));
	field_set(header, DDP_LAST, last);
	field_set(header, DDP_VERSION, IWARP_VERSION);
	field_set(header, RDMAP_VERSION, IWARP_VERSION);
	field_set(header, RDMAP_OPCODE, opcode);
	field_set(header, DDP_STAG, message->stag);
	if (is_tagged(opcode)) {
		field_set(header, DDP_TAGGED_OFFSET, message->sink_address + message->sent);
		return;
	}
	field_set(header, DDP_QUEUE, queue);
	field_set(header, DDP_MSN, qp->next_msn_out[queue]);
	field_set(header, DDP_MESSAGE_OFFSET, message->sent);
	qp->next_msn_out[queue] += last;
}

static enum status read_payload(struct qp *qp, const struct message *message, u32 size, u8 *to)
{
	u8 right = message->completion.opcode == FW_RI_READ_RESP ? FW_RI_MEM_ACCESS_REM_READ :
								   FW_RI_MEM_ACCESS_LOCAL_READ;
	enum status status = STATUS_OK;

	if (!message->span_count) {
		memcpy(to, message->immediate + message->sent, size);
		return STATUS_OK;
	}
	/* Nothing of a message goes out if some of it cannot. */
	if (!message->sent)
		status = qp_access_list(qp, message->spans, 0, message->completion.size, right,
					NULL);
	return status ?: qp_access_list(qp, message->spans, message->sent, size, right, to);
}

/* An FPDU fills a TCP segment if it can. Read requests and TERMINATEs are never split. */
static enum status send_fpdu(struct qp *qp, struct message *message)
{
	u32 room = max(qp->conn->tcb.mss / 4 * 4, 128) - FPDU_LENGTH_SIZE - FPDU_CRC_SIZE;
	u32 left = message->completion.size - message->sent;
	u32 size = min(left, room - header_size(message));
	size_t segment_size = header_size(message) + size;
	size_t crc_at = fpdu_size(segment_size) - FPDU_CRC_SIZE;
	u8 fpdu[WIRE_MAX_FRAME], *segment = fpdu + FPDU_LENGTH_SIZE;
	enum status status = read_payload(qp, message, size, segment + header_size(message));
	__le32 crc;

	if (status)
		return status;
	put_be16(fpdu, segment_size);
	write_header(qp, message, size == left, segment);
	memset(segment + segment_size, 0, crc_at - FPDU_LENGTH_SIZE - segment_size);
	crc = htole32(qp->checks_crc ? crc32c(0, fpdu, crc_at) : 0);
	memcpy(fpdu + crc_at, &crc, sizeof(crc));
	tcb_write(&qp->conn->tcb, fpdu, crc_at + sizeof(crc));
	message->sent += size;
	return STATUS_OK;
}

static void continue_message(struct qp *qp)
{
	struct message *message = &qp->outgoing[0];
	struct completion *completion = &message->completion;
	bool is_response = completion->opcode == FW_RI_READ_RESP;

	completion->status = send_fpdu(qp, message);
	if (completion->status) {
		if (!is_response)
			qp_complete(qp, completion);
		qp_fail(qp, completion);
		return;
	}
	if (message->sent < completion->size)
		return;
	if (message->signalled)
		qp_complete(qp, completion);
	if (is_response)
		read_fifo_remove(&qp->peer_reads);
	if (--qp->outgoing_count)
		*message = qp->outgoing[1];
}

static bool start_response(struct qp *qp)
{
	const struct read *read = read_fifo_oldest(&qp->peer_reads);

	if (!read)
		return false;
	qp->outgoing[0] = (struct message){
		.completion = {
			.opcode = FW_RI_READ_RESP,
			.of_send_queue = true,
			.size = read->source.size,
			.stag = read->source.stag,
		},
		.stag = read->sink.stag,
		.sink_address = read->sink.address,
		.spans = { read->source },
		.span_count = 1,
	};
	qp->outgoing_count = 1;
	return true;
}

static bool must_wait_for_reads(const struct qp *qp, const struct request *request)
{
	unsigned int outstanding = qp->our_reads.count;

	if (request->bytes[1] & (FW_RI_READ_FENCE_FLAG | FW_RI_LOCAL_FENCE_FLAG))
		return outstanding;
	return request->bytes[0] == FW_RI_RDMA_READ_WR && outstanding &&
	       outstanding >= qp->our_reads.limit;
}

static bool start_request(struct qp *qp)
{
	struct completion failure = { .of_send_queue = true, .status = STATUS_INTERNAL };
	struct request request;

	if (qp->awaits_first_fpdu || !egress_peek(qp->sq, &request) ||
	    must_wait_for_reads(qp, &request))
		return false;
	egress_pop(qp->sq, &request);
	describe_wqe(qp->id, &request);
	if (!wqe_start_send(qp, &request))
		qp_fail(qp, &failure);
	return true;
}

void qp_transmit(struct qp *qp)
{
	while (!qp->halted && !qp->owes_mpa_reply && tcb_has_room(&qp->conn->tcb)) {
		if (qp->outgoing_count)
			continue_message(qp);
		else if (!start_response(qp) && !start_request(qp))
			break;
	}
}

void qp_send_terminate(struct qp *qp, const void *payload, size_t size)
{
	struct message message = { .completion = { .opcode = FW_RI_TERMINATE, .size = size } };

	qp->halted = true;
	memcpy(message.immediate, payload, size);
	send_fpdu(qp, &message);
}
