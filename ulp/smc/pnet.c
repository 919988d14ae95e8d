// SPDX-License-Identifier: GPL-2.0
/* Entries go by name, so they may be made before their device, and they outlast it. */

#include <linux/ctype.h>
#include <linux/netdevice.h>
#include <net/genetlink.h>

#include "group.h"
#include "pnet.h"

#define ENTRIES_MAX	128
#define PORT_MAX	2

/* What Linux reports in the half of an entry that does not apply. */
#define NO_NAME		"n/a"
#define NO_PORT		0xff

/* For an interface if port is NO_PORT, and else for a port of an RDMA device. */
struct entry {
	struct list_head node;
	struct rcu_head rcu;
	struct smc_pnetid id;
	char name[IB_DEVICE_NAME_MAX];
	u8 port;
};

static struct genl_family pnet_family;

static const struct entry *find(const struct net *net, const char *name, u32 port)
{
	struct smc_net *sn = smc_net(net);
	const struct entry *entry;

	list_for_each_entry_rcu(entry, &sn->pnets, node, lockdep_is_held(&sn->pnets_mutex))
		if (entry->port == port && !strcmp(entry->name, name))
			return entry;
	return NULL;
}

static bool copy_id(const struct entry *entry, struct smc_pnetid *id)
{
	*id = entry ? entry->id : (struct smc_pnetid) {};
	return entry;
}

static int find_for_lower(struct net_device *lower, struct netdev_nested_priv *priv)
{
	priv->data = (void *)find(dev_net(lower), lower->name, NO_PORT);
	return !!priv->data;
}

/* For a VLAN, a bond or a bridge, an interface below it goes first. */
bool smc_pnet_of_netdev(struct net_device *ndev, struct smc_pnetid *id)
{
	struct netdev_nested_priv priv = {};

	guard(rcu)();
	netdev_walk_all_lower_dev_rcu(ndev, find_for_lower, &priv);
	return copy_id(priv.data ?: find(dev_net(ndev), ndev->name, NO_PORT), id);
}

static const struct entry *find_for_port(const struct net *net, struct ib_device *ib, u32 port)
{
	const struct entry *entry = find(net, ib->name, port);

	return entry || !ib->dev.parent ? entry : find(net, dev_name(ib->dev.parent), port);
}

/* In Linux only the host names ports, and for all namespaces. Here they may overrule it. */
bool smc_pnet_of_port(const struct net *net, struct ib_device *ib, u32 port,
		      struct smc_pnetid *id)
{
	guard(rcu)();
	return copy_id(find_for_port(net, ib, port) ?: find_for_port(&init_net, ib, port), id);
}

static bool parse_id(struct genl_info *info, struct smc_pnetid *id)
{
	const struct nlattr *attr = info->attrs[SMC_PNETID_NAME];
	const char *text;
	size_t len;

	if (GENL_REQ_ATTR_CHECK(info, SMC_PNETID_NAME))
		return false;
	memset(id, 0, sizeof(*id));
	text = skip_spaces(nla_data(attr));
	for (len = 0; len < SMC_PNETID_LEN && isascii(text[len]) && isalnum(text[len]); len++)
		id->text[len] = toupper(text[len]);
	if (len && !*skip_spaces(text + len))
		return true;
	NL_SET_ERR_MSG_ATTR(info->extack, attr, "a pnetid is 1 to 16 letters and digits");
	return false;
}

/* Returns NULL if the request has no attribute @type. */
static struct entry *make_entry(struct genl_info *info, const struct smc_pnetid *id, int type,
				u8 port)
{
	char name[IB_DEVICE_NAME_MAX];
	struct entry *entry;

	if (!info->attrs[type])
		return NULL;
	nla_strscpy(name, info->attrs[type], sizeof(name));
	if (!*strim(name)) {
		NL_SET_ERR_MSG_ATTR(info->extack, info->attrs[type], "the device's name is empty");
		return ERR_PTR(-EINVAL);
	}
	entry = kzalloc(sizeof(*entry), GFP_KERNEL_ACCOUNT);
	if (!entry)
		return ERR_PTR(-ENOMEM);
	entry->id = *id;
	entry->port = port;
	strscpy(entry->name, skip_spaces(name));
	return entry;
}

