// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. The adapter knows no limit event, so whoever polls keeps count. */
#include <uapi/rdma/cxgb4-abi.h>

#include "command.h"
#include "srq.h"
#include "wqe.h"

#define MIN_SIZE	16

struct rnic_srq_place {
	u64 wr_id;
	bool taken;
};

struct rnic_srq_request {
	u64 wr_id;
	int len;
	u8 wqe[RNIC_MAX_RECV_WQE] __aligned(8);
};

static u32 first_buffer(const struct rnic_srq *srq)
{
	return rnic_table_offset(&srq->queue) / RNIC_RQ_TABLE_ENTRY;
}

static void report_limit(struct work_struct *work)
{
	ib_srq_event(&container_of(work, struct rnic_srq, limit_work)->ib,
		     IB_EVENT_SRQ_LIMIT_REACHED);
}

static int make_records(struct rnic_srq *srq)
{
	if (srq->ib.res.context)
		return 0;
	srq->places = kvcalloc(srq->queue.size, sizeof(*srq->places), GFP_KERNEL);
	srq->waiting = kvcalloc(srq->queue.size, sizeof(*srq->waiting), GFP_KERNEL);
	return srq->places && srq->waiting ? 0 : -ENOMEM;
}

static int tell_library(const struct rnic_srq *srq, struct ib_udata *udata)
{
	const struct rnic_ring *ring = &srq->queue.ring;
	const struct c4iw_create_srq_resp response = {
		.srqid = ring->id,
		.srq_size = srq->queue.size,
		.srq_memsize = ring->bytes,
		.srq_key = ring->memory_offset,
		.srq_db_gts_key = ring->doorbell_offset,
		.qid_mask = ring->rnic->pools.queues_a_page - 1,
		.rqt_abs_idx = first_buffer(srq),
	};

	return udata ? ib_copy_to_udata(udata, &response, sizeof(response)) : 0;
}

static int start(struct rnic *rnic, const struct rnic_srq *srq)
{
	struct fw_ri_res description = rnic_describe_work_queue(&srq->queue, FW_RI_RES_TYPE_SRQ, 0);
	struct fw_ri_res_srq *more = &description.u.srq;

	more->srqid = cpu_to_be32(srq->index);
	more->pdid = cpu_to_be32(rnic_pd_id(srq->ib.pd));
	more->hwsrqaddr = cpu_to_be32(rnic_table_offset(&srq->queue));
	more->hwsrqsize = cpu_to_be32(srq->queue.table_size);
	return rnic_configure_queues(rnic, "create_srq", &description, 1);
}

static void free_srq(struct rnic *rnic, struct rnic_srq *srq)
{
	kvfree(srq->waiting);
	kvfree(srq->places);
	rnic_work_queue_destroy(&srq->queue);
	rnic_pool_give(rnic, RNIC_SRQS, 1, srq->index);
}

int rnic_create_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, struct ib_udata *udata)
{
	/* The ring and the adapter's table are equally long, so that they wrap together. */
	u32 size = roundup_pow_of_two(max(attr->max_wr + 1, MIN_SIZE));
	struct rnic *rnic = to_rnic(ibsrq->device);
	struct rnic_srq *srq = to_rnic_srq(ibsrq);
	int err;

	spin_lock_init(&srq->lock);
	INIT_WORK(&srq->limit_work, report_limit);
	srq->max_sge = attr->max_sge;
	err = rnic_pool_take(rnic, RNIC_SRQS, "create_srq", 1, &srq->index);
	if (err)
		return err;

	err = rnic_receive_queue_create(&srq->queue, rnic, ibsrq->res.context, "create_srq",
					size) ?:
	      make_records(srq) ?: tell_library(srq, udata) ?: start(rnic, srq);
	if (err) {
		free_srq(rnic, srq);
		return err;
	}
	attr->max_wr = min_t(u32, size - 1, ibsrq->device->attrs.max_srq_wr);
	return 0;
}

