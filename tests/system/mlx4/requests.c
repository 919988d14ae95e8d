// SPDX-License-Identifier: GPL-2.0
/* What no sound library asks of the provider, and what the provider does not offer. */

#include "../uverbs/check.h"

#include <rdma/mlx4-abi.h>

#define NOWHERE		PAGE
#define MEMORY		(16 * PAGE)
#define RECORD_AT	(MEMORY - PAGE)

/* The core's part of a command, and then the provider's. Returns 0 or an errno. */
static int create(struct ibv_context *context, uint32_t code, const void *core, size_t core_size,
		  const void *own, size_t own_size, size_t room)
{
	uint64_t request[32], response[16];

	memcpy(request, core, core_size);
	memcpy((char *)request + core_size, own, own_size);
	return command(context->cmd_fd, code, request, core_size + own_size, response, room);
}

static int create_cq(struct ibv_context *context, struct mlx4_ib_create_cq own, size_t own_size,
		     size_t own_room)
{
	const struct ib_uverbs_create_cq core = { .cqe = 100, .comp_channel = -1 };

	return create(context, IB_USER_VERBS_CMD_CREATE_CQ, &core, sizeof(core), &own, own_size,
		      sizeof(struct ib_uverbs_create_cq_resp) + own_room);
}

/* Each case spoils one thing of the request that the last line shows to be good. */
SCENARIO(bad_cq)
{
	const size_t size = sizeof(struct mlx4_ib_create_cq);
	const size_t room = sizeof(struct mlx4_ib_create_cq_resp);
	uintptr_t ring = (uintptr_t)map_memory(MEMORY), record = ring + RECORD_AT;
	const struct mlx4_ib_create_cq good = { ring, record };
	struct ibv_context *context = open_device();

	EQUAL(create_cq(context, (struct mlx4_ib_create_cq) { ring + 64, record }, size, room),
	      EINVAL);
	EQUAL(create_cq(context, (struct mlx4_ib_create_cq) { ring, record + 4 }, size, room),
	      EINVAL);
	EQUAL(create_cq(context, (struct mlx4_ib_create_cq) { NOWHERE, record }, size, room),
	      EFAULT);
	EQUAL(create_cq(context, (struct mlx4_ib_create_cq) { ring, NOWHERE }, size, room), EFAULT);
	EQUAL(create_cq(context, good, size / 2, room), EINVAL);
	EQUAL(create_cq(context, good, size, 0), EINVAL);
	EQUAL(pinned_kib(), 0);
	OK(create_cq(context, good, size, room));
}

static int create_rc_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct mlx4_ib_create_qp own)
{
	const struct ib_uverbs_create_qp core = {
		.pd_handle = pd->handle, .send_cq_handle = cq->handle, .recv_cq_handle = cq->handle,
		.max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 1, .max_recv_sge = 1,
		.qp_type = IBV_QPT_RC,
	};

	return create(pd->context, IB_USER_VERBS_CMD_CREATE_QP, &core, sizeof(core), &own,
		      sizeof(own), sizeof(struct ib_uverbs_create_qp_resp));
}

SCENARIO(bad_qp)
{
	uintptr_t ring = (uintptr_t)map_memory(MEMORY);
	const struct mlx4_ib_create_qp good = {
		.buf_addr = ring, .db_addr = ring + RECORD_AT,
		.log_sq_bb_count = 6, .log_sq_stride = 6,
	};
	struct mlx4_ib_create_qp bad[] = { good, good, good, good, good };
	struct ibv_context *context = open_device();
	struct ibv_cq *cq = MADE(ibv_create_cq(context, 16, NULL, NULL, 0));
	struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
	long pinned = pinned_kib();

	bad[0].log_sq_bb_count = 32;
	bad[1].log_sq_stride = 5;
	bad[2].log_sq_stride = 255;
	bad[3].inl_recv_sz = UINT32_MAX;
	bad[4].db_addr += 2;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EQUAL(create_rc_qp(pd, cq, bad[i]), EINVAL);
	EQUAL(pinned_kib(), pinned);
	OK(create_rc_qp(pd, cq, good));
}

SCENARIO(arming_by_command)
{
	struct ibv_context *context = open_device();
	struct ibv_cq *cq = MADE(ibv_create_cq(context, 16, NULL, NULL, 0));
	struct ib_uverbs_req_notify_cq request = { .cq_handle = cq->handle };

	EQUAL(ORDER(context->cmd_fd, REQ_NOTIFY_CQ, request), EOPNOTSUPP);
}

SCENARIO(other_port)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .port_num = 2 };
	struct rig rig;

	open_rig(&rig);
	OK(set_state(rig.qp[0], IBV_QPS_SQD));
	EQUAL(ibv_modify_qp(rig.qp[0], &attr, IBV_QP_STATE | IBV_QP_PORT), EINVAL);
}

/* The child rings the doorbell page that its parent mapped. */
SCENARIO(doorbell_in_a_child)
{
	struct rig rig;
	int status;

	open_rig(&rig);
	if (!fork()) {
		OK(ibv_req_notify_cq(rig.cq, 0));
		_exit(0);
	}
	CHECK(wait(&status) > 0);
	EQUAL(status, 0);
	EQUAL(write_through(&rig, rig.memory, (uintptr_t)rig.memory + PAGE, rig.mr->rkey),
	      IBV_WC_SUCCESS);
}

SCENARIO(not_offered)
{
	struct ibv_xrcd_init_attr domain = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, .fd = -1, .oflags = O_CREAT,
	};
	struct ibv_flow_attr flow = { .size = sizeof(flow), .port = 1 };
	struct ibv_context *context = open_device();
	struct ibv_cq *cq = MADE(ibv_create_cq(context, 16, NULL, NULL, 0));
	struct ibv_qp_init_attr raw = qp_attr(cq, IBV_QPT_RAW_PACKET), ud = qp_attr(cq, IBV_QPT_UD);
	struct ibv_pd *pd = MADE(ibv_alloc_pd(context));
	struct ibv_device_attr device;

	OK(ibv_query_device(context, &device));
	EQUAL(device.device_cap_flags & (IBV_DEVICE_XRC | IBV_DEVICE_RAW_IP_CSUM |
					 IBV_DEVICE_MANAGED_FLOW_STEERING), 0);
	NOT_MADE(ibv_create_qp(pd, &raw), EOPNOTSUPP);
	NOT_MADE(ibv_open_xrcd(context, &domain), EOPNOTSUPP);
	NOT_MADE(ibv_create_flow(MADE(ibv_create_qp(pd, &ud)), &flow), EOPNOTSUPP);
}
