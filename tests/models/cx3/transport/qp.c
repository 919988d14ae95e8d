// SPDX-License-Identifier: GPL-2.0
/* How a QP comes to be, fails and goes. */
#include "qp.h"

static struct ring ring_of(const struct qp *qp, u32 log_size, u32 log_stride)
{
	return (struct ring){
		.entries = BIT(qp_get(qp, log_size)),
		.stride = WQE_UNIT << qp_get(qp, log_stride),
	};
}

static u64 ring_size(const struct ring *ring)
{
	return (u64)ring->entries * ring->stride;
}

static u64 ring_end(const struct ring *ring)
{
	return ring->entries ? ring->offset + ring_size(ring) : 0;
}

/* The queue with the longer stride comes first, or else the send queue. */
static void lay_out(struct qp *qp)
{
	struct ring *sq = &qp->sq.ring, *rq = &qp->rq.ring;

	if (qp_get(qp, QPC_RSS))
		return;
	*sq = ring_of(qp, QPC_LOG_SQ_SIZE, QPC_LOG_SQ_STRIDE);
	if (!qp_get(qp, QPC_HAS_SRQ))
		*rq = ring_of(qp, QPC_LOG_RQ_SIZE, QPC_LOG_RQ_STRIDE);
	if (rq->stride > sq->stride)
		sq->offset = ring_size(rq);
	else
		rq->offset = ring_size(sq);

	/* An Ethernet ring goes one way, and has no memory for the least queue of the other. */
	if (qp->raw && sq->entries == 1)
		sq->entries = 0;
	else if (qp->raw && rq->entries == 1)
		rq->entries = 0;

	qp->buffer = (struct queue_buffer){
		.mtt_addr = qp_get(qp, QPC_MTT),
		.page_shift = CAP_PAGE_SHIFT + qp_get(qp, QPC_LOG_PAGE_SIZE),
		.size = max(ring_end(sq), ring_end(rq)),
	};
}

static const char *context_fault(const struct qp *qp)
{
	const struct ring *sq = &qp->sq.ring, *rq = &qp->rq.ring;
	u64 doorbell = qp_get(qp, QPC_DOORBELL), uar = qp_get(qp, QPC_UAR);

	if (qp->dev->transport->qps[qp_index(qp->dev, qp->qpn)])
		return "another QP has its place in the table";
	if (!qp_is_connected(qp) && qp->service != SERVICE_UD && qp->service != SERVICE_MLX)
		return "the model has no such service";
	if (qp_is_special(qp) && (qp->service != SERVICE_MLX || qp->raw))
		return "a special QP needs the MLX service";
	if (qp->pd < CAP_RESERVED_PDS)
		return "the PD is the firmware's";
	if (uar < CAP_RESERVED_UARS || uar >= qp->dev->profile.uars)
		return "the UAR is not the driver's";
	if (qp_get(qp, QPC_RSS))
		return qp->raw ? NULL : "only an Ethernet QP can spread its frames";
	if (sq->stride < WQE_CHUNK || sq->stride > CAP_SQ_WQE_BYTES + WQE_UNIT ||
	    sq->entries > BIT(CAP_LOG_WQES))
		return "the send queue's size or stride is out of range";
	if (rq->stride > CAP_RQ_WQE_BYTES || rq->entries > BIT(CAP_LOG_WQES))
		return "the receive queue's size or stride is out of range";
	if (rq->entries && (!doorbell || doorbell % 4 || !dma_valid(doorbell, 4)))
		return "the receive queue has no doorbell record";
	return NULL;
}

static enum cmd_status take_hold(struct qp *qp, const struct command *cmd)
{
	const char *fault = context_fault(qp);
	struct device *dev = qp->dev;
	enum cmd_status status;

	if (fault)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "qp-context", "QP %#x: %s", qp->qpn,
				  fault);
	if (qp->buffer.size) {
		status = queue_buffer_check(dev, cmd, &qp->buffer);
		if (status)
			return status;
	}
	qp->sq.cq = cq_get(dev, qp_get(qp, QPC_SEND_CQ));
	qp->rq.cq = cq_get(dev, qp_get(qp, QPC_RECEIVE_CQ));
	if (!qp->sq.cq || !qp->rq.cq)
		return cmd_refuse(cmd, CMD_BAD_RESOURCE, "qp-context",
				  "QP %#x: there is no such CQ", qp->qpn);
	if (qp_get(qp, QPC_HAS_SRQ)) {
		qp->rq.srq = srq_get(dev, qp_get(qp, QPC_SRQ));
		if (!qp->rq.srq)
			return cmd_refuse(cmd, CMD_BAD_RESOURCE, "qp-context",
					  "QP %#x: there is no such SRQ", qp->qpn);
	}
	if (!sq_is_handed_over(qp))
		violation("wqe-ownership", "QP %#x starts with a send request that the device owns",
			  qp->qpn);
	return icm_claim(dev, cmd, ICM_QP, qp_index(dev, qp->qpn));
}

static void let_go(struct qp *qp)
{
	if (qp->sq.cq)
		cq_put(qp->sq.cq);
	if (qp->rq.cq)
		cq_put(qp->rq.cq);
	if (qp->rq.srq)
		srq_put(qp->rq.srq);
	free(qp);
}

enum cmd_status qp_create(struct device *dev, const struct command *cmd, u32 qpn, const u8 *context)
{
	struct qp *qp = zalloc(sizeof(*qp));
	enum cmd_status status;

	memcpy(qp->context, context, QPC_SIZE);
	qp->dev = dev;
	qp->qpn = qpn;
	qp->pd = qp_get(qp, QPC_PD);
	qp->service = qp_get(qp, QPC_SERVICE);
	qp->raw = qp->service == SERVICE_MLX && qp_get(qp, QPC_MTU) == MTU_RAW_ETHERNET;
	qp->state = QP_INIT;
	qp->commanded = QP_INIT;
	TAILQ_INIT(&qp->sq.wqes);
	TAILQ_INIT(&qp->responder.replies);
	lay_out(qp);

	status = take_hold(qp, cmd);
	if (status)
		let_go(qp);
	else
		dev->transport->qps[qp_index(dev, qpn)] = qp;
	return status;
}

void qp_destroy(struct qp *qp)
{
	struct wqe *wqe;

	requester_stop(qp);
	responder_stop(qp);
	timer_stop(&qp->rq.poll);
	qp_unschedule(qp);
	while ((wqe = TAILQ_FIRST(&qp->sq.wqes))) {
		TAILQ_REMOVE(&qp->sq.wqes, wqe, link);
		free(wqe);
	}
	qp->dev->transport->qps[qp_index(qp->dev, qp->qpn)] = NULL;
	let_go(qp);
}

void qp_fail(struct qp *qp)
{
	if (qp->state == QP_ERROR)
		return;
	qp->state = QP_ERROR;
	responder_stop(qp);
	sq_fetch(qp);
	sq_flush(qp);
	rq_flush(qp);
	if (qp->rq.srq)
		event_raise(qp->dev, EVENT_LAST_WQE, qp->qpn);
}

void qp_complete(struct qp *qp, struct cq *cq, struct completion *completion)
{
	completion->qpn = qp->qpn;
	if (cq_complete(cq, completion) || qp->overrun)
		return;
	/* The scheduler fails the QP, once our callers are done with it. */
	qp->overrun = true;
	qp_wake(qp);
}
