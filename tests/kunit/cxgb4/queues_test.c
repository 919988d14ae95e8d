// SPDX-License-Identifier: GPL-2.0
/* The kernel's completions from the adapter's entries, and the SRQs of T6. */
#include "hw/cxgb4/cq.h"
#include "hw/cxgb4/qp.h"
#include "hw/cxgb4/srq.h"
#include "tests/kunit/core/objects.h"
#include "tests/kunit/cxgb4/peer.h"

#define OK(test, call)	KUNIT_ASSERT_EQ(test, call, 0)
#define DEPTH		15

/* A connected QP on a T6. @filled counts the entries that the test has written as the adapter. */
struct bench {
	struct card *card;
	struct consumer *client;
	struct ib_srq *srq;
	struct ib_cq *cq;
	struct ib_qp *qp;
	unsigned int filled;
	unsigned int messages;
	struct completion limit_reached;
};

KUNIT_DEFINE_ACTION_WRAPPER(destroy_cq, ib_destroy_cq, struct ib_cq *);

static void note_limit(struct ib_event *event, void *context)
{
	if (event->event == IB_EVENT_SRQ_LIMIT_REACHED)
		complete(&((struct bench *)context)->limit_reached);
}

static struct bench *set_up(struct kunit *test, bool with_srq)
{
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);
	struct ib_srq_init_attr shared = {
		.event_handler = note_limit,
		.srq_context = bench,
		.attr = { .max_wr = DEPTH, .max_sge = 1 },
	};
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { DEPTH, with_srq ? 0 : DEPTH, 1, !with_srq },
	};
	struct ib_device *device;
	struct ib_pd *pd;

	KUNIT_ASSERT_NOT_NULL(test, bench);
	init_completion(&bench->limit_reached);
	bench->card = card_plug(test, T6_A0);
	device = &bench->card->rnic->ib;
	pd = kept(test, drop_pd, ib_alloc_pd(device, 0));
	bench->cq = kept(test, destroy_cq, ib_create_cq(device, NULL, NULL, NULL,
							&(struct ib_cq_init_attr) { 2 * DEPTH }));
	if (with_srq)
		bench->srq = kept(test, drop_srq, ib_create_srq(pd, &shared));

	attr.send_cq = bench->cq;
	attr.recv_cq = bench->cq;
	attr.srq = bench->srq;
	bench->client = peer_find(bench->card, PEER_IPV4);
	OK(test, rdma_create_qp(bench->client->id, pd, &attr));
	bench->qp = bench->client->id->qp;
	peer_connect(bench->card, bench->client);
	OK(test, reasons_capture(test));
	return bench;
}

static void add_entry(struct bench *bench, u32 header, struct rnic_cqe entry)
{
	struct rnic_cq *cq = to_rnic_cq(bench->cq);
	struct rnic_cqe *entries = cq->ring.memory;

	entry.header = cpu_to_be32(FIELD_PREP(CQE_QP, bench->qp->qp_num) | header);
	entry.stamp = cpu_to_be64((bench->filled / cq->size % 2 ? 0 : CQE_STAMP_PHASE) |
				  bench->filled);
	entries[bench->filled++ % cq->size] = entry;
}

static void complete_send(struct bench *bench, u16 index)
{
	add_entry(bench, CQE_OF_SEND_QUEUE | FW_RI_SEND, (struct rnic_cqe) { .index = index });
}

/* @place is in the SRQ, if there is one. */
static void complete_receive(struct bench *bench, u32 place)
{
	struct rnic_cqe entry = { .length = cpu_to_be32(8), .msn = cpu_to_be32(++bench->messages) };

	if (bench->srq)
		entry.srq_buffer = cpu_to_be32(rnic_table_offset(&to_rnic_srq(bench->srq)->queue) /
					       RNIC_RQ_TABLE_ENTRY + place);
	add_entry(bench, FW_RI_SEND, entry);
}

static int post_send(struct bench *bench, u64 id, enum ib_wr_opcode opcode, int flags)
{
	struct ib_rdma_wr wr = { .wr = { .wr_id = id, .opcode = opcode, .send_flags = flags } };

	return ib_post_send(bench->qp, &wr.wr, NULL);
}

static int post_receive(struct bench *bench, u64 id)
{
	struct ib_recv_wr wr = { .wr_id = id };

	return bench->srq ? ib_post_srq_recv(bench->srq, &wr, NULL) :
			    ib_post_recv(bench->qp, &wr, NULL);
}

