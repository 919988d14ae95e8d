// SPDX-License-Identifier: GPL-2.0
/* The commands on protection domains. */
#include "command.h"
#include "object.h"

int uverbs_alloc_pd(struct uverbs_call *call)
{
	struct uverbs_object *object = uverbs_reserve(call, UVERBS_PD);
	struct ib_uverbs_alloc_pd_resp response = {};

	if (IS_ERR(object))
		return PTR_ERR(object);

	object->pd = ib_alloc_pd_user(&call->udata);
	if (IS_ERR(object->pd))
		return uverbs_abandon(call, object, PTR_ERR(object->pd));

	response.pd_handle = object->handle;
	return uverbs_publish(call, object, &response, sizeof(response));
}

int uverbs_dealloc_pd(struct uverbs_call *call)
{
	return uverbs_destroy(call, UVERBS_PD, call->request->dealloc_pd.pd_handle, NULL);
}
