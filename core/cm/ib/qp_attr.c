// SPDX-License-Identifier: GPL-2.0
/* What a connection's QP has to be told on its way to RTS. */
#include "cm.h"

static int ibcm_attr_for_init(const struct ibcm_conn *conn, struct ib_qp_attr *attr)
{
	u64 caps = conn->dev->ib->attrs.device_cap_flags;

	attr->port_num = conn->path.ah.port_num;
	attr->pkey_index = conn->path.pkey_index;
	attr->qp_access_flags = IB_ACCESS_REMOTE_WRITE;
	if (conn->qp.responder_resources) {
		attr->qp_access_flags |= IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC;
		if (caps & IB_DEVICE_FLUSH_GLOBAL)
			attr->qp_access_flags |= IB_ACCESS_FLUSH_GLOBAL;
		if (caps & IB_DEVICE_FLUSH_PERSISTENT)
			attr->qp_access_flags |= IB_ACCESS_FLUSH_PERSISTENT;
	}
	return IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS;
}

static int ibcm_attr_for_rtr(const struct ibcm_conn *conn, struct ib_qp_attr *attr)
{
	int mask = IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN;

	attr->ah_attr = conn->path.ah;
	if (conn->path.data_dlid)
		rdma_ah_set_dlid(&attr->ah_attr, conn->path.data_dlid);
	attr->path_mtu = conn->qp.mtu;
	attr->dest_qp_num = conn->qp.peer_qpn;
	attr->rq_psn = conn->qp.rq_psn;

	if (conn->qp.type == IB_QPT_RC) {
		attr->max_dest_rd_atomic = conn->qp.responder_resources;
		attr->min_rnr_timer = IB_RNR_TIMER_655_36;
		mask |= IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER;
	}
	if (conn->alt_path.valid) {
		attr->alt_ah_attr = conn->alt_path.ah;
		attr->alt_port_num = conn->alt_path.ah.port_num;
		attr->alt_pkey_index = conn->alt_path.pkey_index;
		attr->alt_timeout = conn->alt_path.ack_timeout;
		mask |= IB_QP_ALT_PATH;
	}
	return mask;
}

static int ibcm_attr_for_rts(const struct ibcm_conn *conn, struct ib_qp_attr *attr)
{
	int mask = IB_QP_SQ_PSN;

	attr->sq_psn = conn->qp.sq_psn;
	if (conn->qp.type == IB_QPT_RC) {
		attr->timeout = conn->path.ack_timeout;
		attr->retry_cnt = conn->qp.retry_count;
		attr->rnr_retry = conn->qp.rnr_retry_count;
		attr->max_rd_atomic = conn->qp.initiator_depth;
		mask |= IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC;
	}
	if (conn->alt_path.valid) {
		attr->path_mig_state = IB_MIG_REARM;
		mask |= IB_QP_PATH_MIG_STATE;
	}
	return mask;
}

/**
 * ib_cm_init_qp_attr() - prepare the arguments of ib_modify_qp()
 * @cm_id: an id that is connecting or connected
 * @qp_attr: in: qp_state, which is INIT, RTR or RTS; out: the rest. The source GID
 *	of an address is the id's, and needs no release.
 * @qp_attr_mask: out: what was set
 *
 * Return: 0, or -EINVAL if the id does not have these attributes (yet).
 */
int ib_cm_init_qp_attr(struct ib_cm_id *cm_id, struct ib_qp_attr *qp_attr, int *qp_attr_mask)
{
	struct ibcm_conn *conn = to_ibcm_conn(cm_id);
	enum ib_qp_state target = qp_attr->qp_state;
	const struct ibcm_state *state;

	guard(mutex)(&conn->lock);
	state = ibcm_state(conn);

	if (target == IB_QPS_INIT && state->has_qp)
		*qp_attr_mask = IB_QP_STATE | ibcm_attr_for_init(conn, qp_attr);
	else if (target == IB_QPS_RTR && state->has_qp && state->has_peer)
		*qp_attr_mask = IB_QP_STATE | ibcm_attr_for_rtr(conn, qp_attr);
	else if (target == IB_QPS_RTS && state->has_qp && state->has_peer)
		*qp_attr_mask = IB_QP_STATE | ibcm_attr_for_rts(conn, qp_attr);
	else
		return ib_refuse(cm_id->device, "cm_init_qp_attr", -EINVAL,
				 "an id in state %s has no attributes for qp_state %d",
				 state->name, target);
	return 0;
}
EXPORT_SYMBOL_GPL(ib_cm_init_qp_attr);
