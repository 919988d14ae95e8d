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
 *
 * Some servers and proxies echo TCP options that they do not know. To them our
 * Proposal is the program's data, so that connection is spoilt. If a server has
 * never sent us a CLC message and does not now, the client resets the connection
 * and makes another without the option: REDIAL.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/utsname.h>
#include <net/tcp.h>

#include "clc_tcp.h"
#include "conn.h"
#include "handshake.h"
#include "history.h"
#include "means.h"
#include "stats.h"
#include "sysctl.h"

/* A Linux peer does its handshakes one at a time, so its answer can be long in coming. */
#define PEER_TIME	(30 * HZ)
/* For the Accept of a server that may not speak SMC at all. */
#define STRANGER_TIME	(4 * HZ)
/* Linux waits 6 s for our Accept or Confirm, and as a client 5 s for the link's outcome. */
#define GROUP_TIME	(2 * HZ)
#define RKEY_TIME	(3 * HZ)
/* A Linux client gives up on its link after about 3 s, and our Decline must be there before. */
#define LINK_TIME	(2 * HZ)

#define ROOMY_CONNS	4
#define ROOMY_SNDBUF	(2 * SMC_DEFAULT_BUFFER)	/* all that SO_SNDBUF reports */
#define ROOMY_RMB	SZ_256K

/* A step returns the next one, -EAGAIN to be run again after an event, or an errno to fail. */
enum step {
	STEP_CONNECT = 1,
	STEP_ACCEPT,
	STEP_CLIENT_RKEY,
	STEP_LINK_REQUEST,
	STEP_REDIAL,

	STEP_PROPOSAL,
	STEP_GROUP,
	STEP_SERVER_RKEY,
	STEP_CONFIRM,
	STEP_LINK_REPLY,

	STEP_DECLINE,
	STEP_ON_TCP,
	STEP_ON_RDMA,
};

struct smc_handshake {
	enum smc_role role;
	struct sock *sk;
	struct sock *tcp;
	struct delayed_work *work;
	enum step step;
	unsigned long deadline;
	struct smc_fallback why;

	struct sockaddr_storage server;	/* to redial */
	int server_len;
	bool patient;			/* the wait for the Accept has been prolonged */

	u8 decline_version;
	bool first_contact;
	bool rmb_disclosed;		/* the peer may be writing to it */
	struct smc_choice choice;
	struct smc_group_request request;
	struct smc_hop hop;
	struct smc_group *group;
	struct smc_conn *conn;
	wait_queue_entry_t group_events;
	struct smc_buf *awaited;	/* read by on_group_event() */

	struct smc_means means;
	struct smc_clc in;
	struct smc_clc out;
	struct smc_clc_tcp io;
};

/* Padded with spaces. */
void smc_hostname(u8 name[SMC_MAX_HOSTNAME_LEN])
{
	const char *node = init_utsname()->nodename;

	memcpy_and_pad(name, SMC_MAX_HOSTNAME_LEN, node, strnlen(node, SMC_MAX_HOSTNAME_LEN), ' ');
}

static bool has_expired(const struct smc_handshake *hs)
{
	return time_is_before_eq_jiffies(hs->deadline);
}

/* Returns 0 for SMC_CAUSE_NONE, so that checks can be chained. */
static int decline(struct smc_handshake *hs, enum smc_cause cause)
{
	hs->why = smc_fallback_for(cause);
	return cause ? STEP_DECLINE : 0;
}

static int fail(struct smc_handshake *hs, enum smc_cause cause, int error)
{
	hs->why = (struct smc_fallback) { .cause = cause };
	return error;
}

/* Takes the result of a call to the channel or the group. */
static int heed(struct smc_handshake *hs, int result)
{
	switch (result) {
	case 0:
	case -EAGAIN:
		return result;
	case -EPROTO:
		return fail(hs, SMC_CAUSE_CONTRADICTION, result);
	case SMC_REASON_REGISTER:
		return decline(hs, SMC_CAUSE_RKEY);
	case SMC_REASON_PEER_BUFFER:
		return decline(hs, SMC_CAUSE_PEER_BUFFER);
	case SMC_REASON_EYE_CATCHER:
		return decline(hs, SMC_CAUSE_EYE_CATCHER);
	case -ENOMEM:
		return decline(hs, SMC_CAUSE_MEMORY);
	default:
		return decline(hs, SMC_CAUSE_GROUP_ENDED);
	}
}

