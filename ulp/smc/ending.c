// SPDX-License-Identifier: GPL-2.0

#include "cdc.h"
#include "ending.h"

/* The state depends on how far each side has got, and not on who got there first. */
static const u8 states[SMC_END_COUNT][SMC_END_COUNT] = {
	[SMC_END_OPEN] = {
		[SMC_END_OPEN]		= SMC_ACTIVE,
		[SMC_END_DONE]		= SMC_APPCLOSEWAIT1,
		[SMC_END_CLOSED]	= SMC_APPCLOSEWAIT1,
		[SMC_END_ABORTED]	= SMC_PROCESSABORT,
	},
	[SMC_END_DONE] = {
		[SMC_END_OPEN]		= SMC_PEERCLOSEWAIT1,
		[SMC_END_DONE]		= SMC_PEERCLOSEWAIT2,
		[SMC_END_CLOSED]	= SMC_APPFINCLOSEWAIT,
		[SMC_END_ABORTED]	= SMC_PROCESSABORT,
	},
	[SMC_END_CLOSED] = {
		[SMC_END_OPEN]		= SMC_PEERCLOSEWAIT1,
		[SMC_END_DONE]		= SMC_PEERFINCLOSEWAIT,
		[SMC_END_CLOSED]	= SMC_CLOSED,
		[SMC_END_ABORTED]	= SMC_CLOSED,
	},
	[SMC_END_ABORTED] = {
		[SMC_END_OPEN]		= SMC_PEERABORTWAIT,
		[SMC_END_DONE]		= SMC_PEERABORTWAIT,
		[SMC_END_CLOSED]	= SMC_CLOSED,
		[SMC_END_ABORTED]	= SMC_CLOSED,
	},
};

static const u8 flags[SMC_END_COUNT] = {
	[SMC_END_DONE]		= SMC_CDC_DONE,
	[SMC_END_CLOSED]	= SMC_CDC_DONE | SMC_CDC_CLOSED,
	[SMC_END_ABORTED]	= SMC_CDC_ABORTED,
};

/* In SMC_CLOSED neither side writes into the other's buffer any more. */
enum smc_state smc_end_state(enum smc_end ours, enum smc_end peers)
{
	return states[ours][peers];
}

u8 smc_end_to_flags(enum smc_end end)
{
	return flags[end];
}

enum smc_end smc_end_from_flags(u8 end_flags)
{
	if (end_flags & SMC_CDC_ABORTED)
		return SMC_END_ABORTED;
	if (end_flags & SMC_CDC_CLOSED)
		return SMC_END_CLOSED;
	return end_flags & SMC_CDC_DONE ? SMC_END_DONE : SMC_END_OPEN;
}
