/* SPDX-License-Identifier: GPL-2.0 */
/* A port that is Ethernet: its tables, its statistics and the way of a frame through it. */
#ifndef CX3_ETH_PORT_H
#define CX3_ETH_PORT_H

#include <net/ethernet.h>

#include "port.h"

#define VLAN_TAG_SIZE	4
#define ETH_LONGEST_FRAME (CAP_ETH_MTU + ETHER_HDR_LEN + 2 * VLAN_TAG_SIZE + ETHER_CRC_LEN)
#define ETH_STATS_SIZE	0xbac

/**
 * struct eth_port - what the driver has set, and what has passed
 * @max_frame: the longest frame, with its FCS
 * @roce_v2: UDP to the adapter's RoCE port is RoCE
 * @macs: the MAC table, as the driver wrote it
 * @vlans: the VLAN table, likewise
 * @gids: the GID table; an empty entry is all zeroes
 * @stats: as DUMP_ETH_STATS gives them
 */
struct eth_port {
	u16 max_frame;
	bool roce_v2;
	u8 macs[CAP_MACS][8];
	u8 vlans[CAP_VLANS][4];
	struct gid gids[CAP_GIDS];
	u8 stats[ETH_STATS_SIZE];
};

static inline bool mac_is_group(const u8 *mac)
{
	return mac[0] & 1;
}

static inline bool frame_has_vlan(const u8 *frame, size_t len)
{
	return len >= ETHER_HDR_LEN + VLAN_TAG_SIZE &&
	       get_be16(frame + 2 * ETHER_ADDR_LEN) == ETHERTYPE_VLAN;
}

extern const struct command_spec eth_commands[];

void eth_port_reset(struct port *port);
enum cmd_status eth_set_port(struct port *port, const struct command *cmd);

void eth_send(struct port *port, const u8 *frame, size_t len);
void eth_receive(struct port *port, const u8 *frame, size_t len);

/*
 * The QP that takes the IP packet at @ip (NULL if the frame is none) in the place
 * of the RSS QP with this @context.
 */
u32 rss_choose(const u8 *context, const u8 *ip, size_t len, u32 *hash);

/* Each is its offset in the statistics. */
enum eth_error {
	ETH_BAD_CRC		= 0xb8c,
	ETH_RUNT		= 0xb90,
	ETH_UNWANTED		= 0xb98,
	ETH_NO_BUFFER		= 0xb9c,
	ETH_TOO_LONG		= 0xba0,
	ETH_NOT_SENT		= 0xba8,
};

void eth_count_error(struct eth_port *eth, enum eth_error error);
void eth_count_sent(struct eth_port *eth, const u8 *frame, size_t len);
void eth_count_received(struct eth_port *eth, const u8 *frame, size_t len);

#endif
