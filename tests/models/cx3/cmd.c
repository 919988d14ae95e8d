// SPDX-License-Identifier: GPL-2.0
/* Finding a command's handler, and all that commands have in common. */
#include <stdarg.h>
#include <stdio.h>

#include "counters.h"
#include "eq.h"
#include "eth_port.h"
#include "firmware.h"
#include "icm.h"
#include "mad.h"
#include "transport.h"

#define OPCODES		0x1000
#define MAILBOX_ALIGN	256

static const struct command_spec *const tables[] = {
	firmware_commands, capability_commands, icm_commands, eq_commands, cq_commands,
	port_commands, eth_commands, mad_commands, counter_commands,
	qp_commands, srq_commands, mr_commands, mcg_commands,
};

static struct {
	const struct command_spec *spec;
	u64 count;
} commands[OPCODES];

static u64 total;

void cmd_init(void)
{
	counter_register(&total, "commands");
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct command_spec *spec = tables[i]; spec->name; spec++) {
			commands[spec->opcode].spec = spec;
			counter_register(&commands[spec->opcode].count, "command.%s", spec->name);
		}
	}
}

bool cmd_known(const char *name)
{
	for (size_t i = 0; i < OPCODES; i++)
		if (commands[i].spec && !strcmp(commands[i].spec->name, name))
			return true;
	return false;
}

enum cmd_status cmd_refuse(const struct command *cmd, enum cmd_status status, const char *rule,
			   const char *format, ...)
{
	char reason[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	violation(rule, "%s %#x: %s", cmd->spec->name, cmd->index, reason);
	return status;
}

static bool mailbox_valid(const struct command *cmd, u64 address)
{
	if (address && address % MAILBOX_ALIGN == 0 && dma_valid(address, MAILBOX_SIZE))
		return true;
	cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-mailbox", "no mailbox can be at %#llx",
		   address);
	return false;
}

static enum cmd_status run(struct device *dev, struct command *cmd)
{
	static const char *const stages[] = {
		[STAGE_RESET] = "before RUN_FW",
		[STAGE_RUNNING] = "between RUN_FW and INIT_HCA",
		[STAGE_OPEN] = "after INIT_HCA",
	};
	const struct command_spec *spec = cmd->spec;
	bool has_in = (spec->flags & CMD_IN) || ((spec->flags & CMD_MAY_IN) && cmd->in_param);
	bool has_out = (spec->flags & CMD_OUT) || ((spec->flags & CMD_MAY_OUT) && cmd->out_param);
	unsigned int status = CMD_INTERNAL_ERROR;
	u64 out_mailbox = cmd->out_param;

	if (!((spec->stages ?: BIT(STAGE_OPEN)) & BIT(dev->stage)))
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "command-order", "not allowed %s",
				  stages[dev->stage]);
	if ((has_in && !mailbox_valid(cmd, cmd->in_param)) ||
	    (has_out && !mailbox_valid(cmd, out_mailbox)))
		return CMD_BAD_PARAMETER;
	if (fault_due(spec->name, &status))
		return status;

	memset(cmd->out, 0, MAILBOX_SIZE);
	if (!has_in)
		memset(cmd->in, 0, MAILBOX_SIZE);
	else if (!dma_read(cmd->in_param, cmd->in, MAILBOX_SIZE))
		return CMD_INTERNAL_ERROR;

	status = spec->run(dev, cmd);
	if (status == CMD_OK && has_out)
		dma_write(out_mailbox, cmd->out, MAILBOX_SIZE);
	return status;
}

enum cmd_status cmd_execute(struct device *dev, u16 opcode, struct command *cmd)
{
	enum cmd_status status;

	total++;
	cmd->spec = commands[opcode].spec;
	if (!cmd->spec) {
		violation("command-unknown", "the opcode %#x", opcode);
		return CMD_BAD_OPCODE;
	}
	commands[opcode].count++;
	status = run(dev, cmd);
	trace("command", "name=%s modifier=%#x index=%#x status=%#x", cmd->spec->name,
	      cmd->modifier, cmd->index, status);
	return status;
}
