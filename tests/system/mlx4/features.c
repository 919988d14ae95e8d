// SPDX-License-Identifier: GPL-2.0
/* Verbs that the usual programs leave untouched. peer.h describes the command line. */

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "../rxe/peer.h"

#define SIZE		8192
#define GRH_LEN		40
#define PATIENCE_MS	30000

static void in_step(struct peer *peer)
{
	peer_swap(peer, 0);
}

static struct ibv_async_event expect_event(struct peer *peer, enum ibv_event_type type)
{
	struct pollfd events = { .fd = peer->context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	do {
		if (poll(&events, 1, PATIENCE_MS) != 1)
			errx(1, "no event \"%s\"", ibv_event_type_str(type));
		require(!ibv_get_async_event(peer->context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != type);
	return event;
}

static struct ibv_qp_attr query(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	require(!ibv_query_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MIG_STATE, &init));
	return attr;
}

static void set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE));
}

static void send_number(struct peer *peer, uint32_t number)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND_WITH_IMM, .imm_data = number };

	peer_post(peer, wr, 0, 4);
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
}

/* The client sends the numbers from @first on. The server has them, unpolled, on return. */
static void deliver(struct peer *peer, uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; !peer->client && i < count; i++)
		peer_post_receive(peer, 0, 4);
	in_step(peer);
	for (uint32_t i = 0; peer->client && i < count; i++)
		send_number(peer, first + i);
	in_step(peer);
}

static void collect(struct peer *peer, uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; !peer->client && i < count; i++)
		require(peer_expect(peer->recv_cq, IBV_WC_SUCCESS).imm_data == first + i);
}

/* The client writes a pattern to where the server says. */
static void write_to(struct peer *peer, const void *address, uint32_t rkey,
		     enum ibv_wc_status status)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_RDMA_WRITE };

	wr.wr.rdma.remote_addr = peer_swap(peer, (uintptr_t)address);
	wr.wr.rdma.rkey = peer_swap(peer, rkey);
	if (peer->client) {
		pattern_fill(peer->memory, 1000, wr.wr.rdma.rkey);
		peer_post(peer, wr, 0, 1000);
		peer_expect(peer->send_cq, status);
	}
	in_step(peer);
	if (peer->client)
		return;
	if (status == IBV_WC_SUCCESS)
		pattern_check(address, 1000, rkey);
	else
		require(expect_event(peer, IBV_EVENT_QP_ACCESS_ERR).element.qp == peer->qp);
}

static void swap(struct peer *peer, char *unused)
{
	const uint64_t first = 0x0102030405060708, second = 0x1112131415161718;
	struct ibv_send_wr wr = { .opcode = IBV_WR_ATOMIC_CMP_AND_SWP };
	uint64_t *word;

	peer_connect(peer, IBV_QPT_RC, SIZE);
	word = (uint64_t *)peer->memory;
	*word = first;
	in_step(peer);

	/* The first comparison fails, and the second holds. */
	wr.wr.atomic.remote_addr = peer->remote.va;
	wr.wr.atomic.rkey = peer->remote.rkey;
	for (int i = 1; peer->client && i >= 0; i--) {
		*word = 0;
		wr.wr.atomic.compare_add = first + i;
		wr.wr.atomic.swap = second + i;
		peer_post(peer, wr, 0, sizeof(*word));
		require(peer_expect(peer->send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_COMP_SWAP);
		require(*word == first);
	}
	in_step(peer);
	require(peer->client || *word == second);
}

/* Completions that wait in a CQ survive its growing and shrinking, in order. */
static void resize(struct peer *peer, char *unused)
{
	struct ibv_cq *cq = peer->recv_cq;

	peer_connect(peer, IBV_QPT_RC, SIZE);
	deliver(peer, 0, 50);
	collect(peer, 0, 30);
	require(!ibv_resize_cq(cq, 1000) && cq->cqe >= 1000);
	deliver(peer, 50, 40);
	require(peer->client || ibv_resize_cq(cq, 15) == EINVAL);
	collect(peer, 30, 50);
	require(!ibv_resize_cq(cq, 15) && cq->cqe < 64);
	collect(peer, 80, 10);
	/* Round the small ring, and round again. */
	for (uint32_t first = 90; first < 130; first += 10) {
		deliver(peer, first, 10);
		collect(peer, first, 10);
	}
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* A lone completion's event is held back for the period. */
static void moderation(struct peer *peer, char *unused)
{
	struct ibv_modify_cq_attr attr = {
		.attr_mask = IBV_CQ_ATTR_MODERATE,
		.moderate = { .cq_count = 10, .cq_period = 65000 },
	};
	struct ibv_cq *cq = peer->recv_cq;
	void *context;
	double start;

	peer_connect(peer, IBV_QPT_RC, SIZE);
	require(!ibv_modify_cq(cq, &attr));
	require(!ibv_req_notify_cq(cq, 0));
	start = seconds();
	deliver(peer, 0, 1);
	if (peer->client)
		return;
	require(!ibv_get_cq_event(cq->channel, &cq, &context));
	require(seconds() - start > 0.06);
	collect(peer, 0, 1);
}

static void overrun(struct peer *peer, char *unused)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND };

	require(!ibv_resize_cq(peer->recv_cq, 3));
	peer_connect(peer, IBV_QPT_RC, SIZE);
	for (int i = 0; !peer->client && i < 32; i++)
		peer_post_receive(peer, 0, 4);
	in_step(peer);
	for (int i = 0; peer->client && i < 32; i++)
		peer_post(peer, wr, 0, 4);
	require(peer->client || expect_event(peer, IBV_EVENT_CQ_ERR).element.cq == peer->recv_cq);
}