/* Once the peer has moved to RDMA it would not read a Decline. */
static int too_late(struct smc_handshake *hs, int result)
{
	return result == STEP_DECLINE ? fail(hs, hs->why.cause, -EPROTO) : result;
}

static struct smc_clc *begin_clc(struct smc_handshake *hs, enum smc_clc_type type, u8 version)
{
	memset(&hs->out, 0, sizeof(hs->out));
	hs->out.type = type;
	hs->out.version = version;
	return &hs->out;
}

static int send_clc(struct smc_handshake *hs)
{
	int ret = smc_clc_send(&hs->io, &hs->out);

	return ret ? fail(hs, ret == -ENOBUFS ? SMC_CAUSE_MEMORY : SMC_CAUSE_PEER_GONE, ret) : 0;
}

static struct smc_fallback declined_by_peer(const struct smc_clc_decline *decline)
{
	struct smc_fallback why = smc_fallback_for(SMC_CAUSE_PEER_DECLINED);

	why.peer_reason = decline->reason;
	why.peer_cause = decline->cause;
	return why;
}

static int take_decline(struct smc_handshake *hs)
{
	hs->why = declined_by_peer(&hs->in.decline);
	hs->rmb_disclosed = false;
	if (hs->in.decline.out_of_sync && hs->group)
		smc_group_fail(hs->group, SMC_FAULT_OUT_OF_SYNC);
	return STEP_ON_TCP;
}

static int receive_clc(struct smc_handshake *hs, enum smc_clc_type expected)
{
	int ret = smc_clc_receive(&hs->io, &hs->in);

	if (ret == -EAGAIN)
		return ret;
	if (ret == -EPROTO || ret == -EILSEQ)
		return fail(hs, SMC_CAUSE_MALFORMED, -EPROTO);
	if (ret)
		return fail(hs, SMC_CAUSE_PEER_GONE, ret);
	if (hs->in.type != expected && hs->in.type != SMC_CLC_DECLINE)
		return fail(hs, SMC_CAUSE_MISPLACED, -EPROTO);

	if (hs->role == SMC_CLIENT)
		smc_history_note_speaker(hs->tcp);
	return hs->in.type == SMC_CLC_DECLINE ? take_decline(hs) : 0;
}

/* While the link is confirmed over RoCE, only a Decline can come over TCP. */
static int watch_for_decline(struct smc_handshake *hs)
{
	int ret = receive_clc(hs, SMC_CLC_DECLINE);

	/* A peer that has finished may close, and its FIN may overtake its reply. */
	return hs->io.ended ? -EAGAIN : ret;
}

static int send_offer(struct smc_handshake *hs, enum smc_clc_type type)
{
	struct smc_clc_offer *offer = &begin_clc(hs, type, hs->choice.version)->offer;
	int ret = heed(hs, smc_channel_describe(hs->conn, &offer->end, &offer->rmbe));

	if (ret)
		return ret;
	offer->version = hs->choice.version;
	offer->first_contact = hs->first_contact;
	offer->terms = hs->choice.terms;
	offer->eid = hs->choice.eid;
	offer->routed = hs->hop.routed;
	smc_system_id(offer->peer_id);
	smc_hostname(offer->hostname);
	if (type == SMC_CLC_CONFIRM && offer->first_contact && offer->version == SMC_V2)
		offer->nr_gids = smc_group_local_gids(hs->group, offer->gids);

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

static enum smc_cause why_no_group(long error)
{
	switch (error) {
	case -ENOENT:
		return SMC_CAUSE_UNKNOWN_GROUP;
	case -ENOLINK:
		return SMC_CAUSE_UNKNOWN_LINK;
	case -EDQUOT:
		return SMC_CAUSE_TOO_MANY_GROUPS;
	case -ENOMEM:
		return SMC_CAUSE_MEMORY;
	default:
		return SMC_CAUSE_QUEUE_PAIR;
	}
}

/* The one that hs->request asks for. Puts @path. */
static int join_group(struct smc_handshake *hs, struct smc_path *path)
{
	struct smc_group_request *request = &hs->request;
	struct smc_group *group;

	request->net = sock_net(hs->sk);
	request->role = hs->role;
	request->terms = hs->choice.terms;
	request->path = path;
	group = smc_group_join(request, &hs->first_contact);
	smc_path_put(path);
	if (IS_ERR(group))
		return decline(hs, why_no_group(PTR_ERR(group)));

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
	} else if (hs->rmb_disclosed && !hs->first_contact) {
		/* A new group goes whole, and an abort would overtake our Decline. */
		smc_conn_close(hs->conn, true);
		smc_conn_orphan(hs->conn);
	} else {
		smc_conn_discard(hs->conn);
	}
	hs->group = NULL;
	hs->conn = NULL;
}

