// SPDX-License-Identifier: GPL-2.0
/*
 * Draining a QP: put it in the error state, post a marker behind whatever is
 * queued, and wait for the marker's completion.
 *
 * Its CQs must come from ib_alloc_cq() and have room for one more completion,
 * and nobody may post meanwhile.
 */
#include <linux/delay.h>

#include "core/verbs/verbs.h"

#define ROOM_WAIT_MS		1000
#define LAST_WQE_TIMEOUT	(60 * HZ)

struct marker {
	struct ib_cqe cqe;
	struct completion done;
};

static void marker_done(struct ib_cq *cq, struct ib_wc *wc)
{
	complete(&container_of(wc->wr_cqe, struct marker, cqe)->done);
}

static int post_send_marker(struct ib_qp *qp, struct ib_cqe *cqe)
{
	bool connected = qp->qp_type == IB_QPT_RC || qp->qp_type == IB_QPT_UC;
	union {
		struct ib_ud_wr ud;
		struct ib_rdma_wr rdma;
	} request = {};

	request.ud.wr.wr_cqe = cqe;
	request.ud.wr.opcode = connected ? IB_WR_RDMA_WRITE : IB_WR_SEND;
	request.ud.wr.send_flags = IB_SEND_SIGNALED;
	return ib_post_send(qp, &request.ud.wr, NULL);
}

static int post_recv_marker(struct ib_qp *qp, struct ib_cqe *cqe)
{
	struct ib_recv_wr request = { .wr_cqe = cqe };

	return ib_post_recv(qp, &request, NULL);
}

static void poll_if_direct(struct ib_cq *cq)
{
	if (ib_cq_poll_context(cq) == IB_POLL_DIRECT)
		ib_process_cq_direct(cq, -1);
}

/* Returns whether there is anything to wait for. */
static bool start_flush(struct ib_qp *qp, const struct ib_cq *cq)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

	if (!cq->poller) {
		ib_report_refusal(qp->device, "drain_qp", -EINVAL,
				  "a CQ of QP %u is not from ib_alloc_cq()", qp->qp_num);
		return false;
	}
	return READ_ONCE(qp->state) != IB_QPS_RESET && !ib_modify_qp(qp, &attr, IB_QP_STATE);
}

static void drain_queue(struct ib_qp *qp, struct ib_cq *cq,
			int (*post)(struct ib_qp *, struct ib_cqe *))
{
	unsigned long give_up = jiffies + msecs_to_jiffies(ROOM_WAIT_MS);
	struct marker marker = { .cqe.done = marker_done };
	int err;

	if (!start_flush(qp, cq))
		return;
	init_completion(&marker.done);

	/* A full queue gets room as it is flushed. */
	while ((err = post(qp, &marker.cqe)) == -ENOMEM && time_before(jiffies, give_up)) {
		poll_if_direct(cq);
		fsleep(USEC_PER_MSEC);
	}
	if (err) {
		ib_report_refusal(qp->device, "drain_qp", err, "QP %u takes no marker", qp->qp_num);
		ib_cq_run_pending(cq);
		return;
	}

	if (ib_cq_poll_context(cq) != IB_POLL_DIRECT) {
		wait_for_completion(&marker.done);
		return;
	}
	do {
		poll_if_direct(cq);
	} while (!wait_for_completion_timeout(&marker.done, 1));
}

/* A marker in the SRQ would go to any of its QPs, so the provider's event stands in for one. */
static void drain_shared_queue(struct ib_qp *qp)
{
	unsigned long give_up = jiffies + LAST_WQE_TIMEOUT;

	if (!start_flush(qp, qp->recv_cq))
		return;
	/* An adapter may die before it has sent the event. Asked again, its provider raises it. */
	while (!wait_for_completion_timeout(&qp->last_wqe, HZ)) {
		if (time_after(jiffies, give_up) || !start_flush(qp, qp->recv_cq)) {
			ib_report_refusal(qp->device, "drain_qp", -ETIMEDOUT,
					  "QP %u did not report its last WQE", qp->qp_num);
			break;
		}
	}
	ib_cq_run_pending(qp->recv_cq);
}

/* When it returns, the completion of every send that was posted has been handled. */
void ib_drain_sq(struct ib_qp *qp)
{
	drain_queue(qp, qp->send_cq, post_send_marker);
}
EXPORT_SYMBOL_GPL(ib_drain_sq);

/* The same for receives. */
void ib_drain_rq(struct ib_qp *qp)
{
	if (qp->srq)
		drain_shared_queue(qp);
	else
		drain_queue(qp, qp->recv_cq, post_recv_marker);
}
EXPORT_SYMBOL_GPL(ib_drain_rq);

void ib_drain_qp(struct ib_qp *qp)
{
	ib_drain_sq(qp);
	ib_drain_rq(qp);
}
EXPORT_SYMBOL_GPL(ib_drain_qp);
