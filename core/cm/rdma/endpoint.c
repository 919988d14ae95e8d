// SPDX-License-Identifier: GPL-2.0
/* Between socket addresses and endpoints. */
#include "endpoint.h"

union rcm_sockaddr {
	sa_family_t family;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	struct sockaddr_ib ib;
};

struct rcm_endpoint rcm_endpoint_of(const void *sockaddr)
{
	struct rcm_endpoint end = {};
	union rcm_sockaddr addr = {};

	memcpy(&addr, sockaddr, rcm_sockaddr_size(((const struct sockaddr *)sockaddr)->sa_family));
	end.family = addr.family;
	switch (addr.family) {
	case AF_INET:
		ipv6_addr_set_v4mapped(addr.in.sin_addr.s_addr, &end.ip);
		end.port = ntohs(addr.in.sin_port);
		break;
	case AF_INET6:
		end.ip = addr.in6.sin6_addr;
		end.port = ntohs(addr.in6.sin6_port);
		end.scope = addr.in6.sin6_scope_id;
		if (ipv6_addr_v4mapped(&end.ip))
			end.family = AF_INET;
		break;
	case AF_IB:
		memcpy(&end.ip, &addr.ib.sib_addr, sizeof(end.ip));
		end.port = be64_to_cpu(addr.ib.sib_sid & addr.ib.sib_sid_mask);
		end.scope = addr.ib.sib_scope_id;
		break;
	}

	if (end.family == AF_INET && !end.ip.s6_addr32[3])
		end.ip = (struct in6_addr){};
	if (!rcm_ip_is_link_local(&end.ip))
		end.scope = 0;
	return end;
}

/* What the address leaves of @to is cleared: all of it goes out through netlink. */
void rcm_sockaddr_copy(struct sockaddr_storage *to, const void *sockaddr)
{
	const struct sockaddr *from = sockaddr;
	struct sockaddr_storage copy = {};

	memcpy(&copy, sockaddr, rcm_sockaddr_size(from->sa_family));
	if (copy.ss_family == AF_INET)
		memset_startat((struct sockaddr_in *)&copy, 0, sin_zero);
	*to = copy;
}

/* The family stays. @ifindex becomes the scope, if @ip needs one. */
void rcm_sockaddr_set_ip(void *sockaddr, const struct in6_addr *ip, int ifindex)
{
	int scope = rcm_ip_is_link_local(ip) ? ifindex : 0;
	union rcm_sockaddr *addr = sockaddr;

	switch (addr->family) {
	case AF_INET:
		addr->in.sin_addr.s_addr = ip->s6_addr32[3];
		break;
	case AF_INET6:
		addr->in6.sin6_addr = *ip;
		addr->in6.sin6_scope_id = scope;
		break;
	case AF_IB:
		memcpy(&addr->ib.sib_addr, ip, sizeof(*ip));
		addr->ib.sib_scope_id = scope;
		break;
	}
}

void rcm_sockaddr_set_loopback(void *sockaddr)
{
	struct in6_addr ip = IN6ADDR_LOOPBACK_INIT;

	if (rcm_endpoint_of(sockaddr).family == AF_INET)
		ipv6_addr_set_v4mapped(htonl(INADDR_LOOPBACK), &ip);
	rcm_sockaddr_set_ip(sockaddr, &ip, 0);
}

/* Only an AF_IB address has room for the port's @space. */
void rcm_sockaddr_set_port(void *sockaddr, u16 space, u16 port)
{
	union rcm_sockaddr *addr = sockaddr;

	switch (addr->family) {
	case AF_INET:
		addr->in.sin_port = htons(port);
		break;
	case AF_INET6:
		addr->in6.sin6_port = htons(port);
		break;
	case AF_IB:
		addr->ib.sib_sid = cpu_to_be64((u64)space << 16 | port);
		addr->ib.sib_sid_mask = cpu_to_be64(U64_MAX);
		break;
	}
}

const char *rcm_endpoint_name(const struct rcm_endpoint *end, char name[RCM_ENDPOINT_NAME_LEN])
{
	if (end->family == AF_INET)
		snprintf(name, RCM_ENDPOINT_NAME_LEN, "%pI4:%u", &end->ip.s6_addr32[3], end->port);
	else
		snprintf(name, RCM_ENDPOINT_NAME_LEN, "[%pI6c]:%u", &end->ip, end->port);
	return name;
}
