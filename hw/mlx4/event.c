// SPDX-License-Identifier: GPL-2.0
/* What mlx4_core reports about the adapter and its ports, mostly from its interrupt. */
#include <linux/mlx4/driver.h>

#include "cq.h"

void mlx4_ib_port_event(const struct mlx4_ib_port *port, enum ib_event_type type)
{
	const struct ib_event event = {
		.device = &port->dev->ib,
		.element.port_num = port->num,
		.event = type,
	};

	ib_dispatch_event(&event);
}

static struct mlx4_ib_port *find_port(struct mlx4_ib_device *dev, u32 num)
{
	return mlx4_ib_nth_port(dev, num - 1);
}

static void link_changed(struct mlx4_ib_port *port, bool up)
{
	if (port && port->ethernet)
		mlx4_ib_roce_link_changed(port, up);
	else if (port)
		mlx4_ib_subnet_link_changed(port, up);
}

static void management_changed(struct mlx4_ib_device *dev, const struct mlx4_eqe *eqe)
{
	struct mlx4_ib_port *port = find_port(dev, eqe->event.port_mgmt_change.port);

	if (port && !port->ethernet)
		mlx4_ib_subnet_event(port, eqe);
}

static void adapter_died(struct mlx4_ib_device *dev)
{
	const struct ib_event event = { .device = &dev->ib, .event = IB_EVENT_DEVICE_FATAL };

	mlx4_ib_wake_all_cqs(dev);
	ib_dispatch_event(&event);
}

static int hw_event(struct notifier_block *block, unsigned long event, void *detail)
{
	struct mlx4_ib_device *dev = container_of(block, struct mlx4_ib_device, hw_events);

	if (event == MLX4_DEV_EVENT_PORT_UP || event == MLX4_DEV_EVENT_PORT_DOWN)
		link_changed(find_port(dev, *(int *)detail), event == MLX4_DEV_EVENT_PORT_UP);
	else if (event == MLX4_DEV_EVENT_PORT_MGMT_CHANGE)
		management_changed(dev, detail);
	else if (event == MLX4_DEV_EVENT_CATASTROPHIC_ERROR)
		adapter_died(dev);
	return NOTIFY_DONE;
}

int mlx4_ib_events_start(struct mlx4_ib_device *dev)
{
	int err;

	dev->hw_events.notifier_call = hw_event;
	err = mlx4_register_event_notifier(dev->hw, &dev->hw_events);
	if (err)
		return err;

	dev->net_events.notifier_call = mlx4_ib_netdev_event;
	err = register_netdevice_notifier(&dev->net_events);
	if (err)
		mlx4_unregister_event_notifier(dev->hw, &dev->hw_events);
	return err;
}

void mlx4_ib_events_stop(struct mlx4_ib_device *dev)
{
	unregister_netdevice_notifier(&dev->net_events);
	mlx4_unregister_event_notifier(dev->hw, &dev->hw_events);
}
