// SPDX-License-Identifier: GPL-2.0
/* The kernel's verbs between two QPs of one device: messages, states, queues and events. */

#include <linux/rtnetlink.h>

#include "bench.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"

#define GRH_LEN	sizeof(union rdma_network_hdr)

static void sends_of_all_sizes(struct kunit *test, enum ib_qp_type type)
{
	static const u32 lengths[] = { 0, 1, 255, 256, 257, 512, 100000 };
	struct bench *bench = bench_pair(test, type);
	struct end *a = &bench->a, *b = &bench->b;

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct ib_send_wr wr = { .opcode = IB_WR_SEND_WITH_IMM, .ex.imm_data = htonl(i) };
		u8 beyond = b->memory[lengths[i]];
		struct ib_wc wc;

		bench_receive(b, BENCH_MEMORY);
		bench_post(a, &wr, bench_sge(a, i, lengths[i]));
		wc = bench_poll(b);
		KUNIT_EXPECT_EQ(test, wc.status, IB_WC_SUCCESS);
		KUNIT_EXPECT_EQ(test, wc.byte_len, lengths[i]);
		KUNIT_EXPECT_EQ(test, wc.wc_flags, IB_WC_WITH_IMM);
		KUNIT_EXPECT_EQ(test, ntohl(wc.ex.imm_data), i);
		KUNIT_EXPECT_EQ(test, memcmp(b->memory, a->memory + i, lengths[i]), 0);
		KUNIT_EXPECT_EQ(test, b->memory[lengths[i]], beyond);
		KUNIT_EXPECT_EQ(test, bench_poll(a).wr_id, a->posted);
	}
}

static void rc_sends_across_psn_wrap(struct kunit *test)
{
	sends_of_all_sizes(test, IB_QPT_RC);
}

static void uc_sends_across_psn_wrap(struct kunit *test)
{
	sends_of_all_sizes(test, IB_QPT_UC);
}

static void uc_drops_what_it_cannot_take(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_UC);

	bench_send(&bench->a, 600, 0);
	AWAIT(test, bench_counter(test, RXE_DROP_NO_RECEIVE) == 1);
	bench_receive(&bench->b, 300);
	bench_send(&bench->a, 600, 0);
	bench_send(&bench->a, 299, 0);
	KUNIT_EXPECT_EQ(test, bench_poll(&bench->b).byte_len, 299);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_TOO_LONG), 1);
}

static void rnr_waits_for_a_receive(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	u8 sent[40];

	/* Inline data is taken at once, and is what is sent again. */
	memcpy(sent, bench->a.memory, sizeof(sent));
	bench_send(&bench->a, sizeof(sent), IB_SEND_INLINE);
	memset(bench->a.memory, 0, sizeof(sent));

	AWAIT(test, bench_counter(test, RXE_RNR_NAKS_RECEIVED) > 8);
	bench_receive(&bench->b, sizeof(sent));
	EXPECT_WC(&bench->a, IB_WC_SUCCESS);
	EXPECT_WC(&bench->b, IB_WC_SUCCESS);
	KUNIT_EXPECT_MEMEQ(test, bench->b.memory, sent, sizeof(sent));
}

