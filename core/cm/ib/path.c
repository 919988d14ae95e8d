// SPDX-License-Identifier: GPL-2.0
/* Paths: between a consumer's record, a REQ's fields, a completion and an address. */
#include "core/frontend.h"
#include "cm.h"

#define IBCM_MAX_ACK_TIMEOUT	31

void ibcm_path_clear(struct ibcm_path *path)
{
	rdma_destroy_ah_attr(&path->ah);
	memset(path, 0, sizeof(*path));
}

/*
 * A zone is the network namespace of our GID, and 0 for all of InfiniBand. What a
 * peer calls itself counts within a zone only, and a message never touches a conn
 * of another: namespaces may share a device and use the same addresses.
 */
static u64 ibcm_zone(const struct rdma_ah_attr *ah)
{
	return ah->type == RDMA_AH_ATTR_TYPE_ROCE ? ib_gid_net_cookie(ah->grh.sgid_attr) : 0;
}

/* The way back to the sender of a MAD, from the GID that it came in on. */
int ibcm_path_from_wc(struct ibcm_path *path, struct ibcm_port *port,
		      const struct ib_mad_recv_wc *recv_wc)
{
	int err;

	err = ib_init_ah_attr_from_wc(port->dev->ib, port->num, recv_wc->wc, recv_wc->recv_buf.grh,
				      &path->ah);
	if (err)
		return err;
	path->zone = ibcm_zone(&path->ah);
	path->pkey_index = recv_wc->wc->pkey_index;
	path->valid = true;
	return 0;
}

static int ibcm_path_from_gid(struct ibcm_path *path, struct ibcm_device *dev,
			      const struct sa_path_rec *rec, const struct ib_gid_attr *sgid)
{
	struct ibcm_path new = { .valid = true };
	int err;

	if (sgid->device != dev->ib || !rdma_cap_ib_cm(dev->ib, sgid->port_num))
		return -EINVAL;
	err = ib_find_cached_pkey(dev->ib, sgid->port_num, be16_to_cpu(rec->pkey), &new.pkey_index);
	if (err)
		return err;
	err = ib_init_ah_attr_from_path(dev->ib, sgid->port_num, rec, &new.ah, sgid);
	if (err)
		return err;

	new.zone = ibcm_zone(&new.ah);
	new.ack_timeout = min(rec->packet_life_time + 1, IBCM_MAX_ACK_TIMEOUT);
	ibcm_path_clear(path);
	*path = new;
	return 0;
}

/* A RoCE path needs @sgid, since its address alone does not say which namespace is meant. */
int ibcm_path_from_rec(struct ibcm_path *path, struct ibcm_device *dev,
		       const struct sa_path_rec *rec, const struct ib_gid_attr *sgid)
{
	int err;

	if (sgid)
		return ibcm_path_from_gid(path, dev, rec, sgid);
	if (sa_path_is_roce(rec))
		return -EINVAL;

	sgid = rdma_find_gid(dev->ib, &rec->sgid, IB_GID_TYPE_IB, NULL);
	if (IS_ERR(sgid))
		return -EINVAL;
	err = ibcm_path_from_gid(path, dev, rec, sgid);
	rdma_put_gid_attr(sgid);
	return err;
}

/* Adds two times that are given as exponents, to the nearest power of two. */
u8 ibcm_ack_timeout(u8 round_trip, u8 ack_delay)
{
	int longer = max(round_trip, ack_delay);

	return min(abs_diff(round_trip, ack_delay) > 1 ? longer : longer + 1, IBCM_MAX_ACK_TIMEOUT);
}

/* Puts one of our paths as a REQ does. LIDs mean nothing beyond the subnet. */
void ibcm_describe_path(struct ibcm_wire_path *wire, const struct sa_path_rec *rec, u8 ack_delay)
{
	u16 permissive = be16_to_cpu(IB_LID_PERMISSIVE);
	bool local = rec->hop_limit <= 1;

	*wire = (struct ibcm_wire_path) {
		.sender_gid = rec->sgid,
		.receiver_gid = rec->dgid,
		.sender_lid = local ? be32_to_cpu(sa_path_get_slid(rec)) : permissive,
		.receiver_lid = local ? be32_to_cpu(sa_path_get_dlid(rec)) : permissive,
		.flow_label = be32_to_cpu(rec->flow_label),
		.rate = rec->rate,
		.traffic_class = rec->traffic_class,
		.hop_limit = rec->hop_limit,
		.sl = rec->sl,
		.subnet_local = local,
		.ack_timeout = ibcm_ack_timeout(rec->packet_life_time + 1, ack_delay),
	};
}

