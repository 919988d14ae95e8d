/* SPDX-License-Identifier: GPL-2.0 */
/* An adapter as an RDMA device, and what all of the provider shares. */
#ifndef _CXGB4_RNIC_H
#define _CXGB4_RNIC_H

#include <rdma/ib_provider.h>
#include <rdma/iw_cm.h>
#include <cxgb4.h>
#include <cxgb4_uld.h>

#include "pool.h"
#include "queues.h"

/**
 * DOC: Locks and lifetimes
 *
 * One mutex for each adapter, &rnic.lock, guards all that is not the data path:
 * connections, listeners and the states of QPs. It is held to send the adapter a
 * message, and never while waiting for its answer. The adapter's messages about
 * connections wait in an inbox for a work item that takes the lock. Its answers
 * to commands, and its notices about CQs, are handled in the interrupt.
 *
 * An adapter that has failed is &rnic.dead. From then on nothing calls cxgb4,
 * whose queues may be gone; commands fail at once, and objects are only freed.
 *
 * A QP and its connection point to each other, under the lock. Destroying a QP
 * waits until its connection has gone, since only then the adapter has stopped
 * using its memory. A connection lives until it has gone and its id is released.
 *
 * cxgb4 waits for removal under a lock that it also takes inside the RTNL, so
 * neither registration, nor removal, nor any verb may need the RTNL.
 *
 * Locks nest in this order:
 *
 *	rnic.lock		may be taken under the RTNL, and under a QP's lock
 *	  rnic_cq.lock		interrupts off, as for those below
 *	    rnic_qp.lock
 *	      rnic_srq.lock
 */

/**
 * struct rnic - an adapter while it is an RDMA device
 * @ib: that device
 * @lld: what cxgb4 told us of it
 * @changed: has the device removed once it is dead; the work item of whoever made it
 * @doorbells: BAR 2, or NULL on T4, where the kernel uses one register for all queues
 * @status: the page that contexts read
 * @status_dma: its DMA address
 * @pools: its ids and its memory
 * @queue_ids: the kernel's
 * @cqs: by id. Its lock makes finding one and holding it one step.
 * @qps: by number; changes under @lock, and can be read under RCU
 * @fast_mrs: by STag index; likewise read under RCU
 * @ports_lock: guards @ports_up
 * @ports_up: a bit for each port that is known to be up
 * @debug_dir: in debugfs
 * @commands_lock: guards @commands and @last_cookie
 * @commands: those that await an answer
 * @last_cookie: the latest number given to one
 * @inbox: messages that await @inbox_work; see %RNIC_INBOX_MAX
 * @inbox_work: takes them to their connections
 * @clock: looks for connections that have run out of time
 * @progress: woken when a connection changes its state
 * @lock: guards the rest
 * @dead: see above
 * @conns: by the adapter's id for them
 * @openings: those that have no such id yet, by ours
 * @listeners: by id
 * @timed: the connections that have a deadline
 */
struct rnic {
	struct ib_device ib;
	struct cxgb4_lld_info lld;
	struct work_struct *changed;
	void __iomem *doorbells;
	struct rnic_device_status *status;
	dma_addr_t status_dma;
	struct rnic_pools pools;
	struct rnic_queue_ids queue_ids;
	struct xarray cqs;
	struct xarray qps;
	struct xarray fast_mrs;
	spinlock_t ports_lock;		/* see above */
	unsigned long ports_up;
	struct dentry *debug_dir;

	spinlock_t commands_lock;	/* see above */
	struct list_head commands;
	u32 last_cookie;

	struct sk_buff_head inbox;
	struct work_struct inbox_work;
	struct delayed_work clock;
	wait_queue_head_t progress;

	struct mutex lock;		/* see above */
	bool dead;
	struct xarray conns;
	struct xarray openings;
	struct xarray listeners;
	struct list_head timed;
};

/* An adapter that owes an answer for so long is given up. */
#define RNIC_ANSWER_TIMEOUT	(60 * HZ)

/* More messages wait in the adapter's queues. Each of those can race one past this limit. */
#define RNIC_INBOX_MAX		4096

struct rnic_context {
	struct ib_ucontext ib;
	struct rnic_queue_ids queue_ids;
	u64 status_offset;	/* 0 for a library that knows no status page */
};

struct rnic_pd {
	struct ib_pd ib;
	u32 id;
};

static inline struct rnic *to_rnic(const struct ib_device *device)
{
	return container_of(device, struct rnic, ib);
}

static inline struct rnic_context *to_rnic_context(const struct ib_ucontext *context)
{
	return container_of(context, struct rnic_context, ib);
}

static inline u32 rnic_pd_id(const struct ib_pd *pd)
{
	return container_of(pd, struct rnic_pd, ib)->id;
}

static inline enum chip_type rnic_chip(const struct rnic *rnic)
{
	return rnic->lld.adapter_type;
}

/* cxgb4 finds the adapter by any of its interfaces. */
static inline struct net_device *rnic_netdev(const struct rnic *rnic)
{
	return rnic->lld.ports[0];
}

/* main.c */
extern struct workqueue_struct *rnic_workqueue;
extern struct dentry *rnic_debug_root;

/* adapter.c */
struct rnic *rnic_create(const struct cxgb4_lld_info *lld, struct work_struct *changed);
int rnic_register(struct rnic *rnic);
void rnic_unregister(struct rnic *rnic);
void rnic_destroy(struct rnic *rnic);
void rnic_fail(struct rnic *rnic, const char *why);
void rnic_give_up_locked(struct rnic *rnic, const char *why);
void rnic_give_up(struct rnic *rnic, const char *why);

/* device.c */
extern const struct ib_provider_ops rnic_ops;
void rnic_netdev_event(struct rnic *rnic, const struct net_device *ndev, unsigned long change);

/* sysfs.c */
extern const struct attribute_group *rnic_sysfs_groups[];

/* doorbell.c */
void rnic_doorbells_stop(struct rnic *rnic);
void rnic_doorbells_recover(struct rnic *rnic);
void rnic_doorbells_resume(struct rnic *rnic);

/* inbox.c */
int rnic_receive(struct rnic *rnic, const __be64 *response, const struct pkt_gl *buffers);
void rnic_read_inbox(struct work_struct *work);

#endif
