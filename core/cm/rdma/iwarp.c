// SPDX-License-Identifier: GPL-2.0
/* iWARP: an id is a TCP connection, which needs no path, and iw_cm makes it. */
#include "core/cm/iw/frontend.h"
#include "id.h"

/* A port's one GID stands for every address of its interface, and of the VLANs on that. */
static const struct ib_gid_attr *iwarp_source_gid(const struct rcm_port *port,
						  struct net_device *ndev,
						  const struct in6_addr *ip, bool routed, u16 *pkey)
{
	struct net_device *own = ib_device_get_netdev(port->device->ib, port->num);
	bool ours = own == ndev || (is_vlan_dev(ndev) && own == vlan_dev_real_dev(ndev));

	dev_put(own);
	*pkey = 0;
	return ours ? rdma_get_gid_attr(port->device->ib, port->num, 0) : ERR_PTR(-ENODEV);
}

static int iwarp_peer_gid(const struct ib_hop *hop, union ib_gid *gid)
{
	memset(gid, 0, sizeof(*gid));
	memcpy(gid, hop->hw_addr, ETH_ALEN);
	return 0;
}

static int iwarp_resolve_route(struct rcm_id *id, unsigned long timeout_ms)
{
	rcm_route_done(id, 0);
	return 0;
}

static enum rdma_cm_event_type outcome_event(int status)
{
	switch (status) {
	case 0:
		return RDMA_CM_EVENT_ESTABLISHED;
	case -ECONNREFUSED:
	case -ECONNRESET:
		return RDMA_CM_EVENT_REJECTED;
	case -ETIMEDOUT:
		return RDMA_CM_EVENT_UNREACHABLE;
	default:
		return RDMA_CM_EVENT_CONNECT_ERROR;
	}
}

static struct rdma_conn_param param_of(const struct iw_cm_terms *terms)
{
	return (struct rdma_conn_param) {
		.private_data = terms->private_data,
		.private_data_len = terms->private_data_len,
		.responder_resources = min_t(u32, terms->ird, U8_MAX),
		.initiator_depth = min_t(u32, terms->ord, U8_MAX),
	};
}

static struct iw_cm_terms terms_of(const struct rdma_conn_param *param)
{
	return (struct iw_cm_terms) {
		.private_data = param->private_data,
		.private_data_len = param->private_data ? param->private_data_len : 0,
		.ird = param->responder_resources,
		.ord = param->initiator_depth,
	};
}

/* Whoever destroys the connection waits for this, and holds the id. */
static void connection_event(struct iw_cm_id *conn, void *context, const struct iw_cm_event *news)
{
	struct rdma_cm_event event = {
		.event = news->type == IW_CM_CLOSED ? RDMA_CM_EVENT_DISCONNECTED :
						      outcome_event(news->status),
		.status = news->status,
		.param.conn = param_of(&news->terms),
	};
	struct rcm_id *id = context;

	rcm_event_begin(id);
	if (rcm_event_end(id, &event))
		rcm_finish_destroy(id);
}

static int find_source(struct rcm_device *device, struct rcm_request *request)
{
	struct rcm_source *source = &request->source;
	u32 num;

	rdma_for_each_port(device->ib, num) {
		source->port = &device->ports[num];
		source->sgid = iwarp_source_gid(source->port, request->ndev, NULL, false,
						&source->pkey);
		if (!IS_ERR(source->sgid))
			return 0;
	}
	return -ENODEV;
}

static void request_event(struct iw_cm_id *conn, void *context, const struct iw_cm_event *news)
{
	struct rcm_attachment *attachment = context;
	struct rdma_cm_event event = {
		.event = RDMA_CM_EVENT_CONNECT_REQUEST,
		.param.conn = param_of(&news->terms),
	};
	struct rcm_request request = {
		.conn = conn,
		.qp_type = IB_QPT_RC,
		.ndev = dev_get_by_index(conn->net, conn->ifindex),
		.local = rcm_endpoint_of(&conn->local),
		.peer = rcm_endpoint_of(&conn->remote),
	};
	int err = request.ndev ? find_source(attachment->device, &request) : -ENODEV;

	if (!err) {
		/* The port on the wire may be one that iwpmd gave. */
		request.local.port = attachment->id->binding.local.port;
		err = rcm_offer(attachment->id, &request, &event);
		rdma_put_gid_attr(request.source.sgid);
	}
	dev_put(request.ndev);
	if (err)
		iw_cm_destroy(conn);
}

static void write_address(struct sockaddr_storage *addr, const struct rcm_endpoint *end)
{
	addr->ss_family = end->family;
	rcm_sockaddr_set_ip(addr, &end->ip, end->scope);
	rcm_sockaddr_set_port(addr, 0, end->port);
}

static void describe(struct iw_cm_setup *setup, struct rcm_id *id, struct rcm_device *device)
{
	const struct rcm_port *port = id->port ?: &device->ports[rdma_start_port(device->ib)];

	setup->id.device = device->ib;
	setup->id.net = rcm_net(id);
	setup->id.ifindex = rcm_link(id)->bound_dev_if;
	setup->id.tos = rcm_tos(id, port);
	setup->kernel = !rcm_is_user(id);
	write_address(&setup->id.local, &id->binding.local);
}

static bool is_for_tcp(const struct rcm_id *id)
{
	return id->pub.ps == RDMA_PS_TCP && id->binding.local.family != AF_IB &&
	       (!id->pub.qp_type || id->pub.qp_type == IB_QPT_RC);
}

