/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RDMA connection manager: connections by IP address and port, on any kind
 * of device. Names and signatures are those of Linux 6.12.
 *
 * Every function may sleep and may be called from the id's handler, unless its
 * comment says otherwise. One that the id's state rules out returns -EINVAL.
 */
#ifndef _RDMA_RDMA_CM_H
#define _RDMA_RDMA_CM_H

#include <rdma/ib_addr.h>
#include <uapi/rdma/rdma_user_cm.h>

struct rdma_cm_id;
struct sa_path_rec;

/* User space sees the same numbers. */
enum rdma_cm_event_type {
	RDMA_CM_EVENT_ADDR_RESOLVED,
	RDMA_CM_EVENT_ADDR_ERROR,
	RDMA_CM_EVENT_ROUTE_RESOLVED,
	RDMA_CM_EVENT_ROUTE_ERROR,
	RDMA_CM_EVENT_CONNECT_REQUEST,
	RDMA_CM_EVENT_CONNECT_RESPONSE,
	RDMA_CM_EVENT_CONNECT_ERROR,
	RDMA_CM_EVENT_UNREACHABLE,
	RDMA_CM_EVENT_REJECTED,
	RDMA_CM_EVENT_ESTABLISHED,
	RDMA_CM_EVENT_DISCONNECTED,
	RDMA_CM_EVENT_DEVICE_REMOVAL,
	RDMA_CM_EVENT_MULTICAST_JOIN,
	RDMA_CM_EVENT_MULTICAST_ERROR,
	RDMA_CM_EVENT_ADDR_CHANGE,
	RDMA_CM_EVENT_TIMEWAIT_EXIT,
};

/* An InfiniBand service id is one of these with a port number in its low 16 bits. */
#define RDMA_IB_IP_PS_MASK	(~0ULL << 16)
#define RDMA_IB_IP_PS_TCP	((u64)RDMA_PS_TCP << 16)
#define RDMA_IB_IP_PS_UDP	((u64)RDMA_PS_UDP << 16)
#define RDMA_IB_IP_PS_IB	((u64)RDMA_PS_IB << 16)

/* The source is the local end, whichever side connected. */
struct rdma_addr {
	struct sockaddr_storage src_addr;
	struct sockaddr_storage dst_addr;
	struct rdma_dev_addr dev_addr;
};

struct rdma_route {
	struct rdma_addr addr;
	struct sa_path_rec *path_rec;
	int num_pri_alt_paths;
};

/**
 * struct rdma_conn_param - what one side tells the other while connecting
 * @private_data: the consumer's own message
 * @private_data_len: its size. A received one may be padded with zeros.
 * @responder_resources: reads and atomics that this side can serve at once
 * @initiator_depth: reads and atomics that this side wants to have in flight
 * @flow_control: this side gives end-to-end credits
 * @retry_count: retries of both sides after a time-out, up to 7; set by the one that connects
 * @rnr_retry_count: retries of the other side after an RNR NAK; 7 is without end
 * @srq: the QP has a shared receive queue
 * @qp_num: the QP. This and @srq are read only if the id has no QP of its own.
 * @qkey: when accepting on a datagram id, or 0 for the port space's
 */
struct rdma_conn_param {
	const void *private_data;
	u8 private_data_len;
	u8 responder_resources;
	u8 initiator_depth;
	u8 flow_control;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 srq;
	u32 qp_num;
	u32 qkey;
};

/* Where to send datagrams. In a multicast event, @private_data is the join's context. */
struct rdma_ud_param {
	const void *private_data;
	u8 private_data_len;
	struct rdma_ah_attr ah_attr;
	u32 qp_num;
	u32 qkey;
};

/* Valid, with all that it points to, until the handler returns. */
struct rdma_cm_event {
	enum rdma_cm_event_type event;
	int status;		/* 0, a negative errno, or the peer's reason for a reject */
	union {
		struct rdma_conn_param conn;
		struct rdma_ud_param ud;
	} param;
	struct rdma_ucm_ece ece;
};

/*
 * Runs in process context, for one event of an id at a time. A connection
 * request comes with a new id, which has the listener's handler and context.
 * Returning anything but 0 destroys @id; the handler must not call
 * rdma_destroy_id() on it.
 *
 * After %RDMA_CM_EVENT_DEVICE_REMOVAL the id has to be destroyed, and the device
 * waits for that. An id that listens on all devices never gets this event.
 */
typedef int (*rdma_cm_event_handler)(struct rdma_cm_id *id, struct rdma_cm_event *event);

