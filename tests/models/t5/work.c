// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>

#include "conn.h"
#include "describe.h"
#include "memory.h"
#include "qp.h"
#include "route.h"
#include "work.h"

#define ON_CONTROL	BIT(EGRESS_CONTROL)
#define ON_OFFLOAD	BIT(EGRESS_OFFLOAD)
#define ON_EITHER	(ON_CONTROL | ON_OFFLOAD)

/* What must stay in order with a connection's data has to take an offload queue. */
struct operation {
	const char *name;
	u32 queues;
	size_t least_size;
	void (*run)(const struct request *request);
	/* Or this, which returns an enum fw_retval for the control queue's reply. */
	u8 (*answer)(const struct request *request);
};

static const struct operation messages[256] = {
	[CPL_L2T_WRITE_REQ] = {
		"L2T_WRITE_REQ", ON_EITHER, sizeof(struct cpl_l2t_write_req), .run = cpl_l2t_write
	},
	[CPL_PASS_OPEN_REQ] = {
		"PASS_OPEN_REQ", ON_EITHER, sizeof(struct cpl_pass_open_req), .run = cpl_listen
	},
	[CPL_PASS_OPEN_REQ6] = {
		"PASS_OPEN_REQ6", ON_EITHER, sizeof(struct cpl_pass_open_req6), .run = cpl_listen
	},
	[CPL_CLOSE_LISTSRV_REQ] = {
		"CLOSE_LISTSRV_REQ", ON_EITHER, sizeof(struct cpl_close_listsvr_req),
		.run = cpl_stop_listening
	},
	[CPL_ACT_OPEN_REQ] = {
		"ACT_OPEN_REQ", ON_EITHER, sizeof(struct cpl_t5_act_open_req), .run = cpl_connect
	},
	[CPL_ACT_OPEN_REQ6] = {
		"ACT_OPEN_REQ6", ON_EITHER, sizeof(struct cpl_t5_act_open_req6), .run = cpl_connect
	},
	[CPL_PASS_ACCEPT_RPL] = {
		"PASS_ACCEPT_RPL", ON_EITHER, sizeof(struct cpl_t5_pass_accept_rpl),
		.run = cpl_accept
	},
	[CPL_RX_DATA_ACK] = {
		"RX_DATA_ACK", ON_EITHER, sizeof(struct cpl_rx_data_ack), .run = cpl_return_credits
	},
	[CPL_CLOSE_CON_REQ] = {
		"CLOSE_CON_REQ", ON_OFFLOAD, sizeof(struct cpl_close_con_req), .run = cpl_close
	},
	[CPL_ABORT_REQ] = {
		"ABORT_REQ", ON_OFFLOAD, sizeof(struct cpl_abort_req), .run = cpl_abort
	},
	[CPL_ABORT_RPL] = {
		"ABORT_RPL", ON_OFFLOAD, sizeof(struct cpl_abort_rpl), .run = cpl_abort_reply
	},
	[CPL_TID_RELEASE] = {
		"TID_RELEASE", ON_EITHER, sizeof(struct cpl_tid_release), .run = cpl_release
	},
};

static const struct operation requests[256] = {
	[FW_FLOWC_WR] = {
		"FLOWC", ON_OFFLOAD, sizeof(struct fw_flowc_wr), .run = wr_flow
	},
	[FW_OFLD_TX_DATA_WR] = {
		"OFLD_TX_DATA", ON_OFFLOAD, sizeof(struct fw_ofld_tx_data_wr), .run = wr_send_bytes
	},
	[FW_RI_INIT_WR] = {
		"RI_INIT", ON_OFFLOAD, sizeof(struct fw_ri_wr), .run = wr_connection
	},
	[FW_RI_RES_WR] = {
		"RI_RES", ON_CONTROL, sizeof(struct fw_ri_res_wr), .answer = wr_resources
	},
	[FW_ULPTX_WR] = {
		"ULPTX", ON_CONTROL, sizeof(struct ulp_mem_io) + 16, .answer = wr_write_memory
	},
};

bool work_can_fail(const char *name)
{
	static const char *const names[] = {
		"RI_RES", "ULPTX", "RI_INIT", "RI_FINI", "ACT_OPEN_REQ", "PASS_OPEN_REQ"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

void work_reply(const struct request *request, u32 iq, u8 status)
{
	struct cpl_fw6_msg reply = {
		.opcode = CPL_FW6_MSG,
		.type = FW6_TYPE_WR_RPL,
		.data[0] = htobe64((u64)request->bytes[0] << 56 | status << 8),
		.data[1] = request->header.wr_lo,
	};

	if (be32toh(request->header.wr_hi) & FW_WR_COMPL_F)
		ingress_send(iq, &reply, sizeof(reply), NULL, 0);
}

/* Counts the lists that follow a header, so that nobody reads beyond the request. */
static size_t size_needed(const struct operation *operation, const struct request *request)
{
	u8 count = be32toh(request->header.wr_hi);

	switch (request->bytes[0]) {
	case FW_FLOWC_WR:
		return operation->least_size + count * sizeof(struct fw_flowc_mnemval);
	case FW_RI_RES_WR:
		return operation->least_size + count * sizeof(struct fw_ri_res);
	case FW_TP_WR:
		/* The firmware passes on no more of a CPL message than the header counts. */
		if (sizeof(request->header) + count < operation->least_size)
			return SIZE_MAX;
		return sizeof(request->header) + count;
	}
	return operation->least_size;
}

static void execute(const struct egress *queue, const struct request *request)
{
	bool is_cpl = request->bytes[0] == FW_TP_WR;
	u8 opcode = request->bytes[is_cpl ? sizeof(request->header) : 0];
	const struct operation *operation = &(is_cpl ? messages : requests)[opcode];
	unsigned int status = FW_EIO;

	if (!operation->name) {
		violation("wr-opcode", "%s %#x is not modelled", is_cpl ? "CPL" : "WR", opcode);
		return;
	}
	if (request->size < size_needed(operation, request)) {
		violation("wr-size", "%s is cut short", operation->name);
		return;
	}
	if (!(operation->queues & BIT(queue->kind)))
		violation("wr-queue", "%s on the wrong kind of queue", operation->name);
	describe_request(operation->name, queue, request);

	if (operation->run) {
		operation->run(request);
		return;
	}
	/* The driver could not learn that a request without a reply has failed. */
	if (!(be32toh(request->header.wr_hi) & FW_WR_COMPL_F) ||
	    !fault_due(operation->name, &status))
		status = operation->answer(request);
	work_reply(request, queue->reply_iq, status);
}

void work_queue_rung(struct egress *queue)
{
	struct request request;

	while (egress_peek(queue, &request)) {
		egress_pop(queue, &request);
		egress_report_progress(queue);
		execute(queue, &request);
	}
}
