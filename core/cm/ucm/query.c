// SPDX-License-Identifier: GPL-2.0
/* The commands that read an id's addresses, its path and the attributes of its QP. */
#include "core/user_attr.h"
#include "ucm.h"

static void path_to_user(struct ib_user_path_rec *user, const struct sa_path_rec *path)
{
	user->slid = htons(ntohl(sa_path_get_slid(path)));
	user->dlid = htons(ntohl(sa_path_get_dlid(path)));
	user->raw_traffic = sa_path_get_raw_traffic(path);
	user->sl = path->sl;
	user->traffic_class = path->traffic_class;
	user->flow_label = path->flow_label;
	user->hop_limit = path->hop_limit;
	user->numb_path = path->numb_path;
	user->reversible = path->reversible;
	user->preference = path->preference;
	user->packet_life_time = path->packet_life_time;
	user->packet_life_time_selector = path->packet_life_time_selector;
	user->rate = path->rate;
	user->rate_selector = path->rate_selector;
	user->mtu = path->mtu;
	user->mtu_selector = path->mtu_selector;
}

/* The older query, which has no room for an AF_IB address. */
int ucm_query_route(struct ucm_call *call)
{
	struct rdma_ucm_query_route_resp *resp = &call->out.route;
	struct ib_user_path_rec *route = &resp->ib_route[0];
	struct rcm_snapshot id;
	int err;

	err = rcm_user_snapshot(call->id->cm, &id);
	if (err)
		return err;

	resp->node_guid = (__force u64)id.node_guid;
	resp->ibdev_index = id.device_index;
	resp->port_num = id.port_num;
	memcpy(&resp->src_addr, &id.src, sizeof(resp->src_addr));
	memcpy(&resp->dst_addr, &id.dst, sizeof(resp->dst_addr));
	memcpy(route->sgid, &id.sgid, sizeof(route->sgid));
	memcpy(route->dgid, &id.dgid, sizeof(route->dgid));
	route->pkey = htons(id.pkey);
	resp->num_paths = id.has_path;
	if (id.has_path)
		path_to_user(route, &id.path);
	return 0;
}

static void answer_addresses(struct rdma_ucm_query_addr_resp *resp, const struct rcm_snapshot *id)
{
	resp->node_guid = (__force u64)id->node_guid;
	resp->ibdev_index = id->device_index;
	resp->port_num = id->port_num;
	resp->pkey = (__force u16)htons(id->pkey);
	resp->src_size = rcm_sockaddr_size(id->src.ss_family);
	resp->dst_size = rcm_sockaddr_size(id->dst.ss_family);
	resp->src_addr = id->src;
	resp->dst_addr = id->dst;
}

/* Puts an IP address the way that AF_IB would. */
static void as_gid(struct rdma_cm_id *cm, struct sockaddr_storage *addr, const union ib_gid *gid,
		   u16 pkey)
{
	struct sockaddr_ib *ib = (struct sockaddr_ib *)addr;
	__be64 service_id = rdma_get_service_id(cm, (struct sockaddr *)addr);

	if (addr->ss_family == AF_IB)
		return;
	memset(addr, 0, sizeof(*addr));
	ib->sib_family = AF_IB;
	ib->sib_pkey = htons(pkey);
	ib->sib_sid = service_id;
	memcpy(&ib->sib_addr, gid, sizeof(*gid));
}

static void answer_path(struct ucm_call *call, const struct rcm_snapshot *id)
{
	struct ucm_path_resp *resp = &call->out.path;

	resp->num_paths = id->has_path;
	if (!id->has_path || call->out_len < sizeof(*resp)) {
		call->out_len = offsetof(struct ucm_path_resp, path);
		return;
	}
	call->out_len = sizeof(*resp);
	resp->path.flags = UCM_PRIMARY_PATH;
	ib_sa_pack_path(&id->path, resp->path.path_rec);
}

int ucm_query(struct ucm_call *call)
{
	const size_t least = offsetof(struct rdma_ucm_query_addr_resp, ibdev_index);
	u32 option = call->in.query.option;
	struct rcm_snapshot id;
	int err;

	if (option > RDMA_USER_CM_QUERY_GID)
		return ucm_refuse(call, -EOPNOTSUPP, "there is no query %u", option);
	err = rcm_user_snapshot(call->id->cm, &id);
	if (err)
		return err;

	if (option == RDMA_USER_CM_QUERY_PATH) {
		answer_path(call, &id);
		return 0;
	}
	if (call->out_len < least)
		return ucm_refuse(call, -ENOSPC, "out %zu is below the minimum of %zu",
				  call->out_len, least);
	if (option == RDMA_USER_CM_QUERY_GID) {
		as_gid(call->id->cm, &id.src, &id.sgid, id.pkey);
		as_gid(call->id->cm, &id.dst, &id.dgid, id.pkey);
	}
	answer_addresses(&call->out.addr, &id);
	return 0;
}

int ucm_init_qp_attr(struct ucm_call *call)
{
	struct ib_qp_attr attr = { .qp_state = call->in.init_qp_attr.qp_state };
	int mask, err;

	err = ib_check_max(NULL, call->name, &call->in.init_qp_attr, qp_state, IB_QPS_ERR) ?:
	      rdma_init_qp_attr(call->id->cm, &attr, &mask);
	if (err)
		return err;
	ib_qp_attr_to_user(&call->out.qp_attr, &attr);
	call->out.qp_attr.qp_attr_mask = mask;
	return 0;
}
