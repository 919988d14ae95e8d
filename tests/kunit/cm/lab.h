/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Mock adapters whose QP1 works. What one sends hangs in the air until the test
 * takes it, to play the peer itself, or carries it over to the other adapter.
 */
#ifndef _TESTS_CM_LAB_H
#define _TESTS_CM_LAB_H

#include "core/cm/ib/cm.h"
#include "tests/kunit/mock/provider.h"

#define LAB_PORT	1
#define LAB_SERVICE	cpu_to_be64(0x1060000 + 4711)
#define LAB_QPN		0x111
#define LAB_PSN		0x222222
/* As a timeout: longer than any test. */
#define LAB_NEVER	IBCM_MAX_TIMEOUT

/* The peer that a test plays. */
#define PEER_GUID	cpu_to_be64(0x0011223344556677)
#define PEER_LID	0x99
#define PEER_PSN	0x333333
#define PEER_TID	cpu_to_be64(0x1234567800000000)

struct lab_packet {
	struct list_head list;
	struct lab_node *from;
	struct rdma_ah_attr to;		/* holds no GID */
	struct ibcm_msg msg;
	struct ib_mad mad;
};

struct lab_node {
	struct lab *lab;
	struct mock_device *mock;
	struct ibcm_device *dev;
	struct ib_qp *qp1;
	struct list_head buffers;	/* lab->lock */
	unsigned long posted;		/* lab->lock */
	/* On RoCE: which GID the next messages come in on, and from where. */
	const struct ib_gid_attr *arrival_gid;
	union ib_gid peer_gid;
};

struct lab {
	struct kunit *test;
	struct lab_node nodes[2];
	spinlock_t lock;		/* guards @air, and what names it */
	struct list_head air;
	/* For lab_carry(): how many of the next messages of each type to lose, or to double. */
	unsigned int lose[IBCM_NO_TYPE];
	unsigned int repeat[IBCM_NO_TYPE];
};

struct lab_event {
	struct ib_cm_event event;
	enum ib_cm_state state;		/* as the handler found it */
	struct sa_path_rec path;
	char text[8];			/* the start of the private data */
};

/* An id and its events. It is destroyed when the test ends, unless @id is NULL by then. */
struct lab_end {
	struct lab_node *node;
	struct ib_cm_id *id;
	struct lab_event events[8];
	unsigned int count;
	unsigned int taken;
	/* Optional: runs in the handler, and gives its result. Requests inherit it. */
	int (*react)(struct lab_end *end, const struct ib_cm_event *event);
	struct lab_end *request;	/* of a listener: the latest */
	struct lab_end *earlier;	/* of a request: the one before */
	void *priv;
};

#define lab_conn(end)	to_ibcm_conn((end)->id)

/* Node 0 has LIDs 0x11 and 0x12, and node 1 0x21 and 0x22. */
struct lab *lab_create(struct kunit *test);
struct lab_node *lab_prepare_node(struct lab *lab, int number, u32 protocols);
void lab_start_node(struct lab_node *node);
struct lab_node *lab_add_adapter(struct lab *lab, int number);

struct lab_end *lab_end(struct lab_node *node);
struct lab_end *lab_listen(struct lab_node *node, __be64 service_id);
void lab_destroy(struct lab_end *end);

/* Waits until all that was sent is in the air, and all that arrived has been dealt with. */
void lab_settle(struct lab *lab);
/* Waits until the MAD handler has seen what arrived; a consumer's handler may still be running. */
void lab_wait_for_arrivals(struct lab_node *node);
void lab_inject_mad(struct lab_node *node, const struct ib_mad *mad, u16 slid);
/* Comes from the peer that the test plays. The second settles too. */
void lab_inject(struct lab_node *node, const struct ibcm_msg *msg);
void lab_receive(struct lab_node *node, const struct ibcm_msg *msg);

/* The oldest packet in the air or NULL, without settling. The test owns it until it ends. */
struct lab_packet *lab_take(struct lab *lab);
void lab_clear_air(struct lab *lab);
/* Carries packets across until there are no more. */
void lab_carry(struct lab *lab);
/* Has the id's timer run out now. */
void lab_expire(struct ibcm_conn *conn);

/* These abort the test if the next packet or event is another. */
struct lab_packet *lab_expect_packet(struct lab *lab, enum ibcm_type type, int line);
struct lab_event *lab_expect_event(struct lab_end *end, enum ib_cm_event_type type,
				   enum ib_cm_state state, int line);
#define SENT(lab, type)	(&lab_expect_packet(lab, IBCM_##type, __LINE__)->msg)
#define EVENT(end, type, state) lab_expect_event(end, IB_CM_##type, IB_CM_##state, __LINE__)
#define EXPECT_SILENCE(lab)	lab_expect_packet(lab, IBCM_NO_TYPE, __LINE__)
#define EXPECT_NO_EVENT(test, end) KUNIT_EXPECT_EQ(test, lab_events_left(end), 0)

static inline unsigned int lab_events_left(const struct lab_end *end)
{
	return end->count - end->taken;
}

#define COUNTED(node, counter, type) \
	atomic_long_read(&(node)->dev->ports[LAB_PORT].counters[IBCM_##counter][IBCM_##type])

/* Parameters that work, with timeouts that never run out. */
struct sa_path_rec lab_path(struct lab_node *node, u32 port, u16 dlid);
struct ib_cm_req_param lab_req_param(struct sa_path_rec *path, u32 qpn);
int lab_send_req(struct lab_end *end, u16 dlid, u32 qpn);
int lab_send_rep(struct lab_end *end, u32 qpn);
int lab_send_sidr_req(struct lab_end *end, u16 dlid);

/* A message from the peer's id @peer_id, whose QP has the same number, to @end or NULL. */
struct ibcm_msg peer_msg(struct lab_node *node, enum ibcm_type type, u32 peer_id,
			 struct lab_end *end);

#endif
