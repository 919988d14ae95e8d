// SPDX-License-Identifier: GPL-2.0
#include "core/device.h"
#include "tests/kunit/mock/provider.h"

/* A request that is posted, and later its completion. */
struct mock_entry {
	struct list_head list;
	struct ib_wc wc;
};

static int fails(struct ib_device *device, const char *function)
{
	const char *verb = READ_ONCE(to_mock(device)->failing_verb);

	if (!verb || strcmp(verb, function + strlen("mock_")))
		return 0;
	return to_mock(device)->failure ?: -EIO;
}

static int make(struct ib_device *device, const char *function)
{
	int err = fails(device, function);

	if (!err)
		atomic_inc(&to_mock(device)->objects);
	return err;
}

static void unmake(struct ib_device *device)
{
	atomic_dec(&to_mock(device)->objects);
}

static u32 next_number(struct ib_device *device)
{
	return atomic_inc_return(&to_mock(device)->last_number) + 1;
}

static int mock_query_device(struct ib_device *device, struct ib_device_attr *attr)
{
	*attr = to_mock(device)->attrs;
	return fails(device, __func__);
}

static int mock_get_port_immutable(struct ib_device *device, u32 port,
				   struct ib_port_immutable *immutable)
{
	*immutable = to_mock(device)->ports[port].immutable;
	return fails(device, __func__);
}

static int mock_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	*attr = to_mock(device)->ports[port].attr;
	return fails(device, __func__);
}

static int mock_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	*gid = to_mock(device)->ports[port].gids[index];
	return fails(device, __func__);
}

static int mock_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	*pkey = to_mock(device)->ports[port].pkeys[index];
	return fails(device, __func__);
}

static int mock_modify_port(struct ib_device *device, u32 port, int mask,
			    const struct ib_port_modify *modify)
{
	u32 *capabilities = &to_mock(device)->ports[port].attr.port_cap_flags;
	int err = fails(device, __func__);

	if (!err)
		*capabilities = (*capabilities | modify->set_port_cap_mask) &
				~modify->clr_port_cap_mask;
	return err;
}

static int mock_read_port_counters(struct ib_device *device, u32 port, u64 *values)
{
	const struct mock_port *source = &to_mock(device)->ports[port];

	memcpy(values, source->counters, sizeof(source->counters));
	return fails(device, __func__);
}

static int mock_add_gid(const struct ib_gid_attr *attr)
{
	int err = fails(attr->device, __func__);

	if (!err)
		atomic_inc(&to_mock(attr->device)->hardware_gids);
	return err;
}

static void mock_del_gid(const struct ib_gid_attr *attr)
{
	atomic_dec(&to_mock(attr->device)->hardware_gids);
}

static int mock_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	return make(context->device, __func__);
}

static void mock_dealloc_ucontext(struct ib_ucontext *context)
{
	unmake(context->device);
}

static int mock_alloc_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return make(pd->device, __func__);
}

static void mock_dealloc_pd(struct ib_pd *pd)
{
	unmake(pd->device);
}

static int mock_create_ah(struct ib_ah *ah, struct ib_udata *udata)
{
	return make(ah->device, __func__);
}

static void mock_destroy_ah(struct ib_ah *ah)
{
	unmake(ah->device);
}

static void free_entries(struct list_head *entries)
{
	struct mock_entry *entry, *next;

	list_for_each_entry_safe(entry, next, entries, list)
		kfree(entry);
	INIT_LIST_HEAD(entries);
}

static int mock_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct ib_udata *udata)
{
	INIT_LIST_HEAD(&to_mock_cq(cq)->completions);
	return make(cq->device, __func__);
}

static void mock_destroy_cq(struct ib_cq *cq)
{
	free_entries(&to_mock_cq(cq)->completions);
	unmake(cq->device);
}

static int mock_resize_cq(struct ib_cq *cq, int cqe, struct ib_udata *udata)
{
	cq->cqe = cqe;
	return 0;
}

static int mock_poll_cq(struct ib_cq *cq, int num_entries, struct ib_wc *wc)
{
	struct mock_entry *entry, *next;
	int count = 0;

	guard(spinlock_irqsave)(&to_mock(cq->device)->lock);

	list_for_each_entry_safe(entry, next, &to_mock_cq(cq)->completions, list) {
		if (count == num_entries)
			break;
		wc[count++] = entry->wc;
		list_del(&entry->list);
		kfree(entry);
	}
	return count;
}

