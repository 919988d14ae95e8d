// SPDX-License-Identifier: GPL-2.0
/*
 * usage: user_verbs PORT GID-INDEX
 *
 * Every kind of user verb, between QPs of one port. Each step prints its name, and
 * marks its start in the model's trace by setting the limit of an idle SRQ.
 */
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* The same on either stack, and in one huge page, so that translations can be compared. */
#define BUFFER		((char *)0x10000000000)
#define HUGE_PAGE	0x200000
#define BUFFER_SIZE	0x8000
#define TARGET		(BUFFER + BUFFER_SIZE / 2)
#define GRH_SIZE	40
#define QKEY		0x11223344
#define PATIENCE	30

#define REMOTE_ACCESS	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
			 IBV_ACCESS_REMOTE_ATOMIC)

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CHECK(condition) check(condition, #condition, __LINE__)

static struct ibv_context *context;
static struct ibv_pd *pd, *other_pd;
static struct ibv_cq *send_cq, *receive_cq;
static struct ibv_mr *mr;
static struct ibv_srq *marker;
static struct ibv_ah_attr here;
static int port;
static bool infiniband;

static void check(bool holds, const char *text, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s (errno %d)\n", line, text, errno);
	exit(1);
}

static void step(const char *group, const char *name)
{
	static struct ibv_srq_attr count;

	printf("> %s/%s\n", group, name);
	count.srq_limit++;
	CHECK(!ibv_modify_srq(marker, &count, IBV_SRQ_LIMIT));
}

static struct ibv_wc completion(struct ibv_cq *cq, enum ibv_wc_status status)
{
	time_t deadline = time(NULL) + PATIENCE;
	struct ibv_wc wc;

	while (!ibv_poll_cq(cq, 1, &wc))
		CHECK(time(NULL) < deadline);
	if (wc.status != status)
		fprintf(stderr, "status: %s\n", ibv_wc_status_str(wc.status));
	CHECK(wc.status == status);
	return wc;
}

static struct ibv_sge piece(const char *start, uint32_t length)
{
	return (struct ibv_sge){ (uintptr_t)start, length, mr->lkey };
}

static void post_receive(struct ibv_qp *qp)
{
	struct ibv_sge list[] = { piece(TARGET, 100), piece(TARGET + 100, 4000) };
	struct ibv_recv_wr wr = { .sg_list = list, .num_sge = 2 }, *bad;

	CHECK(!(qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad)));
}

static void post(struct ibv_qp *qp, struct ibv_send_wr wr, uint32_t length,
		 enum ibv_wc_status status)
{
	struct ibv_sge list = piece(BUFFER, length);
	struct ibv_send_wr *bad;

	wr.sg_list = &list;
	wr.num_sge = !!length;
	wr.send_flags |= IBV_SEND_SIGNALED;
	CHECK(!ibv_post_send(qp, &wr, &bad));
	completion(send_cq, status);
}

static void exchange(struct ibv_qp **pair, struct ibv_send_wr wr, uint32_t length)
{
	uint32_t skipped = pair[0]->qp_type == IBV_QPT_UD ? GRH_SIZE : 0;

	memset(TARGET, 0, skipped + length);
	post_receive(pair[1]);
	post(pair[0], wr, length, IBV_WC_SUCCESS);
	CHECK(completion(receive_cq, IBV_WC_SUCCESS).byte_len == skipped + length);
	CHECK(!memcmp(TARGET + skipped, BUFFER, length));
}

static void modify(struct ibv_qp *qp, enum ibv_qp_state state, int mask, struct ibv_qp_attr attr)
{
	attr.qp_state = state;
	CHECK(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask));
}

static void move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	modify(qp, state, 0, (struct ibv_qp_attr){});
}

static struct ibv_qp_attr query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK(!ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr;
}

