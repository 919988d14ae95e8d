// SPDX-License-Identifier: GPL-2.0
/* The send queue: taking in the kernel's requests and a user's, and completing them. */

#include "engine.h"

#define BY_ANYONE	(RXE_WORK_BY_KERNEL | RXE_WORK_BY_USER)
#define ON_CONNECTED	(RXE_WORK_ON_RC | RXE_WORK_ON_UC)
#define ON_ANY		(ON_CONNECTED | RXE_WORK_ON_UD)
#define MESSAGE		(BY_ANYONE | RXE_WORK_GATHERS)
#define QUESTION	(RXE_WORK_ON_RC | RXE_WORK_ASKS)

const struct rxe_work rxe_works[] = {
	[IB_WR_SEND] = { "send", MESSAGE | ON_ANY, IB_WC_SEND,
		RXE_SEND_ONLY, RXE_SEND_FIRST, RXE_SEND_MIDDLE, RXE_SEND_LAST },
	[IB_WR_SEND_WITH_IMM] = { "send", MESSAGE | ON_ANY, IB_WC_SEND,
		RXE_SEND_ONLY_IMM, RXE_SEND_FIRST, RXE_SEND_MIDDLE, RXE_SEND_LAST_IMM },
	[IB_WR_SEND_WITH_INV] = { "send with invalidate", MESSAGE | RXE_WORK_ON_RC, IB_WC_SEND,
		RXE_SEND_ONLY_INV, RXE_SEND_FIRST, RXE_SEND_MIDDLE, RXE_SEND_LAST_INV },
	[IB_WR_RDMA_WRITE] = { "write", MESSAGE | ON_CONNECTED, IB_WC_RDMA_WRITE,
		RXE_WRITE_ONLY, RXE_WRITE_FIRST, RXE_WRITE_MIDDLE, RXE_WRITE_LAST },
	[IB_WR_RDMA_WRITE_WITH_IMM] = { "write", MESSAGE | ON_CONNECTED, IB_WC_RDMA_WRITE,
		RXE_WRITE_ONLY_IMM, RXE_WRITE_FIRST, RXE_WRITE_MIDDLE, RXE_WRITE_LAST_IMM },

	[IB_WR_RDMA_READ] = { "read", BY_ANYONE | QUESTION, IB_WC_RDMA_READ, RXE_READ_REQUEST },
	[IB_WR_ATOMIC_CMP_AND_SWP] = { "compare and swap", BY_ANYONE | QUESTION, IB_WC_COMP_SWAP,
		RXE_COMPARE_SWAP },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { "fetch and add", BY_ANYONE | QUESTION, IB_WC_FETCH_ADD,
		RXE_FETCH_ADD },
	[IB_WR_ATOMIC_WRITE] = { "atomic write", MESSAGE | QUESTION, IB_WC_ATOMIC_WRITE,
		RXE_ATOMIC_WRITE },
	[IB_WR_FLUSH] = { "flush", RXE_WORK_BY_USER | QUESTION, IB_WC_FLUSH, RXE_FLUSH },

	[IB_WR_LOCAL_INV] = { "invalidate", BY_ANYONE | ON_CONNECTED | RXE_WORK_LOCAL,
		IB_WC_LOCAL_INV },
	[IB_WR_BIND_MW] = { "bind", RXE_WORK_BY_USER | ON_CONNECTED | RXE_WORK_LOCAL,
		IB_WC_BIND_MW },
	[IB_WR_REG_MR] = { "registration", RXE_WORK_BY_KERNEL | ON_CONNECTED | RXE_WORK_LOCAL,
		IB_WC_REG_MR },
};

static int init_for_user(struct rxe_qp *qp, struct ib_qp_cap *cap, u32 room,
			 struct ib_udata *udata)
{
	u32 in_flight = qp->service == RXE_RC ? RXE_MAX_WINDOW : 1;
	struct rxe_sq *sq = &qp->sq;
	int err;

	err = rxe_ring_init(&sq->ring, cap->max_send_wr, sizeof(struct rxe_send_wqe) + room,
			    udata->context);
	if (err)
		return err;
	/* The ring may have twice the slots that were asked for. */
	sq->mask = roundup_pow_of_two(clamp(cap->max_send_wr, 1U, in_flight)) - 1;
	cap->max_send_wr = sq->ring.mask;
	sq->stride = struct_size_t(struct rxe_wqe, sge, cap->max_send_sge);
	return 0;
}

