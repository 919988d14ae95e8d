// SPDX-License-Identifier: GPL-2.0
/*
 * pump listen|ADDRESS PORT SEND:RECEIVE...
 *
 * Keeps SMC connections busy, one an argument, and checks each byte that arrives
 * against its place in the stream. Every tick it tries to send and to receive so
 * many bytes on each. It prints "round N" whenever each receiver has had another
 * bufferful. On SIGUSR1 it sends a last piece on all, reads them to their ends,
 * and prints the totals.
 */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUFFER		16384
#define TICK_US		20000
#define LAST_PIECE	1000

struct conn {
	int fd;
	unsigned int to_send, to_receive;
	uint64_t sent, received;
	uint64_t round_at;
	uint64_t end_at;		/* 0 until it is known */
	bool shut, ended;
};

static unsigned char block[BUFFER];

static unsigned char byte_at(int stream, uint64_t pos)
{
	uint64_t mixed = (pos + ((uint64_t)stream << 40)) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9ULL >> 56;
}

static void send_some(struct conn *conn, int stream)
{
	size_t len = conn->end_at ? conn->end_at - conn->sent : conn->to_send;
	ssize_t sent;

	for (size_t i = 0; i < len; i++)
		block[i] = byte_at(stream, conn->sent + i);
	sent = len ? send(conn->fd, block, len, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
	if (sent < 0 && errno != EAGAIN)
		err(1, "stream %d: send", stream);
	if (sent > 0)
		conn->sent += sent;

	if (conn->end_at && conn->sent == conn->end_at && !conn->shut) {
		if (shutdown(conn->fd, SHUT_WR))
			err(1, "stream %d: shutdown", stream);
		conn->shut = true;
	}
}

static void receive_some(struct conn *conn, int stream)
{
	size_t len = conn->end_at ? BUFFER : conn->to_receive;
	ssize_t got;

	if (!len || conn->ended)
		return;
	got = recv(conn->fd, block, len, MSG_DONTWAIT);
	if (got < 0 && errno != EAGAIN)
		err(1, "stream %d: recv", stream);
	conn->ended = !got;
	for (ssize_t i = 0; i < got; i++, conn->received++)
		if (block[i] != byte_at(stream, conn->received))
			errx(1, "stream %d: byte %ju is wrong", stream, (uintmax_t)conn->received);
}

static int new_socket(void)
{
	int fd = socket(AF_SMC, SOCK_STREAM, 0), size = BUFFER / 2;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof(size)))
		err(1, "socket");
	return fd;
}

static void open_all(const char *host, int port, struct conn *conns, int count)
{
	struct sockaddr_in addr = { .sin_family = AF_INET, .sin_port = htons(port) };
	int listener = -1;

	if (!strcmp(host, "listen")) {
		listener = new_socket();
		if (bind(listener, (void *)&addr, sizeof(addr)) || listen(listener, count))
			err(1, "listen");
		puts("listening");
	} else if (inet_pton(AF_INET, host, &addr.sin_addr) != 1) {
		errx(1, "bad address %s", host);
	}

	/* One at a time, so that both ends have them in the same order. */
	for (struct conn *conn = conns; conn < conns + count; conn++) {
		char greeting = 0;

		if (listener >= 0) {
			conn->fd = accept(listener, NULL, NULL);
			if (conn->fd < 0 || write(conn->fd, &greeting, 1) != 1)
				err(1, "accept");
		} else {
			conn->fd = new_socket();
			if (connect(conn->fd, (void *)&addr, sizeof(addr)) ||
			    read(conn->fd, &greeting, 1) != 1)
				err(1, "connect");
		}
	}
}

static bool round_is_over(struct conn *conns, int count)
{
	for (struct conn *conn = conns; conn < conns + count; conn++)
		if (conn->to_receive && conn->received - conn->round_at < BUFFER)
			return false;
	for (struct conn *conn = conns; conn < conns + count; conn++)
		conn->round_at = conn->received;
	return true;
}

int main(int argc, char **argv)
{
	const struct timespec tick = { .tv_nsec = TICK_US * 1000 };
	int count = argc - 3, open = count, rounds = 0;
	struct conn *conns = count > 0 ? calloc(count, sizeof(*conns)) : NULL;
	bool serving;
	sigset_t stop;

	if (!conns)
		errx(2, "usage: pump listen|ADDRESS PORT SEND:RECEIVE...");
	for (int i = 0; i < count; i++)
		if (sscanf(argv[i + 3], "%u:%u", &conns[i].to_send, &conns[i].to_receive) != 2 ||
		    conns[i].to_send > BUFFER || conns[i].to_receive > BUFFER)
			errx(2, "bad connection %s", argv[i + 3]);
	setvbuf(stdout, NULL, _IOLBF, 0);
	sigemptyset(&stop);
	sigaddset(&stop, SIGUSR1);
	sigprocmask(SIG_BLOCK, &stop, NULL);
	serving = !strcmp(argv[1], "listen");
	open_all(argv[1], atoi(argv[2]), conns, count);

	while (open) {
		bool stopping = sigtimedwait(&stop, NULL, &tick) > 0;

		open = 0;
		for (int i = 0; i < count; i++) {
			if (stopping)
				conns[i].end_at = conns[i].sent + LAST_PIECE;
			send_some(&conns[i], 2 * i + serving);
			receive_some(&conns[i], 2 * i + !serving);
			open += !conns[i].shut || !conns[i].ended;
		}
		if (round_is_over(conns, count))
			printf("round %d\n", ++rounds);
	}
	for (struct conn *conn = conns; conn < conns + count; conn++)
		printf("totals %ju %ju\n", (uintmax_t)conn->sent, (uintmax_t)conn->received);
	return 0;
}
