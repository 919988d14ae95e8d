// SPDX-License-Identifier: GPL-2.0
/* Making, arming and destroying CQs, and stepping through their entries. */
#include <linux/wait_bit.h>
#include <uapi/rdma/cxgb4-abi.h>

#include "command.h"
#include "cq.h"

#include <t4_regs.h>
#include <t4_values.h>

#define MIN_ENTRIES		64
/* The status entry, and the one that tells a full ring from an empty one. */
#define SPARE_ENTRIES		2

/* Two values of a doorbell's timer field name no timer. */
#define NOTIFY_AT_NEXT		TIMERREG_V(SGE_TIMERREGS)
#define ONLY_CREDITS		TIMERREG_V(SGE_TIMERREGS + 1)

static int start(struct rnic_cq *cq, unsigned int vector, size_t entry_size)
{
	struct rnic *rnic = cq->ring.rnic;
	u32 notices = FW_RI_RES_WR_IQANDSTINDEX_V(rnic->lld.ciq_ids[vector]);
	u16 shape = FW_RI_RES_WR_IQESIZE_V(ilog2(entry_size / 16));
	struct fw_ri_res description;

	/* A notice goes as a message to one of cxgb4's queues, which has the interrupt. */
	notices |= FW_RI_RES_WR_IQANDST_F | FW_RI_RES_WR_IQANUD_V(UPDATEDELIVERY_INTERRUPT_X);
	shape |= FW_RI_RES_WR_IQO_F | FW_RI_RES_WR_IQDROPRSS_F | FW_RI_RES_WR_IQPCIECH_V(2);

	memset(&description, 0, sizeof(description));
	description.u.cq = (struct fw_ri_res_cq) {
		.op = FW_RI_RES_OP_WRITE,
		.restype = FW_RI_RES_TYPE_CQ,
		.iqid = cpu_to_be32(cq->ring.id),
		.iqaddr = cpu_to_be64(cq->ring.dma),
		.iqsize = cpu_to_be16(cq->size + 1),
		.iqdroprss_to_iqesize = cpu_to_be16(shape),
		.iqandst_to_iqandstindex = cpu_to_be32(notices),
	};
	return rnic_configure_queues(rnic, "create_cq", &description, 1);
}

static void stop(struct rnic_cq *cq)
{
	struct fw_ri_res description;

	memset(&description, 0, sizeof(description));
	description.u.cq.op = FW_RI_RES_OP_RESET;
	description.u.cq.restype = FW_RI_RES_TYPE_CQ;
	description.u.cq.iqid = cpu_to_be32(cq->ring.id);
	rnic_configure_queues(cq->ring.rnic, "destroy_cq", &description, 1);
}

static bool is_old_library(const struct ib_udata *udata)
{
	return udata && udata->inlen < sizeof(struct c4iw_create_cq);
}

static int tell_library(const struct rnic_cq *cq, struct ib_udata *udata)
{
	const struct c4iw_create_cq_resp response = {
		.cqid = cq->ring.id,
		.size = cq->size,
		.memsize = cq->ring.bytes,
		.key = cq->ring.memory_offset,
		.gts_key = cq->ring.doorbell_offset,
		.qid_mask = cq->ring.rnic->pools.queues_a_page - 1,
		.flags = C4IW_64B_CQE,
	};

	if (!udata)
		return 0;
	return ib_copy_to_udata(udata, &response,
				is_old_library(udata) ? offsetof(typeof(response), flags) :
							sizeof(response));
}

int rnic_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr, struct ib_udata *udata)
{
	size_t entry_size = sizeof(struct rnic_cqe) / (is_old_library(udata) ? 2 : 1);
	unsigned int needed = round_up(attr->cqe + SPARE_ENTRIES, 16);
	struct rnic *rnic = to_rnic(ibcq->device);
	struct rnic_cq *cq = to_rnic_cq(ibcq);
	int err;

	/* Twice the entries, since the adapter hears only now and then that some are free. */
	cq->size = clamp(2 * needed, MIN_ENTRIES, RNIC_MAX_CQ_ENTRIES) - 1;
	cq->phase = true;
	refcount_set(&cq->users, 1);
	spin_lock_init(&cq->lock);
	INIT_LIST_HEAD(&cq->flushing);
	ibcq->cqe = needed - SPARE_ENTRIES;

	err = rnic_ring_create(&cq->ring, rnic, ibcq->res.context, RNIC_COMPLETION_QUEUE,
			       "create_cq", (cq->size + 1) * entry_size);
	if (err)
		return err;
	cq->status = cq->ring.memory + cq->size * entry_size;

	err = tell_library(cq, udata) ?: start(cq, attr->comp_vector, entry_size);
	if (err)
		goto free;
	err = xa_insert_irq(&rnic->cqs, cq->ring.id, cq, GFP_KERNEL);
	if (!err)
		return 0;
	stop(cq);
free:
	rnic_ring_destroy(&cq->ring);
	return err;
}

