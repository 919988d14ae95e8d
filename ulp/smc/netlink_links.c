// SPDX-License-Identifier: GPL-2.0
/* The dumps of link groups, links and devices. */

#include <linux/if_vlan.h>
#include <linux/pci.h>

#include "group.h"
#include "netlink.h"

/* Our buffers are always made of single pages, which Linux calls virtually contiguous. */
#define BUF_TYPE_PAGES	1

/* Linux has a fixed pair of attributes for a device's ports. */
#define PORTS_SHOWN	2

/* The helpers here return whether all of it fitted. */
static bool put_v2_terms(struct sk_buff *skb, const struct smc_group_info *group)
{
	struct nlattr *nest = nla_nest_start(skb, SMC_NLA_LGR_R_V2_COMMON);

	if (!nest ||
	    nla_put_u8(skb, SMC_NLA_LGR_V2_VER, group->fabric.version) ||
	    nla_put_u8(skb, SMC_NLA_LGR_V2_REL, group->terms.release) ||
	    nla_put_u8(skb, SMC_NLA_LGR_V2_OS, group->peer.os) ||
	    smc_nl_put_name(skb, SMC_NLA_LGR_V2_NEG_EID, group->peer.eid.text) ||
	    smc_nl_put_name(skb, SMC_NLA_LGR_V2_PEER_HOST, group->peer.hostname))
		return false;
	nla_nest_end(skb, nest);

	nest = nla_nest_start(skb, SMC_NLA_LGR_R_V2);
	if (!nest ||
	    nla_put_u8(skb, SMC_NLA_LGR_R_V2_DIRECT, !group->peer.routed) ||
	    nla_put_u8(skb, SMC_NLA_LGR_R_V2_MAX_CONNS, group->terms.max_conns) ||
	    nla_put_u8(skb, SMC_NLA_LGR_R_V2_MAX_LINKS, group->terms.max_links))
		return false;
	nla_nest_end(skb, nest);
	return true;
}

/* Linux has one byte for it, and cuts a larger id short. */
static bool put_vlan(struct sk_buff *skb, u16 vlan)
{
	return vlan > U8_MAX ? !nla_put_u16(skb, SMC_NLA_LGR_R_VLAN_ID, vlan) :
			       !nla_put_u8(skb, SMC_NLA_LGR_R_VLAN_ID, vlan);
}

static bool put_group(struct sk_buff *skb, const struct genl_info *info,
		      const struct smc_group_info *group)
{
	struct smc_nl_message msg;

	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_LGR_SMCR, SMC_GEN_LGR_SMCR, &msg) ||
	    nla_put_u32(skb, SMC_NLA_LGR_R_ID, group->id) ||
	    nla_put_u8(skb, SMC_NLA_LGR_R_ROLE, group->role) ||
	    nla_put_u8(skb, SMC_NLA_LGR_R_TYPE, group->type) ||
	    nla_put_string(skb, SMC_NLA_LGR_R_PNETID, group->fabric.pnetid.text) ||
	    !put_vlan(skb, group->fabric.vlan) ||
	    nla_put_u32(skb, SMC_NLA_LGR_R_CONNS_NUM, group->nr_conns) ||
	    nla_put_u64_64bit(skb, SMC_NLA_LGR_R_NET_COOKIE, genl_info_net(info)->net_cookie,
			      SMC_NLA_LGR_R_PAD) ||
	    nla_put_u8(skb, SMC_NLA_LGR_R_BUF_TYPE, BUF_TYPE_PAGES) ||
	    nla_put_uint(skb, SMC_NLA_LGR_R_SNDBUF_ALLOC, group->buffer_bytes[SMC_BUF_SEND]) ||
	    nla_put_uint(skb, SMC_NLA_LGR_R_RMB_ALLOC, group->buffer_bytes[SMC_BUF_RECV]) ||
	    (group->fabric.version >= SMC_V2 && !put_v2_terms(skb, group)))
		return false;
	smc_nl_end(skb, &msg);
	return true;
}

static int put_gid(struct sk_buff *skb, int attr, const union ib_gid *gid)
{
	char text[sizeof("0000:") * 8];

	snprintf(text, sizeof(text), "%pI6", gid);
	return nla_put_string(skb, attr, text);
}

/* Linux names the interface under a VLAN, which is of no use in another namespace. */
static int base_ifindex(struct net *net, int ifindex)
{
	struct net_device *ndev;

	guard(rcu)();
	ndev = dev_get_by_index_rcu(net, ifindex);
	if (!IS_ENABLED(CONFIG_VLAN_8021Q) || !ndev || !is_vlan_dev(ndev))
		return ifindex;
	ndev = vlan_dev_real_dev(ndev);
	return net_eq(dev_net(ndev), net) ? ndev->ifindex : ifindex;
}

static bool put_link(struct sk_buff *skb, const struct genl_info *info,
		     const struct smc_link_info *link)
{
	struct smc_nl_message msg;

	/* Linux passes the UIDs on as the wire has them. */
	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_LINK_SMCR, SMC_GEN_LINK_SMCR, &msg) ||
	    nla_put_u8(skb, SMC_NLA_LINK_ID, link->id) ||
	    nla_put_string(skb, SMC_NLA_LINK_IB_DEV, link->device) ||
	    nla_put_u8(skb, SMC_NLA_LINK_IB_PORT, link->port) ||
	    put_gid(skb, SMC_NLA_LINK_GID, &link->gid) ||
	    put_gid(skb, SMC_NLA_LINK_PEER_GID, &link->peer_gid) ||
	    nla_put_u32(skb, SMC_NLA_LINK_CONN_CNT, link->nr_conns) ||
	    nla_put_u32(skb, SMC_NLA_LINK_NET_DEV,
			base_ifindex(genl_info_net(info), link->ifindex)) ||
	    nla_put_be32(skb, SMC_NLA_LINK_UID, cpu_to_be32(link->uid)) ||
	    nla_put_be32(skb, SMC_NLA_LINK_PEER_UID, cpu_to_be32(link->peer_uid)) ||
	    nla_put_u32(skb, SMC_NLA_LINK_STATE, link->state))
		return false;
	smc_nl_end(skb, &msg);
	return true;
}

