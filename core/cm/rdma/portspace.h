/* SPDX-License-Identifier: GPL-2.0 */
/* Who has which port number. Each namespace has its own. */
#ifndef _RDMA_CM_PORTSPACE_H
#define _RDMA_CM_PORTSPACE_H

#include "endpoint.h"

/**
 * struct rcm_binding - a claim to a port
 * @node: among the claims to that port; unhashed while it has none
 * @local: the address and port. Port 0 asks for a free one.
 * @peer: where it connects to, if that is known
 * @space: an &enum rdma_ucm_port_space
 * @reuse: shares the port with others that do, as long as none of them listens
 * @afonly: as a wildcard, it stands for the addresses of its own family only
 * @connecting: its request to @peer is on its way. The owner sets this without a lock.
 *
 * Once bound it changes only through the functions below, under the namespace's
 * lock. Its owner, who serialises those calls, may read it without.
 */
struct rcm_binding {
	struct hlist_node node;
	struct rcm_endpoint local;
	struct rcm_endpoint peer;
	u16 space;
	bool reuse;
	bool afonly;
	bool connecting;
};

int rcm_binding_claim(struct net *net, struct rcm_binding *binding);
int rcm_binding_make_exclusive(struct net *net, struct rcm_binding *binding);
void rcm_binding_set_flags(struct net *net, struct rcm_binding *binding, bool reuse, bool afonly);
void rcm_binding_set_ends(struct net *net, struct rcm_binding *binding,
			  const struct rcm_endpoint *local, const struct rcm_endpoint *peer);
void rcm_binding_release(struct net *net, struct rcm_binding *binding);
bool rcm_binding_covers(const struct rcm_binding *binding, const struct rcm_endpoint *end);
bool rcm_port_connects_to(struct net *net, u16 space, u16 port, const struct rcm_endpoint *peer);

int rcm_portspace_init(void);
void rcm_portspace_exit(void);

#endif
