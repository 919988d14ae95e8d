/* SPDX-License-Identifier: GPL-2.0 */
/* The next hop of a directed-route SMP. */
#ifndef _CORE_MAD_SMI_H
#define _CORE_MAD_SMI_H

#include <rdma/ib_smi.h>

/* An adapter sends through its one port. A switch has ports 1 to @last_port. */
struct smi_node {
	bool is_switch;
	u8 first_port;
	u8 last_port;
};

enum smi_way {
	SMI_BY_LID,	/* a LID-routed stretch comes next */
	SMI_BY_PORT,	/* over the link of one port, to the permissive LID */
	SMI_LOCAL,	/* to this node's agent or subnet manager */
	SMI_DISCARD,
};

struct smi_hop {
	enum smi_way way;
	u8 port;	/* for SMI_BY_PORT */
	u8 hop_ptr;	/* what the SMP's hop pointer becomes */
};

struct smi_hop smi_route_send(const struct ib_smp *smp, const struct smi_node *node);
struct smi_hop smi_route_receive(struct ib_smp *smp, const struct smi_node *node, u8 in_port);

/* Where the LID-routed stretch after the directed one leads. */
static inline __be16 smi_final_lid(const struct ib_smp *smp)
{
	return ib_get_smp_direction(smp) ? smp->dr_slid : smp->dr_dlid;
}

#endif
