// SPDX-License-Identifier: GPL-2.0
/* The commands on queue pairs. */
#include "core/user_attr.h"

#include "command.h"
#include "object.h"

/* @init comes with the CQs and the SRQ, which the caller has claimed. */
static int create_qp_in(struct uverbs_call *call, const struct ib_uverbs_ex_create_qp *request,
			struct ib_pd *pd, struct ib_qp_init_attr *init, size_t size)
{
	struct uverbs_object *object = uverbs_reserve(call, UVERBS_QP);
	struct ib_uverbs_ex_create_qp_resp response = {};

	if (IS_ERR(object))
		return PTR_ERR(object);

	uverbs_watch(call, object, request->user_handle);
	init->event_handler = uverbs_object_event;
	init->qp_context = object;
	init->qp_type = request->qp_type;
	init->create_flags = request->create_flags;
	init->sq_sig_type = request->sq_sig_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR;
	init->cap = (struct ib_qp_cap) {
		.max_send_wr = request->max_send_wr,
		.max_send_sge = request->max_send_sge,
		.max_inline_data = request->max_inline_data,
		.max_recv_wr = request->max_recv_wr,
		.max_recv_sge = request->max_recv_sge,
	};

	object->qp = ib_create_qp_user(pd, init, &call->udata);
	if (IS_ERR(object->qp))
		return uverbs_abandon(call, object, PTR_ERR(object->qp));

	response.base = (struct ib_uverbs_create_qp_resp) {
		.qp_handle = object->handle,
		.qpn = object->qp->qp_num,
		.max_send_wr = init->cap.max_send_wr,
		.max_send_sge = init->cap.max_send_sge,
		.max_inline_data = init->cap.max_inline_data,
		.max_recv_wr = init->cap.max_recv_wr,
		.max_recv_sge = init->cap.max_recv_sge,
	};
	response.response_length = uverbs_response_length(call, size);
	return uverbs_publish(call, object, &response, size);
}

/* A plain response is the start of an extended one, and gets @size of it. */
static int create_qp(struct uverbs_call *call, const struct ib_uverbs_ex_create_qp *request,
		     size_t size)
{
	struct uverbs_object *pd __free(uverbs_used) = NULL;
	struct uverbs_object *send_cq __free(uverbs_used) = NULL;
	struct uverbs_object *recv_cq __free(uverbs_used) = NULL;
	struct uverbs_object *srq __free(uverbs_used) = NULL;
	struct ib_qp_init_attr init = {};

	/* Ahead of the core's own check, since with XRC the handles mean something else. */
	if (request->qp_type >= IB_QPT_MAX)
		return uverbs_refuse(call, -EOPNOTSUPP, "qp_type %u is none of RC, UC and UD",
				     request->qp_type);

	pd = uverbs_use(call, UVERBS_PD, request->pd_handle);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	send_cq = uverbs_use(call, UVERBS_CQ, request->send_cq_handle);
	if (IS_ERR(send_cq))
		return PTR_ERR(send_cq);
	recv_cq = uverbs_use(call, UVERBS_CQ, request->recv_cq_handle);
	if (IS_ERR(recv_cq))
		return PTR_ERR(recv_cq);
	if (request->is_srq) {
		srq = uverbs_use(call, UVERBS_SRQ, request->srq_handle);
		if (IS_ERR(srq))
			return PTR_ERR(srq);
		init.srq = srq->srq;
	}

	init.send_cq = send_cq->cq;
	init.recv_cq = recv_cq->cq;
	return create_qp_in(call, request, pd->pd, &init, size);
}

int uverbs_create_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_create_qp *plain = &call->request->create_qp;
	const struct ib_uverbs_ex_create_qp request = {
		.user_handle = plain->user_handle,
		.qp_type = plain->qp_type,
		.pd_handle = plain->pd_handle,

		.send_cq_handle = plain->send_cq_handle,
		.max_send_wr = plain->max_send_wr,
		.max_send_sge = plain->max_send_sge,
		.max_inline_data = plain->max_inline_data,
		.sq_sig_all = plain->sq_sig_all,

		.recv_cq_handle = plain->recv_cq_handle,
		.max_recv_wr = plain->max_recv_wr,
		.max_recv_sge = plain->max_recv_sge,
		.is_srq = plain->is_srq,
		.srq_handle = plain->srq_handle,
	};

	return create_qp(call, &request, sizeof(struct ib_uverbs_create_qp_resp));
}

