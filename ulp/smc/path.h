/* SPDX-License-Identifier: GPL-2.0 */
/* The way from a TCP connection to a port and a GID, and from there to the peer. */
#ifndef _VERBENA_SMC_PATH_H
#define _VERBENA_SMC_PATH_H

#include "device.h"
#include "pnet.h"

/* The network that a TCP connection is on. Every link of its group must be on it too. */
struct smc_fabric {
	u8 version;			/* SMC_V1 takes RoCE v1 GIDs, SMC_V2 RoCE v2 over IPv4 */
	u16 vlan;			/* or 0 */
	struct smc_pnetid pnetid;
	__be32 addr;			/* TCP's source, or 0 for IPv6 */
	u32 mark;			/* for routing */
};

/* Holds the device and the GID until smc_path_put(). */
struct smc_path {
	struct smc_fabric fabric;
	struct smc_device *dev;
	u32 port;
	const struct ib_gid_attr *gid;
	u8 mac[ETH_ALEN];
	int ifindex;
};

/* How far the search for a path got. */
enum smc_path_result {
	SMC_PATH_FOUND,
	SMC_PATH_NO_DEVICE,		/* the namespace sees no RoCE device */
	SMC_PATH_NO_PORT,		/* none is on TCP's interface, which has no pnetid */
	SMC_PATH_NO_PNET_PORT,		/* none has the interface's pnetid */
	SMC_PATH_PORT_DOWN,
	SMC_PATH_NO_GID,		/* of this RoCE version, VLAN and address */
};

/* The first hop towards the peer. */
struct smc_hop {
	bool routed;
	u8 gateway_mac[ETH_ALEN];
};

/* All of these sleep. */
enum smc_path_result smc_path_get(struct sock *tcp, u8 version, struct smc_path *path);
bool smc_path_get_other(const struct net *net, const struct smc_path *used,
			const union ib_gid *peer, struct smc_path *path);
void smc_path_copy(struct smc_path *path, const struct smc_path *from);
void smc_path_put(struct smc_path *path);
bool smc_path_is_up(const struct smc_path *path);
int smc_path_first_hop(struct net *net, const struct smc_path *path, const union ib_gid *peer,
		       struct smc_hop *hop);
bool smc_path_reaches(struct net *net, const struct smc_path *path, const union ib_gid *peer,
		      struct smc_hop *hop);

static inline bool smc_path_same_port(const struct smc_path *a, const struct smc_path *b)
{
	return a->dev == b->dev && a->port == b->port;
}

void smc_system_id(u8 id[SMC_PEER_ID_LEN]);

#endif
