// SPDX-License-Identifier: GPL-2.0
/* The QP state machine: which attributes each transition needs, and which it allows. */
#include <linux/seq_buf.h>

#include "core/verbs/verbs.h"

/* QP0 and QP1 are datagram QPs whose port is fixed. */
enum service { UD, UC, RC, SERVICES };

struct transition {
	enum ib_qp_state from;
	enum ib_qp_state to;
	int required[SERVICES];
	int optional[SERVICES];
};

#define LOCAL_UD	(IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY)
#define LOCAL		(IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS)
#define PEER		(IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN)
#define RESPONDER	(IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)
#define REQUESTER	(IB_QP_MAX_QP_RD_ATOMIC | IB_QP_TIMEOUT | IB_QP_RETRY_CNT | IB_QP_RNR_RETRY)
#define MIGRATION	(IB_QP_ALT_PATH | IB_QP_PATH_MIG_STATE)

/* What may change on a QP that is sending. */
#define WHILE_SENDING {									\
	[UD] = IB_QP_CUR_STATE | IB_QP_QKEY,						\
	[UC] = IB_QP_CUR_STATE | IB_QP_ACCESS_FLAGS | MIGRATION,			\
	[RC] = IB_QP_CUR_STATE | IB_QP_ACCESS_FLAGS | MIGRATION | IB_QP_MIN_RNR_TIMER,	\
}

/* Besides these, any state can go to RESET, and any but RESET to ERR, with no attributes. */
static const struct transition transitions[] = {
	{
		IB_QPS_RESET, IB_QPS_INIT,
		.required = { LOCAL_UD, LOCAL, LOCAL },
	}, {
		IB_QPS_INIT, IB_QPS_INIT,
		.optional = { LOCAL_UD, LOCAL, LOCAL },
	}, {
		IB_QPS_INIT, IB_QPS_RTR,
		.required = { 0, PEER, PEER | RESPONDER },
		.optional = {
			[UD] = IB_QP_PKEY_INDEX | IB_QP_QKEY,
			[UC] = IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS | IB_QP_ALT_PATH,
			[RC] = IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS | IB_QP_ALT_PATH,
		},
	}, {
		IB_QPS_RTR, IB_QPS_RTS,
		.required = { IB_QP_SQ_PSN, IB_QP_SQ_PSN, IB_QP_SQ_PSN | REQUESTER },
		.optional = WHILE_SENDING,
	}, {
		IB_QPS_RTS, IB_QPS_RTS,
		.optional = WHILE_SENDING,
	}, {
		IB_QPS_RTS, IB_QPS_SQD,
		.optional = { [UD ... RC] = IB_QP_EN_SQD_ASYNC_NOTIFY },
	}, {
		IB_QPS_SQD, IB_QPS_SQD,
		.optional = {
			[UD] = IB_QP_PKEY_INDEX | IB_QP_QKEY,
			[UC] = IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS | IB_QP_AV | MIGRATION,
			[RC] = LOCAL | IB_QP_AV | MIGRATION | REQUESTER | RESPONDER,
		},
	}, {
		IB_QPS_SQD, IB_QPS_RTS,
		.optional = WHILE_SENDING,
	}, {
		IB_QPS_SQE, IB_QPS_RTS,
		.optional = {
			[UD] = IB_QP_CUR_STATE | IB_QP_QKEY,
			[UC] = IB_QP_CUR_STATE | IB_QP_ACCESS_FLAGS,
		},
	},
};

/* By bit, as libibverbs calls them after IBV_QP_. */
static const char *const attribute_names[] = {
	"STATE", "CUR_STATE", "EN_SQD_ASYNC_NOTIFY", "ACCESS_FLAGS", "PKEY_INDEX", "PORT", "QKEY",
	"AV", "PATH_MTU", "TIMEOUT", "RETRY_CNT", "RNR_RETRY", "RQ_PSN", "MAX_QP_RD_ATOMIC",
	"ALT_PATH", "MIN_RNR_TIMER", "SQ_PSN", "MAX_DEST_RD_ATOMIC", "PATH_MIG_STATE", "CAP",
	"DEST_QPN",
};

static const struct transition *find_transition(enum ib_qp_state from, enum ib_qp_state to)
{
	static const struct transition bare;

	if (to == IB_QPS_RESET || (to == IB_QPS_ERR && from != IB_QPS_RESET))
		return &bare;
	for (int i = 0; i < ARRAY_SIZE(transitions); i++) {
		if (transitions[i].from == from && transitions[i].to == to)
			return &transitions[i];
	}
	return NULL;
}

static int refuse_mask(const struct ib_device *device, enum ib_qp_state from, enum ib_qp_state to,
		       const char *complaint, unsigned long mask)
{
	DECLARE_SEQ_BUF(names, 128);
	unsigned int bit;

	for_each_set_bit(bit, &mask, ARRAY_SIZE(attribute_names))
		seq_buf_printf(&names, " %s", attribute_names[bit]);
	return ib_refuse(device, "modify_qp", -EINVAL, "%s to %s %s attr_mask%s",
			 ib_qp_state_name(from), ib_qp_state_name(to), complaint,
			 seq_buf_str(&names));
}

/* @mask has no bits but the standard ones. */
int ib_check_qp_transition(const struct ib_device *device, enum ib_qp_type type,
			   enum ib_qp_state from, enum ib_qp_state to, int mask)
{
	enum service service = type == IB_QPT_RC ? RC : type == IB_QPT_UC ? UC : UD;
	int fixed = type == IB_QPT_SMI || type == IB_QPT_GSI ? IB_QP_PORT : 0;
	const struct transition *transition = find_transition(from, to);
	int required, allowed;

	if (!transition)
		return ib_refuse(device, "modify_qp", -EINVAL, "a QP cannot go from %s to %s",
				 ib_qp_state_name(from), ib_qp_state_name(to));

	required = transition->required[service] & ~fixed;
	allowed = (IB_QP_STATE | required | transition->optional[service]) & ~fixed;
	if (required & ~mask)
		return refuse_mask(device, from, to, "also needs", required & ~mask);
	if (mask & ~allowed)
		return refuse_mask(device, from, to, "does not allow", mask & ~allowed);
	return 0;
}
