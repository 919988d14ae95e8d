/* SPDX-License-Identifier: GPL-2.0 */
/* The transport. Unless it says otherwise, every function here needs the QP locked. */
#ifndef _RXE_ENGINE_H
#define _RXE_ENGINE_H

#include "input.h"
#include "qp.h"

#define RXE_BUDGET	64	/* packets or completions in one run */
#define RXE_MAX_WINDOW	128	/* packets in flight */
#define RXE_MIN_WINDOW	8
#define RXE_READ_CHUNK	64	/* packets that one read request asks for */

/* engine.c. The first four functions are called without the lock. */
void rxe_engine_init(struct rxe_qp *qp);
void rxe_engine_stop(struct rxe_qp *qp);
void rxe_qp_kick(struct rxe_qp *qp);

static inline void rxe_qp_schedule(struct rxe_qp *qp)
{
	queue_work(system_bh_wq, &qp->work);
}

void rxe_qp_run(struct rxe_qp *qp);
void rxe_qp_posted(struct rxe_qp *qp);
void rxe_qp_enter(struct rxe_qp *qp, enum ib_qp_state state);
void rxe_qp_event(struct rxe_qp *qp, enum ib_event_type event);
__printf(3, 4) __cold
void rxe_qp_fail(struct rxe_qp *qp, enum ib_qp_state state, const char *fmt, ...);
void rxe_qp_fail_on_key(struct rxe_qp *qp, enum ib_qp_state state, const char *what);
void rxe_qp_complete(struct rxe_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited);
void rxe_qp_flush(struct rxe_qp *qp, int *budget);

static inline bool rxe_qp_sends(const struct rxe_qp *qp)
{
	return qp->state == IB_QPS_RTS || qp->state == IB_QPS_SQD;
}

/* requester.c */
void rxe_send_requests(struct rxe_qp *qp, int *budget);
bool rxe_requests_may_linger(struct rxe_qp *qp);
void rxe_retire_requests(struct rxe_qp *qp);

/* reliability.c */
void rxe_requester_start(struct rxe_qp *qp, u32 psn);
void rxe_start_waiting(struct rxe_qp *qp);
void rxe_take_back_requests(struct rxe_qp *qp);
void rxe_check_timeouts(struct rxe_qp *qp);
void rxe_receive_response(struct rxe_qp *qp, const struct rxe_packet *packet);

/* responder.c */
void rxe_responder_start(struct rxe_qp *qp, u32 psn);
void rxe_receive_request(struct rxe_qp *qp, const struct rxe_packet *packet);

/* receive.c */
bool rxe_receive_take(struct rxe_qp *qp);
int rxe_receive_fill(struct rxe_qp *qp, u32 offset, u32 length, struct rxe_copy *copy);
void rxe_receive_done(struct rxe_qp *qp, const struct rxe_packet *packet, struct ib_wc *wc);
void rxe_receive_abort(struct rxe_qp *qp, enum ib_wc_status status);

/* reply.c */
struct rxe_reply *rxe_reply_slot(struct rxe_qp *qp);
void rxe_reply_queue(struct rxe_qp *qp, const struct rxe_header *request, u64 original);
void rxe_reply_again(struct rxe_qp *qp, const struct rxe_header *request);
void rxe_take_back_replies(struct rxe_qp *qp);
void rxe_send_replies(struct rxe_qp *qp, int *budget);
void rxe_send_last_replies(struct rxe_qp *qp);
void rxe_send_fatal_nak(struct rxe_qp *qp, u8 syndrome);

/* datagram.c */
const struct rxe_path *rxe_address_datagram(struct rxe_qp *qp, const struct rxe_wqe *wqe,
					    struct rxe_header *h);
void rxe_receive_datagram(struct rxe_qp *qp, const struct rxe_packet *packet);

#endif
