// SPDX-License-Identifier: GPL-2.0
/*
 * ib_uverbs through its file operations, on the mock provider: what software
 * RoCE cannot show, and every lock under lockdep. The rest is the uverbs suite.
 */
#include <linux/anon_inodes.h>
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/vmalloc.h>

#include "core/device.h"
#include "core/uverbs/object.h"
#include "tests/kunit/mock/provider.h"
#include "tests/kunit/mock/reasons.h"

/* The program's memory: a page for requests, one for responses, and the rest to register. */
#define USER_PAGES	4
#define CQ_ELEMENT	0xc0c0c0c0c0c0ULL
#define QP_ELEMENT	0x909090909090ULL

struct program {
	struct kunit *test;
	struct mock_device *mock;
	struct file *filp;
	struct file *async;
	struct file *channel;
	void __user *memory;
	int channel_fd;
	u32 pd, cq, srq, qp, mr, ah;
};

static void put_file(void *filp)
{
	__fput_sync(filp);
}

static void keep_file(struct kunit *test, struct file *filp)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, filp);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_file, filp), 0);
}

static void close_number(void *fd)
{
	struct file *filp = file_close_fd((long)fd);

	if (filp)
		__fput_sync(filp);
}

/* Kernel threads share their descriptors, so any of them may close it. */
static struct file *event_file(struct kunit *test, int fd)
{
	struct file *filp = fget(fd);

	keep_file(test, filp);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_number, (void *)(long)fd), 0);
	filp->f_flags |= O_NONBLOCK;
	return filp;
}

static int submit(struct program *p, const void *headers, size_t headers_size, const void *request,
		  size_t size, void *response, size_t room)
{
	ssize_t written;

	KUNIT_ASSERT_EQ(p->test, copy_to_user(p->memory, headers, headers_size), 0);
	KUNIT_ASSERT_EQ(p->test, copy_to_user(p->memory + headers_size, request, size), 0);
	written = p->filp->f_op->write(p->filp, p->memory, headers_size + size, NULL);
	if (written < 0)
		return written;
	return copy_from_user(response, p->memory + PAGE_SIZE, room) ? -EFAULT : 0;
}

static int command(struct program *p, u32 code, void *request, size_t size, void *response,
		   size_t room)
{
	struct ib_uverbs_cmd_hdr header = { code, (sizeof(header) + size) / 4, room / 4 };

	if (room)
		*(u64 *)request = (unsigned long)p->memory + PAGE_SIZE;
	return submit(p, &header, sizeof(header), request, size, response, room);
}

