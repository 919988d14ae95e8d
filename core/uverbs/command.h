/* SPDX-License-Identifier: GPL-2.0 */
/* The commands and ioctl methods, and what they need to answer. */
#ifndef _UVERBS_COMMAND_H
#define _UVERBS_COMMAND_H

#include "uverbs.h"

/* A plain command that has a response starts with @response, its address. */
union uverbs_request {
	u64 response;
	struct ib_uverbs_get_context get_context;
	struct ib_uverbs_query_device query_device;
	struct ib_uverbs_ex_query_device ex_query_device;
	struct ib_uverbs_query_port query_port;
	struct ib_uverbs_alloc_pd alloc_pd;
	struct ib_uverbs_dealloc_pd dealloc_pd;
	struct ib_uverbs_create_ah create_ah;
	struct ib_uverbs_destroy_ah destroy_ah;
	struct ib_uverbs_reg_mr reg_mr;
	struct ib_uverbs_rereg_mr rereg_mr;
	struct ib_uverbs_dereg_mr dereg_mr;
	struct ib_uverbs_alloc_mw alloc_mw;
	struct ib_uverbs_dealloc_mw dealloc_mw;
	struct ib_uverbs_create_comp_channel create_comp_channel;
	struct ib_uverbs_create_cq create_cq;
	struct ib_uverbs_ex_create_cq ex_create_cq;
	struct ib_uverbs_resize_cq resize_cq;
	struct ib_uverbs_ex_modify_cq ex_modify_cq;
	struct ib_uverbs_req_notify_cq req_notify_cq;
	struct ib_uverbs_destroy_cq destroy_cq;
	struct ib_uverbs_create_qp create_qp;
	struct ib_uverbs_ex_create_qp ex_create_qp;
	struct ib_uverbs_modify_qp modify_qp;
	struct ib_uverbs_ex_modify_qp ex_modify_qp;
	struct ib_uverbs_query_qp query_qp;
	struct ib_uverbs_post_send post_send;
	struct ib_uverbs_attach_mcast attach_mcast;
	struct ib_uverbs_detach_mcast detach_mcast;
	struct ib_uverbs_destroy_qp destroy_qp;
	struct ib_uverbs_create_srq create_srq;
	struct ib_uverbs_modify_srq modify_srq;
	struct ib_uverbs_query_srq query_srq;
	struct ib_uverbs_destroy_srq destroy_srq;
};

typedef int uverbs_handler(struct uverbs_call *call);

/* Runs @handler inside the gate. */
int uverbs_run(struct uverbs_call *call, uverbs_handler *handler, bool needs_context);

int uverbs_clear(struct uverbs_call *call, void __user *buffer, size_t len);
int uverbs_copy_in(struct uverbs_call *call, void *to, const void __user *from, size_t len);
int uverbs_copy_out(struct uverbs_call *call, void __user *to, const void *from, size_t len);
int uverbs_check_unused(struct uverbs_call *call, int err, const char *field, u64 value);

/* How much of a response of @size the program has room for. An older one knows less of it. */
static inline size_t uverbs_response_length(const struct uverbs_call *call, size_t size)
{
	return min(size, call->response_len);
}

static inline int uverbs_respond(struct uverbs_call *call, const void *response, size_t size)
{
	return uverbs_copy_out(call, call->response, response, uverbs_response_length(call, size));
}

/* Likewise for an output attribute of a method, which may be short or absent. */
static inline int uverbs_set_arg(struct uverbs_call *call, u16 id, const void *value, size_t size)
{
	const struct uverbs_arg *arg = &call->args[id];

	return uverbs_copy_out(call, arg->buffer, value, min_t(size_t, size, arg->len));
}

/* Commands; the table in command.c says what each takes and gives. */
uverbs_handler uverbs_get_context;
uverbs_handler uverbs_query_device, uverbs_ex_query_device, uverbs_query_port;
uverbs_handler uverbs_alloc_pd, uverbs_dealloc_pd;
uverbs_handler uverbs_create_ah, uverbs_destroy_ah;
uverbs_handler uverbs_reg_mr, uverbs_rereg_mr, uverbs_dereg_mr;
uverbs_handler uverbs_alloc_mw, uverbs_dealloc_mw;
uverbs_handler uverbs_create_comp_channel;
uverbs_handler uverbs_create_cq, uverbs_ex_create_cq, uverbs_destroy_cq;
uverbs_handler uverbs_resize_cq, uverbs_ex_modify_cq, uverbs_req_notify_cq;
uverbs_handler uverbs_create_qp, uverbs_ex_create_qp, uverbs_destroy_qp;
uverbs_handler uverbs_modify_qp, uverbs_ex_modify_qp, uverbs_query_qp, uverbs_post_send;
uverbs_handler uverbs_attach_mcast, uverbs_detach_mcast;
uverbs_handler uverbs_create_srq, uverbs_modify_srq, uverbs_query_srq, uverbs_destroy_srq;

/* Methods; likewise in ioctl.c. */
uverbs_handler uverbs_method_invoke_write;
uverbs_handler uverbs_method_get_context, uverbs_method_alloc_async_event;
uverbs_handler uverbs_method_query_port;
uverbs_handler uverbs_method_query_gid_entry, uverbs_method_query_gid_table;

#endif
