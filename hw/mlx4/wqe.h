/* SPDX-License-Identifier: GPL-2.0 */
/* Work queue entries (WQEs): their sizes and their formats. Nothing here touches an adapter. */
#ifndef _MLX4_IB_WQE_H
#define _MLX4_IB_WQE_H

#include <linux/mlx4/qp.h>
#include <rdma/ib_verbs.h>

/* The adapter fetches a send queue in chunks, and up to 2 KiB ahead of its work. */
#define MLX4_IB_CHUNK_SHIFT	6
#define MLX4_IB_CHUNK		64U
#define MLX4_IB_PREFETCH	SZ_2K
/* The segments of a WQE are multiples of this. */
#define MLX4_IB_UNIT_SHIFT	4
#define MLX4_IB_UNIT		16U

/* Ethernet with a VLAN tag, IPv6, UDP, BTH, DETH and immediate data. */
#define MLX4_IB_MAX_HEADERS	(18 + 40 + 8 + 12 + 8 + 4)

/**
 * struct mlx4_ib_shape - the dimensions of a send or receive queue
 * @count: its WQEs, a power of two; 0 for the receive queue of a QP with an SRQ
 * @shift: the order of a WQE's size
 * @offset: where it starts in the QP's ring
 * @depth: how many requests it can hold
 * @max_sge: how many SGEs each can have
 */
struct mlx4_ib_shape {
	u32 count;
	u32 shift;
	u32 offset;
	u32 depth;
	u32 max_sge;
};

/**
 * struct mlx4_ib_envelope - what the headers of a packet from QP0 or QP1 need beyond the request
 * @source_qpn: 0 or 1
 * @psn: its sequence number
 * @qkey: its Q_Key
 * @pkey: its P_Key
 * @lane: its virtual lane, on InfiniBand
 */
struct mlx4_ib_envelope {
	u32 source_qpn;
	u32 psn;
	u32 qkey;
	u16 pkey;
	u8 lane;
};

static inline bool mlx4_ib_is_special(enum ib_qp_type type)
{
	return type == IB_QPT_SMI || type == IB_QPT_GSI;
}

static inline bool mlx4_ib_is_connected(enum ib_qp_type type)
{
	return type == IB_QPT_RC || type == IB_QPT_UC;
}

/* So many WQEs must stay unused, for the adapter to prefetch. */
static inline u32 mlx4_ib_spare_wqes(u32 shift)
{
	return (MLX4_IB_PREFETCH >> shift) + 1;
}

static inline u64 mlx4_ib_payload(const struct ib_send_wr *wr)
{
	u64 length = 0;

	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length;
}

/* wqe.c */
u32 mlx4_ib_wqe_overhead(enum ib_qp_type type, bool lso);
u32 mlx4_ib_send_wqe_size(enum ib_qp_type type, bool lso, const struct ib_qp_cap *cap);
u32 mlx4_ib_lso_wqe_size(const struct ib_ud_wr *wr);
void mlx4_ib_shape_sq(struct mlx4_ib_shape *sq, const struct mlx4_caps *caps, enum ib_qp_type type,
		      bool lso, const struct ib_qp_cap *cap);
void mlx4_ib_shape_rq(struct mlx4_ib_shape *rq, u32 max_wr, u32 max_sge, u32 inline_size);
u32 mlx4_ib_place_queues(struct mlx4_ib_shape *sq, struct mlx4_ib_shape *rq);

bool mlx4_ib_opcode_fits(enum ib_qp_type type, enum ib_wr_opcode opcode);
bool mlx4_ib_opcode_can_inline(enum ib_wr_opcode opcode);
u32 mlx4_ib_build_send(void *draft, enum ib_qp_type type, bool signal, const struct ib_send_wr *wr,
		       const struct mlx4_ib_envelope *envelope);
u32 mlx4_ib_build_nop(void *draft, bool signal);
void mlx4_ib_build_recv(struct mlx4_wqe_data_seg *wqe, u32 max_sge, const struct ib_recv_wr *wr);

void mlx4_ib_wqe_stamp(__be32 *wqe, u32 shift);
void mlx4_ib_wqe_reset(__be32 *wqe, u32 shift);
void mlx4_ib_wqe_publish(__be32 *wqe, const __be32 *draft, u32 size, bool odd_pass);

/* headers.c */
u32 mlx4_ib_build_headers(u8 *headers, const struct ib_ud_wr *wr,
			  const struct mlx4_ib_envelope *envelope);

#endif