int rxe_sq_init(struct rxe_qp *qp, struct ib_qp_cap *cap, struct ib_udata *udata)
{
	struct rxe_sq *sq = &qp->sq;
	u32 room;
	int err;

	/* A request has either a scatter list or inline data, in the same place. */
	cap->max_send_sge = cap->max_send_sge ?: 1;
	room = max_t(u32, cap->max_send_sge * sizeof(struct ib_sge),
		     ALIGN(cap->max_inline_data, sizeof(struct ib_sge)));
	cap->max_inline_data = room;

	if (udata) {
		err = init_for_user(qp, cap, room, udata);
		if (err)
			return err;
	} else {
		sq->mask = roundup_pow_of_two(cap->max_send_wr ?: 1) - 1;
		sq->stride = sizeof(struct rxe_wqe) + room;
		cap->max_send_wr = min_t(u32, sq->mask + 1, RXE_MAX_WR);
	}
	sq->cap = *cap;
	spin_lock_init(&sq->post_lock);
	sq->wqes = kvcalloc(sq->mask + 1, sq->stride, GFP_KERNEL_ACCOUNT);
	return sq->wqes ? 0 : -ENOMEM;
}

void rxe_sq_destroy(struct rxe_sq *sq)
{
	rxe_ring_destroy(&sq->ring);
	kvfree(sq->wqes);
}

/* This and the other steps of taking in a request return its defect, or NULL. */
static const char *set_opcode(const struct rxe_qp *qp, struct rxe_wqe *wqe, u32 opcode, int by)
{
	int on = qp->service == RXE_RC ? RXE_WORK_ON_RC :
		 qp->service == RXE_UC ? RXE_WORK_ON_UC : RXE_WORK_ON_UD;

	if (opcode >= ARRAY_SIZE(rxe_works) || !(rxe_works[opcode].flags & by))
		return "its opcode is not supported";
	wqe->opcode = opcode;
	return rxe_works[opcode].flags & on ? NULL : "its opcode is not for this type of QP";
}

static u64 total_length(const struct ib_sge *sge, u32 num_sge)
{
	u64 length = 0;

	while (num_sge--)
		length += sge[num_sge].length;
	return length;
}

static const char *set_length(struct rxe_wqe *wqe, u64 length)
{
	switch (wqe->opcode) {
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
	case IB_WR_ATOMIC_WRITE:
		wqe->length = RXE_ATOMIC_LEN;
		return length < RXE_ATOMIC_LEN ? "an atomic needs 8 bytes" : NULL;
	default:
		wqe->length = length;
		return length > RXE_MAX_MESSAGE ? "it is longer than max_msg_sz" : NULL;
	}
}

static const char *take_sges(const struct rxe_sq *sq, struct rxe_wqe *wqe, const void *sges,
			     u32 num_sge)
{
	if (num_sge > sq->cap.max_send_sge)
		return "num_sge is above max_send_sge";
	if (num_sge)
		rxe_copy_once(wqe->sge, sges, num_sge * sizeof(*wqe->sge));
	wqe->num_sge = num_sge;
	return set_length(wqe, total_length(wqe->sge, num_sge));
}

static const char *take_inline(const struct rxe_sq *sq, struct rxe_wqe *wqe, const void *data,
			       u64 length)
{
	if (!(rxe_work_of(wqe)->flags & RXE_WORK_GATHERS))
		return "a read or an atomic cannot be inline";
	if (length > sq->cap.max_inline_data)
		return "it is longer than max_inline_data";
	wqe->inline_data = data;
	return set_length(wqe, length);
}

static void set_atomic(struct rxe_wqe *wqe, u64 compare_add, u64 swap)
{
	bool swaps = wqe->opcode == IB_WR_ATOMIC_CMP_AND_SWP;

	wqe->remote.swap_add = swaps ? swap : compare_add;
	wqe->remote.compare = swaps ? compare_add : 0;
}

static const char *take_kernel_data(const struct rxe_sq *sq, struct rxe_wqe *wqe,
				    const struct ib_send_wr *wr)
{
	u8 *data = (u8 *)wqe->sge;
	const char *defect;

	if (!(wr->send_flags & IB_SEND_INLINE) || (u32)wr->num_sge > sq->cap.max_send_sge)
		return take_sges(sq, wqe, wr->sg_list, wr->num_sge);

	defect = take_inline(sq, wqe, data, total_length(wr->sg_list, wr->num_sge));
	for (int i = 0; !defect && i < wr->num_sge; i++) {
		memcpy(data, ib_virt_dma_to_ptr(wr->sg_list[i].addr), wr->sg_list[i].length);
		data += wr->sg_list[i].length;
	}
	return defect;
}

