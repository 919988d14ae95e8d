// SPDX-License-Identifier: GPL-2.0
#include "eeprom.h"
#include "firmware.h"
#include "memory.h"
#include "port.h"
#include "regs.h"
#include "sge.h"
#include "tcp.h"

#define MAILBOX_DATA	PF_REG(T5_PF, CIM_PF_MAILBOX_DATA_A)
#define MAILBOX_CONTROL	PF_REG(T5_PF, CIM_PF_MAILBOX_CTRL_A)
#define MEMORY_WINDOWS	8

/* cxgb4 knows these two by number alone. */
#define DROPPED_DOORBELL	0x10ac
#define DROP_CONTROL		0x10b0
#define DROP_REARM		BIT(15)

#define TICKS(microseconds) ((microseconds) * (T5_CLOCK_KHZ / 1000))
#define TIMER_PAIR(first, second) (TIMERVALUE0_V(TICKS(first)) | TIMERVALUE1_V(TICKS(second)))
#define FOR_EACH_PF(nibble) ((nibble) * 0x11111111U)

/* The registers that the model knows, as a firmware that has configured itself leaves them. */
static const struct {
	u32 address, value;
	unsigned int more;	/* registers that follow */
} known[] = {
	{ PL_WHOAMI_A, T5_PF << SOURCEPF_S, 0 },
	{ PL_REV_A, 1, 0 },
	{ PL_INT_CAUSE_A, 0, 0 },
	{ PL_INT_ENABLE_A, SGE_F, 0 },
	{ PL_INT_MAP0_A, 0, 0 },
	{ MYPF_REG(PL_PF_INT_CAUSE_A), 0, 1 },
	{ MYPF_REG(SGE_PF_KDOORBELL_A), 0, 1 },
	{ MAILBOX_DATA, 0, MBOX_LEN / 4 },
	{ PCIE_FW_A, PCIE_FW_INIT_F | PCIE_FW_MASTER_VLD_F | PCIE_FW_MASTER_V(T5_PF), 0 },
	{ PCIE_FW_REG(PCIE_FW_PF_A, PCIE_FW_PF_DEVLOG), PCIE_FW_PF_DEVLOG_ADDR16_V(0x100), 0 },
	{ PCIE_MEM_ACCESS_BASE_WIN_A, 0, 2 * MEMORY_WINDOWS - 1 },
	{ MA_EDRAM0_BAR_A, EDRAM0_SIZE_V(MEMORY_SIZE >> 20), 0 },
	{ MA_EDRAM1_BAR_A, 0, 1 },
	{ MA_TARGET_MEM_ENABLE_A, EDRAM0_ENABLE_F, 0 },
	{ SF_DATA_A, 0, 1 },
	{ DBG_GPIO_EN_A, 0, 0 },

	{ SGE_CONTROL_A, RXPKTCPLMODE_F | PKTSHIFT_V(2) | GLOBALENABLE_F, 0 },
	{ SGE_CONTROL2_A, INGPACKBOUNDARY_V(INGPACKBOUNDARY_64B_X), 0 },
	{ SGE_HOST_PAGE_SIZE_A, FOR_EACH_PF(2), 0 },
	{ SGE_EGRESS_QUEUES_PER_PAGE_PF_A, FOR_EACH_PF(QUEUES_PER_PAGE_LOG), 0 },
	{ SGE_INGRESS_QUEUES_PER_PAGE_PF_A, FOR_EACH_PF(QUEUES_PER_PAGE_LOG), 0 },
	{ SGE_FL_BUFFER_SIZE0_A, 4096, 1 },
	{ SGE_FL_BUFFER_SIZE2_A, 1536, 0 },
	{ SGE_FL_BUFFER_SIZE3_A, 9024, 0 },
	{ SGE_TIMER_VALUE_0_AND_1_A, TIMER_PAIR(5, 10), 0 },
	{ SGE_TIMER_VALUE_2_AND_3_A, TIMER_PAIR(20, 50), 0 },
	{ SGE_TIMER_VALUE_4_AND_5_A, TIMER_PAIR(100, 200), 0 },
	{ SGE_INGRESS_RX_THRESHOLD_A,
	  THRESHOLD_0_V(1) | THRESHOLD_1_V(8) | THRESHOLD_2_V(16) | THRESHOLD_3_V(32), 0 },
	{ SGE_CONM_CTRL_A, EGRTHRESHOLDPACKING_V(16), 0 },
	{ SGE_INT_CAUSE1_A, 0, 0 },
	{ SGE_INT_CAUSE2_A, 0, 0 },
	{ SGE_INT_CAUSE3_A, 0, 1 },
	{ SGE_INT_CAUSE5_A, 0, 0 },
	{ SGE_ERROR_STATS_A, 0, 0 },
	{ SGE_STAT_CFG_A, 0, 0 },
	{ SGE_DEBUG_INDEX_A, 0, 2 },
	{ SGE_DBFIFO_STATUS_A, 0, 3 },
	{ SGE_DBFIFO_STATUS2_A, 0, 0 },

	{ LE_DB_CONFIG_A, ASLIPCOMPEN_F, 0 },
	{ LE_3_DB_HASH_MASK_GEN_IPV4_T6_A, 0, 1 },
	{ MPS_CMN_CTL_A, (T5_PORTS / 2) << NUMPORTS_S, 0 },
	{ MPS_T5_TRC_RSS_CONTROL_A, 0, 0 },
	{ MPS_STAT_CTL_A, 0, 0 },
	{ MPS_STAT_RX_BG_0_MAC_DROP_FRAME_L, 0, 31 },
	{ T5_PORT_REG(0, MPS_PORT_STAT_TX_PORT_BYTES_L), 0, 0x100 },
	{ T5_PORT_REG(1, MPS_PORT_STAT_TX_PORT_BYTES_L), 0, 0x100 },
	{ TP_TIMER_RESOLUTION_A, 0, 0 },
	{ TP_PARA_REG2_A, 0, 0 },
	{ TP_MTU_TABLE_A, 0, 0 },
	{ TP_PIO_ADDR_A, 0, 1 },
	{ TP_MIB_INDEX_A, 0, 1 },
	{ ULP_RX_ISCSI_LLIMIT_A, 0, 3 },
};

