// SPDX-License-Identifier: GPL-2.0
/* Unreliable datagrams: sends of UD QPs, and receives of those and of the special QPs. */
#include <linux/if_ether.h>

#include "qp.h"

/* A request's Q_Key with this bit stands for the QP's own. */
#define OWN_QKEY		BIT(31)
#define IPOIB_HEADER_SIZE	4
#define MAD_SIZE		256

struct datagram {
	struct qp *qp;
	struct packet packet;
};

static bool route_of(const struct qp *qp, const u8 *address, struct route *route)
{
	bool ethernet = qp_port(qp)->link_layer == LINK_ETHERNET;

	*route = (struct route){
		.port = qp_port(qp),
		.loopback = field_get(address, DATAGRAM_LOOPBACK),
		.sl = field_get(address, DATAGRAM_SL),
		.dlid = field_get(address, DATAGRAM_DLID),
		.tagged = field_get(address, DATAGRAM_TAGGED),
		.vlan_tag = field_get(address, DATAGRAM_VLAN_TAG),
		.source_port = qp->qpn ^ field_get(address, DATAGRAM_QPN),
		.global = field_get(address, DATAGRAM_GLOBAL),
		.traffic_class = field_get(address, DATAGRAM_TRAFFIC_CLASS),
		.hop_limit = field_get(address, DATAGRAM_HOP_LIMIT),
		.flow_label = field_get(address, DATAGRAM_FLOW_LABEL),
	};
	memcpy(route->dmac, field_bytes(address, DATAGRAM_DMAC), sizeof(route->dmac));
	memcpy(route->dgid, field_bytes(address, DATAGRAM_DGID), sizeof(route->dgid));
	return path_source(route, ethernet ? qp_get(qp, PRIMARY(PATH_SOURCE)) :
					     field_get(address, DATAGRAM_PATH_BITS),
			   field_get(address, DATAGRAM_GID_INDEX));
}

static void emit(void *context, u8 *payload, size_t size)
{
	struct datagram *datagram = context;
	struct packet *packet = &datagram->packet;
	struct qp *qp = datagram->qp;
	u8 bytes[MAX_PACKET];

	packet->payload = payload;
	packet->size = size;
	packet->psn = qp->requester.unsent_psn;
	qp->requester.unsent_psn = psn_add(packet->psn, 1);
	route_transmit(qp, &packet->route, bytes, packet_build(packet, bytes));
}

u8 datagram_send(struct qp *qp, const struct wqe *wqe)
{
	u32 qkey = field_get(wqe->address, DATAGRAM_QKEY);
	struct datagram datagram = { qp, {
		.service = SERVICE_UD,
		.operation = wqe->opcode == WQE_SEND_IMMEDIATE ? OP_SEND_ONLY_IMMEDIATE :
								 OP_SEND_ONLY,
		.solicited = wqe_get(wqe, CONTROL_SOLICITED),
		.migrated = true,
		.pkey = port_pkey(qp_port(qp), qp_get(qp, PRIMARY(PATH_PKEY_INDEX))),
		.qpn = field_get(wqe->address, DATAGRAM_QPN),
		.qkey = qkey & OWN_QKEY ? qp_get(qp, QPC_QKEY) : qkey,
		.source_qpn = qp->qpn,
		.immediate = wqe_get(wqe, CONTROL_IMMEDIATE),
	} };
	struct send_offloads offloads;
	u8 syndrome, *message;
	size_t len;

	if (field_get(wqe->address, DATAGRAM_PD) != qp->pd ||
	    (qp->dev->profile.check_ud_port &&
	     field_get(wqe->address, DATAGRAM_PORT) != qp_port(qp)->number))
		return SYNDROME_LOCAL_QP_OPERATION;
	syndrome = wqe_assemble(qp, wqe, &offloads, &message, &len);
	if (syndrome)
		return syndrome;
	if ((offloads.mss ? offloads.header_len + (size_t)offloads.mss : len) > qp_mtu(qp))
		return SYNDROME_LOCAL_LENGTH;
	/* A packet without a source is lost, like one on a dead cable. */
	if (!route_of(qp, wqe->address, &datagram.packet.route))
		return SYNDROME_NONE;
	return offload_send(message, len, IPOIB_HEADER_SIZE, &offloads, emit, &datagram) ?
	       SYNDROME_NONE : SYNDROME_LOCAL_QP_OPERATION;
}

/* A request's first 40 bytes are for the GRH. An IPv4 header goes at their end. */
static u8 scatter(struct qp *qp, const struct packet *packet)
{
	size_t header = packet->route.type == GID_ROCE_V2_IPV4 ? IPV4_SIZE : GRH_SIZE;
	u8 syndrome = rq_scatter(qp, GRH_SIZE, packet->payload, packet->size);
	u8 grh[GRH_SIZE] = {};

	if (syndrome || !packet->route.global)
		return syndrome;
	memcpy(grh + GRH_SIZE - header, packet->network_header, header);
	return rq_scatter(qp, 0, grh, GRH_SIZE);
}

static bool carries_ip(const struct qp *qp, const struct packet *packet)
{
	return qp->dev->profile.ipoib_checksum && qp->service == SERVICE_UD &&
	       packet->route.port->link_layer == LINK_INFINIBAND &&
	       packet->size > IPOIB_HEADER_SIZE &&
	       (get_be16(packet->payload) == ETH_P_IP || get_be16(packet->payload) == ETH_P_IPV6);
}

static void deliver(struct qp *qp, const struct packet *packet, u32 pkey_index)
{
	struct completion completion = {
		.byte_count = GRH_SIZE + packet->size,
		.immediate = pkey_index,
		.has_grh = packet->route.global,
		.remote_qpn = packet->source_qpn,
	};

	if (!rq_take(qp)) {
		if (packet->qpn)
			qp_count(qp, DIAG_RQ_UD_DISCARDED);
		else
			port_vl15_dropped(packet->route.port);
		return;
	}
	rq_describe(packet, &completion);
	completion.syndrome = scatter(qp, packet);
	if (carries_ip(qp, packet))
		offload_receive(packet->payload + IPOIB_HEADER_SIZE,
				packet->size - IPOIB_HEADER_SIZE, &completion);
	rq_complete(qp, &completion);
	/* Any peer can send too much, so that costs the request alone. */
	if (completion.syndrome == SYNDROME_LOCAL_PROTECTION)
		qp_fail(qp);
}

void datagram_receive(struct qp *qp, const struct packet *packet)
{
	u32 pkey_index = 0;

	if (packet->service != SERVICE_UD || !qp_receives(qp) ||
	    qp_port(qp) != packet->route.port ||
	    (packet->operation != OP_SEND_ONLY && packet->operation != OP_SEND_ONLY_IMMEDIATE))
		return;
	if (packet->qpn && !pkey_admits(qp, packet, &pkey_index))
		return;
	if (packet->qpn && packet->qkey != qp_get(qp, QPC_QKEY)) {
		report_bad_key(packet, true);
		return;
	}
	counter_received(qp->dev, qp_get(qp, PRIMARY(PATH_COUNTER)), packet->whole);
	deliver(qp, packet, pkey_index);
}

void transport_deliver_trap(struct port *port, const u8 *mad)
{
	struct qp *qp = qp_find(port->dev, special_qpn(port, 0));
	struct packet packet = {
		.route = { .port = port, .vl = MANAGEMENT_VL, .dlid = port->ib.lid },
		.service = SERVICE_UD,
		.operation = OP_SEND_ONLY,
		.payload = mad,
		.size = MAD_SIZE,
	};

	if (qp && qp_receives(qp))
		deliver(qp, &packet, 0);
}
