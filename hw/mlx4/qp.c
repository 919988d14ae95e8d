// SPDX-License-Identifier: GPL-2.0
/* Making and destroying queue pairs, and their events. The firmware hears of one at INIT. */
#include <rdma/mlx4-abi.h>

#include "context.h"
#include "cq.h"
#include "qp.h"
#include "srq.h"

#define VERB	"create_qp"

static void report_event(struct ib_qp *ibqp, enum mlx4_event type)
{
	static const struct {
		enum mlx4_event hw;
		enum ib_event_type ib;
		const char *failure;
	} events[] = {
		{ MLX4_EVENT_TYPE_COMM_EST, IB_EVENT_COMM_EST },
		{ MLX4_EVENT_TYPE_SQ_DRAINED, IB_EVENT_SQ_DRAINED },
		{ MLX4_EVENT_TYPE_SRQ_QP_LAST_WQE, IB_EVENT_QP_LAST_WQE_REACHED },
		{ MLX4_EVENT_TYPE_PATH_MIG, IB_EVENT_PATH_MIG },
		{ MLX4_EVENT_TYPE_PATH_MIG_FAILED, IB_EVENT_PATH_MIG_ERR },
		{ MLX4_EVENT_TYPE_WQ_CATAS_ERROR, IB_EVENT_QP_FATAL,
		  "the adapter could not use its queues or its CQ" },
		{ MLX4_EVENT_TYPE_WQ_INVAL_REQ_ERROR, IB_EVENT_QP_REQ_ERR,
		  "the peer sent an invalid request" },
		{ MLX4_EVENT_TYPE_WQ_ACCESS_ERROR, IB_EVENT_QP_ACCESS_ERR,
		  "the peer asked for access that it does not have" },
	};

	for (int i = 0; i < ARRAY_SIZE(events); i++) {
		if (events[i].hw != type)
			continue;
		/* Commands complete through the same queue, so this is not from before a reset. */
		if (events[i].failure)
			ib_qp_failed(ibqp, IB_QPS_ERR, "%s%s", events[i].failure,
				     to_mlx4_qp(ibqp)->peer);
		ib_qp_event(ibqp, events[i].ib);
	}
}

static void hw_event(struct mlx4_qp *hw, enum mlx4_event type)
{
	report_event(&container_of(hw, struct mlx4_ib_hwqp, hw)->owner->ib, type);
	mlx4_put_qp(hw);
}

/* For a completion, under its CQ's lock. The table has the QPs of mlx4_en too. */
struct mlx4_ib_hwqp *mlx4_ib_find_hwqp(struct mlx4_dev *hw, u32 qpn)
{
	struct mlx4_qp *found = __mlx4_qp_lookup(hw, qpn);

	return found && found->event == hw_event ? container_of(found, struct mlx4_ib_hwqp, hw) :
						   NULL;
}

static void describe(struct mlx4_ib_qp_facts *facts, const struct ib_qp *ibqp,
		     struct ib_udata *udata)
{
	struct mlx4_ib_device *dev = to_mlx4_device(ibqp->device);

	facts->type = ibqp->qp_type;
	facts->kernel = !udata;
	facts->lso = ibqp->create_flags & IB_QP_CREATE_IPOIB_UD_LSO;
	facts->pdn = mlx4_ib_pdn(ibqp->pd);
	facts->uar = mlx4_to_hw_uar_index(dev->hw, mlx4_ib_uar(dev, udata)->index);
	facts->send_cqn = to_mlx4_cq(ibqp->send_cq)->hw.cqn;
	facts->recv_cqn = to_mlx4_cq(ibqp->recv_cq)->hw.cqn;
	facts->srqn = ibqp->srq ? to_mlx4_srq(ibqp->srq)->hw.srqn : 0;
}

/* The library has laid out the ring. It tells us the send queue, and relies on our sums. */
static int shape_for_user(struct mlx4_ib_hwqp *hwqp, struct ib_qp_cap *cap,
			  struct mlx4_ib_place *place)
{
	const struct mlx4_caps *caps = &place->dev->hw->caps;
	struct mlx4_ib_qp_facts *facts = &hwqp->facts;
	struct ib_device *ibdev = &place->dev->ib;
	bool has_rq = !hwqp->owner->ib.srq;
	struct mlx4_ib_create_qp request;
	int err;

