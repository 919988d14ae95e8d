// SPDX-License-Identifier: GPL-2.0
/*
 * The command table, and the three ways in which a command arrives: a plain
 * write(), an extended write(), and the INVOKE_WRITE ioctl.
 */
#include <linux/nospec.h>
#include <rdma/ib.h>

#include "command.h"

/**
 * struct uverbs_command - a row of the table
 * @name: for refusals
 * @handler: NULL if the interface has the command and we do not offer it
 * @request_size: all of the request that we know
 * @request_min: its shortest version
 * @response_min: the shortest version of the response
 *
 * A plain command has one version of each; what follows is the provider's.
 */
struct uverbs_command {
	const char *name;
	uverbs_handler *handler;
	u16 request_size;
	u16 request_min;
	u16 response_min;
};

#define ROW(text, function, min, response) {				\
	.name = (text),							\
	.handler = uverbs_##function,					\
	.request_size = sizeof_field(union uverbs_request, function),	\
	.request_min = (min),						\
	.response_min = (response),					\
}

#define PLAIN(verb) \
	ROW(#verb, verb, sizeof(struct ib_uverbs_##verb), sizeof(struct ib_uverbs_##verb##_resp))
#define NO_RESPONSE(verb)	ROW(#verb, verb, sizeof(struct ib_uverbs_##verb), 0)

/* The request goes at least up to @last, and the response up to response_length. */
#define EXTENDED(verb, last)							\
	ROW(#verb, ex_##verb, offsetofend(struct ib_uverbs_ex_##verb, last),	\
	    offsetofend(struct ib_uverbs_ex_##verb##_resp, response_length))
#define EXTENDED_NO_RESPONSE(verb, last) \
	ROW(#verb, ex_##verb, offsetofend(struct ib_uverbs_ex_##verb, last), 0)

#define NOT_OFFERED(verb)	{ .name = #verb }

static const struct uverbs_command plain_commands[] = {
	[IB_USER_VERBS_CMD_GET_CONTEXT]		= PLAIN(get_context),
	[IB_USER_VERBS_CMD_QUERY_DEVICE]	= PLAIN(query_device),
	[IB_USER_VERBS_CMD_QUERY_PORT]		= PLAIN(query_port),
	[IB_USER_VERBS_CMD_ALLOC_PD]		= PLAIN(alloc_pd),
	[IB_USER_VERBS_CMD_DEALLOC_PD]		= NO_RESPONSE(dealloc_pd),
	[IB_USER_VERBS_CMD_CREATE_AH]		= PLAIN(create_ah),
	[IB_USER_VERBS_CMD_DESTROY_AH]		= NO_RESPONSE(destroy_ah),
	[IB_USER_VERBS_CMD_REG_MR]		= PLAIN(reg_mr),
	[IB_USER_VERBS_CMD_REREG_MR]		= PLAIN(rereg_mr),
	[IB_USER_VERBS_CMD_DEREG_MR]		= NO_RESPONSE(dereg_mr),
	[IB_USER_VERBS_CMD_ALLOC_MW]		= PLAIN(alloc_mw),
	[IB_USER_VERBS_CMD_DEALLOC_MW]		= NO_RESPONSE(dealloc_mw),
	[IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL]	= PLAIN(create_comp_channel),
	[IB_USER_VERBS_CMD_CREATE_CQ]		= PLAIN(create_cq),
	[IB_USER_VERBS_CMD_RESIZE_CQ]		= PLAIN(resize_cq),
	[IB_USER_VERBS_CMD_DESTROY_CQ]		= PLAIN(destroy_cq),
	[IB_USER_VERBS_CMD_POLL_CQ]		= NOT_OFFERED(poll_cq),
	[IB_USER_VERBS_CMD_REQ_NOTIFY_CQ]	= NO_RESPONSE(req_notify_cq),
	[IB_USER_VERBS_CMD_CREATE_QP]		= PLAIN(create_qp),
	[IB_USER_VERBS_CMD_QUERY_QP]		= PLAIN(query_qp),
	[IB_USER_VERBS_CMD_MODIFY_QP]		= NO_RESPONSE(modify_qp),
	[IB_USER_VERBS_CMD_DESTROY_QP]		= PLAIN(destroy_qp),
	[IB_USER_VERBS_CMD_POST_SEND]		= PLAIN(post_send),
	[IB_USER_VERBS_CMD_POST_RECV]		= NOT_OFFERED(post_recv),
	[IB_USER_VERBS_CMD_ATTACH_MCAST]	= NO_RESPONSE(attach_mcast),
	[IB_USER_VERBS_CMD_DETACH_MCAST]	= NO_RESPONSE(detach_mcast),
	[IB_USER_VERBS_CMD_CREATE_SRQ]		= PLAIN(create_srq),
	[IB_USER_VERBS_CMD_MODIFY_SRQ]		= NO_RESPONSE(modify_srq),
	[IB_USER_VERBS_CMD_QUERY_SRQ]		= PLAIN(query_srq),
	[IB_USER_VERBS_CMD_DESTROY_SRQ]		= PLAIN(destroy_srq),
	[IB_USER_VERBS_CMD_POST_SRQ_RECV]	= NOT_OFFERED(post_srq_recv),
	[IB_USER_VERBS_CMD_OPEN_XRCD]		= NOT_OFFERED(open_xrcd),
	[IB_USER_VERBS_CMD_CLOSE_XRCD]		= NOT_OFFERED(close_xrcd),
	[IB_USER_VERBS_CMD_CREATE_XSRQ]		= NOT_OFFERED(create_xsrq),
	[IB_USER_VERBS_CMD_OPEN_QP]		= NOT_OFFERED(open_qp),
};

static const struct uverbs_command extended_commands[] = {
	[IB_USER_VERBS_EX_CMD_QUERY_DEVICE]	= EXTENDED(query_device, reserved),
	[IB_USER_VERBS_EX_CMD_CREATE_CQ]	= EXTENDED(create_cq, reserved),
	[IB_USER_VERBS_EX_CMD_CREATE_QP]	= EXTENDED(create_qp, comp_mask),
	[IB_USER_VERBS_EX_CMD_MODIFY_QP]	= EXTENDED_NO_RESPONSE(modify_qp, base),
	[IB_USER_VERBS_EX_CMD_CREATE_FLOW]	= NOT_OFFERED(create_flow),
	[IB_USER_VERBS_EX_CMD_DESTROY_FLOW]	= NOT_OFFERED(destroy_flow),
	[IB_USER_VERBS_EX_CMD_CREATE_WQ]	= NOT_OFFERED(create_wq),
	[IB_USER_VERBS_EX_CMD_MODIFY_WQ]	= NOT_OFFERED(modify_wq),
	[IB_USER_VERBS_EX_CMD_DESTROY_WQ]	= NOT_OFFERED(destroy_wq),
	[IB_USER_VERBS_EX_CMD_CREATE_RWQ_IND_TBL] = NOT_OFFERED(create_rwq_ind_table),
	[IB_USER_VERBS_EX_CMD_DESTROY_RWQ_IND_TBL] = NOT_OFFERED(destroy_rwq_ind_table),
	[IB_USER_VERBS_EX_CMD_MODIFY_CQ]	= EXTENDED_NO_RESPONSE(modify_cq, reserved),
};

/* From here on, refusals name the command. */
static const struct uverbs_command *find_command(struct uverbs_call *call, u64 code)
{
	bool extended = code & IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct uverbs_command *table = extended ? extended_commands : plain_commands;
	size_t rows = extended ? ARRAY_SIZE(extended_commands) : ARRAY_SIZE(plain_commands);
	u64 row = code & ~(u64)IB_USER_VERBS_CMD_FLAG_EXTENDED;
	const struct uverbs_command *command;

	if (row > IB_USER_VERBS_CMD_COMMAND_MASK)
		return ERR_PTR(uverbs_refuse(call, -EINVAL, "command %#llx has unknown flags",
					     code));

	command = row < rows ? &table[array_index_nospec((size_t)row, rows)] : NULL;
	if (!command || !command->name)
		return ERR_PTR(uverbs_refuse(call, -EOPNOTSUPP, "command %#llx is unknown", code));

	call->verb = command->name;
	if (!command->handler)
		return ERR_PTR(uverbs_refuse(call, -EOPNOTSUPP, "the command is not supported"));
	return command;
}

static int refuse_fault(struct uverbs_call *call, const char *what, const void __user *buffer,
			size_t len)
{
	return uverbs_refuse(call, -EFAULT, "the %s of %zu bytes at %#lx is not accessible", what,
			     len, (unsigned long)buffer);
}

int uverbs_copy_in(struct uverbs_call *call, void *to, const void __user *from, size_t len)
{
	return copy_from_user(to, from, len) ? refuse_fault(call, "request", from, len) : 0;
}

int uverbs_copy_out(struct uverbs_call *call, void __user *to, const void *from, size_t len)
{
	return copy_to_user(to, from, len) ? refuse_fault(call, "response", to, len) : 0;
}

/*
 * Done to every output buffer before a command runs. What nobody fills in
 * reads as zero, a bad address is found before anything has changed, and the
 * page faults happen outside the gate.
 */
int uverbs_clear(struct uverbs_call *call, void __user *buffer, size_t len)
{
	return len && clear_user(buffer, len) ? refuse_fault(call, "response", buffer, len) : 0;
}

/* For a field that is reserved, or that asks for something we do not offer. */
int uverbs_check_unused(struct uverbs_call *call, int err, const char *field, u64 value)
{
	return value ? uverbs_refuse(call, err, "%s %#llx is not supported", field, value) : 0;
}

static int check_room(struct uverbs_call *call, const char *what, size_t len, size_t min)
{
	if (len < min)
		return uverbs_refuse(call, -ENOSPC, "%s length %zu is below the minimum of %zu",
				     what, len, min);
	return 0;
}

static int check_count(struct uverbs_call *call, size_t count, size_t declared)
{
	if (count != declared)
		return uverbs_refuse(call, -EINVAL, "length %zu is not the header's %zu", count,
				     declared);
	return 0;
}

/* A newer program's request may be longer than ours, as long as it asks for nothing there. */
static int fetch_request(struct uverbs_call *call, const struct uverbs_command *command,
			 union uverbs_request *request, const void __user *buffer, size_t len)
{
	int err;

	err = check_room(call, "request", len, command->request_min);
	if (err)
		return err;

	call->request = request;
	err = copy_struct_from_user(request, command->request_size, buffer, len);
	if (err == -E2BIG)
		return uverbs_refuse(call, -EOPNOTSUPP,
				     "the request of %zu bytes is not zero beyond the %u known",
				     len, command->request_size);
	return err ? refuse_fault(call, "request", buffer, len) : 0;
}

int uverbs_run(struct uverbs_call *call, uverbs_handler *handler, bool needs_context)
{
	int err = uverbs_enter(call);

	if (!err) {
		/* Pairs with the store in context.c. */
		call->udata.context = smp_load_acquire(&call->file->context);
		if (needs_context && !call->udata.context)
			err = uverbs_refuse(call, -EINVAL, "the file has no context yet");
		else
			err = handler(call);
	}
	uverbs_leave(call);
	return err;
}

static int run_command(struct uverbs_call *call, const struct uverbs_command *command)
{
	return check_room(call, "response", call->response_len, command->response_min) ?:
	       uverbs_run(call, command->handler, command->handler != uverbs_get_context);
}

/* In a write(), the provider's parts follow ours directly. */
static int place_response(struct uverbs_call *call, u64 address, size_t ours, size_t providers)
{
	call->response = u64_to_user_ptr(address);
	call->response_len = ours;
	call->udata.outbuf = providers ? call->response + ours : NULL;
	call->udata.outlen = providers;
	return uverbs_clear(call, call->response, ours + providers);
}

static void place_provider_request(struct uverbs_call *call, const void __user *buffer, size_t len)
{
	call->udata.inbuf = len ? buffer : NULL;
	call->udata.inlen = len;
}

/* The header counts 4-byte words, and includes itself. */
static int decode_plain(struct uverbs_call *call, const struct uverbs_command *command,
			union uverbs_request *request, const struct ib_uverbs_cmd_hdr *header,
			const char __user *buffer, size_t count)
{
	const char __user *body = buffer + sizeof(*header);
	size_t len = count - sizeof(*header);
	size_t ours = min_t(size_t, len, command->request_size);
	size_t room = header->out_words * 4;
	int err;

	err = check_count(call, count, header->in_words * 4) ?:
	      fetch_request(call, command, request, body, ours);
	if (err)
		return err;
	place_provider_request(call, body + ours, len - ours);

	if (!command->response_min)
		return 0;
	ours = min_t(size_t, room, command->response_min);
	return place_response(call, request->response, ours, room - ours);
}

/* The two headers count 8-byte words, and leave themselves out. */
static int decode_extended(struct uverbs_call *call, const struct uverbs_command *command,
			   union uverbs_request *request, const struct ib_uverbs_cmd_hdr *header,
			   const char __user *buffer, size_t count)
{
	struct ib_uverbs_ex_cmd_hdr more;
	const size_t headers = sizeof(*header) + sizeof(more);
	size_t ours = header->in_words * 8;
	int err;

	err = ib_check_range(call->device, call->verb, "length", count, headers, SIZE_MAX) ?:
	      uverbs_copy_in(call, &more, buffer + sizeof(*header), sizeof(more)) ?:
	      check_count(call, count, headers + ours + more.provider_in_words * 8) ?:
	      uverbs_check_unused(call, -EINVAL, "cmd_hdr_reserved", more.cmd_hdr_reserved) ?:
	      fetch_request(call, command, request, buffer + headers, ours);
	if (err)
		return err;
	place_provider_request(call, buffer + headers + ours, more.provider_in_words * 8);

	return place_response(call, more.response, header->out_words * 8,
			      more.provider_out_words * 8);
}

ssize_t uverbs_write(struct file *filp, const char __user *buffer, size_t count, loff_t *pos)
{
	struct ib_uverbs_file *file = filp->private_data;
	struct uverbs_call call = uverbs_call_on(file, "write");
	const struct uverbs_command *command;
	struct ib_uverbs_cmd_hdr header;
	union uverbs_request request;
	int err;

	if (!ib_safe_file_access(filp))
		return uverbs_refuse(&call, -EACCES,
				     "the file was opened with other credentials, or before a fork");

	err = ib_check_range(call.device, call.verb, "length", count, sizeof(header), SIZE_MAX) ?:
	      uverbs_copy_in(&call, &header, buffer, sizeof(header));
	if (err)
		return err;

	command = find_command(&call, header.command);
	if (IS_ERR(command))
		return PTR_ERR(command);

	if (header.command & IB_USER_VERBS_CMD_FLAG_EXTENDED)
		err = decode_extended(&call, command, &request, &header, buffer, count);
	else
		err = decode_plain(&call, command, &request, &header, buffer, count);
	if (!err)
		err = run_command(&call, command);
	return err ? err : (ssize_t)count;
}

/* The ioctl has placed and cleared the buffers. Runs outside the gate. */
int uverbs_method_invoke_write(struct uverbs_call *call)
{
	const struct uverbs_arg *in = &call->args[UVERBS_ATTR_CORE_IN];
	const struct uverbs_arg *out = &call->args[UVERBS_ATTR_CORE_OUT];
	u64 code = call->args[UVERBS_ATTR_WRITE_CMD].value;
	const struct uverbs_command *command;
	union uverbs_request request;

	/* This is how every libibverbs finds out that the method exists: no fault, so no reason. */
	if (code == IB_USER_VERBS_CMD_QUERY_DEVICE && !in->len && !out->len)
		return -ENOSPC;

	command = find_command(call, code);
	if (IS_ERR(command))
		return PTR_ERR(command);

	call->response = out->buffer;
	call->response_len = out->len;
	return fetch_request(call, command, &request, in->buffer, in->len) ?:
	       run_command(call, command);
}
