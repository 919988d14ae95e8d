// SPDX-License-Identifier: GPL-2.0
/* The pages behind the context tables, and buffers that MTTs describe. */
#include "icm.h"

/* A card's share grows with the size of ICM; the model only has to see that it is given it. */
#define AUX_PAGES	16
/* mlx4_core maps room for 1024 EQs at the end of ICM, however few it has declared. */
#define SLACK_PAGES	64
#define LOG_CMPTS_PER_TYPE 24
#define MTT_PRESENT	1
#define MAX_PAGE_SHIFT	31

#define RUN_SIZE	16

/* An entry of a page list: 2^RUN_LOG_PAGES pages, aligned to their size. */
enum {
	RUN_ICM_PAGE	= BITS64(0x00, 63, 12),
	RUN_PAGE	= BITS64(0x08, 63, 12),
	RUN_LOG_PAGES	= BITS64(0x08, 5, 0),
};

static const struct layout run_layout = { "page_list", RUN_SIZE, (const struct field[]) {
	FIELD(RUN_ICM_PAGE), FIELD(RUN_PAGE), FIELD(RUN_LOG_PAGES), {}
} };

struct icm_page {
	u64 address;
	u32 objects;	/* how many live ones have an entry here */
	bool mapped;
};

struct icm {
	u32 aux_pages;
	u64 mapped_pages;
	u64 size;	/* in pages */
	struct icm_page pages[];
};

const char *icm_table_name(enum icm_table table)
{
	static const char *const names[ICM_TABLES] = {
		[ICM_QP] = "qp", [ICM_SRQ] = "srq", [ICM_CQ] = "cq", [ICM_EQ] = "eq",
		[ICM_MPT] = "mpt", [ICM_MTT] = "mtt", [ICM_MCG] = "mcg",
		[ICM_ALT_PATH] = "alternate path", [ICM_QP_AUX] = "auxiliary",
		[ICM_READ_RESOURCES] = "read resource",
	};

	return names[table];
}

static struct icm_page *mapped_page(struct icm *icm, u64 address)
{
	u64 number = address / CAP_PAGE_SIZE;

	return number < icm->size && icm->pages[number].mapped ? &icm->pages[number] : NULL;
}

static u64 entry_address(const struct table *table, u64 index)
{
	return table->base + index * table->entry_size;
}

void *icm_entry(struct device *dev, enum icm_table table, u64 index)
{
	const struct table *entries = &dev->profile.tables[table];
	u64 address = entry_address(entries, index);
	struct icm_page *page = mapped_page(dev->icm, address);

	if (index >= entries->entries || !page)
		return NULL;
	return dma_map(page->address + address % CAP_PAGE_SIZE, entries->entry_size);
}

#define MAX_OBJECT_ENTRIES	5

/* The ICM address of each entry that an object has. Queues have one in the cMPT table too. */
static unsigned int object_entries(const struct profile *profile, enum icm_table table, u32 index,
				   u64 *addresses)
{
	unsigned int count = 0;

	addresses[count++] = entry_address(&profile->tables[table], index);
	if (table <= ICM_EQ)
		addresses[count++] = profile->cmpt_base +
				     (((u64)table << LOG_CMPTS_PER_TYPE) + index) * CAP_CMPT_ENTRY;
	if (table == ICM_QP)
		for (table = ICM_ALT_PATH; table <= ICM_READ_RESOURCES; table++)
			addresses[count++] = entry_address(&profile->tables[table], index);
	return count;
}

static enum cmd_status check_object(struct icm *icm, const struct command *cmd,
				    const struct profile *profile, enum icm_table table, u32 index)
{
	u64 addresses[MAX_OBJECT_ENTRIES];
	unsigned int count = object_entries(profile, table, index, addresses);

	for (unsigned int i = 0; i < count; i++)
		if (!mapped_page(icm, addresses[i]))
			return cmd_refuse(cmd, CMD_ICM_ERROR, "icm-unmapped",
					  "%s %#x needs ICM at %#llx", icm_table_name(table), index,
					  addresses[i]);
	return CMD_OK;
}

static void count_object(struct device *dev, enum icm_table table, u32 index, int change)
{
	u64 addresses[MAX_OBJECT_ENTRIES];
	unsigned int count = object_entries(&dev->profile, table, index, addresses);

	for (unsigned int i = 0; i < count; i++)
		mapped_page(dev->icm, addresses[i])->objects += change;
}

