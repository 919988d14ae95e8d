// SPDX-License-Identifier: GPL-2.0
/* The adapter's messages: from the interrupt, through the inbox, to events of a connection. */
#include "command.h"
#include "conn.h"
#include "cq.h"
#include "fault.h"
#include "qp.h"

#include <libcxgb_cm.h>

/* What a response holds of a message, between its RSS header and its control words. */
#define SHORT_MESSAGE_LEN	(64 - sizeof(struct rss_header) - sizeof(struct rsp_ctrl))
/* Only TCP data can be longer, and then it is no MPA frame of ours. */
#define MAX_MESSAGE_LEN		512
#define MAX_RETRIES		2
#define MIN_MSS			128
#define FIRMWARE_STATUS		GENMASK_ULL(15, 8)

static int errno_of(u8 status)
{
	static const struct {
		u8 status;
		u8 errno;
	} known[] = {
		{ CPL_ERR_NONE, 0 },
		{ CPL_ERR_TCAM_FULL, ENOMEM },
		{ CPL_ERR_CONN_EXIST, EADDRINUSE },
		{ CPL_ERR_ARP_MISS, EHOSTUNREACH },
		{ CPL_ERR_CONN_TIMEDOUT, ETIMEDOUT },
		{ CPL_ERR_CONN_RESET, ECONNRESET },
	};

	for (int i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].status == status)
			return -known[i].errno;
	}
	return -EIO;
}

/* Both kinds of "established" say these in the same place. */
static void opened(struct rnic_conn *conn, const void *message, size_t len)
{
	const struct cpl_act_establish *news = message;
	u16 options = be16_to_cpu(news->tcp_opt);
	int mss = conn->rnic->lld.mtus[TCPOPT_MSS_G(options)] - sizeof(struct tcphdr);

	if (conn->state > CONN_ABANDONED)
		return;
	mss -= rnic_family_of(&conn->tuple) == AF_INET ? sizeof(struct iphdr) :
							 sizeof(struct ipv6hdr);
	mss -= TCPOPT_TSTAMP_G(options) ? TCPOLEN_TSTAMP_ALIGNED : 0;
	conn->mss = max(mss, MIN_MSS);
	conn->peers_scale = TCPOPT_SND_WSCALE_G(options);
	conn->next_to_receive = be32_to_cpu(news->rcv_isn);
	conn->next_to_send = be32_to_cpu(news->snd_isn);
	rnic_conn_run(conn, CONN_OPENED);
}

static void open_succeeded(struct rnic *rnic, const void *message, size_t len)
{
	const struct cpl_act_establish *news = message;
	struct rnic_conn *conn = xa_load(&rnic->openings, TID_TID_G(be32_to_cpu(news->tos_atid)));

	if (!conn || !rnic_tid_is_free(rnic, GET_TID(news)))
		return;
	rnic_conn_take_tid(conn, GET_TID(news));
	opened(conn, message, len);
}

static bool failed_before_getting_a_tid(u8 status)
{
	switch (status) {
	case CPL_ERR_CONN_EXIST:
	case CPL_ERR_CONN_EXIST_SYNRECV:
	case CPL_ERR_TCAM_FULL:
	case CPL_ERR_TCAM_MISS:
	case CPL_ERR_TCAM_PARITY:
		return true;
	default:
		return false;
	}
}

static void open_failed(struct rnic *rnic, const void *message, size_t len)
{
	const struct cpl_act_open_rpl *news = message;
	u32 word = be32_to_cpu(news->atid_status);
	struct rnic_conn *conn = xa_load(&rnic->openings, TID_TID_G(AOPEN_ATID_G(word)));
	u8 status = AOPEN_STATUS_G(word);

	/* The adapter only says that it is having to repeat itself. */
	if (!status || cxgb_is_neg_adv(status))
		return;
	if (!failed_before_getting_a_tid(status) && rnic_tid_is_free(rnic, GET_TID(news)))
		cxgb4_remove_tid(rnic->lld.tids, 0, GET_TID(news), AF_INET);
	if (!conn)
		return;

	if (status == CPL_ERR_CONN_EXIST && conn->retries++ < MAX_RETRIES) {
		rnic_conn_run(conn, CONN_OPEN_BUSY);
		return;
	}
	rnic_conn_blame(conn, errno_of(status), status == CPL_ERR_CONN_RESET ?
			"nobody listens there" : "TCP cannot connect");
	rnic_conn_run(conn, CONN_OPEN_FAILED);
}

