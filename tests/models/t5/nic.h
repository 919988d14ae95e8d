/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of the host's own network stack. */
#ifndef T5_NIC_H
#define T5_NIC_H

#include "port.h"
#include "sge.h"

void nic_queue_rung(struct egress *queue);
void nic_receive(struct port *port, u8 *frame, size_t size);

#endif
