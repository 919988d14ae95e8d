// SPDX-License-Identifier: GPL-2.0
/*
 * Writing GID tables.
 *
 * An InfiniBand or iWARP table is a copy of the provider's. A RoCE table is
 * ours to lay out, and programs name its entries by index. So an entry whose
 * address goes stays in its slot, absent, and is revived if the address returns.
 */
#include <linux/rtnetlink.h>

#include "core/gid.h"

/* An address names its source GID in one byte. */
#define USER_GID_INDEXES	256

static struct ib_gid_entry *entry_at(const struct ib_gid_table *table, int index)
{
	return rcu_dereference_protected(table->slots[index], lockdep_is_held(&table->lock));
}

static struct ib_gid_entry *new_entry(struct ib_port *port, const union ib_gid *gid,
				      enum ib_gid_type type)
{
	struct ib_gid_entry *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return NULL;
	entry->attr.device = port->device;
	entry->attr.port_num = port->num;
	entry->attr.gid = *gid;
	entry->attr.gid_type = type;
	refcount_set(&entry->refs, 1);
	return entry;
}

static void fill_slot(struct ib_gid_table *table, int index, struct ib_gid_entry *entry)
{
	lockdep_assert_held(&table->lock);

	entry->attr.index = index;
	rcu_assign_pointer(table->slots[index], entry);
	if (index >= table->used)
		WRITE_ONCE(table->used, index + 1);
}

static void drop_netdev(struct ib_gid_entry *entry)
{
	struct net_device *ndev = rtnl_dereference(entry->attr.ndev);

	RCU_INIT_POINTER(entry->attr.ndev, NULL);
	netdev_put(ndev, &entry->tracker);
}

static int make_present(struct ib_gid_entry *entry, struct net_device *ndev)
{
	struct ib_device *device = entry->attr.device;
	int err;

	netdev_hold(ndev, &entry->tracker, GFP_KERNEL);
	rcu_assign_pointer(entry->attr.ndev, ndev);
	entry->ifindex = ndev->ifindex;

	err = device->ops.add_gid ? device->ops.add_gid(&entry->attr) : 0;
	if (err) {
		drop_netdev(entry);
		return ib_refuse(device, "add_gid", err, "the provider did not take %pI6c of %s",
				 entry->attr.gid.raw, ndev->name);
	}
	WRITE_ONCE(entry->present, true);
	return 0;
}

static void make_absent(struct ib_gid_entry *entry)
{
	struct ib_device *device = entry->attr.device;

	WRITE_ONCE(entry->present, false);
	if (!rcu_access_pointer(entry->attr.ndev))
		return;
	if (device->ops.del_gid)
		device->ops.del_gid(&entry->attr);
	drop_netdev(entry);
}

static void empty_slot(struct ib_gid_table *table, int index)
{
	struct ib_gid_entry *entry = entry_at(table, index);

	if (!entry)
		return;
	make_absent(entry);
	RCU_INIT_POINTER(table->slots[index], NULL);
	rdma_put_gid_attr(&entry->attr);
}

/* Under the RTNL, for a RoCE port. */
void ib_gids_clear(struct ib_port *port)
{
	guard(mutex)(&port->gids.lock);

	for (int i = 0; i < port->gids.used; i++)
		empty_slot(&port->gids, i);
	WRITE_ONCE(port->gids.used, 0);
}

static int copy_gid(struct ib_port *port, int index, const union ib_gid *gid)
{
	struct ib_gid_table *table = &port->gids;
	struct ib_gid_entry *entry;

	guard(mutex)(&table->lock);

	entry = entry_at(table, index);
	if (entry && rdma_gid_equal(&entry->attr.gid, gid))
		return 0;
	empty_slot(table, index);

	/* An InfiniBand port reports the subnet's prefix for a slot without a GUID. */
	if (rdma_protocol_ib(port->device, port->num) ? !gid->global.interface_id :
							rdma_is_zero_gid(gid))
		return 0;

	entry = new_entry(port, gid, IB_GID_TYPE_IB);
	if (!entry)
		return -ENOMEM;
	entry->present = true;
	fill_slot(table, index, entry);
	return 0;
}

