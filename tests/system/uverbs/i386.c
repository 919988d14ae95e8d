// SPDX-License-Identifier: GPL-2.0
/*
 * A 32-bit caller of ib_uverbs. It stands without a C library, so that the
 * tests need no multilib. Its status is the number of the check that failed.
 */
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/mman.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#define ADDRESS(object)	((unsigned long)&(object))

static int fd;

static long call(long number, long a, long b, long c)
{
	asm volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
	return number;
}

static void check(int holds)
{
	static int number;

	number++;
	if (!holds)
		call(__NR_exit, number, 0, 0);
}

static long command(__u32 code, const void *request, __u16 size, __u16 room)
{
	static struct {
		struct ib_uverbs_cmd_hdr header;
		char body[64];
	} message;
	long length = sizeof(message.header) + size;

	message.header = (struct ib_uverbs_cmd_hdr) { code, length / 4, room / 4 };
	for (int i = 0; i < size; i++)
		message.body[i] = ((const char *)request)[i];
	return call(__NR_write, fd, ADDRESS(message), length) - length;
}

static void get_context(void)
{
	static __u32 vectors;
	static union {
		struct ib_uverbs_ioctl_hdr header;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + sizeof(struct ib_uverbs_attr)];
	} method;
	struct ib_uverbs_ioctl_hdr *header = &method.header;

	header->length = sizeof(method);
	header->object_id = UVERBS_OBJECT_DEVICE;
	header->method_id = UVERBS_METHOD_GET_CONTEXT;
	header->driver_id = RDMA_DRIVER_RXE;
	header->num_attrs = 1;
	header->attrs[0].attr_id = UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS;
	header->attrs[0].len = sizeof(vectors);
	header->attrs[0].data = ADDRESS(vectors);
	check(!call(__NR_ioctl, fd, RDMA_VERBS_IOCTL, ADDRESS(method)) && vectors);
}

static void register_memory(void)
{
	static struct ib_uverbs_alloc_pd_resp pd;
	static struct ib_uverbs_reg_mr_resp mr;
	char on_stack[100];
	struct ib_uverbs_alloc_pd alloc = { .response = ADDRESS(pd) };
	struct ib_uverbs_reg_mr reg = {
		.response = ADDRESS(mr),
		.start = ADDRESS(on_stack),
		.hca_va = ADDRESS(on_stack),
		.length = sizeof(on_stack),
		.access_flags = IB_UVERBS_ACCESS_LOCAL_WRITE,
	};

	check(!command(IB_USER_VERBS_CMD_ALLOC_PD, &alloc, sizeof(alloc), sizeof(pd)));
	reg.pd_handle = pd.pd_handle;
	check(!command(IB_USER_VERBS_CMD_REG_MR, &reg, sizeof(reg), sizeof(mr)) && mr.lkey);
}

static void map_ring(void)
{
	/* The handle and size of the CQ, then rxe's offset and size of the ring. */
	static __u32 cq[6];
	struct ib_uverbs_create_cq create = {
		.response = ADDRESS(cq),
		.cqe = 4,
		.comp_channel = -1,
	};
	unsigned long ring, args[6] = { 0, 0, PROT_READ, MAP_SHARED, fd };

	check(!command(IB_USER_VERBS_CMD_CREATE_CQ, &create, sizeof(create), sizeof(cq)));
	args[1] = cq[4];
	args[5] = cq[2];
	ring = call(__NR_mmap, ADDRESS(args), 0, 0);
	check(!cq[3] && ring < -4096UL && *(__u32 *)ring);
}

void _start(void)
{
	fd = call(__NR_open, ADDRESS("/dev/infiniband/uverbs0"), O_RDWR, 0);
	check(fd >= 0);
	get_context();
	register_memory();
	map_ring();
	call(__NR_exit, 0, 0, 0);
}
