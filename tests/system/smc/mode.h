/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MODE_H
#define MODE_H

/* IPPROTO_SMC, which Debian 12's headers lack. */
#define PROTOCOL_SMC	256

/* What smc_diag says of a socket: "SMC-R", "TCP", or NULL without a connection. */
const char *smc_mode(int fd);

#endif