/* A request for an interface and a port succeeds if either of them is new. */
static int add_entries(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *port = info->attrs[SMC_PNETID_IBPORT];
	struct entry *eth __free(kfree) = NULL;
	struct entry *ib __free(kfree) = NULL;
	struct net *net = genl_info_net(info);
	struct smc_net *sn = smc_net(net);
	bool new_eth, new_ib;
	struct smc_pnetid id;

	if (!parse_id(info, &id))
		return -EINVAL;
	if (info->attrs[SMC_PNETID_IBNAME] && port && !in_range(nla_get_u8(port), 1, PORT_MAX)) {
		NL_SET_ERR_MSG_ATTR(info->extack, port, "the port is 1 or 2");
		return -EINVAL;
	}
	eth = make_entry(info, &id, SMC_PNETID_ETHNAME, NO_PORT);
	if (IS_ERR(eth))
		return PTR_ERR(no_free_ptr(eth));
	ib = make_entry(info, &id, SMC_PNETID_IBNAME, port ? nla_get_u8(port) : 1);
	if (IS_ERR(ib))
		return PTR_ERR(no_free_ptr(ib));

	guard(mutex)(&sn->pnets_mutex);
	new_eth = eth && !find(net, eth->name, eth->port);
	new_ib = ib && !find(net, ib->name, ib->port);
	if (!new_eth && !new_ib) {
		GENL_SET_ERR_MSG(info, "the request names no device that lacks a pnetid");
		return -EEXIST;
	}
	if (list_count_nodes(&sn->pnets) + new_eth + new_ib > ENTRIES_MAX) {
		GENL_SET_ERR_MSG_FMT(info, "a pnet table holds %d entries at most", ENTRIES_MAX);
		return -ENOSPC;
	}
	if (new_eth)
		list_add_tail_rcu(&no_free_ptr(eth)->node, &sn->pnets);
	if (new_ib)
		list_add_tail_rcu(&no_free_ptr(ib)->node, &sn->pnets);
	return 0;
}

/* Those with pnetid @id, or all. Returns whether there were any. */
static bool remove_entries(struct net *net, const struct smc_pnetid *id)
{
	struct smc_net *sn = smc_net(net);
	struct entry *entry, *next;
	bool found = false;

	guard(mutex)(&sn->pnets_mutex);
	list_for_each_entry_safe(entry, next, &sn->pnets, node) {
		if (id && !smc_pnetid_match(id, &entry->id))
			continue;
		list_del_rcu(&entry->node);
		kfree_rcu(entry, rcu);
		found = true;
	}
	return found;
}

static int delete_id(struct sk_buff *skb, struct genl_info *info)
{
	struct smc_pnetid id;

	if (!parse_id(info, &id))
		return -EINVAL;
	if (remove_entries(genl_info_net(info), &id))
		return 0;
	GENL_SET_ERR_MSG(info, "no device has that pnetid");
	return -ENOENT;
}

static int flush_table(struct sk_buff *skb, struct genl_info *info)
{
	remove_entries(genl_info_net(info), NULL);
	return 0;
}

