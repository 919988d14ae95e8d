// SPDX-License-Identifier: GPL-2.0
/* Reading GID tables, without a lock. */
#include <linux/if_vlan.h>

#include "core/gid.h"

void rdma_hold_gid_attr(const struct ib_gid_attr *attr)
{
	refcount_inc(&ib_gid_entry_of(attr)->refs);
}
EXPORT_SYMBOL_GPL(rdma_hold_gid_attr);

void rdma_put_gid_attr(const struct ib_gid_attr *attr)
{
	struct ib_gid_entry *entry = ib_gid_entry_of(attr);

	if (refcount_dec_and_test(&entry->refs))
		kfree_rcu(entry, rcu);
}
EXPORT_SYMBOL_GPL(rdma_put_gid_attr);

static struct ib_gid_entry *present_entry(const struct ib_gid_table *table, int index)
{
	struct ib_gid_entry *entry = rcu_dereference(table->slots[index]);

	return entry && READ_ONCE(entry->present) ? entry : NULL;
}

/* Fails with -EINVAL for a port or index out of range, and -ENODATA for an unused index. */
const struct ib_gid_attr *rdma_get_gid_attr(struct ib_device *device, u32 num, int index)
{
	struct ib_port *port = ib_port_or_null(device, num);
	struct ib_gid_entry *entry;

	if (!port || index < 0 || index >= port->gids.len)
		return ERR_PTR(-EINVAL);

	guard(rcu)();
	entry = present_entry(&port->gids, index);
	return entry && refcount_inc_not_zero(&entry->refs) ? &entry->attr : ERR_PTR(-ENODATA);
}
EXPORT_SYMBOL_GPL(rdma_get_gid_attr);

/* Fails with -EINVAL for a port or index out of range, and -ENOENT for an unused index. */
int rdma_query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(device, port, index);

	if (IS_ERR(attr))
		return PTR_ERR(attr) == -ENODATA ? -ENOENT : PTR_ERR(attr);
	*gid = attr->gid;
	rdma_put_gid_attr(attr);
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_query_gid);

/**
 * rdma_find_gid_by_filter() - find the first entry with a GID that a function accepts
 * @device: the device
 * @gid: the GID
 * @num: the port
 * @filter: runs under rcu_read_lock() for each entry that has @gid; NULL accepts any
 * @context: for @filter
 *
 * Return: a reference, ERR_PTR(-ENOENT), or ERR_PTR(-EINVAL) for a bad port.
 */
const struct ib_gid_attr *
rdma_find_gid_by_filter(struct ib_device *device, const union ib_gid *gid, u32 num,
			bool (*filter)(const union ib_gid *, const struct ib_gid_attr *, void *),
			void *context)
{
	struct ib_port *port = ib_port_or_null(device, num);

	if (!port)
		return ERR_PTR(-EINVAL);

	guard(rcu)();
	for (int i = 0; i < READ_ONCE(port->gids.used); i++) {
		struct ib_gid_entry *entry = present_entry(&port->gids, i);

		if (entry && rdma_gid_equal(&entry->attr.gid, gid) &&
		    (!filter || filter(gid, &entry->attr, context)) &&
		    refcount_inc_not_zero(&entry->refs))
			return &entry->attr;
	}
	return ERR_PTR(-ENOENT);
}
EXPORT_SYMBOL_GPL(rdma_find_gid_by_filter);

static bool matches_address(const union ib_gid *gid, const struct ib_gid_attr *attr, void *context)
{
	const struct ib_gid_address *address = context;

	return attr->gid_type == address->type &&
	       (!address->ndev || rcu_access_pointer(attr->ndev) == address->ndev);
}

/* A NULL @ndev matches any interface, in any namespace. */
const struct ib_gid_attr *rdma_find_gid_by_port(struct ib_device *device, const union ib_gid *gid,
						enum ib_gid_type type, u32 port,
						struct net_device *ndev)
{
	struct ib_gid_address address = { .type = type, .ndev = ndev };

	if (!rdma_is_port_valid(device, port))
		return ERR_PTR(-ENOENT);
	return rdma_find_gid_by_filter(device, gid, port, matches_address, &address);
}
EXPORT_SYMBOL_GPL(rdma_find_gid_by_port);

const struct ib_gid_attr *rdma_find_gid(struct ib_device *device, const union ib_gid *gid,
					enum ib_gid_type type, struct net_device *ndev)
{
	const struct ib_gid_attr *attr = ERR_PTR(-ENOENT);

	for (u32 port = rdma_start_port(device); IS_ERR(attr) && port <= rdma_end_port(device);
	     port++)
		attr = rdma_find_gid_by_port(device, gid, type, port, ndev);
	return attr;
}
EXPORT_SYMBOL_GPL(rdma_find_gid);

/* Finds an InfiniBand GID on any port. @index may be NULL. */
int ib_find_gid(struct ib_device *device, union ib_gid *gid, u32 *port, u16 *index)
{
	const struct ib_gid_attr *attr = rdma_find_gid(device, gid, IB_GID_TYPE_IB, NULL);

	if (IS_ERR(attr))
		return PTR_ERR(attr);
	*port = attr->port_num;
	if (index)
		*index = attr->index;
	rdma_put_gid_attr(attr);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_find_gid);

/* Under rcu_read_lock(). Returns ERR_PTR(-ENODEV) if the entry has no interface now. */
struct net_device *rdma_read_gid_attr_ndev_rcu(const struct ib_gid_attr *attr)
{
	return rcu_dereference(attr->ndev) ?: ERR_PTR(-ENODEV);
}
EXPORT_SYMBOL_GPL(rdma_read_gid_attr_ndev_rcu);

static int note_vlan(struct net_device *ndev, struct netdev_nested_priv *priv)
{
	if (!is_vlan_dev(ndev))
		return 0;
	*(u16 *)priv->data = vlan_dev_vlan_id(ndev);
	return 1;
}

/**
 * rdma_read_gid_l2_fields() - tell how packets from a RoCE GID look on the link
 * @attr: the entry
 * @vlan_id: optional: the VLAN that its interface is or sits on, or %IB_NO_VLAN
 * @smac: optional: its interface's MAC address
 *
 * Return: 0, or -ENODEV if the entry has no interface now.
 */
int rdma_read_gid_l2_fields(const struct ib_gid_attr *attr, u16 *vlan_id, u8 *smac)
{
	struct netdev_nested_priv priv = { .data = vlan_id };
	struct net_device *ndev;

	guard(rcu)();

	ndev = rcu_dereference(attr->ndev);
	if (!ndev)
		return -ENODEV;
	if (smac)
		memcpy(smac, ndev->dev_addr, ETH_ALEN);
	if (vlan_id) {
		*vlan_id = IB_NO_VLAN;
		if (!note_vlan(ndev, &priv))
			netdev_walk_all_lower_dev_rcu(ndev, note_vlan, &priv);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_read_gid_l2_fields);

/* A RoCE GID belongs to its address's namespace; any other to all that can use the device. */
bool rdma_gid_in_netns(const struct ib_gid_attr *attr, const struct net *net)
{
	return attr->gid_type == IB_GID_TYPE_IB ||
	       ib_gid_entry_of(attr)->net_cookie == net->net_cookie;
}
EXPORT_SYMBOL_GPL(rdma_gid_in_netns);

u64 ib_gid_net_cookie(const struct ib_gid_attr *attr)
{
	return ib_gid_entry_of(attr)->net_cookie;
}
EXPORT_SYMBOL_NS_GPL(ib_gid_net_cookie, IB_CORE_PRIVATE);
