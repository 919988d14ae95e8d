/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMCCTL_H
#define SMCCTL_H

#include <stdbool.h>
#include <stddef.h>
#include <linux/netlink.h>

/* The protocols of AF_SMC, which no UAPI header names. */
#define SMCPROTO_SMC	0
#define SMCPROTO_SMC6	1

/* IPPROTO_SMC, which Debian 12's headers lack. The library uses it if this variable is set. */
#define INET_PROTOCOL_SMC	256
#define INET_VARIABLE		"SMCCTL_IPPROTO_SMC"

#define EXIT_USAGE	2

/* Each command takes the words after its name and returns the exit status. */
int cmd_check(int argc, char **argv);
int cmd_devices(int argc, char **argv);
int cmd_eid(int argc, char **argv);
int cmd_links(int argc, char **argv);
int cmd_list(int argc, char **argv);
int cmd_pnet(int argc, char **argv);
int cmd_run(int argc, char **argv);
int cmd_stats(int argc, char **argv);

int usage_error(const char *problem);

/* text.c */
const char *skip_blanks(const char *s);
char *make_printable(char *s);

/* netlink.c */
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

/* An attribute's value, or a series of attributes. What is absent is empty. */
struct nl_span {
	const void *data;
	size_t len;
};

struct nl_text {
	char s[256];
};

struct nl_span nl_attrs(const void *payload, size_t len, size_t header_len);
struct nl_span nl_get(struct nl_span attrs, __u16 type);
unsigned long long nl_number(struct nl_span attrs, __u16 type);
struct nl_text nl_text(struct nl_span attrs, __u16 type);

/* genl.c */
typedef void genl_reply_fn(struct nl_span attrs, void *arg);

void genl_init(struct nl_request *req, const char *family, __u8 cmd, __u16 flags);
int genl_try_dump(const char *family, __u8 cmd, genl_reply_fn *reply, void *arg);
void genl_dump(const char *family, __u8 cmd, genl_reply_fn *reply, void *arg);
const char *genl_refusal(int ret);

/* list.c */
void diag_dump(nl_reply_fn *reply, void *arg);
struct nl_text diag_port(const void *payload, size_t len);

/* links.c */
struct nl_text group_version(struct nl_span group);

/* reason.c: why a connection is on TCP, or why its handshake failed. */
struct why {
	__u32 reason;
	__u32 peer_reason;
	struct nl_text check, advice;
	struct nl_text peer_check, peer_advice;
};

struct why why_from_attrs(struct nl_span attrs);
struct why why_from_diag(const void *payload, size_t len);
void print_why(const struct why *why);
void print_advice(const struct why *why, const char *indent);

#endif
