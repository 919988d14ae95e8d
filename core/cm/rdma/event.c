// SPDX-License-Identifier: GPL-2.0
/*
 * The way of an event to the consumer. Whoever has news calls rcm_event_begin(),
 * decides under the locks what event that makes, and calls rcm_event_end().
 */
#include <linux/sched/mm.h>

#include "id.h"

/* Storage clients reconnect to write back memory, so this has to work when there is none. */
static struct workqueue_struct *workqueue;

/* nvmet destroys its listener under a lock that it takes in its connections' handler. */
void rdma_lock_handler(struct rdma_cm_id *pub)
{
	struct rcm_id *id = to_rcm(pub);

	mutex_lock_nested(&id->handler_lock,
			  READ_ONCE(id->has_listened) ? RCM_CLASS_LISTENER : RCM_CLASS_USUAL);
}
EXPORT_SYMBOL(rdma_lock_handler);

void rdma_unlock_handler(struct rdma_cm_id *pub)
{
	mutex_unlock(&to_rcm(pub)->handler_lock);
}
EXPORT_SYMBOL(rdma_unlock_handler);

void rcm_event_begin(struct rcm_id *id)
{
	rdma_lock_handler(&id->pub);
	mutex_lock(&id->lock);
}

bool rcm_expects(struct rcm_id *id, enum rdma_cm_event_type event)
{
	lockdep_assert_held(&id->lock);
	return rcm_after_event(id->state, event) != RCM_REFUSED;
}

/**
 * rcm_event_end() - report an event, if the state allows it, and unlock
 * @id: an id, whose memory the caller holds
 * @event: the event, or NULL
 *
 * Return: what the handler returned. If that is not 0, the id is as good as
 * destroyed, and the caller has to call rcm_finish_destroy().
 */
int rcm_event_end(struct rcm_id *id, struct rdma_cm_event *event)
{
	bool report = event && rcm_expects(id, event->event);
	int verdict = 0;

	lockdep_assert_held(&id->handler_lock);
	if (report)
		rcm_set_state(id, rcm_after_event(id->state, event->event));
	mutex_unlock(&id->lock);

	if (report) {
		struct mem_cgroup *usual = set_active_memcg(id->memcg);

		verdict = id->pub.event_handler(&id->pub, event);
		set_active_memcg(usual);
	}
	if (verdict) {
		guard(mutex)(&id->lock);
		rcm_set_state(id, RCM_DESTROYED);
	}
	mutex_unlock(&id->handler_lock);
	return verdict;
}

/* Any context. Has the work item look for news within @delay. */
void rcm_kick(struct rcm_id *id, unsigned long delay)
{
	bool was_pending;

	rcm_id_get(id);
	if (delay)
		was_pending = !queue_delayed_work(workqueue, &id->work, delay);
	else
		was_pending = mod_delayed_work(workqueue, &id->work, 0);
	if (was_pending)
		rcm_id_put(id);
}

void rcm_cancel_kick(struct rcm_id *id)
{
	if (cancel_delayed_work(&id->work))
		rcm_id_put(id);
}

/* A bond that fails over may take its new port's MAC address, which the peer's QP lacks. */
static bool failover_news(struct rcm_id *id, struct rdma_cm_event *event)
{
	struct rdma_dev_addr *link = rcm_link(id);
	struct net_device *ndev;

	scoped_guard(spinlock_irqsave, &id->news_lock) {
		if (!id->failover)
			return false;
		id->failover = false;
	}

	guard(rcu)();
	ndev = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	if (!ndev || !memcmp(link->src_dev_addr, ndev->dev_addr, ndev->addr_len))
		return false;
	memcpy(link->src_dev_addr, ndev->dev_addr, ndev->addr_len);
	event->event = RDMA_CM_EVENT_ADDR_CHANGE;
	return true;
}

void rcm_work(struct work_struct *work)
{
	struct rcm_id *id = container_of(work, struct rcm_id, work.work);
	bool news;

	do {
		struct rdma_cm_event event = {};
		struct rcm_device *device __free(rcm_device) = NULL;
		int verdict;

		rcm_event_begin(id);
		news = id->state < RCM_REMOVED && (rcm_resolve_news(id, &event) ||
						   rcm_group_news(id, &event) ||
						   failover_news(id, &event));
		/* A group's address holds a GID, which must not outlast its device. */
		if (news && event.event == RDMA_CM_EVENT_MULTICAST_JOIN)
			device = rcm_device_hold(id->port->device);
		verdict = rcm_event_end(id, news ? &event : NULL);
		if (device)
			rdma_destroy_ah_attr(&event.param.ud.ah_attr);
		if (verdict)
			rcm_finish_destroy(id);
	} while (news);
	rcm_id_put(id);
}

/* A listener on all devices only loses this one. */
void rcm_device_removed(struct rcm_id *id, struct rcm_device *device)
{
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_DEVICE_REMOVAL };
	struct rcm_attachment *attachment;
	LIST_HEAD(lost);
	bool bound;

	rcm_event_begin(id);
	attachment = rcm_attachment_on(id, device);
	bound = attachment && id->port && rcm_expects(id, event.event);
	if (attachment && !id->port)
		list_move(&attachment->in_id, &lost);

	if (rcm_event_end(id, bound ? &event : NULL))
		rcm_finish_destroy(id);
	else if (bound && rcm_is_user(id))
		rcm_let_go(id);
	rcm_detach_all(&lost);
}

int rcm_event_init(void)
{
	workqueue = alloc_workqueue("rdma_cm", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return workqueue ? 0 : -ENOMEM;
}

void rcm_event_exit(void)
{
	destroy_workqueue(workqueue);
}
