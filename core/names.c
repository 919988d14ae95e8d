// SPDX-License-Identifier: GPL-2.0
/* What the specification's codes stand for, in words and in figures. */
#include "core/device.h"

static const char *const event_names[] = {
	[IB_EVENT_CQ_ERR] = "CQ error",
	[IB_EVENT_QP_FATAL] = "fatal QP error",
	[IB_EVENT_QP_REQ_ERR] = "invalid request to a QP",
	[IB_EVENT_QP_ACCESS_ERR] = "access violation on a QP",
	[IB_EVENT_COMM_EST] = "communication established",
	[IB_EVENT_SQ_DRAINED] = "send queue drained",
	[IB_EVENT_PATH_MIG] = "path migrated",
	[IB_EVENT_PATH_MIG_ERR] = "path migration failed",
	[IB_EVENT_DEVICE_FATAL] = "fatal device error",
	[IB_EVENT_PORT_ACTIVE] = "port active",
	[IB_EVENT_PORT_ERR] = "port down",
	[IB_EVENT_LID_CHANGE] = "LID changed",
	[IB_EVENT_PKEY_CHANGE] = "P_Key table changed",
	[IB_EVENT_SM_CHANGE] = "subnet manager changed",
	[IB_EVENT_SRQ_ERR] = "SRQ error",
	[IB_EVENT_SRQ_LIMIT_REACHED] = "SRQ limit reached",
	[IB_EVENT_QP_LAST_WQE_REACHED] = "last WQE reached",
	[IB_EVENT_CLIENT_REREGISTER] = "clients must register again",
	[IB_EVENT_GID_CHANGE] = "GID table changed",
	[IB_EVENT_WQ_FATAL] = "fatal work queue error",
};

static const char *const status_names[] = {
	[IB_WC_SUCCESS] = "success",
	[IB_WC_LOC_LEN_ERR] = "local length error",
	[IB_WC_LOC_QP_OP_ERR] = "local QP operation error",
	[IB_WC_LOC_EEC_OP_ERR] = "local EE context operation error",
	[IB_WC_LOC_PROT_ERR] = "local protection error",
	[IB_WC_WR_FLUSH_ERR] = "request flushed",
	[IB_WC_MW_BIND_ERR] = "memory management error",
	[IB_WC_BAD_RESP_ERR] = "bad response",
	[IB_WC_LOC_ACCESS_ERR] = "local access error",
	[IB_WC_REM_INV_REQ_ERR] = "the peer found the request invalid",
	[IB_WC_REM_ACCESS_ERR] = "remote access error",
	[IB_WC_REM_OP_ERR] = "remote operation error",
	[IB_WC_RETRY_EXC_ERR] = "retries exhausted",
	[IB_WC_RNR_RETRY_EXC_ERR] = "RNR retries exhausted",
	[IB_WC_LOC_RDD_VIOL_ERR] = "local RDD violation",
	[IB_WC_REM_INV_RD_REQ_ERR] = "the peer found the RD request invalid",
	[IB_WC_REM_ABORT_ERR] = "aborted by the peer",
	[IB_WC_INV_EECN_ERR] = "invalid EE context number",
	[IB_WC_INV_EEC_STATE_ERR] = "invalid EE context state",
	[IB_WC_FATAL_ERR] = "fatal error",
	[IB_WC_RESP_TIMEOUT_ERR] = "response timed out",
	[IB_WC_GENERAL_ERR] = "general error",
};

static const char *const qp_state_names[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };

const char *ib_name_in(const char *const *names, size_t count, unsigned int code)
{
	return code < count && names[code] ? names[code] : "<unknown>";
}

const char *ib_event_msg(enum ib_event_type event)
{
	return ib_name_in(event_names, ARRAY_SIZE(event_names), event);
}
EXPORT_SYMBOL_GPL(ib_event_msg);

const char *ib_wc_status_msg(enum ib_wc_status status)
{
	return ib_name_in(status_names, ARRAY_SIZE(status_names), status);
}
EXPORT_SYMBOL_GPL(ib_wc_status_msg);

const char *ib_qp_state_name(enum ib_qp_state state)
{
	return ib_name_in(qp_state_names, ARRAY_SIZE(qp_state_names), state);
}

int ib_width_enum_to_int(enum ib_port_width width)
{
	static const u8 lanes_by_bit[] = { 1, 4, 8, 12, 2 };

	return is_power_of_2(width) && width <= IB_WIDTH_2X ? lanes_by_bit[ilog2(width)] : -1;
}
EXPORT_SYMBOL_GPL(ib_width_enum_to_int);

int ib_rate_to_mbps(enum ib_rate rate)
{
	/* Signalling rates, from IB_RATE_2_5_GBPS on. */
	static const int mbps[] = {
		2500, 10000, 30000, 5000, 20000, 40000, 60000, 80000, 120000,
		14062, 56250, 112500, 168750, 25781, 103125, 206250, 309375,
		28125, 53125, 425000, 637500, 850000,
	};
	unsigned int index = rate - IB_RATE_2_5_GBPS;

	return index < ARRAY_SIZE(mbps) ? mbps[index] : -1;
}
EXPORT_SYMBOL_GPL(ib_rate_to_mbps);