static void srq(struct peer *peer, char *unused)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 16, .max_sge = 2 } };
	struct pollfd events = { .fd = peer->context->async_fd, .events = POLLIN };
	struct ibv_srq_attr attr = { .srq_limit = 5 };

	peer->srq = ibv_create_srq(peer->pd, &init);
	require(peer->srq);
	peer_connect(peer, IBV_QPT_RC, SIZE);
	for (int i = 0; i < 10; i++)
		peer_post_receive(peer, 0, 4);
	require(!ibv_modify_srq(peer->srq, &attr, IBV_SRQ_LIMIT));
	require(!ibv_query_srq(peer->srq, &attr) && attr.srq_limit == 5 && attr.max_wr >= 16);
	in_step(peer);

	for (int i = 0; peer->client && i < 4; i++)
		send_number(peer, i);
	collect(peer, 0, 4);
	require(!poll(&events, 1, 0));
	in_step(peer);
	for (int i = 4; peer->client && i < 7; i++)
		send_number(peer, i);
	in_step(peer);
	if (peer->client)
		return;

	require(expect_event(peer, IBV_EVENT_SRQ_LIMIT_REACHED).element.srq == peer->srq);
	require(!ibv_query_srq(peer->srq, &attr) && !attr.srq_limit);
	collect(peer, 4, 3);
	set_state(peer->qp, IBV_QPS_ERR);
	require(expect_event(peer, IBV_EVENT_QP_LAST_WQE_REACHED).element.qp == peer->qp);
}

/* From RTS to SQD and back, then into error, which flushes, and to RESET. */
static void drain(struct peer *peer, char *unused)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .en_sqd_async_notify = 1 };

	peer_connect(peer, IBV_QPT_RC, SIZE);
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY));
	require(expect_event(peer, IBV_EVENT_SQ_DRAINED).element.qp == peer->qp);
	require(query(peer->qp).qp_state == IBV_QPS_SQD);
	set_state(peer->qp, IBV_QPS_RTS);
	deliver(peer, 0, 3);
	collect(peer, 0, 3);

	peer_post_receive(peer, 0, 4);
	set_state(peer->qp, IBV_QPS_ERR);
	peer_expect(peer->recv_cq, IBV_WC_WR_FLUSH_ERR);
	set_state(peer->qp, IBV_QPS_RESET);
	require(query(peer->qp).qp_state == IBV_QPS_RESET);
	peer_make_ready(peer);
	deliver(peer, 3, 3);
	collect(peer, 3, 3);
}

