// SPDX-License-Identifier: GPL-2.0
/* smcctl eid: the kernel's table of user enterprise IDs. */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/genetlink.h>
#include <linux/smc.h>

#include "smcctl.h"

/* As the kernel takes it: upper case, padded with spaces, and terminated. */
struct eid {
	char text[SMC_MAX_EID_LEN + 1];
};

static int eid_length(const char *text)
{
	int len = 0;

	while (len < SMC_MAX_EID_LEN && isgraph((unsigned char)text[len]))
		len++;
	return len;
}

/* The length of the blank at @s. Pasted text brings no-break spaces and byte order marks. */
static size_t blank_length(const char *s)
{
	if (!strncmp(s, "\xc2\xa0", 2))
		return 2;
	if (!strncmp(s, "\xef\xbb\xbf", 3))
		return 3;
	return !!isspace((unsigned char)*s);
}

static const char *skip_blanks(const char *s)
{
	while (blank_length(s))
		s += blank_length(s);
	return s;
}

/* Returns NULL, or what is wrong with @typed. */
static const char *eid_parse(const char *typed, struct eid *eid)
{
	const char *s = skip_blanks(typed);
	size_t len = 0;

	if (!*s)
		return "it is empty";
	memset(eid->text, ' ', SMC_MAX_EID_LEN);
	eid->text[SMC_MAX_EID_LEN] = '\0';
	for (; isalnum((unsigned char)*s) || *s == '.' || *s == '-'; s++) {
		if (len == SMC_MAX_EID_LEN)
			return "it is longer than 32 characters";
		eid->text[len++] = toupper((unsigned char)*s);
	}
	if (*skip_blanks(s))
		return "only letters, digits, '.' and '-' are allowed";
	if (!isalnum((unsigned char)eid->text[0]))
		return "it must start with a letter or a digit";
	return NULL;
}

static void take_family(const void *payload, size_t len, void *family)
{
	const void *id = nl_find(payload, len, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID, sizeof(__u16));

	if (id)
		memcpy(family, id, sizeof(__u16));
}

/* Asking for the family loads the module. */
static __u16 smc_family(void)
{
	struct genlmsghdr genl = { .cmd = CTRL_CMD_GETFAMILY, .version = 1 };
	struct nl_request req;
	__u16 family = 0;
	int ret;

	nl_init(&req, GENL_ID_CTRL, NLM_F_ACK, &genl, sizeof(genl));
	nl_put(&req, CTRL_ATTR_FAMILY_NAME, SMC_GENL_FAMILY_NAME, sizeof(SMC_GENL_FAMILY_NAME));
	ret = nl_call(NETLINK_GENERIC, &req, take_family, &family);
	if (ret == -ENOENT)
		errx(EXIT_FAILURE, "the kernel has no SMC; try 'modprobe smc'");
	if (ret)
		errx(EXIT_FAILURE, "cannot reach the smc module: %s", strerror(-ret));
	return family;
}

static int smc_call(__u8 cmd, const struct eid *eid, nl_reply_fn *dump)
{
	struct genlmsghdr genl = { .cmd = cmd, .version = SMC_GENL_FAMILY_VERSION };
	struct nl_request req;

	nl_init(&req, smc_family(), dump ? NLM_F_DUMP : NLM_F_ACK, &genl, sizeof(genl));
	if (eid)
		nl_put(&req, SMC_NLA_EID_TABLE_ENTRY, eid->text, sizeof(eid->text));
	return nl_call(NETLINK_GENERIC, &req, dump, NULL);
}

static const char *refusal(int ret)
{
	switch (-ret) {
	case EPERM:
		return "that needs CAP_NET_ADMIN; run as root";
	case ERANGE:
		return "the table is full (four at most); remove one with 'smcctl eid del'";
	case ENOENT:
		return "there is no such EID; see 'smcctl eid list'";
	default:
		return strerror(-ret);
	}
}

static int change(__u8 cmd, const char *verb, int argc, char **argv)
{
	int status = EXIT_SUCCESS;
	struct eid eid;

	if (!argc)
		return usage_error("no EID given");

	/* A mistake in any of them changes nothing. */
	for (int i = 0; i < argc; i++) {
		const char *problem = eid_parse(argv[i], &eid);

		if (!problem)
			continue;
		for (char *c = argv[i]; *c; c++)
			*c = isprint((unsigned char)*c) ? *c : '?';
		errx(EXIT_USAGE, "'%s' is not an EID: %s", argv[i], problem);
	}

	for (int i = 0; i < argc; i++) {
		int ret;

		eid_parse(argv[i], &eid);
		ret = smc_call(cmd, &eid, NULL);
		/* With EAGAIN, s390 says that it removed the last one. */
		if (!ret || ret == -EEXIST || ret == -EAGAIN)
			continue;
		warnx("cannot %s %.*s: %s", verb, eid_length(eid.text), eid.text, refusal(ret));
		status = EXIT_FAILURE;
	}
	return status;
}

static void print_eid(const void *payload, size_t len, void *unused)
{
	const char *text = nl_find(payload, len, GENL_HDRLEN, SMC_NLA_EID_TABLE_ENTRY,
				   SMC_MAX_EID_LEN);

	(void)unused;
	if (text)
		printf("%.*s\n", eid_length(text), text);
}

int cmd_eid(int argc, char **argv)
{
	int ret;

	if (argc && !strcmp(argv[0], "add"))
		return change(SMC_NETLINK_ADD_UEID, "add", argc - 1, argv + 1);
	if (argc && !strcmp(argv[0], "del"))
		return change(SMC_NETLINK_REMOVE_UEID, "remove", argc - 1, argv + 1);

	if (argc == 1 && !strcmp(argv[0], "list"))
		ret = smc_call(SMC_NETLINK_DUMP_UEID, NULL, print_eid);
	else if (argc == 1 && !strcmp(argv[0], "flush"))
		ret = smc_call(SMC_NETLINK_FLUSH_UEID, NULL, NULL);
	else
		return usage_error("eid takes 'add EID...', 'del EID...', 'list' or 'flush'");
	if (ret)
		errx(EXIT_FAILURE, "cannot %s the EIDs: %s", argv[0], refusal(ret));
	return EXIT_SUCCESS;
}