int uverbs_ex_create_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_ex_create_qp *request = &call->request->ex_create_qp;

	return uverbs_check_unused(call, -EINVAL, "reserved", request->reserved) ?:
	       uverbs_check_unused(call, -EOPNOTSUPP, "comp_mask", request->comp_mask) ?:
	       create_qp(call, request, sizeof(struct ib_uverbs_ex_create_qp_resp));
}

/* The QP commands have an address with the same fields as create_ah's, in another order. */
static void address_from_dest(struct rdma_ah_attr *attr, const struct ib_uverbs_qp_dest *dest)
{
	struct ib_uverbs_ah_attr user = {
		.port_num = dest->port_num,
		.sl = dest->sl,
		.static_rate = dest->static_rate,
		.dlid = dest->dlid,
		.src_path_bits = dest->src_path_bits,
		.is_global = dest->is_global,
		.grh.sgid_index = dest->sgid_index,
		.grh.flow_label = dest->flow_label,
		.grh.traffic_class = dest->traffic_class,
		.grh.hop_limit = dest->hop_limit,
	};

	memcpy(user.grh.dgid, dest->dgid, sizeof(dest->dgid));
	ib_ah_attr_from_user(attr, &user);
}

static void address_to_dest(struct ib_uverbs_qp_dest *dest, const struct rdma_ah_attr *attr)
{
	struct ib_uverbs_ah_attr user;

	ib_ah_attr_to_user(&user, attr);
	*dest = (struct ib_uverbs_qp_dest) {
		.port_num = user.port_num,
		.sl = user.sl,
		.static_rate = user.static_rate,
		.dlid = user.dlid,
		.src_path_bits = user.src_path_bits,
		.is_global = user.is_global,
		.sgid_index = user.grh.sgid_index,
		.flow_label = user.grh.flow_label,
		.traffic_class = user.grh.traffic_class,
		.hop_limit = user.grh.hop_limit,
	};
	memcpy(dest->dgid, user.grh.dgid, sizeof(dest->dgid));
}

static int modify_qp(struct uverbs_call *call, const struct ib_uverbs_modify_qp *request)
{
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_QP, request->qp_handle);
	/* libibverbs leaves garbage where the mask names nothing, and the core looks away. */
	struct ib_qp_attr attr = {
		.qp_state = request->qp_state,
		.cur_qp_state = request->cur_qp_state,
		.en_sqd_async_notify = request->en_sqd_async_notify,
		.qp_access_flags = request->qp_access_flags,
		.qkey = request->qkey,

		.dest_qp_num = request->dest_qp_num,
		.rq_psn = request->rq_psn,
		.sq_psn = request->sq_psn,
		.path_mtu = request->path_mtu,
		.max_rd_atomic = request->max_rd_atomic,
		.max_dest_rd_atomic = request->max_dest_rd_atomic,
		.min_rnr_timer = request->min_rnr_timer,
		.retry_cnt = request->retry_cnt,
		.rnr_retry = request->rnr_retry,

		.port_num = request->port_num,
		.pkey_index = request->pkey_index,
		.timeout = request->timeout,

		.alt_port_num = request->alt_port_num,
		.alt_pkey_index = request->alt_pkey_index,
		.alt_timeout = request->alt_timeout,
		.path_mig_state = request->path_mig_state,
	};

	if (IS_ERR(object))
		return PTR_ERR(object);

	address_from_dest(&attr.ah_attr, &request->dest);
	address_from_dest(&attr.alt_ah_attr, &request->alt_dest);
	return ib_modify_qp(object->qp, &attr, request->attr_mask);
}

int uverbs_modify_qp(struct uverbs_call *call)
{
	return modify_qp(call, &call->request->modify_qp);
}

int uverbs_ex_modify_qp(struct uverbs_call *call)
{
	struct ib_uverbs_ex_modify_qp_resp response = {
		.response_length = uverbs_response_length(call, sizeof(response)),
	};

	return modify_qp(call, &call->request->ex_modify_qp.base) ?:
	       uverbs_respond(call, &response, sizeof(response));
}