void rnic_destroy_cq(struct ib_cq *ibcq)
{
	struct rnic_cq *cq = to_rnic_cq(ibcq);

	xa_erase_irq(&cq->ring.rnic->cqs, cq->ring.id);
	if (!refcount_dec_and_test(&cq->users))
		wait_var_event(cq, !refcount_read(&cq->users));
	stop(cq);
	rnic_ring_destroy(&cq->ring);
}

/*
 * Any context. The consumer is called by one at a time, and may itself cause the next notice, by
 * posting to a QP that has failed. So whoever finds a call under way leaves it one more to make.
 */
void rnic_cq_notify(struct rnic_cq *cq)
{
	int due = atomic_inc_return(&cq->notices);

	if (due > 1)
		return;
	do {
		ib_cq_notify(&cq->ib);
		due = atomic_sub_return(due, &cq->notices);
	} while (due);
}

void rnic_cq_interrupt(struct rnic *rnic, u32 id)
{
	struct rnic_cq *cq;

	scoped_guard(spinlock_irqsave, &rnic->cqs.xa_lock) {
		cq = xa_load(&rnic->cqs, id);
		if (!cq)
			return;
		refcount_inc(&cq->users);
	}
	rnic_cq_notify(cq);
	if (refcount_dec_and_test(&cq->users)) {
		/* Pairs with the barrier in wait_var_event(). */
		smp_mb();
		wake_up_var(cq);
	}
}

static void report(struct rnic_cq *cq, u32 wish)
{
	const struct rnic_ring *ring = &cq->ring;

	lockdep_assert_held(&cq->lock);
	wish |= CIDXINC_V(cq->unreported);
	cq->unreported = 0;
	if (!ring->doorbell) {
		writel(wish | INGRESSQID_V(ring->id), ring->rnic->lld.gts_reg);
		return;
	}
	writel(wish | INGRESSQID_V(ring->doorbell_id), ring->doorbell + SGE_UDB_GTS);
	/* BAR 2 combines writes, and must not merge this with the next. */
	wmb();
}

/* Returns the entry so far @ahead of the next, or NULL if the adapter has not filled it. */
struct rnic_cqe *rnic_cq_peek(struct rnic_cq *cq, unsigned int ahead)
{
	unsigned int index = rnic_advance(cq->consumer, ahead, cq->size);
	struct rnic_cqe *entry = cq->ring.memory + index * sizeof(*entry);
	bool phase = cq->phase ^ (index < cq->consumer);

	lockdep_assert_held(&cq->lock);
	if (ahead >= cq->size || !(be64_to_cpu(READ_ONCE(entry->stamp)) & CQE_STAMP_PHASE) == phase)
		return NULL;
	dma_rmb();
	return entry;
}

void rnic_cq_consume(struct rnic_cq *cq)
{
	const struct rnic_cqe *entries = cq->ring.memory;

	lockdep_assert_held(&cq->lock);
	cq->last_stamp = entries[cq->consumer].stamp;
	cq->consumer = rnic_advance(cq->consumer, 1, cq->size);
	if (!cq->consumer)
		cq->phase = !cq->phase;

	/* No CQ is so large that a sixteenth of it overflows the doorbell's field. */
	static_assert(RNIC_MAX_CQ_ENTRIES / 16 <= CIDXINC_M);
	if (++cq->unreported == cq->size / 16)
		report(cq, ONLY_CREDITS);
}

int rnic_req_notify_cq(struct ib_cq *ibcq, unsigned int flags)
{
	bool only_solicited = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct rnic_cq *cq = to_rnic_cq(ibcq);

	/* A library arms its CQs itself, and has its own count of entries. */
	if (ibcq->res.context)
		return ib_refuse(ibcq->device, "req_notify_cq", -EOPNOTSUPP,
				 "the CQ is armed through its doorbell");

	guard(spinlock_irqsave)(&cq->lock);
	cq->armed = true;
	report(cq, NOTIFY_AT_NEXT | SEINTARM_V(only_solicited));
	return flags & IB_CQ_REPORT_MISSED_EVENTS &&
	       (cq->emitting || !list_empty(&cq->flushing) || rnic_cq_peek(cq, 0));
}
