// SPDX-License-Identifier: GPL-2.0
/*
 * Traps, and the counts of bad keys. A trap goes to the driver as a MAD from
 * LID 0, and the driver forwards it to the subnet manager.
 */
#include "ib_port.h"
#include "transport.h"

#define ATTRIBUTE_NOTICE	0x0002
#define PRODUCER_CA		1
#define TYPE_SECURITY		2
#define TYPE_INFORMATION	4
/* A trap that nobody represses is sent this often, a subnet timeout apart. */
#define TRAP_SENDS		3
#define TIMEOUT_UNIT_NS		4096ULL
#define MIN_TRAP_INTERVAL	(100 * NSEC_PER_MSEC)

enum {
	NOTICE_GENERIC		= BITS8(0, 7, 7),
	NOTICE_TYPE		= BITS8(0, 6, 0),
	NOTICE_PRODUCER		= BYTES(1, 3),
	NOTICE_TRAP		= BYTES(4, 2),
	NOTICE_ISSUER		= BYTES(6, 2),
	NOTICE_LID		= BYTES(12, 2),

	LOCAL_OTHER_CHANGES	= BITS8(15, 0, 0),
	LOCAL_CAPABILITIES	= BYTES(16, 4),
	LOCAL_DESCRIPTION	= BITS16(20, 0, 0),

	MKEY_METHOD		= BYTES(16, 1),
	MKEY_ATTRIBUTE		= BYTES(18, 2),
	MKEY_MODIFIER		= BYTES(20, 4),
	MKEY_KEY		= BYTES(24, 8),

	KEY_DLID		= BYTES(14, 2),
	KEY_KEY			= BYTES(16, 4),
	KEY_SL			= BITS32(20, 31, 28),
	KEY_SOURCE_QPN		= BITS32(20, 23, 0),
	KEY_DEST_QPN		= BITS32(24, 23, 0),
	KEY_SGID		= BYTES(28, 16),
	KEY_DGID		= BYTES(44, 16),
};

static void send_trap(struct timer *repeat)
{
	struct trap *trap = container_of(repeat, struct trap, repeat);
	struct port *port = trap->port;
	u64 timeout = TIMEOUT_UNIT_NS << field_get(port->agents->info, PORT_SUBNET_TIMEOUT);

	if (!trap->sends_left || port->ib.state == IB_PORT_DOWN)
		return;
	trap->sends_left--;
	trace("trap", "port=%u number=%llu", port->number,
	      field_get(trap->mad + MAD_DATA, NOTICE_TRAP));
	transport_deliver_trap(port, trap->mad);
	timer_start(repeat, max(timeout, MIN_TRAP_INTERVAL));
}

/* The notice of a trap that is about to be sent, for its details; NULL if there is no manager. */
static u8 *begin_trap(struct port *port, enum trap_kind kind, u16 lid)
{
	static const u16 numbers[TRAP_KINDS] = {
		[TRAP_LOCAL_CHANGE] = 144, [TRAP_BAD_MKEY] = 256,
		[TRAP_BAD_PKEY] = 257, [TRAP_BAD_QKEY] = 258,
	};
	struct ib_port *agents = port->agents;
	struct trap *trap = &agents->traps[kind];
	u8 *mad = trap->mad, *notice = mad + MAD_DATA;

	if (!field_get(agents->info, PORT_SM_LID))
		return NULL;
	memset(mad, 0, MAD_SIZE);
	field_set(mad, MAD_BASE_VERSION, MAD_VERSION);
	field_set(mad, MAD_CLASS, CLASS_SUBNET);
	field_set(mad, MAD_CLASS_VERSION, MAD_VERSION);
	field_set(mad, MAD_METHOD, METHOD_TRAP);
	field_set(mad, MAD_TRANSACTION, ++agents->trap_id);
	field_set(mad, MAD_ATTRIBUTE, ATTRIBUTE_NOTICE);
	field_set(notice, NOTICE_GENERIC, true);
	field_set(notice, NOTICE_TYPE,
		  kind == TRAP_LOCAL_CHANGE ? TYPE_INFORMATION : TYPE_SECURITY);
	field_set(notice, NOTICE_PRODUCER, PRODUCER_CA);
	field_set(notice, NOTICE_TRAP, numbers[kind]);
	field_set(notice, NOTICE_ISSUER, port->ib.lid);
	field_set(notice, NOTICE_LID, lid);

	trap->port = port;
	trap->sends_left = TRAP_SENDS;
	trap->repeat.fire = send_trap;
	/* One that comes within the timeout of its like waits, and takes its place. */
	if (!timer_pending(&trap->repeat))
		timer_start(&trap->repeat, 0);
	return notice;
}

