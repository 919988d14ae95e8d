// SPDX-License-Identifier: GPL-2.0
/* Scenarios on events, and on the removal of the device. */
#include "check.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <linux/userfaultfd.h>

static void complete_one(struct rig *rig)
{
	OK(ibv_req_notify_cq(rig->cq, 0));
	OK(write_through(rig, rig->memory, (uintptr_t)rig->memory + PAGE, rig->mr->rkey));
}

static void expect_async(struct ibv_context *context, enum ibv_event_type type, void *element)
{
	struct ibv_async_event event;

	OK(ibv_get_async_event(context, &event));
	EQUAL(event.event_type, type);
	CHECK(!element || event.element.qp == element);
	ibv_ack_async_event(&event);
}

SCENARIO(completion_events)
{
	struct ib_uverbs_destroy_cq_resp reported;
	struct ib_uverbs_destroy_cq destroy = {};
	struct ibv_cq *cq;
	struct rig rig;
	sigset_t sigio;
	void *unused;
	int fd;

	open_rig(&rig);
	fd = rig.channel->fd;
	EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
	sigemptyset(&sigio);
	sigaddset(&sigio, SIGIO);
	OK(sigprocmask(SIG_BLOCK, &sigio, NULL));
	OK(fcntl(fd, F_SETOWN, getpid()));
	OK(fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC));
	FAILS(ibv_get_cq_event(rig.channel, &cq, &unused), EAGAIN);

	complete_one(&rig);
	EQUAL(sigwaitinfo(&sigio, NULL), SIGIO);
	EQUAL(poll_events(fd, -1), POLLIN);

	/* A read that cannot deliver the event leaves it. */
	FAILS(read(fd, &cq, 4), EINVAL);
	FAILS(syscall(SYS_read, fd, NULL, 8), EFAULT);
	OK(ibv_get_cq_event(rig.channel, &cq, &unused));
	CHECK(cq == rig.cq);
	EQUAL(poll_events(fd, 0), 0);

	/* An unread event goes with its CQ, and is not counted as reported. */
	complete_one(&rig);
	EQUAL(poll_events(fd, -1), POLLIN);
	OK(ibv_destroy_qp(rig.qp[0]));
	OK(ibv_destroy_qp(rig.qp[1]));
	destroy.cq_handle = rig.cq->handle;
	OK(COMMAND(rig.context->cmd_fd, DESTROY_CQ, destroy, reported));
	EQUAL(reported.comp_events_reported, 1);
	EQUAL(reported.async_events_reported, 0);
	EQUAL(poll_events(fd, 0), 0);
}

SCENARIO(async_events)
{
	struct ib_uverbs_destroy_qp_resp reported;
	struct ib_uverbs_destroy_qp destroy = {};
	struct ibv_qp *qp;
	struct rig rig;

	open_rig(&rig);
	qp = create_qp(&rig, IBV_QPT_RC, create_srq(rig.pd));
	connect_qp(qp, qp);
	OK(set_state(qp, IBV_QPS_ERR));
	expect_async(rig.context, IBV_EVENT_QP_LAST_WQE_REACHED, qp);

	OK(set_state(qp, IBV_QPS_RESET));
	connect_qp(qp, qp);
	OK(set_state(qp, IBV_QPS_ERR));
	EQUAL(poll_events(rig.context->async_fd, -1), POLLIN);

	destroy.qp_handle = qp->handle;
	OK(COMMAND(rig.context->cmd_fd, DESTROY_QP, destroy, reported));
	EQUAL(reported.events_reported, 1);
	EQUAL(poll_events(rig.context->async_fd, 0), 0);
}

SCENARIO(channel_outlives_context)
{
	struct ibv_context *context = open_device();
	struct ibv_comp_channel *channel = MADE(ibv_create_comp_channel(context));
	uint64_t event;

	OK(ibv_close_device(context));
	EQUAL(poll_events(channel->fd, 0), POLLERR);
	FAILS(read(channel->fd, &event, sizeof(event)), EIO);
}

static void *wait_for_completions(void *argument)
{
	struct rig *rig = argument;
	struct ibv_cq *cq;
	void *unused;

	FAILS(ibv_get_cq_event(rig->channel, &cq, &unused), EIO);
	return NULL;
}

static void wait_for_fatal(struct ibv_context *context)
{
	struct ibv_async_event event;

	do {
		OK(ibv_get_async_event(context, &event));
		ibv_ack_async_event(&event);
	} while (event.event_type != IBV_EVENT_DEVICE_FATAL);
}

