// SPDX-License-Identifier: GPL-2.0
/* Where a QP's packets go, which QP an arriving one is for, and whether it may enter. */
#include "qp.h"

#define FULL_MEMBER		0x8000
#define LOWEST_SOURCE_PORT	0xc000

static const char *ethernet_fault(const struct qp *qp, const u8 *context, const u8 *path,
				  const struct port *port)
{
	u32 mode = field_get(context, QPC_ROCE_MODE);
	struct gid gid;

	if (mode != ROCE_MODE_V1 && (mode != ROCE_MODE_V2 || !qp->dev->pro))
		return "the device has no such version of RoCE";
	if (qp->service == SERVICE_MLX)
		return NULL;
	if (!field_get(path, PATH_GLOBAL))
		return "RoCE needs a global route";
	if (!port_mac(port, field_get(path, PATH_SOURCE)))
		return "the port has no MAC address at that index";
	if (field_get(path, PATH_TAGGED) && port_vlan(port, field_get(path, PATH_VLAN_INDEX)) < 0)
		return "the port has no VLAN at that index";
	/* The GID itself may go at any time, with its address. */
	if (qp_is_connected(qp) && port_gid(port, field_get(path, PATH_GID_INDEX), &gid) &&
	    roce_mode_of(gid.type) != mode)
		return "its GID is for the other version of RoCE";
	return NULL;
}

const char *path_fault(const struct qp *qp, const u8 *context, u32 offset)
{
	const u8 *path = context + offset;
	const struct port *port = port_find(qp->dev, field_get(path, PATH_PORT) + 1);
	bool ethernet;

	if (!port)
		return "there is no such port";
	ethernet = port->link_layer == LINK_ETHERNET;
	if (qp_is_special(qp) && qp->qpn != special_qpn(port, 0) && qp->qpn != special_qpn(port, 1))
		return "it is the other port's special QP";
	if (qp->service != SERVICE_MLX && field_get(path, PATH_ETHERNET) != ethernet)
		return "the path is for the other link layer";
	return ethernet ? ethernet_fault(qp, context, path, port) : NULL;
}

/* Fill in what the port's tables give. False if an entry is empty. */
bool path_source(struct route *route, u32 source, u32 gid_index)
{
	const struct port *port = route->port;
	struct gid gid;

	if (port->link_layer == LINK_INFINIBAND) {
		route->slid = port->ib.lid | source % BIT(port->ib.lmc);
		route->vl = port->ib.sl_to_vl[route->sl];
	} else if (port_mac(port, source)) {
		memcpy(route->smac, port_mac(port, source), sizeof(route->smac));
		route->source_port |= LOWEST_SOURCE_PORT;
		route->global = true;
	} else {
		return false;
	}
	if (!route->global)
		return true;
	if (!port_gid(port, gid_index, &gid))
		return false;
	memcpy(route->sgid, gid.raw, sizeof(gid.raw));
	route->type = gid.type;
	return true;
}

static bool route_of(const struct qp *qp, u32 offset, struct route *route)
{
	const u8 *path = qp->context + offset;

	*route = (struct route){
		.port = port_find(qp->dev, field_get(path, PATH_PORT) + 1),
		.sl = field_get(path, PATH_SL),
		.dlid = field_get(path, PATH_DLID),
		.source_port = qp_get(qp, QPC_ENTROPY),
		.global = field_get(path, PATH_GLOBAL),
		.traffic_class = field_get(path, PATH_TRAFFIC_CLASS),
		.hop_limit = field_get(path, PATH_HOP_LIMIT),
		.flow_label = field_get(path, PATH_FLOW_LABEL),
	};
	memcpy(route->dmac, field_bytes(path, PATH_DMAC), sizeof(route->dmac));
	memcpy(route->dgid, field_bytes(path, PATH_DGID), sizeof(route->dgid));
	if (field_get(path, PATH_TAGGED)) {
		int vlan = port_vlan(route->port, field_get(path, PATH_VLAN_INDEX));

		if (vlan < 0)
			return false;
		route->tagged = vlan != NO_VLAN;
		route->vlan_tag = route->sl >> 1 << 13 | vlan;
	}
	return path_source(route, field_get(path, PATH_SOURCE), field_get(path, PATH_GID_INDEX));
}

void route_transmit(struct qp *qp, const struct route *route, const u8 *bytes, size_t len)
{
	struct port *port = route->port;
	bool multicast = route_is_multicast(route), own;

	if (port->link_layer == LINK_INFINIBAND)
		own = route->dlid != PERMISSIVE_LID && port_has_lid(port, route->dlid);
	else
		own = port_has_mac(port, route->dmac);
	own |= route->loopback;

	counter_sent(qp->dev, qp_get(qp, PRIMARY(PATH_COUNTER)), len);
	if (own || multicast)
		transport_loop_back(port, bytes, len);
	if (!own || multicast)
		port_transmit(port, bytes, len);
}

/* A packet without a source is lost, like one on a dead cable. */
void path_send(struct qp *qp, struct packet *packet)
{
	u8 bytes[MAX_PACKET];

	if (!route_of(qp, PRIMARY_PATH, &packet->route))
		return;
	packet->service = qp->service;
	packet->qpn = qp_get(qp, QPC_REMOTE_QPN);
	packet->pkey = port_pkey(packet->route.port, qp_get(qp, PRIMARY(PATH_PKEY_INDEX)));
	packet->migrated = qp_get(qp, QPC_MIGRATION) == MIGRATION_MIGRATED;
	route_transmit(qp, &packet->route, bytes, packet_build(packet, bytes));
}

