// SPDX-License-Identifier: GPL-2.0
/* PathRecord and MCMemberRecord on the wire (IBA volume 1, 15.2.5), as pure functions. */
#include <linux/bitfield.h>

#include "core/mad/sa.h"

/* An MTU, a rate or a lifetime, with its selector. */
#define SA_SELECTOR		GENMASK(7, 6)
#define SA_SELECTED		GENMASK(5, 0)

#define SA_FLOW_LABEL		GENMASK(27, 8)
#define SA_HOP_LIMIT		GENMASK(7, 0)

#define SA_PATH_RAW_TRAFFIC	BIT(31)
#define SA_PATH_REVERSIBLE	BIT(7)
#define SA_PATH_NUMB_PATH	GENMASK(6, 0)
#define SA_PATH_QOS_CLASS	GENMASK(15, 4)
#define SA_PATH_SL		GENMASK(3, 0)

#define SA_MEMBER_SL		GENMASK(31, 28)
#define SA_MEMBER_SCOPE		GENMASK(7, 4)
#define SA_MEMBER_JOIN_STATE	GENMASK(3, 0)
#define SA_MEMBER_PROXY_JOIN	BIT(7)

struct sa_wire_path {
	__be64 service_id;
	union ib_gid dgid;
	union ib_gid sgid;
	__be16 dlid;
	__be16 slid;
	__be32 raw_flow_hops;
	u8 traffic_class;
	u8 reversible_paths;
	__be16 pkey;
	__be16 qos_sl;
	u8 mtu;
	u8 rate;
	u8 lifetime;
	u8 preference;
	u8 reserved[6];
} __packed;

struct sa_wire_member {
	union ib_gid mgid;
	union ib_gid port_gid;
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 lifetime;
	__be32 sl_flow_hops;
	u8 scope_state;
	u8 proxy;
	u8 reserved[2];
} __packed;

static_assert(sizeof(struct sa_wire_path) == 64);
static_assert(sizeof(struct sa_wire_member) == 52);

static u8 sa_selected(u8 selector, u8 value)
{
	return FIELD_PREP(SA_SELECTOR, selector) | FIELD_PREP(SA_SELECTED, value);
}

static u32 sa_flow_hops(__be32 flow_label, u8 hop_limit)
{
	return FIELD_PREP(SA_FLOW_LABEL, be32_to_cpu(flow_label)) |
	       FIELD_PREP(SA_HOP_LIMIT, hop_limit);
}

void ib_sa_pack_path(const struct sa_path_rec *rec, void *attribute)
{
	u32 raw = FIELD_PREP(SA_PATH_RAW_TRAFFIC, sa_path_get_raw_traffic(rec));

	*(struct sa_wire_path *)attribute = (struct sa_wire_path) {
		.service_id = rec->service_id,
		.dgid = rec->dgid,
		.sgid = rec->sgid,
		.dlid = sa_path_is_roce(rec) ? 0 : rec->ib.dlid,
		.slid = sa_path_is_roce(rec) ? 0 : rec->ib.slid,
		.raw_flow_hops = cpu_to_be32(raw | sa_flow_hops(rec->flow_label, rec->hop_limit)),
		.traffic_class = rec->traffic_class,
		.reversible_paths = FIELD_PREP(SA_PATH_REVERSIBLE, rec->reversible) |
				    FIELD_PREP(SA_PATH_NUMB_PATH, rec->numb_path),
		.pkey = rec->pkey,
		.qos_sl = cpu_to_be16(FIELD_PREP(SA_PATH_QOS_CLASS, be16_to_cpu(rec->qos_class)) |
				      FIELD_PREP(SA_PATH_SL, rec->sl)),
		.mtu = sa_selected(rec->mtu_selector, rec->mtu),
		.rate = sa_selected(rec->rate_selector, rec->rate),
		.lifetime = sa_selected(rec->packet_life_time_selector, rec->packet_life_time),
		.preference = rec->preference,
	};
}
EXPORT_SYMBOL_GPL(ib_sa_pack_path);

void ib_sa_unpack_path(const void *attribute, struct sa_path_rec *rec)
{
	const struct sa_wire_path *wire = attribute;

	*rec = (struct sa_path_rec) {
		.rec_type = SA_PATH_REC_TYPE_IB,
		.service_id = wire->service_id,
		.dgid = wire->dgid,
		.sgid = wire->sgid,
		.ib.dlid = wire->dlid,
		.ib.slid = wire->slid,
		.ib.raw_traffic = be32_get_bits(wire->raw_flow_hops, SA_PATH_RAW_TRAFFIC),
		.flow_label = cpu_to_be32(be32_get_bits(wire->raw_flow_hops, SA_FLOW_LABEL)),
		.hop_limit = be32_get_bits(wire->raw_flow_hops, SA_HOP_LIMIT),
		.traffic_class = wire->traffic_class,
		.reversible = FIELD_GET(SA_PATH_REVERSIBLE, wire->reversible_paths),
		.numb_path = FIELD_GET(SA_PATH_NUMB_PATH, wire->reversible_paths),
		.pkey = wire->pkey,
		.qos_class = cpu_to_be16(be16_get_bits(wire->qos_sl, SA_PATH_QOS_CLASS)),
		.sl = be16_get_bits(wire->qos_sl, SA_PATH_SL),
		.mtu_selector = FIELD_GET(SA_SELECTOR, wire->mtu),
		.mtu = FIELD_GET(SA_SELECTED, wire->mtu),
		.rate_selector = FIELD_GET(SA_SELECTOR, wire->rate),
		.rate = FIELD_GET(SA_SELECTED, wire->rate),
		.packet_life_time_selector = FIELD_GET(SA_SELECTOR, wire->lifetime),
		.packet_life_time = FIELD_GET(SA_SELECTED, wire->lifetime),
		.preference = wire->preference,
	};
}
EXPORT_SYMBOL_GPL(ib_sa_unpack_path);

