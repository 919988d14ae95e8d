/* SPDX-License-Identifier: GPL-2.0 */
/* The module's parameters, brought into range. Each can change at any time. */
#ifndef _CXGB4_SETTINGS_H
#define _CXGB4_SETTINGS_H

#include "cpl.h"
#include "mpa.h"

struct mpa_policy rnic_mpa_settings(unsigned int adapters_max_depth);

/* Leaves the TOS zero. */
struct cpl_tcp rnic_tcp_settings(void);
u32 rnic_send_window(void);

/* In jiffies: how long a step of setting up or closing a connection may take. */
unsigned long rnic_step_timeout(void);

extern bool rnic_fast_registration;
extern bool rnic_fetch_lists;

#endif
