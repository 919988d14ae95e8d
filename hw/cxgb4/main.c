// SPDX-License-Identifier: GPL-2.0
/*
 * iw_cxgb4 as an upper-layer driver of cxgb4. That reports an adapter's coming and
 * going, sometimes under the RTNL, so a work item registers and removes the device.
 */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "rnic.h"

#define RECEIVE_QUEUE_SIZE	511

/**
 * struct attachment - cxgb4's handle on us for one adapter
 * @node: among all; added under attachments_lock, and read under RCU
 * @lld: the adapter; constant until it is @detached
 * @work: makes @rnic agree with @wanted
 * @lock: guards the rest. It is never held across a wait for the RTNL.
 * @rnic: changes only in @work, and is read under RCU in interrupts
 * @wanted: the adapter is up
 * @fresh: it has come up since @rnic was made
 * @detached: it has gone. cxgb4 may use the handle a little longer, and never says how long.
 */
struct attachment {
	struct list_head node;
	struct cxgb4_lld_info lld;
	struct work_struct work;
	struct mutex lock;	/* see above */
	struct rnic __rcu *rnic;
	bool wanted;
	bool fresh;
	bool detached;
};

/* Storage clients reconnect to write back memory, so this has to work when there is none. */
struct workqueue_struct *rnic_workqueue;
struct dentry *rnic_debug_root;

static DEFINE_MUTEX(attachments_lock);
static LIST_HEAD(attachments);
static bool unloading;

static struct rnic *rnic_locked(struct attachment *attachment)
{
	return rcu_dereference_protected(attachment->rnic, lockdep_is_held(&attachment->lock));
}

static void discard(struct attachment *attachment, struct rnic *rnic)
{
	scoped_guard(mutex, &attachment->lock)
		RCU_INIT_POINTER(attachment->rnic, NULL);
	synchronize_rcu();
	rnic_destroy(rnic);
}

static struct rnic *to_remove(struct attachment *attachment)
{
	struct rnic *rnic;

	guard(mutex)(&attachment->lock);
	rnic = rnic_locked(attachment);
	return rnic && (!attachment->wanted || READ_ONCE(rnic->dead)) ? rnic : NULL;
}

/* An adapter that we have given up gets another try only when it comes up anew. */
static struct rnic *to_register(struct attachment *attachment)
{
	struct rnic *rnic;

	guard(mutex)(&attachment->lock);
	if (!attachment->wanted || !attachment->fresh || rnic_locked(attachment))
		return NULL;
	attachment->fresh = false;
	rnic = rnic_create(&attachment->lld, &attachment->work);
	rcu_assign_pointer(attachment->rnic, rnic);
	return rnic;
}

static void reconcile(struct work_struct *work)
{
	struct attachment *attachment = container_of(work, struct attachment, work);
	struct rnic *rnic = to_remove(attachment);

	if (rnic) {
		rnic_unregister(rnic);
		discard(attachment, rnic);
	}
	rnic = to_register(attachment);
	if (rnic && rnic_register(rnic))
		discard(attachment, rnic);
}

static void want(struct attachment *attachment, bool wanted, const char *failure)
{
	guard(mutex)(&attachment->lock);
	attachment->wanted = wanted && !READ_ONCE(unloading);
	attachment->fresh = wanted;
	if (failure && rnic_locked(attachment))
		rnic_fail(rnic_locked(attachment), failure);
	queue_work(system_unbound_wq, &attachment->work);
}

static void remove_now(struct attachment *attachment)
{
	want(attachment, false, NULL);
	/* A failure during the removal queues it once more. */
	while (flush_work(&attachment->work))
		;
}

static int state_changed(void *handle, enum cxgb4_state state)
{
	struct attachment *attachment = handle;

	switch (state) {
	case CXGB4_STATE_UP:
		want(attachment, true, NULL);
		break;
	case CXGB4_STATE_FATAL_ERROR:
		want(attachment, false, "it has had a fatal error");
		break;
	case CXGB4_STATE_START_RECOVERY:
		want(attachment, false, "its PCI bus has had an error");
		break;
	case CXGB4_STATE_DOWN:
		remove_now(attachment);
		break;
	case CXGB4_STATE_DETACH:
		remove_now(attachment);
		scoped_guard(mutex, &attachment->lock)
			attachment->detached = true;
		break;
	}
	return 0;
}

