// SPDX-License-Identifier: GPL-2.0
/*
 * QP contexts. With each transition the firmware gets a whole context, and
 * reads the fields that the transition needs and those that a mask names. The
 * others are zero here, but for what never changes.
 */
#include <linux/bitfield.h>

#include "ah.h"
#include "qpc.h"

/* Named after the members of &struct mlx4_qp_context that they are in. */
#define FLAGS_STATE		GENMASK(31, 28)
#define FLAGS_SERVICE		GENMASK(23, 16)
#define FLAGS_MIGRATION		GENMASK(12, 11)
#define MTU_MTU			GENMASK(7, 5)
#define MTU_LOG_MESSAGE		GENMASK(4, 0)
#define SIZE_NO_PREFETCH	BIT(7)
#define SIZE_LOG_COUNT		GENMASK(6, 3)
#define SIZE_LOG_UNITS		GENMASK(2, 0)
#define RLKEY_ROCE_V2		(2 << 6)
#define RLKEY_RESERVED_LKEY	BIT(4)
#define PARAMS1_LOG_ACK_EVERY	GENMASK(31, 28)
#define PARAMS_LOG_DEPTH	GENMASK(23, 21)
#define PARAMS1_RETRIES		GENMASK(18, 16)
#define PARAMS1_RNR_RETRIES	GENMASK(15, 13)
#define PARAMS1_FAST_REG	BIT(11)
#define RNR_TIMER		GENMASK(28, 24)
#define SRQN_VALID		BIT(24)
#define PARAM3_INLINE_RECV	BIT(25)

/* The same for &struct mlx4_qp_path. */
#define PKEY_INDEX		GENMASK(6, 0)
#define GRH_PRESENT		BIT(7)
#define GRH_SOURCE		GENMASK(6, 0)	/* path bits, or an index of the MAC table */
#define ACKTO_TIMEOUT		GENMASK(7, 3)
#define ACKTO_ETHERNET		BIT(0)
#define SCHED_DATA		0x83
#define SCHED_QP0		0x3f
#define SCHED_PORT		BIT(6)
#define SCHED_SL		GENMASK(5, 2)
#define SCHED_PRIORITY		GENMASK(5, 3)
#define FEUP_KEEP_SOURCE_MAC	BIT(7)

#define LOG_ACK_EVERY		8
#define LOG_MAX_MAD		11
#define LOG_MAX_DATAGRAM	13
/* Means nothing with an SRQ. This is the value that adapters have always been given. */
#define SIZE_OF_NO_RQ		0xfc

#define OPTPAR_ACCESS	(MLX4_QP_OPTPAR_RRE | MLX4_QP_OPTPAR_RWE | MLX4_QP_OPTPAR_RAE)

static const u8 hw_states[] = {
	[IB_QPS_RESET] = MLX4_QP_STATE_RST,
	[IB_QPS_INIT] = MLX4_QP_STATE_INIT,
	[IB_QPS_RTR] = MLX4_QP_STATE_RTR,
	[IB_QPS_RTS] = MLX4_QP_STATE_RTS,
	[IB_QPS_SQD] = MLX4_QP_STATE_SQD,
	[IB_QPS_SQE] = MLX4_QP_STATE_SQER,
	[IB_QPS_ERR] = MLX4_QP_STATE_ERR,
};

static const u8 hw_migration_states[] = {
	[IB_MIG_MIGRATED] = MLX4_QP_PM_MIGRATED,
	[IB_MIG_REARM] = MLX4_QP_PM_REARM,
	[IB_MIG_ARMED] = MLX4_QP_PM_ARMED,
};

static const u8 services[] = {
	[IB_QPT_SMI] = MLX4_QP_ST_MLX,
	[IB_QPT_GSI] = MLX4_QP_ST_MLX,
	[IB_QPT_RC] = MLX4_QP_ST_RC,
	[IB_QPT_UC] = MLX4_QP_ST_UC,
	[IB_QPT_UD] = MLX4_QP_ST_UD,
};

static const struct {
	int access;
	u32 bit;
} rights[] = {
	{ IB_ACCESS_REMOTE_READ, MLX4_QP_BIT_RRE },
	{ IB_ACCESS_REMOTE_WRITE, MLX4_QP_BIT_RWE },
	{ IB_ACCESS_REMOTE_ATOMIC, MLX4_QP_BIT_RAE },
};