/* The arguments after @type initialise the request. */
#define ASK(p, code, response, type, ...)						\
	command(p, IB_USER_VERBS_CMD_##code, &(struct ib_uverbs_##type) { __VA_ARGS__ },	\
		sizeof(struct ib_uverbs_##type), &(response), sizeof(response))
#define ORDER(p, code, type, ...)							\
	command(p, IB_USER_VERBS_CMD_##code, &(struct ib_uverbs_##type) { __VA_ARGS__ },	\
		sizeof(struct ib_uverbs_##type), NULL, 0)

static int get_context(struct program *p)
{
	struct ib_uverbs_get_context_resp response;
	int err = ASK(p, GET_CONTEXT, response, get_context);

	if (!err)
		p->async = event_file(p->test, response.async_fd);
	return err;
}

static int make_channel(struct program *p)
{
	struct ib_uverbs_create_comp_channel_resp response;
	int err = ASK(p, CREATE_COMP_CHANNEL, response, create_comp_channel);

	if (!err) {
		p->channel_fd = response.fd;
		p->channel = event_file(p->test, response.fd);
	}
	return err;
}

static int make_pd(struct program *p)
{
	return ASK(p, ALLOC_PD, p->pd, alloc_pd);
}

static int make_cq(struct program *p)
{
	struct ib_uverbs_create_cq_resp response = {};
	int err = ASK(p, CREATE_CQ, response, create_cq, .user_handle = CQ_ELEMENT, .cqe = 8,
		      .comp_channel = p->channel_fd);

	p->cq = response.cq_handle;
	return err;
}

static int make_srq(struct program *p)
{
	struct ib_uverbs_create_srq_resp response = {};
	int err = ASK(p, CREATE_SRQ, response, create_srq, .pd_handle = p->pd, .max_wr = 4,
		      .max_sge = 1);

	p->srq = response.srq_handle;
	return err;
}

static int make_qp(struct program *p)
{
	struct ib_uverbs_create_qp_resp response = {};
	int err = ASK(p, CREATE_QP, response, create_qp, .user_handle = QP_ELEMENT,
		      .qp_type = IB_QPT_UC, .pd_handle = p->pd, .send_cq_handle = p->cq,
		      .recv_cq_handle = p->cq, .is_srq = 1, .srq_handle = p->srq);

	p->qp = response.qp_handle;
	return err;
}

static int make_mr(struct program *p)
{
	u64 start = (unsigned long)p->memory + 2 * PAGE_SIZE;
	struct ib_uverbs_reg_mr_resp response = {};
	int err = ASK(p, REG_MR, response, reg_mr, .pd_handle = p->pd, .start = start,
		      .hca_va = start, .length = PAGE_SIZE + 1);

	p->mr = response.mr_handle;
	return err;
}

static int make_ah(struct program *p)
{
	return ASK(p, CREATE_AH, p->ah, create_ah, .pd_handle = p->pd,
		   .attr = { .port_num = 2, .dlid = 0x1234, .src_path_bits = 3, .sl = 5 });
}

static const struct {
	int (*make)(struct program *p);
	const char *verb;
} steps[] = {
	{ get_context, "alloc_ucontext" },
	{ make_channel },
	{ make_pd, "alloc_pd" },
	{ make_cq, "create_cq" },
	{ make_srq, "create_srq" },
	{ make_qp, "create_qp" },
	{ make_mr, "reg_user_mr" },
	{ make_ah, "create_ah" },
};

static struct program *open_program(struct kunit *test, struct mock_device *mock)
{
	struct program *p = kunit_kzalloc(test, sizeof(*p), GFP_KERNEL);
	struct inode *inode = kunit_kzalloc(test, sizeof(*inode), GFP_KERNEL);
	struct ib_client_nl_info info = { .port = IB_NO_PORT };

	KUNIT_ASSERT_TRUE(test, p && inode);
	p->test = test;
	p->mock = mock;
	p->memory = (void __user *)kunit_vm_mmap(test, NULL, 0, USER_PAGES * PAGE_SIZE,
						 PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, 0);
	KUNIT_ASSERT_NOT_NULL(test, (void __force *)p->memory);

	KUNIT_ASSERT_EQ(test, ib_client_get_nl_info(&mock->ib, "uverbs", &info), 0);
	inode->i_cdev = &container_of(info.cdev, struct uverbs_device, dev)->cdev;
	put_device(info.cdev);

	p->filp = anon_inode_getfile("uverbs", &uverbs_file_ops, NULL, O_RDWR);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, p->filp);
	KUNIT_ASSERT_EQ(test, uverbs_file_ops.open(inode, p->filp), 0);
	keep_file(test, p->filp);
	return p;
}

static struct program *program_with_everything(struct kunit *test, struct mock_device *mock)
{
	struct program *p = open_program(test, mock);

	for (int i = 0; i < ARRAY_SIZE(steps); i++)
		KUNIT_ASSERT_EQ(test, steps[i].make(p), 0);
	return p;
}

static struct uverbs_object *object_of(struct program *p, u32 handle)
{
	struct ib_uverbs_file *file = p->filp->private_data;

	return xa_load(&file->objects, handle);
}

static int read_event(struct program *p, struct file *filp, void *event, size_t size)
{
	ssize_t got = filp->f_op->read(filp, p->memory, size, NULL);

	if (got < 0)
		return got;
	KUNIT_EXPECT_EQ(p->test, got, size);
	return copy_from_user(event, p->memory, size) ? -EFAULT : 0;
}

static void expect_async(struct program *p, enum ib_event_type type, u64 element)
{
	struct ib_uverbs_async_event_desc event;

	KUNIT_ASSERT_EQ(p->test, read_event(p, p->async, &event, sizeof(event)), 0);
	KUNIT_EXPECT_EQ(p->test, event.event_type, type);
	KUNIT_EXPECT_EQ(p->test, event.element, element);
}

static int next_async(struct program *p)
{
	struct ib_uverbs_async_event_desc event;

	return read_event(p, p->async, &event, sizeof(event)) ?: event.event_type;
}

static long pinned_pages(void)
{
	return atomic64_read(&current->mm->pinned_vm);
}

static void provider_failures_leave_nothing(struct kunit *test)
{
	struct mock_device *mock = mock_adapter(test);
	struct program *p = open_program(test, mock);
	struct ib_uverbs_file *file = p->filp->private_data;

	for (int i = 0; i < ARRAY_SIZE(steps); i++) {
		int objects = atomic_read(&mock->objects), holds = kref_read(&file->ref);
		long pinned = pinned_pages();

		mock->failing_verb = steps[i].verb;
		if (steps[i].verb)
			KUNIT_EXPECT_EQ_MSG(test, steps[i].make(p), -EIO, "%s", steps[i].verb);
		KUNIT_EXPECT_EQ(test, atomic_read(&mock->objects), objects);
		KUNIT_EXPECT_EQ(test, kref_read(&file->ref), holds);
		KUNIT_EXPECT_EQ(test, pinned_pages(), pinned);

		mock->failing_verb = NULL;
		KUNIT_ASSERT_EQ(test, steps[i].make(p), 0);
	}
	KUNIT_EXPECT_EQ(test, pinned_pages(), 2);

	kunit_release_action(test, put_file, p->filp);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->objects), 0);
	KUNIT_EXPECT_EQ(test, pinned_pages(), 0);
	KUNIT_EXPECT_EQ(test, next_async(p), -EIO);
}

static void failed_reregistration_keeps_the_region(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct ib_umem *before = object_of(p, p->mr)->mr->umem;
	u64 start = (unsigned long)p->memory;
	struct ib_uverbs_rereg_mr_resp keys;

	p->mock->failing_verb = "rereg_user_mr";
	KUNIT_EXPECT_EQ(test, ASK(p, REREG_MR, keys, rereg_mr, .mr_handle = p->mr,
				  .flags = IB_MR_REREG_TRANS, .start = start, .length = 1), -EIO);
	KUNIT_EXPECT_PTR_EQ(test, object_of(p, p->mr)->mr->umem, before);
	KUNIT_EXPECT_EQ(test, pinned_pages(), 2);

	p->mock->failing_verb = NULL;
	KUNIT_EXPECT_EQ(test, ASK(p, REREG_MR, keys, rereg_mr, .mr_handle = p->mr,
				  .flags = IB_MR_REREG_TRANS, .start = start, .length = 1), 0);
	KUNIT_EXPECT_EQ(test, pinned_pages(), 1);
}

static int register_and_lose_the_response(struct ib_mr *mr, struct ib_udata *udata)
{
	struct program *p = to_mock(mr->device)->priv;

	vm_munmap((unsigned long)p->memory + PAGE_SIZE, PAGE_SIZE);
	return mock_ops.reg_user_mr(mr, udata);
}

/* The provider refuses to deregister as it does when a window is bound. */
static void a_busy_region_without_a_response_is_not_lost(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
	struct program *p;

	mock->ib.ops.reg_user_mr = register_and_lose_the_response;
	mock_register(test, mock);
	p = open_program(test, mock);
	mock->priv = p;
	KUNIT_ASSERT_EQ(test, get_context(p) ?: make_pd(p), 0);

	mock->failing_verb = "dereg_mr";
	EXPECT_REFUSED(test, make_mr(p), -EFAULT, "response");
	mock->failing_verb = NULL;

	kunit_release_action(test, put_file, p->filp);
	KUNIT_EXPECT_EQ(test, atomic_read(&mock->objects), 0);
	KUNIT_EXPECT_EQ(test, pinned_pages(), 0);
}

static void reported_count_is_enforced(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct ib_uverbs_query_device_resp limits;

	KUNIT_ASSERT_EQ(test, ASK(p, QUERY_DEVICE, limits, query_device), 0);
	for (int made = 1; made < limits.max_srq; made++)
		KUNIT_ASSERT_EQ(test, make_srq(p), 0);
	EXPECT_REFUSED(test, make_srq(p), -ENOMEM, "max_srq");
}

static void infiniband_addresses_pass_both_ways(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	const struct rdma_ah_attr *ah = &object_of(p, p->ah)->ah->attr;
	const struct ib_uverbs_qp_dest path = {
		.port_num = 1, .dlid = 0x4321, .src_path_bits = 1, .sl = 7, .static_rate = 3,
	};
	const struct ib_uverbs_qp_dest other_path = {
		.port_num = 2, .dlid = 0x77, .is_global = 1, .dgid = { 0xfe, 0x80, [15] = 9 },
		.flow_label = 0x12345, .hop_limit = 4, .traffic_class = 6,
	};
	struct ib_uverbs_query_port_resp port;
	struct ib_uverbs_query_qp_resp qp;

	KUNIT_EXPECT_EQ(test, rdma_ah_get_dlid(ah), 0x1234);
	KUNIT_EXPECT_EQ(test, rdma_ah_get_path_bits(ah), 3);
	KUNIT_EXPECT_EQ(test, rdma_ah_get_sl(ah), 5);

	KUNIT_ASSERT_EQ(test, ASK(p, QUERY_PORT, port, query_port, .port_num = 2), 0);
	KUNIT_EXPECT_EQ(test, port.lid, 0x12);
	KUNIT_EXPECT_EQ(test, port.link_layer, IB_LINK_LAYER_INFINIBAND);
	KUNIT_EXPECT_EQ(test, port.flags, 0);

	KUNIT_ASSERT_EQ(test, ORDER(p, MODIFY_QP, modify_qp, .qp_handle = p->qp,
				    .qp_state = IB_QPS_INIT, .port_num = 1,
				    .attr_mask = IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX |
						 IB_QP_ACCESS_FLAGS), 0);
	KUNIT_ASSERT_EQ(test, ORDER(p, MODIFY_QP, modify_qp, .qp_handle = p->qp,
				    .qp_state = IB_QPS_RTR, .path_mtu = IB_MTU_256, .dest = path,
				    .alt_dest = other_path, .alt_port_num = 2, .alt_timeout = 11,
				    .attr_mask = IB_QP_STATE | IB_QP_AV | IB_QP_PATH_MTU |
						 IB_QP_DEST_QPN | IB_QP_RQ_PSN | IB_QP_ALT_PATH),
			0);
	KUNIT_ASSERT_EQ(test, ASK(p, QUERY_QP, qp, query_qp, .qp_handle = p->qp), 0);
	KUNIT_EXPECT_MEMEQ(test, &qp.dest, &path, sizeof(path));
	KUNIT_EXPECT_MEMEQ(test, &qp.alt_dest, &other_path, sizeof(path));
	KUNIT_EXPECT_EQ(test, qp.alt_port_num, 2);
	KUNIT_EXPECT_EQ(test, qp.alt_timeout, 11);
}

static int record_moderation(struct ib_cq *cq, u16 count, u16 period_us)
{
	to_mock(cq->device)->priv = (void *)(long)(count * 1000 + period_us);
	return 0;
}

static int moderate(struct program *p, u32 mask, u16 count, u16 period)
{
	struct ib_uverbs_ex_modify_cq request = { p->cq, mask, { count, period } };
	struct {
		struct ib_uverbs_cmd_hdr first;
		struct ib_uverbs_ex_cmd_hdr second;
	} headers = {
		.first.command = IB_USER_VERBS_EX_CMD_MODIFY_CQ | IB_USER_VERBS_CMD_FLAG_EXTENDED,
		.first.in_words = sizeof(request) / 8,
	};

	return submit(p, &headers, sizeof(headers), &request, sizeof(request), NULL, 0);
}

static void moderation_reaches_the_provider(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);
	struct program *p;

	mock->ib.ops.modify_cq = record_moderation;
	mock->attrs.cq_caps = (struct ib_cq_caps) { 100, 200 };
	mock_register(test, mock);
	p = program_with_everything(test, mock);

	EXPECT_REFUSED(test, moderate(p, 2, 1, 1), -EOPNOTSUPP, "attr_mask 0x2");
	EXPECT_REFUSED(test, moderate(p, 1, 101, 1), -EINVAL, "cq_count 101");
	KUNIT_EXPECT_EQ(test, moderate(p, 1, 7, 42), 0);
	KUNIT_EXPECT_EQ(test, (long)mock->priv, 7042);
}

