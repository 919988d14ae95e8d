/* SPDX-License-Identifier: GPL-2.0 */
/* Asking iwpmd, the port mapper, if the namespace has one running. */
#ifndef _IW_CM_MAPPER_H
#define _IW_CM_MAPPER_H

#include <linux/socket.h>
#include <net/net_namespace.h>

struct iwcm_mapping;

/* Has iwpmd hold another port, which it then tells peers to use for @asked. NULL on failure. */
struct iwcm_mapping *iwcm_mapper_add(struct net *net, const struct sockaddr_storage *asked,
				     __be16 *number);
void iwcm_mapper_remove(struct iwcm_mapping *mapping);

/* Changes the port in @remote if the peer's iwpmd says that the listener has another. */
void iwcm_mapper_query(struct net *net, const struct sockaddr_storage *local,
		       struct sockaddr_storage *remote);

void iwcm_mapper_init(void);
void iwcm_mapper_exit(void);

#endif
