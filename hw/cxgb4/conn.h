/* SPDX-License-Identifier: GPL-2.0 */
/* Connections and listeners. All here is under the adapter's lock. */
#ifndef _CXGB4_CONN_H
#define _CXGB4_CONN_H

#include "cpl.h"
#include "machine.h"
#include "mpa.h"
#include "rnic.h"

#define RNIC_NO_ID	U32_MAX

/* cxgb4 takes a request with TCP data only up to a length that includes its padding. */
#define RNIC_MAX_TCP_DATA \
	round_down(MAX_IMM_OFLD_TX_DATA_WR_LEN - sizeof(struct fw_ofld_tx_data_wr), 16)

/**
 * struct rnic_listener - a TCP port on which the adapter asks us about each SYN
 * @id: its consumer
 * @number: the adapter's id for it
 * @tuple: its address, which may be all zeros, and its port
 * @handshakes: the connections that have yet to bring their MPA request
 */
struct rnic_listener {
	struct iw_cm_id *id;
	u32 number;
	struct cpl_tuple tuple;
	unsigned int handshakes;
};

/**
 * struct rnic_route - the way of a connection
 * @way: as the adapter is told it
 * @l2t: its next hop in the adapter's table; held
 * @ifindex: the interface that it uses, which may be a VLAN
 * @mtu: of the path
 * @port: the port's index, which is also that of its control queue
 * @send_queue: cxgb4's queue for its messages
 * @holds_address: its IPv6 address is held in the adapter's table
 */
struct rnic_route {
	struct cpl_way way;
	struct l2t_entry *l2t;
	int ifindex;
	u32 mtu;
	u16 port;
	u16 send_queue;
	bool holds_address;
};

/**
 * struct rnic_conn - a TCP connection that the adapter runs
 * @rnic: that adapter
 * @state: where it is in the table
 * @id: its consumer, or NULL
 * @listener: until it has been offered, or NULL
 * @qp: the QP that it is for, or NULL
 * @tuple: its ends
 * @route: its way
 * @tcp: its settings
 * @tid: the adapter's id for it, or %RNIC_NO_ID
 * @opening_id: ours, while it has none of those; or %RNIC_NO_ID
 * @retries: how often an open, or a question about the SRQ, has been repeated
 * @next_to_send: the sequence number of our next byte, until the QP takes over
 * @next_to_receive: that of the peer's
 * @mss: of its segments
 * @peers_scale: of the peer's window
 * @credits_owed: window that the adapter has not been told of
 * @policy: what we want of MPA
 * @request: the MPA request, whoever sent it
 * @reply: the peer's reply to ours
 * @deal: what came of them
 * @heard: the bytes of the peer's frame
 * @heard_len: how many have come
 * @our_data: the consumer's private data
 * @our_data_len: in bytes
 * @started: the QP has been given to the firmware, and holds IRD slots
 * @cookie: of the request to the firmware that awaits its answer
 * @terminate: the code for a TERMINATE
 * @srq_buffer: what the QP has taken from its SRQ and will not complete, or 0
 * @status: why it has failed, or 0
 * @owes_outcome: the consumer awaits iw_cm_outcome()
 * @owes_end: it awaits iw_cm_closed()
 * @hurried: a QP waits for its orderly close, so @deadline does not move
 * @deadline: when its state times out, in jiffies
 * @in_timed: in the adapter's list of those that have one
 */
struct rnic_conn {
	struct rnic *rnic;
	enum conn_state state;
	struct iw_cm_id *id;
	struct rnic_listener *listener;
	struct rnic_qp *qp;

	struct cpl_tuple tuple;
	struct rnic_route route;
	struct cpl_tcp tcp;
	u32 tid;
	u32 opening_id;
	u8 retries;
	u32 next_to_send;
	u32 next_to_receive;
	u16 mss;
	u8 peers_scale;
	u32 credits_owed;

	struct mpa_policy policy;
	struct mpa_frame request;
	struct mpa_frame reply;
	struct mpa_agreement deal;
	u8 heard[MPA_MAX_FRAME + 1];
	u16 heard_len;
	u8 our_data[U8_MAX];
	u8 our_data_len;

	bool started;
	u64 cookie;
	u16 terminate;
	u32 srq_buffer;

	int status;
	bool owes_outcome;
	bool owes_end;
	bool hurried;
	unsigned long deadline;
	struct list_head in_timed;
};

/* Whether the adapter can mean a new connection by @tid. */
static inline bool rnic_tid_is_free(struct rnic *rnic, u32 tid)
{
	return !tid_out_of_range(rnic->lld.tids, tid) && !xa_load(&rnic->conns, tid);
}

/* conn.c. Whatever runs the table may free a connection that has no consumer. */
struct rnic_conn *rnic_conn_create(struct rnic *rnic, struct net *net, int ifindex,
				   const struct cpl_tuple *tuple, u8 tos);
void rnic_conn_run(struct rnic_conn *conn, enum conn_event event);
void rnic_conn_abort(struct rnic_conn *conn);
void rnic_conn_end_soon(struct rnic_conn *conn);
void rnic_conn_terminate(struct rnic_conn *conn, u16 code);
void rnic_conn_release(struct rnic_conn *conn);
void rnic_conn_blame(struct rnic_conn *conn, int status, const char *words);
bool rnic_conn_may_hold_srq_buffer(const struct rnic_conn *conn);
void rnic_conn_take_tid(struct rnic_conn *conn, u32 tid);
void rnic_conn_drop_ids(struct rnic_conn *conn);
void rnic_conn_leave_listener(struct rnic_conn *conn);
void rnic_conns_run(struct rnic *rnic, enum conn_event event);
void rnic_conns_watch_clock(struct work_struct *work);

/* actions.c */
int rnic_conn_act(struct rnic_conn *conn, enum conn_action action);
void rnic_conn_return_credits(struct rnic_conn *conn, u32 bytes);

/* route.c */
int rnic_route_find(struct rnic_route *route, struct rnic *rnic, struct net *net, int ifindex,
		    const struct cpl_tuple *tuple, u8 tos);
void rnic_route_release(struct rnic_route *route, struct rnic *rnic, const struct cpl_tuple *tuple);
struct cpl_tuple rnic_tuple_of(const struct iw_cm_id *id);
void rnic_tuple_to_id(struct iw_cm_id *id, const struct cpl_tuple *tuple, int ifindex);

static inline sa_family_t rnic_family_of(const struct cpl_tuple *tuple)
{
	return ipv6_addr_v4mapped(&tuple->local) ? AF_INET : AF_INET6;
}

/* listener.c */
int rnic_listen(struct iw_cm_id *id);
void rnic_unlisten(struct iw_cm_id *id);
void rnic_hear_syn(struct rnic *rnic, const void *message, size_t len);

/* cm.c */
extern const struct iw_cm_ops rnic_cm_ops;

#endif
