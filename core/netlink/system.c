// SPDX-License-Identifier: GPL-2.0
/* "rdma system": settings that hold for all devices. */
#include "core/netlink/netlink.h"
#include "core/verbs/verbs.h"

int ib_nl_system_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	/* fork() copies pinned pages at once, so libibverbs need not guard them. */
	return nla_put_u8(msg, RDMA_NLDEV_SYS_ATTR_COPY_ON_FORK, 1) ?:
	       nla_put_u8(msg, RDMA_NLDEV_SYS_ATTR_NETNS_MODE, ib_netns_is_shared()) ?:
	       nla_put_u8(msg, RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE,
			  READ_ONCE(ib_privileged_qkey_mode)) ?:
	       nla_put_u8(msg, RDMA_NLDEV_SYS_ATTR_MONITOR_MODE, 0);
}

int ib_nl_system_set(struct ib_nl_request *request)
{
	struct nlattr *qkey = request->attrs[RDMA_NLDEV_SYS_ATTR_PRIVILEGED_QKEY_MODE];
	struct nlattr *netns = request->attrs[RDMA_NLDEV_SYS_ATTR_NETNS_MODE];

	if (!qkey && !netns)
		return ib_nl_refuse(request, -EINVAL, "no setting is named");
	if (netns && ib_netns_set_shared(nla_get_u8(netns)))
		return ib_nl_refuse(request, -EBUSY,
				    "the mode cannot change while other network namespaces exist");
	if (qkey)
		WRITE_ONCE(ib_privileged_qkey_mode, nla_get_u8(qkey));
	return 0;
}
