// SPDX-License-Identifier: GPL-2.0
/* mlx4_ib: binding to the adapters that mlx4_core has brought up. */
#include <linux/mlx4/driver.h>
#include <linux/module.h>
#include <rdma/mlx4-abi.h>

#include "ah.h"
#include "context.h"
#include "cq.h"
#include "mr.h"
#include "port.h"
#include "qp.h"
#include "srq.h"

static int sm_guid_assign;
module_param(sm_guid_assign, int, 0444);
MODULE_PARM_DESC(sm_guid_assign, "Accepted and ignored: it concerns SR-IOV only");

static const struct attribute_group *device_groups[] = {
	&mlx4_ib_identity_group,
	&mlx4_ib_errors_group,
	NULL
};

static const struct ib_provider_ops mlx4_ib_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX4,
	.uverbs_abi_ver = MLX4_IB_UVERBS_ABI_VERSION,

	IB_OBJECT_SIZE(ib_ah, mlx4_ib_ah, ib),
	IB_OBJECT_SIZE(ib_cq, mlx4_ib_cq, ib),
	IB_OBJECT_SIZE(ib_mr, mlx4_ib_mr, ib),
	IB_OBJECT_SIZE(ib_mw, mlx4_ib_mw, ib),
	IB_OBJECT_SIZE(ib_pd, mlx4_ib_pd, ib),
	IB_OBJECT_SIZE(ib_qp, mlx4_ib_qp, ib),
	IB_OBJECT_SIZE(ib_srq, mlx4_ib_srq, ib),
	IB_OBJECT_SIZE(ib_ucontext, mlx4_ib_context, ib),

	.query_device = mlx4_ib_query_device,
	.modify_device = mlx4_ib_modify_device,
	.get_dev_fw_str = mlx4_ib_get_fw_str,
	.device_groups = device_groups,

	.get_port_immutable = mlx4_ib_get_port_immutable,
	.query_port = mlx4_ib_query_port,
	.modify_port = mlx4_ib_modify_port,
	.query_gid = mlx4_ib_query_gid,
	.query_pkey = mlx4_ib_query_pkey,
	.add_gid = mlx4_ib_add_gid,
	.del_gid = mlx4_ib_del_gid,
	.process_mad = mlx4_ib_process_mad,

	.alloc_ucontext = mlx4_ib_alloc_ucontext,
	.dealloc_ucontext = mlx4_ib_dealloc_ucontext,
	.query_device_user = mlx4_ib_query_device_user,
	.alloc_pd = mlx4_ib_alloc_pd,
	.dealloc_pd = mlx4_ib_dealloc_pd,
	.create_ah = mlx4_ib_create_ah,
	.destroy_ah = mlx4_ib_destroy_ah,

	.create_cq = mlx4_ib_create_cq,
	.resize_cq = mlx4_ib_resize_cq,
	.modify_cq = mlx4_ib_modify_cq,
	.destroy_cq = mlx4_ib_destroy_cq,
	.poll_cq = mlx4_ib_poll_cq,
	.req_notify_cq = mlx4_ib_req_notify_cq,

	.create_qp = mlx4_ib_create_qp,
	.modify_qp = mlx4_ib_modify_qp,
	.query_qp = mlx4_ib_query_qp,
	.destroy_qp = mlx4_ib_destroy_qp,
	.post_send = mlx4_ib_post_send,
	.post_recv = mlx4_ib_post_recv,
	.attach_mcast = mlx4_ib_attach_mcast,
	.detach_mcast = mlx4_ib_detach_mcast,

	.create_srq = mlx4_ib_create_srq,
	.modify_srq = mlx4_ib_modify_srq,
	.query_srq = mlx4_ib_query_srq,
	.destroy_srq = mlx4_ib_destroy_srq,
	.post_srq_recv = mlx4_ib_post_srq_recv,

	.get_dma_mr = mlx4_ib_get_dma_mr,
	.reg_user_mr = mlx4_ib_reg_user_mr,
	.rereg_user_mr = mlx4_ib_rereg_user_mr,
	.alloc_mr = mlx4_ib_alloc_mr,
	.map_mr_sg = mlx4_ib_map_mr_sg,
	.dereg_mr = mlx4_ib_dereg_mr,
};

static void fit_ops(struct ib_provider_ops *ops, const struct mlx4_caps *caps)
{
	/* Libraries that know only 32-byte CQEs accept only the older version. */
	if (!caps->userspace_caps)
		ops->uverbs_abi_ver = MLX4_IB_UVERBS_NO_DEV_CAPS_ABI_VERSION;
	if (caps->flags2 & MLX4_DEV_CAP_FLAG2_DIAG_PER_PORT)
		mlx4_ib_offer_port_errors(ops);
	if ((caps->flags & MLX4_DEV_CAP_FLAG_MEM_WINDOW) ||
	    (caps->bmme_flags & MLX4_BMME_FLAG_TYPE_2_WIN)) {
		ops->alloc_mw = mlx4_ib_alloc_mw;
		ops->dealloc_mw = mlx4_ib_dealloc_mw;
	}
	if (!(caps->bmme_flags & MLX4_BMME_FLAG_FAST_REG_WR)) {
		ops->alloc_mr = NULL;
		ops->map_mr_sg = NULL;
	}
}

static int map_doorbells(struct mlx4_ib_device *dev)
{
	int err = mlx4_uar_alloc(dev->hw, &dev->uar);

	if (err)
		return err;
	dev->doorbells = ioremap(PFN_PHYS(dev->uar.pfn), PAGE_SIZE);
	if (dev->doorbells)
		return 0;
	mlx4_uar_free(dev->hw, &dev->uar);
	return -ENOMEM;
}

