/* SPDX-License-Identifier: GPL-2.0 */
/* The part that every verbs object has in common. */
#ifndef _RDMA_VERBS_RESOURCE_H
#define _RDMA_VERBS_RESOURCE_H

#include <linux/types.h>

enum ib_resource_type {
	IB_RES_PD,
	IB_RES_CQ,
	IB_RES_QP,
	IB_RES_CM_ID,
	IB_RES_MR,
	IB_RES_CONTEXT,
	IB_RES_SRQ,
	IB_RES_MW,
	IB_RES_AH,
	IB_RES_TYPES
};

/**
 * struct ib_resource - an object's owner and its number in "rdma resource"
 * @context: the user context that created it; NULL for the kernel's objects
 * @module: name of the module that created it, or NULL if @pid did
 * @pid: the process that created it
 * @cgroup: the rdma cgroup that was charged for it
 * @rcu: for freeing the object
 * @id: unique among the device's objects of @type
 * @type: an &enum ib_resource_type
 *
 * Constant for the object's life. Providers may read @context; the rest is the
 * core's.
 */
struct ib_resource {
	struct ib_ucontext *context;
	const char *module;
	struct pid *pid;
	struct rdma_cgroup *cgroup;
	struct rcu_head rcu;
	u32 id;
	u8 type;
};

#endif
