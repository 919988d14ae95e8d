// SPDX-License-Identifier: GPL-2.0
/*
 * One end of a test: makes the socket calls that its arguments name, one an
 * argument, and prints what they give. A call whose result is not of interest
 * prints nothing, and ends the program if it fails.
 */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <linux/types.h>

#include "mode.h"

#define BLOCK		(256 * 1024)
#define CROWD_MAX	4096
#define CROWD_BURST	16

static int fd = -1, listener = -1;
static int crowd[CROWD_MAX], crowd_size;
static bool ipv6;
static sigset_t go;
static unsigned char block[BLOCK];

/* A stream without a short period, so that a byte in the wrong place shows. */
struct stream {
	__u32 state;
	__u32 sum;
};

static struct stream out = { .state = 1 }, in;

static void add_to_sum(struct stream *s, const unsigned char *data, size_t len)
{
	while (len--)
		s->sum = (s->sum ^ *data++) * 16777619 + 1;
}

static void generate(struct stream *s, unsigned char *data, size_t len)
{
	for (size_t i = 0; i < len; i++) {
		s->state = s->state * 1664525 + 1013904223;
		data[i] = s->state >> 24;
	}
	add_to_sum(s, data, len);
}

static long must(long ret, const char *what)
{
	if (ret < 0)
		err(1, "%s", what);
	return ret;
}

static void show(const char *what, long ret)
{
	if (ret < 0)
		printf("%s %s\n", what, strerrorname_np(errno));
	else
		printf("%s %ld\n", what, ret);
}

static long number(char **args, long otherwise)
{
	return *args ? strtol(strsep(args, " "), NULL, 0) : otherwise;
}

static void do_mode(char *args)
{
	printf("mode %s\n", smc_mode(fd) ?: "none");
}

/* smc for AF_SMC, inet for IPPROTO_SMC, or tcp; with a 6 after it for IPv6. */
static void do_socket(char *kind)
{
	ipv6 = strchr(kind, '6');
	if (!strncmp(kind, "smc", 3))
		fd = socket(AF_SMC, SOCK_STREAM, ipv6);
	else
		fd = socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM,
			    strncmp(kind, "tcp", 3) ? PROTOCOL_SMC : IPPROTO_TCP);
	must(fd, "socket");
}

static int with_address(int (*call)(int, const struct sockaddr *, socklen_t), const char *host,
			long port)
{
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(port) };

	if (host && inet_pton(ipv6 ? AF_INET6 : AF_INET, host,
			      ipv6 ? (void *)&v6.sin6_addr : &v4.sin_addr) != 1)
		errx(1, "bad address %s", host);
	return ipv6 ? call(fd, (void *)&v6, sizeof(v6)) : call(fd, (void *)&v4, sizeof(v4));
}

static int call_bind(int sock, const struct sockaddr *addr, socklen_t len)
{
	return bind(sock, addr, len);
}

static int call_connect(int sock, const struct sockaddr *addr, socklen_t len)
{
	return connect(sock, addr, len);
}

static void do_listen(char *args)
{
	must(with_address(call_bind, NULL, number(&args, 0)), "bind");
	must(listen(fd, number(&args, 64)), "listen");
	listener = fd;
	fputs("listening\n", stderr);
}

static void do_accept(char *args)
{
	fd = must(accept(listener, NULL, NULL), "accept");
}

static void do_try_accept(char *args)
{
	show("accept", accept(listener, NULL, NULL));
}

static int connect_to(char *args)
{
	const char *host = strsep(&args, " ");

	return with_address(call_connect, host, number(&args, 0));
}

static void do_connect(char *args)
{
	must(connect_to(args), "connect");
}

static void do_try_connect(char *args)
{
	show("connect", connect_to(args));
}

/* Sends and receives so many bytes at once, in calls of so many bytes. */
static void do_exchange(char *args)
{
	static unsigned char pending[BLOCK];
	size_t to_send = number(&args, 0), to_receive = number(&args, 0);
	size_t chunk = number(&args, BLOCK), at = 0, end = 0;

	while (to_send || to_receive) {
		struct pollfd p = { fd, (to_send ? POLLOUT : 0) | (to_receive ? POLLIN : 0), 0 };
		int flags = to_send && to_receive ? MSG_DONTWAIT : 0;
		long n;

		p.revents = p.events;
		if (flags)
			must(poll(&p, 1, -1), "poll");
		if (to_send && p.revents & ~POLLIN) {
			if (at == end) {
				at = 0;
				end = to_send < chunk ? to_send : chunk;
				generate(&out, pending, end);
			}
			n = must(send(fd, pending + at, end - at, flags), "send");
			at += n;
			to_send -= n;
		}
		if (to_receive && p.revents & POLLIN) {
			n = recv(fd, block, to_receive < chunk ? to_receive : chunk, flags);
			if (!must(n, "recv"))
				errx(1, "the stream ends %zu bytes short", to_receive);
			add_to_sum(&in, block, n);
			to_receive -= n;
		}
	}
}

