// SPDX-License-Identifier: GPL-2.0
/* The provider's queues, the binding of a QP to a connection, and completions. */
#include "describe.h"
#include "qp.h"
#include "work.h"

#define RQT_ENTRY_SIZE	64
#define MIN_RQT_ENTRIES	16

enum {
	CQE_QP		= BITS32(0, 31, 12),
	CQE_STATUS	= BITS32(0, 9, 5),
	CQE_SEND	= BITS32(0, 4, 4),
	CQE_OPCODE	= BITS32(0, 3, 0),
	CQE_LENGTH	= BYTES(4, 4),
	CQE_STAG	= BYTES(8, 4),
	CQE_MSN		= BYTES(12, 4),
	CQE_WRID	= BYTES(14, 2),
	CQE_SIZE	= 16,
};

static bool is_rdma_qid(u32 qid)
{
	if (qid >= RDMA_QID_FIRST && qid < QIDS)
		return true;
	violation("queue-number", "%u is not among the provider's", qid);
	return false;
}

static bool write_work_queue(const struct fw_ri_res_sqrq *res)
{
	u32 qid = be32toh(res->eqid), fetch = be32toh(res->fetchszm_to_iqid);
	u32 entries = FW_RI_RES_WR_EQSIZE_G(be32toh(res->dcaen_to_eqsize));
	struct egress *queue = egress_find(qid);

	if (!is_rdma_qid(qid))
		return false;
	if (queue && queue->owner) {
		violation("queue-in-use", "egress queue %u belongs to a live connection", qid);
		return false;
	}
	if (res->op == FW_RI_RES_OP_RESET) {
		if (queue)
			egress_destroy(queue);
		return true;
	}
	if (fetch & FW_RI_RES_WR_ONCHIP_F || FW_RI_RES_WR_IQID_G(fetch) < RDMA_QID_FIRST ||
	    !ingress_find(FW_RI_RES_WR_IQID_G(fetch))) {
		violation("queue-options", "egress queue %u is on the chip, or has no CQ", qid);
		return false;
	}
	return egress_create(qid, res->restype == FW_RI_RES_TYPE_SQ ? EGRESS_SEND : EGRESS_RECEIVE,
			     be64toh(res->eqaddr), entries);
}

static bool write_cq(const struct fw_ri_res_cq *res)
{
	u32 qid = be32toh(res->iqid);
	struct ingress *cq = ingress_find(qid);

	if (!is_rdma_qid(qid))
		return false;
	if (cq && (cq->users || res->op == FW_RI_RES_OP_WRITE)) {
		violation("queue-in-use", "CQ %u exists, with %u live connections", qid, cq->users);
		return false;
	}
	if (res->op == FW_RI_RES_OP_WRITE)
		return ingress_create(qid, be64toh(res->iqaddr), be16toh(res->iqsize),
				      be32toh(res->iqandst_to_iqandstindex),
				      be16toh(res->iqdroprss_to_iqesize));
	if (!cq) {
		violation("queue-unknown", "there is no CQ %u to reset", qid);
		return false;
	}
	ingress_destroy(cq);
	return true;
}

u8 wr_resources(const struct request *request)
{
	const struct fw_ri_res_wr *wr = (const void *)request->bytes;

	for (u32 i = 0; i < FW_RI_RES_WR_NRES_G(be32toh(wr->op_nres)); i++) {
		const union fw_ri_restype *res = &wr->res[i].u;

		if (res->cq.restype > FW_RI_RES_TYPE_CQ || res->cq.op > FW_RI_RES_OP_RESET) {
			violation("wr-opcode", "RI_RES with type %u and operation %u",
				  res->cq.restype, res->cq.op);
			return FW_EINVAL;
		}
		if (res->cq.restype == FW_RI_RES_TYPE_CQ ? !write_cq(&res->cq) :
							   !write_work_queue(&res->sqrq))
			return FW_EINVAL;
	}
	return FW_SUCCESS;
}

