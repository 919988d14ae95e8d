// SPDX-License-Identifier: GPL-2.0
/*
 * Listeners, and a request's way to one. A request gets its conn on arrival, so
 * that duplicates and a REJ find it. It then queues at the listener, whose
 * handler sees one request at a time, in order of arrival.
 */
#include "cm.h"

/* Returns @conn, a listener that it may share instead, or an ERR_PTR(). */
static struct ibcm_conn *ibcm_listen(struct ibcm_conn *conn, __be64 service_id, bool shareable)
{
	struct ibcm_key key = { .kind = IBCM_KEY_SERVICE, .node = service_id };
	struct ibcm_device *dev = conn->dev;
	struct ibcm_conn *other;

	guard(mutex)(&conn->lock);
	if (!ibcm_state(conn)->on[IBCM_DO_LISTEN].valid)
		return ERR_PTR(ib_refuse(dev->ib, "cm_listen", -EINVAL, "the id is in state %s",
					 ibcm_state(conn)->name));
	if ((service_id & IB_SERVICE_ID_AGN_MASK) == IB_CM_ASSIGN_SERVICE_ID &&
	    service_id != IB_CM_ASSIGN_SERVICE_ID)
		return ERR_PTR(ib_refuse(dev->ib, "cm_listen", -EINVAL,
					 "service id %#llx is the CM's to assign",
					 be64_to_cpu(service_id)));

	scoped_guard(mutex, &dev->lock) {
		if (dev->gone)
			return ERR_PTR(-ENODEV);
		if (service_id == IB_CM_ASSIGN_SERVICE_ID)
			key.node |= cpu_to_be64(++dev->services_assigned);

		other = ibcm_claim_locked(conn, &conn->name, &key);
		if (other && shareable && other->shareable &&
		    other->id.cm_handler == conn->id.cm_handler) {
			other->shares++;
			return other;
		}
		if (other)
			return ERR_PTR(ib_refuse(dev->ib, "cm_listen", shareable ? -EINVAL : -EBUSY,
						 "service id %#llx has another listener",
						 be64_to_cpu(key.node)));
		conn->id.service_id = key.node;
		conn->shareable = shareable;
		conn->shares = 1;
	}
	ibcm_step_locked(conn, IBCM_DO_LISTEN, NULL);
	return conn;
}

/**
 * ib_cm_listen() - take the REQs and SIDR_REQs for a service, on all of the device's ports
 * @cm_id: an idle id
 * @service_id: the service, or %IB_CM_ASSIGN_SERVICE_ID to find one in @cm_id->service_id
 *
 * Return: 0, -EBUSY if the service has a listener, or another error.
 */
int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id)
{
	return PTR_ERR_OR_ZERO(ibcm_listen(to_ibcm_conn(cm_id), service_id, false));
}
EXPORT_SYMBOL_GPL(ib_cm_listen);

/**
 * ib_cm_insert_listen() - listen, together with others who use the same handler
 * @device: the device
 * @cm_handler: sorts out whom a request is for; it has no context
 * @service_id: the service
 *
 * Return: the id, which each caller destroys once, or an ERR_PTR().
 */
struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device, ib_cm_handler cm_handler,
				     __be64 service_id)
{
	struct ib_cm_id *cm_id = ib_create_cm_id(device, cm_handler, NULL);
	struct ibcm_conn *listener;

	if (IS_ERR(cm_id))
		return cm_id;

	listener = ibcm_listen(to_ibcm_conn(cm_id), service_id, true);
	if (listener != to_ibcm_conn(cm_id))
		ib_destroy_cm_id(cm_id);
	return IS_ERR(listener) ? ERR_CAST(listener) : &listener->id;
}
EXPORT_SYMBOL_GPL(ib_cm_insert_listen);

/* Returns false if others still listen on @conn. If not, no further request reaches it. */
bool ibcm_drop_share(struct ibcm_conn *conn)
{
	guard(mutex)(&conn->dev->lock);
	if (conn->shares && !--conn->shares)
		ibcm_unclaim_locked(conn->dev, &conn->name);
	return !conn->shares;
}

static void ibcm_learn_req(struct ibcm_conn *conn, const struct ibcm_msg *msg)
{
	conn->response_time = ibcm_to_jiffies(msg->req.sender_response_timeout);
	conn->max_retries = msg->req.max_cm_retries;
	conn->qp = (struct ibcm_qp) {
		.type = msg->req.transport == IBCM_TRANSPORT_RC ? IB_QPT_RC : IB_QPT_UC,
		.peer_qpn = msg->qp.qpn,
		.sq_psn = msg->qp.starting_psn,
		.mtu = msg->req.mtu,
		.responder_resources = msg->qp.initiator_depth,
		.initiator_depth = msg->qp.responder_resources,
		.retry_count = msg->req.retry_count,
		.rnr_retry_count = msg->qp.rnr_retry_count,
	};
}

