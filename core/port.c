// SPDX-License-Identifier: GPL-2.0
/* A port: its attributes, the core's copy of them, and its network interface. */
#include <linux/rtnetlink.h>

#include "core/device.h"

#define DEFAULT_COUNTER_LIFESPAN_MS	10

int ib_check_port(const struct ib_device *device, const char *verb, u32 port)
{
	if (rdma_is_port_valid(device, port))
		return 0;
	return ib_refuse(device, verb, -EINVAL, "port_num %u is not one of %u to %u", port,
			 rdma_start_port(device), rdma_end_port(device));
}
EXPORT_SYMBOL_NS_GPL(ib_check_port, IB_CORE_PRIVATE);

/**
 * ib_query_port() - ask the provider for a port's attributes
 * @device: the device
 * @port: the port
 * @attr: the answer
 *
 * Context: sleeps. The caller may hold the RTNL.
 * Return: 0 or a negative errno.
 */
int ib_query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	union ib_gid gid;
	int err;

	memset(attr, 0, sizeof(*attr));
	err = ib_check_port(device, "query_port", port) ?:
	      device->ops.query_port(device, port, attr);
	if (err)
		return err;

	attr->gid_tbl_len = device->port_immutable[port].gid_tbl_len;
	attr->pkey_tbl_len = device->port_immutable[port].pkey_tbl_len;
	attr->ip_gids = rdma_protocol_roce(device, port);
	if (rdma_protocol_ib(device, port) && !rdma_query_gid(device, port, 0, &gid))
		attr->subnet_prefix = be64_to_cpu(gid.global.subnet_prefix);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_query_port);

int ib_modify_port(struct ib_device *device, u32 port, int mask, struct ib_port_modify *modify)
{
	u32 capabilities = modify->set_port_cap_mask | modify->clr_port_cap_mask;
	int err = ib_check_port(device, "modify_port", port);

	if (err)
		return err;
	if (device->ops.modify_port)
		return device->ops.modify_port(device, port, mask, modify);

	/* A RoCE port has no subnet manager to tell that the CM is there. */
	if (rdma_protocol_roce(device, port) && !mask && !(capabilities & ~IB_PORT_CM_SUP))
		return 0;
	return ib_refuse(device, "modify_port", -EOPNOTSUPP, "the provider cannot do it");
}
EXPORT_SYMBOL_GPL(ib_modify_port);

int ib_port_refresh(struct ib_port *port, bool tables_too)
{
	struct ib_port_attr attr;
	int err;

	guard(mutex)(&port->cache_lock);

	err = ib_query_port(port->device, port->num, &attr);
	if (err)
		return err;
	WRITE_ONCE(port->lmc, attr.lmc);
	WRITE_ONCE(port->state, attr.state);
	if (!tables_too)
		return 0;

	err = ib_pkeys_refresh(port);
	if (err || rdma_protocol_roce(port->device, port->num))
		return err;
	return ib_gids_refresh(port);
}

int ib_get_cached_lmc(struct ib_device *device, u32 port, u8 *lmc)
{
	if (ib_check_port(device, "get_cached_lmc", port))
		return -EINVAL;
	*lmc = READ_ONCE(ib_port_of(device, port)->lmc);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_get_cached_lmc);

int ib_get_cached_port_state(struct ib_device *device, u32 port, enum ib_port_state *state)
{
	if (ib_check_port(device, "get_cached_port_state", port))
		return -EINVAL;
	*state = READ_ONCE(ib_port_of(device, port)->state);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_get_cached_port_state);

/* Needs the RTNL while the port follows addresses, and the device's owner otherwise. */
static void replace_netdev(struct ib_port *port, struct net_device *ndev)
{
	struct net_device *old = rcu_replace_pointer(port->netdev, ndev, true);

	netdev_put(old, &port->netdev_tracker);
	netdev_hold(ndev, &port->netdev_tracker, GFP_KERNEL);
}

int ib_device_set_netdev(struct ib_device *device, struct net_device *ndev, u32 num)
{
	int err = ib_check_port(device, "set_netdev", num);

	if (err)
		return err;
	if (ndev && ndev->reg_state > NETREG_REGISTERED)
		return ib_refuse(device, "set_netdev", -ENODEV, "%s is being removed", ndev->name);

	replace_netdev(ib_port_of(device, num), ndev);
	ib_roce_port_update(ib_port_of(device, num));
	return 0;
}
EXPORT_SYMBOL_GPL(ib_device_set_netdev);

/* Returns the port's interface, to dev_put(); or NULL. Any context. */
struct net_device *ib_device_get_netdev(struct ib_device *device, u32 port)
{
	struct net_device *ndev;

	if (!rdma_is_port_valid(device, port))
		return NULL;

	guard(rcu)();
	ndev = rcu_dereference(ib_port_of(device, port)->netdev);
	dev_hold(ndev);
	return ndev;
}
EXPORT_SYMBOL_GPL(ib_device_get_netdev);

