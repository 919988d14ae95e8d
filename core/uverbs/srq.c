// SPDX-License-Identifier: GPL-2.0
/* The commands on shared receive queues. */
#include "command.h"
#include "object.h"

int uverbs_create_srq(struct uverbs_call *call)
{
	const struct ib_uverbs_create_srq *request = &call->request->create_srq;
	struct uverbs_object *pd __free(uverbs_used) =
		uverbs_use(call, UVERBS_PD, request->pd_handle);
	struct ib_uverbs_create_srq_resp response = {};
	struct ib_srq_init_attr init = {
		.event_handler = uverbs_object_event,
		.srq_type = IB_SRQT_BASIC,
		.attr.max_wr = request->max_wr,
		.attr.max_sge = request->max_sge,
		.attr.srq_limit = request->srq_limit,
	};
	struct uverbs_object *object;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	object = uverbs_reserve(call, UVERBS_SRQ);
	if (IS_ERR(object))
		return PTR_ERR(object);

	uverbs_watch(call, object, request->user_handle);
	init.srq_context = object;
	object->srq = ib_create_srq_user(pd->pd, &init, &call->udata);
	if (IS_ERR(object->srq))
		return uverbs_abandon(call, object, PTR_ERR(object->srq));

	response.srq_handle = object->handle;
	response.max_wr = init.attr.max_wr;
	response.max_sge = init.attr.max_sge;
	return uverbs_publish(call, object, &response, sizeof(response));
}

int uverbs_modify_srq(struct uverbs_call *call)
{
	const struct ib_uverbs_modify_srq *request = &call->request->modify_srq;
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_SRQ, request->srq_handle);
	struct ib_srq_attr attr = { .max_wr = request->max_wr, .srq_limit = request->srq_limit };

	if (IS_ERR(object))
		return PTR_ERR(object);
	return ib_modify_srq_user(object->srq, &attr, request->attr_mask, &call->udata);
}

int uverbs_query_srq(struct uverbs_call *call)
{
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_SRQ, call->request->query_srq.srq_handle);
	struct ib_uverbs_query_srq_resp response = {};
	struct ib_srq_attr attr = {};
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);

	err = ib_query_srq(object->srq, &attr);
	if (err)
		return err;

	response.srq_limit = attr.srq_limit;
	response.max_wr = attr.max_wr;
	response.max_sge = attr.max_sge;
	return uverbs_respond(call, &response, sizeof(response));
}

int uverbs_destroy_srq(struct uverbs_call *call)
{
	struct ib_uverbs_destroy_srq_resp response;
	struct uverbs_reported reported;
	int err;

	err = uverbs_destroy(call, UVERBS_SRQ, call->request->destroy_srq.srq_handle, &reported);
	if (err)
		return err;

	response.events_reported = reported.async;
	return uverbs_respond(call, &response, sizeof(response));
}
