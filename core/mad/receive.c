// SPDX-License-Identifier: GPL-2.0
/*
 * What becomes of a MAD that arrives. In turn it is checked, routed if it is a
 * directed-route SMP, offered to the device's own agents, and given to the
 * transaction or the agent that it is for. Each step consumes the MAD or passes
 * it on to the next.
 */
#include "core/mad/mad.h"

static struct mad_recv *mad_recv_alloc(struct mad_qp *qp, const struct ib_wc *wc,
				       const struct ib_mad *mad)
{
	struct mad_recv *recv = kzalloc(sizeof(*recv), GFP_KERNEL);

	if (!recv) {
		mad_count(qp->port, MAD_NO_RESOURCES);
		return NULL;
	}

	recv->qp = qp;
	recv->wc = *wc;
	recv->mad = *mad;
	recv->pub.wc = &recv->wc;
	recv->pub.recv_buf.grh = &recv->grh;
	recv->pub.recv_buf.mad = &recv->mad;
	recv->pub.mad_len = sizeof(recv->mad);
	return recv;
}

/**
 * ib_free_recv_mad() - free a message that a receive handler was given
 * @recv_wc: the message. Freeing one that is longer than a MAD may sleep.
 */
void ib_free_recv_mad(struct ib_mad_recv_wc *recv_wc)
{
	struct mad_recv *recv = container_of(recv_wc, struct mad_recv, pub);

	if (recv_wc->recv_buf.mad != &recv->mad)
		kvfree(recv_wc->recv_buf.mad);
	kfree(recv);
}
EXPORT_SYMBOL_GPL(ib_free_recv_mad);

void mad_drop(struct mad_recv *recv, enum mad_counter reason)
{
	mad_count(recv->qp->port, reason);
	ib_free_recv_mad(&recv->pub);
}

void mad_deliver(struct mad_agent *agent, struct mad_send *request, struct mad_recv *recv)
{
	lockdep_assert_held(&agent->qp->port->mutex);

	if (request)
		mad_send_answered(request);
	agent->pub.recv_handler(&agent->pub, request ? &request->buf : NULL, &recv->pub);
}

/* Returns whether @recv was for the sending end of an RMPP transfer. */
static bool mad_to_rmpp_sender(struct mad_recv *recv)
{
	struct mad_send *send;
	u8 fault;

	if (!rmpp_is_active(&recv->mad) ||
	    rmpp_hdr(&recv->mad)->rmpp_type == IB_MGMT_RMPP_TYPE_DATA)
		return false;
	send = mad_send_find(recv);
	if (!send || !send->is_rmpp)
		return false;

	fault = rmpp_check(&recv->mad);
	if (fault) {
		mad_count(recv->qp->port, MAD_BAD_RMPP);
		mad_reply_abort(recv, fault);
	}
	if (!fault && rmpp_hdr(&recv->mad)->rmpp_type == IB_MGMT_RMPP_TYPE_ACK)
		mad_send_acked(send, recv);
	else
		mad_send_abort(send);
	ib_free_recv_mad(&recv->pub);
	return true;
}

static void mad_to_agent(struct mad_recv *recv, bool may_reply)
{
	bool response = ib_response_mad(&recv->mad.mad_hdr);
	bool rmpp = rmpp_is_active(&recv->mad);
	struct mad_send *request = NULL;
	struct mad_agent *agent;

	if (mad_to_rmpp_sender(recv))
		return;

	agent = mad_agent_find(recv->qp, &recv->mad);
	if (!agent) {
		if (!response && may_reply)
			mad_reply_unsupported(recv);
		mad_drop(recv, response ? MAD_UNSOLICITED : MAD_UNSUPPORTED);
		return;
	}

	if (response) {
		request = mad_send_find(recv);
		if (request && mad_send_agent(request) != agent)
			request = NULL;
	}

	/* An agent that runs RMPP itself gets every packet, though the first ended its request. */
	if (rmpp && ib_mad_kernel_rmpp_agent(&agent->pub))
		mad_reassemble(agent, request, recv);
	else if (response && !request && !rmpp)
		mad_drop(recv, MAD_UNSOLICITED);
	else
		mad_deliver(agent, request, recv);
}

