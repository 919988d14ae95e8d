// SPDX-License-Identifier: GPL-2.0
/* The commands that hand regions and windows to the device and take them back. */
#include "memory.h"
#include "mpt.h"

static const struct field mpt_fields[] = {
	FIELD(MPT_STATUS), FIELD(MPT_MEMORY_IO), FIELD(MPT_ACCESS), FIELD(MPT_PHYSICAL),
	FIELD(MPT_REGION), FIELD(MPT_QPN), FIELD(MPT_TYPE_2), FIELD(MPT_KEY_TAG),
	FIELD(MPT_KEY_INDEX), FIELD(MPT_MAY_BE_REMOTE), FIELD(MPT_FAST_REGISTRATION),
	FIELD(MPT_REMOTE_INVALIDATION), FIELD(MPT_LOCAL_INVALIDATION), FIELD(MPT_PD),
	FIELD(MPT_START), FIELD(MPT_LENGTH), FIELD(MPT_MTT), FIELD(MPT_MTT_ENTRIES),
	FIELD(MPT_PAGE_SHIFT), {}
};

static const struct layout mpt_layout = { "mpt", MPT_SIZE, mpt_fields };

static bool names_index(const struct device *dev, const u8 *entry, u32 index)
{
	return field_get(entry, MPT_KEY_INDEX) % table_entries(dev, ICM_MPT) == index;
}

static const char *region_fault(const struct device *dev, const u8 *entry)
{
	u64 start = field_get(entry, MPT_START), length = field_get(entry, MPT_LENGTH);
	u64 mtt = field_get(entry, MPT_MTT), pages = field_get(entry, MPT_MTT_ENTRIES);
	u32 shift = field_get(entry, MPT_PAGE_SHIFT);

	if (field_get(entry, MPT_TYPE_2))
		return "a region is marked as a window of type 2";
	if (length && start + length - 1 < start)
		return "the region wraps around";
	if (field_get(entry, MPT_PHYSICAL))
		return NULL;
	if (field_get(entry, MPT_STATUS) != MPT_FREE) {
		if (shift < CAP_PAGE_SHIFT)
			return "the region's pages are too small";
		pages = length ? ((start + length - 1) >> shift) - (start >> shift) + 1 : 0;
	} else if (!field_get(entry, MPT_FAST_REGISTRATION)) {
		return "a free region does not allow fast registration";
	}
	if (mtt % MTT_SIZE || mtt / MTT_SIZE < dev->profile.tables[ICM_MTT].reserved ||
	    mtt / MTT_SIZE + pages > table_entries(dev, ICM_MTT))
		return "the region's MTTs are not the driver's";
	return NULL;
}

static const char *entry_fault(const struct device *dev, const u8 *entry, u32 index)
{
	u32 status = field_get(entry, MPT_STATUS);

	if (!names_index(dev, entry, index))
		return "the key belongs to another entry";
	if (status != MPT_VALID && status != MPT_FREE && status != MPT_SOFTWARE)
		return "there is no such status";
	if (field_get(entry, MPT_PD) < CAP_RESERVED_PDS)
		return "the PD is the firmware's";
	if (field_get(entry, MPT_REGION))
		return region_fault(dev, entry);
	if (!dev->profile.memory_windows)
		return "INIT_HCA did not enable windows";
	if (field_get(entry, MPT_ACCESS) || field_get(entry, MPT_LENGTH))
		return "a new window is already bound";
	if (field_get(entry, MPT_TYPE_2) ? status != MPT_FREE : status == MPT_FREE)
		return "a window starts free if it is of type 2, and only then";
	return NULL;
}

