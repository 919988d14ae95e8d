// SPDX-License-Identifier: GPL-2.0
/* The mailbox's dispatcher, and the commands that concern the whole adapter. */
#include "firmware.h"
#include "regs.h"

static bool greeted;
static u64 commands_executed;

static int command_hello(void *command)
{
	struct fw_hello_cmd *hello = command;

	/* An adapter that is initialised already is not sent firmware or a configuration. */
	hello->err_to_clearinit = htobe32(FW_HELLO_CMD_INIT_F | FW_HELLO_CMD_MBMASTER_V(T5_PF));
	greeted = true;
	return FW_SUCCESS;
}

static int command_bye(void *command)
{
	/* cxgb4 leaves the queues of a port that was never up to the firmware. */
	static const char *const kinds[] = { "cq", "stag", "tid", "stid", "vi" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		resources_report_leaks(kinds[i]);
	adapter_reset();
	return FW_SUCCESS;
}

static int command_caps(void *command)
{
	struct fw_caps_config_cmd *caps = command;

	caps->niccaps = htobe16(FW_CAPS_CONFIG_NIC);
	caps->ofldcaps = htobe16(FW_CAPS_CONFIG_OFLD);
	caps->rdmacaps = htobe16(FW_CAPS_CONFIG_RDMA_RDDP | FW_CAPS_CONFIG_RDMA_RDMAC);
	return FW_SUCCESS;
}

static int command_pfvf(void *command)
{
	struct fw_pfvf_cmd *share = command;

	share->niqflint_niq = htobe32(FW_PFVF_CMD_NIQFLINT_V(T5_VECTORS));
	share->type_to_neq = htobe32(FW_PFVF_CMD_PMASK_V(BIT(T5_PORTS) - 1) | (NIC_QIDS - 1));
	share->tc_to_nexactf = htobe32(FW_PFVF_CMD_NVI_V(T5_PORTS));
	share->r_caps_to_nethctrl = htobe32(FW_PFVF_CMD_NETHCTRL_V(NIC_QIDS / 2));
	return FW_SUCCESS;
}

static int command_load_store(void *command)
{
	struct fw_ldst_cmd *access = command;
	struct fw_ldst_addrval *target = &access->u.addrval;
	u32 word = be32toh(access->op_to_addrspace);
	u32 space = GET(word, FW_LDST_CMD_ADDRSPACE, 8);
	u32 window = space == FW_LDST_ADDRSPC_TP_MIB ? TP_MIB_INDEX_A : TP_PIO_ADDR_A;

	if (!(word & FW_CMD_READ_F) ||
	    (space != FW_LDST_ADDRSPC_TP_MIB && space != FW_LDST_ADDRSPC_TP_PIO)) {
		note("LDST %#x is not modelled", word);
		return FW_EINVAL;
	}
	target->val = htobe32(regs_read_indirect(window, be32toh(target->addr)));
	return FW_SUCCESS;
}

/* cxgb4 sets the clock at every probe. There is none to read. */
static int command_ptp(void *command)
{
	const struct fw_ptp_cmd *ptp = command;

	if (ptp->u.scmd.sc == FW_PTP_SC_INIT_TIMER || ptp->u.scmd.sc == FW_PTP_SC_SET_TIME)
		return FW_SUCCESS;
	return FW_ENOSYS;
}

static const struct command {
	const char *name;
	int (*run)(void *command);
} commands[256] = {
	[FW_HELLO_CMD] = { "HELLO", command_hello },
	[FW_BYE_CMD] = { "BYE", command_bye },
	[FW_CAPS_CONFIG_CMD] = { "CAPS_CONFIG", command_caps },
	[FW_PFVF_CMD] = { "PFVF", command_pfvf },
	[FW_LDST_CMD] = { "LDST", command_load_store },
	[FW_PTP_CMD] = { "PTP", command_ptp },
	[FW_PARAMS_CMD] = { "PARAMS", command_params },
	[FW_IQ_CMD] = { "IQ", command_iq },
	[FW_EQ_ETH_CMD] = { "EQ_ETH", command_eq },
	[FW_EQ_CTRL_CMD] = { "EQ_CTRL", command_eq },
	[FW_EQ_OFLD_CMD] = { "EQ_OFLD", command_eq },
	[FW_VI_CMD] = { "VI", command_vi },
	[FW_VI_MAC_CMD] = { "VI_MAC", command_vi_mac },
	[FW_VI_RXMODE_CMD] = { "VI_RXMODE", command_vi_rxmode },
	[FW_VI_ENABLE_CMD] = { "VI_ENABLE", command_vi_enable },
	[FW_PORT_CMD] = { "PORT", command_port },
	[FW_RSS_IND_TBL_CMD] = { "RSS_IND_TBL", command_rss_table },
	[FW_RSS_VI_CONFIG_CMD] = { "RSS_VI_CONFIG", command_rss_config },
	[FW_CLIP_CMD] = { "CLIP", command_clip },
};

void firmware_start(void)
{
	counter_register(&commands_executed, "commands");
}

void firmware_reset(void)
{
	greeted = false;
	firmware_event_queue = 0;
}

bool firmware_can_fail(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].name && !strcmp(commands[i].name, name))
			return true;
	return false;
}

static unsigned int run(u8 opcode, void *command)
{
	const struct command *known = &commands[opcode];
	unsigned int status = FW_EIO;

	if (!known->run) {
		note("firmware command %#x is not modelled", opcode);
		return FW_ENOSYS;
	}
	if (!greeted && opcode != FW_HELLO_CMD) {
		violation("command-order", "%s before HELLO", known->name);
		return FW_EPERM;
	}
	return fault_due(known->name, &status) ? status : (unsigned int)known->run(command);
}

void firmware_execute(void *command)
{
	struct fw_cmd_hdr *header = command;
	u8 opcode = FW_CMD_OP_G(be32toh(header->hi));
	u8 status = run(opcode, command);

	commands_executed++;
	trace("command", "name=%s status=%u", commands[opcode].name ?: "unknown", status);
	header->hi &= ~htobe32(FW_CMD_REQUEST_F);
	header->lo &= ~htobe32(FW_CMD_RETVAL_V(FW_CMD_RETVAL_M));
	header->lo |= htobe32(FW_CMD_RETVAL_V(status));
}
