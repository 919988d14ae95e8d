/* SPDX-License-Identifier: GPL-2.0 */
/* Event queues: completion channels, and a context's asynchronous events. */
#ifndef _UVERBS_EVENT_H
#define _UVERBS_EVENT_H

#include "uverbs.h"

/**
 * DOC: Event queues
 *
 * An event waits in its source (a CQ, QP, SRQ, port or the device), and a queue
 * is the list of sources that have one waiting. So posting allocates nothing
 * and cannot fail, and a program that never reads costs no memory. A reader
 * gets each source's events in order, and the sources in turn.
 *
 * Completion events are alike, and only counted. A source keeps
 * %UVERBS_EVENT_BACKLOG asynchronous events. One more pushes out the oldest
 * that is repeated later, so the last of each type always arrives.
 *
 * A source counts the events that were read. Its destroy command returns that
 * number, and libibverbs waits until the program has acknowledged as many
 * before it frees what those events point to. Unread ones go with the source.
 *
 * A queue is held by its descriptor and by each source that is bound to it.
 */

#define UVERBS_EVENT_BACKLOG	16

/**
 * struct uverbs_source - something that has events
 * @queue: where they go, or NULL; constant while they can happen
 * @element: how the program knows it; likewise
 * @node: in the queue's ready list while @waiting is not zero
 * @waiting: how many events have yet to be read
 * @reported: how many have been
 * @types: of the waiting ones, oldest first, if they are asynchronous
 */
struct uverbs_source {
	struct uverbs_queue *queue;
	u64 element;
	struct list_head node;
	u32 waiting;
	u32 reported;
	u8 types[UVERBS_EVENT_BACKLOG];
};

/**
 * struct uverbs_queue - what an event descriptor reads
 * @file: whose it is; held
 * @node: in that file's list
 * @ref: see above
 * @async: it carries asynchronous events, not completion events
 * @lock: guards @ready, @hung_up, and the changing parts of its sources
 * @ready: the sources that have events waiting
 * @hung_up: no event will be posted any more
 * @readers: woken for an event or the hang-up
 * @fasync: who gets SIGIO for those
 * @device: the source of the device's own events, the last of which outlives the context
 */
struct uverbs_queue {
	struct ib_uverbs_file *file;
	struct list_head node;
	struct kref ref;
	bool async;
	spinlock_t lock;	/* see above */
	struct list_head ready;
	bool hung_up;
	wait_queue_head_t readers;
	struct fasync_struct *fasync;
	struct uverbs_source device;
};

struct uverbs_queue *uverbs_queue_create(struct ib_uverbs_file *file, bool async);
void uverbs_queue_put(struct uverbs_queue *queue);
void uverbs_hang_up_queues(struct ib_uverbs_file *file);

/* Opens a descriptor on @queue, provided that @tell can pass its number to the program. */
int uverbs_queue_open(struct uverbs_call *call, struct uverbs_queue *queue,
		      int (*tell)(struct uverbs_call *call, int fd));

void uverbs_source_bind(struct uverbs_source *source, struct uverbs_queue *queue, u64 element);
int uverbs_source_bind_channel(struct uverbs_call *call, struct uverbs_source *source, int fd,
			       u64 element);

/* Once no event can happen any more. Returns how many were read. Harmless if never bound. */
u32 uverbs_source_unbind(struct uverbs_source *source);

/* Any context. */
void uverbs_post_completion(struct uverbs_source *source);
void uverbs_post_async(struct uverbs_source *source, enum ib_event_type type);

#endif
