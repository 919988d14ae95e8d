/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of ib_cm share. */
#ifndef _IBCM_CM_H
#define _IBCM_CM_H

#include <linux/rbtree.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_refusal.h>
#include <rdma/ib_sa.h>

#include "table.h"

/**
 * DOC: Locks and lifetimes
 *
 * A &struct ibcm_conn stands behind each &struct ib_cm_id. A consumer's call
 * steps its state machine at once, under conn->lock. Everything else that can
 * change its state (a message, the timer, ib_cm_notify()) waits for its work
 * item, which takes one input, steps the machine, drops the lock, calls the
 * handler, and only then takes the next. That is why an event agrees with the
 * state. A duplicate changes nothing, so it is answered on arrival, however long
 * the handler takes.
 *
 * The CM retransmits by its own timer, and a posted MAD does not refer to its
 * conn. Destroying an id therefore waits for a running handler and for nothing
 * else. It makes the conn an orphan, which no handler hears of again and which
 * finishes its DREQ and its timewait alone.
 *
 * A conn has a reference for being alive, which goes when it is both an orphan
 * and idle, one while its work is queued, and one for each look-up. It holds its
 * &struct ibcm_device, which holds the memory of the &struct ib_device. Removing
 * the device makes each of its conns idle and takes their GIDs away, so that an
 * id which is destroyed late does no harm.
 *
 * The locks are all sleeping ones. Nobody holds two conns' locks, or any lock
 * while a handler runs. The order is conn->lock, then either dev->lock or
 * dev->agents_lock.
 */

/* Requests that wait for a listener's handler. The peers repeat those beyond it. */
#define IBCM_MAX_BACKLOG	4096
/* Messages that wait for an id's handler. */
#define IBCM_MAX_INBOX		8
/* Destroyed ids of a device that are still in DREQ_SENT or TIMEWAIT. Further ones just go. */
#define IBCM_MAX_ORPHANS	8192
/* The longest single wait, whatever the peer asks for: about 69 seconds. */
#define IBCM_MAX_TIMEOUT	24
#define IBCM_MAX_RETRIES	15

enum ibcm_counter {
	IBCM_TX_MSGS,
	IBCM_TX_RETRIES,
	IBCM_RX_MSGS,
	IBCM_RX_DUPLICATES,
	IBCM_RX_DROPS,
	IBCM_COUNTERS
};

struct ibcm_port {
	struct ibcm_device *dev;
	u32 num;
	struct ib_mad_agent *agent;	/* dev->agents_lock; NULL unless the port is open */
	atomic_long_t counters[IBCM_COUNTERS][IBCM_NO_TYPE + 1];
};

/**
 * struct ibcm_device - the CM on one device
 * @ib: the device
 * @ref: the device's registration, and each conn
 * @orphans: how many destroyed ids linger
 * @agents_lock: held for reading while sending
 * @lock: guards what follows, and the members of a conn that name it
 * @index: of &struct ibcm_claim
 * @conns: all that are alive
 * @services_assigned: counts the service ids that the CM has picked
 * @gone: the device is being removed. May be read without the lock.
 * @ports: by number
 */
struct ibcm_device {
	struct ib_device *ib;
	struct kref ref;
	atomic_t orphans;
	struct rw_semaphore agents_lock;
	struct mutex lock;	/* see above */
	struct rb_root index;
	struct list_head conns;
	u32 services_assigned;
	bool gone;
	struct ibcm_port ports[];
};

/* Where messages to a peer go. */
struct ibcm_path {
	struct rdma_ah_attr ah;	/* holds its source GID */
	u64 zone;		/* see ibcm_zone() */
	u16 pkey_index;
	u16 data_dlid;		/* if the data takes another LID than the messages */
	u8 ack_timeout;
	bool valid;
};

