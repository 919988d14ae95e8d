// SPDX-License-Identifier: GPL-2.0
/* Scenarios on the form of commands, ioctls and mappings, made by hand. */
#include "check.h"

#include <sys/ioctl.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <rdma/rdma_user_rxe.h>

#define NOWHERE	((void *)8)

static int open_raw(void)
{
	int fd = open("/dev/infiniband/uverbs0", O_RDWR);

	CHECK(fd >= 0);
	return fd;
}

static int get_context(int fd)
{
	struct ib_uverbs_get_context_resp response;
	struct ib_uverbs_get_context request;

	return COMMAND(fd, GET_CONTEXT, request, response);
}

static bool is_zero(const void *data, size_t size)
{
	const char *bytes = data;

	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

SCENARIO(plain_commands)
{
	struct ib_uverbs_cmd_hdr header = { IB_USER_VERBS_CMD_ALLOC_PD, 4, 1 };
	struct ib_uverbs_query_port port = { .port_num = 1 };
	struct ib_uverbs_query_port_resp attr;
	struct ib_uverbs_alloc_pd_resp pd;
	struct ib_uverbs_alloc_pd alloc;
	char *large = map_memory(1 << 20);
	int fd = open_raw();

	EQUAL(COMMAND(fd, ALLOC_PD, alloc, pd), EINVAL);
	EQUAL(command(fd, IB_USER_VERBS_CMD_GET_CONTEXT, &alloc, 8, NOWHERE, 8), EFAULT);
	OK(get_context(fd));
	EQUAL(get_context(fd), EINVAL);

	FAILS(write(fd, &header, 4), EINVAL);
	FAILS(write(fd, &header, sizeof(header)), EINVAL);
	FAILS(write(fd, mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 16),
	      EFAULT);
	memcpy(large, &header, sizeof(header));
	FAILS(write(fd, large, 1 << 20), EINVAL);

	EQUAL(command(fd, IB_USER_VERBS_CMD_QUERY_PORT, &port, 8, &attr, sizeof(attr)), ENOSPC);
	EQUAL(command(fd, IB_USER_VERBS_CMD_QUERY_PORT, &port, sizeof(port), &attr, 8), ENOSPC);
	EQUAL(command(fd, IB_USER_VERBS_CMD_ALLOC_PD, &alloc, 8, NOWHERE, 4), EFAULT);
	EQUAL(command(fd, IB_USER_VERBS_CMD_REG_SMR, large, 64, NULL, 0), EOPNOTSUPP);
	EQUAL(command(fd, 0xff, large, 64, NULL, 0), EOPNOTSUPP);
	EQUAL(command(fd, 0x100, large, 64, NULL, 0), EINVAL);

	OK(COMMAND(fd, QUERY_PORT, port, attr));
	EQUAL(attr.state, IBV_PORT_ACTIVE);
	port.port_num = 2;
	EQUAL(COMMAND(fd, QUERY_PORT, port, attr), EINVAL);
}

SCENARIO(extended_commands)
{
	const uint32_t code = IB_USER_VERBS_EX_CMD_QUERY_DEVICE;
	struct ib_uverbs_cmd_hdr header = { code | IB_USER_VERBS_CMD_FLAG_EXTENDED, 1, 0 };
	struct ib_uverbs_ex_query_device_resp response;
	const size_t oldest = offsetof(struct ib_uverbs_ex_query_device_resp, odp_caps);
	uint32_t request[4] = {};
	int fd = open_raw();

	OK(get_context(fd));
	FAILS(write(fd, &header, sizeof(header)), EINVAL);
	EQUAL(extended_command(fd, code, request, 0, &response, sizeof(response)), ENOSPC);
	EQUAL(extended_command(fd, code, request, 12, &response, sizeof(response)), EINVAL);
	EQUAL(extended_command(fd, code, request, 8, &response, oldest - 8), ENOSPC);
	EQUAL(extended_command(fd, code, request, 8, NOWHERE, oldest), EFAULT);
	EQUAL(extended_command(fd, 0xfe, request, 8, NULL, 0), EOPNOTSUPP);

	/* An older program gets what it has room for, and nothing beyond. */
	memset(&response, 0xaa, sizeof(response));
	OK(extended_command(fd, code, request, 8, &response, oldest));
	EQUAL(response.response_length, oldest);
	EQUAL(((uint8_t *)&response)[oldest], 0xaa);

	/* A newer one is served as long as it asks for nothing new. */
	OK(extended_command(fd, code, request, 16, &response, sizeof(response)));
	request[3] = 1;
	EQUAL(extended_command(fd, code, request, 16, &response, sizeof(response)), EOPNOTSUPP);
	request[0] = 1;
	EQUAL(extended_command(fd, code, request, 8, &response, sizeof(response)), EINVAL);
}

static int method(int fd, int object, int id, const struct ib_uverbs_attr *attrs, int count)
{
	struct ib_uverbs_ioctl_hdr *header = calloc(1, PAGE);
	int error;

	header->length = sizeof(*header) + count * sizeof(*attrs);
	header->object_id = object;
	header->method_id = id;
	header->num_attrs = count;
	header->driver_id = RDMA_DRIVER_RXE;
	memcpy(header->attrs, attrs, count * sizeof(*attrs));
	error = ioctl(fd, RDMA_VERBS_IOCTL, header) ? errno : 0;
	free(header);
	return error;
}

static int query_port(int fd, const struct ib_uverbs_attr *attrs, int count)
{
	return method(fd, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_PORT, attrs, count);
}

SCENARIO(ioctls)
{
	struct ib_uverbs_ioctl_hdr header = { .length = 8, .driver_id = RDMA_DRIVER_RXE };
	struct ib_uverbs_query_port_resp_ex port;
	struct ib_uverbs_attr attrs[65] = {
		{ .attr_id = UVERBS_ATTR_QUERY_PORT_PORT_NUM, .len = 8, .data = 1 },
		{ .attr_id = UVERBS_ATTR_QUERY_PORT_RESP, .len = sizeof(port),
		  .data = (uintptr_t)&port },
		{ .attr_id = 77 },
	};
	int fd = open_raw();

	EQUAL(query_port(fd, attrs, 2), EINVAL);
	OK(get_context(fd));

	FAILS(ioctl(fd, RDMA_VERBS_IOCTL + 1, &header), ENOTTY);
	FAILS(ioctl(fd, RDMA_VERBS_IOCTL, NOWHERE), EFAULT);
	FAILS(ioctl(fd, RDMA_VERBS_IOCTL, &header), EINVAL);
	header.length = sizeof(header);
	header.driver_id = RDMA_DRIVER_MLX4;
	FAILS(ioctl(fd, RDMA_VERBS_IOCTL, &header), EINVAL);
	EQUAL(method(fd, 999, 0, attrs, 0), EPROTONOSUPPORT);
	EQUAL(method(fd, UVERBS_OBJECT_DEVICE, 999, attrs, 0), EPROTONOSUPPORT);

	OK(query_port(fd, attrs, 3));
	EQUAL(port.legacy_resp.link_layer, IBV_LINK_LAYER_ETHERNET);
	EQUAL(query_port(fd, attrs, 1), EINVAL);
	EQUAL(query_port(fd, attrs, ARRAY_SIZE(attrs)), EINVAL);
	attrs[2].flags = UVERBS_ATTR_F_MANDATORY;
	EQUAL(query_port(fd, attrs, 3), EPROTONOSUPPORT);
	attrs[2] = attrs[0];
	EQUAL(query_port(fd, attrs, 3), EINVAL);

	attrs[0].data = 1ULL << 32 | 1;
	EQUAL(query_port(fd, attrs, 2), EINVAL);
	attrs[0].data = 1;
	attrs[1].len = 8;
	EQUAL(query_port(fd, attrs, 2), EINVAL);
	attrs[1].len = sizeof(port);
	attrs[1].data = (uintptr_t)NOWHERE;
	EQUAL(query_port(fd, attrs, 2), EFAULT);
}

SCENARIO(not_offered)
{
	struct ibv_xrcd_init_attr xrcd = { .comp_mask = 3, .fd = -1, .oflags = O_CREAT };
	static const uint32_t plain[] = {
		IB_USER_VERBS_CMD_OPEN_XRCD, IB_USER_VERBS_CMD_CREATE_XSRQ,
		IB_USER_VERBS_CMD_OPEN_QP, IB_USER_VERBS_CMD_POLL_CQ, IB_USER_VERBS_CMD_POST_RECV,
	};
	struct ibv_qp_init_attr attr;
	char buffer[128] = {};
	struct rig rig;
	int fd;

	open_rig(&rig);
	fd = rig.context->cmd_fd;
	for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
		EQUAL(command(fd, plain[i], buffer, 64, buffer + 64, 64), EOPNOTSUPP);
	for (int i = IB_USER_VERBS_EX_CMD_CREATE_FLOW; i < IB_USER_VERBS_EX_CMD_MODIFY_CQ; i++)
		EQUAL(extended_command(fd, i, buffer, 64, buffer + 64, 64), EOPNOTSUPP);
	EQUAL(method(fd, UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC, (void *)buffer, 0), EOPNOTSUPP);
	EQUAL(method(fd, UVERBS_OBJECT_MR, UVERBS_METHOD_REG_DMABUF_MR, (void *)buffer, 0),
	      EOPNOTSUPP);

	NOT_MADE(ibv_open_xrcd(rig.context, &xrcd), EOPNOTSUPP);
	NOT_MADE(ibv_reg_mr(rig.pd, rig.memory, PAGE, IBV_ACCESS_ON_DEMAND), EOPNOTSUPP);
	attr = qp_attr(rig.cq, IBV_QPT_RAW_PACKET);
	NOT_MADE(ibv_create_qp(rig.pd, &attr), EOPNOTSUPP);
	attr = qp_attr(rig.cq, IBV_QPT_XRC_SEND);
	NOT_MADE(ibv_create_qp(rig.pd, &attr), EOPNOTSUPP);
}

/* What was set comes back, and every other byte of the buffer is zero. */
SCENARIO(responses)
{
	struct ib_uverbs_query_qp_resp expected = {
		.dest = { .sgid_index = GID_INDEX, .hop_limit = 9, .is_global = 1, .port_num = 1 },
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
		.qp_state = IBV_QPS_RTS, .cur_qp_state = IBV_QPS_RTS, .path_mtu = IBV_MTU_1024,
		.max_rd_atomic = 1, .max_dest_rd_atomic = 2, .min_rnr_timer = 12, .port_num = 1,
		.timeout = 18, .retry_cnt = 7, .rnr_retry = 6, .sq_sig_all = 1,
	};
	struct ib_uverbs_ex_query_device_resp *device = malloc(PAGE);
	struct ib_uverbs_query_qp_resp *qp = malloc(PAGE);
	struct ib_uverbs_query_qp query = {};
	uint64_t nothing = 0;
	struct rig rig;

	open_rig(&rig);
	memset(qp, 0xaa, PAGE);
	query.qp_handle = rig.qp[0]->handle;
	OK(command(rig.context->cmd_fd, IB_USER_VERBS_CMD_QUERY_QP, &query, sizeof(query), qp,
		   PAGE));
	CHECK(qp->max_send_wr >= 8 && qp->max_recv_wr >= 8);
	memcpy(&expected.max_send_wr, &qp->max_send_wr, sizeof(struct ibv_qp_cap));
	OK(ibv_query_gid(rig.context, 1, GID_INDEX, (union ibv_gid *)expected.dest.dgid));
	expected.dest_qp_num = rig.qp[1]->qp_num;
	expected.rq_psn = 1000 + rig.qp[1]->qp_num;
	expected.sq_psn = 1000 + rig.qp[0]->qp_num;
	for (size_t i = 0; i < sizeof(expected); i++)
		EQUAL(i << 8 | ((uint8_t *)qp)[i], i << 8 | ((uint8_t *)&expected)[i]);
	CHECK(is_zero(qp + 1, PAGE - sizeof(*qp)));

	memset(device, 0xaa, PAGE);
	OK(extended_command(rig.context->cmd_fd, IB_USER_VERBS_EX_CMD_QUERY_DEVICE, &nothing, 8,
			    device, PAGE));
	CHECK(is_zero(device->base.reserved, sizeof(device->base.reserved)));
	CHECK(is_zero(&device->odp_caps, sizeof(device->odp_caps)));
	CHECK(is_zero(&device->rss_caps, PAGE - offsetof(typeof(*device), rss_caps)));
}

static void *map_ring(int fd, struct mminfo ring, int flags)
{
	return mmap(NULL, ring.size, PROT_READ | PROT_WRITE, flags, fd, ring.offset);
}

SCENARIO(mappings)
{
	struct ib_uverbs_create_cq create = { .cqe = 100, .comp_channel = -1 };
	struct ib_uverbs_destroy_cq_resp destroyed;
	struct ib_uverbs_destroy_cq destroy = {};
	uint32_t made[6], *kept;
	struct mminfo ring, larger;
	int fd = open_raw(), other = open_raw();

	OK(get_context(fd));
	OK(get_context(other));
	OK(COMMAND(fd, CREATE_CQ, create, made));
	memcpy(&ring, made + 2, sizeof(ring));
	larger = ring;
	larger.size += PAGE;

	FAILS(map_ring(other, ring, MAP_SHARED), EINVAL);
	FAILS(map_ring(fd, larger, MAP_SHARED), EINVAL);
	FAILS(map_ring(fd, ring, MAP_PRIVATE), EINVAL);
	kept = MADE(map_ring(fd, ring, MAP_SHARED));
	CHECK(*kept);

	/* A destroy that cannot answer does not happen. */
	destroy.cq_handle = made[0];
	EQUAL(command(fd, IB_USER_VERBS_CMD_DESTROY_CQ, &destroy, sizeof(destroy), NOWHERE, 8),
	      EFAULT);
	OK(COMMAND(fd, DESTROY_CQ, destroy, destroyed));
	FAILS(map_ring(fd, ring, MAP_SHARED), EINVAL);

	/* The old mapping is the program's own memory now, and no later ring's. */
	memset(kept, 0, ring.size);
	OK(COMMAND(fd, CREATE_CQ, create, made));
	CHECK(is_zero(kept, ring.size));

	/* Without room for the provider's answer, there is no CQ. */
	EQUAL(command(fd, IB_USER_VERBS_CMD_CREATE_CQ, &create, sizeof(create), made, 8), EINVAL);
}

SCENARIO(credentials)
{
	struct ibv_context *context = open_device();
	struct ib_uverbs_alloc_pd_resp pd;
	struct ib_uverbs_alloc_pd alloc;

	OK(COMMAND(context->cmd_fd, ALLOC_PD, alloc, pd));
	become_nobody();
	EQUAL(COMMAND(context->cmd_fd, ALLOC_PD, alloc, pd), EACCES);

	/* The library's ioctls cannot be issued by mistake, so they go on working. */
	OK(ibv_dealloc_pd(MADE(ibv_alloc_pd(context))));
}
