// SPDX-License-Identifier: GPL-2.0
/* From an address to a device and a pair of GIDs, and from those to a path. */
#include "id.h"
#include "user.h"

/* The stack gives up on a neighbour after a few probes, so it is asked again and again. */
#define NEIGHBOUR_RETRY		HZ

#define refuse_addr(id, err, ...) rcm_refuse(id, RCM_RESOLVE_ADDR, err, __VA_ARGS__)

static int resolve_loopback(struct rcm_id *id)
{
	struct rdma_dev_addr *link = rcm_link(id);

	if (!id->port) {
		struct rcm_source source;
		struct net_device *ndev;
		int err;

		if (rcm_source_for_loopback(id, id->binding.peer.family == AF_INET, &source))
			return refuse_addr(id, -ENODEV, "the namespace has no GID for loopback");
		ndev = rcm_gid_interface(source.sgid);
		err = rcm_use_source(id, &source, ndev);
		dev_put(ndev);
		rcm_source_put(&source);
		if (err)
			return err;
		if (rcm_is_wildcard(&id->binding.local))
			rcm_sockaddr_set_loopback(rcm_src(id));
	}
	id->dgid = link->sgid_attr->gid;
	memcpy(link->dst_dev_addr, link->src_dev_addr, sizeof(link->dst_dev_addr));
	link->hoplimit = 1;
	return 0;
}

/* Returns -ENODEV if no InfiniBand port will do. */
static int resolve_gid(struct rcm_id *id)
{
	struct sockaddr_ib *src = (struct sockaddr_ib *)rcm_src(id);
	struct sockaddr_ib *dst = (struct sockaddr_ib *)rcm_dst(id);
	union ib_gid dgid = rcm_ip_to_gid(&id->binding.peer.ip);
	u16 pkey = ntohs(dst->sib_pkey);
	struct rcm_source source;
	int err;

	if (!id->port) {
		if (rcm_source_by_gid(id, &dgid, pkey, false, &source) &&
		    rcm_source_by_gid(id, &dgid, pkey, true, &source))
			return -ENODEV;
		err = rcm_use_source(id, &source, NULL);
		rcm_source_put(&source);
		if (err)
			return err;
		rcm_sockaddr_set_ip(src, rdma_gid_in6(&rcm_link(id)->sgid_attr->gid), 0);
		src->sib_pkey = htons(id->pkey);
	} else if (!rdma_protocol_ib(id->pub.device, id->pub.port_num)) {
		return -ENODEV;
	}
	id->dgid = dgid;
	return 0;
}

static int use_hop(struct rcm_id *id, const struct ib_hop *hop)
{
	struct rdma_dev_addr *link = rcm_link(id);
	const struct rcm_endpoint *peer = &id->binding.peer;
	struct rcm_source source;
	int err;

	if (rcm_source_by_ip(id, hop->ndev, &hop->src, hop->routed, &source))
		return refuse_addr(id, -ENODEV, "%s is behind %*pE, which has no RDMA device",
				   rcm_name(peer), (int)strlen(hop->ndev->name), hop->ndev->name);
	err = source.port->transport->peer_gid(hop, &id->dgid);
	if (!err)
		err = rcm_use_source(id, &source, hop->ndev);
	rcm_source_put(&source);
	if (err)
		return err;

	rcm_sockaddr_set_ip(rcm_src(id), &hop->src, hop->ndev->ifindex);
	memcpy(link->dst_dev_addr, hop->hw_addr, sizeof(link->dst_dev_addr));
	link->hoplimit = hop->hoplimit;
	return 0;
}

