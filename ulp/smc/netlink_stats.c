// SPDX-License-Identifier: GPL-2.0
/* The dumps of counters and of fallbacks. */

#include "abi.h"
#include "history.h"
#include "netlink.h"
#include "report.h"
#include "stats.h"

/* In place of an enum smc_stat, for an attribute that we have nothing to count for. */
#define ALWAYS_0	SMC_STATS

struct counter {
	int attr;
	enum smc_stat stat;
};

static const struct counter buffer_counters[SMC_DIRECTIONS][SMC_NLA_STATS_RMB_MAX] = {
	[SMC_TX] = {
		{ SMC_NLA_STATS_RMB_REUSE_CNT, SMC_STAT_TX_BUF_REUSED },
		{ SMC_NLA_STATS_RMB_SIZE_SM_PEER_CNT, SMC_STAT_TX_PEER_TOO_SMALL },
		{ SMC_NLA_STATS_RMB_SIZE_SM_CNT, SMC_STAT_TX_TOO_SMALL },
		{ SMC_NLA_STATS_RMB_FULL_PEER_CNT, SMC_STAT_TX_PEER_FULL },
		{ SMC_NLA_STATS_RMB_FULL_CNT, SMC_STAT_TX_FULL },
		{ SMC_NLA_STATS_RMB_ALLOC_CNT, SMC_STAT_TX_BUF_NEW },
		{ SMC_NLA_STATS_RMB_DGRADE_CNT, SMC_STAT_TX_BUF_SHRUNK },
	},
	[SMC_RX] = {
		{ SMC_NLA_STATS_RMB_REUSE_CNT, SMC_STAT_RX_BUF_REUSED },
		{ SMC_NLA_STATS_RMB_SIZE_SM_PEER_CNT, ALWAYS_0 },
		{ SMC_NLA_STATS_RMB_SIZE_SM_CNT, SMC_STAT_RX_TOO_SMALL },
		{ SMC_NLA_STATS_RMB_FULL_PEER_CNT, ALWAYS_0 },
		{ SMC_NLA_STATS_RMB_FULL_CNT, SMC_STAT_RX_FULL },
		{ SMC_NLA_STATS_RMB_ALLOC_CNT, SMC_STAT_RX_BUF_NEW },
		{ SMC_NLA_STATS_RMB_DGRADE_CNT, SMC_STAT_RX_BUF_SHRUNK },
	},
};

static const struct counter variant_counters[] = {
	{ SMC_NLA_STATS_T_CLNT_V1_SUCC, SMC_STAT_CLIENT_V1 },
	{ SMC_NLA_STATS_T_CLNT_V2_SUCC, SMC_STAT_CLIENT_V2 },
	{ SMC_NLA_STATS_T_SRV_V1_SUCC, SMC_STAT_SERVER_V1 },
	{ SMC_NLA_STATS_T_SRV_V2_SUCC, SMC_STAT_SERVER_V2 },
	{ SMC_NLA_STATS_T_SENDPAGE_CNT, ALWAYS_0 },
	{ SMC_NLA_STATS_T_SPLICE_CNT, SMC_STAT_SPLICE },
	{ SMC_NLA_STATS_T_CORK_CNT, SMC_STAT_CORK },
	{ SMC_NLA_STATS_T_NDLY_CNT, SMC_STAT_NODELAY },
	{ SMC_NLA_STATS_T_URG_DATA_CNT, SMC_STAT_URGENT },
};

static const struct counter failure_counters[] = {
	{ SMC_NLA_STATS_CLNT_HS_ERR_CNT, SMC_STAT_CLIENT_FAILED },
	{ SMC_NLA_STATS_SRV_HS_ERR_CNT, SMC_STAT_SERVER_FAILED },
};

static const struct counter trouble_counters[] = {
	{ SMC_NLA_TROUBLE_BAD_CLC, SMC_STAT_BAD_CLC },
	{ SMC_NLA_TROUBLE_BAD_LLC, SMC_STAT_BAD_LLC },
	{ SMC_NLA_TROUBLE_BAD_CDC, SMC_STAT_BAD_CDC },
	{ SMC_NLA_TROUBLE_LINKS_LOST, SMC_STAT_LINK_LOST },
	{ SMC_NLA_TROUBLE_FAILOVERS, SMC_STAT_FAILOVER },
};

