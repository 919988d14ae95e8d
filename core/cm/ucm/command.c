// SPDX-License-Identifier: GPL-2.0
/* The table of commands, and the one place where they and their responses are copied. */
#include <linux/nospec.h>

#include "ucm.h"

/**
 * struct ucm_command - what the dispatcher knows of a command
 * @run: carries it out
 * @name: for refusals
 * @in_min: its size without the fields that old libraries lack
 * @in_size: its size today. Anything beyond is ignored.
 * @out_min: the same two for the response, which are 0 if there is none
 * @out_size: see @out_min
 * @response_at: the offset of the response's address
 * @id_at: the offset of an id of this file, if @has_id
 * @has_id: that id is looked up first
 * @raises_event: it could be repeated without end, with an event each time
 */
struct ucm_command {
	int (*run)(struct ucm_call *call);
	const char *name;
	u16 in_min;
	u16 in_size;
	u16 out_min;
	u16 out_size;
	u16 response_at;
	u16 id_at;
	bool has_id;
	bool raises_event;
};

#define COMMAND(code, function, type, last, ...)		\
	[RDMA_USER_CM_CMD_##code] = {				\
		.run = function,				\
		.name = "rdma_ucm " #code,			\
		.in_min = offsetofend(struct rdma_ucm_##type, last), \
		.in_size = sizeof(struct rdma_ucm_##type),	\
		__VA_ARGS__					\
	}

#define ON_ID(code, function, type, last, ...)			\
	COMMAND(code, function, type, last, .has_id = true,	\
		.id_at = offsetof(struct rdma_ucm_##type, id), __VA_ARGS__)

#define ANSWER(type, resp, last)					\
	.response_at = offsetof(struct rdma_ucm_##type, response),	\
	.out_min = offsetofend(resp, last),				\
	.out_size = sizeof(resp)

#define EVENT	.raises_event = true

static const struct ucm_command commands[] = {
	COMMAND(CREATE_ID, ucm_create_id, create_id, qp_type,
		ANSWER(create_id, struct rdma_ucm_create_id_resp, id)),
	ON_ID(DESTROY_ID, ucm_destroy_id, destroy_id, id,
	      ANSWER(destroy_id, struct rdma_ucm_destroy_id_resp, events_reported)),
	COMMAND(MIGRATE_ID, ucm_migrate_id, migrate_id, fd,
		ANSWER(migrate_id, struct rdma_ucm_migrate_resp, events_reported)),
	COMMAND(GET_EVENT, ucm_get_event, get_event, response,
		ANSWER(get_event, struct rdma_ucm_event_resp, param)),
	ON_ID(SET_OPTION, ucm_set_option, set_option, optlen),

	ON_ID(BIND_IP, ucm_bind_ip, bind_ip, id),
	ON_ID(BIND, ucm_bind, bind, addr),
	ON_ID(RESOLVE_IP, ucm_resolve_ip, resolve_ip, timeout_ms, EVENT),
	ON_ID(RESOLVE_ADDR, ucm_resolve_addr, resolve_addr, dst_addr, EVENT),
	ON_ID(RESOLVE_ROUTE, ucm_resolve_route, resolve_route, timeout_ms, EVENT),

	ON_ID(QUERY_ROUTE, ucm_query_route, query, id,
	      ANSWER(query, struct rdma_ucm_query_route_resp, reserved)),
	/* This is the largest of its responses. The smallest, a path's header, is two words. */
	ON_ID(QUERY, ucm_query, query, option,
	      ANSWER(query, struct rdma_ucm_query_addr_resp, node_guid)),
	ON_ID(INIT_QP_ATTR, ucm_init_qp_attr, init_qp_attr, qp_state,
	      ANSWER(init_qp_attr, struct ib_uverbs_qp_attr, reserved)),

	ON_ID(LISTEN, ucm_listen, listen, backlog),
	ON_ID(CONNECT, ucm_connect, connect, reserved),
	ON_ID(ACCEPT, ucm_accept, accept, reserved),
	ON_ID(REJECT, ucm_reject, reject, private_data),
	ON_ID(DISCONNECT, ucm_disconnect, disconnect, id),
	ON_ID(NOTIFY, ucm_notify, notify, event),

	ON_ID(JOIN_IP_MCAST, ucm_join_ip_mcast, join_ip_mcast, id, EVENT,
	      ANSWER(join_ip_mcast, struct rdma_ucm_create_id_resp, id)),
	ON_ID(JOIN_MCAST, ucm_join_mcast, join_mcast, addr, EVENT,
	      ANSWER(join_mcast, struct rdma_ucm_create_id_resp, id)),
	COMMAND(LEAVE_MCAST, ucm_leave_mcast, destroy_id, id,
		ANSWER(destroy_id, struct rdma_ucm_destroy_id_resp, events_reported)),
};

#define refuse_write(err, ...) ib_refuse(NULL, "rdma_ucm write", err, __VA_ARGS__)

static const struct ucm_command *read_header(const char __user *buf, size_t len,
					     struct rdma_ucm_cmd_hdr *header)
{
	const struct ucm_command *command;

	if (len < sizeof(*header))
		return ERR_PTR(refuse_write(-EINVAL, "%zu bytes are less than a header", len));
	if (copy_from_user(header, buf, sizeof(*header)))
		return ERR_PTR(-EFAULT);
	if (header->cmd >= ARRAY_SIZE(commands))
		return ERR_PTR(refuse_write(-EINVAL, "there is no command %u", header->cmd));
	if (header->in > len - sizeof(*header))
		return ERR_PTR(refuse_write(-EINVAL, "in is %u, but %zu bytes follow the header",
					    header->in, len - sizeof(*header)));

	command = &commands[array_index_nospec(header->cmd, ARRAY_SIZE(commands))];
	if (!command->run)
		return ERR_PTR(refuse_write(-EOPNOTSUPP, "command %u is unused", header->cmd));
	if (header->in < command->in_min)
		return ERR_PTR(ib_refuse(NULL, command->name, -EINVAL,
					 "in %u is below the minimum of %u", header->in,
					 command->in_min));
	if (header->out < command->out_min)
		return ERR_PTR(ib_refuse(NULL, command->name, -ENOSPC,
					 "out %u is below the minimum of %u", header->out,
					 command->out_min));
	return command;
}

static int run(const struct ucm_command *command, struct ucm_call *call)
{
	struct ucm_id *id __free(ucm_id) = NULL;

	if (command->has_id) {
		id = ucm_id_find(call, call->file, *(u32 *)((void *)&call->in + command->id_at));
		if (IS_ERR(id))
			return PTR_ERR(id);
		if (command->raises_event && READ_ONCE(id->unread) >= UCM_MAX_UNREAD)
			return ucm_refuse(call, -ENOBUFS, "id %u has %u unread events, the limit",
					  id->handle, UCM_MAX_UNREAD);
		call->id = id;
	}
	return command->run(call);
}

ssize_t ucm_write(struct file *filp, const char __user *buf, size_t len, loff_t *pos)
{
	const struct ucm_command *command;
	struct rdma_ucm_cmd_hdr header;
	void __user *response = NULL;
	struct ucm_call call;
	int err;

	if (!ib_safe_file_access(filp))
		return refuse_write(-EACCES, "the file was opened with other credentials");
	command = read_header(buf, len, &header);
	if (IS_ERR(command))
		return PTR_ERR(command);

	memset(&call, 0, sizeof(call));
	call.name = command->name;
	call.file = filp->private_data;
	call.nonblock = filp->f_flags & O_NONBLOCK;
	call.out_len = min(header.out, command->out_size);
	if (copy_from_user(&call.in, buf + sizeof(header), min(header.in, command->in_size)))
		return -EFAULT;

	/* A bad address fails here, before an event is taken or an id is made or destroyed. */
	if (call.out_len) {
		response = u64_to_user_ptr(*(u64 *)((void *)&call.in + command->response_at));
		if (clear_user(response, call.out_len))
			return ucm_refuse(&call, -EFAULT, "the response's address is not writable");
	}

	err = run(command, &call);
	if (err)
		return err;
	return copy_to_user(response, &call.out, call.out_len) ? -EFAULT : len;
}
