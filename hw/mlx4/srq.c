// SPDX-License-Identifier: GPL-2.0
/* Shared receive queues. */
#include <linux/mlx4/qp.h>
#include <linux/mlx4/srq.h>
#include <rdma/mlx4-abi.h>

#include "context.h"
#include "srq.h"
#include "wqe.h"

#define VERB	"create_srq"

struct srq_wqe {
	struct mlx4_wqe_srq_next_seg link;
	struct mlx4_wqe_data_seg data[];
};

static struct srq_wqe *wqe_at(struct mlx4_ib_srq *srq, u16 index)
{
	return mlx4_ib_ring_at(&srq->ring, index << srq->hw.wqe_shift);
}

static void hw_event(struct mlx4_srq *hw, enum mlx4_event type)
{
	ib_srq_event(&container_of(hw, struct mlx4_ib_srq, hw)->ib,
		     type == MLX4_EVENT_TYPE_SRQ_LIMIT ? IB_EVENT_SRQ_LIMIT_REACHED :
							 IB_EVENT_SRQ_ERR);
}

static int open_for_posting(struct mlx4_ib_srq *srq)
{
	u32 segments = BIT(srq->hw.wqe_shift - MLX4_IB_UNIT_SHIFT) - 1;

	srq->ids = kvcalloc(srq->hw.max, sizeof(*srq->ids), GFP_KERNEL);
	srq->in_use = bitmap_zalloc(srq->hw.max, GFP_KERNEL);
	if (!srq->ids || !srq->in_use)
		return -ENOMEM;

	spin_lock_init(&srq->lock);
	srq->last_free = srq->hw.max - 1;
	for (int i = 0; i < srq->hw.max; i++) {
		struct srq_wqe *wqe = wqe_at(srq, i);

		wqe->link.next_wqe_index = cpu_to_be16((i + 1) % srq->hw.max);
		/* The adapter reads to the end of the WQE, which may be beyond max_sge. */
		for (u32 j = 0; j < segments; j++)
			wqe->data[j].lkey = cpu_to_be32(MLX4_INVALID_LKEY);
	}
	return 0;
}

static int make_memory(struct mlx4_ib_srq *srq, struct ib_udata *udata)
{
	struct mlx4_ib_place place = { to_mlx4_device(srq->ib.device), VERB, udata };
	struct mlx4_ib_create_srq request = {};
	int err = udata ? mlx4_ib_take_request(udata, VERB, &request, sizeof(request)) : 0;

	place.ring = request.buf_addr;
	place.record = request.db_addr;
	return err ?:
	       mlx4_ib_ring_make(&srq->ring, &place, srq->hw.max << srq->hw.wqe_shift, PAGE_SIZE) ?:
	       mlx4_ib_record_make(&srq->record, &place, 1) ?:
	       udata ? 0 : open_for_posting(srq);
}

static void free_memory(struct mlx4_ib_srq *srq)
{
	kvfree(srq->ids);
	bitmap_free(srq->in_use);
	mlx4_ib_record_free(&srq->record, mlx4_hw(srq->ib.device));
	mlx4_ib_ring_free(&srq->ring, mlx4_hw(srq->ib.device));
}

static int hand_over(struct mlx4_ib_srq *srq)
{
	struct mlx4_dev *hw = mlx4_hw(srq->ib.device);
	int err;

	/* The CQ and the domain are for XRC. */
	err = mlx4_srq_alloc(hw, mlx4_ib_pdn(srq->ib.pd), 0, hw->caps.reserved_xrcds,
			     &srq->ring.mtt, srq->record.db.dma, &srq->hw);
	return mlx4_ib_check(srq->ib.device, VERB, err, "take the SRQ");
}

