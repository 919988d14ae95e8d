// SPDX-License-Identifier: GPL-2.0

#include <err.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../mode.h"
#include "differential.h"

#define DIFFERENCES_MAX	5

static const char usage[] =
	"usage: differential [-v] [-p SECONDS] [-n COUNT] TRANSPORT[,...] SCRIPT|SEED...\n"
	"A script is 'NAME: STEP; ...'. The step 'pair' connects a and b, and 'serve' has l listen.\n"
	"  -n  how many random scripts each seed starts\n"
	"  -p  how long SMC may take to reach TCP's state\n"
	"  -v  print what TCP does";

/* In subnet 0 both ends have a RoCE device, and in subnet 1 only the client. */
static struct transport transports[] = {
	{ "tcp", AF_INET, IPPROTO_TCP, IPPROTO_TCP, 0, NULL, {} },
	{ "af_smc", AF_INET, PROTOCOL_AF_SMC, PROTOCOL_AF_SMC, 0, "SMC-R", {} },
	{ "ipproto_smc", AF_INET, PROTOCOL_SMC, PROTOCOL_SMC, 0, "SMC-R", {} },
	{ "ipproto_smc6", AF_INET6, PROTOCOL_SMC, PROTOCOL_SMC, 0, "SMC-R", {} },
	{ "declined", AF_INET, PROTOCOL_AF_SMC, PROTOCOL_SMC, 1, "TCP", {} },
	{ "tcp_server", AF_INET, PROTOCOL_SMC, IPPROTO_TCP, 0, "TCP", {} },
	{ "tcp_client", AF_INET, IPPROTO_TCP, PROTOCOL_AF_SMC, 0, "TCP", {} },
	{},
};

static struct transport *chosen[sizeof(transports) / sizeof(*transports)];
static int scripts, steps, differences;
static bool verbose;

static void choose(char *names)
{
	for (size_t count = 0; names && transports[count + 1].name; count++) {
		const char *name = strsep(&names, ",");
		struct transport *t = transports;

		while (t->name && strcmp(t->name, name))
			t++;
		if (!t->name)
			errx(2, "no transport '%s'", name);
		prepare_transport(t);
		chosen[count] = t;
	}
}

static void record_text(struct script *script, const char *text)
{
	while (*(text += strspn(text, "; "))) {
		int len = strcspn(text, ";");

		if (!strncmp(text, "serve", len))
			record_text(script, "+l socket; +l bind; +l listen");
		else if (!strncmp(text, "pair", len))
			record_text(script, "serve; +a socket; +a connect; +l accept; l close");
		else
			record_step(script, "%.*s", len, text);
		text += len;
	}
}

/* @text is NULL for a random script. */
static void compare(const char *text, unsigned int seed)
{
	static struct script script;

	script.count = 0;
	begin_run(transports);
	if (text) {
		snprintf(script.name, sizeof(script.name), "'%.*s'", (int)strcspn(text, ":"), text);
		record_text(&script, strchr(text, ':') + 1);
	} else {
		snprintf(script.name, sizeof(script.name), "seed %u", seed);
		record_text(&script, "pair");
		record_random(&script, seed);
	}
	end_run();
	if (verbose)
		print_script(&script, script.count);

	scripts++;
	steps += script.count;
	for (struct transport **t = chosen; *t; t++) {
		if (replay(&script, *t))
			continue;
		if (++differences == DIFFERENCES_MAX)
			errx(1, "too many differences");
		break;
	}
}

int main(int argc, char **argv)
{
	int option, count = 1;

	setvbuf(stdout, NULL, _IOLBF, 0);
	while ((option = getopt(argc, argv, "n:p:v")) != -1) {
		if (option == 'n')
			count = atoi(optarg);
		else if (option == 'p')
			patience = atof(optarg);
		else if (option == 'v')
			verbose = true;
		else
			errx(2, "%s", usage);
	}
	if (argc - optind < 2)
		errx(2, "%s", usage);

	prepare_transport(transports);
	choose(argv[optind]);
	for (char **arg = argv + optind + 1; *arg; arg++) {
		if (strchr(*arg, ':'))
			compare(*arg, 0);
		else
			for (int i = 0; i < count; i++)
				compare(NULL, atoi(*arg) + i);
	}
	printf("%d scripts, %d steps, %d differences\n", scripts, steps, differences);
	return !!differences;
}