static void give_up(struct rnic_conn *conn, int status, const char *words)
{
	rnic_conn_blame(conn, status, words);
	rnic_conn_abort(conn);
}

static void hear_reply(struct rnic_conn *conn)
{
	if (conn->reply.reject) {
		/* That is the peer's consumer speaking, and needs no reason from us. */
		conn->status = -ECONNREFUSED;
		rnic_conn_abort(conn);
		return;
	}
	conn->deal = mpa_conclude(&conn->policy, &conn->request, &conn->reply);
	rnic_conn_run(conn, CONN_GOT_REPLY);
}

static void hear_frame(struct rnic_conn *conn, const u8 *bytes, size_t len)
{
	bool is_reply = conn->state == CONN_AWAITING_REPLY;
	struct mpa_frame frame;
	const char *fault;
	int err;

	/* The buffer has a byte more than any frame, so what is cut off here is refused below. */
	len = min(len, sizeof(conn->heard) - conn->heard_len);
	memcpy(conn->heard + conn->heard_len, bytes, len);
	conn->heard_len += len;

	err = mpa_parse(conn->heard, conn->heard_len, is_reply, conn->policy.revision, &frame,
			&fault);
	if (err == -EPROTO) {
		give_up(conn, err, fault);
	} else if (!err && is_reply) {
		conn->reply = frame;
		hear_reply(conn);
	} else if (!err) {
		conn->request = frame;
		rnic_conn_run(conn, CONN_GOT_REQUEST);
	}
}

static void data_came(struct rnic_conn *conn, const void *message, size_t len)
{
	const struct cpl_rx_data *news = message;
	size_t bytes = min_t(size_t, be16_to_cpu(news->len), len - sizeof(*news));

	switch (conn->state) {
	case CONN_AWAITING_REQUEST:
	case CONN_AWAITING_REPLY:
		rnic_conn_return_credits(conn, bytes);
		conn->next_to_receive += bytes;
		hear_frame(conn, message + sizeof(*news), bytes);
		break;
	case CONN_REQUESTED:
	case CONN_STARTING:
		/* Its sequence numbers would be off for the QP. */
		give_up(conn, -EPROTO, "the peer sent data ahead of its turn");
		break;
	case CONN_ESTABLISHED:
		rnic_conn_return_credits(conn, bytes);
		rnic_conn_blame(conn, -EPROTO, "the peer's data is no longer in MPA frames");
		rnic_conn_run(conn, CONN_DISCONNECT);
		break;
	default:
		break;
	}
}

static void fin_came(struct rnic_conn *conn, const void *message, size_t len)
{
	if (conn->state < CONN_STARTING)
		rnic_conn_blame(conn, -ECONNRESET, "the peer closed the connection");
	rnic_conn_run(conn, CONN_FIN);
}

static void fin_acked(struct rnic_conn *conn, const void *message, size_t len)
{
	rnic_conn_run(conn, CONN_FIN_ACKED);
}

static void note_srq_buffer(struct rnic_conn *conn, u32 buffer)
{
	if (buffer && rnic_conn_may_hold_srq_buffer(conn))
		conn->srq_buffer = buffer;
}

static void reset_came(struct rnic_conn *conn, const void *message, size_t len)
{
	u32 word = be32_to_cpu(((const struct cpl_abort_req_rss6 *)message)->srqidx_status);
	u8 status = ABORT_RSS_STATUS_G(word);

	if (cxgb_is_neg_adv(status))
		return;
	if (status == CPL_ERR_CONN_RESET && conn->state == CONN_AWAITING_REPLY &&
	    conn->policy.revision > 1) {
		conn->policy.revision = 1;
		rnic_conn_run(conn, CONN_RESET_BY_OLD_PEER);
		return;
	}

	/* A peer that has turned us down, or whom we have, may well end by a reset. */
	if (conn->state <= CONN_ESTABLISHED)
		rnic_conn_blame(conn, -ECONNRESET, status == CPL_ERR_CONN_RESET ?
				"the peer reset the connection" : "TCP gave up on the peer");
	conn->status = conn->status ?: -ECONNRESET;
	note_srq_buffer(conn, ABORT_RSS_SRQIDX_G(word));
	if (rnic_conn_may_hold_srq_buffer(conn) && !conn->srq_buffer &&
	    conn->state < CONN_SALVAGING)
		rnic_conn_run(conn, CONN_RESET_WITH_SRQ);
	else
		rnic_conn_run(conn, CONN_RESET);
}