static struct ibv_qp *create_qp(enum ibv_qp_type type, struct ibv_srq *srq, uint32_t flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = send_cq, .recv_cq = receive_cq, .srq = srq, .qp_type = type,
		.cap = { 20, srq ? 0 : 9, 3, srq ? 0 : 2, 100 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | (flags ? IBV_QP_INIT_ATTR_CREATE_FLAGS : 0),
		.pd = pd, .create_flags = flags,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(context, &attr);

	CHECK(qp);
	return qp;
}

/* No two attributes have the same value, so that a swap shows. */
static struct ibv_qp_attr attributes(const struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.port_num = port, .qkey = QKEY, .qp_access_flags = REMOTE_ACCESS,
		.path_mtu = IBV_MTU_1024, .dest_qp_num = peer->qp_num, .ah_attr = here,
		.rq_psn = 0xfffffe, .sq_psn = 0xfffffe, .max_dest_rd_atomic = 16,
		.max_rd_atomic = 3, .min_rnr_timer = 12, .timeout = 17, .retry_cnt = 6,
		.rnr_retry = 5, .alt_ah_attr = here, .alt_port_num = port, .alt_timeout = 18,
	};

	attr.alt_ah_attr.sl = 7;
	return attr;
}

static int init_mask(const struct ibv_qp *qp)
{
	return qp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
}

static void bring_up(const char *group, struct ibv_qp **pair)
{
	int init = init_mask(pair[0]), rtr = 0, rts = 0;

	if (pair[0]->qp_type != IBV_QPT_UD)
		rtr = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	if (pair[0]->qp_type == IBV_QPT_RC) {
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		rts = IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		      IBV_QP_RNR_RETRY;
	}
	step(group, "to-init");
	for (int i = 0; i < 2; i++)
		modify(pair[i], IBV_QPS_INIT, init | IBV_QP_PORT | IBV_QP_PKEY_INDEX,
		       attributes(pair[!i]));
	step(group, "init-to-init");
	modify(pair[0], IBV_QPS_INIT, init, attributes(pair[1]));
	step(group, "to-rtr");
	for (int i = 0; i < 2; i++)
		modify(pair[i], IBV_QPS_RTR, rtr, attributes(pair[!i]));
	step(group, "to-rts");
	for (int i = 0; i < 2; i++)
		modify(pair[i], IBV_QPS_RTS, rts | IBV_QP_SQ_PSN, attributes(pair[!i]));
}

static void open_pair(const char *group, struct ibv_qp **pair, enum ibv_qp_type type,
		      struct ibv_srq *srq, uint32_t flags)
{
	step(group, "create");
	pair[0] = create_qp(type, NULL, flags);
	pair[1] = create_qp(type, srq, 0);
	bring_up(group, pair);
}

static void close_pair(const char *group, struct ibv_qp **pair)
{
	step(group, "query");
	CHECK(query(pair[0]).qp_state == IBV_QPS_RTS);
	step(group, "to-error");
	post_receive(pair[0]);
	move(pair[0], IBV_QPS_ERR);
	completion(receive_cq, IBV_WC_WR_FLUSH_ERR);
	step(group, "to-reset");
	move(pair[0], IBV_QPS_RESET);
	step(group, "destroy");
	CHECK(!ibv_destroy_qp(pair[0]) && !ibv_destroy_qp(pair[1]));
}

static void sends(const char *group, struct ibv_qp **pair, struct ibv_send_wr wr)
{
	step(group, "send");
	wr.opcode = IBV_WR_SEND;
	exchange(pair, wr, 1000);
	step(group, "send-inline");
	wr.send_flags = IBV_SEND_INLINE | IBV_SEND_SOLICITED;
	exchange(pair, wr, 90);
	step(group, "send-immediate");
	wr.opcode = IBV_WR_SEND_WITH_IMM;
	wr.send_flags = 0;
	wr.imm_data = 0x01020304;
	exchange(pair, wr, 0);
}

static struct ibv_send_wr rdma(enum ibv_wr_opcode opcode, uint32_t rkey)
{
	return (struct ibv_send_wr){ .opcode = opcode, .wr.rdma = { (uintptr_t)TARGET, rkey } };
}

/* Only on RC does a write's completion say that it has arrived. */
static void expect_written(const struct ibv_qp *sender, uint32_t length)
{
	time_t deadline = time(NULL) + PATIENCE;

	while (memcmp(TARGET, BUFFER, length)) {
		CHECK(sender->qp_type == IBV_QPT_UC);
		CHECK(time(NULL) < deadline);
	}
}

static void writes(const char *group, struct ibv_qp **pair)
{
	step(group, "write");
	memset(TARGET, 0, 3000);
	post(pair[0], rdma(IBV_WR_RDMA_WRITE, mr->rkey), 3000, IBV_WC_SUCCESS);
	expect_written(pair[0], 3000);
	step(group, "write-immediate");
	exchange(pair, rdma(IBV_WR_RDMA_WRITE_WITH_IMM, mr->rkey), 3001);
}

