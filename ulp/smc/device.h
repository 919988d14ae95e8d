/* SPDX-License-Identifier: GPL-2.0 */
/* RoCE devices, and the way from a TCP connection to a port and a GID. */
#ifndef _VERBENA_SMC_DEVICE_H
#define _VERBENA_SMC_DEVICE_H

#include "smc.h"

struct smc_device {
	struct ib_device *ib;
	struct list_head node;		/* smc_devices_sem */
	refcount_t users;
	struct completion unused;
	struct ib_event_handler events;
	struct work_struct event_work;
	bool lost;			/* failed or being removed; set once */
	bool port_active[];		/* by port number - 1; written by event_work */
};

/* Holds the device and the GID until smc_path_put(). */
struct smc_path {
	struct smc_device *dev;
	const struct ib_gid_attr *gid;
	u8 mac[ETH_ALEN];
};

/* The first hop towards the peer. */
struct smc_hop {
	bool routed;
	u8 gateway_mac[ETH_ALEN];
};

int smc_path_get(struct sock *tcp, struct smc_path *path);
void smc_path_put(struct smc_path *path);
int smc_path_first_hop(struct sock *tcp, const union ib_gid *peer, struct smc_hop *hop);

void smc_system_id(u8 id[SMC_PEER_ID_LEN]);

int smc_devices_init(void);
void smc_devices_exit(void);

#endif
