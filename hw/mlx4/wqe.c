// SPDX-License-Identifier: GPL-2.0
/*
 * Work queue entries.
 *
 * The adapter may read a send WQE at any moment, before it is written too. It
 * trusts the first chunk if the ownership bit is that of its pass through the
 * ring, and any other chunk unless that starts with a stamp. So a WQE is built
 * as a draft, in any order, and mlx4_ib_wqe_publish() alone minds the rules.
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/unaligned.h>

#include "ah.h"
#include "mr.h"
#include "wqe.h"

#define WQE_ODD_PASS		BIT(31)
#define WQE_BIG_LSO_HEADER	BIT(6)
#define WQE_STAMP		cpu_to_be32(U32_MAX)
#define WORDS_PER_CHUNK		(MLX4_IB_CHUNK / sizeof(__be32))

#define INLINE_HEAD		((u32)sizeof(struct mlx4_wqe_inline_seg))
#define LSO_HEADER_ROOM		128
#define RAW_SL_SHIFT		8
#define ICRC_SIZE		4

enum {
	RC = BIT(IB_QPT_RC),
	CONNECTED = RC | BIT(IB_QPT_UC),
	UD = BIT(IB_QPT_UD),
	ANY = CONNECTED | UD | BIT(IB_QPT_SMI) | BIT(IB_QPT_GSI),
};

/* What stands between the control segment, or a datagram's address, and the data. */
enum operands { NONE, REMOTE, ATOMIC, SEGMENTATION, REGISTRATION, INVALIDATION };

static const struct opcode {
	u8 code;
	u8 qp_types;
	u8 operands;
} opcodes[] = {
	[IB_WR_SEND] = { MLX4_OPCODE_SEND, ANY },
	[IB_WR_SEND_WITH_IMM] = { MLX4_OPCODE_SEND_IMM, ANY },
	[IB_WR_SEND_WITH_INV] = { MLX4_OPCODE_SEND_INVAL, CONNECTED },
	[IB_WR_LSO] = { MLX4_OPCODE_LSO, UD, SEGMENTATION },
	[IB_WR_RDMA_WRITE] = { MLX4_OPCODE_RDMA_WRITE, CONNECTED, REMOTE },
	[IB_WR_RDMA_WRITE_WITH_IMM] = { MLX4_OPCODE_RDMA_WRITE_IMM, CONNECTED, REMOTE },
	[IB_WR_RDMA_READ] = { MLX4_OPCODE_RDMA_READ, RC, REMOTE },
	[IB_WR_ATOMIC_CMP_AND_SWP] = { MLX4_OPCODE_ATOMIC_CS, RC, ATOMIC },
	[IB_WR_ATOMIC_FETCH_AND_ADD] = { MLX4_OPCODE_ATOMIC_FA, RC, ATOMIC },
	[IB_WR_MASKED_ATOMIC_CMP_AND_SWP] = { MLX4_OPCODE_MASKED_ATOMIC_CS, RC, ATOMIC },
	[IB_WR_MASKED_ATOMIC_FETCH_AND_ADD] = { MLX4_OPCODE_MASKED_ATOMIC_FA, RC, ATOMIC },
	[IB_WR_REG_MR] = { MLX4_OPCODE_FMR, CONNECTED, REGISTRATION },
	[IB_WR_LOCAL_INV] = { MLX4_OPCODE_LOCAL_INVAL, CONNECTED, INVALIDATION },
};

bool mlx4_ib_opcode_fits(enum ib_qp_type type, enum ib_wr_opcode opcode)
{
	return (unsigned int)opcode < ARRAY_SIZE(opcodes) && (opcodes[opcode].qp_types & BIT(type));
}

bool mlx4_ib_opcode_can_inline(enum ib_wr_opcode opcode)
{
	return opcodes[opcode].operands <= REMOTE && opcode != IB_WR_RDMA_READ;
}

/* The most that @length bytes take inline: each chunk that they touch needs a head. */
static u32 inline_size(u32 length)
{
	u32 chunks = 1 + DIV_ROUND_UP(length, MLX4_IB_CHUNK - INLINE_HEAD);

	return ALIGN(length + chunks * INLINE_HEAD, MLX4_IB_UNIT);
}

