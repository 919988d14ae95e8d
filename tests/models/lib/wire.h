/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A port's cable: a stream of frames, each after its length as a big-endian
 * 32-bit number, which is what QEMU's "-netdev socket" speaks.
 *
 * An Ethernet frame has no FCS. An InfiniBand packet runs from its LRH to its
 * VCRC; the library wraps it in an Ethernet header, so that a port of the other
 * kind never takes it for its own.
 */
#ifndef MODEL_WIRE_H
#define MODEL_WIRE_H

#include "base.h"

#define WIRE_MAX_FRAME 16384

enum wire_medium {
	WIRE_ETHERNET,
	WIRE_INFINIBAND,
};

struct wire;

struct wire_ops {
	/* Only while there is a carrier. The model may scribble on @frame. */
	void (*receive)(void *context, u8 *frame, size_t size);
	/* Optional. wire_has_room() was false, and is true again. */
	void (*room)(void *context);
	/* Optional. wire_carrier() has changed. */
	void (*carrier)(void *context, bool up);
};

/*
 * Takes the cable of @port, counted from 1; a port without one never has a
 * carrier. It starts disabled, with the medium that --port-types gave it.
 */
struct wire *wire_open(unsigned int port, const struct wire_ops *ops, void *context);

enum wire_medium wire_medium(const struct wire *wire);

/* Switches the port's transceiver on or off. */
void wire_enable(struct wire *wire, bool on);

/*
 * The cable is plugged in and this end enabled. On InfiniBand, the far end must
 * be an enabled InfiniBand port too.
 */
bool wire_carrier(const struct wire *wire);

/* Whether there is a cable, plugged in, whatever the transceivers do. */
bool wire_plugged(const struct wire *wire);

/*
 * Sending never blocks. A source of bulk data stops while there is no room and
 * goes on from ops->room(); replies such as ACKs need not ask, since the queue
 * takes several megabytes more. Beyond that, and without a carrier, the frame is
 * dropped and counted, and the result is false.
 */
bool wire_has_room(struct wire *wire);
bool wire_send(struct wire *wire, const void *frame, size_t size);

#endif