/* In the dump of links, each group's message comes before theirs. */
static int put_next_group(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_group_info group;
	u32 id = *at;

	if (id != *at || !smc_group_next(genl_info_net(info), &id, &group))
		return -ENOENT;
	*at = group.id;
	if (!put_group(skb, info, &group))
		return -EMSGSIZE;
	if (info->genlhdr->cmd == SMC_NETLINK_GET_LINK_SMCR)
		for (unsigned int i = 0; i < group.nr_links; i++)
			if (!put_link(skb, info, &group.links[i]))
				return -EMSGSIZE;
	return 0;
}

int smc_nl_dump_groups(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_next_group);
}

/* What a namespace's groups have on one device. */
struct device_use {
	char name[IB_DEVICE_NAME_MAX];
	u32 nr_links[PORTS_SHOWN];
	bool critical;			/* one of them has no other device */
};

static void find_use(const struct net *net, struct device_use *use)
{
	struct smc_group_info group;

	for (u32 id = 0; smc_group_next(net, &id, &group); id = group.id + 1) {
		unsigned int here = 0;

		for (unsigned int i = 0; i < group.nr_links; i++) {
			if (strcmp(group.links[i].device, use->name))
				continue;
			here++;
			if (group.links[i].port <= PORTS_SHOWN)
				use->nr_links[group.links[i].port - 1]++;
		}
		use->critical |= here && here == group.nr_links;
	}
}

static bool put_pci_names(struct sk_buff *skb, const struct ib_device *ib)
{
	const struct pci_dev *pci;

	if (!ib->dev.parent || !dev_is_pci(ib->dev.parent))
		return true;
	pci = to_pci_dev(ib->dev.parent);
	/* The function and channel ids are s390's. */
	return !nla_put_u32(skb, SMC_NLA_DEV_PCI_FID, 0) &&
	       !nla_put_u16(skb, SMC_NLA_DEV_PCI_CHID, 0) &&
	       !nla_put_u16(skb, SMC_NLA_DEV_PCI_VENDOR, pci->vendor) &&
	       !nla_put_u16(skb, SMC_NLA_DEV_PCI_DEVICE, pci->device) &&
	       !nla_put_string(skb, SMC_NLA_DEV_PCI_ID, pci_name(pci));
}

static int port_ifindex(const struct net *net, struct ib_device *ib, u32 port)
{
	struct net_device *ndev = ib_device_get_netdev(ib, port);
	int ifindex = ndev && net_eq(dev_net(ndev), net) ? ndev->ifindex : 0;

	dev_put(ndev);
	return ifindex;
}

static bool put_port(struct sk_buff *skb, const struct net *net, const struct smc_device *dev,
		     u32 port, u32 nr_links)
{
	struct nlattr *nest = nla_nest_start(skb, SMC_NLA_DEV_PORT + port - 1);
	struct smc_pnetid pnetid;
	bool has_pnetid = smc_pnet_of_port(net, dev->ib, port, &pnetid);

	if (!nest ||
	    nla_put_u8(skb, SMC_NLA_DEV_PORT_PNET_USR, has_pnetid) ||
	    nla_put_string(skb, SMC_NLA_DEV_PORT_PNETID, pnetid.text) ||
	    nla_put_u32(skb, SMC_NLA_DEV_PORT_NETDEV, port_ifindex(net, dev->ib, port)) ||
	    nla_put_u8(skb, SMC_NLA_DEV_PORT_STATE, smc_port_is_active(dev, port)) ||
	    nla_put_u8(skb, SMC_NLA_DEV_PORT_VALID, true) ||
	    nla_put_u32(skb, SMC_NLA_DEV_PORT_LNK_CNT, nr_links))
		return false;
	nla_nest_end(skb, nest);
	return true;
}

struct device_search {
	unsigned long skip;
	struct smc_device *found;
};

static int hold_nth_device(struct smc_device *dev, void *arg)
{
	struct device_search *search = arg;

	if (search->skip--)
		return 0;
	smc_device_hold(dev);
	search->found = dev;
	return 1;
}

static bool put_adapter(struct sk_buff *skb, const struct genl_info *info,
			const struct smc_device *dev)
{
	const struct net *net = genl_info_net(info);
	struct device_use use = {};
	struct smc_nl_message msg;

	strscpy(use.name, dev->ib->name);
	find_use(net, &use);
	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_DEV_SMCR, SMC_GEN_DEV_SMCR, &msg) ||
	    nla_put_u8(skb, SMC_NLA_DEV_IS_CRIT, use.critical) ||
	    nla_put_string(skb, SMC_NLA_DEV_IB_NAME, use.name) ||
	    !put_pci_names(skb, dev->ib))
		return false;
	for (u32 port = 1; port <= min(dev->ib->phys_port_cnt, PORTS_SHOWN); port++)
		if (!put_port(skb, net, dev, port, use.nr_links[port - 1]))
			return false;
	smc_nl_end(skb, &msg);
	return true;
}

static int put_next_device(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct device_search search = { .skip = *at };
	bool fitted;

	if (!smc_devices_walk(genl_info_net(info), hold_nth_device, &search))
		return -ENOENT;
	fitted = put_adapter(skb, info, search.found);
	smc_device_put(search.found);
	return fitted ? 0 : -EMSGSIZE;
}

int smc_nl_dump_devices(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_next_device);
}
