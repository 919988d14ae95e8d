/* SPDX-License-Identifier: GPL-2.0 */
/* A file's verbs objects, and their handles. */
#ifndef _UVERBS_OBJECT_H
#define _UVERBS_OBJECT_H

#include "event.h"

/**
 * DOC: The life of an object
 *
 * uverbs_reserve() takes the memory and a handle that finds nothing yet. The
 * command has the core make the verbs object, and then calls uverbs_abandon()
 * if that failed, or uverbs_publish(), which sends the response and only then
 * lets the handle find the object.
 *
 * A command claims each object that it names: shared to use it, alone to
 * destroy or re-register it. A claim is only ever tried, so no command waits
 * for another and the order of claims does not matter; the loser of a race
 * gets EBUSY. What one object needs of another beyond a command, as a QP needs
 * its CQs, the core counts.
 *
 * A look-up runs under RCU and may claim an object that has just been
 * destroyed, which it tells by @dead. Handles are handed out in a cycle, so a
 * stale one finds nothing for a long time.
 */

/* In the order of a file's teardown: none depends on an earlier one. */
enum uverbs_type {
	UVERBS_MW,
	UVERBS_QP,
	UVERBS_AH,
	UVERBS_SRQ,
	UVERBS_CQ,
	UVERBS_MR,
	UVERBS_PD,
	UVERBS_TYPES
};

/**
 * struct uverbs_object - what a handle stands for
 * @claim: see above
 * @dead: it has been destroyed; set under the sole claim
 * @type: which member of the union is valid
 * @handle: its index in the file's table
 * @mw: the verbs object
 * @qp: the verbs object
 * @ah: the verbs object
 * @srq: the verbs object
 * @cq: the verbs object
 * @mr: the verbs object
 * @pd: the verbs object
 * @async: the asynchronous events of a CQ, QP or SRQ
 * @completions: the completion events of a CQ that has a channel
 * @rcu: delays the freeing
 */
struct uverbs_object {
	struct rw_semaphore claim;
	bool dead;
	enum uverbs_type type;
	u32 handle;
	union {
		struct ib_mw *mw;
		struct ib_qp *qp;
		struct ib_ah *ah;
		struct ib_srq *srq;
		struct ib_cq *cq;
		struct ib_mr *mr;
		struct ib_pd *pd;
	};
	struct uverbs_source async;
	struct uverbs_source completions;
	struct rcu_head rcu;
};

struct uverbs_object *uverbs_reserve(struct uverbs_call *call, enum uverbs_type type);

/* Both take the object over. uverbs_abandon() returns @err. */
int uverbs_abandon(struct uverbs_call *call, struct uverbs_object *object, int err);
int uverbs_publish(struct uverbs_call *call, struct uverbs_object *object, const void *response,
		   size_t size);

/* Has the object's asynchronous events reported as those of @element. */
void uverbs_watch(struct uverbs_call *call, struct uverbs_object *object, u64 element);

/* The event handler of CQs, QPs and SRQs; @object is their context. */
void uverbs_object_event(struct ib_event *event, void *object);

struct uverbs_object *uverbs_claim(struct uverbs_call *call, enum uverbs_type type, u32 handle,
				   bool alone);

#define uverbs_use(call, type, handle)		uverbs_claim(call, type, handle, false)
#define uverbs_own(call, type, handle)		uverbs_claim(call, type, handle, true)

/* Takes NULL and errors too. */
static inline void uverbs_unclaim(struct uverbs_object *object, bool alone)
{
	if (IS_ERR_OR_NULL(object))
		return;
	if (alone)
		up_write(&object->claim);
	else
		up_read(&object->claim);
}

DEFINE_FREE(uverbs_used, struct uverbs_object *, uverbs_unclaim(_T, false))
DEFINE_FREE(uverbs_owned, struct uverbs_object *, uverbs_unclaim(_T, true))

/* How many of a destroyed object's events the program has read. */
struct uverbs_reported {
	u32 async;
	u32 completions;
};

/* @reported may be NULL. */
int uverbs_destroy(struct uverbs_call *call, enum uverbs_type type, u32 handle,
		   struct uverbs_reported *reported);

/* These two are for whoever has the file to itself. */
void uverbs_flush_qps(struct ib_uverbs_file *file);
void uverbs_destroy_objects(struct ib_uverbs_file *file);

#endif
