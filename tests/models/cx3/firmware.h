/* SPDX-License-Identifier: GPL-2.0 */
/* The firmware's life: loading, opening, closing, reset and death. */
#ifndef CX3_FIRMWARE_H
#define CX3_FIRMWARE_H

#include "cmd.h"

extern const struct command_spec firmware_commands[];
extern const struct command_spec capability_commands[];

void firmware_reset(struct device *dev);
/* A catastrophic error: the adapter does nothing more until it is reset. */
void firmware_crash(struct device *dev);

/* Read what INIT_HCA asks for into @profile. */
enum cmd_status profile_parse(const struct command *cmd, struct profile *profile);

#endif
