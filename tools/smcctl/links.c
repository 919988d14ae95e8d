// SPDX-License-Identifier: GPL-2.0
/* smcctl links and smcctl devices. */

#include <arpa/inet.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/smc.h>

#include "smcctl.h"

#define DEVICE_ROW	"%-16s %-15s %-6s %-16s %s\n"

static const char * const group_types[256] = {
	"without a link", "single", "symmetric", "asymmetric (the peer has one port)",
	"asymmetric (this host has one port)",
};

static const char * const link_states[256] = { "unused", "inactive", "activating", "active" };

static struct nl_text interface_name(unsigned int ifindex)
{
	struct nl_text name = { "-" };

	if_indextoname(ifindex, name.s);
	make_printable(name.s);
	return name;
}

/* A GID is mostly an IP address, and shorter as one. */
static struct nl_text short_gid(struct nl_text gid)
{
	struct in6_addr addr;

	if (inet_pton(AF_INET6, gid.s, &addr) != 1)
		return gid;
	if (IN6_IS_ADDR_V4MAPPED(&addr))
		inet_ntop(AF_INET, &addr.s6_addr32[3], gid.s, sizeof(gid.s));
	else
		inet_ntop(AF_INET6, &addr, gid.s, sizeof(gid.s));
	return gid;
}

struct nl_text group_version(struct nl_span group)
{
	struct nl_span v2 = nl_get(group, SMC_NLA_LGR_R_V2_COMMON);
	struct nl_text text = { "version 1" };

	if (v2.len)
		snprintf(text.s, sizeof(text.s), "version %llu.%llu, EID %.32s",
			 nl_number(v2, SMC_NLA_LGR_V2_VER), nl_number(v2, SMC_NLA_LGR_V2_REL),
			 nl_text(v2, SMC_NLA_LGR_V2_NEG_EID).s);
	return text;
}

static void print_group(struct nl_span group)
{
	struct nl_span common = nl_get(group, SMC_NLA_LGR_R_V2_COMMON);
	struct nl_span v2 = nl_get(group, SMC_NLA_LGR_R_V2);
	struct nl_text pnetid = nl_text(group, SMC_NLA_LGR_R_PNETID);
	unsigned long long vlan = nl_number(group, SMC_NLA_LGR_R_VLAN_ID);

	printf("group %08llx: %s, %s, %s", nl_number(group, SMC_NLA_LGR_R_ID),
	       nl_number(group, SMC_NLA_LGR_R_ROLE) ? "server" : "client", group_version(group).s,
	       group_types[(__u8)nl_number(group, SMC_NLA_LGR_R_TYPE)] ?: "of an unknown type");
	if (common.len)
		printf(", peer %s", nl_text(common, SMC_NLA_LGR_V2_PEER_HOST).s);
	if (v2.len && !nl_number(v2, SMC_NLA_LGR_R_V2_DIRECT))
		printf(", routed");
	if (vlan)
		printf(", VLAN %llu", vlan);
	if (*pnetid.s)
		printf(", pnetid %s", pnetid.s);
	printf(", connections %llu\n", nl_number(group, SMC_NLA_LGR_R_CONNS_NUM));
}

static void print_link(struct nl_span link)
{
	printf("  link %llu: %s, %s/%llu on %s, %s to %s, connections %llu\n",
	       nl_number(link, SMC_NLA_LINK_ID),
	       link_states[(__u8)nl_number(link, SMC_NLA_LINK_STATE)] ?: "in an unknown state",
	       nl_text(link, SMC_NLA_LINK_IB_DEV).s, nl_number(link, SMC_NLA_LINK_IB_PORT),
	       interface_name(nl_number(link, SMC_NLA_LINK_NET_DEV)).s,
	       short_gid(nl_text(link, SMC_NLA_LINK_GID)).s,
	       short_gid(nl_text(link, SMC_NLA_LINK_PEER_GID)).s,
	       nl_number(link, SMC_NLA_LINK_CONN_CNT));
}

static void print_group_or_link(struct nl_span attrs, void *unused)
{
	(void)unused;
	if (nl_get(attrs, SMC_GEN_LGR_SMCR).len)
		print_group(nl_get(attrs, SMC_GEN_LGR_SMCR));
	else
		print_link(nl_get(attrs, SMC_GEN_LINK_SMCR));
}

int cmd_links(int argc, char **argv)
{
	(void)argv;
	if (argc)
		return usage_error("links takes no arguments");
	genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_LINK_SMCR, print_group_or_link, NULL);
	return EXIT_SUCCESS;
}

static void print_device(struct nl_span attrs, void *unused)
{
	struct nl_span device = nl_get(attrs, SMC_GEN_DEV_SMCR);

	(void)unused;
	for (int type = SMC_NLA_DEV_PORT; type <= SMC_NLA_DEV_PORT2; type++) {
		struct nl_span port = nl_get(device, type);
		struct nl_text pnetid = nl_text(port, SMC_NLA_DEV_PORT_PNETID);
		char name[80], links[24];

		if (!port.len)
			continue;
		snprintf(name, sizeof(name), "%.64s/%d", nl_text(device, SMC_NLA_DEV_IB_NAME).s,
			 type - SMC_NLA_DEV_PORT + 1);
		snprintf(links, sizeof(links), "%llu", nl_number(port, SMC_NLA_DEV_PORT_LNK_CNT));
		printf(DEVICE_ROW, name, interface_name(nl_number(port, SMC_NLA_DEV_PORT_NETDEV)).s,
		       nl_number(port, SMC_NLA_DEV_PORT_STATE) ? "active" : "down",
		       *pnetid.s ? pnetid.s : "-", links);
	}
}

int cmd_devices(int argc, char **argv)
{
	(void)argv;
	if (argc)
		return usage_error("devices takes no arguments");
	printf(DEVICE_ROW, "PORT", "INTERFACE", "STATE", "PNETID", "LINKS");
	genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_DEV_SMCR, print_device, NULL);
	return EXIT_SUCCESS;
}
