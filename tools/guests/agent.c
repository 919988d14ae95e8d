// SPDX-License-Identifier: GPL-2.0
/*
 * Process 1 of a guest. It runs commands for the host and reports their output
 * and the kernel's log, over a virtio-serial port. channel.py is the other end.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#define MAX_JOBS	256
#define MAX_PAYLOAD	(128 * 1024)

enum message_type {
	/* From the host. */
	MSG_SPAWN,		/* a shell command */
	MSG_SPAWN_TERMINAL,	/* the same, on a pseudo-terminal */
	MSG_SIGNAL,		/* an int, for the job's process group */
	MSG_INPUT,		/* bytes for the job's terminal */
	MSG_RESIZE,		/* a struct winsize */
	MSG_READ,		/* a path; answered as if by cat */
	MSG_SYNC,		/* answered by MSG_EXIT, after the log so far */
	/* To the host. */
	MSG_STARTED,		/* an int, the process id */
	MSG_STDOUT,
	MSG_STDERR,
	MSG_EXIT,		/* an int, the status as a shell reports it */
	MSG_LOG,		/* a record of /dev/kmsg */
};

struct header {
	uint32_t type;
	uint32_t id;
	uint32_t length;
};

/* A job's slot is free once it is reaped and both its streams have ended. */
struct job {
	uint32_t id;
	pid_t pid;
	int streams[2];
};

static struct job jobs[MAX_JOBS];
static int port, kernel_log;

static struct {
	struct header header;
	char data[MAX_PAYLOAD];
} out;

/* Send the first bytes of out.data. */
static void send_out(enum message_type type, uint32_t id, size_t length)
{
	size_t done = 0, total = sizeof(out.header) + length;

	out.header = (struct header){ type, id, length };
	while (done < total) {
		ssize_t n = write(port, (char *)&out + done, total - done);

		if (n < 0)
			err(1, "writing to the host");
		done += n;
	}
}

static void send_int(enum message_type type, uint32_t id, int value)
{
	memcpy(out.data, &value, sizeof(value));
	send_out(type, id, sizeof(value));
}

static void send_failure(uint32_t id, const char *what)
{
	send_out(MSG_STDERR, id, sprintf(out.data, "%.4096s: %m\n", what));
	send_int(MSG_EXIT, id, 126);
}

/* When the host has gone this ends process 1, and with it the guest. */
static void receive(void *buffer, size_t length)
{
	while (length) {
		ssize_t n = read(port, buffer, length);

		if (n <= 0)
			errx(1, "the host has gone");
		buffer = (char *)buffer + n;
		length -= n;
	}
}

static void forward_log(void)
{
	ssize_t n;

	/* EPIPE tells of lost records, which the host sees by their numbers. */
	while ((n = read(kernel_log, out.data, sizeof(out.data))) > 0 || errno == EPIPE)
		if (n > 0)
			send_out(MSG_LOG, 0, n);
}

/* One read takes all that a pipe can hold. */
static ssize_t forward_stream(struct job *job, int stream)
{
	ssize_t n;

	if (job->streams[stream] < 0)
		return 0;
	n = read(job->streams[stream], out.data, sizeof(out.data));
	if (n > 0) {
		send_out(MSG_STDOUT + stream, job->id, n);
	} else if (!n || errno != EAGAIN) {
		close(job->streams[stream]);
		job->streams[stream] = -1;
	}
	return n;
}

static void send_file(uint32_t id, const char *path)
{
	int fd = open(path, O_RDONLY | O_NONBLOCK);
	ssize_t n = -1;

	while (fd >= 0 && (n = read(fd, out.data, sizeof(out.data))) > 0)
		send_out(MSG_STDOUT, id, n);
	if (n < 0)
		send_failure(id, path);
	else
		send_int(MSG_EXIT, id, 0);
	close(fd);
}

static struct job *running_job(uint32_t id)
{
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (job->pid && job->id == id)
			return job;
	return NULL;
}

static struct job *free_job(void)
{
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		if (!job->pid && job->streams[0] < 0 && job->streams[1] < 0)
			return job;
	errno = EAGAIN;
	return NULL;
}

