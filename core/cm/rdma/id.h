/* SPDX-License-Identifier: GPL-2.0 */
/* An id, and what the files of this module offer each other. */
#ifndef _RDMA_CM_ID_H
#define _RDMA_CM_ID_H

#include <rdma/ib_cache.h>
#include <rdma/ib_sa.h>
#include <rdma/rdma_cm_ib.h>

#include "core/frontend.h"
#include "core/hop.h"

#include "device.h"
#include "portspace.h"
#include "state.h"

/**
 * DOC: Locks and lifetimes
 *
 * An id has three locks, each with one job.
 *
 * ``handler_lock`` is held from the moment that an event is decided until the
 * consumer's handler has returned. So events arrive one at a time and in order,
 * and rdma_destroy_id(), which takes it, is a fence.
 *
 * ``lock`` guards the state and all that goes with it. Every command holds it
 * from its check of the state table to its change of state, so commands from any
 * number of threads are atomic against each other, against events, against
 * destruction and against removal. It is never held across the handler, which may
 * therefore issue commands, nor across anything that waits for a callback.
 *
 * ``news_lock`` is a spinlock for those who cannot wait: the subnet
 * administrator's callbacks, notifiers and rdma_notify(). They leave a note and
 * kick the id's one work item, which turns notes into events.
 *
 * The order is: a listener's handler_lock, its request's handler_lock, the RTNL,
 * lock, the device's lock, the namespace's port lock, news_lock.
 *
 * An id's memory is counted by ``ref``: the consumer, the queued work item, a
 * query and a look-up each hold it. What the id holds in turn (port, device,
 * connection, groups) goes earlier, in two steps. Under handler_lock its state
 * becomes one in which the table allows nothing that could acquire more. Then
 * rcm_let_go() takes everything off the id under lock, and frees it with no lock
 * held. Callbacks that are under way find the state, and do nothing. Nobody
 * flushes the work item, so this is safe from the work item too.
 *
 * A device's removal waits until no id is attached to it. A kernel consumer has
 * the device's pointer, so it is told and has to destroy its id. A process has
 * not: its ids let go as soon as the event is queued.
 */

/* What the consumer chose. -1 leaves a value to the default. */
struct rcm_options {
	s16 tos;
	s16 ack_timeout;
	s16 min_rnr_timer;
	bool afonly_chosen;
};

/**
 * struct rcm_id - all of an id
 * @pub: what consumers see. Its handler and context are under @handler_lock.
 * @ref: counts its memory
 * @owner: a kernel consumer or a process; constant
 * @memcg: that process's cgroup, for what workers allocate on its behalf; constant
 * @work: turns what has become due into events
 * @handler_lock: see "Locks and lifetimes"
 * @lock: guards the rest of @pub, and the fields from here to @news_lock
 * @state: where it is in the table
 * @options: the consumer's choices
 * @binding: its port. Requests have none of their own.
 * @attachments: its holds on devices
 * @port: the port of pub.device, or NULL
 * @manager: that port's; it outlasts @port
 * @dgid: the peer's GID. Ours is in pub.route.
 * @pkey: the partition
 * @qkey: a datagram id's Q_Key, or 0 until it is needed
 * @qp_num: the QP that it connects
 * @psn: the first packet number that this QP expects
 * @srq: that QP has a shared receive queue
 * @ece: what the consumer asks the peer to enable
 * @waiter: for the neighbour, while the address is being resolved
 * @deadline: when that ends, in jiffies
 * @path: the route. While it is being resolved, it is the transport's.
 * @query: the question to the subnet administrator
 * @query_id: its number
 * @groups: its multicast groups
 * @group_count: how many
 * @wildcard_index: its place among the listeners on all devices, or 0
 * @has_listened: for lockdep, which reads it without a lock
 * @backlog: how many more requests it takes as a listener; needs no lock
 * @listener: held, while this request counts against its backlog
 * @news_lock: guards the rest
 * @conn: the manager's connection. It changes under @lock too.
 * @group_news: the groups that have something to report
 * @route_status: the outcome, once @route_done
 * @route_done: the route is resolved, or has failed
 * @failover: its interface is a bond, which has changed over
 */
