// SPDX-License-Identifier: GPL-2.0
/*
 * Every input in every state. An id is brought into the state and given the
 * input by real calls and messages, and what it then does is held against the
 * list below. That list is arranged by input, where the table is by state, and a
 * rule that only one of the two has fails the test.
 */
#include "tests/kunit/mock/reasons.h"
#include "lab.h"

#define S(state)	BIT(IB_CM_##state)
#define AWAITING_REP	(S(REQ_SENT) | S(MRA_REQ_RCVD))
#define OWING_RTU	(S(REP_RCVD) | S(MRA_REP_SENT))
#define OWING_REP	(S(REQ_RCVD) | S(MRA_REQ_SENT))
#define AWAITING_RTU	(S(REP_SENT) | S(MRA_REP_RCVD))

#define IB_CM_SAME	IBCM_STATES
#define IB_CM_NONE	IBCM_NO_EVENT
#define IBCM_NOTHING	IBCM_NO_TYPE
#define ROW(input, from, to, sent, event, ...) \
	{ IBCM_##input, from, IB_CM_##to, IBCM_##sent, IB_CM_##event, __VA_ARGS__ }

static const struct row {
	enum ibcm_input input;
	unsigned int from;
	unsigned int to;
	enum ibcm_type sent;
	unsigned int event;
	unsigned int reason;
} rows[] = {
	ROW(DO_LISTEN, S(IDLE), LISTEN, NOTHING, NONE),
	ROW(DO_REQ, S(IDLE), REQ_SENT, REQ, NONE),
	ROW(DO_REP, OWING_REP, REP_SENT, REP, NONE),
	ROW(DO_RTU, OWING_RTU, ESTABLISHED, RTU, NONE),
	ROW(DO_MRA, S(REQ_RCVD), MRA_REQ_SENT, MRA, NONE),
	ROW(DO_MRA, S(REP_RCVD), MRA_REP_SENT, MRA, NONE),
	ROW(DO_REJ, AWAITING_REP | OWING_REP | OWING_RTU, IDLE, REJ, NONE, IB_CM_REJ_NO_QP),
	ROW(DO_REJ, AWAITING_RTU, TIMEWAIT, REJ, NONE, IB_CM_REJ_NO_QP),
	ROW(DO_DREQ, S(ESTABLISHED) | AWAITING_RTU, DREQ_SENT, DREQ, NONE),
	ROW(DO_DREP, S(DREQ_RCVD), TIMEWAIT, DREP, NONE),
	ROW(DO_SIDR_REQ, S(IDLE), SIDR_REQ_SENT, SIDR_REQ, NONE),
	ROW(DO_SIDR_REP, S(SIDR_REQ_RCVD), IDLE, SIDR_REP, NONE, IB_SIDR_SUCCESS),

	ROW(DESTROY, S(LISTEN) | S(SIDR_REQ_SENT), IDLE, NOTHING, NONE),
	ROW(DESTROY, AWAITING_REP, IDLE, REJ, NONE, IB_CM_REJ_TIMEOUT),
	ROW(DESTROY, OWING_REP | OWING_RTU, IDLE, REJ, NONE, IB_CM_REJ_CONSUMER_DEFINED),
	ROW(DESTROY, AWAITING_RTU, TIMEWAIT, REJ, NONE, IB_CM_REJ_CONSUMER_DEFINED),
	ROW(DESTROY, S(ESTABLISHED), DREQ_SENT, DREQ, NONE),
	ROW(DESTROY, S(DREQ_RCVD), TIMEWAIT, DREP, NONE),
	ROW(DESTROY, S(SIDR_REQ_RCVD), IDLE, SIDR_REP, NONE, IB_SIDR_REJECT),
	ROW(NO_ROOM, OWING_REP | S(SIDR_REQ_RCVD), IDLE, NOTHING, NONE),
	ROW(COMM_EST, AWAITING_RTU, ESTABLISHED, NOTHING, USER_ESTABLISHED),

	ROW(RX_REQ, S(IDLE), REQ_RCVD, NOTHING, REQ_RECEIVED),
	ROW(RX_REQ_AGAIN, S(REQ_RCVD) | S(MRA_REP_RCVD) | S(ESTABLISHED), SAME, NOTHING, NONE),
	ROW(RX_REQ_AGAIN, S(MRA_REQ_SENT), SAME, MRA, NONE),
	ROW(RX_REQ_AGAIN, S(REP_SENT), SAME, REP, NONE),
	ROW(RX_REQ_AGAIN, S(TIMEWAIT), SAME, REJ, NONE, IB_CM_REJ_STALE_CONN),
	ROW(RX_REP, AWAITING_REP, REP_RCVD, NOTHING, REP_RECEIVED),
	ROW(RX_REP, S(REP_RCVD), SAME, NOTHING, NONE),
	ROW(RX_REP, S(MRA_REP_SENT), SAME, MRA, NONE),
	ROW(RX_REP, S(ESTABLISHED), SAME, RTU, NONE),
	ROW(RX_REP, S(TIMEWAIT), SAME, REJ, NONE, IB_CM_REJ_STALE_CONN),
	ROW(RX_RTU, AWAITING_RTU, ESTABLISHED, NOTHING, RTU_RECEIVED),
	ROW(RX_RTU, S(ESTABLISHED), SAME, NOTHING, NONE),
	ROW(RX_MRA_REQ, S(REQ_SENT), MRA_REQ_RCVD, NOTHING, MRA_RECEIVED),
	ROW(RX_MRA_REQ, S(MRA_REQ_RCVD), SAME, NOTHING, NONE),
	ROW(RX_MRA_REP, S(REP_SENT), MRA_REP_RCVD, NOTHING, MRA_RECEIVED),
	ROW(RX_MRA_REP, S(MRA_REP_RCVD), SAME, NOTHING, NONE),
	ROW(RX_REJ, AWAITING_REP | OWING_REP | AWAITING_RTU, IDLE, NOTHING, REJ_RECEIVED),
	ROW(RX_REJ, OWING_RTU | S(ESTABLISHED) | S(DREQ_SENT), TIMEWAIT, NOTHING, REJ_RECEIVED),
	ROW(RX_REJ_STALE, AWAITING_REP | OWING_REP | AWAITING_RTU | OWING_RTU | S(ESTABLISHED) |
	    S(DREQ_SENT), TIMEWAIT, NOTHING, REJ_RECEIVED),
	ROW(RX_DREQ, AWAITING_RTU | S(ESTABLISHED) | S(DREQ_SENT), DREQ_RCVD, NOTHING,
	    DREQ_RECEIVED),
	ROW(RX_DREQ, S(DREQ_RCVD), SAME, NOTHING, NONE),
	ROW(RX_DREQ, S(TIMEWAIT), SAME, DREP, NONE),
	ROW(RX_DREP, S(DREQ_SENT) | S(DREQ_RCVD), TIMEWAIT, NOTHING, DREP_RECEIVED),
	ROW(RX_DREP, S(TIMEWAIT), SAME, NOTHING, NONE),
	ROW(RX_LAP, S(ESTABLISHED), SAME, APR, NONE, IBCM_APR_UNSUPPORTED),
	ROW(RX_SIDR_REQ, S(IDLE), SIDR_REQ_RCVD, NOTHING, SIDR_REQ_RECEIVED),
	ROW(RX_SIDR_REQ_AGAIN, S(SIDR_REQ_RCVD), SAME, NOTHING, NONE),
	ROW(RX_SIDR_REP, S(SIDR_REQ_SENT), IDLE, NOTHING, SIDR_REP_RECEIVED),

	ROW(STALE, S(ESTABLISHED), DREQ_SENT, DREQ, NONE),
	ROW(TIMEOUT, AWAITING_REP, IDLE, REJ, REQ_ERROR, IB_CM_REJ_TIMEOUT),
	ROW(TIMEOUT, AWAITING_RTU, IDLE, REJ, REP_ERROR, IB_CM_REJ_TIMEOUT),
	ROW(TIMEOUT, S(DREQ_SENT), TIMEWAIT, NOTHING, DREQ_ERROR),
	ROW(TIMEOUT, S(TIMEWAIT), IDLE, NOTHING, TIMEWAIT_EXIT),
	ROW(TIMEOUT, S(SIDR_REQ_SENT), IDLE, NOTHING, SIDR_REQ_ERROR),
};

static const struct row *find_row(enum ib_cm_state state, enum ibcm_input input)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (row->input == input && row->from & BIT(state))
			return row;
	}
	return NULL;
}

