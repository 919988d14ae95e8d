// SPDX-License-Identifier: GPL-2.0
/*
 * scale KIND COUNT ADDRESS: makes so many objects, one after the other.
 *
 * It waits for SIGUSR1 after it has said "ready", and again before it exits.
 */
#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PORT		7600
#define MIB		(1 << 20)
#define RESOLVE_MS	10000

static struct sockaddr_in address = { .sin_family = AF_INET };
static struct rdma_event_channel *channel;
static struct ibv_qp_init_attr usual_qp = {
	.qp_type = IBV_QPT_RC,
	.cap = { .max_send_wr = 16, .max_recv_wr = 16, .max_send_sge = 1, .max_recv_sge = 1 },
};

static struct ibv_pd *pd;
static char *memory;
static int listener, count;

static void need(bool ok, const char *what)
{
	if (!ok)
		err(1, "%s", what);
}

static void open_device(void)
{
	struct ibv_context **devices = rdma_get_devices(NULL);

	need(devices && devices[0], "rdma_get_devices");
	channel = rdma_create_event_channel();
	pd = ibv_alloc_pd(devices[0]);
	usual_qp.send_cq = ibv_create_cq(devices[0], 16, NULL, NULL, 0);
	usual_qp.recv_cq = usual_qp.send_cq;
	need(channel && pd && usual_qp.send_cq, "opening the device");
}

/* Making a QP raises the sizes in its attributes. */
static struct ibv_qp_init_attr *qp_attr(void)
{
	static struct ibv_qp_init_attr copy;

	copy = usual_qp;
	return &copy;
}

static void make_qp(int index)
{
	need(ibv_create_qp(pd, qp_attr()), "ibv_create_qp");
}

static void fill_memory(void)
{
	open_device();
	memory = mmap(NULL, (size_t)count * MIB, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	need(memory != MAP_FAILED, "mmap");
}

static void make_mr(int index)
{
	need(ibv_reg_mr(pd, memory + (size_t)index * MIB, MIB, IBV_ACCESS_LOCAL_WRITE),
	     "ibv_reg_mr");
}

static struct rdma_cm_id *await_event(enum rdma_cm_event_type wanted)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;

	need(!rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	if (event->event != wanted)
		errx(1, "got %s in place of %s", rdma_event_str(event->event),
		     rdma_event_str(wanted));
	id = event->id;
	rdma_ack_cm_event(event);
	return id;
}

static void make_cm(int index)
{
	struct rdma_cm_id *id;

	need(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP), "rdma_create_id");
	need(!rdma_resolve_addr(id, NULL, (struct sockaddr *)&address, RESOLVE_MS), "address");
	await_event(RDMA_CM_EVENT_ADDR_RESOLVED);
	need(!rdma_resolve_route(id, RESOLVE_MS), "route");
	await_event(RDMA_CM_EVENT_ROUTE_RESOLVED);
	need(!rdma_create_qp(id, pd, qp_attr()) && !rdma_connect(id, NULL), "rdma_connect");
	await_event(RDMA_CM_EVENT_ESTABLISHED);
}

static void listen_cm(void)
{
	struct rdma_cm_id *id;

	open_device();
	need(!rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) &&
	     !rdma_bind_addr(id, (struct sockaddr *)&address) && !rdma_listen(id, 16), "listening");
}

/* The next request may overtake the last connection's ESTABLISHED. */
static void accept_cm(int index)
{
	struct rdma_cm_event *event;
	enum rdma_cm_event_type type;

	do {
		need(!rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
		type = event->event;
		if (type == RDMA_CM_EVENT_CONNECT_REQUEST)
			need(!rdma_create_qp(event->id, pd, qp_attr()) &&
			     !rdma_accept(event->id, NULL), "rdma_accept");
		else if (type != RDMA_CM_EVENT_ESTABLISHED)
			errx(1, "got %s", rdma_event_str(type));
		rdma_ack_cm_event(event);
	} while (type != RDMA_CM_EVENT_ESTABLISHED);
}

static void allow_files(void)
{
	struct rlimit files = { count + 16, count + 16 };

	need(!setrlimit(RLIMIT_NOFILE, &files), "setrlimit");
}

static void make_smc(int index)
{
	int fd = socket(AF_SMC, SOCK_STREAM, 0);

	need(fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)), "connect");
}

static void listen_smc(void)
{
	int on = 1;

	allow_files();
	listener = socket(AF_SMC, SOCK_STREAM, 0);
	need(listener >= 0 && !setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) &&
	     !bind(listener, (struct sockaddr *)&address, sizeof(address)) &&
	     !listen(listener, 128), "listening");
}

static void accept_smc(int index)
{
	need(accept(listener, NULL, NULL) >= 0, "accept");
}

static const struct kind {
	const char *name;
	void (*prepare)(void);
	void (*make)(int index);
} kinds[] = {
	{ "qp", open_device, make_qp },
	{ "mr", fill_memory, make_mr },
	{ "cm", open_device, make_cm },
	{ "cm-server", listen_cm, accept_cm },
	{ "smc", allow_files, make_smc },
	{ "smc-server", listen_smc, accept_smc },
	{}
};

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	const struct kind *kind = kinds;
	sigset_t go;
	double start;

	while (argc == 4 && kind->name && strcmp(kind->name, argv[1]))
		kind++;
	if (argc != 4 || !kind->name || inet_pton(AF_INET, argv[3], &address.sin_addr) != 1)
		errx(2, "usage: scale KIND COUNT ADDRESS");
	count = atoi(argv[2]);
	address.sin_port = htons(PORT);
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	setlinebuf(stdout);

	kind->prepare();
	puts("ready");
	sigwaitinfo(&go, NULL);
	start = now();
	for (int i = 0; i < count; i++)
		kind->make(i);
	printf("made in %f s\n", now() - start);
	sigwaitinfo(&go, NULL);
	return 0;
}
