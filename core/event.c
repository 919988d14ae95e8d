// SPDX-License-Identifier: GPL-2.0
/*
 * Asynchronous events.
 *
 * Each port has a list node for each type of event, so dispatching allocates
 * nothing and a flood cannot grow the queue. A repeat moves its node to the
 * tail, which keeps the last word on a port's state last.
 */
#include "core/device.h"

static const enum ib_event_type port_event_types[IB_PORT_EVENT_TYPES] = {
	IB_EVENT_DEVICE_FATAL, IB_EVENT_PORT_ACTIVE, IB_EVENT_PORT_ERR, IB_EVENT_LID_CHANGE,
	IB_EVENT_PKEY_CHANGE, IB_EVENT_SM_CHANGE, IB_EVENT_CLIENT_REREGISTER, IB_EVENT_GID_CHANGE,
};

static bool take_pending(struct ib_events *events, struct ib_event *event)
{
	struct ib_pending_event *pending;

	guard(spinlock_irq)(&events->lock);

	pending = list_first_entry_or_null(&events->pending, struct ib_pending_event, list);
	if (!pending)
		return false;
	list_del_init(&pending->list);
	event->event = pending->type;
	event->element.port_num = pending->port;
	return true;
}

static void refresh_cache(const struct ib_event *event)
{
	u32 port = event->element.port_num;
	int err;

	if (event->event == IB_EVENT_DEVICE_FATAL)
		return;
	/* That table is the core's own, and this is its announcement. */
	if (event->event == IB_EVENT_GID_CHANGE && rdma_protocol_roce(event->device, port))
		return;

	err = ib_port_refresh(ib_port_of(event->device, port), event->event != IB_EVENT_PORT_ERR);
	if (err)
		ibdev_warn_ratelimited(event->device, "port %u cannot be queried after %s: %pe\n",
				       port, ib_event_msg(event->event), ERR_PTR(err));
}

static void deliver_events(struct work_struct *work)
{
	struct ib_device_core *core = container_of(work, struct ib_device_core, events.work);
	struct ib_event event = { .device = core->device };
	struct ib_events *events = &core->events;

	while (take_pending(events, &event)) {
		struct ib_event_handler *handler;

		refresh_cache(&event);

		guard(mutex)(&events->handlers_lock);
		list_for_each_entry(handler, &events->handlers, list) {
			struct ib_event copy = event;

			handler->handler(handler, &copy);
		}
	}
}

static struct ib_pending_event *node_for(const struct ib_event *event)
{
	struct ib_device *device = event->device;
	struct ib_port *port;

	if (event->event == IB_EVENT_DEVICE_FATAL)
		port = ib_port_of(device, rdma_start_port(device));
	else
		port = ib_port_or_null(device, event->element.port_num);

	for (int i = 0; port && i < IB_PORT_EVENT_TYPES; i++) {
		if (port->events[i].type == event->event)
			return &port->events[i];
	}
	return NULL;
}

void ib_dispatch_event(const struct ib_event *event)
{
	struct ib_events *events = &event->device->core->events;
	struct ib_pending_event *pending = node_for(event);

	if (!pending) {
		ib_report_refusal(event->device, "dispatch_event", -EINVAL,
				  "there is no event \"%s\" on port %u",
				  ib_event_msg(event->event), event->element.port_num);
		return;
	}

	guard(spinlock_irqsave)(&events->lock);

	if (events->enabled) {
		list_move_tail(&pending->list, &events->pending);
		queue_work(ib_core_wq, &events->work);
	}
}
EXPORT_SYMBOL_GPL(ib_dispatch_event);

/**
 * ib_register_event_handler() - subscribe to a device's and its ports' events
 * @handler: set up with INIT_IB_EVENT_HANDLER()
 */
void ib_register_event_handler(struct ib_event_handler *handler)
{
	struct ib_events *events = &handler->device->core->events;

	guard(mutex)(&events->handlers_lock);
	list_add_tail(&handler->list, &events->handlers);
}
EXPORT_SYMBOL_GPL(ib_register_event_handler);

/**
 * ib_unregister_event_handler() - end a subscription
 * @handler: the subscription. When this returns it is not running, and will not run.
 */
void ib_unregister_event_handler(struct ib_event_handler *handler)
{
	guard(mutex)(&handler->device->core->events.handlers_lock);
	list_del_init(&handler->list);
}
EXPORT_SYMBOL_GPL(ib_unregister_event_handler);

void ib_events_init(struct ib_device *device)
{
	struct ib_events *events = &device->core->events;
	struct ib_port *port;

	spin_lock_init(&events->lock);
	INIT_LIST_HEAD(&events->pending);
	INIT_WORK(&events->work, deliver_events);
	mutex_init(&events->handlers_lock);
	INIT_LIST_HEAD(&events->handlers);

	ib_for_each_port(device, port) {
		for (int i = 0; i < IB_PORT_EVENT_TYPES; i++) {
			struct ib_pending_event *node = &port->events[i];

			INIT_LIST_HEAD(&node->list);
			node->type = port_event_types[i];
			node->port = node->type == IB_EVENT_DEVICE_FATAL ? 0 : port->num;
		}
	}
}

void ib_events_start(struct ib_device *device)
{
	guard(spinlock_irq)(&device->core->events.lock);
	device->core->events.enabled = true;
}

void ib_events_stop(struct ib_device *device)
{
	struct ib_events *events = &device->core->events;

	scoped_guard(spinlock_irq, &events->lock)
		events->enabled = false;
	flush_work(&events->work);
}

void ib_qp_event(struct ib_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .device = qp->device, .element.qp = qp, .event = type };

	if (qp->event_handler)
		qp->event_handler(&event, qp->qp_context);
	if (type == IB_EVENT_QP_LAST_WQE_REACHED)
		complete_all(&qp->last_wqe);
}
EXPORT_SYMBOL_GPL(ib_qp_event);

void ib_cq_event(struct ib_cq *cq, enum ib_event_type type)
{
	struct ib_event event = { .device = cq->device, .element.cq = cq, .event = type };

	if (cq->event_handler)
		cq->event_handler(&event, cq->cq_context);
}
EXPORT_SYMBOL_GPL(ib_cq_event);

void ib_srq_event(struct ib_srq *srq, enum ib_event_type type)
{
	struct ib_event event = { .device = srq->device, .element.srq = srq, .event = type };

	if (srq->event_handler)
		srq->event_handler(&event, srq->srq_context);
}
EXPORT_SYMBOL_GPL(ib_srq_event);