static int connect_group(struct smc_handshake *hs, const struct smc_clc_offer *theirs)
{
	struct smc_group_peer about = {
		.eid = hs->choice.eid,
		.os = theirs->os,
		.routed = hs->hop.routed,
	};

	memcpy(about.hostname, theirs->hostname, sizeof(about.hostname));
	if (smc_group_connect(hs->group, &theirs->end, &hs->hop, &about))
		return decline(hs, SMC_CAUSE_QUEUE_PAIR);
	return 0;
}

/*
 * In the default size a sender and its receiver take turns, and a buffer cannot
 * grow later as TCP's does. So the first few connections of a group get more.
 */
static u32 buffer_size(const struct smc_handshake *hs, int option, u8 lock, u32 roomy)
{
	/* The socket layer doubles the sizes, to allow for overhead that we lack. */
	u32 size = option / 2;

	if (size != SMC_DEFAULT_BUFFER || hs->sk->sk_userlocks & lock ||
	    READ_ONCE(hs->group->members) > ROOMY_CONNS)
		return size;
	return roomy;
}

static int create_conn(struct smc_handshake *hs)
{
	struct sock *sk = hs->sk;
	struct smc_conn *conn;

	conn = smc_conn_create(hs->group,
			       buffer_size(hs, sk->sk_sndbuf, SOCK_SNDBUF_LOCK, ROOMY_SNDBUF),
			       buffer_size(hs, sk->sk_rcvbuf, SOCK_RCVBUF_LOCK, ROOMY_RMB));
	if (IS_ERR(conn))
		return decline(hs, conn == ERR_PTR(-ENOMEM) ? SMC_CAUSE_MEMORY :
							      SMC_CAUSE_GROUP_ENDED);
	hs->conn = conn;
	WRITE_ONCE(hs->awaited, conn->rmb);
	return 0;
}

static int set_peer(struct smc_handshake *hs, const struct smc_clc_offer *theirs)
{
	return heed(hs, smc_channel_set_peer(hs->conn, &theirs->end, &theirs->rmbe));
}

static int await_rkey(struct smc_handshake *hs)
{
	int ret = heed(hs, smc_channel_announce(hs->conn));

	return ret == -EAGAIN && has_expired(hs) ? decline(hs, SMC_CAUSE_RKEY) : ret;
}

/* Returns 0 once TCP has connected. */
static int await_tcp(struct smc_handshake *hs, bool *offered)
{
	int state;

	lock_sock(hs->tcp);
	state = hs->tcp->sk_state;
	*offered = tcp_sk(hs->tcp)->syn_smc;
	release_sock(hs->tcp);
	if (state == TCP_SYN_SENT || state == TCP_SYN_RECV)
		return -EAGAIN;
	return state == TCP_CLOSE ? sock_error(hs->tcp) ?: -ECONNABORTED : 0;
}

