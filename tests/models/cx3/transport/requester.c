// SPDX-License-Identifier: GPL-2.0
/* The sending side of a connection: packets, ACKs and retries. */
#include "qp.h"

/* An emulated peer drops long bursts. */
#define WINDOW		64
#define ACK_INTERVAL	16
/* It may also stand still for a while, so no time-out is shorter than this one's 268 ms. */
#define LEAST_TIMEOUT	16
#define TIMEOUT_UNIT	4096ULL
#define RNR_FOREVER	7

static bool is_atomic(const struct wqe *wqe)
{
	return wqe->opcode > WQE_READ && wqe->opcode <= WQE_MASKED_FETCH_ADD;
}

static bool awaits_data(const struct wqe *wqe)
{
	return wqe->opcode == WQE_READ || is_atomic(wqe);
}

static bool takes_packets(const struct wqe *wqe)
{
	return wqe->opcode != WQE_NOP && wqe->opcode < WQE_BIND;
}

static void restart_ack_timer(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	u32 exponent = qp_get(qp, PRIMARY(PATH_ACK_TIMEOUT));

	if (exponent && requester->psn != requester->unacked_psn)
		timer_start(&requester->ack_timer, TIMEOUT_UNIT << max(exponent, LEAST_TIMEOUT));
	else
		timer_stop(&requester->ack_timer);
}

/* Gives false if the request has to wait, or to fail. */
static bool start(struct qp *qp, struct wqe *wqe)
{
	struct requester *requester = &qp->requester;

	if (qp->state != QP_RTS || !takes_packets(wqe))
		return false;
	if (wqe_get(wqe, CONTROL_FENCE) && requester->reads)
		return false;
	if (wqe_get(wqe, CONTROL_STRONG_ORDER) && wqe != TAILQ_FIRST(&qp->sq.wqes))
		return false;
	if (awaits_data(wqe) && requester->reads >= BIT(qp_get(qp, QPC_LOG_REQUESTER_READS)))
		return false;
	if (wqe->data.length > BIT(qp_get(qp, QPC_LOG_MESSAGE)) ||
	    (is_atomic(wqe) && wqe->data.length < sizeof(u64))) {
		wqe->syndrome = SYNDROME_LOCAL_LENGTH;
		return false;
	}
	wqe->started = true;
	wqe->first_psn = requester->psn;
	wqe->packets = is_atomic(wqe) ? 1 : qp_packets(qp, wqe->data.length);
	requester->reads += awaits_data(wqe);
	return true;
}

static u8 operation_of(const struct wqe *wqe, bool first, bool last)
{
	/* By whether the packet is the first, plus two if it is the last. */
	static const u8 operations[][4] = {
		[WQE_SEND] = { OP_SEND_MIDDLE, OP_SEND_FIRST, OP_SEND_LAST, OP_SEND_ONLY },
		[WQE_SEND_IMMEDIATE] = { OP_SEND_MIDDLE, OP_SEND_FIRST, OP_SEND_LAST_IMMEDIATE,
					 OP_SEND_ONLY_IMMEDIATE },
		[WQE_SEND_INVALIDATE] = { OP_SEND_MIDDLE, OP_SEND_FIRST, OP_SEND_LAST_INVALIDATE,
					  OP_SEND_ONLY_INVALIDATE },
		[WQE_WRITE] = { OP_WRITE_MIDDLE, OP_WRITE_FIRST, OP_WRITE_LAST, OP_WRITE_ONLY },
		[WQE_WRITE_IMMEDIATE] = { OP_WRITE_MIDDLE, OP_WRITE_FIRST, OP_WRITE_LAST_IMMEDIATE,
					  OP_WRITE_ONLY_IMMEDIATE },
	};

	return operations[wqe->opcode][first + 2 * last];
}

static void describe_atomic(const struct wqe *wqe, struct packet *packet)
{
	bool swap = wqe->opcode == WQE_COMPARE_SWAP || wqe->opcode == WQE_MASKED_COMPARE_SWAP;

	packet->operation = swap ? OP_COMPARE_SWAP : OP_FETCH_ADD;
	packet->masked = wqe->opcode >= WQE_MASKED_COMPARE_SWAP;
	packet->swap_add = field_get(wqe->operands, ATOMIC_SWAP_ADD);
	packet->compare = field_get(wqe->operands, ATOMIC_COMPARE);
	if (swap && packet->masked) {
		packet->swap_mask = field_get(wqe->operands, ATOMIC_SWAP_MASK);
		packet->compare_mask = field_get(wqe->operands, ATOMIC_COMPARE_MASK);
	}
}

