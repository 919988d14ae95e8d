/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Addresses and QP attributes in the forms that user space knows. Inline, so
 * that ib_uverbs and rdma_ucm share them and neither needs the other loaded.
 * The user forms have no padding and are written whole.
 */
#ifndef _CORE_USER_ATTR_H
#define _CORE_USER_ATTR_H

#include <rdma/ib_verbs.h>

static inline void ib_ah_attr_to_user(struct ib_uverbs_ah_attr *user,
				      const struct rdma_ah_attr *attr)
{
	*user = (struct ib_uverbs_ah_attr) {
		.port_num = attr->port_num,
		.sl = attr->sl,
		.static_rate = attr->static_rate,
		.dlid = rdma_ah_get_dlid(attr),
		.src_path_bits = rdma_ah_get_path_bits(attr),
		.is_global = !!(attr->ah_flags & IB_AH_GRH),
	};
	if (!user->is_global)
		return;

	memcpy(user->grh.dgid, attr->grh.dgid.raw, sizeof(user->grh.dgid));
	user->grh.sgid_index = attr->grh.sgid_index;
	user->grh.flow_label = attr->grh.flow_label;
	user->grh.traffic_class = attr->grh.traffic_class;
	user->grh.hop_limit = attr->grh.hop_limit;
}

/* Leaves the type to the core, which knows whether the port is valid. */
static inline void ib_ah_attr_from_user(struct rdma_ah_attr *attr,
					const struct ib_uverbs_ah_attr *user)
{
	const struct ib_uverbs_global_route *grh = &user->grh;

	memset(attr, 0, sizeof(*attr));
	attr->port_num = user->port_num;
	attr->sl = user->sl;
	attr->static_rate = user->static_rate;
	attr->ib.dlid = user->dlid;
	attr->ib.src_path_bits = user->src_path_bits;
	if (!user->is_global)
		return;

	rdma_ah_set_grh(attr, NULL, grh->flow_label, grh->sgid_index, grh->hop_limit,
			grh->traffic_class);
	rdma_ah_set_dgid_raw(attr, grh->dgid);
}

/* Leaves qp_attr_mask zero, for the caller to set. */
static inline void ib_qp_attr_to_user(struct ib_uverbs_qp_attr *user, const struct ib_qp_attr *attr)
{
	*user = (struct ib_uverbs_qp_attr) {
		.qp_state = attr->qp_state,
		.cur_qp_state = attr->cur_qp_state,
		.en_sqd_async_notify = attr->en_sqd_async_notify,
		.sq_draining = attr->sq_draining,
		.max_send_wr = attr->cap.max_send_wr,
		.max_recv_wr = attr->cap.max_recv_wr,
		.max_send_sge = attr->cap.max_send_sge,
		.max_recv_sge = attr->cap.max_recv_sge,
		.max_inline_data = attr->cap.max_inline_data,
		.qp_access_flags = attr->qp_access_flags,
		.qkey = attr->qkey,

		.dest_qp_num = attr->dest_qp_num,
		.rq_psn = attr->rq_psn,
		.sq_psn = attr->sq_psn,
		.path_mtu = attr->path_mtu,
		.max_rd_atomic = attr->max_rd_atomic,
		.max_dest_rd_atomic = attr->max_dest_rd_atomic,
		.min_rnr_timer = attr->min_rnr_timer,
		.retry_cnt = attr->retry_cnt,
		.rnr_retry = attr->rnr_retry,

		.port_num = attr->port_num,
		.pkey_index = attr->pkey_index,
		.timeout = attr->timeout,

		.alt_port_num = attr->alt_port_num,
		.alt_pkey_index = attr->alt_pkey_index,
		.alt_timeout = attr->alt_timeout,
		.path_mig_state = attr->path_mig_state,
	};
	ib_ah_attr_to_user(&user->ah_attr, &attr->ah_attr);
	ib_ah_attr_to_user(&user->alt_ah_attr, &attr->alt_ah_attr);
}

#endif
