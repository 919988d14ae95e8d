// SPDX-License-Identifier: GPL-2.0
#include <linux/inet.h>

#include "tests/kunit/mock/net.h"
#include "tests/kunit/rdmacm/consumer.h"

static void *zeroed(struct kunit *test, size_t size)
{
	void *memory = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, memory);
	return memory;
}

struct sockaddr *test_sockaddr(struct kunit *test, const char *address, u16 port)
{
	struct in6_addr ip = test_net_parse(test, address);
	struct sockaddr_in6 *in6;
	struct sockaddr_in *in;

	/* No larger than the family's, so that reading beyond it is caught. */
	if (strchr(address, ':')) {
		in6 = zeroed(test, sizeof(*in6));
		*in6 = (struct sockaddr_in6) { AF_INET6, htons(port), .sin6_addr = ip };
		return (struct sockaddr *)in6;
	}
	in = zeroed(test, sizeof(*in));
	*in = (struct sockaddr_in) { AF_INET, htons(port), { ip.s6_addr32[3] } };
	return (struct sockaddr *)in;
}

struct sockaddr *test_sockaddr_ib(struct kunit *test, const void *gid, u16 space, u16 port)
{
	struct sockaddr_ib *ib = zeroed(test, sizeof(*ib));

	ib->sib_family = AF_IB;
	ib->sib_pkey = htons(IB_DEFAULT_PKEY_FULL);
	ib->sib_sid = cpu_to_be64((u64)space << 16 | port);
	ib->sib_sid_mask = cpu_to_be64(U64_MAX);
	if (gid)
		memcpy(&ib->sib_addr, gid, sizeof(ib->sib_addr));
	return (struct sockaddr *)ib;
}

struct rdma_conn_param *consumer_param(struct kunit *test, const char *text)
{
	struct rdma_conn_param *param = zeroed(test, sizeof(*param));

	param->private_data = text;
	param->private_data_len = strlen(text);
	param->responder_resources = 2;
	param->initiator_depth = 1;
	param->retry_count = 7;
	param->rnr_retry_count = 7;
	return param;
}

static struct consumer *allocate(void)
{
	struct consumer *consumer = kzalloc(sizeof(*consumer), GFP_KERNEL | __GFP_NOFAIL);

	init_waitqueue_head(&consumer->changed);
	INIT_LIST_HEAD(&consumer->requests);
	return consumer;
}

static void write_down(struct consumer *consumer, const struct rdma_cm_event *event,
		       struct consumer *request)
{
	const struct rdma_conn_param *param = &event->param.conn;
	int index = atomic_read(&consumer->count);

	if (index < CONSUMER_MAX_EVENTS) {
		struct seen *seen = &consumer->seen[index];

		seen->event = *event;
		seen->request = request;
		if (param->private_data_len)
			memcpy(seen->text, param->private_data,
			       min(param->private_data_len, sizeof(seen->text) - 1));
	}
	guard(rcu)();
	atomic_set_release(&consumer->count, index + 1);
	wake_up(&consumer->changed);
}

static int handle(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct consumer *owner = id->context, *subject = owner;
	bool fatal = owner->fatal & BIT(event->event);

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST) {
		subject = allocate();
		subject->id = id;
		subject->fatal = owner->fatal;
		subject->react = owner->react;
		list_add_tail(&subject->in_listener, &owner->requests);
		id->context = subject;
	}
	if (subject->react)
		subject->react(subject, event);
	if (fatal) {
		consumer_drop_qp(subject);
		subject->id = NULL;
	}
	write_down(owner, event, subject);
	return fatal ? -ECANCELED : 0;
}

int consumer_add_qp(struct consumer *consumer)
{
	struct ib_device *device = consumer->id->device;
	struct ib_qp_init_attr attr = {
		.qp_type = consumer->id->qp_type,
		.cap = { .max_send_wr = 2, .max_recv_wr = 2, .max_send_sge = 1, .max_recv_sge = 1 },
	};
	struct ib_pd *pd;
	struct ib_cq *cq;

	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	consumer->pd = pd;
	cq = ib_create_cq(device, NULL, NULL, NULL, &(struct ib_cq_init_attr) { .cqe = 8 });
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	consumer->cq = cq;
	attr.send_cq = cq;
	attr.recv_cq = cq;
	return rdma_create_qp(consumer->id, pd, &attr);
}

void consumer_drop_qp(struct consumer *consumer)
{
	rdma_destroy_qp(consumer->id);
	if (consumer->cq)
		ib_destroy_cq(consumer->cq);
	if (consumer->pd)
		ib_dealloc_pd(consumer->pd);
	consumer->cq = NULL;
	consumer->pd = NULL;
}

void consumer_destroy(struct consumer *consumer)
{
	if (!consumer->id)
		return;
	rdma_lock_handler(consumer->id);
	consumer->fatal = 0;
	consumer->react = NULL;
	rdma_unlock_handler(consumer->id);
	consumer_drop_qp(consumer);
	rdma_destroy_id(consumer->id);
	consumer->id = NULL;
}

static void free_consumer(void *data)
{
	struct consumer *consumer = data, *request, *next;

	consumer_destroy(consumer);
	list_for_each_entry_safe(request, next, &consumer->requests, in_listener) {
		consumer_destroy(request);
		kfree_rcu_mightsleep(request);
	}
	/* A handler that destroyed its own id may still be on its way out of wake_up(). */
	kfree_rcu_mightsleep(consumer);
}

struct consumer *consumer_create(struct kunit *test, struct net *net, enum rdma_ucm_port_space ps)
{
	struct consumer *consumer = allocate();
	struct rdma_cm_id *id;

	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_consumer, consumer), 0);
	id = rdma_create_id(net, handle, consumer, ps, ps == RDMA_PS_TCP ? IB_QPT_RC : IB_QPT_UD);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, id);
	consumer->id = id;
	return consumer;
}

struct consumer *consumer_listen(struct kunit *test, struct net *net, enum rdma_ucm_port_space ps,
				 struct sockaddr *addr)
{
	struct consumer *listener = consumer_create(test, net, ps);

	KUNIT_ASSERT_EQ(test, rdma_bind_addr(listener->id, addr), 0);
	KUNIT_ASSERT_EQ(test, rdma_listen(listener->id, 1), 0);
	return listener;
}

struct seen *consumer_expect(struct kunit *test, struct consumer *consumer,
			     enum rdma_cm_event_type type, int line)
{
	struct seen *seen = &consumer->seen[consumer->taken];

	KUNIT_ASSERT_LT(test, consumer->taken, CONSUMER_MAX_EVENTS);
	wait_event_timeout(consumer->changed, consumer_unread(consumer), CONSUMER_PATIENCE);
	KUNIT_ASSERT_GT_MSG(test, atomic_read_acquire(&consumer->count), consumer->taken,
			    "line %d: no \"%s\"", line, rdma_event_msg(type));
	consumer->taken++;
	KUNIT_ASSERT_EQ_MSG(test, seen->event.event, type, "line %d: \"%s\" with status %d", line,
			    rdma_event_msg(seen->event.event), seen->event.status);
	return seen;
}