	err = mlx4_ib_take_request(place->udata, VERB, &request, sizeof(request)) ?:
	      ib_check_max(ibdev, VERB, &request, log_sq_bb_count, ilog2(caps->max_wqes)) ?:
	      ib_check_range(ibdev, VERB, "log_sq_stride", request.log_sq_stride,
			     MLX4_IB_CHUNK_SHIFT, order_base_2(caps->max_sq_desc_sz)) ?:
	      ib_check_max(ibdev, VERB, &request, inl_recv_sz,
			   has_rq ? caps->max_rq_sg * MLX4_IB_UNIT : 0);
	if (err)
		return err;

	place->ring = request.buf_addr;
	place->record = request.db_addr;
	facts->no_prefetch = request.sq_no_prefetch;
	facts->inline_recv = request.inl_recv_sz;
	facts->sq.count = BIT(request.log_sq_bb_count);
	facts->sq.shift = request.log_sq_stride;
	if (has_rq)
		mlx4_ib_shape_rq(&facts->rq, cap->max_recv_wr, cap->max_recv_sge,
				 request.inl_recv_sz);

	cap->max_recv_wr = facts->rq.count;
	cap->max_recv_sge = facts->rq.max_sge;
	return 0;
}

static int shape_for_kernel(struct mlx4_ib_hwqp *hwqp, struct ib_qp_cap *cap)
{
	struct ib_device *ibdev = hwqp->owner->ib.device;
	const struct mlx4_caps *caps = &mlx4_hw(ibdev)->caps;
	const struct ib_device_attr *limits = &ibdev->attrs;
	struct mlx4_ib_qp_facts *facts = &hwqp->facts;
	u32 size = mlx4_ib_send_wqe_size(facts->type, facts->lso, cap);
	/* Adapters have always had QP0 and QP1 with a receive SGE to spare, for SR-IOV. */
	u32 recv_sge = min_t(u32, cap->max_recv_sge + mlx4_ib_is_special(facts->type),
			     limits->max_recv_sge);

	if (size > caps->max_sq_desc_sz)
		return ib_refuse(ibdev, VERB, -EINVAL,
				 "max_send_sge %u and max_inline_data %u need WQEs of %u bytes, above the limit of %d",
				 cap->max_send_sge, cap->max_inline_data, size,
				 caps->max_sq_desc_sz);

	mlx4_ib_shape_sq(&facts->sq, caps, facts->type, facts->lso, cap);
	if (!hwqp->owner->ib.srq)
		mlx4_ib_shape_rq(&facts->rq, cap->max_recv_wr, recv_sge, 0);

	cap->max_send_wr = min_t(u32, facts->sq.depth, limits->max_qp_wr);
	cap->max_recv_wr = min_t(u32, facts->rq.depth, limits->max_qp_wr);
	cap->max_send_sge = min_t(u32, facts->sq.max_sge, limits->max_send_sge);
	cap->max_recv_sge = min_t(u32, facts->rq.max_sge, limits->max_recv_sge);
	return 0;
}

static int open_wq(struct mlx4_ib_hwqp *hwqp, struct mlx4_ib_wq *wq,
		   const struct mlx4_ib_shape *shape, struct ib_cq *cq)
{
	wq->owner = hwqp->owner;
	wq->shape = shape;
	spin_lock_init(&wq->lock);
	if (!shape->count)
		return 0;

	wq->ids = kvcalloc(shape->count, sizeof(*wq->ids), GFP_KERNEL);
	if (!wq->ids)
		return -ENOMEM;
	mlx4_ib_cq_add(to_mlx4_cq(cq), wq);
	return 0;
}

static void close_wq(struct mlx4_ib_wq *wq)
{
	if (wq->cq)
		mlx4_ib_cq_remove(wq);
	kvfree(wq->ids);
}

static int open_for_posting(struct mlx4_ib_hwqp *hwqp)
{
	const struct ib_qp *ibqp = &hwqp->owner->ib;
	int err;

	hwqp->draft = kmalloc(BIT(hwqp->facts.sq.shift), GFP_KERNEL);
	if (!hwqp->draft)
		return -ENOMEM;

	err = open_wq(hwqp, &hwqp->sq, &hwqp->facts.sq, ibqp->send_cq) ?:
	      open_wq(hwqp, &hwqp->rq, &hwqp->facts.rq, ibqp->recv_cq);
	if (!err)
		mlx4_ib_empty_queues(hwqp);
	return err;
}

static bool has_fixed_number(const struct mlx4_ib_hwqp *hwqp)
{
	return mlx4_ib_is_special(hwqp->facts.type) && !hwqp->facts.roce_v2;
}

