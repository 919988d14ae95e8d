// SPDX-License-Identifier: GPL-2.0
/* What an adapter is, and what it can do. */
#include <linux/mlx4/cq.h>
#include <linux/unaligned.h>

#include "device.h"
#include "wqe.h"

/* The first ConnectX, whose segmentation offload does not work for InfiniBand. */
#define REVISION_A0	0xa0
#define TIMESTAMP_BITS	48

#define BMME_EXTENSIONS	(MLX4_BMME_FLAG_LOCAL_INV | MLX4_BMME_FLAG_REMOTE_INV | \
			 MLX4_BMME_FLAG_FAST_REG_WR)

int mlx4_ib_identify(struct mlx4_ib_device *dev)
{
	const struct mlx4_ib_port *port = &dev->ports[0];
	int err;

	err = mlx4_ib_fw_get(port, IB_SMP_ATTR_NODE_DESC, 0, dev->desc, sizeof(dev->desc)) ?:
	      mlx4_ib_fw_get(port, IB_SMP_ATTR_NODE_INFO, 0, &dev->node, sizeof(dev->node));
	if (err)
		return err;

	memcpy(dev->ib.node_desc, dev->desc, sizeof(dev->desc));
	dev->ib.node_guid = dev->node.node_guid;
	return 0;
}

static u8 silicon_revision(const struct mlx4_ib_device *dev)
{
	return be32_to_cpu(dev->node.revision);
}

static u64 device_capabilities(struct mlx4_ib_device *dev)
{
	static const struct {
		u64 hw;
		u64 ib;
	} flags[] = {
		{ MLX4_DEV_CAP_FLAG_BAD_PKEY_CNTR, IB_DEVICE_BAD_PKEY_CNTR },
		{ MLX4_DEV_CAP_FLAG_BAD_QKEY_CNTR, IB_DEVICE_BAD_QKEY_CNTR },
		{ MLX4_DEV_CAP_FLAG_UD_AV_PORT, IB_DEVICE_UD_AV_PORT_ENFORCE },
		{ MLX4_DEV_CAP_FLAG_IPOIB_CSUM, IB_DEVICE_UD_IP_CSUM },
		{ MLX4_DEV_CAP_FLAG_MEM_WINDOW, IB_DEVICE_MEM_WINDOW },
	};
	const struct mlx4_caps *caps = &dev->hw->caps;
	u64 all = IB_DEVICE_CHANGE_PHY_PORT | IB_DEVICE_PORT_ACTIVE_EVENT |
		  IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN;
	struct mlx4_ib_port *port;

	for (int i = 0; i < ARRAY_SIZE(flags); i++) {
		if (caps->flags & flags[i].hw)
			all |= flags[i].ib;
	}
	mlx4_ib_for_each_port(dev, port) {
		if (!port->ethernet && (caps->flags & MLX4_DEV_CAP_FLAG_APM))
			all |= IB_DEVICE_AUTO_PATH_MIG;
	}
	if ((caps->bmme_flags & BMME_EXTENSIONS) == BMME_EXTENSIONS)
		all |= IB_DEVICE_MEM_MGT_EXTENSIONS;
	if (caps->bmme_flags & MLX4_BMME_FLAG_TYPE_2_WIN)
		all |= caps->bmme_flags & MLX4_BMME_FLAG_WIN_TYPE_2B ?
		       IB_DEVICE_MEM_WINDOW_TYPE_2B : IB_DEVICE_MEM_WINDOW_TYPE_2A;
	return all;
}

static u64 kernel_capabilities(const struct mlx4_ib_device *dev)
{
	const struct mlx4_caps *caps = &dev->hw->caps;
	u64 all = IBK_BLOCK_MULTICAST_LOOPBACK | IBK_NEEDS_DMAC;

	if (caps->bmme_flags & MLX4_BMME_FLAG_RESERVED_LKEY)
		all |= IBK_LOCAL_DMA_LKEY;
	if (caps->max_gso_sz && (caps->flags & MLX4_DEV_CAP_FLAG_BLH) &&
	    silicon_revision(dev) != REVISION_A0)
		all |= IBK_UD_TSO;
	return all;
}