/* The most that a WQE with data has besides. */
u32 mlx4_ib_wqe_overhead(enum ib_qp_type type, bool lso)
{
	u32 control = sizeof(struct mlx4_wqe_ctrl_seg);

	if (type == IB_QPT_RC)
		return control + sizeof(struct mlx4_wqe_raddr_seg) +
		       sizeof(struct mlx4_wqe_masked_atomic_seg);
	if (type == IB_QPT_UC)
		return control + sizeof(struct mlx4_wqe_raddr_seg);
	if (type == IB_QPT_UD)
		return control + sizeof(struct mlx4_wqe_datagram_seg) + (lso ? LSO_HEADER_ROOM : 0);
	return control + inline_size(MLX4_IB_MAX_HEADERS) + inline_size(ICRC_SIZE);
}

/* The longest WQE of a QP of the kernel's. */
u32 mlx4_ib_send_wqe_size(enum ib_qp_type type, bool lso, const struct ib_qp_cap *cap)
{
	return mlx4_ib_wqe_overhead(type, lso) +
	       max(cap->max_send_sge * MLX4_IB_UNIT, inline_size(cap->max_inline_data));
}

static u32 lso_segment_size(const struct ib_ud_wr *wr)
{
	return ALIGN(sizeof(struct mlx4_wqe_lso_seg) + wr->hlen, MLX4_IB_UNIT);
}

u32 mlx4_ib_lso_wqe_size(const struct ib_ud_wr *wr)
{
	return mlx4_ib_wqe_overhead(IB_QPT_UD, false) + lso_segment_size(wr) +
	       wr->wr.num_sge * MLX4_IB_UNIT;
}

/* mlx4_ib_send_wqe_size() must be within the adapter's limit. */
void mlx4_ib_shape_sq(struct mlx4_ib_shape *sq, const struct mlx4_caps *caps, enum ib_qp_type type,
		      bool lso, const struct ib_qp_cap *cap)
{
	u32 size = max(mlx4_ib_send_wqe_size(type, lso, cap), MLX4_IB_CHUNK);
	u32 room;

	sq->shift = order_base_2(size);
	sq->count = roundup_pow_of_two(cap->max_send_wr + mlx4_ib_spare_wqes(sq->shift));
	sq->depth = sq->count - mlx4_ib_spare_wqes(sq->shift);

	room = min_t(u32, BIT(sq->shift), caps->max_sq_desc_sz) - mlx4_ib_wqe_overhead(type, lso);
	sq->max_sge = room / MLX4_IB_UNIT;
}

/* The library computes the same, and puts small messages of @inline_size into the WQE. */
void mlx4_ib_shape_rq(struct mlx4_ib_shape *rq, u32 max_wr, u32 max_sge, u32 inline_size)
{
	rq->count = roundup_pow_of_two(max(max_wr, 1));
	rq->depth = rq->count;
	rq->max_sge = roundup_pow_of_two(max(max_sge, 1));
	rq->shift = order_base_2(max(rq->max_sge * MLX4_IB_UNIT, inline_size));
}

/* The adapter expects the queue with the larger WQEs first. Returns the size of both. */
u32 mlx4_ib_place_queues(struct mlx4_ib_shape *sq, struct mlx4_ib_shape *rq)
{
	struct mlx4_ib_shape *first = sq, *second = rq;

	if (rq->shift > sq->shift)
		swap(first, second);
	first->offset = 0;
	second->offset = first->count << first->shift;
	return second->offset + (second->count << second->shift);
}

struct builder {
	struct mlx4_wqe_ctrl_seg *control;	/* also the start of the draft */
	u32 size;
	/* The inline segment that more bytes would go into. */
	struct mlx4_wqe_inline_seg *open;
};

static void *extend(struct builder *wqe, u32 size)
{
	void *room = (void *)wqe->control + wqe->size;

	wqe->size += size;
	return room;
}

#define append(wqe, type, ...) \
	(*(struct type *)extend(wqe, sizeof(struct type)) = (struct type) { __VA_ARGS__ })

/* An inline segment ends with its chunk at the latest. */
static void append_inline(struct builder *wqe, const void *data, u32 length)
{
	while (length) {
		u32 part;

		if (!wqe->open || IS_ALIGNED(wqe->size, MLX4_IB_CHUNK)) {
			wqe->open = extend(wqe, INLINE_HEAD);
			wqe->open->byte_count = cpu_to_be32(MLX4_INLINE_SEG);
		}
		part = min(length, MLX4_IB_CHUNK - wqe->size % MLX4_IB_CHUNK);
		memcpy(extend(wqe, part), data, part);
		be32_add_cpu(&wqe->open->byte_count, part);
		data += part;
		length -= part;
	}
}

