// SPDX-License-Identifier: GPL-2.0
/* Takes receive requests, fills them and completes them. */
#include "qp.h"

#define FLUSH_INTERVAL	(5 * NSEC_PER_MSEC)

static bool ring_take(struct qp *qp, struct receive *receive)
{
	struct receive_queue *rq = &qp->rq;
	const struct ring *ring = &rq->ring;
	const u8 *entry;
	u8 record[4];
	u16 posted;

	if (!ring->entries || !dma_read(qp_get(qp, QPC_DOORBELL), record, sizeof(record)))
		return false;
	posted = get_be32(record) - rq->consumed;
	if (posted > ring->entries) {
		violation("rq-overrun", "QP %#x has %u receive requests, and room for %u", qp->qpn,
			  posted, ring->entries);
		return false;
	}
	if (!posted)
		return false;
	entry = queue_buffer_at(qp->dev, &qp->buffer,
				ring->offset + rq->consumed % ring->entries * ring->stride,
				ring->stride);
	if (!entry)
		return false;
	memcpy(receive->bytes, entry, ring->stride);
	receive->index = rq->consumed++;
	receive->data.start = receive->bytes;
	receive->data.end = receive->bytes + ring->stride;
	receive->data.pd = qp->pd;
	return true;
}

bool rq_take(struct qp *qp)
{
	struct receive *receive = &qp->rq.current;

	if (receive->taken)
		return true;
	receive->taken = qp->rq.srq ? srq_take(qp->rq.srq, receive) : ring_take(qp, receive);
	if (!receive->taken)
		return false;
	trace_begin("receive");
	trace_add("qpn=%#x index=%#x", qp->qpn, receive->index);
	receive_list_parse(&receive->data);
	trace_end();
	return true;
}

u8 rq_scatter(struct qp *qp, u64 offset, const u8 *from, u32 length)
{
	const struct data_list *data = &qp->rq.current.data;

	if (offset + length > data->length)
		return SYNDROME_LOCAL_LENGTH;
	return data_scatter(qp, data, offset, from, length) ? SYNDROME_NONE :
							      SYNDROME_LOCAL_PROTECTION;
}

void rq_describe(const struct packet *packet, struct completion *completion)
{
	const struct route *route = &packet->route;
	unsigned int traits = packet_traits(packet);

	completion->opcode = traits & IS_WRITE ? CQE_RECV_WRITE_IMM :
			     traits & HAS_IMMEDIATE ? CQE_RECV_SEND_IMM :
			     traits & HAS_INVALIDATE ? CQE_RECV_SEND_INVAL : CQE_RECV_SEND;
	if (completion->opcode != CQE_RECV_SEND)
		completion->immediate = packet->immediate;
	completion->solicited = packet->solicited;
	if (route->port->link_layer == LINK_INFINIBAND) {
		completion->remote_lid = route->slid;
		completion->sl_vid = route->sl << 12;
		completion->path_bits = route->dlid % BIT(route->port->ib.lmc);
	} else {
		completion->has_vlan = route->tagged;
		completion->sl_vid = route->vlan_tag;
		completion->has_smac = true;
		memcpy(completion->smac, route->smac, sizeof(route->smac));
	}
}

void rq_complete(struct qp *qp, struct completion *completion)
{
	if (completion->syndrome == SYNDROME_LOCAL_LENGTH)
		qp_count(qp, DIAG_RQ_LOCAL_LENGTH);
	else if (completion->syndrome == SYNDROME_LOCAL_PROTECTION)
		qp_count(qp, DIAG_RQ_LOCAL_PROTECTION);
	else if (completion->syndrome == SYNDROME_FLUSHED)
		qp_count(qp, DIAG_RQ_FLUSHED);
	completion->wqe_index = qp->rq.current.index;
	qp->rq.current.taken = false;
	qp_complete(qp, qp->rq.cq, completion);
}

static void poll_failed_queue(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, rq.poll);

	if (qp->dev->stage == STAGE_OPEN && pci_bus_master())
		rq_flush(qp);
}

void rq_flush(struct qp *qp)
{
	struct receive_queue *rq = &qp->rq;

	while (rq->current.taken || (!rq->srq && rq_take(qp)))
		rq_complete(qp, &(struct completion){ .syndrome = SYNDROME_FLUSHED });
	if (rq->ring.entries) {
		rq->poll.fire = poll_failed_queue;
		timer_start(&rq->poll, FLUSH_INTERVAL);
	}
}
