/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A queue pair, and what the files of the transport do with it.
 *
 * A function that may fail the QP frees its work requests and replies, so its
 * caller leaves them alone afterwards.
 */
#ifndef CX3_QP_H
#define CX3_QP_H

#include "context.h"
#include "memory.h"
#include "packet.h"
#include "wqe.h"

/* Where a queue lies in its buffer. It has no entries if the QP lacks it. */
struct ring {
	u64 offset;
	u32 entries;
	u32 stride;
};

struct send_queue {
	struct ring ring;
	struct cq *cq;
	u32 fetched, completed;		/* in strides */

	TAILQ_HEAD(, wqe) wqes;		/* those between the two */
};

/* The receive request that is being filled. */
struct receive {
	bool taken;
	u16 index;
	struct data_list data;
	u8 bytes[CAP_RQ_WQE_BYTES];
};

struct receive_queue {
	struct ring ring;
	struct cq *cq;
	struct srq *srq;		/* in place of the ring */
	u16 consumed;
	struct receive current;
	struct timer poll;		/* in the error state: posting rings no doorbell */
};

struct requester {
	struct wqe *cursor;		/* the next to send from */
	u32 psn;			/* the next to send */
	u32 unacked_psn;		/* the oldest that has no answer */
	u32 unsent_psn;			/* the oldest that was never sent */
	u32 reads;			/* started reads and atomics */
	u8 retries, rnr_retries;	/* used since the last progress */
	bool went_back;			/* likewise */
	struct timer ack_timer, rnr_timer;
};

struct atomic_result {
	u32 psn;
	u64 original;
};

struct responder {
	u32 psn;			/* the one expected */
	u32 msn;
	bool established;
	bool nak_sent;			/* silent until the expected PSN comes */
	unsigned int message;		/* IS_SEND or IS_WRITE, in the middle of one */
	u32 received;			/* its bytes so far */
	struct span target;		/* what is left of a write */

	TAILQ_HEAD(reply_list, reply) replies;
	u32 reads;			/* replies to reads and atomics among them */
	struct atomic_result results[1 << CAP_LOG_RESPONDER_READS];
	u32 atomics;			/* how many were ever executed */
};

struct qp {
	struct device *dev;
	u32 qpn, pd;
	enum service service;
	bool raw;			/* it carries plain Ethernet frames */
	enum qp_state state;
	enum qp_state commanded;	/* the last that the driver asked for */
	bool announce_drain;
	bool overrun;			/* a CQ had no room for its completion */
	u8 context[QPC_SIZE];
	struct queue_buffer buffer;
	struct send_queue sq;
	struct receive_queue rq;
	struct requester requester;
	struct responder responder;

	TAILQ_ENTRY(qp) link;
	struct qp_queue *waiting_in;
};

static inline u64 qp_get(const struct qp *qp, u32 field)
{
	return field_get(qp->context, field);
}

static inline struct port *qp_port(const struct qp *qp)
{
	return port_find(qp->dev, qp_get(qp, PRIMARY(PATH_PORT)) + 1);
}

static inline u32 qp_mtu(const struct qp *qp)
{
	return 128 << qp_get(qp, QPC_MTU);
}

/* An empty message still takes a packet. */
static inline u32 qp_packets(const struct qp *qp, u64 bytes)
{
	return DIV_ROUND_UP(bytes, qp_mtu(qp)) ?: 1;
}

static inline bool qp_is_connected(const struct qp *qp)
{
	return qp->service == SERVICE_RC || qp->service == SERVICE_UC;
}

static inline enum roce_mode roce_mode_of(enum gid_type type)
{
	return type == GID_PLAIN ? ROCE_MODE_V1 : ROCE_MODE_V2;
}

static inline bool qp_receives(const struct qp *qp)
{
	return qp->state != QP_INIT && qp->state != QP_ERROR;
}

/* The driver varies the bits above, so that a number is not soon used again. */
static inline u32 qp_index(const struct device *dev, u32 qpn)
{
	return qpn % table_entries(dev, ICM_QP);
}

