// SPDX-License-Identifier: GPL-2.0
/*
 * The link layer of an InfiniBand port.
 *
 *	state	is entered by			sends		receives
 *	Down	losing the carrier		nothing		nothing
 *	Init	gaining it			VL15		VL15
 *	Armed	the subnet manager, from Init	VL15		all
 *	Active	the same, from Armed		all		all
 */
#include "ib_port.h"
#include "transport.h"

#define LRH_SIZE	8
#define BTH_SIZE	12
#define ICRC_SIZE	4
#define VCRC_SIZE	2
/* The longest headers: a GRH, and those of a masked atomic. */
#define MAX_HEADERS	(LRH_SIZE + 40 + BTH_SIZE + 44)
#define MAX_PACKET	(MAX_HEADERS + (128 << CAP_IB_MTU) + ICRC_SIZE)

#define PERMISSIVE_LID		0xffff
/* Long enough for a slow guest to send the reply that agrees to the link's end. */
#define RETRAIN_DELAY	(200 * NSEC_PER_MSEC)

enum {
	LRH_VL		= BITS8(0, 7, 4),
	LRH_VERSION	= BITS8(0, 3, 0),
	LRH_DLID	= BYTES(2, 2),
	LRH_WORDS	= BITS16(4, 10, 0),
};

bool port_has_lid(const struct port *port, u16 lid)
{
	return port->ib.lid && lid >> port->ib.lmc == port->ib.lid >> port->ib.lmc;
}

void port_vl15_dropped(struct port *port)
{
	pma_count(port, PMA_VL15_DROPPED);
}

static bool is_multicast(u16 lid)
{
	return lid >= FIRST_MULTICAST_LID && lid != PERMISSIVE_LID;
}

static bool state_allows(const struct port *port, const u8 *packet, enum ib_port_state for_data)
{
	unsigned int vl = field_get(packet, LRH_VL);

	if (vl == MANAGEMENT_VL)
		return port->ib.state >= IB_PORT_INIT;
	return port->ib.state >= for_data &&
	       vl < BIT(field_get(port->agents->info, PORT_OPERATIONAL_VLS) - 1);
}

static bool fits_mtu(const struct port *port, size_t len)
{
	return len <= MAX_HEADERS + (128U << port->ib.neighbor_mtu) + ICRC_SIZE;
}

void ib_send(struct port *port, const u8 *packet, size_t len)
{
	u8 whole[MAX_PACKET + VCRC_SIZE];
	__le16 vcrc;

	if (len < LRH_SIZE || !fits_mtu(port, len) ||
	    !state_allows(port, packet, IB_PORT_ACTIVE)) {
		pma_count(port, PMA_SEND_DISCARDS);
		return;
	}
	vcrc = htole16(crc16_infiniband(0, packet, len));
	memcpy(whole, packet, len);
	memcpy(whole + len, &vcrc, VCRC_SIZE);
	if (!wire_send(port->wire, whole, len + VCRC_SIZE)) {
		pma_count(port, PMA_SEND_DISCARDS);
		return;
	}
	port->agents->counters[PMA_SENT_WORDS] += len / sizeof(u32);
	pma_count(port, PMA_SENT);
	pma_count(port, is_multicast(field_get(packet, LRH_DLID)) ? PMA_SENT_MULTICAST :
								    PMA_SENT_UNICAST);
}

static bool well_formed(const struct port *port, const u8 *packet, size_t len)
{
	__le16 vcrc;

	if (len < LRH_SIZE + BTH_SIZE + ICRC_SIZE + VCRC_SIZE)
		return false;
	len -= VCRC_SIZE;
	memcpy(&vcrc, packet + len, VCRC_SIZE);
	return le16toh(vcrc) == crc16_infiniband(0, packet, len) && fits_mtu(port, len) &&
	       !field_get(packet, LRH_VERSION) && field_get(packet, LRH_WORDS) * sizeof(u32) == len;
}

static bool addressed_to(const struct port *port, const u8 *packet)
{
	u16 dlid = field_get(packet, LRH_DLID);

	if (field_get(packet, LRH_VL) == MANAGEMENT_VL)
		return dlid == PERMISSIVE_LID || port_has_lid(port, dlid);
	return is_multicast(dlid) || port_has_lid(port, dlid);
}

void ib_receive(struct port *port, const u8 *packet, size_t len)
{
	if (!well_formed(port, packet, len) || !addressed_to(port, packet)) {
		pma_count(port, PMA_RECEIVE_ERRORS);
		return;
	}
	if (!state_allows(port, packet, IB_PORT_ARMED))
		return;

	/* Data shows that the far end is active, which an armed port takes as its own cue. */
	if (port->ib.state == IB_PORT_ARMED && field_get(packet, LRH_VL) != MANAGEMENT_VL) {
		port->ib.state = IB_PORT_ACTIVE;
		port_raise_change(port, true);
	}
	len -= VCRC_SIZE;
	port->agents->counters[PMA_RECEIVED_WORDS] += len / sizeof(u32);
	pma_count(port, PMA_RECEIVED);
	pma_count(port, is_multicast(field_get(packet, LRH_DLID)) ? PMA_RECEIVED_MULTICAST :
								    PMA_RECEIVED_UNICAST);
	transport_receive(port, packet, len);
}

static unsigned int highest_bit(unsigned int mask)
{
	return mask ? 1U << (31 - __builtin_clz(mask)) : 0;
}

/* The cable carries no offers, so a port takes the best that it has enabled itself. */
static void train(struct ib_port *agents)
{
	u8 *info = agents->info;
	unsigned int speed = highest_bit(field_get(info, PORT_SPEEDS_ENABLED));
	unsigned int extended = highest_bit(field_get(info, PORT_EXT_SPEEDS_ENABLED));

	field_set(info, PORT_WIDTH, highest_bit(field_get(info, PORT_WIDTHS_ENABLED)));
	field_set(info, PORT_SPEED, speed);
	field_set(info, PORT_EXT_SPEED, extended);
	agents->fdr10_active = agents->fdr10_enabled && !extended && speed == BIT(SPEED_QDR);
}

void ib_link_update(struct port *port)
{
	bool up = wire_carrier(port->wire), was_up = port->ib.state != IB_PORT_DOWN;

	if (up == was_up)
		return;
	port->ib.state = up ? IB_PORT_INIT : IB_PORT_DOWN;
	if (up) {
		train(port->agents);
	} else {
		pma_count(port, PMA_LINK_DOWNED);
		port_raise_change(port, false);
	}
}

static void enable(struct port *port, bool on)
{
	wire_enable(port->wire, on);
	ib_link_update(port);
}

void ib_link_switch(struct port *port)
{
	enable(port, port->open && !port->agents->disabled);
}

static void retrain(struct timer *timer)
{
	struct port *port = container_of(timer, struct ib_port, retrain)->port;

	enable(port, false);
	ib_link_switch(port);
}

void ib_link_retrain(struct port *port)
{
	port->agents->retrain.fire = retrain;
	timer_start(&port->agents->retrain, RETRAIN_DELAY);
}
