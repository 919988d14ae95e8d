// SPDX-License-Identifier: GPL-2.0
/* Running a connection through its table: its resources, its deadlines and its reports. */
#include "conn.h"
#include "qp.h"
#include "settings.h"

#define CLOCK_TICK		(HZ / 2)
/* How long an orderly close may keep the owner of its QP waiting. */
#define HURRIED_CLOSE		(2 * HZ)

/* Returns the connection, or an ERR_PTR(). It goes only by way of %CONN_GONE. */
struct rnic_conn *rnic_conn_create(struct rnic *rnic, struct net *net, int ifindex,
				   const struct cpl_tuple *tuple, u8 tos)
{
	struct rnic_conn *conn __free(kfree) = kzalloc(sizeof(*conn), GFP_KERNEL);
	int err;

	lockdep_assert_held(&rnic->lock);
	if (!conn)
		return ERR_PTR(-ENOMEM);
	err = rnic_route_find(&conn->route, rnic, net, ifindex, tuple, tos);
	if (err)
		return ERR_PTR(err);

	conn->rnic = rnic;
	conn->tuple = *tuple;
	conn->tcp = rnic_tcp_settings();
	conn->tcp.tos = tos;
	conn->policy = rnic_mpa_settings(rnic->lld.max_ordird_qp);
	conn->tid = RNIC_NO_ID;
	conn->opening_id = RNIC_NO_ID;
	INIT_LIST_HEAD(&conn->in_timed);
	return no_free_ptr(conn);
}

void rnic_conn_drop_ids(struct rnic_conn *conn)
{
	struct rnic *rnic = conn->rnic;

	lockdep_assert_held(&rnic->lock);
	if (conn->opening_id != RNIC_NO_ID) {
		xa_erase(&rnic->openings, conn->opening_id);
		cxgb4_free_atid(rnic->lld.tids, conn->opening_id);
	}
	if (conn->tid != RNIC_NO_ID) {
		xa_erase(&rnic->conns, conn->tid);
		cxgb4_remove_tid(rnic->lld.tids, 0, conn->tid, rnic_family_of(&conn->tuple));
	}
	conn->opening_id = RNIC_NO_ID;
	conn->tid = RNIC_NO_ID;
}

void rnic_conn_take_tid(struct rnic_conn *conn, u32 tid)
{
	struct rnic *rnic = conn->rnic;

	rnic_conn_drop_ids(conn);
	conn->tid = tid;
	xa_store(&rnic->conns, tid, conn, GFP_KERNEL | __GFP_NOFAIL);
	cxgb4_insert_tid(rnic->lld.tids, conn, tid, rnic_family_of(&conn->tuple));
}

void rnic_conn_leave_listener(struct rnic_conn *conn)
{
	if (conn->listener)
		conn->listener->handshakes--;
	conn->listener = NULL;
}

/* Says why the connection is failing, unless it has failed before. */
void rnic_conn_blame(struct rnic_conn *conn, int status, const char *words)
{
	struct iw_cm_id ends = {};

	if (conn->status)
		return;
	conn->status = status;

	rnic_tuple_to_id(&ends, &conn->tuple, 0);
	if (conn->started && conn->qp)
		ib_qp_failed(&conn->qp->ib, IB_QPS_ERR, "with %pISpc, while %s: %s", &ends.remote,
			     conn_state_name(conn->state), words);
	else
		ib_report_refusal(&conn->rnic->ib, "connection", status,
				  "%pISpc with %pISpc, while %s: %s", &ends.local, &ends.remote,
				  conn_state_name(conn->state), words);
}

static bool is_closing(const struct rnic_conn *conn)
{
	return conn->state >= CONN_STOPPING && conn->state <= CONN_CLOSING_ACKED;
}

/* It will never be established, or never again. */
static bool is_doomed(const struct rnic_conn *conn)
{
	return conn->state == CONN_ABANDONED || conn->state > CONN_ESTABLISHED;
}

static void set_deadline(struct rnic_conn *conn)
{
	struct rnic *rnic = conn->rnic;

	if (!conn_state_is_timed(conn->state)) {
		list_del_init(&conn->in_timed);
		return;
	}
	if (!conn->hurried || !is_closing(conn))
		conn->deadline = jiffies + (is_closing(conn) || !is_doomed(conn) ?
					    rnic_step_timeout() : RNIC_ANSWER_TIMEOUT);
	list_move(&conn->in_timed, &rnic->timed);
	queue_delayed_work(rnic_workqueue, &rnic->clock, CLOCK_TICK);
}

/* A QP that was never started can go on to another connection. */
static void let_go_of_qp(struct rnic_conn *conn)
{
	struct rnic_qp *qp = conn->qp;

	if (conn->started) {
		rnic_pool_give(conn->rnic, RNIC_READ_SLOTS, conn->deal.ird, 0);
		rnic_qp_flush(qp, conn->srq_buffer);
	}
	conn->qp = NULL;
	WRITE_ONCE(qp->conn, NULL);
}

