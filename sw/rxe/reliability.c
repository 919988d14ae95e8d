// SPDX-License-Identifier: GPL-2.0
/*
 * How an RC requester learns what has arrived, and recovers what has not.
 *
 * A responder drops all that follows a gap, so recovery means going back to the
 * oldest unacknowledged packet. Three things send us there:
 *
 * - A sequence NAK, or a response that shows an earlier one to be lost. The
 *   window halves; it grows back by a packet with each acknowledgment.
 * - Silence for about twice the usual wait. We probe with that one packet, at
 *   doubling intervals, and the answer tells whether the others were lost or
 *   only late.
 * - An RNR NAK. We probe once its delay is over.
 *
 * None of this uses up retry_cnt, which counts whole timeouts without progress.
 */

#include "engine.h"

/* A peer in software may go unscheduled for longer than programs allow an adapter. */
#define RXE_MIN_TIMEOUT		(HZ / 2)
#define RXE_MIN_PROBE_DELAY	(msecs_to_jiffies(8) + 1)
#define RXE_FIRST_WAIT		msecs_to_jiffies(16)
/* For the same reason, the least wait after an RNR NAK doubles from 0.25 to 8 ms. */
#define RXE_MIN_RNR_DELAY_US	250
#define RXE_MAX_RNR_DOUBLINGS	5
#define RXE_RNR_FOREVER		7

static void set_probe_delay(struct rxe_requester *req)
{
	req->probe_delay = umin(req->usual_wait / 4 + RXE_MIN_PROBE_DELAY, RXE_MIN_TIMEOUT);
}

void rxe_requester_start(struct rxe_qp *qp, u32 psn)
{
	qp->req = (struct rxe_requester) {
		.unacked = psn,
		.psn = psn,
		.unsent = psn,
		.unassigned = psn,
		.window = RXE_MAX_WINDOW,
		.usual_wait = 8 * RXE_FIRST_WAIT,
	};
	set_probe_delay(&qp->req);
}

/* The attribute stands for 4.096 us times a power of two. */
static unsigned long timeout_jiffies(const struct rxe_qp *qp)
{
	return umax(nsecs_to_jiffies(4096ULL << (qp->attr.timeout & 31)), RXE_MIN_TIMEOUT);
}

/* The timer is only ever brought forward. If it comes early, it finds that out. */
void rxe_start_waiting(struct rxe_qp *qp)
{
	struct rxe_requester *req = &qp->req;

	req->since = jiffies;
	req->probe_at = req->since + req->probe_delay;
	req->timeout_at = req->since + timeout_jiffies(qp);
	req->retries = 0;
	timer_reduce(&qp->timer, req->probe_at);
}

/* Makes @psn the next to be sent. */
static void seek(struct rxe_qp *qp, u32 psn)
{
	struct rxe_sq *sq = &qp->sq;

	qp->req.psn = psn;
	for (sq->cursor = sq->head; sq->cursor != sq->started; sq->cursor++) {
		const struct rxe_wqe *wqe = rxe_sq_at(sq, sq->cursor);

		if (rxe_psn_distance(wqe->first_psn, psn) < wqe->packets)
			return;
	}
}

/* The host has refused the latest train. The peer has seen no gap, so this is no loss. */
void rxe_take_back_requests(struct rxe_qp *qp)
{
	struct rxe_requester *req = &qp->req;

	if (req->train == qp->transmit.number && rxe_qp_sends(qp))
		seek(qp, req->train_psn);
}

static void shrink_window(struct rxe_requester *req)
{
	req->window = umax(req->window / 2, RXE_MIN_WINDOW);
}

static void go_back(struct rxe_qp *qp)
{
	rxe_count(rxe_of(qp), RXE_RETRANSMISSIONS);
	qp->req.rewound = true;
	seek(qp, qp->req.unacked);
}

/* One loss shows in many packets. If the repeat is lost too, a probe finds that. */
static void recover(struct rxe_qp *qp)
{
	if (qp->req.rewound)
		return;
	shrink_window(&qp->req);
	go_back(qp);
}

/* The request that @psn, which is in flight, belongs to. */
static struct rxe_wqe *request_of(struct rxe_qp *qp, u32 psn)
{
	u32 index = qp->sq.head;
	struct rxe_wqe *wqe;

	do {
		wqe = rxe_sq_at(&qp->sq, index++);
	} while (rxe_psn_distance(wqe->first_psn, psn) >= wqe->packets && index != qp->sq.started);
	return wqe;
}

