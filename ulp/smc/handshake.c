// SPDX-License-Identifier: GPL-2.0
/**
 * DOC: The SMC handshake
 *
 * ::
 *
 *	client                                  server
 *	------                                  ------
 *	CONNECT        -- Proposal -->          PROPOSAL
 *	                                        GROUP
 *	ACCEPT         <-- Accept ---           SERVER_RKEY
 *	CLIENT_RKEY    --- Confirm -->          CONFIRM
 *
 *	and on first contact, over RoCE:
 *
 *	LINK_REQUEST   <-- CONFIRM LINK -->     LINK_REPLY
 *
 * A side may send a Decline in place of its next message, and both then stay
 * on TCP. Only the side whose turn it is ever does: two Declines that crossed
 * would reach the programs as data. A side that waits in vain fails instead.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/utsname.h>
#include <net/tcp.h>

#include "clc.h"
#include "conn.h"
#include "eid.h"
#include "handshake.h"

/* A Linux peer does its handshakes one at a time, so its answer can be long in coming. */
#define PEER_TIME	(30 * HZ)
/* It waits 6 s for our Accept or Confirm, and as a client 5 s for the link's outcome. */
#define GROUP_TIME	(2 * HZ)
#define RKEY_TIME	(3 * HZ)
#define LINK_TIME	(4 * HZ)

#define DEFAULT_BUFFER	SZ_64K

enum step {
	STEP_CONNECT,
	STEP_ACCEPT,
	STEP_CLIENT_RKEY,
	STEP_LINK_REQUEST,

	STEP_PROPOSAL,
	STEP_GROUP,
	STEP_SERVER_RKEY,
	STEP_CONFIRM,
	STEP_LINK_REPLY,

	STEP_DONE,
};

struct smc_handshake {
	enum smc_role role;
	struct sock *sk;
	struct socket *tcp;
	struct delayed_work *work;
	enum step step;
	unsigned long deadline;

	u8 version;			/* of our Decline */
	bool first_contact;
	bool rmb_disclosed;		/* the peer may be writing to it */
	bool tcp_ended;
	struct smc_eid eid;
	struct smc_terms terms;
	struct smc_group_key key;
	struct smc_endpoint peer;
	struct smc_hop hop;
	struct smc_group *group;
	struct smc_conn *conn;
	wait_queue_entry_t group_events;
	struct smc_buf *awaited;	/* read by on_group_event() */

	struct smc_clc in;
	struct smc_clc out;
	size_t received;
	u8 rx[SMC_CLC_MAX_LEN];
	u8 tx[SMC_CLC_MAX_LEN];
};

/*
 * A step returns the next one, -EAGAIN to be run again after an event, another
 * negative errno to fail, or an enum smc_reason to stay on TCP.
 */
static bool is_reason(int result)
{
	return result > STEP_DONE;
}

static bool has_expired(const struct smc_handshake *hs)
{
	return time_is_before_eq_jiffies(hs->deadline);
}

static int send_clc(struct smc_handshake *hs)
{
	struct kvec vec = { .iov_base = hs->tx, .iov_len = smc_clc_build(&hs->out, hs->tx) };
	struct msghdr msg = { .msg_flags = MSG_DONTWAIT | MSG_NOSIGNAL };
	struct sock *tcp = hs->tcp->sk;
	int sent;

	/* The send queue is all but empty, so a short write means that memory is. */
	sent = kernel_sendmsg(hs->tcp, &msg, &vec, 1, vec.iov_len);
	if (sent != vec.iov_len)
		return sent < 0 && sent != -EAGAIN ? -ECONNRESET : -ENOBUFS;

	if (tcp_sk(tcp)->nonagle & TCP_NAGLE_CORK) {
		tcp_sock_set_cork(tcp, false);
		tcp_sock_set_cork(tcp, true);
	}
	return 0;
}

static struct smc_clc *begin_clc(struct smc_handshake *hs, enum smc_clc_type type)
{
	memset(&hs->out, 0, sizeof(hs->out));
	hs->out.type = type;
	hs->out.version = hs->version;
	return &hs->out;
}

/* Never reads past @len: what follows a Decline belongs to the program. */
static int receive_up_to(struct smc_handshake *hs, size_t len)
{
	while (hs->received < len) {
		struct kvec vec = {
			.iov_base = hs->rx + hs->received,
			.iov_len = len - hs->received,
		};
		struct msghdr msg = {};
		int got = kernel_recvmsg(hs->tcp, &msg, &vec, 1, vec.iov_len, MSG_DONTWAIT);

		if (!got)
			hs->tcp_ended = true;
		if (got <= 0)
			return got ?: -ECONNRESET;
		hs->received += got;
	}
	return 0;
}

