/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The trace has a line for each record: its kind, then words of the form
 * name=value. No value has a space in it.
 *
 *	command name=SW2HW_CQ modifier=0x80 status=0
 *
 * The control command "trace" chooses the kinds that are written.
 */
#ifndef MODEL_TRACE_H
#define MODEL_TRACE_H

#include "base.h"

/* For skipping costly preparation; the calls below check for themselves. */
bool tracing(const char *kind);

__printf(2, 3) void trace(const char *kind, const char *format, ...);

/* A record in pieces, which are joined by spaces. See also layout_trace(). */
void trace_begin(const char *kind);
__printf(1, 2) void trace_add(const char *format, ...);
void trace_bytes(const char *name, const void *bytes, size_t size);
void trace_end(void);

#endif
