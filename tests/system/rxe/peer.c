// SPDX-License-Identifier: GPL-2.0

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "peer.h"

#define PORT		18515
/* Every connection soon wraps its PSNs. */
#define FIRST_PSN	0xffff80
#define RD_ATOMIC	4

static int open_socket(const char *server)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1, accepted;

	require(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	if (server) {
		require(inet_pton(AF_INET, server, &address.sin_addr) == 1);
		require(!connect(fd, (struct sockaddr *)&address, sizeof(address)));
		return fd;
	}
	require(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	require(!bind(fd, (struct sockaddr *)&address, sizeof(address)));
	require(!listen(fd, 1));
	accepted = accept(fd, NULL, NULL);
	require(accepted >= 0);
	close(fd);
	return accepted;
}

static struct ibv_cq *make_cq(struct ibv_context *context)
{
	struct ibv_comp_channel *channel = ibv_create_comp_channel(context);
	struct ibv_cq *cq = ibv_create_cq(context, QUEUE_DEPTH, NULL, channel, 0);

	require(channel && cq);
	return cq;
}

static void meet(struct peer *peer, const char *device, const char *server)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_port_attr port;

	while (list && *list && strcmp(ibv_get_device_name(*list), device))
		list++;
	require(list && *list);
	peer->context = ibv_open_device(*list);
	require(peer->context);
	peer->pd = ibv_alloc_pd(peer->context);
	require(peer->pd);
	peer->send_cq = make_cq(peer->context);
	peer->recv_cq = make_cq(peer->context);
	require(!ibv_query_gid(peer->context, peer->port, peer->gid_index, &peer->local.gid));
	require(!ibv_query_port(peer->context, peer->port, &port));
	peer->local.lid = port.lid;
	peer->client = server;
	peer->socket = open_socket(server);
}

static void exchange(struct peer *peer, const void *ours, void *theirs, ssize_t size)
{
	require(write(peer->socket, ours, size) == size);
	require(recv(peer->socket, theirs, size, MSG_WAITALL) == size);
}

uint64_t peer_swap(struct peer *peer, uint64_t value)
{
	uint64_t theirs;

	exchange(peer, &value, &theirs, sizeof(value));
	return theirs;
}

void peer_make_ready(struct peer *peer)
{
	static const int masks[][3] = {
		[IBV_QPT_RC] = {
			IBV_QP_ACCESS_FLAGS,
			IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
			IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
		},
		[IBV_QPT_UD] = { IBV_QP_QKEY },
	};
	const int *mask = masks[peer->qp->qp_type];
	struct ibv_qp_attr attr = {
		.port_num = peer->port,
		.qkey = QKEY,
		.qp_access_flags = REMOTE_ACCESS,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->remote.qpn,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN + peer->send_psn_skew,
		.max_dest_rd_atomic = RD_ATOMIC,
		.max_rd_atomic = RD_ATOMIC,
		.min_rnr_timer = 12,
		.timeout = peer->timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = {
			.is_global = 1,
			.dlid = peer->remote.lid,
			.port_num = peer->port,
			.grh = { .dgid = peer->remote.gid, .sgid_index = peer->gid_index },
		},
	};

	attr.qp_state = IBV_QPS_INIT;
	require(!ibv_modify_qp(peer->qp, &attr,
			       IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | mask[0]));
	attr.qp_state = IBV_QPS_RTR;
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE | mask[1]));
	attr.qp_state = IBV_QPS_RTS;
	require(!ibv_modify_qp(peer->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | mask[2]));
	peer_swap(peer, 0);
}