static void rnr_retries_run_out(struct kunit *test)
{
	struct bench *bench = bench_prepare(test, IB_QPT_RC, NULL);

	bench->a.attr.rnr_retry = 2;
	bench_start(&bench->a, IB_QPS_RTS);
	bench_start(&bench->b, IB_QPS_RTR);
	bench_send(&bench->a, 1000, 0);
	bench_send(&bench->a, 1, 0);
	EXPECT_WC(&bench->a, IB_WC_RNR_RETRY_EXC_ERR);
	EXPECT_WC(&bench->a, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_GE(test, bench_counter(test, RXE_RNR_NAKS_SENT), 3);
	KUNIT_EXPECT_EQ(test, bench_state(&bench->b), IB_QPS_RTR);
	AWAIT(test, test_bit(IB_EVENT_COMM_EST, &bench->b.events));
}

static void short_receive_fails_both_ends(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	u8 beyond = bench->b.memory[599];

	bench_receive(&bench->b, 599);
	bench_receive(&bench->b, 600);
	bench_send(&bench->a, 600, 0);
	EXPECT_WC(&bench->a, IB_WC_REM_INV_REQ_ERR);
	EXPECT_WC(&bench->b, IB_WC_LOC_LEN_ERR);
	EXPECT_WC(&bench->b, IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_EQ(test, bench->b.memory[599], beyond);
}

static void error_flushes_in_order(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *a = &bench->a;

	bench_send(a, 1, 0);
	bench_send(a, 1, 0);
	bench_receive(a, 1);
	bench_move(a, IB_QPS_ERR);
	bench_receive(a, 1);
	bench_send(a, 1, 0);
	for (int id = 1; id <= 5; id++) {
		struct ib_wc wc = bench_poll(a);

		KUNIT_EXPECT_EQ(test, wc.status, IB_WC_WR_FLUSH_ERR);
		KUNIT_EXPECT_EQ(test, wc.wr_id, id);
	}
}

static void reset_forgets_everything(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);

	bench_send(&bench->a, 7, 0);
	bench_receive(&bench->a, 7);
	bench_move(&bench->a, IB_QPS_RESET);
	KUNIT_EXPECT_TRUE(test, bench_idle(&bench->a));

	bench_start(&bench->a, IB_QPS_RTS);
	bench_receive(&bench->b, 100);
	bench_send(&bench->a, 9, 0);
	KUNIT_EXPECT_EQ(test, bench_poll(&bench->b).byte_len, 9);
	KUNIT_EXPECT_EQ(test, bench_poll(&bench->a).wr_id, bench->a.posted);
}

static void drains(struct kunit *test)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UD };
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct ib_cq *cq = ib_alloc_cq(bench->device, NULL, 4, 0, IB_POLL_SOFTIRQ);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, cq);
	for (int i = 0; i < ARRAY_SIZE(types); i++) {
		struct ib_qp_init_attr attr = {
			.qp_type = types[i], .send_cq = cq, .recv_cq = cq, .cap = { 1, 1, 1, 1 },
		};
		struct end end = { .test = test, .attr = bench->a.attr };

		end.qp = ib_create_qp(bench->pd, &attr);
		KUNIT_ASSERT_NOT_ERR_OR_NULL(test, end.qp);
		bench_start(&end, IB_QPS_RTS);
		ib_drain_qp(end.qp);
		KUNIT_EXPECT_EQ(test, bench_state(&end), IB_QPS_ERR);
		ib_destroy_qp(end.qp);
	}
	ib_free_cq(cq);
}

static void sqd_finishes_only_what_has_started(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *a = &bench->a, *b = &bench->b;

	bench_send(a, 1, 0);
	bench_move(a, IB_QPS_SQD);
	bench_send(a, 2, 0);
	KUNIT_EXPECT_TRUE(test, bench_idle(a));
	KUNIT_EXPECT_FALSE(test, test_bit(IB_EVENT_SQ_DRAINED, &a->events));

	bench_receive(b, 10);
	bench_receive(b, 10);
	AWAIT(test, test_bit(IB_EVENT_SQ_DRAINED, &a->events));
	KUNIT_EXPECT_EQ(test, bench_poll(b).byte_len, 1);
	KUNIT_EXPECT_TRUE(test, bench_idle(b));
	bench_move(a, IB_QPS_RTS);
	KUNIT_EXPECT_EQ(test, bench_poll(b).byte_len, 2);
}

static void bad_posts_are_refused(struct kunit *test)
{
	struct bench *bench = bench_prepare(test, IB_QPT_RC, NULL);
	struct ib_sge sge = bench_sge(&bench->a, 0, 65);
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .sg_list = &sge, .num_sge = 1 };
	struct ib_recv_wr receive = { .num_sge = 3 };
	struct ib_qp *qp = bench->a.qp;

	EXPECT_REFUSED(test, ib_post_send(qp, &wr, NULL), -EINVAL, "has not reached RTS");
	EXPECT_REFUSED(test, ib_post_recv(qp, &receive, NULL), -EINVAL, "is in RESET");
	bench_start(&bench->a, IB_QPS_RTS);
	EXPECT_REFUSED(test, ib_post_recv(qp, &receive, NULL), -EINVAL, "num_sge 3");

	wr.send_flags = IB_SEND_INLINE;
	EXPECT_REFUSED(test, ib_post_send(qp, &wr, NULL), -EINVAL, "max_inline_data");
	wr.num_sge = -1;
	EXPECT_REFUSED(test, ib_post_send(qp, &wr, NULL), -EINVAL, "max_send_sge");
	wr = (struct ib_send_wr) { .opcode = IB_WR_BIND_MW };
	EXPECT_REFUSED(test, ib_post_send(qp, &wr, NULL), -EINVAL, "opcode is not supported");

	wr.opcode = IB_WR_SEND;
	for (int i = 0; i < BENCH_DEPTH; i++)
		KUNIT_EXPECT_EQ(test, ib_post_send(qp, &wr, NULL), 0);
	EXPECT_REFUSED(test, ib_post_send(qp, &wr, NULL), -ENOMEM, "full at 16");
}

