// SPDX-License-Identifier: GPL-2.0
/* An id's multicast groups. The consumer attaches its QP; we see to the network. */
#include <linux/rtnetlink.h>

#include "id.h"
#include "user.h"

#define refuse_join(id, err, ...) rcm_refuse(id, RCM_JOIN, err, __VA_ARGS__)

static int check_join(struct rcm_id *id, const struct sockaddr *addr)
{
	int err = rcm_check_on_device(id, RCM_JOIN);

	if (err)
		return err;
	if (!rcm_is_datagram(id))
		return refuse_join(id, -EINVAL, "qp_type %u is not UD", id->pub.qp_type);
	if (!rcm_sockaddr_size(addr->sa_family))
		return refuse_join(id, -EINVAL, "family %u is not AF_INET, AF_INET6 or AF_IB",
				   addr->sa_family);
	if (!id->port->transport->join)
		return refuse_join(id, -EOPNOTSUPP, "port %u has no multicast", id->port->num);
	if (id->group_count == RCM_MAX_GROUPS)
		return refuse_join(id, -ENOBUFS, "the id is at the limit of %u groups",
				   RCM_MAX_GROUPS);
	return rcm_settle_qkey(id, 0);
}

static int join(struct rcm_id *id, struct sockaddr *addr, u8 join_state, void *context,
		bool in_rtnl)
{
	struct rcm_group *group;
	int err;

	guard(mutex)(&id->lock);
	err = check_join(id, addr);
	if (err)
		return err;
	if (id->port->transport->joins_in_rtnl && !in_rtnl)
		return -EDEADLK;

	group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return -ENOMEM;
	group->id = id;
	group->port = id->port;
	group->addr = rcm_endpoint_of(addr);
	group->join_state = join_state;
	group->context = context;
	INIT_LIST_HEAD(&group->in_news);

	err = group->port->transport->join(id, group);
	if (err) {
		kfree(group);
		return err;
	}
	list_add_tail(&group->in_id, &id->groups);
	id->group_count++;
	return 0;
}

/* The RTNL comes before an id's lock, which the removal of an RNIC waits for. */
int rdma_join_multicast(struct rdma_cm_id *pub, struct sockaddr *addr, u8 join_state,
			void *context)
{
	int err = join(to_rcm(pub), addr, join_state, context, false);

	if (err != -EDEADLK)
		return err;
	rtnl_lock();
	err = join(to_rcm(pub), addr, join_state, context, true);
	rtnl_unlock();
	return err;
}
EXPORT_SYMBOL(rdma_join_multicast);

/* Any context. Takes over @ah_attr, which is empty on an error. Later news replaces earlier. */
void rcm_group_report(struct rcm_group *group, int status, struct rdma_ah_attr *ah_attr, u32 qkey)
{
	struct rcm_id *id = group->id;

	scoped_guard(spinlock_irqsave, &id->news_lock) {
		group->status = status;
		group->qkey = qkey;
		swap(group->ah_attr, *ah_attr);
		list_move_tail(&group->in_news, &id->group_news);
	}
	rdma_destroy_ah_attr(ah_attr);
	rcm_kick(id, 0);
}

/* The caller releases the address in the event. */
bool rcm_group_news(struct rcm_id *id, struct rdma_cm_event *event)
{
	struct rdma_ud_param *ud = &event->param.ud;
	struct rcm_group *group;

	lockdep_assert_held(&id->handler_lock);
	guard(spinlock_irqsave)(&id->news_lock);
	do {
		group = list_first_entry_or_null(&id->group_news, struct rcm_group, in_news);
		if (!group)
			return false;
		list_del_init(&group->in_news);
	} while (group->leaving);

	event->status = group->status;
	event->event = group->status ? RDMA_CM_EVENT_MULTICAST_ERROR : RDMA_CM_EVENT_MULTICAST_JOIN;
	ud->private_data = group->context;
	if (!group->status) {
		ud->ah_attr = group->ah_attr;
		group->ah_attr.grh.sgid_attr = NULL;
		ud->qp_num = IB_MULTICAST_QPN;
		ud->qkey = group->qkey;
	}
	return true;
}

/* Frees groups that were taken off their id. The caller holds its memory, and no lock. */
void rcm_leave_all(struct list_head *groups)
{
	struct rcm_group *group, *next;

	list_for_each_entry_safe(group, next, groups, in_id) {
		group->port->transport->leave(group);
		scoped_guard(spinlock_irqsave, &group->id->news_lock)
			list_del(&group->in_news);
		rdma_destroy_ah_attr(&group->ah_attr);
		kfree(group);
	}
}

/* Leaves the first group at @addr, or without one the first with @context. */
static void leave(struct rcm_id *id, const struct rcm_endpoint *addr, void *context)
{
	struct rcm_device *device __free(rcm_device) = NULL;
	struct rcm_group *group;
	LIST_HEAD(left);

	rcm_event_begin(id);
	list_for_each_entry(group, &id->groups, in_id) {
		if (addr ? !rcm_same_address(&group->addr, addr) : group->context != context)
			continue;
		/* The id may let go of its device before the group has. */
		device = rcm_device_hold(id->port->device);
		group->leaving = true;
		list_move(&group->in_id, &left);
		id->group_count--;
		break;
	}
	rcm_event_end(id, NULL);
	rcm_leave_all(&left);
}

void rdma_leave_multicast(struct rdma_cm_id *pub, struct sockaddr *addr)
{
	struct rcm_endpoint end = rcm_endpoint_of(addr);

	leave(to_rcm(pub), &end, NULL);
}
EXPORT_SYMBOL(rdma_leave_multicast);

void rcm_user_leave(struct rdma_cm_id *pub, void *context)
{
	leave(to_rcm(pub), NULL, context);
}
EXPORT_SYMBOL_NS_GPL(rcm_user_leave, RDMA_CM_PRIVATE);
