/* SPDX-License-Identifier: GPL-2.0 */
/* A port: its tables and state, and the way to its cable. */
#ifndef CX3_PORT_H
#define CX3_PORT_H

#include "cmd.h"

#define ETHERTYPE_ROCE	0x8915
#define NO_VLAN		0xffff

enum link_layer {
	LINK_INFINIBAND	= 1,
	LINK_ETHERNET	= 2,
};

enum ib_port_state {
	IB_PORT_DOWN	= 1,
	IB_PORT_INIT	= 2,
	IB_PORT_ARMED	= 3,
	IB_PORT_ACTIVE	= 4,
};

enum gid_type {
	GID_PLAIN,	/* in a GRH: InfiniBand, or RoCE v1 */
	GID_ROCE_V2_IPV4,
	GID_ROCE_V2_IPV6,
};

struct gid {
	u8 raw[16];
	enum gid_type type;
};

/* What the subnet manager has set. */
struct ib_settings {
	enum ib_port_state state;
	u16 lid;
	u8 lmc;
	u8 neighbor_mtu;
	u8 sl_to_vl[16];
	u16 pkeys[CAP_PKEYS];
};

struct port {
	struct device *dev;
	u8 number;			/* from 1 */
	enum link_layer link_layer;
	struct wire *wire;
	bool open;			/* between INIT_PORT and CLOSE_PORT */
	struct ib_settings ib;
	struct ib_port *agents;		/* an Ethernet port answers MADs too */
	struct eth_port *eth;		/* NULL on InfiniBand */
};

/* The port with this @number, or NULL. */
struct port *port_find(struct device *dev, u32 number);

/* Table entries, on either link layer. False or NULL if out of range or empty. */
bool port_gid(const struct port *port, u32 index, struct gid *gid);
const u8 *port_mac(const struct port *port, u32 index);
/* A VLAN id, NO_VLAN for index 0, or -1 for an empty entry. */
int port_vlan(const struct port *port, u32 index);
/* Entry 0 of an Ethernet port is 0xffff. Out of range gives 0. */
u16 port_pkey(const struct port *port, u32 index);

/* The index of this GID with this type, or -1. */
int port_find_gid(const struct port *port, const struct gid *gid);
bool port_has_mac(const struct port *port, const u8 *mac);
bool port_has_lid(const struct port *port, u16 lid);

/*
 * Send a whole Ethernet frame without its FCS, or an InfiniBand packet from LRH
 * to ICRC. It is counted, or dropped if the port's state or MTU forbids it.
 */
void port_transmit(struct port *port, const u8 *packet, size_t len);

/* A sender of many packets stops when this is true, until transport_resume(). */
bool port_congested(struct port *port);

/* What the agents are told of a packet that was dropped for its key. */
struct bad_key {
	u32 key;
	u8 sl;
	u16 slid, dlid;
	u32 source_qpn, dest_qpn;
	u8 sgid[16], dgid[16];		/* zeroes without a GRH */
};

/* Count the packet, and send the subnet manager a trap. */
void port_bad_pkey(struct port *port, const struct bad_key *packet);
void port_bad_qkey(struct port *port, const struct bad_key *packet);

/* A packet was dropped for its ICRC or because it is malformed. */
void port_receive_error(struct port *port);
/* An SMP was dropped for want of a receive request. */
void port_vl15_dropped(struct port *port);

extern const struct command_spec port_commands[];

void port_create(struct device *dev, unsigned int number, enum wire_medium medium);
/* Close the port without an event, and forget all that was set. */
void port_reset(struct port *port);
void port_raise_change(struct port *port, bool active);

/* The port that the low byte of @cmd's input modifier names; if NULL, that has been reported. */
struct port *port_of_command(struct device *dev, const struct command *cmd);

#endif
