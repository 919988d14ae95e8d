// SPDX-License-Identifier: GPL-2.0
/* Listeners, and the SYNs that come to them. */
#include "command.h"
#include "conn.h"

#include <clip_tbl.h>
#include <libcxgb_cm.h>

/* Of one listener. Each is held for up to ep_timeout_secs by a peer that says nothing. */
#define MAX_HANDSHAKES	1024

static bool has_own_ipv6_address(const struct rnic_listener *listener)
{
	return rnic_family_of(&listener->tuple) == AF_INET6 &&
	       !ipv6_addr_any(&listener->tuple.local);
}

static const u32 *address_of(const struct rnic_listener *listener)
{
	return (const u32 *)listener->tuple.local.s6_addr;
}

static int send_open(struct rnic *rnic, const struct rnic_listener *listener)
{
	const struct cpl_tuple *tuple = &listener->tuple;

	if (rnic_family_of(tuple) == AF_INET6)
		return cxgb4_create_server6(rnic_netdev(rnic), listener->number, &tuple->local,
					    tuple->local_port, rnic->lld.rxq_ids[0]);
	return cxgb4_create_server(rnic_netdev(rnic), listener->number, tuple->local.s6_addr32[3],
				   tuple->local_port, 0, rnic->lld.rxq_ids[0]);
}

static int send_close(struct rnic *rnic, const struct rnic_listener *listener)
{
	return cxgb4_remove_server(rnic_netdev(rnic), listener->number, rnic->lld.rxq_ids[0],
				   rnic_family_of(&listener->tuple) == AF_INET6);
}

static int tell_adapter(struct rnic *rnic, const struct rnic_listener *listener,
			int (*send)(struct rnic *, const struct rnic_listener *))
{
	struct rnic_command command;
	int err;

	rnic_command_expect(rnic, &command, COOKIE_OF_LISTENER | listener->number);
	scoped_guard(mutex, &rnic->lock)
		err = rnic->dead ? -EIO : send(rnic, listener);
	if (!err)
		return rnic_command_wait(rnic, &command);
	rnic_command_cancel(rnic, &command);
	return err < 0 ? err : -ENOBUFS;
}

static int enlist(struct rnic *rnic, struct rnic_listener *listener)
{
	sa_family_t family = rnic_family_of(&listener->tuple);
	int number, err = 0;

	guard(mutex)(&rnic->lock);
	if (rnic->dead)
		return -EIO;
	number = cxgb4_alloc_stid(rnic->lld.tids, family, listener);
	if (number < 0)
		return -ENOMEM;
	listener->number = number;

	if (has_own_ipv6_address(listener))
		err = cxgb4_clip_get(rnic_netdev(rnic), address_of(listener), 1);
	if (err)
		cxgb4_free_stid(rnic->lld.tids, number, family);
	else
		xa_store(&rnic->listeners, number, listener, GFP_KERNEL | __GFP_NOFAIL);
	return err;
}

static void strike_off(struct rnic *rnic, struct rnic_listener *listener)
{
	struct rnic_conn *conn;
	unsigned long tid;

	guard(mutex)(&rnic->lock);
	xa_erase(&rnic->listeners, listener->number);
	xa_for_each(&rnic->conns, tid, conn) {
		if (!listener->handshakes)
			break;
		if (conn->listener == listener)
			rnic_conn_abort(conn);
	}
	if (has_own_ipv6_address(listener))
		cxgb4_clip_release(rnic_netdev(rnic), address_of(listener), 1);
	cxgb4_free_stid(rnic->lld.tids, listener->number, rnic_family_of(&listener->tuple));
}

int rnic_listen(struct iw_cm_id *id)
{
	struct rnic_listener *listener __free(kfree) = kzalloc(sizeof(*listener), GFP_KERNEL);
	struct rnic *rnic = to_rnic(id->device);
	int err;

	if (!listener)
		return -ENOMEM;
	listener->id = id;
	listener->tuple = rnic_tuple_of(id);

	err = enlist(rnic, listener);
	if (!err) {
		err = tell_adapter(rnic, listener, send_open);
		if (err)
			strike_off(rnic, listener);
	}
	if (err)
		return ib_refuse(id->device, "rdma_listen", err, "the adapter cannot take %pISpc",
				 &id->local);
	id->provider = no_free_ptr(listener);
	return 0;
}

void rnic_unlisten(struct iw_cm_id *id)
{
	struct rnic_listener *listener = id->provider;
	struct rnic *rnic = to_rnic(id->device);

	while (tell_adapter(rnic, listener, send_close) == -ENOMEM)
		memalloc_retry_wait(GFP_KERNEL);
	strike_off(rnic, listener);
	kfree(listener);
}

/* A SYN may have waited in the inbox while its listener's number went to another. */
static bool is_for(const struct rnic_listener *listener, const struct cpl_syn *syn)
{
	const struct cpl_tuple *own = &listener->tuple;

	if (own->local_port != syn->tuple.local_port ||
	    rnic_family_of(own) != rnic_family_of(&syn->tuple))
		return false;
	return !listener->id->ifindex || ipv6_addr_equal(&own->local, &syn->tuple.local);
}

/* We offer no option that the peer has not, and send no segment larger than it takes. */
static void meet_peer(struct rnic_conn *conn, const struct cpl_syn *syn)
{
	size_t headers = sizeof(struct tcphdr);

	conn->tcp.timestamps &= syn->timestamps;
	conn->tcp.sack &= syn->sack;
	conn->tcp.ecn &= syn->ecn;

	headers += rnic_family_of(&syn->tuple) == AF_INET ? sizeof(struct iphdr) :
							    sizeof(struct ipv6hdr);
	headers += conn->tcp.timestamps ? TCPOLEN_TSTAMP_ALIGNED : 0;
	if (syn->mss)
		conn->route.mtu = min_t(u32, conn->route.mtu, syn->mss + headers);
}

static int admit(struct rnic *rnic, const struct cpl_syn *syn)
{
	struct rnic_listener *listener = xa_load(&rnic->listeners, syn->listener);
	struct rnic_conn *conn;
	int ifindex;

	if (!listener || !is_for(listener, syn))
		return -ENOENT;
	if (listener->handshakes == MAX_HANDSHAKES)
		return ib_refuse(&rnic->ib, "connection request", -ENOBUFS,
				 "port %u has %u handshakes under way",
				 ntohs(syn->tuple.local_port), MAX_HANDSHAKES);

	ifindex = listener->id->ifindex;
	if (!ifindex && syn->port < rnic->lld.nports)
		ifindex = READ_ONCE(rnic->lld.ports[syn->port]->ifindex);
	conn = rnic_conn_create(rnic, listener->id->net, ifindex, &syn->tuple,
				listener->id->tos ?: syn->tos);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	meet_peer(conn, syn);
	conn->listener = listener;
	listener->handshakes++;
	rnic_conn_take_tid(conn, syn->tid);
	rnic_conn_run(conn, CONN_SYN);
	return 0;
}

void rnic_hear_syn(struct rnic *rnic, const void *message, size_t len)
{
	struct cpl_syn syn;
	bool valid = cpl_parse_syn(message, len, rnic_chip(rnic), &syn);

	lockdep_assert_held(&rnic->lock);
	if (!rnic_tid_is_free(rnic, syn.tid))
		return;
	/* Giving its id back drops the SYN, which the peer repeats. */
	if (!valid || admit(rnic, &syn))
		cxgb4_remove_tid(rnic->lld.tids, 0, syn.tid, AF_INET);
}
