// SPDX-License-Identifier: GPL-2.0
/*
 * Fields have the names that Linux's headers give them. One called "unset" covers
 * reserved bytes that the stock driver or library sends as it finds them.
 */
#include "layouts.h"

#define MEMBER(type, name, size) { #name, BYTES(offsetof(struct type, name), size) }
#define INIT(name, size) MEMBER(fw_ri_init, name, size)

/* @width bits of the word of @size bits at @byte. */
#define SHIFTED(size, byte, shift, width) \
	(BITS_OF(size, byte, 0, 0) - BITS_AT(shift, 0) + ((width) - 1) * (1 - BITS_AT(1, 0)))
#define PART(size, byte, prefix, name, width) \
	{ #name, SHIFTED(size, byte, prefix##name##_S, width) }
#define OPTION(size, name, width) { #name, SHIFTED(size, 0, name##_S, width) }
#define RES(size, byte, name, width) PART(size, byte, FW_RI_RES_WR_, name, width)
#define TPTE(byte, name, width) PART(32, byte, FW_RI_TPTE_, name, width)

static const struct field wr_fields[] = {
	PART(32, 0, FW_WR_, OP, 8), PART(32, 0, FW_WR_, COMPL, 1), { "count", BITS32(0, 8, 0) },
	PART(32, 4, FW_WR_, EQUIQ, 1), PART(32, 4, FW_WR_, EQUEQ, 1),
	PART(32, 4, FW_WR_, FLOWID, 20), PART(32, 4, FW_WR_, LEN16, 8), {}
};

const struct layout wr_layout = { "wr", 8, wr_fields };

/* CPL messages, from their first byte. */

static const struct field open_fields[] = {
	{ "opcode", BYTES(0, 1) }, { "tid", BYTES(1, 3) }, { "local_port", BYTES(4, 2) },
	{ "peer_port", BYTES(6, 2) }, { "local_ip", BYTES(8, 4) }, { "peer_ip", BYTES(12, 4) }, {}
};

const struct layout open_layout = { "open", 16, open_fields };

static const struct field open6_fields[] = {
	{ "opcode", BYTES(0, 1) }, { "tid", BYTES(1, 3) }, { "local_port", BYTES(4, 2) },
	{ "peer_port", BYTES(6, 2) }, { "local_ip", BYTES(8, 16) }, { "peer_ip", BYTES(24, 16) },
	{}
};

const struct layout open6_layout = { "open6", 40, open6_fields };

static const struct field cpl_fields[] = {
	{ "opcode", BYTES(0, 1) }, { "tid", BYTES(1, 3) }, {}
};

const struct layout cpl_layout = { "cpl", 4, cpl_fields };

static const struct field opt0_fields[] = {
	OPTION(64, TX_CHAN, 2), OPTION(64, NO_CONG, 1), OPTION(64, DELACK, 1),
	OPTION(64, ULP_MODE, 4), OPTION(64, RCV_BUFSIZ, 10), OPTION(64, DSCP, 6),
	OPTION(64, SMAC_SEL, 8), OPTION(64, L2T_IDX, 12), OPTION(64, TCAM_BYPASS, 1),
	OPTION(64, NAGLE, 1), OPTION(64, WND_SCALE, 4), OPTION(64, KEEP_ALIVE, 1),
	OPTION(64, MSS_IDX, 4), {}
};

const struct layout opt0_layout = { "opt0", 8, opt0_fields };

static const struct field opt1_fields[] = {
	OPTION(64, SYN_RSS_ENABLE, 1), OPTION(64, SYN_RSS_QUEUE, 10), OPTION(64, CONN_POLICY, 2),
	{}
};

const struct layout opt1_layout = { "opt1", 8, opt1_fields };

static const struct field opt2_fields[] = {
	OPTION(32, RSS_QUEUE, 10), OPTION(32, RSS_QUEUE_VALID, 1),
	OPTION(32, RX_COALESCE_VALID, 1), OPTION(32, RX_COALESCE, 2), OPTION(32, CONG_CNTRL, 2),
	OPTION(32, PACE, 2), OPTION(32, T5_ISS, 1), OPTION(32, RX_FC_DISABLE, 1),
	OPTION(32, RX_FC_VALID, 1), OPTION(32, TX_QUEUE, 3), OPTION(32, RX_CHANNEL, 1),
	OPTION(32, CCTRL_ECN, 1), OPTION(32, WND_SCALE_EN, 1), OPTION(32, TSTAMPS_EN, 1),
	OPTION(32, SACK_EN, 1), OPTION(32, T5_OPT_2_VALID, 1), {}
};

const struct layout opt2_layout = { "opt2", 4, opt2_fields };

static const struct field iss_fields[] = {
	{ "high", BITS32(0, 31, 3) }, { "low", BITS32(0, 2, 0) }, {}
};

const struct layout iss_layout = { "iss", 4, iss_fields };

static const struct field filter_fields[] = {
	OPTION(64, FILTER_TUPLE, 40), {}
};

const struct layout filter_layout = { "filter", 8, filter_fields };

static const struct field unlisten_fields[] = {
	OPTION(16, NO_REPLY, 1), OPTION(16, LISTSVR_IPV6, 1), OPTION(16, QUEUENO, 10), {}
};

const struct layout unlisten_layout = { "unlisten", 2, unlisten_fields };

static const struct field abort_fields[] = {
	{ "cmd", BYTES(5, 1) }, {}
};

const struct layout abort_layout = { "abort", 12, abort_fields };

static const struct field ack_fields[] = {
	PART(32, 0, RX_, CREDITS, 26), PART(32, 0, RX_, FORCE_ACK, 1),
	PART(32, 0, RX_, DACK_MODE, 2), PART(32, 0, RX_, DACK_CHANGE, 1), {}
};

const struct layout ack_layout = { "ack", 4, ack_fields };

static const struct field l2t_fields[] = {
	PART(16, 0, L2T_W_, NOREPLY, 1), PART(16, 0, L2T_W_, PORT, 4), { "index", BYTES(2, 2) },
	{ "vlan", BYTES(4, 2) }, { "mac", BYTES(6, 6) }, {}
};

const struct layout l2t_layout = { "l2t", 12, l2t_fields };

static const struct field tx_fields[] = {
	{ "plen", BYTES(0, 4) }, PART(32, 4, FW_OFLD_TX_DATA_WR_, ALIGNPLD, 1),
	PART(32, 4, FW_OFLD_TX_DATA_WR_, SHOVE, 1), PART(32, 4, FW_OFLD_TX_DATA_WR_, FLUSH, 1),
	PART(32, 4, FW_OFLD_TX_DATA_WR_, MORE, 1), {}
};

const struct layout tx_layout = { "tx", 8, tx_fields };

static const struct field mem_fields[] = {
	PART(32, 0, ULPTX_, CMD, 8), PART(32, 0, T5_ULP_MEMIO_, IMM, 1),
	PART(32, 0, T5_ULP_MEMIO_, ORDER, 1), PART(32, 0, T5_ULP_MEMIO_, FID, 11),
	{ "len16", BITS32(4, 7, 0) }, { "dlen", BITS32(8, 7, 0) }, { "addr", BITS32(12, 26, 0) },
	{}
};

const struct layout mem_layout = { "mem", 16, mem_fields };

static const struct field work_queue_fields[] = {
	MEMBER(fw_ri_res_sqrq, restype, 1), MEMBER(fw_ri_res_sqrq, op, 1),
	MEMBER(fw_ri_res_sqrq, eqid, 4), RES(32, 16, FETCHSZM, 1), RES(32, 16, STATUSPGNS, 1),
	RES(32, 16, STATUSPGRO, 1), RES(32, 16, FETCHNS, 1), RES(32, 16, FETCHRO, 1),
	RES(32, 16, HOSTFCMODE, 2), RES(32, 16, CPRIO, 1), RES(32, 16, ONCHIP, 1),
	RES(32, 16, PCIECHN, 2), RES(32, 16, IQID, 16), RES(32, 20, DCAEN, 1),
	RES(32, 20, DCACPU, 5), RES(32, 20, FBMIN, 3), RES(32, 20, FBMAX, 3),
	RES(32, 20, CIDXFTHRESHO, 1), RES(32, 20, CIDXFTHRESH, 3), RES(32, 20, EQSIZE, 16),
	MEMBER(fw_ri_res_sqrq, eqaddr, 8), {}
};

const struct layout sq_layout = { "sq", sizeof(struct fw_ri_res), work_queue_fields };
const struct layout rq_layout = { "rq", sizeof(struct fw_ri_res), work_queue_fields };

static const struct field cq_fields[] = {
	MEMBER(fw_ri_res_cq, restype, 1), MEMBER(fw_ri_res_cq, op, 1),
	MEMBER(fw_ri_res_cq, iqid, 4), RES(32, 16, IQANDST, 1), RES(32, 16, IQANUS, 1),
	RES(32, 16, IQANUD, 2), RES(32, 16, IQANDSTINDEX, 12), RES(16, 20, IQDROPRSS, 1),
	RES(16, 20, IQGTSMODE, 1), RES(16, 20, IQPCIECH, 2), RES(16, 20, IQDCAEN, 1),
	RES(16, 20, IQDCACPU, 5), RES(16, 20, IQINTCNTTHRESH, 2), RES(16, 20, IQO, 1),
	RES(16, 20, IQCPRIO, 1), RES(16, 20, IQESIZE, 2), MEMBER(fw_ri_res_cq, iqsize, 2),
	MEMBER(fw_ri_res_cq, iqaddr, 8), RES(32, 32, IQNS, 1), RES(32, 32, IQRO, 1), {}
};

const struct layout cq_layout = { "cq", sizeof(struct fw_ri_res), cq_fields };

static const struct field init_fields[] = {
	INIT(type, 1), PART(8, 1, FW_RI_WR_, MPAREQBIT, 1), PART(8, 1, FW_RI_WR_, P2PTYPE, 4),
	INIT(mpa_attrs, 1), INIT(qp_caps, 1), INIT(nrqe, 2), INIT(pdid, 4), INIT(qpid, 4),
	INIT(sq_eqid, 4), INIT(rq_eqid, 4), INIT(scqid, 4), INIT(rcqid, 4), INIT(ord_max, 4),
	INIT(ird_max, 4), INIT(iss, 4), INIT(irs, 4), INIT(hwrqsize, 4), INIT(hwrqaddr, 4), {}
};

const struct layout init_layout = { "init", offsetof(struct fw_ri_init, u), init_fields };

static const struct field fini_fields[] = {
	MEMBER(fw_ri_fini, type, 1), {}
};

const struct layout fini_layout = { "fini", sizeof(struct fw_ri_fini), fini_fields };

static const struct field terminate_fields[] = {
	MEMBER(fw_ri_terminate, type, 1), MEMBER(fw_ri_terminate, immdlen, 4),
	{ "layer", BITS8(8, 7, 4) }, { "etype", BITS8(8, 3, 0) }, { "ecode", BYTES(9, 1) },
	{ "rest", BYTES(10, 38) }, {}
};

const struct layout terminate_layout = {
	"terminate", sizeof(struct fw_ri_terminate), terminate_fields
};

static const struct field tpte_fields[] = {
	TPTE(0, VALID, 1), TPTE(0, STAGKEY, 8), TPTE(0, STAGSTATE, 1), TPTE(0, STAGTYPE, 2),
	TPTE(0, PDID, 20), TPTE(4, PERM, 4), TPTE(4, REMINVDIS, 1), TPTE(4, ADDRTYPE, 1),
	TPTE(4, MWBINDEN, 1), TPTE(4, PS, 5), TPTE(4, QPID, 20), TPTE(8, NOSNOOP, 1),
	TPTE(8, PBLADDR, 29), MEMBER(fw_ri_tpte, len_lo, 4), { "va", BYTES(16, 8) },
	TPTE(24, DCA, 5), MEMBER(fw_ri_tpte, len_hi, 4), {}
};

const struct layout tpte_layout = { "tpte", sizeof(struct fw_ri_tpte), tpte_fields };

/* The requests of send and receive queues. All but the first begin after the common header. */

static const struct field wqe_fields[] = {
	MEMBER(fw_ri_send_wr, opcode, 1), MEMBER(fw_ri_send_wr, flags, 1),
	MEMBER(fw_ri_send_wr, wrid, 2), MEMBER(fw_ri_send_wr, len16, 1), {}
};

const struct layout wqe_layout = { "wqe", 8, wqe_fields };

static const struct field send_fields[] = {
	PART(32, 0, FW_RI_SEND_WR_, SENDOP, 4), { "stag_inv", BYTES(4, 4) },
	{ "plen", BYTES(8, 4) }, {}
};

const struct layout send_layout = { "send", 24, send_fields };

static const struct field write_fields[] = {
	{ "unset", BYTES(0, 8) }, { "plen", BYTES(8, 4) }, { "stag_sink", BYTES(12, 4) },
	{ "to_sink", BYTES(16, 8) }, {}
};

const struct layout write_layout = { "write", 24, write_fields };

static const struct field write_cmpl_fields[] = {
	{ "flags_send", BYTES(1, 1) }, { "wrid_send", BYTES(2, 2) }, { "stag_inv", BYTES(4, 4) },
	{ "plen", BYTES(8, 4) }, { "stag_sink", BYTES(12, 4) }, { "to_sink", BYTES(16, 8) }, {}
};

const struct layout write_cmpl_layout = { "write_cmpl", 24, write_cmpl_fields };

static const struct field read_fields[] = {
	{ "stag_sink", BYTES(8, 4) }, { "to_sink", BYTES(12, 8) }, { "plen", BYTES(20, 4) },
	{ "stag_src", BYTES(24, 4) }, { "to_src", BYTES(28, 8) }, {}
};

const struct layout read_layout = { "read", 40, read_fields };

static const struct field fr_fields[] = {
	{ "qpbinde_to_dcacpu", BYTES(0, 1) }, { "pgsz_shift", BITS8(1, 4, 0) },
	{ "addr_type", BITS8(2, 0, 0) }, { "mem_perms", BITS8(3, 3, 0) }, { "stag", BYTES(4, 4) },
	{ "len", BYTES(8, 8) }, { "va", BYTES(16, 8) }, {}
};

const struct layout fr_layout = { "fr", 24, fr_fields };

static const struct field target_fields[] = {
	{ "stag", BYTES(4, 4) }, {}
};

const struct layout target_layout = { "target", 8, target_fields };

static const struct field immd_fields[] = {
	MEMBER(fw_ri_immd, op, 1), MEMBER(fw_ri_immd, immdlen, 4), {}
};

const struct layout immd_layout = { "immd", 8, immd_fields };

static const struct field isgl_fields[] = {
	MEMBER(fw_ri_isgl, op, 1), MEMBER(fw_ri_isgl, nsge, 2), {}
};

const struct layout isgl_layout = { "isgl", 8, isgl_fields };

static const struct field dsgl_fields[] = {
	MEMBER(fw_ri_dsgl, op, 1), MEMBER(fw_ri_dsgl, nsge, 2), MEMBER(fw_ri_dsgl, len0, 4),
	MEMBER(fw_ri_dsgl, addr0, 8), {}
};

const struct layout dsgl_layout = { "dsgl", 16, dsgl_fields };