int mlx4_ib_query_device(struct ib_device *ibdev, struct ib_device_attr *attr)
{
	struct mlx4_ib_device *dev = to_mlx4_device(ibdev);
	const struct mlx4_quotas *quotas = &dev->hw->quotas;
	const struct mlx4_caps *caps = &dev->hw->caps;
	enum ib_atomic_cap atomics = caps->flags & MLX4_DEV_CAP_FLAG_ATOMIC ? IB_ATOMIC_HCA :
									      IB_ATOMIC_NONE;
	int sges = min(caps->max_sq_sg, caps->max_rq_sg);
	int groups = caps->num_mgms + caps->num_amgms;

	*attr = (struct ib_device_attr) {
		.fw_ver = caps->fw_ver,
		.sys_image_guid = dev->node.sys_image_guid,
		.vendor_id = get_unaligned_be24(dev->node.vendor_id),
		.vendor_part_id = dev->hw->persist->pdev->device,
		.hw_ver = be32_to_cpu(dev->node.revision),
		.device_cap_flags = device_capabilities(dev),
		.kernel_cap_flags = kernel_capabilities(dev),
		.atomic_cap = atomics,
		.masked_atomic_cap = atomics,
		.hca_core_clock = caps->hca_core_clock * 1000,
		.timestamp_mask = caps->flags2 & MLX4_DEV_CAP_FLAG2_TS ?
				  GENMASK_ULL(TIMESTAMP_BITS - 1, 0) : 0,

		.max_pd = caps->num_pds - caps->reserved_pds,
		.max_ah = INT_MAX,
		.max_pkeys = caps->pkey_table_len[1],
		.local_ca_ack_delay = caps->local_ca_ack_delay,

		.max_cq = quotas->cq,
		.max_cqe = caps->max_cqes,
		.cq_caps = { MLX4_MAX_CQ_COUNT, MLX4_MAX_CQ_PERIOD },

		.max_qp = quotas->qp,
		.max_qp_wr = caps->max_wqes - mlx4_ib_spare_wqes(MLX4_IB_CHUNK_SHIFT),
		.max_send_sge = sges,
		.max_recv_sge = sges,
		.max_sge_rd = MLX4_MAX_SGE_RD,
		.max_inline_data = caps->max_sq_desc_sz - mlx4_ib_wqe_overhead(IB_QPT_UC, false),
		.max_qp_rd_atom = caps->max_qp_dest_rdma,
		.max_qp_init_rd_atom = caps->max_qp_init_rdma,
		.max_res_rd_atom = caps->max_qp_dest_rdma * quotas->qp,

		.max_srq = quotas->srq,
		.max_srq_wr = caps->max_srq_wqes - 1,
		.max_srq_sge = caps->max_srq_sge,

		.max_mr = quotas->mpt,
		.max_mw = ibdev->ops.alloc_mw ? quotas->mpt : 0,
		.max_mr_size = U64_MAX,
		.page_size_cap = caps->page_size_cap,
		.max_fast_reg_page_list_len = ibdev->ops.alloc_mr ? MLX4_MAX_FAST_REG_PAGES : 0,

		.max_mcast_grp = groups,
		.max_mcast_qp_attach = caps->num_qp_per_mgm,
		.max_total_mcast_qp_attach = groups * caps->num_qp_per_mgm,
	};
	return 0;
}

int mlx4_ib_modify_device(struct ib_device *ibdev, int mask, const struct ib_device_modify *modify)
{
	struct mlx4_ib_device *dev = to_mlx4_device(ibdev);

	if (mask & IB_DEVICE_MODIFY_SYS_IMAGE_GUID)
		return ib_refuse(ibdev, "modify_device", -EOPNOTSUPP,
				 "the system image GUID is the firmware's");
	if (!mask)
		return 0;

	guard(mutex)(&dev->desc_lock);

	strtomem_pad(dev->desc, modify->node_desc, 0);
	/* Old firmware lacks the command. The subnet manager then finds out at its next sweep. */
	mlx4_ib_fw_set_node_desc(dev->hw, dev->desc);
	return 0;
}

void mlx4_ib_get_fw_str(struct ib_device *ibdev, char *str)
{
	u64 version = mlx4_hw(ibdev)->caps.fw_ver;

	snprintf(str, IB_FW_VERSION_NAME_MAX, "%u.%u.%u", upper_32_bits(version),
		 upper_16_bits(version), lower_16_bits(version));
}

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "MT%u\n", rdma_device_to_ibdev(dev)->attrs.vendor_part_id);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", silicon_revision(to_mlx4_device(rdma_device_to_ibdev(dev))));
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct mlx4_dev *hw = mlx4_hw(rdma_device_to_ibdev(dev));

	return sysfs_emit(buf, "%.*s\n", (int)sizeof(hw->board_id), hw->board_id);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *identity_attrs[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	NULL
};

const struct attribute_group mlx4_ib_identity_group = { .attrs = identity_attrs };