static void reads_and_atomics(struct ibv_qp *qp)
{
	struct ibv_send_wr wr = { .wr.atomic = { (uintptr_t)TARGET, 5, 9, mr->rkey } };

	step("rc", "read");
	post(qp, rdma(IBV_WR_RDMA_READ, mr->rkey), 3000, IBV_WC_SUCCESS);
	step("rc", "atomics");
	*(uint64_t *)TARGET = 5;
	wr.opcode = IBV_WR_ATOMIC_CMP_AND_SWP;
	post(qp, wr, 8, IBV_WC_SUCCESS);
	wr.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	wr.send_flags = IBV_SEND_FENCE;
	post(qp, wr, 8, IBV_WC_SUCCESS);
	CHECK(*(uint64_t *)BUFFER == 9 && *(uint64_t *)TARGET == 14);
}

static void windows(struct ibv_qp **pair)
{
	struct ibv_mw_bind_info info = { mr, (uintptr_t)TARGET, 500, IBV_ACCESS_REMOTE_WRITE };
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED, .bind_info = info };
	struct ibv_send_wr wr = { .opcode = IBV_WR_BIND_MW };
	struct ibv_mw *first, *second;
	uint32_t rkey;

	step("mw", "allocate");
	first = ibv_alloc_mw(pd, IBV_MW_TYPE_1);
	second = ibv_alloc_mw(pd, IBV_MW_TYPE_2);
	CHECK(first && second);
	step("mw", "bind-type-1");
	CHECK(!ibv_bind_mw(pair[1], first, &bind));
	completion(send_cq, IBV_WC_SUCCESS);
	post(pair[0], rdma(IBV_WR_RDMA_WRITE, first->rkey), 500, IBV_WC_SUCCESS);

	rkey = second->rkey;
	wr.bind_mw.mw = second;
	wr.bind_mw.bind_info = info;
	for (int remote = 0; remote < 2; remote++) {
		struct ibv_send_wr invalidate = {
			.opcode = remote ? IBV_WR_SEND_WITH_INV : IBV_WR_LOCAL_INV
		};

		step("mw", remote ? "invalidate-remotely" : "invalidate-locally");
		rkey = ibv_inc_rkey(rkey);
		wr.bind_mw.rkey = rkey;
		post(pair[1], wr, 0, IBV_WC_SUCCESS);
		invalidate.invalidate_rkey = rkey;
		if (remote)
			exchange(pair, invalidate, 10);
		else
			post(pair[1], invalidate, 0, IBV_WC_SUCCESS);
	}
	step("mw", "free");
	CHECK(!ibv_dealloc_mw(first) && !ibv_dealloc_mw(second));
}

static void changes_in_use(struct ibv_qp **pair)
{
	struct ibv_qp_attr attr = attributes(pair[1]);

	step("rc", "rts-to-rts");
	attr.qp_access_flags = IBV_ACCESS_REMOTE_READ;
	attr.min_rnr_timer = 20;
	modify(pair[0], IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER, attr);
	step("rc", "to-sqd");
	attr.en_sqd_async_notify = 1;
	modify(pair[0], IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY, attr);
	step("rc", "sqd-to-sqd");
	attr.max_dest_rd_atomic = 0;
	modify(pair[0], IBV_QPS_SQD, IBV_QP_PORT | IBV_QP_MAX_DEST_RD_ATOMIC, attr);
	attr.ah_attr.sl = 5;
	modify(pair[0], IBV_QPS_SQD, IBV_QP_AV | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
	       IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_PKEY_INDEX, attr);
	step("rc", "sqd-to-rts");
	move(pair[0], IBV_QPS_RTS);
	exchange(pair, (struct ibv_send_wr){ .opcode = IBV_WR_SEND }, 10);
}

static void migration(struct ibv_qp **pair)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND };
	struct ibv_qp *reversed[] = { pair[1], pair[0] };
	struct ibv_qp_attr attr = attributes(pair[1]);

	step("rc", "load-alternate-path");
	attr.path_mig_state = IBV_MIG_REARM;
	for (int i = 0; i < 2; i++)
		modify(pair[i], IBV_QPS_RTS, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE, attr);
	exchange(pair, send, 10);
	CHECK(query(pair[0]).path_mig_state == IBV_MIG_ARMED);
	step("rc", "migrate");
	attr.path_mig_state = IBV_MIG_MIGRATED;
	modify(pair[0], IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE, attr);
	exchange(pair, send, 10);
	exchange(reversed, send, 10);
	attr = query(pair[1]);
	CHECK(attr.path_mig_state == IBV_MIG_MIGRATED && attr.ah_attr.sl == 7);
}

