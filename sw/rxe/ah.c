// SPDX-License-Identifier: GPL-2.0
/* Paths and address handles. Routes and neighbours are looked up when a packet is sent. */

#include "ah.h"

int rxe_path_init(struct rxe_path *path, const struct rdma_ah_attr *attr, const char *verb)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	const struct ib_gid_attr *sgid = grh->sgid_attr;

	/* The core leaves multicast groups to us. */
	if (rdma_gid_is_ipv4(&sgid->gid) != rdma_gid_is_ipv4(&grh->dgid))
		return ib_refuse(sgid->device, verb, -EINVAL,
				 "dgid %pI6c and GID %u, %pI6c, are of different IP versions",
				 &grh->dgid, sgid->index, &sgid->gid);

	*path = (struct rxe_path) {
		.source = *rdma_gid_in6(&sgid->gid),
		.destination = *rdma_gid_in6(&grh->dgid),
		.flow_label = grh->flow_label & IB_GRH_FLOWLABEL_MASK,
		.gid_index = sgid->index,
		.hop_limit = grh->hop_limit ?: 1,
		.traffic_class = grh->traffic_class,
	};
	return 0;
}

int rxe_create_ah(struct ib_ah *ibah, struct ib_udata *udata)
{
	struct rxe_device *rxe = to_rxe(ibah->device);
	struct rxe_ah *ah = to_rxe_ah(ibah);
	struct rxe_create_ah_resp resp = {};
	int err;

	err = rxe_path_init(&ah->path, &ibah->attr, "create_ah");
	if (err || !udata)
		return err;

	err = xa_alloc(&rxe->handles, &ah->number, NULL, xa_limit_32b, GFP_KERNEL);
	if (err)
		return err;
	resp.ah_num = ah->number;
	err = ib_copy_to_udata(udata, &resp, sizeof(resp)) ?:
	      xa_err(xa_store(&rxe->handles, ah->number, ah, GFP_KERNEL));
	if (err)
		xa_erase(&rxe->handles, ah->number);
	return err;
}

void rxe_destroy_ah(struct ib_ah *ibah)
{
	struct rxe_ah *ah = to_rxe_ah(ibah);

	if (ah->number)
		xa_erase(&to_rxe(ibah->device)->handles, ah->number);
}
