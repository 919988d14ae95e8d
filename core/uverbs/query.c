// SPDX-License-Identifier: GPL-2.0
/* What a program can ask about the device, its ports and their GIDs. */
#include "command.h"

static void describe_device(const struct ib_device *device,
			    struct ib_uverbs_query_device_resp *response)
{
	const struct ib_device_attr *attr = &device->attrs;

	*response = (struct ib_uverbs_query_device_resp) {
		.node_guid = device->node_guid,
		.phys_port_cnt = device->phys_port_cnt,
		.fw_ver = attr->fw_ver,
		.sys_image_guid = attr->sys_image_guid,
		.vendor_id = attr->vendor_id,
		.vendor_part_id = attr->vendor_part_id,
		.hw_ver = attr->hw_ver,
		.device_cap_flags = lower_32_bits(attr->device_cap_flags),
		.atomic_cap = attr->atomic_cap,

		.max_pd = attr->max_pd,
		.max_ah = attr->max_ah,
		.max_pkeys = attr->max_pkeys,
		.local_ca_ack_delay = attr->local_ca_ack_delay,

		.max_cq = attr->max_cq,
		.max_cqe = attr->max_cqe,

		.max_qp = attr->max_qp,
		.max_qp_wr = attr->max_qp_wr,
		.max_sge = min(attr->max_send_sge, attr->max_recv_sge),
		.max_sge_rd = attr->max_sge_rd,
		.max_qp_rd_atom = attr->max_qp_rd_atom,
		.max_qp_init_rd_atom = attr->max_qp_init_rd_atom,
		.max_res_rd_atom = attr->max_res_rd_atom,

		.max_srq = attr->max_srq,
		.max_srq_wr = attr->max_srq_wr,
		.max_srq_sge = attr->max_srq_sge,

		.max_mr = attr->max_mr,
		.max_mw = attr->max_mw,
		.max_mr_size = attr->max_mr_size,
		.page_size_cap = attr->page_size_cap,

		.max_mcast_grp = attr->max_mcast_grp,
		.max_mcast_qp_attach = attr->max_mcast_qp_attach,
		.max_total_mcast_qp_attach = attr->max_total_mcast_qp_attach,
	};
}

int uverbs_query_device(struct uverbs_call *call)
{
	struct ib_uverbs_query_device_resp response;

	describe_device(call->device, &response);
	return uverbs_respond(call, &response, sizeof(response));
}

static int let_provider_describe(struct uverbs_call *call)
{
	struct ib_device *device = call->device;

	if (!device->ops.query_device_user || !call->udata.outlen)
		return 0;
	return device->ops.query_device_user(device, &call->udata);
}

int uverbs_ex_query_device(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_query_device *request = &call->request->ex_query_device;
	const struct ib_device_attr *attr = &call->device->attrs;
	struct ib_uverbs_ex_query_device_resp response = {
		.response_length = uverbs_response_length(call, sizeof(response)),
		.timestamp_mask = attr->timestamp_mask,
		.hca_core_clock = attr->hca_core_clock,
		.device_cap_flags_ex = attr->device_cap_flags,
		.cq_moderation_caps = {
			.max_cq_moderation_count = attr->cq_caps.max_cq_moderation_count,
			.max_cq_moderation_period = attr->cq_caps.max_cq_moderation_period,
		},
	};

	describe_device(call->device, &response.base);
	return uverbs_check_unused(call, -EINVAL, "comp_mask", request->comp_mask) ?:
	       uverbs_check_unused(call, -EINVAL, "reserved", request->reserved) ?:
	       let_provider_describe(call) ?: uverbs_respond(call, &response, sizeof(response));
}

static int check_port(struct uverbs_call *call, u64 port)
{
	return ib_check_port(call->device, call->verb, min_t(u64, port, U32_MAX));
}

static int describe_port(struct uverbs_call *call, u64 port,
			 struct ib_uverbs_query_port_resp_ex *response)
{
	struct ib_device *device = call->device;
	struct ib_port_attr attr;
	int err;

	err = check_port(call, port) ?: ib_query_port(device, port, &attr);
	if (err)
		return err;

