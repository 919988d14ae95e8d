// SPDX-License-Identifier: GPL-2.0
/* QP0 and QP1: their buffers, their completions, and getting them going again after an error. */
#include "core/mad/mad.h"

/* A request's id is the index of its slot, with this bit for a receive. */
#define MAD_WR_RECV	BIT_ULL(32)

#define MAD_RECV_SIZE	(sizeof(struct ib_grh) + sizeof(struct ib_mad))

static void mad_ring_free(struct ib_device *device, struct mad_ring *ring)
{
	for (u32 i = 0; i < ring->depth; i++) {
		ib_dma_unmap_single(device, ring->slots[i].dma, ring->size, ring->direction);
		kfree(ring->slots[i].buffer);
	}
	kvfree(ring->slots);
}

/* After a failure the ring is as deep as it got, for mad_ring_free(). */
static int mad_ring_alloc(struct ib_device *device, struct mad_ring *ring, u32 depth, u32 size,
			  enum dma_data_direction direction)
{
	ring->size = size;
	ring->direction = direction;
	ring->slots = kvcalloc(depth, sizeof(*ring->slots), GFP_KERNEL);
	if (!ring->slots)
		return -ENOMEM;

	for (; ring->depth < depth; ring->depth++) {
		struct mad_slot *slot = &ring->slots[ring->depth];

		slot->buffer = kzalloc(size, GFP_KERNEL);
		if (!slot->buffer)
			return -ENOMEM;
		slot->dma = ib_dma_map_single(device, slot->buffer, size, direction);
		if (ib_dma_mapping_error(device, slot->dma)) {
			kfree(slot->buffer);
			return -ENOMEM;
		}
	}
	return 0;
}

static void *mad_slot_for_cpu(struct mad_qp *qp, struct mad_ring *ring, u32 index)
{
	struct mad_slot *slot = &ring->slots[index];

	ib_dma_sync_single_for_cpu(qp->port->device, slot->dma, ring->size, ring->direction);
	return slot->buffer;
}

static struct ib_sge mad_slot_for_device(struct mad_qp *qp, struct mad_ring *ring, u32 index)
{
	struct ib_sge sge = {
		.addr = ring->slots[index].dma,
		.length = ring->size,
		.lkey = qp->port->pd->local_dma_lkey,
	};

	ib_dma_sync_single_for_device(qp->port->device, sge.addr, ring->size, ring->direction);
	return sge;
}

static int mad_qp_post_recv(struct mad_qp *qp, u32 index)
{
	struct ib_sge sge = mad_slot_for_device(qp, &qp->recv_ring, index);
	struct ib_recv_wr wr = { .wr_id = MAD_WR_RECV | index, .sg_list = &sge, .num_sge = 1 };

	return ib_post_recv(qp->qp, &wr, NULL);
}

/* From RESET to RTS, with every receive posted. */
static int mad_qp_start(struct mad_qp *qp)
{
	struct ib_qp_attr attr = {
		.qp_state = IB_QPS_INIT,
		.qkey = qp->qp->qp_type == IB_QPT_GSI ? IB_QP1_QKEY : 0,
	};
	int err;

	/* Each packet has its own P_Key index; the state table wants one all the same. */
	err = ib_modify_qp(qp->qp, &attr, IB_QP_STATE | IB_QP_PKEY_INDEX | IB_QP_QKEY);
	for (u32 i = 0; !err && i < qp->recv_ring.depth; i++)
		err = mad_qp_post_recv(qp, i);
	if (err)
		return err;

	attr.qp_state = IB_QPS_RTR;
	err = ib_modify_qp(qp->qp, &attr, IB_QP_STATE);
	if (err)
		return err;
	attr.qp_state = IB_QPS_RTS;
	return ib_modify_qp(qp->qp, &attr, IB_QP_STATE | IB_QP_SQ_PSN);
}

static void mad_qp_send_done(struct mad_qp *qp, u32 index, enum ib_wc_status status)
{
	struct mad_send *send = qp->send_ring.slots[index].send;

	if (!send)
		return;
	qp->send_ring.slots[index].send = NULL;
	qp->in_flight--;
	mad_send_packet_done(send, status);
}

/* The device has let go of the QP's requests without completing them. */
static void mad_qp_abandon_sends(struct mad_qp *qp)
{
	for (u32 i = 0; i < qp->send_ring.depth; i++)
		mad_qp_send_done(qp, i, IB_WC_GENERAL_ERR);
}

static void mad_qp_fail_backlog(struct mad_qp *qp)
{
	while (!list_empty(&qp->backlog))
		mad_send_fail(list_first_entry(&qp->backlog, struct mad_send, queue_node),
			      IB_WC_FATAL_ERR);
}

