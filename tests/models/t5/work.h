/* SPDX-License-Identifier: GPL-2.0 */
/* The work requests of control and offload queues. */
#ifndef T5_WORK_H
#define T5_WORK_H

#include "sge.h"

void work_queue_rung(struct egress *queue);
bool work_can_fail(const char *name);

/* Tells ingress queue @iq how a request went, if the request asked for that. */
void work_reply(const struct request *request, u32 iq, u8 status);

#endif
