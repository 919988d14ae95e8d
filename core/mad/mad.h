/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the MAD layer share. */
#ifndef _CORE_MAD_MAD_H
#define _CORE_MAD_MAD_H

#include <linux/hashtable.h>
#include <linux/timerqueue.h>

#include "core/frontend.h"
#include "core/mad/frontend.h"
#include "core/mad/rmpp.h"
#include "core/mad/smi.h"

/**
 * DOC: Contexts, locks and lifetimes
 *
 * Each port has one work item, which does all of the protocol: it posts to the
 * QPs, polls them, runs the timers and calls the agents' handlers. It holds
 * the port's mutex throughout, and that mutex guards every field that names no
 * other lock. Other contexts never touch a QP. Posting or cancelling a send
 * leaves it in the port's inbox, under a spinlock, and wakes the work.
 *
 * The order of locks is: the port's mutex, any lock that a handler takes, the
 * inbox lock. So an agent must not be registered or unregistered under a lock
 * that a handler takes.
 *
 * A port lives from the arrival of its device to its removal. The MAD layer is
 * the first client, so every other has unregistered its agents by then.
 *
 * An agent needs no reference count. Unregistering takes it off the port's
 * list under the mutex, after which nothing is delivered to it, and then waits
 * until the handler of its last send has returned.
 *
 * The device reads and writes only the QP's own buffers; packets are copied to
 * and from those. A send is handed back once it has ended and the device has
 * completed its packets, because until then the device may need its address
 * handle. A device that stops completing has its QP reset, which bounds that.
 * A received message belongs to its handler and refers to nothing else.
 */

#define MAD_MAX_AGENTS		1024	/* on a port */
#define MAD_MAX_SENDS		16384	/* that an agent has posted and not got back */
#define MAD_MAX_REPLIES		1024	/* of the layer's own, waiting on a QP */
#define MAD_MAX_TRANSFERS	256	/* RMPP messages that an agent is receiving */
#define MAD_MAX_TRANSFER_BYTES	(2 * MAD_MAX_MESSAGE)	/* the memory of all of those */

#define MAD_SEND_DEPTH		128
#define MAD_RECV_DEPTH		512
#define MAD_POLL_BUDGET		64	/* completions of a QP in one round of the work */

#define MAD_STALL_MS		5000	/* without a completion, before a QP is reset */
#define MAD_RMPP_ACK_MS		2000	/* at most, before segments are sent again */
#define MAD_RMPP_TOTAL_MS	40000	/* for all segments of a message to arrive */
#define MAD_RMPP_LINGER_MS	10000	/* for which a lost last ACK can be repeated */

/* Documentation/mad.rst says what each counts. */
enum mad_counter {
	MAD_RECEIVED,
	MAD_BAD_LENGTH,
	MAD_BAD_HEADER,
	MAD_BAD_ROUTE,
	MAD_BAD_RMPP,
	MAD_UNSOLICITED,
	MAD_UNSUPPORTED,
	MAD_NO_RESOURCES,
	MAD_SENT,
	MAD_RETRIES,
	MAD_TIMEOUTS,
	MAD_SEND_ERRORS,
	MAD_QP_RESETS,
	MAD_COUNTERS
};

struct mad_timer {
	struct timerqueue_node node;
	void (*expired)(struct mad_timer *timer);
};

struct mad_agent {
	struct ib_mad_agent pub;
	struct mad_qp *qp;		/* constant */
	struct ib_mad_reg_req serves;	/* constant */
	struct list_head node;		/* in the port's agents */
	struct list_head sends;		/* those that have left the inbox */
	struct list_head transfers;	/* longest without progress first */
	unsigned int num_transfers;
	size_t transfer_bytes;

	unsigned int num_sends;		/* inbox lock */
	unsigned int max_sends;		/* constant */
	bool closing;			/* inbox lock */
};

/* A buffer that stays mapped for as long as its QP exists. */
struct mad_slot {
	void *buffer;
	u64 dma;
	struct mad_send *send;		/* while the device has a packet of it */
};

struct mad_ring {
	struct mad_slot *slots;
	u32 depth;
	u32 size;			/* of a buffer */
	enum dma_data_direction direction;
};