static int step_connect(struct smc_handshake *hs)
{
	struct smc_clc_proposal *proposal = &begin_clc(hs, SMC_CLC_PROPOSAL, SMC_V2)->proposal;
	bool offered;
	int ret;

	ret = await_tcp(hs, &offered);
	if (ret)
		return ret;
	if (!offered) {
		hs->why = smc_fallback_for(SMC_CAUSE_PEER_NO_SMC);
		return STEP_ON_TCP;
	}
	if (smc_uses_ipsec(hs->tcp))
		return decline(hs, SMC_CAUSE_IPSEC);

	smc_means_of_client(hs->tcp, &hs->means, proposal);
	hs->why = smc_choose_proposal(&hs->means, proposal);
	if (hs->why.cause)
		return STEP_DECLINE;
	smc_system_id(proposal->peer_id);
	hs->server_len = kernel_getpeername(hs->io.sock, (struct sockaddr *)&hs->server);
	return send_clc(hs) ?: STEP_ACCEPT;
}

static int redial(struct smc_handshake *hs, enum smc_cause cause)
{
	struct sockaddr nowhere = { .sa_family = AF_UNSPEC };
	int ret;

	kernel_connect(hs->io.sock, &nowhere, sizeof(nowhere), 0);
	sock_error(hs->tcp);
	lock_sock(hs->tcp);
	tcp_sk(hs->tcp)->syn_smc = 0;
	release_sock(hs->tcp);

	hs->why = smc_fallback_for(cause);
	ret = kernel_connect(hs->io.sock, (struct sockaddr *)&hs->server, hs->server_len,
			     O_NONBLOCK);
	return ret && ret != -EINPROGRESS ? ret : STEP_REDIAL;
}

static int step_redial(struct smc_handshake *hs)
{
	bool offered;

	return await_tcp(hs, &offered) ?: STEP_ON_TCP;
}

/* Whether what went wrong with the Accept is just what a server without SMC would do. */
static bool smells_foreign(const struct smc_handshake *hs)
{
	switch (hs->why.cause) {
	case SMC_CAUSE_MALFORMED:
		return !smc_clc_may_begin(hs->io.rx, hs->io.received);
	case SMC_CAUSE_MISPLACED:
		return hs->in.type == SMC_CLC_PROPOSAL;
	case SMC_CAUSE_PEER_GONE:
		return !hs->io.received;
	default:
		return false;
	}
}

static bool is_stranger(const struct smc_handshake *hs)
{
	return hs->server_len > 0 && !smc_history_knows_speaker(hs->tcp);
}

static int receive_accept(struct smc_handshake *hs)
{
	int ret = receive_clc(hs, SMC_CLC_ACCEPT);

	if (ret != -EAGAIN)
		return ret < 0 && smells_foreign(hs) && is_stranger(hs) ?
		       redial(hs, SMC_CAUSE_ECHO_FOREIGN) : ret;
	if (!has_expired(hs))
		return ret;
	if (hs->patient)
		return fail(hs, SMC_CAUSE_PEER_SILENT, -ETIMEDOUT);
	/* Silence means nothing while TCP has not got the Proposal across. */
	if (is_stranger(hs) && !hs->io.received && !READ_ONCE(hs->tcp->sk_wmem_queued))
		return redial(hs, SMC_CAUSE_ECHO_SILENT);
	hs->patient = true;
	hs->deadline += PEER_TIME - STRANGER_TIME;
	return ret;
}

/* The server will connect to the GID that we proposed, by the way that it has named. */
static enum smc_cause check_first_path(struct smc_handshake *hs, const struct smc_path *path)
{
	const struct smc_clc_proposal *proposal = &hs->out.proposal;
	const struct smc_clc_offer *accept = &hs->in.offer;
	const union ib_gid *gid = accept->version == SMC_V1 ? &proposal->v1_gid : &proposal->v2_gid;

	if (memcmp(&path->gid->gid, gid, sizeof(*gid)))
		return SMC_CAUSE_PORT_DOWN;
	if (smc_path_first_hop(sock_net(hs->sk), path, &accept->end.gid, &hs->hop))
		return SMC_CAUSE_NO_ROUTE;
	return accept->routed && !hs->hop.routed ? SMC_CAUSE_NOT_ROUTED : SMC_CAUSE_NONE;
}

