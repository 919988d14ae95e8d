// SPDX-License-Identifier: GPL-2.0
/* The calls that a step can make. Each describes its result in a line. */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <linux/errqueue.h>
#include <linux/sockios.h>

#include "../mode.h"
#include "differential.h"

#define BLOCK		(256 * 1024)
#define PERIOD		65521
#define SILENT_HOST	9
#define CLOSED_PORT	1
#define UNMAPPED	((char *)4096)

struct call {
	struct end *end;
	const char *words;		/* after the call's name */
	long number;			/* the first among them */
	char *result;
};

struct transport *transport;

static struct end ends[sizeof(END_NAMES) - 1];
static int listening_port;

/* Every end sends this stream, whose period fits no ring. */
static const char *stream_at(size_t pos)
{
	static char stream[PERIOD + BLOCK];
	static unsigned int state;

	if (!state) {
		for (size_t i = 0; i < sizeof(stream); i++) {
			state = state * 1664525 + 1013904223;
			stream[i] = i < PERIOD ? (char)(state >> 24) : stream[i - PERIOD];
		}
	}
	return stream + pos % PERIOD;
}

double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

struct end *end_named(char name)
{
	const char *found = name ? strchr(END_NAMES, name) : NULL;

	if (!found)
		errx(2, "no socket '%c'", name);
	return &ends[found - END_NAMES];
}

static bool is_server(const struct end *end)
{
	return end != end_named('a') && end != end_named('c');
}

static struct end *peer_of(const struct end *end)
{
	return end_named(is_server(end) ? 'a' : 'b');
}

static bool has(const struct call *call, const char *word)
{
	size_t len = strlen(word);

	for (const char *at = call->words; (at = strstr(at, word)); at++)
		if (at[-1] == ' ' && (!at[len] || at[len] == ' '))
			return true;
	return false;
}

void append(char *text, const char *format, ...)
{
	size_t len = strlen(text);
	va_list args;

	va_start(args, format);
	vsnprintf(text + len, TEXT_MAX - len, format, args);
	va_end(args);
}

#define say(call, ...) append((call)->result, __VA_ARGS__)

static long report(struct call *call, long ret)
{
	if (ret < 0)
		say(call, "%s", strerrorname_np(errno));
	else
		say(call, "%ld", ret);
	return ret;
}

static void report_data(struct call *call, const char *data, long len)
{
	unsigned int sum = 0;

	for (long i = 0; i < len; i++)
		sum = sum * 31 + data[i];
	if (len > 0)
		say(call, " sum=%08x", sum);
}

static void adopt(struct end *end, int fd, int protocol)
{
	struct epoll_event event = { EPOLLIN | EPOLLOUT | EPOLLPRI | EPOLLRDHUP | EPOLLET, {} };

	close_end(end);
	end->fd = fd;
	end->is_smc = protocol != IPPROTO_TCP;
	end->epoll = epoll_create1(0);
	if (fd < 0 || fcntl(fd, F_SETOWN, getpid()) ||
	    epoll_ctl(end->epoll, EPOLL_CTL_ADD, fd, &event))
		err(2, "a socket for %s", transport->name);
}

void open_end(struct end *end)
{
	int protocol = is_server(end) ? transport->server_protocol : transport->client_protocol;

	adopt(end, protocol == PROTOCOL_AF_SMC ?
	      socket(AF_SMC, SOCK_STREAM, transport->family == AF_INET6) :
	      socket(transport->family, SOCK_STREAM, protocol), protocol);
}

void close_end(struct end *end)
{
	if (end->fd > 0) {
		close(end->epoll);
		close(end->fd);
	}
	*end = (struct end) { .fd = -1 };
}

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union address address_of(int host, int port)
{
	union address address = { .v4 = { transport->family, htons(port) } };
	in_addr_t ip = htonl(0x0a070000 | transport->subnet << 8 | host);

	if (transport->family == AF_INET6) {
		address.v6.sin6_addr.s6_addr32[2] = htonl(0xffff);
		address.v6.sin6_addr.s6_addr32[3] = ip;
	} else {
		address.v4.sin_addr.s_addr = ip;
	}
	return address;
}

