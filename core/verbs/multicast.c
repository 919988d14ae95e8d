// SPDX-License-Identifier: GPL-2.0
/* Attaching datagram QPs to multicast groups. */
#include "core/verbs/verbs.h"

struct attachment {
	struct list_head list;
	union ib_gid gid;
	u16 lid;
};

/* Before a QP has a port, it might come to be on any. */
static bool needs_multicast_lid(const struct ib_qp *qp)
{
	u32 port;

	if (rdma_is_port_valid(qp->device, qp->port))
		return rdma_protocol_ib(qp->device, qp->port);
	rdma_for_each_port(qp->device, port) {
		if (!rdma_protocol_ib(qp->device, port))
			return false;
	}
	return true;
}

static struct attachment *find_attachment(struct ib_qp *qp, const union ib_gid *gid, u16 lid)
{
	bool has_lid = needs_multicast_lid(qp);
	struct attachment *attachment;

	lockdep_assert_held(&qp->lock);

	list_for_each_entry(attachment, &qp->groups, list) {
		if (rdma_gid_equal(&attachment->gid, gid) && (attachment->lid == lid || !has_lid))
			return attachment;
	}
	return NULL;
}

static int check_group(const struct ib_qp *qp, const union ib_gid *gid, u16 lid)
{
	struct ib_device *device = qp->device;

	if (!device->ops.attach_mcast)
		return ib_refuse_absent(device, "attach_mcast");
	if (qp->qp_type != IB_QPT_UD)
		return ib_refuse(device, "attach_mcast", -EINVAL, "QP %u is not a UD QP",
				 qp->qp_num);
	if (!rdma_gid_is_multicast(gid))
		return ib_refuse(device, "attach_mcast", -EINVAL, "%pI6c is not a multicast GID",
				 gid->raw);
	if (!needs_multicast_lid(qp))
		return 0;
	return ib_check_range(device, "attach_mcast", "lid", lid,
			      be16_to_cpu(IB_MULTICAST_LID_BASE),
			      be16_to_cpu(IB_LID_PERMISSIVE) - 1);
}

/* Attaching twice is the same as once. */
int ib_attach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct attachment *attachment;
	int err;

	guard(mutex)(&qp->lock);

	err = check_group(qp, gid, lid);
	if (err || find_attachment(qp, gid, lid))
		return err;

	attachment = kmalloc(sizeof(*attachment), GFP_KERNEL_ACCOUNT);
	if (!attachment)
		return -ENOMEM;
	attachment->gid = *gid;
	attachment->lid = lid;

	err = qp->device->ops.attach_mcast(qp, gid, lid);
	if (err)
		kfree(attachment);
	else
		list_add(&attachment->list, &qp->groups);
	return err;
}
EXPORT_SYMBOL_GPL(ib_attach_mcast);

static void detach(struct ib_qp *qp, struct attachment *attachment)
{
	lockdep_assert_held(&qp->lock);

	qp->device->ops.detach_mcast(qp, &attachment->gid, attachment->lid);
	list_del(&attachment->list);
	kfree(attachment);
}

int ib_detach_mcast(struct ib_qp *qp, union ib_gid *gid, u16 lid)
{
	struct attachment *attachment;

	guard(mutex)(&qp->lock);

	attachment = find_attachment(qp, gid, lid);
	if (!attachment)
		return ib_refuse(qp->device, "detach_mcast", -EINVAL,
				 "QP %u is not attached to %pI6c with LID %#x", qp->qp_num,
				 gid->raw, lid);
	detach(qp, attachment);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_detach_mcast);

void ib_detach_all_mcast(struct ib_qp *qp)
{
	guard(mutex)(&qp->lock);

	while (!list_empty(&qp->groups))
		detach(qp, list_first_entry(&qp->groups, struct attachment, list));
}
EXPORT_SYMBOL_NS_GPL(ib_detach_all_mcast, IB_CORE_PRIVATE);
