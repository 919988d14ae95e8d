// SPDX-License-Identifier: GPL-2.0
/*
 * The response agent of each QP. It sends what no registered agent does: the
 * answers of the device's subnet and performance agents, "not supported",
 * RMPP's ACKs, and the SMPs that a switch passes on. Nobody waits
 * for these, so one that cannot be sent is counted and forgotten.
 */
#include "core/mad/mad.h"

static void mad_responder_free(struct ib_mad_send_buf *buf)
{
	rdma_destroy_ah(buf->ah, RDMA_DESTROY_AH_SLEEPABLE);
	ib_free_send_mad(buf);
}

static void mad_responder_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	mad_responder_free(wc->send_buf);
}

void mad_responder_init(struct mad_qp *qp)
{
	mad_agent_init(&qp->responder, qp, MAD_MAX_REPLIES);
	qp->responder.pub.send_handler = mad_responder_sent;
}

/* Consumes @ah, which may be an error. Without @hop, the route starts here. */
static int mad_responder_send(const struct mad_recv *cause, const struct ib_mad *mad,
			      struct ib_ah *ah, const struct smi_hop *hop)
{
	struct mad_qp *qp = cause->qp;
	struct ib_mad_send_buf *buf;
	struct mad_send *send;
	int err = 0;

	if (IS_ERR(ah))
		return PTR_ERR(ah);

	/* QP0 talks to QP0 only, whatever a packet claims. */
	buf = ib_create_send_mad(&qp->responder.pub,
				 qp->qp->qp_type == IB_QPT_SMI ? 0 : cause->wc.src_qp,
				 cause->wc.pkey_index, false, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				 GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf)) {
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
		return PTR_ERR(buf);
	}
	memcpy(buf->mad, mad, sizeof(*mad));
	buf->ah = ah;

	send = to_mad_send(buf);
	if (hop)
		send->hop = *hop;
	else
		err = mad_send_route(send);
	if (!err)
		err = mad_send_submit(send);
	if (err)
		mad_responder_free(buf);
	return err;
}

static void mad_responder_count(struct mad_port *port, int err)
{
	if (err)
		mad_count(port, err == -ENOBUFS || err == -ENOMEM ? MAD_NO_RESOURCES :
								    MAD_SEND_ERRORS);
}

/* Sends @reply back the way that @recv came: LID, SL, partition, QP and GIDs. */
void mad_reply(const struct mad_recv *recv, const struct ib_mad *reply)
{
	struct mad_port *port = recv->qp->port;
	struct ib_ah *ah;

	lockdep_assert_held(&port->mutex);

	if (recv->local) {
		mad_receive_local_reply(recv->qp, reply, recv->wc.pkey_index);
		return;
	}
	ah = ib_create_ah_from_wc(port->pd, &recv->wc, &recv->grh, port->num);
	mad_responder_count(port, mad_responder_send(recv, reply, ah, NULL));
}

/* Get and Set must be answered. No other method has a response that every class knows. */
void mad_reply_unsupported(const struct mad_recv *recv)
{
	u16 status = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	struct ib_mad reply = recv->mad;
	struct ib_mad_hdr *hdr = &reply.mad_hdr;

	if (hdr->method != IB_MGMT_METHOD_GET && hdr->method != IB_MGMT_METHOD_SET)
		return;

	if (rmpp_is_active(&reply)) {
		/* A late ACK of a GetResp has the method Get too. */
		if (rmpp_hdr(&reply)->rmpp_type != IB_MGMT_RMPP_TYPE_DATA)
			return;
		memset(reply.data, 0, sizeof(struct ib_rmpp_hdr));
	}

	if (mad_agent_serves_other_version(recv->qp, &recv->mad))
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	hdr->method = IB_MGMT_METHOD_GET_RESP;
	hdr->status = cpu_to_be16(status);
	if (hdr->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		hdr->status |= IB_SMP_DIRECTION;
	mad_reply(recv, &reply);
}

void mad_reply_abort(const struct mad_recv *recv, u8 status)
{
	struct ib_mad reply;

	rmpp_build_abort(&reply, &recv->mad, status);
	mad_reply(recv, &reply);
}

/* A switch passes on a directed-route SMP. */
void mad_forward(const struct mad_recv *recv, struct smi_hop hop)
{
	const struct ib_smp *smp = (const struct ib_smp *)&recv->mad;
	__be16 dlid = hop.way == SMI_BY_LID ? smi_final_lid(smp) : IB_LID_PERMISSIVE;
	struct mad_port *port = recv->qp->port;
	struct rdma_ah_attr attr = {
		.type = RDMA_AH_ATTR_TYPE_IB,
		.port_num = port->num,
		.sl = recv->wc.sl,
		.ib.dlid = be16_to_cpu(dlid),
	};
	struct ib_ah *ah;

	lockdep_assert_held(&port->mutex);

	ah = rdma_create_ah(port->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
	mad_responder_count(port, mad_responder_send(recv, &recv->mad, ah, &hop));
}
