// SPDX-License-Identifier: GPL-2.0
/* Commands written straight to /dev/infiniband/rdma_cm, as no library would write them. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <rdma/rdma_user_cm.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include "check.h"

#define ADDRESS_OF(pointer)	((uintptr_t)(pointer))
#define CMD(name)		RDMA_USER_CM_CMD_##name

static struct sockaddr_in own;

static int open_channel(void)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);

	OK(fd);
	return fd;
}

static int send_sized(int fd, uint32_t cmd, const void *body, size_t in, size_t out)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[512];
	} message = { .header = { cmd, in, out } };

	memcpy(message.body, body, in);
	return write(fd, &message, sizeof(message.header) + in);
}

#define SEND(fd, name, type, out, ...)						\
	send_sized(fd, CMD(name), &(struct rdma_ucm_##type) { __VA_ARGS__ },	\
		   sizeof(struct rdma_ucm_##type), out)

static uint32_t create(int fd, uint16_t space)
{
	uint32_t id;

	OK(SEND(fd, CREATE_ID, create_id, 4, .uid = 1, .response = ADDRESS_OF(&id), .ps = space));
	return id;
}

static int destroy(int fd, uint32_t id)
{
	uint32_t reported;

	return SEND(fd, DESTROY_ID, destroy_id, 4, .response = ADDRESS_OF(&reported), .id = id);
}

static struct sockaddr_in6 ipv4(struct sockaddr_in addr, int port)
{
	struct sockaddr_in6 field = {};

	addr.sin_port = htons(port);
	memcpy(&field, &addr, sizeof(addr));
	return field;
}

static struct sockaddr_in6 group(int number)
{
	struct sockaddr_in addr = { AF_INET, .sin_addr = { htonl(0xef010200 + number) } };

	return ipv4(addr, 0);
}

static int get_event(int fd, struct rdma_ucm_event_resp *event)
{
	return SEND(fd, GET_EVENT, get_event, sizeof(*event), ADDRESS_OF(event));
}

static void wait_for_event(int fd)
{
	CHECK(poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, 20000) == 1);
}

static void malformed(char **args)
{
	int fd = open_channel(), other = open_channel();
	uint32_t id = create(fd, RDMA_PS_TCP), answer;
	struct rdma_ucm_cmd_hdr header = { CMD(LISTEN), 8, 0 };
	struct rdma_ucm_query_addr_resp addr;
	char zeros[512] = {};

	FAILS(write(fd, zeros, 7), EINVAL);
	FAILS(write(fd, &header, sizeof(header)), EINVAL);
	FAILS(send_sized(fd, 1000, zeros, 8, 0), EINVAL);
	FAILS(send_sized(fd, CMD(GET_OPTION), zeros, 8, 0), EOPNOTSUPP);
	for (int cmd = 0; cmd <= CMD(JOIN_MCAST); cmd++)
		if (cmd != CMD(GET_OPTION))
			FAILS(send_sized(fd, cmd, zeros, 3, 512), EINVAL);

	FAILS(SEND(fd, CREATE_ID, create_id, 3, .response = ADDRESS_OF(&answer)), ENOSPC);
	FAILS(SEND(fd, CREATE_ID, create_id, 4, .response = ADDRESS_OF(&answer), .ps = 7), EINVAL);
	FAILS(SEND(fd, CREATE_ID, create_id, 4, .response = ADDRESS_OF(&answer), .ps = RDMA_PS_IB,
		   .qp_type = 200), EINVAL);
	FAILS(destroy(fd, id + 1000), ENOENT);
	FAILS(destroy(other, id), ENOENT);
	FAILS(SEND(other, LISTEN, listen, 0, .id = id), ENOENT);
	FAILS(SEND(other, MIGRATE_ID, migrate_id, 4, ADDRESS_OF(&answer), id, 1), EINVAL);
	FAILS(SEND(other, MIGRATE_ID, migrate_id, 4, ADDRESS_OF(&answer), id, 999), ENOENT);
	FAILS(SEND(other, MIGRATE_ID, migrate_id, 4, ADDRESS_OF(&answer), id, other), ENOENT);
	FAILS(SEND(fd, LEAVE_MCAST, destroy_id, 4, ADDRESS_OF(&answer), 0), ENOENT);

	FAILS(SEND(fd, BIND_IP, bind_ip, 0, .id = id, .addr.sin6_family = AF_IB), EINVAL);
	FAILS(SEND(fd, BIND, bind, 0, .id = id, .addr_size = 17, .addr.ss_family = AF_INET),
	      EINVAL);
	FAILS(SEND(fd, BIND, bind, 0, id, 16, .reserved = 1, .addr.ss_family = AF_INET), EINVAL);
	FAILS(SEND(fd, RESOLVE_ADDR, resolve_addr, 0, .id = id), EINVAL);
	FAILS(SEND(fd, QUERY, query, sizeof(addr), ADDRESS_OF(&addr), id, 9), EOPNOTSUPP);
	FAILS(SEND(fd, QUERY, query, 16, ADDRESS_OF(&addr), id, 0), ENOSPC);
	FAILS(SEND(fd, SET_OPTION, set_option, 0, ADDRESS_OF(zeros), id, 0, 0, 2), EINVAL);
	FAILS(SEND(fd, SET_OPTION, set_option, 0, 0, id, 0, 0, 1), EFAULT);
	FAILS(SEND(fd, SET_OPTION, set_option, 0, ADDRESS_OF(zeros), id, 1, 1, 72 << 20), EINVAL);
	FAILS(SEND(fd, SET_OPTION, set_option, 0, ADDRESS_OF(zeros), id, 5, 0, 1), EOPNOTSUPP);

	/* An id that is not bound has none of what these need. */
	FAILS(SEND(fd, RESOLVE_ROUTE, resolve_route, 0, id, 1), EINVAL);
	FAILS(SEND(fd, CONNECT, connect, 0, .id = id, .conn_param.valid = 1), EINVAL);
	FAILS(SEND(fd, ACCEPT, accept, 0, .id = id, .conn_param.valid = 1), EINVAL);
	FAILS(SEND(fd, ACCEPT, accept, 0, .id = id), EINVAL);
	FAILS(SEND(fd, REJECT, reject, 0, .id = id), EINVAL);
	FAILS(SEND(fd, DISCONNECT, disconnect, 0, id), EINVAL);
	FAILS(SEND(fd, NOTIFY, notify, 0, id, 4), EINVAL);
	FAILS(SEND(fd, INIT_QP_ATTR, init_qp_attr, 512, ADDRESS_OF(zeros), id, 1), EINVAL);
	FAILS(SEND(fd, JOIN_IP_MCAST, join_ip_mcast, 4, ADDRESS_OF(&answer), 1, group(1), id),
	      EINVAL);
	OK(destroy(fd, id));
}

