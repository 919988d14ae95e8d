// SPDX-License-Identifier: GPL-2.0
/* A QP's pools of fast-registration MRs. */
#include <rdma/ib_refusal.h>
#include <rdma/mr_pool.h>

/**
 * ib_mr_pool_get() - borrow an MR
 * @qp: the pool's QP
 * @pool: the pool
 *
 * Return: the MR that came back last, whose page list is likeliest to be cached; or NULL.
 */
struct ib_mr *ib_mr_pool_get(struct ib_qp *qp, struct list_head *pool)
{
	struct ib_mr *mr;

	guard(spinlock_irqsave)(&qp->mr_pool_lock);
	mr = list_first_entry_or_null(pool, struct ib_mr, pool_entry);
	if (mr)
		list_del(&mr->pool_entry);
	return mr;
}
EXPORT_SYMBOL_GPL(ib_mr_pool_get);

/**
 * ib_mr_pool_put() - give an MR back
 * @qp: the pool's QP
 * @pool: where it came from
 * @mr: the MR
 */
void ib_mr_pool_put(struct ib_qp *qp, struct list_head *pool, struct ib_mr *mr)
{
	guard(spinlock_irqsave)(&qp->mr_pool_lock);
	list_add(&mr->pool_entry, pool);
}
EXPORT_SYMBOL_GPL(ib_mr_pool_put);

/**
 * ib_mr_pool_init() - fill a pool
 * @qp: the QP, whose PD the MRs get
 * @pool: one of its pools
 * @count: how many MRs
 * @type: as for ib_alloc_mr()
 * @max_num_sg: as for ib_alloc_mr()
 * @max_num_meta_sg: for %IB_MR_TYPE_INTEGRITY, which no device has
 *
 * Return: 0, or an error that leaves the pool empty.
 */
int ib_mr_pool_init(struct ib_qp *qp, struct list_head *pool, int count, enum ib_mr_type type,
		    u32 max_num_sg, u32 max_num_meta_sg)
{
	if (type == IB_MR_TYPE_INTEGRITY)
		return ib_refuse(qp->device, "mr_pool_init", -EOPNOTSUPP,
				 "there is no integrity offload");

	while (count-- > 0) {
		struct ib_mr *mr = ib_alloc_mr(qp->pd, type, max_num_sg);

		if (IS_ERR(mr)) {
			ib_mr_pool_destroy(qp, pool);
			return PTR_ERR(mr);
		}
		ib_mr_pool_put(qp, pool, mr);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(ib_mr_pool_init);

/**
 * ib_mr_pool_destroy() - free the MRs in a pool
 * @qp: the pool's QP
 * @pool: the pool, which has all of its MRs back
 */
void ib_mr_pool_destroy(struct ib_qp *qp, struct list_head *pool)
{
	struct ib_mr *mr;

	while ((mr = ib_mr_pool_get(qp, pool)))
		ib_dereg_mr(mr);
}
EXPORT_SYMBOL_GPL(ib_mr_pool_destroy);
