/* SPDX-License-Identifier: GPL-2.0 */
/* What the MAD layer offers the rest of ib_core, and ib_umad. */
#ifndef _CORE_MAD_FRONTEND_H
#define _CORE_MAD_FRONTEND_H

#include <linux/sizes.h>
#include <rdma/ib_mad.h>

/* The longest message, in either direction, with its headers. */
#define MAD_MAX_MESSAGE		SZ_32M

int ib_mad_init(void);
void ib_mad_exit(void);
int ib_sa_init(void);
void ib_sa_exit(void);

/* These count a message that @agent drops: for want of room, or as none of its business. */
void ib_mad_count_overflow(struct ib_mad_agent *agent);
void ib_mad_count_unwanted(struct ib_mad_agent *agent);

#endif
