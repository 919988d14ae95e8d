/* SPDX-License-Identifier: GPL-2.0 */
/* One form for the socket addresses of all three families. */
#ifndef _RDMA_CM_ENDPOINT_H
#define _RDMA_CM_ENDPOINT_H

#include <rdma/ib.h>
#include <rdma/ib_addr.h>

/**
 * struct rcm_endpoint - an address and a port
 * @ip: an IPv6 address, an IPv4 address mapped into one, or a GID. The wildcard
 *	is all zeros in every family.
 * @scope: the interface of a link-local address, or 0
 * @family: AF_INET for every IPv4 address, however it was written; 0 for none
 * @port: in host order
 */
struct rcm_endpoint {
	struct in6_addr ip;
	int scope;
	sa_family_t family;
	u16 port;
};

/* Returns 0 for a family that is not ours. */
static inline size_t rcm_sockaddr_size(sa_family_t family)
{
	switch (family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	case AF_IB:
		return sizeof(struct sockaddr_ib);
	default:
		return 0;
	}
}

static inline bool rcm_ip_is_link_local(const struct in6_addr *ip)
{
	return __ipv6_addr_needs_scope_id(__ipv6_addr_type(ip));
}

static inline bool rcm_is_wildcard(const struct rcm_endpoint *end)
{
	return ipv6_addr_any(&end->ip);
}

static inline bool rcm_is_loopback(const struct rcm_endpoint *end)
{
	return ipv6_addr_loopback(&end->ip) || ipv6_addr_v4mapped_loopback(&end->ip);
}

/* Whether the address says which device to use. */
static inline bool rcm_names_device(const struct rcm_endpoint *end)
{
	return !rcm_is_wildcard(end) && !rcm_is_loopback(end);
}

static inline bool rcm_same_address(const struct rcm_endpoint *a, const struct rcm_endpoint *b)
{
	return a->family == b->family && a->scope == b->scope && ipv6_addr_equal(&a->ip, &b->ip);
}

static inline bool rcm_same_endpoint(const struct rcm_endpoint *a, const struct rcm_endpoint *b)
{
	return a->port == b->port && rcm_same_address(a, b);
}

static inline union ib_gid rcm_ip_to_gid(const struct in6_addr *ip)
{
	union ib_gid gid;

	memcpy(&gid, ip, sizeof(gid));
	return gid;
}

/* @sockaddr is a socket address of any family, in these and below. */
struct rcm_endpoint rcm_endpoint_of(const void *sockaddr);
void rcm_sockaddr_copy(struct sockaddr_storage *to, const void *sockaddr);
void rcm_sockaddr_set_ip(void *sockaddr, const struct in6_addr *ip, int ifindex);
void rcm_sockaddr_set_loopback(void *sockaddr);
void rcm_sockaddr_set_port(void *sockaddr, u16 space, u16 port);

#define RCM_ENDPOINT_NAME_LEN	64
const char *rcm_endpoint_name(const struct rcm_endpoint *end, char name[RCM_ENDPOINT_NAME_LEN]);

/* For messages. The string lasts until the end of the enclosing block. */
#define rcm_name(end)	rcm_endpoint_name(end, (char [RCM_ENDPOINT_NAME_LEN]) {})

#endif