static void mad_qp_reset(struct mad_qp *qp)
{
	struct ib_qp_attr attr = { .qp_state = IB_QPS_RESET };
	struct mad_port *port = qp->port;
	struct ib_wc stale;
	int err;

	mad_count(port, MAD_QP_RESETS);
	qp->lacks_receives = false;
	err = ib_modify_qp(qp->qp, &attr, IB_QP_STATE);
	mad_qp_abandon_sends(qp);
	if (!err) {
		while (ib_poll_cq(qp->cq, 1, &stale) > 0)
			;
		err = mad_qp_start(qp);
	}

	qp->health = err ? MAD_QP_DEAD : MAD_QP_WORKING;
	if (err) {
		ibdev_warn_ratelimited(port->device, "port %u: cannot restart QP%u: %pe\n",
				       port->num, qp->qp->qp_num, ERR_PTR(err));
		mad_timer_start(port, &qp->watchdog, MAD_STALL_MS);
	}
	mad_port_wake(port);
}

/* A failed send stops only the send queue, which can resume without losing a receive. */
static void mad_qp_recover(struct mad_qp *qp)
{
	struct ib_qp_init_attr init_attr;
	struct ib_qp_attr attr = {};
	int err;

	err = ib_query_qp(qp->qp, &attr, IB_QP_STATE, &init_attr);
	if (!err && attr.qp_state == IB_QPS_SQE) {
		attr = (struct ib_qp_attr) { .cur_qp_state = IB_QPS_SQE, .qp_state = IB_QPS_RTS };
		err = ib_modify_qp(qp->qp, &attr, IB_QP_STATE | IB_QP_CUR_STATE);
	}

	if (err || attr.qp_state != IB_QPS_RTS || qp->lacks_receives)
		mad_qp_reset(qp);
	else
		qp->health = MAD_QP_WORKING;
}

static void mad_qp_watchdog(struct mad_timer *timer)
{
	struct mad_qp *qp = container_of(timer, struct mad_qp, watchdog);

	if (qp->health != MAD_QP_DEAD) {
		ibdev_warn_ratelimited(qp->port->device,
				       "port %u: QP%u has completed none of %u sends in %u ms\n",
				       qp->port->num, qp->qp->qp_num, qp->in_flight, MAD_STALL_MS);
		/* Or whoever waits for these would wait as long again for each ringful. */
		mad_qp_fail_backlog(qp);
	}
	mad_qp_reset(qp);
}

static void mad_qp_recv_done(struct mad_qp *qp, u32 index, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		return;

	if (wc->status == IB_WC_SUCCESS)
		mad_receive(qp, wc, mad_slot_for_cpu(qp, &qp->recv_ring, index));
	else if (wc->status == IB_WC_LOC_LEN_ERR)
		mad_count(qp->port, MAD_BAD_LENGTH);

	if (mad_qp_post_recv(qp, index)) {
		qp->lacks_receives = true;
		qp->health = MAD_QP_SUSPECT;
	}
}

static void mad_qp_complete(struct mad_qp *qp, const struct ib_wc *wc)
{
	u32 index = lower_32_bits(wc->wr_id);

	if (wc->status != IB_WC_SUCCESS)
		qp->health = MAD_QP_SUSPECT;

	if (wc->wr_id & MAD_WR_RECV) {
		mad_qp_recv_done(qp, index, wc);
		return;
	}

	mad_qp_send_done(qp, index, wc->status);
	if (qp->in_flight)
		mad_timer_start(qp->port, &qp->watchdog, MAD_STALL_MS);
	else
		mad_timer_stop(qp->port, &qp->watchdog);
}

/* Returns whether there may be more to do. */
bool mad_qp_poll(struct mad_qp *qp)
{
	int budget = MAD_POLL_BUDGET;
	struct ib_wc wc;

	lockdep_assert_held(&qp->port->mutex);

	if (!qp->qp || qp->health == MAD_QP_DEAD)
		return false;

	for (; budget && ib_poll_cq(qp->cq, 1, &wc) > 0; budget--)
		mad_qp_complete(qp, &wc);
	if (qp->health == MAD_QP_SUSPECT && !qp->in_flight)
		mad_qp_recover(qp);
	if (!budget)
		return true;

	/* Arming rings a doorbell, and the work also runs for sends, timers and the other QP. */
	if (READ_ONCE(qp->armed))
		return false;
	WRITE_ONCE(qp->armed, true);
	ib_req_notify_cq(qp->cq, IB_CQ_NEXT_COMP);

	/* Not every provider reports what it had before it was armed, so look once more. */
	if (qp->health == MAD_QP_DEAD || ib_poll_cq(qp->cq, 1, &wc) <= 0)
		return false;
	mad_qp_complete(qp, &wc);
	return true;
}