static void do_socket(struct call *call)
{
	open_end(call->end);
}

/* To a free port, which connect then calls; or with "same", to that one. */
static void do_bind(struct call *call)
{
	union address address = address_of(2, has(call, "same") ? listening_port : 0);
	socklen_t len = sizeof(address);

	if (!report(call, bind(call->end->fd, &address.any, len)) &&
	    !getsockname(call->end->fd, &address.any, &len))
		listening_port = ntohs(address.v4.sin_port);
}

static void do_listen(struct call *call)
{
	report(call, listen(call->end->fd, call->number ?: 8));
}

static void do_connect(struct call *call)
{
	union address address = address_of(has(call, "silent") ? SILENT_HOST : 2,
					   has(call, "closed") ? CLOSED_PORT : listening_port);
	socklen_t len = has(call, "short") ? 4 : sizeof(address);

	if (has(call, "nowhere"))
		address.any.sa_family = AF_UNSPEC;
	report(call, connect(call->end->fd, &address.any, len));
}

/* The new socket is b. With "plain", no transport is to use RDMA for it. */
static void do_accept(struct call *call)
{
	union address address = {};
	const char *expected = has(call, "plain") ? "TCP" : transport->mode;
	socklen_t len = sizeof(address);
	int fd = accept(call->end->fd, &address.any, &len);

	if (report(call, fd < 0 ? -1 : 0))
		return;
	adopt(end_named('b'), fd, transport->server_protocol);
	if (address.any.sa_family != transport->family || !address.v4.sin_port)
		say(call, " with a bad address");
	for (const char *name = "ab"; *name; name++) {
		struct end *end = end_named(*name);
		const char *mode = end->is_smc ? smc_mode(end->fd) : NULL;

		/* The client may have yet to hear how the handshake has ended. */
		if (end->is_smc && (mode ? strcmp(mode, expected) : *name == 'b'))
			say(call, " but %c has mode %s", *name, mode ?: "none");
	}
}

static void do_peer(struct call *call)
{
	union address address;
	socklen_t len = sizeof(address);

	report(call, getpeername(call->end->fd, &address.any, &len));
}

static void do_shutdown(struct call *call)
{
	report(call, shutdown(call->end->fd, has(call, "rd") ? SHUT_RD : has(call, "wr") ? SHUT_WR :
			      has(call, "rdwr") ? SHUT_RDWR : call->number));
}

static void do_close(struct call *call)
{
	double start = now();

	close_end(call->end);
	if (has(call, "timed"))
		say(call, now() - start > 0.9 ? "lingered" : "at once");
}

static int flags_of(const struct call *call)
{
	return (has(call, "wait") ? 0 : MSG_DONTWAIT) | (has(call, "oob") ? MSG_OOB : 0) |
	       (has(call, "more") ? MSG_MORE : 0) | (has(call, "nosignal") ? MSG_NOSIGNAL : 0) |
	       (has(call, "peek") ? MSG_PEEK : 0) | (has(call, "all") ? MSG_WAITALL : 0) |
	       (has(call, "trunc") ? MSG_TRUNC : 0) | (has(call, "zerocopy") ? MSG_ZEROCOPY : 0) |
	       (has(call, "errqueue") ? MSG_ERRQUEUE : 0) |
	       (has(call, "fastopen") ? MSG_FASTOPEN : 0);
}

static void count_sent(struct call *call, long ret)
{
	if (report(call, ret) > 0)
		call->end->sent += ret;
}

/* In two pieces, as is each receive. */
static void do_send(struct call *call)
{
	char *data = has(call, "fault") ? UNMAPPED : (char *)stream_at(call->end->sent);
	size_t first = call->number / 3;
	struct iovec pieces[] = { { data, first }, { data + first, call->number - first } };
	struct cmsghdr unknown = { sizeof(unknown), SOL_SOCKET, 9999 };
	struct msghdr msg = { .msg_iov = pieces, .msg_iovlen = 2 };
	union address address = address_of(2, listening_port);

	if (has(call, "fastopen")) {
		msg.msg_name = &address;
		msg.msg_namelen = sizeof(address);
	}
	if (has(call, "cmsg")) {
		msg.msg_control = &unknown;
		msg.msg_controllen = sizeof(unknown);
	}
	call->end->sent_at = now();
	count_sent(call, sendmsg(call->end->fd, &msg, flags_of(call)));
}