/* What the firmware must be told to read for each attribute. */
static const struct {
	int mask;
	u32 optpar;
} optional[] = {
	{ IB_QP_ACCESS_FLAGS, OPTPAR_ACCESS },
	{ IB_QP_PKEY_INDEX, MLX4_QP_OPTPAR_PKEY_INDEX },
	{ IB_QP_QKEY, MLX4_QP_OPTPAR_Q_KEY },
	{ IB_QP_AV, MLX4_QP_OPTPAR_PRIMARY_ADDR_PATH | MLX4_QP_OPTPAR_SCHED_QUEUE },
	{ IB_QP_TIMEOUT, MLX4_QP_OPTPAR_ACK_TIMEOUT },
	{ IB_QP_RETRY_CNT, MLX4_QP_OPTPAR_RETRY_COUNT },
	{ IB_QP_RNR_RETRY, MLX4_QP_OPTPAR_RNR_RETRY },
	{ IB_QP_MAX_QP_RD_ATOMIC, MLX4_QP_OPTPAR_SRA_MAX },
	{ IB_QP_ALT_PATH, MLX4_QP_OPTPAR_ALT_ADDR_PATH },
	{ IB_QP_MIN_RNR_TIMER, MLX4_QP_OPTPAR_RNR_TIMEOUT },
	{ IB_QP_MAX_DEST_RD_ATOMIC, MLX4_QP_OPTPAR_RRA_MAX | OPTPAR_ACCESS },
	{ IB_QP_PATH_MIG_STATE, MLX4_QP_OPTPAR_PM_STATE },
};

/* A member of the request counts as 0 unless the mask has its bit. */
static u32 given(const struct mlx4_ib_qp_change *change, int bit, u32 member)
{
	return change->mask & bit ? member : 0;
}

enum mlx4_qp_state mlx4_ib_hw_state(enum ib_qp_state state)
{
	return hw_states[state];
}

static u8 queue_size(const struct mlx4_ib_shape *queue)
{
	if (!queue->count)
		return SIZE_OF_NO_RQ;
	return FIELD_PREP(SIZE_LOG_COUNT, ilog2(queue->count)) |
	       FIELD_PREP(SIZE_LOG_UNITS, queue->shift - MLX4_IB_UNIT_SHIFT);
}

static u8 message_sizes(const struct mlx4_caps *caps, const struct mlx4_ib_qp_facts *facts,
			const struct mlx4_ib_qp_change *change)
{
	enum ib_mtu mtu = IB_MTU_4096;
	u32 log_message = LOG_MAX_MAD;

	if (facts->type == IB_QPT_UD) {
		log_message = facts->lso ? ilog2(caps->max_gso_sz) : LOG_MAX_DATAGRAM;
	} else if (mlx4_ib_is_connected(facts->type)) {
		mtu = given(change, IB_QP_PATH_MTU, change->attr->path_mtu);
		log_message = mtu ? ilog2(caps->max_msg_sz) : 0;
	}
	return FIELD_PREP(MTU_MTU, mtu) | FIELD_PREP(MTU_LOG_MESSAGE, log_message);
}

static u32 requester(const struct mlx4_ib_qp_facts *facts, const struct mlx4_ib_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;
	u8 depth = given(change, IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic);

	return FIELD_PREP(PARAMS1_LOG_ACK_EVERY, LOG_ACK_EVERY) |
	       FIELD_PREP(PARAMS_LOG_DEPTH, order_base_2(depth)) |
	       FIELD_PREP(PARAMS1_RETRIES, given(change, IB_QP_RETRY_CNT, attr->retry_cnt)) |
	       FIELD_PREP(PARAMS1_RNR_RETRIES, given(change, IB_QP_RNR_RETRY, attr->rnr_retry)) |
	       FIELD_PREP(PARAMS1_FAST_REG, facts->kernel);
}

static u32 responder(const struct mlx4_ib_qp_facts *facts, const struct mlx4_ib_qp_change *change)
{
	u8 depth = given(change, IB_QP_MAX_DEST_RD_ATOMIC, change->attr->max_dest_rd_atomic);
	u32 params = FIELD_PREP(PARAMS_LOG_DEPTH, order_base_2(depth));
	int access = change->access;

	/* A depth of 0 has no logarithm. Forbidding what needs a depth has the same effect. */
	if (!change->responder_depth)
		access &= ~(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC);
	if (!(change->mask & (IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC)))
		access = 0;

	for (int i = 0; i < ARRAY_SIZE(rights); i++) {
		if (access & rights[i].access)
			params |= rights[i].bit;
	}
	/* An SRQ's receives are not this QP's to advertise as credits. */
	return params | (facts->rq.count ? 0 : MLX4_QP_BIT_RIC);
}

