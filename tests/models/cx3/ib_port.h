/* SPDX-License-Identifier: GPL-2.0 */
/* A port that is InfiniBand: its link, and what its agents keep. */
#ifndef CX3_IB_PORT_H
#define CX3_IB_PORT_H

#include "mad.h"

#define MANAGEMENT_VL		15
#define FIRST_MULTICAST_LID	0xc000

/* The attribute PortInfo. */
enum {
	PORT_MKEY		= BYTES(0, 8),
	PORT_GID_PREFIX		= BYTES(8, 8),
	PORT_LID		= BYTES(16, 2),
	PORT_SM_LID		= BYTES(18, 2),
	PORT_CAPABILITIES	= BYTES(20, 4),
	PORT_MKEY_LEASE		= BYTES(26, 2),
	PORT_LOCAL_NUMBER	= BYTES(28, 1),
	PORT_WIDTHS_ENABLED	= BYTES(29, 1),
	PORT_WIDTHS		= BYTES(30, 1),
	PORT_WIDTH		= BYTES(31, 1),
	PORT_SPEEDS		= BITS8(32, 7, 4),
	PORT_STATE		= BITS8(32, 3, 0),
	PORT_PHYSICAL_STATE	= BITS8(33, 7, 4),
	PORT_DOWN_DEFAULT	= BITS8(33, 3, 0),
	PORT_MKEY_PROTECTION	= BITS8(34, 7, 6),
	PORT_LMC		= BITS8(34, 2, 0),
	PORT_SPEED		= BITS8(35, 7, 4),
	PORT_SPEEDS_ENABLED	= BITS8(35, 3, 0),
	PORT_NEIGHBOR_MTU	= BITS8(36, 7, 4),
	PORT_SM_SL		= BITS8(36, 3, 0),
	PORT_VL_CAP		= BITS8(37, 7, 4),
	PORT_VL_HIGH_LIMIT	= BYTES(38, 1),
	PORT_HIGH_WEIGHTS	= BYTES(39, 1),
	PORT_LOW_WEIGHTS	= BYTES(40, 1),
	PORT_INIT_TYPE_REPLY	= BITS8(41, 7, 4),
	PORT_MTU_CAP		= BITS8(41, 3, 0),
	PORT_OPERATIONAL_VLS	= BITS8(43, 7, 4),
	PORT_MKEY_VIOLATIONS	= BYTES(44, 2),
	PORT_PKEY_VIOLATIONS	= BYTES(46, 2),
	PORT_QKEY_VIOLATIONS	= BYTES(48, 2),
	PORT_GUID_CAP		= BYTES(50, 1),
	PORT_REREGISTER		= BITS8(51, 7, 7),
	PORT_SUBNET_TIMEOUT	= BITS8(51, 4, 0),
	PORT_RESPONSE_TIME	= BITS8(52, 4, 0),
	PORT_ERROR_THRESHOLDS	= BYTES(53, 1),
	PORT_EXT_SPEED		= BITS8(62, 7, 4),
	PORT_EXT_SPEEDS		= BITS8(62, 3, 0),
	PORT_EXT_SPEEDS_ENABLED	= BITS8(63, 4, 0),
};

enum {
	WIDTH_1X	= 1 << 0,
	WIDTH_4X	= 1 << 1,
};

enum physical_state {
	PHYSICAL_SLEEP		= 1,
	PHYSICAL_POLLING	= 2,
	PHYSICAL_DISABLED	= 3,
	PHYSICAL_LINK_UP	= 5,
};

/* The counters of the performance agent. */
enum pma_counter {
	PMA_LINK_DOWNED,
	PMA_RECEIVE_ERRORS,
	PMA_SEND_DISCARDS,
	PMA_VL15_DROPPED,
	PMA_SENT_WORDS,
	PMA_RECEIVED_WORDS,
	PMA_SENT,
	PMA_RECEIVED,
	PMA_SENT_UNICAST,
	PMA_RECEIVED_UNICAST,
	PMA_SENT_MULTICAST,
	PMA_RECEIVED_MULTICAST,
	PMA_COUNTERS
};

enum trap_kind {
	TRAP_LOCAL_CHANGE,
	TRAP_BAD_MKEY,
	TRAP_BAD_PKEY,
	TRAP_BAD_QKEY,
	TRAP_KINDS
};

/* A trap that the subnet manager has yet to repress. */
struct trap {
	struct port *port;
	struct timer repeat;
	unsigned int sends_left;
	u8 mad[MAD_SIZE];
};

/**
 * struct ib_port - what a port's agents keep
 * @port: the port
 * @info: PortInfo; the port's struct ib_settings follows it
 * @guids: the GUID table, where 0 is an empty entry
 * @weights: the low and the high table of VL arbitration
 * @fdr10_enabled: the link may train to Mellanox's own speed
 * @fdr10_active: it has
 * @disabled: the subnet manager has switched the link off
 * @retrain: takes the link down at the subnet manager's word, and up again
 * @lease: ends the M_Key's protection if its owner stays away after a violation
 * @traps: the last of each kind
 * @trap_id: the transaction id of the last trap
 * @counters: since the reset
 * @cleared: @counters when PortCounters, and PortCountersExtended, were last cleared
 */
struct ib_port {
	struct port *port;
	u8 info[SMP_DATA_SIZE];
	u64 guids[CAP_GIDS];
	u8 weights[2][2 * CAP_VLS];
	bool fdr10_enabled;
	bool fdr10_active;
	bool disabled;
	struct timer retrain;
	struct timer lease;
	struct trap traps[TRAP_KINDS];
	u32 trap_id;
	u64 counters[PMA_COUNTERS];
	u64 cleared[2][PMA_COUNTERS];
};

static inline void pma_count(struct port *port, enum pma_counter counter)
{
	port->agents->counters[counter]++;
}

/* port_info.c */
void ib_port_reset(struct port *port);
enum cmd_status ib_set_port(struct port *port, const struct command *cmd);
void port_info_get(const struct port *port, u8 *data);
enum mad_status port_info_set(struct port *port, const u8 *data, bool extended_speeds);

enum management_change {
	CHANGE_GUIDS		= 0x14,
	CHANGE_PORT_INFO	= 0x15,
	CHANGE_PKEYS		= 0x16,
	CHANGE_SL_TO_VL		= 0x17,
};

/* Tell the driver what the subnet manager has changed. The event's @data lacks the port. */
void management_event(struct port *port, enum management_change change, u8 *data);

/* ib_link.c */
void ib_send(struct port *port, const u8 *packet, size_t len);
void ib_receive(struct port *port, const u8 *packet, size_t len);
/* Follow the cable's carrier. */
void ib_link_update(struct port *port);
/* Follow INIT_PORT and CLOSE_PORT. */
void ib_link_switch(struct port *port);
/* Take the link down once the reply has left, and up again unless it is disabled. */
void ib_link_retrain(struct port *port);

/* trap.c */
void trap_local_change(struct port *port, bool description_changed);
void trap_bad_mkey(struct port *port, const u8 *smp, u16 slid);
void trap_repress(struct port *port, const u8 *smp);

#endif
