// SPDX-License-Identifier: GPL-2.0
/*
 * mutate_commands verbs-ioctl|verbs-write|cm GID-INDEX|ADDRESS SEED ROUNDS
 *
 * Each round is a process that notes the commands which rdma-core sends to make
 * and destroy things, and then sends changed copies while those things exist.
 * It prints how many the kernel took and how many it refused.
 */

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mutation.h"
#include "objects.h"

#define MUTANTS		300

/* An ioctl is followed by what its attributes point to. */
struct command {
	int fd;
	bool is_ioctl;
	size_t size;
	uint64_t data[256];
};

static struct command noted[512], mutant;
static size_t count;
static bool noting, without_ioctls;
static struct {
	long taken, refused;
} *tally;

static struct command *note(int fd, const void *data, size_t size)
{
	struct command *command = &noted[count];

	if (!noting || fd <= STDERR_FILENO || count == ARRAY_SIZE(noted) ||
	    size > sizeof(command->data))
		return NULL;
	count++;
	command->fd = fd;
	command->size = size;
	memcpy(command->data, data, size);
	return command;
}

/* The libraries call these two in place of the C library's. */
ssize_t write(int fd, const void *data, size_t size)
{
	note(fd, data, size);
	return syscall(SYS_write, fd, data, size);
}

static void note_ioctl(int fd, const struct ib_uverbs_ioctl_hdr *original)
{
	struct command *command = note(fd, original, original->length);
	struct ib_uverbs_ioctl_hdr *header;

	if (!command)
		return;
	command->is_ioctl = true;
	header = (void *)command->data;
	for (int i = 0; i < header->num_attrs; i++) {
		struct ib_uverbs_attr *attr = &header->attrs[i];

		if (attr->len <= sizeof(attr->data) ||
		    command->size + attr->len > sizeof(command->data))
			continue;
		memcpy((char *)command->data + command->size, (void *)attr->data, attr->len);
		attr->data = (uintptr_t)mutant.data + command->size;
		command->size += (attr->len + 7) & ~7;
	}
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;
	void *arg;

	va_start(args, request);
	arg = va_arg(args, void *);
	va_end(args);
	if (request == RDMA_VERBS_IOCTL && without_ioctls) {
		errno = ENOTTY;
		return -1;
	}
	if (request == RDMA_VERBS_IOCTL)
		note_ioctl(fd, arg);
	return syscall(SYS_ioctl, fd, request, arg);
}

/* Responses land on the stack of the first thread, which therefore never runs again. */
static void *send_mutants(void *unused)
{
	for (int i = 0; i < MUTANTS; i++) {
		long result;

		mutant = noted[below(count)];
		mutate(mutant.data, mutant.size);
		fcntl(mutant.fd, F_SETFL, O_NONBLOCK);
		if (mutant.is_ioctl)
			result = syscall(SYS_ioctl, mutant.fd, RDMA_VERBS_IOCTL, mutant.data);
		else
			result = syscall(SYS_write, mutant.fd, mutant.data,
					 below(20) ? mutant.size : below(2 * mutant.size));
		if (result < 0)
			tally->refused++;
		else
			tally->taken++;
	}
	_exit(0);
}

/* The second life gets the descriptors and, as a rule, the handles of the first. */
static void play_round(const char *kind, const char *where)
{
	struct connection connection;
	struct objects objects;
	pthread_t thread;

	noting = true;
	if (!strcmp(kind, "cm")) {
		connection_make(&connection, where);
		connection_destroy(&connection);
		connection_make(&connection, where);
	} else {
		objects_make(&objects, atoi(where));
		objects_destroy(&objects);
		objects_make(&objects, atoi(where));
	}
	noting = false;
	must(!pthread_create(&thread, NULL, send_mutants, NULL));
	syscall(SYS_exit, 0);
}

int main(int argc, char **argv)
{
	int status;

	if (argc != 5)
		errx(BROKEN, "usage: mutate_commands KIND WHERE SEED ROUNDS");
	without_ioctls = !strcmp(argv[1], "verbs-write");
	tally = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(tally != MAP_FAILED);

	for (int round = 0; round < atoi(argv[4]); round++) {
		srandom(atoi(argv[3]) * 100003 + round);
		if (!fork())
			play_round(argv[1], argv[2]);
		/* A changed pointer may make the kernel write where it kills the process. */
		if (wait(&status) < 0 || (WIFEXITED(status) && WEXITSTATUS(status)))
			errx(BROKEN, "round %d could not make its objects", round);
	}
	printf("taken %ld refused %ld\n", tally->taken, tally->refused);
	return 0;
}
