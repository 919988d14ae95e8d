// SPDX-License-Identifier: GPL-2.0
/* The consumer's steps in making and ending a connection. */
#include "conn.h"
#include "qp.h"
#include "settings.h"

static int check_depths(struct rnic *rnic, const char *verb, const struct iw_cm_terms *terms)
{
	u16 most = rnic_mpa_settings(rnic->lld.max_ordird_qp).max_depth;

	return ib_check_range(&rnic->ib, verb, "responder_resources", terms->ird, 0, most) ?:
	       ib_check_range(&rnic->ib, verb, "initiator_depth", terms->ord, 0, most);
}

/* Returns the QP, or an ERR_PTR(). */
static struct rnic_qp *check_request(struct iw_cm_id *id, const char *verb, u32 qp_num,
				     const struct iw_cm_terms *terms)
{
	struct rnic *rnic = to_rnic(id->device);
	struct rnic_qp *qp = xa_load(&rnic->qps, qp_num);
	int err;

	lockdep_assert_held(&rnic->lock);
	if (rnic->dead)
		err = ib_refuse(id->device, verb, -EIO, "the adapter has failed");
	else if (!qp)
		err = ib_refuse(id->device, verb, -EINVAL, "iWARP needs a QP, and %u is none",
				qp_num);
	else
		err = iw_cm_check_qp(id, &qp->ib) ?: check_depths(rnic, verb, terms);
	if (!err && (qp->conn || qp->state > IB_QPS_INIT))
		err = ib_refuse(id->device, verb, -EINVAL, "QP %u has had its one connection",
				qp_num);
	return err ? ERR_PTR(err) : qp;
}

static void keep_data(struct rnic_conn *conn, const void *data, u8 len)
{
	if (len)
		memcpy(conn->our_data, data, len);
	conn->our_data_len = len;
}

static void commit(struct rnic_conn *conn, struct rnic_qp *qp, const struct iw_cm_terms *terms)
{
	keep_data(conn, terms->private_data, terms->private_data_len);
	conn->qp = qp;
	qp->conn = conn;
	conn->owes_outcome = true;
}

static int rnic_connect(struct iw_cm_id *id, u32 qp_num, const struct iw_cm_terms *terms)
{
	struct cpl_tuple tuple = rnic_tuple_of(id);
	struct rnic *rnic = to_rnic(id->device);
	struct rnic_conn *conn;
	struct rnic_qp *qp;

	guard(mutex)(&rnic->lock);
	qp = check_request(id, "rdma_connect", qp_num, terms);
	if (IS_ERR(qp))
		return PTR_ERR(qp);
	conn = rnic_conn_create(rnic, id->net, id->ifindex, &tuple, id->tos);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	id->provider = conn;
	conn->id = id;
	conn->request.ird = terms->ird;
	conn->request.ord = terms->ord;
	commit(conn, qp, terms);
	rnic_conn_run(conn, CONN_CONNECT);
	return 0;
}

static int rnic_accept(struct iw_cm_id *id, u32 qp_num, const struct iw_cm_terms *terms)
{
	struct rnic_conn *conn = id->provider;
	struct rnic *rnic = conn->rnic;

	/* Once it has the QP, the firmware is known to take only one more request with TCP data. */
	if (ib_check_range(id->device, "rdma_accept", "private_data_len", terms->private_data_len,
			   0, RNIC_MAX_TCP_DATA - MPA_HEADER_LEN - MPA_DEPTHS_LEN))
		return -EINVAL;

	scoped_guard(mutex, &rnic->lock) {
		struct rnic_qp *qp = check_request(id, "rdma_accept", qp_num, terms);

		if (IS_ERR(qp))
			return PTR_ERR(qp);
		if (conn->state != CONN_REQUESTED)
			return ib_refuse(id->device, "rdma_accept", -ECONNRESET,
					 "the request is no longer open");
		conn->deal = mpa_accept(&conn->policy, &conn->request, terms->ird, terms->ord);
		commit(conn, qp, terms);
		rnic_conn_run(conn, CONN_ACCEPT);
	}

	/* A consumer may send as soon as it has accepted. */
	wait_event(rnic->progress, READ_ONCE(conn->state) != CONN_STARTING);
	return 0;
}

static int rnic_reject(struct iw_cm_id *id, const void *private_data, u8 len)
{
	struct rnic_conn *conn = id->provider;

	guard(mutex)(&conn->rnic->lock);
	if (conn->state != CONN_REQUESTED)
		return ib_refuse(id->device, "rdma_reject", -ECONNRESET,
				 "the request is no longer open");
	keep_data(conn, private_data, len);
	rnic_conn_run(conn, CONN_REJECT);
	return 0;
}

static void rnic_disconnect(struct iw_cm_id *id)
{
	guard(mutex)(&to_rnic(id->device)->lock);
	rnic_conn_run(id->provider, CONN_DISCONNECT);
}

static void rnic_release(struct iw_cm_id *id)
{
	guard(mutex)(&to_rnic(id->device)->lock);
	rnic_conn_release(id->provider);
}

const struct iw_cm_ops rnic_cm_ops = {
	.listen = rnic_listen,
	.unlisten = rnic_unlisten,
	.connect = rnic_connect,
	.accept = rnic_accept,
	.reject = rnic_reject,
	.disconnect = rnic_disconnect,
	.release = rnic_release,
};
