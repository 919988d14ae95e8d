// SPDX-License-Identifier: GPL-2.0
/* A provider that is like /dev/null: a send goes nowhere, and a receive gets nothing, at once. */

#include <linux/kfifo.h>
#include <linux/module.h>
#include <rdma/ib_provider.h>

#define NULL_LIMIT	64

struct null_device {
	struct ib_device ib;
	atomic_t last_qp_num;
};

struct null_cq {
	struct ib_cq ib;
	struct work_struct notify;
	spinlock_t lock;	/* guards what follows */
	bool armed;
	DECLARE_KFIFO(entries, struct ib_wc, NULL_LIMIT);
};

struct null_qp {
	struct ib_qp ib;
	enum ib_qp_state state;	/* read without a lock */
};

#define to_null(kind, object) container_of(object, struct null_##kind, ib)

static int null_query_device(struct ib_device *device, struct ib_device_attr *attr)
{
	*attr = (struct ib_device_attr) {
		.max_pd = NULL_LIMIT, .max_mr = NULL_LIMIT, .max_pkeys = 1,
		.max_cq = NULL_LIMIT, .max_cqe = NULL_LIMIT,
		.max_qp = NULL_LIMIT, .max_qp_wr = NULL_LIMIT, .max_send_sge = 1, .max_recv_sge = 1,
	};
	return 0;
}

static int null_describe_port(struct ib_device *device, u32 port, struct ib_port_immutable *fixed)
{
	fixed->protocols = IB_PROTOCOL_IB;
	fixed->gid_tbl_len = 1;
	fixed->pkey_tbl_len = 1;
	return 0;
}

static int null_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	attr->state = IB_PORT_ACTIVE;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	return 0;
}

static int null_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(0xfe80ULL << 48);
	gid->global.interface_id = device->node_guid;
	return 0;
}

static int null_query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

/* No memory is touched, so the core's part of a PD or an MR is all there is. */
static int null_alloc_pd(struct ib_pd *pd, struct ib_udata *udata) { return 0; }
static void null_dealloc_pd(struct ib_pd *pd) { }
static int null_accept_mr(struct ib_mr *mr) { return 0; }

/* The consumer may hold its own locks as it posts, so its handler runs from a work item. */
static void notify(struct work_struct *work)
{
	ib_cq_notify(&container_of(work, struct null_cq, notify)->ib);
}

static int null_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
			  struct ib_udata *udata)
{
	struct null_cq *cq = to_null(cq, ibcq);

	INIT_WORK(&cq->notify, notify);
	spin_lock_init(&cq->lock);
	INIT_KFIFO(cq->entries);
	return 0;
}

static void null_destroy_cq(struct ib_cq *cq)
{
	cancel_work_sync(&to_null(cq, cq)->notify);
}

static int null_poll_cq(struct ib_cq *ibcq, int most, struct ib_wc *wc)
{
	struct null_cq *cq = to_null(cq, ibcq);

	return kfifo_out_spinlocked(&cq->entries, wc, most, &cq->lock);
}

static int null_arm_cq(struct ib_cq *ibcq, unsigned int flags)
{
	struct null_cq *cq = to_null(cq, ibcq);

	guard(spinlock_irqsave)(&cq->lock);
	cq->armed = true;
	return flags & IB_CQ_REPORT_MISSED_EVENTS && !kfifo_is_empty(&cq->entries);
}

static int complete_request(struct ib_qp *qp, struct ib_cq *ibcq, u64 id, enum ib_wc_opcode opcode)
{
	struct ib_wc wc = { .wr_id = id, .qp = qp, .opcode = opcode };
	struct null_cq *cq = to_null(cq, ibcq);

	if (READ_ONCE(to_null(qp, qp)->state) == IB_QPS_ERR)
		wc.status = IB_WC_WR_FLUSH_ERR;

	guard(spinlock_irqsave)(&cq->lock);
	if (!kfifo_put(&cq->entries, wc))
		return ib_refuse(qp->device, "post", -ENOMEM, "the CQ is full, at %d", NULL_LIMIT);
	if (cq->armed)
		schedule_work(&cq->notify);
	cq->armed = false;
	return 0;
}

static int null_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad_wr)
{
	int err = 0;

	for (; wr && !err; wr = wr->next) {
		*bad_wr = wr;
		err = complete_request(qp, qp->send_cq, wr->wr_id, IB_WC_SEND);
	}
	return err;
}

static int null_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	int err = 0;

	for (; wr && !err; wr = wr->next) {
		*bad_wr = wr;
		err = complete_request(qp, qp->recv_cq, wr->wr_id, IB_WC_RECV);
	}
	return err;
}

static int null_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	if (attr->qp_type != IB_QPT_RC || attr->sq_sig_type != IB_SIGNAL_ALL_WR)
		return ib_refuse(qp->device, "create_qp", -EOPNOTSUPP,
				 "there are only RC QPs that signal every send");
	/* 0 and 1 are those of management. */
	qp->qp_num = atomic_inc_return(&to_null(device, qp->device)->last_qp_num) + 1;
	return 0;
}

static int null_modify_qp(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	WRITE_ONCE(to_null(qp, qp)->state, attr->qp_state);
	return 0;
}

static int null_query_qp(struct ib_qp *qp, struct ib_qp_attr *attr)
{
	attr->qp_state = READ_ONCE(to_null(qp, qp)->state);
	return 0;
}

static void null_destroy_qp(struct ib_qp *qp) { }

static const struct ib_provider_ops null_ops = {
	.owner = THIS_MODULE,
	IB_OBJECT_SIZE(ib_cq, null_cq, ib),
	IB_OBJECT_SIZE(ib_qp, null_qp, ib),

	.query_device = null_query_device,
	.get_port_immutable = null_describe_port,
	.query_port = null_query_port,
	.query_gid = null_query_gid,
	.query_pkey = null_query_pkey,
	.alloc_pd = null_alloc_pd,
	.dealloc_pd = null_dealloc_pd,
	.get_dma_mr = null_accept_mr,
	.dereg_mr = null_accept_mr,
	.create_cq = null_create_cq,
	.destroy_cq = null_destroy_cq,
	.poll_cq = null_poll_cq,
	.req_notify_cq = null_arm_cq,
	.create_qp = null_create_qp,
	.modify_qp = null_modify_qp,
	.query_qp = null_query_qp,
	.destroy_qp = null_destroy_qp,
	.post_send = null_post_send,
	.post_recv = null_post_recv,
};

static struct null_device *null_device;

static int __init null_init(void)
{
	int err;

	null_device = ib_alloc_device(null_device, ib, &null_ops, RDMA_NODE_IB_CA, 1);
	if (!null_device)
		return -ENOMEM;
	null_device->ib.node_guid = cpu_to_be64(0x0200000000000001);
	err = ib_register_device(&null_device->ib, "null%d", NULL);
	if (err)
		ib_dealloc_device(&null_device->ib);
	return err;
}
module_init(null_init);

static void __exit null_exit(void)
{
	ib_unregister_device(&null_device->ib);
	ib_dealloc_device(&null_device->ib);
}
module_exit(null_exit);

MODULE_DESCRIPTION("Example of an RDMA provider");
MODULE_LICENSE("GPL");