int mlx4_ib_create_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, struct ib_udata *udata)
{
	struct mlx4_ib_srq *srq = to_mlx4_srq(ibsrq);
	u32 wqe_size = struct_size_t(struct srq_wqe, data, max(attr->max_sge, 1));
	int err;

	srq->hw.max = roundup_pow_of_two(attr->max_wr + 1);
	srq->hw.max_gs = attr->max_sge;
	srq->hw.wqe_shift = order_base_2(wqe_size);
	srq->hw.event = hw_event;

	err = make_memory(srq, udata) ?: hand_over(srq);
	if (err) {
		free_memory(srq);
		return err;
	}

	attr->max_wr = srq->hw.max - 1;
	err = mlx4_ib_give_number(udata, VERB, srq->hw.srqn);
	if (err)
		mlx4_ib_destroy_srq(ibsrq);
	return err;
}

int mlx4_ib_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, int mask,
		       struct ib_udata *udata)
{
	struct mlx4_srq *srq = &to_mlx4_srq(ibsrq)->hw;
	int err = 0;

	if (mask & IB_SRQ_LIMIT)
		err = mlx4_srq_arm(mlx4_hw(ibsrq->device), srq, attr->srq_limit);
	return mlx4_ib_check(ibsrq->device, "modify_srq", err, "set the limit");
}

int mlx4_ib_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mlx4_srq *srq = &to_mlx4_srq(ibsrq)->hw;
	int limit = 0;
	int err = mlx4_srq_query(mlx4_hw(ibsrq->device), srq, &limit);

	*attr = (struct ib_srq_attr) {
		.max_wr = ibsrq->max_wr,
		.max_sge = srq->max_gs,
		.srq_limit = limit,
	};
	return mlx4_ib_check(ibsrq->device, "query_srq", err, "report on the SRQ");
}

void mlx4_ib_destroy_srq(struct ib_srq *ibsrq)
{
	struct mlx4_ib_srq *srq = to_mlx4_srq(ibsrq);

	mlx4_srq_free(mlx4_hw(ibsrq->device), &srq->hw);
	free_memory(srq);
}

static int add_recv(struct mlx4_ib_srq *srq, const struct ib_recv_wr *wr)
{
	struct srq_wqe *wqe = wqe_at(srq, srq->first_free);

	lockdep_assert_held(&srq->lock);

	if (ib_check_max(srq->ib.device, "post_srq_recv", wr, num_sge, srq->hw.max_gs))
		return -EINVAL;
	if (srq->first_free == srq->last_free)
		return ib_refuse(srq->ib.device, "post_srq_recv", -ENOMEM,
				 "the SRQ is full at %d requests", srq->hw.max - 1);

	mlx4_ib_build_recv(wqe->data, srq->hw.max_gs, wr);
	srq->ids[srq->first_free] = wr->wr_id;
	__set_bit(srq->first_free, srq->in_use);
	srq->first_free = be16_to_cpu(wqe->link.next_wqe_index) & (srq->hw.max - 1);
	srq->posted++;
	return 0;
}

static int post_recvs(struct mlx4_ib_srq *srq, const struct ib_recv_wr **wr)
{
	int err = 0;

	if (!srq->ids)
		return ib_refuse(srq->ib.device, "post_srq_recv", -EINVAL, "the SRQ is a user's");

	guard(spinlock_irqsave)(&srq->lock);

	while (*wr && !(err = add_recv(srq, *wr)))
		*wr = (*wr)->next;

	dma_wmb();	/* the WQEs, before the record that hands them over */
	WRITE_ONCE(*srq->record.db.db, cpu_to_be32(srq->posted));
	return err;
}

int mlx4_ib_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	int err = post_recvs(to_mlx4_srq(ibsrq), &wr);

	if (err)
		*bad_wr = wr;
	return err;
}

/* Frees the WQE that a completion names, unless no such WQE is posted. Under a CQ's lock. */
bool mlx4_ib_srq_retire(struct mlx4_ib_srq *srq, u16 index, u64 *id)
{
	if (index >= srq->hw.max)
		return false;

	guard(spinlock)(&srq->lock);

	if (!__test_and_clear_bit(index, srq->in_use))
		return false;
	*id = srq->ids[index];
	wqe_at(srq, srq->last_free)->link.next_wqe_index = cpu_to_be16(index);
	srq->last_free = index;
	return true;
}