static void bad_response_loses_nothing(char **args)
{
	int fd = open_channel();
	uint32_t id = create(fd, RDMA_PS_TCP);
	struct rdma_ucm_query_route_resp route;
	struct rdma_ucm_event_resp event;

	FAILS(SEND(fd, CREATE_ID, create_id, 4, .ps = RDMA_PS_TCP), EFAULT);
	FAILS(destroy(fd, id + 1), ENOENT);
	FAILS(SEND(fd, DESTROY_ID, destroy_id, 4, .id = id), EFAULT);
	FAILS(get_event(fd, &event), EAGAIN);

	OK(SEND(fd, RESOLVE_IP, resolve_ip, 0, .dst_addr = ipv4(own, 1), .id = id));
	wait_for_event(fd);
	FAILS(get_event(fd, NULL), EFAULT);
	memset(&event, 0xa5, sizeof(event));
	OK(get_event(fd, &event));
	CHECK(event.id == id && !event.event && !memchr(&event.status, 0xa5,
							sizeof(event) - 16));

	/* An older library has a shorter response. */
	memset(&route, 0xa5, sizeof(route));
	OK(SEND(fd, QUERY_ROUTE, query, offsetof(typeof(route), ibdev_index), ADDRESS_OF(&route),
		id));
	CHECK(route.port_num == 1 && route.ibdev_index == 0xa5a5a5a5);
}

