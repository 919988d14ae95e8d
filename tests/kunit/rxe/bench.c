// SPDX-License-Identifier: GPL-2.0

#include <linux/random.h>

#include "bench.h"
#include "tests/kunit/mock/net.h"
#include "tests/kunit/mock/reasons.h"

static void remove_device(void *device)
{
	ib_unregister_device(device);
	put_device(&((struct ib_device *)device)->dev);
}

KUNIT_DEFINE_ACTION_WRAPPER(dealloc_pd, ib_dealloc_pd, struct ib_pd *);
KUNIT_DEFINE_ACTION_WRAPPER(destroy_cq, ib_destroy_cq, struct ib_cq *);
KUNIT_DEFINE_ACTION_WRAPPER(destroy_qp, ib_destroy_qp, struct ib_qp *);
KUNIT_DEFINE_ACTION_WRAPPER(dereg_mr, ib_dereg_mr, struct ib_mr *);

static void own(struct kunit *test, void *object, kunit_action_t *destroy)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, object);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy, object), 0);
}

int bench_init(struct kunit *test)
{
	struct bench *bench = kunit_kzalloc(test, sizeof(*bench), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, bench);
	test->priv = bench;
	bench->net = test_net_namespace(test);
	bench->ndev = test_net_dummy(test, bench->net, "bench0");

	KUNIT_ASSERT_EQ(test, rxe_newlink("bench%d", bench->ndev, NULL), 0);
	bench->device = ib_device_get_by_netdev(bench->ndev, RDMA_DRIVER_RXE);
	KUNIT_ASSERT_NOT_NULL(test, bench->device);
	get_device(&bench->device->dev);
	ib_device_put(bench->device);
	own(test, bench->device, remove_device);

	test_net_add_address(test, bench->ndev, BENCH_ADDRESS);
	return reasons_capture(test);
}

struct rdma_ah_attr bench_path(struct kunit *test, const char *from, const char *to)
{
	struct in6_addr source = test_net_parse(test, from), destination = test_net_parse(test, to);
	struct rdma_ah_attr path = { .type = RDMA_AH_ATTR_TYPE_ROCE, .port_num = 1 };
	struct bench *bench = test->priv;
	const struct ib_gid_attr *gid;

	gid = rdma_find_gid(bench->device, (union ib_gid *)&source, IB_GID_TYPE_ROCE_UDP_ENCAP,
			    NULL);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, gid);
	rdma_ah_set_grh(&path, (union ib_gid *)&destination, 0, gid->index, 64, 0);
	rdma_put_gid_attr(gid);
	return path;
}

static void note_event(struct ib_event *event, void *context)
{
	struct end *end = context;

	set_bit(event->event, &end->events);
}

static void note_completion(struct ib_cq *cq, void *context)
{
	struct end *end = context;

	if (end->on_notification)
		end->on_notification(end);
	atomic_inc(&end->notifications);
}

void bench_make(struct kunit *test, struct end *end, enum ib_qp_type type, struct ib_srq *srq)
{
	struct ib_cq_init_attr cq_attr = { .cqe = 2 * BENCH_DEPTH };
	struct bench *bench = test->priv;
	struct ib_qp_init_attr attr = {
		.qp_type = type,
		.srq = srq,
		.cap = { BENCH_DEPTH, BENCH_DEPTH, 2, 2, 64 },
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.event_handler = note_event,
		.qp_context = end,
	};

	if (!bench->pd) {
		bench->pd = ib_alloc_pd(bench->device, 0);
		own(test, bench->pd, dealloc_pd);
	}
	*end = (struct end) { .test = test };
	end->memory = kunit_kmalloc(test, BENCH_MEMORY, GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, end->memory);
	get_random_bytes(end->memory, BENCH_MEMORY);

	end->cq = ib_create_cq(bench->device, note_completion, note_event, end, &cq_attr);
	own(test, end->cq, destroy_cq);
	attr.send_cq = end->cq;
	attr.recv_cq = end->cq;
	end->qp = ib_create_qp(bench->pd, &attr);
	own(test, end->qp, destroy_qp);

	end->attr = (struct ib_qp_attr) {
		.port_num = 1,
		.qkey = BENCH_QKEY,
		.qp_access_flags = BENCH_REMOTE,
		.ah_attr = bench_path(test, BENCH_ADDRESS, BENCH_ADDRESS),
		.path_mtu = ib_mtu_int_to_enum(BENCH_MTU),
		.rq_psn = BENCH_PSN,
		.sq_psn = BENCH_PSN,
		.max_rd_atomic = 2,
		.max_dest_rd_atomic = 2,
		.min_rnr_timer = IB_RNR_TIMER_000_01,
		.timeout = 20,
		.retry_cnt = 7,
		.rnr_retry = 7,
	};
}

