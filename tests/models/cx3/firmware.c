// SPDX-License-Identifier: GPL-2.0
/*
 * The firmware's life. A driver goes up through these commands, and down again:
 *
 *	MAP_FA, RUN_FW			UNMAP_FA
 *	SET_ICM_SIZE, MAP_ICM_AUX	UNMAP_ICM_AUX
 *	MAP_ICM				UNMAP_ICM
 *	INIT_HCA			CLOSE_HCA
 */
#include "firmware.h"

#include "bars.h"
#include "counters.h"
#include "eq.h"
#include "icm.h"
#include "transport.h"

/* A card wants several megabytes; the model only has to see that it is given them. */
#define FIRMWARE_PAGES		64
#define INTERFACE_REVISION	3
#define LOG_PENDING_COMMANDS	4
#define CLOSE_IN_PANIC		1

#define ANY_STAGE	(BIT(STAGE_RESET) | BIT(STAGE_RUNNING) | BIT(STAGE_OPEN))

enum {
	FW_PAGES		= BYTES(0x00, 2),
	FW_MAJOR		= BYTES(0x02, 2),
	FW_SUBMINOR		= BYTES(0x04, 2),
	FW_MINOR		= BYTES(0x06, 2),
	FW_INTERFACE		= BYTES(0x0a, 2),
	FW_LOG_COMMANDS		= BYTES(0x0f, 1),
	FW_CLEAR_INTERRUPT	= BYTES(0x20, 8),
	FW_ERROR_BUFFER		= BYTES(0x30, 8),
	FW_ERROR_WORDS		= BYTES(0x38, 4),
};

static enum cmd_status query_fw(struct device *dev, struct command *cmd)
{
	field_set(cmd->out, FW_PAGES, FIRMWARE_PAGES);
	field_set(cmd->out, FW_MAJOR, 2);
	field_set(cmd->out, FW_MINOR, 42);
	field_set(cmd->out, FW_SUBMINOR, 5000);
	field_set(cmd->out, FW_INTERFACE, INTERFACE_REVISION);
	field_set(cmd->out, FW_LOG_COMMANDS, LOG_PENDING_COMMANDS);
	field_set(cmd->out, FW_CLEAR_INTERRUPT, REG_CLEAR_INTERRUPT);
	field_set(cmd->out, FW_ERROR_BUFFER, REG_ERROR_BUFFER);
	field_set(cmd->out, FW_ERROR_WORDS, ERROR_BUFFER_WORDS);
	return CMD_OK;
}

static enum cmd_status map_fa(struct device *dev, struct command *cmd)
{
	return page_list_count(cmd, &dev->firmware_pages);
}

static enum cmd_status run_fw(struct device *dev, struct command *cmd)
{
	if (dev->firmware_pages < FIRMWARE_PAGES)
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "firmware-area",
				  "%u of %u pages are mapped", dev->firmware_pages, FIRMWARE_PAGES);
	dev->stage = STAGE_RUNNING;
	return CMD_OK;
}

static enum cmd_status unmap_fa(struct device *dev, struct command *cmd)
{
	icm_report_leaks(dev);
	icm_free(dev);
	dev->firmware_pages = 0;
	dev->stage = STAGE_RESET;
	return CMD_OK;
}

static enum cmd_status init_hca(struct device *dev, struct command *cmd)
{
	struct profile profile = {};
	enum cmd_status status;

	status = profile_parse(cmd, &profile) ?: icm_check_profile(dev, cmd, &profile);
	if (status)
		return status;

	dev->profile = profile;
	dev->stage = STAGE_OPEN;
	eqs_open(dev);
	cqs_open(dev);
	counters_open(dev);
	transport_open(dev);
	return CMD_OK;
}

static enum cmd_status query_hca(struct device *dev, struct command *cmd)
{
	memcpy(cmd->out, dev->profile.mailbox, PROFILE_SIZE);
	return CMD_OK;
}

/* Stop all work and leave the guest's memory alone from here on. */
static void shut_down(struct device *dev, enum stage next)
{
	if (dev->stage == STAGE_OPEN) {
		transport_close(dev);
		counters_close(dev);
		cqs_close(dev);
		eqs_close(dev);
		icm_release_all(dev);
	}
	dev->stage = next;
	dev->roce_v2_port = 0;
	for (unsigned int i = 0; i < CAP_PORTS; i++)
		port_reset(dev->ports[i]);
	resources_forget();
}

static enum cmd_status close_hca(struct device *dev, struct command *cmd)
{
	if (cmd->modifier != CLOSE_IN_PANIC)
		resources_report_leaks(NULL);
	shut_down(dev, STAGE_RUNNING);
	return CMD_OK;
}