static int receive_clc(struct smc_handshake *hs, enum smc_clc_type expected)
{
	int len, ret;

	ret = receive_up_to(hs, SMC_CLC_HEADER_LEN);
	if (ret)
		return ret;
	len = smc_clc_length(hs->rx);
	ret = len < 0 ? len : receive_up_to(hs, len) ?: smc_clc_parse(hs->rx, len, &hs->in);
	if (ret)
		return ret;

	hs->received = 0;
	if (hs->in.type == SMC_CLC_DECLINE)
		return SMC_REASON_PEER_DECLINED;
	return hs->in.type == expected ? 0 : -EPROTO;
}

static int send_offer(struct smc_handshake *hs, enum smc_clc_type type)
{
	struct smc_clc_offer *offer = &begin_clc(hs, type)->offer;
	const char *hostname = init_utsname()->nodename;
	int ret = smc_channel_describe(hs->conn, &offer->end, &offer->rmbe);

	if (ret)
		return ret;
	offer->first_contact = hs->first_contact;
	smc_system_id(offer->peer_id);
	offer->eid = hs->eid;
	offer->routed = hs->hop.routed;
	offer->terms = hs->terms;
	memcpy_and_pad(offer->hostname, sizeof(offer->hostname), hostname,
		       strnlen(hostname, sizeof(offer->hostname)), ' ');

	hs->rmb_disclosed = true;
	return send_clc(hs);
}

static int on_group_event(wait_queue_entry_t *entry, unsigned int mode, int flags, void *about)
{
	struct smc_handshake *hs = container_of(entry, struct smc_handshake, group_events);

	if (!about || about == READ_ONCE(hs->awaited))
		mod_delayed_work(smc_wq, hs->work, 0);
	return 0;
}

/* Returns 0 or a reason. Without @may_create, only an existing group will do. */
static int join_group(struct smc_handshake *hs, struct smc_group_request *request, bool may_create)
{
	struct smc_path path = {};
	struct smc_group *group;

	if (smc_path_get(hs->tcp->sk, SMC_V2, &path))
		return SMC_REASON_NO_ROCE_DEVICE;

	request->net = sock_net(hs->sk);
	request->role = hs->role;
	request->key = hs->key;
	request->terms = hs->terms;
	request->path = &path;
	request->peer = hs->peer;
	request->may_create = may_create;
	group = smc_group_join(request, &hs->first_contact);
	smc_path_put(&path);

	if (group == ERR_PTR(-ENOENT) && !may_create)
		return SMC_REASON_OUT_OF_SYNC;
	if (IS_ERR(group))
		return group == ERR_PTR(-ENOMEM) ? SMC_REASON_MEMORY : SMC_REASON_LINK_SETUP;
	hs->group = group;
	add_wait_queue(&group->events, &hs->group_events);
	return 0;
}

/* Gives up the connection if there is one, and the place in the group with it. */
static void leave_group(struct smc_handshake *hs)
{
	if (!hs->group)
		return;
	remove_wait_queue(&hs->group->events, &hs->group_events);
	if (hs->first_contact)
		smc_group_fail(hs->group, SMC_FAULT_FIRST_CONTACT);

	if (!hs->conn) {
		smc_group_leave(hs->group);
	} else if (hs->rmb_disclosed) {
		smc_conn_close(hs->conn, true);
		smc_conn_orphan(hs->conn);
	} else {
		smc_conn_discard(hs->conn);
	}
	hs->group = NULL;
	hs->conn = NULL;
}

/* The socket layer doubles what the program asks for, to allow for overhead that we lack. */
static u32 buffer_size(const struct sock *sk, int set_by_user, int size)
{
	return sk->sk_userlocks & set_by_user ? size / 2 : DEFAULT_BUFFER;
}

static int create_conn(struct smc_handshake *hs)
{
	struct sock *sk = hs->sk;
	struct smc_conn *conn;

	conn = smc_conn_create(hs->group, buffer_size(sk, SOCK_SNDBUF_LOCK, sk->sk_sndbuf),
			       buffer_size(sk, SOCK_RCVBUF_LOCK, sk->sk_rcvbuf));
	if (IS_ERR(conn))
		return conn == ERR_PTR(-ENOMEM) ? SMC_REASON_MEMORY : SMC_REASON_NO_ACTIVE_LINK;

	hs->conn = conn;
	WRITE_ONCE(hs->awaited, conn->rmb);
	return 0;
}