struct subject {
	struct lab_node *node;
	struct lab_end *listener;
	struct lab_end *end;
	u32 peer_id;
};

static void receive(struct subject *subject, enum ibcm_type type, enum ibcm_input input)
{
	struct ibcm_msg msg = peer_msg(subject->node, type, subject->peer_id, subject->end);
	bool first = input == IBCM_RX_REQ || input == IBCM_RX_SIDR_REQ;

	/* Where this is no duplicate, it must not start a connection either. */
	if (input == IBCM_RX_REQ_AGAIN || input == IBCM_RX_SIDR_REQ_AGAIN)
		msg.service_id = 0;
	if (input == IBCM_RX_MRA_REP)
		msg.about = IBCM_ABOUT_REP;
	if (input == IBCM_RX_REJ_STALE)
		msg.rej.reason = IB_CM_REJ_STALE_CONN;
	lab_receive(subject->node, &msg);
	if (first)
		subject->end = subject->listener->request;
}

/* Returns what a call returns, or 0. */
static int apply(struct subject *subject, enum ibcm_input input)
{
	static const enum ibcm_type messages[] = {
		[IBCM_RX_REQ] = IBCM_REQ, [IBCM_RX_REQ_AGAIN] = IBCM_REQ, [IBCM_RX_REP] = IBCM_REP,
		[IBCM_RX_RTU] = IBCM_RTU, [IBCM_RX_MRA_REQ] = IBCM_MRA,
		[IBCM_RX_MRA_REP] = IBCM_MRA, [IBCM_RX_REJ] = IBCM_REJ,
		[IBCM_RX_REJ_STALE] = IBCM_REJ, [IBCM_RX_DREQ] = IBCM_DREQ,
		[IBCM_RX_DREP] = IBCM_DREP, [IBCM_RX_LAP] = IBCM_LAP,
		[IBCM_RX_SIDR_REQ] = IBCM_SIDR_REQ, [IBCM_RX_SIDR_REQ_AGAIN] = IBCM_SIDR_REQ,
		[IBCM_RX_SIDR_REP] = IBCM_SIDR_REP,
	};
	struct lab_end *end = subject->end;
	struct ibcm_conn *conn = lab_conn(end);

	switch (input) {
	case IBCM_DO_LISTEN:
		return ib_cm_listen(end->id, IB_CM_ASSIGN_SERVICE_ID);
	case IBCM_DO_REQ:
		return lab_send_req(end, PEER_LID, LAB_QPN);
	case IBCM_DO_REP:
		return lab_send_rep(end, LAB_QPN);
	case IBCM_DO_RTU:
		return ib_send_cm_rtu(end->id, NULL, 0);
	case IBCM_DO_MRA:
		return ib_send_cm_mra(end->id, LAB_NEVER, NULL, 0);
	case IBCM_DO_REJ:
		return ib_send_cm_rej(end->id, IB_CM_REJ_NO_QP, NULL, 0, NULL, 0);
	case IBCM_DO_DREQ:
		return ib_send_cm_dreq(end->id, NULL, 0);
	case IBCM_DO_DREP:
		return ib_send_cm_drep(end->id, NULL, 0);
	case IBCM_DO_SIDR_REQ:
		return lab_send_sidr_req(end, PEER_LID);
	case IBCM_DO_SIDR_REP:
		return ib_send_cm_sidr_rep(end->id, &(struct ib_cm_sidr_rep_param) {});
	case IBCM_COMM_EST:
		return ib_cm_notify(end->id, IB_EVENT_COMM_EST);
	case IBCM_DESTROY:
		lab_destroy(end);
		return 0;
	case IBCM_NO_ROOM:
		ibcm_conn_disown(conn, -ENOMEM);
		end->id = NULL;
		return 0;
	case IBCM_STALE:
		ibcm_conn_notify(conn, IBCM_NOTICE_STALE);
		return 0;
	case IBCM_TIMEOUT:
		scoped_guard(mutex, &conn->lock)
			conn->retries_left = 0;
		lab_expire(conn);
		return 0;
	default:
		receive(subject, messages[input], input);
		return 0;
	}
}