static void reliable(void)
{
	struct ibv_qp *pair[2];

	open_pair("rc", pair, IBV_QPT_RC, NULL, 0);
	sends("rc", pair, (struct ibv_send_wr){});
	writes("rc", pair);
	reads_and_atomics(pair[0]);
	windows(pair);
	changes_in_use(pair);
	if (infiniband)
		migration(pair);
	close_pair("rc", pair);
}

static void unreliable(void)
{
	struct ibv_qp *pair[2];

	open_pair("uc", pair, IBV_QPT_UC, NULL, 0);
	sends("uc", pair, (struct ibv_send_wr){});
	writes("uc", pair);
	close_pair("uc", pair);
}

static void datagrams(void)
{
	union ibv_gid group = { .raw = { 0xff, 0x12, 0x40, 0x1b, [15] = 1 } };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };
	struct ibv_qp *pair[2];

	open_pair("ud", pair, IBV_QPT_UD, NULL, IBV_QP_CREATE_BLOCK_SELF_MCAST_LB);
	wr.wr.ud.ah = ibv_create_ah(pd, &here);
	wr.wr.ud.remote_qpn = pair[1]->qp_num;
	wr.wr.ud.remote_qkey = QKEY;
	CHECK(wr.wr.ud.ah);
	sends("ud", pair, wr);
	step("ud", "attach");
	CHECK(!ibv_attach_mcast(pair[0], &group, 0xc001));
	CHECK(!ibv_attach_mcast(pair[1], &group, 0xc001));
	step("ud", "detach");
	CHECK(!ibv_detach_mcast(pair[0], &group, 0xc001));
	CHECK(!ibv_detach_mcast(pair[1], &group, 0xc001));
	step("ud", "sqe-to-rts");
	post(pair[0], wr, 5000, IBV_WC_LOC_LEN_ERR);
	CHECK(query(pair[0]).qp_state == IBV_QPS_SQE);
	modify(pair[0], IBV_QPS_RTS, IBV_QP_QKEY, attributes(pair[1]));
	exchange(pair, wr, 10);
	CHECK(!ibv_destroy_ah(wr.wr.ud.ah));
	close_pair("ud", pair);
}

static void shared_receives(void)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 100, .max_sge = 3 } };
	struct ibv_qp *pair[2];
	struct ibv_srq *srq;

	step("srq", "create");
	srq = ibv_create_srq(pd, &init);
	CHECK(srq);
	step("srq", "arm-and-query");
	init.attr.srq_limit = 30;
	CHECK(!ibv_modify_srq(srq, &init.attr, IBV_SRQ_LIMIT));
	CHECK(!ibv_query_srq(srq, &init.attr) && init.attr.srq_limit == 30);
	open_pair("srq-qp", pair, IBV_QPT_RC, srq, 0);
	sends("srq-qp", pair, (struct ibv_send_wr){});
	close_pair("srq-qp", pair);
	step("srq", "destroy");
	CHECK(!ibv_destroy_srq(srq));
}

static void queue_sizes(void)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD };
	static const struct ibv_qp_cap caps[] = {
		{ 1, 1, 1, 1, 0 }, { 16, 48, 1, 30, 0 }, { 500, 1, 30, 1, 0 }, { 1, 600, 1, 5, 400 }
	};

	step("qp", "each-size");
	for (size_t i = 0; i < COUNT(types) * COUNT(caps); i++) {
		struct ibv_qp_init_attr attr = {
			.send_cq = send_cq, .recv_cq = send_cq, .cap = caps[i % COUNT(caps)],
			.qp_type = types[i / COUNT(caps)],
		};
		struct ibv_qp *qp = ibv_create_qp(pd, &attr);

		CHECK(qp);
		modify(qp, IBV_QPS_INIT, init_mask(qp) | IBV_QP_PORT | IBV_QP_PKEY_INDEX,
		       attributes(qp));
		CHECK(!ibv_destroy_qp(qp));
	}
}