enum ibcm_key_kind {
	IBCM_KEY_OWN_ID,	/* number: our communication id */
	IBCM_KEY_SERVICE,	/* node: the service id */
	IBCM_KEY_PEER_ID,	/* node: the peer's CA GUID; number: its communication id */
	IBCM_KEY_PEER_QP,	/* node: the peer's CA GUID; number: its QP */
	IBCM_KEY_SIDR,		/* node: the sender's LID or interface id; number: the request id */
};

/* Compared as bytes, so it has no padding. */
struct ibcm_key {
	u64 zone;
	__be64 node;
	u32 number;
	u32 kind;
};

/* A conn's sole right to a key, and the way to find the conn by it. Under dev->lock. */
struct ibcm_claim {
	struct rb_node node;
	struct ibcm_key key;
	struct ibcm_conn *conn;	/* NULL while nothing is claimed */
};

/* A message that has arrived. @msg points into @mad. */
struct ibcm_rx {
	struct list_head inbox;
	struct ibcm_port *port;
	struct ibcm_path source;
	bool first;			/* the request for which its conn was made */
	struct sa_path_rec paths[2];	/* of such a REQ: primary and alternate */
	struct ibcm_msg msg;
	struct ib_mad mad;
};

/* What ib_cm_notify() and other conns leave for a conn's work item. */
enum ibcm_notice {
	IBCM_NOTICE_COMM_EST,
	IBCM_NOTICE_PATH_MIG,
	IBCM_NOTICE_STALE,
};

/* What the two ends have agreed for our QP. */
struct ibcm_qp {
	enum ib_qp_type type;
	u32 qpn;
	u32 peer_qpn;
	u32 rq_psn;
	u32 sq_psn;
	u8 mtu;
	u8 responder_resources;
	u8 initiator_depth;
	u8 retry_count;
	u8 rnr_retry_count;
};

struct ibcm_conn {
	struct ib_cm_id id;		/* id.state changes under @lock */
	struct ibcm_device *dev;
	struct kref ref;
	struct work_struct work;
	struct timer_list timer;	/* queues @work */
	unsigned long notices;		/* atomic bits of enum ibcm_notice */
	atomic_t upcalls;		/* handlers running for it, or for its requests */

	struct mutex lock;		/* guards this block */
	bool orphan;
	bool retired;			/* it no longer has the reference for being alive */
	bool passive;
	u8 inbox_len;
	struct list_head inbox;
	struct ibcm_path path;
	struct ibcm_path alt_path;
	struct ibcm_qp qp;
	__be64 tid;
	unsigned long response_time;	/* the peer's, in jiffies */
	unsigned long wait;		/* between two tries: that, unless an MRA asked for more */
	unsigned long deadline;
	u8 max_retries;
	u8 retries_left;
	struct ib_mad last_sent;	/* with the latest change of state */

	/* Under dev->lock. */
	struct list_head dev_entry;
	struct ibcm_claim own_id;
	struct ibcm_claim name;		/* a service, the peer's id or a SIDR request */
	struct ibcm_claim peer_qp;
	bool shareable;			/* these four in a listener */
	unsigned int shares;
	unsigned int backlog;
	struct list_head requests;	/* a listener's queue, and a request's place in it */

	/* Set under @lock, and from then on @work's, which drops it after the first event. */
	struct ibcm_conn *listener;
};

static inline struct ibcm_conn *to_ibcm_conn(struct ib_cm_id *id)
{
	return container_of(id, struct ibcm_conn, id);
}

static inline const struct ibcm_state *ibcm_state(const struct ibcm_conn *conn)
{
	lockdep_assert_held(&conn->lock);
	return &ibcm_table[conn->id.state];
}

static inline void ibcm_count(struct ibcm_port *port, enum ibcm_counter counter,
			      enum ibcm_type type)
{
	atomic_long_inc(&port->counters[counter][type]);
}

/* 4.096 us * 2^@exponent, up to the limit. */
static inline unsigned long ibcm_to_jiffies(u8 exponent)
{
	return usecs_to_jiffies(DIV_ROUND_UP_ULL(4096ULL << min(exponent, IBCM_MAX_TIMEOUT),
						 NSEC_PER_USEC));
}

