/* SPDX-License-Identifier: GPL-2.0 */
/* Memory regions and windows, as work requests and packets use them. */
#ifndef CX3_MEMORY_H
#define CX3_MEMORY_H

#include "cx3/cmd.h"

struct qp;

/* In the order of an MPT's bits. */
enum access {
	ACCESS_LOCAL_READ	= 1 << 0,
	ACCESS_LOCAL_WRITE	= 1 << 1,
	ACCESS_REMOTE_READ	= 1 << 2,
	ACCESS_REMOTE_WRITE	= 1 << 3,
	ACCESS_ATOMIC		= 1 << 4,
	ACCESS_BIND		= 1 << 5,
};

struct span {
	u64 address;
	u64 length;
	u32 key;
};

/* Whether @qp, in domain @pd, has this one kind of @access to @span. An empty span is free. */
bool memory_allows(const struct qp *qp, u32 pd, const struct span *span, enum access access);

/* These check likewise, and then copy. */
bool memory_read(const struct qp *qp, u32 pd, const struct span *span, enum access access,
		 void *to);
bool memory_write(const struct qp *qp, u32 pd, const struct span *span, enum access access,
		  const void *from);

/* Each carries out a work request, given its segment. A refusal changes nothing. */
bool memory_fast_register(const struct qp *qp, const u8 *segment);
bool memory_bind(const struct qp *qp, const u8 *segment);
bool memory_invalidate(const struct qp *qp, u32 key, bool remote);

void memory_close(struct device *dev);

#endif
