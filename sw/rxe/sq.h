/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_SQ_H
#define _RXE_SQ_H

#include "region.h"
#include "ring.h"
#include "wire.h"

enum rxe_work_flags {
	RXE_WORK_ON_RC = BIT(0),
	RXE_WORK_ON_UC = BIT(1),
	RXE_WORK_ON_UD = BIT(2),
	RXE_WORK_BY_KERNEL = BIT(3),
	RXE_WORK_BY_USER = BIT(4),
	RXE_WORK_GATHERS = BIT(5),	/* its packets carry its data */
	RXE_WORK_ASKS = BIT(6),		/* only a response of its own completes it */
	RXE_WORK_LOCAL = BIT(7),	/* it sends nothing */
};

/* A kind of work request. */
struct rxe_work {
	const char *name;
	u8 flags;
	u8 wc_opcode;
	u8 only, first, middle, last;	/* the &enum rxe_code of its packets */
};

extern const struct rxe_work rxe_works[];

/* Our copy of a send request, checked, and out of a user's reach. */
struct rxe_wqe {
	u64 wr_id;
	u32 length;
	u8 opcode;		/* an &enum ib_wr_opcode that rxe_works[] has */
	u8 flags;		/* &enum ib_send_flags */
	u8 num_sge;
	u8 status;		/* not IB_WC_SUCCESS once it is to blame for an error */
	u32 first_psn;		/* these two once it has started */
	u32 packets;
	const char *defect;	/* why it cannot be carried out, or NULL */
	const u8 *inline_data;	/* in place of @sge */
	union {
		__be32 imm;
		u32 invalidate_key;
	};
	union {
		struct {
			u64 va;
			u32 rkey;
			u8 flush_type;
			u8 flush_level;
			u64 swap_add;
			u64 compare;
		} remote;
		struct {
			const struct rxe_ah *ah;	/* the kernel's */
			u32 ah_number;			/* a user's */
			u32 qpn;
			u32 qkey;
		} ud;
		struct {
			u32 key;
			int access;
		} reg;
		struct rxe_bind bind;
	};
	struct ib_sge sge[];
};

static inline const struct rxe_work *rxe_work_of(const struct rxe_wqe *wqe)
{
	return &rxe_works[wqe->opcode];
}

/**
 * struct rxe_sq - a send queue
 * @ring: what a user posts to. A request keeps its slot until it completes.
 * @wqes: what the kernel posts to. For a user: as many as can be in flight.
 * @mask: the number of @wqes, a power of two, less one
 * @stride: the size of each
 * @cap: the limits that the consumer was told; only the sending ones count
 * @head: the oldest request that has not completed
 * @cursor: the one to send a packet of next
 * @started: the first that has no PSNs yet
 * @tail: the end of those in @wqes
 * @post_lock: serialises the kernel's posting, which moves @tail and reads @head
 *
 * The four indexes stand in that order, and run on without wrapping at @mask.
 * Unless said otherwise, what changes is under the QP's lock.
 */
struct rxe_sq {
	struct rxe_ring ring;
	void *wqes;
	u32 mask;
	u32 stride;
	struct ib_qp_cap cap;
	u32 head;
	u32 cursor;
	u32 started;
	u32 tail;
	spinlock_t post_lock;	/* see above */
};

static inline struct rxe_wqe *rxe_sq_at(const struct rxe_sq *sq, u32 index)
{
	return sq->wqes + (size_t)(index & sq->mask) * sq->stride;
}

int rxe_sq_init(struct rxe_qp *qp, struct ib_qp_cap *cap, struct ib_udata *udata);
void rxe_sq_destroy(struct rxe_sq *sq);
int rxe_sq_post(struct rxe_qp *qp, const struct ib_send_wr *wr, const struct ib_send_wr **bad_wr);
struct rxe_wqe *rxe_sq_peek(struct rxe_qp *qp, u32 index);
void rxe_sq_complete(struct rxe_qp *qp, enum ib_wc_status status);
void rxe_sq_discard(struct rxe_qp *qp);

#endif
