// SPDX-License-Identifier: GPL-2.0
/* What the adapter says that it is and can do. */
#include "firmware.h"

#define FLAG(bit)		BITS_AT(0x40 * 8 + 63 - (bit), 1)
#define MEMORY_FLAG(bit)	BITS_AT(0x94 * 8 + 31 - (bit), 1)

enum {
	DEV_CAP_MANAGEMENT_EVENTS	= FLAG(59),
	DEV_CAP_UPDATE_QP		= BITS32(0x70, 16, 16),
	DEV_CAP_UPDATE_SOURCE_CHECK	= BITS32(0x70, 18, 18),
	DEV_CAP_SOURCE_CHECK		= BITS32(0x70, 19, 19),
	DEV_CAP_SL_TO_VL_EVENT		= BITS8(0x78, 5, 5),
	DEV_CAP_ROCE_V2			= MEMORY_FLAG(19),
};

static const struct {
	u32 field;
	u64 value;
} capabilities[] = {
	{ BYTES(0x10, 1), CAP_LOG_SRQ_WQES },
	{ BYTES(0x11, 1), CAP_LOG_WQES },
	{ BITS8(0x12, 3, 0), CAP_LOG_RESERVED_QPS },
	{ BITS8(0x13, 4, 0), CAP_LOG_QPS },
	{ BITS8(0x14, 7, 4), CAP_LOG_RESERVED_SRQS },
	{ BITS8(0x15, 4, 0), CAP_LOG_SRQS },
	{ BYTES(0x19, 1), CAP_LOG_CQES },
	{ BITS8(0x1a, 3, 0), CAP_LOG_RESERVED_CQS },
	{ BITS8(0x1b, 4, 0), CAP_LOG_CQS },
	{ BYTES(0x1c, 1), CAP_LOG_EQES },
	{ BITS8(0x1d, 5, 0), CAP_LOG_MPTS },
	{ BITS8(0x1e, 3, 0), CAP_LOG_RESERVED_EQS },
	{ BITS8(0x1f, 3, 0), CAP_LOG_EQS },
	{ BITS8(0x20, 7, 4), CAP_LOG_RESERVED_MTTS },
	{ BITS8(0x22, 3, 0), CAP_LOG_RESERVED_MPTS },
	{ BITS8(0x29, 5, 0), CAP_LOG_REQUESTER_READS },
	{ BITS8(0x2b, 5, 0), CAP_LOG_RESPONDER_READS },
	{ BITS8(0x2d, 4, 0), CAP_LOG_LSO },
	{ BITS8(0x2e, 4, 4), true },	/* the Toeplitz hash, for the Ethernet driver's rings */
	{ BITS8(0x2f, 5, 0), CAP_LOG_QPS + CAP_LOG_RESPONDER_READS },
	{ BITS8(0x35, 4, 0), CAP_ACK_DELAY },
	{ BITS8(0x37, 3, 0), CAP_PORTS },
	{ BITS8(0x38, 4, 0), CAP_LOG_MESSAGE },
	{ BYTES(0x3c, 2), 0xff80 },	/* the static rates that a path may name */

	{ FLAG(0), true },		/* RC */
	{ FLAG(1), true },		/* UC */
	{ FLAG(2), true },		/* UD */
	{ FLAG(6), true },		/* SRQs */
	{ FLAG(7), true },		/* checksums for IP over InfiniBand */
	{ FLAG(8), true },		/* the P_Key violation counter */
	{ FLAG(9), true },		/* the Q_Key violation counter */
	{ FLAG(12), true },		/* ports of different types */
	{ FLAG(15), true },		/* long headers in segmentation */
	{ FLAG(16), true },		/* memory windows */
	{ FLAG(17), true },		/* path migration */
	{ FLAG(18), true },		/* atomics */
	{ FLAG(20), true },		/* checking an address vector's port */
	{ FLAG(21), true },		/* UD multicast */
	{ FLAG(30), true },		/* RoCE */
	{ FLAG(40), true },		/* spreading UDP over rings */
	{ FLAG(41), true },		/* steering unicast frames by the group table */
	{ FLAG(42), true },		/* and multicast ones */
	{ FLAG(48), true },		/* counters */
	{ FLAG(61), true },		/* EQEs of 64 bytes */
	{ FLAG(62), true },		/* CQEs of 64 bytes */

	{ BITS8(0x48, 7, 4), CAP_RESERVED_UARS },
	{ BITS8(0x49, 5, 0), LOG2(CAP_UARS * CAP_PAGE_SIZE) - 20 },
	{ BYTES(0x4b, 1), CAP_PAGE_SHIFT },
	{ BITS8(0x4c, 7, 7), true },	/* BlueFlame */
	{ BITS8(0x4d, 4, 0), CAP_LOG_BLUEFLAME },
	{ BITS8(0x4e, 5, 0), CAP_PAGE_SHIFT - CAP_LOG_BLUEFLAME },
	{ BITS8(0x4f, 5, 0), LOG2(CAP_UARS) },
	{ BYTES(0x51, 1), CAP_SQ_SGES },
	{ BYTES(0x52, 2), CAP_SQ_WQE_BYTES },
	{ BYTES(0x55, 1), CAP_RQ_SGES },
	{ BYTES(0x56, 2), CAP_RQ_WQE_BYTES },
	{ BYTES(0x61, 1), CAP_LOG_QPS_PER_MCG },
	{ BYTES(0x63, 1), CAP_LOG_MCGS },
	{ BITS8(0x64, 7, 4), CAP_RESERVED_PDS },
	{ BITS8(0x65, 5, 0), CAP_LOG_PDS },
	{ BYTES(0x68, 4), CAP_COUNTERS },

	{ BYTES(0x80, 2), CAP_READ_ENTRY },
	{ BYTES(0x82, 2), CAP_QP_ENTRY },
	{ BYTES(0x84, 2), CAP_QP_AUX_ENTRY },
	{ BYTES(0x86, 2), CAP_ALT_PATH_ENTRY },
	{ BYTES(0x88, 2), CAP_EQ_ENTRY },
	{ BYTES(0x8a, 2), CAP_CQ_ENTRY },
	{ BYTES(0x8c, 2), CAP_SRQ_ENTRY },
	{ BYTES(0x8e, 2), CAP_CMPT_ENTRY },
	{ BYTES(0x90, 2), CAP_MTT_ENTRY },
	{ BYTES(0x92, 2), CAP_MPT_ENTRY },

	{ MEMORY_FLAG(1), true },	/* windows of type 2 are 2B */
	{ MEMORY_FLAG(6), true },	/* local invalidation */
	{ MEMORY_FLAG(7), true },	/* remote invalidation */
	{ MEMORY_FLAG(9), true },	/* windows of type 2 */
	{ MEMORY_FLAG(10), true },	/* the reserved L_Key */
	{ MEMORY_FLAG(11), true },	/* fast registration */
	{ MEMORY_FLAG(29), true },	/* CONFIG_DEV */
	{ BYTES(0x98, 4), CAP_RESERVED_LKEY },
	{ BITS32(0x9c, 22, 22), true },	/* one port's MAC table leaves the other's alone */
	{ BITS32(0x9c, 17, 17), true },	/* diagnostic counters for each port */
	{ BYTES(0xa0, 8), BIT(CAP_LOG_ICM) },
};

