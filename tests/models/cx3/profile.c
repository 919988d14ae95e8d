// SPDX-License-Identifier: GPL-2.0
/* INIT_HCA's mailbox: where the driver has put each table, and which features it wants. */
#include "firmware.h"
#include "icm.h"

#define INIT_VERSION_NUMBER	2
#define MCG_MIN_LOG_ENTRY	7
#define MCG_MAX_LOG_ENTRY	12

/* A base shares its word with the table's size, so it is in units of this. */
#define BASE_UNIT	256
#define BASE_AT(byte)	BYTES(byte, 7)

enum {
	INIT_VERSION		= BYTES(0x000, 1),
	INIT_CACHE_LINE		= BITS8(0x00e, 7, 4),
	INIT_COUNTERS		= BITS32(0x014, 4, 4),
	INIT_IPOIB_CHECKSUM	= BITS32(0x014, 3, 3),
	INIT_CHECK_UD_PORT	= BITS32(0x014, 0, 0),
	INIT_QP_BASE		= BASE_AT(0x030),
	INIT_LOG_QPS		= BITS8(0x037, 4, 0),
	INIT_SRQ_BASE		= BASE_AT(0x048),
	INIT_LOG_SRQS		= BITS8(0x04f, 4, 0),
	INIT_CQ_BASE		= BASE_AT(0x050),
	INIT_LOG_CQS		= BITS8(0x057, 4, 0),
	INIT_LARGE_CQES		= BITS32(0x058, 30, 30),
	INIT_LARGE_EQES		= BITS32(0x058, 29, 29),
	INIT_ALT_PATH_BASE	= BASE_AT(0x060),
	INIT_QP_AUX_BASE	= BASE_AT(0x070),
	INIT_EQ_BASE		= BASE_AT(0x080),
	INIT_LOG_EQS		= BITS8(0x087, 4, 0),
	INIT_READ_BASE		= BASE_AT(0x090),
	INIT_LOG_READS		= BITS8(0x097, 2, 0),
	INIT_MCG_BASE		= BASE_AT(0x0c0),
	INIT_LOG_MCG_ENTRY	= BITS8(0x0d3, 4, 0),
	INIT_LOG_MCG_HASH	= BITS8(0x0d7, 4, 0),
	INIT_UNICAST_STEERING	= BITS8(0x0d8, 3, 3),
	INIT_LOG_MCGS		= BITS8(0x0db, 4, 0),
	INIT_MPT_BASE		= BASE_AT(0x0f0),
	INIT_WINDOWS		= BITS8(0x0f8, 7, 7),
	INIT_LOG_MPTS		= BITS8(0x0fb, 5, 0),
	INIT_MTT_BASE		= BASE_AT(0x100),
	INIT_CMPT_BASE		= BASE_AT(0x108),
	INIT_LOG_UARS		= BITS8(0x12a, 4, 0),
};

static const struct layout init_layout = { "init", PROFILE_SIZE, (const struct field[]) {
	FIELD(INIT_VERSION), FIELD(INIT_CACHE_LINE), FIELD(INIT_COUNTERS),
	FIELD(INIT_IPOIB_CHECKSUM), FIELD(INIT_CHECK_UD_PORT), FIELD(INIT_QP_BASE),
	FIELD(INIT_LOG_QPS), FIELD(INIT_SRQ_BASE), FIELD(INIT_LOG_SRQS), FIELD(INIT_CQ_BASE),
	FIELD(INIT_LOG_CQS), FIELD(INIT_LARGE_CQES), FIELD(INIT_LARGE_EQES),
	FIELD(INIT_ALT_PATH_BASE), FIELD(INIT_QP_AUX_BASE), FIELD(INIT_EQ_BASE),
	FIELD(INIT_LOG_EQS), FIELD(INIT_READ_BASE), FIELD(INIT_LOG_READS), FIELD(INIT_MCG_BASE),
	FIELD(INIT_LOG_MCG_ENTRY), FIELD(INIT_LOG_MCG_HASH), FIELD(INIT_UNICAST_STEERING),
	FIELD(INIT_LOG_MCGS), FIELD(INIT_MPT_BASE), FIELD(INIT_WINDOWS), FIELD(INIT_LOG_MPTS),
	FIELD(INIT_MTT_BASE), FIELD(INIT_CMPT_BASE), FIELD(INIT_LOG_UARS), {}
} };

