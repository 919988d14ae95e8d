// SPDX-License-Identifier: GPL-2.0
/* Where T4 and T6 differ from the T5 of the model. The layouts to match are cxgb4's own. */
#include "hw/cxgb4/cq.h"
#include "hw/cxgb4/qp.h"
#include "tests/kunit/cxgb4/peer.h"
#include "tests/kunit/mock/net.h"

#include <t4_regs.h>
#include <t4_values.h>

#define OK(test, call)	KUNIT_ASSERT_EQ(test, call, 0)
#define FIRST_SEQ	0x11223344

static const struct cpl_tcp tcp = { .receive_window = SZ_64K, .first_seq = FIRST_SEQ };
static const struct cpl_way way = { .receive_queue = 3, .filter_tuple = CARD_FILTER_TUPLE };

static enum chip_type chip_of(struct kunit *test)
{
	return *(const enum chip_type *)test->param_value;
}

static size_t by_chip(struct kunit *test, size_t t4, size_t t5, size_t t6)
{
	return round_up(is_t4(chip_of(test)) ? t4 : is_t5(chip_of(test)) ? t5 : t6, 16);
}

static size_t build_open(struct kunit *test, void *buffer, const char *local, const char *remote)
{
	const struct cpl_tuple tuple = {
		test_net_parse(test, local), test_net_parse(test, remote), htons(1), htons(2)
	};

	return cpl_build_open(buffer, chip_of(test), 7, &tuple, &tcp, &way);
}

static void expect_options(struct kunit *test, __be32 options)
{
	KUNIT_EXPECT_EQ(test, be32_to_cpu(options) & RSS_QUEUE_V(RSS_QUEUE_M), RSS_QUEUE_V(3));
	KUNIT_EXPECT_EQ(test, !(be32_to_cpu(options) & T5_ISS_F), !!is_t4(chip_of(test)));
}

static void an_open_over_ipv4(struct kunit *test)
{
	union {
		struct cpl_act_open_req t4;
		struct cpl_t5_act_open_req t5;
		struct cpl_t6_act_open_req t6;
		u8 room[CPL_MAX_LEN];
	} open = { .room = {} };

	KUNIT_EXPECT_EQ(test, build_open(test, &open, CARD_IPV4, PEER_IPV4),
			by_chip(test, sizeof(open.t4), sizeof(open.t5), sizeof(open.t6)));
	KUNIT_EXPECT_EQ(test, be32_to_cpu(open.t4.ot.opcode_tid),
			MK_OPCODE_TID(CPL_ACT_OPEN_REQ, 3 << 14 | 7));
	KUNIT_EXPECT_EQ(test, ntohs(open.t4.peer_port), 2);
	KUNIT_EXPECT_EQ(test, ntohl(open.t4.peer_ip), 0xc0000209);
	expect_options(test, open.t4.opt2);
	if (is_t4(chip_of(test))) {
		KUNIT_EXPECT_EQ(test, be32_to_cpu(open.t4.params), CARD_FILTER_TUPLE);
		return;
	}
	KUNIT_EXPECT_EQ(test, be32_to_cpu(open.t6.rsvd), FIRST_SEQ);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(open.t6.params), FILTER_TUPLE_V((u64)CARD_FILTER_TUPLE));
}

static void an_open_over_ipv6(struct kunit *test)
{
	union {
		struct cpl_act_open_req6 t4;
		struct cpl_t5_act_open_req6 t5;
		struct cpl_t6_act_open_req6 t6;
		u8 room[CPL_MAX_LEN];
	} open = { .room = {} };

	KUNIT_EXPECT_EQ(test, build_open(test, &open, CARD_IPV6, PEER_IPV6),
			by_chip(test, sizeof(open.t4), sizeof(open.t5), sizeof(open.t6)));
	KUNIT_EXPECT_EQ(test, open.t4.ot.opcode, CPL_ACT_OPEN_REQ6);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(open.t4.local_ip_hi), 0x20010db800000000);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(open.t4.peer_ip_lo), 9);
	expect_options(test, open.t4.opt2);
	if (is_t4(chip_of(test))) {
		KUNIT_EXPECT_EQ(test, be32_to_cpu(open.t4.params), CARD_FILTER_TUPLE);
		return;
	}
	KUNIT_EXPECT_EQ(test, be32_to_cpu(open.t6.rsvd), FIRST_SEQ);
	KUNIT_EXPECT_EQ(test, be64_to_cpu(open.t6.params), FILTER_TUPLE_V((u64)CARD_FILTER_TUPLE));
}