static void unprivileged(char **args)
{
	int inherited = open_channel(), fd;
	uint32_t id = create(inherited, RDMA_PS_TCP);

	OK(setuid(65534));
	FAILS(destroy(inherited, id), EACCES);
	fd = open_channel();
	id = create(fd, RDMA_PS_TCP);
	FAILS(SEND(fd, BIND_IP, bind_ip, 0, .addr = ipv4(own, 80), .id = id), EACCES);
	OK(SEND(fd, BIND_IP, bind_ip, 0, .addr = ipv4(own, 8080), .id = id));
}

static void limits(char **args)
{
	int fd = open_channel(), joined = 0;
	uint32_t id = create(fd, RDMA_PS_UDP), handle;
	struct rdma_ucm_join_mcast join = {
		.response = ADDRESS_OF(&handle),
		.id = id,
		.addr_size = sizeof(struct sockaddr_in),
		.join_flags = RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER,
	};
	struct rdma_ucm_event_resp event;
	struct sockaddr_in6 addr = group(1);

	memcpy(&join.addr, &addr, sizeof(addr));
	OK(SEND(fd, BIND_IP, bind_ip, 0, .addr = ipv4(own, 0), .id = id));
	while (send_sized(fd, CMD(JOIN_MCAST), &join, sizeof(join), 4) > 0)
		CHECK(++joined <= 4096);
	CHECK(errno == ENOBUFS && joined == 4096);

	/* With all their events unread, it may not ask for another. */
	while (SEND(fd, RESOLVE_ROUTE, resolve_route, 0, id, 1) == -1 && errno == EINVAL)
		usleep(100000);
	CHECK(errno == ENOBUFS);
	OK(get_event(fd, &event));
	OK(SEND(fd, RESOLVE_IP, resolve_ip, 0, .dst_addr = ipv4(own, 1), .id = id));
}

static long charged_bytes(void)
{
	FILE *file = fopen("/sys/fs/cgroup/charged/memory.current", "r");
	long bytes;

	CHECK(file && fscanf(file, "%ld", &bytes) == 1);
	fclose(file);
	return bytes;
}

/* A worker makes them, but they are the process's. Each lookup finds no RDMA device. */
static void events_are_charged(char **args)
{
	struct sockaddr_in nowhere = { AF_INET, .sin_addr = { htonl(0xc0000201) } };
	int fd = open_channel(), events = 0, sent;
	uint32_t id = create(fd, RDMA_PS_TCP);
	long before = charged_bytes();

	do {
		sent = SEND(fd, RESOLVE_IP, resolve_ip, 0, .dst_addr = ipv4(nowhere, 1), .id = id);
		events += sent > 0;
	} while (sent > 0 || errno == EINVAL);
	CHECK(errno == ENOBUFS && events >= 4096);
	CHECK(charged_bytes() - before > events * (long)sizeof(struct rdma_ucm_event_resp) / 2);
}

#define THREADS	4
#define SLOTS	6

static int channels[2];
static atomic_uint slots[SLOTS];
static atomic_uint successes[CMD(JOIN_MCAST) + 1];

static void count(int cmd, int result)
{
	if (result > 0)
		successes[cmd]++;
}

#define TRY(fd, name, ...)	count(RDMA_USER_CM_CMD_##name, SEND(fd, name, __VA_ARGS__))

/* Answers what comes, so that connections get made however the other threads interfere. */
static void react(int fd, unsigned int *seed)
{
	struct rdma_ucm_conn_param param = { .valid = 1, .qp_num = 2 + rand_r(seed) % 100000 };
	struct rdma_ucm_event_resp event;

	if (get_event(fd, &event) < 0)
		return;
	TRY(fd, RESOLVE_ROUTE, resolve_route, 0, event.id, 100);
	TRY(fd, CONNECT, connect, 0, param, event.id);
	TRY(fd, ACCEPT, accept, 0, 1, param, event.id);
	TRY(fd, ACCEPT, accept, 0, .id = event.id);
}

