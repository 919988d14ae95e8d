// SPDX-License-Identifier: GPL-2.0
/* The firmware commands that mlx4_core has no function for. All of them sleep. */
#include <linux/mlx4/cmd.h>

#include "device.h"

/* The opcode modifier of MAD_IFC. */
#define MAD_SKIP_MKEY		BIT(0)
#define MAD_SKIP_BKEY		BIT(1)
#define MAD_HAS_ORIGIN		BIT(2)

#define ORIGIN_HAS_GRH		BIT(7)
#define SET_NODE_DESC		1
#define QUERY_PORT_SPEED_AT	5
#define QUERY_PORT_SPEED	0x6f

/* With the origin, the firmware can check keys and report a violation in a trap. */
struct mad_request {
	struct ib_mad mad;
	__be32 local_qpn;
	u8 reserved0[4];
	__be32 remote_qpn;
	u8 sl;
	u8 grh_path_bits;
	u8 reserved1[4];
	__be16 pkey_index;
	u8 reserved2[44];
	struct ib_grh grh;
};

/* An entry of the GID table, on an adapter that knows RoCE v2. */
struct roce_address {
	union ib_gid gid;
	u8 reserved0[10];
	u8 is_ipv6;
	u8 version;	/* 0 or 2 */
	u8 reserved1[4];
};

static_assert(sizeof(struct roce_address) * MLX4_MAX_PORT_GIDS == MLX4_MAILBOX_SIZE);

/* Frees @box. */
static int submit(struct mlx4_dev *hw, struct mlx4_cmd_mailbox *box, u16 command, u8 variant,
		  u32 modifier)
{
	int err = mlx4_cmd(hw, box->dma, modifier, variant, command, MLX4_CMD_TIME_CLASS_B,
			   MLX4_CMD_NATIVE);

	mlx4_free_cmd_mailbox(hw, box);
	return err;
}

/* Copies @size bytes from @offset of the command's output. */
static int fetch(struct mlx4_dev *hw, dma_addr_t input, u16 command, u8 variant, u32 modifier,
		 void *output, size_t offset, size_t size)
{
	struct mlx4_cmd_mailbox *box = mlx4_alloc_cmd_mailbox(hw);
	int err;

	if (IS_ERR(box))
		return PTR_ERR(box);
	err = mlx4_cmd_box(hw, input, box->dma, modifier, variant, command, MLX4_CMD_TIME_CLASS_C,
			   MLX4_CMD_NATIVE);
	if (!err)
		memcpy(output, box->buf + offset, size);
	mlx4_free_cmd_mailbox(hw, box);
	return err;
}

static void describe_origin(struct mad_request *request, const struct ib_wc *wc,
			    const struct ib_grh *grh)
{
	request->local_qpn = cpu_to_be32(wc->qp->qp_num);
	request->remote_qpn = cpu_to_be32(wc->src_qp);
	request->sl = wc->sl << 4;
	request->pkey_index = cpu_to_be16(wc->pkey_index);
	request->grh_path_bits = wc->dlid_path_bits;
	if (grh) {
		request->grh_path_bits |= ORIGIN_HAS_GRH;
		request->grh = *grh;
	}
}

/* Hands a MAD to the firmware's agents. The arguments are those of process_mad(). */
int mlx4_ib_fw_mad(const struct mlx4_ib_port *port, int flags, const struct ib_wc *wc,
		   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out)
{
	struct mlx4_dev *hw = port->dev->hw;
	struct mlx4_cmd_mailbox *box = mlx4_alloc_cmd_mailbox(hw);
	u8 variant = MAD_SKIP_MKEY | MAD_SKIP_BKEY;
	struct mad_request *request;
	u32 modifier = port->num;
	int err;

	if (IS_ERR(box))
		return PTR_ERR(box);

	request = box->buf;
	request->mad = *in;
	if (wc) {
		describe_origin(request, wc, grh);
		modifier |= wc->slid << 16;
		variant = MAD_HAS_ORIGIN | (flags & IB_MAD_IGNORE_MKEY ? MAD_SKIP_MKEY : 0) |
			  (flags & IB_MAD_IGNORE_BKEY ? MAD_SKIP_BKEY : 0);
	}
	err = fetch(hw, box->dma, MLX4_CMD_MAD_IFC, variant, modifier, out, 0, sizeof(*out));
	mlx4_free_cmd_mailbox(hw, box);
	return err;
}

