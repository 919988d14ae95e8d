// SPDX-License-Identifier: GPL-2.0
/* smcctl pnet: the table that says which interfaces and RoCE ports are in one network. */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/smc.h>

#include "smcctl.h"

#define PNETID_LEN	16
#define DEVICE_NAME_MAX	64
#define NO_PORT		0xff
#define ROW		"%-16s %-9s %s\n"

struct pnetid {
	char text[PNETID_LEN + 1];
};

/* An interface if port is NO_PORT. */
struct member {
	char name[DEVICE_NAME_MAX];
	__u8 port;
	bool exists;
	struct nl_text pnetid;		/* that it has already */
};

static struct pnetid parse_pnetid(char *typed)
{
	const char *s = skip_blanks(typed);
	struct pnetid id = {};
	size_t len = 0;

	while (len < PNETID_LEN && isalnum((unsigned char)*s))
		id.text[len++] = toupper((unsigned char)*s++);
	if (!len || *skip_blanks(s))
		errx(EXIT_USAGE, "'%s' is not a pnetid: it must be 1 to 16 letters and digits",
		     make_printable(typed));
	return id;
}

static void match_device(struct nl_span attrs, void *arg)
{
	struct nl_span device = nl_get(attrs, SMC_GEN_DEV_SMCR);
	struct member *member = arg;

	if (!strcmp(nl_text(device, SMC_NLA_DEV_IB_NAME).s, member->name) ||
	    !strcmp(nl_text(device, SMC_NLA_DEV_PCI_ID).s, member->name))
		member->exists = nl_get(device, SMC_NLA_DEV_PORT + member->port - 1).len;
}

static struct member parse_member(char *typed, bool force)
{
	struct member member = { .port = 1 };
	const char *s = skip_blanks(typed);
	bool has_port = false;
	size_t len = 0;

	while (len < sizeof(member.name) - 1 && isgraph((unsigned char)*s) && *s != '/')
		member.name[len++] = *s++;
	if (*s == '/' && (s[1] == '1' || s[1] == '2')) {
		has_port = true;
		member.port = s[1] - '0';
		s += 2;
	}
	if (!len || *skip_blanks(s))
		errx(EXIT_USAGE, "'%s' is not an interface, DEVICE, DEVICE/1 or DEVICE/2",
		     make_printable(typed));

	genl_dump(SMC_GENL_FAMILY_NAME, SMC_NETLINK_GET_DEV_SMCR, match_device, &member);
	if (!has_port && !member.exists) {
		member.port = NO_PORT;
		member.exists = if_nametoindex(member.name);
	}
	if (!member.exists && !force)
		errx(EXIT_FAILURE, "there is no %s '%s'; see 'smcctl devices', or use --force",
		     has_port ? "RoCE port" : "interface or RoCE device", make_printable(typed));
	if (member.port == NO_PORT && len >= IFNAMSIZ)
		errx(EXIT_USAGE, "'%s' is too long for an interface", member.name);
	return member;
}

static struct member member_of_entry(struct nl_span entry)
{
	struct member member = {
		.port = nl_number(entry, SMC_PNETID_IBPORT),
		.pnetid = nl_text(entry, SMC_PNETID_NAME),
	};

	snprintf(member.name, sizeof(member.name), "%.*s", DEVICE_NAME_MAX - 1,
		 nl_text(entry, member.port == NO_PORT ? SMC_PNETID_ETHNAME : SMC_PNETID_IBNAME).s);
	return member;
}

static void match_entry(struct nl_span entry, void *arg)
{
	struct member listed = member_of_entry(entry), *member = arg;

	if (listed.port == member->port && !strcmp(listed.name, member->name))
		member->pnetid = listed.pnetid;
}

