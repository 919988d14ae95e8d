/* SPDX-License-Identifier: GPL-2.0 */
/* What the transport keeps for an open device. */
#ifndef CX3_STATE_H
#define CX3_STATE_H

#include "cx3/counters.h"
#include "cx3/eq.h"
#include "cx3/icm.h"
#include "cx3/transport.h"

TAILQ_HEAD(qp_queue, qp);
LIST_HEAD(mpt_list, mpt);
STAILQ_HEAD(looped_queue, looped_packet);

/**
 * struct transport - the objects, and the work that is waiting
 * @dev: the device
 * @qps: by index; NULL in the reset state
 * @srqs: by number
 * @mpts: by index
 * @all_mpts: the same, as a list
 * @groups: the multicast table
 * @special_qpn: the first of the four special QPs, or zero
 * @ready: QPs that may have something to send
 * @blocked: QPs that wait for room on a cable
 * @looped: packets on their way back into their own port
 * @resume: goes on with @ready and @looped after the loop has had its turn
 * @running: that work is being done further up the stack
 */
struct transport {
	struct device *dev;
	struct qp **qps;
	struct srq **srqs;
	struct mpt **mpts;
	struct groups *groups;
	u32 special_qpn;
	struct qp_queue ready, blocked;
	struct timer resume;
	bool running;
	struct mpt_list all_mpts;
	struct looped_queue looped;
};

static inline u64 table_entries(const struct device *dev, enum icm_table table)
{
	return dev->profile.tables[table].entries;
}

/* Have a packet, from its first header to its ICRC, arrive at @port when its turn comes. */
void transport_loop_back(struct port *port, const u8 *packet, size_t len);

#endif