#define ECHOES	300

static void echo(struct end *end)
{
	struct ib_wc wc;

	ib_req_notify_cq(end->cq, IB_CQ_NEXT_COMP);
	while (ib_poll_cq(end->cq, 1, &wc) == 1) {
		if (wc.opcode == IB_WC_RECV && end->posted < 2 * ECHOES) {
			bench_receive(end, 1);
			bench_send(end, 1, 0);
		}
	}
}

static void posts_from_handlers_and_with_interrupts_off(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	unsigned long flags;

	bench->a.on_notification = echo;
	bench->b.on_notification = echo;
	ib_req_notify_cq(bench->a.cq, IB_CQ_NEXT_COMP);
	ib_req_notify_cq(bench->b.cq, IB_CQ_NEXT_COMP);

	local_irq_save(flags);
	bench_receive(&bench->a, 1);
	bench_receive(&bench->b, 1);
	bench_send(&bench->a, 1, 0);
	local_irq_restore(flags);
	AWAIT(test, bench_counter(test, RXE_RECEIVES_COMPLETED) == 2 * ECHOES);
	AWAIT(test, bench_counter(test, RXE_SENDS_COMPLETED) == 2 * ECHOES);
}

static void only_solicited_messages_notify(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_RC);
	struct end *b = &bench->b;

	bench_receive(b, 1000);
	bench_receive(b, 1000);
	ib_req_notify_cq(b->cq, IB_CQ_SOLICITED);
	bench_send(&bench->a, 1000, 0);
	EXPECT_WC(b, IB_WC_SUCCESS);
	KUNIT_EXPECT_TRUE(test, bench_idle(b));
	KUNIT_EXPECT_EQ(test, atomic_read(&b->notifications), 0);

	bench_send(&bench->a, 1000, IB_SEND_SOLICITED);
	AWAIT(test, atomic_read(&b->notifications) == 1);
	KUNIT_EXPECT_GT(test, ib_req_notify_cq(b->cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS),
			0);
}

static void cq_resizes_and_overruns(struct kunit *test)
{
	struct end *a = &bench_pair(test, IB_QPT_UC)->a;

	for (int i = 0; i < 3; i++)
		bench_send(a, 1, 0);
	EXPECT_REFUSED(test, ib_resize_cq(a->cq, 2), -EINVAL, "3 completions");
	KUNIT_ASSERT_EQ(test, ib_resize_cq(a->cq, 3), 0);
	KUNIT_EXPECT_EQ(test, a->cq->cqe, 3);

	bench_send(a, 1, 0);
	AWAIT(test, test_bit(IB_EVENT_CQ_ERR, &a->events));
	AWAIT(test, test_bit(IB_EVENT_QP_FATAL, &a->events));
	for (int id = 1; id <= 3; id++)
		KUNIT_EXPECT_EQ(test, bench_poll(a).wr_id, id);
}

KUNIT_DEFINE_ACTION_WRAPPER(destroy_srq, ib_destroy_srq, struct ib_srq *);

