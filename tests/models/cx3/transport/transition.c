// SPDX-License-Identifier: GPL-2.0
/* The commands that move a QP between states, and what each takes from its mailbox. */
#include "qp.h"

#define MAILBOX_CONTEXT	8
#define ANNOUNCE_DRAIN	BIT(31)
#define QPN_MASK	0xffffff

/* The bits of the mailbox's mask of optional parameters. */
enum {
	ALT_PATH	= 1 << 0,
	REMOTE_READ	= 1 << 1,
	REMOTE_ATOMIC	= 1 << 2,
	REMOTE_WRITE	= 1 << 3,
	PKEY_INDEX	= 1 << 4,
	QKEY		= 1 << 5,
	RNR_TIMER	= 1 << 6,
	ADDRESS		= 1 << 7,
	REQUESTER_READS	= 1 << 8,
	RESPONDER_READS	= 1 << 9,
	MIGRATION	= 1 << 10,
	RETRIES		= 1 << 12,
	RNR_RETRIES	= 1 << 13,
	ACK_TIMEOUT	= 1 << 14,
	SCHEDULE	= 1 << 16,
	COUNTER		= 1 << 20,
	/* Never optional, so the mask has no such bits. */
	RECEIVING	= 1 << 29,
	SENDING		= 1 << 30,

	RIGHTS		= REMOTE_READ | REMOTE_ATOMIC | REMOTE_WRITE,
	WHILE_SENDING	= RIGHTS | QKEY | RNR_TIMER | ALT_PATH | MIGRATION,
	PERSISTENCE	= REQUESTER_READS | RETRIES | RNR_RETRIES | ACK_TIMEOUT,
};

static const struct {
	u32 parameter, field;
} parameters[] = {
	{ ALT_PATH, BYTES(ALTERNATE_PATH, PATH_SIZE) },
	{ REMOTE_READ, QPC_REMOTE_READ },
	{ REMOTE_ATOMIC, QPC_REMOTE_ATOMIC },
	{ REMOTE_WRITE, QPC_REMOTE_WRITE },
	{ PKEY_INDEX, PRIMARY(PATH_PKEY_INDEX) },
	{ QKEY, QPC_QKEY },
	{ RNR_TIMER, QPC_RNR_TIMER },
	/* All of the path but the fields that have a bit of their own. */
	{ ADDRESS, PRIMARY(BYTES(0x00, 3)) },
	{ ADDRESS, PRIMARY(BYTES(0x05, 3)) },
	{ ADDRESS, PRIMARY(PATH_ETHERNET) },
	{ ADDRESS, PRIMARY(BYTES(0x09, 23)) },
	{ ADDRESS, PRIMARY(BYTES(0x21, 11)) },
	{ REQUESTER_READS, QPC_LOG_REQUESTER_READS },
	{ RESPONDER_READS, QPC_LOG_RESPONDER_READS },
	{ MIGRATION, QPC_MIGRATION },
	{ RETRIES, QPC_RETRIES },
	{ RNR_RETRIES, QPC_RNR_RETRIES },
	{ ACK_TIMEOUT, PRIMARY(PATH_ACK_TIMEOUT) },
	{ SCHEDULE, PRIMARY(BYTES(0x20, 1)) },
	{ COUNTER, PRIMARY(PATH_COUNTER) },
	{ RECEIVING, QPC_MTU },
	{ RECEIVING, QPC_LOG_MESSAGE },
	{ RECEIVING, QPC_ROCE_MODE },
	{ RECEIVING, QPC_REMOTE_QPN },
	{ RECEIVING, QPC_RECEIVE_PSN },
	{ SENDING, QPC_SEND_PSN },
	{ SENDING, QPC_ENTROPY },
	{ SENDING, QPC_LOG_ACK_INTERVAL },
};

enum {
	RST2INIT	= 0x19,
	INIT2RTR	= 0x1a,
	RTR2RTS		= 0x1b,
	RTS2RTS		= 0x1c,
	SQERR2RTS	= 0x1d,
	TO_ERROR	= 0x1e,
	RTS2SQD		= 0x1f,
	SQD2RTS		= 0x20,
	TO_RESET	= 0x21,
	INIT2INIT	= 0x2d,
	SQD2SQD		= 0x38,
};

