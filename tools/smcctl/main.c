// SPDX-License-Identifier: GPL-2.0
/* smcctl: set up and inspect SMC-R, on Verbena or on a stock kernel. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "smcctl.h"

static const char help[] =
	"Usage: smcctl COMMAND [ARGUMENT...]\n"
	"\n"
	"  eid add EID...   add enterprise IDs; two hosts use SMC-R if they share one\n"
	"  eid del EID...   remove enterprise IDs\n"
	"  eid list         print the enterprise IDs\n"
	"  eid flush        remove all enterprise IDs\n"
	"  list             print the SMC sockets, and why any of them uses TCP\n"
	"  run PROGRAM...   run PROGRAM with SMC sockets in place of its TCP sockets\n"
	"\n"
	"An EID is up to 32 letters, digits, '.' and '-', and starts with a letter or\n"
	"a digit. Case and surrounding blanks do not matter. A host holds four at most.\n";

int usage_error(const char *problem)
{
	warnx("%s; see 'smcctl --help'", problem);
	return EXIT_USAGE;
}

static int is_help(const char *word)
{
	return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static int dispatch(int argc, char **argv)
{
	if (!argc)
		return usage_error("no command given");
	if (is_help(argv[0]) || !strcmp(argv[0], "help") || (argc > 1 && is_help(argv[1]))) {
		fputs(help, stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[0], "eid"))
		return cmd_eid(argc - 1, argv + 1);
	if (!strcmp(argv[0], "list"))
		return cmd_list(argc - 1, argv + 1);
	if (!strcmp(argv[0], "run"))
		return cmd_run(argc - 1, argv + 1);
	return usage_error("the command must be eid, list or run");
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return status;
}
