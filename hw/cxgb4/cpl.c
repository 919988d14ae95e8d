// SPDX-License-Identifier: GPL-2.0
/* Opening and answering TCP connections on T4, T5 and T6. */
#include <linux/ip.h>
#include <linux/tcp.h>
#include <net/ipv6.h>
#include <cxgb4.h>
#include <t4_msg.h>
#include <t4_tcb.h>
#include <t4fw_api.h>

#include "cpl.h"

#define WINDOW_UNIT	1024
/* An open names the queue for its answer above its own id. */
#define ATID_BITS	14

static u32 window_units(const struct cpl_tcp *tcp)
{
	return min_t(u32, tcp->receive_window / WINDOW_UNIT, RCV_BUFSIZ_M);
}

u32 cpl_window_left_over(const struct cpl_tcp *tcp)
{
	return max_t(u32, tcp->receive_window, RCV_BUFSIZ_M * WINDOW_UNIT) -
	       RCV_BUFSIZ_M * WINDOW_UNIT;
}

static __be64 first_options(const struct cpl_tcp *tcp, const struct cpl_way *way)
{
	u64 options = ULP_MODE_V(ULP_MODE_TCPDDP) | DELACK_F | KEEP_ALIVE_F;

	options |= TX_CHAN_V(way->channel) | SMAC_SEL_V(way->source_mac_index);
	options |= L2T_IDX_V(way->l2t_index) | MSS_IDX_V(way->mtu_index);
	options |= RCV_BUFSIZ_V(window_units(tcp)) | WND_SCALE_V(tcp->window_scale);
	options |= DSCP_V(tcp->tos >> 2) | (tcp->no_congestion_control ? NO_CONG_F : 0);
	return cpu_to_be64(options);
}

static __be32 more_options(enum chip_type chip, const struct cpl_tcp *tcp,
			   const struct cpl_way *way)
{
	u32 options = RSS_QUEUE_V(way->receive_queue) | RSS_QUEUE_VALID_F | CCTRL_ECN_V(tcp->ecn);

	options |= (tcp->timestamps ? TSTAMPS_EN_F : 0) | (tcp->sack ? SACK_EN_F : 0);
	options |= tcp->scaling && tcp->window_scale ? WND_SCALE_EN_F : 0;
	/* From T5 on, we choose the first sequence number. */
	options |= is_t4(chip) ? 0 : T5_ISS_F | T5_OPT_2_VALID_F | CONG_CNTRL_V(CONG_ALG_TAHOE);
	return cpu_to_be32(options);
}

/* Returns the length with its padding. */
static size_t put_header(void *buffer, size_t len, u32 flow, u8 opcode, u32 id)
{
	struct cpl_tid_release *start = buffer;

	start->wr.wr_hi = cpu_to_be32(FW_WR_OP_V(FW_TP_WR) |
				      FW_WR_IMMDLEN_V(len - sizeof(start->wr)));
	start->wr.wr_mid = cpu_to_be32(FW_WR_FLOWID_V(flow) | FW_WR_LEN16_V(DIV_ROUND_UP(len, 16)));
	OPCODE_TID(start) = cpu_to_be32(MK_OPCODE_TID(opcode, id));
	return round_up(len, 16);
}

static void *append(void *at, const void *field, size_t size)
{
	return memcpy(at, field, size) + size;
}

/* The six forms of an open differ only in the size of the addresses and in how they end. */
size_t cpl_build_open(void *buffer, enum chip_type chip, u32 atid, const struct cpl_tuple *tuple,
		      const struct cpl_tcp *tcp, const struct cpl_way *way)
{
	bool ipv4 = ipv6_addr_v4mapped(&tuple->local);
	size_t ip_len = ipv4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	__be32 word = cpu_to_be32(is_t4(chip) ? way->filter_tuple : tcp->first_seq);
	__be64 filter = cpu_to_be64(FILTER_TUPLE_V(way->filter_tuple));
	void *at = buffer + offsetof(struct cpl_act_open_req, local_port);
	__be32 opt2 = more_options(chip, tcp, way);
	__be64 opt0 = first_options(tcp, way);

	at = append(at, &tuple->local_port, sizeof(tuple->local_port));
	at = append(at, &tuple->remote_port, sizeof(tuple->remote_port));
	at = append(at, &tuple->local.s6_addr[sizeof(struct in6_addr) - ip_len], ip_len);
	at = append(at, &tuple->remote.s6_addr[sizeof(struct in6_addr) - ip_len], ip_len);
	at = append(at, &opt0, sizeof(opt0));
	at = append(at, &word, sizeof(word));
	at = append(at, &opt2, sizeof(opt2));
	if (!is_t4(chip))
		at = append(at, &filter, sizeof(filter));
	if (is_t6(chip))
		at += sizeof(struct cpl_t6_act_open_req) - sizeof(struct cpl_t5_act_open_req);

	return put_header(buffer, at - buffer, 0, ipv4 ? CPL_ACT_OPEN_REQ : CPL_ACT_OPEN_REQ6,
			  way->receive_queue << ATID_BITS | atid);
}