static int join_servers_group(struct smc_handshake *hs, const struct smc_clc_offer *accept)
{
	struct smc_path path = {};
	enum smc_cause cause;

	cause = smc_means_path(hs->tcp, accept->version, &path);
	if (!cause && accept->first_contact)
		cause = check_first_path(hs, &path);
	if (cause) {
		smc_path_put(&path);
		return decline(hs, cause);
	}

	memcpy(hs->request.key.peer_id, accept->peer_id, SMC_PEER_ID_LEN);
	hs->request.peer = accept->end;
	hs->request.may_create = accept->first_contact;
	hs->request.may_share = !accept->first_contact;
	return join_group(hs, &path) ?: accept->first_contact ? connect_group(hs, accept) : 0;
}

static int step_accept(struct smc_handshake *hs)
{
	const struct smc_clc_offer *accept = &hs->in.offer;
	int ret = receive_accept(hs);

	if (ret)
		return ret;
	hs->decline_version = min(hs->in.version, SMC_V2);
	hs->choice.version = accept->version;
	hs->choice.terms = accept->terms;
	hs->choice.eid = accept->eid;
	return decline(hs, smc_judge_accept(&hs->out.proposal, accept)) ?:
	       join_servers_group(hs, accept) ?: create_conn(hs) ?: set_peer(hs, accept) ?:
	       STEP_CLIENT_RKEY;
}

static int step_client_rkey(struct smc_handshake *hs)
{
	return await_rkey(hs) ?: send_offer(hs, SMC_CLC_CONFIRM) ?:
	       hs->first_contact ? STEP_LINK_REQUEST : STEP_ON_RDMA;
}

static int unless_expired(struct smc_handshake *hs, int result)
{
	return result == -EAGAIN && has_expired(hs) ? fail(hs, SMC_CAUSE_PEER_SILENT, -ETIMEDOUT) :
						      result;
}

/* If the link fails here, it is the server's turn to decline. */
static int step_link_request(struct smc_handshake *hs)
{
	int ret = heed(hs, smc_group_confirm(hs->group));

	if (ret == -EAGAIN)
		return unless_expired(hs, watch_for_decline(hs));
	return ret ?: STEP_ON_RDMA;
}

static int step_proposal(struct smc_handshake *hs)
{
	const struct smc_clc_proposal *proposal = &hs->in.proposal;
	struct smc_group_request *request = &hs->request;
	int ret = unless_expired(hs, receive_clc(hs, SMC_CLC_PROPOSAL));
	struct smc_hop v2_hop = {};

	if (ret)
		return ret;
	hs->decline_version = min(hs->in.version, SMC_V2);
	if (smc_uses_ipsec(hs->tcp))
		return decline(hs, SMC_CAUSE_IPSEC);
	smc_means_of_server(hs->tcp, proposal, &hs->means, &v2_hop);
	hs->why = smc_choose_version(&hs->means, proposal, &hs->choice);
	if (hs->why.cause)
		return STEP_DECLINE;

	if (hs->choice.version == SMC_V2)
		hs->hop = v2_hop;
	memcpy(request->key.peer_id, proposal->peer_id, SMC_PEER_ID_LEN);
	request->key.client_addr = smc_peer_address(hs->tcp);
	request->peer.gid = hs->choice.version == SMC_V2 ? proposal->v2_gid : proposal->v1_gid;
	memcpy(request->peer.mac, proposal->mac, ETH_ALEN);
	request->may_create = true;
	request->may_share = true;
	return STEP_GROUP;
}

/*
 * A burst from one client shares a group by waiting for the first contact among
 * them. If that fails or stalls, the next becomes a first contact itself.
 */
static int step_group(struct smc_handshake *hs)
{
	for (;;) {
		hs->request.may_await = !has_expired(hs);
		if (!hs->group) {
			struct smc_path path = {};
			int ret = decline(hs, smc_means_path(hs->tcp, hs->choice.version, &path)) ?:
				  join_group(hs, &path);

			if (ret)
				return ret;
		}
		if (hs->first_contact || smc_group_is_active(hs->group))
			return create_conn(hs) ?: STEP_SERVER_RKEY;
		if (hs->request.may_await && !smc_group_has_failed(hs->group))
			return -EAGAIN;
		leave_group(hs);
	}
}

static int step_server_rkey(struct smc_handshake *hs)
{
	return await_rkey(hs) ?: send_offer(hs, SMC_CLC_ACCEPT) ?: STEP_CONFIRM;
}

