/* SPDX-License-Identifier: GPL-2.0 */
/* What smc_diag and the statistics see of sockets. */
#ifndef _VERBENA_SMC_REPORT_H
#define _VERBENA_SMC_REPORT_H

#include <linux/smc_diag.h>
#include <linux/uidgid.h>

#include "fallback.h"

struct smc_report {
	struct smc_diag_msg msg;	/* but for diag_uid, which depends on who asks */
	kuid_t uid;
	struct smc_fallback why;
	bool has_link;			/* and with it, the rest */
	struct smc_diag_conninfo conn;
	struct smc_diag_lgrinfo group;
};

bool smc_report_next(const struct net *net, unsigned long *id, struct smc_report *report);
void smc_report_buffers(const struct net *net, u64 *send_bytes, u64 *receive_bytes);

#endif