static int mock_req_notify_cq(struct ib_cq *cq, unsigned int flags)
{
	guard(spinlock_irqsave)(&to_mock(cq->device)->lock);

	to_mock_cq(cq)->armed = true;
	return flags & IB_CQ_REPORT_MISSED_EVENTS && !list_empty(&to_mock_cq(cq)->completions);
}

static void add_completion(struct ib_cq *cq, struct mock_entry *entry)
{
	bool armed = false;

	scoped_guard(spinlock_irqsave, &to_mock(cq->device)->lock) {
		list_add_tail(&entry->list, &to_mock_cq(cq)->completions);
		swap(armed, to_mock_cq(cq)->armed);
	}
	if (armed)
		ib_cq_notify(cq);
}

void mock_complete(struct ib_cq *cq, const struct ib_wc *wc)
{
	struct mock_entry *entry = kmalloc(sizeof(*entry), GFP_ATOMIC);

	if (WARN_ON(!entry))
		return;
	entry->wc = *wc;
	add_completion(cq, entry);
}

static int mock_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	INIT_LIST_HEAD(&to_mock_qp(qp)->posted);
	to_mock_qp(qp)->cap = attr->cap;
	qp->qp_num = qp->qp_type <= IB_QPT_GSI ? qp->qp_type : next_number(qp->device);
	return make(qp->device, __func__);
}

static void flush_if_failed(struct ib_qp *qp)
{
	struct mock_entry *entry, *next;
	LIST_HEAD(flushed);

	scoped_guard(spinlock_irqsave, &to_mock(qp->device)->lock) {
		if (to_mock_qp(qp)->attr.qp_state == IB_QPS_ERR)
			list_splice_init(&to_mock_qp(qp)->posted, &flushed);
	}
	list_for_each_entry_safe(entry, next, &flushed, list)
		add_completion(entry->wc.opcode == IB_WC_RECV ? qp->recv_cq : qp->send_cq, entry);
}

static int mock_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	int err = fails(qp->device, __func__);

	if (err)
		return err;
	scoped_guard(spinlock_irqsave, &to_mock(qp->device)->lock) {
		to_mock_qp(qp)->attr = *attr;
		if (attr->qp_state == IB_QPS_RESET)
			free_entries(&to_mock_qp(qp)->posted);
	}
	flush_if_failed(qp);
	if (qp->srq && attr->qp_state == IB_QPS_ERR)
		ib_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	return 0;
}

static int mock_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr)
{
	*attr = to_mock_qp(qp)->attr;
	attr->cap = to_mock_qp(qp)->cap;
	return fails(qp->device, __func__);
}

static void mock_destroy_qp(struct ib_qp *qp)
{
	free_entries(&to_mock_qp(qp)->posted);
	unmake(qp->device);
}

static int post(struct ib_qp *qp, u64 wr_id, enum ib_wc_opcode opcode)
{
	struct mock_entry *entry = kmalloc(sizeof(*entry), GFP_ATOMIC);

	if (!entry)
		return -ENOMEM;
	entry->wc = (struct ib_wc) {
		.wr_id = wr_id, .qp = qp, .opcode = opcode, .status = IB_WC_WR_FLUSH_ERR,
	};
	scoped_guard(spinlock_irqsave, &to_mock(qp->device)->lock)
		list_add_tail(&entry->list, &to_mock_qp(qp)->posted);
	flush_if_failed(qp);
	return 0;
}

static int mock_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	int err = 0;

	for (; wr && !err; wr = wr->next) {
		err = fails(qp->device, __func__) ?: post(qp, wr->wr_id, IB_WC_SEND);
		*bad_wr = wr;
	}
	return err;
}

static int mock_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	int err = 0;

	for (; wr && !err; wr = wr->next) {
		err = fails(qp->device, __func__) ?: post(qp, wr->wr_id, IB_WC_RECV);
		*bad_wr = wr;
	}
	return err;
}

static int mock_attach_mcast(struct ib_qp *qp, const union ib_gid *gid, u16 lid)
{
	int err = fails(qp->device, __func__);

	if (!err)
		atomic_inc(&to_mock(qp->device)->attachments);
	return err;
}

static void mock_detach_mcast(struct ib_qp *qp, const union ib_gid *gid, u16 lid)
{
	atomic_dec(&to_mock(qp->device)->attachments);
}

