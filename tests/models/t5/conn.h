/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Offloaded connections and listeners. A connection's number (TID) is the adapter's
 * choice, and stays taken until the driver releases it, however the connection ends.
 */
#ifndef T5_CONN_H
#define T5_CONN_H

#include "port.h"
#include "sge.h"
#include "tcp.h"

#define MPA_HEADER_SIZE	20
#define MPA_LENGTH_AT	18	/* of the private data that follows */

enum conn_state {
	CONN_FREE,
	CONN_OFFERED,		/* the driver has been shown a SYN */
	CONN_ACCEPTING,
	CONN_CONNECTING,
	CONN_OPEN,
	CONN_ABORTED,		/* the driver owes an ABORT_RPL */
	CONN_CLOSED,		/* the driver owes a TID_RELEASE */
};

struct conn {
	enum conn_state state;
	struct tcb tcb;
	struct port *port;
	u32 iq;			/* for messages about the connection */
	u32 l2t_index;
	u32 origin;		/* the driver's ATID, or the listener's STID */
	struct bytes syn;	/* the frame, while CONN_OFFERED */
	bool told_peer_closed, told_closed;

	/* The firmware's part, which FLOWC sets up. */
	bool has_flow;
	u32 flow_iq;
	u8 credits_owed;	/* once all that has been written is acknowledged */
	u64 credits_due_at;

	/* Until the QP comes, bytes go to the driver as they are. */
	u64 bytes_delivered;
	u8 peer_mpa_header[MPA_HEADER_SIZE];
	struct qp *qp;
};

void conns_reset(void);

/* Whether the frame was for an offloaded connection or listener. */
bool conn_claim_frame(struct port *port, u8 *frame, size_t size);

static inline u32 conn_tid(const struct conn *conn)
{
	return conn->tcb.slot;
}

/* The connection that a work request names. NULL after a violation. */
struct conn *conn_of_flow(const struct request *request);

void cpl_listen(const struct request *request);
void cpl_stop_listening(const struct request *request);
void cpl_connect(const struct request *request);
void cpl_accept(const struct request *request);
void cpl_close(const struct request *request);
void cpl_abort(const struct request *request);
void cpl_abort_reply(const struct request *request);
void cpl_release(const struct request *request);
void cpl_return_credits(const struct request *request);
void wr_flow(const struct request *request);
void wr_send_bytes(const struct request *request);

/* For listen.c: a new connection, or NULL if all are taken; and the TID of a CPL message. */
struct conn *conn_create(const struct tcp_ends *ends, struct port *port);
u32 cpl_tid(const struct request *request);
void listeners_reset(void);
bool listener_claim_syn(struct port *port, const struct tcp_ends *ends, const u8 *frame,
			const struct packet *syn);

/* The requests to listen and to connect begin alike. Returns what follows the addresses. */
const u8 *cpl_read_ends(const struct request *request, struct tcp_ends *ends);

static inline __be32 opcode_tid(u8 opcode, u32 tid)
{
	return htobe32(MK_OPCODE_TID((u32)opcode, tid));
}

#endif
