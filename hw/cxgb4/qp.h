/* SPDX-License-Identifier: GPL-2.0 */
/* Queue pairs. */
#ifndef _CXGB4_QP_H
#define _CXGB4_QP_H

#include "ring.h"

/* What the kernel remembers of a send that it has posted. */
struct rnic_send {
	u64 wr_id;
	union {
		u32 length;	/* of a READ */
		u32 stag;	/* of a registration */
	};
	u8 opcode;		/* an &enum ib_wc_opcode */
	bool signaled;
	bool done;		/* the adapter has said so */
	u8 fault;		/* and this is its verdict */
};

/* A queue's place among those that a CQ has to flush. Under that CQ's lock. */
struct rnic_flush_link {
	struct list_head node;
	struct rnic_qp *qp;
};

/**
 * struct rnic_qp - a queue pair, which serves one connection in its life
 * @ib: the core's part
 * @sq: its send queue
 * @rq: its receive queue, unless it has an SRQ
 * @cap: their sizes; constant
 * @state: RESET or INIT until it is started; under the adapter's lock, as are the next three
 * @conn: the connection that it is meant for or serves, or NULL
 * @ird: what that connection agreed
 * @ord: likewise
 * @flush_sends: see &struct rnic_flush_link
 * @flush_receives: likewise
 * @events: a bit for each &enum ib_event_type that is due; atomic
 * @events_work: raises them, since a handler may disconnect
 * @lock: guards the rest, and what changes in @sq and @rq
 * @halted: the adapter is given no more requests
 * @flushed: nor will it complete any. This changes under the adapter's lock too.
 * @sends: the kernel's, by wrid, as are all below
 * @first_send: the oldest that has not been handed out
 * @send_count: how many there are from that on
 * @sends_passed: how many of those the adapter has got to
 * @receives: the wr_id of each
 * @first_receive: the oldest
 * @receive_count: how many there are
 * @messages: how many have arrived
 * @srq_buffer: one that the adapter took from the SRQ and left unfinished, or 0
 */
struct rnic_qp {
	struct ib_qp ib;
	struct rnic_work_queue sq;
	struct rnic_work_queue rq;
	struct ib_qp_cap cap;
	enum ib_qp_state state;
	struct rnic_conn *conn;
	u8 ird;
	u8 ord;
	struct rnic_flush_link flush_sends;
	struct rnic_flush_link flush_receives;
	unsigned long events;
	struct work_struct events_work;

	spinlock_t lock;	/* see above */
	bool halted;
	bool flushed;
	struct rnic_send *sends;
	u16 first_send;
	u16 send_count;
	u16 sends_passed;
	u64 *receives;
	u16 first_receive;
	u16 receive_count;
	u32 messages;
	u32 srq_buffer;
};

static inline struct rnic_qp *to_rnic_qp(const struct ib_qp *qp)
{
	return container_of(qp, struct rnic_qp, ib);
}

/* The one that the library looks at. */
static inline struct rnic_queue_status *rnic_qp_status(const struct rnic_qp *qp)
{
	return rnic_status_of(qp->ib.srq ? &qp->sq : &qp->rq);
}

/* qp.c */
int rnic_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int rnic_modify_qp(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask);
int rnic_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr);
void rnic_destroy_qp(struct ib_qp *ibqp);

/* These need the adapter's lock. */
void rnic_qp_set_state(struct rnic_qp *qp, enum ib_qp_state state);
void rnic_qp_halt(struct rnic_qp *qp, enum ib_qp_state state);
void rnic_qp_flush(struct rnic_qp *qp, u32 srq_buffer);
void rnic_qp_fault(struct rnic *rnic, const struct rnic_cqe *report);

/* post.c */
int rnic_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		   const struct ib_send_wr **bad_wr);
int rnic_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		   const struct ib_recv_wr **bad_wr);

#endif
