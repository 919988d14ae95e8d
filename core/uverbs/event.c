// SPDX-License-Identifier: GPL-2.0
/* Event queues and their descriptors. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/poll.h>

#include "command.h"
#include "event.h"

union event_desc {
	struct ib_uverbs_async_event_desc async;
	struct ib_uverbs_comp_event_desc completion;
};

struct uverbs_queue *uverbs_queue_create(struct ib_uverbs_file *file, bool async)
{
	struct uverbs_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);

	if (!queue)
		return NULL;

	kref_init(&queue->ref);
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->ready);
	init_waitqueue_head(&queue->readers);
	queue->async = async;
	queue->device.queue = queue;
	queue->file = file;
	kref_get(&file->ref);

	scoped_guard(spinlock, &file->queues_lock)
		list_add(&queue->node, &file->queues);
	return queue;
}

static void free_queue(struct kref *ref)
{
	struct uverbs_queue *queue = container_of(ref, struct uverbs_queue, ref);

	scoped_guard(spinlock, &queue->file->queues_lock)
		list_del(&queue->node);
	uverbs_file_put(queue->file);
	kfree(queue);
}

void uverbs_queue_put(struct uverbs_queue *queue)
{
	might_sleep();
	kref_put(&queue->ref, free_queue);
}

/* Readers get what is left, and then EIO. */
void uverbs_hang_up_queues(struct ib_uverbs_file *file)
{
	struct uverbs_queue *queue;

	guard(spinlock)(&file->queues_lock);
	list_for_each_entry(queue, &file->queues, node) {
		scoped_guard(spinlock_irqsave, &queue->lock)
			WRITE_ONCE(queue->hung_up, true);
		wake_up_interruptible_all(&queue->readers);
		kill_fasync(&queue->fasync, SIGIO, POLL_ERR);
	}
}

void uverbs_source_bind(struct uverbs_source *source, struct uverbs_queue *queue, u64 element)
{
	kref_get(&queue->ref);
	*source = (struct uverbs_source) { .queue = queue, .element = element };
}

u32 uverbs_source_unbind(struct uverbs_source *source)
{
	struct uverbs_queue *queue = source->queue;

	if (!queue)
		return 0;

	scoped_guard(spinlock_irqsave, &queue->lock)
		if (source->waiting)
			list_del(&source->node);
	source->queue = NULL;
	uverbs_queue_put(queue);
	return source->reported;
}

static void count_event_locked(struct uverbs_source *source)
{
	lockdep_assert_held(&source->queue->lock);

	if (!source->waiting)
		list_add_tail(&source->node, &source->queue->ready);
	if (source->waiting < U32_MAX)
		source->waiting++;
}

static void wake_readers(struct uverbs_queue *queue)
{
	wake_up_interruptible_poll(&queue->readers, EPOLLIN | EPOLLRDNORM);
	kill_fasync(&queue->fasync, SIGIO, POLL_IN);
}

void uverbs_post_completion(struct uverbs_source *source)
{
	scoped_guard(spinlock_irqsave, &source->queue->lock)
		count_event_locked(source);
	wake_readers(source->queue);
}

static void remove_type(struct uverbs_source *source, unsigned int at)
{
	memmove(&source->types[at], &source->types[at + 1], UVERBS_EVENT_BACKLOG - at - 1);
}

/* No source has as many types as the backlog has places, so a full one has a repeat. */
static unsigned int oldest_repeated(const struct uverbs_source *source, u8 next)
{
	const u8 *types = source->types;

	for (unsigned int at = 0; at < UVERBS_EVENT_BACKLOG; at++)
		if (types[at] == next ||
		    memchr(types + at + 1, types[at], UVERBS_EVENT_BACKLOG - at - 1))
			return at;
	return 0;
}

void uverbs_post_async(struct uverbs_source *source, enum ib_event_type type)
{
	scoped_guard(spinlock_irqsave, &source->queue->lock) {
		if (source->waiting == UVERBS_EVENT_BACKLOG)
			remove_type(source, oldest_repeated(source, type));
		else
			count_event_locked(source);
		source->types[source->waiting - 1] = type;
	}
	wake_readers(source->queue);
}

