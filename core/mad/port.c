// SPDX-License-Identifier: GPL-2.0
/* The MAD layer's ports: their coming and going, their work and their timers. */
#include "core/mad/mad.h"

/* Rounds of the work that empty a full CQ. A flood holds the timers up for no longer. */
#define MAD_ROUNDS_PER_CQ	DIV_ROUND_UP(MAD_SEND_DEPTH + MAD_RECV_DEPTH, MAD_POLL_BUDGET)

static struct ib_client mad_client;

static bool mad_timer_running(const struct mad_timer *timer)
{
	return !RB_EMPTY_NODE(&timer->node.node);
}

void mad_timer_init(struct mad_timer *timer, void (*expired)(struct mad_timer *timer))
{
	timerqueue_init(&timer->node);
	timer->expired = expired;
}

void mad_timer_stop(struct mad_port *port, struct mad_timer *timer)
{
	lockdep_assert_held(&port->mutex);

	if (mad_timer_running(timer))
		timerqueue_del(&port->timers, &timer->node);
}

/* The work sets the alarm when it ends, so any other caller has to wake it. */
void mad_timer_start(struct mad_port *port, struct mad_timer *timer, u32 ms)
{
	mad_timer_stop(port, timer);
	timer->node.expires = ktime_add_ms(ktime_get(), ms);
	timerqueue_add(&port->timers, &timer->node);
}

static void mad_timers_run(struct mad_port *port)
{
	struct timerqueue_node *first;
	ktime_t now = ktime_get();

	while ((first = timerqueue_getnext(&port->timers)) && first->expires <= now) {
		struct mad_timer *timer = container_of(first, struct mad_timer, node);

		mad_timer_stop(port, timer);
		timer->expired(timer);
	}
}

static void mad_alarm_set(struct mad_port *port)
{
	struct timerqueue_node *first = timerqueue_getnext(&port->timers);
	s64 ms;

	if (!first)
		return;
	ms = clamp_t(s64, ktime_ms_delta(first->expires, ktime_get()), 0, INT_MAX);
	mod_timer(&port->alarm, jiffies + msecs_to_jiffies(ms) + 1);
}

static void mad_alarm_rings(struct timer_list *alarm)
{
	mad_port_wake(container_of(alarm, struct mad_port, alarm));
}

static void mad_port_work(struct work_struct *work)
{
	struct mad_port *port = container_of(work, struct mad_port, work);
	bool more = false;

	guard(mutex)(&port->mutex);

	/* What has arrived or was cancelled counts before a timer that ran out meanwhile. */
	mad_inbox_take(port);
	for (int qpn = 0; qpn < ARRAY_SIZE(port->qps); qpn++)
		more |= mad_qp_poll(&port->qps[qpn]);
	if (!more || ++port->timers_put_off > MAD_ROUNDS_PER_CQ) {
		port->timers_put_off = 0;
		mad_timers_run(port);
	}

	mad_inbox_take(port);
	for (int qpn = 0; qpn < ARRAY_SIZE(port->qps); qpn++)
		mad_qp_transmit(&port->qps[qpn]);
	mad_sends_hand_back(port);

	mad_alarm_set(port);
	if (more)
		mad_port_wake(port);
}

/* The client's data is an array of ports, by number. */
static struct mad_port **mad_port_slot(struct ib_device *device, u32 num)
{
	struct mad_port **ports = ib_get_client_data(device, &mad_client);

	return ports ? &ports[num] : NULL;
}

struct mad_port *mad_port_find(struct ib_device *device, u32 num)
{
	struct mad_port **slot = mad_port_slot(device, num);

	return slot ? *slot : NULL;
}

static struct mad_port *mad_port_alloc(struct ib_device *device, u32 num)
{
	struct mad_port *port = kzalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return NULL;

	/* Storage that has lost its connection needs MADs to make progress under reclaim. */
	port->wq = alloc_ordered_workqueue("ib_mad%u.%u", WQ_MEM_RECLAIM, device->index, num);
	if (!port->wq) {
		kfree(port);
		return NULL;
	}