void sa_pack_mcmember(const struct ib_sa_mcmember_rec *rec, void *attribute)
{
	*(struct sa_wire_member *)attribute = (struct sa_wire_member) {
		.mgid = rec->mgid,
		.port_gid = rec->port_gid,
		.qkey = rec->qkey,
		.mlid = rec->mlid,
		.mtu = sa_selected(rec->mtu_selector, rec->mtu),
		.traffic_class = rec->traffic_class,
		.pkey = rec->pkey,
		.rate = sa_selected(rec->rate_selector, rec->rate),
		.lifetime = sa_selected(rec->packet_life_time_selector, rec->packet_life_time),
		.sl_flow_hops = cpu_to_be32(FIELD_PREP(SA_MEMBER_SL, rec->sl) |
					    sa_flow_hops(rec->flow_label, rec->hop_limit)),
		.scope_state = FIELD_PREP(SA_MEMBER_SCOPE, rec->scope) |
			       FIELD_PREP(SA_MEMBER_JOIN_STATE, rec->join_state),
		.proxy = FIELD_PREP(SA_MEMBER_PROXY_JOIN, rec->proxy_join),
	};
}

void sa_unpack_mcmember(const void *attribute, struct ib_sa_mcmember_rec *rec)
{
	const struct sa_wire_member *wire = attribute;

	*rec = (struct ib_sa_mcmember_rec) {
		.mgid = wire->mgid,
		.port_gid = wire->port_gid,
		.qkey = wire->qkey,
		.mlid = wire->mlid,
		.mtu_selector = FIELD_GET(SA_SELECTOR, wire->mtu),
		.mtu = FIELD_GET(SA_SELECTED, wire->mtu),
		.traffic_class = wire->traffic_class,
		.pkey = wire->pkey,
		.rate_selector = FIELD_GET(SA_SELECTOR, wire->rate),
		.rate = FIELD_GET(SA_SELECTED, wire->rate),
		.packet_life_time_selector = FIELD_GET(SA_SELECTOR, wire->lifetime),
		.packet_life_time = FIELD_GET(SA_SELECTED, wire->lifetime),
		.sl = be32_get_bits(wire->sl_flow_hops, SA_MEMBER_SL),
		.flow_label = cpu_to_be32(be32_get_bits(wire->sl_flow_hops, SA_FLOW_LABEL)),
		.hop_limit = be32_get_bits(wire->sl_flow_hops, SA_HOP_LIMIT),
		.scope = FIELD_GET(SA_MEMBER_SCOPE, wire->scope_state),
		.join_state = FIELD_GET(SA_MEMBER_JOIN_STATE, wire->scope_state),
		.proxy_join = FIELD_GET(SA_MEMBER_PROXY_JOIN, wire->proxy),
	};
}

/* A value without its selector has to match exactly. */
static bool sa_selects(ib_sa_comp_mask has_selector, u8 selector, int have, int want)
{
	switch (has_selector ? selector : IB_SA_EQ) {
	case IB_SA_GT:
		return have > want;
	case IB_SA_LT:
		return have < want;
	case IB_SA_EQ:
		return have == want;
	default:
		return true;
	}
}

/* Whether the SA would admit @wish to a group that it has described as @group. */
bool sa_mcmember_satisfies(const struct ib_sa_mcmember_rec *group,
			   const struct ib_sa_mcmember_rec *wish, ib_sa_comp_mask mask)
{
	const struct {
		ib_sa_comp_mask field;
		bool holds;
	} rules[] = {
		{ IB_SA_MCMEMBER_REC_PORT_GID, rdma_gid_equal(&group->port_gid, &wish->port_gid) },
		{ IB_SA_MCMEMBER_REC_QKEY, group->qkey == wish->qkey },
		{ IB_SA_MCMEMBER_REC_MLID, group->mlid == wish->mlid },
		{ IB_SA_MCMEMBER_REC_TRAFFIC_CLASS, group->traffic_class == wish->traffic_class },
		{ IB_SA_MCMEMBER_REC_PKEY,
		  !(be16_to_cpu(group->pkey ^ wish->pkey) & ~IB_PKEY_FULL_MEMBER) },
		{ IB_SA_MCMEMBER_REC_SL, group->sl == wish->sl },
		{ IB_SA_MCMEMBER_REC_FLOW_LABEL, group->flow_label == wish->flow_label },
		{ IB_SA_MCMEMBER_REC_HOP_LIMIT, group->hop_limit == wish->hop_limit },
		{ IB_SA_MCMEMBER_REC_SCOPE, group->scope == wish->scope },
		{ IB_SA_MCMEMBER_REC_MTU,
		  sa_selects(mask & IB_SA_MCMEMBER_REC_MTU_SELECTOR, wish->mtu_selector,
			     group->mtu, wish->mtu) },
		/* The codes of the rates are not in the order of their speeds. */
		{ IB_SA_MCMEMBER_REC_RATE,
		  sa_selects(mask & IB_SA_MCMEMBER_REC_RATE_SELECTOR, wish->rate_selector,
			     ib_rate_to_mbps(group->rate), ib_rate_to_mbps(wish->rate)) },
		{ IB_SA_MCMEMBER_REC_PACKET_LIFE_TIME,
		  sa_selects(mask & IB_SA_MCMEMBER_REC_PACKET_LIFE_TIME_SELECTOR,
			     wish->packet_life_time_selector, group->packet_life_time,
			     wish->packet_life_time) },
	};

	for (int i = 0; i < ARRAY_SIZE(rules); i++)
		if (mask & rules[i].field && !rules[i].holds)
			return false;
	return true;
}
