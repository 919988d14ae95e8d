/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family SMC_GEN_NETLINK. Each dump shows the asker's namespace alone. */
#ifndef _VERBENA_SMC_NETLINK_H
#define _VERBENA_SMC_NETLINK_H

#include <linux/smc.h>
#include <net/genetlink.h>

/*
 * Appends the first item from *@at on, as one or more messages, and sets *@at to
 * its place. Returns 0, -ENOENT if there is none, or another error. What it has
 * appended before an error is taken back.
 */
typedef int smc_nl_item_fn(struct sk_buff *skb, const struct genl_info *info, unsigned long *at);

int smc_nl_dump(struct sk_buff *skb, struct netlink_callback *cb, smc_nl_item_fn *put_item);

/* A message whose attributes lie in a nest of type @nest, or in none if that is 0. */
struct smc_nl_message {
	void *header;
	struct nlattr *nest;
};

bool smc_nl_begin(struct sk_buff *skb, const struct genl_info *info, u8 cmd, int nest,
		  struct smc_nl_message *msg);
void smc_nl_end(struct sk_buff *skb, const struct smc_nl_message *msg);
int smc_nl_put_name(struct sk_buff *skb, int type, const u8 name[SMC_MAX_EID_LEN]);

/* netlink_links.c */
int smc_nl_dump_groups(struct sk_buff *skb, struct netlink_callback *cb);
int smc_nl_dump_devices(struct sk_buff *skb, struct netlink_callback *cb);

/* netlink_stats.c */
int smc_nl_dump_stats(struct sk_buff *skb, struct netlink_callback *cb);
int smc_nl_dump_trouble(struct sk_buff *skb, struct netlink_callback *cb);
int smc_nl_dump_fallbacks(struct sk_buff *skb, struct netlink_callback *cb);
int smc_nl_dump_history(struct sk_buff *skb, struct netlink_callback *cb);

int smc_netlink_init(void);
void smc_netlink_exit(void);

#endif
