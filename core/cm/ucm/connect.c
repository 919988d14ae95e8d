// SPDX-License-Identifier: GPL-2.0
/* The commands that lead to a connection and end it. rdma_cm checks the id's state. */
#include <rdma/ib_cm.h>

#include "ucm.h"

/* An address in a field of @room bytes. A non-zero @size is what the process says it has. */
int ucm_check_address(struct ucm_call *call, const void *addr, size_t room, size_t size)
{
	sa_family_t family = ((const struct sockaddr *)addr)->sa_family;
	size_t needed = rcm_sockaddr_size(family);

	if (!needed || needed > room)
		return ucm_refuse(call, -EINVAL, "it takes no address of family %u", family);
	if (size && size != needed)
		return ucm_refuse(call, -EINVAL, "an address of family %u has %zu bytes, not %zu",
				  family, needed, size);
	return 0;
}

int ucm_check_sized_address(struct ucm_call *call, const struct sockaddr_storage *addr, u16 size)
{
	if (!size)
		return ucm_refuse(call, -EINVAL, "the address's size is 0");
	return ucm_check_address(call, addr, sizeof(*addr), size);
}

static int check_reserved(struct ucm_call *call, u32 reserved)
{
	return reserved ? ucm_refuse(call, -EINVAL, "reserved is %#x, not 0", reserved) : 0;
}

int ucm_bind_ip(struct ucm_call *call)
{
	struct rdma_ucm_bind_ip *cmd = &call->in.bind_ip;

	return ucm_check_address(call, &cmd->addr, sizeof(cmd->addr), 0) ?:
	       rdma_bind_addr(call->id->cm, (struct sockaddr *)&cmd->addr);
}

int ucm_bind(struct ucm_call *call)
{
	struct rdma_ucm_bind *cmd = &call->in.bind;

	return check_reserved(call, cmd->reserved) ?:
	       ucm_check_sized_address(call, &cmd->addr, cmd->addr_size) ?:
	       rdma_bind_addr(call->id->cm, (struct sockaddr *)&cmd->addr);
}

int ucm_resolve_ip(struct ucm_call *call)
{
	struct rdma_ucm_resolve_ip *cmd = &call->in.resolve_ip;
	int err = ucm_check_address(call, &cmd->dst_addr, sizeof(cmd->dst_addr), 0);

	if (!err && cmd->src_addr.sin6_family)
		err = ucm_check_address(call, &cmd->src_addr, sizeof(cmd->src_addr), 0);
	return err ?: rdma_resolve_addr(call->id->cm, (struct sockaddr *)&cmd->src_addr,
					(struct sockaddr *)&cmd->dst_addr, cmd->timeout_ms);
}

int ucm_resolve_addr(struct ucm_call *call)
{
	struct rdma_ucm_resolve_addr *cmd = &call->in.resolve_addr;
	int err = check_reserved(call, cmd->reserved) ?:
		  ucm_check_sized_address(call, &cmd->dst_addr, cmd->dst_size);

	if (!err && cmd->src_size)
		err = ucm_check_sized_address(call, &cmd->src_addr, cmd->src_size);
	return err ?: rdma_resolve_addr(call->id->cm, (struct sockaddr *)&cmd->src_addr,
					(struct sockaddr *)&cmd->dst_addr, cmd->timeout_ms);
}

int ucm_resolve_route(struct ucm_call *call)
{
	return rdma_resolve_route(call->id->cm, call->in.resolve_route.timeout_ms);
}

int ucm_listen(struct ucm_call *call)
{
	u32 limit = READ_ONCE(ucm_max_backlog);

	return rdma_listen(call->id->cm, min_not_zero(call->in.listen.backlog, limit));
}

static struct rdma_conn_param conn_from_user(const struct rdma_ucm_conn_param *user)
{
	return (struct rdma_conn_param) {
		.qp_num = user->qp_num,
		.qkey = user->qkey,
		.srq = user->srq,
		.flow_control = user->flow_control,
		.initiator_depth = user->initiator_depth,
		.responder_resources = user->responder_resources,
		.rnr_retry_count = user->rnr_retry_count,
		.retry_count = user->retry_count,
		.private_data_len = user->private_data_len,
		.private_data = user->private_data,
	};
}

int ucm_connect(struct ucm_call *call)
{
	const struct rdma_ucm_connect *cmd = &call->in.connect;
	struct rdma_conn_param param = conn_from_user(&cmd->conn_param);

	if (!cmd->conn_param.valid)
		return ucm_refuse(call, -EINVAL, "conn_param.valid is 0");
	return rcm_user_connect(call->id->cm, &param, &cmd->ece);
}

/* Without parameters it is the active side's last step, rdma_establish(). */
int ucm_accept(struct ucm_call *call)
{
	const struct rdma_ucm_accept *cmd = &call->in.accept;
	struct rdma_conn_param param = conn_from_user(&cmd->conn_param);
	struct ucm_id *id = call->id;
	int err;

	/* The peer's answer must find the id with its name. */
	rdma_lock_handler(id->cm);
	err = rcm_user_accept(id->cm, cmd->conn_param.valid ? &param : NULL, &cmd->ece);
	if (!err && cmd->conn_param.valid)
		id->uid = cmd->uid;
	rdma_unlock_handler(id->cm);
	return err;
}

int ucm_reject(struct ucm_call *call)
{
	const struct rdma_ucm_reject *cmd = &call->in.reject;
	u8 reason = cmd->reason ?: IB_CM_REJ_CONSUMER_DEFINED;

	if (reason != IB_CM_REJ_CONSUMER_DEFINED && reason != IB_CM_REJ_VENDOR_OPTION_NOT_SUPPORTED)
		return ucm_refuse(call, -EINVAL, "reason %u is not one that a program can give",
				  reason);
	return rdma_reject(call->id->cm, cmd->private_data, cmd->private_data_len, reason);
}

int ucm_disconnect(struct ucm_call *call)
{
	return rdma_disconnect(call->id->cm);
}

int ucm_notify(struct ucm_call *call)
{
	return rdma_notify(call->id->cm, call->in.notify.event);
}
