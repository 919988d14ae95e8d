/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _VERBENA_SMC_H
#define _VERBENA_SMC_H

/**
 * DOC: SMC objects, lifetimes and locks
 *
 * A socket (socket.h) wraps a TCP socket, over which a handshake either sets
 * up a connection or leaves the socket to TCP. Connections (conn.h) to one
 * peer share a link group (group.h), which owns links (link.h: PD, CQ and QP)
 * and a pool of buffers (pool.h) that are registered on each of them. A
 * connection's channel (channel.h) sends on one link at a time.
 *
 * No worker waits for a peer, and nothing does so while it holds a lock. The
 * handshake and the LLC flows are state machines that an event or a timer moves
 * on; data moves in the sender's system call and in the CQ's softirq.
 *
 * Lifetimes:
 *
 * - A connection has one owner at a time: the handshake, the socket, and after
 *   close() its own work item, which frees it once the peer has closed too. So
 *   a closed socket pins neither the module nor its network namespace, unless
 *   it outlives close() for some seconds in case the server declines (late.c).
 *   Completions find a connection under RCU, or through a send slot, which it
 *   outlives.
 * - A group is reference counted: one for being registered, one a connection.
 *   Whatever ends it calls smc_group_fail(), and its work item then releases
 *   every verbs object and the device. What remains is plain memory, so a
 *   device can go while sockets still read what has arrived.
 * - A link is part of its group, whose work item alone closes it, and opens any
 *   but the first.
 * - A device is held by its links, and by a handshake for a single step.
 *
 * Lock order::
 *
 *	lock_sock(SMC socket)
 *	  lock_sock(TCP socket)
 *	  smc_groups_mutex
 *	  group->mutex
 *	    smc_devices_sem
 *	    conn->lock
 *	      group->lock
 *	        link->lock
 *
 * No spinlock of these is taken in a hard interrupt.
 */

#include <linux/if_ether.h>
#include <linux/mutex.h>
#include <linux/smc.h>
#include <linux/xarray.h>
#include <rdma/ib_verbs.h>

#define SMCPROTO_SMC		0
#define SMCPROTO_SMC6		1

#define SMC_V1			1
#define SMC_V2			2
#define SMC_RELEASE		1	/* of version 2 */

#define SMC_PEER_ID_LEN		8
#define SMC_MSG_LEN		44	/* a CDC message; an LLC message without extension */

#define SMC_GROUP_MAX_LINKS	2
#define SMC_LINK_PLACES		3	/* one more, while it replaces an asymmetric link */
#define SMC_GROUP_MIN_CONNS	16
#define SMC_GROUP_MAX_CONNS	255

/* Buffer sizes travel as a code: 0 is 16 KiB, and each step doubles. */
#define SMC_BUF_MIN_SHIFT	14

enum smc_role {
	SMC_CLIENT,
	SMC_SERVER,
};

/* Why a connection stays on TCP. The values are Linux's, and travel in a CLC Decline. */
enum smc_reason {
	SMC_REASON_MEMORY		= 0x01010000,
	SMC_REASON_LINK_TIMEOUT		= 0x02010000,
	SMC_REASON_CONFIGURATION	= 0x03000000,
	SMC_REASON_PEER_NO_SMC		= 0x03010000,
	SMC_REASON_IPSEC		= 0x03020000,
	SMC_REASON_NO_DEVICE		= 0x03030000,	/* or no EID in common */
	SMC_REASON_NO_ISM_DEVICE	= 0x03030001,
	SMC_REASON_NO_ROCE_DEVICE	= 0x03030002,
	SMC_REASON_NO_ISM_V2		= 0x03030003,
	SMC_REASON_NO_EID		= 0x03030008,
	SMC_REASON_RELEASE		= 0x03030009,
	SMC_REASON_MAX_CONNS		= 0x0303000a,
	SMC_REASON_MAX_LINKS		= 0x0303000b,
	SMC_REASON_MODE			= 0x03040000,
	SMC_REASON_EYE_CATCHER		= 0x03050000,
	SMC_REASON_OPTION		= 0x03060000,
	SMC_REASON_OTHER_SUBNET		= 0x03070000,
	SMC_REASON_NO_ACTIVE_LINK	= 0x030a0000,
	SMC_REASON_UNKNOWN_LINK		= 0x030b0000,
	SMC_REASON_NO_ROUTE		= 0x030e0000,
	SMC_REASON_NOT_ROUTED		= 0x030f0000,
	SMC_REASON_OUT_OF_SYNC		= 0x04000000,
	SMC_REASON_PEER_DECLINED	= 0x05000000,
	SMC_REASON_PEER_BUFFER		= 0x09990001,
	SMC_REASON_LINK_SETUP		= 0x09990002,
	SMC_REASON_REGISTER		= 0x09990003,
};

/* An enterprise ID, padded with spaces and not terminated. */
struct smc_eid {
	u8 text[SMC_MAX_EID_LEN];
};

#define SMC_EIDS_MAX		8	/* in a proposal */

struct smc_eids {
	unsigned int count;
	struct smc_eid eid[SMC_EIDS_MAX];
};

/* One end of a link. */
struct smc_endpoint {
	union ib_gid gid;
	u8 mac[ETH_ALEN];
	u8 mtu;			/* enum ib_mtu */
	u32 qpn;
	u32 psn;
};

/* What release 1 negotiates for a link group. */
struct smc_terms {
	u8 release;
	u8 max_conns;
	u8 max_links;
};

/* Where the other side writes a connection's data: an element of a remote memory buffer. */
struct smc_rmbe {
	u64 addr;		/* of the buffer's first element */
	u32 rkey;
	u32 token;		/* names the connection in CDC messages */
	u8 index;		/* from 1 */
	u8 size_code;
};

static inline u32 smc_buf_size(u8 size_code)
{
	return 1U << (SMC_BUF_MIN_SHIFT + size_code);
}

struct smc_net {
	struct xarray sockets;
	struct mutex eids_mutex;	/* protects eids */
	struct smc_eids eids;
	struct mutex pnets_mutex;	/* protects pnets, which is read under RCU */
	struct list_head pnets;
	struct smc_history *history;
};

struct smc_net *smc_net(const struct net *net);

extern struct workqueue_struct *smc_wq;
/* Its own, so that links are tended while handshakes wait for addresses. */
extern struct workqueue_struct *smc_group_wq;

#endif