static void do_sums(char *args)
{
	printf("sums %08x %08x\n", out.sum, in.sum);
}

static void do_send(char *args)
{
	show("send", send(fd, block, number(&args, 1), 0));
}

static void do_recv(char *args)
{
	long len = number(&args, BLOCK);
	int flags = 0;

	if (args)
		flags = (strstr(args, "peek") ? MSG_PEEK : 0) |
			(strstr(args, "waitall") ? MSG_WAITALL : 0) |
			(strstr(args, "dontwait") ? MSG_DONTWAIT : 0);
	show("recv", recv(fd, block, len, flags));
}

/* Sends a word, with "oob" after it if its last letter is urgent. */
static void do_say(char *args)
{
	const char *word = strsep(&args, " ");

	must(send(fd, word, strlen(word), args ? MSG_OOB : 0), "send");
}

/* Takes "oob", or the most to read. */
static void do_hear(char *args)
{
	bool urgent = args && !strcmp(args, "oob");
	long len = recv(fd, block, urgent ? 64 : number(&args, 64), urgent ? MSG_OOB : 0);

	if (len > 0)
		printf("heard %.*s\n", (int)len, block);
	else
		show("heard", len);
}

static void do_mark(char *args)
{
	show("mark", sockatmark(fd));
}

/* Sends until nothing more fits. */
static void do_fill(char *args)
{
	while (send(fd, block, BLOCK, MSG_DONTWAIT) >= 0)
		;
	show("send", -1);
}

/* Waits for an event, or for "none", and prints all that hold. */
static void do_poll(char *wanted)
{
	static const struct {
		const char *name;
		short bit;
	} events[] = {
		{ "in", POLLIN }, { "out", POLLOUT }, { "rdhup", POLLRDHUP },
		{ "hup", POLLHUP }, { "err", POLLERR }, { "pri", POLLPRI }, { NULL, 0 },
	};
	struct pollfd p = { .fd = fd };

	for (int i = 0; events[i].name; i++)
		if (!strcmp(wanted, events[i].name))
			p.events = events[i].bit;
	must(poll(&p, 1, p.events ? -1 : 0), "poll");
	p.events = POLLIN | POLLOUT | POLLRDHUP | POLLPRI;
	must(poll(&p, 1, 0), "poll");

	fputs("poll", stdout);
	for (int i = 0; events[i].name; i++)
		if (p.revents & events[i].bit)
			printf(" %s", events[i].name);
	putchar('\n');
}

static void do_await(char *wanted)
{
	struct pollfd p = { .fd = fd, .events = POLLIN };

	if (strcmp(wanted, "in"))
		p.events = strcmp(wanted, "pri") ? POLLRDHUP : POLLPRI;
	must(poll(&p, 1, -1), "poll");
}

static void do_error(char *args)
{
	socklen_t len = sizeof(int);
	int error;

	must(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &len), "getsockopt");
	errno = error;
	show("error", error ? -1 : 0);
}

static void do_unread(char *args)
{
	int count;

	must(ioctl(fd, FIONREAD, &count), "ioctl");
	show("unread", count);
}

/* Gives a silent peer so many seconds, and as many again to answer. */
static void keep_alive(int seconds)
{
	int one = 1;

	must(setsockopt(fd, SOL_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds)) ?:
	     setsockopt(fd, SOL_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds)) ?:
	     setsockopt(fd, SOL_TCP, TCP_KEEPCNT, &one, sizeof(one)) ?:
	     setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &one, sizeof(one)), "keepalive");
}

static void do_set(char *args)
{
	const char *name = strsep(&args, " ");
	int value = number(&args, 0);
	struct timeval time = { .tv_usec = value * 1000 };
	struct linger linger = { 1, value };

	if (!strcmp(name, "nonblock"))
		must(fcntl(fd, F_SETFL, value ? O_NONBLOCK : 0), name);
	else if (!strcmp(name, "linger"))
		must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)), name);
	else if (!strcmp(name, "rcvtimeo"))
		must(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time)), name);
	else if (!strcmp(name, "rcvbuf"))
		must(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &value, sizeof(value)), name);
	else if (!strcmp(name, "sndbuf"))
		must(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &value, sizeof(value)), name);
	else if (!strcmp(name, "oobinline"))
		must(setsockopt(fd, SOL_SOCKET, SO_OOBINLINE, &value, sizeof(value)), name);
	else if (!strcmp(name, "reuseport"))
		must(setsockopt(fd, SOL_SOCKET, SO_REUSEPORT, &value, sizeof(value)), name);
	else if (!strcmp(name, "keepalive"))
		keep_alive(value);
	else
		errx(1, "no option %s", name);
}

