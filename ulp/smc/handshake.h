/* SPDX-License-Identifier: GPL-2.0 */
/* The way from an open TCP connection to an SMC-R connection, or to the decision against one. */
#ifndef _VERBENA_SMC_HANDSHAKE_H
#define _VERBENA_SMC_HANDSHAKE_H

#include <linux/net.h>

#include "fallback.h"

struct smc_conn;
struct smc_handshake;

/* Either a connection, which the caller then owns, or the reason to stay on TCP. */
struct smc_outcome {
	struct smc_conn *conn;
	struct smc_fallback why;
};

struct smc_handshake *smc_handshake_alloc(enum smc_role role, struct sock *sk, struct socket *tcp,
					  struct delayed_work *work);
int smc_handshake_run(struct smc_handshake *hs, struct smc_outcome *outcome);
void smc_handshake_free(struct smc_handshake *hs);
int smc_handshake_late_decline(struct socket *tcp, struct smc_fallback *why);

void smc_hostname(u8 name[SMC_MAX_HOSTNAME_LEN]);

#endif