static int take_event(struct uverbs_queue *queue, union event_desc *desc)
{
	struct uverbs_source *source;

	guard(spinlock_irqsave)(&queue->lock);
	source = list_first_entry_or_null(&queue->ready, struct uverbs_source, node);
	if (!source)
		return queue->hung_up ? -EIO : -EAGAIN;

	if (queue->async) {
		desc->async = (struct ib_uverbs_async_event_desc) {
			.element = source->element,
			.event_type = source->types[0],
		};
		remove_type(source, 0);
	} else {
		desc->completion.cq_handle = source->element;
	}

	source->reported++;
	if (--source->waiting)
		list_move_tail(&source->node, &queue->ready);
	else
		list_del(&source->node);
	return 0;
}

static ssize_t queue_read(struct file *filp, char __user *buffer, size_t count, loff_t *pos)
{
	struct uverbs_queue *queue = filp->private_data;
	struct uverbs_call call = uverbs_call_on(queue->file, "read_event");
	union event_desc desc;
	size_t size = queue->async ? sizeof(desc.async) : sizeof(desc.completion);
	int err;

	/* Find a bad buffer first: an event that is taken and not delivered hangs its destroy. */
	err = ib_check_range(call.device, call.verb, "length", count, size, SIZE_MAX) ?:
	      uverbs_clear(&call, buffer, size);
	if (err)
		return err;

	while ((err = take_event(queue, &desc)) == -EAGAIN && !(filp->f_flags & O_NONBLOCK))
		if (wait_event_interruptible(queue->readers, !list_empty(&queue->ready) ||
					     READ_ONCE(queue->hung_up)))
			return -ERESTARTSYS;

	if (!err)
		err = uverbs_copy_out(&call, buffer, &desc, size);
	return err ? err : (ssize_t)size;
}

static __poll_t queue_poll(struct file *filp, struct poll_table_struct *table)
{
	struct uverbs_queue *queue = filp->private_data;

	poll_wait(filp, &queue->readers, table);

	guard(spinlock_irqsave)(&queue->lock);
	if (!list_empty(&queue->ready))
		return EPOLLIN | EPOLLRDNORM;
	return queue->hung_up ? EPOLLERR : 0;
}

static int queue_fasync(int fd, struct file *filp, int on)
{
	struct uverbs_queue *queue = filp->private_data;

	return fasync_helper(fd, filp, on, &queue->fasync);
}

static int queue_release(struct inode *inode, struct file *filp)
{
	uverbs_queue_put(filp->private_data);
	return 0;
}

static const struct file_operations queue_ops = {
	.owner = THIS_MODULE,
	.read = queue_read,
	.poll = queue_poll,
	.fasync = queue_fasync,
	.release = queue_release,
};

int uverbs_queue_open(struct uverbs_call *call, struct uverbs_queue *queue,
		      int (*tell)(struct uverbs_call *call, int fd))
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *filp;
	int err;

	if (fd == -EMFILE)
		return uverbs_refuse(call, fd, "the process is at its RLIMIT_NOFILE of %lu",
				     rlimit(RLIMIT_NOFILE));
	if (fd < 0)
		return fd;

	err = tell(call, fd);
	if (err)
		goto put_fd;

	filp = anon_inode_getfile("[infinibandevent]", &queue_ops, queue, O_RDONLY);
	err = PTR_ERR_OR_ZERO(filp);
	if (err)
		goto put_fd;

	kref_get(&queue->ref);
	fd_install(fd, filp);
	return 0;

put_fd:
	put_unused_fd(fd);
	return err;
}

int uverbs_source_bind_channel(struct uverbs_call *call, struct uverbs_source *source, int fd,
			       u64 element)
{
	struct file *filp __free(fput) = fget(fd);
	struct uverbs_queue *queue;

	if (!filp)
		return uverbs_refuse(call, -EBADF, "comp_channel %d is not open", fd);

	queue = filp->private_data;
	if (filp->f_op != &queue_ops || queue->async || queue->file != call->file)
		return uverbs_refuse(call, -EBADF,
				     "comp_channel %d is no channel of this context", fd);

	uverbs_source_bind(source, queue, element);
	return 0;
}
