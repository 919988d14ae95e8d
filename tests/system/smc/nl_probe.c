// SPDX-License-Identifier: GPL-2.0
/*
 * nl_probe [FAMILY FLAGS HEX]...
 *
 * Sends netlink requests as they are given, to a generic family or to "diag".
 * For each it prints the replies in hex, and then "errno N".
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/sock_diag.h>

#include "../../../tools/smcctl/smcctl.h"

static void print_hex(const void *payload, size_t len, void *unused)
{
	for (size_t i = 0; i < len; i++)
		printf("%02x", ((const __u8 *)payload)[i]);
	putchar('\n');
}

int main(int argc, char **argv)
{
	for (int i = 1; i + 2 < argc; i += 3) {
		bool diag = !strcmp(argv[i], "diag");
		__u16 type = SOCK_DIAG_BY_FAMILY;
		struct nl_request req;
		__u8 data[sizeof(req.payload)];
		size_t len = 0;

		if (!diag) {
			genl_init(&req, argv[i], 0, 0);
			type = req.hdr.nlmsg_type;
		}
		while (len < sizeof(data) &&
		       sscanf(argv[i + 2] + 2 * len, "%2hhx", &data[len]) == 1)
			len++;
		nl_init(&req, type, atoi(argv[i + 1]), data, len);
		printf("errno %d\n",
		       -nl_call(diag ? NETLINK_SOCK_DIAG : NETLINK_GENERIC, &req, print_hex, NULL));
	}
	return 0;
}
