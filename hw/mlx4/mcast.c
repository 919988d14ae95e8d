// SPDX-License-Identifier: GPL-2.0
/* Multicast groups. On both link layers the adapter steers by GID, in any of its modes. */
#include "qp.h"

#define VERB	"attach_mcast"

struct membership {
	struct list_head list;
	union ib_gid gid;
	unsigned int lids;	/* to the core, each LID makes another group */
	u64 rule;		/* with device-managed steering */
};

static struct membership *find_membership(struct mlx4_ib_qp *qp, const union ib_gid *gid)
{
	struct membership *membership;

	lockdep_assert_held(&qp->ib.lock);

	list_for_each_entry(membership, &qp->groups, list) {
		if (rdma_gid_equal(&membership->gid, gid))
			return membership;
	}
	return NULL;
}

int mlx4_ib_attach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid)
{
	bool block_loopback = ibqp->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);
	struct membership *membership = find_membership(qp, gid);
	struct mlx4_dev *hw = mlx4_hw(ibqp->device);
	int err;

	if (membership) {
		membership->lids++;
		return 0;
	}
	if (!ibqp->port && hw->caps.steering_mode == MLX4_STEERING_MODE_DEVICE_MANAGED)
		return ib_refuse(ibqp->device, VERB, -EINVAL,
				 "the adapter steers by port, and QP %u has none before INIT",
				 ibqp->qp_num);

	membership = kzalloc(sizeof(*membership), GFP_KERNEL_ACCOUNT);
	if (!membership)
		return -ENOMEM;

	membership->gid = *gid;
	membership->lids = 1;
	err = mlx4_multicast_attach(hw, &qp->main.hw, membership->gid.raw, ibqp->port,
				    block_loopback, MLX4_PROT_IB_IPV6, &membership->rule);
	if (err)
		kfree(membership);
	else
		list_add(&membership->list, &qp->groups);
	return mlx4_ib_check(ibqp->device, VERB, err, "add the QP to the group");
}

void mlx4_ib_detach_mcast(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid)
{
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);
	struct membership *membership = find_membership(qp, gid);
	int err;

	if (--membership->lids)
		return;

	err = mlx4_multicast_detach(mlx4_hw(ibqp->device), &qp->main.hw, membership->gid.raw,
				    MLX4_PROT_IB_IPV6, membership->rule);
	mlx4_ib_check(ibqp->device, "detach_mcast", err, "take the QP out of the group");
	list_del(&membership->list);
	kfree(membership);
}
