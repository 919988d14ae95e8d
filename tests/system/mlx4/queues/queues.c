// SPDX-License-Identifier: GPL-2.0
/*
 * What the provider does in software for the kernel's queues, between QPs of port 1.
 * Loading the module runs a scenario. "verdict" says "passed" once all of it has.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <rdma/ib_cache.h>

#define PORT		1
#define PATIENCE	(10 * HZ)
#define MAX_QPS		8
#define MAX_INLINE	200
#define TARGET		2048
#define SRQ_DEPTH	7

static char scenario[32], verdict[16];
module_param_string(scenario, scenario, sizeof(scenario), 0);
module_param_string(verdict, verdict, sizeof(verdict), 0444);

static struct rig {
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_srq *srq;
	struct ib_qp *qps[MAX_QPS];
	int num_qps;
	u8 *buffer;
	dma_addr_t dma;
} rig;

static bool failed;
static atomic_t flushed;

static bool check(bool holds, const char *text, int line)
{
	if (!holds)
		pr_err("queues: line %d: %s\n", line, text);
	failed |= !holds;
	return holds;
}

#define CHECK(condition)	check(condition, #condition, __LINE__)

/* A scenario could not go on, and the runner reports a panic. */
static void *made(void *object)
{
	if (IS_ERR(object))
		panic("queues: %pe", object);
	return object;
}

static void move(struct ib_qp *qp, enum ib_qp_state state, struct ib_qp_attr attr, int mask)
{
	attr.qp_state = state;
	CHECK(!ib_modify_qp(qp, &attr, IB_QP_STATE | mask));
}

/* An RC QP is its own peer, and waits for a receive for ever. */
static void start(struct ib_qp *qp)
{
	struct ib_qp_attr attr = {
		.port_num = PORT, .path_mtu = IB_MTU_1024, .dest_qp_num = qp->qp_num, .qkey = 7,
		.min_rnr_timer = IB_RNR_TIMER_163_84, .timeout = 18, .retry_cnt = 7, .rnr_retry = 7,
		.ah_attr = { .type = rdma_ah_find_type(rig.device, PORT), .port_num = PORT },
	};
	bool rc = qp->qp_type == IB_QPT_RC;
	struct ib_port_attr port;
	union ib_gid gid;

	CHECK(!ib_query_port(rig.device, PORT, &port));
	CHECK(!rdma_query_gid(rig.device, PORT, 0, &gid));
	rdma_ah_set_dlid(&attr.ah_attr, port.lid);
	rdma_ah_set_grh(&attr.ah_attr, &gid, 0, 0, 1, 0);

	move(qp, IB_QPS_INIT, attr,
	     IB_QP_PORT | IB_QP_PKEY_INDEX | (rc ? IB_QP_ACCESS_FLAGS : IB_QP_QKEY));
	move(qp, IB_QPS_RTR, attr, !rc ? 0 : IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
	     IB_QP_RQ_PSN | IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER);
	move(qp, IB_QPS_RTS, attr, IB_QP_SQ_PSN | (!rc ? 0 : IB_QP_MAX_QP_RD_ATOMIC |
	     IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY));
}

static struct ib_qp *new_qp(enum ib_qp_type type, struct ib_srq *srq)
{
	struct ib_qp_init_attr init = {
		.qp_type = type, .send_cq = rig.cq, .recv_cq = rig.cq, .srq = srq,
		.sq_sig_type = IB_SIGNAL_REQ_WR, .cap = { 8, 8, 2, 2, MAX_INLINE },
	};
	struct ib_qp *qp = made(ib_create_qp(rig.pd, &init));

	rig.qps[rig.num_qps++] = qp;
	start(qp);
	return qp;
}

static int post_recv(struct ib_qp *qp, u64 id)
{
	struct ib_sge sges[] = { {}, { rig.dma + TARGET, TARGET, rig.pd->local_dma_lkey } };
	struct ib_recv_wr wr = { .wr_id = id, .sg_list = sges, .num_sge = 2 };

	return qp->srq ? ib_post_srq_recv(qp->srq, &wr, NULL) : ib_post_recv(qp, &wr, NULL);
}

static int post_send(struct ib_qp *qp, u64 id, u32 length, int flags)
{
	u64 address = flags & IB_SEND_INLINE ? (unsigned long)rig.buffer : rig.dma;
	struct ib_sge sges[] = { { address, length, rig.pd->local_dma_lkey }, {} };
	struct ib_send_wr wr = {
		.wr_id = id, .opcode = IB_WR_SEND, .send_flags = flags,
		.sg_list = sges, .num_sge = 2,
	};

	return ib_post_send(qp, &wr, NULL);
}

static struct ib_wc next_wc(void)
{
	unsigned long deadline = jiffies + PATIENCE;
	struct ib_wc wc = { .status = IB_WC_GENERAL_ERR };

	while (!failed && !ib_poll_cq(rig.cq, 1, &wc) && CHECK(time_before(jiffies, deadline)))
		fsleep(200);
	return wc;
}