void rnic_destroy_srq(struct ib_srq *ibsrq)
{
	struct rnic *rnic = to_rnic(ibsrq->device);
	struct rnic_srq *srq = to_rnic_srq(ibsrq);
	struct fw_ri_res description;

	cancel_work_sync(&srq->limit_work);
	memset(&description, 0, sizeof(description));
	description.u.srq.op = FW_RI_RES_OP_RESET;
	description.u.srq.restype = FW_RI_RES_TYPE_SRQ;
	description.u.srq.eqid = cpu_to_be32(srq->queue.ring.id);
	description.u.srq.srqid = cpu_to_be32(srq->index);
	rnic_configure_queues(rnic, "destroy_srq", &description, 1);
	free_srq(rnic, srq);
}

int rnic_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, int mask,
		    struct ib_udata *udata)
{
	struct rnic_srq *srq = to_rnic_srq(ibsrq);

	/* By changing nothing, a library says that the limit is reached. */
	if (!mask && !udata)
		return 0;
	scoped_guard(spinlock_irqsave, &srq->lock)
		srq->limit = mask ? attr->srq_limit : 0;
	if (!mask)
		ib_srq_event(ibsrq, IB_EVENT_SRQ_LIMIT_REACHED);
	return 0;
}

int rnic_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct rnic_srq *srq = to_rnic_srq(ibsrq);

	attr->max_wr = ibsrq->max_wr;
	attr->max_sge = srq->max_sge;
	guard(spinlock_irqsave)(&srq->lock);
	attr->srq_limit = srq->limit;
	return 0;
}

static void hand_over_waiting(struct rnic_srq *srq)
{
	u16 size = srq->queue.size;
	unsigned int slots = 0;

	lockdep_assert_held(&srq->lock);
	for (; srq->waiting_count && srq->span < size - 1; srq->waiting_count--) {
		struct rnic_srq_request *request = &srq->waiting[srq->first_waiting];
		u16 place = rnic_advance(srq->oldest, srq->span++, size);

		srq->places[place] = (struct rnic_srq_place) { request->wr_id, true };
		((struct fw_ri_recv_wr *)request->wqe)->wrid = place;
		slots += rnic_work_queue_add(&srq->queue, request->wqe, request->len);
		srq->first_waiting = rnic_advance(srq->first_waiting, 1, size);
	}
	rnic_work_queue_ring(&srq->queue, slots, true);
}

static int add_waiting(struct rnic_srq *srq, const struct ib_recv_wr *wr)
{
	u16 size = srq->queue.size;
	struct rnic_srq_request *request =
		&srq->waiting[rnic_advance(srq->first_waiting, srq->waiting_count, size)];
	struct ib_device *device = srq->ib.device;

	if (srq->posted == size - 1)
		return ib_refuse(device, "post_srq_recv", -ENOMEM, "all %u are posted", size - 1);
	if (ib_check_range(device, "post_srq_recv", "num_sge", wr->num_sge, 0, RNIC_MAX_RECV_SGE))
		return -EINVAL;
	request->wr_id = wr->wr_id;
	request->len = wqe_build_receive((struct fw_ri_recv_wr *)request->wqe, wr);
	if (request->len < 0)
		return ib_refuse(device, "post_srq_recv", request->len, "a buffer is below 4 GiB");
	srq->waiting_count++;
	srq->posted++;
	return 0;
}

int rnic_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		       const struct ib_recv_wr **bad_wr)
{
	struct rnic_srq *srq = to_rnic_srq(ibsrq);
	int err = 0;

	guard(spinlock_irqsave)(&srq->lock);
	for (; wr; wr = wr->next) {
		err = add_waiting(srq, wr);
		if (err) {
			*bad_wr = wr;
			break;
		}
	}
	hand_over_waiting(srq);
	return err;
}

bool rnic_srq_complete(struct rnic_srq *srq, u32 buffer, u64 *wr_id)
{
	u32 place = buffer - first_buffer(srq);

	guard(spinlock_irqsave)(&srq->lock);
	if (place >= srq->queue.size || !srq->places[place].taken)
		return false;
	*wr_id = srq->places[place].wr_id;
	srq->places[place].taken = false;

	for (; srq->span && !srq->places[srq->oldest].taken; srq->span--)
		srq->oldest = rnic_advance(srq->oldest, 1, srq->queue.size);
	hand_over_waiting(srq);

	if (--srq->posted < srq->limit) {
		srq->limit = 0;
		queue_work(rnic_workqueue, &srq->limit_work);
	}
	return true;
}
