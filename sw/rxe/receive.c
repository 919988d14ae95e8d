// SPDX-License-Identifier: GPL-2.0
/* The receive request that a QP is filling, from its queue to its completion. */

#include "engine.h"
#include "srq.h"

/* Makes sure that qp->receive has a request. One that a dropped message left is used again. */
bool rxe_receive_take(struct rxe_qp *qp)
{
	struct rxe_responder *resp = &qp->resp;

	lockdep_assert_held(&qp->lock);
	if (resp->holds_receive)
		return true;

	if (qp->ibqp.srq) {
		resp->holds_receive = rxe_srq_take(to_rxe_srq(qp->ibqp.srq), qp->receive);
	} else {
		guard(spinlock_irqsave)(&qp->rq.lock);
		resp->holds_receive = rxe_rq_take(&qp->rq, qp->receive);
	}
	return resp->holds_receive;
}

/*
 * Returns -EMSGSIZE, with nothing changed, if the data does not fit. After any
 * other error, the request has completed and the QP has failed.
 */
int rxe_receive_fill(struct rxe_qp *qp, u32 offset, u32 length, struct rxe_copy *copy)
{
	int access = IB_ACCESS_LOCAL_WRITE | (qp->ibqp.srq ? RXE_ACCESS_SHARED_RECEIVE : 0);
	const struct rxe_receive *receive = qp->receive;

	if (receive->malformed) {
		rxe_qp_fail(qp, IB_QPS_ERR, "a receive request has num_sge above its limit");
		rxe_receive_abort(qp, IB_WC_LOC_QP_OP_ERR);
		return -EINVAL;
	}
	if ((u64)offset + length > receive->length)
		return -EMSGSIZE;
	if (rxe_copy_sges(qp, receive->sge, receive->num_sge, offset, length, access, copy)) {
		rxe_qp_fail_on_key(qp, IB_QPS_ERR, "receive");
		rxe_receive_abort(qp, IB_WC_LOC_PROT_ERR);
		return -EACCES;
	}
	return 0;
}

static void complete_receive(struct rxe_qp *qp, struct ib_wc *wc, bool solicited)
{
	qp->resp.holds_receive = false;
	wc->wr_id = qp->receive->wr_id;
	rxe_qp_complete(qp, qp->ibqp.recv_cq, wc, solicited);
}

/* Adds to @wc what the message's last packet says, and completes the request. */
void rxe_receive_done(struct rxe_qp *qp, const struct rxe_packet *packet, struct ib_wc *wc)
{
	const struct rxe_opcode *opcode = rxe_opcode_of(packet);

	wc->opcode = opcode->operation == RXE_OP_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	if (opcode->layout & RXE_IMMDT) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = packet->header.imm;
	} else if (opcode->layout & RXE_IETH) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = packet->header.invalidate_rkey;
	}
	rxe_count(rxe_of(qp), RXE_RECEIVES_COMPLETED);
	complete_receive(qp, wc, packet->header.solicited);
}

void rxe_receive_abort(struct rxe_qp *qp, enum ib_wc_status status)
{
	struct ib_wc wc = { .status = status, .opcode = IB_WC_RECV };

	complete_receive(qp, &wc, false);
}
