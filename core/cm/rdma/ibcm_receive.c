// SPDX-License-Identifier: GPL-2.0
/* Connections over ib_cm: what it tells us, as requests and events. */
#include "core/frontend.h"
#include "ibcm.h"

static void read_request(const struct ib_cm_req_event_param *req, struct rcm_request *request,
			 struct rdma_cm_event *event)
{
	request->source.sgid = req->ppath_sgid_attr;
	request->source.pkey = ntohs(req->primary_path->pkey);
	request->qp_type = req->qp_type;
	request->path = req->primary_path;
	request->dgid = req->primary_path->dgid;

	event->ece = req->ece;
	event->param.conn = (struct rdma_conn_param) {
		.qp_num = req->remote_qpn,
		.srq = req->srq,
		.responder_resources = req->responder_resources,
		.initiator_depth = req->initiator_depth,
		.flow_control = req->flow_control,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
	};
}

static void read_lookup(const struct ib_cm_sidr_req_event_param *req, struct rcm_request *request)
{
	request->source.sgid = req->sgid_attr;
	request->source.pkey = req->pkey;
	request->qp_type = IB_QPT_UD;
}

/* The interface of a RoCE request is that of its GID, and must have the address in its header. */
static void find_roce_interface(struct rcm_request *request)
{
	const struct ib_gid_attr *sgid = request->source.sgid, *named;
	union ib_gid gid = rcm_ip_to_gid(&request->local.ip);

	request->ndev = rcm_gid_interface(sgid);
	if (!request->ndev || !rcm_names_device(&request->local))
		return;
	named = rdma_find_gid_by_port(sgid->device, &gid, sgid->gid_type, sgid->port_num,
				      request->ndev);
	if (IS_ERR(named))
		request->local.family = 0;
	else
		rdma_put_gid_attr(named);
}

static void find_ipoib_interface(struct rcm_request *request)
{
	const struct ib_gid_attr *sgid = request->source.sgid;
	struct sockaddr_storage addr = { .ss_family = request->local.family };

	if (!rcm_names_device(&request->local))
		return;
	rcm_sockaddr_set_ip(&addr, &request->local.ip, 0);
	request->ndev = ib_get_net_dev_by_params(sgid->device, sgid->port_num, request->source.pkey,
						 request->path ? &sgid->gid : NULL,
						 (struct sockaddr *)&addr);
}

/* Returns, held, the listener for a request, or NULL. Leaves request->ndev held either way. */
static struct rcm_id *route_request(struct rcm_request *request, const struct rcm_header *header)
{
	const struct ib_gid_attr *sgid = request->source.sgid;
	u16 port = be64_to_cpu(request->service_id);

	if (!rcm_header_parse(header, port, &request->peer, &request->local) ||
	    (rcm_is_loopback(&request->local) && request->path &&
	     !rdma_gid_equal(&sgid->gid, &request->dgid)))
		request->local = (struct rcm_endpoint){};

	if (rdma_protocol_roce(sgid->device, sgid->port_num)) {
		find_roce_interface(request);
		if (!request->ndev)
			return NULL;
	} else {
		find_ipoib_interface(request);
	}

	/* Consumers grant access by the peer's address, so it has to be one from over there. */
	if (request->ndev && request->local.family && rcm_names_device(&request->local) &&
	    !ib_leads_to(request->ndev, &request->local.ip, &request->peer.ip))
		request->local.family = 0;

	if (request->ndev && rcm_ip_is_link_local(&request->local.ip))
		request->local.scope = request->ndev->ifindex;
	return rcm_find_listener(request);
}

/* The same answer as if nobody in any namespace listened on the port. */
static int turn_away(struct ib_cm_id *conn, bool lookup)
{
	struct ib_cm_sidr_rep_param answer = { .status = IB_SIDR_UNSUPPORTED };

	if (lookup)
		ib_send_cm_sidr_rep(conn, &answer);
	else
		ib_send_cm_rej(conn, IB_CM_REJ_INVALID_SERVICE_ID, NULL, 0, NULL, 0);
	return -ECONNREFUSED;
}

static int offer(struct rcm_request *request, void *data, struct rdma_cm_event *event)
{
	struct rcm_id *listener = route_request(request, data);
	bool lookup = !request->path;
	size_t skip;
	int err;

	if (!listener)
		return turn_away(request->conn, lookup);

	skip = rcm_ibcm_header_size(listener);
	if (lookup) {
		event->param.ud.private_data = data + skip;
		event->param.ud.private_data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE - skip;
	} else {
		event->param.conn.private_data = data + skip;
		event->param.conn.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE - skip;
	}
	err = rcm_offer(listener, request, event);
	rcm_id_put(listener);
	return err;
}

/* The handler of our listeners. All namespaces share one for a device and a service id. */
int rcm_ibcm_request(struct ib_cm_id *conn, const struct ib_cm_event *news)
{
	struct rcm_device *device __free(rcm_device) = rcm_device_get(conn->device);
	struct rdma_cm_event event = { .event = RDMA_CM_EVENT_CONNECT_REQUEST };
	struct rcm_request request = { .conn = conn, .service_id = conn->service_id };
	bool lookup = news->event == IB_CM_SIDR_REQ_RECEIVED;
	u32 port = lookup ? news->param.sidr_req_rcvd.port : news->param.req_rcvd.port;
	const struct ib_gid_attr *first = NULL;
	int err;

	if (!device)
		return turn_away(conn, lookup);
	request.source.port = &device->ports[port];
	if (lookup)
		read_lookup(&news->param.sidr_req_rcvd, &request);
	else
		read_request(&news->param.req_rcvd, &request, &event);

	/* Within an InfiniBand subnet a packet need not name a GID. */
	if (!request.source.sgid) {
		first = rdma_get_gid_attr(device->ib, port, 0);
		if (IS_ERR(first))
			return turn_away(conn, lookup);
		request.source.sgid = first;
	}

	err = offer(&request, news->private_data, &event);
	dev_put(request.ndev);
	if (first)
		rdma_put_gid_attr(first);
	return err;
}