static int step_confirm(struct smc_handshake *hs)
{
	const struct smc_clc_offer *confirm = &hs->in.offer;
	int ret = unless_expired(hs, receive_clc(hs, SMC_CLC_CONFIRM));
	enum smc_cause cause;

	if (ret)
		return ret;
	cause = smc_judge_confirm(&hs->out.offer, confirm);
	if (cause == SMC_CAUSE_CONTRADICTION ||
	    (hs->first_contact &&
	     memcmp(&confirm->end.gid, &hs->request.peer.gid, sizeof(union ib_gid))))
		return fail(hs, SMC_CAUSE_CONTRADICTION, -EPROTO);
	if (!hs->first_contact)
		return too_late(hs, decline(hs, cause) ?: set_peer(hs, confirm)) ?: STEP_ON_RDMA;

	ret = decline(hs, cause) ?: connect_group(hs, confirm) ?: set_peer(hs, confirm);
	if (ret)
		return ret;
	smc_group_request_confirmation(hs->group);
	return STEP_LINK_REPLY;
}

static int step_link_reply(struct smc_handshake *hs)
{
	int ret = heed(hs, smc_group_confirm(hs->group));

	if (ret != -EAGAIN)
		return too_late(hs, ret) ?: STEP_ON_RDMA;
	ret = watch_for_decline(hs);
	if (ret == -EAGAIN && (has_expired(hs) || smc_group_has_failed(hs->group)))
		return decline(hs, hs->choice.version == SMC_V1 ? SMC_CAUSE_ROCE_V1_SILENT :
								  SMC_CAUSE_ROCE_V2_SILENT);
	return ret;
}

static int step_decline(struct smc_handshake *hs)
{
	struct smc_clc_decline *out = &begin_clc(hs, SMC_CLC_DECLINE, hs->decline_version)->decline;

	/* It may have sent data over a link that we gave up: an empty stream would hide that. */
	if (hs->io.ended)
		return fail(hs, SMC_CAUSE_PEER_GONE, -ECONNRESET);

	out->reason = hs->why.reason;
	out->cause = hs->why.cause;
	out->out_of_sync = out->reason == SMC_REASON_OUT_OF_SYNC;
	smc_system_id(out->peer_id);
	return send_clc(hs) ?: STEP_ON_TCP;
}

static const struct {
	int (*run)(struct smc_handshake *hs);
	unsigned long time;		/* until has_expired(); 0 leaves the limit to TCP */
} steps[] = {
	[STEP_CONNECT]		= { step_connect },
	[STEP_ACCEPT]		= { step_accept, STRANGER_TIME },
	[STEP_CLIENT_RKEY]	= { step_client_rkey, RKEY_TIME },
	[STEP_LINK_REQUEST]	= { step_link_request, PEER_TIME },
	[STEP_REDIAL]		= { step_redial },

	[STEP_PROPOSAL]		= { step_proposal, PEER_TIME },
	[STEP_GROUP]		= { step_group, GROUP_TIME },
	[STEP_SERVER_RKEY]	= { step_server_rkey, RKEY_TIME },
	[STEP_CONFIRM]		= { step_confirm, PEER_TIME },
	[STEP_LINK_REPLY]	= { step_link_reply, LINK_TIME },

	[STEP_DECLINE]		= { step_decline },
	[STEP_ON_TCP]		= {},
	[STEP_ON_RDMA]		= {},
};

static void enter_step(struct smc_handshake *hs, enum step step)
{
	hs->step = step;
	hs->deadline = jiffies + steps[step].time;
}

static bool blames_a_message(enum smc_cause cause)
{
	switch (cause) {
	case SMC_CAUSE_NOT_PROPOSED:
	case SMC_CAUSE_RELEASE:
	case SMC_CAUSE_MAX_CONNS:
	case SMC_CAUSE_MAX_LINKS:
	case SMC_CAUSE_PEER_QUEUE_PAIR:
	case SMC_CAUSE_PEER_BUFFER:
	case SMC_CAUSE_MALFORMED:
	case SMC_CAUSE_MISPLACED:
	case SMC_CAUSE_CONTRADICTION:
		return true;
	default:
		return false;
	}
}