static enum cmd_status adopt(struct device *dev, const struct command *cmd, const u8 *entry,
			     u32 index)
{
	struct transport *transport = dev->transport;
	const char *fault = entry_fault(dev, entry, index);
	enum cmd_status status;
	struct mpt *mpt;

	trace_begin("mpt");
	trace_add("command=%s index=%#x", cmd->spec->name, index);
	layout_trace(&mpt_layout, entry);
	trace_end();
	layout_check(&mpt_layout, entry);

	if (fault)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "mpt-entry", "MPT %#x: %s", index, fault);
	mpt = transport->mpts[index];
	if (mpt && mpt->owned)
		return cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "mpt-ownership",
				  "the device already has MPT %#x", index);
	status = icm_claim(dev, cmd, ICM_MPT, index);
	if (status)
		return status;

	if (!mpt) {
		mpt = zalloc(sizeof(*mpt));
		mpt->index = index;
		transport->mpts[index] = mpt;
		LIST_INSERT_HEAD(&transport->all_mpts, mpt, link);
	}
	memcpy(mpt->entry, entry, MPT_SIZE);
	if (mpt_get(mpt, MPT_STATUS) == MPT_SOFTWARE)
		field_set(mpt->entry, MPT_STATUS, MPT_VALID);
	mpt->zero_based = false;
	mpt->owned = true;
	return CMD_OK;
}

static enum cmd_status sw2hw_mpt(struct device *dev, struct command *cmd)
{
	return adopt(dev, cmd, cmd->in, cmd->index);
}

static struct mpt *owned_mpt(struct device *dev, const struct command *cmd)
{
	struct mpt *mpt = NULL;

	if (cmd->index < table_entries(dev, ICM_MPT))
		mpt = dev->transport->mpts[cmd->index];
	if (mpt && mpt->owned)
		return mpt;
	cmd_refuse(cmd, CMD_BAD_RESOURCE_STATE, "mpt-ownership", "the device does not have MPT %#x",
		   cmd->index);
	return NULL;
}

static enum cmd_status hw2sw_mpt(struct device *dev, struct command *cmd)
{
	struct mpt *mpt = owned_mpt(dev, cmd);
	void *in_icm = icm_entry(dev, ICM_MPT, cmd->index);

	if (!mpt)
		return CMD_BAD_RESOURCE_STATE;
	/* Users bind windows behind the driver's back, so this is no fault of its. */
	if (mpt->windows)
		return CMD_REGION_BOUND;

	window_unbind(mpt);
	mpt->owned = false;
	field_set(mpt->entry, MPT_STATUS, MPT_SOFTWARE);
	if (in_icm)
		memcpy(in_icm, mpt->entry, MPT_SIZE);
	memcpy(cmd->out, mpt->entry, MPT_SIZE);
	icm_release(dev, ICM_MPT, cmd->index);
	return CMD_OK;
}

static enum cmd_status query_mpt(struct device *dev, struct command *cmd)
{
	struct mpt *mpt = owned_mpt(dev, cmd);

	if (!mpt)
		return CMD_BAD_RESOURCE_STATE;
	memcpy(cmd->out, mpt->entry, MPT_SIZE);
	return CMD_OK;
}

/* To register a region anew, the driver takes it back, edits it in ICM and marks it valid. */
static enum cmd_status sync_tpt(struct device *dev, struct command *cmd)
{
	enum cmd_status status = CMD_OK;
	u8 entry[MPT_SIZE];
	struct mpt *mpt;

	LIST_FOREACH(mpt, &dev->transport->all_mpts, link) {
		const void *in_icm = icm_entry(dev, ICM_MPT, mpt->index);

		if (mpt->owned || !in_icm)
			continue;
		memcpy(entry, in_icm, MPT_SIZE);
		/* ICM that was mapped afresh has no key in it. */
		if (field_get(entry, MPT_STATUS) == MPT_VALID &&
		    names_index(dev, entry, mpt->index))
			status = adopt(dev, cmd, entry, mpt->index) ?: status;
	}
	return status;
}

void memory_close(struct device *dev)
{
	struct mpt *mpt;

	while ((mpt = LIST_FIRST(&dev->transport->all_mpts))) {
		LIST_REMOVE(mpt, link);
		free(mpt);
	}
}

const struct command_spec mr_commands[] = {
	{ 0x0d, "SW2HW_MPT", sw2hw_mpt, CMD_IN, 0 },
	{ 0x0e, "QUERY_MPT", query_mpt, CMD_OUT, 0 },
	{ 0x0f, "HW2SW_MPT", hw2sw_mpt, CMD_MAY_OUT, 0 },
	{ 0x2f, "SYNC_TPT", sync_tpt, 0, 0 },
	{}
};