/* The MTT table has no stated size: it is as long as the driver maps it. */
static const struct {
	u32 base, log_entries;
	u8 max_log_entries, log_reserved;
	u16 entry_size;
} table_fields[ICM_TABLES] = {
	[ICM_QP] = { INIT_QP_BASE, INIT_LOG_QPS, CAP_LOG_QPS, CAP_LOG_RESERVED_QPS, CAP_QP_ENTRY },
	[ICM_SRQ] = { INIT_SRQ_BASE, INIT_LOG_SRQS, CAP_LOG_SRQS, CAP_LOG_RESERVED_SRQS,
		      CAP_SRQ_ENTRY },
	[ICM_CQ] = { INIT_CQ_BASE, INIT_LOG_CQS, CAP_LOG_CQS, CAP_LOG_RESERVED_CQS, CAP_CQ_ENTRY },
	[ICM_EQ] = { INIT_EQ_BASE, INIT_LOG_EQS, CAP_LOG_EQS, CAP_LOG_RESERVED_EQS, CAP_EQ_ENTRY },
	[ICM_MPT] = { INIT_MPT_BASE, INIT_LOG_MPTS, CAP_LOG_MPTS, CAP_LOG_RESERVED_MPTS,
		      CAP_MPT_ENTRY },
	[ICM_MTT] = { INIT_MTT_BASE, 0, 32, CAP_LOG_RESERVED_MTTS, CAP_MTT_ENTRY },
	[ICM_MCG] = { INIT_MCG_BASE, INIT_LOG_MCGS, CAP_LOG_MCGS, 0, 0 },
	[ICM_ALT_PATH] = { INIT_ALT_PATH_BASE, INIT_LOG_QPS, CAP_LOG_QPS, CAP_LOG_RESERVED_QPS,
			   CAP_ALT_PATH_ENTRY },
	[ICM_QP_AUX] = { INIT_QP_AUX_BASE, INIT_LOG_QPS, CAP_LOG_QPS, CAP_LOG_RESERVED_QPS,
			 CAP_QP_AUX_ENTRY },
	[ICM_READ_RESOURCES] = { INIT_READ_BASE, INIT_LOG_QPS, CAP_LOG_QPS, CAP_LOG_RESERVED_QPS,
				 CAP_READ_ENTRY },
};

static enum cmd_status parse_tables(const struct command *cmd, struct table *tables)
{
	for (enum icm_table i = 0; i < ICM_TABLES; i++) {
		typeof(*table_fields) *fields = &table_fields[i];
		unsigned int log = fields->max_log_entries;

		if (fields->log_entries)
			log = field_get(cmd->in, fields->log_entries);
		if (log > fields->max_log_entries || log <= fields->log_reserved)
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "profile-size",
					  "the %s table has 2^%u entries", icm_table_name(i), log);
		tables[i] = (struct table) {
			.base = field_get(cmd->in, fields->base) * BASE_UNIT,
			.entries = BIT(log),
			.entry_size = fields->entry_size,
			.reserved = fields->log_reserved ? BIT(fields->log_reserved) : 0,
		};
	}
	tables[ICM_MCG].entry_size = BIT(field_get(cmd->in, INIT_LOG_MCG_ENTRY));
	tables[ICM_READ_RESOURCES].entry_size <<= field_get(cmd->in, INIT_LOG_READS);
	return CMD_OK;
}

static u64 table_size(const struct table *table)
{
	return table->entries * table->entry_size;
}

/* End the MTT table where the next begins, and see that no other runs into its neighbour. */
static enum cmd_status fit_tables(const struct command *cmd, struct table *tables)
{
	struct table *mtt = &tables[ICM_MTT];

	for (enum icm_table i = 0; i < ICM_TABLES; i++)
		if (tables[i].base > mtt->base)
			mtt->entries = min(mtt->entries,
					   (tables[i].base - mtt->base) / CAP_MTT_ENTRY);

	for (enum icm_table i = 0; i < ICM_TABLES; i++) {
		if (tables[i].base % CAP_PAGE_SIZE)
			return cmd_refuse(cmd, CMD_BAD_PARAMETER, "profile-layout",
					  "the %s table starts within a page", icm_table_name(i));
		for (enum icm_table j = 0; j < ICM_TABLES; j++)
			if (i != j && tables[j].base - tables[i].base < table_size(&tables[i]))
				return cmd_refuse(cmd, CMD_BAD_PARAMETER, "profile-layout",
						  "the %s and %s tables overlap",
						  icm_table_name(i), icm_table_name(j));
	}
	return CMD_OK;
}

enum cmd_status profile_parse(const struct command *cmd, struct profile *profile)
{
	const u8 *in = cmd->in;
	unsigned int log_mcg_entry = field_get(in, INIT_LOG_MCG_ENTRY);

	if (!layout_check(&init_layout, in))
		return CMD_BAD_PARAMETER;
	if (field_get(in, INIT_VERSION) != INIT_VERSION_NUMBER)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "profile-version", "version %llu",
				  field_get(in, INIT_VERSION));
	if (log_mcg_entry < MCG_MIN_LOG_ENTRY || log_mcg_entry > MCG_MAX_LOG_ENTRY ||
	    field_get(in, INIT_LOG_MCG_HASH) > field_get(in, INIT_LOG_MCGS))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "profile-size",
				  "group entries of 2^%u bytes, or more hashes than entries",
				  log_mcg_entry);
	if (BIT(field_get(in, INIT_LOG_UARS)) > CAP_UARS)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "profile-size", "more than %u UARs",
				  CAP_UARS);

	memcpy(profile->mailbox, in, PROFILE_SIZE);
	profile->cmpt_base = field_get(in, INIT_CMPT_BASE) * BASE_UNIT;
	profile->mcg_hash_entries = BIT(field_get(in, INIT_LOG_MCG_HASH));
	profile->uars = BIT(field_get(in, INIT_LOG_UARS));
	profile->log_reads_per_qp = field_get(in, INIT_LOG_READS);
	profile->cqe_size = field_get(in, INIT_LARGE_CQES) ? 64 : 32;
	profile->eqe_size = field_get(in, INIT_LARGE_EQES) ? 64 : 32;
	profile->check_ud_port = field_get(in, INIT_CHECK_UD_PORT);
	profile->ipoib_checksum = field_get(in, INIT_IPOIB_CHECKSUM);
	profile->counters = field_get(in, INIT_COUNTERS);
	profile->memory_windows = field_get(in, INIT_WINDOWS);
	return parse_tables(cmd, profile->tables) ?: fit_tables(cmd, profile->tables);
}