/* It is RI_INIT that chooses a queue's CQ. In RI_RES, stock iw_cxgb4 swaps the two. */
static bool queue_fits(u32 qid, enum egress_kind kind, u32 cqid)
{
	const struct egress *queue = egress_find(qid);

	return queue && queue->kind == kind && !queue->owner && cqid >= RDMA_QID_FIRST &&
	       ingress_find(cqid);
}

static bool rqt_is_free(u64 address, u64 entries)
{
	u64 end = address + entries * RQT_ENTRY_SIZE;

	if (entries < MIN_RQT_ENTRIES || entries & (entries - 1) || address % RQT_ENTRY_SIZE ||
	    end > MEMORY_SIZE - RQT_START)
		return false;
	for (u32 qid = RDMA_QID_FIRST; qid < QIDS; qid++) {
		const struct egress *queue = egress_find(qid);
		const struct qp *qp = queue ? queue->owner : NULL;

		if (qp && address < qp->rqt_address + qp->rqt_size * RQT_ENTRY_SIZE &&
		    end > qp->rqt_address)
			return false;
	}
	return true;
}

/* Returns NULL, or the field that is wrong. */
static const char *check_init(const struct conn *conn, const struct fw_ri_init *init)
{
	const struct tcb *tcb = &conn->tcb;
	u32 peer_frame = MPA_HEADER_SIZE + get_be16(conn->peer_mpa_header + MPA_LENGTH_AT);
	bool initiator = init->mpareqbit_p2ptype & FW_RI_WR_MPAREQBIT_F;

	if (conn->qp)
		return "type: the connection has a QP";
	if (!queue_fits(be32toh(init->sq_eqid), EGRESS_SEND, be32toh(init->scqid)))
		return "sq_eqid or scqid";
	if (!queue_fits(be32toh(init->rq_eqid), EGRESS_RECEIVE, be32toh(init->rcqid)))
		return "rq_eqid or rcqid";
	if (be32toh(init->ord_max) > MAX_READS || be32toh(init->ird_max) > MAX_READS)
		return "ord_max or ird_max";
	if (!rqt_is_free(be32toh(init->hwrqaddr), be32toh(init->hwrqsize)))
		return "hwrqaddr or hwrqsize";
	if (be32toh(init->iss) != (u32)(tcb->first_sent + 1 + tcb->bytes_written))
		return "iss";
	if (conn->bytes_delivered < peer_frame ||
	    be32toh(init->irs) != tcb->first_received + 1 + peer_frame)
		return "irs";
	/* A responder binds its QP before it replies, lest the first FPDU find none. */
	if (initiator == !tcb->bytes_written)
		return "mpareqbit";
	if (!(init->mpa_attrs & FW_RI_MPA_IETF_ENABLE))
		return "mpa_attrs";
	return NULL;
}

static void send_queue_rung(struct egress *queue)
{
	qp_transmit(queue->owner);
}

static void receive_queue_rung(struct egress *queue)
{
	qp_fetch_receives(queue->owner);
}

static struct egress *take_queue(struct qp *qp, __be32 qid, __be32 cqid,
				 void (*rung)(struct egress *queue))
{
	struct egress *queue = egress_find(be32toh(qid));

	queue->owner = qp;
	queue->rung = rung;
	queue->iq = be32toh(cqid);
	ingress_find(queue->iq)->users++;
	return queue;
}

static void let_go_of_queue(struct egress **queue)
{
	if (!*queue)
		return;
	ingress_find((*queue)->iq)->users--;
	(*queue)->owner = NULL;
	(*queue)->rung = NULL;
	*queue = NULL;
}

static void unbind(struct qp *qp)
{
	qp->halted = true;
	let_go_of_queue(&qp->sq);
	let_go_of_queue(&qp->rq);
}

void qp_destroy(struct qp *qp)
{
	unbind(qp);
	free(qp->receives);
	free(qp);
}

