/* SPDX-License-Identifier: GPL-2.0 */
/* Management datagrams, and the agents that answer them. */
#ifndef CX3_MAD_H
#define CX3_MAD_H

#include "port.h"

#define MAD_SIZE	256
/* Where the attribute is, in both subnet and performance management. */
#define MAD_DATA	64
#define SMP_DATA_SIZE	64
#define MAD_VERSION	1

enum {
	MAD_BASE_VERSION	= BYTES(0, 1),
	MAD_CLASS		= BYTES(1, 1),
	MAD_CLASS_VERSION	= BYTES(2, 1),
	MAD_METHOD		= BYTES(3, 1),
	MAD_STATUS		= BITS16(4, 14, 0),
	MAD_TRANSACTION		= BYTES(8, 8),
	MAD_ATTRIBUTE		= BYTES(16, 2),
	MAD_MODIFIER		= BYTES(20, 4),
	SMP_MKEY		= BYTES(24, 8),
};

enum mad_class {
	CLASS_SUBNET		= 0x01,
	CLASS_PERFORMANCE	= 0x04,
	CLASS_SUBNET_DIRECTED	= 0x81,
};

enum mad_method {
	METHOD_GET		= 0x01,
	METHOD_SET		= 0x02,
	METHOD_TRAP		= 0x05,
	METHOD_TRAP_REPRESS	= 0x07,
	METHOD_GET_RESPONSE	= 0x81,
};

enum mad_status {
	MAD_OK			= 0x00,
	MAD_BAD_VERSION		= 0x04,
	MAD_BAD_METHOD		= 0x08,
	MAD_BAD_ATTRIBUTE	= 0x0c,
	MAD_BAD_VALUE		= 0x1c,
};

/**
 * struct mad_request - a Get or a Set, as an attribute's handler sees it
 * @port: the port that it came to
 * @modifier: the attribute modifier
 * @set: it is a Set
 * @data: the attribute, as the request has it
 * @reply: zeroes, to be given the attribute's value, even if a Set is refused
 */
struct mad_request {
	struct port *port;
	u32 modifier;
	bool set;
	const u8 *data;
	u8 *reply;
};

/* A table of these ends with an empty entry. */
struct mad_attribute {
	u16 id;
	bool writable;
	enum mad_status (*handle)(const struct mad_request *request);
};

extern const struct mad_attribute sma_attributes[];
extern const struct mad_attribute pma_attributes[];
extern const struct command_spec mad_commands[];

#endif
