/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What rdma_cm offers rdma_ucm alone, in the symbol namespace RDMA_CM_PRIVATE.
 *
 * A process's id lets go of a device by itself, at any moment, so its public
 * fields must not be read but for ps, qp_type and context. Its commands then
 * fail with -ENXIO. So they do after rdma_destroy_id(), for one who holds it.
 */
#ifndef _RDMA_CM_USER_H
#define _RDMA_CM_USER_H

#include <rdma/ib_sa.h>
#include <rdma/rdma_cm.h>

/* How many groups an id can be in. */
#define RCM_MAX_GROUPS	4096

/* A copy of an id's addresses. What it does not have yet is zero. */
struct rcm_snapshot {
	struct sockaddr_storage src;
	struct sockaddr_storage dst;
	__be64 node_guid;
	u32 device_index;
	u32 port_num;
	union ib_gid sgid;
	union ib_gid dgid;
	u16 pkey;
	bool has_path;
	struct sa_path_rec path;
};

/* The id belongs to the calling process and its namespace. */
struct rdma_cm_id *rcm_user_create(rdma_cm_event_handler handler, enum rdma_ucm_port_space ps,
				   enum ib_qp_type qp_type);
void rcm_user_hold(struct rdma_cm_id *id);
void rcm_user_put(struct rdma_cm_id *id);
int rcm_user_snapshot(struct rdma_cm_id *id, struct rcm_snapshot *snapshot);

/* A request counts against its listener's backlog until the process has read it. */
void rcm_user_request_read(struct rdma_cm_id *id);

/* As rdma_resolve_route(), with its event, for a process that knows the path. */
int rcm_user_set_path(struct rdma_cm_id *id, const struct sa_path_rec *path);

/* As their public twins. The last names the group by context. */
int rcm_user_connect(struct rdma_cm_id *id, const struct rdma_conn_param *param,
		     const struct rdma_ucm_ece *ece);
int rcm_user_accept(struct rdma_cm_id *id, const struct rdma_conn_param *param,
		    const struct rdma_ucm_ece *ece);
void rcm_user_leave(struct rdma_cm_id *id, void *context);

#endif