enum mad_qp_health {
	MAD_QP_WORKING,
	MAD_QP_SUSPECT,			/* a request failed; waiting for the rest to flush */
	MAD_QP_DEAD,			/* a reset failed; the watchdog tries again */
};

struct mad_qp {
	struct mad_port *port;		/* constant, like the next two */
	struct ib_qp *qp;		/* NULL for QP0 on RoCE */
	struct ib_cq *cq;
	bool armed;			/* the CQ's handler clears it, with no lock */
	enum mad_qp_health health;
	bool lacks_receives;		/* one could not be posted again */
	struct mad_ring recv_ring;
	struct mad_ring send_ring;
	u32 send_head;			/* the next slot to fill */
	u32 in_flight;
	struct list_head backlog;	/* sends with a packet to go */
	struct mad_timer watchdog;
	struct mad_agent responder;	/* sends the layer's own replies */
};

struct mad_port {
	struct ib_device *device;	/* constant, like the next four */
	u32 num;
	struct smi_node node;
	struct ib_pd *pd;
	struct workqueue_struct *wq;
	struct work_struct work;
	struct timer_list alarm;	/* wakes the work for the first of @timers */
	wait_queue_head_t drained;	/* an agent's last send is back */
	atomic_long_t counters[MAD_COUNTERS];
	const struct attribute_group *groups[3];	/* constant, like the next */
	bool pma_extended;		/* the device has 64-bit counters */

	struct mutex mutex;		/* held by the work; guards down to the inbox */
	struct mad_qp qps[2];		/* by QP number */
	struct list_head agents;
	unsigned int num_agents;
	struct timerqueue_head timers;
	unsigned int timers_put_off;	/* rounds in a row, for completions */
	struct list_head finished;	/* sends whose handler is due */
	DECLARE_HASHTABLE(transactions, 8);	/* sends that expect an answer, by id */

	spinlock_t inbox_lock;		/* any context */
	struct list_head inbox;		/* sends that were posted, modified or cancelled */
};

struct mad_send {
	struct ib_mad_send_buf buf;
	u32 remote_qpn;			/* constant, like the next two */
	u16 pkey_index;
	bool is_rmpp;
	struct smi_hop hop;		/* set before it enters the inbox */

	/* Under the inbox lock. */
	struct list_head inbox_node;
	bool posted;			/* until its handler is called */
	bool cancelled;
	u32 new_timeout_ms;

	struct list_head agent_node;
	struct list_head queue_node;	/* in the QP's backlog or the port's finished */
	struct hlist_node transaction;
	struct mad_timer timer;
	struct rmpp_sender rmpp;
	u32 timeout_ms;
	u32 retries;			/* allowed in a row */
	u32 retries_left;
	u32 in_flight;			/* packets that the device has */
	u32 flushes;			/* times that it stood behind another's error */
	enum ib_wc_status status;
	bool ended;			/* @status is its outcome */
	bool sent;			/* a packet of it has left */
	bool answered;

	u8 message[] __aligned(8);
};

struct mad_recv {
	struct ib_mad_recv_wc pub;
	struct ib_wc wc;
	struct ib_grh grh;
	struct mad_qp *qp;		/* means nothing once a handler has the message */
	bool local;			/* it never left this node */
	struct ib_mad mad;
};

/* The other end of an exchange, and which of our RoCE addresses it talks to. */
struct mad_peer {
	union ib_gid gid;		/* zero without a GRH */
	u32 lid;
	int sgid_index;			/* negative if unknown */
};

static inline struct mad_agent *to_mad_agent(struct ib_mad_agent *agent)
{
	return container_of(agent, struct mad_agent, pub);
}

static inline struct mad_send *to_mad_send(struct ib_mad_send_buf *buf)
{
	return container_of(buf, struct mad_send, buf);
}

static inline struct mad_agent *mad_send_agent(const struct mad_send *send)
{
	return to_mad_agent(send->buf.mad_agent);
}

static inline const struct ib_mad_hdr *mad_send_hdr(const struct mad_send *send)
{
	return send->buf.mad;
}

