/* SPDX-License-Identifier: GPL-2.0 */
/* A peer that declines, or fails, after our part of the handshake has ended. */
#ifndef _VERBENA_SMC_LATE_H
#define _VERBENA_SMC_LATE_H

#include <linux/jiffies.h>

/*
 * How long a client stays ready to send everything again, unless it hears the
 * server. Linux's takes up to 5 s to decline a link that it gets no reply on.
 */
#define SMC_LATE_TIME	(7 * HZ)

struct smc_sock;

/* Under the socket lock. */
struct smc_late {
	u64 until;			/* in jiffies_64; 0 for a server, which has the last word */
	u8 *kept;			/* what the ring has overwritten of the stream */
	u32 nr_kept;
};

void smc_late_begin(struct smc_sock *smc);
long smc_late_time_left(struct smc_sock *smc);
void smc_late_keep(struct smc_sock *smc, u64 end);
void smc_late_watch_tcp(struct smc_sock *smc);
void smc_late_end(struct smc_sock *smc);

#endif
