// SPDX-License-Identifier: GPL-2.0
/* The ways into the transport, and the turns that QPs take at sending. */
#include "qp.h"

/* A QP's turn, and how many turns pass before the event loop has one. */
#define STEPS_PER_TURN	8
#define TURNS_PER_RUN	32

struct looped_packet {
	STAILQ_ENTRY(looped_packet) link;
	struct port *port;
	size_t len;
	u8 bytes[];
};

void qp_unschedule(struct qp *qp)
{
	if (qp->waiting_in)
		TAILQ_REMOVE(qp->waiting_in, qp, link);
	qp->waiting_in = NULL;
}

static void wait_in(struct qp *qp, struct qp_queue *queue)
{
	qp_unschedule(qp);
	TAILQ_INSERT_TAIL(queue, qp, link);
	qp->waiting_in = queue;
}

static void run_soon(struct transport *transport)
{
	if (!transport->running && !timer_pending(&transport->resume))
		timer_start(&transport->resume, 0);
}

void qp_wake(struct qp *qp)
{
	struct transport *transport = qp->dev->transport;

	if (qp->waiting_in != &transport->ready)
		wait_in(qp, &transport->ready);
	run_soon(transport);
}

void transport_loop_back(struct port *port, const u8 *packet, size_t len)
{
	struct looped_packet *looped = resize(NULL, sizeof(*looped) + len);

	looped->port = port;
	looped->len = len;
	memcpy(looped->bytes, packet, len);
	STAILQ_INSERT_TAIL(&port->dev->transport->looped, looped, link);
	run_soon(port->dev->transport);
}

static void take_turn(struct qp *qp)
{
	qp_unschedule(qp);
	if (qp->overrun && qp->state != QP_ERROR) {
		event_raise(qp->dev, EVENT_QP_FATAL, qp->qpn);
		qp_fail(qp);
	}
	for (unsigned int step = 0; step < STEPS_PER_TURN; step++) {
		if (port_congested(qp_port(qp))) {
			wait_in(qp, &qp->dev->transport->blocked);
			return;
		}
		/* Both sides get their step, so that a long read starves nothing. */
		if (responder_step(qp) + sq_step(qp) == 0)
			return;
	}
	qp_wake(qp);
}

static void run(struct transport *transport)
{
	struct looped_packet *looped;

	if (transport->running || transport->dev->stage != STAGE_OPEN)
		return;
	transport->running = true;
	timer_stop(&transport->resume);
	for (unsigned int turn = 0; turn < TURNS_PER_RUN; turn++) {
		if (!TAILQ_EMPTY(&transport->ready))
			take_turn(TAILQ_FIRST(&transport->ready));
		while ((looped = STAILQ_FIRST(&transport->looped))) {
			STAILQ_REMOVE_HEAD(&transport->looped, link);
			packet_arrived(looped->port, looped->bytes, looped->len, true);
			free(looped);
		}
	}
	transport->running = false;
	if (!TAILQ_EMPTY(&transport->ready))
		run_soon(transport);
}

static void resume(struct timer *timer)
{
	run(container_of(timer, struct transport, resume));
}

/* Programs post to QPs that cannot send, and their library rings all the same. */
static struct qp *rung_qp(struct device *dev, u32 uar, u32 qpn)
{
	struct qp *qp = qp_find(dev, qpn);

	if (qp && qp_get(qp, QPC_UAR) != uar) {
		violation("doorbell-uar", "QP %#x belongs to UAR %#llx, but was rung through %#x",
			  qpn, qp_get(qp, QPC_UAR), uar);
		return NULL;
	}
	return qp && qp->state != QP_INIT && qp->state != QP_RTR ? qp : NULL;
}

static void ring(struct qp *qp)
{
	sq_fetch(qp);
	if (qp->state == QP_ERROR || qp->state == QP_SQ_ERROR)
		sq_flush(qp);
	qp_wake(qp);
	run(qp->dev->transport);
}

void transport_doorbell(struct device *dev, u32 uar, u32 qpn)
{
	struct qp *qp = rung_qp(dev, uar, qpn);

	if (qp)
		ring(qp);
}

/* The request is in the queue as well, and that copy is the one that is run. */
void transport_blueflame(struct device *dev, u32 uar, const u8 *wqe, size_t len)
{
	struct qp *qp = len < WQE_UNIT ? NULL :
			rung_qp(dev, uar, field_get(wqe, CONTROL_BLUEFLAME_QPN));

	if (qp) {
		sq_check_blueflame(qp, wqe, len);
		ring(qp);
	}
}

void transport_receive(struct port *port, const u8 *packet, size_t len)
{
	packet_arrived(port, packet, len, false);
	run(port->dev->transport);
}

void transport_resume(struct port *port)
{
	struct transport *transport = port->dev->transport;

	while (!TAILQ_EMPTY(&transport->blocked))
		qp_wake(TAILQ_FIRST(&transport->blocked));
}

void transport_open(struct device *dev)
{
	struct transport *transport = zalloc(sizeof(*transport));

	transport->dev = dev;
	transport->qps = zalloc(table_entries(dev, ICM_QP) * sizeof(*transport->qps));
	transport->srqs = zalloc(table_entries(dev, ICM_SRQ) * sizeof(*transport->srqs));
	transport->mpts = zalloc(table_entries(dev, ICM_MPT) * sizeof(*transport->mpts));
	TAILQ_INIT(&transport->ready);
	TAILQ_INIT(&transport->blocked);
	STAILQ_INIT(&transport->looped);
	transport->resume.fire = resume;
	dev->transport = transport;
	mcg_open(dev);
}

void transport_close(struct device *dev)
{
	struct transport *transport = dev->transport;
	struct looped_packet *looped;

	for (u64 qpn = 0; qpn < table_entries(dev, ICM_QP); qpn++)
		if (transport->qps[qpn])
			qp_destroy(transport->qps[qpn]);
	for (u64 srqn = 0; srqn < table_entries(dev, ICM_SRQ); srqn++)
		free(transport->srqs[srqn]);
	memory_close(dev);
	mcg_close(dev);
	while ((looped = STAILQ_FIRST(&transport->looped))) {
		STAILQ_REMOVE_HEAD(&transport->looped, link);
		free(looped);
	}
	timer_stop(&transport->resume);
	free(transport->qps);
	free(transport->srqs);
	free(transport->mpts);
	free(transport);
	dev->transport = NULL;
}
