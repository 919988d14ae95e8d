// SPDX-License-Identifier: GPL-2.0
/* A client that does what it must not. peer.h describes the command line. */

#include <infiniband/mlx4dv.h>
#include <stdlib.h>
#include <unistd.h>

#include "../rxe/peer.h"

#define SIZE		4096
#define NO_OPCODE	0x1d

/* An RDMA write with one @fault must fail as the standard says, and leave the server alone. */
static void bad_write(struct peer *peer, char *fault)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE };
	enum ibv_wc_status status = IBV_WC_REM_ACCESS_ERR;
	struct ibv_mr *foreign, *read_only;
	uint32_t foreign_key, read_only_key;
	size_t offset = 0;

	peer->send_psn_skew = strcmp(fault, "psn") ? 0 : 5;
	peer_connect(peer, IBV_QPT_RC, SIZE);
	foreign = ibv_reg_mr(ibv_alloc_pd(peer->context), peer->memory, SIZE,
			     IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS);
	read_only = ibv_reg_mr(peer->pd, peer->memory, SIZE, IBV_ACCESS_REMOTE_READ);
	require(foreign && read_only);
	foreign_key = peer_swap(peer, foreign->rkey);
	read_only_key = peer_swap(peer, read_only->rkey);

	wr.wr.rdma.remote_addr = peer->remote.va;
	wr.wr.rdma.rkey = peer->remote.rkey;
	if (!strcmp(fault, "remote-key")) {
		wr.wr.rdma.rkey = ibv_inc_rkey(wr.wr.rdma.rkey);
	} else if (!strcmp(fault, "remote-pd")) {
		wr.wr.rdma.rkey = foreign_key;
	} else if (!strcmp(fault, "remote-rights")) {
		wr.wr.rdma.rkey = read_only_key;
	} else if (!strcmp(fault, "remote-bounds")) {
		wr.wr.rdma.remote_addr += SIZE - 99;
	} else if (!strcmp(fault, "psn")) {
		status = IBV_WC_RETRY_EXC_ERR;
	} else {
		status = IBV_WC_LOC_PROT_ERR;
		if (!strcmp(fault, "local-key"))
			peer->mr->lkey = ibv_inc_rkey(peer->mr->lkey);
		else if (!strcmp(fault, "local-pd"))
			peer->mr = foreign;
		else if (!strcmp(fault, "local-bounds"))
			offset = SIZE - 99;
	}

	if (peer->client) {
		memset(peer->memory, 0xff, SIZE);
		peer_post(peer, wr, offset, 100);
		peer_expect(peer->send_cq, status);
	}
	peer_swap(peer, 0);
	require(peer->client || !memchr(peer->memory, 0xff, SIZE));
}

/* Goes behind the library's back, to break the model's @rule, and waits to be killed. */
static void break_rule(struct peer *peer, char *rule)
{
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND };
	struct mlx4_wqe_ctrl_seg *request;
	struct mlx4dv_obj objects = {};
	struct mlx4dv_qp qp = {};
	struct mlx4dv_cq cq = {};

	peer_connect(peer, IBV_QPT_RC, SIZE);
	objects.qp.in = peer->qp;
	objects.qp.out = &qp;
	objects.cq.in = peer->recv_cq;
	objects.cq.out = &cq;
	require(!mlx4dv_init_obj(&objects, MLX4DV_OBJ_QP | MLX4DV_OBJ_CQ));
	peer_post_receive(peer, 0, 8);

	if (!peer->client) {
		peer_swap(peer, 0);
		peer_post(peer, send, 0, 8);
		pause();
	}

	if (!strcmp(rule, "rq-overrun")) {
		*qp.rdb = htobe32(10 * QUEUE_DEPTH);
	} else if (!strcmp(rule, "cq-consumer-index")) {
		*cq.set_ci_db = htobe32(5);
	} else if (!strcmp(rule, "doorbell-unknown")) {
		qp.sdb[1] = qp.doorbell_qpn;
	} else if (!strcmp(rule, "wqe-format")) {
		request = qp.buf.buf + qp.sq.offset;
		request->fence_size = 1;
		request->owner_opcode = htobe32(NO_OPCODE);
		__atomic_store_n(qp.sdb, qp.doorbell_qpn, __ATOMIC_RELEASE);
	}
	peer_swap(peer, 0);
	pause();
}

static const struct scenario scenarios[] = {
	{ "write", bad_write },
	{ "break", break_rule },
	{}
};

int main(int argc, char **argv)
{
	return peer_main(scenarios, argc, argv);
}