/* RoCE would carry in the clear what the administrator wants encrypted. */
static bool uses_ipsec(struct sock *tcp)
{
	struct dst_entry *dst;

	guard(rcu)();
	dst = __sk_dst_get(tcp);
	return dst && dst_xfrm(dst);
}

/* Checks that RoCE can take this connection's way, and notes our GID and MAC address on it. */
static int find_local_end(struct smc_handshake *hs, struct smc_endpoint *local, bool route)
{
	struct smc_path path;
	int ret;

	if (uses_ipsec(hs->tcp->sk))
		return SMC_REASON_IPSEC;
	if (smc_path_get(hs->tcp->sk, SMC_V2, &path))
		return SMC_REASON_NO_DEVICE;
	local->gid = path.gid->gid;
	memcpy(local->mac, path.mac, ETH_ALEN);
	ret = route ? smc_path_first_hop(sock_net(hs->sk), &path, &hs->peer.gid, &hs->hop) : 0;
	smc_path_put(&path);
	return ret;
}

static int connect_group(struct smc_handshake *hs, const struct smc_endpoint *peer)
{
	struct smc_group_peer about = { .eid = hs->eid, .routed = hs->hop.routed };

	return smc_group_connect(hs->group, peer, &hs->hop, &about) ? SMC_REASON_LINK_SETUP : 0;
}

static int step_connect(struct smc_handshake *hs)
{
	struct smc_clc_proposal *proposal = &begin_clc(hs, SMC_CLC_PROPOSAL)->proposal;
	struct sock *tcp = hs->tcp->sk;
	struct smc_endpoint local;
	int state, ret;
	bool offered;

	lock_sock(tcp);
	state = tcp->sk_state;
	offered = tcp_sk(tcp)->syn_smc;
	release_sock(tcp);
	if (state == TCP_SYN_SENT || state == TCP_SYN_RECV)
		return -EAGAIN;
	if (state == TCP_CLOSE)
		return sock_error(tcp) ?: -ECONNABORTED;
	if (!offered)
		return SMC_REASON_PEER_NO_SMC;

	smc_eids_get(sock_net(tcp), &proposal->eids);
	ret = proposal->eids.count ? find_local_end(hs, &local, false) : SMC_REASON_NO_DEVICE;
	if (ret)
		return ret;
	smc_system_id(proposal->peer_id);
	proposal->gid = local.gid;
	memcpy(proposal->mac, local.mac, ETH_ALEN);
	proposal->terms.release = SMC_RELEASE;
	proposal->terms.max_conns = SMC_GROUP_MAX_CONNS;
	proposal->terms.max_links = SMC_GROUP_MAX_LINKS;
	return send_clc(hs) ?: STEP_ACCEPT;
}

static int start_group(struct smc_handshake *hs, const struct smc_clc_offer *accept)
{
	struct smc_group_request request = {};
	struct smc_endpoint local;
	int ret;

	hs->terms = accept->terms;
	ret = find_local_end(hs, &local, true);
	if (ret)
		return ret;
	if (accept->routed && !hs->hop.routed)
		return SMC_REASON_NOT_ROUTED;
	ret = join_group(hs, &request, true);
	if (ret)
		return ret;
	return connect_group(hs, &accept->end);
}

static int step_accept(struct smc_handshake *hs)
{
	const struct smc_clc_offer *accept = &hs->in.offer;
	struct smc_group_request request = { .may_share = true };
	int ret;

	ret = smc_clc_check_offer(accept);
	if (ret)
		return ret;
	if (!smc_eids_find(&hs->out.proposal.eids, &accept->eid))
		return SMC_REASON_NO_DEVICE;

	hs->eid = accept->eid;
	memcpy(hs->key.peer_id, accept->peer_id, SMC_PEER_ID_LEN);
	hs->peer = accept->end;
	ret = accept->first_contact ? start_group(hs, accept) : join_group(hs, &request, false);
	if (!ret)
		ret = create_conn(hs);
	if (ret)
		return ret;
	return smc_channel_set_peer(hs->conn, &accept->end, &accept->rmbe) ?: STEP_CLIENT_RKEY;
}

static int step_client_rkey(struct smc_handshake *hs)
{
	return smc_channel_announce(hs->conn) ?: send_offer(hs, SMC_CLC_CONFIRM) ?:
	       hs->first_contact ? STEP_LINK_REQUEST : STEP_DONE;
}

/* If the link fails here, it is the server's turn to decline. */
static int step_link_request(struct smc_handshake *hs)
{
	return smc_group_confirm(hs->group) ?: STEP_DONE;
}