static void report_failure(struct rnic_conn *conn)
{
	const struct iw_cm_terms refusal = {
		.private_data = conn->reply.data,
		.private_data_len = conn->reply.data_len,
	};

	conn->owes_outcome = false;
	iw_cm_outcome(conn->id, conn->status ?: -ECONNRESET, conn->reply.reject ? &refusal : NULL);
}

static void bury(struct rnic_conn *conn)
{
	if (conn->owes_end)
		iw_cm_closed(conn->id, conn->status);
	conn->owes_end = false;
	rnic_conn_drop_ids(conn);
	rnic_route_release(&conn->route, conn->rnic, &conn->tuple);
	if (!conn->id)
		kfree(conn);
}

/* What follows from the state that it has just entered. */
static void settle(struct rnic_conn *conn)
{
	struct rnic *rnic = conn->rnic;

	set_deadline(conn);
	if (is_doomed(conn)) {
		rnic_conn_leave_listener(conn);
		if (conn->qp && (!conn->started || conn->state == CONN_GONE))
			let_go_of_qp(conn);
		if (conn->owes_outcome)
			report_failure(conn);
	}
	if (conn->state == CONN_GONE)
		bury(conn);
	wake_up_all(&rnic->progress);
}

/* Returns 0, or the error of the action that failed. */
static int take_step(struct rnic_conn *conn, const struct conn_step *step)
{
	unsigned int action;

	WRITE_ONCE(conn->state, step->next);
	for_each_set_bit(action, &step->actions, CONN_ACTIONS) {
		int err = rnic_conn_act(conn, action);

		if (err)
			return err;
	}
	return 0;
}

void rnic_conn_run(struct rnic_conn *conn, enum conn_event event)
{
	struct conn_step step = conn_step(conn->state, event);
	int err;

	lockdep_assert_held(&conn->rnic->lock);
	if (step.next == conn->state && !step.actions)
		return;

	err = take_step(conn, &step);
	if (err) {
		conn->status = conn->status ?: err;
		step = conn_step(conn->state,
				 conn->state == CONN_OPENING ? CONN_OPEN_FAILED : CONN_ABORT);
		take_step(conn, &step);
	}
	settle(conn);
}

/* T6 takes an SRQ buffer at the start of a message, and keeps it if the rest never comes. */
bool rnic_conn_may_hold_srq_buffer(const struct rnic_conn *conn)
{
	return conn->started && conn->qp && conn->qp->ib.srq && is_t6(rnic_chip(conn->rnic));
}

void rnic_conn_abort(struct rnic_conn *conn)
{
	conn->status = conn->status ?: -ECONNRESET;
	rnic_conn_run(conn, rnic_conn_may_hold_srq_buffer(conn) ? CONN_ABORT_WITH_SRQ : CONN_ABORT);
}

/* For one who needs its QP back. */
void rnic_conn_end_soon(struct rnic_conn *conn)
{
	if (!is_closing(conn)) {
		rnic_conn_abort(conn);
	} else if (!conn->hurried) {
		conn->hurried = true;
		if (time_before(jiffies + HURRIED_CLOSE, conn->deadline))
			conn->deadline = jiffies + HURRIED_CLOSE;
	}
}

void rnic_conn_terminate(struct rnic_conn *conn, u16 code)
{
	conn->terminate = code;
	rnic_conn_run(conn, CONN_TERMINATE);
}

/* The consumer has no more interest. */
void rnic_conn_release(struct rnic_conn *conn)
{
	conn->id = NULL;
	conn->owes_outcome = false;
	conn->owes_end = false;

	if (conn->state == CONN_GONE)
		kfree(conn);
	else if (conn->state == CONN_REQUESTED)
		rnic_conn_run(conn, CONN_REJECT);
	else if (!is_closing(conn))
		rnic_conn_abort(conn);
}

void rnic_conns_run(struct rnic *rnic, enum conn_event event)
{
	struct xarray *tables[] = { &rnic->openings, &rnic->conns };
	struct rnic_conn *conn;
	unsigned long id;

	for (int i = 0; i < ARRAY_SIZE(tables); i++) {
		xa_for_each(tables[i], id, conn) {
			conn->status = conn->status ?: -EIO;
			rnic_conn_run(conn, event);
		}
	}
}

void rnic_conns_watch_clock(struct work_struct *work)
{
	struct rnic *rnic = container_of(work, struct rnic, clock.work);
	struct rnic_conn *conn, *next;

	guard(mutex)(&rnic->lock);
	list_for_each_entry_safe(conn, next, &rnic->timed, in_timed) {
		if (time_before(jiffies, conn->deadline))
			continue;
		if (is_doomed(conn) && !is_closing(conn)) {
			rnic_give_up_locked(rnic, "it does not end a connection");
			return;
		}
		if (!conn->hurried)
			rnic_conn_blame(conn, -ETIMEDOUT, "no answer within ep_timeout_secs");
		rnic_conn_abort(conn);
	}
	if (!list_empty(&rnic->timed))
		queue_delayed_work(rnic_workqueue, &rnic->clock, CLOCK_TICK);
}
