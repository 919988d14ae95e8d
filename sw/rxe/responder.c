// SPDX-License-Identifier: GPL-2.0
/*
 * Carrying out the requests that reach an RC or UC QP, a packet at a time.
 *
 * The two differ in what follows a request that cannot be carried out. RC sends
 * a NAK and, unless waiting can help, fails. UC drops the message and goes on.
 */

#include "engine.h"

/* An acknowledgment that is asked for after this many packets is not put off. */
#define RXE_MAX_COALESCED	(RXE_MAX_WINDOW / 4)

void rxe_responder_start(struct rxe_qp *qp, u32 psn)
{
	qp->resp.psn = psn;
	qp->resp.ack_psn = rxe_psn_add(psn, -1);
}

static void drop_message(struct rxe_qp *qp, enum rxe_counter counter)
{
	rxe_count(rxe_of(qp), counter);
	qp->resp.operation = RXE_OP_NONE;
}

/* This and the next three return false, for their callers to pass on. */
static bool invalid(struct rxe_qp *qp, const struct rxe_header *h, const char *why)
{
	if (qp->service == RXE_UC) {
		drop_message(qp, RXE_DROP_UC_REQUEST);
		return false;
	}
	rxe_send_fatal_nak(qp, RXE_NAK_INVALID);
	rxe_qp_fail(qp, IB_QPS_ERR, "opcode %#x with %u bytes from %pI6c is refused: %s",
		    h->opcode, h->payload_len, &qp->path.destination, why);
	rxe_qp_event(qp, IB_EVENT_QP_REQ_ERR);
	return false;
}

static bool denied(struct rxe_qp *qp, const char *what)
{
	if (qp->service == RXE_UC) {
		drop_message(qp, RXE_DROP_UC_REQUEST);
		return false;
	}
	rxe_send_fatal_nak(qp, RXE_NAK_ACCESS);
	rxe_qp_fail_on_key(qp, IB_QPS_ERR, what);
	rxe_qp_event(qp, IB_EVENT_QP_ACCESS_ERR);
	return false;
}

static bool not_ready(struct rxe_qp *qp)
{
	if (qp->service == RXE_UC) {
		drop_message(qp, RXE_DROP_NO_RECEIVE);
		return false;
	}
	rxe_count(rxe_of(qp), RXE_RNR_NAKS_SENT);
	qp->resp.nak_made = true;
	qp->resp.due = RXE_KIND_RNR | qp->attr.min_rnr_timer;
	rxe_qp_schedule(qp);
	return false;
}

static bool too_long(struct rxe_qp *qp)
{
	if (qp->service == RXE_UC) {
		drop_message(qp, RXE_DROP_TOO_LONG);
		return false;
	}
	rxe_send_fatal_nak(qp, RXE_NAK_INVALID);
	rxe_qp_fail(qp, IB_QPS_ERR, "a message from %pI6c is longer than the receive's %u bytes",
		    &qp->path.destination, qp->receive->length);
	rxe_receive_abort(qp, IB_WC_LOC_LEN_ERR);
	return false;
}

static bool take_send(struct rxe_qp *qp, const struct rxe_packet *packet, struct rxe_copy *copy)
{
	const struct rxe_header *h = &packet->header;
	int err;

	if (!rxe_receive_take(qp))
		return not_ready(qp);

	err = rxe_receive_fill(qp, qp->resp.received, h->payload_len, copy);
	if (err == -EMSGSIZE)
		return too_long(qp);
	if (err) {
		if (qp->service == RXE_RC)
			rxe_send_fatal_nak(qp, RXE_NAK_OPERATION);
		return false;
	}
	if (rxe_opcode_of(packet)->layout & RXE_IETH && rxe_invalidate(qp, h->invalidate_rkey))
		return denied(qp, "the peer's invalidation");
	return true;
}

/* The key is checked for the whole at the start, and again for each packet. */
static bool take_write(struct rxe_qp *qp, const struct rxe_packet *packet, struct rxe_copy *copy)
{
	unsigned int layout = rxe_opcode_of(packet)->layout;
	const struct rxe_header *h = &packet->header;
	struct rxe_responder *resp = &qp->resp;
	struct ib_sge target;
	u32 left;

	if (layout & RXE_FIRST) {
		resp->write.va = h->va;
		resp->write.rkey = h->rkey;
		resp->write.length = h->length;
	}
	left = resp->write.length - resp->received;
	if (layout & RXE_LAST ? h->payload_len != left : h->payload_len >= left)
		return invalid(qp, h, "the write's packets do not add up to its length");
	if (layout & RXE_IMMDT && !rxe_receive_take(qp))
		return not_ready(qp);

	target = (struct ib_sge) {
		.addr = resp->write.va + resp->received,
		.length = h->payload_len,
		.lkey = resp->write.rkey,
	};
	if (((layout & RXE_ONLY) == RXE_FIRST &&
	     rxe_check_access(qp, h->rkey, h->va, h->length, IB_ACCESS_REMOTE_WRITE)) ||
	    rxe_copy_sges(qp, &target, 1, 0, target.length, IB_ACCESS_REMOTE_WRITE, copy))
		return denied(qp, "the peer's write");
	return true;
}