static u8 on_port(u32 port)
{
	return FIELD_PREP(SCHED_PORT, port - 1);
}

static void set_source_mac(struct mlx4_qp_path *path, const struct mlx4_ib_source *source)
{
	path->grh_mylmc = GRH_PRESENT | FIELD_PREP(GRH_SOURCE, source->mac_index);
	path->ackto |= ACKTO_ETHERNET;
}

/* Adds to what @path has. @source counts on Ethernet. */
static void set_address(struct mlx4_qp_path *path, const struct mlx4_caps *caps,
			const struct rdma_ah_attr *address, const struct mlx4_ib_source *source)
{
	path->sched_queue = SCHED_DATA | on_port(address->port_num);
	path->static_rate = mlx4_ib_rate_code(caps, address->static_rate);
	if (address->ah_flags & IB_AH_GRH) {
		memcpy(path->rgid, &address->grh.dgid, sizeof(path->rgid));
		path->tclass_flowlabel = cpu_to_be32(mlx4_ib_class_and_label(&address->grh));
		path->hop_limit = address->grh.hop_limit;
		path->mgid_index = address->grh.sgid_index;
		path->grh_mylmc = GRH_PRESENT;
	}

	if (address->type == RDMA_AH_ATTR_TYPE_IB) {
		path->sched_queue |= FIELD_PREP(SCHED_SL, address->sl);
		path->grh_mylmc |= address->ib.src_path_bits & GRH_SOURCE;
		path->rlid = cpu_to_be16(address->ib.dlid);
		return;
	}

	set_source_mac(path, source);
	memcpy(path->dmac, address->roce.dmac, ETH_ALEN);
	path->sched_queue |= FIELD_PREP(SCHED_PRIORITY, mlx4_ib_priority(address));
	path->feup = MLX4_FEUP_FORCE_ETH_UP;
	if (source->vlan != IB_NO_VLAN) {
		path->fl |= MLX4_FL_CV;
		path->feup |= MLX4_FVL_FORCE_ETH_VLAN;
		path->vlan_index = source->vlan_index;
	}
}

static void set_paths(struct mlx4_qp_context *qpc, const struct mlx4_caps *caps,
		      const struct mlx4_ib_qp_change *change)
{
	struct mlx4_qp_path *primary = &qpc->pri_path, *alternate = &qpc->alt_path;
	const struct ib_qp_attr *attr = change->attr;

	primary->pkey_index = given(change, IB_QP_PKEY_INDEX, attr->pkey_index);
	primary->ackto = FIELD_PREP(ACKTO_TIMEOUT, given(change, IB_QP_TIMEOUT, attr->timeout));
	if (change->mask & IB_QP_AV)
		set_address(primary, caps, &attr->ah_attr, &change->source);

	alternate->pkey_index = given(change, IB_QP_ALT_PATH, attr->alt_pkey_index);
	alternate->ackto = FIELD_PREP(ACKTO_TIMEOUT,
				      given(change, IB_QP_ALT_PATH, attr->alt_timeout));
	if (change->mask & IB_QP_ALT_PATH)
		set_address(alternate, caps, &attr->alt_ah_attr, &change->source);
}

/* Only the first transition has these. mlx4_core adds where the ring is. */
static void set_initial(struct mlx4_qp_context *qpc, const struct mlx4_ib_qp_facts *facts)
{
	qpc->db_rec_addr = cpu_to_be64(facts->record);
	if (facts->no_prefetch)
		qpc->sq_size_stride |= SIZE_NO_PREFETCH;
	if (facts->kernel)
		qpc->rlkey_roce_mode |= RLKEY_RESERVED_LKEY;
}

/* A datagram QP has no path, but for the port and how to be on it. */
static u32 set_attachment(struct mlx4_qp_path *path, enum ib_qp_type type,
			  const struct mlx4_ib_qp_change *change)
{
	path->sched_queue = on_port(change->port) | (type == IB_QPT_SMI ? SCHED_QP0 : SCHED_DATA);
	if (!change->ethernet)
		return 0;
	if (type == IB_QPT_GSI) {
		path->feup = FEUP_KEEP_SOURCE_MAC;
		return 0;
	}
	set_source_mac(path, &change->source);
	return MLX4_QP_OPTPAR_PRIMARY_ADDR_PATH;
}

