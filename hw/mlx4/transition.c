// SPDX-License-Identifier: GPL-2.0
/*
 * Changing and querying a QP. A change takes what it needs from the port, gives
 * the firmware a context from qpc.c, and then lets go of the old or of the new.
 */
#include "cq.h"
#include "qp.h"

#define VERB	"modify_qp"

static struct mlx4_ib_port *port_of(const struct mlx4_ib_qp *qp, u32 num)
{
	return to_mlx4_port(qp->ib.device, num);
}

static int reset_hwqp(struct mlx4_ib_hwqp *hwqp)
{
	struct ib_qp *ibqp = &hwqp->owner->ib;
	int err;

	if (!hwqp->is_live)
		return 0;

	/* The command is the same from any state. */
	err = mlx4_qp_modify(mlx4_hw(ibqp->device), NULL, MLX4_QP_STATE_ERR, MLX4_QP_STATE_RST,
			     NULL, 0, false, &hwqp->hw);
	hwqp->is_live = err;
	if (hwqp->facts.kernel) {
		mlx4_ib_cq_forget(to_mlx4_cq(ibqp->recv_cq), hwqp);
		if (ibqp->send_cq != ibqp->recv_cq)
			mlx4_ib_cq_forget(to_mlx4_cq(ibqp->send_cq), hwqp);
		mlx4_ib_empty_queues(hwqp);
	}
	return mlx4_ib_check(ibqp->device, VERB, err, "reset the QP");
}

/* Leaves the QP holding nothing of its port's, even if it fails. */
int mlx4_ib_reset_qp(struct mlx4_ib_qp *qp)
{
	int err = 0;

	if (qp->ib.qp_type == IB_QPT_SMI)
		mlx4_ib_subnet_close(port_of(qp, qp->ib.port));
	if (qp->helper)
		err = reset_hwqp(qp->helper);
	err = reset_hwqp(&qp->main) ?: err;

	mlx4_ib_source_put(&qp->source);
	if (qp->counter_port)
		mlx4_ib_counter_free(qp->counter_port, qp->counter);
	qp->counter_port = NULL;
	return err;
}

static int choose_counter(const struct mlx4_ib_qp *qp, struct mlx4_ib_qp_change *change)
{
	struct mlx4_ib_port *port = port_of(qp, change->port);
	int counter;

	change->counter = port->counters.shared;
	if (!port->ethernet || !(qp->ib.create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) ||
	    !(port->dev->hw->caps.flags2 & MLX4_DEV_CAP_FLAG2_LB_SRC_CHK))
		return 0;

	counter = mlx4_ib_counter_alloc(port);
	if (counter < 0)
		return ib_refuse(qp->ib.device, VERB, counter,
				 "blocking multicast loopback takes a counter, and none is left");
	change->counter = counter;
	change->blocks_loopback = true;
	return 0;
}

/* Whatever this returns, settle() follows. */
static int prepare(const struct mlx4_ib_qp *qp, struct mlx4_ib_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;
	bool to_rtr = mlx4_ib_goes(attr, IB_QPS_INIT, IB_QPS_RTR);
	struct mlx4_ib_port *port = port_of(qp, change->port);
	int err;

	change->ethernet = port->ethernet;
	if (port->ethernet && (change->mask & IB_QP_ALT_PATH))
		return ib_refuse(qp->ib.device, VERB, -EINVAL,
				 "a QP on Ethernet port %u cannot have an alternate path",
				 port->num);
	/* Its GID, MAC address and VLAN are indexes in the tables of one port. */
	if (attr->cur_qp_state == IB_QPS_SQD && change->port != qp->ib.port &&
	    (port->ethernet || port_of(qp, qp->ib.port)->ethernet))
		return ib_refuse(qp->ib.device, VERB, -EINVAL,
				 "a connected QP cannot move to or from an Ethernet port");

	err = to_rtr ? choose_counter(qp, change) : 0;
	if (err || !port->ethernet)
		return err;
	if (change->mask & IB_QP_AV)
		return mlx4_ib_source_get(&change->source, port, attr->ah_attr.grh.sgid_attr);
	if (to_rtr && qp->ib.qp_type == IB_QPT_UD)
		return mlx4_ib_source_get(&change->source, port, NULL);
	return 0;
}

static void name_peer(struct mlx4_ib_qp *qp, const struct rdma_ah_attr *to)
{
	if (to->ah_flags & IB_AH_GRH)
		snprintf(qp->peer, sizeof(qp->peer), "; peer %pI6c", &to->grh.dgid);
	else
		snprintf(qp->peer, sizeof(qp->peer), "; peer LID %u", rdma_ah_get_dlid(to));
}

static void settle(struct mlx4_ib_qp *qp, struct mlx4_ib_qp_change *change, bool made)
{
	struct mlx4_ib_port *port = port_of(qp, change->port);

	if (made && change->source.port)
		swap(qp->source, change->source);
	mlx4_ib_source_put(&change->source);

	if (!made) {
		if (change->blocks_loopback)
			mlx4_ib_counter_free(port, change->counter);
		return;
	}

	if (change->blocks_loopback) {
		qp->counter_port = port;
		qp->counter = change->counter;
	}
	qp->access = change->access;
	qp->responder_depth = change->responder_depth;
	if (change->mask & IB_QP_QKEY)
		WRITE_ONCE(qp->qkey, change->attr->qkey);
	if (change->mask & IB_QP_PKEY_INDEX)
		WRITE_ONCE(qp->pkey_index, change->attr->pkey_index);
	if (change->mask & IB_QP_AV)
		name_peer(qp, &change->attr->ah_attr);
}