static void fail_at(struct rxe_qp *qp, u32 psn, enum ib_wc_status status, const char *why,
		    const char *detail)
{
	struct rxe_wqe *wqe = request_of(qp, psn);
	const struct in6_addr *peer = &qp->path.destination;

	wqe->status = status;
	rxe_qp_fail(qp, IB_QPS_ERR, "%s to QP %u at %pI6c: %s%s%s", rxe_work_of(wqe)->name,
		    qp->attr.dest_qpn, peer, why, detail ? "; " : "", detail ?: "");
}

void rxe_check_timeouts(struct rxe_qp *qp)
{
	struct rxe_requester *req = &qp->req;
	unsigned long now = jiffies;

	if (!rxe_qp_sends(qp) || req->unacked == req->unsent || req->rnr_wait)
		return;

	/* A timeout of 0 means never. */
	if (time_after_eq(now, req->timeout_at)) {
		if (qp->attr.timeout && req->retries++ >= qp->attr.retry_cnt) {
			rxe_count(rxe_of(qp), RXE_RETRIES_EXHAUSTED);
			fail_at(qp, req->unacked, IB_WC_RETRY_EXC_ERR, "retries exhausted",
				qp->output.trouble);
			return;
		}
		req->timeout_at = now + timeout_jiffies(qp);
	}
	if (time_after_eq(now, req->probe_at)) {
		req->probe_delay = umin(2 * req->probe_delay, RXE_MIN_TIMEOUT);
		req->probe_at = now + req->probe_delay;
		if (!req->probing)
			req->interrupted = req->psn;
		req->probing = true;
		go_back(qp);
	}
	timer_reduce(&qp->timer, time_before(req->probe_at, req->timeout_at) ? req->probe_at :
									      req->timeout_at);
}

/* Follows up on req->unacked having moved by @count. */
static void note_progress(struct rxe_qp *qp, u32 count)
{
	struct rxe_requester *req = &qp->req;

	if (req->probing && count > 1 && !req->rnr_retries) {
		/* More than the probe has arrived: the rest was late, not lost. */
		seek(qp, req->interrupted);
	} else if (req->probing) {
		shrink_window(req);
	} else {
		req->window = umin(req->window + 1, RXE_MAX_WINDOW);
		req->usual_wait += umin(jiffies - req->since, HZ) - req->usual_wait / 8;
		set_probe_delay(req);
	}
	if (rxe_psn_before(req->psn, req->unacked) || (s32)(qp->sq.cursor - qp->sq.head) < 0)
		seek(qp, req->unacked);

	req->probing = false;
	req->rewound = false;
	req->rnr_retries = 0;
	if (req->unacked != req->unsent)
		rxe_start_waiting(qp);
}

static void advance(struct rxe_qp *qp, u32 count)
{
	qp->req.unacked = rxe_psn_add(qp->req.unacked, count);
	rxe_retire_requests(qp);
}

/* Takes all before @psn as having arrived, up to a request that needs its own response. */
static void acknowledge(struct rxe_qp *qp, u32 psn)
{
	struct rxe_requester *req = &qp->req;

	while (req->unacked != psn && rxe_qp_sends(qp)) {
		const struct rxe_wqe *wqe = rxe_sq_at(&qp->sq, qp->sq.head);

		if (rxe_work_of(wqe)->flags & RXE_WORK_ASKS)
			return;
		advance(qp, min(rxe_psn_distance(req->unacked, psn),
				wqe->packets - rxe_psn_distance(wqe->first_psn, req->unacked)));
	}
}

/* The length that the response to packet @index must have, or -1 if it is of the wrong kind. */
static int expected_length(const struct rxe_qp *qp, const struct rxe_wqe *wqe, u32 index,
			   enum rxe_operation operation)
{
	switch (wqe->opcode) {
	case IB_WR_RDMA_READ:
		if (operation != RXE_OP_READ_DATA)
			return -1;
		return min(qp->attr.mtu, wqe->length - index * qp->attr.mtu);
	case IB_WR_ATOMIC_WRITE:
	case IB_WR_FLUSH:
		return operation == RXE_OP_READ_DATA ? 0 : -1;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		return operation == RXE_OP_ATOMIC_RESULT ? 0 : -1;
	default:
		return -1;
	}
}

/*
 * The packet has the PSN that we wait for. That alone says where its data goes:
 * responders differ on whether a repeated read starts with a first packet.
 */
