// SPDX-License-Identifier: GPL-2.0
/* The family itself, and its commands for the system and its settings. */

#include "abi.h"
#include "eid.h"
#include "handshake.h"
#include "netlink.h"
#include "sysctl.h"

int smc_nl_dump(struct sk_buff *skb, struct netlink_callback *cb, smc_nl_item_fn *put_item)
{
	for (;;) {
		const u8 *mark = skb_tail_pointer(skb);
		unsigned long at = cb->args[0];
		int ret = put_item(skb, genl_info_dump(cb), &at);

		if (ret) {
			nlmsg_trim(skb, mark);
			return ret == -ENOENT ? 0 : ret;
		}
		cb->args[0] = at + 1;
	}
}

bool smc_nl_begin(struct sk_buff *skb, const struct genl_info *info, u8 cmd, int nest,
		  struct smc_nl_message *msg)
{
	msg->header = genlmsg_put(skb, info->snd_portid, info->snd_seq, info->family, NLM_F_MULTI,
				  cmd);
	msg->nest = msg->header && nest ? nla_nest_start(skb, nest) : NULL;
	return nest ? msg->nest : msg->header;
}

void smc_nl_end(struct sk_buff *skb, const struct smc_nl_message *msg)
{
	if (msg->nest)
		nla_nest_end(skb, msg->nest);
	genlmsg_end(skb, msg->header);
}

/* An EID or a host name, with its padding. A peer's may hold anything, and tools print it. */
int smc_nl_put_name(struct sk_buff *skb, int type, const u8 name[SMC_MAX_EID_LEN])
{
	char text[SMC_MAX_EID_LEN + 1] = {};

	static_assert(SMC_MAX_HOSTNAME_LEN == SMC_MAX_EID_LEN);
	for (int i = 0; i < SMC_MAX_EID_LEN && name[i]; i++)
		text[i] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '?';
	return nla_put_string(skb, type, text);
}

static int put_system(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	u8 hostname[SMC_MAX_HOSTNAME_LEN];
	struct smc_nl_message msg;

	if (*at)
		return -ENOENT;
	smc_hostname(hostname);
	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_SYS_INFO, SMC_GEN_SYS_INFO, &msg) ||
	    nla_put_u8(skb, SMC_NLA_SYS_VER, SMC_V2) ||
	    nla_put_u8(skb, SMC_NLA_SYS_REL, SMC_RELEASE) ||
	    nla_put_u8(skb, SMC_NLA_SYS_IS_ISM_V2, false) ||
	    nla_put_u8(skb, SMC_NLA_SYS_IS_SMCR_V2, true) ||
	    smc_nl_put_name(skb, SMC_NLA_SYS_LOCAL_HOST, hostname))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

static int dump_system(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_system);
}

static int put_eid(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_nl_message msg;
	struct smc_eids eids;

	smc_eids_get(genl_info_net(info), &eids);
	if (*at >= eids.count)
		return -ENOENT;
	if (!smc_nl_begin(skb, info, SMC_NETLINK_DUMP_UEID, 0, &msg) ||
	    smc_nl_put_name(skb, SMC_NLA_EID_TABLE_ENTRY, eids.eid[*at].text))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

static int dump_eids(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_eid);
}

/* A message without attributes says that there is none. */
static int put_system_eid(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_nl_message msg;

	if (*at)
		return -ENOENT;
	if (!smc_nl_begin(skb, info, SMC_NETLINK_DUMP_SEID, 0, &msg))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

static int dump_system_eid(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_system_eid);
}

static int set_system_eid(struct sk_buff *skb, struct genl_info *info)
{
	GENL_SET_ERR_MSG(info, "a system EID is for SMC-D, which this module lacks");
	return -EOPNOTSUPP;
}

static int dump_smcd(struct sk_buff *skb, struct netlink_callback *cb)
{
	return 0;
}

