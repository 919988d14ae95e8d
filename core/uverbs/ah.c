// SPDX-License-Identifier: GPL-2.0
/* The commands on address handles. */
#include "core/user_attr.h"

#include "command.h"
#include "object.h"

int uverbs_create_ah(struct uverbs_call *call)
{
	const struct ib_uverbs_create_ah *request = &call->request->create_ah;
	struct uverbs_object *pd __free(uverbs_used) =
		uverbs_use(call, UVERBS_PD, request->pd_handle);
	struct ib_uverbs_create_ah_resp response = {};
	struct uverbs_object *object;
	struct rdma_ah_attr attr;

	if (IS_ERR(pd))
		return PTR_ERR(pd);
	object = uverbs_reserve(call, UVERBS_AH);
	if (IS_ERR(object))
		return PTR_ERR(object);

	ib_ah_attr_from_user(&attr, &request->attr);
	object->ah = ib_create_ah_user(pd->pd, &attr, &call->udata);
	if (IS_ERR(object->ah))
		return uverbs_abandon(call, object, PTR_ERR(object->ah));

	response.ah_handle = object->handle;
	return uverbs_publish(call, object, &response, sizeof(response));
}

int uverbs_destroy_ah(struct uverbs_call *call)
{
	return uverbs_destroy(call, UVERBS_AH, call->request->destroy_ah.ah_handle, NULL);
}