static void check_calls_fail(struct rig *rig)
{
	struct ibv_port_attr port;
	union ibv_gid gid;

	NOT_MADE(ibv_alloc_pd(rig->context), EIO);
	NOT_MADE(ibv_reg_mr(rig->pd, rig->memory, PAGE, 0), EIO);
	NOT_MADE(ibv_create_cq(rig->context, 1, NULL, NULL, 0), EIO);
	NOT_MADE(ibv_create_comp_channel(rig->context), EIO);
	EQUAL(ibv_query_port(rig->context, 1, &port), EIO);
	CHECK(ibv_query_gid(rig->context, 1, 0, &gid));
	EQUAL(ibv_req_notify_cq(rig->cq, 0), EIO);
	EQUAL(set_state(rig->qp[0], IBV_QPS_RESET), EIO);
	EQUAL(post_write(rig, rig->memory, (uintptr_t)rig->memory, rig->mr->rkey), EIO);
	FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, rig->context->cmd_fd, PAGE), EIO);
	EQUAL(ibv_destroy_qp(rig->qp[0]), EIO);
	EQUAL(ibv_destroy_cq(rig->cq), EIO);
	EQUAL(ibv_dereg_mr(rig->mr), EIO);
	EQUAL(ibv_dealloc_pd(rig->pd), EIO);
}

/* Keeps its descriptors and mappings until it gets SIGUSR1, and then tries them again. */
SCENARIO(removal)
{
	struct ibv_async_event event;
	pthread_t reader;
	struct rig rig;
	sigset_t usr1;

	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	OK(sigprocmask(SIG_BLOCK, &usr1, NULL));
	open_rig(&rig);
	post_receive(&rig, rig.qp[1]);
	OK(pthread_create(&reader, NULL, wait_for_completions, &rig));
	announce("ready");

	wait_for_fatal(rig.context);
	NOT_MADE(ibv_alloc_pd(rig.context), EIO);
	OK(pthread_join(reader, NULL));
	while (!ibv_get_async_event(rig.context, &event))
		CHECK(event.event_type != IBV_EVENT_DEVICE_FATAL);
	EQUAL(errno, EIO);
	EQUAL(poll_events(rig.context->async_fd, 0), POLLERR);
	EQUAL(poll_events(rig.channel->fd, 0), POLLERR);
	EQUAL(pinned_kib(), 0);
	EQUAL(next_completion(rig.cq).status, IBV_WC_WR_FLUSH_ERR);
	announce("revoked");

	EQUAL(sigwaitinfo(&usr1, NULL), SIGUSR1);
	check_calls_fail(&rig);
	OK(ibv_close_device(rig.context));
}

struct stalled {
	struct ibv_pd *pd;
	void *memory;
};

static void *register_stalled(void *argument)
{
	struct stalled *stalled = argument;

	NOT_MADE(ibv_reg_mr(stalled->pd, stalled->memory, PAGE, ALL_ACCESS), EIO);
	return NULL;
}

/* A registration waits for a page that this program supplies only after the removal. */
SCENARIO(removal_during_fault)
{
	struct stalled stalled = { MADE(ibv_alloc_pd(open_device())), map_memory(PAGE) };
	struct uffdio_register region = {
		.range = { (uintptr_t)stalled.memory, PAGE },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	struct uffdio_zeropage page = { .range = region.range };
	struct uffdio_api api = { .api = UFFD_API };
	int faults = syscall(SYS_userfaultfd, 0);
	struct uffd_msg fault;
	pthread_t thread;

	OK(ioctl(faults, UFFDIO_API, &api));
	OK(ioctl(faults, UFFDIO_REGISTER, &region));
	OK(pthread_create(&thread, NULL, register_stalled, &stalled));
	EQUAL(read(faults, &fault, sizeof(fault)), sizeof(fault));
	announce("ready");

	wait_for_fatal(stalled.pd->context);
	OK(ioctl(faults, UFFDIO_ZEROPAGE, &page));
	OK(pthread_join(thread, NULL));
	EQUAL(pinned_kib(), 0);
}

static void *churn(void *device)
{
	for (;;) {
		struct ibv_context *context = ibv_open_device(device);
		struct ibv_qp_init_attr attr;
		struct ibv_pd *pd;
		struct ibv_cq *cq;
		struct ibv_qp *qp;

		if (!context)
			return NULL;
		pd = ibv_alloc_pd(context);
		cq = ibv_create_cq(context, 1, NULL, NULL, 0);
		attr = qp_attr(cq, IBV_QPT_RC);
		qp = pd && cq && ibv_reg_mr(pd, &attr, 1, 0) ? ibv_create_qp(pd, &attr) : NULL;
		if (qp && !ibv_destroy_qp(qp) && !ibv_destroy_cq(cq))
			announce("ready");
		else
			EQUAL(errno, EIO);
		ibv_close_device(context);
	}
}

/* Opens, builds and closes on two threads until the device is gone. */
SCENARIO(removal_under_churn)
{
	struct ibv_device *device = open_device()->device;
	pthread_t thread;

	OK(pthread_create(&thread, NULL, churn, device));
	churn(device);
	OK(pthread_join(thread, NULL));
}
