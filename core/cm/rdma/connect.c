// SPDX-License-Identifier: GPL-2.0
/* The consumer's steps in making and ending a connection. */
#include "id.h"
#include "user.h"

static const struct rdma_ucm_ece no_ece;

static void note_qp(struct rcm_id *id, const struct rdma_conn_param *param,
		    const struct rdma_ucm_ece *ece)
{
	id->ece = *ece;
	if (!id->pub.qp) {
		id->qp_num = param->qp_num & IB_QPN_MASK;
		id->srq = param->srq;
	}
}

int rcm_user_connect(struct rdma_cm_id *pub, const struct rdma_conn_param *param,
		     const struct rdma_ucm_ece *ece)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, RCM_CONNECT);
	if (err)
		return err;
	note_qp(id, param, ece);

	/* A listener on this host may have the request before the manager has returned. */
	rcm_advance(id, RCM_CONNECT);
	err = id->manager->connect(id, param);
	if (err)
		rcm_set_state(id, RCM_ROUTE_RESOLVED);
	return err;
}
EXPORT_SYMBOL_NS_GPL(rcm_user_connect, RDMA_CM_PRIVATE);

int rdma_connect_locked(struct rdma_cm_id *pub, struct rdma_conn_param *param)
{
	lockdep_assert_held(&to_rcm(pub)->handler_lock);
	return rcm_user_connect(pub, param, &no_ece);
}
EXPORT_SYMBOL(rdma_connect_locked);

/* Consumers count on no event coming before this has returned. */
int rdma_connect(struct rdma_cm_id *pub, struct rdma_conn_param *param)
{
	guard(mutex)(&to_rcm(pub)->handler_lock);
	return rdma_connect_locked(pub, param);
}
EXPORT_SYMBOL(rdma_connect);

int rcm_user_accept(struct rdma_cm_id *pub, const struct rdma_conn_param *param,
		    const struct rdma_ucm_ece *ece)
{
	static const struct rdma_conn_param nothing;
	struct rcm_id *id = to_rcm(pub);
	enum rcm_command command;
	int err;

	/* A datagram id with a QP of its own has nothing to say. */
	if (!param && rcm_is_datagram(id))
		param = &nothing;
	command = param ? RCM_ACCEPT : RCM_ESTABLISH;

	guard(mutex)(&id->lock);
	err = rcm_check(id, command);
	if (err)
		return err;

	if (param) {
		note_qp(id, param, ece);
		err = id->manager->accept(id, param);
	} else {
		err = id->manager->establish(id);
	}
	if (err) {
		rcm_qp_flush(id);
		id->manager->reject(id, NULL, 0, id->manager->consumer_reject);
		command = RCM_REJECT;
	}
	rcm_advance(id, command);
	return err;
}
EXPORT_SYMBOL_NS_GPL(rcm_user_accept, RDMA_CM_PRIVATE);

int rdma_accept(struct rdma_cm_id *pub, struct rdma_conn_param *param)
{
	return rcm_user_accept(pub, param, &no_ece);
}
EXPORT_SYMBOL(rdma_accept);

int rdma_reject(struct rdma_cm_id *pub, const void *private_data, u8 private_data_len, u8 reason)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	err = rcm_check(id, RCM_REJECT) ?:
	      id->manager->reject(id, private_data, private_data_len, reason);
	if (!err)
		rcm_advance(id, RCM_REJECT);
	return err;
}
EXPORT_SYMBOL(rdma_reject);

int rdma_disconnect(struct rdma_cm_id *pub)
{
	struct rcm_id *id = to_rcm(pub);
	int err;

	guard(mutex)(&id->lock);
	/* Error paths call this without knowing how far they got, so that is not logged. */
	if (id->state < RCM_REMOVED && rcm_after_command(id->state, RCM_DISCONNECT) == RCM_REFUSED)
		return -EINVAL;

	err = rcm_check(id, RCM_DISCONNECT);
	if (!err)
		err = id->conn ? id->manager->disconnect(id) : rcm_qp_flush(id);
	if (!err)
		rcm_advance(id, RCM_DISCONNECT);
	return err;
}
EXPORT_SYMBOL(rdma_disconnect);

int rdma_notify(struct rdma_cm_id *pub, enum ib_event_type event)
{
	struct rcm_id *id = to_rcm(pub);

	guard(spinlock_irqsave)(&id->news_lock);
	if (!id->conn)
		return ib_refuse(NULL, __func__, -EINVAL, "the id has no connection");
	return id->manager->notify(id->conn, event);
}
EXPORT_SYMBOL(rdma_notify);

const char *rdma_reject_msg(struct rdma_cm_id *pub, int reason)
{
	const struct rcm_manager *manager = to_rcm(pub)->manager;

	return manager ? manager->reject_msg(reason) : "unknown reason";
}
EXPORT_SYMBOL(rdma_reject_msg);

const void *rdma_consumer_reject_data(struct rdma_cm_id *pub, struct rdma_cm_event *event, u8 *len)
{
	bool by_consumer = event->status == to_rcm(pub)->manager->consumer_reject;

	*len = by_consumer ? event->param.conn.private_data_len : 0;
	return by_consumer ? event->param.conn.private_data : NULL;
}
EXPORT_SYMBOL(rdma_consumer_reject_data);
