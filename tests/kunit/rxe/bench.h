/* SPDX-License-Identifier: GPL-2.0 */
/* An rxe device on a dummy interface in a namespace of its own. A failure aborts the test. */
#ifndef _TESTS_RXE_BENCH_H
#define _TESTS_RXE_BENCH_H

#include <kunit/test.h>

#include "sw/rxe/device.h"

#define BENCH_ADDRESS	"192.0.2.1"
#define BENCH_MEMORY	SZ_128K
#define BENCH_MTU	256
#define BENCH_DEPTH	16
#define BENCH_QKEY	0x1234
/* Every connection soon wraps its PSNs. */
#define BENCH_PSN	0xfffffd
#define BENCH_REMOTE	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)
#define BENCH_ACCESS	(BENCH_REMOTE | IB_ACCESS_LOCAL_WRITE)

/* A QP, one CQ for both of its queues, and memory that starts out random. */
struct end {
	struct kunit *test;
	struct ib_cq *cq;
	struct ib_qp *qp;
	u8 *memory;
	unsigned long events;		/* of the QP and the CQ */
	atomic_t notifications;
	void (*on_notification)(struct end *end);
	struct ib_qp_attr attr;		/* for the next bench_start() */
	u64 posted;			/* the wr_id of the last request */
};

struct bench {
	struct net *net;
	struct net_device *ndev;
	struct ib_device *device;
	struct ib_pd *pd;
	struct end a, b;
};

int bench_init(struct kunit *test);
struct rdma_ah_attr bench_path(struct kunit *test, const char *from, const char *to);
void bench_make(struct kunit *test, struct end *end, enum ib_qp_type type, struct ib_srq *srq);
void bench_start(struct end *end, enum ib_qp_state state);
/* Makes both ends, and points them at each other; bench_pair() also takes them to RTS. */
struct bench *bench_prepare(struct kunit *test, enum ib_qp_type type, struct ib_srq *srq);
struct bench *bench_pair(struct kunit *test, enum ib_qp_type type);
void bench_move(struct end *end, enum ib_qp_state state);
enum ib_qp_state bench_state(struct end *end);
u64 bench_counter(struct kunit *test, enum rxe_counter counter);

/* A region for the first @length bytes of the memory, with an iova of 0; mapped, not registered. */
struct ib_mr *bench_map(struct end *end, u32 length);
struct ib_mr *bench_register(struct end *end, u32 length, int access);

struct ib_sge bench_sge(struct end *end, u32 offset, u32 length);
/* These post signalled requests. */
void bench_post(struct end *end, struct ib_send_wr *wr, struct ib_sge sge);
void bench_send(struct end *end, u32 length, int flags);
void bench_rdma(struct end *end, enum ib_wr_opcode opcode, u32 length, u32 rkey, u64 va);
void bench_receive(struct end *end, u32 length);

struct ib_wc bench_poll(struct end *end);
bool bench_idle(struct end *end);

#define EXPECT_WC(end, expected) \
	KUNIT_EXPECT_EQ(test, bench_poll(end).status, expected)

#define AWAIT(test, condition) do {						\
	unsigned long deadline = jiffies + 20 * HZ;				\
										\
	while (!(condition)) {							\
		KUNIT_ASSERT_TRUE_MSG(test, time_before(jiffies, deadline),	\
				      "waited in vain for %s", #condition);	\
		fsleep(200);							\
	}									\
} while (0)

#endif
