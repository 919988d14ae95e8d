// SPDX-License-Identifier: GPL-2.0
/* Two QPs that talk to each other. */
#include "script.h"

#define RECEIVE_SIZE	4100

struct ib_sge piece(const struct script *script, u32 offset, u32 length)
{
	return (struct ib_sge){ script->dma + offset, length, script->pd->local_dma_lkey };
}

struct ib_wc expect(struct ib_cq *cq, enum ib_wc_status status)
{
	unsigned long deadline = jiffies + PATIENCE;
	struct ib_wc wc;

	while (!ib_poll_cq(cq, 1, &wc)) {
		CHECK(time_before(jiffies, deadline));
		cond_resched();
	}
	if (wc.status != status)
		pr_err("kernel_verbs: status: %s\n", ib_wc_status_msg(wc.status));
	CHECK(wc.status == status);
	return wc;
}

void post_receive(const struct script *script, struct ib_qp *qp, u32 offset)
{
	struct ib_sge list[] = {
		piece(script, offset, 100), piece(script, offset + 100, RECEIVE_SIZE - 100)
	};
	struct ib_recv_wr wr = { .wr_id = offset, .sg_list = list, .num_sge = ARRAY_SIZE(list) };

	memset(script->buffer + offset, 0, RECEIVE_SIZE);
	CHECK(!(qp->srq ? ib_post_srq_recv(qp->srq, &wr, NULL) : ib_post_recv(qp, &wr, NULL)));
}

struct ib_wc post(const struct pair *pair, struct ib_send_wr *wr, u32 length)
{
	u32 first = length > 100 ? 100 : length;
	struct ib_sge list[] = {
		piece(pair->script, 0, first), piece(pair->script, first, length - first)
	};
	struct ib_wc wc;

	wr->wr_id++;
	wr->sg_list = list;
	wr->num_sge = !!first + (length > first);
	wr->send_flags |= IB_SEND_SIGNALED;
	CHECK(!ib_post_send(pair->sender, wr, NULL));
	wr->sg_list = NULL;
	wc = expect(pair->script->send_cq, IB_WC_SUCCESS);
	CHECK(wc.wr_id == wr->wr_id && wc.qp == pair->sender);
	return wc;
}

struct ib_wc exchange(const struct pair *pair, struct ib_send_wr *wr, u32 length)
{
	u32 skipped = pair->sender->qp_type == IB_QPT_UD ? sizeof(struct ib_grh) : 0;
	const struct script *script = pair->script;
	struct ib_wc wc;

	post_receive(script, pair->receiver, TARGET);
	post(pair, wr, length);
	wc = expect(script->receive_cq, IB_WC_SUCCESS);
	CHECK(wc.wr_id == TARGET && wc.qp == pair->receiver && wc.byte_len == skipped + length);
	CHECK(!memcmp(script->buffer + TARGET + skipped, script->buffer, length));
	return wc;
}

void run_sends(const struct pair *pair, struct ib_send_wr *wr)
{
	struct ib_wc wc;

	step(pair->script, pair->group, "send");
	wr->opcode = IB_WR_SEND;
	CHECK(exchange(pair, wr, 1000).opcode == IB_WC_RECV);
	step(pair->script, pair->group, "send-immediate");
	wr->opcode = IB_WR_SEND_WITH_IMM;
	wr->send_flags = IB_SEND_SOLICITED;
	wr->ex.imm_data = cpu_to_be32(0x01020304);
	wc = exchange(pair, wr, 0);
	CHECK(wc.wc_flags & IB_WC_WITH_IMM && wc.ex.imm_data == wr->ex.imm_data);
	wr->send_flags = 0;
}

/* No two attributes have the same value, so that a swap shows. */
static void move_both(const struct pair *pair, const char *name, enum ib_qp_state state, int mask)
{
	struct ib_qp *qps[] = { pair->sender, pair->receiver };

	step(pair->script, pair->group, name);
	for (int i = 0; i < 2; i++) {
		struct ib_qp_attr attr = {
			.qp_state = state, .port_num = pair->script->port, .qkey = QKEY,
			.qp_access_flags = REMOTE_ACCESS, .path_mtu = IB_MTU_1024,
			.dest_qp_num = qps[!i]->qp_num, .ah_attr = pair->script->here,
			.rq_psn = 0xfffffe, .sq_psn = 0xfffffe, .max_dest_rd_atomic = 16,
			.max_rd_atomic = 3, .min_rnr_timer = 12, .timeout = 17, .retry_cnt = 6,
			.rnr_retry = 5,
		};

		CHECK(!ib_modify_qp(qps[i], &attr, IB_QP_STATE | mask));
	}
}

struct pair open_pair(struct script *script, const char *group, struct ib_qp_init_attr attr)
{
	struct pair pair = { .script = script, .group = group };
	int init = IB_QP_ACCESS_FLAGS, rtr = 0, rts = 0;
	struct ib_qp_init_attr sender, receiver;

	attr.send_cq = script->send_cq;
	attr.recv_cq = script->receive_cq;
	attr.cap = (struct ib_qp_cap){
		.max_send_wr = 20, .max_recv_wr = 9, .max_send_sge = 3, .max_recv_sge = 3
	};
	sender = attr;
	sender.srq = NULL;
	receiver = attr;
	receiver.create_flags = 0;
	if (attr.srq) {
		receiver.cap.max_recv_wr = 0;
		receiver.cap.max_recv_sge = 0;
	}
	step(script, group, "create");
	pair.sender = MADE(ib_create_qp(script->pd, &sender));
	pair.receiver = MADE(ib_create_qp(script->pd, &receiver));

	if (attr.qp_type == IB_QPT_UD)
		init = IB_QP_QKEY;
	else
		rtr = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;
	if (attr.qp_type == IB_QPT_RC) {
		rtr |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
		rts = IB_QP_MAX_QP_RD_ATOMIC | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY;
	}
	move_both(&pair, "to-init", IB_QPS_INIT, init | IB_QP_PORT | IB_QP_PKEY_INDEX);
	move_both(&pair, "to-rtr", IB_QPS_RTR, rtr);
	move_both(&pair, "to-rts", IB_QPS_RTS, rts | IB_QP_SQ_PSN);
	return pair;
}

void close_pair(const struct pair *pair)
{
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	struct ib_wc wc;

	step(pair->script, pair->group, "query");
	CHECK(!ib_query_qp(pair->sender, &attr, IB_QP_STATE, &init) && attr.qp_state == IB_QPS_RTS);
	post_receive(pair->script, pair->sender, TARGET);
	move_both(pair, "to-error", IB_QPS_ERR, 0);
	expect(pair->script->receive_cq, IB_WC_WR_FLUSH_ERR);
	while (ib_poll_cq(pair->script->receive_cq, 1, &wc))
		CHECK(wc.status == IB_WC_WR_FLUSH_ERR);
	if (pair->sender->qp_type == IB_QPT_RC) {
		step(pair->script, pair->group, "drain");
		ib_drain_qp(pair->sender);
	}
	step(pair->script, pair->group, "destroy");
	CHECK(!ib_destroy_qp(pair->sender) && !ib_destroy_qp(pair->receiver));
}