static void mad_qp_post_send(struct mad_qp *qp, struct mad_send *send)
{
	u32 index = qp->send_head;
	struct ib_sge sge;
	struct ib_ud_wr wr = {
		.wr = {
			.wr_id = index,
			.sg_list = &sge,
			.num_sge = 1,
			.opcode = IB_WR_SEND,
			.send_flags = IB_SEND_SIGNALED,
		},
		.ah = send->buf.ah,
		.remote_qpn = send->remote_qpn,
		.remote_qkey = IB_QP1_QKEY,
		.pkey_index = send->pkey_index,
		.port_num = send->hop.way == SMI_BY_PORT ? send->hop.port : qp->port->num,
	};

	mad_send_next_packet(send, mad_slot_for_cpu(qp, &qp->send_ring, index));
	sge = mad_slot_for_device(qp, &qp->send_ring, index);
	if (ib_post_send(qp->qp, &wr.wr, NULL)) {
		mad_send_packet_done(send, IB_WC_LOC_QP_OP_ERR);
		qp->health = MAD_QP_SUSPECT;
		mad_port_wake(qp->port);
		return;
	}

	mad_count(qp->port, MAD_SENT);
	qp->send_ring.slots[index].send = send;
	qp->send_head = (index + 1) % qp->send_ring.depth;
	if (!qp->in_flight++)
		mad_timer_start(qp->port, &qp->watchdog, MAD_STALL_MS);
}

static void mad_qp_loop_back(struct mad_qp *qp, struct mad_send *send)
{
	struct ib_mad packet;

	mad_send_next_packet(send, &packet);
	mad_receive_local(qp, &packet, send->pkey_index);
	mad_send_packet_done(send, IB_WC_SUCCESS);
}

/* Sends from the backlog for as long as there is room. */
void mad_qp_transmit(struct mad_qp *qp)
{
	struct mad_send *send;

	lockdep_assert_held(&qp->port->mutex);

	if (!qp->qp)
		return;
	if (qp->health == MAD_QP_DEAD)
		mad_qp_fail_backlog(qp);

	while ((send = list_first_entry_or_null(&qp->backlog, struct mad_send, queue_node))) {
		if (send->hop.way == SMI_LOCAL)
			mad_qp_loop_back(qp, send);
		else if (qp->health == MAD_QP_WORKING && !qp->send_ring.slots[qp->send_head].send)
			mad_qp_post_send(qp, send);
		else
			break;
	}
}

static void mad_qp_notified(struct ib_cq *cq, void *context)
{
	struct mad_qp *qp = context;

	WRITE_ONCE(qp->armed, false);
	mad_port_wake(qp->port);
}

static int mad_qp_create(struct mad_qp *qp, enum ib_qp_type type)
{
	struct ib_cq_init_attr cq_attr = { .cqe = qp->send_ring.depth + qp->recv_ring.depth };
	struct ib_qp_init_attr attr = {
		.qp_type = type,
		.port_num = qp->port->num,
		.sq_sig_type = IB_SIGNAL_ALL_WR,
		.cap.max_send_wr = qp->send_ring.depth,
		.cap.max_recv_wr = qp->recv_ring.depth,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct ib_qp *created;
	struct ib_cq *cq;

	cq = ib_create_cq(qp->port->device, mad_qp_notified, NULL, qp, &cq_attr);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	qp->cq = cq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	created = ib_create_qp(qp->port->pd, &attr);
	if (IS_ERR(created))
		return PTR_ERR(created);
	qp->qp = created;
	return 0;
}

/* Whatever this returns, mad_qp_close() undoes it. */
int mad_qp_open(struct mad_port *port, enum ib_qp_type type)
{
	struct ib_device *device = port->device;
	int limit = min(device->attrs.max_qp_wr, device->attrs.max_cqe / 2);
	struct mad_qp *qp = &port->qps[type];
	int err;

	lockdep_assert_held(&port->mutex);

	INIT_LIST_HEAD(&qp->backlog);
	mad_timer_init(&qp->watchdog, mad_qp_watchdog);

	err = mad_ring_alloc(device, &qp->send_ring, min(limit, MAD_SEND_DEPTH),
			     sizeof(struct ib_mad), DMA_TO_DEVICE);
	if (err)
		return err;
	err = mad_ring_alloc(device, &qp->recv_ring, min(limit, MAD_RECV_DEPTH), MAD_RECV_SIZE,
			     DMA_FROM_DEVICE);
	if (err)
		return err;
	err = mad_qp_create(qp, type);
	if (err)
		return err;

	mad_responder_init(qp);
	return mad_qp_start(qp);
}

/* Waits for nothing: the sends that are left end up among the port's finished ones. */
void mad_qp_close(struct mad_qp *qp)
{
	lockdep_assert_held(&qp->port->mutex);

	if (!qp->send_ring.slots)
		return;
	if (qp->qp)
		ib_destroy_qp(qp->qp);
	if (qp->cq)
		ib_destroy_cq(qp->cq);
	mad_qp_abandon_sends(qp);
	mad_qp_fail_backlog(qp);
	mad_ring_free(qp->port->device, &qp->recv_ring);
	mad_ring_free(qp->port->device, &qp->send_ring);
}
