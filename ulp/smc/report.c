// SPDX-License-Identifier: GPL-2.0

#include <linux/sock_diag.h>

#include "cdc.h"
#include "conn.h"
#include "report.h"
#include "socket.h"

static void report_addresses(const struct sock *tcp, struct inet_diag_sockid *id)
{
	id->idiag_sport = inet_sk(tcp)->inet_sport;
	id->idiag_dport = tcp->sk_dport;
	id->idiag_if = READ_ONCE(tcp->sk_bound_dev_if);
#if IS_ENABLED(CONFIG_IPV6)
	if (tcp->sk_family == AF_INET6) {
		memcpy(id->idiag_src, &tcp->sk_v6_rcv_saddr, sizeof(id->idiag_src));
		memcpy(id->idiag_dst, &tcp->sk_v6_daddr, sizeof(id->idiag_dst));
		return;
	}
#endif
	id->idiag_src[0] = tcp->sk_rcv_saddr;
	id->idiag_dst[0] = tcp->sk_daddr;
}

static struct smc_diag_cursor cursor(u64 pos, u32 ring_size)
{
	struct smc_cursor at = smc_cursor_at(pos, ring_size);

	return (struct smc_diag_cursor) { .wrap = at.wrap, .count = at.offset };
}

static void report_link(const struct smc_link *link, struct smc_diag_linkinfo *info)
{
	struct smc_link_info about;

	smc_link_describe(link, &about);
	info->link_id = about.id;
	info->ibport = about.port;
	strscpy(info->ibname, about.device, sizeof(info->ibname));
	snprintf(info->gid, sizeof(info->gid), "%pI6", &about.gid);
	snprintf(info->peer_gid, sizeof(info->peer_gid), "%pI6", &about.peer_gid);
}

static void report_conn(struct smc_conn *conn, struct smc_report *report)
{
	const struct smc_counts *count = &conn->count;
	struct smc_diag_conninfo *info = &report->conn;

	guard(spinlock_bh)(&conn->lock);
	report->msg.diag_state = smc_conn_state(conn);
	report->msg.diag_shutdown = smc_conn_shutdown_mask(conn);
	if (!conn->chan.link)
		return;

	report->has_link = true;
	report->group.role = conn->group->role;
	report_link(conn->chan.link, &report->group.lnk[0]);

	info->token = conn->token;
	info->sndbuf_size = conn->sndbuf->size;
	info->rmbe_size = conn->rmb->size;
	info->peer_rmbe_size = smc_buf_size(conn->peer.size_code);
	/* Here rx and tx are the direction of the CDC message that carries the cursor. */
	info->rx_prod = cursor(count->rx_arrived, info->rmbe_size);
	info->rx_cons = cursor(count->tx_consumed, info->peer_rmbe_size);
	info->tx_prod = cursor(count->tx_posted, info->peer_rmbe_size);
	info->tx_cons = cursor(count->rx_read, info->rmbe_size);
	info->rx_conn_state_flags = smc_end_to_flags(conn->peer_end);
	info->tx_conn_state_flags = smc_end_to_flags(conn->told);
	info->tx_prep = cursor(count->tx_queued, info->sndbuf_size);
	info->tx_sent = cursor(count->tx_posted, info->sndbuf_size);
	info->tx_fin = cursor(count->tx_delivered, info->sndbuf_size);
}

static void report_sock(struct smc_sock *smc, struct smc_report *report)
{
	struct smc_diag_msg *msg = &report->msg;
	struct sock *tcp = smc->tcp->sk;

	memset(report, 0, sizeof(*report));
	report->uid = smc->sk.sk_uid;
	msg->diag_family = AF_SMC;
	msg->diag_mode = SMC_DIAG_MODE_SMCR;
	msg->diag_inode = sock_i_ino(&smc->sk);
	sock_diag_save_cookie(&smc->sk, msg->id.idiag_cookie);
	report_addresses(tcp, &msg->id);

	switch (smc_phase(smc)) {
	case SMC_PHASE_IDLE:
		report->why.cause = READ_ONCE(smc->why.cause);
		fallthrough;
	case SMC_PHASE_HANDSHAKE:
		msg->diag_state = SMC_INIT;
		break;
	case SMC_PHASE_LISTEN:
		msg->diag_state = SMC_LISTEN;
		break;
	case SMC_PHASE_RDMA:
		report_conn(smc->conn, report);
		break;
	case SMC_PHASE_TCP:
		msg->diag_state = READ_ONCE(tcp->sk_state) == TCP_CLOSE ? SMC_CLOSED : SMC_ACTIVE;
		msg->diag_mode = SMC_DIAG_MODE_FALLBACK_TCP;
		msg->diag_shutdown = READ_ONCE(tcp->sk_shutdown);
		report->why = smc->why;
		break;
	}
}

/**
 * smc_report_next() - Describe a namespace's next socket
 * @net: the namespace
 * @id: where to start looking; set to the id of the socket found
 * @report: the description
 *
 * Return: false if there is no socket from @id on.
 */
bool smc_report_next(const struct net *net, unsigned long *id, struct smc_report *report)
{
	struct xarray *sockets = &smc_net(net)->sockets;
	struct smc_sock *smc;

	/* A socket leaves the table before any of it is taken apart. */
	xa_lock(sockets);
	smc = xa_find(sockets, id, ULONG_MAX, XA_PRESENT);
	if (smc)
		report_sock(smc, report);
	xa_unlock(sockets);
	return smc;
}
EXPORT_SYMBOL_NS_GPL(smc_report_next, SMC_INTERNAL);

/* The buffers of the connections that programs hold. */
void smc_report_buffers(const struct net *net, u64 *send_bytes, u64 *receive_bytes)
{
	struct smc_report report;

	*send_bytes = 0;
	*receive_bytes = 0;
	for (unsigned long id = 0; smc_report_next(net, &id, &report); id++) {
		*send_bytes += report.conn.sndbuf_size;
		*receive_bytes += report.conn.rmbe_size;
		cond_resched();
	}
}
