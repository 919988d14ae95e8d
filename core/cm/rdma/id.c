// SPDX-License-Identifier: GPL-2.0
/* The life of an id. See "Locks and lifetimes" in id.h. */
#include <linux/memcontrol.h>
#include <linux/nsproxy.h>
#include <linux/random.h>

#include "id.h"
#include "user.h"

static void neighbour_answered(struct ib_hop_waiter *waiter)
{
	rcm_kick(container_of(waiter, struct rcm_id, waiter), 0);
}

/* The caller sets the handler and the context. */
struct rcm_id *rcm_id_create(struct net *net, enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
			     const char *module, struct pid *pid)
{
	struct rcm_id *id = kzalloc(sizeof(*id), module ? GFP_KERNEL : GFP_KERNEL_ACCOUNT);

	if (!id)
		return NULL;

	id->pub.ps = ps;
	id->pub.qp_type = qp_type;
	rcm_link(id)->net = get_net(net);
	kref_init(&id->ref);
	id->owner.module = module;
	id->owner.pid = get_pid(pid);
	id->memcg = module ? NULL : get_mem_cgroup_from_mm(NULL);
	INIT_DELAYED_WORK(&id->work, rcm_work);
	mutex_init(&id->handler_lock);
	mutex_init(&id->lock);
	id->options = (struct rcm_options){ .tos = -1, .ack_timeout = -1, .min_rnr_timer = -1 };
	INIT_LIST_HEAD(&id->attachments);
	id->psn = get_random_u32() & IB_PSN_MASK;
	id->waiter.wake = neighbour_answered;
	INIT_LIST_HEAD(&id->groups);
	spin_lock_init(&id->news_lock);
	INIT_LIST_HEAD(&id->group_news);
	return id;
}

static struct rdma_cm_id *create(struct net *net, rdma_cm_event_handler handler, void *context,
				 enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
				 const char *module, struct pid *pid)
{
	struct rcm_id *id;

	if (ps != RDMA_PS_TCP && ps != RDMA_PS_UDP && ps != RDMA_PS_IB && ps != RDMA_PS_IPOIB)
		return ERR_PTR(ib_refuse(NULL, "rdma_create_id", -EINVAL,
					 "there is no port space %#x", ps));
	/* Type 0 is for a listener that takes requests of every type. */
	if (qp_type && qp_type != IB_QPT_RC && qp_type != IB_QPT_UC && qp_type != IB_QPT_UD)
		return ERR_PTR(ib_refuse(NULL, "rdma_create_id", -EINVAL,
					 "qp_type %u is not RC, UC or UD", qp_type));

	id = rcm_id_create(net, ps, qp_type, module, pid);
	if (!id)
		return ERR_PTR(-ENOMEM);
	id->pub.event_handler = handler;
	id->pub.context = context;
	return &id->pub;
}

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler handler,
					   void *context, enum rdma_ucm_port_space ps,
					   enum ib_qp_type qp_type, const char *module)
{
	return create(net, handler, context, ps, qp_type, module, NULL);
}
EXPORT_SYMBOL(__rdma_create_kernel_id);

struct rdma_cm_id *rcm_user_create(rdma_cm_event_handler handler, enum rdma_ucm_port_space ps,
				   enum ib_qp_type qp_type)
{
	struct net *net = current->nsproxy->net_ns;

	return create(net, handler, NULL, ps, qp_type, NULL, task_tgid(current));
}
EXPORT_SYMBOL_NS_GPL(rcm_user_create, RDMA_CM_PRIVATE);

struct rcm_id *rcm_id_get(struct rcm_id *id)
{
	kref_get(&id->ref);
	return id;
}

static void id_free(struct kref *ref)
{
	struct rcm_id *id = container_of(ref, struct rcm_id, ref);

	put_net(rcm_net(id));
	put_pid(id->owner.pid);
	mem_cgroup_put(id->memcg);
	kfree(id);
}

/* Any context. */
void rcm_id_put(struct rcm_id *id)
{
	kref_put(&id->ref, id_free);
}

void rcm_user_hold(struct rdma_cm_id *pub)
{
	rcm_id_get(to_rcm(pub));
}
EXPORT_SYMBOL_NS_GPL(rcm_user_hold, RDMA_CM_PRIVATE);

void rcm_user_put(struct rdma_cm_id *pub)
{
	rcm_id_put(to_rcm(pub));
}
EXPORT_SYMBOL_NS_GPL(rcm_user_put, RDMA_CM_PRIVATE);

