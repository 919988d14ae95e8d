// SPDX-License-Identifier: GPL-2.0
/*
 * Carry a file over a TCP socket, which `smcctl run` makes an SMC socket.
 *
 *   transfer receive PORT SIZE FILE
 *   transfer send PORT ADDRESS FILE
 *
 * The sender prints the time that it took, and then keeps the connection open
 * for inspection until it gets SIGUSR1.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void read_all(int fd, char *data, size_t size)
{
	while (size) {
		ssize_t n = read(fd, data, size);

		if (n < 0)
			err(1, "read, with %zu bytes to go", size);
		if (!n)
			errx(1, "end of file, with %zu bytes to go", size);
		data += n;
		size -= n;
	}
}

static void write_all(int fd, const char *data, size_t size)
{
	while (size) {
		ssize_t n = write(fd, data, size);

		if (n < 0)
			err(1, "write, with %zu bytes to go", size);
		data += n;
		size -= n;
	}
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void receive_file(struct sockaddr_in *address, size_t size, const char *path)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0), peer, file, on = 1;
	char *data = malloc(size), extra;

	if (!data || listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, (struct sockaddr *)address, sizeof(*address)) || listen(listener, 1))
		err(1, "cannot listen");
	peer = accept(listener, NULL, NULL);
	if (peer < 0)
		err(1, "cannot accept");

	read_all(peer, data, size);
	write_all(peer, "", 1);
	if (read(peer, &extra, 1))
		errx(1, "the stream did not end in order after %zu bytes", size);

	file = creat(path, 0644);
	if (file < 0)
		err(1, "%s", path);
	write_all(file, data, size);
}

static void send_file(struct sockaddr_in *address, const char *path)
{
	int file = open(path, O_RDONLY), peer, signo;
	char *data, receipt;
	struct stat status;
	sigset_t release;
	double start;

	if (file < 0 || fstat(file, &status))
		err(1, "%s", path);
	data = malloc(status.st_size);
	if (!data)
		err(1, "%s", path);
	read_all(file, data, status.st_size);

	sigemptyset(&release);
	sigaddset(&release, SIGUSR1);
	sigprocmask(SIG_BLOCK, &release, NULL);

	peer = socket(AF_INET, SOCK_STREAM, 0);
	if (peer < 0 || connect(peer, (struct sockaddr *)address, sizeof(*address)))
		err(1, "cannot connect");
	start = now();
	write_all(peer, data, status.st_size);
	read_all(peer, &receipt, 1);
	printf("delivered in %.3f s\n", now() - start);
	fflush(stdout);

	sigwait(&release, &signo);
	if (close(peer))
		err(1, "cannot close");
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET };

	if (argc == 5)
		address.sin_port = htons(atoi(argv[2]));
	if (argc == 5 && !strcmp(argv[1], "receive"))
		receive_file(&address, atol(argv[3]), argv[4]);
	else if (argc == 5 && !strcmp(argv[1], "send") && inet_aton(argv[3], &address.sin_addr))
		send_file(&address, argv[4]);
	else
		errx(2, "usage: transfer receive PORT SIZE FILE | send PORT ADDRESS FILE");
	return 0;
}