static u32 set_counter(struct mlx4_qp_path *path, const struct mlx4_caps *caps,
		       const struct mlx4_ib_qp_change *change)
{
	/* The last counter is one that nobody reads. */
	if (change->counter == MLX4_IB_NO_COUNTER) {
		path->counter_index = caps->max_counters - 1;
		return 0;
	}

	path->counter_index = change->counter;
	if (change->blocks_loopback) {
		path->fl |= MLX4_FL_ETH_SRC_CHECK_MC_LB;
		path->control |= MLX4_CTRL_ETH_SRC_CHECK_IF_COUNTER;
	}
	return MLX4_QP_OPTPAR_COUNTER_INDEX;
}

/* On the way to RTR the QP comes onto its port. Returns optional parameters. */
static u32 set_ready(struct mlx4_qp_context *qpc, const struct mlx4_caps *caps,
		     const struct mlx4_ib_qp_facts *facts, const struct mlx4_ib_qp_change *change)
{
	const struct ib_gid_attr *sgid = change->attr->ah_attr.grh.sgid_attr;
	u32 optpar = set_counter(&qpc->pri_path, caps, change);

	if (facts->roce_v2 || (sgid && sgid->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP))
		qpc->rlkey_roce_mode |= RLKEY_ROCE_V2;
	if (!mlx4_ib_is_connected(facts->type))
		optpar |= set_attachment(&qpc->pri_path, facts->type, change);
	return optpar;
}

/* Fills in all of @qpc, and returns the mask of optional parameters that goes with it. */
enum mlx4_qp_optpar mlx4_ib_qpc_build(struct mlx4_qp_context *qpc, const struct mlx4_caps *caps,
				      const struct mlx4_ib_qp_facts *facts,
				      const struct mlx4_ib_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;
	u8 migration = given(change, IB_QP_PATH_MIG_STATE, attr->path_mig_state);
	u8 rnr_timer = given(change, IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer);
	u32 optpar = 0;

	*qpc = (struct mlx4_qp_context) {
		.flags = cpu_to_be32(FIELD_PREP(FLAGS_STATE, hw_states[attr->qp_state]) |
				     FIELD_PREP(FLAGS_SERVICE, services[facts->type]) |
				     FIELD_PREP(FLAGS_MIGRATION, hw_migration_states[migration])),
		.pd = cpu_to_be32(facts->pdn),
		.mtu_msgmax = message_sizes(caps, facts, change),
		.rq_size_stride = queue_size(&facts->rq),
		.sq_size_stride = queue_size(&facts->sq),
		.usr_page = cpu_to_be32(facts->uar),
		.remote_qpn = cpu_to_be32(given(change, IB_QP_DEST_QPN, attr->dest_qp_num)),
		.params1 = cpu_to_be32(requester(facts, change)),
		.next_send_psn = cpu_to_be32(given(change, IB_QP_SQ_PSN, attr->sq_psn)),
		.cqn_send = cpu_to_be32(facts->send_cqn),
		.params2 = cpu_to_be32(responder(facts, change)),
		.rnr_nextrecvpsn = cpu_to_be32(FIELD_PREP(RNR_TIMER, rnr_timer) |
					       given(change, IB_QP_RQ_PSN, attr->rq_psn)),
		.cqn_recv = cpu_to_be32(facts->recv_cqn),
		.qkey = cpu_to_be32(given(change, IB_QP_QKEY, attr->qkey)),
		.srqn = cpu_to_be32(facts->rq.count ? 0 : SRQN_VALID | facts->srqn),
		.param3 = cpu_to_be32(facts->inline_recv ? PARAM3_INLINE_RECV : 0),
	};
	set_paths(qpc, caps, change);

	if (mlx4_ib_goes(attr, IB_QPS_RESET, IB_QPS_INIT)) {
		set_initial(qpc, facts);
	} else if (mlx4_ib_goes(attr, IB_QPS_INIT, IB_QPS_RTR)) {
		optpar = set_ready(qpc, caps, facts, change);
	} else if (mlx4_ib_goes(attr, IB_QPS_SQD, IB_QPS_SQD) && (change->mask & IB_QP_PORT)) {
		qpc->pri_path.sched_queue |= on_port(change->port);
		optpar = MLX4_QP_OPTPAR_SCHED_QUEUE;
	}

	for (int i = 0; i < ARRAY_SIZE(optional); i++) {
		if (change->mask & optional[i].mask)
			optpar |= optional[i].optpar;
	}
	return optpar;
}

/* Returns the index of @value in @table, or @otherwise. */
static int look_up(const u8 *table, size_t size, u8 value, int otherwise)
{
	const u8 *entry = memchr(table, value, size);

	return entry ? entry - table : otherwise;
}