static void mad_to_device(struct mad_recv *recv)
{
	struct mad_port *port = recv->qp->port;
	struct ib_device *device = port->device;
	int result = IB_MAD_RESULT_SUCCESS;
	struct ib_mad reply = {};

	if (device->ops.process_mad)
		result = device->ops.process_mad(device, 0, port->num, &recv->wc,
						 recv->wc.wc_flags & IB_WC_GRH ? &recv->grh : NULL,
						 &recv->mad, &reply);

	/* A device that failed may well support the request, so nobody claims otherwise. */
	if (result < 0 || !(result & IB_MAD_RESULT_SUCCESS)) {
		mad_to_agent(recv, false);
	} else if (result & (IB_MAD_RESULT_CONSUMED | IB_MAD_RESULT_REPLY)) {
		if (!(result & IB_MAD_RESULT_CONSUMED))
			mad_reply(recv, &reply);
		ib_free_recv_mad(&recv->pub);
	} else {
		mad_to_agent(recv, true);
	}
}

static void mad_route(struct mad_recv *recv)
{
	struct mad_port *port = recv->qp->port;
	struct smi_hop hop = { .way = SMI_LOCAL };

	if (recv->mad.mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		hop = smi_route_receive((struct ib_smp *)&recv->mad, &port->node,
					port->node.is_switch ? recv->wc.port_num : port->num);

	if (hop.way == SMI_LOCAL) {
		mad_to_device(recv);
	} else if (hop.way == SMI_DISCARD) {
		mad_drop(recv, MAD_BAD_ROUTE);
	} else {
		mad_forward(recv, hop);
		ib_free_recv_mad(&recv->pub);
	}
}

/* @buffer is the room for a GRH, and then the packet. */
void mad_receive(struct mad_qp *qp, const struct ib_wc *wc, const void *buffer)
{
	const struct ib_mad *mad = buffer + sizeof(struct ib_grh);
	struct mad_recv *recv;

	lockdep_assert_held(&qp->port->mutex);

	mad_count(qp->port, MAD_RECEIVED);
	if (wc->byte_len != sizeof(struct ib_grh) + sizeof(*mad)) {
		mad_count(qp->port, MAD_BAD_LENGTH);
		return;
	}
	if (mad->mad_hdr.base_version != IB_MGMT_BASE_VERSION ||
	    !mad_qp_carries(qp, mad->mad_hdr.mgmt_class)) {
		mad_count(qp->port, MAD_BAD_HEADER);
		return;
	}

	recv = mad_recv_alloc(qp, wc, mad);
	if (!recv)
		return;
	if (wc->wc_flags & IB_WC_GRH)
		memcpy(&recv->grh, buffer, sizeof(recv->grh));
	mad_route(recv);
}

static struct mad_recv *mad_recv_alloc_local(struct mad_qp *qp, const struct ib_mad *mad,
					     u16 pkey_index)
{
	const struct ib_wc wc = {
		.qp = qp->qp,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + sizeof(*mad),
		.slid = be16_to_cpu(IB_LID_PERMISSIVE),
		.port_num = qp->port->num,
		.pkey_index = pkey_index,
	};
	struct mad_recv *recv;

	lockdep_assert_held(&qp->port->mutex);

	recv = mad_recv_alloc(qp, &wc, mad);
	if (recv)
		recv->local = true;
	return recv;
}

/* For a directed-route SMP whose route ends where it starts. */
void mad_receive_local(struct mad_qp *qp, const struct ib_mad *mad, u16 pkey_index)
{
	struct mad_recv *recv = mad_recv_alloc_local(qp, mad, pkey_index);

	if (recv)
		mad_to_device(recv);
}

/* For the layer's own reply to one of those. */
void mad_receive_local_reply(struct mad_qp *qp, const struct ib_mad *mad, u16 pkey_index)
{
	struct mad_recv *recv = mad_recv_alloc_local(qp, mad, pkey_index);

	if (recv)
		mad_to_agent(recv, false);
}
