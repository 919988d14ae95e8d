/* SPDX-License-Identifier: GPL-2.0 */
/* The connection manager for processes: /dev/infiniband/rdma_cm. */
#ifndef _RDMA_UCM_H
#define _RDMA_UCM_H

#include <linux/fs.h>
#include <rdma/ib_refusal.h>

#include "core/cm/rdma/endpoint.h"
#include "core/cm/rdma/user.h"

/**
 * DOC: Locks and lifetimes
 *
 * An open file is an event channel, and owns ids. A command holds the memory of
 * its id and nothing else: rdma_cm makes each call atomic, and refuses it once
 * the id is destroyed or its device gone. Commands work on copies, so no lock is
 * held while a process's memory is touched, and no process can keep a device's
 * removal waiting.
 *
 * An id's ``lock`` serialises what changes its owner or its groups: destroy,
 * migrate, join and leave. The owner changes under rdma_cm's handler lock too,
 * so the event handler needs no other to find the queue. The file's spinlock
 * comes last.
 *
 * The id of a connection request belongs to its event, and so goes wherever the
 * listener goes, until the event is read. Then it belongs to the reader's file.
 */

/* Beyond these, commands give -ENOBUFS and requests are dropped. */
#define UCM_MAX_IDS		262144	/* of a file */
#define UCM_MAX_UNREAD		4096	/* events of an id; a listener has its backlog instead */

struct ucm_file {
	spinlock_t lock;	/* guards the rest, and in its ids what says so */
	struct list_head ids;
	unsigned int id_count;	/* with those of unread requests */
	struct list_head events;
	wait_queue_head_t readers;
};

/**
 * struct ucm_id - a process's id
 * @cm: rdma_cm's, whose memory it holds; constant
 * @handle: its number, which stays when it migrates; constant
 * @ref: counts its memory
 * @uid: the process's name for it; under the handler lock. Without one it gets no events.
 * @lock: see "Locks and lifetimes"; guards @groups
 * @groups: its multicast groups
 * @file: its owner, or NULL. That file's lock guards this and the rest.
 * @in_file: among the owner's ids
 * @events: its part of the owner's queue
 * @unread: how many those are
 * @reported: how many were read. librdmacm waits until it has dealt with as many.
 */
struct ucm_id {
	struct rdma_cm_id *cm;
	u32 handle;
	struct kref ref;
	u64 uid;
	struct mutex lock;	/* see above */
	struct list_head groups;
	struct ucm_file *file;
	struct list_head in_file;
	struct list_head events;
	unsigned int unread;
	u32 reported;
};

/* A multicast group. The last field is under the file's lock, the list under the id's. */
struct ucm_group {
	struct ucm_id *id;
	struct list_head in_id;
	u64 uid;
	u32 handle;
	u32 reported;
};

/**
 * struct ucm_event - an event that has not been read
 * @in_file: in the queue
 * @in_id: among those of @id
 * @id: whose event it is; for a request, the listener's
 * @request: the id that a request brings, or NULL
 * @group: the group of a multicast event, or NULL
 * @resp: what the process gets
 */
struct ucm_event {
	struct list_head in_file;
	struct list_head in_id;
	struct ucm_id *id;
	struct ucm_id *request;
	struct ucm_group *group;
	struct rdma_ucm_event_resp resp;
};

/* The one kind of path that an id has. */
#define UCM_PRIMARY_PATH	(IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL | IB_PATH_GMP)

struct ucm_path_resp {
	u32 num_paths;
	u32 reserved;
	struct ib_path_rec_data path;
};

/**
 * struct ucm_call - a command in progress
 * @name: for refusals
 * @file: where it was written to
 * @nonblock: that file has O_NONBLOCK
 * @id: the id that it names, held
 * @out_len: how much of @out goes back; a command may lower it
 * @in: the command. What the process did not send is zero.
 * @out: the response, zero at first
 */