static struct qp *create(struct conn *conn, const struct fw_ri_init *init)
{
	struct qp *qp = zalloc(sizeof(*qp));

	qp->conn = conn;
	qp->id = be32toh(init->qpid);
	qp->domain.pd = be32toh(init->pdid);
	qp->domain.privileged = init->qp_caps & FW_RI_QP_STAG0_ENABLE;
	qp->abilities = init->qp_caps;
	qp->checks_crc = init->mpa_attrs & FW_RI_MPA_CRC_ENABLE;
	qp->sq = take_queue(qp, init->sq_eqid, init->scqid, send_queue_rung);
	qp->rq = take_queue(qp, init->rq_eqid, init->rcqid, receive_queue_rung);
	qp->send_cq = ingress_find(qp->sq->iq);
	qp->receive_cq = ingress_find(qp->rq->iq);
	qp->our_reads.limit = be32toh(init->ord_max);
	qp->peer_reads.limit = be32toh(init->ird_max);
	qp->rqt_address = be32toh(init->hwrqaddr);
	qp->rqt_size = be32toh(init->hwrqsize);
	qp->receives = zalloc(qp->rqt_size * sizeof(*qp->receives));
	for (int i = 0; i < DDP_QUEUES; i++) {
		qp->next_msn_out[i] = 1;
		qp->next_msn_in[i] = 1;
	}
	return qp;
}

/* The initiator's first message comes within RI_INIT, as a request for the send queue would. */
static void send_ready_to_receive(struct qp *qp, const struct request *request, u8 type)
{
	size_t at = offsetof(struct fw_ri_wr, u.init.u);
	struct request first = { .size = request->bytes[at + 7] * 16 };
	const struct message *message = &qp->outgoing[0];
	unsigned int limit = qp->our_reads.limit;

	qp->our_reads.limit = 1;
	if (at + first.size <= request->size)
		memcpy(first.bytes, request->bytes + at, first.size);
	if (!wqe_start_send(qp, &first) || message->completion.opcode != type ||
	    message->completion.size != (type == FW_RI_READ_REQ ? READ_REQUEST_SIZE : 0))
		violation("qp-init", "QP %u: the first message is not an empty one of type %u",
			  qp->id, type);
	qp->our_reads.limit = limit;
}

static u8 bind_qp(struct conn *conn, const struct request *request)
{
	const struct fw_ri_init *wr = &((const struct fw_ri_wr *)request->bytes)->u.init;
	u8 first_message = FW_RI_WR_P2PTYPE_G(wr->mpareqbit_p2ptype);
	bool peer_to_peer = first_message != FW_RI_INIT_P2PTYPE_DISABLED;
	unsigned int status = FW_EIO;
	const char *wrong;

	if (conn->state != CONN_OPEN || fault_due("RI_INIT", &status))
		return status;
	wrong = check_init(conn, wr);
	if (wrong) {
		violation("qp-init", "TID %u: %s", conn_tid(conn), wrong);
		return FW_EINVAL;
	}
	if (wr->mpa_attrs & (FW_RI_MPA_RX_MARKER_ENABLE | FW_RI_MPA_TX_MARKER_ENABLE)) {
		note("MPA markers are not modelled");
		return FW_ENOSYS;
	}

	conn->qp = create(conn, wr);
	qp_fetch_receives(conn->qp);
	if (!(wr->mpareqbit_p2ptype & FW_RI_WR_MPAREQBIT_F)) {
		conn->qp->owes_mpa_reply = true;
		conn->qp->awaits_first_fpdu = peer_to_peer;
	} else if (peer_to_peer) {
		send_ready_to_receive(conn->qp, request, first_message);
	}
	qp_transmit(conn->qp);
	return FW_SUCCESS;
}

static u8 unbind_qp(struct conn *conn)
{
	unsigned int status = FW_EIO;

	if (fault_due("RI_FINI", &status))
		return status;
	if (conn->qp)
		unbind(conn->qp);
	else if (conn->state == CONN_OPEN)
		violation("qp-missing", "RI_FINI for TID %u", conn_tid(conn));
	return FW_SUCCESS;
}