static void srq_resizes_and_reports(struct kunit *test)
{
	struct bench *bench = bench_prepare(test, IB_QPT_RC, NULL);
	struct ib_srq_init_attr init = {
		.event_handler = bench->b.qp->event_handler,
		.srq_context = &bench->b,
		.attr = { .max_wr = 3, .max_sge = 2 },
	};
	struct ib_srq *srq = ib_create_srq(bench->pd, &init);
	struct ib_srq_attr attr = { .max_wr = 2, .srq_limit = 2 };
	struct end *b = &bench->b;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, srq);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_srq, srq), 0);
	bench_prepare(test, IB_QPT_RC, srq);
	bench_start(&bench->a, IB_QPS_RTS);
	bench_start(b, IB_QPS_RTS);
	for (int i = 0; i < 3; i++)
		bench_receive(b, 1000);

	EXPECT_REFUSED(test, ib_modify_srq(srq, &attr, IB_SRQ_MAX_WR), -EINVAL, "3 requests");
	attr.max_wr = 10;
	KUNIT_ASSERT_EQ(test, ib_modify_srq(srq, &attr, IB_SRQ_MAX_WR | IB_SRQ_LIMIT), 0);
	bench_receive(b, 1000);
	for (int id = 1; id <= 3; id++) {
		KUNIT_EXPECT_FALSE(test, test_bit(IB_EVENT_SRQ_LIMIT_REACHED, &b->events));
		bench_send(&bench->a, 1000, 0);
		KUNIT_EXPECT_EQ(test, bench_poll(b).wr_id, id);
	}
	AWAIT(test, test_bit(IB_EVENT_SRQ_LIMIT_REACHED, &b->events));

	/* The request that is left is not the QP's to flush. */
	bench_move(b, IB_QPS_ERR);
	AWAIT(test, test_bit(IB_EVENT_QP_LAST_WQE_REACHED, &b->events));
	KUNIT_EXPECT_TRUE(test, bench_idle(b));
}

static struct ib_wc send_datagram(struct kunit *test, const char *address, u32 qkey,
				  struct ib_sge sge)
{
	struct rdma_ah_attr path = bench_path(test, address, address);
	struct bench *bench = test->priv;
	struct ib_ud_wr ud = {
		.wr.opcode = IB_WR_SEND,
		.ah = rdma_create_ah(bench->pd, &path, RDMA_CREATE_AH_SLEEPABLE),
		.remote_qpn = bench->b.qp->qp_num,
		.remote_qkey = qkey,
	};
	struct ib_wc wc;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, ud.ah);
	bench_post(&bench->a, &ud.wr, sge);
	wc = bench_poll(&bench->a);
	rdma_destroy_ah(ud.ah, RDMA_DESTROY_AH_SLEEPABLE);
	return wc;
}

static void datagram_says_where_it_came_from(struct kunit *test)
{
	static const char *const addresses[] = { BENCH_ADDRESS, "2001:db8::1" };
	struct bench *bench = bench_pair(test, IB_QPT_UD);
	struct end *a = &bench->a, *b = &bench->b;

	test_net_add_address(test, bench->ndev, addresses[1]);
	for (int i = 0; i < ARRAY_SIZE(addresses); i++) {
		struct rdma_ah_attr back, path = bench_path(test, addresses[i], addresses[i]);
		struct ib_wc wc;

		bench_receive(b, GRH_LEN + 1024);
		send_datagram(test, addresses[i], IB_QP_SET_QKEY, bench_sge(a, i, 1024));
		wc = bench_poll(b);
		KUNIT_EXPECT_EQ(test, wc.byte_len, GRH_LEN + 1024);
		KUNIT_EXPECT_EQ(test, wc.src_qp, a->qp->qp_num);
		KUNIT_EXPECT_EQ(test, wc.sgid_index, path.grh.sgid_index);
		KUNIT_EXPECT_EQ(test, wc.network_hdr_type, RDMA_NETWORK_IPV4 + i);
		KUNIT_EXPECT_MEMEQ(test, b->memory + GRH_LEN, a->memory + i, 1024);
		if (!i)
			KUNIT_EXPECT_NULL(test, memchr_inv(b->memory, 0, 20));

		KUNIT_ASSERT_EQ(test, 0, ib_init_ah_attr_from_wc(bench->device, 1, &wc,
								 (void *)b->memory, &back));
		KUNIT_EXPECT_TRUE(test, rdma_gid_equal(&back.grh.dgid, &path.grh.dgid));
		rdma_destroy_ah_attr(&back);
	}
}

static void bad_datagrams_cost_no_receive(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_UD);
	struct end *a = &bench->a;

	bench_receive(&bench->b, GRH_LEN + 10);
	send_datagram(test, BENCH_ADDRESS, BENCH_QKEY + 1, bench_sge(a, 0, 9));
	send_datagram(test, BENCH_ADDRESS, BENCH_QKEY, bench_sge(a, 0, 11));
	send_datagram(test, BENCH_ADDRESS, BENCH_QKEY, bench_sge(a, 0, 1025));
	send_datagram(test, BENCH_ADDRESS, BENCH_QKEY, bench_sge(a, 0, 10));
	KUNIT_EXPECT_EQ(test, bench_poll(&bench->b).byte_len, GRH_LEN + 10);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_QKEY), 1);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_DROP_TOO_LONG), 2);
}