/* Reads the first @size bytes of an attribute. Returns -ENODATA if the agent has no such thing. */
int mlx4_ib_fw_get(const struct mlx4_ib_port *port, __be16 attribute, u32 modifier, void *data,
		   size_t size)
{
	union {
		struct ib_smp smp;
		struct ib_mad mad;
	} packet = {
		.smp.base_version = IB_MGMT_BASE_VERSION,
		.smp.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.smp.class_version = 1,
		.smp.method = IB_MGMT_METHOD_GET,
		.smp.attr_id = attribute,
		.smp.attr_mod = cpu_to_be32(modifier),
	};
	int err = mlx4_ib_fw_mad(port, 0, NULL, NULL, &packet.mad, &packet.mad);

	if (err)
		return err;
	if (packet.smp.status)
		return -ENODATA;
	memcpy(data, packet.smp.data, size);
	return 0;
}

/* Makes the firmware tell the subnet manager, in a trap, that the description has changed. */
int mlx4_ib_fw_set_node_desc(struct mlx4_dev *hw, const char *desc)
{
	struct mlx4_cmd_mailbox *box = mlx4_alloc_cmd_mailbox(hw);

	if (IS_ERR(box))
		return PTR_ERR(box);
	memcpy(box->buf, desc, IB_DEVICE_NODE_DESC_MAX);
	return submit(hw, box, MLX4_CMD_SET_NODE, 0, SET_NODE_DESC);
}

int mlx4_ib_fw_set_capabilities(const struct mlx4_ib_port *port, u32 capabilities,
				bool reset_qkey_violations)
{
	struct mlx4_dev *hw = port->dev->hw;
	struct mlx4_cmd_mailbox *box = mlx4_alloc_cmd_mailbox(hw);
	bool old_layout = hw->flags & MLX4_FLAG_OLD_PORT_CMDS;
	__be32 *words;

	if (IS_ERR(box))
		return PTR_ERR(box);

	words = box->buf;
	if (reset_qkey_violations)
		words[0] = cpu_to_be32(old_layout ? BIT(30) : BIT(0));
	words[old_layout ? 2 : 1] = cpu_to_be32(capabilities);
	return submit(hw, box, MLX4_CMD_SET_PORT, MLX4_SET_PORT_IB_OPCODE, port->num);
}

static struct roce_address to_roce_address(const struct ib_gid_attr *attr)
{
	enum rdma_network_type network = rdma_gid_attr_network_type(attr);

	return (struct roce_address) {
		.gid = attr->gid,
		.is_ipv6 = network == RDMA_NETWORK_IPV6,
		.version = network == RDMA_NETWORK_ROCE_V1 ? 0 : 2,
	};
}

/* Replaces an Ethernet port's whole table. Of the %MLX4_MAX_PORT_GIDS in @gids, some are NULL. */
int mlx4_ib_fw_set_gids(const struct mlx4_ib_port *port, const struct ib_gid_attr *const *gids)
{
	struct mlx4_dev *hw = port->dev->hw;
	struct mlx4_cmd_mailbox *box = mlx4_alloc_cmd_mailbox(hw);
	bool knows_v2 = hw->caps.flags2 & MLX4_DEV_CAP_FLAG2_ROCE_V1_V2;
	u32 table = knows_v2 ? MLX4_SET_PORT_ROCE_ADDR : MLX4_SET_PORT_GID_TABLE;

	if (IS_ERR(box))
		return PTR_ERR(box);

	for (int i = 0; i < MLX4_MAX_PORT_GIDS; i++) {
		if (gids[i] && knows_v2)
			((struct roce_address *)box->buf)[i] = to_roce_address(gids[i]);
		else if (gids[i])
			((union ib_gid *)box->buf)[i] = gids[i]->gid;
	}
	return submit(hw, box, MLX4_CMD_SET_PORT, MLX4_SET_PORT_ETH_OPCODE, table << 8 | port->num);
}

/* Returns the firmware's code for the speed of an Ethernet link, or a negative errno. */
int mlx4_ib_fw_link_speed(const struct mlx4_ib_port *port)
{
	u8 code;

	return fetch(port->dev->hw, 0, MLX4_CMD_QUERY_PORT, 0, port->num, &code,
		     QUERY_PORT_SPEED_AT, sizeof(code)) ?: code & QUERY_PORT_SPEED;
}
