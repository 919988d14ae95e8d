/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a provider implements. Consumers see this only because the data path
 * calls through it inline; the rest of the interface is in ib_provider.h.
 */
#ifndef _RDMA_VERBS_OPS_H
#define _RDMA_VERBS_OPS_H

#include <rdma/verbs/gid.h>
#include <rdma/verbs/port.h>

struct ib_ah;
struct ib_cq;
struct ib_cq_init_attr;
struct ib_device_attr;
struct ib_device_modify;
struct ib_mad;
struct ib_mr;
struct ib_mr_change;
struct ib_mw;
struct ib_pd;
struct ib_qp;
struct ib_qp_attr;
struct ib_qp_init_attr;
struct ib_recv_wr;
struct ib_send_wr;
struct ib_srq;
struct ib_srq_attr;
struct ib_ucontext;
struct ib_udata;
struct ib_wc;
struct iw_cm_ops;
struct rdma_ah_attr;
struct scatterlist;

enum rdma_netdev_t {
	RDMA_NETDEV_IPOIB = 1,
};

struct rdma_netdev_alloc_params {
	size_t sizeof_priv;
};

/**
 * DOC: Provider verbs
 *
 * The core allocates every object, zeroed and of the size that the provider
 * declared, fills in the common part, and checks the request against the
 * device's attributes and the specification before it calls a verb. A verb
 * that fails leaves nothing behind. @udata is NULL when the kernel calls.
 *
 * A verb that destroys cannot fail. Once it returns, the provider must not
 * touch the object or report an event or completion on it; the core frees the
 * memory after an RCU grace period, so a lookup under rcu_read_lock() may
 * still try to take a reference.
 *
 * Verbs may sleep, except where it says otherwise. The core serialises modify
 * and query on each QP and SRQ, and resize on each CQ. A hardware provider's
 * verbs may be called under the RTNL, so only a software provider's may take it.
 */
struct ib_provider_ops {
	struct module *owner;
	enum rdma_driver_id driver_id;
	u32 uverbs_abi_ver;

	/* Set these with IB_OBJECT_SIZE(); one left out gets the common part alone. */
	size_t size_ib_ah;
	size_t size_ib_cq;
	size_t size_ib_mr;
	size_t size_ib_mw;
	size_t size_ib_pd;
	size_t size_ib_qp;
	size_t size_ib_srq;
	size_t size_ib_ucontext;

	/* Mandatory. Asked once, at registration. */
	int (*query_device)(struct ib_device *device, struct ib_device_attr *attr);
	int (*get_port_immutable)(struct ib_device *device, u32 port,
				  struct ib_port_immutable *immutable);

	/* Mandatory. @attr comes zeroed. It must not wait for the RTNL. */
	int (*query_port)(struct ib_device *device, u32 port, struct ib_port_attr *attr);

	/* Mandatory with InfiniBand or iWARP ports; the core keeps RoCE tables itself. */
	int (*query_gid)(struct ib_device *device, u32 port, int index, union ib_gid *gid);
	/* Mandatory with a P_Key table. */
	int (*query_pkey)(struct ib_device *device, u32 port, u16 index, u16 *pkey);

	/* Mandatory. */
	int (*alloc_pd)(struct ib_pd *pd, struct ib_udata *udata);
	void (*dealloc_pd)(struct ib_pd *pd);

	/* Mandatory. create_cq() may raise cq->cqe. poll_cq() and req_notify_cq(): any context. */
	int (*create_cq)(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			 struct ib_udata *udata);
	void (*destroy_cq)(struct ib_cq *cq);
	int (*poll_cq)(struct ib_cq *cq, int num_entries, struct ib_wc *wc);
	int (*req_notify_cq)(struct ib_cq *cq, unsigned int flags);

	/*
	 * Mandatory. create_qp() sets qp->qp_num and may raise attr->cap, within
	 * the device's limits.
	 *
	 * modify_qp() always gets attr->cur_qp_state, the state that the core
	 * checked against, and attr->qp_state, whatever @mask says. If the QP
	 * has failed in the meantime and the new state is neither RESET nor ERR,
	 * it returns -EINVAL. The core holds the source GIDs of the current
	 * paths until a later modify_qp() has replaced them or reset the QP.
	 *
	 * query_qp() fills in all of @attr, which comes zeroed.
	 *
	 * The two post verbs are for the kernel's QPs, run in any context, check
	 * the requests themselves and always get a @bad_wr. In the error state
	 * they flush any request; a datagram then need not have an AH.
	 */
	int (*create_qp)(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata);
	int (*modify_qp)(struct ib_qp *qp, const struct ib_qp_attr *attr, int mask);
	int (*query_qp)(struct ib_qp *qp, struct ib_qp_attr *attr);
	void (*destroy_qp)(struct ib_qp *qp);
	int (*post_send)(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr);
	int (*post_recv)(struct ib_qp *qp, const struct ib_recv_wr *wr,
			 const struct ib_recv_wr **bad_wr);

