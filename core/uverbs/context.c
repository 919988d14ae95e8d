// SPDX-License-Identifier: GPL-2.0
/* A file's context, and its subscription to the events of the device and its ports. */
#include "command.h"
#include "event.h"

/**
 * struct uverbs_async - a context's asynchronous events
 * @queue: where they wait, from before there is a descriptor to read them
 * @opened: that descriptor has been made; under the file's context_lock
 * @handler: the subscription
 * @ports: the sources of the ports' events, by number
 */
struct uverbs_async {
	struct uverbs_queue *queue;
	bool opened;
	struct ib_event_handler handler;
	struct uverbs_source ports[];
};

static void device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct uverbs_async *async = container_of(handler, struct uverbs_async, handler);

	if (event->event == IB_EVENT_DEVICE_FATAL)
		uverbs_post_async(&async->queue->device, event->event);
	else if (rdma_is_port_valid(handler->device, event->element.port_num))
		uverbs_post_async(&async->ports[event->element.port_num], event->event);
}

static struct uverbs_async *subscribe(struct ib_uverbs_file *file)
{
	struct ib_device *device = file->udev->ibdev;
	struct uverbs_async *async;
	u32 port;

	async = kzalloc(struct_size(async, ports, rdma_end_port(device) + 1), GFP_KERNEL_ACCOUNT);
	if (!async)
		return NULL;

	async->queue = uverbs_queue_create(file, true);
	if (!async->queue) {
		kfree(async);
		return NULL;
	}

	rdma_for_each_port(device, port)
		uverbs_source_bind(&async->ports[port], async->queue, port);
	INIT_IB_EVENT_HANDLER(&async->handler, device, device_event);
	ib_register_event_handler(&async->handler);
	return async;
}

static void unsubscribe(struct uverbs_async *async)
{
	u32 port;

	ib_unregister_event_handler(&async->handler);
	rdma_for_each_port(async->handler.device, port)
		uverbs_source_unbind(&async->ports[port]);
	uverbs_queue_put(async->queue);
	kfree(async);
}

struct uverbs_queue *uverbs_async_queue(struct ib_uverbs_file *file)
{
	return file->async->queue;
}

static int open_async_locked(struct uverbs_call *call, int (*tell)(struct uverbs_call *, int))
{
	struct uverbs_async *async = call->file->async;
	int err;

	lockdep_assert_held(&call->file->context_lock);
	if (async->opened)
		return uverbs_refuse(call, -EOPNOTSUPP,
				     "the context has its one event descriptor already");

	err = uverbs_queue_open(call, async->queue, tell);
	async->opened = !err;
	return err;
}

/* The context stays only if @respond succeeds. */
static int create_context(struct uverbs_call *call, uverbs_handler *respond)
{
	struct ib_uverbs_file *file = call->file;
	struct ib_ucontext *context;
	int err;

	uverbs_assert_inside(file);
	guard(mutex)(&file->context_lock);
	if (file->context)
		return uverbs_refuse(call, -EINVAL, "the file has a context already");

	context = ib_alloc_ucontext(call->device, file, &call->udata);
	if (IS_ERR(context))
		return PTR_ERR(context);

	file->async = subscribe(file);
	err = file->async ? respond(call) : -ENOMEM;
	if (err) {
		if (file->async)
			unsubscribe(file->async);
		file->async = NULL;
		ib_dealloc_ucontext(context);
		return err;
	}

	/* Pairs with the load in uverbs_run(). */
	smp_store_release(&file->context, context);
	return 0;
}

static int tell_context(struct uverbs_call *call, int fd)
{
	struct ib_uverbs_get_context_resp response = {
		.async_fd = fd,
		.num_comp_vectors = call->device->num_comp_vectors,
	};

	return uverbs_respond(call, &response, sizeof(response));
}

static int respond_to_command(struct uverbs_call *call)
{
	return open_async_locked(call, tell_context);
}

int uverbs_get_context(struct uverbs_call *call)
{
	return create_context(call, respond_to_command);
}

static int respond_to_method(struct uverbs_call *call)
{
	u64 support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	u32 vectors = call->device->num_comp_vectors;

	return uverbs_set_arg(call, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, &vectors,
			      sizeof(vectors)) ?:
	       uverbs_set_arg(call, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, &support,
			      sizeof(support));
}

int uverbs_method_get_context(struct uverbs_call *call)
{
	return create_context(call, respond_to_method);
}

static int tell_async_fd(struct uverbs_call *call, int fd)
{
	s64 value = fd;

	return uverbs_set_arg(call, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, &value, sizeof(value));
}

int uverbs_method_alloc_async_event(struct uverbs_call *call)
{
	guard(mutex)(&call->file->context_lock);
	return open_async_locked(call, tell_async_fd);
}

void uverbs_context_fatal(struct ib_uverbs_file *file)
{
	uverbs_post_async(&file->async->queue->device, IB_EVENT_DEVICE_FATAL);
}

void uverbs_context_destroy(struct ib_uverbs_file *file)
{
	unsubscribe(file->async);
	ib_dealloc_ucontext(file->context);
	file->async = NULL;
	file->context = NULL;
}
