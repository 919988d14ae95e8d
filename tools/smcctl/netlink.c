// SPDX-License-Identifier: GPL-2.0
/* One netlink request and its replies. */

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "smcctl.h"

static void append(struct nl_request *req, const void *data, size_t len)
{
	assert(req->hdr.nlmsg_len + NLMSG_ALIGN(len) <= sizeof(*req));
	memcpy((char *)req + req->hdr.nlmsg_len, data, len);
	req->hdr.nlmsg_len += NLMSG_ALIGN(len);
}

void nl_init(struct nl_request *req, __u16 type, __u16 flags,
	     const void *header, size_t len)
{
	memset(req, 0, sizeof(*req));
	req->hdr.nlmsg_len = NLMSG_HDRLEN;
	req->hdr.nlmsg_type = type;
	req->hdr.nlmsg_flags = NLM_F_REQUEST | flags;
	append(req, header, len);
}

void nl_put(struct nl_request *req, __u16 type, const void *data, size_t len)
{
	struct nlattr attr = { .nla_len = NLA_HDRLEN + len, .nla_type = type };

	append(req, &attr, sizeof(attr));
	append(req, data, len);
}

/* The attributes that follow a header of @header_len. */
struct nl_span nl_attrs(const void *payload, size_t len, size_t header_len)
{
	size_t skip = NLMSG_ALIGN(header_len);

	return len > skip ? (struct nl_span) { payload + skip, len - skip } : (struct nl_span) {};
}

struct nl_span nl_get(struct nl_span attrs, __u16 type)
{
	for (size_t at = 0; at + NLA_HDRLEN <= attrs.len;) {
		const struct nlattr *attr = attrs.data + at;

		if (attr->nla_len < NLA_HDRLEN || attr->nla_len > attrs.len - at)
			break;
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			return (struct nl_span) { attr + 1, attr->nla_len - NLA_HDRLEN };
		at += NLA_ALIGN(attr->nla_len);
	}
	return (struct nl_span) {};
}

/* The value of attribute @type, or NULL if it is absent or shorter than @min_len. */
const void *nl_find(const void *payload, size_t len, size_t header_len,
		    __u16 type, size_t min_len)
{
	struct nl_span value = nl_get(nl_attrs(payload, len, header_len), type);

	return value.len >= min_len ? value.data : NULL;
}

/* Of any width; 0 if it is absent. */
unsigned long long nl_number(struct nl_span attrs, __u16 type)
{
	struct nl_span value = nl_get(attrs, type);
	__u64 wide;

	switch (value.len) {
	case sizeof(__u8):
		return *(const __u8 *)value.data;
	case sizeof(__u16):
		return *(const __u16 *)value.data;
	case sizeof(__u32):
		return *(const __u32 *)value.data;
	case sizeof(__u64):
		memcpy(&wide, value.data, sizeof(wide));
		return wide;
	default:
		return 0;
	}
}

/* Without its padding, and fit to print. */
struct nl_text nl_text(struct nl_span attrs, __u16 type)
{
	struct nl_span value = nl_get(attrs, type);
	const char *raw = value.data;
	struct nl_text text = {};
	size_t len;

	for (len = 0; len < value.len && len < sizeof(text.s) - 1 && raw[len]; len++)
		text.s[len] = isprint((unsigned char)raw[len]) ? raw[len] : '?';
	while (len && text.s[len - 1] == ' ')
		text.s[--len] = '\0';
	return text;
}

static int receive(int fd, nl_reply_fn *reply, void *arg)
{
	static long buf[65536 / sizeof(long)];

	for (;;) {
		struct nlmsghdr *msg = (struct nlmsghdr *)buf;
		ssize_t len = recv(fd, buf, sizeof(buf), 0);

		if (len < 0)
			return -errno;
		for (; NLMSG_OK(msg, len); msg = NLMSG_NEXT(msg, len)) {
			/* Unless they are empty, both start with 0 or a negative errno. */
			if (msg->nlmsg_type == NLMSG_DONE || msg->nlmsg_type == NLMSG_ERROR)
				return msg->nlmsg_len > NLMSG_HDRLEN ? *(int *)NLMSG_DATA(msg) : 0;
			if (reply)
				reply(NLMSG_DATA(msg), msg->nlmsg_len - NLMSG_HDRLEN, arg);
		}
	}
}

/* @req must be a dump or ask for an acknowledgment. Returns 0 or a negative errno. */
int nl_call(int protocol, const struct nl_request *req, nl_reply_fn *reply, void *arg)
{
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, protocol);
	int ret;

	if (fd < 0)
		return -errno;
	ret = send(fd, req, req->hdr.nlmsg_len, 0) < 0 ? -errno : receive(fd, reply, arg);
	close(fd);
	return ret;
}