/* Sends the @nth packet of a request. Gives how many PSNs that takes, or zero for a bad key. */
static u32 send_packet(struct qp *qp, const struct wqe *wqe, u32 nth)
{
	u32 interval = min(BIT(qp_get(qp, QPC_LOG_ACK_INTERVAL)), ACK_INTERVAL);
	bool last = nth + 1 == wqe->packets || awaits_data(wqe);
	u64 offset = (u64)nth * qp_mtu(qp);
	u8 payload[MAX_PAYLOAD];
	struct packet packet = {
		.psn = qp->requester.psn,
		.ack_request = qp->service == SERVICE_RC && (last || (nth + 1) % interval == 0),
		.length = wqe->data.length - offset,
		.immediate = wqe_get(wqe, CONTROL_IMMEDIATE),
		.payload = payload,
	};

	if (wqe->address) {
		packet.address = field_get(wqe->address, REMOTE_ADDRESS) + offset;
		packet.rkey = field_get(wqe->address, REMOTE_KEY);
	}
	if (is_atomic(wqe)) {
		describe_atomic(wqe, &packet);
	} else if (wqe->opcode == WQE_READ) {
		packet.operation = OP_READ;
	} else {
		packet.operation = operation_of(wqe, !nth, last);
		packet.solicited = last && wqe->opcode != WQE_WRITE &&
				   wqe_get(wqe, CONTROL_SOLICITED);
		packet.size = min(packet.length, qp_mtu(qp));
		if (!data_gather(qp, &wqe->data, offset, payload, packet.size))
			return 0;
	}
	path_send(qp, &packet);
	return last ? wqe->packets - nth : 1;
}

bool requester_step(struct qp *qp)
{
	struct requester *requester = &qp->requester;
	struct wqe *wqe = requester->cursor;
	u32 nth, taken;

	if (!wqe || wqe->syndrome || timer_pending(&requester->rnr_timer) ||
	    psn_diff(requester->psn, requester->unacked_psn) >= WINDOW)
		return false;
	if (!wqe->started && !start(qp, wqe))
		return wqe->syndrome;

	nth = psn_diff(requester->psn, wqe->first_psn);
	taken = send_packet(qp, wqe, nth);
	if (!taken) {
		wqe->syndrome = SYNDROME_LOCAL_PROTECTION;
		return true;
	}
	requester->psn = psn_add(requester->psn, taken);
	if (psn_diff(requester->psn, requester->unsent_psn) > 0)
		requester->unsent_psn = requester->psn;
	if (nth + taken == wqe->packets)
		requester->cursor = TAILQ_NEXT(wqe, link);

	if (qp->service == SERVICE_UC) {
		requester->unacked_psn = requester->psn;
		if (requester->cursor != wqe)
			sq_complete(qp, SYNDROME_NONE);
	} else if (!timer_pending(&requester->ack_timer)) {
		restart_ack_timer(qp);
	}
	return true;
}

static void go_back(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	requester->cursor = TAILQ_FIRST(&qp->sq.wqes);
	requester->psn = requester->unacked_psn;
	requester->went_back = true;
	timer_stop(&requester->ack_timer);
}

static void retry(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	if (requester->retries < qp_get(qp, QPC_RETRIES)) {
		requester->retries++;
	} else if (qp_get(qp, QPC_MIGRATION) == MIGRATION_ARMED) {
		path_migrate(qp);
		requester->retries = 0;
	} else {
		sq_complete(qp, SYNDROME_RETRIES_EXCEEDED);
		return;
	}
	go_back(qp);
}

/* The oldest request has had @count more of its packets answered. */
static void advance(struct qp *qp, u32 count)
{
	struct requester *requester = &qp->requester;
	const struct wqe *oldest = TAILQ_FIRST(&qp->sq.wqes);

	requester->unacked_psn = psn_add(requester->unacked_psn, count);
	requester->retries = 0;
	requester->rnr_retries = 0;
	requester->went_back = false;
	/* An answer may overtake what is being sent again. */
	if (psn_diff(requester->unacked_psn, requester->psn) > 0)
		requester->psn = requester->unacked_psn;
	if (requester->unacked_psn == psn_add(oldest->first_psn, oldest->packets)) {
		requester->reads -= awaits_data(oldest);
		sq_complete(qp, SYNDROME_NONE);
	}
	restart_ack_timer(qp);
}

/* The peer has all before @psn. False if that passes over data that never came. */
static bool acknowledge(struct qp *qp, u32 psn)
{
	struct requester *requester = &qp->requester;
	s32 count;

	while ((count = psn_diff(psn, requester->unacked_psn)) > 0) {
		const struct wqe *oldest = TAILQ_FIRST(&qp->sq.wqes);

		if (awaits_data(oldest)) {
			/* More answers from beyond the gap are on their way. */
			if (!requester->went_back) {
				qp_count(qp, DIAG_SQ_OUT_OF_SEQUENCE);
				retry(qp);
			}
			return false;
		}
		advance(qp, min(count, psn_diff(oldest->first_psn + oldest->packets,
						requester->unacked_psn)));
	}
	return true;
}