/* Returns -EINPROGRESS while the neighbour has not answered. */
static int find_hop(struct rcm_id *id, struct ib_hop *hop)
{
	const struct rcm_endpoint *peer = &id->binding.peer;
	int ifindex = rcm_link(id)->bound_dev_if ?: peer->scope;
	int err;

	if (peer->family == AF_IB && rcm_ip_is_link_local(&peer->ip) && !ifindex)
		return refuse_addr(id, -ENODEV, "no active port is on the subnet of %s",
				   rcm_name(peer));
	if (rcm_ip_is_link_local(&peer->ip) && (!ifindex || (peer->scope ?: ifindex) != ifindex))
		return refuse_addr(id, -EINVAL, "link-local %s has scope id %d; the source has %d",
				   rcm_name(peer), peer->scope, rcm_link(id)->bound_dev_if);

	err = ib_hop_find(rcm_net(id), &id->binding.local.ip, &peer->ip, ifindex, &id->waiter, hop);
	if (err && err != -EINPROGRESS)
		return refuse_addr(id, err, "there is no route from %s to %s",
				   rcm_name(&id->binding.local), rcm_name(peer));
	return err;
}

/* Everything but a neighbour is known at once. Returns 1 if one is needed. */
static int resolve_without_ip(struct rcm_id *id)
{
	int err;

	if (rcm_is_loopback(&id->binding.peer))
		return resolve_loopback(id);
	if (id->binding.peer.family != AF_IB)
		return 1;
	err = resolve_gid(id);
	return err == -ENODEV ? 1 : err;
}

/* What can be refused outright is; the work item does the rest, and so starts afresh. */
static int start_resolving(struct rcm_id *id)
{
	struct ib_hop hop;
	int err = resolve_without_ip(id);

	if (err <= 0)
		return err;
	err = find_hop(id, &hop);
	if (!err)
		dev_put(hop.ndev);
	if (!err || err == -EINPROGRESS)
		return 0;
	ib_hop_stop_waiting(&id->waiter);
	return err;
}

static int continue_resolving(struct rcm_id *id)
{
	struct ib_hop hop;
	int err = resolve_without_ip(id);

	if (err <= 0)
		return err;
	err = find_hop(id, &hop);
	if (err == -EINPROGRESS && time_after_eq(jiffies, id->deadline))
		return refuse_addr(id, -ETIMEDOUT, "the next hop towards %s did not answer",
				   rcm_name(&id->binding.peer));
	if (err)
		return err;
	err = use_hop(id, &hop);
	dev_put(hop.ndev);
	return err;
}

static bool address_news(struct rcm_id *id, struct rdma_cm_event *event)
{
	struct rcm_endpoint local;
	int err = continue_resolving(id);

	if (err == -EINPROGRESS) {
		rcm_kick(id, clamp_t(long, id->deadline - jiffies, 1, NEIGHBOUR_RETRY));
		return false;
	}

	ib_hop_stop_waiting(&id->waiter);
	local = rcm_endpoint_of(rcm_src(id));
	rcm_binding_set_ends(rcm_net(id), &id->binding, &local, &id->binding.peer);
	event->event = err ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ADDR_RESOLVED;
	event->status = err;
	return true;
}

static int bind_for(struct rcm_id *id, const struct sockaddr *src, sa_family_t family,
		    const struct rcm_endpoint *peer)
{
	struct sockaddr_storage wildcard = { .ss_family = family };

	if (id->state == RCM_IDLE) {
		int err = rcm_bind(id, src && src->sa_family ? src : (void *)&wildcard, peer);

		if (err)
			return err;
	}
	return rcm_check(id, RCM_RESOLVE_ADDR);
}