void peer_connect(struct peer *peer, enum ibv_qp_type type, size_t size)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.send_cq = peer->send_cq,
		.recv_cq = peer->recv_cq,
		.srq = peer->srq,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, 2, 2, 64 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = peer->pd,
		.send_ops_flags = type == IBV_QPT_RC ? IBV_QP_EX_WITH_ATOMIC_WRITE : 0,
	};

	peer->memory = calloc(1, size);
	peer->mr = ibv_reg_mr(peer->pd, peer->memory, size,
			      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | REMOTE_ACCESS);
	require(peer->mr);
	peer->qp = ibv_create_qp_ex(peer->context, &attr);
	/* Most devices have no atomic write. */
	if (!peer->qp) {
		attr.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS;
		attr.create_flags = peer->create_flags;
		peer->qp = ibv_create_qp_ex(peer->context, &attr);
	}
	require(peer->qp);

	peer->local.va = (uintptr_t)peer->memory;
	peer->local.rkey = peer->mr->rkey;
	peer->local.qpn = peer->qp->qp_num;
	exchange(peer, &peer->local, &peer->remote, sizeof(peer->local));
	peer_make_ready(peer);
}

static int scatter(const struct peer *peer, struct ibv_sge sge[2], size_t offset, size_t length)
{
	uint32_t first = length > 8 ? length / 3 : length;

	sge[0] = (struct ibv_sge) { peer->local.va + offset, first, peer->mr->lkey };
	sge[1] = (struct ibv_sge) { sge[0].addr + first, length - first, peer->mr->lkey };
	return !!sge[0].length + !!sge[1].length;
}

void peer_post(struct peer *peer, struct ibv_send_wr wr, size_t offset, size_t length)
{
	struct ibv_send_wr *bad;
	struct ibv_sge sge[2];

	wr.sg_list = sge;
	wr.num_sge = scatter(peer, sge, offset, length);
	wr.send_flags |= IBV_SEND_SIGNALED;
	require(!ibv_post_send(peer->qp, &wr, &bad));
}

void peer_post_receive(struct peer *peer, size_t offset, size_t length)
{
	struct ibv_sge sge[2];
	struct ibv_recv_wr *bad, wr = {
		.sg_list = sge,
		.num_sge = scatter(peer, sge, offset, length),
	};

	if (peer->srq)
		require(!ibv_post_srq_recv(peer->srq, &wr, &bad));
	else
		require(!ibv_post_recv(peer->qp, &wr, &bad));
}

/* Sleeps, because polling on a single CPU starves the kernel's workers. */
struct ibv_wc peer_expect(struct ibv_cq *cq, enum ibv_wc_status status)
{
	bool armed = false;
	struct ibv_wc wc;
	void *context;

	while (!ibv_poll_cq(cq, 1, &wc)) {
		if (armed) {
			require(!ibv_get_cq_event(cq->channel, &cq, &context));
			ibv_ack_cq_events(cq, 1);
		} else {
			require(!ibv_req_notify_cq(cq, 0));
		}
		armed = !armed;
	}
	if (wc.status != status)
		errx(1, "a completion says \"%s\", not \"%s\"", ibv_wc_status_str(wc.status),
		     ibv_wc_status_str(status));
	return wc;
}

static uint8_t pattern_at(size_t offset, uint32_t seed)
{
	return ((uint32_t)offset + seed * 40503) * 2654435761U >> 24;
}

void pattern_fill(uint8_t *data, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++)
		data[i] = pattern_at(i, seed);
}

void pattern_check(const uint8_t *data, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++)
		if (data[i] != pattern_at(i, seed))
			errx(1, "message %u is wrong at byte %zu of %zu", seed, i, length);
}

int peer_main(const struct scenario *scenario, int argc, char **argv)
{
	struct peer peer = { .port = 1, .timeout = 19 };
	const char *device = NULL;
	int option;

	while ((option = getopt(argc, argv, "d:g:i:t:")) != -1) {
		require(option != '?');
		if (option == 'd')
			device = optarg;
		else if (option == 'g')
			peer.gid_index = atoi(optarg);
		else if (option == 'i')
			peer.port = atoi(optarg);
		else
			peer.timeout = atoi(optarg);
	}
	require(device && argc - optind >= 2);
	while (scenario->name && strcmp(scenario->name, argv[optind]))
		scenario++;
	require(scenario->name);

	setlinebuf(stdout);
	meet(&peer, device, argv[optind + 2]);
	scenario->run(&peer, argv[optind + 1]);
	peer_swap(&peer, 0);
	return 0;
}