static void regions(void)
{
	static const unsigned int rights[] = {
		0, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_READ, IBV_ACCESS_MW_BIND,
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE,
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_ATOMIC,
	};
	struct ibv_mr *region;

	step("mr", "each-right");
	for (size_t i = 0; i < COUNT(rights); i++) {
		region = ibv_reg_mr(pd, BUFFER + i, 9000, rights[i]);
		CHECK(region && !ibv_dereg_mr(region));
	}
	step("mr", "whole-page");
	region = ibv_reg_mr(pd, BUFFER, HUGE_PAGE, 0);
	CHECK(region && !ibv_dereg_mr(region));
	step("mr", "other-address");
	region = ibv_reg_mr_iova(pd, BUFFER + 0x123, 9000, 0x7000123, IBV_ACCESS_LOCAL_WRITE);
	CHECK(region);
	step("mr", "change-rights");
	CHECK(!ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			    IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS));
	step("mr", "change-pd");
	CHECK(!ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_PD, other_pd, NULL, 0, 0));
	step("mr", "change-translation");
	CHECK(!ibv_rereg_mr(region, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, TARGET + 8, 5000, 0));
	step("mr", "deregister");
	CHECK(!ibv_dereg_mr(region));
}

static void completion_queues(void)
{
	struct ibv_modify_cq_attr moderation = { IBV_CQ_ATTR_MODERATE, { 12, 34 } };
	struct ibv_cq *cq;

	step("cq", "create");
	cq = ibv_create_cq(context, 100, NULL, NULL, context->num_comp_vectors - 1);
	CHECK(cq);
	step("cq", "moderate");
	CHECK(!ibv_modify_cq(cq, &moderation));
	step("cq", "resize");
	CHECK(!ibv_resize_cq(cq, 1000));
	step("cq", "arm");
	CHECK(!ibv_req_notify_cq(cq, 1) && !ibv_req_notify_cq(cq, 0));
	step("cq", "destroy");
	CHECK(!ibv_destroy_cq(cq));
}

static void look_around(int gid_index)
{
	struct ibv_device_attr_ex device;
	struct ibv_port_attr attr;
	__be16 pkey;

	step("device", "query");
	CHECK(!ibv_query_device_ex(context, NULL, &device));
	step("device", "query-port");
	CHECK(!ibv_query_port(context, port, &attr));
	infiniband = attr.link_layer == IBV_LINK_LAYER_INFINIBAND;
	here = (struct ibv_ah_attr){
		.grh = { .flow_label = 0x54321, .sgid_index = gid_index, .hop_limit = 33,
			 .traffic_class = 0x48 },
		.dlid = attr.lid, .sl = 3, .static_rate = IBV_RATE_10_GBPS, .is_global = 1,
		.port_num = port,
	};
	step("device", "query-tables");
	CHECK(!ibv_query_gid(context, port, gid_index, &here.grh.dgid));
	CHECK(!ibv_query_pkey(context, port, 0, &pkey));
}

int main(int argc, char **argv)
{
	struct ibv_srq_init_attr steps = { .attr = { .max_wr = 255, .max_sge = 1 } };
	struct ibv_device **devices = ibv_get_device_list(NULL);

	CHECK(argc == 3 && devices && devices[0]);
	port = atoi(argv[1]);
	CHECK(mmap(BUFFER, HUGE_PAGE, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_FIXED_NOREPLACE,
		   -1, 0) == BUFFER);
	for (int i = 0; i < BUFFER_SIZE; i++)
		BUFFER[i] = i % 251;

	context = ibv_open_device(devices[0]);
	CHECK(context);
	pd = ibv_alloc_pd(context);
	other_pd = ibv_alloc_pd(context);
	CHECK(pd && other_pd);
	marker = ibv_create_srq(pd, &steps);
	send_cq = ibv_create_cq(context, 30, NULL, NULL, 0);
	receive_cq = ibv_create_cq(context, 70, NULL, NULL, 0);
	mr = ibv_reg_mr(pd, BUFFER, BUFFER_SIZE,
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS);
	CHECK(marker && send_cq && receive_cq && mr);

	look_around(atoi(argv[2]));
	completion_queues();
	regions();
	queue_sizes();
	reliable();
	unreliable();
	datagrams();
	shared_receives();

	step("context", "close");
	CHECK(!ibv_dereg_mr(mr) && !ibv_destroy_cq(send_cq) && !ibv_destroy_cq(receive_cq));
	CHECK(!ibv_destroy_srq(marker) && !ibv_dealloc_pd(pd) && !ibv_dealloc_pd(other_pd));
	return ibv_close_device(context);
}