static void do_recv(struct call *call)
{
	char *buffer = calloc(1, call->number + 1);
	char *data = has(call, "fault") ? UNMAPPED : buffer;
	size_t first = call->number / 3;
	struct iovec pieces[] = { { data, first }, { data + first, call->number - first } };
	long control[16];
	struct msghdr msg = { NULL, 0, pieces, 2, control, sizeof(control), 0 };
	long ret = report(call, recvmsg(call->end->fd, &msg, flags_of(call)));
	struct cmsghdr *cmsg = ret < 0 ? NULL : CMSG_FIRSTHDR(&msg);

	report_data(call, buffer, ret);
	if (ret >= 0 && msg.msg_flags)
		say(call, " flags=%#x", msg.msg_flags);
	if (cmsg && cmsg->cmsg_level == SOL_TCP) {
		say(call, " inq=%d", *(int *)CMSG_DATA(cmsg));
	} else if (cmsg) {
		const struct sock_extended_err *notice = (void *)CMSG_DATA(cmsg);

		say(call, " origin=%d %d-%d", notice->ee_origin, notice->ee_info, notice->ee_data);
	}
	free(buffer);
}

/* With "short", the file ends sooner than the call says. */
static void do_sendfile(struct call *call)
{
	int file = memfd_create("stream", 0);
	off_t from = 0;

	if (write(file, stream_at(call->end->sent), call->number) != call->number)
		err(2, "memfd");
	call->end->sent_at = now();
	count_sent(call, sendfile(call->end->fd, file, &from,
				  call->number + (has(call, "short") ? 100000 : 0)));
	close(file);
}

/* From the socket to a pipe, in as many calls as the pipe needs. */
static void do_splice(struct call *call)
{
	int fd = call->end->fd, mode = fcntl(fd, F_GETFL), ends[2];
	char *buffer = malloc(call->number);
	long got = 0, ret;

	if (pipe(ends) || fcntl(fd, F_SETFL, has(call, "wait") ? mode : mode | O_NONBLOCK))
		err(2, "pipe");
	do {
		int unread = 0;

		ret = splice(fd, NULL, ends[1], NULL, call->number - got, 0);
		if (ret > 0)
			got += read(ends[0], buffer + got, ret);
		/* Another try would collect an error, or block. */
		if (ret > 0 && (ioctl(fd, SIOCINQ, &unread) || !unread))
			break;
	} while (ret > 0 && got < call->number);
	report_data(call, buffer, report(call, got ?: ret));
	fcntl(fd, F_SETFL, mode);
	close(ends[0]);
	close(ends[1]);
	free(buffer);
}

/* From a pipe to the socket. */
static void do_pour(struct call *call)
{
	int ends[2];

	if (pipe(ends) || write(ends[1], stream_at(call->end->sent), call->number) != call->number)
		err(2, "pipe");
	count_sent(call, splice(ends[0], NULL, call->end->fd, NULL, call->number, 0));
	close(ends[0]);
	close(ends[1]);
}

static void do_map(struct call *call)
{
	void *area = mmap(NULL, BLOCK, PROT_READ, MAP_SHARED, call->end->fd, 0);

	if (!report(call, area == MAP_FAILED ? -1 : 0))
		munmap(area, BLOCK);
}

static void do_uring(struct call *call)
{
	count_sent(call, send_by_uring(call->end->fd, stream_at(call->end->sent), call->number));
}

/* A child process sends, and exits. */
static void do_fork(struct call *call)
{
	const char *data = stream_at(call->end->sent);
	pid_t child = fork();
	int status;

	if (!child)
		_exit(write(call->end->fd, data, call->number) != call->number);
	waitpid(child, &status, 0);
	count_sent(call, status ? 0 : call->number);
}

