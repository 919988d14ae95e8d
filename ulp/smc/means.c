// SPDX-License-Identifier: GPL-2.0

#include <linux/etherdevice.h>
#include <linux/xfrm.h>
#include <net/sock.h>

#include "eid.h"
#include "means.h"
#include "sysctl.h"

/* Linux looks at the socket's own policies alone, and so bypasses the host's. */
bool smc_uses_ipsec(struct sock *tcp)
{
	struct dst_entry *dst;

#ifdef CONFIG_XFRM
	if (rcu_access_pointer(tcp->sk_policy[XFRM_POLICY_IN]) ||
	    rcu_access_pointer(tcp->sk_policy[XFRM_POLICY_OUT]))
		return true;
#endif
	guard(rcu)();
	dst = __sk_dst_get(tcp);
	return dst && dst_xfrm(dst);
}

static bool stays_in_host(struct sock *tcp)
{
	struct dst_entry *dst;

	guard(rcu)();
	dst = __sk_dst_get(tcp);
	return dst && READ_ONCE(dst->dev)->flags & IFF_LOOPBACK;
}

/* Unless this returns a cause, the caller must put @path. */
enum smc_cause smc_means_path(struct sock *tcp, u8 version, struct smc_path *path)
{
	static const enum smc_cause causes[] = {
		[SMC_PATH_NO_DEVICE]	= SMC_CAUSE_NO_DEVICE,
		[SMC_PATH_NO_PORT]	= SMC_CAUSE_NO_DEVICE_ON_NETDEV,
		[SMC_PATH_NO_PNET_PORT]	= SMC_CAUSE_NO_DEVICE_WITH_PNETID,
		[SMC_PATH_PORT_DOWN]	= SMC_CAUSE_PORT_DOWN,
		[SMC_PATH_NO_GID]	= SMC_CAUSE_NO_GID,
	};
	enum smc_path_result result = smc_path_get(tcp, version, path);

	if (result == SMC_PATH_FOUND)
		return SMC_CAUSE_NONE;
	return stays_in_host(tcp) ? SMC_CAUSE_LOOPBACK : causes[result];
}

/* No device is held while we wait for the peer, so the path is looked up again for use. */
static enum smc_cause probe(struct sock *tcp, u8 version, union ib_gid *gid, u8 mac[ETH_ALEN])
{
	struct smc_path path = {};
	enum smc_cause cause = smc_means_path(tcp, version, &path);

	if (cause)
		return cause;
	*gid = path.gid->gid;
	memcpy(mac, path.mac, ETH_ALEN);
	smc_path_put(&path);
	return SMC_CAUSE_NONE;
}

static void read_settings(struct sock *tcp, struct smc_means *means)
{
	const struct net *net = sock_net(tcp);

	memset(means, 0, sizeof(*means));
	means->ipv6 = smc_peer_is_ipv6(tcp);
	smc_eids_get(net, &means->eids);
	means->terms.release = SMC_RELEASE;
	means->terms.max_conns = smc_sysctl_max_conns(net);
	means->terms.max_links = smc_sysctl_max_links(net);
}

/* Also fills in the addresses of @proposal. */
void smc_means_of_client(struct sock *tcp, struct smc_means *means,
			 struct smc_clc_proposal *proposal)
{
	u8 v2_mac[ETH_ALEN];

	read_settings(tcp, means);
	means->has_subnet = smc_prefixes_get(tcp, &proposal->prefixes);
	means->no_v1 = probe(tcp, SMC_V1, &proposal->v1_gid, proposal->mac);
	means->no_v2 = means->ipv6 ? SMC_CAUSE_NO_GID :
				     probe(tcp, SMC_V2, &proposal->v2_gid, v2_mac);

	/* A proposal has room for one MAC address, and Linux sends to it in either version. */
	if (!means->no_v2 && means->eids.count && memcmp(proposal->mac, v2_mac, ETH_ALEN)) {
		memcpy(proposal->mac, v2_mac, ETH_ALEN);
		means->no_v1 = means->no_v1 ?: SMC_CAUSE_NO_GID;
	}
}

static enum smc_cause probe_route(struct sock *tcp, const union ib_gid *peer, struct smc_hop *hop)
{
	struct smc_path path = {};
	enum smc_cause cause = smc_means_path(tcp, SMC_V2, &path);

	if (cause)
		return cause;
	if (smc_path_first_hop(sock_net(tcp), &path, peer, hop))
		cause = SMC_CAUSE_NO_ROUTE;
	smc_path_put(&path);
	return cause;
}

/* Looks only for what @proposal asks for. */
void smc_means_of_server(struct sock *tcp, const struct smc_clc_proposal *proposal,
			 struct smc_means *means, struct smc_hop *v2_hop)
{
	u8 mac[ETH_ALEN];
	union ib_gid gid;

	read_settings(tcp, means);
	if (proposal->smcr_v1 || proposal->smcd_v1)
		means->has_subnet = smc_prefixes_match(tcp, &proposal->prefixes);
	if (proposal->smcr_v1)
		means->no_v1 = probe(tcp, SMC_V1, &gid, mac);
	if (proposal->smcr_v2)
		means->no_v2 = means->ipv6 ? SMC_CAUSE_NO_GID :
					     probe_route(tcp, &proposal->v2_gid, v2_hop);
}
