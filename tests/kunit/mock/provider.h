/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A provider without a wire. It keeps what is posted until the QP is flushed.
 * Between mock_alloc() and mock_register() a test may change the mock's fields,
 * and replace verbs and object sizes in mock->ib.ops.
 */
#ifndef _TESTS_MOCK_PROVIDER_H
#define _TESTS_MOCK_PROVIDER_H

#include <kunit/test.h>
#include <rdma/ib_provider.h>

#define MOCK_PORTS		2
#define MOCK_GIDS		8
#define MOCK_PKEYS		4
#define MOCK_MR_PAGES		8
#define MOCK_SUBNET_PREFIX	0xfe80000000000000ULL
#define MOCK_GUID		0x0002c90300000000ULL

struct mock_port {
	struct ib_port_immutable immutable;
	struct ib_port_attr attr;		/* active, with LID 0x10 + port */
	union ib_gid gids[MOCK_GIDS];		/* the first has GUID MOCK_GUID + port */
	u16 pkeys[MOCK_PKEYS];			/* the first is the default P_Key */
	u64 counters[2];
};

struct mock_device {
	struct ib_device ib;
	struct ib_device_attr attrs;
	struct mock_port ports[MOCK_PORTS + 1];	/* by number */
	const char *failing_verb;		/* returns @failure, or else -EIO */
	int failure;
	atomic_t objects;			/* made and not destroyed */
	atomic_t hardware_gids;			/* added and not deleted */
	atomic_t attachments;
	atomic_t last_number;
	spinlock_t lock;			/* guards every CQ and QP */
	void *priv;				/* the test's */
};

struct mock_cq {
	struct ib_cq ib;
	struct list_head completions;
	bool armed;
};

struct mock_qp {
	struct ib_qp ib;
	struct ib_qp_attr attr;		/* as of the last modify_qp() */
	struct ib_qp_cap cap;
	struct list_head posted;
};

struct mock_mr {
	struct ib_mr ib;
	u64 pages[MOCK_MR_PAGES];
	u32 max_pages;
	u32 npages;
};

#define to_mock(device)	container_of(device, struct mock_device, ib)
#define to_mock_cq(cq)	container_of(cq, struct mock_cq, ib)
#define to_mock_qp(qp)	container_of(qp, struct mock_qp, ib)
#define to_mock_mr(mr)	container_of(mr, struct mock_mr, ib)

extern const struct ib_provider_ops mock_ops;

/*
 * Has %MOCK_PORTS ports, without QP1. When the test ends the device is
 * unregistered and freed, and an object that is left fails the test.
 */
struct mock_device *mock_alloc(struct kunit *test, u8 node_type, u32 protocols);
void mock_register(struct kunit *test, struct mock_device *mock);

/* A registered InfiniBand adapter. */
struct mock_device *mock_adapter(struct kunit *test);

/* Adds a completion, and raises the CQ's event if it is armed. */
void mock_complete(struct ib_cq *cq, const struct ib_wc *wc);

/* Dispatches an event, and waits until the cache and the handlers have seen it. */
void mock_event(struct mock_device *mock, u32 port, enum ib_event_type type);

#endif