static int refuse_service(struct rcm_id *id, enum rcm_command command)
{
	return rcm_refuse(id, command, -EOPNOTSUPP,
			  "iWARP has only RC connections in RDMA_PS_TCP, between IP addresses");
}

/* An adapter takes the wildcard's port from every address that it has, in any namespace. */
static bool may_take_wildcard(struct rcm_id *id, struct ib_device *device)
{
	u32 num, own = 0;

	rdma_for_each_port(device, num) {
		struct net_device *ndev = ib_device_get_netdev(device, num);

		own += ndev && net_eq(dev_net(ndev), rcm_net(id));
		dev_put(ndev);
	}
	if (own && own < device->phys_port_cnt)
		ib_report_refusal(device, "rdma_listen", -EADDRNOTAVAIL,
				  "a port is in another namespace; listen on an address instead");
	return own == device->phys_port_cnt;
}

static int iwarp_listen(struct rcm_attachment *attachment)
{
	struct iw_cm_setup setup = { .handler = request_event, .context = attachment };
	struct rcm_id *id = attachment->id;
	struct iw_cm_id *listener;

	/* A listener that names no device does without those that cannot serve it. */
	if (!is_for_tcp(id) || rcm_is_loopback(&id->binding.local))
		return id->port ? refuse_service(id, RCM_LISTEN) : 0;
	if (!id->port && !may_take_wildcard(id, attachment->device->ib))
		return 0;

	describe(&setup, id, attachment->device);
	listener = iw_cm_listen(&setup);
	if (IS_ERR(listener))
		return PTR_ERR(listener);
	attachment->listen = listener;
	return 0;
}

static void iwarp_unlisten(struct rcm_attachment *attachment)
{
	iw_cm_destroy(attachment->listen);
}

static void iwarp_adopt(struct rcm_id *id)
{
	iw_cm_adopt(id->conn, connection_event, id);
}

static int iwarp_connect(struct rcm_id *id, const struct rdma_conn_param *param)
{
	struct iw_cm_setup setup = { .handler = connection_event, .context = id };
	struct iw_cm_terms terms = terms_of(param);
	struct rcm_endpoint peer = id->binding.peer;
	struct iw_cm_id *conn;

	if (!is_for_tcp(id))
		return refuse_service(id, RCM_CONNECT);

	describe(&setup, id, id->port->device);
	peer.scope = setup.id.ifindex;
	write_address(&setup.id.remote, &peer);
	conn = iw_cm_connect(&setup, id->qp_num, &terms);
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	rcm_set_conn(id, conn);
	return 0;
}

static const struct iw_cm_ops *provider_of(const struct rcm_id *id)
{
	return id->pub.device->ops.iw_cm;
}

static int iwarp_accept(struct rcm_id *id, const struct rdma_conn_param *param)
{
	struct iw_cm_terms terms = terms_of(param);

	return provider_of(id)->accept(id->conn, id->qp_num, &terms);
}

static int iwarp_reject(struct rcm_id *id, const void *data, u8 len, u8 reason)
{
	if (id->state != RCM_REQUESTED)
		return rcm_refuse(id, RCM_REJECT, -EINVAL, "iWARP can reject only a request");
	return provider_of(id)->reject(id->conn, data, data ? len : 0);
}

/* What has been posted is sent first, and the provider flushes the rest. */
static int iwarp_disconnect(struct rcm_id *id)
{
	provider_of(id)->disconnect(id->conn);
	return 0;
}

static int iwarp_notify(void *conn, enum ib_event_type event)
{
	return 0;
}

/* It is the connection that takes a QP to RTS, so the step that asks for that changes nothing. */
static int iwarp_init_qp_attr(struct rcm_id *id, struct ib_qp_attr *attr, int *mask)
{
	attr->port_num = id->port->num;
	*mask = IB_QP_PORT;
	if (attr->qp_state == IB_QPS_RTS)
		return 0;
	if (attr->qp_state != IB_QPS_INIT && attr->qp_state != IB_QPS_RTR)
		return rcm_refuse(id, RCM_PREPARE_QP, -EINVAL,
				  "qp_state %u is not INIT, RTR or RTS", attr->qp_state);

	attr->qp_access_flags = id->conn ? IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE : 0;
	*mask |= IB_QP_STATE | IB_QP_ACCESS_FLAGS;
	return 0;
}

static void iwarp_release(void *conn)
{
	iw_cm_destroy(conn);
}

static const char *iwarp_reject_msg(int reason)
{
	switch (reason) {
	case -ECONNREFUSED:
		return "the peer declined, or nobody listens";
	case -ECONNRESET:
		return "the peer reset the connection";
	case -ETIMEDOUT:
		return "the peer did not answer";
	default:
		return "unknown reason";
	}
}

static const struct rcm_manager iwarp_manager = {
	.listen = iwarp_listen,
	.unlisten = iwarp_unlisten,
	.adopt = iwarp_adopt,
	.connect = iwarp_connect,
	.accept = iwarp_accept,
	.reject = iwarp_reject,
	.disconnect = iwarp_disconnect,
	.notify = iwarp_notify,
	.init_qp_attr = iwarp_init_qp_attr,
	.release = iwarp_release,
	.reject_msg = iwarp_reject_msg,
	.consumer_reject = -ECONNREFUSED,
};

const struct rcm_transport rcm_iwarp = {
	.manager = &iwarp_manager,
	.source_gid = iwarp_source_gid,
	.peer_gid = iwarp_peer_gid,
	.resolve_route = iwarp_resolve_route,
};