static void the_answer_to_a_syn(struct kunit *test)
{
	struct cpl_t5_pass_accept_rpl answer = {};

	KUNIT_EXPECT_EQ(test, cpl_build_syn_answer(&answer, chip_of(test), 7, &tcp, &way),
			by_chip(test, sizeof(struct cpl_pass_accept_rpl), sizeof(answer),
				sizeof(answer)));
	expect_options(test, answer.opt2);
	KUNIT_EXPECT_EQ(test, be32_to_cpu(answer.iss), is_t4(chip_of(test)) ? 0 : FIRST_SEQ);
}

static void what_is_advertised(struct kunit *test)
{
	const struct ib_device_attr *attrs = &card_plug(test, chip_of(test))->rnic->ib.attrs;

	KUNIT_EXPECT_EQ(test, attrs->max_srq, is_t6(chip_of(test)) ? 4 : 0);
	KUNIT_EXPECT_EQ(test, attrs->max_mr_size >= SZ_8G, !!is_t6(chip_of(test)));
	KUNIT_EXPECT_EQ(test, attrs->max_fast_reg_page_list_len, is_t4(chip_of(test)) ? 32 : 128);
}

static void the_adapters_memory_is_written_in_order(struct kunit *test)
{
	struct card *card = card_plug(test, chip_of(test));
	struct ib_pd *pd = ib_alloc_pd(&card->rnic->ib, 0);
	const struct ulp_mem_io *write;
	struct ib_mr *mr;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, pd);
	mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 4);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, mr);
	write = (const void *)skb_peek_tail(&card->commands)->data;
	KUNIT_EXPECT_EQ(test, be32_to_cpu(write->cmd), ULPTX_CMD_V(ULP_TX_MEM_WRITE) |
			(is_t4(chip_of(test)) ? ULP_MEMIO_ORDER_F : T5_ULP_MEMIO_IMM_F));
	KUNIT_EXPECT_EQ(test, be32_to_cpu(write->lock_addr),
			card->has.stag.start / 32 + (mr->rkey >> 8));
	ib_dereg_mr(mr);
	ib_dealloc_pd(pd);
}

static struct rnic_qp *connected_qp(struct card *card)
{
	struct consumer *client = peer_find(card, PEER_IPV4);

	OK(card->test, consumer_add_qp(client));
	peer_connect(card, client);
	return to_rnic_qp(client->id->qp);
}

static void post_receives(struct kunit *test, struct rnic_qp *qp, int count)
{
	struct ib_recv_wr second = {}, first = { .next = count > 1 ? &second : NULL };

	OK(test, ib_post_recv(&qp->ib, &first, NULL));
}

static void __iomem *page_of(struct card *card, const struct rnic_ring *ring)
{
	return (void __iomem __force *)card->bar2 +
	       (ring->id - CARD_FIRST_QUEUE) * CARD_DOORBELL_SIZE;
}

static void a_t4_has_one_doorbell_for_all(struct kunit *test)
{
	struct card *card = card_plug(test, T4_A2);
	struct rnic_qp *qp = connected_qp(card);
	struct rnic_cq *cq = to_rnic_cq(qp->ib.recv_cq);

	post_receives(test, qp, 1);
	KUNIT_EXPECT_TRUE(test, card->doorbell.where == card->lld.db_reg);
	KUNIT_EXPECT_EQ(test, card->doorbell.value, QID_V(qp->rq.ring.id) | PIDX_V(1));

	OK(test, ib_req_notify_cq(&cq->ib, IB_CQ_NEXT_COMP));
	KUNIT_EXPECT_TRUE(test, card->doorbell.where == card->lld.gts_reg);
	KUNIT_EXPECT_EQ(test, card->doorbell.value, INGRESSQID_V(cq->ring.id) | TIMERREG_V(6));
}

