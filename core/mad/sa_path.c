// SPDX-License-Identifier: GPL-2.0
/* Paths: asking the SA for one, and making an address of it. */
#include "core/mad/sa.h"

struct sa_path_query {
	struct ib_sa_query query;
	struct ib_sa_client *client;
	struct sa_port *port;
	union ib_gid dgid;
	void (*callback)(int status, struct sa_path_rec *resp, unsigned int num_paths,
			 void *context);
	void *context;
};

static void sa_path_done(struct ib_sa_query *query, int status, const struct ib_sa_mad *answer)
{
	struct sa_path_query *path = container_of(query, struct sa_path_query, query);
	struct sa_path_rec rec;

	if (!status)
		ib_sa_unpack_path(answer->data, &rec);
	else if (answer)
		ib_report_refusal(path->port->device, "get_path", status,
				  "the SA answers status %#06x for a path to %pI6c",
				  be16_to_cpu(answer->mad_hdr.status), &path->dgid);

	if (path->callback)
		path->callback(status, status ? NULL : &rec, !status, path->context);
	sa_client_put(path->client);
	kfree(path);
}

/**
 * ib_sa_path_rec_get() - ask the subnet administrator for a path
 * @client: who asks
 * @device: the device
 * @port_num: its InfiniBand port
 * @rec: what the path has to be like
 * @comp_mask: which fields of @rec count
 * @timeout_ms: the time for all tries together
 * @gfp: how to allocate; with %GFP_ATOMIC this works in any context
 * @callback: runs once, perhaps before this returns. It gets 0 and a path,
 *	-EINVAL if the SA refuses, -ETIMEDOUT, -EINTR if the query was cancelled,
 *	-EPROTO for an answer to another question, or -EIO.
 * @context: for @callback
 * @query: set, before @callback can run, to a handle for ib_sa_cancel_query()
 *
 * Return: an id for ib_sa_cancel_query(), or an error; -EAGAIN means that the
 * port has no subnet manager yet.
 */
int ib_sa_path_rec_get(struct ib_sa_client *client, struct ib_device *device, u32 port_num,
		       struct sa_path_rec *rec, ib_sa_comp_mask comp_mask,
		       unsigned long timeout_ms, gfp_t gfp,
		       void (*callback)(int status, struct sa_path_rec *resp,
					unsigned int num_paths, void *context),
		       void *context, struct ib_sa_query **query)
{
	struct sa_port *port = sa_port_find(device, port_num, "get_path");
	struct sa_request request = {
		.method = IB_MGMT_METHOD_GET,
		.attribute = IB_SA_ATTR_PATH_REC,
		.comp_mask = comp_mask,
		.timeout_ms = timeout_ms,
	};
	struct sa_path_query *path;
	int id;

	*query = NULL;
	if (IS_ERR(port))
		return PTR_ERR(port);
	if (rec->rec_type != SA_PATH_REC_TYPE_IB)
		return ib_refuse(device, "get_path", -EINVAL, "path type %u is not InfiniBand",
				 rec->rec_type);
	ib_sa_pack_path(rec, request.record);

	path = kzalloc(sizeof(*path), gfp);
	if (!path)
		return -ENOMEM;
	path->query.done = sa_path_done;
	path->client = client;
	path->port = port;
	path->dgid = rec->dgid;
	path->callback = callback;
	path->context = context;

	sa_client_get(client);
	*query = &path->query;
	id = sa_query_send(port, &path->query, &request, gfp);
	if (id < 0) {
		*query = NULL;
		sa_client_put(client);
		kfree(path);
	}
	return id;
}
EXPORT_SYMBOL_GPL(ib_sa_path_rec_get);

/**
 * ib_init_ah_attr_from_path() - make the address that a path leads to
 * @device: the device
 * @port_num: its port
 * @rec: the path. On RoCE, its MAC is taken as it is.
 * @attr: the address, for rdma_destroy_ah_attr(); it holds nothing after an error
 * @sgid: the source GID, which @attr then holds too. On InfiniBand, NULL looks it up.
 *
 * Return: 0 or an error.
 */
int ib_init_ah_attr_from_path(struct ib_device *device, u32 port_num,
			      const struct sa_path_rec *rec, struct rdma_ah_attr *attr,
			      const struct ib_gid_attr *sgid)
{
	static const char verb[] = "init_ah_attr_from_path";
	bool roce = sa_path_is_roce(rec);
	u8 lmc = 0;

	*attr = (struct rdma_ah_attr) {
		.type = roce ? RDMA_AH_ATTR_TYPE_ROCE : RDMA_AH_ATTR_TYPE_IB,
		.port_num = port_num,
		.sl = rec->sl,
		.static_rate = rec->rate,
	};
	if (ib_check_port(device, verb, port_num))
		return -EINVAL;
	if (attr->type != rdma_ah_find_type(device, port_num))
		return ib_refuse(device, verb, -EINVAL, "path type %u does not suit port %u",
				 rec->rec_type, port_num);

	if (roce) {
		if (!sgid)
			return ib_refuse(device, verb, -EINVAL, "a RoCE path needs its source GID");
		memcpy(attr->roce.dmac, rec->roce.dmac, ETH_ALEN);
	} else {
		ib_get_cached_lmc(device, port_num, &lmc);
		attr->ib.dlid = be16_to_cpu(rec->ib.dlid);
		attr->ib.src_path_bits = be16_to_cpu(rec->ib.slid) & (BIT(lmc) - 1);
		if (!rec->hop_limit)
			return 0;
	}

	if (sgid)
		rdma_hold_gid_attr(sgid);
	else
		sgid = rdma_find_gid_by_port(device, &rec->sgid, IB_GID_TYPE_IB, port_num, NULL);
	if (IS_ERR(sgid))
		return ib_refuse(device, verb, PTR_ERR(sgid), "port %u has no GID %pI6c", port_num,
				 &rec->sgid);

	rdma_move_grh_sgid_attr(attr, &rec->dgid, be32_to_cpu(rec->flow_label), rec->hop_limit,
				rec->traffic_class, sgid);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_init_ah_attr_from_path);
