/* SPDX-License-Identifier: GPL-2.0 */
/* Performance management: a port's counters (IBA volume 1, 16.1). */
#ifndef _RDMA_IB_PMA_H
#define _RDMA_IB_PMA_H

#include <rdma/ib_mad.h>

#define IB_PMA_CLASS_PORT_INFO		IB_MGMT_CLASSPORTINFO_ATTR_ID
#define IB_PMA_PORT_COUNTERS		cpu_to_be16(0x12)
#define IB_PMA_PORT_COUNTERS_EXT	cpu_to_be16(0x1d)

/* In ClassPortInfo: the 64-bit counters exist, with or without the last four. */
#define IB_PMA_CLASS_CAP_EXT_WIDTH		cpu_to_be16(BIT(9))
#define IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF	cpu_to_be16(BIT(10))

struct ib_pma_mad {
	struct ib_mad_hdr mad_hdr;
	u8 reserved[40];
	u8 data[192];
} __packed;

/* Data is counted in words of four bytes. A counter stops at its highest value. */
struct ib_pma_portcounters {
	u8 reserved;
	u8 port_select;
	__be16 counter_select;

	__be16 symbol_error_counter;
	u8 link_error_recovery_counter;
	u8 link_downed_counter;
	__be16 port_rcv_errors;
	__be16 port_rcv_remphys_errors;
	__be16 port_rcv_switch_relay_errors;
	__be16 port_xmit_discards;
	u8 port_xmit_constraint_errors;
	u8 port_rcv_constraint_errors;
	u8 reserved1;
	u8 link_overrun_errors;		/* link integrity errors above, buffer overruns below */
	__be16 reserved2;
	__be16 vl15_dropped;

	__be32 port_xmit_data;
	__be32 port_rcv_data;
	__be32 port_xmit_packets;
	__be32 port_rcv_packets;
	__be32 port_xmit_wait;
} __packed;

struct ib_pma_portcounters_ext {
	u8 reserved;
	u8 port_select;
	__be16 counter_select;
	__be32 reserved1;

	__be64 port_xmit_data;
	__be64 port_rcv_data;
	__be64 port_xmit_packets;
	__be64 port_rcv_packets;

	__be64 port_unicast_xmit_packets;
	__be64 port_unicast_rcv_packets;
	__be64 port_multicast_xmit_packets;
	__be64 port_multicast_rcv_packets;
} __packed;

#endif
