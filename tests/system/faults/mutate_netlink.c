// SPDX-License-Identifier: GPL-2.0
/*
 * A library to preload. Before each netlink request of a program it sends
 * $MUTANTS changed copies, from $SEED, and prints how many were taken and refused.
 */

#include <linux/genetlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mutation.h"

static bool is_refused(int fd)
{
	static union {
		struct nlmsghdr header;
		char room[32768];
	} reply;
	bool refused = false;

	while (recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) > 0)
		if (reply.header.nlmsg_type == NLMSG_ERROR)
			refused |= ((struct nlmsgerr *)NLMSG_DATA(&reply))->error;
	return refused;
}

/* Returns -1 unless the request is for Verbena. */
static int protocol_of(int fd, const struct nlmsghdr *request)
{
	socklen_t len = sizeof(int);
	int domain, protocol;

	if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &domain, &len) || domain != AF_NETLINK ||
	    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &len))
		return -1;
	if (protocol == NETLINK_GENERIC)
		return request->nlmsg_type == GENL_ID_CTRL ? -1 : protocol;
	return protocol == NETLINK_RDMA || protocol == NETLINK_SOCK_DIAG ? protocol : -1;
}

static void send_mutants(int original, const struct nlmsghdr *request, size_t size)
{
	int protocol = protocol_of(original, request), refused = 0, fd;
	int count = atoi(getenv("MUTANTS"));
	struct nlmsghdr *mutant;

	if (protocol < 0)
		return;
	fd = socket(AF_NETLINK, SOCK_RAW, protocol);
	mutant = malloc(size);
	if (fd < 0 || !mutant)
		abort();

	srandom(atoi(getenv("SEED")) * 100003 + request->nlmsg_type);
	for (int i = 0; i < count; i++) {
		memcpy(mutant, request, size);
		mutate(mutant, size);
		if (protocol != NETLINK_RDMA)
			mutant->nlmsg_type = request->nlmsg_type;
		refused += write(fd, mutant, size) < 0 || is_refused(fd);
	}
	fprintf(stderr, "taken %d refused %d\n", count - refused, refused);
	free(mutant);
	close(fd);
}

ssize_t sendto(int fd, const void *data, size_t size, int flags, const struct sockaddr *to,
	       socklen_t len)
{
	send_mutants(fd, data, size);
	return syscall(SYS_sendto, fd, data, size, flags, to, len);
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
	return sendto(fd, data, size, flags, NULL, 0);
}