static void expect_receive(struct ib_qp *qp, u64 id)
{
	struct ib_wc wc = next_wc();

	CHECK(wc.status == IB_WC_SUCCESS && wc.opcode == IB_WC_RECV);
	CHECK(wc.qp == qp && wc.wr_id == id);
}

/* Leaves one completion, the receive's, unread in the CQ. */
static void deliver(struct ib_qp *qp, u64 id)
{
	unsigned long deadline = jiffies + PATIENCE;
	struct ib_qp_init_attr init;
	struct ib_qp_attr before, now;

	CHECK(!ib_query_qp(qp, &before, 0, &init));
	CHECK(!post_recv(qp, id) && !post_send(qp, 0, 1, 0));
	do {
		CHECK(!ib_query_qp(qp, &now, 0, &init) && time_before(jiffies, deadline));
	} while (!failed && now.rq_psn == before.rq_psn);
}

static void expect_nothing(void)
{
	struct ib_wc wc;

	CHECK(!ib_poll_cq(rig.cq, 1, &wc));
}

static void run_inline(void)
{
	struct ib_qp *qp = new_qp(IB_QPT_RC, NULL);

	for (u32 length = 0; length <= MAX_INLINE; length++) {
		int flags = IB_SEND_SIGNALED | (length % 5 ? IB_SEND_INLINE : 0);
		struct ib_wc first, second;

		get_random_bytes(rig.buffer, length);
		CHECK(!post_recv(qp, 1) && !post_send(qp, 2, length, flags));
		first = next_wc();
		second = next_wc();
		CHECK(!first.status && !second.status && first.wr_id + second.wr_id == 3);
		CHECK((first.wr_id == 1 ? first : second).byte_len == length);
		CHECK(!memcmp(rig.buffer, rig.buffer + TARGET, length));
	}
}

/* The ring grows and shrinks, each time at another place in its passes. */
static void run_resize(void)
{
	struct ib_qp *qp = new_qp(IB_QPT_RC, NULL);
	static const int sizes[] = { 7, 300, 7, 15, 7, 31, 7 };
	u64 id = 0;

	for (int i = 0; i < ARRAY_SIZE(sizes); i++) {
		for (int unread = 0; unread < 5; unread++)
			deliver(qp, id + unread);
		CHECK(ib_resize_cq(rig.cq, 3) == -EINVAL);
		CHECK(!ib_resize_cq(rig.cq, sizes[i]) && rig.cq->cqe >= sizes[i]);
		deliver(qp, id + 5);
		for (int unread = 0; unread < 6; unread++)
			expect_receive(qp, id++);
		expect_nothing();

		/* Nothing was signalled, so only this makes room for more sends. */
		move(qp, IB_QPS_RESET, (struct ib_qp_attr) {}, 0);
		start(qp);
	}

	/* Each resize takes a slot for its marker, which must come back without any polling. */
	for (int i = 0; i < 6; i++)
		CHECK(!ib_resize_cq(rig.cq, i % 2 ? 1 : 3));
	deliver(qp, id);
	expect_receive(qp, id);
}

/* A reset takes a QP's completions out from among another's, and gives the SRQ its WQEs back. */
static void run_reset(void)
{
	struct ib_qp *going = new_qp(IB_QPT_RC, rig.srq), *staying = new_qp(IB_QPT_RC, NULL);
	int room = 0;

	CHECK(!ib_resize_cq(rig.cq, 7));
	for (int round = 0; round < 3; round++) {
		for (int id = 0; id < 6; id++)
			deliver((id + round) % 2 ? going : staying, id);
		move(going, IB_QPS_RESET, (struct ib_qp_attr) {}, 0);
		for (int id = round % 2; id < 6; id += 2)
			expect_receive(staying, id);
		expect_nothing();
		start(going);
	}
	while (!post_recv(going, 0))
		room++;
	CHECK(room == SRQ_DEPTH);
}

static void run_refusals(void)
{
	struct ib_qp *rc = new_qp(IB_QPT_RC, NULL), *ud = new_qp(IB_QPT_UD, NULL);
	struct ib_ud_wr good = { .wr.opcode = IB_WR_SEND }, bad = { .wr.opcode = IB_WR_LSO };
	struct ib_recv_wr recv = { .num_sge = 100 };
	const struct ib_send_wr *refused;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int sends = 1, receives = 0;

	good.wr.next = &bad.wr;
	CHECK(ib_post_send(rc, &good.wr, &refused) == -EINVAL && refused == &bad.wr);
	CHECK(ib_post_send(ud, &good.wr, &refused) == -EINVAL && refused == &good.wr);
	bad.wr = (struct ib_send_wr) { .opcode = IB_WR_SEND, .num_sge = 100 };
	CHECK(ib_post_send(rc, &bad.wr, NULL) == -EINVAL);
	bad.wr = (struct ib_send_wr) { .opcode = 1000 };
	CHECK(ib_post_send(rc, &bad.wr, NULL) == -EINVAL);
	CHECK(post_send(rc, 0, MAX_INLINE + 1, IB_SEND_INLINE) == -EINVAL);
	CHECK(ib_post_recv(rc, &recv, NULL) == -EINVAL);

	CHECK(!ib_query_qp(rc, &attr, 0, &init));
	while (!post_send(rc, 0, 1, 0))
		sends++;
	while (!post_recv(ud, 0))
		receives++;
	CHECK(sends == attr.cap.max_send_wr && post_send(rc, 0, 1, 0) == -ENOMEM);
	CHECK(receives == attr.cap.max_recv_wr && post_recv(ud, 0) == -ENOMEM);

	move(rc, IB_QPS_RESET, attr, 0);
	CHECK(post_send(rc, 0, 1, 0) == -EINVAL && post_recv(rc, 0) == -EINVAL);
}

