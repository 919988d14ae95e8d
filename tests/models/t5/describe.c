// SPDX-License-Identifier: GPL-2.0
#include "describe.h"
#include "layouts.h"

#define PARTS(...) ((const struct layout *const[]){ __VA_ARGS__, NULL })

/* The parts of each message, one after the other. */
static const struct layout *const *const cpl_parts[256] = {
	[CPL_L2T_WRITE_REQ] = PARTS(&cpl_layout, &l2t_layout),
	[CPL_PASS_OPEN_REQ] = PARTS(&open_layout, &opt0_layout, &opt1_layout),
	[CPL_PASS_OPEN_REQ6] = PARTS(&open6_layout, &opt0_layout, &opt1_layout),
	[CPL_CLOSE_LISTSRV_REQ] = PARTS(&cpl_layout, &unlisten_layout),
	[CPL_ACT_OPEN_REQ] = PARTS(&open_layout, &opt0_layout, &iss_layout, &opt2_layout,
				   &filter_layout),
	[CPL_ACT_OPEN_REQ6] = PARTS(&open6_layout, &opt0_layout, &iss_layout, &opt2_layout,
				    &filter_layout),
	[CPL_PASS_ACCEPT_RPL] = PARTS(&cpl_layout, &opt2_layout, &opt0_layout, &iss_layout),
	[CPL_RX_DATA_ACK] = PARTS(&cpl_layout, &ack_layout),
	[CPL_CLOSE_CON_REQ] = PARTS(&cpl_layout),
	[CPL_ABORT_REQ] = PARTS(&cpl_layout, &abort_layout),
	[CPL_ABORT_RPL] = PARTS(&cpl_layout, &abort_layout),
	[CPL_TID_RELEASE] = PARTS(&cpl_layout),
};

/* Returns what follows. */
static const u8 *show(const struct layout *layout, const void *at)
{
	layout_check(layout, at);
	layout_trace(layout, at);
	return (const u8 *)at + layout->size;
}

static void show_data(const u8 *at, const u8 *end)
{
	const struct fw_ri_isgl *list = (const void *)at;

	if (*at == FW_RI_DATA_DSGL) {
		show(&dsgl_layout, at);
		return;
	}
	show(*at == FW_RI_DATA_IMMD ? &immd_layout : &isgl_layout, at);
	for (int i = 0; *at == FW_RI_DATA_ISGL && i < be16toh(list->nsge); i++) {
		const struct fw_ri_sge *sge = &list->sge[i];

		if ((const u8 *)(sge + 1) > end)
			break;
		trace_add("sge%d.stag=%#x sge%d.len=%#x sge%d.to=%#llx", i, be32toh(sge->stag), i,
			  be32toh(sge->len), i, (u64)be64toh(sge->to));
	}
}

static const char *wqe_name(u8 opcode)
{
	static const char *const names[256] = {
		[FW_RI_SEND_WR] = "RI_SEND",
		[FW_RI_RDMA_WRITE_WR] = "RI_RDMA_WRITE",
		[FW_RI_RDMA_WRITE_CMPL_WR] = "RI_RDMA_WRITE_CMPL",
		[FW_RI_RDMA_READ_WR] = "RI_RDMA_READ",
		[FW_RI_RECV_WR] = "RI_RECV",
		[FW_RI_FR_NSMR_WR] = "RI_FR_NSMR",
		[FW_RI_FR_NSMR_TPTE_WR] = "RI_FR_NSMR_TPTE",
		[FW_RI_INV_LSTAG_WR] = "RI_INV_LSTAG",
	};

	return names[opcode] ?: "unknown";
}

static void show_wqe(const u8 *wqe, const u8 *end)
{
	const u8 *body = show(&wqe_layout, wqe);

	switch (wqe[0]) {
	case FW_RI_SEND_WR:
		show_data(show(&send_layout, body), end);
		break;
	case FW_RI_RDMA_WRITE_WR:
		show_data(show(&write_layout, body), end);
		break;
	case FW_RI_RDMA_WRITE_CMPL_WR:
		trace_add("write_cmpl.send_op=%#x", *show(&write_cmpl_layout, body));
		show_data(wqe + offsetof(struct fw_ri_rdma_write_cmpl_wr, u), end);
		break;
	case FW_RI_RDMA_READ_WR:
		show(&read_layout, body);
		break;
	case FW_RI_RECV_WR:
		show_data(body, end);
		break;
	case FW_RI_FR_NSMR_WR:
		show_data(show(&fr_layout, body), end);
		break;
	case FW_RI_FR_NSMR_TPTE_WR:
		show(&tpte_layout, show(&target_layout, body));
		break;
	case FW_RI_INV_LSTAG_WR:
		show(&target_layout, body);
		break;
	}
}

void describe_wqe(u32 qp, const struct request *request)
{
	trace_begin("wqe");
	trace_add("name=%s qp=%#x", wqe_name(request->bytes[0]), qp);
	show_wqe(request->bytes, request->bytes + request->size);
	trace_end();
}

