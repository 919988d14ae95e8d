// SPDX-License-Identifier: GPL-2.0
/* Listeners, and the new ids that requests come on. */
#include <linux/sched/mm.h>

#include "id.h"
#include "user.h"

#define DEFAULT_BACKLOG		1024
/* Kernel consumers ask for as little as 10, which Linux ignores on InfiniBand and RoCE. */
#define MIN_KERNEL_BACKLOG	128

/* The listeners that want every device. Its lock makes finding one and holding it one step. */
static DEFINE_XARRAY_ALLOC1(wildcards);

/* A listener's binding is constant, so these read it without its lock. */
__be64 rcm_listener_service_id(const struct rcm_id *id)
{
	return cpu_to_be64((u64)id->binding.space << 16 | id->binding.local.port);
}

static bool has_infiniband_port(const struct ib_device *ib)
{
	u32 port;

	rdma_for_each_port(ib, port)
		if (rdma_protocol_ib(ib, port))
			return true;
	return false;
}

/* Nothing in an AF_IB request on InfiniBand says which namespace it is for. */
static bool is_ambiguous(struct rcm_device *device, struct rcm_id *id)
{
	__be64 service_id = rcm_listener_service_id(id);
	struct rcm_attachment *other;

	lockdep_assert_held(&device->lock);
	if (id->binding.local.family != AF_IB || !has_infiniband_port(device->ib))
		return false;
	hash_for_each_possible(device->listeners, other, in_listeners, be64_to_cpu(service_id)) {
		if (rcm_listener_service_id(other->id) == service_id &&
		    other->id->binding.local.family == AF_IB &&
		    !net_eq(rcm_net(other->id), rcm_net(id)))
			return true;
	}
	return false;
}

static int start_listening(struct rcm_attachment *attachment)
{
	struct rcm_device *device = attachment->device;
	struct rcm_id *id = attachment->id;
	int err;

	scoped_guard(mutex, &device->lock) {
		if (is_ambiguous(device, id))
			return ib_refuse(device->ib, "rdma_listen", -EADDRINUSE,
					 "another namespace listens on AF_IB port %u",
					 id->binding.local.port);
		hash_add(device->listeners, &attachment->in_listeners,
			 be64_to_cpu(rcm_listener_service_id(id)));
	}

	err = device->manager->listen(attachment);
	if (err) {
		guard(mutex)(&device->lock);
		hash_del(&attachment->in_listeners);
	}
	return err;
}

/* An attachment that does not come to listen is moved to @failed. */
static int listen_on(struct rcm_id *id, struct rcm_device *device, struct list_head *failed)
{
	struct rcm_attachment *attachment;
	int err;

	if (rcm_attachment_on(id, device))
		return 0;
	attachment = rcm_attach(id, device);
	if (IS_ERR(attachment))
		return PTR_ERR(attachment) == -ENODEV ? 0 : PTR_ERR(attachment);
	err = start_listening(attachment);
	if (err)
		list_move(&attachment->in_id, failed);
	return err;
}

void rcm_forget_wildcard(struct rcm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (id->wildcard_index)
		xa_erase(&wildcards, id->wildcard_index);
	id->wildcard_index = 0;
}

/* Each side shows itself before it looks for the other, so no pair is missed. */
static int listen_everywhere(struct rcm_id *id, struct list_head *failed)
{
	struct rcm_device *device = NULL;
	u32 index;
	int err;

	err = xa_alloc(&wildcards, &index, id, xa_limit_32b, GFP_KERNEL);
	if (err)
		return err;
	id->wildcard_index = index;

	while ((device = rcm_next_device(rcm_net(id), device))) {
		err = listen_on(id, device, failed);
		if (err) {
			rcm_device_put(device);
			rcm_forget_wildcard(id);
			list_splice_init(&id->attachments, failed);
			break;
		}
	}
	return err;
}

static struct rcm_id *wildcard_from(unsigned long *index)
{
	struct rcm_id *id;

	guard(spinlock)(&wildcards.xa_lock);
	id = xa_find(&wildcards, index, ULONG_MAX, XA_PRESENT);
	return id ? rcm_id_get(id) : NULL;
}

