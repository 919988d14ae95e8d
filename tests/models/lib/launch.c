// SPDX-License-Identifier: GPL-2.0
/* Starting QEMU with the function plugged in, for use without the test runner. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

static pid_t qemu;

static char *with_fd(const char *options, int fd)
{
	char *text;

	/* Unlike the original, the copy is inherited. */
	if (asprintf(&text, "%s,fd=%d", options, dup(fd)) < 0)
		die("no memory");
	return text;
}

static __noreturn void become_qemu(char **argv, const char *memory, int pci_fd, int qtest_fd)
{
	char backend[128];
	const char *const added[] = {
		"-m", memory, "-object", backend, "-machine", "memory-backend=model-memory",
		"-device", with_fd("x-pci-proxy-dev,id=model", pci_fd),
		"-chardev", with_fd("socket,id=model-qtest", qtest_fd),
		"-object", "qtest,id=model-interrupts,chardev=model-qtest,log=none", NULL,
	};
	size_t count = 0;
	char **words;

	snprintf(backend, sizeof(backend), "memory-backend-memfd,id=model-memory,share=on,size=%s",
		 memory);
	while (argv[count])
		count++;
	words = zalloc(count * sizeof(*words) + sizeof(added));
	memcpy(words, argv, count * sizeof(*words));
	memcpy(words + count, added, sizeof(added));

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	execvp(words[0], words);
	die("cannot run %s: %m", words[0]);
}

void launch_qemu(char **argv, const char *memory, int *pci_fd, int *qtest_fd)
{
	int pci[2], qtest[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pci) ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, qtest))
		die("socketpair: %m");
	qemu = fork();
	if (qemu < 0)
		die("fork: %m");
	if (!qemu)
		become_qemu(argv, memory, pci[1], qtest[1]);
	close(pci[1]);
	close(qtest[1]);
	*pci_fd = pci[0];
	*qtest_fd = qtest[0];
}

int launch_wait(void)
{
	int status;

	if (!qemu || waitpid(qemu, &status, 0) < 0)
		return 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