static int take_number(struct mlx4_ib_hwqp *hwqp)
{
	const struct ib_qp *ibqp = &hwqp->owner->ib;
	struct mlx4_dev *hw = mlx4_hw(ibqp->device);
	int qpn, err = 0;

	hwqp->hw.event = hw_event;
	hwqp->hw.usage = hwqp->facts.kernel ? MLX4_RES_USAGE_DRIVER : MLX4_RES_USAGE_USER_VERBS;

	/* The adapter was told of a block with each port's QP0, and then each port's QP1. */
	if (has_fixed_number(hwqp))
		qpn = hw->phys_caps.base_sqpn + ibqp->qp_type * MLX4_MAX_PORTS + ibqp->port - 1;
	else
		err = mlx4_qp_reserve_range(hw, 1, 1, &qpn, 0, hwqp->hw.usage);
	if (err)
		return mlx4_ib_check(ibqp->device, VERB, err, "provide a QP number");

	err = mlx4_qp_alloc(hw, qpn, &hwqp->hw);
	if (err && !has_fixed_number(hwqp))
		mlx4_qp_release_range(hw, qpn, 1);
	return mlx4_ib_check(ibqp->device, VERB, err, "provide a QP");
}

static void free_memory(struct mlx4_ib_hwqp *hwqp, struct mlx4_dev *hw)
{
	close_wq(&hwqp->rq);
	close_wq(&hwqp->sq);
	kfree(hwqp->draft);
	mlx4_ib_record_free(&hwqp->record, hw);
	mlx4_ib_ring_free(&hwqp->ring, hw);
}

/* Raises @cap. */
static int make_hwqp(struct mlx4_ib_hwqp *hwqp, struct mlx4_ib_qp *qp, struct ib_qp_cap *cap,
		     struct ib_udata *udata)
{
	struct mlx4_ib_place place = { to_mlx4_device(qp->ib.device), VERB, udata };
	struct mlx4_ib_qp_facts *facts = &hwqp->facts;
	int err;

	hwqp->owner = qp;
	describe(facts, &qp->ib, udata);
	err = udata ? shape_for_user(hwqp, cap, &place) : shape_for_kernel(hwqp, cap);
	if (err)
		return err;

	err = mlx4_ib_ring_make(&hwqp->ring, &place, mlx4_ib_place_queues(&facts->sq, &facts->rq),
				MLX4_IB_BLOCK_SIZES);
	if (!err && facts->rq.count)
		err = mlx4_ib_record_make(&hwqp->record, &place, 1);
	facts->record = hwqp->record.db.dma;
	if (!err && !udata)
		err = open_for_posting(hwqp);
	if (!err)
		err = take_number(hwqp);
	if (err)
		free_memory(hwqp, place.dev->hw);
	return err;
}

static void free_hwqp(struct mlx4_ib_hwqp *hwqp)
{
	struct mlx4_dev *hw = mlx4_hw(hwqp->owner->ib.device);

	mlx4_qp_remove(hw, &hwqp->hw);
	mlx4_qp_free(hw, &hwqp->hw);
	if (!has_fixed_number(hwqp))
		mlx4_qp_release_range(hw, hwqp->hw.qpn, 1);
	free_memory(hwqp, hw);
}

static int make_helper(struct mlx4_ib_qp *qp)
{
	struct mlx4_ib_hwqp *helper = kzalloc(sizeof(*helper), GFP_KERNEL);
	struct ib_qp_cap cap = qp->cap;
	int err;

	if (!helper)
		return -ENOMEM;

	helper->facts.roce_v2 = true;
	err = make_hwqp(helper, qp, &cap, NULL);
	if (err)
		kfree(helper);
	else
		qp->helper = helper;
	return err;
}

int mlx4_ib_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);
	int err = make_hwqp(&qp->main, qp, &init->cap, udata);

	if (err)
		return err;

	ibqp->qp_num = mlx4_ib_is_special(ibqp->qp_type) ? ibqp->qp_type : qp->main.hw.qpn;
	qp->cap = init->cap;
	INIT_LIST_HEAD(&qp->groups);

	if (ibqp->qp_type == IB_QPT_GSI && rdma_protocol_roce_udp_encap(ibqp->device, ibqp->port))
		err = make_helper(qp);
	if (err)
		free_hwqp(&qp->main);
	return err;
}

void mlx4_ib_destroy_qp(struct ib_qp *ibqp)
{
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);

	/* mlx4_core resets an adapter that fails to, so it has let go of the memory either way. */
	mlx4_ib_reset_qp(qp);
	if (qp->helper)
		free_hwqp(qp->helper);
	kfree(qp->helper);
	free_hwqp(&qp->main);
}
