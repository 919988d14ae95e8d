// SPDX-License-Identifier: GPL-2.0
/* What RC does when things go wrong. The client asks. peer.h describes the command line. */

#include <errno.h>
#include <unistd.h>

#include "../rxe/peer.h"

#define SIZE		5000
#define ROUNDS		100
#define IN_FLIGHT	4

static const struct ibv_send_wr send_request = { .opcode = IBV_WR_SEND };

static struct ibv_send_wr add_one(const struct peer *peer, size_t offset)
{
	return (struct ibv_send_wr){
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.wr.atomic = { peer->remote.va + offset, 1, 0, peer->remote.rkey },
	};
}

static void late_receive(struct peer *peer, char *unused)
{
	peer_connect(peer, IBV_QPT_RC, SIZE);
	if (peer->client) {
		pattern_fill(peer->memory, SIZE, 1);
		peer_post(peer, send_request, 0, SIZE);
		peer_swap(peer, 0);
		peer_expect(peer->send_cq, IBV_WC_SUCCESS);
		return;
	}
	peer_swap(peer, 0);
	usleep(100000);
	peer_post_receive(peer, 0, SIZE);
	require(peer_expect(peer->recv_cq, IBV_WC_SUCCESS).byte_len == SIZE);
	pattern_check(peer->memory, SIZE, 1);
}

static void no_receive(struct peer *peer, char *unused)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .rnr_retry = 2 };

	peer_connect(peer, IBV_QPT_RC, SIZE);
	if (!peer->client)
		return;
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE));
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE | IBV_QP_RNR_RETRY));
	attr.qp_state = IBV_QPS_RTS;
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE));
	peer_post(peer, send_request, 0, 10);
	peer_post(peer, send_request, 0, 10);
	peer_expect(peer->send_cq, IBV_WC_RNR_RETRY_EXC_ERR);
	peer_expect(peer->send_cq, IBV_WC_WR_FLUSH_ERR);
}

static void short_receive(struct peer *peer, char *unused)
{
	peer_connect(peer, IBV_QPT_RC, SIZE);
	if (peer->client) {
		pattern_fill(peer->memory, SIZE, 1);
		peer_post(peer, send_request, 0, SIZE);
		peer_expect(peer->send_cq, IBV_WC_REM_INV_REQ_ERR);
		return;
	}
	peer_post_receive(peer, 0, SIZE - 1);
	peer_expect(peer->recv_cq, IBV_WC_LOC_LEN_ERR);
	require(!peer->memory[SIZE - 1]);
}

static void unaligned_atomic(struct peer *peer, char *unused)
{
	peer_connect(peer, IBV_QPT_RC, SIZE);
	if (peer->client) {
		peer_post(peer, add_one(peer, 4), 0, 8);
		peer_expect(peer->send_cq, IBV_WC_REM_INV_REQ_ERR);
	}
}

/* Each addition happens once, and gives the value before it, whatever is lost. */
static void count(struct peer *peer, char *unused)
{
	uint64_t *words;

	peer_connect(peer, IBV_QPT_RC, IN_FLIGHT * sizeof(*words));
	words = (uint64_t *)peer->memory;
	for (uint64_t round = 0; peer->client && round < ROUNDS; round++) {
		for (int i = 0; i < IN_FLIGHT; i++)
			peer_post(peer, add_one(peer, 0), i * sizeof(*words), sizeof(*words));
		for (int i = 0; i < IN_FLIGHT; i++) {
			peer_expect(peer->send_cq, IBV_WC_SUCCESS);
			require(words[i] == round * IN_FLIGHT + i);
		}
	}
	peer_swap(peer, 0);
	require(peer->client || words[0] == ROUNDS * IN_FLIGHT);
}

static void long_read(struct peer *peer, char *unused)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_READ };
	size_t size = ROUNDS * SIZE;

	peer_connect(peer, IBV_QPT_RC, size);
	if (!peer->client)
		pattern_fill(peer->memory, size, 1);
	peer_swap(peer, 0);
	if (peer->client) {
		wr.wr.rdma.remote_addr = peer->remote.va;
		wr.wr.rdma.rkey = peer->remote.rkey;
		peer_post(peer, wr, 0, size);
		peer_expect(peer->send_cq, IBV_WC_SUCCESS);
		pattern_check(peer->memory, size, 1);
	}
}

static void bound_region(struct peer *peer, char *unused)
{
	struct ibv_mw_bind bind = { .send_flags = IBV_SEND_SIGNALED };
	struct ibv_mw *window;

	peer_connect(peer, IBV_QPT_RC, SIZE);
	if (!peer->client)
		return;
	window = ibv_alloc_mw(peer->pd, IBV_MW_TYPE_1);
	bind.bind_info = (struct ibv_mw_bind_info){
		peer->mr, peer->local.va, SIZE, IBV_ACCESS_REMOTE_READ
	};
	require(window && !ibv_bind_mw(peer->qp, window, &bind));
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	require(ibv_dereg_mr(peer->mr) == EBUSY);

	bind.bind_info.length++;
	require(!ibv_bind_mw(peer->qp, window, &bind));
	peer_expect(peer->send_cq, IBV_WC_MW_BIND_ERR);
	require(!ibv_dealloc_mw(window) && !ibv_dereg_mr(peer->mr));
}

static const struct scenario scenarios[] = {
	{ "late-receive", late_receive },
	{ "no-receive", no_receive },
	{ "short-receive", short_receive },
	{ "unaligned-atomic", unaligned_atomic },
	{ "count", count },
	{ "long-read", long_read },
	{ "bound-region", bound_region },
	{}
};

int main(int argc, char **argv)
{
	return peer_main(scenarios, argc, argv);
}