static void reach(struct subject *subject, enum ib_cm_state state, bool passive)
{
	static const struct {
		enum ib_cm_state from;
		enum ibcm_input input;
	} ways[IBCM_STATES] = {
		[IB_CM_LISTEN] = { IB_CM_IDLE, IBCM_DO_LISTEN },
		[IB_CM_REQ_SENT] = { IB_CM_IDLE, IBCM_DO_REQ },
		[IB_CM_MRA_REQ_RCVD] = { IB_CM_REQ_SENT, IBCM_RX_MRA_REQ },
		[IB_CM_REP_RCVD] = { IB_CM_REQ_SENT, IBCM_RX_REP },
		[IB_CM_MRA_REP_SENT] = { IB_CM_REP_RCVD, IBCM_DO_MRA },
		[IB_CM_REQ_RCVD] = { IB_CM_IDLE, IBCM_RX_REQ },
		[IB_CM_MRA_REQ_SENT] = { IB_CM_REQ_RCVD, IBCM_DO_MRA },
		[IB_CM_REP_SENT] = { IB_CM_REQ_RCVD, IBCM_DO_REP },
		[IB_CM_MRA_REP_RCVD] = { IB_CM_REP_SENT, IBCM_RX_MRA_REP },
		[IB_CM_ESTABLISHED] = { IB_CM_REP_RCVD, IBCM_DO_RTU },
		[IB_CM_DREQ_SENT] = { IB_CM_ESTABLISHED, IBCM_DO_DREQ },
		[IB_CM_DREQ_RCVD] = { IB_CM_ESTABLISHED, IBCM_RX_DREQ },
		[IB_CM_TIMEWAIT] = { IB_CM_DREQ_SENT, IBCM_RX_DREP },
		[IB_CM_SIDR_REQ_SENT] = { IB_CM_IDLE, IBCM_DO_SIDR_REQ },
		[IB_CM_SIDR_REQ_RCVD] = { IB_CM_IDLE, IBCM_RX_SIDR_REQ },
	};
	bool by_rtu = state == IB_CM_ESTABLISHED && passive;
	struct kunit *test = subject->node->lab->test;

	if (state == IB_CM_IDLE) {
		subject->end = lab_end(subject->node);
		return;
	}
	reach(subject, by_rtu ? IB_CM_REP_SENT : ways[state].from, passive);
	KUNIT_ASSERT_EQ(test, apply(subject, by_rtu ? IBCM_RX_RTU : ways[state].input), 0);
	KUNIT_ASSERT_EQ(test, subject->end->id->state, state);
}