void firmware_crash(struct device *dev)
{
	shut_down(dev, STAGE_DEAD);
}

void firmware_reset(struct device *dev)
{
	static const u8 description[NODE_DESCRIPTION_SIZE] = "ConnectX-3 model";

	shut_down(dev, STAGE_RESET);
	icm_free(dev);
	dev->firmware_pages = 0;
	memcpy(dev->node_description, description, sizeof(description));
}

enum {
	STAT_CFG_SET	= 0,
	STAT_CFG_QUERY	= 2,
};

enum {
	STAT_CFG_SET_PAGE_SIZE	= BYTES(0x02, 1),
	STAT_CFG_LOG_PAGE_SIZE	= BYTES(0x03, 1),
	STAT_CFG_GUID_HIGH	= BYTES(0x14, 4),
	STAT_CFG_GUID_LOW	= BYTES(0x1c, 4),
};

static enum cmd_status mod_stat_cfg(struct device *dev, struct command *cmd)
{
	u32 port = cmd->index >> 8;

	if (cmd->modifier == STAT_CFG_QUERY && port_find(dev, port)) {
		field_set(cmd->out, STAT_CFG_GUID_HIGH, device_guid(dev, port) >> 32);
		field_set(cmd->out, STAT_CFG_GUID_LOW, device_guid(dev, port));
		return CMD_OK;
	}
	if (cmd->modifier != STAT_CFG_SET)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-modifier", "modifier %u",
				  cmd->modifier);
	if (field_get(cmd->in, STAT_CFG_SET_PAGE_SIZE) &&
	    field_get(cmd->in, STAT_CFG_LOG_PAGE_SIZE))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "not-advertised",
				  "pages of more than %u bytes", CAP_PAGE_SIZE);
	return CMD_OK;
}

enum {
	CONFIG_SET	= 0,
	CONFIG_QUERY	= 1,
};

enum {
	CONFIG_UPDATE_ROCE_PORT	= BITS32(0x00, 3, 3),
	CONFIG_ROCE_PORT	= BYTES(0x16, 2),
};

static const struct layout config_layout = { "config", 0x84, (const struct field[]) {
	FIELD(CONFIG_UPDATE_ROCE_PORT), FIELD(CONFIG_ROCE_PORT), {}
} };

static enum cmd_status config_dev(struct device *dev, struct command *cmd)
{
	if (cmd->modifier == CONFIG_QUERY) {
		field_set(cmd->out, CONFIG_ROCE_PORT, dev->roce_v2_port);
		return CMD_OK;
	}
	if (cmd->modifier != CONFIG_SET)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "command-modifier", "modifier %u",
				  cmd->modifier);
	if (!layout_check(&config_layout, cmd->in))
		return CMD_BAD_PARAMETER;
	if (!field_get(cmd->in, CONFIG_UPDATE_ROCE_PORT))
		return CMD_OK;
	if (!dev->pro)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "not-advertised", "RoCE v2");
	dev->roce_v2_port = field_get(cmd->in, CONFIG_ROCE_PORT);
	return CMD_OK;
}

static enum cmd_status succeed(struct device *dev, struct command *cmd)
{
	return CMD_OK;
}

const struct command_spec firmware_commands[] = {
	{ 0x004, "QUERY_FW", query_fw, CMD_OUT, ANY_STAGE },
	{ 0xfff, "MAP_FA", map_fa, CMD_IN, BIT(STAGE_RESET) },
	{ 0xff6, "RUN_FW", run_fw, 0, BIT(STAGE_RESET) },
	{ 0xffe, "UNMAP_FA", unmap_fa, 0, BIT(STAGE_RESET) | BIT(STAGE_RUNNING) },
	{ 0x034, "MOD_STAT_CFG", mod_stat_cfg, CMD_MAY_IN | CMD_MAY_OUT, BIT(STAGE_RUNNING) },
	{ 0x007, "INIT_HCA", init_hca, CMD_IN, BIT(STAGE_RUNNING) },
	{ 0x00b, "QUERY_HCA", query_hca, CMD_OUT, 0 },
	{ 0x008, "CLOSE_HCA", close_hca, 0, 0 },
	{ 0x03a, "CONFIG_DEV", config_dev, CMD_MAY_IN | CMD_MAY_OUT, 0 },
	{ 0x031, "NOP", succeed, 0, ANY_STAGE },
	{ 0x050, "HW_HEALTH_CHECK", succeed, 0, 0 },
	{}
};
