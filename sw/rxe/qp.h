/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _RXE_QP_H
#define _RXE_QP_H

#include <linux/cleanup.h>
#include <linux/hrtimer.h>

#include "net.h"
#include "output.h"
#include "rq.h"
#include "sq.h"
#include "transmit.h"

/**
 * struct rxe_requester - the sending side of a QP
 * @unacked: the oldest PSN that has not been acknowledged
 * @psn: the one to send next; it goes back after a loss
 * @unsent: the first that has never been sent
 * @unassigned: the first that no request has
 * @interrupted: where @psn stood when a probe took it back
 * @train_psn: the first in @train
 * @train: the number of the last train that a request waited in
 * @window: how far @psn may be ahead of @unacked
 * @since_ack_request: packets since one asked for an acknowledgment
 * @questions: requests in flight that take one of the responder's replies
 * @lingering: posts whose requests wait for the next acknowledgment
 * @probing: the window is one packet, until that is acknowledged
 * @rewound: we have gone back to @unacked since that last moved
 * @rnr_wait: the QP's rnr_timer runs
 * @draining: in SQD, and requests are still in flight
 * @retries: timeouts since the peer was last heard
 * @rnr_retries: RNR NAKs since @unacked last moved, up to 255
 * @since: when the present wait began, in jiffies like the rest
 * @usual_wait: a moving average of such waits, times eight
 * @probe_delay: how long to wait before the next probe
 * @probe_at: when that is
 * @timeout_at: when to count a timeout
 *
 * The first four PSNs stand in that order.
 */
struct rxe_requester {
	u32 unacked;
	u32 psn;
	u32 unsent;
	u32 unassigned;
	u32 interrupted;
	u32 train_psn;
	u64 train;
	u32 window;
	u32 since_ack_request;
	u32 questions;
	u8 lingering;
	bool probing;
	bool rewound;
	bool rnr_wait;
	bool draining;
	u8 retries;
	u8 rnr_retries;
	unsigned long since;
	unsigned long usual_wait;
	unsigned long probe_delay;
	unsigned long probe_at;
	unsigned long timeout_at;
};

/**
 * struct rxe_reply_place - how far a reply has got
 * @psn: of the next packet to send
 * @left: the bytes still to send
 * @va: where they are
 * @begun: a packet has gone since it was last asked for
 */
struct rxe_reply_place {
	u32 psn;
	u32 left;
	u64 va;
	bool begun;
};

/**
 * struct rxe_reply - the answer to a read, atomic or flush; kept in case it is asked for again
 * @first_psn: of the request
 * @packets: how many PSNs that took; 0 in an unused slot
 * @at: see there
 * @train_at: @at, before its first packet in @train
 * @train: the number of the last train that it waited in
 * @original: the result of an atomic
 * @rkey: what its bytes are read with
 * @operation: of the request
 * @pending: there is more to send
 * @repeated: it is being sent again, so the peer may have it already
 */
struct rxe_reply {
	u32 first_psn;
	u32 packets;
	struct rxe_reply_place at;
	struct rxe_reply_place train_at;
	u64 train;
	u64 original;
	u32 rkey;
	u8 operation;
	bool pending;
	bool repeated;
};

/**
 * struct rxe_responder - the receiving side of a QP
 * @psn: the one that it expects
 * @msn: how many messages it has completed
 * @operation: of the message that has begun, or %RXE_OP_NONE
 * @established: a request has come
 * @nak_made: @psn has had its NAK, so later packets are dropped in silence
 * @due: the syndrome of an ACK or NAK that has to be sent, or 0
 * @ack_psn: the last packet of a send or write. An ACK never names another kind.
 * @since_ack: how many of those, new or repeated, have come since the last ACK
 * @received: the bytes of the message so far
 * @write: the destination of a write that has begun
 * @holds_receive: the QP's @receive has a request
 * @replies: a ring of @max_replies, a power of two
 * @max_replies: see above
 * @reply_next: the first that may be pending
 * @reply_tail: where the next goes. Both run on without wrapping.
 */
