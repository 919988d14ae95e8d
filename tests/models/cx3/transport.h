/* SPDX-License-Identifier: GPL-2.0 */
/* What the rest of the adapter asks of its QPs, SRQs, memory regions and groups. */
#ifndef CX3_TRANSPORT_H
#define CX3_TRANSPORT_H

#include "cq.h"
#include "port.h"

extern const struct command_spec qp_commands[];
extern const struct command_spec srq_commands[];
extern const struct command_spec mr_commands[];
extern const struct command_spec mcg_commands[];

/* At INIT_HCA, with dev->profile set: make dev->transport. */
void transport_open(struct device *dev);
/* At CLOSE_HCA or a reset, before the CQs go: free everything, and leave the guest alone. */
void transport_close(struct device *dev);

/* The rest is called only between those, and never after a catastrophic error. */

/* The send doorbell of UAR page @uar was rung for @qpn. */
void transport_doorbell(struct device *dev, u32 uar, u32 qpn);
/* A whole work request, as its size field has it, came through @uar's BlueFlame page. */
void transport_blueflame(struct device *dev, u32 uar, const u8 *wqe, size_t len);

/*
 * A RoCE frame (whole, for one of the port's MAC addresses or a group), or an
 * InfiniBand packet (LRH to ICRC, with a length, VL and DLID that the port accepts).
 */
void transport_receive(struct port *port, const u8 *packet, size_t len);
/* The port is congested no more. */
void transport_resume(struct port *port);
/* Give QP0 a MAD of 256 bytes from the port's own agent, with a source LID of zero. */
void transport_deliver_trap(struct port *port, const u8 *mad);

/*
 * The QPs that Ethernet frames for @mac are steered to, or else the port's
 * default ones. Gives their count, at most @max.
 */
unsigned int mcg_steer(struct port *port, const u8 *mac, u32 *qpns, unsigned int max);

/* The 248-byte context of a raw Ethernet QP that can receive, or NULL. */
const u8 *raw_qp_context(struct device *dev, u32 qpn);
/*
 * Scatter @frame into that QP's next receive request, and complete it with
 * @completion after setting qpn, opcode, wqe_index and byte_count. False if
 * there is no request.
 */
bool raw_qp_receive(struct device *dev, u32 qpn, const u8 *frame, size_t len,
		    struct completion *completion);

#endif