static void reregister(struct peer *peer, char *unused)
{
	const int writable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	struct ibv_pd *other = ibv_alloc_pd(peer->context);
	uint8_t *first = malloc(SIZE), *second = malloc(10 * SIZE);
	struct ibv_mr *mr = ibv_reg_mr(other, first, SIZE, IBV_ACCESS_LOCAL_WRITE);

	require(mr);
	peer_connect(peer, IBV_QPT_RC, SIZE);
	require(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD | IBV_REREG_MR_CHANGE_ACCESS, peer->pd,
			      NULL, 0, writable));
	require(!ibv_dealloc_pd(other));
	write_to(peer, first + 4000, mr->rkey, IBV_WC_SUCCESS);

	require(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, second + 3, 9 * SIZE, 0));
	write_to(peer, second + 8 * SIZE, mr->rkey, IBV_WC_SUCCESS);

	require(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      IBV_ACCESS_LOCAL_WRITE));
	write_to(peer, second + 3, mr->rkey, IBV_WC_REM_ACCESS_ERR);
	require(!ibv_dereg_mr(mr));
}

static void bind_window(struct peer *peer, struct ibv_mw *mw, size_t offset)
{
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { peer->mr, peer->local.va + offset, 1000, IBV_ACCESS_REMOTE_WRITE },
	};

	require(!ibv_bind_mw(peer->qp, mw, &bind));
	require(peer_expect(peer->send_cq, IBV_WC_SUCCESS).opcode == IBV_WC_BIND_MW);
}

/* A window of type 1 opens on what it was last bound to, and not a byte more. */
static void window(struct peer *peer, char *unused)
{
	struct ibv_mw *mw = ibv_alloc_mw(peer->pd, IBV_MW_TYPE_1);

	require(mw);
	peer_connect(peer, IBV_QPT_RC, SIZE);
	bind_window(peer, mw, 2000);
	write_to(peer, peer->memory + 2000, mw->rkey, IBV_WC_SUCCESS);
	bind_window(peer, mw, 5000);
	write_to(peer, peer->memory + 5000, mw->rkey, IBV_WC_SUCCESS);
	write_to(peer, peer->memory + 5001, mw->rkey, IBV_WC_REM_ACCESS_ERR);
	require(!ibv_dealloc_mw(mw));
}

static void send_datagram(struct peer *peer, struct ibv_ah_attr attr, uint32_t qpn, uint32_t qkey)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND_WITH_IMM, .imm_data = qkey };

	attr.port_num = peer->port;
	wr.wr.ud.ah = ibv_create_ah(peer->pd, &attr);
	require(wr.wr.ud.ah);
	wr.wr.ud.remote_qpn = qpn;
	wr.wr.ud.remote_qkey = qkey;
	peer_post(peer, wr, 1000, 100);
	peer_expect(peer->send_cq, IBV_WC_SUCCESS);
	require(!ibv_destroy_ah(wr.wr.ud.ah));
}

/*
 * Both ends are in a group, and send to it in turn: the server, then the client.
 * The server hears itself unless it blocks that; the client's datagram proves it.
 */
static void multicast(struct peer *peer, char *loopback)
{
	struct ibv_ah_attr group = {
		.is_global = 1,
		.dlid = 0xc123,
		.grh = {
			.dgid.raw = { 0xff, 0x0e, [14] = 0x01, 0x23 },
			.sgid_index = peer->gid_index,
			.hop_limit = 1,
		},
	};
	bool blocked = peer->client || !strcmp(loopback, "blocked");
	struct ibv_grh *grh;
	struct ibv_wc wc;

	peer->create_flags = blocked ? IBV_QP_CREATE_BLOCK_SELF_MCAST_LB : 0;
	peer_connect(peer, IBV_QPT_UD, SIZE);
	grh = (struct ibv_grh *)peer->memory;
	require(!ibv_attach_mcast(peer->qp, &group.grh.dgid, group.dlid));
	for (int i = 0; i < 4; i++)
		peer_post_receive(peer, 0, GRH_LEN + 100);
	in_step(peer);

	if (!peer->client)
		send_datagram(peer, group, 0xffffff, QKEY);
	require(blocked || peer_expect(peer->recv_cq, IBV_WC_SUCCESS).src_qp == peer->local.qpn);
	wc = peer_expect(peer->recv_cq, IBV_WC_SUCCESS);
	require(wc.byte_len == GRH_LEN + 100 && wc.wc_flags & IBV_WC_GRH);
	require(!memcmp(grh->sgid.raw, peer->remote.gid.raw, 16));
	if (peer->client)
		send_datagram(peer, group, 0xffffff, QKEY);
	in_step(peer);

	/* Once it has left, the server hears only what is meant for its QP. */
	require(!ibv_detach_mcast(peer->qp, &group.grh.dgid, group.dlid));
	in_step(peer);
	if (peer->client) {
		send_datagram(peer, group, 0xffffff, QKEY);
		group.dlid = peer->remote.lid;
		group.grh.dgid = peer->remote.gid;
		send_datagram(peer, group, peer->remote.qpn, QKEY);
	} else {
		peer_expect(peer->recv_cq, IBV_WC_SUCCESS);
		require(!memcmp(grh->dgid.raw, peer->local.gid.raw, 16));
	}
}

