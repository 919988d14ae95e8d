// SPDX-License-Identifier: GPL-2.0
/* main(), and what the scenarios share. */
#include "check.h"

#include <grp.h>

#define NOBODY	65534

const union ibv_gid multicast_group = { .raw = { 0xff, 0x0e, [15] = 7 } };

void check_equal(long long actual, long long expected, const char *text, const char *file, int line)
{
	if (actual == expected)
		return;
	fprintf(stderr, "%s:%d: %s gave %lld, not %lld\n", file, line, text, actual, expected);
	exit(1);
}

void *check_made(void *object, const char *text, const char *file, int line)
{
	if (object && object != MAP_FAILED)
		return object;
	fprintf(stderr, "%s:%d: %s: %s\n", file, line, text, strerror(errno));
	exit(1);
}

struct ibv_context *open_device(void)
{
	struct ibv_device **list = MADE(ibv_get_device_list(NULL));

	CHECK(list[0]);
	return MADE(ibv_open_device(list[0]));
}

void *map_memory(size_t size)
{
	return MADE(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

struct ibv_qp_init_attr qp_attr(struct ibv_cq *cq, enum ibv_qp_type type)
{
	return (struct ibv_qp_init_attr) {
		.send_cq = cq,
		.recv_cq = cq,
		.qp_type = type,
		.sq_sig_all = 1,
		.cap = { .max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 1, .max_recv_sge = 1 },
	};
}

struct ibv_qp *create_qp(struct rig *rig, enum ibv_qp_type type, struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = qp_attr(rig->cq, type);

	attr.srq = srq;
	return MADE(ibv_create_qp(rig->pd, &attr));
}

struct ibv_srq *create_srq(struct ibv_pd *pd)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 8, .max_sge = 1 } };

	return MADE(ibv_create_srq(pd, &init));
}

struct ibv_ah_attr own_address(struct ibv_context *context)
{
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.port_num = 1,
		.grh = { .sgid_index = GID_INDEX, .hop_limit = 9 },
	};

	OK(ibv_query_gid(context, 1, GID_INDEX, &attr.grh.dgid));
	return attr;
}

int init_qp(struct ibv_qp *qp, uint32_t qkey)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qkey = qkey,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
	};

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX |
			     (qp->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS));
}

int set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE);
}

void connect_qp(struct ibv_qp *qp, struct ibv_qp *peer)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = own_address(qp->context),
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qp_num,
		.rq_psn = 1000 + peer->qp_num,
		.sq_psn = 1000 + qp->qp_num,
		.max_dest_rd_atomic = 2,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 18,
		.retry_cnt = 7,
		.rnr_retry = 6,
	};

	OK(init_qp(qp, 0));
	OK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			 IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER));
	attr.qp_state = IBV_QPS_RTS;
	OK(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC |
			 IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY));
}

void open_rig(struct rig *rig)
{
	rig->context = open_device();
	rig->channel = MADE(ibv_create_comp_channel(rig->context));
	rig->pd = MADE(ibv_alloc_pd(rig->context));
	rig->cq = MADE(ibv_create_cq(rig->context, 64, NULL, rig->channel, 0));
	rig->memory = map_memory(RIG_MEMORY);
	rig->mr = MADE(ibv_reg_mr(rig->pd, rig->memory, RIG_MEMORY, ALL_ACCESS));
	rig->qp[0] = create_qp(rig, IBV_QPT_RC, NULL);
	rig->qp[1] = create_qp(rig, IBV_QPT_RC, NULL);
	connect_qp(rig->qp[0], rig->qp[1]);
	connect_qp(rig->qp[1], rig->qp[0]);
}

void post_receive(struct rig *rig, struct ibv_qp *qp)
{
	struct ibv_sge sge = { (uintptr_t)rig->memory, PAGE, rig->mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	OK(ibv_post_recv(qp, &wr, &bad));
}

/* The suite's timeout bounds the wait. */
struct ibv_wc next_completion(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		usleep(1000);
	EQUAL(count, 1);
	return wc;
}

int post_write(struct rig *rig, void *from, uint64_t to, uint32_t rkey)
{
	struct ibv_sge sge = { (uintptr_t)from, 8, rig->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { to, rkey },
	};

	return ibv_post_send(rig->qp[0], &wr, &bad);
}

int write_through(struct rig *rig, void *from, uint64_t to, uint32_t rkey)
{
	OK(post_write(rig, from, to, rkey));
	return next_completion(rig->cq).status;
}

static int send_command(int fd, const void *headers, size_t headers_size, const void *request,
			size_t size)
{
	char message[512];
	ssize_t written;

	memcpy(mempcpy(message, headers, headers_size), request, size);
	written = write(fd, message, headers_size + size);
	if (written < 0)
		return errno;
	EQUAL(written, headers_size + size);
	return 0;
}

int command(int fd, uint32_t code, void *request, size_t size, void *response, size_t room)
{
	struct ib_uverbs_cmd_hdr header = { code, (sizeof(header) + size) / 4, room / 4 };
	uint64_t address = (uintptr_t)response;

	if (response)
		memcpy(request, &address, sizeof(address));
	return send_command(fd, &header, sizeof(header), request, size);
}

int extended_command(int fd, uint32_t code, const void *request, size_t size, void *response,
		     size_t room)
{
	struct {
		struct ib_uverbs_cmd_hdr first;
		struct ib_uverbs_ex_cmd_hdr second;
	} headers = {
		{ code | IB_USER_VERBS_CMD_FLAG_EXTENDED, size / 8, room / 8 },
		{ .response = (uintptr_t)response },
	};

	return send_command(fd, &headers, sizeof(headers), request, size);
}

int poll_events(int fd, int timeout_ms)
{
	struct pollfd entry = { .fd = fd, .events = POLLIN };

	CHECK(poll(&entry, 1, timeout_ms) >= 0);
	return entry.revents;
}

long pinned_kib(void)
{
	FILE *status = MADE(fopen("/proc/self/status", "r"));
	char line[256];
	long kib = -1;

	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmPin:", 6))
			kib = strtol(line + 6, NULL, 10);
	fclose(status);
	return kib;
}

void become_nobody(void)
{
	/* The library loads its providers now, while it can surely read them. */
	ibv_free_device_list(MADE(ibv_get_device_list(NULL)));
	OK(setgroups(0, NULL));
	OK(setgid(NOBODY));
	OK(setuid(NOBODY));
}

void announce(const char *word)
{
	puts(word);
	fflush(stdout);
}

int main(int argc, char **argv)
{
	for (const struct scenario *s = __start_scenarios; argc == 2 && s < __stop_scenarios; s++) {
		if (!strcmp(s->name, argv[1])) {
			s->run();
			return 0;
		}
	}
	fprintf(stderr, "usage: %s SCENARIO\n", argv[0]);
	return 2;
}