static const struct traffic_attrs {
	int calls, bytes, call_sizes, buffer_sizes, buffers, usage;
} traffic_attrs[SMC_DIRECTIONS] = {
	[SMC_TX] = {
		SMC_NLA_STATS_T_TX_CNT, SMC_NLA_STATS_T_TX_BYTES, SMC_NLA_STATS_T_TXPLOAD_SIZE,
		SMC_NLA_STATS_T_TX_RMB_SIZE, SMC_NLA_STATS_T_TX_RMB_STATS,
		SMC_NLA_STATS_T_TX_RMB_USAGE,
	},
	[SMC_RX] = {
		SMC_NLA_STATS_T_RX_CNT, SMC_NLA_STATS_T_RX_BYTES, SMC_NLA_STATS_T_RXPLOAD_SIZE,
		SMC_NLA_STATS_T_RX_RMB_SIZE, SMC_NLA_STATS_T_RX_RMB_STATS,
		SMC_NLA_STATS_T_RX_RMB_USAGE,
	},
};

/* The helpers here return whether all of it fitted. Every nest has its padding at 0. */
static bool put_u64(struct sk_buff *skb, int attr, u64 value)
{
	return !nla_put_u64_64bit(skb, attr, value, SMC_NLA_STATS_PAD);
}

static bool put_counters(struct sk_buff *skb, const struct smc_stats *stats,
			 const struct counter *counters, size_t count)
{
	for (const struct counter *c = counters; c < counters + count; c++)
		if (!put_u64(skb, c->attr, c->stat == ALWAYS_0 ? 0 : stats->count[c->stat]))
			return false;
	return true;
}

static bool put_sizes(struct sk_buff *skb, int attr, const u64 sizes[SMC_SIZE_CLASSES])
{
	struct nlattr *nest = nla_nest_start(skb, attr);

	if (!nest)
		return false;
	for (int i = 0; i < SMC_SIZE_CLASSES; i++)
		if (!put_u64(skb, SMC_NLA_STATS_PLOAD_8K + i, sizes[i]))
			return false;
	return nla_nest_end(skb, nest);
}

static bool put_traffic(struct sk_buff *skb, const struct smc_stats *stats, enum smc_direction dir,
			u64 usage)
{
	const struct smc_traffic *traffic = &stats->traffic[dir];
	const struct traffic_attrs *attrs = &traffic_attrs[dir];
	struct nlattr *nest = nla_nest_start(skb, attrs->buffers);

	return nest && put_counters(skb, stats, buffer_counters[dir], SMC_NLA_STATS_RMB_MAX) &&
	       nla_nest_end(skb, nest) &&
	       put_sizes(skb, attrs->call_sizes, traffic->call_sizes) &&
	       put_sizes(skb, attrs->buffer_sizes, traffic->buffer_sizes) &&
	       put_u64(skb, attrs->calls, traffic->calls) &&
	       put_u64(skb, attrs->bytes, traffic->bytes) &&
	       !nla_put_uint(skb, attrs->usage, usage);
}

static bool put_variant(struct sk_buff *skb, int attr, const struct smc_stats *stats,
			u64 tx_usage, u64 rx_usage)
{
	struct nlattr *nest = nla_nest_start(skb, attr);

	return nest && put_traffic(skb, stats, SMC_TX, tx_usage) &&
	       put_traffic(skb, stats, SMC_RX, rx_usage) &&
	       put_counters(skb, stats, variant_counters, ARRAY_SIZE(variant_counters)) &&
	       nla_nest_end(skb, nest);
}

