// SPDX-License-Identifier: GPL-2.0
/* Address handles. The adapter keeps none: each datagram's request has a copy of the address. */
#include <linux/if_vlan.h>

#include "ah.h"
#include "context.h"

#define AV_PORT_SHIFT		24
#define AV_HAS_VLAN		BIT(29)
#define AV_HAS_GRH		BIT(7)
#define AV_SL_SHIFT		28
#define AV_PRIORITY_SHIFT	29

static void describe_infiniband(struct mlx4_av *av, const struct rdma_ah_attr *address)
{
	av->dlid = cpu_to_be16(address->ib.dlid);
	av->g_slid = address->ib.src_path_bits & ~AV_HAS_GRH;
	if (address->ah_flags & IB_AH_GRH)
		av->g_slid |= AV_HAS_GRH;
	av->sl_tclass_flowlabel |= cpu_to_be32((u32)address->sl << AV_SL_SHIFT);
}

static int describe_ethernet(struct mlx4_ib_ah *ah, const struct rdma_ah_attr *address)
{
	struct mlx4_eth_av *av = &ah->av.eth;
	u32 priority = mlx4_ib_priority(address);
	u16 tag;
	int err;

	err = rdma_read_gid_l2_fields(address->grh.sgid_attr, &tag, av->s_mac);
	if (err)
		return ib_refuse(ah->ib.device, "create_ah", err,
				 "the interface of GID %u has gone", address->grh.sgid_index);

	if (tag != IB_NO_VLAN) {
		tag |= priority << VLAN_PRIO_SHIFT;
		av->port_pd |= cpu_to_be32(AV_HAS_VLAN);
	}
	av->vlan = cpu_to_be16(tag);
	memcpy(av->mac, address->roce.dmac, ETH_ALEN);
	av->sl_tclass_flowlabel |= cpu_to_be32(priority << AV_PRIORITY_SHIFT);

	/* Even here it is the LID that tells the adapter of a multicast. */
	if (rdma_gid_is_multicast(&address->grh.dgid))
		ah->av.ib.dlid = IB_MULTICAST_LID_BASE;
	return 0;
}

int mlx4_ib_create_ah(struct ib_ah *ibah, struct ib_udata *udata)
{
	struct mlx4_ib_ah *ah = container_of(ibah, struct mlx4_ib_ah, ib);
	const struct rdma_ah_attr *address = &ibah->attr;
	struct mlx4_av *av = &ah->av.ib;

	av->port_pd = cpu_to_be32(address->port_num << AV_PORT_SHIFT | mlx4_ib_pdn(ibah->pd));
	av->stat_rate = mlx4_ib_rate_code(&mlx4_hw(ibah->device)->caps, address->static_rate);
	if (address->ah_flags & IB_AH_GRH) {
		memcpy(av->dgid, &address->grh.dgid, sizeof(av->dgid));
		av->gid_index = address->grh.sgid_index;
		av->hop_limit = address->grh.hop_limit;
		av->sl_tclass_flowlabel = cpu_to_be32(mlx4_ib_class_and_label(&address->grh));
	}

	if (address->type == RDMA_AH_ATTR_TYPE_ROCE)
		return describe_ethernet(ah, address);
	describe_infiniband(av, address);
	return 0;
}

void mlx4_ib_destroy_ah(struct ib_ah *ibah)
{
}
