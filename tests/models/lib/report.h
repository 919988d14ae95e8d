/* SPDX-License-Identifier: GPL-2.0 */
/* What a model says about the driver: violations, held resources and counters. */
#ifndef MODEL_REPORT_H
#define MODEL_REPORT_H

#include "base.h"

/*
 * The driver broke the rule @name, such as "qp-bad-transition". The model goes
 * on, as the device would. Any violation fails the test in which it happens.
 */
__printf(2, 3) void violation(const char *name, const char *format, ...);

/* A line for the model's log, on standard error. */
__printf(1, 2) void note(const char *format, ...);

/*
 * The ledger of what the driver holds, by @kind (a string that lasts, such as
 * "qp") and number. Holding twice, or releasing what is not held, changes nothing.
 */
void resource_hold(const char *kind, u64 id);
void resource_release(const char *kind, u64 id);

/*
 * The driver has let go of the device: reports what it still holds of @kind, or
 * of every kind if NULL, as the violation "leak", and forgets it.
 */
void resources_report_leaks(const char *kind);

/* A reset has taken everything back. */
void resources_forget(void);

/* Lists *@value, which must last, under a name in the control command "counters". */
__printf(2, 3) void counter_register(u64 *value, const char *name_format, ...);

#endif
