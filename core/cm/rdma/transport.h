/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What differs between kinds of port. A new kind is a file with these two tables
 * and a line in transport_of().
 *
 * An operation that takes an id runs under its lock, in a state that allows it.
 * It must not wait for an event: those take the same lock.
 */
#ifndef _RDMA_CM_TRANSPORT_H
#define _RDMA_CM_TRANSPORT_H

#include <rdma/rdma_cm.h>

struct rcm_attachment;
struct rcm_group;
struct ib_hop;
struct rcm_id;
struct rcm_port;

/**
 * struct rcm_manager - the connection manager below us
 * @listen: starts a listener on a device, and sets attachment->listen. Requests
 *	go to rcm_find_listener() and rcm_offer().
 * @unlisten: no lock is held, so it may wait for requests in progress
 * @adopt: a request now has its id, to which id->conn's events are to go
 * @connect: sends a request, and calls rcm_set_conn()
 * @accept: readies the id's QP, if it has one, and answers a request
 * @establish: the same for a response, if the manager reports any
 * @reject: declines a request or a response
 * @disconnect: starts a disconnection or answers one, and has the QP flushed
 * @notify: passes on an event of the QP; any context
 * @init_qp_attr: for rdma_init_qp_attr()
 * @release: frees a connection. No lock is held; no event follows its return.
 * @reject_msg: words for the status of %RDMA_CM_EVENT_REJECTED
 * @consumer_reject: that status, if the peer's consumer rejected
 */
struct rcm_manager {
	int (*listen)(struct rcm_attachment *attachment);
	void (*unlisten)(struct rcm_attachment *attachment);
	void (*adopt)(struct rcm_id *id);
	int (*connect)(struct rcm_id *id, const struct rdma_conn_param *param);
	int (*accept)(struct rcm_id *id, const struct rdma_conn_param *param);
	int (*establish)(struct rcm_id *id);
	int (*reject)(struct rcm_id *id, const void *data, u8 len, u8 reason);
	int (*disconnect)(struct rcm_id *id);
	int (*notify)(void *conn, enum ib_event_type event);
	int (*init_qp_attr)(struct rcm_id *id, struct ib_qp_attr *attr, int *mask);
	void (*release)(void *conn);
	const char *(*reject_msg)(int reason);
	int consumer_reject;
};

/**
 * struct rcm_transport - addressing on a kind of port
 * @manager: makes its connections. All ports of a device have the same.
 * @source_gid: returns, held, the port's GID for an address of an interface, or
 *	an ERR_PTR(). Sets the partition. With @routed it must get past a gateway.
 * @peer_gid: the GID that a hop leads to
 * @resolve_route: fills in id->path and calls rcm_route_done(), now or later
 * @cancel_route: optional; hastens that. No lock is held.
 * @adapt_path: optional; completes a path that the consumer gave
 * @default_qkey: optional; the Q_Key of %RDMA_PS_IPOIB
 * @join: optional; joins a group and calls rcm_group_report(), now or later
 * @joins_in_rtnl: @join needs the RTNL
 * @leave: no lock is held. No report follows its return.
 */
struct rcm_transport {
	const struct rcm_manager *manager;
	const struct ib_gid_attr *(*source_gid)(const struct rcm_port *port,
						struct net_device *ndev, const struct in6_addr *ip,
						bool routed, u16 *pkey);
	int (*peer_gid)(const struct ib_hop *hop, union ib_gid *gid);
	int (*resolve_route)(struct rcm_id *id, unsigned long timeout_ms);
	void (*cancel_route)(struct rcm_id *id);
	void (*adapt_path)(struct rcm_id *id, struct sa_path_rec *path);
	int (*default_qkey)(struct rcm_id *id, u32 *qkey);
	int (*join)(struct rcm_id *id, struct rcm_group *group);
	bool joins_in_rtnl;
	void (*leave)(struct rcm_group *group);
};

extern const struct rcm_manager rcm_ib_cm;
extern const struct rcm_transport rcm_infiniband;
extern const struct rcm_transport rcm_iwarp;
extern const struct rcm_transport rcm_roce;

int rcm_infiniband_init(void);
void rcm_infiniband_exit(void);

#endif