static int mock_create_srq(struct ib_srq *srq, struct ib_srq_attr *attr, struct ib_udata *udata)
{
	return make(srq->device, __func__);
}

static int mock_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr, int mask,
			   struct ib_udata *udata)
{
	return fails(srq->device, __func__);
}

static int mock_query_srq(struct ib_srq *srq, struct ib_srq_attr *attr)
{
	attr->max_wr = srq->max_wr;
	return 0;
}

static void mock_destroy_srq(struct ib_srq *srq)
{
	unmake(srq->device);
}

static int mock_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
			      const struct ib_recv_wr **bad_wr)
{
	return 0;
}

static int make_mr(struct ib_mr *mr, const char *function)
{
	mr->lkey = next_number(mr->device) << 8;
	mr->rkey = mr->lkey;
	return make(mr->device, function);
}

static int mock_get_dma_mr(struct ib_mr *mr)
{
	return make_mr(mr, __func__);
}

static int mock_reg_user_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return make_mr(mr, __func__);
}

static int mock_rereg_user_mr(struct ib_mr *mr, const struct ib_mr_change *change)
{
	return fails(mr->device, __func__);
}

static int mock_alloc_mr(struct ib_mr *mr, u32 max_pages)
{
	to_mock_mr(mr)->max_pages = max_pages;
	return make_mr(mr, __func__);
}

static int set_page(struct ib_mr *ibmr, u64 addr)
{
	struct mock_mr *mr = to_mock_mr(ibmr);

	if (mr->npages == mr->max_pages)
		return -ENOMEM;
	if (mr->npages < MOCK_MR_PAGES)
		mr->pages[mr->npages] = addr;
	mr->npages++;
	return 0;
}

static int mock_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int sg_nents,
			  unsigned int *sg_offset)
{
	to_mock_mr(mr)->npages = 0;
	return ib_sg_to_pages(mr, sg, sg_nents, sg_offset, set_page);
}

static int mock_dereg_mr(struct ib_mr *mr)
{
	int err = fails(mr->device, __func__);

	if (!err)
		unmake(mr->device);
	return err;
}

static const char *const counter_names[] = { "apples", "pears" };

const struct ib_provider_ops mock_ops = {
	.driver_id = RDMA_DRIVER_UNKNOWN,
	IB_OBJECT_SIZE(ib_cq, mock_cq, ib),
	IB_OBJECT_SIZE(ib_qp, mock_qp, ib),
	IB_OBJECT_SIZE(ib_mr, mock_mr, ib),

	.query_device = mock_query_device,
	.get_port_immutable = mock_get_port_immutable,
	.query_port = mock_query_port,
	.query_gid = mock_query_gid,
	.query_pkey = mock_query_pkey,
	.modify_port = mock_modify_port,
	.port_counter_names = counter_names,
	.num_port_counters = ARRAY_SIZE(counter_names),
	.read_port_counters = mock_read_port_counters,
	.add_gid = mock_add_gid,
	.del_gid = mock_del_gid,
	.alloc_ucontext = mock_alloc_ucontext,
	.dealloc_ucontext = mock_dealloc_ucontext,
	.alloc_pd = mock_alloc_pd,
	.dealloc_pd = mock_dealloc_pd,
	.create_ah = mock_create_ah,
	.destroy_ah = mock_destroy_ah,
	.create_cq = mock_create_cq,
	.destroy_cq = mock_destroy_cq,
	.resize_cq = mock_resize_cq,
	.poll_cq = mock_poll_cq,
	.req_notify_cq = mock_req_notify_cq,
	.create_qp = mock_create_qp,
	.modify_qp = mock_modify_qp,
	.query_qp = mock_query_qp,
	.destroy_qp = mock_destroy_qp,
	.post_send = mock_post_send,
	.post_recv = mock_post_recv,
	.attach_mcast = mock_attach_mcast,
	.detach_mcast = mock_detach_mcast,
	.create_srq = mock_create_srq,
	.modify_srq = mock_modify_srq,
	.query_srq = mock_query_srq,
	.destroy_srq = mock_destroy_srq,
	.post_srq_recv = mock_post_srq_recv,
	.get_dma_mr = mock_get_dma_mr,
	.reg_user_mr = mock_reg_user_mr,
	.rereg_user_mr = mock_rereg_user_mr,
	.alloc_mr = mock_alloc_mr,
	.map_mr_sg = mock_map_mr_sg,
	.dereg_mr = mock_dereg_mr,
};

