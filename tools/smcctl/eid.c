// SPDX-License-Identifier: GPL-2.0
/* smcctl eid: the kernel's table of user enterprise IDs. */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

static int smc_call(__u8 cmd, const struct eid *eid)
{
	struct nl_request req;

	genl_init(&req, SMC_GENL_FAMILY_NAME, cmd, NLM_F_ACK);
	if (eid)
		nl_put(&req, SMC_NLA_EID_TABLE_ENTRY, eid->text, sizeof(eid->text));
	return nl_call(NETLINK_GENERIC, &req, NULL, NULL);
}

static const char *refusal(int ret)
{
	switch (-ret) {
	case ERANGE:
		return "the table is full (four at most); remove one with 'smcctl eid del'";
	case ENOENT:
		return "there is no such EID; see 'smcctl eid list'";
	default:
		return genl_refusal(ret);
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

		if (problem)
			errx(EXIT_USAGE, "'%s' is not an EID: %s", make_printable(argv[i]),
			     problem);
	}

	for (int i = 0; i < argc; i++) {
		int ret;

		eid_parse(argv[i], &eid);
		ret = smc_call(cmd, &eid);
		/* With EAGAIN, s390 says that it removed the last one. */
		if (!ret || ret == -EEXIST || ret == -EAGAIN)
			continue;
		warnx("cannot %s %.*s: %s", verb, eid_length(eid.text), eid.text, refusal(ret));
		status = EXIT_FAILURE;
	}
	return status;
}

static void print_eid(struct nl_span attrs, void *unused)
{
	(void)unused;
	puts(nl_text(attrs, SMC_NLA_EID_TABLE_ENTRY).s);
}

int cmd_eid(int argc, char **argv)
{
	int ret = 0;

	if (argc && !strcmp(argv[0], "add"))
		return change(SMC_NETLINK_ADD_UEID, "add", argc - 1, argv + 1);
	if (argc && !strcmp(argv[0], "del"))
		return change(SMC_NETLINK_REMOVE_UEID, "remove", argc - 1, argv + 1);

	if (!argc || (argc == 1 && !strcmp(argv[0], "list")))
		genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_DUMP_UEID, print_eid, NULL);
	else if (argc == 1 && !strcmp(argv[0], "flush"))
		ret = smc_call(SMC_NETLINK_FLUSH_UEID, NULL);
	else
		return usage_error("eid takes 'add EID...', 'del EID...', 'list' or 'flush'");
	if (ret)
		errx(EXIT_FAILURE, "cannot %s the EIDs: %s", argv[0], refusal(ret));
	return EXIT_SUCCESS;
}
