/* SPDX-License-Identifier: GPL-2.0 */
/* The tables that offloaded packets depend on: next hops (L2T) and local IPv6 addresses (CLIP). */
#ifndef T5_ROUTE_H
#define T5_ROUTE_H

#include "port.h"
#include "sge.h"

void routes_reset(void);
void cpl_l2t_write(const struct request *request);

/* Whether a connection on @port may take this entry. It reports what is wrong. */
bool route_check(u32 l2t_index, const struct port *port);
bool clip_check(const u8 address[16]);

/* Sends an IP packet that has ETH_HLEN bytes of room before it. */
void route_send(u32 l2t_index, u8 *ip, size_t size);

#endif
