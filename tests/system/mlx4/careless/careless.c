// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that makes a send queue and has requests flushed from it, leaving out the
 * precautions that its parameters say. If it cannot, the guest is not fit for more.
 */
#include <linux/io.h>
#include <linux/mlx4/device.h>
#include <linux/mlx4/doorbell.h>
#include <linux/mlx4/qp.h>
#include <linux/module.h>
#include <linux/pci.h>

#define LOG_ENTRIES	6
#define LOG_STRIDE	7
#define CHUNK		64
/* Enough for either ring, with the least receive queue. */
#define RING_SIZE	(BIT(LOG_ENTRIES + LOG_STRIDE) + PAGE_SIZE)

#define NOT_YET_POSTED	BIT(31)
#define RESERVED_LKEY	BIT(4)

static bool keeps_ownership = true;
module_param(keeps_ownership, bool, 0);
MODULE_PARM_DESC(keeps_ownership, "Mark each entry as the driver's before the QP starts");

static bool stamps = true;
module_param(stamps, bool, 0);
MODULE_PARM_DESC(stamps, "Stamp what the adapter may read ahead");

static uint requests;
module_param(requests, uint, 0);
MODULE_PARM_DESC(requests, "Post so many at once");

static struct mlx4_dev *adapter;
static struct mlx4_hwq_resources send_ring, completion_ring;
static struct mlx4_uar uar;
static struct mlx4_cq cq;
static struct mlx4_qp qp;
static u32 pd;

static struct mlx4_wqe_ctrl_seg *entry(unsigned int index)
{
	return mlx4_buf_offset(&send_ring.buf, (index % BIT(LOG_ENTRIES)) << LOG_STRIDE);
}

static int make_ring(struct mlx4_hwq_resources *ring)
{
	int err = mlx4_alloc_hwq_res(adapter, ring, RING_SIZE);

	if (!err)
		memset(ring->db.db, 0, 2 * sizeof(*ring->db.db));
	return err;
}

static int move(enum mlx4_qp_state from, enum mlx4_qp_state to)
{
	struct mlx4_qp_context context = {
		.flags = cpu_to_be32(to << 28 | MLX4_QP_ST_UC << 16),
		.pd = cpu_to_be32(pd),
		.sq_size_stride = LOG_ENTRIES << 3 | (LOG_STRIDE - 4),
		.rlkey_roce_mode = RESERVED_LKEY,
		.usr_page = cpu_to_be32(mlx4_to_hw_uar_index(adapter, uar.index)),
		.cqn_send = cpu_to_be32(cq.cqn),
		.cqn_recv = cpu_to_be32(cq.cqn),
		.db_rec_addr = cpu_to_be64(send_ring.db.dma),
	};

	return mlx4_qp_modify(adapter, &send_ring.mtt, from, to, &context, 0, 0, &qp);
}

static int start(void)
{
	for (unsigned int i = 0; i < BIT(LOG_ENTRIES); i++) {
		if (keeps_ownership)
			entry(i)->owner_opcode = cpu_to_be32(NOT_YET_POSTED);
		if (stamps)
			memset((void *)entry(i) + CHUNK, 0xff, sizeof(u32));
	}
	return move(MLX4_QP_STATE_RST, MLX4_QP_STATE_INIT);
}

static int post(void)
{
	void __iomem *doorbells;

	for (unsigned int i = 0; i < requests; i++) {
		entry(i)->qpn_vlan.fence_size = 1;
		entry(i)->owner_opcode = cpu_to_be32(MLX4_OPCODE_NOP);
	}
	doorbells = ioremap(PFN_PHYS(uar.pfn), PAGE_SIZE);
	if (!doorbells)
		return -ENOMEM;
	iowrite32be(qp.qpn << 8, doorbells + MLX4_SEND_DOORBELL);
	iounmap(doorbells);
	return 0;
}

static int __init careless_init(void)
{
	struct pci_dev *pdev = pci_get_device(PCI_VENDOR_ID_MELLANOX, PCI_ANY_ID, NULL);
	struct mlx4_dev_persistent *persistent = pdev ? pci_get_drvdata(pdev) : NULL;
	int qpn, err;

	pci_dev_put(pdev);
	if (!persistent)
		return -ENODEV;
	adapter = persistent->dev;

	err = mlx4_pd_alloc(adapter, &pd) ?: mlx4_uar_alloc(adapter, &uar) ?:
	      make_ring(&send_ring) ?: make_ring(&completion_ring) ?:
	      mlx4_cq_alloc(adapter, BIT(LOG_ENTRIES), &completion_ring.mtt, &uar,
			    completion_ring.db.dma, &cq, 0, 0, 0, &completion_ring.buf, false) ?:
	      mlx4_qp_reserve_range(adapter, 1, 1, &qpn, 0, MLX4_RES_USAGE_DRIVER) ?:
	      mlx4_qp_alloc(adapter, qpn, &qp) ?: start();
	if (err || !requests)
		return err;
	return move(MLX4_QP_STATE_INIT, MLX4_QP_STATE_ERR) ?: post();
}

static void __exit careless_exit(void)
{
	move(MLX4_QP_STATE_ERR, MLX4_QP_STATE_RST);
	mlx4_qp_remove(adapter, &qp);
	mlx4_qp_free(adapter, &qp);
	mlx4_qp_release_range(adapter, qp.qpn, 1);
	mlx4_cq_free(adapter, &cq);
	mlx4_free_hwq_res(adapter, &completion_ring, RING_SIZE);
	mlx4_free_hwq_res(adapter, &send_ring, RING_SIZE);
	mlx4_uar_free(adapter, &uar);
	mlx4_pd_free(adapter, pd);
}

module_init(careless_init);
module_exit(careless_exit);
MODULE_DESCRIPTION("Neglects the rules of a ConnectX-3's send queue");
MODULE_LICENSE("GPL");
