// SPDX-License-Identifier: GPL-2.0
/* ask_chardev INDEX: asks netlink for a device's character device of a type that nobody has. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

int main(int argc, char **argv)
{
	struct {
		struct nlmsghdr header;
		struct nlattr index_attr;
		__u32 index;
		struct nlattr type_attr;
		char type[8];
	} request = {
		.header.nlmsg_len = sizeof(request),
		.header.nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET_CHARDEV),
		.header.nlmsg_flags = NLM_F_REQUEST,
		.index_attr = { NLA_HDRLEN + sizeof(request.index), RDMA_NLDEV_ATTR_DEV_INDEX },
		.index = atoi(argv[1]),
		.type_attr = { NLA_HDRLEN + sizeof(request.type), RDMA_NLDEV_ATTR_CHARDEV_TYPE },
		.type = "nothing",
	};
	struct {
		struct nlmsghdr header;
		struct nlmsgerr error;
	} reply;
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);

	if (send(fd, &request, sizeof(request), 0) < 0 || recv(fd, &reply, sizeof(reply), 0) < 0)
		err(1, "netlink");
	puts(strerror(-reply.error.error));
	return 0;
}