static void end_segment(struct builder *wqe)
{
	u32 padding = -wqe->size % MLX4_IB_UNIT;

	memset(extend(wqe, padding), 0, padding);
	wqe->open = NULL;
}

static void put_sge(struct mlx4_wqe_data_seg *segment, const struct ib_sge *sge)
{
	*segment = (struct mlx4_wqe_data_seg) {
		.byte_count = cpu_to_be32(sge->length),
		.lkey = cpu_to_be32(sge->lkey),
		.addr = cpu_to_be64(sge->addr),
	};
}

static void append_data(struct builder *wqe, const struct ib_send_wr *wr)
{
	for (int i = 0; i < wr->num_sge; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		/* To the adapter, a length of 0 is 2 GiB. */
		if (!sge->length)
			continue;
		if (wr->send_flags & IB_SEND_INLINE)
			append_inline(wqe, (void *)(unsigned long)sge->addr, sge->length);
		else
			put_sge(extend(wqe, MLX4_IB_UNIT), sge);
	}
	if (wqe->open)
		end_segment(wqe);
}

static void append_remote(struct builder *wqe, u64 address, u32 rkey)
{
	append(wqe, mlx4_wqe_raddr_seg, .raddr = cpu_to_be64(address), .rkey = cpu_to_be32(rkey));
}

static void append_atomic(struct builder *wqe, const struct ib_atomic_wr *wr)
{
	__be64 operand = cpu_to_be64(wr->compare_add), mask = cpu_to_be64(wr->compare_add_mask);

	append_remote(wqe, wr->remote_addr, wr->rkey);
	switch (wr->wr.opcode) {
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		append(wqe, mlx4_wqe_atomic_seg, .swap_add = operand);
		break;
	case IB_WR_MASKED_ATOMIC_FETCH_AND_ADD:
		append(wqe, mlx4_wqe_atomic_seg, .swap_add = operand, .compare = mask);
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
		append(wqe, mlx4_wqe_atomic_seg, .swap_add = cpu_to_be64(wr->swap),
		       .compare = operand);
		break;
	default:
		append(wqe, mlx4_wqe_masked_atomic_seg, .swap_add = cpu_to_be64(wr->swap),
		       .compare = operand, .swap_add_mask = cpu_to_be64(wr->swap_mask),
		       .compare_mask = mask);
	}
}

static void append_registration(struct builder *wqe, const struct ib_reg_wr *wr)
{
	const struct ib_mr *mr = wr->mr;
	u32 rights = MLX4_WQE_FMR_PERM_LOCAL_READ;

	if (wr->access & IB_ACCESS_LOCAL_WRITE)
		rights |= MLX4_WQE_FMR_PERM_LOCAL_WRITE;
	if (wr->access & IB_ACCESS_REMOTE_READ)
		rights |= MLX4_WQE_FMR_AND_BIND_PERM_REMOTE_READ;
	if (wr->access & IB_ACCESS_REMOTE_WRITE)
		rights |= MLX4_WQE_FMR_AND_BIND_PERM_REMOTE_WRITE;
	if (wr->access & IB_ACCESS_REMOTE_ATOMIC)
		rights |= MLX4_WQE_FMR_AND_BIND_PERM_ATOMIC;

	append(wqe, mlx4_wqe_fmr_seg, .flags = cpu_to_be32(rights), .mem_key = cpu_to_be32(wr->key),
	       .buf_list = cpu_to_be64(to_mlx4_mr(wr->mr)->pages_dma),
	       .start_addr = cpu_to_be64(mr->iova), .reg_len = cpu_to_be64(mr->length),
	       .page_size = cpu_to_be32(ilog2(mr->page_size)));
}

static void append_address(struct builder *wqe, const struct ib_ud_wr *wr)
{
	struct mlx4_wqe_datagram_seg *segment = extend(wqe, sizeof(*segment));
	const union mlx4_ext_av *av = &to_mlx4_ah(wr->ah)->av;

	*segment = (struct mlx4_wqe_datagram_seg) {
		.dqpn = cpu_to_be32(wr->remote_qpn),
		.qkey = cpu_to_be32(wr->remote_qkey),
		.vlan = av->eth.vlan,
	};
	memcpy(segment->av, &av->ib, sizeof(av->ib));
	memcpy(segment->mac, av->eth.mac, ETH_ALEN);
}

