// SPDX-License-Identifier: GPL-2.0
/* A process's ids: their handles, and which file owns each. */
#include <linux/file.h>

#include "ucm.h"

/* By handle. Its lock makes finding an id and holding it one step. */
static DEFINE_XARRAY_FLAGS(ids, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

/* Returns an id with a handle and no owner, which no command can use yet; or NULL. */
struct ucm_id *ucm_id_new(void)
{
	struct ucm_id *id = kzalloc(sizeof(*id), GFP_KERNEL_ACCOUNT);

	if (!id)
		return NULL;
	kref_init(&id->ref);
	mutex_init(&id->lock);
	INIT_LIST_HEAD(&id->groups);
	INIT_LIST_HEAD(&id->events);
	if (xa_alloc(&ids, &id->handle, id, xa_limit_31b, GFP_KERNEL)) {
		kfree(id);
		return NULL;
	}
	return id;
}

void ucm_id_bind(struct ucm_id *id, struct rdma_cm_id *cm)
{
	rcm_user_hold(cm);
	cm->context = id;
	id->cm = cm;
}

struct ucm_id *ucm_id_get(struct ucm_id *id)
{
	kref_get(&id->ref);
	return id;
}

static void id_free(struct kref *ref)
{
	struct ucm_id *id = container_of(ref, struct ucm_id, ref);

	if (id->cm)
		rcm_user_put(id->cm);
	kfree(id);
}

/* Takes what a look-up that failed has returned, too. */
void ucm_id_put(struct ucm_id *id)
{
	if (!IS_ERR_OR_NULL(id))
		kref_put(&id->ref, id_free);
}

/* Returns the id, held, or an ERR_PTR(). Whether another file has that handle stays unsaid. */
struct ucm_id *ucm_id_find(struct ucm_call *call, struct ucm_file *owner, u32 handle)
{
	struct ucm_id *id;

	scoped_guard(spinlock, &ids.xa_lock) {
		id = xa_load(&ids, handle);
		/* Pairs with ucm_id_give_to(): an id that has an owner is complete. */
		if (id && smp_load_acquire(&id->file) == owner)
			return ucm_id_get(id);
	}
	return ERR_PTR(ucm_refuse(call, -ENOENT, "the file has no id %u", handle));
}

bool ucm_file_is_full(const struct ucm_file *file)
{
	return READ_ONCE(file->id_count) >= UCM_MAX_IDS;
}

static int refuse_full(struct ucm_call *call)
{
	return ucm_refuse(call, -ENOBUFS, "the file is at the limit of %u ids", UCM_MAX_IDS);
}

/* Its events join the end of the file's queue. */
void ucm_id_give_to(struct ucm_id *id, struct ucm_file *file)
{
	struct ucm_event *event;

	lockdep_assert_held(&file->lock);
	list_add_tail(&id->in_file, &file->ids);
	ucm_count_ids(file, 1);
	list_for_each_entry(event, &id->events, in_id) {
		list_add_tail(&event->in_file, &file->events);
		ucm_count_ids(file, !!event->request);
	}
	/* Pairs with ucm_id_find(). */
	smp_store_release(&id->file, file);
}

/* It keeps its events, which nobody can read now. */
static void take_from(struct ucm_id *id, struct ucm_file *file)
{
	struct ucm_event *event;

	lockdep_assert_held(&id->lock);
	guard(spinlock)(&file->lock);
	WRITE_ONCE(id->file, NULL);
	list_del(&id->in_file);
	ucm_count_ids(file, -1);
	list_for_each_entry(event, &id->events, in_id) {
		list_del(&event->in_file);
		ucm_count_ids(file, -!!event->request);
	}
}

/* Destroys an id that never had an owner. */
void ucm_id_discard(struct ucm_id *id)
{
	if (id->cm)
		rdma_destroy_id(id->cm);
	xa_erase(&ids, id->handle);
	ucm_id_put(id);
}

/* Returns false if another thread has destroyed or moved it first. The caller holds it. */
static bool destroy(struct ucm_id *id, struct ucm_file *owner)
{
	guard(mutex)(&id->lock);
	if (id->file != owner)
		return false;

	rdma_destroy_id(id->cm);
	take_from(id, owner);
	ucm_free_events(id);
	ucm_forget_groups(id);
	xa_erase(&ids, id->handle);
	ucm_id_put(id);
	return true;
}

/* The file is being closed, so nothing else adds an id to it or takes one away. */
void ucm_destroy_all(struct ucm_file *file)
{
	while (!list_empty(&file->ids)) {
		struct ucm_id *id = ucm_id_get(list_first_entry(&file->ids, struct ucm_id,
								in_file));

		destroy(id, file);
		ucm_id_put(id);
		cond_resched();
	}
}

static enum ib_qp_type qp_type_of(const struct rdma_ucm_create_id *cmd)
{
	if (cmd->ps == RDMA_PS_IB)
		return cmd->qp_type;
	return cmd->ps == RDMA_PS_TCP ? IB_QPT_RC : IB_QPT_UD;
}

int ucm_create_id(struct ucm_call *call)
{
	const struct rdma_ucm_create_id *cmd = &call->in.create_id;
	struct rdma_cm_id *cm;
	struct ucm_id *id;

	if (ucm_file_is_full(call->file))
		return refuse_full(call);
	id = ucm_id_new();
	if (!id)
		return -ENOMEM;
	cm = rcm_user_create(ucm_handle_event, cmd->ps, qp_type_of(cmd));
	if (IS_ERR(cm)) {
		ucm_id_discard(id);
		return PTR_ERR(cm);
	}

	ucm_id_bind(id, cm);
	id->uid = cmd->uid;
	call->out.created.id = id->handle;
	guard(spinlock)(&call->file->lock);
	ucm_id_give_to(id, call->file);
	return 0;
}

static int refuse_lost(struct ucm_call *call, const struct ucm_id *id)
{
	return ucm_refuse(call, -ENOENT, "another thread destroyed or moved id %u", id->handle);
}

int ucm_destroy_id(struct ucm_call *call)
{
	if (!destroy(call->id, call->file))
		return refuse_lost(call, call->id);
	call->out.destroyed.events_reported = call->id->reported;
	return 0;
}

static int migrate(struct ucm_call *call, struct ucm_file *from)
{
	struct ucm_id *id __free(ucm_id) = ucm_id_find(call, from, call->in.migrate_id.id);
	struct ucm_file *to = call->file;

	if (IS_ERR(id))
		return PTR_ERR(id);
	if (ucm_file_is_full(to))
		return refuse_full(call);

	guard(mutex)(&id->lock);
	if (id->file != from)
		return refuse_lost(call, id);

	rdma_lock_handler(id->cm);
	take_from(id, from);
	call->out.migrated.events_reported = id->reported;
	scoped_guard(spinlock, &to->lock)
		ucm_id_give_to(id, to);
	rdma_unlock_handler(id->cm);
	wake_up_interruptible(&to->readers);
	return 0;
}

/* The command is written to the new owner, and names the old one. */
int ucm_migrate_id(struct ucm_call *call)
{
	u32 number = call->in.migrate_id.fd;

	CLASS(fd, from)(number);
	if (fd_empty(from))
		return ucm_refuse(call, -ENOENT, "fd %u is not open", number);
	if (fd_file(from)->f_op != &ucm_file_operations)
		return ucm_refuse(call, -EINVAL, "fd %u is not an event channel", number);
	return migrate(call, fd_file(from)->private_data);
}