static void do_shutdown(char *how)
{
	must(shutdown(fd, strcmp(how, "wr") ? SHUT_RDWR : SHUT_WR), "shutdown");
}

static void do_close(char *args)
{
	must(close(fd), "close");
}

static void on_alarm(int number)
{
}

/* Interrupts system calls every so many milliseconds; 0 stops that. */
static void do_interrupt(char *args)
{
	struct sigaction action = { .sa_handler = on_alarm };
	long period = number(&args, 0) * 1000;

	sigaction(SIGALRM, &action, NULL);
	ualarm(period, period);
}

static void do_pause(char *args)
{
	fputs("paused\n", stderr);
	must(sigwaitinfo(&go, NULL), "sigwaitinfo");
}

/* The rest of the arguments run in so many processes, each with a stream of its own. */
static void do_fork(char *args)
{
	int status, failed = 0;

	for (long count = number(&args, 1); count; count--) {
		if (!must(fork(), "fork")) {
			out.state += count * 7919;
			return;
		}
	}
	while (wait(&status) > 0)
		failed |= status;
	exit(!!failed);
}

/* Accepts so many connections or, given an address, makes them some at a time. */
static void do_crowd(char *args)
{
	struct rlimit files = { 2 * CROWD_MAX, 2 * CROWD_MAX };
	long count = number(&args, 0);

	if (count > CROWD_MAX || setrlimit(RLIMIT_NOFILE, &files))
		errx(1, "no room for a crowd of %ld", count);
	while (crowd_size < count) {
		char to[64];

		if (!args) {
			crowd[crowd_size++] = must(accept(listener, NULL, NULL), "accept");
			continue;
		}
		if (crowd_size >= CROWD_BURST)
			must(poll(&(struct pollfd) { crowd[crowd_size - CROWD_BURST], POLLOUT, 0 },
				  1, -1), "poll");
		fd = must(socket(AF_SMC, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
		snprintf(to, sizeof(to), "%s", args);
		if (connect_to(to) && errno != EINPROGRESS)
			err(1, "connect");
		must(fcntl(fd, F_SETFL, 0), "fcntl");
		crowd[crowd_size++] = fd;
	}
	for (int i = 0; i < crowd_size; i++)
		must(poll(&(struct pollfd) { crowd[i], POLLOUT, 0 }, 1, -1), "poll");
}

static void make_call(char *args);

/* Makes calls, which commas separate, on each connection of the crowd. */
static void do_each(char *args)
{
	for (int i = 0; i < crowd_size; i++) {
		char list[64], *rest = list;

		fd = crowd[i];
		snprintf(list, sizeof(list), "%s", args);
		while (rest)
			make_call(strsep(&rest, ","));
	}
}

static void do_echo(char *args)
{
	long len = must(recv(fd, block, number(&args, 1), MSG_WAITALL), "recv");

	must(send(fd, block, len, 0), "send");
}

static const struct {
	const char *name;
	void (*run)(char *args);
} calls[] = {
	{ "socket", do_socket }, { "listen", do_listen }, { "set", do_set },
	{ "accept", do_accept }, { "accept?", do_try_accept },
	{ "connect", do_connect }, { "connect?", do_try_connect },
	{ "mode", do_mode }, { "exchange", do_exchange }, { "sums", do_sums },
	{ "send?", do_send }, { "recv?", do_recv }, { "fill?", do_fill },
	{ "poll?", do_poll }, { "await", do_await }, { "error?", do_error },
	{ "unread?", do_unread }, { "shutdown", do_shutdown }, { "close", do_close },
	{ "interrupt", do_interrupt }, { "pause", do_pause }, { "fork", do_fork },
	{ "crowd", do_crowd }, { "each", do_each }, { "echo", do_echo },
	{ "say", do_say }, { "hear?", do_hear }, { "mark?", do_mark },
	{ NULL, NULL },
};

static void make_call(char *args)
{
	const char *name = strsep(&args, " ");
	int call = 0;

	while (calls[call].name && strcmp(calls[call].name, name))
		call++;
	if (!calls[call].name)
		errx(1, "no call %s", name);
	calls[call].run(args);
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGPIPE, SIG_IGN);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);

	for (int i = 1; i < argc; i++)
		make_call(argv[i]);
	return 0;
}