	port->device = device;
	port->num = num;
	port->node.is_switch = rdma_cap_ib_switch(device);
	port->node.first_port = port->node.is_switch ? 1 : num;
	port->node.last_port = port->node.is_switch ? device->phys_port_cnt : num;
	for (int qpn = 0; qpn < ARRAY_SIZE(port->qps); qpn++)
		port->qps[qpn].port = port;
	INIT_WORK(&port->work, mad_port_work);
	timer_setup(&port->alarm, mad_alarm_rings, 0);
	init_waitqueue_head(&port->drained);
	mutex_init(&port->mutex);
	INIT_LIST_HEAD(&port->agents);
	timerqueue_init_head(&port->timers);
	INIT_LIST_HEAD(&port->finished);
	hash_init(port->transactions);
	spin_lock_init(&port->inbox_lock);
	INIT_LIST_HEAD(&port->inbox);
	return port;
}

/* Takes a port at any stage of its opening. */
static void mad_port_free(struct mad_port *port)
{
	disable_work_sync(&port->work);
	timer_shutdown_sync(&port->alarm);

	scoped_guard(mutex, &port->mutex) {
		WARN_ON(port->num_agents);
		mad_inbox_take(port);
		for (int qpn = 0; qpn < ARRAY_SIZE(port->qps); qpn++)
			mad_qp_close(&port->qps[qpn]);
		mad_sends_hand_back(port);
	}

	if (port->pd)
		ib_dealloc_pd(port->pd);
	destroy_workqueue(port->wq);
	mutex_destroy(&port->mutex);
	kfree(port);
}

static int mad_port_start(struct mad_port *port)
{
	struct ib_pd *pd = ib_alloc_pd(port->device, 0);
	int err = 0;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	port->pd = pd;

	guard(mutex)(&port->mutex);
	if (rdma_cap_ib_smi(port->device, port->num))
		err = mad_qp_open(port, IB_QPT_SMI);
	return err ?: mad_qp_open(port, IB_QPT_GSI);
}

/* The registry serialises this and mad_port_close() with the callbacks of other clients. */
int mad_port_open(struct ib_device *device, u32 num)
{
	struct mad_port **slot = mad_port_slot(device, num);
	struct mad_port *port;
	int err;

	if (*slot)
		return ib_refuse(device, "open_mad_port", -EBUSY, "port %u is open already", num);

	port = mad_port_alloc(device, num);
	if (!port)
		return -ENOMEM;

	*slot = port;
	err = mad_port_start(port) ?: mad_sysfs_add(port);
	if (err) {
		*slot = NULL;
		mad_port_free(port);
		return err;
	}
	mad_port_wake(port);
	return 0;
}

void mad_port_close(struct ib_device *device, u32 num)
{
	struct mad_port **slot = mad_port_slot(device, num);
	struct mad_port *port = *slot;

	if (!port)
		return;
	mad_sysfs_remove(port);
	*slot = NULL;
	mad_port_free(port);
}

static void mad_remove_device(struct ib_device *device, void *ports)
{
	u32 num;

	rdma_for_each_port(device, num)
		mad_port_close(device, num);
	ib_set_client_data(device, &mad_client, NULL);
	kfree(ports);
}

static int mad_add_device(struct ib_device *device)
{
	struct mad_port **ports;
	int err = -EOPNOTSUPP;
	u32 num;

	ports = kcalloc(rdma_end_port(device) + 1, sizeof(*ports), GFP_KERNEL);
	if (!ports)
		return -ENOMEM;
	ib_set_client_data(device, &mad_client, ports);

	rdma_for_each_port(device, num) {
		if (!rdma_cap_ib_mad(device, num))
			continue;
		err = mad_port_open(device, num);
		if (err)
			break;
	}
	if (err)
		mad_remove_device(device, ports);
	return err;
}

static struct ib_client mad_client = {
	.name = "mad",
	.add = mad_add_device,
	.remove = mad_remove_device,
};

int ib_mad_init(void)
{
	return ib_register_client(&mad_client);
}

void ib_mad_exit(void)
{
	ib_unregister_client(&mad_client);
}
