// SPDX-License-Identifier: GPL-2.0
/* QPs whose driver builds every header: the special QPs, and those for Ethernet frames. */
#include "qp.h"

static const char *infiniband_fault(const struct qp *qp, const struct wqe *wqe,
				    const struct route *route)
{
	bool management = qp->qpn == special_qpn(route->port, 0);
	bool on_vl15 = route->vl == MANAGEMENT_VL;

	if (wqe_get(wqe, CONTROL_VL15) != management || on_vl15 != management)
		return "VL15 is for QP0, and for no other";
	if (wqe_get(wqe, CONTROL_DLID) != route->dlid || wqe_get(wqe, CONTROL_SL) != route->sl)
		return "its control segment and its LRH disagree";
	return NULL;
}

static const char *roce_fault(const struct qp *qp, const struct wqe *wqe, const struct route *route)
{
	if (wqe_get(wqe, CONTROL_DMAC_HIGH) != get_be16(route->dmac) ||
	    wqe_get(wqe, CONTROL_DMAC_LOW) != get_be32(route->dmac + 2))
		return "its control segment and its Ethernet header disagree";
	if (roce_mode_of(route->type) != qp_get(qp, QPC_ROCE_MODE))
		return "the QP is for the other version of RoCE";
	return NULL;
}

/* The packet ends with room for the ICRC. */
static u8 send_packet(struct qp *qp, const struct wqe *wqe, u8 *bytes, size_t len)
{
	struct port *port = qp_port(qp);
	struct packet packet;
	struct route *route = &packet.route;
	const char *fault;

	if (!packet_parse(port, bytes, len, &packet) || packet.whole != len ||
	    packet.service != SERVICE_UD)
		fault = "its headers are not those of a datagram of its length";
	else if (port->link_layer == LINK_INFINIBAND)
		fault = infiniband_fault(qp, wqe, route);
	else
		fault = roce_fault(qp, wqe, route);
	if (fault) {
		violation("wqe-headers", "send request %#x of QP %#x: %s", wqe->index, qp->qpn,
			  fault);
		return SYNDROME_LOCAL_QP_OPERATION;
	}

	if (port->link_layer == LINK_INFINIBAND && !wqe_get(wqe, CONTROL_KEEP_SLID))
		packet_set_slid(bytes, port->ib.lid | route->slid % BIT(port->ib.lmc));
	packet_seal(route, bytes, len);
	route->loopback = wqe_get(wqe, CONTROL_LOOPBACK);
	route_transmit(qp, route, bytes, len);
	return SYNDROME_NONE;
}

u8 raw_send(struct qp *qp, const struct wqe *wqe)
{
	struct send_offloads offloads;
	u8 syndrome, *message;
	size_t len;

	syndrome = wqe_assemble(qp, wqe, &offloads, &message, &len);
	if (syndrome)
		return syndrome;
	if (!qp->raw)
		return send_packet(qp, wqe, message, len);

	offloads.insert_vlan = wqe_get(wqe, CONTROL_INSERT_VLAN);
	offloads.vlan_tag = wqe_get(wqe, CONTROL_VLAN_TAG);
	offloads.force_loopback = wqe_get(wqe, CONTROL_LOOPBACK);
	counter_sent(qp->dev, qp_get(qp, PRIMARY(PATH_COUNTER)), len);
	return eth_transmit(qp_port(qp), message, len, &offloads) ? SYNDROME_NONE :
								    SYNDROME_LOCAL_QP_OPERATION;
}

static struct qp *receiving_qp(struct device *dev, u32 qpn)
{
	struct qp *qp = qp_find(dev, qpn);

	return qp && qp->raw && qp_receives(qp) ? qp : NULL;
}

const u8 *raw_qp_context(struct device *dev, u32 qpn)
{
	const struct qp *qp = receiving_qp(dev, qpn);

	return qp ? qp->context : NULL;
}

bool raw_qp_receive(struct device *dev, u32 qpn, const u8 *frame, size_t len,
		    struct completion *completion)
{
	struct qp *qp = receiving_qp(dev, qpn);

	if (!qp || !rq_take(qp))
		return false;
	completion->opcode = CQE_RECV_SEND;
	completion->byte_count = len;
	completion->syndrome = rq_scatter(qp, 0, frame, len);
	counter_received(dev, qp_get(qp, PRIMARY(PATH_COUNTER)), len);
	rq_complete(qp, completion);
	return true;
}
