// SPDX-License-Identifier: GPL-2.0
/* Port spaces: the rules for sharing a port are those of sockets. */
#include <linux/random.h>
#include <net/netns/generic.h>
#include <rdma/ib_refusal.h>

#include "portspace.h"

struct rcm_ports {
	struct mutex lock;	/* guards @table, its lists and the bindings on them */
	struct xarray table;	/* a struct hlist_head of bindings, by port_key() */
};

static unsigned int ports_net_id;

static struct rcm_ports *ports_of(struct net *net)
{
	return net_generic(net, ports_net_id);
}

static unsigned long port_key(u16 space, u16 port)
{
	return (unsigned long)space << 16 | port;
}

/* The errnos tell the two kinds of overlap apart as Linux's do. */
static int overlap(const struct rcm_binding *a, const struct rcm_binding *b)
{
	if (a->afonly && b->afonly && a->local.family != b->local.family)
		return 0;
	if (rcm_is_wildcard(&a->local) || rcm_is_wildcard(&b->local))
		return -EADDRNOTAVAIL;
	return rcm_same_address(&a->local, &b->local) ? -EADDRINUSE : 0;
}

enum sharing { SHARE_NEVER, SHARE_BY_REUSE, SHARE_BY_PEER };

static bool may_share(const struct rcm_binding *a, const struct rcm_binding *b, enum sharing how)
{
	if (how == SHARE_BY_PEER)
		return a->peer.family && b->peer.family && !rcm_same_endpoint(&a->peer, &b->peer);
	return how == SHARE_BY_REUSE && a->reuse && b->reuse;
}

static int check_port(struct rcm_ports *ports, const struct rcm_binding *binding, u16 port,
		      enum sharing how)
{
	struct hlist_head *owners = xa_load(&ports->table, port_key(binding->space, port));
	const struct rcm_binding *other;
	int err;

	lockdep_assert_held(&ports->lock);
	if (!owners)
		return 0;

	hlist_for_each_entry(other, owners, node) {
		if (other == binding || may_share(binding, other, how))
			continue;
		err = overlap(binding, other);
		if (err)
			return err;
	}
	return 0;
}

static int take_port(struct rcm_ports *ports, struct rcm_binding *binding, u16 port)
{
	unsigned long key = port_key(binding->space, port);
	struct hlist_head *owners = xa_load(&ports->table, key);

	lockdep_assert_held(&ports->lock);
	if (!owners) {
		owners = kzalloc(sizeof(*owners), GFP_KERNEL_ACCOUNT);
		if (!owners || xa_insert(&ports->table, key, owners, GFP_KERNEL)) {
			kfree(owners);
			return -ENOMEM;
		}
	}
	binding->local.port = port;
	hlist_add_head(&binding->node, owners);
	return 0;
}

/* Connections to different peers can have the same port, so the range limits each peer only. */
static int take_free_port(struct net *net, struct rcm_binding *binding)
{
	struct rcm_ports *ports = ports_of(net);
	unsigned int count, start, i;
	int low, high;

	inet_get_local_port_range(net, &low, &high);
	count = high - low + 1;
	start = get_random_u32_below(count);
	for (i = 0; i < count; i++) {
		u16 port = low + (start + i) % count;

		if (!check_port(ports, binding, port, SHARE_BY_PEER))
			return take_port(ports, binding, port);
	}
	return ib_refuse(NULL, "rdma_bind_addr", -EADDRNOTAVAIL,
			 "no port is free in ip_local_port_range, %d to %d", low, high);
}

int rcm_binding_claim(struct net *net, struct rcm_binding *binding)
{
	struct rcm_ports *ports = ports_of(net);
	u16 port = binding->local.port;
	int err;

	if (port && inet_port_requires_bind_service(net, port) &&
	    !ns_capable(net->user_ns, CAP_NET_BIND_SERVICE))
		return ib_refuse(NULL, "rdma_bind_addr", -EACCES,
				 "port %u needs CAP_NET_BIND_SERVICE", port);

	guard(mutex)(&ports->lock);
	if (!port)
		return take_free_port(net, binding);

	err = check_port(ports, binding, port, SHARE_BY_REUSE);
	if (err)
		return ib_refuse(NULL, "rdma_bind_addr", err, "another id is bound to %s",
				 rcm_name(&binding->local));
	return take_port(ports, binding, port);
}

/* For a listener: nobody shares its address and port, now or later. */
int rcm_binding_make_exclusive(struct net *net, struct rcm_binding *binding)
{
	struct rcm_ports *ports = ports_of(net);
	int err;

	guard(mutex)(&ports->lock);
	err = check_port(ports, binding, binding->local.port, SHARE_NEVER);
	if (err)
		return ib_refuse(NULL, "rdma_listen", err, "another id is bound to %s too",
				 rcm_name(&binding->local));
	binding->reuse = false;
	binding->peer = (struct rcm_endpoint){};
	return 0;
}

void rcm_binding_set_flags(struct net *net, struct rcm_binding *binding, bool reuse, bool afonly)
{
	guard(mutex)(&ports_of(net)->lock);
	binding->reuse = reuse;
	binding->afonly = afonly;
}

/* @local has the binding's port, and an address that it covers. */
void rcm_binding_set_ends(struct net *net, struct rcm_binding *binding,
			  const struct rcm_endpoint *local, const struct rcm_endpoint *peer)
{
	guard(mutex)(&ports_of(net)->lock);
	binding->local = *local;
	binding->peer = *peer;
}

/* Harmless if it has no port. */
void rcm_binding_release(struct net *net, struct rcm_binding *binding)
{
	unsigned long key = port_key(binding->space, binding->local.port);
	struct rcm_ports *ports = ports_of(net);

	guard(mutex)(&ports->lock);
	if (hlist_unhashed(&binding->node))
		return;
	hlist_del_init(&binding->node);
	if (hlist_empty(xa_load(&ports->table, key)))
		kfree(xa_erase(&ports->table, key));
}

/* Whether a request to the address of @end is for this binding. */
bool rcm_binding_covers(const struct rcm_binding *binding, const struct rcm_endpoint *end)
{
	if (rcm_is_wildcard(&binding->local))
		return !binding->afonly || binding->local.family == end->family;
	return rcm_same_address(&binding->local, end);
}

/* Whether an id on @port is waiting, right now, for an answer from @peer. */
bool rcm_port_connects_to(struct net *net, u16 space, u16 port, const struct rcm_endpoint *peer)
{
	struct rcm_ports *ports = ports_of(net);
	const struct rcm_binding *binding;
	struct hlist_head *owners;

	guard(mutex)(&ports->lock);
	owners = xa_load(&ports->table, port_key(space, port));
	if (!owners)
		return false;
	hlist_for_each_entry(binding, owners, node)
		if (READ_ONCE(binding->connecting) && rcm_same_endpoint(&binding->peer, peer))
			return true;
	return false;
}

static int __net_init ports_net_init(struct net *net)
{
	struct rcm_ports *ports = ports_of(net);

	mutex_init(&ports->lock);
	xa_init_flags(&ports->table, XA_FLAGS_ACCOUNT);
	return 0;
}

/* Every id holds its namespace, so the table is empty by the time that ends. */
static struct pernet_operations ports_net_ops = {
	.init = ports_net_init,
	.id = &ports_net_id,
	.size = sizeof(struct rcm_ports),
};

int rcm_portspace_init(void)
{
	return register_pernet_subsys(&ports_net_ops);
}

void rcm_portspace_exit(void)
{
	unregister_pernet_subsys(&ports_net_ops);
}