/**
 * struct rdma_cm_id - one end of a connection, or a listener
 * @device: set once the id has a local address that is not a wildcard
 * @port_num: the port of @device
 * @context: the consumer's
 * @event_handler: may be changed by the handler, or under rdma_lock_handler()
 * @qp: set by rdma_create_qp()
 * @route: filled in by binding and resolving
 * @ps: the port space
 * @qp_type: the service that it connects
 */
struct rdma_cm_id {
	struct ib_device *device;
	u32 port_num;
	void *context;
	rdma_cm_event_handler event_handler;
	struct ib_qp *qp;
	struct rdma_route route;
	enum rdma_ucm_port_space ps;
	enum ib_qp_type qp_type;
};

struct rdma_cm_id *__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler handler,
					   void *context, enum rdma_ucm_port_space ps,
					   enum ib_qp_type qp_type, const char *module);

/* Returns an id, which holds @net, or an ERR_PTR(). */
#define rdma_create_id(net, handler, context, ps, qp_type) \
	__rdma_create_kernel_id(net, handler, context, ps, qp_type, KBUILD_MODNAME)

/* Ends whatever the id is doing. Its handler has finished for good when this returns. */
void rdma_destroy_id(struct rdma_cm_id *id);

/* Keep the handler from running. Not from the handler. */
void rdma_lock_handler(struct rdma_cm_id *id);
void rdma_unlock_handler(struct rdma_cm_id *id);

/* Options. The first two bear on binding, the TOS on the route, the last two on an RC QP. */
int rdma_set_reuseaddr(struct rdma_cm_id *id, int reuse);
int rdma_set_afonly(struct rdma_cm_id *id, int afonly);
void rdma_set_service_type(struct rdma_cm_id *id, int tos);
int rdma_set_ack_timeout(struct rdma_cm_id *id, u8 timeout);
int rdma_set_min_rnr_timer(struct rdma_cm_id *id, u8 min_rnr_timer);

/* AF_INET, AF_INET6 or AF_IB. Port 0 takes a free one. */
int rdma_bind_addr(struct rdma_cm_id *id, struct sockaddr *addr);

/* An id that is not bound listens on a free port of every IPv4 address. */
int rdma_listen(struct rdma_cm_id *id, int backlog);

/* An event reports the outcome of these two. @src may be NULL, and a bound id ignores it. */
int rdma_resolve_addr(struct rdma_cm_id *id, struct sockaddr *src, const struct sockaddr *dst,
		      unsigned long timeout_ms);
int rdma_resolve_route(struct rdma_cm_id *id, unsigned long timeout_ms);

/* Gives the id a QP, which it then takes through its states as the connection comes and goes. */
int rdma_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_qp_init_attr *attr);
void rdma_destroy_qp(struct rdma_cm_id *id);

/* For a consumer that drives its own QP: what it takes to reach @attr->qp_state. */
int rdma_init_qp_attr(struct rdma_cm_id *id, struct ib_qp_attr *attr, int *mask);

/* From the handler, or under rdma_lock_handler(), call the second. */
int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *param);
int rdma_connect_locked(struct rdma_cm_id *id, struct rdma_conn_param *param);

/*
 * Answers a request, or with a NULL @param a %RDMA_CM_EVENT_CONNECT_RESPONSE. If
 * the QP or the answer fails, the peer is rejected and the QP flushed.
 */
int rdma_accept(struct rdma_cm_id *id, struct rdma_conn_param *param);
int rdma_reject(struct rdma_cm_id *id, const void *private_data, u8 private_data_len, u8 reason);

/* Any context. Pass on the QP's %IB_EVENT_COMM_EST, in case the handshake's end was lost. */
int rdma_notify(struct rdma_cm_id *id, enum ib_event_type event);

/* Flushes the QP, and starts a disconnection or answers the peer's. */
int rdma_disconnect(struct rdma_cm_id *id);

/* For a datagram id that has a device. An event reports the outcome; attach the QP then. */
int rdma_join_multicast(struct rdma_cm_id *id, struct sockaddr *addr, u8 join_state,
			void *context);

/* Not from the handler, which hears no more of the group once this has returned. */
void rdma_leave_multicast(struct rdma_cm_id *id, struct sockaddr *addr);

/* The rest work in any context. */
__be64 rdma_get_service_id(struct rdma_cm_id *id, struct sockaddr *addr);
const char *rdma_event_msg(enum rdma_cm_event_type event);
const char *rdma_reject_msg(struct rdma_cm_id *id, int reason);

/* What the peer's consumer gave to rdma_reject(), or NULL if something else rejected. */
const void *rdma_consumer_reject_data(struct rdma_cm_id *id, struct rdma_cm_event *event,
				      u8 *len);

#endif