static int put_entry(struct sk_buff *skb, const struct genl_info *info, const struct entry *entry)
{
	void *header = genlmsg_put(skb, info->snd_portid, info->snd_seq, &pnet_family,
				   NLM_F_MULTI, SMC_PNETID_GET);
	bool is_port = entry->port != NO_PORT;

	if (!header ||
	    nla_put_string(skb, SMC_PNETID_NAME, entry->id.text) ||
	    nla_put_string(skb, SMC_PNETID_ETHNAME, is_port ? NO_NAME : entry->name) ||
	    nla_put_string(skb, SMC_PNETID_IBNAME, is_port ? entry->name : NO_NAME) ||
	    nla_put_u8(skb, SMC_PNETID_IBPORT, entry->port)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

/* Those with pnetid @id, or all, but for the first @done. */
static int put_entries(struct sk_buff *skb, const struct genl_info *info,
		       const struct smc_pnetid *id, long *done)
{
	struct smc_net *sn = smc_net(genl_info_net(info));
	const struct entry *entry;
	long skip = *done;

	guard(mutex)(&sn->pnets_mutex);
	list_for_each_entry(entry, &sn->pnets, node) {
		if ((id && !smc_pnetid_match(id, &entry->id)) || skip-- > 0)
			continue;
		if (put_entry(skb, info, entry))
			return -EMSGSIZE;
		++*done;
	}
	return 0;
}

static int dump_table(struct sk_buff *skb, struct netlink_callback *cb)
{
	return put_entries(skb, genl_info_dump(cb), NULL, &cb->args[0]);
}

/* The reply looks like a dump's, though the request is none. */
static int get_id(struct sk_buff *skb, struct genl_info *info)
{
	size_t entry_size = genlmsg_total_size(4 * nla_total_size(0) + sizeof(struct entry));
	struct sk_buff *reply;
	struct smc_pnetid id;
	long done = 0;

	if (!parse_id(info, &id))
		return -EINVAL;
	reply = nlmsg_new(ENTRIES_MAX * entry_size, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;
	if (put_entries(reply, info, &id, &done) ||
	    !nlmsg_put(reply, info->snd_portid, info->snd_seq, NLMSG_DONE, 0, NLM_F_MULTI)) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	return genlmsg_reply(reply, info);
}

/* A group may have gained a port for its second link. */
static void after_request(const struct genl_split_ops *ops, struct sk_buff *skb,
			  struct genl_info *info)
{
	if (ops->cmd != SMC_PNETID_GET)
		smc_groups_review_ports(net_eq(genl_info_net(info), &init_net) ? NULL :
					genl_info_net(info));
}

static const struct nla_policy pnet_policy[] = {
	/* With room for blanks. */
	[SMC_PNETID_NAME]	= { .type = NLA_NUL_STRING, .len = 4 * SMC_PNETID_LEN },
	[SMC_PNETID_ETHNAME]	= { .type = NLA_NUL_STRING, .len = IFNAMSIZ - 1 },
	[SMC_PNETID_IBNAME]	= { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[SMC_PNETID_IBPORT]	= { .type = NLA_U8 },
};

/* The family is older than strict validation, and its users may rely on that. */
#define LENIENT .validate = GENL_DONT_VALIDATE_STRICT | GENL_DONT_VALIDATE_DUMP

static const struct genl_small_ops pnet_ops[] = {
	{ .cmd = SMC_PNETID_GET, .doit = get_id, .dumpit = dump_table, LENIENT },
	{ .cmd = SMC_PNETID_ADD, .doit = add_entries, .flags = GENL_UNS_ADMIN_PERM, LENIENT },
	{ .cmd = SMC_PNETID_DEL, .doit = delete_id, .flags = GENL_UNS_ADMIN_PERM, LENIENT },
	{ .cmd = SMC_PNETID_FLUSH, .doit = flush_table, .flags = GENL_UNS_ADMIN_PERM, LENIENT },
};

static struct genl_family pnet_family __ro_after_init = {
	.name		= SMCR_GENL_FAMILY_NAME,
	.version	= SMCR_GENL_FAMILY_VERSION,
	.module		= THIS_MODULE,
	.netnsok	= true,
	.parallel_ops	= true,
	.maxattr	= SMC_PNETID_MAX,
	.policy		= pnet_policy,
	.post_doit	= after_request,
	.small_ops	= pnet_ops,
	.n_small_ops	= ARRAY_SIZE(pnet_ops),
	.resv_start_op	= SMC_PNETID_FLUSH + 1,
};

void smc_pnet_net_init(struct net *net)
{
	struct smc_net *sn = smc_net(net);

	mutex_init(&sn->pnets_mutex);
	INIT_LIST_HEAD(&sn->pnets);
}

void smc_pnet_net_exit(struct net *net)
{
	remove_entries(net, NULL);
	mutex_destroy(&smc_net(net)->pnets_mutex);
}

int __init smc_pnet_init(void)
{
	return genl_register_family(&pnet_family);
}

void smc_pnet_exit(void)
{
	genl_unregister_family(&pnet_family);
}