static void append_segmentation(struct builder *wqe, const struct ib_ud_wr *wr)
{
	append(wqe, mlx4_wqe_lso_seg, .mss_hdr_size = cpu_to_be32((u32)wr->mss << 16 | wr->hlen));
	memcpy(extend(wqe, wr->hlen), wr->header, wr->hlen);
	end_segment(wqe);
	if (lso_segment_size(wr) > MLX4_IB_CHUNK)
		wqe->control->owner_opcode |= cpu_to_be32(WQE_BIG_LSO_HEADER);
}

static void append_operands(struct builder *wqe, const struct ib_send_wr *wr)
{
	switch (opcodes[wr->opcode].operands) {
	case REMOTE:
		append_remote(wqe, rdma_wr(wr)->remote_addr, rdma_wr(wr)->rkey);
		break;
	case ATOMIC:
		append_atomic(wqe, atomic_wr(wr));
		break;
	case SEGMENTATION:
		append_segmentation(wqe, ud_wr(wr));
		break;
	case REGISTRATION:
		append_registration(wqe, reg_wr(wr));
		break;
	case INVALIDATION:
		append(wqe, mlx4_wqe_local_inval_seg,
		       .mem_key = cpu_to_be32(wr->ex.invalidate_rkey));
		break;
	}
}

static bool changes_key(const struct ib_send_wr *wr)
{
	return opcodes[wr->opcode].operands >= REGISTRATION;
}

static void describe_request(struct mlx4_wqe_ctrl_seg *control, const struct ib_send_wr *wr)
{
	u32 flags = 0;

	if (wr->send_flags & IB_SEND_SOLICITED)
		flags |= MLX4_WQE_CTRL_SOLICITED;
	if (wr->send_flags & IB_SEND_IP_CSUM)
		flags |= MLX4_WQE_CTRL_IP_CSUM | MLX4_WQE_CTRL_TCP_UDP_CSUM;
	if (changes_key(wr))
		flags |= MLX4_WQE_CTRL_STRONG_ORDER;
	control->srcrb_flags |= cpu_to_be32(flags);

	if (wr->opcode == IB_WR_SEND_WITH_INV)
		control->imm = cpu_to_be32(wr->ex.invalidate_rkey);
	else if (wr->opcode == IB_WR_SEND_WITH_IMM || wr->opcode == IB_WR_RDMA_WRITE_WITH_IMM)
		control->imm = wr->ex.imm_data;
}

/* The adapter does not read our headers, so the control segment repeats how to send them. */
static void describe_link(struct mlx4_wqe_mlx_seg *control, const struct rdma_ah_attr *to,
			  const struct mlx4_ib_envelope *envelope)
{
	u32 flags = to->sl << RAW_SL_SHIFT;

	control->rlid = cpu_to_be16(to->ib.dlid);
	if (!envelope->source_qpn)
		flags |= MLX4_WQE_MLX_VL15;
	/* Otherwise the adapter puts the port's LID in front of the source path bits. */
	if (control->rlid == IB_LID_PERMISSIVE)
		flags |= MLX4_WQE_MLX_SLR;
	control->flags |= cpu_to_be32(flags);
}

static void describe_frame(struct mlx4_wqe_ctrl_seg *control, const struct mlx4_ib_ah *ah)
{
	const struct mlx4_eth_av *av = &ah->av.eth;
	u32 flags = (u32)get_unaligned_be16(av->mac) << 16;

	if (ether_addr_equal_unaligned(av->mac, av->s_mac))
		flags |= MLX4_WQE_CTRL_FORCE_LOOPBACK;
	control->srcrb_flags |= cpu_to_be32(flags);
	control->imm = cpu_to_be32(get_unaligned_be32(av->mac + 2));
	control->qpn_vlan.vlan_tag = cpu_to_be16(mlx4_ib_priority(&ah->ib.attr) << VLAN_PRIO_SHIFT);
}

/* QP0 and QP1 send whole packets, with room for the adapter to put the ICRC in. */
static void append_packet(struct builder *wqe, const struct ib_ud_wr *wr,
			  const struct mlx4_ib_envelope *envelope)
{
	static const u8 icrc[ICRC_SIZE];
	u8 headers[MLX4_IB_MAX_HEADERS];

	if (wr->ah->attr.type == RDMA_AH_ATTR_TYPE_ROCE)
		describe_frame(wqe->control, to_mlx4_ah(wr->ah));
	else
		describe_link((struct mlx4_wqe_mlx_seg *)wqe->control, &wr->ah->attr, envelope);

	append_inline(wqe, headers, mlx4_ib_build_headers(headers, wr, envelope));
	end_segment(wqe);
	append_data(wqe, &wr->wr);
	append_inline(wqe, icrc, sizeof(icrc));
	end_segment(wqe);
}