enum cmd_status icm_claim(struct device *dev, const struct command *cmd, enum icm_table table,
			  u32 index)
{
	const struct table *entries = &dev->profile.tables[table];
	const char *name = icm_table_name(table);
	enum cmd_status status;

	if (index >= entries->entries)
		return cmd_refuse(cmd, CMD_BAD_INDEX, "number-range", "there are only %#llx %ss",
				  entries->entries, name);
	if (index < entries->reserved)
		return cmd_refuse(cmd, CMD_BAD_RESOURCE, "number-reserved",
				  "%s %#x is the firmware's", name, index);
	status = check_object(dev->icm, cmd, &dev->profile, table, index);
	if (status)
		return status;
	count_object(dev, table, index, 1);
	resource_hold(name, index);
	return CMD_OK;
}

void icm_release(struct device *dev, enum icm_table table, u32 index)
{
	count_object(dev, table, index, -1);
	resource_release(icm_table_name(table), index);
}

void icm_release_all(struct device *dev)
{
	for (u64 i = 0; i < dev->icm->size; i++)
		if (dev->icm->pages[i].objects)
			dev->icm->pages[i].objects = 0;
}

enum cmd_status icm_check_profile(struct device *dev, const struct command *cmd,
				  const struct profile *profile)
{
	enum cmd_status status = CMD_OK;

	if (!dev->icm || dev->icm->aux_pages < AUX_PAGES)
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "icm-unmapped",
				  "the auxiliary area is not mapped");
	for (enum icm_table table = 0; table < ICM_TABLES; table++)
		for (u32 i = 0; !status && i < profile->tables[table].reserved; i++)
			status = check_object(dev->icm, cmd, profile, table, i);
	return status;
}

bool icm_read_mtt(struct device *dev, u64 mtt_addr, u64 *page)
{
	const u8 *entry = icm_entry(dev, ICM_MTT, mtt_addr / CAP_MTT_ENTRY);
	u64 value = entry ? get_be64(entry) : 0;

	*page = value & ~7ULL;
	return value & MTT_PRESENT;
}

void *queue_buffer_at(struct device *dev, const struct queue_buffer *buffer, u64 offset, u32 len)
{
	u64 page;

	offset += buffer->page_offset;
	if (!icm_read_mtt(dev, buffer->mtt_addr + (offset >> buffer->page_shift) * CAP_MTT_ENTRY,
			  &page))
		return NULL;
	return dma_map(page + (offset & (BIT(buffer->page_shift) - 1)), len);
}

enum cmd_status queue_buffer_check(struct device *dev, const struct command *cmd,
				   const struct queue_buffer *buffer)
{
	u64 end = buffer->page_offset + buffer->size;
	u64 mtt_addr = buffer->mtt_addr;
	u64 page, page_size;

	if (buffer->page_shift > MAX_PAGE_SHIFT)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "queue-buffer", "pages of 2^%u bytes",
				  buffer->page_shift);
	if (mtt_addr % CAP_MTT_ENTRY ||
	    mtt_addr / CAP_MTT_ENTRY < dev->profile.tables[ICM_MTT].reserved)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "queue-buffer",
				  "the MTT at %#llx is unaligned or the firmware's", mtt_addr);

	page_size = BIT(buffer->page_shift);
	for (u64 at = 0; at < end; at += page_size, mtt_addr += CAP_MTT_ENTRY) {
		if (!icm_read_mtt(dev, mtt_addr, &page))
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "queue-buffer",
					  "the MTT at %#llx is not present", mtt_addr);
		if (page % page_size || !dma_valid(page, min(page_size, end - at)))
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "queue-buffer",
					  "no page of %#llx bytes can be at %#llx", page_size,
					  page);
	}
	return CMD_OK;
}

enum cmd_status page_list_count(const struct command *cmd, u32 *pages)
{
	u32 count = 0;

	if (cmd->index > MAILBOX_SIZE / RUN_SIZE)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "page-list", "too many entries");
	for (const u8 *run = cmd->in; run < cmd->in + cmd->index * RUN_SIZE; run += RUN_SIZE) {
		unsigned int shift = field_get(run, RUN_LOG_PAGES) + CAP_PAGE_SHIFT;
		u64 address = field_get(run, RUN_PAGE) * CAP_PAGE_SIZE;

		if (!layout_check(&run_layout, run))
			return CMD_BAD_PARAMETER;
		if (shift > MAX_PAGE_SHIFT || address % BIT(shift) ||
		    !dma_valid(address, BIT(shift)))
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "page-list",
					  "no page of 2^%u bytes can be at %#llx", shift, address);
		count += BIT(shift - CAP_PAGE_SHIFT);
	}
	*pages += count;
	return CMD_OK;
}

void icm_report_leaks(struct device *dev)
{
	if (dev->icm && (dev->icm->mapped_pages || dev->icm->aux_pages))
		violation("leak", "%llu pages of ICM and %u auxiliary ones",
			  dev->icm->mapped_pages, dev->icm->aux_pages);
}

void icm_free(struct device *dev)
{
	free(dev->icm);
	dev->icm = NULL;
}

