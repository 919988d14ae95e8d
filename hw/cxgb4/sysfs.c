// SPDX-License-Identifier: GPL-2.0
/* The adapter's identity and its TCP counters, in /sys/class/infiniband. */
#include "rnic.h"

static struct rnic *rnic_of(struct device *dev)
{
	return to_rnic(rdma_device_to_ibdev(dev));
}

static ssize_t hca_type_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", dev_driver_string(&rnic_of(dev)->lld.pdev->dev));
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", rnic_of(dev)->ib.attrs.hw_ver);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct ib_device_attr *identity = &rnic_of(dev)->ib.attrs;

	return sysfs_emit(buf, "%x.%x\n", identity->vendor_id, identity->vendor_part_id);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *identity_attrs[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	NULL
};

enum { SEGMENTS_IN, SEGMENTS_OUT, SEGMENTS_REPEATED, RESETS_OUT };

struct counter {
	struct device_attribute file;
	bool ipv6;
	u8 which;
};

static u64 pick(const struct tp_tcp_stats *tcp, u8 which)
{
	const u64 values[] = {
		[SEGMENTS_IN] = tcp->tcp_in_segs,
		[SEGMENTS_OUT] = tcp->tcp_out_segs,
		[SEGMENTS_REPEATED] = tcp->tcp_retrans_segs,
		[RESETS_OUT] = tcp->tcp_out_rsts,
	};

	return values[which];
}

static ssize_t counter_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct counter *counter = container_of(attr, struct counter, file);
	struct rnic *rnic = rnic_of(dev);
	struct tp_tcp_stats both[2];

	scoped_guard(mutex, &rnic->lock) {
		if (rnic->dead)
			return -EIO;
		cxgb4_get_tcp_stats(rnic->lld.pdev, &both[0], &both[1]);
	}
	return sysfs_emit(buf, "%llu\n", pick(&both[counter->ipv6], counter->which));
}

#define COUNTER(name, ipv6, which) \
	(&(&(struct counter) { { { name, 0444 }, counter_show }, ipv6, which })->file.attr)

static struct attribute *counter_attrs[] = {
	COUNTER("ip4InSegs", false, SEGMENTS_IN),
	COUNTER("ip4OutSegs", false, SEGMENTS_OUT),
	COUNTER("ip4RetransSegs", false, SEGMENTS_REPEATED),
	COUNTER("ip4OutRsts", false, RESETS_OUT),
	COUNTER("ip6InSegs", true, SEGMENTS_IN),
	COUNTER("ip6OutSegs", true, SEGMENTS_OUT),
	COUNTER("ip6RetransSegs", true, SEGMENTS_REPEATED),
	COUNTER("ip6OutRsts", true, RESETS_OUT),
	NULL
};

static const struct attribute_group identity_group = { .attrs = identity_attrs };
static const struct attribute_group counter_group = {
	.name = "hw_counters",
	.attrs = counter_attrs,
};

const struct attribute_group *rnic_sysfs_groups[] = { &identity_group, &counter_group, NULL };
