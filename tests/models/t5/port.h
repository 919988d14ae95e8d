/* SPDX-License-Identifier: GPL-2.0 */
/* The Ethernet ports. Each has one virtual interface, which filters what arrives. */
#ifndef T5_PORT_H
#define T5_PORT_H

#include "t5.h"

#define PORT_MAC_FILTERS 128
#define VLAN_TAG_SIZE 4

struct traffic {
	u64 frames, bytes;
};

/* What the driver has set, and a reset takes back. */
struct interface {
	bool allocated, enabled;
	bool promiscuous, all_multicast, hashes, strips_vlan;
	u16 mtu;
	u8 source_mac[ETH_ALEN];	/* of offloaded connections */
	u8 filters[PORT_MAC_FILTERS][ETH_ALEN];	/* a free one is all zeroes */
	u32 rss_word;			/* names the queue for every frame */
};

struct port {
	struct wire *wire;
	u8 factory_mac[ETH_ALEN];
	struct interface vi;
	struct traffic sent, received;
};

extern struct port ports[T5_PORTS];

static inline unsigned int port_index(const struct port *port)
{
	return port - ports;
}

/* The port's row in the table of source addresses. */
static inline unsigned int port_smac_index(const struct port *port)
{
	return 2 * (port_index(port) + 1);
}

void ports_start(u32 serial);
void ports_reset(void);

/* Hands a frame to the offloaded connection that it is for, or else to the host. */
void port_deliver(struct port *port, u8 *frame, size_t size);

/* Sends @frame, with a VLAN tag put in unless @vlan is negative. */
void port_send(struct port *port, const u8 *frame, size_t size, int vlan);

#endif
