/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's addresses. RoCE v1 is not routed, so version 1 wants a subnet in common. */
#ifndef _VERBENA_SMC_PREFIX_H
#define _VERBENA_SMC_PREFIX_H

#include <linux/in6.h>

#define SMC_IPV6_PREFIXES_MAX	8

struct sock;

/* An IPv4 subnet if nr_ipv6 is 0. */
struct smc_prefixes {
	__be32 subnet;
	u8 subnet_len;
	u8 nr_ipv6;
	struct smc_ipv6_prefix {
		struct in6_addr addr;
		u8 len;
	} __packed ipv6[SMC_IPV6_PREFIXES_MAX];
};

struct in6_addr smc_peer_address(const struct sock *tcp);
bool smc_peer_is_ipv6(const struct sock *tcp);

bool smc_prefixes_get(struct sock *tcp, struct smc_prefixes *prefixes);
bool smc_prefixes_match(struct sock *tcp, const struct smc_prefixes *proposed);

#endif