static void take_answer(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	enum rxe_operation operation = rxe_opcode_of(packet)->operation;
	struct rxe_copy copy = { .skb = packet->skb, .offset = rxe_payload_offset(packet) };
	struct rxe_wqe *wqe = rxe_sq_at(&qp->sq, qp->sq.head);
	const struct rxe_header *h = &packet->header;
	u32 index = rxe_psn_distance(wqe->first_psn, h->psn), length = h->payload_len;

	if (expected_length(qp, wqe, index, operation) != length) {
		fail_at(qp, h->psn, IB_WC_BAD_RESP_ERR, "the response does not fit the request",
			"do the path MTUs differ?");
		return;
	}
	if (operation == RXE_OP_ATOMIC_RESULT) {
		copy.from = (const u8 *)&h->original;
		length = RXE_ATOMIC_LEN;
	}
	if (rxe_copy_sges(qp, wqe->sge, wqe->num_sge, index * qp->attr.mtu, length,
			  IB_ACCESS_LOCAL_WRITE, &copy)) {
		wqe->status = IB_WC_LOC_PROT_ERR;
		rxe_qp_fail_on_key(qp, IB_QPS_ERR, rxe_work_of(wqe)->name);
		return;
	}

	if (index + 1 == wqe->packets || (index + 1) % RXE_READ_CHUNK == 0)
		qp->req.questions--;
	advance(qp, 1);
}

static void take_rnr_nak(struct rxe_qp *qp, const struct rxe_header *h)
{
	struct rxe_requester *req = &qp->req;
	u32 delay = RXE_MIN_RNR_DELAY_US << umin(req->rnr_retries, RXE_MAX_RNR_DOUBLINGS);

	rxe_count(rxe_of(qp), RXE_RNR_NAKS_RECEIVED);
	if (req->rnr_wait)
		return;
	if (qp->attr.rnr_retry != RXE_RNR_FOREVER && req->rnr_retries >= qp->attr.rnr_retry) {
		rxe_count(rxe_of(qp), RXE_RNR_RETRIES_EXHAUSTED);
		fail_at(qp, h->psn, IB_WC_RNR_RETRY_EXC_ERR, "RNR retries exhausted",
			"it posts no receives");
		return;
	}

	req->rnr_retries += req->rnr_retries < U8_MAX;
	req->rnr_wait = true;
	req->probing = true;
	go_back(qp);
	delay = max(delay, rxe_rnr_delay_us(h->syndrome & RXE_SYNDROME_VALUE));
	hrtimer_start(&qp->rnr_timer, ns_to_ktime((u64)delay * NSEC_PER_USEC),
		      HRTIMER_MODE_REL_SOFT);
}

static void take_nak(struct rxe_qp *qp, const struct rxe_header *h)
{
	char detail[32];

	switch (h->syndrome) {
	case RXE_NAK_SEQUENCE:
		rxe_count(rxe_of(qp), RXE_SEQUENCE_NAKS_RECEIVED);
		recover(qp);
		break;
	case RXE_NAK_INVALID:
		fail_at(qp, h->psn, IB_WC_REM_INV_REQ_ERR, "the peer finds it invalid", NULL);
		break;
	case RXE_NAK_ACCESS:
		snprintf(detail, sizeof(detail), "the rkey is %#x",
			 request_of(qp, h->psn)->remote.rkey ?:
			 request_of(qp, h->psn)->invalidate_key);
		fail_at(qp, h->psn, IB_WC_REM_ACCESS_ERR, "the peer denies access", detail);
		break;
	case RXE_NAK_OPERATION:
		fail_at(qp, h->psn, IB_WC_REM_OP_ERR, "the peer cannot carry it out", NULL);
		break;
	default:
		snprintf(detail, sizeof(detail), "its syndrome is %#x", h->syndrome);
		fail_at(qp, h->psn, IB_WC_BAD_RESP_ERR, "the response is unknown", detail);
	}
}

void rxe_receive_response(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	const struct rxe_header *h = &packet->header;
	bool answer = rxe_opcode_of(packet)->operation != RXE_OP_ACK;
	u8 kind = h->syndrome & RXE_SYNDROME_KIND;
	struct rxe_requester *req = &qp->req;
	u32 before = req->unacked, arrived;
	bool gap;

	if (!rxe_qp_sends(qp) ||
	    rxe_psn_distance(before, h->psn) >= rxe_psn_distance(before, req->unsent)) {
		rxe_count(rxe_of(qp), RXE_DROP_STALE_RESPONSE);
		return;
	}

	/* Any response vouches for the packets before its own. */
	arrived = rxe_psn_add(h->psn, !answer && kind == RXE_KIND_ACK);
	acknowledge(qp, arrived);
	gap = req->unacked != arrived;
	if (answer && kind == RXE_KIND_ACK && !gap && rxe_qp_sends(qp))
		take_answer(qp, packet);
	if (!rxe_qp_sends(qp))
		return;
	if (req->unacked != before)
		note_progress(qp, rxe_psn_distance(before, req->unacked));

	if (kind == RXE_KIND_RNR && !gap)
		take_rnr_nak(qp, h);
	else if (kind != RXE_KIND_ACK && kind != RXE_KIND_RNR)
		take_nak(qp, h);
	else if (gap)
		recover(qp);
	rxe_qp_run(qp);
}