static void a_full_backlog_keeps_the_last_of_each_type(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	int count = 1, type, last = 0;

	mock_event(p->mock, 2, IB_EVENT_LID_CHANGE);
	for (int flap = 0; flap < 5 * UVERBS_EVENT_BACKLOG; flap++) {
		mock_event(p->mock, 2, IB_EVENT_PORT_ACTIVE);
		mock_event(p->mock, 2, IB_EVENT_PORT_ERR);
	}
	ib_qp_event(object_of(p, p->qp)->qp, IB_EVENT_COMM_EST);

	/* The QP's event does not wait behind all those of the port. */
	expect_async(p, IB_EVENT_LID_CHANGE, 2);
	expect_async(p, IB_EVENT_COMM_EST, QP_ELEMENT);
	for (; (type = next_async(p)) >= 0; count++)
		last = type;
	KUNIT_EXPECT_EQ(test, type, -EAGAIN);
	KUNIT_EXPECT_EQ(test, count, UVERBS_EVENT_BACKLOG);
	KUNIT_EXPECT_EQ(test, last, IB_EVENT_PORT_ERR);
}

static void destroy_reports_the_events_that_were_read(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct ib_cq *cq = object_of(p, p->cq)->cq;
	struct ib_uverbs_destroy_cq_resp reported;
	struct ib_wc wc = {};
	u32 qp_events;
	u64 element;

	for (int i = 0; i < 100; i++) {
		KUNIT_ASSERT_EQ(test, ORDER(p, REQ_NOTIFY_CQ, req_notify_cq, p->cq), 0);
		mock_complete(cq, &wc);
	}
	for (int i = 0; i < 99; i++) {
		KUNIT_ASSERT_EQ(test, read_event(p, p->channel, &element, sizeof(element)), 0);
		KUNIT_ASSERT_EQ(test, element, CQ_ELEMENT);
	}
	ib_cq_event(cq, IB_EVENT_CQ_ERR);
	ib_cq_event(cq, IB_EVENT_CQ_ERR);
	expect_async(p, IB_EVENT_CQ_ERR, CQ_ELEMENT);

	KUNIT_ASSERT_EQ(test, ASK(p, DESTROY_QP, qp_events, destroy_qp, .qp_handle = p->qp), 0);
	KUNIT_ASSERT_EQ(test, ASK(p, DESTROY_CQ, reported, destroy_cq, .cq_handle = p->cq), 0);
	KUNIT_EXPECT_EQ(test, qp_events, 0);
	KUNIT_EXPECT_EQ(test, reported.comp_events_reported, 99);
	KUNIT_EXPECT_EQ(test, reported.async_events_reported, 1);
	KUNIT_EXPECT_EQ(test, read_event(p, p->channel, &element, sizeof(element)), -EAGAIN);
	KUNIT_EXPECT_EQ(test, next_async(p), -EAGAIN);
}