static const char *take_kernel_request(const struct rxe_qp *qp, struct rxe_wqe *wqe,
				       const struct ib_send_wr *wr)
{
	const char *defect;

	*wqe = (struct rxe_wqe) {
		.wr_id = wr->wr_id,
		.flags = wr->send_flags,
		.invalidate_key = wr->ex.invalidate_rkey,
	};
	defect = set_opcode(qp, wqe, wr->opcode, RXE_WORK_BY_KERNEL);
	if (defect)
		return defect;

	switch (wr->opcode) {
	case IB_WR_LOCAL_INV:
		return NULL;
	case IB_WR_REG_MR:
		wqe->reg.key = ib_key_with_variant(reg_wr(wr)->mr->lkey, reg_wr(wr)->key);
		wqe->reg.access = reg_wr(wr)->access;
		return NULL;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->remote.va = atomic_wr(wr)->remote_addr;
		wqe->remote.rkey = atomic_wr(wr)->rkey;
		set_atomic(wqe, atomic_wr(wr)->compare_add, atomic_wr(wr)->swap);
		break;
	case IB_WR_RDMA_WRITE:
	case IB_WR_RDMA_WRITE_WITH_IMM:
	case IB_WR_RDMA_READ:
	case IB_WR_ATOMIC_WRITE:
		wqe->remote.va = rdma_wr(wr)->remote_addr;
		wqe->remote.rkey = rdma_wr(wr)->rkey;
		break;
	default:
		if (qp->service != RXE_UD)
			break;
		if (!ud_wr(wr)->ah || ud_wr(wr)->ah->device != qp->ibqp.device)
			return "it has no address handle of this device";
		wqe->ud.ah = to_rxe_ah(ud_wr(wr)->ah);
		wqe->ud.qpn = ud_wr(wr)->remote_qpn;
		wqe->ud.qkey = ud_wr(wr)->remote_qkey;
	}
	return take_kernel_data(&qp->sq, wqe, wr);
}

static int post_one(struct rxe_qp *qp, const struct ib_send_wr *wr)
{
	enum ib_qp_state state = READ_ONCE(qp->state);
	struct ib_device *ibdev = qp->ibqp.device;
	struct rxe_sq *sq = &qp->sq;
	struct rxe_wqe *wqe = rxe_sq_at(sq, sq->tail);

	lockdep_assert_held(&sq->post_lock);
	if (state < IB_QPS_RTS)
		return rxe_refuse_early_send(qp);
	/* The transport is done with a request before it moves the head. */
	if (sq->tail - smp_load_acquire(&sq->head) >= sq->cap.max_send_wr)
		return ib_refuse(ibdev, "post_send", -ENOMEM, "QP %u is full at %u requests",
				 qp->ibqp.qp_num, sq->cap.max_send_wr);

	/* A failed QP flushes anything, such as the write that drains one of any type. */
	wqe->defect = take_kernel_request(qp, wqe, wr);
	if (wqe->defect && state != IB_QPS_ERR)
		return ib_refuse(ibdev, "post_send", -EINVAL,
				 "QP %u, opcode %u with num_sge %d: %s",
				 qp->ibqp.qp_num, wr->opcode, wr->num_sge, wqe->defect);

	/* The request is whole before the transport sees it. */
	smp_store_release(&sq->tail, sq->tail + 1);
	return 0;
}

int rxe_sq_post(struct rxe_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr)
{
	guard(spinlock_irqsave)(&qp->sq.post_lock);
	for (; wr; wr = wr->next) {
		int err = post_one(qp, wr);

		if (err) {
			*bad_wr = wr;
			return err;
		}
	}
	return 0;
}

static void take_user_operands(const struct rxe_qp *qp, struct rxe_wqe *wqe,
			       const struct rxe_send_wr *wr)
{
	if (qp->service == RXE_UD) {
		wqe->ud.ah_number = READ_ONCE(wr->wr.ud.ah_num);
		wqe->ud.qpn = READ_ONCE(wr->wr.ud.remote_qpn);
		wqe->ud.qkey = READ_ONCE(wr->wr.ud.remote_qkey);
		return;
	}

	switch (wqe->opcode) {
	case IB_WR_BIND_MW:
		wqe->bind = (struct rxe_bind) {
			.va = READ_ONCE(wr->wr.mw.addr),
			.length = READ_ONCE(wr->wr.mw.length),
			.mr_key = READ_ONCE(wr->wr.mw.mr_lkey),
			.mw_key = READ_ONCE(wr->wr.mw.mw_rkey),
			.new_key = READ_ONCE(wr->wr.mw.rkey),
			.access = READ_ONCE(wr->wr.mw.access),
		};
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		wqe->remote.va = READ_ONCE(wr->wr.atomic.remote_addr);
		wqe->remote.rkey = READ_ONCE(wr->wr.atomic.rkey);
		set_atomic(wqe, READ_ONCE(wr->wr.atomic.compare_add),
			   READ_ONCE(wr->wr.atomic.swap));
		break;
	case IB_WR_FLUSH:
		wqe->remote.va = READ_ONCE(wr->wr.flush.remote_addr);
		wqe->remote.rkey = READ_ONCE(wr->wr.flush.rkey);
		wqe->remote.flush_type = READ_ONCE(wr->wr.flush.type);
		wqe->remote.flush_level = READ_ONCE(wr->wr.flush.level);
		break;
	default:
		wqe->remote.va = READ_ONCE(wr->wr.rdma.remote_addr);
		wqe->remote.rkey = READ_ONCE(wr->wr.rdma.rkey);
	}
}