static int agree_on_eid(struct smc_handshake *hs, const struct smc_eids *proposed)
{
	struct smc_eids ours;

	smc_eids_get(sock_net(hs->sk), &ours);
	for (unsigned int i = 0; i < proposed->count; i++) {
		if (smc_eids_find(&ours, &proposed->eid[i])) {
			hs->eid = proposed->eid[i];
			return 0;
		}
	}
	return SMC_REASON_NO_DEVICE;
}

static int step_proposal(struct smc_handshake *hs)
{
	const struct smc_clc_proposal *proposal = &hs->in.proposal;
	struct smc_endpoint local;

	hs->version = min(hs->in.version, SMC_V2);
	memcpy(hs->key.peer_id, proposal->peer_id, SMC_PEER_ID_LEN);
	hs->peer.gid = proposal->gid;
	ipv6_addr_set_v4mapped(hs->tcp->sk->sk_daddr, &hs->key.client_addr);

	return smc_clc_check_proposal(proposal, &hs->terms) ?:
	       agree_on_eid(hs, &proposal->eids) ?:
	       find_local_end(hs, &local, true) ?:
	       STEP_GROUP;
}

/*
 * A burst from one client shares a group by waiting for the first contact among
 * them. If that fails or stalls, the next becomes a first contact itself.
 */
static int step_group(struct smc_handshake *hs)
{
	for (;;) {
		struct smc_group_request request = {
			.may_share = true,
			.may_await = !has_expired(hs),
		};
		int ret = hs->group ? 0 : join_group(hs, &request, true);

		if (ret)
			return ret;
		if (hs->first_contact || smc_group_is_active(hs->group))
			return create_conn(hs) ?: STEP_SERVER_RKEY;
		if (request.may_await && !smc_group_has_failed(hs->group))
			return -EAGAIN;
		leave_group(hs);
	}
}

static int step_server_rkey(struct smc_handshake *hs)
{
	return smc_channel_announce(hs->conn) ?: send_offer(hs, SMC_CLC_ACCEPT) ?: STEP_CONFIRM;
}

static int check_first_confirm(struct smc_handshake *hs, const struct smc_clc_offer *confirm)
{
	if (confirm->terms.release != hs->terms.release)
		return SMC_REASON_RELEASE;
	if (confirm->terms.max_conns != hs->terms.max_conns)
		return SMC_REASON_MAX_CONNS;
	return connect_group(hs, &confirm->end);
}

static int step_confirm(struct smc_handshake *hs)
{
	const struct smc_clc_offer *confirm = &hs->in.offer;
	int ret = smc_clc_check_offer(confirm);

	if (!confirm->smcr_v2 || confirm->first_contact != hs->first_contact)
		return -EPROTO;

	if (!hs->first_contact) {
		/* The client has moved to RDMA already, so it is too late to decline. */
		if (ret || smc_channel_set_peer(hs->conn, &confirm->end, &confirm->rmbe))
			return -EPROTO;
		return STEP_DONE;
	}

	if (!ret)
		ret = check_first_confirm(hs, confirm) ?:
		      smc_channel_set_peer(hs->conn, &confirm->end, &confirm->rmbe);
	if (ret)
		return ret;
	smc_group_request_confirmation(hs->group);
	return STEP_LINK_REPLY;
}

static int step_link_reply(struct smc_handshake *hs)
{
	int ret = smc_group_confirm(hs->group);

	if (ret == -EAGAIN && smc_group_has_failed(hs->group))
		return SMC_REASON_LINK_TIMEOUT;
	/* A client that has replied has moved to RDMA. */
	if (ret)
		return is_reason(ret) ? -EPROTO : ret;
	return STEP_DONE;
}

static const struct {
	int (*run)(struct smc_handshake *hs);
	enum smc_clc_type needs;	/* before it can run */
	bool may_be_declined;		/* while it waits for something else */
	unsigned long time;		/* 0 leaves the limit to TCP */
	int timeout_result;
} steps[] = {
	[STEP_CONNECT] = { step_connect },
	[STEP_ACCEPT] = { step_accept, SMC_CLC_ACCEPT, false, PEER_TIME, -ETIMEDOUT },
	[STEP_CLIENT_RKEY] = { step_client_rkey, 0, false, RKEY_TIME, SMC_REASON_REGISTER },
	[STEP_LINK_REQUEST] = { step_link_request, 0, true, PEER_TIME, -ETIMEDOUT },

	[STEP_PROPOSAL] = { step_proposal, SMC_CLC_PROPOSAL, false, PEER_TIME, -ETIMEDOUT },
	[STEP_GROUP] = { step_group, 0, false, GROUP_TIME, -EAGAIN },
	[STEP_SERVER_RKEY] = { step_server_rkey, 0, false, RKEY_TIME, SMC_REASON_REGISTER },
	[STEP_CONFIRM] = { step_confirm, SMC_CLC_CONFIRM, false, PEER_TIME, -ETIMEDOUT },
	[STEP_LINK_REPLY] = { step_link_reply, 0, true, LINK_TIME, SMC_REASON_LINK_TIMEOUT },

	[STEP_DONE] = {},
};

