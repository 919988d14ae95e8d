// SPDX-License-Identifier: GPL-2.0
/*
 * InfiniBand travels under the two EtherTypes that IEEE 802 sets aside for
 * experiments: one for packets, and one by which a port tells the far end whether
 * it is there, in the place of link training.
 */
#include <fcntl.h>
#include <limits.h>
#include <net/ethernet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "internal.h"

#define TYPE_IB_PACKET 0x88b5
#define TYPE_IB_SIGNAL 0x88b6
#define TYPE_OFFSET offsetof(struct ether_header, ether_type)

#define LENGTH_SIZE 4
/* QEMU sends no more, so anything longer means that the stream is out of step. */
#define LONGEST_FRAMING (68 << 10)
#define ROOM_LIMIT (256 << 10)
#define QUEUE_LIMIT (8 << 20)

struct wire {
	const struct wire_ops *ops;
	void *context;
	struct stream stream;
	struct watch listener;
	struct timer announce;
	enum wire_medium medium;
	bool attached, pulled, enabled;
	bool signalling, peer_signalling;
	bool announced_carrier, owes_room;
	u64 drop_after, drop_count;
	FILE *capture;
	u64 sent, received, dropped;
};

static struct wire wires[MODEL_MAX_PORTS];

enum wire_medium wire_medium(const struct wire *wire)
{
	return wire->medium;
}

bool wire_plugged(const struct wire *wire)
{
	return wire->stream.open && !wire->pulled;
}

bool wire_carrier(const struct wire *wire)
{
	return wire_plugged(wire) && wire->enabled &&
	       (wire->medium == WIRE_ETHERNET || wire->peer_signalling);
}

/* With a @type, the data goes after an Ethernet header that has no addresses. */
static void queue_frame(struct wire *wire, u16 type, const void *data, size_t size)
{
	u8 header[LENGTH_SIZE + ETHER_HDR_LEN] = {};
	size_t wrapping = type ? ETHER_HDR_LEN : 0;

	put_be32(header, wrapping + size);
	put_be16(header + LENGTH_SIZE + TYPE_OFFSET, type);
	stream_write(&wire->stream, header, LENGTH_SIZE + wrapping);
	stream_write(&wire->stream, data, size);
}

static void announce_carrier(struct wire *wire)
{
	if (wire->announced_carrier == wire_carrier(wire))
		return;
	wire->announced_carrier = !wire->announced_carrier;
	if (wire->ops->carrier)
		wire->ops->carrier(wire->context, wire->announced_carrier);
}

static void announce(struct timer *timer)
{
	announce_carrier(container_of(timer, struct wire, announce));
}

static void update(struct wire *wire)
{
	u8 signalling = wire_plugged(wire) && wire->enabled && wire->medium == WIRE_INFINIBAND;

	if (signalling != wire->signalling)
		queue_frame(wire, TYPE_IB_SIGNAL, &signalling, sizeof(signalling));
	wire->signalling = signalling;
	timer_start(&wire->announce, 0);
}

void wire_enable(struct wire *wire, bool on)
{
	wire->enabled = on;
	update(wire);
}

bool wire_has_room(struct wire *wire)
{
	if (stream_backlog(&wire->stream) < ROOM_LIMIT)
		return true;
	wire->owes_room = true;
	return false;
}

static void record(struct wire *wire, const void *frame, size_t size)
{
	if (wire->capture)
		capture_frame(wire->capture, wire->medium, frame, size);
}

static bool drop_due(struct wire *wire)
{
	if (!wire->drop_count)
		return false;
	if (wire->drop_after) {
		wire->drop_after--;
		return false;
	}
	wire->drop_count--;
	return true;
}

bool wire_send(struct wire *wire, const void *frame, size_t size)
{
	if (!wire_carrier(wire) || size > WIRE_MAX_FRAME ||
	    stream_backlog(&wire->stream) > QUEUE_LIMIT) {
		wire->dropped++;
		return false;
	}
	/* The sender cannot tell that a frame is lost on the way. */
	if (drop_due(wire)) {
		wire->dropped++;
		return true;
	}
	wire->sent++;
	record(wire, frame, size);
	queue_frame(wire, wire->medium == WIRE_INFINIBAND ? TYPE_IB_PACKET : 0, frame, size);
	return true;
}

static void take_frame(struct wire *wire, u8 *frame, size_t size)
{
	u16 type = size > ETHER_HDR_LEN ? get_be16(frame + TYPE_OFFSET) : 0;
	enum wire_medium medium = WIRE_ETHERNET;

	if (type == TYPE_IB_SIGNAL)
		wire->peer_signalling = frame[ETHER_HDR_LEN];
	announce_carrier(wire);
	if (type == TYPE_IB_SIGNAL)
		return;

	if (type == TYPE_IB_PACKET) {
		medium = WIRE_INFINIBAND;
		frame += ETHER_HDR_LEN;
		size -= ETHER_HDR_LEN;
	}
	if (!type || medium != wire->medium || !wire_carrier(wire) || size > WIRE_MAX_FRAME) {
		wire->dropped++;
		return;
	}
	wire->received++;
	record(wire, frame, size);
	wire->ops->receive(wire->context, frame, size);
}