static void want_ack(struct rxe_qp *qp)
{
	struct rxe_responder *resp = &qp->resp;
	int none = 0;

	if (resp->due == RXE_ACK_NO_CREDITS)
		rxe_count(rxe_of(qp), RXE_ACKS_DEFERRED);
	/* A NAK that is due says more. */
	resp->due = resp->due ?: RXE_ACK_NO_CREDITS;
	if (resp->since_ack >= RXE_MAX_COALESCED)
		rxe_send_replies(qp, &none);
	if (resp->due)
		rxe_qp_schedule(qp);
}

static void take_data(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	struct rxe_copy copy = { .skb = packet->skb, .offset = rxe_payload_offset(packet) };
	const struct rxe_opcode *opcode = rxe_opcode_of(packet);
	bool send = opcode->operation == RXE_OP_SEND;
	const struct rxe_header *h = &packet->header;
	struct rxe_responder *resp = &qp->resp;

	if (opcode->layout & RXE_FIRST)
		resp->received = 0;
	if (!(send ? take_send(qp, packet, &copy) : take_write(qp, packet, &copy)))
		return;
	resp->received += h->payload_len;
	resp->operation = opcode->layout & RXE_LAST ? RXE_OP_NONE : opcode->operation;

	if (opcode->layout & RXE_LAST && (send || opcode->layout & RXE_IMMDT)) {
		struct ib_wc wc = { .byte_len = resp->received };

		rxe_receive_done(qp, packet, &wc);
		/* The CQ has overrun. */
		if (qp->state == IB_QPS_ERR && qp->service == RXE_RC)
			rxe_send_fatal_nak(qp, RXE_NAK_OPERATION);
	}

	resp->msn += !!(opcode->layout & RXE_LAST);
	resp->psn = rxe_psn_add(h->psn, 1);
	resp->ack_psn = h->psn;
	resp->since_ack++;
	if (h->ack_request && qp->service == RXE_RC)
		want_ack(qp);
}

static bool take_atomic(struct rxe_qp *qp, const struct rxe_packet *packet, u64 *original)
{
	const struct rxe_header *h = &packet->header;
	enum rxe_atomic operation = RXE_ATOMIC_ADD;
	u64 operand = h->swap_add;
	int err = -EINVAL;

	if (h->opcode == (RXE_RC | RXE_COMPARE_SWAP))
		operation = RXE_ATOMIC_COMPARE_SWAP;
	if (h->opcode == (RXE_RC | RXE_ATOMIC_WRITE)) {
		operation = RXE_ATOMIC_STORE;
		if (h->length != RXE_ATOMIC_LEN || h->payload_len != RXE_ATOMIC_LEN ||
		    skb_copy_bits(packet->skb, rxe_payload_offset(packet), &operand,
				  RXE_ATOMIC_LEN))
			return invalid(qp, h, "an atomic has 8 bytes");
	}

	if (IS_ALIGNED(h->va, RXE_ATOMIC_LEN))
		err = rxe_atomic(qp, h->rkey, h->va, operation, operand, h->compare, original);
	if (err == -EACCES)
		return denied(qp, "the peer's atomic");
	return !err || invalid(qp, h, "the atomic's address is not aligned");
}

static int flush_access(const struct rxe_header *h)
{
	return (h->flush_type & RXE_FLUSH_GLOBAL ? IB_ACCESS_FLUSH_GLOBAL : 0) |
	       (h->flush_type & RXE_FLUSH_PERSISTENT ? IB_ACCESS_FLUSH_PERSISTENT : 0);
}

static bool take_flush(struct rxe_qp *qp, const struct rxe_header *h)
{
	int access = flush_access(h), err;

	if (!access)
		return invalid(qp, h, "the flush has no placement type");
	if (access & IB_ACCESS_FLUSH_PERSISTENT)
		err = rxe_fault(qp, h->rkey, 0, 0, "no region is persistent");
	else if (h->flush_level == RXE_FLUSH_WHOLE_REGION)
		err = rxe_check_key(qp, h->rkey, access);
	else
		err = rxe_check_access(qp, h->rkey, h->va, h->length, access);
	if (err)
		return denied(qp, "the peer's flush");

	/* Earlier writes become visible to every observer before the reply leaves. */
	wmb();
	return true;
}