static void sqe_stops_only_the_send_queue(struct kunit *test)
{
	struct bench *bench = bench_pair(test, IB_QPT_UD);
	struct ib_sge good = bench_sge(&bench->a, 0, 8), bad = good;

	bad.lkey ^= 1;
	bench_receive(&bench->a, 100);
	bench_receive(&bench->b, 100);
	KUNIT_EXPECT_EQ(test, send_datagram(test, BENCH_ADDRESS, BENCH_QKEY, bad).status,
			IB_WC_LOC_PROT_ERR);
	KUNIT_EXPECT_EQ(test, bench_state(&bench->a), IB_QPS_SQE);
	KUNIT_EXPECT_EQ(test, send_datagram(test, BENCH_ADDRESS, BENCH_QKEY, good).status,
			IB_WC_WR_FLUSH_ERR);
	KUNIT_EXPECT_TRUE(test, bench_idle(&bench->a));

	bench_move(&bench->a, IB_QPS_RTS);
	send_datagram(test, BENCH_ADDRESS, BENCH_QKEY, good);
	EXPECT_WC(&bench->b, IB_WC_SUCCESS);
}

static void port_follows_its_interface(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct ib_port_attr attr;
	enum ib_port_state state;

	rtnl_lock();
	KUNIT_EXPECT_EQ(test, dev_set_mtu(bench->ndev, 4096 + 83), 0);
	dev_close(bench->ndev);
	rtnl_unlock();

	AWAIT(test, !ib_get_cached_port_state(bench->device, 1, &state) && state == IB_PORT_DOWN);
	KUNIT_ASSERT_EQ(test, ib_query_port(bench->device, 1, &attr), 0);
	KUNIT_EXPECT_EQ(test, attr.active_mtu, IB_MTU_2048);
	KUNIT_EXPECT_EQ(test, bench_counter(test, RXE_LINK_DOWNS), 1);
}

static void port_answers_under_the_rtnl(struct kunit *test)
{
	struct bench *bench = test->priv;
	struct ib_port_attr attr;

	rtnl_lock();
	KUNIT_EXPECT_EQ(test, ib_query_port(bench->device, 1, &attr), 0);
	rtnl_unlock();
	KUNIT_EXPECT_EQ(test, attr.state, IB_PORT_ACTIVE);
}

static void device_goes_when_its_interface_moves(struct kunit *test)
{
	struct bench *bench = test->priv;

	KUNIT_EXPECT_EQ(test, rxe_newlink("again", bench->ndev, NULL), -EEXIST);
	test_net_move(test, bench->ndev, test_net_namespace(test));
	AWAIT(test, !device_is_registered(&bench->device->dev));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(rc_sends_across_psn_wrap),
	KUNIT_CASE(uc_sends_across_psn_wrap),
	KUNIT_CASE(uc_drops_what_it_cannot_take),
	KUNIT_CASE(rnr_waits_for_a_receive),
	KUNIT_CASE(rnr_retries_run_out),
	KUNIT_CASE(short_receive_fails_both_ends),
	KUNIT_CASE(error_flushes_in_order),
	KUNIT_CASE(reset_forgets_everything),
	KUNIT_CASE(drains),
	KUNIT_CASE(sqd_finishes_only_what_has_started),
	KUNIT_CASE(bad_posts_are_refused),
	KUNIT_CASE(posts_from_handlers_and_with_interrupts_off),
	KUNIT_CASE(only_solicited_messages_notify),
	KUNIT_CASE(cq_resizes_and_overruns),
	KUNIT_CASE(srq_resizes_and_reports),
	KUNIT_CASE(datagram_says_where_it_came_from),
	KUNIT_CASE(bad_datagrams_cost_no_receive),
	KUNIT_CASE(sqe_stops_only_the_send_queue),
	KUNIT_CASE(port_follows_its_interface),
	KUNIT_CASE(port_answers_under_the_rtnl),
	KUNIT_CASE(device_goes_when_its_interface_moves),
	{}
};

static struct kunit_suite suite = {
	.name = "rxe_verbs",
	.init = bench_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