void ib_port_read_speed(struct ib_port *port)
{
	struct net_device *ndev = rtnl_dereference(port->netdev);
	struct ethtool_link_ksettings settings;
	int mbps = -ENODEV;

	if (ndev)
		mbps = __ethtool_get_link_ksettings(ndev, &settings) ? 0 :
		       max_t(int, settings.base.speed, 0);
	WRITE_ONCE(port->mbps, mbps);
}

void ib_speed_of_mbps(int mbps, u16 *speed, u8 *width)
{
	static const struct {
		int up_to_mbps;
		u8 width;
		u16 speed;
	} rates[] = {
		{ SPEED_2500, IB_WIDTH_1X, IB_SPEED_SDR },
		{ SPEED_5000, IB_WIDTH_1X, IB_SPEED_DDR },
		{ SPEED_10000, IB_WIDTH_1X, IB_SPEED_FDR10 },
		{ SPEED_20000, IB_WIDTH_4X, IB_SPEED_DDR },
		{ SPEED_25000, IB_WIDTH_1X, IB_SPEED_EDR },
		{ SPEED_40000, IB_WIDTH_4X, IB_SPEED_FDR10 },
		{ SPEED_50000, IB_WIDTH_2X, IB_SPEED_EDR },
		{ SPEED_56000, IB_WIDTH_4X, IB_SPEED_FDR },
		{ SPEED_100000, IB_WIDTH_4X, IB_SPEED_EDR },
		{ SPEED_200000, IB_WIDTH_4X, IB_SPEED_HDR },
		{ SPEED_400000, IB_WIDTH_4X, IB_SPEED_NDR },
		{ INT_MAX, IB_WIDTH_4X, IB_SPEED_XDR },
	};
	int i = 0;

	while (mbps > rates[i].up_to_mbps)
		i++;
	*width = rates[i].width;
	*speed = rates[i].speed;
}
EXPORT_SYMBOL_GPL(ib_speed_of_mbps);

int ib_get_eth_speed(struct ib_device *device, u32 port, u16 *speed, u8 *width)
{
	int mbps;

	if (ib_check_port(device, "get_eth_speed", port))
		return -EINVAL;
	/* Removal waits for the readers of sysfs, and the RTNL's holder may wait for removal. */
	if (rtnl_trylock()) {
		ib_port_read_speed(ib_port_of(device, port));
		rtnl_unlock();
	}
	mbps = READ_ONCE(ib_port_of(device, port)->mbps);
	if (mbps < 0)
		return mbps;
	ib_speed_of_mbps(mbps, speed, width);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_get_eth_speed);

void ib_port_init(struct ib_device *device, u32 num)
{
	struct ib_port *port = ib_port_of(device, num);

	port->device = device;
	port->num = num;
	INIT_LIST_HEAD(&port->roce_list);
	mutex_init(&port->cache_lock);
	mutex_init(&port->gids.lock);
	mutex_init(&port->counters.lock);
	port->counters.lifespan_ms = DEFAULT_COUNTER_LIFESPAN_MS;
}

static void free_tables(struct ib_port *port)
{
	kfree(port->counters.values);
	kfree(port->gids.slots);
	kfree(port->pkeys);
}

/* Whether it succeeds or not, ib_port_stop() undoes it. */
int ib_port_start(struct ib_port *port)
{
	const struct ib_port_immutable *immutable = ib_port_immutable(port);
	int err;

	/* Those of an earlier registration. */
	free_tables(port);
	port->pkeys = kcalloc(immutable->pkey_tbl_len, sizeof(*port->pkeys), GFP_KERNEL);
	port->gids.slots = kcalloc(immutable->gid_tbl_len, sizeof(*port->gids.slots), GFP_KERNEL);
	port->counters.values = kcalloc(port->device->ops.num_port_counters, sizeof(u64),
					GFP_KERNEL);
	if (!port->pkeys || !port->gids.slots || !port->counters.values)
		return -ENOMEM;
	port->gids.len = immutable->gid_tbl_len;

	err = ib_port_files_alloc(port);
	if (err)
		return err;
	if (rdma_protocol_roce(port->device, port->num))
		ib_roce_port_follow(port);
	return 0;
}

/* The tables stay, empty, for those who hold only the device's memory. */
void ib_port_stop(struct ib_port *port)
{
	/* An RNIC may be removed under a lock that its driver also takes inside the RTNL. */
	bool needs_rtnl = !list_empty(&port->roce_list);

	if (needs_rtnl) {
		rtnl_lock();
		ib_roce_port_unfollow(port);
	}
	ib_gids_clear(port);
	replace_netdev(port, NULL);
	if (needs_rtnl)
		rtnl_unlock();
	ib_port_files_free(port);
}

void ib_port_free(struct ib_port *port)
{
	replace_netdev(port, NULL);
	free_tables(port);
}