static int command(struct mlx4_ib_hwqp *hwqp, const struct mlx4_ib_qp_change *change)
{
	struct ib_qp *ibqp = &hwqp->owner->ib;
	struct mlx4_ib_device *dev = to_mlx4_device(ibqp->device);
	const struct ib_qp_attr *attr = change->attr;
	bool notify = (change->mask & IB_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify;
	struct mlx4_qp_context qpc;
	enum mlx4_qp_optpar optpar = mlx4_ib_qpc_build(&qpc, &dev->hw->caps, &hwqp->facts, change);
	int err;

	err = mlx4_qp_modify(dev->hw, &hwqp->ring.mtt, mlx4_ib_hw_state(attr->cur_qp_state),
			     mlx4_ib_hw_state(attr->qp_state), &qpc, optpar, notify, &hwqp->hw);

	/* On a dead adapter every QP is as good as in the error state. Draining relies on it. */
	if (err && attr->qp_state == IB_QPS_ERR && mlx4_ib_is_dead(dev)) {
		if (ibqp->srq)
			ib_qp_event(ibqp, IB_EVENT_QP_LAST_WQE_REACHED);
		return 0;
	}
	if (err)
		return mlx4_ib_check(&dev->ib, VERB, err,
				     err == -EINVAL ? "make the change; the QP may have failed" :
						      "make the change");

	hwqp->is_live = true;
	/* Nothing can be posted before RTS. */
	if (change->mask & IB_QP_SQ_PSN)
		hwqp->psn = attr->sq_psn;
	return 0;
}

/* What QP0 and QP1 need once their own change is made. */
static int follow_up(struct mlx4_ib_qp *qp, const struct mlx4_ib_qp_change *change)
{
	enum ib_qp_state state = change->attr->qp_state;

	if (qp->helper)
		return command(qp->helper, change);
	if (qp->ib.qp_type == IB_QPT_SMI && state == IB_QPS_RTR)
		return mlx4_ib_subnet_open(port_of(qp, change->port));
	if (qp->ib.qp_type == IB_QPT_SMI && state == IB_QPS_ERR)
		mlx4_ib_subnet_close(port_of(qp, change->port));
	return 0;
}

int mlx4_ib_modify_qp(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask)
{
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);
	struct mlx4_ib_qp_change change = {
		.attr = attr,
		.mask = mask,
		.port = mask & IB_QP_PORT ? attr->port_num : ibqp->port,
		.access = mask & IB_QP_ACCESS_FLAGS ? attr->qp_access_flags : qp->access,
		.responder_depth = mask & IB_QP_MAX_DEST_RD_ATOMIC ? attr->max_dest_rd_atomic :
								     qp->responder_depth,
	};
	int err;

	lockdep_assert_held(&ibqp->lock);

	if (attr->qp_state == IB_QPS_RESET)
		return mlx4_ib_reset_qp(qp);

	err = prepare(qp, &change) ?: command(&qp->main, &change);
	settle(qp, &change, !err);
	if (err)
		return err;

	/* There is no way back, so the consumer has to start again from RESET. */
	err = follow_up(qp, &change);
	if (err)
		ib_qp_failed(ibqp, IB_QPS_ERR, "half of a change was made");
	return err;
}

static int query_hwqp(struct mlx4_ib_hwqp *hwqp, struct ib_qp_attr *attr)
{
	struct mlx4_ib_qp *qp = hwqp->owner;
	struct mlx4_qp_context qpc;
	int err = mlx4_qp_query(mlx4_hw(qp->ib.device), &hwqp->hw, &qpc);

	if (!err)
		mlx4_ib_qpc_parse(&qpc, qp->ib.qp_type, port_of(qp, qp->ib.port)->ethernet, attr);
	return mlx4_ib_check(qp->ib.device, "query_qp", err, "report on the QP");
}

int mlx4_ib_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr)
{
	struct mlx4_ib_qp *qp = to_mlx4_qp(ibqp);
	struct ib_qp_attr helper = {};
	int err;

	lockdep_assert_held(&ibqp->lock);

	attr->cap = qp->cap;
	if (!qp->main.is_live)
		return 0;
	if (mlx4_ib_is_dead(to_mlx4_device(ibqp->device))) {
		attr->qp_state = IB_QPS_ERR;
		return 0;
	}

	err = query_hwqp(&qp->main, attr);
	if (attr->qp_state == IB_QPS_INIT)
		attr->port_num = ibqp->port;
	/* Only the library sees an error that has a completion. */
	if (!err && attr->qp_state == IB_QPS_ERR && READ_ONCE(ibqp->state) != IB_QPS_ERR)
		ib_qp_failed(ibqp, IB_QPS_ERR, "a completion says why%s", qp->peer);
	if (err || !qp->helper)
		return err;

	/* If a send has failed on only one of the two, a reset is what mends both. */
	err = query_hwqp(qp->helper, &helper);
	if (helper.qp_state != attr->qp_state)
		attr->qp_state = IB_QPS_ERR;
	return err;
}