size_t cpl_build_syn_answer(void *buffer, enum chip_type chip, u32 tid, const struct cpl_tcp *tcp,
			    const struct cpl_way *way)
{
	struct cpl_t5_pass_accept_rpl *answer = buffer;
	size_t len = sizeof(struct cpl_pass_accept_rpl);

	answer->opt0 = first_options(tcp, way);
	answer->opt2 = more_options(chip, tcp, way);
	if (!is_t4(chip)) {
		answer->iss = cpu_to_be32(tcp->first_seq);
		len = sizeof(*answer);
	}
	return put_header(buffer, len, tid, CPL_PASS_ACCEPT_RPL, tid);
}

static bool parse_addresses(const void *header, size_t len, struct cpl_tuple *tuple)
{
	struct ipv6hdr ipv6;
	struct iphdr ipv4;

	if (len < sizeof(ipv4))
		return false;
	memcpy(&ipv4, header, sizeof(ipv4));
	if (ipv4.version == 4) {
		ipv6_addr_set_v4mapped(ipv4.daddr, &tuple->local);
		ipv6_addr_set_v4mapped(ipv4.saddr, &tuple->remote);
		return true;
	}

	if (len < sizeof(ipv6))
		return false;
	memcpy(&ipv6, header, sizeof(ipv6));
	tuple->local = ipv6.daddr;
	tuple->remote = ipv6.saddr;
	return !ipv6_addr_v4mapped(&ipv6.daddr) && !ipv6_addr_v4mapped(&ipv6.saddr);
}

bool cpl_parse_syn(const void *message, size_t len, enum chip_type chip, struct cpl_syn *syn)
{
	const struct cpl_pass_accept_req *request = message;
	u32 lengths = be32_to_cpu(request->hdr_len), ids = be32_to_cpu(request->tos_stid);
	size_t ip_len = is_t6(chip) ? T6_IP_HDR_LEN_G(lengths) : IP_HDR_LEN_G(lengths);
	size_t ip_at = sizeof(*request) +
		       (is_t6(chip) ? T6_ETH_HDR_LEN_G(lengths) : ETH_HDR_LEN_G(lengths));
	struct tcphdr tcp;

	*syn = (struct cpl_syn) {
		.tid = GET_TID(request),
		.listener = PASS_OPEN_TID_G(ids),
		.tos = PASS_OPEN_TOS_G(ids),
		.port = SYN_INTF_G(be16_to_cpu(request->l2info)),
		.mss = be16_to_cpu(request->tcpopt.mss),
		.timestamps = request->tcpopt.tstamp,
		.sack = request->tcpopt.sack,
	};
	if (ip_at + ip_len + sizeof(tcp) > len ||
	    !parse_addresses(message + ip_at, ip_len, &syn->tuple))
		return false;

	memcpy(&tcp, message + ip_at + ip_len, sizeof(tcp));
	syn->tuple.local_port = tcp.dest;
	syn->tuple.remote_port = tcp.source;
	syn->ecn = tcp.ece && tcp.cwr;
	return true;
}

/* The record is one big-endian number, whose words count from its end. */
static u32 tcb_word(const __be64 *tcb, unsigned int number)
{
	return be32_to_cpu(((const __be32 *)tcb)[CPL_TCB_LEN / sizeof(u32) - 1 - number]);
}

u32 cpl_srq_buffer_in(const __be64 *tcb, bool *busy)
{
	*busy = tcb_word(tcb, TCB_T_FLAGS_W + TF_RX_PDU_OUT_S / 32) & BIT(TF_RX_PDU_OUT_S % 32);
	return tcb_word(tcb, TCB_RQ_START_W) >> TCB_RQ_START_S & TCB_RQ_START_M;
}