static void abort_done(struct rnic_conn *conn, const void *message, size_t len)
{
	u32 word = be32_to_cpu(((const struct cpl_abort_rpl_rss6 *)message)->srqidx_status);

	note_srq_buffer(conn, ABORT_RSS_SRQIDX_G(word));
	rnic_conn_run(conn, CONN_ABORTED);
}

static void tcb_came(struct rnic_conn *conn, const void *message, size_t len)
{
	bool busy;
	u32 buffer = cpl_srq_buffer_in(message + sizeof(struct cpl_get_tcb_rpl), &busy);

	if (conn->state != CONN_SALVAGING && conn->state != CONN_SALVAGING_RESET)
		return;
	if (busy && conn->retries++ < MAX_RETRIES) {
		rnic_conn_act(conn, DO_SALVAGE);
		return;
	}
	note_srq_buffer(conn, busy ? 0 : buffer);
	rnic_conn_run(conn, CONN_SALVAGED);
}

static void terminate_came(struct rnic_conn *conn, const void *message, size_t len)
{
	give_up(conn, -ECONNRESET, "the peer sent a TERMINATE: it found fault with a message");
}

static int status_of(const struct cpl_fw6_msg *news)
{
	return -(int)FIELD_GET(FIRMWARE_STATUS, be64_to_cpu(news->data[0]));
}

static u64 cookie_of(const struct cpl_fw6_msg *news)
{
	return (__force u64)news->data[1];
}

static void firmware_answered(struct rnic *rnic, const struct cpl_fw6_msg *news)
{
	struct rnic_conn *conn = xa_load(&rnic->conns, lower_32_bits(cookie_of(news)));
	bool objecting;

	if (!conn || conn->cookie != cookie_of(news))
		return;
	conn->cookie = 0;
	objecting = conn->state < CONN_ESTABLISHED && conn->deal.objection;

	if (status_of(news)) {
		give_up(conn, status_of(news), "the firmware refuses");
	} else if (objecting) {
		rnic_conn_blame(conn, -ENOMEM, conn->deal.objection == MPA_OBJECT_TO_IRD ?
				"the peer's ORD is above c4iw_max_read_depth" :
				"the peer does not take our p2p_type");
		conn->terminate = TERMINATE_MPA(conn->deal.objection);
		rnic_conn_run(conn, CONN_FIRMWARE_DONE_OBJECTING);
	} else {
		rnic_conn_run(conn, CONN_FIRMWARE_DONE);
	}
}

static void firmware_spoke(struct rnic *rnic, const void *message, size_t len)
{
	const struct cpl_fw6_msg *news = message;
	struct rnic_cqe report = {};

	if (news->type == FW6_TYPE_WR_RPL) {
		firmware_answered(rnic, news);
	} else if (news->type == FW6_TYPE_CQE) {
		memcpy(&report, news->data, sizeof(news->data));
		rnic_qp_fault(rnic, &report);
	}
}

/* A message is about the connection that it names, or else its handler finds out. */
static const struct kind {
	size_t len;
	void (*of_conn)(struct rnic_conn *conn, const void *message, size_t len);
	void (*of_adapter)(struct rnic *rnic, const void *message, size_t len);
} kinds[U8_MAX + 1] = {
	[CPL_PASS_ACCEPT_REQ] = { sizeof(struct cpl_pass_accept_req), NULL, rnic_hear_syn },
	[CPL_ACT_ESTABLISH] = { sizeof(struct cpl_act_establish), NULL, open_succeeded },
	[CPL_ACT_OPEN_RPL] = { sizeof(struct cpl_act_open_rpl), NULL, open_failed },
	[CPL_FW6_MSG] = { sizeof(struct cpl_fw6_msg), NULL, firmware_spoke },
	[CPL_PASS_ESTABLISH] = { sizeof(struct cpl_pass_establish), opened },
	[CPL_RX_DATA] = { sizeof(struct cpl_rx_data), data_came },
	[CPL_PEER_CLOSE] = { sizeof(union opcode_tid), fin_came },
	[CPL_CLOSE_CON_RPL] = { sizeof(union opcode_tid), fin_acked },
	[CPL_ABORT_REQ_RSS] = { sizeof(struct cpl_abort_req_rss6), reset_came },
	[CPL_ABORT_RPL_RSS] = { sizeof(struct cpl_abort_rpl_rss6), abort_done },
	[CPL_ABORT_RPL] = { sizeof(struct cpl_abort_rpl_rss6), abort_done },
	[CPL_RDMA_TERMINATE] = { sizeof(union opcode_tid), terminate_came },
	[CPL_GET_TCB_RPL] = { sizeof(struct cpl_get_tcb_rpl) + CPL_TCB_LEN, tcb_came },
};

