// SPDX-License-Identifier: GPL-2.0

#include <arpa/inet.h>
#include <rdma/rdma_verbs.h>

#include "objects.h"

#define PATIENCE_MS	10000
#define WORDS		"over and out"

static struct {
	char sent[sizeof(WORDS)], received[sizeof(WORDS)];
} memory;

static struct rdma_cm_id *await_event(struct connection *c, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	must(!rdma_get_cm_event(c->channel, &event));
	if (event->event != type)
		errx(REFUSED, "%s with status %d, for %s", rdma_event_str(event->event),
		     event->status, rdma_event_str(type));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void add_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_RC, .cap = { 4, 4, 1, 1, 0 } };

	must(!rdma_create_qp(id, NULL, &init));
}

static void carry_message(struct connection *c)
{
	strcpy(memory.sent, WORDS);
	must(!rdma_post_send(c->client, NULL, memory.sent, sizeof(WORDS), c->mr,
			     IBV_SEND_SIGNALED));
	await_completion(c->client->send_cq);
	await_completion(c->server->recv_cq);
	if (strcmp(memory.received, WORDS))
		errx(BROKEN, "the message is wrong");
}

void connection_make(struct connection *c, const char *address)
{
	struct rdma_conn_param param = {
		.private_data = WORDS, .private_data_len = sizeof(WORDS), .retry_count = 7,
		.rnr_retry_count = 7, .initiator_depth = 1, .responder_resources = 1,
	};
	struct sockaddr_in to = { .sin_family = AF_INET };
	uint8_t tos = 8;

	must(inet_aton(address, &to.sin_addr));
	c->channel = rdma_create_event_channel();
	must(c->channel);
	must(!rdma_create_id(c->channel, &c->listener, NULL, RDMA_PS_TCP));
	must(!rdma_bind_addr(c->listener, (struct sockaddr *)&to) && !rdma_listen(c->listener, 4));
	to.sin_port = rdma_get_src_port(c->listener);

	must(!rdma_create_id(c->channel, &c->client, NULL, RDMA_PS_TCP));
	must(!rdma_set_option(c->client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, sizeof(tos)));
	must(!rdma_resolve_addr(c->client, NULL, (struct sockaddr *)&to, PATIENCE_MS));
	await_event(c, RDMA_CM_EVENT_ADDR_RESOLVED);
	must(!rdma_resolve_route(c->client, PATIENCE_MS));
	await_event(c, RDMA_CM_EVENT_ROUTE_RESOLVED);
	add_qp(c->client);
	c->mr = rdma_reg_msgs(c->client, &memory, sizeof(memory));
	must(c->mr);
	must(!rdma_connect(c->client, &param));

	c->server = await_event(c, RDMA_CM_EVENT_CONNECT_REQUEST);
	add_qp(c->server);
	must(!rdma_post_recv(c->server, NULL, memory.received, sizeof(WORDS), c->mr));
	must(!rdma_accept(c->server, &param));
	await_event(c, RDMA_CM_EVENT_ESTABLISHED);
	await_event(c, RDMA_CM_EVENT_ESTABLISHED);
	carry_message(c);
}

void connection_destroy(struct connection *c)
{
	must(!rdma_disconnect(c->client));
	await_event(c, RDMA_CM_EVENT_DISCONNECTED);
	rdma_destroy_qp(c->client);
	rdma_destroy_qp(c->server);
	must(!ibv_dereg_mr(c->mr));
	must(!rdma_destroy_id(c->client) && !rdma_destroy_id(c->server));
	must(!rdma_destroy_id(c->listener));
	rdma_destroy_event_channel(c->channel);
}