/* A handle lasts as long as the module, so an adapter that comes back gets its old one. */
static void *attach(const struct cxgb4_lld_info *lld)
{
	struct attachment *attachment;

	guard(mutex)(&attachments_lock);
	list_for_each_entry(attachment, &attachments, node) {
		guard(mutex)(&attachment->lock);
		if (attachment->detached && attachment->lld.pdev == lld->pdev) {
			attachment->detached = false;
			attachment->lld = *lld;
			return attachment;
		}
	}

	/* After a failure here, cxgb4 would not offer us the adapter again until it is reloaded. */
	attachment = kzalloc(sizeof(*attachment), GFP_KERNEL | __GFP_NOFAIL);
	attachment->lld = *lld;
	INIT_WORK(&attachment->work, reconcile);
	mutex_init(&attachment->lock);
	list_add_tail_rcu(&attachment->node, &attachments);
	return attachment;
}

static int message_came(void *handle, const __be64 *response, const struct pkt_gl *buffers)
{
	struct attachment *attachment = handle;

	/* cxgb4 forgets the handle before it stops its queues. */
	guard(rcu)();
	return rnic_receive(attachment ? rcu_dereference(attachment->rnic) : NULL, response,
			    buffers);
}

static int doorbells_changed(void *handle, enum cxgb4_control change, ...)
{
	struct attachment *attachment = handle;
	struct rnic *rnic;

	/* This one comes from an interrupt. */
	if (change == CXGB4_CONTROL_DB_FULL) {
		guard(rcu)();
		rnic = rcu_dereference(attachment->rnic);
		if (rnic)
			rnic_doorbells_stop(rnic);
		return 0;
	}

	guard(mutex)(&attachment->lock);
	rnic = rnic_locked(attachment);
	if (rnic && change == CXGB4_CONTROL_DB_DROP)
		rnic_doorbells_recover(rnic);
	else if (rnic)
		rnic_doorbells_resume(rnic);
	return 0;
}

static const struct cxgb4_uld_info upper_layer = {
	.name = KBUILD_MODNAME,
	.add = attach,
	.state_change = state_changed,
	.rx_handler = message_came,
	.control = doorbells_changed,
	.ciq = true,
	.ntxq = MAX_ULD_QSETS,
	.nrxq = MAX_ULD_QSETS,
	.rxq_size = RECEIVE_QUEUE_SIZE,
};

static int netdev_changed(struct notifier_block *block, unsigned long change, void *info)
{
	struct attachment *attachment;

	guard(rcu)();
	list_for_each_entry_rcu(attachment, &attachments, node) {
		struct rnic *rnic = rcu_dereference(attachment->rnic);

		if (rnic)
			rnic_netdev_event(rnic, netdev_notifier_info_to_dev(info), change);
	}
	return NOTIFY_DONE;
}

static struct notifier_block netdev_watch = { .notifier_call = netdev_changed };

static int __init rnic_module_init(void)
{
	int err;

	rnic_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	if (!rnic_workqueue)
		return -ENOMEM;
	err = register_netdevice_notifier(&netdev_watch);
	if (err) {
		destroy_workqueue(rnic_workqueue);
		return err;
	}
	rnic_debug_root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	cxgb4_register_uld(CXGB4_ULD_RDMA, &upper_layer);
	return 0;
}
module_init(rnic_module_init);

/* The devices go first, while their adapters' answers still reach them. */
static void __exit rnic_module_exit(void)
{
	struct attachment *attachment, *next;

	scoped_guard(mutex, &attachments_lock) {
		WRITE_ONCE(unloading, true);
		list_for_each_entry(attachment, &attachments, node)
			remove_now(attachment);
	}
	cxgb4_unregister_uld(CXGB4_ULD_RDMA);
	unregister_netdevice_notifier(&netdev_watch);

	list_for_each_entry_safe(attachment, next, &attachments, node) {
		cancel_work_sync(&attachment->work);
		kfree(attachment);
	}
	debugfs_remove(rnic_debug_root);
	destroy_workqueue(rnic_workqueue);
}
module_exit(rnic_module_exit);

MODULE_DESCRIPTION("iWARP provider for Chelsio T4, T5 and T6");
MODULE_LICENSE("GPL");