void path_migrate(struct qp *qp)
{
	u32 counter = qp_get(qp, PRIMARY(PATH_COUNTER));

	memcpy(qp->context + PRIMARY_PATH, qp->context + ALTERNATE_PATH, PATH_SIZE);
	field_set(qp->context, PRIMARY(PATH_COUNTER), counter);
	field_set(qp->context, QPC_MIGRATION, MIGRATION_MIGRATED);
	event_raise(qp->dev, EVENT_PATH_MIGRATED, qp->qpn);
}

static bool came_by(const struct qp *qp, u32 offset, const struct route *taken)
{
	struct route path;

	if (!route_of(qp, offset, &path) || path.port != taken->port)
		return false;
	if (path.port->link_layer == LINK_INFINIBAND && path.dlid != taken->slid)
		return false;
	if (!path.global || !taken->global)
		return !path.global;
	return path.type == taken->type && !memcmp(path.dgid, taken->sgid, sizeof(path.dgid));
}

/* The BTH's migration bit arms a QP while it is clear, and then moves it when it is set. */
static bool follow_peer(struct qp *qp, const struct packet *packet)
{
	enum migration state = qp_get(qp, QPC_MIGRATION);

	if (state == MIGRATION_ARMED && packet->migrated) {
		if (!came_by(qp, ALTERNATE_PATH, &packet->route)) {
			event_raise(qp->dev, EVENT_MIGRATION_FAILED, qp->qpn);
			return false;
		}
		path_migrate(qp);
	}
	if (!came_by(qp, PRIMARY_PATH, &packet->route))
		return false;
	if (state == MIGRATION_REARM && !packet->migrated)
		field_set(qp->context, QPC_MIGRATION, MIGRATION_ARMED);
	return true;
}

void report_bad_key(const struct packet *packet, bool is_qkey)
{
	const struct route *route = &packet->route;
	struct bad_key bad = {
		.key = is_qkey ? packet->qkey : packet->pkey,
		.sl = route->sl,
		.slid = route->slid,
		.dlid = route->dlid,
		.source_qpn = packet->source_qpn,
		.dest_qpn = packet->qpn,
	};

	memcpy(bad.sgid, route->sgid, sizeof(bad.sgid));
	memcpy(bad.dgid, route->dgid, sizeof(bad.dgid));
	(is_qkey ? port_bad_qkey : port_bad_pkey)(route->port, &bad);
}

/* QP1 is in every partition of its port. Two limited members cannot talk. */
bool pkey_admits(const struct qp *qp, const struct packet *packet, u32 *index)
{
	const struct port *port = packet->route.port;
	bool any = qp->qpn == special_qpn(port, 1);
	u32 first = any ? 0 : qp_get(qp, PRIMARY(PATH_PKEY_INDEX));

	for (*index = first; *index < (any ? CAP_PKEYS : first + 1); ++*index) {
		u16 own = port_pkey(port, *index);

		if (own & ~FULL_MEMBER && !((own ^ packet->pkey) & ~FULL_MEMBER) &&
		    (own | packet->pkey) & FULL_MEMBER)
			return true;
	}
	report_bad_key(packet, false);
	return false;
}

static bool is_for_port(const struct route *route)
{
	struct gid gid = { .type = route->type };

	memcpy(gid.raw, route->dgid, sizeof(gid.raw));
	return !route->global || port_find_gid(route->port, &gid) >= 0;
}

static void connection_receive(struct qp *qp, const struct packet *packet)
{
	u32 pkey_index;

	if (packet->service != qp->service || !qp_receives(qp) || !follow_peer(qp, packet) ||
	    !pkey_admits(qp, packet, &pkey_index))
		return;
	counter_received(qp->dev, qp_get(qp, PRIMARY(PATH_COUNTER)), packet->whole);
	if (packet_traits(packet) & IS_RESPONSE)
		requester_receive(qp, packet);
	else
		responder_receive(qp, packet);
	qp_wake(qp);
}

void packet_arrived(struct port *port, const u8 *bytes, size_t len, bool looped)
{
	struct packet packet;
	struct qp *qp;

	if (!packet_parse(port, bytes, len, &packet) || !packet_is_intact(&packet, bytes)) {
		port_receive_error(port);
		return;
	}
	if (packet.qpn ? packet.route.vl == MANAGEMENT_VL : packet.route.vl != MANAGEMENT_VL)
		return;
	if (route_is_multicast(&packet.route)) {
		if (packet.qpn == MULTICAST_QPN)
			mcg_deliver(&packet, looped);
		return;
	}
	qp = qp_find(port->dev, packet.qpn <= 1 ? special_qpn(port, packet.qpn) : packet.qpn);
	if (!qp || !is_for_port(&packet.route))
		return;
	if (qp_is_connected(qp))
		connection_receive(qp, &packet);
	else if (qp->service == SERVICE_UD || (packet.qpn <= 1 && qp_is_special(qp)))
		datagram_receive(qp, &packet);
}
