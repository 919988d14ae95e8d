// SPDX-License-Identifier: GPL-2.0

#include <net/genetlink.h>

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

static int add_eid(struct sk_buff *skb, struct genl_info *info)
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

static int remove_eid(struct sk_buff *skb, struct genl_info *info)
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

static int flush_eids(struct sk_buff *skb, struct genl_info *info)
{
	struct smc_net *sn = smc_net(genl_info_net(info));

	guard(mutex)(&sn->eids_mutex);
	sn->eids.count = 0;
	return 0;
}

static int dump_eids(struct sk_buff *skb, struct netlink_callback *cb)
{
	char text[SMC_MAX_EID_LEN + 1] = {};
	struct smc_eids eids;

	smc_eids_get(sock_net(skb->sk), &eids);
	for (; cb->args[0] < eids.count; cb->args[0]++) {
		void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
					   genl_info_dump(cb)->family, NLM_F_MULTI,
					   SMC_NETLINK_DUMP_UEID);

		memcpy(text, eids.eid[cb->args[0]].text, SMC_MAX_EID_LEN);
		if (!header || nla_put_string(skb, SMC_NLA_EID_TABLE_ENTRY, text)) {
			genlmsg_cancel(skb, header);
			return -EMSGSIZE;
		}
		genlmsg_end(skb, header);
	}
	return 0;
}

static const struct nla_policy eid_policy[] = {
	[SMC_NLA_EID_TABLE_ENTRY] = { .type = NLA_STRING, .len = SMC_MAX_EID_LEN },
};

static const struct genl_small_ops eid_ops[] = {
	{ .cmd = SMC_NETLINK_DUMP_UEID, .dumpit = dump_eids },
	{ .cmd = SMC_NETLINK_ADD_UEID, .doit = add_eid, .flags = GENL_UNS_ADMIN_PERM },
	{ .cmd = SMC_NETLINK_REMOVE_UEID, .doit = remove_eid, .flags = GENL_UNS_ADMIN_PERM },
	{ .cmd = SMC_NETLINK_FLUSH_UEID, .doit = flush_eids, .flags = GENL_UNS_ADMIN_PERM },
};

static struct genl_family smc_family __ro_after_init = {
	.name		= SMC_GENL_FAMILY_NAME,
	.version	= SMC_GENL_FAMILY_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.maxattr	= SMC_NLA_EID_TABLE_MAX,
	.policy		= eid_policy,
	.small_ops	= eid_ops,
	.n_small_ops	= ARRAY_SIZE(eid_ops),
	.resv_start_op	= SMC_NETLINK_FLUSH_UEID + 1,
};

int __init smc_eid_init(void)
{
	return genl_register_family(&smc_family);
}

void smc_eid_exit(void)
{
	genl_unregister_family(&smc_family);
}
