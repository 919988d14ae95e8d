// SPDX-License-Identifier: GPL-2.0
/* Requests to the smc module's two generic netlink families. */

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/genetlink.h>

#include "smcctl.h"

static void take_id(const void *payload, size_t len, void *id)
{
	*(__u16 *)id = nl_number(nl_attrs(payload, len, GENL_HDRLEN), CTRL_ATTR_FAMILY_ID);
}

/* Asking for a family loads the module. */
static __u16 family_id(const char *name)
{
	struct genlmsghdr genl = { .cmd = CTRL_CMD_GETFAMILY, .version = 1 };
	struct nl_request req;
	__u16 id = 0;
	int ret;

	nl_init(&req, GENL_ID_CTRL, NLM_F_ACK, &genl, sizeof(genl));
	nl_put(&req, CTRL_ATTR_FAMILY_NAME, name, strlen(name) + 1);
	ret = nl_call(NETLINK_GENERIC, &req, take_id, &id);
	if (ret == -ENOENT)
		errx(EXIT_FAILURE, "the kernel has no SMC; try 'modprobe smc'");
	if (ret)
		errx(EXIT_FAILURE, "cannot reach the smc module: %s", strerror(-ret));
	return id;
}

void genl_init(struct nl_request *req, const char *family, __u8 cmd, __u16 flags)
{
	struct genlmsghdr genl = { .cmd = cmd, .version = 1 };

	nl_init(req, family_id(family), flags, &genl, sizeof(genl));
}

struct listener {
	genl_reply_fn *reply;
	void *arg;
};

static void pass_attrs(const void *payload, size_t len, void *arg)
{
	const struct listener *listener = arg;

	listener->reply(nl_attrs(payload, len, GENL_HDRLEN), listener->arg);
}

/* Returns 0 or a negative errno. @reply must make no request of its own. */
int genl_try_dump(const char *family, __u8 cmd, genl_reply_fn *reply, void *arg)
{
	struct listener listener = { reply, arg };
	struct nl_request req;

	genl_init(&req, family, cmd, NLM_F_DUMP);
	return nl_call(NETLINK_GENERIC, &req, pass_attrs, &listener);
}

void genl_dump(const char *family, __u8 cmd, genl_reply_fn *reply, void *arg)
{
	int ret = genl_try_dump(family, cmd, reply, arg);

	if (ret)
		errx(EXIT_FAILURE, "the smc module does not answer: %s", strerror(-ret));
}

const char *genl_refusal(int ret)
{
	return ret == -EPERM ? "that needs CAP_NET_ADMIN; run as root" : strerror(-ret);
}
