// SPDX-License-Identifier: GPL-2.0
/* Scenarios on handles, on what objects need of each other, and on their limits. */
#include "check.h"

#include <arpa/inet.h>
#include <stdatomic.h>

static void bind_window(struct rig *rig, struct ibv_mw *mw)
{
	struct ibv_mw_bind bind = {
		.bind_info = { rig->mr, (uintptr_t)rig->memory, PAGE, IBV_ACCESS_REMOTE_WRITE },
	};

	OK(ibv_bind_mw(rig->qp[0], mw, &bind));
	OK(next_completion(rig->cq).status);
}

/* One of each kind, each tied to whatever it can be, and then a wait to be killed. */
SCENARIO(hold_everything)
{
	struct ibv_ah_attr address;
	struct ibv_qp *datagrams;
	struct rig rig;

	open_rig(&rig);
	address = own_address(rig.context);
	MADE(ibv_create_ah(rig.pd, &address));
	bind_window(&rig, MADE(ibv_alloc_mw(rig.pd, IBV_MW_TYPE_1)));
	datagrams = create_qp(&rig, IBV_QPT_UD, create_srq(rig.pd));
	OK(init_qp(datagrams, 1));
	OK(ibv_attach_mcast(datagrams, &multicast_group, 0));
	post_receive(&rig, rig.qp[1]);
	OK(ibv_req_notify_cq(rig.cq, 0));
	OK(write_through(&rig, rig.memory, (uintptr_t)rig.memory + PAGE, rig.mr->rkey));

	announce("ready");
	pause();
}

static int arm(int fd, uint32_t handle)
{
	struct ib_uverbs_req_notify_cq request = { .cq_handle = handle };

	return ORDER(fd, REQ_NOTIFY_CQ, request);
}

static int ring(int fd, uint32_t handle)
{
	struct ib_uverbs_post_send request = { .qp_handle = handle, .wqe_size = 64 };
	struct ib_uverbs_post_send_resp response;

	return COMMAND(fd, POST_SEND, request, response);
}

static int dealloc_pd(int fd, uint32_t handle)
{
	struct ib_uverbs_dealloc_pd request = { handle };

	return ORDER(fd, DEALLOC_PD, request);
}

SCENARIO(handles)
{
	struct ibv_context *stranger = open_device();
	struct ibv_comp_channel forged;
	struct ibv_pd *pd;
	struct rig rig;
	uint32_t stale;
	int fd;

	open_rig(&rig);
	fd = rig.context->cmd_fd;

	pd = MADE(ibv_alloc_pd(rig.context));
	stale = pd->handle;
	OK(ibv_dealloc_pd(pd));
	pd = MADE(ibv_alloc_pd(rig.context));
	EQUAL(dealloc_pd(fd, stale), ENOENT);
	EQUAL(dealloc_pd(fd, UINT32_MAX), ENOENT);

	EQUAL(dealloc_pd(fd, rig.cq->handle), EINVAL);
	EQUAL(arm(fd, pd->handle), EINVAL);
	EQUAL(ring(fd, rig.mr->handle), EINVAL);

	EQUAL(dealloc_pd(stranger->cmd_fd, pd->handle), ENOENT);
	EQUAL(arm(stranger->cmd_fd, rig.cq->handle), ENOENT);
	EQUAL(ring(stranger->cmd_fd, rig.qp[0]->handle), ENOENT);

	NOT_MADE(ibv_create_cq(stranger, 1, NULL, rig.channel, 0), EBADF);
	forged = *rig.channel;
	forged.fd = rig.context->async_fd;
	NOT_MADE(ibv_create_cq(rig.context, 1, NULL, &forged, 0), EBADF);
	forged.fd = STDOUT_FILENO;
	NOT_MADE(ibv_create_cq(rig.context, 1, NULL, &forged, 0), EBADF);
	forged.fd = 999;
	NOT_MADE(ibv_create_cq(rig.context, 1, NULL, &forged, 0), EBADF);

	OK(ibv_dealloc_pd(pd));
	OK(write_through(&rig, rig.memory, (uintptr_t)rig.memory + PAGE, rig.mr->rkey));
}

