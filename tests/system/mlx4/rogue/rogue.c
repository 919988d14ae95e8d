// SPDX-License-Identifier: GPL-2.0
/* A driver that misbehaves towards the guest's adapter, in the way that its parameters say. */

#include <linux/mlx4/cmd.h>
#include <linux/mlx4/device.h>
#include <linux/module.h>
#include <linux/pci.h>

static ushort opcode;
module_param(opcode, ushort, 0);
MODULE_PARM_DESC(opcode, "Send this firmware command");

static uint index;
module_param(index, uint, 0);
MODULE_PARM_DESC(index, "The command's input modifier");

static uint words[32];
module_param_array(words, uint, NULL, 0);
MODULE_PARM_DESC(words, "The start of the command's mailbox");

static bool leak;
module_param(leak, bool, 0);
MODULE_PARM_DESC(leak, "Make a memory region, and never free it");

static bool multifunction;
module_param(multifunction, bool, 0);
MODULE_PARM_DESC(multifunction, "Mark the adapter as an SR-IOV master until unloaded");

static struct mlx4_dev *adapter;

static int send_command(void)
{
	struct mlx4_cmd_mailbox *mailbox = mlx4_alloc_cmd_mailbox(adapter);

	if (IS_ERR(mailbox))
		return PTR_ERR(mailbox);
	cpu_to_be32_array(mailbox->buf, words, ARRAY_SIZE(words));
	mlx4_cmd_box(adapter, mailbox->dma, mailbox->dma, index, 0, opcode, MLX4_CMD_TIME_CLASS_A,
		     MLX4_CMD_NATIVE);
	mlx4_free_cmd_mailbox(adapter, mailbox);
	return 0;
}

static int leak_region(void)
{
	struct mlx4_mr mr;
	u32 pd;

	return mlx4_pd_alloc(adapter, &pd) ?:
	       mlx4_mr_alloc(adapter, pd, 0, ~0ULL, MLX4_PERM_LOCAL_READ, 0, 0, &mr) ?:
	       mlx4_mr_enable(adapter, &mr);
}

static int __init rogue_init(void)
{
	struct pci_dev *pdev = pci_get_device(PCI_VENDOR_ID_MELLANOX, PCI_ANY_ID, NULL);
	struct mlx4_dev_persistent *persistent = pdev ? pci_get_drvdata(pdev) : NULL;

	pci_dev_put(pdev);
	if (!persistent)
		return -ENODEV;
	adapter = persistent->dev;
	if (multifunction) {
		adapter->flags |= MLX4_FLAG_MASTER;
		return 0;
	}
	return leak ? leak_region() : send_command();
}

static void __exit rogue_exit(void)
{
	if (multifunction)
		adapter->flags &= ~MLX4_FLAG_MASTER;
}

module_init(rogue_init);
module_exit(rogue_exit);
MODULE_DESCRIPTION("Breaks the rules of a ConnectX-3");
MODULE_LICENSE("GPL");