	/*
	 * Mandatory. get_dma_mr() covers all memory with mr->access. Like the
	 * other verbs that make an MR, it sets mr->lkey and mr->rkey. dereg_mr()
	 * is the one destructor that may refuse: while a window is bound.
	 */
	int (*get_dma_mr)(struct ib_mr *mr);
	int (*dereg_mr)(struct ib_mr *mr);

	/* All that follow are optional. Verbs that stand together come together. */

	/*
	 * Called last in unregistration. A provider that has it leaves the
	 * device to the core, which frees it afterwards.
	 */
	void (*release)(struct ib_device *device);

	/* The core stores the node description; this tells the hardware. */
	int (*modify_device)(struct ib_device *device, int mask,
			     const struct ib_device_modify *modify);
	int (*modify_port)(struct ib_device *device, u32 port, int mask,
			   const struct ib_port_modify *modify);
	void (*get_dev_fw_str)(struct ib_device *device, char *str);
	const struct attribute_group **device_groups;	/* ends with NULL */

	/* Shown in sysfs hw_counters and "rdma statistic". */
	const char *const *port_counter_names;
	unsigned int num_port_counters;
	int (*read_port_counters)(struct ib_device *device, u32 port, u64 *values);

	/* A RoCE address comes or goes at attr->index. Under the RTNL, with attr->ndev set. */
	int (*add_gid)(const struct ib_gid_attr *attr);
	void (*del_gid)(const struct ib_gid_attr *attr);

	/*
	 * Offers a received MAD to the device's own agents. Returns a mask of
	 * &enum ib_mad_result, with @out filled in if that has IB_MAD_RESULT_REPLY.
	 * @grh is NULL if there was none, and @wc too when the core itself asks.
	 */
	int (*process_mad)(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
			   const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out);

	/* Neither may sleep without @udata. ah->attr has the address. */
	int (*create_ah)(struct ib_ah *ah, struct ib_udata *udata);
	void (*destroy_ah)(struct ib_ah *ah);

	/* Sets cq->cqe. */
	int (*resize_cq)(struct ib_cq *cq, int cqe, struct ib_udata *udata);
	int (*modify_cq)(struct ib_cq *cq, u16 count, u16 period_us);

	/* create_srq() and modify_srq() may raise the sizes in @attr. */
	int (*create_srq)(struct ib_srq *srq, struct ib_srq_attr *attr, struct ib_udata *udata);
	int (*modify_srq)(struct ib_srq *srq, struct ib_srq_attr *attr, int mask,
			  struct ib_udata *udata);
	int (*query_srq)(struct ib_srq *srq, struct ib_srq_attr *attr);
	void (*destroy_srq)(struct ib_srq *srq);
	int (*post_srq_recv)(struct ib_srq *srq, const struct ib_recv_wr *wr,
			     const struct ib_recv_wr **bad_wr);

	/* Fast registration. map_mr_sg() runs in any context; see ib_sg_to_pages(). */
	int (*alloc_mr)(struct ib_mr *mr, u32 max_pages);
	int (*map_mr_sg)(struct ib_mr *mr, struct scatterlist *sg, int sg_nents,
			 unsigned int *sg_offset);

	/* The core calls these once for each QP and group. */
	int (*attach_mcast)(struct ib_qp *qp, const union ib_gid *gid, u16 lid);
	void (*detach_mcast)(struct ib_qp *qp, const union ib_gid *gid, u16 lid);

	/* User access. reg_user_mr() finds mr->umem pinned, and iova, length and access set. */
	int (*alloc_ucontext)(struct ib_ucontext *context, struct ib_udata *udata);
	void (*dealloc_ucontext)(struct ib_ucontext *context);
	int (*reg_user_mr)(struct ib_mr *mr, struct ib_udata *udata);

	/*
	 * Either applies all of @change or leaves the MR as it was. On success
	 * the core updates the common part, and may unpin the old pages.
	 */
	int (*rereg_user_mr)(struct ib_mr *mr, const struct ib_mr_change *change);

	/* Sets mw->rkey. */
	int (*alloc_mw)(struct ib_mw *mw, struct ib_udata *udata);
	void (*dealloc_mw)(struct ib_mw *mw);

	/* Fills in the provider's part of the answer to an extended query_device. */
	int (*query_device_user)(struct ib_device *device, struct ib_udata *udata);

	/* The user's library has added requests to the QP's send ring. */
	int (*ring_doorbell)(struct ib_qp *qp);

	/* How an RNIC makes connections; see rdma/iw_cm.h. */
	const struct iw_cm_ops *iw_cm;

	/* IPoIB reads this. Leave it NULL: rdma_alloc_netdev() has no use for it. */
	int (*rdma_netdev_get_params)(struct ib_device *device, u32 port, enum rdma_netdev_t type,
				      struct rdma_netdev_alloc_params *params);
};

#endif