static void show_flow(const struct fw_flowc_wr *wr, u8 count)
{
	static const char *const names[FW_FLOWC_MNEM_MAX + 1] = {
		"pfnvfn", "ch", "port", "iqid", "sndnxt", "rcvnxt", "sndbuf", "mss",
		"txdataplen_max", "tcpstate", "eostate", "schedclass", "dcbprio", "snd_scale",
		"rcv_scale", "uld_mode", "unknown"
	};

	for (const struct fw_flowc_mnemval *at = wr->mnemval; at < wr->mnemval + count; at++)
		trace_add("flowc.%s=%#x", names[min(at->mnemonic, ARRAY_SIZE(names) - 1)],
			  be32toh(at->val));
}

static void show_resources(const struct fw_ri_res_wr *wr, u8 count)
{
	for (const struct fw_ri_res *res = wr->res; res < wr->res + count; res++) {
		u8 type = res->u.cq.restype;

		show(type == FW_RI_RES_TYPE_CQ ? &cq_layout :
		     type == FW_RI_RES_TYPE_SQ ? &sq_layout : &rq_layout, res);
	}
}

static void show_connection(const struct request *request, const u8 *body)
{
	if (*body != FW_RI_TYPE_INIT) {
		show(*body == FW_RI_TYPE_FINI ? &fini_layout : &terminate_layout, body);
		return;
	}
	body = show(&init_layout, body);
	if (*body)
		show_wqe(body, request->bytes + request->size);
}

void describe_request(const char *name, const struct egress *queue, const struct request *request)
{
	const u8 *body = request->bytes + sizeof(request->header);
	u8 opcode = request->bytes[0], count = be32toh(request->header.wr_hi);
	const struct fw_ofld_tx_data_wr *tx = (const void *)request->bytes;

	if (opcode == FW_RI_INIT_WR && *body != FW_RI_TYPE_INIT)
		name = *body == FW_RI_TYPE_FINI ? "RI_FINI" : "RI_TERMINATE";
	trace_begin(opcode == FW_TP_WR ? "cpl" : "wr");
	trace_add("name=%s queue=%s", name, queue->kind == EGRESS_CONTROL ? "control" : "offload");
	show(&wr_layout, request->bytes);

	switch (opcode) {
	case FW_TP_WR:
		for (const struct layout *const *part = cpl_parts[*body]; *part; part++)
			body = show(*part, body);
		break;
	case FW_FLOWC_WR:
		show_flow((const void *)request->bytes, count);
		break;
	case FW_OFLD_TX_DATA_WR:
		show(&tx_layout, &tx->plen);
		trace_bytes("tx.data", body, min(be32toh(tx->plen), request->size - sizeof(*tx)));
		break;
	case FW_ULPTX_WR:
		show(&mem_layout, body);
		break;
	case FW_RI_RES_WR:
		show_resources((const void *)request->bytes, count);
		break;
	case FW_RI_INIT_WR:
		show_connection(request, body);
		break;
	}
	trace_end();
}

void describe_stag(u32 index, const struct fw_ri_tpte *entry)
{
	trace_begin("stag");
	trace_add("name=TPTE index=%#x", index);
	show(&tpte_layout, entry);
	trace_end();
}

void describe_message(u32 iq, const void *cpl)
{
	static const char *const names[256] = {
		[CPL_L2T_WRITE_RPL] = "L2T_WRITE_RPL",
		[CPL_PASS_OPEN_RPL] = "PASS_OPEN_RPL",
		[CPL_CLOSE_LISTSRV_RPL] = "CLOSE_LISTSRV_RPL",
		[CPL_PASS_ACCEPT_REQ] = "PASS_ACCEPT_REQ",
		[CPL_PASS_ESTABLISH] = "PASS_ESTABLISH",
		[CPL_ACT_ESTABLISH] = "ACT_ESTABLISH",
		[CPL_ACT_OPEN_RPL] = "ACT_OPEN_RPL",
		[CPL_RX_DATA] = "RX_DATA",
		[CPL_FW4_ACK] = "FW4_ACK",
		[CPL_PEER_CLOSE] = "PEER_CLOSE",
		[CPL_CLOSE_CON_RPL] = "CLOSE_CON_RPL",
		[CPL_ABORT_REQ_RSS] = "ABORT_REQ_RSS",
		[CPL_ABORT_RPL_RSS] = "ABORT_RPL_RSS",
		[CPL_RDMA_TERMINATE] = "RDMA_TERMINATE",
		[CPL_FW6_MSG] = "FW6_MSG",
	};
	const char *name = names[*(const u8 *)cpl];

	if (name)
		trace("message", "name=%s iq=%u tid=%#x next=%#x", name, iq, TID_G(get_be32(cpl)),
		      get_be32((const u8 *)cpl + 4));
}
