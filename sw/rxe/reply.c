// SPDX-License-Identifier: GPL-2.0
/*
 * What an RC responder sends. It must go out in the order of the requests, so
 * replies wait in a ring, and an ACK or NAK that is due waits for all of them.
 */

#include "engine.h"

static struct rxe_reply *reply_at(const struct rxe_responder *resp, u32 index)
{
	return &resp->replies[index & (resp->max_replies - 1)];
}

/*
 * The slot that the next reply takes, or NULL if that is still owed to the peer,
 * which then has more requests in flight than it may. A repeat is not owed: the
 * peer would not ask for more unless it had the original after all.
 */
struct rxe_reply *rxe_reply_slot(struct rxe_qp *qp)
{
	struct rxe_reply *reply = reply_at(&qp->resp, qp->resp.reply_tail);

	return reply->pending && !reply->repeated ? NULL : reply;
}

static void resume(struct rxe_responder *resp, u32 age)
{
	if (age > resp->reply_tail - resp->reply_next)
		resp->reply_next = resp->reply_tail - age;
}

static void arm(struct rxe_reply *reply, const struct rxe_header *request)
{
	reply->at.psn = request->psn;
	reply->pending = true;
	reply->at.begun = false;
	if (reply->operation == RXE_OP_READ) {
		reply->at.va = request->va;
		reply->rkey = request->rkey;
		reply->at.left = request->length;
	}
}

static u32 packets_for(const struct rxe_qp *qp, const struct rxe_header *request)
{
	if (rxe_opcodes[request->opcode].operation != RXE_OP_READ)
		return 1;
	return rxe_packet_count(request->length, qp->attr.mtu);
}

/* Takes the slot from rxe_reply_slot(), and the PSNs of the request. */
void rxe_reply_queue(struct rxe_qp *qp, const struct rxe_header *request, u64 original)
{
	struct rxe_responder *resp = &qp->resp;
	struct rxe_reply *reply = reply_at(resp, resp->reply_tail++);

	*reply = (struct rxe_reply) {
		.first_psn = request->psn,
		.packets = packets_for(qp, request),
		.operation = rxe_opcodes[request->opcode].operation,
		.original = original,
	};
	arm(reply, request);
	if (resp->reply_tail - resp->reply_next > resp->max_replies)
		resp->reply_next++;

	resp->psn = rxe_psn_add(resp->psn, reply->packets);
	resp->msn++;
	/* The reply acknowledges all before it. */
	resp->due = 0;
	resp->since_ack = 0;
}

/* A read is carried out afresh, and may ask for just its end. Anything else is not repeated. */
void rxe_reply_again(struct rxe_qp *qp, const struct rxe_header *request)
{
	struct rxe_responder *resp = &qp->resp;

	for (u32 age = 1; age <= resp->max_replies; age++) {
		struct rxe_reply *reply = reply_at(resp, resp->reply_tail - age);
		u32 skipped = rxe_psn_distance(reply->first_psn, request->psn);

		if (skipped >= reply->packets)
			continue;
		if (reply->operation != rxe_opcodes[request->opcode].operation ||
		    packets_for(qp, request) > reply->packets - skipped)
			return;

		arm(reply, request);
		reply->repeated = true;
		resume(resp, age);
		return;
	}
}

/* The host has refused the latest train. */
void rxe_take_back_replies(struct rxe_qp *qp)
{
	struct rxe_responder *resp = &qp->resp;

	for (u32 age = 1; age <= resp->max_replies; age++) {
		struct rxe_reply *reply = reply_at(resp, resp->reply_tail - age);

		if (reply->train != qp->transmit.number)
			continue;
		reply->at = reply->train_at;
		reply->pending = true;
		/* A device that takes trains apart may have sent some of it. */
		reply->repeated = true;
		resume(resp, age);
	}
}

static struct rxe_header response(const struct rxe_qp *qp, u8 code, u32 psn, u8 syndrome)
{
	return (struct rxe_header) {
		.opcode = RXE_RC | code,
		.dest_qpn = qp->attr.dest_qpn,
		.psn = psn,
		.syndrome = syndrome,
		.msn = qp->resp.msn,
	};
}