static const struct ib_device_attr default_attrs = {
	.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS | IB_DEVICE_SRQ_RESIZE |
			    IB_DEVICE_AUTO_PATH_MIG,
	.max_pd = 64,
	.max_ah = 65536,
	.max_pkeys = MOCK_PKEYS,
	.max_cq = 64,
	.max_cqe = 65536,
	.max_qp = 1024,
	.max_qp_wr = 16384,
	.max_send_sge = 4,
	.max_recv_sge = 4,
	.max_sge_rd = 4,
	.max_inline_data = 64,
	.max_qp_rd_atom = 16,
	.max_qp_init_rd_atom = 8,
	.max_srq = 4,
	.max_srq_wr = 128,
	.max_srq_sge = 2,
	.max_mr = 1024,
	.max_mr_size = SZ_1G,
	.page_size_cap = SZ_4K | SZ_8K,
	.max_fast_reg_page_list_len = MOCK_MR_PAGES,
};

static void init_port(struct mock_port *port, u32 num, u32 protocols)
{
	port->immutable.protocols = protocols;
	port->immutable.gid_tbl_len = MOCK_GIDS;
	port->immutable.pkey_tbl_len = protocols == IB_PROTOCOL_IWARP ? 0 : MOCK_PKEYS;
	port->attr = (struct ib_port_attr) {
		.state = IB_PORT_ACTIVE,
		.phys_state = IB_PORT_PHYS_STATE_LINK_UP,
		.active_width = IB_WIDTH_4X,
		.active_speed = IB_SPEED_FDR,
		.max_mtu = IB_MTU_4096,
		.active_mtu = IB_MTU_2048,
		.lid = 0x10 + num,
		.sm_lid = 1,
	};
	port->gids[0].global.subnet_prefix = cpu_to_be64(MOCK_SUBNET_PREFIX);
	port->gids[0].global.interface_id = cpu_to_be64(MOCK_GUID + num);
	port->pkeys[0] = IB_DEFAULT_PKEY_FULL;
}

struct cleanup {
	struct kunit *test;
	struct mock_device *mock;
};

static void free_mock(void *context)
{
	struct cleanup *cleanup = context;
	struct mock_device *mock = cleanup->mock;

	ib_unregister_device(&mock->ib);
	KUNIT_EXPECT_EQ(cleanup->test, atomic_read(&mock->objects), 0);
	KUNIT_EXPECT_EQ(cleanup->test, atomic_read(&mock->hardware_gids), 0);
	KUNIT_EXPECT_EQ(cleanup->test, atomic_read(&mock->attachments), 0);
	for (int type = 0; type < IB_RES_TYPES; type++)
		KUNIT_EXPECT_EQ(cleanup->test, atomic_read(&mock->ib.core->resources[type].count),
				0);
	ib_dealloc_device(&mock->ib);
}

struct mock_device *mock_alloc(struct kunit *test, u8 node_type, u32 protocols)
{
	struct cleanup *cleanup = kunit_kzalloc(test, sizeof(*cleanup), GFP_KERNEL);
	struct mock_device *mock;

	KUNIT_ASSERT_NOT_NULL(test, cleanup);
	mock = ib_alloc_device(mock_device, ib, &mock_ops, node_type, MOCK_PORTS);
	KUNIT_ASSERT_NOT_NULL(test, mock);
	spin_lock_init(&mock->lock);
	mock->ib.node_guid = cpu_to_be64(MOCK_GUID);
	mock->attrs = default_attrs;
	for (u32 num = 0; num <= MOCK_PORTS; num++)
		init_port(&mock->ports[num], num, protocols);

	*cleanup = (struct cleanup) { test, mock };
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_mock, cleanup), 0);
	return mock;
}

void mock_register(struct kunit *test, struct mock_device *mock)
{
	KUNIT_ASSERT_EQ(test, ib_register_device(&mock->ib, "mock%d", NULL), 0);
}

struct mock_device *mock_adapter(struct kunit *test)
{
	struct mock_device *mock = mock_alloc(test, RDMA_NODE_IB_CA, IB_PROTOCOL_IB);

	mock_register(test, mock);
	return mock;
}

void mock_event(struct mock_device *mock, u32 port, enum ib_event_type type)
{
	struct ib_event event = { .device = &mock->ib, .element.port_num = port, .event = type };

	ib_dispatch_event(&event);
	flush_work(&mock->ib.core->events.work);
}