static void a_t6_has_one_for_each_queue(struct kunit *test)
{
	struct card *card = card_plug(test, T6_A0);
	struct rnic_qp *qp = connected_qp(card);
	void __iomem *page = page_of(card, &qp->rq.ring);

	post_receives(test, qp, 1);
	KUNIT_EXPECT_TRUE(test, card->doorbell.slot);
	KUNIT_EXPECT_TRUE(test, card->doorbell.where == page + SGE_UDB_WCDOORBELL);

	post_receives(test, qp, 2);
	KUNIT_EXPECT_EQ(test, card->doorbells, 2);
	KUNIT_EXPECT_TRUE(test, card->doorbell.where == page + SGE_UDB_KDOORBELL);
	KUNIT_EXPECT_EQ(test, card->doorbell.value, PIDX_T5_V(2));
}

static void a_t4s_doorbells_wait_while_its_fifo_is_full(struct kunit *test)
{
	struct card *card = card_plug(test, T4_A2);
	struct rnic_qp *qp = connected_qp(card);

	card_control(card, CXGB4_CONTROL_DB_FULL);
	KUNIT_EXPECT_TRUE(test, card->rnic->status->doorbell_off);
	post_receives(test, qp, 1);
	post_receives(test, qp, 2);
	KUNIT_EXPECT_EQ(test, card->doorbells, 0);

	card_control(card, CXGB4_CONTROL_DB_EMPTY);
	KUNIT_EXPECT_FALSE(test, card->rnic->status->doorbell_off);
	KUNIT_EXPECT_EQ(test, card->doorbells, 1);
	KUNIT_EXPECT_EQ(test, card->doorbell.value, QID_V(qp->rq.ring.id) | PIDX_V(3));
}

static void a_t4_that_lost_a_doorbell_is_set_right(struct kunit *test)
{
	struct card *card = card_plug(test, T4_A2);
	struct rnic_qp *qp = connected_qp(card);

	post_receives(test, qp, 2);
	card_control(card, CXGB4_CONTROL_DB_FULL);
	post_receives(test, qp, 1);
	card_control(card, CXGB4_CONTROL_DB_EMPTY);
	card_control(card, CXGB4_CONTROL_DB_DROP);
	KUNIT_EXPECT_TRUE(test, card->rnic->status->doorbell_off);
	KUNIT_EXPECT_EQ(test, card->synced[qp->rq.ring.id - CARD_FIRST_QUEUE], 3 + 1);
	KUNIT_EXPECT_EQ(test, card->synced[qp->sq.ring.id - CARD_FIRST_QUEUE], 0 + 1);

	/* What was set right is not rung again. */
	post_receives(test, qp, 1);
	card_control(card, CXGB4_CONTROL_DB_EMPTY);
	KUNIT_EXPECT_EQ(test, card->doorbell.value, QID_V(qp->rq.ring.id) | PIDX_V(1));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(an_open_over_ipv4, card_chips_gen_params),
	KUNIT_CASE_PARAM(an_open_over_ipv6, card_chips_gen_params),
	KUNIT_CASE_PARAM(the_answer_to_a_syn, card_chips_gen_params),
	KUNIT_CASE_PARAM(what_is_advertised, card_chips_gen_params),
	KUNIT_CASE_PARAM(the_adapters_memory_is_written_in_order, card_chips_gen_params),
	KUNIT_CASE(a_t4_has_one_doorbell_for_all),
	KUNIT_CASE(a_t6_has_one_for_each_queue),
	KUNIT_CASE(a_t4s_doorbells_wait_while_its_fifo_is_full),
	KUNIT_CASE(a_t4_that_lost_a_doorbell_is_set_right),
	{}
};

static struct kunit_suite suite = { .name = "cxgb4_chips", .test_cases = cases };

kunit_test_suite(suite);