/* What is required is taken whether or not its bit is in the mask. */
static const struct transition {
	enum qp_state from, to;
	u32 required, optional;
} transitions[] = {
	[RST2INIT]  = { QP_RESET, QP_INIT, RIGHTS | PKEY_INDEX | QKEY, 0 },
	[INIT2INIT] = { QP_INIT, QP_INIT, 0, RIGHTS | PKEY_INDEX | QKEY },
	[INIT2RTR]  = { QP_INIT, QP_RTR,
			RECEIVING | ADDRESS | SCHEDULE | COUNTER | RESPONDER_READS | RNR_TIMER,
			RIGHTS | PKEY_INDEX | QKEY | ALT_PATH },
	[RTR2RTS]   = { QP_RTR, QP_RTS, SENDING | PERSISTENCE, WHILE_SENDING },
	[RTS2RTS]   = { QP_RTS, QP_RTS, 0, WHILE_SENDING },
	[SQERR2RTS] = { QP_SQ_ERROR, QP_RTS, 0, RIGHTS | QKEY },
	[RTS2SQD]   = { QP_RTS, QP_SQ_DRAINED, 0, 0 },
	[SQD2RTS]   = { QP_SQ_DRAINED, QP_RTS, 0, WHILE_SENDING },
	[SQD2SQD]   = { QP_SQ_DRAINED, QP_SQ_DRAINED, 0,
			WHILE_SENDING | PERSISTENCE | ADDRESS | SCHEDULE | PKEY_INDEX |
			RESPONDER_READS },
};

static void take_parameters(u8 *context, const u8 *given, u32 mask)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(parameters); i++) {
		u32 field = parameters[i].field;

		if (!(mask & parameters[i].parameter))
			continue;
		if (field_width(field) > 64)
			memcpy(field_bytes(context, field), field_bytes(given, field),
			       field_width(field) / 8);
		else
			field_set(context, field, field_get(given, field));
	}
}

static void inspect_mailbox(const struct command *cmd)
{
	const u8 *context = cmd->in + MAILBOX_CONTEXT;

	trace_begin("qp");
	trace_add("command=%s qpn=%#x announce_drain=%d optional=%#x", cmd->spec->name,
		  cmd->index & QPN_MASK, !!(cmd->index & ANNOUNCE_DRAIN), get_be32(cmd->in));
	layout_trace(&qpc_layout, context);
	trace_end();
	/* The parameters of RSS lie over other fields. */
	if (!field_get(context, QPC_RSS))
		layout_check(&qpc_layout, context);
}

static const char *mailbox_fault(const struct command *cmd, const struct qp *qp,
				 const struct transition *transition)
{
	u32 allowed = (transition->required | transition->optional) & ~(RECEIVING | SENDING);
	const u8 *given = cmd->in + MAILBOX_CONTEXT;

	if (get_be32(cmd->in) & ~allowed)
		return "the mask has a parameter that this transition cannot change";
	if (field_get(given, QPC_QPN) != (cmd->index & QPN_MASK))
		return "the context is another QP's";
	if (field_get(given, QPC_STATE) != transition->to)
		return "the context names another state";
	if (qp && field_get(given, QPC_SERVICE) != qp->service)
		return "the service has changed";
	return NULL;
}

static const char *parameter_fault(const struct qp *qp, const u8 *context, u32 taken)
{
	u32 mtu = field_get(context, QPC_MTU);

	if (qp->raw)
		return NULL;
	if (taken & RECEIVING && (!mtu || mtu > CAP_IB_MTU))
		return "there is no such MTU";
	if (taken & RECEIVING && (field_get(context, QPC_LOG_MESSAGE) > CAP_LOG_MESSAGE ||
				  !field_get(context, QPC_LOG_MESSAGE)))
		return "the size of messages is out of range";
	if (field_get(context, QPC_LOG_RESPONDER_READS) > qp->dev->profile.log_reads_per_qp)
		return "it answers more reads than INIT_HCA made room for";
	if (taken & MIGRATION && field_get(context, QPC_MIGRATION) == 2)
		return "there is no such migration state";
	return (taken & ADDRESS ? path_fault(qp, context, PRIMARY_PATH) : NULL) ?:
	       (taken & ALT_PATH ? path_fault(qp, context, ALTERNATE_PATH) : NULL);
}