static bool is_ready(const struct end *end, short event, int milliseconds)
{
	struct pollfd one = { end->fd, event, 0 };

	return poll(&one, 1, milliseconds) > 0;
}

static long send_some(struct end *end, size_t len)
{
	long ret = send(end->fd, stream_at(end->sent), len < BLOCK ? len : BLOCK, MSG_DONTWAIT);

	end->sent += ret > 0 ? ret : 0;
	return ret;
}

/* Returns false at anything but the stream from @pos on. */
static bool receive_some(struct end *end, size_t *pos)
{
	static char buffer[BLOCK];
	long ret = recv(end->fd, buffer, sizeof(buffer), 0);

	if (ret <= 0 || memcmp(buffer, stream_at(*pos), ret))
		return false;
	*pos += ret;
	return true;
}

/* Sends so much, which the peer reads as it comes. */
static void do_pump(struct call *call)
{
	struct end *end = call->end;
	size_t pos = end->sent, goal = pos + call->number;

	while (pos < goal) {
		if (end->sent < goal)
			send_some(end, goal - end->sent);
		if (pos < end->sent && !receive_some(peer_of(end), &pos))
			break;
	}
	say(call, pos == goal ? "done" : "broken");
}

/* The first thing that it sends: more than the peer and it can hold. run.c repeats it. */
static void do_stuff(struct call *call)
{
	call->end->stuffed = true;
	peer_of(call->end)->stuffed = true;
	while (send_some(call->end, BLOCK) > 0)
		;
	report(call, -1);
}

/* Reads all that the peer has stuffed, or up to the end of the stream. */
static void do_drain(struct call *call)
{
	struct end *peer = peer_of(call->end);
	size_t pos = 0;

	errno = 0;
	while ((peer->fd < 0 || peer->busy || pos < peer->sent) &&
	       !(peer->finished && pos == peer->sent)) {
		if (is_ready(call->end, POLLIN, 10) && !receive_some(call->end, &pos))
			break;
	}
	say(call, "%s", peer->fd >= 0 && pos == peer->sent ? "all" : pos ? "some" : "none");
	if (errno)
		say(call, " then %s", strerrorname_np(errno));
	call->end->stuffed = false;
	peer->stuffed = false;
	if (!peer->busy)
		peer->sent = 0;
}

static int queue_length(const struct end *end, int which)
{
	int len;

	return ioctl(end->fd, which, &len) ? -1 : len;
}

static void do_queued(struct call *call)
{
	int unsent = queue_length(call->end, SIOCOUTQNSD), all = queue_length(call->end, SIOCOUTQ);

	if (all < 0)
		report(call, all);
	else
		say(call, "%s, %s unsent", all ? "some" : "none", !unsent ? "none" :
		    unsent <= all ? "some" : "more");
}

static void do_unsent(struct call *call)
{
	report(call, queue_length(call->end, SIOCOUTQNSD));
}

/* Whether a cork holds the last send back. On a slow machine its time may be up. */
static void do_held(struct call *call)
{
	bool waits = queue_length(call->end, SIOCOUTQNSD) > 0;

	say(call, waits || now() - call->end->sent_at > 0.15 ? "yes" : "no");
}

static void do_interrupt(struct call *call)
{
	pthread_kill(call->end->thread, has(call, "restart") ? SIGUSR2 : SIGUSR1);
}