	*response = (struct ib_uverbs_query_port_resp_ex) {
		.port_cap_flags2 = attr.port_cap_flags2,
		.active_speed_ex = attr.active_speed,
	};
	response->legacy_resp = (struct ib_uverbs_query_port_resp) {
		.link_layer = rdma_port_get_link_layer(device, port),
		.flags = rdma_is_grh_required(device, port) ? IB_UVERBS_QPF_GRH_REQUIRED : 0,
		.state = attr.state,
		.phys_state = attr.phys_state,
		.active_width = attr.active_width,
		/* The fastest that fits in a byte. */
		.active_speed = min_t(u16, attr.active_speed, IB_SPEED_NDR),
		.max_mtu = attr.max_mtu,
		.active_mtu = attr.active_mtu,
		.max_msg_sz = attr.max_msg_sz,
		.port_cap_flags = (attr.port_cap_flags & ~IB_UVERBS_PCF_IP_BASED_GIDS) |
				  (attr.ip_gids ? IB_UVERBS_PCF_IP_BASED_GIDS : 0),
		.pkey_tbl_len = attr.pkey_tbl_len,
		.gid_tbl_len = attr.gid_tbl_len,

		.lid = attr.lid,
		.sm_lid = attr.sm_lid,
		.lmc = attr.lmc,
		.sm_sl = attr.sm_sl,
		.max_vl_num = attr.max_vl_num,
		.subnet_timeout = attr.subnet_timeout,
		.init_type_reply = attr.init_type_reply,
		.bad_pkey_cntr = attr.bad_pkey_cntr,
		.qkey_viol_cntr = attr.qkey_viol_cntr,
	};
	return 0;
}

int uverbs_query_port(struct uverbs_call *call)
{
	struct ib_uverbs_query_port_resp_ex response;

	return describe_port(call, call->request->query_port.port_num, &response) ?:
	       uverbs_respond(call, &response.legacy_resp, sizeof(response.legacy_resp));
}

int uverbs_method_query_port(struct uverbs_call *call)
{
	struct ib_uverbs_query_port_resp_ex response;

	return describe_port(call, call->args[UVERBS_ATTR_QUERY_PORT_PORT_NUM].value, &response) ?:
	       uverbs_set_arg(call, UVERBS_ATTR_QUERY_PORT_RESP, &response, sizeof(response));
}

/* To a context, an entry of another namespace is an empty one. */
static bool describe_gid(struct uverbs_call *call, u32 port, u32 index,
			 struct ib_uverbs_gid_entry *entry)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(call->device, port, index);
	struct net_device *ndev;
	bool visible;

	if (IS_ERR(attr))
		return false;

	*entry = (struct ib_uverbs_gid_entry) {
		.port_num = port,
		.gid_index = index,
		.gid_type = attr->gid_type,
	};
	memcpy(entry->gid, &attr->gid, sizeof(entry->gid));

	scoped_guard(rcu) {
		ndev = rdma_read_gid_attr_ndev_rcu(attr);
		if (!IS_ERR(ndev))
			entry->netdev_ifindex = READ_ONCE(ndev->ifindex);
	}
	visible = rdma_gid_in_netns(attr, call->udata.context->net);
	rdma_put_gid_attr(attr);
	return visible;
}

int uverbs_method_query_gid_entry(struct uverbs_call *call)
{
	u64 flags = call->args[UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS].value;
	u64 index = call->args[UVERBS_ATTR_QUERY_GID_ENTRY_GID_INDEX].value;
	u64 port = call->args[UVERBS_ATTR_QUERY_GID_ENTRY_PORT].value;
	struct ib_uverbs_gid_entry entry;
	int err;

	err = uverbs_check_unused(call, -EINVAL, "flags", flags) ?:
	      check_port(call, port) ?:
	      ib_check_range(call->device, call->verb, "gid_index", index, 0,
			     call->device->port_immutable[port].gid_tbl_len - 1);
	if (err)
		return err;

	/* Programs walk the whole table, so an empty entry needs no reason. */
	if (!describe_gid(call, port, index, &entry))
		return -ENODATA;
	return uverbs_set_arg(call, UVERBS_ATTR_QUERY_GID_ENTRY_RESP_ENTRY, &entry, sizeof(entry));
}

int uverbs_method_query_gid_table(struct uverbs_call *call)
{
	const struct uverbs_arg *table = &call->args[UVERBS_ATTR_QUERY_GID_TABLE_RESP_ENTRIES];
	u64 stride = call->args[UVERBS_ATTR_QUERY_GID_TABLE_ENTRY_SIZE].value;
	u64 flags = call->args[UVERBS_ATTR_QUERY_GID_TABLE_FLAGS].value;
	struct ib_device *device = call->device;
	struct ib_uverbs_gid_entry entry;
	u32 port, room;
	u64 count = 0;
	int err;

	err = uverbs_check_unused(call, -EINVAL, "flags", flags) ?:
	      ib_check_range(device, call->verb, "entry_size", stride, 1, U16_MAX);
	if (err)
		return err;
	room = table->len / (u32)stride;

	rdma_for_each_port(device, port) {
		for (int index = 0; index < device->port_immutable[port].gid_tbl_len; index++) {
			if (!describe_gid(call, port, index, &entry) || count++ >= room)
				continue;
			err = uverbs_copy_out(call, table->buffer + (count - 1) * stride, &entry,
					      min_t(size_t, stride, sizeof(entry)));
			if (err)
				return err;
		}
	}

	return ib_check_range(device, call->verb, "max_entries", room, count, U32_MAX) ?:
	       uverbs_set_arg(call, UVERBS_ATTR_QUERY_GID_TABLE_RESP_NUM_ENTRIES, &count,
			      sizeof(count));
}
