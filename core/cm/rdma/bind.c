// SPDX-License-Identifier: GPL-2.0
/* Giving an id its local address and port. */
#include "id.h"

/* An AF_IB address may name a port space in its service id. Returns 0 if that is not the id's. */
static u16 space_of(const struct rcm_id *id, const struct sockaddr *addr)
{
	static const u16 spaces[] = { RDMA_PS_IB, RDMA_PS_TCP, RDMA_PS_UDP };
	const struct sockaddr_ib *ib = (const struct sockaddr_ib *)addr;
	u64 mask;

	if (addr->sa_family != AF_IB)
		return id->pub.ps;

	mask = be64_to_cpu(ib->sib_sid_mask) & RDMA_IB_IP_PS_MASK;
	for (int i = 0; i < ARRAY_SIZE(spaces); i++)
		if ((id->pub.ps == RDMA_PS_IB || id->pub.ps == spaces[i]) &&
		    !((be64_to_cpu(ib->sib_sid) ^ (u64)spaces[i] << 16) & mask))
			return spaces[i];
	return 0;
}

static bool afonly_by_default(struct net *net, sa_family_t family)
{
#if IS_ENABLED(CONFIG_IPV6)
	if (family == AF_INET6)
		return READ_ONCE(net->ipv6.sysctl.bindv6only);
#endif
	return family == AF_INET;
}

/* On RoCE a GID is an IP address, so AF_IB falls back on looking for one. */
static int find_source(struct rcm_id *id, const struct sockaddr *addr, struct rcm_source *source,
		       struct net_device **ndev)
{
	struct rcm_endpoint *local = &id->binding.local;

	if (local->family == AF_IB) {
		u16 pkey = ntohs(((const struct sockaddr_ib *)addr)->sib_pkey);
		union ib_gid gid = rcm_ip_to_gid(&local->ip);

		if (!rcm_source_by_gid(id, &gid, pkey, false, source)) {
			local->scope = 0;
			return 0;
		}
	} else if (rcm_ip_is_link_local(&local->ip) && !local->scope) {
		return rcm_refuse(id, RCM_BIND, -EINVAL, "%s is link-local and has no scope id",
				  rcm_name(local));
	}

	*ndev = ib_interface_with(rcm_net(id), &local->ip, local->scope);
	if (!*ndev)
		return rcm_refuse(id, RCM_BIND, local->family == AF_IB ? -ENODEV : -EADDRNOTAVAIL,
				  "%s is not an address of this namespace", rcm_name(local));
	if (rcm_source_by_ip(id, *ndev, &local->ip, false, source))
		return rcm_refuse(id, RCM_BIND, -ENODEV, "no RDMA device has a GID for %s on %*pE",
				  rcm_name(local), (int)strlen((*ndev)->name), (*ndev)->name);
	return 0;
}

static int claim_with_device(struct rcm_id *id, const struct sockaddr *addr)
{
	struct net_device *ndev = NULL;
	struct rcm_source source;
	int err;

	err = find_source(id, addr, &source, &ndev);
	if (err)
		goto put_interface;
	err = rcm_binding_claim(rcm_net(id), &id->binding);
	if (err)
		goto put_source;
	err = rcm_use_source(id, &source, ndev);
	if (err)
		rcm_binding_release(rcm_net(id), &id->binding);
put_source:
	rcm_source_put(&source);
put_interface:
	dev_put(ndev);
	return err;
}

/* @peer is where the id is going to connect to, or NULL. */
int rcm_bind(struct rcm_id *id, const struct sockaddr *addr, const struct rcm_endpoint *peer)
{
	struct rcm_binding *binding = &id->binding;
	int err;

	if (!rcm_sockaddr_size(addr->sa_family))
		return rcm_refuse(id, RCM_BIND, -EAFNOSUPPORT,
				  "family %u is not AF_INET, AF_INET6 or AF_IB", addr->sa_family);
	err = rcm_check(id, RCM_BIND);
	if (err)
		return err;

	binding->space = space_of(id, addr);
	if (!binding->space)
		return rcm_refuse(id, RCM_BIND, -EPROTONOSUPPORT,
				  "the service id is outside port space %#x", id->pub.ps);
	binding->local = rcm_endpoint_of(addr);
	binding->peer = peer ? *peer : (struct rcm_endpoint){};
	if (!id->options.afonly_chosen)
		binding->afonly = afonly_by_default(rcm_net(id), binding->local.family);

	if (rcm_names_device(&binding->local))
		err = claim_with_device(id, addr);
	else
		err = rcm_binding_claim(rcm_net(id), binding);
	if (err)
		return err;

	rcm_sockaddr_copy(rcm_src(id), addr);
	rcm_sockaddr_set_port(rcm_src(id), binding->space, binding->local.port);
	rcm_dst(id)->ss_family = addr->sa_family;
	rcm_advance(id, RCM_BIND);
	return 0;
}

int rdma_bind_addr(struct rdma_cm_id *pub, struct sockaddr *addr)
{
	struct rcm_id *id = to_rcm(pub);

	guard(mutex)(&id->lock);
	return rcm_bind(id, addr, NULL);
}
EXPORT_SYMBOL(rdma_bind_addr);

__be64 rdma_get_service_id(struct rdma_cm_id *pub, struct sockaddr *addr)
{
	struct sockaddr_ib *ib = (struct sockaddr_ib *)addr;

	return addr->sa_family == AF_IB ? ib->sib_sid :
		cpu_to_be64((u64)pub->ps << 16 | rcm_endpoint_of(addr).port);
}
EXPORT_SYMBOL(rdma_get_service_id);