/* If the id has a QP, the handshake is ours to finish. */
static void read_reply(struct rcm_id *id, const struct ib_cm_event *news,
		       struct rdma_cm_event *event)
{
	const struct ib_cm_rep_event_param *rep = &news->param.rep_rcvd;

	event->ece = rep->ece;
	event->param.conn = (struct rdma_conn_param) {
		.private_data = news->private_data,
		.private_data_len = IB_CM_REP_PRIVATE_DATA_SIZE,
		.qp_num = rep->remote_qpn,
		.srq = rep->srq,
		.responder_resources = rep->responder_resources,
		.initiator_depth = rep->initiator_depth,
		.flow_control = rep->flow_control,
		.rnr_retry_count = rep->rnr_retry_count,
	};

	event->event = RDMA_CM_EVENT_CONNECT_RESPONSE;
	if (!rcm_expects(id, event->event))
		return;
	if (!id->pub.qp) {
		rcm_ibcm_ask_for_patience(id);
		return;
	}

	event->status = rcm_ib_cm.establish(id);
	event->event = event->status ? RDMA_CM_EVENT_CONNECT_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	if (event->status) {
		rcm_qp_flush(id);
		rcm_ib_cm.reject(id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
	}
}

static void read_lookup_reply(struct rcm_id *id, const struct ib_cm_event *news,
			      struct rdma_cm_event *event)
{
	const struct ib_cm_sidr_rep_event_param *rep = &news->param.sidr_rep_rcvd;
	struct rdma_ud_param *ud = &event->param.ud;

	ud->private_data = news->private_data;
	ud->private_data_len = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE;
	if (rep->status != IB_SIDR_SUCCESS) {
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = rep->status;
		return;
	}

	event->status = rcm_settle_qkey(id, rep->qkey) ?:
			ib_init_ah_attr_from_path(id->pub.device, id->port->num, &id->path,
						  &ud->ah_attr, rcm_link(id)->sgid_attr);
	event->event = event->status ? RDMA_CM_EVENT_ADDR_ERROR : RDMA_CM_EVENT_ESTABLISHED;
	ud->qp_num = rep->qpn;
	ud->qkey = rep->qkey;
}

/* Returns whether @news makes an event. The state table has the last word on that. */
static bool translate(struct rcm_id *id, const struct ib_cm_event *news,
		      struct rdma_cm_event *event)
{
	switch (news->event) {
	case IB_CM_REP_RECEIVED:
		read_reply(id, news, event);
		return true;
	case IB_CM_SIDR_REP_RECEIVED:
		read_lookup_reply(id, news, event);
		return true;
	case IB_CM_RTU_RECEIVED:
	case IB_CM_USER_ESTABLISHED:
		event->event = RDMA_CM_EVENT_ESTABLISHED;
		return true;
	case IB_CM_REJ_RECEIVED:
		rcm_qp_flush(id);
		event->event = RDMA_CM_EVENT_REJECTED;
		event->status = news->param.rej_rcvd.reason;
		event->param.conn.private_data = news->private_data;
		event->param.conn.private_data_len = IB_CM_REJ_PRIVATE_DATA_SIZE;
		return true;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		event->event = RDMA_CM_EVENT_UNREACHABLE;
		event->status = ib_refuse_for(&id->owner, id->pub.device, "connection", -ETIMEDOUT,
					      "%pI6c did not answer", &id->dgid);
		return true;
	case IB_CM_DREQ_RECEIVED:
	case IB_CM_DREP_RECEIVED:
	case IB_CM_DREQ_ERROR:
		event->event = RDMA_CM_EVENT_DISCONNECTED;
		event->status = news->event == IB_CM_DREQ_ERROR ? -ETIMEDOUT : 0;
		return true;
	case IB_CM_TIMEWAIT_EXIT:
		event->event = RDMA_CM_EVENT_TIMEWAIT_EXIT;
		return true;
	default:
		return false;
	}
}

/* The handler of our connections. Whoever releases one waits for this, and holds the id. */
int rcm_ibcm_event(struct ib_cm_id *conn, const struct ib_cm_event *news)
{
	struct rcm_id *id = conn->context;
	struct rdma_cm_event event = {};
	bool is_event;
	int verdict;

	rcm_event_begin(id);
	is_event = id->state < RCM_REMOVED && translate(id, news, &event);
	verdict = rcm_event_end(id, is_event ? &event : NULL);
	if (news->event == IB_CM_SIDR_REP_RECEIVED)
		rdma_destroy_ah_attr(&event.param.ud.ah_attr);
	if (!verdict)
		return 0;

	/* A connection cannot be released from its own handler; returning an error does it. */
	scoped_guard(mutex, &id->lock)
		rcm_set_conn(id, NULL);
	rcm_finish_destroy(id);
	return -ECONNABORTED;
}