/* Returns 0 if the state allows @command, or an error with its reason. */
int rcm_check(struct rcm_id *id, enum rcm_command command)
{
	bool gone = rcm_is_user(id) && id->state >= RCM_REMOVED;

	lockdep_assert_held(&id->lock);
	if (!gone && rcm_after_command(id->state, command) != RCM_REFUSED)
		return 0;
	return rcm_refuse(id, command, gone ? -ENXIO : -EINVAL, "the id is %s",
			  rcm_state_name(id->state));
}

int rcm_check_on_device(struct rcm_id *id, enum rcm_command command)
{
	int err = rcm_check(id, command);

	if (!err && !id->port)
		return rcm_refuse(id, command, -EINVAL, "the id's address, %s, names no device",
				  rcm_name(&id->binding.local));
	return err;
}

void rcm_set_state(struct rcm_id *id, enum rcm_state state)
{
	lockdep_assert_held(&id->lock);
	if (id->state == RCM_REQUESTED && state != RCM_REQUESTED && !rcm_is_user(id))
		rcm_leave_backlog(id);
	WRITE_ONCE(id->binding.connecting, state == RCM_CONNECTING);
	WRITE_ONCE(id->state, state);
}

/* A command that rcm_check() allowed has been carried out. */
void rcm_advance(struct rcm_id *id, enum rcm_command command)
{
	rcm_set_state(id, rcm_after_command(id->state, command));
}

void rcm_set_conn(struct rcm_id *id, void *conn)
{
	lockdep_assert_held(&id->lock);
	guard(spinlock_irqsave)(&id->news_lock);
	id->conn = conn;
}

/* Gives up all that a removed or destroyed id holds. Whoever comes second finds nothing. */
void rcm_let_go(struct rcm_id *id)
{
	const struct ib_gid_attr *sgid;
	LIST_HEAD(attachments);
	struct rcm_port *port;
	LIST_HEAD(groups);
	void *conn;

	lockdep_assert_not_held(&id->handler_lock);
	scoped_guard(mutex, &id->lock) {
		ib_hop_stop_waiting(&id->waiter);
		rcm_forget_wildcard(id);
		rcm_binding_release(rcm_net(id), &id->binding);
		list_splice_init(&id->attachments, &attachments);
		list_splice_init(&id->groups, &groups);
		conn = id->conn;
		rcm_set_conn(id, NULL);
		sgid = rcm_link(id)->sgid_attr;
		rcm_link(id)->sgid_attr = NULL;
		port = id->port;
		id->port = NULL;
		id->pub.device = NULL;
	}

	if (port && port->transport->cancel_route)
		port->transport->cancel_route(id);
	if (conn)
		id->manager->release(conn);
	rcm_leave_all(&groups);
	if (sgid)
		rdma_put_gid_attr(sgid);
	rcm_cancel_kick(id);
	rcm_detach_all(&attachments);
}

/* For an id whose state is %RCM_DESTROYED. Drops the consumer's reference. */
void rcm_finish_destroy(struct rcm_id *id)
{
	rcm_let_go(id);
	scoped_guard(mutex, &id->lock)
		rcm_leave_backlog(id);
	rcm_id_put(id);
}

void rdma_destroy_id(struct rdma_cm_id *pub)
{
	struct rcm_id *id = to_rcm(pub);

	rcm_event_begin(id);
	rcm_set_state(id, RCM_DESTROYED);
	rcm_event_end(id, NULL);
	rcm_finish_destroy(id);
}
EXPORT_SYMBOL(rdma_destroy_id);

int rcm_user_snapshot(struct rdma_cm_id *pub, struct rcm_snapshot *snapshot)
{
	struct rcm_id *id = to_rcm(pub);

	memset(snapshot, 0, sizeof(*snapshot));
	guard(mutex)(&id->lock);
	if (id->state >= RCM_REMOVED)
		return ib_refuse(NULL, "rdma_query_route", -ENXIO, "the id is %s",
				 rcm_state_name(id->state));

	snapshot->src = *rcm_src(id);
	snapshot->dst = *rcm_dst(id);
	if (!id->port)
		return 0;

	snapshot->node_guid = pub->device->node_guid;
	snapshot->device_index = pub->device->index;
	snapshot->port_num = pub->port_num;
	snapshot->sgid = rcm_link(id)->sgid_attr->gid;
	snapshot->dgid = id->dgid;
	snapshot->pkey = id->pkey;
	snapshot->has_path = pub->route.num_pri_alt_paths;
	if (snapshot->has_path)
		snapshot->path = id->path;
	return 0;
}
EXPORT_SYMBOL_NS_GPL(rcm_user_snapshot, RDMA_CM_PRIVATE);
