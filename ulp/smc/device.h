/* SPDX-License-Identifier: GPL-2.0 */
/* The RoCE devices that SMC-R can use, and what happens to them. */
#ifndef _VERBENA_SMC_DEVICE_H
#define _VERBENA_SMC_DEVICE_H

#include "smc.h"

struct smc_port {
	bool active;			/* written by event_work, as is the next */
	int nr_gids;
	bool said_active;		/* by its last event, whose handler writes these two */
	unsigned long said_at;		/* jiffies */
};

struct smc_device {
	struct ib_device *ib;
	struct list_head node;		/* smc_devices_sem */
	refcount_t users;
	struct completion unused;
	struct ib_event_handler events;
	struct delayed_work event_work;
	bool lost;			/* failed or being removed; set once */
	struct smc_port ports[];	/* by port number - 1 */
};

static inline bool smc_port_is_active(const struct smc_device *dev, u32 port)
{
	return !READ_ONCE(dev->lost) && READ_ONCE(dev->ports[port - 1].active);
}

/* Stops at, and returns, the first result that is not 0. @visit may sleep, and hold @dev. */
int smc_devices_walk(const struct net *net, int (*visit)(struct smc_device *dev, void *arg),
		     void *arg);
void smc_device_hold(struct smc_device *dev);
void smc_device_put(struct smc_device *dev);

int smc_devices_init(void);
void smc_devices_exit(void);

#endif
