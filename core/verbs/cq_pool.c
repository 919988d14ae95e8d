// SPDX-License-Identifier: GPL-2.0
/*
 * CQs that consumers share, so that one interrupt and one poll serve many queues.
 * A shared CQ goes with its last user, and so leaves nothing to clean up when a
 * device is removed.
 */
#include <rdma/ib_refusal.h>
#include <rdma/ib_verbs.h>

/* A new CQ has at least this many entries, if the device allows it. */
#define IB_SHARED_CQ_ENTRIES	4096U

/* The CQ's context. All but @cq and @poll_ctx is under ib_shared_cqs_lock. */
struct ib_shared_cq {
	struct list_head list;
	struct ib_cq *cq;
	enum ib_poll_context poll_ctx;
	unsigned int users;
	unsigned int spare_entries;
};

static DEFINE_MUTEX(ib_shared_cqs_lock);
static LIST_HEAD(ib_shared_cqs);

static struct ib_shared_cq *ib_find_shared_cq(struct ib_device *device, unsigned int entries,
					      unsigned int vector, enum ib_poll_context poll_ctx)
{
	struct ib_shared_cq *shared;

	lockdep_assert_held(&ib_shared_cqs_lock);
	list_for_each_entry(shared, &ib_shared_cqs, list) {
		if (shared->cq->device == device && shared->cq->comp_vector == vector &&
		    shared->poll_ctx == poll_ctx && shared->spare_entries >= entries)
			return shared;
	}
	return NULL;
}

static struct ib_shared_cq *ib_add_shared_cq(struct ib_device *device, unsigned int entries,
					     unsigned int vector, enum ib_poll_context poll_ctx)
{
	struct ib_shared_cq *shared __free(kfree) = kzalloc(sizeof(*shared), GFP_KERNEL);

	lockdep_assert_held(&ib_shared_cqs_lock);
	if (!shared)
		return ERR_PTR(-ENOMEM);

	entries = max(entries, umin(IB_SHARED_CQ_ENTRIES, device->attrs.max_cqe));
	shared->cq = ib_alloc_cq(device, shared, entries, vector, poll_ctx);
	if (IS_ERR(shared->cq))
		return ERR_CAST(shared->cq);

	shared->poll_ctx = poll_ctx;
	shared->spare_entries = shared->cq->cqe;
	list_add_tail(&shared->list, &ib_shared_cqs);
	return no_free_ptr(shared);
}

/**
 * ib_cq_pool_get() - reserve entries in a CQ that others may use too
 * @device: the device
 * @entries: how many completions the caller can have outstanding
 * @vector_hint: callers with different hints get different interrupts, as far as
 *	the device and the CPUs go; or %IB_CQ_ANY_VECTOR
 * @poll_ctx: any but %IB_POLL_DIRECT
 *
 * The CQ is as from ib_alloc_cq(), but its context is not the caller's.
 *
 * Return: the CQ or an ERR_PTR().
 */
struct ib_cq *ib_cq_pool_get(struct ib_device *device, unsigned int entries, int vector_hint,
			     enum ib_poll_context poll_ctx)
{
	static unsigned int next_vector;
	struct ib_shared_cq *shared;
	unsigned int vector;

	if (poll_ctx == IB_POLL_DIRECT)
		return ERR_PTR(ib_refuse(device, "cq_pool_get", -EINVAL,
					 "a CQ that its user polls cannot be shared"));

	guard(mutex)(&ib_shared_cqs_lock);
	vector = vector_hint < 0 ? next_vector++ : vector_hint;
	vector %= umin(device->num_comp_vectors, num_online_cpus());

	shared = ib_find_shared_cq(device, entries, vector, poll_ctx) ?:
		 ib_add_shared_cq(device, entries, vector, poll_ctx);
	if (IS_ERR(shared))
		return ERR_CAST(shared);

	shared->users++;
	shared->spare_entries -= entries;
	return shared->cq;
}
EXPORT_SYMBOL_GPL(ib_cq_pool_get);

/**
 * ib_cq_pool_put() - give up a reservation, once its QPs are drained and destroyed
 * @cq: from ib_cq_pool_get()
 * @entries: as given there
 *
 * Context: sleeps.
 */
void ib_cq_pool_put(struct ib_cq *cq, unsigned int entries)
{
	struct ib_shared_cq *shared = cq->cq_context;

	scoped_guard(mutex, &ib_shared_cqs_lock) {
		shared->spare_entries += entries;
		if (--shared->users)
			return;
		list_del(&shared->list);
	}
	ib_free_cq(cq);
	kfree(shared);
}
EXPORT_SYMBOL_GPL(ib_cq_pool_put);
