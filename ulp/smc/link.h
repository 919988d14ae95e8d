/* SPDX-License-Identifier: GPL-2.0 */
/* A link: one RC queue pair to the peer, with a PD and a CQ of its own. */
#ifndef _VERBENA_SMC_LINK_H
#define _VERBENA_SMC_LINK_H

#include "device.h"

struct smc_buf;
struct smc_conn;
struct smc_group;

#define SMC_LINK_SEND_SLOTS	64
#define SMC_LINK_RECV_SLOTS	128

/* One message in the send queue, with the work requests that go before it. */
struct smc_send_slot {
	struct ib_cqe cqe;
	struct smc_conn *conn;		/* to be told when it has arrived, or NULL */
	u32 data_len;
};

/* Memory that the device reads messages from, or writes them to. */
struct smc_dma_area {
	u8 *cpu;
	u64 dma;
	size_t len;
	enum dma_data_direction dir;
};

struct smc_link {
	struct smc_group *group;
	struct smc_path path;
	u32 port;
	struct smc_endpoint local;
	struct smc_endpoint peer;	/* from smc_link_connect() on */
	u8 id;				/* the server chooses it */
	unsigned long heard_at;		/* jiffies; written by the CQ's handler */

	struct ib_pd *pd;
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct smc_dma_area outbox;
	struct smc_dma_area inbox;
	struct ib_cqe unsignaled_cqe;
	struct ib_cqe recv_cqes[SMC_LINK_RECV_SLOTS];

	spinlock_t lock;		/* protects the rest, and posting to qp */
	bool running;
	u32 posted;			/* slots, ever */
	u32 completed;
	u32 awaited;			/* posted, as of the last signaled slot */
	unsigned long progress_at;	/* the last completion, or when we began to await one */
	struct list_head waiting;	/* connections that found no free slot */
	struct smc_send_slot slots[SMC_LINK_SEND_SLOTS];
};

/* A piece of a send buffer, and where it goes. */
struct smc_write {
	u32 offset;
	u32 len;
	u64 remote_addr;
};

struct smc_send {
	u8 msg[SMC_MSG_LEN];
	bool signaled;
	struct smc_conn *conn;		/* NULL for an LLC message */
	struct smc_buf *buf;		/* is registered first, unless it has been */
	u32 rkey;
	struct smc_write writes[2];	/* from buf; unused ones are empty */
};

void smc_link_init(struct smc_link *link, struct smc_group *group, struct smc_path *path);
int smc_link_open(struct smc_link *link);
int smc_link_connect(struct smc_link *link, const struct smc_endpoint *peer,
		     const struct smc_hop *hop);
int smc_link_send(struct smc_link *link, const struct smc_send *send);
bool smc_link_is_idle(struct smc_link *link);
bool smc_link_is_stuck(struct smc_link *link, unsigned long time);
void smc_link_forget(struct smc_link *link, struct smc_conn *conn);
void smc_link_stop(struct smc_link *link);
void smc_link_close(struct smc_link *link);

#endif