static int change(__u8 cmd, const struct pnetid *id, const struct member *member)
{
	struct nl_request req;

	genl_init(&req, SMCR_GENL_FAMILY_NAME, cmd, NLM_F_ACK);
	if (id)
		nl_put(&req, SMC_PNETID_NAME, id->text, strlen(id->text) + 1);
	if (member)
		nl_put(&req, member->port == NO_PORT ? SMC_PNETID_ETHNAME : SMC_PNETID_IBNAME,
		       member->name, strlen(member->name) + 1);
	if (member && member->port != NO_PORT)
		nl_put(&req, SMC_PNETID_IBPORT, &member->port, sizeof(member->port));
	return nl_call(NETLINK_GENERIC, &req, NULL, NULL);
}

/* Returns whether it still needs adding. */
static bool is_new(struct member *member, const struct pnetid *id)
{
	genl_dump(SMCR_GENL_FAMILY_NAME, SMC_PNETID_GET, match_entry, member);
	if (*member->pnetid.s && strcmp(member->pnetid.s, id->text))
		errx(EXIT_FAILURE, "%s has the pnetid %s; run 'smcctl pnet del %s' first",
		     member->name, member->pnetid.s, member->pnetid.s);
	return !*member->pnetid.s;
}

static int add_members(int argc, char **argv)
{
	bool force = argc && !strcmp(argv[0], "--force");
	struct pnetid id;

	argc -= force;
	argv += force;
	if (argc < 2)
		return usage_error("pnet add takes a pnetid, then interfaces and RoCE ports");
	id = parse_pnetid(argv[0]);

	/* A mistake in any of them changes nothing. */
	for (int i = 1; i < argc; i++) {
		struct member member = parse_member(argv[i], force);

		is_new(&member, &id);
	}
	for (int i = 1; i < argc; i++) {
		struct member member = parse_member(argv[i], force);
		int ret = is_new(&member, &id) ? change(SMC_PNETID_ADD, &id, &member) : 0;

		if (ret)
			errx(EXIT_FAILURE, "cannot add %s: %s", member.name,
			     ret == -ENOSPC ? "the table is full" : genl_refusal(ret));
	}
	return EXIT_SUCCESS;
}

static int delete_ids(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (!argc)
		return usage_error("no pnetid given");
	for (int i = 0; i < argc; i++)
		parse_pnetid(argv[i]);
	for (int i = 0; i < argc; i++) {
		struct pnetid id = parse_pnetid(argv[i]);
		int ret = change(SMC_PNETID_DEL, &id, NULL);

		if (!ret)
			continue;
		warnx("cannot remove %s: %s", id.text, ret != -ENOENT ? genl_refusal(ret) :
		      "there is no such pnetid; see 'smcctl pnet list'");
		status = EXIT_FAILURE;
	}
	return status;
}

static void print_entry(struct nl_span entry, void *unused)
{
	struct member member = member_of_entry(entry);
	char port[DEVICE_NAME_MAX + sizeof("/255")];

	(void)unused;
	snprintf(port, sizeof(port), "%s/%u", member.name, member.port);
	if (member.port == NO_PORT)
		printf(ROW, member.pnetid.s, "interface", member.name);
	else
		printf(ROW, member.pnetid.s, "port", port);
}

int cmd_pnet(int argc, char **argv)
{
	int ret;

	if (argc && !strcmp(argv[0], "add"))
		return add_members(argc - 1, argv + 1);
	if (argc && !strcmp(argv[0], "del"))
		return delete_ids(argc - 1, argv + 1);
	if (!argc || (argc == 1 && !strcmp(argv[0], "list"))) {
		printf(ROW, "PNETID", "KIND", "NAME");
		genl_dump(SMCR_GENL_FAMILY_NAME, SMC_PNETID_GET, print_entry, NULL);
		return EXIT_SUCCESS;
	}
	if (argc != 1 || strcmp(argv[0], "flush"))
		return usage_error("pnet takes add, del, list or flush");
	ret = change(SMC_PNETID_FLUSH, NULL, NULL);
	if (ret)
		errx(EXIT_FAILURE, "cannot empty the pnet table: %s", genl_refusal(ret));
	return EXIT_SUCCESS;
}
