// SPDX-License-Identifier: GPL-2.0

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/moduleparam.h>

#include "eid.h"

static bool is_capital_or_digit(u8 c)
{
	return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool smc_eid_is_valid(const struct smc_eid *eid)
{
	const u8 *text = eid->text;
	size_t len = 0;

	while (len < SMC_MAX_EID_LEN &&
	       (is_capital_or_digit(text[len]) || (len && (text[len] == '.' || text[len] == '-'))))
		len++;
	return len && !memchr_inv(text + len, ' ', SMC_MAX_EID_LEN - len);
}

const struct smc_eid *smc_eids_find(const struct smc_eids *eids, const struct smc_eid *eid)
{
	for (unsigned int i = 0; i < eids->count; i++)
		if (!memcmp(&eids->eid[i], eid, sizeof(*eid)))
			return &eids->eid[i];
	return NULL;
}

/* Pasted text brings no-break spaces and byte order marks. */
static const char *skip_blanks(const char *text)
{
	for (;;) {
		size_t len = str_has_prefix(text, "\xc2\xa0") ?:
			     str_has_prefix(text, "\xef\xbb\xbf") ?:
			     isascii(*text) && isspace(*text);

		if (!len)
			return text;
		text += len;
	}
}

/*
 * Adds to @eids those in a list with commas, in any case and with any blanks
 * around them. Returns 0, -EINVAL or, for more than a namespace holds, -ERANGE.
 */
int smc_eids_parse(const char *typed, struct smc_eids *eids)
{
	for (const char *at = skip_blanks(typed); *at; at = skip_blanks(at)) {
		struct smc_eid eid;
		size_t len = 0;

		if (*at == ',') {
			at++;
			continue;
		}
		memset(eid.text, ' ', sizeof(eid.text));
		while (len < sizeof(eid.text) && isascii(*at) && isgraph(*at) && *at != ',')
			eid.text[len++] = toupper(*at++);
		at = skip_blanks(at);
		if ((*at && *at != ',') || !smc_eid_is_valid(&eid))
			return -EINVAL;
		if (smc_eids_find(eids, &eid))
			continue;
		if (eids->count == SMC_MAX_UEID)
			return -ERANGE;
		eids->eid[eids->count++] = eid;
	}
	return 0;
}

/* Fixed before the first namespace reads them. */
static struct smc_eids initial_eids;

static int set_initial_eids(const char *typed, const struct kernel_param *param)
{
	struct smc_eids eids = initial_eids;
	int ret = smc_eids_parse(typed, &eids);

	if (ret == -ERANGE)
		pr_err("ueid takes %d EIDs at most\n", SMC_MAX_UEID);
	else if (ret)
		pr_err("ueid takes EIDs with commas between them; each is up to %d letters, digits, '.' and '-', and starts with a letter or a digit\n",
		       SMC_MAX_EID_LEN);
	else
		initial_eids = eids;
	return ret;
}

static int get_initial_eids(char *buf, const struct kernel_param *param)
{
	int len = 0;

	for (unsigned int i = 0; i < initial_eids.count; i++) {
		const char *text = initial_eids.eid[i].text;
		const char *end = memchr(text, ' ', SMC_MAX_EID_LEN);

		len += scnprintf(buf + len, PAGE_SIZE - len, "%s%.*s", i ? "," : "",
				 end ? (int)(end - text) : SMC_MAX_EID_LEN, text);
	}
	return len + scnprintf(buf + len, PAGE_SIZE - len, "\n");
}

static const struct kernel_param_ops initial_eids_ops = {
	.set = set_initial_eids,
	.get = get_initial_eids,
};
module_param_cb(ueid, &initial_eids_ops, NULL, 0444);
MODULE_PARM_DESC(ueid, "The EIDs that each network namespace starts with, separated by commas");

void smc_eids_get(const struct net *net, struct smc_eids *eids)
{
	struct smc_net *sn = smc_net(net);

	guard(mutex)(&sn->eids_mutex);
	*eids = sn->eids;
}

static const struct smc_eid *requested_eid(struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[SMC_NLA_EID_TABLE_ENTRY];

	if (GENL_REQ_ATTR_CHECK(info, SMC_NLA_EID_TABLE_ENTRY))
		return NULL;
	if (nla_len(attr) < SMC_MAX_EID_LEN || !smc_eid_is_valid(nla_data(attr))) {
		NL_SET_ERR_MSG_ATTR(info->extack, attr,
				    "an EID is A-Z or 0-9, then those, '.' or '-', padded with spaces to 32 bytes");
		return NULL;
	}
	return nla_data(attr);
}

int smc_eid_add(struct sk_buff *skb, struct genl_info *info)
{
	struct smc_net *sn = smc_net(genl_info_net(info));
	const struct smc_eid *eid = requested_eid(info);

	if (!eid)
		return -EINVAL;

	guard(mutex)(&sn->eids_mutex);
	if (smc_eids_find(&sn->eids, eid)) {
		GENL_SET_ERR_MSG(info, "that EID is set already");
		return -EEXIST;
	}
	if (sn->eids.count == SMC_MAX_UEID) {
		GENL_SET_ERR_MSG_FMT(info, "a namespace holds %d EIDs at most", SMC_MAX_UEID);
		return -ERANGE;
	}
	sn->eids.eid[sn->eids.count++] = *eid;
	return 0;
}

int smc_eid_remove(struct sk_buff *skb, struct genl_info *info)
{
	struct smc_net *sn = smc_net(genl_info_net(info));
	const struct smc_eid *eid = requested_eid(info);
	struct smc_eids *eids = &sn->eids;
	size_t at;

	if (!eid)
		return -EINVAL;

	guard(mutex)(&sn->eids_mutex);
	eid = smc_eids_find(eids, eid);
	if (!eid) {
		GENL_SET_ERR_MSG(info, "that EID is not set");
		return -ENOENT;
	}
	at = eid - eids->eid;
	eids->count--;
	memmove(&eids->eid[at], &eids->eid[at + 1], (eids->count - at) * sizeof(*eid));
	return 0;
}

int smc_eid_flush(struct sk_buff *skb, struct genl_info *info)
{
	struct smc_net *sn = smc_net(genl_info_net(info));

	guard(mutex)(&sn->eids_mutex);
	sn->eids.count = 0;
	return 0;
}

void smc_eid_net_init(struct net *net)
{
	struct smc_net *sn = smc_net(net);

	mutex_init(&sn->eids_mutex);
	sn->eids = initial_eids;
}

void smc_eid_net_exit(struct net *net)
{
	mutex_destroy(&smc_net(net)->eids_mutex);
}