static const struct option {
	const char *name;
	int level;
	int number;
} options[] = {
	{ "error", SOL_SOCKET, SO_ERROR }, { "type", SOL_SOCKET, SO_TYPE },
	{ "acceptconn", SOL_SOCKET, SO_ACCEPTCONN }, { "linger", SOL_SOCKET, SO_LINGER },
	{ "rcvtimeo", SOL_SOCKET, SO_RCVTIMEO }, { "sndtimeo", SOL_SOCKET, SO_SNDTIMEO },
	{ "rcvbuf", SOL_SOCKET, SO_RCVBUF }, { "sndbuf", SOL_SOCKET, SO_SNDBUF },
	{ "rcvlowat", SOL_SOCKET, SO_RCVLOWAT }, { "sndlowat", SOL_SOCKET, SO_SNDLOWAT },
	{ "oobinline", SOL_SOCKET, SO_OOBINLINE }, { "peekoff", SOL_SOCKET, SO_PEEK_OFF },
	{ "keepalive", SOL_SOCKET, SO_KEEPALIVE }, { "zerocopy", SOL_SOCKET, SO_ZEROCOPY },
	{ "reuseaddr", SOL_SOCKET, SO_REUSEADDR }, { "reuseport", SOL_SOCKET, SO_REUSEPORT },
	{ "priority", SOL_SOCKET, SO_PRIORITY }, { "mark", SOL_SOCKET, SO_MARK },
	{ "cork", SOL_TCP, TCP_CORK }, { "nodelay", SOL_TCP, TCP_NODELAY },
	{ "notsent", SOL_TCP, TCP_NOTSENT_LOWAT }, { "inq", SOL_TCP, TCP_INQ },
	{ "keepidle", SOL_TCP, TCP_KEEPIDLE }, { "defer", SOL_TCP, TCP_DEFER_ACCEPT },
	{ "fastopen", SOL_TCP, TCP_FASTOPEN }, { "ttl", SOL_IP, IP_TTL },
	{ "fastconnect", SOL_TCP, TCP_FASTOPEN_CONNECT }, { "unknown", SOL_TCP, 9999 },
	{},
};

static const struct option *find_option(const struct call *call)
{
	for (const struct option *option = options; option->name; option++)
		if (has(call, option->name))
			return option;
	errx(2, "no option in '%s'", call->words);
}

/* Times are in milliseconds. A negative time to linger turns that off. */
static void do_set(struct call *call)
{
	int fd = call->end->fd, value = call->number;
	struct timeval time = { value / 1000, value % 1000 * 1000 };
	struct linger linger = { value >= 0, value };
	const struct option *option;

	if (has(call, "nonblock") || has(call, "async")) {
		report(call, ioctl(fd, has(call, "async") ? FIOASYNC : FIONBIO, &value));
		return;
	}
	option = find_option(call);
	if (has(call, "linger"))
		report(call, setsockopt(fd, SOL_SOCKET, SO_LINGER, &linger, sizeof(linger)));
	else if (strstr(option->name, "timeo"))
		report(call, setsockopt(fd, SOL_SOCKET, option->number, &time, sizeof(time)));
	else
		report(call, setsockopt(fd, option->level, option->number, &value, sizeof(value)));
}

static void do_get(struct call *call)
{
	const struct option *option = find_option(call);
	int value[4] = {};
	socklen_t len = sizeof(value);

	if (!report(call, getsockopt(call->end->fd, option->level, option->number, value, &len)))
		for (size_t i = 0; i < len / sizeof(*value); i++)
			say(call, " %d", value[i]);
}

static const struct {
	const char *name;
	void (*make)(struct call *call);
} calls[] = {
	{ "socket", do_socket }, { "bind", do_bind }, { "listen", do_listen },
	{ "connect", do_connect }, { "accept", do_accept }, { "peer", do_peer },
	{ "shutdown", do_shutdown }, { "close", do_close }, { "send", do_send },
	{ "recv", do_recv }, { "sendfile", do_sendfile }, { "splice", do_splice },
	{ "fork", do_fork }, { "pump", do_pump }, { "stuff", do_stuff }, { "drain", do_drain },
	{ "queued", do_queued }, { "unsent", do_unsent }, { "held", do_held },
	{ "interrupt", do_interrupt }, { "set", do_set }, { "get", do_get },
	{ "pour", do_pour }, { "map", do_map }, { "uring", do_uring },
	{},
};

void make_call(struct end *end, const char *words, char *result)
{
	size_t len = strcspn(words, " ");
	struct call call = { end, words + len, 0, result };

	call.number = strtol(call.words + strcspn(call.words, "-0123456789"), NULL, 10);
	*result = 0;
	for (int i = 0; calls[i].name; i++) {
		if (strlen(calls[i].name) == len && !strncmp(calls[i].name, words, len)) {
			calls[i].make(&call);
			return;
		}
	}
	errx(2, "no call '%s'", words);
}