static enum cmd_status set_icm_size(struct device *dev, struct command *cmd)
{
	u64 size = cmd->in_param / CAP_PAGE_SIZE + SLACK_PAGES;

	if (cmd->in_param > BIT(CAP_LOG_ICM))
		return cmd_refuse(cmd, CMD_EXCEEDS_LIMIT, "icm-range", "%#llx bytes",
				  cmd->in_param);
	if (dev->icm && dev->icm->aux_pages)
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "command-order",
				  "not allowed after MAP_ICM_AUX");
	icm_free(dev);
	dev->icm = zalloc(sizeof(*dev->icm) + size * sizeof(*dev->icm->pages));
	dev->icm->size = size;
	cmd->out_param = AUX_PAGES;
	return CMD_OK;
}

static enum cmd_status map_icm_aux(struct device *dev, struct command *cmd)
{
	if (!dev->icm)
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "command-order",
				  "not allowed before SET_ICM_SIZE");
	return page_list_count(cmd, &dev->icm->aux_pages);
}

static enum cmd_status unmap_icm_aux(struct device *dev, struct command *cmd)
{
	if (!dev->icm)
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "command-order",
				  "not allowed before SET_ICM_SIZE");
	dev->icm->aux_pages = 0;
	icm_report_leaks(dev);
	icm_free(dev);
	return CMD_OK;
}

static enum cmd_status check_vacant(struct icm *icm, const struct command *cmd, const u8 *run)
{
	u64 first = field_get(run, RUN_ICM_PAGE);
	u64 end = first + BIT(field_get(run, RUN_LOG_PAGES));

	if (end > icm->size)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "icm-range", "page %#llx is beyond ICM",
				  end - 1);
	for (u64 i = first; i < end; i++)
		if (icm->pages[i].mapped)
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "icm-remapped",
					  "page %#llx is mapped already", i);
	return CMD_OK;
}

static void map_run(struct icm *icm, const u8 *run)
{
	struct icm_page *page = &icm->pages[field_get(run, RUN_ICM_PAGE)];

	for (u64 i = 0; i < BIT(field_get(run, RUN_LOG_PAGES)); i++, page++) {
		icm->mapped_pages += !page->mapped;
		page->mapped = true;
		page->address = (field_get(run, RUN_PAGE) + i) * CAP_PAGE_SIZE;
	}
}

static enum cmd_status map_icm(struct device *dev, struct command *cmd)
{
	enum cmd_status status;
	u32 pages = 0;

	if (!dev->icm || dev->icm->aux_pages < AUX_PAGES)
		return cmd_refuse(cmd, CMD_BAD_SYSTEM_STATE, "command-order",
				  "not allowed before MAP_ICM_AUX");
	status = page_list_count(cmd, &pages);
	for (u32 i = 0; !status && i < cmd->index; i++)
		status = check_vacant(dev->icm, cmd, cmd->in + i * RUN_SIZE);
	for (u32 i = 0; !status && i < cmd->index; i++)
		map_run(dev->icm, cmd->in + i * RUN_SIZE);
	return status;
}

/* mlx4_core unmaps a whole chunk even where it mapped a part, so the range may end in a hole. */
static enum cmd_status unmap_icm(struct device *dev, struct command *cmd)
{
	struct icm *icm = dev->icm;
	u64 first = cmd->in_param / CAP_PAGE_SIZE, end;

	if (!icm || cmd->in_param % CAP_PAGE_SIZE || !mapped_page(icm, cmd->in_param))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "icm-unmapped", "no page starts at %#llx",
				  cmd->in_param);
	end = min(first + cmd->index, icm->size);
	for (u64 i = first; i < end; i++)
		if (icm->pages[i].objects)
			return cmd_refuse(cmd, CMD_RESOURCE_BUSY, "icm-in-use",
					  "page %#llx has the contexts of %u objects", i,
					  icm->pages[i].objects);
	for (u64 i = first; i < end; i++) {
		icm->mapped_pages -= icm->pages[i].mapped;
		icm->pages[i].mapped = false;
	}
	return CMD_OK;
}

const struct command_spec icm_commands[] = {
	{ 0xffd, "SET_ICM_SIZE", set_icm_size, 0, BIT(STAGE_RUNNING) },
	{ 0xffc, "MAP_ICM_AUX", map_icm_aux, CMD_IN, BIT(STAGE_RUNNING) },
	{ 0xffb, "UNMAP_ICM_AUX", unmap_icm_aux, 0, BIT(STAGE_RUNNING) },
	{ 0xffa, "MAP_ICM", map_icm, CMD_IN, BIT(STAGE_RUNNING) | BIT(STAGE_OPEN) },
	{ 0xff9, "UNMAP_ICM", unmap_icm, 0, BIT(STAGE_RUNNING) | BIT(STAGE_OPEN) },
	{}
};
