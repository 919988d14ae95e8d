// SPDX-License-Identifier: GPL-2.0
/* The life cycle that all of a file's objects share. */
#include <rdma/ib_umem.h>

#include "command.h"
#include "object.h"

#define MAX_OBJECTS	BIT(24)

static const char *const type_names[UVERBS_TYPES] = {
	[UVERBS_MW] = "MW",
	[UVERBS_QP] = "QP",
	[UVERBS_AH] = "AH",
	[UVERBS_SRQ] = "SRQ",
	[UVERBS_CQ] = "CQ",
	[UVERBS_MR] = "MR",
	[UVERBS_PD] = "PD",
};

struct uverbs_object *uverbs_reserve(struct uverbs_call *call, enum uverbs_type type)
{
	struct uverbs_object *object __free(kfree) = kzalloc(sizeof(*object), GFP_KERNEL_ACCOUNT);
	struct ib_uverbs_file *file = call->file;
	int err;

	uverbs_assert_inside(file);
	if (!object)
		return ERR_PTR(-ENOMEM);

	err = xa_alloc_cyclic(&file->objects, &object->handle, NULL, XA_LIMIT(0, MAX_OBJECTS - 1),
			      &file->next_handle, GFP_KERNEL);
	if (err == -EBUSY)
		err = uverbs_refuse(call, -ENOMEM, "the context is at its limit of %lu objects",
				    MAX_OBJECTS);
	if (err < 0)
		return ERR_PTR(err);

	init_rwsem(&object->claim);
	object->type = type;
	return_ptr(object);
}

void uverbs_watch(struct uverbs_call *call, struct uverbs_object *object, u64 element)
{
	uverbs_source_bind(&object->async, uverbs_async_queue(call->file), element);
}

void uverbs_object_event(struct ib_event *event, void *object)
{
	uverbs_post_async(&((struct uverbs_object *)object)->async, event->event);
}

static int destroy_mr(struct ib_mr *mr)
{
	struct ib_umem *umem = mr->umem;
	int err = ib_dereg_mr(mr);

	if (!err)
		ib_umem_release(umem);
	return err;
}

/* Fails, with the core's reason, only while something depends on the object. */
static int destroy_verbs_object(struct uverbs_object *object)
{
	switch (object->type) {
	case UVERBS_MW:
		ib_dealloc_mw(object->mw);
		return 0;
	case UVERBS_QP:
		return ib_destroy_qp(object->qp);
	case UVERBS_AH:
		rdma_destroy_ah(object->ah, RDMA_DESTROY_AH_SLEEPABLE);
		return 0;
	case UVERBS_SRQ:
		return ib_destroy_srq(object->srq);
	case UVERBS_CQ:
		return ib_destroy_cq(object->cq);
	case UVERBS_MR:
		return destroy_mr(object->mr);
	default:
		return ib_dealloc_pd(object->pd);
	}
}

/* The verbs object is gone, or never was, so it has no more events. */
static struct uverbs_reported forget(struct ib_uverbs_file *file, struct uverbs_object *object)
{
	struct uverbs_reported reported = {
		.async = uverbs_source_unbind(&object->async),
		.completions = uverbs_source_unbind(&object->completions),
	};

	xa_erase(&file->objects, object->handle);
	kfree_rcu(object, rcu);
	return reported;
}

int uverbs_abandon(struct uverbs_call *call, struct uverbs_object *object, int err)
{
	forget(call->file, object);
	return err;
}

int uverbs_publish(struct uverbs_call *call, struct uverbs_object *object, const void *response,
		   size_t size)
{
	int err = uverbs_respond(call, response, size);

	/*
	 * An MR's key works from the start, so another thread may have bound a
	 * window to it already. Then it stays until the file's teardown.
	 */
	if (err && !destroy_verbs_object(object))
		return uverbs_abandon(call, object, err);

	/* The slot is reserved, so this allocates nothing. */
	xa_store(&call->file->objects, object->handle, object, GFP_KERNEL);
	return err;
}

static int try_claim(struct uverbs_object *object, enum uverbs_type type, bool alone)
{
	lockdep_assert_in_rcu_read_lock();

	if (!object)
		return -ENOENT;
	if (object->type != type)
		return -EINVAL;
	if (!(alone ? down_write_trylock(&object->claim) : down_read_trylock(&object->claim)))
		return -EBUSY;
	if (likely(!object->dead))
		return 0;

	uverbs_unclaim(object, alone);
	return -ENOENT;
}

struct uverbs_object *uverbs_claim(struct uverbs_call *call, enum uverbs_type type, u32 handle,
				   bool alone)
{
	struct uverbs_object *object;
	int err;

	uverbs_assert_inside(call->file);

	rcu_read_lock();
	object = xa_load(&call->file->objects, handle);
	err = try_claim(object, type, alone);
	rcu_read_unlock();
	if (likely(!err))
		return object;

	if (err == -EBUSY)
		return ERR_PTR(uverbs_refuse(call, err, "another call is %s the %s with handle %u",
					     alone ? "using" : "destroying or changing",
					     type_names[type], handle));
	return ERR_PTR(uverbs_refuse(call, err, "handle %u names no %s of this context", handle,
				     type_names[type]));
}

int uverbs_destroy(struct uverbs_call *call, enum uverbs_type type, u32 handle,
		   struct uverbs_reported *reported)
{
	struct uverbs_object *object = uverbs_own(call, type, handle);
	struct uverbs_reported counts;
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);

	err = destroy_verbs_object(object);
	object->dead = !err;
	uverbs_unclaim(object, true);
	if (err)
		return err;

	counts = forget(call->file, object);
	if (reported)
		*reported = counts;
	return 0;
}

/* A program that only polls its CQs makes no call that could fail, but it does see flushes. */
void uverbs_flush_qps(struct ib_uverbs_file *file)
{
	struct uverbs_object *object;
	unsigned long handle;

	xa_for_each(&file->objects, handle, object) {
		struct ib_qp_attr attr = { .qp_state = IB_QPS_ERR };

		if (object->type == UVERBS_QP && READ_ONCE(object->qp->state) != IB_QPS_RESET)
			ib_modify_qp(object->qp, &attr, IB_QP_STATE);
		cond_resched();
	}
}

void uverbs_destroy_objects(struct ib_uverbs_file *file)
{
	struct uverbs_object *object;
	unsigned long handle;

	for (enum uverbs_type type = 0; type < UVERBS_TYPES; type++) {
		xa_for_each(&file->objects, handle, object) {
			cond_resched();
			if (object->type != type)
				continue;
			if (type == UVERBS_QP)
				ib_detach_all_mcast(object->qp);
			/* All that could depend on it belongs to this file, and is gone. */
			if (!WARN_ON_ONCE(destroy_verbs_object(object)))
				forget(file, object);
		}
	}
}
