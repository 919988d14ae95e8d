// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: peer ADDRESS PORT STEP...
 *
 * A TCP peer that follows a script, whatever MPA says. The steps are:
 *
 *	listen, accept, connect
 *	send=HEX
 *	take=COUNT	receive so many bytes, and print them
 *	wait		print what else comes, and how the connection ends
 *	reset		abort the connection
 *	ask		read a step from standard input
 */
#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct addrinfo *address;
static int listener, connection;

static int open_socket(void)
{
	int on = 1, fd = socket(address->ai_family, SOCK_STREAM, 0);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		err(1, "socket");
	return fd;
}

static void send_hex(const char *hex)
{
	size_t size = strlen(hex) / 2;
	unsigned char *bytes = malloc(size + 1);

	for (size_t i = 0; i < size; i++)
		if (sscanf(hex + 2 * i, "%2hhx", &bytes[i]) != 1)
			errx(2, "not hexadecimal: %s", hex);
	if (send(connection, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
		err(1, "send");
	free(bytes);
}

/* A negative @count takes all. */
static void take(long count)
{
	unsigned char byte;
	ssize_t got = 1;

	printf("got ");
	while (count-- && (got = read(connection, &byte, 1)) == 1)
		printf("%02x", byte);
	printf("\n");
	if (got < 0 && errno != ECONNRESET)
		err(1, "read");
	if (got != 1)
		printf("%s\n", got ? "reset" : "closed");
}

static void reset(void)
{
	struct linger never = { .l_onoff = 1 };

	setsockopt(connection, SOL_SOCKET, SO_LINGER, &never, sizeof(never));
	close(connection);
}

static void follow(const char *step)
{
	if (!strcmp(step, "listen")) {
		listener = open_socket();
		if (bind(listener, address->ai_addr, address->ai_addrlen) || listen(listener, 4))
			err(1, "listen");
		printf("listening\n");
	} else if (!strcmp(step, "accept")) {
		connection = accept(listener, NULL, NULL);
		if (connection < 0)
			err(1, "accept");
	} else if (!strcmp(step, "connect")) {
		connection = open_socket();
		if (connect(connection, address->ai_addr, address->ai_addrlen))
			err(1, "connect");
	} else if (!strncmp(step, "send=", 5)) {
		send_hex(step + 5);
	} else if (!strncmp(step, "take=", 5)) {
		take(atol(step + 5));
	} else if (!strcmp(step, "wait")) {
		take(-1);
		close(connection);
	} else if (!strcmp(step, "reset")) {
		reset();
	} else {
		errx(2, "no such step: %s", step);
	}
}

int main(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV };
	static char line[4096];

	if (argc < 3 || getaddrinfo(argv[1], argv[2], &hints, &address))
		errx(2, "expected an address and a port");
	setlinebuf(stdout);
	for (int i = 3; i < argc; i++) {
		if (!strcmp(argv[i], "ask") && scanf("%4095s", line) != 1)
			errx(2, "expected a step on standard input");
		follow(strcmp(argv[i], "ask") ? argv[i] : line);
	}
	return 0;
}
