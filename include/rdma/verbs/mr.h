/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows. */
#ifndef _RDMA_VERBS_MR_H
#define _RDMA_VERBS_MR_H

#include <linux/scatterlist.h>
#include <rdma/signature.h>
#include <rdma/verbs/pd.h>

enum ib_access_flags {
	IB_ACCESS_LOCAL_WRITE = IB_UVERBS_ACCESS_LOCAL_WRITE,
	IB_ACCESS_REMOTE_WRITE = IB_UVERBS_ACCESS_REMOTE_WRITE,
	IB_ACCESS_REMOTE_READ = IB_UVERBS_ACCESS_REMOTE_READ,
	IB_ACCESS_REMOTE_ATOMIC = IB_UVERBS_ACCESS_REMOTE_ATOMIC,
	IB_ACCESS_MW_BIND = IB_UVERBS_ACCESS_MW_BIND,
	IB_ZERO_BASED = IB_UVERBS_ACCESS_ZERO_BASED,
	IB_ACCESS_ON_DEMAND = IB_UVERBS_ACCESS_ON_DEMAND,
	IB_ACCESS_HUGETLB = IB_UVERBS_ACCESS_HUGETLB,
	IB_ACCESS_FLUSH_GLOBAL = IB_UVERBS_ACCESS_FLUSH_GLOBAL,
	IB_ACCESS_FLUSH_PERSISTENT = IB_UVERBS_ACCESS_FLUSH_PERSISTENT,
	IB_ACCESS_RELAXED_ORDERING = IB_UVERBS_ACCESS_RELAXED_ORDERING,
	/* Hints, which a provider may ignore. */
	IB_ACCESS_OPTIONAL = IB_UVERBS_ACCESS_OPTIONAL_RANGE,
};

/* A window can grant write access that its region does not name. */
static inline bool ib_access_writable(int access)
{
	return access & (IB_ACCESS_MW_BIND | IB_ACCESS_REMOTE_ATOMIC | IB_ACCESS_REMOTE_WRITE |
			 IB_ACCESS_LOCAL_WRITE);
}

enum ib_mr_type {
	IB_MR_TYPE_MEM_REG,
	IB_MR_TYPE_SG_GAPS,
	IB_MR_TYPE_USER,
	IB_MR_TYPE_DMA,
	IB_MR_TYPE_INTEGRITY,
};

/* The owner of an MR serialises mapping, re-registering and destroying it. */
struct ib_mr {
	struct ib_device *device;
	struct ib_pd *pd;
	u32 lkey;
	u32 rkey;
	u64 iova;
	u64 length;
	unsigned int page_size;
	enum ib_mr_type type;
	int access;		/* of a user or DMA MR */
	bool need_inval;	/* the consumer's */
	struct ib_umem *umem;	/* of a user MR */
	struct ib_sig_attrs *sig_attrs;	/* of an integrity MR, and so always NULL */
	struct list_head pool_entry;	/* under the QP's mr_pool_lock */
	struct ib_resource res;
};

enum ib_mw_type {
	IB_MW_TYPE_1 = 1,
	IB_MW_TYPE_2,
};

struct ib_mw {
	struct ib_device *device;
	struct ib_pd *pd;
	u32 rkey;
	enum ib_mw_type type;
	struct ib_resource res;
};

struct ib_mr *ib_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 max_num_sg);
int ib_map_mr_sg(struct ib_mr *mr, struct scatterlist *sg, int sg_nents, unsigned int *sg_offset,
		 unsigned int page_size);
int ib_dereg_mr(struct ib_mr *mr);

/* The low byte of a key is the consumer's, to change with each registration. */
#define IB_KEY_VARIANT_MASK	0xffU

static inline u32 ib_key_with_variant(u32 key, u8 variant)
{
	return (key & ~IB_KEY_VARIANT_MASK) | variant;
}

static inline u32 ib_inc_rkey(u32 rkey)
{
	return ib_key_with_variant(rkey, rkey + 1);
}

static inline void ib_update_fast_reg_key(struct ib_mr *mr, u8 variant)
{
	mr->lkey = ib_key_with_variant(mr->lkey, variant);
	mr->rkey = ib_key_with_variant(mr->rkey, variant);
}

#endif