static void terminate(struct conn *conn, const struct fw_ri_terminate *wr)
{
	u32 size = be32toh(wr->immdlen);

	if (size < 4 || size > sizeof(wr->termmsg))
		violation("wr-size", "a TERMINATE of %u bytes", size);
	else if (conn->qp)
		qp_send_terminate(conn->qp, wr->termmsg, size);
	else if (conn->state == CONN_OPEN)
		violation("qp-missing", "a TERMINATE for TID %u", conn_tid(conn));
}

void wr_connection(const struct request *request)
{
	const struct fw_ri_wr *wr = (const void *)request->bytes;
	struct conn *conn = conn_of_flow(request);

	if (!conn)
		return;
	switch (wr->u.init.type) {
	case FW_RI_TYPE_INIT:
		work_reply(request, conn->flow_iq, bind_qp(conn, request));
		break;
	case FW_RI_TYPE_FINI:
		work_reply(request, conn->flow_iq, unbind_qp(conn));
		break;
	case FW_RI_TYPE_TERMINATE:
		terminate(conn, &wr->u.terminate);
		work_reply(request, conn->flow_iq, FW_SUCCESS);
		break;
	default:
		violation("wr-opcode", "RI_INIT of type %u", wr->u.init.type);
	}
}

static void build_cqe(const struct qp *qp, const struct completion *completion, void *cqe)
{
	memset(cqe, 0, CQE_SIZE);
	field_set(cqe, CQE_QP, qp->id);
	field_set(cqe, CQE_STATUS, completion->status);
	field_set(cqe, CQE_SEND, completion->of_send_queue);
	field_set(cqe, CQE_OPCODE, completion->opcode);
	field_set(cqe, CQE_LENGTH, completion->size);
	field_set(cqe, CQE_STAG, completion->stag);
	if (completion->of_send_queue)
		memcpy(field_bytes(cqe, CQE_WRID), &completion->wrid, sizeof(completion->wrid));
	else
		field_set(cqe, CQE_MSN, completion->msn);
}

void qp_complete(struct qp *qp, const struct completion *completion)
{
	/* A read completes as the arrival of its response, but on the send queue's CQ. */
	bool to_send_cq = completion->of_send_queue || completion->opcode == FW_RI_READ_RESP;
	u8 cqe[CQE_SIZE];

	trace("cqe", "qp=%u send=%u opcode=%#x status=%#x size=%u", qp->id,
	      completion->of_send_queue, completion->opcode, completion->status, completion->size);
	build_cqe(qp, completion, cqe);
	ingress_complete(to_send_cq ? qp->send_cq : qp->receive_cq, cqe, sizeof(cqe),
			 completion->solicited || completion->status);
}

void qp_fail(struct qp *qp, const struct completion *completion)
{
	struct cpl_fw6_msg event = { .opcode = CPL_FW6_MSG, .type = FW6_TYPE_CQE };

	trace("error", "qp=%u send=%u opcode=%#x status=%#x", qp->id, completion->of_send_queue,
	      completion->opcode, completion->status);
	qp->halted = true;
	build_cqe(qp, completion, event.data);
	ingress_send(qp->conn->flow_iq, &event, sizeof(event), NULL, 0);
}

enum status qp_access_list(struct qp *qp, const struct span *spans, u32 offset, u32 size, u8 right,
			   u8 *buffer)
{
	enum status status = STATUS_OK;

	for (; size && !status; spans++) {
		u32 skipped = min(offset, spans->size);
		struct span piece = {
			.stag = spans->stag,
			.size = min(size, spans->size - skipped),
			.address = spans->address + skipped,
		};

		status = memory_access(&qp->domain, piece, right, buffer);
		offset -= skipped;
		size -= piece.size;
		if (buffer)
			buffer += piece.size;
	}
	return status;
}