static void count_flush(struct ib_cq *cq, struct ib_wc *wc)
{
	if (CHECK(wc->status == IB_WC_WR_FLUSH_ERR))
		atomic_inc(&flushed);
}

static struct ib_cqe doomed = { .done = count_flush };
#define DOOMED		((u64)(unsigned long)&doomed)
#define NUM_DOOMED	6

static void post_doomed(void)
{
	struct ib_qp *rc = new_qp(IB_QPT_RC, NULL), *ud = new_qp(IB_QPT_UD, NULL);
	struct ib_qp *sharing = new_qp(IB_QPT_RC, rig.srq);

	for (int i = 0; i < NUM_DOOMED / 3; i++)
		CHECK(!post_send(rc, DOOMED, 1, IB_SEND_SIGNALED) && !post_recv(ud, DOOMED) &&
		      !post_send(sharing, DOOMED, 1, IB_SEND_SIGNALED));
}

static void drain_all(void)
{
	unsigned long deadline = jiffies + PATIENCE;

	for (int i = 0; i < rig.num_qps; i++)
		ib_drain_qp(rig.qps[i]);
	CHECK(time_before(jiffies, deadline) && atomic_read(&flushed) == NUM_DOOMED);
}

static void run_drain(void)
{
	post_doomed();
	drain_all();
}

/* Nobody has changed a QP or posted since the adapter died. */
static void after_death(void)
{
	unsigned long deadline = jiffies + PATIENCE;

	while (atomic_read(&flushed) < NUM_DOOMED && CHECK(time_before(jiffies, deadline)))
		msleep(20);
	drain_all();
}

static const struct {
	const char *name;
	void (*run)(void);
	void (*on_removal)(void);
	enum ib_poll_context context;
} scenarios[] = {
	{ "inline", run_inline, NULL, IB_POLL_DIRECT },
	{ "resize", run_resize, NULL, IB_POLL_DIRECT },
	{ "reset", run_reset, NULL, IB_POLL_DIRECT },
	{ "refusals", run_refusals, NULL, IB_POLL_DIRECT },
	{ "drain", run_drain, NULL, IB_POLL_SOFTIRQ },
	{ "death", post_doomed, after_death, IB_POLL_WORKQUEUE },
}, *chosen;

static void finish(void)
{
	while (rig.num_qps)
		ib_destroy_qp(rig.qps[--rig.num_qps]);
	ib_destroy_srq(rig.srq);
	ib_free_cq(rig.cq);
	ib_dealloc_pd(rig.pd);
	dma_free_coherent(rig.device->dma_device, PAGE_SIZE, rig.buffer, rig.dma);
	strscpy(verdict, failed ? "failed" : "passed");
}

static int add_device(struct ib_device *device)
{
	struct ib_srq_init_attr srq = { .attr = { .max_wr = SRQ_DEPTH, .max_sge = 2 } };

	if (rig.device)
		return -EOPNOTSUPP;

	rig.device = device;
	rig.buffer = dma_alloc_coherent(device->dma_device, PAGE_SIZE, &rig.dma, GFP_KERNEL);
	rig.pd = made(ib_alloc_pd(device, 0));
	rig.cq = made(ib_alloc_cq(device, NULL, 63, 0, chosen->context));
	rig.srq = made(ib_create_srq(rig.pd, &srq));
	chosen->run();
	if (!chosen->on_removal)
		finish();
	return 0;
}

static void remove_device(struct ib_device *device, void *unused)
{
	if (chosen->on_removal) {
		chosen->on_removal();
		finish();
	}
}

static struct ib_client client = { .name = "queues", .add = add_device, .remove = remove_device };

static int __init queues_init(void)
{
	for (chosen = scenarios; chosen < scenarios + ARRAY_SIZE(scenarios); chosen++) {
		if (!strcmp(chosen->name, scenario))
			return ib_register_client(&client);
	}
	return -EINVAL;
}
module_init(queues_init);

static void __exit queues_exit(void)
{
	ib_unregister_client(&client);
}
module_exit(queues_exit);

MODULE_DESCRIPTION("The kernel's queues on mlx4_ib");
MODULE_LICENSE("GPL");
