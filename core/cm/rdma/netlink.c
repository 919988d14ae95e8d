// SPDX-License-Identifier: GPL-2.0
/* An id's line in "rdma resource show cm_id". */
#include <net/netlink.h>

#include "core/frontend.h"
#include "id.h"

static int put_address(struct sk_buff *msg, int type, const struct sockaddr_storage *addr)
{
	/* At worst a listing shows an address half set. */
	struct sockaddr_storage copy = data_race(*addr);

	return copy.ss_family ? nla_put(msg, type, sizeof(copy), &copy) : 0;
}

/* Ids are published under their lock, so this cannot take it, and may catch one changing. */
static int fill(struct sk_buff *msg, struct ib_resource *res, const struct ib_resource_query *query)
{
	struct rcm_id *id = container_of(res, struct rcm_attachment, res)->id;
	/* Each is set once. */
	u32 port = data_race(id->pub.port_num), qp_num = data_race(id->qp_num);
	int err;

	if (!net_eq(rcm_net(id), query->net) || (query->port != IB_NO_PORT && query->port != port))
		return -ENOENT;

	err = nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_STATE,
			 rcm_state_for_netlink(READ_ONCE(id->state))) ?:
	      nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_PS, id->pub.ps) ?:
	      put_address(msg, RDMA_NLDEV_ATTR_RES_SRC_ADDR, rcm_src(id)) ?:
	      put_address(msg, RDMA_NLDEV_ATTR_RES_DST_ADDR, rcm_dst(id));
	if (!err && port)
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	if (!err && qp_num)
		err = nla_put_u32(msg, RDMA_NLDEV_ATTR_RES_LQPN, qp_num) ?:
		      nla_put_u8(msg, RDMA_NLDEV_ATTR_RES_TYPE, id->pub.qp_type);
	return err;
}

int rcm_netlink_init(void)
{
	ib_set_cm_id_filler(fill);
	return 0;
}

void rcm_netlink_exit(void)
{
	ib_set_cm_id_filler(NULL);
}
