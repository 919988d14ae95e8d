// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a RoCE port's GIDs equal to the addresses of its interface and of
 * those stacked on it. Any change makes us list the addresses afresh, so no
 * order of events can leave the table wrong.
 */
#include <linux/inetdevice.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>

#include "core/device.h"

#define RETRY_DELAY	HZ

static LIST_HEAD(roce_ports);	/* RTNL */

static void update_all_ports(struct work_struct *work);
static DECLARE_DELAYED_WORK(update_work, update_all_ports);

struct address_list {
	const struct ib_port *port;
	const struct net_device *leaving;
	struct ib_gid_address *addresses;
	int room;
	int count;	/* goes on counting when there is no room */
};

static void list_one(struct address_list *list, const struct in6_addr *addr,
		     enum ib_gid_type type, struct net_device *ndev)
{
	if (list->count < list->room) {
		struct ib_gid_address *address = &list->addresses[list->count];

		memcpy(&address->gid, addr, sizeof(address->gid));
		address->type = type;
		address->ndev = ndev;
		address->is_default = false;
	}
	list->count++;
}

static void list_address(struct address_list *list, const struct in6_addr *addr,
			 struct net_device *ndev)
{
	u32 protocols = ib_port_immutable(list->port)->protocols;

	if (protocols & IB_PROTOCOL_ROCE_V1)
		list_one(list, addr, IB_GID_TYPE_ROCE, ndev);
	if (protocols & IB_PROTOCOL_ROCE_V2)
		list_one(list, addr, IB_GID_TYPE_ROCE_UDP_ENCAP, ndev);
}

static bool is_staying(const struct address_list *list, const struct net_device *ndev)
{
	return ndev != list->leaving && ndev->reg_state == NETREG_REGISTERED;
}

/* A port has this GID even without an address, and even with IPv6 switched off. */
static void list_default_gid(struct address_list *list, struct net_device *ndev)
{
	struct in6_addr addr = { .s6_addr16[0] = htons(0xfe80) };

	if (ndev->addr_len == ETH_ALEN && is_staying(list, ndev)) {
		addrconf_addr_eui48(&addr.s6_addr[8], ndev->dev_addr);
		list_address(list, &addr, ndev);
	}
	for (int i = 0; i < min(list->count, list->room); i++)
		list->addresses[i].is_default = true;
}

static void list_ipv4(struct address_list *list, struct net_device *ndev)
{
	struct in_device *in_dev = __in_dev_get_rtnl(ndev);
	const struct in_ifaddr *ifa;
	struct in6_addr addr;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rtnl(ifa, in_dev) {
		ipv6_addr_set_v4mapped(ifa->ifa_local, &addr);
		list_address(list, &addr, ndev);
	}
}

static void list_ipv6(struct address_list *list, struct net_device *ndev)
{
	struct inet6_dev *idev = __in6_dev_get(ndev);
	struct inet6_ifaddr *ifa;

	if (!idev)
		return;
	read_lock_bh(&idev->lock);
	list_for_each_entry(ifa, &idev->addr_list, if_list)
		list_address(list, &ifa->addr, ndev);
	read_unlock_bh(&idev->lock);
}

static int list_interface(struct net_device *ndev, struct netdev_nested_priv *priv)
{
	struct address_list *list = priv->data;

	if (is_staying(list, ndev)) {
		list_ipv4(list, ndev);
		list_ipv6(list, ndev);
	}
	return 0;
}

/* The order here is the order of the indexes in a new table. */
static void list_port(struct address_list *list)
{
	struct net_device *ndev = rtnl_dereference(list->port->netdev);
	struct netdev_nested_priv priv = { .data = list };

	list->count = 0;
	if (!ndev)
		return;
	list_default_gid(list, ndev);
	list_interface(ndev, &priv);
	netdev_walk_all_upper_dev_rcu(ndev, list_interface, &priv);
}

static int sync_port(struct ib_port *port, const struct net_device *leaving)
{
	struct address_list list = { .port = port, .leaving = leaving };
	int err;

	/* IPv6 addresses come without the RTNL, so the count may have grown again. */
	for (list_port(&list); list.count > list.room; list_port(&list)) {
		kvfree(list.addresses);
		list.room = list.count;
		list.addresses = kvcalloc(list.room, sizeof(*list.addresses), GFP_KERNEL);
		if (!list.addresses)
			return -ENOMEM;
	}
	err = ib_gids_sync(port, list.addresses, list.count);
	kvfree(list.addresses);
	return err;
}

static void update_port(struct ib_port *port, const struct net_device *leaving)
{
	ASSERT_RTNL();

	if (sync_port(port, leaving))
		queue_delayed_work(ib_core_wq, &update_work, RETRY_DELAY);
}

void ib_roce_port_update(struct ib_port *port)
{
	if (!list_empty(&port->roce_list))
		update_port(port, NULL);
}

void ib_roce_port_follow(struct ib_port *port)
{
	rtnl_lock();
	list_add_tail(&port->roce_list, &roce_ports);
	update_port(port, NULL);
	ib_port_read_speed(port);
	rtnl_unlock();
}

void ib_roce_port_unfollow(struct ib_port *port)
{
	ASSERT_RTNL();

	list_del_init(&port->roce_list);
}

static void update_all_ports(struct work_struct *work)
{
	struct ib_port *port;

	rtnl_lock();
	list_for_each_entry(port, &roce_ports, roce_list)
		update_port(port, NULL);
	rtnl_unlock();
}

static void update_ports_under(struct net_device *changed, bool is_leaving)
{
	struct ib_port *port;

	list_for_each_entry(port, &roce_ports, roce_list) {
		struct net_device *ndev = rtnl_dereference(port->netdev);

		if (ndev && (ndev == changed || netdev_has_upper_dev_all_rcu(ndev, changed)))
			update_port(port, is_leaving ? changed : NULL);
	}
}

static int netdev_changed(struct notifier_block *block, unsigned long event, void *info)
{
	switch (event) {
	case NETDEV_REGISTER:
	case NETDEV_UNREGISTER:		/* also on the way to another namespace */
	case NETDEV_DOWN:
	case NETDEV_CHANGEADDR:
	case NETDEV_CHANGEUPPER:
		update_ports_under(netdev_notifier_info_to_dev(info), event == NETDEV_UNREGISTER);
	}
	return NOTIFY_DONE;
}

static int ipv4_changed(struct notifier_block *block, unsigned long event, void *info)
{
	const struct in_ifaddr *ifa = info;

	update_ports_under(ifa->ifa_dev->dev, false);
	return NOTIFY_DONE;
}

/* This chain is atomic. */
static int ipv6_changed(struct notifier_block *block, unsigned long event, void *info)
{
	mod_delayed_work(ib_core_wq, &update_work, 0);
	return NOTIFY_DONE;
}

static struct notifier_block netdev_notifier = { .notifier_call = netdev_changed };
static struct notifier_block ipv4_notifier = { .notifier_call = ipv4_changed };
static struct notifier_block ipv6_notifier = { .notifier_call = ipv6_changed };

int ib_roce_gids_init(void)
{
	int err = register_netdevice_notifier(&netdev_notifier);

	if (err)
		return err;
	/* These two fail only for a block that is on the chain already. */
	register_inetaddr_notifier(&ipv4_notifier);
	register_inet6addr_notifier(&ipv6_notifier);
	return 0;
}

void ib_roce_gids_exit(void)
{
	unregister_inet6addr_notifier(&ipv6_notifier);
	unregister_inetaddr_notifier(&ipv4_notifier);
	unregister_netdevice_notifier(&netdev_notifier);
	cancel_delayed_work_sync(&update_work);
}
