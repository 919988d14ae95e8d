// SPDX-License-Identifier: GPL-2.0
/* The registers of BAR 0: ownership, reset, the error buffer and the command register. */
#include "bars.h"
#include "eq.h"
#include "firmware.h"

#define REG_HCR		0x80680
#define REG_OWNER	0x8069c
#define REG_RESET	0xf0010
#define REG_SEMAPHORE	0xf03fc

#define RESET_REQUEST	1
/* Any word but zero at the start of the error buffer tells of an error. */
#define ERROR_SIGNATURE	0xdeadfa11

enum {
	HCR_IN_PARAM	= BYTES(0x00, 8),
	HCR_INDEX	= BYTES(0x08, 4),
	HCR_OUT_PARAM	= BYTES(0x0c, 8),
	HCR_TOKEN	= BYTES(0x14, 2),
	HCR_STATUS	= BITS32(0x18, 31, 24),
	HCR_GO		= BITS32(0x18, 23, 23),
	HCR_EVENT	= BITS32(0x18, 22, 22),
	HCR_TOGGLE	= BITS32(0x18, 21, 21),
	HCR_MODIFIER	= BITS32(0x18, 15, 12),
	HCR_OPCODE	= BITS32(0x18, 11, 0),
};

#define HCR_SIZE	0x1c

static const struct layout hcr_layout = { "hcr", HCR_SIZE, (const struct field[]) {
	FIELD(HCR_IN_PARAM), FIELD(HCR_INDEX), FIELD(HCR_OUT_PARAM), FIELD(HCR_TOKEN),
	FIELD(HCR_STATUS), FIELD(HCR_GO), FIELD(HCR_EVENT), FIELD(HCR_TOGGLE),
	FIELD(HCR_MODIFIER), FIELD(HCR_OPCODE), {}
} };

/* The event that ends a command. */
enum {
	DONE_TOKEN	= BYTES(0x02, 2),
	DONE_STATUS	= BYTES(0x0b, 1),
	DONE_OUT_PARAM	= BYTES(0x0c, 8),
};

static struct {
	u8 hcr[HCR_SIZE];
	bool toggle;		/* of the last command */
	bool owned;
	bool semaphore;
} registers;

void registers_reset(struct device *dev)
{
	memset(&registers, 0, sizeof(registers));
	firmware_reset(dev);
}

static void report_by_event(struct device *dev, const struct command *cmd, u8 status)
{
	u8 data[EVENT_DATA_SIZE] = {};

	field_set(data, DONE_TOKEN, field_get(registers.hcr, HCR_TOKEN));
	field_set(data, DONE_STATUS, status);
	field_set(data, DONE_OUT_PARAM, cmd->out_param);
	if (!event_post(dev, EVENT_COMMAND, 0, data))
		violation("command-event", "a command asks for an event that no EQ takes");
}

static void run_command(struct device *dev)
{
	static struct command cmd;
	u8 *hcr = registers.hcr;
	u8 status = CMD_INTERNAL_ERROR;

	layout_check(&hcr_layout, hcr);
	if (field_get(hcr, HCR_TOGGLE) == registers.toggle)
		violation("command-toggle", "a command has the toggle bit of the one before");
	registers.toggle = field_get(hcr, HCR_TOGGLE);

	/* Dead firmware sends no event, so its driver waits as it would for a real one. */
	if (dev->stage != STAGE_DEAD) {
		cmd.modifier = field_get(hcr, HCR_MODIFIER);
		cmd.index = field_get(hcr, HCR_INDEX);
		cmd.in_param = field_get(hcr, HCR_IN_PARAM);
		cmd.out_param = field_get(hcr, HCR_OUT_PARAM);
		status = cmd_execute(dev, field_get(hcr, HCR_OPCODE), &cmd);
		field_set(hcr, HCR_OUT_PARAM, cmd.out_param);
		if (field_get(hcr, HCR_EVENT))
			report_by_event(dev, &cmd, status);
	}
	field_set(hcr, HCR_STATUS, status);
	field_set(hcr, HCR_GO, 0);
}

static bool within(u32 offset, u32 start, u32 size)
{
	return offset - start < size;
}

/* A lock that reads as zero is thereby taken. */
static u32 take(bool *lock)
{
	bool was_taken = *lock;

	*lock = true;
	return was_taken;
}

u32 registers_read(struct device *dev, u32 offset)
{
	if (within(offset, REG_HCR, HCR_SIZE))
		return get_be32(registers.hcr + offset - REG_HCR);
	if (within(offset, REG_ERROR_BUFFER, ERROR_BUFFER_WORDS * sizeof(u32)))
		return dev->stage == STAGE_DEAD && offset == REG_ERROR_BUFFER ? ERROR_SIGNATURE : 0;
	if (offset == REG_OWNER)
		return take(&registers.owned);
	if (offset == REG_SEMAPHORE)
		return take(&registers.semaphore);
	violation("register-unknown", "a read at %#x", offset);
	return 0;
}

void registers_write(struct device *dev, u32 offset, u32 value)
{
	if (within(offset, REG_HCR, HCR_SIZE)) {
		put_be32(registers.hcr + offset - REG_HCR, value);
		if (field_get(registers.hcr, HCR_GO))
			run_command(dev);
	} else if (offset == REG_OWNER && !value) {
		registers.owned = false;
	} else if (offset == REG_SEMAPHORE && !value) {
		registers.semaphore = false;
	} else if (offset == REG_RESET && value == RESET_REQUEST) {
		bool owned = registers.owned;

		if (!registers.semaphore)
			violation("reset-unlocked", "a reset without the flash semaphore");
		trace("reset", "stage=%u", dev->stage);
		registers_reset(dev);
		registers.owned = owned;
	} else if (!within(offset, REG_CLEAR_INTERRUPT, sizeof(u64))) {
		violation("register-unknown", "a write of %#x at %#x", value, offset);
	}
}
