/* SPDX-License-Identifier: GPL-2.0 */
/* A connection's send or receive buffer: a ring of single pages, and its memory regions. */
#ifndef _VERBENA_SMC_BUFFER_H
#define _VERBENA_SMC_BUFFER_H

#include <linux/uio.h>

#include "smc.h"

#define SMC_BUF_MAX_CODE	6		/* 1 MiB */

/* Every region starts here, so that the peer learns none of our addresses. */
#define SMC_BUF_ADDR		0x10000000ULL

enum smc_buf_kind {
	SMC_BUF_SEND,
	SMC_BUF_RECV,		/* the RFC's RMB, with a single element */
	SMC_BUF_KINDS,
};

/* What the peer knows of a receive buffer. */
enum smc_rkey_state {
	SMC_RKEY_UNKNOWN,
	SMC_RKEY_CONFIRMING,
	SMC_RKEY_CONFIRMED,
	SMC_RKEY_REFUSED,
	SMC_RKEY_DELETING,
	SMC_RKEY_DELETED,
};

/* A buffer as one link sees it. */
struct smc_buf_map {
	/* group->mutex; fixed while the buffer is in use and the link runs */
	struct ib_device *dev;
	u64 *dma;			/* by page, one array for each device; or NULL */
	struct ib_mr *mr;
	u32 rkey;

	bool registered;		/* link->lock */
};

struct smc_buf {
	enum smc_buf_kind kind;
	u8 size_code;
	u32 size;
	struct smc_buf_map maps[SMC_LINK_PLACES];

	/* group->mutex */
	struct list_head group_node;
	struct list_head pool_node;	/* unless it is in use */
	unsigned long idle_since;
	bool distrusted;		/* the peer might still write to it */

	/* group->lock */
	struct list_head flow_node;
	enum smc_rkey_state rkey_state;
	unsigned long deleted_at;

	struct page *pages[];
};

static inline int smc_buf_access(const struct smc_buf *buf)
{
	return buf->kind == SMC_BUF_RECV ? IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE : 0;
}

extern atomic_long_t smc_buf_pages;

u8 smc_buf_size_code(u32 wanted);
struct smc_buf *smc_buf_alloc(enum smc_buf_kind kind, u8 size_code);
void smc_buf_free(struct smc_buf *buf);
int smc_buf_map(struct smc_buf *buf, u8 place, struct ib_pd *pd);
void smc_buf_unmap(struct smc_buf *buf, u8 place);
void smc_buf_clear(struct smc_buf *buf, u64 used);

/* @pos is a byte count, which wraps around the ring. */
void smc_buf_sync(struct smc_buf *buf, u8 place, u64 pos, u32 len);
size_t smc_buf_write(struct smc_buf *buf, u64 pos, size_t len, struct iov_iter *from);
size_t smc_buf_read(struct smc_buf *buf, u64 pos, size_t len, struct iov_iter *to);

#endif
