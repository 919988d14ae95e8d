// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: endpoint serve|reject ADDRESS PORT COUNT
 *        endpoint connect|exercise|stream ADDRESS PORT
 *
 * The two ends of an iWARP connection. A server takes COUNT requests, one after the
 * other. How a connection went is in what they print; the status is 1 only if a call
 * failed or data was wrong. $GREETING is a client's private data, by default "hello".
 * With $SOLICIT set, one of the exercise's sends is solicited.
 */
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "connection.h"

static struct rdma_conn_param saying(const char *text, int responder, int initiator)
{
	return (struct rdma_conn_param){
		.private_data = text,
		.private_data_len = strlen(text),
		.responder_resources = responder,
		.initiator_depth = initiator,
	};
}

static void answer(struct connection *connection, int slot, uint32_t size)
{
	struct note *note = (struct note *)memory->inbox[slot];
	struct ibv_sge span = { (uintptr_t)note, size, connection->boxes->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = slot,
		.sg_list = &span,
		.num_sge = !!size,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	if (size == sizeof(*note) && note->kind == NOTE_WHERE) {
		note->stag = connection->window->rkey;
		note->address = (uintptr_t)memory->window;
	} else if (size == sizeof(*note) && note->kind == NOTE_INVALIDATE) {
		wr.opcode = IBV_WR_SEND_WITH_INV;
		wr.invalidate_rkey = note->stag;
		/* This is where siw's library looks for it. */
		wr.wr.rdma.rkey = note->stag;
	}
	ibv_post_send(connection->id->qp, &wr, &bad);
}

static size_t bytes_written(void)
{
	size_t count = 0;

	for (size_t i = 0; i < WINDOW_SIZE; i++)
		count += !!memory->window[i];
	return count;
}

static void serve(struct rdma_cm_id *id)
{
	struct rdma_conn_param reply = saying("welcome", READ_DEPTH, 2);
	struct connection connection = { .id = id };
	struct ibv_wc wc;

	memset(memory->window, 0, WINDOW_SIZE);
	connection_equip(&connection);
	must(!rdma_accept(id, &reply));
	while (next_completion(&connection, &wc)) {
		if (wc.opcode == IBV_WC_RECV)
			answer(&connection, wc.wr_id, wc.byte_len);
		else
			post_receive(&connection, wc.wr_id);
	}
	connection_free(&connection);
	printf("done: flushed=%d written=%zu\n", connection.flushed, bytes_written());
}

static void run_server(struct rdma_cm_id *listener, struct sockaddr *address, bool accepts,
		       int count)
{
	struct rdma_cm_id *id;

	must(!rdma_bind_addr(listener, address));
	must(!rdma_listen(listener, 8));
	printf("listening\n");
	while (count && !device_removed) {
		if (take_event(&id) != RDMA_CM_EVENT_CONNECT_REQUEST)
			continue;
		count--;
		if (accepts) {
			serve(id);
		} else {
			must(!rdma_reject(id, "go-away", 7));
			must(!rdma_destroy_id(id));
		}
	}
}

static void run_client(struct rdma_cm_id *id, struct sockaddr *address,
		       void (*work)(struct connection *connection))
{
	struct rdma_conn_param request = saying(getenv("GREETING") ?: "hello", 2, READ_DEPTH);
	struct connection connection = { .id = id };
	struct ibv_wc wc;

	must(!rdma_resolve_addr(id, NULL, address, 20000));
	must(take_event(&id) == RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(id, 20000));
	must(take_event(&id) == RDMA_CM_EVENT_ROUTE_RESOLVED);
	connection_equip(&connection);
	must(!rdma_connect(id, &request));

	if (take_event(&id) == RDMA_CM_EVENT_ESTABLISHED) {
		if (work)
			work(&connection);
		if (!connection.ended)
			rdma_disconnect(id);
		while (next_completion(&connection, &wc))
			;
	}
	connection_free(&connection);
	printf("done: flushed=%d\n", connection.flushed);
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	struct addrinfo *found;
	struct rdma_cm_id *id;

	if (argc < 4 || getaddrinfo(argv[2], argv[3], &hints, &found))
		errx(2, "expected a role, an address and a port");
	setlinebuf(stdout);
	open_channel();
	must(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));

	if (argc > 4) {
		run_server(id, found->ai_addr, !strcmp(argv[1], "serve"), atoi(argv[4]));
		rdma_destroy_id(id);
	} else if (!strcmp(argv[1], "connect")) {
		run_client(id, found->ai_addr, NULL);
	} else {
		run_client(id, found->ai_addr, strcmp(argv[1], "stream") ? exercise : stream);
	}
	return 0;
}