u16 mtu_table[NMTUS] = {
	88, 256, 512, 576, 808, 1024, 1280, 1488, 1500, 2002, 2048, 4096, 4352, 8192, 9000, 9600
};

static u32 file[REGS_SIZE / 4];
static bool familiar[REGS_SIZE / 4];
static u64 errors_acknowledged;

#define REG(address) file[(address) / 4]

u32 reg(u32 address)
{
	return REG(address);
}

void regs_start(void)
{
	counter_register(&errors_acknowledged, "sge_errors_acknowledged");
}

void regs_reset(void)
{
	memset(file, 0, sizeof(file));
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		for (u32 at = known[i].address / 4, n = 0; n <= known[i].more; n++) {
			file[at + n] = known[i].value;
			familiar[at + n] = true;
		}
	}
	REG(MAILBOX_CONTROL) = MBOWNER_V(MBOX_OWNER_DRV);
}

void regs_raise_sge_error(u32 cause_register, u32 bits)
{
	REG(cause_register) |= bits;
	REG(PL_INT_CAUSE_A) |= SGE_F;
	if (REG(PL_INT_MAP0_A) & BIT(T5_PF))
		pci_interrupt(0);
}

void regs_report_dropped(u32 doorbell)
{
	REG(DROPPED_DOORBELL) = doorbell;
	REG(SGE_DOORBELL_CONTROL_A) |= DROPPED_DB_F;
	regs_raise_sge_error(SGE_INT_CAUSE3_A, ERR_DROPPED_DB_F);
}

static u32 read_tcp_counter(u32 index)
{
	bool ipv6 = index >= TP_MIB_TCP_V6OUT_RST_A;
	const struct tcp_counters *counters = &tcp_counters[ipv6];
	unsigned int shift = index % 2 ? 0 : 32;

	if (ipv6)
		index -= TP_MIB_TCP_V6OUT_RST_A - TP_MIB_TCP_OUT_RST_A;
	switch (index) {
	case TP_MIB_TCP_OUT_RST_A:
		return counters->resets;
	case TP_MIB_TCP_IN_SEG_HI_A ... TP_MIB_TCP_IN_SEG_LO_A:
		return counters->received >> shift;
	case TP_MIB_TCP_OUT_SEG_HI_A ... TP_MIB_TCP_OUT_SEG_LO_A:
		return counters->sent >> shift;
	case TP_MIB_TCP_RXT_SEG_HI_A ... TP_MIB_TCP_RXT_SEG_LO_A:
		return counters->retransmitted >> shift;
	}
	return 0;
}

u32 regs_read_indirect(u32 window, u32 index)
{
	if (window == TP_MIB_INDEX_A)
		return read_tcp_counter(index);
	return index == TP_VLAN_PRI_MAP_A ? PORT_F | VLAN_F | PROTOCOL_F : 0;
}

/* The word of adapter memory that shows at @offset, if a window is open there. */
static u32 *through_window(u32 offset)
{
	for (int i = 0; i < MEMORY_WINDOWS; i++) {
		u32 window = REG(PCIE_MEM_ACCESS_REG(PCIE_MEM_ACCESS_BASE_WIN_A, i));
		u32 position = REG(PCIE_MEM_ACCESS_REG(PCIE_MEM_ACCESS_OFFSET_A, i)) & ~0x7f;
		u32 within = offset - (PCIEOFST_G(window) << PCIEOFST_SHIFT_X);

		if (!window || BIR_G(window) || within >> WINDOW_SHIFT_X >> WINDOW_G(window) % 32)
			continue;
		if ((u64)position + within < MEMORY_SIZE)
			return (u32 *)(adapter_memory + position + within);
		violation("memory-range", "window %d is at %#x", i, position);
	}
	return NULL;
}