static int run_step(struct smc_handshake *hs)
{
	typeof(*steps) *step = &steps[hs->step];
	int ret = step->needs ? receive_clc(hs, step->needs) : 0;

	if (!ret)
		ret = step->run(hs);
	if (ret == -EAGAIN && step->may_be_declined) {
		ret = receive_clc(hs, SMC_CLC_DECLINE);
		/* A peer that has finished may close, and its FIN may overtake its reply. */
		if (hs->tcp_ended)
			ret = -EAGAIN;
	}
	if (ret == -EAGAIN && step->time && has_expired(hs))
		return step->timeout_result;
	return ret;
}

static void enter_step(struct smc_handshake *hs, enum step step)
{
	hs->step = step;
	hs->deadline = jiffies + steps[step].time;
}

static int stay_on_tcp(struct smc_handshake *hs, enum smc_reason reason,
		       struct smc_outcome *outcome)
{
	struct smc_clc_decline *decline;

	outcome->why.reason = reason;
	if (reason == SMC_REASON_PEER_NO_SMC)
		return 0;
	if (reason == SMC_REASON_PEER_DECLINED) {
		outcome->why.peer_reason = hs->in.decline.reason;
		hs->rmb_disclosed = false;
		if (hs->in.decline.out_of_sync && hs->group)
			smc_group_fail(hs->group, SMC_FAULT_OUT_OF_SYNC);
		return 0;
	}
	/* It may have sent data over a link that we gave up: an empty stream would hide that. */
	if (hs->tcp_ended)
		return -ECONNRESET;

	decline = &begin_clc(hs, SMC_CLC_DECLINE)->decline;
	decline->reason = reason;
	decline->out_of_sync = reason == SMC_REASON_OUT_OF_SYNC;
	smc_system_id(decline->peer_id);
	return send_clc(hs);
}

static void log_malformed(const struct sock *tcp)
{
#if IS_ENABLED(CONFIG_IPV6)
	pr_info_ratelimited("handshake with %pI6c fails: its message is malformed or misplaced\n",
			    &tcp->sk_v6_daddr);
#else
	pr_info_ratelimited("handshake with %pI4 fails: its message is malformed or misplaced\n",
			    &tcp->sk_daddr);
#endif
}

/**
 * smc_handshake_run() - Take the handshake as far as it goes without waiting
 * @hs: the handshake
 * @outcome: zeroed by the caller
 *
 * Return: -EAGAIN if it is to be run again when its work item fires; 0 if
 * @outcome is filled in; or the error with which the connection fails.
 */
int smc_handshake_run(struct smc_handshake *hs, struct smc_outcome *outcome)
{
	sock_owned_by_me(hs->sk);

	while (hs->step != STEP_DONE) {
		int ret = run_step(hs);

		if (ret == -EAGAIN && steps[hs->step].time)
			queue_delayed_work(smc_wq, hs->work,
					   max_t(long, hs->deadline - jiffies, 0));
		if (ret == -EPROTO)
			log_malformed(hs->tcp->sk);
		if (ret < 0)
			return ret;
		if (is_reason(ret))
			return stay_on_tcp(hs, ret, outcome);
		enter_step(hs, ret);
	}

	remove_wait_queue(&hs->group->events, &hs->group_events);
	hs->group = NULL;
	outcome->conn = hs->conn;
	return 0;
}

/* @work is queued on LLC events and time-outs. The caller queues it on TCP's events. */
struct smc_handshake *smc_handshake_alloc(enum smc_role role, struct sock *sk, struct socket *tcp,
					  struct delayed_work *work)
{
	struct smc_handshake *hs = kzalloc(sizeof(*hs), GFP_KERNEL);

	if (!hs)
		return NULL;
	hs->role = role;
	hs->sk = sk;
	hs->tcp = tcp;
	hs->work = work;
	hs->version = SMC_V2;
	init_waitqueue_func_entry(&hs->group_events, on_group_event);
	enter_step(hs, role == SMC_CLIENT ? STEP_CONNECT : STEP_PROPOSAL);
	return hs;
}

/* At any point, finished or not. */
void smc_handshake_free(struct smc_handshake *hs)
{
	if (hs)
		leave_group(hs);
	kfree(hs);
}
