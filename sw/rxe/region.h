/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that a key names: regions of all kinds, and windows. */
#ifndef _RXE_REGION_H
#define _RXE_REGION_H

#include "device.h"

enum rxe_region_kind {
	RXE_REGION_DMA,		/* all of the kernel's memory, by its address */
	RXE_REGION_FAST,	/* the kernel's, in @blocks */
	RXE_REGION_USER,	/* this and windows: a user's, in @pages */
	RXE_REGION_WINDOW_1,
	RXE_REGION_WINDOW_2,
};

/* The address @iova lies @skew bytes into a list of blocks of 1 << @shift bytes each. */
struct rxe_mapping {
	u64 iova;
	u64 length;
	u64 skew;
	unsigned int shift;
	union {
		struct page **pages;
		const u64 *blocks;
	};
};

/**
 * struct rxe_region - what a key stands for
 * @lock: guards the rest, but for @kind and @windows. It is held for reading
 *	across each access to the memory, so that none outlasts a change.
 * @kind: constant
 * @valid: the key gives access
 * @key: both lkey and rkey; the upper 24 bits are constant
 * @access: mask of &enum ib_access_flags
 * @pd: compared, never followed
 * @map: the memory
 * @qp_id: the QP that a window of type 2 is bound through
 * @parent: the region that a window is bound to, whose pages it borrows
 * @windows: how many are bound to it; rises only under @lock
 */
struct rxe_region {
	rwlock_t lock;
	enum rxe_region_kind kind;
	bool valid;
	u32 key;
	int access;
	const struct ib_pd *pd;
	struct rxe_mapping map;
	u64 qp_id;
	struct rxe_region *parent;
	atomic_t windows;
};

/**
 * struct rxe_mr - a memory region
 * @ibmr: the core's part
 * @region: ours
 * @blocks: for fast registration, two lists of @max_blocks: the one in use, and
 *	the one that the consumer prepares, which it may while the first is valid
 * @max_blocks: constant
 * @prepared: how many the second list has; the consumer serialises both
 */
struct rxe_mr {
	struct ib_mr ibmr;
	struct rxe_region region;
	u64 *blocks;
	u32 max_blocks;
	u32 prepared;
};

struct rxe_mw {
	struct ib_mw ibmw;
	struct rxe_region region;
};

/* Which key failed which check. */
struct rxe_fault {
	const char *why;
	u32 key;
	u64 va;
	u64 length;
};

/* A copy out of a region has @to; one into it has @from, or @skb and @offset. All move on. */
struct rxe_copy {
	u8 *to;
	const u8 *from;
	const struct sk_buff *skb;
	unsigned int offset;
};

struct rxe_bind {
	u64 va;
	u64 length;
	u32 mr_key;
	u32 mw_key;
	u32 new_key;
	u32 access;
};

#define RXE_ACCESS_REMOTE	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
				 IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_FLUSH_GLOBAL | \
				 IB_ACCESS_FLUSH_PERSISTENT)
/* With IB_ACCESS_LOCAL_WRITE: the key must be in the protection domain of the QP's SRQ. */
#define RXE_ACCESS_SHARED_RECEIVE	BIT(30)

int rxe_region_add(struct rxe_device *rxe, struct rxe_region *region);
int rxe_region_remove(struct rxe_device *rxe, struct rxe_region *region);
void rxe_region_unbind(struct rxe_region *region);

/* These need the QP's lock. They return 0, or -EACCES with qp->fault set. */
int rxe_fault(struct rxe_qp *qp, u32 key, u64 va, u64 length, const char *why);
int rxe_check_access(struct rxe_qp *qp, u32 key, u64 va, u64 length, int access);
int rxe_check_key(struct rxe_qp *qp, u32 key, int access);
int rxe_copy_sges(struct rxe_qp *qp, const struct ib_sge *sge, unsigned int num_sge, u32 offset,
		  u32 length, int access, struct rxe_copy *copy);
int rxe_invalidate(struct rxe_qp *qp, u32 key);
int rxe_fast_register(struct rxe_qp *qp, u32 key, int access);
int rxe_bind_window(struct rxe_qp *qp, const struct rxe_bind *bind);

enum rxe_atomic {
	RXE_ATOMIC_COMPARE_SWAP,
	RXE_ATOMIC_ADD,
	RXE_ATOMIC_STORE,
};

/* Also returns -EINVAL, if the word is not aligned in memory. */
int rxe_atomic(struct rxe_qp *qp, u32 key, u64 va, enum rxe_atomic operation, u64 operand,
	       u64 compare, u64 *original);

/* For mr.c and mw.c. The last two need the region's lock, and return why not, or NULL. */
struct rxe_region *rxe_region_find(struct rxe_qp *qp, u32 key);
const char *rxe_region_identify(const struct rxe_region *region, const struct ib_pd *pd, u32 key);
const char *rxe_region_covers(const struct rxe_region *region, u64 va, u64 length);

int rxe_get_dma_mr(struct ib_mr *ibmr);
int rxe_reg_user_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int rxe_rereg_user_mr(struct ib_mr *ibmr, const struct ib_mr_change *change);
int rxe_alloc_mr(struct ib_mr *ibmr, u32 max_pages);
int rxe_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		  unsigned int *sg_offset);
int rxe_dereg_mr(struct ib_mr *ibmr);
int rxe_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
void rxe_dealloc_mw(struct ib_mw *ibmw);

#endif