/* A peer that misbehaves gets a line in the log. One that is merely set up otherwise does not. */
static void note_trouble(const struct smc_handshake *hs)
{
	struct in6_addr peer = smc_peer_address(hs->tcp);
	enum smc_cause cause = hs->why.cause;

	if (blames_a_message(cause))
		smc_stat_inc(sock_net(hs->sk), SMC_STAT_BAD_CLC);
	else if (cause != SMC_CAUSE_ECHO_SILENT && cause != SMC_CAUSE_ECHO_FOREIGN)
		return;
	pr_info_ratelimited("handshake with %pI6c: %s\n", &peer, smc_cause_words(cause).check);
}

static void count_failure(struct smc_handshake *hs)
{
	/* Without a cause, TCP itself did not connect. */
	if (!hs->why.cause)
		return;
	hs->why.reason = 0;
	smc_stat_inc(sock_net(hs->sk), hs->role == SMC_CLIENT ? SMC_STAT_CLIENT_FAILED :
								SMC_STAT_SERVER_FAILED);
	smc_history_add(hs->tcp, hs->role, &hs->why);
}

static void count_success(const struct smc_handshake *hs)
{
	static const enum smc_stat stats[][2] = {
		[SMC_CLIENT] = { SMC_STAT_CLIENT_V1, SMC_STAT_CLIENT_V2 },
		[SMC_SERVER] = { SMC_STAT_SERVER_V1, SMC_STAT_SERVER_V2 },
	};
	const struct net *net = sock_net(hs->sk);

	smc_stat_inc(net, stats[hs->role][hs->choice.version - SMC_V1]);
	smc_stat_buffer(net, SMC_TX, hs->conn->sndbuf->size);
	smc_stat_buffer(net, SMC_RX, hs->conn->rmb->size);
}

static int run_steps(struct smc_handshake *hs)
{
	while (steps[hs->step].run) {
		int ret = steps[hs->step].run(hs);

		if (ret == -EAGAIN && steps[hs->step].time)
			queue_delayed_work(smc_wq, hs->work,
					   max_t(long, hs->deadline - jiffies, 0));
		if (ret < 0)
			return ret;
		enter_step(hs, ret);
	}
	return 0;
}

/**
 * smc_handshake_run() - Take the handshake as far as it goes without waiting
 * @hs: the handshake
 * @outcome: zeroed by the caller
 *
 * Return: -EAGAIN if it is to be run again when its work item fires; 0 if
 * @outcome is filled in; or the error with which the connection fails, which
 * @outcome may explain.
 */
int smc_handshake_run(struct smc_handshake *hs, struct smc_outcome *outcome)
{
	int ret;

	sock_owned_by_me(hs->sk);

	ret = run_steps(hs);
	if (ret == -EAGAIN)
		return ret;
	if (hs->step == STEP_ON_RDMA) {
		count_success(hs);
		remove_wait_queue(&hs->group->events, &hs->group_events);
		hs->group = NULL;
		outcome->conn = hs->conn;
		return 0;
	}

	note_trouble(hs);
	if (ret)
		count_failure(hs);
	outcome->why = hs->why;
	return ret;
}

/**
 * smc_handshake_late_decline() - Take a Decline that comes after our part has ended
 * @tcp: the connection's TCP socket
 * @why: for smc_sock_use_tcp(), which counts the fallback
 *
 * Return: 0 if a Decline was next in @tcp; -EAGAIN if one may yet be; or another
 * error, with nothing taken from @tcp.
 */
int smc_handshake_late_decline(struct socket *tcp, struct smc_fallback *why)
{
	struct smc_clc_decline decline;
	int ret = smc_clc_take_decline(tcp, &decline);

	if (!ret)
		*why = declined_by_peer(&decline);
	else if (ret == -EPROTO)
		smc_stat_inc(sock_net(tcp->sk), SMC_STAT_BAD_CLC);
	return ret;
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
	hs->tcp = tcp->sk;
	hs->io.sock = tcp;
	hs->work = work;
	/* Until the peer has shown that it knows a later one. */
	hs->decline_version = SMC_V1;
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