/* Inline data stays in the slot: it is only ever copied, and its length is ours. */
static const char *take_user_request(const struct rxe_qp *qp, struct rxe_wqe *wqe,
				     const struct rxe_send_wqe *slot)
{
	u32 num_sge = READ_ONCE(slot->dma.num_sge), length = READ_ONCE(slot->dma.length);
	const char *defect;

	*wqe = (struct rxe_wqe) {
		.wr_id = READ_ONCE(slot->wr.wr_id),
		.flags = READ_ONCE(slot->wr.send_flags),
		.invalidate_key = READ_ONCE(slot->wr.ex.invalidate_rkey),
	};
	defect = set_opcode(qp, wqe, READ_ONCE(slot->wr.opcode), RXE_WORK_BY_USER);
	if (defect)
		return defect;
	take_user_operands(qp, wqe, &slot->wr);

	if (rxe_work_of(wqe)->flags & RXE_WORK_LOCAL)
		return NULL;
	if (wqe->opcode == IB_WR_FLUSH)
		return set_length(wqe, length);
	/* ibv_wr_set_inline_data() sets no flag, and leaves a length without a list. */
	if (wqe->flags & IB_SEND_INLINE || (length && !num_sge))
		return take_inline(&qp->sq, wqe, slot->dma.inline_data, length);
	return take_sges(&qp->sq, wqe, slot->dma.sge, num_sge);
}

/* Returns the request at @index, which is at most one past those seen so far, or NULL. */
struct rxe_wqe *rxe_sq_peek(struct rxe_qp *qp, u32 index)
{
	struct rxe_sq *sq = &qp->sq;
	struct rxe_wqe *wqe = rxe_sq_at(sq, index);

	lockdep_assert_held(&qp->lock);
	/* Pairs with the release in post_one(). */
	if (index != smp_load_acquire(&sq->tail))
		return wqe;
	if (!sq->ring.shared || index - sq->head > sq->mask || !rxe_ring_waiting(&sq->ring, index))
		return NULL;

	wqe->defect = take_user_request(qp, wqe, rxe_ring_slot(&sq->ring, index));
	sq->tail++;
	return wqe;
}

static void release_requests(struct rxe_sq *sq, u32 count)
{
	/* Pairs with the acquire in post_one(). */
	smp_store_release(&sq->head, sq->head + count);
	if (sq->ring.shared)
		rxe_ring_consume(&sq->ring, count);
}

/* Completes the oldest request. Its slot is free by the time that the consumer hears of it. */
void rxe_sq_complete(struct rxe_qp *qp, enum ib_wc_status status)
{
	const struct rxe_wqe *wqe = rxe_sq_at(&qp->sq, qp->sq.head);
	bool signaled = rxe_is_signaled(qp, wqe) || status != IB_WC_SUCCESS;
	struct ib_wc wc = {
		.wr_id = wqe->wr_id,
		.status = status,
		.opcode = rxe_work_of(wqe)->wc_opcode,
		.byte_len = wqe->length,
	};

	lockdep_assert_held(&qp->lock);
	if (status == IB_WC_SUCCESS && wc.opcode == IB_WC_SEND)
		rxe_count(rxe_of(qp), RXE_SENDS_COMPLETED);
	release_requests(&qp->sq, 1);
	if (signaled)
		rxe_qp_complete(qp, qp->ibqp.send_cq, &wc, false);
}

/* Empties the queue without a completion. */
void rxe_sq_discard(struct rxe_qp *qp)
{
	struct rxe_sq *sq = &qp->sq;

	lockdep_assert_held(&qp->lock);
	guard(spinlock_irqsave)(&sq->post_lock);
	if (sq->ring.shared)
		sq->tail = sq->head + rxe_ring_waiting(&sq->ring, sq->head);
	release_requests(sq, sq->tail - sq->head);
	sq->cursor = sq->head;
	sq->started = sq->head;
}