struct rxe_responder {
	u32 psn;
	u32 msn;
	u8 operation;
	bool established;
	bool nak_made;
	u8 due;
	u32 ack_psn;
	u32 since_ack;
	u32 received;
	struct {
		u64 va;
		u32 rkey;
		u32 length;
	} write;
	bool holds_receive;

	struct rxe_reply *replies;
	u32 max_replies;
	u32 reply_next;
	u32 reply_tail;
};

/* What modify_qp() sets and the transport only reads. */
struct rxe_qp_attr {
	struct rdma_ah_attr ah_attr;	/* for query_qp(); it holds no GID */
	u32 dest_qpn;
	u32 qkey;
	u32 mtu;
	int access;
	u8 port;
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	bool report_drained;
};

/**
 * struct rxe_qp - a queue pair
 * @ibqp: the core's part
 * @id: never used again, unlike its number; constant
 * @service: constant
 * @lock: guards the rest, but for what has a lock of its own
 * @state: may also be read without it
 * @attr: see there
 * @path: of a connected QP
 * @sq: its send queue
 * @rq: its receive queue, unless it has an SRQ
 * @receive: room for the receive request in use
 * @req: see there
 * @resp: see there
 * @output: see there
 * @transmit: see there
 * @fault: the last check on a key that failed
 * @events: a bit for each &enum ib_event_type that @work has to report
 * @last_wqe_due: it has failed, and is yet to report that it is done with its SRQ
 * @work: goes on where a caller could not, or ran out of budget
 * @timer: for probes and timeouts, and for trying again when the host was full
 * @rnr_timer: ends the wait after an RNR NAK
 */
struct rxe_qp {
	struct ib_qp ibqp;
	u64 id;
	enum rxe_service service;

	spinlock_t lock;	/* see above */
	enum ib_qp_state state;
	struct rxe_qp_attr attr;
	struct rxe_path path;
	struct rxe_sq sq;
	struct rxe_rq rq;
	struct rxe_receive *receive;
	struct rxe_requester req;
	struct rxe_responder resp;
	struct rxe_output output;
	struct rxe_transmit transmit;
	struct rxe_fault fault;
	unsigned long events;
	bool last_wqe_due;

	struct work_struct work;
	struct timer_list timer;
	struct hrtimer rnr_timer;
};

static inline struct rxe_qp *to_rxe_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct rxe_qp, ibqp);
}

static inline struct rxe_device *rxe_of(const struct rxe_qp *qp)
{
	return to_rxe(qp->ibqp.device);
}

/* What the transport looks up while it has the QP locked stays allocated. */
static inline void rxe_qp_lock(struct rxe_qp *qp)
{
	spin_lock_bh(&qp->lock);
	rcu_read_lock();
}

static inline void rxe_qp_unlock(struct rxe_qp *qp)
{
	if (qp->transmit.train)
		rxe_transmit_flush(qp);
	rcu_read_unlock();
	spin_unlock_bh(&qp->lock);
}

DEFINE_GUARD(rxe_qp, struct rxe_qp *, rxe_qp_lock(_T), rxe_qp_unlock(_T))

static inline bool rxe_is_signaled(const struct rxe_qp *qp, const struct rxe_wqe *wqe)
{
	return wqe->flags & IB_SEND_SIGNALED || qp->ibqp.sq_sig_type == IB_SIGNAL_ALL_WR;
}

struct rxe_qp *rxe_qp_find(struct rxe_device *rxe, u32 qpn);
void rxe_forget_routes(const struct rxe_address *source);
int rxe_refuse_early_send(struct rxe_qp *qp);

int rxe_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
int rxe_modify_qp(struct ib_qp *ibqp, const struct ib_qp_attr *attr, int mask);
int rxe_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr);
void rxe_destroy_qp(struct ib_qp *ibqp);
int rxe_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		  const struct ib_send_wr **bad_wr);
int rxe_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		  const struct ib_recv_wr **bad_wr);
int rxe_ring_doorbell(struct ib_qp *ibqp);

#endif