int rdma_resolve_addr(struct rdma_cm_id *pub, struct sockaddr *src, const struct sockaddr *dst,
		      unsigned long timeout_ms)
{
	struct rcm_id *id = to_rcm(pub);
	struct sockaddr_storage target;
	struct rcm_endpoint peer;
	int err;

	guard(mutex)(&id->lock);
	if (!rcm_sockaddr_size(dst->sa_family))
		return refuse_addr(id, -EAFNOSUPPORT, "family %u is not AF_INET, AF_INET6 or AF_IB",
				   dst->sa_family);
	rcm_sockaddr_copy(&target, dst);
	peer = rcm_endpoint_of(&target);
	if (rcm_is_wildcard(&peer)) {
		rcm_sockaddr_set_loopback(&target);
		peer = rcm_endpoint_of(&target);
	}

	err = bind_for(id, src, dst->sa_family, &peer);
	if (err)
		return err;
	if (rcm_src(id)->ss_family != dst->sa_family)
		return refuse_addr(id, -EINVAL, "the source has family %u and the destination %u",
				   rcm_src(id)->ss_family, dst->sa_family);

	*rcm_dst(id) = target;
	rcm_binding_set_ends(rcm_net(id), &id->binding, &id->binding.local, &peer);
	err = start_resolving(id);
	if (err)
		return err;

	id->deadline = jiffies + msecs_to_jiffies(min_t(unsigned long, timeout_ms, INT_MAX));
	rcm_advance(id, RCM_RESOLVE_ADDR);
	rcm_kick(id, 0);
	return 0;
}
EXPORT_SYMBOL(rdma_resolve_addr);

/* id->path is complete: the consumer may look. */
void rcm_show_path(struct rcm_id *id)
{
	lockdep_assert_held(&id->lock);
	if (rcm_link(id)->transport == RDMA_TRANSPORT_IWARP)
		return;
	id->pub.route.path_rec = &id->path;
	id->pub.route.num_pri_alt_paths = 1;
}

/* Any context. */
void rcm_route_done(struct rcm_id *id, int status)
{
	scoped_guard(spinlock_irqsave, &id->news_lock) {
		id->route_status = status;
		id->route_done = true;
	}
	rcm_kick(id, 0);
}

static bool route_news(struct rcm_id *id, struct rdma_cm_event *event)
{
	guard(spinlock_irqsave)(&id->news_lock);
	if (!id->route_done)
		return false;
	id->route_done = false;
	event->status = id->route_status;
	event->event = event->status ? RDMA_CM_EVENT_ROUTE_ERROR : RDMA_CM_EVENT_ROUTE_RESOLVED;
	if (!event->status)
		rcm_show_path(id);
	return true;
}

bool rcm_resolve_news(struct rcm_id *id, struct rdma_cm_event *event)
{
	lockdep_assert_held(&id->lock);
	if (id->state == RCM_RESOLVING_ADDR)
		return address_news(id, event);
	return id->state == RCM_RESOLVING_ROUTE && route_news(id, event);
}

int rdma_resolve_route(struct rdma_cm_id *pub, unsigned long timeout_ms)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, RCM_RESOLVE_ROUTE);
	if (err)
		return err;
	if (!timeout_ms)
		return rcm_refuse(id, RCM_RESOLVE_ROUTE, -EINVAL, "timeout_ms is 0");

	err = id->port->transport->resolve_route(id, timeout_ms);
	if (!err)
		rcm_advance(id, RCM_RESOLVE_ROUTE);
	return err;
}
EXPORT_SYMBOL(rdma_resolve_route);

int rcm_user_set_path(struct rdma_cm_id *pub, const struct sa_path_rec *path)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, RCM_SET_PATH);
	if (err)
		return err;
	/* Or a path would be a way to send from another namespace's address. */
	if (!rdma_gid_equal(&path->sgid, &rcm_link(id)->sgid_attr->gid))
		return rcm_refuse(id, RCM_SET_PATH, -EINVAL, "sgid %pI6c is not the id's, %pI6c",
				  &path->sgid, &rcm_link(id)->sgid_attr->gid);
	id->path = *path;
	if (id->port->transport->adapt_path)
		id->port->transport->adapt_path(id, &id->path);
	rcm_advance(id, RCM_SET_PATH);
	rcm_route_done(id, 0);
	return 0;
}
EXPORT_SYMBOL_NS_GPL(rcm_user_set_path, RDMA_CM_PRIVATE);
