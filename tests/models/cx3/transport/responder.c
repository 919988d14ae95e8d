// SPDX-License-Identifier: GPL-2.0
/* The receiving side of a connection: executes requests in order, and answers them. */
#include "qp.h"

/* An answer that waits for its turn. One to a read shrinks as it is sent. */
struct reply {
	TAILQ_ENTRY(reply) link;
	enum packet_operation operation;	/* of its next packet, unless that is the last */
	u8 syndrome;
	u32 psn, msn;
	u64 original;
	struct span source;
};

#define ACK	(AETH_ACK | AETH_NO_CREDITS)

static void drop_reply(struct responder *responder, struct reply *reply)
{
	responder->reads -= reply->operation != OP_ACKNOWLEDGE;
	TAILQ_REMOVE(&responder->replies, reply, link);
	free(reply);
}

void responder_stop(struct qp *qp)
{
	while (!TAILQ_EMPTY(&qp->responder.replies))
		drop_reply(&qp->responder, TAILQ_FIRST(&qp->responder.replies));
}

static struct reply *add_reply(struct qp *qp, enum packet_operation operation, u32 psn, u8 syndrome)
{
	struct responder *responder = &qp->responder;
	struct reply *reply = TAILQ_LAST(&responder->replies, reply_list);

	/* A later answer says all that a waiting ACK would. */
	if (reply && reply->operation == OP_ACKNOWLEDGE)
		drop_reply(responder, reply);
	reply = zalloc(sizeof(*reply));
	reply->operation = operation;
	reply->syndrome = syndrome;
	reply->psn = psn;
	reply->msn = responder->msn;
	responder->reads += operation != OP_ACKNOWLEDGE;
	TAILQ_INSERT_TAIL(&responder->replies, reply, link);
	return reply;
}

/* The connection ends. Its owner learns why from a receive request, or else from an event. */
static void break_off(struct qp *qp, u32 psn, u8 nak, u8 syndrome)
{
	struct packet packet = {
		.operation = OP_ACKNOWLEDGE, .psn = psn, .syndrome = nak, .msn = qp->responder.msn
	};

	if (qp->service == SERVICE_RC)
		path_send(qp, &packet);
	if (nak != NAK_OPERATION)
		qp_count(qp, nak == NAK_ACCESS ? DIAG_RQ_REMOTE_ACCESS :
						 DIAG_RQ_REMOTE_INVALID_REQUEST);
	if (qp->rq.current.taken)
		rq_complete(qp, &(struct completion){ .syndrome = syndrome });
	else
		event_raise(qp->dev, nak == NAK_ACCESS ? EVENT_ACCESS_ERROR : EVENT_INVALID_REQUEST,
			    qp->qpn);
	qp_fail(qp);
}

bool responder_step(struct qp *qp)
{
	struct reply *reply = TAILQ_FIRST(&qp->responder.replies);
	u8 payload[MAX_PAYLOAD];
	struct packet packet;
	struct span piece;

	if (!reply)
		return false;
	piece = reply->source;
	piece.length = min(piece.length, qp_mtu(qp));
	if (!memory_read(qp, qp->pd, &piece, ACCESS_REMOTE_READ, payload)) {
		break_off(qp, reply->psn, NAK_ACCESS, SYNDROME_REMOTE_ABORTED);
		return false;
	}
	packet = (struct packet){
		.operation = reply->operation,
		.psn = reply->psn,
		.syndrome = reply->syndrome,
		.msn = reply->msn,
		.original = reply->original,
		.payload = payload,
		.size = piece.length,
	};
	reply->source.address += piece.length;
	reply->source.length -= piece.length;
	if (reply->source.length) {
		reply->operation = OP_RESPONSE_MIDDLE;
		reply->psn = psn_add(reply->psn, 1);
	} else {
		if (packet.operation == OP_RESPONSE_FIRST)
			packet.operation = OP_RESPONSE_ONLY;
		else if (packet.operation == OP_RESPONSE_MIDDLE)
			packet.operation = OP_RESPONSE_LAST;
		drop_reply(&qp->responder, reply);
	}
	path_send(qp, &packet);
	return true;
}

/* Why a request was not executed: the NAK for the peer, and the syndrome for a receive. */
struct refusal {
	u8 nak, syndrome;
};

static const struct refusal accepted;
static const struct refusal not_ready = { AETH_RNR, SYNDROME_NONE };
static const struct refusal invalid = { NAK_INVALID_REQUEST, SYNDROME_REMOTE_INVALID_REQUEST };
static const struct refusal forbidden = { NAK_ACCESS, SYNDROME_LOCAL_ACCESS };

static void complete_message(struct qp *qp, const struct packet *packet)
{
	struct completion completion = {
		.byte_count = qp->responder.received,
		.remote_qpn = qp_get(qp, QPC_REMOTE_QPN),
	};

	rq_describe(packet, &completion);
	rq_complete(qp, &completion);
}