static int ibcm_join_queue(struct ibcm_conn *conn)
{
	struct ibcm_key key = { .kind = IBCM_KEY_SERVICE, .node = conn->id.service_id };
	struct ibcm_conn *listener;

	guard(mutex)(&conn->dev->lock);
	listener = ibcm_find_locked(conn->dev, &key);
	if (!listener)
		return IB_CM_REJ_INVALID_SERVICE_ID;
	if (listener->backlog == IBCM_MAX_BACKLOG)
		return ib_refuse(conn->id.device, "connection request", -ENOBUFS,
				 "the listener is at the limit of %u waiting requests",
				 IBCM_MAX_BACKLOG);

	listener->backlog++;
	list_add_tail(&conn->requests, &listener->requests);
	kref_get(&listener->ref);
	conn->listener = listener;
	return 0;
}

/* Returns 0, a reason to reject the request, or a negative error to drop it. */
static int ibcm_admit(struct ibcm_conn *conn, struct ibcm_rx *rx, const struct ib_wc *wc)
{
	const struct ibcm_msg *msg = &rx->msg;
	int err;

	guard(mutex)(&conn->lock);
	conn->passive = true;
	conn->tid = msg->tid;
	conn->id.service_id = msg->service_id;

	if (msg->type == IBCM_REQ) {
		if (msg->req.transport > IBCM_TRANSPORT_UC)
			return IB_CM_REJ_INVALID_TRANSPORT_TYPE;
		if (ib_mtu_enum_to_int(msg->req.mtu) < 0)
			return IB_CM_REJ_INVALID_MTU;
		ibcm_learn_req(conn, msg);
	}
	err = ibcm_paths_from_request(conn, rx, wc) ?: ibcm_claim_sender(conn, rx);
	if (err)
		return err == -ESTALE ? IB_CM_REJ_STALE_CONN : err;
	err = ibcm_join_queue(conn);
	if (err)
		return err;

	rx->first = true;
	ibcm_conn_enqueue_locked(conn, rx);
	return 0;
}

/* Takes over @rx, a REQ or SIDR_REQ that no conn knows. */
void ibcm_admit_request(struct ibcm_rx *rx, const struct ib_wc *wc)
{
	struct ibcm_conn *conn = ibcm_conn_create(rx->port->dev);
	int verdict = PTR_ERR_OR_ZERO(conn);

	if (!verdict) {
		kref_get(&conn->ref);
		verdict = ibcm_admit(conn, rx, wc);
		if (verdict)
			ibcm_conn_disown(conn, 0);
		ibcm_conn_put(conn);
		if (!verdict)
			return;
	}

	if (verdict < 0)
		ibcm_count(rx->port, IBCM_RX_DROPS, rx->msg.type);
	else if (rx->msg.type == IBCM_REQ)
		ibcm_answer(rx, IBCM_REJ, verdict);
	else
		ibcm_answer(rx, IBCM_SIDR_REP, IB_SIDR_UNSUPPORTED);
	ibcm_rx_free(rx);
}

/* Stands in for the handler of a listener that was destroyed with requests waiting. */
static int ibcm_turn_away(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	return -ECONNREFUSED;
}

/* For the work item of a request. Returns false if its turn has not come. */
bool ibcm_present_request(struct ibcm_conn *conn)
{
	struct ibcm_conn *listener = conn->listener;

	scoped_guard(mutex, &conn->dev->lock) {
		if (!list_is_first(&conn->requests, &listener->requests))
			return false;
		conn->id.cm_handler = listener->shares ? listener->id.cm_handler : ibcm_turn_away;
		conn->id.context = listener->id.context;
		atomic_inc(&listener->upcalls);
	}

	/* Only the removal of the device takes the request out of the inbox. */
	if (!ibcm_conn_run_once(conn))
		ibcm_conn_disown(conn, 0);

	scoped_guard(mutex, &conn->dev->lock) {
		list_del_init(&conn->requests);
		if (--listener->backlog)
			ibcm_conn_kick(list_first_entry(&listener->requests, struct ibcm_conn,
							requests));
	}
	conn->listener = NULL;
	ibcm_conn_end_upcall(listener);
	ibcm_conn_put(listener);
	return true;
}
