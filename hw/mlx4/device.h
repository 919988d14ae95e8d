/* SPDX-License-Identifier: GPL-2.0 */
/* An adapter and its ports. */
#ifndef _MLX4_IB_DEVICE_H
#define _MLX4_IB_DEVICE_H

#include <linux/mlx4/device.h>
#include <linux/mlx4/doorbell.h>
#include <rdma/ib_provider.h>

#include "counters.h"
#include "roce.h"
#include "subnet.h"

/**
 * DOC: Locks and lifetimes
 *
 * mlx4_core owns the adapter, and unbinds us before it resets or frees it.
 * Between a catastrophic error and that moment the adapter is *dead*: commands
 * that free something succeed, all others fail, and software completes the
 * requests of the kernel's QPs.
 *
 * mlx4_core finds a QP, CQ or SRQ for an interrupt in tables of its own, and
 * its calls that free them wait for the handlers. Polling finds a QP in that
 * table under the CQ's lock, which is safe because a QP leaves the table only
 * after its completions have left its CQs.
 *
 * A QP's lock in the core comes before a CQ's resize_lock. The other mutexes
 * nest only around firmware commands. The spinlocks are taken with interrupts
 * off, and a CQ's comes before that of a work queue or an SRQ.
 */

/**
 * struct mlx4_ib_port - a port
 * @dev: its adapter
 * @num: 1 or 2
 * @ethernet: its link layer, which mlx4_core changes only while we are unbound
 * @counters: what counts its QPs' traffic
 * @subnet: its state if it is InfiniBand
 * @roce: its state if it is Ethernet
 */
struct mlx4_ib_port {
	struct mlx4_ib_device *dev;
	u8 num;
	bool ethernet;
	struct mlx4_ib_counters counters;
	struct mlx4_ib_subnet subnet;
	struct mlx4_ib_roce roce;
};

/**
 * struct mlx4_ib_device - an adapter
 * @ib: the core's part
 * @hw: mlx4_core's part
 * @node: the firmware's NodeInfo
 * @uar: the doorbell page of the kernel's queues
 * @doorbells: that page, mapped
 * @doorbell_lock: keeps the halves of a CQ doorbell together on a 32-bit machine
 * @vectors: mlx4_core's number for each of our completion vectors
 * @desc_lock: guards @desc
 * @desc: the node description, as the subnet manager is to see it
 * @cqs_lock: guards @cqs
 * @cqs: the kernel's CQs, to wake when the adapter dies
 * @hw_events: listens to mlx4_core
 * @net_events: listens for the interfaces of mlx4_en
 * @ports: from port 1 on
 */
struct mlx4_ib_device {
	struct ib_device ib;
	struct mlx4_dev *hw;
	struct mlx4_ib_node_info node;
	struct mlx4_uar uar;
	void __iomem *doorbells;
	spinlock_t doorbell_lock;	/* see above */
	int vectors[MAX_MSIX];
	struct mutex desc_lock;		/* see above */
	char desc[IB_DEVICE_NODE_DESC_MAX];
	spinlock_t cqs_lock;		/* see above */
	struct list_head cqs;
	struct notifier_block hw_events;
	struct notifier_block net_events;
	struct mlx4_ib_port ports[MLX4_MAX_PORTS];
};

static inline struct mlx4_ib_port *mlx4_ib_nth_port(struct mlx4_ib_device *dev, u32 nth)
{
	return nth < dev->ib.phys_port_cnt ? &dev->ports[nth] : NULL;
}

#define mlx4_ib_for_each_port(dev, port) \
	for (u32 __nth = 0; ((port) = mlx4_ib_nth_port(dev, __nth)); __nth++)

static inline struct mlx4_ib_device *to_mlx4_device(const struct ib_device *ibdev)
{
	return container_of(ibdev, struct mlx4_ib_device, ib);
}

static inline struct mlx4_dev *mlx4_hw(const struct ib_device *ibdev)
{
	return to_mlx4_device(ibdev)->hw;
}

/* The core has checked @num. */
static inline struct mlx4_ib_port *to_mlx4_port(const struct ib_device *ibdev, u32 num)
{
	return &to_mlx4_device(ibdev)->ports[num - 1];
}

static inline bool mlx4_ib_is_dead(const struct mlx4_ib_device *dev)
{
	return unlikely(READ_ONCE(dev->hw->persist->state) & MLX4_DEVICE_STATE_INTERNAL_ERROR);
}

/* Passes on the result of a call into mlx4_core, with a reason if it is an error. */
static inline int mlx4_ib_check(const struct ib_device *ibdev, const char *verb, int err,
				const char *action)
{
	if (!err)
		return 0;
	return ib_refuse(ibdev, verb, err, "the adapter%s could not %s",
			 mlx4_ib_is_dead(to_mlx4_device(ibdev)) ? " has failed, and" : "", action);
}

/* device.c */
extern const struct attribute_group mlx4_ib_identity_group;

int mlx4_ib_identify(struct mlx4_ib_device *dev);
int mlx4_ib_query_device(struct ib_device *ibdev, struct ib_device_attr *attr);
int mlx4_ib_modify_device(struct ib_device *ibdev, int mask, const struct ib_device_modify *modify);
void mlx4_ib_get_fw_str(struct ib_device *ibdev, char *str);

/* errors.c */
extern const struct attribute_group mlx4_ib_errors_group;

void mlx4_ib_errors_init(void);
void mlx4_ib_offer_port_errors(struct ib_provider_ops *ops);

/* event.c */
void mlx4_ib_port_event(const struct mlx4_ib_port *port, enum ib_event_type type);
int mlx4_ib_events_start(struct mlx4_ib_device *dev);
void mlx4_ib_events_stop(struct mlx4_ib_device *dev);

#endif