static void a_claim_keeps_others_from_destroying(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct uverbs_object *cq = object_of(p, p->cq), *ah = object_of(p, p->ah);

	scoped_guard(rwsem_read, &ah->claim)
		EXPECT_REFUSED(test, ORDER(p, DESTROY_AH, destroy_ah, p->ah), -EBUSY, "using");
	KUNIT_EXPECT_EQ(test, ORDER(p, DESTROY_AH, destroy_ah, p->ah), 0);
	EXPECT_REFUSED(test, ORDER(p, DESTROY_AH, destroy_ah, p->ah), -ENOENT, "names no AH");

	scoped_guard(rwsem_write, &cq->claim)
		EXPECT_REFUSED(test, ORDER(p, REQ_NOTIFY_CQ, req_notify_cq, p->cq), -EBUSY,
			       "destroying");
}

static void a_mapping_outlives_its_ring(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct ib_ucontext *context = object_of(p, p->pd)->pd->res.context;
	u32 *ring = vmalloc_user(PAGE_SIZE);
	unsigned long address;
	u64 offset;
	u32 word;

	KUNIT_ASSERT_NOT_NULL(test, ring);
	*ring = 0x600d;
	KUNIT_ASSERT_EQ(test, ib_mmap_offer(context, ring, sizeof(*ring), &offset), 0);
	address = vm_mmap(p->filp, 0, PAGE_SIZE, PROT_READ, MAP_SHARED, offset);
	ib_mmap_withdraw(context, offset);
	vfree(ring);

	KUNIT_ASSERT_FALSE(test, IS_ERR_VALUE(address));
	KUNIT_EXPECT_EQ(test, get_user(word, (u32 __user *)address), 0);
	KUNIT_EXPECT_EQ(test, word, 0x600d);
	EXPECT_REFUSED(test, vm_mmap(p->filp, 0, PAGE_SIZE, PROT_READ, MAP_SHARED, offset), -EINVAL,
		       "names no ring");
	vm_munmap(address, PAGE_SIZE);
	flush_delayed_fput();
}