/* conn.c */
int ibcm_conns_init(void);
void ibcm_conns_exit(void);
struct ibcm_conn *ibcm_conn_create(struct ibcm_device *dev);
void ibcm_conn_put(struct ibcm_conn *conn);
void ibcm_conn_kick(struct ibcm_conn *conn);
void ibcm_conn_notify(struct ibcm_conn *conn, enum ibcm_notice notice);
void ibcm_conn_enqueue_locked(struct ibcm_conn *conn, struct ibcm_rx *rx);
bool ibcm_conn_run_once(struct ibcm_conn *conn);
void ibcm_conn_end_upcall(struct ibcm_conn *conn);
void ibcm_conn_disown(struct ibcm_conn *conn, int why);
void ibcm_conn_cut_off(struct ibcm_conn *conn);

/* counters.c */
void ibcm_counters_init(void);
int ibcm_counters_add(struct ibcm_port *port);
void ibcm_counters_remove(struct ibcm_port *port);

/* device.c */
struct ibcm_device *ibcm_device_get(struct ib_device *ib);
void ibcm_device_put(struct ibcm_device *dev);
__be64 ibcm_new_tid(struct ibcm_conn *conn);
int ibcm_post(struct ibcm_device *dev, struct ibcm_path *to, const struct ib_mad *mad);

/* index.c */
struct ibcm_conn *ibcm_claim_locked(struct ibcm_conn *conn, struct ibcm_claim *claim,
				    const struct ibcm_key *key);
void ibcm_unclaim_locked(struct ibcm_device *dev, struct ibcm_claim *claim);
struct ibcm_conn *ibcm_find_locked(struct ibcm_device *dev, const struct ibcm_key *key);
struct ibcm_conn *ibcm_find(struct ibcm_device *dev, const struct ibcm_key *key);
struct ibcm_key ibcm_sender_key(const struct ibcm_rx *rx);
int ibcm_claim_sender(struct ibcm_conn *conn, const struct ibcm_rx *rx);

/* listen.c */
void ibcm_admit_request(struct ibcm_rx *rx, const struct ib_wc *wc);
bool ibcm_present_request(struct ibcm_conn *conn);
bool ibcm_drop_share(struct ibcm_conn *conn);

/* machine.c */
void ibcm_enter_locked(struct ibcm_conn *conn, enum ib_cm_state state);
int ibcm_step_locked(struct ibcm_conn *conn, enum ibcm_input input, struct ibcm_msg *msg);
bool ibcm_timed_out_locked(struct ibcm_conn *conn);

/* path.c */
void ibcm_path_clear(struct ibcm_path *path);
int ibcm_path_from_wc(struct ibcm_path *path, struct ibcm_port *port,
		      const struct ib_mad_recv_wc *recv_wc);
int ibcm_path_from_rec(struct ibcm_path *path, struct ibcm_device *dev,
		       const struct sa_path_rec *rec, const struct ib_gid_attr *sgid);
int ibcm_paths_from_request(struct ibcm_conn *conn, struct ibcm_rx *rx, const struct ib_wc *wc);
void ibcm_describe_path(struct ibcm_wire_path *wire, const struct sa_path_rec *rec, u8 ack_delay);
u8 ibcm_ack_timeout(u8 round_trip, u8 ack_delay);

/* receive.c */
void ibcm_receive(struct ibcm_port *port, const struct ib_mad_recv_wc *recv_wc);
void ibcm_rx_free(struct ibcm_rx *rx);
void ibcm_answer(struct ibcm_rx *rx, enum ibcm_type type, int reason);
const struct ibcm_rule *ibcm_accept_locked(struct ibcm_conn *conn, struct ibcm_rx *rx);
void ibcm_describe_event(struct ib_cm_event *event, struct ibcm_conn *conn, struct ibcm_rx *rx);

#endif
