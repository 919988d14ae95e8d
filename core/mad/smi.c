// SPDX-License-Identifier: GPL-2.0
/*
 * Directed routes (IBA volume 1, 14.2.2), as pure functions.
 *
 * A route is a directed stretch, with an optional LID-routed one before and
 * after it. The hop pointer says where on the directed stretch an SMP is. The
 * rules for the two directions mirror each other:
 *
 *   place    outbound (C14-9)    returning (C14-13)  what happens
 *   START    ptr = 0, cnt > 0    ptr = cnt + 1 > 1   step; leave by the path's port
 *   MIDDLE   0 < ptr < cnt       1 < ptr <= cnt      the same, on a switch only
 *   END      ptr = cnt           ptr = 1             step; deliver, or go on by LID
 *   BEYOND   ptr = cnt + 1       ptr = 0             deliver
 *
 * A step adds one to the pointer on the way out, and takes one off on the way back.
 */
#include "core/mad/smi.h"

enum smi_place {
	SMI_START,
	SMI_MIDDLE,
	SMI_END,
	SMI_BEYOND,
	SMI_NOWHERE,
};

static enum smi_place smi_place(const struct ib_smp *smp)
{
	int steps = smp->hop_ptr;

	if (smp->hop_cnt >= IB_SMP_MAX_PATH_HOPS || steps > smp->hop_cnt + 1)
		return SMI_NOWHERE;
	if (ib_get_smp_direction(smp))
		steps = smp->hop_cnt + 1 - steps;

	if (steps > smp->hop_cnt)
		return SMI_BEYOND;
	if (steps == smp->hop_cnt)
		return SMI_END;
	return steps ? SMI_MIDDLE : SMI_START;
}

static struct smi_hop smi_step(const struct ib_smp *smp, const struct smi_node *node,
			       enum smi_place place)
{
	bool returning = ib_get_smp_direction(smp);
	struct smi_hop hop = {
		.way = SMI_DISCARD,
		.hop_ptr = smp->hop_ptr + (returning ? -1 : 1),
	};

	switch (place) {
	case SMI_MIDDLE:
		if (!node->is_switch)
			break;
		fallthrough;
	case SMI_START:
		hop.port = (returning ? smp->return_path : smp->initial_path)[hop.hop_ptr];
		if (hop.port >= node->first_port && hop.port <= node->last_port)
			hop.way = SMI_BY_PORT;
		break;
	case SMI_END:
		if (smi_final_lid(smp) == IB_LID_PERMISSIVE)
			hop.way = SMI_LOCAL;
		else if (node->is_switch)
			hop.way = SMI_BY_LID;
		break;
	case SMI_BEYOND:
		hop.way = SMI_LOCAL;
		hop.hop_ptr = smp->hop_ptr;
		break;
	case SMI_NOWHERE:
		break;
	}
	return hop;
}

static bool smi_starts_by_lid(const struct ib_smp *smp)
{
	return (ib_get_smp_direction(smp) ? smp->dr_dlid : smp->dr_slid) != IB_LID_PERMISSIVE;
}

/* For an SMP that starts at this node. */
struct smi_hop smi_route_send(const struct ib_smp *smp, const struct smi_node *node)
{
	enum smi_place place = smi_place(smp);

	if (place != SMI_NOWHERE && smi_starts_by_lid(smp))
		return (struct smi_hop) { .way = SMI_BY_LID, .hop_ptr = smp->hop_ptr };
	return smi_step(smp, node, place);
}

/* For an SMP from the wire. Updates its hop pointer and return path. */
struct smi_hop smi_route_receive(struct ib_smp *smp, const struct smi_node *node, u8 in_port)
{
	enum smi_place place = smi_place(smp);
	struct smi_hop hop;

	/* Only a LID-routed stretch can lead up to the start, and only to a switch. */
	if (place == SMI_START && !(node->is_switch && smi_starts_by_lid(smp)))
		place = SMI_NOWHERE;

	hop = smi_step(smp, node, place);
	if (hop.way == SMI_DISCARD)
		return hop;

	if (!ib_get_smp_direction(smp) && smp->hop_ptr && place != SMI_BEYOND)
		smp->return_path[smp->hop_ptr] = in_port;
	smp->hop_ptr = hop.hop_ptr;
	return hop;
}
