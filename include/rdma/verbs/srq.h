/* SPDX-License-Identifier: GPL-2.0 */
/* Shared receive queues. */
#ifndef _RDMA_VERBS_SRQ_H
#define _RDMA_VERBS_SRQ_H

#include <rdma/verbs/event.h>
#include <rdma/verbs/pd.h>

enum ib_srq_type {
	IB_SRQT_BASIC = IB_UVERBS_SRQT_BASIC,
};

enum ib_srq_attr_mask {
	IB_SRQ_MAX_WR = 0x1,
	IB_SRQ_LIMIT = 0x2,
};

struct ib_srq_attr {
	u32 max_wr;
	u32 max_sge;
	u32 srq_limit;
};

struct ib_srq_init_attr {
	void (*event_handler)(struct ib_event *event, void *srq_context);
	void *srq_context;
	struct ib_srq_attr attr;
	enum ib_srq_type srq_type;
};

struct ib_srq {
	struct ib_device *device;
	struct ib_pd *pd;
	void (*event_handler)(struct ib_event *event, void *srq_context);
	void *srq_context;
	enum ib_srq_type srq_type;
	atomic_t usecnt;	/* QPs that receive from it */
	struct mutex lock;	/* serialises modify and query; guards @max_wr */
	u32 max_wr;
	struct ib_resource res;
};

struct ib_srq *__ib_create_srq(struct ib_pd *pd, struct ib_srq_init_attr *attr,
			       const char *module);
#define ib_create_srq(pd, attr) __ib_create_srq(pd, attr, KBUILD_MODNAME)
int ib_modify_srq(struct ib_srq *srq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask);
int ib_query_srq(struct ib_srq *srq, struct ib_srq_attr *attr);
int ib_destroy_srq(struct ib_srq *srq);

static inline int ib_post_srq_recv(struct ib_srq *srq, const struct ib_recv_wr *wr,
				   const struct ib_recv_wr **bad_wr)
{
	const struct ib_recv_wr *unwanted;

	return srq->device->ops.post_srq_recv(srq, wr, bad_wr ?: &unwanted);
}

#endif