struct ucm_call {
	const char *name;
	struct ucm_file *file;
	bool nonblock;
	struct ucm_id *id;
	size_t out_len;
	union {
		struct rdma_ucm_create_id create_id;
		struct rdma_ucm_destroy_id destroy_id;
		struct rdma_ucm_migrate_id migrate_id;
		struct rdma_ucm_get_event get_event;
		struct rdma_ucm_bind_ip bind_ip;
		struct rdma_ucm_bind bind;
		struct rdma_ucm_resolve_ip resolve_ip;
		struct rdma_ucm_resolve_addr resolve_addr;
		struct rdma_ucm_resolve_route resolve_route;
		struct rdma_ucm_query query;
		struct rdma_ucm_listen listen;
		struct rdma_ucm_connect connect;
		struct rdma_ucm_accept accept;
		struct rdma_ucm_reject reject;
		struct rdma_ucm_disconnect disconnect;
		struct rdma_ucm_notify notify;
		struct rdma_ucm_init_qp_attr init_qp_attr;
		struct rdma_ucm_set_option set_option;
		struct rdma_ucm_join_ip_mcast join_ip_mcast;
		struct rdma_ucm_join_mcast join_mcast;
	} in;
	union {
		struct rdma_ucm_create_id_resp created;
		struct rdma_ucm_destroy_id_resp destroyed;
		struct rdma_ucm_migrate_resp migrated;
		struct rdma_ucm_event_resp event;
		struct rdma_ucm_query_route_resp route;
		struct rdma_ucm_query_addr_resp addr;
		struct ucm_path_resp path;
		struct ib_uverbs_qp_attr qp_attr;
	} out;
};

static inline void ucm_count_ids(struct ucm_file *file, int change)
{
	lockdep_assert_held(&file->lock);
	WRITE_ONCE(file->id_count, file->id_count + change);
}

#define ucm_refuse(call, err, ...) ib_refuse(NULL, (call)->name, err, __VA_ARGS__)

/* main.c */
extern const struct file_operations ucm_file_operations;
extern int ucm_max_backlog;

/* command.c */
ssize_t ucm_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos);

/* id.c */
struct ucm_id *ucm_id_new(void);
void ucm_id_bind(struct ucm_id *id, struct rdma_cm_id *cm);
struct ucm_id *ucm_id_get(struct ucm_id *id);
struct ucm_id *ucm_id_find(struct ucm_call *call, struct ucm_file *owner, u32 handle);
void ucm_id_put(struct ucm_id *id);
void ucm_id_give_to(struct ucm_id *id, struct ucm_file *file);
void ucm_id_discard(struct ucm_id *id);
bool ucm_file_is_full(const struct ucm_file *file);
void ucm_destroy_all(struct ucm_file *file);
int ucm_create_id(struct ucm_call *call);
int ucm_destroy_id(struct ucm_call *call);
int ucm_migrate_id(struct ucm_call *call);

DEFINE_FREE(ucm_id, struct ucm_id *, ucm_id_put(_T))

/* event.c */
int ucm_handle_event(struct rdma_cm_id *cm, struct rdma_cm_event *event);
void ucm_drop_group_events(struct ucm_group *group);
void ucm_free_events(struct ucm_id *id);
int ucm_get_event(struct ucm_call *call);

/* connect.c */
int ucm_check_address(struct ucm_call *call, const void *addr, size_t room, size_t size);
int ucm_check_sized_address(struct ucm_call *call, const struct sockaddr_storage *addr, u16 size);
int ucm_bind_ip(struct ucm_call *call);
int ucm_bind(struct ucm_call *call);
int ucm_resolve_ip(struct ucm_call *call);
int ucm_resolve_addr(struct ucm_call *call);
int ucm_resolve_route(struct ucm_call *call);
int ucm_listen(struct ucm_call *call);
int ucm_connect(struct ucm_call *call);
int ucm_accept(struct ucm_call *call);
int ucm_reject(struct ucm_call *call);
int ucm_disconnect(struct ucm_call *call);
int ucm_notify(struct ucm_call *call);

/* query.c */
int ucm_query_route(struct ucm_call *call);
int ucm_query(struct ucm_call *call);
int ucm_init_qp_attr(struct ucm_call *call);

/* option.c */
int ucm_set_option(struct ucm_call *call);

/* multicast.c */
int ucm_join_ip_mcast(struct ucm_call *call);
int ucm_join_mcast(struct ucm_call *call);
int ucm_leave_mcast(struct ucm_call *call);
void ucm_forget_groups(struct ucm_id *id);

#endif