/* Turns a REQ's path round. What it leaves open is taken from how it arrived. */
static void ibcm_reverse_path(struct sa_path_rec *rec, const struct ibcm_wire_path *wire,
			      const struct ibcm_rx *rx, const struct ib_wc *wc)
{
	const struct rdma_ah_attr *from = &rx->source.ah;
	u16 permissive = be16_to_cpu(IB_LID_PERMISSIVE);

	*rec = (struct sa_path_rec) {
		.service_id = rx->msg.service_id,
		.sgid = wire->receiver_gid,
		.dgid = wire->sender_gid,
		.flow_label = cpu_to_be32(wire->flow_label),
		.hop_limit = wire->hop_limit,
		.traffic_class = wire->traffic_class,
		.reversible = 1,
		.pkey = cpu_to_be16(rx->msg.pkey),
		.sl = wire->sl,
		.mtu_selector = IB_SA_EQ,
		.mtu = rx->msg.req.mtu,
		.rate_selector = IB_SA_EQ,
		.rate = wire->rate,
		.packet_life_time_selector = IB_SA_EQ,
		.packet_life_time = max(wire->ack_timeout - 1, 0),
	};

	if (from->type == RDMA_AH_ATTR_TYPE_ROCE) {
		rec->rec_type = sa_conv_gid_to_pathrec_type(from->grh.sgid_attr->gid_type);
		sa_path_set_dmac(rec, from->roce.dmac);
		return;
	}
	rec->rec_type = SA_PATH_REC_TYPE_IB;
	sa_path_set_slid(rec, wire->receiver_lid == permissive ? wc->dlid_path_bits
							       : wire->receiver_lid);
	sa_path_set_dlid(rec, wire->sender_lid == permissive ? wc->slid : wire->sender_lid);
	if (wire->sender_lid == permissive)
		rec->sl = wc->sl;
}

/* Sets the paths of a new passive @conn, and rx->paths. Returns 0 or a reason to reject. */
int ibcm_paths_from_request(struct ibcm_conn *conn, struct ibcm_rx *rx, const struct ib_wc *wc)
{
	struct sa_path_rec *primary = &rx->paths[0], *alternate = &rx->paths[1];
	const struct rdma_ah_attr *from = &rx->source.ah;
	const struct ib_gid_attr *sgid = NULL;
	u16 data_dlid;

	lockdep_assert_held(&conn->lock);
	if (rx->msg.type == IBCM_SIDR_REQ) {
		conn->path = rx->source;
		rdma_copy_ah_attr(&conn->path.ah, from);
		return 0;
	}

	/* Our messages go back the way that this one came, whatever the data does. */
	ibcm_reverse_path(primary, &rx->msg.req.primary, rx, wc);
	data_dlid = be32_to_cpu(sa_path_get_dlid(primary));
	sa_path_set_dlid(primary, wc->slid);
	primary->hop_limit = from->grh.hop_limit;

	if (sa_path_is_roce(primary)) {
		sgid = from->grh.sgid_attr;
		if (!rdma_gid_equal(&primary->sgid, &sgid->gid) ||
		    !rdma_gid_equal(&primary->dgid, &from->grh.dgid))
			return IB_CM_REJ_INVALID_GID;
	}
	if (ibcm_path_from_rec(&conn->path, conn->dev, primary, sgid))
		return IB_CM_REJ_INVALID_GID;
	conn->path.data_dlid = data_dlid;

	if (!rx->msg.req.alternate.sender_lid)
		return 0;
	ibcm_reverse_path(alternate, &rx->msg.req.alternate, rx, wc);
	if (ibcm_path_from_rec(&conn->alt_path, conn->dev, alternate, NULL))
		return IB_CM_REJ_INVALID_ALT_GID;
	return 0;
}
