/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ICM is the address space of the context tables, which the driver backs with
 * its own pages. The model keeps contexts in its own memory, but insists that
 * their ICM is there. MTTs it reads from ICM, where the driver writes them.
 */
#ifndef CX3_ICM_H
#define CX3_ICM_H

#include "cmd.h"

/* Where an entry is in the model's memory. NULL if out of range or unmapped. */
void *icm_entry(struct device *dev, enum icm_table table, u64 index);

/*
 * Take object @index of @table (QP, SRQ, CQ, EQ or MPT) into use. Reports a
 * violation if the number is out of range or reserved, or if any of the
 * object's ICM is missing. Until icm_release(), unmapping that ICM is one too.
 */
enum cmd_status icm_claim(struct device *dev, const struct command *cmd, enum icm_table table,
			  u32 index);
void icm_release(struct device *dev, enum icm_table table, u32 index);

/* The page that the MTT at byte @mtt_addr names. False if unmapped or not present. */
bool icm_read_mtt(struct device *dev, u64 mtt_addr, u64 *page);

/* The buffer of a queue. @page_offset is where it starts in its first page. */
struct queue_buffer {
	u64 mtt_addr;
	u8 page_shift;
	u32 page_offset;
	u64 size;
};

/* The @len bytes at @offset, which lie in one page. NULL if they cannot be reached. */
void *queue_buffer_at(struct device *dev, const struct queue_buffer *buffer, u64 offset, u32 len);

/* Refuse @cmd unless every page of @buffer is aligned and can be reached. */
enum cmd_status queue_buffer_check(struct device *dev, const struct command *cmd,
				   const struct queue_buffer *buffer);

extern const struct command_spec icm_commands[];

/* Whether the driver has backed the firmware's own share of ICM, and of each table. */
enum cmd_status icm_check_profile(struct device *dev, const struct command *cmd,
				  const struct profile *profile);
/* The adapter has closed, and has no object left. */
void icm_release_all(struct device *dev);
void icm_report_leaks(struct device *dev);
void icm_free(struct device *dev);
const char *icm_table_name(enum icm_table table);

/* Check the page list in @cmd's mailbox, and add its pages to *@pages. */
enum cmd_status page_list_count(const struct command *cmd, u32 *pages);

#endif
