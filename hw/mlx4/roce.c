// SPDX-License-Identifier: GPL-2.0
/* An Ethernet port: its interface, its state and its addresses. */
#include <linux/etherdevice.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_addr.h>

#include "device.h"

#define VL_CAP_TWO_LANES	2

static void describe_speed(int code, struct ib_port_attr *attr)
{
	static const struct {
		u8 code;
		u8 width;
		u16 speed;
	} speeds[] = {
		{ 0x02, IB_WIDTH_1X, IB_SPEED_SDR },	/* 1 Gb/s */
		{ 0x04, IB_WIDTH_1X, IB_SPEED_SDR },	/* 100 Mb/s */
		{ 0x08, IB_WIDTH_4X, IB_SPEED_DDR },	/* 20 Gb/s */
		{ 0x20, IB_WIDTH_4X, IB_SPEED_FDR },	/* 56 Gb/s */
		{ 0x40, IB_WIDTH_4X, IB_SPEED_QDR },	/* 40 Gb/s */
	};

	attr->active_width = IB_WIDTH_1X;
	attr->active_speed = IB_SPEED_QDR;
	for (int i = 0; i < ARRAY_SIZE(speeds); i++) {
		if (speeds[i].code == code) {
			attr->active_width = speeds[i].width;
			attr->active_speed = speeds[i].speed;
		}
	}
}

int mlx4_ib_roce_query(struct mlx4_ib_port *port, struct ib_port_attr *attr)
{
	int speed = mlx4_ib_fw_link_speed(port);
	bool active = READ_ONCE(port->roce.active);
	struct net_device *ndev;

	if (speed < 0)
		return mlx4_ib_check(&port->dev->ib, "query_port", speed, "report the speed");

	describe_speed(speed, attr);
	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	attr->phys_state = active ? IB_PORT_PHYS_STATE_LINK_UP : IB_PORT_PHYS_STATE_DISABLED;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_vl_num = VL_CAP_TWO_LANES;
	attr->max_mtu = IB_MTU_4096;

	ndev = ib_device_get_netdev(&port->dev->ib, port->num);
	attr->active_mtu = iboe_get_mtu(ndev ? READ_ONCE(ndev->mtu) : 0) ?: IB_MTU_256;
	dev_put(ndev);
	return 0;
}

static void set_active(struct mlx4_ib_port *port, bool active)
{
	lockdep_assert_held(&port->roce.lock);

	if (port->roce.active == active)
		return;
	WRITE_ONCE(port->roce.active, active);
	mlx4_ib_port_event(port, active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

/* The interface has the last word, but may take a second to report a lost link. */
void mlx4_ib_roce_link_changed(struct mlx4_ib_port *port, bool up)
{
	guard(spinlock_irqsave)(&port->roce.lock);

	set_active(port, up && port->roce.netdev_up);
}

static void netdev_changed(struct mlx4_ib_port *port, bool up)
{
	guard(spinlock_irqsave)(&port->roce.lock);

	if (port->roce.netdev_up != up)
		set_active(port, up);
	port->roce.netdev_up = up;
}

/* In any namespace. A move between two looks like a removal and an arrival. */
int mlx4_ib_netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct mlx4_ib_device *dev = container_of(block, struct mlx4_ib_device, net_events);
	struct net_device *ndev = netdev_notifier_info_to_dev(info);
	struct mlx4_ib_port *port = mlx4_ib_nth_port(dev, ndev->dev_port);

	/* The interfaces of IPoIB have the same parent as those of mlx4_en. */
	if (ndev->dev.parent != dev->ib.dev.parent || !port || !port->ethernet)
		return NOTIFY_DONE;

	switch (event) {
	case NETDEV_REGISTER:
		ib_device_set_netdev(&dev->ib, ndev, port->num);
		break;
	case NETDEV_UNREGISTER:
		ib_device_set_netdev(&dev->ib, NULL, port->num);
		break;
	case NETDEV_UP:
	case NETDEV_CHANGE:
		netdev_changed(port, netif_running(ndev) && netif_carrier_ok(ndev));
		break;
	case NETDEV_DOWN:
		netdev_changed(port, false);
		break;
	}
	return NOTIFY_DONE;
}

static int write_gid(const struct ib_gid_attr *place, const struct ib_gid_attr *entry)
{
	struct mlx4_ib_port *port = to_mlx4_port(place->device, place->port_num);
	int err;

	ASSERT_RTNL();

	port->roce.gids[place->index] = entry;
	err = mlx4_ib_fw_set_gids(port, port->roce.gids);
	if (err)
		port->roce.gids[place->index] = NULL;
	return err;
}

/* The indexes must be the core's: the library puts them into a datagram's address as they are. */
int mlx4_ib_add_gid(const struct ib_gid_attr *attr)
{
	return write_gid(attr, attr);
}

/* If this fails, the entry goes with the next change of the table. */
void mlx4_ib_del_gid(const struct ib_gid_attr *attr)
{
	int err = write_gid(attr, NULL);

	if (!mlx4_ib_is_dead(to_mlx4_device(attr->device)))
		mlx4_ib_check(attr->device, "del_gid", err, "change its GID table");
}

static u64 port_mac(const struct mlx4_ib_port *port)
{
	struct net_device *ndev = ib_device_get_netdev(&port->dev->ib, port->num);
	u64 mac = ndev ? ether_addr_to_u64(ndev->dev_addr) : port->dev->hw->caps.def_mac[port->num];

	dev_put(ndev);
	return mac;
}

/* Takes the MAC and VLAN of @sgid's interface or, without @sgid, the port's own MAC. */
int mlx4_ib_source_get(struct mlx4_ib_source *source, const struct mlx4_ib_port *port,
		       const struct ib_gid_attr *sgid)
{
	struct ib_device *ibdev = &port->dev->ib;
	struct mlx4_dev *hw = port->dev->hw;
	u8 mac[ETH_ALEN] __aligned(2);
	int err;

	*source = (struct mlx4_ib_source) { .vlan = IB_NO_VLAN };
	err = sgid ? rdma_read_gid_l2_fields(sgid, &source->vlan, mac) : 0;
	if (err)
		return ib_refuse(ibdev, "modify_qp", err, "the interface of GID %u has gone",
				 sgid->index);

	source->mac = sgid ? ether_addr_to_u64(mac) : port_mac(port);
	source->mac_index = mlx4_register_mac(hw, port->num, source->mac);
	if (source->mac_index < 0)
		return mlx4_ib_check(ibdev, "modify_qp", source->mac_index,
				     "add the source MAC to its table");

	if (source->vlan != IB_NO_VLAN)
		err = mlx4_register_vlan(hw, port->num, source->vlan, &source->vlan_index);
	if (err)
		mlx4_unregister_mac(hw, port->num, source->mac);
	else
		source->port = port;
	return mlx4_ib_check(ibdev, "modify_qp", err, "add the VLAN to its table");
}

void mlx4_ib_source_put(struct mlx4_ib_source *source)
{
	const struct mlx4_ib_port *port = source->port;

	if (!port)
		return;
	mlx4_unregister_mac(port->dev->hw, port->num, source->mac);
	if (source->vlan != IB_NO_VLAN)
		mlx4_unregister_vlan(port->dev->hw, port->num, source->vlan);
	source->port = NULL;
}