/* From 0.01 ms the delays grow by a half and a third in turn; zero is the longest. */
static u64 rnr_delay(u32 code)
{
	u64 unit = 10 * NSEC_PER_USEC;

	if (code == 1)
		return unit;
	code = code ?: 32;
	return code % 2 ? 3 * unit << (code - 3) / 2 : unit << code / 2;
}

static void take_nak(struct qp *qp, u8 syndrome)
{
	struct requester *requester = &qp->requester;
	u32 allowed = qp_get(qp, QPC_RNR_RETRIES);

	if ((syndrome & AETH_KIND) == AETH_RNR) {
		qp_count(qp, DIAG_SQ_RNR);
		if (allowed != RNR_FOREVER && requester->rnr_retries++ >= allowed) {
			sq_complete(qp, SYNDROME_RNR_RETRIES_EXCEEDED);
			return;
		}
		requester->retries = 0;
		go_back(qp);
		timer_start(&requester->rnr_timer, rnr_delay(syndrome & AETH_DETAIL));
	} else if (syndrome == NAK_SEQUENCE) {
		qp_count(qp, DIAG_SQ_OUT_OF_SEQUENCE);
		if (!requester->went_back)
			retry(qp);
	} else {
		sq_complete(qp, syndrome == NAK_INVALID_REQUEST ? SYNDROME_REMOTE_INVALID_REQUEST :
				syndrome == NAK_ACCESS ? SYNDROME_REMOTE_ACCESS :
				syndrome == NAK_OPERATION ? SYNDROME_REMOTE_OPERATION :
							    SYNDROME_BAD_RESPONSE);
	}
}

static u8 take_data(struct qp *qp, const struct packet *packet)
{
	const struct wqe *wqe = TAILQ_FIRST(&qp->sq.wqes);
	u64 offset = (u64)psn_diff(packet->psn, wqe->first_psn) * qp_mtu(qp);
	__le64 original = htole64(packet->original);
	bool stored;

	if (packet->operation == OP_ATOMIC_ACKNOWLEDGE) {
		if (!is_atomic(wqe))
			return SYNDROME_BAD_RESPONSE;
		stored = data_scatter(qp, &wqe->data, 0, (u8 *)&original, sizeof(original));
	} else {
		if (wqe->opcode != WQE_READ ||
		    packet->size != min(wqe->data.length - offset, qp_mtu(qp)))
			return SYNDROME_BAD_RESPONSE;
		stored = data_scatter(qp, &wqe->data, offset, packet->payload, packet->size);
	}
	return stored ? SYNDROME_NONE : SYNDROME_LOCAL_PROTECTION;
}

void requester_receive(struct qp *qp, const struct packet *packet)
{
	const struct requester *requester = &qp->requester;
	u8 syndrome;

	if (psn_diff(packet->psn, requester->unacked_psn) < 0 ||
	    psn_diff(packet->psn, requester->unsent_psn) >= 0 || qp->service != SERVICE_RC)
		return;
	if (packet->operation == OP_ACKNOWLEDGE && (packet->syndrome & AETH_KIND) == AETH_ACK) {
		acknowledge(qp, psn_add(packet->psn, 1));
		return;
	}
	if (!acknowledge(qp, packet->psn))
		return;
	if (packet->operation == OP_ACKNOWLEDGE) {
		take_nak(qp, packet->syndrome);
		return;
	}
	syndrome = take_data(qp, packet);
	if (syndrome)
		sq_complete(qp, syndrome);
	else
		advance(qp, 1);
}

static void ack_overdue(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, requester.ack_timer);

	if (qp->dev->stage != STAGE_OPEN)
		return;
	qp_count(qp, DIAG_SQ_TIMEOUT);
	retry(qp);
	qp_wake(qp);
}

static void rnr_delay_over(struct timer *timer)
{
	qp_wake(container_of(timer, struct qp, requester.rnr_timer));
}

void requester_start(struct qp *qp)
{
	qp->requester.unsent_psn = qp_get(qp, QPC_SEND_PSN);
	qp->requester.ack_timer.fire = ack_overdue;
	qp->requester.rnr_timer.fire = rnr_delay_over;
	requester_stop(qp);
}

void requester_stop(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	timer_stop(&requester->ack_timer);
	timer_stop(&requester->rnr_timer);
	requester->psn = requester->unsent_psn;
	requester->unacked_psn = requester->unsent_psn;
	requester->reads = 0;
}