void trap_repress(struct port *port, const u8 *smp)
{
	for (unsigned int i = 0; i < TRAP_KINDS; i++) {
		struct trap *trap = &port->agents->traps[i];

		/* A driver may put its agent's number in the upper half of the id. */
		if (!trap->sends_left ||
		    (u32)field_get(smp, MAD_TRANSACTION) != field_get(trap->mad, MAD_TRANSACTION))
			continue;
		trap->sends_left = 0;
		trace("trap-repressed", "port=%u number=%llu", port->number,
		      field_get(trap->mad + MAD_DATA, NOTICE_TRAP));
	}
}

void trap_local_change(struct port *port, bool description_changed)
{
	const struct trap *last = &port->agents->traps[TRAP_LOCAL_CHANGE];
	u8 *notice;

	if (last->sends_left && field_get(last->mad + MAD_DATA, LOCAL_DESCRIPTION))
		description_changed = true;
	notice = begin_trap(port, TRAP_LOCAL_CHANGE, port->ib.lid);
	if (!notice)
		return;
	field_set(notice, LOCAL_CAPABILITIES, field_get(port->agents->info, PORT_CAPABILITIES));
	field_set(notice, LOCAL_OTHER_CHANGES, description_changed);
	field_set(notice, LOCAL_DESCRIPTION, description_changed);
}

static void count_violation(struct port *port, u32 counter)
{
	u8 *info = port->agents->info;

	field_set(info, counter, min(field_get(info, counter) + 1, 0xffff));
}

void trap_bad_mkey(struct port *port, const u8 *smp, u16 slid)
{
	u8 *notice = begin_trap(port, TRAP_BAD_MKEY, slid);

	count_violation(port, PORT_MKEY_VIOLATIONS);
	if (!notice)
		return;
	field_set(notice, MKEY_METHOD, field_get(smp, MAD_METHOD));
	field_set(notice, MKEY_ATTRIBUTE, field_get(smp, MAD_ATTRIBUTE));
	field_set(notice, MKEY_MODIFIER, field_get(smp, MAD_MODIFIER));
	field_set(notice, MKEY_KEY, field_get(smp, SMP_MKEY));
}

static void trap_bad_key(struct port *port, enum trap_kind kind, const struct bad_key *packet)
{
	u8 *notice = begin_trap(port, kind, packet->slid);

	if (!notice)
		return;
	field_set(notice, KEY_DLID, packet->dlid);
	field_set(notice, KEY_KEY, packet->key);
	field_set(notice, KEY_SL, packet->sl);
	field_set(notice, KEY_SOURCE_QPN, packet->source_qpn);
	field_set(notice, KEY_DEST_QPN, packet->dest_qpn);
	memcpy(field_bytes(notice, KEY_SGID), packet->sgid, sizeof(packet->sgid));
	memcpy(field_bytes(notice, KEY_DGID), packet->dgid, sizeof(packet->dgid));
}

void port_bad_pkey(struct port *port, const struct bad_key *packet)
{
	count_violation(port, PORT_PKEY_VIOLATIONS);
	trap_bad_key(port, TRAP_BAD_PKEY, packet);
}

void port_bad_qkey(struct port *port, const struct bad_key *packet)
{
	count_violation(port, PORT_QKEY_VIOLATIONS);
	trap_bad_key(port, TRAP_BAD_QKEY, packet);
}
