// SPDX-License-Identifier: GPL-2.0
/* Scenarios through librdmacm, for what its own programs leave out. */
#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

#define TIMEOUT_MS	20000

static struct rdma_event_channel *channel;

static struct sockaddr *address(const char *host, const char *port)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	CHECK(!getaddrinfo(host, port, &hints, &found));
	return found->ai_addr;
}

static struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_cm_id *id;

	if (!channel)
		channel = rdma_create_event_channel();
	CHECK(channel);
	OK(rdma_create_id(channel, &id, NULL, space));
	return id;
}

struct news {
	struct rdma_cm_event event;
	char text[16];
};

static struct news next_on(struct rdma_event_channel *from)
{
	struct rdma_cm_event *event;
	struct news news = {};

	OK(rdma_get_cm_event(from, &event));
	news.event = *event;
	if (event->param.conn.private_data_len)
		memcpy(news.text, event->param.conn.private_data, sizeof(news.text) - 1);
	rdma_ack_cm_event(event);
	return news;
}

static struct news expect_on(struct rdma_event_channel *from, enum rdma_cm_event_type type,
			     int line)
{
	struct news news = next_on(from);

	check(news.event.event == type, rdma_event_str(type), line);
	return news;
}

#define EXPECT_ON(from, type)	expect_on(from, RDMA_CM_EVENT_##type, __LINE__)
#define EXPECT(type)		EXPECT_ON(channel, type)

static void say(const struct news *news)
{
	printf("%s %d %s\n", rdma_event_str(news->event.event) + strlen("RDMA_CM_EVENT_"),
	       news->event.status, news->text);
}

/* Says that it is ready, and does nothing until SIGUSR1 comes. */
static void stand_by(void)
{
	sigset_t set;
	int signal;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("ready");
	sigwait(&set, &signal);
}

static struct rdma_cm_id *listen_at(struct sockaddr *addr, int backlog)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	OK(rdma_bind_addr(id, addr));
	OK(rdma_listen(id, backlog));
	return id;
}

static struct rdma_cm_id *route(struct rdma_cm_id *id, struct sockaddr *addr)
{
	OK(rdma_resolve_addr(id, NULL, addr, TIMEOUT_MS));
	EXPECT(ADDR_RESOLVED);
	OK(rdma_resolve_route(id, TIMEOUT_MS));
	EXPECT(ROUTE_RESOLVED);
	return id;
}

/* For an id without a QP. The number only has to differ from connection to connection. */
static struct rdma_conn_param *saying(const char *text)
{
	static struct rdma_conn_param param;

	if (!param.qp_num)
		param.qp_num = 0x1000 + (getpid() % 0x1000) * 0x100;
	param.qp_num++;
	param.private_data = text;
	param.private_data_len = strlen(text);
	return &param;
}

/* Returns the passive end. */
static struct rdma_cm_id *connect_pair(struct rdma_cm_id *client)
{
	struct news request, response;

	OK(rdma_connect(client, saying("hello")));
	request = EXPECT(CONNECT_REQUEST);
	CHECK(!strcmp(request.text, "hello"));
	OK(rdma_accept(request.event.id, saying("welcome")));
	response = EXPECT(CONNECT_RESPONSE);
	CHECK(!strcmp(response.text, "welcome"));
	OK(rdma_establish(client));
	EXPECT(ESTABLISHED);
	return request.event.id;
}

/* HOST PORT COUNT: makes as many requests at once, and prints how each ends. */
static void call(char **args)
{
	int count = atoi(args[2]);
	struct rdma_cm_id **ids = calloc(count, sizeof(*ids));

	for (int i = 0; i < count; i++)
		ids[i] = route(new_id(RDMA_PS_TCP), address(args[0], args[1]));
	for (int i = 0; i < count; i++)
		OK(rdma_connect(ids[i], saying("hello")));
	while (count--) {
		struct news news = next_on(channel);

		say(&news);
	}
}

/* HOST TIMEOUT_MS */
static void resolve(char **args)
{
	struct news news;

	OK(rdma_resolve_addr(new_id(RDMA_PS_TCP), NULL, address(args[0], "1"), atoi(args[1])));
	news = next_on(channel);
	say(&news);
}

/* HOST PORT BACKLOG: stands by, and then rejects every request. */
static void refuse(char **args)
{
	listen_at(address(args[0], args[1]), atoi(args[2]));
	stand_by();
	for (;;) {
		struct news request = EXPECT(CONNECT_REQUEST);

		OK(rdma_reject(request.event.id, "busy", 4));
		OK(rdma_destroy_id(request.event.id));
	}
}

static struct ibv_qp_attr qp_attr(struct rdma_cm_id *id, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };
	int mask;

	OK(rdma_init_qp_attr(id, &attr, &mask));
	return attr;
}

/* HOST: prints the traffic class of a route there. */
static void traffic_class(char **args)
{
	struct rdma_cm_id *id = route(new_id(RDMA_PS_TCP), address(args[0], "1"));

	printf("%d\n", id->route.path_rec->traffic_class);
}