/* From RESET to @state, RTR or RTS. */
void bench_start(struct end *end, enum ib_qp_state state)
{
	enum {
		TO_INIT = IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX,
		TO_RTR = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN,
		TO_RTS = IB_QP_STATE | IB_QP_SQ_PSN,
	};
	static const int masks[][3] = {
		[IB_QPT_RC] = {
			TO_INIT | IB_QP_ACCESS_FLAGS,
			TO_RTR | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER,
			TO_RTS | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY |
			IB_QP_MAX_QP_RD_ATOMIC,
		},
		[IB_QPT_UC] = { TO_INIT | IB_QP_ACCESS_FLAGS, TO_RTR, TO_RTS },
		[IB_QPT_UD] = { TO_INIT | IB_QP_QKEY, IB_QP_STATE, TO_RTS },
	};

	for (int next = IB_QPS_INIT; next <= state; next++) {
		struct ib_qp_attr attr = end->attr;

		attr.qp_state = next;
		KUNIT_ASSERT_EQ(end->test, 0, ib_modify_qp(end->qp, &attr,
							   masks[end->qp->qp_type][next - 1]));
	}
}

struct bench *bench_prepare(struct kunit *test, enum ib_qp_type type, struct ib_srq *srq)
{
	struct bench *bench = test->priv;

	bench_make(test, &bench->a, type, NULL);
	bench_make(test, &bench->b, type, srq);
	bench->a.attr.dest_qp_num = bench->b.qp->qp_num;
	bench->b.attr.dest_qp_num = bench->a.qp->qp_num;
	return bench;
}

struct bench *bench_pair(struct kunit *test, enum ib_qp_type type)
{
	struct bench *bench = bench_prepare(test, type, NULL);

	bench_start(&bench->a, IB_QPS_RTS);
	bench_start(&bench->b, IB_QPS_RTS);
	return bench;
}

void bench_move(struct end *end, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state, .en_sqd_async_notify = 1 };
	int mask = IB_QP_STATE | (state == IB_QPS_SQD ? IB_QP_EN_SQD_ASYNC_NOTIFY : 0);

	KUNIT_ASSERT_EQ(end->test, ib_modify_qp(end->qp, &attr, mask), 0);
}

enum ib_qp_state bench_state(struct end *end)
{
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr;

	KUNIT_ASSERT_EQ(end->test, ib_query_qp(end->qp, &attr, IB_QP_STATE, &init_attr), 0);
	return attr.qp_state;
}

u64 bench_counter(struct kunit *test, enum rxe_counter counter)
{
	struct bench *bench = test->priv;
	u64 values[RXE_COUNTERS];

	KUNIT_ASSERT_EQ(test, bench->device->ops.read_port_counters(bench->device, 1, values), 0);
	return values[counter];
}

struct ib_mr *bench_map(struct end *end, u32 length)
{
	struct ib_mr *mr = ib_alloc_mr(end->qp->pd, IB_MR_TYPE_MEM_REG, BENCH_MEMORY / SZ_4K);
	struct scatterlist sg;