static unsigned int reason_of(const struct ibcm_msg *msg)
{
	if (msg->type == IBCM_REJ)
		return msg->rej.reason;
	if (msg->type == IBCM_SIDR_REP)
		return msg->sidr_rep.status;
	return msg->type == IBCM_APR ? msg->apr.status : 0;
}

/* What the CM answers on behalf of no id is peer_test.c's business. */
static bool is_stray(enum ib_cm_state state, enum ibcm_input input)
{
	return input == IBCM_RX_REQ_AGAIN || input == IBCM_RX_SIDR_REQ_AGAIN ||
	       ((state == IB_CM_IDLE || state == IB_CM_LISTEN) && input >= IBCM_RX_REQ &&
		input <= IBCM_RX_SIDR_REP);
}

static void try_input(struct subject *subject, enum ib_cm_state state, enum ibcm_input input)
{
	static const struct row nothing = ROW(INPUTS, 0, SAME, NOTHING, NONE);
	const struct row *row = find_row(state, input);
	struct lab *lab = subject->node->lab;
	struct kunit *test = lab->test;
	struct lab_packet *packet;
	struct ibcm_conn *conn;
	unsigned int next;
	int result;

	reach(subject, state, input == IBCM_RX_REQ_AGAIN || input == IBCM_RX_RTU);
	lab_settle(lab);
	lab_clear_air(lab);
	subject->end->taken = subject->end->count;

	conn = lab_conn(subject->end);
	kref_get(&conn->ref);
	result = apply(subject, input);
	lab_settle(lab);
	next = subject->end->id ? subject->end->id->state : conn->id.state;
	ibcm_conn_put(conn);

	if (row || input <= IBCM_DO_SIDR_REP || input == IBCM_COMM_EST)
		KUNIT_EXPECT_EQ_MSG(test, !result, !!row, "input %d", input);
	if (!row && input == IBCM_NO_ROOM)
		row = find_row(state, IBCM_DESTROY);

	packet = lab_take(lab);
	if (!row && is_stray(state, input))
		packet = NULL;
	row = row ?: &nothing;

	KUNIT_EXPECT_EQ_MSG(test, next, row->to == IB_CM_SAME ? state : row->to, "input %d", input);
	KUNIT_EXPECT_EQ_MSG(test, packet ? packet->msg.type : IBCM_NOTHING, row->sent, "input %d",
			    input);
	if (packet)
		KUNIT_EXPECT_EQ_MSG(test, reason_of(&packet->msg), row->reason, "input %d", input);
	KUNIT_EXPECT_NULL_MSG(test, lab_take(lab), "input %d", input);
	if (row->event != IB_CM_NONE)
		lab_expect_event(subject->end, row->event, next, input);
	KUNIT_EXPECT_EQ_MSG(test, subject->end->taken, subject->end->count, "input %d", input);
}

static void every_input(struct kunit *test)
{
	const struct ibcm_state *state = test->param_value;
	struct subject subject = { .node = lab_add_adapter(lab_create(test), 0) };
	enum ib_cm_state number = state - ibcm_table;

	subject.listener = lab_listen(subject.node, LAB_SERVICE);
	for (enum ibcm_input input = 0; input < IBCM_INPUTS; input++) {
		KUNIT_EXPECT_EQ_MSG(test, state->on[input].valid, !!find_row(number, input),
				    "input %d", input);

		/* A first request always gets a new, idle id. */
		if (number != IB_CM_IDLE && (input == IBCM_RX_REQ || input == IBCM_RX_SIDR_REQ))
			continue;
		subject.peer_id = 0x100 + input;
		try_input(&subject, number, input);
	}
}

KUNIT_ARRAY_PARAM_DESC(state, ibcm_table, name);

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(every_input, state_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "ib_cm_table",
	.init = reasons_capture,
	.test_cases = cases,
};

kunit_test_suite(suite);
