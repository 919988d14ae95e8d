// SPDX-License-Identifier: GPL-2.0
/*
 * Memory windows. A bound window has its own copy of its region's mapping, and
 * the region can neither change nor go meanwhile. So no two regions are ever
 * locked at once.
 */

#include "qp.h"

/* Local write access means nothing on a window, but programs ask for it. */
#define WINDOW_ACCESS	(RXE_ACCESS_REMOTE | IB_ZERO_BASED | IB_ACCESS_LOCAL_WRITE)

static struct rxe_region *region_of(struct ib_mw *ibmw)
{
	return &container_of(ibmw, struct rxe_mw, ibmw)->region;
}

int rxe_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct rxe_region *window = region_of(ibmw);
	int err;

	window->kind = ibmw->type == IB_MW_TYPE_1 ? RXE_REGION_WINDOW_1 : RXE_REGION_WINDOW_2;
	window->pd = ibmw->pd;
	err = rxe_region_add(to_rxe(ibmw->device), window);
	ibmw->rkey = window->key;
	return err;
}

void rxe_dealloc_mw(struct ib_mw *ibmw)
{
	rxe_region_remove(to_rxe(ibmw->device), region_of(ibmw));
}

/* On success, the caller has one count of @parent->windows, and its part in @map. */
static const char *borrow(struct rxe_region *parent, const struct ib_pd *pd,
			  const struct rxe_bind *bind, struct rxe_mapping *map)
{
	const char *why;

	guard(read_lock)(&parent->lock);
	why = rxe_region_identify(parent, pd, bind->mr_key);
	if (why)
		return why;
	if (parent->kind != RXE_REGION_USER || !(parent->access & IB_ACCESS_MW_BIND))
		return "it does not allow windows";
	if (parent->access & IB_ZERO_BASED)
		return "a zero-based region cannot have windows";
	if (bind->access & (IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC) &&
	    !(parent->access & IB_ACCESS_LOCAL_WRITE))
		return "a writable window needs a region that allows local writes";
	why = rxe_region_covers(parent, bind->va, bind->length);
	if (why)
		return why;

	*map = parent->map;
	map->skew += bind->va - parent->map.iova;
	map->iova = bind->access & IB_ZERO_BASED ? 0 : bind->va;
	map->length = bind->length;
	atomic_inc(&parent->windows);
	return NULL;
}

static const char *rebind(struct rxe_region *window, const struct rxe_qp *qp,
			  const struct rxe_bind *bind, struct rxe_region *parent,
			  const struct rxe_mapping *map)
{
	const char *why;

	guard(write_lock)(&window->lock);
	why = rxe_region_identify(window, qp->ibqp.pd, bind->mw_key);
	if (why)
		return why;
	if (bind->access & ~WINDOW_ACCESS)
		return "a window cannot have these access flags";

	switch (window->kind) {
	case RXE_REGION_WINDOW_1:
		if (bind->access & IB_ZERO_BASED)
			return "a window of type 1 cannot be zero-based";
		break;
	case RXE_REGION_WINDOW_2:
		if (window->valid)
			return "the window is bound already";
		if (!parent)
			return "a window of type 2 cannot be empty";
		break;
	default:
		return "it is not a window";
	}

	rxe_region_unbind(window);
	window->key = ib_key_with_variant(window->key, bind->new_key);
	window->access = bind->access;
	window->map = *map;
	window->qp_id = qp->id;
	window->parent = parent;
	window->valid = parent;
	return NULL;
}

/* Carries out IB_WR_BIND_MW. A length of 0 unbinds a window of type 1. */
int rxe_bind_window(struct rxe_qp *qp, const struct rxe_bind *bind)
{
	struct rxe_region *window = rxe_region_find(qp, bind->mw_key), *parent = NULL;
	struct rxe_mapping map = {};
	const char *why;

	if (!window)
		return -EACCES;
	if (bind->length) {
		parent = rxe_region_find(qp, bind->mr_key);
		if (!parent)
			return -EACCES;
		why = borrow(parent, qp->ibqp.pd, bind, &map);
		if (why)
			return rxe_fault(qp, bind->mr_key, bind->va, bind->length, why);
	}

	why = rebind(window, qp, bind, parent, &map);
	if (!why)
		return 0;
	if (parent)
		atomic_dec(&parent->windows);
	return rxe_fault(qp, bind->mw_key, bind->va, bind->length, why);
}
