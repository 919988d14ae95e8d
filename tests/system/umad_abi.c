// SPDX-License-Identifier: GPL-2.0
/*
 * umad_abi GID_INDEX ADDRESS
 *
 * Prints what each of a series of calls on umad0 gives, good and bad, for
 * comparison between stacks. It uses the old header, without a P_Key index,
 * which libibumad no longer does. "umad_peer serve" has to run at ADDRESS.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define SHOW(call)	show(#call, call)

static struct {
	struct ib_user_mad_hdr_old hdr;
	__u8 mad[512];
} request, in;

static const size_t header = sizeof(struct ib_user_mad_hdr_old);
static int fd;

static void show(const char *call, long result)
{
	if (result < 0)
		printf("%s: %s\n", call, strerror(errno));
	else
		printf("%s: %ld\n", call, result);
}

static int register_agent(__u8 qpn, __u8 class, __u8 rmpp_version, unsigned long methods)
{
	struct ib_user_mad_reg_req req = {
		.method_mask = { methods },
		.qpn = qpn,
		.mgmt_class = class,
		.mgmt_class_version = 1,
		.rmpp_version = rmpp_version,
	};

	return ioctl(fd, IB_USER_MAD_REGISTER_AGENT, &req) ?: (int)req.id;
}

static int unregister_agent(__u32 id)
{
	return ioctl(fd, IB_USER_MAD_UNREGISTER_AGENT, &id);
}

static void registering(void)
{
	struct ib_user_mad_reg_req2 unknown_flag = { .qpn = 1, .flags = 0x80 };
	struct ib_user_mad_reg_req2 wide_oui = { .qpn = 1, .mgmt_class = 0x32, .oui = 1 << 24 };
	int last = 0, id;

	SHOW(register_agent(1, 0, 1, 0));
	SHOW(register_agent(1, 9, 0, 6));
	SHOW(register_agent(1, 9, 0, 2));
	SHOW(register_agent(0, 1, 0, 0));
	SHOW(register_agent(2, 0, 0, 0));
	SHOW(register_agent(1, 0x32, 0, 0));
	SHOW(register_agent(1, 9, 1, 0));
	SHOW(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &unknown_flag));
	SHOW(unknown_flag.flags);
	SHOW(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &wide_oui));
	SHOW(ioctl(fd, IB_USER_MAD_REGISTER_AGENT, NULL));
	SHOW(ioctl(fd, IB_USER_MAD_ENABLE_PKEY));
	SHOW(ioctl(fd, _IO(RDMA_IOCTL_MAGIC, 0x7f)));

	while ((id = register_agent(1, 0, 0, 0)) >= 0)
		last = id;
	SHOW(id);
	SHOW(last);
	SHOW(unregister_agent(31));
	SHOW(unregister_agent(31));
	SHOW(unregister_agent(32));
}

static long send_as(__u32 agent, size_t len)
{
	request.hdr.id = agent;
	return write(fd, &request, header + len);
}

static int wait_for_input(void)
{
	return poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, 60000);
}

static void exchanging(void)
{
	SHOW(read(fd, &in, sizeof(in)));
	SHOW(send_as(0, 35));
	SHOW(send_as(0, 39));
	SHOW(send_as(0, 257));
	SHOW(send_as(31, 256));
	SHOW(send_as(32, 256));

	SHOW(send_as(2, 40));
	SHOW(wait_for_input());
	SHOW(read(fd, &in, header - 1));
	SHOW(read(fd, &in, header + 255));
	SHOW(read(fd, &in, sizeof(in)));
	SHOW(in.hdr.id);
	SHOW(in.hdr.length);
	SHOW(ntohl(in.hdr.qpn));
	SHOW(in.hdr.gid_index == request.hdr.gid_index);
	SHOW(!memcmp(in.hdr.gid, request.hdr.gid, sizeof(in.hdr.gid)));
	SHOW(in.mad[3]);

	/* With RMPP. */
	request.mad[26] = 1;
	SHOW(send_as(0, 300));
	SHOW(wait_for_input());
	SHOW(read(fd, &in, header + 299));
	SHOW(in.hdr.length);
	SHOW(read(fd, &in, header + 300));
	request.mad[26] = 0;

	/* The server ignores this attribute, so the id stays in use. */
	request.mad[17] = 0x11;
	SHOW(send_as(2, 256));
	SHOW(send_as(2, 256));
	SHOW(send_as(3, 256));
	SHOW(unregister_agent(2));
	SHOW(read(fd, &in, sizeof(in)));

	request.hdr.timeout_ms = 1;
	SHOW(send_as(4, 256));
	SHOW(wait_for_input());
	SHOW(read(fd, &in, sizeof(in)));
	SHOW(in.hdr.status);
	SHOW(in.hdr.id);
}

int main(int argc, char **argv)
{
	if (argc != 3 || inet_pton(AF_INET6, argv[2], request.hdr.gid) != 1)
		errx(2, "usage: umad_abi GID_INDEX ADDRESS");
	request.hdr.gid_index = atoi(argv[1]);
	request.hdr.grh_present = 1;
	request.hdr.hop_limit = 64;
	request.hdr.qpn = htonl(1);
	request.hdr.timeout_ms = 20000;
	request.hdr.retries = 2;
	/* A Get of attribute 0x10 in the server's class, with its OUI. */
	memcpy(request.mad, (__u8[40]) { 1, 0x32, 1, 1, [17] = 0x10, [38] = 0x14, 0x05 }, 40);

	fd = open("/dev/infiniband/umad0", O_RDWR | O_NONBLOCK);
	if (fd < 0)
		err(1, "umad0");
	registering();
	exchanging();
	return 0;
}