int uverbs_query_qp(struct uverbs_call *call)
{
	const struct ib_uverbs_query_qp *request = &call->request->query_qp;
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_QP, request->qp_handle);
	struct ib_uverbs_query_qp_resp response;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int err;

	if (IS_ERR(object))
		return PTR_ERR(object);

	err = ib_query_qp(object->qp, &attr, request->attr_mask, &init);
	if (err)
		return err;

	response = (struct ib_uverbs_query_qp_resp) {
		.qp_state = attr.qp_state,
		.cur_qp_state = attr.cur_qp_state,
		.sq_draining = attr.sq_draining,
		.sq_sig_all = init.sq_sig_type == IB_SIGNAL_ALL_WR,
		.max_send_wr = attr.cap.max_send_wr,
		.max_send_sge = attr.cap.max_send_sge,
		.max_inline_data = attr.cap.max_inline_data,
		.max_recv_wr = attr.cap.max_recv_wr,
		.max_recv_sge = attr.cap.max_recv_sge,
		.qp_access_flags = attr.qp_access_flags,
		.qkey = attr.qkey,

		.dest_qp_num = attr.dest_qp_num,
		.rq_psn = attr.rq_psn,
		.sq_psn = attr.sq_psn,
		.path_mtu = attr.path_mtu,
		.max_rd_atomic = attr.max_rd_atomic,
		.max_dest_rd_atomic = attr.max_dest_rd_atomic,
		.min_rnr_timer = attr.min_rnr_timer,
		.retry_cnt = attr.retry_cnt,
		.rnr_retry = attr.rnr_retry,

		.port_num = attr.port_num,
		.pkey_index = attr.pkey_index,
		.timeout = attr.timeout,

		.alt_port_num = attr.alt_port_num,
		.alt_pkey_index = attr.alt_pkey_index,
		.alt_timeout = attr.alt_timeout,
		.path_mig_state = attr.path_mig_state,
	};
	address_to_dest(&response.dest, &attr.ah_attr);
	address_to_dest(&response.alt_dest, &attr.alt_ah_attr);
	return uverbs_respond(call, &response, sizeof(response));
}

/* The doorbell. Its response, that no request was bad, is the zero that is there already. */
int uverbs_post_send(struct uverbs_call *call)
{
	const struct ib_uverbs_post_send *request = &call->request->post_send;
	struct uverbs_object *object __free(uverbs_used) =
		uverbs_use(call, UVERBS_QP, request->qp_handle);

	if (IS_ERR(object))
		return PTR_ERR(object);
	if (unlikely(request->wr_count))
		return uverbs_refuse(call, -EOPNOTSUPP,
				     "wr_count %u is not 0; requests go in the send ring",
				     request->wr_count);
	if (unlikely(!call->device->ops.ring_doorbell))
		return uverbs_refuse(call, -EOPNOTSUPP, "the device has no doorbell in the kernel");

	return call->device->ops.ring_doorbell(object->qp);
}

static int change_group(struct uverbs_call *call, u32 handle, const u8 *raw_gid, u16 lid,
			int (*change)(struct ib_qp *qp, union ib_gid *gid, u16 lid))
{
	struct uverbs_object *object __free(uverbs_used) = uverbs_use(call, UVERBS_QP, handle);
	union ib_gid gid;

	if (IS_ERR(object))
		return PTR_ERR(object);

	memcpy(gid.raw, raw_gid, sizeof(gid));
	return change(object->qp, &gid, lid);
}

int uverbs_attach_mcast(struct uverbs_call *call)
{
	const struct ib_uverbs_attach_mcast *request = &call->request->attach_mcast;

	return change_group(call, request->qp_handle, request->gid, request->mlid, ib_attach_mcast);
}

int uverbs_detach_mcast(struct uverbs_call *call)
{
	const struct ib_uverbs_detach_mcast *request = &call->request->detach_mcast;

	return change_group(call, request->qp_handle, request->gid, request->mlid, ib_detach_mcast);
}

int uverbs_destroy_qp(struct uverbs_call *call)
{
	struct ib_uverbs_destroy_qp_resp response;
	struct uverbs_reported reported;
	int err;

	err = uverbs_destroy(call, UVERBS_QP, call->request->destroy_qp.qp_handle, &reported);
	if (err)
		return err;

	response.events_reported = reported.async;
	return uverbs_respond(call, &response, sizeof(response));
}
