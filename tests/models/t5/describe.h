/* SPDX-License-Identifier: GPL-2.0 */
/* Traces what passes between the driver and the adapter, and checks its reserved bits. */
#ifndef T5_DESCRIBE_H
#define T5_DESCRIBE_H

#include "sge.h"

/* A work request or CPL message of a control or offload queue, whose size has been checked. */
void describe_request(const char *name, const struct egress *queue, const struct request *request);

/* A request of a send or receive queue. */
void describe_wqe(u32 qp, const struct request *request);

void describe_stag(u32 index, const struct fw_ri_tpte *entry);

/* A CPL message to the driver. */
void describe_message(u32 iq, const void *cpl);

#endif
