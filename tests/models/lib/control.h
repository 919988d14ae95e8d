/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The control socket. A request is a line of words. Its reply is any number of
 * lines that begin with a space, then "ok" or "error: " and a reason.
 *
 * The library's own commands are help, violations, resources, counters, trace,
 * mark, link, capture, drop, fail and failures.
 */
#ifndef MODEL_CONTROL_H
#define MODEL_CONTROL_H

#include "base.h"

struct control_command {
	const char *name;
	const char *arguments;	/* for the help, such as "PORT up|down" */
	const char *help;
	int min_args, max_args;
	/* @argv lacks the name and ends with NULL. Returns NULL, or why it refuses. */
	const char *(*run)(int argc, char **argv);
};

/* Adds a table, which ends with an empty entry and must last. */
void control_register(const struct control_command *commands);

/* Adds a line to the reply of the command that is running. */
__printf(1, 2) void control_print(const char *format, ...);

#endif
