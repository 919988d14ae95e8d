/* SPDX-License-Identifier: GPL-2.0 */
/* What iw_cm offers rdma_cm alone, in the symbol namespace IW_CM_PRIVATE. */
#ifndef _IW_CM_FRONTEND_H
#define _IW_CM_FRONTEND_H

#include <rdma/iw_cm.h>

enum iw_cm_event_type {
	IW_CM_REQUEST,
	IW_CM_OUTCOME,
	IW_CM_CLOSED,
};

struct iw_cm_event {
	enum iw_cm_event_type type;
	int status;
	struct iw_cm_terms terms;
};

/*
 * Runs in a work item, one event of an id at a time and in order. A request comes on its own
 * id, with the listener's handler and context, and the handler owns that id from then on.
 */
typedef void iw_cm_handler(struct iw_cm_id *id, void *context, const struct iw_cm_event *event);

/**
 * struct iw_cm_setup - what a listener or a connection is made from
 * @id: all but its provider. The ports on the wire may come out different.
 * @kernel: its QPs are the kernel's, and not those of the calling process
 * @handler: for its events
 * @context: for the handler
 */
struct iw_cm_setup {
	struct iw_cm_id id;
	bool kernel;
	iw_cm_handler *handler;
	void *context;
};

/* Both return an id or an ERR_PTR(). The caller keeps the device and the namespace. */
struct iw_cm_id *iw_cm_listen(const struct iw_cm_setup *setup);
struct iw_cm_id *iw_cm_connect(const struct iw_cm_setup *setup, u32 qp_num,
			       const struct iw_cm_terms *terms);

/* For the handler of a request. */
void iw_cm_adopt(struct iw_cm_id *id, iw_cm_handler *handler, void *context);

/* Waits for the id's handler, unless that is the caller. No event follows its return. */
void iw_cm_destroy(struct iw_cm_id *id);

#endif