static int send_ack(struct rxe_qp *qp, u32 psn, u8 syndrome)
{
	struct rxe_header h = response(qp, RXE_ACKNOWLEDGE, psn, syndrome);
	int err = rxe_output(qp, &qp->path, &h, NULL);

	/* It stays due unless the host takes it. */
	return err || !qp->transmit.train ? err : rxe_transmit_flush(qp);
}

static u8 reply_code(const struct rxe_reply *reply, bool last)
{
	if (reply->operation == RXE_OP_ATOMIC)
		return RXE_ATOMIC_ACKNOWLEDGE;
	if (reply->at.begun)
		return last ? RXE_READ_LAST : RXE_READ_MIDDLE;
	return last ? RXE_READ_ONLY : RXE_READ_FIRST;
}

static int send_reply_packet(struct rxe_qp *qp, struct rxe_reply *reply)
{
	struct rxe_reply_place *at = &reply->at;
	u32 length = min(at->left, qp->attr.mtu);
	bool last = length == at->left;
	struct rxe_header h = response(qp, reply_code(reply, last), at->psn, RXE_ACK_NO_CREDITS);
	struct ib_sge source = { .addr = at->va, .length = length, .lkey = reply->rkey };
	struct rxe_payload payload = {
		.sge = &source,
		.num_sge = 1,
		.access = IB_ACCESS_REMOTE_READ,
	};
	int err;

	h.payload_len = length;
	h.original = reply->original;
	err = rxe_output(qp, &qp->path, &h, &payload);
	if (err)
		return err;

	if (rxe_mark_train(&qp->transmit, &reply->train))
		reply->train_at = *at;
	at->psn = rxe_psn_add(at->psn, 1);
	at->va += length;
	at->left -= length;
	at->begun = true;
	reply->pending = !last;
	return 0;
}

/* The memory has gone while the read was being answered. */
static void fail_reply(struct rxe_qp *qp, struct rxe_reply *reply)
{
	/* A stale copy of a request may outlive a key that was retired in good order. */
	if (reply->repeated) {
		reply->pending = false;
		return;
	}
	send_ack(qp, reply->at.psn, RXE_NAK_ACCESS);
	rxe_qp_fail_on_key(qp, IB_QPS_ERR, "the peer's read");
	rxe_qp_event(qp, IB_EVENT_QP_ACCESS_ERR);
}

static void send_pending(struct rxe_qp *qp, int *budget)
{
	struct rxe_responder *resp = &qp->resp;

	while (resp->reply_next != resp->reply_tail) {
		struct rxe_reply *reply = reply_at(resp, resp->reply_next);
		int err;

		if (!reply->pending) {
			resp->reply_next++;
			continue;
		}
		if (*budget <= 0 || !rxe_output_has_room(qp))
			return;
		--*budget;
		err = send_reply_packet(qp, reply);
		if (err == -EACCES)
			fail_reply(qp, reply);
		if (err == -EAGAIN || qp->state == IB_QPS_ERR)
			return;
	}
}

void rxe_send_replies(struct rxe_qp *qp, int *budget)
{
	struct rxe_responder *resp = &qp->resp;

	if (qp->state == IB_QPS_ERR)
		return;
	send_pending(qp, budget);
	if (!resp->due || resp->reply_next != resp->reply_tail)
		return;

	if (send_ack(qp, resp->due == RXE_ACK_NO_CREDITS ? resp->ack_psn : resp->psn, resp->due))
		return;
	resp->due = 0;
	resp->since_ack = 0;
}

/* Before the QP stops: what the consumer has seen arrive must not time out at the peer. */
void rxe_send_last_replies(struct rxe_qp *qp)
{
	int budget = RXE_BUDGET;

	rxe_send_replies(qp, &budget);
}

/* Refuses the packet that the responder expects. The QP is failing, or has just failed. */
void rxe_send_fatal_nak(struct rxe_qp *qp, u8 syndrome)
{
	struct rxe_fault fault = qp->fault;
	int budget = RXE_BUDGET;

	send_pending(qp, &budget);
	send_ack(qp, qp->resp.psn, syndrome);
	qp->fault = fault;
}