SCENARIO(in_use)
{
	struct ibv_qp *datagrams;
	struct ibv_srq *srq;
	struct ibv_mw *mw;
	struct rig rig;

	open_rig(&rig);
	srq = create_srq(rig.pd);
	datagrams = create_qp(&rig, IBV_QPT_UD, srq);
	OK(init_qp(datagrams, 1));
	OK(ibv_attach_mcast(datagrams, &multicast_group, 0));
	mw = MADE(ibv_alloc_mw(rig.pd, IBV_MW_TYPE_1));
	bind_window(&rig, mw);

	EQUAL(ibv_dealloc_pd(rig.pd), EBUSY);
	EQUAL(ibv_destroy_cq(rig.cq), EBUSY);
	EQUAL(ibv_destroy_srq(srq), EBUSY);
	EQUAL(ibv_destroy_qp(datagrams), EBUSY);
	CHECK(ibv_dereg_mr(rig.mr));

	/* None of that did harm. */
	EQUAL(pinned_kib(), RIG_MEMORY / 1024);
	strcpy(rig.memory + PAGE, "through");
	OK(write_through(&rig, rig.memory + PAGE, (uintptr_t)rig.memory, mw->rkey));
	OK(strcmp(rig.memory, "through"));

	OK(ibv_dealloc_mw(mw));
	OK(ibv_dereg_mr(rig.mr));
	OK(ibv_detach_mcast(datagrams, &multicast_group, 0));
	OK(ibv_destroy_qp(datagrams));
	OK(ibv_destroy_srq(srq));
	OK(ibv_destroy_qp(rig.qp[0]));
	OK(ibv_destroy_qp(rig.qp[1]));
	OK(ibv_destroy_cq(rig.cq));
	OK(ibv_dealloc_pd(rig.pd));
	EQUAL(pinned_kib(), 0);
}

static void check_qp_limit(struct rig *rig, size_t member, uint32_t limit)
{
	struct ibv_qp_init_attr attr = qp_attr(rig->cq, IBV_QPT_RC);
	uint32_t *value = (void *)&attr.cap + member;

	*value = limit + 1;
	NOT_MADE(ibv_create_qp(rig->pd, &attr), EINVAL);
	*value = limit;
	OK(ibv_destroy_qp(MADE(ibv_create_qp(rig->pd, &attr))));
	EQUAL(*value, limit);
}

static void check_srq_limit(struct rig *rig, struct ibv_srq_attr most, struct ibv_srq_attr more)
{
	struct ibv_srq_init_attr init = { .attr = more };

	NOT_MADE(ibv_create_srq(rig->pd, &init), EINVAL);
	init.attr = most;
	OK(ibv_destroy_srq(MADE(ibv_create_srq(rig->pd, &init))));
}

SCENARIO(size_limits)
{
	struct ibv_device_attr max;
	struct rig rig;

	open_rig(&rig);
	OK(ibv_query_device(rig.context, &max));

	NOT_MADE(ibv_create_cq(rig.context, max.max_cqe + 1, NULL, NULL, 0), EINVAL);
	OK(ibv_destroy_cq(MADE(ibv_create_cq(rig.context, max.max_cqe, NULL, NULL, 0))));
	NOT_MADE(ibv_create_cq(rig.context, 1, NULL, NULL, rig.context->num_comp_vectors), EINVAL);
	EQUAL(ibv_resize_cq(rig.cq, max.max_cqe + 1), EINVAL);
	EQUAL(ibv_resize_cq(rig.cq, -1), EINVAL);
	OK(ibv_resize_cq(rig.cq, max.max_cqe));

	check_qp_limit(&rig, offsetof(struct ibv_qp_cap, max_send_wr), max.max_qp_wr);
	check_qp_limit(&rig, offsetof(struct ibv_qp_cap, max_recv_wr), max.max_qp_wr);
	check_qp_limit(&rig, offsetof(struct ibv_qp_cap, max_send_sge), max.max_sge);
	check_qp_limit(&rig, offsetof(struct ibv_qp_cap, max_recv_sge), max.max_sge);
	check_srq_limit(&rig, (struct ibv_srq_attr) { max.max_srq_wr, 1, 0 },
			(struct ibv_srq_attr) { max.max_srq_wr + 1, 1, 0 });
	check_srq_limit(&rig, (struct ibv_srq_attr) { 1, max.max_srq_sge, 0 },
			(struct ibv_srq_attr) { 1, max.max_srq_sge + 1, 0 });
}

/* The limits on objects are too high to reach here; the KUnit suite does that on the mock. */
SCENARIO(group_limit)
{
	struct ibv_device_attr max;
	struct rig rig;

	open_rig(&rig);
	OK(ibv_query_device(rig.context, &max));
	for (int members = 0; members <= max.max_mcast_qp_attach; members++) {
		struct ibv_qp *qp = create_qp(&rig, IBV_QPT_UD, NULL);

		OK(init_qp(qp, 1));
		EQUAL(ibv_attach_mcast(qp, &multicast_group, 0),
		      members < max.max_mcast_qp_attach ? 0 : ENOMEM);
	}
}

SCENARIO(oversized_inline)
{
	struct ibv_qp_init_attr attr;
	struct rig rig;

	open_rig(&rig);
	attr = qp_attr(rig.cq, IBV_QPT_RC);
	attr.cap.max_inline_data = 100000;
	NOT_MADE(ibv_create_qp(rig.pd, &attr), EINVAL);
}

