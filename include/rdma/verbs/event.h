/* SPDX-License-Identifier: GPL-2.0 */
/* Asynchronous events. User space sees the same numbers. */
#ifndef _RDMA_VERBS_EVENT_H
#define _RDMA_VERBS_EVENT_H

#include <linux/list.h>

enum ib_event_type {
	IB_EVENT_CQ_ERR,
	IB_EVENT_QP_FATAL,
	IB_EVENT_QP_REQ_ERR,
	IB_EVENT_QP_ACCESS_ERR,
	IB_EVENT_COMM_EST,
	IB_EVENT_SQ_DRAINED,
	IB_EVENT_PATH_MIG,
	IB_EVENT_PATH_MIG_ERR,
	IB_EVENT_DEVICE_FATAL,
	IB_EVENT_PORT_ACTIVE,
	IB_EVENT_PORT_ERR,
	IB_EVENT_LID_CHANGE,
	IB_EVENT_PKEY_CHANGE,
	IB_EVENT_SM_CHANGE,
	IB_EVENT_SRQ_ERR,
	IB_EVENT_SRQ_LIMIT_REACHED,
	IB_EVENT_QP_LAST_WQE_REACHED,
	IB_EVENT_CLIENT_REREGISTER,
	IB_EVENT_GID_CHANGE,
	IB_EVENT_WQ_FATAL,
};

struct ib_event {
	struct ib_device *device;
	union {
		struct ib_cq *cq;
		struct ib_qp *qp;
		struct ib_srq *srq;
		u32 port_num;
	} element;
	enum ib_event_type event;
};

/**
 * struct ib_event_handler - a subscription to a device's and its ports' events
 * @device: whose events
 * @handler: runs in process context, one event at a time, after the port's
 *	cached state and tables have caught up. It may sleep, but must not
 *	register or unregister a handler on @device.
 * @list: the core's
 */
struct ib_event_handler {
	struct ib_device *device;
	void (*handler)(struct ib_event_handler *handler, struct ib_event *event);
	struct list_head list;
};

static inline void INIT_IB_EVENT_HANDLER(struct ib_event_handler *subscription,
					 struct ib_device *device,
					 void (*handler)(struct ib_event_handler *,
							 struct ib_event *))
{
	subscription->device = device;
	subscription->handler = handler;
	INIT_LIST_HEAD(&subscription->list);
}

void ib_register_event_handler(struct ib_event_handler *handler);
void ib_unregister_event_handler(struct ib_event_handler *handler);
const char *ib_event_msg(enum ib_event_type event);

#endif
