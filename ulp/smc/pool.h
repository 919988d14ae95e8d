/* SPDX-License-Identifier: GPL-2.0 */
/* A link group's buffers. All of it is under group->mutex. */
#ifndef _VERBENA_SMC_POOL_H
#define _VERBENA_SMC_POOL_H

#include "buffer.h"

struct smc_group;
struct smc_link;

struct smc_pool {
	struct list_head all;			/* the newest first */
	struct list_head idle[SMC_BUF_KINDS];	/* the longest idle first */
	struct list_head retiring;		/* until the peer has deleted the key */
	unsigned int nr_idle[SMC_BUF_KINDS];
	unsigned int nr_rmbs;			/* receive buffers in use or idle */
	u64 bytes[SMC_BUF_KINDS];
};

void smc_pool_init(struct smc_pool *pool);
struct smc_buf *smc_pool_take(struct smc_group *group, enum smc_buf_kind kind, u32 size);
void smc_pool_return(struct smc_group *group, struct smc_buf *buf, bool reusable, u64 used);
void smc_pool_trim(struct smc_group *group);
int smc_pool_map(struct smc_link *link);
void smc_pool_unmap(struct smc_link *link);
void smc_pool_close(struct smc_group *group);

#endif
