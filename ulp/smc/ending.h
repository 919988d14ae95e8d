/* SPDX-License-Identifier: GPL-2.0 */
/* How a connection ends (RFC 7609, 4.8). */
#ifndef _VERBENA_SMC_ENDING_H
#define _VERBENA_SMC_ENDING_H

#include <linux/types.h>

/* How far one side has got. Each side only ever moves down this list. */
enum smc_end {
	SMC_END_OPEN,
	SMC_END_DONE,		/* writes no more */
	SMC_END_CLOSED,		/* nor reads */
	SMC_END_ABORTED,	/* and data was lost */
	SMC_END_COUNT,
};

/* The states of RFC 7609, with the numbers that smc_diag gives them. */
enum smc_state {
	SMC_ACTIVE		= 1,
	SMC_INIT		= 2,
	SMC_CLOSED		= 7,
	SMC_LISTEN		= 10,
	SMC_PEERCLOSEWAIT1	= 20,
	SMC_PEERCLOSEWAIT2	= 21,
	SMC_APPCLOSEWAIT1	= 22,
	SMC_APPFINCLOSEWAIT	= 24,
	SMC_PEERFINCLOSEWAIT	= 25,
	SMC_PEERABORTWAIT	= 26,
	SMC_PROCESSABORT	= 27,
};

enum smc_state smc_end_state(enum smc_end ours, enum smc_end peers);
u8 smc_end_to_flags(enum smc_end end);
enum smc_end smc_end_from_flags(u8 end_flags);

#endif