/* In a cgroup that allows one context and two objects. */
SCENARIO(cgroup_limits)
{
	struct ibv_context *context = open_device();
	struct ibv_pd *pd = MADE(ibv_alloc_pd(context));

	MADE(ibv_create_cq(context, 1, NULL, NULL, 0));
	NOT_MADE(ibv_alloc_pd(context), EAGAIN);
	NOT_MADE(ibv_reg_mr(pd, map_memory(PAGE), PAGE, 0), EAGAIN);
	EQUAL(pinned_kib(), 0);
	OK(ibv_dealloc_pd(pd));
	MADE(ibv_alloc_pd(context));
	CHECK(!ibv_open_device(context->device));
}

SCENARIO(unprivileged)
{
	struct ibv_qp *datagrams;
	struct rig rig;

	become_nobody();
	open_rig(&rig);
	strcpy(rig.memory, "nobody");
	OK(write_through(&rig, rig.memory, (uintptr_t)rig.memory + PAGE, rig.mr->rkey));
	OK(strcmp(rig.memory + PAGE, "nobody"));

	datagrams = create_qp(&rig, IBV_QPT_UD, NULL);
	EQUAL(init_qp(datagrams, 0x80010000), EPERM);
	OK(init_qp(datagrams, 0x11111111));
}

#define RACE_ROUNDS	60

struct race {
	int fd;
	atomic_uint cq, qp, pd;
	atomic_uint served;
	atomic_bool over;
};

static void check_raced(int error)
{
	if (error != EINVAL && error != EBUSY && error != ENOENT)
		OK(error);
}

static void *use_whatever_is_there(void *argument)
{
	struct race *race = argument;

	while (!race->over) {
		struct ib_uverbs_alloc_mw alloc = { .pd_handle = race->pd, .mw_type = 1 };
		struct ib_uverbs_query_qp query = { .qp_handle = race->qp };
		struct ib_uverbs_query_qp_resp attr;
		struct ib_uverbs_alloc_mw_resp mw;
		int error;

		check_raced(arm(race->fd, race->cq));
		check_raced(ring(race->fd, race->qp));
		error = COMMAND(race->fd, QUERY_QP, query, attr);
		check_raced(error);
		race->served += !error;

		error = COMMAND(race->fd, ALLOC_MW, alloc, mw);
		check_raced(error);
		if (!error)
			OK(ORDER(race->fd, DEALLOC_MW, mw.mw_handle));
	}
	return NULL;
}

SCENARIO(destroy_against_use)
{
	struct rig rig = { .context = open_device() };
	struct race race = { .fd = rig.context->cmd_fd };
	pthread_t threads[2];
	int error;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		OK(pthread_create(&threads[i], NULL, use_whatever_is_there, &race));

	for (int round = 0; round < RACE_ROUNDS; round++) {
		unsigned int served = race.served;
		struct ibv_qp *qp;

		rig.pd = MADE(ibv_alloc_pd(rig.context));
		rig.cq = MADE(ibv_create_cq(rig.context, 1, NULL, NULL, 0));
		qp = create_qp(&rig, IBV_QPT_RC, NULL);
		connect_qp(qp, qp);
		race.pd = rig.pd->handle;
		race.cq = rig.cq->handle;
		race.qp = qp->handle;
		while (race.served == served)
			usleep(100);

		while ((error = ibv_destroy_qp(qp)) == EBUSY)
			usleep(10);
		OK(error);
		while ((error = ibv_destroy_cq(rig.cq)) == EBUSY)
			usleep(10);
		OK(error);
		while ((error = ibv_dealloc_pd(rig.pd)) == EBUSY)
			usleep(10);
		OK(error);
	}

	race.over = true;
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		OK(pthread_join(threads[i], NULL));
}

/* Prints the GIDs that the context can see, having checked that both ways of asking agree. */
SCENARIO(list_gids)
{
	struct ibv_context *context = open_device();
	struct ibv_gid_entry table[64], entry;
	ssize_t count = ibv_query_gid_table(context, table, ARRAY_SIZE(table), 0);
	ssize_t found = 0;

	CHECK(count >= 0);
	for (uint32_t index = 0; index < ARRAY_SIZE(table); index++) {
		int error = ibv_query_gid_ex(context, 1, index, &entry, 0);
		char text[INET6_ADDRSTRLEN];

		if (error == ENODATA)
			continue;
		OK(error);
		CHECK(found < count);
		OK(memcmp(&entry, &table[found++], sizeof(entry)));
		printf("%s\n", inet_ntop(AF_INET6, &entry.gid, text, sizeof(text)));
	}
	EQUAL(found, count);
	if (count > 1)
		EQUAL(ibv_query_gid_table(context, table, count - 1, 0), -EINVAL);
}