static inline bool mad_class_is_smp(u8 mgmt_class)
{
	return mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

static inline bool mad_qp_carries(const struct mad_qp *qp, u8 mgmt_class)
{
	return mad_class_is_smp(mgmt_class) == (qp->qp->qp_type == IB_QPT_SMI);
}

static inline void mad_count(struct mad_port *port, enum mad_counter counter)
{
	atomic_long_inc(&port->counters[counter]);
}

static inline void mad_port_wake(struct mad_port *port)
{
	queue_work(port->wq, &port->work);
}

/* port.c */
struct mad_port *mad_port_find(struct ib_device *device, u32 num);
int mad_port_open(struct ib_device *device, u32 num);
void mad_port_close(struct ib_device *device, u32 num);
void mad_timer_init(struct mad_timer *timer, void (*expired)(struct mad_timer *timer));
void mad_timer_start(struct mad_port *port, struct mad_timer *timer, u32 ms);
void mad_timer_stop(struct mad_port *port, struct mad_timer *timer);

/* qp.c */
int mad_qp_open(struct mad_port *port, enum ib_qp_type type);
void mad_qp_close(struct mad_qp *qp);
bool mad_qp_poll(struct mad_qp *qp);
void mad_qp_transmit(struct mad_qp *qp);

/* agent.c */
void mad_agent_init(struct mad_agent *agent, struct mad_qp *qp, unsigned int max_sends);
struct mad_agent *mad_agent_find(struct mad_qp *qp, const struct ib_mad *mad);
bool mad_agent_serves_other_version(struct mad_qp *qp, const struct ib_mad *mad);

/* post.c */
int mad_send_route(struct mad_send *send);
int mad_send_submit(struct mad_send *send);
void mad_inbox_take(struct mad_port *port);
void mad_sends_hand_back(struct mad_port *port);

/* transaction.c */
void mad_send_start(struct mad_send *send);
void mad_send_set_timeout(struct mad_send *send, u32 timeout_ms);
void mad_send_cancel(struct mad_send *send);
void mad_send_fail(struct mad_send *send, enum ib_wc_status status);
void mad_send_next_packet(struct mad_send *send, struct ib_mad *packet);
void mad_send_packet_done(struct mad_send *send, enum ib_wc_status status);
struct mad_send *mad_send_find(const struct mad_recv *recv);
void mad_send_answered(struct mad_send *send);
void mad_send_keep_waiting(struct mad_send *send);
void mad_send_acked(struct mad_send *send, const struct mad_recv *ack);
void mad_send_abort(struct mad_send *send);

/* peer.c */
struct mad_peer mad_peer_of_recv(const struct mad_recv *recv);
struct mad_peer mad_peer_of_send(const struct mad_send *send);
bool mad_peer_equal(const struct mad_peer *a, const struct mad_peer *b);

/* receive.c */
void mad_receive(struct mad_qp *qp, const struct ib_wc *wc, const void *buffer);
void mad_receive_local(struct mad_qp *qp, const struct ib_mad *mad, u16 pkey_index);
void mad_receive_local_reply(struct mad_qp *qp, const struct ib_mad *mad, u16 pkey_index);
void mad_deliver(struct mad_agent *agent, struct mad_send *request, struct mad_recv *recv);
void mad_drop(struct mad_recv *recv, enum mad_counter reason);

/* responder.c */
void mad_responder_init(struct mad_qp *qp);
void mad_reply(const struct mad_recv *recv, const struct ib_mad *reply);
void mad_reply_unsupported(const struct mad_recv *recv);
void mad_reply_abort(const struct mad_recv *recv, u8 status);
void mad_forward(const struct mad_recv *recv, struct smi_hop hop);

/* reassembly.c */
void mad_reassemble(struct mad_agent *agent, struct mad_send *request, struct mad_recv *recv);
u32 mad_reassembly_reply_window(const struct mad_send *send);
void mad_reassembly_flush(struct mad_agent *agent);

/* sysfs.c */
int mad_sysfs_add(struct mad_port *port);
void mad_sysfs_remove(struct mad_port *port);

#endif