static size_t take_frames(struct stream *stream, u8 *data, size_t size)
{
	struct wire *wire = container_of(stream, struct wire, stream);
	size_t used = 0;

	while (size - used >= LENGTH_SIZE) {
		size_t length = get_be32(data + used);

		if (length > LONGEST_FRAMING) {
			note("port %td: a frame of %zu bytes; cutting the cable", wire - wires + 1,
			     length);
			shutdown(stream->watch.fd, SHUT_RDWR);
			return size;
		}
		if (size - used - LENGTH_SIZE < length)
			break;
		take_frame(wire, data + used + LENGTH_SIZE, length);
		used += LENGTH_SIZE + length;
	}
	return used;
}

static void offer_room(struct stream *stream)
{
	struct wire *wire = container_of(stream, struct wire, stream);

	if (!wire->owes_room || stream_backlog(stream) > ROOM_LIMIT / 2)
		return;
	wire->owes_room = false;
	if (wire->ops->room)
		wire->ops->room(wire->context);
}

static void far_end_has_gone(struct stream *stream)
{
	struct wire *wire = container_of(stream, struct wire, stream);

	wire->peer_signalling = false;
	update(wire);
	offer_room(stream);
}

static void accept_far_end(struct watch *watch, u32 events)
{
	struct wire *wire = container_of(watch, struct wire, listener);
	int fd = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd < 0)
		return;
	if (wire->stream.open) {
		close(fd);
		return;
	}
	stream_open(&wire->stream, fd);
	update(wire);
}

struct wire *wire_open(unsigned int port, const struct wire_ops *ops, void *context)
{
	struct wire *wire = &wires[port - 1];

	wire->ops = ops;
	wire->context = context;
	wire->medium = the_settings.media[port - 1];
	wire->announce.fire = announce;
	wire->stream.input = take_frames;
	wire->stream.drained = offer_room;
	wire->stream.closed = far_end_has_gone;
	counter_register(&wire->sent, "wire%u.sent", port);
	counter_register(&wire->received, "wire%u.received", port);
	counter_register(&wire->dropped, "wire%u.dropped", port);
	return wire;
}

static struct wire *wire_named(const char *port)
{
	u64 number;

	return parse_number(port, the_model->ports, &number) && number ? &wires[number - 1] : NULL;
}

static const char *after(const char *prefix, const char *text)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

const char *wire_attach(const char *description)
{
	const char *end = strchrnul(description, '=');
	struct wire *wire = wire_named(strndupa(description, end - description));
	u64 fd;

	if (!wire)
		return "no such port";
	if (wire->attached)
		return "the port has a cable already";
	wire->attached = true;

	if (after("=listen:", end)) {
		wire->listener.fd = unix_listen(after("=listen:", end));
		wire->listener.ready = accept_far_end;
		watch_set(&wire->listener, POLLIN);
	} else if (after("=connect:", end)) {
		stream_open(&wire->stream, unix_connect(after("=connect:", end)));
	} else if (after("=fd:", end) && parse_number(after("=fd:", end), INT_MAX, &fd)) {
		if (fcntl(fd, F_SETFD, FD_CLOEXEC))
			return "the descriptor is not open";
		stream_open(&wire->stream, fd);
	} else {
		return "expected PORT=listen:PATH, PORT=connect:PATH or PORT=fd:NUMBER";
	}
	return NULL;
}

static const char *link_command(int argc, char **argv)
{
	struct wire *wire = wire_named(argv[0]);

	if (!wire)
		return "no such port";
	if (argc == 1) {
		control_print("%s", wire_carrier(wire) ? "up" : "down");
		return NULL;
	}
	if (strcmp(argv[1], "up") && strcmp(argv[1], "down"))
		return "expected up or down";
	wire->pulled = strcmp(argv[1], "up");
	update(wire);
	announce_carrier(wire);
	return NULL;
}

static const char *capture_command(int argc, char **argv)
{
	struct wire *wire = wire_named(argv[0]);
	bool lost;

	if (!wire)
		return "no such port";
	lost = wire->capture && fclose(wire->capture);
	wire->capture = NULL;
	if (lost)
		return "the last capture could not be written";
	if (argc == 1)
		return NULL;
	wire->capture = capture_open(argv[1], wire->medium);
	return wire->capture ? NULL : "cannot create the file";
}

static const char *drop_command(int argc, char **argv)
{
	struct wire *wire = wire_named(argv[0]);
	u64 count, skip = 0;

	if (!wire)
		return "no such port";
	if (!parse_number(argv[1], UINT_MAX, &count) ||
	    (argc > 2 && !parse_number(argv[2], UINT_MAX, &skip)))
		return "expected a number";
	wire->drop_count = count;
	wire->drop_after = skip;
	return NULL;
}

const struct control_command wire_commands[] = {
	{ "link", "PORT [up|down]", "plug or pull the cable, or show the carrier", 1, 2,
	  link_command },
	{ "capture", "PORT [FILE]", "write the port's frames to a pcap file, or stop", 1, 2,
	  capture_command },
	{ "drop", "PORT COUNT [SKIP]", "lose COUNT of the port's frames, after sending SKIP", 2, 3,
	  drop_command },
	{}
};
