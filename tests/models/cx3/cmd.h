/* SPDX-License-Identifier: GPL-2.0 */
/* Firmware commands, as their handlers see them. */
#ifndef CX3_CMD_H
#define CX3_CMD_H

#include "device.h"

#define MAILBOX_SIZE	4096

enum cmd_status {
	CMD_OK			= 0x00,
	CMD_INTERNAL_ERROR	= 0x01,
	CMD_BAD_OPCODE		= 0x02,
	CMD_BAD_PARAMETER	= 0x03,
	CMD_BAD_SYSTEM_STATE	= 0x04,
	CMD_BAD_RESOURCE	= 0x05,
	CMD_RESOURCE_BUSY	= 0x06,
	CMD_EXCEEDS_LIMIT	= 0x08,
	CMD_BAD_RESOURCE_STATE	= 0x09,
	CMD_BAD_INDEX		= 0x0a,
	CMD_ICM_ERROR		= 0x0c,
	CMD_BAD_QP_STATE	= 0x10,
	CMD_BAD_SEGMENT		= 0x20,
	CMD_REGION_BOUND	= 0x21,
	CMD_BAD_PACKET		= 0x30,
	CMD_BAD_SIZE		= 0x40,
};

/**
 * struct command - one command, as its handler sees it
 * @spec: its entry in a command table
 * @modifier: the opcode modifier
 * @index: the input modifier, which is an object's number for most commands
 * @in_param: the immediate input, or the input mailbox's address
 * @out_param: the output mailbox's address; a handler may store a result here
 * @in: a copy of the input mailbox; zeroes if the command came without one
 * @out: zeroes, which go to the output mailbox if the handler succeeds
 */
struct command {
	const struct command_spec *spec;
	u8 modifier;
	u32 index;
	u64 in_param;
	u64 out_param;
	u8 in[MAILBOX_SIZE];
	u8 out[MAILBOX_SIZE];
};

enum command_flags {
	CMD_IN		= 1 << 0,	/* needs an input mailbox */
	CMD_MAY_IN	= 1 << 1,	/* has one unless its address is zero */
	CMD_OUT		= 1 << 2,	/* needs an output mailbox */
	CMD_MAY_OUT	= 1 << 3,	/* has one unless its address is zero */
};

/**
 * struct command_spec - an entry of a command table; one without a name ends it
 * @opcode: what the driver writes
 * @name: its name in traces, counts and injected failures
 * @run: the handler; one that fails must have changed nothing
 * @flags: of enum command_flags
 * @stages: a bit for each enum stage that allows it; zero means STAGE_OPEN alone
 */
struct command_spec {
	u16 opcode;
	const char *name;
	enum cmd_status (*run)(struct device *dev, struct command *cmd);
	unsigned int flags;
	unsigned int stages;
};

/* Report that @cmd breaks the named @rule, and give @status back. */
__printf(4, 5)
enum cmd_status cmd_refuse(const struct command *cmd, enum cmd_status status, const char *rule,
			   const char *format, ...);

/* Registers the counts of commands. */
void cmd_init(void);
bool cmd_known(const char *name);

/* Check and run the command, whose @modifier, @index and parameters are set. */
enum cmd_status cmd_execute(struct device *dev, u16 opcode, struct command *cmd);

#endif
