// SPDX-License-Identifier: GPL-2.0
/*
 * Traffic whose every byte is checked. The client makes the requests.
 * peer.h describes the command line.
 */

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "peer.h"

#define GUARD		0xee
#define GRH_LEN		40

static struct ibv_send_wr request(const struct peer *peer, enum ibv_wr_opcode opcode, size_t offset)
{
	struct ibv_send_wr wr = { .opcode = opcode };

	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.remote_addr = peer->remote.va + offset;
		wr.wr.atomic.rkey = peer->remote.rkey;
	} else {
		wr.wr.rdma.remote_addr = peer->remote.va + offset;
		wr.wr.rdma.rkey = peer->remote.rkey;
	}
	return wr;
}

static void transfer(struct peer *peer, enum ibv_wr_opcode opcode, size_t size, uint32_t seed)
{
	bool source = peer->client != (opcode == IBV_WR_RDMA_READ);
	bool received = !peer->client && opcode != IBV_WR_RDMA_READ;
	struct ibv_send_wr wr = request(peer, opcode, 1);
	uint8_t *data = peer->memory + 1;
	struct ibv_wc wc;

	memset(peer->memory, GUARD, size + 2);
	if (source)
		pattern_fill(data, size, seed);
	if (received)
		peer_post_receive(peer, 1, size + 1);
	peer_swap(peer, 0);

	if (peer->client) {
		wr.imm_data = htonl(seed);
		if (source && size <= 64)
			wr.send_flags = IBV_SEND_INLINE;
		peer_post(peer, wr, 1, size);
		peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	} else if (received) {
		wc = peer_expect(peer->recv_cq, IBV_WC_SUCCESS);
		require(wc.byte_len == size);
		require(wc.wc_flags & IBV_WC_WITH_IMM && wc.imm_data == htonl(seed));
	}
	peer_swap(peer, 0);

	if (!source)
		pattern_check(data, size, seed);
	require(data[-1] == GUARD && data[size] == GUARD);
}

/* A send, a write and a read of each of the sizes, which come in rising order. */
static void sizes(struct peer *peer, char *list)
{
	const char *last = strrchr(list, ',');
	uint32_t seed = 0;

	peer_connect(peer, IBV_QPT_RC, atol(last ? last + 1 : list) + 2);
	for (char *size = strtok(list, ","); size; size = strtok(NULL, ",")) {
		transfer(peer, IBV_WR_SEND_WITH_IMM, atol(size), ++seed);
		transfer(peer, IBV_WR_RDMA_WRITE_WITH_IMM, atol(size), ++seed);
		transfer(peer, IBV_WR_RDMA_READ, atol(size), ++seed);
	}
}

/* The memory of the stream scenario, at both ends. A round uses one slot. */
#define SLOTS		8
#define SLOT_DATA	9000

struct slot {
	uint64_t counter;
	uint8_t written[SLOT_DATA];
	uint8_t read[SLOT_DATA];
	uint8_t sent[SLOT_DATA];
};

#define SLOT_OFFSET(round, member) \
	((round) % SLOTS * sizeof(struct slot) + offsetof(struct slot, member))

static sig_atomic_t stopping;

static void stop(int signal)
{
	__atomic_store_n(&stopping, true, __ATOMIC_RELAXED);
}

static size_t round_length(uint32_t round)
{
	return 1 + round * 2711 % SLOT_DATA;
}

static void start_round(struct peer *peer, uint32_t round, bool last)
{
	size_t written = SLOT_OFFSET(round, written), length = round_length(round);
	struct ibv_send_wr add = request(peer, IBV_WR_ATOMIC_FETCH_AND_ADD, 0);
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND_WITH_IMM, .imm_data = last };

	add.wr.atomic.compare_add = 1;
	pattern_fill(peer->memory + written, length, round);
	peer_post(peer, request(peer, IBV_WR_RDMA_WRITE, written), written, length);
	peer_post(peer, request(peer, IBV_WR_RDMA_READ, written), SLOT_OFFSET(round, read), length);
	peer_post(peer, add, SLOT_OFFSET(round, counter), sizeof(uint64_t));
	peer_post(peer, send, written, length);
}