	own(end->test, mr, dereg_mr);
	sg_init_one(&sg, end->memory, length);
	ib_dma_map_sg(mr->device, &sg, 1, DMA_BIDIRECTIONAL);
	KUNIT_ASSERT_EQ(end->test, ib_map_mr_sg(mr, &sg, 1, NULL, SZ_4K), 1);
	mr->iova = 0;
	return mr;
}

struct ib_mr *bench_register(struct end *end, u32 length, int access)
{
	struct ib_mr *mr = bench_map(end, length);
	struct ib_reg_wr reg = {
		.wr.opcode = IB_WR_REG_MR, .mr = mr, .key = mr->rkey, .access = access,
	};

	bench_post(end, &reg.wr, (struct ib_sge) {});
	KUNIT_ASSERT_EQ(end->test, bench_poll(end).status, IB_WC_SUCCESS);
	return mr;
}

struct ib_sge bench_sge(struct end *end, u32 offset, u32 length)
{
	return (struct ib_sge) {
		.addr = (unsigned long)end->memory + offset,
		.length = length,
		.lkey = end->qp->pd->local_dma_lkey,
	};
}

/* Data always comes in two pieces, so that packets straddle them. */
static void split(struct ib_sge pieces[2], struct ib_sge sge)
{
	pieces[0] = sge;
	pieces[0].length /= 3;
	pieces[1] = sge;
	pieces[1].addr += pieces[0].length;
	pieces[1].length -= pieces[0].length;
}

void bench_post(struct end *end, struct ib_send_wr *wr, struct ib_sge sge)
{
	struct ib_sge pieces[2];

	split(pieces, sge);
	wr->wr_id = ++end->posted;
	wr->sg_list = pieces;
	wr->num_sge = sge.length ? 2 : 0;
	wr->send_flags |= IB_SEND_SIGNALED;
	KUNIT_EXPECT_EQ(end->test, ib_post_send(end->qp, wr, NULL), 0);
	wr->sg_list = NULL;
}

void bench_send(struct end *end, u32 length, int flags)
{
	struct ib_send_wr wr = { .opcode = IB_WR_SEND, .send_flags = flags };

	bench_post(end, &wr, bench_sge(end, 0, length));
}

void bench_rdma(struct end *end, enum ib_wr_opcode opcode, u32 length, u32 rkey, u64 va)
{
	struct ib_rdma_wr rdma = { .wr.opcode = opcode, .rkey = rkey, .remote_addr = va };
	struct ib_atomic_wr add = {
		.wr.opcode = opcode, .rkey = rkey, .remote_addr = va, .compare_add = 1,
	};

	bench_post(end, opcode == IB_WR_ATOMIC_FETCH_AND_ADD ? &add.wr : &rdma.wr,
		   bench_sge(end, 0, length));
}

void bench_receive(struct end *end, u32 length)
{
	struct ib_sge pieces[2];
	struct ib_recv_wr wr = { .wr_id = ++end->posted, .sg_list = pieces, .num_sge = 2 };

	split(pieces, bench_sge(end, 0, length));
	if (end->qp->srq)
		KUNIT_EXPECT_EQ(end->test, ib_post_srq_recv(end->qp->srq, &wr, NULL), 0);
	else
		KUNIT_EXPECT_EQ(end->test, ib_post_recv(end->qp, &wr, NULL), 0);
}

struct ib_wc bench_poll(struct end *end)
{
	struct ib_wc wc;

	AWAIT(end->test, ib_poll_cq(end->cq, 1, &wc) == 1);
	KUNIT_EXPECT_PTR_EQ(end->test, wc.qp, end->qp);
	return wc;
}

/* Nothing completes within a time that is ample for a packet to ourselves. */
bool bench_idle(struct end *end)
{
	struct ib_wc wc;

	fsleep(5 * USEC_PER_MSEC);
	return !ib_poll_cq(end->cq, 1, &wc);
}
