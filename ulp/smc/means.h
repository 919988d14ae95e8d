/* SPDX-License-Identifier: GPL-2.0 */
/* Finding out what this host has for a connection. All of it may sleep. */
#ifndef _VERBENA_SMC_MEANS_H
#define _VERBENA_SMC_MEANS_H

#include "choice.h"
#include "path.h"

bool smc_uses_ipsec(struct sock *tcp);
enum smc_cause smc_means_path(struct sock *tcp, u8 version, struct smc_path *path);
void smc_means_of_client(struct sock *tcp, struct smc_means *means,
			 struct smc_clc_proposal *proposal);
void smc_means_of_server(struct sock *tcp, const struct smc_clc_proposal *proposal,
			 struct smc_means *means, struct smc_hop *v2_hop);

#endif