static struct refusal take_send(struct qp *qp, const struct packet *packet, unsigned int traits)
{
	struct responder *responder = &qp->responder;
	u8 syndrome;

	if (!rq_take(qp))
		return not_ready;
	syndrome = rq_scatter(qp, responder->received, packet->payload, packet->size);
	if (syndrome)
		return (struct refusal){
			syndrome == SYNDROME_LOCAL_LENGTH ? NAK_INVALID_REQUEST : NAK_OPERATION,
			syndrome
		};
	if (traits & HAS_INVALIDATE && !memory_invalidate(qp, packet->immediate, true))
		return forbidden;
	responder->received += packet->size;
	if (traits & IS_LAST)
		complete_message(qp, packet);
	return accepted;
}

static struct refusal take_write(struct qp *qp, const struct packet *packet, unsigned int traits)
{
	struct responder *responder = &qp->responder;
	struct span *target = &responder->target, piece;

	if (!qp_get(qp, QPC_REMOTE_WRITE))
		return invalid;
	if (traits & IS_FIRST)
		*target = (struct span){ packet->address, packet->length, packet->rkey };
	if (traits & IS_LAST ? packet->size != target->length : packet->size >= target->length)
		return invalid;
	if (traits & HAS_IMMEDIATE && !rq_take(qp))
		return not_ready;
	piece = (struct span){ target->address, packet->size, target->key };
	if (!memory_allows(qp, qp->pd, target, ACCESS_REMOTE_WRITE) ||
	    !memory_write(qp, qp->pd, &piece, ACCESS_REMOTE_WRITE, packet->payload))
		return forbidden;
	target->address += packet->size;
	target->length -= packet->size;
	responder->received += packet->size;
	if (traits & HAS_IMMEDIATE)
		complete_message(qp, packet);
	return accepted;
}

static bool has_read_resource(const struct qp *qp)
{
	return qp->responder.reads < BIT(qp_get(qp, QPC_LOG_RESPONDER_READS));
}

static struct refusal take_read(struct qp *qp, const struct packet *packet)
{
	struct span source = { packet->address, packet->length, packet->rkey };

	if (!qp_get(qp, QPC_REMOTE_READ) || !has_read_resource(qp) ||
	    packet->length > BIT(qp_get(qp, QPC_LOG_MESSAGE)))
		return invalid;
	if (!memory_allows(qp, qp->pd, &source, ACCESS_REMOTE_READ))
		return forbidden;
	add_reply(qp, OP_RESPONSE_FIRST, packet->psn, ACK)->source = source;
	return accepted;
}

static u64 atomic_outcome(const struct packet *packet, u64 old)
{
	u64 compare_mask = packet->masked ? packet->compare_mask : ~0ULL;
	u64 swap_mask = packet->masked ? packet->swap_mask : ~0ULL;
	/* No carry leaves a bit that is set here. */
	u64 boundaries = packet->masked ? packet->compare : 0;

	if (packet->operation == OP_FETCH_ADD)
		return ((old & ~boundaries) + (packet->swap_add & ~boundaries)) ^
		       ((old ^ packet->swap_add) & boundaries);
	if ((old ^ packet->compare) & compare_mask)
		return old;
	return (old & ~swap_mask) | (packet->swap_add & swap_mask);
}

static struct refusal take_atomic(struct qp *qp, const struct packet *packet)
{
	struct span operand = { packet->address, sizeof(u64), packet->rkey };
	struct responder *responder = &qp->responder;
	__le64 old, new;

	if (!qp_get(qp, QPC_REMOTE_ATOMIC) || !has_read_resource(qp) ||
	    packet->address % sizeof(u64))
		return invalid;
	if (!memory_read(qp, qp->pd, &operand, ACCESS_ATOMIC, &old))
		return forbidden;
	new = htole64(atomic_outcome(packet, le64toh(old)));
	if (new != old)
		memory_write(qp, qp->pd, &operand, ACCESS_ATOMIC, &new);
	responder->results[responder->atomics++ % ARRAY_SIZE(responder->results)] =
		(struct atomic_result){ packet->psn, le64toh(old) };
	add_reply(qp, OP_ATOMIC_ACKNOWLEDGE, packet->psn, ACK)->original = le64toh(old);
	return accepted;
}

static bool fits_message(const struct qp *qp, const struct packet *packet, unsigned int traits)
{
	if (traits & IS_FIRST ? qp->responder.message : !(traits & qp->responder.message))
		return false;
	if (qp->service == SERVICE_UC && packet->operation >= OP_READ)
		return false;
	if (!(traits & (IS_SEND | IS_WRITE)))
		return !packet->size;
	return traits & IS_LAST ? packet->size <= qp_mtu(qp) : packet->size == qp_mtu(qp);
}