struct rcm_id {
	struct rdma_cm_id pub;
	struct kref ref;
	struct ib_owner owner;
	struct mem_cgroup *memcg;
	struct delayed_work work;
	struct mutex handler_lock;	/* see above */

	struct mutex lock;		/* see above */
	enum rcm_state state;
	struct rcm_options options;
	struct rcm_binding binding;
	struct list_head attachments;
	struct rcm_port *port;
	const struct rcm_manager *manager;
	union ib_gid dgid;
	u16 pkey;
	bool srq;
	u32 qkey;
	u32 qp_num;
	u32 psn;
	struct rdma_ucm_ece ece;
	struct ib_hop_waiter waiter;
	unsigned long deadline;
	struct sa_path_rec path;
	struct ib_sa_query *query;
	int query_id;
	unsigned int group_count;
	struct list_head groups;
	u32 wildcard_index;
	bool has_listened;
	atomic_t backlog;
	struct rcm_id *listener;

	spinlock_t news_lock;		/* see above */
	void *conn;
	struct list_head group_news;
	int route_status;
	bool route_done;
	bool failover;
};

static inline struct rcm_id *to_rcm(struct rdma_cm_id *pub)
{
	return container_of(pub, struct rcm_id, pub);
}

static inline struct rdma_dev_addr *rcm_link(struct rcm_id *id)
{
	return &id->pub.route.addr.dev_addr;
}

static inline struct net *rcm_net(struct rcm_id *id)
{
	return rcm_link(id)->net;
}

static inline struct sockaddr_storage *rcm_src(struct rcm_id *id)
{
	return &id->pub.route.addr.src_addr;
}

static inline struct sockaddr_storage *rcm_dst(struct rcm_id *id)
{
	return &id->pub.route.addr.dst_addr;
}

static inline bool rcm_is_datagram(const struct rcm_id *id)
{
	return id->pub.qp_type == IB_QPT_UD;
}

static inline bool rcm_is_user(const struct rcm_id *id)
{
	return !id->owner.module;
}

static inline u8 rcm_tos(const struct rcm_id *id, const struct rcm_port *port)
{
	return id->options.tos >= 0 ? id->options.tos : READ_ONCE(port->tos);
}

#define rcm_refuse(id, command, err, ...) ({						\
	const struct rcm_id *__id = (id);						\
											\
	ib_refuse_for(&__id->owner, __id->pub.device, rcm_command_name(command),	\
		      err, __VA_ARGS__);						\
})

/* id.c */
struct rcm_id *rcm_id_create(struct net *net, enum rdma_ucm_port_space ps, enum ib_qp_type qp_type,
			     const char *module, struct pid *pid);
struct rcm_id *rcm_id_get(struct rcm_id *id);
void rcm_id_put(struct rcm_id *id);
int rcm_check(struct rcm_id *id, enum rcm_command command);
int rcm_check_on_device(struct rcm_id *id, enum rcm_command command);
void rcm_advance(struct rcm_id *id, enum rcm_command command);
void rcm_set_state(struct rcm_id *id, enum rcm_state state);
void rcm_set_conn(struct rcm_id *id, void *conn);
void rcm_let_go(struct rcm_id *id);
void rcm_finish_destroy(struct rcm_id *id);

/* event.c */
enum rcm_handler_class { RCM_CLASS_USUAL, RCM_CLASS_NEW_REQUEST, RCM_CLASS_LISTENER };

void rcm_event_begin(struct rcm_id *id);
bool rcm_expects(struct rcm_id *id, enum rdma_cm_event_type event);
int rcm_event_end(struct rcm_id *id, struct rdma_cm_event *event);
void rcm_kick(struct rcm_id *id, unsigned long delay);
void rcm_cancel_kick(struct rcm_id *id);
void rcm_work(struct work_struct *work);
void rcm_device_removed(struct rcm_id *id, struct rcm_device *device);
int rcm_event_init(void);
void rcm_event_exit(void);