static void expect(struct bench *bench, u64 id, enum ib_wc_status status)
{
	struct kunit *test = bench->card->test;
	struct ib_wc wc;

	KUNIT_ASSERT_EQ_MSG(test, ib_poll_cq(bench->cq, 1, &wc), 1, "request %llu", id);
	KUNIT_EXPECT_EQ(test, wc.wr_id, id);
	KUNIT_EXPECT_EQ_MSG(test, wc.status, status, "request %llu", id);
}

static void expect_nothing(struct bench *bench)
{
	struct ib_wc wc;

	KUNIT_EXPECT_EQ(bench->card->test, ib_poll_cq(bench->cq, 1, &wc), 0);
}

static void sends_complete_behind_an_earlier_read(struct kunit *test)
{
	struct bench *bench = set_up(test, false);

	OK(test, post_send(bench, 1, IB_WR_RDMA_READ, IB_SEND_SIGNALED));
	OK(test, post_send(bench, 2, IB_WR_RDMA_WRITE, 0));
	OK(test, post_send(bench, 3, IB_WR_SEND, IB_SEND_SIGNALED));
	complete_send(bench, 2);
	/* That of the READ which said "ready". */
	add_entry(bench, FW_RI_READ_RESP, (struct rnic_cqe) { .stag = cpu_to_be32(RNIC_RTR_STAG) });
	expect_nothing(bench);

	add_entry(bench, FW_RI_READ_RESP, (struct rnic_cqe) { .stag = cpu_to_be32(2) });
	expect(bench, 1, IB_WC_SUCCESS);
	expect(bench, 3, IB_WC_SUCCESS);
	expect_nothing(bench);
}

static void the_rings_go_round(struct kunit *test)
{
	struct bench *bench = set_up(test, false);

	for (int i = 0; i < 200; i++) {
		OK(test, post_receive(bench, i));
		OK(test, post_send(bench, i, IB_WR_SEND, IB_SEND_SIGNALED));
		complete_receive(bench, 0);
		complete_send(bench, i % (DEPTH + 1));
		expect(bench, i, IB_WC_SUCCESS);
		expect(bench, i, IB_WC_SUCCESS);
	}
	expect_nothing(bench);
}

static void a_failed_qp_is_flushed_after_what_completed(struct kunit *test)
{
	struct bench *bench = set_up(test, false);

	OK(test, post_receive(bench, 1) ?: post_receive(bench, 2));
	OK(test, post_send(bench, 3, IB_WR_SEND, 0));
	complete_receive(bench, 0);
	peer_signal(bench->card, CPL_ABORT_REQ_RSS, CPL_ERR_CONN_RESET);
	expect(bench, 1, IB_WC_SUCCESS);
	expect(bench, 2, IB_WC_WR_FLUSH_ERR);
	expect(bench, 3, IB_WC_WR_FLUSH_ERR);

	bench->card->doorbells = 0;
	OK(test, post_send(bench, 4, IB_WR_SEND, 0));
	expect(bench, 4, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, bench->card->doorbells, 0);
}

static void entries_about_nothing_are_passed_over(struct kunit *test)
{
	struct bench *bench = set_up(test, false);

	OK(test, post_send(bench, 1, IB_WR_SEND, IB_SEND_SIGNALED));
	complete_send(bench, 1);
	complete_send(bench, U16_MAX);
	complete_receive(bench, 0);
	add_entry(bench, FW_RI_READ_RESP, (struct rnic_cqe) {});
	expect_nothing(bench);
	complete_send(bench, 0);
	expect(bench, 1, IB_WC_SUCCESS);
}

static void a_full_queue_and_an_atomic_are_refused(struct kunit *test)
{
	struct bench *bench = set_up(test, false);

	EXPECT_REFUSED(test, post_send(bench, 0, IB_WR_ATOMIC_CMP_AND_SWP, 0), -EINVAL, "opcode");
	for (int i = 0; i < DEPTH; i++)
		OK(test, post_send(bench, i, IB_WR_SEND, 0));
	EXPECT_REFUSED(test, post_send(bench, 0, IB_WR_SEND, 0), -ENOMEM, "all of its 15");
}