static struct refusal execute(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	unsigned int traits = packet_traits(packet);
	u32 msn = responder->msn;
	struct refusal refusal;

	if (!fits_message(qp, packet, traits))
		return invalid;
	if (traits & IS_FIRST)
		responder->received = 0;
	/* The answer to a read or an atomic operation counts that message already. */
	if (traits & IS_LAST)
		responder->msn = psn_add(msn, 1);
	refusal = traits & IS_SEND ? take_send(qp, packet, traits) :
		  traits & IS_WRITE ? take_write(qp, packet, traits) :
		  traits & IS_READ ? take_read(qp, packet) : take_atomic(qp, packet);
	if (refusal.nak) {
		responder->msn = msn;
		return refusal;
	}
	responder->message = traits & IS_LAST ? 0 : traits & (IS_SEND | IS_WRITE);
	responder->psn = psn_add(packet->psn,
				 traits & IS_READ ? qp_packets(qp, packet->length) : 1);
	return accepted;
}

static void refuse(struct qp *qp, const struct packet *packet, struct refusal refusal)
{
	if (refusal.nak == AETH_RNR) {
		qp_count(qp, DIAG_RQ_RNR);
		add_reply(qp, OP_ACKNOWLEDGE, packet->psn, AETH_RNR | qp_get(qp, QPC_RNR_TIMER));
		qp->responder.nak_sent = true;
		return;
	}
	/* What was asked for earlier is still owed. */
	while (responder_step(qp))
		;
	if (qp->state != QP_ERROR)
		break_off(qp, packet->psn, refusal.nak, refusal.syndrome);
}

/* The peer has gone back, and will ask again for all from this packet on. */
static void forget_replies_from(struct qp *qp, u32 psn)
{
	struct responder *responder = &qp->responder;
	struct reply *reply;

	while ((reply = TAILQ_LAST(&responder->replies, reply_list)) &&
	       psn_diff(reply->psn + qp_packets(qp, reply->source.length), psn) > 0)
		drop_reply(responder, reply);
}

static void take_duplicate(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	unsigned int traits = packet_traits(packet);

	qp_count(qp, DIAG_RQ_DUPLICATE);
	if (!(traits & (IS_READ | IS_ATOMIC))) {
		if (packet->ack_request || traits & IS_LAST)
			add_reply(qp, OP_ACKNOWLEDGE, packet->psn, ACK);
		return;
	}
	forget_replies_from(qp, packet->psn);
	if (!has_read_resource(qp))
		return;
	if (traits & IS_READ) {
		struct refusal refusal = take_read(qp, packet);

		if (refusal.nak)
			refuse(qp, packet, refusal);
		return;
	}
	for (u32 age = 1; age <= min(responder->atomics, ARRAY_SIZE(responder->results)); age++) {
		u32 slot = (responder->atomics - age) % ARRAY_SIZE(responder->results);
		const struct atomic_result *result = &responder->results[slot];

		if (result->psn == packet->psn) {
			add_reply(qp, OP_ATOMIC_ACKNOWLEDGE, packet->psn, ACK)->original =
				result->original;
			return;
		}
	}
}

static void receive_reliably(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	s32 ahead = psn_diff(packet->psn, responder->psn);
	struct refusal refusal;

	if (ahead < 0) {
		take_duplicate(qp, packet);
		return;
	}
	if (ahead > 0) {
		if (!responder->nak_sent) {
			qp_count(qp, DIAG_RQ_OUT_OF_SEQUENCE);
			add_reply(qp, OP_ACKNOWLEDGE, responder->psn, NAK_SEQUENCE);
		}
		responder->nak_sent = true;
		return;
	}
	responder->nak_sent = false;
	refusal = execute(qp, packet);
	if (refusal.nak)
		refuse(qp, packet, refusal);
	else if (packet->ack_request && packet_traits(packet) & (IS_SEND | IS_WRITE))
		add_reply(qp, OP_ACKNOWLEDGE, packet->psn, ACK);
}

/* A message that lacks a packet or is refused is dropped, and its receive request is kept. */
static void receive_unreliably(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	struct refusal refusal;

	if (packet->psn != responder->psn || packet_traits(packet) & IS_FIRST)
		responder->message = 0;
	refusal = execute(qp, packet);
	if (refusal.nak)
		responder->message = 0;
	if (refusal.syndrome == SYNDROME_LOCAL_LENGTH ||
	    refusal.syndrome == SYNDROME_LOCAL_PROTECTION)
		break_off(qp, packet->psn, refusal.nak, refusal.syndrome);
}

void responder_receive(struct qp *qp, const struct packet *packet)
{
	if (qp->state == QP_RTR && !qp->responder.established)
		event_raise(qp->dev, EVENT_ESTABLISHED, qp->qpn);
	qp->responder.established = true;
	if (qp->service == SERVICE_RC)
		receive_reliably(qp, packet);
	else
		receive_unreliably(qp, packet);
}