static void refresh_port_counters(void)
{
	for (int i = 0; i < T5_PORTS; i++) {
		const struct port *port = &ports[i];
		u32 *base = &REG(T5_PORT_BASE(i));

		memcpy(base + MPS_PORT_STAT_TX_PORT_BYTES_L / 4, &port->sent.bytes, 8);
		memcpy(base + MPS_PORT_STAT_TX_PORT_FRAMES_L / 4, &port->sent.frames, 8);
		memcpy(base + MPS_PORT_STAT_RX_PORT_BYTES_L / 4, &port->received.bytes, 8);
		memcpy(base + MPS_PORT_STAT_RX_PORT_FRAMES_L / 4, &port->received.frames, 8);
	}
}

static void meet(u32 offset)
{
	if (!familiar[offset / 4])
		note("register %#x is not modelled; it keeps what is written", offset);
	familiar[offset / 4] = true;
}

static u32 read_word(u32 offset)
{
	const u32 *memory = through_window(offset);

	if (memory)
		return *memory;
	meet(offset);
	if (offset == TP_PIO_DATA_A || offset == TP_MIB_DATA_A)
		return regs_read_indirect(offset - 4, REG(offset - 4));
	if (offset >= T5_PORT0_BASE)
		refresh_port_counters();
	return REG(offset);
}

/* Each eight bytes of a command are one little-endian number in the mailbox. */
static void swap_mailbox(void *to, const void *from)
{
	for (int i = 0; i < MBOX_LEN; i++)
		((u8 *)to)[i] = ((const u8 *)from)[i ^ 7];
}

static void write_mailbox_control(u32 value)
{
	__be64 command[MBOX_LEN / 8];

	REG(MAILBOX_CONTROL) = MBOWNER_V(MBOX_OWNER_DRV);
	if (MBOWNER_G(value) != MBOX_OWNER_FW || !(value & MBMSGVALID_F))
		return;
	swap_mailbox(command, &REG(MAILBOX_DATA));
	firmware_execute(command);
	swap_mailbox(&REG(MAILBOX_DATA), command);
	REG(MAILBOX_CONTROL) |= MBMSGVALID_F;
}

static void write_mtu_table(u32 value)
{
	unsigned int index = GET(value, MTUINDEX, 8);

	if (index < NMTUS)
		mtu_table[index] = MTUVALUE_G(value);
	else
		REG(TP_MTU_TABLE_A) = MTUVALUE_V(mtu_table[MTUVALUE_G(value) % NMTUS]);
}

static void write_word(u32 offset, u32 value)
{
	u32 *memory = through_window(offset);

	if (memory) {
		*memory = value;
		return;
	}
	meet(offset);
	switch (offset) {
	case MYPF_REG(SGE_PF_KDOORBELL_A):
		sge_doorbell(0, value);
		break;
	case MYPF_REG(SGE_PF_GTS_A):
		sge_go_to_sleep(0, value);
		break;
	case MAILBOX_CONTROL:
		write_mailbox_control(value);
		break;
	case SF_OP_A:
		flash_operate(value, &REG(SF_DATA_A));
		break;
	case TP_MTU_TABLE_A:
		write_mtu_table(value);
		break;
	case DROP_CONTROL:
		if (value & DROP_REARM)
			REG(DROPPED_DOORBELL) = 0;
		break;
	case SGE_INT_CAUSE3_A:
		errors_acknowledged += __builtin_popcount(REG(offset) & value);
		fallthrough;
	case SGE_INT_CAUSE1_A:
	case PL_INT_CAUSE_A:
	case MYPF_REG(PL_PF_INT_CAUSE_A):
		REG(offset) &= ~value;
		break;
	default:
		REG(offset) = value;
	}
}

static bool access_is_sound(u32 offset, unsigned int size)
{
	if (size >= 4 && offset % size == 0)
		return true;
	violation("register-access", "%u bytes at %#x", size, offset);
	return false;
}

u64 regs_read(u32 offset, unsigned int size)
{
	if (!access_is_sound(offset, size))
		return ~0ULL;
	return read_word(offset) | (size == 8 ? (u64)read_word(offset + 4) << 32 : 0);
}

void regs_write(u32 offset, unsigned int size, u64 value)
{
	if (!access_is_sound(offset, size))
		return;
	write_word(offset, value);
	if (size == 8)
		write_word(offset + 4, value >> 32);
}