static void registers_are_lent_once_and_taken_back(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct ib_ucontext *context = object_of(p, p->pd)->pd->res.context;
	u32 *registers = kunit_kzalloc(test, PAGE_SIZE, GFP_KERNEL);
	const struct ib_mmap_io io = {
		.size = PAGE_SIZE, .read_only = true, .phys = virt_to_phys(registers)
	};
	unsigned long address;
	u32 word;

	KUNIT_ASSERT_NOT_NULL(test, registers);
	*registers = 0x600d;
	KUNIT_ASSERT_EQ(test, ib_mmap_offer_io_at(context, &io, 0), 0);
	EXPECT_REFUSED(test, vm_mmap(p->filp, 0, PAGE_SIZE, PROT_WRITE, MAP_SHARED, 0), -EPERM,
		       "only for reading");
	address = vm_mmap(p->filp, 0, PAGE_SIZE, PROT_READ, MAP_SHARED, 0);
	KUNIT_ASSERT_FALSE(test, IS_ERR_VALUE(address));
	EXPECT_REFUSED(test, vm_mmap(p->filp, 0, PAGE_SIZE, PROT_READ, MAP_SHARED, 0), -EINVAL,
		       "once already");
	KUNIT_EXPECT_EQ(test, get_user(word, (u32 __user *)address), 0);
	KUNIT_EXPECT_EQ(test, word, 0x600d);

	ib_mmap_withdraw(context, 0);
	KUNIT_EXPECT_EQ(test, get_user(word, (u32 __user *)address), 0);
	KUNIT_EXPECT_EQ(test, word, 0);
	vm_munmap(address, PAGE_SIZE);
	flush_delayed_fput();
}

