// SPDX-License-Identifier: GPL-2.0
/*
 * sweep [-p] [-e EVERY] [-x FUNCTION] [-u UNDO] ACTION ARGUMENT
 *
 * Does something again and again, and each time fails the next of the allocations
 * that a module makes meanwhile, in whatever context. When a new stack's failure stops
 * the action, it must work at the next try. The actions are listed at the end.
 *
 * Loops make thousands of allocations from one place. So the steps grow while the
 * modules' part of the stack is one that has failed before.
 *
 *   -p  pages, and not slab objects
 *   -e  not each allocation, but one in so many
 *   -x  none that this function of the kernel is behind
 *   -u  a shell command for after each try
 */

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../smc/mode.h"
#include "objects.h"

/* See the kernel's Documentation/arch/x86/x86_64/mm.rst. */
#define MODULES_START	0xffffffffa0000000
#define MODULES_END	0xffffffffff000000
#define HANG_SECONDS	120
#define MAX_STACKS	4096

static const char *injector = "failslab", *undo;
static unsigned long spared_start, spared_end;

static int open_setting(const char *name)
{
	char path[128];
	int fd;

	snprintf(path, sizeof(path), "/sys/kernel/debug/%s/%s", injector, name);
	fd = open(path, O_RDWR);
	/* This may have been the allocation that fails. */
	if (fd < 0)
		fd = open(path, O_RDWR);
	if (fd < 0)
		err(BROKEN, "%s", path);
	return fd;
}

static void put(int fd, unsigned long value)
{
	char text[32];

	if (write(fd, text, sprintf(text, "%lu", value)) < 0)
		err(BROKEN, "cannot write %s", text);
}

static void set(const char *name, unsigned long value)
{
	int fd = open_setting(name);

	put(fd, value);
	close(fd);
}

/* Opening a file allocates, which would count. */
static int times_fd, probability_fd, log_fd;

static bool has_struck(void)
{
	/* It cannot be rewound. */
	int fd = open_setting("times");
	char text[32] = "";

	if (read(fd, text, sizeof(text) - 1) <= 0)
		err(BROKEN, "times");
	close(fd);
	return !atoi(text);
}

static void allocate_in_kernel(void)
{
	int ends[2];

	if (!strcmp(injector, "failslab")) {
		close(eventfd(0, 0));
	} else if (!pipe(ends)) {
		dprintf(ends[1], "a page");
		close(ends[0]);
		close(ends[1]);
	}
}

/*
 * The kernel fails an allocation when its count of them is a multiple of the
 * interval, and that count cannot be set. So we take the first failure ourselves.
 */
static void arm(long nth)
{
	set("verbose", 0);
	set("interval", nth);
	set("task-filter", 1);
	set("require-start", 0);
	set("require-end", ~0UL);
	put(times_fd, 1);
	put(probability_fd, 100);
	while (!has_struck())
		allocate_in_kernel();

	set("task-filter", 0);
	set("require-start", MODULES_START);
	set("require-end", MODULES_END);
	set("verbose", 2);
	if (lseek(log_fd, 0, SEEK_END) < 0)
		err(BROKEN, "/dev/kmsg");
	put(times_fd, 1);
}

static void prepare_injector(void)
{
	put(open("/proc/self/make-it-fail", O_WRONLY), 1);
	times_fd = open_setting("times");
	probability_fd = open_setting("probability");
	log_fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	set("ignore-gfp-wait", 0);
	set("reject-start", spared_start);
	set("reject-end", spared_end);
	if (!strcmp(injector, "failslab")) {
		set("cache-filter", 1);
	} else {
		set("ignore-gfp-highmem", 0);
		set("min-order", 0);
	}
}

/* A module's symbols are in no order, so the list is read twice. */
static void spare(const char *function)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	unsigned long address;
	char name[512];

	spared_end = ~0UL;
	for (int pass = 0; symbols && pass < 2; pass++) {
		rewind(symbols);
		while (fscanf(symbols, "%lx %*c %511s%*[^\n]", &address, name) == 2) {
			if (!strcmp(name, function))
				spared_start = address;
			else if (pass && address > spared_start)
				spared_end = MIN(spared_end, address);
		}
	}
	if (!spared_start)
		errx(BROKEN, "the kernel has no %s", function);
}

/* A hash of the modules' frames in the stack that the kernel has logged for the failure. */
static unsigned long read_stack(void)
{
	unsigned long hash = 0;
	bool inside = false;
	char record[1024];
	ssize_t len;

	while ((len = read(log_fd, record, sizeof(record) - 1)) > 0) {
		record[len] = 0;
		if (strstr(record, "FAULT_INJECTION"))
			inside = true;
		else if (strstr(record, "</TASK>") || strstr(record, "</IRQ>"))
			inside = false;
		else if (inside && strstr(record, "+0x") && strstr(record, " [") &&
			 !strstr(record, " ? "))
			for (const char *c = strchr(record, ';'); *c; c++)
				hash = hash * 31 + *c;
	}
	return hash;
}

static unsigned long known_stacks[MAX_STACKS];
static int stack_count;

static bool is_known(unsigned long stack)
{
	for (int i = 0; i < stack_count; i++)
		if (known_stacks[i] == stack)
			return true;
	return false;
}