static enum cmd_status refuse_state(const struct command *cmd, const struct qp *qp)
{
	/* The driver cannot know that the QP has failed, or is still draining. */
	if (qp && qp->state != qp->commanded)
		return CMD_BAD_QP_STATE;
	return cmd_refuse(cmd, CMD_BAD_QP_STATE, "qp-transition", "QP %#x is in state %u",
			  cmd->index & QPN_MASK, qp ? qp->state : QP_RESET);
}

static void enter(struct qp *qp, const struct command *cmd, enum qp_state state)
{
	qp->commanded = state;
	qp->state = state;
	switch (cmd->spec->opcode) {
	case INIT2RTR:
		qp->responder.psn = qp_get(qp, QPC_RECEIVE_PSN);
		break;
	case RTR2RTS:
		requester_start(qp);
		break;
	case RTS2SQD:
		qp->state = QP_SQ_DRAINING;
		qp->announce_drain = cmd->index & ANNOUNCE_DRAIN;
		sq_check_drained(qp);
		break;
	}
	qp_wake(qp);
}

static enum cmd_status modify_qp(struct device *dev, struct command *cmd)
{
	const struct transition *transition = &transitions[cmd->spec->opcode];
	u32 qpn = cmd->index & QPN_MASK, taken = transition->required | get_be32(cmd->in);
	const u8 *given = cmd->in + MAILBOX_CONTEXT;
	struct qp *qp = qp_find(dev, qpn);
	u8 context[QPC_SIZE];
	const char *fault;
	bool was_armed;

	inspect_mailbox(cmd);
	if ((qp ? qp->state : QP_RESET) != transition->from)
		return refuse_state(cmd, qp);
	fault = mailbox_fault(cmd, qp, transition);
	if (!fault && qp) {
		memcpy(context, qp->context, QPC_SIZE);
		if (!qp_get(qp, QPC_RSS))
			take_parameters(context, given, taken);
		fault = parameter_fault(qp, context, taken);
	}
	if (fault)
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "qp-context", "QP %#x: %s", qpn, fault);
	if (!qp)
		return qp_create(dev, cmd, qpn, given);

	was_armed = qp_get(qp, QPC_MIGRATION) == MIGRATION_ARMED;
	memcpy(qp->context, context, QPC_SIZE);
	if (was_armed && qp_get(qp, QPC_MIGRATION) == MIGRATION_MIGRATED && qp_is_connected(qp))
		path_migrate(qp);
	enter(qp, cmd, transition->to);
	return CMD_OK;
}

static enum cmd_status to_error(struct device *dev, struct command *cmd)
{
	struct qp *qp = qp_find(dev, cmd->index & QPN_MASK);

	if (cmd->in_param)
		inspect_mailbox(cmd);
	if (!qp)
		return refuse_state(cmd, NULL);
	qp->commanded = QP_ERROR;
	qp_fail(qp);
	return CMD_OK;
}

static enum cmd_status check_number(const struct command *cmd)
{
	if (cmd->index <= QPN_MASK)
		return CMD_OK;
	return cmd_refuse(cmd, CMD_BAD_INDEX, "qp-number", "there is no QP %#x", cmd->index);
}

static enum cmd_status to_reset(struct device *dev, struct command *cmd)
{
	struct qp *qp = qp_find(dev, cmd->index);

	if (qp) {
		qp_destroy(qp);
		icm_release(dev, ICM_QP, qp_index(dev, cmd->index));
	}
	return check_number(cmd);
}

static enum cmd_status query_qp(struct device *dev, struct command *cmd)
{
	const struct qp *qp = qp_find(dev, cmd->index);
	u8 *context = cmd->out + MAILBOX_CONTEXT;

