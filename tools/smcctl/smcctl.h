/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMCCTL_H
#define SMCCTL_H

#include <stddef.h>
#include <linux/netlink.h>

/* The protocols of AF_SMC, which no UAPI header names. */
#define SMCPROTO_SMC	0
#define SMCPROTO_SMC6	1

#define EXIT_USAGE	2

/* Each command takes the words after its name and returns the exit status. */
int cmd_eid(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_run(int argc, char **argv);

int usage_error(const char *problem);

const char *reason_text(__u32 code);

struct nl_request {
	struct nlmsghdr hdr;
	char payload[256];
};

typedef void nl_reply_fn(const void *payload, size_t len, void *arg);

void nl_init(struct nl_request *req, __u16 type, __u16 flags,
	     const void *header, size_t len);
void nl_put(struct nl_request *req, __u16 type, const void *data, size_t len);
int nl_call(int protocol, const struct nl_request *req, nl_reply_fn *reply, void *arg);
const void *nl_find(const void *payload, size_t len, size_t header_len,
		    __u16 type, size_t min_len);

#endif
