/* SPDX-License-Identifier: GPL-2.0 */
/* Keeping an RNIC's TCP ports from the host's own stack. */
#ifndef _IW_CM_PORT_H
#define _IW_CM_PORT_H

#include <rdma/iw_cm.h>

struct iwcm_port;

/* Both put the port to use on the wire into id->local. They return a hold or an ERR_PTR(). */
struct iwcm_port *iwcm_port_for_listener(struct iw_cm_id *id);
struct iwcm_port *iwcm_port_for_client(struct iw_cm_id *id);

/* Takes NULL and errors too. */
void iwcm_port_put(struct iwcm_port *port);

/* sin6_port is in the same place. */
static inline __be16 *iwcm_port_in(struct sockaddr_storage *address)
{
	return &((struct sockaddr_in *)address)->sin_port;
}

#endif
