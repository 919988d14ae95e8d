/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An InfiniBand subnet of mock devices with QP0 and QP1. A packet reaches the
 * port that has its LID at once, or with the permissive LID, the other end of
 * the link. Every packet is logged, so a test can play a node that is not there.
 */
#ifndef _TESTS_MAD_FABRIC_H
#define _TESTS_MAD_FABRIC_H

#include "core/mad/mad.h"
#include "tests/kunit/mock/provider.h"

#define FABRIC_NODES	4
#define FABRIC_LOG	64

struct fabric_packet {
	struct ib_mad mad;
	u32 qpn;			/* that it is for */
	u32 out_port;

	/* As it was sent. The address holds no reference. */
	struct rdma_ah_attr to;

	/* As it arrives. A byte_len of 0 stands for a whole MAD. */
	struct ib_wc wc;
	union rdma_network_hdr grh;
};

struct fabric_qp {
	struct ib_qp *qp;
	struct ib_sge receives[MAD_RECV_DEPTH];
	u64 receive_ids[MAD_RECV_DEPTH];
	u32 posted;
	u32 consumed;
	u64 held[MAD_SEND_DEPTH];
	u32 num_held;
};

struct fabric_port {
	struct fabric_qp qps[2];
	struct fabric_node *peer;
	u32 peer_port;
};

struct fabric_node {
	struct fabric *fabric;
	struct mock_device *mock;
	struct ib_device *device;
	struct fabric_port ports[MOCK_PORTS + 1];
	bool is_switch;			/* packets may arrive after the device is freed */
	bool holds_sends;		/* neither sends nor completes them */
};

struct fabric {
	struct kunit *test;
	spinlock_t lock;		/* guards the QPs and the log */
	struct fabric_node nodes[FABRIC_NODES];
	int num_nodes;
	struct fabric_packet log[FABRIC_LOG];
	int sent;

	/* Optional; runs under the lock. Returns how many copies arrive, and may change them. */
	int (*filter)(struct fabric *fabric, struct fabric_packet *packet);
	void *priv;
};

struct fabric *fabric_create(struct kunit *test);

/* Port P of the Nth node, from 1, has LID 0x10 * N + P. Register it with mock_register(). */
struct fabric_node *fabric_alloc(struct fabric *fabric, u8 node_type, u32 protocols);
struct fabric_node *fabric_adapter(struct fabric *fabric);
void fabric_link(struct fabric_node *a, u32 a_port, struct fabric_node *b, u32 b_port);

static inline u16 fabric_lid(const struct fabric_node *node, u32 port)
{
	return node->mock->ports[port].attr.lid;
}

/* The @age-th packet before the latest. */
static inline struct fabric_packet *fabric_sent(struct fabric *fabric, int age)
{
	return &fabric->log[(fabric->sent - 1 - age + FABRIC_LOG) % FABRIC_LOG];
}

/* As fabric_inject(), without waiting. */
void fabric_deliver(struct fabric_node *node, u32 port, const struct fabric_packet *packet);

/* All that follow return once the MAD layer has nothing left to do. */
void fabric_settle(struct fabric *fabric);
void fabric_inject(struct fabric_node *node, u32 port, const struct fabric_packet *packet);

/* Brings every timer of the MAD layer @ms nearer. */
void fabric_advance(struct fabric *fabric, u32 ms);

/* Completes what port 1's QP1 holds: the first send with @status, and after an error flushed. */
void fabric_release(struct fabric_node *node, enum ib_wc_status status);

/* Port 1's QP1 fails, as it may for a packet that is too long. */
void fabric_overrun(struct fabric_node *node);

long fabric_counter(struct fabric_node *node, enum mad_counter counter);

#endif
