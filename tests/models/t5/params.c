// SPDX-License-Identifier: GPL-2.0
/* The PARAMS command: what the adapter has, and a few settings. */
#include "firmware.h"
#include "sge.h"

#define NAME(mnemonic, name) \
	(FW_PARAMS_MNEM_V(FW_PARAMS_MNEM_##mnemonic) | \
	 FW_PARAMS_PARAM_X_V(FW_PARAMS_PARAM_##mnemonic##_##name))

/* Asking for any other is how a driver learns that a feature is absent, as SRQs are. */
static const struct {
	u32 name, value;
	bool recent;
} readable[] = {
	{ NAME(DEV, CCLK), T5_CLOCK_KHZ, false },
	{ NAME(DEV, PORTVEC), BIT(T5_PORTS) - 1, false },
	{ NAME(DEV, NTID), TIDS, false },
	{ NAME(DEV, FLOWC_BUFFIFO_SZ), 64, false },
	{ NAME(DEV, MAXORDIRD_QP), MAX_READS, false },
	{ NAME(DEV, MAXIRD_ADAPTER), MAX_READS * TIDS, false },
	{ NAME(DEV, ULPTX_MEMWRITE_DSGL), 1, true },
	{ NAME(DEV, RI_FR_NSMR_TPTE_WR), 1, true },
	{ NAME(DEV, RI_WRITE_CMPL_WR), 1, true },
	{ NAME(DEV, DIAG) | FW_PARAMS_PARAM_Y_V(FW_PARAM_DEV_DIAG_TMP), 40, false },
	{ NAME(PFVF, EQ_START), 0, false },
	{ NAME(PFVF, EQ_END), NIC_QIDS - 1, false },
	{ NAME(PFVF, IQFLINT_START), 0, false },
	{ NAME(PFVF, IQFLINT_END), NIC_QIDS - 1, false },
	{ NAME(PFVF, SQRQ_START), RDMA_QID_FIRST, false },
	{ NAME(PFVF, SQRQ_END), QIDS - 1, false },
	{ NAME(PFVF, CQ_START), RDMA_QID_FIRST, false },
	{ NAME(PFVF, CQ_END), QIDS - 1, false },
	{ NAME(PFVF, OCQ_START), 0, false },
	{ NAME(PFVF, OCQ_END), -1, false },
	{ NAME(PFVF, SERVER_START), STID_FIRST, false },
	{ NAME(PFVF, SERVER_END), STID_FIRST + STIDS - 1, false },
	{ NAME(PFVF, FILTER_START), FILTER_FIRST, false },
	{ NAME(PFVF, FILTER_END), FILTER_FIRST + FILTERS - 1, false },
	{ NAME(PFVF, L2T_START), 0, false },
	{ NAME(PFVF, L2T_END), L2T_ENTRIES - 1, false },
	{ NAME(PFVF, CLIP_START), 0, false },
	{ NAME(PFVF, CLIP_END), CLIP_ENTRIES - 1, false },
	{ NAME(PFVF, TDDP_START), DDP_START, false },
	{ NAME(PFVF, TDDP_END), TPT_START - 1, false },
	{ NAME(PFVF, STAG_START), TPT_START, false },
	{ NAME(PFVF, STAG_END), TPT_END - 1, false },
	{ NAME(PFVF, PBL_START), PBL_START, false },
	{ NAME(PFVF, PBL_END), PBL_END - 1, false },
	{ NAME(PFVF, RQ_START), RQT_START, false },
	{ NAME(PFVF, RQ_END), MEMORY_SIZE - 1, false },
};

static int get(u32 name, __be32 *value)
{
	for (size_t i = 0; i < ARRAY_SIZE(readable); i++) {
		if (readable[i].name == name && !(readable[i].recent && old_firmware)) {
			*value = htobe32(readable[i].value);
			return FW_SUCCESS;
		}
	}
	return FW_EINVAL;
}

static int set(u32 name, u32 value)
{
	struct egress *queue = egress_find(name & 0xffff);

	switch (name & ~0xffff) {
	case NAME(DMAQ, EQ_CMPLIQID_CTRL):
		if (!queue || queue->kind != EGRESS_CONTROL)
			return FW_EINVAL;
		queue->reply_iq = value;
		return FW_SUCCESS;
	/* These tune what the model does not have, or choose the only format that it has. */
	case NAME(DMAQ, CONM_CTXT):
	case NAME(DMAQ, IQ_INTCNTTHRESH):
	case NAME(DMAQ, EQ_DCBPRIO_ETH):
	case NAME(PFVF, PORT_CAPS32):
		return FW_SUCCESS;
	}
	return FW_EINVAL;
}

int command_params(void *command)
{
	struct fw_params_cmd *params = command;
	bool write = be32toh(params->op_to_vfn) & FW_CMD_WRITE_F;
	int status = FW_SUCCESS;

	for (size_t i = 0; i < ARRAY_SIZE(params->param) && params->param[i].mnem && !status; i++) {
		struct fw_params_param *param = &params->param[i];
		u32 name = be32toh(param->mnem);

		status = write ? set(name, be32toh(param->val)) : get(name, &param->val);
	}
	return status;
}