static void meddle(int fd, uint32_t id, unsigned int *seed)
{
	struct rdma_ucm_query_addr_resp answer;
	uint64_t to = ADDRESS_OF(&answer);

	switch (rand_r(seed) % 12) {
	case 0:
		TRY(fd, DESTROY_ID, destroy_id, 4, to, id);
		break;
	case 1:
		TRY(channels[fd == channels[0]], MIGRATE_ID, migrate_id, 4, to, id, fd);
		break;
	case 2:
		TRY(fd, BIND_IP, bind_ip, 0, .addr = ipv4(own, 0), .id = id);
		TRY(fd, JOIN_IP_MCAST, join_ip_mcast, 4, to, 1, group(id % 4), id);
		break;
	case 3:
		TRY(fd, LEAVE_MCAST, destroy_id, 4, to, rand_r(seed) % 4);
		break;
	case 4:
		TRY(fd, LISTEN, listen, 0, id, 2);
		break;
	case 5:
		TRY(fd, DISCONNECT, disconnect, 0, id);
		TRY(fd, REJECT, reject, 0, id);
		break;
	case 6:
		TRY(fd, QUERY, query, sizeof(answer), to, id, rand_r(seed) % 3);
		TRY(fd, INIT_QP_ATTR, init_qp_attr, sizeof(answer), to, id, 2);
		TRY(fd, NOTIFY, notify, 0, id, 4);
		break;
	default:
		TRY(fd, RESOLVE_IP, resolve_ip, 0, .dst_addr = ipv4(own, 7000 + rand_r(seed) % 2),
		    .id = id);
	}
}

static atomic_bool stopping;

static void *race_thread(void *number)
{
	unsigned int seed = (uintptr_t)number;

	while (!stopping) {
		int fd = channels[rand_r(&seed) % 2], slot = rand_r(&seed) % SLOTS;

		if (rand_r(&seed) % 8 == 0) {
			uint32_t id = create(fd, slot % 3 ? RDMA_PS_TCP : RDMA_PS_UDP);

			id = atomic_exchange(&slots[slot], id);
			destroy(channels[0], id);
			destroy(channels[1], id);
		}
		meddle(fd, slots[slot], &seed);
		react(fd, &seed);
	}
	return NULL;
}

static bool has_done_everything(void)
{
	static const int wanted[] = {
		CMD(DESTROY_ID), CMD(MIGRATE_ID), CMD(JOIN_IP_MCAST), CMD(LEAVE_MCAST), CMD(LISTEN),
		CMD(CONNECT), CMD(ACCEPT), CMD(QUERY), -1
	};

	for (int i = 0; wanted[i] >= 0; i++)
		if (successes[wanted[i]] < 5)
			return false;
	return true;
}

/* Threads fight over a few ids until SIGUSR1 comes. The kernel's health is the result. */
static void race(char **args)
{
	struct sockaddr_in any = { .sin_family = AF_INET };
	pthread_t threads[THREADS];
	uint32_t listener;
	sigset_t set;
	int signal;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	channels[0] = open_channel();
	channels[1] = open_channel();
	for (int i = 0; i < SLOTS; i++)
		slots[i] = UINT32_MAX;
	listener = create(channels[0], RDMA_PS_TCP);
	OK(SEND(channels[0], BIND_IP, bind_ip, 0, .addr = ipv4(any, 7000), .id = listener));
	OK(SEND(channels[0], LISTEN, listen, 0, listener, 0));

	for (uintptr_t i = 0; i < THREADS; i++)
		CHECK(!pthread_create(&threads[i], NULL, race_thread, (void *)i));
	while (!has_done_everything())
		usleep(50000);
	puts("ready");
	sigwait(&set, &signal);
	stopping = true;
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* SCENARIO OWN_ADDRESS */
int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "malformed", malformed },
		{ "bad-response", bad_response_loses_nothing },
		{ "unprivileged", unprivileged },
		{ "limits", limits },
		{ "charged", events_are_charged },
		{ "race", race },
		{}
	};

	own.sin_family = AF_INET;
	CHECK(argc == 3 && inet_pton(AF_INET, argv[2], &own.sin_addr) == 1);
	return run_scenario(scenarios, argc, argv);
}
