// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "internal.h"

#define MAX_FAULTS 16

struct fault {
	char name[48];	/* empty in a free slot */
	u64 skip, status;
	bool has_status;
};

static struct fault faults[MAX_FAULTS];

static struct fault *find(const char *name)
{
	for (struct fault *fault = faults; fault < faults + MAX_FAULTS; fault++)
		if (!strcmp(fault->name, name))
			return fault;
	return NULL;
}

bool fault_due(const char *name, unsigned int *status)
{
	struct fault *fault = find(name);

	if (!fault || fault->skip--)
		return false;
	if (fault->has_status && status)
		*status = fault->status;
	note("failing %s, as asked", name);
	fault->name[0] = '\0';
	return true;
}

static const char *fail_command(int argc, char **argv)
{
	struct fault wanted = { .has_status = argc > 2 }, *slot = find(argv[0]) ?: find("");

	if (strlen(argv[0]) >= sizeof(wanted.name) ||
	    !the_model->fault_known || !the_model->fault_known(argv[0]))
		return "nothing of that name can fail";
	if ((argc > 1 && !parse_number(argv[1], UINT_MAX, &wanted.skip)) ||
	    (argc > 2 && !parse_number(argv[2], UINT_MAX, &wanted.status)))
		return "expected a number";
	if (!slot)
		return "too many failures are waiting";
	memcpy(wanted.name, argv[0], strlen(argv[0]));
	*slot = wanted;
	return NULL;
}

static const char *failures_command(int argc, char **argv)
{
	if (argc && strcmp(argv[0], "clear"))
		return "expected clear";
	for (const struct fault *fault = faults; fault < faults + MAX_FAULTS; fault++)
		if (fault->name[0])
			control_print("%s %llu", fault->name, fault->skip);
	if (argc)
		memset(faults, 0, sizeof(faults));
	return NULL;
}

const struct control_command fault_commands[] = {
	{ "fail", "NAME [SKIP [STATUS]]", "let NAME succeed SKIP times, then fail once", 1, 3,
	  fail_command },
	{ "failures", "[clear]", "list the failures that are waiting, and call them off", 0, 1,
	  failures_command },
	{}
};