/* source.c */

/* Where an id's packets start from. It holds the port's device and the GID. */
struct rcm_source {
	struct rcm_port *port;
	const struct ib_gid_attr *sgid;
	u16 pkey;
};

int rcm_source_by_ip(struct rcm_id *id, struct net_device *ndev, const struct in6_addr *ip,
		     bool routed, struct rcm_source *source);
int rcm_source_by_gid(struct rcm_id *id, const union ib_gid *gid, u16 pkey, bool same_subnet,
		      struct rcm_source *source);
int rcm_source_for_loopback(struct rcm_id *id, bool ipv4, struct rcm_source *source);
void rcm_source_put(struct rcm_source *source);
int rcm_use_source(struct rcm_id *id, const struct rcm_source *source,
		   const struct net_device *ndev);
struct net_device *rcm_gid_interface(const struct ib_gid_attr *gid);

/* bind.c */
int rcm_bind(struct rcm_id *id, const struct sockaddr *addr, const struct rcm_endpoint *peer);

/* resolve.c */
bool rcm_resolve_news(struct rcm_id *id, struct rdma_cm_event *event);
void rcm_route_done(struct rcm_id *id, int status);
void rcm_show_path(struct rcm_id *id);

/* qp.c */
int rcm_qp_attr(struct rcm_id *id, struct ib_qp_attr *attr, int *mask);
int rcm_qp_connect(struct rcm_id *id, const struct rdma_conn_param *param);
int rcm_qp_flush(struct rcm_id *id);
int rcm_settle_qkey(struct rcm_id *id, u32 qkey);

/* listen.c */

/**
 * struct rcm_request - a peer's wish to connect, as the manager has checked it
 * @source: the port and GID that it is for
 * @ndev: the interface that it is for, which says which namespace; or NULL
 * @service_id: the port space and port
 * @qp_type: the service
 * @local: the IP address that it is for; of family 0 if it names none
 * @peer: the IP address that it is from
 * @dgid: the peer's GID, if known
 * @path: the way back, or NULL
 * @conn: the manager's connection
 */
struct rcm_request {
	struct rcm_source source;
	struct net_device *ndev;
	__be64 service_id;
	enum ib_qp_type qp_type;
	struct rcm_endpoint local;
	struct rcm_endpoint peer;
	union ib_gid dgid;
	const struct sa_path_rec *path;
	void *conn;
};

struct rcm_id *rcm_find_listener(const struct rcm_request *request);
int rcm_offer(struct rcm_id *listener, const struct rcm_request *request,
	      struct rdma_cm_event *event);
void rcm_leave_backlog(struct rcm_id *id);
void rcm_listen_on_new_device(struct rcm_device *device);
void rcm_forget_wildcard(struct rcm_id *id);
__be64 rcm_listener_service_id(const struct rcm_id *id);

/* multicast.c */

/**
 * struct rcm_group - an id's membership of a multicast group
 * @id: that id
 * @in_id: under its lock
 * @port: where it was joined
 * @addr: the group, as the consumer named it
 * @join_state: bits of &enum ib_sa_mc_join_states
 * @context: the consumer's
 * @membership: the transport's
 * @leaving: its news is for nobody; under the id's handler_lock
 * @in_news: under the id's news_lock, as are the three below
 * @status: what there is to report
 * @ah_attr: the group's address, if that is success
 * @qkey: its Q_Key
 */
struct rcm_group {
	struct rcm_id *id;
	struct list_head in_id;
	const struct rcm_port *port;
	struct rcm_endpoint addr;
	u8 join_state;
	void *context;
	void *membership;
	bool leaving;
	struct list_head in_news;
	int status;
	struct rdma_ah_attr ah_attr;
	u32 qkey;
};

void rcm_group_report(struct rcm_group *group, int status, struct rdma_ah_attr *ah_attr, u32 qkey);
bool rcm_group_news(struct rcm_id *id, struct rdma_cm_event *event);
void rcm_leave_all(struct list_head *groups);

#endif
