/* SPDX-License-Identifier: GPL-2.0 */
/* The commands that reach the firmware through the mailbox. */
#ifndef T5_FIRMWARE_H
#define T5_FIRMWARE_H

#include "t5.h"

void firmware_start(void);
void firmware_reset(void);

/* Puts the reply in place of the MBOX_LEN bytes of @command. */
void firmware_execute(void *command);
bool firmware_can_fail(const char *name);

/* The ingress queue for events that nobody asked for, or 0. */
extern u32 firmware_event_queue;

/* The handlers that have files of their own. Each returns an enum fw_retval. */
int command_params(void *command);
int command_iq(void *command);
int command_eq(void *command);
int command_vi(void *command);
int command_vi_mac(void *command);
int command_vi_rxmode(void *command);
int command_vi_enable(void *command);
int command_port(void *command);
int command_rss_table(void *command);
int command_rss_config(void *command);
int command_clip(void *command);

#endif
