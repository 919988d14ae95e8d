// SPDX-License-Identifier: GPL-2.0
/*
 * mutate_rings GID-INDEX SEED ROUNDS
 *
 * Each round fills software RoCE's rings with valid requests, and has the kernel
 * read them again, changed: first now and then, and then all the time by a thread.
 * Memory beside the QPs' one region must be neither read nor written. It prints how
 * many QPs worked on, and how many failed.
 */

#include <netinet/in.h>
#include <pthread.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mutation.h"
#include "objects.h"

#define SECRET		0xa5
#define SLOTS		(QUEUE_DEPTH + 1)
/* The status of a round whose first QP outlasted the first replay. */
#define UNHARMED	3

static struct ring {
	struct rxe_queue_buf *shared;
	size_t slot_size;
	unsigned int mask;
} rings[16];

static size_t num_rings;
static struct objects o;
static atomic_bool done;

static void find_rings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[256];

	must(maps);
	while (fgets(line, sizeof(line), maps) && num_rings < ARRAY_SIZE(rings)) {
		struct rxe_queue_buf *shared = (void *)strtoul(line, NULL, 16);

		if (strstr(line, "/dev/infiniband/uverbs"))
			rings[num_rings++] = (struct ring) {
				shared, 1UL << shared->log2_elem_size, shared->index_mask
			};
	}
	must(num_rings >= 6);
}

static void post_receive(struct ibv_qp *qp)
{
	struct ibv_sge sge = { (uintptr_t)o.region, PAGE, o.mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	must(!(qp->srq ? ibv_post_srq_recv(qp->srq, &wr, &bad) : ibv_post_recv(qp, &wr, &bad)));
}

/* Requests lie at the very ends of the region, where a small change leads outside. */
static void use_slot(struct ibv_qp *qp, struct ibv_qp *peer, bool sends_only)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	struct ibv_sge sge = { (uintptr_t)o.region + (below(2) ? PAGE - 8 : 0), 8, o.mr->lkey };
	uint64_t target = (uintptr_t)o.region + (below(2) ? PAGE - 8 : 0);
	struct ibv_send_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	wr.opcode = opcodes[sends_only || qp == o.ud ? 0 : below(ARRAY_SIZE(opcodes))];
	if (qp == o.ud)
		wr.wr.ud = (typeof(wr.wr.ud)) { o.ah, qp->qp_num, QKEY };
	else if (wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		wr.wr.atomic = (typeof(wr.wr.atomic)) { target, 1, 0, o.mr->rkey };
	else
		wr.wr.rdma = (typeof(wr.wr.rdma)) { target, o.mr->rkey };
	if (wr.opcode <= IBV_WR_SEND && below(2))
		wr.send_flags = IBV_SEND_INLINE;

	if (wr.opcode == IBV_WR_SEND)
		post_receive(peer);
	must(!ibv_post_send(qp, &wr, &bad));
	for (int i = 0; i <= (wr.opcode == IBV_WR_SEND); i++)
		await_completion(o.cq);
}

static void ring_doorbell(struct ibv_qp *qp)
{
	struct ib_uverbs_post_send_resp response;
	struct {
		struct ib_uverbs_cmd_hdr header;
		uint64_t response;
		uint32_t qp_handle, wr_count, sge_count, wqe_size;
	} command = {
		{ IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(response) / 4 },
		(uintptr_t)&response, qp->handle, 0, 0, sizeof(struct ibv_send_wr),
	};

	must(write(o.context->cmd_fd, &command, sizeof(command)) == sizeof(command));
}

static void scribble(void)
{
	struct ring *ring = &rings[below(num_rings)];

	if (below(50))
		mutate(ring->shared->data + below(SLOTS) * ring->slot_size,
		       ring->slot_size);
	else
		mutate(ring->shared, sizeof(*ring->shared));
}

static void *keep_scribbling(void *unused)
{
	while (!done) {
		scribble();
		sched_yield();
	}
	return NULL;
}

/* Offers the kernel old entries again, and keeps the CQ empty. */
static void replay(void)
{
	for (int i = 0; i < SLOTS; i++) {
		scribble();
		for (struct ring *ring = rings; ring < rings + num_rings; ring++) {
			struct rxe_queue_buf *shared = ring->shared;

			if (ring->mask == SLOTS - 1)
				shared->producer_index = (shared->producer_index + 1) % SLOTS;
			else
				shared->consumer_index = shared->producer_index;
		}
		ring_doorbell(o.rc[0]);
		ring_doorbell(o.rc[1]);
		ring_doorbell(o.ud);
	}
}

static void check_memory(void)
{
	static unsigned char secret[PAGE];

	memset(secret, SECRET, PAGE);
	if (memcmp(o.region - PAGE, secret, PAGE) || memcmp(o.region + PAGE, secret, PAGE))
		errx(BROKEN, "memory outside the region was written");
	if (memmem(o.region, PAGE, secret, 4))
		errx(BROKEN, "memory outside the region was read");
}

static int play_round(int gid_index)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	pthread_t thread;

	objects_make(&o, gid_index);
	memset(o.region - PAGE, SECRET, PAGE);
	memset(o.region + PAGE, SECRET, PAGE);
	/* The keys next to ours are good for all of it, but in another domain. */
	must(ibv_reg_mr(ibv_alloc_pd(o.context), o.region - PAGE, 3 * PAGE, REGION_ACCESS));
	find_rings();
	/* The first turn of the rings is for the receives. */
	for (int i = 0; i < 2 * SLOTS; i++) {
		use_slot(o.rc[0], o.rc[1], i < SLOTS);
		use_slot(o.rc[1], o.rc[0], i < SLOTS);
		use_slot(o.ud, o.ud, true);
	}

	replay();
	must(!ibv_query_qp(o.rc[0], &attr, IBV_QP_STATE, &init));
	must(!pthread_create(&thread, NULL, keep_scribbling, NULL));
	replay();
	done = true;
	must(!pthread_join(thread, NULL));

	objects_destroy(&o);
	check_memory();
	return attr.qp_state == IBV_QPS_RTS ? UNHARMED : 0;
}

int main(int argc, char **argv)
{
	int unharmed = 0, status;

	if (argc != 4)
		errx(BROKEN, "usage: mutate_rings GID-INDEX SEED ROUNDS");
	for (int round = 0; round < atoi(argv[3]); round++) {
		srandom(atoi(argv[2]) * 100003 + round);
		if (!fork())
			exit(play_round(atoi(argv[1])));
		if (wait(&status) < 0 || (status && status != W_EXITCODE(UNHARMED, 0)))
			errx(BROKEN, "round %d has status %#x", round, status);
		unharmed += !!status;
	}
	printf("taken %d refused %d\n", unharmed, atoi(argv[3]) - unharmed);
	return 0;
}