static enum cmd_status query_dev_cap(struct device *dev, struct command *cmd)
{
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		field_set(cmd->out, capabilities[i].field, capabilities[i].value);
	field_set(cmd->out, DEV_CAP_MANAGEMENT_EVENTS, dev->management_events);
	field_set(cmd->out, DEV_CAP_SL_TO_VL_EVENT, dev->management_events);
	field_set(cmd->out, DEV_CAP_ROCE_V2, dev->pro);
	/* A plain card could have these too; without them, a driver's other way gets its turn. */
	field_set(cmd->out, DEV_CAP_UPDATE_QP, dev->pro);
	field_set(cmd->out, DEV_CAP_UPDATE_SOURCE_CHECK, dev->pro);
	field_set(cmd->out, DEV_CAP_SOURCE_CHECK, dev->pro);
	return CMD_OK;
}

#define ADAPTER_BOARD_ID	0xf0
#define BOARD_ID_SIZE		16

static enum cmd_status query_adapter(struct device *dev, struct command *cmd)
{
	static const char ids[][BOARD_ID_SIZE] = { "MODEL_CX3", "MODEL_CX3_PRO" };

	/* The characters of each word are in reverse. */
	for (unsigned int i = 0; i < BOARD_ID_SIZE; i++)
		cmd->out[ADAPTER_BOARD_ID + (i ^ 3)] = ids[dev->pro][i];
	return CMD_OK;
}

const struct command_spec capability_commands[] = {
	{ 0x003, "QUERY_DEV_CAP", query_dev_cap, CMD_OUT, BIT(STAGE_RUNNING) | BIT(STAGE_OPEN) },
	{ 0x006, "QUERY_ADAPTER", query_adapter, CMD_OUT, BIT(STAGE_RUNNING) | BIT(STAGE_OPEN) },
	{}
};