static void remember(unsigned long stack)
{
	if (stack_count == MAX_STACKS)
		errx(BROKEN, "there are too many stacks");
	if (!is_known(stack))
		known_stacks[stack_count++] = stack;
}

static void do_objects(const char *gid_index)
{
	struct objects objects;

	objects_make(&objects, atoi(gid_index));
	objects_destroy(&objects);
}

static void do_cm(const char *address)
{
	struct connection connection;

	connection_make(&connection, address);
	connection_destroy(&connection);
}

static int smc_socket_in(const char *namespace)
{
	if (setns(open(namespace, O_RDONLY), CLONE_NEWNET))
		err(BROKEN, "%s", namespace);
	return socket(AF_SMC, SOCK_STREAM, 0);
}

/* Falling back to TCP counts as being refused. */
static void do_smc(const char *address)
{
	int listener = smc_socket_in("/run/netns/left"), client = smc_socket_in("/run/netns/right");
	struct pollfd ends[] = { { listener, POLLIN, 0 }, { client, POLLIN, 0 } };
	struct sockaddr_in to = { .sin_family = AF_INET };
	socklen_t len = sizeof(to);
	char heard[6];
	int server;

	must(listener >= 0 && client >= 0 && inet_aton(address, &to.sin_addr));
	must(!bind(listener, (void *)&to, len) && !listen(listener, 1));
	must(!getsockname(listener, (void *)&to, &len) && !connect(client, (void *)&to, len));
	must(send(client, "hello", sizeof(heard), MSG_NOSIGNAL) == sizeof(heard));
	must(poll(ends, 2, -1) > 0 && ends[0].revents);
	server = accept(listener, NULL, NULL);
	must(server >= 0);
	must(recv(server, heard, sizeof(heard), MSG_WAITALL) == sizeof(heard));
	if (strcmp(heard, "hello"))
		errx(BROKEN, "the message is wrong");
	must(!strcmp(smc_mode(client) ?: "", "SMC-R"));
}

static void do_shell(const char *command)
{
	must(!system(command));
}

static const struct action {
	const char *name;
	void (*run)(const char *argument);
} actions[] = {
	{ "objects", do_objects },	/* GID-INDEX */
	{ "cm", do_cm },		/* an address of ours */
	{ "smc", do_smc },		/* that of the namespace left, to reach from right */
	{ "shell", do_shell },		/* COMMAND */
};

static bool works(const struct action *action, const char *argument, long nth)
{
	int status;

	if (!fork()) {
		alarm(HANG_SECONDS);
		action->run(argument);
		exit(0);
	}
	if (wait(&status) < 0)
		err(BROKEN, "wait");
	put(probability_fd, 0);
	if (status && status != W_EXITCODE(REFUSED, 0))
		errx(BROKEN, "at allocation %ld, the status is %#x", nth, status);
	if (undo && system(undo))
		errx(BROKEN, "at allocation %ld, it cannot be undone", nth);
	return !status;
}

static void sweep(const struct action *action, const char *argument, long least_step)
{
	/* The tries lie after done and, while we look for the end of a loop, before beyond. */
	long done = 1 - least_step, last_new = done, beyond = 0, tried = 0, refused = 0;

	for (;;) {
		long step = MAX(least_step, beyond > done ? (beyond - done) / 2 : done - last_new);
		long nth = done + step;
		bool worked, struck, again;
		unsigned long stack;

		arm(nth);
		worked = works(action, argument, nth);
		struck = has_struck();
		stack = read_stack();
		/* __GFP_NOWARN hides the stack. With an undo, it is too slow to try all those. */
		again = is_known(stack) && (stack || undo);
		fprintf(stderr, "%ld, at %lx: %s\n", nth, stack, worked ? "worked" : "refused");
		if (!worked && (!struck || (!again && !works(action, argument, nth))))
			errx(BROKEN, "at allocation %ld, it fails without being made to", nth);
		tried += struck;
		refused += !worked;

		if (struck && again) {
			done = nth;
		} else if (step > least_step) {
			beyond = nth;
		} else {
			if (!struck)
				break;
			remember(stack);
			done = nth;
			last_new = nth;
			beyond = 0;
		}
	}
	printf("%ld allocations failed, with %d stacks, and %ld of them stopped it\n", tried,
	       stack_count, refused);
}

int main(int argc, char **argv)
{
	const struct action *action = actions;
	long every = 1;
	int option;

	while ((option = getopt(argc, argv, "pe:x:u:")) != -1) {
		if (option == 'p')
			injector = "fail_page_alloc";
		else if (option == 'e')
			every = atol(optarg);
		else if (option == 'x')
			spare(optarg);
		else if (option == 'u')
			undo = optarg;
		else
			return BROKEN;
	}
	while (action < actions + ARRAY_SIZE(actions) &&
	       (argc != optind + 2 || strcmp(action->name, argv[optind])))
		action++;
	if (action == actions + ARRAY_SIZE(actions))
		errx(BROKEN, "no such action");

	/* This loads rdma-core's providers, once for all tries. */
	if (action->run != do_shell)
		ibv_get_device_list(NULL);
	prepare_injector();
	sweep(action, argv[optind + 1], every);
	return 0;
}