static void set_pkey_index(struct peer *peer, int index)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .pkey_index = index };

	set_state(peer->qp, IBV_QPS_SQD);
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX));
	set_state(peer->qp, IBV_QPS_RTS);
}

/* Of two datagrams, the first has a bad "p" or "q" key. Only the client has a second P_Key. */
static void bad_key(struct peer *peer, char *which)
{
	struct ibv_ah_attr attr = {};

	peer_connect(peer, IBV_QPT_UD, SIZE);
	peer_post_receive(peer, 0, GRH_LEN + 100);
	in_step(peer);
	if (!peer->client) {
		require(peer_expect(peer->recv_cq, IBV_WC_SUCCESS).imm_data == QKEY);
		return;
	}
	attr.dlid = peer->remote.lid;
	set_pkey_index(peer, *which == 'p');
	send_datagram(peer, attr, peer->remote.qpn, *which == 'p' ? QKEY : QKEY + 1);
	set_pkey_index(peer, 0);
	send_datagram(peer, attr, peer->remote.qpn, QKEY);
}

/*
 * The connection moves from port 1 to port 2, because it is "asked" to, or is
 * "forced" to by a cable that is pulled once the client has said "armed".
 */
static void migration(struct peer *peer, char *cause)
{
	struct ibv_qp_attr attr = {
		.path_mig_state = IBV_MIG_REARM,
		.alt_port_num = 2,
		.alt_timeout = 19,
		.alt_ah_attr.port_num = 2,
	};
	bool asked = !strcmp(cause, "asked");
	struct ibv_port_attr port;

	peer_connect(peer, IBV_QPT_RC, SIZE);
	require(!ibv_query_port(peer->context, 2, &port));
	attr.alt_ah_attr.dlid = peer_swap(peer, port.lid);
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE));
	/* Each end is armed when it hears that the other is ready. */
	deliver(peer, 0, 2);
	collect(peer, 0, 2);
	require(query(peer->qp).path_mig_state == IBV_MIG_ARMED);
	in_step(peer);

	attr.path_mig_state = IBV_MIG_MIGRATED;
	if (asked && peer->client)
		require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_PATH_MIG_STATE));
	puts("armed");
	if (!asked)
		expect_event(peer, IBV_EVENT_PORT_ERR);
	deliver(peer, 2, 5);
	collect(peer, 2, 5);

	if (!asked || !peer->client)
		require(expect_event(peer, IBV_EVENT_PATH_MIG).element.qp == peer->qp);
	attr = query(peer->qp);
	require(attr.path_mig_state == IBV_MIG_MIGRATED && attr.ah_attr.port_num == 2);
}

static const struct scenario scenarios[] = {
	{ "swap", swap },
	{ "resize", resize },
	{ "moderation", moderation },
	{ "overrun", overrun },
	{ "srq", srq },
	{ "drain", drain },
	{ "reregister", reregister },
	{ "window", window },
	{ "multicast", multicast },
	{ "bad-key", bad_key },
	{ "migration", migration },
	{}
};

int main(int argc, char **argv)
{
	return peer_main(scenarios, argc, argv);
}
