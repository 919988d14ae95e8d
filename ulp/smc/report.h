/* SPDX-License-Identifier: GPL-2.0 */
/* All that the smc module shows to smc_diag. */
#ifndef _VERBENA_SMC_REPORT_H
#define _VERBENA_SMC_REPORT_H

#include <linux/smc_diag.h>
#include <linux/uidgid.h>

struct net;

struct smc_report {
	struct smc_diag_msg msg;	/* but for diag_uid, which depends on who asks */
	kuid_t uid;
	struct smc_diag_fallback fallback;
	bool has_link;			/* and with it, the rest */
	struct smc_diag_conninfo conn;
	struct smc_diag_lgrinfo group;
};

bool smc_report_next(const struct net *net, unsigned long *id, struct smc_report *report);

#endif