/* OWN_ADDRESS PORT */
static void options(char **args)
{
	struct rdma_cm_id *client = new_id(RDMA_PS_TCP), *server;
	struct ibv_ece ece = { .vendor_id = 0x123456, .options = 0x789 };
	struct sockaddr *addr = address(args[0], args[1]);
	uint8_t tos = 0x68, timeout = 9;

	listen_at(addr, 0);
	OK(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1));
	OK(rdma_set_option(client, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, &timeout, 1));
	OK(rdma_set_local_ece(client, &ece));
	server = connect_pair(route(client, addr));

	CHECK(qp_attr(client, IBV_QPS_RTS).timeout == timeout);
	CHECK(qp_attr(server, IBV_QPS_RTR).ah_attr.grh.traffic_class == tos);
	CHECK(qp_attr(server, IBV_QPS_RTR).rq_psn == qp_attr(client, IBV_QPS_RTS).sq_psn);
	memset(&ece, 0, sizeof(ece));
	OK(rdma_get_remote_ece(server, &ece));
	CHECK(ece.vendor_id == 0x123456 && ece.options == 0x789);
	CHECK(rdma_get_src_port(client) == rdma_get_dst_port(server));
	FAILS(rdma_notify(server, IBV_EVENT_COMM_EST), EISCONN);
}

/* OWN_ADDRESS PORT: a path from the program, as ibacm supplies one. */
static void own_path(char **args)
{
	struct ibv_path_data data = {
		.flags = IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL,
		.path = { .pkey = 0xffff, .mtu = IBV_MTU_512, .packetlifetime = 16 },
	};
	struct sockaddr *addr = address(args[0], args[1]);
	struct rdma_cm_id *client = new_id(RDMA_PS_TCP);

	listen_at(addr, 0);
	OK(rdma_resolve_addr(client, NULL, addr, TIMEOUT_MS));
	EXPECT(ADDR_RESOLVED);
	data.path.dgid = client->route.addr.addr.ibaddr.dgid;
	FAILS(rdma_set_option(client, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)),
	      EINVAL);
	data.path.sgid = client->route.addr.addr.ibaddr.sgid;
	OK(rdma_set_option(client, RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, &data, sizeof(data)));
	EXPECT(ROUTE_RESOLVED);
	CHECK(qp_attr(connect_pair(client), IBV_QPS_RTR).path_mtu == IBV_MTU_512);
}

/* OWN_ADDRESS PORT: a request that nobody has read follows its listener, and goes with it. */
static void migrate(char **args)
{
	struct rdma_event_channel *other = rdma_create_event_channel();
	struct sockaddr *addr = address(args[0], args[1]);
	struct rdma_cm_id *listener = listen_at(addr, 0);
	struct rdma_cm_id *first = route(new_id(RDMA_PS_TCP), addr);
	struct rdma_cm_id *second = route(new_id(RDMA_PS_TCP), addr);
	struct pollfd waiting = { .fd = channel->fd, .events = POLLIN };
	struct news request;

	OK(rdma_connect(first, saying("first")));
	CHECK(poll(&waiting, 1, TIMEOUT_MS) == 1);
	OK(rdma_migrate_id(listener, other));
	CHECK(poll(&waiting, 1, 0) == 0);
	request = EXPECT_ON(other, CONNECT_REQUEST);
	CHECK(!strcmp(request.text, "first"));
	OK(rdma_accept(request.event.id, saying("welcome")));
	EXPECT(CONNECT_RESPONSE);

	OK(rdma_connect(second, saying("second")));
	waiting.fd = other->fd;
	CHECK(poll(&waiting, 1, TIMEOUT_MS) == 1);
	OK(rdma_destroy_id(listener));
	CHECK(poll(&waiting, 1, 0) == 0);
	CHECK(EXPECT(REJECTED).event.id == second);
}

/* OWN_ADDRESS PORT SILENT_NEIGHBOUR: stands by with ids in many states, while the device goes. */
static void hold(char **args)
{
	struct sockaddr *addr = address(args[0], args[1]);
	const int count = 5;
	struct rdma_cm_id *ids[count];

	ids[0] = listen_at(addr, 0);
	ids[1] = route(new_id(RDMA_PS_TCP), addr);
	ids[2] = connect_pair(ids[1]);
	ids[3] = new_id(RDMA_PS_UDP);
	OK(rdma_bind_addr(ids[3], addr));
	OK(rdma_join_multicast(ids[3], address("239.1.2.3", "0"), NULL));
	EXPECT(MULTICAST_JOIN);
	ids[4] = new_id(RDMA_PS_TCP);
	OK(rdma_resolve_addr(ids[4], address(args[0], "0"), address(args[2], "1"), 600000));
	stand_by();

	/* One end may see the other go before it is told itself. */
	for (int told = 0; told < count;) {
		struct news news = next_on(channel);

		if (news.event.event != RDMA_CM_EVENT_DISCONNECTED) {
			CHECK(news.event.event == RDMA_CM_EVENT_DEVICE_REMOVAL);
			told++;
		}
	}
	for (int i = 0; i < count; i++) {
		FAILS(rdma_listen(ids[i], 1), ENXIO);
		OK(rdma_destroy_id(ids[i]));
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "call", call },
		{ "resolve", resolve },
		{ "refuse", refuse },
		{ "traffic-class", traffic_class },
		{ "options", options },
		{ "own-path", own_path },
		{ "migrate", migrate },
		{ "hold", hold },
		{}
	};

	return run_scenario(scenarios, argc, argv);
}
