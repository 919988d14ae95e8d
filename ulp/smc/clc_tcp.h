/* SPDX-License-Identifier: GPL-2.0 */
/* CLC messages over a TCP socket. Nothing here waits for the peer. */
#ifndef _VERBENA_SMC_CLC_TCP_H
#define _VERBENA_SMC_CLC_TCP_H

#include <linux/net.h>

#include "clc.h"

struct smc_clc_tcp {
	struct socket *sock;
	bool ended;			/* we have met the peer's FIN */
	size_t received;		/* of a message that is not whole yet */
	u8 rx[SMC_CLC_MAX_LEN];
	u8 tx[SMC_CLC_MAX_LEN];
};

int smc_clc_send(struct smc_clc_tcp *io, const struct smc_clc *clc);
int smc_clc_receive(struct smc_clc_tcp *io, struct smc_clc *clc);
int smc_clc_take_decline(struct socket *tcp, struct smc_clc_decline *decline);

#endif
