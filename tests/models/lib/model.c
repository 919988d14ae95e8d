// SPDX-License-Identifier: GPL-2.0
/* The command line, and the life of the program. */
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>

#include "internal.h"

#define MAX_OPTIONS 48

const struct model *the_model;
struct model_settings the_settings = { .serial = 1 };

static int pci_fd = -1, qtest_fd = -1;
static const char *memory = "1G";

static const char *set_variant(const char *name)
{
	for (unsigned int i = 0; the_model->variants && the_model->variants[i]; i++) {
		if (!strcmp(the_model->variants[i], name)) {
			the_settings.variant = i;
			return NULL;
		}
	}
	return "no such variant";
}

static const char *set_port_types(const char *list)
{
	char *rest = strdupa(list);

	for (unsigned int port = 0; rest; port++) {
		const char *type = strsep(&rest, ",");

		if (port == the_model->ports)
			return "more types than ports";
		if (!strcmp(type, "eth"))
			the_settings.media[port] = WIRE_ETHERNET;
		else if (!strcmp(type, "ib") && the_model->infiniband)
			the_settings.media[port] = WIRE_INFINIBAND;
		else
			return "no such type of port";
	}
	return NULL;
}

static const char *set_serial(const char *text)
{
	u64 serial;

	if (!parse_number(text, 0xffffff, &serial) || !serial)
		return "expected a number from 1 to 0xffffff";
	the_settings.serial = serial;
	return NULL;
}

static const char *set_control(const char *path)
{
	control_listen(path);
	return NULL;
}

static const char *set_memory(const char *size)
{
	size_t digits = strspn(size, "0123456789");

	memory = size;
	if (!digits || (strcmp(size + digits, "M") && strcmp(size + digits, "G")))
		return "expected a size such as 512M or 2G";
	return NULL;
}

static const char *set_fd(int *fd, const char *text)
{
	u64 number;

	if (!parse_number(text, INT_MAX, &number) || fcntl(number, F_GETFD) < 0)
		return "not an open descriptor";
	*fd = number;
	return NULL;
}

static const char *set_pci_fd(const char *text)
{
	return set_fd(&pci_fd, text);
}

static const char *set_qtest_fd(const char *text)
{
	return set_fd(&qtest_fd, text);
}

static const char *print_help(const char *unused);

static const struct model_option common_options[] = {
	{ "variant", "NAME", "which adapter to be", set_variant },
	{ "port-types", "TYPE,...", "the type of each port (default: eth)", set_port_types },
	{ "serial", "NUMBER", "makes MACs and GUIDs differ (default: 1)", set_serial },
	{ "cable", "PORT=END", "END is listen:PATH, connect:PATH or fd:NUMBER", wire_attach },
	{ "control", "PATH", "take commands on this socket; send it \"help\"", set_control },
	{ "trace", "FILE", "write the trace here, not to standard error", trace_set_file },
	{ "trace-kinds", "KIND,...", "trace these records, or all, at once", trace_set_kinds },
	{ "memory", "SIZE", "of the guest that QEMU-COMMAND starts (default: 1G)", set_memory },
	{ "pci-fd", "NUMBER", "the socket to QEMU's x-pci-proxy-dev", set_pci_fd },
	{ "qtest-fd", "NUMBER", "the socket to QEMU's qtest, for interrupts", set_qtest_fd },
	{ "help", NULL, "print this", print_help },
	{}
};

static const struct model_option *options[MAX_OPTIONS + 1];

static const char *print_help(const char *unused)
{
	const struct model *model = the_model;

	printf("Usage: %s [OPTION]... -- QEMU-COMMAND...\n", model->name);
	printf("       %s [OPTION]... --pci-fd NUMBER --qtest-fd NUMBER\n\n", model->name);
	printf("%s\n\n", model->summary);
	for (size_t i = 0; options[i]; i++)
		printf("  --%s %-*s %s\n", options[i]->name, 21 - (int)strlen(options[i]->name),
		       options[i]->argument ?: "", options[i]->help);

	printf("\nPorts: %u, of type eth%s\n", model->ports, model->infiniband ? " or ib" : "");
	for (size_t i = 0; model->variants && model->variants[i]; i++)
		printf(i ? ", %s" : "Variants: %s (default)", model->variants[i]);
	printf("%sThe status is 1 if the driver broke a rule.\n", model->variants ? "\n" : "");
	exit(0);
}

static void parse_options(int argc, char **argv)
{
	const struct model_option *tables[] = { the_model->options, common_options };
	struct option known[MAX_OPTIONS + 1] = {};
	int count = 0, index, found;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct model_option *it = tables[i]; it && it->name; it++) {
			if (count == MAX_OPTIONS)
				die("more than %d options", MAX_OPTIONS);
			options[count] = it;
			known[count].name = it->name;
			known[count++].has_arg = it->argument ? required_argument : no_argument;
		}
	}

	while ((found = getopt_long(argc, argv, "+", known, &index)) != -1) {
		const char *refusal;

		if (found)
			die("see --help");
		refusal = options[index]->set(optarg);
		if (refusal)
			die("--%s %s: %s", options[index]->name, optarg ?: "", refusal);
	}
}

int model_main(const struct model *model, int argc, char **argv)
{
	bool launching;

	the_model = model;
	parse_options(argc, argv);
	launching = optind < argc;
	if (launching ? pci_fd >= 0 || qtest_fd >= 0 : pci_fd < 0 || qtest_fd < 0)
		die("give either a QEMU command or both --pci-fd and --qtest-fd; see --help");

	control_register(report_commands);
	control_register(trace_commands);
	control_register(wire_commands);
	control_register(fault_commands);
	if (model->commands)
		control_register(model->commands);
	model->start(&the_settings);

	if (launching)
		launch_qemu(argv + optind, memory, &pci_fd, &qtest_fd);
	proxy_attach(pci_fd, qtest_fd);
	loop_run();
	return launch_wait() ?: violations_stand();
}