static void removal_takes_everything(struct kunit *test)
{
	struct program *p = program_with_everything(test, mock_adapter(test));
	struct program *without_context = open_program(test, p->mock);
	u64 element;

	ib_qp_event(object_of(p, p->qp)->qp, IB_EVENT_COMM_EST);
	ib_unregister_device(&p->mock->ib);

	KUNIT_EXPECT_EQ(test, atomic_read(&p->mock->objects), 0);
	KUNIT_EXPECT_EQ(test, pinned_pages(), 0);
	expect_async(p, IB_EVENT_DEVICE_FATAL, 0);
	KUNIT_EXPECT_EQ(test, next_async(p), -EIO);
	KUNIT_EXPECT_EQ(test, read_event(p, p->channel, &element, sizeof(element)), -EIO);
	EXPECT_REFUSED(test, make_pd(p), -EIO, "removed");
	EXPECT_REFUSED(test, get_context(without_context), -EIO, "removed");
}

static struct kunit_case uverbs_cases[] = {
	KUNIT_CASE(provider_failures_leave_nothing),
	KUNIT_CASE(failed_reregistration_keeps_the_region),
	KUNIT_CASE(a_busy_region_without_a_response_is_not_lost),
	KUNIT_CASE(reported_count_is_enforced),
	KUNIT_CASE(infiniband_addresses_pass_both_ways),
	KUNIT_CASE(moderation_reaches_the_provider),
	KUNIT_CASE(a_full_backlog_keeps_the_last_of_each_type),
	KUNIT_CASE(destroy_reports_the_events_that_were_read),
	KUNIT_CASE(a_claim_keeps_others_from_destroying),
	KUNIT_CASE(a_mapping_outlives_its_ring),
	KUNIT_CASE(registers_are_lent_once_and_taken_back),
	KUNIT_CASE(removal_takes_everything),
	{}
};

static struct kunit_suite uverbs_suite = {
	.name = "uverbs",
	.init = reasons_capture,
	.test_cases = uverbs_cases,
};

kunit_test_suite(uverbs_suite);
