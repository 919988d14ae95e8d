/* SPDX-License-Identifier: GPL-2.0 */
/* What the two programs of the rdmacm suite share. Each runs the scenario that it is told to. */
#ifndef RDMACM_CHECK_H
#define RDMACM_CHECK_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check(int holds, const char *what, int line)
{
	if (holds)
		return;
	fprintf(stderr, "line %d: %s is false (errno: %s)\n", line, what, strerror(errno));
	exit(1);
}

#define CHECK(condition)	check(!!(condition), #condition, __LINE__)
#define OK(call)		CHECK((call) >= 0)
#define FAILS(call, error)	CHECK((call) == -1 && errno == (error))

struct scenario {
	const char *name;
	void (*run)(char **args);
};

static inline int run_scenario(const struct scenario *scenario, int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (; argc > 1 && scenario->name; scenario++) {
		if (!strcmp(scenario->name, argv[1])) {
			scenario->run(argv + 2);
			return 0;
		}
	}
	fprintf(stderr, "no such scenario\n");
	return 2;
}

#endif
