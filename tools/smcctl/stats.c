// SPDX-License-Identifier: GPL-2.0
/* smcctl stats: this namespace's counters, and why its connections fell back or failed. */

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/smc.h>

#include "../../ulp/smc/abi.h"
#include "smcctl.h"

#define HEADING	"%-28s %14s %14s\n"
#define PAIR	"  %-26s %14llu %14llu\n"
#define SINGLE	"  %-26s %14llu\n"

/* Debian 12's headers are older than these. */
#define T_RX_RMB_USAGE	(SMC_NLA_STATS_T_TX_CNT + 1)
#define T_TX_RMB_USAGE	(SMC_NLA_STATS_T_TX_CNT + 2)

struct fallbacks {
	unsigned long long client, server;
};

static void take_totals(struct nl_span attrs, void *arg)
{
	struct nl_span stats = nl_get(attrs, SMC_GEN_FBACK_STATS);
	struct fallbacks *fallbacks = arg;

	/* Only the first message has them. */
	fallbacks->client += nl_number(stats, SMC_NLA_FBACK_STATS_CLNT_CNT);
	fallbacks->server += nl_number(stats, SMC_NLA_FBACK_STATS_SRV_CNT);
}

static void print_pair(const char *label, struct nl_span attrs, int left, int right)
{
	printf(PAIR, label, nl_number(attrs, left), nl_number(attrs, right));
}

static void print_buffer_pair(const char *label, struct nl_span smcr, int type)
{
	printf(PAIR, label, nl_number(nl_get(smcr, SMC_NLA_STATS_T_TX_RMB_STATS), type),
	       nl_number(nl_get(smcr, SMC_NLA_STATS_T_RX_RMB_STATS), type));
}

static void print_counters(struct nl_span attrs, void *arg)
{
	struct nl_span stats = nl_get(attrs, SMC_GEN_STATS);
	struct nl_span smcr = nl_get(stats, SMC_NLA_STATS_SMCR_TECH);
	const struct fallbacks *fallbacks = arg;

	printf(HEADING, "Connections", "client", "server");
	print_pair("SMC-R version 1", smcr, SMC_NLA_STATS_T_CLNT_V1_SUCC,
		   SMC_NLA_STATS_T_SRV_V1_SUCC);
	print_pair("SMC-R version 2", smcr, SMC_NLA_STATS_T_CLNT_V2_SUCC,
		   SMC_NLA_STATS_T_SRV_V2_SUCC);
	printf(PAIR, "fell back to TCP", fallbacks->client, fallbacks->server);
	print_pair("handshake failed", stats, SMC_NLA_STATS_CLNT_HS_ERR_CNT,
		   SMC_NLA_STATS_SRV_HS_ERR_CNT);

	printf(HEADING, "Over RoCE", "send", "receive");
	print_pair("bytes", smcr, SMC_NLA_STATS_T_TX_BYTES, SMC_NLA_STATS_T_RX_BYTES);
	print_pair("calls", smcr, SMC_NLA_STATS_T_TX_CNT, SMC_NLA_STATS_T_RX_CNT);
	print_buffer_pair("buffer too small", smcr, SMC_NLA_STATS_RMB_SIZE_SM_CNT);
	print_buffer_pair("buffer full", smcr, SMC_NLA_STATS_RMB_FULL_CNT);
	print_buffer_pair("peer's buffer full", smcr, SMC_NLA_STATS_RMB_FULL_PEER_CNT);
	print_buffer_pair("buffers made", smcr, SMC_NLA_STATS_RMB_ALLOC_CNT);
	print_buffer_pair("buffers reused", smcr, SMC_NLA_STATS_RMB_REUSE_CNT);
	print_pair("buffer bytes in use", smcr, T_TX_RMB_USAGE, T_RX_RMB_USAGE);
}

static void print_trouble(struct nl_span attrs, void *unused)
{
	(void)unused;
	puts("Trouble");
	printf(SINGLE, "bad CLC messages", nl_number(attrs, SMC_NLA_TROUBLE_BAD_CLC));
	printf(SINGLE, "bad LLC messages", nl_number(attrs, SMC_NLA_TROUBLE_BAD_LLC));
	printf(SINGLE, "bad CDC messages", nl_number(attrs, SMC_NLA_TROUBLE_BAD_CDC));
	printf(SINGLE, "links lost", nl_number(attrs, SMC_NLA_TROUBLE_LINKS_LOST));
	printf(SINGLE, "connections failed over", nl_number(attrs, SMC_NLA_TROUBLE_FAILOVERS));
}

static void begin_outcome(bool *any, unsigned long long count, bool failed, bool server)
{
	if (!*any)
		puts("Not on RoCE");
	*any = true;
	printf("  %llu %s as %s", count, failed ? "failed" : "fell back",
	       server ? "server" : "client");
}

static void print_outcome(struct nl_span attrs, void *any)
{
	struct nl_span last = nl_get(attrs, SMC_NLA_WHY_LAST_PEER);
	struct why why = why_from_attrs(attrs);
	char peer[INET6_ADDRSTRLEN];
	struct in6_addr addr;

	if (last.len != sizeof(addr))
		return;
	memcpy(&addr, last.data, sizeof(addr));
	if (IN6_IS_ADDR_V4MAPPED(&addr))
		inet_ntop(AF_INET, &addr.s6_addr32[3], peer, sizeof(peer));
	else
		inet_ntop(AF_INET6, &addr, peer, sizeof(peer));

	begin_outcome(any, nl_number(attrs, SMC_NLA_WHY_COUNT), !why.reason,
		      nl_number(attrs, SMC_NLA_WHY_IS_SERVER));
	if (!IN6_IS_ADDR_UNSPECIFIED(&addr) && strcmp(peer, "0.0.0.0"))
		printf(", last with %s", peer);
	fputs(": ", stdout);
	print_why(&why);
	putchar('\n');
	print_advice(&why, "    ");
}

static void print_code(struct nl_span attrs, void *any)
{
	struct nl_span stats = nl_get(attrs, SMC_GEN_FBACK_STATS);
	struct why why = { .reason = nl_number(stats, SMC_NLA_FBACK_STATS_RSN_CODE) };

	begin_outcome(any, nl_number(stats, SMC_NLA_FBACK_STATS_RSN_CNT), false,
		      nl_number(stats, SMC_NLA_FBACK_STATS_TYPE));
	fputs(": ", stdout);
	print_why(&why);
	putchar('\n');
}

int cmd_stats(int argc, char **argv)
{
	struct fallbacks fallbacks = {};
	bool any = false;

	(void)argv;
	if (argc)
		return usage_error("stats takes no arguments");
	genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_FBACK_STATS, take_totals, &fallbacks);
	genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_STATS, print_counters, &fallbacks);

	/* Linux's own SMC has neither of these. */
	genl_try_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_TROUBLE, print_trouble, NULL);
	if (genl_try_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_HISTORY, print_outcome, &any))
		genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_FBACK_STATS, print_code, &any);
	return EXIT_SUCCESS;
}