static inline struct qp *qp_find(const struct device *dev, u32 qpn)
{
	struct qp *qp = dev->transport->qps[qp_index(dev, qpn)];

	return qp && qp->qpn == qpn ? qp : NULL;
}

/* The number of QP0 or QP1 of a port, or zero. */
static inline u32 special_qpn(const struct port *port, u32 which)
{
	u32 base = port->dev->transport->special_qpn;

	return base ? base + which * CAP_PORTS + port->number - 1 : 0;
}

static inline bool qp_is_special(const struct qp *qp)
{
	u32 base = qp->dev->transport->special_qpn;

	return base && qp->qpn - base < 2 * CAP_PORTS;
}

static inline void qp_count(const struct qp *qp, enum diag_counter counter)
{
	diag_count(qp->dev, qp_port(qp), counter);
}

/* qp.c: coming and going. */
enum cmd_status qp_create(struct device *dev, const struct command *cmd, u32 qpn,
			  const u8 *context);
void qp_destroy(struct qp *qp);
void qp_fail(struct qp *qp);
void qp_complete(struct qp *qp, struct cq *cq, struct completion *completion);

/* scheduler.c: have the QP send what it can, soon; or forget that. */
void qp_wake(struct qp *qp);
void qp_unschedule(struct qp *qp);

/* path.c: addresses, partitions and migration. */
const char *path_fault(const struct qp *qp, const u8 *context, u32 path);
bool path_source(struct route *route, u32 source, u32 gid_index);
void route_transmit(struct qp *qp, const struct route *route, const u8 *bytes, size_t len);
void path_send(struct qp *qp, struct packet *packet);
void path_migrate(struct qp *qp);
void packet_arrived(struct port *port, const u8 *bytes, size_t len, bool looped);
bool pkey_admits(const struct qp *qp, const struct packet *packet, u32 *index);
void report_bad_key(const struct packet *packet, bool is_qkey);

/* send_queue.c. Only the oldest request can complete; with a syndrome, the QP fails. */
bool sq_is_handed_over(const struct qp *qp);
void sq_fetch(struct qp *qp);
void sq_check_blueflame(struct qp *qp, const u8 *bytes, size_t len);
bool sq_step(struct qp *qp);
void sq_complete(struct qp *qp, u8 syndrome);
void sq_flush(struct qp *qp);
void sq_check_drained(struct qp *qp);

/* receive_queue.c. rq_take() makes sure of a current request, if there is any. */
bool rq_take(struct qp *qp);
u8 rq_scatter(struct qp *qp, u64 offset, const u8 *from, u32 length);
void rq_describe(const struct packet *packet, struct completion *completion);
void rq_complete(struct qp *qp, struct completion *completion);
void rq_flush(struct qp *qp);

/* srq.c */
struct srq *srq_get(struct device *dev, u32 srqn);
void srq_put(struct srq *srq);
bool srq_take(struct srq *srq, struct receive *receive);

/* datagram.c. Sending gives a syndrome. */
u8 datagram_send(struct qp *qp, const struct wqe *wqe);
void datagram_receive(struct qp *qp, const struct packet *packet);

/* raw.c: requests that bring their own headers. */
u8 raw_send(struct qp *qp, const struct wqe *wqe);

/* requester.c and responder.c. A step sends a packet, or else gives false. */
void requester_start(struct qp *qp);
void requester_stop(struct qp *qp);
bool requester_step(struct qp *qp);
void requester_receive(struct qp *qp, const struct packet *packet);
void responder_stop(struct qp *qp);
bool responder_step(struct qp *qp);
void responder_receive(struct qp *qp, const struct packet *packet);

/* mcg.c. With @looped, the packet is from the port's own QP. */
void mcg_open(struct device *dev);
void mcg_close(struct device *dev);
void mcg_deliver(const struct packet *packet, bool looped);

#endif
