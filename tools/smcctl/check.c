// SPDX-License-Identifier: GPL-2.0
/* smcctl check: make one connection, send nothing, and tell how it went. */

#include <err.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/smc.h>
#include <linux/smc_diag.h>

#include "smcctl.h"

#define EXIT_ON_TCP		1
#define EXIT_NO_CONNECTION	3

/* A little more than a handshake waits for its peer. */
#define CONNECT_SECONDS		35

struct finding {
	__u64 inode;
	bool found;
	__u8 mode;
	struct why why;
	struct nl_text port;
	struct smc_diag_linkinfo link;
	struct nl_text group;		/* the version of the one whose links are being read */
	struct nl_text version;
};

static void find_socket(const void *payload, size_t len, void *arg)
{
	const struct smc_diag_msg *msg = payload;
	const struct smc_diag_lgrinfo *group;
	struct finding *finding = arg;

	if (len < sizeof(*msg) || msg->diag_inode != finding->inode)
		return;
	finding->found = true;
	finding->mode = msg->diag_mode;
	finding->why = why_from_diag(payload, len);
	finding->port = diag_port(payload, len);
	group = nl_find(payload, len, sizeof(*msg), SMC_DIAG_LGRINFO, sizeof(*group));
	if (group)
		finding->link = group->lnk[0];
}

static bool is_gid(struct nl_span link, int type, const __u8 gid[40])
{
	return !strncmp(nl_text(link, type).s, (const char *)gid, 40);
}

/* smc_diag does not name the group. Ours has a busy link between our two GIDs. */
static void find_version(struct nl_span attrs, void *arg)
{
	struct nl_span group = nl_get(attrs, SMC_GEN_LGR_SMCR);
	struct nl_span link = nl_get(attrs, SMC_GEN_LINK_SMCR);
	struct finding *finding = arg;

	if (group.len)
		finding->group = nl_number(group, SMC_NLA_LGR_R_ROLE) ? (struct nl_text) {} :
									group_version(group);
	else if (*finding->group.s && nl_number(link, SMC_NLA_LINK_CONN_CNT) &&
		 is_gid(link, SMC_NLA_LINK_GID, finding->link.gid) &&
		 is_gid(link, SMC_NLA_LINK_PEER_GID, finding->link.peer_gid))
		finding->version = finding->group;
}

static int open_socket(int family, __u64 *inode)
{
	int fd = socket(AF_SMC, SOCK_STREAM, family == AF_INET6 ? SMCPROTO_SMC6 : SMCPROTO_SMC);
	struct timeval limit = { .tv_sec = CONNECT_SECONDS };
	struct stat st;

	if (fd < 0 && errno == EAFNOSUPPORT && family == AF_INET)
		errx(EXIT_ON_TCP, "the kernel has no SMC; try 'modprobe smc'");
	if (fd < 0)
		return -1;
	if (fstat(fd, &st) || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)))
		err(EXIT_NO_CONNECTION, "cannot set up an SMC socket");
	*inode = st.st_ino;
	return fd;
}

static int print_verdict(struct finding *finding, int error)
{
	if (error) {
		printf("no connection: %s\n", strerror(error == EINPROGRESS ? ETIMEDOUT : error));
	} else if (!finding->found) {
		errx(EXIT_NO_CONNECTION, "connected, but smc_diag does not list the socket");
	} else if (finding->mode == SMC_DIAG_MODE_FALLBACK_TCP) {
		puts("TCP, not SMC-R");
	} else {
		genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_LINK_SMCR, find_version, finding);
		printf("%s%s%s%s%s\n", finding->mode == SMC_DIAG_MODE_SMCD ? "SMC-D" : "SMC-R",
		       *finding->version.s ? " " : "", finding->version.s,
		       *finding->port.s ? ", on " : "", finding->port.s);
		return EXIT_SUCCESS;
	}

	if (finding->why.reason || *finding->why.check.s) {
		fputs("  Why: ", stdout);
		print_why(&finding->why);
		putchar('\n');
		print_advice(&finding->why, "  ");
	}
	return error ? EXIT_NO_CONNECTION : EXIT_ON_TCP;
}

static int check_address(const struct addrinfo *address)
{
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
	struct finding finding = {};
	int fd, error, status;

	getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	fd = open_socket(address->ai_family, &finding.inode);
	error = fd < 0 || connect(fd, address->ai_addr, address->ai_addrlen) ? errno : 0;
	if (fd >= 0)
		diag_dump(find_socket, &finding);
	printf("%s port %s: ", host, port);
	status = print_verdict(&finding, error);
	if (fd >= 0)
		close(fd);
	return status;
}

/* getaddrinfo() would take a number modulo 65536. */
static bool is_port(const char *word)
{
	char *end;
	long number = strtol(word, &end, 10);

	return end == word ? *word : !*end && number > 0 && number <= 65535;
}

/* Like most programs, it goes on to a host's next address only if it cannot connect. */
int cmd_check(int argc, char **argv)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM };
	int status = EXIT_NO_CONNECTION;
	struct addrinfo *addresses;
	int ret;

	if (argc != 2)
		return usage_error("check takes a host and a port");
	if (!is_port(argv[1]))
		return usage_error("the port must be 1 to 65535, or a service's name");
	ret = getaddrinfo(argv[0], argv[1], &hints, &addresses);
	if (ret)
		errx(EXIT_NO_CONNECTION, "cannot find '%s' port '%s': %s", make_printable(argv[0]),
		     make_printable(argv[1]), gai_strerror(ret));
	for (struct addrinfo *a = addresses; a && status == EXIT_NO_CONNECTION; a = a->ai_next)
		status = check_address(a);
	freeaddrinfo(addresses);
	return status;
}