static int put_limit(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_nl_message msg;

	if (*at)
		return -ENOENT;
	if (!smc_nl_begin(skb, info, SMC_NETLINK_DUMP_HS_LIMITATION, 0, &msg) ||
	    nla_put_u8(skb, SMC_NLA_HS_LIMITATION_ENABLED,
		       smc_sysctl_limit_hs(genl_info_net(info))))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

static int dump_limit(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_limit);
}

static int set_limit(struct sk_buff *skb, struct genl_info *info)
{
	WRITE_ONCE(genl_info_net(info)->smc.limit_smc_hs,
		   info->genlhdr->cmd == SMC_NETLINK_ENABLE_HS_LIMITATION);
	return 0;
}

static const struct nla_policy smc_policy[] = {
	[SMC_NLA_EID_TABLE_ENTRY] = { .type = NLA_STRING, .len = SMC_MAX_EID_LEN },
};

#define CHANGE(command, handler) \
	{ .cmd = (command), .doit = (handler), .flags = GENL_UNS_ADMIN_PERM }

static const struct genl_small_ops smc_ops[] = {
	{ .cmd = SMC_NETLINK_GET_SYS_INFO, .dumpit = dump_system },
	{ .cmd = SMC_NETLINK_GET_LGR_SMCR, .dumpit = smc_nl_dump_groups },
	{ .cmd = SMC_NETLINK_GET_LINK_SMCR, .dumpit = smc_nl_dump_groups },
	{ .cmd = SMC_NETLINK_GET_LGR_SMCD, .dumpit = dump_smcd },
	{ .cmd = SMC_NETLINK_GET_DEV_SMCD, .dumpit = dump_smcd },
	{ .cmd = SMC_NETLINK_GET_DEV_SMCR, .dumpit = smc_nl_dump_devices },
	{ .cmd = SMC_NETLINK_GET_STATS, .dumpit = smc_nl_dump_stats },
	{ .cmd = SMC_NETLINK_GET_FBACK_STATS, .dumpit = smc_nl_dump_fallbacks },
	{ .cmd = SMC_NETLINK_DUMP_UEID, .dumpit = dump_eids },
	CHANGE(SMC_NETLINK_ADD_UEID, smc_eid_add),
	CHANGE(SMC_NETLINK_REMOVE_UEID, smc_eid_remove),
	CHANGE(SMC_NETLINK_FLUSH_UEID, smc_eid_flush),
	{ .cmd = SMC_NETLINK_DUMP_SEID, .dumpit = dump_system_eid },
	CHANGE(SMC_NETLINK_ENABLE_SEID, set_system_eid),
	CHANGE(SMC_NETLINK_DISABLE_SEID, set_system_eid),
	{ .cmd = SMC_NETLINK_DUMP_HS_LIMITATION, .dumpit = dump_limit },
	CHANGE(SMC_NETLINK_ENABLE_HS_LIMITATION, set_limit),
	CHANGE(SMC_NETLINK_DISABLE_HS_LIMITATION, set_limit),
	{ .cmd = SMC_NETLINK_GET_HISTORY, .dumpit = smc_nl_dump_history },
	{ .cmd = SMC_NETLINK_GET_TROUBLE, .dumpit = smc_nl_dump_trouble },
};

static struct genl_family smc_family __ro_after_init = {
	.name		= SMC_GENL_FAMILY_NAME,
	.version	= SMC_GENL_FAMILY_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.maxattr	= SMC_NLA_EID_TABLE_MAX,
	.policy		= smc_policy,
	.small_ops	= smc_ops,
	.n_small_ops	= ARRAY_SIZE(smc_ops),
	.resv_start_op	= SMC_NETLINK_DISABLE_HS_LIMITATION + 1,
};

int __init smc_netlink_init(void)
{
	return genl_register_family(&smc_family);
}

void smc_netlink_exit(void)
{
	genl_unregister_family(&smc_family);
}
