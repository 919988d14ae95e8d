// SPDX-License-Identifier: GPL-2.0
/* InfiniBand: IPoIB's addresses hold the GIDs, and the subnet administrator knows the rest. */
#include <linux/if_infiniband.h>
#include <linux/unaligned.h>

#include "id.h"

/* An IPoIB hardware address is a QP number and a GID; a group's has the P_Key too (RFC 4391). */
#define HW_ADDR_GID		4
#define HW_ADDR_SIGNATURE	6
#define HW_ADDR_PKEY		8

/* In the MGIDs of RDMA_PS_UDP it replaces IPoIB's 0x1b, which keeps the two apart. */
#define OWN_SIGNATURE		0x01

static struct ib_sa_client sa_client;

static union ib_gid gid_in(const u8 *hw_addr)
{
	union ib_gid gid;

	memcpy(&gid, hw_addr + HW_ADDR_GID, sizeof(gid));
	return gid;
}

static const struct ib_gid_attr *infiniband_source_gid(const struct rcm_port *port,
						       struct net_device *ndev,
						       const struct in6_addr *ip, bool routed,
						       u16 *pkey)
{
	union ib_gid gid;

	if (ndev->type != ARPHRD_INFINIBAND || ndev->addr_len != INFINIBAND_ALEN)
		return ERR_PTR(-ENOENT);
	gid = gid_in(ndev->dev_addr);
	*pkey = get_unaligned_be16(ndev->broadcast + HW_ADDR_PKEY);
	return rdma_find_gid_by_port(port->device->ib, &gid, IB_GID_TYPE_IB, port->num, NULL);
}

static int infiniband_peer_gid(const struct ib_hop *hop, union ib_gid *gid)
{
	if (hop->routed)
		return ib_refuse(NULL, "rdma_resolve_addr", -EADDRNOTAVAIL,
				 "%pI6c is behind an IP gateway, so its GID is unknown", &hop->dst);
	*gid = gid_in(hop->hw_addr);
	return 0;
}

static void path_found(int status, struct sa_path_rec *path, unsigned int count, void *context)
{
	struct rcm_id *id = context;

	if (!status)
		id->path = *path;
	else if (status != -EINTR)
		ib_report_refusal(NULL, "rdma_resolve_route", status,
				  "the subnet administrator gave no path to %pI6c", &id->dgid);
	rcm_route_done(id, status);
	rcm_id_put(id);
}

/* IPv4 has its TOS ask for a class of service; the others have a traffic class of their own. */
static ib_sa_comp_mask ask_for_class(struct rcm_id *id, struct sa_path_rec *path)
{
	const struct sockaddr_storage *src = rcm_src(id);
	__be32 flowinfo;

	if (src->ss_family == AF_INET) {
		path->qos_class = htons(max_t(int, id->options.tos, 0));
		return IB_SA_PATH_REC_QOS_CLASS;
	}
	flowinfo = src->ss_family == AF_IB ? ((const struct sockaddr_ib *)src)->sib_flowinfo :
					     ((const struct sockaddr_in6 *)src)->sin6_flowinfo;
	path->traffic_class = ip6_tclass(flowinfo);
	return IB_SA_PATH_REC_TRAFFIC_CLASS;
}

static int infiniband_resolve_route(struct rcm_id *id, unsigned long timeout_ms)
{
	struct sa_path_rec wanted = {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.service_id = rdma_get_service_id(&id->pub, (struct sockaddr *)rcm_dst(id)),
		.sgid = rcm_link(id)->sgid_attr->gid,
		.dgid = id->dgid,
		.pkey = htons(id->pkey),
		.reversible = 1,
		.numb_path = 1,
	};
	ib_sa_comp_mask mask = ask_for_class(id, &wanted);

	mask |= IB_SA_PATH_REC_SERVICE_ID | IB_SA_PATH_REC_SGID | IB_SA_PATH_REC_DGID;
	mask |= IB_SA_PATH_REC_PKEY | IB_SA_PATH_REC_REVERSIBLE | IB_SA_PATH_REC_NUMB_PATH;
	id->query_id = ib_sa_path_rec_get(&sa_client, id->pub.device, id->port->num, &wanted, mask,
					  timeout_ms, GFP_KERNEL, path_found, rcm_id_get(id),
					  &id->query);
	if (id->query_id >= 0)
		return 0;
	id->query = NULL;
	rcm_id_put(id);
	return id->query_id;
}

static void infiniband_cancel_route(struct rcm_id *id)
{
	if (id->query)
		ib_sa_cancel_query(id->query_id, id->query);
}

/* The partition's IPoIB broadcast address. An AF_IB id has no interface to take it from. */
static void broadcast_address(struct rcm_id *id, u8 hw_addr[MAX_ADDR_LEN])
{
	static const u8 template[INFINIBAND_ALEN] = {
		0x00, 0xff, 0xff, 0xff, 0xff, 0x12, 0x40, 0x1b, [16] = 0xff, 0xff, 0xff, 0xff
	};

	if (rcm_link(id)->bound_dev_if) {
		memcpy(hw_addr, rcm_link(id)->broadcast, INFINIBAND_ALEN);
		return;
	}
	memcpy(hw_addr, template, INFINIBAND_ALEN);
	put_unaligned_be16(id->pkey | IB_PKEY_FULL_MEMBER, hw_addr + HW_ADDR_PKEY);
}

