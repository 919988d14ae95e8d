// SPDX-License-Identifier: GPL-2.0
/* "rdma statistic": the counters of ports. No provider counts for single QPs or MRs. */
#include "core/netlink/netlink.h"

/* Puts each counter's name, with its value or, if @values is NULL, with its index. */
static int put_counters(struct sk_buff *msg, const struct ib_device *device, const u64 *values)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);

	if (!table)
		return -EMSGSIZE;
	for (unsigned int i = 0; i < device->ops.num_port_counters; i++) {
		struct nlattr *entry = nla_nest_start(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		if (!entry ||
		    nla_put_string(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME,
				   device->ops.port_counter_names[i]))
			return -EMSGSIZE;
		if (values ? ib_nl_put_u64(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE,
					   values[i]) :
			     nla_put_u32(msg, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, i))
			return -EMSGSIZE;
		nla_nest_end(msg, entry);
	}
	nla_nest_end(msg, table);
	return 0;
}

static int put_port(struct sk_buff *msg, const struct ib_nl_request *request)
{
	return ib_nl_put_handle(msg, request->device) ?:
	       nla_put_u32(msg, RDMA_NLDEV_ATTR_PORT_INDEX, request->port);
}

int ib_nl_statistic_get(struct sk_buff *msg, struct ib_nl_request *request)
{
	unsigned int count = request->device->ops.num_port_counters;
	struct ib_port *port = ib_port_of(request->device, request->port);
	u64 *values;
	int err;

	if (request->attrs[RDMA_NLDEV_ATTR_STAT_RES])
		return put_port(msg, request) ?:
		       nla_put_u32(msg, RDMA_NLDEV_ATTR_STAT_MODE, RDMA_COUNTER_MODE_NONE);

	values = kcalloc(count, sizeof(*values), GFP_KERNEL);
	if (!values)
		return -ENOMEM;
	err = count ? ib_counters_read(port, 0, count, values) : 0;
	if (!err)
		err = put_port(msg, request) ?: put_counters(msg, request->device, values);
	kfree(values);
	return err;
}

int ib_nl_statistic_status(struct sk_buff *msg, struct ib_nl_request *request)
{
	return put_port(msg, request) ?: put_counters(msg, request->device, NULL);
}

/* The list of counters that are bound to QPs or MRs, which is empty. */
int ib_nl_statistic_dump(struct sk_buff *msg, struct ib_nl_request *request)
{
	return ib_nl_need(request, RDMA_NLDEV_ATTR_STAT_RES);
}
