/* SPDX-License-Identifier: GPL-2.0 */
/* QP contexts, as the firmware takes and gives them. Nothing here touches an adapter. */
#ifndef _MLX4_IB_QPC_H
#define _MLX4_IB_QPC_H

#include "counters.h"
#include "roce.h"
#include "wqe.h"

/**
 * struct mlx4_ib_qp_facts - what is settled when a QP is made
 * @type: its transport
 * @kernel: it may use DMA addresses and register memory
 * @lso: it segments large datagrams
 * @roce_v2: it is QP1's helper
 * @inline_recv: small messages arrive inside their receive WQEs
 * @no_prefetch: its library does not stamp send WQEs
 * @pdn: its PD
 * @uar: its doorbell page, as the adapter counts them
 * @send_cqn: where sends complete
 * @recv_cqn: where receives complete
 * @srqn: its SRQ, if @rq has no WQEs
 * @record: the DMA address of @rq's doorbell record
 * @sq: its send queue
 * @rq: its receive queue
 */
struct mlx4_ib_qp_facts {
	enum ib_qp_type type;
	bool kernel;
	bool lso;
	bool roce_v2;
	bool inline_recv;
	bool no_prefetch;
	u32 pdn;
	u32 uar;
	u32 send_cqn;
	u32 recv_cqn;
	u32 srqn;
	u64 record;
	struct mlx4_ib_shape sq;
	struct mlx4_ib_shape rq;
};

/**
 * struct mlx4_ib_qp_change - a transition, and what has been found out for it
 * @attr: the core's request
 * @mask: which parts of it count
 * @port: the QP's port after it
 * @ethernet: that port's link layer
 * @access: the remote access after it
 * @responder_depth: max_dest_rd_atomic after it
 * @source: on Ethernet, the source address of a new path or of a UD QP
 * @counter: on the way to RTR, what counts its traffic, or %MLX4_IB_NO_COUNTER
 * @blocks_loopback: @counter is the QP's alone, and tells its own multicasts from others'
 */
struct mlx4_ib_qp_change {
	const struct ib_qp_attr *attr;
	int mask;
	u32 port;
	bool ethernet;
	int access;
	u8 responder_depth;
	struct mlx4_ib_source source;
	int counter;
	bool blocks_loopback;
};

static inline bool mlx4_ib_goes(const struct ib_qp_attr *attr, enum ib_qp_state from,
				enum ib_qp_state to)
{
	return attr->cur_qp_state == from && attr->qp_state == to;
}

enum mlx4_qp_state mlx4_ib_hw_state(enum ib_qp_state state);
enum mlx4_qp_optpar mlx4_ib_qpc_build(struct mlx4_qp_context *qpc, const struct mlx4_caps *caps,
				      const struct mlx4_ib_qp_facts *facts,
				      const struct mlx4_ib_qp_change *change);
void mlx4_ib_qpc_parse(const struct mlx4_qp_context *qpc, enum ib_qp_type type, bool ethernet,
		       struct ib_qp_attr *attr);

#endif
