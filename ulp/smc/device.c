// SPDX-License-Identifier: GPL-2.0

#include "device.h"
#include "group.h"

/* A driver may raise a port's event before its query shows the change. Linux's mlx4 does. */
#define LAG_TIME	(5 * HZ)
#define LAG_POLL	(HZ / 20)

static DECLARE_RWSEM(smc_devices_sem);
static LIST_HEAD(smc_devices);

void smc_device_hold(struct smc_device *dev)
{
	refcount_inc(&dev->users);
}

void smc_device_put(struct smc_device *dev)
{
	if (refcount_dec_and_test(&dev->users))
		complete(&dev->unused);
}

int smc_devices_walk(const struct net *net, int (*visit)(struct smc_device *dev, void *arg),
		     void *arg)
{
	struct smc_device *dev;

	guard(rwsem_read)(&smc_devices_sem);
	list_for_each_entry(dev, &smc_devices, node) {
		int ret = rdma_dev_access_netns(dev->ib, net) ? visit(dev, arg) : 0;

		if (ret)
			return ret;
	}
	return 0;
}

static bool lags(const struct smc_port *port)
{
	unsigned long said_at = READ_ONCE(port->said_at);

	return said_at && port->active != READ_ONCE(port->said_active) &&
	       time_in_range(jiffies, said_at, said_at + LAG_TIME);
}

static void read_ports(struct smc_device *dev)
{
	for (u32 num = 1; num <= dev->ib->phys_port_cnt; num++) {
		struct smc_port *port = &dev->ports[num - 1];
		struct ib_port_attr attr;
		bool known = rdma_protocol_roce(dev->ib, num) &&
			     !ib_query_port(dev->ib, num, &attr);

		WRITE_ONCE(port->nr_gids, known ? attr.gid_tbl_len : 0);
		WRITE_ONCE(port->active, known && attr.state == IB_PORT_ACTIVE);
		if (known && lags(port))
			queue_delayed_work(smc_group_wq, &dev->event_work, LAG_POLL);
	}
}

static void event_work(struct work_struct *work)
{
	struct smc_device *dev = container_of(work, struct smc_device, event_work.work);

	if (!READ_ONCE(dev->lost))
		read_ports(dev);
	smc_groups_review_ports(NULL);
}

static void note_state(struct smc_device *dev, u32 num, bool active)
{
	if (!rdma_is_port_valid(dev->ib, num))
		return;
	WRITE_ONCE(dev->ports[num - 1].said_active, active);
	WRITE_ONCE(dev->ports[num - 1].said_at, jiffies ?: 1);
}

static void on_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct smc_device *dev = container_of(handler, struct smc_device, events);

	switch (event->event) {
	case IB_EVENT_DEVICE_FATAL:
		WRITE_ONCE(dev->lost, true);
		break;
	case IB_EVENT_PORT_ACTIVE:
	case IB_EVENT_PORT_ERR:
		note_state(dev, event->element.port_num, event->event == IB_EVENT_PORT_ACTIVE);
		break;
	case IB_EVENT_GID_CHANGE:
		break;
	default:
		return;
	}
	mod_delayed_work(smc_group_wq, &dev->event_work, 0);
}

static bool is_suitable(struct ib_device *ib)
{
	if (ib->node_type != RDMA_NODE_IB_CA ||
	    !(ib->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS))
		return false;
	for (u32 port = 1; port <= ib->phys_port_cnt; port++)
		if (rdma_protocol_roce(ib, port))
			return true;
	return false;
}

static struct ib_client smc_client;

static int add_device(struct ib_device *ib)
{
	struct smc_device *dev;

	if (!is_suitable(ib))
		return -EOPNOTSUPP;
	dev = kzalloc(struct_size(dev, ports, ib->phys_port_cnt), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;

	dev->ib = ib;
	refcount_set(&dev->users, 1);
	init_completion(&dev->unused);
	INIT_DELAYED_WORK(&dev->event_work, event_work);
	INIT_IB_EVENT_HANDLER(&dev->events, ib, on_event);
	ib_set_client_data(ib, &smc_client, dev);
	scoped_guard(rwsem_write, &smc_devices_sem)
		list_add_tail(&dev->node, &smc_devices);

	/* An event that comes during the first reading must lead to a second. */
	ib_register_event_handler(&dev->events);
	mod_delayed_work(smc_group_wq, &dev->event_work, 0);
	flush_delayed_work(&dev->event_work);
	return 0;
}

static void remove_device(struct ib_device *ib, void *data)
{
	struct smc_device *dev = data;

	scoped_guard(rwsem_write, &smc_devices_sem)
		list_del(&dev->node);
	ib_unregister_event_handler(&dev->events);
	cancel_delayed_work_sync(&dev->event_work);

	WRITE_ONCE(dev->lost, true);
	smc_groups_review_ports(NULL);
	smc_device_put(dev);
	wait_for_completion(&dev->unused);
	kfree(dev);
}

static struct ib_client smc_client = {
	.name	= "smc",
	.add	= add_device,
	.remove	= remove_device,
};

int __init smc_devices_init(void)
{
	return ib_register_client(&smc_client);
}

void smc_devices_exit(void)
{
	ib_unregister_client(&smc_client);
}
