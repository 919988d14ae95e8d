/* SPDX-License-Identifier: GPL-2.0 */
/*
 * InfiniBand's connection requests know nothing of IP, so the addresses travel
 * at the start of their private data (IBA volume 1, annex A11). The destination
 * port is in the service id.
 */
#ifndef _RDMA_CM_HEADER_H
#define _RDMA_CM_HEADER_H

#include <linux/bitfield.h>

#include "endpoint.h"

#define RCM_HEADER_VERSION	0
#define RCM_HEADER_IP_VERSION	GENMASK(7, 4)

/* An IPv4 address follows twelve zero bytes. */
struct rcm_header {
	u8 version;
	u8 ip_version;
	__be16 src_port;
	u8 src_ip[16];
	u8 dst_ip[16];
} __packed;

static inline void rcm_header_put_ip(u8 field[16], const struct rcm_endpoint *end)
{
	memcpy(field, &end->ip, sizeof(end->ip));
	if (end->family == AF_INET)
		memset(field, 0, sizeof(end->ip) - sizeof(__be32));
}

static inline void rcm_header_build(struct rcm_header *header, const struct rcm_endpoint *src,
				    const struct rcm_endpoint *dst)
{
	header->version = RCM_HEADER_VERSION;
	header->ip_version = FIELD_PREP(RCM_HEADER_IP_VERSION, src->family == AF_INET ? 4 : 6);
	header->src_port = htons(src->port);
	rcm_header_put_ip(header->src_ip, src);
	rcm_header_put_ip(header->dst_ip, dst);
}

/* Returns whether the field holds an address that one end of a connection can have. */
static inline bool rcm_header_get_ip(const u8 field[16], sa_family_t family, u16 port,
				     struct rcm_endpoint *end)
{
	__be32 ipv4;

	*end = (struct rcm_endpoint){ .family = family, .port = port };
	memcpy(&end->ip, field, sizeof(end->ip));
	if (family == AF_INET6)
		return !ipv6_addr_any(&end->ip) && !ipv6_addr_is_multicast(&end->ip) &&
		       !ipv6_addr_v4mapped(&end->ip);

	ipv4 = end->ip.s6_addr32[3];
	ipv6_addr_set_v4mapped(ipv4, &end->ip);
	return !ipv4_is_zeronet(ipv4) && !ipv4_is_multicast(ipv4) && !ipv4_is_lbcast(ipv4);
}

/* Returns false if @header is not one: the private data of an AF_IB request is all its own. */
static inline bool rcm_header_parse(const struct rcm_header *header, u16 dst_port,
				    struct rcm_endpoint *src, struct rcm_endpoint *dst)
{
	unsigned int ip_version = FIELD_GET(RCM_HEADER_IP_VERSION, header->ip_version);
	sa_family_t family = ip_version == 4 ? AF_INET : AF_INET6;

	if (header->version != RCM_HEADER_VERSION || (ip_version != 4 && ip_version != 6))
		return false;
	if (!rcm_header_get_ip(header->src_ip, family, ntohs(header->src_port), src) ||
	    !rcm_header_get_ip(header->dst_ip, family, dst_port, dst))
		return false;
	return !rcm_is_loopback(src) || rcm_is_loopback(dst);
}

#endif