void rcm_listen_on_new_device(struct rcm_device *device)
{
	struct rcm_id *id;

	for (unsigned long index = 0; (id = wildcard_from(&index)); index++) {
		LIST_HEAD(failed);
		int err = 0;

		mutex_lock(&id->lock);
		if (id->state == RCM_LISTENING && rdma_dev_access_netns(device->ib, rcm_net(id)))
			err = listen_on(id, device, &failed);
		mutex_unlock(&id->lock);
		if (err)
			ib_report_refusal(device->ib, "rdma_listen", err,
					  "the listener on %s has to do without this device",
					  rcm_name(&id->binding.local));
		rcm_detach_all(&failed);
		rcm_id_put(id);
	}
}

static int listen_locked(struct rcm_id *id, int backlog, struct list_head *failed)
{
	struct sockaddr_in any = { .sin_family = AF_INET };
	int err = 0;

	if (id->state == RCM_IDLE)
		err = rcm_bind(id, (struct sockaddr *)&any, NULL);
	if (!err)
		err = rcm_check(id, RCM_LISTEN);
	if (!err)
		err = rcm_binding_make_exclusive(rcm_net(id), &id->binding);
	if (err)
		return err;

	if (backlog <= 0)
		backlog = DEFAULT_BACKLOG;
	atomic_set(&id->backlog, rcm_is_user(id) ? backlog : max(backlog, MIN_KERNEL_BACKLOG));

	if (id->port)
		err = start_listening(rcm_attachment_on(id, id->port->device));
	else
		err = listen_everywhere(id, failed);
	if (!err)
		rcm_advance(id, RCM_LISTEN);
	return err;
}

int rdma_listen(struct rdma_cm_id *pub, int backlog)
{
	struct rcm_id *id = to_rcm(pub);
	LIST_HEAD(failed);
	int err;

	mutex_lock(&id->lock);
	WRITE_ONCE(id->has_listened, true);
	err = listen_locked(id, backlog, &failed);
	mutex_unlock(&id->lock);
	rcm_detach_all(&failed);
	return err;
}
EXPORT_SYMBOL(rdma_listen);

static bool wants(struct rcm_id *id, const struct rcm_request *request)
{
	const struct rcm_endpoint *local = &id->binding.local;
	const union ib_gid *gid = &request->source.sgid->gid;
	struct net *net = rcm_net(id);

	if (rcm_listener_service_id(id) != request->service_id ||
	    (id->pub.qp_type && id->pub.qp_type != request->qp_type))
		return false;
	if (!rdma_dev_access_netns(request->source.port->device->ib, net) ||
	    (request->ndev && !net_eq(dev_net(request->ndev), net)))
		return false;

	if (local->family == AF_IB) {
		if (rcm_is_loopback(local))
			return rdma_gid_equal(gid, &request->dgid);
		return rcm_is_wildcard(local) || ipv6_addr_equal(&local->ip, rdma_gid_in6(gid));
	}

	if (!request->local.family || !rcm_binding_covers(&id->binding, &request->local))
		return false;
	/* Anybody can write 127.0.0.1 into a request, so look for the id that did. */
	if (rcm_is_loopback(&request->local))
		return rcm_port_connects_to(net, id->binding.space, request->peer.port,
					    &request->local);
	return request->ndev;
}

/* Returns, held, the listener that a request is for, or NULL. */
struct rcm_id *rcm_find_listener(const struct rcm_request *request)
{
	struct rcm_device *device = request->source.port->device;
	struct rcm_attachment *attachment;

	guard(mutex)(&device->lock);
	hash_for_each_possible(device->listeners, attachment, in_listeners,
			       be64_to_cpu(request->service_id)) {
		if (wants(attachment->id, request))
			return rcm_id_get(attachment->id);
	}
	return NULL;
}

void rcm_leave_backlog(struct rcm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (!id->listener)
		return;
	atomic_inc(&id->listener->backlog);
	rcm_id_put(id->listener);
	id->listener = NULL;
}

void rcm_user_request_read(struct rdma_cm_id *pub)
{
	struct rcm_id *id = to_rcm(pub);

	guard(mutex)(&id->lock);
	rcm_leave_backlog(id);
}
EXPORT_SYMBOL_NS_GPL(rcm_user_request_read, RDMA_CM_PRIVATE);

static void write_ip(struct sockaddr_storage *addr, const struct rcm_endpoint *end, int ifindex)
{
	addr->ss_family = end->family;
	rcm_sockaddr_set_ip(addr, &end->ip, ifindex);
	rcm_sockaddr_set_port(addr, 0, end->port);
}