static void become_job(const char *command, int terminal, int output, int errors)
{
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (terminal) {
		login_tty(output);
	} else {
		setsid();
		dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
		dup2(output, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
	}
	close_range(STDERR_FILENO + 1, ~0U, 0);
	execl("/bin/sh", "sh", "-c", command, NULL);
	_exit(127);
}

static void spawn(uint32_t id, const char *command, int terminal)
{
	int ends[2][2] = { { -1, -1 }, { -1, -1 } };
	struct job *job = free_job();
	pid_t pid = -1;

	if (job && !(terminal ? openpty(&ends[0][0], &ends[0][1], NULL, NULL, NULL) :
				pipe(ends[0]) || pipe(ends[1])))
		pid = fork();
	if (!pid)
		become_job(command, terminal, ends[0][1], ends[1][1]);
	if (pid < 0) {
		send_failure(id, "cannot start the command");
	} else {
		*job = (struct job){ id, pid, { ends[0][0], ends[1][0] } };
		send_int(MSG_STARTED, id, pid);
	}
	for (int stream = 0; stream < 2; stream++) {
		close(ends[stream][1]);
		if (pid < 0)
			close(ends[stream][0]);
		else
			fcntl(ends[stream][0], F_SETFL, O_NONBLOCK);
	}
}

static void reap(int signals)
{
	struct signalfd_siginfo info;
	int status;
	pid_t pid;

	if (read(signals, &info, sizeof(info)) < 0)
		err(1, "reading a signal");
	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		for (struct job *job = jobs; job < jobs + MAX_JOBS; job++) {
			if (job->pid != pid)
				continue;
			forward_stream(job, 0);
			forward_stream(job, 1);
			send_int(MSG_EXIT, job->id, WIFEXITED(status) ?
				 WEXITSTATUS(status) : 128 + WTERMSIG(status));
			job->pid = 0;
		}
	}
}

static void serve_request(void)
{
	static char data[MAX_PAYLOAD + 1];
	struct header request;
	struct job *job;
	int signo;

	receive(&request, sizeof(request));
	if (request.length > MAX_PAYLOAD)
		errx(1, "a request of %u bytes is too long", request.length);
	receive(data, request.length);
	data[request.length] = '\0';
	job = running_job(request.id);

	switch (request.type) {
	case MSG_SPAWN:
	case MSG_SPAWN_TERMINAL:
		spawn(request.id, data, request.type == MSG_SPAWN_TERMINAL);
		break;
	case MSG_SIGNAL:
		memcpy(&signo, data, sizeof(signo));
		/* The group does not exist until the job has first run. */
		if (job && kill(-job->pid, signo))
			kill(job->pid, signo);
		break;
	case MSG_INPUT:
		if (job && write(job->streams[0], data, request.length) < 0)
			warn("dropping input");
		break;
	case MSG_RESIZE:
		if (job)
			ioctl(job->streams[0], TIOCSWINSZ, data);
		break;
	case MSG_READ:
		send_file(request.id, data);
		break;
	case MSG_SYNC:
		forward_log();
		send_int(MSG_EXIT, request.id, 0);
		break;
	}
}

/* The port appears a moment after its driver has probed. */
static int open_port(void)
{
	glob_t found;

	while (glob("/dev/vport*p1", 0, NULL, &found))
		usleep(10000);
	return open(found.gl_pathv[0], O_RDWR);
}

static void set_up(const char *directory)
{
	const struct rlimit unlimited = { RLIM_INFINITY, RLIM_INFINITY };
	const struct sched_param priority = { .sched_priority = 1 };

	port = open_port();
	kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK);
	if (port < 0 || kernel_log < 0 || chdir(directory))
		err(1, "setting up");

	/* A job that polls must not make the guest look hung. */
	sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority);
	setrlimit(RLIMIT_MEMLOCK, &unlimited);
	clearenv();
	setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
	setenv("HOME", "/tmp", 1);
	setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
	for (struct job *job = jobs; job < jobs + MAX_JOBS; job++)
		*job = (struct job){ .streams = { -1, -1 } };
}

int main(int argc, char **argv)
{
	enum { PORT, LOG, SIGNALS, STREAMS };
	static struct pollfd fds[STREAMS + 2 * MAX_JOBS];
	sigset_t child;

	if (argc != 2 || getpid() != 1)
		errx(2, "usage, as process 1 of a guest: agent DIRECTORY");
	set_up(argv[1]);
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	fds[PORT] = (struct pollfd){ port, POLLIN, 0 };
	fds[LOG] = (struct pollfd){ kernel_log, POLLIN, 0 };
	fds[SIGNALS] = (struct pollfd){ signalfd(-1, &child, 0), POLLIN, 0 };

	for (;;) {
		struct pollfd *streams = fds + STREAMS;
		int count = 0;

		for (int i = 0; i < 2 * MAX_JOBS; i++) {
			streams[i] = (struct pollfd){ jobs[i / 2].streams[i % 2], POLLIN, 0 };
			if (streams[i].fd >= 0)
				count = i + 1;
		}
		if (poll(fds, STREAMS + count, -1) < 0)
			continue;

		for (int i = 0; i < count; i++)
			if (streams[i].revents)
				forward_stream(&jobs[i / 2], i % 2);
		if (fds[LOG].revents)
			forward_log();
		if (fds[SIGNALS].revents)
			reap(fds[SIGNALS].fd);
		if (fds[PORT].revents)
			serve_request();
	}
}