static struct builder begin(void *draft, u8 code, bool signal)
{
	struct builder wqe = { .control = draft };

	append(&wqe, mlx4_wqe_ctrl_seg, .owner_opcode = cpu_to_be32(code),
	       .srcrb_flags = cpu_to_be32(signal ? MLX4_WQE_CTRL_CQ_UPDATE : 0));
	return wqe;
}

static u32 finish(struct builder *wqe, bool fence)
{
	wqe->control->qpn_vlan.fence_size = wqe->size / MLX4_IB_UNIT |
					    (fence ? MLX4_WQE_CTRL_FENCE : 0);
	return wqe->size;
}

/**
 * mlx4_ib_build_send() - write a request as a WQE
 * @draft: room for one of the QP's WQEs
 * @type: the QP's type
 * @signal: whether it is to make a completion
 * @wr: a request that has been checked against the QP
 * @envelope: for QP0 and QP1
 *
 * Return: the WQE's size.
 */
u32 mlx4_ib_build_send(void *draft, enum ib_qp_type type, bool signal, const struct ib_send_wr *wr,
		       const struct mlx4_ib_envelope *envelope)
{
	struct builder wqe = begin(draft, opcodes[wr->opcode].code, signal);

	if (mlx4_ib_is_special(type)) {
		append_packet(&wqe, ud_wr(wr), envelope);
	} else {
		describe_request(wqe.control, wr);
		if (type == IB_QPT_UD)
			append_address(&wqe, ud_wr(wr));
		append_operands(&wqe, wr);
		if (!changes_key(wr))
			append_data(&wqe, wr);
	}
	return finish(&wqe, wr->send_flags & IB_SEND_FENCE);
}

/* Stands in for a request that can only be flushed. */
u32 mlx4_ib_build_nop(void *draft, bool signal)
{
	struct builder wqe = begin(draft, MLX4_OPCODE_NOP, signal);

	return finish(&wqe, false);
}

/* A receive WQE is a list of SGEs. The adapter reads it only once the doorbell record says so. */
void mlx4_ib_build_recv(struct mlx4_wqe_data_seg *wqe, u32 max_sge, const struct ib_recv_wr *wr)
{
	static const struct ib_sge end = { .lkey = MLX4_INVALID_LKEY };
	u32 used = 0;

	for (int i = 0; i < wr->num_sge; i++) {
		if (wr->sg_list[i].length)
			put_sge(&wqe[used++], &wr->sg_list[i]);
	}
	if (used < max_sge)
		put_sge(&wqe[used], &end);
}

/* Invalidates all chunks but the first, whose ownership bit goes stale by itself. */
void mlx4_ib_wqe_stamp(__be32 *wqe, u32 shift)
{
	for (u32 chunk = 1; chunk < BIT(shift - MLX4_IB_CHUNK_SHIFT); chunk++)
		WRITE_ONCE(wqe[chunk * WORDS_PER_CHUNK], WQE_STAMP);
}

/* Makes a WQE look left over from before the first pass. */
void mlx4_ib_wqe_reset(__be32 *wqe, u32 shift)
{
	wqe[0] = cpu_to_be32(WQE_ODD_PASS);
	mlx4_ib_wqe_stamp(wqe, shift);
}

/*
 * Copies @draft into a stamped WQE. The first word of a chunk vouches for the
 * rest of it, and that of an LSO segment or of the WQE for all that follows.
 */
void mlx4_ib_wqe_publish(__be32 *wqe, const __be32 *draft, u32 size, bool odd_pass)
{
	u32 end = size / sizeof(*wqe);

	while (end) {
		u32 first = round_down(end - 1, WORDS_PER_CHUNK);
		__be32 word = draft[first];

		if (!first && odd_pass)
			word |= cpu_to_be32(WQE_ODD_PASS);
		memcpy(&wqe[first + 1], &draft[first + 1], (end - first - 1) * sizeof(*wqe));
		dma_wmb();	/* see above */
		WRITE_ONCE(wqe[first], word);
		end = first;
	}
}
