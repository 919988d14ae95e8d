/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection in RDMA mode. To the adapter, a QP exists only from RI_INIT until the
 * connection ends; before and after, its send and receive queues are idle rings.
 */
#ifndef T5_QP_H
#define T5_QP_H

#include "conn.h"
#include "iwarp.h"
#include "memory.h"

#define MAX_SEND_SPANS		17
#define MAX_RECEIVE_SPANS	FW_RI_SGL_DEPTH_MAX_RQ
#define MAX_SEND_REQUEST	(5 * DESCRIPTOR_SIZE)

struct completion {
	u8 opcode;
	bool of_send_queue, solicited;
	enum status status;
	u32 size, stag;
	u32 msn;	/* of a receive */
	u16 wrid;	/* of a send request, as the driver stored it */
};

/* An RDMAP message on its way out. */
struct message {
	struct completion completion;	/* with its opcode and size */
	bool signalled;
	u32 stag;			/* the sink, or the one to invalidate */
	u64 sink_address;
	u32 sent;

	/* The payload is @immediate if there are no spans. */
	struct span spans[MAX_SEND_SPANS];
	unsigned int span_count;
	u8 immediate[MAX_SEND_REQUEST];
};

struct read {
	struct span source, sink;
	bool invalidates_sink;
};

/* One more than the limit, for the read that makes a peer ready to receive. */
struct read_fifo {
	struct read reads[MAX_READS + 1];
	unsigned int first, count, limit;
};

struct receive {
	struct span spans[MAX_RECEIVE_SPANS];
	unsigned int span_count;
};

struct qp {
	struct conn *conn;
	u32 id;
	struct domain domain;
	u8 abilities;		/* enum fw_ri_qp_caps */
	bool checks_crc;
	struct egress *sq, *rq;	/* NULL after RI_FINI */
	struct ingress *send_cq, *receive_cq;

	bool halted;		/* by an error, a TERMINATE or RI_FINI */
	bool owes_mpa_reply, awaits_first_fpdu;
	u32 next_msn_out[DDP_QUEUES], next_msn_in[DDP_QUEUES];

	/* RDMA_WRITE_CMPL makes two messages of one request. */
	struct message outgoing[2];
	unsigned int outgoing_count;
	struct read_fifo our_reads, peer_reads;

	/* The QP's part of the RQT. */
	struct receive *receives;
	u32 rqt_address, rqt_size, first_receive, receive_count;
	u32 bytes_waiting;	/* of an FPDU that is not whole yet */
	u32 bytes_placed;	/* of the send that is arriving */
	u32 bytes_read;		/* of our oldest read */
};

static inline struct read *read_fifo_add(struct read_fifo *fifo)
{
	return &fifo->reads[(fifo->first + fifo->count++) % ARRAY_SIZE(fifo->reads)];
}

static inline struct read *read_fifo_oldest(struct read_fifo *fifo)
{
	return fifo->count ? &fifo->reads[fifo->first] : NULL;
}

static inline void read_fifo_remove(struct read_fifo *fifo)
{
	fifo->first = (fifo->first + 1) % ARRAY_SIZE(fifo->reads);
	fifo->count--;
}

/* qp.c */
u8 wr_resources(const struct request *request);
void wr_connection(const struct request *request);
void qp_destroy(struct qp *qp);
void qp_complete(struct qp *qp, const struct completion *completion);

/* Halts the QP and tells the driver, whose job it is to send a TERMINATE. */
void qp_fail(struct qp *qp, const struct completion *completion);

/* Copies between @buffer and the bytes from @offset of a list that is long enough. */
enum status qp_access_list(struct qp *qp, const struct span *spans, u32 offset, u32 size, u8 right,
			   u8 *buffer);

/* wqe.c: both return false if the request breaks a rule. */
bool wqe_start_send(struct qp *qp, const struct request *request);
bool wqe_read_receive(const struct request *request, struct receive *receive);

/* transmit.c */
void qp_transmit(struct qp *qp);
void qp_send_terminate(struct qp *qp, const void *payload, size_t size);

/* receive.c */
void qp_fetch_receives(struct qp *qp);
void qp_receive(struct qp *qp);

#endif