static u32 port_of(const struct mlx4_qp_path *path)
{
	return FIELD_GET(SCHED_PORT, path->sched_queue) + 1;
}

static void parse_address(const struct mlx4_qp_path *path, bool ethernet,
			  struct rdma_ah_attr *address)
{
	u32 class_and_label = be32_to_cpu(path->tclass_flowlabel);

	address->port_num = port_of(path);
	address->static_rate = path->static_rate ? path->static_rate - MLX4_STAT_RATE_OFFSET : 0;
	if (path->grh_mylmc & GRH_PRESENT) {
		rdma_ah_set_grh(address, NULL, class_and_label & IB_GRH_FLOWLABEL_MASK,
				path->mgid_index, path->hop_limit, class_and_label >> 20);
		rdma_ah_set_dgid_raw(address, path->rgid);
	}

	if (ethernet) {
		address->type = RDMA_AH_ATTR_TYPE_ROCE;
		address->sl = FIELD_GET(SCHED_PRIORITY, path->sched_queue);
		memcpy(address->roce.dmac, path->dmac, ETH_ALEN);
	} else {
		address->type = RDMA_AH_ATTR_TYPE_IB;
		address->sl = FIELD_GET(SCHED_SL, path->sched_queue);
		address->ib.dlid = be16_to_cpu(path->rlid);
		address->ib.src_path_bits = path->grh_mylmc & GRH_SOURCE;
	}
}

/* Fills in a zeroed @attr, but for its cap. The port means something from RTR on. */
void mlx4_ib_qpc_parse(const struct mlx4_qp_context *qpc, enum ib_qp_type type, bool ethernet,
		       struct ib_qp_attr *attr)
{
	u32 flags = be32_to_cpu(qpc->flags), rnr_psn = be32_to_cpu(qpc->rnr_nextrecvpsn);
	u32 params1 = be32_to_cpu(qpc->params1), params2 = be32_to_cpu(qpc->params2);
	u8 state = FIELD_GET(FLAGS_STATE, flags);

	attr->sq_draining = state == MLX4_QP_STATE_SQ_DRAINING;
	attr->qp_state = look_up(hw_states, sizeof(hw_states), state,
				 attr->sq_draining ? IB_QPS_SQD : IB_QPS_ERR);
	attr->path_mig_state = look_up(hw_migration_states, sizeof(hw_migration_states),
				       FIELD_GET(FLAGS_MIGRATION, flags), IB_MIG_MIGRATED);
	attr->path_mtu = FIELD_GET(MTU_MTU, qpc->mtu_msgmax);
	attr->port_num = port_of(&qpc->pri_path);
	attr->pkey_index = qpc->pri_path.pkey_index & PKEY_INDEX;
	attr->timeout = FIELD_GET(ACKTO_TIMEOUT, qpc->pri_path.ackto);
	attr->qkey = be32_to_cpu(qpc->qkey);
	attr->dest_qp_num = be32_to_cpu(qpc->remote_qpn) & IB_QPN_MASK;

	attr->sq_psn = be32_to_cpu(qpc->next_send_psn) & IB_PSN_MASK;
	attr->max_rd_atomic = BIT(FIELD_GET(PARAMS_LOG_DEPTH, params1));
	attr->retry_cnt = FIELD_GET(PARAMS1_RETRIES, params1);
	attr->rnr_retry = FIELD_GET(PARAMS1_RNR_RETRIES, params1);

	attr->rq_psn = rnr_psn & IB_PSN_MASK;
	attr->min_rnr_timer = FIELD_GET(RNR_TIMER, rnr_psn);
	attr->max_dest_rd_atomic = BIT(FIELD_GET(PARAMS_LOG_DEPTH, params2));
	for (int i = 0; i < ARRAY_SIZE(rights); i++) {
		if (params2 & rights[i].bit)
			attr->qp_access_flags |= rights[i].access;
	}

	if (!mlx4_ib_is_connected(type))
		return;
	parse_address(&qpc->pri_path, ethernet, &attr->ah_attr);
	parse_address(&qpc->alt_path, ethernet, &attr->alt_ah_attr);
	attr->alt_port_num = attr->alt_ah_attr.port_num;
	attr->alt_pkey_index = qpc->alt_path.pkey_index & PKEY_INDEX;
	attr->alt_timeout = FIELD_GET(ACKTO_TIMEOUT, qpc->alt_path.ackto);
}