/* The adapter fills its table in turn, so a new buffer waits while the oldest is in use. */
static void an_srq_completes_in_any_order(struct kunit *test)
{
	struct bench *bench = set_up(test, true);
	struct rnic_work_queue *queue = &to_rnic_srq(bench->srq)->queue;

	for (int i = 0; i < DEPTH; i++)
		OK(test, post_receive(bench, 100 + i));
	EXPECT_REFUSED(test, post_receive(bench, 0), -ENOMEM, "all 15");
	complete_receive(bench, 1);
	expect(bench, 101, IB_WC_SUCCESS);

	OK(test, post_receive(bench, 200));
	KUNIT_EXPECT_EQ(test, queue->producer, DEPTH);
	complete_receive(bench, 0);
	expect(bench, 100, IB_WC_SUCCESS);
	KUNIT_EXPECT_EQ(test, queue->producer, DEPTH + 1);
	complete_receive(bench, DEPTH);
	expect(bench, 200, IB_WC_SUCCESS);

	complete_receive(bench, 1);
	complete_receive(bench, DEPTH + 1);
	expect_nothing(bench);
}

static void an_srq_reports_its_limit(struct kunit *test)
{
	struct bench *bench = set_up(test, true);

	OK(test, post_receive(bench, 1) ?: post_receive(bench, 2) ?: post_receive(bench, 3));
	OK(test, ib_modify_srq(bench->srq, &(struct ib_srq_attr) { .srq_limit = 2 }, IB_SRQ_LIMIT));
	complete_receive(bench, 0);
	expect(bench, 1, IB_WC_SUCCESS);
	flush_work(&to_rnic_srq(bench->srq)->limit_work);
	KUNIT_EXPECT_FALSE(test, completion_done(&bench->limit_reached));

	complete_receive(bench, 1);
	expect(bench, 2, IB_WC_SUCCESS);
	KUNIT_EXPECT_NE(test, wait_for_completion_timeout(&bench->limit_reached, 30 * HZ), 0);
}

static u32 post_two_and_name_the_second(struct bench *bench)
{
	OK(bench->card->test, post_receive(bench, 1) ?: post_receive(bench, 2));
	return rnic_table_offset(&to_rnic_srq(bench->srq)->queue) / RNIC_RQ_TABLE_ENTRY + 1;
}

static void a_reset_gives_back_the_srq_buffer(struct kunit *test)
{
	struct bench *bench = set_up(test, true);

	peer_signal(bench->card, CPL_ABORT_REQ_RSS,
		    ABORT_RSS_SRQIDX_V(post_two_and_name_the_second(bench)) | CPL_ERR_CONN_RESET);
	SENT(bench->card, CPL(ABORT_RPL));
	EXPECT_SILENCE(test, bench->card);
	expect(bench, 2, IB_WC_WR_FLUSH_ERR);
	expect_nothing(bench);
}

static void an_abort_asks_for_the_srq_buffer_first(struct kunit *test)
{
	struct bench *bench = set_up(test, true);

	bench->card->srq_buffer = post_two_and_name_the_second(bench);
	OK(test, ib_modify_qp(bench->qp, &(struct ib_qp_attr) { IB_QPS_ERR }, IB_QP_STATE));
	SENT(bench->card, CPL(GET_TCB));
	SENT(bench->card, CPL(ABORT_REQ));
	expect(bench, 2, IB_WC_WR_FLUSH_ERR);
	expect_nothing(bench);
}

static void a_library_is_not_told_before_the_srq_buffer_is_known(struct kunit *test)
{
	struct bench *bench = set_up(test, true);
	struct rnic_queue_status *status = rnic_qp_status(to_rnic_qp(bench->qp));

	bench->card->deaf = true;
	OK(test, ib_modify_qp(bench->qp, &(struct ib_qp_attr) { IB_QPS_ERR }, IB_QP_STATE));
	KUNIT_EXPECT_FALSE(test, status->failed);
	rnic_fail(bench->card->rnic, NULL);
	KUNIT_EXPECT_TRUE(test, status->failed);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sends_complete_behind_an_earlier_read),
	KUNIT_CASE(the_rings_go_round),
	KUNIT_CASE(a_failed_qp_is_flushed_after_what_completed),
	KUNIT_CASE(entries_about_nothing_are_passed_over),
	KUNIT_CASE(a_full_queue_and_an_atomic_are_refused),
	KUNIT_CASE(an_srq_completes_in_any_order),
	KUNIT_CASE(an_srq_reports_its_limit),
	KUNIT_CASE(a_reset_gives_back_the_srq_buffer),
	KUNIT_CASE(an_abort_asks_for_the_srq_buffer_first),
	KUNIT_CASE(a_library_is_not_told_before_the_srq_buffer_is_known),
	{}
};

static struct kunit_suite suite = { .name = "cxgb4_queues", .test_cases = cases };

kunit_test_suite(suite);
