// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

#include "connection.h"

#define MEMORY_ADDRESS ((void *)0x100000000000)

struct memory *memory;
struct rdma_event_channel *channel;
bool device_removed;
static bool device_failed;

void open_channel(void)
{
	memory = mmap(MEMORY_ADDRESS, sizeof(*memory), PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	must(memory != MAP_FAILED);
	channel = rdma_create_event_channel();
	must(channel);
}

enum rdma_cm_event_type take_event(struct rdma_cm_id **id)
{
	const struct rdma_conn_param *peer;
	enum rdma_cm_event_type type;
	struct rdma_cm_event *event;

	must(!rdma_get_cm_event(channel, &event));
	type = event->event;
	peer = &event->param.conn;
	*id = event->id;
	printf("%s status=%d", rdma_event_str(type) + sizeof("RDMA_CM_EVENT"), event->status);
	if (peer->private_data_len)
		printf(" data=%.*s", peer->private_data_len, (const char *)peer->private_data);
	if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
		printf(" depths=%u,%u", peer->responder_resources, peer->initiator_depth);
	printf("\n");
	device_removed |= type == RDMA_CM_EVENT_DEVICE_REMOVAL;
	rdma_ack_cm_event(event);
	return type;
}

void post_receive(struct connection *connection, int slot)
{
	/* In two pieces, so that long messages are scattered. */
	struct ibv_sge spans[] = {
		{ (uintptr_t)memory->inbox[slot], 1000, connection->boxes->lkey },
		{ (uintptr_t)memory->inbox[slot] + 1000, MESSAGE_SIZE - 1000,
		  connection->boxes->lkey },
	};
	struct ibv_recv_wr wr = { .wr_id = slot, .sg_list = spans, .num_sge = 2 }, *bad;

	/* The library refuses once the QP has failed, which its events will tell. */
	ibv_post_recv(connection->id->qp, &wr, &bad);
}

void connection_equip(struct connection *connection)
{
	struct ibv_context *device = connection->id->verbs;
	struct ibv_qp_init_attr attributes = {
		.cap = { SEND_DEPTH, RECEIVE_DEPTH, MAX_SPANS, 2, MAX_INLINE },
		.qp_type = IBV_QPT_RC,
	};

	must(!fcntl(device->async_fd, F_SETFL, O_NONBLOCK));
	connection->pd = ibv_alloc_pd(device);
	must(connection->pd);
	connection->completions = ibv_create_comp_channel(device);
	must(connection->completions);
	connection->cq = ibv_create_cq(device, SEND_DEPTH + RECEIVE_DEPTH, NULL,
				       connection->completions, 0);
	must(connection->cq);
	attributes.send_cq = connection->cq;
	attributes.recv_cq = connection->cq;
	must(!rdma_create_qp(connection->id, connection->pd, &attributes));

	connection->window = ibv_reg_mr(connection->pd, memory->window, WINDOW_SIZE,
					IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
					IBV_ACCESS_REMOTE_READ);
	must(connection->window);
	connection->boxes = ibv_reg_mr(connection->pd, memory->inbox, sizeof(*memory) - WINDOW_SIZE,
				       IBV_ACCESS_LOCAL_WRITE);
	must(connection->boxes);
	for (int slot = 0; slot < RECEIVE_DEPTH; slot++)
		post_receive(connection, slot);
}

static void print_async_events(struct ibv_context *device)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(device, &event)) {
		printf("async: %s\n", ibv_event_type_str(event.event_type));
		device_failed |= event.event_type == IBV_EVENT_DEVICE_FATAL;
		ibv_ack_async_event(&event);
	}
}

void connection_free(struct connection *connection)
{
	struct ibv_context *device = connection->id->verbs;
	bool failed;

	print_async_events(device);
	rdma_destroy_qp(connection->id);
	failed = ibv_dereg_mr(connection->window) || ibv_dereg_mr(connection->boxes) ||
		 ibv_destroy_cq(connection->cq) || ibv_dealloc_pd(connection->pd) ||
		 ibv_destroy_comp_channel(connection->completions);
	print_async_events(device);
	failed |= rdma_destroy_id(connection->id);
	must(!failed || device_removed || device_failed);
}

static void wait_for_something(struct connection *connection)
{
	struct pollfd fds[] = {
		{ connection->completions->fd, POLLIN, 0 },
		{ connection->id->verbs->async_fd, POLLIN, 0 },
		{ channel->fd, POLLIN, 0 },
	};
	struct rdma_cm_id *id;
	struct ibv_cq *cq;
	void *context;

	must(poll(fds, 3, -1) > 0);
	if (fds[0].revents & POLLIN && !ibv_get_cq_event(connection->completions, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	print_async_events(connection->id->verbs);
	if (fds[2].revents && take_event(&id) != RDMA_CM_EVENT_ESTABLISHED)
		connection->ended = true;
}

bool next_completion(struct connection *connection, struct ibv_wc *wc)
{
	bool armed = false;

	while (!device_removed) {
		int polled = ibv_poll_cq(connection->cq, 1, wc);

		if (polled < 0)
			printf("completion: not understood\n");
		if (polled > 0) {
			if (wc->status == IBV_WC_SUCCESS)
				return true;
			if (wc->status != IBV_WC_WR_FLUSH_ERR)
				printf("completion: %s\n", ibv_wc_status_str(wc->status));
			connection->flushed += wc->status == IBV_WC_WR_FLUSH_ERR;
		} else if (connection->ended) {
			break;
		} else if (armed) {
			wait_for_something(connection);
			armed = false;
		} else {
			ibv_req_notify_cq(connection->cq, 0);
			armed = true;
		}
	}
	return false;
}
