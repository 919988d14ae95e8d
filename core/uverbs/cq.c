// SPDX-License-Identifier: GPL-2.0
/* The commands on completion queues and channels. */
#include "command.h"
#include "object.h"

/* The one bit of ex_modify_cq's attr_mask. */
#define CQ_ATTR_MODERATE	BIT(0)

static int tell_channel(struct uverbs_call *call, int fd)
{
	struct ib_uverbs_create_comp_channel_resp response = { .fd = fd };

	return uverbs_respond(call, &response, sizeof(response));
}

int uverbs_create_comp_channel(struct uverbs_call *call)
{
	struct uverbs_queue *queue = uverbs_queue_create(call->file, false);
	int err;

	if (!queue)
		return -ENOMEM;

	err = uverbs_queue_open(call, queue, tell_channel);
	uverbs_queue_put(queue);
	return err;
}

static void completion_event(struct ib_cq *cq, void *cq_context)
{
	struct uverbs_object *object = cq_context;

	if (object->completions.queue)
		uverbs_post_completion(&object->completions);
}

/* A plain response is the start of an extended one, and gets @size of it. */
static int create_cq(struct uverbs_call *call, const struct ib_uverbs_ex_create_cq *request,
		     size_t size)
{
	struct uverbs_object *object = uverbs_reserve(call, UVERBS_CQ);
	struct ib_uverbs_ex_create_cq_resp response = {};
	const struct ib_cq_init_attr attr = {
		.cqe = request->cqe,
		.comp_vector = request->comp_vector,
		.flags = request->flags,
	};
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);

	uverbs_watch(call, object, request->user_handle);
	if (request->comp_channel >= 0) {
		err = uverbs_source_bind_channel(call, &object->completions, request->comp_channel,
						 request->user_handle);
		if (err)
			return uverbs_abandon(call, object, err);
	}

	object->cq = ib_create_cq_user(completion_event, uverbs_object_event, object, &attr,
				       &call->udata);
	if (IS_ERR(object->cq))
		return uverbs_abandon(call, object, PTR_ERR(object->cq));

	response.base.cq_handle = object->handle;
	response.base.cqe = object->cq->cqe;
	response.response_length = uverbs_response_length(call, size);
	return uverbs_publish(call, object, &response, size);
}

int uverbs_create_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_create_cq *plain = &call->request->create_cq;
	const struct ib_uverbs_ex_create_cq request = {
		.user_handle = plain->user_handle,
		.cqe = plain->cqe,
		.comp_vector = plain->comp_vector,
		.comp_channel = plain->comp_channel,
	};

	return create_cq(call, &request, sizeof(struct ib_uverbs_create_cq_resp));
}

int uverbs_ex_create_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_cq *request = &call->request->ex_create_cq;

	return uverbs_check_unused(call, -EINVAL, "comp_mask", request->comp_mask) ?:
	       uverbs_check_unused(call, -EINVAL, "reserved", request->reserved) ?:
	       create_cq(call, request, sizeof(struct ib_uverbs_ex_create_cq_resp));
}

int uverbs_resize_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_resize_cq *request = &call->request->resize_cq;
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_CQ, request->cq_handle);
	struct ib_uverbs_resize_cq_resp response = {};
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);

	err = ib_resize_cq_user(object->cq, request->cqe, &call->udata);
	if (err)
		return err;

	response.cqe = READ_ONCE(object->cq->cqe);
	return uverbs_respond(call, &response, sizeof(response));
}

int uverbs_ex_modify_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_modify_cq *request = &call->request->ex_modify_cq;
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_CQ, request->cq_handle);

	if (IS_ERR(object))
		return PTR_ERR(object);
	if (request->attr_mask != CQ_ATTR_MODERATE)
		return uverbs_refuse(call, request->attr_mask ? -EOPNOTSUPP : -EINVAL,
				     "attr_mask %#x is not %#lx, for moderation",
				     request->attr_mask, CQ_ATTR_MODERATE);

	return uverbs_check_unused(call, -EINVAL, "reserved", request->reserved) ?:
	       rdma_set_cq_moderation(object->cq, request->attr.cq_count, request->attr.cq_period);
}

int uverbs_req_notify_cq(struct uverbs_call *call)
{
	const struct ib_uverbs_req_notify_cq *request = &call->request->req_notify_cq;
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_CQ, request->cq_handle);

	if (IS_ERR(object))
		return PTR_ERR(object);
	return ib_req_notify_cq(object->cq,
				request->solicited_only ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP);
}

int uverbs_destroy_cq(struct uverbs_call *call)
{
	struct ib_uverbs_destroy_cq_resp response;
	struct uverbs_reported reported;
	int err;

	err = uverbs_destroy(call, UVERBS_CQ, call->request->destroy_cq.cq_handle, &reported);
	if (err)
		return err;

	response.comp_events_reported = reported.completions;
	response.async_events_reported = reported.async;
	return uverbs_respond(call, &response, sizeof(response));
}
