// SPDX-License-Identifier: GPL-2.0
/* What a completion queue entry says. Nothing here touches an adapter. */
#include <linux/bitfield.h>
#include <linux/if_vlan.h>

#include "cq.h"

#define ORIGIN_HAS_GRH		BIT(31)
#define ORIGIN_PATH_BITS	GENMASK(30, 24)
#define ORIGIN_SL		GENMASK(15, 12)
#define ORIGIN_PKEY_INDEX	GENMASK(6, 0)

#define ATOMIC_SIZE		8

/* A syndrome that is not here is a general error. */
static const u8 statuses[] = {
	[MLX4_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IB_WC_LOC_LEN_ERR,
	[MLX4_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IB_WC_LOC_QP_OP_ERR,
	[MLX4_CQE_SYNDROME_LOCAL_PROT_ERR] = IB_WC_LOC_PROT_ERR,
	[MLX4_CQE_SYNDROME_WR_FLUSH_ERR] = IB_WC_WR_FLUSH_ERR,
	[MLX4_CQE_SYNDROME_MW_BIND_ERR] = IB_WC_MW_BIND_ERR,
	[MLX4_CQE_SYNDROME_BAD_RESP_ERR] = IB_WC_BAD_RESP_ERR,
	[MLX4_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IB_WC_LOC_ACCESS_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IB_WC_REM_INV_REQ_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IB_WC_REM_ACCESS_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_OP_ERR] = IB_WC_REM_OP_ERR,
	[MLX4_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IB_WC_RETRY_EXC_ERR,
	[MLX4_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IB_WC_RNR_RETRY_EXC_ERR,
	[MLX4_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IB_WC_REM_ABORT_ERR,
};

struct meaning {
	u8 opcode;
	u8 flags;
	u8 length;	/* if the entry does not give it */
};

/* Any other is a plain send. */
static const struct meaning sends[MLX4_CQE_OPCODE_MASK + 1] = {
	[MLX4_OPCODE_SEND_IMM] = { IB_WC_SEND, IB_WC_WITH_IMM },
	[MLX4_OPCODE_LSO] = { IB_WC_LSO },
	[MLX4_OPCODE_RDMA_WRITE] = { IB_WC_RDMA_WRITE },
	[MLX4_OPCODE_RDMA_WRITE_IMM] = { IB_WC_RDMA_WRITE, IB_WC_WITH_IMM },
	[MLX4_OPCODE_RDMA_READ] = { IB_WC_RDMA_READ },
	[MLX4_OPCODE_ATOMIC_CS] = { IB_WC_COMP_SWAP, 0, ATOMIC_SIZE },
	[MLX4_OPCODE_ATOMIC_FA] = { IB_WC_FETCH_ADD, 0, ATOMIC_SIZE },
	[MLX4_OPCODE_MASKED_ATOMIC_CS] = { IB_WC_MASKED_COMP_SWAP, 0, ATOMIC_SIZE },
	[MLX4_OPCODE_MASKED_ATOMIC_FA] = { IB_WC_MASKED_FETCH_ADD, 0, ATOMIC_SIZE },
	[MLX4_OPCODE_FMR] = { IB_WC_REG_MR },
	[MLX4_OPCODE_LOCAL_INVAL] = { IB_WC_LOCAL_INV },
};

static const struct meaning receives[] = {
	[MLX4_RECV_OPCODE_SEND] = { IB_WC_RECV },
	[MLX4_RECV_OPCODE_SEND_IMM] = { IB_WC_RECV, IB_WC_WITH_IMM },
	[MLX4_RECV_OPCODE_SEND_INVAL] = { IB_WC_RECV, IB_WC_WITH_INVALIDATE },
	[MLX4_RECV_OPCODE_RDMA_WRITE_IMM] = { IB_WC_RECV_RDMA_WITH_IMM, IB_WC_WITH_IMM },
};

static void parse_error(const struct mlx4_err_cqe *cqe, struct ib_wc *wc)
{
	u8 status = cqe->syndrome < ARRAY_SIZE(statuses) ? statuses[cqe->syndrome] : 0;

	wc->status = status ?: IB_WC_GENERAL_ERR;
	wc->vendor_err = cqe->vendor_err_syndrome;
}

/* Newer adapters give a verdict. Older ones give the sum, and say what kind of packet it is. */
static bool checksums_are_right(const struct mlx4_cqe *cqe)
{
	u16 found = be16_to_cpu(cqe->status);

	if (cqe->badfcs_enc & MLX4_CQE_STATUS_L4_CSUM)
		return true;
	return be16_to_cpu(cqe->checksum) == U16_MAX && (found & MLX4_CQE_STATUS_IPOK) &&
	       (found & (MLX4_CQE_STATUS_TCP | MLX4_CQE_STATUS_UDP));
}

static void parse_origin(const struct mlx4_cqe *cqe, bool ethernet, struct ib_wc *wc)
{
	u32 origin = be32_to_cpu(cqe->g_mlpath_rqpn);
	u16 sl_vlan = be16_to_cpu(cqe->sl_vid);

	wc->src_qp = origin & IB_QPN_MASK;
	wc->vlan_id = IB_NO_VLAN;
	if (origin & ORIGIN_HAS_GRH)
		wc->wc_flags |= IB_WC_GRH;

	/* The MAC takes the place of the LID and of what is known about checksums. */
	if (ethernet) {
		wc->wc_flags |= IB_WC_WITH_SMAC | IB_WC_WITH_VLAN;
		memcpy(wc->smac, cqe->smac, ETH_ALEN);
		wc->sl = sl_vlan >> VLAN_PRIO_SHIFT;
		/* A tag with VLAN 0 carries only a priority. */
		if (be32_to_cpu(cqe->vlan_my_qpn) & MLX4_CQE_CVLAN_PRESENT_MASK)
			wc->vlan_id = (sl_vlan & VLAN_VID_MASK) ?: IB_NO_VLAN;
		return;
	}

	wc->slid = be16_to_cpu(cqe->rlid);
	wc->sl = FIELD_GET(ORIGIN_SL, sl_vlan);
	wc->dlid_path_bits = FIELD_GET(ORIGIN_PATH_BITS, origin);
	if (!(wc->wc_flags & IB_WC_WITH_IMM))
		wc->pkey_index = FIELD_GET(ORIGIN_PKEY_INDEX, be32_to_cpu(cqe->immed_rss_invalid));
	if (checksums_are_right(cqe))
		wc->wc_flags |= IB_WC_IP_CSUM_OK;
}

/* Fills in a @wc that has its request and its QP, and is zero otherwise. */
void mlx4_ib_parse_cqe(const struct mlx4_cqe *cqe, bool datagram, bool ethernet, struct ib_wc *wc)
{
	bool is_send = cqe->owner_sr_opcode & MLX4_CQE_IS_SEND_MASK;
	u8 code = cqe->owner_sr_opcode & MLX4_CQE_OPCODE_MASK;
	const struct meaning *meaning;

	if (code == MLX4_CQE_OPCODE_ERROR) {
		parse_error((const struct mlx4_err_cqe *)cqe, wc);
		return;
	}
	if (!is_send && code >= ARRAY_SIZE(receives)) {
		wc->status = IB_WC_GENERAL_ERR;
		return;
	}

	meaning = is_send ? &sends[code] : &receives[code];
	wc->opcode = meaning->opcode;
	wc->wc_flags = meaning->flags;
	wc->byte_len = meaning->length ?: be32_to_cpu(cqe->byte_cnt);
	if (is_send)
		return;

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE)
		wc->ex.invalidate_rkey = be32_to_cpu(cqe->immed_rss_invalid);
	else
		wc->ex.imm_data = cqe->immed_rss_invalid;
	if (datagram)
		parse_origin(cqe, ethernet, wc);
}