	if (!qp)
		return check_number(cmd);
	memcpy(context, qp->context, QPC_SIZE);
	field_set(context, QPC_STATE, qp->state);
	field_set(context, QPC_SEND_PSN, qp->requester.unsent_psn);
	field_set(context, QPC_ACKED_PSN, qp->requester.unacked_psn - 1);
	field_set(context, QPC_RECEIVE_PSN, qp->responder.psn);
	field_set(context, QPC_MSN, qp->responder.msn);
	field_set(context, QPC_RQ_COUNTER, qp->rq.consumed);
	field_set(context, QPC_SQ_COUNTER, qp->sq.completed);
	return CMD_OK;
}

enum {
	UPDATE_QP_MASK		= BYTES(0x00, 8),
	UPDATE_PATH_MASK	= BYTES(0x08, 8),
	UPDATE_CONTEXT		= 0x20,
};

#define UPDATE_MAC_INDEX	BIT(34)
#define UPDATE_OWN_MULTICAST	BIT(51)

static enum cmd_status update_qp(struct device *dev, struct command *cmd)
{
	u64 mask = field_get(cmd->in, UPDATE_PATH_MASK);
	const u8 *given = cmd->in + UPDATE_CONTEXT + PRIMARY_PATH;
	struct qp *qp = qp_find(dev, cmd->index);

	if (!qp)
		return refuse_state(cmd, NULL);
	if (field_get(cmd->in, UPDATE_QP_MASK) || mask & ~(UPDATE_MAC_INDEX | UPDATE_OWN_MULTICAST))
		return cmd_refuse(cmd, CMD_BAD_PARAMETER, "qp-context",
				  "QP %#x: the model cannot update that", qp->qpn);
	if (mask & UPDATE_MAC_INDEX)
		field_set(qp->context, PRIMARY(PATH_SOURCE), field_get(given, PATH_SOURCE));
	if (mask & UPDATE_OWN_MULTICAST)
		field_set(qp->context, PRIMARY(PATH_NO_OWN_MULTICAST),
			  field_get(given, PATH_NO_OWN_MULTICAST));
	return CMD_OK;
}

static enum cmd_status conf_special_qp(struct device *dev, struct command *cmd)
{
	if (cmd->index % 8 || (cmd->index && cmd->index < dev->profile.tables[ICM_QP].reserved))
		return cmd_refuse(cmd, CMD_BAD_INDEX, "qp-number",
				  "the special QPs cannot start at %#x", cmd->index);
	if (check_number(cmd))
		return CMD_BAD_INDEX;
	dev->transport->special_qpn = cmd->index;
	return CMD_OK;
}

const struct command_spec qp_commands[] = {
	{ RST2INIT, "RST2INIT_QP", modify_qp, CMD_IN, 0 },
	{ INIT2INIT, "INIT2INIT_QP", modify_qp, CMD_IN, 0 },
	{ INIT2RTR, "INIT2RTR_QP", modify_qp, CMD_IN, 0 },
	{ RTR2RTS, "RTR2RTS_QP", modify_qp, CMD_IN, 0 },
	{ RTS2RTS, "RTS2RTS_QP", modify_qp, CMD_IN, 0 },
	{ SQERR2RTS, "SQERR2RTS_QP", modify_qp, CMD_IN, 0 },
	{ RTS2SQD, "RTS2SQD_QP", modify_qp, CMD_IN, 0 },
	{ SQD2RTS, "SQD2RTS_QP", modify_qp, CMD_IN, 0 },
	{ SQD2SQD, "SQD2SQD_QP", modify_qp, CMD_IN, 0 },
	{ TO_ERROR, "2ERR_QP", to_error, CMD_MAY_IN, 0 },
	{ TO_RESET, "2RST_QP", to_reset, 0, 0 },
	{ 0x22, "QUERY_QP", query_qp, CMD_OUT, 0 },
	{ 0x23, "CONF_SPECIAL_QP", conf_special_qp, 0, 0 },
	{ 0x61, "UPDATE_QP", update_qp, CMD_IN, 0 },
	{}
};
