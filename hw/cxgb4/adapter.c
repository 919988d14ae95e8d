// SPDX-License-Identifier: GPL-2.0
/* The life of an RNIC: making, registering, failing and destroying it. */
#include <linux/debugfs.h>
#include <net/addrconf.h>

#include "command.h"
#include "conn.h"

/* How long removal waits for the adapter to end what is left of its connections. */
#define LAST_CONNECTIONS_TIMEOUT	(2 * HZ)

static const char *unfit(const struct cxgb4_lld_info *lld)
{
	const struct cxgb4_virt_res *has = lld->vr;
	unsigned int generation = CHELSIO_CHIP_VERSION(lld->adapter_type);

	if (generation < CHELSIO_T4 || generation > CHELSIO_T6)
		return "it is no T4, T5 or T6";
	if (has->stag.size < 2 * sizeof(struct fw_ri_tpte) || !has->pbl.size || !has->rq.size ||
	    !has->qp.size)
		return "its firmware's configuration has no resources for it";
	if (has->qp.start != has->cq.start || has->qp.size != has->cq.size || !has->qp.start ||
	    lld->udb_density != lld->ucq_density)
		return "its work queues and CQs do not share their ids and doorbell pages";
	if (lld->sge_host_page_size > PAGE_SIZE)
		return "its pages are larger than the host's";
	if (!lld->nciq || lld->nrxq < lld->nchan || lld->ntxq < lld->nchan)
		return "cxgb4 has too few queues to spare";
	return NULL;
}

static void init_state(struct rnic *rnic)
{
	static struct lock_class_key cqs_class, qps_class;

	rnic_queue_ids_init(&rnic->queue_ids);
	xa_init_flags(&rnic->cqs, XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&rnic->qps, XA_FLAGS_LOCK_IRQ);
	/* Otherwise lockdep takes all arrays of a file for one, and interrupts use these. */
	lockdep_set_class(&rnic->cqs.xa_lock, &cqs_class);
	lockdep_set_class(&rnic->qps.xa_lock, &qps_class);
	xa_init(&rnic->fast_mrs);
	spin_lock_init(&rnic->ports_lock);

	spin_lock_init(&rnic->commands_lock);
	INIT_LIST_HEAD(&rnic->commands);
	skb_queue_head_init(&rnic->inbox);
	INIT_WORK(&rnic->inbox_work, rnic_read_inbox);
	INIT_DELAYED_WORK(&rnic->clock, rnic_conns_watch_clock);
	init_waitqueue_head(&rnic->progress);

	mutex_init(&rnic->lock);
	xa_init(&rnic->conns);
	xa_init(&rnic->openings);
	xa_init(&rnic->listeners);
	INIT_LIST_HEAD(&rnic->timed);
}

static void unmap(struct rnic *rnic)
{
	if (rnic->doorbells)
		iounmap(rnic->doorbells);
	if (rnic->status)
		dma_free_coherent(&rnic->lld.pdev->dev, PAGE_SIZE, rnic->status, rnic->status_dma);
}

static int map(struct rnic *rnic)
{
	const struct cxgb4_virt_res *has = rnic->lld.vr;
	struct pci_dev *pci = rnic->lld.pdev;

	/* The adapter never sees this page, but such memory can be lent for reading only. */
	rnic->status = dma_alloc_coherent(&pci->dev, PAGE_SIZE, &rnic->status_dma, GFP_KERNEL);
	if (!rnic->status)
		return -ENOMEM;
	*rnic->status = (struct rnic_device_status) {
		.has_write_with_completion = rnic->lld.write_cmpl_support,
		.first_qp = has->qp.start,
		.qp_count = has->qp.size,
		.first_cq = has->cq.start,
		.cq_count = has->cq.size,
	};

	if (is_t4(rnic_chip(rnic)))
		return 0;
	rnic->doorbells = ioremap_wc(pci_resource_start(pci, 2), pci_resource_len(pci, 2));
	return rnic->doorbells ? 0 : -ENOMEM;
}

/* Returns NULL after saying why. */
struct rnic *rnic_create(const struct cxgb4_lld_info *lld, struct work_struct *changed)
{
	const char *why = unfit(lld);
	struct rnic *rnic;

	if (why) {
		dev_info(&lld->pdev->dev, "no RDMA: %s\n", why);
		return NULL;
	}

