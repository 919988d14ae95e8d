/* SPDX-License-Identifier: GPL-2.0 */
/* What the core offers a provider. The verbs to implement are in verbs/ops.h. */
#ifndef _RDMA_IB_PROVIDER_H
#define _RDMA_IB_PROVIDER_H

#include <linux/netlink.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_refusal.h>
#include <rdma/ib_ucontext.h>
#include <rdma/ib_verbs.h>

#define IB_MAX_PORTS	254

#define IB_SIZE_WITH_FIRST(type, member) \
	(sizeof(struct type) + BUILD_BUG_ON_ZERO(offsetof(struct type, member)))

/* For &struct ib_provider_ops: struct @type starts with @member, a struct @common. */
#define IB_OBJECT_SIZE(common, type, member) .size_##common = IB_SIZE_WITH_FIRST(type, member)

struct ib_device *__ib_alloc_device(size_t size, const struct ib_provider_ops *ops, u8 node_type,
				    u32 ports);

/**
 * ib_alloc_device() - allocate a zeroed device
 * @type: the provider's structure, without "struct"
 * @member: its first member, a &struct ib_device
 * @ops: the verbs; they are copied, so one device's can be changed until it is registered
 * @node_type: %RDMA_NODE_IB_CA, %RDMA_NODE_IB_SWITCH or %RDMA_NODE_RNIC
 * @ports: 1 to %IB_MAX_PORTS
 *
 * Before registering it, set node_guid and, as they apply, node_desc,
 * num_comp_vectors, local_dma_lkey and dev.parent.
 *
 * Return: the provider's structure, or NULL.
 */
#define ib_alloc_device(type, member, ops, node_type, ports) \
	((struct type *)__ib_alloc_device(IB_SIZE_WITH_FIRST(type, member), ops, node_type, ports))

/* For a device that was never registered, or has been unregistered and has no release verb. */
void ib_dealloc_device(struct ib_device *device);

/*
 * Before registration: the namespace that owns the device in exclusive mode.
 * The caller holds @net until registration has returned.
 */
void ib_device_set_net(struct ib_device *device, struct net *net);

/*
 * Ties an Ethernet port to its interface, or unties it with NULL. The GIDs of a
 * RoCE port follow that interface and those above it. The core holds @ndev until
 * it is replaced or the device is unregistered or freed. Needs the RTNL from the
 * start of registration on; only a RoCE port may change while it is being removed.
 */
int ib_device_set_netdev(struct ib_device *device, struct net_device *ndev, u32 port);

/*
 * These three must not be called under the RTNL. @name may have one %d, for
 * the lowest free number. A device with a release verb may be gone by the time
 * its registration returns. Unregistering twice is harmless.
 */
int ib_register_device(struct ib_device *device, const char *name, struct device *dma_device);
void ib_unregister_device(struct ib_device *device);
void ib_unregister_driver(enum rdma_driver_id driver_id);

/* Any context, for a device with a release verb. ib_unregister_driver() waits for it. */
void ib_unregister_device_queued(struct ib_device *device);

/* Any context. Returns a device to ib_device_put(), or NULL. RDMA_DRIVER_UNKNOWN matches all. */
struct ib_device *ib_device_get_by_netdev(struct net_device *ndev, enum rdma_driver_id driver_id);

/* For the attributes in ops.device_groups. */
struct ib_device *rdma_device_to_ibdev(struct device *dev);

/*
 * The InfiniBand speed and width nearest to those of the port's interface. While
 * anybody holds the RTNL, it repeats its last answer.
 */
int ib_get_eth_speed(struct ib_device *device, u32 port, u16 *speed, u8 *width);
void ib_speed_of_mbps(int mbps, u16 *speed, u8 *width);

/**
 * struct rdma_link_ops - a provider whose devices "rdma link add" makes
 * @type: as the user names it
 * @newlink: registers a device called @name on @ndev, which the core holds for
 *	the call. For "rdma link del" to work, the device needs
 *	%IBK_ALLOW_USER_UNREG and a release verb.
 * @list: the core's
 */
struct rdma_link_ops {
	const char *type;
	int (*newlink)(const char *name, struct net_device *ndev, struct netlink_ext_ack *extack);
	struct list_head list;
};

void rdma_link_register(struct rdma_link_ops *ops);
void rdma_link_unregister(struct rdma_link_ops *ops);

#define MODULE_ALIAS_RDMA_LINK(type) MODULE_ALIAS("rdma-link-" type)

/*
 * Reports an event of the device or of a port, from any context. It cannot be
 * lost, but one that is still waiting for delivery merges with its repeat.
 */
void ib_dispatch_event(const struct ib_event *event);

/*
 * The next four call the consumer at once, in the caller's context. The
 * consumer may post, poll and arm from there, so hold no lock that those need.
 */
void ib_qp_event(struct ib_qp *qp, enum ib_event_type type);
void ib_cq_event(struct ib_cq *cq, enum ib_event_type type);
void ib_srq_event(struct ib_srq *srq, enum ib_event_type type);

static inline void ib_cq_notify(struct ib_cq *cq)
{
	if (cq->comp_handler)
		cq->comp_handler(cq, cq->cq_context);
}

/*
 * The QP has gone to @state, ERR or SQE, on its own. Records that, and reports
 * the reason as ib_refuse() does. Any context; call it under the lock that
 * modify_qp() takes. It raises no event.
 */
__printf(3, 4) __cold
void ib_qp_failed(struct ib_qp *qp, enum ib_qp_state state, const char *fmt, ...);

/*
 * For map_mr_sg(): calls @set_page with the DMA address of each block of
 * mr->page_size, up to the first gap or until it fails, and sets mr->iova and
 * mr->length. Returns as ib_map_mr_sg() does.
 */
int ib_sg_to_pages(struct ib_mr *mr, struct scatterlist *list, int nents, unsigned int *offset,
		   int (*set_page)(struct ib_mr *mr, u64 addr));

enum ib_mr_rereg_flags {
	IB_MR_REREG_TRANS = BIT(0),
	IB_MR_REREG_PD = BIT(1),
	IB_MR_REREG_ACCESS = BIT(2),
};

/* What a user MR is to become. The core fills in what @flags leaves unchanged. */
struct ib_mr_change {
	unsigned int flags;
	struct ib_pd *pd;
	struct ib_umem *umem;
	u64 iova;
	int access;
};

#endif
