/* SPDX-License-Identifier: GPL-2.0 */
/* A link: one RC queue pair to the peer, with a PD and a CQ of its own. */
#ifndef _VERBENA_SMC_LINK_H
#define _VERBENA_SMC_LINK_H

#include "path.h"

struct smc_buf;
struct smc_conn;
struct smc_group;

#define SMC_LINK_SEND_SLOTS	64
#define SMC_LINK_RECV_SLOTS	128
#define SMC_LINK_WRS_PER_SLOT	4	/* a registration, two writes, the message */

/* Why a link, or a whole group, ended. */
enum smc_fault {
	SMC_FAULT_NONE,
	SMC_FAULT_IDLE,
	SMC_FAULT_FIRST_CONTACT,
	SMC_FAULT_OUT_OF_SYNC,
	SMC_FAULT_PEER_LEFT,
	SMC_FAULT_VIOLATION,
	SMC_FAULT_SILENCE,
	SMC_FAULT_TRANSPORT,
	SMC_FAULT_UNREACHABLE,
	SMC_FAULT_PORT,
	SMC_FAULT_DEVICE,
	SMC_FAULT_REPLACED,
	SMC_FAULT_SHUTDOWN,
};

const char *smc_fault_text(enum smc_fault fault);

/* The values are those of netlink. */
enum smc_link_state {
	SMC_LINK_UNUSED,
	SMC_LINK_ACTIVATING = 2,
	SMC_LINK_ACTIVE,
};

/* One message in the send queue, with the work requests that go before it. */
struct smc_send_slot {
	struct ib_cqe cqe;
	struct smc_conn *conn;		/* to be told when it has arrived, or NULL */
	u32 data_len;
	u16 seq;
	bool registers;			/* it is a registration, without a message */
};

/* Memory that the device reads messages from, or writes them to. */
struct smc_dma_area {
	u8 *cpu;
	u64 dma;
	size_t len;
	enum dma_data_direction dir;
};

/*
 * A group has a fixed number of places for links, so a pointer to a link stays
 * good for as long as the group does. A closed link keeps its names until its
 * place is taken, since a handshake may still use them.
 */
struct smc_link {
	struct smc_group *group;
	u8 place;
	atomic_t fault;			/* enum smc_fault; the first counts */
	atomic_t nr_conns;
	unsigned long heard_at;		/* jiffies; written by the CQ's handler */

	/* Changed under both group->mutex and group->lock */
	enum smc_link_state state;
	u8 id;				/* the server chooses it */
	u32 peer_uid;
	struct smc_endpoint local;
	struct smc_endpoint peer;
	struct smc_path path;

	/* group->lock */
	bool testing;
	unsigned long test_sent_at;

	/* group->mutex: for a closed link, until the peer agrees that it is gone */
	u8 notices_left;
	unsigned long notice_at;

	/* group->mutex; fixed while the link runs */
	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct smc_dma_area outbox;
	struct smc_dma_area long_outbox;
	struct smc_dma_area inbox;
	struct smc_dma_area spill;
	bool connected;
	struct completion drained;
	struct ib_cqe unsignaled_cqe;
	struct ib_cqe recv_cqes[SMC_LINK_RECV_SLOTS];

	spinlock_t lock;		/* protects the rest, and posting to qp */
	bool running;
	u32 posted;			/* slots, ever */
	u32 completed;
	u32 awaited;			/* posted, as of the last signaled slot */
	u32 long_sent;			/* posted, as of the last long message */
	unsigned int registering;	/* slots that do just that */
	unsigned long progress_at;	/* the last completion, or when we began to await one */
	struct list_head waiting;	/* connections that found no free slot */
	struct smc_send_slot slots[SMC_LINK_SEND_SLOTS];
};

static inline struct ib_device *smc_link_device(const struct smc_link *link)
{
	return link->path.dev->ib;
}

static inline bool smc_link_has_failed(const struct smc_link *link)
{
	return atomic_read(&link->fault) != SMC_FAULT_NONE;
}

static inline bool smc_link_is_active(const struct smc_link *link)
{
	return READ_ONCE(link->state) == SMC_LINK_ACTIVE && !smc_link_has_failed(link);
}

static inline bool smc_endpoint_is_possible(const struct smc_endpoint *end)
{
	return end->qpn && end->mtu >= IB_MTU_256 && end->mtu <= IB_MTU_4096;
}

/* Whether @peer is on the port at the other end of @link. Under group->mutex or group->lock. */
static inline bool smc_link_leads_to(const struct smc_link *link, const struct smc_endpoint *peer)
{
	if (link->path.fabric.version == SMC_V1 && memcmp(link->peer.mac, peer->mac, ETH_ALEN))
		return false;
	return !memcmp(&link->peer.gid, &peer->gid, sizeof(peer->gid));
}

/* A piece of a send buffer, and where it goes. */
struct smc_write {
	u32 offset;
	u32 len;
	u64 remote_addr;
};

/* A CDC message, and the data that it announces. */
struct smc_send {
	u8 msg[SMC_MSG_LEN];
	bool signaled;
	struct smc_conn *conn;
	u16 seq;			/* for smc_channel_delivered(), as is the next */
	u32 data_len;
	u32 rkey;
	struct smc_write writes[2];	/* from conn->sndbuf; unused ones are empty */
};

/* For netlink and smc_diag. */
struct smc_link_info {
	u8 id;
	enum smc_link_state state;
	u32 uid;			/* these two are numbers; the wire has them big-endian */
	u32 peer_uid;
	char device[IB_DEVICE_NAME_MAX];
	u32 port;
	int ifindex;
	union ib_gid gid;
	union ib_gid peer_gid;
	u32 nr_conns;
};

void smc_link_init(struct smc_link *link, struct smc_group *group);

/* Under group->mutex. */
void smc_link_claim(struct smc_link *link, u8 id, struct smc_path *path);
int smc_link_open(struct smc_link *link);
int smc_link_connect(struct smc_link *link, const struct smc_endpoint *peer,
		     const struct smc_hop *hop);
void smc_link_stop(struct smc_link *link);
void smc_link_close(struct smc_link *link);

/* These do not sleep. */
void smc_link_fail(struct smc_link *link, enum smc_fault fault);
u32 smc_link_uid(const struct smc_link *link);
/* Under group->mutex, or the lock of a connection whose chan.link this is. */
void smc_link_describe(const struct smc_link *link, struct smc_link_info *info);

/* slots.c: for link.c */
void smc_slots_init(struct smc_link *link);
void smc_slots_reset(struct smc_link *link);
int smc_slots_map(struct smc_link *link);
void smc_slots_start(struct smc_link *link);
void smc_slots_unmap(struct smc_link *link);

/* slots.c: for the link's users. None of them sleeps. */
int smc_link_send_cdc(struct smc_link *link, const struct smc_send *send);
int smc_link_send_llc(struct smc_link *link, const u8 *msg, size_t len);
int smc_link_register(struct smc_link *link, struct smc_buf *buf, bool in_bulk);
bool smc_link_is_registering(struct smc_link *link);
bool smc_link_is_idle(struct smc_link *link);
bool smc_link_is_stuck(struct smc_link *link, unsigned long time);
void smc_link_forget(struct smc_link *link, struct smc_conn *conn);

#endif