	rnic = ib_alloc_device(rnic, ib, &rnic_ops, RDMA_NODE_RNIC, lld->nports);
	if (rnic) {
		rnic->lld = *lld;
		rnic->changed = changed;
		init_state(rnic);
		if (!map(rnic) && !rnic_pools_init(rnic))
			return rnic;
		unmap(rnic);
		ib_dealloc_device(&rnic->ib);
	}
	dev_err(&lld->pdev->dev, "no RDMA: out of memory\n");
	return NULL;
}

static int stats_show(struct seq_file *file, void *unused)
{
	rnic_pools_show(file->private, file);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(stats);

static int tie_ports(struct rnic *rnic)
{
	int err = 0;

	for (int i = 0; i < rnic->lld.nports && !err; i++) {
		err = ib_device_set_netdev(&rnic->ib, rnic->lld.ports[i], i + 1);
		rnic_netdev_event(rnic, rnic->lld.ports[i], NETDEV_CHANGE);
	}
	return err;
}

int rnic_register(struct rnic *rnic)
{
	struct device *pci = &rnic->lld.pdev->dev;
	struct ib_device *ib = &rnic->ib;
	int err;

	addrconf_addr_eui48((u8 *)&ib->node_guid, rnic_netdev(rnic)->dev_addr);
	strscpy(ib->node_desc, "cxgb4 Chelsio Communications");
	ib->num_comp_vectors = rnic->lld.nciq;
	ib->dev.parent = pci;
	if (!rnic->lld.vr->srq.size)
		ib->ops.create_srq = NULL;
	dma_set_max_seg_size(pci, UINT_MAX);

	err = tie_ports(rnic) ?: ib_register_device(ib, "cxgb4_%d", pci);
	if (err)
		return err;
	rnic->debug_dir = debugfs_create_dir(dev_name(pci), rnic_debug_root);
	debugfs_create_file("stats", 0400, rnic->debug_dir, rnic, &stats_fops);
	return 0;
}

/* Afterwards the adapter is dead to us, and nothing of it is in use. */
void rnic_unregister(struct rnic *rnic)
{
	debugfs_remove(rnic->debug_dir);
	ib_unregister_device(&rnic->ib);

	scoped_guard(mutex, &rnic->lock)
		rnic_conns_run(rnic, CONN_ABORT);
	wait_event_timeout(rnic->progress, xa_empty(&rnic->conns) && xa_empty(&rnic->openings),
			   LAST_CONNECTIONS_TIMEOUT);
	rnic_fail(rnic, NULL);
}

/* No message can reach it any more. */
void rnic_destroy(struct rnic *rnic)
{
	cancel_work_sync(&rnic->inbox_work);
	cancel_delayed_work_sync(&rnic->clock);
	skb_queue_purge(&rnic->inbox);
	rnic_queue_ids_exit(rnic, &rnic->queue_ids);
	rnic_pools_exit(rnic);
	unmap(rnic);
	ib_dealloc_device(&rnic->ib);
}

static void fail_locked(struct rnic *rnic, const char *why)
{
	const struct ib_event fatal = { .device = &rnic->ib, .event = IB_EVENT_DEVICE_FATAL };

	lockdep_assert_held(&rnic->lock);
	if (rnic->dead)
		return;
	WRITE_ONCE(rnic->dead, true);
	if (why) {
		dev_err(&rnic->lld.pdev->dev, "giving up RDMA on this adapter: %s\n", why);
		ib_dispatch_event(&fatal);
		queue_work(system_unbound_wq, rnic->changed);
	}
	rnic_command_answer(rnic, 0, -EIO);
	rnic_conns_run(rnic, CONN_ADAPTER_LOST);
}

/* For an adapter that has stopped. With no @why, nothing is wrong and nobody is told. */
void rnic_fail(struct rnic *rnic, const char *why)
{
	guard(mutex)(&rnic->lock);
	fail_locked(rnic, why);
}

/* For one that still runs. Its rings and MRs are about to be freed, so it must not reach them. */
void rnic_give_up_locked(struct rnic *rnic, const char *why)
{
	lockdep_assert_held(&rnic->lock);
	if (rnic->dead)
		return;
	pci_clear_master(rnic->lld.pdev);
	fail_locked(rnic, why);
	dev_err(&rnic->lld.pdev->dev, "its DMA is off, for Ethernet too; bind cxgb4 to it anew\n");
}

void rnic_give_up(struct rnic *rnic, const char *why)
{
	guard(mutex)(&rnic->lock);
	rnic_give_up_locked(rnic, why);
}
