// SPDX-License-Identifier: GPL-2.0
/* smcctl list: the SMC sockets of this network namespace, from smc_diag. */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/smc_diag.h>
#include <linux/sock_diag.h>

#include "../../ulp/smc/abi.h"
#include "smcctl.h"

#define ROW		"%-16s %-21s %-21s %-5s"
#define ENDPOINT_LEN	(INET6_ADDRSTRLEN + sizeof("[]:65535"))

#define STATE_INIT	2
#define STATE_CLOSED	7
#define STATE_LISTEN	10

static const char * const states[256] = {
	[1] = "ACTIVE",
	[STATE_INIT] = "INIT",
	[STATE_CLOSED] = "CLOSED",
	[STATE_LISTEN] = "LISTEN",
	[20] = "PEERCLOSEWAIT1",
	[21] = "PEERCLOSEWAIT2",
	[22] = "APPCLOSEWAIT1",
	[23] = "APPCLOSEWAIT2",
	[24] = "APPFINCLOSEWAIT",
	[25] = "PEERFINCLOSEWAIT",
	[26] = "PEERABORTWAIT",
	[27] = "PROCESSABORT",
};

static const char *mode_name(const struct smc_diag_msg *msg)
{
	if (msg->diag_mode == SMC_DIAG_MODE_FALLBACK_TCP)
		return "TCP";
	/* The kernel reports SMC-R for a socket that has no connection, too. */
	if (msg->diag_state == STATE_INIT || msg->diag_state == STATE_LISTEN ||
	    msg->diag_state == STATE_CLOSED)
		return "-";
	return msg->diag_mode == SMC_DIAG_MODE_SMCD ? "SMC-D" : "SMC-R";
}

/* The reply does not name the address family. An IPv4 address fills the first word alone. */
static bool is_ipv6(const struct inet_diag_sockid *id)
{
	for (int i = 1; i < 4; i++)
		if (id->idiag_src[i] || id->idiag_dst[i])
			return true;
	return false;
}

static void format_endpoint(char *out, bool ipv6, const __be32 *addr, __be16 port)
{
	char text[INET6_ADDRSTRLEN];

	inet_ntop(ipv6 ? AF_INET6 : AF_INET, addr, text, sizeof(text));
	if (port)
		snprintf(out, ENDPOINT_LEN, ipv6 ? "[%s]:%u" : "%s:%u", text, ntohs(port));
	else
		snprintf(out, ENDPOINT_LEN, "*");
}

static const struct smc_diag_lgrinfo *find_group(const void *payload, size_t len)
{
	return nl_find(payload, len, sizeof(struct smc_diag_msg), SMC_DIAG_LGRINFO,
		       sizeof(struct smc_diag_lgrinfo));
}

/* The RoCE port that a socket uses, as DEVICE/PORT, or nothing. */
struct nl_text diag_port(const void *payload, size_t len)
{
	const struct smc_diag_lgrinfo *group = find_group(payload, len);
	struct nl_text text = {};

	if (group)
		snprintf(text.s, sizeof(text.s), "%.*s/%u", (int)sizeof(group->lnk->ibname),
			 (const char *)group->lnk->ibname, group->lnk->ibport);
	make_printable(text.s);
	return text;
}

static void print_socket(const void *payload, size_t len, void *verbose)
{
	const struct smc_diag_lgrinfo *group = find_group(payload, len);
	struct why why = why_from_diag(payload, len);
	const struct smc_diag_msg *msg = payload;
	char local[ENDPOINT_LEN], peer[ENDPOINT_LEN];

	if (len < sizeof(*msg))
		return;
	format_endpoint(local, is_ipv6(&msg->id), msg->id.idiag_src, msg->id.idiag_sport);
	format_endpoint(peer, is_ipv6(&msg->id), msg->id.idiag_dst, msg->id.idiag_dport);
	printf(ROW, states[msg->diag_state] ?: "UNKNOWN", local, peer, mode_name(msg));
	if (why.reason || *why.check.s) {
		putchar(' ');
		print_why(&why);
	} else if (group) {
		printf(" %s on %s", group->role ? "server" : "client", diag_port(payload, len).s);
	}
	putchar('\n');
	if (*(bool *)verbose)
		print_advice(&why, "    ");
}

void diag_dump(nl_reply_fn *reply, void *arg)
{
	struct smc_diag_req query = {
		.diag_family = AF_SMC,
		.diag_ext = 1 << (SMC_DIAG_LGRINFO - 1) | SMC_DIAG_EXT_WHY,
	};
	struct nl_request req;
	int ret;

	nl_init(&req, SOCK_DIAG_BY_FAMILY, NLM_F_DUMP, &query, sizeof(query));
	ret = nl_call(NETLINK_SOCK_DIAG, &req, reply, arg);
	if (ret == -ENOENT)
		errx(EXIT_FAILURE, "the kernel cannot list SMC sockets; try 'modprobe smc_diag'");
	if (ret)
		errx(EXIT_FAILURE, "cannot list SMC sockets: %s", strerror(-ret));
}

int cmd_list(int argc, char **argv)
{
	bool verbose = argc == 1 && (!strcmp(argv[0], "-v") || !strcmp(argv[0], "--verbose"));

	if (argc && !verbose)
		return usage_error("list takes no argument but -v");
	printf(ROW " %s\n", "STATE", "LOCAL", "PEER", "MODE", "DETAIL");
	diag_dump(print_socket, &verbose);
	return EXIT_SUCCESS;
}
