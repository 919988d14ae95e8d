/* SPDX-License-Identifier: GPL-2.0 */
/* Between the two halves of our use of ib_cm: ibcm_send.c and ibcm_receive.c. */
#ifndef _RDMA_CM_IBCM_H
#define _RDMA_CM_IBCM_H

#include <rdma/ib_cm.h>

#include "header.h"
#include "id.h"

/* How much of a request's private data is ours. */
static inline size_t rcm_ibcm_header_size(const struct rcm_id *id)
{
	return id->binding.local.family == AF_IB ? 0 : sizeof(struct rcm_header);
}

int rcm_ibcm_request(struct ib_cm_id *conn, const struct ib_cm_event *event);
int rcm_ibcm_event(struct ib_cm_id *conn, const struct ib_cm_event *event);
void rcm_ibcm_ask_for_patience(struct rcm_id *id);

#endif