static int put_stats(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	static const struct smc_stats none;
	struct smc_nl_message msg;
	u64 tx_usage, rx_usage;
	struct smc_stats stats;

	if (*at)
		return -ENOENT;
	smc_stats_read(genl_info_net(info), &stats);
	smc_report_buffers(genl_info_net(info), &tx_usage, &rx_usage);
	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_STATS, SMC_GEN_STATS, &msg) ||
	    !put_variant(skb, SMC_NLA_STATS_SMCD_TECH, &none, 0, 0) ||
	    !put_variant(skb, SMC_NLA_STATS_SMCR_TECH, &stats, tx_usage, rx_usage) ||
	    !put_counters(skb, &stats, failure_counters, ARRAY_SIZE(failure_counters)))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

int smc_nl_dump_stats(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_stats);
}

static int put_trouble(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_nl_message msg;
	struct smc_stats stats;

	if (*at)
		return -ENOENT;
	smc_stats_read(genl_info_net(info), &stats);
	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_TROUBLE, 0, &msg) ||
	    !put_counters(skb, &stats, trouble_counters, ARRAY_SIZE(trouble_counters)))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

int smc_nl_dump_trouble(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_trouble);
}

static u64 total(const struct smc_code_tally codes[SMC_HISTORY_CODES])
{
	u64 sum = 0;

	for (int i = 0; i < SMC_HISTORY_CODES; i++)
		sum += codes[i].count;
	return sum;
}

/* The server's codes and the client's take turns, and the first message has the totals. */
static int put_code(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_tallies *tallies __free(kfree) = smc_history_copy(genl_info_net(info));
	const struct smc_code_tally *tally;
	struct smc_nl_message msg;
	bool first = !*at;
	enum smc_role role;

	if (!tallies)
		return -ENOMEM;
	for (;; ++*at) {
		if (*at >= 2 * SMC_HISTORY_CODES)
			return -ENOENT;
		role = *at % 2 ? SMC_CLIENT : SMC_SERVER;
		tally = &tallies->codes[role][*at / 2];
		if (tally->count)
			break;
	}

	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_FBACK_STATS, SMC_GEN_FBACK_STATS, &msg) ||
	    nla_put_u8(skb, SMC_NLA_FBACK_STATS_TYPE, role == SMC_SERVER) ||
	    nla_put_u32(skb, SMC_NLA_FBACK_STATS_RSN_CODE, tally->reason) ||
	    nla_put_u16(skb, SMC_NLA_FBACK_STATS_RSN_CNT, min_t(u64, tally->count, U16_MAX)))
		return -EMSGSIZE;
	if (first &&
	    !(put_u64(skb, SMC_NLA_FBACK_STATS_SRV_CNT, total(tallies->codes[SMC_SERVER])) &&
	      put_u64(skb, SMC_NLA_FBACK_STATS_CLNT_CNT, total(tallies->codes[SMC_CLIENT]))))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

int smc_nl_dump_fallbacks(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_code);
}

static int put_outcome(struct sk_buff *skb, const struct genl_info *info, unsigned long *at)
{
	struct smc_tallies *tallies __free(kfree) = smc_history_copy(genl_info_net(info));
	const struct smc_outcome_tally *tally;
	struct smc_nl_message msg;

	if (!tallies)
		return -ENOMEM;
	if (*at >= SMC_HISTORY_OUTCOMES || !tallies->outcomes[*at].count)
		return -ENOENT;
	tally = &tallies->outcomes[*at];
	if (!smc_nl_begin(skb, info, SMC_NETLINK_GET_HISTORY, 0, &msg) ||
	    smc_fallback_put(skb, &tally->why) ||
	    nla_put_u8(skb, SMC_NLA_WHY_IS_SERVER, tally->role == SMC_SERVER) ||
	    nla_put_uint(skb, SMC_NLA_WHY_COUNT, tally->count) ||
	    nla_put_in6_addr(skb, SMC_NLA_WHY_LAST_PEER, &tally->last_peer))
		return -EMSGSIZE;
	smc_nl_end(skb, &msg);
	return 0;
}

int smc_nl_dump_history(struct sk_buff *skb, struct netlink_callback *cb)
{
	return smc_nl_dump(skb, cb, put_outcome);
}