static bool take_read(struct rxe_qp *qp, const struct rxe_header *h)
{
	if (h->length && rxe_check_access(qp, h->rkey, h->va, h->length, IB_ACCESS_REMOTE_READ))
		return denied(qp, "the peer's read");
	return true;
}

static void take_question(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	const struct rxe_header *h = &packet->header;
	u64 original = 0;
	bool taken;

	if (!rxe_reply_slot(qp)) {
		rxe_count(rxe_of(qp), RXE_DROP_EXCESS_READ);
		return;
	}

	switch (rxe_opcode_of(packet)->operation) {
	case RXE_OP_READ:
		taken = take_read(qp, h);
		break;
	case RXE_OP_FLUSH:
		taken = take_flush(qp, h);
		break;
	default:
		taken = take_atomic(qp, packet, &original);
	}
	if (taken) {
		rxe_reply_queue(qp, h, original);
		rxe_qp_run(qp);
	}
}

static bool is_data(const struct rxe_opcode *opcode)
{
	return opcode->operation == RXE_OP_SEND || opcode->operation == RXE_OP_WRITE;
}

static int access_needed(const struct rxe_packet *packet)
{
	switch (rxe_opcode_of(packet)->operation) {
	case RXE_OP_WRITE:
	case RXE_OP_ATOMIC_WRITE:
		return IB_ACCESS_REMOTE_WRITE;
	case RXE_OP_READ:
		return IB_ACCESS_REMOTE_READ;
	case RXE_OP_ATOMIC:
		return IB_ACCESS_REMOTE_ATOMIC;
	case RXE_OP_FLUSH:
		return flush_access(&packet->header) & IB_ACCESS_FLUSH_GLOBAL;
	default:
		return 0;
	}
}

/* Why the packet, which is in sequence, cannot come next; or NULL. */
static const char *objection(const struct rxe_qp *qp, const struct rxe_packet *packet)
{
	const struct rxe_opcode *opcode = rxe_opcode_of(packet);
	const struct rxe_header *h = &packet->header;

	if (qp->resp.operation != (opcode->layout & RXE_FIRST ? RXE_OP_NONE : opcode->operation))
		return "it is out of place in its message";
	if (opcode->layout & RXE_LAST ? h->payload_len > qp->attr.mtu :
					h->payload_len != qp->attr.mtu)
		return "its length does not agree with path_mtu";
	if (h->length > RXE_MAX_MESSAGE)
		return "it is longer than max_msg_sz";
	if (access_needed(packet) & ~qp->attr.access)
		return "qp_access_flags do not allow it";
	if (!is_data(opcode) && !qp->resp.max_replies)
		return "max_dest_rd_atomic is 0";
	return NULL;
}

static void take_duplicate(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	rxe_count(rxe_of(qp), RXE_DUPLICATE_REQUESTS);
	if (is_data(rxe_opcode_of(packet))) {
		qp->resp.since_ack++;
		want_ack(qp);
	} else if (!(access_needed(packet) & ~qp->attr.access)) {
		rxe_reply_again(qp, &packet->header);
		rxe_qp_run(qp);
	}
}

static bool rc_in_sequence(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	struct rxe_responder *resp = &qp->resp;

	if (likely(packet->header.psn == resp->psn)) {
		/* A NAK that has not gone yet is overtaken; what it acknowledged is still due. */
		if (resp->nak_made && resp->due)
			resp->due = RXE_ACK_NO_CREDITS;
		resp->nak_made = false;
		return true;
	}

	if (rxe_psn_before(packet->header.psn, resp->psn)) {
		take_duplicate(qp, packet);
	} else if (!resp->nak_made) {
		rxe_count(rxe_of(qp), RXE_EARLY_REQUESTS);
		resp->nak_made = true;
		resp->due = RXE_NAK_SEQUENCE;
		rxe_qp_schedule(qp);
	}
	return false;
}

/* A gap loses the message that has begun. Any first packet starts afresh. */
static void uc_resynchronise(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	if (qp->resp.operation != RXE_OP_NONE &&
	    (packet->header.psn != qp->resp.psn || rxe_opcode_of(packet)->layout & RXE_FIRST))
		drop_message(qp, RXE_DROP_UC_REQUEST);
}

void rxe_receive_request(struct rxe_qp *qp, const struct rxe_packet *packet)
{
	const char *why;

	if (unlikely(!qp->resp.established)) {
		qp->resp.established = true;
		if (qp->state == IB_QPS_RTR)
			rxe_qp_event(qp, IB_EVENT_COMM_EST);
	}

	if (qp->service == RXE_UC)
		uc_resynchronise(qp, packet);
	else if (!rc_in_sequence(qp, packet))
		return;

	why = objection(qp, packet);
	if (why)
		invalid(qp, &packet->header, why);
	else if (is_data(rxe_opcode_of(packet)))
		take_data(qp, packet);
	else
		take_question(qp, packet);
}
