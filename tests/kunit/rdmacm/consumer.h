/* SPDX-License-Identifier: GPL-2.0 */
/* A kernel consumer of rdma_cm that writes down its events. Failures abort the test. */
#ifndef _TESTS_RDMACM_CONSUMER_H
#define _TESTS_RDMACM_CONSUMER_H

#include <kunit/test.h>
#include <rdma/ib.h>
#include <rdma/rdma_cm_ib.h>

#define CONSUMER_MAX_EVENTS	8
#define CONSUMER_PATIENCE	(30 * HZ)

struct seen {
	struct rdma_cm_event event;	/* its pointers are stale */
	char text[16];			/* the start of the private data */
	struct consumer *request;
};

/**
 * struct consumer - an id, which is destroyed with its QP and requests when the test ends
 * @id: NULL once it is destroyed
 * @fatal: mask of the events on which the handler has it destroyed; requests inherit it
 * @react: optional; runs in the handler, before the event is written down. Likewise.
 * @seen: the first events
 * @count: how many there were
 * @taken: how many the test has looked at
 * @changed: woken by each
 * @requests: of a listener
 * @in_listener: among those
 * @pd: for its QP
 * @cq: likewise
 */
struct consumer {
	struct rdma_cm_id *id;
	unsigned long fatal;
	void (*react)(struct consumer *consumer, struct rdma_cm_event *event);
	struct seen seen[CONSUMER_MAX_EVENTS];
	atomic_t count;
	int taken;
	wait_queue_head_t changed;
	struct list_head requests;
	struct list_head in_listener;
	struct ib_pd *pd;
	struct ib_cq *cq;
};

/* @address is IPv4 or IPv6, as text. */
struct sockaddr *test_sockaddr(struct kunit *test, const char *address, u16 port);
struct sockaddr *test_sockaddr_ib(struct kunit *test, const void *gid, u16 space, u16 port);

struct consumer *consumer_create(struct kunit *test, struct net *net, enum rdma_ucm_port_space ps);
struct consumer *consumer_listen(struct kunit *test, struct net *net, enum rdma_ucm_port_space ps,
				 struct sockaddr *addr);
int consumer_add_qp(struct consumer *consumer);
void consumer_drop_qp(struct consumer *consumer);
void consumer_destroy(struct consumer *consumer);

struct seen *consumer_expect(struct kunit *test, struct consumer *consumer,
			     enum rdma_cm_event_type type, int line);
#define NEXT(test, consumer, type) consumer_expect(test, consumer, RDMA_CM_EVENT_##type, __LINE__)
#define EXPECT_QUIET(test, consumer) \
	KUNIT_EXPECT_EQ(test, consumer_unread(consumer), 0)

static inline int consumer_unread(struct consumer *consumer)
{
	return atomic_read(&consumer->count) - consumer->taken;
}

/* Parameters that work, with @text as private data. */
struct rdma_conn_param *consumer_param(struct kunit *test, const char *text);

#endif