/* Copies the table of an InfiniBand or iWARP port from the provider. */
int ib_gids_refresh(struct ib_port *port)
{
	lockdep_assert_held(&port->cache_lock);

	for (int i = 0; i < port->gids.len; i++) {
		union ib_gid gid = {};
		int err = port->device->ops.query_gid(port->device, port->num, i, &gid) ?:
			  copy_gid(port, i, &gid);

		if (err)
			return err;
	}
	return 0;
}

static bool is_link_local(const union ib_gid *gid)
{
	return ipv6_addr_type(rdma_gid_in6(gid)) & IPV6_ADDR_LINKLOCAL;
}

static bool is_same_address(const struct ib_gid_entry *entry, const struct ib_gid_address *address)
{
	return rdma_gid_equal(&entry->attr.gid, &address->gid) &&
	       entry->attr.gid_type == address->type &&
	       entry->net_cookie == dev_net(address->ndev)->net_cookie;
}

static bool is_current(const struct ib_gid_entry *entry, const struct ib_gid_address *address)
{
	return rcu_access_pointer(entry->attr.ndev) == address->ndev &&
	       is_same_address(entry, address);
}

static bool was_on(const struct ib_gid_entry *entry, const struct net_device *ndev)
{
	return entry->ifindex == ndev->ifindex && entry->net_cookie == dev_net(ndev)->net_cookie;
}

static bool is_back(const struct ib_gid_entry *entry, const struct ib_gid_address *address)
{
	return !entry->present && was_on(entry, address->ndev) && is_same_address(entry, address);
}

/* On another interface, a link-local address is another address. */
static bool has_moved(const struct ib_gid_entry *entry, const struct ib_gid_address *address)
{
	return !entry->present && is_same_address(entry, address) && !is_link_local(&address->gid);
}

static bool is_used(const struct ib_gid_entry *entry)
{
	return entry && refcount_read(&entry->refs) > 1;
}

static bool is_reusable(const struct ib_gid_entry *entry, const struct ib_gid_address *address)
{
	return !entry->present && !is_used(entry);
}

static bool is_renumbered(const struct ib_gid_entry *entry, const struct ib_gid_address *address)
{
	return is_reusable(entry, address) && entry->attr.gid_type == address->type &&
	       was_on(entry, address->ndev) &&
	       rdma_gid_is_ipv4(&entry->attr.gid) == rdma_gid_is_ipv4(&address->gid) &&
	       is_link_local(&entry->attr.gid) == is_link_local(&address->gid);
}

typedef bool entry_test_t(const struct ib_gid_entry *, const struct ib_gid_address *);

static struct ib_gid_entry *find_entry(const struct ib_gid_table *table, entry_test_t *test,
				       const struct ib_gid_address *address)
{
	for (int i = 0; i < table->used; i++) {
		struct ib_gid_entry *entry = entry_at(table, i);

		if (entry && test(entry, address))
			return entry;
	}
	return NULL;
}

/*
 * An address that replaces one of its kind on an interface takes over its
 * index. Other absent entries are kept while there is room that users can name.
 */
static int choose_slot(const struct ib_gid_table *table, const struct ib_gid_address *address)
{
	struct ib_gid_entry *entry = find_entry(table, is_renumbered, address);

	if (!entry && table->used >= min(table->len, USER_GID_INDEXES))
		entry = find_entry(table, is_reusable, address);
	if (entry)
		return entry->attr.index;
	return table->used < table->len ? table->used : -ENOSPC;
}

static int put_address(struct ib_port *port, int index, const struct ib_gid_address *address)
{
	struct ib_gid_entry *entry = new_entry(port, &address->gid, address->type);

	if (!entry)
		return -ENOMEM;
	entry->net_cookie = dev_net(address->ndev)->net_cookie;
	empty_slot(&port->gids, index);
	fill_slot(&port->gids, index, entry);
	return make_present(entry, address->ndev);
}