static void write_gid(struct sockaddr_storage *addr, const union ib_gid *gid,
		      const struct rcm_request *request, int ifindex)
{
	struct sockaddr_ib *ib = (struct sockaddr_ib *)addr;

	ib->sib_family = AF_IB;
	ib->sib_pkey = htons(request->source.pkey);
	if (request->path)
		ib->sib_flowinfo = request->path->flow_label;
	rcm_sockaddr_set_ip(addr, rdma_gid_in6(gid), ifindex);
}

static int fill_in(struct rcm_id *id, struct rcm_id *listener, const struct rcm_request *request)
{
	int ifindex = request->ndev ? request->ndev->ifindex : 0;
	const struct rcm_binding *binding = &listener->binding;
	int err;

	if (binding->local.family == AF_IB) {
		write_gid(rcm_src(id), &request->source.sgid->gid, request, ifindex);
		rcm_sockaddr_set_port(rcm_src(id), binding->space, binding->local.port);
		write_gid(rcm_dst(id), &request->dgid, request, ifindex);
	} else {
		write_ip(rcm_src(id), &request->local, ifindex);
		write_ip(rcm_dst(id), &request->peer, ifindex);
	}
	id->dgid = request->dgid;
	if (request->path) {
		id->path = *request->path;
		rcm_show_path(id);
	}

	err = rcm_use_source(id, &request->source, request->ndev);
	if (err)
		return err;
	rcm_set_conn(id, request->conn);
	id->manager->adopt(id);
	return 0;
}

/* Holding the listener's handler_lock keeps it listening, and its context valid. */
static int offer_locked(struct rcm_id *listener, struct rcm_id *id,
			const struct rcm_request *request, struct rdma_cm_event *event)
{
	int err;

	scoped_guard(mutex, &listener->lock) {
		if (listener->state != RCM_LISTENING)
			return -ECONNREFUSED;
	}
	id->pub.event_handler = listener->pub.event_handler;
	id->pub.context = listener->pub.context;

	mutex_lock_nested(&id->handler_lock, RCM_CLASS_NEW_REQUEST);
	mutex_lock(&id->lock);
	err = fill_in(id, listener, request);
	if (!err)
		return rcm_event_end(id, event);
	rcm_event_end(id, NULL);
	return err;
}

static int offer(struct rcm_id *listener, const struct rcm_request *request,
		 struct rdma_cm_event *event)
{
	struct rcm_id *id;
	int err;

	if (atomic_dec_if_positive(&listener->backlog) < 0)
		return ib_refuse_for(&listener->owner, request->source.port->device->ib,
				     "connection request", -ENOMEM,
				     "the backlog of the listener on %s is full",
				     rcm_name(&listener->binding.local));

	id = rcm_id_create(rcm_net(listener), listener->pub.ps, request->qp_type,
			   listener->owner.module, listener->owner.pid);
	if (!id) {
		atomic_inc(&listener->backlog);
		return -ENOMEM;
	}
	id->listener = rcm_id_get(listener);

	/* Once it has the event, the consumer may destroy the id at any moment. */
	rcm_id_get(id);
	rdma_lock_handler(&listener->pub);
	err = offer_locked(listener, id, request, event);
	rdma_unlock_handler(&listener->pub);
	if (err) {
		scoped_guard(mutex, &id->lock) {
			rcm_set_state(id, RCM_DESTROYED);
			rcm_set_conn(id, NULL);
		}
		rcm_finish_destroy(id);
	}
	rcm_id_put(id);
	return err;
}

/**
 * rcm_offer() - give a request its id, and the consumer the event
 * @listener: from rcm_find_listener()
 * @request: the request
 * @event: %RDMA_CM_EVENT_CONNECT_REQUEST with its parameters
 *
 * Return: 0 if the id now owns request->conn. Otherwise that stays the caller's:
 * after -ENOMEM the peer should try again, and after anything else give up.
 */
int rcm_offer(struct rcm_id *listener, const struct rcm_request *request,
	      struct rdma_cm_event *event)
{
	struct mem_cgroup *usual = set_active_memcg(listener->memcg);
	int err = offer(listener, request, event);

	set_active_memcg(usual);
	return err;
}
