// SPDX-License-Identifier: GPL-2.0
/*
 * Choosing the device, port and GID that an id sends from. An id that has a port
 * keeps it. The look-ups return 0 or -ENODEV, and leave the reason to the caller.
 */
#include "id.h"

static bool may_use(const struct rcm_id *id, const struct rcm_port *port)
{
	return !id->port || id->port == port;
}

static bool is_on(const struct rcm_port *port, const struct net_device *ndev)
{
	struct net_device *own = ib_device_get_netdev(port->device->ib, port->num);

	dev_put(own);
	return own == ndev;
}

/*
 * The GID that stands for the address @ip of @ndev, an interface in the id's namespace.
 * A port on @ndev itself comes before one further down, as it is the one that hears replies.
 */
int rcm_source_by_ip(struct rcm_id *id, struct net_device *ndev, const struct in6_addr *ip,
		     bool routed, struct rcm_source *source)
{
	for (int own = true; own >= false; own--) {
		struct rcm_port *port = NULL;

		while ((port = rcm_next_port(rcm_net(id), port))) {
			if (!may_use(id, port) || is_on(port, ndev) != own)
				continue;
			source->port = port;
			source->sgid = port->transport->source_gid(port, ndev, ip, routed,
								   &source->pkey);
			if (!IS_ERR(source->sgid))
				return 0;
		}
	}
	return -ENODEV;
}

static bool is_active(const struct rcm_port *port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(port->device->ib, port->num, &state) &&
	       state == IB_PORT_ACTIVE;
}

static const struct ib_gid_attr *gid_on_subnet(const struct rcm_port *port,
					       const union ib_gid *peer)
{
	const struct ib_gid_attr *first = rdma_get_gid_attr(port->device->ib, port->num, 0);

	if (IS_ERR(first) ||
	    (is_active(port) && first->gid.global.subnet_prefix == peer->global.subnet_prefix))
		return first;
	rdma_put_gid_attr(first);
	return ERR_PTR(-ENOENT);
}

/* An InfiniBand port in partition @pkey that has @gid, or one on the @same_subnet. */
int rcm_source_by_gid(struct rcm_id *id, const union ib_gid *gid, u16 pkey, bool same_subnet,
		      struct rcm_source *source)
{
	struct rcm_port *port = NULL;
	u16 index;

	/* Programs that know no partitions leave it out. */
	source->pkey = pkey ?: IB_DEFAULT_PKEY_FULL;
	while ((port = rcm_next_port(rcm_net(id), port))) {
		struct ib_device *ib = port->device->ib;

		if (!may_use(id, port) || !rdma_protocol_ib(ib, port->num) ||
		    ib_find_cached_pkey(ib, port->num, source->pkey, &index))
			continue;
		source->port = port;
		source->sgid = same_subnet ? gid_on_subnet(port, gid) :
			rdma_find_gid_by_port(ib, gid, IB_GID_TYPE_IB, port->num, NULL);
		if (!IS_ERR(source->sgid))
			return 0;
	}
	return -ENODEV;
}

/* Any GID of the namespace can talk to itself. Returns 0 for others, and more for likelier ones. */
static unsigned int loopback_merit(struct rcm_id *id, const struct rcm_port *port,
				   const struct ib_gid_attr *gid, bool ipv4)
{
	unsigned int merit = is_active(port) ? 5 : 1;

	if (gid->gid_type != READ_ONCE(port->gid_type) || !rdma_gid_in_netns(gid, rcm_net(id)))
		return 0;
	if (rdma_protocol_ib(gid->device, port->num))
		return merit;
	if (!rcu_access_pointer(gid->ndev))
		return 0;
	if (!rcm_ip_is_link_local(rdma_gid_in6(&gid->gid)))
		merit += 2;
	return merit + (rdma_gid_is_ipv4(&gid->gid) == ipv4);
}

static void improve_loopback(struct rcm_id *id, struct rcm_port *port, bool ipv4,
			     struct rcm_source *best, unsigned int *best_merit)
{
	struct ib_device *ib = port->device->ib;

	for (int index = 0; index < ib->port_immutable[port->num].gid_tbl_len; index++) {
		const struct ib_gid_attr *gid = rdma_get_gid_attr(ib, port->num, index);
		unsigned int merit;

		if (IS_ERR(gid))
			continue;
		merit = loopback_merit(id, port, gid, ipv4);
		if (merit <= *best_merit) {
			rdma_put_gid_attr(gid);
			continue;
		}
		if (*best_merit)
			rcm_source_put(best);
		rcm_device_hold(port->device);
		*best = (struct rcm_source){ port, gid, IB_DEFAULT_PKEY_FULL };
		ib_get_cached_pkey(ib, port->num, 0, &best->pkey);
		*best_merit = merit;
	}
}

int rcm_source_for_loopback(struct rcm_id *id, bool ipv4, struct rcm_source *source)
{
	struct rcm_port *port = NULL;
	unsigned int merit = 0;

	while ((port = rcm_next_port(rcm_net(id), port)))
		improve_loopback(id, port, ipv4, source, &merit);
	return merit ? 0 : -ENODEV;
}

void rcm_source_put(struct rcm_source *source)
{
	rdma_put_gid_attr(source->sgid);
	rcm_device_put(source->port->device);
}

/* Returns, held, the interface that a GID belongs to, or NULL. */
struct net_device *rcm_gid_interface(const struct ib_gid_attr *gid)
{
	struct net_device *ndev;

	guard(rcu)();
	ndev = rdma_read_gid_attr_ndev_rcu(gid);
	if (IS_ERR(ndev))
		return NULL;
	dev_hold(ndev);
	return ndev;
}

/* Attaches the id to @source, on which it takes its own hold. @ndev may be NULL. */
int rcm_use_source(struct rcm_id *id, const struct rcm_source *source,
		   const struct net_device *ndev)
{
	struct rdma_dev_addr *link = rcm_link(id);
	struct rcm_port *port = source->port;

	lockdep_assert_held(&id->lock);
	if (id->pub.ps == RDMA_PS_IPOIB && !port->transport->default_qkey)
		return ib_refuse(port->device->ib, "rdma_bind_addr", -EINVAL,
				 "RDMA_PS_IPOIB needs an InfiniBand port, and port %u is none",
				 port->num);

	if (!id->port) {
		struct rcm_attachment *attachment = rcm_attach(id, port->device);

		if (IS_ERR(attachment))
			return PTR_ERR(attachment);
		id->port = port;
		id->manager = port->transport->manager;
		id->pub.device = port->device->ib;
		id->pub.port_num = port->num;
		link->transport = rdma_node_get_transport(id->pub.device->node_type);
	}

	rdma_hold_gid_attr(source->sgid);
	if (link->sgid_attr)
		rdma_put_gid_attr(link->sgid_attr);
	link->sgid_attr = source->sgid;
	id->pkey = source->pkey;

	link->dev_type = ndev ? ndev->type : ARPHRD_INFINIBAND;
	if (ndev) {
		memcpy(link->src_dev_addr, ndev->dev_addr, ndev->addr_len);
		memcpy(link->broadcast, ndev->broadcast, ndev->addr_len);
		WRITE_ONCE(link->bound_dev_if, ndev->ifindex);
	}
	return 0;
}