static void read_message(struct rnic *rnic, const struct sk_buff *skb)
{
	const union opcode_tid *start = (const void *)skb->data;
	const struct kind *kind = &kinds[start->opcode];
	struct rnic_conn *conn;

	guard(mutex)(&rnic->lock);
	if (rnic->dead)
		return;
	if (kind->of_adapter) {
		kind->of_adapter(rnic, skb->data, skb->len);
		return;
	}
	conn = xa_load(&rnic->conns, TID_G(be32_to_cpu(start->opcode_tid)));
	if (conn)
		kind->of_conn(conn, skb->data, skb->len);
}

void rnic_read_inbox(struct work_struct *work)
{
	struct rnic *rnic = container_of(work, struct rnic, inbox_work);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&rnic->inbox))) {
		read_message(rnic, skb);
		consume_skb(skb);
		cond_resched();
	}
}

/* Whoever waits for a command must not have to wait for the inbox too. */
static bool answers_command(struct rnic *rnic, const void *message)
{
	const struct cpl_pass_open_rpl *listener = message;
	const struct cpl_fw6_msg *news = message;

	if (news->opcode == CPL_PASS_OPEN_RPL || news->opcode == CPL_CLOSE_LISTSRV_RPL) {
		rnic_command_answer(rnic, COOKIE_OF_LISTENER | GET_TID(listener),
				    errno_of(listener->status));
		return true;
	}
	if (news->opcode != CPL_FW6_MSG || news->type != FW6_TYPE_WR_RPL ||
	    cookie_of(news) & COOKIE_OF_CONNECTION)
		return false;
	if (cookie_of(news))
		rnic_command_answer(rnic, cookie_of(news), status_of(news));
	return true;
}

/* All buffers but the last are ours, and that one stays cxgb4's. */
static void drop_buffers(const struct pkt_gl *buffers)
{
	for (unsigned int i = 0; buffers && i + 1 < buffers->nfrags; i++)
		put_page(buffers->frags[i].page);
}

static struct sk_buff *copy_message(const __be64 *response, const struct pkt_gl *buffers)
{
	struct sk_buff *skb = alloc_skb(MAX_MESSAGE_LEN, GFP_ATOMIC);

	if (skb && !buffers)
		skb_put_data(skb, response + 1, SHORT_MESSAGE_LEN);
	for (unsigned int i = 0; skb && buffers && i < buffers->nfrags; i++) {
		const struct page_frag *part = &buffers->frags[i];

		skb_put_data(skb, page_address(part->page) + part->offset,
			     min_t(size_t, part->size, MAX_MESSAGE_LEN - skb->len));
	}
	return skb;
}

/* From cxgb4's interrupt; @rnic may be NULL. After an error, it brings the message again. */
int rnic_receive(struct rnic *rnic, const __be64 *response, const struct pkt_gl *buffers)
{
	u8 opcode = *(const u8 *)response;
	struct sk_buff *skb;

	if (buffers == CXGB4_MSG_AN) {
		const struct rsp_ctrl *notice = (const struct rsp_ctrl *)response;

		if (rnic)
			rnic_cq_interrupt(rnic, be32_to_cpu(notice->pldbuflen_qid));
		return 0;
	}
	if (rnic && !buffers && answers_command(rnic, response + 1))
		return 0;

	/* The other kinds acknowledge our own messages, and tell us nothing. */
	if (rnic && kinds[opcode].len) {
		/* The inbox always empties, since its reader waits for no answer. */
		if (skb_queue_len_lockless(&rnic->inbox) >= RNIC_INBOX_MAX)
			return -ENOBUFS;
		skb = copy_message(response, buffers);
		if (!skb)
			return -ENOMEM;
		if (skb->len >= kinds[opcode].len && skb->data[0] == opcode) {
			skb_queue_tail(&rnic->inbox, skb);
			queue_work(rnic_workqueue, &rnic->inbox_work);
		} else {
			kfree_skb(skb);
		}
	}
	drop_buffers(buffers);
	return 0;
}
