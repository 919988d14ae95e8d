// SPDX-License-Identifier: GPL-2.0
/*
 * CQs that the core polls, calling each request's own &struct ib_cqe. One work
 * item does it in every context; only the workqueue differs. A work item never
 * runs twice at once, so a CQ's completions are handled one by one, in order.
 */
#include "core/verbs/verbs.h"

#define POLL_BATCH	16
#define STACK_BATCH	4
/* After this many completions, others get a turn. */
#define POLL_BUDGET	256

struct ib_cq_poller {
	struct ib_cq *cq;
	enum ib_poll_context context;
	struct work_struct work;
	struct mutex takeover_lock;	/* held by a caller who polls in the work's place */
	struct ib_wc batch[POLL_BATCH];	/* the work's, or that caller's */
};

static struct workqueue_struct *poll_queues[IB_POLL_DIRECT];

/* Returns how many completions it handled: fewer than @budget if the CQ ran empty. */
static int run_completions(struct ib_cq *cq, struct ib_wc *batch, int batch_size, int budget)
{
	int handled = 0;

	while (handled < budget) {
		int wanted = min(batch_size, budget - handled);
		int got = ib_poll_cq(cq, wanted, batch);

		for (int i = 0; i < got; i++) {
			if (batch[i].wr_cqe)
				batch[i].wr_cqe->done(cq, &batch[i]);
		}
		handled += max(got, 0);
		if (got < wanted)
			break;
	}
	return handled;
}

static void schedule_poll(struct ib_cq *cq, void *cq_context)
{
	queue_work(poll_queues[cq->poller->context], &cq->poller->work);
}

static void poll_from_work(struct work_struct *work)
{
	struct ib_cq_poller *poller = container_of(work, struct ib_cq_poller, work);
	struct ib_cq *cq = poller->cq;

	if (run_completions(cq, poller->batch, POLL_BATCH, POLL_BUDGET) == POLL_BUDGET ||
	    ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0)
		schedule_poll(cq, NULL);
}

/**
 * ib_process_cq_direct() - handle a CQ's completions in the caller's context
 * @cq: a CQ from ib_alloc_cq(), usually with %IB_POLL_DIRECT
 * @budget: the most to handle, or -1 for no limit
 *
 * Return: how many were handled.
 */
int ib_process_cq_direct(struct ib_cq *cq, int budget)
{
	struct ib_wc batch[STACK_BATCH];

	return run_completions(cq, batch, STACK_BATCH, budget < 0 ? INT_MAX : budget);
}
EXPORT_SYMBOL_GPL(ib_process_cq_direct);

enum ib_poll_context ib_cq_poll_context(const struct ib_cq *cq)
{
	return cq->poller->context;
}

/* Returns once every completion that is in the CQ now has been handled. */
void ib_cq_run_pending(struct ib_cq *cq)
{
	struct ib_cq_poller *poller = cq->poller;
	bool in_softirq = poller->context == IB_POLL_SOFTIRQ;

	if (poller->context == IB_POLL_DIRECT) {
		ib_process_cq_direct(cq, READ_ONCE(cq->cqe));
		return;
	}

	guard(mutex)(&poller->takeover_lock);

	disable_work_sync(&poller->work);
	if (in_softirq)
		local_bh_disable();
	run_completions(cq, poller->batch, POLL_BATCH, READ_ONCE(cq->cqe));
	if (in_softirq)
		local_bh_enable();
	/* The event that would have queued it may have come while it was disabled. */
	enable_and_queue_work(poll_queues[poller->context], &poller->work);
}

static int next_vector(struct ib_device *device)
{
	unsigned int vectors = min_t(unsigned int, device->num_comp_vectors, num_online_cpus());

	return (unsigned int)atomic_inc_return(&device->core->next_vector) % vectors;
}

/**
 * __ib_alloc_cq() - make a CQ whose completions the core hands out
 * @device: the device
 * @cq_context: the consumer's
 * @cqe: how many completions it must hold
 * @comp_vector: its interrupt, or %IB_CQ_ANY_VECTOR
 * @poll_ctx: where completions are handled
 * @module: the owner's name
 *
 * Every request that completes here must have a wr_cqe, or a wr_id of 0 to be
 * passed over.
 *
 * Return: a CQ for ib_free_cq(), or an ERR_PTR().
 */
struct ib_cq *__ib_alloc_cq(struct ib_device *device, void *cq_context, int cqe, int comp_vector,
			    enum ib_poll_context poll_ctx, const char *module)
{
	struct ib_cq template = { .cq_context = cq_context };
	struct ib_cq_init_attr attr = { .cqe = cqe };
	struct ib_cq_poller *poller;
	struct ib_cq *cq;
	int err;

	err = ib_check_range(device, "create_cq", "poll_ctx", poll_ctx, 0, IB_POLL_DIRECT);
	if (err)
		return ERR_PTR(err);

	poller = kzalloc_node(sizeof(*poller), GFP_KERNEL, ibdev_to_node(device));
	if (!poller)
		return ERR_PTR(-ENOMEM);
	poller->context = poll_ctx;
	/* Each INIT_WORK() makes a lockdep class, and softirqs need their own. */
	if (poll_ctx == IB_POLL_SOFTIRQ)
		INIT_WORK(&poller->work, poll_from_work);
	else
		INIT_WORK(&poller->work, poll_from_work);
	mutex_init(&poller->takeover_lock);

	template.poller = poller;
	template.comp_handler = poll_ctx == IB_POLL_DIRECT ? NULL : schedule_poll;
	attr.comp_vector = comp_vector == IB_CQ_ANY_VECTOR ? next_vector(device) : comp_vector;
	cq = ib_cq_make(device, &template, &attr, module, NULL);
	if (IS_ERR(cq)) {
		kfree(poller);
		return cq;
	}

	poller->cq = cq;
	if (cq->comp_handler)
		ib_req_notify_cq(cq, IB_CQ_NEXT_COMP);
	return cq;
}
EXPORT_SYMBOL_GPL(__ib_alloc_cq);

/* Waits for a completion that is being handled, so must not be called from one. */
void ib_free_cq(struct ib_cq *cq)
{
	struct ib_cq_poller *poller = cq->poller;

	if (ib_check_unused(cq->device, "destroy_cq", &cq->usecnt, "work queues"))
		return;
	disable_work_sync(&poller->work);
	ib_destroy_cq(cq);
	kfree(poller);
}
EXPORT_SYMBOL_GPL(ib_free_cq);

int ib_cq_poll_init(void)
{
	/* Storage clients complete their writeback here. */
	const unsigned int flags = WQ_HIGHPRI | WQ_MEM_RECLAIM | WQ_SYSFS;
	struct workqueue_struct *bound, *unbound;

	bound = alloc_workqueue("ib-comp-wq", flags, 0);
	if (!bound)
		return -ENOMEM;
	unbound = alloc_workqueue("ib-comp-unb-wq", flags | WQ_UNBOUND, 0);
	if (!unbound) {
		destroy_workqueue(bound);
		return -ENOMEM;
	}
	poll_queues[IB_POLL_SOFTIRQ] = system_bh_wq;
	poll_queues[IB_POLL_WORKQUEUE] = bound;
	poll_queues[IB_POLL_UNBOUND_WORKQUEUE] = unbound;
	return 0;
}

void ib_cq_poll_exit(void)
{
	destroy_workqueue(poll_queues[IB_POLL_UNBOUND_WORKQUEUE]);
	destroy_workqueue(poll_queues[IB_POLL_WORKQUEUE]);
}