static void unmap_doorbells(struct mlx4_ib_device *dev)
{
	iounmap(dev->doorbells);
	mlx4_uar_free(dev->hw, &dev->uar);
}

/* mlx4_core deals its vectors out to the ports. We share all of them with mlx4_en. */
static int claim_vectors(struct mlx4_ib_device *dev)
{
	int total = min(dev->hw->caps.num_comp_vectors, MAX_MSIX);
	int count = 0;

	for (int vector = 0; vector < total; vector++) {
		u8 port = mlx4_is_eq_vector_valid(dev->hw, 1, vector) ? 1 : 2;

		dev->vectors[count] = vector;
		if (!mlx4_assign_eq(dev->hw, port, &dev->vectors[count]))
			count++;
	}
	dev->ib.num_comp_vectors = count;
	return count ? 0 : -ENOSPC;
}

static void release_vectors(struct mlx4_ib_device *dev)
{
	for (int i = 0; i < dev->ib.num_comp_vectors; i++)
		mlx4_release_eq(dev->hw, dev->vectors[i]);
}

static int enable_roce_v2(struct mlx4_dev *hw)
{
	if (!(hw->caps.flags2 & MLX4_DEV_CAP_FLAG2_ROCE_V1_V2))
		return 0;
	return mlx4_config_roce_v2_port(hw, ROCE_V2_UDP_DPORT);
}

static int start(struct mlx4_ib_device *dev)
{
	int err = map_doorbells(dev);

	if (err)
		return err;
	err = claim_vectors(dev);
	if (err)
		goto unmap_doorbells;

	mlx4_ib_ports_start(dev);
	err = mlx4_ib_identify(dev) ?: enable_roce_v2(dev->hw) ?: mlx4_ib_events_start(dev);
	if (err)
		goto stop_ports;
	err = ib_register_device(&dev->ib, "mlx4_%d", dev->ib.dev.parent);
	if (!err)
		return 0;

	mlx4_ib_events_stop(dev);
stop_ports:
	mlx4_ib_ports_stop(dev);
	release_vectors(dev);
unmap_doorbells:
	unmap_doorbells(dev);
	return err;
}

static int mlx4_ib_probe(struct auxiliary_device *adev, const struct auxiliary_device_id *id)
{
	struct mlx4_dev *hw = container_of(adev, struct mlx4_adev, adev)->mdev;
	struct device *pci = &hw->persist->pdev->dev;
	u32 ports = mlx4_ib_count_ports(hw);
	struct mlx4_ib_device *dev;
	int err;

	if (mlx4_is_mfunc(hw)) {
		dev_warn(pci, "no RDMA: mlx4_ib does not support SR-IOV; load mlx4_core without num_vfs, on the physical function\n");
		return -ENODEV;
	}
	if (!ports) {
		dev_warn(pci, "no RDMA: port 1 is not InfiniBand, and the firmware has no RoCE\n");
		return -ENODEV;
	}

	dev = ib_alloc_device(mlx4_ib_device, ib, &mlx4_ib_ops, RDMA_NODE_IB_CA, ports);
	if (!dev)
		return -ENOMEM;

	dev->hw = hw;
	dev->ib.dev.parent = pci;
	dev->ib.local_dma_lkey = hw->caps.reserved_lkey;
	fit_ops(&dev->ib.ops, &hw->caps);
	spin_lock_init(&dev->doorbell_lock);
	mutex_init(&dev->desc_lock);
	spin_lock_init(&dev->cqs_lock);
	INIT_LIST_HEAD(&dev->cqs);

	err = start(dev);
	if (err) {
		ib_dealloc_device(&dev->ib);
		return dev_err_probe(pci, err, "no RDMA: mlx4_ib cannot start the adapter\n");
	}
	auxiliary_set_drvdata(adev, dev);
	return 0;
}

static void mlx4_ib_remove(struct auxiliary_device *adev)
{
	struct mlx4_ib_device *dev = auxiliary_get_drvdata(adev);

	/* Events go on meanwhile: if the adapter dies now, whoever drains a QP has to be woken. */
	ib_unregister_device(&dev->ib);
	mlx4_ib_events_stop(dev);
	mlx4_ib_ports_stop(dev);
	release_vectors(dev);
	unmap_doorbells(dev);
	ib_dealloc_device(&dev->ib);
}

static const struct auxiliary_device_id mlx4_ib_ids[] = {
	{ .name = MLX4_ADEV_NAME ".ib" },
	{}
};
MODULE_DEVICE_TABLE(auxiliary, mlx4_ib_ids);

static struct mlx4_adrv mlx4_ib_driver = {
	.adrv.name = "ib",
	.adrv.id_table = mlx4_ib_ids,
	.adrv.probe = mlx4_ib_probe,
	.adrv.remove = mlx4_ib_remove,
	.protocol = MLX4_PROT_IB_IPV6,
};

static int __init mlx4_ib_init(void)
{
	int err;

	mlx4_ib_errors_init();
	err = ib_register_client(&mlx4_ib_trap_client);
	if (err)
		return err;
	err = mlx4_register_auxiliary_driver(&mlx4_ib_driver);
	if (err)
		ib_unregister_client(&mlx4_ib_trap_client);
	return err;
}
module_init(mlx4_ib_init);

static void __exit mlx4_ib_exit(void)
{
	mlx4_unregister_auxiliary_driver(&mlx4_ib_driver);
	ib_unregister_client(&mlx4_ib_trap_client);
}
module_exit(mlx4_ib_exit);

MODULE_DESCRIPTION("InfiniBand and RoCE on Mellanox ConnectX-2 and ConnectX-3 adapters");
MODULE_LICENSE("GPL");
