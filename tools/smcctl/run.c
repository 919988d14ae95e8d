// SPDX-License-Identifier: GPL-2.0
/* smcctl run: start a program with the preload library. */

#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <linux/smc.h>

#include "../../ulp/smc/abi.h"
#include "smcctl.h"

#define LIBRARY "smcctl-preload.so"

/* The statuses of env(1), so that a caller can tell them from the program's own. */
#define EXIT_SETUP	125
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

/* Beside this program in a build directory, or where 'make install' puts it. */
static char *find_library(void)
{
	static const char * const places[] = { ".", "../lib/smcctl", NULL };
	char *self = realpath("/proc/self/exe", NULL);
	const char *dir;

	if (!self)
		err(EXIT_SETUP, "cannot read /proc/self/exe");
	dir = dirname(self);
	for (int i = 0; places[i]; i++) {
		char *guess, *path;

		if (asprintf(&guess, "%s/%s/" LIBRARY, dir, places[i]) < 0)
			err(EXIT_SETUP, NULL);
		path = realpath(guess, NULL);
		free(guess);
		if (path) {
			free(self);
			return path;
		}
	}
	errx(EXIT_SETUP, LIBRARY " is neither in %s nor in %s/%s", dir, dir, places[1]);
}

static void extend_variable(const char *name, const char *item)
{
	const char *old = getenv(name) ?: "";
	char *value;

	if (asprintf(&value, "%s%s%s", old, *old ? ":" : "", item) < 0 || setenv(name, value, 1))
		err(EXIT_SETUP, "cannot set %s", name);
	free(value);
}

static void add_library(char *path)
{
	if (strpbrk(path, ":;"))
		errx(EXIT_SETUP, "cannot preload %s: its path holds ':' or ';'", path);

	/* A space separates the entries of LD_PRELOAD, but not those of the search path. */
	if (strchr(path, ' ')) {
		extend_variable("LD_LIBRARY_PATH", dirname(path));
		extend_variable("LD_PRELOAD", LIBRARY);
	} else {
		extend_variable("LD_PRELOAD", path);
	}
}

static void ignore_reply(struct nl_span attrs, void *unused)
{
	(void)attrs;
	(void)unused;
}

/*
 * With IPPROTO_SMC a program sees the address family that it asked for. Linux's
 * own smc_diag shows no addresses for such sockets, so there AF_SMC is better.
 */
static void choose_protocol(void)
{
	if (!genl_try_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_TROUBLE, ignore_reply, NULL) &&
	    setenv(INET_VARIABLE, "1", 1))
		err(EXIT_SETUP, "cannot set " INET_VARIABLE);
}

int cmd_run(int argc, char **argv)
{
	int fd;

	if (argc && !strcmp(argv[0], "--")) {
		argc--;
		argv++;
	}
	if (!argc)
		return usage_error("no program given");

	fd = socket(AF_SMC, SOCK_STREAM, SMCPROTO_SMC);
	if (fd < 0 && errno == EAFNOSUPPORT)
		errx(EXIT_SETUP, "the kernel has no SMC; try 'modprobe smc'");
	if (fd < 0)
		err(EXIT_SETUP, "cannot open an SMC socket");
	close(fd);

	choose_protocol();
	add_library(find_library());
	execvp(argv[0], argv);
	err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", argv[0]);
}