/* Our groups take their parameters from the broadcast group, which IPoIB has joined. */
static int broadcast_group(struct rcm_id *id, const char *verb, struct ib_sa_mcmember_rec *rec)
{
	u8 hw_addr[MAX_ADDR_LEN];
	union ib_gid mgid;
	int err;

	broadcast_address(id, hw_addr);
	mgid = gid_in(hw_addr);
	err = ib_sa_get_mcmember_rec(id->pub.device, id->port->num, &mgid, rec);
	if (err)
		return ib_refuse(id->pub.device, verb, err,
				 "IPoIB has not joined the broadcast group %pI6c", &mgid);
	return 0;
}

static int infiniband_default_qkey(struct rcm_id *id, u32 *qkey)
{
	struct ib_sa_mcmember_rec rec;
	int err = broadcast_group(id, "rdma_init_qp_attr", &rec);

	if (!err)
		*qkey = ntohl(rec.qkey);
	return err;
}

/* The wildcard has the subnet administrator pick a group; its picks look like ff1x:a01b::. */
static union ib_gid mgid_of(struct rcm_id *id, const struct rcm_endpoint *addr)
{
	u8 broadcast[MAX_ADDR_LEN], hw_addr[MAX_ADDR_LEN];

	if (addr->family == AF_IB || rcm_is_wildcard(addr) ||
	    (addr->ip.s6_addr32[0] & htonl(0xfff0ffff)) == htonl(0xff10a01b))
		return rcm_ip_to_gid(&addr->ip);

	broadcast_address(id, broadcast);
	if (addr->family == AF_INET)
		ip_ib_mc_map(addr->ip.s6_addr32[3], broadcast, hw_addr);
	else
		ipv6_ib_mc_map(&addr->ip, broadcast, hw_addr);
	if (id->pub.ps == RDMA_PS_UDP)
		hw_addr[HW_ADDR_SIGNATURE + 1] = OWN_SIGNATURE;
	return gid_in(hw_addr);
}

/* The group has yet to be left, so its device is still there. */
static int group_changed(int status, struct ib_sa_multicast *membership)
{
	struct rcm_group *group = membership->context;
	struct rdma_ah_attr attr = {};

	if (!status)
		status = ib_init_ah_from_mcmember(group->port->device->ib, group->port->num,
						  &membership->rec, NULL, IB_GID_TYPE_IB, &attr);
	rcm_group_report(group, status, &attr, ntohl(membership->rec.qkey));
	return 0;
}

static int infiniband_join(struct rcm_id *id, struct rcm_group *group)
{
	ib_sa_comp_mask mask = IB_SA_MCMEMBER_REC_JOIN_STATE | IB_SA_MCMEMBER_REC_PORT_GID;
	struct ib_sa_mcmember_rec rec;
	int err;

	err = broadcast_group(id, "rdma_join_multicast", &rec);
	if (err)
		return err;
	rec.join_state = group->join_state;
	rec.port_gid = rcm_link(id)->sgid_attr->gid;
	rec.mgid = mgid_of(id, &group->addr);
	rec.qkey = htonl(id->qkey);
	rec.pkey = htons(id->pkey);

	/* What it takes to create the group, should we be the first. */
	mask |= IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_QKEY | IB_SA_MCMEMBER_REC_PKEY;
	mask |= IB_SA_MCMEMBER_REC_TRAFFIC_CLASS | IB_SA_MCMEMBER_REC_FLOW_LABEL |
		IB_SA_MCMEMBER_REC_SL;
	/* IPoIB's groups must be just like its broadcast group. */
	if (id->pub.ps == RDMA_PS_IPOIB)
		mask |= IB_SA_MCMEMBER_REC_HOP_LIMIT |
			IB_SA_MCMEMBER_REC_MTU | IB_SA_MCMEMBER_REC_MTU_SELECTOR |
			IB_SA_MCMEMBER_REC_RATE | IB_SA_MCMEMBER_REC_RATE_SELECTOR;

	group->membership = ib_sa_join_multicast(&sa_client, id->pub.device, id->port->num, &rec,
						 mask, GFP_KERNEL, group_changed, group);
	return PTR_ERR_OR_ZERO(group->membership);
}

static void infiniband_leave(struct rcm_group *group)
{
	ib_sa_free_multicast(group->membership);
}

const struct rcm_transport rcm_infiniband = {
	.manager = &rcm_ib_cm,
	.source_gid = infiniband_source_gid,
	.peer_gid = infiniband_peer_gid,
	.resolve_route = infiniband_resolve_route,
	.cancel_route = infiniband_cancel_route,
	.default_qkey = infiniband_default_qkey,
	.join = infiniband_join,
	.leave = infiniband_leave,
};

int rcm_infiniband_init(void)
{
	ib_sa_register_client(&sa_client);
	return 0;
}

void rcm_infiniband_exit(void)
{
	ib_sa_unregister_client(&sa_client);
}