static void finish_round(struct peer *peer, uint32_t round)
{
	const struct slot *slot = (struct slot *)peer->memory + round % SLOTS;

	require(peer_expect(peer->send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_RDMA_WRITE);
	require(peer_expect(peer->send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_RDMA_READ);
	require(peer_expect(peer->send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_FETCH_ADD);
	require(peer_expect(peer->send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_SEND);
	pattern_check(slot->read, round_length(round), round);
	require(slot->counter == round);
}

static uint32_t drive_stream(struct peer *peer, uint32_t rounds)
{
	uint32_t started = 0, finished = 0;
	bool last = false;

	signal(SIGUSR1, stop);
	do {
		for (; !last && started - finished < SLOTS; started++) {
			last = started + 1 == rounds ||
			       __atomic_load_n(&stopping, __ATOMIC_RELAXED);
			start_round(peer, started, last);
		}
		finish_round(peer, finished++);
		if (finished == SLOTS)
			puts("flowing");
	} while (!last || finished != started);
	return finished;
}

/* Has one receive at a time, so that the client also meets RNR NAKs. */
static uint32_t serve_stream(struct peer *peer)
{
	const struct slot *slot = (struct slot *)peer->memory;
	uint32_t round = 0;
	struct ibv_wc wc;

	do {
		peer_post_receive(peer, offsetof(struct slot, sent), SLOT_DATA);
		wc = peer_expect(peer->recv_cq, IBV_WC_SUCCESS);
		require(wc.byte_len == round_length(round));
		pattern_check(slot->sent, wc.byte_len, round);
		if (++round == SLOTS)
			puts("flowing");
	} while (!wc.imm_data);
	require(slot->counter == round);
	return round;
}

/* All kinds of request at once, each to happen once and in order. 0 rounds: until SIGUSR1. */
static void stream(struct peer *peer, char *count)
{
	uint32_t rounds;

	peer_connect(peer, IBV_QPT_RC, SLOTS * sizeof(struct slot));
	rounds = peer->client ? drive_stream(peer, atol(count)) : serve_stream(peer);
	require(peer_swap(peer, rounds) == rounds);
}

static void atomics(struct peer *peer, char *unused)
{
	const uint64_t first = 0x0102030405060708, second = 0x1112131415161718;
	struct ibv_send_wr swap;
	struct ibv_qp_ex *qp;
	uint64_t *word;

	peer_connect(peer, IBV_QPT_RC, sizeof(*word));
	word = (uint64_t *)peer->memory;
	if (peer->client) {
		qp = ibv_qp_to_qp_ex(peer->qp);
		ibv_wr_start(qp);
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_atomic_write(qp, peer->remote.rkey, peer->remote.va, &first);
		require(!ibv_wr_complete(qp));
		peer_expect(peer->send_cq, IBV_WC_SUCCESS);

		/* The first comparison fails, and the second holds. */
		swap = request(peer, IBV_WR_ATOMIC_CMP_AND_SWP, 0);
		for (int i = 1; i >= 0; i--) {
			*word = 0;
			swap.wr.atomic.compare_add = first + i;
			swap.wr.atomic.swap = second + i;
			peer_post(peer, swap, 0, sizeof(*word));
			peer_expect(peer->send_cq, IBV_WC_SUCCESS);
			require(*word == first);
		}
	}
	peer_swap(peer, 0);
	require(peer->client || *word == second);
}

#define WINDOW_START	5000
#define WINDOW_LEN	3000

static void offer_window(struct peer *peer)
{
	struct ibv_mw *mw = ibv_alloc_mw(peer->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr bind = { .opcode = IBV_WR_BIND_MW };
	struct ibv_wc wc;

	require(mw);
	bind.bind_mw.mw = mw;
	bind.bind_mw.rkey = ibv_inc_rkey(mw->rkey);
	bind.bind_mw.bind_info = (struct ibv_mw_bind_info) {
		peer->mr, peer->local.va + WINDOW_START, WINDOW_LEN, IBV_ACCESS_REMOTE_WRITE
	};
	peer_post(peer, bind, 0, 0);
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	require(ibv_dereg_mr(peer->mr));

	peer_post_receive(peer, 0, 0);
	peer_swap(peer, bind.bind_mw.rkey);
	wc = peer_expect(peer->recv_cq, IBV_WC_SUCCESS);
	require(wc.invalidated_rkey == bind.bind_mw.rkey);
	/* Linux's own rxe sets another flag. */
	if (wc.wc_flags == IBV_WC_WITH_INV)
		puts("flagged as invalidated");
	peer_swap(peer, 0);
	pattern_check(peer->memory + WINDOW_START, WINDOW_LEN, 1);
}

static void use_window(struct peer *peer)
{
	struct ibv_send_wr write = request(peer, IBV_WR_RDMA_WRITE, WINDOW_START);
	struct ibv_send_wr invalidate = { .opcode = IBV_WR_SEND_WITH_INV };

	write.wr.rdma.rkey = peer_swap(peer, 0);
	invalidate.invalidate_rkey = write.wr.rdma.rkey;
	pattern_fill(peer->memory, WINDOW_LEN, 1);
	peer_post(peer, write, 0, WINDOW_LEN);
	peer_post(peer, invalidate, 0, 0);
	peer_post(peer, write, 1, WINDOW_LEN);
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	peer_expect(peer->send_cq, IBV_WC_REM_ACCESS_ERR);
	peer_swap(peer, 0);
}

/* A window works until the client invalidates it. */
static void window(struct peer *peer, char *unused)
{
	peer_connect(peer, IBV_QPT_RC, WINDOW_START + WINDOW_LEN);
	if (peer->client)
		use_window(peer);
	else
		offer_window(peer);
}

/* A request with an opcode that a user may not have fails, and flushes the next. */
static void opcode(struct peer *peer, char *number)
{
	peer_connect(peer, IBV_QPT_RC, 8);
	if (!peer->client)
		return;
	peer_post(peer, request(peer, IBV_WR_RDMA_WRITE, 0), 0, 8);
	peer_post(peer, request(peer, strtoul(number, NULL, 0), 0), 0, 8);
	peer_post(peer, request(peer, IBV_WR_RDMA_WRITE, 0), 0, 8);
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	peer_expect(peer->send_cq, IBV_WC_LOC_QP_OP_ERR);
	peer_expect(peer->send_cq, IBV_WC_WR_FLUSH_ERR);
}

#define DATAGRAM_LEN	1001

static void send_to_group(struct peer *peer, const union ibv_gid *group)
{
	struct pollfd server = { .fd = peer->socket, .events = POLLIN };
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.dlid = 0xc000,
		.port_num = peer->port,
		.grh = { .dgid = *group, .sgid_index = peer->gid_index, .hop_limit = 1 },
	};

	wr.wr.ud.ah = ibv_create_ah(peer->pd, &attr);
	require(wr.wr.ud.ah);
	wr.wr.ud.remote_qpn = 0xffffff;
	wr.wr.ud.remote_qkey = QKEY;
	pattern_fill(peer->memory + GRH_LEN + DATAGRAM_LEN, DATAGRAM_LEN, 1);

	/* An interface sets its filter some time after a join. The server speaks once it hears. */
	do {
		peer_post(peer, wr, GRH_LEN + DATAGRAM_LEN, DATAGRAM_LEN);
		peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	} while (!poll(&server, 1, 100));
}

/* The client sends to a group that the server has joined. */
static void multicast(struct peer *peer, char *address)
{
	union ibv_gid group;
	struct ibv_wc wc;

	require(inet_pton(AF_INET6, address, group.raw) == 1);
	peer_connect(peer, IBV_QPT_UD, GRH_LEN + 2 * DATAGRAM_LEN);
	if (!peer->client) {
		require(!ibv_attach_mcast(peer->qp, &group, 0xc000));
		peer_post_receive(peer, 0, GRH_LEN + DATAGRAM_LEN);
	}
	peer_swap(peer, 0);
	if (peer->client) {
		send_to_group(peer, &group);
		return;
	}

	wc = peer_expect(peer->recv_cq, IBV_WC_SUCCESS);
	require(wc.byte_len == GRH_LEN + DATAGRAM_LEN && wc.src_qp == peer->remote.qpn);
	/* Both versions of IP end their header with the destination. */
	require(!memcmp(peer->memory + GRH_LEN - 4, group.raw + 12, 4));
	pattern_check(peer->memory + GRH_LEN, DATAGRAM_LEN, 1);
	require(!ibv_detach_mcast(peer->qp, &group, 0xc000));
}

static const struct scenario scenarios[] = {
	{ "sizes", sizes },
	{ "stream", stream },
	{ "atomics", atomics },
	{ "window", window },
	{ "opcode", opcode },
	{ "multicast", multicast },
	{}
};

int main(int argc, char **argv)
{
	return peer_main(scenarios, argc, argv);
}
