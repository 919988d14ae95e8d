// SPDX-License-Identifier: GPL-2.0
/* A process's multicast groups, which have handles of their own. */
#include "ucm.h"

/* By handle. A group comes and goes under its id's lock; while it is here, that id exists. */
static DEFINE_XARRAY_FLAGS(groups, XA_FLAGS_ALLOC | XA_FLAGS_ACCOUNT);

static void forget(struct ucm_group *group)
{
	lockdep_assert_held(&group->id->lock);
	xa_erase(&groups, group->handle);
	list_del(&group->in_id);
	kfree(group);
}

/* For an id that is destroyed, and so has left them. */
void ucm_forget_groups(struct ucm_id *id)
{
	struct ucm_group *group, *next;

	list_for_each_entry_safe(group, next, &id->groups, in_id)
		forget(group);
}

static int join(struct ucm_call *call, void *addr, u64 uid, enum ib_sa_mc_join_states as)
{
	struct ucm_group *group = kzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	struct ucm_id *id = call->id;
	int err;

	if (!group)
		return -ENOMEM;
	group->id = id;
	group->uid = uid;

	guard(mutex)(&id->lock);
	err = xa_alloc(&groups, &group->handle, group, xa_limit_31b, GFP_KERNEL);
	if (err) {
		kfree(group);
		return err;
	}
	list_add_tail(&group->in_id, &id->groups);
	call->out.created.id = group->handle;

	err = rdma_join_multicast(id->cm, addr, BIT(as), group);
	if (err)
		forget(group);
	return err;
}

int ucm_join_ip_mcast(struct ucm_call *call)
{
	struct rdma_ucm_join_ip_mcast *cmd = &call->in.join_ip_mcast;

	return ucm_check_address(call, &cmd->addr, sizeof(cmd->addr), 0) ?:
	       join(call, &cmd->addr, cmd->uid, FULLMEMBER_JOIN);
}

int ucm_join_mcast(struct ucm_call *call)
{
	struct rdma_ucm_join_mcast *cmd = &call->in.join_mcast;
	bool send_only = cmd->join_flags == RDMA_MC_JOIN_FLAG_SENDONLY_FULLMEMBER;

	return ib_check_max(NULL, call->name, cmd, join_flags, RDMA_MC_JOIN_FLAG_RESERVED - 1) ?:
	       ucm_check_sized_address(call, &cmd->addr, cmd->addr_size) ?:
	       join(call, &cmd->addr, cmd->uid,
		    send_only ? SENDONLY_FULLMEMBER_JOIN : FULLMEMBER_JOIN);
}

/* Returns, held, the id of a group of @file, or NULL. */
static struct ucm_id *id_of_group(const struct ucm_file *file, u32 handle)
{
	struct ucm_group *group;

	guard(spinlock)(&groups.xa_lock);
	group = xa_load(&groups, handle);
	return group && READ_ONCE(group->id->file) == file ? ucm_id_get(group->id) : NULL;
}

static bool leave(struct ucm_call *call, struct ucm_id *id, u32 handle)
{
	struct ucm_group *group;

	guard(mutex)(&id->lock);
	if (id->file != call->file)
		return false;
	list_for_each_entry(group, &id->groups, in_id) {
		if (group->handle != handle)
			continue;
		rcm_user_leave(id->cm, group);
		ucm_drop_group_events(group);
		call->out.destroyed.events_reported = group->reported;
		forget(group);
		return true;
	}
	return false;
}

int ucm_leave_mcast(struct ucm_call *call)
{
	u32 handle = call->in.destroy_id.id;
	struct ucm_id *id __free(ucm_id) = id_of_group(call->file, handle);

	if (id && leave(call, id, handle))
		return 0;
	return ucm_refuse(call, -ENOENT, "the file has no group %u", handle);
}