static int add_address(struct ib_port *port, const struct ib_gid_address *address)
{
	int index = choose_slot(&port->gids, address);

	if (index < 0)
		return ib_refuse(port->device, "add_gid", index,
				 "%pI6c of %s does not fit in the %d entries of port %u",
				 address->gid.raw, address->ndev->name, port->gids.len, port->num);
	return put_address(port, index, address);
}

struct sync_outcome {
	bool changed;
	bool short_of_memory;
};

static void note_attempt(struct sync_outcome *outcome, int err)
{
	outcome->changed |= !err;
	outcome->short_of_memory |= err == -ENOMEM;
}

/*
 * Programs expect the default GID at the head of the table, after a new MAC
 * address or a new interface too. Only a QP or AH that would suffer prevents it.
 */
static void seat_default(struct ib_port *port, int index, const struct ib_gid_address *address,
			 struct sync_outcome *outcome)
{
	struct ib_gid_entry *listed = find_entry(&port->gids, is_current, address);
	struct ib_gid_entry *seated = entry_at(&port->gids, index);

	if (seated == listed || is_used(listed))
		return;
	if (is_same_address(seated, address)) {
		make_absent(seated);
		note_attempt(outcome, make_present(seated, address->ndev));
		outcome->changed = true;
	} else if (!is_used(seated)) {
		note_attempt(outcome, put_address(port, index, address));
		outcome->changed = true;
	}
}

static bool drop_unwanted(struct ib_gid_table *table, const struct ib_gid_address *wanted,
			  int count)
{
	struct ib_gid_entry *entry;
	bool changed = false;

	for (int i = 0; i < count; i++) {
		entry = find_entry(table, is_current, &wanted[i]);
		if (entry)
			entry->wanted = true;
	}
	for (int i = 0; i < table->used; i++) {
		entry = entry_at(table, i);
		if (entry->present && !entry->wanted) {
			make_absent(entry);
			changed = true;
		}
		entry->wanted = false;
	}
	return changed;
}

static void revive(struct ib_gid_table *table, entry_test_t *test,
		   const struct ib_gid_address *wanted, int count, struct sync_outcome *outcome)
{
	for (int i = 0; i < count; i++) {
		struct ib_gid_entry *entry = find_entry(table, test, &wanted[i]);

		if (entry && !find_entry(table, is_current, &wanted[i]))
			note_attempt(outcome, make_present(entry, wanted[i].ndev));
	}
}

/*
 * Makes a RoCE table hold the @count addresses of @wanted, which may repeat
 * each other, and announces a change. Returns -ENOMEM if it is worth another try.
 */
int ib_gids_sync(struct ib_port *port, const struct ib_gid_address *wanted, int count)
{
	struct ib_event event = {
		.device = port->device,
		.element.port_num = port->num,
		.event = IB_EVENT_GID_CHANGE,
	};
	struct ib_gid_table *table = &port->gids;
	struct sync_outcome outcome = {};
	int err = 0;

	ASSERT_RTNL();
	guard(mutex)(&table->lock);

	for (int i = 0; i < min(count, table->used) && wanted[i].is_default; i++)
		seat_default(port, i, &wanted[i], &outcome);

	/* Those that return come before the new, which might take their slots. */
	outcome.changed |= drop_unwanted(table, wanted, count);
	revive(table, is_back, wanted, count, &outcome);
	revive(table, has_moved, wanted, count, &outcome);

	for (int i = 0; i < count && !outcome.short_of_memory && err != -ENOSPC; i++) {
		/* One that is back and yet absent is one that the provider did not take. */
		if (find_entry(table, is_current, &wanted[i]) ||
		    find_entry(table, is_back, &wanted[i]))
			continue;
		err = add_address(port, &wanted[i]);
		note_attempt(&outcome, err);
	}

	if (outcome.changed)
		ib_dispatch_event(&event);
	return outcome.short_of_memory ? -ENOMEM : 0;
}
