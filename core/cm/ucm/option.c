// SPDX-License-Identifier: GPL-2.0
/* The command that sets an option, whose value is elsewhere in the process's memory. */
#include "ucm.h"

/* A path for each direction and purpose, primary and alternate. */
#define MAX_PATHS	6

static int fetch(struct ucm_call *call, void *value, size_t size)
{
	const struct rdma_ucm_set_option *cmd = &call->in.set_option;

	if (cmd->optlen != size)
		return ucm_refuse(call, -EINVAL, "option %u has %zu bytes, not %u", cmd->optname,
				  size, cmd->optlen);
	return copy_from_user(value, u64_to_user_ptr(cmd->optval), size) ? -EFAULT : 0;
}

static int set_id_option(struct ucm_call *call)
{
	struct rdma_cm_id *cm = call->id->cm;
	int flag, err;
	u8 byte;

	switch (call->in.set_option.optname) {
	case RDMA_OPTION_ID_TOS:
		err = fetch(call, &byte, sizeof(byte));
		if (!err)
			rdma_set_service_type(cm, byte);
		return err;
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return fetch(call, &byte, sizeof(byte)) ?: rdma_set_ack_timeout(cm, byte);
	case RDMA_OPTION_ID_REUSEADDR:
		return fetch(call, &flag, sizeof(flag)) ?: rdma_set_reuseaddr(cm, flag);
	case RDMA_OPTION_ID_AFONLY:
		return fetch(call, &flag, sizeof(flag)) ?: rdma_set_afonly(cm, flag);
	default:
		return ucm_refuse(call, -EOPNOTSUPP, "an id has no option %u",
				  call->in.set_option.optname);
	}
}

static int set_path(struct ucm_call *call)
{
	u32 len = call->in.set_option.optlen;
	struct ib_path_rec_data offered[MAX_PATHS];
	struct sa_path_rec path = {};
	int err;

	if (len % sizeof(offered[0]) || len > sizeof(offered))
		return ucm_refuse(call, -EINVAL, "optlen %u is not up to %u paths of %zu bytes",
				  len, MAX_PATHS, sizeof(offered[0]));
	err = fetch(call, offered, len);
	if (err)
		return err;

	for (int i = 0; i < len / sizeof(offered[0]); i++) {
		if (offered[i].flags == UCM_PRIMARY_PATH) {
			ib_sa_unpack_path(offered[i].path_rec, &path);
			return rcm_user_set_path(call->id->cm, &path);
		}
	}
	return ucm_refuse(call, -EINVAL, "no path is primary, bidirectional and good for MADs");
}

int ucm_set_option(struct ucm_call *call)
{
	const struct rdma_ucm_set_option *cmd = &call->in.set_option;

	if (cmd->level == RDMA_OPTION_ID)
		return set_id_option(call);
	if (cmd->level == RDMA_OPTION_IB && cmd->optname == RDMA_OPTION_IB_PATH)
		return set_path(call);
	return ucm_refuse(call, -EOPNOTSUPP, "level %u has no option %u", cmd->level, cmd->optname);
}
