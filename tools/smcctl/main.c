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
	"  run PROGRAM...       run PROGRAM with SMC sockets in place of its TCP sockets\n"
	"  check HOST PORT      connect, and tell whether SMC-R is used or why not\n"
	"  list [-v]            print the SMC sockets and why any uses TCP; -v adds advice\n"
	"  links                print the link groups and their links\n"
	"  devices              print the RoCE ports\n"
	"  stats                print the counters, and the reasons for past fallbacks\n"
	"\n"
	"  eid add|del EID...   change the enterprise IDs; version 2 needs one in common\n"
	"  eid list|flush       print or remove all of them\n"
	"  pnet add [--force] PNETID NAME...\n"
	"                       put interfaces and RoCE ports (DEVICE[/PORT]) in one\n"
	"                       physical network; --force takes names that are not there yet\n"
	"  pnet del PNETID...   take everything out of these networks\n"
	"  pnet list|flush      print or empty the pnet table\n"
	"\n"
	"An EID is up to 32 letters, digits, '.' and '-', and starts with a letter or a\n"
	"digit. A host holds four at most. A pnetid is up to 16 letters and digits. Case\n"
	"and surrounding blanks do not matter in either.\n"
	"\n"
	"check gives status 0 for SMC-R, 1 for TCP and 3 if it cannot connect.\n";

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "check", cmd_check },
	{ "devices", cmd_devices },
	{ "eid", cmd_eid },
	{ "links", cmd_links },
	{ "list", cmd_list },
	{ "pnet", cmd_pnet },
	{ "run", cmd_run },
	{ "stats", cmd_stats },
	{}
};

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
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[0], command->name))
			return command->run(argc - 1, argv + 1);
	return usage_error("there is no such command");
}

int main(int argc, char **argv)
{
	int status = dispatch(argc - 1, argv + 1);

	if (fflush(stdout))
		err(EXIT_FAILURE, "cannot write the output");
	return status;
}
